#pragma once
// Image files of one row, in the depths and with the palettes that stb_image_write cannot write.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace test {

inline std::string big_endian(std::size_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

inline std::string little_endian(std::size_t number, int bytes) {
  const std::string text = big_endian(number, bytes);
  return {text.rbegin(), text.rend()};
}

inline std::string pgm_row(const std::vector<int>& samples, int maximum) {
  std::string file = "P5 " + std::to_string(samples.size()) + " 1 " + std::to_string(maximum) + "\n";
  for (const int sample : samples) file += big_endian(static_cast<std::size_t>(sample), maximum > 255 ? 2 : 1);
  return file;
}

enum class PngColour : std::uint8_t { grey = 0, rgb = 2, indexed = 3 };

/// With zeros for its checksums, which stb_image does not read.
inline std::string png_file(std::size_t width, std::size_t height, int bits, PngColour colour,
                            const std::string& palette, const std::string& deflated) {
  const auto chunk = [](const char* name, const std::string& data) {
    return big_endian(data.size(), 4) + name + data + big_endian(0, 4);
  };
  const std::string header =
      big_endian(width, 4) + big_endian(height, 4) + static_cast<char>(bits) + static_cast<char>(colour);
  return "\x89PNG\r\n\x1A\n" + chunk("IHDR", header + big_endian(0, 3)) +
         (palette.empty() ? "" : chunk("PLTE", palette)) + chunk("IDAT", "\x78\x01" + deflated + big_endian(0, 4)) +
         chunk("IEND", "");
}

/// `palette` has the red, green and blue of each colour.
inline std::string png_row(const std::vector<int>& samples, int bits, PngColour colour = PngColour::grey,
                           const std::string& palette = {}) {
  std::string row(1, '\0');  // No filter.
  int written = 0;
  for (const int sample : samples) {
    for (int bit = bits - 1; bit >= 0; --bit, ++written) {
      if (written % 8 == 0) row += '\0';
      row.back() = static_cast<char>(row.back() | (sample >> bit & 1) << (7 - written % 8));
    }
  }
  const std::string stored_block = "\1" + little_endian(row.size(), 2) + little_endian(~row.size(), 2) + row;
  return png_file(samples.size() / (colour == PngColour::rgb ? 3 : 1), 1, bits, colour, palette, stored_block);
}

/// A byte for each index.
inline std::string bmp_row(const std::vector<int>& indices, const std::string& palette) {
  std::string table;
  for (std::size_t at = 0; at < palette.size(); at += 3) table += {palette[at + 2], palette[at + 1], palette[at], '\0'};
  std::string row(indices.begin(), indices.end());
  row.resize((row.size() + 3) / 4 * 4);
  const std::string info = little_endian(40, 4) + little_endian(indices.size(), 4) + little_endian(1, 4) +
                           little_endian(1, 2) + little_endian(8, 2) + std::string(24, '\0');
  const std::size_t offset = 14 + info.size() + table.size();
  return "BM" + little_endian(offset + row.size(), 4) + little_endian(0, 4) + little_endian(offset, 4) + info + table +
         row;
}

}  // namespace test
