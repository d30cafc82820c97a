#pragma once
// The list of TFLite's builtin operators that have a translation.

#include <span>
#include <string_view>

#include "lapwing/formats/tflite/arithmetic.hpp"
#include "lapwing/formats/tflite/indexing.hpp"
#include "lapwing/formats/tflite/recurrent.hpp"
#include "lapwing/formats/tflite/resources.hpp"
#include "lapwing/graph/nodes/control.hpp"

namespace lapwing::detail::tflite {

/// Added to a place in the schema's second union of options.
inline constexpr int second_union = 256;

struct Builtin {
  std::string_view name;
  int options_type;                    ///< Its table's place in the union of options; 0 if it reads none.
  Operation (*translate)(Source& op);  ///< Gives no operation if the operator needs no node.
};

template <Definition D>
Operation node(Source& /*op*/) {
  return D{};
}

/// A composite with no options.
template <auto Expand>
requires std::invocable<decltype(Expand), Builder&> Operation plain(Source& op) { return op.as(Expand); }

template <Function F>
Operation function(Source& op) {
  return op.as(mapped, F);
}

template <Pairing P>
Operation pairing(Source& op) {
  return op.as(paired, P, {});
}

template <Pairing P>
Operation reduction(Source& op) {
  return op.as(reduced, P, op.flag(0));
}

inline std::span<const Builtin> builtins() {
  // clang-format off
  static constexpr Builtin list[] = {
      {"ABS", 0, function<Function::absolute>},
      {"ADD", 11, [](Source& op) { return arithmetic(op, Pairing::add, op.activation(0)); }},
      {"ADD_N", 0, plain<add_all>},
      {"ARG_MAX", 0, [](Source& op) { return op.as(place_of_extreme, true); }},
      {"ARG_MIN", 0, [](Source& op) { return op.as(place_of_extreme, false); }},
      {"ASSIGN_VARIABLE", 0, assign_variable},
      {"ATAN2", 0, pairing<Pairing::atan2>},
      {"AVERAGE_POOL_2D", 5, [](Source& op) { return pool_2d(op, Pooling::average); }},
      {"BATCH_MATMUL", 101, [](Source& op) { return op.as(batch_matmul, op.flag(0), op.flag(1)); }},
      {"BATCH_TO_SPACE_ND", 0, plain<batch_to_space>},
      {"BIDIRECTIONAL_SEQUENCE_LSTM", 69, bidirectional_lstm},
      {"BIDIRECTIONAL_SEQUENCE_RNN", 70, bidirectional_rnn},
      {"BITCAST", 0, plain<bitcast>},
      {"BITWISE_XOR", 0, pairing<Pairing::bit_xor>},
      {"BROADCAST_ARGS", 0, plain<broadcast_shapes>},
      {"BROADCAST_TO", 0, plain<broadcast_layer>},
      {"BUCKETIZE", 115, [](Source& op) { return op.as(bucketize, op.options.vector<float, double>(0)); }},
      {"CALL_ONCE", 103, call_once},
      {"CAST", 0, node<nodes::Cast>},
      {"CEIL", 0, function<Function::ceil>},
      {"COMPLEX_ABS", 0, plain<complex_size>},
      {"CONCATENATION", 10, concatenation},
      {"CONV_2D", 1,
       [](Source& op) { return convolution_2d(op, {op.window(op.pair(4, 1)), false, op.activation(3)}); }},
      {"CONV_3D", 106, [](Source& op) { return op.as(convolution_3d, volume_of(op)); }},
      {"CONV_3D_TRANSPOSE", 106, deconvolution_3d_layer},
      {"COS", 0, function<Function::cos>},
      {"CUMSUM", 102, [](Source& op) { return op.as(cumulative_sum, op.flag(0), op.flag(1)); }},
      {"DENSIFY", 0, node<nodes::Copy>},
      {"DEPTHWISE_CONV_2D", 2,
       [](Source& op) { return convolution_2d(op, {op.window(op.pair(5, 1)), true, op.activation(4)}); }},
      {"DEPTH_TO_SPACE", 94, [](Source& op) { return op.as(move_blocks, op.integer(0), true); }},
      {"DEQUANTIZE", 0, node<nodes::Convert>},
      {"DIV", 29, [](Source& op) { return arithmetic(op, Pairing::divide, op.activation(0)); }},
      {"DYNAMIC_UPDATE_SLICE", 0, plain<update_slice>},
      {"ELU", 0, function<Function::elu>},
      {"EMBEDDING_LOOKUP", 0, plain<embedding_lookup>},
      {"EQUAL", 0, pairing<Pairing::equal>},
      {"EXP", 0, function<Function::exp>},
      {"EXPAND_DIMS", 0, plain<expand_dims>},
      {"FAKE_QUANT", 58, [](Source& op) { return op.as(fake_quantize, {op.real(0), op.real(1)}, op.integer(2)); }},
      {"FILL", 0, plain<fill>},
      {"FLOOR", 0, function<Function::floor>},
      {"FLOOR_DIV", 0, pairing<Pairing::floor_divide>},
      {"FLOOR_MOD", 0, pairing<Pairing::modulo>},
      {"FULLY_CONNECTED", 8, dense_layer},
      {"GATHER", 23, [](Source& op) { return op.as(gather_axis, op.integer(0), op.integer(1)); }},
      {"GATHER_ND", 0, plain<gather_blocks>},
      {"GELU", 116, [](Source& op) { return op.as(mapped, op.flag(0) ? Function::gelu_tanh : Function::gelu); }},
      {"GREATER", 0, pairing<Pairing::greater>},
      {"GREATER_EQUAL", 0, pairing<Pairing::greater_equal>},
      {"HARD_SWISH", 0, [](Source& op) { return activation(op, hard_swish); }},
      {"HASHTABLE", 107, [](Source& op) { return make_handle(op, op.integer(0)); }},
      {"HASHTABLE_FIND", 0, [](Source& op) { return op.as(find_in_table, op.resources.tables); }},
      {"HASHTABLE_IMPORT", 0, node<FillTable>},
      {"HASHTABLE_SIZE", 0, [](Source& op) { return op.as(table_size, op.resources.tables); }},
      {"IF", 92, [](Source& op) { return nodes::branch(op.integer(0), op.integer(1)); }},
      {"IMAG", 0, [](Source& op) { return op.as(complex_part, 1); }},
      {"L2_NORMALIZATION", 0, plain<l2_normalize_layer>},
      {"L2_POOL_2D", 5, [](Source& op) { return op.as(l2_pool, pool_of(op, Pooling::average)); }},
      {"LEAKY_RELU", 75, [](Source& op) { return activation(op, lapwing::leaky_relu(op.real(0))); }},
      {"LESS", 0, pairing<Pairing::less>},
      {"LESS_EQUAL", 0, pairing<Pairing::less_equal>},
      {"LOCAL_RESPONSE_NORMALIZATION", 13,
       [](Source& op) { return op.as(response_normalization, op.integer(0), op.real(1), op.real(2), op.real(3)); }},
      {"LOG", 0, function<Function::log>},
      {"LOGICAL_AND", 0, pairing<Pairing::bit_and>},
      {"LOGICAL_NOT", 0, function<Function::bit_not>},
      {"LOGICAL_OR", 0, pairing<Pairing::bit_or>},
      {"LOGISTIC", 0, [](Source& op) { return activation(op, logistic); }},
      {"LOG_SOFTMAX", 0, plain<log_softmax_layer>},
      {"LSTM", 14, lstm_step},
      {"MATRIX_DIAG", 0, plain<set_diagonal>},
      {"MATRIX_SET_DIAG", 0, plain<set_diagonal>},
      {"MAXIMUM", 0, pairing<Pairing::maximum>},
      {"MAX_POOL_2D", 5, [](Source& op) { return pool_2d(op, Pooling::maximum); }},
      {"MEAN", 27, mean_layer},
      {"MINIMUM", 0, pairing<Pairing::minimum>},
      {"MIRROR_PAD", 77, [](Source& op) { return op.as(mirror_pad, op.flag(0)); }},
      {"MUL", 21, [](Source& op) { return arithmetic(op, Pairing::multiply, op.activation(0)); }},
      {"NEG", 0, function<Function::negate>},
      {"NON_MAX_SUPPRESSION_V4", 0, plain<non_max_suppression>},
      {"NON_MAX_SUPPRESSION_V5", 0, plain<non_max_suppression>},
      {"NOT_EQUAL", 0, pairing<Pairing::not_equal>},
      {"ONE_HOT", 61, [](Source& op) { return op.as(one_hot_layer, op.integer(0)); }},
      {"PACK", 59, [](Source& op) { return op.as(pack, op.integer(1)); }},
      {"PAD", 0, node<nodes::Pad>},
      {"PADV2", 0, node<nodes::Pad>},
      {"POW", 0, pairing<Pairing::power>},
      {"PRELU", 0, [](Source& op) { return arithmetic(op, Pairing::prelu, {}); }},
      {"QUANTIZE", 0, node<nodes::Convert>},
      {"RANGE", 0, plain<range_layer>},
      {"RANK", 0, plain<rank_of>},
      {"READ_VARIABLE", 0, read_variable},
      {"REAL", 0, [](Source& op) { return op.as(complex_part, 0); }},
      {"REDUCE_ALL", 27, reduction<Pairing::minimum>},
      {"REDUCE_ANY", 27, reduction<Pairing::maximum>},
      {"REDUCE_MAX", 27, reduction<Pairing::maximum>},
      {"REDUCE_MIN", 27, reduction<Pairing::minimum>},
      {"REDUCE_PROD", 27, reduction<Pairing::multiply>},
      {"RELU", 0, [](Source& op) { return activation(op, {.clamp = relu}); }},
      {"RELU6", 0, [](Source& op) { return activation(op, {.clamp = relu6}); }},
      {"RELU_0_TO_1", 0, [](Source& op) { return activation(op, {.clamp = {0, 1}}); }},
      {"RELU_N1_TO_1", 0, [](Source& op) { return activation(op, {.clamp = {-1, 1}}); }},
      {"RESHAPE", 17, reshape_layer},
      {"RESIZE_BILINEAR", 15, [](Source& op) { return resize_2d(op, Interpolation::bilinear, 2); }},
      {"RESIZE_NEAREST_NEIGHBOR", 74, [](Source& op) { return resize_2d(op, Interpolation::nearest, 0); }},
      {"REVERSE_SEQUENCE", 87, [](Source& op) { return op.as(reverse_sequence, op.integer(0), op.integer(1)); }},
      {"REVERSE_V2", 0, plain<reverse_axes>},
      {"RFFT2D", 0, plain<real_fourier_2d>},
      {"RIGHT_SHIFT", 0, pairing<Pairing::shift_right>},
      {"RNN", 7, [](Source& op) { return op.as(rnn, {recurrent_activation(op, 0)}); }},
      {"ROUND", 0, function<Function::nearest>},
      {"RSQRT", 0, function<Function::rsqrt>},
      {"SCATTER_ND", 0, plain<scatter_sums>},
      {"SEGMENT_SUM", 0, [](Source& op) { return op.as(join_segments, Pairing::add); }},
      {"SELECT", 0, [](Source& op) { return op.as(choose, true); }},
      {"SELECT_V2", 0, [](Source& op) { return op.as(choose, false); }},
      {"SHAPE", 0, plain<shape_of>},
      {"SIGN", 0, function<Function::sign>},
      {"SIN", 0, function<Function::sin>},
      {"SLICE", 0, plain<slice_by_sizes>},
      {"SOFTMAX", 9, softmax_layer},
      {"SPACE_TO_BATCH_ND", 0, plain<space_to_batch>},
      {"SPACE_TO_DEPTH", 19, [](Source& op) { return op.as(move_blocks, op.integer(0), false); }},
      {"SPARSE_TO_DENSE", 0, plain<sparse_to_dense>},
      {"SPLIT", 0, plain<split_equally>},
      {"SPLIT_V", 0, plain<split_by_sizes>},
      {"SQRT", 0, function<Function::sqrt>},
      {"SQUARE", 0, plain<square>},
      {"SQUARED_DIFFERENCE", 0, pairing<Pairing::squared_difference>},
      {"SQUEEZE", 30, [](Source& op) { return op.as(squeeze_layer, op.options.vector<std::int32_t, Index>(0)); }},
      {"STABLEHLO_COMPOSITE", second_union + 21, [](Source& op) { return nodes::call(op.integer(1)); }},
      {"STRIDED_SLICE", 32, [](Source& op) { return op.as(strided_slice, slice_masks(op)); }},
      {"SUB", 28, [](Source& op) { return arithmetic(op, Pairing::subtract, op.activation(0)); }},
      {"SUM", 27, reduction<Pairing::add>},
      {"SVDF", 6, [](Source& op) { return op.as(svdf, op.integer(0), op.activation(1)); }},
      {"TANH", 0, [](Source& op) { return activation(op, hyperbolic_tangent); }},
      {"TILE", 0, plain<tile_layer>},
      {"TOPK_V2", 0, plain<top_values>},
      {"TRANSPOSE", 0, plain<transpose_layer>},
      {"TRANSPOSE_CONV", 49, deconvolution_2d},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", 71, [](Source& op) { return op.as(lstm, lstm_options(op, op.flag(3))); }},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", 31,
       [](Source& op) { return op.as(rnn, {recurrent_activation(op, 1), op.flag(0)}); }},
      {"UNIQUE", 0, plain<unique>},
      {"UNPACK", 64, [](Source& op) { return op.as(unpack_axis, op.integer(1)); }},
      {"UNSORTED_SEGMENT_MAX", 0, [](Source& op) { return op.as(join_segments, Pairing::maximum); }},
      {"UNSORTED_SEGMENT_MIN", 0, [](Source& op) { return op.as(join_segments, Pairing::minimum); }},
      {"UNSORTED_SEGMENT_PROD", 0, [](Source& op) { return op.as(join_segments, Pairing::multiply); }},
      {"UNSORTED_SEGMENT_SUM", 0, [](Source& op) { return op.as(join_segments, Pairing::add); }},
      {"VAR_HANDLE", 111, variable_handle},
      {"WHERE", 0, plain<where>},
      {"WHILE", 93, [](Source& op) { return nodes::loop(op.integer(0), op.integer(1)); }},
      {"ZEROS_LIKE", 0, plain<zeros_like>},
  };
  // clang-format on
  return list;
}

}  // namespace lapwing::detail::tflite
