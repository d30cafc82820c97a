#pragma once
// Activations, arithmetic, comparisons and conversions.

#include "lapwing/formats/armnn/op.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::armnn {

/// A formula on floats. For bytes it is worked out once for each level, as a table.
inline Values mapped(Builder& b, const Op& op, const char* name, ValueId (*formula)(Builder&, const Op&, ValueId)) {
  const Format input = b.element_spec(op[0]);
  const Format output = b.declared();
  if (!is_byte(input.type) || !is_byte(output.type)) return {formula(b, op, real_values(b, op[0]))};
  const ValueId levels = b.add(ops::Reinterpret{input.type, {256}}, {progression(b, ElementType::uint8, 256)}, input);
  const ValueId table = convert(b, formula(b, op, to_reals(b, levels)), output);
  return {b.add(ops::Tabulate{name}, {op[0], table}, output)};
}

enum class ActivationKind : std::uint8_t {
  sigmoid,
  tanh,
  linear,
  relu,
  bounded_relu,
  soft_relu,
  leaky_relu,
  absolute,
  sqrt,
  square,
  elu,
  hard_swish,
  gelu,
};

inline ActivationKind activation_kind(const Op& op) {
  return static_cast<ActivationKind>(op.choice(0, static_cast<Index>(ActivationKind::gelu) + 1, "activation"));
}

/// A bounded ReLU has its top first.
inline Clamp activation_limits(const Op& op) {
  return activation_kind(op) == ActivationKind::relu ? Clamp{.low = 0}
                                                     : Clamp{smaller(op.single(2), op.single(1)), op.single(1)};
}

inline ValueId activated(Builder& b, const Op& op, ValueId x) {
  const double first = op.real(1);
  const double second = op.real(2);
  switch (activation_kind(op)) {
    case ActivationKind::sigmoid: return unary(b, Function::logistic, x);
    case ActivationKind::tanh: return times(b, unary(b, Function::tanh, times(b, x, second)), first);
    case ActivationKind::linear: return plus(b, times(b, x, first), second);
    case ActivationKind::relu:
    case ActivationKind::bounded_relu: return clamp(b, x, activation_limits(op));
    case ActivationKind::soft_relu: return unary(b, Function::softplus, x);
    case ActivationKind::leaky_relu: return leaky_relu(b, x, first);
    case ActivationKind::absolute: return unary(b, Function::absolute, x);
    case ActivationKind::sqrt: return unary(b, Function::sqrt, x);
    case ActivationKind::square: return multiply(b, x, x);
    case ActivationKind::elu: return elu(b, x, first);
    case ActivationKind::hard_swish: return unary(b, Function::hard_swish, x);
    case ActivationKind::gelu: break;
  }
  return unary(b, Function::gelu, x);
}

/// A clamp stays one on bytes too, so that it can be fused into the layer before it.
inline Values activation_layer(Builder& b, const Op& op) {
  const ActivationKind kind = activation_kind(op);
  if ((kind == ActivationKind::relu || kind == ActivationKind::bounded_relu) && is_byte(b.type(op[0])))
    return {b.add(ops::Unary::clamping(activation_limits(op)), {op[0]}, b.declared())};
  return mapped(b, op, "activation", activated);
}

/// Floor is a layer of its own, and so comes after those that the file can choose.
inline constexpr Function unary_functions[] = {Function::absolute, Function::rsqrt,   Function::sqrt, Function::exp,
                                               Function::negate,   Function::bit_not, Function::log,  Function::sin,
                                               Function::ceil,     Function::floor};

inline Function unary_function(const Op& op) {
  return unary_functions[op.choice(0, std::ssize(unary_functions) - (op.type == "Floor" ? 0 : 1), "operation")];
}

inline Values unary_layer(Builder& b, const Op& op) {
  const Function function = unary_function(op);
  require((function == Function::bit_not) == (b.type(op[0]) == ElementType::boolean), "it cannot take ", b.type(op[0]));
  return mapped(b, op, name_of(function),
                [](Builder& own, const Op& layer, ValueId x) { return unary(own, unary_function(layer), x); });
}

inline Values combined(Builder& b, const Op& op, Arithmetic arithmetic) {
  const Format output = b.declared();
  if (is_byte(output.type) && b.type(op[0]) == output.type && b.type(op[1]) == output.type) {
    if (facts_of(arithmetic).has_byte_kernel) return {b.add(ops::Binary{arithmetic}, {op[0], op[1]}, output)};
    const bool picks = arithmetic == Arithmetic::minimum || arithmetic == Arithmetic::maximum;
    if (picks && has_format(b, op[0], output) && has_format(b, op[1], output))
      return {pairwise(b, arithmetic, op[0], op[1])};
  }
  const ValueId first = real_values(b, op[0]);
  return {pairwise(b, arithmetic, first, real_values(b, op[1]))};
}

inline Values binary_layer(Builder& b, const Op& op) {
  constexpr Arithmetic operations[] = {Arithmetic::add,
                                       Arithmetic::divide,
                                       Arithmetic::maximum,
                                       Arithmetic::minimum,
                                       Arithmetic::multiply,
                                       Arithmetic::subtract,
                                       Arithmetic::squared_difference,
                                       Arithmetic::power};
  return combined(b, op, operations[op.choice(0, std::ssize(operations), "operation")]);
}

inline Values prelu_layer(Builder& b, const Op& op) { return combined(b, op, Arithmetic::prelu); }

inline Values comparison_layer(Builder& b, const Op& op) {
  constexpr Arithmetic operations[] = {Arithmetic::equal, Arithmetic::greater,    Arithmetic::greater_equal,
                                       Arithmetic::less,  Arithmetic::less_equal, Arithmetic::not_equal};
  return combined(b, op, operations[op.choice(0, std::ssize(operations), "operation")]);
}

inline Values logical_layer(Builder& b, const Op& op) {
  return combined(b, op, op.choice(0, 2, "operation") == 0 ? Arithmetic::bit_and : Arithmetic::bit_or);
}

/// Quantize and Dequantize: all their work is the conversion that follows every layer.
inline Values conversion_layer(Builder& /*b*/, const Op& op) { return {op[0]}; }

/// It ignores both scales, and rounds to levels but truncates to plain integers.
inline Values cast_layer(Builder& b, const Op& op) {
  const Format output = b.declared();
  if (output.quantization.empty()) return {cast(b, op[0], output.type)};
  const ValueId rounded = convert(b, cast(b, op[0], ElementType::float32), {output.type, {{1}, {0}}});
  return {relabel(b, rounded, output.quantization)};
}

}  // namespace lapwing::detail::armnn
