#pragma once
// Exact arithmetic on plain integers. Where it has no result, the run fails and names the rule.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/graph/nodes/pairwise.hpp"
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

inline std::string rule_of(const ExactOperator& op) {
  if (op.shifts()) return join("a shift must be from 0 to ", 8 * element_bytes(op.from) - 1);
  return join(op.function == Arithmetic::divide ? "a divisor must not be 0, and " : "", "each result must fit ", op.to);
}

inline void require_small_integers(const TensorSpec& spec) {
  require(spec.type == ElementType::int8 || spec.type == ElementType::int16 || spec.type == ElementType::int32,
          "it cannot take ", spec.type, " operands");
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

/// On operands of one rank, which are broadcast. The output may be of a wider type.
struct Exact {
  static constexpr Arity arity{2, 2};

  Arithmetic function = Arithmetic::add;
  std::int32_t shift = 0;

  const char* name() const { return name_of(function); }

  ExactPlan plan(const Operands& node) const {
    return {{function, node.in().type, node.out().type, shift}, node.in(0).shape, node.in(1).shape, node.out().shape};
  }

  void infer(Operands& node) const {
    require_small_integers(node.in());
    require_small_integers(node.out());
    node.require_type(node.in(1), node.in().type, "the second operand");
    require(node.in(0).shape.rank() == node.in(1).shape.rank(), "its operands need the same rank");
    require(shift >= 0 && shift < 64, unpredictable, "the shift must be from 0 to 63");
    node.out().shape = node.checked(broadcast(node.in(0).shape, node.in(1).shape));
  }

  Step prepare(Preparation& node) const {
    return exact_step(node, rule_of(plan(node).op), [plan = plan(node)](const Call& call, Range all) {
      return plan.run(call.input(0), call.input(1), call.output(), all);
    });
  }
};

/// The axis stays, with an extent of 1.
struct ExactFold {
  static constexpr Arity arity{};

  Arithmetic function = Arithmetic::add;
  Index axis = 0;  ///< Not negative.

  std::string name() const { return join("reduce_", name_of(function)); }

  ExactFoldPlan plan(const Operands& node) const {
    const Shape& input = node.in().shape;
    return {{function, node.in().type, node.in().type}, input[axis], input.count({axis + 1, input.rank()})};
  }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    require_small_integers(node.in());
    require(axis < input.rank() && input[axis] > 0, "a tensor of shape ", input, " has nothing along axis ", axis);
    node.give(node.in().type, input.with(axis, 1));
  }

  Step prepare(Preparation& node) const {
    return exact_step(node, rule_of(plan(node).op), [plan = plan(node)](const Call& call, Range all) {
      return plan.run(call.input(), call.output(), all);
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

/// Passes its first input on, if each element of its last is within limits.
struct Bounded {
  static constexpr Arity arity{1, 2};

  double lowest = 0;
  double highest = 0;
  std::string rule = {};
  bool is_distinct = false;  ///< No two elements along the last axis may be equal either.

  static const char* name() { return "check"; }

  static void infer(Operands& node) {
    require_number(node.in(node.input_count() - 1).type);
    node.give(node.in().type, node.in().shape);
  }

  Step prepare(Preparation& node) const {
    const Index last = node.input_count() - 1;
    const TensorSpec& spec = node.in(last);
    const Index line = spec.shape.channels();
    Step step = exact_step(node, rule, [=, bytes = node.in().bytes(), self = *this](const Call& call, Range /*all*/) {
      std::copy_n(call.input(), bytes, call.output());
      auto* values = as<double>(call.slice.scratch);
      const auto is_within = [&](double value) { return value >= self.lowest && value <= self.highest; };
      for (Index first = 0; first < spec.shape.count(); first += line) {
        load_wide({spec.type, call.input(last), first}, line, values);
        if (!std::all_of(values, values + line, is_within)) return false;
        if (!self.is_distinct) continue;
        std::sort(values, values + line);
        if (std::adjacent_find(values, values + line) != values + line) return false;
      }
      return true;
    });
    step.work.scratch_bytes = round_up(line * bytes_of<double>, buffer_alignment);
    return step;
  }
};

}  // namespace lapwing::detail::nodes
