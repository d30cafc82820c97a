#pragma once
// The operators of dynamically quantised models: products of bytes that give their int32 sums.
//
// The kernels take a zero point that is one constant. Any other is taken off afterwards, since
// sum((x - a)(w - b)) = sum(x w) - b sum(x) - a sum(w - b).

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "lapwing/formats/onnx/operators/quantized.hpp"
#include "lapwing/formats/onnx/operators/recurrent.hpp"
#include "lapwing/graph/compose/bytes.hpp"
#include "lapwing/ops/real_sums.hpp"

namespace lapwing::detail::onnx {

inline Results op_dynamic_quantize(Builder& b, const Op& op) {
  const Values levels = b.add_with_outputs(2, ops::LevelsOfRange{}, {op[0]});
  return {b.add(ops::QuantizeOverRange{}, {op[0], levels[0], levels[1]}), levels[0], levels[1]};
}

struct ByteOperand {
  ValueId bytes = no_value;       ///< With the zero point that the kernels can take.
  ValueId zero_point = no_value;  ///< Any other, as int32.

  ByteOperand(Builder& b, ValueId x, ValueId given) {
    require(b.type(x) == ElementType::int8 || b.type(x) == ElementType::uint8, "it takes bytes, not ", b.type(x));
    require(given == no_value || b.type(given) == b.type(x), "the zero point must be ", b.type(x));
    const bool is_known = given != no_value && b.is_constant(given);
    const Integers listed = is_known ? b.integers(given) : Integers{0};
    require(!listed.empty(), "the zero point is empty");
    const bool is_taken = is_known && std::ranges::count(listed, listed[0]) == std::ssize(listed);
    bytes = relabel(b, x, {{1}, {is_taken ? static_cast<std::int32_t>(listed[0]) : 0}});
    if (given != no_value && !is_taken) zero_point = cast(b, given, ElementType::int32);
  }
};

/// `weight_sums()` gives those of `level_sums`. They and the zero points broadcast to the result.
inline ValueId centred_sums(Builder& b, const ByteOperand& x, const ByteOperand& weights, Index depth,
                            const std::function<ValueId(ValueId, ValueId)>& product,
                            const std::function<ValueId()>& weight_sums) {
  // The input changes its kind of byte, so that the weights need no copy.
  const ElementType type = b.type(weights.bytes);
  const ValueId input = bytes_as(b, x.bytes, type);
  ValueId sums = product(input, weights.bytes);
  if (weights.zero_point != no_value) {
    const ValueId ones = byte_ones(b, {type, b.shape(weights.bytes), {{1}, {0}}});
    sums = subtract(b, sums, multiply(b, product(input, ones), weights.zero_point));
  }
  if (x.zero_point == no_value) return sums;
  ValueId centred = weight_sums();
  if (weights.zero_point != no_value)
    centred =
        subtract(b, centred, with_number(b, Arithmetic::multiply, weights.zero_point, static_cast<double>(depth)));
  return subtract(b, sums, multiply(b, centred, x.zero_point));
}

inline Results op_mat_mul_integer(Builder& b, const Op& op) {
  require(b.rank(op[0]) > 0 && b.rank(op[1]) > 0, "a scalar is no matrix");
  const auto with = [&](std::size_t input, Index axis) {
    Op matrices = op;
    matrices.inputs[input] = unsqueeze(b, op.inputs[input], {axis});
    return op_mat_mul_integer(b, matrices).values[0];
  };
  if (b.rank(op[1]) == 1) return squeeze(b, with(1, 1), {-1});
  if (b.rank(op[0]) == 1) return squeeze(b, with(0, 0), {-2});
  ByteOperand x{b, op[0], op.optional(2)};
  const ByteOperand weights{b, op[1], op.optional(3)};
  // A vector has one for each row.
  if (x.zero_point != no_value && b.rank(x.zero_point) == 1) x.zero_point = unsqueeze(b, x.zero_point, {1});
  const Shape shape = b.shape(op[1]);
  const Index axis = shape.rank() - 2;
  require_support(shape.count() > 0, "empty matrices are unsupported");
  return centred_sums(
      b, x, weights, shape[axis],
      [&](ValueId input, ValueId w) { return matrix_product(b, input, w, false, ElementType::int32); },
      [&] {
        const ValueId sums = level_sums(b, weights.bytes, {shape.count({0, axis}), shape[axis], shape.channels()});
        return reshape(b, sums, shape.with(axis, 1));
      });
}

/// Padding stands for zero, so it has to be made of a zero point that the kernels do not know.
inline ValueId padded_with(Builder& b, ValueId x, ValueId zero_point, std::vector<AxisWindow>& window) {
  for (Index axis = 2; AxisWindow & along : window) {
    Values parts{x};
    const auto border = [&](Index width) { return broadcast_to(b, zero_point, b.shape(x).with(axis, width)); };
    if (along.before > 0) parts.insert(parts.begin(), border(std::exchange(along.before, 0)));
    if (along.after > 0) parts.push_back(border(std::exchange(along.after, 0)));
    if (parts.size() > 1) x = concatenate(b, parts, axis);
    ++axis;
  }
  return x;
}

inline Results op_conv_integer(Builder& b, const Op& op) {
  std::vector<AxisWindow> window = convolution_window(b, op, op[0], op[1]);
  const ValueId given = op.has(2) ? reshape(b, op[2], {}) : no_value;
  const bool is_late = given != no_value && !b.is_constant(given);
  const ByteOperand x{b, is_late ? padded_with(b, op[0], given, window) : op[0], given};
  ByteOperand weights{b, op[1], op.optional(3)};
  const Shape shape = b.shape(op[1]);
  const Index depth = shape.count({1, shape.rank()});
  if (weights.zero_point != no_value) weights.zero_point = along(b, weights.zero_point, 1, shape.rank());
  return centred_sums(
      b, x, weights, depth,
      [&](ValueId input, ValueId w) { return planar_convolution(b, input, w, no_value, window, ElementType::int32); },
      [&] {
        return along(b, level_sums(b, weights.bytes, {shape[0], depth, 1}), 1, shape.rank());
      });
}

/// The inputs are the two matrices, their scales, their zero points and a bias.
inline Results op_mat_mul_integer_to_float(Builder& b, const Op& op) {
  const ValueId sums = op_mat_mul_integer(b, op.on({op[0], op[1], op.optional(4), op.optional(5)})).values[0];
  const ValueId scales = multiply(b, b.rank(op[2]) == 1 && b.rank(op[0]) > 1 ? unsqueeze(b, op[2], {1}) : op[2], op[3]);
  return add(b, multiply(b, cast(b, sums, b.type(scales)), scales), op.optional(6));
}

inline Results op_dynamic_quantize_mat_mul(Builder& b, const Op& op) {
  const Values x = op_dynamic_quantize(b, op).values;
  return op_mat_mul_integer_to_float(b, op.on({x[0], op[1], x[1], op[2], x[2], op.optional(3), op.optional(4)}));
}

/// One direction's recurrent weights as int8 with their scales, [gates * units][units]. `no_value` unless they and
/// the bias are constants, and they have one zero point.
inline ValueId recurrent_bytes(Builder& b, const Op& op, Index direction) {
  for (const Index input : {2, 3, 10, 11}) {
    if (op.has(input) && !b.is_constant(op[input])) return no_value;
  }
  const Integers zero_points = b.integers(pick(b, op[11], 0, direction));
  const std::vector<double> stated = b.elements<double>(pick(b, op[10], 0, direction));
  std::vector<float> scales(stated.begin(), stated.end());
  const auto is_valid = [](float scale) { return is_valid_for<qi8>({scale, 0}); };
  if (std::ranges::count(zero_points, zero_points[0]) != std::ssize(zero_points) ||
      !std::ranges::all_of(scales, is_valid))
    return no_value;
  const ValueId levels = relabel(b, move_axis(b, pick(b, op[2], 0, direction), 0, 1), {{1}, {0}});
  const auto zero_point = static_cast<std::int32_t>(zero_points[0]) + level_shift(b.type(levels), ElementType::int8);
  std::vector<std::int32_t> zeros(scales.size(), zero_point);
  return relabel(b, bytes_as(b, levels, ElementType::int8), {std::move(scales), std::move(zeros), 0});
}

/// The weights are bytes, [direction][depth][gates * units]. Their scales and zero points are inputs 8 to 11, each for
/// a direction or for each of its columns. The sequence is quantised as a whole, and the hidden state in each step.
inline Results op_dynamic_quantize_lstm(Builder& b, const Op& op) {
  const Shape hidden = shape_of_rank(b, op[2], 3, "R");
  require_shape(b, op[1], hidden.with(1, dims_of_rank(b, op[0], 3, "the input")[2].fixed()), "W");
  for (Index input = 8; input < 12; ++input) {
    if (b.rank(op[input]) == 1) {
      require_shape(b, op[input], {hidden[0]}, "a scale or zero point");
    } else {
      require_shape(b, op[input], {hidden[0], hidden[2]}, "a scale or zero point");
    }
  }
  require_shape(b, op[2], hidden.with(2, 4 * hidden[1]), "R");
  RecurrentKind kind = lstm_kind();
  kind.byte_weights = recurrent_bytes;
  kind.make_step = [](Builder& builder, const Op& lstm, Direction& direction) {
    const auto own = [&](Index input) { return pick(builder, lstm[input], 0, direction.index); };
    direction.recall = [&lstm, weights = own(2), scales = own(10), zero_points = own(11)](Builder& in, ValueId state) {
      return op_dynamic_quantize_mat_mul(in, lstm.on({state, weights, scales, zero_points})).values[0];
    };
    return lstm_step(builder, lstm, direction);
  };
  kind.project = [](Builder& builder, const Op& lstm, ValueId x, const Direction& direction) {
    const auto own = [&](Index input) { return pick(builder, lstm[input], 0, direction.index); };
    return op_dynamic_quantize_mat_mul(builder, lstm.on({x, own(1), own(8), own(9), direction.input_bias})).values[0];
  };
  return recurrent_layer(b, op, kind);
}

inline constexpr Operator quantized_sum_operators[] = {
    {"ConvInteger", 2, 4, "T:byte U:byte T U", op_conv_integer, convolution_attributes},
    {"DynamicQuantizeLinear", 1, 1, "f32", op_dynamic_quantize},
    {"MatMulInteger", 2, 4, "T:byte U:byte T U", op_mat_mul_integer},
    {"com.microsoft.DynamicQuantizeLSTM", 12, 12, "f32 T:byte T f32 i32 f32*4 T f32 T", op_dynamic_quantize_lstm,
     "activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size "
     "input_forget"},
    {"com.microsoft.DynamicQuantizeMatMul", 3, 5, "f32 T:byte f32 T f32", op_dynamic_quantize_mat_mul},
    {"com.microsoft.MatMulIntegerToFloat", 4, 7, "T:byte U:byte V:f32|f16 V T U V", op_mat_mul_integer_to_float, "",
     Precision::single},
};

}  // namespace lapwing::detail::onnx
