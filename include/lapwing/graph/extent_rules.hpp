#pragma once
// The shapes of a node's outputs as formulas, where those of its inputs are.
//
// An operator's own `infer` has checked the present shapes, and checks each later one. One that is elementwise or
// pixelwise needs no rule here. Any other without a rule fixes the symbols that it meets, which is always right.

#include <optional>

#include "lapwing/graph/operands.hpp"
#include "lapwing/ops/list.hpp"

namespace lapwing::detail {

/// Of the inputs' shapes and elements.
inline SymbolSet symbols_read(const Subgraph& graph, const Node& node) {
  SymbolSet symbols = 0;
  for (const ValueId id : node.inputs) {
    if (id == no_value) continue;
    const Value& input = graph.value(id);
    if (input.dims) symbols |= input.dims->symbols();
    if (input.extents) symbols |= input.extents->symbols();
  }
  return symbols;
}

/// Requires integers whose contents are known.
inline std::vector<Dim> extents_in(const Value& value) {
  if (value.extents) return value.extents->elements();
  std::vector<Dim> elements;
  for (Index i = 0; i < value.spec.shape.count(); ++i) {
    const auto element = wide_at<std::int64_t>(value.spec.type, value.constant.get(), i);
    elements.emplace_back(static_cast<Index>(clamped<std::int64_t>(element, PTRDIFF_MIN, PTRDIFF_MAX)));
  }
  return elements;
}

inline Dims permuted(const Dims& dims, const Shape& order) {
  Dims moved;
  for (const Index axis : order) moved.push_back(dims[axis]);
  return moved;
}

class ExtentRules {
 public:
  ExtentRules(Subgraph& graph, const Node& node) : graph_(graph), node_(node), symbols_(graph.symbols) {}

  /// Requires outputs that have their present shapes.
  void apply() {
    const Traits& traits = node_.operation.traits();
    const bool takes_formulas = is_one_of<ops::Broadcast, ops::Reshape, ops::StridedSlice>(node_);
    const InputSet numbers = traits.constants | traits.packed | (takes_formulas ? 0 : traits.lists);
    for (Index input = 0; input < std::ssize(node_.inputs); ++input) {
      if (has(input) && includes(numbers, input) && (value(input).extents || value(input).dims)) give_up();
    }
    for (Index output = 0; const ValueId id : node_.outputs) {
      const Dims dims = output_dims(output++);
      if (dims.at(symbols_.values()) != graph_.value(id).spec.shape) give_up();
      // Whether a tensor is empty decides much, so it must not change.
      for (const Dim& extent : dims) {
        if (!extent.is_fixed() && !symbols_.is_at_most(1, extent)) throw NeedsFixedExtent{extent.symbols()};
      }
      if (dims.count() == 0) give_up();
      graph_.set_dims(id, dims);
    }
  }

 private:
  [[noreturn]] void give_up() const { throw NeedsFixedExtent{symbols_read(graph_, node_)}; }

  bool has(Index input) const { return input < std::ssize(node_.inputs) && node_.inputs[to_size(input)] != no_value; }
  const Value& value(Index input) const { return graph_.value(node_.inputs[to_size(input)]); }
  Dims in(Index input = 0) const { return graph_.dims(node_.inputs[to_size(input)]); }
  Dims listed(Index input) const { return Dims{extents_in(value(input))}; }

  Dims output_dims(Index output) {
    const Operation& operation = node_.operation;
    if (operation.traits().is_pixelwise || operation.traits().keeps_shape) return in();
    if (operation.traits().is_elementwise) return elementwise();
    if (is_one_of<ops::AppendToCache>(node_)) return {in(ops::AppendToCache::keys)[0]};
    if (const auto* op = operation.as<ops::Attention>()) return attention(*op, output);
    if (const auto* op = operation.as<ops::BlockGather>()) return block_gather(*op);
    if (is_one_of<ops::BlockProduct>(node_)) return block_product();
    if (is_one_of<ops::Broadcast>(node_)) return broadcast();
    if (const auto* op = operation.as<ops::Concatenate>()) return concatenate(*op);
    if (const auto* op = operation.as<ops::Extend>()) return extend(*op);
    if (const auto* op = operation.as<ops::FullyConnected>()) return fully_connected(*op);
    if (const auto* op = operation.as<ops::Gather>()) return gather(*op);
    if (const auto* op = operation.as<ops::Gru>()) return recurrence(op->options, output);
    if (is_one_of<ops::LevelsOfRange>(node_)) return {};
    if (const auto* op = operation.as<ops::Lstm>()) return recurrence(op->options, output);
    if (const auto* op = operation.as<ops::MatMul>()) return matmul(*op);
    if (const auto* op = operation.as<ops::Mean>()) return reduced(mean_axes(), op->keep_axes);
    if (const auto* op = operation.as<ops::Reduce>()) return reduced(op->axes, true);
    if (is_one_of<ops::Reshape>(node_)) return reshape();
    if (is_one_of<ops::RoundBlocks>(node_)) return block_product();
    if (is_one_of<ops::StridedSlice>(node_)) return listed(ops::StridedSlice::extents);
    if (const auto* op = operation.as<ops::Transpose>()) return permuted(in(), op->order);
    give_up();
  }

  Dims elementwise() {
    const Traits& traits = node_.operation.traits();
    Dims output;
    for (Index input = 0; input < std::ssize(node_.inputs); ++input) {
      if (has(input) && !includes(traits.constants | traits.packed | traits.lists, input))
        output = symbols_.broadcast(output, in(input));
    }
    return output;
  }

  Dims block_gather(const ops::BlockGather& op) const {
    Dims output = in();
    output.push_back(op.depth);
    return output;
  }

  /// The weights are packed for one depth.
  Dims block_product() const {
    const Dims input = in();
    if (!input.channels().is_fixed()) throw NeedsFixedExtent{input.channels().symbols()};
    return input.with(input.rank() - 1, graph_.value(node_.outputs[0]).spec.shape.channels());
  }

  Dims broadcast() {
    const Dims wanted = listed(1);
    symbols_.broadcast(wanted, in());
    return wanted;
  }

  Dims reshape() const {
    Dims output = listed(1);
    const Dim count = in().count();
    for (Index axis = 0; axis < output.rank(); ++axis) {
      if (output[axis] != -1) continue;
      const std::optional<Dim> rest = count.divided_by(output.with(axis, 1).count());
      if (!rest) give_up();
      output[axis] = *rest;
    }
    // Passes rely on it, and may remove the node that would check it.
    if (output.count() != count) give_up();
    return output;
  }

  Dims concatenate(const ops::Concatenate& op) {
    Dims output = in();
    const Index joined = *resolved_axis(op.axis, output.rank());
    for (Index input = 1; input < std::ssize(node_.inputs); ++input) {
      const Dims part = in(input);
      for (Index axis = 0; axis < output.rank(); ++axis)
        output[axis] = axis == joined ? output[axis] + part[axis] : symbols_.joined(output[axis], part[axis]);
    }
    return output;
  }

  Dims extend(const ops::Extend& op) {
    const Dims past = in(ops::Extend::past);
    const Dims fresh = in(ops::Extend::fresh);
    const Dim batch = symbols_.joined(fresh[0], past[0]);
    return fresh.with(0, batch).with(2, op.grows ? past[2] + fresh[2] : past[2]);
  }

  Dims gather(const ops::Gather& op) {
    const Dims input = in(0);
    const Dims indices = in(1);
    for (Index axis = 0; axis < op.batch_axes; ++axis) symbols_.joined(input[axis], indices[axis]);
    Dims output = input.part({0, op.axis});
    for (const Dim& extent : indices.part({op.batch_axes, indices.rank()})) output.push_back(extent);
    for (const Dim& extent : input.part({op.axis + 1, input.rank()})) output.push_back(extent);
    return output;
  }

  AxisSet mean_axes() const {
    AxisSet axes = 0;
    for (const Dim& axis : extents_in(value(1))) axes |= 1U << *resolved_axis(axis.fixed(), in().rank());
    return axes;
  }

  Dims reduced(AxisSet axes, bool keeps_axes) const {
    const Dims input = in();
    Dims output;
    for (Index axis = 0; axis < input.rank(); ++axis) {
      if (!contains(axes, axis)) {
        output.push_back(input[axis]);
      } else if (keeps_axes) {
        output.push_back(1);
      }
    }
    return output;
  }

  Dims fully_connected(const ops::FullyConnected& op) {
    const Dims input = in(0);
    const Shape weights = in(1).fixed();
    const Index outputs = weights[op.output_axis()];
    const Index depth = weights.count() / larger<Index>(1, outputs);
    if (op.keep_axes) {
      symbols_.joined(input.channels(), depth);
      return input.with(input.rank() - 1, outputs);
    }
    const std::optional<Dim> rows = input.count().divided_by(depth);
    if (!rows) give_up();
    return {*rows, outputs};
  }

  Dims matmul(const ops::MatMul& op) {
    const Dims left = in(0);
    const Dims right = in(1);
    const Dim rows = right[right.rank() - 2];
    symbols_.joined(left.channels(), op.is_transposed ? right.channels() : rows);
    Dims output = symbols_.broadcast(batch_of(left), batch_of(right));
    output.push_back(left[left.rank() - 2]);
    output.push_back(op.is_transposed ? rows : right.channels());
    return output;
  }

  Dims recurrence(const SequenceOptions& options, Index output) const {
    const Dims sequence = in();
    const Dim units = in(recurrent::hidden_weights).channels();
    if (output == recurrent::steps) return sequence.with(sequence.rank() - 1, units);
    return {sequence.rank() < 3 ? Dim{1} : sequence[options.time_major ? 1 : 0], units};
  }

  Dims attention(const ops::Attention& op, Index output) {
    const Dims queries = permuted(in(0).extended_to(4), op.orders[0]);
    if (has(filled_input)) {
      const Dims cached = in(values_input);
      const Dims heads = symbols_.broadcast(queries.part({0, 2}), {cached[0], cached[1] * op.rule.group});
      return {heads[0], queries[2], heads[1], cached.channels()};
    }
    const Dims keys = permuted(in(1).extended_to(4), op.orders[1]);
    const Dims values = permuted(in(2).extended_to(4), op.orders[2]);
    symbols_.joined(queries[3], keys[2]);
    Dims scores{queries[0], queries[1], queries[2], symbols_.joined(keys[3], values[2])};
    for (const Dims& other : {keys, values})
      scores = symbols_.broadcast(scores, {other[0], other[1] * op.rule.group, 1, 1});
    if (has(3)) scores = symbols_.broadcast(scores, in(3));
    return output == 1 ? scores : Dims{scores[0], queries[2], scores[1], values[3]};
  }

  Subgraph& graph_;
  const Node& node_;
  Symbols& symbols_;
};

}  // namespace lapwing::detail
