#pragma once
// An operator as a device sees it: with its shapes resolved, and every choice of rounding made.

#include "lapwing/graph/adapter.hpp"
#include "lapwing/graph/operators.hpp"

namespace lapwing::detail {

/// `std::monostate` for a node that only the processor can run.
inline Operator describe(const Operation& operation, const Preparation& preparation) {
  if (operation.host() != nullptr) return operation.host()->describe(operation.held().get(), preparation);
  const Specs node = specs_of(preparation);
  const bool is_float = node.in().type == ElementType::float32;
  if (const auto* layer = operation.as<ops::LayerNorm>()) return op::LayerNorm{layer->epsilon, layer->centres};
  if (const auto* product = operation.as<ops::MatMul>(); product != nullptr && is_float)
    return op::MatMul{product->is_transposed, product->factor};
  if (const auto* attention = operation.as<ops::Attention>()) {
    const Shape keys = attention->shape_of(node, keys_input);
    return op::Attention{keys[2], keys[3], attention->factor, attention->strides_of(node)};
  }
  return {};
}

}  // namespace lapwing::detail
