#pragma once
// The walk over one window, in plain loops.

#include <concepts>

#include "lapwing/kernels/filter.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

/// Calls `visit(pixel, tap)` for each tap of output pixel (y, x) that falls inside the input.
template <Multiplicand T, std::invocable<const T*, Index> Visit>
void for_each_tap(const SlidingWindow& window, const Placement& placement, const ImageRows<const T>& input, Index y,
                  Index x, const Visit& visit) {
  const Index top = y * window.stride.height - placement.top;
  const Index left = x * window.stride.width - placement.left;
  const Range rows = taps_inside(top, window.taps.height, window.dilation.height, placement.input.height);
  const Range taps = taps_inside(left, window.taps.width, window.dilation.width, placement.input.width);
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index tap = taps.begin; tap < taps.end; ++tap) {
      visit(input.at(top + row * window.dilation.height, left + tap * window.dilation.width),
            row * window.taps.width + tap);
    }
  }
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
