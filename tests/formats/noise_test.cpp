// Random operators draw anew each time that they run, from a state that the seed and `reset` set.

#include <doctest/doctest.h>

#include <set>
#include <string>
#include <vector>

#include "lapwing/backends/thread_pool.hpp"
#include "support/backends.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"

using namespace lapwing;
using namespace test::onnx;
using test::bytes_of;

namespace {

/// Stacks 8 numbers from each of 3 trips. `trips` is a constant, or an input.
std::string drawing_loop(const std::string& trips) {
  const std::string body = input("i", {}, int64) + input("go", {}, boolean) +
                           node("RandomNormal", {}, {"r"}, with_integers("shape", {8})) + output("go") + output("r");
  return model(trips + node("Loop", {"trips", ""}, {"y"}, with_graph("body", body)) + output("y"));
}

std::size_t distinct_floats(const std::string& bytes) {
  const std::vector<float> floats = test::floats_of(bytes);
  return std::set<float>(floats.begin(), floats.end()).size();
}

}  // namespace

TEST_CASE("each trip of a loop and each run draws other noise, until a reset") {
  std::vector<std::string> draws;
  for (const std::string& file : {drawing_loop(list("trips", {3})), drawing_loop(input("trips", {}, int64))}) {
    Session session = test::session_of(test::decode_graph(bytes_of(file)).value()).value();
    if (!session.inputs().empty()) session.input().elements<std::int64_t>().value()[0] = 3;
    const std::string first = test::run(session)[0];
    draws.push_back(first + test::run(session)[0]);
    CHECK(distinct_floats(draws.back()) == 2 * 3 * 8);
    session.reset();
    CHECK(test::run(session)[0] == first);
  }
  // Unrolling changes nothing.
  CHECK(draws[0] == draws[1]);
}

TEST_CASE("noise depends on the seed, and not on the backend, the threads or what else runs") {
  const std::string shape = with_integers("shape", {50'000});
  const std::string file =
      model(node("RandomUniform", {}, {"unused"}, shape) + node("RandomNormal", {}, {"y"}, shape) +
            node("RandomUniform", {}, {"z"}, shape + with_real("seed", 5)) + output("y") + output("z"));
  const Graph graph = test::decode_graph(bytes_of(file)).value();
  const auto second_run = [&](const AnyBackend& backend, const SessionOptions& options) {
    Session session = test::session_of(graph, backend, options).value();
    test::run(session);
    std::vector<std::string> outputs = test::run(session);
    outputs.resize(2);
    return outputs;
  };
  const std::vector<std::string> expected = second_run({}, {.seed = 7});
  ThreadPool<Dispatch> pool{3, test::all_kernels().back()};
  CHECK((second_run(pool, {.seed = 7}) == expected));
  CHECK((second_run({}, {.keep = {"unused"}, .fuse = false, .seed = 7}) == expected));
  const std::vector<std::string> others = second_run({}, {.seed = 8});
  CHECK((others[0] != expected[0] && others[1] != expected[1]));
}

TEST_CASE("a Caffe2 fill draws once in the init net, and in each run in the predict net") {
  const std::string fill = "op { output: 'w' type: 'GaussianFill' arg { name: 'shape' ints: 4 } } ";
  const std::string sum = "op { input: 'x' input: 'w' output: 'y' type: 'Add' }";
  const auto repeats = [](const std::string& init, const std::string& predict) {
    ReadOptions nets;
    nets.init_net_bytes = bytes_of(init);
    Session session =
        test::session_of(test::decode_graph(bytes_of(predict), nets).value(), {}, {.shapes = {{"x", {4}}}}).value();
    const std::vector<std::string> first = test::run(session);
    return test::run(session) == first;
  };
  CHECK(repeats(fill, sum));
  CHECK(!repeats("", fill + sum));
}
