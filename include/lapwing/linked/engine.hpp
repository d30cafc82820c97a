#pragma once
// Defines the functions of linked.hpp that make a session. A unit that includes this holds their code.

#include <filesystem>
#include <utility>

#include "lapwing/linked.hpp"
#include "lapwing/session/make_session.hpp"

namespace lapwing::linked {

[[gnu::used]] inline HostResult<Session> make_session(Graph graph, const AnyBackend& backend, SessionOptions options) {
  return lapwing::make_session(std::move(graph), backend, std::move(options));
}

[[gnu::used]] inline HostResult<Session> load(const std::filesystem::path& net, const std::filesystem::path& weights,
                                              const AnyBackend& backend, SessionOptions options) {
  HostResult<Graph> graph =
      linked::read_model(net, {.limits = options.limits, .init_net = weights, .weights = weights});
  if (!graph) return graph.error();
  return linked::make_session(std::move(*graph), backend, std::move(options));
}

[[gnu::used]] inline HostResult<Session> load(const std::filesystem::path& path, const AnyBackend& backend,
                                              SessionOptions options) {
  return linked::load(path, {}, backend, std::move(options));
}

}  // namespace lapwing::linked
