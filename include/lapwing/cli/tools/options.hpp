#pragma once
// The usual syntax of flags, for the tools that have it: `-m X`, `--name X` and `--name=X`.

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/tools/flags.hpp"
#include "lapwing/cli/tools/tool.hpp"

namespace lapwing::detail {

inline CLI::Option* add_tool_option(CLI::App& parser, const Flag& flag) {
  const std::string names = join(flag.letter == 0 ? "" : std::string{'-', flag.letter, ','}, flag.spelling());
  if (flag.kind == FlagKind::toggle) return parser.add_flag(names);
  CLI::Option* option = parser.add_option(names)->take_all();
  return flag.kind == FlagKind::list ? option->allow_extra_args() : option;
}

[[gnu::used]] inline Flags parse_options(std::span<const Flag> table, std::span<const std::string> words) {
  Flags flags{table};
  flags.refuse_long_dashes(words);
  CLI::App parser;
  parser.allow_extras()->set_help_flag();
  for (const Flag& flag : flags.table()) add_tool_option(parser, flag);

  std::vector<std::string> pending;
  for (const std::string& word : words) {
    // CLI11 would take the word after `--name=` as its value.
    const bool is_empty = word.starts_with("--") && word.find('=') == word.size() - 1;
    pending.push_back(word.substr(0, word.size() - (is_empty ? 1 : 0)));
    if (is_empty) pending.emplace_back();
  }
  std::ranges::reverse(pending);
  try {
    parser.parse(pending);
  } catch (const CLI::ArgumentMismatch& mismatch) {
    const std::string_view problem = mismatch.what();
    fail(ErrorKind::invalid, problem.substr(0, problem.find(':')), " needs a value");
  }
  for (const std::string& word : parser.remaining()) {
    require(!word.starts_with('-'), "there is no flag '", word, "'", flags.advice_on(word));
    fail(ErrorKind::invalid, "'", word, "' belongs to no flag");
  }
  for (const Flag& flag : flags.table()) {
    for (const std::string& value : parser.get_option(flag.spelling())->results()) flags.set(flag.name, value);
  }
  return flags;
}

}  // namespace lapwing::detail
