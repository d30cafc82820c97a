#pragma once
// Removes the nodes that no output depends on.

#include <algorithm>
#include <vector>

#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/graph/per_value.hpp"

namespace lapwing::detail {

inline void drop_removed_nodes(Subgraph& graph) {
  std::erase_if(graph.nodes, [](const Node& node) { return !node.operation; });
}

/// Whether the node may change state, itself or in a subgraph. One with no output is there for nothing else.
inline bool has_effect(const Subgraph& graph, const Node& node) {
  return node.outputs.empty() || !callees_of(node).empty() ||
         std::ranges::any_of(node.inputs, [&](ValueId id) { return id != no_value && graph.value(id).is_state(); });
}

/// Constants that nothing reads are released too. Requires sorted nodes.
inline void prune(Subgraph& graph) {
  PerValue<bool> needed{graph};
  for (const ValueId id : graph.outputs) needed[id] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!has_effect(graph, *node) && std::ranges::none_of(node->outputs, [&](ValueId id) { return needed[id]; })) {
      node->operation = {};
      continue;
    }
    for (const ValueId id : node->inputs) {
      if (id != no_value) needed[id] = true;
    }
  }
  drop_removed_nodes(graph);
  for (const ValueId id : graph.inputs) needed[id] = true;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (needed[id]) continue;
    graph.value(id).constant = nullptr;
    graph.value(id).extents = nullptr;
  }
}

}  // namespace lapwing::detail
