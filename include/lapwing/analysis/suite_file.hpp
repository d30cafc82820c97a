#pragma once
// The file of a suite: a named command line on each line.

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/lines.hpp"

namespace lapwing {

struct SuiteCase {
  std::string name = {};
  std::string command = {};
  Index line = 0;  ///< On which it starts.
};

namespace detail {

/// Where the colon after a case's name is, if it has one.
inline std::size_t end_of_name(std::string_view line) {
  const std::size_t colon = smaller(line.find(": "), line.find(":\t"));
  return colon < line.find(" -") ? colon : std::string_view::npos;
}

/// A comment starts with a word that starts with `#`, outside quotes. A word such as `#1` starts none where it is part
/// of the name, follows a flag, or names a file.
inline std::string_view without_comment(std::string_view line) {
  const std::size_t colon = end_of_name(line);
  std::string_view previous;
  char quote = 0;
  for (const std::string_view word : split_words(line, " \t")) {
    const std::size_t at = to_size(word.data() - line.data());
    if (quote == 0 && word.starts_with('#')) {
      const bool is_in_name = colon != std::string_view::npos && at < colon;
      const bool is_needed = is_in_name || previous.starts_with('-') || word.find('.') < word.size() - 1;
      if (!is_needed || trimmed(word, "#").empty()) return trimmed(line.substr(0, at));
    }
    for (char before = '='; const char letter : word) {
      const bool opens = quote == 0 && before == '=' && (letter == '"' || letter == '\'');
      if (opens || letter == quote) quote = opens ? letter : '\0';
      before = letter;
    }
    previous = word;
  }
  return line;
}

}  // namespace detail

/// A case on each line, as `NAME: COMMAND`; without a name, the command is its name. `#` starts a comment, and a
/// backslash at the end of a line continues it.
inline HostResult<std::vector<SuiteCase>> parse_suite(std::string_view bytes) {
  using namespace detail;
  return guarded([&] {
    const std::string text = typed_text(bytes) + "\n\n";
    std::vector<SuiteCase> cases;
    std::set<std::string> names;
    std::string whole;
    Index start = 0;
    for (Index number = 0; const std::string_view part : split_lines(text)) {
      ++number;
      if (trimmed(part).starts_with('#')) continue;
      const std::string_view line = without_comment(trimmed(part));
      if (whole.empty()) start = number;
      whole += line;
      if (line.ends_with('\\')) whole.back() = ' ';
      if (whole.empty() || line.ends_with('\\')) continue;
      const std::string_view all = whole;
      const std::size_t colon = end_of_name(all);
      const std::string name{trimmed(all.substr(0, colon))};
      const std::string command{trimmed(colon != std::string_view::npos ? all.substr(colon + 1) : all)};
      require(!command.empty(), "line ", start, " has no command");
      require(names.insert(name).second, "line ", start, ": another case is named '", name, "'");
      cases.push_back({name, command, start});
      whole.clear();
    }
    require(!cases.empty(), "it holds no cases");
    return cases;
  });
}

}  // namespace lapwing
