#pragma once
// Reads a model of any format of the registry, which is told from the content.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include "lapwing/formats/c_array.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/formats/registry.hpp"
#include "lapwing/formats/weights_file.hpp"

namespace lapwing {
namespace detail {

/// Null if none fits.
inline const ModelFormat* format_of(std::span<const std::byte> bytes) {
  const ModelFormat* guess = nullptr;
  for (const ModelFormat& format : formats) {
    if ((guess != nullptr && !format.has_identifier) || !format.is_model(bytes)) continue;
    if (format.has_identifier) return &format;
    guess = &format;
  }
  return guess;
}

/// Those that this build reads, as in "TFLite, ONNX".
inline std::string format_names() {
  std::string names;
  for (const ModelFormat& format : formats) {
    if (format.read != nullptr) names += join(names.empty() ? "" : ", ", format.name);
  }
  return names;
}

inline HostResult<Graph> read_any_format(std::span<const std::byte> bytes, const ReadOptions& options,
                                         std::shared_ptr<const void> owner) {
  const ModelFormat* format = format_of(bytes);
  if (format == nullptr) {
    require(bytes.size() >= 8, "the file is too short to be a model");
    fail(ErrorKind::invalid, "this is not a model in a known format (", format_names(), ")");
  }
  require_support(format->read != nullptr, "this build leaves out ", format->name,
                  " models (see LAPWING_WITHOUT); it reads ", format_names());
  return format->read(bytes, options, std::move(owner));
}

}  // namespace detail

/// `name` is what messages and reports call the model. The graph points into `bytes`, at any alignment, and keeps
/// `owner` alive; with no owner, `bytes` must outlive the graph and its sessions.
inline HostResult<Graph> read_model(std::span<const std::byte> bytes, const std::string& name,
                                    const ReadOptions& options = {}, std::shared_ptr<const void> owner = {}) {
  return detail::guarded(
      [&] {
        detail::require(!bytes.empty(), "the file is empty");
        // A comment at the top of a C array may name a format just where its identifier would be.
        const bool is_known = bytes[0] != std::byte{'/'} && detail::format_of(bytes) != nullptr;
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
    // A SavedModel is a folder, and its file's importer says what to do with it.
    if (std::error_code unknown; std::filesystem::is_regular_file(path / "saved_model.pb", unknown))
      return read_model(path / "saved_model.pb", options).value();
    const detail::WeightsFile file = detail::open_weights(path, options.map_files).value();
    if (options.folder.empty()) {
      const std::filesystem::path folder = detail::folder_of(path);
      options.folder = folder.empty() ? "." : folder;
      options.real_folder = detail::folder_of(detail::locate(path).path);
    }
    return read_model(file.bytes, path.string(), options, file.owner).value();
  });
}

}  // namespace lapwing
