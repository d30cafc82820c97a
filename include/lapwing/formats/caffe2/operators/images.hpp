#pragma once
// Resizing, shuffling and reordering images, and the camera buffers of the style transfer nets.

#include <cmath>
#include <vector>

#include "lapwing/formats/caffe2/operators/fills.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/ops/resize.hpp"

namespace lapwing::detail::caffe2 {

/// Down, and across.
inline std::vector<float> resize_factors(const Builder& b, const Op& op) {
  if (!op.has(1)) return {op.single("height_scale", 1), op.single("width_scale", 1)};
  const std::vector<double> scales = b.elements<double>(op[1]);
  require(scales.size() == 2, "it needs 2 scales, not ", scales.size());
  return {converted<float>(scales[0]), converted<float>(scales[1])};
}

/// The height and width of an NHWC image, resized.
inline Integers resized_extents(const Shape& image, const std::vector<float>& factors) {
  Integers extents;
  for (const float factor : factors) {
    const float extent = static_cast<float>(image[1 + std::ssize(extents)]) * factor;
    require(extent >= 1 && extent <= 0x1p24F, "a scale of ", factor, " does not suit an image of shape ", image);
    extents.push_back(static_cast<Index>(extent));
  }
  return extents;
}

/// Caffe2 divides by the factor, where the kernel goes by the ratio of the sizes. Where those differ it gathers.
inline ValueId nearest_pixels(Builder& b, ValueId x, const std::vector<float>& factors, const Integers& extents) {
  const Shape image = b.shape(x);
  Integers sources[2];
  bool suits_kernel = true;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const ResizeAxis kernel{image.begin()[1 + axis], extents[axis]};
    for (Index place = 0; place < extents[axis]; ++place) {
      sources[axis].push_back(kernel.inside(static_cast<Index>(static_cast<float>(place) / factors[axis])));
      suits_kernel = suits_kernel && sources[axis].back() == kernel.nearest(place);
    }
  }
  if (suits_kernel) return b.add(ops::Resize{Interpolation::nearest}, {x, b.list(extents)});
  const ValueId wide = gather(b, x, b.list(sources[1]), 2);
  return gather(b, wide, b.list(sources[0]), 1);
}

inline Values resize_nearest(Builder& b, const Op& op) {
  const ValueId x = to_nhwc(b, op, op[0]);
  const std::vector<float> factors = resize_factors(b, op);
  return {from_nhwc(b, op, nearest_pixels(b, x, factors, resized_extents(image_shape(b, x), factors)))};
}

inline Values upsample_bilinear(Builder& b, const Op& op) {
  const ValueId x = channels_last(b, op[0]);
  const ValueId size = b.list(resized_extents(image_shape(b, x), resize_factors(b, op)));
  return {channels_first(b, b.add(ops::Resize{Interpolation::bilinear, Alignment::corners}, {x, size}))};
}

inline Values channel_shuffle(Builder& b, const Op& op) {
  return {from_nchw(b, op, shuffle_channels(b, to_nchw(b, op, op[0]), op.integer("group", 1)))};
}

inline Values nchw_to_nhwc(Builder& b, const Op& op) { return {channels_last(b, op[0])}; }
inline Values nhwc_to_nchw(Builder& b, const Op& op) { return {channels_first(b, op[0])}; }

/// From BGRA bytes to BGR planes, less their means, with a cycle of noise.
inline Values stylizer_preprocess(Builder& b, const Op& op) {
  const Shape shape = image_shape(b, op[0]).with(3, 3);
  require(b.type(op[0]) == ElementType::uint8 && b.shape(op[0])[3] == 4, "it takes BGRA bytes, not ",
          to_string(b.spec(op[0])));
  const ValueId colours = cast(b, slice(b, op[0], 3, 0, 3), ElementType::float32);
  const Index period = op.integer("noise_size", 491);
  require(period > 0, "noise_size must be positive");
  const ValueId cycle = drawn(b, op, {period}, {true, 0, op.real("noise_std", 10)});
  const Index count = shape.with(0, 1).count();
  const ValueId noise = reshape(b, slice(b, tile(b, cycle, {ceil_div(count, period)}), 0, 0, count), shape.with(0, 1));
  return {channels_first(b, add(b, colours, subtract(b, noise, reshape(b, op[1], {3}))))};
}

inline Values stylizer_deprocess(Builder& b, const Op& op) {
  require(image_shape(b, op[0])[1] == 3, "it takes 3 planes, not the shape ", b.shape(op[0]));
  const ValueId colours = clamp(b, add(b, channels_last(b, op[0]), reshape(b, op[1], {3})), {0, 255});
  return {pad(b, cast(b, colours, ElementType::uint8), {0, 0, 0, 0}, {0, 0, 0, 1}, b.scalar(ElementType::uint8, 255))};
}

inline constexpr Operator image_operators[] = {
    {"BRGNCHWCToPackedInt8BGRAStylizerDeprocess", 2, 2, "f32", stylizer_deprocess},
    {"ChannelShuffle", 1, 1, "real", channel_shuffle, Levels::kept},
    {"NCHW2NHWC", 1, 1, "any", nchw_to_nhwc, Levels::kept},
    {"NHWC2NCHW", 1, 1, "any", nhwc_to_nchw, Levels::kept},
    {"PackedInt8BGRANHWCToNCHWCStylizerPreprocess", 2, 2, "u8 f32", stylizer_preprocess},
    {"ResizeNearest", 1, 2, "real f32", resize_nearest, Levels::kept},
    {"UpsampleBilinear", 1, 2, "f32", upsample_bilinear},
};

}  // namespace lapwing::detail::caffe2
