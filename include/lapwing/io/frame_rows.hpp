#pragma once
// Reads a frame of any format and orientation as upright rows of grey, RGB or RGBA pixels.

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include "lapwing/io/image.hpp"

namespace lapwing::detail {

struct PixelTraits {
  const char* name;
  Index samples;  ///< From one pixel to the next; for YUV, from one luma to the next.
  Index red;      ///< Offsets in a pixel.
  Index green;
  Index blue;
  Index alpha;  ///< Or -1.
};

inline const PixelTraits& traits_of(PixelFormat format) {
  static constexpr PixelTraits traits[] = {
      {"grey", 1, 0, 0, 0, -1}, {"grey and alpha", 2, 0, 0, 0, 1}, {"RGB", 3, 0, 1, 2, -1},
      {"RGBA", 4, 0, 1, 2, 3},  {"BGR", 3, 2, 1, 0, -1},           {"BGRA", 4, 2, 1, 0, 3},
      {"YUYV", 2, 0, 0, 0, -1}, {"NV12", 1, 0, 0, 0, -1},          {"NV21", 1, 0, 0, 0, -1}};
  return traits[static_cast<int>(format)];
}

inline bool is_yuv(PixelFormat format) { return format >= PixelFormat::yuyv; }

/// The same pixels, with rows for columns.
inline Frame transposed(Frame frame) {
  using enum Orientation;
  constexpr Orientation others[] = {transpose, rotate_anticlockwise, transverse, rotate_clockwise, upright,
                                    flip,      rotate_180,           mirror};
  frame.orientation = others[static_cast<int>(frame.orientation) - 1];
  return frame;
}

/// The shares of red, green and blue in BT.601's grey, in sixteen fractional bits, as each library rounds them.
struct LumaWeights {
  unsigned red;
  unsigned green;
  unsigned blue;
};

inline constexpr LumaWeights opencv_luma{19596, 38470, 7470};
inline constexpr LumaWeights pillow_luma{19595, 38470, 7471};

/// One channel of a pixel: a byte, or 16 bits in a deep frame.
template <class T>
concept PixelSample = std::same_as<T, std::uint8_t> || std::same_as<T, std::uint16_t>;

/// Pixels `step` samples apart, with their channels side by side.
template <PixelSample Sample>
struct PixelRow {
  const Sample* data;
  Index step;
};

/// A row is read where it lies if it has the wanted channels, and is converted otherwise.
template <PixelSample Sample>
class FrameRows {
 public:
  FrameRows(const Frame& like, Index channels, LumaWeights luma)
      : channels_(channels), luma_(luma), traits_(traits_of(like.format)) {
    const bool has_colour = traits_.red != traits_.blue;
    in_place_ = channels == 1 ? !has_colour : has_colour && channels <= traits_.samples;
    if (!in_place_) converted_.resize(to_size(like.upright_size().width * channels));
  }

  /// Whether rows come with blue first, as the frame has them.
  bool is_blue_first() const { return in_place_ && traits_.red > traits_.blue; }

  /// Only `columns` can be read of the result, until the next call.
  PixelRow<Sample> read(const Frame& frame, Index row, std::span<const Index> columns) {
    const Walk walk = walk_along(frame, row);
    const Index stride =
        frame.row_stride != 0 ? frame.row_stride / Index{sizeof(Sample)} : frame.size.width * traits_.samples;
    const PixelRow<Sample> stored{
        reinterpret_cast<const Sample*>(frame.data) + walk.y * stride + walk.x * traits_.samples,
        walk.y_step * stride + walk.x_step * traits_.samples};
    if (in_place_) return stored;
    if (!is_yuv(frame.format)) {
      convert(stored, columns, static_cast<Sample>(frame.maximum));
    } else if constexpr (sizeof(Sample) == 1) {
      convert_yuv(frame, stride, walk, columns);
    }
    return {converted_.data(), channels_};
  }

 private:
  /// Where an upright row starts among the stored pixels, and which way it runs.
  struct Walk {
    Index y;
    Index x;
    Index y_step;
    Index x_step;
  };

  static Walk walk_along(const Frame& frame, Index row) {
    using enum Orientation;
    const Orientation turn = frame.orientation;
    Walk walk = turn >= transpose ? Walk{0, row, 1, 0} : Walk{row, 0, 0, 1};
    if (turn == rotate_180 || turn == flip || turn == rotate_clockwise || turn == transverse) {
      walk.y = frame.size.height - 1 - walk.y;
      walk.y_step = -walk.y_step;
    }
    if (turn == mirror || turn == rotate_180 || turn == transverse || turn == rotate_anticlockwise) {
      walk.x = frame.size.width - 1 - walk.x;
      walk.x_step = -walk.x_step;
    }
    return walk;
  }

  /// Alpha that the frame lacks is opaque.
  void convert(PixelRow<Sample> stored, std::span<const Index> columns, Sample opaque) {
    const PixelTraits from = traits_;
    const LumaWeights share = luma_;
    const Index channels = channels_;
    Sample* const converted = converted_.data();
    for (const Index column : columns) {
      Sample* out = converted + column * channels;
      const Sample* pixel = stored.data + column * stored.step;
      if (channels == 1) {
        const unsigned luma =
            share.red * pixel[from.red] + share.green * pixel[from.green] + share.blue * pixel[from.blue];
        out[0] = static_cast<Sample>((luma + (1U << 15)) >> 16);
        continue;
      }
      out[0] = pixel[from.red];
      out[1] = pixel[from.green];
      out[2] = pixel[from.blue];
      if (channels == 4) out[3] = from.alpha >= 0 ? pixel[from.alpha] : opaque;
    }
  }

  void convert_yuv(const Frame& frame, Index stride, Walk walk, std::span<const Index> columns) {
    const bool packed = frame.format == PixelFormat::yuyv;
    const std::uint8_t* const data = frame.data;
    const std::uint8_t* const chroma =
        frame.chroma != nullptr || packed ? frame.chroma : data + frame.size.height * stride;
    const Index u_at = frame.format == PixelFormat::nv12 ? 0 : 1;
    const Index v_at = packed ? 3 : 1 - u_at;
    const Index channels = channels_;
    const auto byte = [](int scaled) { return static_cast<std::uint8_t>(clamped((scaled + (1 << 15)) >> 16, 0, 255)); };
    std::uint8_t* const converted = converted_.data();
    for (const Index column : columns) {
      std::uint8_t* out = converted + column * channels;
      const Index y = walk.y + column * walk.y_step;
      const Index x = walk.x + column * walk.x_step;
      const std::uint8_t* pair = packed ? data + y * stride + (x >> 1) * 4 : chroma + (y >> 1) * stride + (x & ~1);
      const int luma = 76284 * larger(0, data[y * stride + (packed ? 2 * x : x)] - 16);
      const int u = pair[u_at] - 128;
      const int v = pair[v_at] - 128;
      out[0] = byte(luma + 104595 * v);
      out[1] = byte(luma - 53281 * v - 25625 * u);
      out[2] = byte(luma + 132252 * u);
      if (channels == 4) out[3] = 255;
    }
  }

  Index channels_;
  LumaWeights luma_;
  PixelTraits traits_;
  bool in_place_;
  std::vector<Sample> converted_;
};

}  // namespace lapwing::detail
