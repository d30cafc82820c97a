#pragma once
// Layers of models whose channels come first, for composites to call. The layout pass cancels their transpositions.

#include <optional>
#include <span>

#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::compose {

inline ValueId channels_last(Builder& b, ValueId x) { return move_axis(b, x, 1, -1); }
inline ValueId channels_first(Builder& b, ValueId x) { return move_axis(b, x, -1, 1); }

/// From `first` up to `end`.
inline Integers axes_between(Index first, Index end) {
  Integers axes;
  for (Index axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

/// A vector, shaped so that it broadcasts along one axis of `rank`.
inline ValueId along(Builder& b, ValueId vector, Index axis, Index rank) {
  return reshape(b, vector, Shape{}.extended_to(rank - axis).with(0, b.shape(vector).count()));
}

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
  const nodes::Convolution layer{.options = window_of(window[0], window[1]), .planar = true};
  return channels_first(b, b.add(layer, {x, weights, bias}, format));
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

/// With a factor and a term for each index of an axis. A pass folds both into a convolution before them.
inline ValueId scale_and_shift(Builder& b, ValueId x, Index axis, ValueId scale, ValueId shift) {
  axis = b.axis(x, axis);
  for (const ValueId vector : {scale, shift}) {
    require(b.shape(vector).count() == b.shape(x)[axis], "a scale or shift of shape ", b.shape(vector),
            " does not fit axis ", axis, " of ", b.shape(x));
  }
  const ValueId scaled = multiply(b, x, along(b, scale, axis, b.rank(x)));
  return add(b, scaled, along(b, shift, axis, b.rank(x)));
}

/// The mean over some axes, which stay, and 1 over the standard deviation.
struct Moments {
  ValueId mean;
  ValueId inverse_deviation;
};

inline Moments moments(Builder& b, ValueId x, const Integers& axes, double epsilon) {
  const ValueId centre = mean(b, x, axes, true);
  const ValueId variance = mean(b, pairwise(b, Pairing::squared_difference, x, centre), axes, true);
  return {centre, unary(b, Function::rsqrt, with_number(b, Pairing::add, variance, epsilon))};
}

/// Standardises each group of channels of each image, in whichever order the axes are stored. The scale and the shift
/// are for each channel. It returns the result, and then the moments as [image][group].
inline Values group_normalization(Builder& b, ValueId x, Index groups, double epsilon, ValueId scale, ValueId shift) {
  const Shape shape = b.shape(x);
  const Index channels = shape[b.axis(x, 1)];
  require(
      groups > 0 && channels % groups == 0 && b.shape(scale).count() == channels && b.shape(shift).count() == channels,
      "an input of shape ", shape, " does not fit ", groups, " groups and a scale of shape ", b.shape(scale));
  const Shape members{groups, channels / groups, 1};
  const ValueId grouped = reshape(b, x, {shape[0], groups, channels / groups, shape.count({2, shape.rank()})});
  const auto [centre, inverse] = moments(b, grouped, {2, 3}, epsilon);
  const Shape per_channel = Shape{}.extended_to(shape.rank()).with(0, shape[0]).with(1, channels);
  const ValueId factor = reshape(b, multiply(b, inverse, reshape(b, scale, members)), per_channel);
  const ValueId centres = reshape(b, broadcast_to(b, centre, {shape[0], groups, channels / groups, 1}), per_channel);
  const ValueId scaled = multiply(b, subtract(b, x, centres), factor);
  return {add(b, scaled, along(b, shift, 1, shape.rank())), reshape(b, centre, {shape[0], groups}),
          reshape(b, inverse, {shape[0], groups})};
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
