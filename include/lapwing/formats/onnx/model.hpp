#pragma once
// An ONNX model as plain structs, which rewrites work on before it is translated. Tensors point into the file.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/onnx/tensor.hpp"

namespace lapwing::detail::onnx {

struct GraphProto;

/// One number or string is a list of one.
struct Attribute {
  std::vector<std::int64_t> integers = {};
  std::vector<float> reals = {};
  std::vector<std::string> strings = {};
  std::shared_ptr<TensorProto> tensor = {};
  std::shared_ptr<GraphProto> graph = {};
  std::string reference = {};  ///< In a function: the caller's attribute that this one stands for.
};

/// The copies that inlining makes share their attributes.
using Attributes = std::map<std::string, std::shared_ptr<const Attribute>, std::less<>>;

inline std::shared_ptr<const Attribute> integer_attribute(std::int64_t value) {
  return std::make_shared<const Attribute>(Attribute{{value}});
}

using Names = std::vector<std::string>;

struct NodeProto {
  std::string name = {};
  /// With its domain, unless that is the default one: "Conv", "com.microsoft.Gelu".
  std::string type = {};
  Names inputs = {};   ///< An empty name is an operand that is left out.
  Names outputs = {};  ///< The same.
  Attributes attributes = {};
  std::int64_t opset = 0;  ///< Of its domain, in its model or function; 0 if that is not imported.
  std::string overload = {};

  const Attribute* attribute(std::string_view key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : found->second.get();
  }

  /// What messages and profiles call it, since many exporters name no node.
  const std::string& label() const {
    const auto output = std::ranges::find_if(outputs, [](const std::string& each) { return !each.empty(); });
    return !name.empty() ? name : output != outputs.end() ? *output : type;
  }
};

struct ValueInfo {
  std::string name = {};
  std::int64_t type = 0;
  /// None if even the rank is left open. A free extent is negative.
  std::optional<std::vector<std::int64_t>> extents = {};
  const char* other_kind = nullptr;               ///< As in "sequences", if it is no tensor.
  std::vector<std::string_view> axis_names = {};  ///< One for each extent, and empty where the file gives none.
};

struct GraphProto {
  std::string name = {};
  std::vector<NodeProto> nodes = {};
  std::vector<TensorProto> initializers = {};
  std::vector<ValueInfo> inputs = {};
  std::vector<ValueInfo> outputs = {};
};

struct FunctionProto {
  GraphProto body = {};
  Attributes defaults = {};
};

struct ModelProto {
  GraphProto graph = {};
  /// By type and overload.
  std::map<std::pair<std::string, std::string>, FunctionProto> functions = {};
};

/// Visits a graph, then those in its nodes' attributes, at any depth.
inline void for_each_graph(GraphProto& graph, const std::function<void(GraphProto&)>& visit) {
  visit(graph);
  for (const NodeProto& node : graph.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute->graph) for_each_graph(*attribute->graph, visit);
    }
  }
}

}  // namespace lapwing::detail::onnx
