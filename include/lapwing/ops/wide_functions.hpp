#pragma once
// Each function of kernels/functions.hpp on plain numbers, in the wide types.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "lapwing/kernels/reals/scalar.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail {

inline double function_of(Function function, double x, double slope = 0) {
  switch (function) {
    case Function::identity: return x;
    case Function::leaky_relu: return x < 0 ? x * slope : x;
    case Function::hard_swish: return x * clamped(x + 3, 0.0, 6.0) / 6;
    case Function::logistic: return 1 / (1 + std::exp(-x));
    case Function::tanh: return std::tanh(x);
    case Function::softplus: return larger(x, 0.0) + std::log1p(std::exp(-std::fabs(x)));
    case Function::expm1: return std::expm1(x);
    case Function::log1p: return std::log1p(x);
    case Function::floor: return std::floor(x);
    case Function::ceil: return std::ceil(x);
    case Function::nearest: return std::nearbyint(x);
    case Function::tan: return std::tan(x);
    case Function::asin: return std::asin(x);
    case Function::acos: return std::acos(x);
    case Function::atan: return std::atan(x);
    case Function::sinh: return std::sinh(x);
    case Function::cosh: return std::cosh(x);
    case Function::asinh: return std::asinh(x);
    case Function::acosh: return std::acosh(x);
    case Function::atanh: return std::atanh(x);
    case Function::negate: return -x;
    case Function::sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    default: return scalar::evaluate(function, x);
  }
}

template <std::integral T>
T function_of(Function function, T x, ElementType type) {
  const auto bits = static_cast<std::uint64_t>(x);
  const bool negative = std::cmp_less(x, 0);
  if (function == Function::bit_not) return type == ElementType::boolean ? 1 - x : ~x;
  if (function == Function::leading_zeros)
    return static_cast<T>(negative ? 0 : std::countl_zero(bits) - 64 + 8 * element_bytes(type));
  if (function == Function::sign) return static_cast<T>(negative ? -1 : x == 0 ? 0 : 1);
  return static_cast<T>(negative || function == Function::negate ? 0 - bits : bits);
}

inline double rare_arithmetic(Arithmetic arithmetic, double a, double b) {
  if (arithmetic == Arithmetic::divide) return a / b;
  if (arithmetic == Arithmetic::floor_divide) return std::floor(a / b);
  if (arithmetic == Arithmetic::power) return std::pow(a, b);
  if (arithmetic == Arithmetic::atan2) return std::atan2(a, b);
  const double rest = std::fmod(a, b);
  if (arithmetic == Arithmetic::remainder) return rest;
  return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

template <std::integral T>
constexpr std::uint64_t magnitude_of(T value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return std::cmp_less(value, 0) ? 0 - bits : bits;
}

template <std::integral T>
T rare_arithmetic(Arithmetic arithmetic, T a, T b) {
  const auto bits = static_cast<std::uint64_t>(a);
  const auto count = static_cast<std::uint64_t>(b);
  const bool negative = std::cmp_less(a, 0);
  if (arithmetic == Arithmetic::bit_and) return a & b;
  if (arithmetic == Arithmetic::bit_or) return a | b;
  if (arithmetic == Arithmetic::bit_xor) return a ^ b;
  if (arithmetic == Arithmetic::shift_left) return static_cast<T>(count < 64 ? bits << count : 0);
  if (arithmetic == Arithmetic::shift_right) return count < 64 ? a >> count : static_cast<T>(negative ? -1 : 0);
  if (arithmetic == Arithmetic::power) {
    if (std::cmp_less(b, 0) && a != 1 && !std::cmp_equal(a, -1)) return 0;
    std::uint64_t product = 1;
    for (std::uint64_t factor = bits, left = count; left > 0; left >>= 1, factor *= factor)
      product *= (left & 1) != 0 ? factor : 1;
    return static_cast<T>(product);
  }
  const bool divides = arithmetic != Arithmetic::remainder && arithmetic != Arithmetic::modulo;
  if (b == 0) return 0;
  if (std::cmp_equal(b, -1)) return divides ? static_cast<T>(0 - bits) : 0;
  if (arithmetic == Arithmetic::rounding_divide) {
    const std::uint64_t rest = magnitude_of(a % b);
    if (rest < magnitude_of(b) - rest) return a / b;
    return negative == std::cmp_less(b, 0) ? a / b + 1 : a / b - 1;
  }
  const bool rounded_up = a % b != 0 && negative != std::cmp_less(b, 0);
  if (divides) return a / b - (arithmetic == Arithmetic::floor_divide && rounded_up ? 1 : 0);
  return a % b + (arithmetic == Arithmetic::modulo && rounded_up ? b : 0);
}

/// `a[i] = a[i] op b[i]`. A comparison gives 0 or 1.
template <Wide T>
[[gnu::noinline]] void apply_arithmetic(Arithmetic arithmetic, T* a, const T* b, Index count) {
  using Wrapping = std::conditional_t<std::integral<T>, std::uint64_t, double>;
  const auto each = [&](const auto& function) {
    for (Index i = 0; i < count; ++i) a[i] = static_cast<T>(function(a[i], b[i]));
  };
  const auto wrap = [](T value) { return static_cast<Wrapping>(value); };
  switch (arithmetic) {
    case Arithmetic::add: return each([&](T x, T y) { return wrap(x) + wrap(y); });
    case Arithmetic::subtract: return each([&](T x, T y) { return wrap(x) - wrap(y); });
    case Arithmetic::multiply: return each([&](T x, T y) { return wrap(x) * wrap(y); });
    case Arithmetic::prelu: return each([&](T x, T y) { return x > 0 ? wrap(x) : wrap(x) * wrap(x == 0 ? 1 : y); });
    // NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
    case Arithmetic::minimum: return each([](T x, T y) { return x < y || x != x ? x : y; });
    case Arithmetic::maximum: return each([](T x, T y) { return x > y || x != x ? x : y; });
    // NOLINTEND(misc-redundant-expression)
    case Arithmetic::squared_difference:
      return each([&](T x, T y) { return (wrap(x) - wrap(y)) * (wrap(x) - wrap(y)); });
    case Arithmetic::equal: return each([](T x, T y) { return x == y; });
    case Arithmetic::not_equal: return each([](T x, T y) { return x != y; });
    case Arithmetic::less: return each([](T x, T y) { return x < y; });
    case Arithmetic::less_equal: return each([](T x, T y) { return x <= y; });
    case Arithmetic::greater: return each([](T x, T y) { return x > y; });
    case Arithmetic::greater_equal: return each([](T x, T y) { return x >= y; });
    default: return each([&](T x, T y) { return rare_arithmetic(arithmetic, x, y); });
  }
}

/// What adding, multiplying, or taking the minimum or maximum of no elements gives.
template <Wide T>
T identity_of(Arithmetic arithmetic, ElementType type) {
  if (arithmetic == Arithmetic::add) return 0;
  if (arithmetic == Arithmetic::multiply) return 1;
  // Stored, an infinity saturates to the type's end.
  const double neutral = (arithmetic == Arithmetic::minimum ? 1 : -1) * std::numeric_limits<double>::infinity();
  if (type == ElementType::boolean) return neutral > 0 ? 1 : 0;
  alignas(8) std::byte stored[8];
  store_wide(&neutral, 1, type, stored);
  return wide_at<T>(type, stored, 0);
}

}  // namespace lapwing::detail
