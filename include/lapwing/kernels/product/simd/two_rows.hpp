#pragma once
// Two rows of a padded panel. They take hardly longer than one, since each vector of weights is loaded, and widened,
// once for both. It runs small batches, and the rows that a tall tile leaves over.

#include "lapwing/kernels/product/simd/tiles.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

template <Vector V>
struct TwoRowTile : PanelTile<V, 2, padded_vectors, group_in<V> == 2> {
  /// Both input words stay in registers, and the weights pass through one.
  [[gnu::always_inline]] static void sum(const TileOperands<2>& at, V (&sums)[2][padded_vectors]) {
    TileWeights<V, group_in<V> == 2, padded_vectors> weights{at};
    for_each_segment(
        at.product, at.window, [&](const Byte* run) __attribute__((always_inline)) {
          for (const Byte* end = run + at.product.run_bytes; run != end; run += 4) {
            const V first = repeat_word<V, false>(run);
            const V second = repeat_word<V, false>(run + at.offsets[1]);
#pragma GCC unroll 4
            for (Index vector = 0; vector < padded_vectors; ++vector) {
              const V loaded = weights[vector];
              sums[0][vector] = add_word_products(first, loaded, sums[0][vector]);
              sums[1][vector] = add_word_products(second, loaded, sums[1][vector]);
            }
            weights.advance();
          }
        });
  }
};

template <Vector V>
struct TwoRowKernel : DirectKernel<TwoRowTile<V>> {
  static constexpr ProductKernel kernel = named({.types = types_in<V>,
                                                 .rows = 2,
                                                 .columns = padded_vectors * lanes,
                                                 .format = padded_format<V>,
                                                 .cost = TwoRowTile<V>::cost},
                                                group_in<V> == 2 ? "widening" : "", isa_name);
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
