#pragma once
// Nodes that only move data, and so take tensors of any type.

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/ops/concatenate.hpp"
#include "lapwing/ops/mean.hpp"
#include "lapwing/ops/pad.hpp"
#include "lapwing/ops/reshape.hpp"

namespace lapwing::detail::nodes {

/// The second input is the new shape, in which one extent may be -1.
struct Reshape {
  static constexpr Arity arity{2, 2};

  static const char* name() { return "reshape"; }
  static Step prepare(Preparation& node) { return view_step(node); }
  static Operator describe(const Preparation& /*node*/) { return op::Reshape{}; }

  static void infer(Operands& node) {
    node.require_type(node.out(), node.in().type, "the output");
    node.out().shape = node.checked(reshaped(node.in().shape, shape_from(node.integers(1, "the new shape"))));
  }
};

/// The second input has the amounts before and after each axis, in pairs. The third, if any, is the element to pad
/// with, in place of a real zero.
struct Pad {
  static constexpr Arity arity{2, 3};
  static constexpr Index filler_input = 2;

  static const char* name() { return "pad"; }

  /// Before, and after.
  static std::pair<Shape, Shape> amounts(const Operands& node) {
    const std::vector<Index> listed = node.integers(1, "the padding");
    require(listed.size() % 2 == 0, "the padding needs two amounts for each axis");
    std::pair<Shape, Shape> split;
    for (std::size_t i = 0; i < listed.size(); ++i) (i % 2 == 0 ? split.first : split.second).push_back(listed[i]);
    return split;
  }

  static void infer(Operands& node) {
    node.require_type(node.out(), node.in().type, "the output");
    if (node.has(filler_input)) {
      node.require_type(node.in(filler_input), node.in().type, "the value to pad with");
      require(node.in(filler_input).shape.count() == 1, "the value to pad with must be one element");
      node.contents(filler_input);
    }
    const auto [before, after] = amounts(node);
    node.out().shape = node.checked(padded_shape(node.in().shape, before, after));
  }

  static Operator describe(const Preparation& node) {
    const Index bytes = element_bytes(node.in().type);
    op::Pad pad{amounts(node).first};
    const std::int64_t zero = node.out().quantization.view().zero_point;
    std::memcpy(&pad.filler, node.has(filler_input) ? static_cast<const void*>(node.contents(filler_input)) : &zero,
                to_size(bytes));
    return pad;
  }

  static Step prepare(Preparation& node) {
    // Little-endian, so its first bytes are the zero point in any integer type.
    const std::int64_t zero[2] = {node.out().quantization.view().zero_point, 0};
    const void* filler = node.has(filler_input) ? static_cast<const void*>(node.contents(filler_input)) : zero;
    const PadPlan plan{node.in().shape, amounts(node).first, node.out().shape, filler, element_bytes(node.in().type)};
    return {
        .work = plan.workload(),
        .run =
            [plan](const Call& call) { plan.run(call.in<std::uint8_t>(), call.out<std::uint8_t>(), call.slice.units); },
        .kernel = "copy",
        .pixels_per_unit = 1};
  }
};

struct Concatenate {
  static constexpr Arity arity{1, any_number};

  Index axis = 0;

  static const char* name() { return "concatenate"; }

  static std::vector<Shape> part_shapes(const Operands& node) {
    std::vector<Shape> parts;
    for (Index index = 0; index < node.input_count(); ++index) {
      require(node.has(index), "input ", index, " is missing");
      node.require_type(node.in(index), node.out().type, "each input");
      require_support(node.in(index).quantization.view() == node.out().quantization.view(),
                      "inputs that are not quantised as the output is are unsupported");
      parts.push_back(node.in(index).shape);
    }
    return parts;
  }

  void infer(Operands& node) const { node.out().shape = node.checked(concatenated_shape(part_shapes(node), axis)); }

  Operator describe(const Preparation& node) const {
    return op::Concatenate{*resolved_axis(axis, node.out().shape.rank())};
  }

  Step prepare(Preparation& node) const {
    const Shape output = node.out().shape;
    const Index joined = *resolved_axis(axis, output.rank());
    const bool channels = joined == output.rank() - 1;
    return {.work = {.units = output.count({0, joined}), .cost = node.out().bytes()},
            .run =
                [parts = part_shapes(node), output, joined, bytes = element_bytes(node.out().type)](const Call& call) {
                  Index start = 0;
                  for (Index index = 0; const Shape& part : parts) {
                    copy_part(call.in<std::uint8_t>(index++), part, call.out<std::uint8_t>(), output, joined, start,
                              bytes, call.slice.units);
                    start += part[joined];
                  }
                },
            .kernel = "copy",
            .pixels_per_unit = channels ? 1 : 0,
            .pixelwise_inputs = channels ? ~0U : 0U,
            .joins_channels = channels};
  }
};

}  // namespace lapwing::detail::nodes
