#pragma once
// Some graphs transpose, widen or dequantise a large matrix of weights before a product on floats. This pass lets the
// product read the matrix as it is stored, so that the copy never exists.

#include <algorithm>

#include "lapwing/graph/compose/products.hpp"
#include "lapwing/graph/passes/level_moves.hpp"
#include "lapwing/graph/passes/small_weights.hpp"

namespace lapwing::detail {

class StoredWeights {
 public:
  /// Requires inferred shapes. Without `keeps_levels`, quantised weights become floats as the graph says.
  static void find(Subgraph& graph, const ModelContext& model, Budget& budget, bool keeps_levels) {
    const auto has_late_weights = [&](const Node& node) {
      if (!is_one_of<ops::FullyConnected>(node) || node.is_deferred) return false;
      const Value& weights = graph.value(node.inputs[weights_input]);
      return !weights.constant && weights.spec.shape.count() >= least_large_matrix &&
             graph.value(node.inputs[0]).spec.type == ElementType::float32;
    };
    if (std::ranges::none_of(graph.nodes, has_late_weights)) return;
    Rewriter{graph, model, budget}.run([&](const Rewriter& seen, Builder& b, const Node& node) {
      return has_late_weights(node) ? product(seen, b, node, keeps_levels) : no_value;
    });
  }

 private:
  struct Source {
    ValueId matrix = no_value;
    bool transposed = false;         ///< It is [inputs][outputs].
    TensorQuantization levels = {};  ///< Empty for floats.
    bool has_input_scales = false;   ///< They run along the depth, which no kernel takes.
  };

  /// Follows the weights back to a constant, or as far as nodes keep their values.
  static Source source_of(const Rewriter& graph, const Builder& b, Source source) {
    while (const Node* node = graph.producer(source.matrix)) {
      const ValueId input = node->inputs.empty() ? no_value : node->inputs[0];
      if (input == no_value || b.rank(input) != 2) break;
      if (const auto* transpose = node->operation.as<ops::Transpose>()) {
        source.transposed = source.transposed != (transpose->order[0] == 1);
      } else if (levels_behind(graph, b, source.matrix) != no_value) {
        source.levels = b.quantization(input);
        source.has_input_scales = source.levels.is_per_channel() && source.levels.axis != (source.transposed ? 1 : 0);
      } else if (!keeps_elements(b, *node)) {
        break;
      }
      source.matrix = input;
    }
    return source;
  }

  static bool keeps_elements(const Builder& b, const Node& node) {
    const ValueId input = node.inputs[0];
    const ValueId output = node.outputs[0];
    if (is_one_of<ops::Cast>(node)) return is_short_real(b.type(input)) && compose::is_float32(b, output);
    return is_one_of<ops::Copy, ops::Reshape>(node) && b.dims(input) == b.dims(output) &&
           b.type(input) == b.type(output);
  }

  static ValueId product(const Rewriter& graph, Builder& b, const Node& node, bool keeps_levels) {
    ops::FullyConnected layer = *node.operation.as<ops::FullyConnected>();
    const Source source = source_of(graph, b, {b.input(weights_input), layer.transposed});
    if (!b.is_constant(source.matrix)) return no_value;
    layer.transposed = source.transposed;
    const ValueId bias = b.optional(bias_input);
    if (is_real(b.type(source.matrix))) return compose::fully_connected(b, b.input(), source.matrix, bias, layer);

    const Index depth = b.shape(source.matrix)[1 - layer.output_axis()];
    if (!keeps_levels || bits_of(b.type(source.matrix)) != 8 || source.levels.empty() || source.has_input_scales ||
        depth > deepest_block_product)
      return no_value;
    return as_block_product(b, node, layer, source.matrix, source.levels);
  }
};

}  // namespace lapwing::detail
