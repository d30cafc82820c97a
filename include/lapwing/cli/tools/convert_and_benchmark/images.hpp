#pragma once
// From a decoded image to planes of floats: scaled, cropped and normalised, in that order.

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/declarations.hpp"
#include "lapwing/cli/tools/convert_and_benchmark/log.hpp"
#include "lapwing/cli/tools/flags.hpp"
#include "lapwing/io/preprocessor.hpp"

namespace lapwing::detail::convert_and_benchmark {

/// Lapwing's preprocessor turns the image upright and gives it its colours. It would also round scaled pixels to bytes,
/// where Caffe2's tool scales floats, and by a factor in place of a size; so that step is done here.
class ImageConverter {
 public:
  explicit ImageConverter(const Flags& flags)
      : channels_(flags.enabled("color") ? 3 : 1), warps_(flags.enabled("warp")) {
    const auto [shorter, longer] = pair_in(flags, "scale");
    require((shorter > 0 || longer <= 0) && (shorter <= 0 || longer < 0 || longer >= shorter),
            "--scale takes the shorter edge and then at least as much for the longer one, or -1 for no limit, not '",
            flags.text("scale"), "'");
    steps_ = {.fit = Fit::none, .shorter_edge = larger<Index>(0, shorter), .longer_edge_cap = larger<Index>(0, longer)};
    const auto [height, width] = pair_in(flags, "crop");
    if (height > 0 && width > 0) crop_ = {height, width};
    for (const std::string& step : items_of(flags.text("preprocess"), ",")) take_step(step);
    if (order_ == ChannelOrder::rgb && channels_ == 3 && (mean_[0] != mean_[2] || deviation_[0] != deviation_[2]))
      log_line("W", "As in Caffe2's tool, bgrtorgb swaps the planes but not their mean and std, so red gets blue's");
  }

  /// As [1][channel][row][column], or with the channels last.
  AnyTensor convert(const Image& image, ImageLayout layout) const {
    const Extent2d whole = image.frame().upright_size();
    const bool is_deep = image.frame().is_deep();
    AnyTensor levels{{is_deep ? ElementType::uint16 : ElementType::uint8, {1, whole.height, whole.width, channels_}}};
    Preprocessor colours =
        Preprocessor::make(image.frame(), levels.spec(), {.order = order_, .layout = ImageLayout::nhwc}).value();
    cli::preprocess(colours, image.frame(), levels.view()).value();

    const Index shorter = smaller(whole.height, whole.width);
    const Index side = steps_.shorter_edge > 0 ? steps_.shorter_edge : shorter;
    const Extent2d scaled = warps_ ? Extent2d{side, side} : natural_size(whole, steps_);
    const double factor = scaled == whole || warps_ ? 0 : factor_for(whole);
    const std::vector<Source> rows = sources(whole.height, scaled.height, crop_.height, factor);
    const std::vector<Source> columns = sources(whole.width, scaled.width, crop_.width, factor);
    const bool planar = layout == ImageLayout::nchw;
    if (is_deep) return resampled<std::uint16_t>(levels, image.maximum, rows, columns, planar);
    return resampled<std::uint8_t>(levels, 255, rows, columns, planar);
  }

 private:
  /// The two pixels of an axis that a scaled one lies between.
  struct Source {
    Index first;
    Index second;
    float weight;  ///< Of the second.
  };

  static std::pair<Index, Index> pair_in(const Flags& flags, std::string_view name) {
    constexpr Index most_pixels = 1 << 15;
    std::vector<Index> numbers;
    for (const std::string& word : items_of(flags.text(name), ","))
      numbers.push_back(parse_whole<Index>(word).value_or(most_pixels + 1));
    require(!numbers.empty() && numbers.size() <= 2 && larger(numbers[0], numbers.back()) <= most_pixels, "--", name,
            " takes one or two whole numbers, up to ", most_pixels, ", not '", flags.text(name), "'");
    return {numbers[0], numbers.back()};
  }

  /// The words only set constants, so their order hardly matters.
  void take_step(const std::string& step) {
    if (step == "subtract128") {
      white_ = 1;
      mean_ = {128, 128, 128};
      deviation_ = {1, 1, 1};
    } else if (step == "normalize") {
      white_ = 255;
    } else if (step == "mean") {
      mean_ = {0.406F, 0.456F, 0.485F};
    } else if (step == "std") {
      deviation_ = {0.225F, 0.224F, 0.229F};
    } else {
      require(step == "bgrtorgb", "--preprocess takes subtract128, normalize, mean, std and bgrtorgb, not '", step,
              "'");
      order_ = ChannelOrder::rgb;
    }
  }

  double factor_for(Extent2d whole) const {
    const auto ratio = [](Index to, Index from) { return static_cast<double>(to) / static_cast<double>(from); };
    const double factor = ratio(steps_.shorter_edge, smaller(whole.height, whole.width));
    return steps_.longer_edge_cap == 0
               ? factor
               : smaller(factor, ratio(steps_.longer_edge_cap, larger(whole.height, whole.width)));
  }

  /// For the middle `kept` pixels of an axis, or all if there are fewer. With no `factor`, the lengths give it.
  static std::vector<Source> sources(Index length, Index scaled, Index kept, double factor) {
    const double step = factor > 0 ? 1 / factor : static_cast<double>(length) / static_cast<double>(scaled);
    kept = smaller(kept, scaled);
    if (kept > default_image_pixels >> 8) fail(ErrorKind::limit, "the scaled image would be ", kept, " pixels long");
    std::vector<Source> all;
    for (Index place = (scaled - kept) / 2; std::ssize(all) < kept; ++place) {
      const double at = clamped((static_cast<double>(place) + 0.5) * step - 0.5, 0.0, static_cast<double>(length - 1));
      const auto first = static_cast<Index>(at);
      all.push_back({first, smaller(first + 1, length - 1), static_cast<float>(at - std::floor(at))});
    }
    return all;
  }

  /// The constants count from 0 to 255, whatever the `maximum` of the picture.
  template <PixelSample Sample>
  AnyTensor resampled(const AnyTensor& picture, Index maximum, const std::vector<Source>& rows,
                      const std::vector<Source>& columns, bool planar) const {
    const Extent2d size{std::ssize(rows), std::ssize(columns)};
    if (size.area() > default_image_pixels)
      fail(ErrorKind::limit, "the scaled image would have ", size.area(), " pixels");
    AnyTensor result{{ElementType::float32, planar ? Shape{1, channels_, size.height, size.width}
                                                   : Shape{1, size.height, size.width, channels_}}};
    float* const values = as<float>(result.bytes().data());
    const Index row_size = picture.spec().shape[2] * channels_;
    const float white = white_ * (static_cast<float>(maximum) / 255);
    const auto blend = [](float first, float second, float weight) { return first + (second - first) * weight; };
    for (Index pixel = 0; const Source& row : rows) {
      for (const Source& column : columns) {
        for (Index channel = 0; channel < channels_; ++channel) {
          const auto across = [&](Index line) {
            const Sample* levels = as<Sample>(picture.bytes().data()) + line * row_size + channel;
            return blend(levels[column.first * channels_], levels[column.second * channels_], column.weight);
          };
          const float level = blend(across(row.first), across(row.second), row.weight);
          values[planar ? channel * size.area() + pixel : pixel * channels_ + channel] =
              (level / white - mean_[to_size(channel)]) / deviation_[to_size(channel)];
        }
        ++pixel;
      }
    }
    return result;
  }

  Index channels_;
  bool warps_;
  Preprocessing steps_;
  Extent2d crop_{PTRDIFF_MAX, PTRDIFF_MAX};
  ChannelOrder order_ = ChannelOrder::bgr;
  float white_ = 1;
  std::array<float, 3> mean_ = {0, 0, 0};
  std::array<float, 3> deviation_ = {1, 1, 1};
};

}  // namespace lapwing::detail::convert_and_benchmark
