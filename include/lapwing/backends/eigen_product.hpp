#pragma once
// The one product that Eigen computes for a backend. It calls nothing else of Lapwing's, so a program can compile it
// for a second instruction set, with Eigen's namespace renamed, and share no symbol with the first.

#include <concepts>

#include "lapwing/backends/eigen_core.hpp"
#include "lapwing/backends/patch_product.hpp"

namespace lapwing::detail {

/// `Matrix` puts the name of Eigen's namespace into these functions' symbols.
template <std::same_as<Eigen::MatrixXf> Matrix>
struct EigenMultiplier {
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

  /// A deep product is taken in pieces, which are added as doubles.
  static void multiply(const PatchProduct& product) {
    constexpr Index piece = 2048;
    const Eigen::Map<const Matrix> weights{product.weights, product.depth, product.columns};
    const Eigen::Map<const Matrix> patches{product.patches, product.depth, product.pixels};
    Eigen::Map<Matrix> sums{product.sums, product.columns, product.pixels};
    const auto multiply_from = [&](Index first) {
      const Index depth = smaller(piece, product.depth - first);
      sums.noalias() = weights.middleRows(first, depth).transpose() * patches.middleRows(first, depth);
    };
    multiply_from(0);
    if (product.depth <= piece) return;
    Eigen::MatrixXd totals = sums.template cast<double>();
    for (Index first = piece; first < product.depth; first += piece) {
      multiply_from(first);
      totals += sums.template cast<double>();
    }
    sums = totals.cast<float>();
  }
};

}  // namespace lapwing::detail
