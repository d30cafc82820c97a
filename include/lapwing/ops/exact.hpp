#pragma once
// Arithmetic on plain integers in which every rounding is stated, and which says when it has no result.
//
// These are the steps that a compiler lowers quantised operators to. Element types are run-time values, so that there
// is one copy of each loop.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/layer.hpp"

namespace lapwing::detail {

/// The levels of an integer type of at most 32 bits.
struct LevelRange {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;

  explicit constexpr LevelRange(ElementType type) {
    const std::int64_t count = std::int64_t{1} << smaller<Index>(32, bits_of(type));
    lowest = is_signed_integer(type) && bits_of(type) <= 32 ? -count / 2 : 0;
    highest = lowest + count - 1;
  }

  constexpr std::int64_t saturate(std::int64_t level) const { return clamped(level, lowest, highest); }
  constexpr bool holds(std::int64_t level) const { return level >= lowest && level <= highest; }
};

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

/// On signed integers of up to 32 bits: a sum, difference, product, quotient, minimum, maximum or shift. A shift has a
/// result from 0 to one less than the width. A product with no shift keeps its low bits; with one, it is shifted right,
/// ties upwards, and must fit.
struct ExactOperator {
  Arithmetic function = Arithmetic::add;
  ElementType from = ElementType::int32;
  ElementType to = ElementType::int32;
  std::int32_t shift = 0;  ///< Of a product: 0 to 63.

  constexpr bool shifts() const {
    return function == Arithmetic::shift_left || function == Arithmetic::shift_right ||
           function == Arithmetic::shift_right_rounding || function == Arithmetic::shift_right_logical;
  }

  /// `a[i] = a[i] op b[i]`. Returns whether all have a result.
  bool apply(std::int64_t* a, const std::int64_t* b, Index count) const {
    const std::int64_t width = 8 * element_bytes(from);
    const bool wraps = shifts() || (function == Arithmetic::multiply && shift == 0);
    const LevelRange levels{to};
    bool has_result = true;
    // Sums are what large tensors go through.
    if (function == Arithmetic::add) {
      for (Index i = 0; i < count; ++i) has_result &= levels.holds(a[i] += b[i]);
      return has_result;
    }
    for (Index i = 0; i < count; ++i) {
      const bool is_defined = shifts() ? b[i] >= 0 && b[i] < width : function != Arithmetic::divide || b[i] != 0;
      a[i] = is_defined ? of(a[i], b[i], width) : 0;
      has_result &= is_defined && (wraps || levels.holds(a[i]));
    }
    return has_result;
  }

 private:
  constexpr std::int64_t of(std::int64_t a, std::int64_t b, std::int64_t width) const {
    const auto bits = static_cast<std::uint32_t>(a & ((std::int64_t{1} << width) - 1));
    switch (function) {
      case Arithmetic::subtract: return a - b;
      case Arithmetic::multiply: return shift_right_half_up(a * b, shift);
      // In 32 bits, which a small core divides in one instruction.
      case Arithmetic::divide: return b == -1 ? -a : static_cast<std::int32_t>(a) / static_cast<std::int32_t>(b);
      case Arithmetic::minimum: return smaller(a, b);
      case Arithmetic::maximum: return larger(a, b);
      case Arithmetic::shift_left: return bits << b;
      case Arithmetic::shift_right: return a >> b;
      case Arithmetic::shift_right_rounding: return shift_right_half_up(a, b);
      default: return bits >> b;
    }
  }
};

/// Element by element, on operands of the output's rank that are broadcast to it.
struct ExactPlan {
  ExactOperator op = {};
  Shape a = {};
  Shape b = {};
  Shape output = {};

  /// Returns whether all these elements have a result.
  bool run(const void* x, const void* y, void* result, Range elements) const {
    const auto is_uniform = [&](const Shape& shape) { return shape == output || shape.count() == 1; };
    const Index line = is_uniform(a) && is_uniform(b) ? output.count() : output.channels();
    bool has_result = true;
    for (Index first = elements.begin; first < elements.end;) {
      const Index count = smaller(smaller(exact_chunk, elements.end - first), line - first % line);
      std::int64_t left[exact_chunk];
      std::int64_t right[exact_chunk];
      load(a, x, first, count, left);
      load(b, y, first, count, right);
      has_result &= op.apply(left, right, count);
      store_integers(left, count, op.to, result, first);
      first += count;
    }
    return has_result;
  }

 private:
  void load(const Shape& shape, const void* data, Index first, Index count, std::int64_t* to) const {
    if (shape == output) return load_integers(op.from, data, first, 1, count, to);
    Index offset = 0;
    for (Index axis = shape.rank() - 1, stride = 1; axis >= 0;
         first /= output.unchecked(axis), stride *= shape.unchecked(axis--)) {
      if (shape.unchecked(axis) > 1) offset += first % output.unchecked(axis) * stride;
    }
    load_integers(op.from, data, offset, shape.channels() > 1 ? 1 : 0, count, to);
  }
};

/// Joins the `terms` elements along one axis in order. `inner` elements lie between two of them.
struct ExactFoldPlan {
  ExactOperator op = {};
  Index terms = 1;
  Index inner = 1;

  /// Returns whether all these elements of the output, and the steps towards them, have a result.
  bool run(const void* x, void* y, Range elements) const {
    bool has_result = true;
    for (Index first = elements.begin; first < elements.end;) {
      // Along the last axis, neighbouring results are a whole line apart.
      const Index count =
          smaller(smaller(exact_chunk, elements.end - first), inner > 1 ? inner - first % inner : exact_chunk);
      const Index start = first / inner * inner * terms + first % inner;
      const Index step = inner > 1 ? 1 : terms;
      std::int64_t results[exact_chunk];
      std::int64_t next[exact_chunk];
      load_integers(op.from, x, start, step, count, results);
      for (Index term = 1; term < terms; ++term) {
        load_integers(op.from, x, start + term * inner, step, count, next);
        has_result &= op.apply(results, next, count);
      }
      store_integers(results, count, op.to, y, first);
      first += count;
    }
    return has_result;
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
