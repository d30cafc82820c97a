#pragma once
// Broadcasting arithmetic where there is no kernel: on plain numbers, on levels of any width, and on strings.

#include <cstdint>
#include <string_view>

#include "lapwing/ops/general.hpp"
#include "lapwing/ops/wide_functions.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Two operands of one type, as they meet in each element of the output.
struct OperandPairs {
  Walk walk;
  ElementType from;
  ElementType to;

  static constexpr OperandPairs of(const Specs& node) {
    return {{node.out().shape, node.in(0).shape, node.in(1).shape}, node.in().type, node.out().type};
  }

  void fields(FieldVisitor auto& visit) const { visit(walk, from, to); }

  /// `combine(a, b, count)` leaves its results in `a`.
  template <Wide T, std::invocable<T*, const T*, Index> Combination>
  void run(const Tensors& tensors, Range elements, const Combination& combine) const {
    const Walk::Offsets steps = walk.innermost().strides;
    walk.for_each_run(elements, wide_chunk, [&](Index first, Index count, const Walk::Offsets& at) {
      T a[wide_chunk];
      T b[wide_chunk];
      load_wide({from, tensors.input(0), at[0], steps[0]}, count, a);
      load_wide({from, tensors.input(1), at[1], steps[1]}, count, b);
      combine(a, b, count);
      store_wide(a, count, to, tensors.output(), first);
    });
  }
};

template <Wide T>
struct WideArithmeticPlan {
  OperandPairs pairs;
  Arithmetic arithmetic;

  void fields(FieldVisitor auto& visit) const { visit(pairs, arithmetic); }
  constexpr Work work() const { return element_work(pairs.walk.count(), 16); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    pairs.run<T>(tensors, slice.units,
                 [&](T* a, const T* b, Index count) { apply_arithmetic(arithmetic, a, b, count); });
  }
};

/// In the fixed point of the microcontroller runtimes. What they lack is rounded once, from doubles.
struct LevelArithmeticPlan {
  OperandPairs pairs;
  Arithmetic arithmetic;
  ArithmeticScales scales;  ///< Its `output` is not used.
  std::int32_t headroom;    ///< Operands are lifted by so many bits before they are brought to a common scale.
  LevelLimits limits;

  static constexpr LevelArithmeticPlan of(const Specs& node, Arithmetic arithmetic, Clamp clamp) {
    const Quantization& a = node.in(0).quantization;
    const Quantization& b = node.in(1).quantization;
    const Quantization& output = node.out().quantization;
    const auto first = static_cast<double>(a.scale);
    const auto second = static_cast<double>(b.scale);
    const auto result = static_cast<double>(output.scale);
    const double common = 2 * larger(first, second);
    ArithmeticScales scales{.zero_points = {a.zero_point, b.zero_point},
                            .operands = {FixedMultiplier::from(first / common), FixedMultiplier::from(second / common)},
                            .reals = {a.scale, b.scale, output.scale}};
    std::int32_t headroom = 0;
    if (arithmetic == Arithmetic::multiply || arithmetic == Arithmetic::prelu) {
      scales.operands[0] = FixedMultiplier::from(first / result);
      scales.result = FixedMultiplier::from(first * second / result);
    } else if (arithmetic == Arithmetic::squared_difference) {
      headroom = is_byte(node.in().type) ? 7 : 0;
      scales.result = FixedMultiplier::from(common * common / (result * (1 << 2 * headroom)));
    } else {
      headroom = 15;
      scales.result = FixedMultiplier::from(common / (result * (1 << headroom)));
    }
    return {OperandPairs::of(node), arithmetic, scales, headroom, LevelLimits::of(node.out().type, output, clamp)};
  }

  void fields(FieldVisitor auto& visit) const { visit(pairs, arithmetic, scales, headroom, limits); }
  constexpr Work work() const { return element_work(pairs.walk.count(), 40); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    pairs.run<Level>(tensors, slice.units, [&](Level* a, const Level* b, Index count) { combine(a, b, count); });
  }

 private:
  using Level = std::int64_t;

  void combine(Level* a, const Level* b, Index count) const {
    const ArithmeticScales by = scales;
    const auto each = [&, finish = limits](const auto& distance) {
      for (Index i = 0; i < count; ++i) a[i] = finish(distance(a[i] - by.zero_points[0], b[i] - by.zero_points[1]));
    };
    const auto lifted = [&, bits = headroom](int side, Level x) {
      return Level{by.operands[side](wrapped(x) << bits)};
    };
    const auto product = [&](Level x, Level y) { return by.result(wrapped(Level{wrapped(x)} * wrapped(y))); };
    switch (arithmetic) {
      case Arithmetic::add:
        return each([&](Level x, Level y) { return by.result(wrapped(lifted(0, x) + lifted(1, y))); });
      case Arithmetic::subtract:
        return each([&](Level x, Level y) { return by.result(wrapped(lifted(0, x) - lifted(1, y))); });
      case Arithmetic::multiply: return each(product);
      case Arithmetic::prelu:
        return each([&](Level x, Level y) { return wrapped(x) >= 0 ? by.operands[0](wrapped(x)) : product(x, y); });
      case Arithmetic::squared_difference:
        return each([&](Level x, Level y) {
          const Level difference = lifted(0, x) - lifted(1, y);
          return product(difference, difference);
        });
      default: return each([&](Level x, Level y) { return through_reals(x, y); });
    }
  }

  std::int32_t through_reals(Level x, Level y) const {
    double result = static_cast<double>(scales.reals[0]) * static_cast<double>(x);
    const double other = static_cast<double>(scales.reals[1]) * static_cast<double>(y);
    apply_arithmetic(arithmetic, &result, &other, 1);
    return round_half_away(result / static_cast<double>(scales.reals[2]));
  }
};

/// Strings point into memory of the host, so this is never exported.
struct StringComparisonPlan {
  Walk walk;
  bool wants_equal;

  constexpr Work work() const { return element_work(walk.count(), 16); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    walk.for_each_run(slice.units, 1, [&](Index element, Index /*count*/, const Walk::Offsets& at) {
      const bool is_equal = tensors.input<std::string_view>(0)[at[0]] == tensors.input<std::string_view>(1)[at[1]];
      tensors.output<bool>()[element] = is_equal == wants_equal;
    });
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA
