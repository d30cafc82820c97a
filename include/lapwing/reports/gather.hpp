#pragma once
// Results from wherever they were saved: a file of one, the JSON of a command that holds several, or a board's log.

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/io/file_kind.hpp"
#include "lapwing/reports/finding_json.hpp"
#include "lapwing/reports/serial_log.hpp"

namespace lapwing {

/// All that a file holds.
struct SavedResults {
  std::vector<OwnedReport> reports = {};
  std::vector<Finding> findings = {};
  /// The schemas of Lapwing's other documents in it, such as that of `inspect`, or one of a later release.
  std::vector<std::string> others = {};

  bool empty() const { return reports.empty() && findings.empty() && others.empty(); }
};

namespace detail {

inline void gather_results(const nlohmann::json& json, int depth, SavedResults& results);

/// A case whose result does not say how it went becomes a finding of its own.
inline void gather_case(const nlohmann::json& json, int depth, SavedResults& results) {
  if (!json.contains("status")) return;  // It was only listed.
  const std::size_t first = results.findings.size();
  const std::size_t reports = results.reports.size();
  gather_results(json.at("result"), depth, results);
  if (results.findings.size() == first) {
    if (text_at(json, "status") == "ok") return;
    results.findings.push_back({.command = results.reports.size() > reports ? "bench" : "case"});
  }
  Finding& finding = results.findings[first];
  const std::string status = json.at("status");
  if (finding.status != status) finding.summary = json.at("summary");
  finding.status = status;
  finding.label = json.at("name");
}

inline void gather_results(const nlohmann::json& json, int depth, SavedResults& results) {
  if (!json.is_structured() || depth >= 8) return;
  const auto key = json.find("schema");
  const std::string schema = key != json.end() && key->is_string() ? key->get<std::string>() : "";
  if (schema.starts_with("lapwing.report/")) {
    results.reports.push_back(report_from_json(json).value());
    return;
  }
  if (schema == "lapwing.suite/1") {
    for (const nlohmann::json& each : list_at(json, "cases")) gather_case(each, depth + 1, results);
    return;
  }
  if (const auto finding = guarded([&] { return finding_from(json, schema); }, "a damaged " + schema).value()) {
    results.findings.push_back(*finding);
  } else if (schema.starts_with("lapwing.")) {
    results.others.push_back(schema);
    return;
  }
  for (const nlohmann::json& part : json) gather_results(part, depth + 1, results);
}

/// Results that were appended to one file, a line each. Other lines make the text a log, which gives none here. But a
/// file that is named as JSON is no log, and to pass over a damaged line of it would lose a result.
inline SavedResults results_by_line(std::string_view text, bool is_named_json) {
  SavedResults results;
  Index damaged = 0;
  for (Index number = 0; const std::string_view line : split_lines(text)) {
    ++number;
    if (const auto json = nlohmann::json::parse(line, nullptr, false); json.is_object()) {
      guarded([&] { gather_results(json, 0, results); }, join("line ", number)).value();
    } else if (!is_named_json && !trimmed(line).empty()) {
      return {};
    } else if (damaged == 0 && line.find('{') != std::string_view::npos) {
      damaged = number;
    }
  }
  require(damaged == 0 || results.empty(), "line ", damaged, " is cut off, or is not JSON");
  return results;
}

inline SavedResults results_in(std::string_view bytes, bool is_named_json = false) {
  const std::string text = log_text(bytes);
  SavedResults results;
  if (const auto json = nlohmann::json::parse(text, nullptr, false); !json.is_discarded()) {
    gather_results(json, 0, results);
    require(!results.empty(), "it holds no Lapwing report");
    return results;
  }
  results = results_by_line(text, is_named_json);
  if (!results.empty()) return results;
  // A board writes no space there, so this is a host's document. Parsing it again tells where it is damaged.
  const HostResult<OwnedReport> logged = find_report(text);
  if (!logged && text.find("\"schema\": \"lapwing.") != std::string::npos) return {{parse_report(text).value()}};
  return {{logged.value()}};
}

}  // namespace detail

/// Every result in a file; of a board's log, the last whole report. A finding outside a suite has no label yet.
inline HostResult<SavedResults> read_results(const std::filesystem::path& path) {
  const std::string extension = detail::extension_of(path);
  return detail::decode_file(path, [&](std::span<const std::byte> bytes) {
    return detail::results_in(detail::as_text(bytes), extension == ".json" || extension == ".jsonl");
  });
}

/// Only its reports, of which there must be one.
inline HostResult<std::vector<OwnedReport>> read_reports(const std::filesystem::path& path) {
  return detail::guarded([&] {
    std::vector<OwnedReport> reports = read_results(path).value().reports;
    detail::require(!reports.empty(), path.string(), ": it holds no Lapwing report");
    return reports;
  });
}

}  // namespace lapwing
