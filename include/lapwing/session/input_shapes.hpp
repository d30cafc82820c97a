#pragma once
// Gives the inputs of a subgraph the shapes that a user asks for.

#include <optional>
#include <span>
#include <vector>

#include "lapwing/graph/budget.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

/// The extent that the inputs which were given a shape have along these axes. Exporters also use one name, such as "?",
/// for axes that have nothing in common, so there is none if they disagree.
inline std::optional<Index> given_extent(const Subgraph& graph, std::span<const InputAxis> axes) {
  std::optional<Index> extent;
  for (const auto& [id, axis] : axes) {
    const Value& input = graph.value(id);
    if (input.free_axes != 0) continue;
    if (axis >= input.spec.shape.rank() || (extent && *extent != input.spec.shape[axis])) return {};
    extent = input.spec.shape[axis];
  }
  return extent;
}

/// An input that is given a shape has no free axis left. The others follow it along the axes that they share with it.
inline void set_input_shapes(Subgraph& graph, std::span<const Port> ports, std::span<const InputShape> shapes,
                             const Limits& limits) {
  for (const InputShape& given : shapes) {
    Value& input = graph.value(graph.inputs[to_size(find_port(ports, given.name, "input"))]);
    input.spec.shape = given.shape;
    input.free_axes = 0;
  }
  for (const std::vector<InputAxis>& axes : graph.shared_axes) {
    const std::optional<Index> extent = given_extent(graph, axes);
    if (!extent) continue;
    for (const auto& [id, axis] : axes) graph.value(id).spec.shape[axis] = *extent;
  }
  for (const ValueId id : graph.inputs) check_size(graph.value(id).spec, limits);
}

}  // namespace lapwing::detail
