// `lapwing run`, against what TFLite Micro and LiteRT computed and against sums worked out by hand.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "cli/tensors.hpp"

using namespace lapwing;
using namespace test;

namespace {

using Values = std::vector<double>;

bool same_files(const std::string& a, const std::string& b) {
  return !read_text(b).empty() && read_text(a) == read_text(b);
}

}  // namespace

TEST_CASE("the built-in model reads the built-in digit") {
  for (const char* model : {"builtin:int8", "builtin:f32"}) {
    const Outcome run = lapwing_program({"run", model, "--top", "1"});
    CHECK(run.status == 0);
    CHECK(run.out.ends_with("six\n"));
    CHECK(contains(run.err, "tflm rounding"));
  }
}

TEST_CASE("the held-out digits give the peers' outputs on every backend") {
  const Folder folder;
  using Words = std::vector<std::string>;
  for (const Words& flags :
       {Words{}, Words{"--backend", "scalar"}, Words{"--backend", "eigen"}, Words{"--threads", "2"}}) {
    const auto run = [&](Words words) {
      words.insert(words.end(), flags.begin(), flags.end());
      const Outcome outcome = lapwing_program(words);
      REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    };
    const std::string model = digits_file("digits_int8.tflite");
    const std::string images = digits_file("images_int8.npy");
    run({"run", "--input", images, model, "--output", folder / "scores.npy"});
    CHECK(same_files(folder / "scores.npy", digits_file("scores_int8_tflm.npy")));

    run({"run", model, "--rounding", "litert", "-i", "image=" + images, "-o", "dense=" + folder / "logits.npy", "-o",
         folder / "scores.npy"});
    CHECK(same_files(folder / "scores.npy", digits_file("scores_int8_litert.npy")));
    CHECK(same_files(folder / "logits.npy", digits_file("logits_int8_litert.npy")));

    run({"run", digits_file("digits_f32.tflite"), "-i", digits_file("images_f32.npy"), "-o", folder / "scores.npy"});
    CHECK(std::ranges::equal(values_in(folder / "scores.npy"), values_in(digits_file("scores_f32_litert.npy")),
                             [](double a, double b) { return std::abs(a - b) < 1e-5; }));
  }
}

TEST_CASE("an image, raw bytes and labels; raw and dequantised outputs") {
  const Folder folder;
  const std::string model = digits_file("digits_int8.tflite");
  const std::string expected = read_text(digits_file("scores_int8_tflm.npy")).substr(128, 10);
  const std::string labels = folder.write("labels.txt",
                                          "\xEF\xBB\xBF"
                                          "a\r\nb\r\nc\r\nd\r\ne\r\nf\r\nsextet\r\nh\r\ni\r\nj\r\n");
  const Outcome image = lapwing_program(
      {"run", model, "-i", digits_file("sample.png"), "--labels", labels, "--top", "1", "-o", folder / "y.bin"});
  CHECK(image.out.ends_with("  sextet\n"));
  CHECK(contains(image.err, "as bytes less 128"));
  CHECK(read_text(folder / "y.bin") == expected);

  const std::string raw = folder.write("x.raw", read_text(digits_file("images_int8.npy")).substr(128, 64));
  CHECK(lapwing_program({"run", model, "-i", raw, "-o", folder / "y.npy", "--dequantize", "--quiet"}).err.empty());
  CHECK(read_npy(folder / "y.npy")->spec() == TensorSpec{ElementType::float32, {1, 10}});
  CHECK(std::ranges::equal(values_in(folder / "y.npy"), expected, [](double real, char level) {
    return real == (static_cast<signed char>(level) + 128) / 256.0;
  }));
}

TEST_CASE("files bind by name or in order, and an npy sets free dimensions") {
  const Folder folder;
  const std::string model = folder.write("model", two_way_model());
  const std::string a = floats(folder, "a=1.npy", {2, 2}, {1, -2, 3, -4});
  const std::string b = floats(folder, "b.npy", {2, 2}, {10, 20, 30, 40});
  const Outcome run = lapwing_program(
      {"run", model, "-i", b, "-i", "a:0=" + a, "-o", folder / "first.npy", "-o", "sum=" + folder / "sum.npy"});
  CHECK(run.out == "sum float32[2x2]: 11 18 33 36\npositive float32[2x2]: 1 0 3 0\n");
  CHECK(values_in(folder / "sum.npy") == Values{11, 18, 33, 36});
  CHECK(values_in(folder / "first.npy") == Values{1, 0, 3, 0});
  CHECK(contains(lapwing_program({"run", model, "--shape", "a:0=3,2"}).out, "sum float32[3x2]"));
  CHECK_REFUSED(2, "--shape", {"run", model, "--shape", "b=3,2", "-i", "b=" + b});
  CHECK_REFUSED(2, "given twice", {"run", model, "-i", "b=" + b, "-i", "b=" + b});
  CHECK_REFUSED(2, "has 2 inputs", {"run", model, "-i", b, "-i", b, "-i", b});
}

TEST_CASE("a model that cannot run at its stored shape takes that of its input file") {
  const Folder folder;
  constexpr std::int32_t max_pool = 17;
  constexpr std::uint8_t pool_options = 5;
  const flat::Value two = flat::scalar(2);
  const flat::Fields valid_2x2{{0, flat::scalar<std::int8_t>(1)}, {1, two}, {2, two}, {3, two}, {4, two}};
  const tflite::Tensor image{.name = "x", .shape = {1, 1, 1, 1}, .shape_signature = {1, -1, -1, 1}};
  const std::string model = folder.write(
      "model", tflite::file({{image, {"y", {1, 1, 1, 1}}}, {{max_pool, {0}, {1}, pool_options, valid_2x2}}, {0}, {1}}));
  CHECK(lapwing_program({"run", model, "-i", floats(folder, "x.npy", {1, 2, 2, 1}, {1, 7, 3, 2})}).out ==
        "y float32[1x1x1x1]: 7\n");
  CHECK(contains(lapwing_program({"run", model, "-i", digits_file("sample.png")}).out, "y float32[1x4x4x1]"));
  CHECK_REFUSED(2, "float32[1x?x?x1]", {"run", model, "-i", floats(folder, "x.npy", {1, 1, 2, 2}, {1, 7, 3, 2})});
}

TEST_CASE("a sequence runs item by item beside inputs that stay") {
  const Folder folder;
  const std::string model = folder.write("model", two_way_model());
  const std::string three = floats(folder, "three.npy", {3, 1, 2}, {1, 2, 3, 4, 5, 6});
  lapwing_program({"run", model, "-i", three, "-i", floats(folder, "b.npy", {2}, {10, 20}), "-o", folder / "y.npy"});
  CHECK(read_npy(folder / "y.npy")->spec().shape == Shape{3, 1, 2});
  CHECK(values_in(folder / "y.npy") == Values{11, 22, 13, 24, 15, 26});
  CHECK_REFUSED(2, "another has 3", {"run", model, "-i", three, "-i", floats(folder, "one.npy", {1, 1, 2}, {1, 2})});
  CHECK_REFUSED(2, "no items", {"run", model, "-i", floats(folder, "none.npy", {0, 1, 2}, {})});
}

TEST_CASE("inputs that are not given follow the seed") {
  const Folder folder;
  const std::string model = folder.write("model", two_way_model());
  const Outcome first = lapwing_program({"run", model, "--seed", "5"});
  CHECK(contains(first.err, "--seed 5"));
  CHECK(first.out == lapwing_program({"run", model, "--seed", "5"}).out);
  CHECK(first.out != lapwing_program({"run", model, "--seed", "6"}).out);
}

#ifdef LAPWING_QEMU_X86
TEST_CASE("on older processors the program picks the fitting ISA and gives the same bytes") {
  struct Case {
    std::string model;
    std::string input;
    std::string expected;
  };
  std::vector<Case> cases{{"builtin:int8", digits_file("images_int8.npy"), digits_file("scores_int8_tflm.npy")}};
  const std::string resnet = LAPWING_SOURCE_DIR "/../shared/corpus/tflite/mlperf_resnet8_int8/";
  if (std::filesystem::exists(resnet))
    cases.push_back({resnet + "model.tflite", resnet + "input_0.npy", resnet + "expected_0.npy"});

  for (const auto& [cpu, isa] :
       {std::pair{"Opteron_G1", "sse2"}, std::pair{"Nehalem", "sse4.1"}, std::pair{"Haswell", "avx2"},
        std::pair{"Dhyana", "avx2"}, std::pair{"Haswell,vendor=CentaurHauls", "avx2"},
        std::pair{"Haswell,xsave=off", "sse4.1"}}) {
    const std::string launcher = std::string{LAPWING_QEMU_X86 " -cpu "} + cpu;
    for (const Case& each : cases) {
      const Folder folder;
      const Outcome run = lapwing_program({"run", each.model, "-i", each.input, "-o", folder / "y.npy"}, launcher);
      INFO(launcher, " ", each.model, ": ", run.err);
      CHECK(contains(run.err, std::string{"simd, "} + isa + ","));
      CHECK(values_in(folder / "y.npy") == values_in(each.expected));
    }
    CHECK(lapwing_program({"bench", "builtin:f32", "--iterations", "1", "--profile"}, launcher).status == 0);
    const Outcome eigen = lapwing_program({"run", "builtin:f32", "--backend", "eigen"}, launcher);
    CHECK(eigen.status == 0);
    CHECK(contains(eigen.err, std::string_view{isa} == "avx2" ? "eigen, avx2," : "eigen, sse2,"));
    CHECK(lapwing_program({"run", "builtin:int8", "--isa", "avx512"}, launcher).failed(2, "lacks"));
  }
}
#endif
