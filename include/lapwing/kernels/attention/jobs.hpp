#pragma once
// The jobs of attention.
//
// Keys are taken a *chunk* at a time, with an online softmax: each query keeps its largest score so far and the sum of
// its weights, and its output is always the attention over the keys that it has met. Chunks start at fixed places, and
// a key that a query does not see changes nothing. So a query's bits do not depend on which others share its job.

#include <limits>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/core/short_float.hpp"

namespace lapwing::detail {

/// The kernels read keys in *tiles* of [depth][tile_places].
inline constexpr Index tile_places = 64;
inline constexpr Index chunk_places = 4 * tile_places;

/// One query of one head.
struct AttendingRow {
  const float* query = nullptr;
  const float* mask = nullptr;  ///< Null, or what to add to its score for the key at place 0, and so on.
  float* output = nullptr;
  /// Null, or where to leave `exp(score - largest)` from place 0 on, with the `largest` after each chunk.
  float* weights = nullptr;
  Range seen = {};  ///< The places of the keys that it sees.
  float largest = -std::numeric_limits<float>::infinity();
  float sum = 0;  ///< Of `exp(score - largest)`.
  bool has_output = false;
};

/// One head's keys or values, as floats or halves.
struct HeadMatrix {
  const void* data = nullptr;
  bool is_in_tiles = false;  ///< It is part of a cache, and so whole tiles of it can be read.
  bool is_half = false;      ///< Only in a cache.
  Index features = 0;
  // In elements.
  Index feature_step = 0;
  Index place_step = 0;  ///< Within a tile.
  Index tile_step = 0;

  constexpr Index offset_of(Index place) const {
    return place / tile_places * tile_step + place % tile_places * place_step;
  }

  const void* address_of(Index place) const {
    return static_cast<const char*>(data) + offset_of(place) * (is_half ? bytes_of<Half> : bytes_of<float>);
  }
};

/// The memory into which a kernel may copy a chunk, as floats: the keys in tiles, and then the values in padded rows.
struct StagedChunk {
  static constexpr Index row_multiple = 16;

  Index places;  ///< At most `chunk_places`.
  Index depth;
  Index width;

  constexpr Index value_stride() const { return round_up(width, row_multiple); }
  constexpr Index values_offset() const { return round_up(places, tile_places) * depth; }
  constexpr Index floats() const { return values_offset() + places * value_stride(); }
};

/// Takes some keys of one chunk into the rows' outputs.
struct AttendToChunk {
  AttendingRow* rows;
  Index count;
  Range places;
  HeadMatrix keys;
  HeadMatrix values;
  /// A score is `factor * product`, or with a cap above 0 `cap * tanh(factor * product)`, plus the mask.
  float factor;
  float cap;
  Index mask_step;  ///< 1, or 0 to repeat one element.
  float* staging;
  const void* next_keys = nullptr;  ///< Where the next job is likely to read, for prefetching.

  constexpr Index first_place() const { return places.begin / chunk_places * chunk_places; }
  constexpr StagedChunk staged() const { return {places.end - first_place(), keys.features, values.features}; }
};

/// To the nearest, ties to even.
struct NarrowToHalves {
  const float* input;
  Half* output;
  Index length;
};

}  // namespace lapwing::detail
