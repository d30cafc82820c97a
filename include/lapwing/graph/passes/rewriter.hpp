#pragma once
// Applies a rule to each node in turn. A rule looks back at how the node's operands come about, and may compute the
// node's output in another way, as a composite would. It removes nothing: what is no longer read is pruned afterwards.

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/passes/outputs.hpp"

namespace lapwing::detail {

class Rewriter {
 public:
  /// Returns a value to stand for the node's one output, or `no_value` to leave the node as it is.
  using Rule = std::function<ValueId(const Rewriter&, Builder&, const Node&)>;

  /// Requires inferred shapes. Deferred nodes, and those that touch state, are left alone and never looked through.
  Rewriter(Subgraph& graph, const ModelContext& model, Budget& budget)
      : graph_(graph), inference_(graph, model, budget), facts_(graph.values.size()) {
    const PerValue<Index> readers = count_readers(graph);
    for (ValueId id = 0; id < std::ssize(facts_); ++id) facts_[to_size(id)].readers = readers[id];
  }

  void run(const Rule& rule) {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      for (ValueId& id : node.inputs) id = current(id);
      if (!is_plain(node) || !replace(node, rule)) keep(std::move(node));
    }
    graph_.nodes.assign(std::move_iterator{kept_.begin()}, std::move_iterator{kept_.end()});
    std::erase_if(graph_.nodes,
                  [&](const Node& node) { return is_plain(node) && current(node.outputs[0]) != node.outputs[0]; });
    restore_outputs();
    prune(graph_);
  }

  /// Null for an input, a constant, and a value that the present rule has just made.
  const Node* producer(ValueId id) const {
    return id == no_value || id >= std::ssize(facts_) ? nullptr : facts_[to_size(id)].producer;
  }

  /// The producer's definition, if it is a `D`.
  template <Definition D>
  const D* made_by(ValueId id) const {
    return producer(id) == nullptr ? nullptr : producer(id)->operation.as<D>();
  }

  /// Requires a producer.
  ValueId operand(ValueId id, Index index = 0) const {
    const Values& inputs = producer(id)->inputs;
    return index < std::ssize(inputs) ? inputs[to_size(index)] : no_value;
  }
  Operands operands(const Node& node) const { return {graph_, node}; }

  /// Being an output counts as one. Requires a value that the present rule has not made.
  Index readers(ValueId id) const { return facts_[to_size(id)].readers; }

  /// Whether one operand reads it, and it is no output.
  bool is_private(ValueId id) const { return producer(id) != nullptr && facts_[to_size(id)].readers == 1; }

  /// For a value that one operand reads, and that is otherwise only given out, perhaps reshaped: that output of the
  /// graph.
  ValueId side_output_of(ValueId id) const {
    if (producer(id) == nullptr || facts_[to_size(id)].readers != 2) return no_value;
    for (const ValueId output : graph_.outputs) {
      if (output == id || (made_by<ops::Reshape>(output) != nullptr && is_private(output) && operand(output) == id))
        return output;
    }
    return no_value;
  }

  /// For a rule that replaces the reader of such a value, and has computed the output too.
  void take_over(ValueId output, ValueId source) const { taken_outputs_.emplace_back(output, source); }

 private:
  struct Facts {
    const Node* producer = nullptr;
    Index readers = 0;
    ValueId stand_in = no_value;
  };

  Facts& facts(ValueId id) { return facts_[to_size(id)]; }
  ValueId current(ValueId id) { return id == no_value || facts(id).stand_in == no_value ? id : facts(id).stand_in; }

  bool is_plain(const Node& node) const {
    return !node.is_deferred && node.outputs.size() == 1 && !has_effect(graph_, node) &&
           graph_.value(node.outputs[0]).spec.shape.count() > 0;
  }

  void keep(Node node) {
    const Node& kept = kept_.emplace_back(std::move(node));
    if (is_plain(kept)) facts(kept.outputs[0]).producer = &kept;
  }

  bool replace(const Node& node, const Rule& rule) {
    const ValueId output = node.outputs[0];
    const ValueId first_new = std::ssize(graph_.values);
    // The rule sees the node as the producer of its output, like any before it.
    facts(output).producer = &node;
    Builder builder{inference_, node};
    ValueId result = rule(*this, builder, node);
    facts(output).producer = nullptr;
    if (result != no_value) result = compose::relabel(builder, result, graph_.value(output).spec.quantization);
    facts_.resize(graph_.values.size());
    std::vector<Node> made = std::exchange(graph_.nodes, {});
    if (result == no_value) return false;

    if (result >= first_new) graph_.value(result).name = graph_.value(output).name;
    for (const HeldTensor& held : std::vector{graph_.value(output).holds}) graph_.value(result).holds.push_back(held);
    facts(output).stand_in = result;
    facts(result).readers += facts(output).readers;
    for (const Node& added : made) {
      for (const ValueId id : added.inputs) {
        if (id != no_value) ++facts(id).readers;
      }
    }
    std::vector<const Node*> gone = release(node);
    for (const auto& [taken, source] : std::exchange(taken_outputs_, {})) {
      for (const Node* old : release(*producer(taken))) gone.push_back(old);
      facts(taken).stand_in = source;
      ++facts(source).readers;
      for (const HeldTensor& held : graph_.value(taken).holds) graph_.value(source).holds.push_back(held);
    }
    credit(gone, made);
    for (Node& added : made) keep(std::move(added));
    return true;
  }

  /// Returns the node, and those that only it needed.
  std::vector<const Node*> release(const Node& node) {
    std::vector<const Node*> gone{&node};
    for (std::size_t next = 0; next < gone.size(); ++next) {
      for (const ValueId id : gone[next]->inputs) {
        if (id != no_value && --facts(id).readers == 0 && producer(id) != nullptr) gone.push_back(producer(id));
      }
    }
    return gone;
  }

  /// A new node takes the name of an old one of its kind. The last that does any work remembers all the others.
  static void credit(const std::vector<const Node*>& gone, std::vector<Node>& made) {
    Node* worker = nullptr;
    for (Node& node : made) {
      if (node.operation.traits().is_view || is_one_of<ops::Transpose>(node)) continue;
      worker = &node;
      const auto is_alike = [&](const Node* old) { return old->operation.name() == node.operation.name(); };
      if (const auto old = std::ranges::find_if(gone, is_alike); old != gone.end()) node.name = (*old)->name;
    }
    if (worker == nullptr) return;
    const auto remember = [&](const std::string& name) {
      if (name != worker->name && std::ranges::count(worker->absorbed, name) == 0) worker->absorbed.push_back(name);
    };
    for (auto old = gone.rbegin(); old != gone.rend(); ++old) {
      std::ranges::for_each((*old)->absorbed, remember);
      remember((*old)->name);
    }
  }

  void restore_outputs() {
    std::map<ValueId, ValueId> sources;
    for (const ValueId id : graph_.outputs) sources[id] = current(id);
    write_outputs_from(graph_, sources);
  }

  Subgraph& graph_;
  Inference inference_;
  std::vector<Facts> facts_;
  mutable std::vector<std::pair<ValueId, ValueId>> taken_outputs_;  ///< By the present rule.
  std::deque<Node> kept_;                                           ///< Where they do not move.
};

}  // namespace lapwing::detail
