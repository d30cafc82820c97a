#pragma once
// What a `StepListener` of Lapwing's own can ask of a run: the time of each layer in a chain, and the tensors.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

/// The workers of a chain add the nanoseconds that they spend in each of its layers. A device sets its own.
struct LayerTimes {
  std::vector<std::atomic<std::int64_t>> spent;
};

/// A node that has just run. An operand's address is null unless it lies in memory whole and dense.
struct WatchedNode {
  const Node* node = nullptr;
  std::vector<std::byte*> inputs = {};
  std::vector<std::byte*> outputs = {};
};

class TensorWatcher {
 public:
  virtual ~TensorWatcher() = default;
  /// Called with the nodes of each step. It may change their outputs, which later steps then read.
  virtual void after_step(const Subgraph& graph, std::span<const WatchedNode> nodes) = 0;
};

}  // namespace lapwing::detail
