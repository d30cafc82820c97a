#pragma once
// The names and numbers of TOSA's two schemas. A list of words is in the order of their numbers.

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "lapwing/core/element.hpp"

namespace lapwing::detail::tosa {

using Words = std::vector<std::string_view>;

inline Words words_of(std::string_view list, char separator = ' ') {
  Words words;
  for (std::size_t start = 0; start < list.size(); start += words.back().size() + 1)
    words.push_back(list.substr(start, list.find(separator, start) - start));
  return words;
}

inline bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(words_of(list), word) > 0;
}

/// The attribute table that some operators have. Each field is `name:kind`.
struct AttributeTable {
  std::string_view operators;
  std::string_view fields;
};

struct Schema {
  Words types;
  Words operators;
  std::vector<AttributeTable> attributes;
};

/// That of 1.0, which the drafts of 1.1 extend.
inline const Schema& current_schema() {
  static const Schema schema{
      words_of("UNKNOWN BOOL INT4 INT8 INT16 INT32 INT48 FP32 FP16 BF16 SHAPE FP8E4M3 FP8E5M2 FP6E2M3 FP6E3M2 FP4E2M1 "
               "FP8UE8M0 INT64 MXINT8"),
      words_of("UNKNOWN ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FFT2D MATMUL MAX_POOL2D RFFT2D "
               "TRANSPOSE_CONV2D CLAMP ERF SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR BITWISE_XOR "
               "INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR MAXIMUM MINIMUM MUL "
               "POW SUB TABLE ABS BITWISE_NOT CEIL CLZ COS EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT SIN "
               "SELECT EQUAL GREATER GREATER_EQUAL REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT "
               "REDUCE_SUM CONCAT PAD RESHAPE REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE CAST RESCALE CONST "
               "IDENTITY CUSTOM COND_IF WHILE_LOOP VARIABLE VARIABLE_WRITE VARIABLE_READ CONST_SHAPE "
               "MATMUL_T_BLOCK_SCALED CAST_FROM_BLOCK_SCALED CAST_TO_BLOCK_SCALED DIM CONCAT_SHAPE ADD_SHAPE SUB_SHAPE "
               "MUL_SHAPE SLICE_SHAPE EXP2_SHAPE LOG2_CEIL_SHAPE LOG2_FLOOR_SHAPE MAX_SHAPE MIN_SHAPE MOD_SHAPE "
               "DIV_CEIL_SHAPE DIV_FLOOR_SHAPE ASSERT_EQUAL_SHAPE CONV2D_BLOCK_SCALED MAX_POOL2D_ADAPTIVE "
               "AVG_POOL2D_ADAPTIVE RESHAPE_BLOCK_SCALED ROW_GATHER_BLOCK_SCALED ROW_GATHER MATMUL_T ARGMIN"),
      {{"ARGMAX REDUCE_MAX REDUCE_MIN", "axis:int nan_mode:NanMode"},
       {"REDUCE_ALL REDUCE_ANY REDUCE_PRODUCT REDUCE_SUM CONCAT REVERSE", "axis:int"},
       {"AVG_POOL2D", "kernel:ints stride:ints pad:ints acc_type:DType"},
       {"MAX_POOL2D", "kernel:ints stride:ints pad:ints nan_mode:NanMode"},
       {"CONV2D CONV3D DEPTHWISE_CONV2D", "pad:ints stride:ints dilation:ints local_bound:bool acc_type:DType"},
       {"TRANSPOSE_CONV2D", "out_pad:ints stride:ints local_bound:bool acc_type:DType"},
       {"CLAMP", "min_val:bytes max_val:bytes nan_mode:NanMode"},
       {"ARITHMETIC_RIGHT_SHIFT", "round:bool"},
       {"MAXIMUM MINIMUM", "nan_mode:NanMode"},
       {"TRANSPOSE", "perms:ints"},
       {"RESIZE", "mode:ResizeMode"},
       {"CAST", "input_unsigned:bool"},
       {"RESCALE", "scale32:bool rounding_mode:RoundingMode per_channel:bool input_unsigned:bool output_unsigned:bool"},
       {"CUSTOM", "operator_name:string domain_name:string implementation_attrs:bytes"},
       {"COND_IF", "then_graph:string else_graph:string"},
       {"WHILE_LOOP", "cond_graph:string body_graph:string"}}};
  return schema;
}

inline const Schema& schema_0_80() {
  static const Schema schema{
      words_of("UNKNOWN BOOL UINT8 INT4 INT8 INT16 INT32 INT48 FP32 UINT16 FP16 BF16 SHAPE"),
      words_of("UNKNOWN ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FULLY_CONNECTED MATMUL MAX_POOL2D "
               "TRANSPOSE_CONV2D CLAMP RESERVED SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR "
               "BITWISE_XOR INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR MAXIMUM "
               "MINIMUM MUL POW SUB TABLE ABS BITWISE_NOT CEIL CLZ EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT "
               "SELECT EQUAL GREATER GREATER_EQUAL REDUCE_ANY REDUCE_ALL REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT "
               "REDUCE_SUM CONCAT PAD RESHAPE REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE CAST RESCALE CONST "
               "IDENTITY CUSTOM COND_IF WHILE_LOOP FFT2D RFFT2D ERF DIM"),
      {{"ARGMAX REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM CONCAT REVERSE", "axis:int"},
       {"AVG_POOL2D MAX_POOL2D", "pad:ints kernel:ints stride:ints input_zp:int output_zp:int accum_dtype:DType"},
       {"CONV2D CONV3D DEPTHWISE_CONV2D",
        "pad:ints stride:ints dilation:ints input_zp:int weight_zp:int local_bound:bool"},
       {"TRANSPOSE_CONV2D", "out_pad:ints stride:ints output_shape:ints input_zp:int weight_zp:int local_bound:bool"},
       {"FULLY_CONNECTED", "input_zp:int weight_zp:int"},
       {"MATMUL", "a_zp:int b_zp:int"},
       {"CLAMP", "min_int:int max_int:int min_fp:bytes max_fp:bytes"},
       {"ARITHMETIC_RIGHT_SHIFT", "round:bool"},
       {"MUL", "shift:int"},
       {"TABLE", "table:shorts"},
       {"NEGATE", "input1_zp:int output_zp:int"},
       {"PAD", "padding:ints pad_const_int:int pad_const_fp:bytes"},
       {"RESHAPE", "new_shape:ints"},
       {"SLICE", "start:ints size:ints"},
       {"TILE", "multiples:ints"},
       {"TRANSPOSE", "perms:ints"},
       {"RESIZE", "scale:shorts offset:shorts border:shorts mode:ResizeMode"},
       {"RESCALE",
        "input_zp:int output_zp:int multiplier:ints shift:ints scale32:bool double_round:bool per_channel:bool "
        "input_unsigned:bool output_unsigned:bool"},
       {"CUSTOM", "operator_name:string domain_name:string implementation_attrs:bytes"},
       {"COND_IF", "then_branch:string else_branch:string"},
       {"WHILE_LOOP", "cond_branch:string body_branch:string"}}};
  return schema;
}

/// The values of an enumeration among the kinds of field.
inline Words values_of(std::string_view kind, const Schema& schema) {
  if (kind == "DType") return schema.types;
  return words_of(kind == "NanMode"      ? "UNKNOWN PROPAGATE IGNORE"
                  : kind == "ResizeMode" ? "UNKNOWN NEAREST BILINEAR"
                                         : "UNKNOWN SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND");
}

struct DataType {
  std::string_view name;
  ElementType stored = ElementType::uint8;
  std::string_view extension = {};  ///< That it needs, if Lapwing lacks that one.
};

inline DataType data_type(std::string_view name) {
  using enum ElementType;
  constexpr DataType known[] = {{"BOOL", boolean},
                                {"INT8", int8},
                                {"INT16", int16},
                                {"INT32", int32},
                                {"INT48", int64},
                                {"FP16", float16},
                                {"FP32", float32},
                                {"SHAPE", int64},
                                {"UINT8", uint8},
                                {"UINT16", uint16},
                                {"INT4", int8, "int4"},
                                {"BF16", uint16, "bf16"},
                                {"FP8E4M3", uint8, "fp8e4m3"},
                                {"FP8E5M2", uint8, "fp8e5m2"},
                                {"INT64", int64, "int64"}};
  const auto* found = std::ranges::find(known, name, &DataType::name);
  return found != std::end(known) ? *found : DataType{name, uint8, "mxfp"};
}

}  // namespace lapwing::detail::tosa
