#pragma once
// A whole file in memory.

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <system_error>

#include "lapwing/core/storage.hpp"
#include "lapwing/graph/diagnostics.hpp"
#include "lapwing/graph/mapped_file.hpp"

namespace lapwing::detail {

/// Aligned, so that a model's constants can be used where they lie.
class FileBytes {
 public:
  explicit FileBytes(HeapStorage storage) : storage_(std::move(storage)) {}
  std::span<const std::byte> bytes() const { return {storage_.data(), to_size(storage_.size())}; }

 private:
  HeapStorage storage_;
};

inline HostResult<std::shared_ptr<const FileBytes>> read_file(const std::filesystem::path& path) {
  return guarded(
      [&] {
        std::error_code error;
        const auto size = static_cast<Index>(std::filesystem::file_size(path, error));
        require(!error, error == std::errc::not_supported ? "not a regular file" : error.message());
        std::ifstream file{path, std::ios::binary};
        require(file.is_open(), std::generic_category().message(errno));
        auto storage = HeapStorage::uninitialized(size);
        file.read(as<char>(storage.data()), size);
        require(file.gcount() == size, "only ", file.gcount(), " of its ", size, " bytes could be read");
        return std::make_shared<const FileBytes>(std::move(storage));
      },
      path.string());
}

/// The bytes of a file of weights, and what keeps them alive.
struct WeightsFile {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// A large file is mapped, so it must not be overwritten in place while its owner lives.
inline HostResult<WeightsFile> open_weights(const std::filesystem::path& path) {
  constexpr Index least_mapped_bytes = 8 << 20;
  std::error_code error;
  const auto size = static_cast<Index>(std::filesystem::file_size(path, error));
  if (const auto mapped = !error && size >= least_mapped_bytes ? map_file(path, size) : nullptr)
    return WeightsFile{{mapped.get(), to_size(size)}, mapped};
  const auto file = read_file(path);
  if (!file) return file.error();
  return WeightsFile{(*file)->bytes(), *file};
}

}  // namespace lapwing::detail
