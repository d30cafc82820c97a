#pragma once
// Operators that a user supplies, for models that name one which Lapwing lacks.

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/graph/any_tensor.hpp"

namespace lapwing {

/// The operands of one node. Absent optional inputs are left out.
struct CustomCall {
  std::span<const AnyView> inputs;  ///< Only to be read.
  std::span<const AnyView> outputs;
  std::span<const std::byte> options;  ///< As the model stores them.
};

/// Goes into `SessionOptions::operators`.
struct CustomOperator {
  std::string name;  ///< As the model spells it.
  /// Writes the outputs. A `std::exception` that it throws becomes the run's error.
  std::function<void(const CustomCall&)> run;
  /// One shape for each output. Without it, the outputs have the shapes that the model states.
  std::function<std::vector<Shape>(std::span<const TensorSpec> inputs, std::span<const std::byte> options)> shapes = {};
};

}  // namespace lapwing
