#pragma once
// TOSA's operators that only move elements.

#include <algorithm>
#include <cstddef>

#include "lapwing/formats/tosa/use.hpp"
#include "lapwing/graph/compose/indexing.hpp"

namespace lapwing::detail::tosa {

inline Shape concat_rule(const Use& use) {
  const Index axis = use.checked_axis();
  const Shape others = use.in().shape.with(axis, 0);
  Index total = 0;
  for (const Tensor& part : use.inputs) {
    expect(part.rank() == others.rank() && part.shape.with(axis, 0) == others, part.described(), " and ",
           use.in().described(), " may differ only along axis ", axis);
    total += part.shape[axis];
  }
  return others.with(axis, total);
}

inline ValueId concat(Builder& b, const Use& use) {
  Values parts = b.inputs();
  for (ValueId& part : parts) part = compose::relabel(b, part, b.spec(b.input()).quantization);
  return compose::concatenate(b, parts, use.number("axis"));
}

inline Shape pad_rule(const Use& use) {
  Shape shape = use.in().shape;
  for (Index side = 0; const Index amount : use.checked_shape(1, "padding", 2 * shape.rank())) {
    expect(amount >= 0, "padding must not be negative");
    shape[side++ / 2] += amount;
  }
  return shape;
}

inline ValueId pad(Builder& b, const Use& use) {
  // Padding with zeros can become part of a convolution.
  if (use.in().type == "INT8") return b.add(ops::Pad{}, {with_zero_point(b, b.input(), use.scalar(2)), b.input(1)});
  const bool is_zero = use.in(2).real() == 0 && !std::signbit(use.in(2).real());
  return b.add(ops::Pad{}, {b.input(), b.input(1), is_zero ? no_value : b.input(2)});
}

inline Shape reshape_rule(const Use& use) {
  const Shape asked = shape_from(use.checked_shape(1, "the new shape", use.out().rank()));
  const Result<Shape> shape = reshaped(use.in().shape, asked);
  expect(shape && (*shape == asked || !use.out().is_static()), use.in().described(), " cannot take the shape ", asked);
  return *shape;
}

inline ValueId reshape(Builder& b, const Use& use) { return compose::reshape(b, b.input(), use.out().shape); }

inline Shape reverse_rule(const Use& use) {
  use.checked_axis();
  return use.in().shape;
}

inline ValueId reverse(Builder& b, const Use& use) { return compose::reverse(b, b.input(), use.number("axis")); }

inline Shape slice_rule(const Use& use) {
  const Shape& input = use.in().shape;
  const Shape start = shape_from(use.checked_shape(1, "start", input.rank()));
  Shape size = shape_from(use.checked_shape(2, "size", input.rank()));
  for (Index axis = 0; axis < input.rank(); ++axis) {
    if (size[axis] == -1 && !use.out().is_static()) size[axis] = input[axis] - start[axis];
    expect(start[axis] >= 0 && size[axis] > 0, "start must not be negative, and size must be positive");
    expect(start[axis] + size[axis] <= input[axis], "the slice must lie within axis ", axis, " of ", input);
  }
  return size;
}

inline ValueId slice(Builder& b, const Use& use) {
  compose::Section part = compose::Section::whole(use.in().shape);
  for (Index axis = 0; const Index start : use.in(1).integers()) {
    part.take(axis, start, use.out().shape[axis]);
    ++axis;
  }
  return compose::slice(b, b.input(), part);
}

inline Shape tile_rule(const Use& use) {
  Shape shape = use.in().shape;
  for (Index axis = 0; const Index times : use.checked_shape(1, "multiples", shape.rank())) shape[axis++] *= times;
  return shape;
}

inline ValueId tile(Builder& b, const Use& use) { return compose::tile(b, b.input(), use.in(1).integers()); }

inline Shape transpose_rule(const Use& use) {
  const Integers order = use.checked_list("perms", use.in().rank(), 0);
  for (const Index axis : order) {
    expect(axis < use.in().rank() && std::ranges::count(order, axis) == 1, "perms must name each axis once");
  }
  return ops::Transpose{shape_from(order)}.applied_to(use.in().shape);
}

inline ValueId transpose(Builder& b, const Use& use) { return compose::transpose(b, b.input(), use.list("perms")); }

inline Shape gather_rule(const Use& use) {
  expect(use.in(1).shape[0] == use.in().shape[0], "the values and the indices need the same batch");
  return use.in().shape.with(1, use.in(1).shape[1]);
}

inline ValueId checked_indices(Builder& b, const Use& use, bool is_distinct) {
  const Index last = use.in().shape[1] - 1;
  const char* rule =
      is_distinct ? "each index must lie within its axis, and occur once" : "each index must lie within its axis";
  return b.add(ops::Bounded{0, static_cast<double>(last), rule, is_distinct}, {b.input(1)});
}

inline ValueId gather(Builder& b, const Use& use) {
  return compose::gather(b, b.input(), checked_indices(b, use, false), 1, 1);
}

inline Shape scatter_rule(const Use& use) {
  expect(use.in(2).shape == gather_rule(use), use.in(2).described(), " must have the shape ", gather_rule(use));
  return use.in().shape;
}

inline ValueId scatter(Builder& b, const Use& use) {
  const Shape& shape = use.in().shape;
  const ValueId rows = b.add(ops::Locate{{shape[0], shape[1]}, 1}, {checked_indices(b, use, true)});
  return compose::reshape(b, b.add(ops::Scatter{}, {compose::flatten(b, b.input(), 2), rows, b.input(2)}), shape);
}

}  // namespace lapwing::detail::tosa
