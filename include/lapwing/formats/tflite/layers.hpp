#pragma once
// TFLite's operators with weights or windows. Each is a single node where its types allow.

#include <algorithm>
#include <array>
#include <cstdint>

#include "lapwing/formats/tflite/schema.hpp"
#include "lapwing/formats/tflite/source.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/int16.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/ops/deconvolution.hpp"
#include "lapwing/ops/resize.hpp"
#include "lapwing/ops/window_fold.hpp"

namespace lapwing::detail::tflite {

using namespace compose;

inline bool is_int16(const Builder& b, ValueId x) { return b.type(x) == ElementType::int16; }

/// Whether a layer has real activations, and weights of another type.
inline bool is_hybrid(const Source& op) {
  return op.node.inputs.size() >= 2 && is_real(op.input(0).spec.type) && op.input(0).spec.type != op.input(1).spec.type;
}

/// Integers of 32 bits and more are plain, whatever scale the file gives them.
inline bool has_levels(const TensorSpec& spec) { return has_scale(spec) && element_bytes(spec.type) <= 2; }

/// An input that holds the weights of a layer with float activations, if it is present. Early converters gave
/// quantised ones the type uint8, though their bytes are signed and have no zero point.
inline ValueId hybrid_weights(Builder& b, Index input) {
  const ValueId weights = b.optional(input);
  if (weights == no_value || !is_integer(b.type(weights))) return weights;
  TensorSpec spec = b.spec(weights);
  require(has_scale(spec), "weights of type ", spec.type, " have no scale");
  if (spec.type != ElementType::uint8) return weights;
  spec.quantization.zero_points = std::vector<std::int32_t>(spec.quantization.scales.size());
  return b.add(ops::Reinterpret{ElementType::int8, spec.shape}, {weights},
               Format{ElementType::int8, spec.quantization});
}

/// Quantised weights for floats are dequantised once, since the float kernels are as fast and more exact.
inline ValueId hybrid_convolution(Builder& b, ops::Convolution layer) {
  return b.add(layer, {b.input(), to_reals(b, hybrid_weights(b, 1)), to_reals(b, b.optional(2))}, b.declared());
}

inline Operation convolution_2d(Source& op, const ops::Convolution& layer) {
  return is_hybrid(op) ? op.as(hybrid_convolution, layer) : Operation{layer};
}

inline ValueId hybrid_dense(Builder& b, ops::FullyConnected layer) {
  return fully_connected(b, b.input(), hybrid_weights(b, 1), b.optional(2), layer, b.declared());
}

inline ValueId widening_dense(Builder& b, ops::FullyConnected layer) {
  return widening_fully_connected(b, b.inputs(), layer, b.declared());
}

inline Operation dense_layer(Source& op) {
  require_support(op.options.scalar<std::uint8_t>(1) == 0, "shuffled weights are unsupported");
  require_support(op.options.bytes(5).empty(), "quant_spec is unsupported");
  const ops::FullyConnected layer{op.flag(2), op.activation(0)};
  if (is_hybrid(op)) return op.as(hybrid_dense, layer);
  const bool widens = element_bytes(op.input().spec.type) == 1 && op.output().spec.type == ElementType::int16;
  return widens ? op.as(widening_dense, layer) : Operation{layer};
}

inline ValueId hybrid_deconvolution(Builder& b, ops::Deconvolution layer) {
  return b.add(layer, {b.input(), to_reals(b, hybrid_weights(b, 1)), to_reals(b, b.optional(2)), b.input(3)},
               b.declared());
}

/// The type of an int16 layer's bias tells how wide its sums are. This one has an option that says so too.
inline ValueId deconvolution_in_32_bits(Builder& b, ops::Deconvolution layer) {
  const ValueId bias = b.has(2) ? cast(b, b.input(2), ElementType::int32)
                                : zeros(b, {ElementType::int32, {b.shape(b.input(1))[b.axis(b.input(1), 0)]}});
  return b.add(layer, {b.input(), b.input(1), bias, b.input(3)}, b.declared());
}

/// The file has the output shape, the weights, the input and the bias.
inline void put_input_first(Source& op) {
  Values& inputs = op.node.inputs;
  require(inputs.size() == 3 || inputs.size() == 4, "needs 3 or 4 inputs but has ", inputs.size());
  require(inputs[0] != no_value, "the output shape is missing");
  inputs = {inputs[2], inputs[1], inputs.size() == 4 ? inputs[3] : no_value, inputs[0]};
}

inline Operation deconvolution_2d(Source& op) {
  put_input_first(op);
  const ops::Deconvolution layer{op.window(), op.activation(3)};
  const bool states_int32_sums = tensor_type(op.options.scalar<std::uint8_t>(4)).type == ElementType::int32;
  if (states_int32_sums && op.input().spec.type == ElementType::int16) return op.as(deconvolution_in_32_bits, layer);
  return is_hybrid(op) ? op.as(hybrid_deconvolution, layer) : Operation{layer};
}

struct Volume {
  std::vector<AxisWindow> window;
  bool same;
  Clamp clamp;
};

inline Volume volume_of(const Source& op) {
  const Extent2d stride = op.pair(2);
  const Extent2d dilation = op.pair(6, 1);
  return {{{op.integer(1), op.options.scalar<std::int32_t>(5, 1)},
           {stride.height, dilation.height},
           {stride.width, dilation.width}},
          op.pads_same(),
          op.activation(4)};
}

inline ValueId convolution_3d(Builder& b, Volume volume) {
  const ValueId weights = transpose(b, b.input(1), {4, 0, 1, 2, 3});
  for (Index axis = 1; AxisWindow & along : volume.window) {
    if (volume.same) along.pad_same(b.shape(b.input())[b.axis(b.input(), axis)], b.shape(weights)[axis]);
    ++axis;
  }
  return clamp(b, convolution(b, b.input(), weights, b.optional(2), volume.window), volume.clamp);
}

inline ValueId deconvolution_3d(Builder& b, Volume volume) {
  const ValueId weights = transpose(b, b.input(1), {3, 0, 1, 2, 4});
  const auto window = transposed_window(std::move(volume.window), volume.same, b.shape(b.input()), b.shape(weights),
                                        shape_from(b.integers(b.input(3))));
  return clamp(b, spread_convolution(b, b.input(), weights, b.optional(2), window), volume.clamp);
}

inline Operation deconvolution_3d_layer(Source& op) {
  put_input_first(op);
  return op.as(deconvolution_3d, volume_of(op));
}

inline ValueId batch_matmul(Builder& b, bool swaps_left, bool swaps_right) {
  const ValueId left = swaps_left ? move_axis(b, b.input(), -1, -2) : b.input();
  if (is_real(b.type(left))) return matrix_product(b, left, hybrid_weights(b, 1), swaps_right, b.declared());
  if (is_int16(b, left)) return int16_matrix_product(b, left, b.input(1), swaps_right, b.declared());
  return matrix_product(b, left, b.input(1), swaps_right, b.declared());
}

/// For the types that the kernels lack. Integers that have no scale are levels with a step of 1.
inline ValueId other_pool(Builder& b, ops::Pool2d pool) {
  if (has_scale(b.spec(b.input())) || has_scale(b.declared())) return int16_pool(b, b.input(), pool, b.declared());
  const ValueId x = relabel(b, b.input(), {{1}, {0}});
  return is_int16(b, x) ? int16_pool(b, x, pool, b.spec(x)) : b.add(pool, {x});
}

inline ops::Pool2d pool_of(const Source& op, Pooling pooling) {
  const WindowOptions window = op.window();
  return {pooling, {op.pair(3), window.stride}, window.padding, op.activation(5)};
}

inline Operation pool_2d(Source& op, Pooling pooling) {
  const ops::Pool2d pool = pool_of(op, pooling);
  const TensorSpec& x = op.input().spec;
  const bool has_kernel =
      is_real(x.type) || (element_bytes(x.type) == 1 && (has_scale(x) || has_scale(op.output().spec)));
  return has_kernel ? Operation{pool} : op.as(other_pool, pool);
}

inline ValueId l2_pool(Builder& b, ops::Pool2d pool) {
  const Clamp limits = std::exchange(pool.clamp, {});
  return clamp(b, unary(b, Function::sqrt, b.add(pool, {multiply(b, b.input(), b.input())})), limits);
}

/// Nearest neighbours of any type are moved as bytes. Levels of 16 bits are interpolated as floats.
inline ValueId other_resize(Builder& b, ops::Resize resize) {
  const TensorSpec x = b.spec(b.input());
  if (resize.interpolation == Interpolation::bilinear) {
    const ValueId reals = b.add(resize, {cast(b, b.input(), ElementType::float32), b.input(1)});
    return relabel(b, cast(b, convert(b, reals, {x.type, {{1}, {0}}}), x.type), x.quantization);
  }
  require(x.shape.rank() == 4, "the input needs 4 axes, not the shape ", x.shape);
  const Format plain{ElementType::int8, {{1}, {0}}};
  const ValueId bytes = b.add(ops::Reinterpret{plain.type, x.shape.with(3, x.pixel_bytes())}, {b.input()}, plain);
  const ValueId moved = b.add(resize, {bytes, b.input(1)});
  return b.add(ops::Reinterpret{x.type, b.shape(moved).with(3, x.shape[3])}, {moved}, x);
}

inline Operation resize_2d(Source& op, Interpolation interpolation, int corners_field) {
  const bool corners = op.flag(corners_field);
  const bool half_pixel = op.flag(corners_field + 1);
  require_support(!(corners && half_pixel), "align_corners together with half_pixel_centers is unsupported");
  const ops::Resize resize{interpolation, corners      ? Alignment::corners
                                          : half_pixel ? Alignment::half_pixel
                                                       : Alignment::origin};
  const TensorSpec& x = op.input().spec;
  const bool has_kernel = x.type == ElementType::float32 || (element_bytes(x.type) == 1 && has_scale(x));
  return has_kernel ? Operation{resize} : op.as(other_resize, resize);
}

/// A table with a scale for each row is dequantised after the lookup, so that it stays small.
inline ValueId embedding_lookup(Builder& b) {
  if (b.declared().type == b.type(b.input(1))) return gather(b, b.input(1), b.input(), 0);
  const ValueId table = hybrid_weights(b, 1);
  const TensorQuantization levels = b.spec(table).quantization;
  if (!levels.is_per_channel()) return to_reals(b, gather(b, table, b.input(), 0));
  require(levels.axis == 0, "the scales must run along the rows");
  const Shape column = Shape{std::ssize(levels.scales)}.extended_to(b.rank(table));
  const ValueId scales =
      b.constant(ElementType::float32, column, std::vector<double>(levels.scales.begin(), levels.scales.end()));
  const ValueId rows = cast(b, gather(b, relabel(b, table, {}), b.input(), 0), ElementType::float32);
  return multiply(b, rows, gather(b, move_axis(b, scales, -1, 0), b.input(), 0));
}

}  // namespace lapwing::detail::tflite
