#pragma once
// Shape inference. Node by node, composites are expanded, operands are checked, outputs get their shapes, and what is
// constant is folded.

#include <algorithm>
#include <exception>
#include <set>
#include <utility>
#include <vector>

#include "lapwing/graph/evaluate.hpp"
#include "lapwing/graph/fold_extents.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/graph/nodes/custom.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"
#include "lapwing/graph/passes/prune.hpp"
#include "lapwing/graph/storage_rules.hpp"
#include "lapwing/graph/validate.hpp"
#include "lapwing/ops/gather.hpp"

namespace lapwing::detail {

inline bool has_constant_outputs(const Subgraph& graph, const Node& node) {
  return !has_effect(graph, node) && !node.operation.as<nodes::Custom>() &&
         std::ranges::all_of(node.inputs, [&](ValueId id) { return id == no_value || graph.value(id).constant; });
}

/// A quantisation or a dequantisation that may be part of an integer operator.
inline bool is_fusible_conversion(const Node& node) {
  const auto* convert = node.operation.as<ops::Convert>();
  return convert != nullptr && convert->is_fusible;
}

/// From so many weights on, a copy or a wider type costs more than a product that reads them as they are stored.
inline constexpr Index least_large_matrix = 1 << 16;

class Inference final : public Assembler {
 public:
  /// Requires sorted nodes. The graph's list is built afresh from them.
  Inference(Subgraph& graph, const ModelContext& model, Budget& budget)
      : graph_(graph), model_(model), budget_(budget), states_(graph.values.size()) {}

  /// A node whose shapes only a run can tell stays as it is, marked as deferred.
  ///
  /// It throws the problems of all nodes together. Past a node that is unsupported it goes on with the shapes that the
  /// file claims, and then reports only what else is unsupported, since those shapes may be what a node objects to.
  void infer_all() {
    Diagnostics problems;
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const bool doubt = reads(node, &State::doubtful);
      stated_input_ = node.inputs.empty() ? no_value : node.inputs[0];
      try {
        Diagnostics blockers;
        check_callees(node, blockers);
        if (!blockers.empty()) throw Failure{blockers};
        add_node(node, true);
      } catch (const std::exception&) {
        const Diagnostics found = current_problems(label_of(node));
        if (found.kind() == ErrorKind::unsupported || !doubt) problems.add(found);
        if (found.kind() == ErrorKind::limit && !doubt) break;
        for (const ValueId id : node.outputs) {
          if (TensorSpec& spec = graph_.value(id).spec; !guarded([&] { check_size(spec, model_.limits); }))
            spec.shape = {};
          state(id).doubtful = true;
          // Nothing is known of a value that the file does not describe.
          state(id).deferred = !graph_.value(id).is_typed;
        }
      }
      for (const ValueId id : node.outputs) state(id).doubtful |= doubt;
    }
    if (!problems.empty()) throw Failure(problems);
    prune(graph_);
  }

  /// For a graph of one node, during a run: where that would be deferred, `NeedsRunTimeValue` is thrown.
  void infer_now() {
    for (const Node& node : std::exchange(graph_.nodes, {}))
      guarded([&] { add_node(node, false); }, label_of(node)).value();
    prune(graph_);
  }

  /// Computes only the nodes that depend on no input, which then need no second look for other input shapes. One that
  /// fails stays, for `infer_all` to report with the others.
  void fold_constants() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const Index first = std::ssize(graph_.nodes);
      stated_input_ = node.inputs.empty() ? no_value : node.inputs[0];
      if (is_foldable(node) && guarded([&] { add_node(node, true); })) continue;
      take_back(first);
      graph_.nodes.push_back(std::move(node));
    }
    prune(graph_);
  }

  bool has_deferred() const { return has_deferred_; }

  Subgraph& graph() override { return graph_; }
  const ModelContext& model() const override { return model_; }
  Budget& budget() override { return budget_; }
  bool is_deferred(ValueId id) const override { return states_[to_size(id)].deferred; }
  bool folds_late(ValueId id) const override { return states_[to_size(id)].folds_late; }
  Index nodes_visited() const override { return visited_; }

  ValueId add_value(Value value) override {
    states_.emplace_back();
    value.holds.clear();  // It may be a copy of another's description.
    return graph_.add(std::move(value));
  }

  void add_node(Node node, bool may_defer) override {
    if (++visited_ > model_.limits.nodes)
      fail(ErrorKind::limit, "the model expands to more than the limit of ", model_.limits.nodes, " nodes");
    check_operand_lists(graph_, node);
    const Index first = std::ssize(graph_.nodes);
    try {
      if (const char* reason = obstacle_of(node)) fail(ErrorKind::unsupported, reason);
      if (reads(node, &State::deferred)) throw NeedsRunTimeValue{};
      if (const nodes::Composite* composite = node.operation.as<nodes::Composite>()) return expand(node, *composite);
      if (!transposes_large_matrix(node)) align_constants(node, node.operation.traits().unaligned);
      if (infer_and_fold(node)) return;
    } catch (const NeedsRunTimeValue&) {
      // A session can run a loop whatever its operands are.
      if (!may_defer && !is_loop(node)) throw;
      take_back(first);
      // A region aligns what it needs to, and so copies no weights.
      if (!reads(node, &State::deferred) || is_loop(node)) align_constants(node);
      for (const ValueId id : node.outputs) {
        state(id).deferred = true;
        graph_.value(id).dims = nullptr;
      }
      node.is_deferred = has_deferred_ = true;
    }
    graph_.nodes.push_back(std::move(node));
  }

 private:
  struct State {
    bool deferred = false;    ///< Only a run can tell its shape.
    bool doubtful = false;    ///< It depends on a node that failed, so its shape may be wrong.
    bool folds_late = false;  ///< It depends only on constants, through weights that are left as stored for now.
  };

  void take_back(Index first_node) { graph_.nodes.resize(to_size(first_node)); }
  State& state(ValueId id) { return states_[to_size(id)]; }

  bool reads(const Node& node, bool State::*flag) const {
    return std::ranges::any_of(node.inputs, [&](ValueId id) { return id != no_value && states_[to_size(id)].*flag; });
  }

  /// Why the node is unsupported whatever its operands are, or null.
  const char* obstacle_of(const Node& node) const {
    if (const auto* unsupported = node.operation.as<nodes::Unsupported>()) return unsupported->reason.c_str();
    const auto* composite = node.operation.as<nodes::Composite>();
    const bool is_missing = composite != nullptr && composite->needed_operator &&
                            nodes::find_operator(model_, *composite->needed_operator) == nullptr;
    return is_missing ? "this operator is unsupported; a program can supply it as a CustomOperator" : nullptr;
  }

  /// A tied embedding is stored so. Composites transpose their other inputs, and count on getting constants.
  bool transposes_large_matrix(const Node& node) const {
    if (!is_one_of<ops::Transpose>(node) || node.inputs[0] != stated_input_) return false;
    const Shape& shape = graph_.value(stated_input_).spec.shape;
    return shape.rank() == 2 && shape.count() >= least_large_matrix;
  }

  /// Weights are not dequantised or transposed yet if a product may come to take them as they are stored.
  bool is_foldable(const Node& node) const {
    if (is_one_of<ops::BlockGather>(node) || transposes_large_matrix(node)) return false;
    if (is_fusible_conversion(node)) {
      const TensorSpec& input = graph_.value(node.inputs[0]).spec;
      if (is_integer(input.type) && input.shape.count() > 1) return false;
    }
    return has_constant_outputs(graph_, node);
  }

  void align_constants(const Node& node, InputSet excepted = 0) {
    for (Index index = 0; const ValueId id : node.inputs) {
      if (!includes(excepted, index++) && id != no_value) align_constant(graph_.value(id), budget_);
    }
  }

  /// Returns whether the node was folded.
  bool infer_and_fold(const Node& node) {
    for (const ValueId id : node.outputs) {
      Value& output = graph_.value(id);
      if (!output.is_typed && !node.inputs.empty() && node.inputs[0] != no_value) {
        const TensorSpec& input = graph_.value(node.inputs[0]).spec;
        output.spec = {input.type, {}, input.quantization.is_per_channel() ? TensorQuantization{} : input.quantization};
      }
    }
    check_storage(graph_, node);
    Operands operands{graph_, node};
    infer_outputs(node.operation, operands);
    for (const ValueId id : node.outputs) check_size(graph_.value(id).spec, model_.limits);
    if (graph_.symbols.count() > 0 && symbols_read(graph_, node) != 0) {
      if (ExtentFolder{graph_, node, budget_}.fold()) return true;
      ExtentRules{graph_, node}.apply();
      return false;
    }
    if (!is_foldable(node)) {
      const auto is_fixed = [&](ValueId id) { return id == no_value || graph_.value(id).constant || folds_late(id); };
      for (const ValueId id : node.outputs)
        state(id).folds_late = !node.operation.as<nodes::Custom>() && std::ranges::all_of(node.inputs, is_fixed);
      return false;
    }
    evaluate(graph_, node, model_.rounding, budget_);
    return true;
  }

  void expand(const Node& node, const nodes::Composite& composite) {
    const Nesting nesting{depth_, model_.limits};
    const std::size_t first_node = graph_.nodes.size();
    const ValueId first_value = std::ssize(graph_.values);
    Builder builder{*this, node};
    composite.expand(builder);
    Values results = builder.results();
    for (std::size_t index = 0; index < results.size(); ++index) {
      const ValueId result = results[index];
      const ValueId output = node.outputs[index];
      require(result != no_value, "output ", index, " is unknown to this operator");
      if (!can_stand_for(result, output, first_value)) {
        add_node({node.name, ops::Copy{}, {result}, {output}}, true);
        continue;
      }
      graph_.value(output).spec = graph_.value(result).spec;
      graph_.value(output).constant = graph_.value(result).constant;
      graph_.value(output).dims = graph_.value(result).dims;
      graph_.value(output).extents = graph_.value(result).extents;
      // A node that is not folded yet is inferred again, and must then still know its type.
      graph_.value(output).is_typed |= graph_.value(result).is_typed && !is_deferred(result);
      state(output) = state(result);
      if (graph_.value(result).has_contents()) continue;
      std::ranges::replace(results, result, output);
      for (Node& made : std::span{graph_.nodes}.subspan(first_node)) {
        std::ranges::replace(made.inputs, result, output);
        std::ranges::replace(made.outputs, result, output);
      }
    }
  }

  /// Whether a composite's output can simply take the place of one of its results.
  bool can_stand_for(ValueId result, ValueId output, ValueId first_new) const {
    const Value& made = graph_.value(result);
    const Value& declared = graph_.value(output);
    const bool is_alike = !declared.is_typed || (declared.spec.type == made.spec.type && !is_deferred(result) &&
                                                 declared.spec.quantization == made.spec.quantization);
    return is_alike && !made.is_state() && (result >= first_new || made.has_contents());
  }

  /// Lists what is unsupported in the subgraphs that a node may call, each once, even if a run may never get there.
  void check_callees(const Node& node, Diagnostics& problems) {
    for (std::vector<const Node*> pending{&node}; !pending.empty();) {
      const Node& next = *pending.back();
      pending.pop_back();
      if (const char* reason = obstacle_of(next); reason != nullptr && &next != &node)
        problems.add(ErrorKind::unsupported, label_of(next) + ": " + reason);
      for (const Index callee : callees_of(next)) {
        if (!checked_callees_.insert(callee).second) continue;
        for (const Node& inner : model_.subgraphs[to_size(callee)].nodes) pending.push_back(&inner);
      }
    }
  }

  Subgraph& graph_;
  const ModelContext& model_;
  Budget& budget_;
  std::vector<State> states_;
  std::set<Index> checked_callees_;
  ValueId stated_input_ = no_value;  ///< The first input of the model's node that is being looked at.
  bool has_deferred_ = false;
  Index visited_ = 0;
  Index depth_ = 0;
};

}  // namespace lapwing::detail
