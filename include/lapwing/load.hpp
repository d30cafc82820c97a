#pragma once
// Loads a model of any supported format, which is told from the content.

#include <filesystem>
#include <utility>

#include "lapwing/formats/read_model.hpp"
#include "lapwing/session/make_session.hpp"

namespace lapwing {

inline HostResult<Session> load(const std::filesystem::path& path, const AnyBackend& backend,
                                SessionOptions options = {}) {
  HostResult<Graph> graph = read_model(path, {.limits = options.limits});
  if (!graph) return graph.error();
  return make_session(std::move(*graph), backend, std::move(options));
}

/// For Caffe and Caffe2, whose weights are in a file of their own: a .caffemodel, or an init net.
inline HostResult<Session> load(const std::filesystem::path& net, const std::filesystem::path& weights,
                                const AnyBackend& backend, SessionOptions options = {}) {
  HostResult<Graph> graph = read_model(net, {.limits = options.limits, .init_net = weights, .weights = weights});
  if (!graph) return graph.error();
  return make_session(std::move(*graph), backend, std::move(options));
}

}  // namespace lapwing
