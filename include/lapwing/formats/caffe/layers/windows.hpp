#pragma once
// Convolution, its transpose, pooling and resizing: the layers that work on images.

#include <string>
#include <vector>

#include "lapwing/formats/caffe/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/layers.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/ops/deconvolution.hpp"
#include "lapwing/ops/resize.hpp"

namespace lapwing::detail::caffe {

/// A size for each axis of an image: from `NAME_h` and `NAME_w`, or from a list of one for all or one for each.
inline Integers window_sizes(const Op& op, const std::string& name, Index axes, Index least) {
  Integers sizes = op.integers(name == "kernel" ? "kernel_size" : name);
  if (op.states(name + "_h") || op.states(name + "_w")) {
    require(axes == 2, name, "_h and ", name, "_w are for images of 2 axes");
    sizes = {op.integer(name + "_h", 0), op.integer(name + "_w", 0)};
  }
  require(!sizes.empty() || name != "kernel", "it needs kernel_size, or kernel_h and kernel_w");
  if (sizes.size() <= 1) sizes.resize(to_size(axes), sizes.empty() ? least : sizes[0]);
  require(std::ssize(sizes) == axes, name, " needs 1 or ", axes, " entries, not ", sizes.size());
  for (const Index size : sizes) {
    require(size >= least && size <= most_window_pixels, name, " must be from ", least, " to ", most_window_pixels,
            ", not ", size);
  }
  return sizes;
}

inline std::vector<PoolAxis> window_of_layer(const Builder& b, const Op& op) {
  const Index axes = b.rank(b.input()) - 2;
  if (axes < 1) fail(ErrorKind::invalid, "a bottom of shape ", b.shape(b.input()), " is no image");
  require_support(op.axis(b) == 1, "channels on another axis than 1 are unsupported");
  const Integers taps = window_sizes(op, "kernel", axes, 1);
  const Integers strides = window_sizes(op, "stride", axes, 1);
  const Integers dilations = window_sizes(op, "dilation", axes, 1);
  const Integers pads = window_sizes(op, "pad", axes, 0);
  std::vector<PoolAxis> window;
  for (std::size_t axis = 0; axis < taps.size(); ++axis)
    window.push_back({taps[axis], {strides[axis], dilations[axis], pads[axis], pads[axis]}});
  return window;
}

/// Its `before` and `after` crop the output.
inline ValueId deconvolve(Builder& b, ValueId x, ValueId weights, ValueId bias, const std::vector<AxisWindow>& window,
                          Index groups) {
  x = channels_last(b, x);
  weights = transposed_weights(b, weights, groups);
  if (window.size() != 2) return channels_first(b, spread_convolution(b, x, weights, bias, window));
  WindowOptions options = window_of(window[0], window[1]);
  options.groups = groups;
  return channels_first(b, b.add(ops::Deconvolution{options}, {x, weights, bias}));
}

/// Also its transpose, and the forks' depthwise layers, which need not state their groups. Each bottom gives a top.
inline Values convolution_layer(Builder& b, const Op& op) {
  const std::vector<PoolAxis> axes = window_of_layer(b, op);
  const bool is_transposed = op.type == "Deconvolution";
  const Index inputs = channels_of(b, b.input());
  const Index outputs = op.positive("num_output");
  const Index groups = op.positive("group", is_transposed || op.type == "Convolution" ? 1 : inputs);
  require(inputs % groups == 0 && outputs % groups == 0, inputs, " input channels and ", outputs,
          " output channels cannot form ", groups, " groups");
  Integers extents = is_transposed ? Integers{inputs, outputs / groups} : Integers{outputs, inputs / groups};
  std::vector<AxisWindow> window;
  for (const PoolAxis& along : axes) {
    extents.push_back(along.taps);
    window.push_back(along.window);
  }
  const bool has_bias = op.flag("bias_term", true);
  op.require_blobs(b, has_bias ? 2 : 1);
  const ValueId weights = op.blob(b, 0, extents);
  const ValueId bias = has_bias ? op.blob(b, 1, {outputs}) : no_value;
  Values tops = op.all_bottoms(b);
  for (ValueId& x : tops) {
    require(b.rank(x) == b.rank(b.input()) && channels_of(b, x) == inputs, "its bottoms must have one shape");
    x = is_transposed ? deconvolve(b, x, weights, bias, window, groups)
                      : planar_convolution(b, x, weights, bias, window);
  }
  return tops;
}

/// Each tap of each channel becomes a channel.
inline Values im2col_layer(Builder& b, const Op& op) {
  std::vector<PoolAxis> window = window_of_layer(b, op);
  check_pool(b.shape(channels_last(b, b.input())), window);
  ValueId x = channels_first(b, take_padding(b, channels_last(b, b.input()), window, true));
  for (Index axis = 2; const PoolAxis& along : window) {
    const Shape shape = b.shape(x);
    const Index places = along.places(shape[axis]);
    Values taps;
    for (Index tap = 0; tap < along.taps; ++tap)
      taps.push_back(slice(b, x, axis, tap * along.window.dilation, places, along.window.stride));
    x = reshape(b, stack(b, taps, 2), shape.with(1, shape[1] * along.taps).with(axis, places));
    ++axis;
  }
  return {x};
}

inline Pooling pooling_method(const Op& op) {
  const Index method = op.integer("pool", 0);
  require_support(method == 0 || method == 1, "only MAX and AVE pooling are supported");
  return method == 0 ? Pooling::maximum : Pooling::average;
}

/// The tops of a pooling layer: the second holds the place of each maximum within its image.
inline Values pooled(Builder& b, Pooling pooling, std::vector<PoolAxis> window, bool rounds_up, bool gives_places) {
  const Shape shape = b.shape(b.input());
  const Integers extents{shape.begin() + 2, shape.end()};
  bool is_padded = false;
  for (const PoolAxis& along : window) is_padded |= along.window.before > 0;
  Integers counts;
  for (const PoolAxis& along : window) {
    require(along.window.before < along.taps, "the padding must be less than the kernel");
    counts.push_back(along.places_rounded(extents[counts.size()], rounds_up, is_padded));
  }
  const ValueId y = channels_first(b, pool_to(b, pooling, channels_last(b, b.input()), window, counts, true));
  if (!gives_places || pooling != Pooling::maximum) return {y};
  for (std::size_t axis = 0; axis < window.size(); ++axis) window[axis].pad_for(counts[axis], extents[axis]);
  return {y, cast(b, reshape(b, maximum_places(b, b.input(), window), b.shape(y)), ElementType::float32)};
}

inline Values pooling_layer(Builder& b, const Op& op) {
  const Pooling pooling = pooling_method(op);
  const bool gives_places = b.output_count() > 1;
  if (!op.flag("global_pooling")) {
    const bool rounds_up = op.flag("ceil_mode", op.integer("round_mode", 0) == 0);
    return pooled(b, pooling, window_of_layer(b, op), rounds_up, gives_places);
  }
  const Integers axes = axes_between(b.axis(b.input(), 2), b.rank(b.input()));
  if (pooling == Pooling::average) return {mean(b, b.input(), axes, true)};
  std::vector<PoolAxis> whole;
  for (const Index axis : axes) whole.push_back({b.shape(b.input())[axis]});
  return pooled(b, pooling, whole, false, gives_places);
}

/// Pools into 1, 2, 4 and so on bins along each axis.
inline Values spp_layer(Builder& b, const Op& op) {
  const Shape shape = shape_of_rank(b, b.input(), 4, "the bottom");
  const Index levels = op.positive("pyramid_height");
  require(levels <= 16 && shape.count() > 0, "a pyramid of ", levels, " levels does not fit ", shape);
  Values parts;
  for (Index bins = 1; std::ssize(parts) < levels; bins *= 2) {
    std::vector<PoolAxis> window;
    for (const Index extent : {shape[2], shape[3]}) {
      const Index taps = ceil_div(extent, bins);
      const Index padding = (taps * bins - extent + 1) / 2;
      window.push_back({taps, {taps, 1, padding, padding}});
    }
    const ValueId level = pooled(b, pooling_method(op), window, true, false)[0];
    if (levels == 1) return {level};
    parts.push_back(flatten(b, level, 1));
  }
  return {concatenate(b, parts, 1)};
}

inline ValueId resized(Builder& b, ValueId x, const ops::Resize& resize, const Integers& extents) {
  return channels_first(b, b.add(resize, {channels_last(b, x), b.list(extents)}));
}

/// DeepLab's and PSPNet's bilinear resize, whose factors count the gaps between pixels. Its padding can only crop.
inline Values interp_layer(Builder& b, const Op& op) {
  const Shape whole = shape_of_rank(b, b.input(), 4, "the bottom");
  const Index before = op.integer("pad_beg", 0);
  const Index after = op.integer("pad_end", 0);
  const Index least = smaller(whole[2], whole[3]);
  require(before <= 0 && after <= 0 && before > -least && after > -least - before, "a padding of ", before, " and ",
          after, " does not crop ", whole);
  const ValueId x = pad(b, b.input(), {0, 0, before, before}, {0, 0, after, after});
  Integers extents{op.integer("height", 0), op.integer("width", 0)};
  for (Index axis = 2; Index & extent : extents) {
    if (op.bottoms == 2) extent = shape_of_rank(b, b.input(1), 4, "the second bottom")[axis];
    if (extent == 0) {
      require(op.states("zoom_factor") || op.states("shrink_factor"), "it needs a factor, or a height and a width");
      const Index gaps = (b.shape(x)[axis] - 1) / op.positive("shrink_factor", 1);
      extent = stated_shape(b, {gaps, op.positive("zoom_factor", 1)}).count() + 1;
    }
    ++axis;
  }
  return {resized(b, x, {Interpolation::bilinear, Alignment::corners}, extents)};
}

/// With one bottom it is YOLO's, which repeats pixels. With two it is SegNet's, which puts maxima back in their places.
inline Values upsample_layer(Builder& b, const Op& op) {
  const Shape shape = shape_of_rank(b, b.input(), 4, "the bottom");
  const Index scale = op.positive("scale", op.bottoms == 2 ? 2 : 1);
  const Integers extents{op.integer("upsample_h", stated_shape(b, {shape[2], scale}).count()),
                         op.integer("upsample_w", stated_shape(b, {shape[3], scale}).count())};
  if (op.bottoms == 1) return {resized(b, b.input(), {Interpolation::nearest, Alignment::half_pixel}, extents)};
  require_shape(b, b.input(1), shape, "the second bottom");
  const Shape result = stated_shape(b, {shape[0], shape[1], extents[0], extents[1]});
  const ValueId blank =
      broadcast_to(b, b.scalar(ElementType::float32, 0), {result.count({0, 2}), result.count({2, 4})});
  const ValueId places = cast(b, flatten(b, b.input(1), 2), ElementType::int32);
  return {reshape(b, scatter_elements(b, blank, places, flatten(b, b.input(), 2), 1), result)};
}

}  // namespace lapwing::detail::caffe
