#pragma once
// Finds attention where it is spelled out as two matrix products around a softmax, with any scale and an added mask.
// Keys and values whose heads are repeated, so that several of the queries' can share one, are read only once.

#include <optional>

#include "lapwing/graph/passes/expressions.hpp"
#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/matmul.hpp"

namespace lapwing::detail {

class AttentionFinder : Expressions {
 public:
  using Expressions::Expressions;

  /// A rule for `Rewriter`.
  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node) {
    const AttentionFinder reader{graph, b};
    const ValueId output = node.outputs[0];
    if (const auto* whole = graph.made_by<ops::Attention>(output)) return reader.read_in_place(b, *whole, node.inputs);
    if (!reader.is_product(output) || graph.made_by<ops::MatMul>(output)->factor != 1) return no_value;
    const ValueId shares = reader.same_matrices(node.inputs[0]);
    const auto* softmax = graph.made_by<ops::Softmax>(shares);
    if (softmax == nullptr || softmax->beta != 1 || !graph.is_private(shares)) return no_value;
    const ValueId logits = graph.operand(shares);
    if (!graph.is_private(logits) || b.rank(logits) < 2) return no_value;
    std::vector<std::pair<ValueId, ValueId>> readings = reader.either_way(Arithmetic::add, logits);
    readings.emplace_back(logits, no_value);
    for (const auto& [scaled, mask] : readings) {
      Line scores = reader.line_of({scaled});
      if (b.dims(scores.value) != b.dims(logits) || b.rank(logits) > 4) continue;
      scores = reader.line_of({reader.same_matrices(scores.value), scores.factor, scores.term});
      if (scores.term == 0 && reader.is_product(scores.value) && graph.is_private(scores.value))
        return reader.build(b, scores, mask, b.dims(logits), output);
    }
    return no_value;
  }

 private:
  /// A tensor that is transposed, with 4 axes, and scaled.
  struct Operand {
    ValueId value = no_value;
    Shape order = {0, 1, 2, 3};
    double factor = 1;
  };

  bool is_product(ValueId id) const {
    return graph().made_by<ops::MatMul>(id) != nullptr && compose::is_float32(values(), id) && values().rank(id) <= 4;
  }

  /// Looks through transpositions, and through scales if `takes_scales`.
  Operand source_of(Operand operand, bool takes_scales, bool keeps_last_axis) const {
    for (Index steps = 0; steps < most_steps; ++steps) {
      if (const Line line = line_of({operand.value}); takes_scales && line.term == 0)
        operand = {line.value, operand.order, operand.factor * line.factor};
      if (!keeps_last_axis) operand = before_flat_transposition(operand);
      const auto* transpose = graph().made_by<ops::Transpose>(operand.value);
      if (transpose == nullptr) break;
      const Index added = 4 - transpose->order.rank();
      Shape order;
      for (const Index axis : operand.order)
        order.push_back(axis < added ? axis : transpose->order[axis - added] + added);
      if (keeps_last_axis && order[3] != 3) break;
      operand = {graph().operand(operand.value), order, operand.factor};
    }
    return operand;
  }

  /// Some exporters join the batch and the heads, transpose the matrices, and part the two again.
  Operand before_flat_transposition(const Operand& operand) const {
    const ValueId flat = same_matrices(operand.value);
    const auto* transpose = graph().made_by<ops::Transpose>(flat);
    if (flat == operand.value || transpose == nullptr || transpose->order != Shape{0, 2, 1}) return operand;
    const ValueId source = same_matrices(graph().operand(flat));
    if (values().rank(source) != 4 || batch_of(values().dims(source)) != batch_of(values().dims(operand.value)))
      return operand;
    return {source, permuted(Shape{0, 1, 3, 2}, operand.order), operand.factor};
  }

  /// How often each head is repeated, by way of [batch][heads][repeats][places][features]. The operand becomes what is.
  Index take_repeats(Operand& operand) const {
    if (graph().made_by<ops::Reshape>(operand.value) == nullptr || operand.order[1] != 1) return 1;
    const ValueId repeated = graph().operand(operand.value);
    if (graph().made_by<ops::Broadcast>(repeated) == nullptr || values().rank(repeated) != 5) return 1;
    const Dims wide = values().dims(repeated);
    const ValueId source = without_reshapes(graph().operand(repeated));
    const Dims own{wide[0], wide[1], wide[3], wide[4]};
    if (!wide[2].is_fixed() || values().dims(graph().operand(repeated)) != wide.with(2, 1) ||
        values().dims(source) != own || values().dims(operand.value) != own.with(1, wide[1] * wide[2]))
      return 1;
    operand = source_of({source, operand.order, operand.factor}, false, false);
    return wide[2].fixed();
  }

  /// Returns how many heads of the queries then share one of the keys and the values.
  Index take_groups(Operand& keys, Operand& mixed) const {
    Operand shared[] = {keys, mixed};
    const Index group = take_repeats(shared[0]);
    if (group == 1 || take_repeats(shared[1]) != group) return 1;
    keys = shared[0];
    mixed = shared[1];
    return group;
  }

  /// Takes the transpositions and repeats before an attention that an importer has made into it.
  ValueId read_in_place(Builder& b, ops::Attention attention, const Values& inputs) const {
    const auto source = [&](AttentionInput input) {
      return source_of({inputs[input], attention.orders[input]}, false, input == queries_input);
    };
    Operand operands[] = {source(queries_input), source(keys_input), source(values_input)};
    attention.rule.group *= take_groups(operands[keys_input], operands[values_input]);
    Values sources = inputs;
    for (std::size_t input = 0; input < attention.orders.size(); ++input) {
      sources[input] = operands[input].value;
      attention.orders[input] = operands[input].order;
    }
    return sources == inputs ? no_value : b.add(attention, sources);
  }

  /// Looks through a reshape of the axes before the last two, as between [batch * heads] and [batch][heads].
  ValueId same_matrices(ValueId id) const {
    if (graph().made_by<ops::Reshape>(id) == nullptr || !graph().is_private(id)) return id;
    const Dims from = values().dims(graph().operand(id));
    const Dims to = values().dims(id);
    const bool keeps = smaller(from.rank(), to.rank()) >= 2 && std::equal(from.end() - 2, from.end(), to.end() - 2);
    return keeps ? graph().operand(id) : id;
  }

  /// One side of a product, with the batch axes of the `scores`. Nothing if it is broadcast among other such axes.
  ValueId side_of(Builder& b, ValueId product, Index side, const Dims& scores) const {
    const ValueId id = graph().operand(product, side);
    if (batch_of(b.dims(product)) == batch_of(scores)) return id;
    const Dims own = b.dims(id);
    if (batch_of(own) != batch_of(b.dims(product)) || batch_of(own).count() != batch_of(scores).count())
      return no_value;
    const Index last = scores.rank() - 1;
    return compose::reshape(b, id, scores.with(last - 1, own[own.rank() - 2]).with(last, own.channels()));
  }

  Shape order_of_right_side(ValueId product) const {
    return graph().made_by<ops::MatMul>(product)->is_transposed ? Shape{0, 1, 3, 2} : Shape{0, 1, 2, 3};
  }

  ValueId build(Builder& b, const Line& scores, ValueId mask, const Dims& shape, ValueId output) const {
    const Values sides{side_of(b, scores.value, 0, shape), side_of(b, scores.value, 1, shape),
                       side_of(b, output, 1, shape)};
    if (std::ranges::count(sides, no_value) > 0) return no_value;
    const Operand queries = source_of({sides[0]}, true, true);
    Operand keys = source_of({sides[1], order_of_right_side(scores.value)}, true, false);
    Operand mixed = source_of({sides[2], order_of_right_side(output)}, false, false);
    const Index group = take_groups(keys, mixed);
    const float factor = static_cast<float>(scores.factor * queries.factor * keys.factor) *
                         graph().made_by<ops::MatMul>(scores.value)->factor;
    const ValueId y = b.add(ops::Attention{{queries.order, keys.order, mixed.order}, {factor, group}},
                            {queries.value, keys.value, mixed.value, mask});
    // Models go on to join the heads, and the layout pass cancels this with their own transposition.
    return compose::reshape(b, compose::transpose(b, y, {0, 2, 1, 3}), b.dims(output));
  }
};

}  // namespace lapwing::detail
