#pragma once
// What the typed recurrent layers share. Each follows one sequence, and owns its packed weights, its state and its
// scratch memory, so a call allocates nothing.

#include <array>
#include <cstddef>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "lapwing/core/word.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/recurrence.hpp"
#include "lapwing/ops/stream_weights.hpp"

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
  static constexpr bool is_streamed = Streamed<T, B, (Sizes.inputs + units) * width>;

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
    if constexpr (is_streamed) {
      if (takes_streams_) return stream(x, y, x.shape().pixels());
    }
    const Index packed = products_.packed_bytes();
    return Base::apply(x, y, {memory_.data() + packed, to_size(memory_.size() - packed)});
  }

  template <StaticTensor X, StaticTensor Y>
  Result<> apply_static(const X& x, Y& y) const requires is_streamed {
    if (!takes_streams_) return apply(input_view(x), output_view(y), {});
    constexpr Index steps = X::shape().pixels();
    return stream(x.view(), y.view(), steps);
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
    if constexpr (is_streamed) {
      unsigned taken = 0;
      for (const Index place : places_of(op)) taken |= is_below(place, Op::gate_count) ? 1U << place : 0;
      takes_streams_ = late_gates == 0 && taken + 1 == 1U << Op::gate_count;
      if (takes_streams_) pack_streams(op, input_weights.data(), hidden_weights.data(), input_bias, hidden_bias);
    }
  }

  template <StaticTensor Bias>
  static const Accumulator<T>* elements_of(const Bias& bias) {
    static_assert(std::same_as<ValueOf<Bias>, Accumulator<T>> && Bias::shape() == Shape{width},
                  "a bias needs an element for each row of the weights: a float, or an int32 for quantised ones");
    return bias.data();
  }

 private:
  static constexpr bool is_lstm = Cell::cell_bytes > 0;

  /// Where the rows of each gate are, in the order that `Streams` has them.
  static constexpr std::array<Index, Op::gate_count> places_of(const Op& op) {
    if constexpr (is_lstm) {
      return {op.gates.input, op.gates.forget, op.gates.update, op.gates.output};
    } else {
      return {op.gates.update, op.gates.reset, 2};
    }
  }

  static constexpr Index padded_units() {
    if constexpr (is_streamed) return round_up(units, B::target().lanes);
    return 0;
  }

  /// The rows of the input and of the hidden state, and two biases.
  static constexpr Index stream_bytes() {
    return (Sizes.inputs + units + 2) * Op::gate_count * padded_units() * bytes_of<float>;
  }

  void pack_streams(const Op& op, const float* input, const float* hidden, const float* input_bias,
                    const float* hidden_bias) {
    float* row = as<float>(streams_.data());
    const auto put = [&](const float* rows, Index depth) {
      constexpr Index row_length = Op::gate_count * padded_units();
      for (Index gate = 0; const Index place : places_of(op))
        put_columns(row + gate++ * padded_units(), row_length, rows + place * units * depth, units, depth);
      row += depth * row_length;
    };
    put(input_bias, 1);
    put(input, Sizes.inputs);
    if constexpr (!is_lstm) put(hidden_bias, 1);
    put(hidden, units);
  }

  template <TensorLike X, TensorLike Y>
  [[gnu::always_inline]] Result<> stream(const X& x, const Y& y, Index steps) const {
    const float* weights = as<float>(streams_.data());
    float* state = hidden().data();
    for (Index step = 0; step < steps; ++step) {
      const float* input = x.data() + step * x.pixel_stride();
      if constexpr (is_lstm) {
        const float clip = this->attributes().cell_clip;
        B::Streams::template lstm<Sizes.inputs, units>(weights, clip > 0 ? Clamp{-clip, clip} : Clamp{}, input, state,
                                                       std::get<5>(this->held()).tensor.data());
      } else {
        B::Streams::template gru<Sizes.inputs, units>(weights, input, state);
      }
      std::memcpy(y.data() + step * y.pixel_stride(), state, units * sizeof(float));
    }
    return {};
  }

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
      constexpr Index late_gates = is_lstm ? 0 : 1;
      return Type<InlineStorage<larger(bytes_for(products_for(B::target(), 0)),
                                       bytes_for(products_for(B::target(), late_gates)))>>{};
    } else {
      return Type<HeapStorage>{};
    }
  }

  Quantization input_levels_;
  RecurrentProducts<T> products_;
  mutable typename decltype(make_storage())::type memory_;
  /// The weights again, where the backend has `Streams` for so small a layer. Options that those lack go the usual way.
  std::conditional_t<Sizes.is_inline || !is_streamed, InlineStorage<stream_bytes()>, HeapStorage> streams_{
      stream_bytes()};
  bool takes_streams_ = false;
};

}  // namespace lapwing::detail::inline LAPWING_ISA
