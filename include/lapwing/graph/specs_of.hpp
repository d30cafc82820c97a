#pragma once
// A node's operands as its operator sees them.

#include <vector>

#include "lapwing/graph/operands.hpp"
#include "lapwing/ops/specs.hpp"
#include "lapwing/ops/widen.hpp"

namespace lapwing::detail {

inline Spec spec_of(const TensorSpec& spec) {
  const TensorQuantization& levels = spec.quantization;
  if (levels.empty()) return {.type = spec.type, .shape = spec.shape};
  return {.type = spec.type,
          .shape = spec.shape,
          .quantization = levels.view(),
          .has_scale = true,
          .scale_axis = levels.axis,
          .scale_block = levels.block,
          .zero_points = levels.zero_points};
}

/// Each thread's room for the operands of one node. It only grows, so binding again allocates nothing.
inline std::vector<Spec>& operand_room() {
  thread_local std::vector<Spec> room(32);
  return room;
}

/// The operands as an operator sees them. The result lasts until `room` is used again.
inline Specs specs_of(const Operands& node, std::vector<Spec>& room = operand_room()) {
  const Index inputs = node.input_count();
  const Index outputs = node.output_count();
  if (std::ssize(room) < inputs + outputs) room.resize(to_size(inputs + outputs));
  Spec* specs = room.data();
  for (Index index = 0; index < inputs; ++index) {
    if (!node.has(index)) {
      specs[index] = {.is_present = false};
      continue;
    }
    specs[index] = spec_of(node.in(index));
    specs[index].constant = node.constant<std::uint8_t>(index);
    if (specs[index].constant != nullptr && includes(node.traits().widens, index))
      specs[index].type = widened_type(specs[index].type);
    specs[index].may_vary = node.may_vary(index);
  }
  for (Index index = 0; index < outputs; ++index) specs[inputs + index] = spec_of(node.out(index));
  return {.inputs = {specs, to_size(inputs)}, .outputs = {specs + inputs, to_size(outputs)}};
}

inline Specs specs_of(const Preparation& node, std::vector<Spec>& room = operand_room()) {
  Specs specs = specs_of(static_cast<const Operands&>(node), room);
  specs.target = node.target();
  specs.rounding = node.rounding();
  return specs;
}

}  // namespace lapwing::detail
