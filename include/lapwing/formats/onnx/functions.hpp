#pragma once
// Replaces each call of one of the model's own functions by that function's nodes.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/model.hpp"

namespace lapwing::detail::onnx {

/// A function's values and nodes are named after the call: "layer1/weight".
class Inliner {
 public:
  Inliner(const ModelProto& model, const Limits& limits) : model_(model), limits_(limits) {}

  GraphProto inlined(GraphProto graph) {
    for_each_graph(graph, [&](const GraphProto& each) {
      for (const ValueInfo& input : each.inputs) taken_.insert(input.name);
      for (const TensorProto& tensor : each.initializers) taken_.insert(tensor.name);
      for (const NodeProto& node : each.nodes) taken_.insert(node.outputs.begin(), node.outputs.end());
    });
    Frame outermost;
    return copy(graph, outermost);
  }

 private:
  /// One call. The model's own graph has no prefix.
  struct Frame {
    std::string prefix = {};
    std::map<std::string, std::string> names = {};
    Attributes attributes = {};
  };

  /// A few nested calls can stand for an enormous graph, so what they add is counted.
  void spend(std::size_t bytes) {
    constexpr Index bytes_per_node = 1024;
    spent_ += static_cast<Index>(bytes) + 64;
    if (spent_ / bytes_per_node > limits_.nodes)
      fail(ErrorKind::limit, "the model's functions expand to more than the limit of ", limits_.nodes, " nodes");
  }

  std::string renamed(const std::string& name, Frame& frame) {
    if (frame.prefix.empty() || name.empty()) return name;
    const auto [entry, is_new] = frame.names.emplace(name, "");
    if (is_new) {
      entry->second = frame.prefix + name;
      while (!taken_.insert(entry->second).second) entry->second = join(frame.prefix, name, "_", ++clashes_);
    }
    spend(entry->second.size());
    return entry->second;
  }

  GraphProto copy(const GraphProto& graph, Frame& frame) {
    const Nesting nesting{depth_, limits_};
    GraphProto made{{}, {}, graph.initializers, graph.inputs, graph.outputs};
    for (TensorProto& tensor : made.initializers) {
      spend(8 * tensor.extents.size() + 64 * tensor.external.size());
      tensor.name = renamed(tensor.name, frame);
    }
    for (auto* ports : {&made.inputs, &made.outputs}) {
      for (ValueInfo& port : *ports) {
        spend(port.name.size() + (port.extents ? 24 * port.extents->size() : 0));
        port.name = renamed(port.name, frame);
      }
    }
    for (const NodeProto& node : graph.nodes) add(node, frame, made.nodes);
    return made;
  }

  /// Null for a reference to an attribute that the caller left out.
  std::shared_ptr<const Attribute> resolved(std::shared_ptr<const Attribute> attribute, Frame& frame) {
    if (!attribute->reference.empty()) {
      const auto given = frame.attributes.find(attribute->reference);
      if (given == frame.attributes.end()) return nullptr;
      // Its names are the caller's, and are settled. Each use still gets a graph of its own, for rewrites to change.
      Frame settled;
      return given->second->graph ? resolved(given->second, settled) : given->second;
    }
    if (!attribute->graph) return attribute;
    return std::make_shared<const Attribute>(
        Attribute{.graph = std::make_shared<GraphProto>(copy(*attribute->graph, frame))});
  }

  void add(NodeProto node, Frame& frame, std::vector<NodeProto>& nodes) {
    if (!frame.prefix.empty()) node.name = frame.prefix + node.label();
    spend(sizeof node + node.name.size() + node.type.size() + node.overload.size());
    for (Names* operands : {&node.inputs, &node.outputs}) {
      for (std::string& name : *operands) spend((name = renamed(name, frame)).size());
    }
    for (auto& [name, attribute] : node.attributes) {
      spend(name.size());
      attribute = resolved(attribute, frame);
    }
    std::erase_if(node.attributes, [](const auto& entry) { return entry.second == nullptr; });
    const auto function = model_.functions.find({node.type, node.overload});
    function == model_.functions.end() ? nodes.push_back(std::move(node)) : call(node, function->second, nodes);
  }

  void call(const NodeProto& caller, const FunctionProto& function, std::vector<NodeProto>& nodes) {
    const Nesting nesting{depth_, limits_};
    const GraphProto& body = function.body;
    require(caller.inputs.size() <= body.inputs.size() && caller.outputs.size() <= body.outputs.size(), caller.type,
            " '", caller.label(), "': the function has ", body.inputs.size(), " inputs and ", body.outputs.size(),
            " outputs, not ", caller.inputs.size(), " and ", caller.outputs.size());
    Frame frame{caller.label() + "/", {}, caller.attributes};
    for (const auto& entry : function.defaults) spend(frame.attributes.insert(entry).first->first.size());
    for (std::size_t index = 0; index < body.inputs.size(); ++index) {
      spend(body.inputs[index].name.size());
      frame.names[body.inputs[index].name] = index < caller.inputs.size() ? caller.inputs[index] : "";
    }
    for (std::size_t index = 0; index < caller.outputs.size(); ++index) {
      const std::string& output = caller.outputs[index];
      if (output.empty()) continue;
      // A result may be an input, or another result.
      const auto [known, is_new] = frame.names.emplace(body.outputs[index].name, output);
      spend(known->first.size() + known->second.size());
      if (!is_new) nodes.push_back({output, "Identity", {known->second}, {output}, {}, 13});
    }
    for (const NodeProto& node : body.nodes) add(node, frame, nodes);
  }

  const ModelProto& model_;
  Limits limits_;
  std::set<std::string> taken_;
  Index depth_ = 0;
  Index spent_ = 0;
  Index clashes_ = 0;
};

inline void inline_functions(ModelProto& model, const Limits& limits) {
  if (!model.functions.empty()) model.graph = Inliner{model, limits}.inlined(std::move(model.graph));
}

}  // namespace lapwing::detail::onnx
