#pragma once
// ONNX Runtime's operators on weights that are quantised in blocks. The usual layouts go to the kernels as they lie in
// the file, and the rare ones are dequantised.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/blocks.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::onnx {

inline Index checked_block_size(Index size) {
  require(size >= 16 && size <= INT32_MAX && std::has_single_bit(to_size(size)),
          "block_size must be a power of two from 16 on, not ", size);
  return size;
}

/// [N][K]: a row of the weights gives one column of the product.
inline Shape stated_matrix(const Builder& b, const Op& op) {
  require(op.integer("N") > 0 && op.integer("K") > 0, "N and K must be positive");
  return stated_shape(b, {op.integer("N"), op.integer("K")});
}

/// Older exporters flatten these operands.
inline ValueId shaped_as(Builder& b, ValueId x, const Shape& shape, const char* role) {
  require(b.shape(x).count() == shape.count(), role, " must have the shape ", shape, ", not ", b.shape(x));
  return reshape(b, x, shape);
}

inline void require_depth(const Builder& b, ValueId x, Index depth) {
  if (b.rank(x) == 0 || b.dims(x).channels().fixed() != depth)
    fail(ErrorKind::invalid, "an input of shape ", b.shape(x), " does not fit weights of depth ", depth);
}

/// The first `length` levels of each row of bytes.
inline ValueId unpack_rows(Builder& b, ValueId bytes, Index bits, Index length) {
  return slice(b, unpack_levels(b, bytes, bits), -1, 0, length);
}

/// Whether `groups` names the block that each weight lies in anyway.
inline bool are_in_order(const Builder& b, ValueId groups, Index block) {
  if (!b.is_constant(groups)) return false;
  for (Index place = 0; const Index group : b.integers(groups)) {
    if (group != place++ / block) return false;
  }
  return true;
}

inline Results op_mat_mul_n_bits(Builder& b, const Op& op) {
  const Shape matrix = stated_matrix(b, op);
  const Index columns = matrix[0];
  const Index depth = matrix[1];
  const Index bits = op.integer("bits", 4);
  const Index block = checked_block_size(op.integer("block_size"));
  const Index blocks = ceil_div(depth, block);
  const BlockEncoding encoding{.block = block, .bits = bits, .zero_point = 1 << (bits - 1)};
  require_depth(b, op[0], depth);
  const ValueId x = to_reals(b, op[0]);
  const ValueId bias = op.has(5) ? to_reals(b, shaped_as(b, op[5], {columns}, "the bias")) : no_value;
  // Empty weights stand for a projection that is left out.
  if (b.is_empty(op[1])) {
    const ValueId row = bias != no_value ? bias : zeros(b, {.shape = {columns}});
    return stored_as(b, broadcast_to(b, row, b.dims(x).with(b.rank(x) - 1, columns)), b.type(op[0]));
  }

  const ValueId levels = shaped_as(b, op[1], {columns, blocks * (block / 8 * bits)}, "B");
  const ValueId scales = shaped_as(b, op[2], {columns, blocks}, "the scales");
  const bool packs_zeros = op.has(3) && b.type(op[3]) == ElementType::uint8;
  const Shape zeros_shape{columns, packs_zeros ? ceil_div(blocks * bits, 8) : blocks};
  const ValueId zero_points = op.has(3) ? shaped_as(b, op[3], zeros_shape, "the zero points") : no_value;
  if (!op.has(4) || are_in_order(b, op[4], block)) {
    // Blocks of 16 ask for finer rounding than the kernels have.
    const ops::BlockProduct product{.encoding = encoding,
                                    .rounds_input = op.integer("accuracy_level", 0) == 4 && block >= 32};
    return stored_as(b, b.add(product, {x, levels, scales, zero_points, no_value, bias}), b.type(op[0]));
  }

  const ValueId groups = slice(b, flat(b, op[4]), 0, 0, depth);
  BlockLevels each{unpack_rows(b, levels, bits, depth),
                   gather(b, scales, groups, 1),
                   b.scalar(ElementType::float32, encoding.zero_point),
                   {1, 1}};
  if (op.has(3))
    each.zero_points = gather(b, packs_zeros ? unpack_rows(b, zero_points, bits, blocks) : zero_points, groups, 1);
  return stored_as(b, add(b, matrix_product(b, x, scale_blocks(b, each), true), bias), b.type(op[0]));
}

/// What the codes of bitsandbytes stand for: floats of 4 bits, or the quantiles of a normal distribution.
inline ValueId code_values(Builder& b, bool are_quantiles) {
  const std::vector<double> quantiles{
      -1,         -0.69619280, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0,
      0.07958030, 0.16093020,  0.24611230,  0.33791524,  0.44070983,  0.56261700,  0.72295684,  1};
  std::vector<double> floats;
  for (const double sign : {1.0, -1.0}) {
    for (const double twelfths : {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0}) floats.push_back(sign * twelfths / 12);
  }
  return b.constant(ElementType::float32, {16}, are_quantiles ? quantiles : floats);
}

/// The blocks run through the flattened matrix, so they need not end where its rows do.
inline Results op_mat_mul_bnb4(Builder& b, const Op& op) {
  const Shape matrix = stated_matrix(b, op);
  const Index block = checked_block_size(op.integer("block_size"));
  const bool is_forward = op.flag("transB", true);
  require_depth(b, op[0], matrix[is_forward ? 1 : 0]);
  const ValueId x = to_reals(b, op[0]);
  const ValueId bytes = shaped_as(b, op[1], {ceil_div(matrix.count(), 2)}, "B");
  const ValueId scales = shaped_as(b, op[2], {ceil_div(matrix.count(), block)}, "absmax");
  const ValueId table = code_values(b, op.integer("quant_type") == 1);
  if (is_forward && matrix[1] % block == 0) {
    const ops::BlockProduct product{.encoding = {.block = block, .bits = 4, .high_first = true}};
    const ValueId rows = reshape(b, bytes, {matrix[0], matrix[1] / 2});
    return stored_as(b, b.add(product, {x, rows, scales, no_value, table}), b.type(op[0]));
  }
  const ValueId codes = slice(b, unpack_levels(b, bytes, 4, true), 0, 0, matrix.count());
  const ValueId weights = scale_blocks(b, {gather(b, table, codes, 0), scales, no_value, {block}});
  return stored_as(b, matrix_product(b, x, reshape(b, weights, matrix), is_forward), b.type(op[0]));
}

/// The operands of GatherBlockQuantized, checked against each other.
struct BlockTable {
  BlockTable(Builder& b, const Op& op)
      : stored{op[0], op[2], op.optional(3), {}},
        bits(b.type(op[0]) == ElementType::uint8 ? op.integer("bits", 4) : 0),
        gathered(b.axis(op[0], op.integer("gather_axis", 0))),
        quantized(b.axis(op[0], op.integer("quantize_axis", 1))),
        shape(b.shape(op[0])) {
    const Index last = shape.rank() - 1;
    const bool has_floats = is_real(b.type(op[0]));
    require(!has_floats || !op.has(3), "floats of 8 bits take no zero points");
    require(!b.is_empty(op[0]), "the data is empty");
    if (bits > 0) shape[last] *= 8 / bits;
    const Index size = op.integer("block_size", 128);
    stored.block = Shape{}.extended_to(shape.rank());
    const Shape scales = shape_of_rank(b, op[2], shape.rank(), "the scales");
    for (Index axis = 0; has_floats && axis <= last; ++axis) stored.block[axis] = scales[axis] == 1 ? shape[axis] : 1;
    stored.block[quantized] = has_floats && size == 0 ? shape[quantized] : checked_block_size(size);
    const Shape grid = block_grid(shape, stored.block);
    require_shape(b, op[2], grid, "the scales");
    if (op.has(3))
      require_shape(b, op[3], bits > 0 ? grid.with(last, ceil_div(grid[last] * bits, 8)) : grid, "the zero points");
  }

  ValueId rows(Builder& b, ValueId indices) const {
    const std::int32_t middle = bits > 0 ? 1 << (bits - 1) : 0;
    if (shape.rank() == 2 && gathered == 0 && quantized == 1 && is_integer(b.type(stored.levels))) {
      const ops::BlockGather lookup{{.block = stored.block[1], .bits = bits, .zero_point = middle}, shape[1]};
      return b.add(lookup, {indices, stored.levels, stored.scales, stored.zero_points});
    }
    const auto unpacked = [&](ValueId id, Index length) {
      return bits > 0 ? unpack_rows(b, id, bits, length) : cast(b, id, addressable_type(b.type(id)));
    };
    BlockLevels whole{unpacked(stored.levels, shape.channels()), stored.scales, b.scalar(ElementType::float32, middle),
                      stored.block};
    if (stored.zero_points != no_value)
      whole.zero_points = unpacked(stored.zero_points, b.shape(stored.scales).channels());
    if (gathered == quantized) return gather(b, scale_blocks(b, whole), indices, gathered);

    // Only the rows that are asked for are dequantised.
    for (ValueId* part : {&whole.levels, &whole.scales, &whole.zero_points}) {
      if (part == &whole.levels || (b.rank(*part) > 0 && b.shape(*part)[gathered] > 1))
        *part = gather(b, *part, flat(b, indices), gathered);
    }
    whole.block[gathered] = 1;
    Dims result = Dims{shape}.part({0, gathered});
    for (const Dim& extent : b.dims(indices)) result.push_back(extent);
    for (Index axis = gathered + 1; axis < shape.rank(); ++axis) result.push_back(shape[axis]);
    return reshape(b, scale_blocks(b, whole), result);
  }

  BlockLevels stored;
  Index bits;  ///< Of the levels that share the bytes of a uint8 tensor, or 0 for the other types.
  Index gathered;
  Index quantized;
  Shape shape;  ///< Of the levels, when each has a place of its own.
};

/// An index outside its axis gives zeros.
inline Results op_gather_block_quantized(Builder& b, const Op& op) {
  const BlockTable table{b, op};
  const auto extent = static_cast<double>(table.shape[table.gathered]);
  const ValueId inside =
      with_number(b, Arithmetic::minimum, with_number(b, Arithmetic::maximum, op[1], -extent), extent - 1);
  const ValueId is_valid = unsqueeze(b, pairwise(b, Arithmetic::equal, inside, op[1]),
                                     axes_between(table.gathered + 1 - table.shape.rank(), 0));
  return stored_as(b, select(b, is_valid, table.rows(b, inside), b.scalar(ElementType::float32, 0)), b.type(op[2]));
}

inline constexpr Operator block_operators[] = {
    {"com.microsoft.GatherBlockQuantized", 3, 4, "T:nibble|u8|f8 index f32|f16 T", op_gather_block_quantized,
     "bits=2|4|8 block_size gather_axis quantize_axis"},
    // Training changes only the gradient.
    {"com.microsoft.MatMulBnb4", 3, 3, "T:f32|f16 u8 T", op_mat_mul_bnb4,
     "K N block_size quant_type=0|1 training_mode transB"},
    {"com.microsoft.MatMulNBits", 3, 6, "T:f32|f16 u8 T u8|f32|f16 i32 T", op_mat_mul_n_bits,
     "K N accuracy_level=0|1|2|3|4 bits=2|4|8 block_size weight_prepacked=0"},
};

}  // namespace lapwing::detail::onnx
