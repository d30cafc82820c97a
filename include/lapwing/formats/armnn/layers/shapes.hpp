#pragma once
// The layers that only make, pick or move elements.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lapwing/formats/armnn/op.hpp"
#include "lapwing/graph/compose/batches.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/strided.hpp"
#include "lapwing/host/order.hpp"

namespace lapwing::detail::armnn {

inline std::vector<Dim> as_dims(const Integers& list) { return {list.begin(), list.end()}; }

inline Values reshape_layer(Builder& b, const Op& op) { return {reshape(b, op[0], shape_from(op.integers(0)))}; }
inline Values transpose_layer(Builder& b, const Op& op) { return {transpose(b, op[0], op.integers(0))}; }

/// It lists where each axis goes, and Transpose where each comes from.
inline Values permute_layer(Builder& b, const Op& op) {
  const Shape destinations = shape_from(op.integers(0));
  require(destinations.rank() == b.rank(op[0]), "it needs a place for each of ", b.rank(op[0]), " axes");
  Integers order(to_size(destinations.rank()));
  for (Index axis = 0; axis < destinations.rank(); ++axis) order[to_size(b.axis(op[0], destinations[axis]))] = axis;
  return {transpose(b, op[0], order)};
}

/// A list of coordinates for each of so many views.
inline std::vector<Integers> view_lists(const FlatTable& table, int field, Index views, Index rank) {
  std::vector<Integers> lists;
  for (const FlatTable& view : table.tables(field)) {
    lists.push_back(view.vector<std::int32_t, Index>(0));
    require(std::ssize(lists.back()) == rank, "a view needs ", rank, " coordinates, not ", lists.back().size());
  }
  require(std::ssize(lists) == views, "it needs ", views, " views, not ", lists.size());
  return lists;
}

inline constexpr int origins_field = 3;

inline Values converted_inputs(Builder& b, const Op& op) {
  Values parts = op.operands;
  for (ValueId& part : parts) part = convert(b, part, b.declared());
  return parts;
}

/// Only the origins of the views count: the axis that the descriptor names is a hint to Arm NN's backends.
inline Values concat_layer(Builder& b, const Op& op) {
  const Values parts = converted_inputs(b, op);
  const std::vector<Integers> origins = view_lists(op.descriptor, origins_field, std::ssize(parts), b.rank(op[0]));
  Index axis = -1;
  for (const Integers& origin : origins) {
    for (Index own = 0; own < std::ssize(origin); ++own) {
      if (origin[to_size(own)] == 0) continue;
      require_support(axis < 0 || axis == own, "views along more than one axis are unsupported");
      axis = own;
    }
  }
  require(axis >= 0 || parts.size() == 1, "its views overlap");
  if (axis < 0) return parts;
  Integers order = axes_between(0, std::ssize(parts));
  const auto start_of = [&](Index view) { return origins[to_size(view)][to_size(axis)]; };
  sort_stably(order, [&](Index first, Index second) { return start_of(first) < start_of(second); });
  Values sorted;
  for (Index end = 0; const Index view : order) {
    require(start_of(view) == end, "its views overlap, or leave a gap, along axis ", axis);
    sorted.push_back(parts[to_size(view)]);
    end += b.dims(sorted.back())[b.axis(sorted.back(), axis)].fixed();
  }
  return {concatenate(b, sorted, axis)};
}

inline Values stack_layer(Builder& b, const Op& op) { return {stack(b, converted_inputs(b, op), op.integer(0))}; }

inline Values splitter_layer(Builder& b, const Op& op) {
  const Index rank = b.rank(op[0]);
  const std::vector<Integers> origins = view_lists(op.descriptor.table(0), origins_field, b.output_count(), rank);
  Values parts;
  for (const Integers& sizes : view_lists(op.descriptor, 1, b.output_count(), rank))
    parts.push_back(slice_by_sizes(b, op[0], as_dims(origins[parts.size()]), as_dims(sizes)));
  return parts;
}

inline Values slice_layer(Builder& b, const Op& op) {
  return {slice_by_sizes(b, op[0], as_dims(op.integers(0)), as_dims(op.integers(1)))};
}

inline Values strided_slice_layer(Builder& b, const Op& op) {
  const SliceMasks masks{.from_start = op.integer(3),
                         .to_end = op.integer(4),
                         .ellipsis = op.integer(6),
                         .new_axis = op.integer(7),
                         .drop_axis = op.integer(5)};
  return {strided_slice(b, op[0], as_dims(op.integers(0)), as_dims(op.integers(1)), op.integers(2), masks)};
}

/// For a quantised tensor, the value is a level.
inline Values pad_layer(Builder& b, const Op& op) {
  enum Mode : Index { constant, reflect, symmetric, count };
  const Format format = b.declared();
  const ValueId x = convert(b, op[0], format);
  if (const Index mode = op.choice(2, count, "padding mode"); mode != constant)
    return {mirror_pad(b, x, op.integers(0), mode == symmetric)};
  const Margins margins{b, x, op.integers(0)};
  const bool is_zero = op.real(1) == (format.quantization.empty() ? 0 : format.quantization.zero_points[0]);
  const ValueId filler = is_zero ? no_value : relabel(b, b.scalar(format.type, op.real(1)), format.quantization);
  return {pad(b, x, margins.before, margins.after, filler)};
}

/// SpaceToBatchNd and its inverse.
inline Values batch_blocks_layer(Builder& b, const Op& op) {
  const ValueId x = to_nhwc(b, op[0], op.is_planar(2));
  const auto move = op.type == "SpaceToBatchNd" ? space_to_batch : batch_to_space;
  return {from_nhwc(b, move(b, x, op.integers(0), op.integers(1)), op.is_planar(2))};
}

/// SpaceToDepth and its inverse.
inline Values depth_blocks_layer(Builder& b, const Op& op) {
  const ValueId x = to_nhwc(b, op[0], op.is_planar(1));
  const auto move = op.type == "SpaceToDepth" ? space_to_depth : depth_to_space;
  return {from_nhwc(b, move(b, x, op.integer(0), false), op.is_planar(1))};
}

inline Values channel_shuffle_layer(Builder& b, const Op& op) {
  const Shape shape = b.shape(op[0]);
  const Index axis = b.axis(op[0], op.integer(0));
  const ValueId x = reshape(b, op[0], {shape.count({0, axis}), shape[axis], shape.count({axis + 1, shape.rank()})});
  return {reshape(b, shuffle_channels(b, x, op.integer(1)), shape)};
}

inline Values gather_layer(Builder& b, const Op& op) { return {gather(b, op[0], op[1], op.integer(0))}; }
inline Values gather_nd_layer(Builder& b, const Op& op) { return {gather_nd(b, op[0], op[1])}; }
inline Values tile_layer(Builder& b, const Op& op) { return {tile(b, op[0], op.integers(0))}; }

inline Values reverse_layer(Builder& b, const Op& op) {
  ValueId x = op[0];
  const AxisSet axes = axis_set_of(b.integers(op[1]), b.rank(x));
  for (Index axis = 0; axis < b.rank(x); ++axis) x = contains(axes, axis) ? reverse(b, x, axis) : x;
  return {x};
}

/// Its first input is the tensor to update, or the shape of one of zeros.
inline Values scatter_nd_layer(Builder& b, const Op& op) {
  enum Update : Index { replace, increase, decrease, maximum, minimum, count };
  require_support(!op.flag(3), "scattering along an axis is unsupported");
  const Index update = op.choice(0, count, "function");
  const ValueId x = op.flag(1, true) ? op[0] : zeros(b, {b.type(op[2]), shape_from(b.integers(op[0]))});
  if (update == replace) return {scatter_nd(b, x, op[1], op[2])};
  const Arithmetic join_by = update == maximum   ? Arithmetic::maximum
                             : update == minimum ? Arithmetic::minimum
                                                 : Arithmetic::add;
  return {scatter_nd(b, x, op[1], update == decrease ? unary(b, Function::negate, op[2]) : op[2], join_by)};
}

/// Arm NN takes the shape from the output's description, and not from the input.
inline Values fill_layer(Builder& b, const Op& op) {
  return {broadcast_to(b, b.scalar(ElementType::float32, op.real(0)), op.stated_output)};
}

inline Values shape_layer(Builder& b, const Op& op) { return {b.list(b.dims(op[0]))}; }

inline Values rank_layer(Builder& b, const Op& op) {
  return {b.scalar(ElementType::int32, static_cast<double>(b.rank(op[0])))};
}

}  // namespace lapwing::detail::armnn
