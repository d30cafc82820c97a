#pragma once
// Pooling, and its inverse.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lapwing/formats/onnx/operators/window.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/pooling.hpp"

namespace lapwing::detail::onnx {

inline std::vector<PoolAxis> pool_axes(const Builder& b, const Op& op, ValueId x, bool may_round_up = true) {
  require(op.states("kernel_shape"), "the attribute 'kernel_shape' is missing");
  const Integers extents = spatial_extents(b, x);
  const Integers taps = window_list(op, "kernel_shape", extents.size(), 1);
  const bool rounds_up = may_round_up && op.flag("ceil_mode") && op.text("auto_pad") != "VALID";
  std::vector<PoolAxis> axes;
  for (const AxisWindow& window : placed_window(op, extents, taps)) {
    axes.push_back({taps[axes.size()], window});
    if (rounds_up) axes.back().round_up(extents[axes.size() - 1]);
  }
  return axes;
}

/// Padding that counts is made part of the input. That of `ceil_mode` never counts.
inline ValueId average_pool(Builder& b, const Op& op, ValueId x, bool counts_padding) {
  std::vector<PoolAxis> axes = pool_axes(b, op, x);
  Integers before(to_size(b.rank(x)));
  Integers after = before;
  for (std::size_t axis = 0;
       const PoolAxis& stated : counts_padding ? pool_axes(b, op, x, false) : std::vector<PoolAxis>{}) {
    AxisWindow& window = axes[axis++].window;
    window.before -= before[axis] = stated.window.before;
    window.after -= after[axis] = stated.window.after;
    require_support(window.after == 0 || window.dilation == 1,
                    "a dilated window that ceil_mode takes past the padding is unsupported with count_include_pad, "
                    "since ONNX's reference counts the excess and ONNX Runtime does not");
  }
  return channels_first(b, pool(b, Pooling::average, pad(b, channels_last(b, x), before, after), axes));
}

inline Results op_average_pool(Builder& b, const Op& op) {
  return average_pool(b, op, op[0], op.flag("count_include_pad"));
}

/// Where each maximum is, as an offset in the whole input.
inline ValueId maximum_offsets(Builder& b, const Op& op, const std::vector<PoolAxis>& axes) {
  const Shape input = b.shape(op[0]);
  Integers extents = spatial_extents(b, op[0]);
  ValueId found = maximum_places(b, op[0], axes);
  const Index pixels = input.count({2, input.rank()});
  if (op.flag("storage_order")) {
    const Integers order = reversed_axes(std::ssize(extents));
    std::ranges::reverse(extents);
    const ValueId by_column =
        transpose(b, reshape(b, progression(b, ElementType::int64, pixels), shape_from(extents)), order);
    found = gather(b, flat(b, by_column), found, 0);
  }
  return add(b, found,
             along(b, progression(b, ElementType::int64, input[0] * input[1], 0, static_cast<double>(pixels)), 0, 2));
}

inline Results op_max_pool(Builder& b, const Op& op) {
  const std::vector<PoolAxis> axes = pool_axes(b, op, op[0]);
  // The kernels take bytes that have a scale, and any scale keeps their order.
  const TensorSpec input = b.spec(op[0]);
  const bool needs_scale = element_bytes(input.type) == 1 && input.quantization.empty();
  const ValueId x = channels_last(b, needs_scale ? relabel(b, op[0], {{1}, {0}}) : op[0]);
  const ValueId y = relabel(b, channels_first(b, pool(b, Pooling::maximum, x, axes)), input.quantization);
  if (op.outputs == 1) return y;
  return {y, reshape(b, maximum_offsets(b, op, axes), b.shape(y))};
}

inline Results op_max_unpool(Builder& b, const Op& op) {
  Shape shape = b.shape(op[0]);
  for (Index axis = 2; const PoolAxis& along : pool_axes(b, op, op[0])) {
    shape[axis] = (shape[axis] - 1) * along.window.stride + along.taps - along.window.before - along.window.after;
    ++axis;
  }
  shape = stated_shape(b, op.has(2) ? b.integers(op[2]) : extents_of(shape));
  const ValueId blank = broadcast_to(b, b.scalar(b.type(op[0]), 0), {shape.count()});
  return reshape(b, scatter_elements(b, blank, flat(b, op[1]), flat(b, op[0]), 0), shape);
}

/// Adds the columns of a convolution's windows back into an image.
inline Results op_col2im(Builder& b, const Op& op) {
  const Shape input = shape_of_rank(b, op[0], 3, "the input");
  Integers extents = extents_of(stated_shape(b, b.integers(op[1])));
  const Shape block = stated_shape(b, b.integers(op[2]));
  require(block.count() > 0 && input[1] % block.count() == 0, "blocks of ", block, " do not fit the input ", input);
  std::vector<PoolAxis> axes;
  Integers before{0, 0};
  Integers after{0, 0};
  for (const AxisWindow& window : placed_window(op, extents, extents_of(block))) {
    extents[axes.size()] += window.before + window.after;
    before.push_back(-window.before);
    after.push_back(-window.after);
    axes.push_back({block[std::ssize(axes)], {window.stride, window.dilation}});
  }
  const ValueId places = transpose(b, window_places(b, axes, extents), {1, 0});
  require(b.shape(places)[1] == input[2], "the image has ", b.shape(places)[1], " blocks, not ", input[2]);
  extents.insert(extents.begin(), {input[0], input[1] / block.count()});
  const Shape padded = stated_shape(b, extents);
  const Index planes = padded.count({0, 2});
  const ValueId blank = broadcast_to(b, b.scalar(b.type(op[0]), 0), {padded.count({2, padded.rank()}), planes});
  const ValueId terms = transpose(b, reshape(b, op[0], {planes, block.count() * input[2]}), {1, 0});
  const ValueId sums = b.add(ops::Scatter{Arithmetic::add}, {blank, places, terms});
  return pad(b, reshape(b, transpose(b, sums, {1, 0}), padded), before, after);
}

inline double norm_power(const Op& op) {
  require(op.integer("p", 2) > 0, "p must be positive");
  return static_cast<double>(op.integer("p", 2));
}

inline Results op_lp_pool(Builder& b, const Op& op) {
  return channels_first(b, norm_pool(b, channels_last(b, op[0]), pool_axes(b, op, op[0]), norm_power(op)));
}

inline Integers image_axes(const Builder& b, ValueId x) { return axes_between(2, b.rank(x)); }

inline Results op_global_average(Builder& b, const Op& op) { return mean(b, op[0], image_axes(b, op[0]), true); }

inline Results op_global_max(Builder& b, const Op& op) {
  return reduce(b, Arithmetic::maximum, op[0], image_axes(b, op[0]), true);
}

inline Results op_global_lp(Builder& b, const Op& op) {
  const ValueId terms = with_number(b, Arithmetic::power, unary(b, Function::absolute, op[0]), norm_power(op));
  return with_number(b, Arithmetic::power, reduce(b, Arithmetic::add, terms, image_axes(b, op[0]), true),
                     1 / norm_power(op));
}

inline constexpr Operator pooling_operators[] = {
    {"AveragePool", 1, 1, "real", op_average_pool,
     "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID ceil_mode count_include_pad dilations kernel_shape pads strides",
     Precision::widened},
    {"Col2Im", 3, 3, "any i64", op_col2im, "dilations pads strides", Precision::widened},
    {"GlobalAveragePool", 1, 1, "real", op_global_average, "", Precision::widened},
    {"GlobalLpPool", 1, 1, "real", op_global_lp, "p", Precision::widened},
    {"GlobalMaxPool", 1, 1, "real", op_global_max, "", Precision::widened},
    {"LpPool", 1, 1, "real", op_lp_pool,
     "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID ceil_mode dilations kernel_shape p pads strides",
     Precision::widened},
    {"MaxPool", 1, 1, "real|byte", op_max_pool,
     "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID ceil_mode dilations kernel_shape pads storage_order strides",
     Precision::widened},
    {"MaxUnpool", 2, 3, "real i64", op_max_unpool, "kernel_shape pads strides"},
};

}  // namespace lapwing::detail::onnx
