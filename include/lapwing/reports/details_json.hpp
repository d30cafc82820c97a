#pragma once
// A host's details into a report's JSON, and out of it again.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>

#include "lapwing/reports/json_text.hpp"
#include "lapwing/reports/totals.hpp"

namespace lapwing::detail {

inline void add_profile_json(Document& json, const OwnedReport& report) {
  const ReportDetails& details = report.details;
  for (std::size_t index = 0; index < smaller(details.nodes.size(), report.nodes.size()); ++index) {
    const NodeDetails& node = details.nodes[index];
    Document& entry = json["nodes"][index];
    entry["sources"] = node.sources;
    if (!node.fallback.empty()) entry["fallback"] = node.fallback;
    entry["operations"] = node.operations;
    entry["bytes"] = node.bytes;
    entry["threads"] = node.threads;
    if (node.is_chained) entry["chained"] = true;
    if (node.bound.empty()) continue;
    entry["roofline"] = node.roofline;
    entry["bound"] = node.bound;
  }
  for (const SourcePlace& source : details.source_nodes)
    json["source_nodes"].push_back({{"name", source.name}, {"op", source.op}, {"nodes", source.nodes}});
  for (const TypeTotal& total : details.nodes.empty() ? std::vector<TypeTotal>{} : totals_by_type(report.nodes)) {
    json["types"].push_back(
        {{"op", total.op}, {"nodes", total.nodes}, {"macs", total.macs}, {"median_ns", total.median_ns}});
  }
  for (const ArenaBlock& block : details.plan) {
    json["memory"]["plan"].push_back({{"name", block.name},
                                      {"offset", block.offset},
                                      {"bytes", block.bytes},
                                      {"first_node", block.steps.begin},
                                      {"last_node", block.steps.end - 1}});
  }
  if (details.float_peak > 0) json["machine"]["float_peak_ops"] = details.float_peak;
  if (details.integer_peak > 0) json["machine"]["integer_peak_ops"] = details.integer_peak;
}

inline Document device_json(const DeviceUse& device) {
  return {{"name", device.name},
          {"description", device.description},
          {"nodes", device.nodes},
          {"other_nodes", device.other_nodes},
          {"regions", device.regions},
          {"macs", device.macs},
          {"uploaded_bytes", device.uploaded_bytes},
          {"downloaded_bytes", device.downloaded_bytes},
          {"memory_bytes", device.memory_bytes}};
}

inline Document generation_json(const GenerationDetails& details) {
  const TokenTimes& token = details.token;
  return {{"prompt_tokens", details.prompt_tokens},
          {"new_tokens", details.new_tokens},
          {"prefill_tokens_per_s", details.prefill_tokens_per_s},
          {"decode_tokens_per_s", details.decode_tokens_per_s},
          {"first_token_ns", details.first_token_ns},
          {"token_min_ns", token.min_ns},
          {"token_median_ns", token.median_ns},
          {"token_p90_ns", token.p90_ns},
          {"token_p99_ns", token.p99_ns},
          {"token_max_ns", token.max_ns},
          {"token_stddev_ns", token.stddev_ns},
          {"token_bytes", details.token_bytes},
          {"prefill_compute_share", details.prefill_compute_share},
          {"decode_bandwidth_share", details.decode_bandwidth_share}};
}

inline void add_details_json(Document& json, const OwnedReport& report) {
  const ReportDetails& details = report.details;
  if (!details.label.empty()) json["label"] = details.label;
  if (!details.affinity.empty()) json["machine"]["affinity"] = details.affinity;
  if (!details.governor.empty()) json["machine"]["governor"] = details.governor;
  if (details.threads_used > 0) json["backend"]["threads_used"] = details.threads_used;
  if (const Pace& pace = details.pace; !pace.is_plain()) {
    json["timing"]["pace"] = {
        {"cold", pace.cold}, {"pause_ns", pace.pause_ns}, {"period_ns", pace.period_ns}, {"late", pace.late}};
  }
  if (details.activation_bytes > 0 || details.scratch_bytes > 0) {
    json["memory"]["activation_bytes"] = details.activation_bytes;
    json["memory"]["scratch_bytes"] = details.scratch_bytes;
  }
  if (details.late_bytes > 0) json["memory"]["late_bytes"] = details.late_bytes;
  if (details.state_bytes > 0) json["memory"]["state_bytes"] = details.state_bytes;
  if (details.released_bytes > 0) json["memory"]["released_bytes"] = details.released_bytes;
  if (details.file_bytes > 0) json["memory"]["file_bytes"] = details.file_bytes;
  if (details.process_peak_bytes > 0) {
    json["memory"]["other_bytes"] = other_bytes(report.memory, details);
    json["memory"]["process_peak_bytes"] = details.process_peak_bytes;
  }
  if (details.generation.prompt_tokens > 0) json["generation"] = generation_json(details.generation);
  for (const DeviceUse& device : details.devices) json["devices"].push_back(device_json(device));
  add_profile_json(json, report);
  if (!details.series_ns.empty()) json["series_ns"] = details.series_ns;
}

/// A count or a size from a file, small enough that sums of them are safe.
template <std::signed_integral Count = Index>
Count count_from(const nlohmann::json& number, std::string_view key) {
  const double value = number.get<double>();
  require(value >= 0 && value < smaller<double>(0x1p48, std::ldexp(1.0, std::numeric_limits<Count>::digits)), "'", key,
          "' is out of range");
  return static_cast<Count>(value);
}

inline Index count_at(const nlohmann::json& object, const char* key, Index absent = 0) {
  return object.contains(key) ? count_from(object.at(key), key) : absent;
}

inline const nlohmann::json& list_at(const nlohmann::json& object, const char* key) {
  static const nlohmann::json none = nlohmann::json::array();
  require(!object.contains(key) || object.at(key).is_array(), "'", key, "' is not a list");
  return object.contains(key) ? object.at(key) : none;
}

inline void read_profile(ReportDetails& details, const nlohmann::json& json) {
  const nlohmann::json& nodes = list_at(json, "nodes");
  for (const nlohmann::json& node : nodes) {
    if (!node.contains("sources")) break;
    details.nodes.push_back({node.at("sources"), node.value("fallback", ""), count_at(node, "operations"),
                             count_at(node, "bytes"), count_at(node, "threads", 1), node.value("roofline", 0.0),
                             node.value("bound", ""), node.value("chained", false)});
  }
  for (const nlohmann::json& source : list_at(json, "source_nodes")) {
    details.source_nodes.push_back({source.at("name"), source.at("op")});
    for (const nlohmann::json& node : list_at(source, "nodes")) {
      details.source_nodes.back().nodes.push_back(count_from(node, "nodes"));
      require(node < nodes.size(), "a source node refers to a node that is not there");
    }
  }
  for (const nlohmann::json& block : list_at(json.at("memory"), "plan")) {
    details.plan.push_back({block.at("name"),
                            count_at(block, "offset"),
                            count_at(block, "bytes"),
                            {count_at(block, "first_node"), count_at(block, "last_node") + 1}});
  }
}

inline DeviceUse device_from(const nlohmann::json& json) {
  const auto large_count = [&](const char* key) { return count_from<std::int64_t>(json.at(key), key); };
  return {.name = json.at("name"),
          .description = json.at("description"),
          .nodes = count_at(json, "nodes"),
          .other_nodes = count_at(json, "other_nodes"),
          .regions = count_at(json, "regions"),
          .macs = large_count("macs"),
          .uploaded_bytes = large_count("uploaded_bytes"),
          .downloaded_bytes = large_count("downloaded_bytes"),
          .memory_bytes = large_count("memory_bytes")};
}

inline GenerationDetails generation_from(const nlohmann::json& json) {
  const auto figure = [&](const char* key) { return json.value(key, 0.0); };
  return {.prompt_tokens = count_at(json, "prompt_tokens"),
          .new_tokens = count_at(json, "new_tokens"),
          .prefill_tokens_per_s = figure("prefill_tokens_per_s"),
          .decode_tokens_per_s = figure("decode_tokens_per_s"),
          .first_token_ns = figure("first_token_ns"),
          .token = {figure("token_min_ns"), figure("token_median_ns"), figure("token_p90_ns"), figure("token_p99_ns"),
                    figure("token_max_ns"), figure("token_stddev_ns")},
          .token_bytes = count_at(json, "token_bytes"),
          .prefill_compute_share = figure("prefill_compute_share"),
          .decode_bandwidth_share = figure("decode_bandwidth_share")};
}

inline ReportDetails details_from(const nlohmann::json& json) {
  const nlohmann::json& machine = json.at("machine");
  const nlohmann::json& memory = json.at("memory");
  const nlohmann::json pace = json.at("timing").value("pace", nlohmann::json::object());
  ReportDetails details{.label = json.value("label", ""),
                        .affinity = machine.value("affinity", ""),
                        .governor = machine.value("governor", ""),
                        .threads_used = count_at(json.at("backend"), "threads_used"),
                        .pace = {pace.value("cold", false), pace.value("pause_ns", 0.0), pace.value("period_ns", 0.0),
                                 count_at(pace, "late")},
                        .activation_bytes = count_at(memory, "activation_bytes"),
                        .scratch_bytes = count_at(memory, "scratch_bytes"),
                        .late_bytes = count_at(memory, "late_bytes"),
                        .state_bytes = count_at(memory, "state_bytes"),
                        .released_bytes = count_at(memory, "released_bytes"),
                        .file_bytes = count_at(memory, "file_bytes"),
                        .process_peak_bytes = count_at(memory, "process_peak_bytes"),
                        .series_ns = list_at(json, "series_ns"),
                        .float_peak = machine.value("float_peak_ops", 0.0),
                        .integer_peak = machine.value("integer_peak_ops", 0.0)};
  for (const nlohmann::json& device : list_at(json, "devices")) details.devices.push_back(device_from(device));
  if (json.contains("generation")) details.generation = generation_from(json.at("generation"));
  read_profile(details, json);
  return details;
}

}  // namespace lapwing::detail
