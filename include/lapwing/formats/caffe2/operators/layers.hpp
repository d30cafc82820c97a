#pragma once
// Fully connected layers, matrix products, normalisation and softmax.

#include <optional>

#include "lapwing/formats/caffe2/op.hpp"

namespace lapwing::detail::caffe2 {

/// The axes from the argument's on count as one, in the input and in the weights.
inline ValueId connect(Builder& b, const Op& op, const std::optional<Format>& format) {
  const Shape input = b.shape(op[0]);
  const Index axis = b.axis(op[0], op.integer("axis", 1));
  const ValueId weights = flatten(b, op[1], b.axis(op[1], op.integer("axis_w", 1)));
  Integers vectors(input.begin(), input.begin() + axis);
  vectors.push_back(input.count({axis, input.rank()}));
  const ops::FullyConnected layer{.keep_axes = true, .transposed = op.type == "FCTransposed"};
  return fully_connected(b, reshape(b, op[0], shape_from(vectors)), weights, op[2], layer, format);
}

inline Values fc(Builder& b, const Op& op) { return {with_fused_relu(b, op, connect(b, op, {}))}; }

inline Values batch_mat_mul(Builder& b, const Op& op) {
  const ValueId left = op.flag("trans_a") && b.rank(op[0]) > 1 ? move_axis(b, op[0], -1, -2) : op[0];
  return {matrix_product(b, left, op[1], op.flag("trans_b"))};
}

inline Values mat_mul(Builder& b, const Op& op) {
  Op matrices = op;
  matrices.operands = {flatten(b, op[0], b.axis(op[0], op.integer("axis_a", 1))),
                       flatten(b, op[1], b.axis(op[1], op.integer("axis_b", 1)))};
  return batch_mat_mul(b, matrices);
}

inline Values spatial_bn(Builder& b, const Op& op) {
  require_inference(op);
  const BatchNorm norm{b, op[1], op[2], op[3], op[4], op.real("epsilon", 1e-5)};
  return {with_fused_relu(b, op, scale_and_shift(b, op[0], channel_axis(op), norm.scale, norm.shift))};
}

inline Values affine_channel(Builder& b, const Op& op) {
  return {scale_and_shift(b, op[0], channel_axis(op), op[1], op[2])};
}

inline Values elementwise_linear(Builder& b, const Op& op) {
  const ValueId rows = flatten(b, op[0], b.axis(op[0], op.integer("axis", 1)));
  return {reshape(b, scale_and_shift(b, rows, 1, op[1], op[2]), b.shape(op[0]))};
}

inline Values normalize_planes(Builder& b, const Op& op) {
  const Index rank = image_shape(b, op[0]).rank();
  const ValueId centred = subtract(b, op[0], along(b, op[1], 1, rank));
  return {divide(b, centred, along(b, op[2], 1, rank))};
}

inline Values normalize_groups(Builder& b, const Op& op, Index groups) {
  Values results = group_normalization(b, to_nchw(b, op, op[0]), groups, op.real("epsilon", 1e-5), op[1], op[2]);
  results[0] = from_nchw(b, op, results[0]);
  return results;
}

inline Values group_norm(Builder& b, const Op& op) { return normalize_groups(b, op, op.integer("group", 32)); }

inline Values instance_norm(Builder& b, const Op& op) {
  return normalize_groups(b, op, b.shape(op[0])[b.axis(op[0], channel_axis(op))]);
}

/// The other outputs are the means and the standard deviations.
inline Values layer_norm(Builder& b, const Op& op) {
  const Shape shape = b.shape(op[0]);
  const Index axis = b.axis(op[0], op.integer("axis", 1));
  const ops::LayerNorm layer{op.single("epsilon", 1e-5F)};
  const ValueId x = flatten(b, op[0], axis);
  const ValueId y = b.add(layer, op.flag("elementwise_affine") ? Values{x, op[1], op[2]} : Values{x});
  const auto [centre, inverse] = moments(b, op[0], axes_between(axis, shape.rank()), op.real("epsilon", 1e-5));
  const Shape rows = shape_from({shape.begin(), shape.begin() + axis + 1}).with(axis, 1);
  return {reshape(b, y, shape), reshape(b, centre, rows),
          reshape(b, with_number(b, Arithmetic::power, inverse, -1), rows)};
}

inline Values lrn(Builder& b, const Op& op) {
  const Index size = op.integer("size", 0);
  require(size > 0 && size % 2 == 1, "the size must be odd and positive, not ", size);
  const ValueId x = to_nhwc(b, op, op[0]);
  const float bias = op.single("bias", 1);
  const float alpha = op.single("alpha", 0) / static_cast<float>(size);
  return {from_nhwc(b, op, local_response(b, x, size / 2, size / 2, bias, alpha, op.single("beta", 0))),
          from_nhwc(b, op, local_energy(b, x, size / 2, size / 2, bias, alpha))};
}

inline Values normalize(Builder& b, const Op& op) { return {l2_normalize(b, op[0], op.integer("axis", -1), 1e-12)}; }

/// The axes from the argument's on count as one.
inline ValueId probabilities(Builder& b, const Op& op, const std::optional<Format>& format) {
  const ValueId rows = flatten(b, op[0], b.axis(op[0], op.integer("axis", 1)));
  return reshape(b, b.add(ops::Softmax{}, {rows}, format), b.shape(op[0]));
}

inline Values flat_softmax(Builder& b, const Op& op) { return {probabilities(b, op, {})}; }

/// The mask stays empty outside training.
inline Values dropout(Builder& b, const Op& op) {
  require_inference(op);
  return {op[0], zeros(b, {ElementType::boolean, {0}})};
}

inline constexpr Operator layer_operators[] = {
    {"AffineChannel", 3, 3, "T:real", affine_channel},
    {"BatchMatMul", 2, 2, "T:real", batch_mat_mul},
    {"Dropout", 1, 1, "real", dropout, Levels::kept},
    {"ElementwiseLinear", 3, 3, "T:real", elementwise_linear},
    {"FC", 3, 3, "T:real", fc},
    {"FCTransposed", 3, 3, "T:real", fc},
    {"GroupNorm", 3, 3, "T:real", group_norm},
    {"InstanceNorm", 3, 3, "T:real", instance_norm},
    {"LRN", 1, 1, "real", lrn},
    {"LayerNorm", 1, 3, "T:real", layer_norm},
    {"MatMul", 2, 2, "T:real", mat_mul},
    {"Normalize", 1, 1, "real", normalize},
    {"NormalizePlanarYUV", 3, 3, "T:real", normalize_planes},
    {"Softmax", 1, 1, "real", flat_softmax},
    {"SpatialBN", 5, 5, "real T:real", spatial_bn},
};

}  // namespace lapwing::detail::caffe2
