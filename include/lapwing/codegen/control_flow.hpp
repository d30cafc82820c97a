#pragma once
// Branches and loops that a board runs as such. Their subgraphs are compiled once, for the shapes of their operands.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/codegen/board_graph.hpp"
#include "lapwing/codegen/host_run.hpp"

namespace lapwing::detail::codegen {

/// A branch runs its first body, and then the second if its last output is true, or else the third. A loop runs its
/// first body, and then the second and the third in turn, until the second leaves that output false.
///
/// A body has no inputs or outputs. It reads and writes the node's operands as its state, whose `variable` is a place
/// among the node's inputs and then its outputs.
struct Control {
  static constexpr Arity arity{0, any_number, any_number};

  std::shared_ptr<const std::vector<Subgraph>> bodies;
  std::vector<TensorSpec> outputs;
  bool is_loop = false;
  Index most_trips = 0;

  std::string name() const { return is_loop ? "while" : "if"; }

  void infer(Operands& node) const {
    for (Index index = 0; index < node.output_count(); ++index) node.out(index) = outputs[to_size(index)];
  }

  Closure prepare(Preparation& node) const {
    std::vector<std::shared_ptr<HostRun>> runs;
    for (const Subgraph& body : *bodies)
      runs.push_back(std::make_shared<HostRun>(body, node.rounding(), node.budget()));
    return {.run = [self = *this, runs](const Call& call) { self.run(runs, call); }, .kernel = "subgraphs"};
  }

 private:
  void run(const std::vector<std::shared_ptr<HostRun>>& runs, const Call& call) const {
    const Index inputs = call.outputs - call.inputs;
    for (const std::shared_ptr<HostRun>& body : runs) {
      for (ValueId id = 0; id < std::ssize(body->graph().values); ++id) {
        const Index place = body->graph().value(id).variable;
        if (place >= 0) body->slot(id) = place < inputs ? call.state(place) : call.output(place - inputs);
      }
    }
    const std::byte& flag = *call.output(std::ssize(outputs) - 1);
    runs[0]->run();
    if (!is_loop) return runs[flag != std::byte{0} ? 1 : 2]->run();
    for (Index trip = 0; runs[1]->run(), flag != std::byte{0}; ++trip) {
      if (trip == most_trips) fail(ErrorKind::limit, "the loop exceeds the limit of ", most_trips, " trips");
      runs[2]->run();
    }
  }
};

/// What all the subgraphs that are compiled for one export have used of the limits.
struct ControlTally {
  Budget budget;
  Index depth = 0;
  Index nodes = 0;
};

/// Spells one branch or loop as a `Control`.
class ControlBuilder {
 public:
  ControlBuilder(Builder& b, ControlTally& tally, bool fuse) : b_(b), tally_(tally), fuse_(fuse) {
    for (const ValueId id : b.inputs()) {
      require(id != no_value, "an input is missing");
      Value& argument = arguments_.emplace_back(Value{.spec = b.spec(id)});
      if (b.is_constant(id)) {
        argument.constant = copy_as_constant(b.data(id), argument.spec.bytes());
      } else {
        argument.variable = std::ssize(operands_);
        operands_.push_back(id);
      }
    }
  }

  Values branch(Index if_true, Index if_false) {
    require(arguments_[0].spec.type == ElementType::boolean && arguments_[0].spec.shape.count() == 1,
            "the condition must be one bool, not ", to_string(arguments_[0].spec));
    const std::vector<Value> passed{arguments_.begin() + 1, arguments_.end()};
    bodies_ = {copies({arguments_[0]}), compiled(if_true, passed), compiled(if_false, passed)};
    require(bodies_[1].outputs.size() == bodies_[2].outputs.size(), "its branches have different numbers of outputs");
    std::vector<Index> places;
    for (std::size_t index = 0; index < bodies_[1].outputs.size(); ++index) {
      const TensorSpec& first = result(bodies_[1], index);
      const TensorSpec& second = result(bodies_[2], index);
      require_support(first.type == second.type && first.shape == second.shape, "one branch gives ", to_string(first),
                      " and the other ", to_string(second), "; pad the smaller, so that both give one shape");
      places.push_back(add_output(first));
    }
    write_results(bodies_[0], {add_output({ElementType::boolean})});
    write_results(bodies_[1], places);
    write_results(bodies_[2], places);
    Values results = add_node(false);
    results.pop_back();
    return results;
  }

  Values loop(Index condition, Index body) {
    const Subgraph& callee = b_.model().subgraphs[to_size(body)];
    require(callee.inputs.size() == arguments_.size() && callee.outputs.size() >= arguments_.size(),
            "a loop and its body need an output for each input");
    require_support(callee.outputs.size() == arguments_.size(),
                    "it stacks an item for each trip, and only a run can tell how many; let the model write the items "
                    "into a tensor of a fixed size");
    // What a trip changes lies in the node's outputs.
    std::vector<Value> carried = arguments_;
    std::vector<Value> starts;
    std::vector<Index> places;
    std::vector<std::size_t> changing;
    for (std::size_t index = 0; index < carried.size(); ++index) {
      if (callee.inputs[index] == callee.outputs[index]) continue;
      changing.push_back(index);
      starts.push_back(arguments_[index]);
      carried[index] = {.spec = carried[index].spec, .variable = places.emplace_back(add_output(carried[index].spec))};
    }
    bodies_ = {copies(starts), compiled(condition, carried), compiled(body, carried)};
    require_support(bodies_[1].outputs.size() == 1 && result(bodies_[1], 0).type == ElementType::boolean &&
                        result(bodies_[1], 0).shape.count() == 1,
                    "its condition is not one bool; let it end in a comparison");
    Values next;
    for (const std::size_t index : changing) {
      require_same_shape(carried[index].spec, result(bodies_[2], index));
      // Another result may be copied over an input first.
      const ValueId id = bodies_[2].outputs[index];
      next.push_back(bodies_[2].value(id).is_state() ? copy_of(bodies_[2], id) : id);
    }
    bodies_[2].outputs = next;
    write_results(bodies_[0], places);
    write_results(bodies_[1], {add_output({ElementType::boolean})});
    write_results(bodies_[2], places);
    const Values outputs = add_node(true);
    Values results = b_.inputs();
    for (std::size_t index = 0; index < changing.size(); ++index) results[changing[index]] = outputs[index];
    return results;
  }

  /// The loop alone, with its shapes inferred, if it can be unrolled.
  std::optional<Subgraph> unrolled(const Operation& loop) {
    Subgraph graph;
    for (Value argument : arguments_) {
      argument.variable = -1;
      graph.inputs.push_back(graph.add(argument));
    }
    while (std::ssize(graph.outputs) < b_.output_count()) graph.outputs.push_back(graph.add({.is_typed = false}));
    graph.nodes = {{"", loop, graph.inputs, graph.outputs}};
    Budget budget = tally_.budget;
    Inference inference{graph, b_.model(), budget};
    const HostResult<> inferred = guarded([&] { inference.infer_all(); });
    if (!inferred && inferred.error().kind() == ErrorKind::limit) throw Failure{inferred.error()};
    count_nodes(inference.nodes_visited());
    if (!inferred || !first_deferred(graph).empty()) return {};
    return graph;
  }

 private:
  // Until the node's variables are known, these are added to the place of an output, and to a variable's number.
  static constexpr Index first_output = 1 << 28;
  static constexpr Index first_variable = 2 * first_output;

  static const TensorSpec& result(const Subgraph& body, std::size_t index) {
    return body.value(body.outputs[index]).spec;
  }

  static void require_same_shape(const TensorSpec& before, const TensorSpec& after) {
    const bool are_flags = before.type == ElementType::boolean && before.shape.count() == 1 && after.shape.count() == 1;
    require_support(before.type == after.type && (before.shape == after.shape || are_flags), "a trip turns ",
                    to_string(before), " into ", to_string(after),
                    "; let the model write into a tensor of a fixed size");
  }

  static Subgraph copies(const std::vector<Value>& sources) {
    Subgraph body;
    for (const Value& source : sources) body.outputs.push_back(body.add(source));
    return body;
  }

  void count_nodes(Index nodes) {
    const Index limit = b_.model().limits.nodes;
    if ((tally_.nodes += nodes + 1) > limit)
      fail(ErrorKind::limit, "the model expands to more than the limit of ", limit, " nodes");
  }

  Index add_output(const TensorSpec& spec) {
    outputs_.push_back(spec);
    return first_output + std::ssize(outputs_) - 1;
  }

  Subgraph compiled(Index subgraph, const std::vector<Value>& arguments) {
    Subgraph source = b_.model().subgraphs[to_size(subgraph)];
    require(source.inputs.size() == arguments.size(), "subgraph ", subgraph, " takes ", source.inputs.size(),
            " inputs, not ", arguments.size());
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      Value& input = source.value(source.inputs[index]);
      input = {input.name, arguments[index].spec, arguments[index].constant};
    }
    count_nodes(std::ssize(source.nodes));
    Subgraph body = compile_for_board(source, b_.model(), tally_.budget, fuse_);
    for (const Node* node : first_deferred(body))
      fail(ErrorKind::unsupported, label_of(*node), ": ", depends_on_values, "; convert the model with fixed shapes");
    gather_state(body);
    for (Value& value : body.values) {
      if (value.is_state()) value.variable += first_variable;
    }
    for (std::size_t index = 0; index < arguments.size(); ++index)
      body.value(body.inputs[index]).variable = arguments[index].variable;
    body.inputs.clear();
    return body;
  }

  void write_results(Subgraph& body, const std::vector<Index>& places) const {
    for (std::size_t index = 0; index < places.size(); ++index) {
      const ValueId id = body.outputs[index];
      add_copy(body, id,
               body.add({.name = body.value(id).name, .spec = body.value(id).spec, .variable = places[index]}));
    }
    body.outputs.clear();
  }

  Values add_node(bool is_loop) {
    std::map<Index, Index> places;
    for (Subgraph& body : bodies_) {
      for (Value& value : body.values) {
        if (value.variable < first_variable) continue;
        const auto [entry, is_new] = places.emplace(value.variable, std::ssize(operands_));
        if (is_new) operands_.push_back(b_.state(value.variable - first_variable));
        value.variable = entry->second;
      }
    }
    for (Subgraph& body : bodies_) {
      for (Value& value : body.values) {
        if (value.variable >= first_output) value.variable += std::ssize(operands_) - first_output;
      }
    }
    const Control control{std::make_shared<const std::vector<Subgraph>>(std::move(bodies_)), outputs_, is_loop,
                          b_.model().limits.loop_trips};
    return b_.add_with_outputs(std::ssize(outputs_), control, operands_);
  }

  Builder& b_;
  ControlTally& tally_;
  bool fuse_;
  std::vector<Value> arguments_;  ///< The composite's inputs as a body sees them: constants, or state.
  Values operands_;
  std::vector<TensorSpec> outputs_;
  std::vector<Subgraph> bodies_;
};

/// A short loop is unrolled, as on the host, and so is one whose trips differ in their shapes.
inline void expand_loop(Builder& b, const nodes::Composite& loop, ControlTally& tally, bool fuse) {
  constexpr std::size_t most_unrolled_nodes = 64;
  ControlBuilder builder{b, tally, fuse};
  const std::optional<Subgraph> unrolled = builder.unrolled(loop);
  if (unrolled && unrolled->nodes.size() <= most_unrolled_nodes) return loop.expand(b);
  HostResult<Values> results = guarded([&] { return builder.loop(loop.callees[0], loop.callees[1]); });
  if (!results && unrolled && results.error().kind() != ErrorKind::limit) return loop.expand(b);
  // Later shapes may depend on a counter.
  for (std::size_t index = 0; unrolled && index < unrolled->outputs.size(); ++index) {
    const Value& output = unrolled->value(unrolled->outputs[index]);
    if (output.constant) results.value()[index] = b.share(output);
  }
  b.finish(results.value());
}

/// Gives the graph's branches and loops the expansions of a board.
inline void fix_control_flow(Subgraph& graph, const std::shared_ptr<ControlTally>& tally, bool fuse) {
  for (Node& node : graph.nodes) {
    if (callees_of(node).size() != 2) continue;
    const nodes::Composite original = *node.operation.as<nodes::Composite>();
    nodes::Composite fixed = original;
    fixed.expand = [=](Builder& b) {
      const Nesting nesting{tally->depth, b.model().limits};
      if (original.is_loop) return expand_loop(b, original, *tally, fuse);
      if (b.is_constant(b.input())) return original.expand(b);
      b.finish(ControlBuilder{b, *tally, fuse}.branch(original.callees[0], original.callees[1]));
    };
    node.operation = std::move(fixed);
  }
}

}  // namespace lapwing::detail::codegen
