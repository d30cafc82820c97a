#pragma once
// Compiles one subgraph for a board, where every shape is fixed and each variable has one place.

#include <algorithm>
#include <map>
#include <utility>

#include "lapwing/graph/passes/split_layers.hpp"
#include "lapwing/graph/per_value.hpp"
#include "lapwing/plan/compile.hpp"

namespace lapwing::detail::codegen {

/// Nodes whose shapes only a run can tell stay in the result, marked as deferred.
inline Subgraph compile_for_board(const Subgraph& source, const ModelContext& model, Budget& budget, bool fuse) {
  Subgraph graph = compile(source, {}, model, budget,
                           {.fuse = fuse, .has_sums = false, .spares_memory = true, .late_nodes = LateNodes::marked});
  const auto is_narrow = [](const Value& value) { return value.constant && is_sub_byte(value.spec.type); };
  if (model.spares_flash && std::ranges::any_of(graph.values, is_narrow))
    Rewriter{graph, model, budget}.run(split_narrow_layer);
  return graph;
}

/// The deferred nodes that do not merely follow another.
inline std::vector<const Node*> first_deferred(const Subgraph& graph) {
  PerValue<bool> is_deferred{graph};
  std::vector<const Node*> found;
  for (const Node& node : graph.nodes) {
    const bool follows =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return id != no_value && is_deferred[id]; });
    if (node.is_deferred && !follows) found.push_back(&node);
    for (const ValueId id : node.outputs) is_deferred[id] = node.is_deferred;
  }
  return found;
}

inline void add_copy(Subgraph& graph, ValueId from, ValueId to) {
  graph.nodes.push_back({graph.value(to).name, ops::Copy{}, {from}, {to}});
}

/// A new value that the graph writes last, with the contents that another has then.
inline ValueId copy_of(Subgraph& graph, ValueId id) {
  const ValueId copy = graph.add({graph.value(id).name, graph.value(id).spec});
  add_copy(graph, id, copy);
  return copy;
}

/// A streaming model ends each layer by slicing off what it keeps, and assigning that. The slice can go there at once.
inline void slice_into_state(Subgraph& graph) {
  PerValue<Index> reads{graph};
  for (const ValueId id : graph.outputs) ++reads[id];
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != no_value) ++reads[id];
    }
  }
  std::vector<Node> kept;
  for (Node& node : graph.nodes) {
    Node* slice = kept.empty() || kept.back().operation.as<ops::StridedSlice>() == nullptr ? nullptr : &kept.back();
    const bool assigns = node.operation.as<ops::Copy>() != nullptr && graph.value(node.outputs[0]).is_state();
    if (slice != nullptr && assigns && slice->outputs[0] == node.inputs[0] && reads[node.inputs[0]] == 1 &&
        !graph.value(slice->inputs[0]).is_state() &&
        graph.value(node.inputs[0]).spec.shape == graph.value(node.outputs[0]).spec.shape) {
      slice->outputs[0] = node.outputs[0];
    } else {
      kept.push_back(std::move(node));
    }
  }
  graph.nodes = std::move(kept);
}

/// Gives each variable one value, and makes each assignment a copy into that.
inline void gather_state(Subgraph& graph) {
  std::map<Index, ValueId> values;
  const auto gather = [&](ValueId& id) {
    if (id != no_value && graph.value(id).is_state()) id = values.emplace(graph.value(id).variable, id).first->second;
  };
  for (Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, gather);
    if (node.operation.as<ops::Assign>() == nullptr) continue;
    node = {graph.value(node.inputs[0]).name, ops::Copy{}, {node.inputs[1]}, {node.inputs[0]}};
  }
  std::ranges::for_each(graph.outputs, gather);
  for (Value& value : graph.values) {
    if (!value.is_state()) continue;
    const auto found = values.find(value.variable);
    if (found == values.end() || &graph.value(found->second) != &value) value.variable = -1;
  }
  slice_into_state(graph);
}

inline constexpr const char* depends_on_values = "its output's shape depends on values that only a run can tell";

}  // namespace lapwing::detail::codegen
