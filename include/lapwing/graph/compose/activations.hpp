#pragma once
// Activations with parameters, and softmax, for composites to call.

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/ops/softmax.hpp"

namespace lapwing::detail::compose {

inline ValueId leaky_relu(Builder& b, ValueId x, double slope) {
  if (!is_float32(b, x)) return with_number(b, Arithmetic::prelu, x, slope);
  return b.add(ops::Unary{{Function::leaky_relu, static_cast<float>(slope)}}, {x});
}

inline ValueId hard_sigmoid(Builder& b, ValueId x, double alpha, double beta) {
  return clamp(b, plus(b, times(b, x, alpha), beta), {0, 1});
}

inline ValueId elu(Builder& b, ValueId x, double alpha) {
  const ValueId plain = unary(b, Function::elu, x);
  return alpha == 1 ? plain : leaky_relu(b, plain, alpha);
}

inline constexpr double selu_alpha = 1.6732632423543772;
inline constexpr double selu_gamma = 1.0507009873554805;

inline ValueId selu(Builder& b, ValueId x, double alpha, double gamma) { return times(b, elu(b, x, alpha), gamma); }

inline ValueId softsign(Builder& b, ValueId x) { return divide(b, x, plus(b, unary(b, Function::absolute, x), 1)); }

inline ValueId thresholded_relu(Builder& b, ValueId x, double threshold) {
  return select(b, with_number(b, Arithmetic::greater, x, threshold), x, b.scalar(b.type(x), 0));
}

inline ValueId swish(Builder& b, ValueId x, double alpha) {
  if (alpha == 1) return unary(b, Function::swish, x);
  return multiply(b, x, unary(b, Function::logistic, times(b, x, alpha)));
}

/// Of real numbers of any width.
inline ValueId softmax(Builder& b, ValueId x, Index axis, float beta = 1) {
  const ValueId shares = b.add(ops::Softmax{beta}, {move_axis(b, to_reals(b, x), axis, -1)});
  return cast(b, move_axis(b, shares, -1, axis), b.type(x));
}

inline ValueId log_softmax(Builder& b, ValueId x, Index axis) {
  const ValueId below = subtract(b, x, reduce(b, Arithmetic::maximum, x, {axis}, true));
  const ValueId sum = reduce(b, Arithmetic::add, unary(b, Function::exp, below), {axis}, true);
  return subtract(b, below, unary(b, Function::log, sum));
}

}  // namespace lapwing::detail::compose
