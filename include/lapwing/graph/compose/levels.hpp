#pragma once
// Quantised operators that have no kernel, as tables and formulas in the fixed point of the microcontroller runtimes.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/graph/compose/procedures.hpp"
#include "lapwing/kernels/fixed_point.hpp"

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

/// Adds the output's zero point to a scaled result, and applies an activation.
struct Finisher {
  Finisher(const Format& format, Clamp clamp) : zero(Scale{format}.zero) {
    const float step = format.quantization.scales[0];
    low = round_half_away(clamp.low / step);
    high = larger<std::int64_t>(low, round_half_away(clamp.high / step));
  }

  std::int64_t operator()(std::int64_t scaled) const { return clamped(scaled, low, high) + zero; }

  std::int64_t zero;
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// Both operands on a common scale of twice the larger one, with `headroom` more bits.
struct CommonScale {
  CommonScale(const Scale& x, const Scale& y, int bits)
      : first(x), second(y), headroom(bits), step(2 * larger(x.step, y.step)) {}

  std::int32_t of_first(std::int64_t level) const { return to_first(first.centred(level) << headroom); }
  std::int32_t of_second(std::int64_t level) const { return to_second(second.centred(level) << headroom); }

  Scale first;
  Scale second;
  int headroom;
  double step;
  FixedMultiplier to_first = FixedMultiplier::from(first.step / step);
  FixedMultiplier to_second = FixedMultiplier::from(second.step / step);
};

inline std::int32_t wrapped(std::int64_t value) { return static_cast<std::int32_t>(value); }

/// `function` maps each stored integer, of any width. Its results saturate.
template <std::invocable<std::int64_t> Map>
ValueId map_integers(Builder& b, const char* name, ValueId x, const Format& format, Map function) {
  const auto of_first = [function](std::int64_t first, std::int64_t /*the same*/) { return function(first); };
  return b.add(nodes::Formula::of(name, of_first), {x, x}, format);
}

/// From int32 sums to levels, of which one step of a sum is worth `factor`.
inline ValueId requantize_sums(Builder& b, ValueId sums, double factor, const Format& format, Clamp clamp = {}) {
  return map_integers(b, "requantize", sums, format,
                      [scale = FixedMultiplier::from(factor), finish = Finisher{format, clamp}](std::int64_t sum) {
                        return finish(scale(wrapped(sum)));
                      });
}

/// Any arithmetic that gives a number, on 8 or 16 bits. Those that the runtimes lack are rounded once, from doubles.
inline ValueId pair_levels(Builder& b, Arithmetic arithmetic, ValueId x, ValueId y, const Format& format,
                           Clamp clamp = {}) {
  const bool is_byte = element_bytes(b.type(x)) == 1;
  if (is_byte && facts_of(arithmetic).has_byte_kernel) return b.add(nodes::Binary{arithmetic, clamp}, {x, y}, format);
  const Scale first{b.spec(x)};
  const Scale second{b.spec(y)};
  const Scale output{format};
  const Finisher finish{format, clamp};
  const auto add = [&](auto formula) {
    return b.add(nodes::Formula::of(name_of(arithmetic), formula), {x, y}, format);
  };
  using Level = std::int64_t;
  if (arithmetic == Arithmetic::multiply || arithmetic == Arithmetic::prelu) {
    return add([=, product = FixedMultiplier::from(first.step * second.step / output.step),
                alone = FixedMultiplier::from(first.step / output.step)](Level p, Level q) {
      const Level left = first.centred(p);
      return finish(arithmetic == Arithmetic::prelu && left >= 0 ? alone(wrapped(left))
                                                                 : product(wrapped(left * second.centred(q))));
    });
  }
  if (arithmetic == Arithmetic::add || arithmetic == Arithmetic::subtract) {
    const CommonScale common{first, second, 15};
    return add([=, sign = Level{arithmetic == Arithmetic::add ? 1 : -1},
                scale = FixedMultiplier::from(common.step / (output.step * (1 << 15)))](Level p, Level q) {
      return finish(scale(wrapped(common.of_first(p) + sign * common.of_second(q))));
    });
  }
  if (arithmetic == Arithmetic::squared_difference) {
    const CommonScale common{first, second, is_byte ? 7 : 0};
    const double gain = output.step * (1 << 2 * common.headroom);
    return add([=, scale = FixedMultiplier::from(common.step * common.step / gain)](Level p, Level q) {
      const Level difference = Level{common.of_first(p)} - common.of_second(q);
      return finish(scale(wrapped(difference * difference)));
    });
  }
  return add([=](Level p, Level q) {
    double result = first.real(p);
    const double other = second.real(q);
    apply_arithmetic(arithmetic, &result, &other, 1);
    return finish(round_half_away(result / output.step));
  });
}

/// A mean, or a sum, with the division folded into the multiplier.
inline ValueId mean_of_levels(Builder& b, ValueId x, const Integers& axes, nodes::Mean mean, const Format& format) {
  if (element_bytes(b.type(x)) == 1) return b.add(mean, {x, b.list(axes)}, format);
  const Scale input{b.spec(x)};
  const ValueId sums = reduce(b, Arithmetic::add, cast(b, x, ElementType::int64), axes, mean.keep_axes);
  const Index terms = larger<Index>(1, b.shape(x).count() / larger<Index>(1, b.shape(sums).count()));
  const FixedMultiplier scale =
      mean_multiplier({b.spec(x).quantization.view(), format.quantization.view()}, mean.divides ? terms : 1);
  return map_integers(b, mean.name(), sums, format, [=, finish = Finisher{format, {}}](std::int64_t sum) {
    return finish(scale(wrapped(sum - input.zero * terms)));
  });
}

/// `1 / sqrt(value)`, by five Newton steps in Q3.
inline FixedMultiplier inverse_square_root(std::int32_t value) {
  if (value <= 1) return {INT32_MAX, 0};
  int shift = 11;
  for (; value >= 1 << 29; value /= 4) ++shift;
  const int pairs = (std::countl_zero(static_cast<std::uint32_t>(value)) - 1) / 2 - 1;
  shift -= pairs;
  const std::int32_t half_value = shift_right_rounding(value << 2 * pairs >> 1, 1);
  std::int32_t root = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const std::int32_t cube = shift_left_saturating(multiply_q31(multiply_q31(root, root), root), 6);
    root = shift_left_saturating(multiply_q31(3 << 27, root) - multiply_q31(half_value, cube), 3);
  }
  constexpr std::int32_t root_of_half = 1518500250;
  return {multiply_q31(root, root_of_half) << larger(0, -shift), -larger(0, shift)};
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
  return b.add(nodes::Tabulate::of("rsqrt", b.type(x), format.type, level_of), {x}, format);
}

/// Along the last axis, in steps of 1/128.
inline ValueId l2_normalize_bytes(Builder& b, ValueId x, const Format& format) {
  const Scale input{b.spec(x)};
  return map_rows(
      b, "l2_normalize", x, format, [=, is_signed = format.type == ElementType::int8](std::span<std::int64_t> row) {
        std::int64_t squares = 0;
        for (const std::int64_t level : row) squares += std::int64_t{input.centred(level)} * input.centred(level);
        const FixedMultiplier scale = inverse_square_root(wrapped(smaller<std::int64_t>(squares, INT32_MAX)));
        const FixedMultiplier in_steps{scale.mantissa, scale.exponent + 7};
        for (std::int64_t& level : row)
          level = is_signed ? in_steps(input.centred(level)) : scale(128 * input.centred(level)) + 128;
      });
}

/// Along the last axis. It is rounded once, from doubles.
inline ValueId softmax_of_levels(Builder& b, ValueId x, const Format& format, float beta, bool gives_logs) {
  return map_rows(b, gives_logs ? "log_softmax" : "softmax", x, format,
                  [=, step = Scale{b.spec(x)}.step * static_cast<double>(beta),
                   output = Scale{format}](std::span<std::int64_t> row) {
                    const std::int64_t top = (std::ranges::max)(row);
                    double sum = 0;
                    for (const std::int64_t level : row) sum += std::exp(step * static_cast<double>(level - top));
                    for (std::int64_t& level : row) {
                      const double logarithm = unfused(step * static_cast<double>(level - top)) - std::log(sum);
                      level = output.level(gives_logs ? logarithm : std::exp(logarithm));
                    }
                  });
}

}  // namespace lapwing::detail::compose
