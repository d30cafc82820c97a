#pragma once
// ExecuteNetwork's CSV file of test cases: a command line in each row, and a word in each cell.

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/execute_network/flags.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/io/input_file.hpp"
#include "lapwing/io/lines.hpp"

namespace lapwing::detail::execute_network {

struct TestCase {
  Index line = 0;
  std::vector<std::string> words = {};
};

/// Quotes keep a separator in its cell, and so does a backslash. An empty cell counts only if it is quoted.
inline std::vector<std::string> cells_of(std::string_view row) {
  // A row starts with a flag, so what follows that is the separator. Beside another one, a tab is only padding.
  const std::size_t next = row.find_first_not_of(" \t", row.find_first_of(",;\t", row.find('-')));
  const char separator = next == std::string_view::npos ? ',' : row[next] == ',' || row[next] == ';' ? row[next] : '\t';
  std::vector<std::string> cells;
  std::string cell;
  Index quotes = 0;
  for (std::size_t at = 0; at <= row.size(); ++at) {
    if (at == row.size() || (row[at] == separator && quotes % 2 == 0)) {
      require(quotes % 2 == 0, "a quote is not closed");
      if (!trimmed(cell).empty() || quotes > 0) cells.emplace_back(trimmed(cell));
      cell.clear();
      quotes = 0;
    } else if (row[at] == '"') {
      ++quotes;
    } else {
      const bool escapes = row[at] == '\\' && at + 1 < row.size() && row.find_first_of("\\\",", at + 1) == at + 1;
      cell += row[escapes ? ++at : at];
    }
  }
  return cells;
}

inline std::vector<TestCase> read_test_cases(const std::string& path) {
  const auto decode = [](std::span<const std::byte> bytes) {
    std::vector<TestCase> cases;
    const std::string text = utf8_text(as_text(bytes));
    Index line = 0;
    for (const std::string_view row : split_lines(text)) {
      ++line;
      if (is_remark(row)) continue;
      std::vector<std::string> words = guarded([&] { return cells_of(row); }, join("line ", line)).value();
      if (!words.empty()) cases.push_back({line, std::move(words)});
    }
    require(!cases.empty(), "it has no test cases");
    return cases;
  };
  return decode_file(path, decode).value();
}

/// In a row, -n is the subgraph's number. Some flags that it lacks come from the outer command line.
inline Settings settings_of(const TestCase& test, const Settings& outer, OptionParser parse) {
  std::vector<std::string> words = test.words;
  for (std::string& word : words) {
    if (word.starts_with("-n") && word.find_first_not_of("0123456789", 2) == std::string::npos) word[1] = 'x';
  }
  Flags flags = parse(flag_table(), words);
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
