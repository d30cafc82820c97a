#pragma once
// What a report says of the model that a command has opened.

#include "lapwing/analysis/describe.hpp"
#include "lapwing/cli/open_model.hpp"

namespace lapwing::detail {

/// What a session does not know of itself.
inline void name_model(OwnedReport& report, const OpenModel& model) {
  report.model.name = report.store(model.name());
  report.model.format = report.store(model.graph().format);
  report.timing.load_ns = model.load_ns();
  report.timing.prepare_ns = model.prepare_ns();
}

inline void describe_model(OwnedReport& report, OpenModel& model) {
  describe_session(report, model.session());
  name_model(report, model);
}

}  // namespace lapwing::detail
