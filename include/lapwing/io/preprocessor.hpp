#pragma once
// Turns frames into a model's input. All planning and allocation happen once, before the first frame.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "lapwing/io/level_table.hpp"
#include "lapwing/io/preprocessing.hpp"

namespace lapwing {

/// For frames of one size, format, depth and orientation, and tensors of one type and shape. One thread at a time may
/// use it.
class Preprocessor {
 public:
  /// `like` needs no pixels. `target` is NHWC, NCHW or a grey matrix, with 1, 3 or 4 channels.
  static HostResult<Preprocessor> make(const Frame& like, const TensorSpec& target, const Preprocessing& steps = {}) {
    return detail::guarded([&] { return Preprocessor{like, target, steps}; });
  }

  bool accepts(const Frame& frame) const {
    return frame.size == like_.size && frame.format == like_.format && frame.orientation == like_.orientation &&
           frame.maximum == like_.maximum;
  }

  /// Fills one picture of the tensor's batch, and returns how many of its values saturated. It allocates nothing.
  HostResult<Index> run(const Frame& frame, AnyView tensor, Index picture = 0) {
    return detail::guarded([&] {
      using detail::require;
      require(frame.data != nullptr, "the frame has no pixels");
      require(accepts(frame), "the frame's size, format, maximum or orientation is not the one that was planned for");
      const Index row_bytes = frame.size.width * detail::traits_of(frame.format).samples * (frame.is_deep() ? 2 : 1);
      require(frame.row_stride == 0 || detail::larger(frame.row_stride, -frame.row_stride) >= row_bytes,
              "the frame's stride is ", frame.row_stride, ", but a row has ", row_bytes, " bytes");
      require(!frame.is_deep() || (frame.row_stride % 2 == 0 && reinterpret_cast<std::uintptr_t>(frame.data) % 2 == 0),
              "the rows of a frame of 16-bit samples must lie at even addresses");
      require(tensor.spec() == target_, "the tensor is not the one that was planned for");
      require(picture >= 0 && picture < axes_.pictures, "the tensor has no picture ", picture);
      std::byte* const elements = tensor.bytes().data() + picture * (target_.bytes() / axes_.pictures);
      return std::visit([&](auto& scaler) { return fill(scaler, frame, elements); }, scaler_);
    });
  }

  const Framing& framing() const { return framing_; }

  /// What `run` does, in words.
  std::string description() const {
    using namespace detail;
    const Extent2d kept{framing_.source_rows.size(), framing_.source_columns.size()};
    const Extent2d shown{rows_.size(), columns_.size()};
    const char* const source = traits_of(like_.format).name;
    const std::string colours =
        axes_.channels == 1 ? "grey" : join(is_bgr_ ? "BGR" : "RGB", axes_.channels == 4 ? "A" : "");
    constexpr const char* filters[] = {"bilinear", "antialiased bilinear", "antialiased bicubic"};

    std::string text = join(size_text(like_.size), " ", source, " image");
    if (like_.is_deep()) text += join(" of 0..", like_.maximum);
    if (like_.orientation != Orientation::upright) text += ", turned upright";
    if (colours != source) text += ", made " + colours;
    if (kept != like_.upright_size()) text += ", cropped to " + size_text(kept);
    if (framing_.scaled != kept) {
      const bool is_whole = kept == like_.upright_size() && shown == framing_.scaled;
      text += join(", resized to ", size_text(framing_.scaled), is_whole ? " (whole, " : " (",
                   filters[static_cast<int>(resampling_)], ")");
    }
    if (shown != framing_.scaled) text += ", cropped to " + size_text(shown);
    if (shown != axes_.size) text += ", padded to " + size_text(axes_.size);
    if (axes_.planar && axes_.channels > 1) text += ", in planes";
    return text + ", " + table_.description();
  }

 private:
  template <detail::PixelSample Sample>
  struct Scaler {
    detail::FrameRows<Sample> source;
    detail::Resampler<Sample> resampler;
  };
  using AnyScaler = std::variant<Scaler<std::uint8_t>, Scaler<std::uint16_t>>;

  Preprocessor(const Frame& like, const TensorSpec& target, const Preprocessing& steps)
      : like_(like),
        target_(target),
        axes_(checked_axes(like, target, steps)),
        framing_(detail::frame_picture(like.upright_size(), axes_.size, steps)),
        rows_(detail::intersection({0, axes_.size.height}, {framing_.top, framing_.top + framing_.scaled.height})),
        columns_(detail::intersection({0, axes_.size.width}, {framing_.left, framing_.left + framing_.scaled.width})),
        resampling_(steps.resampling),
        is_bgr_(steps.order == ChannelOrder::bgr),
        padding_(steps.padding),
        by_columns_(detail::scales_down_first(steps.resampling, scaled_axis(true), scaled_axis(false))),
        scaler_(like.is_deep() ? make_scaler<std::uint16_t>() : make_scaler<std::uint8_t>()),
        table_(target, axes_.channels, like.maximum, steps.normalization) {}

  template <detail::PixelSample Sample>
  AnyScaler make_scaler() const {
    const detail::LumaWeights luma = resampling_ == Resampling::opencv ? detail::opencv_luma : detail::pillow_luma;
    return Scaler<Sample>{
        {by_columns_ ? detail::transposed(like_) : like_, axes_.channels, luma},
        {resampling_, scaled_axis(!by_columns_), scaled_axis(by_columns_), axes_.channels, like_.maximum}};
  }

  static detail::PictureAxes checked_axes(const Frame& like, const TensorSpec& target, const Preprocessing& steps) {
    using namespace detail;
    require(like.size.height > 0 && like.size.width > 0, "the frame has no pixels");
    require(like.orientation >= Orientation::upright && like.orientation <= Orientation::rotate_anticlockwise,
            "an orientation is a number from 1 to 8");
    require(!is_yuv(like.format) || like.size.width % 2 == 0, "a YUV frame has an even width");
    require(like.maximum >= 255 && like.maximum <= (is_yuv(like.format) ? 255 : 65535),
            "a frame's maximum is from 255 to 65535, and that of YUV is 255");
    const std::optional<PictureAxes> axes = picture_axes(target.shape, steps.layout);
    require(axes.has_value(), "an image does not fit ", to_string(target), ", which holds no ",
            !steps.layout                        ? ""
            : *steps.layout == ImageLayout::nchw ? "NCHW "
                                                 : "NHWC ",
            "picture of 1, 3 or 4 channels");
    require(!is_sub_byte(target.type), "an image does not go into elements of 4 bits");
    require(is_number(target.type) && target.type != ElementType::boolean && !target.quantization.is_per_channel(),
            "an image goes into floats, or integers with at most one scale, not into ", to_string(target));
    return *axes;
  }

  detail::ScaledAxis scaled_axis(bool vertical) const {
    const Framing& at = framing_;
    if (vertical) return {at.source_rows, at.scaled.height, {rows_.begin - at.top, rows_.end - at.top}};
    return {at.source_columns, at.scaled.width, {columns_.begin - at.left, columns_.end - at.left}};
  }

  template <detail::PixelSample Sample>
  Index fill(Scaler<Sample>& scaler, const Frame& frame, std::byte* picture) {
    using Levels = detail::PixelRow<Sample>;
    const auto padding = static_cast<Sample>(detail::rescaled_sample(padding_, 255, frame.maximum));
    const Index channels = axes_.channels;
    const Index width = axes_.size.width;
    Index saturated = 0;
    // One channel of `count` pixels, from a row and a column on, `step` pixels apart.
    const auto store = [&](Index row, Index column, Index count, Index step, Index channel, Levels levels) {
      const Index pixel = row * width + column;
      const Index offset = axes_.planar ? channel * axes_.size.area() + pixel : pixel * channels + channel;
      saturated += table_.store(channel, levels, count, picture + offset * element_bytes(target_.type),
                                axes_.planar ? step : step * channels);
    };
    for (Index row = 0; row < axes_.size.height; ++row) {
      const Range shown = row >= rows_.begin && row < rows_.end ? columns_ : Range{};
      for (const Range margin : {Range{0, shown.begin}, Range{shown.end, width}}) {
        for (Index channel = 0; !margin.empty() && channel < channels; ++channel)
          store(row, margin.begin, margin.size(), 1, channel, {&padding, 0});
      }
    }
    const bool swaps = channels > 1 && is_bgr_ != scaler.source.is_blue_first();
    scaler.resampler.run(by_columns_ ? detail::transposed(frame) : frame, scaler.source,
                         [&](Index line, const Sample* samples) {
                           for (Index channel = 0; channel < channels; ++channel) {
                             const Levels levels{samples + (swaps && channel < 3 ? 2 - channel : channel), channels};
                             if (by_columns_) {
                               store(rows_.begin, columns_.begin + line, rows_.size(), width, channel, levels);
                             } else {
                               store(rows_.begin + line, columns_.begin, columns_.size(), 1, channel, levels);
                             }
                           }
                         });
    return saturated;
  }

  Frame like_;
  TensorSpec target_;
  detail::PictureAxes axes_;
  Framing framing_;
  Range rows_;  ///< Of the tensor, that show the picture.
  Range columns_;
  Resampling resampling_;
  bool is_bgr_;
  std::uint8_t padding_;
  bool by_columns_;
  AnyScaler scaler_;
  detail::LevelTable table_;
};

/// Preprocesses a single image into the first picture of `input`, and returns in words what that took.
inline HostResult<std::string> feed_image(const Image& image, AnyView input, const Preprocessing& steps = {}) {
  return detail::guarded([&] {
    Preprocessor preprocessor = Preprocessor::make(image.frame(), input.spec(), steps).value();
    preprocessor.run(image.frame(), input).value();
    return preprocessor.description();
  });
}

}  // namespace lapwing
