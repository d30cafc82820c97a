#pragma once
// Reports from wherever they were saved: a file of one, the JSON of a command that holds several, or a board's log.

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/io/file_list.hpp"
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

inline std::vector<OwnedReport> reports_in(std::string_view bytes) {
  std::string text = log_text(bytes);
  std::vector<OwnedReport> reports;
  if (const auto json = nlohmann::json::parse(text, nullptr, false); !json.is_discarded()) {
    gather_reports(json, 0, reports);
    require(!reports.empty(), "it holds no Lapwing report");
    return reports;
  }
  // Reports that were appended to one file, a line each.
  for (const std::string_view line : split_lines(text)) {
    const auto json = nlohmann::json::parse(line, nullptr, false);
    if (json.is_object()) {
      gather_reports(json, 0, reports);
    } else if (!trimmed(line).empty()) {
      reports.clear();
      break;
    }
  }
  if (!reports.empty()) return reports;
  const HostResult<OwnedReport> logged = find_report(text);
  if (!logged && text.starts_with("{\n")) return {parse_report(text).value()};  // For the place of the damage.
  return {logged.value()};
}

}  // namespace detail

/// Every report in a file; of a board's log, the last whole one.
inline HostResult<std::vector<OwnedReport>> read_reports(const std::filesystem::path& path) {
  return detail::decode_file(
      path, [](std::span<const std::byte> bytes) { return detail::reports_in(detail::as_text(bytes)); });
}

}  // namespace lapwing
