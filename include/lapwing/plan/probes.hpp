#pragma once
// What a `StepListener` of Lapwing's own can ask of a run: the time of each layer in a chain, and the tensors.

#include <atomic>
#include <chrono>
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

class Stopwatch {
 public:
  /// One that is not wanted costs no reading of the clock.
  explicit Stopwatch(bool is_wanted = true) : start_(is_wanted ? Clock::now() : Clock::time_point{}) {}
  std::int64_t nanoseconds() const { return std::chrono::nanoseconds{Clock::now() - start_}.count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_;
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
  /// Called around the steps of a late region, which are those of its own graph.
  virtual void enter_region(const Node& region, const Subgraph& body) = 0;
  virtual void leave_region(const Subgraph& body) = 0;
};

}  // namespace lapwing::detail
