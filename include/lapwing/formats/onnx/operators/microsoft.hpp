#pragma once
// The fused operators that ONNX Runtime's optimisers write into transformers and convolutional networks.

#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/operators/activations.hpp"
#include "lapwing/formats/onnx/operators/attention.hpp"
#include "lapwing/formats/onnx/operators/group_query.hpp"
#include "lapwing/formats/onnx/operators/matrices.hpp"
#include "lapwing/formats/onnx/operators/normalization.hpp"
#include "lapwing/formats/onnx/operators/quantized_sums.hpp"
#include "lapwing/formats/onnx/operators/sampling.hpp"

namespace lapwing::detail::onnx {

template <Function F>
Results op_biased(Builder& b, const Op& op) {
  return unary(b, F, add(b, op[0], op.optional(1)));
}

inline Results op_quick_gelu(Builder& b, const Op& op) { return swish(b, op[0], op.real("alpha", 1.702)); }

inline ValueId fused_activation(Builder& b, const Op& op, ValueId x, std::vector<float> parameters) {
  const std::string name = op.text("activation");
  parameters.resize(2);
  const auto alpha = static_cast<double>(parameters[0]);
  if (name == "Relu") return relu(b, x);
  if (name == "LeakyRelu") return leaky_relu(b, x, alpha);
  if (name == "Clip") return clamp(b, x, {parameters[0], parameters[1]});
  if (name == "HardSigmoid") return hard_sigmoid(b, x, alpha, static_cast<double>(parameters[1]));
  return name.empty() ? x : unary(b, name == "Tanh" ? Function::tanh : Function::logistic, x);
}

inline Results op_fused_conv(Builder& b, const Op& op) {
  return fused_activation(b, op, add(b, op_conv(b, op).values[0], op.optional(3)), op.reals("activation_params"));
}

inline Results op_fused_gemm(Builder& b, const Op& op) {
  const auto real = [&](const char* name) { return static_cast<float>(op.real(name, 0)); };
  return fused_activation(b, op, op_gemm(b, op).values[0], {real("activation_alpha"), real("activation_beta")});
}

inline Results op_fused_mat_mul(Builder& b, const Op& op) {
  const auto batched = [&](ValueId x, const char* flag) { return op.flag(flag) ? move_axis(b, x, 0, -2) : x; };
  ValueId x = batched(op[0], "transBatchA");
  if (op.flag("transA") && b.rank(x) > 1) x = move_axis(b, x, -1, -2);
  return times(b, matrix_product(b, x, batched(op[1], "transBatchB"), op.flag("transB")), op.real("alpha", 1));
}

/// The outputs after the first are the moments of the sum, which only training reads, and the sum.
template <bool Centres>
Results op_skip_normalization(Builder& b, const Op& op) {
  const ValueId sum = add(b, add(b, op[0], op.optional(Centres ? 4 : 3)), op[1]);
  const ops::LayerNorm layer{epsilon_of(op, 1e-12), Centres};
  const Index axis = b.axis(sum, -1);
  const ValueId y = standardized(b, sum, axis, layer, op[2], Centres ? op.optional(3) : no_value);
  if (op.outputs == 1) return y;
  const Moments found = moments(b, sum, {-1}, static_cast<double>(layer.epsilon));
  return {y, found.mean, Centres ? found.inverse_deviation : inverse_rms(b, sum, axis, layer.epsilon), sum};
}

inline Results op_embed_normalization(Builder& b, const Op& op) {
  const Dims tokens = dims_of_rank(b, op[0], 2, "the tokens");
  const ValueId positions = op.has(8) ? gather(b, op[3], op[8], 0) : slice(b, op[3], 0, 0, tokens[1]);
  ValueId sum = add(b, gather(b, op[2], op[0], 0), positions);
  if (op.has(1)) sum = add(b, sum, gather(b, op[4], op[1], 0));
  const ValueId lengths = op.has(7) ? reduce(b, Arithmetic::add, op[7], {1}, false)
                                    : broadcast_to(b, b.scalar(ElementType::int32, 0), {tokens[0]});
  return {standardized(b, sum, b.axis(sum, -1), {epsilon_of(op, 1e-12)}, op[5], op[6]), lengths, sum};
}

/// The mask has a length for each item, or a flag for each key, or one for each query and key.
inline ValueId masked_attention(Builder& b, const Op& op, const Values& heads, ValueId mask, ValueId bias) {
  const Dims queries = b.dims(heads[0]);
  const Dim keys = b.dims(heads[1])[2];
  if (mask != no_value) {
    const Index rank = b.rank(mask);
    if (rank != 2 && rank != 3 && !(rank == 1 && b.symbols().is_equal(b.dims(mask)[0], queries[0])))
      fail(ErrorKind::unsupported, "a mask of shape ", b.shape(mask), " is unsupported");
    const ValueId allowed = rank == 1 ? before_length(b, keys, mask)
                                      : unsqueeze(b, with_number(b, Arithmetic::greater, mask, 0),
                                                  rank == 2 ? Integers{1, 2} : Integers{1});
    bias = add(b, bias_where(b, allowed, op.real("mask_filter_value", -10000)), bias);
  }
  const AttentionOperands operands{heads[0], heads[1], heads[2], bias};
  AttentionRule rule = attention_rule(b, op, operands);
  if (op.flag("unidirectional")) rule.window = {.ahead = 0, .aligns_ends = b.symbols().is_at_most(queries[2], keys)};
  return join_heads(b, attend(b, operands, rule));
}

/// `all` has the queries, the keys and the values side by side. The past and the present stack the keys on the values.
inline Results joined_attention(Builder& b, const Op& op, ValueId all, ValueId mask, ValueId past, ValueId bias) {
  const Index width = dims_of_rank(b, all, 3, "the input")[2].fixed();
  const Integers sizes = op.states("qkv_hidden_sizes") ? op.integers("qkv_hidden_sizes") : Integers(3, width / 3);
  require(sizes.size() == 3, "qkv_hidden_sizes needs 3 entries");
  Values heads = split(b, all, 2, sizes);
  for (Index part = 0; ValueId & own : heads) {
    own = split_heads(b, own, op.integer("num_heads"));
    if (part++ > 0 && past != no_value) own = after_past(b, pick(b, past, 0, part - 2), own);
  }
  const ValueId y = masked_attention(b, op, heads, mask, bias);
  return op.outputs == 1 ? Results{y} : Results{y, stack(b, {heads[1], heads[2]}, 0)};
}

/// With the projections of its input.
inline Results op_projected_attention(Builder& b, const Op& op) {
  require_support(!op.has(6), "the input 'past_sequence_length' is unsupported");
  const ValueId all = fully_connected(b, op[0], op[1], op.optional(2), {.keep_axes = true, .transposed = true});
  return joined_attention(b, op, all, op.optional(3), op.optional(4), op.optional(5));
}

/// The same, with an input and weights of bytes.
inline Results op_quantized_attention(Builder& b, const Op& op) {
  require(b.shape(op[3]).count() == 1, "the input needs one scale, not ", b.shape(op[3]).count());
  const Op product = op.on({op[0], op[1], reshape(b, op[3], {}), op[4], op.optional(6), op.optional(7), op[2]});
  const ValueId all = op_mat_mul_integer_to_float(b, product).values[0];
  return joined_attention(b, op, all, op.optional(5), op.optional(8), no_value);
}

inline Results op_multi_head_attention(Builder& b, const Op& op) {
  require_support(op.has(2) && b.rank(op[0]) == 3, "packed queries, keys or values are unsupported");
  require_support(!op.has(8) && !op.has(9),
                  "the inputs 'past_sequence_length' and 'cache_indirection' are unsupported");
  require_support(op.outputs <= 3, "the output 'qk' is unsupported");
  Values heads;
  for (Index part = 0, start = 0; part < 3; ++part) {
    ValueId own = op[part];
    const Index width = b.dims(own).channels().fixed();
    // Keys and values that have heads have their bias too.
    if (op.has(3) && b.rank(own) == 3)
      own = add(b, own, slice(b, op[3], 0, std::exchange(start, start + width), width));
    heads.push_back(
        after_past(b, part > 0 ? op.optional(5 + part) : no_value, split_heads(b, own, op.integer("num_heads"))));
  }
  return {masked_attention(b, op, heads, op.optional(4), op.optional(5)), heads[1], heads[2]};
}

/// One position is where a run of them starts. ONNX Runtime ignores the attribute `scale`.
inline Results op_positioned_rotation(Builder& b, const Op& op) {
  const Index pairs = shape_of_rank(b, op[2], 2, "the cosines")[1];
  const Index rotated_channels = op.integer("rotary_embedding_dim", 0);
  require_support(rotated_channels == 0 || rotated_channels == 2 * pairs, "rotary_embedding_dim must be twice the ",
                  pairs, " cosines of a position, not ", rotated_channels);
  const Index count =
      op.flag("num_heads") ? op.integer("num_heads") : b.dims(op[0]).channels().fixed() / larger<Index>(1, 2 * pairs);
  ValueId places = op[1];
  if (b.dims(places).count() == 1 || b.rank(places) < 2) {
    const Dim tokens = b.dims(op[0])[b.axis(op[0], -2)];
    places = add(b, reshape(b, places, {1, 1}), positions(b, b.type(places), 0, tokens));
  }
  return b.add(ops::Rotary{count, 2 * pairs, op.flag("interleaved")}, {op[0], op[2], op[3], places});
}

inline constexpr Operator microsoft_operators[] = {
    // This one is written into the default domain.
    {"SimplifiedLayerNormalization", 2, 2, "real", op_rms_normalization, "axis epsilon stash_type"},
    {"com.microsoft.Attention", 2, 7, "T:f32|f16*3 i32 T T i32", op_projected_attention,
     "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 qkv_hidden_sizes rotary_embedding_dim "
     "scale unidirectional",
     Precision::single},
    {"com.microsoft.BiasGelu", 2, 2, "T:real", op_biased<Function::gelu>, "", Precision::widened},
    {"com.microsoft.EmbedLayerNormalization", 7, 9, "i32*2 T:f32|f16*5 i32", op_embed_normalization,
     "epsilon mask_index_type", Precision::single},
    {"com.microsoft.FastGelu", 1, 2, "T:real", op_biased<Function::gelu_tanh>, "", Precision::widened},
    {"com.microsoft.FusedConv", 2, 4, "T:real", op_fused_conv,
     "activation=Relu|LeakyRelu|Clip|HardSigmoid|Sigmoid|Tanh activation_params "
     "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group kernel_shape pads strides",
     Precision::single},
    {"com.microsoft.FusedGemm", 2, 3, "T:real|wide", op_fused_gemm,
     "activation=Relu|LeakyRelu|HardSigmoid|Sigmoid|Tanh activation_alpha activation_beta alpha beta transA transB",
     Precision::widened},
    {"com.microsoft.FusedMatMul", 2, 2, "T:real", op_fused_mat_mul, "alpha transA transB transBatchA transBatchB",
     Precision::widened},
    {"com.microsoft.Gelu", 1, 1, "real", op_biased<Function::gelu>, "", Precision::widened},
    {"com.microsoft.GridSample", 2, 2, "T:real", op_grid_sample, grid_sample_attributes, Precision::single},
    {"com.microsoft.GroupQueryAttention", 7, 17, "T:f32|f16*3 C:f32|f16|f8|byte C i32*2 T T i64 T T f32 f32 T T i32",
     GroupQueryAttention::expand,
     "causal=0|1 do_rotary k_norm_epsilon k_quant_type=NONE kv_cache_bit_width=0 kv_num_heads local_window_size "
     "num_heads q_norm_epsilon qk_norm_epsilon qk_output=0 rotary_interleaved scale sliding_window_cache=0 "
     "smooth_softmax softcap v_quant_type=NONE"},
    {"com.microsoft.MultiHeadAttention", 1, 10, "T:f32|f16*4 i32 T*3 i32", op_multi_head_attention,
     "mask_filter_value num_heads scale unidirectional", Precision::single},
    {"com.microsoft.QAttention", 5, 9, "T:byte U:byte V:f32|f16*3 i32 T U V", op_quantized_attention,
     "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 scale unidirectional", Precision::single},
    {"com.microsoft.QuickGelu", 1, 1, "real", op_quick_gelu, "alpha", Precision::widened},
    {"com.microsoft.RotaryEmbedding", 4, 4, "T:f32|f16 i64 T", op_positioned_rotation,
     "interleaved is_packed_batching=0 num_heads rotary_embedding_dim scale", Precision::widened},
    {"com.microsoft.SkipLayerNormalization", 3, 5, "T:f32|f16", op_skip_normalization<true>, "epsilon",
     Precision::single},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 3, 4, "T:f32|f16", op_skip_normalization<false>, "epsilon",
     Precision::single},
};

}  // namespace lapwing::detail::onnx
