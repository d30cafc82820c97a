#pragma once
// Class names, and the best classes of a classifier's output.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/io/input_file.hpp"
#include "lapwing/io/lines.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {
namespace detail {

/// Without the space around it, the empty cells after it, and the quotes that a spreadsheet adds.
inline std::string bare_label(std::string_view cell) {
  cell = trimmed(cell.substr(0, cell.find_last_not_of(",; \t") + 1));
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return std::string{cell};
  std::string inner{cell.substr(1, cell.size() - 2)};
  const auto quotes = std::ranges::count(inner, '"');
  replace_all(inner, "\"\"", "\"");
  return std::string{2 * std::ranges::count(inner, '"') == quotes ? trimmed(inner) : cell};
}

/// Between quotes, a separator is part of the cell.
inline std::vector<std::string> label_cells(std::span<const std::string> lines, char separator) {
  std::vector<std::string> cells;
  for (const std::string_view line : lines) {
    bool quoted = false;
    for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
      if (at < line.size() && line[at] == '"') quoted = !quoted;
      if (at < line.size() && (quoted || line[at] != separator)) continue;
      cells.push_back(bare_label(line.substr(start, at - start)));
      start = at + 1;
    }
  }
  std::erase(cells, "");
  return cells;
}

/// From lines such as `7,cat`, `7: cat` or `7  cat` whose numbers rise to the last class, perhaps with gaps and under a
/// heading. Empty for any other lines.
inline std::vector<std::string> numbered_labels(std::span<const std::string> lines, Index classes) {
  std::vector<std::string> labels;
  for (const std::string_view line : lines) {
    const std::size_t end = smaller(line.find_first_of(",;:\t"), line.find("  "));
    const Index number = end < line.size() ? parse_whole<Index>(trimmed(line.substr(0, end), "\" ")).value_or(-1) : -1;
    if (line.empty() || (number < 0 && labels.empty())) continue;
    if (number < std::ssize(labels) || number >= classes) return {};
    labels.resize(to_size(number));
    labels.push_back(bare_label(line.substr(end + 1)));
  }
  const bool is_mostly_numbered = std::ssize(labels) - std::ranges::count(labels, "") > 1;
  return is_mostly_numbered && std::ssize(labels) == classes ? labels : std::vector<std::string>{};
}

/// The cells under a heading such as `index,mid,display_name`, in the order of the rows, or of a column of numbers if
/// there is one. Empty for any other lines. Requires that none is blank.
inline std::vector<std::string> tabled_labels(std::span<const std::string> lines, char separator, Index classes) {
  if (lines.size() < 2) return {};
  const std::vector<std::string> heading = label_cells(lines.first(1), separator);
  std::vector<std::vector<std::string>> columns(heading.size());
  for (const std::string& line : lines.subspan(1)) {
    const std::vector<std::string> cells = label_cells({&line, 1}, separator);
    if (cells.size() != heading.size() || cells.size() < 2) return {};
    for (std::size_t column = 0; column < cells.size(); ++column) columns[column].push_back(cells[column]);
  }
  std::vector<std::string> names;
  std::vector<std::string> numbers;
  for (std::size_t column = columns.size(); column-- > 0;) {
    const std::string title = lower_case(heading[column]);
    if (std::ranges::all_of(columns[column],
                            [](const std::string& cell) { return parse_whole<Index>(cell).has_value(); })) {
      numbers = columns[column];
    } else if (title.ends_with("name") || title.ends_with("label") || title == "class") {
      names = columns[column];
    }
  }
  if (numbers.empty()) return std::ssize(names) == classes ? names : std::vector<std::string>{};
  for (std::size_t row = 0; row < names.size(); ++row) names[row].insert(0, numbers[row] + "\t");
  return numbered_labels(names, classes);
}

inline std::vector<std::string> parse_labels(std::string_view bytes) {
  std::string text = utf8_text(bytes);
  replace_all(text, "\u00A0", " ");
  std::vector<std::string> labels;
  for (const std::string_view line : split_lines(text)) labels.push_back(bare_label(line));
  if (!labels.empty() && labels.front().starts_with("sep=")) labels.erase(labels.begin());  // A hint for Excel.
  require(std::ranges::count(labels, "") < std::ssize(labels), "it holds no labels");
  return labels;
}

}  // namespace detail

/// The file's lines, without the space, quotes and separators around them. Blank lines are kept, since they can stand
/// for unused classes; `labels_for` decides.
inline HostResult<std::vector<std::string>> read_labels(const std::filesystem::path& path) {
  return detail::decode_file(
      path, [](std::span<const std::byte> bytes) { return detail::parse_labels(detail::as_text(bytes)); });
}

/// Exactly `classes` labels, by the first reading that gives as many: a table's column of names; numbered lines; lines,
/// with or without the blank ones; or cells between tabs, semicolons or commas. Any other count would shift the names.
inline HostResult<std::vector<std::string>> labels_for(std::vector<std::string> lines, Index classes) {
  constexpr char separators[] = {'\t', ';', ','};
  std::vector<std::string> written = lines;
  std::erase(written, "");
  for (const char separator : separators) {
    if (auto tabled = detail::tabled_labels(written, separator, classes); !tabled.empty()) return tabled;
  }
  if (auto numbered = detail::numbered_labels(lines, classes); !numbered.empty()) return numbered;
  if (std::ssize(written) == classes) return written;
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (std::ssize(lines) == classes) return lines;
  Index count = std::ssize(written);
  for (const char separator : separators) {
    std::vector<std::string> cells = detail::label_cells(written, separator);
    if (std::ssize(cells) == classes) return cells;
    if (written.size() == 1) count = detail::larger(count, std::ssize(cells));
  }
  const bool off_by_one = count + 1 == classes || count == classes + 1;
  return Diagnostics{
      ErrorKind::invalid,
      detail::join(
          "there are ", count, " labels for ", classes, " classes",
          off_by_one ? "; does only one of the two start with a background class, or has the file a heading?" : "")};
}

struct ClassScore {
  Index index = 0;
  double score = 0;  ///< Dequantised.
};

/// The `count` highest of some elements, best first and numbered from the first of them. Ties go to the lower index,
/// and NaN comes last.
inline std::vector<ClassScore> top_classes(AnyView scores, Range elements, Index count) {
  std::vector<ClassScore> classes;
  for (Index index = 0; index < elements.size(); ++index) {
    classes.push_back({index, real_value(scores, elements.begin + index)});
  }
  std::ranges::stable_sort(classes, [](const ClassScore& a, const ClassScore& b) {
    return a.score > b.score || (std::isnan(b.score) && !std::isnan(a.score));
  });
  classes.resize(detail::to_size(detail::clamped<Index>(count, 0, elements.size())));
  return classes;
}

inline std::vector<ClassScore> top_classes(AnyView scores, Index count) {
  return top_classes(scores, {0, scores.spec().shape.count()}, count);
}

}  // namespace lapwing
