#pragma once
// Transcendental functions in 32-bit fixed point. Integer softmax, logistic and tanh are defined by these very
// steps, so each rounding here is part of the result. Qm has m integer bits: Q0 spans [-1, 1), Q5 spans [-32, 32).

#include <bit>
#include <cstdint>

#include "lapwing/core/isa.hpp"
#include "lapwing/core/rounding.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

inline constexpr std::int32_t q0_one = INT32_MAX;

constexpr std::int32_t shift_left_saturating(std::int32_t value, int shift) {
  return static_cast<std::int32_t>(clamped<std::int64_t>(std::int64_t{value} << shift, INT32_MIN, INT32_MAX));
}

/// exp(x) in Q0, for x <= 0 with `integer_bits` integer bits, at most 5.
constexpr std::int32_t exp_of_negative(std::int32_t x, int integer_bits) {
  if (x == 0) return q0_one;
  // x is a fraction in [-1/4, 0) less a whole number of quarters.
  const std::int32_t quarter = std::int32_t{1} << (29 - integer_bits);
  const std::int32_t fraction = (x & (quarter - 1)) - quarter;
  const std::int32_t quarters = (fraction - x) / quarter;

  // Four terms of the series around -1/8.
  constexpr std::int32_t exp_minus_eighth = 1895147668;
  constexpr std::int32_t third = 715827883;
  const std::int32_t t = shift_left_saturating(fraction, integer_bits) + (1 << 28);
  const std::int32_t t2 = multiply_q31(t, t);
  const std::int32_t cubic_and_quartic =
      multiply_q31(shift_right_rounding(multiply_q31(t2, t2), 2) + multiply_q31(t2, t), third);
  std::int32_t result =
      exp_minus_eighth + multiply_q31(exp_minus_eighth, t + shift_right_rounding(cubic_and_quartic + t2, 1));

  // exp(-1/4), exp(-1/2), exp(-1) and so on, one for each bit of the quarters.
  constexpr std::int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
  for (int bit = 0; bit < integer_bits + 2; ++bit) {
    if ((quarters >> bit & 1) != 0) result = multiply_q31(result, factors[bit]);
  }
  return result;
}

/// 2 / (1 + x) in Q2, for x in [0, 1) in Q0, by three Newton steps.
constexpr std::int32_t two_over_one_plus(std::int32_t x) {
  const auto half_sum = static_cast<std::int32_t>((std::int64_t{x} + q0_one + 1) / 2);
  std::int32_t estimate = 1515870810 + multiply_q31(half_sum, -1010580540);  // 48/17 - 32/17 d
  for (int step = 0; step < 3; ++step) {
    const std::int32_t error = (1 << 29) - multiply_q31(half_sum, estimate);
    estimate += shift_left_saturating(multiply_q31(estimate, error), 2);
  }
  return estimate;
}

constexpr std::int32_t one_over_one_plus(std::int32_t x) { return shift_left_saturating(two_over_one_plus(x), 1); }

/// From Q4 to Q0.
constexpr std::int32_t logistic_q4(std::int32_t x) {
  if (x == 0) return 1 << 30;
  const std::int32_t upper = one_over_one_plus(exp_of_negative(x > 0 ? -x : x, 4));
  return x > 0 ? upper : q0_one - upper;
}

/// From Q4 to Q0.
constexpr std::int32_t tanh_q4(std::int32_t x) {
  if (x == 0) return 0;
  const std::int32_t upper =
      shift_left_saturating(two_over_one_plus(exp_of_negative(x > 0 ? -x : x, 5)) - (1 << 29), 2);
  return x > 0 ? upper : -upper;
}

/// The distance from zero at which an input, scaled by `multiplier` into Qm, leaves that format's range.
constexpr std::int64_t input_radius(int integer_bits, FixedMultiplier multiplier) {
  return (((std::int64_t{1} << integer_bits) - 1) << (31 - integer_bits)) >> multiplier.left_shift();
}

}  // namespace lapwing::detail::inline LAPWING_ISA
