#pragma once
// The quantised sequence LSTM.

#include <cmath>
#include <memory>

#include "lapwing/graph/nodes/filter.hpp"
#include "lapwing/ops/lstm.hpp"

namespace lapwing::detail::nodes {

/// The weights are constants with the rows of all four gates, and a scale for each row that is the same within a gate.
/// The hidden state and the cells are updated where they lie.
struct QuantizedLstm {
  static constexpr Arity arity{6, 6};
  enum Input : Index { sequence, input_weights, bias, hidden_weights, hidden, cells };

  bool time_major = false;
  float cell_clip = 0;  ///< Or 0 for none.

  static const char* name() { return "lstm"; }

  LstmSizes sizes(const Operands& node) const {
    const Shape& input = node.in().shape;
    return {input[time_major ? 0 : 1], input[time_major ? 1 : 0], input[2], node.in(hidden_weights).shape.channels(),
            time_major};
  }

  LstmScales scales(const Operands& node) const {
    const Quantization state = Operands::levels(node.in(hidden));
    const auto cell_scale = static_cast<double>(Operands::levels(node.in(cells)).scale);
    LstmScales made{.to_cell = FixedMultiplier::from(0x1p-30 / cell_scale),
                    .to_hidden = FixedMultiplier::from(0x1p-30 / static_cast<double>(state.scale)),
                    .cell_exponent = static_cast<std::int32_t>(std::lround(std::log2(cell_scale))),
                    .input_zero_point = Operands::levels(node.in()).zero_point,
                    .hidden_zero_point = state.zero_point};
    require(made.cell_exponent >= -30 && made.cell_exponent <= 0, "the cell's scale ", cell_scale, " is out of range");
    for (Index gate = 0; gate < 4; ++gate) {
      const auto to_q12 = [&](Input vector, Input weights) {
        const float weight = node.in(weights).quantization.view().scale_of(gate * sizes(node).units);
        return FixedMultiplier::from(static_cast<double>(Operands::levels(node.in(vector)).scale * weight) * 4096);
      };
      made.from_input[gate] = to_q12(sequence, input_weights);
      made.from_hidden[gate] = to_q12(hidden, hidden_weights);
    }
    if (cell_clip > 0) {
      made.cell_high = converted<std::int16_t>(static_cast<double>(cell_clip) / cell_scale);
      made.cell_low = -made.cell_high;
    }
    return made;
  }

  void infer(Operands& node) const {
    require(node.in().shape.rank() == 3, "the input needs 3 axes, not the shape ", node.in().shape);
    const LstmSizes size = sizes(node);
    const auto check = [&](Input index, ElementType type, const Shape& shape, const char* role) {
      node.require_type(node.in(index), type, role);
      require(node.in(index).shape == shape && shape.count() > 0, role, " must have the shape ", shape, ", not ",
              node.in(index).shape);
      if (index >= hidden) require(node.is_state(index), role, " must be a variable");
      if (index > sequence && index < hidden) node.contents(index);
    };
    check(sequence, ElementType::int8, node.in().shape, "the input");
    check(input_weights, ElementType::int8, {4 * size.units, size.inputs}, "the input weights");
    check(bias, ElementType::int32, {4 * size.units}, "the bias");
    check(hidden_weights, ElementType::int8, {4 * size.units, size.units}, "the recurrent weights");
    for (const Input weights : {input_weights, hidden_weights})
      require(std::ssize(node.in(weights).quantization.scales) == 4 * size.units, "each gate's weights need a scale");
    check(hidden, ElementType::int8, {size.batch, size.units}, "the hidden state");
    check(cells, ElementType::int16, {size.batch, size.units}, "the cell state");
    scales(node);
    node.give(ElementType::int8, node.in().shape.with(2, size.units));
  }

  Step prepare(Preparation& node) const {
    const LstmPlan plan{node.target(), sizes(node), scales(node)};
    node.budget().charge(plan.packed_bytes());
    const auto packed = std::make_shared<HeapStorage>(plan.packed_bytes());
    plan.pack(node.constant<qi8>(input_weights), node.constant<qi8>(hidden_weights), node.constant<std::int32_t>(bias),
              packed->data());
    return {.work = {.scratch_bytes = plan.scratch_bytes()},
            .run =
                [plan, packed](const Call& call) {
                  plan.run(call.backend, packed->data(), call.input<qi8>(), as<qi8>(call.state(hidden)),
                           as<std::int16_t>(call.state(cells)), call.output<qi8>(), call.slice.scratch);
                },
            .kernel = node.kernel<Convolve<qi8>>(plan.kernel()),
            .macs = std::int64_t{node.in().shape.pixels()} *
                    (node.in(input_weights).shape.count() + node.in(hidden_weights).shape.count()),
            .packed_bytes = plan.packed_bytes(),
            .packed = packed->data()};
  }
};

}  // namespace lapwing::detail::nodes
