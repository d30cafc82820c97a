#pragma once
// The passes that rewrite a subgraph for speed, in their order. None changes an integer result.

#include "lapwing/graph/passes/fold_scales.hpp"
#include "lapwing/graph/passes/forward_state.hpp"
#include "lapwing/graph/passes/fuse.hpp"
#include "lapwing/graph/passes/fuse_integers.hpp"
#include "lapwing/graph/passes/layout.hpp"

namespace lapwing::detail {

/// Requires inferred shapes. Deferred nodes are left alone.
inline void optimize(Subgraph& graph, const ModelContext& /*model*/, Budget& budget) {
  LayoutChoice{graph, budget}.run();
  ScaleFolding{graph, budget}.run();
  IntegerFusion{graph}.run();
  Fusion{graph}.run();
  forward_state(graph);
}

}  // namespace lapwing::detail
