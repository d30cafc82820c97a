#pragma once
// Rounds the input of products with small weights ahead of them, so that several can share the work.

#include "lapwing/kernels/blocks/format.hpp"
#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing::detail::ops {

/// Along the last axis, from floats to the bytes of a `RoundedBlock` for each 32.
struct RoundBlocks {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "round_blocks", .jumps = true};

  BlockRounding rounding = {};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint8; }

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& input = node.in().shape;
    if (input.rank() == 0) return wrong_shape("the input needs an axis");
    return input.with(input.rank() - 1, rounded_row_bytes(input.channels()));
  }

  struct Plan {
    Index pixels;
    Index depth;
    BlockRounding rounding;

    void fields(FieldVisitor auto& visit) const { visit(pixels, depth, rounding); }
    constexpr Work work() const { return pixelwise_work(pixels, depth, 12); }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<RoundRows>(backend); }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      backend.run(
          RoundRows{pixel_runs(tensors.in<float>(), tensors.out<std::uint8_t>(), slice.units, depth), rounding});
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), rounding};
  }
};

}  // namespace lapwing::detail::ops
