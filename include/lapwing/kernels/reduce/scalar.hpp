#pragma once
// Kernels that look along a whole run: sums, arg-max and softmax.

#include <bit>
#include <cstdint>
#include <initializer_list>

#include "lapwing/kernels/fixed_point.hpp"
#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/long_sum.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

template <Quantized T>
void run(const Accumulate<T>& job) {
  for (Index run = 0; run < job.count; ++run) {
    for (Index i = 0; i < job.length; ++i) job.sums[i] += level_of(job.input[run * job.stride + i]);
  }
}

inline void run(const Accumulate<float>& job) {
  constexpr Index chunk = 16;
  for (Index first = 0; first < job.length; first += chunk) {
    const Index length = smaller(chunk, job.length - first);
    LongSum sums[chunk];
    for (Index run = 0; run < job.count; ++run) {
      for (Index i = 0; i < length; ++i) sums[i].add(job.input[run * job.stride + first + i]);
    }
    for (Index i = 0; i < length; ++i) job.sums[first + i] += sums[i].value();
  }
}

template <Numeric T>
Index place_of_largest(const T* run, Index length) {
  Index best = 0;
  for (Index i = 1; i < length; ++i) {
    if (run[i] > run[best]) best = i;
  }
  return best;
}

template <Numeric T>
void run(const FindLargest<T>& job) {
  const auto& runs = job.runs;
  for (Index run = 0; run < runs.count; ++run) {
    runs.output[run * runs.output_stride] =
        static_cast<std::int32_t>(place_of_largest(runs.input + run * runs.input_stride, runs.length));
  }
}

/// Within 2 units in the last place. C libraries differ in theirs, and this gives a board the bits of its host.
inline float portable_exp(float x) {
  x = x < -104 ? -104 : x > 89 ? 89 : x;
  // Adding this rounds to a whole number, and leaves it in the low bits.
  constexpr float rounder = 0x1.8p23F;
  const float biased = unfused(unfused(x * 1.44269504F) + rounder);
  const float power = biased - rounder;
  // ln 2 in two parts, the first short enough for an exact product.
  const float rest = unfused(x - power * 0.693359375F) + unfused(power * 2.12194440e-4F);
  float series = 1.0F / 5040;
  for (const float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = unfused(series * rest) + coefficient;
  // In two factors, since the result may be subnormal or infinite.
  const std::uint32_t exponents = std::bit_cast<std::uint32_t>(biased) - std::bit_cast<std::uint32_t>(rounder) + 254;
  const auto two_to = [](std::uint32_t exponent) { return std::bit_cast<float>(exponent << 23); };
  return unfused(series * two_to(exponents / 2) * two_to(exponents - exponents / 2));
}

inline void normalize(const Normalize<float>& job, const float* input, float* output) {
  const Index length = job.runs.length;
  const float largest = input[place_of_largest(input, length)];
  LongSum sum;
  for (Index i = 0; i < length; ++i) {
    output[i] = portable_exp((input[i] - largest) * job.beta);
    sum.add(output[i]);
  }
  for (Index i = 0; i < length; ++i) output[i] /= sum.value();
}

template <Quantized T>
void normalize(const Normalize<T>& job, const T* input, T* output) {
  const Index length = job.runs.length;
  const std::int32_t largest = level_of(input[place_of_largest(input, length)]);
  constexpr int sum_integer_bits = 12;
  std::uint64_t sum = 0;
  for (Index i = 0; i < length; ++i) {
    sum += static_cast<std::uint32_t>(
        shift_right_rounding(job.exponentials[largest - level_of(input[i])], sum_integer_bits));
  }
  // The sum is 2^whole_bits * (1 + fraction).
  const int zeros = std::countl_zero(sum);
  const int whole_bits = sum_integer_bits + 32 - zeros;
  const std::int32_t reciprocal = one_over_one_plus(static_cast<std::int32_t>(sum << zeros >> 32 & INT32_MAX));
  const int shift = whole_bits + 31 - 8;
  for (Index i = 0; i < length; ++i) {
    const std::int32_t share = multiply_q31(reciprocal, job.exponentials[largest - level_of(input[i])]);
    output[i] = saturate<T>((shift > 31 ? 0 : shift_right_rounding(share, shift)) + lowest_level<T>);
  }
}

template <Numeric T>
void run(const Normalize<T>& job) {
  const auto& runs = job.runs;
  for (Index run = 0; run < runs.count; ++run) {
    normalize(job, runs.input + run * runs.input_stride, runs.output + run * runs.output_stride);
  }
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
