#pragma once
// Sends a command line to a replaced tool, by the program's name or its first word, or else to Lapwing's commands.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/cli/declarations.hpp"
#include "lapwing/cli/execute.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/cli/utf8_arguments.hpp"
#include "lapwing/host/file_ledger.hpp"

namespace lapwing {
namespace detail {

inline int run_program(const std::vector<std::string>& words) {
  FileLedger ledger{cli::looks_like_model};
  for (Index place = 0; place < smaller<Index>(std::ssize(words), 2); ++place) {
    const std::string name = place == 0 ? std::filesystem::path{words[0]}.stem().string() : words[1];
    for (const Tool& tool : replaced_tools()) {
      if (name == tool.name) return tool.run({words.begin() + place + 1, words.end()});
    }
  }
  std::vector<const char*> texts;
  for (const std::string& word : words) texts.push_back(word.c_str());
  cli::Request request;
  const std::optional<cli::Exit> early_exit = cli::parse_command_line(texts, request);
  return static_cast<int>(early_exit ? *early_exit : cli::execute(request));
}

}  // namespace detail

[[gnu::used]] inline int cli::main(int count, const char* const* arguments,
                                   const std::vector<CustomOperator>& operators) {
  detail::added_operators = operators;
  return detail::run_program(detail::utf8_arguments(count, arguments));
}

}  // namespace lapwing
