// Fusion, chains, views and threads change no result: random graphs, against the same run one node at a time.

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "lapwing/backends/thread_pool.hpp"
#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/random_image_net.hpp"

using namespace lapwing;
using test::check_agreement;
using test::Net;
using test::outputs_of;
using test::RandomImageNet;
using test::tflite::Type;

namespace {

std::string plan_of(const Session& session) {
  std::string plan;
  for (const StepInfo& step : session.steps()) plan += step.op + ":" + std::to_string(step.sources.size()) + " ";
  return plan;
}

}  // namespace

TEST_CASE("random graphs give the same fused or not, on any kernels and threads") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  std::set<std::string> seen;
  for (Index seed = 0; seed < 240; ++seed) {
    INFO("seed ", seed);
    const Type type = seed % 2 == 0 ? Type::float32 : seed % 4 == 1 ? Type::int8 : Type::uint8;
    // Some are large enough for several bands and several threads.
    RandomImageNet net{type, seed, seed % 40 < 4 ? 56 : 9};
    const Dispatch& chosen = kernels[static_cast<std::size_t>(net.random.between(0, std::ssize(kernels) - 1))];
    const Rounding rounding = net.random.pick({Rounding::tflm, Rounding::litert, Rounding::fp32});
    const auto expected = outputs_of(net.session({}, {.rounding = rounding, .fuse = false}));

    Session session = net.session(chosen, {.rounding = rounding});
    INFO(plan_of(session), "on ", std::string{chosen.isa()});
    for (const StepInfo& step : session.steps()) {
      if (test::contains(step.op, "+")) seen.insert("a chain");
      if (std::ssize(step.sources) > std::ranges::count(step.op, '+') + 1) seen.insert("a fusion");
      if (step.kernel == "view") seen.insert("a view");
    }
    CHECK(to_string(session.output().spec().shape) ==
          to_string(net.graph().subgraphs[0].value(net.model.outputs[0]).spec.shape));
    test::fill_inputs(session);
    const auto alone = test::run(session);
    check_agreement(alone, expected, type);
    CHECK((test::run(session) == alone));

    const ThreadPool<Dispatch> pool{net.random.between(2, 4), chosen};
    CHECK((outputs_of(net.session(pool, {.rounding = rounding})) == alone));

    // A kept tensor is the one that the unfused graph computes, and keeping it changes no other.
    const std::vector<std::string> keep{net.name(net.any()), net.name(net.model.operators.front().outputs[0])};
    const auto kept = outputs_of(net.session(chosen, {.rounding = rounding, .keep = keep}));
    check_agreement(kept, expected, type);
    check_agreement(kept, outputs_of(net.session(chosen, {.rounding = rounding, .keep = keep, .fuse = false})), type);
  }
  CHECK(seen.size() == 3);
}

TEST_CASE("padding, a residual and an activation go into a float convolution, and its step names them all") {
  Net net;
  const Net::Id x = net.input({1, 6, 6, 4});
  const Net::Id sum = net.binary(Net::Binary::add, net.conv(net.pad(x, {0, 0, 1, 1, 1, 1, 0, 0}), 4, {3, 1, false}), x);
  net.unary(Net::Unary::relu, sum);
  CHECK(plan_of(net.session()) == "conv2d:4 ");
  CHECK(plan_of(net.session({}, {.fuse = false})) == "pad:1 conv2d:1 add:1 clamp:1 ");
  CHECK(plan_of(net.session({}, {.keep = {net.name(sum)}})) == "conv2d+clamp:4 ");
  CHECK(net.session().macs() == 6 * 6 * 4 * 3 * 3 * 4);
}

TEST_CASE("padding only at the end, then a convolution, equals the two unfused") {
  for (const Type type : {Type::float32, Type::int8, Type::uint8}) {
    Net net{type};
    net.conv(net.pad(net.input({1, 8, 6, 3}), {0, 0, 0, 1, 0, 1, 0, 0}), 5, {3, 2, false});
    for (const Dispatch& kernels : test::all_kernels()) {
      CHECK(plan_of(net.session(kernels)) == "conv2d:2 ");
      CHECK((outputs_of(net.session(kernels)) == outputs_of(net.session(kernels, {.fuse = false}))));
    }
  }
}

TEST_CASE("a chain's inner tensors never exist whole") {
  Net net{Type::int8};
  net.conv(net.depthwise(net.conv(net.input({1, 96, 96, 4}), 4, {}), {3}), 64, {});
  net.conv(net.model.operators.back().outputs[0], 4, {});
  CHECK(net.session({}, {.fuse = false}).memory().arena_bytes > 96 * 96 * 64);
  CHECK(net.session().memory().arena_bytes < 96 * 96 * 32);
}

TEST_CASE("parts that only a concatenation reads are written in place") {
  Net net{Type::float32};
  const Net::Id x = net.input({1, 40, 40, 2});
  const Net::Id left = net.conv(x, 21, {3});
  net.concatenate(left, net.conv(x, 13, {3}), 3);
  CHECK(net.session({}, {.fuse = false}).memory().arena_bytes > 2 * 40 * 40 * 34 * 4);
  CHECK(net.session().memory().arena_bytes < 40 * 40 * 37 * 4);
  for (const Dispatch& kernels : test::all_kernels()) {
    CHECK((outputs_of(net.session(kernels)) == outputs_of(net.session(kernels, {.fuse = false}))));
  }
}

TEST_CASE("51,200 outputs of a convolution are the same bytes on all kernels and thread counts") {
  Net net{Type::int8};
  net.conv(net.input({1, 40, 40, 3}), 32, {3});
  const auto expected = outputs_of(net.session());
  REQUIRE(std::set(expected[0].begin(), expected[0].end()).size() == 256);
  for (const Dispatch& kernels : test::all_kernels()) {
    for (const Index threads : {1, 2, 7}) {
      const ThreadPool<Dispatch> pool{threads, kernels};
      CHECK((outputs_of(net.session(pool)) == expected));
    }
  }
}
