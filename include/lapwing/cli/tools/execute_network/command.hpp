#pragma once
// `lapwing ExecuteNetwork`: Arm NN's tool, for one command line or a file of them.

#include <concepts>
#include <future>
#include <string>
#include <utility>
#include <vector>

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

inline bool run_one(const Settings& settings, const cli::Environment& environment, Transcript& log) {
  check_settings(settings, log);
  return Execution{settings, environment, log}.run();
}

/// One after another they stop at the first failure. Side by side they all run, and their logs come in order.
inline bool run_test_cases(const Settings& outer, const Invocation& invocation, Transcript& log) {
  require(!outer.given("json"), "--json names one report; with --test-cases, give it in each row");
  const std::string path = outer.text("test-cases");
  const std::vector<TestCase> cases = read_test_cases(path);
  const auto run_case = [&](const TestCase& test, Transcript& own_log) {
    return passes(own_log, join(path, ", line ", test.line), [&] {
      return run_one(settings_of(test, outer, invocation.parse_options), invocation.environment, own_log);
    });
  };
  if (!outer.enabled("concurrent")) {
    return std::ranges::all_of(cases, [&](const TestCase& test) { return run_case(test, log); });
  }

  std::vector<Transcript> logs(cases.size());
  std::vector<char> passed(cases.size());
  std::vector<std::future<void>> running;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    logs[index].hold();
    running.push_back(in_background([&, index] { passed[index] = run_case(cases[index], logs[index]) ? 1 : 0; }));
  }
  for (std::size_t index = 0; index < cases.size(); ++index) {
    running[index].get();
    log.write(logs[index].take());
  }
  return std::ranges::count(passed, 0) == 0;
}

inline bool carry_out(const Invocation& invocation, Transcript& log) {
  const Flags flags = invocation.parse_options(flag_table(), invocation.words);
  const Settings settings{flags, asks_for_2019(flags)};
  if (invocation.words.empty() || settings.enabled("help") || (settings.enabled("h") && !settings.is_2019())) {
    log.write("usage: ExecuteNetwork -m MODEL -c DEVICE [FLAG]...\n\n" + settings.help());
    return true;
  }
  log.make_way_for(settings.text("json"));
  return settings.given("test-cases") ? run_test_cases(settings, invocation, log)
                                      : run_one(settings, invocation.environment, log);
}

inline int run(const Invocation& invocation) {
  Transcript log;
  return passes(log, {}, [&] { return carry_out(invocation, log); }) ? 0 : 1;
}

}  // namespace lapwing::detail::execute_network
