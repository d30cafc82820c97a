#pragma once
// The jobs of real_jobs.hpp as plain loops.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "lapwing/kernels/elementwise/scalar.hpp"
#include "lapwing/kernels/long_sum.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

template <std::floating_point T>
T evaluate(Function function, T x) {
  using enum Function;
  constexpr T half{0.5};
  switch (function) {
    case absolute: return std::fabs(x);
    case sqrt: return std::sqrt(x);
    case rsqrt: return 1 / std::sqrt(x);
    case exp: return std::exp(x);
    case log: return std::log(x);
    case sin: return std::sin(x);
    case cos: return std::cos(x);
    case erf: return std::erf(x);
    case gelu: return half * x * std::erfc(x * static_cast<T>(-0.70710678118654752));
    case gelu_tanh:
      return half * x *
             (1 + std::tanh(static_cast<T>(0.79788456080286536) * (x + static_cast<T>(0.044715) * x * x * x)));
    case swish: return x / (1 + std::exp(-x));
    default: return x < 0 ? std::expm1(x) : x;
  }
}

inline void run(const MapReals& job) {
  transform(job.runs, [&](float x) { return evaluate(job.function, x); });
}

inline void run(const Standardize& job) {
  const auto& runs = job.runs;
  const auto length = static_cast<double>(runs.length);
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    double sum = 0;
    for (Index i = 0; i < runs.length && job.centres; ++i) sum += static_cast<double>(input[i]);
    const auto mean = static_cast<float>(sum / length);
    double squares = 0;
    for (Index i = 0; i < runs.length; ++i) squares += static_cast<double>((input[i] - mean) * (input[i] - mean));
    const float factor = 1 / std::sqrt(static_cast<float>(squares / length) + job.epsilon);
    for (Index i = 0; i < runs.length; ++i) {
      runs.output[run * runs.output_stride + i] =
          (input[i] - mean) * factor * (job.scales != nullptr ? job.scales[i] : 1) +
          (job.shifts != nullptr ? job.shifts[i] : 0);
    }
  }
}

inline void run(const FindRange& job) {
  for (Index i = 0; i < job.length; ++i)
    *job.range = {smaller(job.range->low, job.input[i]), larger(job.range->high, job.input[i])};
}

inline void run(const MultiplyVector& job) {
  for (Index output = 0; output < job.outputs; ++output) {
    ProductSum sum = 0;
    for (Index i = 0; i < job.depth; ++i) {
      const float weight = job.matrix[job.by_rows ? output * job.depth + i : i * job.outputs + output];
      sum += static_cast<ProductSum>(job.vector[i]) * static_cast<ProductSum>(weight);
    }
    job.output[output] = static_cast<float>(sum) * job.factor;
  }
}

inline void run(const ScaleSums& job) {
  for (Index i = 0; i < job.length; ++i) {
    const auto sum = static_cast<std::int32_t>(job.sums[i] - std::int64_t{job.zero_point} * job.weight_sums[i]);
    job.output[i] = job.clamp(static_cast<float>(sum) * (job.scale * job.weight_scales[i]) + job.bias[i]);
  }
}

inline void run(const UpdateLstm& job) {
  for (Index unit = 0; unit < job.units; ++unit) {
    const auto sum = [&](Index gate) {
      return job.from_input[gate * job.units + unit] + job.from_hidden[gate * job.units + unit];
    };
    const float fresh = logistic_of(sum(job.gates.input)) * std::tanh(sum(job.gates.update));
    job.cells[unit] = job.cell_clip(logistic_of(sum(job.gates.forget)) * job.cells[unit] + fresh);
    job.hidden[unit] = logistic_of(sum(job.gates.output)) * std::tanh(job.cells[unit]);
  }
}

inline void run(const UpdateGru& job) {
  for (Index unit = 0; unit < job.units; ++unit) {
    const auto gate = [&](Index which) {
      return logistic_of(job.from_input[which * job.units + unit] + job.from_hidden[which * job.units + unit]);
    };
    const Index at = 2 * job.units + unit;
    const float recalled = job.resets_candidate ? gate(job.gates.reset) * job.from_hidden[at] : job.from_hidden[at];
    const float candidate = std::tanh(recalled + job.from_input[at]);
    job.hidden[unit] = candidate + gate(job.gates.update) * (job.last[unit] - candidate);
  }
}

inline void run(const RotatePairs& job) {
  const Index pairs = job.runs.length / 2;
  for (Index run = 0; run < job.runs.count; ++run) {
    const float* input = job.runs.input + run * job.runs.input_stride;
    float* output = job.runs.output + run * job.runs.output_stride;
    for (Index i = 0; i < pairs; ++i) {
      const Index first = job.interleaved ? 2 * i : i;
      const Index second = first + (job.interleaved ? 1 : pairs);
      const float x = input[first];
      const float y = input[second];
      output[first] = x * job.cosines[i] - y * job.sines[i];
      output[second] = x * job.sines[i] + y * job.cosines[i];
    }
  }
}

template <class T>
requires std::is_arithmetic_v<T> Index spin_products(Index steps) {
  constexpr int sums = 8;
  volatile T factor = 0;
  T totals[sums] = {};
  for (Index step = 0; step < steps; ++step) {
#pragma GCC unroll 8
    for (T& total : totals) total += factor * total;
  }
  for (const T total : totals) factor = total;
  return steps * sums;
}

inline void run(const SpinProducts& job) {
  *job.products = job.integers ? spin_products<std::uint32_t>(job.steps) : spin_products<float>(job.steps);
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
