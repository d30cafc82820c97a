#pragma once
// How an integer accumulator becomes a byte. Runtimes differ here, so the choice has a name.

#include <bit>
#include <concepts>
#include <cstdint>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing {

/// Whose integer results to reproduce, bit for bit. Each operator maps the choice to its own arithmetic.
enum class Rounding : std::uint8_t {
  tflm,    ///< TFLite Micro and CMSIS-NN.
  litert,  ///< LiteRT's reference kernels.
  fp32,    ///< XNNPACK and ONNX Runtime in convolutions and matrix products; elsewhere as `tflm`.
  stated,  ///< That of a model whose operators each state their own, as in TOSA; elsewhere as `tflm`.
};

constexpr const char* name_of(Rounding rounding) {
  constexpr const char* names[] = {"tflm", "litert", "fp32", "stated"};
  return names[static_cast<int>(rounding)];
}

namespace detail {

/// The arithmetic that scales the accumulator of a convolution or matrix product.
enum class Scaling : std::uint8_t {
  fixed_point,       ///< A rounded Q31 product, then a shift with ties away from zero: "double rounding".
  float32,           ///< A float product, ties to even.
  float64,           ///< A double product, ties away from zero.
  none,              ///< The int32 sums themselves are the result.
  rounded_once,      ///< The whole fixed-point product, then a shift with ties upwards: "single rounding".
  short_multiplier,  ///< The same for a sum of 48 bits, with the multiplier rounded to 16.
};

/// Rounds a product on its own, so that no `-ffp-contract` can fuse it with the addition that follows.
template <std::floating_point T>
T unfused(T product) {
  const volatile T stored = product;
  return stored;
}

/// Far outside every element type, yet safe to add a zero point to.
inline constexpr std::int32_t rounding_limit = 1 << 22;

/// The nearest integer, ties away from zero, within `rounding_limit`. NaN gives the lower limit.
template <std::floating_point T>
constexpr std::int32_t round_half_away(T value) {
  if (!(value > T{-rounding_limit})) return -rounding_limit;
  if (value > T{rounding_limit}) return rounding_limit;
  const auto whole = static_cast<std::int32_t>(value);
  // Comparing, not subtracting, leaves nothing for the compiler to fuse with the caller's product.
  return whole + (value >= static_cast<T>(whole) + T{0.5}) - (value <= static_cast<T>(whole) - T{0.5});
}

/// As `round_half_away`, but ties go to the even neighbour.
constexpr std::int32_t round_half_even(float value) {
  const std::int32_t away = round_half_away(value);
  const std::int32_t inward = away > 0 ? away - 1 : away + 1;
  const bool tie = value == static_cast<float>(away + inward) * 0.5F;
  return tie && away % 2 != 0 ? inward : away;
}

/// `a * b / 2^31`, ties upwards. Requires that not both are the lowest integer.
constexpr std::int32_t multiply_q31(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>((std::int64_t{a} * b + (std::int64_t{1} << 30)) >> 31);
}

/// `value / 2^shift` for a shift of 0 to 31, ties away from zero.
constexpr std::int32_t shift_right_rounding(std::int32_t value, std::int32_t shift) {
  if (shift == 0) return value;
  const std::int32_t halves = (value < 0 && value != INT32_MIN ? value - 1 : value) >> (shift - 1);
  return (halves >> 1) + (halves & 1);
}

/// A non-negative real factor as `mantissa * 2^(exponent - 31)`, with the mantissa in [2^30, 2^31) or zero.
struct FixedMultiplier {
  std::int32_t mantissa = 0;
  std::int32_t exponent = 0;

  /// Factors below 2^-32 become zero, and those of 2^31 and more saturate.
  static constexpr FixedMultiplier from(double factor) {
    const auto bits = std::bit_cast<std::uint64_t>(factor);
    constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
    auto exponent = static_cast<std::int32_t>((bits >> 52) & 0x7FF) - 1022;
    std::uint64_t mantissa = ((bits % hidden_bit + hidden_bit) + (1U << 21)) >> 22;
    if (mantissa >> 31 != 0) {
      mantissa /= 2;
      ++exponent;
    }
    if (exponent < -31) return {};
    if (exponent > 31) return {INT32_MAX, 31};
    return {static_cast<std::int32_t>(mantissa), exponent};
  }

  constexpr std::int32_t left_shift() const { return exponent > 0 ? exponent : 0; }
  constexpr std::int32_t right_shift() const { return exponent > 0 ? 0 : -exponent; }

  /// Scales with double rounding. A left shift that overflows wraps, as it does in the runtimes that this matches.
  constexpr std::int32_t operator()(std::int32_t value) const {
    return shift_right_rounding(multiply_q31(value << left_shift(), mantissa), right_shift());
  }

  /// Scales with single rounding, which is the same thing where nothing is shifted right.
  constexpr std::int32_t rounding_once(std::int32_t value) const {
    if (exponent >= 0) return (*this)(value);
    return static_cast<std::int32_t>(((std::int64_t{value} * mantissa >> (30 - exponent)) + 1) >> 1);
  }
};

/// The same factor in 16 bits, which leaves room in the product for a sum of 48.
struct ShortMultiplier {
  std::int32_t mantissa = 0;
  std::int32_t shift = 1;

  static constexpr ShortMultiplier from(FixedMultiplier exact) {
    return {smaller<std::int32_t>(((exact.mantissa >> 15) + 1) >> 1, INT16_MAX),
            larger<std::int32_t>(1, 15 - exact.exponent)};
  }

  /// Ties go upwards. A product that overflows wraps.
  [[gnu::always_inline]] constexpr std::int64_t operator()(std::int64_t value) const {
    const std::uint64_t product = static_cast<std::uint64_t>(value) * static_cast<std::uint32_t>(mantissa);
    const std::int64_t halves = static_cast<std::int64_t>(product) >> (shift - std::int64_t{1});
    return (halves >> 1) + (halves & 1);
  }
};

}  // namespace detail
}  // namespace lapwing
