#pragma once
// Slices, as importers state them: axis by axis.

#include "lapwing/graph/builder.hpp"
#include "lapwing/ops/strided.hpp"

namespace lapwing::detail::compose {

/// Along each axis, `extents` elements from `starts` on, `steps` apart.
struct Section {
  Dims starts = {};
  Shape steps = {};
  Dims extents = {};

  /// All of a tensor, for the caller to narrow.
  static Section whole(const Dims& dims) {
    Section section{.extents = dims};
    for (Index axis = 0; axis < dims.rank(); ++axis) {
      section.starts.push_back(0);
      section.steps.push_back(1);
    }
    return section;
  }

  void take(Index axis, const Dim& start, const Dim& extent, Index step = 1) {
    starts[axis] = extent == 0 ? 0 : start;
    extents[axis] = extent;
    steps[axis] = !extent.is_fixed() || extent.fixed() > 1 ? step : 1;
  }

  /// As Python does: negative places count from the end, and those outside the axis stop at its ends.
  void take_between(Symbols& symbols, Index axis, const Dim& size, const Dim& start, const Dim& end, Index step) {
    require(step != 0, "a slice's step cannot be 0");
    const Index lowest = step < 0 ? -1 : 0;
    const auto placed = [&](const Dim& place) {
      const Dim from_start = symbols.is_less(place, 0) ? place + size : place;
      return symbols.smaller(symbols.larger(from_start, lowest), size + lowest);
    };
    const Dim length = symbols.larger((placed(end) - placed(start)) * (step < 0 ? -1 : 1), 0);
    const Index stride = step < 0 ? -step : step;
    take(axis, placed(start), stride == 1 ? length : ceil_div(length.fixed(), stride), step);
  }
};

inline ValueId slice(Builder& b, ValueId x, const Section& part) {
  return b.add(ops::StridedSlice{}, {x, b.list(part.starts), b.list(part.steps), b.list(part.extents)});
}

}  // namespace lapwing::detail::compose
