#pragma once
// A cache of keys and values: two variables of a fixed capacity, in the layout that attention's kernels read.
//
// The keys are [batch][heads][tiles][depth][tile_places], and the values [batch][heads][tiles][tile_places][width], as
// float32 or float16. Nothing touches a tile before it gets its first place.

#include <cstdint>
#include <cstring>

#include "lapwing/kernels/attention/jobs.hpp"
#include "lapwing/ops/indices.hpp"

namespace lapwing::detail {
inline namespace LAPWING_ISA {

inline constexpr Index cache_rank = 5;
inline constexpr Index cache_tile_axis = 2;

struct CacheLayout {
  Index batch = 1;
  Index heads = 1;
  Index depth = 1;  ///< Of a key.
  Index width = 1;  ///< Of a value.
  ElementType type = ElementType::float32;
  Index tiles = 1;

  /// Requires `cache_rank` axes of both.
  static constexpr CacheLayout of(const Shape& keys, const Shape& values, ElementType type) {
    return {keys[0], keys[1], keys[3], values[4], type, keys[cache_tile_axis]};
  }

  constexpr Index capacity() const { return tiles * tile_places; }
  constexpr Shape keys_shape() const { return {batch, heads, tiles, depth, tile_places}; }
  constexpr Shape values_shape() const { return {batch, heads, tiles, tile_places, width}; }
  /// Of one place, in all heads.
  constexpr Index place_bytes() const { return bytes_for(type, batch * heads * (depth + width)); }
};

constexpr Result<CacheLayout> cache_layout(const Spec& keys, const Spec& values) {
  if (keys.shape.rank() != cache_rank || values.shape.rank() != cache_rank)
    return wrong_shape("the keys and the values of a cache have 5 axes");
  const CacheLayout layout = CacheLayout::of(keys.shape, values.shape, keys.type);
  if (keys.shape != layout.keys_shape() || values.shape != layout.values_shape())
    return wrong_shape("the keys and the values are not those of one cache");
  if (values.type != keys.type || (keys.type != ElementType::float32 && keys.type != ElementType::float16))
    return wrong_operand("a cache holds float32 or float16");
  return layout;
}

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// Writes new keys and values, [batch][rows][heads][features], into a cache that holds `length` places. With `starts`,
/// each item's go to a place of its own, at or before that. The output is the number of places that each item then has.
struct AppendToCache {
  enum Input : Index { new_keys, new_values, keys, values, length, starts };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "append_to_cache", .arity = {5, 6}, .state = input_set(keys, values)};

  bool heads_first = false;  ///< The new ones are [batch][heads][rows][features].

  constexpr Index row_axis() const { return heads_first ? 2 : 1; }
  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int64; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<CacheLayout> cache = cache_layout(node.in(keys), node.in(values));
    if (!cache) return cache.error();
    const Shape& given = node.in(new_keys).shape;
    if (given.rank() != 4) return wrong_shape("the new keys need 4 axes");
    const Shape fitting =
        Shape{cache->batch, cache->heads, cache->heads, cache->depth}.with(row_axis(), given[row_axis()]);
    if (given != fitting || node.in(new_values).shape != fitting.with(3, cache->width))
      return wrong_shape("the new keys and values do not fit the cache");
    if (node.in(length).shape.count() != 1) return wrong_shape("the length must be one element");
    if (node.has(starts) && node.in(starts).shape.count() != cache->batch)
      return wrong_shape("there must be one start for each item of the batch");
    return Shape{cache->batch};
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(new_values).type != ElementType::float32) return wrong_operand("the new values must be float32");
    if (node.in(length).type != ElementType::int64) return wrong_operand("the length must be int64");
    return node.has(starts) ? check_index_type(node.in(starts)) : Result<>{};
  }

  /// The units are the heads of each item.
  struct Plan {
    CacheLayout cache;
    Index rows;
    bool heads_first;
    ElementType start_type;

    constexpr Work work() const {
      const Index heads = cache.batch * cache.heads;
      return {.load = {.units = heads, .cost = cost_of(std::int64_t{8} * heads * rows * (cache.depth + cache.width))}};
    }

    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    Violation check(const Tensors& tensors) const {
      const std::int64_t held = *tensors.input<std::int64_t>(length);
      if (held > cache.capacity() - rows) return {"the new keys must fit the cache"};
      for (Index item = 0; item < cache.batch; ++item) {
        const std::int64_t start = start_of(tensors, item);
        if (start < 0 || start > held) return {"new keys must start within the earlier ones, or right after", start};
      }
      return {};
    }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Index bytes = element_bytes(cache.type);
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const Index item = unit / cache.heads;
        const Index head = unit % cache.heads;
        const auto start = static_cast<Index>(start_of(tensors, item));
        if (head == 0) tensors.output<std::int64_t>()[item] = start + rows;
        for (Index row = 0; row < rows; ++row) {
          const Index source = heads_first ? unit * rows + row : (item * rows + row) * cache.heads + head;
          const Index place = unit * cache.capacity() + start + row;
          const Index lane = place % tile_places;
          std::byte* tile = tensors.state(keys) + (place - lane) * cache.depth * bytes;
          // The kernels multiply whole tiles, and stale bytes could be subnormal numbers, which are slow.
          if (lane == 0) std::memset(tile, 0, to_size(tile_places * cache.depth * bytes));
          store_key(backend, tensors.input<float>(new_keys) + source * cache.depth, tile + lane * bytes);
          store_value(backend, tensors.input<float>(new_values) + source * cache.width,
                      tensors.state(values) + place * cache.width * bytes);
        }
      }
    }

    std::int64_t start_of(const Tensors& tensors, Index item) const {
      const Indices own{tensors.input(starts), start_type};
      return own.data == nullptr ? *tensors.input<std::int64_t>(length) : own.stored(item);
    }

    void store_key(const Backend auto& backend, const float* key, std::byte* column) const {
      if (cache.type == ElementType::float32) {
        for (Index i = 0; i < cache.depth; ++i) as<float>(column)[i * tile_places] = key[i];
        return;
      }
      constexpr Index most = 64;
      Half halves[most];
      for (Index first = 0; first < cache.depth; first += most) {
        const Index count = smaller(most, cache.depth - first);
        backend.run(NarrowToHalves{key + first, halves, count});
        for (Index i = 0; i < count; ++i) as<Half>(column)[(first + i) * tile_places] = halves[i];
      }
    }

    void store_value(const Backend auto& backend, const float* value, std::byte* row) const {
      if (cache.type == ElementType::float16) return backend.run(NarrowToHalves{value, as<Half>(row), cache.width});
      std::memcpy(row, value, to_size(cache.width * bytes_of<float>));
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {.cache = *cache_layout(node.in(keys), node.in(values)),
            .rows = node.in(new_keys).shape[row_axis()],
            .heads_first = heads_first,
            .start_type = node.has(starts) ? node.in(starts).type : ElementType::int64};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace lapwing::detail
