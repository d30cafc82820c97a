#pragma once
// The one reader of rows and cells, for text tensors, labels, labelled CSV and test cases.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/lines.hpp"

namespace lapwing::detail {

inline constexpr std::size_t most_cell_bytes = std::size_t{1} << 20;
/// A reader of samples or of a tensor allows this many on top of those that it expects.
inline constexpr Index most_row_cells = Index{1} << 20;

struct CellFormat {
  /// Each ends a cell, so two in a row have an empty cell between them.
  std::string_view separators = ",";
  /// A run of these parts two cells as one separator does. With `"` among them, nothing is quoted.
  std::string_view gaps = {};
  /// Leaves out the empty cells, unless they are quoted.
  bool skips_empty = false;
  /// As on a command line, a quote can open inside a cell, and a backslash escapes a quote, a comma or itself.
  bool has_escapes = false;
  Index most_cells = most_row_cells;
};

/// Cells between one separator, or between runs of spaces.
inline CellFormat cells_between(std::string_view separator) {
  return separator == " " ? CellFormat{.separators = {}, .gaps = " \t"} : CellFormat{.separators = separator};
}

struct CellRow {
  Index line = 0;  ///< On which it starts, from 1.
  std::vector<std::string_view> cells = {};

  /// Empty past the last cell.
  std::string_view operator[](std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
  Index filled() const { return std::ssize(cells) - std::ranges::count(cells, std::string_view{}); }
};

/// Reads CSV as RFC 4180 has it: a quoted cell can hold separators, line ends and doubled quotes. Cells lose the space
/// around them, and rows their last empty cells. Blank rows and comments are passed over. Cells last as long as both
/// the text and the reader.
class CellReader {
 public:
  CellReader(std::string_view text, const CellFormat& format, Index first_line = 1)
      : text_(text), format_(format), line_(first_line) {
    mark(" \t", Role::padding);
    mark("\"", Role::quote);
    mark(format.gaps, Role::gap);
    mark(format.separators, Role::separator);
    mark("\r\n", Role::line_end);
  }
  CellReader(const CellReader&) = delete;
  CellReader& operator=(const CellReader&) = delete;

  /// The next row, which the call after it overwrites, or null at the end.
  const CellRow* next() {
    while (at_ < text_.size()) {
      row_.line = line_;
      row_.cells.clear();
      start_ = at_;
      if (is_remark(text_.substr(at_))) {
        while (role() != Role::line_end) ++at_;
      } else {
        read_cells();
      }
      end_ = at_;
      at_ += line_end_size(text_.substr(at_));
      ++line_;
      if (row_.filled() > 0) return &row_;
    }
    return nullptr;
  }

  /// The last row as it is written.
  std::string_view row_text() const { return text_.substr(start_, end_ - start_); }

 private:
  /// Those from `gap` on end a cell.
  enum class Role : std::uint8_t { letter, padding, quote, gap, separator, line_end };

  void mark(std::string_view letters, Role meaning) {
    for (const char letter : letters) roles_[static_cast<unsigned char>(letter)] = meaning;
  }

  Role role() const { return at_ < text_.size() ? roles_[static_cast<unsigned char>(text_[at_])] : Role::line_end; }

  void skip_space() {
    while (role() == Role::padding || role() == Role::gap) ++at_;
  }

  void read_cells() {
    for (skip_space(); role() != Role::line_end; skip_space()) {
      const std::size_t start = at_;
      const std::string_view cell = role() == Role::quote || format_.has_escapes ? quoted_cell() : plain_cell();
      if (cell.size() > most_cell_bytes)
        fail(ErrorKind::limit, "line ", row_.line, " has a cell of over ", most_cell_bytes, " bytes");
      if (at_ > start || !format_.skips_empty) row_.cells.push_back(cell);
      if (std::ssize(row_.cells) > format_.most_cells)
        fail(ErrorKind::limit, "line ", row_.line, " has over ", format_.most_cells, " cells");
      skip_space();
      if (role() == Role::separator) ++at_;
    }
    while (!format_.skips_empty && !row_.cells.empty() && row_.cells.back().empty()) row_.cells.pop_back();
  }

  std::string_view plain_cell() {
    const std::size_t start = at_;
    std::size_t end = at_;
    for (Role now = role(); now < Role::gap; now = role()) {
      ++at_;
      if (now != Role::padding) end = at_;
    }
    return text_.substr(start, end - start);
  }

  std::string_view quoted_cell() {
    const std::size_t start = at_;
    bool is_open = false;
    letters_.clear();
    for (; at_ < text_.size() && (is_open || role() < Role::gap); ++at_) {
      const std::string_view pair = text_.substr(at_, 2);
      const bool is_escape = format_.has_escapes && (pair == "\\\\" || pair == "\\\"" || pair == "\\,");
      if (is_escape || (is_open && pair == "\"\"")) {
        letters_ += text_[++at_];
      } else if (role() == Role::quote) {
        is_open = !is_open;
      } else {
        letters_ += text_[at_];
      }
    }
    // A stray quote is closed by the start of some later cell, and would swallow the rows up to there.
    const std::string_view written = trimmed(text_.substr(start, at_ - start));
    const Index line_ends = count_line_ends(written);
    require(!is_open && (line_ends == 0 || written.ends_with('"')), "line ", line_, ": a quote is not closed");
    line_ += line_ends;

    const std::string_view cell = trimmed(letters_);
    const std::string_view in_place = trimmed(written, " \t\"");
    return cell == in_place ? in_place : std::string_view{unescaped_.emplace_back(cell)};
  }

  std::string_view text_;
  CellFormat format_;
  std::array<Role, 256> roles_{};
  std::size_t at_ = 0;
  Index line_;
  CellRow row_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::string letters_;
  std::deque<std::string> unescaped_;  ///< The cells that are no part of the text as it stands.
};

/// The cells of all rows that are not empty.
inline std::vector<std::string> filled_cells(std::string_view text, CellFormat format, Index first_line = 1) {
  format.skips_empty = true;
  CellReader reader{text, format, first_line};
  std::vector<std::string> cells;
  while (const CellRow* row = reader.next()) cells.insert(cells.end(), row->cells.begin(), row->cells.end());
  return cells;
}

}  // namespace lapwing::detail
