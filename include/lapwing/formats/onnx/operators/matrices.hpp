#pragma once
// Products of matrices.

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::onnx {

inline Results op_mat_mul(Builder& b, const Op& op) { return matrix_product(b, op[0], op[1]); }

inline Results op_gemm(Builder& b, const Op& op) {
  shape_of_rank(b, op[0], 2, "A");
  const Shape right = shape_of_rank(b, op[1], 2, "B");
  const ValueId x = op.flag("transA") ? transpose(b, op[0], {1, 0}) : op[0];
  const bool transposed = op.flag("transB");
  const Index columns = right[transposed ? 0 : 1];
  const double alpha = op.real("alpha", 1);
  const double beta = op.real("beta", 1);
  const ValueId addend = op.has(2) && beta != 0 ? times(b, op[2], beta) : no_value;
  const bool is_bias = addend != no_value && b.shape(addend).extended_to(2) == Shape{1, columns};
  if (is_bias && alpha == 1 && is_float32(b, x) && right.count() > 0)
    return fully_connected(b, x, op[1], addend, {.keep_axes = true, .transposed = !transposed});
  return add(b, times(b, matrix_product(b, x, op[1], transposed), alpha), addend);
}

inline constexpr Operator matrix_operators[] = {
    {"Gemm", 2, 3, op_gemm, "alpha beta transA transB", Precision::widened},
    {"MatMul", 2, 2, op_mat_mul, "", Precision::widened},
};

}  // namespace lapwing::detail::onnx
