#pragma once
// Picks what a session runs: the subgraph of a signature, with any tensors to keep as further outputs.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/model_context.hpp"
#include "lapwing/graph/validate.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

struct EntryPoint {
  Subgraph graph;
  std::vector<Port> inputs = {};
  std::vector<Port> outputs = {};
  ModelContext model = {};
  Index subgraph = 0;  ///< Its number in the model.
};

/// The named signature; with no name, that of `subgraph`, or else one that names nothing.
inline Signature find_signature(const Graph& model, const std::string& key, Index subgraph = 0) {
  std::vector<std::string> keys;

  for (const Signature& signature : model.signatures) {
    if (key.empty() ? signature.subgraph == subgraph : signature.key == key) return signature;
    keys.push_back(signature.key);
  }
  require(key.empty(), "no signature is named '", key, "' (the model has ", quoted_list(keys), ")",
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

/// Appends the optional input of this name to the inputs. Returns false if there is none, or it is there already.
inline bool take_optional_input(Subgraph& graph, const std::string& name) {
  for (const ValueId id : graph.optional_inputs) {
    if (graph.value(id).name != name || std::ranges::count(graph.inputs, id) > 0) continue;
    graph.inputs.push_back(id);
    return true;
  }
  return false;
}

inline void require_optional_input(const Subgraph& graph, const std::string& name) {
  std::vector<std::string> names;
  for (const ValueId id : graph.optional_inputs) names.push_back(graph.value(id).name);
  require(std::ranges::count(names, name) > 0, "no input that has a default is named '", name, "'",
          did_you_mean(name, names));
}

/// Sorts the nodes too. State takes its type and shape from its variable.
inline void validate(Subgraph& graph, const Graph& model, const Limits& limits) {
  for (Value& value : graph.values) {
    if (value.is_state()) {
      require(value.variable < std::ssize(model.variables), "variable ", value.variable, " does not exist");
      value.spec = model.variables[to_size(value.variable)].spec;
      value.constant = nullptr;
    }
    guarded([&] { check_size(value.spec, limits); }, "tensor '" + value.name + "'").value();
  }
  validate_and_sort(graph, limits);
}

/// The subgraph comes back validated and sorted, and nothing is computed.
inline EntryPoint entry_point(const Graph& model, const SessionOptions& options) {
  const Signature signature = find_signature(model, options.signature, options.subgraph.value_or(0));
  require(signature.subgraph >= 0 && signature.subgraph < std::ssize(model.subgraphs), "subgraph ", signature.subgraph,
          " does not exist");
  EntryPoint entry{.graph = model.subgraphs[to_size(signature.subgraph)],
                   .model = {.rounding = options.rounding.value_or(model.rounding),
                             .limits = options.limits,
                             .operators = options.operators,
                             .weight_store = model.weight_store,
                             .variables = model.variables,
                             .context = model.context,
                             .arithmetic = options.arithmetic,
                             .seed = options.seed},
                   .subgraph = signature.subgraph};
  Subgraph& graph = entry.graph;
  for (const std::string& name : options.optional_inputs) {
    if (!take_optional_input(graph, name)) require_optional_input(graph, name);
  }
  validate(graph, model, options.limits);
  require(!graph.outputs.empty(), "the model has no output");
  for (const ValueId id : graph.inputs) {
    graph.value(id).constant = nullptr;
    graph.value(id).variable = -1;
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
