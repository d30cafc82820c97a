#pragma once
// Turns the text form of a Protocol Buffers message into the binary one, so that one reader serves both.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/plain_text.hpp"
#include "lapwing/host/suggestion.hpp"

namespace lapwing::detail {

/// A field of a message, or a value of an enumeration. A last field named "*" stands for all others, which are skipped.
/// If it has a number, their names are kept as strings under that.
struct TextField {
  enum class Kind : std::uint8_t { skipped, integer, float32, float64, bytes, message };

  std::string_view name;
  std::uint32_t number = 0;
  Kind kind = Kind::skipped;
  const TextField* members = nullptr;  ///< A message's fields, or the names of an integer's values.
  std::size_t member_count = 0;
};

class ProtoText {
 public:
  using Fields = std::span<const TextField>;

  /// Whether the file starts as the text of such a message does. It need not be whole or valid.
  static bool starts_like(std::string_view file, Fields fields) {
    const std::string_view start = file.substr(0, 1 << 16);
    // Most binary files end here, without the cost of an exception.
    if (!has_utf16_mark(start) && start.find('\0') != std::string_view::npos) return false;
    const HostResult<bool> fits = guarded([&] {
      ProtoText text{start};
      const std::string_view name = text.word();
      return std::ranges::count(fields, name, &TextField::name) > 0 && text.accept_any(":{<") != 0;
    });
    return fits && *fits;
  }

  /// Errors name the line.
  static std::string to_binary(std::string_view file, Fields fields) {
    ProtoText text{file};
    const HostResult<std::string> binary = guarded([&] { return text.message(fields, 0, 0); });
    if (binary) return *binary;
    const auto line = 1 + std::count(text.text_.cbegin(), text.text_.cend() - std::ssize(text.rest_), '\n');
    fail(binary.error().kind(), "line ", line, ": ", binary.error().message());
  }

  ProtoText(const ProtoText&) = delete;
  ProtoText& operator=(const ProtoText&) = delete;
  ~ProtoText() = default;

 private:
  using Kind = TextField::Kind;
  static constexpr Index most_depth = 100;

  explicit ProtoText(std::string_view file) : text_(utf8_text(file)), rest_(text_) {}

  void skip_to(std::size_t place) { rest_.remove_prefix(smaller(place, rest_.size())); }

  /// The next character that is no blank or comment, or 0 at the end.
  char peek() {
    for (;; skip_to(rest_.find_first_of("\r\n"))) {
      skip_to(rest_.find_first_not_of(" \t\r\n\f\v"));
      if (!rest_.starts_with('#')) return rest_.empty() ? '\0' : rest_[0];
    }
  }

  /// Takes the next character if it is one of these, and returns it.
  char accept_any(std::string_view marks) {
    const char next = peek();
    if (marks.find(next) == std::string_view::npos) return 0;
    skip_to(1);
    return next;
  }

  std::string_view word() {
    require(peek() != 0, "the text ends too early");
    const std::string_view found = rest_.substr(0, rest_.find_first_of(" \t\r\n\f\v#:,;{}<>[]\"'"));
    require(!found.empty(), "'", rest_.substr(0, 1), "' is out of place");
    skip_to(found.size());
    return found;
  }

  /// With no `fields`, it takes any and keeps none.
  std::string message(Fields fields, char closer, Index depth) {
    if (depth > most_depth) fail(ErrorKind::limit, "messages nest deeper than the limit of ", most_depth);
    std::string binary;
    while (peek() != closer) {
      const std::string_view name = word();
      const TextField field = fields.empty() ? TextField{name} : named(fields, name, "field");
      if (field.name == "*" && field.number != 0)
        protozero::pbf_writer{binary}.add_string(field.number, name.data(), name.size());
      accept_any(":");
      if (accept_any("[") == 0) {
        value(field, binary, depth);
      } else {
        for (; accept_any("]") == 0; accept_any(",")) value(field, binary, depth);
      }
      accept_any(",;");
    }
    skip_to(1);
    return binary;
  }

  static const TextField& named(Fields fields, std::string_view name, const char* role) {
    const auto found = std::ranges::find(fields, name, &TextField::name);
    if (found != fields.end()) return *found;
    if (fields.back().name == "*") return fields.back();
    std::vector<std::string> names;
    for (const TextField& field : fields) names.emplace_back(field.name);
    fail(ErrorKind::invalid, "there is no ", role, " '", name.substr(0, 40), "' here", did_you_mean(name, names));
  }

  bool at_quote() { return peek() == '"' || peek() == '\''; }

  void value(const TextField& field, std::string& binary, Index depth) {
    const Fields members{field.members, field.member_count};
    const char opener = accept_any("{<");
    const bool is_quoted = opener == 0 && at_quote();
    require(field.kind == Kind::skipped ||
                ((opener != 0) == (field.kind == Kind::message) && is_quoted == (field.kind == Kind::bytes)),
            "'", field.name, "' takes ",
            field.kind == Kind::message ? "a message in braces"
            : field.kind == Kind::bytes ? "a quoted string"
                                        : "a number");
    protozero::pbf_writer writer{binary};
    if (opener != 0 || is_quoted) {
      const std::string payload = is_quoted ? quoted() : message(members, opener == '{' ? '}' : '>', depth + 1);
      if (field.kind != Kind::skipped) writer.add_bytes(field.number, payload);
      return;
    }
    const std::string_view number = word();
    if (field.kind == Kind::integer) writer.add_int64(field.number, integer(number, members));
    if (field.kind == Kind::float64) writer.add_double(field.number, real(number));
    if (field.kind == Kind::float32) writer.add_float(field.number, static_cast<float>(real(number)));
  }

  static std::int64_t integer(std::string_view word, Fields names) {
    if (word == "true" || word == "True" || word == "t") return 1;
    if (word == "false" || word == "False" || word == "f") return 0;
    const bool is_negative = word.starts_with('-');
    const std::string_view digits = word.substr(is_negative ? 1 : 0);
    const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
    const auto magnitude = parse_whole<std::uint64_t>(digits.substr(is_hex ? 2 : 0), is_hex                    ? 16
                                                                                     : digits.starts_with('0') ? 8
                                                                                                               : 10);
    if (magnitude) return static_cast<std::int64_t>(is_negative ? 0 - *magnitude : *magnitude);
    require(!names.empty(), "'", word.substr(0, 40), "' is not a whole number");
    return named(names, word, "value").number;
  }

  static double real(std::string_view word) {
    std::optional<double> number = parse_whole<double>(word);
    if (!number && (word.ends_with('f') || word.ends_with('F')))
      number = parse_whole<double>(word.substr(0, word.size() - 1));
    if (!number) fail(ErrorKind::invalid, "'", word.substr(0, 40), "' is not a number");
    return *number;
  }

  /// Neighbouring strings are one.
  std::string quoted() {
    std::string bytes;
    while (const char quote = accept_any("\"'")) {
      for (char letter = take(); letter != quote; letter = take()) bytes += letter == '\\' ? escaped() : letter;
    }
    return bytes;
  }

  char take() {
    require(!rest_.empty() && rest_[0] != '\n', "a string has no closing quote");
    const char letter = rest_[0];
    skip_to(1);
    return letter;
  }

  char escaped() {
    const bool is_hex = rest_.starts_with('x');
    const std::string_view digits = is_hex ? rest_.substr(1, 2) : rest_.substr(0, 3);
    unsigned code = 0;
    const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), code, is_hex ? 16 : 8);
    if (problem == std::errc{}) {
      skip_to(to_size(end - rest_.data()));
      return static_cast<char>(code);
    }
    const char letter = take();
    const std::size_t place = std::string_view{"abfnrtv\\'\"?"}.find(letter);
    require(place != std::string_view::npos, "'\\", std::string{letter}, "' is not an escape");
    return "\a\b\f\n\r\t\v\\'\"?"[place];
  }

  std::string text_;
  std::string_view rest_;
};

/// A message's binary form, from a file in either form.
class MessageFile {
 public:
  /// It borrows a binary file, which `owner` may keep alive.
  MessageFile(std::span<const std::byte> file, ProtoText::Fields fields, std::shared_ptr<const void> owner = {})
      : bytes_(file), owner_(std::move(owner)) {
    const std::string_view text{reinterpret_cast<const char*>(file.data()), file.size()};
    if (!ProtoText::starts_like(text, fields)) return;
    const auto converted = std::make_shared<std::string>(ProtoText::to_binary(text, fields));
    bytes_ = std::as_bytes(std::span{*converted});
    owner_ = converted;
  }

  std::span<const std::byte> bytes() const { return bytes_; }
  /// What keeps `bytes` alive.
  const std::shared_ptr<const void>& owner() const { return owner_; }

 private:
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace lapwing::detail
