// Operators at their edges, where the right value follows from the format's specification. LiteRT's own edges are in
// peer_edges.py.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "lapwing/graph/elements.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"
#include "support/random.hpp"

using namespace lapwing;
using detail::to_size;
using test::bytes_of;
using test::contains;
namespace flat = test::flat;
namespace lite = test::tflite;
namespace onnx = test::onnx;

namespace {

using Reals = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr auto largest_float = static_cast<double>(std::numeric_limits<float>::max());

/// `x` is the first input, if there is one.
template <detail::Wide T = double>
std::vector<T> results(const std::string& file, const Reals& x = {}, const SessionOptions& options = {}) {
  Session session = test::session_of(test::decode_graph(bytes_of(file)).value(), {}, options).value();
  if (!x.empty()) {
    REQUIRE(session.input().spec().shape.count() == std::ssize(x));
    detail::store_wide(x.data(), std::ssize(x), session.input().spec().type, session.input().bytes().data());
  }
  session.run().value();
  const AnyView output = session.output();
  std::vector<T> y(to_size(output.spec().shape.count()));
  detail::load_wide({output.spec().type, output.bytes().data()}, std::ssize(y), y.data());
  return y;
}

std::string refusal(const lite::Model& model) {
  const HostResult<> ran = detail::guarded([&] { results(lite::file(model)); });
  return ran ? "none" : ran.error().message();
}

/// From the tensor "x" to "y", which is last.
lite::Model one_operator(lite::Operator op, std::vector<lite::Tensor> tensors) {
  const auto last = static_cast<std::int32_t>(tensors.size() - 1);
  op.outputs = {last};
  return {std::move(tensors), {std::move(op)}, {0}, {last}};
}

/// A layer with float activations, whose weights have the same real values in any `type`.
class HybridLayer {
 public:
  HybridLayer(lite::Type type, const std::vector<std::int32_t>& input) : type_(type), tensors_{{"x", input}} {}

  std::int32_t weights(const std::vector<std::int32_t>& shape) {
    constexpr float scale = 1.0F / 256;
    std::vector<std::int8_t> levels(to_size(std::reduce(shape.begin(), shape.end(), 1, std::multiplies{})));
    std::vector<float> reals;
    for (std::int8_t& level : levels) {
      level = static_cast<std::int8_t>(random_.between(-127, 127));
      reals.push_back(scale * level);
    }
    if (type_ == lite::Type::float32) return add({.name = "w", .shape = shape, .data = onnx::raw(reals)});
    return add({"w", shape, type_, {scale}, {0}, onnx::raw(levels)});
  }

  std::int32_t bias(std::int32_t count) {
    return add({.name = "b", .shape = {count}, .data = onnx::raw(std::vector<float>(to_size(count), 0.25F))});
  }

  std::int32_t state(std::int32_t count) { return add({.name = "s", .shape = {1, count}, .is_variable = true}); }

  lite::Model model(const lite::Operator& op) {
    add({"y", {1}});
    return one_operator(op, tensors_);
  }

 private:
  std::int32_t add(lite::Tensor tensor) {
    tensors_.push_back(std::move(tensor));
    return static_cast<std::int32_t>(tensors_.size() - 1);
  }

  lite::Type type_;
  std::vector<lite::Tensor> tensors_;
  test::Random random_{1};
};

/// Each takes 6 floats.
std::vector<lite::Model> hybrid_layers(lite::Type type) {
  constexpr std::int32_t svdf = 27;
  constexpr std::int32_t sequence_rnn = 35;
  constexpr std::int32_t sequence_lstm = 44;
  const flat::Value tanh = flat::scalar(std::uint8_t{4});
  HybridLayer dense{type, {2, 3}};
  HybridLayer filters{type, {1, 6}};
  HybridLayer rnn{type, {1, 2, 3}};
  HybridLayer lstm{type, {1, 2, 3}};
  std::vector<std::int32_t> gates{0};
  for (const std::int32_t width : {3, 3, 3, 3, 2, 2, 2, 2}) gates.push_back(lstm.weights({4, width}));
  for (int peephole = 0; peephole < 3; ++peephole) gates.push_back(lstm.weights({4}));
  for (int gate = 0; gate < 4; ++gate) gates.push_back(lstm.bias(4));
  gates.insert(gates.end(), {lstm.weights({2, 4}), lstm.bias(2), lstm.state(2), lstm.state(4)});
  return {dense.model({lite::fully_connected, {0, dense.weights({4, 3}), dense.bias(4)}, {}}),
          filters.model({svdf,
                         {0, filters.weights({4, 6}), filters.weights({4, 2}), filters.bias(4), filters.state(8)},
                         {},
                         6,
                         {{0, flat::scalar(1)}}}),
          rnn.model({sequence_rnn,
                     {0, rnn.weights({4, 3}), rnn.weights({4, 4}), rnn.bias(4), rnn.state(4)},
                     {},
                     31,
                     {{1, tanh}}}),
          lstm.model({sequence_lstm, gates, {}, 71, {{0, tanh}}})};
}

/// In whole numbers: the place is `numerator / denominator`.
Index nearest_pixel(const std::string& mapping, bool ties_up, Index pixel, Index input, Index output) {
  const Index numerator = mapping == "asymmetric" ? 2 * pixel * input : (2 * pixel + 1) * input - output;
  const Index denominator = 2 * output;
  const Index rounded = (2 * numerator + denominator - (ties_up ? 0 : 1)) / (2 * denominator);
  return std::clamp<Index>(rounded, 0, input - 1);
}

std::string caffe2_net(const std::string& type, const std::string& arguments) {
  return "op { input: 'x' output: 'y' type: '" + type + "' " + arguments + " }";
}

}  // namespace

TEST_CASE("TFLite's uint8 weights are signed bytes in every layer with float activations") {
  const Reals x{0.5, -1, 0.25, 1, 0.75, -0.5};
  const std::vector<lite::Model> real = hybrid_layers(lite::Type::float32);
  const std::vector<lite::Model> quantized = hybrid_layers(lite::Type::uint8);
  for (std::size_t layer = 0; layer < real.size(); ++layer) {
    const Reals expected = results(lite::file(real[layer]), x);
    // Each input vector is quantised to 8 bits too.
    const auto is_near = [](double a, double b) { return std::fabs(a - b) < 0.01; };
    CHECK_MESSAGE(std::ranges::equal(results(lite::file(quantized[layer]), x), expected, is_near), "layer ", layer);
    lite::Model unscaled = quantized[layer];
    unscaled.tensors[1].scales.clear();
    CHECK(contains(refusal(unscaled), "have no scale"));
  }
  constexpr std::int32_t dequantize = 6;
  const lite::Model levels =
      one_operator({dequantize, {0}, {}}, {{"x", {1}, lite::Type::uint8, {0.5F}, {0}}, {"y", {1}}});
  CHECK(results(lite::file(levels), {200}) == Reals{100});
}

TEST_CASE("TFLite's bytes that have no scale are plain integers") {
  constexpr std::int32_t mean = 40;
  const lite::Tensor x{"x", {2, 2}, lite::Type::int8};
  const lite::Tensor axes{.name = "axes", .shape = {1}, .type = lite::Type::int32, .data = onnx::raw(std::vector{1})};
  const auto result = [&](const lite::Operator& op) {
    return results(lite::file(one_operator(op, {x, axes, {"y", {2, 2}, lite::Type::int8}})), {50, 60, -7, -1});
  };
  CHECK(result({mean, {0, 1}, {}}) == Reals{55, -4});
  CHECK(result({lite::add, {0, 0}, {}}) == Reals{100, 120, -14, -2});
  CHECK(result({lite::relu, {0}, {}}) == Reals{50, 60, 0, 0});
}

TEST_CASE("a TFLite option that changes a result is honoured or refused") {
  constexpr std::int32_t l2_normalization = 11;
  constexpr std::int32_t fake_quant = 80;
  const flat::Value yes = flat::scalar(std::uint8_t{1});
  // Three bits less the lowest level make the whole numbers from -3 to 3.
  const flat::Fields narrow{{0, flat::scalar(-3.0F)}, {1, flat::scalar(3.0F)}, {2, flat::scalar(3)}, {3, yes}};
  const std::vector<lite::Tensor> vectors{{"x", {5}}, {"y", {5}}};
  CHECK(results(lite::file(one_operator({fake_quant, {0}, {}, 58, narrow}, vectors)), {-9, -1.5, 0.4, 1.5, 9}) ==
        Reals{-3, -1, 0, 2, 3});
  CHECK(contains(refusal(one_operator({l2_normalization, {0}, {}, 12, {{0, yes}}}, vectors)), "fused activation"));
  std::vector<lite::Model> layers = hybrid_layers(lite::Type::int8);
  layers.front().operators[0].options_type = 8;
  layers.front().operators[0].options[5] = flat::text("?");
  CHECK(contains(refusal(layers.front()), "quant_spec is unsupported"));
  layers.back().operators[0].options[5] = yes;
  CHECK(contains(refusal(layers.back()), "diagonal recurrent weights are unsupported"));
}

TEST_CASE("an absent limit of a clip is the last finite value") {
  const auto clipped = [](onnx::Type type, const onnx::Names& inputs, std::int64_t opset,
                          const std::string& more = "") {
    return results(onnx::model(onnx::input("x", {3}, type) + onnx::floats("one", {}, {1}) +
                                   onnx::node("Clip", inputs, {"y"}, more) + onnx::output("y"),
                               opset),
                   {-infinity, 0, infinity});
  };
  CHECK(clipped(onnx::float32, {"x", "one"}, 13) == Reals{1, 1, largest_float});
  CHECK(clipped(onnx::float32, {"x", "", "one"}, 13) == Reals{-largest_float, 0, 1});
  CHECK(clipped(onnx::float32, {"x"}, 7, onnx::with_real("max", 2)) == Reals{-largest_float, 0, 2});
  CHECK(clipped(onnx::float16, {"x"}, 13) == Reals{-65504, 0, 65504});
  CHECK(clipped(onnx::int32, {"x"}, 13) == Reals{INT32_MIN, 0, INT32_MAX});
  const SessionOptions three{.shapes = {{"x", {3}}}};
  CHECK(results(caffe2_net("Clip", "arg { name: 'min' f: 1 }"), {-infinity, 0, infinity}, three) ==
        Reals{1, 1, largest_float});
  CHECK(results(caffe2_net("FloatToHalf", "arg { name: 'clip' i: 1 }"), {-1e6, 0, 1e6}, three) ==
        Reals{-65504, 0, 65504});
}

TEST_CASE("ONNX's nearest pixel is exact at ties, for any sizes") {
  test::Random random{1};
  for (int trial = 0; trial < 200; ++trial) {
    // Ties need an even extent.
    const Index input = 2 * random.between(1, trial % 2 == 0 ? 15 : 150);
    const Index output = random.between(1, 60);
    const std::string mapping = random.pick<const char*>({"half_pixel", "half_pixel_symmetric", "asymmetric"});
    const bool ties_up = random.one_in(2);
    const std::string modes = onnx::with_text("coordinate_transformation_mode", mapping) +
                              onnx::with_text("nearest_mode", ties_up ? "round_prefer_ceil" : "round_prefer_floor");
    const std::string file =
        onnx::model(onnx::input("x", {1, 1, 1, input}) + onnx::list("sizes", {1, 1, 1, output}) +
                    onnx::node("Resize", {"x", "", "", "sizes"}, {"y"}, modes) + onnx::output("y"));
    Reals places(to_size(input));
    std::iota(places.begin(), places.end(), 0);
    Reals expected;
    for (Index pixel = 0; pixel < output; ++pixel)
      expected.push_back(static_cast<double>(nearest_pixel(mapping, ties_up, pixel, input, output)));
    CHECK_MESSAGE(results(file, places) == expected, mapping, " from ", input, " to ", output);
  }
}

TEST_CASE("ONNX's range of integers is exact, and that of floats is counted in doubles") {
  const auto file = [](const std::string& operands) {
    return onnx::model(operands + onnx::node("Range", {"start", "end", "step"}, {"y"}) + onnx::output("y"));
  };
  const auto range = [&](std::int64_t start, std::int64_t end, std::int64_t step) {
    return results<std::int64_t>(
        file(onnx::list("start", {start}) + onnx::list("end", {end}) + onnx::list("step", {step})));
  };
  constexpr std::int64_t far = std::int64_t{1} << 60;
  CHECK(range(far + 1, far + 6, 2) == onnx::Integers{far + 1, far + 3, far + 5});
  CHECK(range(1 - far, -5 - far, -3) == onnx::Integers{1 - far, -2 - far});
  CHECK(range(INT64_MIN, INT64_MAX, INT64_MAX) == onnx::Integers{INT64_MIN, -1, INT64_MAX - 1});
  CHECK(range(INT64_MAX, INT64_MIN, INT64_MIN) == onnx::Integers{INT64_MAX, -1});
  CHECK(range(3, 3, 1).empty());
  CHECK(range(3, 5, -1).empty());
  CHECK_THROWS(range(3, 5, 0));
  CHECK_THROWS(range(INT64_MIN, INT64_MAX, 1));
  // As a float, 0.02 is a little less than a fiftieth.
  const std::string fiftieths =
      onnx::floats("start", {}, {0}) + onnx::floats("end", {}, {1}) + onnx::floats("step", {}, {0.02F});
  CHECK(results(file(fiftieths)).size() == 51);
}
