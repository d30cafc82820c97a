#pragma once
// ONNX Runtime's GroupQueryAttention: the whole attention of a decoder's layer, with its rotation and its cache.

#include <cstdint>
#include <utility>

#include "lapwing/formats/onnx/operators/attention.hpp"
#include "lapwing/ops/extend.hpp"

namespace lapwing::detail::onnx {

class GroupQueryAttention {
 public:
  static Results expand(Builder& b, const Op& op) { return GroupQueryAttention{b, op}.results(); }

 private:
  // clang-format off
  enum Input : Index {
    query, key, value, past_key, past_value, last_places, total_length, cosines, sines, position_ids, attention_bias,
    head_sink, key_scale, value_scale, query_norm, key_norm, query_lengths
  };
  // clang-format on

  GroupQueryAttention(Builder& b, const Op& op) : b_(b), op_(op), type_(b.type(op[query])) {
    require_support(!op.has(key_scale) && !op.has(value_scale) && (!op.has(past_key) || b.type(op[past_key]) == type_),
                    "a cache that is quantised, or has another type than the query, is unsupported");
    require_support(!op.has(query_lengths), "the input 'query_seqlens' is unsupported");
    require_support(op.outputs <= 3, "the output 'output_qk' is unsupported");
    require(op.has(key) == op.has(value) && op.has(past_key) == op.has(past_value),
            "keys and values must be given together");
    const Dims input = dims_of_rank(b, op[query], 3, "the query");
    tokens_ = input[1];
    last_places_ = reshape(b, op[last_places], {input[0]});
    place_tokens();
  }

  /// The past either grows by the new tokens, or is a buffer with room for them. In a first prompt they start at 0,
  /// and any padding follows them. Later ones end at each item's last place.
  void place_tokens() {
    Symbols& symbols = b_.symbols();
    require(b_.dims(op_[total_length]).count() == 1, "total_sequence_length must be one number");
    const Dim total = b_.extents(op_[total_length])[0];
    const Dim past = op_.has(past_key) ? dims_of_rank(b_, op_[past_key], 4, "the past")[2] : Dim{0};
    grows_ = symbols.is_equal(total, past + tokens_);
    if (!grows_ && !symbols.is_at_most(total, past)) {
      fail(ErrorKind::invalid, "a total_sequence_length of ", total.fixed(), " fits neither in the past of ",
           past.fixed(), " nor after it");
    }
    is_first_ = grows_ ? past == 0 : symbols.is_equal(total, tokens_);
    starts_ = is_first_ ? broadcast_to(b_, b_.scalar(ElementType::int32, 0), b_.dims(last_places_))
                        : subtract(b_, last_places_, b_.extents(ElementType::int32, {}, {tokens_ - 1}));
  }

  /// The queries, the keys and the values, each as [batch][token][heads * features].
  Values projections(Index heads, Index shared) const {
    require(heads > 0 && shared > 0 && larger(heads, shared) <= INT32_MAX / 4, "the numbers of heads must be positive");
    if (op_.has(key)) {
      for (const Input own : {key, value}) {
        require_support(b_.symbols().is_equal(dims_of_rank(b_, op_[own], 3, "each input")[1], tokens_),
                        "keys and values of another length than the query are unsupported");
      }
      return {op_[query], op_[key], op_[value]};
    }
    const Index features = b_.dims(op_[query])[2].fixed() / (heads + 2 * shared);
    return split(b_, op_[query], 2, {heads * features, shared * features, shared * features});
  }

  ValueId normalized(ValueId x, Index heads, Input weights, const char* own_epsilon) const {
    if (!op_.has(weights)) return x;
    const Dims dims = b_.dims(x);
    const ValueId rows = reshape(b_, x, {dims[0], dims[1], heads, dims[2].fixed() / heads});
    const ops::LayerNorm layer{static_cast<float>(op_.real(own_epsilon, op_.real("qk_norm_epsilon", 1e-6))), false};
    return reshape(b_, standardized(b_, rows, 3, layer, to_reals(b_, op_[weights])), dims);
  }

  /// The last operands of `ops::Rotary`.
  Values angles() const {
    ValueId places = op_.optional(position_ids);
    if (places == no_value || is_first_) {
      // Of the positions that a first prompt states, only the very first counts.
      const ValueId start = places == no_value ? starts_ : slice(b_, flat(b_, places), 0, 0, 1);
      places = add(b_, unsqueeze(b_, start, {1}), positions(b_, b_.type(start), 0, tokens_));
    }
    if (type_ == ElementType::float32) return {op_[cosines], op_[sines], places};
    // The tables are too long to widen for each layer.
    return {to_reals(b_, gather(b_, op_[cosines], places, 0)), to_reals(b_, gather(b_, op_[sines], places, 0))};
  }

  ValueId rotated(ValueId x, Index heads, Values operands) const {
    const Index pairs = shape_of_rank(b_, op_[cosines], 2, "the cosines")[1];
    operands.insert(operands.begin(), x);
    return b_.add(ops::Rotary{heads, 2 * pairs, op_.flag("rotary_interleaved")}, std::move(operands));
  }

  ValueId present(ValueId fresh, Index heads, Input past) const {
    fresh = stored_as(b_, split_heads(b_, fresh, heads), type_);
    return grows_ && is_first_ ? fresh : b_.add(ops::Extend{grows_}, {op_[past], fresh, starts_});
  }

  AttentionWindow window() const {
    const Index size = op_.integer("local_window_size", -1);
    require(size != 0 && (size < 0 || op_.flag("causal", true)), "a window needs causal attention, and a key");
    if (!op_.flag("causal", true)) return {};
    return {.back = size < 0 ? -1 : smaller<Index>(size - 1, INT32_MAX / 2), .ahead = 0, .aligns_ends = !is_first_};
  }

  /// A sink is one more score, which has no value. Only such a node spells its scores out.
  ValueId attend_with_sinks(const AttentionOperands& heads, const AttentionRule& rule) const {
    const ValueId scores = attention_stages(b_, heads, rule)[2];
    const Shape shape = b_.shape(scores);
    const ValueId sinks =
        op_.has(head_sink) ? along(b_, to_reals(b_, op_[head_sink]), 1, 4) : b_.scalar(ElementType::float32, 0);
    const ValueId shares = softmax(b_, concatenate(b_, {scores, broadcast_to(b_, sinks, shape.with(3, 1))}, 3), -1);
    return grouped_product(b_, slice(b_, shares, 3, 0, shape[3]), heads.values, false);
  }

  Results results() const {
    const Index heads = op_.integer("num_heads");
    const Index shared = op_.integer("kv_num_heads");
    const Values given = projections(heads, shared);
    ValueId queries = normalized(to_reals(b_, given[0]), heads, query_norm, "q_norm_epsilon");
    ValueId keys = normalized(to_reals(b_, given[1]), shared, key_norm, "k_norm_epsilon");
    if (op_.flag("do_rotary")) {
      const Values tables = angles();
      queries = rotated(queries, heads, tables);
      keys = rotated(keys, shared, tables);
    }
    const ValueId all_keys = present(keys, shared, past_key);
    const ValueId all_values = present(given[2], shared, past_value);

    AttentionOperands operands{split_heads(b_, queries, heads), to_reals(b_, all_keys), to_reals(b_, all_values),
                               no_value, plus(b_, last_places_, 1)};
    if (op_.has(attention_bias)) {
      const Dim places = b_.dims(all_keys)[2];
      operands.bias = slice(b_, mask_bias(b_, op_[attention_bias], places), -1, 0, places);
    }
    AttentionRule rule = attention_rule(b_, op_, operands);
    rule.cap = static_cast<float>(op_.real("softcap", 0));
    rule.window = window();
    const bool has_sinks = op_.has(head_sink) || op_.integer("smooth_softmax", 0) == 1;
    const ValueId y = has_sinks ? attend_with_sinks(operands, rule) : attend(b_, operands, rule);
    return {stored_as(b_, join_heads(b_, y), type_), all_keys, all_values};
  }

  Builder& b_;
  const Op& op_;
  ElementType type_;
  Dim tokens_;
  ValueId last_places_ = no_value;
  ValueId starts_ = no_value;
  bool grows_ = false;
  bool is_first_ = false;
};

}  // namespace lapwing::detail::onnx
