#pragma once
// The matrix product behind every filter, and the walk over its pixels.
//
// Its left side is never built. Each row is a window of the input, read where it lies as a few runs of 32-bit words:
// a float, two int16 or four bytes.

#include <concepts>
#include <cstdint>
#include <utility>

#include "lapwing/kernels/product/simd/finish.hpp"
#include "lapwing/kernels/product/simd/octet_format.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Pixels in rows. Strides are in bytes.
template <Element T>
struct Grid {
  T* data = nullptr;
  Index pixel_stride = 0;
  Index row_stride = 0;
};

struct Product {
  const FilterLayout* layout;
  const Byte* weights;
  Grid<const Byte> input;  ///< The first tap of each output pixel.
  Grid<Byte> output;
  Grid<const Byte> residual = {};
  Index width;
  Index height;
  Range columns;
  Index run_bytes;     ///< Of one segment, as packed.
  Index segments = 1;  ///< In a window.
  Index segment_stride = 0;
  /// Above 1, every so many segments a row of taps ends, and the next starts `row_skip` further on.
  Index segments_in_row = 1;
  Index row_skip = 0;
  /// Where weights are bytes: what has to be taken off each of them, by way of the sum of the window.
  std::int32_t weight_zero_point = 0;
  /// Where they are octets: the weights that those leave out, and where each vector of columns starts among them.
  const SpareWeight* remainder = nullptr;
  const std::int32_t* remainder_starts = nullptr;
};

/// The same pixels in as few rows as their strides allow.
[[gnu::always_inline]] inline void join_rows(Product& product) {
  const auto runs_on = [&](const auto& grid) { return grid.row_stride == product.width * grid.pixel_stride; };
  if (product.width == 1) {
    product.input.pixel_stride = product.input.row_stride;
    product.output.pixel_stride = product.output.row_stride;
    product.residual.pixel_stride = product.residual.row_stride;
  }
  if (runs_on(product.input) && runs_on(product.output) && runs_on(product.residual))
    product.width *= std::exchange(product.height, 1);
}

/// The pixels of one tile after another. Most tiles lie within a row, and share one set of offsets.
template <Index Rows>
class TileWalk {
 public:
  explicit TileWalk(const Product& product)
      : product_(product),
        row_{product.input, product.output, product.residual},
        next_(row_),
        rows_left_(product.height),
        left_in_row_(product.width) {
    for (Index row = 0; row < Rows; ++row) {
      straight_.input[row] = row * product.input.pixel_stride;
      straight_.output[row] = row * product.output.pixel_stride;
      straight_.residual[row] = row * product.residual.pixel_stride;
    }
  }

  bool done() const { return rows_left_ == 0; }

  [[gnu::always_inline]] void next(TilePixels<const Byte>& inputs, Destinations& to) {
    const Offsets* offsets = &straight_;
    inputs.first = next_.input.data;
    to.output.first = next_.output.data;
    to.residual.first = next_.residual.data;
    if (left_in_row_ >= Rows) {
      advance(Rows);
    } else {
      bend();
      offsets = &bent_;
    }
    inputs.offsets = offsets->input;
    to.output.offsets = offsets->output;
    to.residual.offsets = offsets->residual;
  }

 private:
  struct Offsets {
    Index input[Rows];
    Index output[Rows];
    Index residual[Rows];
  };

  struct Place {
    Grid<const Byte> input;
    Grid<Byte> output;
    Grid<const Byte> residual;
  };

  [[gnu::always_inline]] void advance(Index pixels) {
    if (left_in_row_ -= pixels; left_in_row_ > 0) {
      next_.input.data += pixels * next_.input.pixel_stride;
      next_.output.data += pixels * next_.output.pixel_stride;
      next_.residual.data += pixels * next_.residual.pixel_stride;
    } else if (--rows_left_ > 0) {
      left_in_row_ = product_.width;
      next_.input.data = row_.input.data += row_.input.row_stride;
      next_.output.data = row_.output.data += row_.output.row_stride;
      next_.residual.data = row_.residual.data += row_.residual.row_stride;
    }
  }

  /// A tile that runs on into later rows, or past the last pixel.
  [[gnu::noinline]] void bend() {
    const Place first = next_;
    for (Index row = 0; row < Rows; ++row) {
      bent_.input[row] = next_.input.data - first.input.data;
      bent_.output[row] = next_.output.data - first.output.data;
      bent_.residual[row] = next_.residual.data - first.residual.data;
      if (!done()) advance(1);
    }
  }

  const Product& product_;
  Place row_;
  Place next_;
  Index rows_left_;
  Index left_in_row_;
  Offsets straight_;
  Offsets bent_;
};

/// Calls `visit(run)` with the start of each run of words in a window.
template <std::invocable<const Byte*> Visit>
[[gnu::always_inline]] inline void for_each_segment(const Product& product, const Byte* window, const Visit& visit) {
  for (Index left = product.segments;;) {
    visit(window);
    if (--left == 0) return;
    window += product.segment_stride;
    if (product.segments_in_row > 1 && left % product.segments_in_row == 0) window += product.row_skip;
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
