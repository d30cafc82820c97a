#pragma once
// Loads a model of any supported format, which is told from the content.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "lapwing/formats/c_array.hpp"
#include "lapwing/formats/caffe2/import.hpp"
#include "lapwing/formats/foreign.hpp"
#include "lapwing/formats/onnx/import.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/formats/tflite/import.hpp"
#include "lapwing/formats/tosa/import.hpp"
#include "lapwing/formats/weights_file.hpp"
#include "lapwing/session/make_session.hpp"

namespace lapwing {
namespace detail {

inline HostResult<Graph> read_any_format(std::span<const std::byte> bytes, const ReadOptions& options,
                                         std::shared_ptr<const void> owner) {
  if (tflite::is_model(bytes)) return read_tflite(bytes, options, std::move(owner));
  if (tosa::is_model(bytes)) return read_tosa(bytes, options, std::move(owner));
  refuse_foreign_model(bytes);
  if (onnx::is_model(bytes)) return read_onnx(bytes, options, std::move(owner));
  if (caffe2::is_model(bytes)) return read_caffe2(bytes, options);
  fail(ErrorKind::invalid, bytes.size() < 8 ? "the file is too short to be a model"
                                            : "this is not a model in a known format (TFLite, ONNX, TOSA, Caffe2)");
}

}  // namespace detail

/// `name` is what messages and reports call the model. The graph points into `bytes`, at any alignment, and keeps
/// `owner` alive; with no owner, `bytes` must outlive the graph and its sessions.
inline HostResult<Graph> read_model(std::span<const std::byte> bytes, const std::string& name,
                                    const ReadOptions& options = {}, std::shared_ptr<const void> owner = {}) {
  return detail::guarded(
      [&] {
        detail::require(!bytes.empty(), "the file is empty");
        const bool is_known = detail::tflite::is_model(bytes) || detail::caffe2::is_model(bytes);
        if (const auto array = is_known ? nullptr : detail::read_c_array(bytes).value()) {
          bytes = array->bytes();
          owner = array;
        }
        Graph graph = detail::read_any_format(bytes, options, std::move(owner)).value();
        graph.name = name;
        return graph;
      },
      name);
}

inline HostResult<Graph> read_model(const std::filesystem::path& path, ReadOptions options = {}) {
  return detail::guarded([&] {
    const detail::WeightsFile file = detail::open_weights(path, options.map_files).value();
    if (options.folder.empty()) {
      const std::filesystem::path folder = detail::folder_of(path);
      options.folder = folder.empty() ? "." : folder;
      options.real_folder = detail::folder_of(detail::locate(path).path);
    }
    return read_model(file.bytes, path.string(), options, file.owner).value();
  });
}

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
