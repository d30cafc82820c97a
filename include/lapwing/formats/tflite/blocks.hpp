#pragma once
// TFLite's tensors that are quantised in blocks. Their scales and zero points are other tensors of the subgraph.

#include <vector>

#include "lapwing/formats/tflite/source.hpp"
#include "lapwing/graph/compose/blocks.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::tflite {

/// The inputs from `first` on are the levels, the scales and any zero points.
inline compose::BlockLevels block_levels(Builder& b, Index first, const Shape& block) {
  const ValueId levels = b.input(first);
  require(is_integer(b.type(levels)) && is_real(b.type(b.input(first + 1))),
          "blocks need integer levels and real scales");
  const Shape grid = compose::block_grid(b.shape(levels), block);
  const auto for_each_block = [&](ValueId id) {
    require(b.shape(id).count() == grid.count(), "a tensor of shape ", b.shape(id), " does not fit ", grid, " blocks");
    return compose::reshape(b, id, grid);
  };
  compose::BlockLevels stored{levels, for_each_block(b.input(first + 1)), no_value, block};
  if (b.has(first + 2)) stored.zero_points = for_each_block(compose::cast(b, b.input(first + 2), ElementType::float32));
  return stored;
}

inline ValueId block_reals(Builder& b, Shape block) { return compose::dequantize_blocks(b, block_levels(b, 0, block)); }

/// What is left of a DEQUANTIZE whose input is read as reals anyway.
inline ValueId declared_reals(Builder& b) {
  require(is_real(b.declared().type), "the output must be real, not ", b.declared().type);
  return b.add(ops::Cast{.is_implied = is_short_real(b.declared().type)}, {b.input()}, b.declared());
}

/// The inputs are the activations, the bias, and then those of the weights. As with other quantised weights, the
/// activations are rounded to 8 bits.
inline ValueId block_dense(Builder& b, ops::FullyConnected layer, Shape block) {
  const compose::BlockLevels stored = block_levels(b, 2, block);
  const ValueId x = compose::to_reals(b, b.input());
  const ValueId bias = compose::to_reals(b, b.optional(1));
  const std::optional<BlockEncoding> encoding = compose::encoding_of(b, stored);
  const ElementType type = b.declared().type;
  if (!encoding || encoding->transposed)
    return compose::cast(b, compose::fully_connected(b, x, compose::scale_blocks(b, stored), bias, layer), type);
  const ValueId rows = layer.keep_axes ? x : compose::reshape(b, x, {-1, b.shape(stored.levels)[1]});
  const ops::BlockProduct product{.encoding = *encoding, .rounds_input = true, .clamp = layer.clamp};
  return compose::cast(b, b.add(product, {rows, stored.levels, stored.scales, stored.zero_points, no_value, bias}),
                       type);
}

/// In place of a FULLY_CONNECTED, whose operands have been checked.
inline Operation block_dense_layer(Source& op, const Values& weights, const Shape& block) {
  Values& inputs = op.node.inputs;
  inputs = {inputs[0], inputs.size() > 2 ? inputs[2] : no_value, weights[0], weights[1], weights[2]};
  return op.as(block_dense, {op.flag(2), op.activation(0)}, block);
}

}  // namespace lapwing::detail::tflite
