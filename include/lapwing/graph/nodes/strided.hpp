#pragma once
// Nodes that copy their input along other strides: transposing, slicing, reversing and broadcasting.

#include <cstdint>
#include <cstring>
#include <vector>

#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/ops/arithmetic.hpp"
#include "lapwing/ops/strided_copy.hpp"

namespace lapwing::detail::nodes {

inline Step strided_step(const Preparation& node, const Strides& strides) {
  const StridedCopy copy{node.out().shape, strides, element_bytes(node.in().type)};
  if (copy.is_identity(node.in().bytes())) return view_step(node);
  return {.work = copy.workload(),
          .run = [copy](const Call& call) { copy.run(call.input(), call.output(), call.slice.units); },
          .kernel = "copy"};
}

inline Operator describe_strided(const Operands& node, const Strides& strides) {
  if (StridedCopy{node.out().shape, strides, element_bytes(node.in().type)}.is_identity(node.in().bytes()))
    return op::Reshape{};
  return op::StridedCopy{strides.steps, strides.first};
}

struct Transpose {
  static constexpr Arity arity{};

  Shape order = {};  ///< For each axis of the output, the input's.

  static const char* name() { return "transpose"; }

  Shape applied_to(const Shape& shape) const {
    Shape moved;
    for (const Index axis : order) moved.push_back(shape[axis]);
    return moved;
  }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    unsigned seen = 0;
    for (const Index axis : order) seen |= axis >= 0 && axis < input.rank() ? 1U << axis : 0;
    require(order.rank() == input.rank() && seen + 1 == 1U << input.rank(), "the order ", order,
            " does not name each axis of ", input, " once");
    node.give(node.in().type, applied_to(input));
  }

  Strides strides(const Shape& input) const { return {applied_to(broadcast_strides(input, order.rank()))}; }
  Step prepare(Preparation& node) const { return strided_step(node, strides(node.in().shape)); }
  Operator describe(const Preparation& node) const { return describe_strided(node, strides(node.in().shape)); }
};

/// Along each axis, `extents` elements from `starts` on, `steps` apart.
struct Slice {
  static constexpr Arity arity{};

  Shape starts = {};
  Shape steps = {};
  Shape extents = {};

  static const char* name() { return "slice"; }

  /// All of a tensor, for the caller to narrow.
  static Slice whole(const Shape& shape) {
    Slice slice{shape, shape, shape};
    for (Index axis = 0; axis < shape.rank(); ++axis) slice.take(axis, 0, shape[axis]);
    return slice;
  }

  void take(Index axis, Index start, Index extent, Index step = 1) {
    starts[axis] = extent == 0 ? 0 : start;
    extents[axis] = extent;
    steps[axis] = extent > 1 ? step : 1;
  }

  /// As Python does: negative places count from the end, and those outside the axis stop at its ends.
  void take_between(Index axis, Index size, Index start, Index end, Index step) {
    require(step != 0, "a slice's step cannot be 0");
    const Index lowest = step < 0 ? -1 : 0;
    const auto placed = [&](Index place) { return clamped(place < 0 ? place + size : place, lowest, size + lowest); };
    const Index length = (placed(end) - placed(start)) * (step < 0 ? -1 : 1);
    take(axis, placed(start), ceil_div(larger<Index>(0, length), step < 0 ? -step : step), step);
  }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    require(extents.rank() == input.rank(), "a slice of ", input, " cannot have ", extents.rank(), " axes");
    for (Index axis = 0; axis < input.rank(); ++axis) {
      const auto inside = [&](Index place) { return place >= 0 && place < input[axis]; };
      require(extents[axis] == 0 || (inside(starts[axis]) && inside(extents[axis] - 1) &&
                                     inside(steps[axis] < 0 ? -steps[axis] - 1 : steps[axis] - 1) &&
                                     inside(starts[axis] + (extents[axis] - 1) * steps[axis])),
              extents[axis], " elements from ", starts[axis], " do not lie within axis ", axis, " of ", input);
    }
    node.give(node.in().type, extents);
  }

  Strides strides(const Shape& input) const {
    Strides found{broadcast_strides(input, extents.rank())};
    for (Index axis = 0; axis < extents.rank(); ++axis) {
      found.first += starts[axis] * found.steps[axis];
      found.steps[axis] *= steps[axis];
    }
    return found;
  }

  Step prepare(Preparation& node) const { return strided_step(node, strides(node.in().shape)); }
  Operator describe(const Preparation& node) const { return describe_strided(node, strides(node.in().shape)); }
};

struct Broadcast {
  static constexpr Arity arity{};

  Shape shape = {};

  static const char* name() { return "broadcast"; }

  void infer(Operands& node) const {
    require(node.checked(broadcast(node.in().shape, shape)) == shape, node.in().shape, " cannot be broadcast to ",
            shape);
    node.give(node.in().type, shape);
  }

  Strides strides(const Shape& input) const { return {broadcast_strides(input, shape.rank())}; }
  Step prepare(Preparation& node) const { return strided_step(node, strides(node.in().shape)); }
  Operator describe(const Preparation& node) const { return describe_strided(node, strides(node.in().shape)); }
};

}  // namespace lapwing::detail::nodes
