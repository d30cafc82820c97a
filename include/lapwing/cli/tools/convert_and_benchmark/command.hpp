#pragma once
// `lapwing convert_and_benchmark` and `lapwing caffe2_benchmark`: Caffe2's two tools, which share their flags here.

#include <chrono>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <thread>

#include "lapwing/analysis/conditions.hpp"
#include "lapwing/cli/tools/convert_and_benchmark/blob_files.hpp"
#include "lapwing/cli/tools/convert_and_benchmark/flags.hpp"
#include "lapwing/cli/tools/convert_and_benchmark/operator_runs.hpp"
#include "lapwing/cli/tools/run_record.hpp"
#include "lapwing/cli/tools/tool.hpp"

namespace lapwing::detail::convert_and_benchmark {

/// A binary predict net whose operators all have that engine. Of a field that is given twice, the last counts.
inline std::string with_engine(std::span<const std::byte> file, const char* engine) {
  const MessageFile net{file, caffe2::text_form::net};
  std::string changed;
  protozero::pbf_writer writer{changed};
  for (ProtoReader field{net.bytes()}; field.next();) {
    if (field.wire_type() != ProtoReader::WireType::length_delimited) continue;
    std::string payload{field.text()};
    if (field.number() == caffe2::NetField::op)
      protozero::pbf_writer{payload}.add_string(caffe2::OperatorField::engine, engine);
    writer.add_bytes(field.number(), payload);
  }
  return changed;
}

class Benchmark {
 public:
  Benchmark(const Flags& flags, Transcript& out)
      : flags_(flags),
        warmups_(count("warmup")),
        runs_(count("iter")),
        reader_(flags, out),
        model_(opened()),
        feeds_(flags, model_, reader_),
        blobs_(flags, model_) {
    for (const char* flag : {"sleep_before_run", "sleep_between_iteration", "sleep_between_net_and_operator"})
      count(flag);
    model_.prepare(feeds_.shapes(0), blobs_.names());
    log_line("I", "Lapwing runs the model ", where_it_runs(model_));
  }

  /// Returns the mean time of a run, in nanoseconds.
  double run() {
    log_line("I", "Starting benchmark.");
    log_line("I", "Running warmup runs.");
    for (Index number = 0; number < warmups_; ++number) {
      feeds_.load(model_.session(), number);
      record_.add_warmup(time_run().wall);
    }
    wipe_cache();
    sleep("sleep_before_run");
    log_line("I", "Main runs.");
    const double total_ns = run_net();
    if (flags_.enabled("run_individual")) run_operators();
    if (flags_.enabled("measure_memory")) report_memory();
    OutputFiles files;
    blobs_.add_to(files);
    if (flags_.given("json"))
      files.add(flags_.text("json"), {report_text(record_.report(model_, flags_.enabled("run_individual")))}).value();
    files.commit().value();
    return total_ns / static_cast<double>(larger<Index>(1, runs_));
  }

 private:
  Index count(std::string_view flag) const { return flags_.integer(flag, 0, INT32_MAX); }
  void sleep(std::string_view flag) const { std::this_thread::sleep_for(std::chrono::seconds{count(flag)}); }

  void wipe_cache() {
    if (flags_.enabled("wipe_cache")) caches_.before_sample(Phase::steady);
  }

  OpenModel opened() {
    constexpr Index most_threads = 1024;
    require(!flags_.text("net").empty(), "--net must name the predict net, and --init_net its weights");
    const BackendChoice& backend = backend_named(flags_.text("backend"));
    if (backend.note != nullptr) log_line("W", "--backend=", backend.name, " ", backend.note);
    const Index threads = larger<Index>(1, flags_.integer("caffe2_omp_num_threads", 0, most_threads));
    cli::ModelRequest request = model_request(flags_, flags_.text("net"), backend.kernels, threads);
    if (flags_.given("init_net")) request.weights = flags_.text("init_net");
    if (const auto file = read_file(request.path); file && caffe2::is_model((*file)->bytes())) {
      net_ = guarded([&] { return caffe2::parse_net((*file)->bytes(), {}); }, request.path).value();
      if (backend.engine != nullptr) rewritten_ = with_engine((*file)->bytes(), backend.engine);
      request.bytes = std::as_bytes(std::span{rewritten_});
    }
    return OpenModel{request};
  }

  Spent time_run() {
    const double processor = processor_ns();
    const double wall = Runner{}.time([&] { model_.session().run().value(); });
    return {wall, processor_ns() - processor};
  }

  double run_net() {
    log_line("I", "net runs.");
    double total_ns = 0;
    for (Index number = 0; number < runs_; ++number) {
      if (number == 0 || feeds_.count() > 1) feeds_.load(model_.session(), number);
      wipe_cache();
      const Spent spent = time_run();
      observe_time("NET", "NET_", spent);
      record_.add(spent.wall);
      total_ns += spent.wall;
      if (number < feeds_.count()) blobs_.take(model_.session());
      wipe_cache();
      sleep("sleep_between_iteration");
    }
    return total_ns;
  }

  void run_operators() {
    log_line("I", "operator runs.");
    OperatorRuns operators{model_, net_, feeds_, runs_};
    sleep("sleep_between_net_and_operator");
    for (Index number = 0; number < runs_; ++number) {
      wipe_cache();
      operators.run(number);
      sleep("sleep_between_iteration");
    }
  }

  void report_memory() {
    const MemoryUse use = model_.session().memory();
    log_line("I", R"(Caffe2Observer {"type": "NET_", "metric": "memory", "unit": "kB", "value": )",
             ceil_div(use.weights_bytes + use.packed_bytes + use.arena_bytes, Index{1024}), "}");
  }

  const Flags& flags_;
  Index warmups_;
  Index runs_;
  BatchReader reader_;
  std::optional<caffe2::NetDef> net_;
  std::string rewritten_;
  OpenModel model_;
  Feeds feeds_;
  BlobFiles blobs_;
  RunRecord record_;
  ColdCaches caches_;
};

inline int run_as(const char* name, bool prints_average, const std::vector<std::string>& words) {
  Transcript out;
  const HostResult<> done = guarded([&] {
    const Flags flags = parse_options(flag_table(), words);
    if (flags.enabled("help"))
      return out.write(join("usage: ", name, " --net=FILE --init_net=FILE [FLAG]...\n\n", flags.help()));
    reserve_output(flags.text("json"));
    if (const std::string ignored = flags.asking(FlagRole::ignored); !ignored.empty())
      log_line("W", "Ignored, since they select Caffe2's internals: ", ignored);
    const double mean_ns = Benchmark{flags, out}.run();
    if (prints_average) out.line("Average Duration: ", static_cast<std::int64_t>(mean_ns / 1000), " us");
  });
  if (done) return 0;
  for (const Diagnostic& problem : done.error().items()) log_line("E", problem.message);
  return 1;
}

inline int run(const std::vector<std::string>& words) { return run_as("convert_and_benchmark", false, words); }
inline int run_caffe2_benchmark(const std::vector<std::string>& words) {
  return run_as("caffe2_benchmark", true, words);
}

}  // namespace lapwing::detail::convert_and_benchmark
