#pragma once
// What a command has found, before any of it is printed or saved.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/console.hpp"
#include "lapwing/io/output_file.hpp"
#include "lapwing/reports/json_text.hpp"

namespace lapwing::detail {

struct Answer {
  cli::Exit exit = cli::Exit::done;
  std::string table = {};
  std::string summary = {};  ///< One line, for a suite.
  Document document = {};
  std::vector<std::pair<std::string, std::string>> files = {};  ///< Each a path, or "-" for stdout, and its text.

  void add_document_as(const std::string& path) {
    if (!path.empty()) files.emplace_back(path, json_text(document));
  }

  /// All of them or none, apart from stdout's.
  void save_files() const {
    OutputFiles saved;
    for (const auto& [path, text] : files) {
      if (path != "-") saved.add(path, {text}).value();
    }
    saved.commit().value();
  }

  /// A file for stdout takes the table's place.
  void deliver() const {
    const auto file = std::ranges::find(files, "-", &decltype(files)::value_type::first);
    print_result(file == files.end() ? table : file->second);
    save_files();
  }
};

inline Index files_to_stdout(const cli::Request& request) {
  const std::string paths[] = {request.json, request.bench.csv, request.bench.trace};
  return std::ranges::count(paths, "-");
}

inline cli::Exit exit_if_failed(bool passed) { return passed ? cli::Exit::done : cli::Exit::check_failed; }

}  // namespace lapwing::detail
