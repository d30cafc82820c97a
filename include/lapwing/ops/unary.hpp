#pragma once
// The operator of one operand: every `Function`, on every type.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/activation_table.hpp"
#include "lapwing/ops/general.hpp"
#include "lapwing/ops/wide_functions.hpp"

namespace lapwing::detail {
inline namespace LAPWING_ISA {

/// `Job` is made of runs of floats and a `Setting`.
template <class Job, std::semiregular Setting>
struct FloatMapPlan {
  Index pixels;
  Index channels;
  Setting setting;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, setting); }
  constexpr Work work() const { return pixelwise_work(pixels, channels, std::same_as<Job, MapReals> ? 12 : 8); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Job>(backend); }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(Job{longest_runs(tensors.in<float>(), tensors.out<float>(), slice.units, channels), setting});
  }
};

template <Wide T>
struct WideFunctionPlan {
  Index elements;
  ElementType type;
  Activation activation;

  void fields(FieldVisitor auto& visit) const { visit(elements, type, activation); }
  constexpr Work work() const { return element_work(elements, 40); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    for_each_chunk(slice.units, [&](Index first, Index count) {
      T values[wide_chunk];
      load_wide({type, tensors.input(), first}, count, values);
      for (Index i = 0; i < count; ++i) values[i] = result_of(values[i]);
      store_wide(values, count, type, tensors.output(), first);
    });
  }

 private:
  T result_of(T x) const {
    if constexpr (std::integral<T>) {
      return function_of(activation.function, x, type);
    } else {
      return clamped(function_of(activation.function, x, static_cast<double>(activation.slope)),
                     static_cast<double>(activation.clamp.low), static_cast<double>(activation.clamp.high));
    }
  }
};

/// The one clamp that does the work of two.
constexpr Clamp both_clamps(Clamp first, Clamp second) { return {second(first.low), second(first.high)}; }

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The functions that take integers take them as they are stored. The five of `ApplyActivation` take quantised bytes.
struct Unary {
  static constexpr Traits traits{.name = "unary", .is_elementwise = true, .works_in_place = true};

  Activation activation = {};

  static constexpr Unary clamping(Clamp clamp) { return {{.clamp = clamp}}; }

  /// Whether it is nothing but its clamp.
  constexpr bool only_clamps() const { return activation.function == Function::identity; }

  /// The job that would compute it on floats.
  constexpr FunctionKernel kernel() const {
    const FunctionKernel own = facts_of(activation.function).kernel;
    return own == FunctionKernel::map_reals && activation.clamp != Clamp{} ? FunctionKernel::none : own;
  }

  template <FunctionKernel Kernel>
  struct InKernel {
    static constexpr bool fits(const Unary& op, const Specs& node) {
      return node.in().type == ElementType::float32 && op.kernel() == Kernel;
    }
  };

  using Activating = InKernel<FunctionKernel::apply_activation>;
  using Mapping = InKernel<FunctionKernel::map_reals>;

  struct ByTable {
    static constexpr bool fits(const Unary& op, const Specs& node) {
      return is_byte(node.in().type) && op.kernel() == FunctionKernel::apply_activation;
    }
  };

  using Types = TypeList<Activating, Mapping, ByTable, Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

  constexpr const char* name() const { return name_of(activation.function); }
  constexpr void adjust(Traits& own) const { own.jumps = facts_of(activation.function).jumps; }

  constexpr Result<> check(const Specs& node) const {
    const ElementType type = node.in().type;
    if (ByTable::fits(*this, node)) return check_all_levels(node);
    if (!is_real(type) && (kernel() == FunctionKernel::apply_activation || activation.clamp != Clamp{}))
      return unsupported_operand("an activation is unsupported on this type");
    if (facts_of(activation.function).domain == (is_real(type) ? Domain::integers : Domain::reals))
      return wrong_operand("it cannot take elements of this type");
    return {};
  }

  template <std::same_as<ByTable> Case>
  ByteTable prepare(const Specs& node) const {
    if (node.in().type == ElementType::int8) return activation_table<qi8>(activation, node.requantization());
    return activation_table<qu8>(activation, node.requantization());
  }

  template <std::same_as<ByTable> Case>
  static constexpr LookupPlan bind(const Specs& node, const ByteTable& table) {
    return {node.in().shape.pixels(), node.in().shape.channels(), table.results, table.flipped_bits};
  }

  template <class Case>
  requires(!std::same_as<Case, ByTable>) constexpr auto bind(const Specs& node) const {
    const Shape& shape = node.in().shape;
    if constexpr (std::same_as<Case, Activating>) {
      return FloatMapPlan<ApplyActivation, Activation>{shape.pixels(), shape.channels(), activation};
    } else if constexpr (std::same_as<Case, Mapping>) {
      return FloatMapPlan<MapReals, Function>{shape.pixels(), shape.channels(), activation.function};
    } else {
      return WideFunctionPlan<typename Case::Value>{shape.count(), node.in().type, activation};
    }
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace lapwing::detail
