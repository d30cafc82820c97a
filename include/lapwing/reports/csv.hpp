#pragma once
// Reports as CSV, for spreadsheets and scripts.

#include <span>
#include <string>
#include <string_view>
#include <vector>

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

}  // namespace detail

/// A row for each report.
inline std::string to_csv(std::span<const OwnedReport> reports) {
  using namespace detail;
  std::string text =
      "label,model,format,macs,backend,isa,threads,rounding,cpu,compiler,load_ns,prepare_ns,first_ns,iterations,min_ns,"
      "median_ns,mean_ns,p90_ns,p99_ns,max_ns,stddev_ns,median_low_ns,median_high_ns,stable,weights_bytes,packed_bytes,"
      "arena_bytes,scratch_bytes,process_peak_bytes,warnings\n";
  for (const OwnedReport& report : reports) {
    const Timing& timing = report.timing;
    const auto ns = [](double time) { return fixed(time, 1); };
    const std::vector<std::string> warnings{report.warnings.begin(), report.warnings.end()};
    text += csv_line({csv_text(label_of(report)),
                      csv_text(report.model.name),
                      csv_text(report.model.format),
                      join(report.model.macs),
                      csv_text(report.backend.name),
                      csv_text(report.backend.isa),
                      join(report.backend.threads),
                      csv_text(report.backend.rounding),
                      csv_text(report.machine.cpu),
                      csv_text(report.machine.compiler),
                      ns(timing.load_ns),
                      ns(timing.prepare_ns),
                      ns(timing.first_ns),
                      join(timing.iterations),
                      ns(timing.min_ns),
                      ns(timing.median_ns),
                      ns(timing.mean_ns),
                      ns(timing.p90_ns),
                      ns(timing.p99_ns),
                      ns(timing.max_ns),
                      ns(timing.stddev_ns),
                      ns(timing.median_ci95_ns[0]),
                      ns(timing.median_ci95_ns[1]),
                      timing.stable ? "true" : "false",
                      join(report.memory.weights_bytes),
                      join(report.memory.packed_bytes),
                      join(report.memory.arena_bytes),
                      known_count(report.details.scratch_bytes),
                      known_count(report.details.process_peak_bytes),
                      csv_text(joined(warnings, " | "))});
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
