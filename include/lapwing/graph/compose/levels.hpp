#pragma once
// Quantised operators that have no kernel, in the fixed point of the microcontroller runtimes.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/kernels/fixed_point.hpp"
#include "lapwing/ops/levels.hpp"

namespace lapwing::detail::compose {

/// The quantisation of an activation, with its scale in the precision that multipliers are worked out in.
struct Scale {
  explicit Scale(const Format& format) {
    const Quantization levels = Operands::levels({format.type, {}, format.quantization});
    step = static_cast<double>(levels.scale);
    zero = levels.zero_point;
  }

  /// Wraps, which no level of 16 bits does.
  std::int32_t centred(std::int64_t level) const { return static_cast<std::int32_t>(level - zero); }
  double real(std::int64_t level) const { return step * static_cast<double>(level - zero); }
  std::int64_t level(double value) const { return round_half_away(value / step) + zero; }

  double step = 1;
  std::int64_t zero = 0;
};

/// Adds the output's zero point to a scaled result, applies an activation, and saturates.
inline LevelLimits limits_of(const Format& format, Clamp clamp = {}) {
  return LevelLimits::of(format.type, Operands::levels({format.type, {}, format.quantization}), clamp);
}

/// Each part with the levels of `output`, so that they can be joined.
inline Values rescaled(Builder& b, Values parts, const TensorSpec& output) {
  for (ValueId& part : parts) {
    const TensorSpec own = b.spec(part);
    if (own.type != output.type || own.quantization.view() == output.quantization.view()) continue;
    part = element_bytes(own.type) <= 2 && has_scale(own) && has_scale(output)
               ? b.add(ops::Convert{.through_float = true}, {part}, output)
               : relabel(b, part, output.quantization);
  }
  return parts;
}

/// Rounds to a grid that has a point at zero, between limits that are moved onto it. Steps are counted from the lower
/// limit, so every tie goes up. A narrow range lacks the lowest level.
inline ValueId fake_quantize(Builder& b, ValueId x, Clamp range, Index bits, bool is_narrow) {
  require(bits >= 2 && bits <= 16 && range.low < range.high, "it needs 2 to 16 bits, and a range");
  const auto top = static_cast<float>((1 << bits) - 1);
  const float bottom = is_narrow ? 1 : 0;
  const float step = (range.high - range.low) / (top - bottom);
  const auto zero = static_cast<float>(round_half_away(clamped(bottom - range.low / step, bottom, top)));
  const Clamp limits{(bottom - zero) * step, (top - zero) * step};
  const ValueId height = plus(b, clamp(b, x, limits), static_cast<double>(-limits.low));
  const ValueId steps = convert(b, times(b, height, static_cast<double>(1 / step)), {ElementType::int32, {{1}, {0}}});
  return plus(b, to_reals(b, relabel(b, steps, {{step}, {0}})), static_cast<double>(limits.low));
}

/// From int32 sums to levels, of which one step of a sum is worth `factor`.
inline ValueId requantize_sums(Builder& b, ValueId sums, double factor, const Format& format, Clamp clamp = {}) {
  return b.add(ops::RequantizeSums{.multiplier = FixedMultiplier::from(factor), .clamp = clamp}, {sums}, format);
}

/// A mean, or a sum, with the division folded into the multiplier.
inline ValueId mean_of_levels(Builder& b, ValueId x, const Integers& axes, ops::Mean mean, const Format& format) {
  if (element_bytes(b.type(x)) == 1) return b.add(mean, {x, b.list(axes)}, format);
  const Scale input{b.spec(x)};
  const ValueId sums = reduce(b, Arithmetic::add, cast(b, x, ElementType::int64), axes, mean.keep_axes);
  const Index terms = larger<Index>(1, b.shape(x).count() / larger<Index>(1, b.shape(sums).count()));
  const FixedMultiplier scale =
      mean_multiplier({b.spec(x).quantization.view(), format.quantization.view()}, mean.divides ? terms : 1);
  return b.add(ops::RequantizeSums{scale, input.zero * terms}, {sums}, format);
}

inline ValueId rsqrt_of_bytes(Builder& b, ValueId x, const Format& format) {
  const Scale input{b.spec(x)};
  const Scale output{format};
  constexpr int bits = 20;
  const auto scale = FixedMultiplier::from(1 / (std::sqrt(input.step) * output.step * (1 << bits)));
  const auto level_of = [&](std::int32_t level) -> std::int64_t {
    if (level <= input.zero) return INT32_MAX;
    FixedMultiplier root = inverse_square_root(input.centred(level));
    root.exponent += bits;
    return scale(root(1)) + output.zero;
  };
  return tabulate(b, "rsqrt", x, format, level_of);
}

}  // namespace lapwing::detail::compose
