#pragma once
// An operator as a device sees it: with its shapes resolved, and every choice of rounding made.

#include "lapwing/graph/adapter.hpp"
#include "lapwing/graph/operators.hpp"

namespace lapwing::detail {

inline Operator describe_lookup(const std::uint8_t* table) {
  if (flipped_bits_of(table) == 0) return op::Reshape{};
  op::Lookup lookup;
  std::copy_n(table, lookup.table.size(), lookup.table.begin());
  return lookup;
}

inline Operator describe_binary(const ops::Binary& binary, const Specs& node) {
  const ElementType type = node.in().type;
  if (!binary.has_kernel(type)) return {};
  if (type == ElementType::float32) return op::Binary{binary.arithmetic, binary.clamp};
  return op::Binary{binary.arithmetic, binary.clamp,
                    type == ElementType::int8 ? binary.scales<qi8>(node) : binary.scales<qu8>(node)};
}

inline Operator describe_unary(const ops::Unary& unary, const Specs& node) {
  using ByTable = ops::Unary::ByTable;
  if (ByTable::fits(unary, node)) return describe_lookup(unary.prepare<ByTable>(node).results);
  if (node.in().type != ElementType::float32 || unary.kernel() == FunctionKernel::none) return {};
  return op::Activate{unary.activation};
}

/// `std::monostate` for a node that only the processor can run.
inline Operator describe(const Operation& operation, const Preparation& preparation) {
  if (operation.host() != nullptr) return operation.host()->describe(operation.held().get(), preparation);
  const Specs node = specs_of(preparation);
  const bool is_float = node.in().type == ElementType::float32;
  if (const auto* binary = operation.as<ops::Binary>()) return describe_binary(*binary, node);
  if (const auto* unary = operation.as<ops::Unary>()) return describe_unary(*unary, node);
  if (operation.as<ops::Tabulate>() != nullptr && ops::Tabulate::OfBytes::fits(node))
    return describe_lookup(node.constant<std::uint8_t>(1));
  if (operation.as<ops::Cast>() != nullptr && ops::Cast::Unchanged::fits(node)) return op::Reshape{};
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
