#pragma once
// Operators that read, write or find places.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::onnx {

inline Results op_gather(Builder& b, const Op& op) { return gather(b, op[0], op[1], op.integer("axis", 0)); }
inline Results op_gather_nd(Builder& b, const Op& op) {
  return gather_nd(b, op[0], op[1], op.integer("batch_dims", 0));
}

inline Results op_gather_elements(Builder& b, const Op& op) {
  return gather_elements(b, op[0], op[1], op.integer("axis", 0));
}

inline ValueId scattered(Builder& b, const Op& op, bool by_element) {
  const auto put = [&](ValueId x, ValueId updates, std::optional<Arithmetic> arithmetic) {
    return by_element ? scatter_elements(b, x, op[1], updates, op.integer("axis", 0), arithmetic)
                      : scatter_nd(b, x, op[1], updates, arithmetic);
  };
  const std::string reduction = op.text("reduction", "none");
  if (reduction == "none") return put(op[0], op[2], {});
  if (reduction == "mul") return put(op[0], op[2], Arithmetic::multiply);
  if (reduction == "max") return put(op[0], op[2], Arithmetic::maximum);
  if (reduction == "min") return put(op[0], op[2], Arithmetic::minimum);
  if (reduction == "add") return put(op[0], op[2], Arithmetic::add);
  const ElementType type = b.type(op[0]);
  const ElementType wide = is_real(type)                 ? ElementType::float64
                           : type == ElementType::uint64 ? type
                                                         : ElementType::int64;
  const auto ones = [&](ValueId like) { return broadcast_to(b, b.scalar(wide, 1), b.shape(like)); };
  const ValueId sums = put(cast(b, op[0], wide), cast(b, op[2], wide), Arithmetic::add);
  const ValueId counts = put(ones(op[0]), ones(op[2]), Arithmetic::add);
  return cast(b, pairwise(b, is_real(type) ? Arithmetic::divide : Arithmetic::floor_divide, sums, counts), type);
}

inline Results op_scatter_elements(Builder& b, const Op& op) { return scattered(b, op, true); }
inline Results op_scatter_nd(Builder& b, const Op& op) { return scattered(b, op, false); }

/// Writes each item of a batch into a cache, from a place of its own along the sequence axis.
inline Results op_tensor_scatter(Builder& b, const Op& op) {
  const Index axis = b.axis(op[0], op.integer("axis", -2));
  const Shape update = shape_of_rank(b, op[1], b.rank(op[0]), "the update");
  require(axis > 0, "the sequence cannot lie along the batch axis");
  ValueId places = along(b, progression(b, ElementType::int64, update[axis]), axis, update.rank());
  if (op.has(2)) places = add(b, places, along(b, op[2], 0, update.rank()));
  if (op.text("mode") == "circular")
    places = with_number(b, Arithmetic::modulo, places, static_cast<double>(b.shape(op[0])[axis]));
  return scatter_elements(b, op[0], broadcast_to(b, places, update), op[1], axis);
}

inline Results op_one_hot(Builder& b, const Op& op) {
  const double depth = b.real(op[1]);
  require(depth >= 1 && depth <= INT32_MAX, "the depth must be a positive count, not ", depth);
  const ValueId indices = cast(b, op[0], ElementType::int64);
  const ValueId places = select(b, with_number(b, Arithmetic::less, indices, 0), plus(b, indices, depth), indices);
  const ValueId values = reshape(b, op[2], {2});
  return one_hot(b, places, static_cast<Index>(depth), op.integer("axis", -1), pick(b, values, 0, 1),
                 pick(b, values, 0, 0));
}

inline Results op_nonzero(Builder& b, const Op& op) { return transpose(b, nonzero(b, op[0]), {1, 0}); }

inline Results op_compress(Builder& b, const Op& op) {
  const ValueId x = op.states("axis") ? op[0] : flat(b, op[0]);
  return gather(b, x, flat(b, nonzero(b, flat(b, op[1]))), op.integer("axis", 0));
}

inline Results op_top_k(Builder& b, const Op& op) {
  const Index count = op.has(1) ? b.integer(op[1]) : op.integer("k");
  return top_k(b, op[0], count, op.integer("axis", -1), op.flag("largest", true));
}

inline Results op_reverse_sequence(Builder& b, const Op& op) {
  return reverse_sequences(b, op[0], op[1], op.integer("time_axis", 0), op.integer("batch_axis", 1));
}

inline Results op_unique(Builder& b, const Op& op) {
  const ValueId x = op.states("axis") ? op[0] : flat(b, op[0]);
  const Distinct found = distinct(b, x, op.integer("axis", 0), op.flag("sorted", true));
  return {found.values, b.list(found.firsts), b.list(found.inverse), b.list(found.counts)};
}

inline constexpr Operator indexing_operators[] = {
    {"Compress", 2, 2, "any bool", op_compress, "axis"},
    {"Gather", 2, 2, "any index", op_gather, "axis"},
    {"GatherElements", 2, 2, "any index", op_gather_elements, "axis"},
    {"GatherND", 2, 2, "any index", op_gather_nd, "batch_dims"},
    {"NonZero", 1, 1, "any", op_nonzero},
    {"OneHot", 3, 3, "number number any", op_one_hot, "axis"},
    {"ReverseSequence", 2, 2, "any i64", op_reverse_sequence, "batch_axis time_axis"},
    {"Scatter", 3, 3, "T:any index T", op_scatter_elements, "axis"},
    {"ScatterElements", 3, 3, "T:any index T", op_scatter_elements, "axis reduction=none|add|mul|max|min|mean"},
    {"ScatterND", 3, 3, "T:any index T", op_scatter_nd, "reduction=none|add|mul|max|min|mean"},
    {"TensorScatter", 2, 3, "T:any T i64", op_tensor_scatter, "axis mode=linear|circular"},
    {"TopK", 1, 2, "number i64", op_top_k, "axis k largest sorted"},
    {"Unique", 1, 1, "any", op_unique, "axis sorted"},
};

}  // namespace lapwing::detail::onnx
