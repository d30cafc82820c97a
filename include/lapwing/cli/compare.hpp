#pragma once
// `lapwing compare`: two models or configurations in turns, or two saved reports.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lapwing/analysis/comparison_forms.hpp"
#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/fed_model.hpp"
#include "lapwing/cli/progress.hpp"
#include "lapwing/reports/gather.hpp"

namespace lapwing::detail {

/// Nothing if the file does not even mention a report, and so may be a model.
inline std::optional<OwnedReport> saved_report(const std::string& path) {
  const auto mentions_report = [](std::span<const std::byte> bytes) {
    return has_utf16_mark(as_text(bytes)) || as_text(bytes).find("lapwing.report/") != std::string_view::npos;
  };
  if (path.starts_with("builtin:") || !decode_file(path, mentions_report).value()) return {};
  std::vector<OwnedReport> reports = read_reports(FilePath{path}).value();
  require(reports.size() == 1, path, ": it holds ", reports.size(), " reports, and compare takes one on each side");
  reports.front().details.label = path;
  return reports.front();
}

inline HostResult<Comparison> compare_fed(FedModel& baseline, FedModel& candidate, const CompareOptions& options) {
  require(baseline.generator.has_value() == candidate.generator.has_value(),
          "only one side would run token by token; give --prompt-tokens or --new-tokens for both to");
  if (!baseline.generator) return compare_sessions(baseline.session_maker(), candidate.session_maker(), options);
  // A prompt for the smaller vocabulary suits both.
  const FedModel& prompted =
      baseline.generator->vocabulary() <= candidate.generator->vocabulary() ? baseline : candidate;
  return compare_generation(baseline.session_maker(), candidate.session_maker(), prompted.generation, options);
}

inline Comparison compare_models(const cli::Request& request, CompareOptions options) {
  const cli::Side& first = request.compare.sides[0];
  const cli::Side& second = request.compare.sides[1];
  const auto open = [&](const cli::Side& side) {
    cli::Request own = request_for(request, side);
    if (first.model.path != second.model.path) take_real_values(own.inputs);
    return FedModel{own};
  };
  FedModel baseline = open(first);
  FedModel candidate = open(second);
  std::set<std::string> shape_warnings;
  for (FedModel* fed : {&baseline, &candidate}) {
    const std::optional<std::string> warning = fed->shape_warning();
    if (warning && shape_warnings.insert(*warning).second) Notes{request.quiet}("warning: ", *warning);
  }
  ProgressBar bar{"comparing", request.quiet};
  options.progress = bar.callback();
  Comparison result = compare_fed(baseline, candidate, options).value();
  const auto name = [&](OwnedReport& report, FedModel& fed, const cli::Side& side) {
    name_model(report, fed.model);
    report.details.file_bytes = model_file_bytes(fed.model, side.model.path);
    report.details.label = join(side.model.path, side.flags.empty() ? "" : " ", side.flags);
    for (const std::string& warning : fed.input_warnings()) report.warn(warning);
    if (const std::optional<std::string> warning = fed.shape_warning()) report.warn(*warning);
  };
  result.warnings.insert(result.warnings.end(), shape_warnings.begin(), shape_warnings.end());
  name(result.baseline, baseline, first);
  name(result.candidate, candidate, second);
  return result;
}

inline Answer compare_command(const cli::Request& request) {
  const cli::CompareRequest& wanted = request.compare;
  CompareOptions options;
  options.tolerance = wanted.tolerance.value_or(options.tolerance);
  options.max_seconds = request.bench.max_seconds;
  options.min_seconds = request.bench.min_seconds.value_or(options.min_seconds);

  const std::optional<OwnedReport> saved[] = {saved_report(wanted.sides[0].model.path),
                                              saved_report(wanted.sides[1].model.path)};
  require(saved[0].has_value() == saved[1].has_value(), wanted.sides[saved[0] ? 0 : 1].model.path,
          " is a report and the other side a model; save that one's with bench --json, or give two models");
  require(!saved[0] || !request.files.empty(), "compare needs a second report");
  require(!saved[0] || (wanted.sides[0].flags.empty() && wanted.sides[1].flags.empty()),
          "--baseline and --candidate apply to models, not to reports");
  require(!saved[0] || !request.generation.has_lengths(), "the flags for language models do not apply to reports");
  const Comparison result =
      saved[0] ? compare_reports(*saved[0], *saved[1], options.tolerance).value() : compare_models(request, options);
  return {
      result.verdict == Verdict::too_noisy ? cli::Exit::too_noisy : exit_if_failed(result.verdict != Verdict::slower),
      to_table(result), verdict_text(result), result};
}

}  // namespace lapwing::detail
