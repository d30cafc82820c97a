#pragma once
// The forms that a file of class names takes: a table, numbered lines, or source code.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/cell_values.hpp"
#include "lapwing/host/cells.hpp"

namespace lapwing::detail {

/// Without the space around it, the empty cells after it, and the quotes that a spreadsheet or a program adds.
inline std::string bare_label(std::string_view text) {
  text = trimmed(text.substr(0, text.find_last_not_of(",; \t") + 1));
  if (text.size() > 2 && text.front() == '\'' && text.find('\'', 1) == text.size() - 1)
    return std::string{text.substr(1, text.size() - 2)};
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return std::string{text};
  const auto cells = guarded([&] { return filled_cells(text, {.separators = ",;\t:|", .gaps = " "}); });
  return cells && cells->size() == 1 ? cells->front() : std::string{text == "\"\"" ? "" : text};
}

inline bool is_name_heading(std::string_view cell) {
  const std::string title = lower_case(std::string{cell});
  return title.ends_with("name") || title.ends_with("names") || title.ends_with("label") || title == "labels" ||
         title == "class" || title == "classes" || title == "category";
}

inline bool is_number_heading(std::string_view cell) {
  const std::string title = lower_case(std::string{cell});
  return title == "id" || title.ends_with("_id") || title.ends_with(" id") || title.ends_with("index") ||
         title == "idx" || title == "#";
}

/// Whether the lines are a list or a dictionary in JSON, Python, C or the like. None may be blank.
inline bool is_source_code(std::span<const std::string> lines) {
  const std::string& last = lines.back();
  if (!last.ends_with(']') && !last.ends_with('}') && !last.ends_with(')')) return false;
  if (lines.size() == 1 && last.find(',') != std::string::npos && (last.front() == '[' || last.front() == '{'))
    return true;
  std::string ends = join(lines.front(), lines.size() > 1 ? lines[1] : "", "\n", last);
  std::erase(ends, ' ');
  const auto has = [&](std::string_view part) { return ends.find(part) != std::string::npos; };
  constexpr std::string_view openings[] = {"[\"", "['", "(\"", "('", "{\"", "{'", "=[", "={", "[{"};
  // Quotes are gone from a name that has a line to itself.
  const bool is_bracketed = (lines.front() == "[" && last == "]") || (lines.front() == "{" && last == "}");
  return is_bracketed || std::ranges::any_of(openings, has) || (has("{") && has(":"));
}

struct NumberedName {
  Index line;
  Index number;
  std::string name;
};

/// Each name at its number. Numbers can have gaps, but reach the last class. They count from 1 if there is one for each
/// class and none is 0.
inline std::vector<std::string> place_names(std::span<const NumberedName> names, Index classes) {
  const auto [lowest, highest] = std::ranges::minmax_element(names, {}, &NumberedName::number);
  const Index first = lowest->number == 1 && std::ssize(names) == classes ? 1 : 0;
  require(lowest->number >= 0, "line ", lowest->line, ": a class cannot be ", lowest->number);
  require(highest->number - first == classes - 1, "line ", highest->line, " has the highest number, ", highest->number,
          ", but the ", classes, " classes end at ", classes - 1);
  std::vector<std::string> labels(to_size(classes));
  std::set<Index> seen;
  for (const NumberedName& each : names) {
    require(seen.insert(each.number).second, "line ", each.line, ": another line has the number ", each.number);
    labels[to_size(each.number - first)] = each.name;
  }
  return labels;
}

/// A line such as `7,cat`, `7: cat`, `7. cat` or `7  cat`.
inline std::optional<NumberedName> numbered_line(Index line, std::string_view text) {
  const std::size_t end = std::min({text.find_first_of(",;:=|\t"), text.find("  "), text.find(". ")});
  if (end == std::string_view::npos) return {};
  const std::optional<Index> number = parse_whole<Index>(trimmed(text.substr(0, end), "\"' "));
  if (!number) return {};
  return NumberedName{line, *number, bare_label(text.substr(end + 1))};
}

/// Nothing unless most lines are numbered. Those above the first are titles.
inline std::optional<std::vector<std::string>> numbered_labels(std::span<const std::string> lines, Index classes) {
  std::vector<NumberedName> names;
  Index title = 0;  // The last line above the numbers, and the first without one among them.
  Index stray = 0;
  Index strays = 0;
  for (Index line = 0; const std::string& text : lines) {
    ++line;
    if (text.empty()) continue;
    if (std::optional<NumberedName> name = numbered_line(line, text)) {
      names.push_back(std::move(*name));
    } else if (names.empty()) {
      title = line;
    } else if (const std::optional<Index> unnamed = parse_whole<Index>(text)) {
      names.push_back({line, *unnamed, {}});
    } else if (strays++ == 0) {
      stray = line;
    }
  }
  // Names such as `4:3` and `1,000` only look numbered, and so do a few among many others.
  const Index with_words = std::ranges::count_if(
      names, [](const NumberedName& each) { return !each.name.empty() && !is_digit(each.name.front()); });
  const bool fits = names.size() > 1 && strays == 0 && names.back().number == classes - 1;
  if (!fits && (with_words < 2 || with_words <= strays + title / 2)) return {};

  const auto refuse = [&](Index line) {
    fail(ErrorKind::invalid, "line ", line, ": ", quoted_excerpt(lines[to_size(line - 1)]),
         " does not start with a class's number, as the others do");
  };
  if (stray > 0) refuse(stray);
  if (title > 0 && std::ranges::count(names, 0, &NumberedName::number) == 0 && std::ssize(names) < classes) {
    // Class 0 has no name, unless this line was meant to give it.
    const std::vector<std::string_view> words = split_words(lines[to_size(title - 1)], ",;:=|\t\" ");
    if (std::ranges::none_of(words, is_name_heading) && std::ranges::none_of(words, is_number_heading)) refuse(title);
  }
  return place_names(names, classes);
}

/// A table with a column of names, and perhaps a heading, titles above that, and a column of the classes' numbers.
class LabelTable {
 public:
  LabelTable(std::string_view text, std::string_view separator) : reader_(text, cells_between(separator)) {
    // Read with another separator than its own, a file can seem to leave a quote open.
    const HostResult<> read = guarded([&] {
      while (const CellRow* row = reader_.next()) rows_.push_back(*row);
    });
    if (find_heading()) {
      read.value();
    } else if (!read || !find_numbers()) {
      rows_.clear();
    }
  }

  /// Nothing if the lines are no table, or only have a number and a name each.
  std::optional<std::vector<std::string>> labels(Index classes) const {
    if (rows_.size() < 2) return {};
    const std::size_t width = (heading_.cells.empty() ? rows_.front() : heading_).cells.size();
    const auto is_whole = [&](const CellRow& row) { return row.cells.size() == width; };
    std::vector<std::size_t> numbers;
    std::vector<std::size_t> words;
    for (std::size_t column = 0; column < smaller(width, most_columns); ++column) {
      const auto cell_of = [&](const CellRow& row) { return row[column]; };
      const Index integers = std::ranges::count_if(rows_, is_integer_cell, cell_of);
      const Index empty = std::ranges::count(rows_, std::string_view{}, cell_of);
      if (empty < std::ssize(rows_) || is_name_heading(heading_[column]))
        (2 * integers > std::ssize(rows_) ? numbers : words).push_back(column);
    }
    const auto named = std::ranges::find_if(words, [&](std::size_t at) { return is_name_heading(heading_[at]); });
    const bool is_table = named != words.end() || (!numbers.empty() && std::ranges::all_of(rows_, is_whole));
    if (!is_table || words.empty() || width < 2 || (width == 2 && words == std::vector<std::size_t>{1})) return {};
    require(named != words.end() || words.size() == 1, "line ", rows_.front().line,
            ": several columns could hold the names; head the right one 'name'");
    const std::size_t names = named != words.end() ? *named : words.front();
    const std::optional<std::size_t> numbering = numbering_among(numbers, classes);

    std::vector<NumberedName> found;
    for (const CellRow& row : rows_) {
      require(row.cells.size() <= width, "line ", row.line, " has ", row.cells.size(), " cells, and the heading has ",
              width, "; put quotes around a name with a separator in it");
      const std::optional<Index> number = numbering ? parse_whole<Index>(row[*numbering]) : std::ssize(found);
      require(number.has_value(), "line ", row.line, ": ", quoted_excerpt(row[numbering.value_or(0)]),
              " is not a class's number");
      require(!row[names].empty() || row.filled() == 1, "line ", row.line, " has no name in column ", names + 1);
      found.push_back({row.line, number.value_or(0), std::string{row[names]}});
    }
    require(numbering || std::ssize(found) == classes, "there are ", found.size(), " labels for ", classes, " classes");
    // A heading that says nothing could be a class whose number is damaged.
    const bool is_heading_known =
        std::ranges::any_of(heading_.cells, is_name_heading) || std::ranges::any_of(heading_.cells, is_number_heading);
    require(heading_.cells.empty() || is_heading_known || std::ssize(found) == classes, "line ", heading_.line,
            " has no class's number; if it is a heading, head the names 'name'");
    return place_names(found, classes);
  }

 private:
  static constexpr Index most_titles = 20;
  static constexpr std::size_t most_columns = 256;  ///< That are searched for the names and the numbers.

  static bool is_integer_cell(std::string_view cell) { return parse_whole<Index>(cell).has_value(); }

  static bool has_number(const CellRow& row) { return std::ranges::any_of(row.cells, is_integer_cell); }

  /// Takes a row that heads the names or the numbers, and drops the narrower titles above it.
  bool find_heading() {
    const auto is_heading = [](const CellRow& row) {
      return row.filled() > 1 && !has_number(row) &&
             (std::ranges::any_of(row.cells, is_name_heading) || std::ranges::any_of(row.cells, is_number_heading));
    };
    const auto found = std::ranges::find_if(rows_, is_heading);
    if (found == rows_.end() || found - rows_.begin() > most_titles) return false;
    const auto is_title = [&](const CellRow& row) { return row.filled() < found->filled(); };
    // Among plain names, one such as "first name, given name" has no rows of a table under it.
    const auto is_entry = [&](const CellRow& row) {
      return row.cells.size() >= found->cells.size() || has_number(row);
    };
    if (!std::all_of(rows_.begin(), found, is_title) || std::none_of(found + 1, rows_.end(), is_entry)) return false;
    heading_ = *found;
    rows_.erase(rows_.begin(), found + 1);
    return true;
  }

  /// Drops the titles above the first row with a number. The last of them is a heading if it is as wide.
  bool find_numbers() {
    const auto first = std::ranges::find_if(rows_, has_number);
    if (first == rows_.end() || first - rows_.begin() > most_titles) return false;
    if (first != rows_.begin() && first[-1].cells.size() == first->cells.size()) heading_ = first[-1];
    rows_.erase(rows_.begin(), first);
    return true;
  }

  /// Other columns of integers hold colours or counts.
  std::optional<std::size_t> numbering_among(std::span<const std::size_t> columns, Index classes) const {
    for (const std::size_t column : columns) {
      if (is_number_heading(heading_[column]) || is_name_heading(heading_[column])) return column;
    }
    for (const std::size_t column : columns) {
      std::set<Index> numbers;
      for (const CellRow& row : rows_) numbers.insert(parse_whole<Index>(row[column]).value_or(-1));
      const bool reaches_last = numbers.size() == rows_.size() && *numbers.rbegin() == classes - 1;
      if (reaches_last || (columns.size() == 1 && (column == 0 || heading_.cells.empty()))) return column;
    }
    return {};
  }

  CellReader reader_;
  CellRow heading_;
  std::vector<CellRow> rows_;
};

}  // namespace lapwing::detail
