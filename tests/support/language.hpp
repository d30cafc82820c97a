#pragma once
// Runs small language models.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/engine.hpp"
#include "support/files.hpp"

namespace test {

/// It borrows the file.
inline lapwing::HostResult<lapwing::Session> open_model(const std::string& file,
                                                        const lapwing::AnyBackend& backend = {},
                                                        lapwing::SessionOptions options = {}) {
  lapwing::HostResult<lapwing::Graph> graph = decode_graph(bytes_of(file), {.limits = options.limits});
  if (!graph) return graph.error();
  return session_of(std::move(*graph), backend, std::move(options));
}

/// One run of a GGUF model, after whatever it has read before.
inline std::vector<float> logits_after(lapwing::Session& session, std::span<const std::int64_t> tokens) {
  const lapwing::InputShape shapes[] = {{"tokens", {1, std::ssize(tokens)}}};
  session.resize(shapes).value();
  std::ranges::copy(tokens, session.input().elements<std::int64_t>().value().begin());
  session.run().value();
  const std::span<float> logits = session.output().elements<float>().value();
  return {logits.begin(), logits.end()};
}

/// The error's root mean square over that of what is expected.
inline double relative_error(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size() || expected.empty()) return 1e9;
  double errors = 0;
  double signal = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    errors += std::pow(static_cast<double>(actual[index] - expected[index]), 2);
    signal += std::pow(static_cast<double>(expected[index]), 2);
  }
  return std::sqrt(errors / signal);
}

}  // namespace test
