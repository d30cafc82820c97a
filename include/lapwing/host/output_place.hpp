#pragma once
// Where an output goes, and whether it may: all that can be checked before there is anything to write.

#include <algorithm>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

#include "lapwing/host/diagnostics.hpp"
#include "lapwing/host/file.hpp"
#include "lapwing/host/file_ledger.hpp"
#include "lapwing/host/file_place.hpp"

namespace lapwing::detail {

[[noreturn]] inline void fail_to_write(std::error_code code) {
  const bool is_full = code == std::errc::no_space_on_device || code == std::errc::file_too_large;
  fail(is_full ? ErrorKind::limit : ErrorKind::invalid, "cannot write it: ", code.message());
}

/// The file that standard output or error is redirected to counts as that stream, by any name.
inline FilePlace locate_output(const FilePath& path) {
  if (is_standard_stream(path)) return place_of_descriptor(1);
  FilePlace place = locate(path);
  std::error_code absent;
  if (place.descriptor || !std::filesystem::is_regular_file(place.path, absent)) return place;
  for (const int descriptor : {1, 2}) {
    if (is_same_file(place.path, place_of_descriptor(descriptor).path)) return place_of_descriptor(descriptor);
  }
  return place;
}

/// A stream is added to, where a file is replaced.
inline bool is_stream(const FilePlace& place) {
  std::error_code absent;
  return place.is_open_file || std::filesystem::is_other(place.path, absent);
}

inline std::filesystem::path temporary_name_in(const std::filesystem::path& folder) {
  return folder / join(".lapwing-", std::random_device{}(), ".tmp");
}

/// To replace a file takes only the right to change its folder, so its own protection has to be asked for.
inline void check_is_replaceable(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code problem;
  const fs::file_status status = fs::status(path, problem);
  if (status.type() == fs::file_type::not_found && path.has_filename()) return;
  if (problem) fail_to_write(problem);
  if (fs::is_directory(status)) fail_to_write(std::make_error_code(std::errc::is_a_directory));
  constexpr fs::perms writing = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  require((status.permissions() & writing) != fs::perms::none, "cannot write it: it is write-protected");
  if (!open_file(path, "ab")) fail_to_write(last_system_error());
}

inline void check_takes_files(const std::filesystem::path& folder) {
  const std::filesystem::path trial = temporary_name_in(folder);
  if (!open_file(trial, "wb")) fail_to_write(last_system_error());
  std::filesystem::remove(trial);
}

/// A named pipe is not tried, since its reader would take that for the end.
inline void check_is_writable(const FilePlace& place) {
  if (place.descriptor) require(open_descriptor(*place.descriptor, "wb") != nullptr, "it is not open for writing");
  if (is_stream(place)) return;
  check_is_replaceable(place.path);
  check_takes_files(place.path.parent_path());
}

/// No command writes a model, so one that stands where an output should is a slip, as in `bench --json model.tflite`.
/// Files of bare weights have only their names to tell them by.
inline bool holds_model(const FilePlace& place, const std::filesystem::path& name, const FileLedger& ledger) {
  constexpr std::string_view endings[] = {".tflite", ".onnx", ".onnx_data",  ".onnx.data",
                                          ".tosa",   ".gguf", ".caffemodel", ".safetensors"};
  std::error_code no_file;
  if (is_stream(place) || std::filesystem::file_size(place.path, no_file) == 0 || no_file) return false;
  const auto ends_name = [&](std::string_view ending) {
    return name.string().ends_with(ending) || place.path.string().ends_with(ending);
  };
  if (std::ranges::any_of(endings, ends_name)) return true;
  const auto file = guarded([&] { return read_regular_file(place.path); });
  return file && ledger.is_model((*file)->bytes());
}

/// Refuses the place of a command's input, or of a model.
inline void check_loses_nothing(const FilePlace& place, const std::filesystem::path& name) {
  const FileLedger* ledger = FileLedger::current();
  if (ledger == nullptr) return;
  ledger->check_is_no_input(place);
  require(!holds_model(place, name, *ledger), "it is a model, and an output would overwrite it");
}

/// Refuses, before the work is done, a file that `OutputFiles` would refuse after it.
inline void check_output(const FilePath& path) {
  const auto check = [&] {
    const FilePlace place = locate_output(path);
    check_loses_nothing(place, path);
    check_is_writable(place);
  };
  guarded(check, path.string()).value();
}

/// Keeps the command from reading the file before it is written, and from aiming another output at it.
inline void reserve_place(const FilePath& path) {
  const auto reserve = [&] {
    const FilePlace place = locate_output(path);
    check_loses_nothing(place, path);
    if (FileLedger* ledger = FileLedger::current()) ledger->reserve_output(place, path.string());
  };
  if (!path.empty()) guarded(reserve, path.string()).value();
}

/// For the value of a flag that names an output, as soon as it is known. An empty one is no output.
inline void reserve_output(const FilePath& path) {
  reserve_place(path);
  if (!path.empty()) guarded([&] { check_is_writable(locate_output(path)); }, path.string()).value();
}

/// The same for a folder that will be made, if need be, and filled.
inline void check_output_folder(const FilePath& path) {
  const auto check = [&] {
    require(!is_standard_stream(path), "a folder cannot go to standard output");
    std::filesystem::path folder = locate(path).path;
    std::error_code absent;
    while (!std::filesystem::exists(folder, absent) && folder.has_relative_path()) folder = folder.parent_path();
    require(std::filesystem::is_directory(folder, absent), "it cannot be a folder, since ", folder.string(),
            " is a file");
    check_takes_files(folder);
  };
  if (!path.empty()) guarded(check, path.string()).value();
}

}  // namespace lapwing::detail
