#pragma once
// A float product too deep for one running sum. The tile kernels multiply pieces of its depth, whose results are then
// added as a long sum.

#include "lapwing/kernels/product/simd/walk.hpp"
#include "lapwing/kernels/simd/long_sum.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// One panel of such a product.
class DeepPanel {
 public:
  using Kernel = void (*)(const Product&, const FloatFinish&, Range);

  /// `kernel` is for the width of the panel that starts at `column`.
  DeepPanel(const Product& product, Index column, Kernel kernel)
      : product_(product),
        column_(column),
        count_(smaller(product.layout->panel, product.columns.end - column)),
        packed_width_(smaller(product.layout->panel, product.layout->weight_columns - column)),
        kernel_(kernel) {}

  void run(const FloatFinish& finish) const {
    for (Index y = 0; y < product_.height; ++y) {
      for (Index x = 0; x < product_.width; x += most_pixels) {
        const Index pixels = smaller(most_pixels, product_.width - x);
        LongSums totals[most_pixels][most_vectors];
        add_pieces(pixel_at(product_.input, y, x), pixels, totals);
        for (Index pixel = 0; pixel < pixels; ++pixel) store(totals[pixel], y, x + pixel, finish);
      }
    }
  }

 private:
  /// They share one pass over a piece of the weights.
  static constexpr Index most_pixels = 24;
  static constexpr Index most_vectors = 4;
  static constexpr float no_bias[most_vectors * lanes] = {};

  template <Element T>
  static T* pixel_at(const Grid<T>& grid, Index y, Index x) {
    return grid.data + y * grid.row_stride + x * grid.pixel_stride;
  }

  void add_pieces(const Byte* window, Index pixels, LongSums (&totals)[most_pixels][most_vectors]) const {
    const FilterLayout& whole = *product_.layout;
    const Byte* weights = product_.weights + column_ * whole.column_bytes;
    FilterLayout piece = whole;
    float sums[most_pixels][most_vectors * lanes] = {};
    for_each_segment(product_, window, [&](const Byte* run) {
      for (Index first = 0; first < whole.segment_length; first += piece_terms) {
        piece.segment_length = smaller(piece_terms, whole.segment_length - first);
        kernel_({.layout = &piece,
                 .weights = weights + 4 * first * packed_width_,
                 .input = {run + 4 * first, product_.input.pixel_stride},
                 .output = {as<Byte>(sums), sizeof sums[0]},
                 .width = pixels,
                 .height = 1,
                 .columns = {0, count_},
                 .run_bytes = 4 * piece.segment_length},
                FloatFinish{no_bias}, {0, count_});
        for (Index pixel = 0; pixel < pixels; ++pixel) {
          for (Index at = 0; at < count_; at += lanes) totals[pixel][at / lanes].add(load_all(sums[pixel] + at));
        }
      }
      weights += product_.run_bytes * packed_width_;
    });
  }

  void store(const LongSums (&totals)[most_vectors], Index y, Index x, const FloatFinish& finish) const {
    const Index offsets[] = {0};
    const Destinations to{{pixel_at(product_.output, y, x), offsets}, {pixel_at(product_.residual, y, x), offsets}};
    for (Index at = 0; at < count_; at += lanes) {
      Floats sums[1][1] = {{totals[at / lanes].value() + finish.start(column_ + at)}};
      finish(sums, to, column_ + at, count_ - at);
    }
  }

  const Product& product_;
  Index column_;
  Index count_;
  Index packed_width_;
  Kernel kernel_;
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
