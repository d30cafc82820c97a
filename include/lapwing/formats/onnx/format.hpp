#pragma once
// ONNX's entry in formats/registry.hpp.

#include <cstddef>
#include <span>
#include <string_view>

#include "lapwing/formats/format.hpp"
#include "lapwing/formats/onnx/text_form.hpp"
#include "lapwing/formats/protobuf_signs.hpp"
#include "lapwing/host/input_file.hpp"

#ifndef LAPWING_WITHOUT_ONNX
#include "lapwing/formats/onnx/import.hpp"
#endif

namespace lapwing::detail::onnx {

/// ONNX has no signature. A model starts with its IR version, a small number in field 1, and the field that comes next
/// is one of a model's. That holds for a truncated file too, whose damage can then be named.
inline bool is_binary_model(std::span<const std::byte> bytes) {
  if (bytes.size() < 4 || bytes[0] != std::byte{0x08} || bytes[1] == std::byte{0} || bytes[1] >= std::byte{0x40})
    return false;
  // The producer's name and version, the domain, the model's version, its description, the graph, and an opset.
  constexpr std::string_view tags = "\x12\x1A\x22\x28\x32\x3A\x42";
  return tags.find(static_cast<char>(bytes[2])) != std::string_view::npos;
}

inline bool is_model(std::span<const std::byte> bytes) {
  return is_binary_model(bytes) || ProtoText::starts_like(as_text(bytes), text_form::model);
}

inline bool is_surely_model(std::span<const std::byte> bytes) {
  constexpr int graph_field = 7;
  if (is_binary_model(bytes)) return field_of(as_text(bytes), graph_field).has_value();
  return is_model(bytes) && has_text_field(as_text(bytes), "op_type");
}

inline constexpr ModelFormat format{
    .name = "ONNX",
    .has_identifier = false,
    .is_model = is_model,
    .is_surely_model = is_surely_model,
#ifndef LAPWING_WITHOUT_ONNX
    .read = read_onnx,
#endif
};

}  // namespace lapwing::detail::onnx
