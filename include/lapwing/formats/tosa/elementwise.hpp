#pragma once
// TOSA's elementwise operators and reductions.

#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "lapwing/formats/tosa/use.hpp"
#include "lapwing/ops/rescale.hpp"

namespace lapwing::detail::tosa {

inline Shape same_shape(const Use& use) { return use.in().shape; }

template <Index Count>
Shape broadcast_shape(const Use& use) {
  Shape shape = use.in().shape;
  for (Index input = 1; input < Count; ++input) {
    const Shape& other = use.in(input).shape;
    expect(other.rank() == shape.rank(), "its inputs need the same rank, and have shapes ", shape, " and ", other);
    const Result<Shape> both = broadcast(shape, other);
    expect(static_cast<bool>(both), "the shapes ", shape, " and ", other, " cannot be broadcast");
    shape = *both;
  }
  return shape;
}

inline ValueId identity(Builder& b, const Use& /*use*/) { return b.input(); }

template <Function F>
ValueId mapped(Builder& b, const Use& /*use*/) {
  return compose::unary(b, F, b.input());
}

template <Arithmetic P>
ValueId paired(Builder& b, const Use& /*use*/) {
  return compose::pairwise(b, P, b.input(0), b.input(1));
}

template <Arithmetic A>
ValueId exactly(Builder& b, const Use& /*use*/) {
  return exact(b, A, b.input(0), b.input(1));
}

template <Arithmetic P>
ValueId arithmetic(Builder& b, const Use& use) {
  if (!use.is_real()) return exactly<P>(b, use);
  const ValueId x = b.input(0);
  const ValueId y = b.input(1);
  const ValueId result = compose::pairwise(b, P, x, y);
  if (!use.ignores_nan()) return result;
  return compose::select(b, is_number(b, x), compose::select(b, is_number(b, y), result, x), y);
}

inline ValueId multiply(Builder& b, const Use& use) {
  const std::int32_t shift = use.scalar(2);
  require(shift == 0 || use.in().type == "INT32", unpredictable, "only INT32 may be shifted");
  if (use.is_real()) return compose::multiply(b, b.input(0), b.input(1));
  require(shift >= 0 && shift < 64, unpredictable, "the shift must be from 0 to 63");
  return b.add(ops::Binary::exact(Arithmetic::multiply, shift), {b.input(0), b.input(1)}, ElementType::int32);
}

inline ValueId power(Builder& b, const Use& /*use*/) {
  constexpr double most = (std::numeric_limits<double>::max)();
  ValueId x = b.add(ops::Bounded{0, most, "each base must be finite and not negative"}, {b.input(0)});
  x = b.add(ops::Bounded{-most, most, "each exponent must be finite"}, {x, b.input(1)});
  x = b.add(ops::Bounded{std::numeric_limits<double>::denorm_min(), most, "a base of 0 needs a positive exponent"},
            {x, compose::pairwise(b, Arithmetic::maximum, x, b.input(1))});
  return compose::pairwise(b, Arithmetic::power, x, b.input(1));
}

inline ValueId shift_right(Builder& b, const Use& use) {
  return exact(b, use.flag("round") ? Arithmetic::shift_right_rounding : Arithmetic::shift_right, b.input(0),
               b.input(1));
}

inline ValueId absolute(Builder& b, const Use& use) {
  if (use.is_real()) return mapped<Function::absolute>(b, use);
  const ValueId x = b.input();
  return exact(b, Arithmetic::maximum, x, exact(b, Arithmetic::subtract, number_like(b, x, 0), x));
}

inline ValueId reciprocal(Builder& b, const Use& /*use*/) { return compose::reciprocal(b, b.input()); }

inline ValueId select(Builder& b, const Use& /*use*/) { return compose::select(b, b.input(0), b.input(1), b.input(2)); }

inline Shape negate_rule(const Use& use) {
  use.check_zero_point(1);
  use.check_zero_point(2);
  return use.in().shape;
}

inline ValueId negate(Builder& b, const Use& use) {
  const ValueId x = b.input();
  if (use.is_real()) return mapped<Function::negate>(b, use);
  if (use.in().type == "INT32") return exact(b, Arithmetic::subtract, number_like(b, x, 0), x);
  const auto negated = [both = use.scalar(1) + use.scalar(2)](std::int32_t level) { return both - level; };
  return compose::tabulate(b, "negate", x, b.type(x), negated);
}

inline double clamp_limit(const Use& use, std::string_view name) {
  const ElementType type = data_type(use.in().type).stored;
  expect(std::ssize(use.text(name)) >= element_bytes(type), name, " needs ", element_bytes(type), " bytes");
  return number_in(use.text(name), type);
}

inline Shape clamp_rule(const Use& use) {
  expect(clamp_limit(use, "min_val") <= clamp_limit(use, "max_val"),
         "min_val must not exceed max_val, and neither may be NaN");
  return use.in().shape;
}

inline ValueId clamp(Builder& b, const Use& use) {
  const Clamp limits{static_cast<float>(clamp_limit(use, "min_val")), static_cast<float>(clamp_limit(use, "max_val"))};
  const ValueId x = b.input();
  if (use.in().type == "INT8") {
    const std::int32_t zero = b.spec(x).quantization.view().zero_point;
    const Clamp reals{limits.low - static_cast<float>(zero), limits.high - static_cast<float>(zero)};
    return b.add(ops::Unary{{.clamp = reals}}, {with_zero_point(b, x, zero)});
  }
  const ValueId low = number_like(b, x, static_cast<double>(limits.low));
  if (!use.is_real()) {
    return exact(b, Arithmetic::minimum, exact(b, Arithmetic::maximum, x, low),
                 number_like(b, x, static_cast<double>(limits.high)));
  }
  return compose::clamp(b, use.ignores_nan() ? compose::select(b, is_number(b, x), x, low) : x, limits);
}

inline ValueId table(Builder& b, const Use& use) {
  const bool is_byte = use.in().type == "INT8";
  const Index size = is_byte ? 256 : 513;
  require(use.in(1).shape.count() == size, unpredictable, "the table needs ", size, " entries");
  if (!is_byte) return b.add(ops::InterpolatedTable{}, {b.input(0), b.input(1)}, ElementType::int32);
  const auto entry = [entries = use.in(1).integers()](std::int32_t level) { return entries[to_size(level + 128)]; };
  return compose::tabulate(b, "table", b.input(), ElementType::int8, entry);
}

inline Shape reduce_rule(const Use& use) { return use.in().shape.with(use.checked_axis(), 1); }

/// The minimum or maximum of the numbers along an axis, or NaN where there are none.
inline ValueId extreme_number(Builder& b, Arithmetic arithmetic, ValueId x, Index axis) {
  const double neutral = (arithmetic == Arithmetic::minimum ? 1 : -1) * std::numeric_limits<double>::infinity();
  const ValueId counts = is_number(b, x);
  const ValueId extreme =
      compose::reduce(b, arithmetic, compose::select(b, counts, x, number_like(b, x, neutral)), {axis}, true);
  return compose::select(b, compose::reduce(b, Arithmetic::maximum, counts, {axis}, true), extreme,
                         number_like(b, x, std::nan("")));
}

template <Arithmetic P>
ValueId reduced(Builder& b, const Use& use) {
  if (use.ignores_nan()) return extreme_number(b, P, b.input(), use.number("axis"));
  if (!is_integer(use.in().stored)) return compose::reduce(b, P, b.input(), {use.number("axis")}, true);
  return b.add(ops::ExactFold{P, use.number("axis")}, {b.input()});
}

inline Shape arg_max_rule(const Use& use) {
  Integers extents = compose::extents_of(use.in().shape);
  extents.erase(extents.begin() + use.checked_axis());
  return shape_from(extents);
}

inline ValueId arg_max(Builder& b, const Use& use) {
  const Index axis = use.number("axis");
  ValueId x = b.input();
  if (!use.is_real()) return compose::arg_extreme(b, x, axis, true, ElementType::int32);
  if (use.ignores_nan())
    x = compose::pairwise(b, Arithmetic::equal, x, extreme_number(b, Arithmetic::maximum, x, axis));
  // It counts a NaN as the largest.
  return compose::cast(b, compose::squeeze(b, b.add(ops::TopPlaces{axis}, {x}), {axis}), ElementType::int32);
}

}  // namespace lapwing::detail::tosa
