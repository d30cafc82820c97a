#pragma once
// If, Loop and Scan, from their translated bodies. Outer values that a body reads become further inputs of it.

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/formats/onnx/scope.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/nodes/control.hpp"

namespace lapwing::detail::onnx {

/// Where a node with a body goes.
struct ControlSite {
  std::vector<Subgraph>& subgraphs;
  Scope& scope;
  Node node;  ///< With its name and operands.

  Index keep(Subgraph graph) const {
    subgraphs.push_back(std::move(graph));
    return std::ssize(subgraphs) - 1;
  }

  ValueId constant(ElementType type, double value) const {
    const auto make = [](Builder& b, ElementType as, double number) { return b.scalar(as, number); };
    return scope.add(node.name + "/constant", nodes::composite("Constant", +make, type, value), {});
  }
};

inline void add_if(ControlSite site, Scope& if_true, Scope& if_false) {
  std::set<ValueId> captured;
  for (const Scope* branch : {&if_true, &if_false}) {
    require(branch->graph.inputs.empty() && branch->graph.outputs.size() == site.node.outputs.size(),
            "each branch needs no input and ", site.node.outputs.size(), " outputs");
    for (const auto& [outside, inside] : branch->captures()) captured.insert(outside);
  }
  for (const ValueId outside : captured) {
    site.node.inputs.push_back(outside);
    for (Scope* branch : {&if_true, &if_false}) branch->graph.inputs.push_back(branch->capture(outside));
  }
  const Index first = site.keep(std::move(if_true.graph));
  site.node.operation = nodes::branch(first, site.keep(std::move(if_false.graph)));
  site.scope.graph.nodes.push_back(std::move(site.node));
}

/// Of a loop that carries the trip's number, its own condition and the most trips, and then `others`.
inline Subgraph loop_condition(const std::string& name, Index others) {
  const auto goes_on = [](Builder& b) {
    const ValueId has_trips = pairwise(b, Arithmetic::less, b.input(0), reshape(b, b.input(2), {}));
    return pairwise(b, Arithmetic::bit_and, has_trips, reshape(b, b.input(1), {}));
  };
  Scope condition;
  for (Index index = 0; index < 3 + others; ++index) condition.graph.inputs.push_back(condition.temporary(name));
  condition.graph.outputs = {condition.add(name, nodes::composite("Loop", +goes_on), {0, 1, 2})};
  return std::move(condition.graph);
}

inline void add_loop(ControlSite site, Scope& body) {
  Values& inputs = site.node.inputs;
  Values& outputs = site.node.outputs;
  Subgraph& graph = body.graph;
  const std::string name = site.node.name;
  inputs.resize(larger<std::size_t>(2, inputs.size()), no_value);
  const Index carried = std::ssize(inputs) - 2;
  require(graph.inputs.size() == inputs.size() && std::ssize(graph.outputs) > carried &&
              graph.outputs.size() > outputs.size(),
          "a body with ", graph.inputs.size(), " inputs and ", graph.outputs.size(), " outputs does not fit ", carried,
          " carried values and ", outputs.size(), " outputs");
  while (outputs.size() + 1 < graph.outputs.size()) outputs.push_back(site.scope.temporary(name));

  const ValueId most_trips = inputs[0] != no_value ? inputs[0] : site.constant(ElementType::int64, 0x1p63);
  inputs[0] = site.constant(ElementType::int64, 0);
  if (inputs[1] == no_value) inputs[1] = site.constant(ElementType::boolean, 1);
  const auto next_trip = [](Builder& b) { return plus(b, b.input(), 1); };
  graph.outputs.insert(graph.outputs.begin(), body.add(name, nodes::composite("Loop", +next_trip), {graph.inputs[0]}));
  outputs.insert(outputs.begin(), {site.scope.temporary(name + "/trips"), site.scope.temporary(name + "/condition")});

  // What never changes is carried too, from place 2 on.
  std::vector<std::pair<ValueId, ValueId>> fixed{body.captures().begin(), body.captures().end()};
  fixed.insert(fixed.begin(), {most_trips, body.temporary(name)});
  for (Index place = 2; const auto& [outside, inside] : fixed) {
    inputs.insert(inputs.begin() + place, outside);
    outputs.insert(outputs.begin() + place, site.scope.temporary(name + "/fixed"));
    graph.inputs.insert(graph.inputs.begin() + place, inside);
    graph.outputs.insert(graph.outputs.begin() + place++, inside);
  }
  const Index condition = site.keep(loop_condition(name, std::ssize(inputs) - 3));
  site.node.operation = nodes::loop(condition, site.keep(std::move(graph)));
  site.scope.graph.nodes.push_back(std::move(site.node));
}

/// The common length of the first axes.
inline ValueId scan_length(Builder& b) {
  const Index length = b.shape(b.input())[b.axis(b.input(), 0)];
  for (const ValueId id : b.inputs())
    require(b.shape(id)[b.axis(id, 0)] == length, "the scanned inputs differ in length");
  return b.scalar(ElementType::int64, static_cast<double>(length));
}

/// As a Loop whose body picks its items from the scanned inputs.
inline void add_scan(ControlSite site, const Op& op, Scope& body) {
  const Values inputs = site.node.inputs;
  const Values outputs = site.node.outputs;
  const std::string name = site.node.name;
  const Index scanned = op.integer("num_scan_inputs");
  const Index states = std::ssize(inputs) - scanned;
  require(scanned > 0 && states >= 0 && body.graph.inputs.size() == inputs.size() && std::ssize(outputs) >= states &&
              body.graph.outputs.size() == outputs.size() && std::ranges::count(inputs, no_value) == 0,
          "the body does not fit ", inputs.size(), " inputs, ", scanned, " of them scanned, and ", outputs.size(),
          " outputs");
  const auto list = [&](const char* attribute, Index count) {
    require(!op.states(attribute) || std::ssize(op.integers(attribute)) == count, attribute, " needs ", count,
            " entries");
    return op.states(attribute) ? op.integers(attribute) : Integers(to_size(count));
  };
  const auto turned = [](Builder& b, Index from, Index to, bool backwards) {
    return move_axis(b, backwards ? reverse(b, b.input(), from) : b.input(), from, to);
  };
  const auto item = [](Builder& b) { return gather(b, b.input(0), b.input(1), 0); };

  const ValueId trip = body.temporary(name + "/trip");
  const ValueId condition = body.temporary(name + "/condition");
  Values sequences;
  Integers axes = list("scan_input_axes", scanned);
  Integers directions = list("scan_input_directions", scanned);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::size_t place = to_size(states) + index;
    sequences.push_back(site.scope.add(name, nodes::composite("Scan", +turned, axes[index], 0, directions[index] != 0),
                                       {inputs[place]}));
    const ValueId picked = body.graph.inputs[place];
    body.graph.value(picked).is_typed = false;
    body.graph.nodes.push_back(
        {name, nodes::composite("Scan", +item), {body.capture(sequences.back()), trip}, {picked}});
  }
  body.graph.inputs.resize(to_size(states));
  body.graph.inputs.insert(body.graph.inputs.begin(), {trip, condition});
  body.graph.outputs.insert(body.graph.outputs.begin(), condition);

  site.node.inputs = {site.scope.add(name, nodes::composite("Scan", scan_length), sequences), no_value};
  site.node.inputs.insert(site.node.inputs.end(), inputs.begin(), inputs.begin() + states);
  axes = list("scan_output_axes", std::ssize(outputs) - states);
  directions = list("scan_output_directions", std::ssize(axes));
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::size_t place = to_size(states) + index;
    const ValueId stacked = site.node.outputs[place] = site.scope.temporary(name + "/stacked");
    site.scope.graph.nodes.push_back(
        {name, nodes::composite("Scan", +turned, 0, axes[index], directions[index] != 0), {stacked}, {outputs[place]}});
  }
  add_loop(std::move(site), body);
}

/// Opset 8's Scan has a batch axis. It is a later Scan over that axis, around one over each sequence.
inline NodeProto without_batch(NodeProto node) {
  require(!node.inputs.empty(), "it has no input");
  require_support(node.inputs[0].empty(), "sequence_lens is unsupported");
  node.inputs.erase(node.inputs.begin());
  node.opset = 9;
  NodeProto inner = node;
  if (auto directions = inner.attributes.extract("directions"))
    inner.attributes["scan_input_directions"] = directions.mapped();
  const auto body = std::make_shared<GraphProto>();
  for (auto [names, ports] : {std::pair{&inner.inputs, &body->inputs}, {&inner.outputs, &body->outputs}}) {
    for (std::string& name : *names) {
      name = join(name, "/item", body->inputs.size() + body->outputs.size());
      ports->push_back({name});
    }
  }
  body->nodes = {std::move(inner)};
  node.attributes = {{"body", std::make_shared<const Attribute>(Attribute{.graph = body})},
                     {"num_scan_inputs", integer_attribute(std::ssize(node.inputs))}};
  return node;
}

}  // namespace lapwing::detail::onnx
