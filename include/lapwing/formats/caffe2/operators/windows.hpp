#pragma once
// Convolution, its transpose, pooling and padding: the operators that place a window on an image.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/formats/caffe2/op.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/ops/deconvolution.hpp"

namespace lapwing::detail::caffe2 {

/// The values of `legacy_pad`.
enum class LegacyPadding : std::uint8_t { stated, valid, same, caffe_pooling };

inline LegacyPadding legacy_padding(const Op& op) {
  const Index number = op.integer("legacy_pad", 0);
  require(number >= 0 && number <= 3, "legacy_pad must be from 0 to 3, not ", number);
  return static_cast<LegacyPadding>(number);
}

/// The list `strides`, the single `stride`, or `stride_h` and `stride_w`; likewise for other keys. As in Caffe2, those
/// with a suffix count only if all are there. With none, every entry is `usual`.
inline Integers window_sizes(const Op& op, const std::string& key, std::size_t count, Index usual,
                             bool may_crop = false) {
  const Index least = may_crop ? -most_window_pixels : usual;
  Integers sizes = op.integers(key + "s");
  Integers named;
  const std::string suffixes = key == "pad" ? "tlbr" : "hw";
  for (const char suffix : suffixes) {
    if (op.states(key + '_' + suffix)) named.push_back(op.integer(key + '_' + suffix, 0));
  }
  if (named.size() == suffixes.size()) sizes = named;
  if (op.states(key) || sizes.empty()) sizes.assign(count, op.integer(key, usual));
  require(sizes.size() == count, key, "s needs ", count, " entries, not ", sizes.size());
  for (const Index size : sizes) {
    require(size >= least && size <= most_window_pixels, key, " must be from ", least, " to ", most_window_pixels,
            ", not ", size);
  }
  return sizes;
}

inline bool states_kernel(const Op& op) { return op.states("kernel") || op.states("kernels") || op.states("kernel_h"); }

/// The extents of an image or of a filter, without the first axis and the channels.
inline Integers image_extents(const Builder& b, const Op& op, ValueId x) {
  const Shape shape = b.shape(x);
  require(shape.rank() >= 3, "a tensor of shape ", shape, " is no image");
  const Index first = op.has_channels_last() ? 1 : 2;
  return {shape.begin() + first, shape.begin() + first + shape.rank() - 2};
}

/// Padding is negative where SAME's windows skip the first pixels.
inline std::vector<PoolAxis> placed_window(const Op& op, const Integers& extents, const Integers& taps) {
  const std::size_t axes = extents.size();
  require(taps.size() == axes, "a window of ", taps.size(), " axes does not fit an image of ", axes);
  const Integers strides = window_sizes(op, "stride", axes, 1);
  const Integers dilations = window_sizes(op, "dilation", axes, 1);
  const Integers pads = window_sizes(op, "pad", 2 * axes, 0);
  std::vector<PoolAxis> window;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    PoolAxis along{taps[axis], {strides[axis], dilations[axis], pads[axis], pads[axes + axis]}};
    AxisWindow& placed = along.window;
    const Index extent = extents[axis];
    const auto padding_for = [&](Index places) { return (places - 1) * placed.stride + along.span() - extent; };
    if (legacy_padding(op) == LegacyPadding::valid) {
      placed.before = placed.after = 0;
    } else if (legacy_padding(op) == LegacyPadding::same) {
      const Index total = padding_for(ceil_div(extent, placed.stride));
      placed.before = total / 2;
      placed.after = larger<Index>(0, total - placed.before);
    } else if (legacy_padding(op) == LegacyPadding::caffe_pooling) {
      Index places = 1 - floor_div(along.span() - extent - 2 * placed.before, placed.stride);
      if (placed.before > 0 && (places - 1) * placed.stride >= extent + placed.before) --places;
      placed.after = larger<Index>(0, padding_for(places) - placed.before);
    }
    window.push_back(along);
  }
  return window;
}

inline Integers filter_taps(const Builder& b, const Op& op) {
  const Integers taps = image_extents(b, op, op[1]);
  require(!states_kernel(op) || window_sizes(op, "kernel", taps.size(), 1) == taps,
          "the kernel's size does not fit weights of shape ", b.shape(op[1]));
  return taps;
}

inline ValueId convolve(Builder& b, const Op& op, const std::optional<Format>& format) {
  std::vector<PoolAxis> axes = placed_window(op, image_extents(b, op, op[0]), filter_taps(b, op));
  const Index channels = b.axis(op[0], channel_axis(op));
  require(b.shape(op[0])[channels] == b.shape(op[1])[channels] * op.integer("group", 1), "weights of shape ",
          b.shape(op[1]), " in ", op.integer("group", 1), " groups do not fit an ", op.text("order", "NCHW"),
          " input of shape ", b.shape(op[0]));
  const bool skips = std::ranges::any_of(axes, [](const PoolAxis& along) { return along.window.before < 0; });
  const ValueId x = skips ? from_nhwc(b, op, take_padding(b, to_nhwc(b, op, op[0]), axes, false)) : op[0];
  std::vector<AxisWindow> window;
  for (const PoolAxis& along : axes) window.push_back(along.window);
  return (op.has_channels_last() ? convolution : planar_convolution)(b, x, op[1], op.optional(2), window, format);
}

inline ValueId deconvolve(Builder& b, const Op& op, const std::optional<Format>& format) {
  image_shape(b, op[0]);
  require(filter_taps(b, op).size() == 2, "the weights must have 4 axes, not the shape ", b.shape(op[1]));
  const Integers strides = window_sizes(op, "stride", 2, 1);
  const Integers extra = window_sizes(op, "adj", 2, 0);
  const Integers crop = legacy_padding(op) == LegacyPadding::stated ? window_sizes(op, "pad", 4, 0) : Integers(4);
  const WindowOptions options{.stride = {strides[0], strides[1]},
                              .padding = {crop[0], crop[1], crop[2], crop[3]},
                              .groups = op.integer("group", 1),
                              .adjustment = {extra[0], extra[1]}};
  const ValueId weights = transposed_weights(b, to_nchw(b, op, op[1]), options.groups);
  return from_nhwc(b, op, b.add(ops::Deconvolution{options}, {to_nhwc(b, op, op[0]), weights, op.optional(2)}, format));
}

inline Values conv(Builder& b, const Op& op) { return {with_fused_relu(b, op, convolve(b, op, {}))}; }
inline Values conv_transpose(Builder& b, const Op& op) { return {deconvolve(b, op, {})}; }

inline std::vector<PoolAxis> pool_window(const Builder& b, const Op& op) {
  const Integers extents = image_extents(b, op, op[0]);
  std::vector<PoolAxis> whole;
  for (const Index extent : extents) whole.push_back({extent});
  if (op.flag("global_pooling")) return whole;
  require(states_kernel(op), "it needs a kernel's size, or global_pooling");
  return placed_window(op, extents, window_sizes(op, "kernel", extents.size(), 1));
}

inline Integers pixel_axes(const Builder& b, const Op& op) {
  const Index first = op.has_channels_last() ? 1 : 2;
  return axes_between(first, first + std::ssize(image_extents(b, op, op[0])));
}

inline ValueId pooled(Builder& b, const Op& op, Pooling pooling, bool counts_padding) {
  std::vector<PoolAxis> window = pool_window(b, op);
  const ValueId x = take_padding(b, to_nhwc(b, op, op[0]), window, counts_padding);
  return from_nhwc(b, op, pool(b, pooling, x, window));
}

inline Values max_pool(Builder& b, const Op& op) {
  if (op.flag("global_pooling") && b.rank(op[0]) > 4)
    return {reduce(b, Arithmetic::maximum, op[0], pixel_axes(b, op), true)};
  return {with_fused_relu(b, op, pooled(b, op, Pooling::maximum, false))};
}

inline Values average_pool(Builder& b, const Op& op) {
  const bool is_global = op.flag("global_pooling");
  return {with_fused_relu(b, op,
                          is_global ? mean(b, op[0], pixel_axes(b, op), true)
                                    : pooled(b, op, Pooling::average, op.flag("count_include_pad")))};
}

inline Values lp_pool(Builder& b, const Op& op) {
  return {from_nhwc(b, op, norm_pool(b, to_nhwc(b, op, op[0]), pool_window(b, op), op.real("p", 2)))};
}

inline Values pad_image(Builder& b, const Op& op) {
  image_shape(b, op[0]);
  const Integers pads = window_sizes(op, "pad", 4, 0, true);
  const Integers before{0, pads[0], pads[1], 0};
  const Integers after{0, pads[2], pads[3], 0};
  const ValueId x = to_nhwc(b, op, op[0]);
  const std::string mode = op.text("mode", "constant");
  require(mode == "constant" || mode == "reflect" || mode == "edge", "the mode '", mode,
          "' is not constant, reflect or edge");
  if (mode != "constant")
    return {from_nhwc(b, op, extend(b, x, before, after, mode == "edge" ? BorderRule::edge : BorderRule::reflect))};
  const double value = op.real("value", 0);
  return {from_nhwc(b, op, pad(b, x, before, after, value == 0 ? no_value : b.scalar(b.type(x), value)))};
}

inline constexpr Operator window_operators[] = {
    {"AveragePool", 1, 1, "real", average_pool},
    {"AveragePool1D", 1, 1, "real", average_pool},
    {"AveragePool2D", 1, 1, "real", average_pool},
    {"AveragePool3D", 1, 1, "real", average_pool},
    {"Conv", 2, 3, "T:real", conv},
    {"Conv1D", 2, 3, "T:real", conv},
    {"Conv2D", 2, 3, "T:real", conv},
    {"Conv3D", 2, 3, "T:real", conv},
    {"ConvRelu", 2, 3, "T:real", conv},
    {"ConvTranspose", 2, 3, "T:real", conv_transpose},
    {"LpPool", 1, 1, "real", lp_pool},
    {"MaxPool", 1, 1, "real", max_pool},
    {"MaxPool1D", 1, 1, "real", max_pool},
    {"MaxPool2D", 1, 1, "real", max_pool},
    {"MaxPool3D", 1, 1, "real", max_pool},
    {"PadImage", 1, 1, "real", pad_image},
};

}  // namespace lapwing::detail::caffe2
