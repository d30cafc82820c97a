#pragma once
// Attention on vectors. A *strip* of up to six rows is scored, weighed and mixed in turn, and its rows share each load
// of a key or a value. A lane adds its terms in the same order in strips of every height.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>

#include "lapwing/kernels/attention/simd_staging.hpp"
#include "lapwing/kernels/simd/halves.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

template <class T>
concept StoredReal = std::same_as<T, float> || std::same_as<T, Half>;

/// Up to `lanes` elements.
template <StoredReal T>
[[gnu::always_inline]] inline Floats load_stored(const T* from, Index count) {
  if constexpr (std::same_as<T, float>) {
    return load_some(from, count);
  } else {
    if (count >= lanes) return widen_halves(from);
    Half few[lanes];
    copy_few<2 * lanes>(reinterpret_cast<Byte*>(few), reinterpret_cast<const Byte*>(from), 2 * count);
    return widen_halves(few);
  }
}

/// A strip of few rows would wait for memory. So as it reads one chunk it asks for the next, at the same pace. Memory
/// serves two streams more quickly than one.
struct ChunkPrefetcher {
  std::uintptr_t keys;
  std::uintptr_t values;

  template <Index Bytes>
  [[gnu::always_inline]] void advance() {
#pragma GCC unroll 2
    for (std::uintptr_t line = 0; line < Bytes / 2; line += 64) {
      prefetch_for_reading(keys + line);
      prefetch_for_reading(values + line);
    }
    keys += Bytes / 2;
    values += Bytes / 2;
  }
};

/// All its places count from the start of the chunk.
struct Strip {
  static constexpr Index most_rows = 6;

  AttendingRow* rows;
  Index count;
  Range seen[most_rows];
  Range by_any;
  Range by_all;
  ChunkPrefetcher prefetcher;
  // The new output is `kept * output + scale * sum of weighted values`.
  float kept[most_rows];
  float scale[most_rows];
  alignas(buffer_alignment) float scores[most_rows][chunk_places];
};

/// The products of some rows with some vectors of columns, in registers.
template <Index Rows, Index Vectors>
struct StripSums {
  /// Of the last vector, only `last_lanes` are read.
  template <StoredReal T>
  [[gnu::always_inline]] StripSums(const float* const (&left)[Rows], const T* right, Index stride, Range terms,
                                   Index last_lanes, ChunkPrefetcher& prefetcher) {
    ChunkPrefetcher ahead = prefetcher;
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) sums[row][vector] = Floats(0.0F);
    }
    right += terms.begin * stride;
#pragma GCC unroll 2
    for (Index term = terms.begin; term < terms.end; ++term, right += stride) {
      Floats columns[Vectors];
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector)
        columns[vector] = load_stored(right + vector * lanes, vector + 1 < Vectors ? lanes : last_lanes);
      if constexpr (Rows < Strip::most_rows) ahead.advance<Vectors * lanes * bytes_of<T>>();
#pragma GCC unroll 6
      for (Index row = 0; row < Rows; ++row) {
        const Floats factor = repeat(left[row] + term);
#pragma GCC unroll 4
        for (Index vector = 0; vector < Vectors; ++vector)
          sums[row][vector] = multiply_add(factor, columns[vector], sums[row][vector]);
      }
    }
    prefetcher = ahead;
  }

  Floats sums[Rows][Vectors];
};

/// As many vectors of columns as the registers hold.
template <Index Rows>
inline constexpr Index widest_strip = vector_unit.registers >= 32 || Rows <= 2 ? 4 : 2;

/// Calls `visit.operator()<Rows>(first)` for parts of a strip whose heights have kernels.
template <class Visit>
[[gnu::always_inline]] inline void for_each_height(Index count, const Visit& visit) {
  if (count == Strip::most_rows) return visit.template operator()<Strip::most_rows>(0);
  if (count == 1) return visit.template operator()<1>(0);
  const Index first_pair = count % 2 == 0 ? 0 : 3;
  if (first_pair > 0) visit.template operator()<3>(0);
  for (Index first = first_pair; first < count; first += 2) visit.template operator()<2>(first);
}

template <Index Rows, StoredReal T>
[[gnu::noinline]] void score_keys(const AttendToChunk& job, Strip& strip, Index first_row, const T* tiles) {
  const Index depth = job.keys.features;
  constexpr Index vectors = widest_strip<Rows>;
  constexpr Index columns = vectors * lanes;
  const float* queries[Rows];
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) queries[row] = strip.rows[first_row + row].query;
  for (Index first = strip.by_any.begin / columns * columns; first < strip.by_any.end; first += columns) {
    const T* keys = tiles + first / tile_places * tile_places * depth + first % tile_places;
    const StripSums<Rows, vectors> products{queries, keys, tile_places, {0, depth}, lanes, strip.prefetcher};
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      float* scores = strip.scores[first_row + row] + first;
#pragma GCC unroll 4
      for (Index vector = 0; vector < vectors; ++vector)
        store_all(scores + vector * lanes, products.sums[row][vector] * Floats(job.factor));
    }
  }
}

/// Turns a row's products into scores, with minus infinity for the keys that it does not see. Returns the largest.
[[gnu::always_inline]] inline float finish_scores(const AttendToChunk& job, Strip& strip, Index row, Range vectors) {
  static constexpr float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Floats hidden(-std::numeric_limits<float>::infinity());
  const Range seen = strip.seen[row];
  const float* mask = strip.rows[row].mask;
  if (mask != nullptr) mask += job.first_place() * job.mask_step;
  float* copy = strip.rows[row].scores;
  const bool has_cap = job.cap > 0;
  Floats largest = hidden;
  for (Index at = vectors.begin; at < vectors.end; at += lanes) {
    Floats score = load_all(strip.scores[row] + at);
    if (has_cap) score = unfused(tanh_of(score) * Floats(job.cap));
    if (mask != nullptr) score += job.mask_step == 0 ? repeat(mask) : load_some(mask + at, strip.by_any.end - at);
    if (at < seen.begin || at + lanes > seen.end) {
      const Floats place = load_all(lane_numbers) + Floats(static_cast<float>(at));
      score = xsimd::select(place < Floats(static_cast<float>(seen.begin)), hidden, score);
      score = xsimd::select(place < Floats(static_cast<float>(seen.end)), score, hidden);
    }
    store_all(strip.scores[row] + at, score);
    if (copy != nullptr) store_some(copy + job.first_place() + at, score, strip.by_any.end - at);
    largest = at_least(largest, score);
  }
  return first_lane(fold_four(largest, largest, largest, largest, [](Floats a, Floats b) { return at_least(a, b); }));
}

/// Turns the products into weights. It goes over the rows twice, so that their long chains overlap.
[[gnu::noinline, gnu::flatten]] inline void weigh_scores(const AttendToChunk& job, Strip& strip) {
  const Range vectors{strip.by_any.begin / lanes * lanes, strip.by_any.end};
  float largest[Strip::most_rows] = {};
  for (Index row = 0; row < strip.count; ++row) largest[row] = finish_scores(job, strip, row, vectors);
  for (Index row = 0; row < strip.count; ++row) {
    AttendingRow& state = strip.rows[row];
    const float before = state.largest;
    state.largest = larger(before, largest[row]);
    const Floats base(state.largest == -std::numeric_limits<float>::infinity() ? 0.0F : state.largest);
    Floats added(0.0F);
    for (Index at = vectors.begin; at < vectors.end; at += lanes) {
      const Floats weight = exp_of_negative(load_all(strip.scores[row] + at) - base);
      store_all(strip.scores[row] + at, weight);
      added += weight;
    }
    const float earlier =
        state.sum == 0 ? 0 : first_lane(unfused(Floats(state.sum) * exp_of_negative(Floats(before) - base)));
    state.sum = earlier + sum_lanes(added);
    strip.kept[row] = state.sum == 0 ? 0 : earlier / state.sum;
    strip.scale[row] = state.sum == 0 ? 0 : 1 / state.sum;
  }
}

/// A chunk's values, from its start.
template <StoredReal T>
struct ValueRows {
  const T* data;
  Index stride;
  Index width;
};

/// Returns the first column that is left. With one vector, none is.
template <Index Rows, Index Vectors, StoredReal T>
[[gnu::noinline]] Index mix_columns(Strip& strip, Index first_row, const ValueRows<T> values, Range places,
                                    Index first) {
  const float* weights[Rows];
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) weights[row] = strip.scores[first_row + row];
  for (; first + (Vectors > 1 ? Vectors * lanes : 1) <= values.width; first += Vectors * lanes) {
    const Index count = Vectors > 1 ? lanes : values.width - first;
    const StripSums<Rows, Vectors> mixed{weights, values.data + first, values.stride, places, count, strip.prefetcher};
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      const AttendingRow& state = strip.rows[first_row + row];
      const Floats kept(strip.kept[first_row + row]);
      const Floats scale(strip.scale[first_row + row]);
      const bool has_output = state.has_output;
      float* output = state.output + first;
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        const Floats old = has_output ? load_some(output + vector * lanes, count) * kept : Floats(0.0F);
        store_some(output + vector * lanes, multiply_add(mixed.sums[row][vector], scale, old), count);
      }
    }
  }
  return first;
}

template <Index Rows, StoredReal T>
void mix_values(Strip& strip, Index first_row, const ValueRows<T>& values, Range places) {
  Index first = 0;
  if constexpr (widest_strip<Rows> == 4) first = mix_columns<Rows, 4>(strip, first_row, values, places, first);
  if (first < values.width) first = mix_columns<Rows, 2>(strip, first_row, values, places, first);
  if (first < values.width) mix_columns<Rows, 1>(strip, first_row, values, places, first);
}

template <StoredReal T>
[[gnu::flatten]] bool are_finite(const ValueRows<T>& values, Range places) {
  Floats zeros(0.0F);
  for (Index place = places.begin; place < places.end; ++place) {
    for (Index at = 0; at < values.width; at += lanes)
      zeros += load_stored(values.data + place * values.stride + at, values.width - at) * Floats(0.0F);
  }
  return sum_lanes(zeros) == 0;
}

template <StoredReal T>
void mix_strip(Strip& strip, const ValueRows<T>& values) {
  // A row that does not see a value gives it a weight of zero, which would not hide an infinity or a NaN.
  const Range by_all = strip.by_all.empty() ? Range{strip.by_any.end, strip.by_any.end} : strip.by_all;
  if (by_all == strip.by_any ||
      (are_finite(values, {strip.by_any.begin, by_all.begin}) && are_finite(values, {by_all.end, strip.by_any.end}))) {
    for_each_height(strip.count,
                    [&]<Index Rows>(Index first) { mix_values<Rows>(strip, first, values, strip.by_any); });
  } else {
    for (Index row = 0; row < strip.count; ++row) mix_values<1>(strip, row, values, strip.seen[row]);
  }
  for (Index row = 0; row < strip.count; ++row) strip.rows[row].has_output = true;
}

template <StoredReal T>
void attend_in_strips(const AttendToChunk& job, const T* tiles, const ValueRows<T>& values) {
  const Index origin = job.first_place();
  Strip strip;
  strip.prefetcher = {reinterpret_cast<std::uintptr_t>(job.next_keys),
                      reinterpret_cast<std::uintptr_t>(job.next_values)};
  for (Index first = 0; first < job.count; first += Strip::most_rows) {
    strip.rows = job.rows + first;
    strip.count = smaller(Strip::most_rows, job.count - first);
    strip.by_any = {};
    strip.by_all = {0, chunk_places};
    for (Index row = 0; row < strip.count; ++row) {
      const Range seen = intersection(strip.rows[row].seen, job.places);
      strip.seen[row] = seen.empty() ? Range{} : Range{seen.begin - origin, seen.end - origin};
      for (Index place = seen.begin; strip.rows[row].scores != nullptr && place < seen.end; place += 16)
        prefetch_for_writing(bytes_at(strip.rows[row].scores), place * bytes_of<float>);
      strip.by_any = hull(strip.by_any, strip.seen[row]);
      strip.by_all = intersection(strip.by_all, strip.seen[row]);
    }
    if (strip.by_any.empty()) continue;
    for_each_height(strip.count, [&]<Index Rows>(Index row) { score_keys<Rows>(job, strip, row, tiles); });
    weigh_scores(job, strip);
    mix_strip(strip, values);
  }
}

/// A cache is read where it lies. So are other values, unless many strips would gather them from far apart.
inline void attend_to_chunk(const AttendToChunk& job) {
  const HeadMatrix& keys = job.keys;
  const HeadMatrix& values = job.values;
  const void* first_key = keys.address_of(job.first_place());
  const void* first_value = values.address_of(job.first_place());
  if (keys.is_half)
    return attend_in_strips<Half>(job, as<Half>(first_key),
                                  {as<Half>(first_value), values.place_step, values.features});
  const float* tiles = as<float>(first_key);
  if (!keys.is_in_tiles) {
    stage_keys(job);
    tiles = job.staging;
  }
  ValueRows<float> rows{as<float>(first_value), values.place_step, values.features};
  if (values.feature_step != 1 || (rows.stride != rows.width && job.count > 2 * Strip::most_rows)) {
    stage_values(job);
    rows = {job.staging + job.staged().values_offset(), job.staged().value_stride(), values.features};
  }
  attend_in_strips(job, tiles, rows);
}

inline void narrow_to_halves(const NarrowToHalves job) {
  Index at = 0;
  for (; at + lanes <= job.length; at += lanes) store_halves(job.output + at, load_all(job.input + at));
  scalar::run(NarrowToHalves{job.input + at, job.output + at, job.length - at});
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
