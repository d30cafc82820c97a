#pragma once
// TensorFlow's operators that read, write or find places, and the lists that its loops fill.
//
// A list is its items stacked along a first axis, and is empty along a second until the first item tells their shape.
// A TensorArray is two tensors: its `flow` is that list, and its handle is not used.

#include "lapwing/formats/tensorflow/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::tensorflow {

inline Results op_gather(Builder& b, const Op& op) {
  const Index batch_axes = op.integer("batch_dims", 0);
  return gather(b, op[0], op[1], op.has(2) ? b.integer(op[2]) : 0,
                batch_axes < 0 ? batch_axes + b.rank(op[1]) : batch_axes);
}

inline Results op_gather_nd(Builder& b, const Op& op) { return gather_nd(b, op[0], op[1]); }
inline Results op_scatter_update(Builder& b, const Op& op) { return scatter_nd(b, op[0], op[1], op[2]); }
inline Results op_where(Builder& b, const Op& op) { return nonzero(b, op[0]); }

inline Results op_scatter_sums(Builder& b, const Op& op) {
  const ElementType type = b.type(op[1]);
  return scatter_nd(b, zeros(b, {type, stated_shape(b, b.integers(op[2]), type)}), op[0], op[1], Arithmetic::add);
}

inline Results op_one_hot(Builder& b, const Op& op) {
  return one_hot(b, op[0], b.integer(op[1]), op.integer("axis", -1), op[2], op[3]);
}

inline Results op_reverse_sequence(Builder& b, const Op& op) {
  return reverse_sequences(b, op[0], op[1], op.integer("seq_dim"), op.integer("batch_dim", 0));
}

/// Keeps some diagonals below the main one and some above it, or all where the count is negative.
inline Results op_band(Builder& b, const Op& op) {
  const auto places = [&](Index axis) {
    return progression(b, ElementType::int32, b.shape(op[0])[b.axis(op[0], axis)]);
  };
  const ValueId below = subtract(b, unsqueeze(b, places(-2), {1}), places(-1));
  ValueId band = op[0];
  for (const Index side : {1, 2}) {
    const auto count = static_cast<double>(smaller<Index>(b.integer(op[side]), INT32_MAX));
    if (count < 0) continue;
    const ValueId is_kept = side == 1 ? with_number(b, Arithmetic::less_equal, below, count)
                                      : with_number(b, Arithmetic::greater_equal, below, -count);
    band = select(b, is_kept, band, b.scalar(b.type(band), 0));
  }
  return band;
}

inline Results op_top_k(Builder& b, const Op& op) {
  const Values found = top_k(b, op[0], b.integer(op[1]), -1);
  const ElementType type = op.element("index_type", int32_code);
  require(is_integer(type), "places cannot be ", type);
  return {found[0], cast(b, found[1], type)};
}

inline ValueId new_list(Builder& b, ValueId length) {
  return zeros(b, {.shape = stated_shape(b, {b.integer(length), 0})});
}

inline Results op_new_array(Builder& b, const Op& op) {
  require_support(!op.flag("dynamic_size"), "an array that grows is unsupported");
  return {op[0], new_list(b, op[0])};
}

inline Results op_new_list(Builder& b, const Op& op) { return new_list(b, op[1]); }

/// The list is the last input of an array's operator, and the first of a list's.
inline ValueId list_in(const Op& op) { return op.type().starts_with("TensorArray") ? op.inputs.back() : op[0]; }

inline Results op_whole_list(Builder& /*b*/, const Op& op) { return list_in(op); }
inline Results op_read_list(Builder& b, const Op& op) { return gather(b, list_in(op), op[1], 0); }

inline Results op_list_length(Builder& b, const Op& op) {
  return b.extents(ElementType::int32, {}, {b.dims(list_in(op))[b.axis(list_in(op), 0)]});
}

/// One item at a scalar place, or as many as there are places.
inline Results op_write_list(Builder& b, const Op& op) {
  require_support(!op.flag("resize_if_index_out_of_bounds"), "a list that grows is unsupported");
  ValueId list = list_in(op);
  const ValueId items = b.rank(op[1]) == 0 ? unsqueeze(b, op[2], {0}) : op[2];
  const Shape whole = b.shape(items).with(b.axis(items, 0), b.shape(list)[b.axis(list, 0)]);
  if (b.is_empty(list)) list = zeros(b, {b.type(items), whole});
  require_support(b.shape(list) == whole && b.type(list) == b.type(items), "items of different shapes are unsupported");
  return scatter_nd(b, list, reshape(b, op[1], {b.shape(op[1]).count(), 1}), items);
}

inline constexpr Operator indexing_operators[] = {
    {"Gather", 2, 2, "any index", op_gather},
    {"GatherNd", 2, 2, "any index", op_gather_nd},
    {"GatherV2", 3, 3, "any index", op_gather},
    {"MatrixBandPart", 3, 3, "number|bool index", op_band},
    {"OneHot", 4, 4, "integer index T:number|bool", op_one_hot},
    {"ReverseSequence", 2, 2, "any index", op_reverse_sequence},
    {"ScatterNd", 3, 3, "index number index", op_scatter_sums},
    {"TensorArrayGatherV3", 3, 3, "index index any", op_read_list},
    {"TensorArrayReadV3", 3, 3, "index index any", op_read_list},
    {"TensorArrayScatterV3", 4, 4, "index index number|bool any", op_write_list},
    {"TensorArraySizeV3", 2, 2, "index any", op_list_length},
    {"TensorArrayV3", 1, 1, "index", op_new_array},
    {"TensorArrayWriteV3", 4, 4, "index index number|bool any", op_write_list},
    {"TensorListFromTensor", 2, 2, "any index", op_whole_list},
    {"TensorListGetItem", 3, 3, "any index", op_read_list},
    {"TensorListLength", 1, 1, "any", op_list_length},
    {"TensorListReserve", 2, 2, "index", op_new_list},
    {"TensorListSetItem", 3, 3, "any index number|bool", op_write_list},
    {"TensorListStack", 2, 2, "any index", op_whole_list},
    {"TensorScatterUpdate", 3, 3, "T:number|bool index T", op_scatter_update},
    {"TopKV2", 2, 2, "number index", op_top_k},
    {"Where", 1, 1, "number|bool", op_where},
};

}  // namespace lapwing::detail::tensorflow
