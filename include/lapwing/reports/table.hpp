#pragma once
// Reports as tables for a terminal.

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/reports/text.hpp"
#include "lapwing/runner/report.hpp"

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

inline std::string backend_text(const BackendInfo& backend) {
  return listed({backend.name, backend.isa == backend.name ? "" : backend.isa, counted(backend.threads, "thread"),
                 backend.rounding.empty() ? "" : std::string{backend.rounding} + " rounding"});
}

inline std::string interval_text(const Timing& timing) {
  return duration_text(timing.median_ci95_ns[0]) + " to " + duration_text(timing.median_ci95_ns[1]);
}

inline std::string summary_table(const Report& report) {
  const Timing& timing = report.timing;
  const MemoryInfo& memory = report.memory;
  const auto duration = [](const char* label, double nanoseconds) {
    return nanoseconds > 0 ? label + duration_text(nanoseconds) : "";
  };
  const auto bytes = [](const char* label, std::int64_t count) { return count > 0 ? label + bytes_text(count) : ""; };
  TextTable table{"ll"};
  const auto row = [&](const char* label, const std::string& value) {
    if (!value.empty()) table.add({label, value});
  };
  row("model", listed({report.model.name, report.model.format,
                       report.model.macs > 0 ? count_text(static_cast<double>(report.model.macs)) + " MACs" : ""}));
  row("backend", report.backend.name.empty() ? "" : backend_text(report.backend));
  row("machine", listed({report.machine.cpu, report.machine.compiler}));
  row("memory", listed({bytes("weights ", memory.weights_bytes), bytes("packed ", memory.packed_bytes),
                        bytes("arena ", memory.arena_bytes)}));
  row("start", listed({duration("load ", timing.load_ns), duration("prepare ", timing.prepare_ns),
                       duration("first run ", timing.first_ns)}));
  row("timed", counted(timing.iterations, "run") +
                   (timing.batch > 1 ? " in batches of " + std::to_string(timing.batch) : "") + ", after " +
                   std::to_string(timing.warmup) + " to warm up");
  row("median", duration_text(timing.median_ns) + " (95% interval " + interval_text(timing) + "), " +
                    (timing.stable ? "stable" : "unstable"));
  row("spread", listed({duration("min ", timing.min_ns), duration("mean ", timing.mean_ns),
                        duration("p90 ", timing.p90_ns), duration("p99 ", timing.p99_ns),
                        duration("max ", timing.max_ns), duration("stddev ", timing.stddev_ns)}));
  row("images",
      timing.preprocess_ns > 0 ? duration("preprocessed in ", timing.preprocess_ns) + ", apart from the runs" : "");
  for (const std::string_view warning : report.warnings) row("warning", std::string{warning});
  return table.text();
}

inline std::string node_table(std::span<const NodeTiming> nodes) {
  double total_ns = 0;
  for (const NodeTiming& node : nodes) total_ns += node.median_ns;
  TextTable table{"rllrrrrl"};
  table.add({"#", "op", "kernel", "median", "share", "MACs", "GMAC/s", "name"});
  Index number = 0;
  for (const NodeTiming& node : nodes) {
    const auto macs = static_cast<double>(node.macs);
    table.add({std::to_string(number++), std::string{node.op}, std::string{node.kernel}, duration_text(node.median_ns),
               total_ns > 0 ? fixed(100 * node.median_ns / total_ns, 1) + "%" : "", macs > 0 ? count_text(macs) : "",
               macs > 0 && node.median_ns > 0 ? fixed(macs / node.median_ns, 1) : "", std::string{node.name}});
  }
  table.add({"", "total", "", duration_text(total_ns)});
  return table.text();
}

}  // namespace detail

/// The nodes, if the report has any, then the summary. What the report leaves empty is left out.
inline std::string to_table(const Report& report) {
  return (report.nodes.empty() ? "" : detail::node_table(report.nodes) + "\n") + detail::summary_table(report);
}

/// Several reports side by side, a row each.
inline std::string to_table(std::span<const Report> reports) {
  detail::TextTable table{"llrlrrl"};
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
