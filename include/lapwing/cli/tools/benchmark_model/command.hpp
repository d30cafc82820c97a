#pragma once
// `lapwing benchmark_model`: TFLite's benchmark, from its flags to its log and files.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "lapwing/cli/tools/benchmark_model/binary_files.hpp"
#include "lapwing/cli/tools/benchmark_model/flags.hpp"
#include "lapwing/cli/tools/benchmark_model/graph_source.hpp"
#include "lapwing/cli/tools/benchmark_model/layers.hpp"
#include "lapwing/cli/tools/benchmark_model/profile_text.hpp"
#include "lapwing/cli/tools/run_record.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/session/repeated_run.hpp"

namespace lapwing::detail::benchmark_model {

class Benchmark {
 public:
  /// Reads the model.
  Benchmark(const Flags& flags, Log& log)
      : flags_(flags), log_(log), source_(open_graph(flags.text("graph"))), model_(request()) {
    log_.info("Loaded model ", flags_.text("graph"));
  }

  void list_signatures() {
    const std::vector<Signature>& signatures = model_.graph().signatures;
    log_.info("The Model contains ", signatures.size(), " signature key(s).");
    if (!signatures.empty()) log_.info("They are listed below: ");
    for (const Signature& signature : signatures) log_.info("-> Signature Key: ", signature.key);
  }

  void run() {
    check_signature();
    InputLayers layers{flags_, model_, log_};
    initialize(layers);
    layers.fill(model_.session());
    if (layers.any_is_random()) log_.info("Random inputs are from --seed=", flags_.integer("seed"));
    run_phase(Phase::warmup, flags_.integer("warmup_runs"), flags_.real("warmup_min_secs"));
    run_phase(Phase::steady, flags_.integer("num_runs"), flags_.real("min_secs"));
    summarize();

    // The outputs are taken before a profile runs the model again.
    OutputFiles files;
    add_outputs(files, "output_filepath", raw_outputs);
    add_outputs(files, "output_proto_filepath", example_of);
    const std::string result_path = flags_.text("result_file_path");
    if (!result_path.empty()) files.add(result_path, {result_of(flags_.text("benchmark_name"), measures_)}).value();
    const bool profiled = flags_.enabled("enable_op_profiling");
    if (const std::string path = flags_.text("json"); !path.empty()) {
      files.add(path, {report_text(record_.report(model_, profiled))}).value();
    }
    if (profiled) add_profile(files, layers);
    files.commit().value();
    if (!result_path.empty()) log_.info("Saved benchmark result to: ", result_path);
  }

 private:
  cli::ModelRequest request() const {
    const bool is_vector = flags_.enabled("use_xnnpack") || flags_.enabled("use_ynnpack");
    const char* on_processor = is_vector ? "simd" : "scalar";
    cli::ModelRequest request =
        model_request(flags_, flags_.text("graph"), flags_.enabled("use_gpu") ? "gpu" : on_processor,
                      larger<Index>(flags_.integer("num_threads", -1, 1024), 1));
    request.bytes = source_.bytes;
    request.signature = flags_.enabled("list_signatures") ? "" : flags_.text("signature_to_run_for");
    return request;
  }

  void check_signature() {
    if (const std::string key = flags_.text("signature_to_run_for"); !key.empty()) {
      return log_.info("Using signature: ", key);
    }
    std::vector<std::string> keys;
    for (const Signature& signature : model_.graph().signatures) keys.push_back(signature.key);
    require(keys.size() <= 1,
            "The model has several signatures; pass one to --signature_to_run_for: ", joined(keys, ", "));
  }

  void check_delegation() {
    Diagnostics problems;
    if (model_.backend().name == "scalar") problems.add(ErrorKind::invalid, "Every node runs on the scalar kernels.");
    for (const StepInfo& step : model_.session().steps()) {
      if (model_.backend().name == "gpu" && step.device.empty() && step.kernel != "view")
        problems.add(ErrorKind::invalid, join(step.op, " '", step.name, "' runs on the CPU"));
      if (step.slow_reason.empty() || model_.backend().name == "scalar") continue;
      problems.add(ErrorKind::invalid, join(step.op, " '", step.name, "' is on a slow path: ", step.slow_reason));
    }
    if (problems.empty()) return;
    problems.add(ErrorKind::invalid, "Disallowed CPU fallback detected.");
    throw Failure{problems};
  }

  void initialize(const InputLayers& layers) {
    model_.prepare(layers.shapes());
    warn_of_free_dimensions(model_);
    if (const auto now = process_memory(); now && at_start_) measures_.footprint = {now->peak - at_start_->peak};
    measures_.init_us = static_cast<std::int64_t>((model_.load_ns() + model_.prepare_ns()) / 1000);
    measures_.model_bytes = source_.size;
    for (Index port = 0; port < std::ssize(model_.input_ports()); ++port) {
      measures_.input_bytes += model_.session().input(port).spec().bytes();
    }

    log_.info("Lapwing runs the model ", where_it_runs(model_));
    if (const std::string asked = flags_.asking(FlagRole::less_precision); !asked.empty()) {
      log_.info(asked, " only permits less precision; float32 operators run in float32.");
    }
    if (flags_.enabled("require_full_delegation")) check_delegation();
    if (source_.size > 0)
      log_.info("The input model file size (MB): ", streamed(static_cast<double>(source_.size) / 1e6));
    log_.info("Initialized session in ", streamed(static_cast<double>(measures_.init_us) / 1000), "ms.");
  }

  /// A run leaves its inputs as they were, so they need no copying in between.
  void run_phase(Phase phase, std::int64_t runs, double seconds) {
    if (flags_.enabled("dry_run")) {
      runs = 0;
      seconds = -1;
    }
    const double most_seconds = flags_.real("max_secs");
    const double frequency = flags_.real("run_frequency");
    const double delay = flags_.real("run_delay");
    log_.info("Running benchmark for at least ", runs, " iterations and at least ", streamed(seconds),
              " seconds but terminate if exceeding ", streamed(most_seconds), " seconds.");

    Microseconds& times = phase == Phase::warmup ? measures_.warmup : measures_.inference;
    Session& session = model_.session();
    const auto since_start = [start = SteadyClock::now()] {
      return static_cast<double>(SteadyClock::now() - start) / 1e9;
    };
    for (double elapsed = 0; (times.count() < runs || elapsed < seconds) && elapsed <= most_seconds;
         elapsed = since_start()) {
      const double nanoseconds = Runner{}.time(RepeatedRun{session});
      times.add(nanoseconds);
      phase == Phase::warmup ? record_.add_warmup(nanoseconds) : record_.add(nanoseconds);
      const double pause = frequency > 0 ? static_cast<double>(times.count()) / frequency - since_start() : delay;
      if (pause > 0) std::this_thread::sleep_for(std::chrono::duration<double>{smaller(pause, 1e9)});
    }
    log_.info(times.text(!log_.is_of_2021()));
    log_.line();
  }

  void summarize() {
    log_.info("Inference timings in us: Init: ", measures_.init_us, ", First inference: ", measures_.warmup.first(),
              ", Warmup (avg): ", streamed(measures_.warmup.mean()),
              ", Inference (avg): ", streamed(measures_.inference.mean()));
    const std::optional<ProcessMemory> now = process_memory();
    if (!now || !at_start_ || !measures_.footprint) return;
    const auto megabytes = [](std::int64_t kibibytes) { return streamed(static_cast<double>(kibibytes) / 1024); };
    Footprint& footprint = *measures_.footprint;
    footprint.overall = now->peak - at_start_->peak;
    log_.info("Note: these figures are the whole process's, so they are only APPROXIMATE for the model.");
    log_.info("Memory footprint delta from the start of the tool (MB): init=", megabytes(footprint.init),
              " overall=", megabytes(footprint.overall));
    if (!flags_.enabled("report_peak_memory_footprint")) return;
    footprint.at_end = now;
    log_.info("Overall peak memory footprint (MB) via periodic monitoring: ", megabytes(now->peak));
    log_.info("- VmRSS              : ", now->resident / 1024, " MB");
    log_.info("+ RssAnnon           : ", now->anonymous / 1024, " MB");
    log_.info("+ RssFile + RssShmem : ", (now->resident - now->anonymous) / 1024, " MB");
  }

  void add_outputs(OutputFiles& files, std::string_view flag, std::string (*encode)(Session&)) {
    const std::string path = flags_.text(flag);
    if (path.empty()) return;
    if (measures_.warmup.count() + measures_.inference.count() == 0) {
      return log_.warn("The model did not run, so --", flag, " is not written.");
    }
    files.add(path, {encode(model_.session())}).value();
  }

  /// The model is prepared again with its nodes apart, so that each has a row.
  void add_profile(OutputFiles& files, InputLayers& layers) {
    constexpr std::int64_t most_runs = 1000;
    std::vector<OpProfile> profiles{profile_initialization(model_)};
    if (measures_.inference.count() > 0) {
      model_.options().fuse = false;
      model_.prepare();
      layers.fill(model_.session());
      profiles.push_back(profile_operators(model_, smaller(measures_.inference.count(), most_runs)));
    }

    const std::string csv_path = flags_.text("profiling_output_csv_file");
    const std::string mode = csv_path.empty() ? flags_.text("op_profiling_output_mode") : "csv";
    const std::string path = csv_path.empty() ? flags_.text("op_profiling_output_file") : csv_path;
    const ProfileText tables{mode == "csv", log_.is_of_2021()};
    constexpr const char* titles[] = {"Profiling Info for Benchmark Initialization:",
                                      "Operator-wise Profiling Info for Regular Benchmark Runs:"};
    if (!path.empty()) {
      std::string text;
      for (std::size_t block = 0; block < profiles.size(); ++block)
        text += join(titles[block], "\n", tables(profiles[block]), "\n");
      const HostResult<> added =
          files.add(path, {mode == "proto" ? profiling_data_of(profiles, model_.subgraph_index()) : text});
      if (added) return;
      log_.warn(added.error().message(), "; the profile follows here.");
    }
    for (std::size_t block = 0; block < profiles.size(); ++block) {
      log_.info(titles[block]);
      log_.write(tables(profiles[block]) + "\n");
    }
  }

  const Flags& flags_;
  Log& log_;
  RunRecord record_;
  std::optional<ProcessMemory> at_start_ = process_memory();
  GraphSource source_;
  OpenModel model_;
  Measures measures_;
};

inline void check_flags(const Flags& flags, Log& log) {
  refuse_hardware(flags.asking(FlagRole::hardware));
  const std::string mode = flags.text("op_profiling_output_mode");
  require(!flags.enabled("enable_op_profiling") || mode == "stdout" || mode == "csv" || mode == "proto",
          "--op_profiling_output_mode takes stdout, csv or proto, not '", mode, "'");
  if (flags.enabled("report_peak_memory_footprint") && flags.integer("memory_footprint_check_interval_ms") <= 0) {
    log.warn("--memory_footprint_check_interval_ms is invalid unless it is positive; the peak is exact without it.");
  }
  if (const std::string ignored = flags.asking(FlagRole::ignored); !ignored.empty()) {
    log.warn("Ignored, since they select TFLite's internals: ", ignored);
  }
}

/// A profile whose file cannot be written goes to the log, as the old tool's does.
inline void reserve_outputs(const Flags& flags) {
  for (const char* flag : {"json", "output_filepath", "output_proto_filepath", "result_file_path"})
    reserve_output(flags.text(flag));
  for (const char* flag : {"op_profiling_output_file", "profiling_output_csv_file"}) {
    if (flags.enabled("enable_op_profiling")) reserve_place(flags.text(flag));
  }
}

/// False where the tool ends with 1 for no fault: after its help, or a list of signatures.
inline bool carry_out(const std::vector<std::string>& words, Log& log) {
  const CommandLine line = parse(words);
  const Flags& flags = line.flags;
  const std::string dialect = flags.text("log_dialect");
  require(dialect == "2021" || dialect == "2026", "--log_dialect takes 2021 or 2026, not '", dialect, "'");
  if (dialect == "2021") log.use_2021();
  reserve_outputs(flags);
  log.info("STARTING!");
  if (flags.enabled("help")) {
    log.write("usage: benchmark_model --graph=MODEL [--FLAG=VALUE]...\n\n" + flags.help());
    return false;
  }
  warn_of_unconsumed(line, log);
  check_flags(flags, log);
  echo(flags, log);
  Benchmark benchmark{flags, log};
  flags.enabled("list_signatures") ? benchmark.list_signatures() : benchmark.run();
  return !flags.enabled("list_signatures");
}

inline int run(const std::vector<std::string>& words) {
  Log log;
  const HostResult<bool> completed = guarded([&] { return carry_out(words, log); });
  if (completed && *completed) return 0;
  if (!completed) {
    for (const Diagnostic& problem : completed.error().items()) log.error(problem.message);
  }
  log.error("Benchmarking failed.");
  return 1;
}

}  // namespace lapwing::detail::benchmark_model
