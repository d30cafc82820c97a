#pragma once
// The functions of one number and of two. The order of the enumerators means nothing: `facts_of` says what each takes.

#include <cstdint>

#include "lapwing/core/isa.hpp"

namespace lapwing {

/// A function of two numbers. Integers wrap, and give 0 when divided by 0. On booleans the bit operators are the
/// logical ones. A `Combine` job only gets those that `facts_of` says have a kernel.
enum class Arithmetic : std::uint8_t {
  add,
  subtract,
  multiply,
  prelu,   ///< The first operand, times the second where the first is negative.
  divide,  ///< Integers: towards zero.
  minimum,
  maximum,
  squared_difference,
  floor_divide,
  rounding_divide,  ///< To the nearest integer, ties away from zero.
  remainder,        ///< With the dividend's sign.
  modulo,           ///< With the divisor's sign.
  power,
  atan2,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  shift_right_rounding,  ///< Ties upwards.
  shift_right_logical,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
};

namespace detail {

/// A function of one number. Users name it `Activation::Function`.
enum class Function : std::uint8_t {
  identity,
  leaky_relu,
  logistic,
  tanh,
  hard_swish,
  absolute,
  sqrt,
  rsqrt,
  exp,
  log,
  erf,
  gelu,
  gelu_tanh,
  swish,
  elu,
  softplus,
  expm1,
  log1p,
  floor,
  ceil,
  nearest,  ///< Ties to the even neighbour.
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  negate,
  sign,
  bit_not,
  leading_zeros,
};

enum class Domain : std::uint8_t { reals, integers, numbers };

struct ArithmeticFacts {
  const char* name = "";
  Domain domain = Domain::numbers;
  bool has_float_kernel = false;
  bool has_byte_kernel = false;  ///< For quantised bytes.
  bool jumps = false;            ///< Its real result is not continuous.
  bool compares = false;         ///< The result is a boolean.
};

LAPWING_ISA_TAG constexpr ArithmeticFacts facts_of(Arithmetic arithmetic) {
  using enum Arithmetic;
  switch (arithmetic) {
    case add: return {.name = "add", .has_float_kernel = true, .has_byte_kernel = true};
    case subtract: return {.name = "subtract", .has_float_kernel = true, .has_byte_kernel = true};
    case multiply: return {.name = "multiply", .has_float_kernel = true, .has_byte_kernel = true};
    case prelu: return {.name = "prelu", .has_float_kernel = true, .has_byte_kernel = true};
    case divide: return {.name = "divide", .has_float_kernel = true};
    case minimum: return {.name = "minimum", .has_float_kernel = true};
    case maximum: return {.name = "maximum", .has_float_kernel = true};
    case squared_difference: return {.name = "squared_difference", .has_float_kernel = true};
    case floor_divide: return {.name = "floor_divide", .jumps = true};
    case rounding_divide: return {"rounding_divide", Domain::integers};
    case remainder: return {.name = "remainder", .jumps = true};
    case modulo: return {.name = "modulo", .jumps = true};
    case power: return {"power"};
    case atan2: return {"atan2", Domain::reals};
    case bit_and: return {"and", Domain::integers};
    case bit_or: return {"or", Domain::integers};
    case bit_xor: return {"xor", Domain::integers};
    case shift_left: return {"shift_left", Domain::integers};
    case shift_right: return {"shift_right", Domain::integers};
    case shift_right_rounding: return {"shift_right_rounding", Domain::integers};
    case shift_right_logical: return {"shift_right_logical", Domain::integers};
    case equal: return {.name = "equal", .compares = true};
    case not_equal: return {.name = "not_equal", .compares = true};
    case less: return {.name = "less", .compares = true};
    case less_equal: return {.name = "less_equal", .compares = true};
    case greater: return {.name = "greater", .compares = true};
    case greater_equal: return {.name = "greater_equal", .compares = true};
  }
  return {};
}

/// Addition, subtraction or multiplication.
constexpr bool is_ring_operation(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::add || arithmetic == Arithmetic::subtract || arithmetic == Arithmetic::multiply;
}

/// The job that computes a function on floats.
enum class FunctionKernel : std::uint8_t { none, apply_activation, map_reals };

struct FunctionFacts {
  const char* name = "";
  FunctionKernel kernel = FunctionKernel::none;
  Domain domain = Domain::reals;
  bool jumps = false;  ///< It is not continuous.
};

LAPWING_ISA_TAG constexpr FunctionFacts facts_of(Function function) {
  using enum Function;
  using enum FunctionKernel;
  switch (function) {
    case identity: return {"clamp", apply_activation};
    case leaky_relu: return {"leaky_relu", apply_activation};
    case logistic: return {"logistic", apply_activation};
    case tanh: return {"tanh", apply_activation};
    case hard_swish: return {"hard_swish", apply_activation};
    case absolute: return {"abs", map_reals, Domain::numbers};
    case sqrt: return {"sqrt", map_reals};
    case rsqrt: return {"rsqrt", map_reals};
    case exp: return {"exp", map_reals};
    case log: return {"log", map_reals};
    case erf: return {"erf", map_reals};
    case gelu: return {"gelu", map_reals};
    case gelu_tanh: return {"gelu_tanh", map_reals};
    case swish: return {"swish", map_reals};
    case elu: return {"elu", map_reals};
    case softplus: return {"softplus"};
    case expm1: return {"expm1"};
    case log1p: return {"log1p"};
    case floor: return {.name = "floor", .jumps = true};
    case ceil: return {.name = "ceil", .jumps = true};
    case nearest: return {.name = "round", .jumps = true};
    case sin: return {"sin", map_reals};
    case cos: return {"cos", map_reals};
    case tan: return {"tan"};
    case asin: return {"asin"};
    case acos: return {"acos"};
    case atan: return {"atan"};
    case sinh: return {"sinh"};
    case cosh: return {"cosh"};
    case asinh: return {"asinh"};
    case acosh: return {"acosh"};
    case atanh: return {"atanh"};
    case negate: return {"negate", none, Domain::numbers};
    case sign: return {.name = "sign", .domain = Domain::numbers, .jumps = true};
    case bit_not: return {"not", none, Domain::integers};
    case leading_zeros: return {"leading_zeros", none, Domain::integers};
  }
  return {};
}

constexpr const char* name_of(Arithmetic arithmetic) { return facts_of(arithmetic).name; }
/// For a sum, a product, a minimum or a maximum.
constexpr const char* reduction_name(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::add) return "reduce_add";
  if (arithmetic == Arithmetic::multiply) return "reduce_multiply";
  return arithmetic == Arithmetic::minimum ? "reduce_minimum" : "reduce_maximum";
}

constexpr const char* name_of(Function function) { return facts_of(function).name; }

}  // namespace detail
}  // namespace lapwing
