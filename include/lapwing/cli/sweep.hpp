#pragma once
// `lapwing bench --sweep`: a report for each configuration, and the best of them.

#include <algorithm>
#include <list>
#include <string>
#include <vector>

#include "lapwing/analysis/sweep.hpp"
#include "lapwing/cli/bench.hpp"
#include "lapwing/host/order.hpp"

namespace lapwing::detail {

struct Configuration {
  cli::ModelRequest model;
  std::string flags = {};
};

/// For a flag that is named without values.
inline std::vector<std::string> all_values_of(const std::string& flag) {
  if (flag == "backend") return {"simd", "eigen", "scalar"};
  std::vector<std::string> values;
  if (flag == "isa") {
    for (const InstructionSet& set : instruction_sets()) {
      if (cli::simd_kernels(set.name)) values.emplace_back(set.name);
    }
    return values;
  }
  const Index processors = larger<Index>(1, processor_count());
  for (Index threads = 1; threads < processors; threads += threads < 4 ? 1 : threads / 2)
    values.push_back(join(threads));
  values.push_back(join(processors));
  return values;
}

inline Configuration with_value(Configuration before, const std::string& flag, const std::string& value) {
  if (flag == "threads") {
    before.model.threads = parse_whole<Index>(value).value_or(0);
    require(before.model.threads >= 1 && before.model.threads <= 1024,
            "--sweep threads takes numbers from 1 to 1024, not '", value, "'");
  } else if (flag == "backend") {
    require(value == "simd" || value == "eigen" || value == "scalar" || value == "gpu",
            "--sweep backend takes scalar, simd, eigen and gpu, not '", value, "'");
    before.model.backend = value;
    if (value != "simd") before.model.isa.clear();
    if (value != "gpu") before.model.device.clear();
  } else if (before.model.backend == "simd") {
    before.model.isa = value;
  } else {
    return before;
  }
  before.flags += join(before.flags.empty() ? "--" : " --", flag, " ", value);
  return before;
}

/// Every combination, each once.
inline std::vector<Configuration> configurations_of(const cli::Request& request) {
  std::vector<std::string> axes = request.bench.sweeps;
  sort_stably(axes, std::less{});  // The backend comes first, since it decides whether an instruction set applies.
  std::vector<Configuration> all{{request.model}};
  for (std::string previous; const std::string& axis : axes) {
    const std::string flag = axis.substr(0, axis.find('='));
    require(flag == "threads" || flag == "backend" || flag == "isa",
            "--sweep takes threads, backend or isa, as in threads=1,2,4, not '", axis, "'");
    require(std::exchange(previous, flag) != flag, "--sweep ", flag, " is given twice");
    std::vector<std::string> values;
    for (const std::string_view value : split_words(std::string_view{axis}.substr(flag.size()), "=, "))
      values.emplace_back(value);
    if (values.empty()) values = all_values_of(flag);
    for (const Configuration& before : std::exchange(all, {})) {
      for (const std::string& value : values) {
        Configuration next = with_value(before, flag, value);
        choose_kernels(next.model);  // Its errors do not wait for the others' times.
        if (std::ranges::count(all, next.flags, &Configuration::flags) == 0) all.push_back(std::move(next));
      }
    }
  }
  sort_stably(all, [](const Configuration& a, const Configuration& b) { return a.model.threads < b.model.threads; });
  return all;
}

inline Answer sweep_command(const cli::Request& request) {
  std::list<FedModel> models;
  std::vector<SweepEntry> entries;
  for (const Configuration& each : configurations_of(request)) {
    if (Interruption::is_asked() && !entries.empty()) break;
    cli::Request own = request;
    own.model = each.model;
    own.quiet = request.quiet || !models.empty();
    own.bench.label = join(request.bench.label, request.bench.label.empty() ? "" : " ", each.flags);
    FedModel& fed = models.emplace_back(own);
    SweepEntry& entry = entries.emplace_back(SweepEntry{bench_model(fed, request.quiet)});
    entry.report.details.process_peak_bytes = 0;
    if (entry.report.details.pace.is_plain() && !fed.generator) entry.make = fed.session_maker();
  }
  ProgressBar bar{"comparing", request.quiet};
  Sweep result = sweep(entries, {.min_seconds = 0.3, .max_seconds = 2, .progress = bar.callback()}).value();
  OwnedReport& best = result.reports[to_size(result.best)];
  Answer answer = bench_answer(request.bench, best, result.reports);
  answer.summary = join("best with ", best.details.label, ": ", answer.summary);
  answer.table = join(request.bench.brief ? "" : to_table(best) + "\n", to_table(result));
  answer.document = result;
  return answer;
}

}  // namespace lapwing::detail
