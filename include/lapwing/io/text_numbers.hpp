#pragma once
// Finds the numbers in a text or CSV file, whatever stands between them.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/cell_values.hpp"
#include "lapwing/host/cells.hpp"

namespace lapwing::detail {

/// The words of a file that holds a known count of numbers. That count is the check on every liberty taken here:
/// skipping titles, comments and empty cells, and reading commas as decimal marks.
class TextNumbers {
 public:
  struct Word {
    std::string_view text;
    Index line;
  };

  /// `owner` says in messages what takes `count` values.
  TextNumbers(std::string_view bytes, Index count, std::string_view owner) : text_(typed_text(bytes)), count_(count) {
    erase_comments();
    skip_headings();
    settle_commas_between_quoted_cells();
    Reading reading = read(",;|\t").value();
    if (std::optional<Reading> decimal = read(";|\t"); decimal && decimal->count < reading.count) {
      reading = choose(std::move(reading), std::move(*decimal), owner);
    }
    if (reading.count != count) {
      fail(ErrorKind::invalid, "it has ", reading.count, reading.count == 1 ? " value" : " values", ", but ", owner,
           " takes ", count, reading.count < count ? why_too_few(reading) : why_too_many(reading));
    }
    words_ = std::move(reading.words);
  }
  TextNumbers(const TextNumbers&) = delete;
  TextNumbers& operator=(const TextNumbers&) = delete;

  /// Each is a number to `parse_number`.
  const std::vector<Word>& words() const { return words_; }

 private:
  /// The file's numbers, if commas separate or if they do not.
  struct Reading {
    std::vector<Word> words = {};  ///< No more than are wanted.
    Index count = 0;
    Index last_line = 0;   ///< Of the words, and of one more.
    Index empty_line = 0;  ///< The first with an empty cell.
    Word with_comma = {};
    bool has_leading_zero = false;  ///< After a comma, as in `1,05`.
    DecimalMarks marks = {};
  };

  CellFormat format(std::string_view separators, bool skips_empty) const {
    return {separators, " \f\v[]{}()\"'`", skips_empty, false, most_row_cells + 4 * count_};
  }

  /// Those that follow numbers on their line. A spreadsheet's `####` starts none.
  void erase_comments() {
    for (const std::string_view mark : {"# ", "//"}) {
      for (std::size_t at = text_.find(mark); at != std::string::npos; at = text_.find(mark, at + 1)) {
        if (at > 0 && text_[at - 1] == '#') continue;
        for (; at < text_.size() && !is_line_end(text_[at]); ++at) text_[at] = ' ';
      }
    }
  }

  /// Headings are the lines before the first that starts with a number, unless they are numbers with a bad first cell.
  void skip_headings() {
    CellReader reader{text_, format(",;|\t", true)};
    const auto separator = [&] {
      const std::size_t at = reader.row_text().find_first_of(",;|\t");
      return at == std::string_view::npos ? ' ' : reader.row_text()[at];
    };
    struct NumericLine {
      Word first;
      std::size_t cells;
      char separator;
    };
    std::vector<NumericLine> suspects;
    const CellRow* row = reader.next();
    for (; row != nullptr && !parse_number(row->cells.front()); row = reader.next()) {
      heading_ = {row->cells.front(), row->line};
      const Index numbers = std::ranges::count_if(row->cells, is_number_cell);
      const bool is_data = numbers > 0 || std::ranges::all_of(row->cells, marks_missing_value);
      if (is_data && marks_missing_value(heading_.text)) fail_as_no_number(heading_.line, heading_.text);
      if (2 * numbers >= std::ssize(row->cells)) suspects.push_back({heading_, row->cells.size(), separator()});
    }
    if (row == nullptr) return;
    for (const NumericLine& suspect : suspects) {
      require(suspect.cells != row->cells.size() || suspect.separator != separator(), "line ", suspect.first.line, ": ",
              quoted_excerpt(suspect.first.text), " is not a number; if the line is a heading, start it with #");
    }
    body_ = std::string_view{text_}.substr(to_size(reader.row_text().data() - text_.data()));
    first_line_ = row->line;
  }

  /// A file that has only commas to separate puts quotes around a number with a comma in it. The others become bars.
  void settle_commas_between_quoted_cells() {
    if (!has('"') || has(';') || has('\t') || has('|')) return;
    for (bool is_quoted = false; char& letter : std::span{text_}.last(body_.size())) {
      if (letter == '"') is_quoted = !is_quoted;
      if (letter == ',' && !is_quoted) letter = '|';
    }
  }

  bool has(char mark) const { return body_.find(mark) != std::string_view::npos; }

  /// If commas do not separate, nothing unless each could be a decimal mark.
  std::optional<Reading> read(std::string_view separators) const {
    const bool commas_separate = separators.starts_with(',');
    if (!commas_separate && !has(',')) return {};
    Reading reading;
    CellReader reader{body_, format(separators, false), first_line_};
    while (const CellRow* row = reader.next()) {
      if (!commas_separate && reader.row_text().find('.') != std::string_view::npos) return {};
      for (const std::string_view cell : row->cells) {
        if (cell.empty() && reading.empty_line == 0) reading.empty_line = row->line;
        if (cell.empty() || cell == ",") continue;
        if (commas_separate) {
          check({cell, row->line});
        } else if (!add_decimal(reading, {cell, row->line})) {
          return {};
        }
        if (reading.count <= count_) reading.last_line = row->line;
        if (reading.count++ < count_) reading.words.push_back({cell, row->line});
      }
    }
    return reading;
  }

  static bool add_decimal(Reading& reading, const Word& word) {
    if (word.text.find(',') == std::string_view::npos) return true;
    if (!parse_cell(word.text)) return false;
    if (reading.with_comma.line == 0) reading.with_comma = word;
    if (word.text.find(",0") != std::string_view::npos && !word.text.ends_with(",0")) reading.has_leading_zero = true;
    reading.marks.add(word.line, word.text);
    return true;
  }

  void check(const Word& word) const {
    if (!parse_number(word.text)) fail_as_no_number(word.line, word.text);
    const std::size_t start = to_size(word.text.data() - text_.data());
    const bool is_bracketed = start > 0 && text_[start - 1] == '(' && text_[start + word.text.size()] == ')';
    require(!is_bracketed, "line ", word.line, ": (", word.text.substr(0, 40),
            ") is ambiguous, since a spreadsheet writes a negative number so; use a minus sign or no brackets");
  }

  /// `1,5` is one number where semicolons, tabs, bars or quotes part the cells, or where another reads like `1,05`.
  Reading choose(Reading separated, Reading decimal, std::string_view owner) {
    const bool is_decimal = decimal.has_leading_zero || has(';') || has('\t') || has('|') || has('"');
    require((is_decimal ? separated : decimal).count != count_, "line ", decimal.with_comma.line, ": ",
            quoted_excerpt(decimal.with_comma.text), " is ambiguous: the file has ", decimal.count,
            " values if commas are decimal marks and ", separated.count, " if they separate, and ", owner, " takes ",
            count_, "; write decimal points, and one kind of separator");
    if (!is_decimal) return separated;
    decimal.marks.check(has(';'));
    std::ranges::replace(text_, ',', '.');
    return decimal;
  }

  std::string why_too_few(const Reading& reading) const {
    if (reading.empty_line > 0) return join("; line ", reading.empty_line, " has an empty cell");
    if (heading_.line == 0) return {};
    return join("; line ", heading_.line, " was skipped, since ", quoted_excerpt(heading_.text), " is not a number");
  }

  static std::string why_too_many(const Reading& reading) {
    return join("; the surplus starts on line ", reading.last_line,
                ", and can come from row numbers or marks between thousands");
  }

  std::string text_;
  Index count_;
  std::string_view body_;  ///< What follows the headings.
  Index first_line_ = 1;
  Word heading_{};  ///< The first word of the last one.
  std::vector<Word> words_;
};

}  // namespace lapwing::detail
