#pragma once
// Writes at places that another tensor lists, and works such places out from coordinates.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>

#include "lapwing/ops/general.hpp"
#include "lapwing/ops/indices.hpp"
#include "lapwing/ops/wide_functions.hpp"

namespace lapwing::detail::ops {

/// Turns indices into a tensor of shape `within` into int64 offsets in its memory.
struct Locate {
  static constexpr Traits traits{.name = "locate"};

  Shape within = {};
  /// Without it, the last axis of the input holds whole coordinates. With it, each element is a place along this axis,
  /// and its own position gives the other coordinates.
  std::optional<Index> axis = {};
  Index batch_axes = 0;  ///< For whole coordinates: the first axes are given by position.

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int64; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& listed = node.in().shape;
    bool fits = axis ? listed.rank() == within.rank() && is_below(*axis, within.rank())
                     : is_below(batch_axes, listed.rank()) && batch_axes + listed.channels() == within.rank();
    for (Index other = 0; fits && other < (axis ? listed.rank() : batch_axes); ++other)
      fits = other == axis || listed[other] <= within[other];
    if (!fits) return wrong_shape("the indices do not fit the tensor that they point into");
    if (axis) return listed;
    Shape output;
    for (Index own = 0; own + 1 < listed.rank(); ++own) output.push_back(listed[own]);
    return output;
  }

  static constexpr Result<> check(const Specs& node) { return check_index_type(node.in()); }

  struct Plan {
    Walk positions;  ///< The part of each offset that its position gives.
    Shape within;
    Range indexed;  ///< The axes that the indices give.
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const { visit(positions, within, indexed, index_type); }
    constexpr Work work() const { return element_work(positions.count(), 30); }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    Violation check(const Tensors& tensors) const {
      const Indices indices{tensors.input(), index_type};
      const Index depth = indexed.size();
      Violation found;
      for (Index part = 0; part < depth && !found; ++part)
        found = indices.check(within[indexed.begin + part], part, positions.count() * depth, depth);
      return found;
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Indices indices{tensors.input(), index_type};
      const Shape strides = broadcast_strides(within, within.rank());
      for (Index element = slice.units.begin; element < slice.units.end; ++element) {
        Index offset = positions.offsets_of(element)[0];
        for (Index along = indexed.begin, read = element * indexed.size(); along < indexed.end; ++along, ++read)
          offset += indices.place(read, within.unchecked(along)) * strides.unchecked(along);
        tensors.output<std::int64_t>()[element] = offset;
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& output = node.out().shape;
    const Shape strides = broadcast_strides(within, within.rank());
    Walk positions;
    for (Index own = 0; own < output.rank(); ++own) {
      const bool is_positional = axis ? own != *axis : own < batch_axes;
      positions.add({output[own], {is_positional ? strides[own] : 0}});
    }
    return {positions, within, axis ? Range{*axis, *axis + 1} : Range{batch_axes, within.rank()}, node.in().type};
  }
};

/// The first input, a matrix, with the rows that the second lists replaced in turn by those of the third.
struct Scatter {
  static constexpr Traits traits{.name = "scatter", .arity = {3, 3}};

  std::optional<Arithmetic> arithmetic = {};  ///< Joins the old row and the new one.

  struct Replacing {
    using Value = std::byte;
    static constexpr bool fits(const Scatter& op, const Specs& /*node*/) { return !op.arithmetic; }
  };

  using Types = TypeList<Replacing, Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& input = node.in().shape;
    if (input.rank() != 2 || node.in(2).shape.count() != node.in(1).shape.count() * input[1])
      return wrong_shape("the updates do not fit the places and the input");
    return input;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(2).type != node.in().type) return wrong_operand("the updates must have the input's type");
    return check_index_type(node.in(1));
  }

  /// Rows are joined in the wide type `T`, or else replaced.
  template <std::semiregular T>
  struct Plan {
    Index rows;
    Index columns;
    Index updates;
    ElementType type;
    ElementType index_type;
    Arithmetic arithmetic;

    void fields(FieldVisitor auto& visit) const { visit(rows, columns, updates, type, index_type, arithmetic); }
    constexpr Index row_bytes() const { return columns * element_bytes(type); }
    constexpr Work work() const { return {.load = {.cost = (rows + 8 * updates) * row_bytes()}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }
    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(1), index_type}.check(rows, 0, updates);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const Indices indices{tensors.input(1), index_type};
      const Index size = row_bytes();
      std::memcpy(tensors.output(), tensors.input(), to_size(rows * size));
      for (Index row = 0; row < updates; ++row)
        update(tensors.output() + indices.place(row, rows) * size, tensors.input(2) + row * size);
    }

    void update(std::byte* row, const std::byte* given) const {
      if constexpr (Wide<T>) {
        for_each_chunk({0, columns}, [&](Index first, Index count) {
          T a[wide_chunk];
          T b[wide_chunk];
          load_wide({type, row, first}, count, a);
          load_wide({type, given, first}, count, b);
          apply_arithmetic(arithmetic, a, b, count);
          store_wide(a, count, type, row, first);
        });
      } else {
        std::memcpy(row, given, to_size(row_bytes()));
      }
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    return {.rows = node.in().shape[0],
            .columns = node.in().shape[1],
            .updates = node.in(1).shape.count(),
            .type = node.in().type,
            .index_type = node.in(1).type,
            .arithmetic = arithmetic.value_or(Arithmetic::add)};
  }
};

}  // namespace lapwing::detail::ops
