#pragma once
// Tells a GraphDef, and the files of TensorFlow's that hold one, from other files.

#include <optional>
#include <string_view>

#include "lapwing/formats/protobuf_signs.hpp"
#include "lapwing/formats/tensorflow/schema.hpp"

namespace lapwing::detail::tensorflow {

/// Nodes are field 1, where Caffe and Caffe2 have a name and ONNX a number. A node has a name and an operator.
inline bool is_binary_graph(std::optional<std::string_view> message) {
  const auto node = field_of(message, GraphField::node);
  return node && node->starts_with('\x0A') && field_of(node, NodeField::name) &&
         is_type_name(field_of(node, NodeField::op));
}

/// SavedModel.meta_graphs and MetaGraphDef.graph_def are both field 2.
inline bool is_saved_model(std::string_view file) {
  return is_binary_graph(field_of(field_of(file, 2), 2)) || ProtoText::starts_like(file, text_form::saved_model);
}

/// A checkpoint's .meta file. Caffe's oldest layers look like its graph, but have their tops in field 3.
inline bool is_meta_graph(std::string_view file) {
  const auto graph = field_of(file, 2);
  return (is_binary_graph(graph) && !field_of(graph, 3)) || ProtoText::starts_like(file, text_form::meta_graph);
}

}  // namespace lapwing::detail::tensorflow
