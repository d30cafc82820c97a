#pragma once
// ONNX's TensorProto as a file of its own, as in the `test_data_set_0/input_0.pb` that comes with many models.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/onnx/tensor.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/io/npy.hpp"

namespace lapwing {
namespace detail {

inline AnyTensor parse_tensor_proto(std::span<const std::byte> bytes) {
  require(!bytes.empty(), "it is empty");
  const onnx::TensorProto stored = guarded([&] { return onnx::parse_tensor(bytes); }, "as a TensorProto").value();
  require(!stored.is_external, "its data is in another file, which only a model's tensors can use");
  Budget budget{Limits{}};
  const Value value = onnx::constant_of(stored, nullptr, budget);
  if (value.spec.type == ElementType::string) {
    const auto* strings = as<std::string_view>(value.constant.get());
    return {value.spec.shape, std::vector<std::string>(strings, strings + value.spec.shape.count())};
  }
  AnyTensor tensor{value.spec};
  std::copy_n(value.constant.get(), value.spec.bytes(), tensor.bytes().data());
  normalize_booleans(tensor.view());
  return tensor;
}

}  // namespace detail

inline HostResult<AnyTensor> read_tensor_proto(const std::filesystem::path& path) {
  return detail::decode_file(path, detail::parse_tensor_proto);
}

}  // namespace lapwing
