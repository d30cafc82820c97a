#pragma once
// The report as a stream of JSON. This is the one place that spells the document out.

#include <string_view>
#include <type_traits>

#include "lapwing/runner/json_writer.hpp"
#include "lapwing/runner/report.hpp"

namespace lapwing {
namespace detail {

template <TextSink Sink>
void write_timing(JsonWriter<Sink>& json, const Timing& timing) {
  json.open("{");
  json.key("load_ns").decimal(timing.load_ns);
  json.key("prepare_ns").decimal(timing.prepare_ns);
  json.key("first_ns").decimal(timing.first_ns);
  json.key("warmup").integer(timing.warmup);
  json.key("iterations").integer(timing.iterations);
  json.key("batch").integer(timing.batch);
  json.key("samples").integer(timing.samples);
  json.key("min_ns").decimal(timing.min_ns);
  json.key("median_ns").decimal(timing.median_ns);
  json.key("mean_ns").decimal(timing.mean_ns);
  json.key("p90_ns").decimal(timing.p90_ns);
  json.key("p99_ns").decimal(timing.p99_ns);
  json.key("max_ns").decimal(timing.max_ns);
  json.key("stddev_ns").decimal(timing.stddev_ns);
  json.key("median_ci95_ns").open("[");
  for (const double bound : timing.median_ci95_ns) json.decimal(bound);
  json.close("]");
  json.key("stable").boolean(timing.stable);
  if (timing.preprocess_ns > 0) json.key("preprocess_ns").decimal(timing.preprocess_ns);
  json.close("}");
}

template <TextSink Sink>
void write_node(JsonWriter<Sink>& json, const NodeTiming& node) {
  json.open("{");
  json.key("name").text(node.name);
  json.key("op").text(node.op);
  json.key("kernel").text(node.kernel);
  json.key("macs").integer(node.macs);
  json.key("median_ns").decimal(node.median_ns);
  json.close("}");
}

}  // namespace detail

/// Writes one line with no line break, so that a serial log can carry it. `nodes` is left out when there are none.
template <TextSink Sink>
void write_json(Sink&& sink, const Report& report) {
  detail::JsonWriter<std::remove_reference_t<Sink>> json{sink};
  json.open("{");
  json.key("schema").text(report_schema);

  json.key("model").open("{");
  json.key("name").text(report.model.name);
  json.key("format").text(report.model.format);
  json.key("macs").integer(report.model.macs);
  json.close("}");

  json.key("backend").open("{");
  json.key("name").text(report.backend.name);
  json.key("isa").text(report.backend.isa);
  json.key("threads").integer(report.backend.threads);
  json.key("rounding").text(report.backend.rounding);
  if (!report.backend.arithmetic.empty()) json.key("arithmetic").text(report.backend.arithmetic);
  json.close("}");

  json.key("machine").open("{");
  json.key("cpu").text(report.machine.cpu);
  json.key("compiler").text(report.machine.compiler);
  if (!report.machine.build.empty()) json.key("build").text(report.machine.build);
  json.close("}");

  detail::write_timing(json.key("timing"), report.timing);

  json.key("memory").open("{");
  json.key("weights_bytes").integer(report.memory.weights_bytes);
  json.key("packed_bytes").integer(report.memory.packed_bytes);
  json.key("arena_bytes").integer(report.memory.arena_bytes);
  json.close("}");

  if (!report.nodes.empty()) {
    json.key("nodes").open("[");
    for (const NodeTiming& node : report.nodes) detail::write_node(json, node);
    json.close("]");
  }

  json.key("warnings").open("[");
  for (const std::string_view warning : report.warnings) json.text(warning);
  json.close("]");
  json.close("}");
}

}  // namespace lapwing
