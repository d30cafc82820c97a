#pragma once
// The functions of one plain number, in the wide types.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <utility>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/graph/elements.hpp"

namespace lapwing::detail {

inline double function_of(Function function, double x) {
  switch (function) {
    case Function::logistic: return 1 / (1 + std::exp(-x));
    case Function::tanh: return std::tanh(x);
    case Function::softplus: return larger(x, 0.0) + std::log1p(std::exp(-std::fabs(x)));
    case Function::expm1: return std::expm1(x);
    case Function::log1p: return std::log1p(x);
    case Function::floor: return std::floor(x);
    case Function::ceil: return std::ceil(x);
    case Function::nearest: return std::nearbyint(x);
    case Function::sin: return std::sin(x);
    case Function::cos: return std::cos(x);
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

}  // namespace lapwing::detail
