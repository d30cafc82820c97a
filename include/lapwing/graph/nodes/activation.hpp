#pragma once
// Activations and softmax.

#include "lapwing/graph/nodes/pixelwise.hpp"
#include "lapwing/ops/softmax.hpp"

namespace lapwing::detail::nodes {

/// Along the last axis.
struct Softmax {
  static constexpr Arity arity{};

  float beta = 1;

  static const char* name() { return "softmax"; }

  void infer(Operands& node) const {
    node.require_numeric();
    require(beta >= 0 && beta < Clamp{}.high, "beta must be finite and not negative, not ", beta);
    node.out().shape = node.in().shape;
    if (node.in().type == ElementType::float32) return;
    const Quantization output = Operands::levels(node.out());
    // Converters have written 1/255 too, and the runtimes ignore it.
    require_support(output.zero_point == (node.in().type == ElementType::int8 ? -128 : 0) &&
                        output.scale * 256 > 0.99F && output.scale * 256 < 1.01F,
                    "quantised probabilities must have a scale of 1/256, and zero at the lowest level");
  }

  Operator describe(const Preparation& node) const {
    if (node.in().type == ElementType::float32) return op::Softmax{beta};
    const SoftmaxPlan<qi8> plan{beta, node.in().quantization.view()};
    return op::Softmax{beta, {plan.exponentials().begin(), plan.exponentials().end()}};
  }

  Step prepare(Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      return pixelwise_step<T, T>(node, 40, node.kernel<Normalize<T>>(),
                                  [plan = SoftmaxPlan<T>{beta, node.in().quantization.view()}](
                                      const AnyBackend& backend, Pixels<const T> x, Pixels<T> y, Range pixels,
                                      Index channels) { plan.run(backend, x, y, pixels, channels); });
    });
  }
};

}  // namespace lapwing::detail::nodes
