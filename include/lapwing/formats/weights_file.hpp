#pragma once
// A file of weights. Runs read some of them in place, and others are packed at once but needed again for a new shape or
// session. So a large file is mapped, and only the pages in use count as memory. What is mapped is a private copy,
// unless the user vouches for the file: to cut short a mapped file kills the process, and to rewrite it changes
// results.

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>

#include "lapwing/host/file.hpp"
#include "lapwing/host/mapped_file.hpp"

#if __has_include(<sys/mman.h>)
#include <fcntl.h>
#include <sys/resource.h>

#include <cstdlib>
#include <string>
#endif

namespace lapwing::detail {

/// The bytes, and what keeps them alive.
struct WeightsFile {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

#if __has_include(<sys/mman.h>)

/// A temporary file with no name, which ends with its last use. Null if `bytes` would not leave room to spare.
inline FileHandle nameless_file(Index bytes) {
  std::error_code problem;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(problem);
  if (problem || std::filesystem::space(folder, problem).available / 2 < to_size(bytes) || problem) return {};
  // To write past this limit is a fatal signal.
  if (rlimit most{}; getrlimit(RLIMIT_FSIZE, &most) != 0 || most.rlim_cur < to_size(bytes)) return {};
  std::string name = (folder / ".lapwing-XXXXXX").string();
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) return {};
  unlink(name.c_str());
  FileHandle file = open_descriptor(descriptor, "wb");
  close(descriptor);
  return file;
}

/// Null if it cannot be made.
inline FileHandle private_copy(std::FILE* original, Index bytes) {
  constexpr Index piece_bytes = 256 << 10;  // Stays in the cache between reading and writing.
  FileHandle copy = nameless_file(bytes);
  if (!copy || std::setvbuf(copy.get(), nullptr, _IONBF, 0) != 0) return {};
#ifdef __linux__
  // A file system that knows the size ahead writes a quarter more quickly. A refusal does no harm.
  fallocate(fileno(copy.get()), 0, 0, bytes);
#endif
  auto piece = HeapStorage::uninitialized(piece_bytes);
  for (Index offset = 0; offset < bytes; offset += piece_bytes) {
    const std::size_t size = to_size(smaller(piece_bytes, bytes - offset));
    if (std::fread(piece.data(), 1, size, original) != size) return {};
    if (std::fwrite(piece.data(), 1, size, copy.get()) != size) return {};
  }
  return copy;
}

/// Null if the system will not map it.
inline std::shared_ptr<const std::byte> map_weights(const std::filesystem::path& path, Index bytes, bool in_place) {
  FileHandle file = open_file(path, "rb");
  if (file && !in_place) file = private_copy(file.get(), bytes);
  return file ? map_file(fileno(file.get()), bytes) : nullptr;
}

#else

inline std::shared_ptr<const std::byte> map_weights(const std::filesystem::path& /*path*/, Index /*bytes*/,
                                                    bool /*in_place*/) {
  return {};
}

#endif

/// With `in_place`, the file must not be overwritten while the owner lives. Otherwise nothing refers to it afterwards.
inline HostResult<WeightsFile> open_weights(const std::filesystem::path& path, bool in_place = false) {
  constexpr Index least_mapped_bytes = 8 << 20;
  return guarded([&] {
    std::error_code no_file;
    const auto size = static_cast<Index>(std::filesystem::file_size(path, no_file));
    const bool is_regular = !no_file;
    const std::filesystem::file_time_type written = std::filesystem::last_write_time(path, no_file);
    WeightsFile weights;
    if (is_regular && size >= least_mapped_bytes) {
      count_as_input(path);
      if (const auto mapped = map_weights(path, size, in_place)) weights = {{mapped.get(), to_size(size)}, mapped};
    }
    if (!weights.owner) {
      const std::shared_ptr<const FileBytes> file = read_file(path).value();
      weights = {file->bytes(), file};
    }
    require(!is_regular || std::filesystem::last_write_time(path, no_file) == written, path.string(),
            ": it changed while it was being read");
    return weights;
  });
}

}  // namespace lapwing::detail
