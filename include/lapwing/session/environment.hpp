#pragma once
// What all programs of one session share.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "lapwing/graph/adapter.hpp"
#include "lapwing/graph/model_context.hpp"
#include "lapwing/session/session.hpp"
#include "lapwing/session/stage.hpp"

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

/// Runs a node whose shapes only a run can tell.
class DeferredNode {
 public:
  virtual ~DeferredNode() = default;
  /// Sets the outputs' specs in `graph`, and their addresses in `slots`.
  virtual Effort run(Subgraph& graph, std::span<std::byte*> slots, const Budget& budget) = 0;
  /// All that it holds from its runs so far.
  virtual void add_memory(MemoryTally& tally) const = 0;
};

struct Environment {
  ModelContext model;
  AnyBackend backend;
  bool fuse = true;
  /// That of deferred.hpp. It is a pointer because a deferred node runs programs, and a program has deferred nodes.
  std::unique_ptr<DeferredNode> (*defer)(const Subgraph& graph, const Node& node, Environment& environment) = nullptr;
  bool always_cancel_transposes = false;
  std::span<const std::shared_ptr<Device>> devices = {};
  std::vector<HeapStorage> variables = {};
  Index depth = 0;  ///< Of the deferred nodes that are running.

  /// Bindings refer to `slots`, which has an address for each value.
  Link prepare(const Node& node, const Operands& operands, Budget& budget, std::span<std::byte* const> slots) const {
    Preparation preparation{operands, backend, model.rounding, budget, *model.packed_weights};
    Link link{&node, prepare_step(node, preparation)};
    const auto bind = [&](ValueId id, const TensorSpec& spec) {
      link.bindings.push_back({&slots[to_size(id)], 0, spec.pixel_bytes()});
    };
    for (Index index = 0; index < operands.input_count(); ++index) {
      operands.has(index) ? bind(node.inputs[to_size(index)], operands.in(index)) : (void)link.bindings.emplace_back();
    }
    for (Index index = 0; index < operands.output_count(); ++index)
      bind(node.outputs[to_size(index)], operands.out(index));
    return link;
  }
};

}  // namespace lapwing::detail
