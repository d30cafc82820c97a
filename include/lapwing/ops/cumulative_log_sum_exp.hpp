#pragma once
// The logarithm of the running sum of exponentials.

#include <cmath>

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail::ops {

/// Along the last axis. Any real type is computed in doubles.
struct CumulativeLogSumExp {
  static constexpr Traits traits{.name = "cumulative_log_sum_exp", .pins_last_axis = true};

  static constexpr Result<> check(const Specs& node) {
    if (!is_real(node.in().type)) return wrong_operand("it takes real numbers");
    return {};
  }

  /// log(exp(x) + exp(y)), without overflow.
  static double log_add(double x, double y) {
    if (x == y) return x + std::log(2.0);
    return (x > y ? x : y) + std::log1p(std::exp(-std::fabs(x - y)));
  }

  struct Plan {
    ElementType type;
    Index rows;
    Index length;

    void fields(FieldVisitor auto& visit) const { visit(type, rows, length); }
    constexpr Work work() const {
      return {.load = {.units = rows, .cost = cost_of(std::int64_t{200} * rows * length)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index row = slice.units.begin; row < slice.units.end; ++row) {
        double total = 0;
        for (Index place = 0; place < length; ++place) {
          const double term = wide_at<double>(type, tensors.input(), row * length + place);
          total = place == 0 ? term : log_add(total, term);
          store_wide(&total, 1, type, tensors.output(), row * length + place);
        }
      }
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in().type, node.in().shape.pixels(), node.in().shape.channels()};
  }
};

}  // namespace lapwing::detail::ops
