// The parsers: the one unit that includes CLI11.

#include "lapwing/cli/command_line.hpp"

#include "lapwing/cli/tools/options.hpp"
#include "parts.hpp"

void program::add_parsers(lapwing::detail::ProgramParts& parts, lapwing::detail::cli::Environment& environment) {
  environment.parse_words = lapwing::detail::cli::parse_words;
  parts.parse = lapwing::detail::cli::parse_command_line;
  parts.parse_options = lapwing::detail::parse_options;
}
