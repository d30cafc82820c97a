#pragma once
// Text files as people save them, cut into lines and words.

#include <charconv>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/graph/diagnostics.hpp"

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
  if (has_utf16_mark(bytes) && bytes.size() % 2 == 0) {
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

/// Lines end in LF, CRLF or CR; the last need not end.
inline std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    // CR CR LF is what Python's csv module writes on Windows to a file in text mode.
    const std::size_t ending = text.starts_with("\r\r\n") ? 3 : text.starts_with("\r\n") ? 2 : 1;
    text.remove_prefix(smaller(text.size(), ending));
  }
  return lines;
}

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(smaller(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// What stands between runs of `separators`.
inline std::vector<std::string_view> split_words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(separators); start < text.size();) {
    const std::size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

/// The whole of `word` as a `T`. `format` is an integer's base.
template <class T, std::integral... Format>
requires std::is_arithmetic_v<T> std::optional<T> parse_whole(std::string_view word, Format... format) {
  T value{};
  const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), value, format...);
  return problem == std::errc{} && end == word.data() + word.size() ? std::optional{value} : std::nullopt;
}

inline void replace_all(std::string& text, std::string_view old, std::string_view with) {
  std::string changed;
  std::size_t done = 0;
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, done)) {
    changed.append(text, done, at - done).append(with);
    done = at + old.size();
  }
  if (done > 0) text = changed.append(text, done);
}

/// The lines of a list or of a string tensor: all of them if there are `count`, or else those that are not blank.
template <std::convertible_to<std::string_view> Line>
void drop_blanks_unless(Index count, std::vector<Line>& lines) {
  const auto is_blank = [](const Line& line) { return trimmed(line).empty(); };
  while (std::ssize(lines) > count && is_blank(lines.back())) lines.pop_back();
  if (std::ssize(lines) != count) std::erase_if(lines, is_blank);
}

}  // namespace lapwing::detail
