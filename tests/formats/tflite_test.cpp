// The TFLite importer: what it accepts, what it refuses and why, and that no damage makes it crash.

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/net.hpp"

using namespace lapwing;
using test::contains;
using test::Net;
using test::tflite::Type;
namespace flat = test::flat;

namespace {

/// From a copy of exactly the file's size. Returns the error, if there is one.
HostResult<> load_and_run(std::string_view file, const Dispatch& kernels = {}) {
  const std::vector<std::byte> exact(test::bytes_of(file).begin(), test::bytes_of(file).end());
  // Low enough that whatever passes is quick to run.
  const Limits limits{.tensor_bytes = 1 << 16};
  HostResult<Graph> graph = test::decode_graph(exact, {limits});
  if (!graph) return graph.error();
  HostResult<Session> session = test::session_of(std::move(*graph), kernels, {.limits = limits});
  if (!session) return session.error();
  test::fill_inputs(*session);
  return session->run();
}

void check_refused(std::string_view file, ErrorKind kind, const std::string& cause) {
  const HostResult<> result = load_and_run(file);
  REQUIRE_MESSAGE(!result, cause);
  INFO(std::string{result.error().message()});
  CHECK(result.error().kind() == kind);
  CHECK(std::string_view{result.error().message()}.starts_with("model: "));
  CHECK_MESSAGE(contains(result.error().message(), cause), cause);
}

Net one_convolution(Type type = Type::int8) {
  Net net{type};
  net.conv(net.input({1, 4, 4, 2}), 3, {3});
  return net;
}

/// Between them, they have every kind of node.
Net sample_net(Type type, Index variant) {
  Net net{type};
  const Net::Id x = net.input({1, 3, 4, 2});
  if (variant == 0) net.binary(Net::Binary::add, net.conv(net.pad(x, {0, 0, 1, 1, 1, 1, 0, 0}), 2, {3, 1, false}), x);
  if (variant == 1) net.pool(net.deconv(net.depthwise(x, {3}), 3, {3, 2}), true, {2, 2});
  if (variant == 2) net.arg_max(net.unary(Net::Unary::softmax, net.dense(net.reshape(net.mean(x, {1}), {2, 4}), 3)), 1);
  if (variant == 3) net.concatenate(net.resize(x, 2, 2), net.unary(Net::Unary::tanh, net.constant({1, 2, 2, 1})), 3);
  if (variant == 4)
    net.binary(Net::Binary::prelu, x, net.mean(net.pool(net.constant({1, 2, 2, 2}), false, {2}), {1, 2}));
  return net;
}

}  // namespace

TEST_CASE("a file that is no model, or is damaged, is refused with its cause") {
  check_refused("", ErrorKind::invalid, "empty");
  check_refused("TFL3", ErrorKind::invalid, "too short");
  check_refused("\x89PNG\r\n\x1a\n and so on", ErrorKind::invalid, "known format");
  check_refused(flat::file(flat::table({{0, flat::scalar(2)}}), "TFL3"), ErrorKind::invalid, "version is 2");
  check_refused(flat::file(flat::table({{0, flat::scalar(3)}}), "TFL3"), ErrorKind::invalid, "no subgraph");
  CHECK(contains(test::read_graph("/no/such/model.tflite").error().message(), "/no/such/model.tflite: No such file"));
  CHECK(contains(test::read_graph(LAPWING_SOURCE_DIR).error().message(), "directory"));

  const auto refused = [](ErrorKind kind, const std::string& cause, void (*edit)(Net&)) {
    Net net = one_convolution();
    edit(net);
    check_refused(net.file(), kind, cause);
  };
  using enum ErrorKind;
  refused(invalid, "'t1': its data is too short", [](Net& net) { net.tensor(1).data.pop_back(); });
  refused(invalid, "tensor 9, but there are only 4", [](Net& net) { net.model.operators[0].inputs[1] = 9; });
  refused(invalid, "tensor -1", [](Net& net) { net.model.inputs = {-1}; });
  refused(invalid, "3 scales and 2 zero points", [](Net& net) { net.tensor(1).zero_points.pop_back(); });
  refused(invalid, "out of range", [](Net& net) { net.tensor(0).zero_points = {std::int64_t{1} << 32}; });
  refused(invalid, "padding mode 2", [](Net& net) { net.model.operators[0].options[0] = flat::scalar(2); });
  refused(invalid, "must be positive", [](Net& net) { net.model.operators[0].options[1] = flat::scalar(0); });
  refused(limit, "rank of 9", [](Net& net) { net.tensor(0).shape.resize(9, 1); });
  refused(limit, "tensor bytes", [](Net& net) { net.tensor(0).shape = Net::Extents(4, INT32_MAX); });
  refused(unsupported, "fused activation 4", [](Net& net) { net.model.operators[0].options[3] = flat::scalar(4); });
  refused(unsupported, "variant", [](Net& net) { net.tensor(1).type = static_cast<Type>(14); });
  refused(unsupported, "different zero points", [](Net& net) { net.tensor(1).zero_points[1] = 1; });
}

TEST_CASE("a quantised LSTM is refused if one gate's weights have no scale") {
  test::tflite::Model model{.tensors = {}, .operators = {}, .inputs = {0}, .outputs = {1}};
  const auto add = [&](const Net::Extents& shape, Type type, std::size_t bytes, bool is_variable = false) {
    model.tensors.push_back({.name = detail::join("t", model.tensors.size()),
                             .shape = shape,
                             .type = type,
                             .scales = {0x1p-10F},
                             .zero_points = {0},
                             .data = std::string(bytes, '\1'),
                             .is_variable = is_variable});
    return static_cast<Net::Id>(model.tensors.size() - 1);
  };
  constexpr std::int32_t sequence_lstm = 44;
  test::tflite::Operator lstm{sequence_lstm, std::vector<Net::Id>(24, -1), {1}, 71, {{0, flat::scalar(4)}}};
  lstm.inputs[0] = add({1, 3, 2}, Type::int8, 0);
  add({1, 3, 2}, Type::int8, 0);
  for (std::size_t weights = 1; weights <= 8; ++weights) lstm.inputs[weights] = add({2, 2}, Type::int8, 4);
  for (std::size_t bias = 12; bias < 16; ++bias) lstm.inputs[bias] = add({2}, Type::int32, 8);
  lstm.inputs[18] = add({1, 2}, Type::int8, 0, true);
  lstm.inputs[19] = add({1, 2}, Type::int16, 0, true);
  model.operators = {lstm};
  CHECK(load_and_run(file(model)));
  for (const std::size_t weights : {2U, 9U}) {
    test::tflite::Model damaged = model;
    damaged.tensors[weights].scales.clear();
    check_refused(file(damaged), ErrorKind::invalid, "need a scale");
  }
}

TEST_CASE("all unsupported operators are named at once, unless no output needs them") {
  Net net = one_convolution(Type::float32);
  Net::Id x = net.model.operators[0].outputs[0];
  const Net::Id supported = x;
  for (const std::int32_t code : {15, test::tflite::custom, 9999}) {
    x = net.unary(Net::Unary::relu, x);
    net.model.operators.back().code = code;
    net.model.operators.back().custom_name = code == test::tflite::custom ? "Mine" : "";
    x = net.unary(Net::Unary::tanh, x);
  }
  for (const char* name : {"LSH_PROJECTION", "custom operator Mine", "builtin operator 9999"})
    check_refused(net.file(), ErrorKind::unsupported, name);
  CHECK(load_and_run(net.file()).error().items().size() == 3);

  net.model.outputs = {supported};
  CHECK(load_and_run(net.file()));
}

TEST_CASE("a small file cannot decode to an enormous model") {
  // Every entry of the list of tensors is the same table, with a long name.
  constexpr std::size_t count = 4000;
  flat::Value tensors = flat::sequence(count, std::string(4 * count, '\0'));
  const flat::Value tensor = flat::table({{3, flat::text(std::string(30'000, 'x'))}});
  for (std::size_t slot = 16; slot < 16 + 4 * count; slot += 4)
    flat::put32(tensors.bytes, slot, 16 + 4 * count + tensor.entry - slot);
  tensors.bytes += tensor.bytes;
  check_refused(
      flat::file(flat::table({{0, flat::scalar(3)}, {2, flat::objects({flat::table({{0, tensors}})})}}), "TFL3"),
      ErrorKind::invalid, "over and over");
}

TEST_CASE("every truncation of a model is an error") {
  Net net = one_convolution();
  const std::string_view file = net.file();
  REQUIRE(load_and_run(file));
  for (std::size_t size = 0; size < file.size(); ++size) {
    const HostResult<> result = load_and_run(file.substr(0, size));
    REQUIRE_MESSAGE((!result && result.error().kind() == ErrorKind::invalid), size);
  }
}

// The sanitizers are the judges of these two.
TEST_CASE("damaged bytes give an error or a run") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  for (Index variant = 0; variant < 10; ++variant) {
    Net net = sample_net(variant < 5 ? Type::int8 : Type::float32, variant % 5);
    const std::string clean = net.file();
    REQUIRE(load_and_run(clean));
    Index refusals = 0;
    constexpr Index attempts = 300;
    for (Index seed = 0; seed < attempts; ++seed) {
      test::Random random{seed};
      std::string file = clean;
      for (Index left = random.between(1, 4); left > 0; --left) {
        file[static_cast<std::size_t>(random.between(0, std::ssize(file) - 1))] =
            static_cast<char>(random.pick<Index>({0, 1, 127, 128, 255, random.between(0, 255)}));
      }
      refusals += !load_and_run(file, seed % 2 == 0 ? kernels.front() : kernels.back());
    }
    CHECK(refusals > 0);
    CHECK(refusals < attempts);
  }
}

TEST_CASE("well-formed files with senseless fields give an error or a run") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  const char* wider = std::getenv("LAPWING_FUZZ_SEEDS");
  const Index attempts = wider != nullptr ? std::atol(wider) : 2500;
  Index refusals = 0;
  for (Index seed = 0; seed < attempts; ++seed) {
    INFO("seed ", seed);
    test::Random random{seed};
    Net net = sample_net(random.pick({Type::float32, Type::int8, Type::uint8}), seed % 5);
    const auto any = [&](auto& list) -> auto& {
      return list[static_cast<std::size_t>(random.between(0, std::ssize(list) - 1))];
    };
    const auto number = [&] {
      return random.pick<std::int32_t>({0, 0, 1, 1, 2, 3, 5, -1, -2, 300, 1 << 15, INT32_MAX, INT32_MIN});
    };
    const auto id = [&] { return static_cast<Net::Id>(random.between(-1, std::ssize(net.model.tensors) - 1)); };
    for (Index left = random.between(1, 2); left > 0; --left) {
      test::tflite::Tensor& tensor = any(net.model.tensors);
      test::tflite::Operator& node = any(net.model.operators);
      switch (random.between(0, 9)) {
        case 0: tensor.shape.resize(static_cast<std::size_t>(random.between(0, 5)), 1); break;
        case 1: tensor.shape.empty() ? tensor.shape.push_back(0) : (void)(any(tensor.shape) = number()); break;
        case 2: tensor.type = static_cast<Type>(random.between(0, 10)); break;
        case 3:
          tensor.scales.assign(1, random.pick({0.0F, 1e-44F, 1e-20F, 1e-6F, 1e9F, 3e38F})),
              tensor.zero_points.resize(1);
          break;
        case 4:
          if (tensor.data.size() >= 4)
            flat::put32(tensor.data, static_cast<std::size_t>(4 * random.between(0, std::ssize(tensor.data) / 4 - 1)),
                        number());
          break;
        case 5: net.expose(static_cast<Net::Id>(&tensor - net.model.tensors.data())); break;
        case 6: any(node.inputs) = id(); break;
        case 7:
          node.code =
              random.pick({0, 1, 2, 3, 4, 6, 9, 14, 17, 18, 22, 23, 25, 34, 40, 43, 56, 60, 67, 97, 98, 114, 117});
          break;
        default: node.options[static_cast<std::size_t>(random.between(0, 6))] = flat::scalar(number());
      }
    }
    refusals += !load_and_run(net.file(), random.one_in(2) ? kernels.front() : kernels.back());
  }
  CHECK(refusals > attempts / 10);
  CHECK(refusals < attempts - attempts / 10);
}

TEST_CASE("a model loads from any byte offset of read-only memory") {
  constexpr std::size_t size = 1 << 16;
  auto* memory = static_cast<std::byte*>(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(memory != MAP_FAILED);
  for (const Type type : {Type::float32, Type::int8}) {
    Net net = one_convolution(type);
    const Net::Id offsets = net.constant({3});
    net.model.outputs = {net.binary(Net::Binary::multiply, net.model.operators[0].outputs[0], offsets), offsets};
    const std::string& file = net.file();
    Session aligned = net.session(test::all_kernels().back());
    test::fill_inputs(aligned);
    for (std::size_t offset = 0; offset < 16; ++offset) {
      REQUIRE(mprotect(memory, size, PROT_READ | PROT_WRITE) == 0);
      std::memcpy(memory + offset, file.data(), file.size());
      REQUIRE(mprotect(memory, size, PROT_READ) == 0);
      Session session =
          *test::session_of(*test::decode_graph({memory + offset, file.size()}), test::all_kernels().back());
      test::fill_inputs(session);
      CHECK((test::run(session) == test::run(aligned)));
      session.output(1).bytes().front() = {};
    }
  }
  munmap(memory, size);
}

TEST_CASE("float16 weights are widened") {
  Net net;
  const Net::Id halves = net.integers({0x3C00 | 0x3555 << 16, 0x0001 | 0x7BFF << 16, 0xC000 | 0x7C00 << 16});
  net.tensor(halves).type = Type::float16;
  net.tensor(halves).shape = {6};
  net.unary(Net::Unary::relu, halves);
  net.model.operators.back().code = 6;  // DEQUANTIZE
  Session session = net.session();
  CHECK(test::floats_of(test::run(session)[0]) == std::vector<float>{1, 0x1.554p-2F, 0x1p-24F, 65504, -2, INFINITY});
}

TEST_CASE("a transposed convolution's explicit output shape and padding, along either axis") {
  for (const bool down : {false, true}) {
    const auto transposed = [&](bool same, int length) {
      const auto along = [&](int extent) { return Net::Extents{1, down ? extent : 1, down ? 1 : extent, 1}; };
      Net net;
      const Net::Id x = net.input(along(2));
      net.deconv(x, 1, {3, 2, same});
      net.model.operators.back().inputs = {net.integers(along(length)), net.floats(along(3), {1, 10, 100}), x,
                                           net.floats({1}, {0.5F})};
      Session session = net.session(test::all_kernels().back());
      std::ranges::copy(std::vector<float>{1, 2}, session.input().elements<float>()->begin());
      return test::floats_of(test::run(session)[0]);
    };
    CHECK(transposed(false, 5) == std::vector<float>{1.5, 10.5, 102.5, 20.5, 200.5});
    CHECK(transposed(false, 6) == std::vector<float>{1.5, 10.5, 102.5, 20.5, 200.5, 0.5});
    CHECK(transposed(true, 4) == std::vector<float>{1.5, 10.5, 102.5, 20.5});
  }
}

TEST_CASE("the manual lists exactly the operators that are imported") {
  std::istringstream page{test::read_text(LAPWING_SOURCE_DIR "/docs/formats.md")};
  std::vector<std::string> listed;
  for (std::string line; std::getline(page, line);) {
    if (!line.starts_with("| `") || line[3] < 'A' || line[3] > 'Z') continue;
    std::istringstream cell{line.substr(2, line.find('|', 1) - 2)};
    for (std::string gap, name; std::getline(cell, gap, '`') && std::getline(cell, name, '`');) listed.push_back(name);
  }
  std::vector<std::string> imported = test::tflite_operators();
  std::ranges::sort(listed);
  std::ranges::sort(imported);
  CHECK(listed == imported);
}

TEST_CASE("keeping intermediates changes no output, with filters that are all zero") {
  Net net{Type::int8};
  const Net::Id x = net.input({1, 10, 10, 1});
  net.tensor(x) = {"x", {1, 10, 10, 1}, Type::uint8, {0.5F}, {128}};
  const Net::Id levels = net.unary(Net::Unary::quantize, x);
  net.tensor(levels) = {"levels", {1, 10, 10, 1}, Type::int8, {0.5F}, {0}};
  const Net::Id filtered = net.conv(levels, 4, {3, 2});
  std::ranges::fill(std::span{net.tensor(net.operand(1)).data}.subspan(9, 18), 0);
  net.unary(Net::Unary::logistic, filtered);
  Session plain = net.session();
  Session traced = net.session({}, {.keep = {"levels", net.name(filtered)}});
  for (Session* session : {&plain, &traced}) std::ranges::fill(session->input().bytes(), std::byte{50});
  const std::vector<std::string> all = test::run(traced);
  CHECK(all[0] == test::run(plain)[0]);
  CHECK(all[1] == std::string(100, -78));
}

TEST_CASE("a scale per channel and a fused ReLU are right, and on the vector kernels") {
  Net net{Type::int8};
  const Net::Id y = net.conv(net.input({1, 1, 2, 1}), 2, {.fused = Net::Fused::relu});
  net.tensor(0) = {"x", {1, 1, 2, 1}, Type::int8, {1}, {0}};
  net.tensor(net.operand(1)) = {"weights", {2, 1, 1, 1}, Type::int8, {0.5F, 0.01F}, {0, 0}, {2, -100}};
  net.tensor(net.operand(2)).data = std::string(8, 0);
  net.tensor(y) = {"y", {1, 1, 2, 2}, Type::int8, {0.5F}, {-20}};
  for (const Dispatch& kernels : test::all_kernels()) {
    Session session = net.session(kernels);
    std::ranges::copy(test::bytes_of(std::string{10, -7}), session.input().bytes().begin());
    // The real results are 10, -10, -7 and 7.
    CHECK(test::run(session)[0] == std::string{0, -20, -20, -6});
    if (kernels.target().is_vector()) CHECK(session.steps()[0].kernel.starts_with(kernels.isa()));
  }
}

TEST_CASE("float activations run with int8 weights, here in 4 groups of 24 channels") {
  Net net{Type::float32};
  net.conv(net.input({1, 1, 1, 24}), 8, {});
  std::string weights;
  for (int i = 0; i < 8 * 6; ++i) weights += static_cast<char>(5 * i - 100);
  net.tensor(net.operand(1)) = {"weights", {8, 1, 1, 6}, Type::int8, {0.25F}, {0}, weights};
  const std::vector<float> bias = test::floats_of(net.tensor(net.operand(2)).data);
  Session session = net.session();
  test::fill_inputs(session);
  const std::span<float> x = *session.input().elements<float>();
  const std::vector<float> y = test::floats_of(test::run(session)[0]);
  for (std::size_t channel = 0; channel < 8; ++channel) {
    float sum = bias[channel];
    for (std::size_t i = 0; i < 6; ++i)
      sum += 0.25F * static_cast<float>(static_cast<std::int8_t>(weights[channel * 6 + i])) * x[channel / 2 * 6 + i];
    CHECK(y[channel] == doctest::Approx(sum).epsilon(1e-4));
  }
}

TEST_CASE("weights can lie past the end of the flatbuffer") {
  Net net = one_convolution();
  Session inside = net.session();
  constexpr std::uint64_t offset = 4096;
  net.tensor(1).offset = offset;
  std::string file = net.file();
  file.resize(offset);
  check_refused(file, ErrorKind::invalid, "truncated");
  file += net.tensor(1).data;
  Session outside = *test::session_of(*test::decode_graph(test::bytes_of(file)));
  for (Session* session : {&inside, &outside}) test::fill_inputs(*session);
  CHECK(test::run(outside) == test::run(inside));
}

TEST_CASE("a custom operator gives its own shapes, and what it throws is the run's error") {
  Net net{Type::float32};
  net.unary(Net::Unary::relu, net.input({1, 3}));
  net.model.operators.back() = {test::tflite::custom, {0}, {1}, 0, {}, "Last"};
  const CustomOperator last{"Last",
                            [](const CustomCall& call) {
                              const float value = call.inputs[0].elements<float>()->back();
                              if (value < 0) throw std::domain_error{"it is negative"};
                              call.outputs[0].elements<float>()->front() = value;
                            },
                            [](auto /*inputs*/, auto /*options*/) { return std::vector{Shape{1}}; }};
  Session session = net.session({}, {.operators = {last}});
  session.input().elements<float>()->back() = 7;
  CHECK(test::floats_of(test::run(session)[0]) == std::vector{7.0F});
  session.input().elements<float>()->back() = -1;
  CHECK(contains(session.run().error().message(), "it is negative"));
}
