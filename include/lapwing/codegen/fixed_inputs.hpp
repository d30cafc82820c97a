#pragma once
// Small inputs that shapes depend on, such as the output shape of a transposed convolution. An export fixes their
// values.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "lapwing/codegen/board_graph.hpp"
#include "lapwing/codegen/options.hpp"

namespace lapwing::detail::codegen {

/// A deferred node of a compiled graph, looked at alone.
class DeferredCause {
 public:
  DeferredCause(const Subgraph& compiled, const Node& node, const ModelContext& model)
      : compiled_(compiled), node_(node), model_(model) {
    node_.is_deferred = false;
    Subgraph graph = alone();
    if (ValueId needed = no_value; !infer(graph, needed) && needed != no_value) trace(needed, graph);
  }

  /// The inputs of the graph whose values it waits for. Empty if that is no short list.
  const Values& inputs() const { return inputs_; }

  /// If it waits for extents alone: those that give its output the shape that the file states. Else null.
  std::shared_ptr<const std::byte> stated_extents() const {
    if (inputs_.size() != 1 || node_.outputs.empty()) return nullptr;
    const TensorSpec& list = compiled_.value(inputs_[0]).spec;
    const Shape stated = compiled_.value(node_.outputs[0]).spec.shape;
    // The size of an image leaves out its batch and its channels.
    const bool is_size = list.shape.count() == 2 && stated.rank() == 4;
    if (!is_integer(list.type) || (list.shape.count() != stated.rank() && !is_size)) return nullptr;
    const std::vector<std::int64_t> extents(stated.begin() + (is_size ? 1 : 0), stated.end());
    const std::shared_ptr<std::byte> elements = allocate_constant(list.bytes());
    store_wide(extents.data(), list.shape.count(), list.type, elements.get());

    Subgraph graph = alone();
    graph.value(inputs_[0]).constant = elements;
    ValueId needed = no_value;
    return infer(graph, needed) && graph.value(node_.outputs[0]).spec.shape == stated ? elements : nullptr;
  }

 private:
  Subgraph alone() const {
    Subgraph graph = compiled_;
    graph.nodes = {node_};
    graph.outputs = node_.outputs;
    return graph;
  }

  /// Returns whether the node's shapes are now known. If it asks for a value instead, that becomes `needed`.
  bool infer(Subgraph& graph, ValueId& needed) const {
    Budget budget{model_.limits};
    try {
      return static_cast<bool>(guarded([&] { Inference{graph, model_, budget}.infer_now(); }));
    } catch (const NeedsRunTimeValue& asked) {
      needed = asked.value;
      return false;
    }
  }

  /// `expansion` has the nodes that a composite made before it asked.
  void trace(ValueId needed, const Subgraph& expansion) {
    PerValue<bool> is_needed{expansion};
    is_needed[needed] = true;
    for (const Subgraph* graph : {&expansion, &compiled_}) {
      for (auto node = graph->nodes.rbegin(); node != graph->nodes.rend(); ++node) {
        if (std::ranges::none_of(node->outputs, [&](ValueId id) { return is_needed[id]; })) continue;
        if (has_effect(*graph, *node)) return;
        for (const ValueId id : node->inputs) {
          if (id != no_value) is_needed[id] = true;
        }
      }
    }
    for (const ValueId id : compiled_.inputs) {
      if (is_needed[id] && !compiled_.value(id).constant) inputs_.push_back(id);
    }
    const auto is_long = [&](ValueId id) { return compiled_.value(id).spec.shape.count() > longest_fixed_input; };
    if (std::ranges::any_of(inputs_, is_long)) inputs_.clear();
  }

  const Subgraph& compiled_;
  Node node_;
  const ModelContext& model_;
  Values inputs_;
};

/// Makes constants of the inputs of `source` that a node waits for. Refuses the node if it cannot.
inline void fix_inputs_for(const Node& node, const Subgraph& compiled, Subgraph& source, const ModelContext& model,
                           const std::vector<GivenInput>& given) {
  const DeferredCause cause{compiled, node, model};
  require_support(!cause.inputs().empty(), depends_on_values, "; convert the model with fixed shapes");
  for (const ValueId id : cause.inputs()) {
    Value& input = source.value(id);
    for (const GivenInput& file : given) {
      if (source.inputs[to_size(file.port)] == id && std::ssize(file.bytes) == input.spec.bytes())
        input.constant = copy_as_constant(file.bytes.data(), input.spec.bytes());
    }
    if (!input.constant) input.constant = cause.stated_extents();
    require_support(input.constant != nullptr, "its output's shape depends on the values of input '", input.name,
                    "'; fix them with --input ", input.name, input.name.empty() ? "FILE" : "=FILE");
  }
}

}  // namespace lapwing::detail::codegen
