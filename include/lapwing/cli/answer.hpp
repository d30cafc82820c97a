#pragma once
// What a command has found, before any of it is printed or saved.

#include <string>

#include "lapwing/cli/console.hpp"
#include "lapwing/cli/file_texts.hpp"
#include "lapwing/reports/json_text.hpp"

namespace lapwing::detail {

struct Answer {
  cli::Exit exit = cli::Exit::done;
  std::string table = {};
  std::string summary = {};  ///< One line, for a suite.
  Document document = {};
  FileTexts files = {};

  void add_document_as(const std::string& path) {
    if (!path.empty()) files.emplace_back(path, json_text(document));
  }

  /// A file for stdout takes the table's place.
  void deliver() const {
    if (!is_stdout_reserved()) print_result(table);
    save_all(files);
  }
};

inline cli::Exit exit_if_failed(bool passed) { return passed ? cli::Exit::done : cli::Exit::check_failed; }

}  // namespace lapwing::detail
