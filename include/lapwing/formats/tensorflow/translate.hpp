#pragma once
// Translates the nodes that some tensors need into a subgraph, and each branch, loop and function into further ones.

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/tensorflow/flow.hpp"
#include "lapwing/formats/tensorflow/inputs.hpp"
#include "lapwing/formats/tensorflow/operators.hpp"
#include "lapwing/graph/nodes/control.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"

namespace lapwing::detail::tensorflow {

inline constexpr std::string_view how_to_freeze =
    "freeze it with convert_variables_to_constants_v2, or from a checkpoint with `python -m "
    "tensorflow.python.tools.freeze_graph`";

/// What all the subgraphs of a file share.
struct Translation {
  std::shared_ptr<const void> owner;  ///< Of the file's bytes.
  Budget budget;
  Index producer = 0;                                         ///< The version of the file's writer.
  std::map<std::string_view, std::string_view> library = {};  ///< Each function's message.
  std::map<std::string_view, Index> functions = {};           ///< The subgraphs of those that are called.
  std::vector<Subgraph> subgraphs = {};
  std::vector<Value> variables = {};
  Index depth = 0;
  Index size = 0;

  /// A node is translated again in each branch that needs it, so the file's size is no bound.
  void count(Index nodes) {
    size += nodes;
    if (size > budget.limits().nodes)
      fail(ErrorKind::limit, "the model expands to more than the limit of ", budget.limits().nodes, " nodes");
  }
};

/// Makes one subgraph, from its outputs backwards.
class Translator {
 public:
  /// `depth` is that of the branch or loop that it is for. What it needs from outside that becomes an argument.
  Translator(Translation& all, const Net& net, const Flow& flow, Index depth = 0)
      : all_(all), net_(net), flow_(flow), depth_(depth) {}

  /// It has a source only after `complete`.
  ValueId value(Outlet outlet) {
    outlet = flow_.source(outlet);
    const NodeDef& node = net_[outlet.node];
    const bool is_given = node.op == "Const" || node.is_input();
    const bool is_argument = is_outside(outlet) || (depth_ > 0 && flow_.role(outlet.node) == Role::carries);
    if (!is_given && !is_argument) return output_of(outlet);
    if (is_given && outlet.port > 0) fail(ErrorKind::invalid, node.label(), ": it has no output ", outlet.port);
    const auto [entry, is_new] = given_.emplace(key_of(outlet), no_value);
    if (is_new) entry->second = is_argument ? add_argument(outlet) : add_given(outlet.node);
    return entry->second;
  }

  /// If it has been asked for and is no constant. Otherwise `no_value`.
  ValueId existing(Outlet outlet) {
    const auto made = made_.find(outlet.node);
    if (made == made_.end())
      return net_[outlet.node].is_input() && given_.contains(key_of(outlet)) ? value(outlet) : no_value;
    const Values& outputs = graph.nodes[to_size(made->second)].outputs;
    return outlet.port < std::ssize(outputs) ? outputs[to_size(outlet.port)] : no_value;
  }

  void complete() {
    while (!pending_.empty()) {
      const Index index = pending_.back();
      pending_.pop_back();
      translate(index);
    }
  }

  Subgraph graph;
  std::map<Index, ValueId> inputs;  ///< Of the model, by their nodes.

 private:
  static std::int64_t key_of(Outlet outlet) { return std::int64_t{outlet.node} << 20 | outlet.port; }

  /// A constant is made again in each subgraph, so that a loop's weights are packed once.
  bool is_outside(Outlet outlet) const { return flow_.depth(outlet.node) < depth_ && net_[outlet.node].op != "Const"; }

  ValueId add_argument(Outlet outlet) {
    all_.count(1);
    arguments_.push_back(outlet);
    graph.inputs.push_back(graph.add({net_.name_of(outlet)}));
    return graph.inputs.back();
  }

  ValueId add_given(Index index) {
    all_.count(1);
    const NodeDef& node = net_[index];
    if (index < net_.arguments) return graph.add({std::string{node.name}});
    if (node.integer("dtype", 0) == resource_code) refuse_variable(node);
    const HostResult<Value> given = guarded([&] {
      if (node.is_input()) return input_value(net_, index, all_.producer, all_.budget.limits());
      const TensorProto tensor{message_of(node.text("value")), all_.budget.limits()};
      return Value{std::string{node.name}, tensor.spec(), tensor.elements(all_.owner, all_.budget)};
    });
    if (!given) {
      if (given.error().kind() != ErrorKind::unsupported)
        fail(given.error().kind(), node.label(), ": ", given.error().message());
      return add_node(node, nodes::Unsupported{std::string{node.op}, given.error().message()}, {});
    }
    const ValueId id = graph.add(*given);
    if (node.is_input()) inputs[index] = id;
    if (!node.decodes_image()) return id;
    for (const Outlet file : node.inputs) {
      require_support(!net_[flow_.source(file).node].is_fed, node.label(),
                      ": Lapwing decodes images itself, so give the image to '", node.name, "'");
    }
    return add_node(node, nodes::Composite{"Squeeze", [](Builder& b) { b.finish(squeeze(b, b.input(), {0})); }}, {id});
  }

  [[noreturn]] static void refuse_variable(const NodeDef& node) {
    fail(ErrorKind::unsupported, "the graph has variables, such as '", node.name,
         "', whose values are not in the file; ", how_to_freeze);
  }

  ValueId add_node(const NodeDef& node, Operation operation, Values operands) {
    const ValueId output = graph.add({.name = join(node.name, "/0"), .is_typed = false});
    graph.nodes.push_back({std::string{node.name}, std::move(operation), std::move(operands), {output}});
    return output;
  }

  /// A node has only the outputs up to the last that is needed.
  ValueId output_of(Outlet outlet) {
    const auto [entry, is_new] = made_.emplace(outlet.node, std::ssize(graph.nodes));
    if (is_new) {
      graph.nodes.push_back({std::string{net_[outlet.node].name}});
      pending_.push_back(outlet.node);
    }
    Values& outputs = graph.nodes[to_size(entry->second)].outputs;
    while (std::ssize(outputs) <= outlet.port) {
      all_.count(1);
      outputs.push_back(graph.add({.name = net_.name_of({outlet.node, std::ssize(outputs)}), .is_typed = false}));
    }
    return outputs[to_size(outlet.port)];
  }

  void translate(Index index) {
    const NodeDef& node = net_[index];
    Outlets operands = node.inputs;
    Operation operation;
    if (flow_.role(index) == Role::chooses) {
      operation = branch(index, operands);
    } else if (flow_.role(index) == Role::loops) {
      operation = loop(index, operands);
    } else {
      operation = operation_of(node);
    }
    all_.count(std::ssize(operands) / 32);
    Node made{std::string{node.name}, std::move(operation)};
    for (const Outlet operand : operands) made.inputs.push_back(value(operand));
    if (is_loop(made) && !operands.empty()) output_of({index, std::ssize(operands) - 1});
    Node& placed = graph.nodes[to_size(made_.at(index))];
    made.outputs = std::move(placed.outputs);
    placed = std::move(made);
  }

  Operation operation_of(const NodeDef& node) {
    if (is_among(node.op, " VarHandleOp Variable VariableV2 ")) refuse_variable(node);
    if (const Operator* definition = find_operator(node.op)) return composite(node, *definition);
    if (all_.library.contains(node.op)) return nodes::call(function(node.op));
    const auto callee = [&](std::string_view key) {
      return function(guarded([&] { return node.function(key); }, node.label()).value());
    };
    if (node.op == "PartitionedCall" || node.op == "StatefulPartitionedCall") return nodes::call(callee("f"));
    if (node.op == "If" || node.op == "StatelessIf") {
      const Index if_true = callee("then_branch");
      return nodes::branch(if_true, callee("else_branch"));
    }
    if (node.op == "While" || node.op == "StatelessWhile") {
      const Index condition = callee("cond");
      return nodes::loop(condition, callee("body"));
    }
    if (is_among(node.op, " Enter Exit LoopCond Merge Switch "))
      return nodes::Unsupported{std::string{node.op}, "it is no part of a branch or a loop as TensorFlow writes them"};
    return nodes::Unsupported{std::string{node.op}};
  }

  Operation composite(const NodeDef& node, const Operator& definition) {
    const Index count = std::ssize(node.inputs);
    if (count < definition.least_inputs || count > definition.most_inputs)
      fail(ErrorKind::invalid, node.label(), ": needs ", definition.least_inputs, " inputs but has ", count);
    Op op{{node.node}, &definition, std::string{node.name}, all_.owner};
    if (node.op.starts_with("Random")) op.generator = add_generator(all_.variables, op.name);
    return nodes::Composite{std::string{node.op}, [op](Builder& b) { expand(b, op); }};
  }

  /// Gives it the arguments of another, in the same order.
  void share_arguments(const Translator& other) {
    for (const Outlet argument : other.arguments_) value(argument);
  }

  Index finished() {
    all_.subgraphs.push_back(std::move(graph));
    return std::ssize(all_.subgraphs) - 1;
  }

  Operation branch(Index index, Outlets& operands) {
    const Nesting nesting{all_.depth, all_.budget.limits()};
    Translator if_true{all_, net_, flow_, flow_.depth(index) + 1};
    if_true.graph.outputs = {if_true.value(operands[1])};
    if_true.complete();
    Translator if_false{all_, net_, flow_, if_true.depth_};
    if_false.share_arguments(if_true);
    if_false.graph.outputs = {if_false.value(operands[2])};
    if_false.complete();
    if_true.share_arguments(if_false);
    operands.resize(1);
    operands.insert(operands.end(), if_true.arguments_.begin(), if_true.arguments_.end());
    const Index first = if_true.finished();
    return nodes::branch(first, if_false.finished());
  }

  /// The loop carries the variables that it gives, any others that those need, and then what it only reads.
  Operation loop(Index index, Outlets& operands) {
    const Nesting nesting{all_.depth, all_.budget.limits()};
    Translator condition{all_, net_, flow_, flow_.depth(index) + 1};
    for (const Outlet variable : std::span{operands}.subspan(1)) condition.value(variable);
    condition.graph.outputs = {condition.value(operands[0])};
    condition.complete();
    Translator body{all_, net_, flow_, condition.depth_};
    body.share_arguments(condition);
    operands.clear();
    while (operands.size() < body.arguments_.size()) {
      const Outlet argument = body.arguments_[operands.size()];
      const bool changes = !body.is_outside(argument);
      operands.push_back(changes ? net_[argument.node].inputs[0] : argument);
      const ValueId next = body.value(changes ? net_[argument.node].inputs[1] : argument);
      body.graph.outputs.push_back(next);
      body.complete();
    }
    condition.share_arguments(body);
    const Index first = condition.finished();
    return nodes::loop(first, body.finished());
  }

  Index function(std::string_view name) {
    const Index number = all_.functions.emplace(name, std::ssize(all_.subgraphs)).first->second;
    if (number < std::ssize(all_.subgraphs)) return number;
    require(all_.library.contains(name), "the graph's library has no function '", name, "'");
    all_.subgraphs.emplace_back();
    const Nesting nesting{all_.depth, all_.budget.limits()};
    const auto translated = [&] {
      Net net{message_of(all_.library[name]), all_.budget.limits()};
      const Flow flow{net, all_.budget.limits()};
      Translator body{all_, net, flow};
      body.graph.name = name;
      for (Index argument = 0; argument < net.arguments; ++argument)
        body.graph.inputs.push_back(body.value({argument}));
      for (const Outlet result : net.results) body.graph.outputs.push_back(body.value(result));
      body.complete();
      all_.subgraphs[to_size(number)] = std::move(body.graph);
    };
    guarded(translated, join("function '", name, "'")).value();
    return number;
  }

  Translation& all_;
  const Net& net_;
  const Flow& flow_;
  Index depth_;
  std::map<std::int64_t, ValueId> given_;  ///< Constants, inputs and arguments.
  std::map<Index, Index> made_;            ///< The place of each of the net's nodes in `graph`.
  std::vector<Index> pending_;
  Outlets arguments_;
};

}  // namespace lapwing::detail::tensorflow
