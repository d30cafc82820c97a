#pragma once
// A model's inputs as messages show them, and the shapes that they accept.

#include <algorithm>
#include <span>
#include <string>

#include "lapwing/graph/graph.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

/// As in "input 'image' int8[?x8x8x1]".
inline std::string described(const Value& input) {
  const bool is_open = input.free_axes == any_axes && (input.spec.shape.rank() == 0 || input.spec.shape.count() == 0);
  std::string shape = is_open ? "any shape" : "";
  for (Index axis = 0; !is_open && axis < input.spec.shape.rank(); ++axis) {
    shape += join(axis > 0 ? "x" : "", (input.free_axes >> axis & 1U) != 0 ? "?" : join(input.spec.shape[axis]));
  }
  return join("input '", input.name, "' ", input.spec.type, "[", shape.empty() ? "scalar" : shape, "]");
}

inline std::string described(std::span<const Value> inputs) {
  std::string text;
  for (const Value& input : inputs) text += (text.empty() ? "" : ", ") + described(input);
  return text.empty() ? "no input" : text;
}

/// Whether `shape`, of the input's rank, differs from the input's only along free axes.
inline bool can_take(const Value& input, const Shape& shape) {
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != input.spec.shape[axis] && (input.free_axes >> axis & 1U) == 0) return false;
  }
  return true;
}

/// Whether the output of that name is signed only because its format has no unsigned types.
inline bool holds_unsigned(const Subgraph& graph, const std::string& output) {
  return std::ranges::any_of(
      graph.outputs, [&](ValueId id) { return graph.value(id).holds_unsigned && graph.value(id).name == output; });
}

/// As --shape takes it.
inline std::string with_commas(const Shape& shape) {
  std::string text;
  for (const Index extent : shape) text += join(text.empty() ? "" : ",", extent);
  return text;
}

}  // namespace lapwing::detail
