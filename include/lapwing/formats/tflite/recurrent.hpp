#pragma once
// TFLite's recurrent layers. Their state is in inputs that the file marks as variables.

#include <cstdint>

#include "lapwing/formats/tflite/layers.hpp"
#include "lapwing/graph/compose/recurrent.hpp"
#include "lapwing/ops/lstm.hpp"
#include "lapwing/ops/time_filter.hpp"

namespace lapwing::detail::tflite {

struct RecurrentLayer {
  Mapping activation;
  bool time_major = false;
  float cell_clip = 0;
  float projection_clip = 0;
  bool merges_outputs = false;
  bool has_tanh = false;  ///< As its activation.
};

inline bool names_tanh(const Source& op, int field) {
  constexpr std::uint8_t tanh_code = 4;
  return op.options.scalar<std::uint8_t>(field) == tanh_code;
}

inline Mapping recurrent_activation(const Source& op, int field) {
  if (names_tanh(op, field)) return mapping_of(Function::tanh);
  return [limits = op.activation(field)](Builder& b, ValueId x) { return clamp(b, x, limits); };
}

/// Some of the inputs, those that are present, one below the other. Quantised weights get a scale for each row.
inline ValueId stacked_inputs(Builder& b, Index first, Index count) {
  Values parts;
  std::vector<float> scales;
  for (Index index = first; index < first + count; ++index) {
    if (!b.has(index)) continue;
    const ValueId own = is_real(b.type(b.input())) ? hybrid_weights(b, index) : b.input(index);
    const TensorSpec part = b.spec(own);
    for (Index row = 0; part.type == ElementType::int8 && has_scale(part) && row < part.shape.pixels(); ++row) {
      require_support(!part.quantization.is_per_channel(), "weights with a scale per channel are unsupported");
      scales.push_back(part.quantization.scales[0]);
    }
    parts.push_back(relabel(b, own, {}));
  }
  return relabel(b, concatenate(b, parts, 0), {scales, std::vector<std::int32_t>(scales.size())});
}

/// One direction of a layer. A single step is a sequence of one.
inline ValueId run_sequence(Builder& b, const RecurrentLayer& layer, ValueId from_input, const Values& variables,
                            bool backwards, const std::function<Values(ValueId, const Values&)>& step) {
  const bool is_single = b.rank(from_input) == 2;
  const Index time_axis = layer.time_major || is_single ? 0 : 1;
  const ValueId steps = is_single ? unsqueeze(b, from_input, {0}) : move_axis(b, from_input, time_axis, 0);
  Values state;
  for (const ValueId variable : variables)
    state.push_back(reshape(b, b.add(ops::Copy{}, {variable}), {b.shape(steps)[1], -1}));
  const Values results = unroll_sequence(b, steps, state, backwards, step);
  for (std::size_t i = 0; i < variables.size(); ++i)
    b.add_with_outputs(0, ops::Assign{}, {variables[i], results[i + 1]});
  return is_single ? squeeze(b, results[0], {0}) : move_axis(b, results[0], 0, time_axis);
}

/// Whether an LSTM has its input gate, and no peepholes, projection or normalisation. From `first` on, the inputs are
/// 4 input weights, 4 recurrent weights, 3 peepholes, 4 biases and the projection.
inline bool is_plain_lstm(const Builder& b, Index first, Index norms) {
  return b.has(first) && !b.has(first + 8) && !b.has(first + 9) && !b.has(first + 10) && !b.has(first + 15) &&
         !b.has(norms + 1);
}

/// A single step is a sequence of one.
inline ValueId whole_lstm(Builder& b, const RecurrentLayer& layer, Index first, Index state, bool backwards) {
  const bool is_single = b.rank(b.input()) == 2;
  const ops::Lstm lstm{
      .options = {.time_major = layer.time_major || is_single, .backwards = backwards, .keeps_state = true},
      .cell_clip = layer.cell_clip};
  const ValueId y = b.add(
      lstm,
      {is_single ? unsqueeze(b, b.input(), {0}) : b.input(), stacked_inputs(b, first + 4, 4),
       stacked_inputs(b, first, 4), stacked_inputs(b, first + 11, 4), no_value, b.input(state), b.input(state + 1)},
      b.declared());
  return is_single ? squeeze(b, y, {0}) : y;
}

inline ValueId float_lstm(Builder& b, const RecurrentLayer& layer, Index first, Index state, Index norms,
                          bool backwards) {
  if (is_plain_lstm(b, first, norms) && layer.has_tanh && is_float32(b, b.input(first)))
    return whole_lstm(b, layer, first, state, backwards);
  const auto real = [&](Index offset) { return to_reals(b, hybrid_weights(b, first + offset)); };
  const auto within = [](float limit) { return limit > 0 ? Clamp{-limit, limit} : Clamp{}; };
  LstmCell cell{.recurrent_weights = stacked_inputs(b, first + 4, 4),
                .peepholes = {real(8), real(9), no_value, real(10)},
                .projection = hybrid_weights(b, first + 15),
                .projection_bias = b.optional(first + 16),
                .cell_clip = within(layer.cell_clip),
                .projection_clip = within(layer.projection_clip),
                .update_function = layer.activation,
                .output_function = layer.activation};
  if (!b.has(first)) cell.places = {-1, 0, 1, 2};
  const bool normalizes = b.has(norms + 1);
  for (Index gate = 0; normalizes && gate < 4; ++gate) {
    cell.norm_scales[to_size(gate)] = b.optional(norms + gate);
    cell.norm_shifts[to_size(gate)] = real(11 + gate);
  }
  const ValueId from_input =
      dense(b, b.input(), stacked_inputs(b, first, 4), normalizes ? no_value : stacked_inputs(b, first + 11, 4));
  return run_sequence(b, layer, from_input, {b.input(state), b.input(state + 1)}, backwards,
                      [&](ValueId sums, const Values& last) { return cell(b, sums, last); });
}

inline ValueId lstm(Builder& b, RecurrentLayer layer) {
  if (is_float32(b, b.input())) return float_lstm(b, layer, 1, 18, 20, false);
  require_support(b.type(b.input()) == ElementType::int8 && b.rank(b.input()) == 3,
                  "a quantised LSTM must be a sequence LSTM on int8");
  require_support(is_plain_lstm(b, 1, 20),
                  "a quantised LSTM needs its input gate, and can have no peepholes, projection or normalisation");
  return whole_lstm(b, layer, 1, 18, false);
}

/// From `first` on, the inputs are the weights, the recurrent weights, the bias and the state.
inline ValueId simple_rnn(Builder& b, const RecurrentLayer& layer, Index first, bool backwards) {
  const ValueId from_input = dense(b, b.input(), hybrid_weights(b, first), b.optional(first + 2));
  const ValueId recurrent_weights = hybrid_weights(b, first + 1);
  return run_sequence(b, layer, from_input, {b.input(first + 3)}, backwards, [&](ValueId sums, const Values& last) {
    return Values{layer.activation(b, add(b, dense(b, last[0], recurrent_weights), sums))};
  });
}

inline ValueId rnn(Builder& b, RecurrentLayer layer) { return simple_rnn(b, layer, 1, false); }

inline Values bidirectional(Builder& b, RecurrentLayer layer, bool is_lstm) {
  const Index auxiliary = is_lstm ? 39 : 9;
  require_support(!b.has(auxiliary), "an auxiliary input is unsupported");
  constexpr Index no_norms = 48;
  const Values both = {is_lstm ? float_lstm(b, layer, 1, 35, no_norms, false) : simple_rnn(b, layer, 1, false),
                       is_lstm ? float_lstm(b, layer, 18, 37, no_norms, true) : simple_rnn(b, layer, 5, true)};
  return layer.merges_outputs ? Values{concatenate(b, both, -1)} : both;
}

inline RecurrentLayer lstm_options(const Source& op, bool time_major) {
  return {.activation = recurrent_activation(op, 0),
          .time_major = time_major,
          .cell_clip = op.real(1),
          .projection_clip = op.real(2),
          .has_tanh = names_tanh(op, 0)};
}

inline Operation lstm_step(Source& op) {
  require_support(!op.flag(3), "the basic kernel is unsupported");
  return op.as(lstm, lstm_options(op, false));
}

inline Operation sequence_lstm(Source& op) {
  require_support(!op.flag(5), "diagonal recurrent weights are unsupported");
  return op.as(lstm, lstm_options(op, op.flag(3)));
}

inline Operation bidirectional_lstm(Source& op) {
  RecurrentLayer layer = lstm_options(op, op.options.scalar<std::uint8_t>(4, 1) != 0);
  layer.merges_outputs = op.flag(3);
  return op.as(bidirectional, layer, true);
}

inline Operation bidirectional_rnn(Source& op) {
  return op.as(bidirectional,
               {.activation = recurrent_activation(op, 1), .time_major = op.flag(0), .merges_outputs = op.flag(2)},
               false);
}

/// Each filter's response to the input joins a short memory, which a second filter weighs over time. An output is the
/// sum of `rank` such filters.
inline ValueId svdf(Builder& b, Index rank, Clamp limits) {
  const ValueId x = b.input();
  const ValueId memory = b.input(4);
  require(b.rank(x) == 2, "the input needs 2 axes, not the shape ", b.shape(x));
  if (is_float32(b, x)) {
    const ValueId responses = dense(b, x, hybrid_weights(b, 1));
    const ValueId time_weights = to_reals(b, hybrid_weights(b, 2));
    return b.add(ops::TimeFilter{rank, limits}, {responses, time_weights, memory, b.optional(3)}, b.declared());
  }
  const auto step_of = [](const Format& format) { return static_cast<float>(Scale{format}.step); };
  const auto multiplier = [&](ValueId first, ValueId second, const Format& result) {
    return FixedMultiplier::from(
        static_cast<double>(step_of(b.spec(first)) * step_of(b.spec(second)) / step_of(result)));
  };
  const ValueId responses = b.add(ops::FullyConnected{}, {x, b.input(1)}, ElementType::int32);
  const ops::TimeFilter filter{.rank = rank,
                               .to_memory = multiplier(x, b.input(1), b.spec(memory)),
                               .to_output = multiplier(memory, b.input(2), b.declared())};
  return b.add(filter, {responses, b.input(2), memory, b.optional(3)}, b.declared());
}

}  // namespace lapwing::detail::tflite
