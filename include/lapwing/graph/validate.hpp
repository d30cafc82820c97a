#pragma once
// Checks a subgraph's structure and puts its nodes in an order that can run.

#include <algorithm>
#include <functional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/graph/budget.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/graph/per_value.hpp"

namespace lapwing::detail {

inline constexpr Index no_node = -1;

inline void check_operand_lists(const Subgraph& graph, const Node& node) {
  require(static_cast<bool>(node.operation), "node '", node.name, "' has no operation");
  const Arity arity = node.operation.arity();
  const Index inputs = std::ssize(node.inputs);
  require(inputs >= arity.required_inputs, label_of(node), ": needs ", arity.required_inputs, " inputs but has ",
          inputs);
  require(inputs <= arity.most_inputs, label_of(node), ": takes at most ", arity.most_inputs, " inputs but has ",
          inputs);
  require(arity.outputs == any_number || std::ssize(node.outputs) == arity.outputs, label_of(node), ": needs ",
          arity.outputs, " outputs but has ", node.outputs.size());
  for (Index index = 0; index < inputs; ++index) {
    const ValueId id = node.inputs[to_size(index)];
    const ValueId lowest = index < arity.required_inputs ? 0 : no_value;
    require(id >= lowest && id < std::ssize(graph.values), label_of(node), ": input ", index, " is tensor ", id,
            ", which does not exist");
  }
  for (const ValueId id : node.outputs) {
    require(id >= 0 && id < std::ssize(graph.values), label_of(node), ": an output is tensor ", id,
            ", which does not exist");
  }
}

/// Each value's node, or `no_node`. Requires that no value has two sources, and that none that is read has no source.
inline PerValue<Index> checked_producers(const Subgraph& graph) {
  PerValue<bool> has_source{graph};
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const ValueId id : *ports)
      require(id >= 0 && id < std::ssize(graph.values), "an input or output of the model is tensor ", id,
              ", which does not exist");
  }
  for (const ValueId id : graph.inputs) {
    require(!std::exchange(has_source[id], true), "tensor '", graph.value(id).name, "' is listed twice as an input");
  }
  for (ValueId id = 0; id < std::ssize(graph.values); ++id)
    has_source[id] |= graph.value(id).constant || graph.value(id).is_state();
  PerValue<Index> producers{graph, no_node};
  for (Index index = 0; const Node& node : graph.nodes) {
    check_operand_lists(graph, node);
    for (const ValueId id : node.outputs) {
      require(!std::exchange(has_source[id], true), label_of(node), ": writes tensor '", graph.value(id).name,
              "', which is a constant, an input or another node's output");
      producers[id] = index;
    }
    ++index;
  }
  const auto check_read = [&](ValueId id) {
    require(id == no_value || has_source[id], "tensor '", id == no_value ? "" : graph.value(id).name,
            "' is read, but has no data and no node writes it");
  };
  for (const Node& node : graph.nodes) std::ranges::for_each(node.inputs, check_read);
  std::ranges::for_each(graph.outputs, check_read);
  return producers;
}

/// Nodes that are already in order stay so.
inline void validate_and_sort(Subgraph& graph, const Limits& limits) {
  if (std::ssize(graph.nodes) > limits.nodes)
    fail(ErrorKind::limit, graph.nodes.size(), " nodes exceed the limit of ", limits.nodes);
  for (const Value& value : graph.values) {
    const TensorQuantization& levels = value.spec.quantization;
    require(levels.zero_points.size() == levels.scales.size(), "tensor '", value.name, "' has ", levels.scales.size(),
            " scales and ", levels.zero_points.size(), " zero points");
  }
  const PerValue<Index> producers = checked_producers(graph);
  std::vector<std::vector<std::size_t>> dependents(graph.nodes.size());
  std::vector<Index> awaited(graph.nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueId id : graph.nodes[index].inputs) {
      if (id == no_value || producers[id] == no_node) continue;
      dependents[to_size(producers[id])].push_back(index);
      ++awaited[index];
    }
    if (awaited[index] == 0) ready.push(index);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    const std::size_t index = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[index]));
    for (const std::size_t dependent : dependents[index]) {
      if (--awaited[dependent] == 0) ready.push(dependent);
    }
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (awaited[index] > 0)
      fail(ErrorKind::invalid, "the graph has a cycle, which ", label_of(graph.nodes[index]), " waits for");
  }
  graph.nodes = std::move(sorted);
}

}  // namespace lapwing::detail
