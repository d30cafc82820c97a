#pragma once
// The files that a request names, so that a clash is found before any work is done. `read_file` and `OutputFiles` check
// each file again, so a flag that is missing here loses only time.

#include <string>
#include <vector>

#include "lapwing/cli/arguments.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/host/output_place.hpp"

namespace lapwing::detail {

inline std::vector<std::string> input_files_of(const cli::Request& request) {
  std::vector<std::string> files{request.outputs.labels, request.verify.log, request.eval.data, request.eval.truth,
                                 request.eval.labels};
  const auto add_named = [&](const char* flag, const std::vector<std::string>& arguments) {
    for (const NamedValue& file : split_names(flag, arguments)) files.push_back(file.value);
  };
  const cli::Side own{.flags = {}, .model = request.model, .inputs = request.inputs};
  for (const cli::Side* side :
       {&own, &request.verify.reference, &request.compare.sides[0], &request.compare.sides[1]}) {
    files.insert(files.end(), {side->model.path, side->model.weights});
    add_named("--input", side->inputs.files);
  }
  add_named("--expect", request.verify.expected);
  files.insert(files.end(), request.files.begin(), request.files.end());
  return files;
}

/// Those of `report` are not among them: it measures nothing, and may replace its last result in a folder that it
/// reads.
inline std::vector<std::string> output_files_of(const cli::Request& request) {
  std::vector<std::string> files{request.json,          request.bench.csv,      request.bench.trace,
                                 request.exported.path, request.convert.output, request.outputs.inputs_file};
  for (const NamedValue& file : split_names("--output", request.outputs.files)) files.push_back(file.value);
  return files;
}

inline void check_files_of(const cli::Request& request) {
  for (const std::string& file : input_files_of(request)) count_as_input(file);
  for (const std::string& file : output_files_of(request)) reserve_output(file);
  check_output_folder(request.outputs.dump);
}

}  // namespace lapwing::detail
