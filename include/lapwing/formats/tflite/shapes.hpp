#pragma once
// TFLite's operators that make, measure and rearrange tensors.

#include <cstdint>
#include <vector>

#include "lapwing/formats/tflite/layers.hpp"
#include "lapwing/graph/compose/batches.hpp"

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

inline Operation concatenation(Source& op) {
  require_support(op.activation(1) == Clamp{}, "a fused activation is unsupported");
  return op.as(
      +[](Builder& b, Index axis) { return concatenate(b, rescaled(b, b.inputs(), b.declared()), axis); },
      op.integer(0));
}

inline ValueId pack(Builder& b, Index axis) { return stack(b, rescaled(b, b.inputs(), b.declared()), axis); }

inline Values unpack_axis(Builder& b, Index axis) { return unstack(b, b.input(), axis, b.output_count()); }

inline Values split_equally(Builder& b) { return split_evenly(b, b.input(1), b.integer(b.input()), b.output_count()); }
inline Values split_by_sizes(Builder& b) { return split(b, b.input(), b.integer(b.input(2)), b.integers(b.input(1))); }

inline ValueId slice_layer(Builder& b) {
  return slice_by_sizes(b, b.input(), b.extents(b.input(1)), b.extents(b.input(2)));
}

inline SliceMasks slice_masks(const Source& op) {
  return {op.integer(0), op.integer(1), op.integer(2), op.integer(3), op.integer(4), op.flag(5)};
}

inline ValueId strided_slice_layer(Builder& b, SliceMasks masks) {
  return strided_slice(b, b.input(), b.extents(b.input(1)), b.extents(b.input(2)), b.integers(b.input(3)), masks);
}

inline ValueId reverse_axes(Builder& b) {
  ValueId x = b.input();
  for (const Index axis : b.integers(b.input(1))) x = reverse(b, x, axis);
  return x;
}

inline ValueId mirror_pad_layer(Builder& b, bool symmetric) {
  return mirror_pad(b, b.input(), b.integers(b.input(1)), symmetric);
}

inline ValueId move_batches(Builder& b, bool to_space) {
  return (to_space ? batch_to_space : space_to_batch)(b, b.input(), b.integers(b.input(1)), b.integers(b.input(2)));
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
