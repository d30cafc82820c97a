// An input that has a default is a constant, unless a session is asked to take it.

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"

using namespace lapwing;
using namespace test::onnx;
using test::bytes_of;
using test::contains;

namespace {

using Floats = std::vector<float>;

Floats run(const Graph& graph, const SessionOptions& options, const std::vector<Floats>& inputs) {
  Session session = test::session_of(graph, {}, options).value();
  REQUIRE(session.inputs().size() == inputs.size());
  for (Index port = 0; const Floats& values : inputs)
    std::ranges::copy(values, session.input(port++).elements<float>()->begin());
  return test::floats_of(test::run(session)[0]);
}

/// A convolution, whose weights the layer after it can be folded into.
std::string scaled_convolution(const std::string& listed) {
  return model(input("x", {1, 2, 1, 1}) + listed + floats("w", {1, 2, 1, 1}, {1, 10}) + floats("gain", {1}, {2}) +
               node("Conv", {"x", "w"}, {"sum"}) + node("Mul", {"sum", "gain"}, {"y"}) + output("y"));
}

}  // namespace

TEST_CASE("an ONNX input that has a default can be set, and is otherwise as fast as a constant") {
  const std::string file = scaled_convolution(input("w", {1, 2, 1, 1}) + input("gain", {-1}));
  const Graph graph = test::decode_graph(bytes_of(file)).value();
  CHECK(run(graph, {}, {{1, 2}}) == Floats{42});
  CHECK(run(graph, {.optional_inputs = {"w"}}, {{1, 2}, {3, 4}}) == Floats{22});
  CHECK(run(graph, {.shapes = {{"gain", {2}}}, .optional_inputs = {"gain", "w"}}, {{1, 2}, {1, -1}, {3, 4}}) ==
        Floats{11, -11});
  CHECK(contains(test::session_of(graph, {}, {.optional_inputs = {"gian"}}).error().message(), "did you mean 'gain'"));

  const auto steps_of = [](const std::string& bytes) {
    const Session session = test::session_of(test::decode_graph(bytes_of(bytes)).value()).value();
    std::string steps;
    for (const StepInfo& step : session.steps()) steps += step.op + " " + step.kernel + "\n";
    return steps;
  };
  CHECK(steps_of(file) == steps_of(scaled_convolution("")));
}

TEST_CASE("the bodies of an ONNX model see the value that an optional input is given") {
  const std::string body = input("i", {}, int64) + input("go", {}, boolean) + input("old", {1}) +
                           node("Mul", {"old", "gain"}, {"new"}) + output("go") + output("new");
  const std::string file = model(input("x", {1}) + input("gain", {1}) + floats("gain", {1}, {2}) +
                                 node("Cast", {"x"}, {"trips"}, with_integer("to", int64)) +
                                 node("Loop", {"trips", "", "x"}, {"y"}, with_graph("body", body)) + output("y"));
  const Graph graph = test::decode_graph(bytes_of(file)).value();
  CHECK(run(graph, {}, {{3}}) == Floats{24});
  CHECK(run(graph, {.optional_inputs = {"gain"}}, {{3}, {10}}) == Floats{3000});
}

TEST_CASE("an external input of a Caffe2 net can be set, though the init net gives it") {
  const std::string init =
      "op { output: 'w' type: 'GivenTensorFill' arg { name: 'shape' ints: 1 } arg { name: 'values' floats: 2 } }";
  const std::string predict =
      "op { input: 'x' input: 'w' output: 'y' type: 'Mul' } external_input: 'x' external_input: 'w'";
  ReadOptions nets;
  nets.init_net_bytes = bytes_of(init);
  const Graph graph = test::decode_graph(bytes_of(predict), nets).value();
  CHECK(run(graph, {.shapes = {{"x", {1}}}}, {{3}}) == Floats{6});
  CHECK(run(graph, {.shapes = {{"x", {1}}}, .optional_inputs = {"w"}}, {{3}, {5}}) == Floats{15});
}
