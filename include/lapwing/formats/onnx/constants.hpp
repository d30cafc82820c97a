#pragma once
// Turns Constant nodes into initializers, so that later steps meet constants in one form.

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/model.hpp"

namespace lapwing::detail::onnx {

inline TensorProto tensor_of_constant(const std::string& key, const std::shared_ptr<const Attribute>& value) {
  if (value->tensor) return *value->tensor;
  TensorProto tensor{.storage = value};
  if (key.starts_with("value_float")) {
    tensor.type = code_of(ElementType::float32);
    tensor.data = std::as_bytes(std::span{value->reals});
  } else if (key.starts_with("value_int")) {
    tensor.type = code_of(ElementType::int64);
    tensor.data = std::as_bytes(std::span{value->integers});
  } else {
    require(key.starts_with("value_string"), "its attribute '", key, "' holds no value");
    using Strings = std::pair<std::vector<std::string_view>, std::shared_ptr<const Attribute>>;
    const auto held = std::make_shared<const Strings>(Strings{{value->strings.begin(), value->strings.end()}, value});
    tensor = {.type = code_of(ElementType::string), .data = std::as_bytes(std::span{held->first}), .storage = held};
  }
  if (key.ends_with('s')) tensor.extents = {std::ssize(tensor.data) / element_bytes(element_type(tensor.type))};
  return tensor;
}

inline void hoist_constants(GraphProto& graph) {
  const auto is_constant = [](const NodeProto& node) { return node.type == "Constant"; };
  for (const NodeProto& node : graph.nodes) {
    if (!is_constant(node)) continue;
    guarded(
        [&] {
          require(node.outputs.size() == 1 && node.attributes.size() == 1, "it needs one output and one value");
          graph.initializers.push_back(
              tensor_of_constant(node.attributes.begin()->first, node.attributes.begin()->second));
          graph.initializers.back().name = node.outputs[0];
        },
        "Constant '" + node.label() + "'")
        .value();
  }
  std::erase_if(graph.nodes, is_constant);
}

}  // namespace lapwing::detail::onnx
