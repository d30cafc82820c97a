#pragma once
// Depthwise filters as plain loops: the definition that every faster kernel must match.

#include "lapwing/kernels/product/scalar.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

template <Numeric T, ProductOutput<T> Out>
void convolve(const ConvolveDepthwise<T, Out>& job) {
  const FilterShape& shape = job.filter.layout->shape;
  const FilterHeader& header = job.filter.header();
  const std::byte* weights = job.filter.weights();
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = 0; column < shape.columns; ++column) {
        auto sum = static_cast<RunningSum<T>>(job.filter.template table<Accumulator<T>>(0)[column]);
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const T* pixel, Index tap) {
          sum = add_products(sum, header, pixel + column, weights, tap * shape.columns + column, 1);
        });
        finish<T>(job.filter, column, static_cast<Accumulator<T>>(sum), job.output.at(y, x));
      }
    }
  }
}

template <ProductTypes Types>
struct DepthwiseKernel {
  static constexpr ProductKernel kernel =
      named({.types = Types, .depthwise = true, .format = plain_format(Types)}, "depthwise", "scalar");

  template <MultipliedAs<Types> T, ProductOutput<T> Out>
  static void run(const ConvolveDepthwise<T, Out>& job) {
    convolve(job);
  }
};

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
