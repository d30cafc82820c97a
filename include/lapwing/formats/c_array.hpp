#pragma once
// A model file as an array in C source, as `xxd -i` writes it.

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lapwing/host/file.hpp"
#include "lapwing/host/plain_text.hpp"

namespace lapwing::detail {
/// The words and punctuation of C source, without its comments, strings and preprocessor lines.
class CTokens {
 public:
  explicit CTokens(std::string_view text) : text_(text) {}

  /// Empty at the end.
  std::string_view next() {
    while (at_ < text_.size()) {
      const std::string_view rest = text_.substr(at_);
      if (rest.starts_with("//") || rest.starts_with('#')) {
        at_ += smaller(rest.find_first_of("\r\n"), rest.size());
      } else if (rest.starts_with("/*")) {
        skip_past("*/", 2);
      } else if (rest.starts_with('"')) {
        skip_past("\"", 1);
      } else if (std::isgraph(static_cast<unsigned char>(rest[0])) == 0) {
        ++at_;
      } else {
        std::size_t length = 1;
        while (is_in_word(rest[0]) && length < rest.size() && is_in_word(rest[length])) ++length;
        at_ += length;
        return rest.substr(0, length);
      }
    }
    return {};
  }

  Index line() const { return 1 + std::ranges::count(text_.substr(0, at_), '\n'); }

 private:
  static bool is_in_word(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
  }

  void skip_past(std::string_view end, std::size_t opening) {
    const std::size_t found = text_.find(end, at_ + opening);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

/// A decimal, octal or hexadecimal literal of a signed or unsigned byte.
inline bool append_byte(std::string& bytes, std::string_view word) {
  const bool negative = word.starts_with('-');
  word.remove_prefix(negative ? 1 : 0);
  if (word.ends_with('u') || word.ends_with('U')) word.remove_suffix(1);
  const int base = word.starts_with("0x") || word.starts_with("0X") ? 16 : word.starts_with('0') ? 8 : 10;
  word.remove_prefix(base == 16 ? 2 : 0);
  const std::optional<unsigned> value = parse_whole<unsigned>(word, base);
  if (!value || *value > (negative ? 128U : 255U)) return false;
  bytes += static_cast<char>(negative ? 0 - *value : *value);
  return true;
}

/// The bytes up to `closer`. A list that stops being one of bytes at once is some other array, and gives none.
inline std::string byte_list(CTokens& tokens, std::string_view closer) {
  constexpr std::size_t least_model_bytes = 8;
  std::string bytes;
  std::string_view token = tokens.next();
  while (token != closer && append_byte(bytes, token) && (token = tokens.next()) == ",") token = tokens.next();
  if (token == closer) return bytes;
  if (bytes.size() < least_model_bytes) return {};
  require(!token.empty(), "the array is cut off after ", bytes.size(), " bytes");
  fail(ErrorKind::invalid, "line ", tokens.line(), ": '", token.substr(0, 20),
       "' does not belong in an array of bytes");
}

/// The longest array of bytes that a C or C++ source file defines; null if the file has nothing of the kind.
inline HostResult<std::shared_ptr<const FileBytes>> read_c_array(std::span<const std::byte> file) {
  return guarded([&]() -> std::shared_ptr<const FileBytes> {
    const std::string_view text{as<char>(file.data()), file.size()};
    if (text.find('\0') != std::string_view::npos) return nullptr;
    // Reading a pipe, `xxd -i` writes the bytes alone.
    CTokens bare{text};
    std::string longest = CTokens{text}.next().starts_with("0x") ? byte_list(bare, {}) : "";
    bool declares = false;
    CTokens tokens{text};
    for (std::string_view before, token; !(token = tokens.next()).empty(); before = token) {
      declares = declares || (before == "]" && token == ";");
      if (before != "=" || token != "{") continue;
      if (std::string bytes = byte_list(tokens, "}"); bytes.size() > longest.size()) longest = std::move(bytes);
    }
    require(!longest.empty() || !declares, "it only declares an array; give the source file that defines it");
    if (longest.empty()) return nullptr;
    auto storage = HeapStorage::uninitialized(std::ssize(longest));
    std::memcpy(storage.data(), longest.data(), longest.size());
    return std::make_shared<const FileBytes>(std::move(storage));
  });
}

}  // namespace lapwing::detail
