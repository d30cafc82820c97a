// Inconsistent graphs are refused with their cause, and sloppy ones run.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/files.hpp"
#include "support/net.hpp"

using namespace lapwing;
using detail::Subgraph;
using test::Net;
using test::tflite::Type;

namespace {

// The tensors of `two_layers`.
enum : detail::ValueId { image, weights, bias, middle, result };

Net two_layers() {
  Net net{Type::int8};
  net.unary(Net::Unary::tanh, net.conv(net.input({1, 6, 6, 2}), 3, {3}));
  return net;
}

HostResult<Session> edited(Net& net, const std::function<void(Subgraph&)>& edit, const Limits& limits = {}) {
  Graph graph = net.graph();
  edit(graph.subgraphs[0]);
  return test::session_of(graph, {}, {.limits = limits});
}

void check_refused(const HostResult<Session>& session, ErrorKind kind, const std::string& cause) {
  REQUIRE_MESSAGE(!session, cause);
  INFO(std::string{session.error().message()});
  CHECK(session.error().kind() == kind);
  CHECK_MESSAGE(test::contains(session.error().message(), "model: "), "it names the file");
  CHECK_MESSAGE(test::contains(session.error().message(), cause), cause);
}

}  // namespace

TEST_CASE("an inconsistent graph is refused with its cause") {
  Net net = two_layers();
  const auto refused = [&](const std::string& cause, const std::function<void(Subgraph&)>& edit) {
    check_refused(edited(net, edit), ErrorKind::invalid, cause);
  };
  refused("cycle", [](Subgraph& graph) { graph.nodes[0].inputs[0] = result; });
  refused("cycle", [](Subgraph& graph) { graph.nodes[1].inputs[0] = result; });
  refused("needs 2 inputs but has 1", [](Subgraph& graph) { graph.nodes[0].inputs.resize(1); });
  refused("at most 3 inputs", [](Subgraph& graph) { graph.nodes[0].inputs.push_back(image); });
  refused("needs 1 outputs but has 0", [](Subgraph& graph) { graph.nodes[1].outputs.clear(); });
  refused("does not exist", [](Subgraph& graph) { graph.nodes[0].inputs[1] = detail::no_value; });
  refused("does not exist", [](Subgraph& graph) { graph.nodes[0].inputs[2] = 99; });
  refused("does not exist", [](Subgraph& graph) { graph.outputs = {99}; });
  refused("another node's output", [](Subgraph& graph) { graph.nodes[1].outputs = {middle}; });
  refused("is a constant", [](Subgraph& graph) { graph.nodes[1].outputs = {bias}; });
  refused("listed twice", [](Subgraph& graph) { graph.inputs.push_back(image); });
  refused("has no data", [](Subgraph& graph) { graph.value(weights).constant = nullptr; });
  refused("no output", [](Subgraph& graph) { graph.outputs.clear(); });
  refused("no operation", [](Subgraph& graph) { graph.nodes[0].operation = {}; });
  refused("4 axes", [](Subgraph& graph) { graph.value(image).spec.shape = {6, 6, 2}; });
  refused("negative extent", [](Subgraph& graph) { graph.value(image).spec.shape[1] = -6; });
  refused("channels do not match", [](Subgraph& graph) { graph.value(image).spec.shape[3] = 5; });
  refused("one element for each output channel", [](Subgraph& graph) { graph.value(bias).spec.shape = {2}; });
  refused("int32 for bytes", [](Subgraph& graph) { graph.value(bias).spec.type = ElementType::float32; });
  refused("weights must have the input's type",
          [](Subgraph& graph) { graph.value(weights).spec.type = ElementType::uint8; });
  refused("has no scale", [](Subgraph& graph) { graph.value(middle).spec.quantization = {}; });
  refused("zero point 128", [](Subgraph& graph) { graph.value(middle).spec.quantization.zero_points = {128}; });
  refused("0 zero points", [](Subgraph& graph) { graph.value(middle).spec.quantization.zero_points = {}; });
  refused("along axis 3", [](Subgraph& graph) { graph.value(weights).spec.quantization.axis = 3; });
  refused("one per output channel", [](Subgraph& graph) { graph.value(weights).spec.quantization = {{1, 1}, {0, 0}}; });
  for (const float scale : {0.0F, -1.0F, INFINITY, NAN}) {
    refused("positive and finite", [&](Subgraph& graph) { graph.value(result).spec.quantization.scales = {scale}; });
    if (scale != 0)
      refused("weight scale", [&](Subgraph& graph) {
        std::vector<float> scales = graph.value(weights).spec.quantization.scales.to_vector();
        scales[1] = scale;
        graph.value(weights).spec.quantization.scales = scales;
      });
  }
}

TEST_CASE("unsorted nodes, wrong stored shapes and a bias with a meaningless axis run as a clean model does") {
  Net net = two_layers();
  const auto output_after = [&](const std::function<void(Subgraph&)>& edit) {
    Session session = *edited(net, edit);
    test::fill_inputs(session);
    return test::run(session);
  };
  const auto sloppy = output_after([](Subgraph& graph) {
    std::ranges::reverse(graph.nodes);
    graph.value(middle).spec.shape = {};
    graph.value(result).spec.shape = {7, 7};
    graph.value(bias).spec.quantization = {{1, 1, 1}, {0, 0, 0}, 3};
  });
  CHECK((sloppy == output_after([](Subgraph&) {})));
}

TEST_CASE("limits are enforced before anything is allocated, and can be raised") {
  Net net = two_layers();
  const auto unchanged = [](Subgraph&) {};
  check_refused(edited(net, unchanged, {.nodes = 1}), ErrorKind::limit, "2 nodes");
  CHECK(edited(net, unchanged, {.nodes = 2}));
  check_refused(edited(net, unchanged, {.tensor_bytes = 200}), ErrorKind::limit, "limit of 200");
  CHECK(edited(net, unchanged, {.tensor_bytes = 2000}));
  for (const Index side : {Index{40'000}, Index{INT32_MAX}}) {
    const auto enlarged = [&](Subgraph& graph) { graph.value(image).spec.shape = {1, side, side, 2}; };
    check_refused(edited(net, enlarged), ErrorKind::limit, "tensor bytes");
  }

  Net wide;
  wide.conv(wide.input({1, 4, 4, 1}), 1, {1, 1 << 20});
  check_refused(edited(wide, unchanged), ErrorKind::limit, "stride");
}

TEST_CASE("a quantised mean has as many terms as its sum can hold, and no more") {
  for (const int terms : {1 << 23, (1 << 23) + 1}) {
    Net net{Type::uint8};
    net.mean(net.input({terms}), {0});
    const auto session = test::session_of(net.graph(), {}, {.allocate_arena = false});
    terms == 1 << 23 ? (void)session.value() : check_refused(session, ErrorKind::limit, "terms");
  }
}

TEST_CASE("a long graph is planned without recursion") {
  Net net;
  Net::Id x = net.input({1});
  for (int layer = 0; layer < 3000; ++layer) x = net.unary(Net::Unary::relu, x);
  Session session = *edited(net, [](Subgraph& graph) { std::ranges::reverse(graph.nodes); });
  session.input().elements<float>()->front() = 2;
  CHECK(test::floats_of(test::run(session)[0])[0] == 2);
  CHECK(session.memory().arena_bytes < 3000 * 4);
}
