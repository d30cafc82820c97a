#pragma once
// ExecuteNetwork's CSV file of test cases: a command line in each row, and a word in each cell.

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/execute_network/flags.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/host/cells.hpp"
#include "lapwing/host/input_file.hpp"

namespace lapwing::detail::execute_network {

struct TestCase {
  Index line = 0;
  std::vector<std::string> words = {};
};

/// A row starts with a flag, so what follows that is the separator. Beside another one, a tab is only padding.
inline std::string_view separator_of(std::string_view row) {
  const std::size_t next = row.find_first_not_of(" \t", row.find_first_of(",;\t", row.find('-')));
  if (next == std::string_view::npos || row[next] == ',') return ",";
  return row[next] == ';' ? ";" : "\t";
}

inline std::vector<TestCase> parse_test_cases(std::span<const std::byte> bytes) {
  std::vector<TestCase> cases;
  const std::string text = typed_text(as_text(bytes));
  for (Index line = 0; const std::string_view row : split_lines(text)) {
    ++line;
    if (trimmed(row, " \t,;\"").empty()) continue;
    std::vector<std::string> words = filled_cells(row, {.separators = separator_of(row), .has_escapes = true}, line);
    if (!words.empty()) cases.push_back({line, std::move(words)});
  }
  require(!cases.empty(), "it has no test cases");
  return cases;
}

inline std::vector<TestCase> read_test_cases(const std::string& path) {
  return decode_file(path, parse_test_cases).value();
}

/// In a row, -n is the subgraph's number. Some flags that it lacks come from the outer command line.
inline Settings settings_of(const TestCase& test, const Settings& outer) {
  std::vector<std::string> words = test.words;
  for (std::string& word : words) {
    if (word.starts_with("-n") && word.find_first_not_of("0123456789", 2) == std::string::npos) word[1] = 'x';
  }
  Flags flags = parse_options(flag_table(), words);
  require(!flags.given("test-cases"), "a test case cannot have --test-cases");
  require(flags.text("json") != "-", "a test case's --json takes a file");
  for (const Flag& flag : flags.table()) {
    constexpr std::string_view shared[] = {
        "compute", "event-based-profiling",     "threshold-time",       "h", "rounding",
        "isa",     "print-intermediate-layers", "dynamic-backends-path"};
    const bool is_shared = flag.role == FlagRole::less_precision || std::ranges::count(shared, flag.name) > 0;
    if (!is_shared || flags.given(flag.name)) continue;
    for (const std::string& value : outer.all(flag.name)) flags.set(flag.name, value);
  }
  const bool is_2019 = flags.given("dialect") ? asks_for_2019(flags) : outer.is_2019();
  return {std::move(flags), is_2019};
}

}  // namespace lapwing::detail::execute_network
