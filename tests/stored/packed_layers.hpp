#pragma once
// The layers whose packed bytes are in each release's packed/ folder. Between them they have every layout. Their
// values are part of the record, so do not change them.

#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/ops.hpp"

namespace test::stored {

using namespace lapwing;

/// Floats are eighths, whose sums are exact in any order.
template <Element T, Index... Extents>
Tensor<T, Extents...> filled(std::uint32_t state, const Quantization& levels = {}) {
  Tensor<T, Extents...> tensor{levels};
  for (T& element : tensor) {
    state = state * 1664525 + 1013904223;
    const auto byte = static_cast<std::int32_t>(state >> 24);
    if constexpr (Quantized<T>) {
      element = static_cast<T>(byte + lowest_level<T>);
    } else if constexpr (std::same_as<T, float>) {
      element = static_cast<float>(byte % 17 - 8) / 8;
    } else {
      element = 37 * (byte - 128);
    }
  }
  return tensor;
}

/// `Outputs` counts the output channels, and `Weights...` is the shape of the weights.
template <template <class, class, detail::FilterSpec> class Operator, Numeric T, auto Options, Index Outputs,
          Index... Weights>
struct Layer {
  using Value = T;
  using Stored = Packed<T, Weights...>;
  static constexpr auto options = Options;

  std::string name;
  std::vector<std::string> isas;  ///< Those whose bytes are kept.
  Shape input;
  Rounding rounding = Rounding::tflm;
  std::int32_t weight_zero_point = 0;

  Requantization requantization() const {
    if constexpr (Quantized<T>) return {{0.02F, lowest_level<T> + 100}, {0.11F, lowest_level<T> + 90}, rounding};
    return {};
  }

  template <Backend B>
  auto from_weights(const B& backend) const {
    float scales[Outputs];
    for (Index i = 0; i < Outputs; ++i) scales[i] = 0.003F + 0.0001F * static_cast<float>(i % 7);
    const auto weights = filled<T, Weights...>(1, Quantization::per_channel(scales, weight_zero_point));
    return make(backend, Options, weights, filled<Accumulator<T>, Outputs>(2), requantization(), Clamp{-7, 12});
  }

  template <Backend B, WindowOptions Chosen, class Source, class... Rest>
  static auto make(const B& backend, WithOptions<Chosen> chosen, const Source& source, const Rest&... rest) {
    return Operator<T, B, detail::spec_of<Source>(Chosen)>{backend, chosen, source, rest...};
  }
};

template <class Visit>
void for_each_layer(const Visit& visit) {
  const std::vector<std::string> all = {"generic", "sse2",     "avx2", "avx512", "avx512vnni",
                                        "neon",    "neon-dot", "dsp",  "helium"};
  visit(
      Layer<Conv2d, float, stride<1>, 64, 64, 1, 1, 32>{"pointwise_f32", {"generic", "avx2", "avx512"}, {1, 3, 3, 32}});
  visit(Layer<Conv2d, float, same_padding, 16, 16, 3, 3, 16>{"winograd_f32", {"avx2"}, {1, 6, 5, 16}});
  visit(Layer<Conv2d, qi8, same_padding, 16, 16, 3, 3, 32>{"winograd_i8", {"sse2"}, {1, 6, 5, 32}});
  visit(Layer<Conv2d, qu8, dilation<2> | groups<2>, 10, 10, 2, 3, 5>{
      "grouped_u8", all, {1, 5, 6, 10}, Rounding::tflm, 97});
  visit(Layer<DepthwiseConv2d, float, stride<2>, 19, 1, 3, 3, 19>{"depthwise_f32", {"generic", "avx2"}, {1, 5, 5, 19}});
  visit(Layer<DepthwiseConv2d, qi8, stride<1>, 19, 1, 5, 3, 19>{"depthwise_i8", all, {1, 6, 4, 19}, Rounding::fp32});
  visit(Layer<FullyConnected, float, stride<1>, 3, 3, 16>{"short_dense_f32", {"sse2", "avx2", "avx512"}, {2, 16}});
  visit(
      Layer<FullyConnected, qi8, stride<1>, 32, 32, 41>{"dense_i8", {"avx2", "avx512vnni"}, {2, 41}, Rounding::litert});
  visit(Layer<Deconv2d, float, stride<2> | padding<1>, 3, 3, 3, 3, 6>{
      "up_f32", {"generic", "avx2", "avx512"}, {1, 3, 4, 6}});
  visit(Layer<Deconv2d, qi8, stride<3, 2>, 9, 9, 2, 3, 4>{"up_i8", all, {1, 3, 4, 4}});
}

}  // namespace test::stored
