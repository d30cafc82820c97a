#pragma once
// The tensors that a run computes, each under a name by which a session can keep it.

#include <algorithm>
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
  std::vector<std::size_t> parents = {};  ///< The tensors of this list that its node reads.
  bool has_byte_weights = false;
  Index output = -1;  ///< Its place among the model's outputs, if it is one.
};

/// The outputs of the nodes that count, in the order of a run; not what is computed from constants alone. Tensors are
/// kept by name, so one with no name, or with another's, gets its number added in `model`.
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
    bool folds = !node.inputs.empty();
    for (const ValueId id : node.inputs) {
      if (id == no_value) continue;
      folds = folds && is_fixed[id];
      if (places[id] >= 0) tensor.parents.push_back(to_size(places[id]));
      if (graph.value(id).constant && element_bytes(graph.value(id).spec.type) == 1) tensor.has_byte_weights = true;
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
      tensors.push_back(tensor);
    }
  }
  return tensors;
}

}  // namespace lapwing::detail
