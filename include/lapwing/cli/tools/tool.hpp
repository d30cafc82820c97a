#pragma once
// What a replaced tool is to the program: a name, and a function from its words to its own exit code.

#include <span>
#include <string>
#include <vector>

namespace lapwing::detail {

struct Flag;
class Flags;

struct Tool {
  const char* name;
  const char* purpose;
  /// Takes the words after the tool's name. It prints its own errors, and throws nothing.
  int (*run)(const std::vector<std::string>& words);
};

// These two are defined in table.hpp and options.hpp, in the way that cli/declarations.hpp describes.

std::span<const Tool> replaced_tools();

/// The usual syntax of flags. It refuses a word that is no flag and no flag's value.
Flags parse_options(std::span<const Flag> table, std::span<const std::string> words);

}  // namespace lapwing::detail
