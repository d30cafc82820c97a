#pragma once
// What formats/registry.hpp knows of a model format.

#include <cstddef>
#include <memory>
#include <span>

#include "lapwing/formats/read_options.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

struct ModelFormat {
  const char* name;
  /// Whether its files say what they are. Otherwise `is_model` guesses, and is asked only when no other format fits.
  bool has_identifier;
  /// Whether this importer should have the file. It holds for a damaged one too, whose damage can then be named.
  bool (*is_model)(std::span<const std::byte> bytes);
  /// A stricter test, which no result of Lapwing's passes: raw output can start with any bytes, and a report can hold
  /// any name.
  bool (*is_surely_model)(std::span<const std::byte> bytes);
  /// Null where the build leaves the format out.
  HostResult<Graph> (*read)(std::span<const std::byte> bytes, const ReadOptions& options,
                            std::shared_ptr<const void> owner) = nullptr;
};

}  // namespace lapwing::detail
