#pragma once
// A protobuf has no signature, so its format is told from a few of its fields. These look at any bytes, and never fail.

#include <cstddef>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace lapwing::detail {

/// The first field of that number in a protobuf, if it has that wire type. Damage after it does not matter.
inline std::optional<std::string_view> field_of(
    std::optional<std::string_view> message, protozero::pbf_tag_type number,
    protozero::pbf_wire_type type = protozero::pbf_wire_type::length_delimited) {
  if (!message) return std::nullopt;
  try {
    protozero::pbf_reader reader{message->data(), message->size()};
    if (!reader.next(number) || reader.wire_type() != type) return std::nullopt;
    if (type != protozero::pbf_wire_type::length_delimited) return std::string_view{};
    const protozero::data_view value = reader.get_view();
    return std::string_view{value.data(), value.size()};
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

/// As in "Conv2D" or "_Arg".
inline bool is_type_name(std::optional<std::string_view> name) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  return name && !name->empty() && name->find_first_not_of(letters) == std::string_view::npos;
}

/// Whether a text protobuf has a field of that name, near its start.
inline bool has_text_field(std::string_view file, std::string_view name) {
  const std::string_view start = file.substr(0, 1 << 16);
  if (start.find('\0') != std::string_view::npos) return false;
  for (std::size_t at = start.find(name); at != std::string_view::npos; at = start.find(name, at + 1)) {
    const bool starts_word = at == 0 || !is_type_name(start.substr(at - 1, 1));
    const std::size_t next = start.find_first_not_of(" \t\r\n", at + name.size());
    if (starts_word && next != std::string_view::npos && (start[next] == '{' || start[next] == ':')) return true;
  }
  return false;
}

}  // namespace lapwing::detail
