#pragma once
// Tensors to and from text and CSV files.

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/input_file.hpp"
#include "lapwing/host/lines.hpp"
#include "lapwing/io/conversion.hpp"
#include "lapwing/io/output_file.hpp"
#include "lapwing/io/text_numbers.hpp"

namespace lapwing {

namespace detail {

/// False if the element type has no such value. A word is parsed as its own type where a double would round it.
inline bool store_word(AnyView tensor, Index offset, std::string_view word) {
  const ElementType type = tensor.spec().type;
  const auto store = [&](auto parsed) {
    if (parsed) std::memcpy(tensor.bytes().data() + to_size(offset) * sizeof *parsed, &*parsed, sizeof *parsed);
    return parsed.has_value();
  };
  if (type == ElementType::float32 && store(parse_whole<float>(word))) return true;
  if (type == ElementType::int64 && store(parse_whole<std::int64_t>(word))) return true;
  if (type == ElementType::uint64 && store(parse_whole<std::uint64_t>(word))) return true;
  return set_exact_value(tensor, offset, parse_number(word).value_or(0));
}

inline AnyTensor parse_strings(std::string_view bytes, const TensorSpec& spec) {
  const std::string text = utf8_text(bytes);
  std::vector<std::string_view> lines = split_lines(text);
  drop_blanks_unless(spec.shape.count(), lines);
  require(std::ssize(lines) == spec.shape.count(), "it has ", lines.size(), " lines, but ", to_string(spec), " takes ",
          spec.shape.count(), ", a string on each");
  return {spec.shape, {lines.begin(), lines.end()}};
}

inline Converted parse_text(std::string_view bytes, const TensorSpec& spec, Numbers values) {
  if (spec.type == ElementType::string) return {parse_strings(bytes, spec)};
  const TensorSpec parts = real_parts(spec);
  const TextNumbers numbers{bytes, parts.shape.count(), to_string(spec)};
  Converted result{AnyTensor{spec}};
  const AnyView target{parts, result.tensor.bytes().data()};
  Index offset = 0;
  for (const auto& [word, line] : numbers.words()) {
    if (values == Numbers::real && is_quantized(spec)) {
      result.saturated += set_real_value(target, offset++, parse_number(word).value_or(0)) ? 0 : 1;
    } else if (!store_word(target, offset++, word)) {
      fail(ErrorKind::invalid, "line ", line, ": ", does_not_fit(word, spec));
    }
  }
  return result;
}

/// The element at a flat offset, in the fewest digits that read back as it. A complex one is written as in `1-2j`.
inline std::string value_text(AnyView tensor, Index offset) {
  switch (tensor.spec().type) {
    case ElementType::string: return std::string{tensor.strings().value()[to_size(offset)]};
    case ElementType::complex64: {
      const std::string imaginary = float_text(load_element<float>(tensor, 2 * offset + 1));
      return join(float_text(load_element<float>(tensor, 2 * offset)), imaginary[0] == '-' ? "" : "+", imaginary, "j");
    }
    case ElementType::float8e4m3fn:
    case ElementType::float8e4m3fnuz:
    case ElementType::float8e5m2:
    case ElementType::float8e5m2fnuz:
    case ElementType::float16:
    case ElementType::bfloat16:
    case ElementType::float32: return float_text(static_cast<float>(stored_value(tensor, offset)));
    case ElementType::float64: return float_text(stored_value(tensor, offset));
    case ElementType::int64: return join(load_element<std::int64_t>(tensor, offset));
    case ElementType::uint64: return join(load_element<std::uint64_t>(tensor, offset));
    default: return join(static_cast<std::int64_t>(stored_value(tensor, offset)));
  }
}

}  // namespace detail

/// Exactly as many numbers as `spec` has elements, in C order; two for each complex one; or a string on each line.
/// Commas, semicolons, tabs, spaces, brackets and line ends all separate, and headings and comments are skipped.
inline HostResult<Converted> decode_text(std::span<const std::byte> bytes, const TensorSpec& spec,
                                         Numbers values = Numbers::stored) {
  return detail::guarded([&] { return detail::parse_text(detail::as_text(bytes), spec, values); });
}

inline HostResult<Converted> read_text(const std::filesystem::path& path, const TensorSpec& spec,
                                       Numbers values = Numbers::stored) {
  return detail::decode_file(
      path, [&](std::span<const std::byte> bytes) { return detail::parse_text(detail::as_text(bytes), spec, values); });
}

/// A line for each run of the last axis, or for each string. Complex elements take two columns.
inline std::string encode_text(AnyView tensor, char separator = ' ') {
  const TensorSpec parts = detail::real_parts(tensor.spec());
  const Index per_element = tensor.spec().type == ElementType::complex64 ? 2 : 1;
  const Index columns = parts.type == ElementType::string ? 1 : tensor.spec().shape.channels() * per_element;
  std::string text;
  for (Index offset = 0, count = parts.shape.count(); offset < count; ++offset) {
    text += detail::value_text({parts, tensor.bytes().data()}, offset);
    text += (offset + 1) % columns == 0 ? '\n' : separator;
  }
  return text;
}

inline HostResult<> write_text(const std::filesystem::path& path, AnyView tensor, char separator = ' ') {
  return write_file(path, {encode_text(tensor, separator)});
}

}  // namespace lapwing
