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

/// NetParameter.layer is field 100. The older `layers` are field 2, like Caffe2's operators, but give their type as a
/// number in field 5.
inline bool is_caffe(std::string_view file) {
  const auto old_layer = field_of(file, 2);
  return is_type_name(field_of(field_of(file, 100), 2)) ||
         (field_of(old_layer, 4) && field_of(old_layer, 5, protozero::pbf_wire_type::varint));
}

/// Arm NN's serializer leaves out its schema's identifier. A SerializedGraph has layers, each a union around a table,
/// then the ids of its inputs and its outputs.
inline bool is_arm_nn(std::span<const std::byte> bytes, std::string_view file) {
  if (file.size() >= 8 && file.substr(4, 4) == "ARMN") return true;
  const HostResult<bool> fits = guarded([&] {
    FlatFile flat{bytes};
    const FlatTable graph = FlatTable::root(flat);
    const std::vector<FlatTable> layers = graph.tables(0);
    const auto is_layer = [](const FlatTable& layer) {
      return layer.scalar<std::uint8_t>(0) != 0 && layer.table(1).has(0);
    };
    return layers.size() >= 2 && graph.has(1) && !graph.bytes(2, 4).empty() && !graph.has(4) &&
           std::ranges::all_of(layers, is_layer);
  });
  return fits && *fits;
}

}  // namespace foreign

/// For a file that no importer took. It returns if the file is none of these either.
inline void refuse_foreign_model(std::span<const std::byte> bytes) {
  using namespace foreign;
  const std::string_view file{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  require_support(
      !is_arm_nn(bytes, file),
      "this is a serialized Arm NN network (.armnn), which Lapwing does not read and no tool converts back; "
      "give the .tflite or .onnx model that ArmnnConverter made it from");
  require_support(
      !is_graph_def(file) && !(has_text_field(file, "node") && has_text_field(file, "op")),
      "this is a TensorFlow GraphDef, which Lapwing does not read; convert it to TFLite with `tflite_convert "
      "--enable_v1_converter --graph_def_file=MODEL.pb --input_arrays=IN --output_arrays=OUT "
      "--output_file=model.tflite`");
  require_support(!is_saved_model(file),
                  "this is a TensorFlow SavedModel, which Lapwing does not read; convert it to TFLite with "
                  "`tflite_convert --saved_model_dir=FOLDER --output_file=model.tflite`");
  const bool has_layers = has_text_field(file, "layer") || has_text_field(file, "layers");
  require_support(!is_caffe(file) && !(has_layers && has_text_field(file, "top")),
                  "this is a Caffe model, which Lapwing does not read; convert it to ONNX with `python -m "
                  "caffe2onnx.convert --prototxt NET.prototxt --caffemodel NET.caffemodel --onnx model.onnx`");
}

}  // namespace lapwing::detail
