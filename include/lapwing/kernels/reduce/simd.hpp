#pragma once
// Kernels that look along a whole run: sums, arg-max and softmax.

#include <cstdint>

#include "lapwing/kernels/elementwise/simd.hpp"
#include "lapwing/kernels/simd/long_sum.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Up to `lanes` elements as what they are summed in; zero in the other lanes.
template <Numeric T>
[[gnu::always_inline]] inline auto load_values(const T* from, Index count) {
  if constexpr (std::same_as<T, qi8>) {
    return widen_some(bytes_at(from), count) << 24 >> 24;
  } else if constexpr (std::same_as<T, qu8>) {
    return widen_some(bytes_at(from), count);
  } else {
    return load_some(from, count);
  }
}

template <Numeric T>
using ValuesOf = std::conditional_t<Quantized<T>, Ints, Floats>;

template <Numeric T>
[[gnu::flatten]] void accumulate(const Accumulate<T> job) {
  using Values = ValuesOf<T>;
  if (job.length == 1 && job.stride == 1) {
    const auto sum_of = [&](Index first, Index length) {
      const T* input = job.input + first;
      Values sum(0);
      for_each_step<lanes>(length, [&](Index at, Index count) { sum += load_values(input + at, count); });
      return sum;
    };
    job.sums[0] += sum_lanes(sum_in_blocks<block_terms * lanes>(job.count, sum_of));
    return;
  }
  for_each_step<lanes>(job.length, [&](Index at, Index count) {
    const auto sum_of = [&](Index first, Index runs) {
      // Two sums hide some of an addition's latency.
      Values even(0);
      Values odd(0);
      const T* input = job.input + first * job.stride + at;
      for (Index run = 0; run + 1 < runs; run += 2) {
        even += load_values(input + run * job.stride, count);
        odd += load_values(input + (run + 1) * job.stride, count);
      }
      if (runs % 2 != 0) even += load_values(input + (runs - 1) * job.stride, count);
      return even + odd;
    };
    Accumulator<T> sums[lanes];
    store_all(sums, sum_in_blocks<2 * block_terms>(job.count, sum_of));
    for (Index lane = 0; lane < count; ++lane) job.sums[at + lane] += sums[lane];
  });
}

/// The largest of the keys `byte, then reversed place` is the first largest byte, and says where it is.
inline void find_largest_bytes(const Runs<qu8, std::int32_t> runs, std::int32_t flip) {
  constexpr int place_bits = 23;
  constexpr std::int32_t last_place = (1 << place_bits) - 1;
  if (runs.length < lanes || runs.length > last_place) {
    for (Index run = 0; run < runs.count; ++run) {
      const Byte* input = bytes_at(runs.input + run * runs.input_stride);
      Index best = 0;
      for (Index i = 1; i < runs.length; ++i) best = (input[i] ^ flip) > (input[best] ^ flip) ? i : best;
      runs.output[run * runs.output_stride] = static_cast<std::int32_t>(best);
    }
    return;
  }
  std::int32_t places[lanes];
  for (std::int32_t lane = 0; lane < lanes; ++lane) places[lane] = (flip << place_bits | last_place) - lane;
  const Ints first_places = load_all<Ints>(places);
  for (Index run = 0; run < runs.count; run += 4) {
    Ints best[4] = {Ints(0), Ints(0), Ints(0), Ints(0)};
    for (Index index = 0; index < runs.length; index += lanes) {
      const Index at = stepped_back(index, runs.length);
      const Ints low_bits = first_places - Ints(static_cast<std::int32_t>(at));
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) {
        const Byte* input = bytes_at(runs.input + smaller(run + i, runs.count - 1) * runs.input_stride);
        best[i] = (xsimd::max)(best[i], (widen_bytes(input + at) << place_bits) ^ low_bits);
      }
    }
    const Floats keys = fold_four(as_floats(best[0]), as_floats(best[1]), as_floats(best[2]), as_floats(best[3]),
                                  [](Floats a, Floats b) { return as_floats((xsimd::max)(as_ints(a), as_ints(b))); });
    store_all(places, ~as_ints(keys) & Ints(last_place));
    for (Index i = 0; i < smaller<Index>(4, runs.count - run); ++i)
      runs.output[(run + i) * runs.output_stride] = places[i];
  }
}

inline void normalize(const Normalize<float> job) {
  const auto& runs = job.runs;
  float lane_numbers[lanes];
  for (Index lane = 0; lane < lanes; ++lane) lane_numbers[lane] = static_cast<float>(lane);
  const auto first = [numbers = load_all(lane_numbers)](Index count, Floats values, Floats otherwise) {
    return count >= lanes ? values : xsimd::select(numbers < Floats(static_cast<float>(count)), values, otherwise);
  };
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    float* output = runs.output + run * runs.output_stride;
    Floats largest = repeat(input);
    for_each_step<lanes>(runs.length, [&](Index at, Index count) {
      largest = at_least(largest, first(count, load_some(input + at, count), largest));
    });
    largest = Floats(
        first_lane(fold_four(largest, largest, largest, largest, [](Floats a, Floats b) { return at_least(a, b); })));
    const auto write_shares = [&](Index begin, Index length) __attribute__((always_inline)) {
      Floats sum(0.0F);
      for_each_step<lanes>(
          length, [&](Index at, Index count) __attribute__((always_inline)) {
            const Floats share = exp_of_negative((load_some(input + begin + at, count) - largest) * Floats(job.beta));
            sum += first(count, share, Floats(0.0F));
            store_some(output + begin + at, share, count);
          });
      return sum;
    };
    const Floats reciprocal(1 / sum_lanes(sum_in_blocks<block_terms * lanes>(runs.length, write_shares)));
    for_each_step<lanes>(runs.length, [&](Index at, Index count) {
      store_some(output + at, load_some(output + at, count) * reciprocal, count);
    });
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
