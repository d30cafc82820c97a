#pragma once
// RNN, GRU and LSTM.

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/operators/activations.hpp"
#include "lapwing/graph/compose/recurrent.hpp"
#include "lapwing/ops/gru.hpp"
#include "lapwing/ops/lstm.hpp"

namespace lapwing::detail::onnx {

/// The activations of all directions. Each that takes an alpha or a beta takes the next one listed.
inline std::vector<Mapping> recurrent_activations(const Op& op, const std::vector<std::string>& names) {
  std::size_t used[2] = {};
  const auto next = [&](std::size_t which, double fallback) {
    const std::vector<float>& listed = op.reals(which == 0 ? "activation_alpha" : "activation_beta");
    return used[which] < listed.size() ? static_cast<double>(listed[used[which]++]) : fallback;
  };
  const auto with_alpha = [&](ValueId (*apply)(Builder&, ValueId, double), double fallback) -> Mapping {
    return [apply, alpha = next(0, fallback)](Builder& b, ValueId x) { return apply(b, x, alpha); };
  };
  const auto named = [&](const std::string& name) -> Mapping {
    if (name == "Sigmoid") return mapping_of(Function::logistic);
    if (name == "Tanh") return mapping_of(Function::tanh);
    if (name == "Softplus") return mapping_of(Function::softplus);
    if (name == "Relu") return relu;
    if (name == "Softsign") return softsign;
    if (name == "LeakyRelu") return with_alpha(leaky_relu, 0.01);
    if (name == "ThresholdedRelu") return with_alpha(thresholded_relu, 1);
    if (name == "Elu") return with_alpha(elu, 1);
    const bool is_hard = name == "HardSigmoid";
    require_support(is_hard || name == "Affine" || name == "ScaledTanh", "the activation '", name, "' is unsupported");
    return [=, alpha = next(0, is_hard ? 0.2 : 1), beta = next(1, is_hard ? 0.5 : 0)](Builder& b, ValueId x) {
      if (is_hard) return hard_sigmoid(b, x, alpha, beta);
      return name == "Affine" ? plus(b, times(b, x, alpha), beta)
                              : times(b, unary(b, Function::tanh, times(b, x, beta)), alpha);
    };
  };
  std::vector<Mapping> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back(named(name));
  return all;
}

/// One direction of a layer.
struct Direction {
  Index index = 0;
  Index units = 0;
  ValueId recurrent_weights = no_value;
  ValueId input_bias = no_value;
  ValueId recurrent_bias = no_value;
  std::vector<Mapping> activations = {};
  Clamp clip = {};
  Mapping recall = {};  ///< As in `LstmCell`.
};

/// Makes the next state from the input's share of the gates' sums, and the state.
using RecurrentStep = std::function<Values(ValueId, const Values&)>;

struct RecurrentKind {
  Index gates;
  Index states;
  std::vector<std::string> activations;
  /// It may move the recurrent bias into the input's.
  RecurrentStep (*make_step)(Builder&, const Op&, Direction&);
  /// The operator that takes the place of those steps, if the layer has no rare option.
  Operation (*make_whole)(const Op&, const SequenceOptions&) = nullptr;
  /// If not null, it multiplies the whole sequence by one direction's input weights, and adds the bias.
  ValueId (*project)(Builder&, const Op&, ValueId, const Direction&) = nullptr;
  /// If not null, R is bytes and transposed. This gives one direction's for `make_whole`, or else `no_value`.
  ValueId (*byte_weights)(Builder&, const Op&, Index direction) = nullptr;
};

/// Whether each step is within each item's sequence, as [step][item][1]; absent if all are.
inline ValueId live_steps(Builder& b, const Op& op, const Dims& sequence) {
  if (!op.has(4)) return no_value;
  const Shape input = sequence.fixed();
  if (b.is_constant(op[4]) && std::ranges::count(b.integers(op[4]), input[0]) == input[1]) return no_value;
  const ValueId steps = reshape(b, progression(b, b.type(op[4]), input[0]), {input[0], 1, 1});
  return pairwise(b, Arithmetic::less, steps, reshape(b, op[4], {input[1], 1}));
}

/// Past the end of its sequence an item keeps its state, and its output is zero.
inline Values run_direction(Builder& b, ValueId sums, const Values& state, bool backwards, ValueId live,
                            const RecurrentStep& step) {
  if (live == no_value) return unroll_sequence(b, sums, state, backwards, step);
  Index count = 0;
  Values results = unroll_sequence(b, sums, state, backwards, [&](ValueId from_input, const Values& old) {
    const ValueId goes_on = pick(b, live, 0, backwards ? b.shape(live)[0] - ++count : count++);
    Values fresh = step(from_input, old);
    for (std::size_t part = 0; part < fresh.size(); ++part) fresh[part] = select(b, goes_on, fresh[part], old[part]);
    return fresh;
  });
  results[0] = select(b, live, results[0], b.scalar(ElementType::float32, 0));
  return results;
}

inline bool has_rare_option(const Op& op, const RecurrentKind& kind) {
  const std::vector<std::string>& names = op.strings("activations");
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names[index] != kind.activations[index % kind.activations.size()]) return true;
  }
  return op.states("clip") || op.has(7) || op.flag("input_forget");
}

inline Values recurrent_layer(Builder& b, const Op& op, const RecurrentKind& kind) {
  const bool batch_first = op.flag("layout");
  const auto swapped = [&](ValueId id) { return batch_first ? move_axis(b, id, 0, 1) : id; };
  const ValueId x = swapped(op[0]);
  require(b.rank(x) == 3, "the input must have 3 axes, not ", b.rank(x));
  const Dims input = b.dims(x);
  const Index directions = op.text("direction") == "bidirectional" ? 2 : 1;
  const bool is_quantized = kind.byte_weights != nullptr;
  const Index units = shape_of_rank(b, op[2], 3, "R")[is_quantized ? 1 : 2];
  require(op.integer("hidden_size", units) == units, "hidden_size does not fit R, of shape ", b.shape(op[2]));
  if (kind.project == nullptr) require_shape(b, op[1], {directions, kind.gates * units, input[2].fixed()}, "W");
  const Index width = kind.gates * units;
  require_shape(b, op[2], is_quantized ? Shape{directions, units, width} : Shape{directions, width, units}, "R");
  if (op.has(3)) require_shape(b, op[3], {directions, 2 * kind.gates * units}, "B");
  std::vector<Mapping> activations =
      recurrent_activations(op, op.states("activations") ? op.strings("activations") : kind.activations);
  const Index each = std::ssize(kind.activations);
  require(std::ssize(activations) == each || std::ssize(activations) == 2 * each, "it needs ", each,
          " activations for each direction");
  const ValueId live = live_steps(b, op, input);
  const auto clip = static_cast<float>(op.real("clip", infinity));

  const bool is_usual = live == no_value && !has_rare_option(op, kind) && kind.make_whole != nullptr;
  std::vector<Values> outputs(to_size(1 + kind.states));
  for (Index index = 0; index < directions; ++index) {
    const auto first = index == 0 ? activations.begin() : activations.end() - each;
    const ValueId weights = is_quantized ? kind.byte_weights(b, op, index) : pick(b, op[2], 0, index);
    Direction direction{index, units, weights, no_value, no_value, {first, first + each}, {-clip, clip}};
    if (op.has(3)) {
      const Values biases = split_evenly(b, pick(b, op[3], 0, index), 0, 2);
      direction.input_bias = biases[0];
      direction.recurrent_bias = biases[1];
    }
    Values state;
    for (Index given = 5; given < 5 + kind.states; ++given) {
      // Equal formulas need no numbers to check.
      if (op.has(given) && b.dims(swapped(op[given])) != Dims{directions, input[1], units})
        require_shape(b, swapped(op[given]), {directions, input[1].fixed(), units}, "the initial state");
      state.push_back(op.has(given) ? pick(b, swapped(op[given]), 0, index) : no_value);
    }
    const bool backwards = index == 1 || op.text("direction") == "reverse";
    const ValueId input_weights = kind.project == nullptr ? pick(b, op[1], 0, index) : no_value;
    const auto input_sums = [&] {
      return kind.project == nullptr ? dense(b, x, input_weights, direction.input_bias)
                                     : kind.project(b, op, x, direction);
    };
    Values results;
    if (is_usual && weights != no_value) {
      Values operands{x, direction.recurrent_weights, input_weights, direction.input_bias, direction.recurrent_bias};
      if (kind.project != nullptr)
        operands = {input_sums(), direction.recurrent_weights, no_value, no_value, direction.recurrent_bias};
      operands.insert(operands.end(), state.begin(), state.end());
      const Operation whole = kind.make_whole(op, {.time_major = true, .backwards = backwards});
      results = b.add_with_outputs(1 + kind.states, whole, operands);
    } else {
      for (ValueId& part : state) part = part != no_value ? part : zeros(b, {.shape = {input[1].fixed(), units}});
      const RecurrentStep step = kind.make_step(b, op, direction);
      results = run_direction(b, input_sums(), state, backwards, live, step);
    }
    for (std::size_t part = 0; part < outputs.size(); ++part) outputs[part].push_back(results[part]);
  }
  Values results{stack(b, outputs[0], 1)};
  if (batch_first) results[0] = move_axis(b, results[0], 2, 0);
  for (std::size_t part = 1; part < outputs.size(); ++part)
    results.push_back(stack(b, outputs[part], batch_first ? 1 : 0));
  return results;
}

inline void join_biases(Builder& b, Direction& direction) {
  direction.input_bias = add(b, direction.input_bias, std::exchange(direction.recurrent_bias, no_value));
}

inline RecurrentStep rnn_step(Builder& b, const Op& /*op*/, Direction& d) {
  join_biases(b, d);
  return [&b, d](ValueId from_input, const Values& state) {
    return Values{d.activations[0](b, clamp(b, add(b, dense(b, state[0], d.recurrent_weights), from_input), d.clip))};
  };
}

/// The gates' rows are in the order update, reset, candidate.
inline RecurrentStep gru_step(Builder& b, const Op& op, Direction& d) {
  const bool resets_last = op.flag("linear_before_reset");
  if (!resets_last) join_biases(b, d);
  const Integers sizes{2 * d.units, d.units};
  const Values weights = resets_last ? Values{} : split(b, d.recurrent_weights, 0, sizes);
  return [=, &b](ValueId from_input, const Values& state) {
    const ValueId old = state[0];
    const Values given = split(b, from_input, 1, sizes);
    const Values recalled = resets_last ? split(b, dense(b, old, d.recurrent_weights, d.recurrent_bias), 1, sizes)
                                        : Values{dense(b, old, weights[0])};
    const Values gates = split_evenly(b, d.activations[0](b, clamp(b, add(b, recalled[0], given[0]), d.clip)), 1, 2);
    const ValueId kept =
        resets_last ? multiply(b, gates[1], recalled[1]) : dense(b, multiply(b, gates[1], old), weights[1]);
    const ValueId candidate = d.activations[1](b, clamp(b, add(b, kept, given[1]), d.clip));
    return Values{add(b, candidate, multiply(b, gates[0], subtract(b, old, candidate)))};
  };
}

/// The gates' rows, and the peepholes, are in the order input, output, forget, update.
inline RecurrentStep lstm_step(Builder& b, const Op& op, Direction& d) {
  join_biases(b, d);
  LstmCell cell{.recurrent_weights = d.recurrent_weights,
                .places = {0, op.flag("input_forget") ? -1 : 2, 3, 1},
                .sum_clip = d.clip,
                .gate_function = d.activations[0],
                .update_function = d.activations[1],
                .output_function = d.activations[2],
                .recall = d.recall};
  if (op.has(7)) {
    const Values peepholes = split(b, pick(b, op[7], 0, d.index), 0, Integers(3, d.units));
    cell.peepholes = {peepholes[0], peepholes[2], no_value, peepholes[1]};
  }
  return [&b, cell](ValueId from_input, const Values& state) { return cell(b, from_input, state); };
}

inline Results op_rnn(Builder& b, const Op& op) { return recurrent_layer(b, op, {1, 1, {"Tanh"}, rnn_step}); }

inline Results op_gru(Builder& b, const Op& op) {
  const auto whole = [](const Op& gru, const SequenceOptions& options) -> Operation {
    return ops::Gru{.options = options, .resets_after = gru.flag("linear_before_reset")};
  };
  return recurrent_layer(b, op, {3, 1, {"Sigmoid", "Tanh"}, gru_step, whole});
}

inline RecurrentKind lstm_kind() {
  const auto whole = [](const Op& /*lstm*/, const SequenceOptions& options) -> Operation {
    return ops::Lstm{options, {.input = 0, .forget = 2, .update = 3, .output = 1}};
  };
  return {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step, whole};
}

inline Results op_lstm(Builder& b, const Op& op) { return recurrent_layer(b, op, lstm_kind()); }

inline constexpr Operator recurrent_operators[] = {
    {"GRU", 3, 6, "T:real*4 i32 T", op_gru,
     "activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout "
     "linear_before_reset",
     Precision::single},
    {"LSTM", 3, 8, "T:real*4 i32 T", op_lstm,
     "activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout "
     "input_forget",
     Precision::single},
    {"RNN", 3, 6, "T:real*4 i32 T", op_rnn,
     "activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout",
     Precision::single},
};

}  // namespace lapwing::detail::onnx
