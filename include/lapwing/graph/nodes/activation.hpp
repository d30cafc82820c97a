#pragma once
// Activations and softmax.

#include "lapwing/graph/nodes/pixelwise.hpp"
#include "lapwing/ops/activation.hpp"
#include "lapwing/ops/softmax.hpp"

namespace lapwing::detail::nodes {

/// The one clamp that does the work of two.
inline Clamp both_clamps(Clamp first, Clamp second) { return {second(first.low), second(first.high)}; }

struct Activate {
  static constexpr Arity arity{};

  Activation activation = {};

  const char* name() const { return name_of(activation.function); }

  static void infer(Operands& node) {
    node.require_numeric();
    node.out().shape = node.in().shape;
  }

  ByteTable byte_table(const Preparation& node) const {
    return Operands::with_quantized(
        node.in(), [&]<Quantized T>(Type<T>) { return activation_table<T>(activation, node.requantization()); });
  }

  Operator describe(const Preparation& node) const {
    return node.in().type == ElementType::float32 ? op::Activate{activation} : describe_table(byte_table(node));
  }

  Step prepare(Preparation& node) const {
    if (node.in().type != ElementType::float32) return table_step(node, byte_table(node));
    return pixelwise_step<float, float>(node, 8, node.kernel<ApplyActivation>(),
                                        [function = activation](const AnyBackend& backend, Pixels<const float> x,
                                                                Pixels<float> y, Range pixels, Index channels) {
                                          backend.run(ApplyActivation{longest_runs(x, y, pixels, channels), function});
                                        });
  }
};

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
