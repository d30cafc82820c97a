// Typed layers on `Simd`. It is compiled twice, with other flags and another name for ENTRY.

#include <cmath>
#include <cstdint>

#include "lapwing/backends/simd.hpp"
#include "lapwing/ops.hpp"

#ifndef ENTRY
#define ENTRY run_plain
#endif

using namespace lapwing;

namespace {

template <Element T, Index... Extents>
Tensor<T, Extents...> filled_with(T value, const Quantization& levels = {}) {
  Tensor<T, Extents...> tensor{levels};
  for (T& element : tensor) element = value;
  return tensor;
}

}  // namespace

/// Whether the layers give the right values for an image of ones.
bool ENTRY(const Tensor<float, any_shape>& ones) {
  const Conv2d conv{Simd{}, stride<1>, filled_with<float, 16, 3, 3, 16>(0.5F), filled_with<float, 16>(1)};
  const Deconv2d up{Simd{}, stride<2>, filled_with<float, 3, 2, 2, 16>(0.25F), filled_with<float, 3>(2)};
  const float real = up(conv(ones))[0];

  const Quantization levels{1, 0};
  const Requantization scales{levels, {4, 0}};
  const DepthwiseConv2d depthwise{Simd{}, stride<1>, filled_with<qi8, 1, 2, 2, 20>(qi8{2}, levels),
                                  Tensor<std::int32_t, 20>{}, scales};
  const FullyConnected dense{Simd{}, filled_with<qi8, 10, 20>(qi8{1}, levels), Tensor<std::int32_t, 10>{},
                             Requantization{{4, 0}, {8, 0}}};
  const qi8 level = dense(depthwise(filled_with<qi8, 1, 4, 4, 20>(qi8{3}, levels)))[0];

  // Winograd's transforms round.
  return std::fabs(real - (16 * 0.25F * (144 * 0.5F + 1) + 2)) < 0.01F && level == qi8{20 * (4 * 2 * 3) / 8};
}
