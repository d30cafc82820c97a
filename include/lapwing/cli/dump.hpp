#pragma once
// `run --dump`: every tensor that a run computes, as npy files in a folder with an index.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "lapwing/analysis/computed_tensors.hpp"
#include "lapwing/cli/spec_json.hpp"
#include "lapwing/cli/tensor_files.hpp"

namespace lapwing::detail {

/// As in "007_conv1_Relu.npy". A name from a model never leaves the folder or hides its file.
inline std::string dump_file_name(std::size_t number, std::size_t count, std::string_view name) {
  constexpr std::size_t most_letters = 100;
  std::string file = join(number, "_");
  file.insert(0, larger<std::size_t>(3, join(count).size()) + 1 - file.size(), '0');
  for (const char letter : name.substr(0, most_letters)) {
    const bool is_plain =
        (letter >= '0' && letter <= '9') || ((letter | 32) >= 'a' && (letter | 32) <= 'z') || letter == '-';
    file += is_plain ? letter : '_';
  }
  return file + ".npy";
}

/// `results` has a tensor for each of the session's outputs.
inline void add_dump(TensorFiles& files, const FilePath& folder, std::span<const ComputedTensor> tensors,
                     const Session& session, std::span<AnyTensor> results) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  require(!problem, folder.string(), ": cannot make the folder: ", problem.message());
  Document index{{"schema", "lapwing.dump/1"}, {"tensors", Document::array()}};
  for (std::size_t number = 0; number < tensors.size(); ++number) {
    const ComputedTensor& tensor = tensors[number];
    AnyTensor& result = results[to_size(session.find_output(tensor.name).value())];
    const std::string file = dump_file_name(number, tensors.size(), tensor.name);
    files.add((folder / file).string(), result.view());
    Document entry{{"file", file}, {"name", tensor.name}, {"op", tensor.op}};
    entry.update(spec_json(result.spec()));
    index["tensors"].push_back(std::move(entry));
  }
  files.add_bytes((folder / "index.json").string(), json_text(index));
}

}  // namespace lapwing::detail
