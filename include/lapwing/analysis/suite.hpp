#pragma once
// Many cases, in turn or side by side. One that fails loses none of the others.

#include <atomic>
#include <functional>
#include <mutex>
#include <regex>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "lapwing/analysis/suite_file.hpp"
#include "lapwing/reports/json.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing {

struct CaseResult {
  int exit_code = 0;  ///< As the program's.
  std::string summary = {};
  nlohmann::ordered_json document = {};
  std::string name = {};
  bool ran = true;
};

struct SuiteOptions {
  Index jobs = 1;
  /// Called after each case, by one thread at a time. After false, no more cases start.
  std::function<bool(const CaseResult&)> after_case = {};
};

/// The cases in whose names a regular expression finds a match.
inline HostResult<std::vector<SuiteCase>> filter_cases(std::vector<SuiteCase> cases, const std::string& pattern) {
  const auto filter = [&] {
    constexpr std::size_t longest_name = 1000;  // The library's matcher recurses for each letter.
    const std::regex expression{pattern};
    std::erase_if(cases, [&](const SuiteCase& each) {
      return !std::regex_search(each.name.substr(0, longest_name), expression);
    });
    detail::require(!cases.empty(), "no case matches it");
    return cases;
  };
  return detail::guarded(filter, "the filter '" + pattern + "'");
}

/// The results are in the cases' order. What `run` throws becomes that case's result, with the exit code 2 or 3.
inline std::vector<CaseResult> run_suite(std::span<const SuiteCase> cases,
                                         const std::function<CaseResult(const SuiteCase&)>& run,
                                         const SuiteOptions& options = {}) {
  std::vector<CaseResult> results;
  for (const SuiteCase& each : cases) results.push_back({1, "the suite was stopped before it", {}, each.name, false});
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  const auto work = [&] {
    for (std::size_t index = next++; index < cases.size(); index = next++) {
      const HostResult<CaseResult> result = detail::guarded([&] { return run(cases[index]); });
      results[index] =
          result ? *result
                 : CaseResult{result.error().kind() == ErrorKind::unsupported ? 3 : 2, result.error().message()};
      results[index].name = cases[index].name;
      const std::scoped_lock lock{reporting};
      if (options.after_case && !options.after_case(results[index])) next = cases.size();
    }
  };
  std::vector<std::thread> others;
  // Where the system refuses more threads, those that there are do the work.
  static_cast<void>(detail::guarded([&] {
    while (std::ssize(others) + 1 < detail::smaller(options.jobs, std::ssize(cases))) others.emplace_back(work);
  }));
  work();
  for (std::thread& other : others) other.join();
  return results;
}

/// The gravest of the cases' exit codes: a bad file, then an unsupported model, a failed check, and noise.
inline int exit_code_of(std::span<const CaseResult> results) {
  for (const int code : {2, 3, 1, 4}) {
    if (std::ranges::count(results, code, &CaseResult::exit_code) > 0) return code;
  }
  return 0;
}

namespace detail {

inline const char* status_of(const CaseResult& result) {
  constexpr const char* words[] = {"ok", "failed", "error", "unsupported", "too noisy"};
  return result.ran ? words[clamped(result.exit_code, 0, 4)] : "not run";
}

}  // namespace detail

inline std::string to_table(std::span<const CaseResult> results) {
  detail::TextTable table{"lnw"};
  for (const CaseResult& result : results) {
    const std::vector<std::string_view> lines = detail::split_lines(result.summary);
    table.add({detail::status_of(result), result.name, lines.empty() ? "" : std::string{lines.front()}});
    for (std::size_t line = 1; line < lines.size(); ++line) table.add({"", "", std::string{lines[line]}});
  }
  return detail::join(table.text(), std::ranges::count(results, 0, &CaseResult::exit_code), " of ",
                      detail::counted(std::ssize(results), "case"), " ok\n");
}

inline void to_json(nlohmann::ordered_json& json, const CaseResult& result) {
  json = {{"name", detail::valid_utf8(result.name)},
          {"status", detail::status_of(result)},
          {"exit_code", result.exit_code},
          {"summary", detail::valid_utf8(result.summary)},
          {"result", result.document}};
}

}  // namespace lapwing
