#pragma once
// The launches of the shaders that combine the terms along an axis: sums, softmax, normalisation and arg-max.

#include <bit>

#include "lapwing/devices/vulkan/launch.hpp"

namespace lapwing::detail::vulkan {

/// For the terms that lie along some neighbouring axes.
inline ReduceArguments reduction_over(const Shape& shape, Range axes) {
  ReduceArguments job = {};
  job.outer = shape.count({0, axes.begin});
  job.terms = shape.count(axes);
  job.inner = shape.count({axes.end, shape.rank()});
  return job;
}

inline Index power_of_two_for(Index count, Index most) {
  return static_cast<Index>(std::bit_ceil(to_size(clamped<Index>(count, 1, most))));
}

inline Kernel sum_kernel(const NodeView& node, const ReduceArguments& job, op::Scaling scaling) {
  const Index results = shape_of(node.output).count();
  // Neighbouring results read neighbouring elements, unless the terms themselves are the neighbours.
  const Index result_lanes = larger(power_of_two_for(job.inner.value, 8),
                                    default_lanes / power_of_two_for(ceil_div(job.terms.value, 4), default_lanes));
  Launch launch{.shader = shader_for(node.input(), spirv::reduce, spirv::reduce_bytes),
                .source = node.input(),
                .result = node.output,
                .groups = ceil_div(results, result_lanes)};
  launch.shader.own_constants = {result_lanes, static_cast<Index>(scaling)};
  launch.set_arguments(job);
  return {"reduce", {launch}};
}

/// From the first reduced axis to the last.
inline Range reduced_axes(const op::Reduce& reduce) {
  if (reduce.axes == 0) return {};
  return {std::countr_zero(reduce.axes), static_cast<Index>(std::bit_width(reduce.axes))};
}

inline bool can_run(const op::Reduce& reduce, const NodeView& node) {
  const Shape& input = shape_of(node.input());
  return input.count(reduced_axes(reduce)) * shape_of(node.output).count() == input.count();
}

inline Kernel lower(const op::Reduce& reduce, const NodeView& node, const Capabilities& /*gpu*/) {
  ReduceArguments job = reduction_over(shape_of(node.input()), reduced_axes(reduce));
  job.parameter = reduce.divides ? static_cast<float>(job.terms.value) : 1;
  job.zero_sum = std::int64_t{job.terms.value} * node.input().spec->quantization.view().zero_point;
  job.scale = reduce.real_scale > 0 ? Multiplier{bits_of(reduce.real_scale), 0} : multiplier_of(reduce.multiplier);
  job.bounds = is_float(node.output) ? bounds_of(Clamp{}) : bounds_of(reduce.output);
  return sum_kernel(node, job, reduce.real_scale > 0 ? op::Scaling::float32 : op::Scaling::fixed_point);
}

/// A workgroup for each run along the last axis.
inline Launch row_launch(Shader shader, const Shape& shape, float parameter) {
  ReduceArguments job = reduction_over(shape, {larger<Index>(0, shape.rank() - 1), shape.rank()});
  job.parameter = parameter;
  shader.lanes = larger<Index>(32, power_of_two_for(shape.channels(), default_lanes));
  Launch launch{.shader = std::move(shader), .groups = shape.pixels()};
  launch.set_arguments(job);
  return launch;
}

inline bool can_run(const op::Softmax& /*softmax*/, const NodeView& node) {
  constexpr Index most_levels = 8191;  // Each adds up to 2^19 to a sum of 32 bits.
  return is_float(node.input()) || shape_of(node.input()).channels() <= most_levels;
}

inline Kernel lower(const op::Softmax& softmax, const NodeView& node, const Capabilities& /*gpu*/) {
  Launch launch =
      row_launch(shader_for(node.input(), spirv::softmax, spirv::softmax_bytes), shape_of(node.input()), softmax.beta);
  launch.source = node.input();
  launch.second = Slot::Kind::constants;
  launch.result = node.output;
  return {"softmax", {launch}, {softmax.exponentials.begin(), softmax.exponentials.end()}};
}

inline Kernel lower(const op::LayerNorm& norm, const NodeView& node, const Capabilities& /*gpu*/) {
  Launch launch = row_launch({.code = spirv::layer_norm, .own_constants = {norm.centres, node.has(1), node.has(2)}},
                             shape_of(node.input()), norm.epsilon);
  launch.source = node.input();
  if (node.has(1)) launch.second = node.input(1);
  if (node.has(2)) launch.third = node.input(2);
  launch.result = node.output;
  return {"layer_norm", {launch}};
}

inline Kernel lower(const op::ArgMax& arg_max, const NodeView& node, const Capabilities& /*gpu*/) {
  Launch launch{.shader = shader_for(node.input(), spirv::arg_max, spirv::arg_max_bytes),
                .source = node.input(),
                .result = node.output,
                .groups = ceil_div(shape_of(node.output).count(), default_lanes)};
  launch.shader.own_constants = {element_bytes(node.output.spec->type) / 4};
  launch.set_arguments(reduction_over(shape_of(node.input()), {arg_max.axis, arg_max.axis + 1}));
  return {"arg_max", {launch}};
}

}  // namespace lapwing::detail::vulkan
