#pragma once
// Reports in the JSON of Google Benchmark, which dashboards and its compare.py read.

#include <span>
#include <string>

#include "lapwing/reports/json_text.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {

/// Both times are the median of wall time. The context is that of the first report, and each entry names its own.
inline std::string to_google_benchmark(std::span<const OwnedReport> reports) {
  using detail::Document;
  Document document{{"context", {{"executable", "lapwing"}, {"caches", Document::array()}, {"json_schema_version", 1}}},
                    {"benchmarks", Document::array()}};
  if (!reports.empty()) {
    document["context"]["cpu"] = reports.front().machine.cpu;
    document["context"]["library_build_type"] = reports.front().machine.build == "unoptimised" ? "debug" : "release";
  }
  for (const OwnedReport& report : reports) {
    const Timing& timing = report.timing;
    Document& entries = document["benchmarks"];
    entries.push_back({{"name", detail::label_of(report)},
                       {"family_index", entries.size()},
                       {"per_family_instance_index", 0},
                       {"run_name", detail::label_of(report)},
                       {"run_type", "iteration"},
                       {"repetitions", 1},
                       {"repetition_index", 0},
                       {"threads", report.backend.threads},
                       {"iterations", timing.iterations},
                       {"real_time", timing.median_ns},
                       {"cpu_time", timing.median_ns},
                       {"time_unit", "ns"},
                       {"p90_ns", timing.p90_ns},
                       {"first_ns", timing.first_ns},
                       {"macs", report.model.macs},
                       {"weights_bytes", report.memory.weights_bytes},
                       {"arena_bytes", report.memory.arena_bytes},
                       {"label", detail::listed({detail::backend_text(report.backend), report.machine.cpu})}});
  }
  return detail::json_text(document);
}

}  // namespace lapwing
