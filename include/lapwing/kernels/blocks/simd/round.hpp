#pragma once
// Rounds a row of inputs to 8 bits, in blocks of 32. Four blocks go together, to share the work across the lanes.

#include <cstdint>
#include <cstring>

#include "lapwing/kernels/blocks/format.hpp"
#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Reads four blocks, and writes the first `count`.
[[gnu::always_inline]] inline void round_four(const float* inputs, std::int32_t zero, bool in_halves, RoundedBlock* to,
                                              Index count) {
  constexpr int vectors = block_length / lanes;
  // As integers, magnitudes keep their order, and a NaN is above them all.
  const auto greater = [](Floats a, Floats b) __attribute__((always_inline)) {
    return as_floats((xsimd::max)(as_ints(a), as_ints(b)));
  };
  Floats peaks[4];
#pragma GCC unroll 32
  for (int at = 0; at < 4 * vectors; ++at) {
    const Floats size = as_floats(load_all<Ints>(inputs + at * lanes) & Ints(INT32_MAX));
    peaks[at / vectors] = at % vectors == 0 ? size : greater(peaks[at / vectors], size);
  }
  const Floats greatest = fold_four(peaks[0], peaks[1], peaks[2], peaks[3], greater);
  const Floats scale = quotient(greatest, Floats(127.0F));
  float inverses[lanes];
  store_all(inverses,
            xsimd::select(greatest < Floats(least_rounded), Floats(0.0F), quotient(Floats(127.0F), greatest)));

  const Narrowing narrow{128, 0, 255, 128};
  Ints levels[4 * vectors];
  Ints halves[8];
  std::int8_t bytes[4 * block_length];
#pragma GCC unroll 32
  for (int at = 0; at < 4 * vectors; ++at) {
    levels[at] = to_nearest(load_all(inputs + at * lanes) * repeat(inverses + at / vectors));
    Ints& half = halves[2 * at / vectors];
    half = 2 * at % vectors == 0 ? levels[at] : half + levels[at];
    if (at % 4 == 3)
      store_all(bytes + (at - 3) * lanes, narrow(levels[at - 3], levels[at - 2], levels[at - 1], levels[at]));
  }
  const Ints whole =
      sum_four(halves[0] + halves[1], halves[2] + halves[3], halves[4] + halves[5], halves[6] + halves[7]);
  const Ints first = in_halves ? sum_four(halves[0], halves[2], halves[4], halves[6]) : whole;

  float scales[lanes];
  float sums[lanes];
  std::int32_t starts[2][lanes];
  store_all(scales, scale);
  store_all(sums, scale * to_floats(whole));
  store_all(starts[0], wrapping_product(first, Ints(-zero)));
  store_all(starts[1], wrapping_product(whole - first, Ints(-zero)));
#pragma GCC unroll 4
  for (Index block = 0; block < count; ++block) {
    std::memcpy(to[block].levels, bytes + block * block_length, block_length);
    to[block].scale = scales[block];
    to[block].sum = sums[block];
    to[block].starts[0] = starts[0][block];
    to[block].starts[1] = starts[1][block];
  }
}

/// `zero` is the level that stands for no weight, as the kernel multiplies it.
inline void round_row(const BlockFormat& format, const float* row, std::int32_t zero, RoundedBlock* to) {
  constexpr Index together = 4 * block_length;
  const Index depth = format.depth;
  const bool in_halves = format.step < block_length;
  for (Index first = 0; first < depth; first += together, to += 4) {
    const Index left = depth - first;
    float padded[together];
    if (left < together) {
      for (Index at = 0; at < together; at += lanes)
        store_all(padded + at, at < left ? load_some(row + first + at, left - at) : Floats(0.0F));
    }
    round_four(left < together ? padded : row + first, zero, in_halves, to,
               smaller<Index>(4, ceil_div(left, block_length)));
  }
}

/// Whether the inputs that they were rounded from are.
inline bool were_finite(const RoundedBlock* blocks, Index count) {
  std::uint32_t greatest = 0;
  for (Index block = 0; block < count; ++block) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &blocks[block].scale, sizeof bits);
    greatest = larger(greatest, bits);
  }
  return greatest < 0x7F800000U;
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
