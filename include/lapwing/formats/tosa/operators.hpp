#pragma once
// The operators of TOSA that have one output: their operands, types, rules and lowerings. See `OperandCheck`.
//
// The types of unsupported extensions are listed too, since a valid use of one must not be called an error. As
// in the reference model, BOOL is also gathered, scattered, and cast to and from FP32, which came with 1.1.

#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/conversion.hpp"
#include "lapwing/formats/tosa/elementwise.hpp"
#include "lapwing/formats/tosa/images.hpp"
#include "lapwing/formats/tosa/layout.hpp"

namespace lapwing::detail::tosa {

struct Builtin {
  std::string_view name;
  std::string_view operands;
  std::string_view modes;
  Rule rule;
  Lowering lower;
};

inline const std::vector<Builtin>& builtins() {
  constexpr std::string_view reals = "FP16 FP32 BF16";
  constexpr std::string_view integers = "INT8 INT16 INT32";
  constexpr std::string_view words = "INT32 FP16 FP32 BF16";
  constexpr std::string_view numbers = "INT8 INT16 INT32 FP16 FP32 BF16";
  constexpr std::string_view movable = "BOOL INT8 INT16 INT32 FP16 FP32 BF16 FP8E4M3 FP8E5M2";

  constexpr std::string_view activations = "INT8 INT16 FP16 FP32 BF16 FP8E4M3 FP8E5M2";
  constexpr std::string_view any = "BOOL INT4 INT8 INT16 INT32 INT48 FP16 FP32 BF16 FP8E4M3 FP8E5M2";
  constexpr std::string_view filter = "a:4 b:4 c:1 a:one b:one c:4";
  constexpr std::string_view filters =
      "INT8,INT8,INT32,INT32 INT8,INT4,INT32,INT32 INT16,INT8,INT48,INT48 FP16,FP16,FP16,FP16 FP16,FP16,FP16,FP32 "
      "FP32,FP32,FP32,FP32 BF16,BF16,BF16,FP32 FP8E4M3,FP8E4M3,FP16,FP16 FP8E5M2,FP8E5M2,FP16,FP16";
  constexpr std::string_view casts =
      "BOOL,INT8 BOOL,INT16 BOOL,INT32 BOOL,FP32 INT8,BOOL INT8,INT16 INT8,INT32 INT8,FP16 INT8,FP32 INT8,BF16 "
      "INT16,BOOL INT16,INT8 INT16,INT32 INT16,FP16 INT16,FP32 INT16,BF16 INT32,BOOL INT32,INT8 INT32,INT16 INT32,FP16 "
      "INT32,FP32 INT32,BF16 FP16,INT8 FP16,INT16 FP16,INT32 FP16,FP32 FP16,FP8E4M3 FP16,FP8E5M2 FP32,BOOL FP32,INT8 "
      "FP32,INT16 FP32,INT32 FP32,FP16 FP32,BF16 FP32,FP8E4M3 FP32,FP8E5M2 BF16,INT8 BF16,INT16 BF16,INT32 BF16,FP32 "
      "BF16,FP8E4M3 BF16,FP8E5M2 FP8E4M3,FP16 FP8E4M3,FP32 FP8E4M3,BF16 FP8E5M2,FP16 FP8E5M2,FP32 FP8E5M2,BF16";
  constexpr Rule both = broadcast_shape<2>;

  static const std::vector<Builtin> all{
      {"ARGMAX", "a:+ INT32", activations, arg_max_rule, arg_max},
      {"AVG_POOL2D", "a:4 a:one a:one a:4",
       "INT8,INT32 INT16,INT32 FP16,FP16 FP16,FP32 FP32,FP32 BF16,FP32 FP8E4M3,FP16 FP8E5M2,FP16", pool_rule,
       average_pool},
      {"CONV2D", filter, filters, convolution_rule, convolution},
      {"CONV3D", "a:5 b:5 c:1 a:one b:one c:5", filters, convolution_rule, convolution},
      {"DEPTHWISE_CONV2D", filter, filters, depthwise_rule, depthwise},
      {"FULLY_CONNECTED", "a:2 b:2 c:1 a:one b:one c:2", filters, fully_connected_rule, fully_connected},
      {"MATMUL", "a a a:one a:one b",
       "INT8,INT32 INT16,INT48 FP16,FP16 FP16,FP32 FP32,FP32 BF16,FP32 FP8E4M3,FP16 FP8E5M2,FP16", matrix_rule,
       matrix_product},
      {"MAX_POOL2D", "a:4 a:4", activations, pool_rule, max_pool},
      {"TRANSPOSE_CONV2D", filter, filters, transposed_rule, transposed},

      {"CLAMP", "a a", "INT8 INT16 FP16 FP32 BF16", clamp_rule, clamp},
      {"ERF", "a a", reals, same_shape, mapped<Function::erf>},
      {"SIGMOID", "a a", reals, same_shape, mapped<Function::logistic>},
      {"TANH", "a a", reals, same_shape, mapped<Function::tanh>},

      {"ADD", "a a a", words, both, arithmetic<Arithmetic::add>},
      {"ARITHMETIC_RIGHT_SHIFT", "a a a", integers, both, shift_right},
      {"BITWISE_AND", "a a a", integers, both, paired<Arithmetic::bit_and>},
      {"BITWISE_OR", "a a a", integers, both, paired<Arithmetic::bit_or>},
      {"BITWISE_XOR", "a a a", integers, both, paired<Arithmetic::bit_xor>},
      {"INTDIV", "a a a", "INT32", both, exactly<Arithmetic::divide>},
      {"LOGICAL_AND", "a a a", "BOOL", both, paired<Arithmetic::bit_and>},
      {"LOGICAL_LEFT_SHIFT", "a a a", integers, both, exactly<Arithmetic::shift_left>},
      {"LOGICAL_RIGHT_SHIFT", "a a a", integers, both, exactly<Arithmetic::shift_right_logical>},
      {"LOGICAL_OR", "a a a", "BOOL", both, paired<Arithmetic::bit_or>},
      {"LOGICAL_XOR", "a a a", "BOOL", both, paired<Arithmetic::bit_xor>},
      {"MAXIMUM", "a a a", words, both, arithmetic<Arithmetic::maximum>},
      {"MINIMUM", "a a a", words, both, arithmetic<Arithmetic::minimum>},
      {"MUL", "a a INT8:one b", "INT8,INT32 INT16,INT32 INT32,INT32 FP16,FP16 FP32,FP32 BF16,BF16", both, multiply},
      {"POW", "a a a", reals, both, power},
      {"SUB", "a a a", words, both, arithmetic<Arithmetic::subtract>},
      {"TABLE", "a a:list b", "INT8,INT8 INT16,INT32", same_shape, table},

      {"ABS", "a a", words, same_shape, absolute},
      {"BITWISE_NOT", "a a", integers, same_shape, mapped<Function::bit_not>},
      {"CEIL", "a a", reals, same_shape, mapped<Function::ceil>},
      {"CLZ", "a a", "INT32", same_shape, mapped<Function::leading_zeros>},
      {"COS", "a a", reals, same_shape, mapped<Function::cos>},
      {"EXP", "a a", reals, same_shape, mapped<Function::exp>},
      {"FLOOR", "a a", reals, same_shape, mapped<Function::floor>},
      {"LOG", "a a", reals, same_shape, mapped<Function::log>},
      {"LOGICAL_NOT", "a a", "BOOL", same_shape, mapped<Function::bit_not>},
      {"NEGATE", "a a:one a:one a", numbers, negate_rule, negate},
      {"RECIPROCAL", "a a", reals, same_shape, reciprocal},
      {"RSQRT", "a a", reals, same_shape, mapped<Function::rsqrt>},
      {"SIN", "a a", reals, same_shape, mapped<Function::sin>},

      {"SELECT", "BOOL a a a", "BOOL INT8 INT16 INT32 FP16 FP32 BF16", broadcast_shape<3>, select},
      {"EQUAL", "a a BOOL", words, both, paired<Arithmetic::equal>},
      {"GREATER", "a a BOOL", words, both, paired<Arithmetic::greater>},
      {"GREATER_EQUAL", "a a BOOL", words, both, paired<Arithmetic::greater_equal>},

      {"REDUCE_ALL", "a:+ a", "BOOL", reduce_rule, reduced<Arithmetic::minimum>},
      {"REDUCE_ANY", "a:+ a", "BOOL", reduce_rule, reduced<Arithmetic::maximum>},
      {"REDUCE_MAX", "a:+ a", numbers, reduce_rule, reduced<Arithmetic::maximum>},
      {"REDUCE_MIN", "a:+ a", numbers, reduce_rule, reduced<Arithmetic::minimum>},
      {"REDUCE_PRODUCT", "a:+ a", reals, reduce_rule, reduced<Arithmetic::multiply>},
      {"REDUCE_SUM", "a:+ a", words, reduce_rule, reduced<Arithmetic::add>},

      {"CONCAT", "a:+ a:+", movable, concat_rule, concat},
      {"PAD", "a:+ SHAPE:list a:one a", movable, pad_rule, pad},
      {"RESHAPE", "a SHAPE:list a", movable, reshape_rule, reshape},
      {"REVERSE", "a:+ a", movable, reverse_rule, reverse},
      {"SLICE", "a:+ SHAPE:list SHAPE:list a", movable, slice_rule, slice},
      {"TILE", "a:+ SHAPE:list a", movable, tile_rule, tile},
      {"TRANSPOSE", "a:+ a", movable, transpose_rule, transpose},
      {"GATHER", "a:3 INT32:2 a", movable, gather_rule, gather},
      {"SCATTER", "a:3 INT32:2 a:3 a", movable, scatter_rule, scatter},
      {"RESIZE", "a:4 SHAPE:list SHAPE:list SHAPE:list b",
       "INT8,INT8 INT8,INT32 INT16,INT16 INT16,INT48 FP16,FP16 FP32,FP32 BF16,BF16", resize_rule, resize},

      {"CAST", "a b", casts, cast_rule, cast},
      {"RESCALE", "a c:list INT8:list a:one b:one b", {}, rescale_rule, rescale},
      {"CONST", "a", any, nullptr, nullptr},
      {"CONST_SHAPE", "SHAPE", {}, nullptr, nullptr},
      {"IDENTITY", "a a", any, same_shape, identity}};
  return all;
}

}  // namespace lapwing::detail::tosa
