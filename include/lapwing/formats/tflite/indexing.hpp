#pragma once
// TFLite's operators that read, write or find places.

#include <cstdint>
#include <limits>
#include <vector>

#include "lapwing/formats/tflite/shapes.hpp"
#include "lapwing/graph/compose/sampling.hpp"
#include "lapwing/ops/update_slice.hpp"

namespace lapwing::detail::tflite {

inline ValueId gather_axis(Builder& b, Index axis, Index batch_axes) {
  return gather(b, b.input(), b.input(1), axis, batch_axes < 0 ? batch_axes + b.rank(b.input(1)) : batch_axes);
}

inline ValueId gather_blocks(Builder& b) { return gather_nd(b, b.input(), b.input(1)); }
inline ValueId where(Builder& b) { return nonzero(b, b.input()); }

inline ValueId one_hot_layer(Builder& b, Index axis) {
  return one_hot(b, b.input(), b.integer(b.input(1)), axis, b.input(2), b.input(3));
}

inline ValueId reverse_sequence(Builder& b, Index axis, Index batch_axis) {
  return reverse_sequences(b, b.input(), b.input(1), axis, batch_axis);
}

inline ValueId scatter_sums(Builder& b) {
  return scatter_nd(b, zeros(b, {b.type(b.input(1)), shape_input(b, 2)}), b.input(), b.input(1), Arithmetic::add);
}

inline ValueId sparse_to_dense(Builder& b) {
  const Shape shape = shape_input(b, 1);
  const ValueId places = reshape(b, b.input(), {-1, shape.rank()});
  const ValueId values = broadcast_to(b, b.input(2), {b.shape(places)[0]});
  return scatter_nd(b, broadcast_to(b, b.input(3), shape), places, values);
}

/// In the first version, a vector of conditions is about the first axis.
inline ValueId choose(Builder& b, bool is_first_version) {
  ValueId condition = b.input();
  if (is_first_version && b.rank(condition) == 1) {
    while (b.rank(condition) < b.rank(b.input(1))) condition = unsqueeze(b, condition, {-1});
  }
  return select(b, condition, b.input(1), b.input(2));
}

inline Values top_values(Builder& b) {
  const Values found = top_k(b, b.input(), b.integer(b.input(1)), -1);
  return {found[0], cast(b, found[1], b.declared(1).type)};
}

/// Without a third input, the segments are sorted and the last tells their number. A negative one is dropped.
inline ValueId join_segments(Builder& b, Arithmetic arithmetic) {
  const Shape shape = b.shape(b.input());
  const Index axes = b.rank(b.input(1));
  require(axes <= shape.rank(), "the segments do not fit ", shape);
  const Integers known = b.has(2) ? Integers{b.integer(b.input(2)) - 1} : b.integers(b.input(1));
  const Index count = known.empty() ? 0 : known.back() + 1;
  const auto highest = static_cast<double>((std::numeric_limits<float>::max)());
  const double start = arithmetic == Arithmetic::minimum   ? highest
                       : arithmetic == Arithmetic::maximum ? -highest
                       : arithmetic == Arithmetic::add     ? 0
                                                           : 1;
  Integers extents{count + 1};
  extents.insert(extents.end(), shape.begin() + axes, shape.end());
  const ValueId rows = with_number(b, Arithmetic::add, with_number(b, Arithmetic::maximum, b.input(1), -1), 1);
  const ValueId empty = broadcast_to(b, b.scalar(b.type(b.input()), start), shape_from(extents));
  return slice(b, scatter_nd(b, empty, unsqueeze(b, rows, {-1}), b.input(), arithmetic), 0, 1, count);
}

/// With one input, the matrices are square and otherwise zero.
inline ValueId set_diagonal(Builder& b) {
  const ValueId diagonal = b.input(b.has(1) ? 1 : 0);
  const Index length = b.shape(diagonal).channels();
  const ValueId rest =
      b.has(1) ? b.input() : zeros(b, {b.type(diagonal), {length, length}, b.spec(diagonal).quantization});
  const auto places = [&](Index axis) { return progression(b, ElementType::int32, b.shape(rest)[b.axis(rest, axis)]); };
  const ValueId on_diagonal = pairwise(b, Arithmetic::equal, unsqueeze(b, places(-2), {1}), places(-1));
  const bool is_tall = b.shape(rest).channels() == length;
  return select(b, on_diagonal, unsqueeze(b, diagonal, {is_tall ? -2 : -1}), rest);
}

inline ValueId update_slice(Builder& b) {
  return b.add(ops::UpdateSlice{}, {b.input(), b.input(1), cast(b, b.input(2), ElementType::int64)});
}

/// The distinct values in the order in which they first occur, and each element's place among them.
inline Values unique(Builder& b) {
  const ValueId x = b.input();
  require(b.rank(x) == 1, "it takes a vector, not the shape ", b.shape(x));
  const Distinct found = distinct(b, x, 0, false);
  return {found.values, cast(b, b.list(found.inverse), b.declared(1).type)};
}

/// The fifth version has a sixth input, and gives the scores too.
inline Values non_max_suppression(Builder& b) {
  const auto real = [&](Index index) { return static_cast<float>(b.real(b.input(index))); };
  const Suppression rule{.most = b.integer(b.input(2)),
                         .least_score = std::nextafter(real(4), Clamp{}.high),
                         .most_overlap = std::nextafter(real(3), Clamp{}.low),
                         .sigma = b.has(5) ? real(5) : 0,
                         .sorts_corners = true};
  Values found = suppress_overlaps(b, b.input(), unsqueeze(b, b.input(1), {0}), rule);
  for (ValueId& value : found) value = squeeze(b, value, {0});
  return b.has(5) ? found : Values{found[0], found[2]};
}

}  // namespace lapwing::detail::tflite
