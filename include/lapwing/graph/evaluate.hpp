#pragma once
// Runs one node whose inputs are constants, and makes its outputs constants too.

#include <cstddef>
#include <memory>
#include <vector>

#include "lapwing/graph/adapter.hpp"

namespace lapwing::detail {

/// On the scalar kernels, so that a folded model is the same for every backend. Requires inferred shapes.
inline void evaluate(Subgraph& graph, const Node& node, Rounding rounding, Budget& budget) {
  const AnyBackend backend;
  WeightStore packed;
  Preparation preparation{{graph, node}, backend, rounding, budget, packed};
  const Step step = prepare_step(node, preparation);
  if (step.is_view) {
    graph.value(node.outputs[0]).constant = graph.value(node.inputs[0]).constant;
    return;
  }

  std::vector<std::shared_ptr<std::byte>> results;
  std::vector<std::byte*> slots;
  std::vector<Binding> bindings;
  slots.reserve(node.inputs.size() + node.outputs.size());
  const auto bind = [&](const TensorSpec& spec, const std::byte* data) {
    // Steps only read their inputs.
    bindings.push_back({&slots.emplace_back(const_cast<std::byte*>(data)), 0, spec.pixel_bytes()});
  };
  std::vector<std::shared_ptr<const std::byte>> characters;
  for (const ValueId id : node.inputs) {
    id == no_value ? bind({}, nullptr) : bind(graph.value(id).spec, graph.value(id).constant.get());
    if (id != no_value && graph.value(id).spec.type == ElementType::string)
      characters.push_back(graph.value(id).constant);
  }
  for (const ValueId id : node.outputs) {
    budget.charge(graph.value(id).spec.bytes());
    std::shared_ptr<std::byte> result = allocate_constant(graph.value(id).spec.bytes());
    // Strings borrow their characters from the inputs.
    if (!characters.empty()) result = {result.get(), [result, characters](std::byte* /*owned by the copy*/) {}};
    bind(graph.value(id).spec, results.emplace_back(result).get());
  }
  HeapStorage scratch{step.work.scratch_bytes};
  const Call call{
      backend, bindings.data(), bindings.data() + node.inputs.size(), {{0, step.work.units}, scratch.data()}};
  step.begin(call);
  if (step.has_run()) step.run(call);
  for (std::size_t index = 0; index < results.size(); ++index)
    graph.value(node.outputs[index]).constant = results[index];
}

}  // namespace lapwing::detail
