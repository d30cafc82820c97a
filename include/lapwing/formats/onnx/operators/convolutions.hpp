#pragma once
// Convolution and its transpose. Each runs with channels last, between transposes that a pass cancels.

#include <string_view>
#include <vector>

#include "lapwing/formats/onnx/operators/window.hpp"
#include "lapwing/ops/deconvolution.hpp"

namespace lapwing::detail::onnx {

/// Checks the operands against the attributes.
inline std::vector<AxisWindow> convolution_window(const Builder& b, const Op& op, ValueId x, ValueId weights) {
  const Integers taps = spatial_extents(b, weights);
  std::vector<AxisWindow> window = placed_window(op, spatial_extents(b, x), taps);
  const Index groups = op.integer("group", 1);
  require(groups > 0 && groups <= INT32_MAX && b.shape(x)[1] == b.shape(weights)[1] * groups, "weights of shape ",
          b.shape(weights), " in ", groups, " groups do not fit an input of shape ", b.shape(x));
  require(!op.states("kernel_shape") || op.integers("kernel_shape") == taps,
          "kernel_shape does not fit weights of shape ", b.shape(weights));
  return window;
}

inline Results op_conv(Builder& b, const Op& op) {
  return planar_convolution(b, op[0], op[1], op.optional(2), convolution_window(b, op, op[0], op[1]));
}

/// Here `before` and `after` crop the output, or extend it if they are negative.
inline std::vector<AxisWindow> transposed_window(const Op& op, const Integers& extents, const Integers& taps) {
  const std::size_t axes = extents.size();
  require(taps.size() == axes, "a window of ", taps.size(), " axes does not fit an image of ", axes);
  std::vector<AxisWindow> window = stated_window(op, axes);
  const Integers extra = window_list(op, "output_padding", axes, 0);
  // It may start with the batch and the channels.
  const Integers wanted = op.integers("output_shape");
  require(wanted.empty() || wanted.size() == axes || wanted.size() == axes + 2, "output_shape needs ", axes,
          " entries");
  for (std::size_t axis = 0; axis < axes; ++axis) {
    AxisWindow& along = window[axis];
    if (!wanted.empty() || pads_same(op)) {
      const Index full = (extents[axis] - 1) * along.stride + (taps[axis] - 1) * along.dilation + 1 + extra[axis];
      const Index total = full - (wanted.empty() ? extents[axis] * along.stride : wanted[wanted.size() - axes + axis]);
      along.before = larger<Index>(0, op.text("auto_pad") == "SAME_UPPER" ? total / 2 : total - total / 2);
      along.after = total - along.before;
    }
    along.after -= extra[axis];
  }
  return window;
}

inline Results op_conv_transpose(Builder& b, const Op& op) {
  const std::vector<AxisWindow> window = transposed_window(op, spatial_extents(b, op[0]), spatial_extents(b, op[1]));
  require(b.shape(op[0])[1] == b.shape(op[1])[0], "weights of shape ", b.shape(op[1]), " do not fit an input of shape ",
          b.shape(op[0]));
  const ValueId x = channels_last(b, op[0]);
  const ValueId weights = transposed_weights(b, op[1], op.integer("group", 1));
  if (window.size() > 2) return channels_first(b, spread_convolution(b, x, weights, op.optional(2), window));
  const bool is_line = window.size() == 1;
  WindowOptions options = cropping_window_of(is_line ? AxisWindow{} : window[0], window.back());
  options.groups = op.integer("group", 1);
  const auto image = [&](ValueId id) { return is_line ? unsqueeze(b, id, {1}) : id; };
  const ValueId y = b.add(ops::Deconvolution{options}, {image(x), image(weights), op.optional(2)});
  return channels_first(b, is_line ? squeeze(b, y, {1}) : y);
}

/// Depthwise, over the samples that the last run left and then the new ones.
inline Results op_causal_conv(Builder& b, const Op& op) {
  const Shape input = shape_of_rank(b, op[0], 3, "the input");
  const Index taps = shape_of_rank(b, op[1], 3, "the weights")[2];
  require_shape(b, op[1], {input[1], 1, taps}, "the weights");
  const Index dilation = window_list(op, "dilation", 1, 1)[0];
  const Shape history = stated_shape(b, {input[0], input[1], (taps - 1) * dilation});
  if (op.has(3)) require_shape(b, op[3], history, "the state");
  const ValueId samples = op.has(3) ? concatenate(b, {op[3], op[0]}, 2) : pad(b, op[0], {0, 0, history[2]}, {0, 0, 0});
  ValueId y = input.count() == 0 ? op[0]
                                 : planar_convolution(b, samples, op[1], op.optional(2),
                                                      std::vector<AxisWindow>{{.dilation = dilation}});
  if (op.text("activation", "none") != "none") y = unary(b, Function::swish, y);
  return {y, slice(b, samples, 2, input[2], history[2])};
}

inline constexpr std::string_view convolution_attributes =
    "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group kernel_shape pads strides";

inline constexpr Operator convolution_operators[] = {
    {"CausalConvWithState", 2, 4, "T:f32|f16", op_causal_conv, "activation=none|silu|swish dilation",
     Precision::single},
    {"Conv", 2, 3, "T:real", op_conv, convolution_attributes, Precision::single, true},
    {"ConvTranspose", 2, 3, "T:real", op_conv_transpose,
     "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group kernel_shape output_padding output_shape pads "
     "strides",
     Precision::single},
};

}  // namespace lapwing::detail::onnx
