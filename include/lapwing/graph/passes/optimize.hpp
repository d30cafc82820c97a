#pragma once
// The passes that rewrite a subgraph for speed, in their order. None changes an integer result.

#include "lapwing/graph/passes/attention.hpp"
#include "lapwing/graph/passes/fold_scales.hpp"
#include "lapwing/graph/passes/forward_state.hpp"
#include "lapwing/graph/passes/fuse.hpp"
#include "lapwing/graph/passes/fuse_integers.hpp"
#include "lapwing/graph/passes/gated_activations.hpp"
#include "lapwing/graph/passes/implied_casts.hpp"
#include "lapwing/graph/passes/layout.hpp"
#include "lapwing/graph/passes/needed_rows.hpp"
#include "lapwing/graph/passes/normalizations.hpp"
#include "lapwing/graph/passes/real_sums.hpp"
#include "lapwing/graph/passes/rotations.hpp"

namespace lapwing::detail {

/// A rule for `Rewriter`: one node for an operator that a model spells out as several.
inline ValueId fuse_spelled_out(const Rewriter& graph, Builder& b, const Node& node, bool computes_in_halves) {
  if (!compose::is_float32(b, node.outputs[0])) return no_value;
  // A reshape that undoes another would hide from the layout pass that nothing has to move.
  if (is_one_of<ops::Reshape>(node) && graph.made_by<ops::Reshape>(node.inputs[0]) != nullptr) {
    const ValueId source = graph.operand(node.inputs[0]);
    if (b.dims(source) == b.dims(node.outputs[0])) return source;
  }
  if (const ValueId fused = GatedActivations::fuse(graph, b, node, computes_in_halves); fused != no_value) return fused;
  for (const auto rule : {Normalizations::fuse, AttentionFinder::fuse, RotationFinder::fuse, RealSumsFinder::fuse}) {
    if (const ValueId fused = rule(graph, b, node); fused != no_value) return fused;
  }
  return no_value;
}

/// Requires inferred shapes. Deferred nodes are left alone.
inline void optimize(Subgraph& graph, const ModelContext& model, Budget& budget) {
  const bool computes_in_halves = skip_implied_casts(graph);
  Rewriter{graph, model, budget}.run([&](const Rewriter& seen, Builder& b, const Node& node) {
    return fuse_spelled_out(seen, b, node, computes_in_halves);
  });
  NeededRows{graph, model, budget}.run();
  LayoutChoice{graph, budget}.run();
  ScaleFolding{graph, budget}.run();
  IntegerFusion{graph}.run();
  Fusion{graph}.run();
  forward_state(graph);
}

}  // namespace lapwing::detail
