#pragma once
// Pictures in memory: a frame that someone else owns, and a decoded image.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lapwing/core/image.hpp"

namespace lapwing {

/// The most pixels that a decoder accepts, unless it is told otherwise.
inline constexpr Index default_image_pixels = Index{1} << 28;

/// A sample for each channel. The last three are YUV in the video range of BT.601, as cameras deliver it.
enum class PixelFormat : std::uint8_t { grey, grey_alpha, rgb, rgba, bgr, bgra, yuyv, nv12, nv21 };

/// What must be done to stored pixels to stand them upright, under its number in EXIF.
enum class Orientation : std::uint8_t {
  upright = 1,
  mirror,
  rotate_180,
  flip,
  transpose,
  rotate_clockwise,
  transverse,
  rotate_anticlockwise
};

namespace detail {

/// From a scale whose white is `from` to the nearest sample of one whose white is `to`.
constexpr Index rescaled_sample(Index sample, Index from, Index to) { return (sample * to + from / 2) / from; }

}  // namespace detail

/// Pixels where a camera or a decoder left them.
struct Frame {
  const std::uint8_t* data = nullptr;  ///< The first pixel of the top row.
  Extent2d size = {};                  ///< As stored.
  PixelFormat format = PixelFormat::rgb;
  Index row_stride = 0;  ///< In bytes: 0 if the rows touch, and negative if they are stored from the bottom up.
  Orientation orientation = Orientation::upright;
  /// The second plane of NV12 and NV21, with the same stride. Null if it follows the first.
  const std::uint8_t* chroma = nullptr;
  /// The sample of white. Over 255, up to 65535, each sample is a `std::uint16_t` in place of a byte; not for YUV.
  Index maximum = 255;

  constexpr bool is_deep() const { return maximum > 255; }
  constexpr Extent2d upright_size() const {
    return orientation >= Orientation::transpose ? Extent2d{size.width, size.height} : size;
  }
};

/// Rows from the top. A pixel is grey, grey and alpha, RGB or RGBA.
struct Image {
  Extent2d size = {};
  Index channels = 1;
  std::vector<std::uint8_t> pixels = {};                  ///< From 0 to 255, whatever the file's range.
  Orientation orientation = Orientation::upright;         ///< What the file asks for. Preprocessing does it.
  Index maximum = 255;                                    ///< The number that the file stores for white.
  std::vector<std::uint16_t> deep_pixels = {};            ///< If that is over 255, the pixels as they are stored.
  std::vector<std::array<std::uint8_t, 3>> palette = {};  ///< If the file has one.
  std::vector<std::uint8_t> indices = {};                 ///< Then each pixel's place in it.

  const std::uint8_t* at(Index row, Index column) const {
    return pixels.data() + (row * size.width + column) * channels;
  }

  /// From 0 to `maximum`.
  Index stored(Index pixel, Index channel = 0) const {
    const auto offset = static_cast<std::size_t>(pixel * channels + channel);
    return deep_pixels.empty() ? detail::rescaled_sample(pixels[offset], 255, maximum) : deep_pixels[offset];
  }

  /// At the file's full depth.
  Frame frame() const {
    const auto format = static_cast<PixelFormat>(channels - 1);
    if (deep_pixels.empty()) return {pixels.data(), size, format, 0, orientation};
    return {reinterpret_cast<const std::uint8_t*>(deep_pixels.data()), size, format, 0, orientation, nullptr, maximum};
  }
};

namespace detail {

/// From samples of 0 to `maximum`.
inline Image image_of_samples(Extent2d size, Index channels, std::vector<std::uint16_t> samples, Index maximum) {
  std::vector<std::uint8_t> bytes;
  for (Index sample = 0; sample <= maximum; ++sample)
    bytes.push_back(static_cast<std::uint8_t>(rescaled_sample(sample, maximum, 255)));
  Image image{size, channels, std::vector<std::uint8_t>(samples.size()), Orientation::upright, maximum};
  for (std::size_t at = 0; at < samples.size(); ++at) image.pixels[at] = bytes[samples[at]];
  if (maximum > 255) image.deep_pixels = std::move(samples);
  return image;
}

}  // namespace detail
}  // namespace lapwing
