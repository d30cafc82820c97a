#pragma once
// The passes that rewrite a subgraph for speed, in their order. None changes an integer result.

#include "lapwing/graph/passes/fuse.hpp"

namespace lapwing::detail {

/// Requires inferred shapes. Deferred nodes are left alone.
inline void optimize(Subgraph& graph, const ModelContext& /*model*/, Budget& /*budget*/) { Fusion{graph}.run(); }

}  // namespace lapwing::detail
