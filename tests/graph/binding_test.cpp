// A model is compiled once and bound to each shape. The oracle is the same model with that shape fixed in its file.

#include <doctest/doctest.h>

#include <array>
#include <string>
#include <vector>

#include "lapwing/backends/thread_pool.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/transformer.hpp"

namespace binding {
namespace {

using namespace lapwing;
using namespace test::onnx;
using Weights = Transformer::Weights;

constexpr Weights all_weights[] = {Weights::float32, Weights::float16, Weights::qdq};

struct Model {
  explicit Model(std::string bytes) : file(std::move(bytes)), graph(*test::decode_graph(test::bytes_of(file))) {}
  explicit Model(const Transformer::Options& options) : Model(Transformer{options}.file()) {}

  Session session(const SessionOptions& options = {}) const {
    return *test::session_of(graph, test::all_kernels().back(), options);
  }

  Index packings() const { return graph.weight_store->packings(); }

  std::string file;
  Graph graph;
};

std::vector<InputShape> tokens(Index batch, Index length) { return {{"tokens", {batch, length}}}; }

void fill_tokens(Session& session) {
  const Index length = session.input().spec().shape[1];
  for (Index place = 0; std::int64_t & token : *session.input().elements<std::int64_t>()) {
    token = (7 * (place % length) + 11 * (place / length)) % Transformer::vocabulary;
    ++place;
  }
}

std::string answer(Session& session) {
  fill_tokens(session);
  return test::run(session)[0];
}

std::string fixed_answer(Transformer::Options options, Index batch, Index length) {
  options.batch = batch;
  options.length = length;
  options.has_cut = false;
  const Model fixed{options};
  Session session = fixed.session();
  return answer(session);
}

/// Products that are tiled otherwise differ in their last bits, which can move a level by one.
float tolerance_of(Weights weights) {
  return weights == Weights::qdq ? 0.05F : weights == Weights::float16 ? 1e-3F : 1e-5F;
}

/// Quantised queries and keys are multiplied as integers.
Index attentions_in(Weights weights) { return weights == Weights::qdq ? 0 : 2; }

std::string kernels_of(std::span<const StepInfo> steps) {
  std::string text;
  for (const StepInfo& step : steps) text += step.op + ": " + step.kernel + "\n";
  return text;
}

Index count_of(const std::string& text, const std::string& word) {
  Index count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

constexpr std::array<Index, 2> sizes[] = {{1, 4}, {1, 48}, {3, 7}, {1, 1}, {4, 12}, {1, 2}, {2, 33}};

TEST_CASE("a resized transformer has the values and kernels of one loaded at that shape, and packs nothing") {
  for (const Weights weights : all_weights) {
    for (const bool is_causal : {false, true}) {
      CAPTURE(weights);
      CAPTURE(is_causal);
      const Transformer::Options options{.weights = weights, .is_causal = is_causal};
      const Model model{options};
      Session session = model.session();
      const Index packings = model.packings();
      CHECK(packings == 12);
      for (const auto& [batch, length] : sizes) {
        session.resize(tokens(batch, length)).value();
        CHECK(test::distance(answer(session), fixed_answer(options, batch, length)) < tolerance_of(weights));

        const Model other{options};
        Session loaded = other.session({.shapes = tokens(batch, length)});
        const std::string kernels = kernels_of(session.steps());
        CHECK(kernels == kernels_of(loaded.steps()));
        CHECK(count_of(kernels, "attention") == attentions_in(weights));
        CHECK(count_of(kernels, "layer_norm") == 4);
        CHECK((answer(session) == answer(loaded)));
        CHECK(session.macs() == loaded.macs());
        CHECK(session.memory().arena_bytes == loaded.memory().arena_bytes);
      }
      CHECK(model.packings() == packings);
    }
  }
}

TEST_CASE("binding to a length that has been seen allocates nothing, however many there were") {
  for (const Weights weights : all_weights) {
    CAPTURE(weights);
    const Model model{Transformer::Options{.weights = weights, .is_causal = true}};
    Session session = model.session();
    std::vector<InputShape> shapes = tokens(1, 1);
    for (Index length = 1; length <= 24; ++length) session.resize(tokens(1, length)).value();
    const long before = test::allocations();
    bool all_ran = true;
    for (const Index length : {24, 1, 13, 2, 23, 6}) {
      shapes[0].shape[1] = length;
      all_ran = session.resize(shapes) && session.run() && all_ran;
    }
    const long after = test::allocations();
    CHECK(all_ran);
    CHECK(after == before);
  }
}

TEST_CASE("weights that are packed on several threads give the same results") {
  const std::vector<float> weights(160 * 160, 0.01F);
  std::string graph = input("x0", {-1, 160}) + output("x4");
  for (int layer = 0; layer < 4; ++layer) {
    const std::string number = std::to_string(layer);
    graph += floats("w" + number, {160, 160}, weights) +
             node("MatMul", {"x" + number, "w" + number}, {"x" + std::to_string(layer + 1)});
  }
  const Model model{test::onnx::model(graph)};
  const ThreadPool<Scalar> pool{3};
  Session session = *test::session_of(model.graph, pool);
  std::ranges::fill(*session.input().elements<float>(), 1.0F);
  CHECK(test::floats_of(test::run(session)[0])[7] == doctest::Approx(1.6 * 1.6 * 1.6 * 1.6));
  // Equal weights are stored once, wherever they lie in the file.
  CHECK(model.packings() == 1);
  CHECK(test::session_of(Model{model.file}.graph, pool, {.limits = {.tensor_bytes = 103'000}}).error().kind() ==
        ErrorKind::limit);
}

TEST_CASE("what depends only on shapes is right in each run, also in an arena that the caller overwrites") {
  const Transformer::Options options{.is_causal = true};
  const Model model{options};
  const std::string expected = fixed_answer(options, 1, 20);
  Session session = model.session({.shapes = tokens(1, 20)});
  for (int run = 0; run < 3; ++run) CHECK(test::distance(answer(session), expected) < 1e-5F);
  HeapStorage arena{session.memory().arena_bytes};
  session.use_arena({arena.data(), static_cast<std::size_t>(arena.size())}).value();
  for (int run = 0; run < 2; ++run) {
    std::fill_n(arena.data(), arena.size(), std::byte{0x7F});
    CHECK(test::distance(answer(session), expected) < 1e-5F);
  }
}

TEST_CASE("a resize that fails leaves the shapes, the inputs and the caller's memory as they were") {
  const Model model{Transformer::Options{}};
  Session session = model.session({.shapes = tokens(1, 5), .limits = {.tensor_bytes = 1 << 20}});
  const std::string expected = answer(session);
  std::vector<float> output(5 * 48);
  session.bind_output(0, std::as_writable_bytes(std::span{output})).value();
  CHECK(session.resize(tokens(1000, 90)).error().kind() == ErrorKind::limit);
  CHECK(session.resize({{{"tokens", {5}}}}).error().kind() == ErrorKind::invalid);
  CHECK(session.input().spec().shape == Shape{1, 5});
  session.run().value();
  CHECK(output == test::floats_of(expected));
}

TEST_CASE("what compiling assumed of a length is checked for each new one") {
  const auto file = [](std::int64_t length) {
    // A window that the end of the input may cut short, and that may so be empty.
    return model(input("x", {length, 2}) + list("from", {2}) + list("to", {6}) + list("axis", {0}) +
                 node("Slice", {"x", "from", "to", "axis"}, {"part"}) + node("Shape", {"part"}, {"extents"}) +
                 node("Concat", {"part", "x"}, {"y"}, with_integer("axis", 0)) + output("y") + output("extents"));
  };
  const Model free{file(-1)};
  Session session = free.session();
  for (const Index length : {4, 5, 6, 7, 20, 3, 2, 1, 0, 9, 4}) {
    CAPTURE(length);
    session.resize({{{"x", {length, 2}}}}).value();
    test::fill_inputs(session);
    const Model fixed{file(9)};
    Session expected = fixed.session({.shapes = {{"x", {length, 2}}}});
    test::fill_inputs(expected);
    CHECK((test::run(session) == test::run(expected)));
    CHECK(session.output().spec().shape == Shape{length + std::clamp<Index>(length - 2, 0, 4), 2});
  }
}

TEST_CASE("extents that are equal by chance are not taken for one") {
  const Model model{
      test::onnx::model(input("a", {-1}) + input("b", {-2}) + node("Add", {"a", "b"}, {"y"}) + output("y"))};
  Session session = model.session({.shapes = {{"a", {3}}, {"b", {3}}}});
  for (const auto& [a, b] : {std::array<Index, 2>{4, 4}, {1, 5}, {5, 1}, {1, 1}, {6, 6}}) {
    session.resize({{{"a", {a}}, {"b", {b}}}}).value();
    std::ranges::fill(*session.input(0).elements<float>(), 1.0F);
    std::ranges::fill(*session.input(1).elements<float>(), 2.0F);
    CHECK(test::floats_of(test::run(session)[0]) == std::vector<float>(static_cast<std::size_t>(std::max(a, b)), 3));
  }
  CHECK(!session.resize({{{"a", {2}}, {"b", {3}}}}));
}

TEST_CASE("after a shape that depends on a value, the rest is fused, packed once and in one arena") {
  for (const Weights weights : all_weights) {
    CAPTURE(weights);
    const Transformer::Options options{
        .weights = weights, .batch = 1, .length = 40, .is_causal = true, .has_cut = true};
    const Model model{options};
    Session session = model.session();
    const auto run_on = [&](Index length) {
      session.input(1).elements<std::int64_t>().value()[0] = length;
      return answer(session);
    };
    for (const Index length : {40, 5, 17, 3, 9, 28, 40})
      CHECK(test::distance(run_on(length), fixed_answer(options, 1, length)) < tolerance_of(weights));
    CHECK(model.packings() == 12);

    const Model fixed{Transformer::Options{.weights = weights, .length = -1, .is_causal = true}};
    const Session whole = fixed.session({.shapes = tokens(1, 40)});
    const std::string kernels = kernels_of(session.steps().back().layers);
    CHECK(count_of(kernels, "attention") == attentions_in(weights));
    CHECK(count_of(kernels, "layer_norm") == 4);
    CHECK(session.macs() == whole.macs());
    const MemoryUse memory = session.memory();
    CHECK(memory.packed_bytes == whole.memory().packed_bytes);
    CHECK(memory.arena_bytes + memory.late_bytes <= whole.memory().arena_bytes * 6 / 5);
    CHECK(memory.arena_bytes + memory.late_bytes >= whole.memory().arena_bytes * 4 / 5);
  }
}

}  // namespace
}  // namespace binding
