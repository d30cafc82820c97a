#pragma once
// Where an output is only some rows of a tensor, the nodes before it that work row by row compute only those.
//
// A prompt is read for its last token's logits, so this spares it the product with the vocabulary, which is the
// largest.

#include <utility>
#include <vector>

#include "lapwing/graph/compose/shapes.hpp"
#include "lapwing/graph/inference.hpp"
#include "lapwing/ops/block_product.hpp"

namespace lapwing::detail {

/// Rows lie along the last axis but one.
class NeededRows {
 public:
  /// Requires inferred shapes, and no fusion yet.
  NeededRows(Subgraph& graph, const ModelContext& model, Budget& budget)
      : graph_(graph), model_(model), budget_(budget) {}

  void run() {
    for (const ValueId output : Values{graph_.outputs}) {
      for (const Node& node : graph_.nodes) {
        if (node.outputs.size() != 1 || node.outputs[0] != output || !takes_rows(node)) continue;
        narrow_before(Node{node});
        break;
      }
    }
  }

 private:
  bool takes_rows(const Node& node) const {
    if (!is_one_of<ops::StridedSlice>(node) || node.is_deferred || !has_rows(node.inputs[0])) return false;
    const Dims whole = graph_.dims(node.inputs[0]);
    const Dims part = graph_.dims(node.outputs[0]);
    const Index axis = whole.rank() - 2;
    for (const Dim& step : extents_in(graph_.value(node.inputs[ops::StridedSlice::steps]))) {
      if (step != 1) return false;
    }
    return part.count() != 0 && part != whole && part == whole.with(axis, part[axis]);
  }

  bool has_rows(ValueId id) const {
    const Dims dims = graph_.dims(id);
    return dims.rank() >= 2 && dims[dims.rank() - 2] != 1;
  }

  /// The inputs whose rows become those of the output, each by itself. None if the node does not work so.
  InputSet row_inputs(const Node& node) const {
    const Traits& traits = node.operation.traits();
    const auto* layer = node.operation.as<ops::FullyConnected>();
    const bool is_product = (layer != nullptr && layer->keep_axes) || is_one_of<ops::BlockProduct>(node);
    if (!traits.is_elementwise && !traits.is_pixelwise && !is_product) return 0;
    if (node.is_deferred || has_effect(graph_, node) || node.inputs.size() > 31) return 0;
    InputSet inputs = 0;
    for (Index input = 0; input < std::ssize(node.inputs); ++input) {
      const ValueId id = node.inputs[to_size(input)];
      if (id == no_value) continue;
      const bool is_parameter = includes(traits.constants | traits.packed | traits.lists, input);
      if (input == 0 || (traits.is_elementwise && !is_parameter)) {
        if (graph_.value(id).spec.quantization.is_per_channel()) return 0;
        if (has_rows(id)) inputs |= input_set(input);
      } else if (!graph_.value(id).constant) {
        return 0;
      }
    }
    return inputs;
  }

  /// The values that nothing reads but for the slice's rows, and whose nodes can compute those alone.
  PerValue<bool> find_narrow(const Node& slice) const {
    PerValue<bool> is_narrow{graph_};
    PerValue<Index> other_readers = count_readers(graph_);
    --other_readers[slice.inputs[0]];
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (node->outputs.size() != 1 || other_readers[node->outputs[0]] != 0) continue;
      const Value& output = graph_.value(node->outputs[0]);
      const InputSet inputs =
          output.holds.empty() && !output.spec.quantization.is_per_channel() ? row_inputs(*node) : 0;
      is_narrow[node->outputs[0]] = inputs != 0;
      for (Index input = 0; const ValueId id : node->inputs) {
        if (includes(inputs, input++)) --other_readers[id];
      }
    }
    return is_narrow;
  }

  void narrow_before(const Node& slice) {
    PerValue<bool> is_narrow = find_narrow(slice);
    if (!is_narrow[slice.inputs[0]]) return;
    const Index axis = graph_.dims(slice.inputs[0]).rank() - 2;
    const Dim start = extents_in(graph_.value(slice.inputs[ops::StridedSlice::starts]))[to_size(axis)];
    const Dim count = graph_.dims(slice.outputs[0])[axis];
    Inference inference{graph_, model_, budget_};
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (node.outputs == slice.outputs) node = {slice.name, ops::Copy{}, {slice.inputs[0]}, slice.outputs};
      if (node.outputs.size() != 1 || !is_narrow[node.outputs[0]]) {
        graph_.nodes.push_back(std::move(node));
        continue;
      }
      const InputSet inputs = row_inputs(node);
      Builder b{inference, node};
      for (Index input = 0; ValueId & id : node.inputs) {
        if (includes(inputs, input++) && !is_narrow[id]) id = compose::slice(b, id, -2, start, count);
      }
      graph_.value(node.outputs[0]).dims = nullptr;
      inference.add_node(std::move(node), false);
    }
    prune(graph_);
  }

  Subgraph& graph_;
  const ModelContext& model_;
  Budget& budget_;
};

}  // namespace lapwing::detail
