#pragma once
// Sequences of tensors within a model. Each is two operands, as formats/onnx/sequences.hpp describes.

#include <span>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"

namespace lapwing::detail::onnx {

/// A row of the table is a rank, and then that many extents.
class Sequence {
 public:
  static constexpr Index row_length = max_rank + 1;

  Sequence(Builder& b, ElementType type) : b_(b), elements_(zeros(b, {type, {0}})) {}

  /// The first two operands.
  Sequence(Builder& b, const Op& op) : b_(b), elements_(op[0]) {
    require(b.rank(op[0]) == 1 && b.rank(op[1]) == 2 && b.shape(op[1])[1] == row_length,
            "its first input is no sequence");
    const Integers table = b.integers(op[1]);
    for (auto row = table.begin(); row != table.end(); row += row_length)
      shapes_.push_back(stated_shape(b, {row + 1, row + 1 + clamped<Index>(*row, 0, max_rank)}));
  }

  Index size() const { return std::ssize(shapes_); }

  /// Counts a negative place from the end. `slack` is 1 if the end itself is a place.
  Index place(Index stated, Index slack = 0) const {
    require(stated >= -size() && stated < size() + slack, "a sequence of ", size(), " items has no place ", stated);
    return stated < 0 ? stated + size() : stated;
  }

  ValueId item(Index index) const {
    const Shape& shape = shapes_[to_size(index)];
    return reshape(b_, slice(b_, elements_, 0, offset(index), shape.count()), shape);
  }

  /// Replaces a range of items.
  void splice(Range replaced, const Values& items) {
    Values parts{slice(b_, elements_, 0, 0, offset(replaced.begin))};
    for (const ValueId id : items) parts.push_back(flat(b_, id));
    parts.push_back(slice(b_, elements_, 0, offset(replaced.end), offset(size()) - offset(replaced.end)));
    // An empty sequence may not know its type.
    std::erase_if(parts, [&](ValueId part) { return b_.shape(part).count() == 0; });
    if (parts.empty()) parts = {zeros(b_, {b_.type(items.empty() ? elements_ : items[0]), {0}})};
    elements_ = parts.size() == 1 ? parts[0] : concatenate(b_, parts, 0);
    auto next = shapes_.erase(shapes_.begin() + replaced.begin, shapes_.begin() + replaced.end);
    for (const ValueId id : items) next = shapes_.insert(next, b_.shape(id)) + 1;
  }

  Results results() const {
    Integers table;
    for (const Shape& shape : shapes_) {
      table.push_back(shape.rank());
      for (Index axis = 0; axis < max_rank; ++axis) table.push_back(axis < shape.rank() ? shape[axis] : 0);
    }
    return {elements_, reshape(b_, b_.list(table), {size(), row_length})};
  }

 private:
  Index offset(Index index) const {
    Index sum = 0;
    for (const Shape& shape : std::span{shapes_}.first(to_size(index))) sum += shape.count();
    return sum;
  }

  Builder& b_;
  ValueId elements_;
  std::vector<Shape> shapes_;
};

inline Results sequence_of(Builder& b, ElementType type, const Values& items) {
  Sequence sequence{b, type};
  sequence.splice({0, 0}, items);
  return sequence.results();
}

inline Results op_sequence_empty(Builder& b, const Op& op) {
  return sequence_of(b, op.type("dtype", ElementType::float32), {});
}
inline Results op_sequence_construct(Builder& b, const Op& op) { return sequence_of(b, b.type(op[0]), op.inputs); }

inline Results op_sequence_length(Builder& b, const Op& op) {
  return b.scalar(ElementType::int64, static_cast<double>(b.shape(op[1])[b.axis(op[1], 0)]));
}

inline Results op_sequence_at(Builder& b, const Op& op) {
  const Sequence sequence{b, op};
  return sequence.item(sequence.place(b.integer(op[2])));
}

inline Results op_sequence_insert(Builder& b, const Op& op) {
  Sequence sequence{b, op};
  const Index place = op.has(3) ? sequence.place(b.integer(op[3]), 1) : sequence.size();
  sequence.splice({place, place}, {op[2]});
  return sequence.results();
}

inline Results op_sequence_erase(Builder& b, const Op& op) {
  Sequence sequence{b, op};
  const Index place = sequence.place(op.has(2) ? b.integer(op[2]) : -1);
  sequence.splice({place, place + 1}, {});
  return sequence.results();
}

inline Results op_split_to_sequence(Builder& b, const Op& op) {
  const Index axis = b.axis(op[0], op.integer("axis", 0));
  const Index extent = b.shape(op[0])[axis];
  Integers sizes = op.has(1) ? b.integers(op[1]) : Integers{1};
  if (!op.has(1) || b.rank(op[1]) == 0) {
    const Index size = std::exchange(sizes, {})[0];
    require(size > 0, "parts must have a positive size, not ", size);
    require_support(extent / size <= b.model().limits.nodes, "a sequence of ", extent / size, " items is unsupported");
    for (Index start = 0; start < extent; start += size) sizes.push_back(smaller(size, extent - start));
  }
  Values items = split(b, op[0], axis, sizes);
  for (ValueId& item : items) item = op.has(1) || op.flag("keepdims", true) ? item : squeeze(b, item, {axis});
  return sequence_of(b, b.type(op[0]), items);
}

inline Results op_concat_from_sequence(Builder& b, const Op& op) {
  const Sequence sequence{b, op};
  Values items;
  for (Index index = 0; index < sequence.size(); ++index) items.push_back(sequence.item(index));
  return op.flag("new_axis") ? stack(b, items, op.integer("axis")) : concatenate(b, items, op.integer("axis"));
}

inline constexpr Operator sequence_operators[] = {
    {"ConcatFromSequence", 2, 2, "any i64", op_concat_from_sequence, "axis new_axis"},
    {"SequenceAt", 3, 3, "any i64 index", op_sequence_at},
    {"SequenceConstruct", 1, any_number, "T:any", op_sequence_construct},
    {"SequenceEmpty", 0, 0, "", op_sequence_empty, "dtype=TYPE"},
    {"SequenceErase", 2, 3, "any i64 index", op_sequence_erase},
    {"SequenceInsert", 3, 4, "T:any i64 T index", op_sequence_insert},
    {"SequenceLength", 2, 2, "any i64", op_sequence_length},
    {"SplitToSequence", 1, 2, "any index", op_split_to_sequence, "axis keepdims"},
};

}  // namespace lapwing::detail::onnx
