#pragma once
// TFLite's elementwise operators, reductions and normalisations, on every type that each has.

#include <cstdint>

#include "lapwing/formats/tflite/layers.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/level_arithmetic.hpp"
#include "lapwing/graph/compose/normalization.hpp"
#include "lapwing/graph/compose/spectra.hpp"

namespace lapwing::detail::tflite {

inline ValueId paired(Builder& b, Arithmetic arithmetic, Clamp limits) {
  const ValueId x = b.input(0);
  const ValueId y = b.input(1);
  const bool picks = arithmetic == Arithmetic::minimum || arithmetic == Arithmetic::maximum;
  if (!has_levels(b.spec(x)) || picks) return clamp(b, pairwise(b, arithmetic, x, y), limits);
  if (facts_of(arithmetic).compares) return compare_levels(b, arithmetic, x, y);
  return b.add(ops::Binary{arithmetic, limits}, {x, y}, b.declared());
}

/// For the operators that have a kernel on floats and on quantised bytes.
inline Operation kernel_arithmetic(Source& op, Arithmetic arithmetic, Clamp limits) {
  const TensorSpec& x = op.input().spec;
  const bool is_quantized = has_scale(x) || has_scale(op.input(1).spec) || has_scale(op.output().spec);
  if ((x.type == ElementType::float32 && facts_of(arithmetic).has_float_kernel) ||
      (element_bytes(x.type) == 1 && is_quantized && facts_of(arithmetic).has_byte_kernel))
    return ops::Binary{arithmetic, limits};
  return op.as(paired, arithmetic, limits);
}

/// With `pot_scale_int16`.
inline ValueId sum_by_shifts(Builder& b, Arithmetic arithmetic, Clamp limits) {
  return shifted_sum(b, arithmetic, b.input(0), b.input(1), b.declared(), limits);
}

/// ADD or SUB.
inline Operation sum_layer(Source& op, Arithmetic arithmetic) {
  const TensorSpec& x = op.input().spec;
  const bool may_shift = op.options.exists() && op.options.scalar<std::uint8_t>(1, 1) != 0;
  if (may_shift && x.type == ElementType::int16 && has_scale(x))
    return op.as(sum_by_shifts, arithmetic, op.activation(0));
  return kernel_arithmetic(op, arithmetic, op.activation(0));
}

inline ValueId square(Builder& b) {
  const ValueId x = b.input();
  if (!has_levels(b.spec(x))) return multiply(b, x, x);
  return map_levels(b, x, b.declared(), "square", [](double real) { return real * real; });
}

inline ValueId add_all(Builder& b) {
  const bool is_quantized = has_levels(b.spec(b.input()));
  ValueId sum = no_value;
  for (const ValueId term : b.inputs()) sum = add(b, is_quantized ? to_reals(b, term) : term, sum);
  return convert(b, sum, b.declared());
}

inline ValueId mapped(Builder& b, Function function) {
  const ValueId x = b.input();
  return has_levels(b.spec(x)) ? function_of_levels(b, function, x, b.declared()) : unary(b, function, x);
}

inline Operation activation(Source& op, const Activation& function) {
  const TensorSpec& x = op.input().spec;
  const bool is_plain_integer = is_integer(x.type) && !has_levels(x) && !has_levels(op.output().spec);
  if (is_plain_integer && function.function == Function::identity)
    return op.as(
        +[](Builder& b, Clamp limits) { return clamp(b, b.input(), limits); }, function.clamp);
  if (x.type != ElementType::int16) return ops::Unary{function};
  return op.as(
      +[](Builder& b, Activation applied) { return int16_activation(b, b.input(), b.declared(), applied); }, function);
}

inline Operation softmax_layer(Source& op) {
  if (op.input().spec.type == op.output().spec.type && op.input().spec.type != ElementType::int16)
    return ops::Softmax{op.real(0)};
  return op.as(
      +[](Builder& b, float beta) {
        return is_int16(b, b.input()) ? int16_softmax(b, b.input(), b.declared(), beta)
                                      : b.add(ops::SoftmaxOfLevels{beta}, {b.input()}, b.declared());
      },
      op.real(0));
}

inline ValueId log_softmax_layer(Builder& b) {
  return has_levels(b.spec(b.input())) ? b.add(ops::SoftmaxOfLevels{.gives_logs = true}, {b.input()}, b.declared())
                                       : log_softmax(b, b.input(), -1);
}

inline ValueId l2_normalized(Builder& b) {
  const ValueId x = b.input();
  return has_levels(b.spec(x)) ? b.add(ops::NormalizeLevels{}, {x}, b.declared()) : l2_normalize(b, x, -1, 1e-6);
}

inline Operation l2_normalize_layer(Source& op) {
  require_support(op.activation(0) == Clamp{}, "a fused activation is unsupported");
  return op.as(l2_normalized);
}

inline ValueId response_normalization(Builder& b, Index radius, float bias, float alpha, float beta) {
  return local_response(b, b.input(), radius, radius, bias, alpha, beta);
}

struct Reduction {
  ValueId terms;
  Integers axes;
  bool keep_axes;
};

/// A scalar is its own only term, whatever axes are listed.
inline Reduction reduction_of(Builder& b, bool keep_axes) {
  if (b.rank(b.input()) == 0) return {flat(b, b.input()), {0}, false};
  return {b.input(), b.integers(b.input(1)), keep_axes};
}

inline ValueId reduced(Builder& b, Arithmetic arithmetic, bool keep_dims) {
  const auto [x, axes, keep_axes] = reduction_of(b, keep_dims);
  const bool picks = arithmetic == Arithmetic::minimum || arithmetic == Arithmetic::maximum;
  if (!has_levels(b.spec(x)) || picks) return reduce(b, arithmetic, x, axes, keep_axes);
  if (arithmetic == Arithmetic::add) return mean_of_levels(b, x, axes, {keep_axes, false}, b.declared());
  return convert(b, reduce(b, arithmetic, to_reals(b, x), axes, keep_axes), b.declared());
}

inline ValueId averaged(Builder& b, bool keep_dims) {
  const auto [x, axes, keep_axes] = reduction_of(b, keep_dims);
  if (!has_levels(b.spec(x)) && !has_levels(b.declared())) return mean(b, x, axes, keep_axes);
  return mean_of_levels(b, x, axes, {keep_axes}, b.declared());
}

inline ValueId place_of_extreme(Builder& b, bool largest) {
  return arg_extreme(b, b.input(), b.integer(b.input(1)), largest, b.declared().type);
}

inline ValueId cumulative_sum(Builder& b, bool exclusive, bool backwards) {
  const ValueId x = b.input();
  const bool is_quantized = has_levels(b.spec(x));
  const ops::Cumulate sum{Arithmetic::add, b.axis(x, b.integer(b.input(1))), exclusive, backwards};
  return convert(b, b.add(sum, {is_quantized ? to_reals(b, x) : x}), b.declared());
}

inline ValueId bucketize(Builder& b, std::vector<double> boundaries) {
  const Shape list{std::ssize(boundaries)};
  const ValueId x = unsqueeze(b, cast(b, b.input(), ElementType::float64), {-1});
  const ValueId passed = pairwise(b, Arithmetic::greater_equal, x, b.constant(ElementType::float64, list, boundaries));
  return reduce(b, Arithmetic::add, cast(b, passed, ElementType::int32), {-1}, false);
}

inline ValueId fake_quantize_layer(Builder& b, Clamp range, Index bits, bool is_narrow) {
  return fake_quantize(b, b.input(), range, bits, is_narrow);
}

inline ValueId complex_part(Builder& b, Index part) { return pick(b, complex_parts(b, b.input()), -1, part); }

inline ValueId complex_size(Builder& b) {
  return unary(b, Function::sqrt, squared_magnitude(b, complex_parts(b, b.input())));
}

inline ValueId real_fourier_2d(Builder& b) {
  const Integers lengths = b.integers(b.input(1));
  const Shape input = b.shape(b.input());
  require(lengths.size() == 2 && input.rank() >= 2, "it needs two lengths, and two axes");
  const Integers none(to_size(input.rank()));
  Integers more = none;
  for (const Index axis : {input.rank() - 2, input.rank() - 1})
    more[to_size(axis)] = lengths[to_size(axis + 2 - input.rank())] - input[axis];
  ValueId bins = fourier(b, pad(b, b.input(), none, more), true);
  if (lengths[0] > 1) bins = move_axis(b, fourier(b, move_axis(b, bins, -3, -2), false), -3, -2);
  return as_complex(b, bins);
}

}  // namespace lapwing::detail::tflite
