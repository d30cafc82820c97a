#pragma once
// Moves the places within blocks of an image into its batch and back, which is how some formats dilate a convolution.

#include <algorithm>
#include <functional>

#include "lapwing/graph/compose/strided.hpp"
#include "lapwing/ops/window.hpp"

namespace lapwing::detail::compose {

/// The blocks run along the axes after the first. Returns how many places one has.
inline Index block_places(const Shape& shape, const Integers& blocks) {
  Index places = 1;
  require(!blocks.empty() && blocks.size() <= 3 && std::ssize(blocks) < shape.rank(), "the blocks do not fit ", shape);
  for (const Index block : blocks) {
    require(block > 0 && block <= most_window_pixels && places <= INT32_MAX / block, "the blocks do not fit ", shape);
    places *= block;
  }
  return places;
}

/// `pairs` pad each axis of the blocks first.
inline ValueId space_to_batch(Builder& b, ValueId x, const Integers& blocks, const Integers& pairs) {
  const Index places = block_places(b.shape(x), blocks);
  const Margins margins{b, x, pairs, 1};
  x = pad(b, x, margins.before, margins.after);
  const Shape input = b.shape(x);
  const Index axes = std::ssize(blocks);
  Shape parted{input[0]};
  Shape result = input;
  Integers order;
  for (Index axis = 1; const Index block : blocks) {
    require(input[axis] % block == 0, "the blocks do not divide ", input);
    result[axis] /= block;
    parted.push_back(result[axis]);
    parted.push_back(block);
    order.push_back(2 * axis++);
  }
  parted.push_back(input.count({axes + 1, input.rank()}));
  order.push_back(0);
  for (Index axis = 1; axis < parted.rank(); axis += 2) order.push_back(axis);
  return reshape(b, transpose(b, reshape(b, x, parted), order), Dims{result}.with(0, Dim{input[0]} * places));
}

/// The inverse, in which `pairs` crop.
inline ValueId batch_to_space(Builder& b, ValueId x, const Integers& blocks, const Integers& pairs) {
  const Shape input = b.shape(x);
  const Index places = block_places(input, blocks);
  require(input[0] % places == 0, "the blocks do not divide the batch of ", input);
  const Index axes = std::ssize(blocks);
  Dims result = input.with(0, input[0] / places);
  Shape parted = shape_from(blocks);
  parted.push_back(input[0] / places);
  Integers order{axes};
  for (Index axis = 1; const Index block : blocks) {
    parted.push_back(input[axis]);
    result[axis] = result[axis] * block;
    order.insert(order.end(), {axes + axis, axis - 1});
    ++axis;
  }
  parted.push_back(input.count({axes + 1, input.rank()}));
  order.push_back(2 * axes + 1);
  Margins crops{b, x, pairs, 1};
  for (Integers* side : {&crops.before, &crops.after}) std::ranges::transform(*side, side->begin(), std::negate{});
  return pad(b, reshape(b, transpose(b, reshape(b, x, parted), order), result), crops.before, crops.after);
}

}  // namespace lapwing::detail::compose
