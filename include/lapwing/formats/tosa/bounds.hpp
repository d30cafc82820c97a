#pragma once
// The results that a compliance test is judged by, in the form that Arm's `tosa_verify` expects them.

#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/operators.hpp"
#include "lapwing/graph/nodes/composite.hpp"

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
  x = with_number(b, Arithmetic::subtract, x, plan.input_zero);
  x = compose::multiply(
      b, x, b.constant(ElementType::float64, plan.factor_count > 1 ? Shape{plan.factor_count} : Shape{}, scales));
  const ValueId shifted = unary(b, Function::absolute, with_number(b, Arithmetic::add, x, plan.output_zero));
  ValueId slack = add(b, with_number(b, Arithmetic::multiply, unary(b, Function::absolute, x), 3), shifted);
  slack = with_number(b, Arithmetic::add, with_number(b, Arithmetic::multiply, slack, 0x1p-24), 0.5);
  x = is_greatest ? unary(b, Function::floor, add(b, x, slack)) : unary(b, Function::ceil, subtract(b, x, slack));
  return compose::cast(b, compose::cast(b, with_number(b, Arithmetic::add, x, plan.output_zero), plan.to),
                       use.out().stored);
}

/// The size of a number, but no less than the least normal one of the operator's type.
inline ValueId normal_size(Builder& b, const Use& use, ValueId x) {
  return compose::with_number(b, Arithmetic::maximum, compose::unary(b, Function::absolute, x),
                              use.in().type == "FP16" ? 0x1p-14 : 0x1p-126);
}

/// The error itself: that of `exp(y * log(x))`, or none where an operand is 0.
inline ValueId power_bound(Builder& b, const Use& use) {
  using namespace compose;
  const bool is_half = use.in().type == "FP16";
  const double step = is_half ? 0x1p-10 : 0x1p-23;
  const ValueId result = pairwise(b, Arithmetic::power, b.input(0), b.input(1));
  const ValueId product = compose::multiply(b, b.input(1), unary(b, Function::log, b.input(0)));
  const ValueId product_error = times(b,
                                      pairwise(b, Arithmetic::maximum, times(b, normal_size(b, use, product), 5.5),
                                               times(b, unary(b, Function::absolute, b.input(1)), 0.55)),
                                      step);
  const ValueId steps = with_number(
      b, Arithmetic::add, times(b, unary(b, Function::absolute, add(b, product, product_error)), 2), is_half ? 1 : 3);
  const ValueId exp_error = times(b, compose::multiply(b, normal_size(b, use, result), steps), step);
  const ValueId error = add(b, compose::multiply(b, result, unary(b, Function::expm1, product_error)), exp_error);
  const ValueId least = pairwise(b, Arithmetic::minimum, b.input(0), unary(b, Function::absolute, b.input(1)));
  return compose::select(b, with_number(b, Arithmetic::equal, least, 0), least, error);
}

/// What the error of a function is measured against, or `no_value` if that is its own result.
inline ValueId function_bound(Builder& b, const Use& use) {
  using namespace compose;
  const auto line = [&](ValueId x, double slope, double offset) {
    return plus(b, times(b, unary(b, Function::absolute, x), slope), offset);
  };
  const ValueId x = b.input();
  if (use.name == "SIN") return x;
  if (use.name == "COS") return line(x, 1, 1);
  if (use.name == "EXP") return line(x, 2, 0);
  if (use.name == "SIGMOID") return line(x, 2, 2);
  if (use.name == "TANH") return line(x, 8, 0);
  if (use.name == "LOG") return broadcast_to(b, number_like(b, x, 5), b.shape(x));
  return use.name == "POW" ? power_bound(b, use) : no_value;
}

/// A sum's error is measured against the sum of its terms' sizes. Without `local_bound`, a convolution counts each
/// element of its input as the largest.
inline ValueId sum_bound(Builder& b, const Use& use, const Builtin& builtin) {
  using namespace compose;
  const auto lowered = [&](Values operands) {
    return b.add(nodes::Composite{use.name, [&](Builder& inner) { inner.finish(builtin.lower(inner, use)); }},
                 std::move(operands));
  };
  Values sizes = b.inputs();
  for (ValueId& operand : sizes) operand = normal_size(b, use, operand);
  if (!use.numbers.contains("local_bound")) return lowered(sizes);
  if (!use.flag("local_bound")) {
    const ValueId largest = compose::reduce(b, Arithmetic::maximum, compose::flatten(b, sizes[0], 0), {1}, false);
    sizes[0] = compose::broadcast_to(b, largest, use.in().shape);
  }
  const ValueId bound = lowered(sizes);

  // Padding may be multiplied too, so there is no bound where a weight that is not finite misses the input.
  const ValueId is_finite = with_number(b, Arithmetic::less, sizes[1], HUGE_VAL);
  const ValueId wild = compose::cast(b, unary(b, Function::bit_not, is_finite), ElementType::float64);
  const bool is_depthwise = use.name == "DEPTHWISE_CONV2D";
  const ValueId all = reduce(b, Arithmetic::add, flatten(b, wild, is_depthwise ? 2 : 1), {is_depthwise ? 0 : 1}, false);
  const ValueId ones = broadcast_to(b, number_like(b, sizes[0], 1), use.in().shape);
  const ValueId met = lowered({ones, wild, zeros(b, b.spec(sizes[2])), sizes[3], sizes[4]});
  return compose::select(b, pairwise(b, Arithmetic::equal, met, all), bound, number_like(b, bound, std::nan("")));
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
