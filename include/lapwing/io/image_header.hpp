#pragma once
// What a JPEG, PNG or BMP file says of its pixels that stb_image does not pass on.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "lapwing/io/exif.hpp"
#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/image_segments.hpp"
#include "lapwing/io/jpeg_tables.hpp"

namespace lapwing::detail {

/// Where a file keeps the colours that its pixels index.
struct PaletteTable {
  std::size_t begin;
  std::size_t colours;
  bool is_bmp;  ///< With blue first, and a fourth byte that is not used.

  std::size_t offset(std::size_t colour, std::size_t channel) const {
    return begin + (is_bmp ? 4 * colour + 2 - channel : 3 * colour + channel);
  }
};

struct ImageHeader {
  Index maximum = 255;  ///< Of a channel, as it is stored.
  std::optional<PaletteTable> palette = {};
  Orientation orientation = Orientation::upright;
};

inline ImageHeader read_jpeg_header(std::string_view file) {
  JpegTables tables{file};
  std::optional<Orientation> orientation;
  for_each_segment(file, [&](const Segment& segment) {
    tables.check(segment);
    if (!orientation && segment.name == "\xFF\xE1" && segment.data(file).starts_with("Exif"))
      orientation = exif_orientation(bytes_from(segment.data(file), 6));
  });
  return {.orientation = orientation.value_or(Orientation::upright)};
}

inline ImageHeader read_png_header(std::string_view file) {
  constexpr std::uint64_t indexed_colour = 3;
  ImageHeader header;
  bool is_indexed = false;
  for_each_segment(file, [&](const Segment& chunk) {
    const std::string_view data = chunk.data(file);
    // stb_image would allocate what a chunk claims.
    require(data.size() == chunk.size, "the image is cut off");
    if (chunk.name == "IHDR") {
      const std::uint64_t bits = number_at(data, 8, 1);
      is_indexed = number_at(data, 9, 1) == indexed_colour;
      if (!is_indexed && bits >= 1 && bits <= 16) header.maximum = (Index{1} << bits) - 1;
    } else if (chunk.name == "PLTE" && is_indexed) {
      header.palette = PaletteTable{chunk.begin, smaller<std::size_t>(data.size() / 3, 256), false};
    } else if (chunk.name == "eXIf") {
      header.orientation = exif_orientation(data);
    }
  });
  return header;
}

/// A palette lies between the headers and the pixels. The short header of OS/2 is left to stb_image.
inline ImageHeader read_bmp_header(std::string_view file) {
  const std::uint64_t pixels = number_at(file, 10, 4, true);
  const std::uint64_t info_size = number_at(file, 14, 4, true);
  const std::uint64_t begin = 14 + info_size;
  const bool is_true_colour = number_at(file, info_size < 40 ? 24 : 28, 2, true) > 8;
  const bool masks_follow = info_size >= 40 && info_size <= 56 && number_at(file, 30, 4, true) == 3;
  // Some versions of stb_image skip the gap twice, and give other pixels with no error.
  require(!is_true_colour || pixels <= begin + (masks_follow ? 12 : 0),
          "a true-colour BMP with a gap before its pixels cannot be read; save it as PNG");
  if (info_size < 40 || is_true_colour || pixels < begin || pixels > file.size()) return {};
  return {.palette = PaletteTable{static_cast<std::size_t>(begin),
                                  static_cast<std::size_t>(smaller<std::uint64_t>((pixels - begin) / 4, 256)), true}};
}

/// Also refuses what stb_image would take on trust.
inline ImageHeader read_image_header(std::string_view file, ImageFormat format) {
  if (format == ImageFormat::jpeg) return read_jpeg_header(file);
  return format == ImageFormat::png ? read_png_header(file) : read_bmp_header(file);
}

}  // namespace lapwing::detail
