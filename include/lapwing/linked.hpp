#pragma once
// The functions of load.hpp, for a target that links them through the CMake call `lapwing_link_engine(target)`. The
// importers and the engine are then compiled once in a project, and a file that includes this builds in seconds.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/session/session.hpp"

// They are defined in linked/, by headers that the units of `lapwing_link_engine` include.
namespace lapwing::linked {

HostResult<Graph> read_model(std::span<const std::byte> bytes, const std::string& name, const ReadOptions& options = {},
                             std::shared_ptr<const void> owner = {});
HostResult<Graph> read_model(const std::filesystem::path& path, ReadOptions options = {});
HostResult<Session> make_session(Graph graph, const AnyBackend& backend, SessionOptions options = {});
HostResult<Session> load(const std::filesystem::path& path, const AnyBackend& backend, SessionOptions options = {});
HostResult<Session> load(const std::filesystem::path& net, const std::filesystem::path& weights,
                         const AnyBackend& backend, SessionOptions options = {});

}  // namespace lapwing::linked
