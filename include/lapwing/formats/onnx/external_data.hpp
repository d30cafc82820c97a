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
#include <utility>

#include "lapwing/formats/onnx/tensor.hpp"
#include "lapwing/formats/plain_text.hpp"
#include "lapwing/formats/weights_file.hpp"

namespace lapwing::detail::onnx {

/// Each file is read once, and its tensors point into it.
class ExternalData {
 public:
  ExternalData(std::filesystem::path folder, Budget& budget) : folder_(std::move(folder)), budget_(budget) {}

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

  WeightsFile open(const std::string& location) {
    require(!location.empty() && location.find('\0') == std::string::npos, "its data is in a file with no valid name");
    require(!folder_.empty(), "its data is in '", location,
            "', and a model read from memory has no folder unless `ReadOptions::folder` gives one");
    const std::filesystem::path relative = std::filesystem::path{location}.lexically_normal();
    require(!relative.has_root_path() && *relative.begin() != "..", "its data is in '", location,
            "', which is outside the model's folder");
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(folder_ / relative, error);
    require(!error, "its data is in '", (folder_ / relative).string(), "': ", error.message());
    const std::filesystem::path root = std::filesystem::canonical(folder_);
    require(std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first == root.end(), "its data is in '",
            location, "', a link that leads outside the model's folder; put the file itself there");
    WeightsFile& file = files_[path];
    if (file.owner) return file;
    if (const std::uintmax_t size = std::filesystem::file_size(path, error); !error)
      budget_.charge(static_cast<Index>(smaller<std::uintmax_t>(size, PTRDIFF_MAX)));
    return file = open_weights(path).value();
  }

  std::filesystem::path folder_;
  Budget& budget_;
  std::map<std::filesystem::path, WeightsFile> files_;
};

}  // namespace lapwing::detail::onnx
