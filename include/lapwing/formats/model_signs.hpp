#pragma once
// Tells a model from the results that Lapwing writes, without loading it.

#include <cstddef>
#include <span>
#include <string_view>

#include "lapwing/formats/c_array.hpp"
#include "lapwing/formats/caffe2/net.hpp"
#include "lapwing/formats/foreign.hpp"
#include "lapwing/formats/onnx/import.hpp"
#include "lapwing/formats/tflite/import.hpp"
#include "lapwing/formats/tosa/import.hpp"

namespace lapwing::detail {

/// It asks for more signs than choosing an importer does, since raw output can start with any bytes, and a report can
/// hold any name.
inline bool has_signs_of_model(std::span<const std::byte> bytes) {
  constexpr int onnx_graph_field = 7;
  const std::string_view file{as<char>(bytes.data()), bytes.size()};
  if (tflite::is_model(bytes) || tosa::is_flatbuffer(bytes)) return true;
  const bool is_text_net = ProtoText::starts_like(file, caffe2::text_form::net);
  if (caffe2::is_model(bytes) && (!is_text_net || foreign::has_text_field(file, "op"))) return true;
  if (onnx::is_model(bytes) && foreign::field_of(file, onnx_graph_field)) return true;
  if (tosa::is_json(bytes) && (has_utf16_mark(file) || file.find("_minor") != std::string_view::npos)) return true;
  return foreign::is_graph_def(file) || foreign::is_saved_model(file) || foreign::is_caffe(file);
}

/// In any format, and as a C array too.
inline bool looks_like_model(std::span<const std::byte> bytes) {
  const HostResult<bool> found = guarded([&] {
    if (has_signs_of_model(bytes)) return true;
    const auto array = read_c_array(bytes).value();
    return array && has_signs_of_model(array->bytes());
  });
  return found && *found;
}

}  // namespace lapwing::detail
