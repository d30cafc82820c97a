#pragma once
// Cuts sound into the windows that an input takes.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "lapwing/cli/ports.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/graph/budget.hpp"
#include "lapwing/io/audio.hpp"
#include "lapwing/io/conversion.hpp"

namespace lapwing::detail {

class AudioWindows {
 public:
  /// All must outlive it.
  AudioWindows(const Audio& audio, const Value& input, const cli::AudioRequest& request)
      : audio_(audio), input_(input), shape_(input.spec.shape) {
    require(request.rate.value_or(audio.rate) == audio.rate, "it has ", audio.rate,
            " samples a second, and --sample-rate asks for ", request.rate.value_or(0), "; resample it, as `sox IN -r ",
            request.rate.value_or(0), " OUT` does");
    const TensorSpec& spec = input.spec;
    const bool holds_pcm =
        is_signed_integer(spec.type) && bits_of(spec.type) >= 16 && spec.quantization.view().scale == 1;
    require(is_real(spec.type) || is_quantized(spec) || holds_pcm, described(input),
            " cannot take sound, which needs floats, int16 or a scale");
    as_pcm_ = request.pcm || holds_pcm;
    find_axes();
    const Index window = shape_[time_axis_];
    hop_ = request.hop.value_or(window);
    count_ = smaller(1 + ceil_div(larger<Index>(0, audio.frames() - window), hop_), ceil_div(audio.frames(), hop_));
  }

  /// That of one window.
  const Shape& shape() const { return shape_; }
  /// The number of windows, if there are several.
  std::optional<Index> length() const { return count_ > 1 ? std::optional{count_} : std::nullopt; }

  /// All windows, one after another, in the input's type.
  Converted elements(const Limits& limits) const {
    const TensorSpec all{input_.spec.type, {count_, shape_.count()}, input_.spec.quantization};
    check_size(all, limits);
    Converted result{AnyTensor{all}};
    const AnyView tensor = result.tensor.view();
    const Index frame_stride = shape_.count({time_axis_ + 1, shape_.rank()});
    const Index channel_stride = frame_stride > 1 ? 1 : shape_[time_axis_];
    for (Index window = 0; window < count_; ++window) {
      for (Index frame = 0; frame < shape_[time_axis_]; ++frame) {
        for (Index channel = 0; channel < channels(); ++channel) {
          const Index offset = window * shape_.count() + frame * frame_stride + channel * channel_stride;
          if (!set_real_value(tensor, offset, value_at(window * hop_ + frame, channel))) ++result.saturated;
        }
      }
    }
    return result;
  }

  std::string description() const {
    const Index window = shape_[time_axis_];
    const Index silence = (count_ - 1) * hop_ + window - audio_.frames();
    return join(audio_.frames(), " samples at ", audio_.rate, " Hz",
                channels() < audio_.channels ? join(", the mean of ", audio_.channels, " channels") : "",
                as_pcm_ ? ", as 16-bit values" : ", from -1 to 1",
                count_ > 1 ? join(", in windows of ", window, " every ", hop_) : "",
                silence > 0 ? join(", then ", silence, " of silence") : "");
  }

 private:
  Index channels() const { return shape_.count() / shape_[time_axis_]; }

  /// Time runs along the longest axis. If none is longer than a row of channels, it runs along the last free one, and
  /// that takes the whole sound.
  void find_axes() {
    constexpr Index most_channels = 8;
    if (shape_.rank() == 0) shape_ = {1};
    const auto is_free = [&](Index axis) { return (input_.free_axes >> axis & 1U) != 0; };
    std::optional<Index> last_free;
    for (Index axis = 0; axis < shape_.rank(); ++axis) {
      if (is_free(axis)) shape_[*(last_free = axis)] = 1;
      if (shape_[axis] >= shape_[time_axis_]) time_axis_ = axis;
    }
    if (last_free && shape_[time_axis_] <= most_channels) shape_[time_axis_ = *last_free] = audio_.frames();
    const bool is_one_axis = shape_.count({0, time_axis_}) == 1 || shape_.count({time_axis_ + 1, shape_.rank()}) == 1;
    require(shape_.count() > 0 && is_one_axis && (channels() == 1 || channels() == audio_.channels), described(input_),
            " does not take the samples of ", audio_.channels, audio_.channels == 1 ? " channel" : " channels",
            "; if it takes features, run its front end first");
    require(input_.spec.shape.rank() > 0 || input_.free_axes != 0, described(input_), " has no axis for samples");
  }

  double value_at(Index frame, Index channel) const {
    const auto sample = static_cast<double>(channels() == 1 ? audio_.mixed_at(frame) : audio_.at(frame, channel));
    return as_pcm_ ? clamped<double>(std::round(sample * 32768), INT16_MIN, INT16_MAX) : sample;
  }

  const Audio& audio_;
  const Value& input_;
  Shape shape_;
  Index time_axis_ = 0;
  Index hop_ = 1;
  Index count_ = 1;
  bool as_pcm_ = false;
};

}  // namespace lapwing::detail
