#pragma once
// The operations on two plain numbers, in the wide types.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lapwing/graph/elements.hpp"
#include "lapwing/kernels/functions.hpp"

namespace lapwing::detail {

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
  const bool divides = arithmetic == Arithmetic::divide || arithmetic == Arithmetic::floor_divide;
  if (b == 0) return 0;
  if (std::cmp_equal(b, -1)) return divides ? static_cast<T>(0 - bits) : 0;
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

}  // namespace lapwing::detail
