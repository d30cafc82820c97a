#pragma once
// Which nodes the GPU takes, and the kernels of a region. Each operator has a `lower`, and a `can_run` if it has
// limits.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "lapwing/devices/vulkan/convolution.hpp"
#include "lapwing/devices/vulkan/elementwise.hpp"
#include "lapwing/devices/vulkan/matmul.hpp"
#include "lapwing/devices/vulkan/movement.hpp"
#include "lapwing/devices/vulkan/spatial.hpp"

namespace lapwing::detail::vulkan {

template <class Op>
concept HasShader = requires(const Op& op, const NodeView& node, const Capabilities& gpu) {
  lower(op, node, gpu);
};

inline bool takes(const NodeView& node) {
  // Shaders index with `int`, and round the ends of a tensor up.
  const auto can_index = [](const Operand& tensor) { return tensor.id < 0 || tensor.spec->bytes() <= 1 << 30; };
  if (!can_index(node.output) || !std::ranges::all_of(node.inputs, can_index)) return false;
  return std::visit(
      [&]<std::copyable Op>(const Op& op) {
        if constexpr (requires { can_run(op, node); }) {
          return can_run(op, node);
        } else {
          return HasShader<Op>;
        }
      },
      node.op);
}

/// Its code in functions.glsl, for a node that a filter's epilogue can stand in for.
inline std::optional<Index> epilogue_function(const NodeView& node) {
  const auto* activate = std::get_if<op::Activate>(&node.op);
  if (activate == nullptr || activate->activation.clamp != Clamp{} ||
      activate->activation.function == Function::leaky_relu)
    return std::nullopt;
  return function_code(activate->activation.function);
}

/// One for each node.
inline std::vector<Kernel> lower_region(const RegionView& region, const Capabilities& gpu) {
  std::map<Index, Index> readers;
  for (const Operand& output : region.outputs) ++readers[output.id];
  for (const NodeView& node : region.nodes) {
    for (const Operand& input : node.inputs) ++readers[input.id];
  }

  std::vector<Kernel> kernels;
  while (kernels.size() < region.nodes.size()) {
    const NodeView& node = region.nodes[kernels.size()];
    const auto* conv = std::get_if<op::Convolution>(&node.op);
    if (conv != nullptr && readers[node.output.id] == 1 && &node != &region.nodes.back()) {
      const NodeView& next = region.nodes[kernels.size() + 1];
      const std::optional<Index> function = epilogue_function(next);
      if (function && next.input().id == node.output.id) {
        kernels.push_back(ConvolutionPacker{*conv, node, *function}.kernel(gpu));
        kernels.push_back({"fused"});
        continue;
      }
    }
    std::visit(
        [&]<std::copyable Op>(const Op& op) {
          if constexpr (HasShader<Op>) {
            kernels.push_back(lower(op, node, gpu));
          } else {
            fail(ErrorKind::unsupported, "'", node.name, "' has no shader");
          }
        },
        node.op);
  }
  return kernels;
}

}  // namespace lapwing::detail::vulkan
