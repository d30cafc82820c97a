#pragma once
// A report that keeps its own text and nodes alive, and has room for what only a host can tell.

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/reports/details.hpp"
#include "lapwing/runner/report.hpp"

namespace lapwing {

/// Copies share the stored text, which never changes.
class OwnedReport : public Report {
 public:
  OwnedReport() = default;

  /// Copies all that `report` borrows.
  explicit OwnedReport(const Report& report) : Report(report) {
    for (std::string_view* text : {&model.name, &model.format, &backend.name, &backend.isa, &backend.rounding,
                                   &backend.arithmetic, &machine.cpu, &machine.compiler, &machine.build}) {
      *text = store(*text);
    }
    set_nodes({report.nodes.begin(), report.nodes.end()});
    warnings = {};
    for (const std::string_view warning : report.warnings) warn(warning);
  }

  /// A copy of `text` that lasts as long as this report, to assign to one of its fields.
  std::string_view store(std::string_view text) {
    return *texts_.emplace_back(std::make_shared<const std::string>(text));
  }

  void warn(std::string_view message) { warnings.add(store(message)); }

  void set_nodes(std::vector<NodeTiming> timings) {
    for (NodeTiming& node : timings) {
      for (std::string_view* text : {&node.name, &node.op, &node.kernel}) *text = store(*text);
    }
    nodes_ = std::make_shared<const std::vector<NodeTiming>>(std::move(timings));
    nodes = *nodes_;
  }

  ReportDetails details;

 private:
  std::vector<std::shared_ptr<const std::string>> texts_;
  std::shared_ptr<const std::vector<NodeTiming>> nodes_;
};

}  // namespace lapwing
