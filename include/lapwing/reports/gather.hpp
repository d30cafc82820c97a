#pragma once
// Reports from wherever they were saved: a file of one, the JSON of a command that holds several, or a board's log.

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/io/file_kind.hpp"
#include "lapwing/reports/serial_log.hpp"

namespace lapwing {
namespace detail {

inline void gather_reports(const nlohmann::json& json, int depth, std::vector<OwnedReport>& reports) {
  const auto schema = json.find("schema");
  if (schema != json.end() && schema->is_string() &&
      schema->get_ref<const std::string&>().starts_with("lapwing.report/")) {
    reports.push_back(report_from_json(json).value());
  } else if (json.is_structured() && depth < 8) {
    for (const nlohmann::json& part : json) gather_reports(part, depth + 1, reports);
  }
}

/// Reports that were appended to one file, a line each. Other lines make the text a log, which gives none here. But a
/// file that is named as JSON is no log, and to pass over a damaged line of it would lose a report.
inline std::vector<OwnedReport> reports_by_line(std::string_view text, bool is_named_json) {
  std::vector<OwnedReport> reports;
  Index damaged = 0;
  for (Index number = 0; const std::string_view line : split_lines(text)) {
    ++number;
    if (const auto json = nlohmann::json::parse(line, nullptr, false); json.is_object()) {
      guarded([&] { gather_reports(json, 0, reports); }, join("line ", number)).value();
    } else if (!is_named_json && !trimmed(line).empty()) {
      return {};
    } else if (damaged == 0 && line.find('{') != std::string_view::npos) {
      damaged = number;
    }
  }
  require(damaged == 0 || reports.empty(), "line ", damaged, " is cut off, or is not JSON");
  return reports;
}

inline std::vector<OwnedReport> reports_in(std::string_view bytes, bool is_named_json = false) {
  const std::string text = log_text(bytes);
  std::vector<OwnedReport> reports;
  if (const auto json = nlohmann::json::parse(text, nullptr, false); !json.is_discarded()) {
    gather_reports(json, 0, reports);
    require(!reports.empty(), "it holds no Lapwing report");
    return reports;
  }
  reports = reports_by_line(text, is_named_json);
  if (!reports.empty()) return reports;
  const HostResult<OwnedReport> logged = find_report(text);
  // A board writes no space there, so this is a host's document. Parsing it again tells where it is damaged.
  if (!logged && text.find("\"schema\": \"lapwing.") != std::string::npos) return {parse_report(text).value()};
  return {logged.value()};
}

}  // namespace detail

/// Every report in a file; of a board's log, the last whole one.
inline HostResult<std::vector<OwnedReport>> read_reports(const std::filesystem::path& path) {
  const std::string extension = detail::extension_of(path);
  return detail::decode_file(path, [&](std::span<const std::byte> bytes) {
    return detail::reports_in(detail::as_text(bytes), extension == ".json" || extension == ".jsonl");
  });
}

}  // namespace lapwing
