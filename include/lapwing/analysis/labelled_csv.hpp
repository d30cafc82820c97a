#pragma once
// A table with a sample on each row: its numbers or its file, and its label.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/analysis/sample_rows.hpp"
#include "lapwing/io/label_forms.hpp"

namespace lapwing::detail {

/// Rows have `options.width` numbers, and a label unless there is `options.truth`; or a file's name, a label and any
/// other cells.
class LabelledCsv {
 public:
  /// `options` must outlive it.
  LabelledCsv(std::string_view bytes, const DataOptions& options) : options_(options), table_(bytes, options) {
    if (!has_files()) close_gaps();
    find_columns();
    if (!has_files()) keep_needed_columns();
    if (table_.is_labelled()) {
      label_column_ = find_label_column();
      std::erase(columns_, *label_column_);
    }
  }

  std::span<const CellRow> rows() const { return table_.samples; }
  bool has_files() const { return table_.file_column.has_value(); }

  /// Requires `has_files`.
  std::string_view file(const CellRow& row) const { return filled_cell(row, table_.file_column.value()); }

  /// Requires that the table has labels.
  std::string_view label(const CellRow& row) const {
    const std::string_view cell = filled_cell(row, label_column_.value());
    require(count_line_ends(cell) == 0, "line ", row.line, ": the label's quotes run past the end of the line");
    return cell;
  }

  /// All numbers, row by row. Requires that the samples are not files.
  std::vector<float> numbers() const {
    std::vector<float> values;
    DecimalMarks marks;
    for (const CellRow& row : rows()) {
      for (const std::size_t column : columns_) {
        const std::string_view cell = filled_cell(row, column);
        const std::optional<double> value = parse_cell(cell);
        if (!value || !(std::fabs(*value) < 3e38)) fail_as_no_number(row.line, cell);
        marks.add(row.line, cell);
        values.push_back(static_cast<float>(*value));
      }
    }
    marks.check(table_.has_semicolons());
    return values;
  }

 private:
  static std::string_view filled_cell(const CellRow& row, std::size_t column) {
    require(!row[column].empty(), "line ", row.line, " has nothing in column ", column + 1);
    return row[column];
  }

  Index needed() const { return options_.width + (table_.is_labelled() ? 1 : 0); }

  bool is_whole(const CellRow& row) const { return row.filled() == needed(); }

  /// The first sample with more or fewer filled cells than are needed, or null.
  const CellRow* first_odd_row() const {
    for (const CellRow& row : rows()) {
      if (!is_whole(row)) return &row;
    }
    return nullptr;
  }

  template <std::predicate<std::string_view> Test>
  bool all_in(std::size_t column, const Test& test) const {
    return std::ranges::all_of(rows(), [&](const CellRow& row) { return test(row[column]); });
  }

  /// For each column, whether some sample's cell there passes the test.
  template <std::predicate<std::string_view> Test>
  std::vector<bool> columns_with(const Test& test) const {
    std::vector<bool> found(table_.heading.cells.size());
    for (const CellRow& row : rows()) {
      found.resize(larger(found.size(), row.cells.size()));
      for (std::size_t column = 0; column < row.cells.size(); ++column) {
        if (!found[column] && test(row.cells[column])) found[column] = true;
      }
    }
    return found;
  }

  /// Text that is lined up with tabs has empty cells in other places on each row.
  void close_gaps() {
    CellRow& heading = table_.heading;
    if (!heading.cells.empty() && (heading[0].empty() || !is_whole(heading))) return;
    if (first_odd_row() != nullptr) return;
    std::erase(heading.cells, std::string_view{});
    for (CellRow& row : table_.samples) std::erase(row.cells, std::string_view{});
  }

  /// Those with a heading or any content, but not the row numbers that pandas and R write under an empty heading.
  void find_columns() {
    const CellRow& heading = table_.heading;
    for (const CellRow& row : rows()) {
      require(heading.cells.empty() || row.cells.size() <= heading.cells.size(), "line ", row.line, " has ",
              row.cells.size(), " cells, and the heading has ", heading.cells.size());
    }
    const std::vector<bool> is_used = columns_with([](std::string_view cell) { return !cell.empty(); });
    const bool has_row_numbers = (heading[0].empty() || heading[0] == "Unnamed: 0") && !heading[1].empty();
    for (std::size_t column = has_row_numbers && table_.file_column != 0 ? 1 : 0; column < is_used.size(); ++column) {
      if (is_used[column] || !heading[column].empty()) columns_.push_back(column);
    }
  }

  /// Of more columns than the model takes, those go that cannot be its numbers: an `id`, and notes.
  void keep_needed_columns() {
    const auto has_surplus = [&] { return std::ssize(columns_) > needed(); };
    if (has_surplus() && is_number_heading(table_.heading[columns_.front()]) &&
        !table_.heads_labels(table_.heading[columns_.front()]))
      columns_.erase(columns_.begin());
    if (has_surplus()) {
      const std::optional<std::size_t> labels = headed_label_column();
      const bool words_can_go = labels || !table_.is_labelled();
      const std::vector<bool> has_data =
          columns_with([&](std::string_view cell) { return words_can_go ? is_number_cell(cell) : !cell.empty(); });
      std::vector<std::size_t> kept = columns_;
      std::erase_if(kept, [&](std::size_t column) {
        return column != labels && !table_.heading[column].empty() && !has_data[column];
      });
      if (std::ssize(kept) == needed()) columns_ = kept;
    }
    if (std::ssize(columns_) == needed()) return;

    const CellRow* odd = first_odd_row();
    if (odd != nullptr && std::ranges::any_of(rows(), [&](const CellRow& row) { return is_whole(row); }))
      fail(ErrorKind::invalid, "line ", odd->line, " has ", cells_text(odd->filled()), ", and others have ", needed());
    fail(ErrorKind::invalid, "from line ", rows().front().line, " its rows have ", cells_text(std::ssize(columns_)),
         ", but the model takes ", options_.width, " numbers",
         table_.is_labelled() ? ", and one more is the label" : "");
  }

  static std::string cells_text(Index count) { return join(count, count == 1 ? " cell" : " cells"); }

  std::optional<std::size_t> headed_label_column() const {
    const std::string& choice = options_.label_column;
    if (!table_.is_labelled()) return {};
    for (const std::size_t column : columns_) {
      const std::string_view cell = table_.heading[column];
      if (column != table_.file_column && (table_.labels_are_at_end() ? cell == choice : table_.heads_labels(cell)))
        return column;
    }
    return {};
  }

  /// The one that --label-column gives or that is headed "label" or the like, or else the one end of the rows that can
  /// hold classes throughout.
  std::size_t find_label_column() const {
    const std::string& choice = options_.label_column;
    require(columns_.size() > 1, "line ", rows().front().line, " has no label");
    const std::size_t first = columns_.front();
    const std::size_t last = columns_.back();
    if (has_files() && columns_.size() == 2) return first == table_.file_column ? last : first;
    if (const std::optional<std::size_t> headed = headed_label_column()) return *headed;
    if (table_.labels_are_at_end()) return choice == "first" ? first : last;
    require(choice.empty(), "no column is headed '", choice, "'");
    const CellRow& widest = *std::ranges::max_element(rows(), {}, &CellRow::filled);
    require(!has_files(), "line ", widest.line,
            ": several columns could hold the label; head it 'label', or give --label-column");

    // One bad cell does not make a column of numbers one of words.
    const auto words_in = [&](std::size_t column) {
      return std::ranges::count_if(rows(), [&](const CellRow& row) { return !is_number_cell(row[column]); });
    };
    const Index first_words = words_in(first);
    const Index last_words = words_in(last);
    if (2 * larger(first_words, last_words) > std::ssize(rows()) && first_words != last_words)
      return first_words > last_words ? first : last;
    require(
        holds_classes(first) != holds_classes(last),
        "the label could be in the first column or the last; head it 'label', or give --label-column first or last");
    return holds_classes(first) ? first : last;
  }

  /// The blank corner of an image is a column of valid classes too, but one that never changes.
  bool holds_classes(std::size_t column) const {
    const auto can_be_label = [&](std::string_view cell) {
      if (!is_number_cell(cell)) return true;  // It is reported later, with its line.
      const Index number = class_number(cell).value_or(-1 - options_.label_offset) + options_.label_offset;
      return number >= 0 && number < options_.classes.value_or(number + 1);
    };
    const auto is_as_first = [&](std::string_view cell) { return cell == rows().front()[column]; };
    return all_in(column, can_be_label) && (rows().size() == 1 || !all_in(column, is_as_first));
  }

  const DataOptions& options_;
  SampleRows table_;
  std::vector<std::size_t> columns_;  ///< Those of the numbers, once the label's is known.
  std::optional<std::size_t> label_column_;
};

}  // namespace lapwing::detail
