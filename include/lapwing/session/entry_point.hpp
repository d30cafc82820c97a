#pragma once
// Picks what a session runs: the subgraph of a signature, with any tensors to keep as further outputs.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/validate.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

struct EntryPoint {
  Subgraph graph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// The named signature; with no name, that of `subgraph`, or else one that names nothing.
inline Signature find_signature(const Graph& model, const std::string& key, Index subgraph = 0) {
  std::vector<std::string> keys;
  std::string listed;
  for (const Signature& signature : model.signatures) {
    if (key.empty() ? signature.subgraph == subgraph : signature.key == key) return signature;
    keys.push_back(signature.key);
    listed += (listed.empty() ? "'" : ", '") + signature.key + "'";
  }
  require(key.empty(), "no signature is named '", key, "' (the model has ", listed.empty() ? "none" : listed, ")",
          did_you_mean(key, keys));
  return {.subgraph = subgraph};
}

inline ValueId find_value(const Subgraph& graph, const Signature& signature, const std::string& name) {
  std::vector<std::string> names;
  // Outputs first, since names need not be unique.
  for (const ValueId id : graph.outputs) {
    if (graph.value(id).name == name) return id;
  }
  for (const auto* aliases : {&signature.outputs, &signature.inputs}) {
    for (const Signature::Name& alias : *aliases) {
      if (alias.name == name && alias.value >= 0 && alias.value < std::ssize(graph.values)) return alias.value;
      names.push_back(alias.name);
    }
  }
  for (const Value& value : graph.values) {
    if (value.name == name) return &value - graph.values.data();
    names.push_back(value.name);
  }
  fail(ErrorKind::invalid, "no tensor is named '", name, "'", did_you_mean(name, names));
}

inline Port port_of(const Subgraph& graph, ValueId id, const std::vector<Signature::Name>& aliases) {
  Port port{graph.value(id).name};
  for (const Signature::Name& alias : aliases) {
    if (alias.value == id) port.aliases.push_back(alias.name);
  }
  return port;
}

/// The subgraph comes back validated and sorted.
inline EntryPoint entry_point(Graph& model, const SessionOptions& options) {
  const Signature signature = find_signature(model, options.signature, options.subgraph.value_or(0));
  require(signature.subgraph >= 0 && signature.subgraph < std::ssize(model.subgraphs), "subgraph ", signature.subgraph,
          " does not exist");
  EntryPoint entry{std::move(model.subgraphs[to_size(signature.subgraph)]), {}, {}};
  Subgraph& graph = entry.graph;
  validate_and_sort(graph, options.limits);
  require(!graph.outputs.empty(), "the model has no output");
  for (const ValueId id : graph.inputs) {
    graph.value(id).constant = nullptr;
    graph.value(id).is_state = false;
    entry.inputs.push_back(port_of(graph, id, signature.inputs));
  }
  for (const ValueId id : graph.outputs) entry.outputs.push_back(port_of(graph, id, signature.outputs));
  for (const std::string& name : options.keep) {
    const ValueId id = find_value(graph, signature, name);
    const auto place = to_size(std::ranges::find(graph.outputs, id) - graph.outputs.begin());
    if (place == graph.outputs.size()) {
      graph.outputs.push_back(id);
      entry.outputs.push_back({graph.value(id).name});
    }
    Port& port = entry.outputs[place];
    if (port.name != name && std::ranges::count(port.aliases, name) == 0) port.aliases.push_back(name);
  }
  if (!options.keep.empty()) checked_producers(graph);
  return entry;
}

}  // namespace lapwing::detail
