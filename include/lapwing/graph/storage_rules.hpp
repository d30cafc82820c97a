#pragma once
// Elements of 4 bits and scales in blocks are only stored. This says which nodes take them, so that no other need
// check.

#include "lapwing/graph/graph.hpp"
#include "lapwing/ops/block_product.hpp"
#include "lapwing/ops/cast.hpp"
#include "lapwing/ops/convert.hpp"
#include "lapwing/ops/copy.hpp"
#include "lapwing/ops/reshape.hpp"

namespace lapwing::detail {

inline void check_storage(const Subgraph& graph, const Node& node) {
  for (const auto* operands : {&node.inputs, &node.outputs}) {
    for (Index index = 0; index < std::ssize(*operands); ++index) {
      const ValueId id = (*operands)[to_size(index)];
      if (id == no_value) continue;
      const TensorSpec& spec = graph.value(id).spec;
      const bool is_widened = graph.value(id).constant && includes(node.operation.traits().widens, index);
      if ((!is_sub_byte(spec.type) || is_widened) && !spec.quantization.is_blocked()) continue;
      if (is_one_of<ops::Cast, ops::Convert, ops::Copy, ops::Reshape>(node)) return;
      if (is_one_of<ops::BlockGather, ops::BlockProduct>(node) && !spec.quantization.is_blocked()) continue;
      require_support(!is_sub_byte(spec.type) || is_widened, spec.type, " tensors are unsupported in this operator");
      fail(ErrorKind::unsupported, "scales in blocks are unsupported in this operator");
    }
  }
}

}  // namespace lapwing::detail
