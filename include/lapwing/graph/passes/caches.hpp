#pragma once
// Turns a decoder's past and present keys and values into a cache, where the present ones are fed back.
//
// `present = concatenate(past, new)`, or an `Extend`, becomes an `AppendToCache`, if only attention reads the result.
// The past and the present keep their shapes, for the masks and positions that the model works out from them, but have
// no memory.

#include <algorithm>
#include <utility>
#include <vector>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/graph/inference.hpp"
#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/extend.hpp"

namespace lapwing::detail {

class CacheFinder {
 public:
  /// Requires inferred shapes.
  CacheFinder(Subgraph& graph, const ModelContext& model, Budget& budget)
      : graph_(graph),
        model_(model),
        inference_(graph, model, budget),
        readers_(count_readers(graph)),
        producers_(producers_of(graph)) {}

  void run() {
    nodes_ = std::exchange(graph_.nodes, {});
    std::vector<std::vector<Node>> replacements(nodes_.size());
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (const auto* attention = nodes_[index].operation.as<ops::Attention>()) replace(nodes_[index], *attention);
      replacements[index] = std::exchange(graph_.nodes, {});
    }
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      for (Node& added : replacements[index]) graph_.nodes.push_back(std::move(added));
      if (nodes_[index].operation) graph_.nodes.push_back(std::move(nodes_[index]));
    }
    prune(graph_);
  }

 private:
  /// How attention comes by its keys, or by its values.
  struct Side {
    const GrowingInput* pair = nullptr;
    Node* joining = nullptr;   ///< Of the past and the new rows.
    Node* widening = nullptr;  ///< From float16, if there is one.

    ValueId added() const { return joining->inputs[1]; }
    ValueId starts() const { return joining->inputs.size() > 2 ? joining->inputs[2] : no_value; }
  };

  static PerValue<Index> producers_of(const Subgraph& graph) {
    PerValue<Index> producers{graph, no_node};
    for (Index index = 0; index < std::ssize(graph.nodes); ++index) {
      for (const ValueId id : graph.nodes[to_size(index)].outputs) producers[id] = index;
    }
    return producers;
  }

  Node* producer(ValueId id) { return producers_[id] == no_node ? nullptr : &nodes_[to_size(producers_[id])]; }

  static bool joins_rows(const Node& node) {
    if (const auto* extend = node.operation.as<ops::Extend>()) return extend->grows;
    const auto* concatenate = node.operation.as<ops::Concatenate>();
    return concatenate != nullptr && node.inputs.size() == 2 && (concatenate->axis == 2 || concatenate->axis == -2);
  }

  /// All caches share the context's length, which is that of the first input that grows.
  bool may_be_cached(const GrowingInput& pair) const {
    const GrowingInput& first = graph_.growing[0];
    const TensorSpec& past = graph_.value(pair.input).spec;
    return std::ranges::count(model_.context.caches, pair.cache) > 0 && past.shape.rank() == 4 && pair.axis == 2 &&
           (past.type == ElementType::float32 || past.type == ElementType::float16) &&
           graph_.value(first.output).spec.shape.rank() > first.axis &&
           graph_.dims(pair.input)[2] == graph_.dims(first.input)[first.axis] &&
           graph_.dims(pair.output)[2] == graph_.dims(first.output)[first.axis];
  }

  Side side_of(ValueId id) {
    Side side;
    if (Node* cast = producer(id); cast != nullptr && is_one_of<ops::Cast>(*cast) && readers_[id] == 1) {
      side.widening = cast;
      id = cast->inputs[0];
    }
    side.joining = producer(id);
    // Being an output counts as a reader.
    if (side.joining == nullptr || !joins_rows(*side.joining) || readers_[id] != 2) return {};
    for (const GrowingInput& pair : graph_.growing) {
      if (pair.output == id && pair.input == side.joining->inputs[0] && readers_[pair.input] == 1 &&
          may_be_cached(pair))
        side.pair = &pair;
    }
    return side;
  }

  /// Leaves the nodes that are to run before `node` in the graph's list.
  void replace(Node& node, const ops::Attention& attention) {
    if (attention.orders[keys_input] != Shape{0, 1, 3, 2} || attention.orders[values_input] != Shape{0, 1, 2, 3})
      return;
    if (attention.gives_shares) return;
    const Side keys = side_of(node.inputs[keys_input]);
    const Side values = side_of(node.inputs[values_input]);
    if (keys.pair == nullptr || values.pair == nullptr || keys.starts() != values.starts()) return;
    const TensorSpec past_keys = graph_.value(keys.pair->input).spec;
    const TensorSpec past_values = graph_.value(values.pair->input).spec;
    const Shape& shape = past_keys.shape;
    if (past_keys.type != past_values.type || past_values.shape.with(3, shape[3]) != shape ||
        graph_.dims(node.outputs[0])[0] != shape[0])
      return;

    const Index tiles = ceil_div(model_.context.capacity, tile_places);
    const CacheLayout layout{shape[0], shape[1], shape[3], past_values.shape[3], past_keys.type, tiles};
    Builder b{inference_, *keys.joining};
    node.inputs.resize(to_size(filled_input) + 1, no_value);
    node.inputs[keys_input] = add_state(*keys.pair, {layout.type, layout.keys_shape()});
    node.inputs[values_input] = add_state(*values.pair, {layout.type, layout.values_shape()});
    node.inputs[filled_input] =
        b.add(ops::AppendToCache{.heads_first = true},
              {compose::to_reals(b, keys.added()), compose::to_reals(b, values.added()), node.inputs[keys_input],
               node.inputs[values_input], b.state(model_.context.length), keys.starts()});
    graph_.nodes.back().absorbed.push_back(values.joining->name);
    for (Node* gone : {keys.joining, keys.widening, values.joining, values.widening}) {
      if (gone != nullptr) gone->operation = {};
    }
  }

  ValueId add_state(const GrowingInput& pair, const TensorSpec& spec) {
    check_size(spec, model_.limits);
    inference_.budget().charge(spec.bytes());
    graph_.value(pair.input).variable = graph_.value(pair.output).variable = pair.cache;
    return inference_.add_value({.name = graph_.value(pair.output).name, .spec = spec, .variable = pair.cache});
  }

  Subgraph& graph_;
  const ModelContext& model_;
  Inference inference_;
  PerValue<Index> readers_;
  PerValue<Index> producers_;
  std::vector<Node> nodes_;
};

}  // namespace lapwing::detail
