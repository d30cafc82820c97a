#pragma once
// Dense filters as plain loops: the definition that every faster kernel must match.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "lapwing/kernels/long_sum.hpp"
#include "lapwing/kernels/product/plain_format.hpp"
#include "lapwing/kernels/spatial/taps.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

/// Scales an accumulator by a column's two table words.
constexpr std::int32_t scale_accumulator(std::int32_t sum, Scaling scaling, std::int32_t first, std::int32_t second) {
  if (scaling == Scaling::fixed_point) return FixedMultiplier{first, second}(sum);
  if (scaling == Scaling::rounded_once) return FixedMultiplier{first, second}.rounding_once(sum);
  if (scaling == Scaling::float32) return round_half_even(static_cast<float>(sum) * std::bit_cast<float>(first));
  return round_half_away(sum * double_from_words(first, second));
}

template <Numeric T>
using RunningSum = std::conditional_t<Quantized<T>, std::int32_t, ProductSum>;

/// The sum of `count` products. Quantised weights are packed as int8, whatever their type was.
template <Numeric T>
RunningSum<T> add_products(RunningSum<T> sum, const FilterHeader& header, const T* input, const std::byte* weights,
                           Index first, Index count) {
  for (Index i = 0; i < count; ++i) {
    if constexpr (Quantized<T>) {
      const std::int32_t weight = as<std::int8_t>(weights)[first + i] - header.weight_zero_point;
      sum = wrapping_add(sum, (level_of(input[i]) - header.input_zero_point) * weight);
    } else {
      sum += static_cast<ProductSum>(input[i]) * static_cast<ProductSum>(as<float>(weights)[first + i]);
    }
  }
  return sum;
}

/// From a column's sum to its element of an output pixel.
template <Numeric T, ProductOutput<T> Out>
void finish(const PackedFilter& filter, Index column, Accumulator<T> sum, Out* pixel) {
  [[maybe_unused]] const FilterHeader& header = filter.header();
  if constexpr (!std::same_as<Out, T>) {
    pixel[column] = sum;
  } else if constexpr (Quantized<T>) {
    const std::int32_t scaled = scale_accumulator(sum, header.scaling, filter.table<std::int32_t>(1)[column],
                                                  filter.table<std::int32_t>(2)[column]);
    pixel[column] = static_cast<T>(header.output(scaled));
  } else {
    const float value = header.clamp(sum);
    pixel[column] = filter.layout->shape.has_slopes && value < 0 ? value * filter.table<float>(1)[column] : value;
  }
}

template <Numeric T, ProductOutput<T> Out>
void convolve(const Convolve<T, Out>& job) {
  const FilterShape& shape = job.filter.layout->shape;
  const FilterHeader& header = job.filter.header();
  const std::byte* weights = job.filter.weights();
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = job.columns.begin; column < job.columns.end; ++column) {
        auto sum = static_cast<RunningSum<T>>(job.filter.template table<Accumulator<T>>(0)[column]);
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const T* pixel, Index tap) {
          sum =
              add_products(sum, header, pixel, weights, column * shape.depth() + tap * shape.channels, shape.channels);
        });
        // Rounded before the residual is added, as it would be if the two were not fused.
        auto rounded = static_cast<Accumulator<T>>(sum);
        if constexpr (!Quantized<T>) {
          if (column < job.residual_columns) rounded += job.residual.at(y, x)[column];
        }
        finish<T>(job.filter, column, rounded, job.output.at(y, x));
      }
    }
  }
}

template <ProductTypes Types>
struct DenseKernel {
  static constexpr ProductKernel kernel = named({.types = Types, .format = plain_format(Types)}, "", "scalar");

  template <MultipliedAs<Types> T, ProductOutput<T> Out>
  static void run(const Convolve<T, Out>& job) {
    convolve(job);
  }
};

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
