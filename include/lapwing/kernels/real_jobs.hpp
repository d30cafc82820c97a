#pragma once
// Jobs on floats that only loaded models ask for.

#include <cstdint>

#include "lapwing/core/quantization.hpp"
#include "lapwing/kernels/functions.hpp"

namespace lapwing::detail {

/// `count` runs of `length` elements, in and out.
template <Element In, Element Out>
struct Runs {
  const In* input;
  Out* output;
  Index count;
  Index length;
  Index input_stride;
  Index output_stride;
};

/// For the functions whose kernel is `map_reals`.
struct MapReals {
  Runs<float, float> runs;
  Function function;
};

/// Divides each run by its root mean square, after taking off its mean if `centres`. Then scales and shifts it.
struct Standardize {
  Runs<float, float> runs;
  float epsilon;  ///< Added to the mean square.
  bool centres;
  const float* scales;  ///< One for each element of a run, or null.
  const float* shifts;
};

/// Widens `range` until it holds a run.
struct FindRange {
  const float* input;
  Index length;
  Clamp* range;
};

/// From one pixel's sums of level products to real values:
/// `clamp((sum - zero_point * weight_sum) * scale * weight_scale + bias)`.
struct ScaleSums {
  const std::int32_t* sums;
  Index length;
  std::int32_t zero_point;
  float scale;
  const std::int32_t* weight_sums;
  const float* weight_scales;
  const float* bias;
  Clamp clamp;
  float* output;
};

/// A vector of `depth` elements times a matrix that is read as it lies, for products too thin to repay packing.
struct MultiplyVector {
  const float* vector;
  const float* matrix;
  Index depth;
  Index outputs;
  bool by_rows;  ///< The matrix is [outputs][depth], not [depth][outputs].
  float factor;
  float* output;
};

}  // namespace lapwing::detail
