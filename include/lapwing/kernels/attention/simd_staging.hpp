#pragma once
// Copies a chunk of keys and values into the layout that the vector kernel reads, where they do not lie so already.

#include <cstdint>
#include <utility>

#include "lapwing/kernels/attention/scalar.hpp"
#include "lapwing/kernels/elementwise/simd.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// The address need not exist.
[[gnu::always_inline]] inline void prefetch_for_reading(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(*-int-to-ptr)
}

/// In each square of `2 * Side` rows and lanes, swaps the two quarters that are off its diagonal.
template <Index Side, Index... Lane>
[[gnu::always_inline]] inline void swap_quarters(Floats (&rows)[lanes], std::integer_sequence<Index, Lane...> all) {
#pragma GCC unroll 16
  for (Index row = 0; row < lanes; ++row) {
    if ((row & Side) != 0) continue;
    const auto upper = rows[row].data;
    const auto lower = rows[row | Side].data;
    rows[row] = __builtin_shufflevector(upper, lower, ((Lane & Side) == 0 ? Lane : lanes + Lane - Side)...);
    rows[row | Side] = __builtin_shufflevector(upper, lower, ((Lane & Side) == 0 ? Lane + Side : lanes + Lane)...);
  }
  if constexpr (2 * Side < lanes) swap_quarters<2 * Side>(rows, all);
}

/// From keys whose features lie side by side. Past the last of `count` keys it repeats that one. It prefetches
/// what lies `ahead` bytes on.
inline void transpose_keys(const float* keys, Index stride, Index count, Index depth, float* tile,
                           std::uintptr_t ahead) {
  for (Index place = 0; place < tile_places; place += lanes) {
    for_each_step<lanes>(
        depth, [&](Index at, Index some) __attribute__((always_inline)) {
          Floats rows[lanes];
#pragma GCC unroll 16
          for (Index row = 0; row < lanes; ++row) {
            const float* from = keys + smaller(place + row, count - 1) * stride + at;
            rows[row] = load_some(from, some);
            prefetch_for_reading(reinterpret_cast<std::uintptr_t>(from) + ahead);
          }
          swap_quarters<1>(rows, std::make_integer_sequence<Index, lanes>{});
#pragma GCC unroll 16
          for (Index row = 0; row < lanes; ++row) {
            if (row < some) store_all(tile + (at + row) * tile_places + place, rows[row]);
          }
        });
  }
}

/// Pads each run with zeros, up to the output's stride.
inline void copy_padded(const Runs<float, float> runs) {
  for (Index run = 0; run < runs.count; ++run) {
    for (Index at = 0; at < runs.output_stride; at += lanes) {
      store_all(
          runs.output + run * runs.output_stride + at,
          at < runs.length ? load_some(runs.input + run * runs.input_stride + at, runs.length - at) : Floats(0.0F));
    }
  }
}

/// Requires floats.
inline void stage_keys(const AttendToChunk& job) {
  const HeadMatrix& keys = job.keys;
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(job.next_keys) -
                               reinterpret_cast<std::uintptr_t>(keys.address_of(job.first_place()));
  for (Index first = job.places.begin / tile_places * tile_places; first < job.places.end; first += tile_places) {
    const float* from = as<float>(keys.address_of(first));
    float* tile = job.staging + (first - job.first_place()) * keys.features;
    const Index count = smaller(tile_places, job.places.end - first);
    if (keys.feature_step == 1) {
      transpose_keys(from, keys.place_step, count, keys.features, tile, ahead);
    } else if (keys.place_step == 1) {
      copy_padded({from, tile, keys.features, count, keys.feature_step, tile_places});
    } else {
      scalar::stage_key_tile(keys, first, job.places.end, tile);
    }
  }
}

/// Requires floats.
inline void stage_values(const AttendToChunk& job) {
  if (job.values.feature_step != 1) return scalar::stage_values(job);
  const StagedChunk staged = job.staged();
  copy_padded({as<float>(job.values.address_of(job.places.begin)),
               job.staging + staged.values_offset() + (job.places.begin - job.first_place()) * staged.value_stride(),
               job.places.size(), staged.width, job.values.place_step, staged.value_stride()});
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
