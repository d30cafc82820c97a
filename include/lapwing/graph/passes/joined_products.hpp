#pragma once
// Joins the products with small weights that read the same rows, as those for queries, keys and values do, or for a
// gate and what it opens. The rows are rounded once, by a node that can be chained to the normalisation before it. The
// products then follow each other, so that the planner can run them between two meetings of the threads.
//
// Their weights stay apart, and so may have different encodings.

#include <utility>
#include <vector>

#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/specs_of.hpp"
#include "lapwing/ops/block_product.hpp"
#include "lapwing/ops/round_blocks.hpp"

namespace lapwing::detail {

class JoinedProducts {
 public:
  /// Requires inferred shapes.
  JoinedProducts(Subgraph& graph, const ModelContext& model, Budget& budget)
      : graph_(graph), inference_(graph, model, budget), made_in_(graph, no_node), read_in_(graph, no_node) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const bool is_product = is_one_of<Product>(node) && !node.is_deferred && !has_effect(graph_, node);
      const Index group = is_product ? group_for(node) : add_group();
      for (const ValueId id : node.outputs) made_in_[id] = group;
      if (is_product) share_rounding(node, groups_[to_size(group)]);
      groups_[to_size(group)].push_back(std::move(node));
    }
    for (std::vector<Node>& group : groups_) {
      for (Node& node : group) graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  using Product = ops::BlockProduct;

  Index add_group() {
    groups_.emplace_back();
    return std::ssize(groups_) - 1;
  }

  /// That of the last product to read the same rows, if all other operands exist by then.
  Index group_for(const Node& product) {
    Index& group = read_in_[product.inputs[0]];
    bool is_ready = group != no_node;
    for (const ValueId id : product.inputs) is_ready = is_ready && (id == no_value || made_in_[id] <= group);
    if (!is_ready) group = add_group();
    return group;
  }

  void share_rounding(Node& node, std::vector<Node>& group) {
    const Specs specs = specs_of(Operands{graph_, node});
    const Product& product = *node.operation.as<Product>();
    if (!product.rounds_input || specs.in().constant != nullptr || specs.out().shape.count() == 0) return;
    const BlockFormat format = format_for(block_matrix(product.encoding, specs, specs.in().shape.channels()), 1);
    if (!takes_rounded_input(format)) return;
    node.inputs.resize(to_size(Product::rounded_input) + 1, no_value);
    node.inputs[Product::rounded_input] = rounded(node, rounding_for(format), group);
  }

  ValueId rounded(const Node& product, BlockRounding rounding, std::vector<Node>& group) {
    for (const Node& other : group) {
      const auto* known = other.operation.as<ops::RoundBlocks>();
      if (known != nullptr && known->rounding == rounding) return other.outputs[0];
    }
    const ValueId result = inference_.add_value({.name = product.name + " input", .is_typed = false});
    inference_.add_node({product.name, ops::RoundBlocks{rounding}, {product.inputs[0]}, {result}}, false);
    group.insert(group.begin(), std::move(graph_.nodes.back()));
    graph_.nodes.pop_back();
    return result;
  }

  Subgraph& graph_;
  Inference inference_;
  std::vector<std::vector<Node>> groups_;  ///< In the order in which they run. Most are a single node.
  PerValue<Index> made_in_;
  PerValue<Index> read_in_;  ///< The last group whose products multiply the value.
};

}  // namespace lapwing::detail
