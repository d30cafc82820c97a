// Attention as exporters spell it becomes one node. The oracle is the same model with every node alone.

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "lapwing/reports/layer_clock.hpp"
#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"

namespace spelled_attention {
namespace {

using namespace lapwing;
using namespace test::onnx;

std::string transposed(const std::string& x, const std::string& y, const Integers& order) {
  return node("Transpose", {x}, {y}, with_integers("perm", order));
}

std::string reshaped(const std::string& x, const std::string& y, const Integers& shape) {
  return list(y + "/shape", shape) + node("Reshape", {x, y + "/shape"}, {y});
}

Index count_layers(const Session& session, const std::string& op) {
  const std::vector<const StepInfo*> layers = detail::layers_of(session.steps());
  return std::ranges::count_if(layers, [&](const StepInfo* layer) { return layer->op == op; });
}

/// Nothing may be left that moves the operands.
void check_fused(const std::string& nodes) {
  const std::string file = model(nodes);
  const Graph graph = test::decode_graph(test::bytes_of(file)).value();
  Session plain = test::session_of(graph, {}, {.fuse = false}).value();
  test::fill_inputs(plain);
  const std::vector<std::string> expected = test::run(plain);
  for (const Dispatch& kernels : test::all_kernels()) {
    Session session = test::session_of(graph, kernels).value();
    CHECK(count_layers(session, "attention") == 1);
    for (const char* op : {"softmax", "matmul", "transpose", "broadcast"}) CHECK(count_layers(session, op) == 0);
    test::fill_inputs(session);
    const std::vector<std::string> actual = test::run(session);
    for (std::size_t port = 0; port < expected.size(); ++port)
      CHECK(test::distance(actual[port], expected[port]) < 1e-5F);
  }
}

}  // namespace

TEST_CASE("attention is found where the batch and the heads are joined, and where its shares are an output") {
  std::string nodes = input("q", {2, 7, 3, 4}) + input("k", {2, 270, 3, 4}) + input("v", {2, 270, 3, 4});
  for (const std::string x : {"q", "k", "v"})
    nodes += transposed(x, x + "1", {0, 2, 1, 3}) + reshaped(x + "1", x + "2", {6, -1, 4});
  nodes += transposed("k2", "k3", {0, 2, 1}) + node("MatMul", {"q2", "k3"}, {"scores"}) +
           reshaped("flat", "shares", {2, 3, 7, 270}) + reshaped("shares", "again", {6, 7, 270}) +
           node("MatMul", {"again", "v2"}, {"mixed"}) + reshaped("mixed", "heads", {2, 3, 7, 4}) +
           transposed("heads", "y", {0, 2, 1, 3}) + output("y");
  const std::string masked = input("mask", {2, 1, 7, 270}) + reshaped("scores", "parted", {2, 3, 7, 270}) +
                             node("Add", {"parted", "mask"}, {"sum"}) + reshaped("sum", "logits", {6, 7, 270}) +
                             node("Softmax", {"logits"}, {"flat"});
  for (const std::string& softmax : {node("Softmax", {"scores"}, {"flat"}), masked}) {
    check_fused(nodes + softmax);
    check_fused(nodes + softmax + output("shares"));
  }
}

TEST_CASE("attention is found where heads are repeated, and the keys are transposed without their batch") {
  std::string nodes = input("q", {2, 6, 5, 4}) + input("k", {2, 2, 9, 4}) + input("v", {2, 2, 9, 4}) +
                      input("mask", {5, 9}) + list("wide", {2, 2, 3, 9, 4});
  for (const std::string x : {"k", "v"}) {
    nodes += reshaped(x, x + "1", {2, 2, 1, 9, 4}) + node("Expand", {x + "1", "wide"}, {x + "2"}) +
             reshaped(x + "2", x + "3", {2, 6, 9, 4});
  }
  nodes += reshaped("k3", "k4", {-1, 9, 4}) + transposed("k4", "k5", {0, 2, 1}) + reshaped("k5", "k6", {2, 6, 4, 9}) +
           node("MatMul", {"q", "k6"}, {"scores"}) + node("Add", {"scores", "mask"}, {"masked"}) +
           node("Softmax", {"masked"}, {"shares"}) + node("MatMul", {"shares", "v3"}, {"mixed"}) +
           transposed("mixed", "y", {0, 2, 1, 3}) + output("y");
  check_fused(nodes);
  check_fused(nodes + output("shares"));
}

TEST_CASE("attention is found where shares that are NaN become zeros") {
  constexpr float hidden = -std::numeric_limits<float>::infinity();
  check_fused(input("q", {1, 2, 3, 4}) + input("k", {1, 2, 4, 2}) + input("v", {1, 2, 2, 4}) + floats("zero", {}, {0}) +
              floats("mask", {3, 2}, {0, hidden, hidden, hidden, 1, -hidden}) + node("MatMul", {"q", "k"}, {"scores"}) +
              node("Add", {"scores", "mask"}, {"masked"}) + node("Softmax", {"masked"}, {"shares"}) +
              node("IsNaN", {"shares"}, {"bad"}) + node("Where", {"bad", "zero", "shares"}, {"safe"}) +
              node("MatMul", {"safe", "v"}, {"mixed"}) + transposed("mixed", "y", {0, 2, 1, 3}) + output("y"));
}

TEST_CASE("a profile sees the layers inside a branch and a loop") {
  const std::string layers = node("MatMul", {"x", "x"}, {"square"}) + node("Softmax", {"square"}, {"inner"});
  const std::string branch = node("If", {"go"}, {"y"},
                                  with_graph("then_branch", layers + output("inner")) +
                                      with_graph("else_branch", node("Identity", {"x"}, {"same"}) + output("same")));
  const std::string body = input("trip", {}, int64) + input("on", {}, boolean) + input("x", {8, 8}) + layers +
                           output("on") + output("inner");
  const std::string loop = node("Loop", {"trips", "go", "start"}, {"y"}, with_graph("body", body));
  for (const bool is_loop : {false, true}) {
    const std::string file = model(input("go", {}, boolean) + input("trips", {}, int64) +
                                   input(is_loop ? "start" : "x", {8, 8}) + (is_loop ? loop : branch) + output("y"));
    Session session = test::session_of(test::decode_graph(test::bytes_of(file)).value()).value();
    session.input(0).bytes()[0] = std::byte{1};
    (*session.input(1).elements<std::int64_t>())[0] = 3;
    session.run().value();
    CHECK(count_layers(session, "softmax") == 1);

    struct Reader : StepListener {
      void before(Index /*step*/) override {}
      void after(Index /*step*/) override {}
      detail::LayerTimes* layer_times() override { return &times; }
      detail::LayerTimes times{std::vector<std::atomic<std::int64_t>>(16)};
    } reader;
    session.run(reader).value();
    bool has_product = false;
    for (const StepInfo& step : session.steps()) {
      for (std::size_t layer = 0; layer < step.layers.size(); ++layer) {
        if (step.layers[layer].macs == 0) continue;
        has_product = true;
        CHECK(step.layers[layer].macs == (is_loop ? 3 : 1) * 512);
        CHECK(reader.times.spent[layer] > 0);
      }
    }
    CHECK(has_product);
  }
}

}  // namespace spelled_attention
