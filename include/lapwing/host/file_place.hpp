#pragma once
// Where a path leads: to a file, which need not exist yet, or to a stream that is already open.

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "lapwing/host/diagnostics.hpp"
#include "lapwing/host/file_path.hpp"
#include "lapwing/host/plain_text.hpp"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

namespace lapwing::detail {

struct FilePlace {
  std::filesystem::path path;          ///< Absolute, and after all links but one to an open file.
  bool is_open_file = false;           ///< It names a descriptor of some process, as /dev/stdout does.
  std::optional<int> descriptor = {};  ///< If that process is this one.
};

inline bool is_same_file(const FilePath& first, const FilePath& second) {
  std::error_code absent;
  return std::filesystem::equivalent(first, second, absent);
}

inline FilePlace place_of_descriptor(int descriptor) { return {join("/dev/fd/", descriptor), true, descriptor}; }

/// Follows links one by one, since the last may dangle, and one to an open file must not be followed.
inline FilePlace locate(const std::filesystem::path& given) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  require(!given.empty(), "the name of the file is empty");
  fs::path path = fs::absolute(given);
  if (path.string().starts_with(R"(\\.\)")) return {path, true};  // A device or a pipe of Windows, such as NUL.
  for (int links = 0; links <= most_links; ++links) {
    std::error_code absent;
    const fs::path folder = fs::canonical(path.parent_path(), absent);
    if (absent) return {path};
    path = folder / path.filename();
    const std::optional<int> number = parse_whole<int>(path.filename().string());
    if (number && folder.filename() == "fd") {
      if (is_same_file(folder, "/dev/fd")) return place_of_descriptor(*number);
      if (folder.string().starts_with("/proc/")) return {path, true};
    }
    if (!fs::is_symlink(path, absent)) return {path};
    path = folder / fs::read_symlink(path);
  }
  fail(ErrorKind::invalid, "its links go round in a circle");
}

/// The folder from which the relative paths in a file count. Empty means the current one, as for /dev/stdin.
inline std::filesystem::path folder_of(const FilePath& file) {
  return locate(file).is_open_file ? std::filesystem::path{} : file.parent_path();
}

inline std::error_code last_system_error() { return {errno, std::generic_category()}; }

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// Null on failure, with the cause in `errno`.
inline FileHandle open_file(const std::filesystem::path& path, const std::string& mode) {
#ifdef _WIN32
  return FileHandle{_wfopen(path.c_str(), std::wstring(mode.begin(), mode.end()).c_str())};
#else
  return FileHandle{std::fopen(path.c_str(), mode.c_str())};
#endif
}

/// The same stream at the same position. To open it by name would start a file anew, and fails for a socket.
inline FileHandle open_descriptor(int descriptor, const char* mode) {
  const int copy = dup(descriptor);
#ifdef _WIN32
  if (copy >= 0) _setmode(copy, _O_BINARY);
#endif
  FileHandle file{copy < 0 ? nullptr : fdopen(copy, mode)};
  if (!file && copy >= 0) close(copy);
  return file;
}

}  // namespace lapwing::detail
