#pragma once
// Results go to stdout, and messages to stderr.

#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>
#include <system_error>

#include "lapwing/cli/request.hpp"
#include "lapwing/host/diagnostics.hpp"
#include "lapwing/host/file_ledger.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing::detail {

/// Results that did not arrive are an error, as on a full disk. They make way for an output that goes to stdout.
inline void print_result(std::string_view text) {
  if (is_stdout_reserved()) {
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
  } else if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail(ErrorKind::limit, "cannot write the results: ", std::generic_category().message(errno));
  }
}

/// For what a command says of the files that it wrote. On stderr, it is only a note.
inline void print_summary(std::string_view text, bool quiet) {
  if (!quiet || !is_stdout_reserved()) print_result(text);
}

inline void print_message(std::string_view line) {
  static_cast<void>(std::fputs((printable(line) + "\n").c_str(), stderr));
}

/// Says what the program did on the user's behalf, unless it is quiet.
struct Notes {
  bool quiet = false;

  template <MessagePart... Parts>
  void operator()(const Parts&... parts) const {
    if (!quiet) print_message(join(parts...));
  }
};

inline cli::Exit report_problems(const Diagnostics& problems) {
  for (const Diagnostic& problem : problems.items()) print_message("lapwing: " + problem.message);
  return problems.kind() == ErrorKind::unsupported ? cli::Exit::unsupported : cli::Exit::bad_input;
}

}  // namespace lapwing::detail
