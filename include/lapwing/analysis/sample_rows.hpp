#pragma once
// Finds a table's separator, and tells its titles and its heading from its samples.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/analysis/data_options.hpp"
#include "lapwing/host/cells.hpp"
#include "lapwing/io/file_kind.hpp"

namespace lapwing::detail {

inline bool names_file(std::string_view cell) {
  return cell.find('.') != std::string_view::npos && !is_number_cell(cell) && named_kind(cell).has_value();
}

/// A row is a title or the heading only if it cannot be a sample with bad cells. Every other row is kept, so that what
/// is wrong with it is reported.
class SampleRows {
 public:
  /// `options` must outlive it.
  SampleRows(std::string_view bytes, const DataOptions& options)
      : options_(options),
        needed_(options.width + (is_labelled() ? 1 : 0)),
        text_(typed_text(bytes)),
        separator_(choose_separator()),
        reader_(text_, format(separator_)) {
    while (const CellRow* row = reader_.next()) samples.push_back(*row);
    require(!samples.empty(), "it holds no samples");
    if (is_labelled()) find_file_column();
    take_heading();
    // It comes again where two files were joined.
    std::erase_if(samples, [&](const CellRow& row) { return row.cells == heading.cells; });
    require(!samples.empty(), "it holds no samples");
  }

  bool is_labelled() const { return options_.truth.empty(); }
  bool has_semicolons() const { return separator_ == ";"; }

  /// Whether the labels' column is chosen as an end of the rows, and not by its heading.
  bool labels_are_at_end() const { return options_.label_column == "first" || options_.label_column == "last"; }

  /// Whether a heading is that of the labels.
  bool heads_labels(std::string_view cell) const {
    return !options_.label_column.empty() && !labels_are_at_end() ? cell == options_.label_column
                                                                  : is_label_heading(cell);
  }

  CellRow heading;  ///< With no cells if there is none.
  std::vector<CellRow> samples;
  std::optional<std::size_t> file_column;  ///< If the samples are files.

 private:
  /// So many rows at the top are searched for the separator and the heading.
  static constexpr Index top_rows = 100;

  static bool is_data(std::string_view cell) { return is_number_cell(cell) || names_file(cell); }
  static Index numbers_in(const CellRow& row) { return std::ranges::count_if(row.cells, is_number_cell); }

  CellFormat format(std::string_view separator) const {
    CellFormat between = cells_between(separator);
    between.most_cells += needed_;
    return between;
  }

  /// The one that sets the most numbers and files apart.
  std::string_view choose_separator() const {
    constexpr std::size_t enough_bytes = 1 << 16;
    const Index fewest_cells = is_labelled() || needed_ > 1 ? 2 : 1;
    std::string_view best = ",";
    Index most = 0;
    for (const std::string_view separator : {"\t", ";", "|", ",", " "}) {
      Index found = 0;
      const auto count = [&] {
        CellReader reader{text_, format(separator)};
        std::size_t bytes = 0;
        for (Index rows = 0; rows < top_rows && (bytes < enough_bytes || rows < 3); ++rows) {
          const CellRow* row = reader.next();
          if (row == nullptr) return;
          bytes += reader.row_text().size();
          if (std::ssize(row->cells) < fewest_cells) continue;
          found += smaller<Index>(std::ranges::count_if(row->cells, is_data), larger(needed_, fewest_cells));
        }
      };
      // Read with another separator than its own, a file can seem to leave a quote open.
      static_cast<void>(guarded(count));
      if (found > most) best = separator;
      most = larger(most, found);
    }
    return best;
  }

  void find_file_column() {
    for (const CellRow* row : {&samples.back(), &samples[samples.size() / 2]}) {
      const auto file = std::ranges::find_if(row->cells, names_file);
      if (file == row->cells.end() || row->filled() < 2) continue;
      needed_ = file_column ? smaller(needed_, row->filled()) : row->filled();
      file_column = to_size(file - row->cells.begin());
    }
  }

  /// The heading is the last row at the top that heads the labels, or else the first that could be a heading.
  void take_heading() {
    auto row = samples.begin();
    auto found = samples.end();
    for (; row != samples.end() && row - samples.begin() < top_rows; ++row) {
      if (is_heading(*row)) {
        if (found == samples.end() || label_heading_in(*row)) found = row;
      } else if (is_sample(*row)) {
        break;
      }
    }
    if (found != samples.end()) {
      heading = *found;
      samples.erase(samples.begin(), found + 1);
      return;
    }
    const auto is_title = [&](const CellRow& each) {
      return std::ssize(each.cells) < needed_ && numbers_in(each) == 0;
    };
    samples.erase(samples.begin(), std::find_if_not(samples.begin(), row, is_title));
  }

  std::optional<std::size_t> label_heading_in(const CellRow& row) const {
    const auto cell = std::ranges::find_if(row.cells, [&](std::string_view each) {
      return (heads_labels(each) && (!is_number_cell(each) || counts_columns(row))) || is_label_heading(each);
    });
    return cell != row.cells.end() ? std::optional{to_size(cell - row.cells.begin())} : std::nullopt;
  }

  bool is_heading(const CellRow& row) const {
    if (std::ssize(row.cells) < needed_ || (file_column && names_file(row[*file_column]))) return false;
    if (const std::optional<std::size_t> column = label_heading_in(row)) {
      const std::string_view cell = row[*column];
      return is_number_cell(cell) || (!is_class_name(cell, options_) && !comes_again(row, *column));
    }
    if (row.filled() < needed_ || std::ranges::any_of(row.cells, marks_missing_value) || has_label(row)) return false;
    return numbers_in(row) == 0 || (counts_columns(row) && is_numbered_heading(row));
  }

  /// For a row that is no heading, whether it is more than a title.
  bool is_sample(const CellRow& row) const {
    if (file_column ? names_file(row[*file_column]) && std::ssize(row.cells) >= needed_
                    : numbers_in(row) >= larger<Index>(options_.width, 1))
      return true;
    const bool is_whole = std::ssize(row.cells) >= needed_;
    return marks_missing_value(row[0]) || has_label(row) ||
           (is_whole && (is_number_cell(row[0]) || std::ranges::any_of(row.cells, marks_missing_value)));
  }

  /// Whether a word of the row is known as a label. A heading can name several classes, over their scores.
  bool has_label(const CellRow& row) const {
    const Index names = std::ranges::count_if(
        row.cells, [&](std::string_view cell) { return !is_number_cell(cell) && is_class_name(cell, options_); });
    return is_labelled() && (names == 1 || comes_again(row, 0) || comes_again(row, row.cells.size() - 1));
  }

  /// Whether a word stands in the same column of a sample.
  bool comes_again(const CellRow& row, std::size_t column) const {
    if (row[column].empty() || is_number_cell(row[column])) return false;
    return std::ranges::any_of(samples, [&](const CellRow& other) {
      return other[column] == row[column] && other.cells != row.cells && std::ranges::any_of(other.cells, is_data);
    });
  }

  /// Whether the row's numbers are 0, 1, 2 and so on, which is how pandas heads columns that have no names.
  static bool counts_columns(const CellRow& row) {
    Index next = 0;
    for (const std::string_view cell : row.cells) {
      if (is_number_cell(cell) && parse_whole<Index>(cell) != next++) return false;
    }
    return next > 1;
  }

  /// For a row that counts the columns, whether anything shows that it is no sample.
  bool is_numbered_heading(const CellRow& row) const {
    if (row[0].empty() && std::ssize(row.cells) > needed_) return true;  // Over a column of row numbers.
    if (!is_labelled() || needed_ < 4) return false;
    const auto word = std::ranges::find_if_not(row.cells, is_number_cell);
    require(word != row.cells.end() || row.line != samples.front().line, "line ", row.line,
            " counts from 0, and could be a heading or a sample; head the labels 'label', or give their heading as "
            "--label-column");
    const auto has_number_there = [&, column = to_size(word - row.cells.begin())](const CellRow& other) {
      return other.line <= row.line || is_number_cell(other[column]);
    };
    return word != row.cells.end() && samples.back().line > row.line && std::ranges::all_of(samples, has_number_there);
  }

  const DataOptions& options_;
  Index needed_;  ///< The cells of a sample.
  std::string text_;
  std::string_view separator_;
  CellReader reader_;
};

}  // namespace lapwing::detail
