#pragma once
// The flags of the TOSA reference model: today's `--name value`, and `-Cname=value` as it was until 2022.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/tools/flags.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/host/lines.hpp"

namespace lapwing::detail::tosa_reference_model {

inline std::span<const Flag> flag_table() {
  using enum FlagKind;
  static constexpr Flag table[] = {
      {"test_desc", text, "desc.json", "The test's descriptor. Without it, give the graph and its four lists"},
      {"flatbuffer_dir", text, "", "The folder of the graph, inputs and variables; by default the descriptor's"},
      {"output_dir", text, "", "The folder of the outputs; by default the descriptor's"},
      {"tosa_file", text, "", "The graph: a flatbuffer or its JSON form"},
      {"ifm_name", text, "", "The inputs' names, by commas"},
      {"ifm_file", text, "", "Their npy files"},
      {"ofm_name", text, "", "The outputs' names"},
      {"ofm_file", text, "", "Their npy files"},
      {"variable_name", text, "", "The variables' names"},
      {"variable_file", text, "", "Their npy files, which get their final values"},
      {"initialize_variable_tensor_from_numpy", boolean, "0", "Start the variables from those files"},
      {"eval", boolean, "1", "Run the graph; 0 stops once the inputs are read"},
      {"validate_only", boolean, "0", "Check the graph, and read no input"},
      {"output_tensors", boolean, "1", "Write the outputs"},
      {"tosa_level", text, "EIGHTK", "The level whose limits apply: EIGHTK or NONE"},
      {"precise_mode", boolean, "0", "Compute in float64, and write the bounds that the descriptor asks for", 'p'},
      {"terminate_early", toggle, "", "Stop at the first unpredictable result, as Lapwing always does"},
      {"dump_intermediates", boolean, "0", "Print each operator's result to the log"},
      {"fp_format", text, "0.5", "The width and precision of floats in that dump"},
      {"logfile", text, "", "The log; by default stderr", 'o'},
      {"operator_fbs", text, "", "The schema, which Lapwing does not need"},
      {"subgraph_dir", text, ".", "2020: the folder of the graph"},
      {"subgraph_file", text, "", "2020: the graph"},
      {"input_dir", text, ".", "2020: the folder of the inputs"},
      {"input_tensor", text, "", "2020: NAME:FILE for each input, by commas", 'i'},
      {"input_tensor_file", text, "", "The same"},
      {"output_tensor_prefix", text, "output_", "2020: each output's file is this, its name and .npy"},
      {"tosa_profile", integer, "1", "2020: 0 allows only integer tensors, 1 and 2 floats too"},
      {"version", toggle, "", "Print the version of TOSA", 'v'},
      {"help", toggle, "", "Print this; so does -c", 'h'},
      {"loglevel", text, "", "", 'l', FlagRole::ignored},
      {"debugmask", text, "", "", 'd', FlagRole::ignored},
      {"custom_op_lib_path", text, "", "", 0, FlagRole::ignored}};
  return table;
}

/// Adds a flag for each line `name=value` of a file of settings. `include=other` reads another there.
inline void add_settings(const FilePath& path, std::vector<std::string>& words, int depth = 0) {
  constexpr int deepest = 8;
  constexpr std::size_t most_words = 10'000;
  require(depth < deepest && words.size() < most_words, path.string(),
          ": files of settings include one another endlessly");
  const std::string text =
      decode_file(path, [](std::span<const std::byte> bytes) { return utf8_text(as_text(bytes)); }).value();
  for (const std::string_view line : split_lines(text)) {
    const std::string_view setting = trimmed(line.substr(0, line.find('#')));
    if (setting.empty()) continue;
    const std::size_t sign = setting.find('=');
    require(sign < setting.size(), path.string(), ": '", setting, "' is not NAME=VALUE");
    const std::string_view name = trimmed(setting.substr(0, sign));
    const std::string_view value = trimmed(setting.substr(sign + 1));
    name == "include" ? add_settings(std::string{value}, words, depth + 1)
                      : words.push_back(join("--", name, "=", value));
  }
}

/// With `-C`, `-F`, `-D` and `-c` spelt as today's flags.
inline std::vector<std::string> modern_words(std::span<const std::string> given) {
  std::vector<std::string> words;
  for (std::size_t index = 0; index < given.size(); ++index) {
    const std::string& word = given[index];
    const std::string letter = word.substr(0, 2);
    if (letter != "-C" && letter != "-F" && letter != "-D") {
      words.push_back(word == "-c" ? "-h" : word);
      continue;
    }
    require(word.size() > 2 || index + 1 < given.size(), word, " needs a value");
    const std::string value = word.size() > 2 ? word.substr(2) : given[++index];
    require(letter != "-C" || value.find('=') < value.size(), "-C takes NAME=VALUE, not '", value, "'");
    letter == "-F" ? add_settings(value, words) : words.push_back((letter == "-C" ? "--" : "--debugmask=") + value);
  }
  return words;
}

}  // namespace lapwing::detail::tosa_reference_model
