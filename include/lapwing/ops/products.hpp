#pragma once
// What the operators that multiply ask of their operands: an input, the weights and an optional bias, then their own.

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/weights.hpp"

namespace lapwing::detail {

inline constexpr Index weights_input = 1;
inline constexpr Index bias_input = 2;

/// Whether a product of bytes gives its int32 sums as they are. Only the zero points then matter, and 0 is assumed.
constexpr bool gives_sums(const Specs& node) {
  return node.out().type == ElementType::int32 && element_bytes(node.in().type) == 1;
}

constexpr ElementType product_type(const Specs& node) { return gives_sums(node) ? ElementType::int32 : node.in().type; }

template <Quantized T>
constexpr Result<> check_activation_levels(const Spec& spec) {
  if (!spec.has_scale) return wrong_operand("an 8-bit input or output has no scale");
  if (spec.is_per_channel()) return unsupported_operand("activations with a scale per channel are unsupported");
  if (!is_valid_for<T>({spec.quantization.scale}))
    return wrong_operand("an activation's scale must be positive and finite");
  if (!is_valid_for<T>(spec.quantization)) return wrong_operand("an activation's zero point is outside its type");
  return {};
}

template <Quantized T>
constexpr Result<> check_product_levels(const Specs& node, Index channel_axis) {
  const Spec& weights = node.in(weights_input);
  const Spec& output = gives_sums(node) ? node.in() : node.out();
  if (!gives_sums(node)) {
    if (const Result<> checked = check_activation_levels<T>(node.in()); !checked) return checked;
    if (const Result<> checked = check_activation_levels<T>(output); !checked) return checked;
  }
  if (!weights.has_scale) return gives_sums(node) ? Result<>{} : wrong_operand("the weights have no scale");
  if (weights.is_per_channel() && weights.scale_axis != channel_axis)
    return wrong_operand("the weights' scales do not run along the output channels");
  for (const std::int32_t zero_point : weights.zero_points) {
    if (zero_point != weights.quantization.zero_point)
      return unsupported_operand("weights with different zero points are unsupported");
  }
  const FilterValues<T> values{.weight_quantization = weights.quantization,
                               .requantization = {node.in().quantization, output.quantization}};
  return values.check(weights.shape[channel_axis]);
}

/// Checks the weights' type and scales, and the bias. `channel_axis` is the weights' axis of output channels.
constexpr Result<> check_product(const Specs& node, Index channel_axis) {
  const ElementType type = node.in().type;
  if (node.in(weights_input).type != type) return wrong_operand("the weights must have the input's type");
  if (node.has(bias_input)) {
    if (node.in(bias_input).type != (type == ElementType::float32 ? type : ElementType::int32))
      return wrong_operand("the bias must be float32 for float weights, and int32 for quantised ones");
    if (node.in(bias_input).shape.count() != node.in(weights_input).shape[channel_axis])
      return wrong_operand("the bias needs one element for each output channel");
  }
  if (type == ElementType::float32) return {};
  return type == ElementType::int8 ? check_product_levels<qi8>(node, channel_axis)
                                   : check_product_levels<qu8>(node, channel_axis);
}

/// How the elements of a matrix lie in memory.
struct MatrixStrides {
  Index depth = 1;
  Index column = 1;
};

/// Packs the right side of a matrix product, where it is met during a run.
template <Numeric T>
void pack_matrix(const FilterLayout& layout, const FilterValues<T>& values, MatrixStrides strides, float factor,
                 std::byte* packed) {
  const auto column_at = [&](Index column) {
    return values.completed({.weights = values.weights + column * strides.column,
                             .channel_stride = strides.depth,
                             .rows = {0, 1},
                             .taps = {0, 1},
                             .factor = factor},
                            column);
  };
  pack_filter<T>({layout, values.header(), column_at, packed});
}

}  // namespace lapwing::detail
