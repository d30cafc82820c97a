#pragma once
// Layer normalisation, and its RMS form.

#include "lapwing/graph/nodes/pixelwise.hpp"

namespace lapwing::detail::nodes {

/// Floats, along the last axis. The optional inputs are a scale and a shift for each channel.
struct LayerNorm {
  static constexpr Arity arity{1, 3};

  float epsilon = 0;
  bool centres = true;

  const char* name() const { return centres ? "layer_norm" : "rms_norm"; }

  static void infer(Operands& node) {
    for (Index index = 0; index < node.input_count(); ++index) {
      if (!node.has(index)) continue;
      node.require_type(node.in(index), ElementType::float32, "each input");
      require(index == 0 || node.in(index).shape.count() == node.in().shape.channels(), "a scale or shift of shape ",
              node.in(index).shape, " does not fit an input of shape ", node.in().shape);
    }
    node.give(ElementType::float32, node.in().shape);
  }

  Operator describe(const Preparation& /*node*/) const { return op::LayerNorm{epsilon, centres}; }

  Step prepare(Preparation& node) const {
    return {
        .work = pixel_workload(node.in().shape, 12),
        .run =
            [self = *this, channels = node.in().shape.channels()](const Call& call) {
              call.backend.run(Standardize{pixel_runs(call.in<float>(), call.out<float>(), call.slice.units, channels),
                                           self.epsilon, self.centres, call.input<float>(1), call.input<float>(2)});
            },
        .kernel = node.kernel<Standardize>(),
        .pixels_per_unit = 1,
        .pixelwise_inputs = 1};
  }
};

}  // namespace lapwing::detail::nodes
