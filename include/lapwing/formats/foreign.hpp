#pragma once
// Models of formats that Lapwing does not read, told apart so that the error can say how to convert them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/formats/protobuf_signs.hpp"
#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail {
namespace foreign {

/// GraphDef.node is field 1, where Caffe and Caffe2 have a name and ONNX a number. A node has a name and an op.
inline bool is_graph_def(std::optional<std::string_view> message) {
  const auto node = field_of(message, 1);
  return node && node->starts_with('\x0A') && field_of(node, 1) && is_type_name(field_of(node, 2));
}

/// SavedModel.meta_graphs and MetaGraphDef.graph_def are both field 2.
inline bool is_saved_model(std::string_view file) { return is_graph_def(field_of(field_of(file, 2), 2)); }

}  // namespace foreign

/// For a file that no importer took. It returns if the file is none of these either.
inline void refuse_foreign_model(std::span<const std::byte> bytes) {
  using namespace foreign;
  const std::string_view file{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  require_support(
      !is_graph_def(file) && !(has_text_field(file, "node") && has_text_field(file, "op")),
      "this is a TensorFlow GraphDef, which Lapwing does not read; convert it to TFLite with `tflite_convert "
      "--enable_v1_converter --graph_def_file=MODEL.pb --input_arrays=IN --output_arrays=OUT "
      "--output_file=model.tflite`");
  require_support(!is_saved_model(file),
                  "this is a TensorFlow SavedModel, which Lapwing does not read; convert it to TFLite with "
                  "`tflite_convert --saved_model_dir=FOLDER --output_file=model.tflite`");
}

}  // namespace lapwing::detail
