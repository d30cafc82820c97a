// Exported models as a firmware engineer uses them. The build exports the digit classifier into these two headers.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "float_model.hpp"
#include "model.hpp"
#include "support/files.hpp"

namespace {

namespace lw = model::lapwing;

/// The elements of an npy file of the example.
std::string elements_of(std::string_view name) {
  const std::string file = test::read_text(test::digits_file(name));
  return file.substr(file.find('\n', 10) + 1);
}

template <class View>
std::string bytes_of(const View& view) {
  return {reinterpret_cast<const char*>(view.data()), static_cast<std::size_t>(view.size()) * sizeof *view.data()};
}

/// Returns whether the model gives TFLite Micro's scores for an image of the example.
template <class Network>
bool classifies(Network& network, std::size_t image) {
  static const std::string images = elements_of("images_int8.npy");
  static const std::string scores = elements_of("scores_int8_tflm.npy");
  std::memcpy(network.input().data(), &images[image * 64], 64);
  network.run();
  return bytes_of(network.output()) == scores.substr(image * 10, 10);
}

/// Takes 1,000 ticks a node, at a tick a nanosecond, and wraps after `bits` bits.
struct NodeClock {
  std::uint32_t ticks = 0;
  int width = 32;

  std::uint32_t now() { return ++ticks; }
  int bits() const { return width; }
  static std::uint64_t ticks_per_second() { return 1'000'000'000; }
};

}  // namespace

TEST_CASE("inputs and outputs have the model's types, shapes and scales") {
  model::Network<> network;
  static_assert(std::same_as<decltype(network.input()), lw::TensorView<lw::qi8, 1, 8, 8, 1>>);
  static_assert(std::same_as<decltype(float_model::Network<>{}.output()), lw::TensorView<float, 1, 10>>);
  static_assert(sizeof network - model::arena_bytes < model::arena_alignment);
  CHECK(network.output().quantization() == lw::Quantization{1.0F / 256, -128});
  for (std::size_t image = 0; image < 20; ++image) CHECK(classifies(network, image));
}

TEST_CASE("the stated arena is enough, and any smaller one is refused with that size") {
  std::vector<std::byte> arena(model::arena_bytes);
  auto exact = model::NetworkView<>::in(arena);
  REQUIRE(exact);
  CHECK(classifies(*exact, 3));
  CHECK(exact->self_test());
  for (const std::size_t size : {model::arena_bytes - 1, model::arena_bytes / 2, std::size_t{0}}) {
    const auto small = model::NetworkView<>::in(std::span{arena}.first(size));
    REQUIRE(!small);
    CHECK(small.error().required_bytes == model::arena_bytes);
    CHECK(small.error().message() == "the arena needs " + std::to_string(model::arena_bytes) + " bytes");
  }
  arena.resize(model::arena_bytes + 1);
  CHECK(!model::NetworkView<>::in(std::span{arena}.subspan(1)));
}

TEST_CASE("an input that is set once gives the same output ten times") {
  model::Network<> network;
  REQUIRE(classifies(network, 5));
  const std::string input = bytes_of(network.input());
  const std::string output = bytes_of(network.output());
  for (int run = 0; run < 10; ++run) {
    network.run();
    CHECK((bytes_of(network.input()) == input && bytes_of(network.output()) == output));
  }
}

TEST_CASE("two models take turns in one arena") {
  std::vector<std::byte> arena(std::max(model::arena_bytes, float_model::arena_bytes));
  auto first = model::NetworkView<>::in(arena);
  auto second = float_model::NetworkView<>::in(arena);
  for (std::size_t turn = 0; turn < 2; ++turn) {
    CHECK(classifies(*first, turn));
    CHECK(second->self_test());
  }
}

TEST_CASE("the self-test locates a fault in any node's output") {
  const auto locates = [](auto network, std::size_t byte) {
    for (lw::Index faulty = 0; faulty < network.node_count; ++faulty) {
      const lw::SelfTest result = network.self_test([&](lw::Index node) {
        if (node == faulty) network.node_output(node)[byte] ^= std::byte{0x40};
      });
      CHECK((result.fault == lw::SelfTest::Fault::output && result.node == faulty && !result.name.empty()));
    }
    CHECK(network.self_test());
  };
  locates(model::Network<>{}, 0);
  locates(float_model::Network<>{}, 3);
}

TEST_CASE("a counter that wraps, even within each run, gives the right times") {
  for (const int bits : {32, 11}) {
    model::Network<> network;
    model::Network<>::Profile profile;
    NodeClock clock{0xFFFFFFFF - 12'000, bits};
    const auto report =
        network.measure(clock, profile, {.warmup = 0, .iterations = 6}, [&](lw::Index) { clock.ticks += 1000; });
    REQUIRE(report);
    CHECK(report->timing.min_ns == doctest::Approx(1000 * network.node_count).epsilon(0.01));
    CHECK(report->timing.max_ns == report->timing.min_ns);
    // The callback is no part of a node's time, which leaves the one tick of a reading.
    CHECK((report->nodes.size() == network.node_count && report->nodes.back().median_ns == 1));
  }
}

TEST_CASE("a counter that does not move is an error") {
  model::Network<> network;
  std::string printed;
  CHECK(!network.check(lw::TickCounter{[] { return 7U; }, 1'000'000}, [&](std::string_view text) { printed += text; }));
  CHECK(printed == "self-test: passed\ntiming: the clock does not move: is its counter enabled?\n");
}

TEST_CASE("verify finds in a board's log the node whose output was damaged") {
  const test::Folder folder;
  const auto verify = [&](const std::string& log) {
    return test::lapwing_program({"verify", "builtin:int8", "--log", folder.write("log", log)});
  };
  const auto trace = [](lw::Index damaged_node) {
    model::Network<> network;
    CHECK(classifies(network, 5));
    std::string log = "boot\r\n";
    network.trace([&](std::string_view text) { log += text; },
                  [&](lw::Index node) {
                    if (node == damaged_node) std::ranges::fill(network.node_output(node), std::byte{77});
                  });
    return log;
  };
  const std::string good = trace(-1);
  CHECK(verify(good.substr(0, good.size() / 2) + good + good.substr(0, 400)).status == 0);

  // The first node's output is logged before the damage, so the second is the first to differ.
  const test::Outcome found = verify(trace(0));
  CHECK(found.status == 1);
  CHECK(test::contains(found.out, "the first node to diverge is depthwise_conv2d"));

  std::string garbled = good;
  garbled.erase(garbled.rfind("hex") + 8, 2);
  CHECK(verify(garbled).failed(2, "its checksum does not hold"));
  CHECK(verify("[0.2] self-test: passed\r\n").status == 0);
  CHECK(verify("self-test: the weights are damaged in node 'dense'\n").status == 1);
}
