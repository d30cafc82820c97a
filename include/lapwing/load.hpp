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

/// For Caffe2, whose weights are in a file of their own.
inline HostResult<Session> load(const std::filesystem::path& predict_net, const std::filesystem::path& init_net,
                                const AnyBackend& backend, SessionOptions options = {}) {
  HostResult<Graph> graph = read_model(predict_net, {.limits = options.limits, .init_net = init_net});
  if (!graph) return graph.error();
  return make_session(std::move(*graph), backend, std::move(options));
}

}  // namespace lapwing
