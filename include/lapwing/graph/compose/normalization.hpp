#pragma once
// Normalisation layers, for composites to call.

#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/ops/layer_norm.hpp"

namespace lapwing::detail::compose {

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

/// Batch normalisation as one product and one sum, which a pass folds into a convolution before them.
struct BatchNorm {
  BatchNorm(Builder& b, ValueId gain, ValueId bias, ValueId mean, ValueId variance, double epsilon)
      : scale(divide(b, gain, unary(b, Function::sqrt, plus(b, variance, epsilon)))),
        shift(subtract(b, bias, multiply(b, mean, scale))) {}

  ValueId scale;
  ValueId shift;
};

/// Divides by the Euclidean norm along an axis, or by `least_norm` if that is more.
inline ValueId l2_normalize(Builder& b, ValueId x, Index axis, double least_norm) {
  const ValueId norm = unary(b, Function::sqrt, reduce(b, Arithmetic::add, multiply(b, x, x), {axis}, true));
  return divide(b, x, with_number(b, Arithmetic::maximum, norm, least_norm));
}

/// The mean over some axes, which stay, and 1 over the standard deviation.
struct Moments {
  ValueId mean;
  ValueId inverse_deviation;
};

inline Moments moments(Builder& b, ValueId x, const Integers& axes, double epsilon) {
  const ValueId centre = mean(b, x, axes, true);
  const ValueId variance = mean(b, pairwise(b, Arithmetic::squared_difference, x, centre), axes, true);
  return {centre, unary(b, Function::rsqrt, with_number(b, Arithmetic::add, variance, epsilon))};
}

/// Over an axis and all those after it. The scale and the shift broadcast, and may be absent.
inline ValueId standardized(Builder& b, ValueId x, Index axis, const ops::LayerNorm& layer, ValueId scale = no_value,
                            ValueId shift = no_value) {
  const Dims shape = b.dims(x);
  const Dims normalized = shape.part({axis, shape.rank()});
  const auto fits = [&](ValueId id) {
    return id == no_value || b.dims(id).extended_to(shape.rank()) == normalized.extended_to(shape.rank());
  };
  if (!fits(scale) || !fits(shift)) return add(b, scaled(b, standardized(b, x, axis, layer), scale), shift);
  return reshape(b, b.add(layer, {normalized.rank() == 1 ? x : flatten(b, x, axis), scale, shift}), shape);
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

/// `bias + alpha * sum`, with the sum of squares over the last axis from `before` places below to `after` above.
inline ValueId local_energy(Builder& b, ValueId x, Index before, Index after, float bias, float alpha) {
  const Shape shape = b.shape(x);
  require(before >= 0 && after >= 0, "the window cannot be negative");
  const Index channels = shape.channels();
  before = smaller(before, channels);
  after = smaller(after, channels);
  const ValueId squares = pad(b, reshape(b, multiply(b, x, x), {shape.pixels(), channels}), {0, before}, {0, after});
  ValueId sum = slice(b, squares, 1, 0, channels);
  for (Index offset = 1; offset <= before + after; ++offset) sum = add(b, sum, slice(b, squares, 1, offset, channels));
  const ValueId base =
      with_number(b, Arithmetic::add, with_number(b, Arithmetic::multiply, sum, static_cast<double>(alpha)),
                  static_cast<double>(bias));
  return reshape(b, base, shape);
}

/// Divides by a positive base to the power of `beta`.
inline ValueId damped(Builder& b, ValueId x, ValueId base, float beta) {
  const ValueId power = with_number(b, Arithmetic::multiply, unary(b, Function::log, base), static_cast<double>(-beta));
  return multiply(b, x, unary(b, Function::exp, power));
}

/// Divides each element by its `local_energy` to the power of `beta`.
inline ValueId local_response(Builder& b, ValueId x, Index before, Index after, float bias, float alpha, float beta) {
  return damped(b, x, local_energy(b, x, before, after, bias, alpha), beta);
}

/// The same for NHWC images, with the sum over a square of pixels.
inline ValueId response_within_channel(Builder& b, ValueId x, Index radius, float bias, float alpha, float beta) {
  require(radius <= most_window_pixels / 2, "a window cannot exceed ", most_window_pixels, " pixels");
  const Index side = 2 * radius + 1;
  std::vector<PoolAxis> window(2, {side, {.before = radius, .after = radius}});
  const ValueId squares = take_padding(b, multiply(b, x, x), window, true);
  const double factor = static_cast<double>(alpha) * static_cast<double>(side * side);
  const ValueId energy = times(b, pool(b, Pooling::average, squares, window), factor);
  return damped(b, x, plus(b, energy, static_cast<double>(bias)), beta);
}

}  // namespace lapwing::detail::compose
