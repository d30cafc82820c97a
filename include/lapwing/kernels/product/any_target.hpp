#pragma once
// A target that stands for all. It runs nothing: a plan that is made for it tells how much memory is enough whichever
// kernels are chosen later. It has dense filters of one tap only.

#include "lapwing/kernels/product/formats.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

template <ProductTypes Types>
struct BoundingKernel {
  static constexpr bool takes(const FilterShape& shape) { return shape.window.taps.area() == 1; }
  static constexpr ProductKernel kernel{.types = Types, .format = {.kind = LargestFormat::kind}, .takes = takes};
};

inline constexpr Target any_target =
    with_products<KernelList<BoundingKernel<float_product>, BoundingKernel<byte_product>>>({});

}  // namespace lapwing::detail::inline LAPWING_ISA
