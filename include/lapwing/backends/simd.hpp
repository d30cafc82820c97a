#pragma once
// The vector backend, for the instruction set of the compiler's flags. For a choice at run time, see runtime_isa.hpp.

#include "lapwing/backends/scalar.hpp"
#include "lapwing/core/isa.hpp"

#ifdef LAPWING_VECTOR_BITS
#include "lapwing/kernels/reals/simd_streams.hpp"
#include "lapwing/kernels/simd/kernels.hpp"

namespace lapwing {
inline namespace LAPWING_ISA {

/// Register-tiled kernels on packed weights, on the calling thread.
struct Simd {
  using Builtin = Simd;
  using Streams = detail::simd::Streams;

  static constexpr const char* name() { return "simd"; }
  static constexpr const char* isa() { return detail::simd::isa_name; }
  static constexpr Target target() { return detail::simd::target; }
  static constexpr Index threads() { return 1; }

  template <class Job>
  static constexpr bool is_scalar = !detail::HasKernel<detail::simd::Kernels<>, Job>;

  template <class Job>
  requires detail::HasKernel<Scalar, Job>
  static void run(const Job& job) { run_on<detail::simd::Kernels<>>(job); }

  /// For a layer that knows its product kernels.
  template <detail::KernelPlaces Wanted>
  struct Only;

 private:
  template <class Kernels, class Job>
  static void run_on(const Job& job) {
    if constexpr (detail::HasKernel<Kernels, Job>) {
      Kernels::run(job);
    } else {
      Scalar::run(job);
    }
  }
};

template <detail::KernelPlaces Wanted>
struct Simd::Only : Simd {
  using Whole = Simd;

  template <class Job>
  requires detail::HasKernel<Scalar, Job>
  static void run(const Job& job) { run_on<detail::simd::Kernels<Wanted>>(job); }
};

}  // namespace LAPWING_ISA
}  // namespace lapwing
#else
namespace lapwing {

/// This processor has no vector kernels.
using Simd = Scalar;

}  // namespace lapwing
#endif
