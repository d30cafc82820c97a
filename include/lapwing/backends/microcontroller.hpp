#pragma once
// The backend for any microcontroller, and what those for Arm's instructions share with it.

#include <concepts>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/kernels/depthwise/mcu.hpp"
#include "lapwing/kernels/mcu/riscv.hpp"
#include "lapwing/kernels/mcu/weightless.hpp"
#include "lapwing/kernels/product/mcu.hpp"

namespace lapwing {
namespace detail::mcu {

template <class Job>
inline constexpr bool has_kernel = std::same_as<Job, Combine<float>>;

template <template <Numeric> class Job, Quantized T>
inline constexpr bool has_kernel<Job<T>> =
    std::same_as<Job<T>, Combine<T>> || std::same_as<Job<T>, Pool<T>> || std::same_as<Job<T>, Accumulate<T>>;

template <Core C>
using ProductKernels = KernelList<DenseKernel<C, byte_product>, DepthwiseKernel<C, byte_product>,    //
                                  DenseKernel<C, int16_product>, DepthwiseKernel<C, int16_product>,  //
                                  DenseKernel<C, float_product>, DepthwiseKernel<C, float_product>>;

/// Kernels are not inlined, so that a model has one copy of each however many nodes call it.
template <Core C>
struct Kernels : Scalar {
  using Builtin = Kernels;
  static constexpr Needs needs = C::needs;
  using Products = CompiledKernels<ProductKernels<C>>;

  static constexpr const char* name() { return C::target == generic_target ? "microcontroller" : "cortex-m"; }
  /// "portable" where the compiler's flags do not allow the target's instructions, and plain loops stand in.
  static constexpr const char* isa() { return C::isa; }
  static constexpr Target target() { return with_products<ProductKernels<Portable<C::target>>>(C::target); }

  template <class Job>
  static constexpr bool is_scalar = !has_kernel<Job> && !Products::template takes<Job>;

  template <class Job>
  requires HasKernel<Scalar, Job>
  [[gnu::noinline]] static void run(const Job& job) {
    if constexpr (Products::template takes<Job>) {
      Products::run(job);
    } else if constexpr (has_kernel<Job>) {
      mcu::run<C>(job);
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

}  // namespace detail::mcu

/// Register-tiled kernels for cores without vector or DSP instructions: the Cortex-M0+ and M3, RV32 and
/// Xtensa.
using Microcontroller = detail::mcu::Kernels<detail::mcu::Generic>;

}  // namespace lapwing
