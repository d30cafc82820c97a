#pragma once
// Sets apart the nodes whose shapes only a run can tell, to be compiled during the run.
//
// A node that needs a value, such as a slice to a length that is an input, is a region of its own. All that depends
// on such nodes is one more region, in which their extents are symbols. So it is fused and placed as any graph is, and
// only bound again when those extents change.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/nodes/late_region.hpp"

namespace lapwing::detail {

class LateRegions {
 public:
  /// Requires inferred shapes, and weights that are not dequantised yet.
  explicit LateRegions(Subgraph& graph)
      : graph_(graph),
        is_late_(graph),
        shared_producers_(graph, -1),
        readers_(count_readers(graph)),
        copies_(graph, no_value) {}

  /// Without `joins`, each node stays alone.
  void run(bool joins) {
    nodes_ = std::exchange(graph_.nodes, {});
    std::vector<Index> dependants;
    bool has_joined_effect = false;
    for (Index index = 0; index < std::ssize(nodes_); ++index) {
      const Node& node = nodes_[to_size(index)];
      // Nodes that touch state keep their order.
      const bool follows = reads_late_value(node) || (has_joined_effect && has_effect(graph_, node));
      if (joins && follows) {
        dependants.push_back(index);
        has_joined_effect = has_joined_effect || has_effect(graph_, node);
      } else if (node.is_deferred) {
        graph_.nodes.push_back(region_of({index}));
      } else {
        if (can_be_repeated(node)) shared_producers_[node.outputs[0]] = index;
        graph_.nodes.push_back(node);
      }
      for (const ValueId id : node.outputs) is_late_[id] = node.is_deferred || follows;
    }
    if (!dependants.empty()) graph_.nodes.push_back(region_of(with_shared_producers(dependants)));
    prune(graph_);
  }

 private:
  bool reads_late_value(const Node& node) const {
    for (const ValueId id : node.inputs) {
      if (id != no_value && is_late_[id]) return true;
    }
    return false;
  }

  /// The integer operators are found by the dequantisations before them, so a region needs those in its own body.
  bool can_be_repeated(const Node& node) const {
    if (node.outputs.size() != 1 || has_effect(graph_, node) || is_one_of<nodes::Custom>(node)) return false;
    if (is_fusible_conversion(node) && is_real(graph_.value(node.outputs[0]).spec.type)) return true;
    for (const ValueId id : node.inputs) {
      if (id != no_value && !graph_.value(id).constant && !is_made_of_constants(id)) return false;
    }
    return true;
  }

  bool is_made_of_constants(ValueId id) const {
    if (shared_producers_[id] < 0) return false;
    const Node& producer = nodes_[to_size(shared_producers_[id])];
    if (!is_fusible_conversion(producer)) return true;
    return graph_.value(producer.inputs[0]).constant || shared_producers_[producer.inputs[0]] >= 0;
  }

  std::vector<Index> with_shared_producers(const std::vector<Index>& members) const {
    std::vector<Index> is_member(nodes_.size());
    for (const Index index : members) is_member[to_size(index)] = 1;
    std::vector<Index> all;
    for (Index index = std::ssize(nodes_) - 1; index >= 0; --index) {
      if (is_member[to_size(index)] == 0) continue;
      all.push_back(index);
      for (const ValueId id : nodes_[to_size(index)].inputs) {
        if (id != no_value && shared_producers_[id] >= 0) is_member[to_size(shared_producers_[id])] = 1;
      }
    }
    return {all.rbegin(), all.rend()};
  }

  unsigned varying_axes(ValueId id) const {
    if (is_late_[id]) return any_axes;
    const Dims dims = graph_.dims(id);
    unsigned axes = 0;
    for (Index axis = 0; axis < dims.rank(); ++axis) axes |= dims[axis].is_fixed() ? 0 : 1U << axis;
    return axes;
  }

  Node region_of(const std::vector<Index>& members) {
    const Node& first = nodes_[to_size(members[0])];
    if (members.size() == 1 && is_loop(first)) return first;
    Subgraph body;
    Node region{.name = first.name, .is_deferred = true};
    Values originals;
    Values kept;
    const auto copy = [&](ValueId id) {
      Value value = graph_.value(id);
      value.dims = nullptr;
      originals.push_back(id);
      return copies_[id] = body.add(std::move(value));
    };
    for (const Index member : members) {
      Node node = nodes_[to_size(member)];
      node.is_deferred = false;
      if (node.name != (region.absorbed.empty() ? region.name : region.absorbed.back()))
        region.absorbed.push_back(node.name);
      for (ValueId& id : node.inputs) {
        if (id == no_value) continue;
        const Value& value = graph_.value(id);
        if (value.extents) throw NeedsFixedExtent{value.extents->symbols()};
        if (copies_[id] == no_value && (value.constant || value.is_state())) {
          kept.push_back(id);
          copy(id);
        } else if (copies_[id] == no_value) {
          region.inputs.push_back(id);
          body.inputs.push_back(copy(id));
          body.values.back().free_axes = varying_axes(id);
        }
        --readers_[id];
        id = copies_[id];
      }
      for (ValueId& id : node.outputs) id = copy(id);
      body.nodes.push_back(std::move(node));
    }
    for (const Index member : members) add_outputs(nodes_[to_size(member)], body, region);
    for (const ValueId id : originals) copies_[id] = no_value;
    region.inputs.insert(region.inputs.end(), kept.begin(), kept.end());
    const std::string name = members.size() == 1 ? first.operation.name() : "region";
    region.operation = nodes::LateRegion{name, std::make_shared<const Subgraph>(std::move(body))};
    return region;
  }

  /// Those that something outside still reads.
  void add_outputs(const Node& member, Subgraph& body, Node& region) const {
    for (const ValueId id : member.outputs) {
      const bool is_outside_too = shared_producers_[id] >= 0;
      if (is_outside_too) body.value(copies_[id]).holds.clear();
      if (is_outside_too || readers_[id] == 0) continue;
      region.outputs.push_back(id);
      body.outputs.push_back(copies_[id]);
      body.value(copies_[id]).holds.clear();
      graph_.value(id).dims = nullptr;
    }
  }

  Subgraph& graph_;
  std::vector<Node> nodes_;
  PerValue<bool> is_late_;
  PerValue<Index> shared_producers_;  ///< The node that makes a value, if a region may have a copy of it.
  PerValue<Index> readers_;           ///< Outside the regions so far.
  PerValue<ValueId> copies_;          ///< In the body of the region that is being made.
};

}  // namespace lapwing::detail
