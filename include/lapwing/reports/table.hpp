#pragma once
// Reports as tables for a terminal.

#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/graph/float_arithmetic.hpp"
#include "lapwing/reports/generation_forms.hpp"
#include "lapwing/reports/text.hpp"
#include "lapwing/reports/totals.hpp"

namespace lapwing {
namespace detail {

/// The parts that are not empty, with commas between them.
inline std::string listed(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) {
    if (!part.empty()) text.append(text.empty() ? "" : ", ").append(part);
  }
  return text;
}

inline std::string counted(std::int64_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

inline bool has_other_arithmetic(const BackendInfo& backend) {
  return !backend.arithmetic.empty() && backend.arithmetic != name_of(FloatArithmetic::model);
}

inline std::string backend_text(const BackendInfo& backend) {
  return listed({backend.name, backend.isa == backend.name ? "" : backend.isa, counted(backend.threads, "thread"),
                 backend.rounding.empty() ? "" : std::string{backend.rounding} + " rounding",
                 has_other_arithmetic(backend) ? std::string{backend.arithmetic} + " arithmetic" : ""});
}

inline std::string interval_text(const Timing& timing) {
  return duration_text(timing.median_ci95_ns[0]) + " to " + duration_text(timing.median_ci95_ns[1]);
}

inline std::string labelled_duration(const char* label, double nanoseconds) {
  return nanoseconds > 0 ? label + duration_text(nanoseconds) : "";
}

inline std::string memory_text(const MemoryInfo& memory, const ReportDetails& details) {
  const auto bytes = [](const char* label, std::int64_t count) { return count > 0 ? label + bytes_text(count) : ""; };
  const std::string parts =
      listed({bytes("activations ", details.activation_bytes - details.late_bytes),
              bytes("planned during the run ", details.late_bytes), bytes("scratch ", details.scratch_bytes)});
  const std::string released =
      details.released_bytes > 0 ? bytes(" (left in the file ", details.released_bytes) + ")" : "";
  return listed({bytes("weights ", memory.weights_bytes) + released, bytes("packed ", memory.packed_bytes),
                 bytes("arena ", memory.arena_bytes) + (parts.empty() ? "" : " (" + parts + ")"),
                 bytes("state ", details.state_bytes)});
}

inline std::string pace_text(const Pace& pace) {
  return listed({pace.cold ? "cold caches" : "", labelled_duration("a pause of ", pace.pause_ns),
                 labelled_duration("a start every ", pace.period_ns), pace.late > 0 ? join(pace.late, " late") : ""});
}

inline std::string device_text(const DeviceUse& device, std::int64_t macs) {
  const double share = macs > 0 ? static_cast<double>(device.macs) / static_cast<double>(macs) : 0;
  return join(device.nodes, " of ", counted(device.nodes + device.other_nodes, "node"),
              macs > 0 ? " and " + percent_text(share) + " of the MACs" : "", ", in ",
              counted(device.regions, "region"), "; each run uploads ", bytes_text(device.uploaded_bytes),
              " and downloads ", bytes_text(device.downloaded_bytes),
              device.memory_bytes > 0 ? "; " + bytes_text(device.memory_bytes) + " held" : "");
}

/// A label and its text for each thing that the report says.
inline std::vector<std::pair<std::string, std::string>> summary_rows(const Report& report,
                                                                     const ReportDetails& details) {
  const Timing& timing = report.timing;
  constexpr auto duration = labelled_duration;
  std::vector<std::pair<std::string, std::string>> rows;
  const auto row = [&](const char* label, const std::string& value) {
    if (!value.empty()) rows.emplace_back(label, value);
  };
  row("model",
      listed({report.model.name, report.model.format, details.file_bytes > 0 ? bytes_text(details.file_bytes) : "",
              report.model.macs > 0 ? count_text(static_cast<double>(report.model.macs)) + " MACs" : ""}));
  row("backend", report.backend.name.empty() ? "" : backend_text(report.backend));
  for (const DeviceUse& device : details.devices) {
    row("device", device.description);
    row("on device", device_text(device, report.model.macs));
  }
  row("machine",
      listed({report.machine.cpu, report.machine.compiler, details.affinity.empty() ? "" : "CPUs " + details.affinity,
              details.governor.empty() ? "" : details.governor + " governor"}));
  row("memory", memory_text(report.memory, details));
  if (details.process_peak_bytes > 0) {
    const std::int64_t other = other_bytes(report.memory, details);
    row("process", join("peak ", bytes_text(details.process_peak_bytes), ": ",
                        other > 0 ? join("the above, and ", bytes_text(other), " of code, libraries and loading")
                                  : "less than the above, not all of which was resident at once"));
  }
  row("start", listed({duration("load ", timing.load_ns), duration("prepare ", timing.prepare_ns),
                       duration("first run ", timing.first_ns)}));
  row("timed", counted(timing.iterations, details.generation.prompt_tokens > 0 ? "request" : "run") +
                   (timing.batch > 1 ? " in batches of " + std::to_string(timing.batch) : "") + ", after " +
                   std::to_string(timing.warmup) + " to warm up");
  row("pace", pace_text(details.pace));
  row("median", duration_text(timing.median_ns) + " (95% interval " + interval_text(timing) + "), " +
                    (timing.stable ? "stable" : "unstable"));
  row("spread", listed({duration("min ", timing.min_ns), duration("mean ", timing.mean_ns),
                        duration("p90 ", timing.p90_ns), duration("p99 ", timing.p99_ns),
                        duration("max ", timing.max_ns), duration("stddev ", timing.stddev_ns)}));
  row("prefill", prefill_text(details.generation));
  row("decode", decoding_text(details.generation));
  row("a token", token_spread_text(details.generation));
  row("images",
      timing.preprocess_ns > 0 ? duration("preprocessed in ", timing.preprocess_ns) + ", apart from the runs" : "");
  if (details.float_peak > 0) {
    row("roofline", join("a core's peak is ", count_text(details.float_peak), " float and ",
                         count_text(details.integer_peak), " 8-bit operations a second"));
  }
  for (const std::string_view warning : report.warnings) row("warning", std::string{warning});
  return rows;
}

inline std::string macs_text(std::int64_t macs) { return macs > 0 ? count_text(static_cast<double>(macs)) : ""; }

inline std::string roofline_text(const NodeDetails& node) {
  return node.bound.empty() ? "" : join(fixed(100 * node.roofline, 0), "% ", node.bound == "memory" ? "mem" : "ops");
}

/// Removes and returns the first of some names that are joined by "+". The next keeps its "+".
inline std::string take_link(std::string_view& chain) {
  std::string link{chain.substr(0, chain.find('+', 1))};
  chain.remove_prefix(link.size());
  return link;
}

/// Each reason once, with the numbers of its nodes.
inline std::string fallback_notes(std::span<const NodeDetails> nodes) {
  std::map<std::string_view, std::vector<Range>> reasons;
  for (Index index = 0; index < std::ssize(nodes); ++index) {
    if (nodes[to_size(index)].fallback.empty()) continue;
    std::vector<Range>& runs = reasons[nodes[to_size(index)].fallback];
    if (runs.empty() || runs.back().end < index) runs.push_back({index, index});
    ++runs.back().end;
  }
  TextTable notes{"lw"};
  for (const auto& [reason, runs] : reasons) {
    std::vector<std::string> numbers;
    for (const Range run : runs) numbers.push_back(join("#", run.begin, run.size() > 1 ? join("-", run.end - 1) : ""));
    notes.add({"fallback", join(joined(numbers, ", "), ": ", reason)});
  }
  return notes.text();
}

/// A "+" marks a node that runs in a chain with the one above. Under each stand the other nodes of the file that it
/// computes. A saved report may have a whole chain as one node.
inline std::string node_table(std::span<const NodeTiming> nodes, const ReportDetails& details) {
  const double total = total_ns(nodes);
  const bool is_detailed = !details.nodes.empty();
  TextTable table{is_detailed ? "rnnrrrrrn" : "rnnrrrrn"};
  const auto add = [&](std::vector<std::string> cells, std::string roofline, std::string name) {
    cells.resize(7);
    if (is_detailed) cells.push_back(std::move(roofline));
    cells.push_back(std::move(name));
    table.add(std::move(cells));
  };
  add({"#", "op", "kernel", "median", "share", "MACs", "GMAC/s"}, "roofline", "name");
  for (std::size_t index = 0; const NodeTiming& node : nodes) {
    const NodeDetails more = details_of(details, index);
    std::string_view ops = node.op;
    std::string_view kernels = node.kernel;
    add({join(index++), (more.is_chained ? "+" : "") + take_link(ops), take_link(kernels),
         duration_text(node.median_ns), total > 0 ? percent_text(node.median_ns / total) : "", macs_text(node.macs),
         node.macs > 0 && node.median_ns > 0 ? fixed(static_cast<double>(node.macs) / node.median_ns, 1) : ""},
        roofline_text(more), std::string{node.name});
    while (!ops.empty() || !kernels.empty()) add({"", take_link(ops), take_link(kernels)}, "", "");
    for (std::size_t source = 1; source < more.sources.size(); ++source) {
      if (more.sources[source] != more.sources[source - 1]) add({"", "", "fused"}, "", more.sources[source]);
    }
  }
  table.add({"", "total", "", duration_text(total)});
  for (const SourcePlace& source : details.source_nodes) {
    if (source.nodes.empty()) add({"", source.op, "at load, or unused"}, "", source.name);
  }
  return table.text() + fallback_notes(details.nodes);
}

inline std::string type_table(std::span<const NodeTiming> nodes) {
  const double total = total_ns(nodes);
  TextTable table{"nrrrr"};
  table.add({"op", "nodes", "time", "share", "MACs"});
  for (const TypeTotal& type : totals_by_type(nodes)) {
    table.add({std::string{type.op}, join(type.nodes), duration_text(type.median_ns),
               total > 0 ? percent_text(type.median_ns / total) : "", macs_text(type.macs)});
  }
  return table.text();
}

inline std::string report_table(const Report& report, const ReportDetails& details) {
  TextTable summary{"lw"};
  for (const auto& [label, text] : summary_rows(report, details)) summary.add({label, text});
  if (report.nodes.empty()) return summary.text();
  const bool repeats_types = totals_by_type(report.nodes).size() < report.nodes.size();
  return join(node_table(report.nodes, details), "\n", repeats_types ? type_table(report.nodes) + "\n" : "",
              summary.text());
}

}  // namespace detail

/// The nodes and their totals by type, if the report has any, then the summary. What is empty is left out.
inline std::string to_table(const Report& report) { return detail::report_table(report, {}); }
inline std::string to_table(const OwnedReport& report) { return detail::report_table(report, report.details); }

/// Several reports side by side, a row each.
inline std::string to_table(std::span<const Report> reports) {
  detail::TextTable table{"nlrlrrl"};
  table.add({"model", "backend", "median", "95% interval", "first run", "runs"});
  for (const Report& report : reports) {
    const Timing& timing = report.timing;
    table.add({std::string{report.model.name}, detail::backend_text(report.backend),
               detail::duration_text(timing.median_ns), detail::interval_text(timing),
               detail::duration_text(timing.first_ns), std::to_string(timing.iterations),
               timing.stable ? "" : "unstable"});
  }
  return table.text();
}

}  // namespace lapwing
