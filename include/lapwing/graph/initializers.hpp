#pragma once
// Runs the subgraphs that a model has for setting up its variables and tables.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "lapwing/graph/compose/tables.hpp"
#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/validate.hpp"
#include "lapwing/host/order.hpp"

namespace lapwing::detail {

/// A constant's elements as a vector, in another order.
inline Value reordered(const Value& value, const std::vector<Index>& order, Budget& budget) {
  const TensorSpec spec{value.spec.type, {std::ssize(order)}};
  const Index size = element_bytes(spec.type);
  budget.charge(spec.bytes());
  const std::shared_ptr<std::byte> elements = allocate_constant(spec.bytes());
  for (std::byte* to = elements.get(); const Index place : order)
    to = std::copy_n(value.constant.get() + place * size, size, to);
  return {value.name, spec, keeping_alive(elements, value.constant)};
}

/// Of equal keys, the first counts.
inline LookupTable sorted_table(const Value& keys, const Value& values, Budget& budget) {
  std::vector<Index> order(to_size(keys.spec.shape.count()));
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](Index place) { return key_at(keys.spec.type, keys.constant.get(), place); };
  sort_stably(order, [&](Index a, Index b) { return key(a) < key(b); });
  return {reordered(keys, order, budget), reordered(values, order, budget)};
}

inline void run_initializer(Subgraph graph, ModelContext& model, Budget& budget) {
  validate_and_sort(graph, model.limits);
  // It can call no other subgraph.
  const ModelContext alone{.limits = model.limits, .variables = model.variables, .tables = model.tables};
  for (const Node& node : graph.nodes)
    require_support(callees_of(node).empty(), label_of(node), ": an initialiser can only store constants");
  Inference{graph, alone, budget}.infer_all();
  for (const Node& node : graph.nodes) {
    const auto input = [&](std::size_t index) -> const Value& { return graph.value(node.inputs[index]); };
    if (is_one_of<ops::Assign>(node) && input(1).constant) {
      model.variables[to_size(input(0).variable)].constant = input(1).constant;
    } else if (is_one_of<nodes::FillTable>(node) && input(0).constant && input(1).constant && input(2).constant) {
      require(input(0).spec == TensorSpec{ElementType::int32}, "the table's handle must be a resource");
      model.tables.emplace(*as<std::int32_t>(input(0).constant.get()), sorted_table(input(1), input(2), budget));
    } else {
      fail(ErrorKind::unsupported, label_of(node), ": an initialiser can only store constants");
    }
  }
}

/// What they assign becomes the state that sessions start from, and return to on a reset.
inline void run_initializers(const Graph& graph, ModelContext& model, Budget& budget) {
  for (const Index index : graph.initializers) {
    require(index >= 0 && index < std::ssize(graph.subgraphs), "the initialiser, subgraph ", index, ", does not exist");
    guarded([&] { run_initializer(graph.subgraphs[to_size(index)], model, budget); }, join("subgraph ", index)).value();
  }
}

}  // namespace lapwing::detail
