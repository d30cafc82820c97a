// `lapwing benchmark_model`: its log, its loop, its files and its exit codes.

#include <doctest/doctest.h>

#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>
#include <string>

#include "cli/tool_support.hpp"
#include "lapwing/cli/tools/benchmark_model/profile_text.hpp"

using namespace test;

namespace {

/// Three timed runs after one, unless `flags` say otherwise: the first of a repeated flag wins.
Outcome benchmark(const std::string& model, const Words& flags = {}, const std::string& launcher = {}) {
  Words words = Words{"benchmark_model", "--graph=" + model} + flags;
  for (const std::string name : {"--num_runs=3", "--min_secs=0", "--warmup_min_secs=0"}) {
    const auto is_it = [&](const std::string& word) { return word.starts_with(name.substr(0, name.find('='))); };
    if (std::ranges::none_of(flags, is_it)) words.push_back(name);
  }
  return lapwing_program(words, launcher);
}

bool fails_with(const Outcome& outcome, std::string_view cause) {
  INFO(outcome.err);
  CHECK(contains(outcome.err, cause));
  return outcome.status == 1 && outcome.err.ends_with("ERROR: Benchmarking failed.\n");
}

double number_after(const std::string& text, std::string_view label) {
  REQUIRE(contains(text, label));
  return std::stod(text.substr(text.find(label) + label.size()));
}

/// The warm-up's line of statistics, and the timed phase's.
Words statistics(const Outcome& outcome) { return lines_starting(outcome.out, "INFO: count="); }

/// The reader at a field of nested messages.
protozero::pbf_reader field(const std::string& bytes, std::initializer_list<protozero::pbf_tag_type> path) {
  protozero::pbf_reader reader{bytes};
  for (const protozero::pbf_tag_type& number : path) {
    if (&number != path.begin()) reader = reader.get_message();
    REQUIRE(reader.next(number));
  }
  return reader;
}

std::string outputs_of(const std::string& model, const Words& flags) {
  const Folder folder;
  const Outcome outcome = benchmark(folder.write("model", model), flags + Words{"--output_filepath=" + folder / "out"});
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  return read_text(folder / "out");
}

const std::string digits = digits_file("digits_int8.tflite");

}  // namespace

TEST_CASE("benchmark_model logs the lines that scripts parse, in order") {
  const Outcome run = benchmark(digits, {"--num_threads=2", "--report_peak_memory_footprint=true", "--use_xnnpack=1"});
  CHECK(run.status == 0);
  CHECK(run.err.empty());
  CHECK(missing_in_order(run.out,
                         {"INFO: STARTING!\nINFO: Log parameter values verbosely: [0]\nINFO: Min num runs: [3]\n",
                          "INFO: Num threads: [2]\n",
                          "INFO: Graph: [" + digits + "]\nINFO: Signature to run: []\n",
                          "INFO: #threads used for CPU inference: [2]\nINFO: Use xnnpack: [1]\n",
                          "INFO: Loaded model " + digits,
                          "2 threads",
                          "INFO: The input model file size (MB): ",
                          "INFO: Initialized session in ",
                          "ms.\n",
                          "INFO: Running benchmark for at least 1 iterations and at least 0 seconds",
                          " but terminate if exceeding 150 seconds.\nINFO: count=1 curr=",
                          " p5=",
                          " median=",
                          " p95=",
                          "\n\nINFO: Running benchmark for at least 3 iterations",
                          "\nINFO: count=3 ",
                          "\n\nINFO: Inference timings in us: Init: ",
                          ", First inference: ",
                          ", Warmup (avg): ",
                          ", Inference (avg): "}) == "");
  CHECK(number_after(run.out, "file size (MB): ") * 1e6 == doctest::Approx(read_text(digits).size()));
  CHECK(number_after(run.out, "First inference: ") == number_after(statistics(run).at(0), "curr="));
  if (std::filesystem::exists("/proc/self/status")) {
    CHECK(number_after(run.out, "from the start of the tool (MB): init=") <= number_after(run.out, " overall="));
    CHECK(number_after(run.out, "via periodic monitoring: ") > number_after(run.out, " overall="));
  }
  CHECK(contains(benchmark(digits, {"--verbose=true"}).out, "INFO: Max runs duration (seconds): [150]\n"));
}

TEST_CASE("benchmark_model's statistics are those of the report") {
  const Folder folder;
  const Outcome run =
      benchmark(digits, {"--num_runs=41", "--warmup_runs=4", "--use_xnnpack=false", "--json=" + folder / "report.json",
                         "--result_file_path=" + folder / "result"});
  const auto report = nlohmann::json::parse(read_text(folder / "report.json"));
  CHECK(report["backend"]["name"] == "scalar");
  CHECK(report["timing"]["iterations"] == 41);
  const std::string line = statistics(run).at(1);
  const std::string result = read_text(folder / "result");
  const std::tuple<const char*, const char*, protozero::pbf_tag_type> figures[] = {
      {" avg=", "mean_ns", 1}, {" min=", "min_ns", 2}, {" max=", "max_ns", 3}, {" median=", "median_ns", 5}};
  for (const auto& [label, key, number] : figures) {
    const double microseconds = number_after(line, label);
    CHECK(std::abs(microseconds - report["timing"][key].get<double>() / 1000) < 1.1);
    CHECK(field(result, {2, number}).get_float() * 1000 == doctest::Approx(microseconds));
  }
  CHECK(field(result, {4, 2}).get_int32() == 41);
  CHECK(field(result, {4, 3}).get_int32() == 4);
  CHECK(field(result, {4, 4}).get_float() ==
        doctest::Approx(64 / 1.048576 / number_after(line, " avg=")).epsilon(1e-4));

  const Outcome alone = benchmark(digits, {"--json=-", "--enable_op_profiling=true"});
  CHECK_FALSE(nlohmann::json::parse(alone.out)["nodes"].empty());
  CHECK(contains(alone.err, "Inference timings in us"));
}

TEST_CASE("benchmark_model runs until both bounds are met, or the time is up") {
  const auto runs = [](const Words& flags) {
    return number_after(statistics(benchmark(digits, flags)).at(1), "count=");
  };
  const auto seconds = [](const Words& flags) {
    const auto start = std::chrono::steady_clock::now();
    benchmark(digits, flags);
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  };
  CHECK(seconds({"--min_secs=0.1", "--warmup_min_secs=0.1"}) >= 0.2);
  CHECK(seconds({"--run_delay=0.05"}) >= 0.2);
  CHECK(seconds({"--run_frequency=20", "--run_delay=0.001"}) >= 0.2);
  CHECK(runs({"--num_runs=1000000000", "--max_secs=0.05", "--run_delay=0.02"}) <= 3);
  const Outcome dry = benchmark(digits, {"--dry_run=true"});
  CHECK(contains(dry.out, "at least 0 iterations and at least -1 seconds"));
  CHECK(statistics(dry) == Words(2, "INFO: count=0 p5=0 median=0 p95=0"));
}

TEST_CASE("operators that take less than a microsecond have their true shares") {
  lapwing::detail::benchmark_model::OpProfile profile{.operators = {{"ADD", "a"}, {"MUL", "b"}}};
  profile.operators[0].times.add(100);
  profile.operators[1].times.add(300);
  profile.totals.add(400);
  const std::string text = lapwing::detail::benchmark_model::ProfileText{true, false}(profile);
  CHECK(missing_in_order(text, {"ADD, 0, 0, 25%, 25%,", "MUL, 0, 0, 75%, 100%,", "MUL, 0, 0, 75%, 75%,"}) == "");
}

TEST_CASE("benchmark_model's profile is a table, CSV or a protobuf") {
  const std::string bar(30, '=');
  const std::string table = benchmark(digits, {"--enable_op_profiling=true"}).out;
  CHECK(missing_in_order(
            table, {"INFO: Profiling Info for Benchmark Initialization:\n", "AllocateTensors",
                    "INFO: Operator-wise Profiling Info for Regular Benchmark Runs:\n" + bar + " Run Order " + bar +
                        "\n\t" + std::string(29, ' ') +
                        "[node type]\t  [first]\t [avg ms]\t     [%]\t  [cdf%]\t  [mem KB]\t[times called]\t[Name]\n",
                    " CONV_2D\t", "\t     0.000\t        1\t[conv]:0\n", " DEPTHWISE_CONV_2D\t", " MAX_POOL_2D\t",
                    "\t100.000%\t     0.000\t        1\t[scores]:5\n\n", " Top by Computation Time ",
                    "\nNumber of nodes executed: 6\n" + bar + " Summary by node type ", " CONV_2D\t        2\t",
                    "\nTimings (microseconds): count=3 ", "\nMemory (bytes): count=0\n6 nodes observed\n"}) == "");

  const Folder folder;
  const auto profile = [&](const Words& flags) {
    return benchmark(digits, flags + Words{"--enable_op_profiling=true"});
  };
  CHECK_FALSE(contains(profile({"--profiling_output_csv_file=" + folder / "csv"}).out, "Run Order"));
  CHECK(missing_in_order(
            read_text(folder / "csv"),
            {"Regular Benchmark Runs:\n", "node type, first, avg_ms, %, cdf%, mem KB, times called, name\nCONV_2D, ",
             "%, 100%, 0, 1, [scores]:5\n", "node type, count, avg_ms, avg %, cdf %, mem KB, times called\n",
             "CONV_2D, 2, "}) == "");
  profile({"--op_profiling_output_mode=proto", "--op_profiling_output_file=" + folder / "proto"});
  const std::string proto = read_text(folder / "proto");
  CHECK(field(proto, {3, 1, 3, 1}).get_string() == "CONV_2D");
  CHECK(field(proto, {3, 1, 3, 2, 9}).get_int64() == 3);
  CHECK(contains(profile({"--op_profiling_output_file=" + folder / "no/such"}).out, "Run Order"));
  CHECK(fails_with(profile({"--op_profiling_output_mode=xml"}), "stdout, csv or proto"));

  const std::string old = profile({"--log_dialect=2021"}).out;
  CHECK(missing_in_order(old, {"STARTING!\n", "\nRunning benchmark for at least 3", "\ncount=3 ",
                               "\nInference timings in us: ", "\t             [node type]\t  [start]\t  [first]"}) ==
        "");
  for (const char* newer : {"INFO", "p95", "Signature"}) CHECK_FALSE(contains(old, newer));
}

TEST_CASE("benchmark_model takes a name with a colon as it is or escaped, and needs no shapes for it") {
  const Folder folder;
  const std::string file = folder.write("in:put", float_bytes({1, -2, 3, -4}));
  for (const std::string name :
       {"serving_default_input0:0", "serving_default_input0::0", "serving_default_input0\\:0"}) {
    const Words values{"--input_layer_value_files=" + name + ":" + file};
    CHECK(outputs_of(relu_model(), values) == float_bytes({1, 0, 3, 0}));
    CHECK(outputs_of(relu_model(), values + Words{"--input_layer=serving_default_input0:0"}) ==
          float_bytes({1, 0, 3, 0}));
    CHECK(outputs_of(relu_model(), {"--input_layer_value_range=" + name + ",7,7"}) == float_bytes({7, 7, 7, 7}));
  }
  CHECK(outputs_of(relu_model(), {"--input_layer=x", "--input_layer_value_files=x:" + folder / "in::put"}) ==
        float_bytes({1, 0, 3, 0}));
}

TEST_CASE("benchmark_model binds layers by position, resizes them, and lets a file beat a range") {
  const Folder folder;
  const Words flags{"--input_layer=b,a", "--input_layer_shape=1,3:1,3", "--input_layer_value_range=b,0,9:a,10,10",
                    "--input_layer_value_files=b:" + folder.write("first", float_bytes({1, -2, 3}))};
  CHECK(outputs_of(two_by_two_model(), flags) == float_bytes({12, 6, 16, 1, 0, 3}));
  const Outcome run = benchmark(folder.write("model", two_by_two_model()),
                                flags + Words{"--output_proto_filepath=" + folder / "example"});
  CHECK(contains(run.out, "WARN: Tensor # 0 is named a but flags call it b\n"));
  const std::string example = read_text(folder / "example");
  CHECK(field(example, {1, 1, 1}).get_string() == "sum");
  CHECK(field(example, {1, 1, 2, 2, 1}).get_bytes() == float_bytes({12, 6, 16}));

  const std::string with_scalar =
      tflite::file({{{"x", {1}}, {"s", {}}, {"y", {1}}}, {{tflite::add, {0, 1}, {2}}}, {0, 1}, {2}});
  CHECK(outputs_of(with_scalar, {"--input_layer_shape=2:", "--input_layer_value_range=x,1,1:s,2,2"}) ==
        float_bytes({3, 3}));

  benchmark(folder.write("integers", copy_model({"x", {2}, tflite::Type::int32})),
            {"--input_layer_value_range=x,5,5", "--output_proto_filepath=" + folder / "example"});
  CHECK(field(read_text(folder / "example"), {1, 1, 2, 3, 1}).get_bytes() == "\x05\x05");
}

TEST_CASE("benchmark_model's random inputs are seeded, and lie in the tool's ranges") {
  const std::string model = copy_model({"x", {4000}, tflite::Type::uint8, {1}, {0}});
  const std::string levels = outputs_of(model, {});
  CHECK(levels == outputs_of(model, {"--seed=0"}));
  CHECK(levels != outputs_of(model, {"--seed=1"}));
  CHECK((contains(levels, "\xFE") && !contains(levels, "\xFF")));
  CHECK(outputs_of(model, {"--input_layer_value_range=x,255,999"}) == std::string(4000, '\xFF'));
  CHECK(contains(benchmark(digits, {"--input_layer_value_range=image,0,255"}).out, "cut to fit -128 to 127"));
  CHECK(contains(benchmark(digits, {"--seed=12"}).out, "--seed=12\n"));
  CHECK(fails_with(benchmark(digits, {"\u2014input_layer_value_range=image,0,9"}),
                   "did you mean '--input_layer_value_range'?"));
}

TEST_CASE("benchmark_model runs the signature that is named, and lists them") {
  const Folder folder;
  const std::string model = folder.write("model", two_subgraph_model());
  CHECK(fails_with(benchmark(model), "--signature_to_run_for: relu, twice"));
  CHECK(outputs_of(two_subgraph_model(), {"--signature_to_run_for=twice", "--input_layer_value_range=x,-3,-3"}) ==
        float_bytes({-6, -6}));
  const Outcome listed = benchmark(model, {"--list_signatures=true"});
  CHECK(listed.status == 1);
  CHECK(missing_in_order(listed.out, {"The Model contains 2 signature key(s).", "-> Signature Key: relu\n",
                                      "-> Signature Key: twice\n"}) == "");
}

TEST_CASE("benchmark_model reads a part of an open file") {
  const Folder folder;
  const std::string redirect = "exec 7<'" + folder.write("bundle", "abc" + relu_model() + "def") + "';";
  CHECK(benchmark("fd:7:3:" + std::to_string(relu_model().size()), {}, redirect).status == 0);
  CHECK(fails_with(benchmark("fd:7:3:99999", {}, redirect), "the file has only"));
}

TEST_CASE("benchmark_model warns of words that it does not read, and goes on") {
  const Outcome run = benchmark(digits, {"--num_runs=2", "--num_runs=9", "--num_threads", "4", "--use_xnpack=false"});
  CHECK(run.status == 0);
  CHECK(statistics(run).at(1).starts_with("INFO: count=2 "));
  CHECK(missing_in_order(run.out, {"WARN: Unconsumed cmdline flags: --num_runs=9 --num_threads 4 --use_xnpack=false\n",
                                   "--num_threads=VALUE", "did you mean '--use_xnnpack'?"}) == "");
  CHECK(contains(benchmark(digits, {"--allow_fp16=true"}).out, "run in float32"));
}

TEST_CASE("benchmark_model exits with 1 and the cause, and writes nothing") {
  const Folder folder;
  const std::string photo = folder.write("dog.jpg", "short");
  const std::pair<Words, std::string> cases[] = {
      {{"--num_runs=many"}, "--num_runs takes a whole number"},
      {{"--dry_run=yes"}, "true, false, 1 or 0"},
      {{"--min_secs=nan"}, "takes a number"},
      {{"--num_threads=-2"}, "from -1 to 1024"},
      {{"--rounding=up"}, "tflm|litert|fp32"},
      {{"--use_nnapi"}, "--use_nnapi: Lapwing has no such device"},
      {{"--use_xnnpack=false", "--require_full_delegation=true"}, "Disallowed CPU fallback detected."},
      {{"--input_layer=a,b"}, "the model takes input 'image' int8[1x8x8x1]"},
      {{"--input_layer=" + photo}, "'image' int8[1x8x8x1]; did you mean --input_layer_value_files=image:"},
      {{"--input_layer=image", "--input_layer_shape=8,8,1"}, "'image' int8[1x8x8x1]; did you mean 1,8,8,1?"},
      {{"--input_layer=image", "--input_layer_shape=1,8,8,3"},
       "input 'image' int8[1x8x8x1], which was given the shape 1x8x8x3"},
      {{"--input_layer=image", "--input_layer_shape=-1,8,8,1"}, "'-1' is not an extent"},
      {{"--input_layer_value_range=image,9,0"}, "LOW at most HIGH"},
      {{"--input_layer_value_range=picture,0,9"}, "no input is named 'picture'"},
      {{"--input_layer_value_files=" + photo}, "takes NAME:FILE"},
      {{"--input_layer_value_files=image:" + photo}, "5 bytes, but int8[1x8x8x1] takes 64"},
      {{"--input_layer_value_files=image:" + folder / "none"}, "none: No such file"},
      {{"--result_file_path=" + folder / "no/such"}, "cannot write it"},
  };
  for (const auto& [flags, cause] : cases) {
    CHECK(fails_with(benchmark(digits, flags + Words{"--output_filepath=" + folder / "out"}), cause));
  }
  CHECK(folder.size() == 1);
  CHECK(fails_with(benchmark(photo), "too short to be a model"));
  CHECK(fails_with(lapwing_program({"benchmark_model"}), "with --graph"));
}

TEST_CASE("benchmark_model's full delegation fails on a node that is on a slow path, and names it") {
  constexpr std::int32_t reshape = 22;
  const Folder folder;
  const std::string model = folder.write(
      "model",
      tflite::file(
          {{{"x", {2, 2}}, {"extents", {1}, tflite::Type::int32}, {"y", {4}}}, {{reshape, {0, 1}, {2}}}, {0, 1}, {2}}));
  CHECK(benchmark(model, {"--input_layer_value_range=extents,4,4"}).status == 0);
  CHECK(fails_with(benchmark(model, {"--input_layer_value_range=extents,3,3"}), "'y'"));
  CHECK(fails_with(benchmark(model, {"--require_full_delegation=true"}), "'y' is on a slow path: "));
  CHECK(benchmark(digits, {"--require_full_delegation=true"}).status == 0);
}

TEST_CASE("benchmark_model takes strings from a file or at random, and writes them as TFLite holds them") {
  using namespace std::string_literals;
  const Folder folder;
  const auto strings = [](std::int32_t count) { return copy_model({"x", {count}, tflite::Type{5}}); };
  const auto from = [&](const char* name) {
    return Words{"--input_layer_value_files=x:" + folder.write(name, "ab\0c\0"s)};
  };
  CHECK(outputs_of(strings(2), from("list")) == "\2\0\0\0\20\0\0\0\22\0\0\0\23\0\0\0abc"s);
  CHECK(outputs_of(strings(1), from("whole.pb")) == "\1\0\0\0\14\0\0\0\21\0\0\0ab\0c\0"s);
  CHECK(outputs_of(strings(2), {}).size() > 16);
  CHECK(fails_with(benchmark(folder.write("model", strings(3)), from("list")), "it has 2 strings"));
}
