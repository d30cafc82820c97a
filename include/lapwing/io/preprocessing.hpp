#pragma once
// How a picture is to become a model's input: the choices, the presets, and the geometry that follows from them.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/io/resample.hpp"

namespace lapwing {

/// How a picture is scaled. It is then centred on the tensor: a surplus is cropped, and a shortage padded.
enum class Fit : std::uint8_t {
  warp,       ///< To the tensor's height and width, whatever that does to its proportions.
  crop,       ///< Until it covers the tensor.
  letterbox,  ///< Until it just fits inside.
  none
};

/// Whose rounding a scaled size and a crop's offset follow.
enum class Geometry : std::uint8_t {
  opencv,      ///< The size goes to the nearest integer, and the offset down.
  torchvision  ///< The size goes down, and the offset to the nearest, ties to even.
};

enum class ChannelOrder : std::uint8_t { rgb, bgr };
enum class ImageLayout : std::uint8_t { nhwc, nchw };

/// `real = (pixel / maximum * white - mean) / deviation`, with one value for all channels or one for each, in the
/// tensor's order.
struct Normalization {
  float white = 1;
  std::vector<float> mean = {0};
  std::vector<float> deviation = {1};
};

struct Preprocessing {
  Fit fit = Fit::warp;
  /// If not 0, the picture is scaled so that its shorter edge has this length, whatever `fit` says.
  Index shorter_edge = 0;
  /// If not 0, `shorter_edge` is lowered until the longer edge is no more than this.
  Index longer_edge_cap = 0;
  /// The middle part of each axis that `crop` and `warp` keep. 0.875 scales to 256 for a tensor of 224.
  double crop_fraction = 1;
  Resampling resampling = Resampling::opencv;
  Geometry geometry = Geometry::opencv;
  std::uint8_t padding = 0;  ///< A grey level.
  ChannelOrder order = ChannelOrder::rgb;
  std::optional<ImageLayout> layout = {};  ///< By default, the tensor's shape tells.
  /// Real values, which are quantised if the tensor is. Without it an 8-bit tensor gets the bytes, less 128 for int8,
  /// a float or otherwise quantised tensor gets 0 to 1, and other integers get 0 to 255. A plain uint16 tensor gets a
  /// deep frame's samples as they are.
  std::optional<Normalization> normalization = {};

  /// ImageNet models of torchvision.
  static Preprocessing torchvision() {
    return {.fit = Fit::crop,
            .crop_fraction = 0.875,
            .resampling = Resampling::pillow,
            .geometry = Geometry::torchvision,
            .normalization = Normalization{1, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}}};
  }

  /// Inception and MobileNet from TensorFlow: the middle of the picture, from -1 to 1.
  static Preprocessing inception() {
    return {.crop_fraction = 0.875, .normalization = Normalization{1, {0.5F}, {0.5F}}};
  }

  /// VGG and ResNet from Caffe: BGR from 0 to 255, less ImageNet's mean.
  static Preprocessing caffe() {
    return {.fit = Fit::crop,
            .crop_fraction = 0.875,
            .order = ChannelOrder::bgr,
            .normalization = Normalization{255, {103.939F, 116.779F, 123.68F}}};
  }
};

/// Where an upright picture went. It maps a detector's boxes back: a column `x` of the tensor is column
/// `source_columns.begin + (x - left) * source_columns.size() / scaled.width` of the picture.
struct Framing {
  Range source_rows = {};  ///< The part that is scaled.
  Range source_columns = {};
  Extent2d scaled = {};
  Index top = 0;  ///< The scaled picture's corner in the tensor: negative where it is cropped.
  Index left = 0;
};

namespace detail {

/// Where a tensor keeps its pictures' rows, columns and channels.
struct PictureAxes {
  Index pictures;
  Extent2d size;
  Index channels;
  bool planar;
};

inline bool is_colour_count(Index channels) { return channels == 1 || channels == 3 || channels == 4; }

/// With no layout given, the last axis holds the colours if it can.
inline std::optional<PictureAxes> picture_axes(const Shape& shape, std::optional<ImageLayout> layout = {}) {
  if (shape.rank() < 2 || shape.rank() > 4 || shape.count() == 0) return {};
  const Shape axes = shape.extended_to(4);
  const bool last_is_colour = shape.rank() > 2 && is_colour_count(axes[3]);
  if (last_is_colour && layout != ImageLayout::nchw) return PictureAxes{axes[0], {axes[1], axes[2]}, axes[3], false};
  const bool is_planar = layout ? *layout == ImageLayout::nchw || axes[1] == 1 : axes[2] > 1;
  if (is_planar && is_colour_count(axes[1])) return PictureAxes{axes[0], {axes[2], axes[3]}, axes[1], true};
  return {};
}

/// As people say it: the width first.
inline std::string size_text(Extent2d size) { return join(size.width, "x", size.height); }

inline void check_geometry(const Preprocessing& steps) {
  require(steps.crop_fraction > 0 && steps.crop_fraction <= 1, "the crop fraction must be above 0 and at most 1");
  require(steps.shorter_edge >= 0 && steps.longer_edge_cap >= 0, "an edge cannot be negative");
  require(steps.longer_edge_cap == 0 || steps.shorter_edge > 0, "a cap on the longer edge needs a shorter edge");
  require(steps.crop_fraction == 1 || (steps.shorter_edge == 0 && (steps.fit == Fit::warp || steps.fit == Fit::crop)),
          "a crop fraction goes only with the fits warp and crop, and not with a shorter edge");
}

/// Both edges times `to / from`.
inline Extent2d scaled_by(Extent2d size, double to, Index from, Geometry geometry) {
  const auto scale = [&](Index edge) {
    const double exact = static_cast<double>(edge) * to / static_cast<double>(from);
    if (exact > 1 << 30) fail(ErrorKind::limit, "the scaled image would be over 2^30 pixels long");
    return larger<Index>(1, static_cast<Index>(geometry == Geometry::opencv ? std::nearbyint(exact) : exact));
  };
  return {scale(size.height), scale(size.width)};
}

/// The size of a picture that no tensor constrains.
inline Extent2d natural_size(Extent2d picture, const Preprocessing& steps) {
  if (steps.shorter_edge <= 0) return picture;
  const Extent2d scaled = scaled_by(picture, static_cast<double>(steps.shorter_edge),
                                    smaller(picture.height, picture.width), steps.geometry);
  const Index cap = steps.longer_edge_cap;
  if (cap <= 0 || larger(scaled.height, scaled.width) <= cap) return scaled;
  const Extent2d base = steps.geometry == Geometry::torchvision ? scaled : picture;
  return scaled_by(base, static_cast<double>(cap), larger(base.height, base.width), steps.geometry);
}

inline Extent2d scaled_size(Extent2d picture, Extent2d target, const Preprocessing& steps) {
  if (steps.shorter_edge > 0 || steps.fit == Fit::none) return natural_size(picture, steps);
  if (steps.fit == Fit::warp) return target;
  const bool is_wider = picture.width * target.height > target.width * picture.height;
  const bool by_height = is_wider == (steps.fit == Fit::crop);
  const double edge = std::round(static_cast<double>(by_height ? target.height : target.width) / steps.crop_fraction);
  return scaled_by(picture, edge, by_height ? picture.height : picture.width, steps.geometry);
}

inline Framing frame_picture(Extent2d picture, Extent2d target, const Preprocessing& steps) {
  check_geometry(steps);
  const auto middle = [&](Index extent) {
    const auto whole = static_cast<double>(extent);
    const auto margin = static_cast<Index>((whole - unfused(whole * steps.crop_fraction)) / 2);
    const Index cut = steps.fit == Fit::warp ? smaller(margin, (extent - 1) / 2) : 0;
    return Range{cut, extent - cut};
  };
  const auto corner = [&](Index room) {
    const bool rounds_up = room < 0 && steps.geometry == Geometry::torchvision && -room % 4 == 3;
    return room / 2 - (rounds_up ? 1 : 0);
  };
  const Extent2d scaled = scaled_size(picture, target, steps);
  return {middle(picture.height), middle(picture.width), scaled, corner(target.height - scaled.height),
          corner(target.width - scaled.width)};
}

}  // namespace detail
}  // namespace lapwing
