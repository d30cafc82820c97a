#pragma once
// Sorting for code that is not in a hurry. The standard algorithms compile to some 200 functions for each type and
// order; here they are compiled once, for indices.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

struct IndexOrder {
  const void* context;
  bool (*precedes)(const void* context, Index first, Index second);

  bool operator()(Index first, Index second) const {
    return precedes(context, first, second) || (first < second && !precedes(context, second, first));
  }
};

inline std::vector<Index> sorted_indices(std::size_t count, IndexOrder order) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::sort(indices.data(), indices.data() + count, order);
  return indices;
}

/// Items of which neither precedes the other stay in their order.
template <std::move_constructible T, std::invocable<const T&, const T&> Precedes>
void sort_stably(std::vector<T>& items, const Precedes& precedes) {
  const auto by_index = [&](Index first, Index second) {
    return precedes(items[to_size(first)], items[to_size(second)]);
  };
  const IndexOrder order{&by_index, [](const void* context, Index first, Index second) -> bool {
                           return (*static_cast<decltype(&by_index)>(context))(first, second);
                         }};
  std::vector<T> sorted;
  for (const Index index : sorted_indices(items.size(), order)) sorted.push_back(std::move(items[to_size(index)]));
  items.swap(sorted);
}

}  // namespace lapwing::detail
