#pragma once
// Finds attention where it is spelled out as two matrix products around a softmax, with any scale and an added mask.

#include <optional>

#include "lapwing/graph/nodes/attention.hpp"
#include "lapwing/graph/nodes/matrix.hpp"
#include "lapwing/graph/passes/expressions.hpp"

namespace lapwing::detail {

class AttentionFinder : Expressions {
 public:
  using Expressions::Expressions;

  /// A rule for `Rewriter`.
  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node) {
    const AttentionFinder reader{graph, b};
    const ValueId output = node.outputs[0];
    if (!reader.is_product(output) || graph.made_by<nodes::BatchProduct>(output)->factor != 1) return no_value;
    const ValueId shares = node.inputs[0];
    const auto* softmax = graph.made_by<nodes::Softmax>(shares);
    if (softmax == nullptr || softmax->beta != 1 || !graph.is_private(shares)) return no_value;
    const ValueId logits = graph.operand(shares);
    if (!graph.is_private(logits)) return no_value;
    std::vector<std::pair<ValueId, ValueId>> readings = reader.either_way(Arithmetic::add, logits);
    readings.emplace_back(logits, no_value);
    for (const auto& [scaled, mask] : readings) {
      const Line scores = reader.line_of({scaled});
      if (scores.term == 0 && reader.is_product(scores.value) && graph.is_private(scores.value) &&
          b.shape(scores.value) == b.shape(logits))
        return reader.build(b, scores, mask, output);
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
    return graph().made_by<nodes::BatchProduct>(id) != nullptr && compose::is_float32(values(), id) &&
           values().rank(id) <= 4;
  }

  /// Looks through transpositions, and through scales if `takes_scales`.
  Operand source_of(Operand operand, bool takes_scales, bool keeps_last_axis) const {
    for (Index steps = 0; steps < most_steps; ++steps) {
      if (const Line line = line_of({operand.value}); takes_scales && line.term == 0)
        operand = {line.value, operand.order, operand.factor * line.factor};
      const auto* transpose = graph().made_by<nodes::Transpose>(operand.value);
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

  Operand right_side_of(ValueId product, bool takes_scales) const {
    const bool transposed = graph().made_by<nodes::BatchProduct>(product)->transposed;
    return source_of({graph().operand(product, 1), transposed ? Shape{0, 1, 3, 2} : Shape{0, 1, 2, 3}}, takes_scales,
                     false);
  }

  ValueId build(Builder& b, const Line& scores, ValueId mask, ValueId output) const {
    const Operand queries = source_of({graph().operand(scores.value)}, true, true);
    const Operand keys = right_side_of(scores.value, true);
    const Operand mixed = right_side_of(output, false);
    const float factor = static_cast<float>(scores.factor * queries.factor * keys.factor) *
                         graph().made_by<nodes::BatchProduct>(scores.value)->factor;
    const ValueId y = b.add(nodes::Attention{{{{queries.order}, {keys.order}, {mixed.order}}}, factor},
                            {queries.value, keys.value, mixed.value, mask});
    // Models go on to join the heads, and the layout pass cancels this with their own transposition.
    return compose::reshape(b, compose::transpose(b, y, {0, 2, 1, 3}), b.shape(output));
  }
};

}  // namespace lapwing::detail
