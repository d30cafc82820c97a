#pragma once
// Tells a Caffe net, binary or text, from other files.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/formats/caffe/schema.hpp"
#include "lapwing/formats/protobuf_signs.hpp"
#include "lapwing/host/input_file.hpp"

namespace lapwing::detail::caffe {

/// `layer` is field 100. The older `layers` are field 2, like Caffe2's operators, but give their type as a number in
/// field 5, or in the oldest version within field 1.
inline bool is_binary_net(std::string_view file) {
  const auto old_layer = field_of(file, 2);
  return is_type_name(field_of(field_of(file, 100), 2)) ||
         (field_of(old_layer, 4) && field_of(old_layer, 5, protozero::pbf_wire_type::varint)) ||
         (field_of(old_layer, 3) && !field_of(old_layer, 4) && is_type_name(field_of(field_of(old_layer, 1), 2)));
}

/// Only `name`, the first field of the table, is one of Caffe2's nets too.
inline bool is_text_net(std::string_view file) {
  if (!ProtoText::starts_like(file, schema::net)) return false;
  if (ProtoText::starts_like(file, std::span{schema::net}.subspan(1))) return true;
  const std::string start = utf8_text(file.substr(0, 1 << 16));
  const bool has_layers = has_text_field(start, "layer") || has_text_field(start, "layers");
  return (has_layers && has_text_field(start, "top")) || has_text_field(start, "input_dim") ||
         has_text_field(start, "input_shape");
}

inline bool is_model(std::span<const std::byte> bytes) {
  return is_binary_net(as_text(bytes)) || is_text_net(as_text(bytes));
}

}  // namespace lapwing::detail::caffe
