#pragma once
// The text files that a command, or one case of many, has yet to save.

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/host/input_file.hpp"
#include "lapwing/io/output_file.hpp"

namespace lapwing::detail {

/// Each a path and its text.
using FileTexts = std::vector<std::pair<std::string, std::string>>;

/// All of them or none.
inline void save_all(const FileTexts& files) {
  OutputFiles saved;
  for (const auto& [path, text] : files) saved.add(path, {text}).value();
  saved.commit().value();
}

/// An earlier result of the same kind starts alike, up to the end of its first key or name.
inline bool replaces_other_content(const std::string& path, std::string_view text) {
  constexpr std::size_t longest_heading = 32;
  const auto old = guarded([&] {
    const FilePlace place = locate_output(path);
    return is_stream(place) ? nullptr : read_regular_file(place.path);
  });
  if (!old || !*old || (*old)->bytes().empty()) return false;
  const std::string_view heading = text.substr(0, smaller(text.find(':'), longest_heading) + 1);
  return !as_text((*old)->bytes()).starts_with(heading);
}

/// A later case may read what this one writes, so its files are saved at once. But one that would replace anything but
/// an earlier result may be aimed at a later case's input. Those are returned, to be saved after the last case.
inline FileTexts save_or_postpone(const FileTexts& files) {
  FileTexts now;
  FileTexts later;
  for (const auto& [path, text] : files) (replaces_other_content(path, text) ? later : now).emplace_back(path, text);
  save_all(now);
  return later;
}

}  // namespace lapwing::detail
