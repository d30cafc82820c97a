#pragma once
// The kernels' interface. A *job* is a plain struct that describes one call; a backend runs it with `run(job)`.
// Jobs know no static shape and no executor, and touch nothing outside the elements that they name.

#include <cstdint>

#include "lapwing/core/element.hpp"
#include "lapwing/core/image.hpp"
#include "lapwing/core/quantization.hpp"
#include "lapwing/kernels/attention/jobs.hpp"
#include "lapwing/kernels/blocks/format.hpp"
#include "lapwing/kernels/filter.hpp"
#include "lapwing/kernels/real_jobs.hpp"

namespace lapwing {

enum class Pooling : std::uint8_t { maximum, average };

/// A function of one real value, followed by a clamp. The default is the identity.
struct Activation {
  using Function = detail::Function;

  Function function = Function::identity;
  float slope = 0;  ///< Of `leaky_relu`, below zero.
  Clamp clamp = {};
};

namespace detail {

/// Taps outside the input do not count, in averages either. Quantised averages round ties away from zero.
template <Numeric T>
struct Pool {
  Pooling pooling;
  SlidingWindow window;
  Placement placement;
  Index channels;
  Clamp clamp;  ///< In levels, if quantised.
  ImageRows<const T> input;
  ImageRows<T> output;
  Range rows;
};

/// For the identity, `leaky_relu`, `logistic`, `tanh` and `hard_swish`.
struct ApplyActivation {
  Runs<float, float> runs;
  Activation activation;
};

/// Any function of one byte. `table` is indexed by the byte's bits.
struct Lookup {
  Runs<std::uint8_t, std::uint8_t> runs;
  const std::uint8_t* table;
  /// The table only flips the top bit, as between int8 and uint8, or changes nothing: these are the bits. Else -1.
  int flipped_bits;
};

template <Quantized T>
struct QuantizeReals {
  Runs<float, T> runs;
  Quantization quantization;
  bool ties_to_even = false;  ///< Otherwise away from zero.
};

template <Quantized T>
struct DequantizeLevels {
  Runs<T, float> runs;
  Quantization quantization;
};

/// The integer form of an arithmetic operator.
struct ArithmeticScales {
  /// Addition lifts both operands by this many bits before it brings them to a common scale.
  static constexpr int headroom = 20;

  std::int32_t zero_points[2] = {};
  /// Add and subtract scale each operand. PReLU scales positive inputs by the first.
  FixedMultiplier operands[2] = {};
  FixedMultiplier result = {};
  OutputLevels output = {};
  /// Of add and subtract. Otherwise they round twice, and one operand's factor must be exactly one half.
  bool rounds_once = false;
  /// The scales of the operands and of the result. If there are any, the multipliers are not used: each element is
  /// dequantised, and the result quantised with ties to even. Not for PReLU.
  float reals[3] = {};

  [[gnu::always_inline]] constexpr bool is_in_floats() const { return reals[2] > 0; }

  constexpr std::int32_t scaled(FixedMultiplier factor, std::int32_t value) const {
    return rounds_once ? factor.rounding_once(value) : factor(value);
  }
};

template <Numeric T>
struct Combine {
  struct Operand {
    const T* data;
    Index stride;  ///< Between runs; 0 repeats one run.
    Index step;    ///< Within a run: 1, or 0 to repeat one element.
  };

  Arithmetic arithmetic;
  Operand a;
  Operand b;
  T* output;
  Index output_stride;
  Index count;
  Index length;
  Clamp clamp;                     ///< If float.
  const ArithmeticScales* scales;  ///< If quantised.
};

/// Softmax along each run.
template <Numeric T>
struct Normalize {
  Runs<T, T> runs;
  float beta;  ///< If float.
  /// If quantised: the exponential, in Q31, of each distance below the run's maximum.
  const std::int32_t* exponentials;
};

/// Adds `count` runs, or their levels, onto `sums`.
template <Numeric T>
struct Accumulate {
  const T* input;
  Index count;
  Index length;
  Index stride;
  Accumulator<T>* sums;
};

/// The place of each run's first largest element.
template <Numeric T>
struct FindLargest {
  Runs<T, std::int32_t> runs;
};

/// Two neighbours along one axis, and how far a sample lies from the first towards the second.
struct Blend {
  std::int32_t first;
  std::int32_t second;
  /// Within [-0.5, 1]. For int8 it is a whole number of 1024ths, and the arithmetic is in integers.
  float weight;
};

/// One row of a bilinear resize.
template <Numeric T>
struct Interpolate {
  const T* upper;
  const T* lower;
  float lower_weight;
  Index input_stride;
  const Blend* columns;
  Index width;
  Index channels;
  T* output;
  Index output_stride;
};

/// Multiplies and adds as fast as the kernels' instructions can, and touches no memory: the top of a roofline.
struct SpinProducts {
  bool integers;
  Index steps;
  Index* products;  ///< Receives how many were made.
};

template <class... Jobs>
struct JobList {};

template <Numeric... T>
using JobsIn =
    JobList<Convolve<T>..., ConvolveDepthwise<T>..., Convolve<qi16>, ConvolveDepthwise<qi16>,
            Convolve<qi8, std::int32_t>, Convolve<qu8, std::int32_t>, ConvolveDepthwise<qi8, std::int32_t>,
            ConvolveDepthwise<qu8, std::int32_t>, Pool<T>..., Combine<T>..., Normalize<T>..., Accumulate<T>...,
            FindLargest<T>..., Interpolate<T>..., ApplyActivation, Lookup, QuantizeReals<qi8>, QuantizeReals<qu8>,
            DequantizeLevels<qi8>, DequantizeLevels<qu8>, MapReals, Standardize, FindRange, ScaleSums, MultiplyVector,
            RoundRows, MultiplyBlocks, UpdateLstm, UpdateGru, RotatePairs, AttendToChunk, NarrowToHalves, SpinProducts>;

/// Every kernel. A kernel table has one entry for each.
using AllJobs = JobsIn<float, qi8, qu8>;

template <class Kernels, class Job>
concept HasKernel = requires(const Kernels& kernels, const Job& job) {
  kernels.run(job);
};

}  // namespace detail
}  // namespace lapwing
