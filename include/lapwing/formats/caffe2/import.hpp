#pragma once
// Reads a Caffe2 predict net and its init net, each binary or text, into a graph.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/caffe2/inputs.hpp"
#include "lapwing/formats/caffe2/operators.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"
#include "lapwing/host/file.hpp"

namespace lapwing {
namespace detail::caffe2 {

/// Both nets become one subgraph, in which what the init net computes folds into constants.
class Importer {
 public:
  Importer(NetDef init, NetDef predict, const Limits& limits)
      : init_(std::move(init)), predict_(std::move(predict)), budget_(limits) {}

  Graph read() {
    require(std::ranges::any_of(predict_.operators, [](const OperatorDef& op) { return !op.inputs.empty(); }),
            "this is an init net, which only fills blobs; name the predict net as the model, and this as its init net");
    name_blobs();
    for (OperatorDef& op : init_.operators) guarded([&] { add(op, false); }, "the init net's " + label(op)).value();
    const std::map<std::string, ValueId> filled = blobs_;
    const std::size_t init_nodes = graph_.nodes.size();
    for (OperatorDef& op : predict_.operators) guarded([&] { add(op, true); }, label(op)).value();
    choose_outputs(init_nodes);
    choose_inputs(filled);
    for (const std::string& name : predict_.inputs) {
      if (filled.contains(name) && graph_.value(filled.at(name)).constant)
        graph_.optional_inputs.insert(filled.at(name));
    }
    return {.format = "caffe2",
            .rounding = Rounding::fp32,
            .subgraphs = {std::move(graph_)},
            .variables = std::move(variables_)};
  }

 private:
  /// What the nodes know of the net's inputs, by name. It is complete only after they are made.
  struct OpenInputs {
    std::map<std::string, Shape> declared;
    bool has_init_net = false;
  };

  static std::string label(const OperatorDef& op) {
    return join(op.type, " '", op.outputs.empty() ? op.name : op.outputs[0], "'");
  }

  /// The last contents of each blob come first among the values, where a search by name finds them.
  void name_blobs() {
    for (const NetDef* net : {&init_, &predict_}) {
      for (const OperatorDef& op : net->operators) {
        for (const std::string& name : op.outputs) {
          Writes& writes = writes_[name];
          if (writes.total++ == 0) writes.last = graph_.add({.name = name, .is_typed = false});
        }
      }
    }
  }

  /// A blob that nothing has written is an input.
  ValueId read(const std::string& name) {
    if (!blobs_.contains(name)) graph_.inputs.push_back(blobs_[name] = graph_.add({name}));
    return blobs_[name];
  }

  ValueId write(const std::string& name) {
    Writes& writes = writes_[name];
    if (++writes.done == writes.total) return blobs_[name] = writes.last;
    return blobs_[name] = graph_.add({.name = join(name, std::string{version_mark}, writes.done), .is_typed = false});
  }

  void add(OperatorDef& op, bool in_every_run) {
    Node node;
    for (const std::string& name : op.inputs) node.inputs.push_back(read(name));
    for (const std::string& name : op.outputs) node.outputs.push_back(write(name));
    if (op.outputs.empty()) return;
    for (Index operand = 0; const ValueId id : node.inputs) {
      const auto weights = node.inputs.size() > 1 ? fills_.find(node.inputs[1]) : fills_.end();
      uses_.try_emplace(
          id, Use{&op, operand++, node.outputs[0], weights == fills_.end() ? Shape{} : weights->second.shape});
    }
    if (op.inputs.empty() && op.type.ends_with("Fill"))
      fills_[node.outputs[0]] = {&op, bounded_shape(op.integers("shape"), budget_.limits())};
    if (!op.computes()) {
      Value given = given_value(op, budget_);
      given.name = graph_.value(node.outputs[0]).name;
      graph_.value(node.outputs[0]) = std::move(given);
      return;
    }
    node.name = graph_.value(node.outputs[0]).name;
    Op placed{op};
    if (in_every_run && op.type.ends_with("Fill") && op.type != "ConstantFill")
      placed.generator = add_generator(variables_, node.name);
    node.operation = translate(placed, node.inputs);
    graph_.nodes.push_back(std::move(node));
  }

  Operation translate(const Op& op, const Values& inputs) const {
    const Operator* definition = definition_of(op);
    if (definition == nullptr) return nodes::Unsupported{op.type};
    const Index count = std::ssize(inputs);
    require(count >= definition->least_inputs, "needs ", definition->least_inputs, " inputs but has ", count);
    if (count > definition->most_inputs)
      return nodes::Unsupported{op.type, join("it is unsupported with ", count, " inputs")};
    return nodes::Composite{
        op.type, [op, definition, open = open_](Builder& b) {
          Op placed = op;
          placed.operands = b.inputs();
          require_shapes(b, placed, *open);
          check_types(b, *definition, placed);
          b.finish(definition->expand(b, definition->levels == Levels::kept ? placed : dequantized(b, placed)));
        }};
  }

  static void require_shapes(const Builder& b, const Op& op, const OpenInputs& open) {
    // Backwards, since missing weights are the cause even if the image has no shape either.
    for (Index index = std::ssize(op.inputs) - 1; index >= 0; --index) {
      const auto input = open.declared.find(op.inputs[to_size(index)]);
      if (input == open.declared.end() || !is_shapeless(b.shape(op[index]), input->second)) continue;
      require(index == 0 || open.has_init_net, "nothing fills '", input->first,
              "'; if it holds weights, give the net's init net (--init-net)");
      fail(ErrorKind::invalid, index > 0 ? "the init net does not fill '" : "the net states no shape for '",
           input->first, "'; give this input a shape or a tensor (--shape, --input)");
    }
  }

  /// Those that the net lists, or else the first outputs of operators that nothing reads.
  void choose_outputs(std::size_t init_nodes) {
    std::set<ValueId> listed;
    for (const std::string& name : predict_.outputs) {
      require(blobs_.contains(name), "no operator writes the output '", name, "'");
      if (listed.insert(blobs_[name]).second) graph_.outputs.push_back(blobs_[name]);
    }
    for (const Node& node : std::span{graph_.nodes}.subspan(listed.empty() ? init_nodes : graph_.nodes.size())) {
      const bool all_count = node.operation.name().ends_with("Split");
      for (const ValueId id : std::span{node.outputs}.first(all_count ? node.outputs.size() : 1)) {
        if (!uses_.contains(id) && writes_.contains(graph_.value(id).name)) graph_.outputs.push_back(id);
      }
    }
  }

  /// Exporters fill a net's inputs too, so that their blobs exist: with a single zero, or with a sample.
  void choose_inputs(const std::map<std::string, ValueId>& filled) {
    std::map<ValueId, std::string> stand_ins;
    for (const auto& [name, id] : filled) {
      if (!fills_.contains(id) || !uses_.contains(id) || uses_[id].operand != 0) continue;
      const OperatorDef& fill = *fills_[id].op;
      if (fill.type == "ConstantFill" && !fill.states("value") && fills_[id].shape == Shape{1}) stand_ins[id] = name;
    }
    const auto reader =
        std::ranges::find_if(predict_.operators, [](const OperatorDef& op) { return !op.inputs.empty(); });
    const auto first = filled.find(reader->inputs[0]);
    if (graph_.inputs.empty() && stand_ins.empty() && first != filled.end() && fills_.contains(first->second))
      stand_ins[first->second] = first->first;
    std::erase_if(graph_.nodes, [&](const Node& node) { return stand_ins.contains(node.outputs[0]); });
    for (const auto& [id, name] : stand_ins) {
      graph_.value(id).name = name;
      graph_.inputs.push_back(id);
    }
    std::map<std::string, Index> places;
    for (const std::string& name : predict_.inputs)
      places.try_emplace(name, std::ssize(places) - std::ssize(predict_.inputs));
    std::ranges::stable_sort(graph_.inputs, {}, [&](ValueId id) { return places[graph_.value(id).name]; });
    for (const ValueId id : graph_.inputs) describe(id);
    open_->has_init_net = !init_.operators.empty();
  }

  /// A sample keeps its shape and its values, as defaults.
  void describe(ValueId id) {
    Value& input = graph_.value(id);
    Value traced{input.name};
    describe_input(traced, id, uses_);
    const Shape sample = fills_.contains(id) ? fills_[id].shape : Shape{};
    if (sample.count() > 1) {
      traced.constant = input.constant;
      if (input.constant) traced.spec = input.spec;
      if (sample.rank() != traced.spec.shape.rank()) traced.free_axes = any_axes;
      traced.spec.shape = sample;
    }
    open_->declared[input.name] = traced.spec.shape;
    input = std::move(traced);
  }

  struct Writes {
    Index total = 0;
    Index done = 0;
    ValueId last = no_value;
  };

  struct Fill {
    const OperatorDef* op = nullptr;
    Shape shape = {};
  };

  NetDef init_;
  NetDef predict_;
  Budget budget_;
  Subgraph graph_;
  std::vector<Value> variables_;
  std::map<std::string, ValueId> blobs_;  ///< Their contents so far.
  std::map<std::string, Writes> writes_;
  std::map<ValueId, Fill> fills_;
  Uses uses_;
  std::shared_ptr<OpenInputs> open_ = std::make_shared<OpenInputs>();
};

inline NetDef read_init_net(const ReadOptions& options) {
  if (options.init_net.empty() || !options.init_net_bytes.empty())
    return guarded([&] { return parse_net(options.init_net_bytes, options.limits); }, "the init net").value();
  const std::shared_ptr<const FileBytes> file = read_file(options.init_net).value();
  return guarded([&] { return parse_net(file->bytes(), options.limits); }, options.init_net.string()).value();
}

}  // namespace detail::caffe2

/// `bytes` are the predict net, and `options` give the init net. The graph keeps nothing of either.
inline HostResult<Graph> read_caffe2(std::span<const std::byte> bytes, const ReadOptions& options = {}) {
  using namespace detail::caffe2;
  return detail::guarded([&] {
    NetDef predict = parse_net(bytes, options.limits);
    return Importer{read_init_net(options), std::move(predict), options.limits}.read();
  });
}

}  // namespace lapwing
