#pragma once
// What the typed recurrent layers share. Each follows one sequence, and owns its packed weights, its state and its
// scratch memory, so a call allocates nothing.

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "lapwing/core/word.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/recurrence.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Weights that have been packed. Only their shape and each gate's scale are still needed.
template <Numeric T, Index Gates, Index Units, Index Columns>
struct HeldGates {
  template <StaticTensor W>
  explicit HeldGates(const W& weights) {
    static_assert(std::same_as<ValueOf<W>, T> && W::shape() == Shape{Gates * Units, Columns},
                  "both weights need one type, and a row for each unit of each gate");
    const Quantization levels = weights.quantization();
    expect(weights.view().is_dense() && levels.zero_point == 0, "the weights must be dense, with a zero point of 0");
    expect(levels.channel_scales.empty() || levels.channel_scales.size() == Gates * Units,
           "the weights need one scale, or one for each row");
    for (Index row = 0; row < Gates * Units; ++row) {
      if (row % Units == 0) scales[row / Units] = levels.scale_of(row);
      expect(levels.scale_of(row) == scales[row / Units], "all rows of a gate need the same scale");
    }
  }

  static constexpr Spec static_spec() { return {.type = element_type_of<T>, .shape = {Gates * Units, Columns}}; }

  Spec spec() const {
    Spec own = static_spec();
    own.has_scale = Quantized<T>;
    if constexpr (Quantized<T>) own.quantization.channel_scales = scales;
    return own;
  }

  static DirectOperand operand() { return {}; }

  float scales[Gates] = {};
};

/// An input that a run does not read.
struct HeldAbsent {
  static constexpr Spec static_spec() { return {.is_present = false}; }
  static constexpr Spec spec() { return static_spec(); }
  static DirectOperand operand() { return {}; }
};

/// The sizes of a recurrent layer, which its type carries.
struct RecurrentSizes {
  Index inputs = 1;
  Index units = 1;
  bool is_inline = false;  ///< Its memory lies inside it, not on the heap.
};

template <StaticTensor W, StaticTensor R>
constexpr RecurrentSizes recurrent_sizes(const WindowOptions& options = {}) {
  return {W::shape().channels(), R::shape().channels(), options.inline_weights};
}

template <class Derived, OperatorType Op, RecurrentCell Cell, Backend B, RecurrentSizes Sizes, class... States>
using RecurrentBase =
    OperatorLayer<Derived, Op, B, HeldGates<typename Cell::Value, Op::gate_count, Sizes.units, Sizes.units>,
                  HeldGates<typename Cell::Value, Op::gate_count, Sizes.units, Sizes.inputs>, HeldAbsent, HeldAbsent,
                  HeldState<States>...>;

template <class Derived, OperatorType Op, RecurrentCell Cell, Backend B, RecurrentSizes Sizes, StaticTensor... States>
class RecurrentLayer : public RecurrentBase<Derived, Op, Cell, B, Sizes, States...> {
  using Base = RecurrentBase<Derived, Op, Cell, B, Sizes, States...>;
  using T = typename Cell::Value;
  static constexpr Index units = Sizes.units;
  static constexpr Index width = Op::gate_count * units;

 public:
  static constexpr Op fixed() { return {.options = {.keeps_state = true}}; }

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return hidden().quantization();
  }

  /// The output of the last step, from which the next goes on. It can be set.
  auto& hidden() const { return std::get<4>(this->held()).tensor; }

  Result<> apply(const InputView<T>& x, const OutputView<T>& y, Scratch /*scratch*/) const {
    const Index packed = products_.packed_bytes();
    return Base::apply(x, y, {memory_.data() + packed, to_size(memory_.size() - packed)});
  }

  constexpr Result<> check(const InputView<T>& x) const { return check_input(x, input_levels_); }

  template <class Case>
  constexpr const RecurrentProducts<T>& prepared(const Specs& /*node*/) const {
    return products_;
  }

  const std::byte* packed_data() const { return memory_.data(); }

 protected:
  /// A bias may be null. So many last gates have a product of their own.
  template <StaticTensor W, StaticTensor R>
  RecurrentLayer(const HeldBackend<B>& backend, const Op& op, const W& input_weights, const R& hidden_weights,
                 const Accumulator<T>* input_bias, const Accumulator<T>* hidden_bias, Index late_gates,
                 const Quantization& input_levels, const States&... states)
      : Base(backend, op, HeldGates<T, Op::gate_count, units, units>{hidden_weights},
             HeldGates<T, Op::gate_count, units, Sizes.inputs>{input_weights}, {}, {}, HeldState<States>{states}...),
        input_levels_(input_levels),
        products_(products_for((*backend).target(), late_gates)),
        memory_(bytes_for(products_)) {
    products_.pack({.input = input_weights.data(),
                    .hidden = hidden_weights.data(),
                    .input_bias = input_bias,
                    .hidden_bias = hidden_bias,
                    .inputs = Sizes.inputs,
                    .units = units,
                    .width = width,
                    .input_zero_point = input_levels.zero_point,
                    .hidden_zero_point = hidden().quantization().zero_point},
                   memory_.data());
  }

  template <StaticTensor Bias>
  static const Accumulator<T>* elements_of(const Bias& bias) {
    static_assert(std::same_as<ValueOf<Bias>, Accumulator<T>> && Bias::shape() == Shape{width},
                  "a bias needs an element for each row of the weights: a float, or an int32 for quantised ones");
    return bias.data();
  }

 private:
  static constexpr RecurrentProducts<T> products_for(const Target& target, Index late_gates) {
    return {target, Sizes.inputs, units, width, late_gates * units, {{1, 1}}};
  }

  /// The packed weights, then the scratch.
  static constexpr Index bytes_for(const RecurrentProducts<T>& products) {
    return products.packed_bytes() + RecurrentPlan<Cell>{&products, nullptr, 1, 1, {}, {}}.work().load.scratch_bytes;
  }

  static constexpr auto make_storage() {
    if constexpr (Sizes.is_inline) {
      static_assert(StaticBackend<B>, "inline weights need a backend whose kernels are known at compile time");
      constexpr Index late_gates = Cell::cell_bytes == 0 ? 1 : 0;
      return Type<InlineStorage<larger(bytes_for(products_for(B::target(), 0)),
                                       bytes_for(products_for(B::target(), late_gates)))>>{};
    } else {
      return Type<HeapStorage>{};
    }
  }

  Quantization input_levels_;
  RecurrentProducts<T> products_;
  mutable typename decltype(make_storage())::type memory_;
};

}  // namespace lapwing::detail::inline LAPWING_ISA
