#pragma once
// One use of an operator, as its rules and its lowering see it, and the rules that many operators share.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/document.hpp"
#include "lapwing/formats/tosa/options.hpp"
#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/ops/bounded.hpp"

namespace lapwing::detail::tosa {

/// The opposite of the specification's ERROR_IF.
template <MessagePart... Parts>
void expect(bool holds, const Parts&... rule) {
  require(holds, erroneous, rule...);
}

struct Use : Attributes {
  std::string name = {};
  std::vector<Tensor> inputs = {};
  std::vector<Tensor> outputs = {};
  Version version = Version::v1_0;
  Precision precision = Precision::stated;

  const Tensor& in(Index index = 0) const { return inputs[to_size(index)]; }
  const Tensor& out() const { return outputs[0]; }
  bool is_real() const { return detail::is_real(in().stored); }
  bool ignores_nan() const { return is_real() && text("nan_mode") == "IGNORE"; }
  /// A constant operand of one element.
  std::int32_t scalar(Index input) const { return converted<std::int32_t>(in(input).real()); }

  /// An attribute with `count` numbers, none below `least`.
  Integers checked_list(std::string_view attribute, Index count, Index least) const {
    const Integers listed = list(attribute);
    expect(std::ssize(listed) == count, attribute, " needs ", count, " numbers, not ", listed.size());
    for (const Index item : listed) expect(item >= least, attribute, " must be at least ", least, ", not ", item);
    return listed;
  }

  /// A shape operand with `count` numbers.
  Integers checked_shape(Index input, std::string_view role, Index count) const {
    expect(in(input).shape.count() == count, role, " needs ", count, " numbers, not ", in(input).shape.count());
    return in(input).integers();
  }

  Index checked_axis() const {
    const Index axis = number("axis");
    expect(axis >= 0 && axis < in().rank(), "the axis must be from 0 to below the rank of ", in().rank(), ", not ",
           axis);
    return axis;
  }

  void check_zero_point(Index input) const {
    expect(in(input).type == "INT8" || in(input).real() == 0, "only INT8 may have a zero point, but ",
           in(input).described(), " is not 0");
  }
};

/// Checks an operator's own rules, and gives its output's shape. The operands have the right types and ranks.
using Rule = Shape (*)(const Use&);
/// Requires that the rule holds, and that the output has the shape that it gave.
using Lowering = ValueId (*)(Builder&, const Use&);

/// The specification's `idiv_check`.
inline Index exact_quotient(Index dividend, Index divisor, std::string_view what) {
  expect(dividend % divisor == 0, what, " must divide exactly, and ", dividend, " / ", divisor, " does not");
  return dividend / divisor;
}

/// Bytes as the kernels take them: with a scale of 1, so that only the zero point counts.
inline Format byte_levels(std::int32_t zero_point) { return {ElementType::int8, {{1}, {zero_point}}}; }

inline ValueId with_zero_point(Builder& b, ValueId x, std::int32_t zero_point) {
  return compose::relabel(b, x, byte_levels(zero_point).quantization);
}

inline ValueId exact(Builder& b, Arithmetic function, ValueId x, ValueId y) {
  return b.add(ops::Binary::exact(function), {x, y}, b.type(x));
}

/// One number, of the type and the rank of `x`.
inline ValueId number_like(Builder& b, ValueId x, double number) {
  return b.constant(b.type(x), Shape{}.extended_to(b.rank(x)), std::vector{number});
}

inline ValueId is_number(Builder& b, ValueId x) { return compose::pairwise(b, Arithmetic::equal, x, x); }

}  // namespace lapwing::detail::tosa
