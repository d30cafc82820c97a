#pragma once
// Sends a command line to a replaced tool, by the program's name or its first word, or else to Lapwing's commands.

#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lapwing/cli/environment.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/cli/utf8_arguments.hpp"
#include "lapwing/core/version.hpp"
#include "lapwing/host/file_ledger.hpp"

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
  FileLedger ledger{environment.looks_like_model};
  const std::vector<std::string> words = utf8_arguments(count, arguments);
  for (Index place = 0; place < smaller<Index>(std::ssize(words), 2); ++place) {
    const std::string name = place == 0 ? std::filesystem::path{words[0]}.stem().string() : words[1];
    for (const Tool& tool : parts.tools) {
      if (name == tool.name)
        return tool.run({{words.begin() + place + 1, words.end()}, environment, parts.parse_options});
    }
  }
  std::vector<const char*> texts;
  for (const std::string& word : words) texts.push_back(word.c_str());
  const std::variant<cli::Request, cli::Exit> parsed =
      parts.parse(static_cast<int>(texts.size()), texts.data(), LAPWING_VERSION, parts.tools);
  const cli::Request* request = std::get_if<cli::Request>(&parsed);
  return static_cast<int>(request != nullptr ? parts.execute(*request, environment) : std::get<cli::Exit>(parsed));
}

}  // namespace lapwing::detail
