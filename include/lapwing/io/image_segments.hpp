#pragma once
// The one walk over the parts of a JPEG or PNG file.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lapwing::detail {

inline std::string_view bytes_from(std::string_view bytes, std::uint64_t at) {
  return at < bytes.size() ? bytes.substr(static_cast<std::size_t>(at)) : std::string_view{};
}

/// An unsigned number of up to four bytes, or 0 past the end.
inline std::uint64_t number_at(std::string_view bytes, std::uint64_t at, std::size_t size, bool little_endian = false) {
  const std::string_view digits = bytes_from(bytes, at);
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < size && size <= digits.size(); ++index) {
    number = number << 8 | static_cast<std::uint8_t>(digits[little_endian ? size - 1 - index : index]);
  }
  return number;
}

/// A JPEG's segment or a PNG's chunk.
struct Segment {
  std::string_view name;  ///< A JPEG's marker of two bytes, or a PNG's four letters.
  std::size_t begin;      ///< Of its data in the file.
  std::uint64_t size;     ///< That it claims, which can reach past the file's end.

  std::string_view data(std::string_view file) const {
    return bytes_from(file, begin).substr(0, static_cast<std::size_t>(size));
  }
};

/// Visits them in order, up to and with the one that ends the image. Other formats have none.
template <std::invocable<const Segment&> Visit>
void for_each_segment(std::string_view file, const Visit& visit) {
  if (file.starts_with("\x89PNG")) {
    // After the signature, each chunk is a length, a name, its data and a checksum.
    for (std::uint64_t at = 8; at + 8 <= file.size();) {
      const Segment chunk{bytes_from(file, at + 4).substr(0, 4), static_cast<std::size_t>(at + 8),
                          number_at(file, at, 4)};
      visit(chunk);
      if (chunk.name == "IEND") return;
      at += 12 + chunk.size;
    }
  } else if (file.starts_with("\xFF\xD8")) {
    for (std::size_t at = 0; at < file.size(); at = file.find('\xFF', at + 1)) {
      const std::uint64_t marker = number_at(file, at + 1, 1);
      // These have no length: a stuffed or a fill byte, a restart, the start of the image.
      if (marker == 0 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8)) continue;
      const auto length = static_cast<std::size_t>(number_at(file, at + 2, 2));  // Which counts itself.
      const Segment segment{file.substr(at, 2), at + 4, length > 2 ? length - 2 : 0};
      visit(segment);
      if (segment.name == "\xFF\xD9") return;
      at += 1 + length;
    }
  }
}

}  // namespace lapwing::detail
