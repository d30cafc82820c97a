#pragma once
// Pictures in memory: a frame that someone else owns, and a decoded image.

#include <cstdint>
#include <vector>

#include "lapwing/core/image.hpp"

namespace lapwing {

/// The most pixels that a decoder accepts, unless it is told otherwise.
inline constexpr Index default_image_pixels = Index{1} << 28;

/// A byte for each channel. The last three are YUV in the video range of BT.601, as cameras deliver it.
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

/// Pixels where a camera or a decoder left them.
struct Frame {
  const std::uint8_t* data = nullptr;  ///< The first pixel of the top row.
  Extent2d size = {};                  ///< As stored.
  PixelFormat format = PixelFormat::rgb;
  Index row_stride = 0;  ///< In bytes: 0 if the rows touch, and negative if they are stored from the bottom up.
  Orientation orientation = Orientation::upright;
  /// The second plane of NV12 and NV21, with the same stride. Null if it follows the first.
  const std::uint8_t* chroma = nullptr;

  constexpr Extent2d upright_size() const {
    return orientation >= Orientation::transpose ? Extent2d{size.width, size.height} : size;
  }
};

/// Rows from the top. A pixel is grey, grey and alpha, RGB or RGBA.
struct Image {
  Extent2d size = {};
  Index channels = 1;
  std::vector<std::uint8_t> pixels = {};
  Orientation orientation = Orientation::upright;  ///< What the file asks for. Preprocessing does it.

  const std::uint8_t* at(Index row, Index column) const {
    return pixels.data() + (row * size.width + column) * channels;
  }
  Frame frame() const { return {pixels.data(), size, static_cast<PixelFormat>(channels - 1), 0, orientation}; }
};

}  // namespace lapwing
