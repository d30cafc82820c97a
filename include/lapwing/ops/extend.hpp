#pragma once
// Writes new keys or values after those of a past, which may be filled to another length for each item.

#include <cstdint>
#include <cstring>

#include "lapwing/ops/indices.hpp"

namespace lapwing::detail::ops {

/// The past and the fresh rows are [batch][head][place][feature], and there is one start for each item. The output has
/// the past's rows up to the start, then the fresh ones, then zeros.
struct Extend {
  enum Input : Index { past, fresh, starts };
  static constexpr Traits traits{.name = "extend", .arity = {3, 3}};

  bool grows = true;  ///< The output is longer than the past by the fresh rows. Otherwise it is as long.

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& old = node.in(past).shape;
    const Shape& added = node.in(fresh).shape;
    if (old.rank() != 4 || added.rank() != 4 || old.with(2, 0) != added.with(2, 0))
      return wrong_shape("the past and the new rows need 4 axes, and the same batch, heads and features");
    if (node.in(starts).shape.count() != old[0]) return wrong_shape("there must be one start for each item");
    if (!grows && added[2] > old[2]) return wrong_shape("the new rows do not fit in the past");
    return grows ? old.with(2, old[2] + added[2]) : old;
  }

  static constexpr Result<> check(const Specs& node) {
    if (!is_real(node.in(past).type) || node.in(fresh).type != node.in(past).type)
      return wrong_operand("the past and the new rows must have one real type");
    return check_index_type(node.in(starts));
  }

  /// The units are the heads of all items.
  struct Plan {
    Shape output;
    Index past_rows;
    Index fresh_rows;
    Index row_bytes;
    ElementType start_type;

    void fields(FieldVisitor auto& visit) const { visit(output, past_rows, fresh_rows, row_bytes, start_type); }
    constexpr Work work() const { return {.load = {.units = output[0] * output[1], .cost = output.count()}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    Violation check(const Tensors& tensors) const {
      for (Index item = 0; item < output[0]; ++item) {
        const std::int64_t start = Indices{tensors.input(starts), start_type}.stored(item);
        if (start < 0 || start > output[2] - fresh_rows)
          return {.rule = "the new rows must start within the past, and fit in the present", .value = start};
      }
      return {};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Index head_bytes = output[2] * row_bytes;
      const Index added = fresh_rows * row_bytes;
      for (Index head = slice.units.begin; head < slice.units.end; ++head) {
        const std::int64_t start = Indices{tensors.input(starts), start_type}.stored(head / output[1]);
        const Index kept = static_cast<Index>(clamped<std::int64_t>(start, 0, output[2] - fresh_rows)) * row_bytes;
        std::byte* to = tensors.output() + head * head_bytes;
        if (kept > 0) std::memcpy(to, tensors.input(past) + head * past_rows * row_bytes, to_size(kept));
        if (added > 0) std::memcpy(to + kept, tensors.input(fresh) + head * added, to_size(added));
        std::memset(to + kept + added, 0, to_size(head_bytes - kept - added));
      }
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {.output = node.out().shape,
            .past_rows = node.in(past).shape[2],
            .fresh_rows = node.in(fresh).shape[2],
            .row_bytes = node.out().pixel_bytes(),
            .start_type = node.in(starts).type};
  }
};

}  // namespace lapwing::detail::ops
