#pragma once
// Defines the functions of linked.hpp that read a model. A unit that includes this holds their code.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "lapwing/formats/read_model.hpp"
#include "lapwing/linked.hpp"

namespace lapwing::linked {

[[gnu::used]] inline HostResult<Graph> read_model(std::span<const std::byte> bytes, const std::string& name,
                                                  const ReadOptions& options, std::shared_ptr<const void> owner) {
  return lapwing::read_model(bytes, name, options, std::move(owner));
}

[[gnu::used]] inline HostResult<Graph> read_model(const std::filesystem::path& path, ReadOptions options) {
  return lapwing::read_model(path, std::move(options));
}

}  // namespace lapwing::linked
