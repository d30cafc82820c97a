// Time, work and memory go to whom they belong: each layer of a chain, a user's kernel, a node planned during the run.

#include <doctest/doctest.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "lapwing/analysis/compare.hpp"
#include "lapwing/backends/jobs.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"

using namespace lapwing;
using namespace test::onnx;
using test::Net;

namespace {

struct Sleepy : Scalar {
  using Scalar::run;

  static void run(const detail::ConvolveDepthwise<float>& job) { run_after(job, 2); }
  static void run(const detail::Convolve<float>& job) { run_after(job, 20); }

  template <class Job>
  static void run_after(const Job& job, int milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
    Scalar::run(job);
  }
};

template <Backend Base>
struct Mine : Base {
  static const char* name() { return "mine"; }

  using Base::run;
  void run(const jobs::Normalize<float>& job) const { Base::run(job); }
};

struct MineForAnyType : Scalar {
  static constexpr const char* name() { return "mine"; }

  using Scalar::run;
  template <Numeric T>
  static void run(const jobs::Normalize<T>& job) {
    Scalar::run(job);
  }
};

struct Ticks {
  std::uint64_t time = 0;

  std::uint64_t now() { return time += 20; }
  static std::uint64_t ticks_per_second() { return 1'000'000'000; }
};

}  // namespace

TEST_CASE("each layer of a chain has its own time, work and name") {
  Net net;
  const Net::Id first = net.depthwise(net.input({1, 4, 4, 4}), {3});
  const Net::Id second = net.conv(first, 8, {});
  net.pool(second, false, {.taps = 3});
  Session session = net.session(Sleepy{});
  REQUIRE(session.steps()[0].op == "depthwise_conv2d+conv2d");

  const OwnedReport report = *measure(session, {.run = {.warmup = 0, .iterations = 3}, .profile = true});
  REQUIRE(report.nodes.size() == 3);
  CHECK((report.nodes[0].name == net.name(first) && report.nodes[0].macs == 4 * 4 * 4 * 9));
  CHECK((report.nodes[1].name == net.name(second) && report.nodes[1].macs == 4 * 4 * 4 * 8));
  // A sleep is never shorter than asked, and an even split of the chain's time would give each 11 ms.
  CHECK(report.nodes[0].median_ns >= 2e6);
  CHECK(report.nodes[1].median_ns >= 20e6);
  CHECK((!report.details.nodes[0].is_chained && report.details.nodes[1].is_chained));
  CHECK(report.details.source_nodes[1].nodes == std::vector<Index>{1});
  for (const ArenaBlock& block : report.details.plan) {
    if (block.name == net.name(second)) CHECK(block.steps.end == 3);
  }
}

TEST_CASE("a kernel is credited to the backend that has it") {
  Net net;
  net.unary(Net::Unary::softmax, net.pool(net.input({1, 4, 4, 8}), false, {.taps = 3}));
  const auto kernels = [&](const AnyBackend& backend) {
    const Session session = net.session(backend, {.fuse = false});
    return session.steps()[0].kernel + " " + session.steps()[1].kernel;
  };
  CHECK(kernels(Scalar{}) == "scalar scalar");
  CHECK(kernels(Mine<Scalar>{}) == "scalar mine");
  CHECK(kernels(MineForAnyType{}) == "scalar mine");

  const Dispatch vectors = *runtime_simd();
  const Mine<Dispatch> derived{vectors};
  const ThreadPool<Mine<Dispatch>> pool{2, derived};
  const Mine<Dispatch> over_scalar{};
  CHECK(kernels(derived) == std::string{vectors.isa()} + " mine");
  CHECK(kernels(pool) == std::string{vectors.isa()} + " mine");
  CHECK(kernels(over_scalar) == "scalar mine");
}

TEST_CASE("nodes that are planned during the run count with their memory and their work") {
  const std::string file =
      model(input("shape", {2}, int64) + floats("row", {1, 8}, std::vector<float>(8, 1)) +
            floats("w", {8, 16}, std::vector<float>(128, 1)) + node("Expand", {"row", "shape"}, {"rows"}) +
            node("MatMul", {"rows", "w"}, {"y"}) + output("y"));
  Session session = *test::session_of(*test::decode_graph(test::bytes_of(file)));
  const std::span<std::int64_t> shape = *session.input().elements<std::int64_t>();
  shape[0] = 1000;
  shape[1] = 8;
  const OwnedReport report = *measure(session, {.run = {.warmup = 0, .iterations = 2}, .profile = true});
  constexpr Index tensor_bytes = 1000 * (8 + 16) * 4;
  CHECK(report.model.macs == 1000 * 8 * 16);
  CHECK(report.nodes.back().macs == 1000 * 8 * 16);
  CHECK(report.memory.arena_bytes >= tensor_bytes);
  CHECK(report.memory.arena_bytes < tensor_bytes + 8192);
  CHECK(report.memory.weights_bytes >= (8 + 128) * 4);
  CHECK(report.memory.weights_bytes < 2 * (8 + 128) * 4);
  CHECK(session.memory().arena_bytes < 1024);

  shape[0] = 10;
  session.run().value();
  CHECK(session.macs() == 10 * 8 * 16);
}

TEST_CASE("a loop counts the work of all its trips") {
  const std::string body = input("trip", {}, int64) + input("go", {}, boolean) + input("state", {1, 4}) +
                           floats("w", {4, 4}, std::vector<float>(16, 0)) + node("Identity", {"go"}, {"again"}) +
                           node("MatMul", {"state", "w"}, {"next"}) + output("again") + output("next");
  const std::string file = model(input("trips", {}, int64) + input("x", {1, 4}) +
                                 node("Loop", {"trips", "", "x"}, {"y"}, with_graph("body", body)) + output("y"));
  Session session = *test::session_of(*test::decode_graph(test::bytes_of(file)));
  session.input().elements<std::int64_t>().value()[0] = 7;
  session.run().value();
  CHECK(session.macs() == 7 * 4 * 4);
  CHECK(session.memory().weights_bytes >= 16 * 4);
}

TEST_CASE("slow work gets the time that a verdict needs, unless a limit is given") {
  const auto compared = [](const CompareOptions& options) {
    Ticks clock;
    const auto taking = [&](std::uint64_t nanoseconds) -> Contender {
      return [&clock, nanoseconds] { return [&clock, nanoseconds] { clock.time += nanoseconds; }; };
    };
    return compare(taking(2'000'000'000), taking(3'000'000'000), options, clock).value();
  };
  const Comparison sized = compared({});
  CHECK(sized.verdict == Verdict::slower);
  CHECK(sized.rounds == 10);
  CHECK(sized.warnings.empty());
  CHECK(compared({.max_seconds = 30}).verdict == Verdict::too_noisy);
}

TEST_CASE("the nodes of a float and an int8 form pair up, whatever they are called") {
  const NodeTiming reals[] = {{"f/a", "conv2d", "", 900, 10},
                              {"f/b", "conv2d", "", 500, 20},
                              {"f/c", "conv2d", "", 900, 30},
                              {"f/d", "softmax", "", 0, 40}};
  const NodeTiming bytes[] = {{"q/in", "convert", "", 0, 5},
                              {"q/a", "conv2d", "", 900, 1},
                              {"q/b", "conv2d", "", 500, 2},
                              {"q/c", "conv2d", "", 900, 3},
                              {"q/d", "softmax", "", 0, 4}};
  const std::vector<NodeChange> changes =
      node_changes({.baseline = OwnedReport{Report{.nodes = reals}}, .candidate = OwnedReport{Report{.nodes = bytes}}});
  REQUIRE(changes.size() == 5);
  for (const NodeChange& change : std::span{changes}.first(4))
    CHECK(change.baseline_ns == 10 * change.candidate_ns.value());
  CHECK((changes[4].name == "q/in" && !changes[4].baseline_ns));
}
