#pragma once
// Operators that move elements about, for composites to call. Axes may be negative, and count from the end.

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "lapwing/graph/builder.hpp"
#include "lapwing/graph/compose/slice.hpp"
#include "lapwing/ops/border.hpp"
#include "lapwing/ops/concatenate.hpp"
#include "lapwing/ops/copy.hpp"
#include "lapwing/ops/gather.hpp"
#include "lapwing/ops/pad.hpp"
#include "lapwing/ops/reshape.hpp"

namespace lapwing::detail::compose {

using Integers = std::vector<Index>;

inline Integers extents_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// From `first` up to `end`.
inline Integers axes_between(Index first, Index end) {
  Integers axes;
  for (Index axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

inline Integers reversed_axes(Index rank) {
  Integers axes = axes_between(0, rank);
  std::ranges::reverse(axes);
  return axes;
}

/// One extent may be -1.
inline ValueId reshape(Builder& b, ValueId x, const Dims& dims) {
  return dims == b.dims(x) ? x : b.add(ops::Reshape{}, {x, b.list(dims)});
}

/// As a vector.
inline ValueId flat(Builder& b, ValueId x) { return reshape(b, x, {b.dims(x).count()}); }

/// A vector, shaped so that it broadcasts along one axis of `rank`.
inline ValueId along(Builder& b, ValueId vector, Index axis, Index rank) {
  return reshape(b, vector, Dims{}.extended_to(rank - axis).with(0, b.dims(vector).count()));
}

/// With the axes before `axis` as one, and the rest as another. Here `axis` may be the rank.
inline ValueId flatten(Builder& b, ValueId x, Index axis) {
  const Dims shape = b.dims(x);
  if (axis != shape.rank()) axis = b.axis(x, axis);
  return reshape(b, x, {shape.count({0, axis}), shape.count({axis, shape.rank()})});
}

/// The same bytes under another quantisation, or none.
inline ValueId relabel(Builder& b, ValueId x, const TensorQuantization& levels) {
  return b.quantization(x) == levels ? x : b.add(ops::Copy{}, {x}, Format{b.type(x), levels});
}

inline AxisSet axis_set_of(std::span<const Index> axes, Index rank) {
  const Result<AxisSet> set = axis_set(axes, rank);
  require(static_cast<bool>(set), "an axis is outside the ", rank, " that there are");
  return *set;
}

/// Removes the listed axes, or with none listed all that have an extent of 1.
inline ValueId squeeze(Builder& b, ValueId x, const Integers& axes) {
  const Dims input = b.dims(x);
  const AxisSet listed = axis_set_of(axes, input.rank());
  Dims output;
  for (Index axis = 0; axis < input.rank(); ++axis) {
    const bool is_removed = (axes.empty() || contains(listed, axis)) && input[axis].fixed() == 1;
    if (contains(listed, axis) && !is_removed)
      fail(ErrorKind::invalid, "axis ", axis, " of ", b.shape(x), " cannot be removed");
    if (!is_removed) output.push_back(input[axis]);
  }
  return reshape(b, x, output);
}

/// Adds axes of extent 1, at these places in the result.
inline ValueId unsqueeze(Builder& b, ValueId x, const Integers& axes) {
  const Dims input = b.dims(x);
  Dims output = shape_from(Integers(to_size(input.rank()) + axes.size(), 1));
  const AxisSet added = axis_set_of(axes, output.rank());
  require(std::popcount(added) == std::ssize(axes), "an axis is listed twice");
  for (Index axis = 0, next = 0; axis < output.rank(); ++axis) output[axis] = contains(added, axis) ? 1 : input[next++];
  return reshape(b, x, output);
}

inline ValueId transpose(Builder& b, ValueId x, Integers order) {
  for (Index& axis : order) axis = b.axis(x, axis);
  TensorSpec result = b.element_spec(x);
  if (result.quantization.is_per_channel())
    result.quantization.axis = std::ranges::find(order, result.quantization.axis) - order.begin();
  return b.add(ops::Transpose{shape_from(order)}, {x}, result);
}

/// Takes one axis to another place, and keeps the order of the rest.
inline ValueId move_axis(Builder& b, ValueId x, Index from, Index to) {
  from = b.axis(x, from);
  to = b.axis(x, to);
  Integers order = axes_between(0, b.rank(x));
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return from == to ? x : transpose(b, x, order);
}

/// `count` elements along one axis.
inline ValueId slice(Builder& b, ValueId x, Index axis, const Dim& start, const Dim& count, Index step = 1) {
  Section part = Section::whole(b.dims(x));
  part.take(b.axis(x, axis), start, count, step);
  return start == 0 && step == 1 && part.extents == b.dims(x) ? x : slice(b, x, part);
}

/// The elements at one index of an axis, without that axis.
inline ValueId pick(Builder& b, ValueId x, Index axis, Index index) {
  return squeeze(b, slice(b, x, axis, index, 1), {axis});
}

inline ValueId reverse(Builder& b, ValueId x, Index axis) {
  const Dim extent = b.dims(x)[b.axis(x, axis)];
  return slice(b, x, axis, extent - 1, extent, -1);
}

/// One size may be -1, for what is left.
inline Values split(Builder& b, ValueId x, Index axis, Integers sizes) {
  Index rest = b.dims(x)[b.axis(x, axis)].fixed();
  for (const Index size : sizes) rest = size < -1 || size > rest ? -1 : rest - larger<Index>(0, size);
  const Index open = std::ranges::count(sizes, -1);
  if (open == 1 ? rest < 0 : open != 0 || rest != 0)
    fail(ErrorKind::invalid, "the sizes of the parts do not add up to axis ", axis, " of ", b.shape(x));
  std::ranges::replace(sizes, -1, rest);
  Values parts;
  for (Index start = 0; const Index size : sizes)
    parts.push_back(slice(b, x, axis, std::exchange(start, start + size), size));
  return parts;
}

inline Values split_evenly(Builder& b, ValueId x, Index axis, Index parts) {
  require(parts > 0, "it needs an output");
  return split(b, x, axis, Integers(to_size(parts), b.dims(x)[b.axis(x, axis)].fixed() / parts));
}

inline ValueId concatenate(Builder& b, const Values& parts, Index axis) {
  require(!parts.empty(), "it needs an input");
  return b.add(ops::Concatenate{axis}, parts);
}

/// Along a new axis.
inline ValueId stack(Builder& b, Values parts, Index axis) {
  for (ValueId& part : parts) part = unsqueeze(b, part, {axis});
  return parts.size() == 1 ? parts[0] : concatenate(b, parts, axis);
}

inline ValueId broadcast_to(Builder& b, ValueId x, const Dims& dims) {
  return dims == b.dims(x) ? x : b.add(ops::Broadcast{}, {x, b.list(dims)});
}

/// Real zeros.
inline ValueId zeros(Builder& b, const TensorSpec& spec) {
  return b.constant(spec, [&](std::byte* bytes) { fill_with_zero(spec, bytes); });
}

/// Weights of 8 bits whose levels are all 1, with which a filter adds up its window.
inline ValueId byte_ones(Builder& b, const TensorSpec& spec) {
  return b.constant(spec, [&](std::byte* bytes) { std::fill_n(bytes, spec.bytes(), std::byte{1}); });
}

inline ValueId tile(Builder& b, ValueId x, const Integers& repeats) {
  require(std::ssize(repeats) == b.rank(x), "a tensor of ", b.rank(x), " axes needs as many repeats");
  for (Index axis = b.rank(x) - 1; axis >= 0; --axis) {
    const Dims shape = b.dims(x);
    const Index times = repeats[to_size(axis)];
    if (times == 1) continue;
    const Dims line{shape.count({0, axis}), 1, shape.count({axis, shape.rank()})};
    x = broadcast_to(b, reshape(b, x, line), line.with(1, times));
    x = reshape(b, x, shape.with(axis, shape[axis] * times));
  }
  return x;
}

/// With one element, or with real zeros. Negative amounts crop.
inline ValueId pad(Builder& b, ValueId x, const Integers& before, const Integers& after, ValueId filler = no_value) {
  const Shape shape = b.shape(x);
  require(std::ssize(before) == shape.rank() && after.size() == before.size(), "the padding does not fit ", shape);
  Integers pairs;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    const Index first = smaller<Index>(0, before[to_size(axis)]);
    const Index last = smaller<Index>(0, after[to_size(axis)]);
    // What is cropped beyond the axis comes off the padding at its other end.
    const Index excess = larger<Index>(0, -(shape[axis] + first + last));
    x = slice(b, x, axis, -first, shape[axis] + first + last + excess);
    pairs.insert(pairs.end(), {before[to_size(axis)] - first - (first < 0 ? 0 : excess),
                               after[to_size(axis)] - last - (first < 0 ? excess : 0)});
  }
  return std::ranges::count(pairs, 0) == std::ssize(pairs) ? x : b.add(ops::Pad{}, {x, b.list(pairs), filler});
}

/// What lies past the ends of `a b c`.
/// With the tensor's own elements.
inline ValueId extend(Builder& b, ValueId x, const Integers& before, const Integers& after, BorderRule border) {
  const Shape shape = b.shape(x);
  require(std::ssize(before) == shape.rank() && after.size() == before.size(), "the padding does not fit ", shape);
  for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
    const Range places{-before[to_size(axis)], shape[axis] + after[to_size(axis)]};
    if (places == Range{0, shape[axis]}) continue;
    require(shape[axis] > 0, "an empty axis has nothing to pad with");
    const ValueId sources = b.constant({ElementType::int32, {places.size()}}, [&](std::byte* bytes) {
      for (Index i = 0; i < places.size(); ++i)
        as<std::int32_t>(bytes)[i] = static_cast<std::int32_t>(place_within(places.begin + i, shape[axis], border));
    });
    x = b.add(ops::Gather{axis}, {x, sources});
  }
  return x;
}

/// Puts `gap` real zeros between neighbours along an axis.
inline ValueId spread(Builder& b, ValueId x, Index axis, Index gap) {
  if (gap == 0) return x;
  const Shape shape = b.shape(x);
  const Shape lines{shape.count({0, axis + 1}), 1, shape.count({axis + 1, shape.rank()})};
  const ValueId padded = pad(b, reshape(b, x, lines), {0, 0, 0}, {0, gap, 0});
  const Index extent = shape[axis] * (gap + 1);
  return slice(b, reshape(b, padded, shape.with(axis, extent)), axis, 0, larger<Index>(0, extent - gap));
}

/// NHWC. Each block of channels becomes a square of pixels; with `channel_major`, the channels are the outer index.
inline ValueId depth_to_space(Builder& b, ValueId x, Index block, bool channel_major = false) {
  const Shape s = b.shape(x);
  require(s.rank() == 4 && block > 0 && block <= s[3] && s[3] % (block * block) == 0, "blocks of ", block,
          " do not fit the channels of ", s);
  const Index channels = s[3] / (block * block);
  x = channel_major ? transpose(b, reshape(b, x, {s[0] * s[1], s[2], channels, block, block}), {0, 3, 1, 4, 2})
                    : transpose(b, reshape(b, x, {s[0] * s[1], s[2], block, block * channels}), {0, 2, 1, 3});
  return reshape(b, x, {s[0], s[1] * block, s[2] * block, channels});
}

/// The inverse.
inline ValueId space_to_depth(Builder& b, ValueId x, Index block, bool channel_major = false) {
  const Shape s = b.shape(x);
  require(s.rank() == 4 && block > 0 && block <= s[1] && s[1] % block == 0 && s[2] % block == 0, "blocks of ", block,
          " do not fit the pixels of ", s);
  x = reshape(b, x, {s[0] * s[1] / block, block, s[2] / block, block, s[3]});
  x = transpose(b, x, channel_major ? Integers{0, 2, 4, 1, 3} : Integers{0, 2, 1, 3, 4});
  return reshape(b, x, {s[0], s[1] / block, s[2] / block, s[3] * block * block});
}

}  // namespace lapwing::detail::compose
