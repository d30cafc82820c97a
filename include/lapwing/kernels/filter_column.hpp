#pragma once
// What the packers read a filter's weights through.

#include <concepts>
#include <cstring>
#include <type_traits>

#include "lapwing/kernels/filter.hpp"

namespace lapwing::detail {

/// Weights may lie in a file, at any address.
template <Numeric T>
T unaligned(const T* from) {
  T element;
  std::memcpy(&element, static_cast<const void*>(from), sizeof element);
  return element;
}

/// What one column of a filter is made from.
template <Numeric T>
struct FilterColumn {
  /// The weight of tap (y, x) and channel c is `weights[y * row_stride + x * tap_stride + c * channel_stride]`.
  const T* weights = nullptr;
  Index row_stride = 0;
  Index tap_stride = 0;
  Index channel_stride = 1;
  /// Taps outside these ranges weigh zero, and `weights` is the first one inside.
  Range rows = {};
  Range taps = {};
  Accumulator<T> bias = 0;
  double scale = 1;  ///< Quantised: from accumulator to output level. Float: the slope, if there are slopes.
  float factor = 1;  ///< Of float weights.

  bool has_tap(Index y, Index x) const { return y >= rows.begin && y < rows.end && x >= taps.begin && x < taps.end; }
  const T* tap_at(Index y, Index x) const {
    return weights + (y - rows.begin) * row_stride + (x - taps.begin) * tap_stride;
  }
};

template <class F, class T>
concept ColumnSource = std::is_invocable_r_v < FilterColumn<T>,
const F&, Index > ;

/// Winograd's G, for the points 0, 1, -1 and, if there are six, 2 and -2; then infinity.
struct WinogradWeights {
  double rows[6][3] = {};
  Index matrix;  ///< Packed weights from one point of the transformed patch to the next.

  explicit WinogradWeights(const FilterLayout& layout)
      : matrix(layout.padded_columns * layout.segment_words * layout.group) {
    constexpr double at[] = {0, 1, -1, 2, -2};
    // Integer kernels apply these divisors after their products.
    constexpr double divisors[2][5] = {{1, 2, 2}, {4, -6, -6, 24, 24}};
    const Index points = layout.points();
    const Index taps = layout.shape.window.taps.width;
    for (Index i = 0; i + 1 < points; ++i) {
      rows[i][0] = layout.shape.quantized ? 1 : 1 / divisors[points / 6][i];
      for (Index tap = 1; tap < taps; ++tap) rows[i][tap] = rows[i][tap - 1] * at[i];
    }
    rows[points - 1][taps - 1] = 1;
  }
};

}  // namespace lapwing::detail
