#pragma once
// What the operators that multiply ask of their operands: an input, the weights and an optional bias, then their own.

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/weights.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

inline constexpr Index weights_input = 1;
inline constexpr Index bias_input = 2;

/// As a case of an operator: bytes whose sums are stored as they are. Only the zero points then matter, and 0 is
/// assumed.
template <Quantized T>
using SumsOf = FromTo<T, std::int32_t>;

/// The type of both input and output, or else something that names the two.
template <class Case>
concept ProductCase = Multiplicand<Case> || ProductOutput<typename Case::Output, typename Case::Input>;

template <ProductCase Case>
struct SidesOf : Case {};

template <Multiplicand T>
struct SidesOf<T> : FromTo<T, T> {};

template <ProductCase Case>
using InputOf = typename SidesOf<Case>::Input;

template <ProductCase Case>
using OutputOf = typename SidesOf<Case>::Output;

/// The input's, unless a product of bytes is asked for its sums.
constexpr ElementType product_type(const Specs& node) {
  return is_byte(node.in().type) && node.out().type == ElementType::int32 ? ElementType::int32 : node.in().type;
}

template <AnyQuantized T>
constexpr Result<> check_activation_levels(const Spec& spec) {
  if (!spec.has_scale) return wrong_operand("a quantised input or output has no scale");
  if (spec.is_per_channel()) return unsupported_operand("activations with a scale per channel are unsupported");
  if (!is_valid_for<T>({spec.quantization.scale}))
    return wrong_operand("an activation's scale must be positive and finite");
  if (!is_valid_for<T>(spec.quantization)) return wrong_operand("an activation's zero point is outside its type");
  return {};
}

constexpr Result<> check_weight_levels(const Spec& weights, Index channel_axis) {
  if (!weights.has_scale) return wrong_operand("the weights have no scale");
  if (weights.is_per_channel() && weights.scale_axis != channel_axis)
    return wrong_operand("the weights' scales do not run along the output channels");
  for (const std::int32_t zero_point : weights.zero_points) {
    if (zero_point != weights.quantization.zero_point)
      return unsupported_operand("weights with different zero points are unsupported");
  }
  return {};
}

template <AnyQuantized T>
constexpr Result<> check_product_levels(const Specs& node, Index channel_axis) {
  const Spec& weights = node.in(weights_input);
  const bool is_scaled = node.out().type == node.in().type;
  const Spec& output = is_scaled ? node.out() : node.in();
  if (is_scaled) {
    if (const Result<> checked = check_activation_levels<T>(node.in()); !checked) return checked;
    if (const Result<> checked = check_activation_levels<T>(output); !checked) return checked;
  } else if (!weights.has_scale) {
    return {};
  }
  if (const Result<> checked = check_weight_levels(weights, channel_axis); !checked) return checked;
  const FilterValues<T> values{.weight_quantization = weights.quantization,
                               .requantization = {node.in().quantization, output.quantization}};
  return values.check(weights.shape[channel_axis]);
}

constexpr Result<> check_bias(const Specs& node, Index channel_axis) {
  if (!node.has(bias_input)) return {};
  const ElementType input = node.in().type;
  const ElementType bias = node.in(bias_input).type;
  const bool fits =
      is_real(input) ? bias == input : bias == ElementType::int32 || (bias == ElementType::int64 && !is_byte(input));
  if (!fits) return wrong_operand("the bias must be float32 for floats, int32 for bytes, and int32 or int64 for int16");
  if (node.in(bias_input).shape.count() != node.in(weights_input).shape[channel_axis])
    return wrong_operand("the bias needs one element for each output channel");
  return {};
}

/// Checks the weights' type and scales, and the bias. `channel_axis` is the weights' axis of output channels.
constexpr Result<> check_product(const Specs& node, Index channel_axis) {
  const ElementType type = node.in().type;
  const ElementType weights = node.in(weights_input).type;
  if (type == ElementType::int16) {
    if (weights != ElementType::int8)
      return unsupported_operand("int16 inputs with other weights than int8 are unsupported");
  } else if (weights != type) {
    return wrong_operand("the weights must have the input's type");
  }
  if (const Result<> checked = check_bias(node, channel_axis); !checked) return checked;
  if (type == ElementType::float32) return {};
  if (type == ElementType::int16) return check_product_levels<qi16>(node, channel_axis);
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

}  // namespace lapwing::detail::inline LAPWING_ISA
