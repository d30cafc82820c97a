#pragma once
// The matrix product that the Eigen backend reduces a convolution to.

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

/// `sums = transpose(weights) * patches`, with all three stored column by column.
struct PatchProduct {
  const float* weights;
  const float* patches;
  float* sums;
  Index depth;
  Index columns;
  Index pixels;
};

}  // namespace lapwing::detail
