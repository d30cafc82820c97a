#pragma once
// Exact arithmetic on plain integers. Where it has no result, the run fails and names the rule.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/graph/operands.hpp"
#include "lapwing/graph/unpredictable.hpp"
#include "lapwing/ops/exact.hpp"

namespace lapwing::detail::nodes {

/// `run(call, elements)` returns whether there is a result. It is one unit of work, since only such a step may throw.
inline Step exact_step(const Preparation& node, std::string rule, std::function<bool(const Call&, Range)> run) {
  return {.work = {.cost = 16 * larger(node.in().shape.count(), node.out().shape.count())},
          .run = [rule = std::move(rule), run = std::move(run), all = Range{0, node.out().shape.count()}](
                     const Call& call) { require(run(call, all), unpredictable, rule); },
          .kernel = "scalar"};
}

struct Rescale {
  static constexpr Arity arity{};

  /// Its types say how the elements are read and written, whatever signs the tensors' types have.
  RescalePlan plan = {};
  std::vector<ScaleAndShift> factors = {};

  static const char* name() { return "rescale"; }

  void infer(Operands& node) const {
    require(element_bytes(node.in().type) == element_bytes(plan.from) &&
                element_bytes(node.out().type) == element_bytes(plan.to) && std::ssize(factors) == plan.factor_count &&
                !factors.empty() && plan.run_length > 0,
            "its factors and types do not fit its operands");
    node.out().shape = node.in().shape;
  }

  Step prepare(Preparation& node) const {
    return exact_step(node,
                      plan.bounds_input
                          ? "each value less its zero point must be from -2^(shift-1) to below 2^(shift-1)"
                          : "each scaled value must fit int32",
                      [self = *this](const Call& call, Range all) {
                        return self.plan.run(self.factors.data(), call.input(), call.output(), all);
                      });
  }
};

/// The second input is the table. See `interpolate_table`.
struct InterpolatedTable {
  static constexpr Arity arity{2, 2};

  static const char* name() { return "table"; }

  static void infer(Operands& node) {
    node.require_type(node.in(), ElementType::int16, "the input");
    node.require_type(node.in(1), ElementType::int16, "the table");
    require(node.in(1).shape.count() == 513, "the table needs 513 entries");
    node.give(ElementType::int32, node.in().shape);
  }

  static Step prepare(Preparation& node) {
    return exact_step(node, "the step between two entries of the table must fit int16",
                      [](const Call& call, Range all) {
                        return interpolate_table(call.input<std::int16_t>(1), call.input<std::int16_t>(),
                                                 call.output<std::int32_t>(), all);
                      });
  }
};

}  // namespace lapwing::detail::nodes
