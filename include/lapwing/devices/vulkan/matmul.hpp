#pragma once
// The launches of matmul.comp, for products of two tensors and for attention.

#include <algorithm>
#include <cstdint>

#include "lapwing/devices/vulkan/reductions.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing::detail::vulkan {

/// Matrices in a batch of two axes, with the strides of those and of their rows and columns.
struct Matrices {
  Slot slot = {};
  Shape strides = {0, 0, 0, 0};

  /// Whether four elements along `axis` can be read at once.
  bool has_quads(Index axis, Index extent) const {
    return strides[axis] == 1 && extent % 4 == 0 &&
           std::ranges::all_of(strides.with(axis, 0), [](Index stride) { return stride % 4 == 0; });
  }
};

struct MatrixProduct {
  Shape extents;  ///< Of the result.
  Index depth = 1;
  float factor = 1;
  Matrices left = {};
  Matrices right = {};
  Matrices addend = {};
  Matrices result = {};

  Launch launch(const Capabilities& gpu) const {
    // Larger tiles read less, but a small product needs its invocations to fill the device.
    const Index least_invocations = gpu.kind == GpuKind::discrete ? 32'768 : 2'048;
    const auto tiles_of = [&](Index side) {
      return extents.count({0, 2}) * ceil_div(extents[2], side) * ceil_div(extents[3], side);
    };
    Index tile = 4;
    while (tile > 1 && (tiles_of(tile) < least_invocations || tile > smaller(extents[2], extents[3]))) tile /= 2;

    MatMulArguments job = {};
    job.inner_batch = extents[1];
    job.rows = extents[2];
    job.depth = depth;
    job.columns = extents[3];
    job.tiles = tiles_of(tile);
    std::ranges::copy(left.strides, job.left_strides);
    std::ranges::copy(right.strides, job.right_strides);
    std::ranges::copy(addend.strides, job.addend_strides);
    std::ranges::copy(result.strides, job.result_strides);
    job.factor = factor;
    Launch launch{.shader = {.code = spirv::matmul,
                             .own_constants = {tile, addend.slot.kind != Slot::Kind::unused, left.has_quads(3, depth),
                                               right.has_quads(2, depth)}},
                  .source = left.slot,
                  .second = right.slot,
                  .third = addend.slot,
                  .result = result.slot,
                  .groups = ceil_div(tiles_of(tile), default_lanes)};
    launch.set_arguments(job);
    return launch;
  }
};

/// The axes before the matrices. Their strides count matrices.
inline Walk batch_walk(const NodeView& node) {
  const auto batch_of = [](const Operand& tensor) {
    Shape batch;
    for (Index axis = 0; axis + 2 < shape_of(tensor).rank(); ++axis) batch.push_back(shape_of(tensor)[axis]);
    return batch;
  };
  return {batch_of(node.output), batch_of(node.input(0)), batch_of(node.input(1))};
}

inline bool can_run(const op::MatMul& /*product*/, const NodeView& node) { return batch_walk(node).rank() <= 2; }

inline Kernel lower(const op::MatMul& product, const NodeView& node, const Capabilities& gpu) {
  Walk batch = batch_walk(node);
  const Walk::Axis inner = batch.remove(batch.rank() - 1);
  const Walk::Axis outer = batch.innermost();
  const Shape& output = shape_of(node.output);
  const Index rows = output[output.rank() - 2];
  const Index columns = output.channels();
  const Index depth = shape_of(node.input(0)).channels();
  const Shape extents{outer.extent, inner.extent, rows, columns};
  const MatrixProduct matrices{
      .extents = extents,
      .depth = depth,
      .factor = product.factor,
      .left = {node.input(0), {outer.strides[0] * rows * depth, inner.strides[0] * rows * depth, depth, 1}},
      .right = {node.input(1),
                {outer.strides[1] * depth * columns, inner.strides[1] * depth * columns,
                 product.is_transposed ? 1 : columns, product.is_transposed ? depth : 1}},
      .result = {node.output, broadcast_strides(extents, 4)}};
  return {"matmul", {matrices.launch(gpu)}};
}

inline std::int64_t score_bytes(const op::Attention& attention, const NodeView& node) {
  return std::int64_t{4} * shape_of(node.output).pixels() * attention.places;
}

/// The scores exist whole, so they must fit the range that every driver can bind.
inline bool can_run(const op::Attention& attention, const NodeView& node) {
  return score_bytes(attention, node) <= 128 << 20;
}

inline Kernel lower(const op::Attention& attention, const NodeView& node, const Capabilities& gpu) {
  const Shape& output = shape_of(node.output);
  const Shape score_extents{output[0], output[2], output[1], attention.places};
  const Matrices scores{Slot::Kind::temporary, broadcast_strides(score_extents, 4)};
  const auto operand = [&](Index input) {
    return node.has(input) ? Matrices{node.input(input), attention.strides[to_size(input)]} : Matrices{};
  };
  const MatrixProduct scoring{.extents = score_extents,
                              .depth = attention.depth,
                              .factor = attention.factor,
                              .left = operand(op::Attention::queries),
                              .right = operand(op::Attention::keys),
                              .addend = operand(op::Attention::mask),
                              .result = scores};
  Launch softmax = row_launch({.code = spirv::softmax}, score_extents, 1);
  softmax.source = softmax.result = scores.slot;
  const Shape strides = broadcast_strides(output, 4);
  const MatrixProduct mixing{.extents = score_extents.with(3, output[3]),
                             .depth = attention.places,
                             .left = scores,
                             .right = operand(op::Attention::values),
                             .result = {node.output, {strides[0], strides[2], strides[1], strides[3]}}};
  return {.name = "attention",
          .launches = {scoring.launch(gpu), softmax, mixing.launch(gpu)},
          .temporary_bytes = score_bytes(attention, node)};
}

}  // namespace lapwing::detail::vulkan
