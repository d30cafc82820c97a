#pragma once
// The tensors that a run computes, each under a name by which a session can keep it.

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/session/entry_point.hpp"

namespace lapwing::detail {

struct ComputedTensor {
  std::string name;
  std::string name_in_file;
  std::string node;
  std::string op;
  Index source = -1;        ///< The tensor of this list that is its node's first input, if one is.
  Index source_input = -1;  ///< Or else the input of the model that is.
  /// Its node quantises floats that it has computed itself, as a hybrid LSTM does from one time step to the next.
  bool rounds_inside = false;
  Index output = -1;  ///< Its place among the model's outputs, if it is one.
};

inline bool is_narrow_weight(const Value& value) {
  const ElementType type = value.spec.type;
  return value.constant && element_bytes(type) <= 2 && type != ElementType::boolean && value.spec.shape.count() > 1;
}

/// How many weights of each type under 32 bits a model has. Two forms of a model that differ in this are quantised
/// differently.
inline std::map<ElementType, Index> narrow_weights(const Graph& model) {
  std::map<ElementType, Index> counts;
  for (const Subgraph& graph : model.subgraphs) {
    for (const Value& value : graph.values) {
      if (is_narrow_weight(value)) counts[value.spec.type] += value.spec.shape.count();
    }
  }
  return counts;
}

inline bool rounds_inside(const Graph& model, const Subgraph& graph, const Node& node) {
  if (!callees_of(node).empty()) return !narrow_weights(model).empty();
  bool has_state = false;
  bool has_narrow_weights = false;
  for (const ValueId id : node.inputs) {
    has_state = has_state || (id != no_value && graph.value(id).is_state());
    has_narrow_weights = has_narrow_weights || (id != no_value && is_narrow_weight(graph.value(id)));
  }
  return has_state && has_narrow_weights;
}

/// The outputs of the nodes that count, in the order of a run; not what is computed from constants alone. Tensors are
/// kept by name, so one with no name, or with another's, gets its number added in `model`. There each is also
/// marked with its place in this list.
inline std::vector<ComputedTensor> computed_tensors(Graph& model, const SessionOptions& options) {
  EntryPoint entry = entry_point(model, options);
  Subgraph& graph = entry.graph;
  Subgraph& named =
      model.subgraphs[to_size(find_signature(model, options.signature, options.subgraph.value_or(0)).subgraph)];
  prune(graph);
  std::unordered_map<std::string, Index> uses;
  for (const Value& value : graph.values) ++uses[value.name];
  for (const std::vector<Port>* ports : {&entry.inputs, &entry.outputs}) {
    for (const Port& port : *ports) {
      for (const std::string& alias : port.aliases) ++uses[alias];
    }
  }

  PerValue<bool> is_fixed{graph};
  PerValue<Index> places{graph, -1};
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) is_fixed[id] = graph.value(id).constant != nullptr;
  std::vector<ComputedTensor> tensors;
  for (const Node& node : graph.nodes) {
    ComputedTensor tensor{.name = {}, .name_in_file = {}, .node = node.name, .op = node.operation.name()};
    tensor.rounds_inside = rounds_inside(model, graph, node);
    if (!node.inputs.empty() && node.inputs[0] != no_value) {
      tensor.source = places[node.inputs[0]];
      const auto input = std::ranges::find(graph.inputs, node.inputs[0]);
      if (input != graph.inputs.end()) tensor.source_input = input - graph.inputs.begin();
    }
    bool folds = !node.inputs.empty();
    for (const ValueId id : node.inputs) {
      folds = folds && (id == no_value || is_fixed[id]);
    }
    for (const ValueId id : node.outputs) {
      is_fixed[id] = folds;
      if (folds) continue;
      const auto output = std::ranges::find(graph.outputs, id);
      tensor.output = output == graph.outputs.end() ? -1 : output - graph.outputs.begin();
      std::string& name = named.value(id).name;
      tensor.name_in_file = name;
      if (name.empty() || (uses[name] > 1 && tensor.output < 0)) name += join("#", id);
      tensor.name = name;
      places[id] = std::ssize(tensors);
      named.value(id).holds = {{tensors.size()}};
      tensors.push_back(tensor);
    }
  }
  return tensors;
}

}  // namespace lapwing::detail
