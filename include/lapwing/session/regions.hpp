#pragma once
// Offers each node to the devices, and replaces those that they take by as few regions as the data flow allows.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "lapwing/graph/describe.hpp"
#include "lapwing/graph/per_value.hpp"
#include "lapwing/session/device_step.hpp"
#include "lapwing/session/environment.hpp"

namespace lapwing::detail {

inline Operand operand_of(const Subgraph& graph, ValueId id) {
  if (id == no_value) return {};
  return {id, &graph.value(id).spec, graph.value(id).constant.get()};
}

/// The inputs that hold data. The others are lists of extents or axes, which the description has taken in.
inline Index data_inputs(const Operator& op) {
  if (const auto* conv = std::get_if<op::Convolution>(&op)) return conv->is_transposed ? addend_input : factors_input;
  const bool has_several = std::holds_alternative<op::MatMul>(op) || std::holds_alternative<op::Attention>(op) ||
                           std::holds_alternative<op::Binary>(op) || std::holds_alternative<op::LayerNorm>(op) ||
                           std::holds_alternative<op::Concatenate>(op);
  return has_several ? any_number : 1;
}

/// Requires inferred shapes, and nodes in an order in which they can run.
class RegionFinder {
 public:
  RegionFinder(Subgraph& graph, const Environment& environment, Budget& budget)
      : graph_(graph), devices_(environment.devices), joins_nodes_(environment.fuse), turns_(graph) {
    for (const Node& node : graph.nodes) {
      Placed placed{node, view_of(node, environment, budget)};
      placed.turn = turn_of(placed);
      for (const ValueId id : node.outputs) turns_[id] = placed.turn;
      nodes_.push_back(std::move(placed));
    }
    std::ranges::stable_sort(nodes_, {}, &Placed::turn);
  }

  void run() {
    PerValue<Index> last_reads{graph_};
    for (const Placed& placed : nodes_) {
      for (const ValueId id : placed.node.inputs) {
        if (id != no_value) last_reads[id] = placed.turn;
      }
    }
    for (const ValueId id : graph_.outputs) last_reads[id] = any_number;

    graph_.nodes.clear();
    for (auto first = nodes_.begin(); first != nodes_.end();) {
      const auto last = std::ranges::upper_bound(nodes_, first->turn, {}, &Placed::turn);
      const std::span<Placed> members{first, last};
      if (owner_of(first->turn) == processor) {
        for (Placed& placed : members) graph_.nodes.push_back(std::move(placed.node));
      } else {
        graph_.nodes.push_back(region_of(members, last_reads));
      }
      first = last;
    }
  }

 private:
  /// The processor and the devices take turns, and in each the owner runs all its nodes that are ready.
  struct Placed {
    Node node;
    NodeView view;
    Index turn = 0;
  };

  static constexpr Index processor = 0;

  Index owners() const { return std::ssize(devices_) + 1; }
  Index owner_of(Index turn) const { return turn % owners(); }

  bool touches_state(const Node& node) const {
    const auto is_state = [&](ValueId id) { return id != no_value && graph_.value(id).is_state(); };
    return std::ranges::any_of(node.inputs, is_state) || std::ranges::any_of(node.outputs, is_state);
  }

  NodeView view_of(const Node& node, const Environment& environment, Budget& budget) const {
    const auto is_plain = [&](ValueId id) {
      if (id == no_value) return true;
      const TensorSpec& spec = graph_.value(id).spec;
      return spec.shape.count() > 0 && spec.type != ElementType::string && !is_sub_byte(spec.type);
    };
    if (node.is_deferred || node.outputs.size() != 1 || touches_state(node) || !is_plain(node.outputs[0])) return {};
    const Preparation preparation{Operands{graph_, node}, environment.backend, environment.model.rounding, budget,
                                  *environment.model.weight_store};
    NodeView view{node.name, describe(node.operation, preparation), {}, operand_of(graph_, node.outputs[0])};
    for (const ValueId id : std::span{node.inputs}.first(smaller(node.inputs.size(), to_size(data_inputs(view.op))))) {
      if (!is_plain(id)) return {};
      view.inputs.push_back(operand_of(graph_, id));
    }
    if (node.operation.traits().multiplies) view.macs = work_of(node.operation, preparation).macs;
    return view;
  }

  Index choose_owner(const NodeView& view) const {
    if (std::holds_alternative<std::monostate>(view.op)) return processor;
    // A reshape is free where its input lies, and not worth a border.
    if (std::holds_alternative<op::Reshape>(view.op)) {
      const Index source = owner_of(turns_[view.input().id]);
      return joins_nodes_ && source != processor && devices_[to_size(source - 1)]->takes(view) ? source : processor;
    }
    const auto taker = std::ranges::find_if(devices_, [&](const auto& device) { return device->takes(view); });
    return taker == devices_.end() ? processor : taker - devices_.begin() + 1;
  }

  Index turn_of(const Placed& placed) {
    const Index owner = choose_owner(placed.view);
    // What such nodes read or change is not all among their operands, so they keep their order.
    const bool keeps_order = placed.node.is_deferred || touches_state(placed.node);
    Index turn = keeps_order ? last_ordered_turn_ : 0;
    if (!joins_nodes_ && !nodes_.empty()) turn = nodes_.back().turn + 1;
    for (const ValueId id : placed.node.inputs) {
      if (id != no_value) turn = larger(turn, turns_[id]);
    }
    while (owner_of(turn) != owner) ++turn;
    if (keeps_order) last_ordered_turn_ = turn;
    return turn;
  }

  Node region_of(std::span<Placed> members, const PerValue<Index>& last_reads) const {
    const Index turn = members.front().turn;
    Node joined{.name = members.front().node.name};
    RegionView view;
    std::vector<Node> nodes;
    for (Placed& placed : members) {
      for (const Operand& input : placed.view.inputs) {
        const bool is_uploaded = input.id != no_value && input.constant == nullptr && turns_[input.id] != turn;
        if (!is_uploaded || std::ranges::count(joined.inputs, input.id) > 0) continue;
        joined.inputs.push_back(input.id);
        view.inputs.push_back(input);
      }
      if (last_reads[placed.view.output.id] > turn) {
        joined.outputs.push_back(placed.view.output.id);
        view.outputs.push_back(placed.view.output);
      }
      view.nodes.push_back(std::move(placed.view));
      nodes.push_back(std::move(placed.node));
    }
    joined.operation =
        nodes::OnDevice{std::make_shared<DeviceStep>(devices_[to_size(owner_of(turn) - 1)], view, nodes)};
    return joined;
  }

  Subgraph& graph_;
  std::span<const std::shared_ptr<Device>> devices_;
  bool joins_nodes_;       ///< Otherwise each has a turn of its own.
  PerValue<Index> turns_;  ///< In which each value is made.
  Index last_ordered_turn_ = 0;
  std::vector<Placed> nodes_;
};

}  // namespace lapwing::detail
