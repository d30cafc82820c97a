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

/// Each of these layers gives 1 for an image of ones.
template <Numeric T>
bool keeps_ones(const Tensor<T, any_shape>& ones, T one) {
  const Simd simd;
  const Quantization levels = ones.quantization();
  const auto is_one = [&](const auto& y) {
    return std::fabs(static_cast<float>(y[0]) - static_cast<float>(one)) < 1e-5F;
  };
  return is_one(MaxPool2d{simd, size2d<2, 2>, stride<2>}(ones)) && is_one(Resize{simd, size2d<20, 20>}(ones)) &&
         is_one(Multiply{simd, levels}(ones, ones)) && is_one(Mean{simd, axes<1, 2>, levels}(ones)) &&
         is_one(Pad{simd, extents<0, 0, 0, 0>, extents<0, 1, 1, 0>}(ones)) && is_one(Reshape{extents<-1, 4>}(ones)) &&
         is_one(Concatenate{axes<3>}(ones, ones)) && ArgMax{simd}(ones)[0] == 0;
}

/// The image has 16 channels.
bool other_layers_are_right(const Tensor<float, any_shape>& ones) {
  const Simd simd;
  const Levels<qi8> levels{{0.125F, 0}};
  const auto bytes = Quantize{simd, levels}(ones);
  const auto is_near = [](const auto& y, float expected) { return std::fabs(y[0] - expected) < 1e-3F; };
  Lstm lstm{simd, Tensor<float, 8, 16>{}, Tensor<float, 8, 2>{}, Tensor<float, 8>{}};
  return keeps_ones(ones, 1.0F) && keeps_ones(bytes, qi8{8}) && is_near(Softmax{simd}(ones), 1.0F / 16) &&
         is_near(Dequantize{simd}(Softmax{simd, levels}(bytes)), 1.0F / 16) &&
         is_near(Dequantize{simd}(Activate{simd, logistic, levels, levels}(bytes)), 0.75F) &&
         is_near(LayerNorm{simd, 1e-5F}(ones), 0) && is_near(MatMul{simd, transposed}(ones, ones), 16) &&
         is_near(Attention{simd, 1}(ones, ones, ones), 1) && is_near(lstm(Tensor<float, 16>{}), 0);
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
  return std::fabs(real - (16 * 0.25F * (144 * 0.5F + 1) + 2)) < 0.01F && level == qi8{20 * (4 * 2 * 3) / 8} &&
         other_layers_are_right(ones);
}
