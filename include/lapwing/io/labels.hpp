#pragma once
// Class names, and the best classes of a classifier's output.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/input_file.hpp"
#include "lapwing/host/order.hpp"
#include "lapwing/io/label_forms.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {
namespace detail {

inline std::vector<std::string> written_lines(std::vector<std::string> lines) {
  std::erase(lines, "");
  return lines;
}

inline std::vector<std::string> parse_labels(std::string_view bytes) {
  std::string text = utf8_text(bytes);
  replace_all(text, "\u00A0", " ");
  std::vector<std::string> labels;
  // A separator alone on its line is a letter of an alphabet if it stands nowhere else, and otherwise an empty row.
  const bool has_one_comma = std::ranges::count(text, ',') == 1;
  const bool has_one_semicolon = std::ranges::count(text, ';') == 1;
  for (const std::string_view line : split_lines(text)) {
    const bool is_letter = (line == "," && has_one_comma) || (line == ";" && has_one_semicolon);
    labels.push_back(is_letter ? std::string{line} : bare_label(line));
  }
  if (!labels.empty() && labels.front().starts_with("sep=")) labels.erase(labels.begin());  // A hint for Excel.
  const std::vector<std::string> written = written_lines(labels);
  require(!written.empty(), "it holds no labels");
  require(!is_source_code(written), "line ", std::ranges::find(labels, written.front()) - labels.begin() + 1,
          ": it is a list or a dictionary in JSON, Python or C; save the names as plain text, one on each line");
  return labels;
}

/// Comments need a space after their mark, since `#` and `##ing` are labels of alphabets and vocabularies.
inline bool is_label_comment(std::string_view line) { return line.starts_with("# ") || line.starts_with("// "); }

/// A label on each line, with or without the blank ones and a heading, and without the bullets of a list.
inline std::optional<std::vector<std::string>> plain_labels(std::vector<std::string> lines, Index classes) {
  std::erase_if(lines, is_label_comment);
  const auto first = std::ranges::find_if(lines, [](const std::string& line) { return !line.empty(); });
  if (std::ssize(written_lines(lines)) == classes + 1 && is_name_heading(trimmed(*first, ":")) &&
      first->find_first_of(",;\t") == std::string::npos)
    lines.erase(lines.begin(), first + 1);
  if (std::ssize(written_lines(lines)) == classes) std::erase(lines, "");
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (std::ssize(lines) != classes) return {};
  const auto has_bullet = [](const std::string& line) { return line.starts_with("- ") || line.starts_with("* "); };
  if (std::ranges::all_of(lines, has_bullet)) {
    for (std::string& line : lines) line = bare_label(line.substr(2));
  }
  return lines;
}

inline std::vector<std::string> fit_labels(const std::vector<std::string>& lines, Index classes) {
  constexpr std::string_view separators[] = {"\t", ";", ",", "|"};
  std::vector<std::string> uncommented = lines;  // Each keeps its number.
  std::ranges::replace_if(uncommented, is_label_comment, "");
  std::string text;
  for (const std::string& line : uncommented) text += line + "\n";

  for (const std::string_view separator : separators) {
    if (auto tabled = LabelTable{text, separator}.labels(classes)) return *tabled;
  }
  if (auto numbered = numbered_labels(uncommented, classes)) return *numbered;
  if (auto plain = plain_labels(lines, classes)) return *plain;
  Index count = std::ssize(written_lines(uncommented));
  const bool is_one_line = count == 1;
  for (const std::string_view separator : separators) {
    // On several lines, "tench, Tinca tinca" is one name.
    if (!is_one_line && separator == "," && text.find(", ") != std::string::npos) continue;
    HostResult<std::vector<std::string>> cells = guarded([&] { return filled_cells(text, cells_between(separator)); });
    if (!cells) continue;
    for (std::string& cell : *cells) cell = bare_label(cell);
    require(std::ranges::none_of(*cells, is_number_heading) || std::ranges::none_of(*cells, is_name_heading) ||
                !is_one_line,
            "it has a table's heading, and no rows");
    if (std::ssize(*cells) == classes) return *cells;
    if (is_one_line) count = larger(count, std::ssize(*cells));
  }
  const bool off_by_one = count + 1 == classes || count == classes + 1;
  fail(ErrorKind::invalid, "there are ", count, " labels for ", classes, " classes",
       off_by_one ? "; does only one of the two start with a background class, or has the file a heading?" : "");
}

}  // namespace detail

/// The file's lines, without the space, quotes and separators around them. Blank lines are kept, since they can stand
/// for unused classes; `labels_for` decides.
inline HostResult<std::vector<std::string>> read_labels(const std::filesystem::path& path) {
  return detail::decode_file(
      path, [](std::span<const std::byte> bytes) { return detail::parse_labels(detail::as_text(bytes)); });
}

/// Exactly `classes` labels: a table's column of names; numbered lines; lines, with or without the blank ones; or cells
/// between tabs, semicolons or commas. Any other count would shift the names, and is an error.
inline HostResult<std::vector<std::string>> labels_for(const std::vector<std::string>& lines, Index classes) {
  return detail::guarded([&] {
    detail::require(classes > 0, "there are no classes to name");
    return detail::fit_labels(lines, classes);
  });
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
  detail::sort_stably(classes, [](const ClassScore& a, const ClassScore& b) {
    return a.score > b.score || (std::isnan(b.score) && !std::isnan(a.score));
  });
  classes.resize(detail::to_size(detail::clamped<Index>(count, 0, elements.size())));
  return classes;
}

inline std::vector<ClassScore> top_classes(AnyView scores, Index count) {
  return top_classes(scores, {0, scores.spec().shape.count()}, count);
}

}  // namespace lapwing
