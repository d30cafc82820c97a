#pragma once
// Starts the built program, as a user's script would.

#include <sys/wait.h>

#include <cstdlib>
#include <ostream>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// Whether it ended so, with `cause` on stderr and nothing on stdout.
  bool failed(int expected, std::string_view cause) const {
    return status == expected && contains(err, cause) && out.empty();
  }
};

/// `launcher` is shell text that goes before the program.
inline Outcome lapwing_program(const std::vector<std::string>& arguments, const std::string& launcher = {},
                               const std::string& program = LAPWING_PROGRAM) {
  const auto quoted = [](const std::string& word) {
    std::string text = " '";
    for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string{letter};
    return text + "'";
  };
  const Folder streams;
  std::string command = launcher + quoted(program);
  for (const std::string& argument : arguments) command += quoted(argument);
  command += " >" + quoted(streams / "out") + " 2>" + quoted(streams / "err");
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_text(streams / "out"), read_text(streams / "err")};
}

}  // namespace test

/// Checks that a command line fails with an exit code and a cause, and shows what it said otherwise.
#define CHECK_REFUSED(code, cause, ...)                               \
  do {                                                                \
    const test::Outcome refusal = test::lapwing_program(__VA_ARGS__); \
    INFO("exit ", refusal.status, ": ", refusal.err);                 \
    CHECK(refusal.failed(code, cause));                               \
  } while (false)
