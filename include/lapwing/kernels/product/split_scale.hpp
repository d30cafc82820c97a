#pragma once
// A fixed-point multiplier as two floats. Where multiply-adds can round down, as AVX-512's can, two of them give the
// integer arithmetic's result in half its instructions.
//
// With a right shift s, that result follows from floor(sum * (high + low) ± 2^-s). The product with `high` lies on a
// grid of 2^(-23-s). The rest is at most 2^(1-s) for a sum within 2^23, so a float rounds it down to a grid at least as
// fine, which cannot move the floor.

#include <bit>
#include <cstdint>

#include "lapwing/core/isa.hpp"
#include "lapwing/core/rounding.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

struct SplitScale {
  float high = 0;  ///< Twice the multiplier, cut to 24 bits. Its leading bit is 2^-s.
  float low = 0;

  static constexpr std::int64_t largest_exact_sum = 1 << 23;

  /// Whether greater sums saturate a byte anyway.
  static constexpr bool suits_any_sum(FixedMultiplier multiplier) { return multiplier.exponent >= -13; }

  /// For a multiplier below one half.
  static constexpr SplitScale from(FixedMultiplier multiplier) {
    const auto unit = std::bit_cast<float>((127 + multiplier.exponent - 30) << 23);
    return {static_cast<float>(multiplier.mantissa & -128) * unit,
            static_cast<float>(multiplier.mantissa & 127) * unit};
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
