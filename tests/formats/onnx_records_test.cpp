// Every ONNX operator against what ONNX Runtime computed: see onnx/record.py.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <set>
#include <sstream>

#include "lapwing/graph/elements.hpp"
#include "support/backends.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/onnx_records.hpp"

using namespace lapwing;

namespace {

using test::onnx::Record;
using test::onnx::records;

/// Throws what goes wrong. Inputs that a damaged model has changed stay zero.
Session run(const Record& record, const Dispatch& kernels, SessionOptions options = {}) {
  Graph graph = test::decode_graph(record.model, {options.limits}).value();
  const detail::Subgraph& main = graph.subgraphs[0];
  const std::size_t inputs = std::min(main.inputs.size(), record.inputs.size());
  for (std::size_t index = 0; index < inputs; ++index) {
    const detail::Value& input = main.value(main.inputs[index]);
    if (input.free_axes != 0) options.shapes.push_back({input.name, record.inputs[index].spec().shape});
  }
  Session session = test::session_of(std::move(graph), kernels, std::move(options)).value();
  for (std::size_t index = 0; index < inputs; ++index) {
    const AnyView input = session.input(static_cast<Index>(index));
    if (input.spec() == record.inputs[index].spec())
      std::ranges::copy(record.inputs[index].bytes(), input.bytes().begin());
  }
  session.run().value();
  return session;
}

/// Integers must be equal, and floats as near as another order of summation leaves them.
void check_outputs(Session& session, const Record& record) {
  REQUIRE(session.outputs().size() == record.outputs.size());
  for (Index index = 0; const AnyTensor& expected : record.outputs) {
    const AnyView output = session.output(index++);
    REQUIRE(to_string(output.spec()) == to_string(expected.spec()));
    const ElementType type = expected.spec().type;
    Index wrong = 0;
    for (Index element = 0; element < expected.spec().shape.count(); ++element) {
      const auto got = detail::wide_at<double>(type, output.bytes().data(), element);
      const auto wanted = detail::wide_at<double>(type, expected.bytes().data(), element);
      const bool is_near = detail::is_real(type) && std::fabs(got - wanted) <= 2e-5 * (1 + std::fabs(wanted));
      wrong += got == wanted || is_near || (std::isnan(got) && std::isnan(wanted)) ? 0 : 1;
    }
    CHECK_MESSAGE(wrong == 0, "output ", index - 1);
  }
}

}  // namespace

TEST_CASE("ONNX operators give ONNX Runtime's results") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  for (Index number = 0; const Record& record : records()) {
    INFO("record ", number, ": ", record.name);
    Session plain = run(record, kernels.front(), {.fuse = false});
    check_outputs(plain, record);
    Session fused = run(record, kernels.back());
    check_outputs(fused, record);
    // A second run uses what the first one planned.
    fused.run().value();
    check_outputs(fused, record);
    ++number;
  }
}

TEST_CASE("an ONNX model as protobuf text gives the same results") {
  const std::vector<Record> texts = test::onnx::text_records();
  CHECK(texts.size() >= 10);
  for (const Record& record : texts) {
    INFO(record.name);
    Session session = run(record, {});
    check_outputs(session, record);
  }
}

TEST_CASE("the text of an early ONNX model names its types, and a fault in any has its line") {
  const std::string early = R"(ir_version: 3 producer_name: "CNTK"
      graph { node { input: "x" input: "w" output: "y" op_type: "Add" doc_string: "" domain: "" }
              initializer { dims: 2 data_type: FLOAT float_data: [1.5, -2] name: "w" }
              input { name: "x" type { tensor_type { elem_type: FLOAT shape { dim { dim_value: 2 } } } } }
              output { name: "y" } }
      opset_import { version: 7 })";
  // The text need not outlive the graph.
  const Graph graph = test::decode_graph(test::bytes_of(std::string{early})).value();
  Session session = test::session_of(graph).value();
  session.run().value();
  CHECK(session.output().elements<float>().value()[1] == -2);

  const auto refusal = [](std::string_view text) {
    return std::string{test::decode_graph(test::bytes_of(text)).error().message()};
  };
  CHECK(refusal("graph {\n node { optype: 'Relu' } }") ==
        "model: line 2: there is no field 'optype' here; did you mean 'op_type'?");
  CHECK(test::contains(refusal(early.substr(0, 200)), "line 3: "));
  CHECK(test::contains(refusal("ir_version: 8"), "it has no graph"));
  std::string deep = "graph {";
  for (int level = 0; level < 5000; ++level) deep += "node { attribute { g {";
  CHECK(test::contains(refusal(deep), "nest deeper than the limit"));
}

TEST_CASE("QDQ and dynamically quantised graphs multiply integers, with or without fusion") {
  Index products = 0;
  for (const Record& record : records()) {
    if (record.name != "on-integers") continue;
    for (const bool fuse : {false, true}) {
      const Session session = run(record, {}, {.fuse = fuse});
      for (const StepInfo& step : session.steps()) {
        products += step.macs > 0 ? 1 : 0;
        CHECK_MESSAGE((step.macs == 0 || step.multiplies_integers), step.op);
      }
    }
  }
  CHECK(products >= 20);
}

TEST_CASE("weights that a graph dequantises in blocks stay small, with or without fusion") {
  Index graphs = 0;
  for (const Record& record : records()) {
    if (record.name != "on-blocks") continue;
    for (const bool fuse : {false, true}) {
      const Session session = run(record, {}, {.fuse = fuse});
      REQUIRE(session.steps().size() == 1);
      CHECK_MESSAGE(session.steps()[0].op.starts_with("block_"), session.steps()[0].op);
    }
    ++graphs;
  }
  CHECK(graphs >= 6);
}

TEST_CASE("a rotary embedding that is spelled out becomes one step") {
  Index found = 0;
  for (const Record& record : records()) {
    if (record.name != "rotation") continue;
    const Session session = run(record, {});
    for (const StepInfo& step : session.steps()) found += test::contains(step.op, "rotary") ? 1 : 0;
  }
  CHECK(found >= 3);
}

TEST_CASE("every ONNX operator has a record, unless it is random") {
  std::set<std::string> recorded;
  for (const Record& record : records()) {
    std::istringstream names{record.name};
    for (std::string name; names >> name;) recorded.insert(name);
  }
  for (const auto& [family, names] : test::onnx_operators()) {
    if (family == "Random") continue;
    for (const std::string& name : names) CHECK_MESSAGE(recorded.contains(name), name);
  }
}

TEST_CASE("the manual lists the ONNX importer's table") {
  const std::string page = test::read_text(LAPWING_SOURCE_DIR "/docs/onnx.md");
  std::string table = "| Family | Operators |\n|---|---|\n";
  for (const auto& [family, names] : test::onnx_operators()) {
    table.append("| ").append(family).append(" |");
    for (const std::string& name : names) table.append(&name == names.data() ? " `" : ", `").append(name).append("`");
    table += " |\n";
  }
  CHECK_MESSAGE(test::contains(page, table + "\n"), "docs/onnx.md should have:\n", table);
}

TEST_CASE("an ONNX model with a changed byte runs or is refused") {
  const char* more = std::getenv("LAPWING_MUTATIONS");
  const int mutations = more != nullptr ? std::stoi(more) : 6;
  // Low enough that whatever passes is quick to run.
  const Limits limits{.nodes = 500, .tensor_bytes = 1 << 17, .loop_trips = 20};
  std::mt19937 random{1};
  Index ran = 0;
  Index refused = 0;
  std::vector<Record> all = records();
  for (Record& text : test::onnx::text_records()) all.push_back(std::move(text));
  for (Record& record : all) {
    for (int count = 0; count < mutations; ++count) {
      // The numbers that steer an operator are in its inputs as often as in its attributes.
      const std::size_t part = random() % (3 * record.inputs.size() + 1);
      const std::span<std::byte> bytes = part < record.inputs.size() ? record.inputs[part].bytes() : record.model;
      if (bytes.empty()) continue;
      std::byte& victim = bytes[random() % bytes.size()];
      const std::byte original = victim;
      const unsigned changes[] = {
          0, 1, 0x7F, 0xFF, std::to_integer<unsigned>(original) + 1, static_cast<unsigned>(random())};
      victim = static_cast<std::byte>(changes[random() % std::size(changes)]);
      INFO(record.name, ", part ", part, ", byte ", &victim - bytes.data(), " as ", std::to_integer<int>(victim));
      const HostResult<> result = detail::guarded([&] { run(record, {}, {.limits = limits}); });
      ++(result ? ran : refused);
      CHECK((result || std::string_view{result.error().message()}.size() > 10));
      victim = original;
    }
  }
  CHECK(ran > refused / 10);
  CHECK(refused > ran / 10);
}
