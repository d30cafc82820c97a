#pragma once
// The dense filter on Cortex-M. The input under a pixel's window, its *patch*, is gathered into one run; a tile of
// patches is multiplied by a chunk of columns into 32-bit sums; and the sums are scaled into levels.

#include <cstddef>
#include <cstdint>

#include "lapwing/kernels/cortex_m/portable.hpp"

namespace lapwing::detail::cortex_m {

template <Core C, Quantized T, ProductOutput<T> Out>
class DenseFilter {
 public:
  explicit DenseFilter(const Convolve<T, Out>& job)
      : job_(job),
        layout_(*job.filter.layout),
        finishing_(job.filter),
        parts_(scratch_parts(layout_, job.placement)),
        weights_(as<T>(job.filter.weights())),
        depth_(layout_.segment_words),
        in_place_(reads_in_place(layout_, job.placement)),
        y_(job.rows.begin) {}

  void run() {
    Index pixels = job_.rows.size() * job_.placement.output.width;
    if constexpr (C::is_native) {
      for (; pixels >= tile_pixels; pixels -= tile_pixels) compute<tile_pixels>();
    }
    for (; pixels > 0; --pixels) compute<1>();
  }

 private:
  static constexpr bool widens = is_dsp(C::target);

  /// Computes the next `Count` pixels.
  template <Index Count>
  void compute() {
    const T* patches[to_size(Count)];
    Out* outputs[to_size(Count)];
    std::int32_t corrections[to_size(Count)];
    // Not zero in uint8 models only.
    const std::int32_t weight_zero_point = C::needs.weight_zero_points ? job_.filter.header().weight_zero_point : 0;
    for (Index slot = 0; slot < Count; ++slot) {
      patches[slot] = patch(as<T>(job_.scratch + parts_.copies) + (widens ? 0 : slot * depth_));
      outputs[slot] = job_.output.at(y_, x_);
      if constexpr (Count > 1 && widens)
        C::widen(patches[slot], depth_, as<std::int32_t>(job_.scratch + parts_.staged) + slot);
      if (weight_zero_point != 0) corrections[slot] = correction(patches[slot], weight_zero_point);
      if (++x_ == job_.placement.output.width) x_ = 0, ++y_;
    }
    std::int32_t* sums = as<std::int32_t>(job_.scratch);
    for (Index first = job_.columns.begin; first < job_.columns.end; first += chunk_columns) {
      const Index columns = smaller(chunk_columns, job_.columns.end - first);
      const T* weights = weights_ + first * depth_;
      if constexpr (Count == 1) {
        multiply_one(patches[0], weights, sums, columns);
      } else if constexpr (widens) {
        C::multiply_tile(job_.scratch + parts_.staged, weights, depth_, sums, columns);
      } else {
        C::multiply_tile(patches, weights, depth_, sums, columns);
      }
      if (weight_zero_point != 0) correct(sums, columns, corrections, Count);
      for (Index slot = 0; slot < Count; ++slot)
        store<C>(finishing_, sums + slot * chunk_columns, first, columns, outputs[slot]);
    }
  }

  void multiply_one(const T* patch, const T* weights, std::int32_t* sums, Index columns) const {
    Index column = 0;
    for (; column + 4 <= columns; column += 4)
      C::multiply_four(patch, weights + column * depth_, depth_, sums + column, depth_);
    for (; column < columns; ++column) {
      std::int32_t same[4];
      C::multiply_four(patch, weights + column * depth_, 0, same, depth_);
      sums[column] = same[0];
    }
  }

  /// The next pixel's patch, in the input or gathered into `buffer`.
  [[gnu::always_inline]] const T* patch(T* buffer) const {
    const Extent2d stride = layout_.shape.window.stride;
    const Index top = y_ * stride.height - job_.placement.top;
    const Index left = x_ * stride.width - job_.placement.left;
    if (in_place_) return job_.input.at(top, left);
    gather(top, left, buffer);
    return buffer;
  }

  [[gnu::noinline]] void gather(Index top, Index left, T* buffer) const {
    const SlidingWindow& window = layout_.shape.window;
    const Extent2d image = job_.placement.input;
    const Index channels = layout_.shape.channels;
    const Index tap_stride = window.dilation.width * job_.input.pixel_stride;
    const Index row_stride = window.dilation.height * job_.input.row_stride;
    const Index row_length = window.taps.width * channels;
    Range rows{0, window.taps.height};
    Range taps{0, window.taps.width};
    if (top < 0 || left < 0 || top + window.span().height > image.height || left + window.span().width > image.width) {
      C::fill(buffer, job_.filter.header().input_zero_point, layout_.segment_length);
      rows = taps_inside(top, window.taps.height, window.dilation.height, image.height);
      taps = taps_inside(left, window.taps.width, window.dilation.width, image.width);
      if (rows.empty() || taps.empty()) return;
      buffer += rows.begin * row_length + taps.begin * channels;
      top += rows.begin * window.dilation.height;
      left += taps.begin * window.dilation.width;
    }
    const T* corner = job_.input.at(top, left);
    if (tap_stride == channels) {
      const Index length = taps.size() * channels;
      for (Index row = 0; row < rows.size(); ++row)
        C::copy(buffer + row * row_length, corner + row * row_stride, length);
      return;
    }
    for (Index row = 0; row < rows.size(); ++row) {
      for (Index tap = 0; tap < taps.size(); ++tap)
        C::copy(buffer + row * row_length + tap * channels, corner + row * row_stride + tap * tap_stride, channels);
    }
  }

  /// What the weights' zero point takes from each of a pixel's sums.
  [[gnu::noinline]] std::int32_t correction(const T* patch, std::int32_t weight_zero_point) const {
    std::int32_t sum = 0;
    for (Index i = 0; i < layout_.segment_length; ++i) sum = wrapping_add(sum, level_of(patch[i]));
    return static_cast<std::int32_t>(std::int64_t{sum} * -weight_zero_point);
  }

  [[gnu::noinline]] static void correct(std::int32_t* sums, Index columns, const std::int32_t* corrections,
                                        Index pixels) {
    for (Index slot = 0; slot < pixels; ++slot) {
      const std::int32_t amount = corrections[slot];
      std::int32_t* row = sums + slot * chunk_columns;
      for (Index column = 0; column < columns; ++column) row[column] = wrapping_add(row[column], amount);
    }
  }

  const Convolve<T, Out>& job_;
  const FilterLayout& layout_;
  Finishing finishing_;
  ScratchParts parts_;
  const T* weights_;
  Index depth_;
  bool in_place_;
  Index y_;
  Index x_ = 0;
};

template <Core C>
struct DenseKernel {
  static constexpr ProductKernel kernel = named(
      {.types = byte_product, .rows = tile_pixels, .columns = chunk_columns, .format = {.kind = DenseFormat::kind}}, "",
      isa_of(C::target));

  template <Quantized T, ProductOutput<T> Out>
  [[gnu::always_inline]] static void run(const Convolve<T, Out>& job) {
    DenseFilter<C, T, Out>{job}.run();
  }
};

}  // namespace lapwing::detail::cortex_m
