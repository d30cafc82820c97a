// Every TFLite operator against what TFLite Micro and LiteRT's reference kernels computed: see record_peers.py.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <set>

#include "support/backends.hpp"
#include "support/engine.hpp"
#include "support/peer_records.hpp"
#include "support/random.hpp"

using namespace lapwing;
using test::Record;
using test::records;

namespace {

/// Integers must be equal, and floats as near as another order of summation leaves them.
Index differences(const AnyView& output, std::string_view expected) {
  REQUIRE(output.bytes().size() == expected.size());
  Index count = 0;
  if (output.spec().type == ElementType::float32 || output.spec().type == ElementType::complex64) {
    for (std::size_t index = 0; index < expected.size() / 4; ++index) {
      float value = 0;
      std::memcpy(&value, &expected[4 * index], sizeof value);
      count += !(std::fabs(detail::as<float>(output.bytes().data())[index] - value) <= 1e-5F * (1 + std::fabs(value)));
    }
  } else {
    for (std::size_t index = 0; index < expected.size(); ++index)
      count += static_cast<char>(output.bytes()[index]) != expected[index];
  }
  return count;
}

void replay(const Record& record, const Dispatch& kernels, Rounding rounding, const std::string& expected) {
  INFO(record.name, " on ", std::string{kernels.isa()}, " as ", std::string{name_of(rounding)});
  HostResult<Graph> graph = test::decode_graph(test::bytes_of(record.model));
  HostResult<Session> session = graph ? test::session_of(*graph, kernels, {.rounding = rounding}) : graph.error();
  CHECK_MESSAGE(session, std::string{session.error().message()});
  if (!session) return;
  REQUIRE(session->input().bytes().size() == record.input.size());
  // The second pass shows that a reset restores the state.
  for (int pass = 0; pass < 2; ++pass, session->reset()) {
    for (std::size_t at = 0; at < expected.size();) {
      std::ranges::copy(test::bytes_of(record.input), session->input().bytes().begin());
      session->run().value();
      for (Index index = 0; index < std::ssize(session->outputs()); ++index) {
        const AnyView output = session->output(index);
        CHECK(differences(output, std::string_view{expected}.substr(at, output.bytes().size())) == 0);
        at += output.bytes().size();
      }
    }
  }
  std::string shapes;
  for (Index index = 0; index < std::ssize(session->outputs()); ++index) {
    const Shape shape = session->output(index).spec().shape;
    shapes += shape.rank() == 0 ? "[]" : detail::join("[", shape, "]");
  }
  if (!record.shapes.empty()) CHECK(shapes == record.shapes);
}

}  // namespace

TEST_CASE("each rounding gives its runtime's bytes") {
  std::set<std::string> disputed;
  for (const Record& record : records()) {
    const std::string operators = record.name.substr(0, record.name.find(','));
    const bool has_matrix = test::contains(operators, "FULLY_CONNECTED");
    for (const Dispatch& kernels : test::all_kernels()) {
      replay(record, kernels, Rounding::litert, record.litert.empty() ? record.tflm : record.litert);
      // Where TFLite Micro has no kernel, `tflm` is LiteRT with double rounding, which only its matrix product lacks.
      if (record.tflm.empty() && has_matrix && !test::contains(record.name, "float32")) continue;
      const std::string& tflm = record.tflm.empty() ? record.litert : record.tflm;
      replay(record, kernels, Rounding::tflm, tflm);
      if (!has_matrix && !test::contains(operators, "CONV") && operators != "BATCH_MATMUL")
        replay(record, kernels, Rounding::fp32, tflm);
    }
    if (!record.tflm.empty() && record.tflm != record.litert && test::contains(record.name, ", int8"))
      disputed.insert(operators);
  }
  // The records can tell the runtimes apart.
  for (const char* operators : {"FULLY_CONNECTED", "FULLY_CONNECTED then MUL"}) CHECK(disputed.count(operators) == 1);
}

TEST_CASE("composites become whole operators, and weights in blocks stay small") {
  const std::pair<const char*, const char*> wholes[] = {
      {"odml.rms_norm", "rms_norm"}, {"odml.group_norm", "layer_norm"}, {"odml.scaled_dot", "attention"}};
  Index composites = 0;
  std::set<std::string> on_blocks;
  for (const Record& record : records()) {
    const bool has_composite = test::contains(record.model, "odml.");
    if (!has_composite && !test::contains(record.name, "FULLY_CONNECTED,") && !test::contains(record.name, "LOOKUP,"))
      continue;
    const Session session = test::session_of(test::decode_graph(test::bytes_of(record.model)).value(), {}, {}).value();
    std::string steps;
    for (const StepInfo& step : session.steps()) steps += step.op + " ";
    if (test::contains(steps, "block_")) on_blocks.insert(steps);
    for (const auto& [name, whole] : wholes) {
      if (!test::contains(record.model, name)) continue;
      CHECK_MESSAGE(test::contains(steps, whole), steps);
      for (const char* part : {"broadcast", "transpose", "sum", "matmul"})
        CHECK_MESSAGE(!test::contains(steps, part), steps);
      ++composites;
    }
  }
  CHECK(composites >= 5);
  CHECK(on_blocks.contains("block_gather "));
  CHECK(on_blocks.contains("round_blocks block_product "));
}

TEST_CASE("every operator has a record") {
  std::string names = " ";
  for (const Record& record : records()) names += record.name.substr(0, record.name.find(',')) + " ";
  for (const std::string& name : test::tflite_operators()) CHECK_MESSAGE(test::contains(names, " " + name + " "), name);
}

TEST_CASE("a damaged model of any operator gives an error or a run") {
  const Limits limits{.nodes = 2000, .tensor_bytes = 1 << 20, .loop_trips = 50};
  test::Random random{1};
  Index runs = 0;
  for (const Record& record : records()) {
    for (int trial = 0; trial < 4; ++trial) {
      std::string file = record.model;
      // Most words of these files are small numbers: indices, extents and options.
      file[detail::to_size(4 * random.between(2, std::ssize(file) / 4 - 1))] = static_cast<char>(random.between(0, 5));
      INFO(record.name);
      HostResult<Graph> graph = test::decode_graph(test::bytes_of(file), {limits});
      HostResult<Session> session = graph ? test::session_of(*graph, {}, {.limits = limits}) : graph.error();
      runs += session && session->run() ? 1 : 0;
    }
  }
  CHECK(runs > 500);
}

TEST_CASE("a loop stops at its limit, and the session goes on") {
  const Record record = test::record_of("WHILE");
  Session session =
      *test::session_of(*test::decode_graph(test::bytes_of(record.model)), {}, {.limits = {.loop_trips = 5}});
  (*session.input().elements<std::int32_t>())[0] = 6;
  CHECK(test::contains(session.run().error().message(), "limit of 5 trips"));
  (*session.input().elements<std::int32_t>())[0] = 5;
  CHECK(session.run());
}

TEST_CASE("sessions of one graph have their own state") {
  const Record record = test::record_of("UNIDIRECTIONAL_SEQUENCE_LSTM, int8");
  const Graph graph = *test::decode_graph(test::bytes_of(record.model));
  Session sessions[] = {*test::session_of(graph), *test::session_of(graph)};
  for (Session& session : sessions) {
    std::ranges::copy(test::bytes_of(record.input), session.input().bytes().begin());
    session.run().value();
    CHECK(differences(session.output(), record.tflm.substr(0, record.tflm.size() / 3)) == 0);
  }
}
