#pragma once
// Finds attention where it is spelled out as two matrix products around a softmax, with any scale and an added mask.
// Keys and values whose heads are repeated, so that several of the queries' can share one, are read only once.

#include <optional>

#include "lapwing/graph/passes/expressions.hpp"
#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/matmul.hpp"
#include "lapwing/ops/select.hpp"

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
    const std::optional<Shares> shares = reader.shares_in(reader.same_matrices(node.inputs[0]));
    if (!shares) return no_value;
    ValueId logits = graph.operand(shares->softmax);
    // A model that has joined the batch and the heads parts them to add its mask.
    if (const ValueId masked = reader.same_matrices(logits); reader.is(Arithmetic::add, masked) && b.rank(masked) == 4)
      logits = masked;
    if (!graph.is_private(logits) || b.rank(logits) < 2) return no_value;
    std::vector<std::pair<ValueId, ValueId>> readings = reader.either_way(Arithmetic::add, logits);
    readings.emplace_back(logits, no_value);
    for (const auto& [scaled, mask] : readings) {
      Line scores = reader.line_of({scaled});
      const float cap = reader.take_cap(scores);
      if (b.dims(scores.value) != b.dims(logits) || b.rank(logits) > 4) continue;
      scores = reader.line_of({reader.same_matrices(scores.value), scores.factor, scores.term});
      if (scores.term == 0 && reader.is_product(scores.value) && graph.is_private(scores.value))
        return reader.build(b, scores, mask, reader.scores_with_heads(b.dims(logits), scores.value, mask), output,
                            *shares, cap);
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

  /// What a softmax gives.
  struct Shares {
    ValueId softmax = no_value;
    ValueId output = no_value;  ///< Of the graph, where a model gives them out too.
    bool zeroes_nan = false;
  };

  /// PyTorch guards against queries that see no key, as `where(isnan(shares), 0, shares)`.
  bool zeroes_nan(ValueId id) const {
    if (graph().made_by<ops::Select>(id) == nullptr || !graph().is_private(id)) return false;
    const ValueId is_nan = graph().operand(id, ops::Select::condition);
    const ValueId shares = graph().operand(id, ops::Select::if_false);
    const auto* comparison = graph().made_by<ops::Binary>(is_nan);
    return comparison != nullptr && comparison->arithmetic == Arithmetic::not_equal && graph().is_private(is_nan) &&
           sides(is_nan) == std::pair{shares, shares} && graph().readers(shares) == 3 &&
           number(graph().operand(id, ops::Select::if_true)) == 0.0 && values().dims(shares) == values().dims(id);
  }

  std::optional<Shares> shares_in(ValueId id) const {
    const Shares shares = zeroes_nan(id) ? Shares{graph().operand(id, ops::Select::if_false), no_value, true}
                                         : Shares{id, graph().side_output_of(id)};
    const auto* softmax = graph().made_by<ops::Softmax>(shares.softmax);
    if (softmax == nullptr || softmax->beta != 1 || (shares.output == no_value && !graph().is_private(id))) return {};
    return shares;
  }

  /// For `cap * tanh(x / cap)`, which then becomes `x`. Any other scores have a cap of 0.
  float take_cap(Line& scores) const {
    if (!is(Function::tanh, scores.value) || !graph().is_private(scores.value) || scores.term != 0 ||
        scores.factor <= 0)
      return 0;
    const double cap = scores.factor;
    scores = line_of({graph().operand(scores.value), cap});
    return static_cast<float>(cap);
  }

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

  /// Where a model has joined the batch and the heads, the scores are taken to have both, as the queries once had.
  Dims scores_with_heads(const Dims& scores, ValueId product, ValueId mask) const {
    const Dims queries = values().dims(same_matrices(graph().operand(product)));
    if (scores.rank() != 3 || queries.rank() != 4 || batch_of(queries).count() != scores[0] || mask != no_value)
      return scores;
    return {queries[0], queries[1], scores[1], scores[2]};
  }

  /// One side of a product, with the batch axes of the `scores`. Nothing if it is broadcast among other such axes.
  Operand side_of(Builder& b, ValueId product, Index side, const Dims& scores, bool takes_scales) const {
    const ValueId id = graph().operand(product, side);
    const Shape order = side == 0 ? Shape{0, 1, 2, 3} : order_of_right_side(product);
    const Operand direct = source_of({id, order}, takes_scales, side == 0);
    if (batch_of(b.dims(product)) == batch_of(scores)) return direct;
    const Dims own = b.dims(id);
    if (batch_of(own) != batch_of(b.dims(product)) || batch_of(own).count() != batch_of(scores).count()) return {};
    const ValueId with_heads = same_matrices(direct.value);
    if (direct.order[0] == 0 && direct.order[1] == 1 && batch_of(b.dims(with_heads)) == batch_of(scores))
      return source_of({with_heads, direct.order, direct.factor}, takes_scales, side == 0);
    const Index last = scores.rank() - 1;
    return {compose::reshape(b, id, scores.with(last - 1, own[own.rank() - 2]).with(last, own.channels())), order};
  }

  Shape order_of_right_side(ValueId product) const {
    return graph().made_by<ops::MatMul>(product)->is_transposed ? Shape{0, 1, 3, 2} : Shape{0, 1, 2, 3};
  }

  ValueId build(Builder& b, const Line& scores, ValueId mask, const Dims& shape, ValueId output, const Shares& shares,
                float cap) const {
    const Operand queries = side_of(b, scores.value, 0, shape, true);
    Operand keys = side_of(b, scores.value, 1, shape, true);
    Operand mixed = side_of(b, output, 1, shape, false);
    if (queries.value == no_value || keys.value == no_value || mixed.value == no_value) return no_value;
    const Index group = take_groups(keys, mixed);
    // Values with more items or heads than the scores would multiply the shares.
    if (shares.output != no_value && batch_of(b.dims(output)).count() != batch_of(shape).count()) return no_value;
    const float factor = static_cast<float>(scores.factor * queries.factor * keys.factor) *
                         graph().made_by<ops::MatMul>(scores.value)->factor;
    const ops::Attention attention{
        {queries.order, keys.order, mixed.order},
        {.factor = factor, .group = group, .cap = cap, .zeroes_nan_shares = shares.zeroes_nan},
        shares.output != no_value};
    const Values results =
        b.add_with_outputs(attention.gives_shares ? 2 : 1, attention, {queries.value, keys.value, mixed.value, mask});
    if (attention.gives_shares)
      graph().take_over(shares.output, compose::reshape(b, results[1], b.dims(shares.output)));
    // Models go on to join the heads, and the layout pass cancels this with their own transposition.
    return compose::reshape(b, compose::transpose(b, results[0], {0, 2, 1, 3}), b.dims(output));
  }
};

}  // namespace lapwing::detail
