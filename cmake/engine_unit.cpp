// The importers and the engine, compiled once for all the files that include lapwing/linked.hpp.

#include <utility>

#include "lapwing/linked.hpp"
#include "lapwing/load.hpp"

namespace lapwing::linked {

HostResult<Graph> read_model(std::span<const std::byte> bytes, const std::string& name, const ReadOptions& options,
                             std::shared_ptr<const void> owner) {
  return lapwing::read_model(bytes, name, options, std::move(owner));
}

HostResult<Graph> read_model(const std::filesystem::path& path, ReadOptions options) {
  return lapwing::read_model(path, std::move(options));
}

HostResult<Session> make_session(Graph graph, const AnyBackend& backend, SessionOptions options) {
  return lapwing::make_session(std::move(graph), backend, std::move(options));
}

HostResult<Session> load(const std::filesystem::path& path, const AnyBackend& backend, SessionOptions options) {
  return lapwing::load(path, backend, std::move(options));
}

HostResult<Session> load(const std::filesystem::path& predict_net, const std::filesystem::path& init_net,
                         const AnyBackend& backend, SessionOptions options) {
  return lapwing::load(predict_net, init_net, backend, std::move(options));
}

}  // namespace lapwing::linked
