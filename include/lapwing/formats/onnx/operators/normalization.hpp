#pragma once
// Normalisation layers.

#include "lapwing/formats/onnx/operators/window.hpp"

namespace lapwing::detail::onnx {

inline Results op_batch_normalization(Builder& b, const Op& op) {
  require_support(op.outputs == 1, "training is unsupported");
  const auto statistic = [&](Index input) { return cast(b, op[input], b.type(op[0])); };
  const BatchNorm norm{b, statistic(1), statistic(2), statistic(3), statistic(4), op.real("epsilon", 1e-5)};
  // With `spatial` off, they have all the axes but the batch already.
  const auto placed = [&](ValueId id) {
    return b.rank(id) > 1 || b.rank(op[0]) < 2 ? id : along(b, id, 1, b.rank(op[0]));
  };
  return add(b, multiply(b, op[0], placed(norm.scale)), placed(norm.shift));
}

inline float epsilon_of(const Op& op, double fallback = 1e-5) {
  return static_cast<float>(op.real("epsilon", fallback));
}

inline Results op_layer_normalization(Builder& b, const Op& op) {
  const ValueId x = to_reals(b, op[0]);
  const Index axis = b.axis(x, op.integer("axis", -1));
  const ValueId y = standardized(b, x, axis, {epsilon_of(op)}, to_reals(b, op[1]), to_reals(b, op.optional(2)));
  if (op.outputs == 1) return stored_as(b, y, b.type(op[0]));
  const Moments found = moments(b, x, axes_between(axis, b.rank(x)), op.real("epsilon", 1e-5));
  return {stored_as(b, y, b.type(op[0])), found.mean, found.inverse_deviation};
}

inline ValueId inverse_rms(Builder& b, ValueId x, Index axis, float epsilon) {
  const ValueId mean_square = mean(b, multiply(b, x, x), axes_between(axis, b.rank(x)), true);
  return unary(b, Function::rsqrt, plus(b, mean_square, static_cast<double>(epsilon)));
}

/// Only ONNX Runtime's form has a second output.
inline Results op_rms_normalization(Builder& b, const Op& op) {
  const ValueId x = to_reals(b, op[0]);
  const Index axis = b.axis(x, op.integer("axis", -1));
  const ValueId y = stored_as(b, standardized(b, x, axis, {epsilon_of(op), false}, to_reals(b, op[1])), b.type(op[1]));
  return op.outputs == 1 ? Results{y} : Results{y, inverse_rms(b, x, axis, epsilon_of(op))};
}

/// The scale and the shift are for each channel, or in opset 18 for each group.
inline ValueId normalized_groups(Builder& b, const Op& op, Index groups) {
  const Index channels = b.shape(op[0])[b.axis(op[0], 1)];
  const auto per_channel = [&](ValueId id) {
    if (b.shape(id).count() != groups || groups == 0) return id;
    return flat(b, broadcast_to(b, reshape(b, id, {groups, 1}), {groups, channels / groups}));
  };
  return group_normalization(b, op[0], groups, op.real("epsilon", 1e-5), per_channel(op[1]), per_channel(op[2]))[0];
}

inline Results op_group_normalization(Builder& b, const Op& op) {
  return normalized_groups(b, op, op.integer("num_groups"));
}

inline Results op_instance_normalization(Builder& b, const Op& op) {
  return normalized_groups(b, op, b.shape(op[0])[b.axis(op[0], 1)]);
}

inline Results op_mean_variance_normalization(Builder& b, const Op& op) {
  const Integers axes = op.states("axes") ? op.integers("axes") : Integers{0, 2, 3};
  const ValueId centred = subtract(b, op[0], mean(b, op[0], axes, true));
  const ValueId deviation = unary(b, Function::sqrt, mean(b, multiply(b, centred, centred), axes, true));
  return divide(b, centred, plus(b, deviation, op.real("epsilon", 1e-9)));
}

inline Results op_lp_normalization(Builder& b, const Op& op) {
  const bool squares = op.integer("p", 2) == 2;
  const ValueId terms = squares ? multiply(b, op[0], op[0]) : unary(b, Function::absolute, op[0]);
  const ValueId sum = reduce(b, Arithmetic::add, terms, {op.integer("axis", -1)}, true);
  const ValueId norm = squares ? unary(b, Function::sqrt, sum) : sum;
  // A vector of zeros stays so.
  return divide(b, op[0], select(b, with_number(b, Arithmetic::equal, norm, 0), b.scalar(b.type(norm), 1), norm));
}

inline Results op_lrn(Builder& b, const Op& op) {
  const Index size = op.integer("size");
  require(size > 0, "the size must be positive, not ", size);
  const auto real = [&](const char* name, double fallback) { return static_cast<float>(op.real(name, fallback)); };
  return channels_first(b, local_response(b, channels_last(b, op[0]), (size - 1) / 2, size / 2, real("bias", 1),
                                          real("alpha", 1e-4) / static_cast<float>(size), real("beta", 0.75)));
}

inline constexpr Operator normalization_operators[] = {
    {"BatchNormalization", 5, 5, "real T:real T U:real", op_batch_normalization,
     "epsilon momentum spatial training_mode=0", Precision::widened},
    {"GroupNormalization", 3, 3, "T:real", op_group_normalization, "epsilon num_groups stash_type", Precision::widened},
    {"InstanceNormalization", 3, 3, "T:real", op_instance_normalization, "epsilon", Precision::widened},
    {"LRN", 1, 1, "real", op_lrn, "alpha beta bias size", Precision::widened},
    {"LayerNormalization", 2, 3, "real T:real", op_layer_normalization, "axis epsilon stash_type=1"},
    {"LpNormalization", 1, 1, "real", op_lp_normalization, "axis p=1|2", Precision::widened},
    {"MeanVarianceNormalization", 1, 1, "real", op_mean_variance_normalization, "axes epsilon", Precision::widened},
    {"RMSNormalization", 2, 2, "real", op_rms_normalization, "axis epsilon stash_type"},
};

}  // namespace lapwing::detail::onnx
