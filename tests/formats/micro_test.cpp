// Streams through the Signal operators and other models of microcontrollers, against what TFLite Micro computed.

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "support/backends.hpp"
#include "support/micro_records.hpp"
#include "support/net.hpp"

using namespace lapwing;

namespace {

void check_stream(Session& session, const test::StreamRecord& record) {
  std::string_view inputs = record.inputs;
  std::string_view outputs = record.outputs;
  while (!inputs.empty()) {
    for (Index port = 0; port < std::ssize(session.inputs()); ++port) {
      const std::span<std::byte> bytes = session.input(port).bytes();
      std::ranges::copy(test::bytes_of(inputs.substr(0, bytes.size())), bytes.begin());
      inputs.remove_prefix(bytes.size());
    }
    for (Index port = 0; const std::string& actual : test::run(session)) {
      const std::string expected{outputs.substr(0, actual.size())};
      const bool is_float = session.output(port++).spec().type == ElementType::float32;
      CHECK((is_float ? test::distance(actual, expected) < 1e-5F : actual == expected));
      outputs.remove_prefix(expected.size());
    }
  }
  CHECK(outputs.empty());
}

/// The message for a record's model, after the first of some bytes have been replaced.
std::string refusal_of(const char* record, std::string_view from, std::string_view to, SessionOptions options = {}) {
  std::string file = test::stream_record(record).model;
  file.replace(file.find(from), to.size(), to);
  const HostResult<Session> session =
      test::session_of(test::decode_graph(test::bytes_of(file)).value(), {}, std::move(options));
  return session ? "" : session.error().message();
}

}  // namespace

TEST_CASE("streams give TFLite Micro's bytes, and again after a reset") {
  for (const test::StreamRecord& record : test::stream_records()) {
    INFO(record.name);
    const Graph graph = test::decode_graph(test::bytes_of(record.model)).value();
    for (const Dispatch& kernels : test::all_kernels()) {
      Session session = test::session_of(graph, kernels).value();
      check_stream(session, record);
      session.reset();
      check_stream(session, record);
    }
  }
}

TEST_CASE("a Signal operator's faults are named, unless a user's operator takes its place") {
  CHECK(test::contains(refusal_of("SignalWindow", "shift", "shaft"), "the option shift is missing"));
  CHECK(refusal_of("SignalWindow", "shift", "shaft", {.operators = {{"SignalWindow", [](const CustomCall&) {}}}})
            .empty());
  using namespace std::string_view_literals;
  CHECK(test::contains(refusal_of("SignalFilterBank ", "\1\0\2\0\5\0\5\0"sv, "\x09"),
                       "a band is not within the spectrum"));
}

TEST_CASE("a damaged front end gives an error or a run") {
  const Limits limits{.nodes = 2000, .tensor_bytes = 1 << 20, .loop_trips = 50};
  test::Random random{2};
  Index runs = 0;
  for (const test::StreamRecord& record : test::stream_records()) {
    INFO(record.name);
    for (int trial = 0; trial < 20 && test::contains(record.model, "Signal"); ++trial) {
      std::string file = record.model;
      // Options are single bytes, at any place.
      file[detail::to_size(random.between(8, std::ssize(file) - 1))] = static_cast<char>(random.between(-3, 40));
      HostResult<Graph> graph = test::decode_graph(test::bytes_of(file), {limits});
      HostResult<Session> session = graph ? test::session_of(*graph, {}, {.limits = limits}) : graph.error();
      runs += session && session->run() && session->run() ? 1 : 0;
    }
  }
  CHECK(runs > 100);
}
