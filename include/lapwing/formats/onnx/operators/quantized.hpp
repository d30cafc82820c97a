#pragma once
// Quantising and dequantising, and the operators that take their operands' scales as inputs. Each of those is written
// as its float operator between the two conversions, which is its definition, and a pass finds the integer kernel.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lapwing/formats/onnx/operators/activations.hpp"
#include "lapwing/formats/onnx/operators/convolutions.hpp"
#include "lapwing/formats/onnx/operators/elementwise.hpp"
#include "lapwing/formats/onnx/operators/matrices.hpp"
#include "lapwing/formats/onnx/operators/pooling.hpp"
#include "lapwing/graph/compose/blocks.hpp"
#include "lapwing/graph/compose/bytes.hpp"

namespace lapwing::detail::onnx {

/// A scale and an optional zero point: for a whole tensor, for each index of an axis, or for each block along it.
struct Scales {
  ValueId scale = no_value;
  ValueId zero_point = no_value;
  Index axis = 1;
  Index block = 0;

  bool is_single(const Builder& b) const { return b.shape(scale).count() == 1 && block == 0; }

  void check(const Builder& b, ValueId x) const {
    require(is_real(b.type(scale)), "a scale must be real, not ", b.type(scale));
    const Index zero_points = zero_point == no_value ? 1 : b.shape(zero_point).count();
    require(zero_points == 1 || zero_points == b.shape(scale).count(), "there are ", zero_points, " zero points for ",
            b.shape(scale).count(), " scales");
    if (is_single(b)) return;
    const Dims dims = b.dims(x);
    const Index along = b.axis(x, axis);
    const Index extent = dims[along].fixed();
    if (block < 0 || b.dims(scale) != (block == 0 ? Dims{extent} : dims.with(along, ceil_div(extent, block))))
      fail(ErrorKind::invalid, "scales of shape ", b.shape(scale), " do not fit axis ", along, " of ", b.shape(x));
  }

  /// Whether they can be a tensor's quantisation. Any others are applied by arithmetic.
  bool are_plain(const Builder& b) const {
    if (!b.is_constant(scale) || (zero_point != no_value && !b.is_constant(zero_point))) return false;
    const std::vector<double> scales = b.elements<double>(scale);
    return scales.size() > 1 || (scales.size() == 1 && is_valid_for<qi8>({static_cast<float>(scales[0])}));
  }

  TensorQuantization quantization(const Builder& b, ValueId x) const {
    const auto stated = zero_point == no_value ? std::vector<std::int64_t>{0} : b.elements<std::int64_t>(zero_point);
    std::vector<float> scales;
    std::vector<std::int32_t> zero_points;
    for (const double each : b.elements<double>(scale)) {
      zero_points.push_back(static_cast<std::int32_t>(stated[scales.size() % stated.size()]));
      scales.push_back(static_cast<float>(each));
    }
    return {std::move(scales), std::move(zero_points), is_single(b) ? 0 : b.axis(x, axis), block};
  }

  /// With these scales, whichever of the three kinds they are.
  BlockLevels in_blocks(Builder& b, ValueId x) const {
    const Shape ones = Shape{}.extended_to(b.rank(x));
    // No axis is longer.
    Shape extents = shape_from(Integers(to_size(b.rank(x)), PTRDIFF_MAX));
    if (is_single(b)) return {x, scale, zero_point, extents};
    const Index at = b.axis(x, axis);
    const Shape grid = block == 0 ? ones.with(at, b.shape(scale).count()) : b.shape(scale);
    const bool has_each = zero_point != no_value && b.shape(zero_point).count() > 1;
    extents = block == 0 ? extents.with(at, 1) : ones.with(at, block);
    return {x, reshape(b, scale, grid), has_each ? reshape(b, zero_point, grid) : zero_point, extents};
  }

  /// The scale or the zero point of `in_blocks`, as floats that broadcast to `x`.
  ValueId spread(Builder& b, ValueId BlockLevels::*part, ValueId x) const {
    const BlockLevels stored = in_blocks(b, x);
    return spread_blocks(b, stored.*part, stored.block, b.dims(x));
  }
};

inline void require_levels(ElementType type) {
  require(is_integer(type) && element_bytes(type) <= 4, "levels must be integers of at most 32 bits, not ", type);
}

/// The integer operators take neither levels of 4 bits nor scales in blocks.
inline ops::Convert conversion_for(ElementType levels, const Scales& scales) {
  ops::Convert conversion = fusible_conversion;
  conversion.is_fusible = !is_sub_byte(levels) && scales.block == 0;
  return conversion;
}

inline ValueId dequantized(Builder& b, ValueId x, const Scales& scales) {
  scales.check(b, x);
  if (!is_byte_real(b.type(x))) require_levels(b.type(x));
  require(scales.zero_point == no_value || b.type(scales.zero_point) == b.type(x), "the zero point must be ",
          b.type(x));
  if (is_byte_real(b.type(x)) || !scales.are_plain(b)) return scale_blocks(b, scales.in_blocks(b, x));
  const ops::Convert conversion = conversion_for(b.type(x), scales);
  if (!conversion.is_fusible && encoding_of(b, scales.in_blocks(b, x)))
    return dequantize_blocks(b, scales.in_blocks(b, x));
  return b.add(conversion, {relabel(b, x, scales.quantization(b, x))}, ElementType::float32);
}

/// The result has the zero point's type, or else `type`. Like any tensor of the file, it carries no scale.
inline ValueId quantized(Builder& b, ValueId x, const Scales& scales, ElementType type) {
  scales.check(b, x);
  if (scales.zero_point != no_value) type = b.type(scales.zero_point);
  require_levels(type);
  x = cast(b, x, ElementType::float32);
  if (scales.are_plain(b))
    return relabel(b, b.add(conversion_for(type, scales), {x}, Format{type, scales.quantization(b, x)}), {});
  ValueId levels = unary(b, Function::nearest, divide(b, x, scales.spread(b, &BlockLevels::scales, x)));
  if (scales.zero_point != no_value) levels = add(b, levels, scales.spread(b, &BlockLevels::zero_points, x));
  const LevelRange range{type};
  return cast(b, clamp(b, levels, {static_cast<float>(range.lowest), static_cast<float>(range.highest)}), type);
}

inline Scales stated_scales(const Op& op) {
  return {op[1], op.optional(2), op.integer("axis", 1), op.integer("block_size", 0)};
}

inline ElementType output_type(const Op& op, ElementType fallback) {
  return op.integer("output_dtype", 0) == 0 ? fallback : op.type("output_dtype", fallback);
}

inline Results op_quantize(Builder& b, const Op& op) {
  const Scales scales = stated_scales(op);
  const ElementType type = op.has(2) ? b.type(op[2]) : output_type(op, ElementType::uint8);
  if (!is_byte_real(type)) return quantized(b, op[0], scales, type);
  // The zero point of floats is always 0.
  scales.check(b, op[0]);
  const ValueId x = cast(b, op[0], ElementType::float32);
  return cast_to(b, op, divide(b, x, scales.spread(b, &BlockLevels::scales, x)), type);
}

inline Results op_dequantize(Builder& b, const Op& op) {
  const ValueId reals = dequantized(b, op[0], stated_scales(op));
  const ElementType type = output_type(op, b.type(op[1]));
  // Weights that are rounded to 16 bits would have to exist as floats.
  return b.will_be_constant(reals) ? stored_as(b, reals, type) : cast(b, reals, type);
}

// The operators on levels. Scales that arrive at run time are waited for, so that the same kernels serve them.

inline Scales scales_at(const Builder& b, const Op& op, Index input, Index axis = 1) {
  b.contents(op[input]);
  if (op.has(input + 1)) b.contents(op[input + 1]);
  return {op[input], op.optional(input + 1), axis};
}

/// The real values of an input that its scale and its zero point follow.
inline ValueId reals_at(Builder& b, const Op& op, Index input, Index axis = 1) {
  return dequantized(b, op[input], scales_at(b, op, input + 1, axis));
}

/// `input` is that of the result's scale, and `like` that of a tensor of the result's type.
inline ValueId levels_of(Builder& b, const Op& op, const Results& reals, Index input, Index like = 0) {
  return quantized(b, reals.values[0], scales_at(b, op, input), b.type(op[like]));
}

/// A bias counts in steps of the input's scale times the weights'. Those are inputs 1 and 4.
inline ValueId real_bias(Builder& b, const Op& op, Index input) {
  if (!op.has(input)) return no_value;
  return dequantized(b, op[input], {flat(b, multiply(b, op[1], op[4])), no_value, -1});
}

inline Results op_qlinear_conv(Builder& b, const Op& op) {
  const bool is_nhwc = op.flag("channels_last");
  const ValueId x = reals_at(b, op, 0);
  const Values reals{is_nhwc ? channels_first(b, x) : x, reals_at(b, op, 3, 0), real_bias(b, op, 8)};
  const ValueId y = op_conv(b, op.on(reals)).values[0];
  return levels_of(b, op, is_nhwc ? channels_last(b, y) : y, 6);
}

inline Results op_qlinear_mat_mul(Builder& b, const Op& op) {
  const ValueId x = reals_at(b, op, 0, -2);
  return levels_of(b, op, matrix_product(b, x, reals_at(b, op, 3, -1)), 6);
}

/// With no scale for the result, that is real.
inline Results op_qgemm(Builder& b, const Op& op) {
  const Values reals{reals_at(b, op, 0), reals_at(b, op, 3, op.flag("transB") ? 0 : 1), real_bias(b, op, 6)};
  Op plain = op.on(reals);
  plain.attributes.erase("alpha");
  const ValueId y = times(b, op_gemm(b, plain).values[0], op.real("alpha", 1));
  return op.has(7) ? levels_of(b, op, y, 7) : y;
}

template <Arithmetic Kind>
Results op_qlinear_pair(Builder& b, const Op& op) {
  const ValueId x = reals_at(b, op, 0);
  return levels_of(b, op, pairwise(b, Kind, x, reals_at(b, op, 3)), 6);
}

/// For a float operator of one input.
template <Results (*Float)(Builder&, const Op&)>
Results op_qlinear(Builder& b, const Op& op) {
  const bool is_nhwc = op.flag("channels_last");
  const ValueId x = reals_at(b, op, 0);
  Op plain = op.on({is_nhwc ? channels_first(b, x) : x});
  plain.opset = op.integer("opset", 13);
  const ValueId y = Float(b, plain).values[0];
  return levels_of(b, op, is_nhwc ? channels_last(b, y) : y, 3);
}

inline Results op_qlinear_concat(Builder& b, const Op& op) {
  Values parts;
  for (Index input = 2; input < std::ssize(op.inputs); input += 3) parts.push_back(reals_at(b, op, input));
  return levels_of(b, op, concatenate(b, parts, op.integer("axis")), 0, 2);
}

inline Results op_qlinear_where(Builder& b, const Op& op) {
  const auto choice = [&](Index input) { return levels_of(b, op, reals_at(b, op, input), 7, 1); };
  const ValueId if_true = choice(1);
  return select(b, op[0], if_true, choice(4));
}

inline constexpr std::string_view quantize_attributes = "axis block_size output_dtype precision=0|1 saturate";
inline constexpr std::string_view qlinear_conv_attributes =
    "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID channels_last dilations group kernel_shape pads strides";

inline constexpr Operator quantized_operators[] = {
    {"DequantizeLinear", 2, 3, "T:f8|nibble|byte|i16|u16|i32 f32|f16 T", op_dequantize, "axis block_size output_dtype"},
    {"QLinearConv", 8, 9, "T:byte f32 T U:byte f32 U f32 byte i32", op_qlinear_conv, convolution_attributes},
    {"QLinearMatMul", 8, 8, "T:byte U:f32|f16 T V:byte U V U byte", op_qlinear_mat_mul},
    {"QuantizeLinear", 2, 3, "f32|f16|i32 f32|f16|i32 f8|nibble|byte|i16|u16", op_quantize, quantize_attributes},
    {"com.microsoft.DequantizeLinear", 2, 3, "T:nibble|byte|i16|u16|i32 f32|f16 T", op_dequantize, "axis"},
    {"com.microsoft.QGemm", 6, 9, "T:byte f32 T U:byte f32 U i32 f32 byte", op_qgemm, "alpha transA transB"},
    {"com.microsoft.QLinearAdd", 7, 8, "T:byte f32 T T f32 T f32 T", op_qlinear_pair<Arithmetic::add>},
    {"com.microsoft.QLinearAveragePool", 4, 5, "T:byte f32 T f32 T", op_qlinear<op_average_pool>,
     "auto_pad=|NOTSET|SAME_UPPER|SAME_LOWER|VALID ceil_mode channels_last count_include_pad kernel_shape pads "
     "strides"},
    {"com.microsoft.QLinearConcat", 5, any_number, "f32 T:byte * T f32 T", op_qlinear_concat, "axis"},
    {"com.microsoft.QLinearConv", 8, 9, "T:byte f32 T U:byte f32 U f32 byte i32", op_qlinear_conv,
     qlinear_conv_attributes},
    {"com.microsoft.QLinearGlobalAveragePool", 5, 5, "T:byte f32 T f32 T", op_qlinear<op_global_average>,
     "channels_last"},
    {"com.microsoft.QLinearLeakyRelu", 4, 5, "T:byte f32 T f32 T", op_qlinear<op_leaky_relu>, "alpha"},
    {"com.microsoft.QLinearMul", 7, 8, "T:byte f32 T T f32 T f32 T", op_qlinear_pair<Arithmetic::multiply>},
    {"com.microsoft.QLinearSigmoid", 4, 5, "T:byte f32 T f32 T", op_qlinear<mapped<Function::logistic>>},
    {"com.microsoft.QLinearSoftmax", 5, 5, "T:byte f32 T f32 T", op_qlinear<op_softmax>, "axis opset"},
    {"com.microsoft.QLinearWhere", 9, 9, "bool T:byte f32 T T f32 T f32 T", op_qlinear_where},
    {"com.microsoft.QuantizeLinear", 2, 3, "T:f32|f16 T nibble|byte|i16|u16", op_quantize, "axis"},
};

}  // namespace lapwing::detail::onnx
