#pragma once
// Elementwise operators and reductions on any type, for composites to call. Each picks the fastest node that fits.

#include <cmath>
#include <functional>
#include <optional>
#include <span>

#include "lapwing/graph/compose/shapes.hpp"
#include "lapwing/ops/activation.hpp"
#include "lapwing/ops/arg_max.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/cast.hpp"
#include "lapwing/ops/convert.hpp"
#include "lapwing/ops/layer_norm.hpp"
#include "lapwing/ops/reduce.hpp"
#include "lapwing/ops/select.hpp"
#include "lapwing/ops/tabulate.hpp"
#include "lapwing/ops/top_places.hpp"

namespace lapwing::detail::compose {

inline bool is_float32(const Builder& b, ValueId x) { return b.type(x) == ElementType::float32; }

/// The stored numbers as another type, with no scale.
inline ValueId cast(Builder& b, ValueId x, ElementType type) {
  return b.type(x) == type && b.quantization(x).empty() ? x : b.add(ops::Cast{}, {x}, type);
}

/// The real values as float32. An absent value stays so.
inline ValueId to_reals(Builder& b, ValueId x) {
  if (x == no_value) return x;
  return has_scale(b.element_spec(x)) ? b.add(ops::Convert{}, {x}, ElementType::float32)
                                      : cast(b, x, ElementType::float32);
}

/// The real values in a format.
inline ValueId convert(Builder& b, ValueId x, const Format& format) {
  if (b.type(x) == format.type && b.quantization(x) == format.quantization) return x;
  if (format.quantization.empty()) return cast(b, has_scale(b.element_spec(x)) ? to_reals(b, x) : x, format.type);
  return b.add(ops::Convert{}, {has_scale(b.element_spec(x)) ? x : to_reals(b, x)}, format);
}

/// On the stored numbers, whatever scales they have.
inline ValueId pairwise(Builder& b, Arithmetic arithmetic, ValueId x, ValueId y) {
  if (is_float32(b, x) && arithmetic == Arithmetic::power && b.is_constant(y) && b.shape(y).count() == 1 &&
      b.rank(y) <= b.rank(x)) {
    const double exponent = b.real(y);
    if (exponent == 0.5) return b.add(ops::Unary{{Function::sqrt}}, {x});
    if (exponent == 2 || exponent == 3) {
      const ValueId square = pairwise(b, Arithmetic::multiply, x, x);
      return exponent == 2 ? square : pairwise(b, Arithmetic::multiply, square, x);
    }
  }
  return b.add(ops::Binary::wrapping(arithmetic), {x, y});
}

/// The second operand is a number, in the first one's type.
inline ValueId with_number(Builder& b, Arithmetic arithmetic, ValueId x, double y) {
  return pairwise(b, arithmetic, x, b.scalar(b.type(x), y));
}

/// An absent `y` is 0.
inline ValueId add(Builder& b, ValueId x, ValueId y) { return y == no_value ? x : pairwise(b, Arithmetic::add, x, y); }
inline ValueId subtract(Builder& b, ValueId x, ValueId y) { return pairwise(b, Arithmetic::subtract, x, y); }
inline ValueId multiply(Builder& b, ValueId x, ValueId y) { return pairwise(b, Arithmetic::multiply, x, y); }
inline ValueId divide(Builder& b, ValueId x, ValueId y) { return pairwise(b, Arithmetic::divide, x, y); }

inline ValueId plus(Builder& b, ValueId x, double term) {
  return term == 0 ? x : with_number(b, Arithmetic::add, x, term);
}

/// Integers go through reals for it, and are rounded towards zero.
inline ValueId times(Builder& b, ValueId x, double factor) {
  if (factor == 1) return x;
  if (is_real(b.type(x))) return with_number(b, Arithmetic::multiply, x, factor);
  return cast(b, times(b, cast(b, x, ElementType::float64), factor), b.type(x));
}

/// An absent factor is 1.
inline ValueId scaled(Builder& b, ValueId x, ValueId factor) { return factor == no_value ? x : multiply(b, x, factor); }

inline ValueId reciprocal(Builder& b, ValueId x) { return divide(b, b.scalar(b.type(x), 1), x); }

/// From left to right.
inline ValueId pairwise_all(Builder& b, Arithmetic arithmetic, const Values& operands) {
  require(!operands.empty(), "it needs an input");
  ValueId result = operands[0];
  for (const ValueId next : std::span{operands}.subspan(1)) result = pairwise(b, arithmetic, result, next);
  return result;
}

inline ValueId mean_of_all(Builder& b, const Values& operands) {
  return with_number(b, Arithmetic::divide, pairwise_all(b, Arithmetic::add, operands),
                     static_cast<double>(operands.size()));
}

inline ValueId select(Builder& b, ValueId condition, ValueId if_true, ValueId if_false) {
  return b.add(ops::Select{}, {condition, if_true, if_false}, b.element_spec(if_true));
}

/// On the stored numbers, whatever scale they have.
inline ValueId unary(Builder& b, Function function, ValueId x) {
  if (is_float32(b, x) && function == Function::negate) return with_number(b, Arithmetic::multiply, x, -1);
  return b.add(ops::Unary{{function}}, {x});
}

/// On the stored numbers. If the limits cross, the upper one wins.
inline ValueId clamp(Builder& b, ValueId x, Clamp limits) {
  if (limits == Clamp{}) return x;
  if (is_float32(b, x)) return b.add(ops::Unary::clamping({smaller(limits.low, limits.high), limits.high}), {x});
  return with_number(b, Arithmetic::minimum, with_number(b, Arithmetic::maximum, x, static_cast<double>(limits.low)),
                     static_cast<double>(limits.high));
}

/// Any function from an integer of 8 or 16 bits to one of at most 32, worked out once for each level. Its results
/// saturate.
inline ValueId tabulate(Builder& b, const char* name, ValueId x, const Format& format,
                        const std::function<std::int64_t(std::int32_t)>& function) {
  const ElementType from = b.type(x);
  require_support(is_integer(from) && bits_of(from) <= 16 && is_integer(format.type) && bits_of(format.type) <= 32,
                  "it is unsupported from ", from, " to ", format.type);
  const LevelRange inputs{from};
  const LevelRange outputs{format.type};
  std::vector<std::int64_t> results(to_size(inputs.highest - inputs.lowest + 1));
  for (auto level = static_cast<std::int32_t>(inputs.lowest); level <= inputs.highest; ++level)
    results[to_size(level) % results.size()] = outputs.saturate(function(level));
  return b.add(ops::Tabulate{name}, {x, b.constant(format.type, {std::ssize(results)}, results)}, format);
}

/// Any function of an 8-bit or 16-bit tensor's real values, as a table.
inline ValueId map_levels(Builder& b, ValueId x, const Format& format, const char* name,
                          const std::function<double(double)>& function) {
  const Quantization from = Operands::levels(b.element_spec(x));
  const Quantization to = Operands::levels({format.type, {}, format.quantization});
  const auto level_of = [&](std::int32_t level) {
    const float real = unfused(from.scale * static_cast<float>(level - from.zero_point));
    return round_half_away(static_cast<float>(function(static_cast<double>(real))) * (1 / to.scale)) + to.zero_point;
  };
  return tabulate(b, name, x, format, level_of);
}

/// Without the axes of a reduction that kept them.
inline ValueId drop_axes(Builder& b, ValueId x, const Integers& axes) { return axes.empty() ? x : squeeze(b, x, axes); }

/// The sum, product, minimum or maximum of the stored numbers. With no axis listed, nothing is reduced.
inline ValueId reduce(Builder& b, Arithmetic arithmetic, ValueId x, const Integers& axes, bool keep_axes) {
  if (is_float32(b, x) && arithmetic == Arithmetic::add && !b.is_empty(x))
    return b.add(ops::Mean{keep_axes, false}, {x, b.list(axes)});
  const ValueId reduced = b.add(ops::Reduce{arithmetic, axis_set_of(axes, b.rank(x))}, {x});
  return keep_axes ? reduced : drop_axes(b, reduced, axes);
}

/// Of the stored numbers. That of integers is rounded towards zero.
inline ValueId mean(Builder& b, ValueId x, const Integers& axes, bool keep_axes) {
  if (is_float32(b, x) && !b.is_empty(x)) return b.add(ops::Mean{keep_axes}, {x, b.list(axes)});
  const ValueId wide = cast(b, x, is_real(b.type(x)) ? ElementType::float64 : ElementType::int64);
  const ValueId sum = reduce(b, Arithmetic::add, wide, axes, keep_axes);
  const Index terms = b.shape(x).count() / larger<Index>(1, b.shape(sum).count());
  return cast(b, with_number(b, Arithmetic::divide, sum, static_cast<double>(terms)), b.type(x));
}

/// The place of the first largest, or smallest, element along an axis, which is removed. `type` is int32 or int64.
inline ValueId arg_extreme(Builder& b, ValueId x, Index axis, bool largest, ElementType type) {
  axis = b.axis(x, axis);
  if (largest && (is_float32(b, x) || b.type(x) == ElementType::int8 || b.type(x) == ElementType::uint8))
    return b.add(ops::ArgMax{}, {x, b.list(Integers{axis})}, type);
  return cast(b, squeeze(b, b.add(ops::TopPlaces{axis, 1, largest}, {x}), {axis}), type);
}

}  // namespace lapwing::detail::compose
