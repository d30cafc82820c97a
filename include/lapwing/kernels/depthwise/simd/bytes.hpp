#pragma once
// Quantised depthwise filters. They run block by block: each is staged, and then multiplied in tiles.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/depthwise/simd/staging.hpp"
#include "lapwing/kernels/product/simd/convolve.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Lanes across channels, each with taps of its own: the depthwise product. `weight_of` gives what to multiply by, from
/// the address of a vector of weights.
template <Vector V, Index Rows, Index Vectors, std::invocable<const Byte*> Weight>
[[gnu::always_inline]] inline void add_taps(const Product& product, const Byte* window, const Index (&offsets)[Rows],
                                            const Byte* weights, const Weight& weight_of, V (&sums)[Rows][Vectors]) {
  const Index tap_step = product.segment_stride - Vectors * vector_bytes;
  const Byte* last = weights + product.segments * Vectors * vector_bytes;
  do {
    const Byte* end = weights + product.segments_in_row * Vectors * vector_bytes;
    do {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector, weights += vector_bytes, window += vector_bytes) {
        keep_in_register(window);
        const V weight = weight_of(weights);
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row)
          sums[row][vector] = add_products(load_all<V>(window + offsets[row]), weight, sums[row][vector]);
      }
      window += tap_step;
    } while (weights != end);
    window += product.row_skip;
  } while (weights != last);
}

/// A word is four rows' bytes where the target multiplies those, and otherwise a whole number in a float.
template <Index Rows, Index Vectors>
[[gnu::always_inline]] inline void sum_channels(const Product& product, const Byte* window,
                                                const Index (&offsets)[Rows], const Byte* weights,
                                                Ints (&sums)[Rows][Vectors]) {
  if constexpr (stacks_rows(vector_unit)) {
    if (product.weight_zero_point != 0) {
      // The zero point's negative may not fit a byte, so the sums are negated around it.
      const auto negate = [&]() __attribute__((always_inline)) {
#pragma GCC unroll 16
        for (Index i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] ^= Ints(-1);
      };
      const Ints zeros = repeated_byte(product.weight_zero_point);
      negate();
      add_taps(
          product, window, offsets, weights, [&](const Byte*) { return zeros; }, sums);
      negate();
    }
    add_taps(
        product, window, offsets, weights, [](const Byte* at) { return load_all<Ints>(at); }, sums);
  } else {
    Floats reals[Rows][Vectors];
#pragma GCC unroll 16
    for (Index i = 0; i < Rows * Vectors; ++i) reals[i / Vectors][i % Vectors] = Floats(0.0F);
    add_taps(
        product, window, offsets, weights, [](const Byte* at) { return load_all(at); }, reals);
#pragma GCC unroll 16
    for (Index i = 0; i < Rows * Vectors; ++i)
      sums[i / Vectors][i % Vectors] += truncated(reals[i / Vectors][i % Vectors]);
  }
}

template <Index Vectors>
struct ChannelTile {
  using Sums = Ints;
  static constexpr Index rows = Vectors == 1 || vector_unit.registers >= 32 ? 8 : 6;
  static constexpr Index vectors = Vectors;
  static constexpr Index columns = Vectors * lanes;
  static constexpr bool has_byte_weights = false;  ///< `sum_channels` sees to their zero point.
  static constexpr bool prefetches_output = false;

  [[gnu::always_inline]] static void sum(const TileOperands<rows>& at, Ints (&sums)[rows][Vectors]) {
    const Index channel = at.columns.begin - at.product.columns.begin;
    sum_channels(at.product, at.window + 4 * channel, at.offsets, at.weights, sums);
  }
};

class ByteDepthwise {
 public:
  ByteDepthwise(const ConvolveDepthwise<qu8, Byte>& job, std::int32_t flip, const Passes<ByteFinish>& passes)
      : job_(job), layout_(*job.filter.layout), stage_(job, flip), finish_(job.filter, flip), passes_(passes) {}

  void run() const {
    const RoundingDown rounding{job_.filter.header().splits_scales};
    const ChannelBlock block = channel_block(layout_, job_.placement.output);
    const Index width = job_.placement.output.width;
    const Index height = ceil_div(job_.rows.size(), ceil_div(job_.rows.size(), block.output.height));
    for (Index y = job_.rows.begin; y < job_.rows.end; y += height) {
      for (Index x = 0; x < width; x += block.output.width) {
        for (Index channel = 0; channel < layout_.shape.columns; channel += block.channels) {
          run_block({y, smaller(job_.rows.end, y + height)}, {x, smaller(width, x + block.output.width)},
                    {channel, smaller(layout_.shape.columns, channel + block.channels)});
        }
      }
    }
  }

 private:
  void run_block(Range rows, Range pixels, Range channels) const {
    const SlidingWindow& window = layout_.shape.window;
    const Index left = pixels.begin * window.stride.width - job_.placement.left;
    const StagedBlock staged =
        stage_(rows, {left, left + (pixels.size() - 1) * window.stride.width + window.span().width}, channels);
    const Index tap_stride = staged.pixel_stride * window.dilation.width;
    Grid<Byte> output = grid_of(job_.output, rows.begin);
    output.data += pixels.begin * output.pixel_stride;
    passes_(
        Product{.layout = &layout_,
                .weights = as<Byte>(job_.filter.weights()),
                .input = {as<Byte>(job_.scratch), staged.pixel_stride * window.stride.width, staged.output_row_stride},
                .output = output,
                .width = pixels.size(),
                .height = rows.size(),
                .columns = channels,
                .run_bytes = 0,
                .segments = layout_.tap_rows() * window.taps.width,
                .segment_stride = tap_stride,
                .segments_in_row = window.taps.width,
                .row_skip = staged.tap_row_stride - tap_stride * window.taps.width,
                .weight_zero_point = job_.filter.header().weight_zero_point},
        finish_);
  }

  const ConvolveDepthwise<qu8, Byte>& job_;
  const FilterLayout& layout_;
  DepthwiseStager stage_;
  ByteFinish finish_;
  Passes<ByteFinish> passes_;
};

struct ChannelWalk {
  using Epilogue = ByteFinish;

  template <class Compiled, Quantized T, ProductOutput<T> Out>
  static void run_among(const ConvolveDepthwise<T, Out>& job) {
    const ConvolveDepthwise<qu8, Byte> bytes{job.filter, job.placement, untyped(job.input), memory_of(job.output),
                                             job.rows,   job.scratch};
    ByteDepthwise{bytes, flip_of<T>, Passes<Epilogue>::among<Compiled>(*job.filter.layout)}.run();
  }
};

template <Index Vectors>
struct ChannelKernel : ChannelWalk {
  using Tile = ChannelTile<Vectors>;

  static constexpr double cost(const FilterLayout& layout, Extent2d output, Range channels) {
    const SlidingWindow& window = layout.shape.window;
    const Index each = window.taps.area() * 5 / 4 + 3 * window.stride.area() + 10;
    return static_cast<double>(output.area()) * static_cast<double>(ceil_div(channels.size(), lanes) * each);
  }

  static constexpr Index group = stacks_rows(vector_unit) ? 4 : 1;
  static constexpr ProductKernel kernel = named(
      {.types = byte_product,
       .depthwise = true,
       .rows = Tile::rows,
       .columns = Tile::columns,
       .format = {.kind = ByteDepthwiseFormat::kind, .panel = Tile::columns, .group = group, .weight_bytes = 4 / group},
       .cost = cost},
      "depthwise", isa_name);
};

/// The narrow one is only for the last channels.
using ByteDepthwiseKernels = KernelList<ChannelKernel<2>, ChannelKernel<1>>;

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
