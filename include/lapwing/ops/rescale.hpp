#pragma once
// Exact rescaling of plain integers, and interpolation in a table. Where there is no result, the run names the rule.

#include <cstdint>

#include "lapwing/ops/exact.hpp"
#include "lapwing/ops/operator.hpp"

namespace lapwing::detail::ops {

/// The second input has the factors: an int32 multiplier and shift for each.
struct Rescale {
  static constexpr Traits traits{.name = "rescale", .arity = {2, 2}};

  /// Its types say how the elements are read and written, whatever signs the tensors' types have.
  RescalePlan plan = {};

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  constexpr Result<> check(const Specs& node) const {
    const bool has_sizes = element_bytes(node.in().type) == element_bytes(plan.from) &&
                           element_bytes(node.out().type) == element_bytes(plan.to);
    const bool has_factors = node.in(1).type == ElementType::int32 && node.in(1).shape == Shape{plan.factor_count, 2};
    if (!has_sizes || !has_factors || plan.factor_count < 1 || plan.run_length < 1)
      return wrong_operand("its factors and types do not fit its operands");
    return {};
  }

  struct Plan {
    RescalePlan steps;
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(steps, count); }
    constexpr Work work() const { return {.load = {.cost = 16 * count}}; }

    [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                         const Slice& /*slice*/) const {
      if (steps.run(tensors.input<ScaleAndShift>(1), tensors.input(), tensors.output(), {0, count})) return {};
      return {.rule = steps.bounds_input
                          ? "each value less its zero point must be from -2^(shift-1) to below 2^(shift-1)"
                          : "each scaled value must fit int32",
              .is_unpredictable = true};
    }
  };

  constexpr Plan bind(const Specs& node) const { return {plan, node.out().shape.count()}; }
};

/// The second input is the table. See `interpolate_table`.
struct InterpolatedTable {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "table", .arity = {2, 2}};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int32; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(1).type != ElementType::int16 || node.in(1).shape.count() != 513)
      return wrong_operand("the table needs 513 entries of int16");
    return {};
  }

  struct Plan {
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(count); }
    constexpr Work work() const { return {.load = {.cost = 16 * count}}; }

    [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                         const Slice& /*slice*/) const {
      const auto* table = tensors.input<std::int16_t>(1);
      if (interpolate_table(table, tensors.input<std::int16_t>(), tensors.output<std::int32_t>(), {0, count}))
        return {};
      return {.rule = "the step between two entries of the table must fit int16", .is_unpredictable = true};
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.out().shape.count()}; }
};

}  // namespace lapwing::detail::ops
