#pragma once
// A table with a sample on each row: its numbers or its file, and its label.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/labels.hpp"
#include "lapwing/io/text_numbers.hpp"

namespace lapwing::detail {

inline bool is_label_heading(const std::string& cell) {
  constexpr std::string_view headings[] = {"label", "labels", "class", "target", "truth", "category"};
  return std::ranges::count(headings, lower_case(cell)) > 0;
}

/// The cells of a text file, whatever separates them, with its titles, comments and blank rows left out.
class LabelledCsv {
 public:
  struct Row {
    Index line;
    std::vector<std::string> cells;
  };

  /// Rows have `width` numbers, and a label if `is_labelled`; or a file's name, a label and any other cells.
  LabelledCsv(std::string_view bytes, Index width, bool is_labelled)
      : columns_(width + (is_labelled ? 1 : 0)), is_labelled_(is_labelled) {
    const std::string text = typed_text(bytes);
    std::vector<std::pair<Index, std::string>> lines;
    for (Index number = 0; const std::string_view line : split_lines(text)) {
      ++number;
      const std::string_view bare = trimmed(line, " \t,;|\"");
      if (!bare.empty() && !is_remark(bare)) lines.emplace_back(number, line);
    }
    require(!lines.empty(), "it holds no samples");
    const char separator = choose_separator(lines[lines.size() / 2].second);
    for (const auto& [number, line] : lines) add({number, label_cells({&line, 1}, separator)});
    require(!rows_.empty(), "it holds no samples");
  }

  /// If the samples are files.
  std::optional<std::size_t> file_column() const { return file_column_; }
  std::span<const Row> rows() const { return rows_; }

  /// `choice` is a heading, "first" or "last". Without one, it is the column headed "label" or the like, or else the
  /// one end of the rows that `can_be_label` throughout.
  template <std::predicate<const std::string&> CanBeLabel>
  std::size_t label_column(const std::string& choice, const CanBeLabel& can_be_label) const {
    const std::size_t last = rows_.front().cells.size() - 1;
    if (file_column_ && last == 1) return 1 - *file_column_;
    const auto heading =
        choice.empty() ? std::ranges::find_if(heading_, is_label_heading) : std::ranges::find(heading_, choice);
    if (heading != heading_.end()) return to_size(heading - heading_.begin());
    if (choice == "first" || choice == "last") return choice == "first" ? 0 : last;
    require(choice.empty(), "no column is headed '", choice, "'");
    require(!file_column_, "several columns could hold the label; head it 'label', or give --label-column");
    const auto all = [&](std::size_t column, const auto& test) {
      return std::ranges::all_of(rows_, [&](const Row& row) { return test(row.cells[column]); });
    };
    // The blank corner of an image is a column of valid classes too, but one that never changes.
    const auto fits = [&](std::size_t column) {
      return all(column, can_be_label) && (rows_.size() == 1 || !all(column, [&](const std::string& cell) {
                                             return cell == rows_.front().cells[column];
                                           }));
    };
    const auto has_words = [&](std::size_t column) {
      return !all(column, [](const std::string& cell) { return number_in(cell).has_value(); });
    };
    if (has_words(0) != has_words(last)) return has_words(0) ? 0 : last;
    require(
        fits(0) != fits(last),
        "the label could be in the first column or the last; head it 'label', or give --label-column first or last");
    return fits(0) ? 0 : last;
  }

  /// All numbers, row by row.
  std::vector<float> numbers(std::optional<std::size_t> label_column) const {
    std::vector<float> values;
    const Row* marks[2] = {};  // A row with a decimal point, and one with a comma.
    for (const Row& row : rows_) {
      for (std::size_t column = 0; column < row.cells.size(); ++column) {
        if (column == label_column) continue;
        const std::string& cell = row.cells[column];
        const std::optional<double> value = number_in(cell);
        require(value && std::fabs(*value) < 3e38, "line ", row.line, ": '", cell.substr(0, 40), "' is not a number");
        values.push_back(static_cast<float>(*value));
        if (const std::size_t mark = cell.find_first_of(".,"); mark != std::string::npos)
          marks[cell[mark] == ',' ? 1 : 0] = &row;
      }
    }
    if (marks[0] != nullptr && marks[1] != nullptr)
      fail(ErrorKind::invalid, "line ", marks[0]->line, " has a point in a number and line ", marks[1]->line,
           " a comma; write one kind of decimal mark, and none for thousands");
    return values;
  }

 private:
  static std::optional<double> number_in(std::string cell) {
    std::ranges::replace(cell, ',', '.');
    return parse_number(cell);
  }

  static bool names_file(const std::string& cell) { return named_kind(cell).has_value(); }

  char choose_separator(const std::string& line) {
    std::size_t most = 0;
    for (const char separator : {'\t', ';', '|', ',', ' '}) {
      const std::vector<std::string> cells = label_cells({&line, 1}, separator);
      const auto file = std::ranges::find_if(cells, names_file);
      if (is_labelled_ && cells.size() > 1 && file != cells.end()) {
        file_column_ = to_size(file - cells.begin());
        columns_ = std::ssize(cells);
      }
      if (std::ssize(cells) == columns_ && (columns_ > 1 || !is_labelled_)) return separator;
      most = larger(most, cells.size());
    }
    fail(ErrorKind::invalid, "its rows have ", most, most == 1 ? " cell" : " cells", ", but the model takes ",
         columns_ - (is_labelled_ ? 1 : 0), " numbers", is_labelled_ ? ", and one more is the label" : "");
  }

  bool is_heading(const Row& row) const {
    if (file_column_) return std::ranges::none_of(row.cells, names_file);
    const auto words = std::ranges::count_if(row.cells, [](const std::string& cell) { return !number_in(cell); });
    // A whole row that is mostly numbers is a sample with a bad cell.
    const bool is_sample =
        words <= (is_labelled_ ? 1 : 0) || (std::ssize(row.cells) == columns_ && 2 * words < columns_);
    return !is_sample || words == std::ssize(row.cells) || std::ranges::any_of(row.cells, is_label_heading);
  }

  void add(Row row) {
    if (rows_.empty() && is_heading(row)) {
      if (std::ssize(row.cells) == columns_) heading_ = std::move(row.cells);
      return;
    }
    if (!heading_.empty() && row.cells == heading_) return;  // Where two files were joined.
    require(std::ssize(row.cells) == columns_, "line ", row.line, " has ", row.cells.size(),
            row.cells.size() == 1 ? " cell" : " cells", ", and the others have ", columns_);
    rows_.push_back(std::move(row));
  }

  Index columns_;
  bool is_labelled_;
  std::optional<std::size_t> file_column_;
  std::vector<std::string> heading_;
  std::vector<Row> rows_;
};

}  // namespace lapwing::detail
