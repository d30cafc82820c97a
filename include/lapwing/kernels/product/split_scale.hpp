#pragma once
// A fixed-point multiplier as two floats. Where multiply-adds can round down, as on AVX2 and AVX-512, two of them give
// the integer arithmetic's result in a third of its instructions.
//
// With a right shift s, that result is floor(sum * (high + low) + 1/2 ± 2^(-1-s)), where the sign is the sum's. The
// product with `high` is a multiple of 2^-24. The rest stays below 1, so a float rounds it down to a multiple of 2^-24
// or of something finer, which cannot move the floor.

#include <bit>
#include <cstdint>

#include "lapwing/core/isa.hpp"
#include "lapwing/core/rounding.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

struct SplitScale {
  float high = 0;  ///< The multiplier, cut to a multiple of 2^-24. Its leading bit is 2^(-1-s).
  float low = 0;

  static constexpr std::int64_t largest_exact_sum = (1 << 23) - (1 << 10);

  /// Whether it is below one half, and `low` has no more bits than a float.
  static constexpr bool can_hold(FixedMultiplier multiplier) {
    return multiplier.exponent < 0 && multiplier.exponent >= -17;
  }

  /// Whether greater sums saturate a byte anyway.
  static constexpr bool suits_any_sum(FixedMultiplier multiplier) { return multiplier.exponent >= -13; }

  /// Requires `can_hold`, or a multiplier of zero.
  static constexpr SplitScale from(FixedMultiplier multiplier) {
    const auto unit = std::bit_cast<float>((127 + multiplier.exponent - 31) << 23);
    const std::int32_t low_bits = multiplier.mantissa % (1 << (7 - multiplier.exponent));
    return {static_cast<float>(multiplier.mantissa - low_bits) * unit, static_cast<float>(low_bits) * unit};
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
