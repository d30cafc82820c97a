#pragma once
// The gates of recurrent layers, and rotary embeddings, on vectors.

#include <utility>

#include "lapwing/kernels/elementwise/simd.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// In two passes, because the chain from a gate to the output is too long for the processor to overlap with the next.
[[gnu::flatten]] inline void update_lstm(const UpdateLstm job) {
  const auto gate = [&](Index which, Index at, Index count) __attribute__((always_inline)) {
    const Index first = which * job.units + at;
    return load_some(job.from_input + first, count) + load_some(job.from_hidden + first, count);
  };
  for_each_step<lanes>(
      job.units, [&](Index at, Index count) __attribute__((always_inline)) {
        const Floats fresh = logistic_of(gate(job.gates.input, at, count)) * tanh_of(gate(job.gates.update, at, count));
        const Floats cell =
            multiply_add(logistic_of(gate(job.gates.forget, at, count)), load_some(job.cells + at, count), fresh);
        store_some(job.cells + at, at_most(at_least(cell, Floats(job.cell_clip.low)), Floats(job.cell_clip.high)),
                   count);
      });
  for_each_step<lanes>(
      job.units, [&](Index at, Index count) __attribute__((always_inline)) {
        store_some(job.hidden + at,
                   logistic_of(gate(job.gates.output, at, count)) * tanh_of(load_some(job.cells + at, count)), count);
      });
}

[[gnu::flatten]] inline void update_gru(const UpdateGru job) {
  const auto gate = [&](Index which, Index at, Index count) __attribute__((always_inline)) {
    const Index first = which * job.units + at;
    return logistic_of(load_some(job.from_input + first, count) + load_some(job.from_hidden + first, count));
  };
  const float* given = job.from_input + 2 * job.units;
  float* candidates = job.from_hidden + 2 * job.units;
  if (job.resets_candidate) {
    for_each_step<lanes>(
        job.units, [&](Index at, Index count) __attribute__((always_inline)) {
          store_some(candidates + at, gate(job.gates.reset, at, count) * load_some(candidates + at, count), count);
        });
  }
  for_each_step<lanes>(
      job.units, [&](Index at, Index count) __attribute__((always_inline)) {
        const Floats candidate = tanh_of(load_some(candidates + at, count) + load_some(given + at, count));
        const Floats change = load_some(job.last + at, count) - candidate;
        store_some(job.hidden + at, multiply_add(gate(job.gates.update, at, count), change, candidate), count);
      });
}

template <Index... Lane>
void rotate_neighbours(const RotatePairs job, std::integer_sequence<Index, Lane...> /*lanes*/) {
  static constexpr float signs[] = {(Lane % 2 == 0 ? -1.0F : 1.0F)...};
  for_each_step<lanes>(
      job.runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
        const auto twice_each = [&](const float* angles) __attribute__((always_inline)) {
          const auto once = load_some(angles + at / 2, (job.runs.length - at) / 2).data;
          return Floats(__builtin_shufflevector(once, once, (Lane / 2)...));
        };
        const Floats cosines = twice_each(job.cosines);
        const Floats sines = twice_each(job.sines) * load_all(signs);
        for (Index run = 0; run < job.runs.count; ++run) {
          const Floats own = load_some(job.runs.input + run * job.runs.input_stride + at, count);
          const Floats other(__builtin_shufflevector(own.data, own.data, (Lane ^ 1)...));
          store_some(job.runs.output + run * job.runs.output_stride + at, own * cosines + other * sines, count);
        }
      });
}

inline void rotate_pairs(const RotatePairs job) {
  if (job.interleaved) return rotate_neighbours(job, std::make_integer_sequence<Index, lanes>{});
  for (Index run = 0; run < job.runs.count; ++run) {
    const float* input = job.runs.input + run * job.runs.input_stride;
    float* output = job.runs.output + run * job.runs.output_stride;
    const Index pairs = job.runs.length / 2;
    for_each_step<lanes>(
        pairs, [&](Index at, Index count) __attribute__((always_inline)) {
          const Floats x = load_some(input + at, count);
          const Floats y = load_some(input + pairs + at, count);
          const Floats cosines = load_some(job.cosines + at, count);
          const Floats sines = load_some(job.sines + at, count);
          store_some(output + at, x * cosines - y * sines, count);
          store_some(output + pairs + at, x * sines + y * cosines, count);
        });
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
