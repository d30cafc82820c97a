#pragma once
// What a session keeps from run to run: the model's variables, and the length of its context.

#include <algorithm>
#include <cstdint>

#include "lapwing/graph/variables.hpp"
#include "lapwing/ops/cache.hpp"
#include "lapwing/session/environment.hpp"

namespace lapwing::detail {

class State {
 public:
  static constexpr Index default_capacity = 8192;

  /// `grows` gives a context to a model that declares none.
  State(Environment& environment, Index capacity, bool grows, Budget& budget)
      : environment_(environment),
        context_(environment.model.context),
        declared_(environment.model.variables),
        memory_(environment.variables) {
    require(capacity >= 0 && capacity <= INT32_MAX, "a context cannot have a capacity of ", capacity);
    if (grows && context_.length < 0) {
      context_.length = std::ssize(declared_);
      declared_.push_back({"context length", {ElementType::int64, {1}}});
    }
    if (capacity == 0) capacity = context_.longest > 0 ? smaller(context_.longest, default_capacity) : default_capacity;
    context_.capacity = context_.length < 0 ? 0 : capacity;
    for (Index variable = 0; variable < std::ssize(declared_); ++variable) {
      TensorSpec& spec = declared_[to_size(variable)].spec;
      if (is_cache(variable) && spec.shape.rank() == cache_rank) spec.shape[cache_tile_axis] = tiles();
      check_size(spec, budget.limits());
      budget.charge(spec.bytes());
      // So the system gives a cache its pages only as it fills.
      memory_.push_back(HeapStorage::uninitialized(spec.bytes()));
    }
    reset();
  }

  Index capacity() const { return context_.capacity; }
  Index length() const { return environment_.context_length(); }

  void set_length(Index length) {
    if (context_.length < 0) return;
    *as<std::int64_t>(memory_[to_size(context_.length)].data()) = length;
    longest_ = larger(longest_, length);
  }

  void require_room(Index wanted) const {
    if (wanted <= capacity()) return;
    fail(ErrorKind::limit, "the context is full: it holds ", length(), " of ", capacity(),
         " places, and the run needs ", wanted - length(), " more");
  }

  void reset() {
    for (Index variable = 0; variable < std::ssize(declared_); ++variable) {
      if (!is_cache(variable)) start_variable(declared_[to_size(variable)], memory_[to_size(variable)].data());
    }
  }

  /// For a cache that stands for an input which is fed back. `place_bytes` of 0 gives it up for good.
  void size_cache(Index variable, Index place_bytes) {
    HeapStorage& cache = memory_[to_size(variable)];
    const Index bytes = place_bytes * tiles() * tile_places;
    if (cache.size() != bytes) cache = HeapStorage::uninitialized(bytes);
    if (bytes == 0) std::erase(context_.caches, variable);
  }

  /// Of a cache, only the tiles that have been used.
  Index bytes() const {
    Index total = 0;
    for (Index variable = 0; variable < std::ssize(memory_); ++variable) {
      const Index whole = memory_[to_size(variable)].size();
      total += is_cache(variable) ? whole / tiles() * smaller(tiles(), ceil_div(longest_, tile_places)) : whole;
    }
    return total;
  }

 private:
  Index tiles() const { return ceil_div(capacity(), tile_places); }
  bool is_cache(Index variable) const {
    return std::find(context_.caches.begin(), context_.caches.end(), variable) != context_.caches.end();
  }

  const Environment& environment_;
  Context& context_;
  std::vector<Value>& declared_;
  std::vector<HeapStorage>& memory_;
  Index longest_ = 0;  ///< That the context has been.
};

}  // namespace lapwing::detail
