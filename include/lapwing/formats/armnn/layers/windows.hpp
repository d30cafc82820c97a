#pragma once
// The layers with weights or windows.

#include <cmath>
#include <optional>
#include <vector>

#include "lapwing/formats/armnn/op.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/ops/deconvolution.hpp"
#include "lapwing/ops/resize.hpp"

namespace lapwing::detail::armnn {

/// The same real values on the other type of byte, or on the same.
inline Format on_type(const Format& format, ElementType type) {
  const Quantization levels = Operands::levels({format.type, {}, format.quantization});
  const std::int32_t shift = type == format.type ? 0 : type == ElementType::int8 ? -128 : 128;
  return {type, {{levels.scale}, {levels.zero_point + shift}}};
}

/// The kernels take a bias in steps of the input's scale times the weights'. Arm NN goes by the bias's own scale.
inline ValueId rescaled_bias(Builder& b, ValueId bias, ValueId x, ValueId weights) {
  if (bias == no_value) return bias;
  const TensorQuantization own = b.quantization(bias);
  const TensorQuantization of_weights = b.quantization(weights);
  std::vector<float> steps;
  bool differs = is_real(b.type(bias));
  for (const float scale : of_weights.scales) {
    const float step = scale * b.quantization(x).scales[0];
    differs |= !own.empty() && std::fabs(own.scales[steps.size() % own.scales.size()] - step) > step * 1e-4F;
    steps.push_back(step);
  }
  if (!differs) return bias;
  return convert(b, to_reals(b, flat(b, bias)), {ElementType::int32, {steps, std::vector<std::int32_t>(steps.size())}});
}

/// The operands of a layer with weights, in types that a kernel takes: bytes of the weights' type, or else floats.
struct Filter {
  Filter(Builder& b, const Op& op, ValueId stored_weights, bool has_bias)
      : x(op[0]), weights(stored_weights), bias(has_bias ? op[2] : no_value) {
    const Format output = b.declared();
    if (!is_byte(b.type(x)) || !is_byte(b.type(weights)) || !is_byte(output.type)) {
      for (ValueId* operand : {&x, &weights, &bias}) *operand = to_reals(b, *operand);
      return;
    }
    x = convert(b, x, on_type(b.element_spec(x), b.type(weights)));
    bias = rescaled_bias(b, bias, x, weights);
    format = on_type(output, b.type(weights));
  }

  ValueId x;
  ValueId weights;
  ValueId bias;
  std::optional<Format> format;
};

inline Index window_size(const Op& op, int field, std::int32_t fallback = 0) {
  const Index size = op.integer(field, fallback);
  require(size >= 0 && size <= most_window_pixels, "a window's sizes must be from 0 to ", most_window_pixels, ", not ",
          size);
  return size;
}

/// The descriptors list the width first: two paddings for each axis from `pads` on, and then the strides.
inline std::vector<AxisWindow> window_of_layer(const Op& op, int axes, int pads, int strides, int dilations = -1) {
  std::vector<AxisWindow> window;
  for (int axis = axes - 1; axis >= 0; --axis) {
    window.push_back({window_size(op, strides + axis), dilations < 0 ? 1 : window_size(op, dilations + axis, 1),
                      window_size(op, pads + 2 * axis), window_size(op, pads + 2 * axis + 1)});
  }
  return window;
}

inline Values convolution_layer(Builder& b, const Op& op) {
  const Filter filter{b, op, op[1], op.flag(8)};
  return {(op.is_planar(9, true) ? planar_convolution : convolution)(b, filter.x, filter.weights, filter.bias,
                                                                     window_of_layer(op, 2, 0, 4, 6), filter.format)};
}

/// From [multiplier][input][height][width] to [1][height][width][output]. The scales are for the outputs in both.
inline ValueId interleaved_weights(Builder& b, ValueId weights) {
  const Shape shape = shape_of_rank(b, weights, 4, "the weights");
  TensorQuantization levels = b.quantization(weights);
  if (levels.is_per_channel()) levels.axis = 3;
  const ValueId moved = transpose(b, relabel(b, weights, {}), {2, 3, 1, 0});
  return relabel(b, reshape(b, moved, {1, shape[2], shape[3], shape[0] * shape[1]}), levels);
}

inline Values depthwise_layer(Builder& b, const Op& op) {
  const Filter filter{b, op, op.has_planar_depthwise_weights ? interleaved_weights(b, op[1]) : op[1], op.flag(8)};
  const std::vector<AxisWindow> window = window_of_layer(op, 2, 0, 4, 6);
  const bool is_planar = op.is_planar(9, true);
  const ops::Convolution layer{window_of(window[0], window[1]), true};
  return {from_nhwc(b, b.add(layer, {to_nhwc(b, filter.x, is_planar), filter.weights, filter.bias}, filter.format),
                    is_planar)};
}

/// Only the shapes in the file tell how far the output reaches.
inline Values deconvolution_layer(Builder& b, const Op& op) {
  const Filter filter{b, op, op[1], op.flag(6)};
  const bool is_planar = op.is_planar(7, true);
  const ValueId weights = to_nhwc(b, filter.weights, is_planar);
  const Shape taps = shape_of_rank(b, weights, 4, "the weights");
  std::vector<AxisWindow> window = window_of_layer(op, 2, 0, 4);
  for (Index axis = 1; axis <= 2 && op.stated_input.rank() == 4 && op.stated_output.rank() == 4; ++axis) {
    AxisWindow& along = window[to_size(axis - 1)];
    const Index place = is_planar ? axis + 1 : axis;
    along.after = (op.stated_input[place] - 1) * along.stride + taps[axis] - along.before - op.stated_output[place];
  }
  const ops::Deconvolution layer{cropping_window_of(window[0], window[1])};
  return {
      from_nhwc(b, b.add(layer, {to_nhwc(b, filter.x, is_planar), weights, filter.bias}, filter.format), is_planar)};
}

/// The weights are [depth][height][width][input][output].
inline Values convolution_3d_layer(Builder& b, const Op& op) {
  const bool is_planar = op.is_planar(13);
  const ValueId weights = move_axis(b, op[1], -1, 0);
  const ValueId bias = op.flag(12) ? to_reals(b, op[2]) : no_value;
  return {from_nhwc(b, convolution(b, to_nhwc(b, op[0], is_planar), weights, bias, window_of_layer(op, 3, 0, 6, 9)),
                    is_planar)};
}

/// Arm NN calls weights transposed that are [output][input].
inline Values fully_connected_layer(Builder& b, const Op& op) {
  const Filter filter{b, op, op[1], op.flag(0)};
  const ops::FullyConnected layer{.transposed = !op.flag(1)};
  return {fully_connected(b, filter.x, filter.weights, filter.bias, layer, filter.format)};
}

/// Arm NN's adjoint is the adjugate, and no transposition.
inline Values batch_mat_mul_layer(Builder& b, const Op& op) {
  require_support(!op.flag(2) && !op.flag(3), "adjoint operands are unsupported");
  require_support(op.is_planar(4, true) && op.is_planar(5, true), "only matrices in the last two axes are supported");
  return {matrix_product(b, op.flag(0) ? move_axis(b, op[0], -1, -2) : op[0], op[1], op.flag(1))};
}

/// In 2 or 3 dimensions. Strides of 0 ask for one window.
inline Values pooling_layer(Builder& b, const Op& op) {
  enum Method : Index { maximum, average, root_mean_square };
  const int axes = op.type == "Pooling3d" ? 3 : 2;
  const int rounding_field = 1 + 4 * axes;
  const Index method = op.choice(0, 3, "pooling method");
  const bool is_planar = op.is_planar(rounding_field + 2);
  ValueId x = to_nhwc(b, op[0], is_planar);
  const Shape shape = shape_of_rank(b, x, axes + 2, "the input");
  std::vector<PoolAxis> window;
  Integers counts;
  for (AxisWindow placed : window_of_layer(op, axes, 1, 1 + 3 * axes)) {
    const bool is_single = placed.stride == 0;
    placed.stride = larger<Index>(1, placed.stride);
    const PoolAxis along{window_size(op, 3 * axes - static_cast<int>(window.size())), placed};
    require(along.taps > 0, "the window is empty");
    require_support(method != maximum || larger(placed.before, placed.after) < along.taps,
                    "a maximum over nothing but padding is unsupported");
    window.push_back(along);
    counts.push_back(is_single ? 1 : along.places_rounded(shape[std::ssize(window)], op.flag(rounding_field), true));
  }
  if (method == root_mean_square) {
    x = to_reals(b, x);
    x = multiply(b, x, x);
  }
  x = pool_to(b, method == maximum ? Pooling::maximum : Pooling::average, x, window, counts,
              !op.flag(rounding_field + 1));
  return {from_nhwc(b, method == root_mean_square ? unary(b, Function::sqrt, x) : x, is_planar)};
}

/// The older ResizeBilinear has its width first, and no method.
inline Values resize_layer(Builder& b, const Op& op) {
  const bool is_old = op.type == "ResizeBilinear";
  const int layout_field = is_old ? 2 : 3;
  const bool corners = op.flag(layout_field + 1);
  const bool half_pixel = op.flag(layout_field + 2);
  require(!corners || !half_pixel, "it cannot both align corners and take half-pixel centres");
  const ops::Resize resize{is_old || op.choice(2, 2, "method") == 1 ? Interpolation::bilinear : Interpolation::nearest,
                           corners      ? Alignment::corners
                           : half_pixel ? Alignment::half_pixel
                                        : Alignment::origin};
  const ValueId size = b.list(Integers{op.integer(is_old ? 1 : 0), op.integer(is_old ? 0 : 1)});
  const bool is_planar = op.is_planar(layout_field);
  return {from_nhwc(b, b.add(resize, {to_nhwc(b, op[0], is_planar), size}), is_planar)};
}

}  // namespace lapwing::detail::armnn
