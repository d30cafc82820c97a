#pragma once
// The rare forms of recurrent layers, which `ops::Lstm` and `ops::Gru` lack, unrolled over their sequence. The steps
// share their packed weights.

#include <array>
#include <functional>

#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::compose {

/// An activation, as a composite applies it.
using Mapping = std::function<ValueId(Builder&, ValueId)>;

inline Mapping mapping_of(Function function) {
  return [function](Builder& b, ValueId x) { return unary(b, function, x); };
}

/// [vector][input] times [output][input].
inline ValueId dense(Builder& b, ValueId x, ValueId weights, ValueId bias = no_value) {
  return fully_connected(b, x, weights, bias, {.keep_axes = true});
}

/// Passes `state` through `step(input, state)` for each index of the first axis of `inputs`. The first value of the
/// state is the output. Returns those outputs stacked in the input's order, and then the last state.
inline Values unroll_sequence(Builder& b, ValueId inputs, Values state, bool backwards,
                              const std::function<Values(ValueId, const Values&)>& step) {
  const Index length = b.shape(inputs)[b.axis(inputs, 0)];
  require(length > 0, "the sequence is empty");
  Values outputs;
  for (Index count = 0; count < length; ++count) {
    state = step(pick(b, inputs, 0, backwards ? length - 1 - count : count), state);
    outputs.push_back(state[0]);
  }
  if (backwards) std::ranges::reverse(outputs);
  state.insert(state.begin(), stack(b, outputs, 0));
  return state;
}

/// Absent parts are `no_value`.
struct LstmCell {
  enum Gate : std::size_t { input, forget, update, output };
  using PerGate = std::array<ValueId, 4>;
  static constexpr PerGate none = {no_value, no_value, no_value, no_value};

  ValueId recurrent_weights = no_value;  ///< [gates * units][outputs].
  /// Where each gate's rows are. With -1 for the input gate or the forget gate, that is 1 less the other.
  std::array<Index, 4> places = {0, 1, 2, 3};
  PerGate peepholes = none;
  /// With these, a gate's sums are normalised, then scaled and shifted.
  PerGate norm_scales = none;
  PerGate norm_shifts = none;
  ValueId projection = no_value;
  ValueId projection_bias = no_value;
  Clamp sum_clip = {};
  Clamp cell_clip = {};
  Clamp projection_clip = {};
  Mapping gate_function = mapping_of(Function::logistic);
  Mapping update_function = mapping_of(Function::tanh);
  Mapping output_function = mapping_of(Function::tanh);
  Mapping recall = {};  ///< If set, it takes the place of the product with the recurrent weights.

  /// One step, from the input's share of the gates' sums. The state is the output, then the cell.
  Values operator()(Builder& b, ValueId from_input, const Values& state) const {
    const ValueId all = add(b, recall ? recall(b, state[0]) : dense(b, state[0], recurrent_weights), from_input);
    const Values sums = split_evenly(b, all, -1, (std::ranges::max)(places) + 1);
    const auto gate = [&](Gate which, ValueId cell) {
      ValueId sum = sums[to_size(places[which])];
      if (peepholes[which] != no_value) sum = add(b, sum, multiply(b, cell, peepholes[which]));
      if (norm_scales[which] != no_value)
        sum = b.add(ops::LayerNorm{1e-8F}, {sum, norm_scales[which], norm_shifts[which]});
      return (which == update ? update_function : gate_function)(b, clamp(b, sum, sum_clip));
    };
    const auto rest_of = [&](ValueId share) { return subtract(b, b.scalar(b.type(share), 1), share); };
    ValueId kept = places[forget] < 0 ? no_value : gate(forget, state[1]);
    const ValueId taken = places[input] < 0 ? rest_of(kept) : gate(input, state[1]);
    if (kept == no_value) kept = rest_of(taken);
    const ValueId fresh = multiply(b, taken, gate(update, state[1]));
    const ValueId cell = clamp(b, add(b, multiply(b, kept, state[1]), fresh), cell_clip);
    const ValueId hidden = multiply(b, gate(output, cell), output_function(b, cell));
    if (projection == no_value) return {hidden, cell};
    return {clamp(b, dense(b, hidden, projection, projection_bias), projection_clip), cell};
  }
};

}  // namespace lapwing::detail::compose
