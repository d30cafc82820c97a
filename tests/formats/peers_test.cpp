// Every TFLite operator against what TFLite Micro and LiteRT's reference kernels computed: see record_peers.py.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <set>

#include "support/backends.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"

using namespace lapwing;

namespace {

struct Record {
  std::string name;
  std::string model;
  std::string input;
  std::string tflm;
  std::string litert;
  std::string shapes;
};

std::vector<Record> records() {
  const char* wider = std::getenv("LAPWING_PEER_RECORDS");
  const std::string file = test::read_text(wider != nullptr ? wider : LAPWING_SOURCE_DIR "/tests/formats/peers.bin");
  std::size_t at = 0;
  const auto blob = [&] {
    std::uint32_t size = 0;
    std::memcpy(&size, &file.at(at), sizeof size);
    at += sizeof size + size;
    return file.substr(at - size, size);
  };
  std::vector<Record> list;
  while (at < file.size()) list.push_back({blob(), blob(), blob(), blob(), blob(), blob()});
  return list;
}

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

TEST_CASE("every operator has a record") {
  std::string names = " ";
  for (const Record& record : records()) names += record.name.substr(0, record.name.find(',')) + " ";
  for (const std::string& name : test::tflite_operators()) CHECK_MESSAGE(test::contains(names, " " + name + " "), name);
}
