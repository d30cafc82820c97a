#pragma once
// The importers, for the commands.

#include <cstddef>
#include <span>
#include <string>

#include "lapwing/cli/declarations.hpp"
#include "lapwing/formats/model_signs.hpp"
#include "lapwing/host/file_path.hpp"
#include "lapwing/linked/importers.hpp"

namespace lapwing::detail::cli {

[[gnu::used]] inline bool looks_like_model(std::span<const std::byte> file) { return detail::looks_like_model(file); }

[[gnu::used]] inline HostResult<Graph> read_checked_tosa(const std::string& path, const ReadOptions& options,
                                                         [[maybe_unused]] const tosa::Options& checks) {
  return guarded([&] {
    const WeightsFile file = open_weights(FilePath{path}, options.map_files).value();
#ifndef LAPWING_WITHOUT_TOSA
    if (tosa::is_model(file.bytes)) {
      Graph graph =
          guarded([&] { return tosa::read_checked(file.bytes, options.limits, checks, file.owner).value(); }, path)
              .value();
      graph.name = path;
      return graph;
    }
#endif
    return read_model(file.bytes, path, options, file.owner).value();
  });
}

}  // namespace lapwing::detail::cli
