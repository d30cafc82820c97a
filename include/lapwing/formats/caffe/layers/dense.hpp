#pragma once
// The layers whose weights are matrices: InnerProduct, Embed and the recurrent ones.

#include "lapwing/formats/caffe/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/recurrent.hpp"

namespace lapwing::detail::caffe {

/// The axes from one on count as one.
inline ValueId as_vectors(Builder& b, ValueId x, Index axis) {
  const Dims dims = b.dims(x);
  require(axis < dims.rank(), "a bottom needs more than ", axis, " axes");
  Dims vectors = dims.part({0, axis});
  vectors.push_back(dims.count({axis, dims.rank()}));
  return reshape(b, x, vectors);
}

inline Values inner_product_layer(Builder& b, const Op& op) {
  const ValueId x = as_vectors(b, b.input(), op.axis(b));
  const Index inputs = b.dims(x).channels().fixed();
  const Index outputs = op.positive("num_output");
  const bool has_bias = op.flag("bias_term", true);
  const ops::FullyConnected layer{.keep_axes = true, .transposed = op.flag("transpose")};
  op.require_blobs(b, has_bias ? 2 : 1);
  const ValueId weights = op.blob(b, 0, layer.transposed ? Integers{inputs, outputs} : Integers{outputs, inputs});
  return {fully_connected(b, x, weights, has_bias ? op.blob(b, 1, {outputs}) : no_value, layer)};
}

inline Values embed_layer(Builder& b, const Op& op) {
  const Index outputs = op.positive("num_output");
  const bool has_bias = op.flag("bias_term", true);
  op.require_blobs(b, has_bias ? 2 : 1);
  const ValueId table = op.blob(b, 0, {op.positive("input_dim"), outputs});
  const ValueId rows = gather(b, table, cast(b, b.input(), ElementType::int32), 0);
  return {add(b, rows, has_bias ? op.blob(b, 1, {outputs}) : no_value)};
}

/// The tensors of a recurrent layer's state.
inline Index states_of(std::string_view type) { return type == "LSTM" ? 2 : type == "RNN" ? 1 : 0; }

/// The state before the first step: the last bottoms, what the last run left, or zeros.
inline Values first_state(Builder& b, const Op& op, const Shape& shape) {
  const Index states = states_of(op.type);
  Values state;
  for (Index part = 0; part < states; ++part) {
    if (op.flag("expose_hidden")) {
      state.push_back(reshape(b, b.input(op.bottoms - states + part), shape));
    } else if (op.first_variable >= 0) {
      const ValueId kept = b.add(ops::Copy{}, {b.state(op.first_variable + part)});
      require(b.shape(kept) == shape, "it keeps a state of shape ", b.shape(kept), " from run to run, and cannot take ",
              shape[0], " streams");
      state.push_back(kept);
    } else {
      state.push_back(zeros(b, {ElementType::float32, shape}));
    }
  }
  return state;
}

/// LSTM and RNN. The bottoms are the sequence, as [step][stream][features...]; marks that are 0 where a stream starts
/// anew; perhaps features that are the same in all steps; and with `expose_hidden`, the state.
inline Values recurrent_layer(Builder& b, const Op& op) {
  const Index states = states_of(op.type);
  const bool is_lstm = states == 2;
  const Index extra_bottoms = op.bottoms - 2 - (op.flag("expose_hidden") ? states : 0);
  require(extra_bottoms == 0 || extra_bottoms == 1, "it cannot take ", op.bottoms, " bottoms");
  const ValueId x = as_vectors(b, b.input(), 2);
  const Shape sequence = b.shape(x);
  const Shape state_shape = stated_shape(b, {sequence[1], op.positive("num_output")}, ElementType::float32);
  const Index units = state_shape[1];
  const Index width = is_lstm ? 4 * units : units;
  require_shape(b, b.input(1), {sequence[0], sequence[1]}, "the second bottom");
  op.require_blobs(b, extra_bottoms + (is_lstm ? 3 : 5));

  ValueId sums = dense(b, x, op.blob(b, 0, {width, sequence[2]}), op.blob(b, 1, {width}));
  if (extra_bottoms == 1) {
    const ValueId fixed = as_vectors(b, b.input(2), 1);
    sums = add(b, sums, placed_from(b, dense(b, fixed, op.blob(b, 2, {width, b.shape(fixed)[1]})), sums, 1));
  }
  const LstmCell cell{.recurrent_weights = op.blob(b, 2 + extra_bottoms, {width, units}), .places = {0, 1, 3, 2}};
  const ValueId marks = unsqueeze(b, b.input(1), {2});
  Index step = 0;
  Values tops = unroll_sequence(b, sums, first_state(b, op, state_shape), false, [&](ValueId own, const Values& last) {
    const ValueId goes_on = pick(b, marks, 0, step++);
    Values state = last;
    for (ValueId& part : state) part = multiply(b, part, goes_on);
    if (is_lstm) return cell(b, own, state);
    return Values{unary(b, Function::tanh, add(b, dense(b, state[0], cell.recurrent_weights), own))};
  });
  for (Index part = 0; part < states; ++part) {
    ValueId& last = tops[to_size(1 + part)];
    if (op.first_variable >= 0) b.add_with_outputs(0, ops::Assign{}, {b.state(op.first_variable + part), last});
    last = unsqueeze(b, last, {0});
  }
  if (is_lstm) return tops;
  const ValueId weights = op.blob(b, 3 + extra_bottoms, {units, units});
  tops[0] = unary(b, Function::tanh, dense(b, tops[0], weights, op.blob(b, 4 + extra_bottoms, {units})));
  return tops;
}

}  // namespace lapwing::detail::caffe
