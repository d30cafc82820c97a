#pragma once
// `lapwing ExecuteNetwork`: Arm NN's tool, for one command line or a file of them.

#include <algorithm>
#include <concepts>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/file_texts.hpp"
#include "lapwing/cli/tools/execute_network/execution.hpp"
#include "lapwing/cli/tools/execute_network/test_cases.hpp"
#include "lapwing/cli/tools/tool.hpp"

namespace lapwing::detail::execute_network {

/// Whether `body` returns true. What it throws goes to the log, which is stdout at every level.
template <std::predicate Body>
bool passes(Transcript& log, const std::string& context, Body&& body) {
  const HostResult<bool> passed = guarded(body, context);
  if (passed) return *passed;
  for (const Diagnostic& problem : passed.error().items()) {
    if (!guarded([&] { log.line("Fatal: ", problem.message); })) print_message("Fatal: " + problem.message);
  }
  return false;
}

inline void reserve_outputs(const Settings& settings) {
  reserve_output(settings.text("json"));
  for (const std::string& file : settings.items("write-outputs-to-file")) reserve_output(file);
}

/// Leaves the saving of `files` to the caller.
inline bool run_one(const Settings& settings, Transcript& log, FileTexts& files) {
  reserve_outputs(settings);
  check_settings(settings, log);
  Execution execution{settings, log};
  const bool is_in_time = execution.run();
  files = execution.files();
  return is_in_time;
}

/// One after another they stop at the first failure. Side by side they all run, and their logs come in order.
template <std::predicate<std::size_t, Transcript&> RunCase>
bool run_each(std::size_t count, bool side_by_side, Transcript& log, const RunCase& run_case) {
  if (!side_by_side) {
    std::size_t index = 0;
    while (index < count && run_case(index, log)) ++index;
    return index == count;
  }
  std::vector<Transcript> logs(count);
  std::vector<char> passed(count);
  std::vector<std::future<void>> running;
  for (std::size_t index = 0; index < count; ++index) {
    logs[index].hold();
    running.push_back(in_background([&, index] { passed[index] = run_case(index, logs[index]) ? 1 : 0; }));
  }
  for (std::size_t index = 0; index < count; ++index) {
    running[index].get();
    log.write(logs[index].take());
  }
  return std::ranges::count(passed, 0) == 0;
}

inline bool run_test_cases(const Settings& outer, Transcript& log) {
  require(!outer.given("json"), "--json names one report; with --test-cases, give it in each row");
  const std::string path = outer.text("test-cases");
  const std::vector<TestCase> cases = read_test_cases(path);
  std::vector<FileTexts> postponed(cases.size());
  const auto run_case = [&](std::size_t index, Transcript& own_log) {
    return passes(own_log, join(path, ", line ", cases[index].line), [&] {
      const Settings settings = settings_of(cases[index], outer);
      require(std::ranges::count(settings.items("write-outputs-to-file"), "-") == 0, "a test case's -w takes files");
      FileTexts files;
      const bool passed = run_one(settings, own_log, files);
      postponed[index] = save_or_postpone(files);
      return passed;
    });
  };
  const bool passed = run_each(cases.size(), outer.enabled("concurrent"), log, run_case);
  for (const FileTexts& files : postponed) save_all(files);
  return passed;
}

inline bool carry_out(const std::vector<std::string>& words, Transcript& log) {
  const Flags flags = parse_options(flag_table(), words);
  const Settings settings{flags, asks_for_2019(flags)};
  if (words.empty() || settings.enabled("help") || (settings.enabled("h") && !settings.is_2019())) {
    log.write("usage: ExecuteNetwork -m MODEL -c DEVICE [FLAG]...\n\n" + settings.help());
    return true;
  }
  if (settings.given("test-cases")) return run_test_cases(settings, log);
  FileTexts files;
  const bool passed = run_one(settings, log, files);
  save_all(files);
  return passed;
}

inline int run(const std::vector<std::string>& words) {
  Transcript log;
  return passes(log, {}, [&] { return carry_out(words, log); }) ? 0 : 1;
}

}  // namespace lapwing::detail::execute_network
