#pragma once
// Copies a tensor along other strides, which transposes, slices, reverses or broadcasts it.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "lapwing/core/copy.hpp"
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
  /// From its fields.
  constexpr StridedCopy(Index start, Index block, Index bytes, bool is_identity, const Walk& planes,
                        const Walk::Axis& rows, const Walk::Axis& columns)
      : start_(start),
        block_(block),
        bytes_(bytes),
        is_identity_(is_identity),
        planes_(planes),
        rows_(rows),
        columns_(columns),
        band_(is_narrow() ? 256 : 16) {}

  static constexpr StridedCopy of(const Shape& output, const Strides& strides, Index element_bytes, Index input_bytes) {
    Walk planes;
    for (Index axis = 0; axis < output.rank(); ++axis) {
      planes.add({output[axis],
                  {strides.steps[axis] * element_bytes, output.count({axis + 1, output.rank()}) * element_bytes}});
    }
    Index block = element_bytes;
    if (planes.innermost().strides[0] == block) block *= planes.remove(planes.rank() - 1).extent;
    const Walk::Axis columns = planes.remove(planes.rank() - 1);
    // Rows run along the input's memory where any axis does, so that a band reads whole cache lines.
    Index row_axis = planes.rank() - 1;
    for (Index axis = 0; axis < planes.rank(); ++axis) row_axis = planes[axis].strides[0] == block ? axis : row_axis;
    const Walk::Axis rows = planes.remove(row_axis);
    const Index bytes = output.count() * element_bytes;
    return {strides.first * element_bytes,
            block,
            bytes,
            block == input_bytes && bytes == input_bytes,
            planes,
            rows,
            columns};
  }

  void fields(FieldVisitor auto& visit) const { visit(start_, block_, bytes_, is_identity_, planes_, rows_, columns_); }

  constexpr Work work() const {
    return {.load = {.units = planes_.count() * bands(), .cost = bytes_ + 4 * bytes_ / block_},
            .is_view = is_identity_};
  }

  [[gnu::always_inline]] void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    // An exported model knows, and links the walk only if it needs it.
    if (block_ == bytes_ && !slice.units.empty())
      return copy_forwards(tensors.output(), tensors.input() + start_, bytes_);
    run(tensors.input(), tensors.output(), slice.units);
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
  bool is_identity_;
  Walk planes_;
  Walk::Axis rows_;
  Walk::Axis columns_;
  Index band_;
};

}  // namespace lapwing::detail
