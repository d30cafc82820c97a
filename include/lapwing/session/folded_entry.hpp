#pragma once
// What is done to a model once, whatever shapes it gets: dead nodes are dropped, and constants folded.

#include <vector>

#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/initializers.hpp"
#include "lapwing/graph/passes/narrow_weights.hpp"
#include "lapwing/session/entry_point.hpp"

namespace lapwing::detail {

/// Readies the subgraphs that `entry` may come to call, and returns them in their places. The others stay empty.
inline std::vector<Subgraph> ready_callees(const Subgraph& entry, const Graph& model, const ModelContext& context,
                                           Budget& budget) {
  std::vector<Subgraph> callees(model.subgraphs.size());
  std::vector<bool> found(model.subgraphs.size());
  for (std::vector<const Subgraph*> pending{&entry}; !pending.empty();) {
    const Subgraph& caller = *pending.back();
    pending.pop_back();
    for (const Node& node : caller.nodes) {
      for (const Index index : callees_of(node)) {
        require(index >= 0 && index < std::ssize(callees), label_of(node), ": subgraph ", index, " does not exist");
        if (found[to_size(index)]) continue;
        found[to_size(index)] = true;
        Subgraph& callee = callees[to_size(index)] = model.subgraphs[to_size(index)];
        guarded(
            [&] {
              validate(callee, model, context.limits);
              if (context.keeps_weights_narrow) keep_weights_narrow(callee);
              prune(callee);
              Inference{callee, context, budget}.fold_constants();
            },
            join("subgraph ", index))
            .value();
        pending.push_back(&callee);
      }
    }
  }
  return callees;
}

inline EntryPoint folded_entry_point(const Graph& model, const SessionOptions& options, Budget& budget) {
  EntryPoint entry = entry_point(model, options);
  Subgraph& graph = entry.graph;
  entry.model.keeps_weights_narrow = options.devices.empty();
  if (entry.model.keeps_weights_narrow) keep_weights_narrow(graph);
  prune(graph);
  run_initializers(model, entry.model, budget);
  entry.model.subgraphs = ready_callees(graph, model, entry.model, budget);
  Inference{graph, entry.model, budget}.fold_constants();
  return entry;
}

}  // namespace lapwing::detail
