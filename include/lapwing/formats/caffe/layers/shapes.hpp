#pragma once
// The layers that only make, pick or move elements.

#include <bit>
#include <utility>
#include <vector>

#include "lapwing/formats/caffe/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/layers.hpp"

namespace lapwing::detail::caffe {

inline Values split_layer(Builder& b, const Op& /*op*/) { return Values(to_size(b.output_count()), b.input()); }

inline Values concat_layer(Builder& b, const Op& op) {
  return {concatenate(b, op.all_bottoms(b), op.axis(b, op.integer("concat_dim", 1)))};
}

inline Values slice_layer(Builder& b, const Op& op) {
  const Index axis = op.axis(b, op.integer("slice_dim", 1));
  Integers sizes = op.integers("slice_point");
  if (sizes.empty()) return split_evenly(b, b.input(), axis, b.output_count());
  require(std::ssize(sizes) + 1 == b.output_count(), "it needs one top more than slice points");
  for (Index start = 0; Index & size : sizes) {
    require(size > start, "the slice points must be positive, and rise");
    size -= std::exchange(start, size);
  }
  sizes.push_back(-1);
  return split(b, b.input(), axis, sizes);
}

/// The dims, with those of some axes replaced.
inline Dims with_axes_replaced(const Dims& dims, Range axes, const Dims& replacement) {
  const Index rank = dims.rank() - axes.size() + replacement.rank();
  if (rank > max_rank) fail(ErrorKind::limit, "a rank of ", rank, " exceeds the limit of ", max_rank);
  Dims result = dims.part({0, axes.begin});
  for (const Dim& extent : replacement) result.push_back(extent);
  for (Index axis = axes.end; axis < dims.rank(); ++axis) result.push_back(dims[axis]);
  return result;
}

inline Values flatten_layer(Builder& b, const Op& op) {
  const Dims dims = b.dims(b.input());
  const Range axes{op.axis(b), b.axis(b.input(), op.integer("end_axis", -1)) + 1};
  require(!axes.empty(), "end_axis cannot come before axis");
  return {reshape(b, b.input(), with_axes_replaced(dims, axes, {dims.count(axes)}))};
}

/// An extent of 0 stays as it is, and one of -1 takes what is left.
inline Values reshape_layer(Builder& b, const Op& op) {
  const Dims dims = b.dims(b.input());
  const Index stated = op.integer("axis", 0);
  const Index count = op.integer("num_axes", -1);
  const Index first = stated < 0 ? stated + dims.rank() + 1 : stated;
  require(first >= 0 && first <= dims.rank() && count >= -1 && count <= dims.rank() - first,
          "axis and num_axes do not fit a bottom of ", dims.rank(), " axes");
  Dims replacement = shape_from(op.message("shape").integers("dim"));
  for (Index axis = 0; axis < replacement.rank(); ++axis) {
    if (replacement[axis] == 0) replacement[axis] = dims[b.axis(b.input(), first + axis)];
  }
  const Range axes{first, count == -1 ? dims.rank() : first + count};
  return {reshape(b, b.input(), with_axes_replaced(dims, axes, replacement))};
}

/// From an axis on, it takes the extents of the second bottom.
inline Values crop_layer(Builder& b, const Op& op) {
  const Shape shape = b.shape(b.input());
  const Shape wanted = shape_of_rank(b, b.input(1), shape.rank(), "the second bottom");
  const Index first = op.axis(b, 2);
  Integers offsets = op.integers("offset");
  if (offsets.size() <= 1) offsets.resize(to_size(shape.rank() - first), offsets.empty() ? 0 : offsets[0]);
  require(std::ssize(offsets) == shape.rank() - first, "it needs one offset, or one for each axis that it crops");
  Section part = Section::whole(shape);
  for (Index axis = first; const Index offset : offsets) {
    require(offset >= 0 && offset <= shape[axis] - wanted[axis], "a crop of ", wanted, " at offset ", offset,
            " does not fit ", shape);
    part.take(axis, offset, wanted[axis]);
    ++axis;
  }
  return {slice(b, b.input(), part)};
}

inline Values tile_layer(Builder& b, const Op& op) {
  Integers repeats(to_size(b.rank(b.input())), 1);
  const Index axis = op.axis(b);
  repeats[to_size(axis)] = op.positive("tiles");
  return {tile(b, b.input(), repeats)};
}

/// The axes that it does not list follow in their own order.
inline Values permute_layer(Builder& b, const Op& op) {
  Integers order = op.integers("order");
  const AxisSet listed = axis_set_of(order, b.rank(b.input()));
  require(std::popcount(listed) == std::ssize(order), "an axis is listed twice");
  for (Index axis = 0; axis < b.rank(b.input()); ++axis) {
    if (!contains(listed, axis)) order.push_back(axis);
  }
  return {transpose(b, b.input(), order)};
}

inline Values shuffle_channel_layer(Builder& b, const Op& op) {
  return {shuffle_channels(b, b.input(), op.integer("group", 1))};
}

inline Values batch_reindex_layer(Builder& b, const Op& /*op*/) {
  dims_of_rank(b, b.input(1), 1, "the second bottom");
  return {gather(b, b.input(), cast(b, b.input(1), ElementType::int32), 0)};
}

/// Keeps the items of each bottom for which the last one is not 0.
inline Values filter_layer(Builder& b, const Op& op) {
  Values bottoms = op.all_bottoms(b);
  const ValueId selector = flat(b, bottoms.back());
  const ValueId places = flat(b, nonzero(b, selector));
  bottoms.pop_back();
  for (ValueId& x : bottoms) {
    require(b.shape(x)[b.axis(x, 0)] == b.shape(selector)[0], "it needs a selector for each item of ", b.shape(x));
    x = gather(b, x, places, 0);
  }
  return bottoms;
}

inline Values parameter_layer(Builder& b, const Op& op) {
  op.require_blobs(b, 1);
  return {op.blob(b, 0, op.message("shape").integers("dim"))};
}

/// The extents of one top, from a list that has an entry for each, or one for all.
inline Integers listed_extents(const std::vector<Message>& shapes, std::size_t top) {
  require(shapes.size() == 1 || top < shapes.size(), "it needs one shape, or one for each top");
  return shapes[shapes.size() == 1 ? 0 : top].integers("dim");
}

/// DummyData's, as messages of either kind.
inline std::vector<Integers> dummy_extents(const Message& settings, std::size_t tops) {
  std::vector<Integers> all(tops);
  if (const std::vector<Message> shapes = settings.messages("shape"); !shapes.empty()) {
    for (std::size_t top = 0; top < tops; ++top) all[top] = listed_extents(shapes, top);
    return all;
  }
  for (const char* name : {"num", "channels", "height", "width"}) {
    const Integers sizes = settings.integers(name);
    require(sizes.size() == 1 || sizes.size() == tops, "it needs one ", name, ", or one for each top");
    for (std::size_t top = 0; top < tops; ++top) all[top].push_back(sizes[top % sizes.size()]);
  }
  return all;
}

/// In a net that has other inputs, it makes constants.
inline Values dummy_data_layer(Builder& b, const Op& op) {
  const std::vector<Message> fillers = op.messages("data_filler");
  Values tops;
  for (const Integers& extents : dummy_extents(op, to_size(b.output_count()))) {
    const Message filler = fillers.empty() ? Message{} : fillers[tops.size() % fillers.size()];
    require_support(!filler.states("type") || filler.text("type") == "constant", "only constant fillers are supported");
    tops.push_back(broadcast_to(b, b.scalar(ElementType::float32, filler.real("value", 0)), stated_shape(b, extents)));
  }
  return tops;
}

}  // namespace lapwing::detail::caffe
