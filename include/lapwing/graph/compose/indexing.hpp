#pragma once
// Operators that read, write or find places, for composites to call.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <tuple>
#include <vector>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/ops/scatter.hpp"

namespace lapwing::detail::compose {

inline ValueId as_indices(Builder& b, ValueId x) {
  require(is_integer(b.type(x)), "indices must be integers, not ", b.type(x));
  return b.type(x) == ElementType::int32 || b.type(x) == ElementType::int64 ? x : cast(b, x, ElementType::int64);
}

inline ValueId gather(Builder& b, ValueId x, ValueId indices, Index axis, Index batch_axes = 0) {
  return b.add(ops::Gather{b.axis(x, axis), batch_axes}, {x, as_indices(b, indices)});
}

/// Each index replaces one coordinate of its own position.
inline ValueId gather_elements(Builder& b, ValueId x, ValueId indices, Index axis) {
  const ValueId offsets = b.add(ops::Locate{b.shape(x), b.axis(x, axis)}, {as_indices(b, indices)});
  return gather(b, flat(b, x), offsets, 0);
}

/// The offsets, in blocks of the remaining axes, of the coordinates in the last axis of `indices`.
inline ValueId locate_blocks(Builder& b, const Shape& shape, ValueId indices, Index batch_axes) {
  const Index depth = batch_axes + b.shape(indices).channels();
  require(batch_axes >= 0 && depth <= shape.rank(), "indices of shape ", b.shape(indices), " do not fit ", shape);
  return b.add(ops::Locate{shape_from({shape.begin(), to_size(depth)}), {}, batch_axes}, {as_indices(b, indices)});
}

inline ValueId gather_nd(Builder& b, ValueId x, ValueId indices, Index batch_axes = 0) {
  const Shape shape = b.shape(x);
  const ValueId offsets = locate_blocks(b, shape, indices, batch_axes);
  const Index depth = batch_axes + b.shape(indices).channels();
  Integers blocks{shape.count({0, depth})};
  blocks.insert(blocks.end(), shape.begin() + depth, shape.end());
  return gather(b, reshape(b, x, shape_from(blocks)), offsets, 0);
}

/// With a arithmetic, updates are joined to what is there, and otherwise replace it.
inline ValueId scatter_nd(Builder& b, ValueId x, ValueId indices, ValueId updates,
                          std::optional<Arithmetic> arithmetic = {}) {
  ValueId offsets = locate_blocks(b, b.shape(x), indices, 0);
  ValueId rows = flatten(b, x, b.shape(indices).channels());
  if (b.is_constant(offsets) && b.shape(offsets).count() > 0) {
    // An assignment to a slice is exported as a list of all its elements, whose runs can be longer rows.
    const Integers places = b.integers(offsets);
    Index run = std::gcd(b.shape(rows)[0], std::ssize(places));
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (i == 0 || places[i] != places[i - 1] + 1) run = std::gcd(run, std::gcd(static_cast<Index>(i), places[i]));
    }
    Integers starts;
    for (std::size_t i = 0; i < places.size(); i += to_size(run)) starts.push_back(places[i] / run);
    offsets = b.list(starts);
    rows = reshape(b, rows, {b.shape(rows)[0] / run, b.shape(rows)[1] * run});
  }
  return reshape(b, b.add(ops::Scatter{arithmetic}, {rows, offsets, updates}), b.shape(x));
}

inline ValueId scatter_elements(Builder& b, ValueId x, ValueId indices, ValueId updates, Index axis,
                                std::optional<Arithmetic> arithmetic = {}) {
  const ValueId offsets = b.add(ops::Locate{b.shape(x), b.axis(x, axis)}, {as_indices(b, indices)});
  return reshape(b, b.add(ops::Scatter{arithmetic}, {flatten(b, x, b.rank(x)), offsets, updates}), b.shape(x));
}

/// The values, then their int64 places.
inline Values top_k(Builder& b, ValueId x, Index count, Index axis, bool largest = true) {
  const ValueId places = b.add(ops::TopPlaces{b.axis(x, axis), count, largest}, {x});
  return {gather_elements(b, x, places, axis), places};
}

/// `start`, `start + step` and so on: a constant vector.
inline ValueId progression(Builder& b, ElementType type, Index count, double start = 0, double step = 1) {
  require_number(type);
  return b.constant({type, {count}}, [&](std::byte* bytes) {
    for (Index i = 0; i < count; ++i) {
      const double value = start + static_cast<double>(i) * step;
      store_wide(&value, 1, type, bytes, i);
    }
  });
}

/// Indices into an axis, as int32 from 0 up. Looking them up fails the run if one is outside.
inline ValueId checked_places(Builder& b, ValueId indices, Index extent) {
  return gather(b, progression(b, ElementType::int32, extent), indices, 0);
}

/// The elements of a range, from the steps that it takes to reach its end. Too many are left for the limits to refuse.
inline Index range_length(double steps) {
  require(std::isfinite(steps), "a range needs finite ends, and a step that is not 0");
  return converted<Index>(clamped(std::ceil(steps), 0.0, 0x1p31));
}

/// Distances are unsigned, since one between two int64 can exceed the largest.
inline ValueId integer_range(Builder& b, ElementType type, std::int64_t start, std::int64_t end, std::int64_t step) {
  require(step != 0, "a range needs a step that is not 0");
  const auto bits = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  const std::uint64_t distance = step > 0 ? bits(end) - bits(start) : bits(start) - bits(end);
  const std::uint64_t stride = step > 0 ? bits(step) : 0 - bits(step);
  const std::uint64_t steps = (step > 0 ? start < end : start > end) ? (distance - 1) / stride + 1 : 0;
  const Index count = range_length(static_cast<double>(steps));
  return b.constant({type, {count}}, [&](std::byte* bytes) {
    std::uint64_t value = bits(start);
    for (Index i = 0; i < count; ++i, value += bits(step)) store_wide(&value, 1, type, bytes, i);
  });
}

/// A range by steps of 1 whose ends are formulas, such as the positions of a sequence. It is cut from a longer one.
inline ValueId positions(Builder& b, ElementType type, const Dim& start, const Dim& end) {
  Symbols& symbols = b.symbols();
  if (symbols.is_less(start, 0) || symbols.is_at_most(end, start) || symbols.is_less(Index{1} << 24, end))
    return integer_range(b, type, start.fixed(), end.fixed(), 1);
  Index length = Index{1} << 12;
  while (!symbols.is_at_most(end, length)) length *= 4;
  return slice(b, progression(b, type, length), 0, start, end - start);
}

/// From one scalar up to another, by a third. Integers are exact, and reals are worked out in doubles.
inline ValueId range(Builder& b, ValueId start, ValueId end, ValueId step) {
  for (const ValueId id : {start, end, step})
    require(b.shape(id).count() == 1, "a range takes three scalars, not the shape ", b.shape(id));
  if (is_integer(b.type(start))) {
    const auto whole = [&](ValueId id) { return b.elements<std::int64_t>(id)[0]; };
    if ((b.holds_formulas(start) || b.holds_formulas(end)) && whole(step) == 1)
      return positions(b, b.type(start), b.extents(start)[0], b.extents(end)[0]);
    return integer_range(b, b.type(start), whole(start), whole(end), whole(step));
  }
  const Index count = range_length((b.real(end) - b.real(start)) / b.real(step));
  return progression(b, b.type(start), count, b.real(start), b.real(step));
}

/// `on` where the new axis's index equals the element, and `off` elsewhere.
inline ValueId one_hot(Builder& b, ValueId indices, Index depth, Index axis, ValueId on, ValueId off) {
  const ValueId wanted = unsqueeze(b, cast(b, indices, ElementType::int64), {axis});
  Integers line(to_size(b.rank(wanted)), 1);
  line[to_size(b.axis(wanted, axis))] = depth;
  const ValueId places = reshape(b, progression(b, ElementType::int64, depth), shape_from(line));
  return select(b, pairwise(b, Arithmetic::equal, wanted, places), reshape(b, on, {}), reshape(b, off, {}));
}

/// The int64 coordinates of the elements that are not zero, as [element][axis].
inline ValueId nonzero(Builder& b, ValueId x) {
  const Shape shape = b.shape(x);
  b.data(x);
  std::vector<std::int64_t> coordinates;
  Index found = 0;
  for (Index element = 0; const double value : b.elements<double>(x)) {
    for (Index axis = 0; axis < shape.rank() && value != 0; ++axis)
      coordinates.push_back(element / shape.count({axis + 1, shape.rank()}) % shape[axis]);
    found += value != 0 ? 1 : 0;
    ++element;
  }
  return b.constant(ElementType::int64, {found, shape.rank()}, coordinates);
}

/// The places of a matrix's rows, grouped where the rows are equal. Groups and the places in each are in rising order.
inline std::vector<Integers> equal_rows(Builder& b, ValueId matrix) {
  const Shape shape = b.shape(matrix);
  b.data(matrix);
  Integers order = axes_between(0, shape[0]);
  std::vector<Integers> groups;
  // Doubles order all elements but large integers, whose own bits then decide.
  const std::vector<double> reals = b.elements<double>(matrix);
  const std::vector<std::int64_t> integers = b.elements<std::int64_t>(matrix);
  const auto precedes = [&](Index first, Index second) {
    const auto key = [&](Index row, Index column) {
      const std::size_t at = to_size(row * shape[1] + column);
      return std::tuple{std::isnan(reals[at]), std::isnan(reals[at]) ? 0 : reals[at], integers[at]};
    };
    for (Index column = 0; column < shape[1]; ++column) {
      if (key(first, column) != key(second, column)) return key(first, column) < key(second, column);
    }
    return false;
  };
  std::ranges::stable_sort(order, precedes);
  for (const Index row : order) {
    if (groups.empty() || precedes(groups.back()[0], row)) groups.emplace_back();
    groups.back().push_back(row);
  }
  return groups;
}

struct Distinct {
  ValueId values = no_value;
  Integers firsts = {};   ///< Where each of them first occurs.
  Integers counts = {};   ///< How often.
  Integers inverse = {};  ///< For each slice of the input, its place among them.
};

/// The slices along an axis, without repeats: in rising order, or else in the order in which they first occur.
inline Distinct distinct(Builder& b, ValueId x, Index axis, bool is_sorted) {
  axis = b.axis(x, axis);
  std::vector<Integers> groups = equal_rows(b, flatten(b, move_axis(b, x, axis, 0), 1));
  if (!is_sorted) std::ranges::sort(groups);
  Distinct found{.inverse = Integers(to_size(b.shape(x)[axis]))};
  for (const Integers& group : groups) {
    for (const Index place : group) found.inverse[to_size(place)] = std::ssize(found.firsts);
    found.firsts.push_back(group[0]);
    found.counts.push_back(std::ssize(group));
  }
  found.values = gather(b, x, b.list(found.firsts), axis);
  return found;
}

/// Reverses the first `lengths[i]` elements along `axis`, for each index i of `batch_axis`.
inline ValueId reverse_sequences(Builder& b, ValueId x, ValueId lengths, Index axis, Index batch_axis) {
  axis = b.axis(x, axis);
  batch_axis = b.axis(x, batch_axis);
  require(axis != batch_axis, "the sequence and the batch need an axis each");
  const Index along = axis < batch_axis ? axis + 1 : axis;
  const ValueId places = progression(b, ElementType::int64, b.shape(x)[axis]);
  const ValueId ends = reshape(b, cast(b, lengths, ElementType::int64), {b.shape(x)[batch_axis], 1});
  const ValueId mirrored = subtract(b, with_number(b, Arithmetic::subtract, ends, 1), places);
  const ValueId sources = select(b, pairwise(b, Arithmetic::less, places, ends), mirrored, places);
  return move_axis(b, gather(b, move_axis(b, x, batch_axis, 0), sources, along, 1), 0, batch_axis);
}

}  // namespace lapwing::detail::compose
