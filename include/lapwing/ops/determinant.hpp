#pragma once
// The determinants of a batch of square matrices.

#include <cmath>
#include <utility>

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail::ops {

/// The last two axes are the matrices. Any real type is computed in doubles.
struct Determinant {
  static constexpr Traits traits{.name = "determinant"};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& input = node.in().shape;
    if (input.rank() < 2 || input[input.rank() - 2] != input.channels()) return wrong_shape("it needs square matrices");
    Shape batch;
    for (Index axis = 0; axis + 2 < input.rank(); ++axis) batch.push_back(input[axis]);
    return batch;
  }

  static constexpr Result<> check(const Specs& node) {
    if (!is_real(node.in().type)) return wrong_operand("it takes real numbers");
    return {};
  }

  struct Plan {
    ElementType type;
    Index matrices;
    Index size;

    void fields(FieldVisitor auto& visit) const { visit(type, matrices, size); }

    constexpr Work work() const {
      return {.load = {.units = matrices,
                       .cost = cost_of(std::int64_t{matrices} * size * size * size),
                       .scratch_bytes = round_up(size * size * bytes_of<double>, buffer_alignment)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index item = slice.units.begin; item < slice.units.end; ++item) {
        load_wide({type, tensors.input(), item * size * size}, size * size, as<double>(slice.scratch));
        const double result = eliminate(as<double>(slice.scratch));
        store_wide(&result, 1, type, tensors.output(), item);
      }
    }

    /// With partial pivoting. Returns the determinant, and destroys the matrix.
    double eliminate(double* matrix) const {
      const double* const end = matrix + size * size;
      double product = 1;
      for (Index step = 0; step < size && product != 0; ++step) {
        double* const pivot = matrix + step * size;
        double* best = pivot;
        for (double* row = pivot; row < end; row += size) {
          if (std::fabs(row[step]) > std::fabs(best[step])) best = row;
        }
        for (Index column = 0; best != pivot && column < size; ++column) std::swap(pivot[column], best[column]);
        product *= best == pivot ? pivot[step] : -pivot[step];
        for (double* row = pivot + size; row < end && product != 0; row += size) {
          const double factor = row[step] / pivot[step];
          for (Index column = step; column < size; ++column) row[column] -= factor * pivot[column];
        }
      }
      return product;
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in().type, node.out().shape.count(), node.in().shape.channels()};
  }
};

}  // namespace lapwing::detail::ops
