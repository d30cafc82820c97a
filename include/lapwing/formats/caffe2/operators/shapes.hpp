#pragma once
// Operators that move elements about.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lapwing/formats/caffe2/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::caffe2 {

inline Values identity(Builder& /*b*/, const Op& op) { return {op[0]}; }

inline Index joint_axis(const Op& op) { return op.integer("axis", op.has_channels_last() ? 3 : 1); }

/// The second output has the parts' sizes.
inline Values concat(Builder& b, const Op& op) {
  Values parts = op.operands;
  Integers sizes;
  for (ValueId& part : parts) {
    if (op.flag("add_axis")) part = unsqueeze(b, part, {joint_axis(op)});
    sizes.push_back(b.shape(part)[b.axis(part, joint_axis(op))]);
  }
  return {concatenate(b, parts, joint_axis(op)), cast(b, b.list(sizes), ElementType::int32)};
}

inline Values split_up(Builder& b, const Op& op) {
  const Integers sizes = op.list(b, "split", 1);
  require(sizes.empty() || sizes.size() == op.outputs.size(), sizes.size(), " sizes do not fit ", op.outputs.size(),
          " outputs");
  const Index axis = joint_axis(op);
  Values parts = sizes.empty() ? split_evenly(b, op[0], axis, std::ssize(op.outputs)) : split(b, op[0], axis, sizes);
  for (ValueId& part : parts) part = op.flag("add_axis") ? squeeze(b, part, {axis}) : part;
  return parts;
}

/// An extent of 0 stays as it was. The second output is the old shape.
inline Values reshape_to(Builder& b, const Op& op) {
  require(op.has(1) || op.states("shape"), "it needs a shape");
  const Shape input = b.shape(op[0]);
  Shape shape = shape_from(op.list(b, "shape", 1));
  for (Index axis = 0; axis < smaller(shape.rank(), input.rank()); ++axis) {
    if (shape[axis] == 0 && input.count() > 0) shape[axis] = input[axis];
  }
  return {reshape(b, op[0], shape), cast(b, b.list(input), op.has(1) ? b.type(op[1]) : ElementType::int64)};
}

inline Values flatten_at(Builder& b, const Op& op) { return {flatten(b, op[0], op.integer("axis", 1))}; }
inline Values flatten_whole(Builder& b, const Op& op) { return {flat(b, op[0])}; }
inline Values resize_like(Builder& b, const Op& op) { return {reshape(b, op[0], b.shape(op[1]))}; }
inline Values expand_dims(Builder& b, const Op& op) { return {unsqueeze(b, op[0], op.integers("dims"))}; }

inline Values squeeze_dims(Builder& b, const Op& op) {
  require(!op.integers("dims").empty(), "it needs dims");
  return {squeeze(b, op[0], op.integers("dims"))};
}

inline Values transpose_axes(Builder& b, const Op& op) {
  return {transpose(b, op[0], op.integers("axes").empty() ? reversed_axes(b.rank(op[0])) : op.integers("axes"))};
}

/// Here -1 is the place after the last element.
inline Values slice_between(Builder& b, const Op& op) {
  const Shape shape = b.shape(op[0]);
  const Integers starts = op.list(b, "starts", 1);
  const Integers ends = op.list(b, "ends", 2);
  require(starts.size() == ends.size() && std::ssize(starts) <= shape.rank(), "the starts and ends do not fit ", shape);
  compose::Section part = compose::Section::whole(shape);
  for (Index axis = 0; axis < std::ssize(starts); ++axis) {
    const auto placed = [&](Index place) { return smaller(place < 0 ? place + shape[axis] + 1 : place, shape[axis]); };
    const Range range{placed(starts[to_size(axis)]), placed(ends[to_size(axis)])};
    require(range.begin >= 0 && range.begin <= range.end, "the start and end do not fit axis ", axis, " of ", shape);
    part.take(axis, range.begin, range.size());
  }
  return {compose::slice(b, op[0], part)};
}

inline Values tile_axis(Builder& b, const Op& op) {
  Integers repeats(to_size(b.rank(op[0])), 1);
  const Index axis = b.axis(op[0], op.has(2) ? b.integer(op[2]) : op.integer("axis", 0));
  repeats[to_size(axis)] = op.has(1) ? b.integer(op[1]) : op.integer("tiles", 1);
  return {tile(b, op[0], repeats)};
}

inline Values shape_of(Builder& b, const Op& op) {
  Integers extents;
  for (const Index axis : op.states("axes") ? op.integers("axes") : axes_between(0, b.rank(op[0])))
    extents.push_back(b.shape(op[0])[b.axis(op[0], axis)]);
  return {b.list(extents)};
}

inline Values gather_along(Builder& b, const Op& op) {
  require_support(!op.flag("match_outer"), "match_outer is unsupported");
  return {gather(b, op[0], op[1], op.integer("axis", op.type == "BatchGather" ? 1 : 0))};
}

inline constexpr Operator shape_operators[] = {
    {"Alias", 1, 1, "any", identity, Levels::kept},
    {"AliasWithName", 1, 1, "any", identity, Levels::kept},
    {"BatchGather", 2, 2, "any index", gather_along, Levels::kept},
    {"BatchPermutation", 2, 2, "any index", gather_along, Levels::kept},
    {"Concat", 1, any_number, "T:any", concat},
    {"Copy", 1, 1, "any", identity, Levels::kept},
    {"CopyCPUToGPU", 1, 1, "any", identity, Levels::kept},
    {"CopyFromCPUInput", 1, 1, "any", identity, Levels::kept},
    {"CopyGPUToCPU", 1, 1, "any", identity, Levels::kept},
    {"DepthConcat", 1, any_number, "T:any", concat},
    {"DepthSplit", 1, 2, "any index", split_up, Levels::kept},
    {"EnsureCPUOutput", 1, 1, "any", identity, Levels::kept},
    {"ExpandDims", 1, 1, "any", expand_dims, Levels::kept},
    {"Flatten", 1, 1, "any", flatten_at, Levels::kept},
    {"FlattenToVec", 1, 1, "any", flatten_whole, Levels::kept},
    {"Gather", 2, 2, "any index", gather_along, Levels::kept},
    {"Reshape", 1, 2, "any index", reshape_to, Levels::kept},
    {"ResizeLike", 2, 2, "any", resize_like, Levels::kept},
    {"Shape", 1, 1, "any", shape_of, Levels::kept},
    {"Slice", 1, 3, "any T:index", slice_between, Levels::kept},
    {"Split", 1, 2, "any index", split_up, Levels::kept},
    {"Squeeze", 1, 1, "any", squeeze_dims, Levels::kept},
    {"StopGradient", 1, 1, "any", identity, Levels::kept},
    {"Tile", 1, 3, "any index", tile_axis, Levels::kept},
    {"Transpose", 1, 1, "any", transpose_axes, Levels::kept},
};

}  // namespace lapwing::detail::caffe2
