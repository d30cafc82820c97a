#pragma once
// Reports to and from nlohmann::json.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/diagnostics.hpp"
#include "lapwing/reports/details_json.hpp"
#include "lapwing/reports/owned_report.hpp"
#include "lapwing/runner/write_json.hpp"

namespace lapwing {

/// For `nlohmann::json json = report;`, and `ordered_json` alike. It parses the streamed form, so the two are equal.
template <class Json>
requires requires(const std::string& text) { Json::parse(text); }
void to_json(Json& json, const Report& report) {
  std::string text;
  write_json([&](std::string_view piece) { text += piece; }, report);
  json = Json::parse(text);
}

/// The same, with the report's details.
template <class Json>
requires requires(const std::string& text) { Json::parse(text); }
void to_json(Json& json, const OwnedReport& report) {
  detail::Document document = static_cast<const Report&>(report);
  detail::add_details_json(document, report);
  json = Json::parse(detail::json_text(document));
}

namespace detail {

inline std::string_view text_at(const nlohmann::json& object, const char* key) {
  return object.at(key).get_ref<const std::string&>();
}

inline std::int64_t required_count(const nlohmann::json& object, const char* key) {
  return count_from<std::int64_t>(object.at(key), key);
}

inline Timing timing_from(const nlohmann::json& json) {
  const nlohmann::json& interval = json.at("median_ci95_ns");
  return {.load_ns = json.at("load_ns"),
          .prepare_ns = json.at("prepare_ns"),
          .first_ns = json.at("first_ns"),
          .warmup = count_at(json, "warmup"),
          .iterations = required_count(json, "iterations"),
          .batch = count_at(json, "batch", 1),
          .samples = count_at(json, "samples"),
          .min_ns = json.at("min_ns"),
          .median_ns = json.at("median_ns"),
          .mean_ns = json.at("mean_ns"),
          .p90_ns = json.at("p90_ns"),
          .p99_ns = json.at("p99_ns"),
          .max_ns = json.at("max_ns"),
          .stddev_ns = json.at("stddev_ns"),
          .median_ci95_ns = {interval.at(0), interval.at(1)},
          .stable = json.at("stable"),
          .preprocess_ns = json.value("preprocess_ns", 0.0)};
}

inline OwnedReport report_from(const nlohmann::json& json) {
  require(text_at(json, "schema") == report_schema, "its schema is '", text_at(json, "schema"), "', not '",
          report_schema, "'");
  const nlohmann::json& model = json.at("model");
  const nlohmann::json& backend = json.at("backend");
  const nlohmann::json& machine = json.at("machine");
  const nlohmann::json& memory = json.at("memory");
  Report report{
      .model = {text_at(model, "name"), text_at(model, "format"), required_count(model, "macs")},
      .backend = {text_at(backend, "name"), text_at(backend, "isa"), count_from(backend.at("threads"), "threads"),
                  text_at(backend, "rounding"), backend.contains("arithmetic") ? text_at(backend, "arithmetic") : ""},
      .machine = {text_at(machine, "cpu"), text_at(machine, "compiler"),
                  machine.contains("build") ? text_at(machine, "build") : ""},
      .timing = timing_from(json.at("timing")),
      .memory = {required_count(memory, "weights_bytes"), count_at(memory, "packed_bytes"),
                 required_count(memory, "arena_bytes")}};
  std::vector<NodeTiming> nodes;
  if (json.contains("nodes")) {
    for (const nlohmann::json& node : json.at("nodes")) {
      nodes.push_back({text_at(node, "name"), text_at(node, "op"), text_at(node, "kernel"),
                       required_count(node, "macs"), node.at("median_ns")});
    }
  }
  report.nodes = nodes;
  for (const nlohmann::json& warning : json.at("warnings")) report.warnings.add(warning.get_ref<const std::string&>());
  OwnedReport owned{report};
  owned.details = details_from(json);
  return owned;
}

}  // namespace detail

/// Keys that it does not know are ignored, so reports of later releases open too.
inline HostResult<OwnedReport> report_from_json(const nlohmann::json& json) {
  return detail::guarded([&] { return detail::report_from(json); }, "not a Lapwing report");
}

inline HostResult<OwnedReport> parse_report(std::string_view text) {
  return detail::guarded([&] { return detail::report_from(nlohmann::json::parse(text)); }, "not a Lapwing report");
}

}  // namespace lapwing
