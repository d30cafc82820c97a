#pragma once
// Slices and padding as TensorFlow and its descendants state them, for composites to call.

#include <cstdint>
#include <span>
#include <vector>

#include "lapwing/graph/compose/shapes.hpp"

namespace lapwing::detail::compose {

/// A size of -1 takes the rest of its axis.
inline ValueId slice_by_sizes(Builder& b, ValueId x, const std::vector<Dim>& starts, const std::vector<Dim>& sizes) {
  const Dims shape = b.dims(x);
  if (std::ssize(starts) != shape.rank() || sizes.size() != starts.size())
    fail(ErrorKind::invalid, "it needs a start and a size for each axis of ", b.shape(x));
  Section part = Section::whole(shape);
  for (Index axis = 0; const Dim& start : starts) {
    part.take(axis, start, sizes[to_size(axis)] == -1 ? shape[axis] - start : sizes[to_size(axis)]);
    ++axis;
  }
  return slice(b, x, part);
}

/// Bit n of each mask is about entry n of the starts, ends and steps.
struct SliceMasks {
  Index from_start = 0;
  Index to_end = 0;
  Index ellipsis = 0;
  Index new_axis = 0;
  Index drop_axis = 0;
  bool ends_are_lengths = false;
};

/// NumPy's basic indexing.
inline ValueId strided_slice(Builder& b, ValueId x, const std::vector<Dim>& starts, const std::vector<Dim>& ends,
                             const Integers& steps, const SliceMasks& masks) {
  const Dims shape = b.dims(x);
  const Index entries = std::ssize(starts);
  require(ends.size() == starts.size() && steps.size() == starts.size() && entries <= 2 * max_rank,
          "it needs as many ends and steps as starts, and at most ", 2 * max_rank);
  const auto has = [](Index mask, Index entry) { return (mask >> entry & 1) != 0; };
  Section part = Section::whole(shape);
  Dims result;
  Index axis = 0;
  for (Index entry = 0; entry < entries; ++entry) {
    if (has(masks.ellipsis, entry)) {
      Index later = 0;
      for (Index next = entry + 1; next < entries; ++next) later += has(masks.new_axis, next) ? 0 : 1;
      while (axis < shape.rank() - later) result.push_back(shape[axis++]);
    } else if (has(masks.new_axis, entry)) {
      result.push_back(1);
    } else {
      if (axis == shape.rank()) fail(ErrorKind::invalid, "it slices more axes than ", b.shape(x), " has");
      const Dim size = shape[axis];
      const Index step = steps[to_size(entry)];
      const Dim beyond = step < 0 ? size * -1 - 1 : size;
      Dim start = has(masks.from_start, entry) ? Dim{step < 0 ? -1 : 0} : starts[to_size(entry)];
      if (b.symbols().is_less(start, 0) && b.symbols().is_at_most(0, start + size)) start = start + size;
      if (has(masks.drop_axis, entry)) {
        part.take(axis++, start, 1);
        continue;
      }
      const Dim end = ends[to_size(entry)] + (masks.ends_are_lengths ? start : Dim{0});
      part.take_between(b.symbols(), axis, size, start, has(masks.to_end, entry) ? beyond : end, step);
      result.push_back(part.extents[axis++]);
    }
  }
  while (axis < shape.rank()) result.push_back(shape[axis++]);
  return reshape(b, slice(b, x, part), result);
}

/// Each index of an axis, which must have `count` of them, without that axis.
inline Values unstack(Builder& b, ValueId x, Index axis, Index count) {
  if (b.dims(x)[b.axis(x, axis)].fixed() != count)
    fail(ErrorKind::invalid, "it needs an output for each index of axis ", axis, " of ", b.shape(x));
  Values parts;
  while (std::ssize(parts) < count) parts.push_back(pick(b, x, axis, std::ssize(parts)));
  return parts;
}

/// The amounts before each axis of a tensor, and those after.
struct Margins {
  /// From a list of pairs, which begins at axis `first`.
  Margins(const Builder& b, ValueId x, const Integers& pairs, Index first = 0)
      : before(to_size(b.rank(x))), after(before) {
    require(first + ceil_div(std::ssize(pairs), 2) <= b.rank(x), "the padding does not fit ", b.shape(x));
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      require(pairs[i] >= 0 && pairs[i] <= INT32_MAX, "the padding holds ", pairs[i], ", which is out of range");
      (i % 2 == 0 ? before : after)[to_size(first) + i / 2] = pairs[i];
    }
  }

  Integers before;
  Integers after;
};

/// With `symmetric`, the element at each edge is repeated too.
inline ValueId mirror_pad(Builder& b, ValueId x, const Integers& pairs, bool symmetric) {
  const Margins margins{b, x, pairs};
  return extend(b, x, margins.before, margins.after, symmetric ? BorderRule::symmetric : BorderRule::reflect);
}

}  // namespace lapwing::detail::compose
