#pragma once
// All the operators that become nodes. To add one, give it a function and a line in a file of operators/.

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "lapwing/formats/caffe2/operators/quantized.hpp"

namespace lapwing::detail::caffe2 {

inline constexpr std::span<const Operator> operator_tables[] = {
    box_operators,   region_operators,    elementwise_operators, fill_operators,  image_operators,
    layer_operators, quantized_operators, shape_operators,       window_operators};

inline const Operator* find_operator(std::string_view name) {
  for (const std::span<const Operator> table : operator_tables) {
    if (const auto found = std::ranges::find(table, name, &Operator::name); found != table.end()) return &*found;
  }
  return nullptr;
}

/// Null if it is unsupported. On the DNNLOWP engine, a float operator with a scale is its Int8 twin.
inline const Operator* definition_of(const Op& op) {
  const Operator* twin = op.is_dnnlowp() && op.states("Y_scale") ? find_operator("Int8" + op.type) : nullptr;
  return twin != nullptr ? twin : find_operator(op.type);
}

/// A float operator takes levels as the floats that they stand for. On DNNLOWP, an Int8 one takes floats anywhere.
inline void check_types(const Builder& b, const Operator& definition, const Op& op) {
  const bool is_int8 = std::ranges::count(quantized_operators, definition.name, &Operator::name) > 0;
  OperandTypes types;
  for (const ValueId id : op.operands) {
    std::optional<ElementType>& type = types.emplace_back(b.type(id));
    if (!is_int8 && has_scale(b.spec(id))) type = ElementType::float32;
    if (is_int8 && op.is_dnnlowp() && type == ElementType::float32) type.reset();
  }
  definition.types.check(types);
}

}  // namespace lapwing::detail::caffe2
