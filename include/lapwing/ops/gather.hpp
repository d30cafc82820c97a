#pragma once
// Reads at places that another tensor lists, as an embedding does.

#include <cstring>

#include "lapwing/ops/indices.hpp"

namespace lapwing::detail::ops {

/// Replaces one axis of the first input by the axes of the second. The first `batch_axes` axes are common to both.
struct Gather {
  static constexpr Traits traits{.name = "gather",
                                 .arity = {2, 2},
                                 .unaligned = input_set(0),
                                 .moves = input_set(0),
                                 .takes_any_order = true,
                                 .picks = true};

  Index axis = 0;  ///< Not negative.
  Index batch_axes = 0;

  constexpr void adjust(Traits& own) const { own.takes_any_order = batch_axes == 0; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Shape& listed = node.in(1).shape;
    bool fits = is_below(axis, input.rank()) && is_below(batch_axes, smaller(axis, listed.rank()) + 1);
    for (Index own = 0; fits && own < batch_axes; ++own) fits = input[own] == listed[own];
    if (!fits) return wrong_shape("the indices and the batch axes do not fit the input's axis");
    if (input.rank() - 1 + listed.rank() - batch_axes > max_rank)
      return Error{ErrorKind::limit, "the rank exceeds the limit of 8"};
    Shape output;
    for (Index own = 0; own < axis; ++own) output.push_back(input[own]);
    for (Index own = batch_axes; own < listed.rank(); ++own) output.push_back(listed[own]);
    for (Index own = axis + 1; own < input.rank(); ++own) output.push_back(input[own]);
    if (input[axis] == 0 && output.count() > 0) return wrong_shape("no index lies within an empty axis");
    return output;
  }

  static constexpr Result<> check(const Specs& node) { return check_index_type(node.in(1)); }

  /// The input is [batch][line][extent][block] and the output [batch][line][count][block]. The units are its blocks.
  struct Plan {
    Index batch;
    Index lines;
    Index extent;
    Index count;
    Index block_bytes;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const { visit(batch, lines, extent, count, block_bytes, index_type); }

    constexpr Work work() const {
      const Index blocks = batch * lines * count;
      return {.load = {.units = blocks, .cost = blocks * (block_bytes + 8)}};
    }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(1), index_type}.check(extent, 0, batch * count);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Indices indices{tensors.input(1), index_type};
      for (Index unit = slice.units.begin; unit < slice.units.end;) {
        const Index line = unit / count;
        const Index to_index = (line / lines - line) * count;
        const std::byte* input = tensors.input() + line * extent * block_bytes;
        std::byte* output = tensors.output();
        for (const Index end = smaller(slice.units.end, (line + 1) * count); unit < end;) {
          const Index from = indices.place(to_index + unit, extent);
          // Neighbours go in one copy.
          Index length = 1;
          while (unit + length < end && indices.place(to_index + unit + length, extent) == from + length) ++length;
          std::memcpy(output + unit * block_bytes, input + from * block_bytes, to_size(length * block_bytes));
          unit += length;
        }
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Shape& listed = node.in(1).shape;
    return {.batch = input.count({0, batch_axes}),
            .lines = input.count({batch_axes, axis}),
            .extent = input[axis],
            .count = listed.count({batch_axes, listed.rank()}),
            .block_bytes = input.count({axis + 1, input.rank()}) * element_bytes(node.in().type),
            .index_type = node.in(1).type};
  }
};

}  // namespace lapwing::detail::ops
