#pragma once
// Spatial kernels without weights: pooling and bilinear resizing.

#include <cstdint>
#include <limits>

#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/long_sum.hpp"
#include "lapwing/kernels/spatial/taps.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

/// Ties away from zero.
constexpr std::int32_t divide_rounding(std::int32_t value, std::int32_t divisor) {
  return (value > 0 ? value + divisor / 2 : value - divisor / 2) / divisor;
}

template <Quantized T>
T pool_one(const Pool<T>& job, Index y, Index x, Index channel) {
  const bool average = job.pooling == Pooling::average;
  std::int32_t result = 0;
  std::int32_t count = 0;
  for_each_tap(job.window, job.placement, job.input, y, x, [&](const T* pixel, Index /*tap*/) {
    const std::int32_t level = level_of(pixel[channel]);
    result = count++ == 0 ? level : average ? result + level : larger(result, level);
  });
  if (average && count > 0) result = divide_rounding(result, count);
  return static_cast<T>(
      clamped(result, static_cast<std::int32_t>(job.clamp.low), static_cast<std::int32_t>(job.clamp.high)));
}

inline float pool_one(const Pool<float>& job, Index y, Index x, Index channel) {
  const bool average = job.pooling == Pooling::average;
  LongSum sum;
  float largest = 0;
  Index count = 0;
  for_each_tap(job.window, job.placement, job.input, y, x, [&](const float* pixel, Index /*tap*/) {
    if (average) {
      sum.add(pixel[channel]);
    } else {
      largest = count == 0 ? pixel[channel] : larger(largest, pixel[channel]);
    }
    ++count;
  });
  return job.clamp(average ? sum.value() / static_cast<float>(count) : largest);
}

template <Numeric T>
void run(const Pool<T>& job) {
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index channel = 0; channel < job.channels; ++channel)
        job.output.at(y, x)[channel] = pool_one(job, y, x, channel);
    }
  }
}

/// Blends the upper left, lower left, upper right and lower right neighbours.
template <Numeric T>
T interpolate(const T (&corners)[4], float down, float right) {
  const float heights[] = {1 - down, down};
  const float widths[] = {1 - right, right};
  if constexpr (std::same_as<T, qi8>) {
    std::int32_t sum = 0;
    for (int i = 0; i < 4; ++i) {
      sum += level_of(corners[i]) * static_cast<std::int32_t>(heights[i % 2] * 1024) *
             static_cast<std::int32_t>(widths[i / 2] * 1024);
    }
    return saturate<T>(shift_right_rounding(sum, 20));
  } else {
    // uint8 is defined through floats, in this order and with every product rounded.
    float sum = 0;
    for (int i = 0; i < 4; ++i) sum += unfused(static_cast<float>(corners[i]) * heights[i % 2] * widths[i / 2]);
    if constexpr (Quantized<T>) {
      return saturate<T>(static_cast<std::int32_t>(sum + 0.5F));  // NOLINT(*-incorrect-roundings): as defined
    } else {
      return sum;
    }
  }
}

template <Numeric T>
void run(const Interpolate<T>& job) {
  for (Index x = 0; x < job.width; ++x) {
    const Blend blend = job.columns[x];
    for (Index channel = 0; channel < job.channels; ++channel) {
      const Index left = blend.first * job.input_stride + channel;
      const Index right = blend.second * job.input_stride + channel;
      const T corners[] = {job.upper[left], job.lower[left], job.upper[right], job.lower[right]};
      job.output[x * job.output_stride + channel] = interpolate(corners, job.lower_weight, blend.weight);
    }
  }
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
