#pragma once
// The numbers of the TFLite schema: its tables' fields, and its enumerations.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail::tflite {

// clang-format off
struct ModelField { enum { version, operator_codes, subgraphs, description, buffers, signatures = 7 }; };
struct OperatorCodeField { enum { short_code, custom_name, version, code }; };
struct SubgraphField { enum { tensors, inputs, outputs, operators, name }; };
struct TensorField { enum { shape, type, buffer, name, quantization, is_variable, sparsity, shape_signature, external_buffer = 10 }; };
struct QuantizationField { enum { scale = 2, zero_point, details_type, details, axis }; };
struct BlockwiseField { enum { scales, zero_points, block_size, block_shape }; };
struct OperatorField { enum { code_index, inputs, outputs, options_type, options, custom_options, second_options_type = 11, second_options }; };
struct SparsityField { enum { traversal_order, block_map, levels }; };
struct LevelField { enum { is_sparse, dense_size, segments_type, segments, indices_type, indices }; };
struct BufferField { enum { data, offset, size }; };
struct SignatureField { enum { inputs, outputs, key, subgraph = 4 }; };
struct TensorMapField { enum { name, tensor }; };
// clang-format on

inline constexpr std::int32_t custom_operator = 32;
/// Its place in the union of a quantisation's details.
inline constexpr std::uint8_t blockwise_details = 2;

inline std::string builtin_name(std::int32_t code) {
  std::string_view names =
      "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
      "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
      "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX "
      "SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD "
      "UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
      "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE "
      "BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL "
      "LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT "
      "RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT "
      "UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR "
      "LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK "
      "ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 "
      "NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL "
      "PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
      "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE "
      "READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL "
      "GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
      "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE "
      "STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE "
      "STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE "
      "STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG "
      "STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT "
      "STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
      "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL "
      "STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE "
      "STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT "
      "STABLEHLO_CASE ";
  for (std::int32_t skipped = 0; skipped < code && !names.empty(); ++skipped) names.remove_prefix(names.find(' ') + 1);
  return code < 0 || names.empty() ? join("builtin operator ", code) : std::string{names.substr(0, names.find(' '))};
}

struct TensorType {
  const char* name;
  std::optional<ElementType> type = {};  ///< None if Lapwing has no such elements.
  bool has_two_bits = false;             ///< The file's elements are narrower than those of `type`.
};

/// A resource is its number among the model's variables or tables.
inline TensorType tensor_type(std::uint8_t code) {
  using enum ElementType;
  constexpr TensorType types[] = {
      {"float32", float32}, {"float16", float16}, {"int32", int32},   {"uint8", uint8},         {"int64", int64},
      {"string", string},   {"bool", boolean},    {"int16", int16},   {"complex64", complex64}, {"int8", int8},
      {"float64", float64}, {"complex128"},       {"uint64", uint64}, {"resource", int32},      {"variant"},
      {"uint32", uint32},   {"uint16", uint16},   {"int4", int4},     {"bfloat16", bfloat16},   {"int2", int4, true},
      {"uint4", uint4},     {"float8_e4m3fn"},    {"float8_e5m2"}};
  return code < std::size(types) ? types[code] : TensorType{"unknown"};
}

}  // namespace lapwing::detail::tflite
