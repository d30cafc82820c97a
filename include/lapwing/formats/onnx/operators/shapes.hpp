#pragma once
// Operators that make tensors, or give their elements another shape or order.

#include <algorithm>
#include <string>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/ops/triangle.hpp"

namespace lapwing::detail::onnx {

inline Results op_identity(Builder& /*b*/, const Op& op) { return op[0]; }

inline Results op_dropout(Builder& b, const Op& op) {
  require_support(!op.has(2) || b.real(op[2]) == 0 || (op.has(1) && b.real(op[1]) == 0), "training is unsupported");
  if (op.outputs == 1) return op[0];
  return {op[0], broadcast_to(b, b.scalar(op.opset < 10 ? b.type(op[0]) : ElementType::boolean, 1), b.dims(op[0]))};
}

/// An optional tensor is either there in every run, or in none.
inline Results op_has_element(Builder& b, const Op& op) { return b.scalar(ElementType::boolean, op.has(0) ? 1 : 0); }

inline Results op_shape(Builder& b, const Op& op) {
  const Dims shape = b.dims(op[0]);
  const auto place = [&](Index axis) { return clamped<Index>(axis < 0 ? axis + shape.rank() : axis, 0, shape.rank()); };
  const Index start = place(op.integer("start", 0));
  return b.list(shape.part({start, place(op.integer("end", shape.rank()))}));
}

inline Results op_size(Builder& b, const Op& op) { return b.extents(ElementType::int64, {}, {b.dims(op[0]).count()}); }

/// The extents that an input lists.
inline Dims listed_dims(const Builder& b, ValueId list) {
  return b.holds_formulas(list) ? Dims{b.extents(list)} : Dims{stated_shape(b, b.integers(list))};
}

inline Results op_constant_of_shape(Builder& b, const Op& op) {
  const ValueId element = op.has(1) ? reshape(b, op[1], {}) : b.scalar(ElementType::float32, 0);
  return broadcast_to(b, element, listed_dims(b, op[0]));
}

inline Results op_range(Builder& b, const Op& op) { return range(b, op[0], op[1], op[2]); }

/// For each element of a matrix, its column less its row.
inline ValueId diagonals(Builder& b, const Dim& rows, const Dim& columns) {
  const auto places = [&](const Dim& count) {
    return count.is_fixed() ? progression(b, ElementType::int64, count.fixed())
                            : positions(b, ElementType::int64, 0, count);
  };
  const ValueId across = places(columns);
  return subtract(b, across, reshape(b, places(rows), {rows, 1}));
}

inline Results op_eye_like(Builder& b, const Op& op) {
  const Shape shape = shape_of_rank(b, op[0], 2, "the input");
  const ValueId is_set =
      with_number(b, Arithmetic::equal, diagonals(b, shape[0], shape[1]), static_cast<double>(op.integer("k", 0)));
  return cast(b, is_set, op.type("dtype", b.type(op[0])));
}

inline Results op_trilu(Builder& b, const Op& op) {
  return b.add(ops::Triangle{op.flag("upper", true)}, {op[0], op.optional(1)});
}

inline Results op_reshape(Builder& b, const Op& op) {
  const Dims input = b.dims(op[0]);
  Dims wanted{b.extents(op[1])};
  for (Index axis = 0; axis < wanted.rank() && !op.flag("allowzero"); ++axis) {
    if (b.symbols().is_equal(wanted[axis], 0)) wanted[axis] = input[b.axis(op[0], axis)];
  }
  return reshape(b, op[0], wanted);
}

inline Results op_flatten(Builder& b, const Op& op) { return flatten(b, op[0], op.integer("axis", 1)); }
inline Results op_squeeze(Builder& b, const Op& op) { return squeeze(b, op[0], op.list(b, "axes", 1)); }
inline Results op_unsqueeze(Builder& b, const Op& op) { return unsqueeze(b, op[0], op.list(b, "axes", 1)); }
inline Results op_tile(Builder& b, const Op& op) {
  return tile(b, op[0], extents_of(stated_shape(b, b.integers(op[1]))));
}

inline Results op_transpose(Builder& b, const Op& op) {
  return transpose(b, op[0], op.states("perm") ? op.integers("perm") : reversed_axes(b.rank(op[0])));
}

inline Results op_expand(Builder& b, const Op& op) {
  const Dims input = b.dims(op[0]);
  const Dims wanted = listed_dims(b, op[1]);
  if (!broadcast(input.at(b.symbols().values()), wanted.at(b.symbols().values())))
    fail(ErrorKind::invalid, input.fixed(), " cannot be expanded to ", wanted.fixed());
  return broadcast_to(b, op[0], b.symbols().broadcast(input, wanted));
}

inline Results op_concat(Builder& b, const Op& op) {
  // Exporters start a growing tensor as an empty one of any shape.
  Values parts = op.inputs;
  if (std::ranges::any_of(parts, [&](ValueId part) { return !b.is_empty(part); }))
    std::erase_if(parts, [&](ValueId part) { return b.is_empty(part); });
  const Index axis = b.axis(parts[0], op.integer("axis"));
  return parts.size() == 1 ? parts[0] : concatenate(b, parts, axis);
}

inline Results op_split(Builder& b, const Op& op) {
  const Index axis = b.axis(op[0], op.integer("axis", 0));
  Integers sizes = op.list(b, "split", 1);
  if (!sizes.empty()) return split(b, op[0], axis, sizes);
  const Index extent = b.dims(op[0])[axis].fixed();
  const Index parts = op.integer("num_outputs", op.outputs);
  require(parts == op.outputs, "it has ", op.outputs, " outputs for ", parts, " parts");
  for (Index size = ceil_div(extent, parts), start = 0; std::ssize(sizes) < parts; start += size)
    sizes.push_back(clamped<Index>(extent - start, 0, size));
  return split(b, op[0], axis, sizes);
}

inline Results op_slice(Builder& b, const Op& op) {
  const Dims shape = b.dims(op[0]);
  const std::vector<Dim> starts = op.extents(b, "starts", 1);
  const std::vector<Dim> ends = op.extents(b, "ends", 2);
  Integers axes = op.list(b, "axes", 3);
  Integers steps = op.list(b, "steps", 4);
  if (axes.empty()) axes = axes_between(0, std::ssize(starts));
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "its starts, ends, axes and steps differ in number");
  compose::Section part = compose::Section::whole(shape);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Index axis = b.axis(op[0], axes[index]);
    // Unlike Python's, a backward slice that starts before the axis has its first element.
    const Dim start = b.symbols().larger(starts[index], shape[axis] * -1);
    part.take_between(b.symbols(), axis, shape[axis], start, ends[index], steps[index]);
  }
  return compose::slice(b, op[0], part);
}

inline Results op_pad(Builder& b, const Op& op) {
  const Integers amounts = op.list(b, "pads", 1);
  const Integers axes = op.has(3) ? b.integers(op[3]) : axes_between(0, b.rank(op[0]));
  require(amounts.size() == 2 * axes.size(), "it needs ", 2 * axes.size(), " pads, not ", amounts.size());
  Integers before(to_size(b.rank(op[0])));
  Integers after = before;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    before[to_size(b.axis(op[0], axes[index]))] = amounts[index];
    after[to_size(b.axis(op[0], axes[index]))] = amounts[index + axes.size()];
  }
  const std::string mode = op.text("mode", "constant");
  if (mode != "constant") {
    // Cropping comes first.
    Integers front;
    Integers back;
    for (std::size_t axis = 0; axis < before.size(); ++axis) {
      before[axis] -= front.emplace_back(smaller<Index>(0, before[axis]));
      after[axis] -= back.emplace_back(smaller<Index>(0, after[axis]));
    }
    const BorderRule border = mode == "edge"   ? BorderRule::edge
                              : mode == "wrap" ? BorderRule::wrap
                                               : BorderRule::reflect;
    return extend(b, pad(b, op[0], front, back), before, after, border);
  }
  if (op.has(2) && !b.is_empty(op[2])) return pad(b, op[0], before, after, op[2]);
  return pad(b, op[0], before, after,
             op.real("value", 0) == 0 ? no_value : b.scalar(b.type(op[0]), op.real("value", 0)));
}

inline Results op_center_crop_pad(Builder& b, const Op& op) {
  const Shape shape = b.shape(op[0]);
  const Integers wanted = b.integers(op[1]);
  const Integers axes = op.states("axes") ? op.integers("axes") : axes_between(0, shape.rank());
  require(wanted.size() == axes.size(), "it needs ", axes.size(), " extents, not ", wanted.size());
  Integers before(to_size(shape.rank()));
  Integers after = before;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Index axis = b.axis(op[0], axes[index]);
    const Index added = wanted[index] - shape[axis];
    before[to_size(axis)] = added / 2;
    after[to_size(axis)] = added - added / 2;
  }
  return pad(b, op[0], before, after);
}

inline Results op_depth_to_space(Builder& b, const Op& op) {
  return channels_first(b,
                        depth_to_space(b, channels_last(b, op[0]), op.integer("blocksize"), op.text("mode") == "CRD"));
}

inline Results op_space_to_depth(Builder& b, const Op& op) {
  return channels_first(b,
                        space_to_depth(b, channels_last(b, op[0]), op.integer("blocksize"), op.text("mode") == "CRD"));
}

inline constexpr Operator shape_operators[] = {
    {"CenterCropPad", 2, 2, "any index", op_center_crop_pad, "axes"},
    {"Concat", 1, any_number, "T:any", op_concat, "axis", Precision::widened},
    {"ConstantOfShape", 1, 1, "i64 number|f8|bool", op_constant_of_shape, "value"},
    {"DepthToSpace", 1, 1, "any", op_depth_to_space, "blocksize mode=DCR|CRD", Precision::widened},
    {"Dropout", 1, 3, "real real bool", op_dropout, "ratio seed", Precision::widened},
    {"Expand", 2, 2, "any i64", op_expand, "", Precision::widened},
    {"EyeLike", 1, 1, "number|bool", op_eye_like, "dtype=TYPE k"},
    {"Flatten", 1, 1, "any", op_flatten, "axis", Precision::widened},
    {"Identity", 1, 1, "any|nibble", op_identity, "", Precision::widened},
    {"OptionalGetElement", 1, 1, "any", op_identity},
    {"OptionalHasElement", 0, 1, "any", op_has_element},
    {"Pad", 1, 4, "T:any i64 T index", op_pad, "mode=constant|edge|reflect|wrap pads value", Precision::widened},
    {"Range", 3, 3, "T:real|i16|index", op_range, "stash_type"},
    {"Reshape", 2, 2, "any|nibble i64", op_reshape, "allowzero", Precision::widened},
    {"Shape", 1, 1, "any", op_shape, "start end"},
    {"Size", 1, 1, "any", op_size},
    {"Slice", 1, 5, "any T:index", op_slice, "starts ends axes", Precision::widened},
    {"SpaceToDepth", 1, 1, "any", op_space_to_depth, "blocksize mode=DCR|CRD", Precision::widened},
    {"Split", 1, 2, "any i64", op_split, "axis num_outputs split", Precision::widened},
    {"Squeeze", 1, 2, "any i64", op_squeeze, "axes", Precision::widened},
    {"Tile", 2, 2, "any i64", op_tile, "", Precision::widened},
    {"Transpose", 1, 1, "any", op_transpose, "perm", Precision::widened},
    {"Trilu", 1, 2, "any i64", op_trilu, "upper"},
    {"Unsqueeze", 1, 2, "any i64", op_unsqueeze, "axes", Precision::widened},
};

}  // namespace lapwing::detail::onnx
