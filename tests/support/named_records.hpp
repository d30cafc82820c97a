#pragma once
// Small models with named inputs and what a peer computed from them: see formats/named_records.py.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "lapwing/io/npy.hpp"
#include "lapwing/io/values.hpp"
#include "support/blob_reader.hpp"
#include "support/net.hpp"

namespace test {

struct NamedRecord {
  struct Tensor {
    std::string name;
    std::string npy;

    lapwing::AnyTensor read() const { return lapwing::detail::parse_npy(bytes_of(npy)); }
  };

  std::string name;
  std::string model;
  std::string weights;
  std::vector<Tensor> inputs = {};
  std::vector<Tensor> outputs = {};
};

/// From a file of tests/formats, such as "caffe.bin".
inline std::vector<NamedRecord> named_records(const std::string& file_name) {
  BlobReader file{LAPWING_SOURCE_DIR "/tests/formats/" + file_name};
  std::vector<NamedRecord> records;
  while (file.has_more()) {
    NamedRecord& record = records.emplace_back(NamedRecord{file.blob(), file.blob(), file.blob()});
    for (auto* tensors : {&record.inputs, &record.outputs}) {
      for (std::uint32_t count = file.word(); count > 0; --count) tensors->push_back({file.blob(), file.blob()});
    }
  }
  return records;
}

/// The first whose name has this text.
inline NamedRecord named_record(const std::string& file_name, const std::string& text) {
  for (const NamedRecord& record : named_records(file_name)) {
    if (contains(record.name, text)) return record;
  }
  throw std::out_of_range{text};
}

/// Runs a session on the record's inputs, and returns the outputs' bytes. Quantised outputs may be `levels` off, and
/// other integers must be exact.
inline std::vector<std::string> check_record(const NamedRecord& record, lapwing::Session& session, double levels = 0) {
  using namespace lapwing;
  REQUIRE(session.inputs().size() == record.inputs.size());
  for (const NamedRecord::Tensor& input : record.inputs) {
    const AnyView port = session.input(session.find_input(input.name).value());
    const AnyTensor given = input.read();
    REQUIRE((port.spec().type == given.spec().type && port.spec().shape == given.spec().shape));
    std::ranges::copy(given.bytes(), port.bytes().begin());
  }
  std::vector<std::string> results = run(session);
  CHECK(results.size() == record.outputs.size());
  for (const NamedRecord::Tensor& output : record.outputs) {
    INFO("output ", output.name);
    const AnyView actual = session.output(session.find_output(output.name).value());
    AnyTensor expected = output.read();
    CHECK(to_string(TensorSpec{actual.spec().type, actual.spec().shape}) == to_string(expected.spec()));
    if (actual.spec().shape != expected.spec().shape) continue;
    const double share = actual.spec().type == ElementType::float16 ? 2e-3 : 2e-5;
    Index misses = 0;
    for (Index offset = 0; offset < expected.spec().shape.count(); ++offset) {
      const double wanted = stored_value(expected.view(), offset);
      const double allowed = detail::is_real(actual.spec().type) ? share * (1 + std::fabs(wanted))
                             : is_quantized(actual.spec())       ? levels
                                                                 : 0;
      misses += std::fabs(stored_value(actual, offset) - wanted) <= allowed ? 0 : 1;
    }
    CHECK(misses == 0);
  }
  return results;
}

/// Why a graph gives no session, after the exit code that the program would have.
inline std::string refusal_of(const lapwing::HostResult<lapwing::Graph>& graph,
                              const lapwing::SessionOptions& options = {}) {
  using namespace lapwing;
  const HostResult<Session> session = graph ? session_of(*graph, {}, options) : HostResult<Session>{graph.error()};
  if (session) return "none";
  return detail::join(session.error().kind() == ErrorKind::unsupported ? "3: " : "2: ", session.error().message());
}

}  // namespace test
