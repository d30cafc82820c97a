#pragma once
// Several saved results in a terminal.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/reports/finding.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {
namespace detail {

inline std::string overview_table(std::span<const OwnedReport> reports, std::span<const Finding> findings) {
  if (reports.empty() && !has_scores(findings)) return "";
  TextTable table{"nlrrrlr"};
  table.add({"report", "backend", "median", "accuracy", "size", "95% interval", "first run"});
  for (const OwnedReport& report : reports) {
    const Timing& timing = report.timing;
    BackendInfo backend = report.backend;
    backend.rounding = {};
    table.add({label_of(report), backend_text(backend), duration_text(timing.median_ns), "",
               model_size_text(report.details.file_bytes, report.memory.weights_bytes), interval_text(timing),
               duration_text(timing.first_ns)});
  }
  for (const Finding& finding : findings) {
    for (const SavedScore& score : finding.scores) {
      table.add({label_of(finding, score), "", duration_text(score.median_ns), accuracy_text(score),
                 model_size_text(score.file_bytes, score.weights_bytes)});
    }
  }
  return table.text();
}

inline std::string findings_table(std::span<const Finding> findings) {
  TextTable table{"lnlw"};
  for (const Finding& finding : findings) table.add({finding.status, finding.label, finding.command, finding.summary});
  return table.text();
}

}  // namespace detail

/// A lone report in full. Otherwise a row for each report and each scored model, the findings, and the warnings.
inline std::string to_overview_table(std::span<const OwnedReport> reports, std::span<const Finding> findings = {}) {
  using namespace detail;
  if (reports.size() == 1 && findings.empty()) return to_table(reports.front());
  std::vector<std::string> warnings;
  for (const OwnedReport& report : reports) {
    for (const std::string_view warning : report.warnings) warnings.push_back(join(label_of(report), ": ", warning));
  }
  for (const Finding& finding : findings) {
    for (const std::string& warning : finding.warnings) warnings.push_back(join(finding.label, ": ", warning));
  }
  std::vector<std::string> parts{overview_table(reports, findings), generation_table(reports), findings_table(findings),
                                 warning_lines(warnings)};
  std::erase(parts, "");
  return joined(parts, "\n");
}

}  // namespace lapwing
