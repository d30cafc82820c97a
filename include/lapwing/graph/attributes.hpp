#pragma once
// Reads and changes the attributes that an operator's traits promise, whichever operator it is.

#include <bit>
#include <optional>
#include <utility>

#include "lapwing/graph/operation.hpp"
#include "lapwing/ops/list.hpp"

namespace lapwing::detail {

/// The members that passes know. Those that an operator lacks keep these values.
struct Attributes {
  Clamp clamp = {};
  Scaling stated_scaling = Scaling::fixed_point;
  std::optional<Index> axis = {};
  AxisSet axes = 0;
};

constexpr bool takes_clamp(const Traits& traits) { return traits.is_filter || traits.ends_in_clamp; }

template <OperatorType Op>
inline constexpr bool has_attributes = takes_clamp(Op::traits) || Op::traits.takes_any_order;

/// Changes the places of an operator's attributes and the given ones.
template <OperatorType Op>
void swap_attributes([[maybe_unused]] Op& op, [[maybe_unused]] Attributes& given) {
  if constexpr (takes_clamp(Op::traits)) std::swap(op.clamp, given.clamp);
  if constexpr (Op::traits.is_filter) std::swap(op.stated_scaling, given.stated_scaling);
  if constexpr (requires { op.axis = 0; }) given.axis = std::exchange(op.axis, given.axis.value_or(0));
  if constexpr (requires { op.axes = 0; }) std::swap(op.axes, given.axes);
}

template <OperatorType Op>
void swap_attributes_if([[maybe_unused]] Operation& operation, [[maybe_unused]] Attributes& given) {
  if constexpr (has_attributes<Op>) {
    if (operation.as<Op>() == nullptr) return;
    Op op = *operation.as<Op>();
    swap_attributes(op, given);
    operation = op;
  }
}

template <OperatorType... Ops>
void swap_attributes_of_any(TypeList<Ops...> /*all*/, Operation& operation, Attributes& given) {
  (swap_attributes_if<Ops>(operation, given), ...);
}

inline Attributes attributes_of(Operation operation) {
  Attributes own;
  swap_attributes_of_any(AllOperators{}, operation, own);
  return own;
}

inline Operation with_attributes(Operation operation, Attributes given) {
  swap_attributes_of_any(AllOperators{}, operation, given);
  return operation;
}

/// Requires `takes_clamp`. The clamp follows any that it has.
inline Operation then_clamped(const Operation& operation, Clamp clamp) {
  Attributes own = attributes_of(operation);
  own.clamp = both_clamps(own.clamp, clamp);
  return with_attributes(operation, own);
}

/// Requires a filter.
inline Operation with_stated_scaling(const Operation& operation, Scaling scaling) {
  Attributes own = attributes_of(operation);
  own.stated_scaling = scaling;
  return with_attributes(operation, own);
}

/// The axes that its attributes name, of a first input of this rank.
inline AxisSet axes_of(const Operation& operation, Index rank) {
  const Attributes own = attributes_of(operation);
  return own.axis ? 1U << *resolved_axis(*own.axis, rank) : own.axes;
}

/// Requires as many axes as its attributes name.
inline Operation with_axes(const Operation& operation, AxisSet axes) {
  Attributes own = attributes_of(operation);
  own.axis = std::countr_zero(axes);
  own.axes = axes;
  return with_attributes(operation, own);
}

template <OperatorType Op>
void read_geometry_if([[maybe_unused]] const Operation& operation, [[maybe_unused]] const Specs& node,
                      [[maybe_unused]] FilterGeometry& geometry) {
  if constexpr (Op::traits.is_filter) {
    if (const Op* filter = operation.as<Op>()) geometry = *filter->geometry(node);
  }
}

/// Requires a filter, and operands that it takes.
template <OperatorType... Ops>
FilterGeometry geometry_among(TypeList<Ops...> /*all*/, const Operation& operation, const Specs& node) {
  FilterGeometry geometry;
  (read_geometry_if<Ops>(operation, node, geometry), ...);
  return geometry;
}

inline FilterGeometry geometry_of(const Operation& operation, const Specs& node) {
  return geometry_among(AllOperators{}, operation, node);
}

}  // namespace lapwing::detail
