#pragma once
// The list of TFLite's builtin operators that have a translation.

#include <span>
#include <string_view>

#include "lapwing/formats/tflite/arithmetic.hpp"
#include "lapwing/formats/tflite/indexing.hpp"
#include "lapwing/formats/tflite/recurrent.hpp"
#include "lapwing/formats/tflite/resources.hpp"
#include "lapwing/formats/type_rule.hpp"
#include "lapwing/graph/nodes/control.hpp"

namespace lapwing::detail::tflite {

/// Added to a place in the schema's second union of options.
inline constexpr int second_union = 256;

struct Builtin {
  std::string_view name;
  int options_type;                    ///< Its table's place in the union of options; 0 if it reads none.
  TypeRule types;                      ///< A resource is an int32.
  Operation (*translate)(Source& op);  ///< Gives no operation if the operator needs no node.
};

/// The rules that several operators share, and the long ones.
namespace takes {

inline constexpr TypeRule alike = "T:any > T";
inline constexpr TypeRule numbers = "T:number > T";
inline constexpr TypeRule reals_or_levels = "T:real|byte|i16 > T";
inline constexpr TypeRule moves = "T:any index > T";
inline constexpr TypeRule reduces = "T:number index > T";

// The forms of a layer are: on floats, with weights that may be quantised; on bytes; and on 16 bits.
inline constexpr TypeRule convolution = "T:f32|f16 f32|f16|byte f32|f16 > T; T:byte T i32 > T; i16 i8|i16 index > i16";
inline constexpr TypeRule depthwise = "T:f32|f16 f32|f16|i8 f32|f16 > T; T:byte T i32 > T; i16 i8 index > i16";
inline constexpr TypeRule deconvolution =
    "index f32|f16|i8 T:f32|f16 f32|f16 > T; index T:byte T i32 > T; index i8 i16 index > i16";
inline constexpr TypeRule dense =
    "T:f32|f16 f32|f16|byte f32|f16 > T; T:byte T i32 > T; T:byte T i32 > i16; i16 i8|i16 index > i16";
inline constexpr TypeRule rnn = "f32 W:f32|f16|byte*2 f32 > f32";
inline constexpr TypeRule lstm =
    "f32 W:f32|f16|byte*11 f32*4 W f32 > f32; T:i8|i16 i8*8 i16*3 index*4 i8 index i8|i16 i16 > T";

}  // namespace takes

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

template <Arithmetic P>
Operation binary_layer(Source& op) {
  return op.as(paired, P, {});
}

template <Arithmetic P>
Operation reduction(Source& op) {
  return op.as(reduced, P, op.flag(0));
}

inline std::span<const Builtin> builtins() {
  // clang-format off
  static constexpr Builtin list[] = {
      {"ABS", 0, takes::numbers, function<Function::absolute>},
      {"ADD", 11, takes::numbers, [](Source& op) { return sum_layer(op, Arithmetic::add); }},
      {"ADD_N", 0, takes::numbers, plain<add_all>},
      {"ARG_MAX", 0, "number|bool index > index", [](Source& op) { return op.as(place_of_extreme, true); }},
      {"ARG_MIN", 0, "number|bool index > index", [](Source& op) { return op.as(place_of_extreme, false); }},
      {"ASSIGN_VARIABLE", 0, "i32 any", assign_variable},
      {"ATAN2", 0, takes::reals_or_levels, binary_layer<Arithmetic::atan2>},
      {"AVERAGE_POOL_2D", 5, takes::reals_or_levels, [](Source& op) { return pool_2d(op, Pooling::average); }},
      {"BATCH_MATMUL", 101, "T:f32|f16 f32|f16|i8 > T; T:byte > T; i8 > i32; i16 i8|i16 > i16",
       [](Source& op) { return op.as(batch_matmul, op.flag(0), op.flag(1)); }},
      {"BATCH_TO_SPACE_ND", 0, takes::moves, [](Source& op) { return op.as(move_batches, true); }},
      {"BIDIRECTIONAL_SEQUENCE_LSTM", 69, "f32 W:f32|f16|byte*11 f32*4 W f32 W*11 f32*4 W f32*6 W > f32",
       bidirectional_lstm},
      {"BIDIRECTIONAL_SEQUENCE_RNN", 70, "f32 W:f32|f16|byte*2 f32*2 W*2 f32*3 W > f32", bidirectional_rnn},
      {"BITCAST", 0, "any > any", plain<bitcast>},
      {"BITWISE_XOR", 0, "T:integer > T", binary_layer<Arithmetic::bit_xor>},
      {"BROADCAST_ARGS", 0, "T:index > T", plain<broadcast_shapes>},
      {"BROADCAST_TO", 0, takes::moves, plain<broadcast_layer>},
      {"BUCKETIZE", 115, "number > i32",
       [](Source& op) { return op.as(bucketize, op.options.vector<float, double>(0)); }},
      {"CALL_ONCE", 103, "", call_once},
      {"CAST", 0, "any|nibble > any|nibble", node<ops::Cast>},
      {"CEIL", 0, takes::reals_or_levels, function<Function::ceil>},
      {"COMPLEX_ABS", 0, "c64 > f32", plain<complex_size>},
      {"CONCATENATION", 10, takes::alike, concatenation},
      {"CONV_2D", 1, takes::convolution,
       [](Source& op) { return convolution_2d(op, {op.window(op.pair(4, 1)), false, op.activation(3)}); }},
      {"CONV_3D", 106, "f32 > f32", [](Source& op) { return op.as(convolution_3d, volume_of(op)); }},
      {"CONV_3D_TRANSPOSE", 106, "index f32 > f32", deconvolution_3d_layer},
      {"COS", 0, takes::reals_or_levels, function<Function::cos>},
      {"CUMSUM", 102, takes::reduces, [](Source& op) { return op.as(cumulative_sum, op.flag(0), op.flag(1)); }},
      {"DENSIFY", 0, takes::alike, node<ops::Copy>},
      {"DEPTHWISE_CONV_2D", 2, takes::depthwise,
       [](Source& op) { return convolution_2d(op, {op.window(op.pair(5, 1)), true, op.activation(4)}); }},
      {"DEPTH_TO_SPACE", 94, takes::alike, [](Source& op) { return op.as(move_blocks, op.integer(0), true); }},
      {"DEQUANTIZE", 0, "f16|nibble|byte|i16|i32 > real", node<ops::Convert>},
      {"DIV", 29, takes::numbers, [](Source& op) { return kernel_arithmetic(op, Arithmetic::divide, op.activation(0)); }},
      {"DYNAMIC_UPDATE_SLICE", 0, "T:any T index > T", plain<update_slice>},
      {"ELU", 0, takes::reals_or_levels, function<Function::elu>},
      {"EMBEDDING_LOOKUP", 0, "index T:any > T; index f16|byte > f32", plain<embedding_lookup>},
      {"EQUAL", 0, "T:any > bool", binary_layer<Arithmetic::equal>},
      {"EXP", 0, takes::reals_or_levels, function<Function::exp>},
      {"EXPAND_DIMS", 0, takes::moves, plain<expand_dims>},
      {"FAKE_QUANT", 58, "f32 > f32",
       [](Source& op) { return op.as(fake_quantize_layer, {op.real(0), op.real(1)}, op.integer(2), op.flag(3)); }},
      {"FILL", 0, "index T:any > T", plain<fill>},
      {"FLOOR", 0, takes::reals_or_levels, function<Function::floor>},
      {"FLOOR_DIV", 0, takes::numbers, binary_layer<Arithmetic::floor_divide>},
      {"FLOOR_MOD", 0, takes::numbers, binary_layer<Arithmetic::modulo>},
      {"FULLY_CONNECTED", 8, takes::dense, dense_layer},
      {"GATHER", 23, "T:any i16|index > T",
       [](Source& op) { return op.as(gather_axis, op.integer(0), op.integer(1)); }},
      {"GATHER_ND", 0, "T:any i16|index > T", plain<gather_blocks>},
      {"GELU", 116, takes::reals_or_levels,
       [](Source& op) { return op.as(mapped, op.flag(0) ? Function::gelu_tanh : Function::gelu); }},
      {"GREATER", 0, "T:number > bool", binary_layer<Arithmetic::greater>},
      {"GREATER_EQUAL", 0, "T:number > bool", binary_layer<Arithmetic::greater_equal>},
      {"HARD_SWISH", 0, takes::reals_or_levels, [](Source& op) { return activation(op, hard_swish); }},
      {"HASHTABLE", 107, "> i32", [](Source& op) { return make_handle(op, op.integer(0)); }},
      {"HASHTABLE_FIND", 0, "i32 any T:any > T", plain<find_in_table>},
      {"HASHTABLE_IMPORT", 0, "i32 any", node<nodes::FillTable>},
      {"HASHTABLE_SIZE", 0, "i32 > i64", plain<table_size>},
      {"IF", 92, "bool any > any", [](Source& op) { return nodes::branch(op.integer(0), op.integer(1)); }},
      {"IMAG", 0, "c64 > f32", [](Source& op) { return op.as(complex_part, 1); }},
      {"L2_NORMALIZATION", 12, takes::reals_or_levels, l2_normalize_layer},
      {"L2_POOL_2D", 5, "f32 > f32", [](Source& op) { return op.as(l2_pool, pool_of(op, Pooling::average)); }},
      {"LEAKY_RELU", 75, takes::reals_or_levels,
       [](Source& op) { return activation(op, lapwing::leaky_relu(op.real(0))); }},
      {"LESS", 0, "T:number > bool", binary_layer<Arithmetic::less>},
      {"LESS_EQUAL", 0, "T:number > bool", binary_layer<Arithmetic::less_equal>},
      {"LOCAL_RESPONSE_NORMALIZATION", 13, "f32 > f32",
       [](Source& op) { return op.as(response_normalization, op.integer(0), op.real(1), op.real(2), op.real(3)); }},
      {"LOG", 0, takes::reals_or_levels, function<Function::log>},
      {"LOGICAL_AND", 0, "bool > bool", binary_layer<Arithmetic::bit_and>},
      {"LOGICAL_NOT", 0, "bool > bool", function<Function::bit_not>},
      {"LOGICAL_OR", 0, "bool > bool", binary_layer<Arithmetic::bit_or>},
      {"LOGISTIC", 0, takes::reals_or_levels, [](Source& op) { return activation(op, logistic); }},
      {"LOG_SOFTMAX", 0, takes::reals_or_levels, plain<log_softmax_layer>},
      {"LSTM", 14, takes::lstm, lstm_step},
      {"MATRIX_DIAG", 0, takes::alike, plain<set_diagonal>},
      {"MATRIX_SET_DIAG", 0, takes::alike, plain<set_diagonal>},
      {"MAXIMUM", 0, takes::numbers, binary_layer<Arithmetic::maximum>},
      {"MAX_POOL_2D", 5, takes::reals_or_levels, [](Source& op) { return pool_2d(op, Pooling::maximum); }},
      {"MEAN", 27, takes::reduces, [](Source& op) { return op.as(averaged, op.flag(0)); }},
      {"MINIMUM", 0, takes::numbers, binary_layer<Arithmetic::minimum>},
      {"MIRROR_PAD", 77, takes::moves, [](Source& op) { return op.as(mirror_pad_layer, op.flag(0)); }},
      {"MUL", 21, "T:number|c64 > T; i16 > byte",
       [](Source& op) { return kernel_arithmetic(op, Arithmetic::multiply, op.activation(0)); }},
      {"NEG", 0, takes::numbers, function<Function::negate>},
      {"NON_MAX_SUPPRESSION_V4", 0, "f32 f32 i32 f32 > i32", plain<non_max_suppression>},
      {"NON_MAX_SUPPRESSION_V5", 0, "f32 f32 i32 f32 > i32 f32 i32", plain<non_max_suppression>},
      {"NOT_EQUAL", 0, "T:any > bool", binary_layer<Arithmetic::not_equal>},
      {"ONE_HOT", 61, "index index T:any > T", [](Source& op) { return op.as(one_hot_layer, op.integer(0)); }},
      {"PACK", 59, takes::alike, [](Source& op) { return op.as(pack, op.integer(1)); }},
      {"PAD", 0, "T:any index T > T", node<ops::Pad>},
      {"PADV2", 0, "T:any index T > T", node<ops::Pad>},
      {"POW", 0, takes::numbers, binary_layer<Arithmetic::power>},
      {"PRELU", 0, takes::numbers, [](Source& op) { return kernel_arithmetic(op, Arithmetic::prelu, {}); }},
      {"QUANTIZE", 0, "real|byte|i16|i32 > nibble|byte|i16|i32", node<ops::Convert>},
      {"RANGE", 0, "T:real|index > T", plain<range_layer>},
      {"RANK", 0, "any > i32", plain<rank_of>},
      {"READ_VARIABLE", 0, "i32 > any", read_variable},
      {"REAL", 0, "c64 > f32", [](Source& op) { return op.as(complex_part, 0); }},
      {"REDUCE_ALL", 27, "bool index > bool", reduction<Arithmetic::minimum>},
      {"REDUCE_ANY", 27, "bool index > bool", reduction<Arithmetic::maximum>},
      {"REDUCE_MAX", 27, "T:number|bool index > T", reduction<Arithmetic::maximum>},
      {"REDUCE_MIN", 27, "T:number|bool index > T", reduction<Arithmetic::minimum>},
      {"REDUCE_PROD", 27, takes::reduces, reduction<Arithmetic::multiply>},
      {"RELU", 0, takes::numbers, [](Source& op) { return activation(op, {.clamp = relu}); }},
      {"RELU6", 0, takes::numbers, [](Source& op) { return activation(op, {.clamp = relu6}); }},
      {"RELU_0_TO_1", 0, takes::numbers, [](Source& op) { return activation(op, {.clamp = {0, 1}}); }},
      {"RELU_N1_TO_1", 0, takes::numbers, [](Source& op) { return activation(op, {.clamp = {-1, 1}}); }},
      {"RESHAPE", 17, "T:any any > T", reshape_layer},
      {"RESIZE_BILINEAR", 15, "T:real|byte|i16 index > T",
       [](Source& op) { return resize_2d(op, Interpolation::bilinear, 2); }},
      {"RESIZE_NEAREST_NEIGHBOR", 74, takes::moves,
       [](Source& op) { return resize_2d(op, Interpolation::nearest, 0); }},
      {"REVERSE_SEQUENCE", 87, takes::moves,
       [](Source& op) { return op.as(reverse_sequence, op.integer(0), op.integer(1)); }},
      {"REVERSE_V2", 0, takes::moves, plain<reverse_axes>},
      {"RFFT2D", 0, "f32 index > c64", plain<real_fourier_2d>},
      {"RIGHT_SHIFT", 0, "T:integer > T", binary_layer<Arithmetic::shift_right>},
      {"RNN", 7, takes::rnn, [](Source& op) { return op.as(rnn, {recurrent_activation(op, 0)}); }},
      {"ROUND", 0, takes::reals_or_levels, function<Function::nearest>},
      {"RSQRT", 0, takes::reals_or_levels, function<Function::rsqrt>},
      {"SCATTER_ND", 0, "index T:any index > T", plain<scatter_sums>},
      {"SEGMENT_SUM", 0, takes::reduces, [](Source& op) { return op.as(join_segments, Arithmetic::add); }},
      {"SELECT", 0, "bool T:any > T", [](Source& op) { return op.as(choose, true); }},
      {"SELECT_V2", 0, "bool T:any > T", [](Source& op) { return op.as(choose, false); }},
      {"SHAPE", 0, "any > index", plain<shape_of>},
      {"SIGN", 0, takes::numbers, function<Function::sign>},
      {"SIN", 0, takes::reals_or_levels, function<Function::sin>},
      {"SLICE", 0, takes::moves, plain<slice_layer>},
      {"SOFTMAX", 9, "T:real > T; byte|i16 > byte|i16", softmax_layer},
      {"SPACE_TO_BATCH_ND", 0, takes::moves, [](Source& op) { return op.as(move_batches, false); }},
      {"SPACE_TO_DEPTH", 19, takes::alike, [](Source& op) { return op.as(move_blocks, op.integer(0), false); }},
      {"SPARSE_TO_DENSE", 0, "index index T:any > T", plain<sparse_to_dense>},
      {"SPLIT", 0, "index T:any > T", plain<split_equally>},
      {"SPLIT_V", 0, takes::moves, plain<split_by_sizes>},
      {"SQRT", 0, takes::reals_or_levels, function<Function::sqrt>},
      {"SQUARE", 0, takes::numbers, plain<square>},
      {"SQUARED_DIFFERENCE", 0, takes::numbers, binary_layer<Arithmetic::squared_difference>},
      {"SQUEEZE", 30, takes::alike,
       [](Source& op) { return op.as(squeeze_layer, op.options.vector<std::int32_t, Index>(0)); }},
      {"STABLEHLO_COMPOSITE", second_union + 21, "any > any", [](Source& op) { return nodes::call(op.integer(1)); }},
      {"STRIDED_SLICE", 32, takes::moves, [](Source& op) { return op.as(strided_slice_layer, slice_masks(op)); }},
      {"SUB", 28, takes::numbers, [](Source& op) { return sum_layer(op, Arithmetic::subtract); }},
      {"SUM", 27, takes::reduces, reduction<Arithmetic::add>},
      {"SVDF", 6, "f32 f32|f16|byte*2 f32 > f32; i8 i8 T:i8|i16 i32 T > i8",
       [](Source& op) { return op.as(svdf, op.integer(0), op.activation(1)); }},
      {"TANH", 0, takes::reals_or_levels, [](Source& op) { return activation(op, hyperbolic_tangent); }},
      {"TILE", 0, takes::moves, plain<tile_layer>},
      {"TOPK_V2", 0, "T:number i16|index > T i16|index", plain<top_values>},
      {"TRANSPOSE", 0, takes::moves, plain<transpose_layer>},
      {"TRANSPOSE_CONV", 49, takes::deconvolution, deconvolution_2d},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", 71, takes::lstm,
       sequence_lstm},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", 31, takes::rnn,
       [](Source& op) { return op.as(rnn, {recurrent_activation(op, 1), op.flag(0)}); }},
      {"UNIQUE", 0, "T:number > T index", plain<unique>},
      {"UNPACK", 64, takes::alike, [](Source& op) { return op.as(unpack_axis, op.integer(1)); }},
      {"UNSORTED_SEGMENT_MAX", 0, takes::reduces, [](Source& op) { return op.as(join_segments, Arithmetic::maximum); }},
      {"UNSORTED_SEGMENT_MIN", 0, takes::reduces, [](Source& op) { return op.as(join_segments, Arithmetic::minimum); }},
      {"UNSORTED_SEGMENT_PROD", 0, takes::reduces, [](Source& op) { return op.as(join_segments, Arithmetic::multiply); }},
      {"UNSORTED_SEGMENT_SUM", 0, takes::reduces, [](Source& op) { return op.as(join_segments, Arithmetic::add); }},
      {"VAR_HANDLE", 111, "> i32", variable_handle},
      {"WHERE", 0, "number|bool > i64", plain<where>},
      {"WHILE", 93, "any > any", [](Source& op) { return nodes::loop(op.integer(0), op.integer(1)); }},
      {"ZEROS_LIKE", 0, takes::alike, plain<zeros_like>},
  };
  // clang-format on
  return list;
}

}  // namespace lapwing::detail::tflite
