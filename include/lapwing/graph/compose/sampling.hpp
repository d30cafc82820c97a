#pragma once
// Samples images and picks among boxes, for composites to call. See the operators for the operands' shapes.

#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/ops/sample.hpp"
#include "lapwing/ops/suppression.hpp"

namespace lapwing::detail::compose {

inline ValueId sample(Builder& b, ValueId images, ValueId places, const Sampling& rule) {
  return b.add(ops::Sample{rule}, {images, places});
}

inline ValueId pool_regions(Builder& b, ValueId images, ValueId boxes, ValueId owners, const RegionPooling& rule) {
  return b.add(ops::PoolRegions{rule}, {images, boxes, as_indices(b, owners)});
}

inline Values suppress_overlaps(Builder& b, ValueId boxes, ValueId scores, const Suppression& rule) {
  return b.add_with_outputs(3, ops::SuppressOverlaps{rule}, {boxes, scores});
}

}  // namespace lapwing::detail::compose
