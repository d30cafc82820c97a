#pragma once
// Many input files at once: those in a folder, or those that a list names.

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "lapwing/host/lines.hpp"
#include "lapwing/io/file_kind.hpp"

namespace lapwing {
namespace detail {

/// A text that sorts as people count: frame2 before frame10.
inline std::string counting_key(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::size_t width = 20;
  std::string key;
  while (!name.empty()) {
    const std::size_t run = smaller(name.find_first_not_of(digits), name.size());
    if (run > 0) key.append(width - smaller(width, run), '0');
    key += name.substr(0, larger<std::size_t>(run, 1));
    name.remove_prefix(larger<std::size_t>(run, 1));
  }
  return key;
}

/// The paths in a list's text, as they are written.
inline std::vector<std::string> listed_names(std::string_view bytes) {
  const std::string text = utf8_text(bytes);
  std::vector<std::string> names;
  for (const std::string_view line : split_lines(text)) {
    const std::string_view name = trimmed(line, " \t\",;");
    if (!name.empty() && !is_remark(name)) names.emplace_back(name);
  }
  return names;
}

/// Whether a text file names files, where it could have held numbers.
inline bool is_file_list(std::string_view bytes) {
  const std::vector<std::string> names = listed_names(bytes);
  return !names.empty() &&
         std::ranges::all_of(names, [](const std::string& name) { return named_kind(name).has_value(); });
}

}  // namespace detail

/// A folder's files, in the order of their names with numbers counted as such. Hidden files and subfolders are left
/// out. Where there are images or npy files, so is everything else, such as a file of labels.
inline HostResult<std::vector<std::filesystem::path>> files_in(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  return detail::guarded(
      [&] {
        std::vector<std::pair<std::string, fs::path>> sorted;
        std::error_code problem;
        for (const fs::directory_entry& entry : fs::directory_iterator{folder, problem}) {
          const std::string name = entry.path().filename().string();
          if (!entry.is_directory() && !name.starts_with('.')) sorted.emplace_back(detail::counting_key(name), entry);
        }
        detail::require(!problem, problem.message());
        std::ranges::sort(sorted);
        std::vector<fs::path> files;
        for (auto& [key, path] : sorted) files.push_back(std::move(path));
        const auto is_other = [](const fs::path& path) {
          return detail::named_kind(path) != detail::FileKind::image &&
                 detail::named_kind(path) != detail::FileKind::npy;
        };
        const auto is_no_sound = [](const fs::path& path) {
          return detail::named_kind(path) != detail::FileKind::audio;
        };
        if (!std::ranges::all_of(files, is_other)) std::erase_if(files, is_other);
        if (!std::ranges::all_of(files, is_no_sound)) std::erase_if(files, is_no_sound);
        detail::require(!files.empty(), "the folder has no files");
        for (const fs::path& file : files) {
          detail::require(!detail::is_pipe(file), "'", file.filename().string(), "' is a pipe, not a file");
          detail::count_as_input(file);
        }
        return files;
      },
      folder.string());
}

/// A path on each line, which counts from the list's folder, or from the current one if it exists only there.
/// Blank lines and lines that start with `#` are skipped.
inline HostResult<std::vector<std::filesystem::path>> read_file_list(const std::filesystem::path& list) {
  namespace fs = std::filesystem;
  return detail::decode_file(list, [&](std::span<const std::byte> bytes) {
    const fs::path folder = detail::folder_of(list);
    std::vector<fs::path> files;
    for (const std::string& name : detail::listed_names(detail::as_text(bytes))) {
      std::error_code unknown;
      const fs::path beside = folder / detail::FilePath{name};
      files.push_back(fs::exists(beside, unknown) ? beside : fs::path{detail::FilePath{name}});
      detail::require(fs::exists(files.back(), unknown), "it lists '", name, "', which does not exist");
      detail::count_as_input(files.back());
    }
    detail::require(!files.empty(), "it lists no files");
    return files;
  });
}

}  // namespace lapwing
