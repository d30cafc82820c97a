#pragma once
// The orders in which a tensor's axes can lie in memory, and how they carry over from one tensor to another.

#include <algorithm>
#include <bit>
#include <utility>

#include "lapwing/graph/dim.hpp"
#include "lapwing/ops/mean.hpp"
#include "lapwing/ops/reshape.hpp"

namespace lapwing::detail {

/// For each axis of a tensor, its place among the stored axes. An NCHW tensor stored as NHWC has {0, 3, 1, 2}.
class AxisOrder {
 public:
  AxisOrder() = default;

  static AxisOrder natural(Index rank) {
    AxisOrder order;
    for (Index axis = 0; axis < rank; ++axis) order.places_.push_back(axis);
    return order;
  }

  Index rank() const { return places_.rank(); }
  Index operator[](Index axis) const { return places_[axis]; }
  bool is_natural() const { return std::ranges::is_sorted(places_); }
  friend bool operator==(const AxisOrder&, const AxisOrder&) = default;

  /// Rearranges anything that has an entry for each axis.
  Shape stored(const Shape& entries) const { return rearranged(entries); }
  Dims stored(const Dims& entries) const { return rearranged(entries); }

  AxisSet stored(AxisSet listed) const {
    AxisSet moved = 0;
    for (Index axis = 0; axis < rank(); ++axis) moved |= contains(listed, axis) ? 1U << places_[axis] : 0;
    return moved;
  }

  /// The transposition that takes a tensor stored in this order to another.
  Shape transposition_to(const AxisOrder& other) const { return other.stored(places_); }

  /// Whether both orders give a tensor the same bytes: they may differ in where they put axes of extent 1.
  bool agrees_with(const AxisOrder& other, const Dims& shape) const {
    Index last = -1;
    const Dims extents = stored(shape);
    return std::ranges::all_of(transposition_to(other),
                               [&](Index place) { return extents[place] == 1 || std::exchange(last, place) < place; });
  }

  /// Of the same bytes, seen as the result of a transposition.
  AxisOrder after(const Shape& transposition) const {
    AxisOrder order;
    for (const Index axis : transposition) order.places_.push_back(places_[axis]);
    return order;
  }

  /// The inverse of `after`.
  AxisOrder before(const Shape& transposition) const {
    AxisOrder order = *this;
    for (Index axis = 0; axis < rank(); ++axis) order.places_[transposition[axis]] = places_[axis];
    return order;
  }

  /// With new outer axes, as broadcasting adds them.
  AxisOrder extended_to(Index wider) const {
    AxisOrder order = natural(wider - rank());
    for (const Index place : places_) order.places_.push_back(place + wider - rank());
    return order;
  }

  AxisOrder without(AxisSet dropped) const {
    AxisOrder order;
    const AxisSet gaps = stored(dropped);
    for (Index axis = 0; axis < rank(); ++axis) {
      if (!contains(dropped, axis))
        order.places_.push_back(places_[axis] - std::popcount(gaps & ((1U << places_[axis]) - 1)));
    }
    return order;
  }

  /// The nearest order for a tensor that is reshaped. Axes that are split or joined stay together, where the outermost
  /// of them was. It has the same bytes if, and only if, reshaping back gives an order that agrees with this one.
  AxisOrder reshaped(const Dims& from, const Dims& to) const {
    Shape keys = Shape{}.extended_to(to.rank());
    for (Index source = 0, target = 0; target < to.rank();) {
      const Index first = target++;
      Index outermost = max_rank;
      while (from.count({0, source}) != to.count({0, target})) {
        const bool is_ahead = from.count({0, source}).typical() > to.count({0, target}).typical();
        if (source == from.rank() || (is_ahead && target < to.rank())) {
          ++target;
        } else if (from[source++] != 1) {
          outermost = smaller(outermost, places_[source - 1]);
        }
      }
      for (Index axis = first; axis < target; ++axis) keys[axis] = outermost * max_rank + axis;
    }
    // Axes of extent 1 keep their own places, and the others share the rest.
    Shape moving;
    for (Index axis = 0; axis < to.rank(); ++axis) {
      if (to[axis] != 1) moving.push_back(axis);
    }
    AxisOrder order = natural(to.rank());
    for (const Index axis : moving)
      order.places_[axis] =
          moving[std::ranges::count_if(moving, [&](Index other) { return keys[other] < keys[axis]; })];
    return order;
  }

 private:
  template <std::semiregular Entries>
  Entries rearranged(const Entries& entries) const {
    Entries moved = entries;
    for (Index axis = 0; axis < rank(); ++axis) moved[places_[axis]] = entries[axis];
    return moved;
  }

  Shape places_;
};

}  // namespace lapwing::detail
