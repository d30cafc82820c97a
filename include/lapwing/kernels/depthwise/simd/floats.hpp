#pragma once
// Float depthwise filters, with lanes across channels.
//
// A tile is a run of output pixels in one row. Each input pixel under it is loaded once per row of taps, and goes into
// every sum that it belongs to. Pixels outside the image are skipped, so nothing is copied.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/product/simd/convolve.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// One output row. Strides and offsets are in floats.
struct DepthwiseRow {
  const float* input;  ///< The first row of taps that lies inside the image.
  Index row_step;
  Index tap_rows;
  Index input_width;
  Index input_stride;
  Index left;

  const float* weights;  ///< Of the first vector, at that row of taps.
  Index vector_weights;
  Index taps;
  Index stride;
  Index dilation;

  Index channels;
  float* output;
  Index output_width;
  Index output_stride;
};

/// `Taps` and `Stride` across; each input pixel is loaded once. `Narrow` is for fewer channels than lanes.
template <Index Taps, Index Stride, bool Narrow>
struct SlidingTaps {
  static constexpr bool fills_vectors = !Narrow;

  template <Index Pixels>
  [[gnu::always_inline]] static void add_rows(const DepthwiseRow& row, Index x, Index channel, const float* weights,
                                              Floats (&sums)[Pixels][1]) {
    constexpr Index span = (Pixels - 1) * Stride + Taps;
    const Index first = x * Stride - row.left;
    const Index step = row.input_stride;
    const Range inside = taps_inside(first, span, 1, row.input_width);
    if (inside.empty()) return;
    const auto add = [&](Index channels, const auto& is_inside) __attribute__((always_inline)) {
      Index offset = 0;
      for (Index left = row.tap_rows; left > 0; --left, weights += Taps * lanes) {
        Floats loaded[Taps];
#pragma GCC unroll 8
        for (Index tap = 0; tap < Taps; ++tap) loaded[tap] = load_all(weights + tap * lanes);
        const float* input = row.input + offset + (first + inside.begin) * step + channel;
#pragma GCC unroll 32
        for (Index column = 0; column < span; ++column) {
          if (!is_inside(column)) continue;
          Floats value = Narrow ? load_first(input, channels) : load_all(input);
          keep_in_register(input);
          // Keeps the compiler from loading it again for each tap.
          value = unfused(value);
          input += step;
#pragma GCC unroll 8
          for (Index tap = 0; tap < Taps; ++tap) {
            const Index pixel = (column - tap) / Stride;
            if (column >= tap && (column - tap) % Stride == 0 && pixel < Pixels)
              sums[pixel][0] = multiply_add(value, loaded[tap], sums[pixel][0]);
          }
        }
        offset += row.row_step;
      }
    };
    if (Narrow && inside.size() == span && row.channels == lanes / 2) {
      add(lanes / 2, [](Index) { return true; });
    } else if (inside.size() == span) {
      add(row.channels, [](Index) { return true; });
    } else {
      add(row.channels,
          [mask = (1U << inside.end) - (1U << inside.begin)](Index column) { return (mask >> column & 1U) != 0; });
    }
  }
};

/// Any window, and fewer channels than lanes.
struct AnyTaps {
  static constexpr bool fills_vectors = false;

  template <Index Pixels>
  [[gnu::always_inline]] static void add_rows(const DepthwiseRow& row, Index x, Index channel, const float* weights,
                                              Floats (&sums)[Pixels][1]) {
    const Index first = x * row.stride - row.left;
    const Index step = row.stride * row.input_stride;
    // For these taps, every pixel of the tile reads a whole vector inside the image.
    const Index room = row.channels < lanes ? 0 : row.input_width - (Pixels - 1) * row.stride;
    Index offset = 0;
    for (Index left = row.tap_rows; left > 0; --left) {
      for (Index tap = 0; tap < row.taps; ++tap, weights += lanes) {
        const Floats weight = load_all(weights);
        if (const Index column = first + tap * row.dilation; column >= 0 && column < room) {
          const float* input = row.input + offset + column * row.input_stride + channel;
#pragma GCC unroll 8
          for (Index pixel = 0; pixel < Pixels; ++pixel)
            sums[pixel][0] = multiply_add(load_all(input + pixel * step), weight, sums[pixel][0]);
          continue;
        }
#pragma GCC unroll 8
        for (Index pixel = 0; pixel < Pixels; ++pixel) {
          const Index column = (x + pixel) * row.stride - row.left + tap * row.dilation;
          if (to_size(column) >= to_size(row.input_width)) continue;
          sums[pixel][0] =
              multiply_add(load_some(row.input + offset + column * row.input_stride + channel, row.channels), weight,
                           sums[pixel][0]);
        }
      }
      offset += row.row_step;
    }
  }
};

template <class Taps>
concept RowAdder = requires(const DepthwiseRow& row, const float* weights, Floats (&sums)[4][1]) {
  Taps::add_rows(row, 0, 0, weights, sums);
};

template <RowAdder Taps, Index Pixels>
[[gnu::noinline]] void depthwise_tiles(const DepthwiseRow& given, const FloatFinish& given_finish, Range pixels) {
  // Copies, which no store to the output can alias.
  const DepthwiseRow row = given;
  const FloatFinish finish = given_finish;
  Index offsets[Pixels] = {};
  for (Index x = pixels.begin; x < pixels.end; x += Pixels) {
    if (x == pixels.begin || x + Pixels > pixels.end) {
      for (Index pixel = 0; pixel < Pixels; ++pixel)
        offsets[pixel] = 4 * smaller(pixel, pixels.end - 1 - x) * row.output_stride;
    }
    const Destinations to{{bytes_at(row.output + x * row.output_stride), offsets}};
    const float* weights = row.weights;
    for (Index index = 0; index < row.channels; index += lanes, weights += row.vector_weights) {
      const Index channel = stepped_back(index, row.channels);
      Floats sums[Pixels][1];
      const Floats bias = finish.start(channel);
#pragma GCC unroll 8
      for (Index pixel = 0; pixel < Pixels; ++pixel) sums[pixel][0] = bias;
      Taps::add_rows(row, x, channel, weights, sums);
      finish.activate(sums, channel);
      FloatFinish::store_tile(sums, to, channel, Taps::fills_vectors ? lanes : row.channels);
    }
  }
}

/// Pixels of fewer channels than lanes need a masked load that is as quick as a plain one.
inline constexpr bool slides_narrow_pixels = is_avx512;

template <Index Taps, Index Stride>
void slide_across(const DepthwiseRow& row, const FloatFinish& finish) {
  if constexpr (slides_narrow_pixels) {
    if (row.channels < lanes)
      return depthwise_tiles<SlidingTaps<Taps, Stride, true>, 8>(row, finish, {0, row.output_width});
  }
  using Sliding = SlidingTaps<Taps, Stride, false>;
  const Index rest = row.output_width % 8;
  const Index split = rest <= 4 ? row.output_width - rest : row.output_width;
  if (split > 0) depthwise_tiles<Sliding, 8>(row, finish, {0, split});
  if (split < row.output_width) depthwise_tiles<Sliding, 4>(row, finish, {split, row.output_width});
}

using RowKernel = void (*)(const DepthwiseRow&, const FloatFinish&);

inline void depthwise_row(const DepthwiseRow& row, const FloatFinish& finish, RowKernel kernel) {
  if (row.dilation == 1 || row.stride > 1) return kernel(row, finish);
  // Every `dilation`-th output is an undilated filter over every `dilation`-th input.
  for (Index phase = 0; phase < smaller(row.dilation, row.output_width); ++phase) {
    DepthwiseRow part = row;
    part.left = -floor_div(phase - row.left, row.dilation);
    const Index first = phase - row.left + part.left * row.dilation;
    if (first < row.input_width) part.input += first * row.input_stride;
    part.input_width = larger<Index>(0, ceil_div(row.input_width - first, row.dilation));
    part.input_stride *= row.dilation;
    part.dilation = 1;
    part.output += phase * row.output_stride;
    part.output_width = ceil_div(row.output_width - phase, row.dilation);
    part.output_stride *= row.dilation;
    kernel(part, finish);
  }
}

inline void depthwise_floats(const ConvolveDepthwise<float>& job, RowKernel kernel) {
  const FilterShape& shape = job.filter.layout->shape;
  const SlidingWindow& window = shape.window;
  const FloatFinish finish{job.filter, 0};
  const auto* weights = as<float>(job.filter.weights());
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    const Index top = y * window.stride.height - job.placement.top;
    const Range inside = taps_inside(top, window.taps.height, window.dilation.height, job.placement.input.height);
    depthwise_row({.input = inside.empty() ? job.input.data : job.input.at(top + inside.begin * window.dilation.height),
                   .row_step = job.input.row_stride * window.dilation.height,
                   .tap_rows = inside.size(),
                   .input_width = inside.empty() ? 0 : job.placement.input.width,
                   .input_stride = job.input.pixel_stride,
                   .left = job.placement.left,
                   .weights = weights + (inside.empty() ? 0 : inside.begin * window.taps.width * lanes),
                   .vector_weights = window.taps.area() * lanes,
                   .taps = window.taps.width,
                   .stride = window.stride.width,
                   .dilation = window.dilation.width,
                   .channels = shape.columns,
                   .output = job.output.at(y),
                   .output_width = job.placement.output.width,
                   .output_stride = job.output.pixel_stride},
                  finish, kernel);
  }
}

inline constexpr ProductKernel float_depthwise{
    .depthwise = true,
    .rows = 8,
    .columns = lanes,
    .format = {.kind = FloatDepthwiseFormat::kind, .panel = lanes, .weight_bytes = 4}};

template <Index Taps, Index Stride>
struct SlidingKernel {
  static constexpr bool takes(const FilterShape& shape) {
    const SlidingWindow& window = shape.window;
    return window.taps.width == Taps && window.stride.width == Stride && (window.dilation.width == 1 || Stride == 1) &&
           (shape.columns >= lanes || slides_narrow_pixels);
  }

  static constexpr ProductKernel kernel = [] {
    ProductKernel sliding = float_depthwise;
    sliding.takes = takes;
    char variant[] = "depthwise0s0";
    variant[9] = '0' + Taps;
    variant[11] = '0' + Stride;
    return named(sliding, variant, isa_name);
  }();

  static void run(const ConvolveDepthwise<float>& job) { depthwise_floats(job, slide_across<Taps, Stride>); }
};

/// It takes one load per tap, and so comes after the others. A template, so that only its users compile it.
template <RowAdder Taps = AnyTaps>
struct AnyWindowKernel {
  static constexpr ProductKernel kernel = named(float_depthwise, "depthwise", isa_name);

  static void run(const ConvolveDepthwise<float>& job) {
    depthwise_floats(job, [](const DepthwiseRow& row, const FloatFinish& finish) {
      depthwise_tiles<Taps, 8>(row, finish, {0, row.output_width});
    });
  }
};

using FloatDepthwiseKernels =
    KernelList<SlidingKernel<3, 1>, SlidingKernel<3, 2>, SlidingKernel<5, 1>, SlidingKernel<5, 2>, AnyWindowKernel<>>;

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
