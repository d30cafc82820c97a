#pragma once
// Sends a command line to a replaced tool, by the program's name or its first word, or else to Lapwing's commands.

#include <filesystem>
#include <span>
#include <string>
#include <variant>

#include "lapwing/cli/environment.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/core/version.hpp"

namespace lapwing::detail {

/// The program's parts, which can each lie in a unit of their own.
struct ProgramParts {
  std::variant<cli::Request, cli::Exit> (*parse)(int, const char* const*, const char* version, std::span<const Tool>);
  cli::Exit (*execute)(const cli::Request&, const cli::Environment&);
  OptionParser parse_options;
  std::span<const Tool> tools;
};

inline int run_program(int count, const char* const* arguments, const ProgramParts& parts,
                       const cli::Environment& environment) {
  for (int place = 0; place < smaller(count, 2); ++place) {
    const std::string name = place == 0 ? std::filesystem::path{arguments[0]}.stem().string() : arguments[1];
    for (const Tool& tool : parts.tools) {
      if (name == tool.name)
        return tool.run({{arguments + place + 1, arguments + count}, environment, parts.parse_options});
    }
  }
  const std::variant<cli::Request, cli::Exit> parsed = parts.parse(count, arguments, LAPWING_VERSION, parts.tools);
  const cli::Request* request = std::get_if<cli::Request>(&parsed);
  return static_cast<int>(request != nullptr ? parts.execute(*request, environment) : std::get<cli::Exit>(parsed));
}

}  // namespace lapwing::detail
