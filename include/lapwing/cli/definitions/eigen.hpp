#pragma once
// The program's Eigen backend, for the compiler's flags.

#include "lapwing/backends/eigen.hpp"
#include "lapwing/cli/declarations.hpp"

namespace lapwing::detail::cli {

[[gnu::used]] inline Result<Dispatch> eigen_kernels() { return Dispatch::of<EigenBackend>(); }

}  // namespace lapwing::detail::cli
