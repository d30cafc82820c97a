// What a session promises about memory, shapes, names and state.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>

#include "lapwing/backends/float_mode.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/plan/placement.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/net.hpp"

using namespace lapwing;
using test::contains;
using test::Net;
using test::tflite::Type;

namespace {

/// Its weights depend only on the type, so the same network can be had for several sizes. The input is "t0".
Net small_net(Type type, const Net::Extents& input = {1, 12, 10, 3}) {
  Net net{type};
  const Net::Id first = net.conv(net.input(input), 8, {3, 2, true, Net::Fused::relu});
  const Net::Id block = net.conv(net.depthwise(first, {3}), 8, {});
  const Net::Id up =
      net.deconv(net.reshape(net.mean(net.binary(Net::Binary::add, block, first), {1, 2}), {-1, 2, 1, 4}), 3, {3, 2});
  net.unary(Net::Unary::softmax, net.dense(net.pool(up, true, {2}), 5));
  return net;
}

std::vector<std::string> outputs_of(Session& session, Index seed = 1) {
  test::fill_inputs(session, seed);
  return test::run(session);
}

std::vector<std::string> outputs_of(Session&& session, Index seed = 1) { return outputs_of(session, seed); }

void set_input(Session& session, Index index, const std::string& bytes) {
  REQUIRE(session.input(index).bytes().size() == bytes.size());
  std::ranges::copy(test::bytes_of(bytes), session.input(index).bytes().begin());
}

std::string bytes_of(const Net::Extents& integers) { return test::flat::numbers(integers).bytes.substr(16); }

HostResult<> resize(Session& session, const std::string& name, const Shape& shape) {
  return session.resize(std::vector<InputShape>{{name, shape}});
}

}  // namespace

TEST_CASE("the planner never overlaps buffers that live together, and reuses the others") {
  for (Index seed = 0; seed < 40; ++seed) {
    test::Random random{seed};
    std::vector<detail::Allocation> buffers;
    for (Index left = random.between(1, seed % 8 == 0 ? 1500 : 120); left > 0; --left) {
      const Index birth = random.between(0, 300);
      buffers.push_back({random.between(0, 999), {birth, birth + random.between(1, random.pick<Index>({3, 3, 200}))}});
    }
    const Index size = detail::plan_memory(buffers, 16);
    bool sound = true;
    for (const detail::Allocation& a : buffers) {
      sound &= a.offset >= 0 && a.offset % 16 == 0 && a.offset + a.bytes <= size;
      for (const detail::Allocation& b : buffers) {
        const bool together = a.life.begin < b.life.end && b.life.begin < a.life.end;
        const bool overlap = std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
        sound &= &a == &b || !(together && overlap);
      }
    }
    CHECK_MESSAGE(sound, "seed ", seed);
  }
  std::vector<detail::Allocation> line;
  for (Index step = 0; step < 200; ++step) line.push_back({64, {step, step + 2}});
  CHECK(detail::plan_memory(line, 16) == 128);
}

TEST_CASE("the planner takes the lowest gap that fits, and goes on top where the holes are too many") {
  // Nested lives, as of the skips of a U-Net, and one short life beside the longest.
  std::vector<detail::Allocation> nested;
  for (Index depth = 0; depth < 1000; ++depth) nested.push_back({64, {depth, 2000 - depth}});
  nested.push_back({48, {0, 1}});
  CHECK(detail::plan_memory(nested, 16) == 64'000);
  CHECK(nested.back().offset == 64);

  // Every other buffer dies early. Smaller ones take their places, and leave holes of 16 bytes.
  std::vector<detail::Allocation> striped;
  for (Index index = 0; index < 2000; ++index) striped.push_back({64, {0, 1 + index % 2}});
  for (Index index = 0; index < 100; ++index) striped.push_back({48, {1, 2}});
  CHECK(detail::plan_memory(striped, 16) == 128'000);
  CHECK(striped.back().offset == 99 * 128);
  for (Index index = 100; index < 1000; ++index) striped.push_back({48, {1, 2}});
  striped.push_back({32, {1, 2}});
  const Index size = detail::plan_memory(striped, 16);
  CHECK(striped.back().offset == size - 32);
}

TEST_CASE("ten runs on one input give one output, and allocate nothing") {
  for (const Type type : {Type::float32, Type::int8, Type::uint8}) {
    Net net = small_net(type, {1, 48, 40, 3});
    const ThreadPool<Dispatch> pool{2, test::all_kernels().back()};
    for (const AnyBackend& backend : {AnyBackend{}, AnyBackend{pool}}) {
      const long unloaded = test::allocations();
      Session session = net.session(backend);
      test::fill_inputs(session);
      const std::vector<std::byte> input(session.input().bytes().begin(), session.input().bytes().end());
      const long loaded = test::allocations();
      session.run().value();
      const long after_first_run = test::allocations();
      CHECK(loaded > unloaded);
      CHECK(after_first_run == loaded);
      const auto first = test::run(session);
      for (int run = 2; run < 10; ++run) CHECK((test::run(session) == first));
      CHECK(std::ranges::equal(session.input().bytes(), input));
    }
  }
}

TEST_CASE("the caller's arena of N bytes works, and one of N - 1 says N") {
  Net net = small_net(Type::int8);
  for (const Dispatch& kernels : test::all_kernels()) {
    Session session = net.session(kernels, {.allocate_arena = false});
    CHECK(contains(session.run().error().message(), "no arena"));
    const Index needed = session.memory().arena_bytes;
    HeapStorage storage{needed + 16};
    const std::span<std::byte> arena{storage.data() + 16, static_cast<std::size_t>(needed)};
    std::ranges::fill(arena, std::byte{0xA5});
    for (const std::size_t size : {arena.size() - 1, std::size_t{16}}) {
      const HostResult<> refused = session.use_arena(arena.first(size));
      CHECK(refused.error().kind() == ErrorKind::limit);
      CHECK(contains(refused.error().message(), "needs " + std::to_string(needed)));
    }
    CHECK(contains(session.use_arena({storage.data() + 1, arena.size()}).error().message(), "aligned"));
    session.use_arena(arena).value();
    const auto expected = outputs_of(net.session());
    CHECK((outputs_of(session) == expected));
    CHECK(resize(session, "t0", {4, 64, 64, 3}).error().kind() == ErrorKind::limit);
    CHECK((test::run(session) == expected));
  }
}

TEST_CASE("inputs and outputs can be rebound between runs") {
  Net net;
  net.dense(net.reshape(net.input({1, 2, 3}), {1, 6}), 4);
  Session session = net.session(test::all_kernels().back());
  Session reference = net.session(test::all_kernels().back());
  for (Index seed = 0; seed < 3; ++seed) {
    const std::vector<float> expected = test::floats_of(outputs_of(reference, seed)[0]);
    const std::span<float> given = *reference.input().elements<float>();
    std::vector<float> input(given.begin(), given.end());
    std::vector<float> output(4);
    session.bind_input(0, std::as_writable_bytes(std::span{input})).value();
    session.bind_output(0, std::as_writable_bytes(std::span{output})).value();
    session.run().value();
    CHECK(output == expected);
  }
  alignas(4) std::byte memory[25];
  CHECK(contains(session.bind_input(0, memory).error().message(), "24 bytes, not 25"));
  CHECK(contains(session.bind_input(0, std::span{memory}.last(24)).error().message(), "not aligned"));
  CHECK(contains(session.bind_output(1, memory).error().message(), "no output 1"));
}

TEST_CASE("a new input shape is planned as if it had been the first") {
  for (const Type type : {Type::float32, Type::int8}) {
    Net net = small_net(type);
    Session session = net.session(test::all_kernels().back());
    for (const Net::Extents& size : {Net::Extents{2, 31, 17, 3}, {1, 1, 1, 3}, {1, 12, 10, 3}}) {
      resize(session, "t0", {size[0], size[1], size[2], size[3]}).value();
      const std::string expected = outputs_of(small_net(type, size).session())[0];
      const std::string actual = outputs_of(session)[0];
      CHECK((type == Type::int8 ? actual == expected : test::distance(actual, expected) < 1e-5F));
    }
    const auto before = test::run(session);
    CHECK(contains(resize(session, "t0", {1, 12, 10, 4}).error().message(), "channels do not match"));
    CHECK(contains(resize(session, "t0", {1, -1, 10, 3}).error().message(), "negative"));
    CHECK(contains(resize(session, "t00", {1}).error().message(), "did you mean 't0'"));
    CHECK((test::run(session) == before));
  }
}

TEST_CASE("a model that is compiled for each shape keeps its packed weights while their format suits") {
  Net net;
  net.conv(net.input({1, 4, 4, 2}), 3, {3});
  const Graph graph = net.graph();
  Session session = *test::session_of(graph);
  for (Index height = 5; height < 12; ++height) resize(session, "t0", {2, height, 5, 2}).value();
  CHECK(graph.weight_store->packings() == 1);
  CHECK((outputs_of(session) == outputs_of(net.session({}, {.shapes = {{"t0", {2, 11, 5, 2}}}}))));
}

TEST_CASE("a resized convolution has the kernel that it would have been loaded with") {
  Net net;
  net.conv(net.input({1, 1, 1, 32}), 32, {3});
  const Dispatch kernels = test::all_kernels().back();
  Session session = net.session(kernels);
  for (const Index size : {40, 1, 3, 40}) {
    const Shape shape{1, size, size, 32};
    resize(session, "t0", shape).value();
    CHECK(session.steps()[0].kernel == net.session(kernels, {.shapes = {{"t0", shape}}}).steps()[0].kernel);
  }
}

TEST_CASE("when new shapes fuse a sum into the other convolution, that one keeps its own weights") {
  Net net;
  const Net::Id first = net.input({1, 4, 4, 2});
  const Net::Id second = net.input({1, 4, 4, 2});
  const Net::Id left = net.conv(first, 4, {});
  net.binary(Net::Binary::add, left, net.conv(second, 4, {}));
  Session session = net.session();
  // Twice the channels make two groups, which take no sum.
  for (const Shape& next : {Shape{1, 4, 4, 4}, Shape{1, 1, 1, 2}, Shape{1, 4, 4, 2}}) {
    resize(session, "t1", next).value();
    CHECK((outputs_of(session) == outputs_of(net.session({}, {.shapes = {{"t1", next}}}))));
  }
}

TEST_CASE("a batch of none runs, and gives no elements") {
  Net net = small_net(Type::int8);
  Session session = net.session({}, {.shapes = {{"t0", {0, 12, 10, 3}}}});
  CHECK(test::run(session)[0].empty());
  CHECK(session.output().spec().shape == Shape{0, 4, 2, 5});
}

TEST_CASE("weights that arrive at run time are read in each run") {
  for (const Type type : {Type::float32, Type::int8}) {
    for (int kind = 0; kind < 4; ++kind) {
      Net net{type};
      const Net::Id x = net.input({1, 5, 4, 9});
      kind == 0   ? net.conv(x, 6, {3})
      : kind == 1 ? net.depthwise(x, {3})
      : kind == 2 ? net.dense(x, 6)
                  : net.deconv(x, 2, {3, 2});
      const Dispatch kernels = test::all_kernels().back();
      const auto expected = outputs_of(net.session(kernels));
      const std::string weights = net.expose(net.operand(1));
      const std::string bias = net.expose(net.operand(kind == 3 ? 3 : 2));
      Session session = net.session(kernels);
      CHECK((outputs_of(session) != expected));
      set_input(session, 1, weights);
      set_input(session, 2, bias);
      const long before = test::allocations();
      session.run().value();
      const long after = test::allocations();
      CHECK(after == before);
      CHECK((test::run(session) == expected));
    }
  }
}

TEST_CASE("a transposed convolution of 4x4 goes from 7x7 to 8x8 and back, as its shape input says") {
  const auto make = [](int size) {
    Net net{Type::int8};
    net.deconv(net.input({1, 4, 4, 3}), 5, {3, 2}, {size, size});
    return net;
  };
  Net net = make(7);
  net.expose(net.operand(0));
  net.unary(Net::Unary::tanh, net.model.operators.back().outputs[0]);
  for (const Dispatch& kernels : test::all_kernels()) {
    Session session = net.session(kernels);
    CHECK(session.output().bytes().empty());
    test::fill_inputs(session);
    for (const int size : {7, 8, 7}) {
      set_input(session, 1, bytes_of({1, size, size, 5}));
      Net fixed = make(size);
      fixed.unary(Net::Unary::tanh, fixed.model.operators.back().outputs[0]);
      CHECK((test::run(session) == outputs_of(fixed.session())));
      CHECK(session.output().spec().shape == Shape{1, size, size, 5});

      // A bad shape fails that run alone.
      set_input(session, 1, bytes_of({1, size, size, 6}));
      CHECK(contains(session.run().error().message(), "the weights' output channels"));
      set_input(session, 1, bytes_of({1, 1 << 30, 1 << 30, 5}));
      CHECK(session.run().error().kind() == ErrorKind::limit);
    }
    CHECK(contains(session.bind_output(0, session.output().bytes()).error().message(), "depends on values"));
  }
}

TEST_CASE("constants are folded, and nodes that no output needs are dropped") {
  Net net;
  const Net::Id x = net.input({2});
  net.unary(Net::Unary::tanh, x);
  const Net::Id folded = net.binary(Net::Binary::multiply, net.floats({2}, {2, 3}), net.floats({}, {10}));
  net.model.outputs = {net.binary(Net::Binary::add, x, folded), folded, x};
  Session session = net.session();
  CHECK(session.steps().size() == 1);
  std::ranges::fill(*session.input().elements<float>(), 1.0F);
  const auto outputs = test::run(session);
  CHECK(test::floats_of(outputs[0]) == std::vector<float>{21, 31});
  CHECK(test::floats_of(outputs[1]) == std::vector<float>{20, 30});
  CHECK(test::floats_of(outputs[2]) == std::vector<float>{1, 1});
}

TEST_CASE("state lasts across runs and resizes until it is reset, and is never taken for a constant") {
  Net net;
  const Net::Id x = net.input({1, 1});
  const Net::Id state = net.floats({1, 1}, {5});
  const Net::Id product = net.dense(net.floats({1, 1}, {3}), 1);
  net.model.operators.back().inputs = {net.operand(0), state};
  net.binary(Net::Binary::add, x, product);
  Graph graph = net.graph();
  graph.variables = {graph.subgraphs[0].value(state)};
  graph.subgraphs[0].value(state).variable = 0;
  Session session = *test::session_of(graph, {}, {.keep = {net.name(state)}});
  const auto result = [&] {
    std::ranges::fill(*session.input().elements<float>(), 1.0F);
    return test::floats_of(test::run(session)[0])[0];
  };
  CHECK(result() == 16);
  session.output(1).elements<float>()->front() = 7;
  CHECK(result() == 22);
  resize(session, "t0", {3, 1}).value();
  CHECK(result() == 22);
  session.reset();
  CHECK(result() == 16);
}

TEST_CASE("signatures choose a subgraph, and name its ports") {
  Net doubling;
  const Net::Id x = doubling.input({1});
  const Net::Id y = doubling.binary(Net::Binary::add, x, x);
  Net other = small_net(Type::float32);
  Graph graph = other.graph();
  graph.subgraphs.push_back(doubling.graph().subgraphs[0]);
  graph.signatures = {{"double", 1, {{"number", x}}, {{"twice", y}}}, {"main", 0, {{"image", 0}}}, {"broken", 2}};

  CHECK(*test::session_of(graph)->find_input("image") == 0);
  Session session = *test::session_of(graph, {}, {.signature = "double", .shapes = {{"number", {3}}}});
  CHECK(session.output(*session.find_output("twice")).spec().shape == Shape{3});
  CHECK(contains(session.find_output("twise").error().message(), "did you mean 'twice'"));
  CHECK(contains(test::session_of(graph, {}, {.signature = "doubel"}).error().message(), "did you mean 'double'"));
  CHECK(contains(test::session_of(graph, {}, {.signature = "broken"}).error().message(), "subgraph 2 does not exist"));
  CHECK(contains(test::session_of(graph, {}, {.keep = {"nothing"}}).error().message(), "no tensor is named"));
}

TEST_CASE("typed views of a port check its type and shape") {
  Net net = small_net(Type::int8);
  Session session = net.session();
  const AnyView input = session.input();
  CHECK(input.as<qi8, 1, 12, 10, 3>()->quantization().scale == net.tensor(0).scales[0]);
  CHECK(input.as<qi8, any_shape>()->shape() == Shape{1, 12, 10, 3});
  CHECK(contains(input.as<qi8, 1, 10, 12, 3>().error().message(), "1x12x10x3, not 1x10x12x3"));
  CHECK(contains(input.as<float, any_shape>().error().message(), "int8, not float32"));
}

TEST_CASE("denormals are flushed only on request, and the caller's mode comes back") {
  if (detail::flush_bits == 0) return;
  Net net;
  net.binary(Net::Binary::multiply, net.input({1}), net.floats({1}, {0x1p-30F}));
  for (const bool flush : {false, true}) {
    Session session = net.session({}, {.flush_denormals = flush});
    session.input().elements<float>()->front() = 0x1p-110F;
    CHECK(test::floats_of(test::run(session)[0])[0] == (flush ? 0 : 0x1p-140F));
    CHECK(detail::current_flush_mode() == 0);
    const detail::ScopedFlushMode callers{detail::flush_bits};
    session.run().value();
    CHECK(detail::current_flush_mode() == detail::flush_bits);
  }
}

TEST_CASE("a listener hears of each step, and what it throws comes back as an error") {
  struct Recorder : StepListener {
    void before(Index step) override { heard += "(" + std::to_string(step); }
    void after(Index /*step*/) override {
      heard += ")";
      if (heard.size() > 9) throw std::runtime_error{"enough"};
    }
    std::string heard;
  } recorder;
  Net net;
  net.depthwise(net.depthwise(net.input({1, 3, 3, 2}), {3}), {3});
  Session session = net.session({}, {.flush_denormals = true});
  session.run(recorder).value();
  CHECK(recorder.heard == "(0)(1)");
  CHECK(contains(session.run(recorder).error().message(), "enough"));
  CHECK(detail::current_flush_mode() == 0);
}
