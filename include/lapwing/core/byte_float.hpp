#pragma once
// Floating-point numbers of 8 bits. They are only stored, so one conversion serves all their layouts.

#include <bit>
#include <cstdint>

#include "lapwing/core/element.hpp"
#include "lapwing/core/short_float.hpp"

namespace lapwing::detail {

/// A sign, an exponent and a fraction. The layouts differ in how many codes they spend on what is no finite number.
class ByteFloat {
 public:
  /// Requires `is_byte_real(type)`.
  constexpr explicit ByteFloat(ElementType type)
      : fraction_bits_(traits_of(type).digits - 1),
        has_infinity_(type == ElementType::float8e5m2),
        has_one_zero_(type == ElementType::float8e4m3fnuz || type == ElementType::float8e5m2fnuz) {}

  constexpr float largest() const { return value(largest_code()); }

  constexpr float value(std::uint32_t code) const {
    const std::uint32_t magnitude = code & ~sign;
    const std::uint32_t wide_sign = (code & sign) << 24;
    if (has_infinity_ && magnitude == largest_code() + 1) return std::bit_cast<float>(wide_sign | 0x7F80'0000U);
    if (has_one_zero_ ? code == sign : magnitude > largest_code()) return std::bit_cast<float>(0x7FC0'0000U);
    // Below the normal numbers the step stays the same.
    const std::uint32_t exponent = larger<std::uint32_t>(1, magnitude >> fraction_bits_);
    const std::uint32_t steps = magnitude - ((exponent - 1) << fraction_bits_);
    const auto step_exponent = static_cast<std::uint32_t>(static_cast<int>(exponent) - bias() - fraction_bits_ + 127);
    return static_cast<float>(steps) * std::bit_cast<float>(wide_sign | step_exponent << 23);
  }

  /// The nearest, ties to even. What is too large becomes infinite, or NaN where there is no infinity.
  constexpr std::uint8_t code(double value) const {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const std::uint32_t own_sign = wide >> 63 != 0 ? sign : 0;
    const std::uint64_t magnitude = rounded_magnitude(wide, fraction_bits_, bias());
    if (magnitude <= largest_code())
      return static_cast<std::uint8_t>(has_one_zero_ && magnitude == 0 ? 0 : own_sign | magnitude);
    if (has_one_zero_) return sign;
    return static_cast<std::uint8_t>(own_sign | (has_infinity_ && !are_nan_bits(wide) ? largest_code() + 1 : 0x7F));
  }

 private:
  static constexpr std::uint32_t sign = 0x80;

  constexpr int bias() const { return (1 << (6 - fraction_bits_)) - (has_one_zero_ ? 0 : 1); }

  constexpr std::uint32_t largest_code() const {
    if (has_infinity_) return 0x7B;
    return has_one_zero_ ? 0x7F : 0x7E;
  }

  int fraction_bits_;
  bool has_infinity_;
  bool has_one_zero_;  ///< The code of the negative one is NaN.
};

}  // namespace lapwing::detail
