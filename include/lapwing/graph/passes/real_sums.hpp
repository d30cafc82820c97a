#pragma once
// Finds what follows a product of bytes in a dynamically quantised model: the zero point's share is taken off the sums,
// which are then cast to floats, scaled and given a bias.

#include <optional>

#include "lapwing/graph/passes/expressions.hpp"
#include "lapwing/ops/real_sums.hpp"

namespace lapwing::detail {

class RealSumsFinder : Expressions {
 public:
  using Expressions::Expressions;

  /// A rule for `Rewriter`.
  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node) {
    const RealSumsFinder reader{graph, b};
    const ValueId output = node.outputs[0];
    for (const auto& [scaled, bias] : reader.either_way(Arithmetic::add, output)) {
      const ValueId plain = graph.made_by<ops::Transpose>(scaled) != nullptr ? graph.operand(scaled) : scaled;
      if (graph.made_by<ops::RealSums>(plain) != nullptr && graph.is_private(scaled) && graph.is_private(plain))
        return reader.with_bias(b, plain, scaled, bias);
    }
    for (const auto& [reals, scales] : reader.either_way(Arithmetic::multiply, output)) {
      if (graph.made_by<ops::Cast>(reals) != nullptr && b.type(graph.operand(reals)) == ElementType::int32)
        return reader.scaled(b, graph.operand(reals), scales);
    }
    return no_value;
  }

 private:
  /// Whether an operand broadcasts to `shape`, and varies along no axis but this one.
  bool runs_along(ValueId id, const Dims& shape, Index axis) const {
    const Dims own = values().dims(id).extended_to(shape.rank());
    return own.rank() == shape.rank() && own.count() == own[axis] && (own[axis] == 1 || own[axis] == shape[axis]);
  }

  static ValueId per_channel(Builder& b, ValueId id, Index channels) {
    return compose::broadcast_to(b, compose::flat(b, id), {channels});
  }

  ValueId scaled(Builder& b, ValueId sums, ValueId scales) const {
    const Dims shape = b.dims(sums);
    const auto* difference = graph().made_by<ops::Binary>(sums);
    const bool has_offsets = difference != nullptr && difference->integers == IntegerRule::wrapping &&
                             difference->arithmetic == Arithmetic::subtract && b.dims(graph().operand(sums)) == shape;
    for (Index axis = shape.rank() - 1; axis >= 0 && has_offsets; --axis) {
      if (runs_along(graph().operand(sums, 1), shape, axis) && runs_along(scales, shape, axis))
        return build(b, graph().operand(sums), graph().operand(sums, 1), scales, axis);
    }
    for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
      if (runs_along(scales, shape, axis)) return build(b, sums, b.scalar(ElementType::int32, 0), scales, axis);
    }
    return no_value;
  }

  /// A value as `number * vector`. The number is absent unless the vector is constant.
  struct Factors {
    ValueId vector = no_value;
    ValueId number = no_value;
  };

  Factors factors_of(ValueId id) const {
    const auto* product = graph().made_by<ops::Binary>(id);
    if (product == nullptr || product->arithmetic != Arithmetic::multiply || product->clamp != Clamp{}) return {id};
    const auto [left, right] = sides(id);
    for (const Factors factors : {Factors{left, right}, Factors{right, left}}) {
      if (values().is_constant(factors.vector) && values().dims(factors.number).count() == 1) return factors;
    }
    return {id};
  }

  /// The weights' sums, and the input's zero point as the model has it.
  Factors offset_factors(ValueId offsets) const {
    const Factors factors = factors_of(offsets);
    if (graph().made_by<ops::Cast>(factors.number) == nullptr ||
        graph().made_by<ops::Binary>(offsets)->integers != IntegerRule::wrapping)
      return {offsets};
    const ValueId zero_point = graph().operand(factors.number);
    return values().type(zero_point) == ElementType::uint8 ? Factors{factors.vector, zero_point} : Factors{offsets};
  }

  /// Only the input's zero point and scale change from run to run, so the vectors need not be worked out in each.
  ValueId build(Builder& b, ValueId sums, ValueId offsets, ValueId scales, Index axis) const {
    const Index channels = b.dims(sums)[axis].fixed();
    const Factors offset = offset_factors(offsets);
    const Factors scale =
        b.dims(scales).count() == 1 ? Factors{b.scalar(ElementType::float32, 1), scales} : factors_of(scales);
    const Values inputs{compose::move_axis(b, sums, axis, -1),
                        per_channel(b, offset.vector, channels),
                        per_channel(b, scale.vector, channels),
                        compose::zeros(b, {.shape = {channels}}),
                        offset.number,
                        scale.number};
    return compose::move_axis(b, b.add(ops::RealSums{}, inputs), -1, axis);
  }

  /// `scaled` is `plain`, or a transposition of it.
  ValueId with_bias(Builder& b, ValueId plain, ValueId scaled, ValueId bias) const {
    const auto* transpose = graph().made_by<ops::Transpose>(scaled);
    const Index last = b.rank(plain) - 1;
    const Index axis =
        transpose != nullptr ? std::ranges::find(transpose->order, last) - transpose->order.begin() : last;
    Values inputs = graph().producer(plain)->inputs;
    ValueId& known = inputs[ops::RealSums::bias];
    if (!b.is_constant(bias) || !runs_along(bias, b.dims(scaled), axis)) return no_value;
    known = compose::add(b, known, per_channel(b, bias, b.dims(plain).channels().fixed()));
    const ValueId y = b.add(ops::RealSums{}, inputs);
    return transpose != nullptr ? b.add(*transpose, {y}) : y;
  }
};

}  // namespace lapwing::detail
