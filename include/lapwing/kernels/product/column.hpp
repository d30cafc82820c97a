#pragma once
// What the packers read a filter's weights through.

#include <concepts>
#include <cstring>
#include <type_traits>

#include "lapwing/kernels/filter.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Weights may lie in a file, at any address.
template <Numeric T>
T unaligned(const T* from) {
  T element;
  std::memcpy(&element, static_cast<const void*>(from), sizeof element);
  return element;
}

/// What one column of a filter is made from.
template <Multiplicand T>
struct FilterColumn {
  /// The weight of tap (y, x) and channel c is `weights[y * row_stride + x * tap_stride + c * channel_stride]`.
  const WeightOf<T>* weights = nullptr;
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
  const WeightOf<T>* tap_at(Index y, Index x) const {
    return weights + (y - rows.begin) * row_stride + (x - taps.begin) * tap_stride;
  }
};

/// A borrowed `FilterColumn<T>(Index column)`, so that a packer is compiled once for all operators.
template <Multiplicand T>
class ColumnSource {
 public:
  template <std::invocable<Index> Function>
  ColumnSource(const Function& function)  // NOLINT(*-explicit-*): a lambda is a source
      : function_(&function), call_([](const void* erased, Index column) -> FilterColumn<T> {
          return (*static_cast<const Function*>(erased))(column);
        }) {}

  FilterColumn<T> operator()(Index column) const { return call_(function_, column); }

 private:
  const void* function_;
  FilterColumn<T> (*call_)(const void*, Index);
};

/// A filter to be packed.
template <Multiplicand T>
struct Packing {
  const FilterLayout& layout;
  FilterHeader header;  ///< With the zero points as the tensors state them.
  ColumnSource<T> column_at;
  std::byte* packed;  ///< Has `layout.packed_bytes()` bytes.
};

}  // namespace lapwing::detail::inline LAPWING_ISA
