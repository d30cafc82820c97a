#pragma once
// Tensors as ExecuteNetwork reads, prints and writes them.

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/flags.hpp"
#include "lapwing/cli/tools/transcript.hpp"
#include "lapwing/io/text.hpp"

namespace lapwing::detail::execute_network {

/// Arm NN's name, where it has the type.
inline std::string type_name(ElementType type) {
  switch (type) {
    case ElementType::float32: return "Float32";
    case ElementType::float16: return "Float16";
    case ElementType::uint8: return "QAsymmU8";
    case ElementType::int8: return "QAsymmS8";
    case ElementType::int16: return "QSymm16";
    case ElementType::int32: return "Signed32";
    case ElementType::int64: return "Signed64";
    case ElementType::boolean: return "Boolean";
    default: return join(type);
  }
}

inline std::string shape_text(const Shape& shape, std::string_view separator) {
  std::vector<std::string> extents;
  for (const Index extent : shape) extents.push_back(join(extent));
  return join("[", joined(extents, separator), "]");
}

/// A line of the network's description.
inline std::string info_line(const std::string& name, const TensorSpec& spec) {
  std::string text = join(name, ", ", shape_text(spec.shape, ","), ", ", type_name(spec.type));
  if (!is_quantized(spec)) return text;
  const bool has_many = spec.quantization.is_per_channel();
  text +=
      join(" Quantization Offset: ", spec.quantization.zero_points[0], " Quantization scale", has_many ? "s: " : ": ");
  for (const float scale : spec.quantization.scales) text += streamed(scale) + (has_many ? ", " : "");
  return text;
}

enum class Medium : std::uint8_t { console, file };

/// Each with a space after it. The console shows floats to six decimals, and a file to six digits.
inline std::string values_text(AnyView tensor, Medium medium) {
  std::string text;
  const bool is_float = is_real(tensor.spec().type);
  for (Index offset = 0, count = tensor.spec().shape.count(); offset < count; ++offset) {
    text += !is_float                   ? printable(value_text(tensor, offset))
            : medium == Medium::console ? fixed(stored_value(tensor, offset), 6)
                                        : streamed(stored_value(tensor, offset));
    text += ' ';
  }
  return text;
}

inline std::string file_text(const std::string& name, AnyView tensor, bool is_2019) {
  return join(printable(name), is_2019 ? "" : join(", ", type_name(tensor.spec().type), " "), ": ",
              values_text(tensor, Medium::file));
}

/// Drops what `file_text` puts first, since a name such as `Identity:0` would add a number.
inline std::string_view without_heading(std::string_view text) {
  const std::size_t end = text.substr(0, text.find_first_of("\r\n")).find(": ");
  if (end == std::string_view::npos) return text;
  const std::vector<std::string_view> words = split_words(text.substr(0, end), " \t,:");
  const bool is_heading = std::ranges::any_of(words, [](std::string_view word) { return !parse_number(word); });
  return is_heading ? text.substr(end + 2) : text;
}

/// Arm NN's own reading, which skips what is not a number and cuts fractions off, if it finds the right count.
inline std::optional<Converted> read_as_arm_nn(std::string_view text, const TensorSpec& spec, Numbers values,
                                               std::vector<std::string>& notes) {
  std::vector<std::string_view> numbers;
  std::vector<std::string_view> others;
  for (const std::string_view word : split_words(text, "\r\n\t ,:;"))
    (parse_number(word) ? numbers : others).push_back(word);
  if (std::ssize(numbers) != spec.shape.count()) return std::nullopt;
  for (const std::string_view word : others) {
    notes.push_back(join("Error: '", word, "' is not a valid number. It has been ignored."));
  }

  Converted result{AnyTensor{spec}};
  const AnyView tensor = result.tensor.view();
  Index fractions = 0;
  for (Index offset = 0; offset < std::ssize(numbers); ++offset) {
    const std::string_view word = numbers[to_size(offset)];
    const double value = parse_number(word).value_or(0);
    if (values == Numbers::real && is_quantized(spec)) {
      result.saturated += set_real_value(tensor, offset, value) ? 0 : 1;
    } else if (!store_word(tensor, offset, word)) {
      require(set_exact_value(tensor, offset, std::trunc(value)), does_not_fit(word, spec),
              is_quantized(spec) ? "; -q quantises real values" : "");
      ++fractions;
    }
  }
  if (fractions > 0) {
    notes.push_back(join("Warning: ", fractions, " values lost their fractions to fit ", spec.type,
                         is_quantized(spec) ? "; -q quantises real values" : ""));
  }
  return result;
}

/// A file that Arm NN could not read, such as one with brackets, is read as `lapwing run` reads it.
inline AnyTensor read_values(const std::string& path, const TensorSpec& spec, Numbers values, Transcript& log) {
  const auto decode = [&](std::span<const std::byte> bytes) {
    if (!is_number(spec.type)) return parse_text(as_text(bytes), spec, values);
    const std::string whole = utf8_text(as_text(bytes));
    std::string text{without_heading(whole)};
    std::vector<std::string> notes;
    std::optional<Converted> read = read_as_arm_nn(text, spec, values, notes);
    for (const std::string& note : notes) log.line(note);
    replace_all(text, ":", " ");
    return read ? std::move(*read) : parse_text(text, spec, values);
  };
  Converted converted = decode_file(path, decode).value();
  if (const auto warning = saturation_warning(spec, converted.saturated, spec.shape.count())) {
    log.line("Warning: ", path, ": ", *warning);
  }
  return std::move(converted.tensor);
}

/// Between the bytes, taken as unsigned, whatever the element type.
inline double byte_level_error(AnyView ours, AnyView theirs) {
  const auto bytes_in = [](AnyView tensor) {
    return tensor.strings() ? encode_text(tensor) : std::string{as_text(tensor.bytes())};
  };
  const std::string left = bytes_in(ours);
  const std::string right = bytes_in(theirs);
  require(left.size() == right.size(), "outputs of ", left.size(), " and ", right.size(), " bytes cannot be compared");
  double squares = 0;
  for (std::size_t at = 0; at < left.size(); ++at) squares += std::pow((left[at] & 0xFF) - (right[at] & 0xFF), 2);
  return std::sqrt(squares / static_cast<double>(larger<std::size_t>(left.size(), 1)));
}

}  // namespace lapwing::detail::execute_network
