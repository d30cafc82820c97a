#pragma once
// Kernels for too few columns to fill a vector. Lanes run along the depth, and each sum is gathered from a whole vector
// at the end.

#include "lapwing/kernels/product/simd/convolve.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

template <Vector V, Index Columns>
struct DotTile {
  using Sums = V;
  static constexpr Index rows = Columns == 1 ? 8 : 12 / Columns;
  static constexpr Index vectors = 1;
  static constexpr Index columns = Columns;
  static constexpr bool has_byte_weights = group_in<V> == 4;
  static constexpr bool prefetches_output = false;

  [[gnu::always_inline]] static void sum(const TileOperands<rows>& at, V (&sums)[rows][1]) {
    const Byte* weights = at.weights;
    const Index words = (at.product.layout->segment_length + group_in<V> - 1) / group_in<V>;
    V dots[rows][Columns];
#pragma GCC unroll 16
    for (Index i = 0; i < rows * Columns; ++i) dots[i / Columns][i % Columns] = V(0);
    const auto step = [&](const auto& load_input) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (Index row = 0; row < rows; ++row) {
        const Floats loaded = load_input(at.offsets[row]);
#pragma GCC unroll 4
        for (Index column = 0; column < Columns; ++column) {
          dots[row][column] =
              add_products(load_all<V>(&loaded), load_all<V>(weights + column * vector_bytes), dots[row][column]);
        }
      }
      weights += Columns * vector_bytes;
    };
    for_each_segment(
        at.product, at.window, [&](const Byte* run) __attribute__((always_inline)) {
          for (const Byte* end = run + words / lanes * vector_bytes; run != end; run += vector_bytes) {
            keep_in_register(run);
            step([&](Index offset) { return load_all(run + offset); });
          }
          if (words % lanes != 0)
            step([&](Index offset) { return load_first(as<float>(run + offset), words % lanes); });
        });
#pragma GCC unroll 8
    for (Index row = 0; row < rows; ++row) {
      sums[row][0] += sum_four(dots[row][0], dots[row][1 % Columns], dots[row][2 % Columns], dots[row][3 % Columns]);
    }
  }

  static constexpr double cost(const FilterLayout& layout, Extent2d output, Range some) {
    const Index gathering = rows * (layout.shape.quantized() ? 24 : 14);
    return static_cast<double>(ceil_div(some.size(), Columns)) *
           tile_cost(layout, output.area(), {rows, Columns, rows * Columns, layout.segment_words / lanes, gathering});
  }
};

template <Vector V, Index Columns>
struct DotKernel : DirectKernel<DotTile<V, Columns>> {
  static constexpr ProductKernel kernel = named(
      {.types = types_in<V>,
       .rows = DotTile<V, Columns>::rows,
       .columns = Columns,
       .format = {.kind = DotFormat::kind, .panel = Columns, .group = group_in<V>, .weight_bytes = 4 / group_in<V>},
       .cost = DotTile<V, Columns>::cost},
      "dots", isa_name);
};

template <Vector V>
using DotKernels = KernelList<DotKernel<V, 1>, DotKernel<V, 2>, DotKernel<V, 3>, DotKernel<V, 4>>;

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
