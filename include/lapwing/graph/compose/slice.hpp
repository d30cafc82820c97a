#pragma once
// Slices, as importers state them: axis by axis.

#include "lapwing/graph/builder.hpp"
#include "lapwing/ops/strided.hpp"

namespace lapwing::detail::compose {

/// Along each axis, `extents` elements from `starts` on, `steps` apart.
struct Section {
  Shape starts = {};
  Shape steps = {};
  Shape extents = {};

  /// All of a tensor, for the caller to narrow.
  static Section whole(const Shape& shape) {
    Section section{shape, shape, shape};
    for (Index axis = 0; axis < shape.rank(); ++axis) section.take(axis, 0, shape[axis]);
    return section;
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
};

inline ValueId slice(Builder& b, ValueId x, const Section& part) {
  return b.add(ops::StridedSlice{}, {x, b.list(part.starts), b.list(part.steps), b.list(part.extents)});
}

}  // namespace lapwing::detail::compose
