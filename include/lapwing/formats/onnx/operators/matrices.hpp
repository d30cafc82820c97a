#pragma once
// Products of matrices.

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/einsum.hpp"
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/ops/determinant.hpp"

namespace lapwing::detail::onnx {

inline Results op_mat_mul(Builder& b, const Op& op) { return matrix_product(b, op[0], op[1]); }

inline Results op_gemm(Builder& b, const Op& op) {
  const Shape right = shape_of_rank(b, op[1], 2, "B");
  const ValueId x = op.flag("transA") && b.rank(op[0]) > 1 ? move_axis(b, op[0], -1, -2) : op[0];
  const bool transposed = op.flag("transB");
  const Index columns = right[transposed ? 0 : 1];
  const double alpha = op.real("alpha", 1);
  const double beta = op.real("beta", 1);
  const ValueId addend = op.has(2) && beta != 0 ? times(b, op[2], beta) : no_value;
  const bool is_bias =
      addend != no_value && b.shape(addend).count() == columns && b.shape(addend).channels() == columns;
  if (is_bias && alpha == 1 && is_float32(b, x) && right.count() > 0 && b.rank(addend) <= b.rank(x))
    return fully_connected(b, x, op[1], addend, {.keep_axes = true, .transposed = !transposed});
  return add(b, times(b, matrix_product(b, x, op[1], transposed), alpha), addend);
}

/// Each row of the input meets the matrices that it picks from a stack.
inline Results op_grouped_mat_mul(Builder& b, const Op& op) {
  const Shape input = shape_of_rank(b, op[0], 2, "the input");
  const Index groups = shape_of_rank(b, op[1], 3, "the weights")[0];
  const Shape picks = shape_of_rank(b, op[2], 2, "the indices");
  require(picks[0] == input[0], "indices of shape ", picks, " do not fit an input of shape ", input);
  const bool transposed = op.flag("transB");
  ValueId y = no_value;
  // For a few rows their matrices are fetched. For many it is cheaper to meet every matrix.
  if (picks.count() < groups) {
    y = squeeze(b, matrix_product(b, unsqueeze(b, op[0], {1, 2}), gather(b, op[1], op[2], 0), transposed), {2});
  } else {
    y = gather(b, move_axis(b, matrix_product(b, op[0], op[1], transposed), 0, 1), op[2], 1, 1);
  }
  return op.has(3) ? add(b, y, gather(b, op[3], op[2], 0)) : y;
}

inline Results op_det(Builder& b, const Op& op) { return b.add(ops::Determinant{}, {op[0]}); }

inline Results op_einsum(Builder& b, const Op& op) { return Einsum{b, op.text("equation"), op.inputs}.result(); }

inline constexpr Operator matrix_operators[] = {
    {"Det", 1, 1, "real", op_det},
    {"Einsum", 1, any_number, "T:number", op_einsum, "equation", Precision::widened},

    {"Gemm", 2, 3, "T:real|wide", op_gemm, "alpha beta transA transB", Precision::widened, true},
    {"GroupedMatMul", 3, 4, "T:real T index T", op_grouped_mat_mul, "transB", Precision::widened},
    {"MatMul", 2, 2, "T:real|wide", op_mat_mul, "", Precision::widened, true},
};

}  // namespace lapwing::detail::onnx
