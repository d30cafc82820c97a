#pragma once
// CAST and RESCALE.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/use.hpp"
#include "lapwing/graph/compose/rescale.hpp"

namespace lapwing::detail::tosa {

inline Shape cast_rule(const Use& use) {
  require_support(!use.flag("input_unsigned"), "input_unsigned, which came with 1.1, is unsupported");
  return use.in().shape;
}

inline ValueId cast(Builder& b, const Use& use) {
  const bool rounds = use.is_real() && is_integer(use.out().stored);
  return compose::cast(b, rounds ? compose::unary(b, Function::nearest, b.input()) : b.input(), use.out().stored);
}

/// The input or the output of a RESCALE.
struct RescaleSide {
  ElementType type;  ///< With the sign that its flag gives it.
  std::int32_t zero_point;

  RescaleSide(const Use& use, Index zero_input, std::string_view flag)
      : type(use.in(zero_input).stored), zero_point(use.scalar(zero_input)) {
    const Tensor& zero = use.in(zero_input);
    if (!use.flag(flag)) {
      use.check_zero_point(zero_input);
      return;
    }
    expect(is_among(zero.type, "INT8 INT16"), flag, " needs INT8 or INT16, not ", zero.type);
    type = zero.type == "INT8" ? ElementType::uint8 : ElementType::uint16;
    zero_point &= static_cast<std::int32_t>(LevelRange{type}.highest);
    expect(zero.type == "INT8" || zero_point % 32768 == 0, "the zero point of an unsigned INT16 must be 0 or 32768");
  }
};

inline RescalePlan rescale_plan(const Use& use) {
  const RescaleSide from{use, 3, "input_unsigned"};
  const RescaleSide to{use, 4, "output_unsigned"};
  return {.from = from.type,
          .to = to.type,
          .input_zero = from.zero_point,
          .output_zero = to.zero_point,
          // INEXACT_ROUND allows any of the three. This one gives the reference model's bytes.
          .scaling = use.text("rounding_mode") == "INEXACT_ROUND"  ? Scaling::float32
                     : use.text("rounding_mode") == "DOUBLE_ROUND" ? Scaling::fixed_point
                                                                   : Scaling::rounded_once,
          .bounds_input = use.flag("scale32"),
          .factor_count = use.flag("per_channel") ? use.in().shape.channels() : 1};
}

inline Shape rescale_rule(const Use& use) {
  expect(is_among(use.in().type, "INT8 INT16 INT32 INT48") && is_among(use.out().type, "INT8 INT16 INT32"),
         "it does not exist for the types ", use.in().type, ",", use.out().type);
  const RescalePlan plan = rescale_plan(use);
  const bool is_wide = use.flag("scale32");
  expect(is_among(use.text("rounding_mode"), "SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND"), "it needs a rounding_mode");
  expect(!is_wide || use.in().type != "INT48", "INT48 cannot have scale32");
  expect(is_wide || plan.scaling != Scaling::fixed_point, "DOUBLE_ROUND needs scale32");
  expect(use.in(1).type == (is_wide ? "INT32" : "INT16"), "the multiplier must be INT32 with scale32, else INT16");
  if (use.flag("input_unsigned") || use.flag("output_unsigned")) {
    expect(!use.flag("input_unsigned") || !use.flag("output_unsigned"), "input and output cannot both be unsigned");
    expect(element_bytes(plan.from) <= 2 && element_bytes(plan.to) <= 2, "unsigned goes only with INT8 and INT16");
  }
  expect(!use.flag("per_channel") || use.in().rank() > 0, "per_channel needs an axis");
  expect(use.in(1).shape.count() == plan.factor_count && use.in(2).shape.count() == plan.factor_count,
         "the multiplier and the shift need ", plan.factor_count, " elements each");
  return use.in().shape;
}

inline std::vector<ScaleAndShift> rescale_factors(const Use& use) {
  const Integers shifts = use.in(2).integers();
  std::vector<ScaleAndShift> factors;
  for (const Index multiplier : use.in(1).integers()) {
    const Index shift = shifts[factors.size()];
    require(multiplier >= 0, unpredictable, "a multiplier must not be negative");
    require(shift >= 2 && shift <= 62, unpredictable, "a shift must be from 2 to 62, not ", shift);
    factors.push_back({static_cast<std::int32_t>(multiplier), static_cast<std::int32_t>(shift)});
  }
  return factors;
}

/// From bytes to bytes it is a table, if each has a result. Otherwise this gives `no_value`.
inline ValueId rescale_by_table(Builder& b, const Use& use, const RescalePlan& plan, ScaleAndShift factor,
                                const Format& format) {
  if (element_bytes(plan.from) > 1 || element_bytes(plan.to) > 1 || plan.factor_count > 1) return no_value;
  const auto read_as = [](ElementType type, std::int64_t byte) {
    return LevelRange{type}.lowest + ((byte - LevelRange{type}.lowest) & 255);
  };
  std::int64_t results[256];
  for (std::int32_t byte = 0; byte < 256; ++byte) {
    results[byte] = read_as(plan.from, byte);
    if (!plan.apply(factor, results[byte])) return no_value;
  }
  return compose::tabulate(b, "rescale", b.input(), format,
                           [&](std::int32_t level) { return read_as(use.out().stored, results[level & 255]); });
}

inline ValueId rescale(Builder& b, const Use& use) {
  const RescalePlan plan = rescale_plan(use);
  const std::vector<ScaleAndShift> factors = rescale_factors(use);
  const Format format = plan.to == ElementType::int8 ? byte_levels(plan.output_zero) : use.out().stored;
  if (const ValueId y = rescale_by_table(b, use, plan, factors[0], format); y != no_value) return y;
  // Fusion looks for the zero point there.
  const ValueId x = plan.from == ElementType::int8 ? with_zero_point(b, b.input(), plan.input_zero) : b.input();
  return compose::rescale(b, x, plan, factors, format);
}

}  // namespace lapwing::detail::tosa
