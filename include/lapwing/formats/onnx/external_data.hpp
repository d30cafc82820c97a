#pragma once
// Tensors whose data lies in other files, which must be within the model's folder.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "lapwing/formats/onnx/tensor.hpp"
#include "lapwing/formats/read_options.hpp"
#include "lapwing/formats/weights_file.hpp"
#include "lapwing/host/plain_text.hpp"

namespace lapwing::detail::onnx {

/// Each file is read once, and its tensors point into it.
class ExternalData {
 public:
  ExternalData(const ReadOptions& options, Budget& budget) : options_(options), budget_(budget) {}

  void complete(TensorProto& tensor) {
    if (tensor.is_external) guarded([&] { fetch(tensor); }, "tensor '" + tensor.name + "'").value();
  }

 private:
  static std::uint64_t number(const TensorProto& tensor, std::string_view key, std::uint64_t fallback) {
    const auto found = tensor.external.find(key);
    if (found == tensor.external.end()) return fallback;
    const std::optional<std::uint64_t> stated = parse_whole<std::uint64_t>(found->second);
    if (!stated) fail(ErrorKind::invalid, "the ", key, " of its data, '", found->second, "', is no count of bytes");
    return *stated;
  }

  void fetch(TensorProto& tensor) {
    const std::string location{tensor.external["location"]};
    const WeightsFile file = open(location);
    const std::uint64_t size = file.bytes.size();
    const std::uint64_t offset = number(tensor, "offset", 0);
    std::uint64_t length = number(tensor, "length", 0);
    if (length == 0) {
      const bool is_plain = data_type(tensor.type).element.has_value();
      length = is_plain ? to_size(spec_of(tensor.type, tensor.extents, budget_.limits()).bytes())
                        : size - smaller(offset, size);
    }
    require(offset <= size && length <= size - offset, "its data is ", length, " bytes at offset ", offset, " of '",
            location, "', which has only ", size);
    tensor.data = file.bytes.subspan(static_cast<std::size_t>(offset), static_cast<std::size_t>(length));
    tensor.storage = file.owner;
  }

  /// `path` has no links.
  static bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
    if (folder.empty()) return false;
    const std::filesystem::path root = std::filesystem::canonical(folder);
    return std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first == root.end();
  }

  WeightsFile open(const std::string& location) {
    require(!location.empty() && location.find('\0') == std::string::npos, "its data is in a file with no valid name");
    require(!options_.folder.empty(), "its data is in '", location,
            "', and a model read from memory has no folder unless `ReadOptions::folder` gives one");
    const std::filesystem::path relative = FilePath{location}.lexically_normal();
    require(!relative.has_root_path() && *relative.begin() != "..", "its data is in '", location,
            "', which is outside the model's folder");
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(options_.folder / relative, error);
    require(!error, "its data is in '", (options_.folder / relative).string(), "': ", error.message());
    // In a cache such as Hugging Face's, the model and its data are both links into one other folder.
    require(is_within(path, options_.folder) || is_within(path, options_.real_folder), "its data is in '", location,
            "', a link that leads outside the model's folder; put the file itself there");
    WeightsFile& file = files_[path];
    if (file.owner) return file;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    require(!error, "its data is in '", location, "', which is not a regular file");
    budget_.charge(static_cast<Index>(smaller<std::uintmax_t>(size, PTRDIFF_MAX)));
    return file = open_weights(path, options_.map_files).value();
  }

  const ReadOptions& options_;
  Budget& budget_;
  std::map<std::filesystem::path, WeightsFile> files_;
};

}  // namespace lapwing::detail::onnx
