#pragma once
// Folds arithmetic with a constant for each channel, such as batch normalisation, into the float convolution,
// transposed convolution or fully connected layer before it. The weights stay as they are, and shared: the layer
// multiplies them by its factors when it packs them.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "lapwing/graph/attributes.hpp"
#include "lapwing/graph/constants.hpp"
#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/unary.hpp"

namespace lapwing::detail {

class ScaleFolding {
 public:
  /// Requires inferred shapes, and layers that nothing else has been fused into yet.
  ScaleFolding(Subgraph& graph, Budget& budget)
      : graph_(graph), budget_(budget), readers_(count_readers(graph)), origins_(graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.is_deferred || node.outputs.size() != 1 || node.inputs.empty()) continue;
      const ValueId output = node.outputs[0];
      if (graph_.value(output).spec.type != ElementType::float32) continue;
      Origin origin{&node, &node};
      if (node.operation.as<ops::Reshape>() != nullptr) {
        const bool keeps_channels = shape(node.inputs[0]).channels() == shape(output).channels();
        origin.layer = keeps_channels ? origins_[node.inputs[0]].layer : nullptr;
      } else if (node.operation.as<ops::Binary>() != nullptr) {
        origin = absorb(node);
      }
      if (readers_[output] == 1) origins_[output] = origin;
    }
    drop_removed_nodes(graph_);
    prune(graph_);
  }

 private:
  /// How a value that has one reader comes about: `writer` is `layer`, or a reshape of its output.
  struct Origin {
    Node* layer = nullptr;
    Node* writer = nullptr;
  };

  Dims shape(ValueId id) const { return graph_.dims(id); }

  /// Returns the origin of the node's output if the node is gone.
  Origin absorb(Node& node) {
    const std::size_t side = graph_.value(node.inputs[0]).constant ? 1 : 0;
    const Origin origin = origins_[node.inputs[side]];
    const Value& operand = graph_.value(node.inputs[1 - side]);
    if (origin.layer == nullptr || !operand.constant || operand.spec.shape.pixels() != 1 ||
        shape(node.inputs[side]) != shape(node.outputs[0]))
      return {};
    Node& layer = *origin.layer;
    if (!fold(layer, node, side)) return {};
    // The values between the layer and the writer now hold scaled numbers.
    for (const Node* reshape = origin.writer; reshape != &layer; reshape = origins_[reshape->inputs[0]].writer)
      graph_.value(reshape->inputs[0]).holds.clear();
    origin.writer->outputs = node.outputs;
    layer.absorbed.push_back(std::move(node.name));
    node.operation = {};
    return origin;
  }

  bool fold(Node& layer, const Node& node, std::size_t side) {
    if (!layer.operation.traits().is_filter || attributes_of(layer.operation).clamp != Clamp{}) return false;
    const Operands operands{graph_, layer};
    if (!is_real(operands.in(weights_input).type)) return false;
    const auto* known_bias = operands.constant<float>(bias_input);
    if (known_bias == nullptr && operands.has(bias_input)) return false;
    const std::size_t channels = to_size(shape(node.outputs[0]).channels().fixed());
    std::vector<float> bias(channels);
    if (known_bias != nullptr) std::copy_n(known_bias, channels, bias.begin());
    std::vector<float> factors(channels, 1);
    if (const auto* known = operands.constant<float>(factors_input)) std::copy_n(known, channels, factors.begin());
    if (!apply(node, side, factors, bias)) return false;
    layer.operation = then_clamped(layer.operation, node.operation.as<ops::Binary>()->clamp);
    layer.inputs.resize(larger(layer.inputs.size(), to_size(factors_input + 1)), no_value);
    budget_.charge(2 * std::ssize(bias) * bytes_of<float>);
    layer.inputs[bias_input] = add_vector(graph_, layer.name + "/bias", bias);
    // A layer with factors cannot keep weights of 16 bits as they are.
    const bool has_factors = std::ranges::count(factors, 1.0F) != std::ssize(factors);
    layer.inputs[factors_input] = has_factors ? add_vector(graph_, layer.name + "/factors", factors) : no_value;
    return true;
  }

  /// Applies a node to `factor * x + bias`, which is its operand on `side`. False if the result has no such form.
  bool apply(const Node& node, std::size_t side, std::vector<float>& factors, std::vector<float>& bias) const {
    const Arithmetic arithmetic = node.operation.as<ops::Binary>()->arithmetic;
    const Value& operand = graph_.value(node.inputs[1 - side]);
    for (std::size_t channel = 0; channel < bias.size(); ++channel) {
      const float number = as<float>(operand.constant.get())[operand.spec.shape.count() == 1 ? 0 : channel];
      float scale = 1;
      float shift = 0;
      if (arithmetic == Arithmetic::add) {
        shift = number;
      } else if (arithmetic == Arithmetic::subtract) {
        scale = side == 0 ? 1 : -1;
        shift = -scale * number;
      } else if (arithmetic == Arithmetic::multiply) {
        scale = number;
      } else if (arithmetic == Arithmetic::divide && side == 0) {
        scale = 1 / number;
      } else {
        return false;
      }
      factors[channel] *= scale;
      bias[channel] = bias[channel] * scale + shift;
      // An infinite factor would make NaN of a weight that is 0.
      if (!std::isfinite(factors[channel]) || !std::isfinite(bias[channel])) return false;
    }
    return true;
  }

  Subgraph& graph_;
  Budget& budget_;
  PerValue<Index> readers_;  ///< An output of the graph counts as one, which keeps it from being folded away.
  PerValue<Origin> origins_;
};

}  // namespace lapwing::detail
