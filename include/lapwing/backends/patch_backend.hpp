#pragma once
// The Eigen backend without its matrix product, and so without Eigen: a program can compile the two apart.

#include <algorithm>
#include <concepts>
#include <vector>

#include "lapwing/backends/patch_product.hpp"
#include "lapwing/backends/scalar.hpp"

namespace lapwing::detail {

template <class P>
concept PatchMultiplier = requires(const PatchProduct& product) {
  { P::isa() } -> std::same_as<const char*>;
  P::multiply(product);
};

/// Gathers each window into a column, as im2col does, for `Multiplier` to multiply.
template <PatchMultiplier Multiplier>
struct PatchBackend : Scalar {
  static constexpr const char* name() { return "eigen"; }
  static const char* isa() { return Multiplier::isa(); }

  template <class Job>
  static constexpr bool is_scalar = !std::same_as<Job, Convolve<float>>;

  using Scalar::run;

  static void run(const Convolve<float>& job) {
    const FilterShape& shape = job.filter.layout->shape;
    const Extent2d output = job.placement.output;
    // Eigen's order of summation follows the size of the product, so blocks are fixed by the image and not by the
    // range.
    const Index block = smaller(output.height, ceil_div(block_pixels, output.width));
    const Index pixels = block * output.width;
    std::vector<float> patches(to_size(shape.depth() * pixels));
    std::vector<float> sums(to_size(shape.columns * pixels));
    for (Index top = job.rows.begin / block * block; top < job.rows.end; top += block) {
      const Range rows = intersection(job.rows, {top, top + block});
      std::fill(patches.begin(), patches.end(), 0.0F);
      for (Index y = rows.begin; y < rows.end; ++y) {
        for (Index x = 0; x < output.width; ++x)
          gather(job, y, x, patches.data() + ((y - top) * output.width + x) * shape.depth());
      }
      Multiplier::multiply(
          {as<float>(job.filter.weights()), patches.data(), sums.data(), shape.depth(), shape.columns, pixels});
      for (Index y = rows.begin; y < rows.end; ++y) {
        for (Index x = 0; x < output.width; ++x)
          store(job, y, x, sums.data() + ((y - top) * output.width + x) * shape.columns);
      }
    }
  }

 private:
  static constexpr Index block_pixels = 128;

  static void gather(const Convolve<float>& job, Index y, Index x, float* patch) {
    const FilterShape& shape = job.filter.layout->shape;
    scalar::for_each_tap(shape.window, job.placement, job.input, y, x, [&](const float* pixel, Index tap) {
      std::copy_n(pixel, shape.channels, patch + tap * shape.channels);
    });
  }

  static void store(const Convolve<float>& job, Index y, Index x, const float* sums) {
    const auto* bias = job.filter.table<float>(0);
    for (Index column = job.columns.begin; column < job.columns.end; ++column) {
      const float residual = column < job.residual_columns ? job.residual.at(y, x)[column] : 0;
      scalar::finish<float>(job.filter, column, sums[column] + bias[column] + residual, job.output.at(y, x));
    }
  }
};

}  // namespace lapwing::detail
