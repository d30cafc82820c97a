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
#include "lapwing/graph/nodes/spatial.hpp"
#include "lapwing/ops/window_fold.hpp"

namespace lapwing::detail::tflite {

using namespace compose;

inline bool is_int16(const Builder& b, ValueId x) { return b.type(x) == ElementType::int16; }

/// Whether input and weights are floats, or bytes, alike.
inline bool is_plain(const Source& op) {
  return op.node.inputs.size() < 2 || op.input(0).spec.type == op.input(1).spec.type;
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
  return b.add(nodes::Reinterpret{ElementType::int8, spec.shape}, {weights},
               Format{ElementType::int8, spec.quantization});
}

/// The bias tells how wide the runtimes' sums are.
inline Int16Channel::Scaling int16_scaling(const Builder& b, ValueId bias, bool is_fully_connected = false) {
  using enum Int16Channel::Scaling;
  if (is_fully_connected && b.model().rounding == Rounding::litert) return real;
  return bias != no_value && b.type(bias) == ElementType::int32 ? q31 : q15;
}

/// Quantised weights for floats are dequantised once, since the float kernels are as fast and more exact.
inline ValueId mixed_convolution(Builder& b, nodes::Convolution layer) {
  if (!is_int16(b, b.input()))
    return b.add(layer, {b.input(), to_reals(b, hybrid_weights(b, 1)), to_reals(b, b.optional(2))}, b.declared());
  const ValueId weights = b.input(1);
  const Clamp limits = std::exchange(layer.clamp, {});
  return int16_filter(b, b.input(), weights, b.optional(2), b.declared(), limits, int16_scaling(b, b.optional(2)),
                      [&](ValueId half) {
                        return b.add(layer, {half, weights}, ElementType::int32);
                      });
}

/// Sequence models run along the height of an image that is one pixel wide, and kernels along the width. Such an image
/// lies in memory as its transpose does.
inline ValueId upright_convolution(Builder& b, nodes::Convolution layer) {
  const auto is_column = [&](ValueId x) { return b.rank(x) == 4 && b.shape(x)[2] == 1; };
  if (!is_column(b.input()) || !is_column(b.input(1))) return b.add(layer, b.inputs(), b.declared());
  const auto turned = [&](ValueId x) {
    const TensorSpec own = b.spec(x);
    return b.add(nodes::Reshape{}, {x, b.list(own.shape.with(1, own.shape[2]).with(2, own.shape[1]))}, own);
  };
  for (Extent2d* pair : {&layer.options.stride, &layer.options.dilation}) std::swap(pair->height, pair->width);
  return turned(b.add(layer, {turned(b.input()), turned(b.input(1)), b.optional(2)}, b.declared()));
}

inline Operation convolution_2d(Source& op, const nodes::Convolution& layer) {
  const Shape& output = op.output().spec.shape;
  if (is_plain(op) && layer.depthwise && output.rank() == 4 && output[1] >= 8 && output[2] == 1)
    return op.as(upright_convolution, layer);
  return is_plain(op) ? Operation{layer} : op.as(mixed_convolution, layer);
}

inline ValueId mixed_fully_connected(Builder& b, nodes::FullyConnected layer) {
  if (!is_int16(b, b.input()))
    return fully_connected(b, b.input(), hybrid_weights(b, 1), b.optional(2), layer, b.declared());
  const ValueId weights = b.input(1);
  const Clamp limits = std::exchange(layer.clamp, {});
  return int16_filter(b, b.input(), weights, b.optional(2), b.declared(), limits, int16_scaling(b, b.optional(2), true),
                      [&](ValueId half) {
                        return b.add(layer, {half, weights}, ElementType::int32);
                      });
}

/// What one step of a product of the first two inputs is worth in the output.
inline double product_factor(const Builder& b) {
  return Scale{b.spec(b.input())}.step * Scale{b.spec(b.input(1))}.step / Scale{b.declared()}.step;
}

/// From bytes to 16 bits.
inline ValueId widening_fully_connected(Builder& b, nodes::FullyConnected layer) {
  const Clamp limits = std::exchange(layer.clamp, {});
  const ValueId sums = b.add(layer, b.inputs(), ElementType::int32);
  return requantize_sums(b, sums, product_factor(b), b.declared(), limits);
}

inline Operation dense_layer(Source& op) {
  require_support(op.options.scalar<std::uint8_t>(1) == 0, "shuffled weights are unsupported");
  require_support(op.options.bytes(5).empty(), "quant_spec is unsupported");
  const nodes::FullyConnected layer{op.flag(2), op.activation(0)};
  if (!is_plain(op)) return op.as(mixed_fully_connected, layer);
  const bool widens = element_bytes(op.input().spec.type) == 1 && op.output().spec.type == ElementType::int16;
  return widens ? op.as(widening_fully_connected, layer) : Operation{layer};
}

/// The transpose of a convolution over a tensor of shape `wanted`, for `spread_convolution`.
inline std::vector<AxisWindow> crops(std::vector<AxisWindow> window, bool same, const Shape& input,
                                     const Shape& weights, const Shape& wanted) {
  require(input.rank() == std::ssize(window) + 2 && weights.rank() == input.rank() && wanted.rank() == input.rank(),
          "an input of shape ", input, " and weights of shape ", weights, " cannot give the shape ", wanted);
  for (Index axis = 1; AxisWindow & along : window) {
    require(wanted[axis] > 0 && wanted[axis] <= INT32_MAX, "the output cannot have the shape ", wanted);
    along.pad_same(wanted[axis], weights[axis]);
    if (!same) along.before = 0;
    along.after =
        (input[axis] - 1) * along.stride + (weights[axis] - 1) * along.dilation + 1 - along.before - wanted[axis];
    ++axis;
  }
  return window;
}

/// `states_int32_sums` tells what a bias would, in a layer that has none.
inline ValueId mixed_deconvolution(Builder& b, nodes::Deconvolution layer, bool states_int32_sums) {
  if (!is_int16(b, b.input()))
    return b.add(layer, {b.input(), to_reals(b, hybrid_weights(b, 1)), to_reals(b, b.optional(2)), b.input(3)},
                 b.declared());
  const ValueId weights = b.input(1);
  const Int16Channel::Scaling scaling =
      states_int32_sums ? Int16Channel::Scaling::q31 : int16_scaling(b, b.optional(2));
  const Extent2d stride = layer.options.stride;
  const auto window = crops({{stride.height}, {stride.width}}, layer.options.padding.same, b.shape(b.input()),
                            b.shape(weights), shape_from(b.integers(b.input(3))));
  return int16_filter(b, b.input(), weights, b.optional(2), b.declared(), layer.clamp, scaling, [&](ValueId half) {
    return spread_convolution(b, half, weights, no_value, window, ElementType::int32);
  });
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
  const nodes::Deconvolution layer{op.window(), op.activation(3)};
  const bool states_int32_sums = tensor_type(op.options.scalar<std::uint8_t>(4)).type == ElementType::int32;
  return is_plain(op) ? Operation{layer} : op.as(mixed_deconvolution, layer, states_int32_sums);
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
  const auto window = crops(std::move(volume.window), volume.same, b.shape(b.input()), b.shape(weights),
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
  if (!is_int16(b, left)) return matrix_product(b, left, b.input(1), swaps_right, b.declared());
  const auto centred = [&](ValueId x) {
    return with_number(b, Arithmetic::subtract, cast(b, x, ElementType::int64),
                       static_cast<double>(Scale{b.spec(x)}.zero));
  };
  const ValueId sums = matrix_product(b, centred(left), centred(b.input(1)), swaps_right);
  const Int16Channel scale{0, product_factor(b)};
  return map_rows(b, "requantize", sums, b.declared(),
                  [scale, finish = limits_of(b.declared())](std::span<std::int64_t> row) {
                    for (std::int64_t& sum : row) sum = finish(scale(sum, Int16Channel::Scaling::q15));
                  });
}

inline ValueId int16_pool(Builder& b, ValueId x, const nodes::Pool2d& pool, const Format& format) {
  check_window_size(pool.window, pool.padding).value();
  const Shape input = b.shape(x);
  place_pool(input, pool.window, pool.padding).value();
  const Padding padding = resolved(pool.padding, pool.window, {input[1], input[2]});
  const PoolAxis axes[] = {{pool.window.taps.height, {pool.window.stride.height, 1, padding.top, padding.bottom}},
                           {pool.window.taps.width, {pool.window.stride.width, 1, padding.left, padding.right}}};
  const bool averages = pool.pooling == Pooling::average;
  const auto folded = [&](ValueId terms) {
    return fold_windows(b, averages ? Arithmetic::add : Arithmetic::maximum, terms, axes);
  };
  ValueId levels = folded(cast(b, x, ElementType::int64));
  if (averages) {
    const ValueId ones = broadcast_to(b, b.scalar(ElementType::int64, 1), {1, input[1], input[2], 1});
    levels = pairwise(b, Arithmetic::rounding_divide, levels, folded(ones));
  }
  return b.add(ops::RequantizeSums{.offset = Scale{format}.zero, .clamp = pool.clamp}, {levels}, format);
}

/// For the types that the kernels lack. Integers that have no scale are levels with a step of 1.
inline ValueId other_pool(Builder& b, nodes::Pool2d pool) {
  if (has_scale(b.spec(b.input())) || has_scale(b.declared())) return int16_pool(b, b.input(), pool, b.declared());
  const ValueId x = relabel(b, b.input(), {{1}, {0}});
  return is_int16(b, x) ? int16_pool(b, x, pool, b.spec(x)) : b.add(pool, {x});
}

inline nodes::Pool2d pool_of(const Source& op, Pooling pooling) {
  const WindowOptions window = op.window();
  return {pooling, {op.pair(3), window.stride}, window.padding, op.activation(5)};
}

inline Operation pool_2d(Source& op, Pooling pooling) {
  const nodes::Pool2d pool = pool_of(op, pooling);
  const TensorSpec& x = op.input().spec;
  const bool has_kernel =
      is_real(x.type) || (element_bytes(x.type) == 1 && (has_scale(x) || has_scale(op.output().spec)));
  return has_kernel ? Operation{pool} : op.as(other_pool, pool);
}

inline ValueId l2_pool(Builder& b, nodes::Pool2d pool) {
  const Clamp limits = std::exchange(pool.clamp, {});
  return clamp(b, unary(b, Function::sqrt, b.add(pool, {multiply(b, b.input(), b.input())})), limits);
}

/// Nearest neighbours of any type are moved as bytes. Levels of 16 bits are interpolated as floats.
inline ValueId other_resize(Builder& b, nodes::Resize resize) {
  const TensorSpec x = b.spec(b.input());
  if (resize.interpolation == Interpolation::bilinear) {
    const ValueId reals = b.add(resize, {cast(b, b.input(), ElementType::float32), b.input(1)});
    return relabel(b, cast(b, convert(b, reals, {x.type, {{1}, {0}}}), x.type), x.quantization);
  }
  require(x.shape.rank() == 4, "the input needs 4 axes, not the shape ", x.shape);
  const Format plain{ElementType::int8, {{1}, {0}}};
  const ValueId bytes = b.add(nodes::Reinterpret{plain.type, x.shape.with(3, x.pixel_bytes())}, {b.input()}, plain);
  const ValueId moved = b.add(resize, {bytes, b.input(1)});
  return b.add(nodes::Reinterpret{x.type, b.shape(moved).with(3, x.shape[3])}, {moved}, x);
}

inline Operation resize_2d(Source& op, Interpolation interpolation, int corners_field) {
  const bool corners = op.flag(corners_field);
  const bool half_pixel = op.flag(corners_field + 1);
  require_support(!(corners && half_pixel), "align_corners together with half_pixel_centers is unsupported");
  const nodes::Resize resize{interpolation, corners      ? Alignment::corners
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
