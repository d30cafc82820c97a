#pragma once
// The gated recurrent unit, on floats.

#include "lapwing/ops/recurrent_layer.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

struct GruCell {
  using Value = float;
  static constexpr Index cell_bytes = 0;

  GruGates gates;
  bool resets_after;

  void fields(FieldVisitor auto& visit) const { visit(gates, resets_after); }

  /// Writes the hidden state times the reset gate.
  void reset(const Backend auto& backend, const CellStep<float>& step, float* result) const {
    const Index first = gates.reset * step.units;
    for (Index unit = 0; unit < step.units; ++unit)
      result[unit] = step.from_input[first + unit] + step.from_hidden[first + unit];
    backend.run(ApplyActivation{{result, result, 1, step.units, 0, 0}, {Function::logistic}});
    for (Index unit = 0; unit < step.units; ++unit) result[unit] *= step.hidden[unit];
  }

  void update(const Backend auto& backend, const CellStep<float>& step) const {
    backend.run(
        UpdateGru{step.units, gates, resets_after, step.from_input, step.from_hidden, step.hidden, step.hidden});
  }
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// ops/recurrence.hpp describes the operands.
struct Gru {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "gru", .arity = {2, 6, 2}, .packed = recurrent::packed_inputs};
  static constexpr Index gate_count = 3;
  static constexpr Index states = 1;

  SequenceOptions options = {};
  GruGates gates = {};
  /// The reset gate scales the candidate's finished sum, as in PyTorch. Otherwise it scales the state before that.
  bool resets_after = true;

  constexpr void adjust(Traits& own) const { options.adjust(own, states); }
  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    return options.infer(node, output, gate_count, states);
  }

  constexpr Result<> check(const Specs& node) const {
    if (!is_below(gates.update, 2) || gates.reset != 1 - gates.update)
      return wrong_operand("the update gate and the reset gate must have the first two places");
    return check_all_inputs(node, ElementType::float32);
  }

  constexpr RecurrentProducts<float> prepare(const Specs& node) const {
    return RecurrentProducts<float>::of(node, options, resets_after ? 0 : 1);
  }

  static RecurrentWeights<float> weights(const Specs& node, const RecurrentProducts<float>& /*products*/) {
    return RecurrentWeights<float>::of(node);
  }

  constexpr RecurrentPlan<GruCell> bind(const Specs& node, const RecurrentProducts<float>& products) const {
    return RecurrentPlan<GruCell>::of(node, products, options, {gates, resets_after});
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

using detail::GruGates;

struct GruOptions {
  GruGates gates = {};       ///< PyTorch has `{.update = 1, .reset = 0}`.
  bool resets_after = true;  ///< As in PyTorch and Keras. Otherwise the state is reset before its product.
};

/// `Gru gru{backend, [inline_weights,] input_weights, hidden_weights, input_bias, hidden_bias, [options]}`, on floats,
/// with weights of shapes [3 * units][inputs] and [3 * units][units]. It is called as an `Lstm` is.
template <Backend B, detail::RecurrentSizes Sizes>
class Gru : public detail::RecurrentLayer<Gru<B, Sizes>, detail::ops::Gru, detail::GruCell, B, Sizes,
                                          InlineTensor<float, Sizes.units>> {
 public:
  template <StaticTensor W, StaticTensor R, StaticTensor InputBias, StaticTensor HiddenBias>
  Gru(const detail::HeldBackend<B>& backend, const W& input_weights, const R& hidden_weights,
      const InputBias& input_bias, const HiddenBias& hidden_bias, const GruOptions& options = {})
      : Gru::RecurrentLayer(backend, {Gru::fixed().options, options.gates, options.resets_after}, input_weights,
                            hidden_weights, Gru::elements_of(input_bias), Gru::elements_of(hidden_bias),
                            options.resets_after ? 0 : 1, {}, {}) {}

  template <WindowOptions Options, class... Rest>
  Gru(const detail::HeldBackend<B>& backend, WithOptions<Options> /*storage*/, const Rest&... rest)
      : Gru(backend, rest...) {}
};

template <Backend B, StaticTensor W, StaticTensor R, class... Rest>
Gru(const B&, const W&, const R&, const Rest&...) -> Gru<B, detail::recurrent_sizes<W, R>()>;

template <Backend B, WindowOptions Options, StaticTensor W, StaticTensor R, class... Rest>
Gru(const B&, WithOptions<Options>, const W&, const R&, const Rest&...)
    -> Gru<B, detail::recurrent_sizes<W, R>(Options)>;

}  // namespace lapwing
