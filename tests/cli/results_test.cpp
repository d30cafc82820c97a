// What the commands tell is whole and readable: every result in a report, a warning of guessed shapes, narrow tables.

#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"

using namespace test;
using nlohmann::json;

namespace {

using Words = std::vector<std::string>;

/// The first line that has `part`.
std::string line_with(const std::string& text, const std::string& part) {
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    if (contains(line, part)) return line;
  }
  return "";
}

}  // namespace

TEST_CASE("report shows each case of a stored suite in each of its forms") {
  const std::vector<std::filesystem::path> files = stored_files("suite.json");
  REQUIRE_FALSE(files.empty());
  for (const std::filesystem::path& file : files) {
    const json suite = json::parse(read_text(file));
    for (const char* format : {"markdown", "table", "csv", "html", "gbench"}) {
      INFO(std::string{format});
      const Outcome report = lapwing_program({"report", file.string(), "--format", format});
      REQUIRE(report.status == 0);
      for (const json& each : suite["cases"]) CHECK(contains(report.out, each["name"].get<std::string>()));
      for (const char* result : {"98.33% top-1", "passed: 6 tensors", "fp32", "slower: builtin:int8 takes 1.079x",
                                 "nothing.tflite: No such file"})
        CHECK_MESSAGE(contains(report.out, result), result);
    }
    const Outcome trace = lapwing_program({"report", file.string(), "--format", "trace"});
    CHECK(trace.status == 0);
    for (const char* left_out : {"'accuracy' (eval)", "'exact' (verify)", "'forms' (compare)", "'missing' (case)"})
      CHECK(contains(trace.err, left_out));
  }
}

TEST_CASE("report puts accuracy and size beside latency, and refuses by name what it cannot show") {
  const Folder folder;
  const std::string model = digits_file("digits_int8.tflite");
  const auto size = std::filesystem::file_size(model);
  REQUIRE(lapwing_program({"eval", model, "--data", digits_file("images_f32.npy"), "--truth", digits_file("labels.npy"),
                           "--json", folder / "scored.json"})
              .status == 0);
  REQUIRE(lapwing_program({"bench", model, "--iterations", "3", "--json", folder / "timed.json"}).status == 0);
  const json trained = json::parse(read_text(digits_file("accuracy.json")));
  const json entries = json::parse(lapwing_program({"report", folder / "", "--format", "gbench"}).out)["benchmarks"];
  REQUIRE(entries.size() == 2);
  CHECK((entries[0]["file_bytes"] == size && entries[1]["file_bytes"] == size));
  CHECK(entries[1]["accuracy"] == trained["correct"]["int8_tflm"].get<double>() / 360);
  CHECK(entries[1]["real_time"] == json::parse(read_text(folder / "scored.json"))["models"][0]["median_ns"]);
  CHECK(
      contains(line_with(lapwing_program({"report", folder / "scored.json"}).out, "scored: "), "s | 98.33% top-1 | "));

  CHECK_REFUSED(2, "scored' (eval)", {"report", folder / "scored.json", "--format", "nodes-csv"});
  CHECK_REFUSED(2, "'digits_int8.tflite' (no profile)", {"report", folder / "timed.json", "--format", "trace"});
  REQUIRE(lapwing_program({"inspect", model, "--json", folder / "nodes.json"}).status == 0);
  CHECK_REFUSED(2, "cannot show a lapwing.inspect/1", {"report", folder / "timed.json", folder / "nodes.json"});
  CHECK(contains(lapwing_program({"report", folder / "", "--quiet"}).err, "cannot show a lapwing.inspect/1"));
  CHECK_REFUSED(2, "a damaged lapwing.eval/1", {"report", folder.write("cut", R"({"schema": "lapwing.eval/1"})")});
}

TEST_CASE("timing a free dimension at 1 is warned of, unless that was asked for") {
  const Folder folder;
  const std::string model =
      folder.write("model", onnx::model(onnx::input("ids", {1, -1}) + onnx::input("mask", {1, -1}) +
                                        onnx::node("Mul", {"ids", "mask"}, {"y"}) + onnx::output("y")));
  const char* warning = "free dimensions were set to 1: input 'ids' float32[1x?] is 1x1";
  const auto warns = [&](Words words) {
    words.insert(words.end(), {model, "--json", "-"});
    const Outcome outcome = lapwing_program(words);
    INFO(outcome.err);
    CHECK(json::accept(outcome.out));
    CHECK(contains(outcome.out, warning) == contains(outcome.err, warning));
    return contains(outcome.err, warning);
  };
  CHECK(warns({"bench", "--iterations", "1"}));
  CHECK(warns({"bench", "--iterations", "1", "--batch", "1"}));
  CHECK(warns({"bench", "--iterations", "1", "--sweep", "threads=1"}));
  CHECK(warns({"compare", "--max-time", "0.02"}));
  CHECK_FALSE(warns({"bench", "--iterations", "1", "--shape", "ids=1,1"}));
  CHECK_FALSE(warns({"bench", "--iterations", "1", "--shape", "mask=1,9"}));
  CHECK_FALSE(contains(lapwing_program({"bench", "--iterations", "1"}).err, "free dimensions"));
}

TEST_CASE("tables fit 120 columns and tell their layers apart, and files keep the whole names") {
  Net net{tflite::Type::int8};
  Net::Id x = net.input({1, 8, 8, 4});
  Words names;
  for (int block = 0; block < 4; ++block) {
    const std::string path = "a_rather_long_network/feature_extractor/block_" + std::to_string(block) + "/";
    names.push_back(path + "Relu6");
    for (int part = 0; part < 9; ++part) names.back() += ";" + path + "BatchNorm/FusedBatchNormV3";
    x = block % 2 == 0 ? net.depthwise(x, {3}) : net.conv(x, 4, {});
    net.tensor(x).name = names.back();
  }
  const Folder folder;
  const std::string model = folder.write("model", net.file());
  for (const Words& words :
       {Words{"bench", model, "--profile", "--iterations", "2", "--json", folder / "json", "--csv", folder / "csv"},
        {"inspect", model},
        {"verify", model, "--all"},
        {"verify", model, "--all", "--against", "fp32"},
        {"compare", model, "--max-time", "0.05"}}) {
    const std::string table = lapwing_program(words).out;
    INFO(table);
    std::istringstream lines{table};
    for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 120);
    for (int block = 0; block < 4; ++block) CHECK(contains(table, "block_" + std::to_string(block)));
  }
  const json nodes = json::parse(read_text(folder / "json"))["nodes"];
  REQUIRE(nodes.size() == 4);
  for (std::size_t layer = 0; layer < 4; ++layer) {
    CHECK(nodes[layer]["name"] == names[layer]);
    CHECK(contains(read_text(folder / "csv"), names[layer]));
  }
}

TEST_CASE("a plain verify finds inputs for a model that cannot run on the usual ones") {
  const Folder folder;
  const std::string model =
      folder.write("model", onnx::model(onnx::input("x", {1, 1, -1}) + onnx::floats("w", {1, 1, 4}, {1, 2, 3, 4}) +
                                        onnx::node("Conv", {"x", "w"}, {"y"}) + onnx::output("y")));
  const Outcome plain = lapwing_program({"verify", model});
  CHECK(plain.status == 0);
  CHECK(contains(plain.err, "--shape x=1,1,256"));
  CHECK_REFUSED(2, "window is larger", {"verify", model, "--shape", "x=1,1,2"});
}
