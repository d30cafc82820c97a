#pragma once
// TensorFlow's operators that make, measure and rearrange tensors.

#include <span>
#include <vector>

#include "lapwing/formats/tensorflow/op.hpp"
#include "lapwing/graph/compose/batches.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::tensorflow {

inline Dims dims_in(const Builder& b, ValueId list) { return Dims{b.extents(list)}; }

inline ElementType extent_type(const Op& op) {
  const ElementType type = op.element("out_type", int32_code);
  require(type == ElementType::int32 || type == ElementType::int64, "extents cannot be ", type);
  return type;
}

inline Results op_shape(Builder& b, const Op& op) {
  Values shapes;
  for (const ValueId x : op.inputs) {
    const Dims dims = b.dims(x);
    shapes.push_back(b.extents(extent_type(op), {dims.rank()}, {dims.begin(), dims.end()}));
  }
  return shapes;
}

inline Results op_size(Builder& b, const Op& op) { return b.extents(extent_type(op), {}, {b.dims(op[0]).count()}); }
inline Results op_rank(Builder& b, const Op& op) { return b.extents(ElementType::int32, {}, {b.rank(op[0])}); }
inline Results op_reshape(Builder& b, const Op& op) { return reshape(b, op[0], dims_in(b, op[1])); }
inline Results op_squeeze(Builder& b, const Op& op) { return squeeze(b, op[0], op.integers("squeeze_dims")); }
inline Results op_expand_dims(Builder& b, const Op& op) { return unsqueeze(b, op[0], {b.integer(op[1])}); }
inline Results op_transpose(Builder& b, const Op& op) { return transpose(b, op[0], b.integers(op[1])); }
inline Results op_tile(Builder& b, const Op& op) { return tile(b, op[0], b.integers(op[1])); }
inline Results op_broadcast(Builder& b, const Op& op) { return broadcast_to(b, op[0], dims_in(b, op[1])); }
inline Results op_fill(Builder& b, const Op& op) { return broadcast_to(b, reshape(b, op[1], {}), dims_in(b, op[0])); }
inline Results op_range(Builder& b, const Op& op) { return range(b, op[0], op[1], op[2]); }
inline Results op_pack(Builder& b, const Op& op) { return stack(b, op.inputs, op.integer("axis", 0)); }
inline Results op_unpack(Builder& b, const Op& op) {
  return unstack(b, op[0], op.integer("axis", 0), op.integer("num"));
}
inline Results op_slice(Builder& b, const Op& op) {
  return slice_by_sizes(b, op[0], b.extents(op[1]), b.extents(op[2]));
}

inline Results op_filled_like(Builder& b, const Op& op) {
  return broadcast_to(b, b.scalar(b.type(op[0]), op.type() == "OnesLike" ? 1 : 0), b.dims(op[0]));
}

inline Results op_broadcast_shapes(Builder& b, const Op& op) {
  const Shape joint = broadcast(shape_from(b.integers(op[0])), shape_from(b.integers(op[1]))).value();
  return cast(b, b.list(joint), b.type(op[0]));
}

inline Results op_linear_space(Builder& b, const Op& op) {
  const Index count = b.integer(op[2]);
  require(count > 0, "it needs a positive count, not ", count);
  const double step = (b.real(op[1]) - b.real(op[0])) / static_cast<double>(larger<Index>(1, count - 1));
  return progression(b, b.type(op[0]), count, b.real(op[0]), step);
}

/// The axis comes first in the first version, and last in the second.
inline Results op_concatenate(Builder& b, const Op& op) {
  Values parts = op.inputs;
  const auto place = op.type() == "Concat" ? parts.begin() : parts.end() - 1;
  const Index axis = b.integer(*place);
  parts.erase(place);
  for (const ValueId part : parts)
    require(b.type(part) == b.type(parts[0]), "it cannot join ", b.type(parts[0]), " and ", b.type(part));
  return concatenate(b, parts, axis);
}

inline Results op_split(Builder& b, const Op& op) {
  if (op.has(2)) return split(b, op[0], b.integer(op[2]), b.integers(op[1]));
  const Index parts = op.integer("num_split");
  if (parts > b.model().limits.nodes)
    fail(ErrorKind::limit, parts, " parts exceed the limit of ", b.model().limits.nodes, " nodes");
  return split_evenly(b, op[1], b.integer(op[0]), parts);
}

/// The index of an axis that is dropped counts whatever `begin_mask` says.
inline Results op_strided_slice(Builder& b, const Op& op) {
  const Index dropped = op.integer("shrink_axis_mask", 0);
  const SliceMasks masks{.from_start = op.integer("begin_mask", 0) & ~dropped,
                         .to_end = op.integer("end_mask", 0),
                         .ellipsis = op.integer("ellipsis_mask", 0),
                         .new_axis = op.integer("new_axis_mask", 0),
                         .drop_axis = dropped};
  return strided_slice(b, op[0], b.extents(op[1]), b.extents(op[2]), b.integers(op[3]), masks);
}

inline Results op_reverse(Builder& b, const Op& op) {
  ValueId x = op[0];
  for (const Index axis : b.integers(op[1])) x = reverse(b, x, axis);
  return x;
}

inline Results op_pad(Builder& b, const Op& op) {
  require_shape(b, op[1], {b.rank(op[0]), 2}, "the padding");
  if (op.type() == "MirrorPad") return mirror_pad(b, op[0], b.integers(op[1]), op.text("mode") == "SYMMETRIC");
  const Margins margins{b, op[0], b.integers(op[1])};
  return pad(b, op[0], margins.before, margins.after, op.has(2) ? op[2] : no_value);
}

inline Results op_move_batches(Builder& b, const Op& op) {
  const auto move = op.type() == "SpaceToBatchND" ? space_to_batch : batch_to_space;
  return move(b, op[0], b.integers(op[1]), b.integers(op[2]));
}

inline Results op_move_blocks(Builder& b, const Op& op) {
  const auto move = op.type() == "SpaceToDepth" ? space_to_depth : depth_to_space;
  return from_nhwc(b, op, move(b, to_nhwc(b, op, op[0]), op.integer("block_size"), false));
}

inline constexpr Operator shape_operators[] = {
    {"BatchToSpaceND", 3, 3, "any index", op_move_batches},
    {"BroadcastArgs", 2, 2, "T:index", op_broadcast_shapes},
    {"BroadcastTo", 2, 2, "any index", op_broadcast},
    {"Concat", 2, any_number, "index T:any", op_concatenate},
    {"ConcatV2", 2, any_number, "any", op_concatenate},
    {"DepthToSpace", 1, 1, "any", op_move_blocks},
    {"ExpandDims", 2, 2, "any index", op_expand_dims},
    {"Fill", 2, 2, "index any", op_fill},
    {"LinSpace", 3, 3, "T:real T index", op_linear_space},
    {"MirrorPad", 2, 2, "any index", op_pad},
    {"OnesLike", 1, 1, "number|bool", op_filled_like},
    {"Pack", 1, any_number, "T:any", op_pack},
    {"Pad", 2, 2, "any index", op_pad},
    {"PadV2", 3, 3, "T:any index T", op_pad},
    {"Range", 3, 3, "T:real|index", op_range},
    {"Rank", 1, 1, "any", op_rank},
    {"Reshape", 2, 2, "any index", op_reshape},
    {"ReverseV2", 2, 2, "any index", op_reverse},
    {"Shape", 1, 1, "any", op_shape},
    {"ShapeN", 1, any_number, "any", op_shape},
    {"Size", 1, 1, "any", op_size},
    {"Slice", 3, 3, "any index", op_slice},
    {"SpaceToBatchND", 3, 3, "any index", op_move_batches},
    {"SpaceToDepth", 1, 1, "any", op_move_blocks},
    {"Split", 2, 2, "index any", op_split},
    {"SplitV", 3, 3, "any index", op_split},
    {"Squeeze", 1, 1, "any", op_squeeze},
    {"StridedSlice", 4, 4, "any index", op_strided_slice},
    {"Tile", 2, 2, "any index", op_tile},
    {"Transpose", 2, 2, "any index", op_transpose},
    {"Unpack", 1, 1, "any", op_unpack},
    {"ZerosLike", 1, 1, "number|bool", op_filled_like},
};

}  // namespace lapwing::detail::tensorflow
