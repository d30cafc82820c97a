#pragma once
// Reports as Markdown, for a pull request or a CI summary.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/reports/finding.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {
namespace detail {

/// No markup, link or cell border comes out of a name.
inline std::string markdown_text(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    if (letter == '<' || letter == '>' || letter == '&') {
      safe += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;";
    } else {
      safe.append(std::string_view{"\\`*_[]|~$#!@"}.find(letter) != std::string_view::npos ? "\\" : "") += letter;
    }
  }
  return safe;
}

inline std::string markdown_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += " " + markdown_text(cell) + " |";
  return row + "\n";
}

inline std::string markdown_nodes(const OwnedReport& report) {
  const double total = total_ns(report.nodes);
  std::string text =
      join("\n### ", markdown_text(label_of(report)),
           "\n\n| Node | Op | Kernel | Median | Share | MACs | Roofline |\n|---|---|---|--:|--:|--:|--:|\n");
  std::vector<std::string> names;
  for (const NodeTiming& node : report.nodes) names.push_back(printable(node.name));
  const auto short_names = NameShortener{names}.shortened(60);
  for (std::size_t index = 0; const NodeTiming& node : report.nodes) {
    const std::string& name = short_names.at(names[index]);
    text += markdown_row({name, std::string{node.op}, std::string{node.kernel}, duration_text(node.median_ns),
                          total > 0 ? percent_text(node.median_ns / total) : "", macs_text(node.macs),
                          roofline_text(details_of(report.details, index++))});
  }
  return text;
}

inline std::string markdown_overview(std::span<const OwnedReport> reports, std::span<const Finding> findings) {
  if (reports.empty() && !has_scores(findings)) return "";
  std::string text =
      "| Report | Backend | Processor | Median | Accuracy | Size | 95% interval | p90 | First run | Weights | Arena |\n"
      "|---|---|---|--:|--:|--:|---|--:|--:|--:|--:|\n";
  for (const OwnedReport& report : reports) {
    const Timing& timing = report.timing;
    text += markdown_row({label_of(report), backend_text(report.backend), std::string{report.machine.cpu},
                          duration_text(timing.median_ns), "",
                          model_size_text(report.details.file_bytes, report.memory.weights_bytes),
                          interval_text(timing) + (timing.stable ? "" : ", unstable"), duration_text(timing.p90_ns),
                          duration_text(timing.first_ns), bytes_text(report.memory.weights_bytes),
                          bytes_text(report.memory.arena_bytes)});
  }
  for (const Finding& finding : findings) {
    for (const SavedScore& score : finding.scores) {
      text += markdown_row({label_of(finding, score), "", "", duration_text(score.median_ns), accuracy_text(score),
                            model_size_text(score.file_bytes, score.weights_bytes), "", "", "",
                            bytes_text(score.weights_bytes), bytes_text(score.arena_bytes)});
    }
  }
  return text;
}

inline std::string markdown_generation(std::span<const OwnedReport> reports) {
  std::string text;
  for (const std::vector<std::string>& row : generation_rows(reports))
    text += markdown_row(row) + (text.empty() ? "|---|--:|--:|--:|--:|--:|--:|\n" : "");
  return text;
}

inline std::string markdown_findings(std::span<const Finding> findings) {
  if (findings.empty()) return "";
  std::string text = "| Check | Command | Status | Result |\n|---|---|---|---|\n";
  for (const Finding& finding : findings)
    text += markdown_row({finding.label, finding.command, finding.status, finding.summary});
  return text;
}

inline std::string markdown_warning(std::string_view label, std::string_view warning) {
  return join("- **", markdown_text(label), "**: ", markdown_text(warning), "\n");
}

}  // namespace detail

/// A row for each report and each scored model, one for each finding, the warnings, and the nodes of each profile.
inline std::string to_markdown(std::span<const OwnedReport> reports, std::span<const Finding> findings = {}) {
  using namespace detail;
  std::string warnings;
  std::string nodes;
  for (const OwnedReport& report : reports) {
    for (const std::string_view warning : report.warnings) warnings += markdown_warning(label_of(report), warning);
    if (!report.nodes.empty()) nodes += markdown_nodes(report);
  }
  for (const Finding& finding : findings) {
    for (const std::string& warning : finding.warnings) warnings += markdown_warning(finding.label, warning);
  }
  std::vector<std::string> parts{markdown_overview(reports, findings), markdown_generation(reports),
                                 markdown_findings(findings), warnings};
  std::erase(parts, "");
  return joined(parts, "\n") + nodes;
}

}  // namespace lapwing
