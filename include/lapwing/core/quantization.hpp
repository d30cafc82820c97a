#pragma once
// The map between quantised levels and real values, and activations that clamp.

#include <cstdint>
#include <limits>
#include <span>

#include "lapwing/core/element.hpp"
#include "lapwing/core/result.hpp"
#include "lapwing/core/rounding.hpp"

namespace lapwing {

/// `real = scale * (level - zero_point)`. Weights can have a scale for each output channel instead.
struct Quantization {
  float scale = 1.0F;
  std::int32_t zero_point = 0;
  /// Borrowed. A `Tensor` keeps a copy, and an operator copies what it needs when it is built.
  std::span<const float> channel_scales = {};

  static constexpr Quantization per_channel(std::span<const float> scales, std::int32_t zero_point = 0) {
    return {1.0F, zero_point, scales};
  }

  constexpr float scale_of(Index channel) const {
    if (channel_scales.empty()) return scale;
    detail::expect(detail::to_size(channel) < channel_scales.size(), "that channel has no scale");
    return channel_scales[detail::to_size(channel)];
  }

  /// Whether two activations' levels mean the same.
  friend constexpr bool operator==(const Quantization& a, const Quantization& b) {
    return a.scale == b.scale && a.zero_point == b.zero_point;
  }
};

/// Whether activations of type `T` can be quantised so: one positive finite scale, and zero among the levels.
template <AnyQuantized T>
constexpr bool is_valid_for(const Quantization& quantization) {
  return quantization.scale > 0 && quantization.scale < std::numeric_limits<float>::infinity() &&
         quantization.channel_scales.empty() && quantization.zero_point >= lowest_level<T> &&
         quantization.zero_point <= highest_level<T>;
}

/// The nearest level, ties away from zero.
template <AnyQuantized T>
constexpr T quantize(float real, const Quantization& quantization) {
  return saturate<T>(detail::round_half_away(real / quantization.scale) + quantization.zero_point);
}

template <AnyQuantized T>
constexpr float dequantize(T element, const Quantization& quantization) {
  return quantization.scale * static_cast<float>(level_of(element) - quantization.zero_point);
}

/// A quantisation together with its element type, for layers that have no weights to tell them the type.
template <Quantized T>
struct Levels {
  constexpr Levels(float scale, std::int32_t zero_point) : quantization{scale, zero_point} {}
  constexpr explicit Levels(const Quantization& of_tensor) : quantization(of_tensor) {}

  Quantization quantization;
};

/// How an operator's input and output are quantised, and whose rounding joins them.
struct Requantization {
  Quantization input = {};
  Quantization output = {};
  Rounding rounding = Rounding::tflm;
};

/// An activation that limits real values to an interval. Operators apply it as they store their results.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  constexpr float operator()(float value) const { return detail::clamped(value, low, high); }
  friend constexpr bool operator==(const Clamp&, const Clamp&) = default;
};

inline constexpr Clamp relu{.low = 0.0F};
inline constexpr Clamp relu6{.low = 0.0F, .high = 6.0F};

namespace detail {

/// The last step of a quantised operator: add the zero point and apply a `Clamp`, in levels.
struct OutputLevels {
  std::int32_t zero_point = 0;
  std::int32_t low = 0;
  std::int32_t high = 0;

  template <AnyQuantized T>
  static constexpr OutputLevels of(const Quantization& output, Clamp clamp = {}) {
    return {output.zero_point, level_of(quantize<T>(clamp.low, output)), level_of(quantize<T>(clamp.high, output))};
  }

  constexpr std::int32_t operator()(std::int32_t scaled) const {
    return clamped(scaled, low - zero_point, high - zero_point) + zero_point;
  }
};

}  // namespace detail
}  // namespace lapwing
