#pragma once
// The constants that passes add to a graph.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

/// A vector, as long as a list of axes or of channels.
template <Element T>
ValueId add_vector(Subgraph& graph, std::string name, const std::vector<T>& elements) {
  const TensorSpec spec{element_type_of<T>, {std::ssize(elements)}};
  const std::shared_ptr<std::byte> bytes = allocate_constant(spec.bytes());
  std::ranges::copy(elements, as<T>(bytes.get()));
  return graph.add({std::move(name), spec, bytes});
}

/// Extents, axes or amounts.
inline ValueId add_list(Subgraph& graph, std::span<const Index> integers) {
  return add_vector(graph, "list", std::vector<std::int64_t>(integers.begin(), integers.end()));
}

}  // namespace lapwing::detail
