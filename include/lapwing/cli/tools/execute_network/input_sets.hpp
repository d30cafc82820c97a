#pragma once
// The values of ExecuteNetwork's inputs, and the checks of its lists of types and files against the model.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/tools/execute_network/network.hpp"
#include "lapwing/cli/tools/execute_network/tensor_text.hpp"

namespace lapwing::detail::execute_network {

/// Files come in whole sets, which the iterations take in turn. 2019 knew only one set.
inline std::vector<std::string> file_sets(const Settings& settings, std::string_view flag, std::size_t tensors,
                                          std::string_view role) {
  std::vector<std::string> files = settings.items(flag);
  if (settings.is_2019() && !settings.given("iterations")) {
    require(files.empty() || files.size() == tensors, role, "-name and ", flag,
            " must have the same amount of elements, but have ", tensors, " and ", files.size());
  }
  require(files.empty() || (tensors > 0 && files.size() % tensors == 0), "Number of ", role, " files: ", files.size(),
          " not compatible with number of ", role, "s: ", tensors);
  return files;
}

/// The list of -y or -z, which only 2019 reads.
inline std::vector<std::string> stated_types(const Settings& settings, std::string_view role, std::size_t tensors) {
  std::vector<std::string> types =
      settings.is_2019() ? settings.items(join(role, "-type")) : std::vector<std::string>{};
  require(types.empty() || types.size() == tensors, role, "-name and ", role,
          "-type must have the same amount of elements, but have ", tensors, " and ", types.size());
  types.resize(tensors);
  return types;
}

/// `real_values` lets a quantised tensor count as float.
inline void check_type(const std::string& stated, const Binding& tensor, const TensorSpec& spec, bool real_values) {
  if (stated.empty()) return;
  const bool is_8_bit = stated == "qasymm8" || stated == "qasymmu8" || stated == "qasymms8";
  require(is_8_bit || stated == "float" || stated == "int", "Unsupported tensor data type \"", stated,
          "\". The types are float, int, qasymm8, qasymmu8 and qasymms8.");
  const bool fits = stated == "float" ? is_real(spec.type) || (real_values && is_quantized(spec))
                    : is_8_bit        ? spec.type == (stated == "qasymms8" ? ElementType::int8 : ElementType::uint8)
                                      : !is_real(spec.type) && !is_quantized(spec);
  require(fits, "'", tensor.name, "' is ", to_string(spec), ", not ", stated,
          stated == "float" && is_quantized(spec) ? "; -q quantises real values" : "");
}

class InputSets {
 public:
  InputSets(const Settings& settings, Network& network, Transcript& log) : width_(network.inputs().size()) {
    const std::vector<std::string> files = file_sets(settings, "input-tensor-data", width_, "input");
    const std::vector<std::string> types = stated_types(settings, "input", width_);
    const bool quantizes = settings.enabled("quantize-input");
    for (std::size_t index = 0; index < larger(files.size(), width_); ++index) {
      const Binding& input = network.inputs()[index % width_];
      const TensorSpec& spec = network.input_spec(input);
      const std::string& type = types[index % width_];
      check_type(type, input, spec, quantizes);
      if (files.empty()) {
        tensors_.emplace_back(spec);
        continue;
      }
      const Numbers values = quantizes && !type.starts_with("qasymm") ? Numbers::real : Numbers::stored;
      const auto read = [&] { return read_values(files[index], spec, values, log); };
      tensors_.push_back(guarded(read, join("input '", input.name, "'")).value());
    }
    if (files.empty()) log.line("Warning: The input data was generated, note that the output will not be useful");
  }

  std::span<const AnyTensor> of(Index iteration) const {
    if (width_ == 0) return {};
    return std::span{tensors_}.subspan(to_size(iteration) * width_ % tensors_.size(), width_);
  }

 private:
  std::size_t width_;
  std::vector<AnyTensor> tensors_;
};

}  // namespace lapwing::detail::execute_network
