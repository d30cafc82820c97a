// The ONNX importer: how files store models, and what it refuses. Operators are in onnx_records_test.cpp.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "support/allocations.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/onnx_writer.hpp"

using namespace lapwing;
using namespace test::onnx;
using test::bytes_of;
using test::contains;

namespace {

using Floats = std::vector<float>;

/// The file must outlive it.
Session session_for(const std::string& file, SessionOptions options = {}) {
  return test::session_of(test::decode_graph(bytes_of(file)).value(), {}, std::move(options)).value();
}

Floats run(Session& session, const Floats& x) {
  if (!x.empty()) {
    REQUIRE(session.input().spec().shape.count() == std::ssize(x));
    std::ranges::copy(x, session.input().elements<float>()->begin());
  }
  session.run().value();
  const std::span<float> y = session.output().elements<float>().value();
  return {y.begin(), y.end()};
}

Floats run(const std::string& file, const Floats& x) {
  Session session = session_for(file);
  return run(session, x);
}

void check_refused(const HostResult<Graph>& graph, ErrorKind kind, const Names& causes, const Limits& limits = {}) {
  const HostResult<> result =
      detail::guarded([&] { test::session_of(graph.value(), {}, {.limits = limits}).value().run().value(); });
  REQUIRE_MESSAGE(!result, causes[0]);
  INFO(std::string{result.error().message()});
  CHECK(result.error().kind() == kind);
  for (const std::string& cause : causes) CHECK_MESSAGE(contains(result.error().message(), cause), cause);
}

void check_refused(const std::string& file, ErrorKind kind, const Names& causes, const Limits& limits = {}) {
  check_refused(test::decode_graph(bytes_of(file), {limits}), kind, causes, limits);
}

/// y = x + w, with two elements.
std::string adding(const std::string& w) {
  return model(input("x", {2}) + w + node("Add", {"x", "w"}, {"y"}) + output("y"));
}

std::string with_nodes(const std::string& nodes, std::int64_t opset = 21) {
  return model(input("x", {2}) + nodes + output("y"), opset);
}

std::string stored_in(const std::string& location, const std::string& offset = "0") {
  const auto entry = [](const char* key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return adding(constant("w", float32, {2}, entry("location", location) + entry("offset", offset) + integers(14, {1})));
}

}  // namespace

TEST_CASE("ONNX's transposed convolution crops and extends as its attributes say") {
  const auto result = [](const std::string& attributes, bool down) {
    const Integers x = down ? Integers{1, 1, 2, 1} : Integers{1, 1, 1, 2};
    const Integers w = down ? Integers{1, 1, 3, 1} : Integers{1, 1, 1, 3};
    return run(model(input("x", x) + floats("w", w, {1, 10, 100}) +
                     node("ConvTranspose", {"x", "w"}, {"y"}, attributes) + output("y")),
               {1, 2});
  };
  for (const bool down : {false, true}) {
    const auto along = [&](const char* name, std::int64_t own, std::int64_t other) {
      return with_integers(name, down ? Integers{own, other} : Integers{other, own});
    };
    const std::string stride = along("strides", 2, 1);
    const std::string pads = with_integers("pads", down ? Integers{1, 0, 1, 0} : Integers{0, 1, 0, 1});
    const std::string extra = along("output_padding", 1, 0);
    CHECK(result(stride, down) == Floats{1, 10, 102, 20, 200});
    CHECK(result(stride + pads, down) == Floats{10, 102, 20});
    CHECK(result(stride + pads + extra, down) == Floats{10, 102, 20, 200});
    // The same length does not mean the same values.
    CHECK(result(stride + with_text("auto_pad", "SAME_UPPER"), down) == Floats{1, 10, 102, 20});
    CHECK(result(stride + with_text("auto_pad", "SAME_LOWER"), down) == Floats{10, 102, 20, 200});
    CHECK(result(stride + with_text("auto_pad", "SAME_UPPER") + extra, down) == Floats{10, 102, 20, 200});
    CHECK(result(stride + along("output_shape", 6, 1), down) == Floats{1, 10, 102, 20, 200, 0});
  }
}

TEST_CASE("an ordinary export, with omitted inputs, computed sizes and a local function, is planned whole") {
  const std::string file =
      model(input("x", {1, 1, -1, -1}) + list("image", {2, 3}) + list("outer", {1, 1}) + list("two", {2}) +
            node("Shape", {"x"}, {"shape"}) + node("Gather", {"shape", "image"}, {"size"}) +
            node("Mul", {"size", "two"}, {"twice"}) +
            node("Concat", {"outer", "twice"}, {"sizes"}, with_integer("axis", 0)) +
            node("Resize", {"x", "", "", "sizes"}, {"large"}) + node("local.Capped", {"large"}, {"y"}) + output("y")) +
      function("Capped", {node_message("Constant", {}, {"top"}, with_real("value_float", 2)),
                          node_message("Clip", {"x", "", "top"}, {"y"})});
  Session session = session_for(file, {.shapes = {{"x", {1, 1, 1, 2}}}});
  CHECK(run(session, {1, 3}) == Floats{1, 1, 2, 2, 1, 1, 2, 2});
  std::string steps;
  for (const StepInfo& step : session.steps()) steps += step.op == "reshape" ? "" : step.op;
  CHECK(steps == "resize_nearest+clamp");
  session.resize(std::vector<InputShape>{{"x", {1, 1, 2, 1}}}).value();
  CHECK(session.output().spec().shape == Shape{1, 1, 4, 2});
  CHECK(run(session, {1, 3}) == Floats{1, 1, 1, 1, 2, 2, 2, 2});
}

TEST_CASE("ONNX weights are used where they lie, if they are aligned there") {
  constexpr std::int64_t count = 1 << 16;
  Floats weights(count);
  std::iota(weights.begin(), weights.end(), 0.0F);
  // Raw bytes, and a packed list of floats.
  for (const std::uint32_t number : {9U, 4U}) {
    const std::string file = model(constant("w", float32, {count}, field(number, raw(weights))) + input("x", {1}) +
                                   node("Add", {"x", "w"}, {"y"}) + output("y"));
    int in_place = 0;
    for (std::size_t offset = 0; offset < 4; ++offset) {
      const std::string moved = std::string(offset, ' ') + file;
      const Graph graph = test::decode_graph(bytes_of(moved).subspan(offset)).value();
      const auto* stored = reinterpret_cast<const std::byte*>(moved.data()) + moved.find(raw(weights));
      in_place +=
          std::ranges::find(graph.subgraphs[0].values, "w", &detail::Value::name)->constant.get() == stored ? 1 : 0;
      Session session = test::session_of(graph).value();
      CHECK(run(session, {1}).back() == count);
    }
    CHECK(in_place >= 1);
  }
}

TEST_CASE("a run of an ONNX model allocates nothing, even through a branch and a loop") {
  const auto branch = [](const char* op) { return node(op, {"x"}, {"r"}) + output("r"); };
  const std::string body = input("i", {}, int64) + input("go", {}, boolean) + input("old", {2}) +
                           node("Add", {"old", "x"}, {"new"}) + output("go") + output("new") + output("old");
  const std::string file =
      with_nodes(node("ReduceMax", {"x"}, {"top"}) + node("Cast", {"top"}, {"trips"}, with_integer("to", int64)) +
                 node("Cast", {"top"}, {"any"}, with_integer("to", boolean)) +
                 node("If", {"any"}, {"first"},
                      with_graph("then_branch", branch("Neg")) + with_graph("else_branch", branch("Abs"))) +
                 node("Loop", {"trips", "", "first"}, {"last", "y"}, with_graph("body", body)));
  Session session = session_for(file);
  CHECK(run(session, {1, 3}) == Floats{-1, -3, 0, 0, 1, 3});
  const long before = test::allocations();
  const bool ran = static_cast<bool>(session.run());
  const long made = test::allocations() - before;
  CHECK(ran);
  CHECK(made == 0);
  CHECK(run(session, {2, 1}) == Floats{-2, -1, 0, 0});
}

TEST_CASE("float16 is rounded where an ONNX model casts, and not between its operators") {
  const std::string to_half = with_integer("to", float16);
  const std::string file =
      with_nodes(node("Cast", {"x"}, {"half"}, to_half) + node("Mul", {"half", "half"}, {"square"}) +
                 node("Transpose", {"square"}, {"moved"}) + node("Sqrt", {"moved"}, {"root"}) +
                 node("Cast", {"root"}, {"y"}, with_integer("to", float32)));
  // 2049 is no float16, and nor is the square of 300.
  CHECK(run(file, {2049, 300}) == Floats{2048, 300});
  Session session = session_for(file, {.keep = {"square"}});
  CHECK(run(session, {3, 0}) == Floats{3, 0});
  CHECK(session.output(1).spec().type == ElementType::float16);
}

TEST_CASE("ONNX tensors can be stored in any of their fields") {
  const std::string unpacked = "\x25" + raw(Floats{1}) + "\x25" + raw(Floats{-2});
  CHECK(run(adding(constant("w", float32, {2}, unpacked)), {0, 0}) == Floats{1, -2});
  const std::string to_floats = node("Cast", {"v"}, {"w"}, with_integer("to", float32));
  CHECK(run(adding(constant("v", int8, {2}, integers(5, {1, -2})) + to_floats), {0, 0}) == Floats{1, -2});
  CHECK(run(adding(constant("v", int64, {2}, integers(7, {1, -2})) + to_floats), {0, 0}) == Floats{1, -2});
  const auto sparse = [](std::int64_t place) {
    return adding(field(15, field(1, tensor("w", float32, {1}, field(9, raw(Floats{5})))) +
                                field(2, tensor("", int64, {1}, integers(7, {place}))) + integers(3, {2})));
  };
  CHECK(run(sparse(1), {1, 1}) == Floats{1, 6});
  check_refused(sparse(2), ErrorKind::invalid, {"tensor 'w'", "index 2"});
  // Old exporters list every initializer as an input too.
  const std::string listed = adding(input("w", {2}) + floats("w", {2}, {1, 2}));
  CHECK(session_for(listed).inputs().size() == 1);
}

TEST_CASE("external data is read from the model's folder, and from nowhere else") {
  namespace fs = std::filesystem;
  const test::Folder folder;
  fs::create_directories(folder / "model/data");
  const std::string outside = folder.write("outside.bin", raw(Floats{1, 2}));
  folder.write("model/data/weights.bin", "..." + raw(Floats{1, 2}));
  fs::create_symlink(outside, folder / "model/link.bin");
  fs::create_directory_symlink(folder / "", folder / "model/up");
  const auto read = [&](const std::string& file) { return test::read_graph(folder.write("model/net.onnx", file)); };

  Session session = test::session_of(read(stored_in("data/weights.bin", "3")).value()).value();
  CHECK(run(session, {10, 10}) == Floats{11, 12});
  for (const std::string& location :
       Names{outside, "../outside.bin", "data/../../outside.bin", "link.bin", "up/outside.bin"})
    check_refused(read(stored_in(location)), ErrorKind::invalid, {"outside the model's folder", "tensor 'w'"});
  check_refused(read(stored_in("missing.bin")), ErrorKind::invalid, {"missing.bin", "No such file"});
  check_refused(read(stored_in("data")), ErrorKind::invalid, {"data"});
  check_refused(read(stored_in("")), ErrorKind::invalid, {"no valid name"});
  check_refused(read(stored_in("data/weights.bin", "4")), ErrorKind::invalid, {"has only 11"});
  check_refused(read(stored_in("data/weights.bin", "-1")), ErrorKind::invalid, {"no count of bytes"});

  const std::string in_memory = stored_in("weights.bin", "3");
  check_refused(in_memory, ErrorKind::invalid, {"ReadOptions::folder"});
  ReadOptions options;
  options.folder = folder / "model/data";
  CHECK(static_cast<bool>(test::decode_graph(bytes_of(in_memory), options)));
}

TEST_CASE("all that an ONNX model lacks is listed at once") {
  const std::string hidden = node("Mystery", {"x"}, {"r"}) + output("r");
  check_refused(
      with_nodes(node("Unknown", {"x"}, {"a"}) + node("vendor.Relu", {"a"}, {"b"}) +
                 node("Relu", {"b"}, {"c"}, with_integer("novel", 1)) +
                 node("Gelu", {"c"}, {"d"}, with_text("approximate", "fast")) +
                 node("Cast", {"d"}, {"e"}, with_integer("to", float4e2m1)) +
                 node("If", {"e"}, {"y"}, with_graph("then_branch", hidden) + with_graph("else_branch", hidden))),
      ErrorKind::unsupported,
      {"Unknown 'a'", "vendor.Relu 'b'", "'novel'", "approximate 'fast'", "float4e2m1", "Mystery"});
  check_refused(with_nodes(node("Add", {"x", "x"}, {"y"}), 6), ErrorKind::unsupported,
                {"opset 6", "version_converter"});
  const std::string sequence = field(11, field(1, "s") + field(2, field(4, "")));
  check_refused(model(sequence + node("SequenceLength", {"s"}, {"y"}) + output("y")), ErrorKind::unsupported,
                {"sequences"});
  check_refused(model(input("x", {2}) + node("SequenceConstruct", {"x"}, {"y"}) + output("y")), ErrorKind::unsupported,
                {"sequences"});
  // What no output needs does not matter, and nor does an old opset to an operator that never changed.
  CHECK(run(with_nodes(node("Unknown", {"x"}, {"unused"}) + node("Neg", {"x"}, {"y"}), 6), {1, 2}) == Floats{-1, -2});
}

TEST_CASE("a rotary_embedding_dim that does not fit the cosines is refused") {
  const auto rotating = [](std::int64_t channels) {
    return model(input("x", {1, 1, 4}) + list("p", {0}) + floats("c", {1, 2}, {0, 0}) + floats("s", {1, 2}, {1, 1}) +
                 node("com.microsoft.RotaryEmbedding", {"x", "p", "c", "s"}, {"y"},
                      with_integer("rotary_embedding_dim", channels) + with_integer("num_heads", 1)) +
                 output("y"));
  };
  CHECK(run(rotating(4), {1, 2, 3, 4}) == Floats{-3, -4, 1, 2});
  check_refused(rotating(2), ErrorKind::unsupported, {"rotary_embedding_dim must be twice the 2 cosines", "not 2"});
}

TEST_CASE("a damaged ONNX model is refused with its cause") {
  const std::string sound = adding(floats("w", {2}, {1, 2}));
  for (std::size_t size = 0; size < sound.size(); ++size)
    check_refused(sound.substr(0, size), ErrorKind::invalid, {"model: "});
  check_refused(sound.substr(0, 30), ErrorKind::invalid, {"truncated"});
  check_refused(adding(floats("w", {2}, {1})), ErrorKind::invalid, {"tensor 'w'", "needs 8 bytes"});
  check_refused(adding(floats("w", {-2}, {})), ErrorKind::invalid, {"negative extent"});
  check_refused(adding(floats("w", {1 << 30, 1 << 30}, {})), ErrorKind::limit, {"exceeds the limit"});
  check_refused(adding(floats("w", {3}, {1, 2, 3})), ErrorKind::invalid, {"Add 'y'"});
  check_refused(adding(""), ErrorKind::invalid, {"'w' is read"});
  check_refused(adding(node("Neg", {"y"}, {"w"})), ErrorKind::invalid, {"cycle"});
  check_refused(adding(node("Neg", {"x"}, {"y"})), ErrorKind::invalid, {"defined twice"});
  check_refused(with_nodes(node("Add", {"x"}, {"y"})), ErrorKind::invalid, {"needs 2 inputs"});
  check_refused(with_nodes(node("Concat", {"x"}, {"y"})), ErrorKind::invalid, {"'axis' is missing"});
  check_refused(with_nodes(list("i", {2}) + node("Gather", {"x", "i"}, {"y"})), ErrorKind::invalid, {"index 2"});
  // Nodes in any order are accepted.
  CHECK(run(with_nodes(node("Neg", {"t"}, {"y"}) + node("Abs", {"x"}, {"t"})), {1, -2}) == Floats{-1, -2});
}

TEST_CASE("an ONNX model cannot run away") {
  const std::string calling = with_nodes(node("local.F0", {"x"}, {"y"}));
  check_refused(calling + function("F0", {node_message("local.F0", {"x"}, {"y"})}), ErrorKind::limit, {"nest deeper"});
  std::string doubling = calling;
  for (int level = 0; level < 28; ++level) {
    const std::string next = "local.F" + std::to_string(level + 1);
    doubling +=
        function("F" + std::to_string(level), {node_message(next, {"x"}, {"t"}), node_message(next, {"t"}, {"y"})});
  }
  check_refused(doubling, ErrorKind::limit, {"functions expand"}, {.nodes = 1000});
  std::string nested = node("Neg", {"x"}, {"y"});
  for (int level = 0; level < 40; ++level) nested = node("If", {"x"}, {"y"}, with_graph("then_branch", nested));
  check_refused(with_nodes(nested), ErrorKind::limit, {"nest deeper"});
  const std::string forever =
      input("i", {}, int64) + input("go", {}, boolean) + input("v", {2}) + output("go") + output("v");
  check_refused(with_nodes(node("Loop", {"", "", "x"}, {"y"}, with_graph("body", forever))), ErrorKind::limit,
                {"100 trips"}, {.nodes = 1000, .loop_trips = 100});
}

TEST_CASE("ONNX's noise has its distribution, differs between nodes and repeats between sessions") {
  constexpr std::int64_t count = 4000;
  const std::string shape = with_integers("shape", {count});
  const auto check_moments = [](const std::string& nodes, double mean, double deviation) {
    const std::string file = model(input("x", {count}) + nodes + output("y"));
    const Floats y = run(file, Floats(count, 0.2F));
    CHECK(y == run(file, Floats(count, 0.2F)));
    const double average = std::accumulate(y.begin(), y.end(), 0.0) / count;
    const double power = std::inner_product(y.begin(), y.end(), y.begin(), 0.0) / count;
    CHECK(std::fabs(average - mean) < 4 * deviation / std::sqrt(count));
    CHECK(std::fabs(std::sqrt(power - average * average) - deviation) < 0.05 * deviation);
  };
  check_moments(node("RandomNormal", {}, {"y"}, shape + with_real("mean", 3) + with_real("scale", 2)), 3, 2);
  check_moments(node("RandomUniform", {}, {"y"}, shape + with_real("low", -1) + with_real("high", 5)), 2, std::sqrt(3));
  check_moments(node("RandomUniformLike", {"x"}, {"y"}), 0.5, std::sqrt(1.0 / 12));
  check_moments(node("Bernoulli", {"x"}, {"y"}), 0.2, 0.4);
  check_moments(
      node("RandomNormalLike", {"x"}, {"a"}) + node("RandomNormalLike", {"x"}, {"b"}) + node("Sub", {"a", "b"}, {"y"}),
      0, std::sqrt(2));
}

TEST_CASE("an ONNX input with no shape of its own follows the dimensions that others name alike") {
  // The writer gives all free dimensions one name.
  const std::string file = model(input("x", {-1, 2}) + input("w", {3, -1}) + input("z", {-1, -1}) +
                                 node("Relu", {"x"}, {"y"}) + output("y"));
  Session session = session_for(file, {.shapes = {{"x", {5, 2}}}});
  const auto shapes = [&] {
    return detail::join(session.input(0).spec().shape, " ", session.input(1).spec().shape, " ",
                        session.input(2).spec().shape);
  };
  const auto resized = [&](const InputShape& given) {
    session.resize({&given, 1}).value();
    return shapes();
  };
  CHECK(shapes() == "5x2 3x5 5x5");
  CHECK(resized({"x", {7, 2}}) == "7x2 3x7 7x7");
  // Those that were given stay, and while they disagree nothing follows them.
  CHECK(resized({"w", {3, 4}}) == "7x2 3x4 7x7");
  CHECK(resized({"x", {4, 2}}) == "4x2 3x4 4x4");
  CHECK(resized({"w", {3}}) == "4x2 3 4x4");
  CHECK(session_for(file, {.shapes = {{"z", {2, 6}}}}).input(0).spec().shape == Shape{1, 2});
}

TEST_CASE("a pooling window that lies wholly in the padding reads nothing") {
  const auto pooled = [](const Integers& pads) {
    Floats y = run(model(input("x", {1, 1, 1, 4}) +
                         node("MaxPool", {"x"}, {"y"},
                              with_integers("kernel_shape", {1, 2}) + with_integers("strides", {1, 2}) +
                                  with_integers("pads", pads)) +
                         output("y")),
                   {1, 2, 3, 4});
    for (float& value : y) value = std::isfinite(value) ? value : -1;
    return y;
  };
  CHECK(pooled({0, 2, 0, 0}) == Floats{-1, 2, 4});
  CHECK(pooled({0, 0, 0, 4}) == Floats{2, 4, -1, -1});
  CHECK(pooled({1, 0, 1, 0}) == Floats{-1, -1, 2, 4, -1, -1});
}
