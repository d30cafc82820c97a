#pragma once
// A backend that leaves the float matrix product to Eigen.

#include <algorithm>

#include "lapwing/backends/eigen_core.hpp"
#include "lapwing/backends/scalar.hpp"

namespace lapwing {

/// Float convolutions, transposed convolutions and fully connected layers through Eigen, built with the flags of the
/// including file; everything else as `Scalar`. It is the one backend that allocates while it runs.
struct EigenBackend : Scalar {
  static constexpr const char* name() { return "eigen"; }
  static const char* isa() {
#if defined(EIGEN_VECTORIZE_AVX512)
    return "avx512";
#elif defined(EIGEN_VECTORIZE_AVX2)
    return "avx2";
#elif defined(EIGEN_VECTORIZE_SSE2)
    return "sse2";
#elif defined(EIGEN_VECTORIZE_NEON)
    return "neon";
#else
    return "generic";
#endif
  }

  template <class Job>
  static constexpr bool is_scalar = !std::same_as<Job, detail::Convolve<float>>;

  using Scalar::run;

  static void run(const detail::Convolve<float>& job) {
    const detail::FilterShape& shape = job.filter.layout->shape;
    const Extent2d output = job.placement.output;
    const Eigen::Map<const Eigen::MatrixXf> weights{detail::as<float>(job.filter.weights()), shape.depth(),
                                                    shape.columns};
    // Eigen's order of summation follows the size of the product, so blocks are fixed by the image and not by the
    // range.
    const Index block = detail::smaller(output.height, detail::ceil_div(block_pixels, output.width));
    Eigen::MatrixXf patches{shape.depth(), block * output.width};
    Eigen::MatrixXf sums{shape.columns, block * output.width};
    for (Index top = job.rows.begin / block * block; top < job.rows.end; top += block) {
      const Range rows = detail::intersection(job.rows, {top, top + block});
      patches.setZero();
      for (Index y = rows.begin; y < rows.end; ++y) {
        for (Index x = 0; x < output.width; ++x) gather(job, y, x, patches.col((y - top) * output.width + x).data());
      }
      multiply(weights, patches, sums);
      for (Index y = rows.begin; y < rows.end; ++y) {
        for (Index x = 0; x < output.width; ++x) store(job, y, x, sums.col((y - top) * output.width + x).data());
      }
    }
  }

 private:
  static constexpr Index block_pixels = 128;

  /// A deep product is taken in pieces, which are added as doubles.
  static void multiply(const Eigen::Map<const Eigen::MatrixXf>& weights, const Eigen::MatrixXf& patches,
                       Eigen::MatrixXf& sums) {
    constexpr Index piece = 2048;
    const auto multiply_from = [&](Index first) {
      const Index depth = detail::smaller(piece, weights.rows() - first);
      sums.noalias() = weights.middleRows(first, depth).transpose() * patches.middleRows(first, depth);
    };
    multiply_from(0);
    if (weights.rows() <= piece) return;
    Eigen::MatrixXd totals = sums.cast<double>();
    for (Index first = piece; first < weights.rows(); first += piece) {
      multiply_from(first);
      totals += sums.cast<double>();
    }
    sums = totals.cast<float>();
  }

  static void gather(const detail::Convolve<float>& job, Index y, Index x, float* patch) {
    const detail::FilterShape& shape = job.filter.layout->shape;
    detail::scalar::for_each_tap(shape.window, job.placement, job.input, y, x, [&](const float* pixel, Index tap) {
      std::copy_n(pixel, shape.channels, patch + tap * shape.channels);
    });
  }

  static void store(const detail::Convolve<float>& job, Index y, Index x, const float* sums) {
    const auto* bias = job.filter.table<float>(0);
    for (Index column = job.columns.begin; column < job.columns.end; ++column) {
      const float residual = column < job.residual_columns ? job.residual.at(y, x)[column] : 0;
      detail::scalar::finish<float>(job.filter, column, sums[column] + bias[column] + residual, job.output.at(y, x));
    }
  }
};

}  // namespace lapwing
