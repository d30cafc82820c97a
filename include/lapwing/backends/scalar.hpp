#pragma once
// The portable backend.

#include "lapwing/backends/backend.hpp"
#include "lapwing/kernels/attention/scalar.hpp"
#include "lapwing/kernels/blocks/scalar.hpp"
#include "lapwing/kernels/elementwise/scalar.hpp"
#include "lapwing/kernels/product/list.hpp"
#include "lapwing/kernels/reals/scalar.hpp"
#include "lapwing/kernels/reduce/scalar.hpp"
#include "lapwing/kernels/spatial/scalar.hpp"

namespace lapwing {

/// Plain loops on the calling thread. It runs anywhere, and defines the results of every other backend.
struct Scalar {
  using Builtin = Scalar;

  static constexpr const char* name() { return "scalar"; }
  static constexpr const char* isa() { return "generic"; }
  static constexpr Target target() { return detail::with_products<detail::scalar::ProductKernels>({}); }
  static constexpr Index threads() { return 1; }

  /// Tells a profile which jobs run as plain loops.
  template <class Job>
  static constexpr bool is_scalar = true;

  template <class Job>
  requires requires(const Job& job) { detail::scalar::run(job); }
  LAPWING_ISA_TAG static void run(const Job& job) { detail::scalar::run(job); }
};

}  // namespace lapwing
