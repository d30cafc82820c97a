// The program of `lapwing_add_model`: times a model on seeded inputs, with the best kernels for the processor.

#include "model_program.hpp"

#include <charconv>
#include <cstdio>
#include <utility>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/host/file_place.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {
namespace {

constexpr const char* usage = "the options are [--threads N] [--iterations N] [--profile] [--json]";
constexpr Index most_threads = 1024;

struct Request {
  Index threads = 1;
  MeasureOptions timing = {};
  bool json = false;
  bool help = false;
};

Request parse(const std::vector<std::string_view>& arguments) {
  Request request;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const std::string_view flag = *word;
    const auto number = [&](Index most) {
      require(++word != arguments.end(), flag, " needs a value");
      Index value = 0;
      const char* end = word->data() + word->size();
      require(std::from_chars(word->data(), end, value).ptr == end && value >= 1 && value <= most, flag,
              " takes a whole number from 1 to ", most, ", not '", *word, "'");
      return value;
    };
    if (flag == "--threads") {
      request.threads = number(most_threads);
    } else if (flag == "--iterations") {
      request.timing.run.iterations = number(INT32_MAX);
    } else if (flag == "--profile") {
      request.timing.profile = true;
    } else if (flag == "--json") {
      request.json = true;
    } else {
      require(flag == "--help" || flag == "-h", "there is no option '", flag, "'; ", usage);
      request.help = true;
    }
  }
  return request;
}

OwnedReport time_model(const HeldModel& model, const Request& request) {
  ReadOptions files;
  files.folder = FilePath{model.folder};
  files.real_folder = folder_of(locate(files.folder / FilePath{model.name}).path);
  files.weights_bytes = files.init_net_bytes = model.weights;
  Graph graph;
  const double load_ns = Runner{}.time([&] { graph = linked::read_model(model.bytes, model.name, files).value(); });
  const std::string format = graph.format;

  const ThreadPool<Dispatch> backend{request.threads, runtime_simd().value()};
  SessionOptions options;
  for (const HeldModel::Input& input : model.shapes) options.shapes.push_back({input.name, input.shape});
  std::optional<Session> session;
  const double prepare_ns =
      Runner{}.time([&] { session.emplace(linked::make_session(std::move(graph), backend, options).value()); });
  for (Index input = 0; input < std::ssize(session->inputs()); ++input)
    fill_random(session->input(input), to_size(input));

  OwnedReport report = measure(*session, request.timing).value();
  report.model.name = model.name;
  report.model.format = report.store(format);
  report.timing.load_ns = load_ns;
  report.timing.prepare_ns = prepare_ns;
  return report;
}

}  // namespace

int time_held_model(const HeldModel& model, const std::vector<std::string_view>& arguments) {
  const HostResult<> done = guarded([&] {
    const Request request = parse(arguments);
    if (request.help) {
      std::printf("Times %s; %s\n", model.name, usage);
    } else if (request.json) {
      write_json(FileSink{stdout}, time_model(model, request));
      std::puts("");
    } else {
      std::fputs(to_table(time_model(model, request)).c_str(), stdout);
    }
    require(std::fflush(stdout) == 0, "cannot write the report");
  });
  if (done) return 0;
  for (const Diagnostic& problem : done.error().items())
    std::fprintf(stderr, "%s\n", printable(problem.message).c_str());
  return done.error().kind() == ErrorKind::unsupported ? 3 : 2;
}

}  // namespace lapwing::detail
