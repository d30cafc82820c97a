#pragma once
// Copies a tensor along other strides, which transposes, slices, reverses or broadcasts it.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "lapwing/core/word.hpp"
#include "lapwing/ops/pixel_runs.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing::detail {

/// Where the output's elements are in the input, counted in elements.
struct Strides {
  Shape steps;  ///< One for each axis of the output.
  Index first = 0;
};

/// Fills a dense output from elements that lie `strides` apart. The units are bands of rows of planes.
class StridedCopy {
 public:
  constexpr StridedCopy(const Shape& output, const Strides& strides, Index element_bytes)
      : start_(strides.first * element_bytes), block_(element_bytes), bytes_(output.count() * element_bytes) {
    for (Index axis = 0; axis < output.rank(); ++axis) {
      planes_.add({output[axis],
                   {strides.steps[axis] * element_bytes, output.count({axis + 1, output.rank()}) * element_bytes}});
    }
    if (planes_.innermost().strides[0] == block_) block_ *= planes_.remove(planes_.rank() - 1).extent;
    columns_ = planes_.remove(planes_.rank() - 1);
    // Rows run along the input's memory where any axis does, so that a band reads whole cache lines.
    Index rows = planes_.rank() - 1;
    for (Index axis = 0; axis < planes_.rank(); ++axis) rows = planes_[axis].strides[0] == block_ ? axis : rows;
    rows_ = planes_.remove(rows);
    if (is_narrow()) band_ = 256;
  }

  constexpr bool is_identity(Index input_bytes) const { return block_ == input_bytes && bytes_ == input_bytes; }
  constexpr Workload workload() const {
    return {.units = planes_.count() * bands(), .cost = bytes_ + 4 * bytes_ / block_};
  }

  [[gnu::noinline]] void run(const std::byte* input, std::byte* output, Range units) const {
    for (Index unit = units.begin; unit < units.end; ++unit) {
      const Walk::Offsets plane = planes_.offsets_of(unit / bands());
      const Index row = unit % bands() * band_;
      copy_band(input + start_ + plane[0] + row * rows_.strides[0], output + plane[1] + row * rows_.strides[1],
                smaller(band_, rows_.extent - row));
    }
  }

 private:
  constexpr Index bands() const { return ceil_div(rows_.extent, band_); }
  /// As when the planes of a picture are interleaved.
  constexpr bool is_narrow() const { return columns_.extent < 8; }

  void copy_band(const std::byte* from, std::byte* to, Index rows) const {
    if (block_ <= 16 && std::has_single_bit(to_size(block_)))
      return with_word(block_, [&]<std::semiregular Word>(Type<Word>) { copy_words<Word>(from, to, rows); });
    for (Index row = 0; row < rows; ++row, from += rows_.strides[0], to += rows_.strides[1]) {
      copy_pixels({as<std::uint8_t>(from), columns_.strides[0]}, {as<std::uint8_t>(to), block_}, {0, columns_.extent},
                  block_);
    }
  }

  /// In tiles, so that neither side leaves a cache line before it has used all of it.
  template <std::semiregular Word>
  void copy_words(const std::byte* from, std::byte* to, Index rows) const {
    const Walk::Axis down = rows_;
    const Walk::Axis across = columns_;
    if (is_narrow()) {
      for (Index column = 0; column < across.extent; ++column, from += across.strides[0], to += sizeof(Word)) {
#pragma GCC unroll 8
        for (Index row = 0; row < rows; ++row)
          *as<Word>(to + row * down.strides[1]) = *as<Word>(from + row * down.strides[0]);
      }
      return;
    }
    const Index tile = down.strides[0] == block_ ? 8 : across.extent;
    for (Index left = 0; left < across.extent; left += tile) {
      const Index width = smaller(tile, across.extent - left);
      for (Index row = 0; row < rows; ++row) {
        const std::byte* source = from + row * down.strides[0] + left * across.strides[0];
        Word* target = as<Word>(to + row * down.strides[1]) + left;
#pragma GCC unroll 8
        for (Index column = 0; column < width; ++column)
          target[column] = *as<Word>(source + column * across.strides[0]);
      }
    }
  }

  Index start_;
  Index block_;  ///< The bytes that are adjacent in both tensors.
  Index bytes_;
  Index band_ = 16;
  Walk planes_;
  Walk::Axis rows_;
  Walk::Axis columns_;
};

}  // namespace lapwing::detail
