// bfloat16, integers of 4 bits and scales in blocks: they load and convert, and are refused elsewhere.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/io/values.hpp"
#include "support/allocations.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/onnx_writer.hpp"
#include "support/tflite_writer.hpp"

using namespace lapwing;
using namespace test::onnx;
using test::bytes_of;
using test::contains;

namespace {

using Reals = std::vector<double>;

/// The file must outlive it.
HostResult<Session> opened(const std::string& file) {
  return detail::guarded([&] { return test::session_of(test::decode_graph(bytes_of(file)).value()).value(); });
}

Reals stored_values(AnyView tensor) {
  Reals values;
  for (Index at = 0; at < tensor.spec().shape.count(); ++at) values.push_back(stored_value(tensor, at));
  return values;
}

Reals results(Session& session, const Reals& x = {}) {
  for (Index at = 0; const double value : x) REQUIRE(set_stored_value(session.input(), at++, value));
  session.run().value();
  return stored_values(session.output());
}

Reals results(const std::string& file, const Reals& x = {}) {
  Session session = opened(file).value();
  return results(session, x);
}

std::string nibbles(const std::vector<int>& levels) {
  std::string bytes((levels.size() + 1) / 2, '\0');
  for (std::size_t at = 0; at < levels.size(); ++at)
    bytes[at / 2] = static_cast<char>(bytes[at / 2] | (levels[at] & 15) << (at % 2 * 4));
  return bytes;
}

}  // namespace

TEST_CASE("levels of 4 bits are dequantised in blocks along any axis, and quantised back") {
  const Integers shape{5, 7, 9};
  for (const std::size_t axis : {0U, 1U, 2U}) {
    for (const std::int64_t block : {1, 2, 4, 64}) {
      INFO("axis ", axis, ", block ", block);
      Integers blocks = shape;
      blocks[axis] = (shape[axis] + block - 1) / block;
      std::vector<float> scales;
      std::vector<int> zeros;
      for (int at = 0; at < blocks[0] * blocks[1] * blocks[2]; ++at) {
        scales.push_back(0.25F * static_cast<float>(1 + at));
        zeros.push_back(at % 5 - 2);
      }
      Reals levels;
      Reals reals;
      for (std::int64_t at = 0; at < 5 * 7 * 9; ++at) {
        Integers place{at / 63, at / 9 % 7, at % 9};
        place[axis] /= block;
        const auto own = static_cast<std::size_t>((place[0] * blocks[1] + place[1]) * blocks[2] + place[2]);
        levels.push_back(static_cast<double>(at * 7 % 16 - 8));
        reals.push_back((levels.back() - zeros[own]) * static_cast<double>(scales[own]));
      }
      const std::string rest =
          floats("s", blocks, scales) + constant("z", int4, blocks, field(9, nibbles(zeros))) + output("y");
      const std::string attributes =
          with_integer("axis", static_cast<std::int64_t>(axis)) + with_integer("block_size", block);
      const auto converting = [&](const char* op, Type from) {
        return model(input("x", shape, from) + rest + node(op, {"x", "s", "z"}, {"y"}, attributes));
      };
      CHECK(results(converting("DequantizeLinear", int4), levels) == reals);
      CHECK(results(converting("QuantizeLinear", float32), reals) == levels);
    }
  }
}

TEST_CASE("quantising to 4 bits saturates, and casting wraps") {
  const std::string x = input("x", {5}) + output("y");
  const std::string scales = floats("s", {}, {2}) + constant("z", uint4, {}, integers(5, {3}));
  CHECK(results(model(x + scales + node("QuantizeLinear", {"x", "s", "z"}, {"y"})), {-99, -1, 3, 5, 99}) ==
        Reals{0, 3, 5, 5, 15});
  CHECK(results(model(x + node("Cast", {"x"}, {"y"}, with_integer("to", int4))), {-9, -8, 2, 7, 8}) ==
        Reals{7, -8, 2, 7, -8});
}

TEST_CASE("a tensor of 4 bits is half as large as its count") {
  const std::string file =
      model(input("x", {1, 3}, int4) + list("shape", {3}) + node("Reshape", {"x", "shape"}, {"y"}) + output("y"));
  Session session = opened(file).value();
  CHECK(results(session, {-8, 7, -1}) == Reals{-8, 7, -1});
  CHECK(std::ranges::equal(session.output().bytes(), bytes_of("\x78\x0F")));
}

TEST_CASE("an operator that cannot take 4 bits says so") {
  const std::string x = input("x", {2, 2}, uint4) + output("y");
  for (const std::string& refused : {node("Add", {"x", "x"}, {"y"}), node("Transpose", {"x"}, {"y"}),
                                     node("Concat", {"x", "x"}, {"y"}, with_integer("axis", 0))}) {
    const std::string file = model(x + refused);
    const HostResult<Session> session = opened(file);
    REQUIRE(!session);
    CHECK(session.error().kind() == ErrorKind::unsupported);
    CHECK(contains(session.error().message(), "uint4 tensors are unsupported in this operator"));
  }
}

TEST_CASE("bfloat16 is computed in float32 and rounded at the end") {
  // The weights are 1, 1, 3 and 0.5. Between 256 and 512, the numbers of bfloat16 are 2 apart.
  const std::string weights = constant("w", bfloat16, {2, 2}, integers(5, {0x3F80, 0x3F80, 0x4040, 0x3F00}));
  const std::string file =
      model(input("x", {1, 2}, bfloat16) + weights + node("MatMul", {"x", "w"}, {"y"}) + output("y"));
  Session session = opened(file).value();
  CHECK(results(session, {256, 1}) == Reals{260, 256});
  CHECK(session.output().spec().type == ElementType::bfloat16);
}

TEST_CASE("TFLite's weights of 4 bits stay as the file has them") {
  namespace tflite = test::tflite;
  constexpr auto int4_code = static_cast<tflite::Type>(17);
  const std::string file = tflite::file(
      {.tensors = {{"x", {1, 3}}, {"w", {2, 3}, int4_code, {0.5F}, {0}, nibbles({1, -2, 3, -8, 0, 7})}, {"y", {1, 2}}},
       .operators = {{tflite::fully_connected, {0, 1, -1}, {2}}},
       .inputs = {0},
       .outputs = {2}});
  const Graph graph = test::decode_graph(bytes_of(file)).value();
  const detail::Value& weights = graph.subgraphs[0].values[1];
  CHECK(weights.spec.type == ElementType::int4);
  CHECK(std::string_view{file}.substr(detail::to_size(weights.constant.get() - bytes_of(file).data()), 3) ==
        "\xE1\x83\x70");
  CHECK(results(file, {255, 0, 17}) == Reals{153, -960.5});
}

TEST_CASE("copying and comparing a tensor's description allocates nothing") {
  const TensorSpec first{ElementType::int8, {3, 2}, {{1, 2, 3}, {0, 0, 0}}};
  const TensorSpec second{ElementType::int8, {3, 2}, {{1, 2, 3}, {0, 0, 0}}};
  const TensorSpec third{ElementType::int8, {3, 2}, {{1, 2, 4}, {0, 0, 0}}};
  TensorSpec copy;
  const auto before = test::allocations();
  copy = first;
  const bool compares = copy == first && copy == second && copy != third;
  CHECK(test::allocations() == before);
  CHECK(compares);
}

TEST_CASE("layers widen weights of 16 bits one at a time") {
  // Each layer halves its input. The limit has room for the packed weights, and not for wide copies beside them.
  constexpr std::int64_t size = 128;
  constexpr Index layers = 4;
  for (const std::string op : {"MatMul", "Gemm", "Conv"}) {
    INFO(op);
    const bool is_image = op == "Conv";
    std::string graph = input("x0", is_image ? Integers{1, size, 1, 1} : Integers{1, size}, float16);
    for (Index layer = 0; layer < layers; ++layer) {
      std::vector<std::uint16_t> halves(size * size);
      for (std::size_t at = 0; at < halves.size(); at += size + 1) halves[at] = 0x3800;
      halves[detail::to_size(1 + layer)] = 0x8000;  // A negative zero, which keeps the layers from sharing.
      const std::string weights = detail::join("w", layer);
      graph += constant(weights, float16, is_image ? Integers{size, size, 1, 1} : Integers{size, size},
                        field(9, raw(halves))) +
               node(op, {detail::join("x", layer), weights}, {detail::join("x", layer + 1)});
    }
    const std::string file = model(graph + output(detail::join("x", layers)));
    const Limits limits{.tensor_bytes = layers * size * size * 5};
    Session session = test::session_of(test::decode_graph(bytes_of(file)).value(), {}, {.limits = limits}).value();
    Reals x;
    Reals expected;
    for (int at = 0; at < size; ++at) {
      x.push_back(16 * at);
      expected.push_back(at);
    }
    CHECK(results(session, x) == expected);
  }
}

TEST_CASE("a TFLite layer takes float16 weights from before their DEQUANTIZE") {
  namespace tflite = test::tflite;
  constexpr std::int32_t size = 128;
  constexpr std::int32_t dequantize_code = 6;
  const std::vector<std::uint16_t> halves(size * size, 0x3800);
  const std::string file =
      tflite::file({.tensors = {{"x", {1, size}},
                                {"h", {size, size}, tflite::Type::float16, {}, {}, raw(halves)},
                                {"w", {size, size}},
                                {"y", {1, size}}},
                    .operators = {{dequantize_code, {1}, {2}}, {tflite::fully_connected, {0, 2, -1}, {3}}},
                    .inputs = {0},
                    .outputs = {3}});
  const Limits limits{.tensor_bytes = size * size * 5};
  Session session = test::session_of(test::decode_graph(bytes_of(file)).value(), {}, {.limits = limits}).value();
  CHECK(results(session, Reals(size, 3)) == Reals(size, 1.5 * size));
}
