#pragma once
// Activation functions, and softmax.

#include <cstdint>
#include <limits>

#include "lapwing/formats/onnx/operators/elementwise.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::onnx {

inline ValueId relu(Builder& b, ValueId x) { return clamp(b, x, {.low = 0}); }

inline Results op_relu(Builder& b, const Op& op) { return relu(b, op[0]); }
inline Results op_leaky_relu(Builder& b, const Op& op) { return leaky_relu(b, op[0], op.real("alpha", 0.01)); }
inline Results op_elu(Builder& b, const Op& op) { return elu(b, op[0], op.real("alpha", 1)); }
inline Results op_softsign(Builder& b, const Op& op) { return softsign(b, op[0]); }
inline Results op_threshold(Builder& b, const Op& op) { return thresholded_relu(b, op[0], op.real("alpha", 1)); }

inline Results op_selu(Builder& b, const Op& op) {
  return selu(b, op[0], op.real("alpha", selu_alpha), op.real("gamma", selu_gamma));
}

inline Results op_celu(Builder& b, const Op& op) {
  const double alpha = op.real("alpha", 1);
  const ValueId below = times(b, unary(b, Function::expm1, with_number(b, Arithmetic::divide, op[0], alpha)), alpha);
  return add(b, relu(b, op[0]), clamp(b, below, {.high = 0}));
}

inline Results op_hard_sigmoid(Builder& b, const Op& op) {
  return hard_sigmoid(b, op[0], op.real("alpha", 0.2), op.real("beta", 0.5));
}

inline Results op_hard_swish(Builder& b, const Op& op) {
  if (is_float32(b, op[0])) return b.add(ops::Unary{{Function::hard_swish}}, {op[0]});
  return multiply(b, op[0], hard_sigmoid(b, op[0], 1.0 / 6, 0.5));
}

inline Results op_mish(Builder& b, const Op& op) {
  return multiply(b, op[0], unary(b, Function::tanh, unary(b, Function::softplus, op[0])));
}

/// With a second input, that gate multiplies the result.
inline Results op_swish(Builder& b, const Op& op) {
  return scaled(b, swish(b, op[0], op.real("alpha", 1)), op.optional(1));
}

inline Results op_gelu(Builder& b, const Op& op) {
  const Function gelu = op.text("approximate") == "tanh" ? Function::gelu_tanh : Function::gelu;
  return scaled(b, unary(b, gelu, op[0]), op.optional(1));
}

inline Results op_shrink(Builder& b, const Op& op) {
  const ValueId x = is_real(b.type(op[0])) ? op[0] : cast(b, op[0], ElementType::float64);
  const double limit = op.real("lambd", 0.5);
  const double bias = op.real("bias", 0);
  const ValueId rest =
      select(b, with_number(b, Arithmetic::greater, x, limit), plus(b, x, -bias), b.scalar(b.type(x), 0));
  return cast(b, select(b, with_number(b, Arithmetic::less, x, -limit), plus(b, x, bias), rest), b.type(op[0]));
}

/// The limit that Clip has where it states none. That of integers saturates.
inline double clip_reach(ElementType type, std::int64_t opset) {
  constexpr double largest_float16 = 65504;
  constexpr double largest_bfloat16 = 0x1.FEp127;
  if (opset < 11 || type == ElementType::float32) return static_cast<double>((std::numeric_limits<float>::max)());
  if (type == ElementType::bfloat16) return largest_bfloat16;
  return type == ElementType::float16 ? largest_float16 : (std::numeric_limits<double>::max)();
}

inline Results op_clip(Builder& b, const Op& op) {
  const ValueId x = op[0];
  const double reach = clip_reach(b.type(b.input()), op.opset);
  const ValueId low = op.has(1) ? reshape(b, op[1], {}) : b.scalar(b.type(x), op.real("min", -reach));
  const ValueId high = op.has(2) ? reshape(b, op[2], {}) : b.scalar(b.type(x), op.real("max", reach));
  if (is_float32(b, x) && b.is_constant(low) && b.is_constant(high))
    return clamp(b, x, {static_cast<float>(b.real(low)), static_cast<float>(b.real(high))});
  return pairwise(b, Arithmetic::minimum, pairwise(b, Arithmetic::maximum, x, low), high);
}

/// Before opset 13, the axis and all those after it count as one.
inline ValueId over_classes(Builder& b, const Op& op, ValueId (*apply)(Builder&, ValueId, Index)) {
  const Index axis = b.axis(op[0], op.integer("axis", op.opset < 13 ? 1 : -1));
  if (b.is_empty(op[0])) return op[0];
  if (op.opset >= 13 || axis == b.rank(op[0]) - 1) return apply(b, op[0], axis);
  return reshape(b, apply(b, flatten(b, op[0], axis), 1), b.dims(op[0]));
}

inline Results op_softmax(Builder& b, const Op& op) {
  return over_classes(b, op, [](Builder& in, ValueId x, Index axis) {
    return is_float32(in, x) ? softmax(in, x, axis) : unary(in, Function::exp, log_softmax(in, x, axis));
  });
}

inline Results op_log_softmax(Builder& b, const Op& op) { return over_classes(b, op, log_softmax); }

inline Results op_hardmax(Builder& b, const Op& op) {
  return over_classes(b, op, [](Builder& in, ValueId x, Index axis) {
    return one_hot(in, arg_extreme(in, x, axis, true, ElementType::int64), in.shape(x)[axis], axis,
                   in.scalar(in.type(x), 1), in.scalar(in.type(x), 0));
  });
}

inline constexpr Operator activation_operators[] = {
    {"Celu", 1, 1, "real", op_celu, "alpha", Precision::widened},
    {"Clip", 1, 3, "T:number", op_clip, "min max", Precision::widened},
    {"Elu", 1, 1, "real", op_elu, "alpha", Precision::widened},
    {"GeGLU", 2, 2, "T:real", op_gelu, "approximate=none|tanh", Precision::widened},
    {"Gelu", 1, 1, "real", op_gelu, "approximate=none|tanh", Precision::widened},
    {"HardSigmoid", 1, 1, "real", op_hard_sigmoid, "alpha beta", Precision::widened},
    {"HardSwish", 1, 1, "real", op_hard_swish, "", Precision::widened},
    {"Hardmax", 1, 1, "real", op_hardmax, "axis"},
    {"LeakyRelu", 1, 1, "real", op_leaky_relu, "alpha", Precision::widened},
    {"LogSoftmax", 1, 1, "real", op_log_softmax, "axis", Precision::widened},
    {"Mish", 1, 1, "real", op_mish, "", Precision::widened},
    {"PRelu", 2, 2, "T:real|wide", paired<Arithmetic::prelu>, "", Precision::widened},
    {"Relu", 1, 1, "real|signed", op_relu, "", Precision::widened},
    {"Selu", 1, 1, "real", op_selu, "alpha gamma", Precision::widened},
    {"Shrink", 1, 1, "number", op_shrink, "bias lambd"},
    {"Sigmoid", 1, 1, "real", mapped<Function::logistic>, "", Precision::widened},
    {"Softmax", 1, 1, "real", op_softmax, "axis", Precision::widened},
    {"Softplus", 1, 1, "real", mapped<Function::softplus>, "", Precision::widened},
    {"Softsign", 1, 1, "real", op_softsign, "", Precision::widened},
    {"SwiGLU", 2, 2, "T:real", op_swish, "alpha", Precision::widened},
    {"Swish", 1, 1, "real", op_swish, "alpha", Precision::widened},
    {"Tanh", 1, 1, "real", mapped<Function::tanh>, "", Precision::widened},
    {"ThresholdedRelu", 1, 1, "real", op_threshold, "alpha"},
};

}  // namespace lapwing::detail::onnx
