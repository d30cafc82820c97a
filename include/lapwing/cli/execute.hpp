#pragma once
// Carries out a request, and turns its problems into messages and an exit code.

#include "lapwing/cli/console.hpp"
#include "lapwing/cli/convert.hpp"
#include "lapwing/cli/declarations.hpp"
#include "lapwing/cli/devices.hpp"
#include "lapwing/cli/export.hpp"
#include "lapwing/cli/generate.hpp"
#include "lapwing/cli/inspect.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/cli/request_files.hpp"
#include "lapwing/cli/run.hpp"

namespace lapwing::detail::cli {

inline Exit execute(const Request& request) {
  Exit exit = Exit::done;
  const HostResult<> result = guarded([&] {
    check_files_of(request);
    switch (request.command) {
      case Command::run: return run_command(request);
      case Command::generate: return generate_command(request);
      case Command::inspect: exit = inspect_command(request); return;
      case Command::convert: return convert_command(request);
      case Command::devices: return devices_command(request);
      case Command::export_code: exit = export_command(request); return;
      default: exit = analyze(request);
    }
  });
  return result ? exit : report_problems(result.error());
}

}  // namespace lapwing::detail::cli
