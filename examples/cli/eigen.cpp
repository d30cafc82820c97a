// The Eigen backend: with AVX2 where the processor has it, and otherwise for the architecture's oldest instruction set.

#include "lapwing/backends/eigen.hpp"

#include "lapwing/backends/cpu.hpp"
#include "parts.hpp"

namespace program {

#if defined(__x86_64__)
void multiply_with_avx2_kernels(const lapwing::detail::PatchProduct& product);

struct Avx2Multiplier {
  static const char* isa() { return "avx2"; }
  static void multiply(const lapwing::detail::PatchProduct& product) { multiply_with_avx2_kernels(product); }
};
#endif

void add_eigen(lapwing::detail::cli::Environment& environment) {
  environment.eigen = lapwing::Dispatch::of<lapwing::EigenBackend>;
#if defined(__x86_64__)
  if (lapwing::detail::x86_features().avx2)
    environment.eigen = lapwing::Dispatch::of<lapwing::detail::BasicEigenBackend<Avx2Multiplier>>;
#endif
}

}  // namespace program
