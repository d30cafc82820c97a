#pragma once
// What an operator is: one struct of attributes in `ops::`, which typed layers, graphs and the exporter all use.
// ops/layer_norm.hpp is a short example, and ops/list.hpp names them all.
//
//   static constexpr Traits traits                     what others may assume of it
//   Plan bind(const Specs&) const                      its plan for these shapes; see ops/plan.hpp
//
// Its other members are optional. None allocates, and they are called in this order.
//
//   const char* name() const                           in place of the traits' name
//   void adjust(Traits&) const                         for traits that depend on attributes
//   using Types = TypeList<...>                        what it takes; `prepare` and `bind` may be templates on these
//   ElementType output_type(const Specs&[, output])    by default the first input's
//   Result<Shape> infer(const Specs&[, output])        by default the first input's, or the broadcast if elementwise
//   Result<> check(const Specs&)                       whatever else it asks of its operands
//   Prepared prepare(const Specs&)                     tables and layouts, which serve all shapes
//   Weights weights(const Specs&, const Prepared&)     what `prepared.pack(weights, bytes)` makes `packed_bytes()` of
//   bool suits(const Specs&, const Prepared&)          false if, after all, it must be prepared again
//
// With `prepare`, `bind` takes its result as a second argument, and the plan may point into that. `prepare` runs once,
// while `infer` and `bind` run for each new shape. Neither `prepare` nor `bind` is called if all outputs are empty.

#include <concepts>
#include <type_traits>

#include "lapwing/ops/plan.hpp"
#include "lapwing/ops/specs.hpp"

namespace lapwing::detail {

template <class Op>
concept OperatorType = std::same_as<decltype(Op::traits), const Traits> && std::is_trivially_copyable_v<Op>;

/// The cases of an operator, of which the first that fits is taken. An element type fits if the first input has it.
/// Any other case says so itself, by `static constexpr bool fits([const Op&, ]const Specs&)`, and looks at no shape.
template <class... Cases>
struct TypeList {};

struct AnyType {
  static constexpr bool fits(const Specs& /*node*/) { return true; }
};

/// The first input and the output have these types.
template <Element In, Element Out>
struct FromTo {
  using Input = In;
  using Output = Out;

  static constexpr bool fits(const Specs& node) {
    return node.in().type == element_type_of<In> && node.out().type == element_type_of<Out>;
  }
};

using NumericTypes = TypeList<float, qi8, qu8>;

template <class Case, OperatorType Op>
constexpr bool case_fits([[maybe_unused]] const Op& op, const Specs& node) {
  if constexpr (Element<Case>) {
    return node.in().type == element_type_of<Case>;
  } else if constexpr (requires { Case::fits(op, node); }) {
    return Case::fits(op, node);
  } else {
    return Case::fits(node);
  }
}

template <OperatorType Op>
constexpr auto cases_of() {
  if constexpr (requires { typename Op::Types; }) {
    return typename Op::Types{};
  } else {
    return TypeList<AnyType>{};
  }
}

template <Index Position, class First, class... Rest>
constexpr auto case_at(TypeList<First, Rest...> /*cases*/) {
  if constexpr (Position == 0) {
    return std::type_identity<First>{};
  } else {
    return case_at<Position - 1>(TypeList<Rest...>{});
  }
}

template <OperatorType Op, Index Position>
using CaseOf = typename decltype(case_at<Position>(cases_of<Op>()))::type;

template <OperatorType Op>
constexpr Traits operator_traits(const Op& op) {
  Traits traits = Op::traits;
  if constexpr (requires { op.name(); }) traits.name = op.name();
  if constexpr (requires { op.adjust(traits); }) op.adjust(traits);
  return traits;
}

/// The shape that two broadcast to, as in NumPy.
LAPWING_ISA_TAG constexpr Result<Shape> broadcast(const Shape& a, const Shape& b) {
  Shape result = a.extended_to(b.rank());
  const Shape other = b.extended_to(a.rank());
  for (Index axis = 0; axis < result.rank(); ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    if (other[axis] != result[axis] && other[axis] != 1)
      return wrong_shape("the operands' extents must be equal or 1 along each axis");
  }
  return result;
}

LAPWING_ISA_TAG constexpr Result<Shape> broadcast_inputs(const Specs& node) {
  Result<Shape> shape = node.in().shape;
  for (Index input = 1; shape && input < node.input_count(); ++input) {
    if (node.has(input)) shape = broadcast(*shape, node.in(input).shape);
  }
  return shape;
}

// Each of these calls one member of an operator, or stands in for one that it lacks.

template <OperatorType Op>
constexpr ElementType output_type_of(const Op& op, const Specs& node, [[maybe_unused]] Index output) {
  if constexpr (requires { op.output_type(node, output); }) {
    return op.output_type(node, output);
  } else if constexpr (requires { op.output_type(node); }) {
    return op.output_type(node);
  } else {
    return node.in().type;
  }
}

template <OperatorType Op>
constexpr Result<Shape> output_shape_of(const Op& op, const Specs& node, [[maybe_unused]] Index output) {
  if constexpr (requires { op.infer(node, output); }) {
    return op.infer(node, output);
  } else if constexpr (requires { op.infer(node); }) {
    return op.infer(node);
  } else if constexpr (Op::traits.is_elementwise) {
    return broadcast_inputs(node);
  } else {
    return node.in().shape;
  }
}

template <OperatorType Op>
constexpr Result<> check_operands(const Op& op, const Specs& node) {
  if constexpr (requires { op.check(node); }) {
    return op.check(node);
  } else {
    return {};
  }
}

struct NothingPrepared {};

template <class Case, OperatorType Op>
constexpr auto prepare_case(const Op& op, const Specs& node) {
  if constexpr (requires { op.template prepare<Case>(node); }) {
    return op.template prepare<Case>(node);
  } else if constexpr (requires { op.prepare(node); }) {
    return op.prepare(node);
  } else {
    return NothingPrepared{};
  }
}

template <OperatorType Op, class Case>
using PreparedFor = decltype(prepare_case<Case>(std::declval<const Op&>(), Specs{}));

template <class Case, OperatorType Op, class Prepared>
constexpr PlanType auto bind_case(const Op& op, const Specs& node, [[maybe_unused]] const Prepared& prepared) {
  if constexpr (requires { op.template bind<Case>(node, prepared); }) {
    return op.template bind<Case>(node, prepared);
  } else if constexpr (requires { op.bind(node, prepared); }) {
    return op.bind(node, prepared);
  } else if constexpr (requires { op.template bind<Case>(node); }) {
    return op.template bind<Case>(node);
  } else {
    return op.bind(node);
  }
}

template <OperatorType Op, class Case>
using PlanFor = decltype(bind_case<Case>(std::declval<const Op&>(), Specs{}, std::declval<PreparedFor<Op, Case>>()));

template <class Op, class Case>
concept HasWeights = requires(const Op& op, const Specs& node, const PreparedFor<Op, Case>& prepared) {
  op.weights(node, prepared);
};

}  // namespace lapwing::detail
