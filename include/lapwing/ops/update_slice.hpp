#pragma once
// A copy of a tensor with one block replaced, at a place that may change from run to run, as a cache's does.

#include <cstdint>
#include <cstring>

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing::detail::ops {

/// The starts are int64, one for each axis, and are moved back as far as the update needs.
struct UpdateSlice {
  enum Input : Index { whole, update, starts };
  static constexpr Traits traits{.name = "update_slice", .arity = {3, 3}};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& outer = node.in(whole).shape;
    const Shape& inner = node.in(update).shape;
    bool fits = inner.rank() == outer.rank() && node.in(starts).shape.count() == outer.rank();
    for (Index axis = 0; fits && axis < outer.rank(); ++axis) fits = inner[axis] <= outer[axis];
    if (!fits) return wrong_shape("the update, with a start for each axis, does not fit the tensor");
    return outer;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(update).type != node.in(whole).type) return wrong_operand("the update must have the tensor's type");
    if (node.in(starts).type != ElementType::int64) return wrong_operand("the starts must be int64");
    return {};
  }

  struct Plan {
    Shape outer;
    Shape inner;
    Index size;  ///< Of an element.

    void fields(FieldVisitor auto& visit) const { visit(outer, inner, size); }
    constexpr Work work() const { return {.load = {.units = 1, .cost = outer.count()}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      std::byte* corner = tensors.output();
      std::memcpy(corner, tensors.input(whole), to_size(outer.count() * size));
      const Shape strides = broadcast_strides(outer, outer.rank());
      Walk walk;
      for (Index axis = 0; axis < outer.rank(); ++axis) {
        const auto start =
            clamped<std::int64_t>(tensors.input<std::int64_t>(starts)[axis], 0, outer[axis] - inner[axis]);
        corner += static_cast<Index>(start) * strides[axis] * size;
        walk.add({inner[axis], {strides[axis]}});
      }
      const Index longest = walk.innermost().strides[0] == 1 ? PTRDIFF_MAX : 1;
      walk.for_each_run({0, inner.count()}, longest, [&](Index first, Index count, const Walk::Offsets& at) {
        std::memcpy(corner + at[0] * size, tensors.input(update) + first * size, to_size(count * size));
      });
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in(whole).shape, node.in(update).shape, element_bytes(node.in().type)};
  }
};

}  // namespace lapwing::detail::ops
