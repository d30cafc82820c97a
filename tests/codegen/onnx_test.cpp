// ONNX through the program: its inputs, its exit codes, and the way from a model to constant arrays.

#include <doctest/doctest.h>

#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "codegen/tools.hpp"
#include "support/onnx_writer.hpp"

using namespace test::onnx;
using test::contains;

#include "lapwing/ops/gru.hpp"

namespace {

/// As PyTorch exports a convolution, a batch normalisation, a pooling and a linear layer.
std::string classifier() {
  return model(input("x", {-1, 1, -1, -1}) + floats("w", {2, 1, 2, 2}, {1, 0, 0, 1, 0, -1, -1, 0}) +
               floats("scale", {2}, {2, 1}) + floats("shift", {2}, {1, 9}) + floats("mean", {2}, {0, 0}) +
               floats("variance", {2}, {1, 1}) + floats("dense", {2, 2}, {1, 10, 100, 0}) +
               floats("bias", {2}, {0.5F, 0}) + node("Conv", {"x", "w"}, {"a"}) +
               node("BatchNormalization", {"a", "scale", "shift", "mean", "variance"}, {"b"}, with_real("epsilon", 0)) +
               node("Relu", {"b"}, {"c"}) + node("GlobalAveragePool", {"c"}, {"d"}) + node("Flatten", {"d"}, {"e"}) +
               node("Gemm", {"e", "dense", "bias"}, {"y"}, with_integer("transB", 1)) + output("y"));
}

// On 1 to 6 as 2x3, the channels are {13, 17} and {3, 1}, whose means are 15 and 2.
constexpr const char* classes = "35.5 1500";

/// The two results of a model's exported code, on 1, 2, 3 and so on. That code must not know of a heap.
std::vector<float> exported_results(const std::string& file, const std::string& shape) {
  const test::Folder folder;
  REQUIRE_SUCCESS(test::lapwing_program(
      {"export", folder.write("net.onnx", file), "--shape", shape, "--namespace", "net", "-o", folder / "net.hpp"}));
  folder.write("main.cpp", R"(#include "net.hpp"
#include <cstdio>
static net::Network<> network;
int main() {
  for (int i = 0; i < network.input().size(); ++i) network.input().data()[i] = static_cast<float>(i + 1);
  network.run();
  for (int i = 0; i < 2; ++i) std::printf("%g ", static_cast<double>(network.output().data()[i]));
}
)");
  const test::Outcome outcome =
      test::shell(folder, {LAPWING_CXX, test::strict_flags, "main.cpp -o main && ./main && nm -uC main"});
  REQUIRE_SUCCESS(outcome);
  for (const char* allocator : {"operator new", "alloc"}) CHECK_FALSE(contains(outcome.out, allocator));
  std::vector<float> results(2);
  std::istringstream{outcome.out} >> results[0] >> results[1];
  return results;
}

}  // namespace

TEST_CASE("a TensorProto file is an input, and sets the free dimensions") {
  const test::Folder folder;
  const std::string net = folder.write("net.onnx", classifier());
  const std::string pixels = tensor("x", float32, {1, 1, 2, 3}, field(9, raw(std::vector<float>{1, 2, 3, 4, 5, 6})));
  const test::Outcome outcome = test::lapwing_program({"run", net, "--input", folder.write("input_0.pb", pixels)});
  REQUIRE_SUCCESS(outcome);
  CHECK(contains(outcome.out, classes));
  CHECK_REFUSED(2, "truncated", {"run", net, "--input", folder.write("cut.pb", pixels.substr(0, 20))});
  CHECK_REFUSED(2, "--shape or --input sets its free dimensions", {"run", net});

  const std::string any_rank = field(11, field(1, "x") + field(2, field(1, integers(1, {float32}))));
  const std::string shape = folder.write("shape.onnx", model(any_rank + node("Shape", {"x"}, {"y"}) + output("y")));
  CHECK(contains(test::lapwing_program({"run", shape, "--input", folder / "input_0.pb"}).out, "1 1 2 3"));
}

TEST_CASE("an ONNX model goes straight to constant arrays, and a wrong file gives an error") {
  CHECK(exported_results(classifier(), "x=1,1,2,3") == std::vector{35.5F, 1500.0F});

  const test::Folder folder;
  CHECK_REFUSED(2, "truncated",
                {"export", folder.write("cut.onnx", classifier().substr(0, 99)), "-o", folder / "cut.hpp"});
  const std::string unknown = model(input("x", {1}) + node("Unknown", {"x"}, {"y"}) + output("y"));
  CHECK_REFUSED(3, "Unknown 'y'", {"export", folder.write("unknown.onnx", unknown), "-o", folder / "cut.hpp"});
  CHECK(test::read_text(folder / "cut.hpp").empty());
}

TEST_CASE("an ONNX LSTM is exported") {
  const std::vector<float> results = exported_results(
      model(input("x", {-1, 1, 1}) + floats("w", {1, 4, 1}, {1, 1, 1, 1}) + floats("r", {1, 4, 1}, {-2, -2, -2, -2}) +
            node("LSTM", {"x", "w", "r"}, {"y"}, with_integer("hidden_size", 1)) + output("y")),
      "x=2,1,1");
  float cell = 0;
  float hidden = 0;
  for (float x = 0; const float result : results) {
    const float sum = ++x - 2 * hidden;
    const float gate = 1 / (1 + std::exp(-sum));
    cell = gate * (cell + std::tanh(sum));
    hidden = gate * std::tanh(cell);
    CHECK(std::fabs(result - hidden) < 1e-5F);
  }
}

TEST_CASE("an exported recurrent layer is one node however long its sequence, and gives its last state") {
  const std::string file = model(input("x", {-1, 1, 1}) + floats("w", {1, 3, 1}, {0, 0, 0.01F}) +
                                 floats("r", {1, 3, 1}, {0, 0, 1}) + node("GRU", {"x", "w", "r"}, {"", "last"}) +
                                 node("Concat", {"last", "last"}, {"y"}, with_integer("axis", 0)) + output("y"));
  // Both gates are one half.
  float hidden = 0;
  for (int x = 1; x <= 100; ++x) hidden = (hidden + std::tanh(0.01F * static_cast<float>(x) + hidden / 2)) / 2;
  CHECK(std::fabs(exported_results(file, "x=100,1,1")[0] - hidden) < 1e-5F);

  const test::Folder folder;
  REQUIRE_SUCCESS(test::lapwing_program(
      {"export", folder.write("gru.onnx", file), "--shape", "x=100,1,1", "-o", folder / "gru.hpp"}));
  const std::string header = test::read_text(folder / "gru.hpp");
  CHECK(contains(header, "PlanOf<ops::Gru, 0> node_0{"));
  CHECK_FALSE(contains(header, "node_2"));
}
