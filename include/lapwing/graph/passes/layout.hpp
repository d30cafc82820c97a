#pragma once
// Removes transpositions by letting tensors lie in memory with their axes in any order.
//
// A transposition only changes the order in which its input's bytes are seen, and the nodes that have a `LayoutRule`
// work in whichever order they are given. Data moves when a node needs its input as the model states it. So the pairs
// around the convolutions of an NCHW model cancel, whatever lies between them.
//
// A walk backwards notes the orders that each value's readers would like. A walk forwards then gives each node the
// order that moves the fewest bytes.

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/evaluate.hpp"
#include "lapwing/graph/passes/layout_rules.hpp"
#include "lapwing/graph/passes/outputs.hpp"
#include "lapwing/graph/passes/prune.hpp"

namespace lapwing::detail {

class LayoutChoice {
 public:
  /// Requires inferred shapes. Deferred nodes get their inputs as they are.
  LayoutChoice(Subgraph& graph, Budget& budget)
      : graph_(graph), budget_(budget), readers_(count_readers(graph)), wishes_(graph), forms_(graph) {}

  void run() {
    if (std::ranges::none_of(graph_.nodes, is_one_of<ops::Transpose>)) return;
    const Index originals = std::ssize(graph_.values);
    for (ValueId id = 0; id < originals; ++id) forms_[id] = {id, natural(id)};
    for (const ValueId id : graph_.outputs) wish(id, natural(id));
    for (Index index = std::ssize(graph_.nodes) - 1; index >= 0; --index) note_wishes(graph_.nodes[to_size(index)]);
    for (Node& node : std::exchange(graph_.nodes, {})) place(std::move(node));
    for (ValueId id = 0; id < originals; ++id) pass_marks_on(id);
    restore_outputs();
    prune(graph_);
  }

 private:
  /// Bounds the work for a node, however many inputs and readers it has.
  static constexpr std::size_t most_orders = 4;

  /// Where a value of the original graph is now.
  struct Form {
    ValueId stored = no_value;
    AxisOrder order = {};
  };

  using Orders = std::vector<AxisOrder>;
  using Transposed = std::pair<ValueId, std::vector<Index>>;

  Dims shape(ValueId id) const { return graph_.dims(id); }
  AxisOrder natural(ValueId id) const { return AxisOrder::natural(graph_.value(id).spec.shape.rank()); }

  double typical_bytes(ValueId id) const {
    return shape(id).count().typical() * static_cast<double>(element_bytes(graph_.value(id).spec.type));
  }

  static void include(Orders& orders, const AxisOrder& order) {
    if (orders.size() < most_orders && std::ranges::count(orders, order) == 0) orders.push_back(order);
  }

  /// State could change before a postponed read, and scales per channel belong to an axis.
  bool is_movable(const Node& node) const {
    const auto is_plain = [&](ValueId id) {
      if (id == no_value) return true;
      const Value& value = graph_.value(id);
      return !value.is_state() && !value.spec.quantization.is_per_channel() && !is_sub_byte(value.spec.type) &&
             value.spec.shape.count() > 0;
    };
    return !node.is_deferred && node.outputs.size() == 1 && is_plain(node.outputs[0]) &&
           std::ranges::all_of(node.inputs, is_plain);
  }

  template <Definition D>
  bool only_rearranges(const Node& node) const {
    return is_one_of<D>(node) && is_movable(node) &&
           graph_.value(node.inputs[0]).spec.quantization == graph_.value(node.outputs[0]).spec.quantization;
  }

  std::optional<LayoutRule> rule_of(const Node& node) {
    const std::optional<LayoutRule> rule = is_movable(node) ? layout_rule(graph_, node) : std::nullopt;
    // A table that is looked up stays as it is.
    return rule && rule->tensors == 1 && graph_.value(node.inputs[0]).constant ? std::nullopt : rule;
  }

  // Backwards.

  void wish(ValueId id, const AxisOrder& order) { include(wishes_[id], order); }

  void note_wishes(const Node& node) {
    if (only_rearranges<ops::Transpose>(node)) {
      for (const AxisOrder& order : wishes_[node.outputs[0]])
        wish(node.inputs[0], order.before(node.operation.as<ops::Transpose>()->order));
      return;
    }
    if (only_rearranges<ops::Reshape>(node)) {
      for (const AxisOrder& order : wishes_[node.outputs[0]])
        wish(node.inputs[0], order.reshaped(shape(node.outputs[0]), shape(node.inputs[0])));
      return;
    }
    const std::optional<LayoutRule> rule = rule_of(node);
    for (Index index = 0; const ValueId id : node.inputs) {
      const bool follows = rule && index++ < rule->tensors;
      if (id == no_value || (follows && rule->reduces)) continue;
      if (!follows || rule->pins_last_axis) wish(id, natural(id));
      if (!follows) continue;
      const Index missing = shape(node.outputs[0]).rank() - shape(id).rank();
      for (const AxisOrder& order : wishes_[node.outputs[0]]) {
        if (allows(*rule, order)) wish(id, order.without((1U << missing) - 1));
      }
    }
  }

  static bool allows(const LayoutRule& rule, const AxisOrder& order) {
    return !rule.pins_last_axis || order.rank() == 0 || order[order.rank() - 1] == order.rank() - 1;
  }

  // Forwards.

  void place(Node node) {
    name_ = node.name;
    if (only_rearranges<ops::Transpose>(node)) {
      const Form& input = forms_[node.inputs[0]];
      forms_[node.outputs[0]] = {input.stored, input.order.after(node.operation.as<ops::Transpose>()->order)};
      return;
    }
    if (only_rearranges<ops::Reshape>(node)) return place_reshape(node.inputs[0], node.outputs[0]);
    const std::optional<LayoutRule> rule = rule_of(node);
    const AxisOrder order = rule ? cheapest_order(node, *rule) : AxisOrder{};
    const Index reordered = rule && !order.is_natural() ? rule->tensors : 0;
    const Values inputs = node.inputs;
    if (reordered > 0) {
      reorder_parameters(graph_, node, order);
      Form& output = forms_[node.outputs[0]];
      output.order = order.without(rule.value_or(LayoutRule{}).dropped);
      node.outputs[0] = output.stored = add_like(node.outputs[0], output.order.stored(shape(node.outputs[0])));
    }
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const ValueId id = inputs[index];
      if (id == no_value || node.inputs[index] != id) continue;
      node.inputs[index] = arranged(id, std::cmp_less(index, reordered) ? order : natural(id));
    }
    graph_.nodes.push_back(std::move(node));
  }

  void place_reshape(ValueId input, ValueId output) {
    const Dims from = shape(input);
    const Dims to = shape(output);
    AxisOrder order = forms_[input].order.reshaped(from, to);
    // If data has to move anyway, as in a shuffle of channels, it goes where the readers want it.
    if (!order.reshaped(to, from).agrees_with(forms_[input].order, from) && !wishes_[output].empty())
      order = wishes_[output].back().reshaped(to, from).reshaped(from, to);
    forms_[output] = {viewed_as(arranged(input, order.reshaped(to, from)), order.stored(to)), order};
  }

  /// Of equals, the first: an input's own order, so that the node stays next to its producer and can be fused.
  AxisOrder cheapest_order(const Node& node, const LayoutRule& rule) const {
    const std::span tensors{node.inputs.data(), to_size(rule.tensors)};
    const ValueId output = node.outputs[0];
    const Index rank = shape(rule.reduces ? tensors[0] : output).rank();
    Orders candidates;
    for (const ValueId id : tensors) {
      if (!graph_.value(id).constant && shape(id).rank() == rank) include(candidates, forms_[id].order);
    }
    if (!rule.reduces) candidates.insert(candidates.end(), wishes_[output].begin(), wishes_[output].end());
    candidates.push_back(AxisOrder::natural(rank));
    std::erase_if(candidates, [&](const AxisOrder& order) { return !allows(rule, order); });
    return *std::ranges::min_element(candidates, {}, [&](const AxisOrder& order) {
      const auto suits = [&](const AxisOrder& wanted) {
        return wanted.agrees_with(order.without(rule.dropped), shape(output));
      };
      const bool is_wanted = wishes_[output].empty() || std::ranges::any_of(wishes_[output], suits);
      double moved = is_wanted ? 0 : typical_bytes(output);
      for (const ValueId id : tensors) moved += cost_of_arranging(id, order);
      return moved;
    });
  }

  /// The bytes that `arranged` would move in each run, shared among the readers that could use them.
  double cost_of_arranging(ValueId id, const AxisOrder& order) const {
    const Value& value = graph_.value(id);
    if (value.constant || lies_in(id, order) || transposed_.contains(transposition_of(id, order))) return 0;
    return typical_bytes(id) / static_cast<double>(readers_[id]);
  }

  bool lies_in(ValueId id, const AxisOrder& order) const {
    return forms_[id].order.extended_to(order.rank()).agrees_with(order, shape(id).extended_to(order.rank()));
  }

  Transposed transposition_of(ValueId id, const AxisOrder& order) const {
    const Shape moves = forms_[id].order.extended_to(order.rank()).transposition_to(order);
    return {forms_[id].stored, {moves.begin(), moves.end()}};
  }

  /// An original value, stored in an order that may have more axes than it has.
  ValueId arranged(ValueId id, const AxisOrder& order) {
    const ValueId stored = forms_[id].stored;
    if (order == forms_[id].order) return stored;
    const Dims target = order.stored(shape(id).extended_to(order.rank()));
    if (lies_in(id, order)) return viewed_as(stored, target);
    const auto [entry, is_new] = transposed_.try_emplace(transposition_of(id, order));
    if (is_new) {
      const ValueId source = viewed_as(stored, shape(stored).extended_to(order.rank()));
      entry->second = add_node(ops::Transpose{shape_from(entry->first.second)}, {source}, target);
    }
    return entry->second;
  }

  /// A view of a view is one of the tensor behind both.
  ValueId viewed_as(ValueId stored, const Dims& target) {
    if (shape(stored) == target) return stored;
    if (const auto behind = viewed_.find(stored); behind != viewed_.end()) return viewed_as(behind->second, target);
    const ValueId view = add_node(ops::Reshape{}, {stored, add_extents(graph_, target)}, target);
    viewed_[view] = stored;
    return view;
  }

  ValueId add_like(ValueId id, const Dims& target) {
    const ValueId added = graph_.add({graph_.value(id).name, graph_.value(id).spec});
    graph_.set_dims(added, target);
    return added;
  }

  ValueId add_node(Operation operation, Values inputs, const Dims& target) {
    const ValueId source = inputs[0];
    const ValueId output = add_like(source, target);
    Node node{name_, std::move(operation), std::move(inputs), {output}};
    if (graph_.value(source).constant) {
      evaluate(graph_, node, Rounding::tflm, budget_);
    } else {
      graph_.nodes.push_back(std::move(node));
    }
    return output;
  }

  void pass_marks_on(ValueId id) {
    const Form& form = forms_[id];
    if (form.stored == id) return;
    for (const HeldTensor& held : graph_.value(id).holds) {
      Shape places;
      for (Index axis = 0; axis < form.order.rank(); ++axis) places.push_back(form.order[axis]);
      graph_.value(form.stored).holds.push_back({held.number, graph_.value(id).spec.shape, places});
    }
  }

  void restore_outputs() {
    std::map<ValueId, ValueId> sources;
    for (const ValueId id : graph_.outputs) {
      name_ = graph_.value(id).name;
      sources[id] = arranged(id, natural(id));
    }
    write_outputs_from(graph_, sources);
  }

  Subgraph& graph_;
  Budget& budget_;
  // These three have entries for the original values only.
  PerValue<Index> readers_;
  PerValue<Orders> wishes_;
  PerValue<Form> forms_;
  std::map<Transposed, ValueId> transposed_;
  std::map<ValueId, ValueId> viewed_;
  std::string name_;  ///< Of the node being placed, which the nodes added for it take.
};

}  // namespace lapwing::detail
