// `verify`, `compare`, `eval`, `suite` and `report`, as a CI script calls them.

#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "support/net.hpp"

using namespace test;
using nlohmann::json;

namespace {

using Words = std::vector<std::string>;

/// Requires the exit code, and strict JSON alone on stdout.
json answer(int status, Words words) {
  words.insert(words.end(), {"--json", "-"});
  const Outcome outcome = lapwing_program(words);
  INFO(outcome.err, outcome.out.substr(0, 2000));
  REQUIRE(outcome.status == status);
  return json::parse(outcome.out);
}

std::string elements_of(const std::string& npy) { return npy.substr(npy.find('\n', 10) + 1); }

/// A stable report with this median, within 0.5%.
std::string saved_report(const Folder& folder, const char* name, double median, bool stable = true) {
  static const json measured = answer(0, {"bench", "--profile", "--iterations", "9"});
  json report = measured;
  report["timing"].update({{"median_ns", median},
                           {"median_ci95_ns", {0.995 * median, 1.005 * median}},
                           {"stable", stable},
                           {"min_ns", 0.8 * median},
                           {"p90_ns", 1.3 * median}});
  report["nodes"][1]["median_ns"] = median / 2;
  return folder.write(name, report.dump());
}

const Words held_out{"--data", digits_file("images_f32.npy"), "--truth", digits_file("labels.npy")};

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

TEST_CASE("verify passes on the scalar backend, and float against int8 within the noise") {
  const Words images{"--input", digits_file("images_f32.npy")};
  CHECK(contains(lapwing_program({"verify", "builtin:int8", "--threads", "2"}).out, "identical"));
  CHECK(answer(0, Words{"verify", "builtin:f32"} + images)["items"] == 360);
  for (const Words& models :
       {Words{"builtin:int8", "--against", "builtin:f32"}, {"builtin:f32", "--against", "builtin:int8"}}) {
    const json result = answer(0, Words{"verify"} + models + images);
    CHECK(result["tensors"].back()["judged_by"] == "noise");
    CHECK(result["tensors"].back()["noise"] > 0);
    CHECK(answer(1, Words{"verify", "--max-noise", "0.001%"} + models)["explained_by"].is_null());
  }
}

TEST_CASE("one value changed in node 11 is found, with its index, count and size") {
  Net net{tflite::Type::int8};
  std::vector<Net::Id> nodes{net.conv(net.input({1, 4, 4, 4}), 4, {})};
  while (nodes.size() < 20) nodes.push_back(net.conv(nodes.back(), 4, {}));
  const Folder folder;
  const std::string model = folder.write("model", net.file());
  REQUIRE(lapwing_program({"run", model, "--dump", folder / "dump"}).status == 0);
  CHECK(answer(0, {"verify", model, "--expect", folder / "dump"})["first_divergence"].is_null());

  const std::string file = "dump/011_" + net.name(nodes[11]) + ".npy";
  std::string bytes = read_text(folder / file);
  bytes[bytes.size() - 64 + 2 * 16 + 1 * 4 + 3] ^= 4;
  folder.write(file, bytes);
  const json found = answer(1, {"verify", model, "--expect", folder / "dump"})["first_divergence"];
  CHECK(found["node"] == net.name(nodes[11]));
  CHECK(found["first"]["index"] == json{0, 2, 1, 3});
  CHECK(found["differing"] == 1);
  CHECK(found["largest"]["size"] == 4);
  CHECK(contains(lapwing_program({"verify", model, "--expect", folder / "dump"}).out, "4 LSB, at [0, 2, 1, 3]"));
  answer(0, {"verify", model, "--expect", folder / "dump", "--lsb", "4"});
}

TEST_CASE("verify names the rounding that gives another runtime's results") {
  const Words digits{"verify", "builtin:int8", "--input", digits_file("images_int8.npy")};
  const Words litert{"--expect", "dense=" + digits_file("logits_int8_litert.npy"), "--expect",
                     digits_file("scores_int8_litert.npy")};
  answer(0, digits + Words{"--expect", digits_file("scores_int8_tflm.npy")});
  answer(0, digits + litert + Words{"--rounding", "litert"});
  const json result = answer(1, digits + litert);
  CHECK(result["explained_by"] == "litert");
  CHECK(result["first_divergence"]["node"] == "dense");
  CHECK(contains(lapwing_program(digits + Words{"--against", "fp32"}).out, "with --rounding fp32"));
}

TEST_CASE("expected values can be text, raw bytes or dequantised, but not of another shape") {
  const Folder folder;
  for (const char* name : {"y.txt", "y.raw", "real.npy", "real.csv"}) {
    CAPTURE(name);
    REQUIRE(
        lapwing_program({"run", "builtin:int8", "-o", "dense=" + folder / name, name[0] == 'y' ? "-q" : "--dequantize"})
            .status == 0);
    const Words verify{"verify", "builtin:int8", "--expect", "dense=" + folder / name};
    CHECK(answer(0, verify)["tensors"][0]["unit"] == "lsb");
    answer(1, verify + Words{"--range", "0,9"});
  }
  CHECK_REFUSED(2, "but the model gives int8[1x10]",
                {"verify", "builtin:int8", "--expect", digits_file("scores_int8_tflm.npy")});
  const std::string passed_on = folder.write("passed_on", tflite::file({{{"x", {2}}}, {}, {0}, {0}}));
  answer(0, {"verify", passed_on, "--range", "3,3", "--expect", folder.write("x.txt", "3 3")});
  answer(1, {"verify", passed_on, "--expect", folder / "x.txt"});
  // A TensorProto: one extent of 2, float32, and the raw bytes of two threes.
  const std::string threes = folder.write("x.pb", {"\x08\x02\x10\x01\x4A\x08\0\0@@\0\0@@", 14});
  answer(0, {"verify", passed_on, "--range", "3,3", "--expect", threes});
  answer(1, {"verify", passed_on, "--expect", threes});
  CHECK_REFUSED(2, "one reference", {"verify", "builtin:int8", "--against", "scalar", "--log", "x"});
  CHECK_REFUSED(2, "neither a self-test nor a trace", {"verify", "builtin:int8", "--log", folder / "y.txt"});
}

TEST_CASE("compare's exit code is its verdict on the second report") {
  const Folder folder;
  const std::string base = saved_report(folder, "base", 1e6);
  CHECK(answer(0, {"compare", base, saved_report(folder, "b", 1.005e6)})["verdict"] == "same");
  CHECK(answer(0, {"compare", base, saved_report(folder, "b", 0.9e6)})["verdict"] == "faster");
  CHECK(answer(4, {"compare", base, saved_report(folder, "b", 1.1e6, false)})["verdict"] == "too noisy");
  const json slower = answer(1, {"compare", base, saved_report(folder, "b", 1.1e6)});
  CHECK(slower["ratio"].get<double>() == doctest::Approx(1.1));
  CHECK(slower["nodes"][0]["candidate_ns"] == 550'000);
  answer(0, {"compare", base, folder / "b", "--tolerance", "15%"});
  CHECK_REFUSED(2, "did you mean 15%?", {"compare", base, base, "--tolerance", "15"});
  CHECK_REFUSED(2, "is a report and the other side a model", {"compare", base, "builtin:int8"});
  CHECK_REFUSED(2, "--candidate", {"compare", "builtin:int8", "-b", "--thread 2"});
}

TEST_CASE("compare gives each side its own flags, and times their nodes") {
  const json result = json::parse(lapwing_program({"compare", "builtin:f32", "--threads", "2", "-b",
                                                   "--backend scalar --threads 1", "--max-time", "0.3", "--json", "-"})
                                      .out);
  CHECK(result["baseline"]["backend"]["name"] == "simd");
  CHECK(result["baseline"]["backend"]["threads"] == 2);
  CHECK(result["candidate"]["backend"]["name"] == "scalar");
  CHECK(result["candidate"]["backend"]["threads"] == 1);
  CHECK(result["ratio_ci95"][0] <= result["ratio"]);
  CHECK(result["nodes"].size() > 2);
}

TEST_CASE("eval finds the accuracy that training found, and its gates give exit 1") {
  const json trained = json::parse(read_text(digits_file("accuracy.json")));
  const json result =
      answer(0, Words{"eval", "builtin:f32", "builtin:int8", "--max-drop", "0%", "--min-accuracy", "98%"} + held_out);
  CHECK(result["samples"] == trained["held_out"]);
  CHECK(result["models"][0]["correct"] == trained["correct"]["f32_litert"]);
  CHECK(result["models"][1]["correct"] == trained["correct"]["int8_tflm"]);
  CHECK(result["models"][1]["file_bytes"] == std::filesystem::file_size(digits_file("digits_int8.tflite")));
  CHECK(answer(0, {"eval", "builtin:int8", "--rounding", "litert", "--data", digits_file("images_int8.npy"), "--truth",
                   digits_file("labels.npy")})["models"][0]["correct"] == trained["correct"]["int8_litert"]);
  CHECK(contains(
      answer(1, Words{"eval", "builtin:f32", "--min-accuracy", "0.99"} + held_out)["failures"][0].get<std::string>(),
      "under 99.00%"));

  Net guesser;
  guesser.dense(guesser.reshape(guesser.input({1, 8, 8, 1}), {1, 64}), 10);
  const Folder folder;
  const json dropped =
      answer(1, Words{"eval", "builtin:f32", folder.write("guesser", guesser.file()), "--max-drop", "5%"} + held_out);
  CHECK(dropped["disagreements"].size() > 250);
  CHECK(dropped["disagreements"][0]["answers"][0] != dropped["disagreements"][0]["answers"][1]);
  CHECK_REFUSED(
      2, "--cast",
      {"eval", "builtin:f32", "--data", digits_file("images_int8.npy"), "--truth", digits_file("labels.npy")});
  CHECK_REFUSED(2, "give them with --truth", {"eval", "builtin:f32", "--data", digits_file("images_f32.npy")});
}

TEST_CASE("class folders and a CSV score as the same samples in npy do") {
  const std::string images = elements_of(read_text(digits_file("images_int8.npy")));
  const std::string labels = elements_of(read_text(digits_file("labels.npy")));
  const Words names{"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"};
  const Folder folder;
  std::string csv;
  for (std::size_t sample = 0; sample < 360; ++sample) {
    const auto label = static_cast<std::size_t>(labels[4 * sample]);
    std::string pixels = images.substr(64 * sample, 64);
    csv += std::to_string(label);
    for (char& pixel : pixels) csv += "," + std::to_string(static_cast<unsigned char>(pixel ^= '\x80'));
    csv += "\n";
    std::filesystem::create_directories(folder / ("digits/" + names[label]));
    folder.write("digits/" + names[label] + "/" + std::to_string(sample) + ".pgm", "P5 8 8 255\n" + pixels);
  }
  const json expected = answer(0, Words{"eval", "builtin:int8"} + held_out)["models"][0]["confusion"];
  CHECK(answer(0, {"eval", "builtin:int8", "--data", folder / "digits"})["models"][0]["confusion"] == expected);
  CHECK(answer(0, {"eval", "builtin:int8", "--data", folder.write("digits.csv", csv), "--white",
                   "1"})["models"][0]["confusion"] == expected);
  CHECK(contains(lapwing_program({"eval", "builtin:int8", "--data", folder / "digits.csv"}).out, "saturate"));
}

TEST_CASE("eval scores masks by mean IoU") {
  // The class is the brightest colour: red, green, blue, blue. The truth has red, green, green, and a void.
  const Folder folder;
  const std::string model = folder.write(
      "model", tflite::file({{{"x", {1, 2, 2, 3}}, {"y", {1, 2, 2, 3}}}, {{tflite::relu, {0}, {1}}}, {0}, {1}}));
  for (const char* name : {"images", "masks"}) std::filesystem::create_directory(folder / name);
  folder.write("images/a.ppm", "P6 2 2 255\nzaaazaaazaaz");
  folder.write("masks/a.pgm", std::string{"P5 2 2 255\n"} + '\0' + "\1\1\xFF");
  const Words eval{"eval", model, "--data", folder / "images", "--truth", folder / "masks"};
  CHECK(answer(0, eval)["models"][0]["mean_iou"] == (1 + 0.5 + 0) / 3);
  answer(1, eval + Words{"--min-accuracy", "60%"});
}

TEST_CASE("a suite keeps the results of all cases, whichever fail") {
  const Folder folder;
  std::filesystem::copy(digits_file("digits_int8.tflite"), folder / "my model.tflite");
  const std::string suite =
      folder.write("suite.txt",
                   "\xEF\xBB\xBF# Nightly\r\nbeside: 'my model.tflite' \\\r\n  --iterations 7 --json own.json\r\n"
                   "missing: bench nothing.tflite\r\n\r\ntypo: bench --thread 2\r\n"
                   "slow: bench --iterations 1 --threshold-ms 0\r\nlapwing verify builtin:int8");
  for (const char* jobs : {"1", "3"}) {
    const json result = answer(2, {"suite", suite, "--jobs", jobs});
    Words statuses;
    for (const json& each : result["cases"]) statuses.push_back(each["status"]);
    CHECK(statuses == Words{"ok", "error", "error", "failed", "ok"});
    CHECK(result["cases"][0]["result"]["timing"]["iterations"] == 7);
    CHECK(result["cases"][0]["result"] == json::parse(read_text(folder / "own.json")));
    CHECK(contains(result["cases"][2]["summary"].get<std::string>(), "line 6: bench has no flag '--thread'"));
  }
  CHECK(lapwing_program({"suite", suite, "--filter", "^s|beside", "--json", folder / "all.json"}).status == 1);
  CHECK(contains(lapwing_program({"report", folder / "all.json"}).out, "| slow |"));
  CHECK(lapwing_program({"suite", suite, "--filter", "i.*g$", "--list"}).out == "missing\n");
  CHECK_REFUSED(2, "no case matches", {"suite", suite, "--filter", "nothing"});
  CHECK_REFUSED(2, "another case is named 'a'", {"suite", folder.write("twice", "a: bench\na: bench")});
}

TEST_CASE("report gathers files, folders and logs, and writes all of its files or none") {
  const Folder folder;
  for (const char* name : {"jobs/x86", "jobs/arm"}) std::filesystem::create_directories(folder / name);
  saved_report(folder, "jobs/arm/report.json", 2e6);
  const std::string report = saved_report(folder, "jobs/x86/report.json", 1e6);
  folder.write("jobs/package.json", "{}");
  const std::string log = folder.write(
      "board.txt", "boot\r\n[0.1] " + nlohmann::ordered_json{{"schema", "lapwing.report/1"}}.dump().substr(0, 28) +
                       "," + read_text(saved_report(folder, "board", 3e6)).substr(1) + "\r\nhalt\r\n");
  REQUIRE(
      lapwing_program({"report", folder / "jobs", log, "-o", folder / "out.json", "-o", folder / "out.csv"}).status ==
      0);
  const json entries = json::parse(read_text(folder / "out.json"))["benchmarks"];
  REQUIRE(entries.size() == 3);
  CHECK(entries[0]["name"] == "arm/report: builtin:int8");
  CHECK(entries[0]["real_time"] == 2e6);
  CHECK(entries[2]["real_time"] == 3e6);
  CHECK(contains(read_text(folder / "out.csv"), "\n\"x86/report: builtin:int8\",\"builtin:int8\",\"tflite\","));

  CHECK_REFUSED(2, "cannot write it", {"report", report, "-o", folder / "new.md", "-o", folder / "no/such.html"});
  CHECK_FALSE(std::filesystem::exists(folder / "new.md"));
  CHECK_REFUSED(2, "an output would overwrite it", {"report", report, "-o", report});
  CHECK_REFUSED(2, "give --format", {"report", report, "-o", folder / "x.pdf"});
  json damaged = json::parse(read_text(report));
  damaged["source_nodes"][0]["nodes"] = {99};
  CHECK_REFUSED(2, "a node that is not there", {"report", folder.write("damaged", damaged.dump())});
}

TEST_CASE("a damaged file of reports is refused, and never passes for a log or for another file") {
  const Folder folder;
  const std::string line = read_text(saved_report(folder, "one", 1e6)) + "\n";
  const std::string noted = folder.write("noted.jsonl", "# nightly\n" + line + line);
  CHECK(json::parse(lapwing_program({"report", noted, "--format", "gbench"}).out)["benchmarks"].size() == 2);
  CHECK_REFUSED(2, "line 2 is cut off", {"report", folder.write("cut.jsonl", line + line.substr(0, 99) + "\n" + line)});

  std::filesystem::create_directory(folder / "jobs");
  folder.write("jobs/good.json", line);
  folder.write("jobs/other.json", "{\n  // Not ours.\n}\n");
  CHECK(lapwing_program({"report", folder / "jobs"}).status == 0);
  folder.write("jobs/cut.json", "\uFEFF{\r\n  \"schema\": \"lapwing.report/1\",\r\n");
  CHECK_REFUSED(2, "parse error at line 3", {"report", folder / "jobs"});
}

TEST_CASE("names stay text in every output") {
  const Words names{"a\"b", "</script>", "=1+1", "../x", "bad\xFF", "twin", "twin", "x|y"};
  Net net{tflite::Type::int8};
  Net::Id x = net.input({1, 4, 4, 4});
  for (const std::string& name : names) net.tensor(x = net.pool(x, false, {.taps = 3})).name = name;
  const Folder folder;
  const std::string model = folder.write("<b>=\xFE", net.file());
  REQUIRE(lapwing_program({"bench", model, "--iterations", "6", "--json", folder / "r", "--csv", folder / "csv",
                           "--trace", folder / "trace"})
              .status == 0);

  const json report = json::parse(read_text(folder / "r"));
  const json events = json::parse(read_text(folder / "trace"))["traceEvents"];
  REQUIRE(lapwing_program({"run", model, "--dump", folder / "dump"}).status == 0);
  const json checks = answer(0, {"verify", model, "--expect", folder / "dump"})["tensors"];
  for (std::size_t node = 0; node < names.size(); ++node) {
    const std::string name = node == 4 ? "bad\uFFFD" : names[node];
    CHECK(report["nodes"][node]["name"] == name);
    CHECK(report["source_nodes"][node]["nodes"] == json{node});
    CHECK(events[2 + node]["name"] == name);
    CHECK(checks[node]["node"] == name);
  }
  CHECK(json::accept(lapwing_program({"compare", model, "--max-time", "0.05", "--json", "-"}).out));

  const auto has_all = [](const std::string& text, const Words& parts) {
    for (const std::string& part : parts) CHECK_MESSAGE(contains(text, part), part);
    for (const char byte : {'\xFE', '\xFF'}) CHECK(text.find(byte) == std::string::npos);
  };
  const auto form = [&](const char* format) {
    return lapwing_program({"report", folder / "r", "--format", format}).out;
  };
  has_all(read_text(folder / "csv"), {",\"a\"\"b\",", ",\"'=1+1\",", ",\"bad\\xff\","});
  has_all(form("markdown"), {"| &lt;/script&gt; |", "| x\\|y |", "### &lt;b&gt;"});
  has_all(form("html"), {"a&#34;b", "&#60;/script&#62;", "<h2>&#60;b&#62;"});
  has_all(lapwing_program({"verify", model, "--all"}).out, {"bad\\xff"});
  CHECK_FALSE(contains(form("html"), "script>"));
  CHECK(json::accept(form("gbench")));
  REQUIRE(lapwing_program({"export", model, "--no-fusion", "-o", folder / "header"}).status == 0);
  has_all(read_text(folder / "header"), {"\"=1+1\"", "\"../x\""});
}
