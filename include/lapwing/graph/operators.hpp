#pragma once
// Operators as plain data, which is how a device sees a node. They are in one form whatever format the model had:
// padding is resolved, activations are fused, and every choice of rounding has become a number.
//
// Images are NHWC, and all tensors are dense. The scalar kernels define each result; on bytes, exactly.

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "lapwing/core/shape.hpp"
#include "lapwing/kernels/jobs.hpp"

namespace lapwing::op {

using detail::ArithmeticScales;
using detail::Blend;
using detail::FixedMultiplier;
using detail::OutputLevels;
using detail::Scaling;
using detail::SlidingWindow;

/// A window over a batch of images. Tap (y, x) of output pixel (row, column) lies on the input's row
/// `row * stride.height - top + y * dilation.height`, and likewise across. Taps outside the input do not count.
struct Window : SlidingWindow, detail::Placement {
  Index images = 1;
};

/// Every product with a layer's weights. A fully connected layer is a window of one tap over a column of pixels.
/// On floats, each result is `prelu(clamp(sum * factor + bias + addend))`. On bytes it is `output(scale(sum + bias))`,
/// where the sum is of the distances from the zero points.
struct Convolution {
  /// All but the first two may be absent. The addend has the output's pixels, and at most its channels.
  enum Input : Index { input, weights, bias, addend, slopes };

  Window window = {};
  /// Input and output change places in the window's formula: each input pixel adds to the outputs under its taps.
  bool is_transposed = false;
  Index input_channels = 1;
  Index output_channels = 1;
  Index groups = 1;
  std::array<Index, 3> weight_strides = {};  ///< See `weight_index`.

  Clamp clamp = {};                 ///< Floats.
  std::vector<float> factors = {};  ///< Floats: one for each output channel, or none.

  Scaling scaling = Scaling::fixed_point;  ///< Bytes. With `none`, the output is the int32 sums.
  std::vector<double> scales = {};         ///< Bytes: from sum to level, for each output channel.
  std::int32_t input_zero_point = 0;
  std::int32_t weight_zero_point = 0;
  OutputLevels output = {};

  Index group_inputs() const { return input_channels / groups; }
  Index group_outputs() const { return output_channels / groups; }

  /// Taps count row by row, and `channel` counts within the group.
  Index weight_index(Index output_channel, Index tap, Index channel) const {
    return output_channel * weight_strides[0] + tap * weight_strides[1] + channel * weight_strides[2];
  }
};

/// Floats: `factor` times [..., rows, depth] times [..., depth, columns], with the axes before those broadcast.
struct MatMul {
  bool is_transposed = false;  ///< The right side is [..., columns, depth].
  float factor = 1;
};

/// Floats: `softmax(factor * queries * keys + mask) * values`, as [batch][rows][heads][width].
struct Attention {
  enum Input : Index { queries, keys, values, mask };

  Index depth = 1;
  Index places = 1;
  float factor = 1;
  /// Each input's strides, in elements, along batch, heads and its matrix: rows by depth, depth by places, places by
  /// width, and for the optional mask rows by places.
  std::array<Shape, 4> strides = {};
};

/// An average of bytes rounds ties away from zero.
struct Pool {
  Pooling pooling = Pooling::maximum;
  Window window = {};
  Clamp clamp = {};  ///< In levels, on bytes.
};

/// Each output row and column says which of the input's it is made from.
struct Resize {
  bool is_bilinear = true;  ///< Otherwise only `Blend::first` counts.
  std::vector<Blend> rows = {};
  std::vector<Blend> columns = {};
};

/// The two operands broadcast.
struct Binary {
  Arithmetic arithmetic = Arithmetic::add;
  Clamp clamp = {};              ///< Floats.
  ArithmeticScales scales = {};  ///< Bytes.
};

/// Floats.
struct Activate {
  Activation activation = {};
};

/// Any function from a byte to a byte. The table is indexed by the input's bits.
struct Lookup {
  std::array<std::uint8_t, 256> table = {};
};

/// From floats to the output's bytes.
struct Quantize {
  bool ties_to_even = false;  ///< Otherwise away from zero.
};

/// From the input's bytes to floats.
struct Dequantize {};

/// Along the last axis.
struct Softmax {
  float beta = 1;  ///< Floats.
  /// Bytes: the exponential, in Q31, of each distance below a row's largest level.
  std::vector<std::int32_t> exponentials = {};
};

/// Floats, along the last axis. The optional inputs are a scale and a shift for each channel.
struct LayerNorm {
  float epsilon = 0;
  bool centres = true;  ///< False is the RMS form.
};

/// The mean or the sum over some axes.
struct Reduce {
  unsigned axes = 0;  ///< Bit n stands for axis n.
  bool divides = true;
  /// Bytes: the sum of the distances from the zero point is scaled by `real_scale`, ties to even, if that is above
  /// zero, and otherwise by `multiplier`. Either includes the division.
  float real_scale = 0;
  FixedMultiplier multiplier = {};
  OutputLevels output = {};
};

/// The place of the first largest element along an axis.
struct ArgMax {
  Index axis = 0;
};

/// The input's bytes as they are, under another shape or type.
struct Reshape {};

/// A transposition, slice or broadcast: the output's element at some coordinates is the input's element number
/// `first + sum(coordinates * steps)`.
struct StridedCopy {
  Shape steps = {};
  Index first = 0;
};

struct Pad {
  Shape before = {};         ///< Along each axis.
  std::uint64_t filler = 0;  ///< Its low bytes are the element to pad with.
};

struct Concatenate {
  Index axis = 0;
};

}  // namespace lapwing::op

namespace lapwing {

/// It holds `std::monostate` for a node that has no such form, which runs on the processor.
using Operator =
    std::variant<std::monostate, op::Convolution, op::MatMul, op::Attention, op::Pool, op::Resize, op::Binary,
                 op::Activate, op::Lookup, op::Quantize, op::Dequantize, op::Softmax, op::LayerNorm, op::Reduce,
                 op::ArgMax, op::Reshape, op::StridedCopy, op::Pad, op::Concatenate>;

}  // namespace lapwing
