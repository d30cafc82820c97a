// The program with no GPU driver, and with whatever driver this machine has.

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "program.hpp"

using test::contains;
using test::lapwing_program;

namespace {

const std::string digits = LAPWING_SOURCE_DIR "/examples/digits/data/";
const std::string model = digits + "digits_int8.tflite";

nlohmann::json gpus() { return nlohmann::json::parse(lapwing_program({"devices", "--json", "-"}).out).at("devices"); }

}  // namespace

TEST_CASE("without a driver, a request for the GPU fails, and a list with a CPU falls back") {
  const auto run = [](const std::vector<std::string>& words) {
    return lapwing_program(words, "VK_DRIVER_FILES=none VK_ICD_FILENAMES=none");
  };
  const test::Outcome listing = run({"devices"});
  CHECK(listing.status == 0);
  CHECK(listing.out.starts_with("no GPU was found"));
  CHECK(run({"bench", "--backend", "gpu"}).failed(2, "no GPU was found"));
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"benchmark_model", "--graph=" + model, "--use_gpu"},
        {"ExecuteNetwork", "-m", model, "-c", "GpuAcc"},
        {"convert_and_benchmark", "--net=" + model, "--backend=cuda"}}) {
    const test::Outcome outcome = run(words);
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.out + outcome.err, "no GPU was found"));
  }
  const test::Outcome fallback = run({"ExecuteNetwork", "-m", model, "-c", "GpuAcc,CpuAcc"});
  CHECK(fallback.status == 0);
  CHECK(contains(fallback.out, "finds no GpuAcc, so every layer falls back to CpuAcc"));
  CHECK(run({"bench", "--device", "0"}).failed(2, "--device applies to --backend gpu"));
}

TEST_CASE("the GPU gives TFLite Micro's bytes, and its reports name it") {
  if (gpus().empty()) return;
  const std::string name = gpus()[0].at("name");
  const test::Folder folder;
  const test::Outcome run = lapwing_program({"run", model, "--backend", "gpu", "--device", "0", "--input",
                                             digits + "images_int8.npy", "--output", folder / "scores.npy"});
  CHECK(contains(run.err, name));
  CHECK((test::read_text(folder / "scores.npy") == test::read_text(digits + "scores_int8_tflm.npy")));

  lapwing_program({"bench", model, "--backend", "gpu", "--device", "0", "--profile", "--iterations", "3", "--json",
                   folder / "report.json"});
  const nlohmann::json report = nlohmann::json::parse(test::read_text(folder / "report.json"));
  const nlohmann::json& device = report.at("devices").at(0);
  CHECK(report["backend"]["name"] == "gpu");
  CHECK(device["macs"] == report["model"]["macs"]);
  CHECK(device["uploaded_bytes"] == 64);
  CHECK(device["downloaded_bytes"] == 10);
  CHECK(contains(device["description"].get<std::string>(), "software") == (gpus()[0]["kind"] == "software"));
  CHECK(report["nodes"].front()["op"] == "upload");
  CHECK(contains(lapwing_program({"report", folder / "report.json", "--format", "html"}).out, name));

  CHECK(lapwing_program({"verify", "builtin:f32", "--backend", "gpu"}).status == 0);
  const test::Outcome tool =
      lapwing_program({"benchmark_model", "--graph=" + model, "--use_gpu=true", "--min_secs=0", "--warmup_min_secs=0",
                       "--require_full_delegation=true", "--enable_op_profiling=true"});
  CHECK(tool.status == 0);
  CHECK(contains(tool.out, "on the GPU"));
  CHECK(contains(tool.out, "DEPTHWISE_CONV_2D"));
}
