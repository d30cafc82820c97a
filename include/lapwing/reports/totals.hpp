#pragma once
// Sums and names that every form of a report shows.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/order.hpp"
#include "lapwing/reports/owned_report.hpp"

namespace lapwing::detail {

/// The nodes of one operator.
struct TypeTotal {
  std::string_view op = {};
  Index nodes = 0;
  std::int64_t macs = 0;
  double median_ns = 0;  ///< The sum of the nodes'.
};

/// The slowest first.
inline std::vector<TypeTotal> totals_by_type(std::span<const NodeTiming> nodes) {
  std::vector<TypeTotal> totals;
  for (const NodeTiming& node : nodes) {
    auto total = std::ranges::find(totals, node.op, &TypeTotal::op);
    if (total == totals.end()) total = totals.insert(total, TypeTotal{node.op});
    ++total->nodes;
    total->macs += node.macs;
    total->median_ns += node.median_ns;
  }
  sort_stably(totals, [](const TypeTotal& a, const TypeTotal& b) { return a.median_ns > b.median_ns; });
  return totals;
}

inline double total_ns(std::span<const NodeTiming> nodes) {
  double total = 0;
  for (const NodeTiming& node : nodes) total += node.median_ns;
  return total;
}

/// Empty ones for a report from a board.
inline NodeDetails details_of(const ReportDetails& details, std::size_t node) {
  return node < details.nodes.size() ? details.nodes[node] : NodeDetails{};
}

/// What the process held at its peak besides the model: its code, its libraries, and what loading needed for a while.
inline std::int64_t other_bytes(const MemoryInfo& memory, const ReportDetails& details) {
  const double model = static_cast<double>(memory.weights_bytes) + static_cast<double>(memory.packed_bytes) +
                       static_cast<double>(memory.arena_bytes) + static_cast<double>(details.state_bytes) -
                       static_cast<double>(details.released_bytes);
  return static_cast<std::int64_t>(clamped(static_cast<double>(details.process_peak_bytes) - model, 0.0, 0x1p62));
}

inline std::string label_of(const OwnedReport& report) {
  if (!report.details.label.empty()) return report.details.label;
  return report.model.name.empty() ? "unnamed" : std::string{report.model.name};
}

}  // namespace lapwing::detail
