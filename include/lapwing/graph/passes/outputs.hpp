#pragma once
// Outputs are known by their ids, so a pass that computes one under another id has to put it back.

#include <map>

#include "lapwing/graph/per_value.hpp"
#include "lapwing/ops/copy.hpp"

namespace lapwing::detail {

/// `sources` has the value that now holds each output. Where it can, the node that computes one writes it directly.
inline void write_outputs_from(Subgraph& graph, const std::map<ValueId, ValueId>& sources) {
  PerValue<ValueId> renamed{graph, no_value};
  for (const ValueId id : graph.inputs) renamed[id] = id;
  for (const auto& [output, source] : sources) renamed[output] = output;
  for (const auto& [output, source] : sources) {
    if (source == output) continue;
    if (renamed[source] == no_value && !graph.value(source).has_contents()) {
      renamed[source] = output;
    } else {
      graph.nodes.push_back({graph.value(output).name, ops::Copy{}, {source}, {output}});
    }
  }
  for (Node& node : graph.nodes) {
    for (std::vector<ValueId>* operands : {&node.inputs, &node.outputs}) {
      for (ValueId& id : *operands) id = id == no_value || renamed[id] == no_value ? id : renamed[id];
    }
  }
}

}  // namespace lapwing::detail
