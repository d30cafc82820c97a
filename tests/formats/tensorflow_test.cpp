// The TensorFlow importer: every operator against what TensorFlow computed (see record_tensorflow.py), and graphs as
// people have them.

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <set>

#include "lapwing/formats/tensorflow/net.hpp"
#include "lapwing/host/lines.hpp"
#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/named_records.hpp"

using namespace lapwing;
using detail::join;
using test::bytes_of;
using test::contains;

namespace {

using Record = test::NamedRecord;

Record recorded(const std::string& name) { return test::named_record("tensorflow.bin", name); }

/// Throws what goes wrong. Inputs that a damaged graph has changed stay zero.
Session run(const Record& record, const AnyBackend& backend = {}, SessionOptions options = {}) {
  const Graph graph = test::decode_graph(bytes_of(record.model), {options.limits}).value();
  for (const Record::Tensor& input : record.inputs) options.shapes.push_back({input.name, input.read().spec().shape});
  Session session = test::session_of(graph, backend, options).value();
  std::vector<AnyTensor> inputs;
  for (const Record::Tensor& file : record.inputs) {
    const AnyTensor& given = inputs.emplace_back(file.read());
    const AnyView input = session.input(session.find_input(file.name).value());
    if (input.spec() == given.spec()) std::ranges::copy(given.bytes(), input.bytes().begin());
  }
  // The second run uses what the first one planned.
  for (int turn = 0; turn < 2; ++turn) session.run().value();
  return session;
}

/// Integers must be equal, and floats as near as another order of summation leaves them.
void check_outputs(Session session, const Record& record) {
  REQUIRE(session.outputs().size() == record.outputs.size());
  for (Index port = 0; const Record::Tensor& file : record.outputs) {
    INFO(file.name);
    CHECK(session.outputs()[detail::to_size(port)].name == file.name);
    const AnyView actual = session.output(port++);
    AnyTensor expected = file.read();
    CHECK(to_string(actual.spec()) == to_string(expected.spec()));
    const ElementType type = actual.spec().type;
    const double allowed = type == ElementType::float16 ? 2e-3 : detail::is_real(type) ? 2e-5 : 0;
    Index wrong = 0;
    for (Index at = 0; actual.spec() == expected.spec() && at < actual.spec().shape.count(); ++at) {
      const double wanted = stored_value(expected.view(), at);
      const double got = stored_value(actual, at);
      wrong += got == wanted || std::fabs(got - wanted) <= allowed * (1 + std::fabs(wanted)) ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

std::string node(std::string_view name, std::string_view op, std::initializer_list<std::string_view> inputs = {},
                 std::string_view attributes = "") {
  std::string text = join("node {\n  name: \"", name, "\"\n  op: \"", op, "\"\n");
  for (const std::string_view input : inputs) text += join("  input: \"", input, "\"\n");
  return join(text, "  ", attributes, "\n}\n");
}

std::string attr(std::string_view key, std::string_view value) {
  return join("attr { key: '", key, "' value { ", value, " } } ");
}

std::string constant(std::string_view name, std::string_view tensor) {
  return node(name, "Const", {}, attr("value", join("tensor { ", tensor, " }")));
}

std::string placeholder(std::string_view name, std::string_view shape = "dim { size: 2 }",
                        std::string_view type = "DT_FLOAT") {
  return node(name, "Placeholder", {},
              attr("dtype", join("type: ", type)) + attr("shape", join("shape { ", shape, " }")));
}

const std::string weights = constant("w", "dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: [2, -3]");

/// y = relu(x * w), by way of an Identity.
const std::string small_graph = placeholder("x") + weights + node("scaled", "Mul", {"x", "w:0"}) +
                                node("logits", "Identity", {"scaled"}) + node("y", "Relu", {"logits", "^w"});

HostResult<Session> session_for(const std::string& text, ReadOptions reading = {}, SessionOptions options = {}) {
  return detail::guarded([&] {
    options.limits = reading.limits;
    return test::session_of(test::decode_graph(bytes_of(text), reading).value(), {}, options).value();
  });
}

std::string refusal(const std::string& text, const ReadOptions& reading = {}) {
  const SessionOptions options{.limits = reading.limits};
  return test::refusal_of(test::decode_graph(bytes_of(text), reading), options);
}

/// As in "x > y z".
std::string ports_of(const HostResult<Session>& session) {
  if (!session) return session.error().message();
  std::string text;
  for (const Port& port : session->inputs()) text += port.name + " ";
  text += ">";
  for (const Port& port : session->outputs()) text += " " + port.name;
  return text;
}

/// The last output, for a first input of 1 and 2.
std::vector<float> results_of(HostResult<Session> session) {
  std::ranges::copy(std::vector<float>{1, 2}, session.value().input().elements<float>()->begin());
  return test::floats_of(test::run(*session).back());
}

std::string steps_of(const Session& session) {
  std::string text;
  for (const StepInfo& step : session.steps()) text += step.op + " ";
  return text;
}

}  // namespace

TEST_CASE("every TensorFlow operator gives TensorFlow's results, and the outputs are found") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  std::set<std::string> covered;
  for (const Record& record : test::named_records("tensorflow.bin")) {
    INFO(record.name);
    for (const bool fuse : {false, true}) {
      const SessionOptions options{.fuse = fuse};
      const Dispatch& backend = fuse ? kernels.back() : kernels.front();
      CHECK_NOTHROW(check_outputs(run(record, backend, options), record));
    }
    const detail::MessageFile file{bytes_of(record.model), detail::tensorflow::text_form::graph};
    for (const auto& each : detail::tensorflow::Net{file.bytes(), {}, {}}.nodes) covered.emplace(each.op);
  }
  const std::string page = test::read_text(LAPWING_SOURCE_DIR "/docs/tensorflow.md");
  for (const std::string& name : test::tensorflow_operators()) {
    INFO(name);
    CHECK(covered.contains(name));
    CHECK(contains(page, "`" + name + "`"));
  }
}

TEST_CASE("a frozen layer becomes one step, and computed shapes and constant branches none") {
  const auto steps = [](const char* name) { return steps_of(run(recorded(name))); };
  for (const char* absent : {"multiply", "add", "clamp", "copy", "transpose"})
    CHECK_MESSAGE(!contains(steps("separable_block"), absent), steps("separable_block"));
  for (const char* name :
       {"computed_shapes", "dense_layer_on_a_sequence", "switch_on_a_default", "loop_over_an_array"}) {
    const Session session = run(recorded(name));
    CHECK_MESSAGE(std::ranges::count(session.steps(), true, &StepInfo::is_planned_late) == 0, name);
  }
}

TEST_CASE("a GraphDef's text reads the same however it was saved") {
  std::string windows = "\xEF\xBB\xBF# A comment.\n" + small_graph;
  detail::replace_all(windows, "\n", "\r\n");
  std::string wide = "\xFF\xFE";
  for (const char letter : small_graph) wide += {letter, '\0'};
  const std::string backwards =
      node("y", "Relu", {"scaled"}) + node("scaled", "Mul", {"x", "w"}) + weights + placeholder("x");
  for (const std::string& text : {small_graph, windows, wide, "versions { producer: 27 } library {}" + backwards})
    CHECK(results_of(session_for(text)) == std::vector<float>{2, 0});
  CHECK(refusal("node {\n nme: 'x' }") == "2: model: line 2: there is no field 'nme' here; did you mean 'name'?");
}

TEST_CASE("a GraphDef is cut at the tensors that are named") {
  const std::string training =
      small_graph + placeholder("labels") + node("loss", "SoftmaxCrossEntropyWithLogits", {"logits", "labels"});
  CHECK(refusal(training) == "3: model: SoftmaxCrossEntropyWithLogits 'loss': this operator is unsupported");
  CHECK(ports_of(session_for(small_graph)) == "x > y");
  CHECK(ports_of(session_for(training, {.fetches = {"y:0", "logits", "scaled", "y:0", "x", "w"}})) ==
        "x > y:0 logits scaled x w");
  CHECK(ports_of(session_for(training, {.feeds = {"labels", "x:0"}, .fetches = {"y"}})) == "x:0 labels > y");
  CHECK(results_of(session_for(training, {.fetches = {"y", "logits"}})) == std::vector<float>{2, -6});
  CHECK(results_of(session_for(small_graph, {}, {.keep = {"logits"}})) == std::vector<float>{2, -6});
  CHECK(results_of(session_for(small_graph, {.fetches = {"logits"}}, {.keep = {"scaled"}})) ==
        std::vector<float>{2, -6});

  const SessionOptions pair{.shapes = {{"scaled", {2}}}};
  CHECK(ports_of(session_for(small_graph, {.feeds = {"scaled"}}, pair)) == "scaled > y");
  CHECK(results_of(session_for(small_graph, {.feeds = {"scaled"}}, pair)) == std::vector<float>{1, 2});
  CHECK(ports_of(session_for(small_graph, {.feeds = {"w"}})) == "x w > y");
  CHECK(refusal(small_graph, {.fetches = {"logit"}}) == "2: model: no tensor is named 'logit'; did you mean 'logits'?");
  CHECK(contains(refusal(small_graph, {.feeds = {"x:first"}}), "no tensor is named 'x:first'"));
  CHECK(contains(refusal(small_graph, {.fetches = {"y:1"}}), "Relu 'y': has at most 1 outputs, not 2"));
}

TEST_CASE("a default is a constant until it is fed") {
  const Record record = recorded("switch_on_a_default");
  CHECK(ports_of(session_for(record.model)) == "x0 > y0");
  // The branch for training is needed then, and has an operator that is unsupported.
  CHECK(contains(refusal(record.model, {.feeds = {"is_training"}}), "Lgamma"));
  CHECK(contains(refusal(record.model, {.fetches = {"cond_2/Lgamma"}}), "lies in a branch that is never taken"));
  CHECK(contains(refusal(record.model, {.feeds = {"is_training"}, .fetches = {"cond_2/Lgamma"}}),
                 "lies inside a branch"));
}

TEST_CASE("an input has the shape that the file states, or any") {
  const auto input_of = [](const std::string& text) {
    const Graph graph = test::decode_graph(bytes_of(text + node("y", "Shape", {"x"}))).value();
    const detail::Value& input = graph.subgraphs[0].value(graph.subgraphs[0].inputs.at(0));
    return join(to_string(input.spec), " ", input.free_axes == detail::any_axes ? "any" : join(input.free_axes));
  };
  CHECK(input_of(placeholder("x", "dim { size: -1 } dim { size: 3 } dim {}", "DT_INT64")) == "int64[1x3x0] 1");
  CHECK(input_of(placeholder("x", "unknown_rank: true")) == "float32[scalar] any");
  CHECK(input_of(placeholder("x", "") + "versions { producer: 21 }") == "float32[scalar] any");
  CHECK(input_of(placeholder("x", "") + "versions { producer: 22 }") == "float32[scalar] 0");
  CHECK(input_of(node("x", "Placeholder", {},
                      attr("dtype", "type: DT_UINT8") +
                          attr("_output_shapes", "list { shape { dim { size: 5 } } }"))) == "uint8[5] 0");

  const std::string decoded =
      placeholder("file", "", "DT_STRING") + node("x", "DecodeJpeg", {"file"}, attr("channels", "i: 3"));
  CHECK(input_of(decoded) == "uint8[1x1x1x3] 6");
  Session session = session_for(decoded + node("y", "Identity", {"x"}), {}, {.shapes = {{"x", {1, 4, 5, 3}}}}).value();
  CHECK(session.output().spec().shape == Shape{4, 5, 3});
  CHECK(contains(refusal(decoded + node("y", "Shape", {"x"}), {.feeds = {"file"}}), "give the image to 'x'"));
}

TEST_CASE("what is not frozen is refused with the way to freeze it") {
  const std::string variable = node("w", "VariableV2", {}, attr("dtype", "type: DT_FLOAT_REF"));
  const std::string handle = placeholder("h", "", "DT_RESOURCE") + node("w", "ReadVariableOp", {"h"});
  for (const std::string& unfrozen : {variable, handle}) {
    const std::string message = refusal(placeholder("x") + unfrozen + node("y", "Mul", {"x", "w"}));
    CHECK((message.starts_with("3: model: the graph has variables, such as '") && contains(message, "freeze_graph")));
  }
  // One that no result needs is a leftover.
  CHECK(ports_of(session_for(small_graph + node("step", "VariableV2") + node("step/read", "Identity", {"step"}))) ==
        "x > y");

  // A node of 9 bytes, in a graph, in a MetaGraphDef, in a SavedModel.
  const std::string meta_graph = "\022\013\012\011\012\001x\022\004NoOp";
  const std::string saved_model = "\010\001\022\015" + meta_graph;
  CHECK(refusal(meta_graph).starts_with("3: model: this is a TensorFlow MetaGraphDef"));
  CHECK(refusal("meta_info_def {}").starts_with("3: model: this is a TensorFlow MetaGraphDef"));
  CHECK(refusal("saved_model_schema_version: 1").starts_with("3: model: this is a TensorFlow SavedModel"));
  const test::Folder folder;
  folder.write("saved_model.pb", saved_model);
  const HostResult<Graph> whole = test::read_graph(folder / "");
  CHECK((whole.error().kind() == ErrorKind::unsupported && contains(whole.error().message(), "from_saved_model")));
}

TEST_CASE("a GraphDef's faults and blockers are named") {
  const std::string x = placeholder("x");
  const auto with_weights = [&](std::string_view tensor) {
    return x + constant("w", tensor) + node("y", "Mul", {"x", "w"});
  };
  const std::string image = placeholder("x", "dim { size: 1 } dim { size: 4 } dim { size: 4 } dim { size: 2 }");
  const auto pooled = [&](std::string_view taps, std::string_view more = "") {
    return image + node("y", "MaxPool", {"x"},
                        join(attr("ksize", taps), attr("strides", "list { i: [1, 1, 1, 1] }"),
                             attr("padding", "s: 'VALID'"), more));
  };
  const std::pair<std::string, const char*> faults[] = {
      {x + node("y", "Mul", {"x", "w"}), "2: model: Mul 'y': its input 'w' does not exist"},
      {x + x, "2: model: two nodes are named 'x'"},
      {x + node("a", "Add", {"x", "b"}) + node("b", "Relu", {"a"}), "2: model: the graph has a cycle"},
      {x + node("y", "Relu", {"x", "^y"}), "2: model: the graph has a cycle"},
      {x + node("y", "Mul", {"x"}), "2: model: Mul 'y': needs 2 inputs but has 1"},
      {x + node("y", "Relu", {"x:1"}), "2: model: Placeholder 'x': it has no output 1"},
      {x, "2: model: no output was found"},
      {"library {}", "2: model: the graph has no nodes"},
      {with_weights("dtype: DT_INT32"), "2: model: Mul 'y': input 1 must be float32, not int32"},
      {with_weights("dtype: DT_FLOAT tensor_content: 'abc'"),
       "2: model: Const 'w': float32[scalar] needs 4 bytes, and it has 3"},
      {with_weights("dtype: DT_FLOAT float_val: [1, 2]"),
       "2: model: Const 'w': float32[scalar] takes 1 values, and it has 2"},
      {with_weights("dtype: DT_FLOAT int_val: 1"), "2: model: Const 'w': its values are not listed as float32"},
      {with_weights("dtype: DT_FLOAT tensor_shape { dim [{ size: 100000 }, { size: 100000 }] }"),
       "2: model: Const 'w': a tensor of shape 100000x100000 exceeds"},
      {with_weights("dtype: DT_STRING tensor_content: '0123456789abcdef'"),
       "3: model: Const 'w': strings in tensor_content"},
      {with_weights("dtype: DT_COMPLEX128"), "3: model: Const 'w': DT_COMPLEX128 tensors are unsupported"},
      {pooled("list { i: [1, 1, 1, 2] }"),
       "3: model: MaxPool 'y': ksize along the batch or the channels is unsupported"},
      {pooled("list { i: [2, 2] }"), "2: model: MaxPool 'y': ksize needs 4 entries, not 2"},
      {pooled("list { i: [1, 0, 2, 1] }"), "2: model: MaxPool 'y': ksize must be from 1 to 32768"},
      {pooled("f: 2"), "2: model: MaxPool 'y': the attribute 'ksize' must hold integers"},
      {pooled("list { i: [1, 2, 2, 1] }", attr("data_format", "s: 'NCHW_VECT_C'")),
       "3: model: MaxPool 'y': the data format"},
      {x + node("y", "Merge", {"x", "x"}), "3: model: Merge 'y': it is no part of a branch or a loop"},
      {x + node("y", "PartitionedCall", {"x"}, attr("f", "func { name: 'f' }")),
       "2: model: the graph's library has no function 'f'"},
  };
  for (const auto& [text, start] : faults) CHECK(refusal(text).substr(0, std::strlen(start)) == start);

  const std::string blockers =
      refusal(x + node("a", "Lgamma", {"x"}) + node("b", "Relu", {"a"}) + node("c", "Zeta", {"b", "x"}));
  CHECK((blockers.starts_with("3: ") && contains(blockers, "Lgamma 'a'") && contains(blockers, "Zeta 'c'")));
}

TEST_CASE("a GraphDef keeps to the limits on nodes and nesting") {
  CHECK(contains(refusal(small_graph, {.limits = {.nodes = 4}}), "more than the limit of 4 nodes"));
  CHECK(contains(refusal(small_graph, {.limits = {.nodes = 100}, .fetches = {"y:60000"}}),
                 "more than the limit of 100 nodes"));
  CHECK(contains(refusal(recorded("nested_branches").model, {.limits = {.nesting = 1}}), "limit of 1"));
  const std::string endless =
      "library { function { signature { name: 'f' input_arg { name: 'a' } output_arg { name: 'r' } }"
      "node_def { name: 'again' op: 'f' input: 'a' } ret { key: 'r' value: 'again:r:0' } } }";
  CHECK(contains(refusal(placeholder("x") + node("y", "f", {"x"}) + endless), "limit of 32"));
}

TEST_CASE("a damaged GraphDef gives an error or a result, and nothing worse") {
  test::Random random{7};
  Index ran = 0;
  Index refused = 0;
  for (const Record& record : test::named_records("tensorflow.bin")) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      Record damaged = record;
      const auto place = detail::to_size(random.between(0, std::ssize(record.model) - 1));
      damaged.model[place] =
          static_cast<char>(random.pick<Index>({0, 1, 2, 5, 127, record.model[place] + 1, random.between(0, 255)}));
      if (attempt == 0) damaged.model.resize(place + 1);
      const Limits limits{.nodes = 5000, .tensor_bytes = 1 << 18, .loop_trips = 20};
      ++(detail::guarded([&] { run(damaged, {}, {.limits = limits}); }) ? ran : refused);
    }
  }
  CHECK(refused > ran / 4);
  CHECK(ran > refused / 20);
}
