#pragma once
// The layers that normalise, reduce and rank.

#include "lapwing/formats/caffe/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/layers.hpp"
#include "lapwing/graph/compose/normalization.hpp"
#include "lapwing/graph/compose/pooling.hpp"

namespace lapwing::detail::caffe {

/// The third blob is the weight of the running sums in the first two. NVIDIA's fork stores plain moments instead, with
/// a gain and a bias after them.
inline Values batch_norm_layer(Builder& b, const Op& op) {
  const ValueId x = b.input();
  const double epsilon = op.real("eps", 1e-5);
  const bool has_gain = op.flag("scale_bias") || op.blobs(b) == 5;
  const bool uses_batch = !op.flag("use_global_stats", true) && !op.was_training;
  if (has_gain || !uses_batch) op.require_blobs(b, has_gain ? 5 : 3);
  const Integers channels{b.rank(x) == 1 ? 1 : channels_of(b, x)};
  const auto placed = [&](ValueId vector) { return b.rank(x) == 1 ? vector : placed_from(b, vector, x, 1); };
  const ValueId gain = has_gain ? op.blob(b, 3, channels) : b.scalar(ElementType::float32, 1);
  const ValueId bias = has_gain ? op.blob(b, 4, channels) : b.scalar(ElementType::float32, 0);
  if (uses_batch) {
    Integers axes = axes_between(2, b.rank(x));
    axes.push_back(0);
    const Moments batch = moments(b, x, axes, epsilon);
    const ValueId y = multiply(b, subtract(b, x, batch.mean), batch.inverse_deviation);
    return {has_gain ? add(b, multiply(b, y, placed(gain)), placed(bias)) : y};
  }
  const double weight = has_gain ? 1 : b.real(op.blob(b, 2, {}));
  const double share = weight == 0 ? 0 : 1 / weight;
  const ValueId centre = times(b, op.blob(b, 0, channels), share);
  const BatchNorm norm{b, gain, bias, centre, times(b, op.blob(b, 1, channels), share), epsilon};
  return {add(b, multiply(b, x, placed(norm.scale)), placed(norm.shift))};
}

/// Alpha is for the mean of the squares. Within a channel, Caffe ignores `k`.
inline Values lrn_layer(Builder& b, const Op& op) {
  const Index size = op.positive("local_size", 5);
  require(size % 2 == 1, "local_size must be odd, not ", size);
  dims_of_rank(b, b.input(), 4, "the bottom");
  const ValueId x = channels_last(b, b.input());
  const float alpha = op.single("alpha", 1) / static_cast<float>(size);
  const float beta = op.single("beta", 0.75F);
  return {channels_first(b, op.flag("norm_region")
                                ? response_within_channel(b, x, size / 2, 1, alpha / static_cast<float>(size), beta)
                                : local_response(b, x, size / 2, size / 2, op.single("k", 1), alpha, beta))};
}

/// Epsilon is added to the deviation, and not to the variance.
inline Values mvn_layer(Builder& b, const Op& op) {
  const Integers axes = axes_between(op.flag("across_channels") ? 1 : 2, b.rank(b.input()));
  const ValueId centred = subtract(b, b.input(), mean(b, b.input(), axes, true));
  if (!op.flag("normalize_variance", true)) return {centred};
  const ValueId deviation = unary(b, Function::sqrt, mean(b, multiply(b, centred, centred), axes, true));
  return {divide(b, centred, plus(b, deviation, op.real("eps", 1e-9)))};
}

/// SSD's. In the forks for face recognition it has neither settings nor a blob.
inline Values normalize_layer(Builder& b, const Op& op) {
  const ValueId x = b.input();
  const Integers axes = axes_between(b.axis(x, 1), op.flag("across_spatial", true) ? b.rank(x) : 2);
  const ValueId energy = plus(b, reduce(b, Arithmetic::add, multiply(b, x, x), axes, true), op.real("eps", 1e-10));
  const ValueId unit = multiply(b, x, unary(b, Function::rsqrt, energy));
  if (op.bytes().empty() && op.blobs(b) == 0) return {unit};
  return {multiply(b, unit, channel_blob(b, op, op.flag("channel_shared", true)))};
}

inline Values reduction_layer(Builder& b, const Op& op) {
  enum Operation : Index { sum = 1, sum_of_sizes, sum_of_squares, average };
  const Index operation = op.integer("operation", sum);
  require_support(operation >= sum && operation <= average, "operation ", operation, " is unsupported");
  ValueId x = b.input();
  const Integers axes = axes_between(op.axis(b, 0), b.rank(x));
  if (operation == sum_of_sizes) x = unary(b, Function::absolute, x);
  if (operation == sum_of_squares) x = multiply(b, x, x);
  x = operation == average ? mean(b, x, axes, false) : reduce(b, Arithmetic::add, x, axes, false);
  return {times(b, x, op.real("coeff", 1))};
}

/// Of equal elements, Caffe takes the last.
inline Values argmax_layer(Builder& b, const Op& op) {
  const bool has_axis = op.states("axis");
  const ValueId x = has_axis ? b.input() : flatten(b, b.input(), 1);
  const Index axis = has_axis ? op.axis(b) : 1;
  const Index count = op.positive("top_k", 1);
  const ValueId backwards = reverse(b, x, axis);
  Values best = top_k(b, backwards, count, axis);
  if (count == 1) best[1] = unsqueeze(b, arg_extreme(b, backwards, axis, true, ElementType::int32), {axis});
  const ValueId last = b.scalar(ElementType::float32, static_cast<double>(b.dims(x)[axis].fixed() - 1));
  const ValueId places = subtract(b, last, cast(b, best[1], ElementType::float32));
  const bool gives_values = op.flag("out_max_val");
  if (has_axis) return {gives_values ? best[0] : places};
  Dims dims{b.dims(x)[0], gives_values ? 2 : 1, count};
  while (dims.rank() < b.rank(b.input())) dims.push_back(1);
  return {reshape(b, gives_values ? concatenate(b, {places, best[0]}, 1) : places, dims)};
}

}  // namespace lapwing::detail::caffe
