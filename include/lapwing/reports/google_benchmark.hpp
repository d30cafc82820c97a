#pragma once
// Reports in the JSON of Google Benchmark, which dashboards and its compare.py read.

#include <cstdint>
#include <span>
#include <string>

#include "lapwing/reports/finding.hpp"
#include "lapwing/reports/json_text.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {
namespace detail {

/// Returns the new entry, for its counters.
inline Document& add_benchmark(Document& entries, const std::string& name, Index threads, std::int64_t iterations,
                               double median_ns) {
  entries.push_back({{"name", name},
                     {"family_index", entries.size()},
                     {"per_family_instance_index", 0},
                     {"run_name", name},
                     {"run_type", "iteration"},
                     {"repetitions", 1},
                     {"repetition_index", 0},
                     {"threads", threads},
                     {"iterations", iterations},
                     {"real_time", median_ns},
                     {"cpu_time", median_ns},
                     {"time_unit", "ns"}});
  return entries.back();
}

}  // namespace detail

/// Both times are the median of wall time. The context is that of the first report, and each entry names its own.
/// Scored models are entries too. The format has no place for a verdict, so findings stand in a list of their own.
inline std::string to_google_benchmark(std::span<const OwnedReport> reports, std::span<const Finding> findings = {}) {
  using detail::Document;
  Document document{{"context", {{"executable", "lapwing"}, {"caches", Document::array()}, {"json_schema_version", 1}}},
                    {"benchmarks", Document::array()}};
  if (!reports.empty()) {
    document["context"]["cpu"] = reports.front().machine.cpu;
    document["context"]["library_build_type"] = reports.front().machine.build == "unoptimised" ? "debug" : "release";
  }
  for (const OwnedReport& report : reports) {
    const Timing& timing = report.timing;
    Document& entry = detail::add_benchmark(document["benchmarks"], detail::label_of(report), report.backend.threads,
                                            timing.iterations, timing.median_ns);
    entry.update({{"p90_ns", timing.p90_ns},
                  {"first_ns", timing.first_ns},
                  {"macs", report.model.macs},
                  {"weights_bytes", report.memory.weights_bytes},
                  {"arena_bytes", report.memory.arena_bytes},
                  {"label", detail::listed({detail::backend_text(report.backend), report.machine.cpu})}});
    if (report.details.file_bytes > 0) entry["file_bytes"] = report.details.file_bytes;
    if (const GenerationDetails& generation = report.details.generation; generation.prompt_tokens > 0) {
      entry["prefill_tokens_per_s"] = generation.prefill_tokens_per_s;
      entry["decode_tokens_per_s"] = generation.decode_tokens_per_s;
      entry["first_token_ns"] = generation.first_token_ns;
    }
  }
  for (const Finding& finding : findings) {
    for (const SavedScore& score : finding.scores) {
      Document& entry =
          detail::add_benchmark(document["benchmarks"], detail::label_of(finding, score), 1, 1, score.median_ns);
      entry.update({{"accuracy", score.accuracy},
                    {"weights_bytes", score.weights_bytes},
                    {"arena_bytes", score.arena_bytes},
                    {"label", score.metric}});
      if (score.file_bytes > 0) entry["file_bytes"] = score.file_bytes;
    }
    document["checks"].push_back({{"name", finding.label},
                                  {"command", finding.command},
                                  {"status", finding.status},
                                  {"result", finding.summary},
                                  {"warnings", finding.warnings}});
  }
  return detail::json_text(document);
}

}  // namespace lapwing
