#pragma once
// TFLite's operators that make, measure and rearrange tensors.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "lapwing/formats/tflite/layers.hpp"

namespace lapwing::detail::tflite {

/// The new shape is the second input if that is a vector; else it is among the options, or only on the output.
inline Operation reshape_layer(Source& op) {
  Values& inputs = op.node.inputs;
  if (inputs.empty() || inputs.size() > 2) return ops::Reshape{};
  if (inputs.size() == 2 && inputs[1] != no_value && op.input(1).spec.shape.rank() == 1) return ops::Reshape{};
  const Shape& claimed = op.output().spec.shape;
  std::vector<std::int64_t> extents(claimed.begin(), claimed.end());
  if (op.options.has(0)) extents = op.options.vector<std::int32_t, std::int64_t>(0);
  // Old converters wrote [0] for a scalar.
  if (extents == std::vector<std::int64_t>{0}) extents.clear();
  inputs = {inputs[0], add_vector(op.graph, op.node.name + "/shape", extents)};
  return ops::Reshape{};
}

/// The inputs, with the output's levels.
inline Values rescaled_inputs(Builder& b) {
  const TensorSpec output = b.declared();
  Values parts = b.inputs();
  for (ValueId& part : parts) {
    const TensorSpec own = b.spec(part);
    if (own.type != output.type || own.quantization.view() == output.quantization.view()) continue;
    part = element_bytes(own.type) <= 2 && has_scale(own) && has_scale(output)
               ? b.add(ops::Convert{.through_float = true}, {part}, output)
               : relabel(b, part, output.quantization);
  }
  return parts;
}

inline Operation concatenation(Source& op) {
  require_support(op.activation(1) == Clamp{}, "a fused activation is unsupported");
  return op.as(
      +[](Builder& b, Index axis) { return concatenate(b, rescaled_inputs(b), axis); }, op.integer(0));
}

inline ValueId pack(Builder& b, Index axis) { return stack(b, rescaled_inputs(b), axis); }

inline Values unpack_axis(Builder& b, Index axis) {
  require(b.shape(b.input())[b.axis(b.input(), axis)] == b.output_count(), "it needs an output for each index of axis ",
          axis, " of ", b.shape(b.input()));
  Values parts;
  while (std::ssize(parts) < b.output_count()) parts.push_back(pick(b, b.input(), axis, std::ssize(parts)));
  return parts;
}

inline Values split_equally(Builder& b) { return split_evenly(b, b.input(1), b.integer(b.input()), b.output_count()); }
inline Values split_by_sizes(Builder& b) { return split(b, b.input(), b.integer(b.input(2)), b.integers(b.input(1))); }

inline ValueId slice_by_sizes(Builder& b) {
  const Shape shape = b.shape(b.input());
  const Integers starts = b.integers(b.input(1));
  const Integers sizes = b.integers(b.input(2));
  require(std::ssize(starts) == shape.rank() && sizes.size() == starts.size(),
          "it needs a start and a size for each axis of ", shape);
  compose::Section part = compose::Section::whole(shape);
  for (Index axis = 0; const Index start : starts) {
    part.take(axis, start, sizes[to_size(axis)] == -1 ? shape[axis] - start : sizes[to_size(axis)]);
    ++axis;
  }
  return compose::slice(b, b.input(), part);
}

/// Bit n of each mask is about entry n of the starts, ends and steps.
struct SliceMasks {
  Index from_start, to_end, ellipsis, new_axis, drop_axis;
  bool ends_are_lengths;
};

inline SliceMasks slice_masks(const Source& op) {
  return {op.integer(0), op.integer(1), op.integer(2), op.integer(3), op.integer(4), op.flag(5)};
}

inline ValueId strided_slice(Builder& b, SliceMasks masks) {
  const Shape shape = b.shape(b.input());
  const Integers starts = b.integers(b.input(1));
  const Integers ends = b.integers(b.input(2));
  const Integers steps = b.integers(b.input(3));
  const Index entries = std::ssize(starts);
  require(ends.size() == starts.size() && steps.size() == starts.size() && entries <= 2 * max_rank,
          "it needs as many ends and steps as starts, and at most ", 2 * max_rank);
  const auto has = [](Index mask, Index entry) { return (mask >> entry & 1) != 0; };
  compose::Section part = compose::Section::whole(shape);
  Integers result;
  Index axis = 0;
  for (Index entry = 0; entry < entries; ++entry) {
    if (has(masks.ellipsis, entry)) {
      Index later = 0;
      for (Index next = entry + 1; next < entries; ++next) later += has(masks.new_axis, next) ? 0 : 1;
      while (axis < shape.rank() - later) result.push_back(shape[axis++]);
    } else if (has(masks.new_axis, entry)) {
      result.push_back(1);
    } else {
      require(axis < shape.rank(), "it slices more axes than ", shape, " has");
      const Index step = steps[to_size(entry)];
      const Index beyond = step < 0 ? -shape[axis] - 1 : shape[axis];
      Index start = has(masks.from_start, entry) ? (step < 0 ? -1 : 0) : starts[to_size(entry)];
      if (start < 0 && start >= -shape[axis]) start += shape[axis];
      const Index end = ends[to_size(entry)] + (masks.ends_are_lengths ? start : 0);
      if (has(masks.drop_axis, entry)) {
        part.take(axis++, start, 1);
        continue;
      }
      part.take_between(b.symbols(), axis, shape[axis], start, has(masks.to_end, entry) ? beyond : end, step);
      result.push_back(part.extents[axis++].fixed());
    }
  }
  result.insert(result.end(), shape.begin() + axis, shape.end());
  return reshape(b, compose::slice(b, b.input(), part), shape_from(result));
}

inline ValueId reverse_axes(Builder& b) {
  ValueId x = b.input();
  for (const Index axis : b.integers(b.input(1))) x = reverse(b, x, axis);
  return x;
}

/// From a list of pairs, which begins at axis `first`: the amounts before each axis, and those after.
inline std::pair<Integers, Integers> amounts(Builder& b, ValueId pairs, Index first = 0) {
  const Integers listed = b.integers(pairs);
  std::pair sides{Integers(to_size(b.rank(b.input()))), Integers(to_size(b.rank(b.input())))};
  require(first + ceil_div(std::ssize(listed), 2) <= b.rank(b.input()), "the padding does not fit ",
          b.shape(b.input()));
  for (std::size_t i = 0; i < listed.size(); ++i) {
    require(listed[i] >= 0 && listed[i] <= INT32_MAX, "the padding holds ", listed[i], ", which is out of range");
    (i % 2 == 0 ? sides.first : sides.second)[to_size(first) + i / 2] = listed[i];
  }
  return sides;
}

inline ValueId mirror_pad(Builder& b, bool symmetric) {
  const auto [before, after] = amounts(b, b.input(1));
  return extend(b, b.input(), before, after, symmetric ? BorderRule::symmetric : BorderRule::reflect);
}

/// The blocks of an image, or of a sequence as an image of width 1.
inline Extent2d blocks_of(Builder& b) {
  const Integers blocks = b.integers(b.input(1));
  require(std::ssize(blocks) + 2 == b.rank(b.input()) && (blocks.size() == 1 || blocks.size() == 2) &&
              (std::ranges::min)(blocks) > 0 && (std::ranges::max)(blocks) <= most_window_pixels,
          "the blocks do not fit ", b.shape(b.input()));
  return {blocks[0], blocks.size() == 2 ? blocks[1] : 1};
}

inline ValueId space_to_batch(Builder& b) {
  const Extent2d block = blocks_of(b);
  const auto [before, after] = amounts(b, b.input(2), 1);
  const ValueId padded = pad(b, b.input(), before, after);
  const Shape s = b.shape(padded);
  const Index height = s[1] / block.height;
  const Index width = s.rank() == 4 ? s[2] / block.width : 1;
  const ValueId moved = transpose(b, reshape(b, padded, {s[0], height, block.height, width, block.width, s.channels()}),
                                  {2, 4, 0, 1, 3, 5});
  const Shape result = s.with(0, s[0] * block.area()).with(1, height);
  return reshape(b, moved, s.rank() == 4 ? result.with(2, width) : result);
}

inline ValueId batch_to_space(Builder& b) {
  const Extent2d block = blocks_of(b);
  const Shape s = b.shape(b.input());
  const Index batch = s[0] / block.area();
  const Index width = s.rank() == 4 ? s[2] : 1;
  const ValueId moved = transpose(
      b, reshape(b, b.input(), {block.height, block.width, batch, s[1], width, s.channels()}), {2, 3, 0, 4, 1, 5});
  const Shape whole = s.with(0, batch).with(1, s[1] * block.height);
  auto [before, after] = amounts(b, b.input(2), 1);
  for (Integers* crops : {&before, &after}) std::ranges::transform(*crops, crops->begin(), std::negate{});
  return pad(b, reshape(b, moved, s.rank() == 4 ? whole.with(2, width * block.width) : whole), before, after);
}

inline ValueId move_blocks(Builder& b, Index block, bool to_space) {
  return to_space ? depth_to_space(b, b.input(), block) : space_to_depth(b, b.input(), block);
}

inline ValueId as_declared(Builder& b, ValueId x) { return cast(b, x, b.declared().type); }
inline Shape shape_input(const Builder& b, Index index) { return shape_from(b.integers(b.input(index))); }

inline ValueId shape_of(Builder& b) { return as_declared(b, b.list(b.shape(b.input()))); }
inline ValueId rank_of(Builder& b) { return b.scalar(ElementType::int32, static_cast<double>(b.rank(b.input()))); }
inline ValueId expand_dims(Builder& b) { return unsqueeze(b, b.input(), {b.integer(b.input(1))}); }
inline ValueId squeeze_layer(Builder& b, Integers axes) { return squeeze(b, b.input(), axes); }
inline ValueId tile_layer(Builder& b) { return tile(b, b.input(), b.integers(b.input(1))); }
inline ValueId transpose_layer(Builder& b) { return transpose(b, b.input(), b.integers(b.input(1))); }
inline ValueId broadcast_layer(Builder& b) { return broadcast_to(b, b.input(), shape_input(b, 1)); }
inline ValueId fill(Builder& b) { return broadcast_to(b, b.input(1), shape_input(b, 0)); }

/// Floats are counted in floats, and each is the one before it plus the step.
inline ValueId range_layer(Builder& b) {
  if (!is_float32(b, b.input())) return range(b, b.input(0), b.input(1), b.input(2));
  const auto real = [&](Index input) { return static_cast<float>(b.real(b.input(input))); };
  const float step = real(2);
  float value = real(0);
  const Index count = range_length(static_cast<double>((real(1) - value) / step));
  return b.constant({ElementType::float32, {count}}, [&](std::byte* bytes) {
    for (Index i = 0; i < count; ++i, value += step) as<float>(bytes)[i] = value;
  });
}

inline ValueId zeros_like(Builder& b) {
  return zeros(b, {b.declared().type, b.shape(b.input()), b.declared().quantization});
}

inline ValueId broadcast_shapes(Builder& b) {
  return as_declared(b, b.list(broadcast(shape_input(b, 0), shape_input(b, 1)).value()));
}

inline ValueId bitcast(Builder& b) {
  const Index from = element_bytes(b.type(b.input()));
  const Index to = element_bytes(b.declared().type);
  Integers extents = extents_of(b.shape(b.input()));
  if (from > to) extents.push_back(from / to);
  if (from < to && !extents.empty()) extents.pop_back();
  return b.add(ops::Reinterpret{b.declared().type, shape_from(extents)}, {b.input()});
}

}  // namespace lapwing::detail::tflite
