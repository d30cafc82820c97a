#pragma once
// A tensor as a picture to look at: an image, or a mask with a colour for each class.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "lapwing/io/preprocessing.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {

enum class PictureKind : std::uint8_t { image, mask };

struct RenderOptions {
  /// By default, plain integers wider than a byte are a mask's classes, 1, 3 or 4 channels are an image, and any other
  /// count are the scores of a mask's classes.
  std::optional<PictureKind> kind = {};
  /// By default, the channels are along the shorter of the two axes that could hold them.
  std::optional<ImageLayout> layout = {};
};

struct Rendering {
  Image image;
  std::string description;
};

namespace detail {

/// The axes before the last three all count pictures. Without a channel axis, there is one channel.
inline PictureAxes rendered_axes(const TensorSpec& spec, std::optional<ImageLayout> layout, bool holds_classes) {
  const Shape& shape = spec.shape;
  require(shape.rank() >= 2 && shape.count() > 0 && is_number(spec.type), to_string(spec), " is no picture");
  const Index last = shape.rank() - 1;
  const bool is_flat = shape.rank() == 2 || (holds_classes ? shape[last] > 1 : shape.rank() == 3 && shape[0] == 1);
  if (is_flat) return {shape.count({0, last - 1}), {shape[last - 1], shape[last]}, 1, false};
  const Index pictures = shape.count({0, last - 2});
  const bool planar =
      !holds_classes && (layout ? layout == ImageLayout::nchw : shape[last - 2] < shape[last] && shape[last] > 4);
  if (planar) return {pictures, {shape[last - 1], shape[last]}, shape[last - 2], true};
  return {pictures, {shape[last - 2], shape[last - 1]}, shape[last], false};
}

/// The offset of a channel of a pixel, where pixels count on through all pictures.
inline Index offset_of(const PictureAxes& axes, Index pixel, Index channel) {
  const Index area = axes.size.area();
  return axes.planar ? (pixel / area * axes.channels + channel) * area + pixel % area : pixel * axes.channels + channel;
}

/// The colour map of PASCAL VOC: the class's bits are dealt to red, green and blue in turn, from the top bit down.
inline std::uint8_t class_colour(std::uint64_t number, int channel) {
  unsigned colour = 0;
  for (int bit = 0; bit < 8; ++bit) colour |= static_cast<unsigned>(number >> (3 * bit + channel) & 1U) << (7 - bit);
  return static_cast<std::uint8_t>(colour);
}

inline std::string draw_mask(AnyView tensor, const PictureAxes& axes, Image& image) {
  const bool holds_classes = axes.channels == 1 && !is_real(tensor.spec().type) && !is_quantized(tensor.spec());
  image.channels = 3;
  for (Index pixel = 0; pixel < image.size.area(); ++pixel) {
    const auto score = [&](Index channel) { return real_value(tensor, offset_of(axes, pixel, channel)); };
    Index best =
        holds_classes ? static_cast<Index>(clamped(score(0), -1.0, 0x1p24 - 1)) : axes.channels == 1 && score(0) > 0.5;
    for (Index channel = 1; channel < axes.channels; ++channel) best = score(channel) > score(best) ? channel : best;
    for (const int channel : {0, 1, 2}) image.pixels.push_back(class_colour(static_cast<std::uint64_t>(best), channel));
  }
  return holds_classes        ? "a mask"
         : axes.channels == 1 ? "a mask of the values over 0.5"
                              : join("a mask of the best of ", axes.channels, " classes");
}

/// The first of the usual ranges that holds the values, give or take an overshoot; or else their own.
inline std::pair<double, double> black_and_white(AnyView tensor) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (Index offset = 0, count = tensor.spec().shape.count(); offset < count; ++offset) {
    const double value = real_value(tensor, offset);
    if (!std::isfinite(value)) continue;
    low = smaller(low, value);
    high = larger(high, value);
  }
  if (low >= -0.1 && high <= 1.1) return {0, 1};
  if (low >= -1.1 && high <= 1.1) return {-1, 1};
  if (low >= -25 && high <= 280 && high > 32) return {0, 255};
  return {low, high > low ? high : low + 1};
}

inline std::string draw_image(AnyView tensor, const PictureAxes& axes, Image& image) {
  const ElementType type = tensor.spec().type;
  require(is_colour_count(axes.channels), "an image has 1, 3 or 4 channels, and ", to_string(tensor.spec()), " has ",
          axes.channels);
  const double lowest = type == ElementType::int8 ? -128 : 0;
  const auto [black, white] = is_byte(type) ? std::pair{lowest, lowest + 255} : black_and_white(tensor);
  image.channels = axes.channels;
  for (Index pixel = 0; pixel < image.size.area(); ++pixel) {
    for (Index channel = 0; channel < axes.channels; ++channel) {
      const double value = (is_byte(type) ? stored_value : real_value)(tensor, offset_of(axes, pixel, channel));
      image.pixels.push_back(
          static_cast<std::uint8_t>(clamped(round_half_away((value - black) / (white - black) * 255), 0, 255)));
    }
  }
  return join("an image, black at ", float_text(static_cast<float>(black)), " and white at ",
              float_text(static_cast<float>(white)));
}

}  // namespace detail

/// The pictures of a batch or a sequence stand one under another.
inline HostResult<Rendering> render(AnyView tensor, const RenderOptions& options = {}) {
  return detail::guarded([&] {
    using namespace detail;
    const TensorSpec& spec = tensor.spec();
    const bool is_plain = !is_real(spec.type) && !is_quantized(spec);
    const bool holds_classes = is_plain && (options.kind ? options.kind == PictureKind::mask : !is_byte(spec.type));
    const PictureAxes axes = rendered_axes(spec, options.layout, holds_classes);
    const bool is_mask =
        options.kind ? options.kind == PictureKind::mask : holds_classes || !is_colour_count(axes.channels);
    Rendering result{{{axes.pictures * axes.size.height, axes.size.width}}, {}};
    result.description = is_mask ? draw_mask(tensor, axes, result.image) : draw_image(tensor, axes, result.image);
    return result;
  });
}

}  // namespace lapwing
