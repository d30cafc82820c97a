#pragma once
// Which nodes can work on tensors whose axes are stored in another order, and what changes in them when they do.

#include <optional>
#include <vector>

#include "lapwing/graph/constants.hpp"
#include "lapwing/graph/extent_rules.hpp"
#include "lapwing/graph/nodes/activation.hpp"
#include "lapwing/graph/nodes/convert.hpp"
#include "lapwing/graph/nodes/movement.hpp"
#include "lapwing/graph/nodes/reduce.hpp"
#include "lapwing/graph/nodes/strided.hpp"
#include "lapwing/graph/passes/axis_order.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/cast.hpp"
#include "lapwing/ops/gather.hpp"
#include "lapwing/ops/layer_norm.hpp"
#include "lapwing/ops/reduce.hpp"
#include "lapwing/ops/select.hpp"
#include "lapwing/ops/tabulate.hpp"
#include "lapwing/ops/top_places.hpp"
#include "lapwing/ops/unary.hpp"

namespace lapwing::detail {

/// How a node follows the order of its inputs' axes.
struct LayoutRule {
  Index tensors = 1;            ///< The first so many inputs share the order. The others are parameters.
  AxisSet dropped = 0;          ///< The axes that the output lacks.
  bool reduces = false;         ///< The output is so small that its order says nothing about the input's.
  bool pins_last_axis = false;  ///< It works along the last axis, which must stay there.
};

/// Nothing for a node that needs its inputs as they are.
inline std::optional<LayoutRule> layout_rule(Subgraph& graph, const Node& node) {
  const Operands operands{graph, node};
  if (is_one_of<nodes::Binary, nodes::Cast, nodes::Concatenate, nodes::Convert, nodes::Copy, nodes::Select,
                nodes::Unary>(node))
    return LayoutRule{.tensors = operands.input_count()};
  if (is_one_of<nodes::Broadcast, nodes::Cumulate, nodes::Pad, nodes::StridedSlice, nodes::Tabulate, nodes::TopPlaces>(
          node))
    return LayoutRule{};
  if (is_one_of<nodes::LayerNorm, nodes::Softmax>(node)) return LayoutRule{.pins_last_axis = true};
  if (is_one_of<nodes::Reduce>(node)) return LayoutRule{.reduces = true};
  if (is_one_of<nodes::ArgMax>(node))
    return LayoutRule{.dropped = 1U << nodes::ArgMax::axis(specs_of(operands)), .reduces = true};
  if (const auto* mean = node.operation.as<nodes::Mean>())
    return LayoutRule{.dropped = mean->keep_axes ? 0 : *nodes::Mean::reduced(specs_of(operands)), .reduces = true};
  const auto* gather = node.operation.as<nodes::Gather>();
  if (gather == nullptr || gather->batch_axes > 0 || operands.in(1).shape.rank() > 1) return {};
  return operands.in(1).shape.rank() == 1 ? LayoutRule{} : LayoutRule{.dropped = 1U << gather->axis, .reduces = true};
}

template <Definition D>
void reorder_axis(Node& node, const AxisOrder& order) {
  if (node.operation.as<D>() == nullptr) return;
  D definition = *node.operation.as<D>();
  definition.axis = order[*resolved_axis(definition.axis, order.rank())];
  node.operation = definition;
}

/// Rewrites the attributes and parameters of a node that has a rule. Its tensors are still the original ones.
inline void reorder_parameters(Subgraph& graph, Node& node, const AxisOrder& order) {
  const Operands operands{graph, node};
  reorder_axis<nodes::Concatenate>(node, order);
  reorder_axis<nodes::Cumulate>(node, order);
  reorder_axis<nodes::Gather>(node, order);
  reorder_axis<nodes::TopPlaces>(node, order);
  if (is_one_of<nodes::Broadcast, nodes::StridedSlice>(node)) {
    for (Index list = 1; list < operands.input_count(); ++list)
      node.inputs[to_size(list)] =
          add_extents(graph, order.stored(Dims{extents_in(graph.value(node.inputs[to_size(list)]))}));
  } else if (const auto* reduce = node.operation.as<nodes::Reduce>()) {
    node.operation = nodes::Reduce{reduce->arithmetic, order.stored(reduce->axes)};
  } else if (is_one_of<nodes::ArgMax>(node)) {
    node.inputs[1] = add_list(graph, Shape{order[nodes::ArgMax::axis(specs_of(operands))]});
  } else if (is_one_of<nodes::Mean>(node)) {
    Shape listed;
    for (Index axis = 0; axis < order.rank(); ++axis) {
      if (contains(*nodes::Mean::reduced(specs_of(operands)), axis)) listed.push_back(order[axis]);
    }
    node.inputs[1] = add_list(graph, listed);
  } else if (is_one_of<nodes::Pad>(node)) {
    const auto [before, after] = nodes::Pad::amounts(specs_of(operands));
    std::vector<Index> pairs(to_size(2 * order.rank()));
    for (Index axis = 0; axis < order.rank(); ++axis) {
      pairs[to_size(2 * order[axis])] = before[axis];
      pairs[to_size(2 * order[axis] + 1)] = after[axis];
    }
    node.inputs[1] = add_list(graph, pairs);
  }
}

}  // namespace lapwing::detail
