#pragma once
// The files that one command reads and writes, so that it writes over none that it reads, and to none twice.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "lapwing/host/file_place.hpp"

namespace lapwing::detail {

class FileBytes;

/// Whether two outputs would collide. Any number can go to a terminal, to /dev/null, or one after another to a
/// descriptor that is not standard output.
inline bool is_same_output(const FilePlace& first, const FilePlace& second) {
  if (first.descriptor && second.descriptor) return first.descriptor == 1 && second.descriptor == 1;
  std::error_code absent;
  if (first.path == second.path) return !std::filesystem::is_character_file(first.path, absent);
  return is_same_file(first.path, second.path);
}

/// While one exists, `read_file` and `OutputFiles` report to it, from any thread. The program makes one around each
/// command, so no command or flag has a check of its own to forget. There is none in a program that only uses the
/// library, which may well mean to replace a file that it has read.
class FileLedger {
 public:
  using ModelTest = bool (*)(std::span<const std::byte>);

  explicit FileLedger(ModelTest is_model) : is_model_(is_model) { current_ = this; }
  FileLedger(const FileLedger&) = delete;
  FileLedger& operator=(const FileLedger&) = delete;
  ~FileLedger() { current_ = nullptr; }

  static FileLedger* current() { return current_; }

  bool is_model(std::span<const std::byte> bytes) const { return is_model_(bytes); }

  /// Refuses a file that is reserved for an output, unless that has been written, as by an earlier case of a suite.
  void add_input(const std::filesystem::path& path) {
    std::error_code no_file;
    const std::uintmax_t size = std::filesystem::file_size(path, no_file);
    if (no_file) return;
    const std::scoped_lock lock{mutex_};
    inputs_.emplace(size, std::filesystem::absolute(path));
    for (const Output& output : outputs_) {
      require(output.is_written || !is_same_file(output.place.path, path), "the command reads it, and the output '",
              output.name, "' would overwrite it");
    }
  }

  /// Takes back one reading of a file that the command is meant to replace.
  void remove_input(const std::filesystem::path& path) {
    const std::scoped_lock lock{mutex_};
    if (const auto input = find_input(path); input != inputs_.end()) inputs_.erase(input);
  }

  void check_is_no_input(const FilePlace& place) const {
    const std::scoped_lock lock{mutex_};
    require(find_input(place.path) == inputs_.end(), "the command reads it, and an output would overwrite it");
  }

  /// `name` is the path as the user gave it.
  void reserve_output(const FilePlace& place, const std::string& name) {
    const std::scoped_lock lock{mutex_};
    for (const Output& other : outputs_)
      require(!is_same_output(other.place, place), "two outputs would be written to it");
    outputs_.push_back({place, name});
  }

  void mark_written(const FilePlace& place) {
    const std::scoped_lock lock{mutex_};
    const auto is_it = [&](const Output& output) { return output.place.path == place.path; };
    if (const auto output = std::ranges::find_if(outputs_, is_it); output != outputs_.end()) output->is_written = true;
  }

  bool has_standard_output() const {
    const std::scoped_lock lock{mutex_};
    return std::ranges::any_of(outputs_, [](const Output& output) { return output.place.descriptor == 1; });
  }

  /// A pipe gives its bytes only once, so those that `read` returns are kept for the next reader.
  template <std::invocable Read>
  std::shared_ptr<const FileBytes> pipe_bytes(const FilePlace& place, const Read& read) {
    const std::scoped_lock lock{pipe_mutex_};
    std::shared_ptr<const FileBytes>& bytes = pipes_[place.path];
    if (!bytes) bytes = read();
    return bytes;
  }

 private:
  struct Output {
    FilePlace place;
    std::string name;
    bool is_written = false;
  };

  /// By size, so that an output is compared with few of a data set's many files.
  using Inputs = std::multimap<std::uintmax_t, std::filesystem::path>;

  Inputs::const_iterator find_input(const std::filesystem::path& path) const {
    std::error_code no_file;
    for (auto [at, end] = inputs_.equal_range(std::filesystem::file_size(path, no_file)); at != end; ++at) {
      if (is_same_file(at->second, path)) return at;
    }
    return inputs_.end();
  }

  static inline FileLedger* current_ = nullptr;

  ModelTest is_model_;
  mutable std::mutex mutex_;
  Inputs inputs_;
  std::vector<Output> outputs_;
  std::mutex pipe_mutex_;
  std::map<std::filesystem::path, std::shared_ptr<const FileBytes>> pipes_;
};

/// On a command line, and only there, `-` is standard input or output.
inline bool is_standard_stream(const std::filesystem::path& path) {
  return FileLedger::current() != nullptr && path == "-";
}

/// For a file that belongs to a command's input, though the command may end before it comes to read it.
inline void count_as_input(const FilePath& path) {
  if (FileLedger* ledger = FileLedger::current()) guarded([&] { ledger->add_input(path); }, path.string()).value();
}

/// For a file that the command has read, and is meant to replace.
inline void allow_replacing(const FilePath& path) {
  if (FileLedger* ledger = FileLedger::current()) ledger->remove_input(path);
}

/// Whether an output has standard output to itself.
inline bool is_stdout_reserved() {
  return FileLedger::current() != nullptr && FileLedger::current()->has_standard_output();
}

}  // namespace lapwing::detail
