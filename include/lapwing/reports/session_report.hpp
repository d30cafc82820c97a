#pragma once
// Times a session, and fills the report with what the session knows of itself.

#include <string_view>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/reports/owned_report.hpp"
#include "lapwing/runner/host.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing {

/// Runs on the inputs as they are. `name` is what the report calls the model.
inline HostResult<OwnedReport> benchmark(Session& session, std::string_view name, const RunOptions& options = {}) {
  return detail::guarded([&] {
    Report report = Runner{options}.run([&] { session.run().value(); }).value();
    const MemoryUse memory = session.memory();
    report.model = {.name = name, .macs = session.macs()};
    report.backend = describe(session.backend(), name_of(session.rounding()));
    report.memory = {memory.weights_bytes, memory.packed_bytes, memory.arena_bytes};
    return OwnedReport{report};
  });
}

}  // namespace lapwing
