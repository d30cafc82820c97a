#pragma once
// The files of --output: a BlobProto of the first batch, or two lines of text for every batch.

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "lapwing/cli/tools/convert_and_benchmark/log.hpp"
#include "lapwing/cli/tools/model.hpp"
#include "lapwing/formats/caffe2/net.hpp"
#include "lapwing/io/blobs.hpp"
#include "lapwing/io/output_file.hpp"
#include "lapwing/io/text.hpp"

namespace lapwing::detail::convert_and_benchmark {

class BlobFiles {
 public:
  BlobFiles(const Flags& flags, OpenModel& model)
      : folder_(FilePath{flags.text("output_folder")}), as_text_(flags.enabled("text_output")) {
    std::set<std::string> seen;
    for (const std::string& name :
         flags.text("output") == "*" ? all_blobs(model) : items_of(flags.text("output"), ",")) {
      if (seen.insert(name).second) names_.push_back(name);
    }
    contents_.resize(names_.size());
    std::error_code unknown;
    require(names_.empty() || folder_.empty() || std::filesystem::is_directory(folder_, unknown), "--output_folder: '",
            folder_.string(), "' is not a folder");
    if (folder_.empty()) folder_ = ".";  // So that a blob named "-" is a file like any other.
    for (const std::string& name : names_) check_output(folder_ / file_name(name));
  }

  const std::vector<std::string>& names() const { return names_; }

  /// Call it after the first run of each batch.
  void take(Session& session) {
    if (!as_text_ && taken_ == 1 && !names_.empty())
      log_line("W", "A BlobProto holds only the first batch; --text_output=true writes them all");
    for (std::size_t index = 0; index < names_.size() && (as_text_ || taken_ == 0); ++index) {
      const AnyView blob = session.output(session.find_output(names_[index]).value());
      contents_[index] += as_text_ ? lines_of(blob) : caffe2::encode_blob(blob, names_[index]);
    }
    ++taken_;
  }

  void add_to(OutputFiles& files) const {
    for (std::size_t index = 0; index < names_.size() && taken_ > 0; ++index)
      files.add(folder_ / file_name(names_[index]), {contents_[index]}).value();
  }

 private:
  /// The weights, the inputs and all that the nodes compute, without what a later node writes over.
  static std::vector<std::string> all_blobs(OpenModel& model) {
    const Subgraph& graph = model.subgraph();
    std::set<ValueId> ids{graph.inputs.begin(), graph.inputs.end()};
    for (const Node& node : graph.nodes) ids.insert(node.outputs.begin(), node.outputs.end());
    std::vector<std::string> names;
    for (ValueId id = 0; const Value& value : graph.values) {
      const bool is_earlier =
          model.graph().format == "caffe2" && value.name.find(caffe2::version_mark) != std::string::npos;
      if ((ids.contains(id++) || value.constant) && !value.name.empty() && !is_earlier) names.push_back(value.name);
    }
    return names;
  }

  /// No name leads out of the folder.
  FilePath file_name(std::string name) const {
    std::ranges::replace_if(
        name, [](char letter) { return letter == '/' || letter == '\\' || letter == '\0'; }, '_');
    return as_text_ ? name + ".txt" : name == "." || name == ".." ? name + "_" : name;
  }

  static std::string lines_of(AnyView blob) {
    const TensorSpec& spec = blob.spec();
    std::string text;
    for (const Index extent : spec.shape) text += join(text.empty() ? "" : ", ", extent);
    text += '\n';
    for (Index offset = 0; offset < spec.shape.count(); ++offset) {
      text += offset == 0 ? "" : ",";
      text += is_real(spec.type) ? streamed(stored_value(blob, offset)) : value_text(blob, offset);
    }
    return text + '\n';
  }

  std::filesystem::path folder_;
  bool as_text_;
  std::vector<std::string> names_;
  std::vector<std::string> contents_;
  Index taken_ = 0;
};

}  // namespace lapwing::detail::convert_and_benchmark
