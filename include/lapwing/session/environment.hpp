#pragma once
// What all programs of one session share.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "lapwing/graph/model_context.hpp"
#include "lapwing/graph/operands.hpp"
#include "lapwing/session/stage.hpp"

namespace lapwing::detail {

/// Runs a node whose shapes only a run can tell.
class DeferredNode {
 public:
  virtual ~DeferredNode() = default;
  /// Sets the outputs' specs in `graph`, and their addresses in `slots`.
  virtual void run(Subgraph& graph, std::span<std::byte*> slots, const Budget& budget) = 0;
};

struct Environment {
  ModelContext model;
  AnyBackend backend;
  bool fuse = true;
  /// That of deferred.hpp. It is a pointer because a deferred node runs programs, and a program has deferred nodes.
  std::unique_ptr<DeferredNode> (*defer)(const Subgraph& graph, const Node& node, Environment& environment) = nullptr;
  bool always_cancel_transposes = false;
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
