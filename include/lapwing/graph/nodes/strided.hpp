#pragma once
// Nodes that copy their input along other strides: transposing, slicing, reversing and broadcasting.

#include <cstdint>
#include <cstring>
#include <vector>

#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/graph/walk.hpp"
#include "lapwing/ops/arithmetic.hpp"

namespace lapwing::detail::nodes {

/// Fills a dense output from elements that lie `strides` apart. The units are bands of rows of planes.
class StridedCopy {
 public:
  StridedCopy(const Shape& output, const Shape& strides, Index first, Index element_bytes)
      : start_(first * element_bytes), block_(element_bytes), bytes_(output.count() * element_bytes) {
    for (Index axis = 0; axis < output.rank(); ++axis) {
      planes_.add(
          {output[axis], {strides[axis] * element_bytes, output.count({axis + 1, output.rank()}) * element_bytes}});
    }
    if (planes_.innermost().strides[0] == block_) block_ *= planes_.remove(planes_.rank() - 1).extent;
    columns_ = planes_.remove(planes_.rank() - 1);
    // Rows run along the input's memory where any axis does, so that a band reads whole cache lines.
    Index rows = planes_.rank() - 1;
    for (Index axis = 0; axis < planes_.rank(); ++axis) rows = planes_[axis].strides[0] == block_ ? axis : rows;
    rows_ = planes_.remove(rows);
  }

  bool is_identity(Index input_bytes) const { return block_ == input_bytes && bytes_ == input_bytes; }
  Workload workload() const { return {.units = planes_.count() * bands(), .cost = bytes_ + 4 * bytes_ / block_}; }

  void run(const std::byte* input, std::byte* output, Range units) const {
    for (Index unit = units.begin; unit < units.end; ++unit) {
      const Walk::Offsets plane = planes_.offsets_of(unit / bands());
      const Index row = unit % bands() * band;
      copy_band(input + start_ + plane[0] + row * rows_.strides[0], output + plane[1] + row * rows_.strides[1],
                smaller(band, rows_.extent - row));
    }
  }

 private:
  static constexpr Index band = 16;

  Index bands() const { return ceil_div(rows_.extent, band); }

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
  Walk planes_;
  Walk::Axis rows_;
  Walk::Axis columns_;
};

/// `strides` has one entry for each axis of the output, in elements of the input.
inline Step strided_step(const Preparation& node, const Shape& strides, Index first = 0) {
  const StridedCopy copy{node.out().shape, strides, first, element_bytes(node.in().type)};
  if (copy.is_identity(node.in().bytes())) return view_step(node);
  return {.work = copy.workload(),
          .run = [copy](const Call& call) { copy.run(call.input(), call.output(), call.slice.units); },
          .kernel = "copy"};
}

struct Transpose {
  static constexpr Arity arity{};

  Shape order = {};  ///< For each axis of the output, the input's.

  static const char* name() { return "transpose"; }

  Shape applied_to(const Shape& shape) const {
    Shape moved;
    for (const Index axis : order) moved.push_back(shape[axis]);
    return moved;
  }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    unsigned seen = 0;
    for (const Index axis : order) seen |= axis >= 0 && axis < input.rank() ? 1U << axis : 0;
    require(order.rank() == input.rank() && seen + 1 == 1U << input.rank(), "the order ", order,
            " does not name each axis of ", input, " once");
    node.give(node.in().type, applied_to(input));
  }

  Step prepare(Preparation& node) const {
    return strided_step(node, applied_to(broadcast_strides(node.in().shape, order.rank())));
  }
};

/// Along each axis, `extents` elements from `starts` on, `steps` apart.
struct Slice {
  static constexpr Arity arity{};

  Shape starts = {};
  Shape steps = {};
  Shape extents = {};

  static const char* name() { return "slice"; }

  /// All of a tensor, for the caller to narrow.
  static Slice whole(const Shape& shape) {
    Slice slice{shape, shape, shape};
    for (Index axis = 0; axis < shape.rank(); ++axis) slice.take(axis, 0, shape[axis]);
    return slice;
  }

  void take(Index axis, Index start, Index extent, Index step = 1) {
    starts[axis] = extent == 0 ? 0 : start;
    extents[axis] = extent;
    steps[axis] = extent > 1 ? step : 1;
  }

  /// As Python does: negative places count from the end, and those outside the axis stop at its ends.
  void take_between(Index axis, Index size, Index start, Index end, Index step) {
    require(step != 0, "a slice's step cannot be 0");
    const Index lowest = step < 0 ? -1 : 0;
    const auto placed = [&](Index place) { return clamped(place < 0 ? place + size : place, lowest, size + lowest); };
    const Index length = (placed(end) - placed(start)) * (step < 0 ? -1 : 1);
    take(axis, placed(start), ceil_div(larger<Index>(0, length), step < 0 ? -step : step), step);
  }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    require(extents.rank() == input.rank(), "a slice of ", input, " cannot have ", extents.rank(), " axes");
    for (Index axis = 0; axis < input.rank(); ++axis) {
      const auto inside = [&](Index place) { return place >= 0 && place < input[axis]; };
      require(extents[axis] == 0 || (inside(starts[axis]) && inside(extents[axis] - 1) &&
                                     inside(steps[axis] < 0 ? -steps[axis] - 1 : steps[axis] - 1) &&
                                     inside(starts[axis] + (extents[axis] - 1) * steps[axis])),
              extents[axis], " elements from ", starts[axis], " do not lie within axis ", axis, " of ", input);
    }
    node.give(node.in().type, extents);
  }

  Step prepare(Preparation& node) const {
    Shape strides = broadcast_strides(node.in().shape, extents.rank());
    Index first = 0;
    for (Index axis = 0; axis < extents.rank(); ++axis) {
      first += starts[axis] * strides[axis];
      strides[axis] *= steps[axis];
    }
    return strided_step(node, strides, first);
  }
};

struct Broadcast {
  static constexpr Arity arity{};

  Shape shape = {};

  static const char* name() { return "broadcast"; }

  void infer(Operands& node) const {
    require(node.checked(broadcast(node.in().shape, shape)) == shape, node.in().shape, " cannot be broadcast to ",
            shape);
    node.give(node.in().type, shape);
  }

  Step prepare(Preparation& node) const { return strided_step(node, broadcast_strides(node.in().shape, shape.rank())); }
};

}  // namespace lapwing::detail::nodes
