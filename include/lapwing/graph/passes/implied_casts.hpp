#pragma once
// Keeps the results of operators on float16 as float32 from one to the next, which is how they are computed.

#include <map>

#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/ops/cast.hpp"

namespace lapwing::detail {

/// Skips each rounding that the model did not ask for, where the result is only widened again. Returns whether there
/// was any.
inline bool skip_implied_casts(Subgraph& graph) {
  // For a rounded value, and for its widened copy, the value before the rounding.
  std::map<ValueId, ValueId> rounded;
  std::map<ValueId, ValueId> widened;
  for (Node& node : graph.nodes) {
    for (ValueId& id : node.inputs) id = widened.contains(id) ? widened[id] : id;
    const ops::Cast* cast = node.is_deferred ? nullptr : node.operation.as<ops::Cast>();
    if (cast == nullptr) continue;
    const ValueId input = node.inputs[0];
    if (cast->is_implied) rounded[node.outputs[0]] = input;
    if (rounded.contains(input) && graph.value(rounded[input]).spec == graph.value(node.outputs[0]).spec)
      widened[node.outputs[0]] = rounded[input];
  }
  if (!widened.empty()) prune(graph);
  return !widened.empty();
}

}  // namespace lapwing::detail
