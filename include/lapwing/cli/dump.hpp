#pragma once
// `run --dump`: every tensor that a run computes, as npy files in a folder with an index.

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <system_error>
#include <unordered_map>
#include <vector>

#include "lapwing/cli/documents.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/cli/outputs.hpp"
#include "lapwing/graph/passes/prune.hpp"

namespace lapwing::detail {

struct ComputedTensor {
  std::string name;
  std::string op;
};

/// The outputs of the nodes that count, in the order of a run; not what is computed from constants alone. Tensors are
/// kept by name, so one with no name, or with another's, gets its number added in the model.
inline std::vector<ComputedTensor> computed_tensors(OpenModel& model) {
  Graph copy = model.graph();
  Subgraph graph = entry_point(copy, model.options()).graph;
  prune(graph);
  std::unordered_map<std::string, Index> uses;
  for (const Value& value : graph.values) ++uses[value.name];
  for (const auto ports : {model.input_ports(), model.output_ports()}) {
    for (const Port& port : ports) {
      for (const std::string& alias : port.aliases) ++uses[alias];
    }
  }

  PerValue<bool> is_fixed{graph};
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) is_fixed[id] = graph.value(id).constant != nullptr;
  std::vector<ComputedTensor> tensors;
  for (const Node& node : graph.nodes) {
    const bool folds = !node.inputs.empty() &&
                       std::ranges::all_of(node.inputs, [&](ValueId id) { return id == no_value || is_fixed[id]; });
    for (const ValueId id : node.outputs) {
      is_fixed[id] = folds;
      if (folds) continue;
      std::string& name = model.subgraph().value(id).name;
      if (name.empty() || (uses[name] > 1 && std::ranges::count(graph.outputs, id) == 0)) name += join("#", id);
      tensors.push_back({name, node.operation.name()});
    }
  }
  return tensors;
}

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
inline void add_dump(TensorFiles& files, const std::filesystem::path& folder, std::span<const ComputedTensor> tensors,
                     const Session& session, std::span<AnyTensor> results) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  require(!problem, folder.string(), ": cannot make the folder: ", problem.message());
  nlohmann::ordered_json index{{"schema", "lapwing.dump/1"}, {"tensors", nlohmann::ordered_json::array()}};
  for (std::size_t number = 0; number < tensors.size(); ++number) {
    const ComputedTensor& tensor = tensors[number];
    AnyTensor& result = results[to_size(session.find_output(tensor.name).value())];
    const std::string file = dump_file_name(number, tensors.size(), tensor.name);
    files.add((folder / file).string(), result.view());
    nlohmann::ordered_json entry{{"file", file}, {"name", tensor.name}, {"op", tensor.op}};
    entry.update(spec_json(result.spec()));
    index["tensors"].push_back(std::move(entry));
  }
  files.add_bytes((folder / "index.json").string(), json_text(index));
}

}  // namespace lapwing::detail
