#pragma once
// `lapwing suite`: the command lines of a file, with one result for them all.

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include "lapwing/analysis/suite.hpp"
#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/declarations.hpp"
#include "lapwing/cli/progress.hpp"
#include "lapwing/cli/request_files.hpp"
#include "lapwing/host/input_file.hpp"

namespace lapwing::detail {

/// While it exists, relative paths count from another folder.
class WorkingFolder {
 public:
  explicit WorkingFolder(const std::filesystem::path& folder) { std::filesystem::current_path(folder); }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder() {
    std::error_code ignored;
    std::filesystem::current_path(before_, ignored);
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

/// A line that starts with no command is for `bench`.
inline cli::Request request_of(const SuiteCase& each) {
  std::string_view line = each.command;
  if (line.starts_with("lapwing ")) line = trimmed(line.substr(7));
  const std::string first{line.substr(0, line.find_first_of(" \t"))};
  const auto is_one_of = [&](std::string_view words) {
    return words.find(" " + first + " ") != std::string_view::npos;
  };
  require(!is_one_of(" run generate inspect export convert suite report "), "line ", each.line,
          ": a case is a bench, verify, compare or eval, not a ", first);
  const auto parse = [&] {
    return cli::parse_words(join(is_one_of(" bench verify compare eval ") ? "" : "bench ", line)).value();
  };
  cli::Request request = guarded(parse, join("line ", each.line)).value();
  require(std::ranges::count(output_files_of(request), "-") == 0, "line ", each.line,
          ": a case cannot write to stdout; give --json to the suite");
  request.quiet = true;
  if (request.bench.label.empty()) request.bench.label = each.name;
  return request;
}

/// Keeps the files that any case names as inputs, even one that will not run, unless an earlier case is to write them.
inline void count_inputs_of(const std::vector<SuiteCase>& cases) {
  std::vector<std::string> outputs;
  for (const SuiteCase& each : cases) {
    std::vector<std::string> inputs;
    const HostResult<> is_valid = guarded([&] {
      const cli::Request request = request_of(each);
      inputs = input_files_of(request);
      std::ranges::copy(output_files_of(request), std::back_inserter(outputs));
    });
    if (!is_valid) continue;  // Its own row will say why.
    std::erase(outputs, "");
    std::erase(inputs, "");
    for (const std::string& input : inputs) {
      const auto writes_it = [&](const std::string& output) { return is_same_file(output, input); };
      if (std::ranges::none_of(outputs, writes_it)) count_as_input(input);
    }
  }
}

inline Answer suite_command(const cli::Request& request,
                            const std::function<Answer(const cli::Request&)>& answer_case) {
  const cli::SuiteRequest& wanted = request.suite;
  require(request.files.size() == 1, "suite takes one FILE, with a case on each line");
  const std::string& path = request.files.front();
  std::vector<SuiteCase> cases =
      decode_file(path, [](std::span<const std::byte> bytes) { return parse_suite(as_text(bytes)).value(); }).value();
  const WorkingFolder folder{std::filesystem::current_path() / folder_of(path)};
  count_inputs_of(cases);
  cases = filter_cases(std::move(cases), wanted.filter).value();

  Answer answer{.document = {{"schema", "lapwing.suite/1"}}};
  if (wanted.list) {
    for (const SuiteCase& each : cases) {
      answer.table += printable(each.name) + "\n";
      answer.document["cases"].push_back({{"name", each.name}});
    }
    return answer;
  }
  std::vector<FileTexts> postponed(cases.size());
  const auto run_case = [&](const SuiteCase& each) {
    const cli::Request own_request = request_of(each);
    check_files_of(own_request);
    const Answer own = answer_case(own_request);
    postponed[to_size(&each - cases.data())] = save_or_postpone(own.files);
    return CaseResult{static_cast<int>(own.exit), own.summary, own.document};
  };
  const auto after_case = [&, done = 0](const CaseResult& result) mutable {
    Notes{request.quiet}("[", ++done, "/", cases.size(), "] ", result.name, ": ", status_of(result));
    return !Interruption::is_asked();
  };
  std::vector<CaseResult> results = run_suite(cases, run_case, {wanted.jobs, after_case});
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (const HostResult<> saved = guarded([&] { save_all(postponed[index]); }); !saved) {
      results[index].exit_code = static_cast<int>(cli::Exit::bad_input);
      results[index].summary = saved.error().message();
    }
  }
  answer.exit = static_cast<cli::Exit>(exit_code_of(results));
  answer.table = to_table(results);
  if (wanted.jobs > 1) answer.table += join("up to ", wanted.jobs, " ran at once, which shows in their times\n");
  answer.document.update({{"passed", answer.exit == cli::Exit::done}, {"jobs", wanted.jobs}, {"cases", results}});
  return answer;
}

}  // namespace lapwing::detail
