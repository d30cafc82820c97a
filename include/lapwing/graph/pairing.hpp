#pragma once
// The operations on two plain numbers, in the wide types.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lapwing/graph/elements.hpp"

namespace lapwing::detail {

/// Integers wrap, and give 0 when divided by 0. On booleans the bit operators are the logical ones.
// clang-format off
enum class Pairing : std::uint8_t {
  add, subtract, multiply, prelu, divide, minimum, maximum, squared_difference,  // As in `Arithmetic`.
  floor_divide, remainder, modulo, power, atan2,  // `remainder` has the dividend's sign, and `modulo` the divisor's.
  bit_and, bit_or, bit_xor, shift_left, shift_right,
  equal, not_equal, less, less_equal, greater, greater_equal
};

constexpr const char* name_of(Pairing pairing) {
  constexpr const char* names[] = {
      "add", "subtract", "multiply", "prelu", "divide", "minimum", "maximum", "squared_difference",
      "floor_divide", "remainder", "modulo", "power", "atan2",
      "and", "or", "xor", "shift_left", "shift_right",
      "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"};
  return names[static_cast<int>(pairing)];
}
// clang-format on

constexpr bool compares(Pairing pairing) { return pairing >= Pairing::equal; }

inline double rare_pairing(Pairing pairing, double a, double b) {
  if (pairing == Pairing::divide) return a / b;
  if (pairing == Pairing::floor_divide) return std::floor(a / b);
  if (pairing == Pairing::power) return std::pow(a, b);
  if (pairing == Pairing::atan2) return std::atan2(a, b);
  const double rest = std::fmod(a, b);
  if (pairing == Pairing::remainder) return rest;
  return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

template <std::integral T>
T rare_pairing(Pairing pairing, T a, T b) {
  const auto bits = static_cast<std::uint64_t>(a);
  const auto count = static_cast<std::uint64_t>(b);
  const bool negative = std::cmp_less(a, 0);
  if (pairing == Pairing::bit_and) return a & b;
  if (pairing == Pairing::bit_or) return a | b;
  if (pairing == Pairing::bit_xor) return a ^ b;
  if (pairing == Pairing::shift_left) return static_cast<T>(count < 64 ? bits << count : 0);
  if (pairing == Pairing::shift_right) return count < 64 ? a >> count : static_cast<T>(negative ? -1 : 0);
  if (pairing == Pairing::power) {
    if (std::cmp_less(b, 0) && a != 1 && !std::cmp_equal(a, -1)) return 0;
    std::uint64_t product = 1;
    for (std::uint64_t factor = bits, left = count; left > 0; left >>= 1, factor *= factor)
      product *= (left & 1) != 0 ? factor : 1;
    return static_cast<T>(product);
  }
  const bool divides = pairing == Pairing::divide || pairing == Pairing::floor_divide;
  if (b == 0) return 0;
  if (std::cmp_equal(b, -1)) return divides ? static_cast<T>(0 - bits) : 0;
  const bool rounded_up = a % b != 0 && negative != std::cmp_less(b, 0);
  if (divides) return a / b - (pairing == Pairing::floor_divide && rounded_up ? 1 : 0);
  return a % b + (pairing == Pairing::modulo && rounded_up ? b : 0);
}

/// `a[i] = a[i] op b[i]`. A comparison gives 0 or 1.
template <Wide T>
[[gnu::noinline]] void apply_pairing(Pairing pairing, T* a, const T* b, Index count) {
  using Wrapping = std::conditional_t<std::integral<T>, std::uint64_t, double>;
  const auto each = [&](const auto& function) {
    for (Index i = 0; i < count; ++i) a[i] = static_cast<T>(function(a[i], b[i]));
  };
  const auto wrap = [](T value) { return static_cast<Wrapping>(value); };
  switch (pairing) {
    case Pairing::add: return each([&](T x, T y) { return wrap(x) + wrap(y); });
    case Pairing::subtract: return each([&](T x, T y) { return wrap(x) - wrap(y); });
    case Pairing::multiply: return each([&](T x, T y) { return wrap(x) * wrap(y); });
    case Pairing::prelu: return each([&](T x, T y) { return x > 0 ? wrap(x) : wrap(x) * wrap(x == 0 ? 1 : y); });
    // NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
    case Pairing::minimum: return each([](T x, T y) { return x < y || x != x ? x : y; });
    case Pairing::maximum: return each([](T x, T y) { return x > y || x != x ? x : y; });
    // NOLINTEND(misc-redundant-expression)
    case Pairing::squared_difference: return each([&](T x, T y) { return (wrap(x) - wrap(y)) * (wrap(x) - wrap(y)); });
    case Pairing::equal: return each([](T x, T y) { return x == y; });
    case Pairing::not_equal: return each([](T x, T y) { return x != y; });
    case Pairing::less: return each([](T x, T y) { return x < y; });
    case Pairing::less_equal: return each([](T x, T y) { return x <= y; });
    case Pairing::greater: return each([](T x, T y) { return x > y; });
    case Pairing::greater_equal: return each([](T x, T y) { return x >= y; });
    default: return each([&](T x, T y) { return rare_pairing(pairing, x, y); });
  }
}

}  // namespace lapwing::detail
