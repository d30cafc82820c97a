#pragma once
// A whole file, or all that a pipe gives, in memory. Every reader gets its bytes here.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "lapwing/core/storage.hpp"
#include "lapwing/host/diagnostics.hpp"
#include "lapwing/host/file_ledger.hpp"
#include "lapwing/host/file_place.hpp"

namespace lapwing::detail {

/// Aligned, so that a model's constants can be used where they lie.
class FileBytes {
 public:
  explicit FileBytes(HeapStorage storage) : storage_(std::move(storage)) {}
  std::span<const std::byte> bytes() const { return {storage_.data(), to_size(storage_.size())}; }

 private:
  HeapStorage storage_;
};

inline std::shared_ptr<const FileBytes> read_regular_file(const std::filesystem::path& path) {
  const FileHandle file = open_file(path, "rb");
  require(file != nullptr, last_system_error().message());
  const auto size = static_cast<Index>(std::filesystem::file_size(path));
  auto storage = HeapStorage::uninitialized(size);
  const std::size_t count = size > 0 ? std::fread(storage.data(), 1, to_size(size), file.get()) : 0;
  require(count == to_size(size), "only ", count, " of its ", size, " bytes could be read");
  return std::make_shared<const FileBytes>(std::move(storage));
}

/// A pipe may never end.
inline constexpr Index most_piped_bytes = Index{1} << (sizeof(Index) >= 8 ? 31 : 29);

inline std::shared_ptr<const FileBytes> read_pipe(const FilePlace& place) {
  constexpr Index piece_bytes = 1 << 20;
  const FileHandle file = place.descriptor ? open_descriptor(*place.descriptor, "rb") : open_file(place.path, "rb");
  require(file != nullptr, last_system_error().message());
  std::vector<HeapStorage> pieces;
  Index size = 0;
  while (size == std::ssize(pieces) * piece_bytes) {
    if (size >= most_piped_bytes)
      fail(ErrorKind::limit, "the pipe gives ", most_piped_bytes, " bytes or more; save them as a file");
    HeapStorage& piece = pieces.emplace_back(HeapStorage::uninitialized(piece_bytes));
    size += static_cast<Index>(std::fread(piece.data(), 1, to_size(piece_bytes), file.get()));
  }
  require(std::ferror(file.get()) == 0, last_system_error().message());

  auto storage = HeapStorage::uninitialized(size);
  for (Index offset = 0; offset < size; offset += piece_bytes) {
    const HeapStorage piece = std::move(pieces[to_size(offset / piece_bytes)]);  // Freed as soon as it is copied.
    std::memcpy(storage.data() + offset, piece.data(), to_size(smaller(piece_bytes, size - offset)));
  }
  return std::make_shared<const FileBytes>(std::move(storage));
}

inline bool is_pipe(const FilePath& path) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(path, absent);
  return is_standard_stream(path) || std::filesystem::is_fifo(status) || std::filesystem::is_socket(status);
}

inline HostResult<std::shared_ptr<const FileBytes>> read_file(const FilePath& path) {
  const auto read = [&] {
    FileLedger* ledger = FileLedger::current();
    if (ledger != nullptr) ledger->add_input(is_standard_stream(path) ? FilePath{"/dev/stdin"} : path);
    if (is_pipe(path)) {
      const FilePlace place = is_standard_stream(path) ? place_of_descriptor(0) : locate(path);
      return ledger != nullptr ? ledger->pipe_bytes(place, [&] { return read_pipe(place); }) : read_pipe(place);
    }
    std::error_code error;
    static_cast<void>(std::filesystem::file_size(path, error));
    require(!error, error == std::errc::not_supported ? "it is a device, not a file or a pipe" : error.message());
    return read_regular_file(path);
  };
  return guarded(read, path.string());
}

/// Of a file or a pipe that the command has read; 0 if there is none.
inline std::int64_t size_of_input(const FilePath& path) {
  if (is_pipe(path)) return std::ssize(read_file(path).value()->bytes());
  std::error_code absent;
  const std::uintmax_t size = std::filesystem::file_size(path, absent);
  return absent ? 0 : static_cast<std::int64_t>(size);
}

}  // namespace lapwing::detail
