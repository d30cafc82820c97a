// The Caffe2 importer: every operator against what Caffe2 computed (see record_caffe2.py), and nets as people have
// them.

#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "lapwing/formats/caffe2/net.hpp"
#include "lapwing/host/lines.hpp"
#include "lapwing/io/blobs.hpp"
#include "support/backends.hpp"
#include "support/caffe2_records.hpp"
#include "support/files.hpp"
#include "support/net.hpp"

using namespace lapwing;
using detail::join;
using test::bytes_of;
using test::contains;

namespace {

using test::caffe2::Record;
using test::caffe2::records;

HostResult<Graph> graph_of(std::string_view predict, std::string_view init = {}) {
  ReadOptions options;
  options.init_net_bytes = bytes_of(init);
  return test::decode_graph(bytes_of(predict), options);
}

/// Caffe2's two engines round levels in their own ways, so those may differ by one step. Other integers are exact.
Index differences(AnyView actual, AnyView expected) {
  Index count = 0;
  for (Index offset = 0; offset < expected.spec().shape.count(); ++offset) {
    const double wanted = stored_value(expected, offset);
    const double allowed = detail::is_real(actual.spec().type) ? 2e-5 * (1 + std::fabs(wanted))
                           : is_quantized(actual.spec())       ? 1
                                                               : 0;
    count += std::fabs(stored_value(actual, offset) - wanted) <= allowed ? 0 : 1;
  }
  return count;
}

/// Returns the outputs' bytes.
std::vector<std::string> check_record(const Record& record, const AnyBackend& backend, bool fuse) {
  const Graph graph = graph_of(record.predict, record.init).value();
  const std::vector<AnyTensor> inputs = detail::caffe2::parse_tensor_protos(bytes_of(record.inputs));
  SessionOptions options{.fuse = fuse};
  for (const AnyTensor& input : inputs)
    options.shapes.push_back({join("x", options.shapes.size()), input.spec().shape});
  Session session = test::session_of(graph, backend, options).value();
  for (Index port = 0; const AnyTensor& input : inputs) {
    REQUIRE(session.input(port).spec() == input.spec());
    std::ranges::copy(input.bytes(), session.input(port++).bytes().begin());
  }
  std::vector<std::string> results = test::run(session);
  for (Index port = 0; AnyTensor & expected : detail::caffe2::parse_tensor_protos(bytes_of(record.outputs))) {
    INFO("output ", port);
    const AnyView actual = session.output(port++);
    CHECK(to_string(actual.spec()) == to_string(expected.spec()));
    if (actual.spec().shape == expected.spec().shape) CHECK(differences(actual, expected.view()) == 0);
  }
  return results;
}

std::string op(std::string_view type, std::initializer_list<std::string_view> inputs, std::string_view output,
               std::string_view arguments = "") {
  std::string text = "op {\n";
  for (const std::string_view input : inputs) text += join("  input: \"", input, "\"\n");
  return join(text, "  output: \"", output, "\"\n  type: \"", type, "\"\n  ", arguments, "\n}\n");
}

std::string given(std::string_view name, std::string_view shape, std::string_view values) {
  return op("GivenTensorFill", {}, name,
            join("arg { name: 'shape' ints: [", shape, "] } arg { name: 'values' floats: [", values, "] }"));
}

/// y = relu(2 * x[0] - x[1] + 0.5), for each pixel, written over the convolution's output.
const std::string predict_net =
    "name: \"small\"\n" + op("Conv", {"data", "w", "b"}, "y", "arg { name: 'kernel' i: 1 }") + op("Relu", {"y"}, "y");
const std::string init_net = given("w", "1, 2, 1, 1", "2, -1") + given("b", "1", "0.5");

std::vector<float> results_of(const HostResult<Graph>& graph, const std::string& name = "y") {
  Session session = test::session_of(graph.value(), {}, {.shapes = {{"data", {1, 2, 1, 2}}}, .keep = {name}}).value();
  std::ranges::copy(std::vector<float>{1, -1, 1, 3}, session.input().elements<float>()->begin());
  return test::floats_of(test::run(session).at(detail::to_size(*session.find_output(name))));
}

/// Why a net gives no session, after the exit code that the program would have.
std::string refusal(std::string_view predict, std::string_view init = {}, std::vector<InputShape> shapes = {}) {
  const HostResult<Session> session = detail::guarded(
      [&] { return test::session_of(graph_of(predict, init).value(), {}, {.shapes = shapes}).value(); });
  return session ? "none"
                 : join(session.error().kind() == ErrorKind::unsupported ? "3: " : "2: ", session.error().message());
}

const detail::Value& first_input(const Graph& graph) {
  return graph.subgraphs[0].value(graph.subgraphs[0].inputs.at(0));
}

}  // namespace

TEST_CASE("every operator gives Caffe2's results, and the same levels on all kernels") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  // No peer has the same random numbers, and the copies need a GPU.
  std::set<std::string> covered{"GaussianFill", "MSRAFill",     "UniformFill",
                                "XavierFill",   "CopyCPUToGPU", "CopyGPUToCPU"};
  std::size_t turn = 0;
  for (const Record& record : records()) {
    INFO(record.name);
    std::vector<std::string> plain;
    std::vector<std::string> fast;
    CHECK_NOTHROW(plain = check_record(record, {}, false));
    CHECK_NOTHROW(fast = check_record(record, kernels[turn++ % kernels.size()], true));
    if (record.name.starts_with("Int8Conv") || record.name.starts_with("Int8FC")) CHECK((plain == fast));
    for (const std::string& net : {record.init, record.predict}) {
      for (const detail::caffe2::OperatorDef& each : detail::caffe2::parse_net(bytes_of(net), {}).operators)
        covered.insert(each.type);
    }
  }
  const std::string page = test::read_text(LAPWING_SOURCE_DIR "/docs/caffe2.md");
  for (const std::string& name : test::caffe2_operators()) {
    INFO(name);
    CHECK(covered.contains(name));
    CHECK(contains(page, "`" + name + "`"));
  }
}

TEST_CASE("a blob's name stands for its last contents, and earlier ones have a number") {
  const HostResult<Graph> graph = graph_of(predict_net, init_net);
  CHECK(results_of(graph) == std::vector<float>{1.5F, 0});
  CHECK(results_of(graph, "y#1") == std::vector<float>{1.5F, -4.5F});
  CHECK(results_of(graph_of(op("Negative", {"data"}, "data") + predict_net, init_net), "data") ==
        std::vector<float>{-1, 1, -1, -3});
  CHECK(graph->format == "caffe2");
  CHECK(graph->rounding == Rounding::fp32);
}

TEST_CASE("a net's text reads the same however it was saved") {
  const std::string loose = R"(# A comment, with "a quote.
      op: < input: ["data", 'w', "\142"]; output: "\x79" type: "Co" "nv", engine: ""
            device_option { device_type: 0 extra_info: ["}"] } arg [{name: "kernel" i: 0x1}] >
      op{input:"y"output:"y"type:"Clip"arg{name:"min"f:0e0f}arg{name:"max"f:inf}} external_output: "y")";
  std::string windows = "\xEF\xBB\xBF" + predict_net;
  detail::replace_all(windows, "\n", "\r\n");
  std::string wide = "\xFF\xFE";
  for (const char letter : predict_net) wide += {letter, '\0'};
  for (const std::string& text : {loose, windows, wide})
    CHECK(results_of(graph_of(text, init_net)) == std::vector<float>{1.5F, 0});

  CHECK(contains(refusal("op {\n inptu: 'x' }"),
                 "2: model: line 2: there is no field 'inptu' here; did you mean 'input'?"));
  CHECK(contains(refusal("op { input: 'x\n' }"), "line 1: a string has no closing quote"));
  CHECK(contains(refusal("op { input: x }"), "'input' takes a quoted string"));
  CHECK(contains(refusal("op { arg { i: 1.5 } }"), "'1.5' is not a whole number"));
  CHECK(contains(refusal("op { type: 'Relu'"), "the text ends too early"));
  std::string deep;
  for (int level = 0; level < 5000; ++level) deep += "arg {";
  CHECK(contains(refusal(deep), "nest deeper than the limit"));
}

TEST_CASE("an input is found behind an exporter's stand-in, and its readers tell its axes") {
  const std::string zero = op("ConstantFill", {}, "data", "arg { name: 'shape' ints: 1 }");
  for (const std::string& stand_in : {std::string{}, zero, given("data", "1, 2, 1, 1", "7, 8")}) {
    const Graph graph = graph_of(predict_net, init_net + stand_in).value();
    CHECK(graph.subgraphs[0].inputs.size() == 1);
    CHECK(first_input(graph).name == "data");
    CHECK(first_input(graph).free_axes == 0b1101);
    CHECK(results_of(graph) == std::vector<float>{1.5F, 0});
  }
  CHECK(refusal(predict_net, init_net + given("data", "1, 2, 1, 1", "7, 8")) == "none");
  const Graph reordered = graph_of(op("NHWC2NCHW", {"image"}, "data") + predict_net, init_net).value();
  CHECK(first_input(reordered).spec.shape == Shape{1, 0, 0, 2});
  CHECK(first_input(graph_of(op("Softmax", {"x"}, "y")).value()).free_axes == detail::any_axes);
  CHECK(first_input(graph_of(op("Int8Relu", {"x"}, "y")).value()).spec.type == ElementType::uint8);
}

TEST_CASE("random fills are seeded, and have the spread that Caffe2 gives them") {
  const std::pair<const char*, double> deviations[] = {{"GaussianFill", 1},
                                                       {"MSRAFill", std::sqrt(2.0 / 400)},
                                                       {"UniformFill", std::sqrt(1.0 / 12)},
                                                       {"XavierFill", std::sqrt(1.0 / 100)}};
  for (const auto& [type, deviation] : deviations) {
    const std::string init = op(type, {}, "w", "arg { name: 'shape' ints: [100, 25, 2, 2] }");
    const auto draw = [&] { return results_of(graph_of(op("Relu", {"data"}, "y"), init), "w"); };
    double sum = 0;
    double squares = 0;
    for (const float value : draw()) {
      sum += static_cast<double>(value) / 1e4;
      squares += static_cast<double>(value * value) / 1e4;
    }
    CHECK(std::fabs(std::sqrt(squares - sum * sum) / deviation - 1) < 0.03);
    CHECK(draw() == draw());
  }
}

TEST_CASE("what is missing, mismatched or unsupported is named") {
  const std::vector<InputShape> image{{"data", {1, 2, 3, 3}}};
  CHECK(contains(refusal(predict_net, init_net), "2: model: Conv 'y#1': the net states no shape for 'data'"));
  CHECK(contains(refusal(op("Conv1D", {"data", "w"}, "y"), given("w", "1, 2, 1", "2, -1")), "no shape for 'data'"));
  CHECK(contains(refusal(predict_net, "", image), "give the net's init net"));
  CHECK(contains(refusal(predict_net, given("b", "1", "0"), image), "the init net does not fill 'w'"));
  CHECK(contains(refusal(init_net, predict_net), "this is an init net"));
  CHECK(contains(refusal(predict_net, given("w", "1, 2, 1, 1", "2")),
                 "GivenTensorFill 'w': it has 1 values, but float32[1x2x1x1] takes 2"));
  CHECK(contains(refusal(predict_net, given("w", "100000, 100000, 100000", "2")), "exceeds the limit"));
  CHECK(
      contains(refusal(predict_net, init_net, {{"data", {1, 3, 3, 2}}}), "do not fit an NCHW input of shape 1x3x3x2"));
  CHECK(contains(refusal(predict_net + "external_output: 'z'", init_net), "no operator writes the output 'z'"));
  CHECK(contains(refusal(op("Conv", {"data"}, "y")), "needs 2 inputs but has 1"));

  const std::string blockers =
      refusal(op("Dropout", {"data"}, "a") + op("LC", {"a"}, "b") + op("Glu", {"b"}, "c"), "", image);
  CHECK(blockers.starts_with("3: "));
  for (const char* part : {"Dropout 'a': training is unsupported", "LC 'b'", "Glu 'c'"})
    CHECK(contains(blockers, part));
  CHECK(refusal(predict_net + op("Accuracy", {"y", "y"}, "z") + "external_output: 'y'", init_net, image) == "none");
}

TEST_CASE("a damaged net gives an error or a result, and nothing worse") {
  test::Random random{5};
  Index refused = 0;
  for (const Record& record : records()) {
    SessionOptions options{.limits = {.tensor_bytes = 1 << 20}};
    for (const AnyTensor& input : detail::caffe2::parse_tensor_protos(bytes_of(record.inputs)))
      options.shapes.push_back({join("x", options.shapes.size()), input.spec().shape});
    for (int attempt = 0; attempt < 6; ++attempt) {
      Record damaged = record;
      std::string& file = attempt == 0 ? damaged.init : damaged.predict;
      const auto place = detail::to_size(random.between(0, std::ssize(file) - 1));
      file[place] = static_cast<char>(random.pick<Index>({0, 1, 2, 5, 127, random.between(0, 255)}));
      if (attempt == 1) file.resize(place + 1);
      const auto run = [&] {
        test::session_of(graph_of(damaged.predict, damaged.init).value(), {}, options).value().run().value();
      };
      refused += detail::guarded(run) ? 0 : 1;
    }
  }
  CHECK(refused > std::ssize(records()));
}

TEST_CASE("a blob is written as Caffe2 writes it") {
  using namespace std::string_literals;
  const auto tensor = [](std::string_view text) { return detail::caffe2::parse_tensor_protos(bytes_of(text)).at(0); };
  AnyTensor reals = tensor("protos { dims: [1, 2] float_data: [1, -2] }");
  CHECK(
      detail::caffe2::encode_blob(reals.view(), "y") ==
      "\012\001y\022\006Tensor\032\037\010\001\010\002\020\001\032\010\000\000\200\077\000\000\000\300\072\001yB\002\010\000Z\004\010\000\020\002x\000"s);
  AnyTensor levels{{ElementType::uint8, {2}, {{0.5F}, {3}}}};
  levels.bytes()[1] = std::byte{200};
  CHECK(
      detail::caffe2::encode_blob(levels.view(), "q") ==
      "\012\001q\022\015Int\070TensorCPU\052\042\010\002\020\010\031\000\000\000\000\000\000\340\077\041\000\000\000\000\000\000\010\100\050\000\062\003\000\310\001\072\001q\100\006"s);
  CHECK_THROWS_WITH(tensor("protos { dims: 3 data_type: INT32 int32_data: 1 }"),
                    doctest::Contains("it has 1 elements, but int32[3] takes 3"));
}

TEST_CASE("a LayerNorm with elementwise_affine is refused without its scale and bias") {
  const std::string_view affine = "arg { name: 'elementwise_affine' i: 1 }";
  const std::string weights = given("g", "2", "1, 2") + given("b", "2", "0, 1");
  const std::vector<InputShape> shapes{{"data", {1, 2}}};
  CHECK(refusal(op("LayerNorm", {"data", "g", "b"}, "y", affine), weights, shapes) == "none");
  CHECK(contains(refusal(op("LayerNorm", {"data"}, "y", affine), weights, shapes), "input 1 is missing"));
  CHECK(contains(refusal(op("LayerNorm", {"data", "g"}, "y", affine), weights, shapes), "input 2 is missing"));
}
