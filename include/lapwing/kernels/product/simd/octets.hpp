#pragma once
// The tiles for weights that are packed as octets, which octet_format.hpp explains. They stand in for whichever tiles
// of pairs were chosen for the filter.

#include <cstdint>

#include "lapwing/kernels/product/simd/multiply.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

template <Index Rows, Index Vectors, Vector V = Ints>
struct OctetTile {
  using Sums = V;
  static constexpr Index rows = Rows;
  static constexpr Index vectors = Vectors;
  static constexpr Index columns = Vectors * lanes;
  static constexpr bool has_byte_weights = false;  ///< They have no zero point.
  static constexpr bool prefetches_output = false;

  [[gnu::always_inline]] static void sum(const TileOperands<Rows>& at, V (&sums)[Rows][Vectors]) {
    add_remainder(at, sums);
    const Byte* weights = at.weights;
    const Index panel_bytes = lanes * at.product.layout->column_bytes;
    for_each_segment(
        at.product, at.window, [&](const Byte* run) __attribute__((always_inline)) {
          const Byte* end = run + at.product.run_bytes;
          do {
            V loaded[2][Vectors];
#pragma GCC unroll 4
            for (Index i = 0; i < 2 * Vectors; ++i)
              loaded[i / Vectors][i % Vectors] =
                  load_all<V>(weights + i / Vectors * vector_bytes + i % Vectors * panel_bytes);
#pragma GCC unroll 8
            for (Index row = 0; row < Rows; ++row) {
              const V first = repeat_word<V, false>(run + at.offsets[row]);
              const V second = repeat_word<V, false>(run + at.offsets[row] + 4);
#pragma GCC unroll 2
              for (Index vector = 0; vector < Vectors; ++vector) {
                sums[row][vector] =
                    add_octet_products(first, second, loaded[0][vector], loaded[1][vector], sums[row][vector]);
              }
            }
            weights += 2 * vector_bytes;
            run += 8;
            keep_in_register(run);
          } while (run != end);
        });
  }

 private:
  /// Each weight is a pair of int16 in its own lane, and meets an input whose second half is zero.
  [[gnu::always_inline]] static void add_remainder(const TileOperands<Rows>& at, V (&sums)[Rows][Vectors]) {
    static constexpr std::int32_t one_lane[15] = {0, 0, 0, 0, 0, 0, 0, -1};
    const Product& product = at.product;
    const std::int32_t* starts = product.remainder_starts + at.columns.begin / lanes;
#pragma GCC unroll 2
    for (Index vector = 0; vector < Vectors; ++vector) {
      const SpareWeight* end = product.remainder + starts[vector + 1];
      for (const SpareWeight* spare = product.remainder + starts[vector]; spare != end; ++spare) {
        const Byte* input =
            at.window + spare->place + spare->segment * product.segment_stride + spare->skipped_rows * product.row_skip;
        keep_in_register(input);
        const V weight = repeat_word<V, false>(as<Byte>(spare)) & load_all<V>(one_lane + 7 - spare->lane);
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row) {
          const V byte = repeat_word<V, false>(input + at.offsets[row]) & V(255);
          sums[row][vector] = add_pair_products(byte, weight, sums[row][vector]);
        }
      }
    }
  }
};

/// Runs a product of octets, as `Passes` runs others.
template <Vector V>
struct OctetPasses {
  void operator()(Product product, const ByteFinish& finish) const {
    const FilterLayout& layout = *product.layout;
    product.remainder_starts = as<std::int32_t>(product.weights + Octets::starts_offset(layout));
    product.remainder = as<SpareWeight>(product.weights + Octets::remainder_offset(layout));
    const Index block = round_up(columns_in_block(layout), 2 * lanes);
    for (Index first = product.columns.begin; first < product.columns.end; first += block) {
      const Index end = smaller(product.columns.end, first + block);
      const Index whole = first + ceil_div(end - first, lanes) / 2 * 2 * lanes;
      const auto wide = product.width * product.height < 3 ? multiply_panels<OctetTile<1, 2, V>, ByteFinish>
                                                           : multiply_panels<OctetTile<4, 2, V>, ByteFinish>;
      if (first < whole) wide(product, finish, {first, smaller(whole, end)});
      if (whole < end) multiply_panels<OctetTile<8, 1, V>>(product, finish, {whole, end});
    }
  }
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
