#pragma once
// What a replaced tool is to the program: a name, and a function from its words to its own exit code.

#include <span>
#include <string>
#include <vector>

namespace lapwing::detail {
namespace cli {
struct Environment;
}

struct Flag;
class Flags;

/// `parse_options`, which a program compiles in its one unit that has CLI11.
using OptionParser = Flags (*)(std::span<const Flag> table, std::span<const std::string> words);

struct Invocation {
  std::vector<std::string> words;  ///< Those after the tool's name.
  const cli::Environment& environment;
  OptionParser parse_options;
};

struct Tool {
  const char* name;
  const char* purpose;
  int (*run)(const Invocation&);  ///< Prints its own errors, and throws nothing.
};

}  // namespace lapwing::detail
