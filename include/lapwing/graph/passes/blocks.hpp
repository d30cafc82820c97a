#pragma once
// Some graphs dequantise a whole matrix of small weights before they multiply by it or look its rows up. This pass lets
// those readers take the levels, so that the floats never exist.

#include <algorithm>

#include "lapwing/graph/passes/rewriter.hpp"
#include "lapwing/ops/block_product.hpp"
#include "lapwing/ops/convolution.hpp"

namespace lapwing::detail {

class BlockReaders {
 public:
  /// A rule for `Rewriter`.
  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node) {
    if (const auto* layer = node.operation.as<ops::FullyConnected>()) return product(graph, b, *layer);
    const auto* gather = node.operation.as<ops::Gather>();
    if (gather == nullptr || gather->axis != 0 || gather->batch_axes != 0) return no_value;
    const Node* rows = source_of(graph, b, b.input(), false);
    if (rows == nullptr) return no_value;
    Values inputs = rows->inputs;
    inputs[0] = b.input(1);
    return compose::cast(b, b.add(rows->operation, inputs), b.type(node.outputs[0]));
  }

 private:
  /// The gather of all rows that a matrix comes from, or null. A matrix that `is_transposed` has them as its columns.
  static const Node* source_of(const Rewriter& graph, const Builder& b, ValueId id, bool is_transposed) {
    for (const Node* node = graph.producer(id); node != nullptr && b.rank(id) == 2; node = graph.producer(id)) {
      if (is_one_of<ops::BlockGather>(*node)) return !is_transposed && takes_all_rows(b, *node) ? node : nullptr;
      const auto* transpose = node->operation.as<ops::Transpose>();
      const auto* cast = node->operation.as<ops::Cast>();
      const bool keeps_values =
          is_one_of<ops::Copy>(*node) || (cast != nullptr && (cast->is_implied || compose::is_float32(b, id)));
      if (transpose == nullptr && !keeps_values) break;
      if (transpose != nullptr && transpose->order[0] == 1) is_transposed = !is_transposed;
      id = node->inputs[0];
    }
    return nullptr;
  }

  static bool takes_all_rows(const Builder& b, const Node& gather) {
    const Index axis = gather.operation.as<ops::BlockGather>()->encoding.transposed ? 1 : 0;
    return b.is_constant(gather.inputs[0]) &&
           b.integers(gather.inputs[0]) == compose::axes_between(0, b.shape(gather.inputs[block_input::weights])[axis]);
  }

  static ValueId product(const Rewriter& graph, Builder& b, const ops::FullyConnected& layer) {
    const Node* rows = source_of(graph, b, b.input(1), layer.transposed);
    if (rows == nullptr || !compose::is_float32(b, b.input())) return no_value;
    const ops::BlockGather& stored = *rows->operation.as<ops::BlockGather>();
    Values inputs = rows->inputs;
    inputs[0] = layer.keep_axes ? b.input() : compose::reshape(b, b.input(), {-1, stored.depth});
    inputs.resize(to_size(ops::BlockProduct::bias_input), no_value);
    inputs.push_back(compose::to_reals(b, b.optional(2)));
    return b.add(ops::BlockProduct{.encoding = stored.encoding, .clamp = layer.clamp}, inputs);
  }
};

/// Requires inferred shapes. What other nodes read is left for `fold_late_constants`.
inline void find_block_readers(Subgraph& graph, const ModelContext& model, Budget& budget) {
  if (std::ranges::any_of(graph.nodes, is_one_of<ops::BlockGather>))
    Rewriter{graph, model, budget}.run(BlockReaders::fuse);
}

}  // namespace lapwing::detail
