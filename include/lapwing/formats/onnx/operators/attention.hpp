#pragma once
// Attention layers, and rotary embeddings. Heads are [batch][head][position][feature].

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "lapwing/formats/onnx/operators/shapes.hpp"
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/rotary.hpp"

namespace lapwing::detail::onnx {

/// From [batch][position][heads * features]. One that has 4 axes has its heads already.
inline ValueId split_heads(Builder& b, ValueId x, Index heads) {
  if (b.rank(x) == 4) return x;
  require(b.rank(x) == 3, "an operand without an axis of heads needs 3 axes, not ", b.rank(x));
  const Dims dims = b.dims(x);
  const Index width = dims[2].fixed();
  require(heads > 0 && width % heads == 0, width, " features do not divide into ", heads, " heads");
  return move_axis(b, reshape(b, x, {dims[0], dims[1], heads, width / heads}), 1, 2);
}

inline ValueId join_heads(Builder& b, ValueId x) {
  const Dims dims = b.dims(x);
  return reshape(b, move_axis(b, x, 1, 2), {dims[0], dims[2], dims[1] * dims[3]});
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

/// Whether each key is among the first of its item, as [batch][1][1][key].
inline ValueId before_length(Builder& b, const Dim& keys, ValueId lengths) {
  return pairwise(b, Arithmetic::less, positions(b, b.type(lengths), 0, keys), along(b, lengths, 0, 4));
}

/// What to add to the scores for a window. `offset` is the place of the first query among the keys.
inline ValueId window_bias(Builder& b, const Dim& queries, const Dim& keys, ValueId offset,
                           const AttentionWindow& window) {
  const ValueId ahead = subtract(b, diagonals(b, queries, keys), offset);
  const auto reach = [](Index places) { return places < 0 ? infinity : static_cast<double>(places); };
  const ValueId not_early = with_number(b, Arithmetic::greater_equal, ahead, -reach(window.back));
  const ValueId not_late = with_number(b, Arithmetic::less_equal, ahead, reach(window.ahead));
  return bias_where(b, pairwise(b, Arithmetic::bit_and, not_early, not_late));
}

/// Queries, keys and values as float32, and what else decides the result.
struct AttentionOperands {
  ValueId queries;
  ValueId keys;
  ValueId values;
  ValueId bias = no_value;
  ValueId lengths = no_value;
};

/// With the scale that the node states, or the usual one, and the groups that the heads make.
inline AttentionRule attention_rule(Builder& b, const Op& op, const AttentionOperands& heads) {
  const Dims queries = b.dims(heads.queries);
  const Dims keys = b.dims(heads.keys);
  const Index own = queries[1].fixed();
  const Index shared = keys[1].fixed();
  require(shared > 0 && own % shared == 0, own, " heads cannot share ", shared);
  require(b.symbols().is_equal(queries[0], keys[0]), "the queries and the keys need the same batch");
  const double scale =
      op.real("scale", 0) != 0 ? op.real("scale", 0) : 1 / std::sqrt(static_cast<double>(queries[3].fixed()));
  return {.factor = static_cast<float>(scale), .group = larger<Index>(1, own / shared)};
}

inline ValueId attend(Builder& b, const AttentionOperands& heads, const AttentionRule& rule) {
  const Dims dims = b.dims(heads.queries).with(3, b.dims(heads.values)[3]);
  if (b.is_empty(heads.keys)) return zeros(b, {.shape = dims.fixed()});
  ops::Attention attention{.rule = rule};
  attention.orders[keys_input] = {0, 1, 3, 2};
  const ValueId y =
      move_axis(b, b.add(attention, {heads.queries, heads.keys, heads.values, heads.bias, heads.lengths}), 1, 2);
  require(b.dims(y) == dims, "the mask has more items or heads than the queries");
  return y;
}

/// The scores as they are, then capped, then biased; and the shares. Only a node that gives one of them spells them
/// out.
inline Values attention_stages(Builder& b, const AttentionOperands& heads, const AttentionRule& rule) {
  const Index queries = b.shape(heads.queries)[2];
  const Index keys = b.shape(heads.keys)[2];
  ValueId bias = heads.bias;
  if (heads.lengths != no_value) bias = add(b, bias_where(b, before_length(b, keys, heads.lengths)), bias);
  if (rule.window.hides_any()) {
    ValueId end = b.scalar(ElementType::int64, static_cast<double>(rule.window.aligns_ends ? keys : queries));
    if (rule.window.aligns_ends && heads.lengths != no_value)
      end = along(b, cast(b, heads.lengths, ElementType::int64), 0, 4);
    bias = add(b, window_bias(b, queries, keys, plus(b, end, -static_cast<double>(queries)), rule.window), bias);
  }
  const auto cap = static_cast<double>(rule.cap);
  const ValueId scores =
      times(b, grouped_product(b, heads.queries, heads.keys, true), static_cast<double>(rule.factor));
  const ValueId capped = cap > 0 ? times(b, unary(b, Function::tanh, times(b, scores, 1 / cap)), cap) : scores;
  const ValueId biased = add(b, capped, bias);
  ValueId shares = softmax(b, biased, -1);
  if (bias != no_value) {
    const ValueId sees =
        with_number(b, Arithmetic::greater, reduce(b, Arithmetic::maximum, bias, {-1}, true), -infinity);
    shares = select(b, sees, shares, b.scalar(ElementType::float32, 0));
  }
  return {scores, capped, biased, shares};
}

/// Keys that the mask does not reach are hidden.
inline ValueId mask_bias(Builder& b, ValueId mask, const Dim& keys) {
  const ValueId bias = b.type(mask) == ElementType::boolean ? bias_where(b, mask) : to_reals(b, mask);
  if (b.symbols().is_at_most(keys, b.dims(bias).channels())) return bias;
  Integers missing(to_size(b.axis(bias, -1) + 1));
  const Integers none = missing;
  missing.back() = keys.fixed() - b.shape(bias).channels();
  return pad(b, bias, none, missing, b.scalar(ElementType::float32, -infinity));
}

/// Whether some query may have a bias of minus infinity for every key that it sees.
inline bool may_hide_all(Builder& b, ValueId bias, bool sees_all_keys) {
  if (bias == no_value || !b.is_constant(bias)) return bias != no_value;
  const ValueId decisive = sees_all_keys ? reduce(b, Arithmetic::maximum, bias, {-1}, true) : bias;
  return std::ranges::count(b.elements<double>(decisive), -infinity) > 0;
}

inline Results op_attention(Builder& b, const Op& op) {
  const ValueId queries = split_heads(b, op[0], op.integer("q_num_heads", 0));
  const ValueId keys = after_past(b, op.optional(4), split_heads(b, op[1], op.integer("kv_num_heads", 0)));
  const ValueId values = after_past(b, op.optional(5), split_heads(b, op[2], op.integer("kv_num_heads", 0)));
  const Dim rows = b.dims(queries)[2];
  const Dim places = b.dims(keys)[2];
  AttentionOperands heads{to_reals(b, queries), to_reals(b, keys), to_reals(b, values),
                          op.has(3) ? mask_bias(b, op[3], places) : no_value, op.optional(6)};
  AttentionRule rule = attention_rule(b, op, heads);
  rule.cap = static_cast<float>(op.real("softcap", 0));
  // No sequence is this long, and sums of places cannot overflow with it.
  const auto reach = [&](const char* name) { return smaller<Index>(op.integer(name, -1), INT32_MAX / 2); };
  rule.window = {.back = reach("left_window_size"),
                 .ahead = op.flag("is_causal") ? 0 : reach("right_window_size"),
                 .aligns_ends = op.has(4) || op.has(6)};
  // The first query follows the past. Where the last is then not at the last key, only a mask can say what it sees.
  if (op.has(4) && rule.window.hides_any() && (op.has(6) || !b.symbols().is_equal(b.dims(op[4])[2] + rows, places))) {
    const ValueId offset = b.scalar(ElementType::int64, static_cast<double>(b.shape(op[4])[2]));
    heads.bias = add(b, window_bias(b, rows, places, offset, std::exchange(rule.window, {})), heads.bias);
  }
  rule.mask_may_hide_all = may_hide_all(b, heads.bias, !rule.window.hides_any() && !op.has(6));

  const ValueId y = attend(b, heads, rule);
  Values results{stored_as(b, b.rank(op[0]) == 4 ? y : join_heads(b, y), b.type(op[0])), keys, values};
  if (op.outputs > 3) {
    const ValueId stage = attention_stages(b, heads, rule)[to_size(op.integer("qk_matmul_output_mode", 0))];
    results.push_back(cast(b, stage, b.type(op[0])));
  }
  return results;
}

inline Results op_rotary_embedding(Builder& b, const Op& op) {
  const ops::Rotary rotary{op.integer("num_heads", 0), op.integer("rotary_embedding_dim", 0), op.flag("interleaved")};
  return b.add(rotary, {op[0], op[1], op[2], op.optional(3)});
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
