#pragma once
// Binary PGM and PPM files, of any maximum. stb_image ignores the maximum, and does not order 16-bit samples.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/lines.hpp"
#include "lapwing/io/image.hpp"
#include "lapwing/io/image_segments.hpp"

namespace lapwing::detail {

struct PnmFile {
  Extent2d size;
  Index channels;
  Index maximum;
  std::string_view raster;

  Index sample_bytes() const { return maximum > 255 ? 2 : 1; }
};

/// After `P5` or `P6` come the width, the height and the maximum, with space and comments between them.
inline PnmFile read_pnm_header(std::string_view file) {
  constexpr std::string_view space = " \t\r\n\v\f";
  std::string_view rest = file.substr(2);
  const auto skip_to = [&](std::size_t at) { rest.remove_prefix(smaller(at, rest.size())); };
  const auto next_number = [&] {
    for (skip_to(rest.find_first_not_of(space)); rest.starts_with('#'); skip_to(rest.find_first_not_of(space)))
      skip_to(rest.find_first_of("\r\n"));
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    skip_to(digits.size());
    const auto number = parse_whole<std::int32_t>(digits);
    require(number && !rest.empty(), "the image's header is damaged or cut off");
    return Index{number.value_or(0)};
  };
  const Index width = next_number();
  const Index height = next_number();
  const Index maximum = next_number();
  require(maximum >= 1 && maximum <= 65535, "the image's maximum is ", maximum, ", and must be from 1 to 65535");
  require(space.find(rest.front()) != std::string_view::npos, "the image's header is damaged");
  PnmFile pnm{{height, width}, file[1] == '6' ? 3 : 1, maximum, rest.substr(1)};
  // One character ends the header, or two where it was written as text on Windows. The file's size tells.
  const std::int64_t pixel_bytes = pnm.channels * pnm.sample_bytes();
  const std::int64_t after_crlf = std::ssize(rest) - 2;
  if (rest.starts_with("\r\n") && after_crlf % pixel_bytes == 0 &&
      after_crlf / pixel_bytes == std::int64_t{width} * height)
    pnm.raster.remove_prefix(1);
  return pnm;
}

inline Image decode_pnm(const PnmFile& pnm) {
  const Index count = pnm.size.area() * pnm.channels;
  require(count <= std::ssize(pnm.raster) / pnm.sample_bytes(), "the image is cut off");
  if (pnm.maximum == 255) return {pnm.size, pnm.channels, {pnm.raster.begin(), pnm.raster.begin() + count}};
  std::vector<std::uint16_t> samples(to_size(count));
  for (std::size_t at = 0; std::uint16_t & sample : samples) {
    sample = static_cast<std::uint16_t>(number_at(pnm.raster, at, to_size(pnm.sample_bytes())));
    require(sample <= pnm.maximum, "the image is damaged: it holds ", sample, ", and its maximum is ", pnm.maximum);
    at += to_size(pnm.sample_bytes());
  }
  return image_of_samples(pnm.size, pnm.channels, std::move(samples), pnm.maximum);
}

}  // namespace lapwing::detail
