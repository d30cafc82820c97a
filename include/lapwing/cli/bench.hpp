#pragma once
// `lapwing bench`: times a model, and with --profile each of its nodes.

#include <cstdint>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "lapwing/cli/documents.hpp"
#include "lapwing/cli/inputs.hpp"
#include "lapwing/cli/rotation.hpp"
#include "lapwing/reports/json.hpp"
#include "lapwing/reports/profile.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

inline RunOptions run_options(const cli::BenchRequest& request) {
  RunOptions options;
  options.warmup = request.warmup.value_or(options.warmup);
  options.iterations = request.iterations.value_or(options.iterations);
  options.min_seconds = request.min_seconds.value_or(options.min_seconds);
  return options;
}

/// With several items, each run is a sample of its own, since the next item is copied in between.
inline OwnedReport time_session(Session& session, RunOptions options, InputRotation& rotation) {
  constexpr Index most_samples = 1 << 20;
  HeapStorage samples = HeapStorage::uninitialized(most_samples * bytes_of<double>);
  if (rotation.items() > 1) options.batch = 1;
  Runner runner{options, SteadyClock{}, rotation};
  return OwnedReport{runner.run([&] { session.run().value(); }, {as<double>(samples.data()), most_samples}).value()};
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

inline void describe_model(OwnedReport& report, OpenModel& model) {
  const Session& session = model.session();
  const auto memory = session.memory();
  report.model = {report.store(model.name()), report.store(model.graph().format), session.macs()};
  report.backend = model.backend();
  report.memory = {memory.weights_bytes, memory.packed_bytes, memory.arena_bytes};
  report.timing.load_ns = model.load_ns();
  report.timing.prepare_ns = model.prepare_ns();

  const char* better = better_isa_than(report.backend.isa);
  if (better != nullptr && report.backend.name != "scalar") {
    report.warn(join("these kernels use ", report.backend.isa, ", but this CPU has ", better));
  }
  const Index processors = std::thread::hardware_concurrency();
  if (processors > 0 && report.backend.threads > processors) {
    report.warn(join(report.backend.threads, " threads share ", processors, " processors"));
  }
}

/// In fixed columns, so that the lines of several commands make a table.
inline std::string brief_line(const Report& report) {
  const auto padded = [](std::string text, std::size_t width) {
    return text.append(width - smaller(width, text.size()), ' ');
  };
  return join(padded(printable(report.model.name), 12), "  ", padded(backend_text(report.backend), 41), "  ",
              padded(duration_text(report.timing.median_ns), 7), "  (", interval_text(report.timing), ")",
              report.timing.stable ? "" : " unstable", "\n");
}

inline void bench_command(const cli::Request& request, const cli::Environment& environment) {
  constexpr std::int64_t most_profiled_runs = 1000;
  constexpr Index most_held_bytes = Index{1} << 29;
  const Notes note{request.quiet};
  OpenModel model{request.model, environment};
  Inputs inputs{request, model, environment};
  model.prepare(inputs.shapes());
  inputs.fill();
  InputRotation rotation{inputs, model.session(), smaller(most_held_bytes, model.limits().tensor_bytes)};
  if (const Index length = inputs.sequence_length().value_or(1); length > 1) {
    note("the runs take ", rotation.items() < length ? join("the first ", rotation.items(), " of ") : "", "the ",
         length, " items in turn");
  }
  const std::vector<std::string> warnings = inputs.warnings();
  if (request.bench.iterations && request.bench.min_seconds) note("--iterations is exact, so --min-time has no effect");

  OwnedReport report = time_session(model.session(), run_options(request.bench), rotation);
  describe_model(report, model);
  for (const std::string& warning : warnings) report.warn(warning);
  if (request.bench.profile) {
    report.set_nodes(profile(model.session(), smaller(report.timing.iterations, most_profiled_runs)).value());
  }
  report.timing.preprocess_ns = time_preprocessing(inputs, model.session());
  deliver(request.bench.brief ? brief_line(report) : to_table(report), report, request.json);
}

}  // namespace lapwing::detail
