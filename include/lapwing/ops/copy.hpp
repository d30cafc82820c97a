#pragma once
// Operators that pass their input's bytes on.

#include <cstring>

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/view.hpp"

namespace lapwing::detail::ops {

/// The output may be quantised otherwise; its levels stay. This is also how state is read.
struct Copy {
  static constexpr Traits traits{
      .name = "copy", .unaligned = input_set(0), .is_elementwise = true, .moves = input_set(0), .is_view = true};

  static constexpr ViewPlan bind(const Specs& node) { return {node.in().bytes()}; }
};

/// The same bytes as elements of another type, under `shape`.
struct Reinterpret {
  static constexpr Traits traits{.name = "reinterpret"};

  ElementType type = ElementType::uint8;
  Shape shape = {};

  constexpr ElementType output_type(const Specs& /*node*/) const { return type; }
  constexpr Result<Shape> infer(const Specs& /*node*/) const { return shape; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in().type == ElementType::string || node.out().type == ElementType::string)
      return wrong_operand("strings have no bytes of their own");
    if (node.out().bytes() != node.in().bytes())
      return wrong_operand("the input cannot be read as that type and shape, which have another size");
    return {};
  }

  /// Wider elements could need an alignment that the input lacks.
  constexpr ViewPlan bind(const Specs& node) const {
    return {node.in().bytes(), element_bytes(type) <= element_bytes(node.in().type)};
  }
};

/// Writes its second input into its first, which is state.
struct Assign {
  static constexpr Traits traits{.name = "assign", .arity = {2, 2, 0}, .state = input_set(0)};

  static constexpr Result<> check(const Specs& node) {
    if (node.in(1).type != node.in().type) return wrong_operand("the new value must have the variable's type");
    if (node.in(1).shape.count() != node.in().shape.count())
      return unsupported_operand("a variable cannot change its size");
    return {};
  }

  struct Plan {
    Index bytes;

    constexpr Work work() const { return {.load = {.units = bytes > 0 ? 1 : 0}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      std::memmove(tensors.state(0), tensors.input(1), to_size(bytes));
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().bytes()}; }
};

}  // namespace lapwing::detail::ops
