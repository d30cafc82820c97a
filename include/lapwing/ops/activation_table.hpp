#pragma once
// Activations on quantised bytes. Each is a table, built with the matched runtime's arithmetic.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/elementwise/scalar.hpp"
#include "lapwing/kernels/fixed_point.hpp"
#include "lapwing/ops/byte_table.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

// Each function below maps a distance from the input's zero point to a distance from the output's.

inline std::int32_t leaky_relu_level(std::int32_t x, float slope, const Requantization& scales) {
  const double factor = static_cast<double>(scales.input.scale) * static_cast<double>(x >= 0 ? 1 : slope) /
                        static_cast<double>(scales.output.scale);
  const std::int32_t scaled = FixedMultiplier::from(factor < 0 ? -factor : factor)(x);
  return factor < 0 ? -scaled : scaled;
}

/// In 16-bit fixed point.
inline std::int32_t hard_swish_level(std::int32_t x, const Requantization& scales, bool as_tflm) {
  const auto times = [](std::int32_t value, FixedMultiplier by) {
    const auto mantissa =
        static_cast<std::int32_t>(smaller<std::int64_t>((std::int64_t{by.mantissa} + (1 << 15)) >> 16, INT16_MAX));
    return (value * mantissa + (1 << 14)) >> 15;
  };
  const auto lifted = [](std::int32_t value, std::int32_t shift) {
    return clamped<std::int32_t>(shift_left_saturating(value, static_cast<int>(shift)), INT16_MIN, INT16_MAX);
  };
  const float fine_scale = scales.input.scale / 128;
  // TFLite Micro divides in double, and LiteRT in float.
  const auto over = [&](float divisor) {
    return FixedMultiplier::from(as_tflm ? static_cast<double>(fine_scale) / static_cast<double>(divisor)
                                         : static_cast<double>(fine_scale / divisor));
  };
  const FixedMultiplier to_output = over(scales.output.scale);
  const FixedMultiplier to_gate = over(3.0F / 32768);
  const std::int32_t fine = x * 128;
  // x / 3, within [-1, 1].
  const std::int32_t third = to_gate.exponent > 0 ? lifted(times(lifted(fine, to_gate.exponent - 1), to_gate), 1)
                                                  : shift_right_rounding(times(fine, to_gate), to_gate.right_shift());
  const std::int32_t gated = ((third + (1 << 15)) >> 1) * times(fine, to_output) / (1 << 15);
  return shift_right_rounding(shift_left_saturating(gated, static_cast<int>(to_output.left_shift())),
                              to_output.right_shift());
}

/// In 32-bit fixed point, for outputs in steps of 1/256 (logistic) or 1/128 (tanh).
inline std::int32_t sigmoid_level(std::int32_t x, bool is_tanh, float input_scale) {
  const auto to_q4 = FixedMultiplier::from(static_cast<double>(input_scale) * (1 << 27));
  const std::int64_t radius = input_radius(4, to_q4);
  if (x <= -radius) return is_tanh ? -128 : 0;
  if (x >= radius) return is_tanh ? 128 : 256;
  return is_tanh ? shift_right_rounding(tanh_q4(to_q4(x)), 24) : shift_right_rounding(logistic_q4(to_q4(x)), 23);
}

template <Quantized T>
std::int32_t activation_level(std::int32_t x, const Activation& activation, const Requantization& scales) {
  if (activation.function == Function::identity) return leaky_relu_level(x, 1, scales);
  if (activation.function == Function::leaky_relu) return leaky_relu_level(x, activation.slope, scales);
  // TFLite Micro has no uint8 kernels.
  const bool as_tflm = std::same_as<T, qi8> && scales.rounding != Rounding::litert;
  if (activation.function == Function::hard_swish) return hard_swish_level(x, scales, as_tflm);
  const bool is_tanh = activation.function == Function::tanh;
  const Quantization usual_output = is_tanh ? Quantization{1.0F / 128, 0} : Quantization{1.0F / 256, -128};
  if (as_tflm && scales.output == usual_output) return sigmoid_level(x, is_tanh, scales.input.scale);
  const float real = scalar::activate({activation.function}, unfused(scales.input.scale * static_cast<float>(x)));
  return round_half_away(real * (1 / scales.output.scale));
}

template <Quantized T>
ByteTable activation_table(const Activation& activation, const Requantization& scales) {
  const OutputLevels output = OutputLevels::of<T>(scales.output, activation.clamp);
  return ByteTable::of<T, T>([&](std::int32_t level) {
    return output(activation_level<T>(level - scales.input.zero_point, activation, scales));
  });
}

}  // namespace lapwing::detail::inline LAPWING_ISA
