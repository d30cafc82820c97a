#pragma once
// The launches of copy.comp, for the nodes that only move data.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lapwing/devices/vulkan/elementwise.hpp"

namespace lapwing::detail::vulkan {

/// A copy from one set of strides to another. It counts in bytes, until it turns out that whole words will do.
class Move {
 public:
  struct Axis {
    Index extent = 1;
    Range inside = {0, 1};  ///< Other places are filled.
    Index source_stride = 0;
    Index result_stride = 0;

    bool is_whole() const { return inside == Range{0, extent}; }
  };

  /// The strides and starts are in elements, and the axes are listed from the outermost.
  Move(const std::vector<Axis>& axes, Index source_start, Index result_start, Index element_bytes)
      : source_start_(source_start * element_bytes), result_start_(result_start * element_bytes) {
    axes_.push_back({element_bytes, {0, element_bytes}, 1, 1});
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
      add_outside(
          {axis->extent, axis->inside, axis->source_stride * element_bytes, axis->result_stride * element_bytes});
    if (is_in_words()) count_in_words();
    if (axes_.size() > 1 && axes_[0].extent == 1 && axes_[0].is_whole()) axes_.erase(axes_.begin());
  }

  Index rank() const { return std::ssize(axes_); }

  /// `filler` is a word of the elements to pad with.
  Launch launch(const Operand& source, const Operand& result, std::uint32_t filler = 0) const {
    CopyArguments job;
    Index count = 1;
    for (Index index = 0; const Axis& axis : axes_) {
      count *= axis.extent;
      job.extents[index] = axis.extent;
      job.begins[index] = axis.inside.begin;
      job.ends[index] = axis.inside.end;
      job.source_strides[index] = axis.source_stride;
      job.result_strides[index++] = axis.result_stride;
    }
    job.count = count;
    job.source_start = source_start_;
    job.result_start = result_start_;
    job.filler = filler;
    Launch launch{
        .shader = {.code = counts_words_ ? Code{spirv::copy} : Code{spirv::copy_bytes}, .own_constants = {rank()}},
        .source = source,
        .result = result,
        .groups = ceil_div(count, default_lanes)};
    launch.set_arguments(job);
    return launch;
  }

 private:
  /// An axis joins the one inside it if both run on in memory.
  void add_outside(const Axis& outer) {
    if (outer.extent == 1 && outer.is_whole()) return;
    Axis& inner = axes_.back();
    if (inner.is_whole() && outer.source_stride == inner.source_stride * inner.extent &&
        outer.result_stride == inner.result_stride * inner.extent) {
      inner.inside = {outer.inside.begin * inner.extent, outer.inside.end * inner.extent};
      inner.extent *= outer.extent;
    } else {
      axes_.push_back(outer);
    }
  }

  bool is_in_words() const {
    const Axis& line = axes_[0];
    Index all_bits = source_start_ | result_start_ | line.extent | line.inside.begin | line.inside.end;
    for (const Axis& axis : std::span{axes_}.subspan(1)) all_bits |= axis.source_stride | axis.result_stride;
    return all_bits % 4 == 0;
  }

  void count_in_words() {
    counts_words_ = true;
    Axis& line = axes_[0];
    for (Index* bytes : {&source_start_, &result_start_, &line.extent, &line.inside.begin, &line.inside.end})
      *bytes /= 4;
    for (Axis& axis : std::span{axes_}.subspan(1)) {
      axis.source_stride /= 4;
      axis.result_stride /= 4;
    }
  }

  std::vector<Axis> axes_;  ///< From the innermost, which runs on in both tensors.
  Index source_start_;
  Index result_start_;
  bool counts_words_ = false;
};

inline Index stride_of(const Shape& shape, Index axis) { return shape.count({axis + 1, shape.rank()}); }

inline Move move_of(const op::StridedCopy& copy, const NodeView& node) {
  const Shape& output = shape_of(node.output);
  std::vector<Move::Axis> axes;
  for (Index axis = 0; axis < output.rank(); ++axis)
    axes.push_back({output[axis], {0, output[axis]}, copy.steps[axis], stride_of(output, axis)});
  return {axes, copy.first, 0, element_bytes(node.output.spec->type)};
}

inline Move move_of(const op::Pad& pad, const NodeView& node) {
  const Shape& input = shape_of(node.input());
  const Shape& output = shape_of(node.output);
  std::vector<Move::Axis> axes;
  for (Index axis = 0; axis < output.rank(); ++axis) {
    const Range inside{pad.before[axis], pad.before[axis] + input[axis]};
    axes.push_back({output[axis], inside, stride_of(input, axis), stride_of(output, axis)});
  }
  return {axes, 0, 0, element_bytes(node.output.spec->type)};
}

inline bool can_run(const op::StridedCopy& copy, const NodeView& node) {
  return move_of(copy, node).rank() <= most_axes;
}

inline Kernel lower(const op::StridedCopy& copy, const NodeView& node, const Capabilities& /*gpu*/) {
  return {"copy", {move_of(copy, node).launch(node.input(), node.output)}};
}

inline bool can_run(const op::Pad& pad, const NodeView& node) {
  return move_of(pad, node).rank() <= most_axes && (element_bytes(node.output.spec->type) <= 4 || pad.filler == 0);
}

inline Kernel lower(const op::Pad& pad, const NodeView& node, const Capabilities& /*gpu*/) {
  std::uint64_t filler = pad.filler;
  for (Index bits = 8 * element_bytes(node.output.spec->type); bits < 32; bits *= 2) filler |= filler << bits;
  return {"copy", {move_of(pad, node).launch(node.input(), node.output, static_cast<std::uint32_t>(filler))}};
}

inline Kernel lower(const op::Concatenate& concatenate, const NodeView& node, const Capabilities& /*gpu*/) {
  const Shape& output = shape_of(node.output);
  const Index lines = output.count({0, concatenate.axis});
  Kernel kernel{"copy"};
  Index start = 0;
  for (const Operand& part : node.inputs) {
    const Index length = shape_of(part).count() / lines;
    const Move move{{{lines, {0, lines}, length, output.count() / lines}, {length, {0, length}, 1, 1}},
                    0,
                    start,
                    element_bytes(node.output.spec->type)};
    kernel.launches.push_back(move.launch(part, node.output));
    start += length;
  }
  return kernel;
}

inline Kernel lower(const op::Reshape& /*reshape*/, const NodeView& /*node*/, const Capabilities& /*gpu*/) {
  return {"view"};
}

}  // namespace lapwing::detail::vulkan
