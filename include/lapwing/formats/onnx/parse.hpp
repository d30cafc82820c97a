#pragma once
// Reads the messages of onnx.proto into plain structs.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "lapwing/formats/onnx/model.hpp"

namespace lapwing::detail::onnx {

class Parser {
 public:
  using Message = std::span<const std::byte>;
  /// Called for each tensor, to fetch data that lies in another file.
  using Completion = std::function<void(TensorProto&)>;

  Parser(const Limits& limits, Completion complete) : limits_(limits), complete_(std::move(complete)) {}

  ModelProto model(Message message) {
    ModelProto model;
    const Opsets imported = opsets_ = opsets(message, 8);
    bool has_graph = false;
    for (ProtoReader field{message}; field.next();) {
      if (field.number() == 7) {
        require(!std::exchange(has_graph, true), "the file has two graphs");
        opsets_ = imported;
        model.graph = graph(field.bytes());
      }
      if (field.number() == 25) add_function(field.bytes(), model);
    }
    require(has_graph, "the file is truncated or damaged: it has no graph");
    require(!imported.empty(), "the file is truncated or damaged: it imports no opset");
    return model;
  }

 private:
  using Opsets = std::map<std::string_view, std::int64_t>;

  static std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

  static std::string qualified(std::string_view domain, std::string_view name) {
    return plain_domain(domain).empty() ? std::string{name} : join(domain, ".", name);
  }

  /// A struct is much larger than the two bytes of an empty message, so their number has a limit of its own.
  void count_part() {
    if (++parts_ / 32 > limits_.nodes)
      fail(ErrorKind::limit, "the model has more operands and attributes than the limit of ", limits_.nodes,
           " nodes allows");
  }

  Opsets opsets(Message parent, std::uint32_t number) {
    Opsets all;
    for (ProtoReader entry{parent}; entry.next();) {
      if (entry.number() != number) continue;
      count_part();
      std::pair<std::string_view, std::int64_t> opset;
      for (ProtoReader field{entry.bytes()}; field.next();) {
        if (field.number() == 1) opset.first = plain_domain(field.text());
        if (field.number() == 2) opset.second = field.integer();
      }
      all[opset.first] = larger(all[opset.first], opset.second);
    }
    return all;
  }

  void add_function(Message message, ModelProto& model) {
    FunctionProto function;
    std::string_view domain;
    std::string_view overload;
    opsets_ = opsets(message, 9);
    for (ProtoReader field{message}; field.next(); count_part()) {
      switch (field.number()) {
        case 1: function.body.name = field.text(); break;
        case 4: function.body.inputs.push_back({std::string{field.text()}}); break;
        case 5: function.body.outputs.push_back({std::string{field.text()}}); break;
        case 7: function.body.nodes.push_back(node(field.bytes())); break;
        case 10: domain = field.text(); break;
        case 11: add_attribute(field.bytes(), function.defaults); break;
        case 13: overload = field.text(); break;
        default: break;
      }
    }
    std::pair key{qualified(domain, function.body.name), std::string{overload}};
    model.functions.emplace(std::move(key), std::move(function));
  }

  GraphProto graph(Message message) {
    const Nesting nesting{depth_, limits_};
    GraphProto graph;
    for (ProtoReader field{message}; field.next(); count_part()) {
      switch (field.number()) {
        case 1: graph.nodes.push_back(node(field.bytes())); break;
        case 2: graph.name = field.text(); break;
        case 5: graph.initializers.push_back(completed(parse_tensor(field.bytes()))); break;
        case 11: graph.inputs.push_back(value_info(field.bytes())); break;
        case 12: graph.outputs.push_back(value_info(field.bytes())); break;
        case 15: graph.initializers.push_back(completed(parse_sparse_tensor(field.bytes()))); break;
        default: break;
      }
    }
    return graph;
  }

  NodeProto node(Message message) {
    if (++nodes_ > limits_.nodes)
      fail(ErrorKind::limit, "the model has more than the limit of ", limits_.nodes, " nodes");
    NodeProto node;
    std::string_view domain;
    for (ProtoReader field{message}; field.next(); count_part()) {
      switch (field.number()) {
        case 1: node.inputs.emplace_back(field.text()); break;
        case 2: node.outputs.emplace_back(field.text()); break;
        case 3: node.name = field.text(); break;
        case 4: node.type = field.text(); break;
        case 5: add_attribute(field.bytes(), node.attributes); break;
        case 7: domain = plain_domain(field.text()); break;
        case 8: node.overload = field.text(); break;
        default: break;
      }
    }
    require(!node.type.empty(), "node '", node.label(), "' has no operator");
    node.type = qualified(domain, node.type);
    if (const auto found = opsets_.find(domain); found != opsets_.end()) node.opset = found->second;
    return node;
  }

  void add_attribute(Message message, Attributes& attributes) {
    Attribute attribute;
    std::string name;
    std::int64_t kind = 0;
    for (ProtoReader field{message}; field.next();) {
      switch (field.number()) {
        case 1: name = field.text(); break;
        case 2:
        case 7: field.append_to(attribute.reals); break;
        case 3:
        case 8: field.append_to(attribute.integers); break;
        case 4:
        case 9: attribute.strings.emplace_back(field.text()); break;
        case 5: attribute.tensor = std::make_shared<TensorProto>(completed(parse_tensor(field.bytes()))); break;
        case 6: attribute.graph = std::make_shared<GraphProto>(graph(field.bytes())); break;
        case 20: kind = field.integer(); break;
        case 21: attribute.reference = field.text(); break;
        case 22: attribute.tensor = std::make_shared<TensorProto>(completed(parse_sparse_tensor(field.bytes()))); break;
        default: break;
      }
    }
    // Some writers leave a zero out, and others write one in each field that the attribute does not use.
    if (kind != 0) {
      attribute.reals.resize(kind == 1 ? 1 : kind == 6 ? attribute.reals.size() : 0);
      attribute.integers.resize(kind == 2 ? 1 : kind == 7 ? attribute.integers.size() : 0);
      attribute.strings.resize(kind == 3 ? 1 : kind == 8 ? attribute.strings.size() : 0);
    }
    attributes[name] = std::make_shared<const Attribute>(std::move(attribute));
  }

  TensorProto completed(TensorProto tensor) const {
    complete_(tensor);
    if (tensor.places) complete_(*tensor.places);
    return tensor;
  }

  static ValueInfo value_info(Message message) {
    ValueInfo info;
    for (ProtoReader field{message}; field.next();) {
      if (field.number() == 1) info.name = field.text();
      if (field.number() == 2) read_type(field.bytes(), info, false);
    }
    return info;
  }

  static void read_type(Message message, ValueInfo& info, bool is_optional) {
    for (ProtoReader kind{message}; kind.next();) {
      if (kind.number() == 4) info.other_kind = "sequences";
      if (kind.number() == 5) info.other_kind = "maps";
      if (kind.number() == 7) info.other_kind = "opaque values";
      if (kind.number() == 8) info.other_kind = "sparse tensors";
      if (kind.number() != 1 && (kind.number() != 9 || is_optional)) continue;
      for (ProtoReader field{kind.bytes()}; field.next();) {
        // An optional tensor is one that is always there.
        if (kind.number() == 9 && field.number() == 1) read_type(field.bytes(), info, true);
        if (kind.number() == 1 && field.number() == 1) info.type = field.integer();
        if (kind.number() == 1 && field.number() == 2) read_shape(field.bytes(), info);
      }
    }
  }

  static void read_shape(Message shape, ValueInfo& info) {
    std::vector<std::int64_t>& extents = info.extents.emplace();
    info.axis_names.clear();
    for (ProtoReader axis{shape}; axis.next();) {
      if (axis.number() != 1) continue;
      extents.push_back(-1);
      info.axis_names.emplace_back();
      for (ProtoReader field{axis.bytes()}; field.next();) {
        if (field.number() == 1) extents.back() = field.integer();
        if (field.number() == 2) info.axis_names.back() = field.text();
      }
    }
  }

  Limits limits_;
  Completion complete_;
  Opsets opsets_;  ///< Of the graph or function being read.
  Index depth_ = 0;
  Index nodes_ = 0;
  Index parts_ = 0;
};

}  // namespace lapwing::detail::onnx
