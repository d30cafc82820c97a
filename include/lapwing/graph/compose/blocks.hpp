#pragma once
// Levels whose scales change from block to block, for composites to call.

#include <cstdint>
#include <optional>

#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/ops/block_product.hpp"

namespace lapwing::detail::compose {

/// A real value is `scale * (level - zero_point)`.
struct BlockLevels {
  ValueId levels = no_value;
  ValueId scales = no_value;       ///< With the levels' rank, and an element for each block.
  ValueId zero_points = no_value;  ///< The same, or one for all, or absent.
  Shape block = {};                ///< Its extent along each axis. Those at the ends may be cut short.
};

/// How many blocks there are along each axis.
inline Shape block_grid(const Shape& shape, const Shape& block) {
  require(block.rank() == shape.rank(), "blocks of shape ", block, " do not fit ", shape);
  Shape grid;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    require(block[axis] > 0, "a block needs at least one element");
    grid.push_back(floor_div(shape[axis] - 1, block[axis]) + 1);
  }
  return grid;
}

/// Each byte of the last axis becomes several uint8, of `bits` each.
inline ValueId unpack_levels(Builder& b, ValueId bytes, Index bits, bool high_first = false) {
  if (bits == 8) return bytes;
  const Index each = 8 / bits;
  const auto step = static_cast<double>(bits);
  const ValueId shifts = progression(b, ElementType::uint8, each, high_first ? 8 - step : 0, high_first ? -step : step);
  const ValueId shifted = pairwise(b, Arithmetic::shift_right, unsqueeze(b, bytes, {-1}), shifts);
  const Dims dims = b.dims(bytes);
  return reshape(b, with_number(b, Arithmetic::bit_and, shifted, (1 << bits) - 1),
                 dims.with(b.axis(bytes, -1), dims.channels() * each));
}

/// From a number for each block to floats that broadcast to `dims`.
inline ValueId spread_blocks(Builder& b, ValueId numbers, const Shape& block, const Dims& dims) {
  numbers = cast(b, numbers, ElementType::float32);
  if (b.dims(numbers).count() == 1) return reshape(b, numbers, {});
  for (Index axis = 0; axis < block.rank(); ++axis) {
    if (block[axis] == 1 || b.dims(numbers)[axis] == 1) continue;
    const ValueId places = progression(b, ElementType::int64, dims[axis].fixed());
    numbers = gather(b, numbers, with_number(b, Arithmetic::divide, places, static_cast<double>(block[axis])), axis);
  }
  return numbers;
}

/// By plain arithmetic, on any operands.
inline ValueId scale_blocks(Builder& b, const BlockLevels& stored) {
  const Dims dims = b.dims(stored.levels);
  ValueId steps = cast(b, stored.levels, ElementType::float32);
  if (stored.zero_points != no_value)
    steps = subtract(b, steps, spread_blocks(b, stored.zero_points, stored.block, dims));
  return multiply(b, steps, spread_blocks(b, stored.scales, stored.block, dims));
}

/// For constant matrices that the kernels can read.
inline std::optional<BlockEncoding> encoding_of(const Builder& b, const BlockLevels& stored) {
  const ElementType type = b.type(stored.levels);
  if (b.rank(stored.levels) != 2 || !is_integer(type) || bits_of(type) > 8 || b.is_empty(stored.levels)) return {};
  for (const ValueId id : {stored.levels, stored.scales, stored.zero_points}) {
    if (id != no_value && !b.is_constant(id)) return {};
  }
  if (!is_single_or_short(b.type(stored.scales))) return {};
  if (stored.zero_points != no_value && b.type(stored.zero_points) != type &&
      !is_single_or_short(b.type(stored.zero_points)))
    return {};
  const Shape shape = b.shape(stored.levels);
  const bool is_one_block = b.shape(stored.scales).count() == 1;
  for (const Index depth_axis : {0, 1}) {
    const Index block = stored.block[depth_axis] >= shape[depth_axis] ? 0 : stored.block[depth_axis];
    if ((stored.block[1 - depth_axis] == 1 || is_one_block) && BlockEncoding::takes_block(block))
      return BlockEncoding{.block = block, .transposed = depth_axis == 0};
  }
  return {};
}

/// As float32. Weights become a gather of all their rows, which is not folded at once, so that graph/passes/blocks.hpp
/// can hand their levels to the products and the lookups that read them.
inline ValueId dequantize_blocks(Builder& b, const BlockLevels& stored) {
  const std::optional<BlockEncoding> encoding = encoding_of(b, stored);
  if (!encoding) return scale_blocks(b, stored);
  const Shape shape = b.shape(stored.levels);
  const Index depth_axis = encoding->transposed ? 0 : 1;
  const ValueId rows = b.add(
      ops::BlockGather{.encoding = *encoding, .depth = shape[depth_axis]},
      {progression(b, ElementType::int32, shape[1 - depth_axis]), stored.levels, stored.scales, stored.zero_points});
  return move_axis(b, rows, 1, depth_axis);
}

}  // namespace lapwing::detail::compose
