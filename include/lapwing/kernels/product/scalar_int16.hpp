#pragma once
// Int16 inputs times int8 weights as plain loops: the definition that every faster kernel must match.

#include <cstdint>

#include "lapwing/kernels/product/int16_format.hpp"
#include "lapwing/kernels/spatial/taps.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

template <class Job>
concept Int16Job = std::same_as<Job, Convolve<qi16>> || std::same_as<Job, ConvolveDepthwise<qi16>>;

template <Int16Job Job>
void convolve_int16(const Job& job, Range columns) {
  const FilterShape& shape = job.filter.layout->shape;
  const std::int32_t input_zero = job.filter.header().input_zero_point;
  const std::int32_t weight_zero = job.filter.header().weight_zero_point;
  const Int16Finish finish{job.filter};
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = columns.begin; column < columns.end; ++column) {
        const std::int8_t* weights = as<std::int8_t>(job.filter.weights()) + column * shape.depth();
        std::int64_t sum = 0;
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const qi16* pixel, Index tap) {
          if (shape.depthwise) pixel += column;
          for (Index channel = 0; channel < shape.channels; ++channel) {
            const std::int32_t weight = weights[tap * shape.channels + channel] - weight_zero;
            const std::int32_t product = (level_of(pixel[channel]) - input_zero) * weight;
            sum += product;
          }
        });
        finish.scale<1>(&sum, column, job.output.at(y, x) + column);
      }
    }
  }
}

struct Int16Kernel {
  static constexpr ProductKernel kernel =
      named({.types = int16_product, .format = {.kind = Int16Format::kind}}, "", "scalar");

  template <MultipliedAs<int16_product> T>
  static void run(const Convolve<T>& job) {
    convolve_int16(job, job.columns);
  }
};

struct Int16DepthwiseKernel {
  static constexpr ProductKernel kernel =
      named({.types = int16_product, .depthwise = true, .format = {.kind = Int16Format::kind}}, "depthwise", "scalar");

  template <MultipliedAs<int16_product> T>
  static void run(const ConvolveDepthwise<T>& job) {
    convolve_int16(job, {0, job.filter.layout->shape.columns});
  }
};

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
