#pragma once
// From the bytes of a text file to its characters, and from a word to its number.

#include <charconv>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail {

/// From UTF-16 or UTF-32. Paths are the one part of the standard library that converts these and is not deprecated.
template <class Unit>
requires std::same_as<Unit, char16_t> || std::same_as<Unit, char32_t> std::string to_utf8(
    std::basic_string_view<Unit> units) {
  const auto converted = guarded([&] { return std::filesystem::path{units}.u8string(); });
  require(static_cast<bool>(converted), "its text is not valid UTF-", 8 * sizeof(Unit));
  return {converted->begin(), converted->end()};
}

inline bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

/// A file's text without its byte order mark. PowerShell and Excel write UTF-16, and say so with theirs.
inline std::string utf8_text(std::string_view bytes) {
  std::string text{bytes};
  if (has_utf16_mark(bytes)) {
    require(bytes.size() % 2 == 0, "its UTF-16 text ends in the middle of a character");
    const std::size_t high = bytes[0] == '\xFF' ? 1 : 0;
    std::u16string units;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
      units += static_cast<char16_t>((bytes[at + high] & 0xFF) << 8 | (bytes[at + 1 - high] & 0xFF));
    }
    text = to_utf8<char16_t>(units);
  }
  require(text.find('\0') == std::string::npos, "it is not text; save it as UTF-8");
  while (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.ends_with('\x1A')) text.pop_back();  // The end-of-file mark that `copy` appends on Windows.
  return text;
}

/// The whole of `word` as a `T`. `format` is an integer's base.
template <class T, std::integral... Format>
requires std::is_arithmetic_v<T> std::optional<T> parse_whole(std::string_view word, Format... format) {
  T value{};
  const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), value, format...);
  return problem == std::errc{} && end == word.data() + word.size() ? std::optional{value} : std::nullopt;
}

}  // namespace lapwing::detail
