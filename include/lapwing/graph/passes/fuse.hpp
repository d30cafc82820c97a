#pragma once
// Moves work into the convolutions around it: padding before, and activations and residual additions after.
// No integer result changes, because only padding is fused in quantised graphs.

#include <algorithm>
#include <iterator>
#include <utility>

#include "lapwing/graph/attributes.hpp"
#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/graph/specs_of.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/unary.hpp"

namespace lapwing::detail {

class Fusion {
 public:
  /// Requires inferred shapes. Deferred nodes are left alone.
  explicit Fusion(Subgraph& graph) : graph_(graph), readers_(count_readers(graph)), producers_(graph, nullptr) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.outputs.size() != 1 || node.is_deferred) continue;
      if (node.operation.as<ops::Convolution>() != nullptr) {
        absorb_padding(node);
      } else if (graph_.value(node.outputs[0]).spec.type == ElementType::float32) {
        fuse_float(node);
      }
      producers_[node.outputs[0]] = &node;
    }
    drop_removed_nodes(graph_);
  }

 private:
  const Shape& shape(ValueId id) const { return graph_.value(id).spec.shape; }

  /// The node that writes `id`, if it is a `D` and only one operand reads that value.
  template <Definition D>
  Node* private_producer(ValueId id) const {
    return readers_[id] == 1 && producers_[id] != nullptr && producers_[id]->operation.as<D>() != nullptr
               ? producers_[id]
               : nullptr;
  }

  static void remove_into(Node& removed, Node& survivor) {
    survivor.absorbed.push_back(std::move(removed.name));
    std::ranges::move(removed.absorbed, std::back_inserter(survivor.absorbed));
    removed.operation = {};
  }

  /// `producer` takes over the work, the output and the place of `consumer`, whose other operands exist by then.
  static void take_over(Node& producer, Node& consumer) {
    producer.outputs = consumer.outputs;
    std::swap(producer, consumer);
    remove_into(producer, consumer);
  }

  PadAmounts amounts(const Node& pad) const { return ops::Pad::amounts(specs_of(Operands{graph_, pad})); }

  /// A node that pads `id` into being with real zeros.
  Node* zero_padding(ValueId id) const {
    Node* pad = private_producer<ops::Pad>(id);
    if (pad == nullptr || Operands{graph_, *pad}.has(ops::Pad::filler_input)) return nullptr;
    return graph_.value(pad->inputs[0]).spec.quantization == graph_.value(id).spec.quantization ? pad : nullptr;
  }

  void absorb_padding(Node& node) {
    Node* pad = zero_padding(node.inputs[0]);
    if (pad == nullptr) return;
    const auto [before, after] = amounts(*pad);
    const Shape& padded = shape(node.inputs[0]);
    const Index widest = larger(larger(before[1], before[2]), larger(after[1], after[2]));
    if (before[0] + after[0] + before[3] + after[3] > 0 || shape(pad->inputs[0]).count() == 0 ||
        widest > most_window_pixels)
      return;
    ops::Convolution convolution = *node.operation.as<ops::Convolution>();
    const Padding own =
        resolved(convolution.options.padding, convolution.geometry(specs_of(Operands{graph_, node}))->window,
                 {padded[1], padded[2]});
    convolution.options.padding = {own.top + before[1], own.left + before[2], own.bottom + after[1],
                                   own.right + after[2]};
    node.operation = convolution;
    node.inputs[0] = pad->inputs[0];
    remove_into(*pad, node);
  }

  void fuse_float(Node& node) {
    if (const auto* activate = node.operation.as<ops::Unary>()) {
      if (activate->only_clamps()) fuse_clamp(node, activate->activation.clamp);
    } else if (const auto* binary = node.operation.as<ops::Binary>()) {
      if (binary->arithmetic == Arithmetic::prelu && binary->clamp == Clamp{}) return fuse_slopes(node);
      // The later operand first: the other one then exists when its convolution runs, which keeps its chain whole.
      const std::size_t later =
          producers_[node.inputs[1]] != nullptr && std::less<>{}(producers_[node.inputs[0]], producers_[node.inputs[1]])
              ? 1
              : 0;
      if (binary->arithmetic == Arithmetic::add) (void)(fuse_addition(node, later) || fuse_addition(node, 1 - later));
    }
  }

  void fuse_clamp(Node& node, Clamp clamp) {
    Node* producer = readers_[node.inputs[0]] == 1 ? producers_[node.inputs[0]] : nullptr;
    if (producer == nullptr || !takes_clamp(producer->operation.traits())) return;
    // Slopes come after the clamp.
    if (producer->operation.traits().is_filter && Operands{graph_, *producer}.has(slopes_input)) return;
    producer->operation = then_clamped(producer->operation, clamp);
    take_over(*producer, node);
  }

  /// The convolution that writes `id`, if it has no slopes yet and `id` has the shape of `node`'s output.
  Node* open_convolution(const Node& node, ValueId id) const {
    Node* producer = private_producer<ops::Convolution>(id);
    return producer != nullptr && !Operands{graph_, *producer}.has(slopes_input) && shape(id) == shape(node.outputs[0])
               ? producer
               : nullptr;
  }

  static void set_input(Node& node, Index index, ValueId id) {
    node.inputs.resize(larger(node.inputs.size(), to_size(index + 1)), no_value);
    node.inputs[to_size(index)] = id;
  }

  void fuse_slopes(Node& node) {
    Node* producer = open_convolution(node, node.inputs[0]);
    const Value& slopes = graph_.value(node.inputs[1]);
    if (producer == nullptr || slopes.constant == nullptr || slopes.spec.shape.pixels() != 1 ||
        slopes.spec.shape.channels() != shape(node.inputs[0]).channels())
      return;
    set_input(*producer, slopes_input, node.inputs[1]);
    take_over(*producer, node);
  }

  bool fuse_addition(Node& node, std::size_t side) {
    Node* producer = open_convolution(node, node.inputs[side]);
    ValueId addend = node.inputs[1 - side];
    if (producer == nullptr || shape(addend) != shape(node.outputs[0])) return false;
    const Operands operands{graph_, *producer};
    ops::Convolution convolution = *producer->operation.as<ops::Convolution>();
    if (convolution.clamp != Clamp{} || operands.has(addend_input) ||
        convolution.geometry(specs_of(operands))->groups != 1)
      return false;
    // Zeros appended to the addend's channels add nothing.
    if (Node* pad = zero_padding(addend)) {
      const Shape& unpadded = shape(pad->inputs[0]);
      if (unpadded.with(3, shape(addend)[3]) == shape(addend) && amounts(*pad).before[3] == 0) {
        addend = pad->inputs[0];
        remove_into(*pad, *producer);
      }
    }
    convolution.clamp = node.operation.as<ops::Binary>()->clamp;
    producer->operation = convolution;
    set_input(*producer, addend_input, addend);
    take_over(*producer, node);
    return true;
  }

  Subgraph& graph_;
  PerValue<Index> readers_;  ///< An output of the graph counts as one, which keeps it from being fused away.
  PerValue<Node*> producers_;
};

}  // namespace lapwing::detail
