#pragma once
// From a file's name as text to its path.

#include <filesystem>
#include <string>
#include <utility>

namespace lapwing::detail {

/// Names are UTF-8, in arguments, lists and models alike. On Windows, where paths are wide, a `std::filesystem::path`
/// that is made from `char` may take them for another encoding, though its `string()` gives UTF-8.
struct FilePath : std::filesystem::path {
  // NOLINTBEGIN(google-explicit-constructor)
  FilePath(std::filesystem::path other) : std::filesystem::path(std::move(other)) {}
  FilePath(const std::string& name) : std::filesystem::path(std::u8string(name.begin(), name.end())) {}
  FilePath(const char* name) : FilePath(std::string{name}) {}
  // NOLINTEND(google-explicit-constructor)
};

}  // namespace lapwing::detail
