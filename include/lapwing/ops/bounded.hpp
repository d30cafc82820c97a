#pragma once
// A check of values, for formats that define no result outside some limits.

#include <algorithm>
#include <cstring>

#include "lapwing/ops/general.hpp"

namespace lapwing::detail::ops {

/// Passes its first input on, if each element of its last is within limits.
struct Bounded {
  static constexpr Traits traits{.name = "check", .arity = {1, 2}, .keeps_shape = true};

  double lowest = 0;
  double highest = 0;
  const char* rule = "";     ///< It must outlive the operator.
  bool is_distinct = false;  ///< No two elements along the last axis may be equal either.

  static constexpr Result<> check(const Specs& node) {
    if (is_number(node.in(node.input_count() - 1).type)) return {};
    return unsupported_operand("only numbers have limits");
  }

  struct Plan {
    Index bytes;
    // An exported model does not check, and so keeps none of these.
    Index checked_input = 0;
    ElementType type = ElementType::float32;
    Index lines = 0;
    Index length = 0;
    double lowest = 0;
    double highest = 0;
    const char* rule = nullptr;
    bool is_distinct = false;

    void fields(FieldVisitor auto& visit) const { visit(bytes); }

    constexpr Work work() const {
      return {.load = {.cost = bytes + 16 * lines * length,
                       .scratch_bytes = round_up(length * bytes_of<double>, buffer_alignment)}};
    }

    Violation run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      std::memcpy(tensors.output(), tensors.input(), to_size(bytes));
      for (Index line = 0; line < lines; ++line) {
        auto* values = as<double>(slice.scratch);
        load_wide({type, tensors.input(checked_input), line * length}, length, values);
        if (!allows(values)) return {.rule = rule, .is_unpredictable = true};
      }
      return {};
    }

    bool allows(double* values) const {
      if (!std::all_of(values, values + length, [&](double value) { return value >= lowest && value <= highest; }))
        return false;
      if (!is_distinct) return true;
      std::sort(values, values + length);
      return std::adjacent_find(values, values + length) == values + length;
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Index last = node.input_count() - 1;
    return {.bytes = node.in().bytes(),
            .checked_input = last,
            .type = node.in(last).type,
            .lines = node.in(last).shape.pixels(),
            .length = node.in(last).shape.channels(),
            .lowest = lowest,
            .highest = highest,
            .rule = rule,
            .is_distinct = is_distinct};
  }
};

}  // namespace lapwing::detail::ops
