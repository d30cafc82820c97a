#pragma once
// The names that one graph can see, and the subgraph that is being built for it.

#include "lapwing/graph/nodes/composite.hpp"

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace lapwing::detail::onnx {

class Scope {
 public:
  explicit Scope(Scope* outer = nullptr) : outer_(outer) {}

  Subgraph graph;

  /// With an empty name it is an output that nothing can read.
  ValueId define(Value value) {
    require(value.name.empty() || names_.emplace(value.name, std::ssize(graph.values)).second, "tensor '", value.name,
            "' is defined twice");
    return graph.add(std::move(value));
  }

  bool defines(const std::string& name) const { return names_.contains(name); }

  /// An outer graph's constant is shared, unless a user may set it. Any other value of one is captured.
  ValueId find(const std::string& name) {
    if (name.empty()) return no_value;
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    require(outer_ != nullptr, "tensor '", name, "' is read, but has no data and no node writes it");
    const ValueId outside = outer_->find(name);
    const Value& value = outer_->graph.value(outside);
    const bool is_fixed = value.constant && !outer_->graph.optional_inputs.contains(outside);
    const ValueId id = names_[name] = is_fixed ? graph.add(value) : capture(outside);
    if (!outer_->obstacle(outside).empty()) obstruct(id, outer_->obstacle(outside));
    return id;
  }

  /// The value here that stands for one of the outer graph. The caller must make it an input.
  ValueId capture(ValueId outside) {
    const auto [entry, is_new] = captures_.emplace(outside, std::ssize(graph.values));
    if (is_new) graph.add({outer_->graph.value(outside).name});
    return entry->second;
  }

  /// From outer values to those here.
  const std::map<ValueId, ValueId>& captures() const { return captures_; }

  void obstruct(ValueId id, std::string reason) { obstacles_[id] = std::move(reason); }

  /// Why a value cannot be used; empty if it can.
  std::string obstacle(ValueId id) const { return obstacles_.contains(id) ? obstacles_.at(id) : ""; }

  /// A value that the file has no name for.
  ValueId temporary(const std::string& name) { return graph.add({.name = name, .is_typed = false}); }

  /// Adds a node with one such output.
  ValueId add(const std::string& name, Operation operation, Values inputs) {
    const ValueId output = temporary(name);
    graph.nodes.push_back({name, std::move(operation), std::move(inputs), {output}});
    return output;
  }

 private:
  Scope* outer_;
  std::map<std::string, ValueId> names_;
  std::map<ValueId, ValueId> captures_;
  std::map<ValueId, std::string> obstacles_;
};

}  // namespace lapwing::detail::onnx
