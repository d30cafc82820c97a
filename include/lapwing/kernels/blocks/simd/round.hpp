#pragma once
// Rounds a row of inputs to 8 bits, in blocks of 32. Four blocks go together, to share the work across the lanes.

#include <cstdint>
#include <cstring>

#include "lapwing/kernels/blocks/format.hpp"
#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr int block_vectors = block_length / lanes;

/// The greatest magnitude in each of four blocks, in the first lanes.
[[gnu::always_inline]] inline Floats greatest_of_four(const float* inputs) {
  // As integers, magnitudes keep their order, and a NaN is above them all.
  const auto greater = [](Floats a, Floats b) __attribute__((always_inline)) {
    return as_floats((xsimd::max)(as_ints(a), as_ints(b)));
  };
  Floats peaks[4];
#pragma GCC unroll 32
  for (int at = 0; at < 4 * block_vectors; ++at) {
    const Floats size = as_floats(load_all<Ints>(inputs + at * lanes) & Ints(INT32_MAX));
    peaks[at / block_vectors] = at % block_vectors == 0 ? size : greater(peaks[at / block_vectors], size);
  }
  return fold_four(peaks[0], peaks[1], peaks[2], peaks[3], greater);
}

template <Vector V>
[[gnu::always_inline]] inline void store_four(void* to, V first_lanes) {
  std::memcpy(to, &first_lanes.data, 16);
}

/// Rounds four blocks, and writes the levels of the first `count`, the sum of each, and that of its first step.
[[gnu::always_inline]] inline void round_four(const float* inputs, const float* inverses, bool in_halves, Index count,
                                              RoundedBlock* to, std::int32_t* sums, std::int32_t* first_sums) {
  const Narrowing narrow{128, 0, 255, 128};
  Ints levels[4 * block_vectors];
  Ints halves[8];
  std::int8_t bytes[4 * block_length];
#pragma GCC unroll 32
  for (int at = 0; at < 4 * block_vectors; ++at) {
    levels[at] = to_nearest(load_all(inputs + at * lanes) * repeat(inverses + at / block_vectors));
    Ints& half = halves[2 * at / block_vectors];
    half = 2 * at % block_vectors == 0 ? levels[at] : half + levels[at];
    if (at % 4 == 3)
      store_all(bytes + (at - 3) * lanes, narrow(levels[at - 3], levels[at - 2], levels[at - 1], levels[at]));
  }
#pragma GCC unroll 4
  for (Index block = 0; block < 4; ++block) {
    if (block < count) std::memcpy(to[block].levels, bytes + block * block_length, block_length);
  }
  const Ints whole =
      sum_four(halves[0] + halves[1], halves[2] + halves[3], halves[4] + halves[5], halves[6] + halves[7]);
  store_four(sums, whole);
  store_four(first_sums, in_halves ? sum_four(halves[0], halves[2], halves[4], halves[6]) : whole);
}

/// Each stage runs over many blocks before the next begins, since it would otherwise wait for the one before.
inline void round_row(const float* row, Index depth, BlockRounding rounding, RoundedBlock* to) {
  constexpr Index together = 4 * block_length;
  constexpr Index most_blocks = 64;
  const Index blocks = ceil_div(depth, block_length);
  const Index whole_blocks = depth / together * 4;
  float padded[together];
  for (Index at = 0, left = depth % together; at < together && left > 0; at += lanes)
    store_all(padded + at, at < left ? load_some(row + whole_blocks * block_length + at, left - at) : Floats(0.0F));

  for (Index first = 0; first < blocks; first += most_blocks, to += most_blocks) {
    const Index count = smaller(most_blocks, blocks - first);
    const auto inputs_of = [&](Index block) {
      return first + block < whole_blocks ? row + (first + block) * block_length : padded;
    };
    float greatest[most_blocks];
    float inverses[most_blocks];
    std::int32_t sums[most_blocks];
    std::int32_t first_sums[most_blocks];
    for (Index block = 0; block < count; block += 4) {
      const Floats own = greatest_of_four(inputs_of(block));
      store_four(greatest + block, own);
      store_four(inverses + block,
                 xsimd::select(own < Floats(least_rounded), Floats(0.0F), quotient(Floats(127.0F), own)));
    }
    for (Index block = 0; block < count; block += 4) {
      round_four(inputs_of(block), inverses + block, rounding.step < block_length, count - block, to + block,
                 sums + block, first_sums + block);
    }
    for (Index block = 0; block < count; ++block) {
      to[block].scale = greatest[block] / 127;
      set_sums(to[block], rounding, sums[block], first_sums[block]);
    }
  }
}

inline void round_rows(const RoundRows& job) {
  const auto& runs = job.runs;
  for (Index row = 0; row < runs.count; ++row) {
    round_row(runs.input + row * runs.input_stride, runs.length, job.rounding,
              reinterpret_cast<RoundedBlock*>(runs.output + row * runs.output_stride));
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
