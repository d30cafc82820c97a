#pragma once
// Jobs on floats.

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

/// Where each gate's rows lie among an LSTM's weights. This order is that of PyTorch, Keras and TFLite.
struct LstmGates {
  Index input = 0;
  Index forget = 1;
  Index update = 2;
  Index output = 3;
};

/// One step of one sequence, from the two shares of the gates' sums, each [gate][unit].
struct UpdateLstm {
  Index units;
  LstmGates gates;
  Clamp cell_clip;
  const float* from_input;
  const float* from_hidden;
  float* cells;  ///< Read and written.
  float* hidden;
};

/// The same for a GRU, whose candidate comes last. This order is that of Keras and ONNX.
struct GruGates {
  Index update = 0;
  Index reset = 1;
};

struct UpdateGru {
  Index units;
  GruGates gates;
  bool resets_candidate;  ///< The reset gate has yet to scale the candidate's share from the hidden state.
  const float* from_input;
  float* from_hidden;  ///< It is used up.
  const float* last;
  float* hidden;  ///< It may be `last`.
};

/// Turns each pair of a run's elements by that pair's angle.
struct RotatePairs {
  Runs<float, float> runs;
  const float* cosines;
  const float* sines;
  bool interleaved = false;  ///< A pair is two neighbours. Otherwise it has one element from each half.
};

}  // namespace lapwing::detail
