#pragma once
// Arithmetic on small signed integers that says when it has no result.

#include <cstdint>

#include "lapwing/ops/exact.hpp"
#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

constexpr Result<> check_small_integers(const Spec& spec) {
  if (is_signed_integer(spec.type) && bits_of(spec.type) <= 32) return {};
  return wrong_operand("it takes only int8, int16 and int32");
}

/// On signed integers of up to 32 bits: a sum, difference, product, quotient, minimum, maximum or shift. A shift has a
/// result from 0 to one less than the width. A product with no shift keeps its low bits; with one, it is shifted right,
/// ties upwards, and must fit.
struct ExactOperator {
  Arithmetic function = Arithmetic::add;
  ElementType from = ElementType::int32;
  ElementType to = ElementType::int32;
  std::int32_t shift = 0;  ///< Of a product: 0 to 63.

  void fields(FieldVisitor auto& visit) const { visit(function, from, to, shift); }

  /// What a run says when there is no result.
  constexpr Violation violation(bool has_result) const {
    if (has_result) return {};
    return {.rule = rule(), .is_unpredictable = true};
  }

  /// Not from `facts_of`, which would bring every name to a board.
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
  constexpr const char* rule() const {
    const ElementType type = shifts() ? from : to;
    const auto by_width = [type](const char* of_8, const char* of_16, const char* of_32) {
      return type == ElementType::int8 ? of_8 : type == ElementType::int16 ? of_16 : of_32;
    };
    if (shifts())
      return by_width("a shift must be from 0 to 7", "a shift must be from 0 to 15", "a shift must be from 0 to 31");
    if (function == Arithmetic::divide) return "a divisor must not be 0, and each result must fit int32";
    return by_width("each result must fit int8", "each result must fit int16", "each result must fit int32");
  }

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

  void fields(FieldVisitor auto& visit) const { visit(op, a, b, output); }
  /// One unit, since only such a plan may fail.
  constexpr Work work() const { return {.load = {.cost = 16 * output.count()}}; }

  [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                       const Slice& /*slice*/) const {
    return op.violation(compute(tensors.input(0), tensors.input(1), tensors.output()));
  }

 private:
  /// Returns whether all elements have a result.
  bool compute(const void* x, const void* y, void* result) const {
    const Range elements{0, output.count()};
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
  Index outputs = 1;

  void fields(FieldVisitor auto& visit) const { visit(op, terms, inner, outputs); }
  constexpr Work work() const { return {.load = {.cost = 16 * terms * outputs}}; }

  [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                       const Slice& /*slice*/) const {
    return op.violation(compute(tensors.input(), tensors.output()));
  }

 private:
  /// Returns whether all elements of the output, and the steps towards them, have a result.
  bool compute(const void* x, void* y) const {
    const Range elements{0, outputs};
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

namespace ops {

/// Joins the elements along one axis in order, as `Binary` does with `IntegerRule::exact`. The axis stays, with an
/// extent of 1.
struct ExactFold {
  static constexpr Traits traits{.name = "reduce", .reduces = true};

  Arithmetic arithmetic = Arithmetic::add;  ///< Or `minimum` or `maximum`.
  Index axis = 0;                           ///< Not negative.

  constexpr const char* name() const { return reduction_name(arithmetic); }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    if (!is_below(axis, input.rank()) || input[axis] == 0) return wrong_shape("the input has nothing along that axis");
    return input.with(axis, 1);
  }

  static constexpr Result<> check(const Specs& node) { return check_small_integers(node.in()); }

  constexpr ExactFoldPlan bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    return {{arithmetic, node.in().type, node.in().type},
            input[axis],
            input.count({axis + 1, input.rank()}),
            node.out().shape.count()};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
