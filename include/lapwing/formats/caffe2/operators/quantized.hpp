#pragma once
// The Int8 operators. Their tensors are uint8, and each states its output's scale and zero point.
//
// The DNNLOWP engine also takes real operands and leaves scales open, and then quantises as it runs. Such an operator
// is computed in floats.

#include <algorithm>
#include <vector>

#include "lapwing/formats/caffe2/operators/elementwise.hpp"
#include "lapwing/formats/caffe2/operators/images.hpp"
#include "lapwing/formats/caffe2/operators/layers.hpp"
#include "lapwing/formats/caffe2/operators/regions.hpp"
#include "lapwing/formats/caffe2/operators/shapes.hpp"
#include "lapwing/formats/caffe2/operators/windows.hpp"

namespace lapwing::detail::caffe2 {

/// Before a ReLU, DNNLOWP spreads the levels from 0 to the top of the stated range.
inline TensorQuantization output_levels(const Op& op) {
  TensorQuantization levels = stated_levels(op);
  if (!op.is_dnnlowp() || !(op.type.ends_with("Relu") || op.text("followed_by") == "Relu")) return levels;
  const float top = levels.scales[0] * (255 - static_cast<float>(levels.zero_points[0]));
  return {{top / 255}, {0}};
}

inline Format stated_format(const Op& op) { return {ElementType::uint8, output_levels(op)}; }
inline bool gives_levels(const Op& op) {
  return (op.states("Y_scale") || !op.is_dnnlowp()) && !op.flag("dequantize_output");
}

inline bool is_on_levels(const Builder& b, const Op& op) {
  return gives_levels(op) && std::ranges::all_of(op.operands, [&](ValueId id) { return has_scale(b.spec(id)); });
}

/// In the form that the operator gives its output.
inline ValueId as_stated(Builder& b, const Op& op, ValueId y) {
  if (!gives_levels(op)) return to_reals(b, y);
  if (b.spec(y).quantization == output_levels(op)) return y;
  return b.add(ops::Convert{.through_float = true, .ties_to_even = true}, {y}, stated_format(op));
}

inline Values through_reals(Builder& b, const Op& op, Expansion expand) {
  return {as_stated(b, op, expand(b, dequantized(b, op))[0])};
}

template <Expansion InReals>
Values requantized(Builder& b, const Op& op) {
  return through_reals(b, op, InReals);
}

/// `OnLevels` where the operands allow it.
template <ValueId (*OnLevels)(Builder&, const Op&, const std::optional<Format>&), Expansion InReals>
Values int8_layer(Builder& b, const Op& op) {
  if (!is_on_levels(b, op)) return through_reals(b, op, InReals);
  return {with_fused_relu(b, op, OnLevels(b, op, stated_format(op)))};
}

inline Values int8_quantize(Builder& b, const Op& op) { return {as_stated(b, op, op[0])}; }

inline Values int8_sum(Builder& b, const Op& op) {
  if (!is_on_levels(b, op) || op.operands.size() != 2) return through_reals(b, op, folded<Arithmetic::add>);
  const ops::Binary sum{Arithmetic::add, op.type.ends_with("Relu") ? Clamp{.low = 0} : Clamp{}};
  return {b.add(sum, {op[0], second_operand(b, op)}, stated_format(op))};
}

inline ValueId multiply_levels(Builder& b, const Op& op, const std::optional<Format>& format) {
  return b.add(ops::Binary{Arithmetic::multiply}, {op[0], second_operand(b, op)}, format);
}

inline Values int8_leaky_relu(Builder& b, const Op& op) {
  if (!is_on_levels(b, op)) return through_reals(b, op, rectify_leakily);
  const auto leak = [slope = op.real("alpha", 0.01)](double x) { return x < 0 ? x * slope : x; };
  return {map_levels(b, op[0], stated_format(op), "leaky_relu", leak)};
}

inline ValueId sigmoid_levels(Builder& b, const Op& op, const std::optional<Format>& /*format*/) {
  return map_levels(b, op[0], stated_format(op), "logistic",
                    [](double x) { return function_of(Function::logistic, x); });
}

/// A depthwise convolution, which can give its averages any scale.
inline ValueId rescaled_averages(Builder& b, ValueId x, std::span<const PoolAxis> window, const Format& format) {
  const Shape shape{b.shape(x).channels(), window[0].taps, window[1].taps, 1};
  const TensorSpec ones{ElementType::uint8, shape, {{1 / static_cast<float>(shape[1] * shape[2])}, {0}}};
  return b.add(ops::Convolution{window_of(window[0].window, window[1].window)}, {x, byte_ones(b, ones)}, format);
}

/// In QNNPACK padding counts, and in DNNLOWP it does not.
inline ValueId average_levels(Builder& b, const Op& op, const std::optional<Format>& format) {
  image_shape(b, op[0]);
  if (op.flag("global_pooling")) return b.add(ops::Mean{true}, {op[0], b.list(pixel_axes(b, op))}, format);
  if (b.spec(op[0]).quantization == output_levels(op)) return pooled(b, op, Pooling::average, !op.is_dnnlowp());
  if (op.is_dnnlowp()) return through_reals(b, op, average_pool)[0];
  std::vector<PoolAxis> window = pool_window(b, op);
  const ValueId x = take_padding(b, to_nhwc(b, op, op[0]), window, false);
  return from_nhwc(b, op, rescaled_averages(b, x, window, stated_format(op)));
}

/// The parts keep their levels unless the operator states others.
inline Values int8_concat(Builder& b, const Op& op) {
  Op alike = op;
  const bool keeps = !op.states("Y_scale") && std::ranges::all_of(op.operands, [&](ValueId id) {
    return b.spec(id).quantization == b.spec(op[0]).quantization;
  });
  for (ValueId& id : alike.operands) id = keeps ? id : as_stated(b, op, id);
  return concat(b, alike);
}

/// Always NHWC, and it may state a size in place of factors.
inline Values int8_resize_nearest(Builder& b, const Op& op) {
  const Shape image = image_shape(b, op[0]);
  std::vector<float> factors = resize_factors(b, op);
  if (!op.states("output_size")) return {nearest_pixels(b, op[0], factors, resized_extents(image, factors))};
  const Shape size = stated_shape(b, op.integers("output_size"));
  require(size.rank() == 2 && size.count() > 0 && image.count() > 0, "output_size must be a height and a width");
  for (Index axis = 0; axis < 2; ++axis)
    factors[to_size(axis)] = static_cast<float>(size[axis]) / static_cast<float>(image[axis + 1]);
  return {nearest_pixels(b, op[0], factors, extents_of(size))};
}

inline constexpr Operator quantized_operators[] = {
    {"Dequantize", 1, 1, "u8", to_float},
    {"Int8Add", 2, 2, "u8", int8_sum, Levels::kept},
    {"Int8AddRelu", 2, 2, "u8", int8_sum, Levels::kept},
    {"Int8AveragePool", 1, 1, "u8", int8_layer<average_levels, average_pool>, Levels::kept},
    {"Int8AveragePoolRelu", 1, 1, "u8", int8_layer<average_levels, average_pool>, Levels::kept},
    {"Int8ChannelShuffle", 1, 1, "u8", channel_shuffle, Levels::kept},
    {"Int8Concat", 1, any_number, "u8", int8_concat, Levels::kept},
    {"Int8Conv", 2, 3, "u8 u8 i32", int8_layer<convolve, conv>, Levels::kept},
    {"Int8ConvPackWeight", 1, 2, "u8 i32", identity, Levels::kept},
    {"Int8ConvRelu", 2, 3, "u8 u8 i32", int8_layer<convolve, conv>, Levels::kept},
    {"Int8ConvTranspose", 2, 3, "u8 u8 i32", int8_layer<deconvolve, conv_transpose>, Levels::kept},
    {"Int8Dequantize", 1, 1, "u8", to_float},
    {"Int8FC", 3, 3, "u8 u8 i32", int8_layer<connect, fc>, Levels::kept},
    {"Int8FCPackWeight", 1, 2, "u8 i32", identity, Levels::kept},
    {"Int8FCRelu", 3, 3, "u8 u8 i32", int8_layer<connect, fc>, Levels::kept},
    {"Int8Flatten", 1, 1, "u8", flatten_at, Levels::kept},
    {"Int8GroupNorm", 3, 3, "u8 u8 i32", requantized<group_norm>},
    {"Int8LeakyRelu", 1, 1, "u8", int8_leaky_relu, Levels::kept},
    {"Int8MaxPool", 1, 1, "u8", max_pool, Levels::kept},
    {"Int8MaxPoolRelu", 1, 1, "u8", max_pool, Levels::kept},
    {"Int8Mul", 2, 2, "u8", int8_layer<multiply_levels, paired<Arithmetic::multiply>>, Levels::kept},
    {"Int8Quantize", 1, 1, "f32", int8_quantize, Levels::kept},
    {"Int8Relu", 1, 1, "u8", rectify, Levels::kept},
    {"Int8Reshape", 1, 2, "u8 index", reshape_to, Levels::kept},
    {"Int8ResizeNearest", 1, 1, "u8", int8_resize_nearest, Levels::kept},
    {"Int8RoIAlign", 2, 2, "u8 f32", requantized<roi_align>},
    {"Int8Sigmoid", 1, 1, "u8", int8_layer<sigmoid_levels, mapped<Function::logistic>>, Levels::kept},
    {"Int8Slice", 1, 3, "u8 index", slice_between, Levels::kept},
    {"Int8Softmax", 1, 1, "u8", int8_layer<probabilities, flat_softmax>, Levels::kept},
    {"Int8SpatialBN", 5, 5, "u8 f32", requantized<spatial_bn>},
    {"Int8SpatialBNRelu", 5, 5, "u8 f32", requantized<spatial_bn>},
    {"Int8Sum", 1, any_number, "u8", int8_sum, Levels::kept},
    {"Int8SumRelu", 1, any_number, "u8", int8_sum, Levels::kept},
    {"Int8Transpose", 1, 1, "u8", transpose_axes, Levels::kept},
    {"Quantize", 1, 1, "f32", int8_quantize, Levels::kept},
};

}  // namespace lapwing::detail::caffe2
