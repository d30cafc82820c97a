#pragma once
// The vector product kernels of this instruction set. Planning chooses from this list, a layer compiles the part that
// it uses, and the tests and benchmarks walk it. Of two kernels with the same cost, the earlier is chosen.

#include "lapwing/kernels/depthwise/simd/bytes.hpp"
#include "lapwing/kernels/depthwise/simd/floats.hpp"
#include "lapwing/kernels/depthwise/simd/pairs.hpp"
#include "lapwing/kernels/product/simd/dots.hpp"
#include "lapwing/kernels/product/simd/int16.hpp"
#include "lapwing/kernels/product/simd/tiles.hpp"
#include "lapwing/kernels/product/simd/two_rows.hpp"
#include "lapwing/kernels/product/simd/winograd.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

struct ProductKernels : JoinedKernels<TallKernels<Floats>,                                   //
                                      TallKernels<Ints>,                                     //
                                      KernelList<OneRowKernel<Floats>, OneRowKernel<Ints>>,  //
                                      KernelList<TwoRowKernel<Floats>, TwoRowKernel<Ints>>,  //
                                      WideningKernels,                                       //
                                      DotKernels<Floats>,                                    //
                                      DotKernels<Ints>,                                      //
                                      WinogradKernels<Floats>,                               //
                                      WinogradKernels<Ints>,                                 //
                                      FloatDepthwiseKernels,                                 //
                                      ByteDepthwiseKernels,                                  //
                                      PairDepthwiseKernels,                                  //
                                      KernelList<Int16Kernel, Int16DepthwiseKernel>> {};

inline constexpr Target target = with_products<ProductKernels>(vector_unit);

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
