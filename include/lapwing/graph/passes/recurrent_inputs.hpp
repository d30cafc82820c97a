#pragma once
// Multiplies a recurrent layer's whole sequence by its input weights at once. That reads the weights far less often
// than one step at a time does, and threads can share the steps, but the gates' sums of all steps then need memory.

#include <algorithm>
#include <utility>

#include "lapwing/graph/compose/products.hpp"
#include "lapwing/graph/inference.hpp"
#include "lapwing/ops/gru.hpp"
#include "lapwing/ops/lstm.hpp"

namespace lapwing::detail {

/// Requires inferred shapes. Deferred nodes are left alone.
inline void hoist_recurrent_inputs(Subgraph& graph, const ModelContext& model, Budget& budget) {
  if (std::ranges::none_of(graph.nodes, is_one_of<ops::Gru, ops::Lstm>)) return;
  Inference inference{graph, model, budget};
  for (Node& node : std::exchange(graph.nodes, {})) {
    Builder b{inference, node};
    if (is_one_of<ops::Gru, ops::Lstm>(node) && !node.is_deferred && b.has(recurrent::input_weights) &&
        compose::is_float32(b, b.input())) {
      const ValueId sums = compose::fully_connected(b, b.input(), b.input(recurrent::input_weights),
                                                    b.optional(recurrent::input_bias), {.keep_axes = true});
      node.inputs[recurrent::sequence] = sums;
      node.inputs[recurrent::input_weights] = no_value;
      if (b.has(recurrent::input_bias)) node.inputs[recurrent::input_bias] = no_value;
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace lapwing::detail
