#pragma once
// A tensor's extents, as a plain value that works at compile time and at run time alike.

#include <initializer_list>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/core/isa.hpp"
#include "lapwing/core/result.hpp"

namespace lapwing {

inline constexpr Index max_rank = 8;

/// Extents from the outermost axis inwards. Images are NHWC: batch, height, width, channels. An axis that the
/// shape lacks, and more than `max_rank` extents, are thrown as `BadResult<Error>`.
class Shape {
 public:
  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<Index> extents) {
    detail::expect(extents.size() <= max_rank, too_many_axes);
    for (const Index extent : extents) extents_[rank_++] = extent;
  }

  constexpr Index rank() const { return rank_; }
  LAPWING_ISA_TAG constexpr Index operator[](Index axis) const { return extents_[checked(axis)]; }
  LAPWING_ISA_TAG constexpr Index& operator[](Index axis) { return extents_[checked(axis)]; }
  /// For the loops of plans, whose axes were checked when they were made.
  constexpr Index unchecked(Index axis) const { return extents_[axis]; }
  constexpr Index& unchecked(Index axis) { return extents_[axis]; }
  constexpr const Index* begin() const { return extents_; }
  constexpr const Index* end() const { return extents_ + rank_; }
  constexpr void push_back(Index extent) {
    detail::expect(rank_ < max_rank, too_many_axes);
    extents_[rank_++] = extent;
  }

  /// The number of elements spanned by some axes.
  constexpr Index count(Range axes) const {
    detail::expect(axes.empty() || (axes.begin >= 0 && axes.end <= rank_), no_such_axis);
    return product_of(axes);
  }
  constexpr Index count() const { return product_of({0, rank_}); }

  /// The innermost extent. A scalar has one channel.
  constexpr Index channels() const { return rank_ == 0 ? 1 : extents_[rank_ - 1]; }
  /// How many runs of `channels()` elements there are.
  constexpr Index pixels() const { return product_of({0, rank_ - 1}); }

  constexpr Shape with(Index axis, Index extent) const {
    Shape changed = *this;
    changed[axis] = extent;
    return changed;
  }

  /// The same elements under `rank` axes, the new outer ones of extent 1.
  constexpr Shape extended_to(Index rank) const {
    detail::expect(rank <= max_rank, too_many_axes);
    Shape extended;
    while (extended.rank_ + rank_ < rank) extended.extents_[extended.rank_++] = 1;
    for (const Index extent : *this) extended.extents_[extended.rank_++] = extent;
    return extended;
  }

  friend constexpr bool operator==(const Shape&, const Shape&) = default;

 private:
  static constexpr const char* too_many_axes = "a shape has at most 8 extents";
  static constexpr const char* no_such_axis = "the shape has no such axis";

  [[gnu::always_inline]] constexpr Index checked(Index axis) const {
    detail::expect(detail::is_below(axis, rank_), no_such_axis);
    return axis;
  }

  constexpr Index product_of(Range axes) const {
    Index product = 1;
    for (Index axis = axes.begin; axis < axes.end; ++axis) product *= extents_[axis];
    return product;
  }

  Index extents_[max_rank] = {};
  Index rank_ = 0;
};

/// Stands in a tensor type's list of extents for a shape that is chosen at run time: `Tensor<float, any_shape>`.
inline constexpr Index any_shape = -1;

}  // namespace lapwing
