#pragma once
// Quantised addition, pooling and summing on Cortex-M.

#include <cstdint>

#include "lapwing/kernels/cortex_m/portable.hpp"
#include "lapwing/kernels/elementwise/scalar.hpp"
#include "lapwing/kernels/spatial/scalar.hpp"

namespace lapwing::detail::cortex_m {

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

template <Core C, Quantized T>
void pool_pixel(const Pool<T>& job, Index y, Index x, OutputLevels limits) {
  const auto for_each_tap = [&](const auto& visit) {
    scalar::for_each_tap(job.window, job.placement, job.input, y, x, visit);
  };
  const auto store = [&](Index channel, std::int32_t level) {
    job.output.at(y, x)[channel] = static_cast<T>(clamped(level, limits.low, limits.high));
  };
  if (job.pooling == Pooling::maximum) {
    T* output = job.output.at(y, x);
    C::fill(output, limits.low, job.channels);
    for_each_tap([&](const T* pixel, Index /*tap*/) { C::keep_larger(output, pixel, job.channels); });
    if (limits.high == highest_level<T>) return;
    for (Index channel = 0; channel < job.channels; ++channel) store(channel, level_of(output[channel]));
    return;
  }
  for (Index first = 0; first < job.channels; first += chunk_columns) {
    const Index count = smaller(chunk_columns, job.channels - first);
    std::int32_t sums[chunk_columns] = {};
    std::int32_t taps = 0;
    for_each_tap([&](const T* pixel, Index /*tap*/) { C::accumulate(sums, pixel + first, count), ++taps; });
    for (Index i = 0; i < count; ++i) store(first + i, scalar::divide_rounding(sums[i], taps));
  }
}

/// Every window must hold a pixel of the input, as the pooling operator makes sure.
template <Core C, Quantized T>
void run(const Pool<T>& job) {
  const OutputLevels limits{0, static_cast<std::int32_t>(job.clamp.low), static_cast<std::int32_t>(job.clamp.high)};
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) pool_pixel<C>(job, y, x, limits);
  }
}

template <Core C, Quantized T>
void run(const Accumulate<T>& job) {
  for (Index run = 0; run < job.count && job.length > 0; ++run)
    C::accumulate(job.sums, job.input + run * job.stride, job.length);
}

}  // namespace lapwing::detail::cortex_m
