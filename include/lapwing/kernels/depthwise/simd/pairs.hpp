#pragma once
// Quantised depthwise filters that are 3 or 5 taps wide, on AVX2. A tile is a run of pixels along a row, for one vector
// of channels. It widens each pair of input bytes once, in a register, for all the windows that share it.

#include <cstdint>

#include "lapwing/kernels/depthwise/simd/pairs_format.hpp"
#include "lapwing/kernels/product/simd/convolve.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Where the taps of a tile's first window lie in the staged band.
struct StagedWindow {
  const Byte* first;
  Index tap_stride;
  Index row_stride;
  Index rows;
};

/// Windows are `Stride` taps apart.
template <Index Taps, Index Stride, Vector V, Index Pixels>
[[gnu::always_inline]] inline void add_sliding_pairs(StagedWindow window, const Byte* weights, V (&sums)[Pixels][1]) {
  constexpr Index span = (Pixels - 1) * Stride + Taps;
  const auto add = [&](Index pixel, V pair, Index word) __attribute__((always_inline)) {
    sums[pixel][0] = add_pair_products(pair, load_all<V>(weights + word * vector_bytes), sums[pixel][0]);
  };
  for (; window.rows >= 2; window.rows -= 2, window.first += 2 * window.row_stride, weights += Taps * vector_bytes) {
    const Byte* input = window.first;
#pragma GCC unroll 32
    for (Index x = 0; x < span; ++x, input += window.tap_stride) {
      keep_in_register(input);
      const V pair = pair_bytes<V>(input, input + window.row_stride);
#pragma GCC unroll 5
      for (Index tap = 0; tap < Taps; ++tap) {
        if (x >= tap && (x - tap) % Stride == 0 && x - tap < Pixels * Stride) add((x - tap) / Stride, pair, tap);
      }
    }
  }
  if (window.rows == 0) return;
  constexpr Index words = (Taps + 1) / 2;
  const Byte* input = window.first;
#pragma GCC unroll 16
  for (Index x = 0; x < span; x += 2, input += 2 * window.tap_stride) {
    keep_in_register(input);
    const V pair = pair_bytes<V>(input, input + window.tap_stride);
#pragma GCC unroll 8
    for (Index pixel = 0; pixel < Pixels; ++pixel) {
      const Index word = x / 2 - pixel * Stride / 2;
      if (word >= 0 && word < words) add(pixel, pair, pixel * Stride % 2 * words + word);
    }
  }
}

template <Vector V>
class PairDepthwise {
 public:
  PairDepthwise(const ByteJob& job, std::int32_t flip)
      : job_(job),
        shape_(job.filter.layout->shape),
        staging_(PairDepthwiseFormat::staging_for(shape_, job.placement.output)),
        stager_(job.filter.header().input_zero_point, flip),
        finish_(job.filter, flip) {}

  [[gnu::noinline]] void run() const {
    const RoundingDown rounding{job_.filter.header().splits_scales};
    const Index width = job_.placement.output.width;
    // Under dilation, the windows that share inputs are as far apart as the taps.
    const Index step = shape_.window.dilation.width;
    for_each_band(job_, staging_, stager_, [&](Range rows) {
      for (Index first = 0; first < smaller(step, width); ++first) {
        const Index pixels = ceil_div(width - first, step);
        const Index whole = pixels / long_tile * long_tile;
        const Index rest = pixels - whole;
        if (whole > 0) run_tiles<long_tile>(rows, first, whole);
        if (rest > 6) {
          run_tiles<long_tile>(rows, first + whole * step, rest);
        } else if (rest > 3) {
          run_tiles<6>(rows, first + whole * step, rest);
        } else if (rest > 0) {
          run_tiles<3>(rows, first + whole * step, rest);
        }
      }
    });
  }

 private:
  static constexpr Index long_tile = PairDepthwiseFormat::longest_tile;

  /// In each row of the staged band, `count` pixels from `left` on. They are whole tiles, or less than one.
  template <Index Pixels>
  [[gnu::noinline]] void run_tiles(Range rows, Index left, Index count) const {
    const SlidingWindow& window = shape_.window;
    const Index output_step = window.dilation.width * job_.output.pixel_stride;
    Index offsets[Pixels] = {};
#pragma GCC unroll 8
    for (Index pixel = 1; pixel < Pixels; ++pixel)
      offsets[pixel] = offsets[pixel - 1] + (pixel < count ? output_step : 0);
    const Index channels = shape_.columns;
    const Index row_bytes = staging_.width * channels;
    const Index tap_stride = channels * window.dilation.width;
    const Index panel_bytes = lanes * job_.filter.layout->column_bytes;
    const Byte* const first_weights = as<Byte>(job_.filter.weights());
    const Index form = 10 * window.taps.width + window.stride.width;
    for (Index y = rows.begin; y < rows.end; ++y) {
      const Byte* input = as<Byte>(job_.scratch) + (y - rows.begin) * window.stride.height * row_bytes +
                          left * window.stride.width * channels;
      for (Index done = 0; done < count; done += Pixels) {
        StagedWindow taps{input + done * window.stride.width * tap_stride, tap_stride,
                          row_bytes * window.dilation.height, window.taps.height};
        const Destinations to{{job_.output.at(y, left) + done * output_step, offsets}};
        const Byte* weights = first_weights;
        for (Index channel = 0; channel < channels; channel += lanes, taps.first += lanes, weights += panel_bytes) {
          V sums[Pixels][1];
#pragma GCC unroll 8
          for (Index pixel = 0; pixel < Pixels; ++pixel) sums[pixel][0] = finish_.start(channel);
          // The forms share one epilogue, which is most of the code.
          switch (form) {
            case 31: add_sliding_pairs<3, 1>(taps, weights, sums); break;
            case 32: add_sliding_pairs<3, 2>(taps, weights, sums); break;
            case 51: add_sliding_pairs<5, 1>(taps, weights, sums); break;
            default: add_sliding_pairs<5, 2>(taps, weights, sums);
          }
          finish_(sums, to, channel, channels - channel);
        }
      }
    }
  }

  const ByteJob& job_;
  const FilterShape& shape_;
  Staging staging_;
  LevelStager<false> stager_;
  ByteFinish finish_;
};

template <Vector V>
struct PairDepthwiseKernel {
  template <Quantized T, ProductOutput<T> Out>
  static void run(const ConvolveDepthwise<T, Out>& job) {
    const Range channels{0, job.filter.layout->shape.columns};
    const ByteJob bytes =
        untyped(Convolve<T, Out>{job.filter, job.placement, job.input, job.output, job.rows, channels, job.scratch});
    PairDepthwise<V>{bytes, flip_of<T>}.run();
  }

  static constexpr double cost(const FilterLayout& layout, Extent2d output, Range channels) {
    const SlidingWindow& window = layout.shape.window;
    const Index runs = smaller(output.width, window.dilation.width);
    const Index width = runs * round_up(ceil_div(output.width, window.dilation.width), 3);
    const Index each = window.taps.area() * (3 + window.stride.width) / 5 + 6;
    return static_cast<double>(output.height) * static_cast<double>(width) *
           static_cast<double>(ceil_div(channels.size(), lanes) * each);
  }

  static constexpr ProductKernel kernel =
      named({.types = byte_product,
             .depthwise = true,
             .rows = PairDepthwiseFormat::longest_tile,
             .columns = lanes,
             .format = {.kind = PairDepthwiseFormat::kind, .panel = lanes, .group = 2, .weight_bytes = 2},
             .takes = PairDepthwiseFormat::takes,
             .cost = cost},
            "depthwise_pairs", isa_name);
};

using PairDepthwiseKernels = KernelsIf<is_avx2 && multiplies_pairs, PairDepthwiseKernel<Ints>>;

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
