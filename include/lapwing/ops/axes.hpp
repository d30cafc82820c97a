#pragma once
// Axes and extents as types, for the layers that take them.

#include <span>

#include "lapwing/core/result.hpp"
#include "lapwing/core/shape.hpp"

namespace lapwing {

template <Index... Values>
struct WithAxes {};

/// Negative axes count from the end.
template <Index... Values>
inline constexpr WithAxes<Values...> axes{};

template <Index... Values>
struct WithExtents {};

template <Index... Values>
inline constexpr WithExtents<Values...> extents{};

namespace detail {

constexpr Result<Index> resolved_axis(Index axis, Index rank) {
  if (axis < -rank || axis >= rank) return wrong_shape("the input has no such axis");
  return axis < 0 ? axis + rank : axis;
}

/// Bit n stands for axis n.
using AxisSet = unsigned;

constexpr bool contains(AxisSet set, Index axis) { return (set >> axis & 1U) != 0; }

constexpr Result<AxisSet> axis_set(std::span<const Index> listed, Index rank) {
  AxisSet set = 0;
  for (const Index axis : listed) {
    const Result<Index> resolved = resolved_axis(axis, rank);
    if (!resolved) return resolved.error();
    set |= 1U << *resolved;
  }
  return set;
}

}  // namespace detail
}  // namespace lapwing
