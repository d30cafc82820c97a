#pragma once
// TensorFlow's convolutions and pooling. Their lists have an entry for each axis, in the order of `data_format`, while
// filters always have their taps first.

#include <string_view>
#include <vector>

#include "lapwing/formats/tensorflow/operators/images.hpp"
#include "lapwing/formats/tensorflow/operators/layers.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/graph/compose/strided.hpp"
#include "lapwing/ops/deconvolution.hpp"

namespace lapwing::detail::tensorflow {

inline Index spatial_axes(const Op& op) { return op.type().find("3D") == std::string_view::npos ? 2 : 3; }

/// The entries of the spatial axes, `width` for each. Those of the batch and the channels must be `neutral`.
inline Integers spatial_part(const Op& op, const Integers& list, std::string_view role, Index neutral = 1,
                             Index width = 1) {
  const Index axes = spatial_axes(op);
  require(std::ssize(list) == (axes + 2) * width, role, " needs ", (axes + 2) * width, " entries, not ", list.size());
  const Index first = op.has_channels_first() ? 2 : 1;
  Integers part;
  for (Index place = 0; const Index entry : list) {
    const bool is_spatial = is_below(place++ / width - first, axes);
    require_support(is_spatial || entry == neutral, role, " along the batch or the channels is unsupported");
    require(entry >= neutral && entry <= most_window_pixels, role, " must be from ", neutral, " to ",
            most_window_pixels);
    if (is_spatial) part.push_back(entry);
  }
  return part;
}

/// Over an image of that shape with its channels last. `taps` starts with an extent for each spatial axis.
inline std::vector<AxisWindow> window_for(const Op& op, const Shape& image, const Shape& taps,
                                          const Integers& strides) {
  const Index axes = spatial_axes(op);
  require(image.rank() == axes + 2, "the input needs ", axes + 2, " axes, not the shape ", image);
  const Integers steps = spatial_part(op, strides, "strides");
  const Integers listed = op.integers("dilations");
  const Integers dilations = listed.empty() ? Integers(to_size(axes), 1) : spatial_part(op, listed, "dilations");
  const std::string_view padding = op.text("padding");
  require(padding == "SAME" || padding == "VALID" || padding == "EXPLICIT", "there is no padding '", padding, "'");
  const Integers amounts = padding == "EXPLICIT"
                               ? spatial_part(op, op.integers("explicit_paddings"), "explicit_paddings", 0, 2)
                               : Integers(to_size(2 * axes));
  std::vector<AxisWindow> window;
  for (std::size_t axis = 0; axis < steps.size(); ++axis) {
    AxisWindow along{steps[axis], dilations[axis], amounts[2 * axis], amounts[2 * axis + 1]};
    if (padding == "SAME") along.pad_same(image[std::ssize(window) + 1], taps[std::ssize(window)]);
    window.push_back(along);
  }
  return window;
}

/// With channels last. The weights are packed as they lie.
inline ValueId convolved(Builder& b, const Op& op, ValueId x, ValueId filter) {
  const Shape taps = shape_of_rank(b, filter, spatial_axes(op) + 2, "the filter");
  const std::vector<AxisWindow> window = window_for(op, b.shape(x), taps, op.integers("strides"));
  if (window.size() == 3) return convolution(b, x, move_axis(b, filter, -1, 0), no_value, window);
  const WindowOptions options = window_of(window[0], window[1]);
  if (op.type() != "DepthwiseConv2dNative")
    return b.add(ops::Convolution{.options = options, .order = WeightOrder::taps_inputs_outputs}, {x, filter});
  require(taps[2] == b.shape(x)[3], "a filter of shape ", taps, " does not fit ", b.shape(x)[3], " channels");
  return b.add(ops::Convolution{options, true}, {x, reshape(b, filter, {1, taps[0], taps[1], taps[2] * taps[3]})});
}

inline Results op_convolution(Builder& b, const Op& op) {
  return from_nhwc(b, op, with_fused_operators(b, op, convolved(b, op, to_nhwc(b, op, op[0]), op[1])));
}

/// As optimize_for_inference joins them.
inline Results op_padded_convolution(Builder& b, const Op& op) {
  const Index filter = std::ssize(op.inputs) - 1;
  const Alignment alignment = op.flag("resize_align_corners") ? Alignment::corners : Alignment::origin;
  const ValueId x = filter == 2 ? op[0] : b.add(ops::Resize{Interpolation::bilinear, alignment}, {op[0], op[1]});
  return convolved(b, op, mirror_pad(b, x, b.integers(op[filter - 1]), op.text("mode") == "SYMMETRIC"), op[filter]);
}

/// The transpose of the convolution of a tensor whose shape is the first input.
inline Results op_backprop_input(Builder& b, const Op& op) {
  const Index rank = spatial_axes(op) + 2;
  const Shape taps = shape_of_rank(b, op[1], rank, "the filter");
  const ValueId x = to_nhwc(b, op, op[2]);
  const Shape input = shape_of_rank(b, x, rank, "the input");
  Integers sizes = b.integers(op[0]);
  if (std::ssize(sizes) == rank - 2) {
    sizes.insert(sizes.begin(), input[0]);
    sizes.push_back(taps[rank - 2]);
  } else if (op.has_channels_first() && sizes.size() > 2) {
    std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  }
  const Shape wanted = stated_shape(b, sizes);
  require(wanted.rank() == rank && wanted[0] == input[0], "an input of shape ", input, " cannot give the shape ",
          wanted);
  require_support(wanted.channels() == taps[rank - 2], "groups are unsupported");
  std::vector<AxisWindow> window = window_for(op, wanted, taps, op.integers("strides"));
  for (Index axis = 1; const AxisWindow& along : window) {
    require(PoolAxis{taps[axis - 1], along}.places(wanted[axis]) == input[axis], "an input of shape ", input,
            " cannot give the shape ", wanted);
    ++axis;
  }
  const ValueId weights = move_axis(b, op[1], -2, 0);
  if (rank == 4) {
    const ops::Deconvolution layer{window_of(window[0], window[1])};
    return from_nhwc(b, op, b.add(layer, {x, weights, no_value, b.list(wanted)}));
  }
  window = transposed_window(window, op.text("padding") == "SAME", input, b.shape(weights), wanted);
  return from_nhwc(b, op, spread_convolution(b, x, weights, no_value, window));
}

inline Results op_pool(Builder& b, const Op& op) {
  const ValueId x = to_nhwc(b, op, op[0]);
  const Shape taps = shape_from(spatial_part(op, op.has(2) ? b.integers(op[1]) : op.integers("ksize"), "ksize"));
  std::vector<PoolAxis> axes;
  for (const AxisWindow& along :
       window_for(op, b.shape(x), taps, op.has(2) ? b.integers(op[2]) : op.integers("strides")))
    axes.push_back({taps[std::ssize(axes)], along});
  return from_nhwc(b, op, pool(b, op.type().starts_with("Max") ? Pooling::maximum : Pooling::average, x, axes));
}

inline constexpr Operator window_operators[] = {
    {"AvgPool", 1, 1, "real", op_pool, Precision::widened},
    {"AvgPool3D", 1, 1, "real", op_pool, Precision::widened},
    {"Conv2D", 2, 2, "T:real", op_convolution, Precision::single},
    {"Conv2DBackpropInput", 3, 3, "index T:real", op_backprop_input, Precision::single},
    {"Conv3D", 2, 2, "T:real", op_convolution, Precision::single},
    {"Conv3DBackpropInputV2", 3, 3, "index T:real", op_backprop_input, Precision::single},
    {"DepthwiseConv2dNative", 2, 2, "T:real", op_convolution, Precision::single},
    {"FusedPadConv2D", 3, 3, "T:real index T", op_padded_convolution, Precision::single},
    {"FusedResizeAndPadConv2D", 4, 4, "T:real index index T", op_padded_convolution, Precision::single},
    {"MaxPool", 1, 1, "number", op_pool, Precision::widened},
    {"MaxPool3D", 1, 1, "real", op_pool, Precision::widened},
    {"MaxPoolV2", 3, 3, "number index", op_pool, Precision::widened},
    {"_FusedConv2D", 2, any_number, "T:real", op_convolution, Precision::single},
};

}  // namespace lapwing::detail::tensorflow
