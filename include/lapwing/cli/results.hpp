#pragma once
// What `run` prints of its outputs: their first values, or the top classes.

#include <span>
#include <string>
#include <vector>

#include "lapwing/io/labels.hpp"
#include "lapwing/io/text.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing::detail {

inline std::string first_values(AnyView tensor) {
  constexpr Index most = 10;
  constexpr std::size_t most_letters = 80;
  const Index count = tensor.spec().shape.count();
  std::string text;
  for (Index offset = 0; offset < smaller(count, most); ++offset) {
    const std::string value = value_text(tensor, offset);
    const bool is_long = value.size() > most_letters;
    text += tensor.spec().type != ElementType::string
                ? " " + value
                : join(" \"", printable(value.substr(0, most_letters)), is_long ? "...\"" : "\"");
  }
  return count > most ? text + " ..." : text;
}

/// The scores of one sample: all but the batch axis.
inline Index classes_of(const Shape& shape) { return shape.count({shape.rank() > 1 ? 1 : 0, shape.rank()}); }

/// The `top` classes of each run of `classes` scores, with the run's name or number if there are several.
inline std::string class_table(AnyView scores, Index classes, Index top, std::span<const std::string> labels,
                               std::span<const std::string> names) {
  const Index rows = classes > 0 ? scores.spec().shape.count() / classes : 0;
  const bool has_names = std::ssize(names) == rows;
  TextTable table{rows <= 1 ? "rrl" : has_names ? "lrrl" : "rrrl"};
  const auto add = [&](const std::string& item, std::vector<std::string> cells) {
    if (rows > 1) cells.insert(cells.begin(), item);
    table.add(std::move(cells));
  };
  add("item", {"class", "score", labels.empty() ? "" : "label"});
  for (Index row = 0; row < rows; ++row) {
    for (const ClassScore& entry : top_classes(scores, {row * classes, (row + 1) * classes}, top)) {
      add(has_names ? names[to_size(row)] : std::to_string(row),
          {std::to_string(entry.index), fixed(entry.score, 4), labels.empty() ? "" : labels[to_size(entry.index)]});
    }
  }
  return table.text("  ");
}

}  // namespace lapwing::detail
