#pragma once
// Operators that combine the elements along some axes.

#include <cmath>
#include <string_view>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/ops/cumulative_log_sum_exp.hpp"

namespace lapwing::detail::onnx {

inline Integers reduced_axes(const Builder& b, const Op& op) {
  const Integers axes = op.list(b, "axes", 1);
  return axes.empty() && !op.flag("noop_with_empty_axes") ? axes_between(0, b.rank(op[0])) : axes;
}

inline ValueId reduced(Builder& b, const Op& op, Arithmetic arithmetic, ValueId terms) {
  const Integers axes = reduced_axes(b, op);
  return axes.empty() ? terms : reduce(b, arithmetic, terms, axes, op.flag("keepdims", true));
}

template <Arithmetic P>
Results op_reduce(Builder& b, const Op& op) {
  return reduced(b, op, P, op[0]);
}

inline Results op_reduce_mean(Builder& b, const Op& op) {
  const Integers axes = reduced_axes(b, op);
  return axes.empty() ? op[0] : mean(b, op[0], axes, op.flag("keepdims", true));
}

inline Results op_reduce_l1(Builder& b, const Op& op) {
  return reduced(b, op, Arithmetic::add, unary(b, Function::absolute, op[0]));
}

inline Results op_sum_square(Builder& b, const Op& op) {
  return reduced(b, op, Arithmetic::add, multiply(b, op[0], op[0]));
}

inline ValueId as_real(Builder& b, ValueId x) { return is_real(b.type(x)) ? x : cast(b, x, ElementType::float64); }

inline Results op_reduce_l2(Builder& b, const Op& op) {
  const ValueId x = as_real(b, op[0]);
  return cast(b, unary(b, Function::sqrt, reduced(b, op, Arithmetic::add, multiply(b, x, x))), b.type(op[0]));
}

inline Results op_log_sum(Builder& b, const Op& op) {
  return cast(b, unary(b, Function::log, reduced(b, op, Arithmetic::add, as_real(b, op[0]))), b.type(op[0]));
}

inline Results op_log_sum_exp(Builder& b, const Op& op) {
  const ValueId x = as_real(b, op[0]);
  // The largest term is taken out, so that none overflows. An infinite one would leave NaN.
  const ValueId top = reduce(b, Arithmetic::maximum, x, reduced_axes(b, op), true);
  const ValueId is_finite = with_number(b, Arithmetic::less, unary(b, Function::absolute, top), infinity);
  const ValueId shift = select(b, is_finite, top, b.scalar(b.type(x), 0));
  const ValueId sum = reduced(b, op, Arithmetic::add, unary(b, Function::exp, subtract(b, x, shift)));
  return cast(b, add(b, unary(b, Function::log, sum), reshape(b, shift, b.shape(sum))), b.type(op[0]));
}

inline ValueId extreme_place(Builder& b, const Op& op, bool largest) {
  const Index axis = b.axis(op[0], op.integer("axis", 0));
  const bool last = op.flag("select_last_index");
  ValueId place = arg_extreme(b, last ? reverse(b, op[0], axis) : op[0], axis, largest, ElementType::int64);
  if (last) place = subtract(b, b.scalar(ElementType::int64, static_cast<double>(b.shape(op[0])[axis] - 1)), place);
  return op.flag("keepdims", true) ? unsqueeze(b, place, {axis}) : place;
}

inline Results op_arg_max(Builder& b, const Op& op) { return extreme_place(b, op, true); }
inline Results op_arg_min(Builder& b, const Op& op) { return extreme_place(b, op, false); }

template <Arithmetic P>
Results op_cumulate(Builder& b, const Op& op) {
  return b.add(ops::Cumulate{P, b.axis(op[0], b.integer(op[1])), op.flag("exclusive"), op.flag("reverse")}, {op[0]});
}

inline Results op_log_cum_sum_exp(Builder& b, const Op& op) {
  const Index axis = op.integer("axis", 0);
  return move_axis(b, b.add(ops::CumulativeLogSumExp{}, {move_axis(b, op[0], axis, -1)}), -1, axis);
}

inline constexpr std::string_view reduction_attributes = "axes keepdims noop_with_empty_axes";

inline constexpr Operator reduction_operators[] = {
    {"ArgMax", 1, 1, "number", op_arg_max, "axis keepdims select_last_index"},
    {"ArgMin", 1, 1, "number", op_arg_min, "axis keepdims select_last_index"},
    {"CumProd", 2, 2, "real|wide index", op_cumulate<Arithmetic::multiply>, "exclusive reverse"},
    {"CumSum", 2, 2, "real|wide index", op_cumulate<Arithmetic::add>, "exclusive reverse"},
    {"LogCumSumExp", 1, 1, "real", op_log_cum_sum_exp, "axis"},
    {"ReduceL1", 1, 2, "real|wide i64", op_reduce_l1, reduction_attributes, Precision::widened},
    {"ReduceL2", 1, 2, "real|wide i64", op_reduce_l2, reduction_attributes, Precision::widened},
    {"ReduceLogSum", 1, 2, "real|wide i64", op_log_sum, reduction_attributes, Precision::widened},
    {"ReduceLogSumExp", 1, 2, "real|wide i64", op_log_sum_exp, reduction_attributes, Precision::widened},
    {"ReduceMax", 1, 2, "real|byte|wide|bool i64", op_reduce<Arithmetic::maximum>, reduction_attributes,
     Precision::widened},
    {"ReduceMean", 1, 2, "real|wide i64", op_reduce_mean, reduction_attributes, Precision::widened},
    {"ReduceMin", 1, 2, "real|byte|wide|bool i64", op_reduce<Arithmetic::minimum>, reduction_attributes},
    {"ReduceProd", 1, 2, "real|wide i64", op_reduce<Arithmetic::multiply>, reduction_attributes},
    {"ReduceSum", 1, 2, "real|wide i64", op_reduce<Arithmetic::add>, reduction_attributes, Precision::widened},
    {"ReduceSumSquare", 1, 2, "real|wide i64", op_sum_square, reduction_attributes, Precision::widened},
};

}  // namespace lapwing::detail::onnx
