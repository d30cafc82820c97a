#pragma once
// The innermost loops: the sums of one tile of pixels and one panel of columns, in registers. Each serves all element
// types, which differ only in their multiply-add.

#include <concepts>
#include <cstdint>
#include <cstring>

#include "lapwing/kernels/filter_plan.hpp"
#include "lapwing/kernels/simd/product.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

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
  constexpr Index group = target.dot == IntegerDot::pairs ? 2 : 4;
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

/// Lanes across columns: each input word is repeated, and meets `Vectors` vectors of weights. With `EndsInHalf`,
/// only half of the last vector is computed.
template <bool ByteWeights, bool EndsInHalf, Vector V, Index Rows, Index Vectors>
[[gnu::always_inline]] inline void sum_tile(const Product& product, const Byte* window, const Index (&offsets)[Rows],
                                            const Byte*& weights, Lookahead& ahead, V (&sums)[Rows][Vectors]) {
  constexpr bool widens = ByteWeights && std::same_as<V, Ints> && target.dot == IntegerDot::pairs;
  constexpr Index step = widens ? vector_bytes / 2 : vector_bytes;

  for_each_segment(
      product, window, [&](const Byte* run) __attribute__((always_inline)) {
        const Byte* end = run + product.run_bytes;
        do {
          V loaded[Vectors];
#pragma GCC unroll 4
          for (Index vector = 0; vector < Vectors; ++vector) {
            if constexpr (std::same_as<V, Floats>) {
              loaded[vector] = load_all(weights + vector * step);
            } else {
              loaded[vector] = for_words(widens ? widen_pairs<true>(weights + vector * step)
                                                : load_all<Ints>(weights + vector * step));
            }
          }
#pragma GCC unroll 8
          for (Index row = 0; row < Rows; ++row) {
            const V word = repeat_word < V, EndsInHalf && Vectors == 1 > (run + offsets[row]);
#pragma GCC unroll 4
            for (Index vector = 0; vector < Vectors; ++vector) {
              if constexpr (EndsInHalf) {
                if (vector == Vectors - 1) {
                  sums[row][vector] = add_half_products(word, loaded[vector], sums[row][vector]);
                  continue;
                }
              }
              if constexpr (std::same_as<V, Floats>) {
                sums[row][vector] = multiply_add(word, loaded[vector], sums[row][vector]);
              } else {
                sums[row][vector] = add_word_products(word, loaded[vector], sums[row][vector]);
              }
            }
          }
          if constexpr (std::same_as<V, Floats> && Rows > 1 && Vectors > 1) ahead.advance();
          weights += Vectors * step;
          run += 4;
          keep_in_register(run);
        } while (run != end);
      });
}

/// `sum_tile` for floats in half a vector of columns, where loading the inputs takes longer than multiplying them: so
/// they are loaded two at a time. All rows of `sums` start equal.
template <Vector V, Index Rows>
[[gnu::always_inline]] inline void sum_narrow_tile(const Product& product, const Byte* window,
                                                   const Index (&offsets)[Rows], const Byte*& weights,
                                                   V (&sums)[Rows][1]) {
  using Pairs = LanePairs<V>;
  const V start = Pairs::zip(sums[0][0], V(0));
#pragma GCC unroll 8
  for (Index row = 0; row < Rows; ++row) sums[row][0] = start;
  for_each_segment(
      product, window, [&](const Byte* run) __attribute__((always_inline)) {
        for (const Byte* end = run + (product.run_bytes & -8); run != end; run += 8, weights += 2 * vector_bytes) {
          keep_in_register(run);
          const V both = Pairs::zip(load_all(weights), load_all(weights + vector_bytes));
#pragma GCC unroll 8
          for (Index row = 0; row < Rows; ++row)
            sums[row][0] = multiply_add(Pairs::repeat(run + offsets[row]), both, sums[row][0]);
        }
        if ((product.run_bytes & 4) == 0) return;
        const V last = Pairs::zip(load_all(weights), V(0));
        weights += vector_bytes;
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row)
          sums[row][0] = Pairs::add_to_even(repeat_word<V, false>(run + offsets[row]), last, sums[row][0]);
      });
#pragma GCC unroll 8
  for (Index row = 0; row < Rows; ++row) sums[row][0] = Pairs::fold(sums[row][0]);
}

/// Lanes along the depth: each of `Columns` sums is gathered from a whole vector at the end.
template <Index Columns, Vector V, Index Rows>
[[gnu::always_inline]] inline void sum_dots(const Product& product, const Byte* window, const Index (&offsets)[Rows],
                                            const Byte*& weights, V (&sums)[Rows][1]) {
  const FilterLayout& layout = *product.layout;
  constexpr Index group = std::same_as<V, Floats> ? 1 : target.dot == IntegerDot::pairs ? 2 : 4;
  const Index words = (layout.segment_length + group - 1) / group;
  V dots[Rows][Columns];
#pragma GCC unroll 16
  for (Index i = 0; i < Rows * Columns; ++i) dots[i / Columns][i % Columns] = V(0);
  const auto step = [&](const auto& load_input) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (Index row = 0; row < Rows; ++row) {
      const Floats loaded = load_input(offsets[row]);
#pragma GCC unroll 4
      for (Index column = 0; column < Columns; ++column) {
        dots[row][column] =
            add_products(load_all<V>(&loaded), load_all<V>(weights + column * vector_bytes), dots[row][column]);
      }
    }
    weights += Columns * vector_bytes;
  };
  for_each_segment(
      product, window, [&](const Byte* run) __attribute__((always_inline)) {
        for (const Byte* end = run + words / lanes * vector_bytes; run != end; run += vector_bytes) {
          keep_in_register(run);
          step([&](Index offset) { return load_all(run + offset); });
        }
        if (words % lanes != 0) step([&](Index offset) { return load_first(as<float>(run + offset), words % lanes); });
      });
#pragma GCC unroll 8
  for (Index row = 0; row < Rows; ++row) {
    sums[row][0] += sum_four(dots[row][0], dots[row][1 % Columns], dots[row][2 % Columns], dots[row][3 % Columns]);
  }
}

/// Lanes across channels, each with taps of its own: the depthwise product. `weight_of` gives what to multiply by, from
/// the address of a vector of weights. Returns the end of the weights.
template <Vector V, Index Rows, Index Vectors, std::invocable<const Byte*> Weight>
[[gnu::always_inline]] inline const Byte* add_taps(const Product& product, const Byte* window,
                                                   const Index (&offsets)[Rows], const Byte* weights,
                                                   const Weight& weight_of, V (&sums)[Rows][Vectors]) {
  const Index tap_step = product.segment_stride - Vectors * vector_bytes;
  const Byte* last = weights + product.segments * Vectors * vector_bytes;
  do {
    const Byte* end = weights + product.segments_in_row * Vectors * vector_bytes;
    do {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector, weights += vector_bytes, window += vector_bytes) {
        keep_in_register(window);
        const V weight = weight_of(weights);
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row)
          sums[row][vector] = add_products(load_all<V>(window + offsets[row]), weight, sums[row][vector]);
      }
      window += tap_step;
    } while (weights != end);
    window += product.row_skip;
  } while (weights != last);
  return last;
}

/// A word is four rows' bytes where the target multiplies those, and otherwise a whole number in a float.
template <Index Rows, Index Vectors>
[[gnu::always_inline]] inline void sum_channels(const Product& product, const Byte* window,
                                                const Index (&offsets)[Rows], const Byte*& weights,
                                                Ints (&sums)[Rows][Vectors]) {
  if constexpr (stacks_rows(target)) {
    if (product.weight_zero_point != 0) {
      // The zero point's negative may not fit a byte, so the sums are negated around it.
      const auto negate = [&]() __attribute__((always_inline)) {
#pragma GCC unroll 16
        for (Index i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] ^= Ints(-1);
      };
      const Ints zeros = repeated_byte(product.weight_zero_point);
      negate();
      add_taps(
          product, window, offsets, weights, [&](const Byte*) { return zeros; }, sums);
      negate();
    }
    weights = add_taps(
        product, window, offsets, weights, [](const Byte* at) { return load_all<Ints>(at); }, sums);
  } else {
    Floats reals[Rows][Vectors];
#pragma GCC unroll 16
    for (Index i = 0; i < Rows * Vectors; ++i) reals[i / Vectors][i % Vectors] = Floats(0.0F);
    weights = add_taps(
        product, window, offsets, weights, [](const Byte* at) { return load_all(at); }, reals);
#pragma GCC unroll 16
    for (Index i = 0; i < Rows * Vectors; ++i)
      sums[i / Vectors][i % Vectors] += truncated(reals[i / Vectors][i % Vectors]);
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
