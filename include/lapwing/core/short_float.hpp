#pragma once
// Floating-point numbers of 16 bits. They are only stored: arithmetic widens them first.

#include <bit>
#include <cstdint>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

/// The exponent and the fraction of the number nearest to a double, whose bits are `wide`, in a narrower layout. Ties
/// go to even. The exponent has no upper limit.
constexpr std::uint64_t rounded_magnitude(std::uint64_t wide, int fraction_bits, int bias) {
  constexpr std::uint64_t one = std::uint64_t{1} << 52;
  const int exponent = static_cast<int>(wide >> 52 & 0x7FF) - 1023;
  // Below the normal numbers the step stays the same.
  const int kept_exponent = larger(exponent, 1 - bias);
  const int shift = 52 - fraction_bits + kept_exponent - exponent;
  if (shift > 53) return 0;
  const std::uint64_t significand = one | (wide & (one - 1));
  const std::uint64_t is_odd = significand >> shift & 1;
  const std::uint64_t steps = (significand + (std::uint64_t{1} << (shift - 1)) - 1 + is_odd) >> shift;
  // A significand that rounds up to 2 carries into the exponent.
  return (static_cast<std::uint64_t>(kept_exponent + bias - 1) << fraction_bits) + steps;
}

/// Of the bits of a double.
constexpr bool are_nan_bits(std::uint64_t wide) { return wide << 1 > std::uint64_t{0x7FF} << 53; }

/// Laid out as IEEE 754 numbers are: a sign, an exponent and a fraction.
template <int ExponentBits>
struct ShortFloat {
  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr std::uint32_t infinity = ((1U << ExponentBits) - 1) << fraction_bits;

  std::uint16_t bits = 0;

  ShortFloat() = default;

  /// The nearest, ties to even.
  constexpr explicit ShortFloat(double value) {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t magnitude = smaller<std::uint64_t>(rounded_magnitude(wide, fraction_bits, bias), infinity);
    const std::uint64_t quiet = are_nan_bits(wide) ? 1U << (fraction_bits - 1) : 0;
    bits = static_cast<std::uint16_t>(wide >> 63 << 15 | magnitude | quiet);
  }

  constexpr float value() const {
    if constexpr (ExponentBits == 8) {
      return std::bit_cast<float>(std::uint32_t{bits} << 16);
    } else {
      constexpr float least = std::bit_cast<float>(std::uint32_t{128 - bias - fraction_bits} << 23);
      const std::uint32_t sign = std::uint32_t{bits} >> 15 << 31;
      const std::uint32_t magnitude = bits & 0x7FFFU;
      if (magnitude >> fraction_bits == 0)
        return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * least));
      const std::uint32_t rebias = magnitude >= infinity ? 0xFF - (infinity >> fraction_bits) : 127 - bias;
      return std::bit_cast<float>(sign | ((magnitude << (23 - fraction_bits)) + (rebias << 23)));
    }
  }
};

/// IEEE binary16.
using Half = ShortFloat<5>;

/// The upper half of a float.
using BFloat16 = ShortFloat<8>;

}  // namespace lapwing::detail
