#pragma once
// Translates TFLite's builtin operators into nodes. The numbers here are fields of each operator's options table.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/graph/compose/shapes.hpp"
#include "lapwing/graph/nodes/activation.hpp"
#include "lapwing/graph/nodes/arithmetic.hpp"
#include "lapwing/graph/nodes/convert.hpp"
#include "lapwing/graph/nodes/convolution.hpp"
#include "lapwing/graph/nodes/deconvolution.hpp"
#include "lapwing/graph/nodes/movement.hpp"
#include "lapwing/graph/nodes/reduce.hpp"
#include "lapwing/graph/nodes/spatial.hpp"

namespace lapwing::detail::tflite {

/// One operator on its way into a subgraph. The node's operands are the file's, and exist.
struct Source {
  Subgraph& graph;
  Node& node;
  FlatTable options;

  Clamp activation(int field) const {
    constexpr Clamp clamps[] = {{}, relu, {-1, 1}, relu6};
    const auto code = options.scalar<std::uint8_t>(field);
    require_support(code < std::size(clamps), "fused activation ", code, " is unsupported");
    return clamps[code];
  }

  /// The schema puts the width first.
  Extent2d pair(int width_field, std::int32_t fallback = 0) const {
    return {options.scalar<std::int32_t>(width_field + 1, fallback),
            options.scalar<std::int32_t>(width_field, fallback)};
  }

  /// Every window's options begin with its padding and strides.
  WindowOptions window(Extent2d dilation = {}) const {
    const auto padding = options.scalar<std::uint8_t>(0);
    require(padding <= 1, "padding mode ", padding, " does not exist");
    return {.stride = pair(1), .dilation = dilation, .padding = {.same = padding == 0}};
  }

  Alignment alignment(int corners_field) const {
    const bool corners = options.flag(corners_field);
    const bool half_pixel = options.flag(corners_field + 1);
    require_support(!(corners && half_pixel), "align_corners together with half_pixel_centers is unsupported");
    return corners ? Alignment::corners : half_pixel ? Alignment::half_pixel : Alignment::origin;
  }
};

inline Operation fully_connected(Source& op) {
  require_support(op.options.scalar<std::uint8_t>(1) == 0, "shuffled weights are unsupported");
  return nodes::FullyConnected{op.options.flag(2), op.activation(0)};
}

inline Operation transposed_convolution(Source& op) {
  std::vector<ValueId>& inputs = op.node.inputs;
  require(inputs.size() == 3 || inputs.size() == 4, "needs 3 or 4 inputs but has ", inputs.size());
  require(inputs[0] != no_value, "the output shape is missing");
  inputs = {inputs[2], inputs[1], inputs.size() == 4 ? inputs[3] : no_value, inputs[0]};
  return nodes::Deconvolution{op.window(), op.activation(3)};
}

inline Operation pool(Source& op, Pooling pooling) {
  const WindowOptions window = op.window();
  return nodes::Pool2d{pooling, {op.pair(3), window.stride}, window.padding, op.activation(5)};
}

/// The new shape is the second input if that is a vector; else it is among the options, or only on the output.
inline Operation reshape(Source& op) {
  std::vector<ValueId>& inputs = op.node.inputs;
  if (inputs.empty() || inputs.size() > 2 || op.node.outputs.empty()) return nodes::Reshape{};
  if (inputs.size() == 2 && inputs[1] != no_value && op.graph.value(inputs[1]).spec.shape.rank() == 1)
    return nodes::Reshape{};
  const Shape& claimed = op.graph.value(op.node.outputs[0]).spec.shape;
  std::vector<std::int64_t> extents(claimed.begin(), claimed.end());
  if (op.options.has(0)) extents = op.options.vector<std::int32_t, std::int64_t>(0);
  // Old converters wrote [0] for a scalar.
  if (extents == std::vector<std::int64_t>{0}) extents.clear();
  const TensorSpec spec{ElementType::int64, {std::ssize(extents)}};
  const std::shared_ptr<std::byte> data = allocate_constant(spec.bytes());
  std::ranges::copy(extents, as<std::int64_t>(data.get()));
  inputs = {inputs[0], op.graph.add({op.node.name + "/shape", spec, data})};
  return nodes::Reshape{};
}

/// uint8 inputs may be on other scales than the output.
inline Operation concatenation(Source& op) {
  require_support(op.activation(1) == Clamp{}, "a fused activation is unsupported");
  for (ValueId& input : op.node.inputs) {
    if (input == no_value || op.node.outputs.empty()) continue;
    const TensorQuantization levels = op.graph.value(op.node.outputs[0]).spec.quantization;
    const TensorSpec spec = op.graph.value(input).spec;
    if (element_bytes(spec.type) != 1 || spec.quantization.view() == levels.view()) continue;
    const ValueId rescaled = op.graph.add({op.graph.value(input).name + "/rescaled", {spec.type, spec.shape, levels}});
    op.graph.nodes.push_back({op.graph.value(rescaled).name,
                              nodes::Convert{.through_float = true},
                              {std::exchange(input, rescaled)},
                              {rescaled}});
  }
  return nodes::Concatenate{op.options.scalar<std::int32_t>(0)};
}

struct Builtin {
  std::string_view name;
  std::uint8_t options_type;  ///< Its table's place in the union of options; 0 if it reads none.
  Operation (*translate)(Source& op);
};

inline std::span<const Builtin> builtins() {
  using namespace nodes;
  using Op = Operation;
  // clang-format off
  static constexpr Builtin list[] = {
      {"ADD", 11, [](Source& op) -> Op { return Binary{Arithmetic::add, op.activation(0)}; }},
      {"ARG_MAX", 0, [](Source&) -> Op { return nodes::ArgMax{}; }},
      {"AVERAGE_POOL_2D", 5, [](Source& op) { return pool(op, Pooling::average); }},
      {"CONCATENATION", 10, concatenation},
      {"CONV_2D", 1, [](Source& op) -> Op { return Convolution{op.window(op.pair(4, 1)), false, op.activation(3)}; }},
      {"DEPTHWISE_CONV_2D", 2,
       [](Source& op) -> Op { return Convolution{op.window(op.pair(5, 1)), true, op.activation(4)}; }},
      {"DEQUANTIZE", 0, [](Source&) -> Op { return Convert{}; }},
      {"FULLY_CONNECTED", 8, fully_connected},
      {"HARD_SWISH", 0, [](Source&) -> Op { return nodes::Activate{hard_swish}; }},
      {"LEAKY_RELU", 75, [](Source& op) -> Op { return nodes::Activate{leaky_relu(op.options.scalar<float>(0))}; }},
      {"LOGISTIC", 0, [](Source&) -> Op { return nodes::Activate{logistic}; }},
      {"MAX_POOL_2D", 5, [](Source& op) { return pool(op, Pooling::maximum); }},
      {"MEAN", 27, [](Source& op) -> Op { return nodes::Mean{op.options.flag(0)}; }},
      {"MUL", 21, [](Source& op) -> Op { return Binary{Arithmetic::multiply, op.activation(0)}; }},
      {"PAD", 0, [](Source&) -> Op { return nodes::Pad{}; }},
      {"PADV2", 0, [](Source&) -> Op { return nodes::Pad{}; }},
      {"PRELU", 0, [](Source&) -> Op { return Binary{Arithmetic::prelu}; }},
      {"QUANTIZE", 0, [](Source&) -> Op { return Convert{}; }},
      {"RELU", 0, [](Source&) -> Op { return nodes::Activate{{.clamp = relu}}; }},
      {"RELU6", 0, [](Source&) -> Op { return nodes::Activate{{.clamp = relu6}}; }},
      {"RELU_0_TO_1", 0, [](Source&) -> Op { return nodes::Activate{{.clamp = {0, 1}}}; }},
      {"RELU_N1_TO_1", 0, [](Source&) -> Op { return nodes::Activate{{.clamp = {-1, 1}}}; }},
      {"RESHAPE", 17, reshape},
      {"RESIZE_BILINEAR", 15, [](Source& op) -> Op { return nodes::Resize{Interpolation::bilinear, op.alignment(2)}; }},
      {"RESIZE_NEAREST_NEIGHBOR", 74,
       [](Source& op) -> Op { return nodes::Resize{Interpolation::nearest, op.alignment(0)}; }},
      {"SOFTMAX", 9, [](Source& op) -> Op { return nodes::Softmax{op.options.scalar<float>(0)}; }},
      
      {"SQUEEZE", 30, [](Source& op) { return composite("squeeze", +[](Builder& b, compose::Integers axes) { return compose::squeeze(b, b.input(), axes); }, op.options.vector<std::int32_t, Index>(0)); }},
      {"SUB", 28, [](Source& op) -> Op { return Binary{Arithmetic::subtract, op.activation(0)}; }},
      {"TANH", 0, [](Source&) -> Op { return nodes::Activate{hyperbolic_tangent}; }},
      {"TRANSPOSE_CONV", 49, transposed_convolution},
  };
  // clang-format on
  return list;
}

}  // namespace lapwing::detail::tflite
