#pragma once
// A saved result that is no measurement: of `eval`, `verify`, `compare` or a sweep, or of a suite's case that failed.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lapwing/reports/text.hpp"

namespace lapwing {

/// One model of an evaluation. A size of 0 is unknown.
struct SavedScore {
  std::string model = {};
  std::string metric = {};  ///< "top-1" or "mean IoU".
  double accuracy = 0;
  double median_ns = 0;
  std::int64_t file_bytes = 0;
  std::int64_t weights_bytes = 0;
  std::int64_t arena_bytes = 0;
};

struct Finding {
  std::string label = {};    ///< Its case's name, or its file's.
  std::string command = {};  ///< "eval", "verify", "compare", "sweep", "bench", or "case" if it gave no result.
  std::string status = {};   ///< As a suite's: "ok", "failed", "error", "unsupported", "too noisy" or "not run".
  std::string summary = {};
  std::vector<std::string> warnings = {};
  std::vector<SavedScore> scores = {};
};

namespace detail {

inline std::string label_of(const Finding& finding, const SavedScore& score) {
  return finding.label + ": " + score.model;
}

inline std::string accuracy_text(const SavedScore& score) {
  return percent_text(score.accuracy, 2) + " " + score.metric;
}

/// A board knows of no file.
inline std::string model_size_text(std::int64_t file_bytes, std::int64_t weights_bytes) {
  if (file_bytes > 0) return bytes_text(file_bytes);
  return weights_bytes > 0 ? bytes_text(weights_bytes) + " weights" : "";
}

inline bool has_scores(std::span<const Finding> findings) {
  return std::ranges::any_of(findings, [](const Finding& finding) { return !finding.scores.empty(); });
}

}  // namespace detail
}  // namespace lapwing
