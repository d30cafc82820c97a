#pragma once
// What a device sees of a graph: nodes whose shapes are known, with their plain weights.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/graph/operators.hpp"

namespace lapwing {

/// A node's input or output. It is valid during the call that it is passed to, so a device copies what it keeps.
struct Operand {
  Index id = -1;                        ///< The same for each use of one tensor. Negative for an absent input.
  const TensorSpec* spec = nullptr;     ///< Null for an absent input.
  const std::byte* constant = nullptr;  ///< The elements, if the model states them. They may lie at any address.

  /// Requires a constant whose elements are stored as `T`.
  template <Element T>
  T element(Index index) const {
    T value;
    std::memcpy(&value, constant + index * detail::bytes_of<T>, sizeof value);
    return value;
  }
};

struct NodeView {
  std::string name;
  Operator op;
  std::vector<Operand> inputs;
  Operand output;
  std::int64_t macs = 0;

  bool has(Index index) const { return index < std::ssize(inputs) && inputs[detail::to_size(index)].id >= 0; }
  /// Requires `has(index)`.
  const Operand& input(Index index = 0) const { return inputs[detail::to_size(index)]; }
};

/// Nodes that run on one device without the processor's help, each after those that it reads from.
struct RegionView {
  std::vector<NodeView> nodes;
  std::vector<Operand> inputs;   ///< What is uploaded before each run: all that is neither constant nor made here.
  std::vector<Operand> outputs;  ///< What is downloaded after it.
};

}  // namespace lapwing
