#pragma once
// The layers that normalise, reduce and rank.

#include <cmath>

#include "lapwing/formats/armnn/op.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/detections.hpp"
#include "lapwing/graph/compose/levels.hpp"
#include "lapwing/graph/compose/normalization.hpp"

namespace lapwing::detail::armnn {

/// It holds the means, the variances, the biases and the gains.
inline Values batch_norm_layer(Builder& b, const Op& op) {
  const BatchNorm norm{b, op[4], op[3], op[1], op[2], op.real(0)};
  return {scale_and_shift(b, op[0], op.is_planar(1) ? 1 : -1, norm.scale, norm.shift)};
}

inline Values instance_norm_layer(Builder& b, const Op& op) {
  dims_of_rank(b, op[0], 4, "the input");
  const Moments image = moments(b, op[0], op.is_planar(3) ? Integers{2, 3} : Integers{1, 2}, op.real(2));
  const ValueId centred = subtract(b, op[0], image.mean);
  return {plus(b, multiply(b, centred, times(b, image.inverse_deviation, op.real(0))), op.real(1))};
}

/// Epsilon is the least sum of squares. An input with fewer than 4 axes lacks the first ones.
inline Values l2_norm_layer(Builder& b, const Op& op) {
  const Dims dims = b.dims(op[0]);
  const ValueId x = reshape(b, op[0], dims.extended_to(4));
  return {reshape(b, l2_normalize(b, x, op.is_planar(0, true) ? -3 : -1, std::sqrt(op.real(1, 1e-12F))), dims)};
}

/// Alpha is for the sum of the squares, and not for their mean.
inline Values response_norm_layer(Builder& b, const Op& op) {
  require_support(!op.flag(1), "local contrast is unsupported");
  dims_of_rank(b, op[0], 4, "the input");
  const bool is_planar = op.is_planar(6, true);
  const ValueId x = to_nhwc(b, op[0], is_planar);
  const Index radius = op.positive(2, "the size") / 2;
  const ValueId y = op.flag(0) ? response_within_channel(b, x, radius, op.single(5), op.single(3), op.single(4))
                               : local_response(b, x, radius, radius, op.single(5), op.single(3), op.single(4));
  return {from_nhwc(b, y, is_planar)};
}

/// Bytes have a kernel for the usual levels of probabilities.
inline Values softmax_layer(Builder& b, const Op& op) {
  const ElementType type = b.type(op[0]);
  const Index axis = op.integer(1, -1);
  const Format usual{type, {{1.0F / 256}, {type == ElementType::int8 ? -128 : 0}}};
  if (!is_byte(type) || b.declared().quantization != usual.quantization || op.single(0) < 0)
    return {softmax(b, to_reals(b, op[0]), axis, op.single(0))};
  return {move_axis(b, b.add(ops::Softmax{op.single(0)}, {move_axis(b, op[0], axis, -1)}, usual), -1, axis)};
}

inline Values log_softmax_layer(Builder& b, const Op& op) {
  return {log_softmax(b, times(b, op[0], op.real(0, 1)), op.integer(1, -1))};
}

/// Mean, or the later Reduce. With no axes listed, it reduces all.
inline Values reduction_layer(Builder& b, const Op& op) {
  enum Operation : Index { sum, maximum, average, minimum, product, count };
  constexpr Arithmetic folds[] = {Arithmetic::add, Arithmetic::maximum, Arithmetic::add, Arithmetic::minimum,
                                  Arithmetic::multiply};
  const bool is_mean = op.type == "Mean";
  const Index operation = is_mean ? average : op.choice(2, count, "operation");
  const bool keep_axes = op.flag(is_mean ? 1 : 0);
  Integers axes = op.integers(is_mean ? 0 : 1);
  if (axes.empty()) axes = axes_between(0, b.rank(op[0]));
  if (folds[operation] == Arithmetic::add && is_byte(b.type(op[0])))
    return {mean_of_levels(b, op[0], axes, {keep_axes, operation == average}, b.declared())};
  const ValueId x = real_values(b, op[0]);
  return {operation == average ? mean(b, x, axes, keep_axes) : reduce(b, folds[operation], x, axes, keep_axes)};
}

inline Values arg_min_max_layer(Builder& b, const Op& op) {
  return {arg_extreme(b, op[0], op.integer(1), op.flag(0), b.declared().type)};
}

/// It holds the anchors.
inline Values detection_layer(Builder& b, const Op& op) {
  const bool is_regular = op.flag(6);
  return detect(b, op[0], op[1], op[2],
                {.classes = op.positive(5, "the number of classes"),
                 .most = op.positive(0, "the number of detections"),
                 .classes_per_box = op.positive(1, "the classes of a detection"),
                 .suppresses_each_class = is_regular,
                 .most_per_class = is_regular ? op.positive(2, "the detections of a class") : 0,
                 .least_score = op.single(3),
                 .most_overlap = op.single(4),
                 .scales = {op.real(8), op.real(7), op.real(10), op.real(9)}});
}

}  // namespace lapwing::detail::armnn
