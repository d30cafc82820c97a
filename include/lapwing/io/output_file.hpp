#pragma once
// Files that are written whole or not at all.

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "lapwing/graph/diagnostics.hpp"

namespace lapwing {
namespace detail {

[[noreturn]] inline void fail_to_write(std::error_code code) {
  const bool is_full = code == std::errc::no_space_on_device || code == std::errc::file_too_large;
  fail(is_full ? ErrorKind::limit : ErrorKind::invalid, "cannot write it: ", code.message());
}

inline void write_parts(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  std::FILE* file = std::fopen(path.string().c_str(), "wb");
  if (file == nullptr) fail_to_write({errno, std::generic_category()});
  int problem = 0;
  for (const std::string_view part : parts) {
    if (problem == 0 && !part.empty() && std::fwrite(part.data(), 1, part.size(), file) != part.size()) problem = errno;
  }
  if (std::fclose(file) != 0 && problem == 0) problem = errno;
  if (problem != 0) fail_to_write({problem, std::generic_category()});
}

/// Files that belong together. Each is written under a temporary name beside its place, and `commit` renames them all;
/// without it, nothing that was there changes. A device or a pipe cannot be replaced, and is written at once.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles() {
    while (!staged_.empty()) discard_last();
  }

  /// The file will hold `parts`, one after another.
  HostResult<> add(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
    const std::size_t before = staged_.size();
    HostResult<> result = guarded([&] { stage(path, parts); }, path.string());
    if (!result && staged_.size() > before) discard_last();
    return result;
  }

  HostResult<> commit() {
    for (const Staged& file : staged_) {
      std::error_code code;
      std::filesystem::rename(file.temporary, file.place, code);
      if (code) return Diagnostics{ErrorKind::invalid, file.place.string() + ": cannot write it: " + code.message()};
    }
    staged_.clear();
    return {};
  }

 private:
  struct Staged {
    std::filesystem::path temporary;
    std::filesystem::path place;
  };

  void stage(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
    namespace fs = std::filesystem;
    std::error_code unknown;
    const fs::file_status status = fs::status(path, unknown);
    if (fs::exists(status) && !fs::is_regular_file(status)) return write_parts(path, parts);

    const fs::path place = fs::weakly_canonical(fs::absolute(path));  // A link keeps pointing at the file.
    for (const Staged& other : staged_) require(other.place != place, "two outputs would be written to it");
    staged_.push_back({place.parent_path() / join(".lapwing-", std::random_device{}(), ".tmp"), place});
    write_parts(staged_.back().temporary, parts);
    if (fs::exists(status)) fs::permissions(staged_.back().temporary, status.permissions());
  }

  void discard_last() {
    std::error_code ignored;
    std::filesystem::remove(staged_.back().temporary, ignored);
    staged_.pop_back();
  }

  std::vector<Staged> staged_;
};

}  // namespace detail

/// Replaces the file with `parts`, or leaves it as it was.
inline HostResult<> write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  detail::OutputFiles files;
  const HostResult<> added = files.add(path, parts);
  return added ? files.commit() : added;
}

}  // namespace lapwing
