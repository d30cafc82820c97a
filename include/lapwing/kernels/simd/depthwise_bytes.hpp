#pragma once
// Quantised depthwise filters. They run block by block: each is staged, and then multiplied in tiles.

#include <cstdint>

#include "lapwing/kernels/simd/convolve.hpp"
#include "lapwing/kernels/simd/depthwise_staging.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

class ByteDepthwise {
 public:
  ByteDepthwise(const ConvolveDepthwise<qu8>& job, std::int32_t flip, const Passes<ByteFinish>& passes)
      : job_(job), layout_(*job.filter.layout), stage_(job, flip), finish_(job.filter, flip), passes_(passes) {}

  void run() const {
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

  const ConvolveDepthwise<qu8>& job_;
  const FilterLayout& layout_;
  DepthwiseStager stage_;
  ByteFinish finish_;
  Passes<ByteFinish> passes_;
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
