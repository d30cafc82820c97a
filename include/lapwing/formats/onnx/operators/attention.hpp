#pragma once
// Attention layers, and rotary embeddings. Heads are [batch][head][position][feature].

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "lapwing/formats/onnx/operators/shapes.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::onnx {

/// From [batch][position][heads * features]. One that has 4 axes has its heads already.
inline ValueId split_heads(Builder& b, ValueId x, Index heads) {
  if (b.rank(x) == 4) return x;
  const Shape shape = shape_of_rank(b, x, 3, "an operand without an axis of heads");
  require(heads > 0 && shape[2] % heads == 0, "the shape ", shape, " does not divide into ", heads, " heads");
  return move_axis(b, reshape(b, x, {shape[0], shape[1], heads, shape[2] / heads}), 1, 2);
}

inline ValueId join_heads(Builder& b, ValueId x) {
  const Shape shape = b.shape(x);
  return reshape(b, move_axis(b, x, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

inline ValueId after_past(Builder& b, ValueId past, ValueId x) {
  return past == no_value ? x : concatenate(b, {past, x}, 2);
}

/// Neighbouring heads of `x` share one of `y`.
inline ValueId grouped_product(Builder& b, ValueId x, ValueId y, bool transposed) {
  const Shape shape = b.shape(x);
  const Index groups = b.shape(y)[1];
  require(groups > 0 && shape[1] % groups == 0 && b.shape(y)[0] == shape[0], "heads of shape ", shape,
          " cannot share those of ", b.shape(y));
  const ValueId product =
      matrix_product(b, reshape(b, x, {shape[0], groups, shape[1] / groups * shape[2], shape[3]}), y, transposed);
  return reshape(b, product, shape.with(3, b.shape(product)[3]));
}

/// What to add to the scores: 0 where the condition holds.
inline ValueId bias_where(Builder& b, ValueId allowed, double otherwise = -infinity) {
  return select(b, allowed, b.scalar(ElementType::float32, 0), b.scalar(ElementType::float32, otherwise));
}

/// Whether each key is at most `left` before its query and `right` after it. A negative reach has no limit. `offset`
/// is the place of the first query among the keys.
inline ValueId within_reach(Builder& b, Index queries, Index keys, ValueId offset, Index left, Index right) {
  const ValueId ahead = subtract(b, diagonals(b, queries, keys), offset);
  const ValueId not_early =
      with_number(b, Arithmetic::greater_equal, ahead, left < 0 ? -infinity : -static_cast<double>(left));
  const ValueId not_late =
      with_number(b, Arithmetic::less_equal, ahead, right < 0 ? infinity : static_cast<double>(right));
  return pairwise(b, Arithmetic::bit_and, not_early, not_late);
}

/// Whether each key is among the first of its item, as [batch][1][1][key].
inline ValueId before_length(Builder& b, Index keys, ValueId lengths) {
  return pairwise(b, Arithmetic::less, progression(b, b.type(lengths), keys), along(b, lengths, 0, 4));
}

struct Attended {
  ValueId output;
  Values stages;  ///< The scores as they are, then capped, then biased; and the probabilities.
};

/// A scale of 0 is the usual one. With `may_hide_all`, a query whose bias hides every key gives zeros.
inline Attended attend(Builder& b, ValueId queries, ValueId keys, ValueId values, ValueId bias, double scale,
                       double cap = 0, bool may_hide_all = false) {
  if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(b.shape(queries)[3]));
  const ValueId scores = times(b, grouped_product(b, queries, keys, true), scale);
  const ValueId capped = cap > 0 ? times(b, unary(b, Function::tanh, times(b, scores, 1 / cap)), cap) : scores;
  const ValueId biased = add(b, capped, bias);
  require(b.shape(biased) == b.shape(scores), "the mask does not fit scores of shape ", b.shape(scores));
  ValueId shares = softmax(b, biased, -1);
  if (may_hide_all) {
    const ValueId sees =
        with_number(b, Arithmetic::greater, reduce(b, Arithmetic::maximum, bias, {-1}, true), -infinity);
    if (!b.is_constant(sees) || std::ranges::count(b.elements<std::int64_t>(sees), 0) > 0)
      shares = select(b, sees, shares, b.scalar(ElementType::float32, 0));
  }
  return {grouped_product(b, shares, values, false), {scores, capped, biased, shares}};
}

inline ValueId attention_bias(Builder& b, const Op& op, Index queries, Index keys) {
  ValueId bias = no_value;
  const auto include = [&](ValueId more) { bias = add(b, more, bias); };
  if (op.has(3)) {
    const ValueId mask = b.type(op[3]) == ElementType::boolean ? bias_where(b, op[3]) : to_reals(b, op[3]);
    Integers missing(to_size(b.axis(mask, -1) + 1));
    const Integers none = missing;
    missing.back() = larger<Index>(0, keys - b.shape(mask).channels());
    include(pad(b, mask, none, missing, b.scalar(ElementType::float32, -infinity)));
  }
  if (op.has(6)) include(bias_where(b, before_length(b, keys, op[6])));
  const Index left = op.integer("left_window_size", -1);
  const Index right = op.flag("is_causal") ? 0 : op.integer("right_window_size", -1);
  if (left < 0 && right < 0) return bias;
  const ValueId offset = op.has(6) && !op.has(4)
                             ? plus(b, along(b, op[6], 0, 4), -static_cast<double>(queries))
                             : b.scalar(ElementType::int64, op.has(4) ? static_cast<double>(b.shape(op[4])[2]) : 0);
  include(bias_where(b, within_reach(b, queries, keys, offset, left, right)));
  return bias;
}

inline Results op_attention(Builder& b, const Op& op) {
  const ValueId queries = split_heads(b, op[0], op.integer("q_num_heads", 0));
  const ValueId keys = after_past(b, op.optional(4), split_heads(b, op[1], op.integer("kv_num_heads", 0)));
  const ValueId values = after_past(b, op.optional(5), split_heads(b, op[2], op.integer("kv_num_heads", 0)));
  const ValueId bias = attention_bias(b, op, b.shape(queries)[2], b.shape(keys)[2]);
  const Attended result = attend(b, to_reals(b, queries), to_reals(b, keys), to_reals(b, values), bias,
                                 op.real("scale", 0), op.real("softcap", 0), bias != no_value);
  const ValueId output = b.rank(op[0]) == 4 ? result.output : join_heads(b, result.output);
  const ValueId stage = result.stages[to_size(op.integer("qk_matmul_output_mode", 0))];
  return {stored_as(b, output, b.type(op[0])), keys, values, cast(b, stage, b.type(op[0]))};
}

/// Turns pairs of the first features of each head. The angles are [batch][position][pair].
inline ValueId rotated(Builder& b, ValueId heads, ValueId cosines, ValueId sines, bool interleaved) {
  const Shape shape = b.shape(heads);
  const Index pairs = shape_of_rank(b, cosines, 3, "the cosines")[2];
  require(2 * pairs <= shape[3], pairs, " angles do not fit heads of shape ", shape);
  cosines = unsqueeze(b, cosines, {1});
  sines = unsqueeze(b, sines, {1});
  const ValueId x = slice(b, heads, 3, 0, pairs, interleaved ? 2 : 1);
  const ValueId y = slice(b, heads, 3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  Values parts{subtract(b, multiply(b, x, cosines), multiply(b, y, sines)),
               add(b, multiply(b, x, sines), multiply(b, y, cosines))};
  if (interleaved) parts = {reshape(b, stack(b, parts, -1), shape.with(3, 2 * pairs))};
  if (2 * pairs < shape[3]) parts.push_back(slice(b, heads, 3, 2 * pairs, shape[3] - 2 * pairs));
  return parts.size() == 1 ? parts[0] : concatenate(b, parts, 3);
}

inline Results op_rotary_embedding(Builder& b, const Op& op) {
  const ValueId heads = split_heads(b, op[0], op.integer("num_heads", 0));
  const Index turned = op.flag("rotary_embedding_dim") ? op.integer("rotary_embedding_dim") : b.shape(heads)[3];
  const auto angles = [&](ValueId table) {
    return slice(b, op.has(3) ? gather(b, table, op[3], 0) : table, -1, 0, turned / 2);
  };
  const ValueId y = rotated(b, heads, angles(op[1]), angles(op[2]), op.flag("interleaved"));
  return b.rank(op[0]) == 4 ? y : join_heads(b, y);
}

/// The state is a matrix for each head, which each token decays and adds an outer product to.
inline Results op_linear_attention(Builder& b, const Op& op) {
  const Shape input = shape_of_rank(b, op[0], 3, "the query");
  const Index key_heads = op.integer("kv_num_heads");
  const Index heads = op.flag("v_num_heads") ? op.integer("v_num_heads") : key_heads;
  const std::string rule = op.text("update_rule", "gated_delta");
  require(op.has(4) == rule.starts_with("gated") && op.has(5) == rule.ends_with("delta"),
          "its inputs do not fit the rule '", rule, "'");
  require(key_heads > 0 && heads > 0 && heads % key_heads == 0, heads, " heads cannot share ", key_heads);
  // As [token][batch][head][1][feature].
  const auto by_token = [&](ValueId x, Index count, Index copies = 1) {
    shape_of_rank(b, x, 3, "each sequence");
    const ValueId own = unsqueeze(b, move_axis(b, split_heads(b, to_reals(b, x), count), 2, 0), {3});
    const Shape shape = b.shape(own);
    return reshape(b, broadcast_to(b, own, shape.with(3, copies)), shape.with(2, count * copies));
  };
  const ValueId queries = by_token(op[0], op.integer("q_num_heads"), heads / key_heads);
  const ValueId keys = by_token(op[1], key_heads, heads / key_heads);
  const ValueId values = by_token(op[2], heads);
  const ValueId decays = op.has(4) ? unary(b, Function::exp, move_axis(b, by_token(op[4], heads), 3, 4)) : no_value;
  const ValueId rates = op.has(5) ? by_token(op[5], b.shape(op[5]).channels()) : no_value;
  const Shape matrices{input[0], heads, b.shape(keys)[4], b.shape(values)[4]};
  if (op.has(3)) require_shape(b, op[3], matrices, "the state");

  ValueId state = op.has(3) ? to_reals(b, op[3]) : zeros(b, {.shape = matrices});
  const Index width = b.shape(queries)[2] * matrices[3];
  Values outputs{zeros(b, {.shape = {input[0], 0, width}})};
  Values states{zeros(b, {.shape = {input[0], 0, heads, matrices[2], matrices[3]}})};
  for (Index token = 0; token < input[1]; ++token) {
    const auto now = [&](ValueId sequence) { return pick(b, sequence, 0, token); };
    if (op.has(4)) state = multiply(b, state, now(decays));
    const ValueId key = now(keys);
    ValueId update = now(values);
    if (op.has(5)) update = multiply(b, subtract(b, update, matrix_product(b, key, state)), now(rates));
    state = add(b, state, multiply(b, move_axis(b, key, 2, 3), update));
    outputs.push_back(reshape(b, grouped_product(b, now(queries), state, false), {input[0], 1, width}));
    if (op.outputs > 2) states.push_back(unsqueeze(b, state, {1}));
  }
  const double scale = op.real("scale", 0) != 0 ? op.real("scale", 0) : 1 / std::sqrt(static_cast<double>(matrices[2]));
  const ElementType stored = b.type(op[op.has(3) ? 3 : 0]);
  return {stored_as(b, times(b, concatenate(b, outputs, 1), scale), b.type(op[0])), cast(b, state, stored),
          cast(b, concatenate(b, states, 1), stored)};
}

inline constexpr Operator attention_operators[] = {
    {"Attention", 3, 7, "T:real T U:real number|bool T U i64", op_attention,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 right_window_size scale "
     "softcap softmax_precision"},
    {"LinearAttention", 3, 6, "T:f32|f16 T T f32|f16 T", op_linear_attention,
     "chunk_size kv_num_heads q_num_heads scale update_rule=linear|gated|delta|gated_delta v_num_heads"},
    {"RotaryEmbedding", 3, 4, "T:f32|f16 T T i64", op_rotary_embedding, "interleaved num_heads rotary_embedding_dim",
     Precision::widened},
};

}  // namespace lapwing::detail::onnx
