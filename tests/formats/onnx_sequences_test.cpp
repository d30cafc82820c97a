// ONNX's recurrent layers and attention reach their operators whole, and follow a new length without being compiled
// again. The records of ONNX Runtime check their values.

#include <doctest/doctest.h>

#include <span>
#include <string>
#include <vector>

#include "support/net.hpp"
#include "support/onnx_writer.hpp"

namespace onnx_sequences {
namespace {

using namespace lapwing;
using namespace test::onnx;

std::string weights(const std::string& name, const Integers& shape) {
  test::Random random{shape[1] * shape[2]};
  std::vector<float> elements(static_cast<std::size_t>(shape[0] * shape[1] * shape[2]));
  for (float& element : elements) element = random.real(-1, 1);
  return floats(name, shape, elements);
}

/// The steps that compute, after checking that a resized session equals one that is made for its shapes.
std::string steps_of(const std::string& file, const std::vector<InputShape>& first,
                     const std::vector<InputShape>& then) {
  const auto made_for = [&](const std::vector<InputShape>& shapes) {
    return test::session_of(test::decode_graph(std::as_bytes(std::span{file})).value(), {}, {.shapes = shapes}).value();
  };
  Session resized = made_for(first);
  const StepInfo* compiled = resized.steps().data();
  resized.resize(then).value();
  CHECK(resized.steps().data() == compiled);
  Session fresh = made_for(then);
  test::fill_inputs(resized);
  test::fill_inputs(fresh);
  CHECK(test::run(resized) == test::run(fresh));
  std::string steps;
  for (const StepInfo& step : fresh.steps()) steps += step.op == "reshape" || step.op == "copy" ? "" : step.op + " ";
  return steps;
}

}  // namespace

TEST_CASE("an LSTM and both forms of GRU are one product and one step, however long their sequence") {
  const auto steps = [](const char* op, std::int64_t gates, const std::string& attributes) {
    return steps_of(model(input("x", {-1, -1, 3}) + weights("w", {1, 5 * gates, 3}) + weights("r", {1, 5 * gates, 5}) +
                          node(op, {"x", "w", "r"}, {"y", "last"}, attributes) + output("y") + output("last")),
                    {{"x", {2, 1, 3}}}, {{"x", {30, 50, 3}}});
  };
  CHECK(steps("LSTM", 4, "") == "fully_connected lstm ");
  CHECK(steps("GRU", 3, "") == "fully_connected gru ");
  CHECK(steps("GRU", 3, with_integer("linear_before_reset", 1)) == "fully_connected gru ");
}

TEST_CASE("causal attention with grouped heads, after a rotation, needs no mask and no transposition") {
  const std::string heads = with_integer("q_num_heads", 4) + with_integer("kv_num_heads", 2);
  const std::string file =
      model(input("q", {1, -1, 16}) + input("k", {1, -1, 8}) + weights("angles", {1, 1, 2}) +
                node("RotaryEmbedding", {"q", "angles", "angles"}, {"turned"}, with_integer("num_heads", 4)) +
                node("Attention", {"turned", "k", "k"}, {"y"}, heads + with_integer("is_causal", 1)) + output("y"),
            23);
  CHECK(steps_of(file, {{"q", {1, 2, 16}}, {"k", {1, 2, 8}}}, {{"q", {1, 9, 16}}, {"k", {1, 9, 8}}}) ==
        "rotary attention ");
}

}  // namespace onnx_sequences
