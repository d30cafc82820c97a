#pragma once
// The launches of pool.comp and resize.comp.

#include <bit>

#include "lapwing/devices/vulkan/reductions.hpp"

namespace lapwing::detail::vulkan {

inline Launch quad_launch(const NodeView& node, Code on_floats, Code on_bytes, bool variant) {
  Launch launch{.shader = shader_for(node.input(), on_floats, on_bytes),
                .source = node.input(),
                .result = node.output,
                .groups = groups_for_quads(shape_of(node.output))};
  launch.shader.source_is_aligned = launch.shader.result_is_aligned = shape_of(node.output).channels() % 4 == 0;
  launch.shader.own_constants = {variant};
  return launch;
}

inline Kernel lower(const op::Pool& pool, const NodeView& node, const Capabilities& /*gpu*/) {
  const op::Window& window = pool.window;
  const bool averages = pool.pooling == Pooling::average;
  const Bounds bounds = is_float(node.input())
                            ? bounds_of(pool.clamp)
                            : Bounds{static_cast<Index>(pool.clamp.low), static_cast<Index>(pool.clamp.high), 0};
  // One window over the whole image has too few results to give each an invocation.
  if (averages && window.taps == window.input && window.span() == window.input && window.output == Extent2d{} &&
      window.top == 0 && window.left == 0) {
    ReduceArguments job = reduction_over(shape_of(node.input()), {1, 3});
    job.parameter = static_cast<float>(window.input.area());
    job.bounds = bounds;
    return sum_kernel(node, job, op::Scaling::none);
  }
  const Shape& output = shape_of(node.output);
  Launch launch = quad_launch(node, spirv::pool, spirv::pool_bytes, averages);
  launch.set_arguments(PoolArguments{placement_of(window), output.pixels(), output.channels(), bounds});
  return {"pool", {launch}};
}

inline Kernel lower(const op::Resize& resize, const NodeView& node, const Capabilities& /*gpu*/) {
  const Shape& input = shape_of(node.input());
  const Shape& output = shape_of(node.output);
  op::Window window;
  window.input = {input[1], input[2]};
  window.output = {output[1], output[2]};
  Launch launch = quad_launch(node, spirv::resize, spirv::resize_bytes, resize.is_bilinear);
  launch.second = Slot::Kind::constants;
  launch.set_arguments(ResizeArguments{placement_of(window), output.pixels(), output.channels()});

  Kernel kernel{"resize", {launch}};
  for (const auto* blends : {&resize.rows, &resize.columns}) {
    for (const op::Blend& blend : *blends) {
      kernel.constants.insert(kernel.constants.end(),
                              {static_cast<std::uint32_t>(blend.first), static_cast<std::uint32_t>(blend.second),
                               std::bit_cast<std::uint32_t>(blend.weight), 0});
    }
  }
  return kernel;
}

}  // namespace lapwing::detail::vulkan
