#pragma once
// Elementwise operators on levels that need more than one node or table, in the arithmetic of the runtimes.

#include <cmath>
#include <cstdint>
#include <optional>

#include "lapwing/graph/compose/int16.hpp"

namespace lapwing::detail::compose {

/// Compares the real values, each brought to 256ths in fixed point.
inline ValueId compare_levels(Builder& b, Arithmetic comparison, ValueId x, ValueId y) {
  const auto scaled = [&](ValueId levels) {
    const Scale scale{b.spec(levels)};
    const auto factor = FixedMultiplier::from(scale.step);
    const auto level_of = [&](std::int32_t level) { return factor(scale.centred(level) * 256); };
    return tabulate(b, "rescale", levels, ElementType::int32, level_of);
  };
  const ValueId first = scaled(x);
  return pairwise(b, comparison, first, scaled(y));
}

/// How far a level is shifted right to become one of `to`, if both scales are powers of two, or nearly so.
inline std::optional<std::int32_t> shift_between(const Format& from, const Format& to) {
  const double source = std::log2(Scale{from}.step);
  const double target = std::log2(Scale{to}.step);
  const double shift = std::round(target) - std::round(source);
  const bool are_powers =
      std::fabs(source - std::round(source)) < 1e-3 && std::fabs(target - std::round(target)) < 1e-3;
  if (!are_powers || shift < 0 || shift > 31) return {};
  return static_cast<std::int32_t>(shift);
}

/// Adds or subtracts int16 levels. Under `Rounding::litert`, where the scales are powers of two and one is the
/// result's, the other operand is first rounded to that scale.
inline ValueId shifted_sum(Builder& b, Arithmetic arithmetic, ValueId x, ValueId y, const Format& format,
                           Clamp limits) {
  const std::optional<std::int32_t> first = shift_between(b.spec(x), format);
  const std::optional<std::int32_t> second = shift_between(b.spec(y), format);
  if (b.model().rounding != Rounding::litert || !first || !second || (*first != 0 && *second != 0))
    return b.add(ops::Binary{arithmetic, limits}, {x, y}, format);
  // The largest mantissa changes no level of 16 bits, which leaves only the shift.
  const ArithmeticScales scales{.zero_points = {wrapped(Scale{b.spec(x)}.zero), wrapped(Scale{b.spec(y)}.zero)},
                                .operands = {{INT32_MAX, -*first}, {INT32_MAX, -*second}},
                                .result = FixedMultiplier::from(1)};
  return b.add(ops::Binary{arithmetic, limits, scales}, {x, y}, format);
}

/// Whether the runtimes interpolate it between samples.
inline bool is_sampled_in_int16(Function function) {
  using enum Function;
  return function == rsqrt || function == exp || function == log || function == gelu || function == gelu_tanh;
}

/// A function of levels of 8 or 16 bits, as a table.
inline ValueId function_of_levels(Builder& b, Function function, ValueId x, const Format& format) {
  const bool is_int16 = b.type(x) == ElementType::int16;
  if (function == Function::absolute && is_int16 && format.type == b.type(x))
    return int16_lines(b, "abs", x, format, -1);
  if (function == Function::absolute) {
    const Requantization scales{b.spec(x).quantization.view(), format.quantization.view()};
    const auto level_of = [&, finish = limits_of(format)](std::int32_t level) {
      return finish(leaky_relu_level(level - scales.input.zero_point, -1, scales));
    };
    return tabulate(b, "abs", x, format, level_of);
  }
  if (function == Function::rsqrt && !is_int16) return rsqrt_of_bytes(b, x, format);
  const auto real = [function](double value) {
    if (function == Function::rsqrt)
      return value > 0 ? static_cast<double>(1 / std::sqrt(static_cast<float>(value))) : 1e9;
    return function == Function::log && value <= 0 ? -1e9 : function_of(function, value);
  };
  if (is_int16 && is_sampled_in_int16(function)) return interpolate_levels(b, x, format, name_of(function), real);
  return map_levels(b, x, format, name_of(function), real);
}

}  // namespace lapwing::detail::compose
