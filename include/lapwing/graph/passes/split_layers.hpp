#pragma once
// Cuts large layers with weights of 4 bits into several, each with some of the output channels. A board widens one
// layer's weights at a time, and so needs less RAM.

#include <vector>

#include "lapwing/graph/compose/shapes.hpp"
#include "lapwing/graph/passes/rewriter.hpp"
#include "lapwing/ops/convolution.hpp"

namespace lapwing::detail {

/// Whether each output channel has its own run of the weights, and reads all of the input.
inline bool is_dense_by_rows(const Builder& b, const Node& node) {
  for (Index input = bias_input + 1; input < std::ssize(node.inputs); ++input) {
    if (b.has(input)) return false;
  }
  if (const auto* layer = node.operation.as<ops::FullyConnected>()) return !layer->transposed;
  const auto* layer = node.operation.as<ops::Convolution>();
  return layer != nullptr && !layer->depthwise && layer->order == WeightOrder::outputs_taps_inputs &&
         b.shape(b.input(weights_input)).channels() == b.shape(b.input()).channels();
}

/// Requires a first row that starts a byte.
inline ValueId rows_of_weights(Builder& b, ValueId weights, Range rows) {
  TensorSpec spec = b.spec(weights);
  const std::byte* first = b.data(weights) + bytes_for(spec.type, spec.shape.with(0, rows.begin).count());
  spec.shape[0] = rows.size();
  if (const TensorQuantization all = spec.quantization; all.is_per_channel()) {
    spec.quantization.scales = std::vector<float>(all.scales.begin() + rows.begin, all.scales.begin() + rows.end);
    spec.quantization.zero_points = std::vector<std::int32_t>(to_size(rows.size()), all.zero_points[0]);
  }
  return b.constant(spec, [&](std::byte* to) { std::copy_n(first, spec.bytes(), to); });
}

inline ValueId split_narrow_layer(const Rewriter& /*graph*/, Builder& b, const Node& node) {
  if (!is_dense_by_rows(b, node)) return no_value;
  const ValueId weights = b.input(weights_input);
  if (!is_sub_byte(b.type(weights)) || !b.is_constant(weights)) return no_value;
  // The parts' outputs exist twice while they are joined, so smaller parts than this would save nothing.
  const Index part_bytes = larger<Index>(4096, b.declared().bytes());
  const Index channels = b.shape(weights)[0];
  const Index each = round_up(ceil_div(part_bytes, b.shape(weights).count() / channels), 8);
  if (2 * each > channels) return no_value;
  Values parts;
  for (Index first = 0; first < channels; first += each) {
    const Range rows{first, smaller(channels, first + each)};
    ValueId bias = b.optional(bias_input);
    if (bias != no_value)
      bias = compose::slice(b, compose::flat(b, compose::relabel(b, bias, {})), 0, first, rows.size());
    parts.push_back(b.add(node.operation, {b.input(), rows_of_weights(b, weights, rows), bias}, b.declared()));
  }
  return compose::concatenate(b, parts, -1);
}

}  // namespace lapwing::detail
