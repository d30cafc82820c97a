#pragma once
// The kernels of most layers: several rows by one to four vectors of columns, with lanes across the columns. Each
// serves all element types, which differ only in their multiply-add.

#include <concepts>

#include "lapwing/kernels/product/simd/convolve.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// The width of a short tile, which needs so many sums to hide the latency of each.
inline constexpr Index padded_vectors = 4;

/// The width of the panels that tiles of all heights share. With few registers, a tall tile of floats would use only
/// every other cache line of a panel of four vectors. So a short tile spans two panels there, which also suits memory:
/// it serves two streams more quickly than one.
template <Vector V>
inline constexpr Index shared_vectors = std::same_as<V, Floats>&& vector_unit.registers < 32 ? 2 : padded_vectors;

/// Whether a panel's last vector costs only half, if its columns leave it half empty.
inline constexpr bool has_half_vectors = is_avx512;

/// The tallest tile of this width that fits the registers. More than 8 rows would run out of those for pointers.
template <Vector V>
constexpr Index tallest_tile(Index vectors) {
  // A product of int16 pairs needs a register of its own before it is added.
  const Index spare = group_in<V> == 2 ? 2 : 1;
  return smaller<Index>(8, (vector_unit.registers - vectors - spare) / vectors);
}

/// A vector of weights, as `add_word_products` takes it. With `Widens` they are packed as bytes, and needed as int16.
template <Vector V, bool Widens>
[[gnu::always_inline]] inline V load_weights(const Byte* from) {
  if constexpr (std::same_as<V, Floats>) {
    return load_all(from);
  } else {
    return for_words(Widens ? widen_pairs<true>(from) : load_all<Ints>(from));
  }
}

/// Finds a tile's vectors among the weights for one word of the depth.
template <Vector V, bool Widens, Index Vectors>
class TileWeights {
 public:
  template <Index Rows>
  [[gnu::always_inline]] explicit TileWeights(const TileOperands<Rows>& at)
      : word_(at.weights),
        step_(Vectors == padded_vectors ? panel * each : at.step_bytes),
        // Where no panel follows, the same one is read twice, and those sums are not stored.
        to_next_panel_(at.columns.size() > panel * lanes ? panel * lanes * at.product.layout->column_bytes : 0) {}

  [[gnu::always_inline]] V operator[](Index vector) const {
    return load_weights<V, Widens>(word_ + vector / panel * to_next_panel_ + vector % panel * each);
  }
  [[gnu::always_inline]] void advance() { word_ += step_; }

 private:
  static constexpr Index each = Widens ? vector_bytes / 2 : vector_bytes;
  static constexpr Index panel = Vectors == padded_vectors ? shared_vectors<V> : Vectors;

  const Byte* word_;
  Index step_;
  Index to_next_panel_;
};

[[gnu::always_inline]] inline Floats add_word_products(Floats word, Floats weights, Floats sum) {
  return multiply_add(word, weights, sum);
}

/// Lanes across columns: each input word is repeated, and meets `Vectors` vectors of weights. With `EndsInHalf`,
/// only half of the last vector is computed.
template <bool Widens, bool EndsInHalf, Vector V, Index Rows, Index Vectors>
[[gnu::always_inline]] inline void sum_tile(const TileOperands<Rows>& at, V (&sums)[Rows][Vectors]) {
  const Product& product = at.product;
  TileWeights<V, Widens, Vectors> weights{at};
  for_each_segment(
      product, at.window, [&](const Byte* run) __attribute__((always_inline)) {
        const Byte* end = run + product.run_bytes;
        do {
          V loaded[Vectors];
#pragma GCC unroll 4
          for (Index vector = 0; vector < Vectors; ++vector) loaded[vector] = weights[vector];
#pragma GCC unroll 8
          for (Index row = 0; row < Rows; ++row) {
            const V word = repeat_word < V, EndsInHalf && Vectors == 1 > (run + at.offsets[row]);
#pragma GCC unroll 4
            for (Index vector = 0; vector < Vectors; ++vector) {
              if constexpr (EndsInHalf) {
                if (vector == Vectors - 1) {
                  sums[row][vector] = add_half_products(word, loaded[vector], sums[row][vector]);
                  continue;
                }
              }
              sums[row][vector] = add_word_products(word, loaded[vector], sums[row][vector]);
            }
          }
          if constexpr (std::same_as<V, Floats> && Rows > 1 && Vectors > 1) at.ahead.advance();
          weights.advance();
          run += 4;
          keep_in_register(run);
        } while (run != end);
      });
}

/// `sum_tile` for floats in half a vector of columns, where loading the inputs takes longer than multiplying them: so
/// they are loaded two at a time. All rows of `sums` start equal.
template <Vector V, Index Rows>
[[gnu::always_inline]] inline void sum_narrow_tile(const TileOperands<Rows>& at, V (&sums)[Rows][1]) {
  using Pairs = LanePairs<V>;
  const Product& product = at.product;
  const Byte* weights = at.weights;
  const V start = Pairs::zip(sums[0][0], V(0));
#pragma GCC unroll 8
  for (Index row = 0; row < Rows; ++row) sums[row][0] = start;
  for_each_segment(
      product, at.window, [&](const Byte* run) __attribute__((always_inline)) {
        for (const Byte* end = run + (product.run_bytes & -8); run != end; run += 8, weights += 2 * vector_bytes) {
          keep_in_register(run);
          const V both = Pairs::zip(load_all(weights), load_all(weights + vector_bytes));
#pragma GCC unroll 8
          for (Index row = 0; row < Rows; ++row)
            sums[row][0] = multiply_add(Pairs::repeat(run + at.offsets[row]), both, sums[row][0]);
        }
        if ((product.run_bytes & 4) == 0) return;
        const V last = Pairs::zip(load_all(weights), V(0));
        weights += vector_bytes;
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row)
          sums[row][0] = Pairs::add_to_even(repeat_word<V, false>(run + at.offsets[row]), last, sums[row][0]);
      });
#pragma GCC unroll 8
  for (Index row = 0; row < Rows; ++row) sums[row][0] = Pairs::fold(sums[row][0]);
}

struct PanelShape {
  Index rows;
  Index vectors;
  bool widens = false;
  bool halves = false;
};

[[gnu::noinline]] constexpr double panels_cost(const FilterLayout& layout, Index pixels, Index columns,
                                               PanelShape tile) {
  const Index panels = ceil_div(columns, tile.vectors * lanes);
  const Index sums = tile.rows * tile.vectors;
  TileEffort effort{tile.rows, tile.vectors, sums + (tile.widens ? tile.vectors / 2 : 0), layout.segment_words,
                    3 * sums};
  const double earlier = static_cast<double>(panels - 1) * tile_cost(layout, pixels, effort);
  if (tile.halves && panels * tile.vectors * lanes - columns >= lanes / 2) effort.products -= tile.rows / 2;
  return earlier + tile_cost(layout, pixels, effort);
}

template <Vector V, Index Rows, Index Vectors, bool Widens = false>
struct PanelTile {
  using Sums = V;
  static constexpr Index rows = Rows;
  static constexpr Index vectors = Vectors;
  static constexpr Index columns = Vectors * lanes;
  static constexpr bool has_byte_weights = Widens || group_in<V> == 4;
  /// Short tiles wait for their weights, and not for their products or stores.
  static constexpr bool prefetches_output = Rows >= 4;
  static constexpr bool halves = has_half_vectors && Rows >= 4;

  [[gnu::always_inline]] static void sum(const TileOperands<Rows>& at, V (&sums)[Rows][Vectors]) {
    if constexpr (halves && Vectors == 1 && std::same_as<V, Floats>) {
      // Short runs do not repay folding the pairs, and tiles that share a format must sum in the same order.
      if (at.columns.size() <= lanes / 2 && at.product.run_bytes > 16 && at.step_bytes == vector_bytes)
        return sum_narrow_tile(at, sums);
    }
    if constexpr (halves) {
      if (at.columns.size() <= columns - lanes / 2) return sum_tile<Widens, true>(at, sums);
    }
    sum_tile<Widens, false>(at, sums);
  }

  static constexpr double cost(const FilterLayout& layout, Extent2d output, Range some) {
    return panels_cost(layout, output.area(), some.size(), {Rows, Vectors, Widens, halves});
  }
};

/// In panels of its own width, the last of which may be narrower. It reads padded ones too.
template <Vector V, Index Vectors>
struct TallKernel : DirectKernel<PanelTile<V, tallest_tile<V>(Vectors), Vectors>> {
  using Tile = typename TallKernel::DirectKernel::Tile;

  static constexpr ProductKernel kernel = named({.types = types_in<V>,
                                                 .rows = Tile::rows,
                                                 .columns = Tile::columns,
                                                 .format = {.kind = PanelFormat::kind,
                                                            .panel = Tile::columns,
                                                            .group = group_in<V>,
                                                            .weight_bytes = 4 / group_in<V>},
                                                 .cost = Tile::cost},
                                                "", isa_name);
};

/// With few rows, reading the weights is the cost, so bytes stay bytes.
template <Vector V>
inline constexpr PackFormat padded_format{.kind = PanelFormat::kind,
                                          .pads_panels = true,
                                          .panel = shared_vectors<V>* lanes,
                                          .group = group_in<V>,
                                          .weight_bytes = std::same_as<V, Floats> ? 4 : 1};

template <Vector V, Index Rows, Index Vectors = padded_vectors>
struct PaddedKernel : DirectKernel<PanelTile<V, Rows, Vectors, group_in<V> == 2>> {
  using Tile = typename PaddedKernel::DirectKernel::Tile;

  static constexpr ProductKernel kernel = named(
      {.types = types_in<V>, .rows = Rows, .columns = Tile::columns, .format = padded_format<V>, .cost = Tile::cost},
      group_in<V> == 2 ? "widening" : "", isa_name);
};

inline constexpr bool has_32_registers = vector_unit.registers >= 32;

template <Vector V>
using TallKernels = JoinedKernels<KernelList<TallKernel<V, 1>, TallKernel<V, 2>, TallKernel<V, 3>>,
                                  KernelsIf<has_32_registers, TallKernel<V, 4>>>;

template <Vector V>
using OneRowKernel = PaddedKernel<V, 1>;

/// For many rows of the bytes that `OneRowKernel` reads, where `TallKernel` would need them as int16.
using WideningKernels = KernelsIf<multiplies_pairs, PaddedKernel<Ints, tallest_tile<Ints>(2), 2>>;

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
