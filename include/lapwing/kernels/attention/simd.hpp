#pragma once
// Attention on vectors. A *strip* of up to six rows is scored, weighed and mixed in turn, and its rows share each load
// of a key or a value. A lane adds its terms in the same order in strips of every height.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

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

/// All its places count from the start of the chunk.
struct Strip {
  static constexpr Index most_rows = 6;

  AttendingRow* rows;
  Index count;
  Range seen[most_rows];
  Range by_any;
  Range by_all;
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
      if constexpr (Rows < Strip::most_rows) ahead.advance<Vectors * lanes * bytes_of<T>>();
        // The longer side is outermost, so that the shorter one stays in the registers that the sums leave.
#pragma GCC unroll 32
      for (Index at = 0; at < Rows * Vectors; ++at) {
        const Index row = Rows >= Vectors ? at / Vectors : at % Rows;
        const Index vector = Rows >= Vectors ? at % Vectors : at / Rows;
        const Floats column = load_stored(right + vector * lanes, vector + 1 < Vectors ? lanes : last_lanes);
        sums[row][vector] = multiply_add(repeat(left[row] + term), column, sums[row][vector]);
      }
    }
    prefetcher = ahead;
  }

  Floats sums[Rows][Vectors];
};

/// As many vectors of columns as the registers hold.
template <Index Rows>
inline constexpr Index widest_strip = vector_unit.registers >= 32 || Rows <= 3 ? 4 : 2;

/// Calls `visit.operator()<Rows>(first)` for parts of a strip whose heights have kernels.
template <class Visit>
[[gnu::always_inline]] inline void for_each_height(Index count, const Visit& visit) {
  if (count == Strip::most_rows) return visit.template operator()<Strip::most_rows>(0);
  if (count >= 4) visit.template operator()<4>(0);
  if (count == 3) visit.template operator()<3>(0);
  if (count == 2) visit.template operator()<2>(0);
  if (count % 4 == 1) visit.template operator()<1>(count - 1);
}

template <Index Rows, StoredReal T>
[[gnu::noinline]] void score_keys(const AttendToChunk& job, Strip& strip, Index first_row, const T* tiles,
                                  ChunkPrefetcher prefetcher) {
  const Index depth = job.keys.features;
  constexpr Index vectors = widest_strip<Rows>;
  constexpr Index columns = vectors * lanes;
  const float* queries[Rows];
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) queries[row] = strip.rows[first_row + row].query;
  const Floats factor(job.factor);
  for (Index first = strip.by_any.begin / columns * columns; first < strip.by_any.end; first += columns) {
    const T* keys = tiles + first / tile_places * tile_places * depth + first % tile_places;
    const StripSums<Rows, vectors> products{queries, keys, tile_places, {0, depth}, lanes, prefetcher};
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      float* scores = strip.scores[first_row + row] + first;
#pragma GCC unroll 4
      for (Index vector = 0; vector < vectors; ++vector)
        store_all(scores + vector * lanes, products.sums[row][vector] * factor);
    }
  }
}

/// The same sums, for a single strip, which would not repay staging the keys.
template <Index Rows>
[[gnu::noinline]] void score_keys_in_place(const AttendToChunk& job, Strip& strip, Index first_row,
                                           ChunkPrefetcher prefetcher) {
  const AttendingRow* rows = strip.rows + first_row;
  for (Index first = strip.by_any.begin / lanes * lanes; first < strip.by_any.end; first += lanes) {
    Floats sums[Rows];
#pragma GCC unroll 6
    for (Floats& sum : sums) sum = Floats(0.0F);
    visit_transposed(
        job, job.first_place() + first, prefetcher, [&](Index feature, Floats keys) __attribute__((always_inline)) {
#pragma GCC unroll 6
          for (Index row = 0; row < Rows; ++row)
            sums[row] = multiply_add(repeat(rows[row].query + feature), keys, sums[row]);
        });
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row)
      store_all(strip.scores[first_row + row] + first, sums[row] * Floats(job.factor));
  }
}

/// Turns a row's products into scores, with minus infinity for the keys that it does not see. Returns the largest of
/// each lane.
[[gnu::always_inline]] inline Floats finish_scores(const AttendToChunk& job, Strip& strip, Index row, Range vectors) {
  static constexpr float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Floats hidden(-std::numeric_limits<float>::infinity());
  float* const scores = strip.scores[row];
  const auto change = [&](Range places, const auto& changed) __attribute__((always_inline)) {
#pragma GCC unroll 2
    for (Index at = places.begin; at < places.end; at += lanes)
      store_all(scores + at, changed(load_all(scores + at), at));
  };
  if (job.cap > 0) change(vectors, [&](Floats score, Index /*at*/) { return tanh_of(score) * Floats(job.cap); });
  if (const float* mask = strip.rows[row].mask; mask != nullptr && job.mask_step == 0) {
    change(vectors, [&](Floats score, Index /*at*/) { return score + repeat(mask); });
  } else if (mask != nullptr) {
    mask += job.first_place();
    change(vectors, [&](Floats score, Index at) { return score + load_some(mask + at, vectors.end - at); });
  }
  const Range seen = strip.seen[row];
  const auto place_of = [](Index at) { return load_all(lane_numbers) + Floats(static_cast<float>(at)); };
  change({vectors.begin, seen.begin}, [&](Floats score, Index at) {
    return xsimd::select(place_of(at) < Floats(static_cast<float>(seen.begin)), hidden, score);
  });
  if (seen.end < round_up(vectors.end, lanes)) {
    change({larger(vectors.begin, seen.end / lanes * lanes), vectors.end}, [&](Floats score, Index at) {
      return xsimd::select(place_of(at) < Floats(static_cast<float>(seen.end)), score, hidden);
    });
  }
  Floats largest = hidden;
#pragma GCC unroll 4
  for (Index at = vectors.begin; at < vectors.end; at += lanes) largest = at_least(largest, load_all(scores + at));
  return largest;
}

/// A number for each row of a strip, so that one vector can serve several.
struct RowNumbers {
  /// From each row's lanes.
  template <std::invocable<Floats, Floats> Combine>
  [[gnu::always_inline]] void fold(const Floats (&rows)[Strip::most_rows], const Combine& combine) {
    store_all(each, fold_four(rows[0], rows[1], rows[2], rows[3], combine));
    store_all(each + 4, fold_four(rows[4], rows[5], rows[4], rows[5], combine));
  }

  float each[4 + lanes] = {};
};

/// Turns the products into weights. Each stage goes over all rows, so that their long chains overlap.
[[gnu::noinline, gnu::flatten]] inline void weigh_scores(const AttendToChunk& job, Strip& strip) {
  const Range vectors{strip.by_any.begin / lanes * lanes, strip.by_any.end};
  Floats by_lane[Strip::most_rows];
  for (Index row = 0; row < Strip::most_rows; ++row)
    by_lane[row] = row < strip.count ? finish_scores(job, strip, row, vectors) : Floats(0.0F);
  RowNumbers largest;
  largest.fold(by_lane, [](Floats a, Floats b) { return at_least(a, b); });

  RowNumbers decays;
  for (Index row = 0; row < strip.count; ++row) {
    AttendingRow& state = strip.rows[row];
    const float before = std::exchange(state.largest, larger(state.largest, largest.each[row]));
    const float base = state.largest == -std::numeric_limits<float>::infinity() ? 0.0F : state.largest;
    decays.each[row] = before - base;
    float* const scores = strip.scores[row];
    Floats added(0.0F);
#pragma GCC unroll 2
    for (Index at = vectors.begin; at < vectors.end; at += lanes) {
      const Floats weight = exp_of_negative(load_all(scores + at) - Floats(base));
      store_all(scores + at, weight);
      added += weight;
    }
    by_lane[row] = added;
    if (const Range seen = strip.seen[row]; state.weights != nullptr)
      std::memcpy(state.weights + job.first_place() + seen.begin, scores + seen.begin, to_size(4 * seen.size()));
  }

  RowNumbers added;
  added.fold(by_lane, [](Floats a, Floats b) { return a + b; });
  for (Index row = 0; row < strip.count; row += lanes)
    store_all(decays.each + row, exp_of_negative(load_all(decays.each + row)));
  for (Index row = 0; row < strip.count; ++row) {
    float& sum = strip.rows[row].sum;
    const float earlier = sum == 0 ? 0 : first_lane(unfused(Floats(sum * decays.each[row])));
    sum = earlier + added.each[row];
    strip.kept[row] = sum == 0 ? 0 : earlier / sum;
    strip.scale[row] = sum == 0 ? 0 : 1 / sum;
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
[[gnu::noinline]] Index mix_columns(Strip& strip, Index first_row, const ValueRows<T> values, Range places, Index first,
                                    ChunkPrefetcher prefetcher) {
  const float* weights[Rows];
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) weights[row] = strip.scores[first_row + row];
  for (; first + (Vectors > 1 ? Vectors * lanes : 1) <= values.width; first += Vectors * lanes) {
    const Index count = Vectors > 1 ? lanes : values.width - first;
    const StripSums<Rows, Vectors> mixed{weights, values.data + first, values.stride, places, count, prefetcher};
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
void mix_values(Strip& strip, Index first_row, const ValueRows<T>& values, Range places, ChunkPrefetcher prefetcher) {
  Index first = 0;
  if constexpr (widest_strip<Rows> == 4) first = mix_columns<Rows, 4>(strip, first_row, values, places, 0, prefetcher);
  if (first < values.width) first = mix_columns<Rows, 2>(strip, first_row, values, places, first, prefetcher);
  if (first < values.width) mix_columns<Rows, 1>(strip, first_row, values, places, first, prefetcher);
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
void mix_strip(Strip& strip, const ValueRows<T>& values, ChunkPrefetcher prefetcher) {
  // A row that does not see a value gives it a weight of zero, which would not hide an infinity or a NaN.
  const Range by_all = strip.by_all.empty() ? Range{strip.by_any.end, strip.by_any.end} : strip.by_all;
  if (by_all == strip.by_any ||
      (are_finite(values, {strip.by_any.begin, by_all.begin}) && are_finite(values, {by_all.end, strip.by_any.end}))) {
    for_each_height(strip.count,
                    [&]<Index Rows>(Index first) { mix_values<Rows>(strip, first, values, strip.by_any, prefetcher); });
  } else {
    for (Index row = 0; row < strip.count; ++row) mix_values<1>(strip, row, values, strip.seen[row], prefetcher);
  }
  for (Index row = 0; row < strip.count; ++row) strip.rows[row].has_output = true;
}

/// With no `tiles`, the keys are read where they lie.
template <StoredReal T>
void attend_in_strips(const AttendToChunk& job, const T* tiles, const ValueRows<T>& values, ChunkPrefetcher of_values) {
  const Index origin = job.first_place();
  const ChunkPrefetcher of_keys{job.next_keys, job.keys, job.places.end - origin};
  Strip strip;
  for (Index first = 0; first < job.count; first += Strip::most_rows) {
    strip.rows = job.rows + first;
    strip.count = smaller(Strip::most_rows, job.count - first);
    strip.by_any = {};
    strip.by_all = {0, chunk_places};
    for (Index row = 0; row < strip.count; ++row) {
      const Range seen = intersection(strip.rows[row].seen, job.places);
      strip.seen[row] = seen.empty() ? Range{} : Range{seen.begin - origin, seen.end - origin};
      for (Index place = seen.begin; strip.rows[row].weights != nullptr && place < seen.end; place += 16)
        prefetch_for_writing(bytes_at(strip.rows[row].weights), place * bytes_of<float>);
      strip.by_any = hull(strip.by_any, strip.seen[row]);
      strip.by_all = intersection(strip.by_all, strip.seen[row]);
    }
    if (strip.by_any.empty()) continue;
    for_each_height(strip.count, [&]<Index Rows>(Index row) {
      if (tiles == nullptr) return score_keys_in_place<Rows>(job, strip, row, of_values);
      score_keys<Rows>(job, strip, row, tiles, of_values);
    });
    weigh_scores(job, strip);
    mix_strip(strip, values, of_keys);
  }
}

/// A cache is read where it lies. So are other values, unless many strips would gather them from far apart.
inline void attend_to_chunk(const AttendToChunk& job) {
  const HeadMatrix& keys = job.keys;
  const HeadMatrix& values = job.values;
  const void* first_key = keys.address_of(job.first_place());
  const void* first_value = values.address_of(job.first_place());
  ChunkPrefetcher of_values{first_value, values, job.places.end - job.first_place()};
  if (keys.is_half)
    return attend_in_strips<Half>(job, as<Half>(first_key), {as<Half>(first_value), values.place_step, values.features},
                                  of_values);
  const float* tiles = keys.is_in_tiles ? as<float>(first_key) : nullptr;
  if (!keys.is_in_tiles && (job.count > Strip::most_rows || keys.feature_step != 1)) {
    stage_keys(job, of_values);
    tiles = job.staging;
    of_values = ChunkPrefetcher{tiles};
  }
  ValueRows<float> rows{as<float>(first_value), values.place_step, values.features};
  if (values.feature_step != 1 || (rows.stride != rows.width && job.count > 2 * Strip::most_rows)) {
    stage_values(job);
    rows = {job.staging + job.staged().values_offset(), job.staged().value_stride(), values.features};
  }
  attend_in_strips(job, tiles, rows, of_values);
}

inline void narrow_to_halves(const NarrowToHalves job) {
  Index at = 0;
  for (; at + lanes <= job.length; at += lanes) store_halves(job.output + at, load_all(job.input + at));
  scalar::run(NarrowToHalves{job.input + at, job.output + at, job.length - at});
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
