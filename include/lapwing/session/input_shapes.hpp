#pragma once
// The shapes of a subgraph's inputs, as a user asks for them.

#include <optional>
#include <span>
#include <vector>

#include "lapwing/graph/budget.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

/// Copying it over another of the same graph, and setting shapes, allocate nothing.
class InputShapes {
 public:
  explicit InputShapes(const Subgraph& graph) {
    for (const ValueId id : graph.inputs) inputs_.push_back({id, graph.value(id).spec, graph.value(id).free_axes == 0});
  }

  const TensorSpec& operator[](std::size_t input) const { return inputs_[input].spec; }

  void set_extent(std::size_t input, Index axis, Index extent) { inputs_[input].spec.shape[axis] = extent; }

  /// The inputs that have never been given a shape follow the others along the axes that they share with them.
  void set(const Subgraph& graph, std::span<const Port> ports, std::span<const InputShape> shapes,
           const Limits& limits) {
    for (const InputShape& given : shapes) {
      Input& input = inputs_[to_size(find_port(ports, given.name, "input"))];
      input.spec.shape = given.shape;
      input.is_given = true;
    }
    for (const std::vector<InputAxis>& axes : graph.shared_axes) {
      const std::optional<Index> extent = given_extent(axes);
      if (!extent) continue;
      for (const InputAxis& place : axes) {
        if (Input* input = find(place.input)) input->spec.shape[place.axis] = *extent;
      }
    }
    for (const Input& input : inputs_) check_size(input.spec, limits);
  }

 private:
  struct Input {
    ValueId id = no_value;
    TensorSpec spec = {};
    bool is_given = false;
  };

  Input* find(ValueId id) {
    for (Input& input : inputs_) {
      if (input.id == id) return &input;
    }
    return nullptr;
  }

  /// Exporters also use one name, such as "?", for axes that have nothing in common, so there is no extent if the
  /// given ones disagree.
  std::optional<Index> given_extent(std::span<const InputAxis> axes) {
    std::optional<Index> extent;
    for (const InputAxis& place : axes) {
      const Input* input = find(place.input);
      if (input == nullptr || !input->is_given) continue;
      const Shape& shape = input->spec.shape;
      if (place.axis >= shape.rank() || (extent && *extent != shape[place.axis])) return {};
      extent = shape[place.axis];
    }
    return extent;
  }

  std::vector<Input> inputs_;
};

/// For a graph that will have no other shapes.
inline void set_input_shapes(Subgraph& graph, std::span<const Port> ports, std::span<const InputShape> shapes,
                             const Limits& limits) {
  InputShapes wanted{graph};
  wanted.set(graph, ports, shapes, limits);
  for (std::size_t input = 0; input < graph.inputs.size(); ++input)
    graph.value(graph.inputs[input]).spec = wanted[input];
}

}  // namespace lapwing::detail
