#pragma once
// The backends for Arm's microcontrollers.

#include <concepts>
#include <type_traits>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/kernels/cortex_m/dsp.hpp"
#include "lapwing/kernels/cortex_m/helium.hpp"
#include "lapwing/kernels/cortex_m/weightless.hpp"
#include "lapwing/kernels/depthwise/cortex_m.hpp"
#include "lapwing/kernels/product/cortex_m.hpp"

namespace lapwing {
namespace detail::cortex_m {

template <class Job>
inline constexpr bool has_kernel = false;

template <template <Numeric> class Job, Quantized T>
inline constexpr bool has_kernel<Job<T>> =
    std::same_as<Job<T>, Combine<T>> || std::same_as<Job<T>, Pool<T>> || std::same_as<Job<T>, Accumulate<T>>;

template <Core C>
using ProductKernels = KernelList<DenseKernel<C>, DepthwiseKernel<C>>;

/// Kernels are not inlined, so that a model has one copy of each however many nodes call it.
template <Core C>
struct Kernels : Scalar {
  using Builtin = Kernels;
  using Products = CompiledKernels<ProductKernels<C>>;

  static constexpr const char* name() { return "cortex-m"; }
  /// "portable" where the compiler's flags do not allow the instructions, and plain loops stand in.
  static constexpr const char* isa() { return C::isa; }
  static constexpr Target target() { return with_products<ProductKernels<Portable<C::target>>>(C::target); }

  template <class Job>
  static constexpr bool is_scalar = !has_kernel<Job> && !Products::template takes<Job>;

  template <class Job>
  requires HasKernel<Scalar, Job>
  [[gnu::noinline]] static void run(const Job& job) {
    if constexpr (Products::template takes<Job>) {
      Products::run(job);
    } else if constexpr (C::is_native && has_kernel<Job>) {
      cortex_m::run<C>(job);
    } else {
      Scalar::run(job);
    }
  }
};

/// The backend with only what is `Needed`. One that a user has derived stays as it is.
template <Needs Needed, Backend B>
constexpr B trimmed(const B& backend) {
  return backend;
}

template <Needs Needed, Core C>
constexpr Kernels<Trimmed<C, Needed>> trimmed(const Kernels<C>& /*backend*/) {
  return {};
}

}  // namespace detail::cortex_m

/// For the Cortex-M4, M7 and M33. Like `CortexMHelium`, it compiles anywhere and gives the same bytes there.
using CortexMDsp = detail::cortex_m::Kernels<detail::cortex_m::Dsp>;
/// For the Cortex-M55 and M85.
using CortexMHelium = detail::cortex_m::Kernels<detail::cortex_m::Helium>;

/// The quickest of the two that the compiler's flags allow, or else `Scalar`.
using CortexM = std::conditional_t<detail::cortex_m::Helium::is_native, CortexMHelium,
                                   std::conditional_t<detail::cortex_m::Dsp::is_native, CortexMDsp, Scalar>>;

}  // namespace lapwing
