#pragma once
// The launches of binary.comp and unary.comp.

#include <cstring>

#include "lapwing/devices/vulkan/launch.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing::detail::vulkan {

/// That the arguments of a shader have room for.
inline constexpr Index most_axes = 5;

/// Whether `divide_exactly` takes it, and no multiple of it is subnormal.
inline bool is_ordinary_scale(float scale) { return scale >= 0x1p-90F && scale <= 0x1p90F; }

inline Walk broadcast_walk(const NodeView& node) {
  return {shape_of(node.output), shape_of(node.input(0)), shape_of(node.input(1))};
}

inline bool can_run(const op::Binary& binary, const NodeView& node) {
  return broadcast_walk(node).rank() <= most_axes &&
         (!binary.scales.is_in_floats() || std::ranges::all_of(binary.scales.reals, is_ordinary_scale));
}

inline Kernel lower(const op::Binary& binary, const NodeView& node, const Capabilities& /*gpu*/) {
  const Walk walk = broadcast_walk(node);
  const op::ArithmeticScales& scales = binary.scales;
  BinaryArguments job;
  job.count = walk.count();
  for (Index axis = 0; axis < walk.rank(); ++axis) {
    const Walk::Axis& along = walk[walk.rank() - 1 - axis];
    job.extents[axis] = along.extent;
    job.first_strides[axis] = along.strides[0];
    job.second_strides[axis] = along.strides[1];
  }
  job.first_zero_point = scales.zero_points[0];
  job.second_zero_point = scales.zero_points[1];
  const auto scale = [&](int operand, op::FixedMultiplier fixed) {
    return scales.is_in_floats() ? Multiplier{bits_of(scales.reals[operand]), 0} : multiplier_of(fixed);
  };
  job.first_scale = scale(0, scales.operands[0]);
  job.second_scale = scale(1, scales.operands[1]);
  job.result_scale = scale(2, scales.result);
  job.bounds = is_float(node.output) ? bounds_of(binary.clamp) : bounds_of(scales.output);

  op::Scaling scaling = scales.rounds_once ? op::Scaling::rounded_once : op::Scaling::fixed_point;
  if (scales.is_in_floats()) scaling = op::Scaling::float32;
  const Walk::Axis line = walk.innermost();
  Launch launch{.shader = shader_for(node.output, spirv::binary, spirv::binary_bytes),
                .source = node.input(0),
                .second = node.input(1),
                .result = node.output,
                .groups = ceil_div(walk.count(), 4 * default_lanes)};
  launch.shader.source_is_aligned =
      line.strides[0] == 1 && line.strides[1] == 1 && (walk.rank() == 1 || line.extent % 4 == 0);
  launch.shader.result_is_aligned = true;
  launch.shader.own_constants = {arithmetic_code(binary.arithmetic), larger<Index>(1, walk.rank()),
                                 static_cast<Index>(scaling)};
  launch.set_arguments(job);
  return {"binary", {launch}};
}

/// `typed` is the operand that tells the form of the shader.
inline Kernel unary_kernel(const NodeView& node, const Operand& typed, Index function, float parameter, Bounds bounds) {
  const Index count = shape_of(node.output).count();
  Launch launch{.shader = shader_for(typed, spirv::unary, spirv::unary_bytes),
                .source = node.input(),
                .result = node.output,
                .groups = ceil_div(count, 4 * default_lanes)};
  launch.shader.source_is_aligned = launch.shader.result_is_aligned = true;
  launch.shader.own_constants = {function};
  launch.set_arguments(UnaryArguments{count, parameter, bounds});
  return {"unary", {launch}};
}

inline Kernel lower(const op::Activate& activate, const NodeView& node, const Capabilities& /*gpu*/) {
  const Activation& activation = activate.activation;
  return unary_kernel(node, node.input(), function_code(activation.function), activation.slope,
                      bounds_of(activation.clamp));
}

/// As in unary.comp.
enum ByteFunction : Index { lookup_byte, dequantize_byte, quantize_away, quantize_to_even };

inline Kernel lower(const op::Lookup& lookup, const NodeView& node, const Capabilities& /*gpu*/) {
  Kernel kernel = unary_kernel(node, node.input(), lookup_byte, 0, {});
  kernel.name = "table";
  kernel.launches[0].second = Slot::Kind::constants;
  kernel.constants.resize(lookup.table.size() / 4);
  std::memcpy(kernel.constants.data(), lookup.table.data(), lookup.table.size());
  return kernel;
}

inline Kernel lower(const op::Dequantize& /*dequantize*/, const NodeView& node, const Capabilities& /*gpu*/) {
  const Quantization levels = node.input().spec->quantization.view();
  return unary_kernel(node, node.input(), dequantize_byte, levels.scale, {0, 0, levels.zero_point});
}

inline bool can_run(const op::Quantize& /*quantize*/, const NodeView& node) {
  return is_ordinary_scale(node.output.spec->quantization.view().scale);
}

inline Kernel lower(const op::Quantize& quantize, const NodeView& node, const Capabilities& /*gpu*/) {
  const Quantization levels = node.output.spec->quantization.view();
  const Index lowest = node.output.spec->type == ElementType::int8 ? -128 : 0;
  return unary_kernel(node, node.output, quantize.ties_to_even ? quantize_to_even : quantize_away, levels.scale,
                      {lowest, lowest + 255, levels.zero_point});
}

}  // namespace lapwing::detail::vulkan
