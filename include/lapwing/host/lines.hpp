#pragma once
// Text files as people save them, cut into lines and words.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/plain_text.hpp"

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

/// As `utf8_text`, with plain spaces and minus signs for those of a word processor, and without the byte order marks
/// of files that were joined.
inline std::string typed_text(std::string_view bytes) {
  std::string text = utf8_text(bytes);
  replace_all(text, "\u2212", "-");
  replace_all(text, "\u00A0", " ");
  replace_all(text, "\uFEFF", "");
  return text;
}

inline bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

/// Of the LF, CRLF or CR that `text` starts with, unless it is empty.
inline std::size_t line_end_size(std::string_view text) {
  // CR CR LF is what Python's csv module writes on Windows to a file in text mode.
  if (text.starts_with("\r\r\n")) return 3;
  return text.starts_with("\r\n") ? 2 : smaller<std::size_t>(text.size(), 1);
}

/// The last line need not end.
inline std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.emplace_back(text.begin(), std::ranges::find_if(text, is_line_end));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(line_end_size(text));
  }
  return lines;
}

inline Index count_line_ends(std::string_view text) {
  if (std::ranges::none_of(text, is_line_end)) return 0;
  return std::ssize(split_lines(text)) - (is_line_end(text.back()) ? 0 : 1);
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

/// A spreadsheet's error in any language, such as `#DIV/0!`, `#N/A` or `#WERT!`, or its `####` for a wide number.
inline bool is_error_cell(std::string_view cell) {
  const auto is_lower_case = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  if (cell.size() < 3 || cell.front() != '#' || std::ranges::any_of(cell, is_lower_case)) return false;
  return cell.ends_with('!') || cell.ends_with('?') || cell.find('/') == 2 || cell.starts_with("#\u041D/") ||
         cell == "#NV" || cell == "#GETTING_DATA" || cell.find_first_not_of('#') == std::string_view::npos;
}

/// Whether `text` starts with a comment, or with the `sep=;` that tells Excel a file's separator. A spreadsheet's error
/// also starts with `#`, but stands where data should; so does a `#` with a cell to itself.
inline bool is_remark(std::string_view text) {
  text.remove_prefix(smaller(text.find_first_not_of(" \t"), text.size()));
  if (text.starts_with("sep=") || text.starts_with("\"sep=") || text.starts_with("\"# ")) return true;
  if (!text.starts_with('#')) return false;
  const std::string_view cell = text.substr(0, text.find_first_of(",;|\t \r\n"));
  if (cell.find_first_not_of('#') != std::string_view::npos) return !is_error_cell(cell);
  // Some marks alone rule a line, or come before a title.
  const std::string_view rest = text.substr(cell.size(), text.find_first_of("\r\n") - cell.size());
  return rest.starts_with(' ') || trimmed(rest, ",;|\t ").empty() || (cell == "#" && rest.starts_with('\t'));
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
