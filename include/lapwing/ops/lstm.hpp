#pragma once
// The long short-term memory: on floats, and on int8 with int16 cells in the arithmetic of TFLite Micro.

#include <cmath>
#include <cstdint>

#include "lapwing/kernels/sigmoid16.hpp"
#include "lapwing/ops/byte_recurrence.hpp"
#include "lapwing/ops/general.hpp"
#include "lapwing/ops/recurrent_layer.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

struct FloatLstmCell {
  using Value = float;
  static constexpr Index cell_bytes = bytes_of<float>;

  LstmGates gates;
  Clamp cell_clip;

  void fields(FieldVisitor auto& visit) const { visit(gates, cell_clip); }

  void update(const Backend auto& backend, const CellStep<float>& step) const {
    backend.run(UpdateLstm{step.units, gates, cell_clip, step.from_input, step.from_hidden, as<float>(step.cells),
                           step.hidden});
  }
};

struct IntegerLstmCell {
  using Value = qi8;
  static constexpr Index cell_bytes = bytes_of<std::int16_t>;

  LstmGates gates = {};
  FixedMultiplier from_input[4] = {};  ///< From the sums at each place to Q12.
  FixedMultiplier from_hidden[4] = {};
  FixedMultiplier to_cell = {};  ///< From Q30.
  FixedMultiplier to_hidden = {};
  std::int32_t cell_exponent = -12;  ///< The cells' scale is 2 to this power, from -30 to 0.
  std::int32_t cell_low = INT16_MIN;
  std::int32_t cell_high = INT16_MAX;
  std::int32_t hidden_zero_point = 0;

  static std::int32_t exponent_of(const Spec& cells) {
    return static_cast<std::int32_t>(std::lround(std::log2(static_cast<double>(cells.quantization.scale))));
  }

  static IntegerLstmCell of(const Specs& node, const LstmGates& gates, float cell_clip) {
    const Quantization& state = node.in(recurrent::hidden).quantization;
    const auto cell_scale = static_cast<double>(node.in(recurrent::cells).quantization.scale);
    IntegerLstmCell cell{.gates = gates,
                         .to_cell = FixedMultiplier::from(0x1p-30 / cell_scale),
                         .to_hidden = FixedMultiplier::from(0x1p-30 / static_cast<double>(state.scale)),
                         .cell_exponent = exponent_of(node.in(recurrent::cells)),
                         .hidden_zero_point = state.zero_point};
    for (Index place = 0; place < 4; ++place) {
      const auto to_q12 = [&](recurrent::Input vector, recurrent::Input weights) {
        const Quantization& levels = node.in(weights).quantization;
        const float step =
            node.in(vector).quantization.scale * levels.scale_of(place * std::ssize(levels.channel_scales) / 4);
        return FixedMultiplier::from(static_cast<double>(step) * 4096);
      };
      cell.from_input[place] = to_q12(recurrent::sequence, recurrent::input_weights);
      cell.from_hidden[place] = to_q12(recurrent::hidden, recurrent::hidden_weights);
    }
    if (cell_clip > 0) {
      cell.cell_high = converted<std::int16_t>(static_cast<double>(cell_clip) / cell_scale);
      cell.cell_low = -cell.cell_high;
    }
    return cell;
  }

  void fields(FieldVisitor auto& visit) const {
    visit(gates, from_input, from_hidden, to_cell, to_hidden, cell_exponent, cell_low, cell_high, hidden_zero_point);
  }

  void update(const Backend auto& /*backend*/, const CellStep<qi8>& step) const { update(*this, step); }

 private:
  static constexpr std::int32_t within_int16(std::int32_t value) {
    return clamped<std::int32_t>(value, INT16_MIN, INT16_MAX);
  }

  /// On copies, which the stores of bytes cannot be thought to change.
  static void update(const IntegerLstmCell own, const CellStep<qi8> step) {
    auto* cells = as<std::int16_t>(step.cells);
    const std::int32_t up = larger<std::int32_t>(0, own.cell_exponent + 12);
    const std::int32_t down = larger<std::int32_t>(0, -12 - own.cell_exponent);
    for (Index unit = 0; unit < step.units; ++unit) {
      const auto gate = [&](Index place) {
        const Index at = place * step.units + unit;
        return 3 * within_int16(within_int16(own.from_input[place](step.from_input[at])) +
                                within_int16(own.from_hidden[place](step.from_hidden[at])));
      };
      const std::int32_t kept =
          within_int16(FixedMultiplier{1 << 30, -14}(logistic16(gate(own.gates.forget)) * cells[unit]));
      const std::int32_t fresh =
          within_int16(own.to_cell(logistic16(gate(own.gates.input)) * tanh16(gate(own.gates.update))));
      const std::int32_t cell = clamped(kept + fresh, own.cell_low, own.cell_high);
      cells[unit] = static_cast<std::int16_t>(cell);
      const std::int32_t squashed = tanh16((cell * (3 << up) + (1 << down) / 2) >> down);
      step.hidden[unit] = saturate<qi8>(within_int16(own.to_hidden(squashed * logistic16(gate(own.gates.output)))) +
                                        own.hidden_zero_point);
    }
  }
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// ops/recurrence.hpp describes the operands. On int8 the state is kept, and the weights have one scale for each gate,
/// which they may repeat for each of its rows. Floats without input weights can have int8 recurrent weights.
struct Lstm {
  using Types = TypeList<FloatsByBytes, float, qi8>;
  static constexpr Traits traits{.name = "lstm", .arity = {2, 7, 3}, .packed = recurrent::packed_inputs};
  static constexpr Index gate_count = 4;
  static constexpr Index states = 2;

  SequenceOptions options = {};
  LstmGates gates = {};
  float cell_clip = 0;  ///< The largest size of a cell, or 0 for no limit.

  constexpr void adjust(Traits& own) const { options.adjust(own, states); }
  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    return options.infer(node, output, gate_count, states);
  }

  constexpr Result<> check(const Specs& node) const {
    unsigned places = 0;
    for (const Index place : {gates.input, gates.forget, gates.update, gates.output})
      places |= is_below(place, gate_count) ? 1U << place : 0;
    if (places != 15) return wrong_operand("each gate needs a place of its own, from 0 to 3");
    if (FloatsByBytes::fits(node)) return ByteRecurrence::check(node);
    return node.in().type == ElementType::float32 ? check_all_inputs(node, ElementType::float32) : check_integers(node);
  }

  template <Numeric T>
  constexpr RecurrentProducts<T> prepare(const Specs& node) const {
    return RecurrentProducts<T>::of(node, options);
  }

  template <Numeric T>
  static RecurrentWeights<T> weights(const Specs& node, const RecurrentProducts<T>& /*products*/) {
    return RecurrentWeights<T>::of(node);
  }

  constexpr RecurrentPlan<FloatLstmCell> bind(const Specs& node, const RecurrentProducts<float>& products) const {
    return RecurrentPlan<FloatLstmCell>::of(node, products, options, float_cell());
  }

  template <std::same_as<FloatsByBytes> Case>
  constexpr ByteRecurrence prepare(const Specs& node) const {
    return ByteRecurrence::of(node);
  }

  static ByteWeights weights(const Specs& node, const ByteRecurrence& /*products*/) {
    return ByteRecurrence::weights_of(node);
  }

  constexpr RecurrentPlan<FloatLstmCell, ByteRecurrence> bind(const Specs& node, const ByteRecurrence& products) const {
    return RecurrentPlan<FloatLstmCell, ByteRecurrence>::of(node, products, options, float_cell());
  }

  RecurrentPlan<IntegerLstmCell> bind(const Specs& node, const RecurrentProducts<qi8>& products) const {
    return RecurrentPlan<IntegerLstmCell>::of(node, products, options, IntegerLstmCell::of(node, gates, cell_clip));
  }

 private:
  constexpr FloatLstmCell float_cell() const { return {gates, cell_clip > 0 ? Clamp{-cell_clip, cell_clip} : Clamp{}}; }

  Result<> check_integers(const Specs& node) const {
    using namespace recurrent;
    if (!options.keeps_state || !node.has(input_weights))
      return unsupported_operand("a quantised LSTM must keep its state, and have input weights");
    for (const Input weights : {input_weights, hidden_weights}) {
      const Spec& matrix = node.in(weights);
      if (matrix.type != ElementType::int8 || !matrix.has_scale)
        return wrong_operand("each gate's weights must be int8, with a scale");
      const Index scales = std::ssize(matrix.quantization.channel_scales);
      if (scales != 0 && scales != gate_count && scales != matrix.shape[0])
        return wrong_operand("each gate's weights need a scale");
    }
    for (const Input bias : {input_bias, hidden_bias}) {
      if (node.has(bias) && node.in(bias).type != ElementType::int32) return wrong_operand("the bias must be int32");
    }
    if (node.in(hidden).type != ElementType::int8 || node.in(cells).type != ElementType::int16)
      return wrong_operand("the hidden state must be int8, and the cell state int16");
    for (const Input levels : {sequence, hidden, cells}) {
      if (const Result<> checked = check_levels(node.in(levels)); !checked) return checked;
    }
    if (!is_below(-IntegerLstmCell::exponent_of(node.in(cells)), 31))
      return wrong_operand("the cell's scale is out of range");
    return {};
  }
};

}  // namespace ops::inline LAPWING_ISA

template <Numeric T>
using LstmCellOf = std::conditional_t<Quantized<T>, IntegerLstmCell, FloatLstmCell>;

template <Numeric T, Index Units>
using LstmCells = InlineTensor<std::conditional_t<Quantized<T>, qi16, float>, Units>;

}  // namespace detail

using detail::LstmGates;

struct LstmOptions {
  LstmGates gates = {};
  float cell_clip = 0;          ///< The largest size of a cell, or 0 for no limit.
  float cell_scale = 0x1p-12F;  ///< Of the int16 cells of a quantised layer: a power of two.
};

/// `Lstm lstm{backend, [inline_weights,] input_weights, hidden_weights, bias, [requantization,] [options]}`, with
/// weights of shapes [4 * units][inputs] and [4 * units][units]. A call takes one step, [inputs], or a block of them,
/// [steps][inputs], and gives the hidden state after each. The next call goes on from there.
template <Numeric T, Backend B, detail::RecurrentSizes Sizes>
class Lstm : public detail::RecurrentLayer<Lstm<T, B, Sizes>, detail::ops::Lstm, detail::LstmCellOf<T>, B, Sizes,
                                           InlineTensor<T, Sizes.units>, detail::LstmCells<T, Sizes.units>> {
 public:
  template <StaticTensor W, StaticTensor R, StaticTensor Bias>
  Lstm(const detail::HeldBackend<B>& backend, const W& input_weights, const R& hidden_weights, const Bias& bias,
       const Requantization& levels, const LstmOptions& options = {})
      : Lstm::RecurrentLayer(backend, {Lstm::fixed().options, options.gates, options.cell_clip}, input_weights,
                             hidden_weights, Lstm::elements_of(bias), nullptr, 0, levels.input,
                             InlineTensor<T, Sizes.units>{levels.output},
                             detail::LstmCells<T, Sizes.units>{Quantization{Quantized<T> ? options.cell_scale : 1}}) {}

  template <StaticTensor W, StaticTensor R, StaticTensor Bias>
  Lstm(const detail::HeldBackend<B>& backend, const W& input_weights, const R& hidden_weights, const Bias& bias,
       const LstmOptions& options = {})
      : Lstm(backend, input_weights, hidden_weights, bias, Requantization{}, options) {
    static_assert(!Quantized<T>, "a quantised layer must be told its input's and its output's quantisation");
  }

  template <WindowOptions Options, class... Rest>
  Lstm(const detail::HeldBackend<B>& backend, WithOptions<Options> /*storage*/, const Rest&... rest)
      : Lstm(backend, rest...) {}

  /// The other half of the state.
  auto& cells() const { return std::get<5>(this->held()).tensor; }
};

template <Backend B, StaticTensor W, StaticTensor R, class... Rest>
Lstm(const B&, const W&, const R&, const Rest&...) -> Lstm<ValueOf<W>, B, detail::recurrent_sizes<W, R>()>;

template <Backend B, WindowOptions Options, StaticTensor W, StaticTensor R, class... Rest>
Lstm(const B&, WithOptions<Options>, const W&, const R&, const Rest&...)
    -> Lstm<ValueOf<W>, B, detail::recurrent_sizes<W, R>(Options)>;

}  // namespace lapwing
