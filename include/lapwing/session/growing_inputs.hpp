#pragma once
// Finds the inputs of `SessionOptions::feedback` that grow from run to run, and readies the subgraph for them.

#include <algorithm>
#include <optional>
#include <vector>

#include "lapwing/graph/inference.hpp"
#include "lapwing/plan/compile.hpp"
#include "lapwing/session/entry_point.hpp"
#include "lapwing/session/input_shapes.hpp"

namespace lapwing::detail {

class GrowingInputs {
 public:
  GrowingInputs(EntryPoint& entry, const SessionOptions& options, const Budget& budget)
      : entry_(entry), graph_(entry.graph), options_(options), budget_(budget) {}

  /// Fills the subgraph's `growing`, and gives each of those inputs the extent that it starts with.
  void run() {
    bool needs_trial = false;
    for (const Feedback& link : options_.feedback) needs_trial |= !link.axis && free_axes_of(link) != 0;
    // The extents that a model is loaded with by default need not fit each other, but an empty past does.
    std::optional<Subgraph> trial = needs_trial ? inferred(false) : std::nullopt;
    if (needs_trial && !trial) trial = inferred(true);
    for (const Feedback& link : options_.feedback) {
      const std::optional<Index> axis = link.axis || !trial ? link.axis : longer_axis(*trial, link);
      if (axis) add(link, *axis);
    }
  }

 private:
  Index input_port(const Feedback& link) const { return find_port(entry_.inputs, link.input, "input"); }
  ValueId input_of(const Feedback& link) const { return graph_.inputs[to_size(input_port(link))]; }
  ValueId output_of(const Feedback& link) const {
    return graph_.outputs[to_size(find_port(entry_.outputs, link.output, "output"))];
  }
  unsigned free_axes_of(const Feedback& link) const { return graph_.value(input_of(link)).free_axes; }

  std::optional<Shape> given_shape(const Feedback& link) const {
    std::optional<Shape> shape;
    for (const InputShape& given : options_.shapes) {
      if (find_port(entry_.inputs, given.name, "input") == input_port(link)) shape = given.shape;
    }
    return shape;
  }

  /// Nothing if the shapes do not fit. `empties` tries each input that is fed back with 0 for its last free extent.
  std::optional<Subgraph> inferred(bool empties) const {
    Subgraph graph = graph_;
    set_input_shapes(graph, entry_.inputs, options_.shapes, options_.limits);
    for (const Feedback& link : options_.feedback) {
      if (given_shape(link)) continue;
      Shape& shape = graph.value(input_of(link)).spec.shape;
      Index axis = link.axis.value_or(empties ? shape.rank() - 1 : -1);
      while (!link.axis && axis >= 0 && (free_axes_of(link) >> axis & 1U) == 0) --axis;
      if (is_below(axis, shape.rank())) shape[axis] = 0;
    }
    Budget budget = budget_;
    if (!guarded([&] { Inference{graph, entry_.model, budget}.infer_all(); })) return {};
    return graph;
  }

  /// The one free axis along which the output is longer than the input.
  std::optional<Index> longer_axis(const Subgraph& trial, const Feedback& link) const {
    const Shape& from = trial.value(output_of(link)).spec.shape;
    const Shape& to = trial.value(input_of(link)).spec.shape;
    for (Index axis = 0; axis < to.rank() && from.rank() == to.rank(); ++axis) {
      if (from[axis] > to[axis] && from.with(axis, to[axis]) == to && (free_axes_of(link) >> axis & 1U) != 0)
        return axis;
    }
    return {};
  }

  void add(const Feedback& link, Index axis) {
    GrowingInput pair{input_of(link), output_of(link), axis};
    Value& input = graph_.value(pair.input);
    const std::optional<Shape> given = given_shape(link);
    if (given) input.spec.shape = *given;
    require(is_below(axis, input.spec.shape.rank()), "input '", input.name, "' has no axis ", axis, " to grow along");
    require(!graph_.is_growing(pair.input), "input '", input.name, "' is fed back twice");
    if (!given) input.spec.shape[axis] = 0;
    fix_other_axes(pair);

    // Whoever gives the past its first rows, or asks to read the present, needs them dense.
    Context& context = entry_.model.context;
    bool may_be_cached = input.spec.shape[axis] == 0 && context.tokens.input == no_value;
    for (const std::string& name : options_.keep) may_be_cached &= name != link.output;
    if (may_be_cached) {
      pair.cache = std::ssize(entry_.model.variables);
      context.caches.push_back(pair.cache);
      entry_.model.variables.push_back({input.name, {input.spec.type, {0}}});
    }
    graph_.growing.push_back(pair);
  }

  /// A cache has one batch. Without this, compiling would have to find that out and start again.
  void fix_other_axes(const GrowingInput& pair) {
    graph_.value(pair.input).free_axes = 1U << pair.axis;
    for (const std::vector<InputAxis>& axes : graph_.shared_axes) {
      if (pair.axis == 0 || !is_among(axes, {pair.input, 0}) || is_among(axes, {pair.input, pair.axis})) continue;
      for (const InputAxis& place : axes) {
        if (place.axis == 0 && !graph_.is_growing(place.input)) graph_.value(place.input).free_axes &= ~1U;
      }
    }
  }

  EntryPoint& entry_;
  Subgraph& graph_;
  const SessionOptions& options_;
  const Budget& budget_;
};

}  // namespace lapwing::detail
