#pragma once
// The upper or lower triangle of each matrix, as in a causal mask.

#include <cstdint>
#include <cstring>

#include "lapwing/ops/operator_layer.hpp"

namespace lapwing {
namespace detail::ops::inline LAPWING_ISA {

/// The last two axes are the matrices. What lies outside the triangle becomes real zeros.
struct Triangle {
  /// Optional: one int64, in place of `diagonal`.
  static constexpr Index diagonal_input = 1;
  static constexpr Traits traits{.name = "triangle", .arity = {1, 2}, .keeps_shape = true};

  bool is_upper = true;
  Index diagonal = 0;  ///< The last that is kept. 0 is the main one, and those above it count upwards.

  static constexpr Result<Shape> infer(const Specs& node) {
    if (node.in().shape.rank() < 2) return wrong_shape("a matrix needs 2 axes");
    return node.in().shape;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in().quantization.zero_point != 0 && !is_byte(node.in().type))
      return unsupported_operand("a zero point is unsupported on this type");
    if (!node.has(diagonal_input)) return {};
    if (node.in(diagonal_input).type != ElementType::int64 || node.in(diagonal_input).shape.count() != 1)
      return wrong_operand("the diagonal must be one int64");
    return {};
  }

  /// The units are the rows of all matrices.
  struct Plan {
    Index matrices;
    Extent2d size;
    Index element_bytes;
    std::int32_t zero;
    bool is_upper;
    Index diagonal;

    void fields(FieldVisitor auto& visit) const { visit(matrices, size, element_bytes, zero, is_upper, diagonal); }
    constexpr Work work() const { return {.load = {.units = matrices * size.height, .cost = matrices * size.area()}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const auto* given = tensors.input<std::int64_t>(diagonal_input);
      const auto shift = static_cast<Index>(clamped<std::int64_t>(given ? *given : diagonal, -size.height, size.width));
      const Index row_bytes = size.width * element_bytes;
      for (Index row = slice.units.begin; row < slice.units.end; ++row) {
        const Index border = clamped<Index>(row % size.height + shift + (is_upper ? 0 : 1), 0, size.width);
        const Range kept = is_upper ? Range{border, size.width} : Range{0, border};
        const Index first = row * row_bytes + kept.begin * element_bytes;
        std::memset(tensors.output() + row * row_bytes, zero, to_size(row_bytes));
        std::memcpy(tensors.output() + first, tensors.input() + first, to_size(kept.size() * element_bytes));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& shape = node.in().shape;
    const Index row_axis = shape.rank() - 2;
    return {.matrices = shape.count({0, row_axis}),
            .size = {shape[row_axis], shape.channels()},
            .element_bytes = element_bytes(node.in().type),
            .zero = node.in().quantization.zero_point,
            .is_upper = is_upper,
            .diagonal = diagonal};
  }
};

}  // namespace detail::ops::inline LAPWING_ISA

enum class TriangleSide : std::uint8_t { lower, upper };

/// `Triangle mask{backend, TriangleSide::lower, [diagonal]}`.
template <Backend B>
struct Triangle : detail::OperatorLayer<Triangle<B>, detail::ops::Triangle, B> {
  constexpr Triangle(const detail::HeldBackend<B>& backend, TriangleSide kept, Index diagonal = 0)
      : Triangle::OperatorLayer(backend, {kept == TriangleSide::upper, diagonal}) {}
};

template <Backend B>
Triangle(const B&, TriangleSide, Index = 0) -> Triangle<B>;

}  // namespace lapwing
