#pragma once
// Some graphs write an integer operator as the float one between a dequantisation and a quantisation. This pass puts
// the integer operator there. Rounding depends on it, so it is no optimisation and always runs.
//
// Dequantisations sink past the nodes that only move elements. From each quantisation a search goes back the same way,
// until it meets an operator all of whose operands have been dequantised. What has no integer form stays in floats.

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "lapwing/graph/passes/integer_filters.hpp"

namespace lapwing::detail {

class QuantizationSearch {
 public:
  /// By value, type, scale, zero point and clamp. A tensor is often quantised once for each of its readers.
  using Found = std::map<std::tuple<ValueId, ElementType, float, std::int32_t, float, float>, ValueId>;

  /// For bytes with one scale.
  QuantizationSearch(const Rewriter& graph, Builder& b, Format format, Found& found)
      : graph_(graph), b_(b), format_(std::move(format)), levels_(format_.quantization.view()), found_(found) {}

  /// A float value, clamped and then quantised.
  ValueId quantized(ValueId id, Clamp clamp = {}, Index depth = 0) const {
    const Found::key_type key{id, format_.type, levels_.scale, levels_.zero_point, clamp.low, clamp.high};
    if (const auto known = found_.find(key); known != found_.end()) return known->second;
    ValueId bytes = graph_.producer(id) != nullptr && depth < deepest ? on_integers(id, clamp, depth) : no_value;
    if (bytes == no_value) bytes = from_floats(id, clamp);
    return found_[key] = bytes;
  }

 private:
  /// These bound the work for a quantisation, however long the chain before it is.
  static constexpr Index deepest = 24;
  static constexpr Index most_table_nodes = 48;
  /// As many as the depthwise kernels take.
  static constexpr Index most_pool_taps = 256;

  ValueId from_floats(ValueId id, Clamp clamp) const {
    return b_.add(compose::fusible_conversion, {compose::clamp(b_, id, clamp)}, format_);
  }

  ValueId on_integers(ValueId id, Clamp clamp, Index depth) const {
    const Node& node = *graph_.producer(id);
    ValueId source = no_value;
    if (Index nodes = most_table_nodes; has_one_source(id, source, nodes)) return tabulated(id, source, clamp);
    if (const Index moved = moved_inputs(b_, node); moved > 0) {
      // Padding would escape the clamp, and picking a few elements is cheaper than quantising all.
      if (node.operation.traits().picks || (node.operation.traits().pads && clamp(0) != 0)) return no_value;
      Values parts{node.inputs.begin(), node.inputs.begin() + moved};
      for (ValueId& part : parts) part = quantized(part, clamp, depth + 1);
      return move_levels(b_, node, parts);
    }
    const auto* activate = node.operation.as<ops::Unary>();
    if (activate != nullptr && activate->activation.function == Function::identity) {
      return quantized(node.inputs[0], both_clamps(activate->activation.clamp, clamp), depth + 1);
    }
    if (is_one_of<ops::Binary>(node)) return combined(node, on_levels(clamp));
    if (is_one_of<ops::Mean, ops::Pool2d>(node)) return clamp == Clamp{} ? averaged(node) : no_value;
    return IntegerFilter{graph_, b_, node}.quantized(format_, on_levels(clamp));
  }

  /// The kernels round a limit's ties away from zero, so they get limits that are no ties.
  Clamp on_levels(Clamp clamp) const {
    const auto nearest = [&](float limit) { return std::nearbyint(limit / levels_.scale) * levels_.scale; };
    return {nearest(clamp.low), nearest(clamp.high)};
  }

  /// The output's format, in the kind of byte that `x` is.
  Format format_like(ValueId x) const { return compose::format_as(format_, b_.type(x)); }

  // Any function of one tensor is a table, which has exactly the results of the floats.

  bool has_one_source(ValueId id, ValueId& source, Index& nodes_left) const {
    if (b_.is_constant(id)) return b_.shape(id).count() == 1;
    if (const ValueId bytes = bytes_behind(graph_, b_, id); bytes != no_value)
      return source == no_value ? (source = bytes, true) : source == bytes;
    const Node* node = graph_.producer(id);
    return node != nullptr && --nodes_left > 0 && node->operation.traits().is_elementwise &&
           compose::is_float32(b_, id) &&
           std::ranges::all_of(node->inputs, [&](ValueId input) { return has_one_source(input, source, nodes_left); });
  }

  ValueId sampled(ValueId id, ValueId samples) const {
    if (b_.is_constant(id)) return compose::reshape(b_, id, {});
    if (bytes_behind(graph_, b_, id) != no_value) return samples;
    Values inputs = graph_.producer(id)->inputs;
    for (ValueId& input : inputs) input = sampled(input, samples);
    return b_.add(graph_.producer(id)->operation, inputs);
  }

  ValueId tabulated(ValueId id, ValueId source, Clamp clamp) const {
    if (source == no_value || b_.dims(source) != b_.dims(id)) return no_value;
    const TensorSpec from = b_.element_spec(source);
    const std::int64_t lowest = LevelRange{from.type}.lowest;
    std::vector<std::int64_t> all(256);
    std::iota(all.begin(), all.end(), lowest);
    const ValueId levels = compose::relabel(b_, b_.constant(from.type, {256}, all), from.quantization);
    const auto results = b_.elements<std::int64_t>(from_floats(sampled(id, compose::to_reals(b_, levels)), clamp));
    if (results == all && from.type == format_.type) return compose::relabel(b_, source, format_.quantization);
    const auto result_of = [&](std::int32_t level) { return results[to_size(level - lowest)]; };
    return compose::tabulate(b_, graph_.producer(id)->operation.traits().name, source, format_, result_of);
  }

  ValueId combined(const Node& node, Clamp clamp) const {
    const ops::Binary& binary = *node.operation.as<ops::Binary>();
    const ValueId x = bytes_behind(graph_, b_, node.inputs[0]);
    const ValueId y = bytes_behind(graph_, b_, node.inputs[1]);
    if (x == no_value || y == no_value || !is_ring_operation(binary.arithmetic) || binary.clamp != Clamp{})
      return no_value;
    const Values operands{x, compose::bytes_as(b_, y, b_.type(x))};
    const Format format = format_like(x);
    const Quantization first = Operands::levels(b_.element_spec(x));
    const Quantization second = Operands::levels(b_.element_spec(operands[1]));
    const ArithmeticScales scales{
        .zero_points = {first.zero_point, second.zero_point},
        .output = Operands::with_quantized(
            b_.element_spec(x),
            [&]<Quantized T>(Type<T>) { return OutputLevels::of<T>(format.quantization.view(), clamp); }),
        .reals = {first.scale, second.scale, levels_.scale}};
    return compose::bytes_as(b_, b_.add(ops::Binary{binary.arithmetic, clamp, scales}, operands, format), format_.type);
  }

  ValueId averaged(const Node& node) const {
    const ValueId x = bytes_behind(graph_, b_, node.inputs[0]);
    if (x == no_value) return no_value;
    const Dim most_elements = b_.dims(node.outputs[0]).count() * MeanPlan<qi8>::most_quantized_terms;
    if (!b_.symbols().is_at_most(b_.dims(x).count(), most_elements)) return no_value;
    const auto* pool = node.operation.as<ops::Pool2d>();
    const ValueId y = pool != nullptr ? pooled(*pool, x, b_.shape(node.outputs[0])) : mean(node, x);
    return y == no_value ? y : compose::bytes_as(b_, y, format_.type);
  }

  ValueId mean(const Node& node, ValueId x) const {
    ops::Mean layer = *node.operation.as<ops::Mean>();
    layer.scales_in_floats = true;
    return b_.add(layer, {x, node.inputs[1]}, format_like(x));
  }

  /// The pooling kernels keep their input's scale, so an average is a mean, or a depthwise filter of ones.
  ValueId pooled(const ops::Pool2d& pool, ValueId x, const Shape& output) const {
    const Shape input = b_.shape(x);
    const Extent2d taps = pool.window.taps;
    const Padding padding = resolved(pool.padding, pool.window, {input[1], input[2]});
    if (pool.pooling != Pooling::average || pool.clamp != Clamp{} ||
        padding.top + padding.left + padding.bottom + padding.right > 0)
      return no_value;
    if (taps == Extent2d{input[1], input[2]}) {
      const ops::Mean layer{.keep_axes = true, .scales_in_floats = true};
      return b_.add(layer, {x, b_.list(compose::Integers{1, 2})}, format_like(x));
    }
    if (taps.area() > most_pool_taps) return no_value;
    const TensorSpec spec{
        b_.type(x), {1, taps.height, taps.width, output[3]}, {{1 / static_cast<float>(taps.area())}, {0}}};
    return b_.add(ops::Convolution{{.stride = pool.window.stride}, true}, {x, compose::byte_ones(b_, spec)},
                  format_like(x));
  }

  const Rewriter& graph_;
  Builder& b_;
  Format format_;
  Quantization levels_;
  Found& found_;
};

/// Inference leaves some weights as they are stored, for passes to find. Afterwards the rest can be folded.
inline void fold_late_constants(Subgraph& graph, Rounding rounding, Budget& budget) {
  for (Node& node : graph.nodes) {
    if (node.is_deferred || !has_constant_outputs(graph, node)) continue;
    if (is_one_of<ops::Transpose>(node)) align_constant(graph.value(node.inputs[0]), budget);
    guarded([&] { evaluate(graph, node, rounding, budget); }, label_of(node)).value();
    node.operation = {};
  }
  drop_removed_nodes(graph);
  prune(graph);
}

/// Requires inferred shapes. Without `has_sums`, which boards lack, a filter whose output is not quantised stays float.
inline void find_integer_operators(Subgraph& graph, const ModelContext& model, Budget& budget, bool has_sums = true) {
  if (std::ranges::none_of(graph.nodes, is_fusible_conversion)) return;
  QuantizationSearch::Found found;
  Rewriter{graph, model, budget}.run([&](const Rewriter& seen, Builder& b, const Node& node) {
    const TensorSpec output = b.element_spec(node.outputs[0]);
    if (is_fusible_conversion(node) && is_integer(output.type) && ops::Convert::is_common(spec_of(output)))
      return QuantizationSearch{seen, b, output, found}.quantized(node.inputs[0]);
    // A quantisation's levels lose their scale, and the next dequantisation gives it back.
    if (is_one_of<ops::Copy>(node) && seen.made_by<ops::Copy>(node.inputs[0]) != nullptr)
      return seen.operand(node.inputs[0]);
    const ValueId levels = output.type == ElementType::float32 ? moved_levels(seen, b, node) : no_value;
    return levels == no_value ? levels : b.add(compose::fusible_conversion, {levels}, ElementType::float32);
  });
  if (has_sums) {
    Rewriter{graph, model, budget}.run([](const Rewriter& seen, Builder& b, const Node& node) {
      return IntegerFilter{seen, b, node}.real();
    });
  }
}

}  // namespace lapwing::detail
