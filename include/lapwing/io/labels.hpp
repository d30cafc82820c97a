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

inline std::vector<std::string> parse_labels(std::string_view text) {
  const std::string decoded = utf8_text(text);
  std::vector<std::string> labels;
  for (const std::string_view line : split_lines(decoded)) labels.emplace_back(trimmed(line));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  require(!labels.empty(), "it holds no labels");
  return labels;
}

}  // namespace detail

/// One label a line, with any line ending, and without a byte order mark or the space around it. Blank lines between
/// labels are kept, since they can stand for unused classes; `labels_for` decides.
inline HostResult<std::vector<std::string>> read_labels(const std::filesystem::path& path) {
  return detail::decode_file(
      path, [](std::span<const std::byte> bytes) { return detail::parse_labels(detail::as_text(bytes)); });
}

/// Exactly `classes` labels: without the blank ones if that is what fits. Any other count would shift the names.
inline HostResult<std::vector<std::string>> labels_for(std::vector<std::string> labels, Index classes) {
  if (std::ssize(labels) != classes) std::erase(labels, "");
  if (std::ssize(labels) == classes) return labels;
  const bool off_by_one = std::ssize(labels) + 1 == classes || std::ssize(labels) == classes + 1;
  return Diagnostics{ErrorKind::invalid,
                     detail::join("there are ", labels.size(), " labels for ", classes, " classes",
                                  off_by_one ? "; does only one of the two start with a background class?" : "")};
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
