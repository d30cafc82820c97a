#pragma once
// Finds a rotary embedding where it is spelled out, as Hugging Face's models write it:
//
//     x * cosines + concatenate(-second_half(x), first_half(x)) * sines
//
// The cosines and the sines hold each angle twice, once for each half.

#include <cstring>

#include "lapwing/graph/passes/expressions.hpp"
#include "lapwing/ops/rotary.hpp"

namespace lapwing::detail {

class RotationFinder : Expressions {
 public:
  using Expressions::Expressions;

  /// A rule for `Rewriter`.
  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node) {
    const RotationFinder reader{graph, b};
    if (b.rank(node.outputs[0]) != 4) return no_value;
    for (const auto& [direct, crossed] : reader.either_way(Arithmetic::add, node.outputs[0])) {
      for (const auto& [x, cosines] : reader.either_way(Arithmetic::multiply, direct)) {
        for (const auto& [swapped, sines] : reader.either_way(Arithmetic::multiply, crossed)) {
          if (b.dims(x) == b.dims(node.outputs[0]) && reader.swaps_halves(swapped, x) &&
              b.dims(cosines) == b.dims(sines) && reader.has_equal_halves(cosines) && reader.has_equal_halves(sines))
            return reader.build(b, x, cosines, sines);
        }
      }
    }
    return no_value;
  }

 private:
  bool joins_two_along_last_axis(ValueId id) const {
    const auto* join = graph().made_by<ops::Concatenate>(id);
    return join != nullptr && graph().producer(id)->inputs.size() == 2 &&
           values().axis(id, join->axis) == values().rank(id) - 1;
  }

  bool is_half_of(ValueId id, ValueId x, Index which) const {
    if (graph().made_by<ops::StridedSlice>(id) == nullptr || graph().operand(id) != x) return false;
    const Dims part = values().dims(id);
    const auto listed = [&](Index input) { return Dims{values().extents(graph().operand(id, input))}; };
    return part.with(3, part[3] * 2) == values().dims(x) && listed(ops::StridedSlice::steps) == Dims{1, 1, 1, 1} &&
           listed(ops::StridedSlice::starts) == Dims{0, 0, 0, part[3] * which};
  }

  bool swaps_halves(ValueId id, ValueId x) const {
    if (!joins_two_along_last_axis(id)) return false;
    const auto [first, second] = sides(id);
    const Line negated = line_of({first});
    return negated.factor == -1 && negated.term == 0 && is_half_of(negated.value, x, 1) && is_half_of(second, x, 0);
  }

  /// Looks back through what treats the elements of the last axis alike.
  bool has_equal_halves(ValueId id) const {
    const Dim length = values().dims(id).channels();
    if (!length.is_fixed() || length.fixed() % 2 != 0) return false;
    for (Index steps = 0; steps < 3 * most_steps && values().dims(id).channels() == length; ++steps) {
      if (values().is_constant(id)) return repeats_halves(id);
      if (joins_two_along_last_axis(id)) return graph().operand(id, 0) == graph().operand(id, 1);
      const Node* node = graph().producer(id);
      if (node == nullptr) return false;
      if (const std::optional<Line> step = step_of(id)) {
        id = step->value;
        continue;
      }
      const auto* gather = node->operation.as<ops::Gather>();
      const bool picks_rows = gather != nullptr && gather->axis < values().rank(node->inputs[0]) - 1;
      if (!picks_rows && !is_one_of<ops::Cast, ops::Copy, ops::Reshape, ops::StridedSlice, ops::Unary>(*node)) break;
      id = node->inputs[0];
    }
    return false;
  }

  bool repeats_halves(ValueId table) const {
    const TensorSpec spec = values().spec(table);
    if (!is_real(spec.type)) return false;
    const Index half = spec.pixel_bytes() / 2;
    const std::byte* row = values().contents(table);
    for (Index left = spec.shape.pixels(); left > 0; --left, row += 2 * half) {
      if (std::memcmp(row, row + half, to_size(half)) != 0) return false;
    }
    return true;
  }

  /// The angles are the same for all heads, which are the second axis or the third.
  ValueId build(Builder& b, ValueId x, ValueId cosines, ValueId sines) const {
    using namespace compose;  // NOLINT(*-using-namespace)
    const Dims angles = b.dims(cosines).extended_to(4);
    const bool heads_first = angles[1] == 1;
    if (angles[3] != b.dims(x)[3] || (!heads_first && angles[2] != 1)) return no_value;
    const Dims rows{angles[0], angles[heads_first ? 2 : 1], angles[3]};
    // Heads that have just been parted from their token are turned where they were.
    const auto* parting = graph().made_by<ops::Transpose>(x);
    const bool is_parted = heads_first && parting != nullptr && parting->order == Shape{0, 2, 1, 3};
    const ValueId source = is_parted ? graph().operand(x) : x;
    const Dims dims = b.dims(source);
    if (heads_first && !is_parted) return b.add(ops::Rotary{}, {x, reshape(b, cosines, rows), reshape(b, sines, rows)});
    const ValueId tokens = reshape(b, source, {dims[0], dims[1], dims[2] * dims[3]});
    const ValueId turned =
        b.add(ops::Rotary{.heads = dims[2].fixed()}, {tokens, reshape(b, cosines, rows), reshape(b, sines, rows)});
    return is_parted ? b.add(*parting, {reshape(b, turned, dims)}) : reshape(b, turned, dims);
  }
};

}  // namespace lapwing::detail
