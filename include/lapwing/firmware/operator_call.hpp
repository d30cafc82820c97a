#pragma once
// What an exported model gives the functions that its user supplies for custom operators.

#include <cstddef>
#include <span>

#include "lapwing/core/quantization.hpp"
#include "lapwing/core/shape.hpp"
#include "lapwing/core/storage.hpp"

namespace lapwing {

/// A dense tensor. An input is only to be read.
struct OperatorTensor {
  ElementType type = ElementType::float32;
  Shape shape = {};
  Quantization quantization = {};
  void* data = nullptr;

  /// Empty unless the elements are stored as `T`.
  template <Element T>
  std::span<T> elements() const {
    if (type != element_type_of<T>) return {};
    return {static_cast<T*>(data), detail::to_size(shape.count())};
  }
};

/// The operands of one node. Absent optional inputs are left out.
struct OperatorCall {
  std::span<const OperatorTensor> inputs;
  std::span<const OperatorTensor> outputs;
  std::span<const std::byte> options;  ///< As the model stores them.
};

}  // namespace lapwing
