// Eigen's product for AVX2. The build renames Eigen's namespace here, so that no older processor is linked to this
// code.

#include "lapwing/backends/eigen_product.hpp"

namespace program {

void multiply_with_avx2_kernels(const lapwing::detail::PatchProduct& product) {
  lapwing::detail::EigenMultiplier<Eigen::MatrixXf>::multiply(product);
}

}  // namespace program
