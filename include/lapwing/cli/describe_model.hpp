#pragma once
// What a report says of the model that a command has opened.

#include <cstdint>
#include <string>

#include "lapwing/analysis/describe.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/host/file.hpp"

namespace lapwing::detail {

/// Without external data, and 0 if it is unknown.
inline std::int64_t model_file_bytes(const OpenModel& model, const std::string& path) {
  if (!model.is_builtin()) return size_of_input(path);
  return std::ssize(model.name() == "builtin:f32" ? builtin::f32_model() : builtin::int8_model());
}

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
