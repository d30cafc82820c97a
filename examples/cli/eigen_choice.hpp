#pragma once
// The Eigen backend: with AVX2 where the processor has it, and otherwise for the architecture's oldest instruction set.

#include "eigen_product.hpp"
#include "lapwing/backends/cpu.hpp"
#include "lapwing/backends/patch_backend.hpp"
#include "lapwing/cli/declarations.hpp"

namespace program {

inline const EigenProduct& chosen_product() {
#if defined(__x86_64__)
  if (eigen_avx2_kernels.multiply != nullptr && lapwing::detail::cpu_features().avx2) return eigen_avx2_kernels;
#endif
  return eigen_baseline_kernels;
}

struct ChosenMultiplier {
  static const char* isa() { return chosen_product().isa(); }
  static void multiply(const lapwing::detail::PatchProduct& product) { chosen_product().multiply(product); }
};

}  // namespace program

[[gnu::used]] inline lapwing::Result<lapwing::Dispatch> lapwing::detail::cli::eigen_kernels() {
  if (program::chosen_product().multiply == nullptr)
    return Error{ErrorKind::invalid, "this build has Eigen only for another processor; build with -DLAPWING_ISA=all"};
  return Dispatch::of<PatchBackend<program::ChosenMultiplier>>();
}
