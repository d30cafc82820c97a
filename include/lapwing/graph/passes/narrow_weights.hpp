#pragma once
// Gives layers their weights of 16 or 4 bits as they are stored, where a model widens them first. A layer widens its
// own while it packs them, so the wide copies never all exist.

#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/ops/cast.hpp"
#include "lapwing/ops/convert.hpp"
#include "lapwing/ops/widen.hpp"

namespace lapwing::detail {

/// The constant that a node only widens, or `no_value`.
inline ValueId widened_constant(const Subgraph& graph, const Node& node) {
  if (!is_one_of<ops::Cast, ops::Convert>(node) || !graph.value(node.inputs[0]).constant) return no_value;
  const TensorSpec& from = graph.value(node.inputs[0]).spec;
  const Value& to = graph.value(node.outputs[0]);
  const bool only_widens = is_only_stored(from.type) && to.is_typed && to.spec.type == widened_type(from.type) &&
                           to.spec.quantization == from.quantization;
  return only_widens ? node.inputs[0] : no_value;
}

/// Requires sorted nodes, whose constants are not folded yet.
inline void keep_weights_narrow(Subgraph& graph) {
  PerValue<ValueId> sources{graph, no_value};
  for (Node& node : graph.nodes) {
    if (const ValueId source = widened_constant(graph, node); source != no_value) sources[node.outputs[0]] = source;
    const Traits& traits = node.operation.traits();
    bool packs_once = traits.widens != 0;
    for (Index index = 0; packs_once && index < std::ssize(node.inputs); ++index) {
      const ValueId id = node.inputs[to_size(index)];
      packs_once =
          id == no_value || !includes(traits.packed, index) || graph.value(id).constant || sources[id] != no_value;
    }
    for (Index index = 0; packs_once && index < std::ssize(node.inputs); ++index) {
      ValueId& id = node.inputs[to_size(index)];
      if (id != no_value && includes(traits.widens, index) && sources[id] != no_value) id = sources[id];
    }
  }
}

}  // namespace lapwing::detail
