#pragma once
// From the preprocessing flags to the library's steps, and to the shape that an image gives a model's free axes.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/request.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/io/preprocessing.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing::detail {

inline std::optional<ImageLayout> layout_of(const cli::ImageRequest& request) {
  if (request.layout.empty()) return {};
  return request.layout == "nchw" ? ImageLayout::nchw : ImageLayout::nhwc;
}

/// Whether a flag says what values the model wants.
inline bool sets_values(const cli::ImageRequest& request) {
  return !request.mean.empty() || !request.deviation.empty() || request.white.has_value();
}

inline bool sets_geometry(const cli::ImageRequest& request) {
  return !request.fit.empty() || !request.scale.empty() || request.crop_fraction || !request.resize.empty() ||
         !request.geometry.empty() || request.padding || !request.channels.empty();
}

inline Preprocessing preset_of(const cli::ImageRequest& request) {
  if (request.preset == "torchvision") return Preprocessing::torchvision();
  if (request.preset == "inception") return Preprocessing::inception();
  return request.preset == "caffe" ? Preprocessing::caffe() : Preprocessing{};
}

inline void apply_geometry(const cli::ImageRequest& request, Preprocessing& steps) {
  require(request.fit.empty() || request.scale.empty(), "--fit and --scale both say how to scale; give one of them");
  if (!request.fit.empty()) {
    const std::string& fit = request.fit;
    steps.fit = fit == "warp" ? Fit::warp : fit == "crop" ? Fit::crop : fit == "letterbox" ? Fit::letterbox : Fit::none;
    if (steps.fit != Fit::warp && steps.fit != Fit::crop) steps.crop_fraction = 1;
  }
  if (!request.scale.empty()) {
    const auto is_edge = [](double edge) { return edge >= 1 && edge <= 1 << 30 && edge == std::floor(edge); };
    require(request.scale.size() <= 2 && std::ranges::all_of(request.scale, is_edge),
            "--scale takes the shorter edge and perhaps a cap on the longer, as in 256 or 800,1333");
    steps.shorter_edge = static_cast<Index>(request.scale[0]);
    steps.longer_edge_cap = request.scale.size() > 1 ? static_cast<Index>(request.scale[1]) : 0;
    steps.crop_fraction = 1;
  }
  steps.crop_fraction = request.crop_fraction.value_or(steps.crop_fraction);
  if (!request.resize.empty()) {
    steps.resampling = request.resize == "opencv"   ? Resampling::opencv
                       : request.resize == "pillow" ? Resampling::pillow
                                                    : Resampling::pillow_bicubic;
  }
  if (!request.geometry.empty())
    steps.geometry = request.geometry == "opencv" ? Geometry::opencv : Geometry::torchvision;
  steps.padding = static_cast<std::uint8_t>(request.padding.value_or(0));
  check_geometry(steps);
}

inline Normalization normalization_of(const cli::ImageRequest& request, Normalization values) {
  const auto floats = [](const std::vector<double>& numbers) {
    std::vector<float> all;
    for (const double number : numbers) all.push_back(static_cast<float>(number));
    return all;
  };
  if (!request.mean.empty()) values.mean = floats(request.mean);
  if (!request.deviation.empty()) values.deviation = floats(request.deviation);
  if (request.white) values.white = static_cast<float>(*request.white);
  // No picture from 0 to 1 has a mean or a deviation above 1, so such constants are meant for some other white.
  const auto is_large = [](double value) { return std::fabs(value) > 1; };
  const bool are_large =
      std::ranges::any_of(request.mean, is_large) || std::ranges::any_of(request.deviation, is_large);
  require(!are_large || request.white || values.white > 1,
          "--mean or --std is over 1, but white is 1; add --white 255 if they count grey levels, or else --white 1");
  return values;
}

/// The preset, with the other flags over it. Only a preset, --mean, --std and --white make an image real values.
inline Preprocessing preprocessing_of(const cli::ImageRequest& request) {
  Preprocessing steps = preset_of(request);
  apply_geometry(request, steps);
  steps.layout = layout_of(request);
  Normalization values = steps.normalization.value_or(Normalization{});
  const ChannelOrder order = request.channels.empty()    ? steps.order
                             : request.channels == "bgr" ? ChannelOrder::bgr
                                                         : ChannelOrder::rgb;
  if (std::exchange(steps.order, order) != order) {  // A preset's constants follow their colours.
    std::ranges::reverse(values.mean);
    std::ranges::reverse(values.deviation);
  }
  require(!request.bytes || !sets_values(request), "--bytes leaves no room for --mean, --std or --white");
  const bool wants_reals = !request.bytes && (request.as_reals || !request.preset.empty() || sets_values(request));
  steps.normalization = wants_reals ? std::optional{normalization_of(request, values)} : std::nullopt;
  return steps;
}

/// As `preprocessing_of`, with what the input itself settles.
inline Preprocessing preprocessing_for(const Value& input, const cli::ImageRequest& request) {
  Preprocessing steps = preprocessing_of(request);
  const bool width_is_last = input.spec.shape.rank() == 4 && (input.free_axes & 0b1010U) == 0b1000U;
  if (!steps.layout && width_is_last) steps.layout = ImageLayout::nchw;
  const bool is_plain_integer = !is_real(input.spec.type) && !is_quantized(input.spec);
  if (is_plain_integer && !sets_values(request) && request.preset.empty()) steps.normalization.reset();
  if (request.bytes && !is_byte(input.spec.type)) steps.normalization = Normalization{255};
  return steps;
}

/// The input's shape, with its free height, width and channels taken from an image.
inline Shape shape_for_image(const Value& input, const Frame& frame, const cli::ImageRequest& request,
                             const Preprocessing& steps) {
  Shape shape = input.spec.shape;
  if (shape.rank() != 4) return shape;
  const auto is_free = [&](Index axis) { return (input.free_axes >> axis & 1U) != 0; };
  const Index rows = steps.layout == ImageLayout::nchw ? 2 : 1;
  const Index channels = rows == 2 ? 1 : 3;
  if (is_free(channels)) shape[channels] = request.channels == "grey" ? 1 : 3;
  if (!is_free(rows) || !is_free(rows + 1)) return shape;

  Extent2d size = natural_size(frame.upright_size(), steps);
  if (!request.preset.empty() && steps.shorter_edge == 0) {
    size = request.preset == "inception" ? Extent2d{299, 299} : Extent2d{224, 224};
  } else if (steps.crop_fraction < 1) {
    size = scaled_by(size, steps.crop_fraction, 1, steps.geometry);
  }
  return shape.with(rows, size.height).with(rows + 1, size.width);
}

}  // namespace lapwing::detail
