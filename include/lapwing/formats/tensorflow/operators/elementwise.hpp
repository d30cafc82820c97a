#pragma once
// TensorFlow's elementwise operators and reductions.

#include <limits>
#include <string_view>

#include "lapwing/formats/tensorflow/op.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/noise.hpp"

namespace lapwing::detail::tensorflow {

inline Results op_function(Builder& b, const Op& op) {
  const ValueId x = without_formulas(b, op[0]);
  const Function function = op.definition->function;
  const bool changes_nothing = function == Function::nearest && is_integer(b.type(x));
  return changes_nothing ? x : unary(b, function, x);
}

inline Results op_pair(Builder& b, const Op& op) { return pairwise(b, op.definition->arithmetic, op[0], op[1]); }
inline Results op_add_all(Builder& b, const Op& op) { return pairwise_all(b, Arithmetic::add, op.inputs); }
inline Results op_square(Builder& b, const Op& op) { return multiply(b, op[0], op[0]); }
inline Results op_reciprocal(Builder& b, const Op& op) { return reciprocal(b, op[0]); }
inline Results op_relu(Builder& b, const Op& op) { return clamp(b, op[0], op.type() == "Relu6" ? relu6 : relu); }
inline Results op_selu(Builder& b, const Op& op) { return selu(b, op[0], selu_alpha, selu_gamma); }
inline Results op_softsign(Builder& b, const Op& op) { return softsign(b, op[0]); }
inline Results op_is_nan(Builder& b, const Op& op) { return pairwise(b, Arithmetic::not_equal, op[0], op[0]); }

inline Results op_leaky_relu(Builder& b, const Op& op) {
  return leaky_relu(b, op[0], static_cast<double>(op.real("alpha", 0.2F)));
}

inline Results op_erfc(Builder& b, const Op& op) {
  return subtract(b, b.scalar(b.type(op[0]), 1), unary(b, Function::erf, op[0]));
}

inline Results op_against_infinity(Builder& b, const Op& op) {
  return with_number(b, op.definition->arithmetic, unary(b, Function::absolute, op[0]),
                     std::numeric_limits<double>::infinity());
}

inline Results op_divide_or_zero(Builder& b, const Op& op) {
  return select(b, with_number(b, Arithmetic::equal, op[1], 0), b.scalar(b.type(op[0]), 0), divide(b, op[0], op[1]));
}

inline Results op_clip(Builder& b, const Op& op) {
  return pairwise(b, Arithmetic::maximum, pairwise(b, Arithmetic::minimum, op[0], op[2]), op[1]);
}

inline Results op_cast(Builder& b, const Op& op) {
  const ElementType type = op.element("DstT");
  require_support(type != ElementType::string && type != ElementType::complex64, "a cast to ", type, " is unsupported");
  require_support(!op.flag("Truncate"), "Truncate is unsupported");
  const bool keeps_formulas = type == ElementType::int32 || type == ElementType::int64;
  return cast(b, keeps_formulas ? op[0] : without_formulas(b, op[0]), type);
}

/// In the first version, a vector of conditions is about the first axis.
inline Results op_select(Builder& b, const Op& op) {
  const bool picks_rows = op.type() == "Select" && b.rank(op[0]) == 1 && b.rank(op[1]) > 1;
  return select(b, picks_rows ? along(b, op[0], 0, b.rank(op[1])) : op[0], op[1], op[2]);
}

/// The product of some of a shape's extents stays a formula, as a dense layer on a sequence needs.
inline Results op_reduce(Builder& b, const Op& op) {
  const Integers axes = b.integers(op[1]);
  const bool keeps_axes = op.flag("keep_dims");
  if (axes.empty()) return op[0];
  if (op.type() == "Prod" && b.holds_formulas(op[0]) && b.rank(op[0]) == 1 && !keeps_axes) {
    b.axis(op[0], axes[0]);
    Dim product = 1;
    for (const Dim& extent : b.extents(op[0])) product = product * extent;
    return b.extents(b.type(op[0]), {}, {product});
  }
  const ValueId x = without_formulas(b, op[0]);
  return op.type() == "Mean" ? mean(b, x, axes, keeps_axes) : reduce(b, op.definition->arithmetic, x, axes, keeps_axes);
}

inline Results op_arg_extreme(Builder& b, const Op& op) {
  const ElementType type = op.element("output_type", int64_code);
  require_support(is_integer(type), "places of type ", type, " are unsupported");
  const ElementType found = type == ElementType::int32 ? type : ElementType::int64;
  return cast(b, arg_extreme(b, op[0], b.integer(op[1]), op.type() == "ArgMax", found), type);
}

inline Results op_cumulate(Builder& b, const Op& op) {
  const Index axis = b.axis(op[0], b.integer(op[1]));
  return b.add(ops::Cumulate{op.definition->arithmetic, axis, op.flag("exclusive"), op.flag("reverse")},
               {without_formulas(b, op[0])});
}

/// Dropout keeps what has `floor(keep_prob + uniform)` of 1, so no uniform number may be so near 1 that the sum rounds
/// up.
inline Results op_random(Builder& b, const Op& op) {
  const ElementType type = op.element("dtype");
  require(is_real(type), "it draws reals, not ", type);
  const bool is_normal = op.type() == "RandomStandardNormal";
  const double width = is_normal ? 1 : 1 - std::ldexp(1.0, 1 - traits_of(type).digits);
  return fresh_noise(b, {type, stated_shape(b, b.integers(op[0]), type)}, {is_normal, 0, width}, op.name, op.generator);
}

constexpr Operator function_operator(std::string_view name, Function function, TypeRule types = "real") {
  return {name, 1, 1, types, op_function, Precision::widened, function};
}

constexpr Operator pair_operator(std::string_view name, Arithmetic arithmetic, TypeRule types = "T:number") {
  return {name, 2, 2, types, op_pair, Precision::widened, {}, arithmetic};
}

constexpr Operator reduction(std::string_view name, Arithmetic arithmetic, TypeRule types = "number index") {
  return {name, 2, 2, types, op_reduce, Precision::widened, {}, arithmetic};
}

inline constexpr Operator elementwise_operators[] = {
    function_operator("Abs", Function::absolute, "number"),
    function_operator("Acos", Function::acos),
    function_operator("Acosh", Function::acosh),
    function_operator("Asin", Function::asin),
    function_operator("Asinh", Function::asinh),
    function_operator("Atan", Function::atan),
    function_operator("Atanh", Function::atanh),
    function_operator("Ceil", Function::ceil),
    function_operator("Cos", Function::cos),
    function_operator("Cosh", Function::cosh),
    function_operator("Elu", Function::elu),
    function_operator("Erf", Function::erf),
    function_operator("Exp", Function::exp),
    function_operator("Expm1", Function::expm1),
    function_operator("Floor", Function::floor),
    function_operator("Invert", Function::bit_not, "integer"),
    function_operator("Log", Function::log),
    function_operator("Log1p", Function::log1p),
    function_operator("LogicalNot", Function::bit_not, "bool"),
    function_operator("Neg", Function::negate, "number"),
    function_operator("Rint", Function::nearest),
    function_operator("Round", Function::nearest, "number"),
    function_operator("Rsqrt", Function::rsqrt),
    function_operator("Sigmoid", Function::logistic),
    function_operator("Sign", Function::sign, "number"),
    function_operator("Sin", Function::sin),
    function_operator("Sinh", Function::sinh),
    function_operator("Softplus", Function::softplus),
    function_operator("Sqrt", Function::sqrt),
    function_operator("Tan", Function::tan),
    function_operator("Tanh", Function::tanh),
    pair_operator("Add", Arithmetic::add),
    pair_operator("AddV2", Arithmetic::add),
    pair_operator("Atan2", Arithmetic::atan2, "T:real"),
    pair_operator("BitwiseAnd", Arithmetic::bit_and, "T:integer"),
    pair_operator("BitwiseOr", Arithmetic::bit_or, "T:integer"),
    pair_operator("BitwiseXor", Arithmetic::bit_xor, "T:integer"),
    pair_operator("Div", Arithmetic::divide),
    pair_operator("Equal", Arithmetic::equal, "T:number|bool"),
    pair_operator("FloorDiv", Arithmetic::floor_divide),
    pair_operator("FloorMod", Arithmetic::modulo),
    pair_operator("Greater", Arithmetic::greater),
    pair_operator("GreaterEqual", Arithmetic::greater_equal),
    pair_operator("Less", Arithmetic::less),
    pair_operator("LessEqual", Arithmetic::less_equal),
    pair_operator("LogicalAnd", Arithmetic::bit_and, "bool"),
    pair_operator("LogicalOr", Arithmetic::bit_or, "bool"),
    pair_operator("Maximum", Arithmetic::maximum),
    pair_operator("Minimum", Arithmetic::minimum),
    pair_operator("Mod", Arithmetic::remainder),
    pair_operator("Mul", Arithmetic::multiply),
    pair_operator("NotEqual", Arithmetic::not_equal, "T:number|bool"),
    pair_operator("Pow", Arithmetic::power),
    pair_operator("RealDiv", Arithmetic::divide),
    pair_operator("SquaredDifference", Arithmetic::squared_difference),
    pair_operator("Sub", Arithmetic::subtract),
    pair_operator("TruncateMod", Arithmetic::remainder),
    reduction("All", Arithmetic::minimum, "bool index"),
    reduction("Any", Arithmetic::maximum, "bool index"),
    reduction("Max", Arithmetic::maximum),
    reduction("Mean", Arithmetic::add),
    reduction("Min", Arithmetic::minimum),
    reduction("Prod", Arithmetic::multiply),
    reduction("Sum", Arithmetic::add),
    {"AddN", 1, any_number, "T:number", op_add_all, Precision::widened},
    {"ArgMax", 2, 2, "number index", op_arg_extreme},
    {"ArgMin", 2, 2, "number index", op_arg_extreme},
    {"Cast", 1, 1, "number|bool", op_cast},
    {"ClipByValue", 3, 3, "T:number", op_clip, Precision::widened},
    {"Cumprod", 2, 2, "number index", op_cumulate, Precision::widened, {}, Arithmetic::multiply},
    {"Cumsum", 2, 2, "number index", op_cumulate, Precision::widened},
    {"DivNoNan", 2, 2, "T:real", op_divide_or_zero, Precision::widened},
    {"Erfc", 1, 1, "real", op_erfc, Precision::widened},
    {"Inv", 1, 1, "number", op_reciprocal, Precision::widened},
    {"IsFinite", 1, 1, "real", op_against_infinity, Precision::widened, {}, Arithmetic::less},
    {"IsInf", 1, 1, "real", op_against_infinity, Precision::widened, {}, Arithmetic::equal},
    {"IsNan", 1, 1, "real", op_is_nan, Precision::widened},
    {"LeakyRelu", 1, 1, "real", op_leaky_relu, Precision::widened},
    {"RandomStandardNormal", 1, 1, "index", op_random},
    {"RandomUniform", 1, 1, "index", op_random},
    {"Reciprocal", 1, 1, "number", op_reciprocal, Precision::widened},
    {"Relu", 1, 1, "number", op_relu, Precision::widened},
    {"Relu6", 1, 1, "number", op_relu, Precision::widened},
    {"Select", 3, 3, "bool T:any", op_select},
    {"SelectV2", 3, 3, "bool T:any", op_select},
    {"Selu", 1, 1, "real", op_selu, Precision::widened},
    {"Softsign", 1, 1, "real", op_softsign, Precision::widened},
    {"Square", 1, 1, "number", op_square, Precision::widened},
};

}  // namespace lapwing::detail::tensorflow
