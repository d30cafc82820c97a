#pragma once
// Files that are written whole or not at all. Every writer puts its bytes here.

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "lapwing/host/diagnostics.hpp"
#include "lapwing/host/order.hpp"
#include "lapwing/host/output_place.hpp"

namespace lapwing {
namespace detail {

/// Closes the file, which is null if it could not be opened.
inline void write_parts(FileHandle file, std::initializer_list<std::string_view> parts) {
  if (!file) fail_to_write(last_system_error());
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), 1, part.size(), file.get()) != part.size())
      fail_to_write(last_system_error());
  }
  if (std::fclose(file.release()) != 0) fail_to_write(last_system_error());
}

inline void write_to_stream(const FilePlace& place, std::string_view bytes) {
  if (!place.descriptor) return write_parts(open_file(place.path, "ab"), {bytes});
  static_cast<void>(std::fflush(stdout));  // What was printed before comes before.
  write_parts(open_descriptor(*place.descriptor, "wb"), {bytes});
}

/// Files that belong together. Each is written under a temporary name beside its place, and `commit` renames them all;
/// without it, nothing that was there changes. A stream gets its bytes only then.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles() {
    while (!staged_.empty()) discard_last();
  }

  /// The file will hold `parts`, one after another.
  HostResult<> add(const FilePath& path, std::initializer_list<std::string_view> parts) {
    const std::size_t before = staged_.size();
    HostResult<> result = guarded([&] { stage(path, parts); }, path.string());
    if (!result && staged_.size() > before) discard_last();
    return result;
  }

  HostResult<> commit() {
    return guarded([&] {
      const FileLedger* ledger = FileLedger::current();
      for (const Staged& output : staged_) {
        // The command may have read more since `add`.
        if (ledger != nullptr) guarded([&] { ledger->check_is_no_input(output.place); }, output.name).value();
      }
      detail::sort_stably(staged_, [](const Staged& a, const Staged& b) { return a.turn < b.turn; });
      for (const Staged& output : staged_) guarded([&] { finish(output); }, output.name).value();
      staged_.clear();
    });
  }

 private:
  /// A stream is the likeliest to fail, and then no file has changed. But a reader of standard output may leave early,
  /// as `head` does, which ends the process.
  enum class Turn { stream, file, standard_output };

  struct Staged {
    std::string name;
    FilePlace place;
    Turn turn = Turn::file;
    std::filesystem::path temporary = {};  ///< For a file.
    std::string bytes = {};                ///< For a stream.
  };

  void stage(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
    namespace fs = std::filesystem;
    const FilePlace place = locate_output(path);
    std::error_code absent;
    const bool has_other_names = is_stream(place) || (fs::hard_link_count(place.path, absent) > 1 && !absent);
    for (const Staged& other : staged_) {
      const bool may_collide = has_other_names || other.turn != Turn::file || other.place.path == place.path;
      require(!may_collide || !is_same_output(other.place, place), "two outputs would be written to it");
    }
    check_loses_nothing(place, path);

    Staged& output = staged_.emplace_back(Staged{path.string(), place});
    if (is_stream(place)) {
      output.turn = place.descriptor == 1 ? Turn::standard_output : Turn::stream;
      for (const std::string_view part : parts) output.bytes += part;
      return;
    }
    check_is_replaceable(place.path);
    output.temporary = temporary_name_in(place.path.parent_path());
    write_parts(open_file(output.temporary, "wb"), parts);
    const fs::file_status status = fs::status(place.path, absent);
    if (fs::exists(status)) fs::permissions(output.temporary, status.permissions());
  }

  static void finish(const Staged& output) {
    if (output.turn == Turn::file) {
      std::error_code problem;
      std::filesystem::rename(output.temporary, output.place.path, problem);
      if (problem) fail_to_write(problem);
    } else {
      write_to_stream(output.place, output.bytes);
    }
    if (FileLedger* ledger = FileLedger::current()) ledger->mark_written(output.place);
  }

  void discard_last() {
    std::error_code ignored;
    std::filesystem::remove(staged_.back().temporary, ignored);
    staged_.pop_back();
  }

  std::vector<Staged> staged_;
};

}  // namespace detail

/// Replaces the file with `parts`, or leaves it as it was. A stream, such as /dev/stdout or a pipe, is added to.
inline HostResult<> write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  detail::OutputFiles files;
  const HostResult<> added = files.add(path, parts);
  return added ? files.commit() : added;
}

}  // namespace lapwing
