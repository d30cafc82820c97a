#pragma once
// Attention over a cache, for an importer whose model reads a sequence a few tokens at a time.

#include <string>

#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/ops/attention.hpp"

namespace lapwing::detail {

/// Gives a model a context, which each run lengthens by the extent of `tokens`, an axis of its first subgraph.
inline void add_context(Graph& model, InputAxis tokens, Index longest) {
  model.context = {.length = std::ssize(model.variables), .tokens = tokens, .longest = longest};
  model.variables.push_back({"context length", {ElementType::int64, {1}}});
}

struct CacheVariables {
  Index keys = 0;
  Index values = 0;
};

/// Requires a context. A session gives the cache its capacity.
inline CacheVariables add_cache(Graph& model, const std::string& name, const CacheLayout& layout) {
  const CacheVariables cache{std::ssize(model.variables), std::ssize(model.variables) + 1};
  model.variables.push_back({name + "/keys", {layout.type, layout.keys_shape()}});
  model.variables.push_back({name + "/values", {layout.type, layout.values_shape()}});
  model.context.caches.insert(model.context.caches.end(), {cache.keys, cache.values});
  return cache;
}

namespace compose {

/// Of the tokens of this run, as int64 [1][rows].
inline ValueId context_positions(Builder& b, const Dim& rows) {
  const ValueId steps = reshape(b, positions(b, ElementType::int64, 0, rows), {1, rows});
  return add(b, steps, b.add(ops::Copy{}, {b.state(b.model().context.length)}));
}

/// Appends the keys and the values, and attends to all that the cache then holds. The operands and the result are
/// float32 [batch][rows][heads][features].
inline ValueId attend_with_cache(Builder& b, const CacheVariables& cache, ValueId queries, ValueId keys, ValueId values,
                                 const AttentionRule& rule) {
  const ValueId all_keys = b.state(cache.keys);
  const ValueId all_values = b.state(cache.values);
  const ValueId filled =
      b.add(ops::AppendToCache{}, {keys, values, all_keys, all_values, b.state(b.model().context.length)});
  ops::Attention attention{.rule = rule};
  attention.orders[queries_input] = {0, 2, 1, 3};
  return b.add(attention, {queries, all_keys, all_values, no_value, no_value, filled});
}

}  // namespace compose
}  // namespace lapwing::detail
