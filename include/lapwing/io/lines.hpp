#pragma once
// Text files as people save them, cut into lines and words.

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/plain_text.hpp"

namespace lapwing::detail {

inline void replace_all(std::string& text, std::string_view old, std::string_view with) {
  std::string changed;
  std::size_t done = 0;
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, done)) {
    changed.append(text, done, at - done).append(with);
    done = at + old.size();
  }
  if (done > 0) text = changed.append(text, done);
}

/// The text of a serial log, in which a stray byte is no error.
inline std::string log_text(std::string_view bytes) {
  return has_utf16_mark(bytes) ? utf8_text(bytes) : std::string{bytes};
}

/// As `utf8_text`, with plain spaces and minus signs for those of a word processor.
inline std::string typed_text(std::string_view bytes) {
  std::string text = utf8_text(bytes);
  replace_all(text, "\u2212", "-");
  replace_all(text, "\u00A0", " ");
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

/// Of its ASCII letters.
inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

/// A comment, or the `sep=;` that tells Excel a file's separator. A spreadsheet's error also starts with `#`, but
/// stands where data should.
inline bool is_remark(std::string_view line) {
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (line.starts_with(error)) return false;
  }
  return line.starts_with('#') || line.starts_with("sep=");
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

/// The lines of a list or of a string tensor: all of them if there are `count`, or else those that are not blank.
template <std::convertible_to<std::string_view> Line>
void drop_blanks_unless(Index count, std::vector<Line>& lines) {
  const auto is_blank = [](const Line& line) { return trimmed(line).empty(); };
  while (std::ssize(lines) > count && is_blank(lines.back())) lines.pop_back();
  if (std::ssize(lines) != count) std::erase_if(lines, is_blank);
}

}  // namespace lapwing::detail
