#pragma once
// Kernels that compute each element from the elements at the same place.

#include <cmath>
#include <concepts>
#include <cstdint>

#include "lapwing/kernels/jobs.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

template <Element In, Element Out, std::invocable<In> Function>
void transform(const Runs<In, Out>& runs, const Function& function) {
  for (Index run = 0; run < runs.count; ++run) {
    const In* input = runs.input + run * runs.input_stride;
    Out* output = runs.output + run * runs.output_stride;
    for (Index i = 0; i < runs.length; ++i) output[i] = function(input[i]);
  }
}

inline float logistic_of(float x) { return 1 / (1 + std::exp(-x)); }

inline float activate(const Activation& activation, float x) {
  switch (activation.function) {
    case Function::leaky_relu: x = x < 0 ? x * activation.slope : x; break;
    case Function::logistic: x = logistic_of(x); break;
    case Function::tanh: x = std::tanh(x); break;
    case Function::hard_swish: x = x * (relu6(x + 3) / 6); break;
    default: break;
  }
  return activation.clamp(x);
}

inline void run(const ApplyActivation& job) {
  transform(job.runs, [&](float x) { return activate(job.activation, x); });
}

inline void run(const Lookup& job) {
  transform(job.runs, [&](std::uint8_t byte) { return job.table[byte]; });
}

template <Quantized T>
void run(const QuantizeReals<T>& job) {
  transform(job.runs, [&](float real) {
    if (!job.ties_to_even) return quantize<T>(real, job.quantization);
    return saturate<T>(round_half_even(real / job.quantization.scale) + job.quantization.zero_point);
  });
}

template <Quantized T>
void run(const DequantizeLevels<T>& job) {
  transform(job.runs, [&](T element) { return dequantize(element, job.quantization); });
}

constexpr float combine(Arithmetic arithmetic, float a, float b) {
  switch (arithmetic) {
    case Arithmetic::add: return a + b;
    case Arithmetic::subtract: return a - b;
    case Arithmetic::multiply: return a * b;
    case Arithmetic::prelu: return a < 0 ? a * b : a;
    case Arithmetic::divide: return a / b;
    // A NaN in either operand is the result.
    case Arithmetic::minimum: return a < b || a != a ? a : b;
    case Arithmetic::maximum: return a > b || a != a ? a : b;
    default: return (a - b) * (a - b);
  }
}

/// `a` and `b` are distances from their zero points, and so is the result.
constexpr std::int32_t combine(Arithmetic arithmetic, const ArithmeticScales& scales, std::int32_t a, std::int32_t b) {
  if (arithmetic == Arithmetic::prelu && a >= 0) return scales.operands[0](a);
  if (arithmetic == Arithmetic::prelu || arithmetic == Arithmetic::multiply) return scales.result(a * b);
  const std::int32_t first = scales.scaled(scales.operands[0], a << ArithmeticScales::headroom);
  const std::int32_t second = scales.scaled(scales.operands[1], b << ArithmeticScales::headroom);
  return scales.scaled(scales.result, arithmetic == Arithmetic::add ? first + second : first - second);
}

inline std::int32_t combine_in_floats(Arithmetic arithmetic, const float (&scales)[3], std::int32_t a, std::int32_t b) {
  const float first = unfused(scales[0] * static_cast<float>(a));
  return round_half_even(combine(arithmetic, first, unfused(scales[1] * static_cast<float>(b))) / scales[2]);
}

template <Numeric T>
void run(const Combine<T>& job) {
  for (Index run = 0; run < job.count; ++run) {
    for (Index i = 0; i < job.length; ++i) {
      const T a = job.a.data[run * job.a.stride + i * job.a.step];
      const T b = job.b.data[run * job.b.stride + i * job.b.step];
      T& result = job.output[run * job.output_stride + i];
      if constexpr (Quantized<T>) {
        const ArithmeticScales& scales = *job.scales;
        const std::int32_t first = level_of(a) - scales.zero_points[0];
        const std::int32_t second = level_of(b) - scales.zero_points[1];
        result = static_cast<T>(scales.output(scales.is_in_floats()
                                                  ? combine_in_floats(job.arithmetic, scales.reals, first, second)
                                                  : combine(job.arithmetic, scales, first, second)));
      } else {
        result = job.clamp(combine(job.arithmetic, a, b));
      }
    }
  }
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
