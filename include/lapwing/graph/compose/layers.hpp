#pragma once
// Layers of models whose channels come first, for composites to call. The layout pass cancels their transpositions.

#include <optional>
#include <span>

#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::compose {

inline ValueId channels_last(Builder& b, ValueId x) { return move_axis(b, x, 1, -1); }
inline ValueId channels_first(Builder& b, ValueId x) { return move_axis(b, x, -1, 1); }

/// Channels are first in the input, the weights and the result. Over 1 or 2 axes the weights are packed as they lie.
inline ValueId planar_convolution(Builder& b, ValueId x, ValueId weights, ValueId bias,
                                  std::span<const AxisWindow> window, const std::optional<Format>& format = {}) {
  if (window.size() == 1) {
    const AxisWindow flat[] = {{}, window[0]};
    const ValueId taps = relabel(b, unsqueeze(b, weights, {2}), b.spec(weights).quantization);
    return squeeze(b, planar_convolution(b, unsqueeze(b, x, {2}), taps, bias, flat, format), {2});
  }
  x = channels_last(b, x);
  if (window.size() != 2) return channels_first(b, convolution(b, x, channels_last(b, weights), bias, window, format));
  const ops::Convolution layer{.options = window_of(window[0], window[1]), .order = WeightOrder::outputs_inputs_taps};
  return channels_first(b, b.add(layer, {x, real_weights(b, weights, bias), bias}, format));
}

/// From [input][output of the group][taps...] to [output][taps...][input of the group].
inline ValueId transposed_weights(Builder& b, ValueId weights, Index groups) {
  const Shape shape = b.shape(weights);
  require(shape.rank() > 2 && groups > 0 && groups <= shape[0] && shape[0] % groups == 0, "weights of shape ", shape,
          " cannot form ", groups, " groups");
  const ValueId grouped = reshape(b, weights, {groups, shape[0] / groups, shape.count({1, shape.rank()})});
  Shape wanted{groups * shape[1]};
  for (Index axis = 2; axis < shape.rank(); ++axis) wanted.push_back(shape[axis]);
  wanted.push_back(shape[0] / groups);
  return reshape(b, transpose(b, grouped, {0, 2, 1}), wanted);
}

/// Deals the channels out like cards: the first of each group, then the second of each, and so on.
inline ValueId shuffle_channels(Builder& b, ValueId x, Index groups) {
  const Shape shape = b.shape(x);
  const Index channels = shape[b.axis(x, 1)];
  require(groups > 0 && channels % groups == 0, "the channels of ", shape, " cannot form ", groups, " groups");
  const ValueId grouped = reshape(b, x, {shape[0], groups, channels / groups, shape.count({2, shape.rank()})});
  return reshape(b, move_axis(b, grouped, 1, 2), shape);
}

}  // namespace lapwing::detail::compose
