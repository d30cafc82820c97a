#pragma once
// Nodes that remove axes. Their second input lists the axes.

#include <cstdint>
#include <vector>

#include "lapwing/graph/operands.hpp"
#include "lapwing/ops/arg_max.hpp"
#include "lapwing/ops/mean.hpp"

namespace lapwing::detail::nodes {

struct Mean {
  static constexpr Arity arity{2, 2};

  bool keep_axes = false;
  bool divides = true;            ///< Otherwise it is the sum.
  bool scales_in_floats = false;  ///< As for `MeanPlan`.

  const char* name() const { return divides ? "mean" : "sum"; }
  static AxisSet reduced(const Operands& node) {
    return node.checked(axis_set(node.integers(1, "the list of axes"), node.in().shape.rank()));
  }

  void infer(Operands& node) const {
    node.require_numeric();
    node.out().shape = node.checked(reduced_shape(node.in().shape, reduced(node), keep_axes));
    constexpr Index most_terms = MeanPlan<qi8>::most_quantized_terms;
    if (node.in().type != ElementType::float32 &&
        ceil_div(node.in().shape.count(), most_terms) > node.out().shape.count()) {
      fail(ErrorKind::limit, "a quantised mean has at most ", most_terms, " terms");
    }
  }

  template <Numeric T>
  MeanPlan<T> plan_for(const Preparation& node) const {
    return {node.in().shape, node.in().shape.channels(), reduced(node), node.requantization(), divides,
            scales_in_floats};
  }

  Operator describe(const Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const MeanPlan<T> plan = plan_for<T>(node);
      return op::Reduce{reduced(node), divides, plan.real_scale(), plan.multiplier(), plan.output_levels()};
    });
  }

  Step prepare(Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const MeanPlan<T> plan = plan_for<T>(node);
      return Step{.work = plan.workload(),
                  .run =
                      [plan, channels = node.out().shape.channels()](const Call& call) {
                        plan.run(call.backend, call.in<T>().data, call.out<T>(), channels, call.slice.units);
                      },
                  .kernel = node.kernel<Accumulate<T>>()};
    });
  }
};

struct ArgMax {
  static constexpr Arity arity{2, 2};

  static const char* name() { return "arg_max"; }

  static Index axis(const Operands& node) {
    const std::vector<Index> listed = node.integers(1, "the axis");
    require(listed.size() == 1, "it takes one axis, not ", listed.size());
    return node.checked(resolved_axis(listed[0], node.in().shape.rank()));
  }

  static void infer(Operands& node) {
    Operands::with_numeric(node.in(), [](auto /*type*/) {});
    if (node.out().type != ElementType::int64) node.require_type(node.out(), ElementType::int32, "the output");
    node.out().shape = node.checked(arg_max_shape(node.in().shape, axis(node)));
  }

  static Operator describe(const Preparation& node) { return op::ArgMax{axis(node)}; }

  static Step prepare(Preparation& node) {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const ArgMaxPlan<T> plan{node.in().shape, axis(node)};
      const bool last_axis = plan.axis == plan.input.rank() - 1;
      // It can end a chain, but its output's pixels are not its units, so nothing can follow it.
      return Step{.work = plan.workload(),
                  .run =
                      [plan, wide = node.out().type == ElementType::int64](const Call& call) {
                        const Range elements = call.slice.units;
                        if (wide)
                          return plan.run(call.backend, call.in<T>(), call.out<std::int64_t>().data + elements.begin,
                                          elements);
                        plan.run(call.backend, call.in<T>(), call.out<std::int32_t>().data + elements.begin, elements);
                      },
                  .kernel = last_axis ? node.kernel<FindLargest<T>>() : "scalar",
                  .pixelwise_inputs = last_axis ? 1U : 0U};
    });
  }
};

}  // namespace lapwing::detail::nodes
