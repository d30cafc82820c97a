#pragma once
// Values as C++ source text.

#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/core/rounding.hpp"
#include "lapwing/graph/any_tensor.hpp"

namespace lapwing::detail::codegen {

/// Whatever its bytes, the text stays inside the quotes, also in a comment and where trigraphs are on.
inline std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= ' ' && byte <= '~' && letter != '"' && letter != '\\' && letter != '?') {
      literal += letter;
    } else {
      literal += join("\\", byte >> 6, byte >> 3 & 7, byte & 7);
    }
  }
  return literal + "\"";
}

/// For a comment. Converters join the names of all that they fused, which can fill many lines.
inline std::string short_name(std::string_view name) {
  constexpr std::size_t longest = 60;
  return string_literal(name.substr(0, longest)) + (name.size() > longest ? "..." : "");
}

/// The shortest text that gives the same float.
inline std::string literal(float value) {
  if (std::isnan(value)) return "std::numeric_limits<float>::quiet_NaN()";
  if (std::isinf(value)) return join(value < 0 ? "-" : "", "std::numeric_limits<float>::infinity()");
  char digits[32];
  const std::string text{digits, std::to_chars(digits, digits + sizeof digits, value).ptr};
  return text + (text.find_first_of(".e") == std::string::npos ? ".0F" : "F");
}

inline std::string literal(double value) {
  if (!std::isfinite(value)) return join("static_cast<double>(", literal(static_cast<float>(value)), ")");
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, value, std::chars_format::scientific).ptr};
}

/// With an underscore for whatever cannot be part of one.
inline std::string identifier(std::string text) {
  for (char& letter : text) {
    const bool fits =
        (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9');
    if (!fits) letter = '_';
  }
  return text;
}

inline std::string truth(bool value) { return value ? "true" : "false"; }

inline void add_item(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

inline std::string literal(Range range) { return join("{", range.begin, ", ", range.end, "}"); }
inline std::string literal(const Quantization& levels) {
  return join("{", literal(levels.scale), ", ", levels.zero_point, "}");
}
inline std::string literal(Rounding rounding) { return join("Rounding::", name_of(rounding)); }
inline std::string literal(ElementType type) {
  return join("ElementType::", type == ElementType::boolean ? "boolean" : name_of(type));
}

/// The type in C. An element that C lacks is its bits.
inline std::string c_type_of(ElementType type) {
  if (type == ElementType::float32 || type == ElementType::float64)
    return type == ElementType::float32 ? "float" : "double";
  if (type == ElementType::boolean) return "bool";
  if (type == ElementType::complex64) return "uint64_t";
  if (is_sub_byte(type) || is_byte_real(type)) return "uint8_t";
  return join(is_short_real(type) ? ElementType::uint16 : type, "_t");
}

inline bool has_levels(const TensorSpec& spec) {
  return (spec.type == ElementType::int8 || spec.type == ElementType::uint8) && !spec.quantization.empty();
}

inline std::string type_of(const TensorSpec& spec) {
  if (has_levels(spec)) return spec.type == ElementType::int8 ? "qi8" : "qu8";
  const std::string name = c_type_of(spec.type);
  return name.ends_with("_t") ? "std::" + name : name;
}

/// Lines of little-endian words, which compile four times as quickly as bytes. Requires whole words.
inline std::string word_lines(std::span<const std::byte> bytes) {
  constexpr std::size_t per_line = 10;
  std::string text;
  for (std::size_t word = 0; word < bytes.size() / 4; ++word) {
    char item[] = "0x00000000,";
    for (std::size_t digit = 0; digit < 8; ++digit)
      item[9 - digit] = "0123456789abcdef"[static_cast<unsigned>(bytes[word * 4 + digit / 2]) >> digit % 2 * 4 & 15];
    text.append(word % per_line == 0 ? "\n    " : "").append(item);
  }
  return text;
}

}  // namespace lapwing::detail::codegen
