#pragma once
// `lapwing bench`: times a model, and with --profile each of its nodes.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/fed_model.hpp"
#include "lapwing/cli/progress.hpp"
#include "lapwing/cli/rotation.hpp"
#include "lapwing/reports/csv.hpp"
#include "lapwing/reports/json.hpp"
#include "lapwing/reports/table.hpp"
#include "lapwing/reports/trace.hpp"

namespace lapwing::detail {

inline MeasureOptions measure_options(const cli::BenchRequest& request, bool generates) {
  MeasureOptions options{.cold = request.cold,
                         .pause_seconds = request.pause_ms.value_or(0) / 1000,
                         .rate = request.rate.value_or(0),
                         .profile = request.profile || !request.csv.empty() || !request.trace.empty()};
  RunOptions& run = options.run;
  if (generates) run = generation_runs;
  run.warmup = request.warmup.value_or(run.warmup);
  run.iterations = request.iterations.value_or(run.iterations);
  run.max_seconds = request.max_seconds.value_or(run.max_seconds);
  run.min_seconds = request.min_seconds.value_or(smaller(run.min_seconds, run.max_seconds));
  // Whoever names only the least time wants a run of about that length.
  run.precision = request.precision.value_or(request.min_seconds && !request.max_seconds ? 0 : run.precision);
  require(!request.max_seconds || run.min_seconds <= run.max_seconds, "--min-time is more than --max-time");
  return options;
}

/// The median time from decoded pixels to the inputs of one run, or 0 if none is an image.
inline double time_preprocessing(Inputs& inputs, Session& session) {
  double total_ns = 0;
  for (Index port = 0; port < std::ssize(session.inputs()); ++port) {
    InputSource* source = inputs.source(port);
    if (source == nullptr || !source->has_images()) continue;
    const auto preprocess = [&, input = session.input(port)] { source->load(0, input); };
    total_ns += Runner{{.warmup = 2, .min_seconds = 0.05, .max_seconds = 1}}.run(preprocess).value().timing.median_ns;
  }
  return total_ns;
}

/// Requires a model that is fed through `inputs`.
inline OwnedReport measure_runs(FedModel& fed, MeasureOptions options) {
  constexpr Index most_held_bytes = Index{1} << 29;
  Session& session = fed.model.session();
  InputRotation rotation{*fed.inputs, session, smaller(most_held_bytes, fed.model.limits().tensor_bytes)};
  if (const Index length = fed.inputs->sequence_length().value_or(1); length > 1) {
    const std::string part = rotation.items() < length ? join("the first ", rotation.items(), " of ") : "";
    Notes{fed.request.quiet}("the runs take ", part, "the ", length, " items in turn");
  }
  if (rotation.items() > 1) options.before_call = [&] { rotation.next(); };
  OwnedReport report = measure(session, options).value();
  for (const std::string& warning : fed.inputs->warnings()) report.warn(warning);
  report.timing.preprocess_ns = time_preprocessing(*fed.inputs, session);
  return report;
}

inline OwnedReport bench_model(FedModel& fed, bool quiet) {
  const cli::BenchRequest& wanted = fed.request.bench;
  const Notes note{fed.request.quiet};
  const std::optional<std::string> shape_warning = fed.shape_warning();
  if (shape_warning) note("warning: ", *shape_warning);
  if (wanted.iterations && (wanted.min_seconds || wanted.max_seconds || wanted.precision))
    note("--iterations is exact, so ",
         wanted.min_seconds   ? "--min-time"
         : wanted.max_seconds ? "--max-time"
                              : "--precision",
         " has no effect");

  ProgressBar bar{"timing", quiet};
  MeasureOptions options = measure_options(wanted, fed.generator.has_value());
  options.roofline = cli::simd_kernels(fed.request.model.isa).value();
  options.progress = bar.callback();
  OwnedReport report =
      fed.generator ? measure_generation(*fed.generator, fed.generation, options).value() : measure_runs(fed, options);
  name_model(report, fed.model);
  report.details.file_bytes = model_file_bytes(fed.model, fed.request.model.path);
  report.details.label = wanted.label;
  if (shape_warning) report.warn(*shape_warning);
  return report;
}

/// In fixed columns, so that the lines of several commands make a table.
inline std::string brief_line(const OwnedReport& report) {
  const auto padded = [](std::string text, std::size_t width) {
    return text.append(width - smaller(width, text.size()), ' ');
  };
  return join(padded(printable(report.model.name), 12), "  ", padded(backend_text(report.backend), 41), "  ",
              padded(duration_text(report.timing.median_ns), 7), "  (", interval_text(report.timing), ")",
              report.timing.stable ? "" : " unstable", rates_text(report.details.generation), "\n");
}

/// Applies --threshold-ms to `judged`, and makes the files that --csv and --trace ask for.
inline Answer bench_answer(const cli::BenchRequest& wanted, OwnedReport& judged, std::span<const OwnedReport> all) {
  const Timing& timing = judged.timing;
  Answer answer{.summary = join(duration_text(timing.median_ns), " (", interval_text(timing), ")",
                                timing.stable ? "" : ", unstable", rates_text(judged.details.generation))};
  if (wanted.threshold_ms && timing.median_ns > *wanted.threshold_ms * 1e6) {
    answer.exit = cli::Exit::check_failed;
    answer.summary = join("the median, ", duration_text(timing.median_ns), ", is over the threshold of ",
                          duration_text(*wanted.threshold_ms * 1e6));
    judged.warn(answer.summary);
  }
  if (!wanted.csv.empty()) answer.files.emplace_back(wanted.csv, to_node_csv(all));
  if (!wanted.trace.empty()) answer.files.emplace_back(wanted.trace, to_trace(all));
  return answer;
}

/// `is_alone` is false in a suite, where the process's memory is not one model's.
inline Answer bench_command(const cli::Request& request, bool is_alone) {
  FedModel fed{request};
  OwnedReport report = bench_model(fed, request.quiet);
  if (!is_alone) report.details.process_peak_bytes = 0;
  Answer answer = bench_answer(request.bench, report, {&report, 1});
  answer.table = request.bench.brief ? brief_line(report) : to_table(report);
  if (fed.shape_warning()) answer.summary += ", with free dimensions set to 1";
  answer.document = report;
  return answer;
}

}  // namespace lapwing::detail
