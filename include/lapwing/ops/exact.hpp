#pragma once
// Arithmetic on plain integers in which every rounding is stated, and which says when it has no result.
//
// These are the steps that a compiler lowers quantised operators to. Element types are run-time values, so that there
// is one copy of each loop.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/layer.hpp"
#include "lapwing/ops/level_range.hpp"
#include "lapwing/ops/plan.hpp"

namespace lapwing::detail {

/// Elements are widened this many at a time.
inline constexpr Index exact_chunk = 16;

/// Calls `visit` with a zero of the stored type: an integer of 8 or 16 bits, int32 or int64.
template <std::invocable<std::int8_t> Visit>
void with_integer(ElementType type, const Visit& visit) {
  switch (type) {
    case ElementType::int8: return visit(std::int8_t{});
    case ElementType::uint8: return visit(std::uint8_t{});
    case ElementType::int16: return visit(std::int16_t{});
    case ElementType::uint16: return visit(std::uint16_t{});
    case ElementType::int64: return visit(std::int64_t{});
    default: return visit(std::int32_t{});
  }
}

inline void load_integers(ElementType type, const void* data, Index first, Index step, Index count, std::int64_t* to) {
  with_integer(type, [=]<std::integral T>(T /*zero*/) {
    for (Index i = 0; i < count; ++i) to[i] = as<T>(data)[first + i * step];  // NOLINT(*-signed-char-*, cert-str34-c)
  });
}

inline void store_integers(const std::int64_t* from, Index count, ElementType type, void* data, Index first) {
  with_integer(type, [=]<std::integral T>(T /*zero*/) {
    for (Index i = 0; i < count; ++i) as<T>(data)[first + i] = static_cast<T>(from[i]);
  });
}

/// `value / 2^shift` for a shift of 0 to 63, ties upwards.
constexpr std::int64_t shift_right_half_up(std::int64_t value, std::int64_t shift) {
  return shift == 0 ? value : (value >> shift) + (value >> (shift - 1) & 1);
}

/// The factor `multiplier / 2^shift`, with a multiplier that is not negative and a shift of 2 to 62.
struct ScaleAndShift {
  std::int32_t multiplier = 0;
  std::int32_t shift = 2;

  /// `scaling` is `rounded_once`, `fixed_point` or `float32`.
  constexpr std::int64_t operator()(std::int64_t value, Scaling scaling) const {
    if (scaling == Scaling::float32) [[unlikely]] {
      // Dividing by a power of two is exact, and so is taking off an even number that is this near.
      const float product =
          static_cast<float>(value) * static_cast<float>(multiplier) / static_cast<float>(std::int64_t{1} << shift);
      const std::int64_t even = static_cast<std::int64_t>(product) & ~std::int64_t{1};
      return even + round_half_even(product - static_cast<float>(even));
    }
    const std::int64_t nudge = scaling == Scaling::fixed_point && shift > 31 ? (value < 0 ? -(1 << 30) : 1 << 30) : 0;
    return (((value * multiplier + nudge) >> (shift - 1)) + 1) >> 1;
  }

  /// Whether the result is within 2^30 whatever the multiplier.
  constexpr bool takes(std::int64_t value) const { return value >> (shift - 1) == (value < 0 ? -1 : 0); }
};

/// Takes off a zero point, scales, adds another and saturates. Element e has factor `e / run_length % factor_count`.
struct RescalePlan {
  ElementType from = ElementType::int32;
  ElementType to = ElementType::int8;
  std::int32_t input_zero = 0;
  std::int32_t output_zero = 0;
  Scaling scaling = Scaling::rounded_once;
  /// The multipliers have 31 bits, so each input must be one that its factor `takes`. Otherwise they have 15, and the
  /// inputs up to 48.
  bool bounds_input = true;
  Index factor_count = 1;
  Index run_length = 1;

  void fields(FieldVisitor auto& visit) const {
    visit(from, to, input_zero, output_zero, scaling, bounds_input, factor_count, run_length);
  }

  /// Returns false if there is no result: the input is out of bounds, or an int32 overflows before it is saturated.
  constexpr bool apply(ScaleAndShift factor, std::int64_t& value) const { return apply(factor, &value, 1); }

  /// Returns whether all these elements have a result.
  bool run(const ScaleAndShift* factors, const void* x, void* y, Range elements) const {
    bool has_result = true;
    Index factor = elements.begin / run_length % factor_count;
    Index within = elements.begin % run_length;
    for (Index first = elements.begin; first < elements.end; first += exact_chunk) {
      const Index count = smaller(exact_chunk, elements.end - first);
      std::int64_t values[exact_chunk];
      load_integers(from, x, first, 1, count, values);
      for (Index done = 0; done < count;) {
        const Index length = factor_count == 1 ? count : smaller(count - done, run_length - within);
        has_result &= apply(factors[factor], values + done, length);
        done += length;
        if ((within += length) < run_length) continue;
        within = 0;
        factor = factor + 1 < factor_count ? factor + 1 : 0;
      }
      store_integers(values, count, to, y, first);
    }
    return has_result;
  }

 private:
  constexpr bool apply(ScaleAndShift factor, std::int64_t* values, Index count) const {
    constexpr LevelRange word{ElementType::int32};
    const LevelRange levels{to};
    const std::int64_t half = std::int64_t{1} << (bounds_input ? factor.shift - 1 : 48);
    // The scaled values that fit an int32 both before and after the zero point is added.
    const std::int64_t lowest = word.lowest - smaller<std::int32_t>(0, output_zero);
    const std::int64_t highest = word.highest - larger<std::int32_t>(0, output_zero);
    for (Index i = 0; i < count; ++i) {
      const std::int64_t value = values[i] - input_zero;
      if (value < -half || value >= half) return false;
      const std::int64_t scaled = factor(value, scaling);
      if (scaled < lowest || scaled > highest) return false;
      values[i] = levels.saturate(scaled + output_zero);
    }
    return true;
  }
};

/// From int16 to int32 with 7 bits of fraction, between the 513 entries of a table. Returns false if a step that is
/// used does not fit an int16.
inline bool interpolate_table(const std::int16_t* table, const std::int16_t* x, std::int32_t* y, Range elements) {
  bool has_result = true;
  for (Index i = elements.begin; i < elements.end; ++i) {
    const std::int16_t* below = table + 256 + (x[i] >> 7);
    const std::int32_t slope = below[1] - below[0];
    has_result &= slope >= INT16_MIN && slope <= INT16_MAX;
    y[i] = below[0] * 128 + slope * (x[i] & 127);
  }
  return has_result;
}

}  // namespace lapwing::detail
