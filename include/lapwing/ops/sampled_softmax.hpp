#pragma once
// Softmax on int16, with its exponential and its reciprocal interpolated in tables, as microcontroller runtimes have
// it.

#include <bit>
#include <cstdint>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

/// A function of int16 levels is known at so many even steps, from the lowest level to one past the highest.
inline constexpr Index int16_samples = 513;

/// The level saturates.
constexpr std::int32_t interpolate_samples(const std::int16_t* samples, std::int64_t level) {
  const auto place = static_cast<std::int32_t>(clamped<std::int64_t>(level + 32768, 0, 65535));
  const std::int32_t base = samples[place / 128];
  const auto slope = static_cast<std::int16_t>(samples[place / 128 + 1] - base);
  return static_cast<std::int16_t>(base + ((slope * (place % 128) + 64) >> 7));
}

namespace ops {

/// Along the last axis. The result is in steps of 2^-15.
struct SampledSoftmax {
  enum Input : Index {
    input,
    exponential,  ///< Samples of exp(x), from -10 to 0.
    reciprocal    ///< Samples of 1 / (1 + x), from 0 to 1.
  };
  using Types = TypeList<qi16>;
  static constexpr Traits traits{.name = "softmax", .arity = {3, 3}, .is_pixelwise = true, .pins_last_axis = true};

  FixedMultiplier to_place = {};  ///< From steps of the input to those of the exponential's argument.

  static constexpr Result<> check(const Specs& node) {
    if (node.in().shape.channels() > 65536) return unsupported_operand("a 16-bit softmax has at most 65536 classes");
    if (node.in(exponential).shape.count() != int16_samples || node.in(reciprocal).shape.count() != int16_samples)
      return wrong_shape("each table needs 513 samples");
    return check_all_inputs(node, ElementType::int16);
  }

  struct Plan {
    Index pixels;
    Index channels;
    FixedMultiplier to_place;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels, to_place); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 40); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel)
        normalize(tensors, tensors.in<std::int16_t>().at(pixel), tensors.out<std::int16_t>().at(pixel));
    }

    void normalize(const Tensors& tensors, const std::int16_t* x, std::int16_t* y) const {
      std::int32_t top = INT16_MIN;
      for (Index i = 0; i < channels; ++i) top = larger<std::int32_t>(top, x[i]);
      std::int64_t sum = 0;
      for (Index i = 0; i < channels; ++i) {
        const std::int64_t place = std::int64_t{to_place(x[i] - top)} + INT16_MAX;
        y[i] = static_cast<std::int16_t>(interpolate_samples(tensors.input<std::int16_t>(exponential), place));
        sum += y[i];
      }
      // The sum is 2^shift times a number from 1 to 2.
      const int shift = clamped(31 - std::countl_zero(static_cast<std::uint32_t>(sum)), 1, 30);
      const std::int64_t fraction = (((sum << (30 - shift)) + (1 << 13)) >> 14) - 3 * 32768;
      const std::int64_t factor = interpolate_samples(tensors.input<std::int16_t>(reciprocal), fraction);
      for (Index i = 0; i < channels; ++i) {
        const std::int64_t level = (y[i] * factor + (std::int64_t{1} << (shift - 1))) >> shift;
        y[i] = static_cast<std::int16_t>(clamped<std::int64_t>(level, INT16_MIN, INT16_MAX));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), to_place};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
