#pragma once
// Runs a product: a tile's pass over all rows, and the passes that cover all columns.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "lapwing/kernels/product/choose.hpp"
#include "lapwing/kernels/product/simd/deep_product.hpp"
#include "lapwing/kernels/product/simd/tile.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

template <class F>
concept StoresSums = std::same_as<F, SumFinish<typename F::Sums>>;

template <class F>
concept Finish = StoresSums<F> || std::same_as<F, FloatFinish> || std::same_as<F, ByteFinish>;

/// From one tile's weights to the next one's. A tile is as wide as its panel, or is part of a padded one, or spans two.
class PanelWalk {
 public:
  [[gnu::always_inline]] PanelWalk(const FilterLayout& layout, Index tile_columns)
      : layout_(layout), word_bytes_(layout.group * layout.weight_bytes) {
    const Index panel = layout.pads_panels ? layout.panel : tile_columns;
    // The width of a padded panel is a power of two.
    within_panel_ = layout.pads_panels ? panel - 1 : 0;
    step_bytes_ = panel * word_bytes_;
    to_neighbour_ = tile_columns * word_bytes_;
    const Index span = larger(panel, tile_columns);
    to_next_panel_ = span * layout.column_bytes - (span - tile_columns) * word_bytes_;
  }

  Index offset_of(Index column) const {
    return (column & ~within_panel_) * layout_.column_bytes + (column & within_panel_) * word_bytes_;
  }
  Index step_bytes() const { return step_bytes_; }
  /// From the tile before the one at `column`.
  Index bytes_to(Index column) const { return (column & within_panel_) != 0 ? to_neighbour_ : to_next_panel_; }

 private:
  const FilterLayout& layout_;
  Index word_bytes_;
  Index within_panel_;
  Index step_bytes_;
  Index to_neighbour_;
  Index to_next_panel_;
};

/// All pixels, for columns that tiles of this width cover. Requires one at least.
template <Tile T, Finish F>
[[gnu::noinline]] void multiply_panels(const Product& product, const F& finish, Range columns) {
  constexpr Index rows = T::rows;
  constexpr Index vectors = T::vectors;
  constexpr Index panel = T::columns;
  constexpr bool byte_weights = T::has_byte_weights;
  const PanelWalk panels{*product.layout, panel};
  const Byte* const first_weights = product.weights + panels.offset_of(columns.begin);

  constexpr bool prefetches = std::same_as<F, FloatFinish> && T::prefetches_output;
  const Index output_stride = product.output.pixel_stride;
  const bool may_miss = output_stride >= 64 && product.width * product.height * output_stride >= 16 << 10;
  const Index lead = may_miss ? 3 * rows * output_stride : 0;

  // By the last tile, as many bytes have been asked for as this pass reads.
  const Index tiles = ceil_div(product.width * product.height, rows);
  Lookahead next_weights{
      reinterpret_cast<std::uintptr_t>(product.weights) + to_size(columns.end * product.layout->column_bytes),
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
    for (Index column = columns.begin;;) {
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
      T::sum({product, inputs.first, offsets, weights, panels.step_bytes(), {column, columns.end}, next_weights}, sums);
      if constexpr (byte_weights) {
        if (product.weight_zero_point != 0) {
#pragma GCC unroll 32
          for (Index i = 0; i < rows * vectors; ++i) sums[i / vectors][i % vectors] += Ints(corrections[i / vectors]);
        }
      }
      finish(sums, to, column, smaller(panel, columns.end - column));
      if (column += panel; column >= columns.end) break;
      weights += panels.bytes_to(column);
    }
  }
}

template <Finish F>
using PanelKernel = void (*)(const Product&, const F&, Range);

/// For each place in the list, the kernel's pass. Null if it is not compiled, or has no tile that ends with `F`.
template <Finish F, class Compiled>
inline constexpr auto panel_kernels = table_for_list<PanelKernel<F>>(
    typename Compiled::List{}, []<class K>(std::type_identity<K>, auto place) -> PanelKernel<F> {
      if constexpr (Compiled::wanted.has(place.value) && requires { requires std::same_as<typename K::Epilogue, F>; }) {
        return multiply_panels<typename K::Tile, F>;
      } else {
        return nullptr;
      }
    });

/// Every tile of pixels passes over a block of weights, which should therefore stay in the second cache.
inline Index columns_in_block(const FilterLayout& layout) {
  constexpr Index budget = 96 << 10;
  if (layout.weight_columns * layout.column_bytes <= budget) return layout.weight_columns;
  return larger<Index>(1, budget / (layout.panel * layout.column_bytes)) * layout.panel;
}

/// Runs a product as passes over its pixels, one for each block of columns.
template <Finish F>
class Passes {
 public:
  Passes(const FilterLayout& layout, const PanelKernel<F>* kernels)
      : layout_(layout), kernels_(kernels), main_end_(main_columns(layout)), block_(columns_in_block(layout)) {}

  template <class Compiled>
  static Passes among(const FilterLayout& layout) {
    return {layout, panel_kernels<F, Compiled>.entries};
  }

  /// Otherwise all the weights stay in the cache from one product to the next.
  bool has_several_blocks() const { return block_ < layout_.weight_columns; }

  void operator()(const Product& product, const F& finish) const {
    if constexpr (std::same_as<F, FloatFinish>) {
      if (product.segments * product.run_bytes > 4 * longest_whole_product) return run_in_pieces(product, finish);
    }
    const Index leftover = layout_.pads_panels ? leftover_rows(layout_, {product.height, product.width}) : 0;
    const std::uint8_t short_kernel = layout_.kernels.leftover[leftover];
    const Index pixels = product.width * product.height;
    // A single tile reads each weight once, and needs no blocks.
    if (leftover == pixels && pixels <= layout_.target.products[short_kernel].rows)
      return kernels_[short_kernel](product, finish, product.columns);
    for (Index column = product.columns.begin; column < product.columns.end; column += block_) {
      const Range block{column, smaller(product.columns.end, column + block_)};
      if (short_kernel == layout_.kernels.main) {
        run_block(product, finish, block);
      } else if (leftover == pixels) {
        kernels_[short_kernel](product, finish, block);
      } else {
        run_in_two_heights(product, finish, block, leftover);
      }
    }
  }

 private:
  void run_block(const Product& product, const F& finish, Range columns) const {
    if (columns.begin < main_end_)
      kernels_[layout_.kernels.main](product, finish, {columns.begin, smaller(columns.end, main_end_)});
    if (columns.end > main_end_) kernels_[layout_.kernels.last](product, finish, {main_end_, columns.end});
  }

  /// The last rows follow the others through a block, while it is in the cache. Requires one run of pixels.
  void run_in_two_heights(Product product, const F& finish, Range columns, Index leftover) const {
    product.width -= leftover;
    run_block(product, finish, columns);
    product.input.data += product.width * product.input.pixel_stride;
    product.output.data += product.width * product.output.pixel_stride;
    product.residual.data += product.width * product.residual.pixel_stride;
    product.width = leftover;
    kernels_[layout_.kernels.leftover[leftover]](product, finish, columns);
  }

  [[gnu::noinline]] void run_in_pieces(const Product& product, const FloatFinish& finish) const {
    const std::uint8_t first = place_for(layout_, {product.height, product.width});
    for (Index column = product.columns.begin; column < product.columns.end; column += layout_.panel) {
      const bool is_narrow = column >= main_end_ && !layout_.pads_panels;
      DeepPanel{product, column, kernels_[is_narrow ? layout_.kernels.last : first]}.run(finish);
    }
  }

  const FilterLayout& layout_;
  const PanelKernel<F>* kernels_;
  Index main_end_;
  Index block_;
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
