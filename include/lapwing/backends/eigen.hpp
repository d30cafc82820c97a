#pragma once
// A backend that leaves the float matrix product to Eigen.

#include "lapwing/backends/eigen_product.hpp"
#include "lapwing/backends/patch_backend.hpp"

namespace lapwing {

/// Float convolutions, transposed convolutions and fully connected layers through Eigen, built with the flags of the
/// including file; everything else as `Scalar`. It is the one backend that allocates while it runs.
struct EigenBackend : detail::PatchBackend<detail::EigenMultiplier<Eigen::MatrixXf>> {};

}  // namespace lapwing
