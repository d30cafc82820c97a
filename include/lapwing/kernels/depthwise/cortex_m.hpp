#pragma once
// The depthwise filter on Cortex-M: a list of the pixels under a window, then a panel of channels at a time.

#include <cstdint>

#include "lapwing/kernels/cortex_m/portable.hpp"

namespace lapwing::detail::cortex_m {

template <Core C, Quantized T, ProductOutput<T> Out>
class DepthwiseFilter {
 public:
  explicit DepthwiseFilter(const ConvolveDepthwise<T, Out>& job)
      : job_(job), layout_(*job.filter.layout), weights_(as<std::int16_t>(job.filter.weights())) {}

  void run() const {
    const Index channels = layout_.shape.columns;
    Index done = 0;
    if constexpr (C::is_native) {
      done = channels - channels % layout_.panel;
      if (done > 0) run_panels(done);
    }
    if constexpr (!C::is_native || C::needs.spare_channels) {
      if (done < channels) run_singly({done, channels});
    }
  }

 private:
  void run_panels(Index channels) const {
    const SlidingWindow& window = layout_.shape.window;
    const Placement& placement = job_.placement;
    const ScratchParts parts = scratch_parts(layout_, placement);
    const Finishing finishing{job_.filter};
    std::int32_t* sums = as<std::int32_t>(job_.scratch);
    const T** taps = as<const T*>(job_.scratch + parts.staged);
    T* padding = as<T>(job_.scratch + parts.copies);
    C::fill(padding, job_.filter.header().input_zero_point, layout_.padded_columns);
    const Index groups = layout_.segment_words;
    const Index padded_taps = groups * layout_.group;
    taps[padded_taps - 1] = padding;

    const Index step = window.stride.width * job_.input.pixel_stride;
    const Index last_left = placement.input.width - window.span().width;
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      const Index top = y * window.stride.height - placement.top;
      const Range rows = taps_inside(top, window.taps.height, window.dilation.height, placement.input.height);
      const Range moving{rows.begin * window.taps.width, rows.end * window.taps.width};
      Index left = -placement.left;
      for (Index x = 0; x < placement.output.width; ++x, left += window.stride.width) {
        if (x > 0 && left >= window.stride.width && left <= last_left) {
          for (Index tap = moving.begin; tap < moving.end; ++tap) taps[tap] += step;
        } else {
          list_taps(top, left, rows, padding, taps);
        }
        Out* output = job_.output.at(y, x);
        for (Index first = 0; first < channels; first += chunk_columns) {
          const Index end = smaller(channels, first + chunk_columns);
          C::sum_taps(taps, groups, weights_ + first * padded_taps, first, end, sums);
          store<C>(finishing, sums, first, end - first, output);
        }
      }
    }
  }

  [[gnu::noinline]] void list_taps(Index top, Index left, Range rows, const T* padding, const T** taps) const {
    const SlidingWindow window = layout_.shape.window;
    const auto width = to_size(job_.placement.input.width);
    const Index pixel_stride = job_.input.pixel_stride;
    for (Index row = 0; row < window.taps.height; ++row) {
      const bool inside = row >= rows.begin && row < rows.end;
      const T* line = inside ? job_.input.at(top + row * window.dilation.height) : nullptr;
      for (Index tap = 0, x = left; tap < window.taps.width; ++tap, x += window.dilation.width)
        *taps++ = inside && to_size(x) < width ? line + x * pixel_stride : padding;
    }
  }

  /// The channels that fill no panel.
  [[gnu::noinline]] void run_singly(Range channels) const {
    const Finishing finishing{job_.filter};
    const std::int32_t zero_point = job_.filter.header().input_zero_point;
    for (Index channel = channels.begin; channel < channels.end; ++channel) {
      const auto weight = [&](Index tap) { return weights_[weight_index(layout_, channel, tap)]; };
      // The sum of a window that lies wholly in the padding.
      std::int32_t empty = 0;
      for (Index tap = 0; tap < layout_.segment_length; ++tap) empty += zero_point * weight(tap);
      for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
        for (Index x = 0; x < job_.placement.output.width; ++x) {
          std::int32_t sum = empty;
          scalar::for_each_tap(layout_.shape.window, job_.placement, job_.input, y, x, [&](const T* pixel, Index tap) {
            sum += (level_of(pixel[channel]) - zero_point) * weight(tap);
          });
          store<C>(finishing, &sum, channel, 1, job_.output.at(y, x));
        }
      }
    }
  }

  const ConvolveDepthwise<T, Out>& job_;
  const FilterLayout& layout_;
  const std::int16_t* weights_;
};

template <Core C>
struct DepthwiseKernel {
  static constexpr Index panel = is_dsp(C::target) ? 4 : 8;
  static constexpr ProductKernel kernel = named({.types = byte_product,
                                                 .depthwise = true,
                                                 .columns = panel,
                                                 .format = {.kind = DepthwiseFormat::kind,
                                                            .panel = panel,
                                                            .group = is_dsp(C::target) ? 2 : 1,
                                                            .weight_bytes = 2}},
                                                "depthwise", isa_of(C::target));

  template <Quantized T, ProductOutput<T> Out>
  [[gnu::always_inline]] static void run([[maybe_unused]] const ConvolveDepthwise<T, Out>& job) {
    if constexpr (C::needs.depthwise) DepthwiseFilter<C, T, Out>{job}.run();
  }
};

}  // namespace lapwing::detail::cortex_m
