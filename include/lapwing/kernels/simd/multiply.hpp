#pragma once
// Runs a product: one kernel for each tile of the target's list, and the passes that cover all columns with them.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/filter_plan.hpp"
#include "lapwing/kernels/simd/deep_product.hpp"
#include "lapwing/kernels/simd/tile_sums.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

template <class F>
concept StoresSums = std::same_as<F, SumFinish<typename F::Sums>>;

template <class F>
concept Finish = StoresSums<F> || std::same_as<F, FloatFinish> || std::same_as<F, ByteFinish>;

/// All pixels, for columns whose panels all have the width of `Shape`.
template <Finish F, Tile Shape>
[[gnu::noinline]] void multiply_panels(const Product& product, const F& finish, Range columns) {
  constexpr bool dots = Shape.method == FilterMethod::dots;
  constexpr bool channels = Shape.method == FilterMethod::channels;
  constexpr Index rows = Shape.pixels;
  constexpr Index vectors = dots ? 1 : Shape.width;
  constexpr Index panel = dots ? Shape.width : Shape.width * lanes;
  constexpr bool byte_weights = std::same_as<F, ByteFinish> && !channels &&
                                (Shape.method == FilterMethod::stream || target.dot != IntegerDot::pairs);
  constexpr bool halves = has_half_vectors(target) && Shape.method == FilterMethod::tiles;
  constexpr bool may_pair_inputs = halves && vectors == 1 && std::same_as<typename F::Sums, Floats>;
  // Short runs do not repay folding the pairs.
  const bool pairs_inputs = may_pair_inputs && product.run_bytes > 16;
  const Byte* const first_weights = product.weights + columns.begin * product.layout->column_bytes();

  constexpr bool prefetches = std::same_as<F, FloatFinish> && Shape.method == FilterMethod::tiles;
  const Index output_stride = product.output.pixel_stride;
  const bool may_miss = output_stride >= 64 && product.width * product.height * output_stride >= 16 << 10;
  const Index lead = may_miss ? 3 * rows * output_stride : 0;

  // By the last tile, as many bytes have been asked for as this pass reads.
  const Index tiles = ceil_div(product.width * product.height, rows);
  Lookahead next_weights{
      reinterpret_cast<std::uintptr_t>(first_weights) + to_size(columns.size() * product.layout->column_bytes()),
      to_size(ceil_div(4 * panel, larger<Index>(1, tiles)))};

  for (TileWalk<rows> walk{product}; !walk.done();) {
    TilePixels<const Byte> inputs;
    Destinations to;
    walk.next(inputs, to);
    [[maybe_unused]] std::int32_t corrections[rows];
    if constexpr (byte_weights) {
      if (product.weight_zero_point != 0) find_corrections(product, inputs, corrections);
    }
    const Byte* weights = first_weights;
    for (Index column = columns.begin; column < columns.end; column += panel) {
      inputs = inputs.from(0);
      Index offsets[rows] = {};
#pragma GCC unroll 8
      for (Index row = 1; row < rows; ++row) offsets[row] = inputs.offsets[row];
      // Stores that miss the cache hold up all that follow, so their lines are asked for a few tiles ahead.
      if (prefetches && lead != 0) {
        constexpr Index lines = ceil_div(4 * panel, 64);
        const auto ahead = to.output.from(4 * column);
#pragma GCC unroll 32
        for (Index i = 0; i < rows * lines; ++i) prefetch_for_writing(ahead[i / lines], lead + i % lines * 64);
      }
      typename F::Sums sums[rows][vectors];
#pragma GCC unroll 4
      for (Index vector = 0; vector < vectors; ++vector) {
        const typename F::Sums bias = finish.start(column + vector * lanes);
#pragma GCC unroll 8
        for (Index row = 0; row < rows; ++row) sums[row][vector] = bias;
      }
      if constexpr (dots) {
        sum_dots<Shape.width>(product, inputs.first, offsets, weights, sums);
      } else if constexpr (channels) {
        sum_channels(product, inputs.first + 4 * (column - product.columns.begin), offsets, weights, sums);
      } else if (pairs_inputs && columns.end - column <= lanes / 2) {
        if constexpr (may_pair_inputs) sum_narrow_tile(product, inputs.first, offsets, weights, sums);
      } else if (halves && columns.end - column <= panel - lanes / 2) {
        sum_tile<byte_weights, halves>(product, inputs.first, offsets, weights, next_weights, sums);
      } else {
        sum_tile<byte_weights, false>(product, inputs.first, offsets, weights, next_weights, sums);
      }
      if constexpr (byte_weights) {
        if (product.weight_zero_point != 0) {
#pragma GCC unroll 32
          for (Index i = 0; i < rows * vectors; ++i) sums[i / vectors][i % vectors] += Ints(corrections[i / vectors]);
        }
      }
      finish(sums, to, column, smaller(panel, columns.end - column));
    }
  }
}

template <Finish F>
using PanelKernel = void (*)(const Product&, const F&, Range);

/// Null if `Subset` has no such tile.
template <Finish F, KernelSubset Subset, Index First = 0>
[[gnu::always_inline]] inline PanelKernel<F> panel_kernel(FilterMethod method, Index width) {
  constexpr TileList list = tiles_of(target, std::same_as<typename F::Sums, Ints>);
  if constexpr (First == list.count) {
    return nullptr;
  } else {
    constexpr Tile tile = list.tiles[First];
    if constexpr (Subset.has(tile.method, tile.width) && (tile.method == FilterMethod::tiles || !StoresSums<F>)) {
      if (tile.method == method && tile.width == width) return multiply_panels<F, tile>;
    }
    return panel_kernel<F, Subset, First + 1>(method, width);
  }
}

template <KernelSubset Subset>
struct Among {};

/// Runs a product as passes over its pixels, one for each block of columns.
template <Finish F>
class Passes {
 public:
  template <KernelSubset Subset>
  Passes(const FilterLayout& layout, Among<Subset> /*kernels*/)
      : whole_panels_end_(layout.weight_columns() / layout.panel * layout.panel), block_(whole_panels_end_) {
    const FilterMethod method = layout.method == FilterMethod::winograd ? FilterMethod::tiles : layout.method;
    const auto width = [&](Index columns) { return method == FilterMethod::dots ? columns : columns / lanes; };
    whole_ = panel_kernel<F, Subset>(method, width(layout.panel));
    rest_ = panel_kernel<F, Subset>(method, width(layout.weight_columns() - whole_panels_end_));
    // Every tile of pixels passes over a block of weights, which should therefore stay in the second cache.
    constexpr Index budget = 192 << 10;
    if (block_ * layout.column_bytes() > budget)
      block_ = larger<Index>(1, budget / (layout.panel * layout.column_bytes())) * layout.panel;
  }

  void operator()(const Product& product, const F& finish) const {
    if constexpr (std::same_as<F, FloatFinish>) {
      if (product.segments * product.run_bytes > 4 * longest_whole_product) return run_in_pieces(product, finish);
    }
    const Index end = smaller(product.columns.end, whole_panels_end_);
    for (Index column = product.columns.begin; column < end; column += block_)
      whole_(product, finish, {column, smaller(end, column + block_)});
    if (product.columns.end > whole_panels_end_) rest_(product, finish, {whole_panels_end_, product.columns.end});
  }

 private:
  [[gnu::noinline]] void run_in_pieces(const Product& product, const FloatFinish& finish) const {
    for (Index column = product.columns.begin; column < product.columns.end; column += product.layout->panel)
      DeepPanel{product, column, column < whole_panels_end_ ? whole_ : rest_}.run(finish);
  }

  Index whole_panels_end_;
  Index block_;
  PanelKernel<F> whole_;
  PanelKernel<F> rest_;
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
