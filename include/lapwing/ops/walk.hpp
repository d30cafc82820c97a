#pragma once
// Walks the elements of a shape in order, and follows them in operands that have strides of their own.

#include <array>
#include <concepts>
#include <initializer_list>

#include "lapwing/core/shape.hpp"
#include "lapwing/ops/plan.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// The strides of a dense tensor that is broadcast to `rank` axes: 0 along those that it lacks.
constexpr Shape broadcast_strides(const Shape& own, Index rank) {
  const Shape shape = own.extended_to(rank);
  Shape strides = shape;
  for (Index axis = 0; axis < rank; ++axis) strides[axis] = shape[axis] == 1 ? 0 : shape.count({axis + 1, rank});
  return strides;
}

/// `order` has, for each axis of the result, the axis of `shape`.
constexpr Shape permuted(const Shape& shape, const Shape& order) {
  Shape moved;
  for (const Index axis : order) moved.push_back(shape[axis]);
  return moved;
}

class Walk {
 public:
  /// One for each operand.
  using Offsets = std::array<Index, 3>;

  struct Axis {
    Index extent = 1;
    Offsets strides = {};

    void fields(FieldVisitor auto& visit) const { visit(extent, strides); }
  };

  Walk() = default;

  /// From the outermost axis inwards.
  constexpr Walk(std::initializer_list<Axis> axes) {
    for (const Axis& axis : axes) axes_[rank_++] = axis;
  }

  /// For up to three dense operands that are broadcast to `output`.
  constexpr Walk(const Shape& output, const Shape& first, const Shape& second = {}, const Shape& third = {}) {
    const Shape strides[] = {broadcast_strides(first, output.rank()), broadcast_strides(second, output.rank()),
                             broadcast_strides(third, output.rank())};
    for (Index axis = 0; axis < output.rank(); ++axis)
      add({output[axis], {strides[0][axis], strides[1][axis], strides[2][axis]}});
  }

  void fields(FieldVisitor auto& visit) const {
    for (Index axis = 0; axis < rank_; ++axis) visit(axes_[axis]);
  }

  /// Adds an axis inside the others. Neighbours that run on in every operand become one.
  constexpr void add(const Axis& inner) {
    if (inner.extent == 1) return;
    bool runs_on = rank_ > 0;
    for (std::size_t i = 0; runs_on && i < inner.strides.size(); ++i)
      runs_on = innermost().strides[i] == inner.strides[i] * inner.extent;
    const Index outer = runs_on ? axes_[--rank_].extent : 1;
    axes_[rank_++] = {outer * inner.extent, inner.strides};
  }

  constexpr Index rank() const { return rank_; }
  constexpr const Axis& operator[](Index axis) const { return axes_[axis]; }
  constexpr Axis innermost() const { return rank_ == 0 ? Axis{} : axes_[rank_ - 1]; }

  /// Takes an axis out, for the caller to walk. With no axis left, it gives one of extent 1.
  constexpr Axis remove(Index axis) {
    if (rank_ == 0) return {};
    const Axis removed = axes_[axis];
    for (--rank_; axis < rank_; ++axis) axes_[axis] = axes_[axis + 1];
    return removed;
  }

  constexpr Index count() const {
    Index product = 1;
    for (Index axis = 0; axis < rank_; ++axis) product *= axes_[axis].extent;
    return product;
  }

  constexpr Offsets offsets_of(Index element) const {
    Offsets offsets = {};
    for (Index axis = rank_ - 1; axis >= 0 && element > 0; element /= axes_[axis--].extent) {
      const Index index = element % axes_[axis].extent;
      for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] += index * axes_[axis].strides[i];
    }
    return offsets;
  }

  /// Calls `visit(first, count, offsets)` for runs of at most `longest` elements along the innermost axis.
  template <std::invocable<Index, Index, const Offsets&> Visit>
  void for_each_run(Range elements, Index longest, const Visit& visit) const {
    const Index extent = innermost().extent;
    for (Index first = elements.begin; first < elements.end;) {
      const Index count = smaller(smaller(longest, elements.end - first), extent - first % extent);
      visit(first, count, offsets_of(first));
      first += count;
    }
  }

 private:
  Axis axes_[max_rank] = {};
  Index rank_ = 0;
};

}  // namespace lapwing::detail::inline LAPWING_ISA
