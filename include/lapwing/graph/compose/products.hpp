#pragma once
// Matrix products and convolutions of any rank, for composites to call.

#include <optional>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/ops/convolution.hpp"
#include "lapwing/ops/fourier.hpp"
#include "lapwing/ops/matmul.hpp"
#include "lapwing/ops/window_fold.hpp"

namespace lapwing::detail::compose {

/// Weights of 16 bits as a layer on float32 takes them: as they are where it can, and otherwise widened. Others stay.
inline ValueId real_weights(Builder& b, ValueId weights, ValueId bias) {
  if (!is_short_real(b.type(weights))) return weights;
  const bool packs_once = b.is_constant(weights) && (bias == no_value || b.is_constant(bias));
  return packs_once && b.model().keeps_weights_narrow ? weights : to_reals(b, weights);
}

/// Floats with quantised weights keep those as bytes where they can.
inline ValueId fully_connected(Builder& b, ValueId x, ValueId weights, ValueId bias, const ops::FullyConnected& layer,
                               const std::optional<Format>& format = {}) {
  if (!is_float32(b, x) || is_float32(b, weights)) return b.add(layer, {x, weights, bias}, format);
  if (is_short_real(b.type(weights))) {
    bias = to_reals(b, bias);
    return b.add(layer, {x, real_weights(b, weights, bias), bias}, format);
  }
  const TensorQuantization levels = b.quantization(weights);
  const bool stays_bytes = b.type(weights) == ElementType::int8 && b.is_constant(weights) && !levels.empty() &&
                           std::ranges::count(levels.zero_points, levels.zero_points[0]) == std::ssize(levels.scales);
  if (!stays_bytes) return b.add(layer, {x, to_reals(b, weights), to_reals(b, bias)}, format);
  if (bias == no_value || b.will_be_constant(bias)) return b.add(layer, {x, weights, to_reals(b, bias)}, format);
  // The bias is packed with the weights, which would then be packed in every run.
  ops::FullyConnected plain = layer;
  plain.clamp = {};
  const ValueId products = b.add(plain, {x, weights}, format);
  return clamp(b, add(b, products, flat(b, to_reals(b, bias))), layer.clamp);
}

/// For the types that have no kernel: [..., rows, depth] times [..., columns, depth], summed in float64 or int64.
inline ValueId wide_product(Builder& b, ValueId x, ValueId lines) {
  const ElementType type = b.type(x);
  require(b.type(lines) == type, "it cannot take ", type, " and ", b.type(lines), " together");
  const Shape batch = broadcast(batch_of(b.shape(x)), batch_of(b.shape(lines))).value();
  const auto with_batch = [&](Index height, Index width) {
    Shape shape = batch;
    shape.push_back(height);
    shape.push_back(width);
    return shape;
  };
  const Index rows = matrix_rows(b.shape(x));
  const Index columns = matrix_rows(b.shape(lines));
  const Index depth = b.shape(x).channels();
  if (b.shape(x).count() == 0 || b.shape(lines).count() == 0) return zeros(b, {type, with_batch(rows, columns)});

  const ElementType wide = is_real(type) ? ElementType::float64 : ElementType::int64;
  const ValueId left = broadcast_to(b, cast(b, x, wide), with_batch(rows, depth));
  const bool is_shared = b.shape(lines).count() == columns * depth;
  const ValueId right =
      is_shared ? cast(b, lines, wide) : broadcast_to(b, cast(b, lines, wide), with_batch(columns, depth));
  ops::WindowFold fold;
  fold.axes[1].output = rows;
  const ValueId sums = b.add(fold, {reshape(b, left, {batch.count(), 1, rows, 1, depth}),
                                    reshape(b, right, {is_shared ? 1 : batch.count(), columns, 1, 1, 1, depth})});
  return cast(b, reshape(b, sums, with_batch(rows, columns)), type);
}

/// As in NumPy. With `transposed`, the last two axes of `y` are swapped first. Bytes need a `format` for the result:
/// quantised bytes, or int32 for the plain sums.
inline ValueId matrix_product(Builder& b, ValueId x, ValueId y, bool transposed = false,
                              const std::optional<Format>& format = {}) {
  require(b.rank(x) > 0 && b.rank(y) > 0, "a scalar is no matrix");
  if (b.rank(y) == 1) return squeeze(b, matrix_product(b, x, unsqueeze(b, y, {0}), true, format), {-1});
  if (b.rank(x) == 1) return squeeze(b, matrix_product(b, unsqueeze(b, x, {0}), y, transposed, format), {-2});
  if (is_short_real(b.type(x)))
    return cast(b, matrix_product(b, to_reals(b, x), to_reals(b, y), transposed), b.type(x));
  const Dims right = b.dims(y);
  const Dim rows = right[right.rank() - 2];
  if (!b.symbols().is_equal(b.dims(x).channels(), transposed ? right.channels() : rows))
    fail(ErrorKind::invalid, "matrices of shapes ", b.shape(x), " and ", b.shape(y), " cannot be multiplied");
  if (b.is_empty(y) || !(is_float32(b, x) || (element_bytes(b.type(x)) == 1 && format)))
    return wide_product(b, x, transposed ? y : move_axis(b, y, -1, -2));
  const bool is_one_matrix = right.is_fixed() && right.count() == rows * right.channels() &&
                             (right.rank() == 2 || !b.quantization(y).is_per_channel());
  const auto stays_unpacked = [&] {
    return is_float32(b, y) && !b.will_be_constant(y) &&
           is_thin_product(b.dims(x).pixels().fixed(), (transposed ? rows : right.channels()).fixed());
  };
  if (is_one_matrix && !stays_unpacked()) {
    const ValueId left = reshape(b, x, b.dims(x).extended_to(right.rank()));
    return fully_connected(b, left, reshape(b, y, {rows, right.channels()}), no_value, {true, {}, !transposed}, format);
  }
  return b.add(ops::MatMul{transposed}, {x, is_float32(b, x) ? to_reals(b, y) : y}, format);
}

inline ValueId fourier(Builder& b, ValueId x, bool is_real) { return b.add(ops::Fourier{is_real}, {x}); }

/// A window along one axis of a convolution.
struct AxisWindow {
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;
  Index after = 0;

  /// Pads so that the stride alone relates input and output. Any odd pixel goes at the end, or with `lower` the start.
  void pad_same(Index extent, Index taps, bool lower = false) {
    require(stride > 0 && dilation > 0 && larger(stride, dilation) <= most_window_pixels,
            "strides and dilations must be from 1 to ", most_window_pixels);
    const Index total = larger<Index>(0, (ceil_div(extent, stride) - 1) * stride + (taps - 1) * dilation + 1 - extent);
    before = (total + (lower ? 1 : 0)) / 2;
    after = total - before;
  }
};

inline WindowOptions window_of(const AxisWindow& down, const AxisWindow& across) {
  return {.stride = {down.stride, across.stride},
          .dilation = {down.dilation, across.dilation},
          .padding = {down.before, across.before, down.after, across.after}};
}

/// For a transposed convolution, whose `before` and `after` crop its output. A negative `after` extends it.
inline WindowOptions cropping_window_of(const AxisWindow& down, const AxisWindow& across) {
  WindowOptions options = window_of(down, across);
  options.adjustment = {larger<Index>(0, -down.after), larger<Index>(0, -across.after)};
  options.padding.bottom += options.adjustment.height;
  options.padding.right += options.adjustment.width;
  return options;
}

/// Over 1 to 3 axes, with channels last in the input and in the weights: [output][taps...][input of the group].
/// In 3 dimensions it adds partial results, so bytes must have int32 as their `format`.
inline ValueId convolution(Builder& b, ValueId x, ValueId weights, ValueId bias, std::span<const AxisWindow> window,
                           const std::optional<Format>& format = {}) {
  const Index axes = std::ssize(window);
  require(b.rank(x) == axes + 2 && b.rank(weights) == axes + 2, "an input of shape ", b.shape(x),
          " and weights of shape ", b.shape(weights), " do not fit a window of ", axes, " axes");
  require_support(axes >= 1 && axes <= 3, "convolution over ", axes, " axes is unsupported");
  if (axes == 2)
    return b.add(ops::Convolution{window_of(window[0], window[1])}, {x, real_weights(b, weights, bias), bias}, format);
  if (axes == 1) {
    const AxisWindow flat[] = {{}, window[0]};
    const ValueId taps = relabel(b, unsqueeze(b, weights, {1}), b.quantization(weights));
    return squeeze(b, convolution(b, unsqueeze(b, x, {1}), taps, bias, flat, format), {1});
  }
  const AxisWindow& deep = window[0];
  require(deep.stride > 0 && deep.dilation > 0, "strides and dilations must be positive");
  x = pad(b, x, {0, deep.before, 0, 0, 0}, {0, deep.after, 0, 0, 0});
  const Shape input = b.shape(x);
  const Index taps = b.shape(weights)[1];
  require(taps > 0 && taps - 1 <= (input[1] - 1) / deep.dilation, "the window is larger than its padded input");
  const Index depth = (input[1] - (taps - 1) * deep.dilation - 1) / deep.stride + 1;
  ValueId sum = no_value;
  for (Index tap = 0; tap < taps; ++tap) {
    const ValueId planes = slice(b, x, 1, tap * deep.dilation, depth, deep.stride);
    const ValueId part = convolution(b, reshape(b, planes, {input[0] * depth, input[2], input[3], input[4]}),
                                     pick(b, weights, 1, tap), tap == 0 ? bias : no_value, window.subspan(1), format);
    sum = add(b, part, sum);
  }
  const Shape flat = b.shape(sum);
  return reshape(b, sum, {input[0], depth, flat[1], flat[2], flat[3]});
}

/// A transposed convolution as a plain one over an input with zeros spread through it. That wastes most products, so it
/// is for what `ops::Deconvolution` lacks: 3 axes, and some crops. Here `before` and `after` crop the output, or
/// extend it if they are negative.
inline ValueId spread_convolution(Builder& b, ValueId x, ValueId weights, ValueId bias, std::vector<AxisWindow> window,
                                  const std::optional<Format>& format = {}) {
  require(b.rank(x) == std::ssize(window) + 2 && b.rank(weights) == b.rank(x), "an input of shape ", b.shape(x),
          " and weights of shape ", b.shape(weights), " do not fit a window of ", window.size(), " axes");
  const TensorQuantization levels = b.quantization(weights);
  Integers before(to_size(b.rank(x)));
  Integers after = before;
  for (Index axis = 1; AxisWindow & along : window) {
    require(along.stride > 0 && along.dilation > 0 && larger(along.stride, along.dilation) <= most_window_pixels,
            "strides and dilations must be from 1 to ", most_window_pixels);
    x = spread(b, x, axis, along.stride - 1);
    weights = reverse(b, weights, axis);
    const Index reach = (b.shape(weights)[axis] - 1) * along.dilation;
    before[to_size(axis)] = reach - along.before;
    after[to_size(axis++)] = reach - along.after;
    along = {.dilation = along.dilation};
  }
  return convolution(b, pad(b, x, before, after), relabel(b, weights, levels), bias, window, format);
}

/// The transpose of a convolution over a tensor of shape `wanted`, for `spread_convolution`.
inline std::vector<AxisWindow> transposed_window(std::vector<AxisWindow> window, bool same, const Shape& input,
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

}  // namespace lapwing::detail::compose
