#pragma once
// Operators that copy their input along other strides: transposing, slicing, reversing and broadcasting.

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/strided_copy.hpp"

namespace lapwing::detail {

constexpr StridedCopy strided_copy_of(const Specs& node, const Strides& strides) {
  return StridedCopy::of(node.out().shape, strides, element_bytes(node.in().type), node.in().bytes());
}

namespace ops {

struct Transpose {
  static constexpr Traits traits{.name = "transpose", .moves = input_set(0)};

  Shape order = {};  ///< For each axis of the output, the input's.

  constexpr Shape applied_to(const Shape& shape) const { return permuted(shape, order); }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    unsigned seen = 0;
    for (const Index axis : order) seen |= axis >= 0 && axis < input.rank() ? 1U << axis : 0;
    if (order.rank() != input.rank() || seen + 1 != 1U << input.rank())
      return wrong_shape("the order does not name each axis of the input once");
    return applied_to(input);
  }

  constexpr Strides strides(const Specs& node) const {
    return {applied_to(broadcast_strides(node.in().shape, order.rank()))};
  }
  constexpr StridedCopy bind(const Specs& node) const { return strided_copy_of(node, strides(node)); }
};

/// Along each axis, `extents` elements from `starts` on, `steps` apart.
struct StridedSlice {
  enum Input : Index { input, starts, steps, extents };
  static constexpr Traits traits{.name = "slice",
                                 .arity = {4, 4},
                                 .lists = input_set(starts, steps, extents),
                                 .moves = input_set(input),
                                 .takes_any_order = true,
                                 .picks = true};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& whole = node.in().shape;
    const IntegerList first = node.integers(starts);
    const IntegerList step = node.integers(steps);
    const IntegerList count = node.integers(extents);
    if (first.size() != whole.rank() || step.size() != whole.rank() || count.size() != whole.rank())
      return wrong_shape("a slice needs a start, a step and an extent for each axis of the input");
    for (Index axis = 0; axis < whole.rank(); ++axis) {
      const auto inside = [&](std::int64_t place) { return place >= 0 && place < whole[axis]; };
      const std::int64_t last = first[axis] + (std::int64_t{count[axis]} - 1) * step[axis];
      const bool moves_on = count[axis] == 1 || step[axis] != 0;
      if (count[axis] != 0 && !(count[axis] > 0 && moves_on && inside(first[axis]) && inside(last)))
        return wrong_shape("the slice's elements do not lie within the input");
    }
    return count.as_shape();
  }

  static constexpr Strides strides(const Specs& node) {
    const IntegerList first = node.integers(starts);
    const IntegerList step = node.integers(steps);
    Strides found{broadcast_strides(node.in().shape, first.size())};
    for (Index axis = 0; axis < first.size(); ++axis) {
      found.first += first[axis] * found.steps[axis];
      if (node.out().shape[axis] > 1) found.steps[axis] *= step[axis];
    }
    return found;
  }

  static constexpr StridedCopy bind(const Specs& node) { return strided_copy_of(node, strides(node)); }
};

/// The second input is the output's shape.
struct Broadcast {
  static constexpr Traits traits{.name = "broadcast",
                                 .arity = {2, 2},
                                 .lists = input_set(1),
                                 .moves = input_set(0),
                                 .takes_any_order = true,
                                 .repeats = true};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Result<Shape> wanted = node.integers(1).as_shape();
    if (!wanted) return wanted;
    const Result<Shape> joint = broadcast(node.in().shape, *wanted);
    if (joint && *joint != *wanted) return wrong_shape("the input cannot be broadcast to that shape");
    return joint;
  }

  static constexpr Strides strides(const Specs& node) {
    return {broadcast_strides(node.in().shape, node.out().shape.rank())};
  }
  static constexpr StridedCopy bind(const Specs& node) { return strided_copy_of(node, strides(node)); }
};

}  // namespace ops
}  // namespace lapwing::detail
