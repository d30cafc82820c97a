#pragma once
// Where a command's table and its JSON go.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/console.hpp"
#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/io/output_file.hpp"
#include "lapwing/reports/json_text.hpp"

namespace lapwing::detail {

inline nlohmann::ordered_json spec_json(const TensorSpec& spec) {
  nlohmann::ordered_json json;
  json["type"] = name_of(spec.type);
  json["shape"] = std::vector<Index>(spec.shape.begin(), spec.shape.end());
  if (!spec.quantization.empty()) {
    json["quantization"] = {{"scales", spec.quantization.scales},
                            {"zero_points", spec.quantization.zero_points},
                            {"axis", spec.quantization.axis}};
  }
  return json;
}

/// With `--json -` stdout holds the JSON alone; with a file, the table still goes to stdout.
inline void deliver(std::string_view table, const nlohmann::ordered_json& document, const std::string& json_path) {
  if (json_path != "-") print_result(table);
  if (json_path.empty()) return;
  const std::string text = json_text(document);
  if (json_path == "-") return print_result(text);
  write_file(json_path, {text}).value();
}

}  // namespace lapwing::detail
