#pragma once
// Copies a chunk of keys and values into the layout that the vector kernel reads, where they do not lie so already.

#include <concepts>
#include <utility>

#include "lapwing/kernels/attention/scalar.hpp"
#include "lapwing/kernels/elementwise/simd.hpp"
#include "lapwing/kernels/simd/prefetch.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// A strip of few rows would wait for memory. So as it reads a chunk's keys it asks for the values, at the same pace,
/// and as it reads those, for the next keys. Memory serves two streams more quickly than one.
class ChunkPrefetcher {
 public:
  /// It asks for nothing new.
  explicit ChunkPrefetcher(const void* cached) : first_(as<Byte>(cached)) {}

  /// The addresses need not exist. Rows that do not lie side by side are left to the core.
  ChunkPrefetcher(const void* first, const HeadMatrix& matrix, Index places) : ChunkPrefetcher(first) {
    const bool is_dense = matrix.is_in_tiles || (matrix.feature_step == 1 && matrix.place_step == matrix.features);
    if (!is_dense) return;
    half_ = places * matrix.features * (matrix.is_half ? 1 : 2);
    pace_ = -1;
  }

  template <Index Bytes>
  [[gnu::always_inline]] void advance() {
    fetch_ahead<Bytes / 2>(first_, done_);
    fetch_ahead<Bytes / 2>(first_, done_ + half_);
    done_ += Bytes / 2 & pace_;
  }

 private:
  const Byte* first_;
  Index done_ = 0;
  Index half_ = 0;
  Index pace_ = 0;  ///< A mask.
};

/// In each square of `2 * Side` rows and lanes, swaps the two quarters that are off its diagonal; then in larger ones.
template <Index Side, Index... Lane>
[[gnu::always_inline]] inline void swap_quarters([[maybe_unused]] Floats (&rows)[lanes],
                                                 [[maybe_unused]] std::integer_sequence<Index, Lane...> all) {
  if constexpr (Side < lanes) {
#pragma GCC unroll 16
    for (Index row = 0; row < lanes; ++row) {
      if ((row & Side) != 0) continue;
      const auto upper = rows[row].data;
      const auto lower = rows[row | Side].data;
      rows[row] = __builtin_shufflevector(upper, lower, ((Lane & Side) == 0 ? Lane : lanes + Lane - Side)...);
      rows[row | Side] = __builtin_shufflevector(upper, lower, ((Lane & Side) == 0 ? Lane + Side : lanes + Lane)...);
    }
    swap_quarters<2 * Side>(rows, all);
  }
}

/// Within each four lanes, takes two elements from `First` on from `a` and `b` in turn.
template <Index First, Index... Lane>
[[gnu::always_inline]] inline Floats zip_pairs(Floats a, Floats b, std::integer_sequence<Index, Lane...> /*all*/) {
  return __builtin_shufflevector(a.data, b.data, (Lane % 2 * lanes + Lane / 4 * 4 + First + Lane % 4 / 2)...);
}

[[gnu::always_inline]] inline void transpose_square(Floats (&rows)[lanes]) {
  constexpr auto all = std::make_integer_sequence<Index, lanes>{};
#pragma GCC unroll 8
  for (Index round = 0; round < lanes / 2; ++round) {
    // Two rounds transpose each square of four.
    Floats* four = rows + round / 2 * 4;
    const Floats old[] = {four[0], four[1], four[2], four[3]};
    four[0] = zip_pairs<0>(old[0], old[2], all);
    four[1] = zip_pairs<2>(old[0], old[2], all);
    four[2] = zip_pairs<0>(old[1], old[3], all);
    four[3] = zip_pairs<2>(old[1], old[3], all);
  }
  swap_quarters<4>(rows, all);
}

/// Calls `visit(feature, vector)` for a vector of keys whose features lie side by side. Past the job's last key it
/// repeats that one.
template <std::invocable<Index, Floats> Visit>
[[gnu::always_inline]] inline void visit_transposed(const AttendToChunk& job, Index first, ChunkPrefetcher& prefetcher,
                                                    const Visit& visit) {
  const bool is_dense = job.keys.place_step == job.keys.features;
  const float* from[lanes];
#pragma GCC unroll 16
  for (Index row = 0; row < lanes; ++row)
    from[row] = as<float>(job.keys.data) + smaller(first + row, job.places.end - 1) * job.keys.place_step;
  for_each_step<lanes>(
      job.keys.features, [&](Index at, Index some) __attribute__((always_inline)) {
        Floats rows[lanes];
#pragma GCC unroll 16
        for (Index row = 0; row < lanes; ++row) rows[row] = load_some(from[row] + at, some);
        prefetcher.advance<lanes * vector_bytes>();
        // A busy core drops distant requests, so it asks again for the keys that come next.
        if (is_dense) fetch_ahead<lanes * vector_bytes>(bytes_at(from[0]), (job.keys.features + at) * vector_bytes);
        transpose_square(rows);
#pragma GCC unroll 16
        for (Index row = 0; row < lanes; ++row) {
          if (row < some) visit(at + row, rows[row]);
        }
      });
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
inline void stage_keys(const AttendToChunk& job, ChunkPrefetcher prefetcher) {
  const HeadMatrix& keys = job.keys;
  for (Index first = job.places.begin / tile_places * tile_places; first < job.places.end; first += tile_places) {
    float* tile = job.staging + (first - job.first_place()) * keys.features;
    if (keys.feature_step == 1) {
      for (Index place = 0; place < tile_places; place += lanes) {
        visit_transposed(job, first + place, prefetcher,
                         [&](Index feature, Floats own) { store_all(tile + feature * tile_places + place, own); });
      }
    } else if (keys.place_step == 1) {
      const Index count = smaller(tile_places, job.places.end - first);
      copy_padded({as<float>(keys.address_of(first)), tile, keys.features, count, keys.feature_step, tile_places});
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
