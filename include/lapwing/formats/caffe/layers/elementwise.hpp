#pragma once
// Activations, and the layers that combine blobs element by element.

#include <cmath>
#include <vector>

#include "lapwing/formats/caffe/op.hpp"

namespace lapwing::detail::caffe {

inline Values abs_layer(Builder& b, const Op& /*op*/) { return {unary(b, Function::absolute, b.input())}; }
inline Values bnll_layer(Builder& b, const Op& /*op*/) { return {unary(b, Function::softplus, b.input())}; }
inline Values sigmoid_layer(Builder& b, const Op& /*op*/) { return {unary(b, Function::logistic, b.input())}; }
inline Values tanh_layer(Builder& b, const Op& /*op*/) { return {unary(b, Function::tanh, b.input())}; }
inline Values elu_layer(Builder& b, const Op& op) { return {elu(b, b.input(), op.real("alpha", 1))}; }
inline Values swish_layer(Builder& b, const Op& op) { return {swish(b, b.input(), op.real("beta", 1))}; }
inline Values softmax_layer(Builder& b, const Op& op) { return {softmax(b, b.input(), op.axis(b))}; }

inline Values relu_layer(Builder& b, const Op& op) {
  const double slope = op.real("negative_slope", 0);
  const float top = op.type == "ReLU6" ? 6 : Clamp{}.high;
  if (slope == 0) return {clamp(b, b.input(), {0, top})};
  return {clamp(b, leaky_relu(b, b.input(), slope), {.high = top})};
}

inline Values prelu_layer(Builder& b, const Op& op) {
  return {pairwise(b, Arithmetic::prelu, b.input(), channel_blob(b, op, op.flag("channel_shared")))};
}

inline Values clip_layer(Builder& b, const Op& op) {
  require(op.states("min") && op.states("max"), "it needs min and max");
  return {clamp(b, b.input(), {op.single("min", 0), op.single("max", 0)})};
}

inline Values threshold_layer(Builder& b, const Op& op) {
  return {cast(b, with_number(b, Arithmetic::greater, b.input(), op.real("threshold", 0)), ElementType::float32)};
}

/// What Power, Exp and Log apply their function to.
inline ValueId scaled_and_shifted(Builder& b, const Op& op, double factor = 1) {
  return plus(b, times(b, b.input(), factor * op.real("scale", 1)), factor * op.real("shift", 0));
}

inline double log_of_base(const Op& op) {
  const double base = op.real("base", -1);
  require(base == -1 || base > 0, "the base must be positive, or -1 for e");
  return base == -1 ? 1 : std::log(base);
}

inline Values power_layer(Builder& b, const Op& op) {
  const ValueId x = scaled_and_shifted(b, op);
  const double power = op.real("power", 1);
  if (power == 1) return {x};
  if (power == -0.5) return {unary(b, Function::rsqrt, x)};
  return {power == -1 ? reciprocal(b, x) : with_number(b, Arithmetic::power, x, power)};
}

inline Values exp_layer(Builder& b, const Op& op) {
  return {unary(b, Function::exp, scaled_and_shifted(b, op, log_of_base(op)))};
}

inline Values log_layer(Builder& b, const Op& op) {
  require(log_of_base(op) != 0, "the base cannot be 1");
  return {times(b, unary(b, Function::log, scaled_and_shifted(b, op)), 1 / log_of_base(op))};
}

/// Faster R-CNN's fork can scale at inference, where Caffe scales in training.
inline Values dropout_layer(Builder& b, const Op& op) {
  return {times(b, b.input(), op.flag("scale_train", true) ? 1 : 1 - op.real("dropout_ratio", 0.5))};
}

inline Values eltwise_layer(Builder& b, const Op& op) {
  constexpr Arithmetic operations[] = {Arithmetic::multiply, Arithmetic::add, Arithmetic::maximum};
  const Index operation = op.integer("operation", 1);
  require_support(is_below(operation, std::ssize(operations)), "operation ", operation, " is unsupported");
  const std::vector<float> factors = op.reals("coeff");
  require(factors.empty() || std::ssize(factors) == op.bottoms, "it needs a coeff for each bottom, or none");
  Values terms = op.all_bottoms(b);
  for (std::size_t index = 0; index < terms.size(); ++index) {
    dims_of_rank(b, terms[index], b.rank(b.input()), "each bottom");
    if (!factors.empty() && operations[operation] == Arithmetic::add)
      terms[index] = times(b, terms[index], static_cast<double>(factors[index]));
  }
  return {pairwise_all(b, operations[operation], terms)};
}

/// What Scale and Bias apply: the second bottom, or else the first blob.
inline ValueId applied_operand(Builder& b, const Op& op) {
  if (op.bottoms == 2) return b.input(1);
  const Dims input = b.dims(b.input());
  const Index count = op.integer("num_axes", 1);
  const Index first = count == 0 ? 0 : op.axis(b);
  require(count >= -1 && first + count <= input.rank(), "num_axes cannot be ", count, " from axis ", first, " of ",
          input.rank());
  Integers extents;
  for (Index axis = first; axis < (count == -1 ? input.rank() : first + count); ++axis)
    extents.push_back(input[axis].fixed());
  return op.blob(b, 0, extents);
}

inline ValueId placed_operand(Builder& b, const Op& op, ValueId operand) {
  return b.rank(operand) == 0 ? operand : placed_from(b, operand, b.input(), op.axis(b));
}

inline Values bias_layer(Builder& b, const Op& op) {
  op.require_blobs(b, 2 - op.bottoms);
  return {add(b, b.input(), placed_operand(b, op, applied_operand(b, op)))};
}

inline Values scale_layer(Builder& b, const Op& op) {
  const Index blobs = 2 - op.bottoms + (op.flag("bias_term") ? 1 : 0);
  op.require_blobs(b, blobs);
  const ValueId factors = applied_operand(b, op);
  const ValueId product = multiply(b, b.input(), placed_operand(b, op, factors));
  if (!op.flag("bias_term")) return {product};
  return {add(b, product, placed_operand(b, op, op.blob(b, blobs - 1, extents_of(b.shape(factors)))))};
}

/// SENet's: a factor for each channel of each image, the image, and a term.
inline Values axpy_layer(Builder& b, const Op& /*op*/) {
  const ValueId factors = placed_from(b, flatten(b, b.input(0), 1), b.input(1), 0);
  return {add(b, multiply(b, b.input(1), factors), placed_from(b, b.input(2), b.input(1), 0))};
}

}  // namespace lapwing::detail::caffe
