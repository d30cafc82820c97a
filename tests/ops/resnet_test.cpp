// ResNet-8, composed by hand from typed operators, against the same network as a graph.

#include <doctest/doctest.h>

#include <set>

#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/ops.hpp"
#include "linked_simd.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/net.hpp"

using namespace lapwing;
using detail::Subgraph;
using detail::Value;
using test::Net;

namespace {

Net resnet_graph(test::tflite::Type type) {
  Net net{type};
  const auto relu = Net::Fused::relu;
  Net::Id x = net.conv(net.input({1, 32, 32, 3}), 16, {3, 1, true, relu});
  for (const int channels : {16, 32, 64}) {
    const int step = channels == 16 ? 1 : 2;
    const Net::Id body = net.conv(net.conv(x, channels, {3, step, true, relu}), channels, {3});
    x = net.binary(Net::Binary::add, body, step == 1 ? x : net.conv(x, channels, {1, step}), relu);
  }
  net.unary(Net::Unary::softmax, net.dense(net.reshape(net.pool(x, true, {8, 8, false}), {1, 64}), 10));
  return net;
}

/// Makes typed layers from the constants of a graph's nodes, which it takes by their place in the graph.
template <Numeric T, StaticBackend B>
struct Layers {
  const B& backend;
  const Subgraph& graph;

  const Value& operand(std::size_t node, std::size_t index) const {
    return graph.value(graph.nodes[node].inputs[index]);
  }
  Quantization input(std::size_t node) const { return operand(node, 0).spec.quantization.view(); }
  Quantization output(std::size_t node) const {
    return graph.value(graph.nodes[node].outputs[0]).spec.quantization.view();
  }

  template <Element E, Index... Extents>
  TensorView<const E, Extents...> constant(std::size_t node, std::size_t index) const {
    const Value& value = operand(node, index);
    REQUIRE(value.spec.shape == Shape{Extents...});
    return TensorView<const E, Extents...>{detail::as<E>(value.constant.get()), value.spec.quantization.view()};
  }

  template <Index Outputs, Index Taps, Index Inputs, Index Stride = 1>
  auto conv(std::size_t node, Clamp clamp = {}) const {
    return Conv2d{backend,
                  stride<Stride> | same_padding,
                  constant<T, Outputs, Taps, Taps, Inputs>(node, 1),
                  constant<Accumulator<T>, Outputs>(node, 2),
                  Requantization{input(node), output(node)},
                  clamp};
  }

  auto add(std::size_t node) const { return Add{backend, output(node), relu}; }

  auto logits() const {
    return Sequential{
        conv<16, 3, 3>(0, relu),
        Residual{Sequential{conv<16, 3, 16>(1, relu), conv<16, 3, 16>(2)}, add(3)},
        Residual{Sequential{conv<32, 3, 16, 2>(4, relu), conv<32, 3, 32>(5)}, conv<32, 1, 16, 2>(6), add(7)},
        Residual{Sequential{conv<64, 3, 32, 2>(8, relu), conv<64, 3, 64>(9)}, conv<64, 1, 32, 2>(10), add(11)},
        AveragePool2d{backend, size2d<8>, stride<8>},
        FullyConnected{backend, constant<T, 10, 64>(14, 1), constant<Accumulator<T>, 10>(14, 2),
                       Requantization{input(14), output(14)}}};
  }

  auto softmax() const {
    if constexpr (Quantized<T>) {
      return Softmax{backend, Levels<T>{input(15)}};
    } else {
      return Softmax{backend};
    }
  }
};

template <TensorLike X>
std::string bytes_of(const X& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), sizeof(ValueOf<X>) * static_cast<std::size_t>(tensor.size())};
}

/// The probabilities and the logits: by hand on `backend`, and then as a graph on it.
template <Numeric T, StaticBackend B>
std::pair<std::vector<std::string>, std::vector<std::string>> both_ways(const B& backend) {
  Net net = resnet_graph(Quantized<T> ? test::tflite::Type::int8 : test::tflite::Type::float32);
  Session session = net.session(backend, {.keep = {net.name(net.operand(0))}});
  test::fill_inputs(session);
  const auto image = *session.input().as<T, 1, 32, 32, 3>();

  const Graph graph = net.graph();
  const Layers<T, B> layers{backend, graph.subgraphs[0]};
  const auto network = layers.logits();
  InlineTensor<T, 1, 1, 1, 10> logits{layers.output(14)};
  static Arena<decltype(network), decltype(image), 2> arena;
  static_assert(arena.size() >= 3 * 32 * 32 * 16 * sizeof(T));
  const long before = test::allocations();
  network(image, logits, arena).value();
  const long after = test::allocations();
  CHECK(after == before);
  return {{bytes_of(layers.softmax()(logits)), bytes_of(logits)}, test::run(session)};
}

}  // namespace

TEST_CASE("an int8 ResNet-8 gives the same bytes by hand as it does as a graph") {
  const auto [by_hand, as_graph] = both_ways<qi8>(ThreadPool<test::LinkedSimd>{2});
  CHECK(std::set(by_hand[1].begin(), by_hand[1].end()).size() >= 8);
  CHECK((by_hand == as_graph));
  Net net = resnet_graph(test::tflite::Type::int8);
  for (const Dispatch& kernels : test::all_kernels()) {
    Session session = net.session(kernels, {.keep = {net.name(net.operand(0))}});
    test::fill_inputs(session);
    CHECK((test::run(session) == by_hand));
  }
}

TEST_CASE("so does a float one, on kernels that sum in one order") {
  const auto [by_hand, as_graph] = both_ways<float>(Scalar{});
  const std::vector<float> logits = test::floats_of(by_hand[1]);
  CHECK(std::set(logits.begin(), logits.end()).size() == 10);
  CHECK((by_hand == as_graph));
}
