#pragma once
// TensorFlow's matrix products, normalisations and quantisation.

#include <cmath>
#include <string>
#include <string_view>

#include "lapwing/formats/tensorflow/op.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/einsum.hpp"
#include "lapwing/graph/compose/levels.hpp"
#include "lapwing/graph/compose/normalization.hpp"

namespace lapwing::detail::tensorflow {

inline ValueId add_bias(Builder& b, ValueId x, ValueId bias, Index axis) {
  axis = b.axis(x, axis);
  if (b.rank(bias) != 1 || !b.symbols().is_equal(b.dims(bias)[0], b.dims(x)[axis]))
    fail(ErrorKind::invalid, "a bias of shape ", b.shape(bias), " does not fit axis ", axis, " of ", b.shape(x));
  return add(b, x, along(b, bias, axis, b.rank(x)));
}

inline Results op_bias_add(Builder& b, const Op& op) {
  return add_bias(b, op[0], op[1], op.has_channels_first() ? 1 : -1);
}

/// What TensorFlow's optimiser has moved into a layer, whose channels are last here. Its operands follow the layer's
/// two.
inline ValueId with_fused_operators(Builder& b, const Op& op, ValueId y) {
  Index next = 2;
  for (const std::string_view fused : op.attribute("fused_ops").parts) {
    if (fused == "BiasAdd") {
      y = add_bias(b, y, op[next++], -1);
    } else if (fused == "Relu" || fused == "Relu6") {
      y = clamp(b, y, fused == "Relu" ? relu : relu6);
    } else if (fused == "LeakyRelu") {
      y = leaky_relu(b, y, static_cast<double>(op.real("leakyrelu_alpha", 0.2F)));
    } else {
      require_support(fused == "Elu", "a fused ", fused, " is unsupported");
      y = unary(b, Function::elu, y);
    }
  }
  return y;
}

inline Results op_matmul(Builder& b, const Op& op) {
  const bool is_batched = op.type().starts_with("Batch");
  if (is_batched ? smaller(b.rank(op[0]), b.rank(op[1])) < 2 : b.rank(op[0]) != 2 || b.rank(op[1]) != 2)
    fail(ErrorKind::invalid, "it multiplies matrices, not the shapes ", b.shape(op[0]), " and ", b.shape(op[1]));
  const ValueId left = op.flag(is_batched ? "adj_x" : "transpose_a") ? move_axis(b, op[0], -1, -2) : op[0];
  return with_fused_operators(b, op, matrix_product(b, left, op[1], op.flag(is_batched ? "adj_y" : "transpose_b")));
}

inline Results op_einsum(Builder& b, const Op& op) {
  return Einsum{b, std::string{op.text("equation")}, op.inputs}.result();
}

/// With `is_training`, which is the default, the moments are the batch's own. Frozen graphs normalise instances that
/// way.
inline Results op_batch_norm(Builder& b, const Op& op) {
  const ValueId x = op[0];
  const Index axis = b.axis(x, op.has_channels_first() ? 1 : -1);
  const auto epsilon = static_cast<double>(op.real("epsilon", 1e-4F));
  if (!op.flag("is_training", true)) {
    const BatchNorm norm{b, op[1], op[2], op[3], op[4], epsilon};
    return {scale_and_shift(b, x, axis, norm.scale, norm.shift), op[3], op[4]};
  }
  Integers others = axes_between(0, b.rank(x));
  others.erase(others.begin() + axis);
  const ValueId centre = mean(b, x, others, true);
  const ValueId centred = subtract(b, x, centre);
  const ValueId variance = mean(b, multiply(b, centred, centred), others, false);
  const ValueId scale = divide(b, op[1], unary(b, Function::sqrt, plus(b, variance, epsilon)));
  const ValueId y = scale_and_shift(b, centred, axis, scale, op[2]);
  if (b.output_count() == 1) return y;
  require_support(op.real("exponential_avg_factor", 1) == 1, "updating the moving moments is unsupported");
  const auto terms = static_cast<double>(b.shape(x).count()) / static_cast<double>(larger<Index>(1, b.shape(x)[axis]));
  return {y, flat(b, centre), times(b, variance, terms / larger(1.0, terms - 1))};
}

/// The first form of it, in the Inception nets of 2015.
inline Results op_global_normalization(Builder& b, const Op& op) {
  const ValueId gain = op.flag("scale_after_normalization") ? op[4] : b.scalar(b.type(op[0]), 1);
  const BatchNorm norm{b, gain, op[3], op[1], op[2], static_cast<double>(op.real("variance_epsilon", 0))};
  return scale_and_shift(b, op[0], -1, norm.scale, norm.shift);
}

inline Results op_response_normalization(Builder& b, const Op& op) {
  const Index radius = op.integer("depth_radius", 5);
  return local_response(b, op[0], radius, radius, op.real("bias", 1), op.real("alpha", 1), op.real("beta", 0.5F));
}

inline Results op_softmax(Builder& b, const Op& op) {
  return op.type() == "Softmax" ? softmax(b, op[0], -1) : log_softmax(b, op[0], -1);
}

inline Results op_fake_quantize(Builder& b, const Op& op) {
  const Clamp range = op.has(2) ? Clamp{static_cast<float>(b.real(op[1])), static_cast<float>(b.real(op[2]))}
                                : Clamp{op.real("min", -6), op.real("max", 6)};
  // The range that training starts with.
  if (range.low == 0 && range.high == 0) return zeros(b, b.spec(op[0]));
  return fake_quantize(b, op[0], range, op.integer("num_bits", 8), op.flag("narrow_range"));
}

/// Graphs that were made smaller hold their weights like this.
inline Results op_dequantize(Builder& b, const Op& op) {
  require_support(op.integer("axis", -1) == -1, "a range for each channel is unsupported");
  require_support(op.element("dtype", float_code) == ElementType::float32, "only float32 results are supported");
  const LevelRange levels{b.type(op[0])};
  const auto lowest = static_cast<double>(levels.lowest);
  const auto highest = static_cast<double>(levels.highest);
  const double low = b.real(op[1]);
  const double high = b.real(op[2]);
  const ValueId x = cast(b, op[0], ElementType::float32);
  const std::string_view mode = op.text("mode", "MIN_COMBINED");
  if (mode == "SCALED") {
    const double least = lowest + (op.flag("narrow_range") ? 1 : 0);
    return times(b, x, lowest == 0 ? high / highest : larger(low / least, high / highest));
  }
  require(mode == "MIN_COMBINED" || mode == "MIN_FIRST", "there is no mode '", mode, "'");
  const double step = (high - low) / (highest - lowest);
  // This mode moves the range so that zero is a level.
  const double start = mode == "MIN_FIRST" && step != 0 ? std::round(low / step) * step : low;
  return plus(b, times(b, plus(b, x, -lowest), step), start);
}

inline constexpr Operator layer_operators[] = {
    {"BatchMatMul", 2, 2, "T:number", op_matmul, Precision::widened},
    {"BatchMatMulV2", 2, 2, "T:number", op_matmul, Precision::widened},
    {"BatchNormWithGlobalNormalization", 5, 5, "T:real", op_global_normalization, Precision::widened},
    {"BiasAdd", 2, 2, "T:number", op_bias_add, Precision::widened},
    {"BiasAddV1", 2, 2, "T:number", op_bias_add, Precision::widened},
    {"Dequantize", 3, 3, "byte|i16|u16|i32 f32", op_dequantize},
    {"Einsum", 1, any_number, "T:number", op_einsum, Precision::widened},
    {"FakeQuantWithMinMaxArgs", 1, 1, "f32", op_fake_quantize},
    {"FakeQuantWithMinMaxVars", 3, 3, "f32", op_fake_quantize},
    {"FusedBatchNorm", 5, 5, "real", op_batch_norm, Precision::single},
    {"FusedBatchNormV2", 5, 5, "real", op_batch_norm, Precision::single},
    {"FusedBatchNormV3", 5, 5, "real", op_batch_norm, Precision::single},
    {"LRN", 1, 1, "real", op_response_normalization, Precision::widened},
    {"LogSoftmax", 1, 1, "real", op_softmax, Precision::widened},
    {"MatMul", 2, 2, "T:number", op_matmul, Precision::widened},
    {"Softmax", 1, 1, "real", op_softmax, Precision::widened},
    {"_FusedMatMul", 2, any_number, "T:real", op_matmul, Precision::widened},
};

}  // namespace lapwing::detail::tensorflow
