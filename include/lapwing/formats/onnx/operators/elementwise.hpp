#pragma once
// Arithmetic, logic, comparisons and conversions, element by element.

#include <limits>

#include "lapwing/formats/onnx/op.hpp"

namespace lapwing::detail::onnx {

template <Function F>
Results mapped(Builder& b, const Op& op) {
  return unary(b, F, op[0]);
}

template <Arithmetic P>
Results paired(Builder& b, const Op& op) {
  return pairwise_all(b, P, op.inputs);
}

inline Results op_mean(Builder& b, const Op& op) { return mean_of_all(b, op.inputs); }

/// The exponent may have a type of its own.
inline Results op_pow(Builder& b, const Op& op) {
  const ElementType base = b.type(op[0]);
  const ElementType working = !is_real(base) && is_real(b.type(op[1])) ? ElementType::float64 : base;
  const ValueId wide = cast(b, op[0], is_short_real(working) ? ElementType::float32 : working);
  return cast(b, pairwise(b, Arithmetic::power, wide, cast(b, op[1], b.type(wide))), base);
}

inline Results op_mod(Builder& b, const Op& op) {
  return pairwise(b, op.flag("fmod") ? Arithmetic::remainder : Arithmetic::modulo, op[0], op[1]);
}

inline Results op_bit_shift(Builder& b, const Op& op) {
  require(op.states("direction"), "the attribute 'direction' is missing");
  return pairwise(b, op.text("direction") == "LEFT" ? Arithmetic::shift_left : Arithmetic::shift_right, op[0], op[1]);
}

inline Results op_reciprocal(Builder& b, const Op& op) { return reciprocal(b, op[0]); }
inline Results op_is_nan(Builder& b, const Op& op) { return pairwise(b, Arithmetic::not_equal, op[0], op[0]); }

inline Results op_is_inf(Builder& b, const Op& op) {
  const bool above = op.flag("detect_positive", true);
  const bool below = op.flag("detect_negative", true);
  const double wanted = above ? infinity : below ? -infinity : std::numeric_limits<double>::quiet_NaN();
  const ValueId x = is_byte_real(b.type(op[0])) ? to_reals(b, op[0]) : op[0];
  return with_number(b, Arithmetic::equal, above && below ? unary(b, Function::absolute, x) : x, wanted);
}

inline Results op_where(Builder& b, const Op& op) { return select(b, op[0], op[1], op[2]); }

/// Reals that are too large for 4 bits wrap, as integers do. For floats of 8 bits the attribute `saturate` decides.
inline ValueId cast_to(Builder& b, const Op& op, ValueId x, ElementType type) {
  if (is_sub_byte(type) && is_real(b.type(x))) x = cast(b, x, ElementType::int32);
  if (is_byte_real(type) && op.flag("saturate", true)) {
    const float largest = ByteFloat{type}.largest();
    x = clamp(b, b.type(x) == ElementType::float64 ? x : cast(b, x, ElementType::float32), {-largest, largest});
  }
  return cast(b, x, type);
}

inline Results op_cast(Builder& b, const Op& op) { return cast_to(b, op, op[0], element_type(op.integer("to"))); }
inline Results op_cast_like(Builder& b, const Op& op) { return cast_to(b, op, op[0], b.type(op[1])); }

inline Results op_bit_cast(Builder& b, const Op& op) {
  return b.add(ops::Reinterpret{element_type(op.integer("to")), b.shape(op[0])}, {op[0]});
}

inline constexpr Operator elementwise_operators[] = {
    {"Abs", 1, 1, "number", mapped<Function::absolute>, "", Precision::widened},
    {"Acos", 1, 1, "real", mapped<Function::acos>},
    {"Acosh", 1, 1, "real", mapped<Function::acosh>},
    {"Add", 2, 2, "T:number", paired<Arithmetic::add>, "", Precision::widened},
    {"And", 2, 2, "bool", paired<Arithmetic::bit_and>},
    {"Asin", 1, 1, "real", mapped<Function::asin>},
    {"Asinh", 1, 1, "real", mapped<Function::asinh>},
    {"Atan", 1, 1, "real", mapped<Function::atan>},
    {"Atanh", 1, 1, "real", mapped<Function::atanh>},
    {"BitCast", 1, 1, "number|f8|bool|c64", op_bit_cast, "to=TYPE"},
    {"BitShift", 2, 2, "T:integer", op_bit_shift, "direction=LEFT|RIGHT"},
    {"BitwiseAnd", 2, 2, "T:integer", paired<Arithmetic::bit_and>},
    {"BitwiseNot", 1, 1, "integer", mapped<Function::bit_not>},
    {"BitwiseOr", 2, 2, "T:integer", paired<Arithmetic::bit_or>},
    {"BitwiseXor", 2, 2, "T:integer", paired<Arithmetic::bit_xor>},
    // The rounding mode concerns only float8e8m0.
    {"Cast", 1, 1, "number|f8|nibble|bool|string", op_cast, "to=TYPE saturate round_mode"},
    {"CastLike", 2, 2, "number|f8|nibble|bool|string", op_cast_like, "saturate round_mode"},
    {"Ceil", 1, 1, "real", mapped<Function::ceil>},
    {"Cos", 1, 1, "real", mapped<Function::cos>, "", Precision::widened},
    {"Cosh", 1, 1, "real", mapped<Function::cosh>},
    {"Div", 2, 2, "T:number", paired<Arithmetic::divide>, "", Precision::widened},
    {"Equal", 2, 2, "T:number|bool|string", paired<Arithmetic::equal>},
    {"Erf", 1, 1, "number", mapped<Function::erf>, "", Precision::widened},
    {"Exp", 1, 1, "real", mapped<Function::exp>, "", Precision::widened},
    {"Expm1", 1, 1, "real", mapped<Function::expm1>},
    {"Floor", 1, 1, "real", mapped<Function::floor>},
    {"Greater", 2, 2, "T:number", paired<Arithmetic::greater>},
    {"GreaterOrEqual", 2, 2, "T:number", paired<Arithmetic::greater_equal>},
    {"IsInf", 1, 1, "real|f8", op_is_inf, "detect_negative detect_positive"},
    {"IsNaN", 1, 1, "real|f8", op_is_nan},
    {"Less", 2, 2, "T:number", paired<Arithmetic::less>},
    {"LessOrEqual", 2, 2, "T:number", paired<Arithmetic::less_equal>},
    {"Log", 1, 1, "real", mapped<Function::log>, "", Precision::widened},
    {"Log1p", 1, 1, "real", mapped<Function::log1p>},
    {"Max", 1, any_number, "T:number", paired<Arithmetic::maximum>, "", Precision::widened},
    {"Mean", 1, any_number, "T:real", op_mean, "", Precision::widened},
    {"Min", 1, any_number, "T:number", paired<Arithmetic::minimum>, "", Precision::widened},
    {"Mod", 2, 2, "T:number", op_mod, "fmod"},
    {"Mul", 2, 2, "T:number", paired<Arithmetic::multiply>, "", Precision::widened},
    {"Neg", 1, 1, "real|signed", mapped<Function::negate>, "", Precision::widened},
    {"Not", 1, 1, "bool", mapped<Function::bit_not>},
    {"Or", 2, 2, "bool", paired<Arithmetic::bit_or>},
    {"Pow", 2, 2, "real|index number", op_pow, "", Precision::widened},
    {"Reciprocal", 1, 1, "real", op_reciprocal, "", Precision::widened},
    {"Round", 1, 1, "real", mapped<Function::nearest>},
    {"Sign", 1, 1, "number", mapped<Function::sign>},
    {"Sin", 1, 1, "real", mapped<Function::sin>, "", Precision::widened},
    {"Sinh", 1, 1, "real", mapped<Function::sinh>},
    {"Sqrt", 1, 1, "real", mapped<Function::sqrt>, "", Precision::widened},
    {"Sub", 2, 2, "T:number", paired<Arithmetic::subtract>, "", Precision::widened},
    {"Sum", 1, any_number, "T:real", paired<Arithmetic::add>, "", Precision::widened},
    {"Tan", 1, 1, "real", mapped<Function::tan>},
    {"Where", 3, 3, "bool T:any", op_where, "", Precision::widened},
    {"Xor", 2, 2, "bool", paired<Arithmetic::bit_xor>},
};

}  // namespace lapwing::detail::onnx
