#pragma once
// The scalar product kernels, which every backend falls back on. simd/list.hpp has the vector ones, and
// backends/cortex_m.hpp those of microcontrollers, so that firmware includes no kernel that it cannot run.

#include "lapwing/kernels/depthwise/scalar.hpp"
#include "lapwing/kernels/product/scalar.hpp"
#include "lapwing/kernels/product/scalar_int16.hpp"

namespace lapwing::detail::scalar::inline LAPWING_ISA {

struct ProductKernels : KernelList<DenseKernel<float_product>,      //
                                   DenseKernel<byte_product>,       //
                                   DepthwiseKernel<float_product>,  //
                                   DepthwiseKernel<byte_product>,   //
                                   Int16Kernel,                     //
                                   Int16DepthwiseKernel> {};

template <class Job>
requires(CompiledKernels<ProductKernels>::takes<Job>) void run(const Job& job) {
  CompiledKernels<ProductKernels>::run(job);
}

}  // namespace lapwing::detail::scalar::inline LAPWING_ISA
