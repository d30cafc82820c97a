#pragma once
// The operator of two operands, which are broadcast: every function of `Arithmetic`, on every type.

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>

#include "lapwing/ops/binary_plans.hpp"
#include "lapwing/ops/exact_arithmetic.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing::detail {
inline namespace LAPWING_ISA {

template <Quantized T>
constexpr ArithmeticScales arithmetic_scales(Arithmetic arithmetic, const Quantization& a, const Quantization& b,
                                             const Quantization& output, Clamp clamp) {
  ArithmeticScales scales{.zero_points = {a.zero_point, b.zero_point}, .output = OutputLevels::of<T>(output, clamp)};
  const auto first = static_cast<double>(a.scale);
  const auto second = static_cast<double>(b.scale);
  const auto result = static_cast<double>(output.scale);
  if (arithmetic == Arithmetic::multiply || arithmetic == Arithmetic::prelu) {
    scales.operands[0] = FixedMultiplier::from(first / result);
    scales.result = FixedMultiplier::from(first * second / result);
  } else {
    const double common = 2 * larger(first, second);
    scales.operands[0] = FixedMultiplier::from(first / common);
    scales.operands[1] = FixedMultiplier::from(second / common);
    scales.result = FixedMultiplier::from(common / (result * (1 << ArithmeticScales::headroom)));
  }
  return scales;
}

template <Numeric T>
struct ArithmeticPlan {
  Arithmetic arithmetic = Arithmetic::add;
  Shape a = {};
  Shape b = {};
  Shape output = {};
  Clamp clamp = {};
  ArithmeticScales scales = {};
  /// Each operand has all of the output's pixels, or just one.
  bool is_uniform =
      (a.pixels() == 1 || a.pixels() == output.pixels()) && (b.pixels() == 1 || b.pixels() == output.pixels());

  void fields(FieldVisitor auto& visit) const { visit(arithmetic, a, b, output, clamp, scales); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Combine<T>>(backend); }

  constexpr Work work() const {
    Work all = pixelwise_work(output.pixels(), output.channels(), Quantized<T> ? 30 : 4);
    all.pixelwise_inputs =
        (a.pixels() == output.pixels() ? input_set(0) : 0) | (b.pixels() == output.pixels() ? input_set(1) : 0);
    return all;
  }

  template <Backend B>
  [[gnu::always_inline]] void run(const B& backend, const Tensors& tensors, const Slice& slice) const {
    run(backend, tensors.in<T>(0), tensors.in<T>(1), tensors.out<T>(), slice.units);
  }

  /// Inlined, so that an exported model links only the way that it takes.
  template <Backend B>
  [[gnu::always_inline]] void run(const B& backend, const Pixels<const T>& x, const Pixels<const T>& y,
                                  const Pixels<T>& result, Range pixels) const {
    if (is_uniform) return run_uniform(backend, x, y, result, pixels);
    run_by_lines(backend, x, y, result, pixels);
  }

 private:
  using Operand = typename Combine<T>::Operand;

  template <Backend B>
  [[gnu::noinline]] void run_uniform(const B& backend, const Pixels<const T>& x, const Pixels<const T>& y,
                                     const Pixels<T>& result, Range pixels) const {
    combine(backend, whole(a, x, pixels.begin), whole(b, y, pixels.begin), result, pixels);
  }

  template <Backend B>
  [[gnu::noinline]] void run_by_lines(const B& backend, const Pixels<const T>& x, const Pixels<const T>& y,
                                      const Pixels<T>& result, Range pixels) const {
    for_each_line(output, pixels, [&](const Shape& at, Range line) {
      combine(backend, along_line(a, x, at), along_line(b, y, at), result, line);
    });
  }

  template <Backend B>
  void combine(const B& backend, const Operand& first, const Operand& second, const Pixels<T>& result,
               Range line) const {
    const Index channels = output.channels();
    Combine<T> job{arithmetic, first, second, result.at(line.begin), result.stride, line.size(),
                   channels,   clamp, &scales};
    const auto runs_on = [&](const Operand& operand) { return operand.stride == operand.step * channels; };
    if (runs_on(first) && runs_on(second) && result.stride == channels) job.length *= std::exchange(job.count, 1);
    backend.run(job);
  }

  constexpr Operand operand(const Shape& shape, const T* data, Index stride) const {
    return {data, stride, shape.channels() > 1 || (output.channels() == 1 && stride == 1) ? 1 : 0};
  }

  constexpr Operand whole(const Shape& shape, const Pixels<const T>& pixels, Index first) const {
    return shape.pixels() == 1 ? operand(shape, pixels.at(0), 0) : operand(shape, pixels.at(first), pixels.stride);
  }

  constexpr Operand along_line(const Shape& own, const Pixels<const T>& pixels, const Shape& at) const {
    const Shape shape = own.extended_to(output.rank());
    Index pixel = 0;
    for (Index axis = 0; axis + 1 < shape.rank(); ++axis)
      pixel = pixel * shape.unchecked(axis) + (shape.unchecked(axis) == 1 ? 0 : at.unchecked(axis));
    return operand(shape, pixels.at(pixel), shape.unchecked(shape.rank() - 2) == 1 ? 0 : pixels.stride);
  }
};

/// What the integers among a `Binary`'s operands are.
enum class IntegerRule : std::uint8_t {
  levels,    ///< They stand for real values, by their scales.
  wrapping,  ///< Plain numbers, whatever scales they have.
  exact,     ///< As for `ExactOperator`. The operands have one rank, and the output may be of a wider type.
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

struct Binary {
  static constexpr Traits traits{
      .name = "binary", .arity = {2, 2}, .is_elementwise = true, .honours_strides = true, .ends_in_clamp = true};

  Arithmetic arithmetic = Arithmetic::add;
  Clamp clamp = {};  ///< Of levels, and of floats where there is a kernel.
  /// Levels only: in place of what the tensors' scales would give. Operands wider than a byte are then not lifted.
  std::optional<ArithmeticScales> stated_scales = {};
  IntegerRule integers = IntegerRule::levels;
  std::int32_t shift = 0;  ///< Of an exact product.

  static constexpr Binary wrapping(Arithmetic arithmetic) {
    return {.arithmetic = arithmetic, .integers = IntegerRule::wrapping};
  }

  static constexpr Binary exact(Arithmetic arithmetic, std::int32_t shift = 0) {
    return {.arithmetic = arithmetic, .integers = IntegerRule::exact, .shift = shift};
  }

  constexpr bool reads_levels(ElementType type) const { return integers == IntegerRule::levels && is_integer(type); }

  /// Whether the backends' `Combine` computes it.
  constexpr bool has_kernel(ElementType type) const {
    if (type == ElementType::float32) return facts_of(arithmetic).has_float_kernel;
    return is_byte(type) && reads_levels(type) && facts_of(arithmetic).has_byte_kernel;
  }

  template <Numeric T>
  struct InKernel {
    using Value = T;
    static constexpr bool fits(const Binary& op, const Specs& node) {
      return node.in().type == element_type_of<T> && op.has_kernel(node.in().type);
    }
  };

  struct Exactly {
    static constexpr bool fits(const Binary& op, const Specs& /*node*/) { return op.integers == IntegerRule::exact; }
  };

  struct OnLevels {
    static constexpr bool fits(const Binary& op, const Specs& node) { return op.reads_levels(node.in().type); }
  };

  struct OnStrings {
    static constexpr bool fits(const Binary& op, const Specs& node) {
      const bool is_test = op.arithmetic == Arithmetic::equal || op.arithmetic == Arithmetic::not_equal;
      return is_test && node.in().type == ElementType::string;
    }
  };

  using Types = TypeList<InKernel<float>, InKernel<qi8>, InKernel<qu8>, Exactly, OnLevels, Through<double>,
                         Through<std::int64_t>, Through<std::uint64_t>, OnStrings>;

  constexpr const char* name() const { return name_of(arithmetic); }

  constexpr void adjust(Traits& own) const {
    own.works_in_place = integers != IntegerRule::exact;
    own.ends_in_clamp = facts_of(arithmetic).has_float_kernel;
    own.jumps = facts_of(arithmetic).jumps;
  }

  constexpr ElementType output_type(const Specs& node) const {
    if (integers == IntegerRule::exact) return node.out().type;
    return facts_of(arithmetic).compares ? ElementType::boolean : node.in().type;
  }

  constexpr Result<> check(const Specs& node) const {
    const ElementType type = node.in().type;
    if (node.in(1).type != type) return wrong_operand("the second operand must have the first one's type");
    const bool is_strided =
        node.in(0).pixel_stride != 0 || node.in(1).pixel_stride != 0 || node.out().pixel_stride != 0;
    if (is_strided && !has_kernel(type))
      return wrong_operand("it cannot take a tensor of this type with a pixel stride");
    if (integers == IntegerRule::exact) return check_exact(node);
    if (arithmetic == Arithmetic::shift_right_rounding || arithmetic == Arithmetic::shift_right_logical)
      return unsupported_operand("this shift is only computed exactly");
    const bool takes_reals = is_real(type) || reads_levels(type);
    if (facts_of(arithmetic).domain == (takes_reals ? Domain::integers : Domain::reals))
      return wrong_operand("it cannot take operands of this type");
    if (reads_levels(type)) return check_all_levels(node);
    if (clamp != Clamp{} && !has_kernel(type)) return unsupported_operand("an activation is unsupported on this type");
    return {};
  }

  /// For `has_kernel`.
  template <Numeric T>
  constexpr ArithmeticScales scales([[maybe_unused]] const Specs& node) const {
    if constexpr (Quantized<T>) {
      if (stated_scales) return *stated_scales;
      return arithmetic_scales<T>(arithmetic, node.in(0).quantization, node.in(1).quantization, node.out().quantization,
                                  clamp);
    } else {
      return {};
    }
  }

  template <class Case>
  constexpr auto bind(const Specs& node) const {
    return plan_for(Case{}, node);
  }

 private:
  constexpr Result<> check_exact(const Specs& node) const {
    if (const Result<> checked = check_small_integers(node.in()); !checked) return checked;
    if (node.in(0).shape.rank() != node.in(1).shape.rank()) return wrong_shape("its operands need the same rank");
    if (!is_below(shift, 64)) return wrong_operand("the shift must be from 0 to 63");
    return check_small_integers(node.out());
  }

  template <Numeric T>
  constexpr ArithmeticPlan<T> plan_for(InKernel<T> /*case*/, const Specs& node) const {
    return {arithmetic, node.in(0).shape, node.in(1).shape, node.out().shape, clamp, scales<T>(node)};
  }

  constexpr ExactPlan plan_for(Exactly /*case*/, const Specs& node) const {
    return {{arithmetic, node.in().type, node.out().type, shift}, node.in(0).shape, node.in(1).shape, node.out().shape};
  }

  constexpr LevelArithmeticPlan plan_for(OnLevels /*case*/, const Specs& node) const {
    LevelArithmeticPlan plan = LevelArithmeticPlan::of(node, arithmetic, clamp);
    if (stated_scales) {
      plan.scales = *stated_scales;
      plan.headroom = 0;
    }
    return plan;
  }

  template <Wide T>
  constexpr WideArithmeticPlan<T> plan_for(Through<T> /*case*/, const Specs& node) const {
    return {OperandPairs::of(node), arithmetic};
  }

  constexpr StringComparisonPlan plan_for(OnStrings /*case*/, const Specs& node) const {
    return {OperandPairs::of(node).walk, arithmetic == Arithmetic::equal};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace lapwing::detail
