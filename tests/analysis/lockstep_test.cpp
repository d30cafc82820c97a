// `verify` judges each node on the reference's own inputs: no false alarm, no fault missed, and layers in order.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/analysis/verification_forms.hpp"
#include "lapwing/backends/jobs.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"

using namespace lapwing;
using namespace test::onnx;
using test::contains;

namespace {

HostResult<Session> make(Graph graph, const AnyBackend& backend, SessionOptions options) {
  return test::session_of(std::move(graph), backend, std::move(options));
}

Graph graph_of(const std::string& file) { return test::decode_graph(test::bytes_of(file)).value(); }

/// Its softmax is too large by some millionths.
template <int Millionths>
struct SkewedSoftmax : Scalar {
  using Scalar::run;

  static void run(const jobs::Normalize<float>& job) {
    Scalar::run(job);
    for (Index index = 0; index < job.runs.count; ++index) {
      float* values = job.runs.output + index * job.runs.output_stride;
      for (Index at = 0; at < job.runs.length; ++at) values[at] *= 1 + 1e-6F * Millionths;
    }
  }
};

/// Gets one value wrong in a convolution that has an addition fused into it, and no other.
struct WrongResidual : Scalar {
  using Scalar::run;

  static void run(const detail::Convolve<float>& job) {
    Scalar::run(job);
    if (job.residual_columns > 0 && job.rows.begin == 0) job.output.at(0, 1)[2] += 0.01F;
  }
};

std::vector<float> ramp(std::size_t count) {
  std::vector<float> values;
  while (values.size() < count) values.push_back(static_cast<float>(values.size() * 7 % 11) / 11 - 0.4F);
  return values;
}

/// Only the parity of each level comes out, so one flipped rounding changes an output altogether.
std::string parity_of(const std::string& reals) {
  return floats("step", {}, {1e-3F}) + floats("two", {}, {2}) + node("QuantizeLinear", {reals, "step"}, {"levels"}) +
         node("Cast", {"levels"}, {"numbers"}, with_integer("to", float32)) +
         node("Mod", {"numbers", "two"}, {"y"}, with_integer("fmod", 1)) + output("y");
}

std::vector<std::string> failed_tensors(const Verification& result) {
  std::vector<std::string> names;
  for (const TensorCheck& check : result.checks) {
    if (!check.passed && !check.is_whole_run) names.push_back(check.tensor);
  }
  return names;
}

}  // namespace

TEST_CASE("last bits that flip roundings are no fault, and a real error before a quantiser is") {
  const std::string file = model(input("x", {512, 8}) + node("Softmax", {"x"}, {"shares"}) + parity_of("shares"));
  const Subject reference{graph_of(file)};

  const Verification right = *verify({graph_of(file), SkewedSoftmax<80>{}}, reference, make);
  CHECK(right.passed());
  CHECK(right.checks.back().is_whole_run);
  CHECK(right.checks.back().difference.noise() > 0.1);
  CHECK((right.checks[1].tensor == "levels" && right.checks[1].difference.unequal == 0));

  const Verification wrong = *verify({graph_of(file), SkewedSoftmax<300>{}}, reference, make);
  CHECK(failed_tensors(wrong) == std::vector<std::string>{"shares"});
}

TEST_CASE("a fault that shows only in the fused plan is found, in whatever order its axes lie") {
  // The fault is in a value that is never the largest, so it does not reach the output.
  const std::string file =
      model(input("x", {1, 4, 4, 4}) + floats("w", {4, 4, 3, 3}, ramp(144)) + floats("b", {4}, {0, 9, -9, 0}) +
            floats("v", {4, 4, 1, 1}, ramp(16)) + node("Conv", {"x", "v"}, {"first"}) +
            node("Conv", {"first", "w", "b"}, {"second"}, with_integers("pads", {1, 1, 1, 1})) +
            node("Add", {"second", "first"}, {"sum"}) + node("ReduceMax", {"sum"}, {"y"}) + output("y"));
  const Subject reference{graph_of(file)};
  CHECK(verify(reference, reference, make)->passed());

  const Verification result = *verify({graph_of(file), WrongResidual{}}, reference, make);
  REQUIRE(failed_tensors(result) == std::vector<std::string>{"sum"});
  CHECK(result.first_divergence()->is_fused);
  CHECK(result.first_divergence()->difference.differing == 1);
  CHECK(contains(to_table(result), "but only with its nodes fused"));
  CHECK(contains(to_table(result), "first    [0, 2, 0, 1]"));
}

TEST_CASE("a sum whose terms cancel is judged by the size of those") {
  const auto product_of = [](float offset) {
    return model(input("x", {1, 1}) + list("pair", {1, 2}) + node("Expand", {"x", "pair"}, {"t"}) +
                 floats("w", {2, 1}, {1 + offset, -1}) + node("MatMul", {"t", "w"}, {"y"}) + output("y"));
  };
  const std::string files[] = {product_of(0), product_of(0x1p-22F), product_of(1e-5F)};
  CHECK(verify({graph_of(files[1])}, Subject{graph_of(files[0])}, make)->passed());
  CHECK_FALSE(verify({graph_of(files[2])}, Subject{graph_of(files[0])}, make)->passed());
}

TEST_CASE("a tensor that a folded scale has changed is not taken for the file's") {
  const std::string file =
      model(input("x", {4, 4}) + floats("w", {4, 4}, ramp(16)) + floats("scales", {4}, {2, 3, 4, 5}) +
            list("shape", {2, 2, 4}) + node("Gemm", {"x", "w"}, {"product"}) +
            node("Reshape", {"product", "shape"}, {"cube"}) + node("Mul", {"cube", "scales"}, {"scaled"}) +
            node("Tanh", {"scaled"}, {"y"}) + output("y"));
  CHECK(verify({graph_of(file)}, Subject{graph_of(file)}, make)->passed());
}

TEST_CASE("a tolerance that lets nodes differ also holds for the outputs of a whole run") {
  const auto scaled_thrice = [](float factor) {
    return model(input("x", {16}) + floats("f", {}, {factor}) + node("Mul", {"x", "f"}, {"a"}) +
                 node("Mul", {"a", "f"}, {"b"}) + node("Mul", {"b", "f"}, {"y"}) + output("y"));
  };
  const std::string files[] = {scaled_thrice(1.01F), scaled_thrice(1)};
  const auto within = [&](double relative) {
    return *verify({graph_of(files[0])}, Subject{graph_of(files[1])}, make, {.tolerance = {.relative = relative}});
  };
  CHECK(within(0.04).passed());
  const Verification result = within(0.02);
  REQUIRE_FALSE(result.passed());
  CHECK(result.first_divergence()->is_whole_run);
}

TEST_CASE("against a float model, layers are ranked by the error that each adds") {
  // Each layer multiplies by 1 in the float model, and by a level of 0.01 in the other.
  const auto layers = [](const std::vector<std::int8_t>& levels) {
    std::string graph = input("t0", {8, 2}) + floats("scale", {}, {0.01F}) + output("t4");
    for (std::size_t layer = 0; layer < 4; ++layer) {
      const std::string weights = "w" + std::to_string(layer);
      if (levels.empty()) {
        graph += floats(weights, {2, 2}, {1, 0, 0, 1});
      } else {
        const std::vector<std::int8_t> diagonal{levels[layer], 0, 0, levels[layer]};
        graph += constant(weights + "q", int8, {2, 2}, field(9, raw(diagonal))) +
                 node("DequantizeLinear", {weights + "q", "scale"}, {weights});
      }
      graph += node("MatMul", {"t" + std::to_string(layer), weights}, {"t" + std::to_string(layer + 1)});
    }
    return model(graph);
  };
  const std::string original = layers({});
  const std::string quantized = layers({99, 94, 100, 98});
  const Verification result = *verify({graph_of(quantized)}, Subject{graph_of(original)}, make);
  const std::vector<TensorCheck> ranked = result.noisiest_layers();
  REQUIRE(ranked.size() == 3);
  for (std::size_t rank = 0; const auto& [tensor, noise] : {std::pair{"t2", 0.06}, {"t4", 0.02}, {"t1", 0.01}}) {
    CHECK(ranked[rank].tensor == tensor);
    CHECK(ranked[rank++].difference.noise() == doctest::Approx(noise));
  }
  CHECK(result.passed());
  CHECK(result.checks.back().difference.noise() == doctest::Approx(1 - 0.99 * 0.94 * 0.98));

  const std::string worse = layers({99, 80, 100, 98});
  const Verification failed = *verify({graph_of(worse)}, Subject{graph_of(original)}, make);
  REQUIRE_FALSE(failed.passed());
  CHECK(failed.first_divergence()->is_whole_run);
  CHECK(failed.noisiest_layers().front().tensor == "t2");
}

TEST_CASE("layers that a converter has renamed are ranked too") {
  const auto form = [](test::Net& net, const std::string& prefix) {
    test::Net::Id x = net.input({1, 4, 4, 4});
    for (const int channels : {8, 8, 4}) {
      x = net.conv(x, channels, {});
      net.tensor(x).name = prefix + std::to_string(net.model.operators.size());
    }
    return Subject{net.graph()};
  };
  test::Net bytes{test::tflite::Type::int8};
  test::Net reals;
  std::vector<std::string> pairs;
  for (const TensorCheck& layer : verify(form(bytes, "q"), form(reals, "f"), make)->noisiest_layers())
    pairs.push_back(layer.tensor + layer.node);
  std::ranges::sort(pairs);
  CHECK(pairs == std::vector<std::string>{"q1f1", "q2f2", "q3f3"});
}

TEST_CASE("a quantised layer is compared with the clamp that its range has replaced") {
  const std::string original =
      model(input("x", {64, 2}) + floats("w", {2, 2}, {1, 0, 0, -1}) + node("MatMul", {"x", "w"}, {"product"}) +
            node("Relu", {"product"}, {"clamped"}) + node("Neg", {"clamped"}, {"y"}) + output("y"));
  const std::string quantized = model(
      input("x", {64, 2}) + floats("step", {}, {1.0F / 255}) + floats("one", {}, {1}) +
      constant("zero", uint8, {}, field(9, std::string(1, '\0'))) + constant("middle", uint8, {}, field(9, "\1")) +
      constant("w", uint8, {2, 2}, field(9, raw(std::vector<std::uint8_t>{2, 1, 1, 0}))) +
      node("QuantizeLinear", {"x", "step", "zero"}, {"x_quantized"}) +
      node("QLinearMatMul", {"x_quantized", "step", "zero", "w", "one", "middle", "step", "zero"},
           {"product_quantized"}) +
      node("DequantizeLinear", {"product_quantized", "step", "zero"}, {"reals"}) + node("Neg", {"reals"}, {"y"}) +
      output("y"));
  const std::vector<TensorCheck> ranked =
      verify({graph_of(quantized)}, Subject{graph_of(original)}, make)->noisiest_layers();
  REQUIRE(ranked.size() == 1);
  CHECK(ranked[0].op == "MatMul");
  CHECK(ranked[0].difference.largest->size < 0.51 / 255);
}
