#pragma once
// What all programs of one session share.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/graph/budget.hpp"
#include "lapwing/graph/model_context.hpp"
#include "lapwing/plan/probes.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

/// What a run computes and moves, as `StepInfo` counts it.
struct Effort {
  std::int64_t macs = 0;
  std::int64_t operations = 0;
  std::int64_t bytes = 0;
  bool multiplies_integers = false;

  Effort& operator+=(const Effort& more) {
    macs += more.macs;
    operations += more.operations;
    bytes += more.bytes;
    multiplies_integers = multiplies_integers || more.multiplies_integers;
    return *this;
  }
};

/// Adds up the memory of several programs, with what they share counted once.
struct MemoryTally {
  MemoryUse use = {};
  std::set<const void*> counted = {};

  bool is_new(const void* memory) { return counted.insert(memory).second; }
};

/// Who looks on during a run.
struct Probes {
  StepListener* listener = nullptr;
  TensorWatcher* watcher = nullptr;
  LayerTimes* times = nullptr;
  /// Not 0 inside a region that a profile shows with so many layers. Each then adds to its own place in `times`.
  Index layers = 0;
};

/// Runs a node whose shapes only a run can tell.
class DeferredNode {
 public:
  virtual ~DeferredNode() = default;
  /// Sets the outputs' specs in `graph`, and their addresses in `slots`.
  virtual Effort run(Subgraph& graph, std::span<std::byte*> slots, const Budget& budget, const Probes& probes) = 0;
  /// All that it holds from its runs so far.
  virtual void add_memory(MemoryTally& tally) const = 0;
  /// What a profile shows inside it, as of its last run.
  virtual std::vector<StepInfo> layers() const { return {}; }
};

struct Environment {
  ModelContext model;
  AnyBackend backend;
  bool fuse = true;
  /// That of deferred.hpp. It is a pointer because a deferred node runs programs, and a program has deferred nodes.
  std::unique_ptr<DeferredNode> (*defer)(const Node& node, Environment& environment) = nullptr;
  std::span<const std::shared_ptr<Device>> devices = {};
  std::vector<HeapStorage> variables = {};
  Index depth = 0;         ///< Of the branches and loops that are running.
  Index region_depth = 0;  ///< Of the regions of several nodes that are running.

  Index context_length() const {
    if (model.context.length < 0) return 0;
    return static_cast<Index>(*as<std::int64_t>(variables[to_size(model.context.length)].data()));
  }
};

}  // namespace lapwing::detail
