#pragma once
// Reports as CSV, for spreadsheets and scripts.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/reports/finding.hpp"
#include "lapwing/reports/generation_forms.hpp"
#include "lapwing/reports/text.hpp"
#include "lapwing/reports/totals.hpp"

namespace lapwing {
namespace detail {

/// Quoted as RFC 4180 says. An apostrophe goes before what a spreadsheet would take for a formula.
inline std::string csv_text(std::string_view text) {
  std::string cell = "\"";
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string_view::npos && std::string_view{"=+-@"}.find(text[first]) != std::string_view::npos)
    cell += '\'';
  for (const char letter : printable(text)) cell.append(letter == '"' ? 2 : 1, letter);
  return text.empty() ? "" : cell + '"';
}

inline std::string csv_line(const std::vector<std::string>& cells) {
  std::string line;
  for (const std::string& cell : cells) line.append(cell) += ',';
  line.back() = '\n';
  return line;
}

inline std::string known_count(std::int64_t count) { return count > 0 ? join(count) : ""; }

/// Cells by the names of their columns.
using CsvRow = std::map<std::string_view, std::string>;

inline CsvRow csv_row(const OwnedReport& report) {
  const Timing& timing = report.timing;
  const auto ns = [](double time) { return fixed(time, 1); };
  const std::vector<std::string> warnings{report.warnings.begin(), report.warnings.end()};
  const GenerationDetails& generation = report.details.generation;
  const auto known = [](double figure) { return figure > 0 ? fixed(figure, 2) : ""; };
  return {{"label", csv_text(label_of(report))},
          {"model", csv_text(report.model.name)},
          {"format", csv_text(report.model.format)},
          {"macs", join(report.model.macs)},
          {"backend", csv_text(report.backend.name)},
          {"isa", csv_text(report.backend.isa)},
          {"threads", join(report.backend.threads)},
          {"rounding", csv_text(report.backend.rounding)},
          {"arithmetic", csv_text(report.backend.arithmetic)},
          {"cpu", csv_text(report.machine.cpu)},
          {"compiler", csv_text(report.machine.compiler)},
          {"load_ns", ns(timing.load_ns)},
          {"prepare_ns", ns(timing.prepare_ns)},
          {"first_ns", ns(timing.first_ns)},
          {"iterations", join(timing.iterations)},
          {"min_ns", ns(timing.min_ns)},
          {"median_ns", ns(timing.median_ns)},
          {"mean_ns", ns(timing.mean_ns)},
          {"p90_ns", ns(timing.p90_ns)},
          {"p99_ns", ns(timing.p99_ns)},
          {"max_ns", ns(timing.max_ns)},
          {"stddev_ns", ns(timing.stddev_ns)},
          {"median_low_ns", ns(timing.median_ci95_ns[0])},
          {"median_high_ns", ns(timing.median_ci95_ns[1])},
          {"stable", timing.stable ? "true" : "false"},
          {"weights_bytes", join(report.memory.weights_bytes)},
          {"packed_bytes", join(report.memory.packed_bytes)},
          {"arena_bytes", join(report.memory.arena_bytes)},
          {"scratch_bytes", known_count(report.details.scratch_bytes)},
          {"process_peak_bytes", known_count(report.details.process_peak_bytes)},
          {"warnings", csv_text(joined(warnings, " | "))},
          {"file_bytes", known_count(report.details.file_bytes)},
          {"prompt_tokens", known_count(generation.prompt_tokens)},
          {"new_tokens", known_count(generation.new_tokens)},
          {"prefill_tokens_per_s", known(generation.prefill_tokens_per_s)},
          {"decode_tokens_per_s", known(generation.decode_tokens_per_s)},
          {"first_token_ns", known(generation.first_token_ns)}};
}

/// An evaluation has one for each of its models.
inline std::vector<CsvRow> csv_rows(const Finding& finding) {
  const CsvRow common{{"label", csv_text(finding.label)},
                      {"warnings", csv_text(joined(finding.warnings, " | "))},
                      {"command", csv_text(finding.command)},
                      {"status", csv_text(finding.status)},
                      {"result", csv_text(finding.summary)}};
  if (finding.scores.empty()) return {common};
  std::vector<CsvRow> rows;
  for (const SavedScore& score : finding.scores) {
    CsvRow& row = rows.emplace_back(CsvRow{{"label", csv_text(label_of(finding, score))},
                                           {"model", csv_text(score.model)},
                                           {"median_ns", fixed(score.median_ns, 1)},
                                           {"weights_bytes", join(score.weights_bytes)},
                                           {"arena_bytes", join(score.arena_bytes)},
                                           {"file_bytes", known_count(score.file_bytes)},
                                           {"metric", csv_text(score.metric)},
                                           {"accuracy", fixed(score.accuracy, 6)}});
    row.insert(common.begin(), common.end());
  }
  return rows;
}

}  // namespace detail

/// A row for each report, each scored model, and each other finding.
inline std::string to_csv(std::span<const OwnedReport> reports, std::span<const Finding> findings = {}) {
  using namespace detail;
  // clang-format off
  std::vector<std::string> columns{
      "label", "model", "format", "macs", "backend", "isa", "threads", "rounding", "cpu", "compiler", "load_ns",
      "prepare_ns", "first_ns", "iterations", "min_ns", "median_ns", "mean_ns", "p90_ns", "p99_ns", "max_ns",
      "stddev_ns", "median_low_ns", "median_high_ns", "stable", "weights_bytes", "packed_bytes", "arena_bytes",
      "scratch_bytes", "process_peak_bytes", "warnings", "file_bytes", "metric", "accuracy", "command", "status",
      "result"};
  // clang-format on
  for (const OwnedReport& report : reports) {
    if (has_other_arithmetic(report.backend) && columns.back() != "arithmetic") columns.emplace_back("arithmetic");
  }
  if (!generation_rows(reports).empty()) {
    columns.insert(columns.end(),
                   {"prompt_tokens", "new_tokens", "prefill_tokens_per_s", "decode_tokens_per_s", "first_token_ns"});
  }
  std::string text = csv_line(columns);
  const auto add = [&](CsvRow row) {
    std::vector<std::string> cells;
    for (const std::string& column : columns) cells.push_back(row[column]);
    text += csv_line(cells);
  };
  for (const OwnedReport& report : reports) add(csv_row(report));
  for (const Finding& finding : findings) {
    for (const CsvRow& row : csv_rows(finding)) add(row);
  }
  return text;
}

/// A row for each node that runs, then one with no figures for each other node of the file, so that columns add up.
inline std::string to_node_csv(std::span<const OwnedReport> reports) {
  using namespace detail;
  std::string text =
      "label,node,name,op,kernel,median_ns,share,macs,operations,bytes,threads,roofline,bound,fallback,fused_into\n";
  for (const OwnedReport& report : reports) {
    const std::string label = csv_text(label_of(report));
    const double total = total_ns(report.nodes);
    for (std::size_t index = 0; const NodeTiming& node : report.nodes) {
      const NodeDetails more = details_of(report.details, index);
      text += csv_line({label, join(index++), csv_text(node.name), csv_text(node.op), csv_text(node.kernel),
                        fixed(node.median_ns, 1), total > 0 ? fixed(node.median_ns / total, 4) : "", join(node.macs),
                        known_count(more.operations), known_count(more.bytes), join(more.threads),
                        more.bound.empty() ? "" : fixed(more.roofline, 3), csv_text(more.bound),
                        csv_text(more.fallback), ""});
    }
    for (const SourcePlace& source : report.details.source_nodes) {
      const NodeTiming* host = source.nodes.empty() ? nullptr : &report.nodes[to_size(source.nodes.front())];
      if (host != nullptr && host->name == source.name) continue;
      std::vector<std::string> cells{label, "", csv_text(source.name), csv_text(source.op),
                                     csv_text(host != nullptr ? host->kernel : "at load, or unused")};
      cells.resize(14);
      cells.push_back(host != nullptr ? join(source.nodes.front()) : "");
      text += csv_line(cells);
    }
  }
  return text;
}

}  // namespace lapwing
