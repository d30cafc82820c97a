#pragma once
// Eigen's product, as eigen_product.cpp exports it for each instruction set.

#include "lapwing/backends/patch_product.hpp"

namespace program {

/// Both are null where the build leaves that instruction set out.
struct EigenProduct {
  const char* (*isa)();
  void (*multiply)(const lapwing::detail::PatchProduct& product);
};

extern const EigenProduct eigen_baseline_kernels, eigen_avx2_kernels;

}  // namespace program
