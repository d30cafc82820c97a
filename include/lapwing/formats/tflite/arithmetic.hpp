#pragma once
// TFLite's elementwise operators, reductions and normalisations, on every type that each has.

#include <cmath>
#include <cstdint>

#include "lapwing/formats/tflite/layers.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/normalization.hpp"
#include "lapwing/graph/compose/spectrum.hpp"

namespace lapwing::detail::tflite {

/// Integers of 32 bits and more are plain, whatever scale the file gives them.
inline bool has_levels(const TensorSpec& spec) { return has_scale(spec) && element_bytes(spec.type) <= 2; }

inline ValueId compare_levels(Builder& b, Pairing pairing) {
  const auto scaled = [&](ValueId x) {
    const Scale scale{b.spec(x)};
    const auto factor = FixedMultiplier::from(scale.step);
    const auto level_of = [&](std::int32_t level) { return factor(scale.centred(level) * 256); };
    return b.add(nodes::Tabulate::of("rescale", b.type(x), ElementType::int32, level_of), {x}, ElementType::int32);
  };
  return pairwise(b, pairing, scaled(b.input(0)), scaled(b.input(1)));
}

inline ValueId paired(Builder& b, Pairing pairing, Clamp limits) {
  const ValueId x = b.input(0);
  const ValueId y = b.input(1);
  const bool picks = pairing == Pairing::minimum || pairing == Pairing::maximum;
  if (!has_levels(b.spec(x)) || picks) return clamp(b, pairwise(b, pairing, x, y), limits);
  return compares(pairing) ? compare_levels(b, pairing) : pair_levels(b, pairing, x, y, b.declared(), limits);
}

/// For the operators that have a kernel on floats and on quantised bytes.
inline Operation arithmetic(Source& op, Pairing pairing, Clamp limits) {
  const TensorSpec& x = op.input().spec;
  if (x.type == ElementType::float32 || (element_bytes(x.type) == 1 && pairing <= Pairing::prelu))
    return nodes::Binary{static_cast<Arithmetic>(pairing), limits};
  return op.as(paired, pairing, limits);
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
  if (!has_levels(b.spec(x))) return unary(b, function, x);
  if (function == Function::absolute) {
    const Requantization scales{b.spec(x).quantization.view(), b.declared().quantization.view()};
    const auto level_of = [&, finish = Finisher{b.declared(), {}}](std::int32_t level) {
      return finish(leaky_relu_level(level - scales.input.zero_point, -1, scales));
    };
    return b.add(nodes::Tabulate::of("abs", b.type(x), b.declared().type, level_of), {x}, b.declared());
  }
  if (function == Function::rsqrt && !is_int16(b, x)) return rsqrt_of_bytes(b, x, b.declared());
  const auto real = [function](double value) {
    if (function == Function::rsqrt)
      return value > 0 ? static_cast<double>(1 / std::sqrt(static_cast<float>(value))) : 1e9;
    return function == Function::log && value <= 0 ? -1e9 : function_of(function, value);
  };
  const bool is_sampled = is_int16(b, x) && function >= Function::rsqrt && function <= Function::gelu_tanh;
  return (is_sampled ? interpolate_levels : map_levels)(b, x, b.declared(), name_of(function), real);
}

inline Operation activation(Source& op, const Activation& function) {
  if (op.input().spec.type != ElementType::int16) return nodes::Activate{function};
  return op.as(
      +[](Builder& b, Activation applied) { return int16_activation(b, b.input(), b.declared(), applied); }, function);
}

inline Operation softmax_layer(Source& op) {
  if (op.input().spec.type == op.output().spec.type && op.input().spec.type != ElementType::int16)
    return nodes::Softmax{op.real(0)};
  return op.as(
      +[](Builder& b, float beta) {
        return is_int16(b, b.input()) ? int16_softmax(b, b.input(), b.declared(), beta)
                                      : softmax_of_levels(b, b.input(), b.declared(), beta, false);
      },
      op.real(0));
}

inline ValueId log_softmax_layer(Builder& b) {
  return has_levels(b.spec(b.input())) ? softmax_of_levels(b, b.input(), b.declared(), 1, true)
                                       : log_softmax(b, b.input(), -1);
}

inline ValueId l2_normalize_layer(Builder& b) {
  const ValueId x = b.input();
  return has_levels(b.spec(x)) ? l2_normalize_bytes(b, x, b.declared()) : l2_normalize(b, x, -1, 1e-6);
}

inline ValueId response_normalization(Builder& b, Index radius, float bias, float alpha, float beta) {
  return local_response(b, b.input(), radius, radius, bias, alpha, beta);
}

inline ValueId reduced(Builder& b, Pairing pairing, bool keep_axes) {
  const ValueId x = b.input();
  const Integers axes = b.integers(b.input(1));
  if (!has_levels(b.spec(x)) || pairing > Pairing::multiply) return reduce(b, pairing, x, axes, keep_axes);
  if (pairing == Pairing::add) return mean_of_levels(b, x, axes, {keep_axes, false}, b.declared());
  return convert(b, reduce(b, pairing, to_reals(b, x), axes, keep_axes), b.declared());
}

inline Operation mean_layer(Source& op) {
  const TensorSpec& x = op.input().spec;
  if (x.type == ElementType::float32 || element_bytes(x.type) == 1) return nodes::Mean{op.flag(0)};
  return op.as(
      +[](Builder& b, bool keep_axes) {
        const Integers axes = b.integers(b.input(1));
        return has_levels(b.spec(b.input())) ? mean_of_levels(b, b.input(), axes, {keep_axes}, b.declared())
                                             : mean(b, b.input(), axes, keep_axes);
      },
      op.flag(0));
}

inline ValueId place_of_extreme(Builder& b, bool largest) {
  return arg_extreme(b, b.input(), b.integer(b.input(1)), largest, b.declared().type);
}

inline ValueId cumulative_sum(Builder& b, bool exclusive, bool backwards) {
  const ValueId x = b.input();
  const bool is_quantized = has_levels(b.spec(x));
  const nodes::Cumulate sum{Pairing::add, b.axis(x, b.integer(b.input(1))), exclusive, backwards};
  return convert(b, b.add(sum, {is_quantized ? to_reals(b, x) : x}), b.declared());
}

inline ValueId bucketize(Builder& b, std::vector<double> boundaries) {
  const Shape list{std::ssize(boundaries)};
  const ValueId x = unsqueeze(b, cast(b, b.input(), ElementType::float64), {-1});
  const ValueId passed = pairwise(b, Pairing::greater_equal, x, b.constant(ElementType::float64, list, boundaries));
  return reduce(b, Pairing::add, cast(b, passed, ElementType::int32), {-1}, false);
}

/// Rounds to a grid that has a point at zero, between limits that are moved onto it.
inline ValueId fake_quantize(Builder& b, Clamp range, Index bits) {
  require(bits >= 2 && bits <= 16 && range.low < range.high, "it needs 2 to 16 bits, and a range");
  const auto top = static_cast<float>((1 << bits) - 1);
  const float step = (range.high - range.low) / top;
  const auto zero = static_cast<float>(round_half_away(clamped(-range.low / step, 0.0F, top)));
  const ValueId limited = clamp(b, b.input(), {-zero * step, (top - zero) * step});
  return to_reals(b, convert(b, limited, {ElementType::int32, {{step}, {0}}}));
}

inline ValueId complex_parts(Builder& b, ValueId x) {
  require_support(b.type(x) == ElementType::complex64, "it takes only complex64");
  Integers extents = extents_of(b.shape(x));
  extents.push_back(2);
  return b.add(nodes::Reinterpret{ElementType::float32, shape_from(extents)}, {x});
}

inline ValueId complex_part(Builder& b, Index part) { return pick(b, complex_parts(b, b.input()), -1, part); }

inline ValueId complex_size(Builder& b) {
  const ValueId parts = complex_parts(b, b.input());
  const ValueId squares = multiply(b, parts, parts);
  return unary(b, Function::sqrt, add(b, pick(b, squares, -1, 0), pick(b, squares, -1, 1)));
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
  const Shape parts = b.shape(bins);
  return b.add(nodes::Reinterpret{ElementType::complex64, shape_from({parts.begin(), parts.end() - 1})}, {bins});
}

}  // namespace lapwing::detail::tflite
