#pragma once
// Which nodes can work on tensors whose axes are stored in another order, and what changes in them when they do. It all
// follows from their traits.

#include <optional>
#include <vector>

#include "lapwing/graph/attributes.hpp"
#include "lapwing/graph/constants.hpp"
#include "lapwing/graph/extent_rules.hpp"
#include "lapwing/graph/passes/axis_order.hpp"

namespace lapwing::detail {

/// How a node follows the order of its inputs' axes.
struct LayoutRule {
  Index tensors = 1;            ///< The first so many inputs share the order. The others are parameters.
  AxisSet dropped = 0;          ///< The axes that the output lacks.
  bool reduces = false;         ///< The output is so small that its order says nothing about the input's.
  bool pins_last_axis = false;  ///< It works along the last axis, which must stay there.
};

inline Index rank_of(const Subgraph& graph, ValueId id) { return graph.value(id).spec.shape.rank(); }

inline AxisSet axes_in(const Value& list, Index rank) {
  AxisSet axes = 0;
  for (const Dim& axis : extents_in(list)) axes |= 1U << *resolved_axis(axis.fixed(), rank);
  return axes;
}

/// The axes of its first input that a node's attributes and lists name.
inline AxisSet named_axes(const Subgraph& graph, const Node& node) {
  const Index rank = rank_of(graph, node.inputs[0]);
  AxisSet named = axes_of(node.operation, rank);
  for (Index input = 1; input < std::ssize(node.inputs); ++input) {
    if (includes(node.operation.traits().axis_lists, input))
      named |= axes_in(graph.value(node.inputs[to_size(input)]), rank);
  }
  return named;
}

/// Nothing for a node that needs its inputs as they are.
inline std::optional<LayoutRule> layout_rule(const Subgraph& graph, const Node& node) {
  const Traits& traits = node.operation.traits();
  if (traits.is_elementwise) return LayoutRule{.tensors = std::ssize(node.inputs)};
  if (traits.is_pixelwise) return LayoutRule{.pins_last_axis = traits.pins_last_axis};
  if (!traits.takes_any_order) return {};
  const AxisSet named = named_axes(graph, node);
  const Index added_axes = rank_of(graph, node.outputs[0]) - rank_of(graph, node.inputs[0]);
  // Several axes in the place of one have no order among the others.
  if (named != 0 && added_axes > 0) return {};
  return LayoutRule{.tensors = traits.moves == all_inputs ? std::ssize(node.inputs) : 1,
                    .dropped = added_axes < 0 ? named : 0,
                    .reduces = traits.reduces || added_axes < 0};
}

/// For a list of axes.
inline ValueId reordered_axes(Subgraph& graph, ValueId list, const AxisOrder& order) {
  const AxisSet axes = order.stored(axes_in(graph.value(list), order.rank()));
  Shape listed;
  for (Index axis = 0; axis < order.rank(); ++axis) {
    if (contains(axes, axis)) listed.push_back(axis);
  }
  return add_list(graph, listed);
}

/// For a list that has as many entries for each axis.
inline ValueId reordered_entries(Subgraph& graph, ValueId list, const AxisOrder& order) {
  const std::vector<Dim> entries = extents_in(graph.value(list));
  const Index each = std::ssize(entries) / order.rank();
  std::vector<Dim> moved = entries;
  for (Index entry = 0; entry < std::ssize(entries); ++entry)
    moved[to_size(order[entry / each] * each + entry % each)] = entries[to_size(entry)];
  Value made{"list", {ElementType::int64, {std::ssize(moved)}}};
  set_extents(made, std::move(moved), graph.symbols);
  return graph.add(std::move(made));
}

/// Rewrites the attributes and lists of a node that has a rule. Its tensors are still the original ones.
inline void reorder_parameters(Subgraph& graph, Node& node, const AxisOrder& order) {
  node.operation = with_axes(node.operation, order.stored(axes_of(node.operation, order.rank())));
  const Traits& traits = node.operation.traits();
  for (Index input = 1; input < std::ssize(node.inputs); ++input) {
    if (!includes(traits.lists, input)) continue;
    ValueId& list = node.inputs[to_size(input)];
    list =
        includes(traits.axis_lists, input) ? reordered_axes(graph, list, order) : reordered_entries(graph, list, order);
  }
}

}  // namespace lapwing::detail
