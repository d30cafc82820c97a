#pragma once
// Broadcasting arithmetic on floats and quantised bytes.

#include <optional>

#include "lapwing/graph/nodes/pairwise.hpp"

namespace lapwing::detail::nodes {

struct Binary {
  static constexpr Arity arity{2, 2};

  Arithmetic arithmetic = Arithmetic::add;
  Clamp clamp = {};
  /// Bytes only: in place of what the tensors' scales and the clamp would give.
  std::optional<ArithmeticScales> stated_scales = {};

  const char* name() const { return name_of(arithmetic); }

  void infer(Operands& node) const {
    node.require_numeric();
    require_support(facts_of(arithmetic).has_byte_kernel || node.in().type == ElementType::float32,
                    "it takes only floats");
    node.require_type(node.in(1), node.in().type, "the second operand");
    if (node.in().type != ElementType::float32) Operands::levels(node.in(1));
    node.out().shape = node.checked(broadcast(node.in(0).shape, node.in(1).shape));
  }

  ArithmeticScales scales(const Operands& node) const {
    if (node.in().type == ElementType::float32) return {};
    if (stated_scales) return *stated_scales;
    return Operands::with_quantized(node.in(), [&]<Quantized T>(Type<T>) {
      return arithmetic_scales<T>(arithmetic, node.in(0).quantization.view(), node.in(1).quantization.view(),
                                  node.out().quantization.view(), clamp);
    });
  }

  Operator describe(const Preparation& node) const { return op::Binary{arithmetic, clamp, scales(node)}; }

  Step prepare(Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const ArithmeticPlan<T> plan{arithmetic, node.in(0).shape, node.in(1).shape, node.out().shape,
                                   clamp,      scales(node)};
      const auto is_pixelwise = [&](const Shape& operand) { return operand.pixels() == plan.output.pixels(); };
      return Step{.work = plan.workload(),
                  .run =
                      [plan](const Call& call) {
                        plan.run(call.backend, call.in<T>(0), call.in<T>(1), call.out<T>(), call.slice.units);
                      },
                  .kernel = node.kernel<Combine<T>>(),
                  .pixels_per_unit = 1,
                  .pixelwise_inputs = (is_pixelwise(plan.a) ? 1U : 0U) | (is_pixelwise(plan.b) ? 2U : 0U)};
    });
  }
};

}  // namespace lapwing::detail::nodes
