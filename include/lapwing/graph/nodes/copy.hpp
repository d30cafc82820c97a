#pragma once
// Nodes that pass their input's bytes on.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "lapwing/graph/operands.hpp"

namespace lapwing::detail::nodes {

/// For an output that has its input's bytes.
inline Step view_step(const Preparation& node) {
  return {.run = [bytes = to_size(node.in().bytes())](
                     const Call& call) { std::memcpy(call.output(), call.input(), bytes); },
          .kernel = "copy",
          .is_view = true};
}

/// The output may be quantised otherwise; its levels stay. This is also how state is read.
struct Copy {
  static constexpr Arity arity{};

  static const char* name() { return "copy"; }
  static void infer(Operands& node) { node.give(node.in().type, node.in().shape); }
  static Step prepare(Preparation& node) { return view_step(node); }
  static Operator describe(const Preparation& /*node*/) { return op::Reshape{}; }
};

/// The same bytes as elements of another type, under `shape`.
struct Reinterpret {
  static constexpr Arity arity{};

  ElementType type = ElementType::uint8;
  Shape shape = {};

  static const char* name() { return "reinterpret"; }

  void infer(Operands& node) const {
    require(node.in().type != ElementType::string && type != ElementType::string, "strings have no bytes of their own");
    node.give(type, shape);
    require(node.out().bytes() == node.in().bytes(), to_string(node.in()), " cannot be read as ",
            to_string(node.out()));
  }

  static Operator describe(const Preparation& /*node*/) { return op::Reshape{}; }

  Step prepare(Preparation& node) const {
    Step step = view_step(node);
    // Wider elements could need an alignment that the input lacks.
    step.is_view = element_bytes(type) <= element_bytes(node.in().type);
    return step;
  }
};

inline void start_variable(const Value& variable, std::byte* state) {
  variable.constant ? (void)std::copy_n(variable.constant.get(), variable.spec.bytes(), state)
                    : fill_with_zero(variable.spec, state);
}

/// Writes its second input into its first, which is state.
struct Assign {
  static constexpr Arity arity{2, 2, 0};

  static const char* name() { return "assign"; }

  static void infer(Operands& node) {
    require(node.is_state(0), "only a variable can be assigned to");
    node.require_type(node.in(1), node.in().type, "the new value");
    require_support(node.in(1).shape.count() == node.in().shape.count(), "a variable cannot change its size, from ",
                    node.in().shape, " to ", node.in(1).shape);
  }

  static Step prepare(Preparation& node) {
    return {.work = {.units = node.in().bytes() > 0 ? 1 : 0},
            .run = [bytes = to_size(node.in().bytes())](
                       const Call& call) { std::memmove(call.state(0), call.input(1), bytes); },
            .kernel = "copy"};
  }
};

}  // namespace lapwing::detail::nodes
