// Every operator of ops/list.hpp, loaded, typed and exported. What each should compute is checked with its kernels and
// against the peers' records; here the three ways must agree, and the manual must name it.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include "codegen/operator_samples.hpp"
#include "codegen/tools.hpp"
#include "lapwing/codegen/export.hpp"
#include "support/allocations.hpp"
#include "support/engine.hpp"
#include "support/random.hpp"

using namespace test;
using namespace test::samples;

namespace {

struct Listed {
  std::string type;
  std::vector<Sample> samples;
};

template <OperatorType... Ops>
std::vector<Listed> list_all(TypeList<Ops...> /*list*/) {
  return {{codegen::type_named_by(codegen::signature_with<Ops>()), samples_of(Type<Ops>{})}...};
}

const std::vector<Listed>& all_operators() {
  static const std::vector<Listed> all = list_all(AllOperators{});
  return all;
}

std::shared_ptr<const std::byte> elements_of(const Given& given) {
  std::vector<double> values = given.values;
  Random random{given.spec.shape.count()};
  while (std::ssize(values) < given.spec.shape.count()) {
    values.push_back(is_real(given.spec.type) ? static_cast<double>(random.real(-1, 1))
                                              : static_cast<double>(random.between(-100, 100)));
  }
  const std::shared_ptr<std::byte> elements = allocate_constant(given.spec.bytes());
  store_wide(values.data(), std::ssize(values), given.spec.type, elements.get());
  return elements;
}

/// Adds a sample's node, beside any others.
void add_to(Graph& model, const Sample& sample) {
  if (model.subgraphs.empty()) model.subgraphs.emplace_back();
  Subgraph& graph = model.subgraphs[0];
  Node node{sample.operation.name(), sample.operation};
  const auto name = [&] { return join("t", graph.values.size()); };
  for (const Given& given : sample.inputs) {
    Value value{name(), given.spec};
    if (includes(sample.operation.traits().state, std::ssize(node.inputs))) {
      value.variable = std::ssize(model.variables);
      model.variables.push_back({value.name, value.spec});
    } else if (node.inputs.empty()) {
      graph.inputs.push_back(std::ssize(graph.values));
    } else {
      value.constant = elements_of(given);
    }
    node.inputs.push_back(graph.add(value));
  }
  for (Index output = 0; output < sample.operation.arity().outputs; ++output) {
    Value value{.name = name(), .is_typed = sample.output.has_value()};
    if (sample.output) value.spec = {sample.output->type, {}, sample.output->quantization};
    graph.outputs.push_back(node.outputs.emplace_back(graph.add(value)));
  }
  // What an operator without outputs has done shows in its state.
  const ValueId first = node.inputs[0];
  graph.nodes.push_back(node);
  if (!node.outputs.empty()) return;
  graph.outputs.push_back(graph.add({name(), graph.value(first).spec}));
  graph.nodes.push_back({"read", ops::Copy{}, {first}, {graph.outputs.back()}});
}

Graph graph_of(const Sample& sample) {
  Graph model;
  add_to(model, sample);
  return model;
}

HostResult<ExportedCode> exported(const Graph& model, const std::string& target) {
  static const std::string drop_in = read_text(LAPWING_SOURCE_DIR "/include/lapwing_single.hpp");
  return export_model(model, {.target = target, .name_space = target, .session = {.fuse = false}, .drop_in = drop_in});
}

bool exports(const Sample& sample) {
  const HostResult<ExportedCode> code = exported(graph_of(sample), "generic");
  INFO(std::string{code ? "" : code.error().message()});
  CHECK((code || contains(code.error().message(), "host only")));
  return static_cast<bool>(code);
}

}  // namespace

TEST_CASE("every operator gives the same bytes typed as loaded") {
  for (const Listed& listed : all_operators()) {
    INFO(listed.type);
    for (const Sample& sample : listed.samples) {
      Session session = session_of(graph_of(sample), Scalar{}, {.fuse = false}).value();
      std::vector<std::shared_ptr<const std::byte>> elements;
      std::vector<Spec> inputs;
      for (const Given& given : sample.inputs) {
        inputs.push_back(spec_of(given.spec));
        inputs.back().constant = elements.emplace_back(elements_of(given)).get();
      }
      if (!includes(sample.operation.traits().state, 0))
        std::memcpy(session.input().bytes().data(), inputs[0].constant, session.input().bytes().size());
      session.run().value();
      if (sample.run_typed == nullptr) continue;

      const std::span<std::byte> loaded = session.output().bytes();
      CHECK(std::ranges::count(loaded, loaded[0]) < std::ssize(loaded));
      const Spec output = spec_of(session.output().spec());
      HeapStorage typed{std::ssize(loaded)};
      sample.run_typed({inputs, {&output, 1}}, typed.data()).value();
      CHECK(std::memcmp(typed.data(), loaded.data(), loaded.size()) == 0);
    }
  }
}

TEST_CASE("every operator is inferred and bound again without allocating") {
  const AnyBackend backend;
  for (const Listed& listed : all_operators()) {
    INFO(listed.type);
    for (const Sample& sample : listed.samples) {
      Graph model = graph_of(sample);
      Subgraph& graph = model.subgraphs[0];
      const Node& node = graph.nodes[0];
      for (const ValueId id : sample.output ? std::vector<ValueId>{} : node.outputs)
        graph.value(id).spec = sample.inputs[0].spec;
      Budget budget{{}};
      Preparation operands{{graph, node}, backend, Rounding::tflm, budget, *model.weight_store};
      infer_outputs(node.operation, operands);
      Step step = prepare_step(node, operands);
      const void* packed = step.packed;

      const long before = allocations();
      infer_outputs(node.operation, operands);
      bind_step(step, node.operation, operands);
      CHECK(allocations() == before);
      CHECK(step.packed == packed);
      CHECK(step.has_run());
    }
  }
}

TEST_CASE("every operator that exports computes there what it does when loaded") {
  Graph model;
  for (const Listed& listed : all_operators()) {
    INFO(listed.type);
    for (const Sample& sample : listed.samples) {
      if (exports(sample)) add_to(model, sample);
    }
  }
  const Folder folder;
  for (const char* target : {"generic", "m4"}) folder.write(target, exported(model, target).value().header);
  folder.write("main.cpp", R"(
#include <cstdio>
#include "generic"
#include "m4"
template <class Network>
bool fails() {
  static Network network;
  const auto test = network.self_test();
  if (!test) std::printf("%s in node %d, %s\n", test.message(), static_cast<int>(test.node), test.name.data());
  return !test;
}
int main() { return fails<generic::Network<>>() || fails<m4::Network<>>(); }
)");
  REQUIRE_SUCCESS(shell(folder, {LAPWING_CXX, strict_flags, "-fsanitize=address main.cpp -o main && ./main"}));
  // A board has integers of other sizes.
  if (!lacks(LAPWING_ARM_CXX))
    REQUIRE_SUCCESS(shell(folder, {LAPWING_ARM_CXX, strict_flags, "-mcpu=cortex-m4 -fsyntax-only main.cpp"}));
}

TEST_CASE("the manual lists every operator, and whether it exports") {
  std::vector<std::string> rows;
  std::istringstream page{read_text(LAPWING_SOURCE_DIR "/docs/operators.md")};
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| `")) rows.push_back(line.substr(3, line.find('`', 3) - 3) + line.substr(line.rfind(" | ")));
  }
  std::vector<std::string> expected;
  for (const Listed& listed : all_operators())
    expected.push_back(listed.type + (std::ranges::all_of(listed.samples, exports) ? " | yes |" : " | no |"));
  for (const std::string& row : expected) CHECK_MESSAGE(std::ranges::count(rows, row) == 1, row);
  CHECK(rows.size() == expected.size());
}
