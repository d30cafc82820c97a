#pragma once
// What a cell of a text file holds: a number, with a decimal point or comma, or the mark of a missing one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lapwing/host/lines.hpp"

namespace lapwing::detail {

/// A number as people and programs write it: `-3`, `+1.5e-3`, `0.5f`, `0x7f`, `nan`, `inf`, `true` or `false`.
inline std::optional<double> parse_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  if (const auto value = parse_whole<double>(word)) return value;
  if (word == "true" || word == "True" || word == "TRUE") return 1;
  if (word == "false" || word == "False" || word == "FALSE") return 0;
  if (word.starts_with("0x") || word.starts_with("0X")) {
    const auto bits = parse_whole<std::uint64_t>(word.substr(2), 16);
    return bits ? std::optional{static_cast<double>(*bits)} : std::nullopt;
  }
  const bool has_suffix = word.ends_with('f') || word.ends_with('F');
  return has_suffix ? parse_whole<double>(word.substr(0, word.size() - 1)) : std::nullopt;
}

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// As `parse_number`, but a comma between digits can stand for the point. `DecimalMarks` tells whether it does.
inline std::optional<double> parse_cell(std::string_view cell) {
  const std::size_t comma = cell.find(',');
  if (comma == std::string_view::npos) return parse_number(cell);
  if (comma == 0 || comma + 1 == cell.size() || !is_digit(cell[comma - 1]) || !is_digit(cell[comma + 1])) return {};
  std::string pointed{cell};
  pointed[comma] = '.';
  return parse_number(pointed);
}

inline bool is_number_cell(std::string_view cell) { return parse_cell(cell).has_value(); }

/// What spreadsheets, databases and statistics packages write where a value is missing.
inline bool marks_missing_value(std::string_view cell) {
  constexpr std::string_view marks[] = {"NA",   "N/A", "n/a", "na",  "<NA>", "NULL", "null",
                                        "None", "NaN", "nan", "\\N", "?",    "-",    "."};
  return std::ranges::count(marks, cell) > 0 || is_error_cell(cell);
}

/// For messages.
inline std::string quoted_excerpt(std::string_view cell) { return join("'", cell.substr(0, 40), "'"); }

[[noreturn]] inline void fail_as_no_number(Index line, std::string_view cell) {
  fail(ErrorKind::invalid, "line ", line, ": ", quoted_excerpt(cell), " is not a number");
}

/// Commas in a file's numbers are decimal marks if no number has a point, and they could not all mark thousands.
class DecimalMarks {
 public:
  /// Takes each of the file's numbers in turn.
  void add(Index line, std::string_view number) {
    const auto mark = std::ranges::find_if(number, [](char letter) { return letter == '.' || letter == ','; });
    if (mark == number.end()) return;
    Example& example = *mark == '.' ? point_ : comma_;
    if (example.line == 0) example = {line, number};
    if (*mark == ',') could_be_thousands_ = could_be_thousands_ && could_mark_thousands(number);
  }

  /// Spreadsheets write semicolons between cells where the comma is the decimal mark, which settles `1,234`.
  void check(bool has_semicolons) const {
    if (comma_.line == 0) return;
    require(point_.line == 0, "line ", point_.line, " has a point in ", quoted_excerpt(point_.number), " and line ",
            comma_.line, " a comma in ", quoted_excerpt(comma_.number),
            "; write one kind of decimal mark, and none for thousands");
    require(has_semicolons || !could_be_thousands_, "line ", comma_.line, ": ", quoted_excerpt(comma_.number),
            " is ambiguous, since its comma could mark decimals or thousands; write decimal points, and no mark for "
            "thousands");
  }

 private:
  struct Example {
    Index line = 0;
    std::string_view number = {};
  };

  static bool could_mark_thousands(std::string_view number) {
    const std::string_view digits = trimmed(number, "+-");
    const std::size_t comma = digits.find(',');
    return comma <= 3 && digits.size() == comma + 4 && digits.front() != '0' &&
           std::ranges::all_of(digits.substr(comma + 1), is_digit);
  }

  Example point_;
  Example comma_;
  bool could_be_thousands_ = true;
};

}  // namespace lapwing::detail
