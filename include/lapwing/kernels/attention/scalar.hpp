#pragma once
// Attention as plain loops. The inner ones have fixed lengths, so that a compiler can put them in vectors.

#include <cmath>
#include <limits>

#include "lapwing/core/isa.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/kernels/attention/jobs.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

inline float element_of(const HeadMatrix& matrix, Index offset) {
  return matrix.is_half ? as<Half>(matrix.data)[offset].value() : as<float>(matrix.data)[offset];
}

/// The tile that starts at `first`, with zeros from `end` on.
inline void stage_key_tile(const HeadMatrix& keys, Index first, Index end, float* tile) {
  for (Index place = 0; place < tile_places; ++place) {
    const Index offset = keys.offset_of(first + place);
    for (Index i = 0; i < keys.features; ++i)
      tile[i * tile_places + place] = first + place < end ? element_of(keys, offset + i * keys.feature_step) : 0;
  }
}

inline void stage_values(const AttendToChunk& job) {
  const StagedChunk staged = job.staged();
  for (Index place = job.places.begin; place < job.places.end; ++place) {
    float* row = job.staging + staged.values_offset() + (place - job.first_place()) * staged.value_stride();
    const Index offset = job.values.offset_of(place);
    for (Index i = 0; i < staged.value_stride(); ++i)
      row[i] = i < staged.width ? element_of(job.values, offset + i * job.values.feature_step) : 0;
  }
}

// In these three, `seen` and the scores count from the start of the chunk.

inline void score_keys(const AttendToChunk& job, const AttendingRow& row, Range seen, float* scores) {
  for (Index first = seen.begin / tile_places * tile_places; first < seen.end; first += tile_places) {
    const float* tile = job.staging + first * job.keys.features;
    float products[tile_places] = {};
    for (Index i = 0; i < job.keys.features; ++i) {
      for (Index place = 0; place < tile_places; ++place)
        products[place] += row.query[i] * tile[i * tile_places + place];
    }
    for (Index place = larger(first, seen.begin); place < smaller(first + tile_places, seen.end); ++place) {
      const float scaled = job.factor * products[place - first];
      scores[place] = job.cap > 0 ? job.cap * std::tanh(scaled) : scaled;
      if (row.mask != nullptr) scores[place] += row.mask[(job.first_place() + place) * job.mask_step];
    }
  }
}

/// Turns the scores into shares of the new output, and returns the share of the old one.
inline float share_scores(AttendingRow& row, Index origin, Range seen, float* scores) {
  const float before = row.largest;
  for (Index place = seen.begin; place < seen.end; ++place) row.largest = larger(row.largest, scores[place]);
  const float base = row.largest == -std::numeric_limits<float>::infinity() ? 0 : row.largest;
  const float earlier = row.sum * std::exp(before - base);
  float added = 0;
  for (Index place = seen.begin; place < seen.end; ++place) {
    scores[place] = std::exp(scores[place] - base);
    added += scores[place];
    if (row.weights != nullptr) row.weights[origin + place] = scores[place];
  }
  row.sum = earlier + added;
  if (row.sum == 0) return 0;
  for (Index place = seen.begin; place < seen.end; ++place) scores[place] /= row.sum;
  return earlier / row.sum;
}

inline void mix_values(const AttendToChunk& job, AttendingRow& row, Range seen, const float* shares, float kept) {
  constexpr Index columns = StagedChunk::row_multiple;
  const StagedChunk staged = job.staged();
  for (Index first = 0; first < staged.width; first += columns) {
    float sums[columns] = {};
    for (Index place = seen.begin; place < seen.end; ++place) {
      const float* value = job.staging + staged.values_offset() + place * staged.value_stride() + first;
      for (Index i = 0; i < columns; ++i) sums[i] += shares[place] * value[i];
    }
    for (Index i = first; i < smaller(first + columns, staged.width); ++i)
      row.output[i] = (row.has_output ? kept * row.output[i] : 0) + sums[i - first];
  }
  row.has_output = true;
}

inline void run(const AttendToChunk& job) {
  const Index origin = job.first_place();
  for (Index first = job.places.begin / tile_places * tile_places; first < job.places.end; first += tile_places)
    stage_key_tile(job.keys, first, job.places.end, job.staging + (first - origin) * job.keys.features);
  stage_values(job);
  float scores[chunk_places];
  for (Index index = 0; index < job.count; ++index) {
    AttendingRow& row = job.rows[index];
    const Range places = intersection(row.seen, job.places);
    if (places.empty()) continue;
    const Range seen{places.begin - origin, places.end - origin};
    score_keys(job, row, seen, scores);
    mix_values(job, row, seen, scores, share_scores(row, origin, seen, scores));
  }
}

inline void run(const NarrowToHalves& job) {
  for (Index i = 0; i < job.length; ++i) job.output[i] = Half{static_cast<double>(job.input[i])};
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
