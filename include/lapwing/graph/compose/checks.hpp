#pragma once
// What composites check of the shapes that they are given.

#include <vector>

#include "lapwing/graph/builder.hpp"

namespace lapwing::detail::compose {

/// As `bounded_shape`.
inline Shape stated_shape(const Builder& b, const std::vector<Index>& extents, ElementType type = ElementType::uint8) {
  return bounded_shape(extents, b.model().limits, type);
}

inline Shape shape_of_rank(const Builder& b, ValueId x, Index rank, const char* role) {
  require(b.rank(x) == rank, role, " must have ", rank, " axes, not the shape ", b.shape(x));
  return b.shape(x);
}

inline Dims dims_of_rank(const Builder& b, ValueId x, Index rank, const char* role) {
  if (b.rank(x) != rank) shape_of_rank(b, x, rank, role);
  return b.dims(x);
}

inline void require_shape(const Builder& b, ValueId x, const Shape& shape, const char* role) {
  require(b.shape(x) == shape, role, " must have the shape ", shape, ", not ", b.shape(x));
}

}  // namespace lapwing::detail::compose
