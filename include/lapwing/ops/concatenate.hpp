#pragma once
// Joins tensors along an axis.

#include <concepts>
#include <span>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

/// The output is some blocks, each of which has a run from every input in turn: of channels if they are joined along
/// the last axis, and otherwise of pixels. The units are the blocks.
struct ConcatenatePlan {
  std::span<const Index> runs;  ///< Each input's, in bytes or in pixels.
  Index blocks;
  Index block_pixels;
  Index pixel_bytes;
  bool joins_channels;

  void fields(FieldVisitor auto& visit) const { visit(runs, blocks, block_pixels, pixel_bytes, joins_channels); }

  constexpr Work work() const {
    return {.load = {.units = blocks, .cost = blocks * block_pixels * pixel_bytes},
            .pixels_per_unit = joins_channels ? 1 : 0,
            .pixelwise_inputs = joins_channels ? all_inputs : 0,
            .joins_channels = joins_channels};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const OutputBytes y = tensors.out<std::uint8_t>();
    Index start = 0;
    for (Index input = 0; const Index length : runs) {
      if (length > 0) copy_part(tensors.in<std::uint8_t>(input), y, start, length, slice.units);
      start += length;
      ++input;
    }
  }

 private:
  void copy_part(const InputBytes& x, const OutputBytes& y, Index start, Index length, Range some) const {
    if (joins_channels) return copy_pixels(x, {y.data + start, y.stride, y.first}, some, length);
    if (x.stride == pixel_bytes && y.stride == pixel_bytes) {
      for (Index block = some.begin; block < some.end; ++block)
        copy_forwards(y.at(block * block_pixels + start), x.at(block * length), length * pixel_bytes);
      return;
    }
    for (Index block = some.begin; block < some.end; ++block) {
      copy_pixels({x.at(block * length), x.stride}, {y.at(block * block_pixels + start), y.stride}, {0, length},
                  pixel_bytes);
    }
  }
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

struct Concatenate {
  static constexpr Traits traits{.name = "concatenate",
                                 .arity = {1, any_number},
                                 .moves = all_inputs,
                                 .honours_strides = true,
                                 .takes_any_order = true};

  Index axis = 0;

  constexpr Result<Shape> infer(const Specs& node) const {
    Shape output = node.in().shape;
    const Result<Index> joined = resolved_axis(axis, output.rank());
    if (!joined) return joined.error();
    for (const Spec& part : node.inputs.subspan(1)) {
      if (!part.is_present) return wrong_shape("one of its inputs is missing");
      if (part.shape.rank() != output.rank() || part.shape.with(*joined, 0) != output.with(*joined, 0))
        return wrong_shape("the parts must have the same extents along every axis but the one that joins them");
      output[*joined] += part.shape[*joined];
    }
    return output;
  }

  static constexpr Result<> check(const Specs& node) {
    if (const Result<> checked = check_all_inputs(node, node.out().type); !checked) return checked;
    for (const Spec& part : node.inputs) {
      if ((part.has_scale || node.out().has_scale) && part.quantization != node.out().quantization)
        return unsupported_operand("the parts of a concatenation must be quantised alike, and as the output is");
    }
    return {};
  }

  constexpr ConcatenatePlan bind(const Specs& node) const {
    const Spec& output = node.out();
    const Index joined = *resolved_axis(axis, output.shape.rank());
    const Range within_block{joined, output.shape.rank() - 1};
    const bool joins_channels = within_block.empty();
    for (Index input = 0; input < node.input_count(); ++input) {
      const Spec& part = node.in(input);
      node.notes[to_size(input)] = joins_channels ? part.pixel_bytes() : part.shape.count(within_block);
    }
    return {node.notes, output.shape.count({0, joined}), output.shape.count(within_block), output.pixel_bytes(),
            joins_channels};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

// It has no backend to put the instruction set into the names of its functions.
inline namespace LAPWING_ISA {

/// `Concatenate join{axes<3>}`, then `join(a, b, ...)` or `join.into(y, a, b, ...)`. All parts are quantised alike.
/// It copies; `Branches` joins channels without a copy.
template <Index Axis>
struct Concatenate : detail::OperatorLayer<Concatenate<Axis>, detail::ops::Concatenate, Scalar> {
  static constexpr std::size_t input_count = 0;
  static constexpr detail::ops::Concatenate fixed() { return {Axis}; }

  constexpr explicit Concatenate(WithAxes<Axis> /*axis*/) : Concatenate::OperatorLayer(Scalar{}, fixed()) {}
};

}  // namespace LAPWING_ISA
}  // namespace lapwing
