#pragma once
// The nodes that only move or pick elements. They give the same real values on levels as on floats, so quantising and
// dequantising can pass through them.

#include <algorithm>
#include <numeric>
#include <optional>

#include "lapwing/graph/passes/rewriter.hpp"

namespace lapwing::detail {

/// The integers that a fusible conversion makes a value from, or `no_value`.
inline ValueId levels_behind(const Rewriter& graph, const Builder& b, ValueId id) {
  const auto* convert = graph.made_by<ops::Convert>(id);
  return convert != nullptr && convert->is_fusible && compose::is_float32(b, id) ? graph.operand(id) : no_value;
}

/// The same, if they are bytes with one scale.
inline ValueId bytes_behind(const Rewriter& graph, const Builder& b, ValueId id) {
  const ValueId levels = levels_behind(graph, b, id);
  return levels != no_value && ops::Convert::is_common(spec_of(b.element_spec(levels))) ? levels : no_value;
}

/// How many of the node's first inputs it takes its elements from. None if it computes, or if a
/// conversion would have more to do on its other side.
inline Index moved_inputs(const Builder& b, const Node& node) {
  const Traits& traits = node.operation.traits();
  if (traits.repeats) return 0;
  Index moved = 0;
  for (Index input = 0; input < std::ssize(node.inputs); ++input) {
    const ValueId id = node.inputs[to_size(input)];
    if (traits.pads && includes(traits.constants, input) && id != no_value && b.real(id) != 0) return 0;
    if (includes(traits.moves, input)) ++moved;
  }
  return moved;
}

/// The node again, with levels of one scale in place of its moved inputs.
inline ValueId move_levels(Builder& b, const Node& node, Values levels) {
  const Traits& traits = node.operation.traits();
  for (Index input = std::ssize(levels); input < std::ssize(node.inputs); ++input) {
    const bool is_filler = traits.pads && includes(traits.constants, input);
    levels.push_back(is_filler ? no_value : node.inputs[to_size(input)]);
  }
  return b.add(node.operation, levels);
}

/// The scales along an axis, for the same elements under another shape. Nothing if they then run along no one axis.
inline std::optional<TensorQuantization> reshaped_scales(const TensorSpec& from, const Shape& to) {
  const TensorQuantization& known = from.quantization;
  const Index run = from.shape.count({known.axis + 1, from.shape.rank()});
  const auto channel_of = [&](Index element) { return to_size(element / run) % known.scales.size(); };
  for (Index axis = 0; axis < to.rank(); ++axis) {
    const Index inner = to.count({axis + 1, to.rank()});
    const Index period = std::lcm(run * std::ssize(known.scales), inner * to[axis]);
    std::vector<float> scales;
    std::vector<std::int32_t> zero_points;
    for (Index index = 0; index < to[axis]; ++index) {
      scales.push_back(known.scales[channel_of(index * inner)]);
      zero_points.push_back(known.zero_points[channel_of(index * inner)]);
    }
    bool fits = to[axis] > 1;
    for (Index element = 0; fits && element < period; element += std::gcd(run, inner)) {
      const std::size_t own = to_size(element / inner % to[axis]);
      fits = scales[own] == known.scales[channel_of(element)] &&
             zero_points[own] == known.zero_points[channel_of(element)];
    }
    if (fits) return TensorQuantization{std::move(scales), std::move(zero_points), axis};
  }
  return {};
}

/// The node's output as levels, if it only moves what has been dequantised. Otherwise `no_value`.
inline ValueId moved_levels(const Rewriter& graph, Builder& b, const Node& node) {
  const ValueId first = node.inputs.empty() ? no_value : levels_behind(graph, b, node.inputs[0]);
  if (first == no_value) return no_value;
  const TensorSpec spec = b.element_spec(first);
  if (spec.quantization.is_per_channel()) {
    if (const auto* transpose = node.operation.as<ops::Transpose>())
      return compose::transpose(b, first, compose::extents_of(transpose->order));
    const auto scales =
        is_one_of<ops::Reshape>(node) ? reshaped_scales(b.spec(first), b.shape(node.outputs[0])) : std::nullopt;
    return scales ? b.add(node.operation, {first, node.inputs[1]}, Format{spec.type, *scales}) : no_value;
  }
  Values levels;
  for (Index index = 0; index < moved_inputs(b, node); ++index) {
    const ValueId part = bytes_behind(graph, b, node.inputs[to_size(index)]);
    if (part == no_value || b.type(part) != spec.type || b.quantization(part) != spec.quantization) return no_value;
    levels.push_back(part);
  }
  return levels.empty() ? no_value : move_levels(b, node, levels);
}

}  // namespace lapwing::detail
