#pragma once
// Lets nodes read a variable where it lies, in place of a copy, until something may change it.

#include <map>
#include <utility>

#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/ops/copy.hpp"

namespace lapwing::detail {

/// It comes last, since other passes move nodes past assignments.
inline void forward_state(Subgraph& graph) {
  std::map<ValueId, ValueId> sources;  // From each copy that is still current to its state.
  PerValue<Index> readers = count_readers(graph);
  for (Node& node : graph.nodes) {
    if (node.is_deferred) sources.clear();
    if (node.operation.as<ops::Copy>() != nullptr && graph.value(node.inputs[0]).is_state() && !node.is_deferred) {
      if (graph.value(node.inputs[0]).spec == graph.value(node.outputs[0]).spec)
        sources[node.outputs[0]] = node.inputs[0];
      continue;
    }
    for (const ValueId id : node.inputs) {
      if (id == no_value || !graph.value(id).is_state()) continue;
      std::erase_if(sources,
                    [&](const auto& entry) { return graph.value(entry.second).variable == graph.value(id).variable; });
    }
    for (ValueId& id : node.inputs) {
      if (const auto found = sources.find(id); found != sources.end()) --readers[std::exchange(id, found->second)];
    }
  }
  std::erase_if(graph.nodes, [&](const Node& node) {
    return node.operation.as<ops::Copy>() != nullptr && readers[node.outputs[0]] == 0;
  });
}

}  // namespace lapwing::detail
