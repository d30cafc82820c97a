// Sessions on the GPU, against the scalar backend.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "gpu/driver.hpp"
#include "support/files.hpp"
#include "support/onnx_writer.hpp"
#include "support/random_image_net.hpp"

using namespace lapwing;
using test::Net;
using test::tflite::Type;
namespace onnx = test::onnx;

namespace {

/// Each case has a software driver compile shaders, which takes long. The full checks ask for more.
Index cases(Index usual) {
  const char* factor = std::getenv("LAPWING_GPU_CASES");
  return usual * (factor != nullptr ? std::atoi(factor) : 1);
}

void check_against_scalar(const Graph& graph, const std::shared_ptr<Gpu>& gpu, Type type,
                          std::optional<Rounding> rounding = {}) {
  Session session = *test::session_of(graph, {}, {.rounding = rounding, .devices = {gpu}});
  // A reshape of an input stays where that is.
  for (const StepInfo& step : session.steps()) CHECK((step.device == "gpu" || step.op == "reshape"));
  test::check_agreement(test::outputs_of(std::move(session)),
                        test::outputs_of(*test::session_of(graph, {}, {.rounding = rounding})), type);
}

void check_onnx(const std::string& graph, const std::shared_ptr<Gpu>& gpu) {
  const std::string file = onnx::model(graph + onnx::output("y"));
  check_against_scalar(*test::decode_graph(test::bytes_of(file)), gpu, Type::float32);
}

std::string random_floats(const std::string& name, const onnx::Integers& shape, test::Random& random) {
  std::vector<float> values(
      static_cast<std::size_t>(std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies{})));
  for (float& value : values) value = random.real(-1, 1);
  return onnx::floats(name, shape, values);
}

}  // namespace

TEST_CASE("random image models give the processor's results, wholly on the GPU") {
  for (const test::Driver& claims : {test::plain_driver, test::capable_driver}) {
    const std::shared_ptr<Gpu> gpu = *test::open_as(claims);
    for (Index number = 0; number < cases(9); ++number) {
      const Index seed = 2 * number + claims.is_discrete;
      INFO("seed ", seed);
      const Type type = std::array{Type::float32, Type::int8, Type::uint8}[detail::to_size(number % 3)];
      test::RandomImageNet net{type, seed, 12};
      check_against_scalar(net.graph(), gpu, type, static_cast<Rounding>(number / 3 % 3));
    }
  }
}

TEST_CASE("layers of each type give the processor's results, with channels that fill quads or do not") {
  const std::shared_ptr<Gpu> gpu = *test::open_as(test::capable_driver);
  for (const Type type : {Type::float32, Type::int8, Type::uint8}) {
    for (const std::int32_t channels : {7, 32}) {
      INFO("type ", static_cast<int>(type), ", ", channels, " channels");
      Net net{type, channels};
      const Net::Id x = net.input({2, 9, 6, channels});
      net.model.outputs = {net.conv(x, channels + 4, {3, 2}),
                           net.depthwise(x, {channels == 7 ? 6 : 3, 1, true, Net::Fused::relu6}),
                           net.deconv(x, channels, {channels == 7 ? 2 : 5, 3, channels == 32}),
                           net.resize(x, 14, 5),
                           net.pool(net.reshape(x, {3, 6, 6, channels}), true, {6, 1, false}),
                           net.unary(Net::Unary::softmax, net.reshape(x, {2, -1})),
                           net.concatenate(x, net.pad(x, {0, 0, 0, 0, 0, 0, 1, 3}), 3)};
      check_against_scalar(net.graph(), gpu, type);
    }
  }
}

TEST_CASE("grouped and dilated convolutions, with a function after them") {
  const std::shared_ptr<Gpu> gpu = *test::open_as(test::plain_driver);
  test::Random random{1};
  const std::string groups = onnx::with_integer("group", 3);
  check_onnx(
      onnx::input("x", {1, 6, 9, 8}) + random_floats("w", {15, 2, 3, 2}, random) +
          random_floats("v", {15, 2, 3, 3}, random) +
          onnx::node("Conv", {"x", "w"}, {"a"},
                     groups + onnx::with_integers("dilations", {2, 3}) + onnx::with_integers("pads", {1, 2, 0, 1})) +
          onnx::node("Tanh", {"a"}, {"b"}) +
          onnx::node("ConvTranspose", {"b", "v"}, {"y"}, groups + onnx::with_integers("strides", {2, 1})),
      gpu);
}

TEST_CASE("a transformer's block") {
  const std::shared_ptr<Gpu> gpu = *test::open_as(test::capable_driver);
  test::Random random{2};
  for (const std::int64_t depth : {5, 16}) {
    const onnx::Integers heads{2, 3, 11, depth};
    check_onnx(onnx::input("q", heads) + onnx::input("k", heads) + onnx::input("v", heads) +
                   onnx::input("mask", {2, 1, 1, 11}) + random_floats("scale", {depth}, random) +
                   random_floats("shift", {depth}, random) +
                   onnx::node("Transpose", {"k"}, {"keys"}, onnx::with_integers("perm", {0, 1, 3, 2})) +
                   onnx::node("MatMul", {"q", "keys"}, {"scores"}) + onnx::node("Add", {"scores", "mask"}, {"masked"}) +
                   onnx::node("Softmax", {"masked"}, {"weights"}) + onnx::node("MatMul", {"weights", "v"}, {"mixed"}) +
                   onnx::node("LayerNormalization", {"mixed", "scale", "shift"}, {"normal"}) +
                   onnx::node("Gelu", {"normal"}, {"gated"}) + onnx::input("other", {3, depth, 7}) +
                   onnx::node("MatMul", {"gated", "other"}, {"y"}),
               gpu);
  }
}

TEST_CASE("an infinity reaches only the outputs whose windows hold it") {
  const std::shared_ptr<Gpu> gpu = *test::open_as(test::capable_driver);
  Net net;
  const Net::Id x = net.input({1, 6, 6, 5});
  net.model.outputs = {net.conv(x, 3, {3}), net.depthwise(x, {3}), net.deconv(x, 2, {3, 2})};
  const auto finite_outputs = [&](const SessionOptions& options) {
    Session session = net.session({}, options);
    test::fill_inputs(session);
    session.input().elements<float>()->front() = INFINITY;
    std::vector<bool> finite;
    for (const std::string& output : test::run(session)) {
      for (const float value : test::floats_of(output)) finite.push_back(std::isfinite(value));
    }
    return finite;
  };
  CHECK(finite_outputs({.devices = {gpu}}) == finite_outputs({}));
}
