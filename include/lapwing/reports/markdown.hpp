#pragma once
// Reports as Markdown, for a pull request or a CI summary.

#include <span>
#include <string>
#include <string_view>
#include <vector>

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
  for (std::size_t index = 0; const NodeTiming& node : report.nodes) {
    text += markdown_row({std::string{node.name}, std::string{node.op}, std::string{node.kernel},
                          duration_text(node.median_ns), total > 0 ? percent_text(node.median_ns / total) : "",
                          macs_text(node.macs), roofline_text(details_of(report.details, index++))});
  }
  return text;
}

}  // namespace detail

/// A row for each report, their warnings, and the nodes of those that were profiled.
inline std::string to_markdown(std::span<const OwnedReport> reports) {
  using namespace detail;
  std::string text =
      "| Report | Backend | Processor | Median | 95% interval | p90 | First run | Weights | Arena "
      "|\n|---|---|---|--:|---|--:|--:|--:|--:|\n";
  std::string warnings;
  std::string nodes;
  for (const OwnedReport& report : reports) {
    const Timing& timing = report.timing;
    text += markdown_row({label_of(report), backend_text(report.backend), std::string{report.machine.cpu},
                          duration_text(timing.median_ns), interval_text(timing) + (timing.stable ? "" : ", unstable"),
                          duration_text(timing.p90_ns), duration_text(timing.first_ns),
                          bytes_text(report.memory.weights_bytes), bytes_text(report.memory.arena_bytes)});
    for (const std::string_view warning : report.warnings)
      warnings += join("- **", markdown_text(label_of(report)), "**: ", markdown_text(warning), "\n");
    if (!report.nodes.empty()) nodes += markdown_nodes(report);
  }
  return join(text, warnings.empty() ? "" : "\n", warnings, nodes);
}

}  // namespace lapwing
