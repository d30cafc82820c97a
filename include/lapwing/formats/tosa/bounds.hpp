#pragma once
// The results that a compliance test is judged by, in the form that Arm's `tosa_verify` expects them.

#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/operators.hpp"

namespace lapwing::detail::tosa {

/// The least result that INEXACT_ROUND allows, or the greatest. The specification allows half a step, three float32
/// roundings of the scaled value, and one of that with its zero point.
inline ValueId inexact_limit(Builder& b, const Use& use, bool is_greatest) {
  using namespace compose;
  const RescalePlan plan = rescale_plan(use);
  std::vector<double> scales;
  for (const ScaleAndShift factor : rescale_factors(use))
    scales.push_back(std::ldexp(factor.multiplier, -factor.shift));
  ValueId x = compose::cast(b, compose::cast(b, b.input(), plan.from), ElementType::float64);
  x = with_number(b, Pairing::subtract, x, plan.input_zero);
  x = compose::multiply(
      b, x, b.constant(ElementType::float64, plan.factor_count > 1 ? Shape{plan.factor_count} : Shape{}, scales));
  const ValueId shifted = unary(b, Function::absolute, with_number(b, Pairing::add, x, plan.output_zero));
  ValueId slack = add(b, with_number(b, Pairing::multiply, unary(b, Function::absolute, x), 3), shifted);
  slack = with_number(b, Pairing::add, with_number(b, Pairing::multiply, slack, 0x1p-24), 0.5);
  x = is_greatest ? unary(b, Function::floor, add(b, x, slack)) : unary(b, Function::ceil, subtract(b, x, slack));
  return compose::cast(b, compose::cast(b, with_number(b, Pairing::add, x, plan.output_zero), plan.to),
                       use.out().stored);
}

/// What the error of a function is measured against, or `no_value` if that is its own result.
inline ValueId function_bound(Builder& b, const Use& use) {
  using namespace compose;
  const auto line = [&](ValueId x, double slope, double offset) {
    return with_number(b, Pairing::add, with_number(b, Pairing::multiply, unary(b, Function::absolute, x), slope),
                       offset);
  };
  const ValueId x = b.input();
  if (use.name == "SIN") return x;
  if (use.name == "COS") return line(x, 1, 1);
  if (use.name == "EXP") return line(x, 2, 0);
  if (use.name == "SIGMOID") return line(x, 2, 2);
  if (use.name == "TANH") return line(x, 8, 0);
  if (use.name == "LOG") return broadcast_to(b, number_like(b, x, 5), b.shape(x));
  if (use.name != "POW") return no_value;
  return line(compose::multiply(b, unary(b, Function::log, unary(b, Function::absolute, x)), b.input(1)), 7.5, 0);
}

/// A sum's error is measured against the sum of its terms' sizes. Without `local_bound`, a convolution counts each
/// element of its input as the largest.
inline ValueId sum_bound(Builder& b, const Use& use, const Builtin& builtin) {
  Values sizes = b.inputs();
  for (ValueId& operand : sizes) operand = compose::unary(b, Function::absolute, operand);
  if (use.numbers.contains("local_bound") && !use.flag("local_bound")) {
    const ValueId largest = compose::reduce(b, Pairing::maximum, compose::flatten(b, sizes[0], 0), {1}, false);
    sizes[0] = compose::broadcast_to(b, largest, use.in().shape);
  }
  return b.add(nodes::Composite{use.name, [&](Builder& inner) { inner.finish(builtin.lower(inner, use)); }}, sizes);
}

inline ValueId lower_for_compliance(Builder& b, const Use& use, const Builtin& builtin) {
  const bool is_second = use.precision == Precision::bounds;
  if (use.text("rounding_mode") == "INEXACT_ROUND") return inexact_limit(b, use, is_second);
  if (!is_second || !use.is_real()) return builtin.lower(b, use);
  if (is_among(use.name,
               "AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FULLY_CONNECTED MATMUL REDUCE_SUM TRANSPOSE_CONV2D"))
    return sum_bound(b, use, builtin);
  const ValueId bound = function_bound(b, use);
  return bound != no_value ? bound : builtin.lower(b, use);
}

}  // namespace lapwing::detail::tosa
