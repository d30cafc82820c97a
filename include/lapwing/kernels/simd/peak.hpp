#pragma once
// The fastest that a core can multiply and add, for a roofline.

#include <concepts>

#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/product/simd/tile.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// The kernels' own multiply-add, on enough sums to hide its latency, with no loads. Returns the products made.
template <Vector V>
Index spin_products(Index steps, Index products_per_lane) {
  constexpr int sums = 12;
  const auto opaque = [](V value) __attribute__((always_inline)) {
    if constexpr (std::same_as<V, Floats>) {
      return unfused(value);
    } else {
      return as_ints(unfused(as_floats(value)));
    }
  };
  V factor(0);
  V totals[sums];
#pragma GCC unroll 12
  for (V& total : totals) total = factor;
  for (Index step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (V& total : totals) {
      factor = opaque(factor);
      total = add_products(factor, factor, total);
    }
  }
#pragma GCC unroll 12
  for (const V& total : totals) factor = factor + total;
  [[maybe_unused]] const volatile auto result = sum_lanes(factor);
  return steps * sums * lanes * products_per_lane;
}

inline void spin_products(const SpinProducts& job) {
  *job.products = job.integers ? spin_products<Ints>(job.steps, vector_unit.dot == IntegerDot::pairs ? 2 : 4)
                               : spin_products<Floats>(job.steps, 1);
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
