#pragma once
// TOSA's convolutions and matrix products. Floats and bytes run on the kernels, and the other types as a plain loop.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lapwing/formats/tosa/use.hpp"
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/ops/deconvolution.hpp"
#include "lapwing/ops/window_fold.hpp"

namespace lapwing::detail::tosa {

/// Only MATMUL has no bias. The last two operands are the zero points.
inline bool has_bias(const Use& use) { return use.inputs.size() == 5; }

inline void check_products(const Use& use, Index given_channels, Index wanted_channels, Index outputs) {
  use.check_zero_point(std::ssize(use.inputs) - 2);
  use.check_zero_point(std::ssize(use.inputs) - 1);
  expect(given_channels == wanted_channels, use.in(0).described(), " has ", given_channels, " channels, and ",
         use.in(1).described(), " is for ", wanted_channels);
  expect(!has_bias(use) || use.in(2).shape[0] == 1 || use.in(2).shape[0] == outputs, "the bias needs 1 or ", outputs,
         " elements");
}

/// Two ways to the same sums.
struct Products {
  Index terms;  ///< Of one sum.
  std::function<ValueId(ValueId x, ValueId weights, ValueId bias, const std::optional<Format>&)> on_kernels;
  std::function<ValueId(ValueId x, ValueId weights)> as_loop;  ///< On wide operands, and in any shape.
};

inline ValueId sum_in_loop(Builder& b, const Use& use, const Products& products, ValueId bias) {
  const ElementType wide = use.is_real() ? ElementType::float64 : ElementType::int64;
  const auto operand = [&](Index input) {
    const ValueId x = compose::cast(b, b.input(input), wide);
    const std::int32_t zero = use.scalar(std::ssize(use.inputs) - 2 + input);
    return zero == 0 ? x : compose::with_number(b, Arithmetic::subtract, x, zero);
  };
  const ValueId x = operand(0);
  ValueId sums = compose::reshape(b, products.as_loop(x, operand(1)), use.out().shape);
  if (bias != no_value) sums = compose::add(b, sums, compose::cast(b, bias, wide));
  if (!use.is_real()) {
    const ops::Bounded word{INT32_MIN, INT32_MAX, "each sum must fit INT32"};
    const ops::Bounded wider{-0x1p47, 0x1p47 - 1, "each sum must fit INT48"};
    sums = b.add(use.out().type == "INT48" ? wider : word, {sums});
  }
  return compose::cast(b, sums, use.out().stored);
}

/// The kernels multiply weights by padding, which the specification allows, but which turns an infinity into NaN.
inline bool has_finite_weights(const Use& use) {
  const Tensor& weights = use.in(1);
  bool is_finite = true;
  for_each_chunk({0, weights.is_constant ? weights.shape.count() : 0}, [&](Index first, Index count) {
    double values[wide_chunk];
    load_wide({weights.stored, weights.elements.get(), first}, count, values);
    for (Index i = 0; i < count; ++i) is_finite &= std::isfinite(values[i]);
  });
  return is_finite;
}

inline ValueId sum_products(Builder& b, const Use& use, const Products& products) {
  const ValueId bias = has_bias(use) ? compose::broadcast_to(b, b.input(2), {use.out().shape.channels()}) : no_value;
  if (use.is_real() && use.in().stored != ElementType::float64 && has_finite_weights(use)) {
    const ValueId x = compose::to_reals(b, b.input(0));
    const ValueId weights = compose::to_reals(b, b.input(1));
    return compose::cast(b, products.on_kernels(x, weights, compose::to_reals(b, bias), {}), use.out().stored);
  }
  // The kernels do not notice an overflow, so they get only sums that cannot have one.
  const std::int32_t input_zero = use.scalar(std::ssize(use.inputs) - 2);
  const std::int32_t weight_zero = use.scalar(std::ssize(use.inputs) - 1);
  const auto reach = [](std::int32_t zero) { return larger(127.0 - zero, zero + 128.0); };
  const double room = INT32_MAX - static_cast<double>(products.terms) * reach(input_zero) * reach(weight_zero);
  if (use.in().type != "INT8" || room < 0) return sum_in_loop(b, use, products, bias);
  const auto has_room = [&](double offset) { return offset >= -room && offset <= room; };
  const bool is_safe =
      bias == no_value || (b.is_constant(bias) && std::ranges::all_of(b.elements<double>(bias), has_room));
  const ValueId x = with_zero_point(b, b.input(0), input_zero);
  const ValueId sums = products.on_kernels(x, with_zero_point(b, b.input(1), weight_zero), is_safe ? bias : no_value,
                                           ElementType::int32);
  if (is_safe) return sums;
  return exact(b, Arithmetic::add, sums, compose::reshape(b, bias, b.shape(bias).extended_to(b.rank(sums))));
}

/// With axes of extent 1 after the first, up to the five that `ops::WindowFold` takes.
inline ValueId as_volume(Builder& b, ValueId x) {
  Integers extents = compose::extents_of(b.shape(x));
  extents.insert(extents.begin() + 1, 5 - extents.size(), 1);
  return compose::reshape(b, x, shape_from(extents));
}

/// The attributes of a convolution or a pooling, for each spatial axis.
inline std::vector<compose::AxisWindow> checked_windows(const Use& use) {
  const Index axes = use.in().rank() - 2;
  const Integers pad = use.checked_list("pad", 2 * axes, 0);
  const Integers stride = use.checked_list("stride", axes, 1);
  const Integers dilation = use.numbers.contains("dilation") ? use.checked_list("dilation", axes, 1) : Integers(2, 1);
  std::vector<compose::AxisWindow> windows;
  for (std::size_t axis = 0; axis < stride.size(); ++axis)
    windows.push_back({stride[axis], dilation[axis], pad[2 * axis], pad[2 * axis + 1]});
  return windows;
}

inline Shape windowed_shape(const Use& use, const Integers& taps, Index channels) {
  Shape shape = use.in().shape.with(use.in().rank() - 1, channels);
  for (Index axis = 1; const compose::AxisWindow& along : checked_windows(use)) {
    const Index travel = shape[axis] - 1 + along.before + along.after - (taps[to_size(axis - 1)] - 1) * along.dilation;
    expect(travel >= 0, "the window is larger than its padded input");
    shape[axis++] = exact_quotient(travel, along.stride, "the stride") + 1;
  }
  return shape;
}

inline ops::WindowFold window_fold(const Use& use, const Integers& taps) {
  ops::WindowFold fold;
  for (std::size_t axis = 0; const compose::AxisWindow& along : checked_windows(use)) {
    fold.axes[3 - taps.size() + axis] = {use.out().shape[static_cast<Index>(axis) + 1], taps[axis], along.stride,
                                         along.dilation, along.before};
    ++axis;
  }
  return fold;
}

/// The weights' extents along the spatial axes.
inline Integers taps_of(const Use& use) {
  const Shape& weights = use.in(1).shape;
  return use.name == "DEPTHWISE_CONV2D" ? Integers{weights[0], weights[1]}
                                        : Integers(weights.begin() + 1, weights.end() - 1);
}

inline Shape convolution_rule(const Use& use) {
  const Shape& weights = use.in(1).shape;
  check_products(use, use.in().shape.channels(), weights.channels(), weights[0]);
  return windowed_shape(use, taps_of(use), weights[0]);
}

inline ValueId convolution(Builder& b, const Use& use) {
  return sum_products(b, use,
                      {use.in(1).shape.count({1, use.in(1).rank()}),
                       [&](ValueId x, ValueId weights, ValueId bias, const std::optional<Format>& format) {
                         return compose::convolution(b, x, weights, bias, checked_windows(use), format);
                       },
                       [&](ValueId x, ValueId weights) {
                         return b.add(window_fold(use, taps_of(use)), {as_volume(b, x), as_volume(b, weights)});
                       }});
}

inline Shape depthwise_rule(const Use& use) {
  const Shape& weights = use.in(1).shape;
  check_products(use, use.in().shape.channels(), weights[2], weights[2] * weights[3]);
  return windowed_shape(use, taps_of(use), weights[2] * weights[3]);
}

/// The weights are [1][height][width][output].
inline ValueId depthwise_on_kernels(Builder& b, const Use& use, const Values& operands,
                                    const std::optional<Format>& format) {
  const std::vector<compose::AxisWindow> windows = checked_windows(use);
  return b.add(ops::Convolution{compose::window_of(windows[0], windows[1]), true}, operands, format);
}

inline ValueId depthwise(Builder& b, const Use& use) {
  const Integers taps = taps_of(use);
  const Shape flat{1, taps[0], taps[1], use.out().shape.channels()};
  return sum_products(b, use,
                      {taps[0] * taps[1],
                       [&](ValueId x, ValueId weights, ValueId bias, const std::optional<Format>& format) {
                         return depthwise_on_kernels(b, use, {x, compose::reshape(b, weights, flat), bias}, format);
                       },
                       [&](ValueId x, ValueId weights) {
                         weights = compose::transpose(b, compose::reshape(b, weights, flat), {3, 1, 2, 0});
                         return b.add(window_fold(use, taps), {as_volume(b, x), as_volume(b, weights)});
                       }});
}

inline Shape transposed_rule(const Use& use) {
  const Shape& weights = use.in(1).shape;
  check_products(use, use.in().shape.channels(), weights.channels(), weights[0]);
  const Integers pad = use.checked_list("out_pad", 4, INT32_MIN);
  const Integers stride = use.checked_list("stride", 2, 1);
  Shape shape = use.in().shape.with(3, weights[0]);
  for (const Index axis : {1, 2}) {
    const Index before = pad[to_size(2 * axis - 2)];
    const Index after = pad[to_size(2 * axis - 1)];
    expect(smaller(before, after) > -weights[axis], "out_pad must crop less than the kernel's ", weights[axis],
           " taps");
    shape[axis] = (shape[axis] - 1) * stride[to_size(axis - 1)] + before + after + weights[axis];
  }
  return shape;
}

inline ValueId transposed(Builder& b, const Use& use) {
  const Integers pad = use.list("out_pad");
  const Integers stride = use.list("stride");
  const Integers taps = taps_of(use);
  const std::vector<compose::AxisWindow> crops{{stride[0], 1, -pad[0], -pad[1]}, {stride[1], 1, -pad[2], -pad[3]}};
  const auto on_kernels = [&](ValueId x, ValueId weights, ValueId bias, const std::optional<Format>& format) {
    if (pad[0] > 0 || pad[2] > 0 || pad[1] >= stride[0] || pad[3] >= stride[1])
      return compose::spread_convolution(b, x, weights, bias, crops, format);
    return b.add(ops::Deconvolution{compose::cropping_window_of(crops[0], crops[1])}, {x, weights, bias}, format);
  };
  const auto as_loop = [&](ValueId x, ValueId weights) {
    ops::WindowFold fold;
    for (const std::size_t axis : {0U, 1U}) {
      weights = compose::reverse(b, weights, static_cast<Index>(axis) + 1);
      fold.axes[axis + 1] = {.output = use.out().shape[static_cast<Index>(axis) + 1],
                             .taps = taps[axis],
                             .before = taps[axis] - 1 + pad[2 * axis],
                             .spacing = stride[axis]};
    }
    return b.add(fold, {as_volume(b, x), as_volume(b, weights)});
  };
  return sum_products(b, use, {use.in(1).shape.count({1, 4}), on_kernels, as_loop});
}

inline Shape matrix_rule(const Use& use) {
  const Shape& a = use.in(0).shape;
  const Shape& b = use.in(1).shape;
  const bool is_plain = a.rank() == 3 && b.rank() == 3 && a[0] == b[0];
  require_support(is_plain || use.version != Version::v1_1_draft || smaller(a.rank(), b.rank()) < 2,
                  "broadcasting, which came with 1.1, is unsupported");
  expect(is_plain, "its inputs need rank 3 and the same batch, and have shapes ", a, " and ", b);
  check_products(use, a[2], b[1], b[2]);
  return a.with(2, b[2]);
}

/// `x` is [batch][rows][depth], and `weights` [batch][columns][depth].
inline ValueId rows_by_columns(Builder& b, ValueId x, ValueId weights) {
  const Shape right = b.shape(weights);
  ops::WindowFold fold;
  fold.axes[2].output = b.shape(x)[1];
  return b.add(fold, {as_volume(b, x), compose::reshape(b, weights, {right[0], right[1], 1, 1, 1, right[2]})});
}

inline ValueId matrix_product(Builder& b, const Use& use) {
  return sum_products(b, use,
                      {use.in().shape.channels(),
                       [&](ValueId x, ValueId y, ValueId /*bias*/, const std::optional<Format>& format) {
                         return compose::matrix_product(b, x, y, false, format);
                       },
                       [&](ValueId x, ValueId y) { return rows_by_columns(b, x, compose::move_axis(b, y, 2, 1)); }});
}

/// Only 0.80 has this operator.
inline Shape fully_connected_rule(const Use& use) {
  const Shape& weights = use.in(1).shape;
  check_products(use, use.in().shape.channels(), weights[1], weights[0]);
  return use.in().shape.with(1, weights[0]);
}

inline ValueId fully_connected(Builder& b, const Use& use) {
  return sum_products(b, use,
                      {use.in().shape.channels(),
                       [&](ValueId x, ValueId weights, ValueId bias, const std::optional<Format>& format) {
                         return b.add(ops::FullyConnected{true}, {x, weights, bias}, format);
                       },
                       [&](ValueId x, ValueId weights) {
                         return rows_by_columns(b, compose::unsqueeze(b, x, {0}), compose::unsqueeze(b, weights, {0}));
                       }});
}

}  // namespace lapwing::detail::tosa
