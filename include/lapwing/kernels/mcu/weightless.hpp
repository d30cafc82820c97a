#pragma once
// Addition, and quantised pooling and summing, on microcontrollers.

#include <cstdint>

#include "lapwing/core/copy.hpp"
#include "lapwing/kernels/elementwise/scalar.hpp"
#include "lapwing/kernels/mcu/portable.hpp"
#include "lapwing/kernels/spatial/scalar.hpp"

namespace lapwing::detail::mcu {

template <Core C, Quantized T>
void run(const Combine<T>& job) {
  const ArithmeticScales& scales = *job.scales;
  bool shifts_right = scales.result.exponent < 0 && !scales.rounds_once;
  const auto operand = [&](int side) {
    FixedMultiplier scale = scales.operands[side];
    std::int32_t lift = 1 << ArithmeticScales::headroom;
    // The larger operand is exactly halved, which is to quarter its double.
    if (scale.exponent == 0 && scale.mantissa == 1 << 30) lift *= 2, scale.exponent = -1;
    shifts_right = shifts_right && scale.exponent < 0;
    return Addition::Operand{lift, -scales.zero_points[side] * lift, stored_form(C::target, scale)};
  };
  const Addition addition{operand(0), operand(1), stored_form(C::target, scales.result), scales.output};
  if (job.arithmetic != Arithmetic::add || job.a.step != 1 || job.b.step != 1 || job.length == 0 || !shifts_right)
    return scalar::run(job);
  for (Index run = 0; run < job.count; ++run) {
    C::add(addition, job.a.data + run * job.a.stride, job.b.data + run * job.b.stride,
           job.output + run * job.output_stride, job.length);
  }
}

template <Core C>
void run(const Combine<float>& job) {
  if (job.arithmetic != Arithmetic::add || job.a.step != 1 || job.b.step != 1 || job.length == 0)
    return scalar::run(job);
  for (Index run = 0; run < job.count; ++run) {
    C::add_and_clamp(job.a.data + run * job.a.stride, job.b.data + run * job.b.stride, job.clamp,
                     job.output + run * job.output_stride, job.length);
  }
}

inline constexpr Index most_averaged_channels = 32;

/// Some channels of one output pixel, from the taps that start at `corner`.
template <Core C, Quantized T>
[[gnu::noinline]] void pool_channels(const Pool<T>& job, const T* corner, Extent2d taps, T* output, Index channels) {
  const bool averages = job.pooling == Pooling::average;
  const Index row_step = job.window.dilation.height * job.input.row_stride;
  const Index tap_step = job.window.dilation.width * job.input.pixel_stride;
  std::int32_t sums[most_averaged_channels];
  if (averages) {
    C::fill_words(sums, std::int32_t{0}, channels);
  } else {
    copy_forwards(output, corner, channels);
  }
  for (Index row = 0; row < taps.height; ++row) {
    for (Index tap = 0; tap < taps.width; ++tap) {
      const T* pixel = corner + row * row_step + tap * tap_step;
      if (averages) {
        C::accumulate(sums, pixel, channels);
      } else {
        C::keep_larger(output, pixel, channels);
      }
    }
  }
  const auto low = static_cast<std::int32_t>(job.clamp.low);
  const auto high = static_cast<std::int32_t>(job.clamp.high);
  if (!averages && high - low == 255) return;
  for (Index i = 0; i < channels; ++i) {
    const std::int32_t level =
        averages ? scalar::divide_rounding(sums[i], static_cast<std::int32_t>(taps.area())) : level_of(output[i]);
    output[i] = static_cast<T>(clamped(level, low, high));
  }
}

/// Every window must hold a pixel of the input, as the pooling operator makes sure.
template <Core C, Quantized T>
void run(const Pool<T>& job) {
  const SlidingWindow& window = job.window;
  const Index chunk = job.pooling == Pooling::average ? most_averaged_channels : job.channels;
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    const Index top = y * window.stride.height - job.placement.top;
    const Range rows = taps_within(top, window.taps.height, window.dilation.height, job.placement.input.height);
    for (Index x = 0; x < job.placement.output.width; ++x) {
      const Index left = x * window.stride.width - job.placement.left;
      const Range taps = taps_within(left, window.taps.width, window.dilation.width, job.placement.input.width);
      const T* corner =
          job.input.at(top + rows.begin * window.dilation.height, left + taps.begin * window.dilation.width);
      for (Index first = 0; first < job.channels; first += chunk) {
        pool_channels<C>(job, corner + first, {rows.size(), taps.size()}, job.output.at(y, x) + first,
                         smaller(chunk, job.channels - first));
      }
    }
  }
}

template <Core C, Quantized T>
void run(const Accumulate<T>& job) {
  for (Index run = 0; run < job.count && job.length > 0; ++run)
    C::accumulate(job.sums, job.input + run * job.stride, job.length);
}

}  // namespace lapwing::detail::mcu
