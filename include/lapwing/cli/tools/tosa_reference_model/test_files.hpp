#pragma once
// The files of one test, from its descriptor and the flags that override it, or from the flags of 2020.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/cli/tools/tosa_reference_model/flags.hpp"

namespace lapwing::detail::tosa_reference_model {

struct TensorFile {
  std::string name;
  std::filesystem::path path;
};

struct TestFiles {
  std::filesystem::path graph = {};
  std::vector<TensorFile> inputs = {};
  std::vector<TensorFile> outputs = {};
  std::vector<TensorFile> variables = {};
  std::filesystem::path output_folder = {};
  /// Set for the command line of 2020, which writes every output under its own name.
  std::optional<std::string> output_prefix = {};
  bool needs_bounds = false;
};

inline TestFiles files_of_2020(const Flags& flags) {
  require(flags.given("subgraph_file"), "name the graph with -Csubgraph_file=FILE");
  TestFiles files{.graph = FilePath{flags.text("subgraph_dir")} / FilePath{flags.text("subgraph_file")},
                  .output_folder = FilePath{flags.text("output_dir")},
                  .output_prefix = flags.text("output_tensor_prefix")};
  for (const std::string& item : items_of(flags.text("input_tensor") + "," + flags.text("input_tensor_file"), ",")) {
    const std::size_t colon = item.find(':');
    require(colon < item.size(), "input_tensor takes NAME:FILE, not '", item, "'");
    files.inputs.push_back(
        {item.substr(0, colon), FilePath{flags.text("input_dir")} / FilePath{item.substr(colon + 1)}});
  }
  return files;
}

class Descriptor {
 public:
  explicit Descriptor(const Flags& flags) : flags_(flags), path_(flags.text("test_desc")) {
    std::error_code unknown;
    if (!flags.given("test_desc") && flags.given("tosa_file") && !std::filesystem::exists(path_, unknown)) return;
    json_ = decode_file(path_, [](std::span<const std::byte> bytes) {
              return nlohmann::json::parse(utf8_text(as_text(bytes)));
            }).value();
    require(json_.is_object(), path_.string(), ": a descriptor must be a JSON object");
  }

  TestFiles files() const {
    const auto folder = [&](const char* flag) -> FilePath {
      if (flags_.given(flag)) return flags_.text(flag);
      return folder_of(path_);
    };
    const bool has_graph = json_.contains("tosa_file") && json_["tosa_file"].is_string();
    require(has_graph || flags_.given("tosa_file"), path_.string(), ": 'tosa_file' must name the graph");
    const FilePath graph = flags_.given("tosa_file") ? flags_.text("tosa_file") : json_["tosa_file"].get<std::string>();
    const nlohmann::json::json_pointer bounds{"/test_requirements/bounds_file_required"};
    return {.graph = folder("flatbuffer_dir") / graph,
            .inputs = pairs("ifm", folder("flatbuffer_dir")),
            .outputs = pairs("ofm", folder("output_dir")),
            .variables = pairs("variable", folder("flatbuffer_dir")),
            .output_folder = folder("output_dir"),
            .needs_bounds = json_.contains(bounds) && json_[bounds] == true};
  }

 private:
  std::vector<std::string> list(const std::string& key) const {
    if (flags_.given(key)) return items_of(flags_.text(key), ",");
    std::vector<std::string> items;
    if (!json_.contains(key)) return items;
    for (const nlohmann::json& item : json_[key]) {
      require(item.is_string(), path_.string(), ": '", key, "' must be a list of strings");
      items.push_back(item.get<std::string>());
    }
    return items;
  }

  std::vector<TensorFile> pairs(const std::string& role, const std::filesystem::path& folder) const {
    const std::vector<std::string> names = list(role + "_name");
    const std::vector<std::string> paths = list(role + "_file");
    require(names.size() == paths.size(), role, "_name has ", names.size(), " items, and ", role, "_file has ",
            paths.size());
    std::vector<TensorFile> files;
    for (const std::string& name : names) {
      const FilePath path = paths[files.size()];
      files.push_back({name, path == "-" && flags_.given(role + "_file") ? "-" : folder / path});
    }
    return files;
  }

  const Flags& flags_;
  FilePath path_;
  nlohmann::json json_ = nlohmann::json::object();
};

inline TestFiles test_files(const Flags& flags) {
  const bool is_2020 = flags.given("subgraph_file") || flags.given("input_tensor") || flags.given("input_tensor_file");
  return is_2020 ? files_of_2020(flags) : Descriptor{flags}.files();
}

}  // namespace lapwing::detail::tosa_reference_model
