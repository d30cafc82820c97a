#pragma once
// Carries out a request, and turns its problems into messages and an exit code.

#include "lapwing/cli/console.hpp"
#include "lapwing/cli/convert.hpp"
#include "lapwing/cli/environment.hpp"
#include "lapwing/cli/export.hpp"
#include "lapwing/cli/inspect.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/cli/run.hpp"

namespace lapwing::cli {

inline Exit execute(const Request& request, const Environment& environment) {
  Exit exit = Exit::done;
  const HostResult<> result = detail::guarded([&] {
    switch (request.command) {
      case Command::run: return detail::run_command(request, environment);
      case Command::inspect: return detail::inspect_command(request, environment);
      case Command::convert: return detail::convert_command(request, environment);
      case Command::export_code: exit = detail::export_command(request, environment); return;
      default: exit = environment.analyze(request, environment);
    }
  });
  return result ? exit : detail::report_problems(result.error());
}

}  // namespace lapwing::cli
