#pragma once
// The depthwise filter on microcontrollers: a list of the pixels under a window, then a panel of channels at a time.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "lapwing/kernels/product/mcu.hpp"

namespace lapwing::detail::mcu {

template <Core C, Multiplicand T, ProductOutput<T> Out>
class DepthwiseFilter {
  static constexpr Tiling tiling = C::template tiling<T>;

 public:
  explicit DepthwiseFilter(const ConvolveDepthwise<T, Out>& job) : job_(job), layout_(*job.filter.layout) {}

  [[gnu::always_inline]] void run() {
    const Index channels = layout_.shape.columns;
    const Index in_panels = channels & -tiling.depthwise_panel;
    block_.sums = as<Sum<T>>(job_.scratch);
    if (in_panels > 0) run_panels(in_panels);
    if constexpr (C::needs.spare_channels) {
      if (in_panels < channels) run_singly({in_panels, channels});
    }
  }

 private:
  [[gnu::always_inline]] void run_panels(Index channels) {
    const SlidingWindow& window = layout_.shape.window;
    const Placement& placement = job_.placement;
    const ScratchParts parts = scratch_parts(tiling, layout_, placement);
    padding_ = as<T>(job_.scratch + parts.copies);
    C::fill_words(padding_, padding_of<T>(job_.filter), layout_.padded_columns);
    // One list serves all windows that lie inside the input, and each pixel of a tile has another for when it does not.
#if __SIZEOF_POINTER__ > 4
    const T* lists[(most_tile_pixels + 1) * most_depthwise_taps];  // Scratch is planned for a board's addresses.
#else
    const T** lists = as<const T*>(job_.scratch + parts.staged);
#endif
    const T* listed_corner = nullptr;
    const Index step = window.stride.width * job_.input.pixel_stride;
    const Range inner_columns = inner_pixels(window, placement);

    Taps<T> taps[to_size(tiling.pixels)];
    Index slot = 0;
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      const Index top = y * window.stride.height - placement.top;
      const Range inner = top < 0 || top + window.span().height > placement.input.height ? Range{} : inner_columns;
      Index offset = 0;
      if (!inner.empty()) {
        const Index left = inner.begin * window.stride.width - placement.left;
        if (listed_corner == nullptr) listed_corner = *list_taps(top, left, lists);
        offset = job_.input.at(top, left) - listed_corner - inner.begin * step;
      }
      Out* line = job_.output.at(y);
      for (Index x = 0, width = placement.output.width; x < width; ++x) {
        if (x >= inner.begin && x < inner.end) {
          taps[slot] = {lists, offset + x * step};
        } else {
          taps[slot] = {list_taps(top, x * window.stride.width - placement.left, lists + (slot + 1) * tap_count()), 0};
        }
        outputs_[slot] = line + x * job_.output.pixel_stride;
        if (++slot < tiling.pixels) continue;
        compute(taps, std::exchange(slot, 0), channels);
      }
    }
    if (slot > 0) compute(taps, slot, channels);
  }

  Index tap_count() const { return layout_.segment_words; }

  [[gnu::noinline]] void compute(const Taps<T>* taps, Index pixels, Index channels) {
    block_.pixels = pixels;
    block_.first = 0;
    do {
      block_.columns = smaller(tiling.chunk, channels - block_.first);
      C::sum_taps(block_, taps, tap_count(), weights_ + block_.first * tap_count());
      store<C>(job_.filter, block_, outputs_);
    } while ((block_.first += tiling.chunk) < channels);
  }

  /// A column of taps at a time, which lies wholly inside or outside unless the window crosses the top or the bottom.
  [[gnu::noinline]] const T* const* list_taps(Index top, Index left, const T** list) const {
    const SlidingWindow& window = layout_.shape.window;
    const Extent2d image = job_.placement.input;
    const Index width = window.taps.width;
    const Index count = tap_count();
    const Index row_step = window.dilation.height * job_.input.row_stride;
    const bool has_all_rows = top >= 0 && top + window.span().height <= image.height;
    for (Index column = 0, x = left; column < width; ++column, x += window.dilation.width) {
      const bool is_inside = to_size(x) < to_size(image.width);
      if (is_inside && !has_all_rows) {
        for (Index tap = column, y = top; tap < count; tap += width, y += window.dilation.height)
          list[tap] = to_size(y) < to_size(image.height) ? job_.input.at(y, x) : padding_;
        continue;
      }
      const T* pixel = is_inside ? job_.input.at(top, x) : padding_;
      const Index step = is_inside ? row_step : 0;
      list[column] = pixel;
      for (Index tap = column + width; tap < count; tap += width) list[tap] = pixel += step;
    }
    return list;
  }

  /// The channels that fill no panel.
  [[gnu::noinline]] void run_singly(Range channels) {
    block_.first = channels.begin;
    block_.columns = channels.size();
    block_.pixels = 1;
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      for (Index x = 0; x < job_.placement.output.width; ++x) {
        for (Index channel = channels.begin; channel < channels.end; ++channel)
          block_.sums[channel - channels.begin] = sum_singly(y, x, channel);
        outputs_[0] = job_.output.at(y, x);
        store<C>(job_.filter, block_, outputs_);
      }
    }
  }

  Sum<T> sum_singly(Index y, Index x, Index channel) const {
    const SlidingWindow& window = layout_.shape.window;
    const Placement& placement = job_.placement;
    const Index lane = channel % tiling.depthwise_panel;
    const DepthwiseWeight<T>* weights = weights_ + (channel - lane) * tap_count();
    RunningSum<T> sum = 0;
    for (Index row = 0, tap = 0; row < window.taps.height; ++row) {
      const Index top = y * window.stride.height - placement.top + row * window.dilation.height;
      for (Index column = 0; column < window.taps.width; ++column, ++tap) {
        const Index left = x * window.stride.width - placement.left + column * window.dilation.width;
        const bool is_inside =
            to_size(top) < to_size(placement.input.height) && to_size(left) < to_size(placement.input.width);
        sum += product_of(is_inside ? job_.input.at(top, left)[channel] : padding_of<T>(job_.filter),
                          weights[tap_index(tiling, tap_count(), lane, tap)]);
      }
    }
    return static_cast<Sum<T>>(sum);
  }

  const ConvolveDepthwise<T, Out>& job_;
  const FilterLayout& layout_;
  const DepthwiseWeight<T>* weights_ = as<DepthwiseWeight<T>>(job_.filter.weights());
  Block<T> block_;
  Out* outputs_[to_size(tiling.pixels)];
  T* padding_ = nullptr;
};

template <Core C, ProductTypes Types>
struct DepthwiseKernel {
  static constexpr Tiling tiling = tiling_of(C::target, Types);
  static constexpr ProductKernel kernel = named({.types = Types,
                                                 .depthwise = true,
                                                 .columns = tiling.depthwise_panel,
                                                 .format = {.kind = DepthwiseFormat::kind,
                                                            .panel = tiling.depthwise_panel,
                                                            .group = tiling.depthwise_group,
                                                            .weight_bytes = Types == float_product ? 4 : 2}},
                                                "depthwise", isa_of(C::target));

  template <MultipliedAs<Types> T, ProductOutput<T> Out>
  [[gnu::always_inline]] static void run([[maybe_unused]] const ConvolveDepthwise<T, Out>& job) {
    if constexpr (C::needs.depthwise) DepthwiseFilter<C, T, Out>{job}.run();
  }
};

}  // namespace lapwing::detail::mcu
