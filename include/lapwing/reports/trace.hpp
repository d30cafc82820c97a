#pragma once
// Profiles in the Trace Event format, which Perfetto and chrome://tracing open.

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "lapwing/reports/json_text.hpp"
#include "lapwing/reports/totals.hpp"

namespace lapwing {
namespace detail {

/// A saved report has no timeline, so its nodes' medians stand end to end.
inline std::vector<TimelineEvent> timeline_of(const OwnedReport& report) {
  if (!report.details.timeline.empty()) return report.details.timeline;
  std::vector<TimelineEvent> events;
  for (const NodeTiming& node : report.nodes) {
    const double start = events.empty() ? 0 : events.back().end_ns;
    events.push_back({0, std::ssize(events), start, start + node.median_ns});
  }
  return events;
}

inline Document trace_slice(Index process, std::string_view name, std::string_view category, double start_ns,
                            double end_ns) {
  return {{"name", name},
          {"cat", category},
          {"ph", "X"},
          {"pid", process},
          {"tid", process},
          {"ts", start_ns / 1000},
          {"dur", (end_ns - start_ns) / 1000}};
}

inline void add_trace_events(Document& events, const OwnedReport& report, Index process) {
  events.push_back({{"name", "process_name"}, {"ph", "M"}, {"pid", process}, {"args", {{"name", label_of(report)}}}});
  const std::vector<TimelineEvent> timeline = timeline_of(report);
  for (auto event = timeline.begin(); event != timeline.end(); ++event) {
    if (event == timeline.begin() || event[-1].run != event->run) {
      const auto next =
          std::find_if(event, timeline.end(), [&](const TimelineEvent& other) { return other.run != event->run; });
      const std::string name = report.details.timeline.empty() ? "medians" : join("run ", event->run);
      events.push_back(trace_slice(process, name, "run", event->start_ns, next[-1].end_ns));
    }
    const NodeTiming& node = report.nodes[to_size(event->node)];
    const NodeDetails more = details_of(report.details, to_size(event->node));
    // Viewers round starts and lengths apart, and drop a slice that then overlaps its neighbour or its run.
    const double end_ns = larger(event->start_ns, event->end_ns - 2);
    Document slice = trace_slice(process, node.name, node.op, event->start_ns, end_ns);
    slice["args"] = {{"op", node.op}, {"kernel", node.kernel}, {"macs", node.macs}};
    if (more.bytes > 0) slice["args"]["bytes"] = more.bytes;
    if (more.sources.size() > 1) slice["args"]["sources"] = more.sources;
    if (!more.fallback.empty()) slice["args"]["fallback"] = more.fallback;
    events.push_back(std::move(slice));
  }
}

}  // namespace detail

/// Each report is a process, with its nodes inside its runs.
inline std::string to_trace(std::span<const OwnedReport> reports) {
  detail::Document trace{{"displayTimeUnit", "ns"}, {"traceEvents", detail::Document::array()}};
  for (Index process = 0; const OwnedReport& report : reports)
    detail::add_trace_events(trace["traceEvents"], report, ++process);
  return detail::json_text(trace);
}

}  // namespace lapwing
