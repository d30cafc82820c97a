#pragma once
// Lstm, which is one step, and UnidirectionalSequenceLstm. Their state comes in and goes out as tensors.

#include "lapwing/formats/armnn/op.hpp"
#include "lapwing/graph/compose/recurrent.hpp"

namespace lapwing::detail::armnn {

/// The tensors of LstmInputParams.
inline constexpr int lstm_tensors = 21;

/// The places of one gate's tensors among those.
struct GateTensors {
  Index input_weights, recurrent_weights, bias, peephole, norm;
};

/// In the order of `LstmCell::Gate`.
inline constexpr GateTensors gate_tensors[] = {
    {9, 10, 12, 11, 17}, {0, 3, 6, 15, 18}, {1, 4, 7, -1, 19}, {2, 5, 8, 16, 20}};
inline constexpr Index projection_tensor = 13;

/// By the numbers of Android's activations.
inline Mapping lstm_activation(const Op& op) {
  const Index code = op.integer(0);
  if (code == 4 || code == 6) return mapping_of(code == 4 ? Function::tanh : Function::logistic);
  require_support(code == 0 || code == 1 || code == 3, "activation ", code, " is unsupported");
  const Clamp limits = code == 0 ? Clamp{} : code == 1 ? Clamp{.low = 0} : Clamp{0, 6};
  return [limits](Builder& b, ValueId x) { return clamp(b, x, limits); };
}

inline Values lstm_layer(Builder& b, const Op& op) {
  constexpr Index first_tensor = 3;
  const auto within = [&](int field) {
    return op.single(field) > 0 ? Clamp{-op.single(field), op.single(field)} : Clamp{};
  };
  const bool couples_gates = op.flag(3, true);
  const bool normalizes = op.flag(6);
  LstmCell cell{.cell_clip = within(1),
                .projection_clip = within(2),
                .update_function = lstm_activation(op),
                .output_function = lstm_activation(op)};
  if (couples_gates) cell.places = {-1, 0, 1, 2};
  if (op.flag(5)) {
    cell.projection = op[first_tensor + projection_tensor];
    cell.projection_bias = op.optional(first_tensor + projection_tensor + 1);
  }
  Values input_weights;
  Values recurrent_weights;
  Values biases;
  for (std::size_t gate = couples_gates ? 1 : 0; gate < 4; ++gate) {
    const GateTensors& own = gate_tensors[gate];
    input_weights.push_back(op[first_tensor + own.input_weights]);
    recurrent_weights.push_back(op[first_tensor + own.recurrent_weights]);
    biases.push_back(op[first_tensor + own.bias]);
    if (op.flag(4) && own.peephole >= 0) cell.peepholes[gate] = op[first_tensor + own.peephole];
    if (normalizes) cell.norm_scales[gate] = op[first_tensor + own.norm];
    if (normalizes) cell.norm_shifts[gate] = biases.back();
  }
  cell.recurrent_weights = concatenate(b, recurrent_weights, 0);
  const ValueId bias = normalizes ? no_value : concatenate(b, biases, 0);
  const ValueId sums = dense(b, op[0], concatenate(b, input_weights, 0), bias);

  if (op.type == "Lstm") {
    const Values state = cell(b, sums, {op[1], op[2]});
    // The first output is Arm NN's scratch.
    return {zeros(b, {ElementType::float32, b.shape(sums)}), state[0], state[1], state[0]};
  }
  dims_of_rank(b, sums, 3, "the input");
  const Index time_axis = op.flag(7) ? 0 : 1;
  const Values results = unroll_sequence(b, move_axis(b, sums, time_axis, 0), {op[1], op[2]}, false,
                                         [&](ValueId own, const Values& last) { return cell(b, own, last); });
  const ValueId sequence = move_axis(b, results[0], 0, time_axis);
  // The state became an output only in later versions.
  return b.output_count() == 1 ? Values{sequence} : Values{results[1], results[2], sequence};
}

}  // namespace lapwing::detail::armnn
