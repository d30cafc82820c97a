#pragma once
// TOSA's pooling and RESIZE.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "lapwing/formats/tosa/products.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/graph/compose/rescale.hpp"
#include "lapwing/ops/resize.hpp"

namespace lapwing::detail::tosa {

inline Shape pool_rule(const Use& use) {
  for (Index input = 1; input < std::ssize(use.inputs); ++input) use.check_zero_point(input);
  const Integers kernel = use.checked_list("kernel", 2, 1);
  for (std::size_t side = 0; const Index amount : use.checked_list("pad", 4, 0))
    expect(amount < kernel[side++ / 2], "pad must be less than the kernel");
  return windowed_shape(use, kernel, use.in().shape.channels());
}

inline ValueId pool_on_kernels(Builder& b, const Use& use, Pooling pooling, ValueId x) {
  const Integers kernel = use.list("kernel");
  const std::vector<compose::AxisWindow> windows = checked_windows(use);
  const compose::PoolAxis axes[] = {{kernel[0], windows[0]}, {kernel[1], windows[1]}};
  return compose::pool(b, pooling, x, axes);
}

inline ValueId pool_in_loop(Builder& b, const Use& use, Arithmetic arithmetic, ValueId x) {
  ops::WindowFold fold = window_fold(use, use.list("kernel"));
  fold.arithmetic = arithmetic;
  fold.skips_nan = use.ignores_nan();
  return compose::reshape(b, b.add(fold, {as_volume(b, x)}), use.out().shape);
}

inline ValueId max_pool(Builder& b, const Use& use) {
  const ValueId x = b.input();
  if (use.in().type != "INT8") return pool_in_loop(b, use, Arithmetic::maximum, x);
  return pool_on_kernels(b, use, Pooling::maximum, with_zero_point(b, x, b.spec(x).quantization.view().zero_point));
}

/// How many pixels of the input each pixel of one output image averages.
inline std::vector<std::int64_t> pool_counts(const Use& use) {
  const ops::WindowFold fold = window_fold(use, use.list("kernel"));
  std::vector<std::int64_t> counts;
  for (Index y = 0; y < fold.axes[1].output; ++y) {
    for (Index x = 0; x < fold.axes[2].output; ++x)
      counts.push_back(fold.axes[1].taps_inside(y, use.in().shape[1]).size() *
                       fold.axes[2].taps_inside(x, use.in().shape[2]).size());
  }
  return counts;
}

/// The specification's `reciprocal_scale`: a little more than `1 / count`.
inline ScaleAndShift reciprocal_of(std::int64_t count) {
  const auto bits = static_cast<std::int32_t>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
  return {static_cast<std::int32_t>((((std::int64_t{1} << 30) + 1) << bits) / count), 30 + bits};
}

inline ValueId integer_average(Builder& b, const Use& use) {
  const Integers kernel = use.list("kernel");
  const Index channels = use.in().shape.channels();
  const bool is_byte = use.in().type == "INT8";
  const bool is_small = kernel[0] * kernel[1] < 1 << 22;
  const ValueId x = is_byte ? with_zero_point(b, b.input(), use.scalar(1)) : b.input();
  // The excess of the reciprocal then only takes ties away from zero, as the kernel does.
  if (is_byte && is_small && use.scalar(1) == 0 && use.scalar(2) == 0)
    return pool_on_kernels(b, use, Pooling::average, x);

  ValueId sums = no_value;
  if (is_byte && is_small) {
    const ValueId ones = compose::broadcast_to(b, number_like(b, x, 1), {1, kernel[0], kernel[1], channels});
    sums = depthwise_on_kernels(b, use, {x, with_zero_point(b, ones, 0)}, ElementType::int32);
  } else {
    const ValueId wide =
        compose::with_number(b, Arithmetic::subtract, compose::cast(b, x, ElementType::int64), use.scalar(1));
    sums = b.add(ops::Bounded{INT32_MIN, INT32_MAX, "each sum must fit INT32"},
                 {pool_in_loop(b, use, Arithmetic::add, wide)});
  }
  std::vector<std::int64_t> counts = pool_counts(use);
  if (std::ranges::count(counts, counts[0]) == std::ssize(counts)) counts.resize(1);
  const RescalePlan average{.from = b.type(sums),
                            .to = use.out().stored,
                            .output_zero = use.scalar(2),
                            .factor_count = std::ssize(counts),
                            .run_length = counts.size() == 1 ? 1 : channels};
  std::vector<ScaleAndShift> factors;
  for (const std::int64_t count : counts) factors.push_back(reciprocal_of(count));
  return compose::rescale(b, sums, average, factors, is_byte ? byte_levels(use.scalar(2)) : use.out().stored);
}

inline ValueId average_pool(Builder& b, const Use& use) {
  if (!use.is_real()) return integer_average(b, use);
  if (use.in().stored != ElementType::float64)
    return compose::cast(b, pool_on_kernels(b, use, Pooling::average, compose::to_reals(b, b.input())),
                         use.out().stored);
  const Shape& shape = use.out().shape;
  const ValueId sums = pool_in_loop(b, use, Arithmetic::add, b.input());
  return compose::divide(b, sums, b.constant(ElementType::float64, {shape[1], shape[2], 1}, pool_counts(use)));
}

/// Output place o lies at `(o * denominator + offset) / numerator` of the input.
struct ResizeAxis {
  Index numerator;
  Index denominator;
  Index offset;
  Index border;

  /// Of axis 1 or 2.
  ResizeAxis(const Use& use, Index axis)
      : numerator(use.checked_shape(1, "scale", 4)[to_size(2 * axis - 2)]),
        denominator(use.in(1).integers()[to_size(2 * axis - 1)]),
        offset(use.checked_shape(2, "offset", 2)[to_size(axis - 1)]),
        border(use.checked_shape(3, "border", 2)[to_size(axis - 1)]) {}
};

inline Shape resize_rule(const Use& use) {
  expect(is_among(use.text("mode"), "NEAREST BILINEAR"), "it needs a mode");
  expect(use.is_real() || (use.text("mode") == "NEAREST") == (use.in().type == use.out().type), use.text("mode"),
         " does not go from ", use.in().type, " to ", use.out().type);
  Shape shape = use.in().shape;
  for (const Index axis : {1, 2}) {
    const auto [numerator, denominator, offset, border] = ResizeAxis{use, axis};
    expect(numerator > 0 && denominator > 0, "the scale must be positive");
    expect(numerator <= 2048, "a scale's numerator must be at most 2048");
    expect(denominator < 16 * numerator, "the scale must be more than 1/16");
    expect(offset >= -numerator && offset < 16 * numerator, "the offset must be from -1 to below 16 pixels");
    expect(border >= -16 * numerator && border < numerator, "the border must be from -16 to below 1 pixel");
    const Index last = (shape[axis] - 1) * numerator - offset + border;
    const Index extent = exact_quotient(last, denominator, "the scale's denominator") + 1;
    expect(larger(shape[axis], extent) < 16384, "heights and widths must be below 16384");
    shape[axis] = extent;
  }
  return shape;
}

/// One axis at a time. Integer results are not divided, so they have the scale's numerators as a factor.
inline ValueId resize(Builder& b, const Use& use) {
  const bool is_nearest = use.text("mode") == "NEAREST";
  const ElementType type = use.out().stored == ElementType::float16 ? ElementType::float32 : use.out().stored;
  ValueId x = is_nearest ? b.input() : compose::cast(b, b.input(), type);
  for (const Index axis : {2, 1}) {
    const ResizeAxis along{use, axis};
    const Index extent = use.out().shape[axis];
    std::vector<std::int64_t> places[2];
    std::vector<double> weights[2];
    for (Index place = 0; place < extent; ++place) {
      const Index position = place * along.denominator + along.offset;
      const Index below = floor_div(position, along.numerator);
      const Index past = position - below * along.numerator;
      for (const Index side : {0, 1}) {
        const Index source = below + (is_nearest ? 2 * past / along.numerator : side);
        places[side].push_back(clamped<Index>(source, 0, use.in().shape[axis] - 1));
        weights[side].push_back(static_cast<double>(side == 0 ? along.numerator - past : past) /
                                static_cast<double>(use.is_real() ? along.numerator : 1));
      }
    }
    const auto taken = [&](Index side) {
      return compose::gather(b, x, b.constant(ElementType::int32, {extent}, places[side]), axis);
    };
    const auto weighted = [&](Index side) {
      const ValueId neighbours = taken(side);
      return compose::multiply(b, neighbours, b.constant(type, Shape{1, 1, 1, 1}.with(axis, extent), weights[side]));
    };
    const ValueId first = is_nearest ? taken(0) : weighted(0);
    x = is_nearest ? first : compose::add(b, first, weighted(1));
  }
  return is_nearest ? x : compose::cast(b, x, use.out().stored);
}

}  // namespace lapwing::detail::tosa
