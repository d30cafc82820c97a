#pragma once
// Files for tests: the project's own data, and a folder to write in.

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace test {

/// A file of examples/digits/data.
inline std::string digits_file(std::string_view name) {
  return std::string{LAPWING_SOURCE_DIR "/examples/digits/data/"}.append(name);
}

/// The file of that name in each release's folder of tests/stored.
inline std::vector<std::filesystem::path> stored_files(std::string_view name) {
  std::vector<std::filesystem::path> files;
  for (const auto& release : std::filesystem::directory_iterator{LAPWING_SOURCE_DIR "/tests/stored"}) {
    if (release.is_directory()) files.push_back(release.path() / name);
  }
  return files;
}

inline std::string read_text(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span{text}); }

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// An empty folder that is removed with this object.
class Folder {
 public:
  Folder() { std::filesystem::create_directory(path_); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(std::string_view name) const { return (path_ / name).string(); }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view content) const {
    std::ofstream{path_ / name, std::ios::binary} << content;
    return *this / name;
  }

  std::ptrdiff_t size() const { return std::distance(std::filesystem::directory_iterator{path_}, {}); }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("lapwing-test-" + std::to_string(std::random_device{}()));
};

}  // namespace test
