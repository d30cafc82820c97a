// `lapwing bench` and `lapwing inspect`: their tables and their JSON.

#include <doctest/doctest.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "cli/program.hpp"
#include "support/tflite_writer.hpp"

using namespace test;
using nlohmann::json;

namespace {

// The convolution, the depthwise and pointwise layers, and the fully connected one.
constexpr int digits_macs = 8 * 8 * 16 * 9 + 4 * 4 * 16 * 9 + 4 * 4 * 32 * 16 + 128 * 10;

}  // namespace

TEST_CASE("with no model, bench times the built-in one") {
  const Outcome bench = lapwing_program({"bench", "--min-time", "0.01"});
  CHECK(bench.status == 0);
  CHECK(contains(bench.out, "builtin:int8"));
  CHECK(contains(bench.out, "95% interval"));
}

TEST_CASE("--json - leaves the report alone on stdout, with exact counts") {
  const json report =
      json::parse(lapwing_program({"bench", digits_file("digits_int8.tflite"), "--warmup", "3", "--iterations", "37",
                                   "--threads", "5", "--threads", "2", "--rounding", "fp32", "--json", "-"})
                      .out);
  CHECK(report["schema"] == "lapwing.report/1");
  CHECK(report["model"] == json{{"name", "digits_int8.tflite"}, {"format", "tflite"}, {"macs", digits_macs}});
  CHECK(report["backend"]["name"] == "simd");
  CHECK(report["backend"]["threads"] == 2);
  CHECK(report["backend"]["rounding"] == "fp32");
  CHECK(report["memory"]["arena_bytes"] > 0);
  CHECK_FALSE(report.contains("nodes"));
  const json& timing = report["timing"];
  CHECK(timing["warmup"] == 3);
  CHECK(timing["iterations"] == 37);
  for (const char* key : {"load_ns", "prepare_ns", "first_ns", "min_ns"}) CHECK(timing[key] > 0);
  CHECK(timing["median_ci95_ns"][0] <= timing["median_ns"]);
  CHECK(timing["median_ns"] <= timing["median_ci95_ns"][1]);
}

TEST_CASE("--profile times nodes whose work adds up to the model's") {
  const Folder folder;
  const Outcome bench = lapwing_program({"bench", "--profile", "--iterations", "20", "--json", folder / "report.json"});
  CHECK(contains(bench.out, "GMAC/s"));
  const json report = json::parse(read_text(folder / "report.json"));
  int macs = 0;
  for (const json& node : report["nodes"]) {
    macs += node["macs"].get<int>();
    CHECK(node["median_ns"] > 0);
  }
  CHECK(macs == digits_macs);
}

TEST_CASE("inspect describes inputs and outputs") {
  CHECK(contains(lapwing_program({"inspect", "builtin:int8"}).out,
                 "image: int8[1x8x8x1], scale 0.003921569, zero point -128"));
  const json model = json::parse(lapwing_program({"inspect", "builtin:int8", "--json", "-"}).out);
  CHECK(model["model"]["macs"] == digits_macs);
  CHECK(model["inputs"][0]["shape"] == json{1, 8, 8, 1});
  CHECK(model["outputs"][0]["name"] == "scores");
  CHECK(model["outputs"][0]["quantization"]["scales"][0] == 1.0 / 256);
}

TEST_CASE("names from a model stay text") {
  const Folder folder;
  const std::string name = "a\"b\xFF\x1B[2J";
  const std::string model =
      folder.write("model", tflite::file({{{"x", {4}}, {name, {4}}}, {{tflite::relu, {0}, {1}}}, {0}, {1}}));
  CHECK(json::parse(lapwing_program({"inspect", model, "--json", "-"}).out)["outputs"][0]["name"] ==
        "a\"b\uFFFD\x1B[2J");
  CHECK(json::accept(lapwing_program({"bench", model, "--profile", "--iterations", "1", "--json", "-"}).out));
  for (const char* command : {"run", "inspect"})
    CHECK(contains(lapwing_program({command, model}).out, "a\"b\\xff\\x1b[2J"));
}

TEST_CASE("the parts of the memory add up to the process's peak, and the conditions are on record") {
  const json report = json::parse(
      lapwing_program({"bench", "--iterations", "3", "--warmup", "0", "--cold", "--pause-ms", "1", "--json", "-"}).out);
  const auto bytes = [&](const std::string& part) { return report["memory"][part + "_bytes"].get<std::int64_t>(); };
  CHECK(bytes("activation") + bytes("scratch") == bytes("arena"));
  CHECK(bytes("weights") + bytes("packed") + bytes("arena") + bytes("other") == bytes("process_peak"));
  CHECK(bytes("process_peak") < 60 << 20);  // The memory that empties the caches is larger.
  CHECK(report["timing"]["pace"] == json{{"cold", true}, {"pause_ns", 1e6}, {"period_ns", 0}, {"late", 0}});
  CHECK(report["series_ns"].size() == 3);

  const std::string first = std::to_string(std::stoi(report["machine"]["affinity"].get<std::string>()));
  CHECK(json::parse(lapwing_program({"bench", "--iterations", "1", "--pin", first, "--json", "-"})
                        .out)["machine"]["affinity"] == first);
  CHECK_REFUSED(2, "is not available", {"bench", "--pin", "5000"});
}

TEST_CASE("a tiny model stays on one thread and says so, and a sweep names the best") {
  const json sweep =
      json::parse(lapwing_program({"bench", "--iterations", "9", "--sweep", "threads=4,1", "--json", "-"}).out);
  const json& four = sweep["reports"][1];
  CHECK(four["label"] == "--threads 4");
  CHECK(four["backend"]["threads_used"] == 1);
  CHECK(contains(four["warnings"].dump(), "only 1 of the 4 threads"));
  CHECK(sweep["best_label"] == sweep["reports"][sweep["best"].get<std::size_t>()]["label"]);
  CHECK_REFUSED(2, "--sweep takes threads, backend or isa", {"bench", "--sweep", "seed=1,2"});

  const Folder folder;
  const std::string wide = folder.write(
      "wide", tflite::file({{{"x", {4096, 512}}, {"y", {4096, 512}}}, {{tflite::add, {0, 0}, {1}}}, {0}, {1}}));
  CHECK(json::parse(lapwing_program({"bench", wide, "--iterations", "1", "--threads", "2", "--json", "-"})
                        .out)["backend"]["threads_used"] == 2);
}

TEST_CASE("a profile gives the reason for a fallback, and totals by type") {
  const json report =
      json::parse(lapwing_program({"bench", "--profile", "--no-fusion", "--iterations", "3", "--json", "-"}).out);
  CHECK(contains(report["nodes"].back()["fallback"].get<std::string>(), "no vector kernel for int8"));
  CHECK_FALSE(report["nodes"][0].contains("fallback"));
  CHECK(report["nodes"][0]["operations"] == 2 * 8 * 8 * 16 * 9);
  CHECK(report["nodes"][0]["bytes"] == 64 + 16 * 9 + 16 * 4 + 8 * 8 * 16);
  CHECK(report["nodes"][0]["roofline"] > 0);
  int macs = 0;
  for (const json& type : report["types"]) macs += type["macs"].get<int>();
  CHECK(macs == digits_macs);
}

TEST_CASE("--threshold-ms gates on the median") {
  CHECK(lapwing_program({"bench", "--iterations", "3", "--threshold-ms", "60000"}).status == 0);
  const Outcome over = lapwing_program({"bench", "--iterations", "3", "--threshold-ms", "0.000001"});
  CHECK(over.status == 1);
  CHECK(contains(over.out, "over the threshold"));
}

TEST_CASE("Ctrl-C still reports what was measured") {
  // The signal is sent once the program has said what its input is, and so has started.
  const Folder folder;
  const std::string said = folder / "said";
  const std::string script = folder.write(
      "script", "\"$@\" 2> " + said + " &\nuntil [ -s " + said + " ]; do sleep 0.05; done\nkill -INT $!\nwait $!\n");
  const Outcome stopped = lapwing_program({"bench", "--min-time", "120", "--json", "-"}, "sh " + script);
  CHECK(stopped.status == 0);
  CHECK(contains(json::parse(stopped.out)["warnings"].dump(), "stopped early"));
}
