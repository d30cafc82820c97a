// State that has a capacity and a length. The oracle is the same model on the whole sequence at once, with every node
// alone and nothing fed back.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/graph/compose/cache.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/session/decoder_ports.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/net.hpp"
#include "support/onnx_writer.hpp"

namespace contexts {
namespace {

using namespace lapwing;
using namespace test::onnx;

constexpr std::int64_t heads = 4;
constexpr std::int64_t shared_heads = 2;
constexpr std::int64_t depth = 8;
constexpr std::int64_t width = heads * depth;

/// As PyTorch's exporter spells it, with ONNX's own operator, or with ONNX Runtime's.
enum class Spelling : std::uint8_t { products, attention, group_query };

/// Two layers of attention on "x", [batch][tokens][width], with a "mask" for the past and the new tokens.
class Decoder {
 public:
  explicit Decoder(Spelling spelling = Spelling::products) {
    graph_ = input("x", {-1, -2, width}) + input("mask", {-1, -3}, int64);
    std::string x = "x";
    for (const std::string layer : {"0", "1"}) {
      for (const char* side : {".key", ".value"})
        graph_ += input("past_key_values." + layer + side, {-1, shared_heads, -4, depth});
      x = apply("Add", {x, spelling == Spelling::products ? spelled_out(x, layer) : fused(x, layer, spelling)});
    }
    graph_ += node("Identity", {x}, {"y"}) + output("y");
    for (const char* name : {"present.0.key", "present.0.value", "present.1.key", "present.1.value"})
      graph_ += output(name);
    file_ = model(graph_, 23) + field(8, field(1, "com.microsoft") + integers(2, {1}));
  }

  Graph graph() const { return test::decode_graph(test::bytes_of(file_)).value(); }

  Session session(SessionOptions options = {}, const AnyBackend& backend = test::all_kernels().back()) const {
    options.feedback = find_feedback(graph());
    return test::session_of(graph(), backend, options).value();
  }

 private:
  std::string fresh() { return "t" + std::to_string(made_++); }

  std::string apply(const std::string& op, const Names& inputs, const std::string& attributes = {}) {
    std::string name = fresh();
    graph_ += node(op, inputs, {name}, attributes);
    return name;
  }

  std::string listed(const Integers& elements) {
    std::string name = fresh();
    graph_ += list(name, elements);
    return name;
  }

  std::string reals(const Integers& shape, const std::vector<float>& elements) {
    std::string name = fresh();
    graph_ += floats(name, shape, elements);
    return name;
  }

  std::string extent(const std::string& x, std::int64_t axis) {
    return apply("Gather", {apply("Shape", {x}), listed({axis})});
  }
  std::string joined(const Names& parts) { return apply("Concat", parts, with_integer("axis", 0)); }

  std::string projected(const std::string& x, std::int64_t count) {
    std::vector<float> weights(static_cast<std::size_t>(width * count * depth));
    for (float& weight : weights) weight = random_.real(-0.3F, 0.3F);
    const std::string flat = apply("MatMul", {x, reals({width, count * depth}, weights)});
    return apply("Transpose", {apply("Reshape", {flat, listed({0, 0, count, depth})})},
                 with_integers("perm", {0, 2, 1, 3}));
  }

  std::string heads_joined(const std::string& x) {
    return apply("Reshape", {apply("Transpose", {x}, with_integers("perm", {0, 2, 1, 3})), listed({0, 0, -1})});
  }

  std::string padding() {
    return apply("Cast", {apply("Unsqueeze", {"mask", listed({1, 2})})}, with_integer("to", boolean));
  }

  std::string fused(const std::string& x, const std::string& layer, Spelling spelling) {
    const std::string past = "past_key_values." + layer;
    const Names results{fresh(), "present." + layer + ".key", "present." + layer + ".value"};
    Names operands{projected(x, heads), projected(x, shared_heads), projected(x, shared_heads)};
    if (spelling == Spelling::attention) {
      operands.insert(operands.end(), {padding(), past + ".key", past + ".value"});
      graph_ += node("Attention", operands, results, with_integer("is_causal", 1));
      return heads_joined(results[0]);
    }
    for (std::string& operand : operands) operand = heads_joined(operand);
    const auto narrowed = [&](const std::string& count) { return apply("Cast", {count}, with_integer("to", int32)); };
    const std::string last = narrowed(apply("Sub", {apply("ReduceSum", {"mask", listed({1})}), listed({1})}));
    operands.insert(operands.end(), {past + ".key", past + ".value", last, narrowed(extent("mask", 1))});
    graph_ += node("com.microsoft.GroupQueryAttention", operands, results,
                   with_integer("num_heads", heads) + with_integer("kv_num_heads", shared_heads));
    return results[0];
  }

  std::string spelled_out(const std::string& x, const std::string& layer) {
    const auto repeated = [&](const std::string& side) {
      const std::string present = "present." + layer + side;
      const std::string added = projected(x, shared_heads);
      graph_ += node("Concat", {"past_key_values." + layer + side, added}, {present}, with_integer("axis", -2));
      const std::string batch = extent(present, 0);
      const std::string rest = joined({extent(present, 2), listed({depth})});
      const std::string wide = joined({batch, listed({shared_heads, heads / shared_heads}), rest});
      return apply("Reshape", {apply("Expand", {apply("Unsqueeze", {present, listed({2})}), wide}),
                               joined({batch, listed({heads}), rest})});
    };
    const auto scalar = [&](const std::string& one) { return apply("Squeeze", {one}); };
    const std::string past = extent("past_key_values.0.key", 2);
    const std::string end = scalar(apply("Add", {past, extent(x, 1)}));
    const std::string own = apply("Unsqueeze", {apply("Range", {scalar(past), end, scalar(listed({1}))}), listed({1})});
    const std::string all = apply("Range", {scalar(listed({0})), end, scalar(listed({1}))});
    const std::string sees = apply("And", {apply("LessOrEqual", {all, own}), padding()});
    const std::string bias = apply("Where", {sees, reals({}, {0}), reals({}, {-3e38F})});

    const std::string keys = apply("Transpose", {repeated(".key")}, with_integers("perm", {0, 1, 3, 2}));
    const std::string scores = apply("MatMul", {projected(x, heads), apply("Mul", {keys, reals({}, {0.35F})})});
    const std::string shares = apply("Softmax", {apply("Add", {scores, bias})});
    return heads_joined(apply("MatMul", {shares, repeated(".value")}));
  }

  test::Random random_{1};
  std::string graph_;
  std::string file_;
  int made_ = 0;
};

/// All items of a batch get the same tokens.
void fill_tokens(Session& session, Index first) {
  const Shape shape = session.input().spec().shape;
  const std::span<float> elements = *session.input().elements<float>();
  const Index features = shape.count({2, shape.rank()});
  for (Index at = 0; at < std::ssize(elements); ++at) {
    const Index place = first * features + at % (shape[1] * features);
    elements[detail::to_size(at)] = static_cast<float>(place * place % 101) / 50 - 1;
  }
}

HostResult<> feed(Session& session, Index tokens, Index batch = 1) {
  static std::vector<InputShape> shapes{{"x", {}}, {"mask", {}}};
  shapes[0].shape = {batch, tokens, width};
  shapes[1].shape = {batch, session.context_length() + tokens};
  if (HostResult<> resized = session.resize(shapes); !resized) return resized;
  fill_tokens(session, session.context_length());
  std::ranges::fill(*session.input(1).elements<std::int64_t>(), 1);
  return session.run();
}

std::string output_of(Session& session, Index port = 0) {
  const std::span<std::byte> bytes = session.output(port).bytes();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string in_batches(Session& session, const std::vector<Index>& batches) {
  std::string outputs;
  for (const Index tokens : batches) {
    feed(session, tokens).value();
    outputs += output_of(session);
  }
  return outputs;
}

Session oracle(const Decoder& decoder, Index tokens) {
  SessionOptions options{.fuse = false};
  for (const Feedback& link : find_feedback(decoder.graph()))
    options.shapes.push_back({link.input, {1, shared_heads, 0, depth}});
  Session session = test::session_of(decoder.graph(), {}, options).value();
  feed(session, tokens).value();
  return session;
}

Index count_steps(const Session& session, const std::string& op) {
  return std::ranges::count(session.steps(), op, &StepInfo::op);
}

}  // namespace

TEST_CASE("a decoder's past and present become a cache, with the same bits for any batches") {
  for (const Spelling spelling : {Spelling::products, Spelling::attention, Spelling::group_query}) {
    const Decoder decoder{spelling};
    REQUIRE(find_feedback(decoder.graph()).size() == 4);
    Session whole = oracle(decoder, 70);
    for (const Dispatch& kernels : test::all_kernels()) {
      INFO(static_cast<int>(spelling), " ", std::string{kernels.isa()});
      Session session = decoder.session({}, kernels);
      CHECK(count_steps(session, "append_to_cache") == 2);
      const std::string stepped = in_batches(session, {60, 1, 1, 7, 1});
      CHECK(test::distance(stepped, output_of(whole)) < 1e-5F);
      CHECK(session.context_length() == 70);
      CHECK(session.input(2).spec().shape == Shape{1, shared_heads, 0, depth});
      CHECK(session.output(1).bytes().empty());
      session.reset();
      CHECK((in_batches(session, {1, 69}) == stepped));
    }
  }
}

TEST_CASE("a decoding step allocates nothing and packs nothing, and its figures follow the context") {
  const Decoder decoder;
  const Graph graph = decoder.graph();
  Session session = test::session_of(graph, test::all_kernels().back(), {.feedback = find_feedback(graph)}).value();
  CHECK(session.context_capacity() == 8192);
  in_batches(session, {20, 1});
  const Index packings = graph.weight_store->packings();
  const std::int64_t macs = session.macs();
  const Index bytes = session.memory().state_bytes;
  const long before = test::allocations();
  for (Index step = 0; step < 50; ++step) feed(session, 1).value();
  const long made = test::allocations() - before;
  CHECK(made == 0);
  CHECK(graph.weight_store->packings() == packings);
  CHECK(session.macs() - macs == 50 * 2 * heads * 2 * depth);
  // One more tile of 64 places, of keys and of values, in each layer.
  CHECK(session.memory().state_bytes - bytes == 64 * 2 * 2 * shared_heads * depth * 4);
}

TEST_CASE("a full context is an error that changes nothing, in a cache and in copies") {
  const Decoder decoder;
  Session whole = oracle(decoder, 10);
  for (const bool keeps_present : {false, true}) {
    SessionOptions options{.context_capacity = 10};
    if (keeps_present) options.keep = {"present.0.key", "present.1.value"};
    Session session = decoder.session(options);
    CHECK(count_steps(session, "append_to_cache") == (keeps_present ? 0 : 2));
    std::string outputs = in_batches(session, {4, 3});
    const HostResult<> refused = feed(session, 4);
    REQUIRE_FALSE(refused);
    CHECK(refused.error().kind() == ErrorKind::limit);
    CHECK(test::contains(refused.error().message(), "the context is full: it holds 7 of 10"));
    outputs += in_batches(session, {3});
    CHECK(test::distance(outputs, output_of(whole)) < 1e-5F);
    if (keeps_present) CHECK(test::distance(output_of(session, 1), output_of(whole, 1)) < 1e-5F);

    CHECK_FALSE(session.rewind(11));
    session.rewind(2).value();
    CHECK((in_batches(session, {8}) == outputs.substr(2 * width * 4)));
  }
}

TEST_CASE("another batch starts the context afresh") {
  const Decoder decoder;
  Session session = decoder.session();
  const std::string alone = in_batches(session, {3, 1});
  session.resize(std::vector<InputShape>{{"x", {2, 3, width}}, {"mask", {2, 3}}}).value();
  CHECK(session.context_length() == 0);
  feed(session, 3, 2).value();
  feed(session, 1, 2).value();
  CHECK((output_of(session) == alone.substr(3 * width * 4) + alone.substr(3 * width * 4)));
}

TEST_CASE("any input that is fed back may grow, with no resize") {
  const std::string file = model(input("x", {2, 1}) + input("seen", {2, -1}) + input("sum", {2, 1}) +
                                 node("Concat", {"seen", "x"}, {"all"}, with_integer("axis", 1)) +
                                 node("Add", {"sum", "x"}, {"total"}) + output("all") + output("total"));
  const Graph graph = test::decode_graph(test::bytes_of(file)).value();
  SessionOptions options{.feedback = {{"all", "seen"}, {"total", "sum"}}};
  Session session = test::session_of(graph, {}, options).value();
  const std::span<float> x = *session.input().elements<float>();
  x[1] = 9;
  for (const float next : {1.0F, 2.0F, 3.0F}) {
    x[0] = next;
    session.run().value();
  }
  CHECK(test::floats_of(output_of(session)) == std::vector<float>{1, 2, 3, 9, 9, 9});
  CHECK(test::floats_of(output_of(session, 1)) == std::vector<float>{6, 27});
  CHECK(session.input(1).spec().shape == Shape{2, 3});
  CHECK_FALSE(session.bind_input(1, session.input(1).bytes()));
  session.rewind(1).value();
  session.run().value();
  CHECK(test::floats_of(output_of(session)) == std::vector<float>{1, 3, 9, 9});

  options.shapes = {{"seen", {2, 1}}};
  Session primed = test::session_of(graph, {}, options).value();
  (*primed.input(1).elements<float>())[1] = 5;
  primed.run().value();
  CHECK(test::floats_of(output_of(primed)) == std::vector<float>{0, 0, 5, 0});
  primed.reset();
  CHECK(primed.context_length() == 1);

  options.feedback[0].axis = 2;
  CHECK_FALSE(test::session_of(graph, {}, options));
}

TEST_CASE("a model's own context gives its tokens their positions, and is advanced by each run") {
  using namespace detail;
  Graph model;
  Subgraph& graph = model.subgraphs.emplace_back();
  graph.inputs = {graph.add({.name = "x", .spec = {.shape = {1, 1, 1, depth}}, .free_axes = 2})};
  graph.outputs = {graph.add({.name = "y", .is_typed = false}), graph.add({.name = "places", .is_typed = false})};
  add_context(model, {graph.inputs[0], 1}, 100);
  const CacheVariables cache =
      add_cache(model, "layer", {.depth = depth, .width = depth, .type = ElementType::float16});
  const auto expand = [=](Builder& b) {
    const ValueId x = b.input();
    b.finish({compose::attend_with_cache(b, cache, x, x, x, {.window = causal}),
              compose::context_positions(b, b.dims(x)[1])});
  };
  graph.nodes.push_back({"attend", nodes::Composite{"attend", expand}, graph.inputs, graph.outputs});

  Session session = test::session_of(model, test::all_kernels().back()).value();
  CHECK(session.context_capacity() == 100);
  const auto read = [&](Index tokens) {
    session.resize(std::vector<InputShape>{{"x", {1, tokens, 1, depth}}}).value();
    fill_tokens(session, session.context_length());
    session.run().value();
    return output_of(session);
  };
  const std::string whole = read(100);
  CHECK_FALSE(session.run());
  session.reset();
  std::string stepped = read(97);
  stepped += read(1);
  CHECK(session.macs() == 99 * 2 * depth);
  for (const std::int64_t place : {98, 99}) {
    fill_tokens(session, place);
    const long before = test::allocations();
    session.run().value();
    const long made = test::allocations() - before;
    CHECK(made == 0);
    CHECK((*session.output(1).elements<std::int64_t>())[0] == place);
    stepped += output_of(session);
  }
  CHECK((stepped == whole));
}

}  // namespace contexts
