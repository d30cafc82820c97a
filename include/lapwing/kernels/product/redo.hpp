#pragma once
// Works single outputs of a dense float filter out again, from the weights in whichever layout they are packed.
//
// The kernels take a missing weight or input as zero, and zero times an infinity is NaN. A transposed convolution has
// no such products in its formula, so it redoes the outputs that came out NaN without them.

#include <cmath>

#include "lapwing/kernels/product/scalar.hpp"
#include "lapwing/kernels/product/simd/panel_format.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

/// Reads one column of a dense float filter.
class ColumnWeights {
 public:
  ColumnWeights(const PackedFilter& filter, Index column) : layout_(*filter.layout) {
    const Index panel_start = column / layout_.panel * layout_.panel;
    chunk_ = words_side_by_side(layout_);
    const Index words = chunk_ > 1 ? layout_.column_bytes / 4 : layout_.shape.depth();
    width_ = smaller(layout_.panel, layout_.weight_columns - panel_start);
    first_ = filter.plain_weights() + panel_start * words + (column - panel_start) * chunk_;
  }

  float at(Index tap, Index channel) const {
    const Index depth = tap * layout_.shape.channels + channel;
    if (chunk_ == 1) return first_[depth * width_];
    const Index word = depth / layout_.segment_length * layout_.segment_words + depth % layout_.segment_length;
    return first_[word / chunk_ * chunk_ * width_ + word % chunk_];
  }

 private:
  const FilterLayout& layout_;
  const float* first_;
  Index chunk_;  ///< Weights of the column that lie side by side.
  Index width_;  ///< Of its panel.
};

/// Sums only the taps that lie inside the input, and among `rows` and `taps` of the window.
inline void redo_output(const Convolve<float>& job, Index y, Index x, Index column, Range rows, Range taps) {
  const FilterShape& shape = job.filter.layout->shape;
  const ColumnWeights weights{job.filter, column};
  auto sum = static_cast<ProductSum>(job.filter.table<float>(0)[column]);
  for_each_tap(shape.window, job.placement, job.input, y, x, [&](const float* pixel, Index tap) {
    const Index row = tap / shape.window.taps.width;
    const Index across = tap % shape.window.taps.width;
    if (row < rows.begin || row >= rows.end || across < taps.begin || across >= taps.end) return;
    for (Index channel = 0; channel < shape.channels && !std::isnan(sum); ++channel)
      sum += static_cast<ProductSum>(pixel[channel]) * static_cast<ProductSum>(weights.at(tap, channel));
  });
  finish<float>(job.filter, column, static_cast<float>(sum), job.output.at(y, x));
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
