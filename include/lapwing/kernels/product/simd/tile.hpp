#pragma once
// What the register tiles share. A *tile* is some rows by some columns of a product, whose sums stay in registers from
// the first term to the epilogue. It is a struct with its extents and a static `sum`: the innermost loop.

#include <concepts>
#include <cstdint>
#include <cstring>

#include "lapwing/kernels/product/kernel.hpp"
#include "lapwing/kernels/product/simd/walk.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr bool multiplies_pairs = vector_unit.dot == IntegerDot::pairs;

/// The types of a product that is summed in `V`.
template <Vector V>
inline constexpr ProductTypes types_in = std::same_as<V, Floats> ? float_product : byte_product;

/// Input elements in a word.
template <Vector V>
inline constexpr Index group_in = std::same_as<V, Floats> ? 1
                                  : multiplies_pairs      ? 2
                                                          : 4;

[[gnu::always_inline]] inline Floats add_products(Floats input, Floats weights, Floats sum) {
  return multiply_add(input, weights, sum);
}

/// The 32 bits at `from` in every lane, or in the lower half of them. As an integer even for floats: on Zen, only that
/// broadcast leaves the multipliers free.
template <Vector V, bool Half>
[[gnu::always_inline]] inline V repeat_word(const Byte* from) {
  if constexpr (lanes == 4) {
    const Floats word = repeat(from);
    return load_all<V>(&word);
  } else {
    std::int32_t word = 0;
    std::memcpy(&word, from, sizeof word);
    Ints words(word);
    if constexpr (Half) words = repeat_in_half<Ints>(word);
    return load_all<V>(&words);
  }
}

/// What each of a tile's windows adds to every column's sum, because byte weights keep their zero point.
template <Index Rows>
[[gnu::noinline]] void find_corrections(const Product& product, TilePixels<const Byte> windows,
                                        std::int32_t (&corrections)[Rows]) {
  const FilterLayout& layout = *product.layout;
  constexpr Index group = group_in<Ints>;
  const Index words = (layout.segment_length + group - 1) / group;
  const Ints ones(group == 2 ? 0x00010001 : 0x01010101);
  Ints sums[Rows];
#pragma GCC unroll 8
  for (Ints& sum : sums) sum = Ints(0);
  for_each_segment(
      product, windows.first, [&](const Byte* run) __attribute__((always_inline)) {
        for (Index word = 0; word < words; word += lanes) {
#pragma GCC unroll 8
          for (Index row = 0; row < Rows; ++row) {
            const Floats loaded = load_some(as<float>(run + windows.offsets[row]) + word, words - word);
            sums[row] = add_products(as_ints(loaded), ones, sums[row]);
          }
        }
      });
#pragma GCC unroll 2
  for (Index row = 0; row < Rows; row += 4) {
    const Ints four =
        wrapping_product(sum_four(sums[row], sums[(row + 1) % Rows], sums[(row + 2) % Rows], sums[(row + 3) % Rows]),
                         Ints(-product.weight_zero_point));
    std::memcpy(corrections + row, &four.data, to_size(4 * smaller<Index>(4, Rows - row)));
  }
}

/// Asks for the weights that come next, a little in each step. Otherwise the first tile would wait for them to arrive
/// from memory, which would then lie idle during all the others.
struct Lookahead {
  std::uintptr_t next = 0;
  std::uintptr_t step = 0;

  [[gnu::always_inline]] void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);  // NOLINT(*-int-to-ptr)
    next += step;
  }
};

/// Where one tile's operands are.
template <Index Rows>
struct TileOperands {
  const Product& product;
  const Byte* window;            ///< Of the first row.
  const Index (&offsets)[Rows];  ///< From there to each row's.
  const Byte* weights;           ///< Of the first column.
  Index step_bytes;              ///< From the weights of one word of the depth to those of the next.
  Range columns;                 ///< From the first on, to the end of this pass.
  Lookahead& ahead;
};

template <class T>
concept Tile = requires(const TileOperands<T::rows>& at, typename T::Sums (&sums)[T::rows][T::vectors]) {
  { T::columns } -> std::convertible_to<Index>;
  { T::has_byte_weights } -> std::convertible_to<bool>;
  { T::prefetches_output } -> std::convertible_to<bool>;
  T::sum(at, sums);
};

/// What the cost of a tile follows from.
struct TileEffort {
  Index rows;
  Index width;     ///< Vectors of weights that a step loads.
  Index products;  ///< Issue slots that a step multiplies in.
  Index steps;     ///< In a segment.
  Index epilogue;
};

/// For `pixels` rows of one panel. Not inlined, since every kernel would have a copy.
[[gnu::noinline]] constexpr double tile_cost(const FilterLayout& layout, Index pixels, const TileEffort& tile) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Index runs = layout.column_bytes / (layout.segment_words * layout.group * layout.weight_bytes);
  // A step is bound by its products, its loads, or the latency of a float addition.
  const Index step = larger(larger(tile.products, tile.rows + tile.width + 1), Index{layout.shape.quantized() ? 0 : 8});
  return real(ceil_div(pixels, tile.rows)) *
         (real(runs * tile.steps) * (real(step) + 0.1 * real(tile.rows) + 0.4 * real(tile.width)) +
          real(runs * 4 + tile.epilogue + 36));
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
