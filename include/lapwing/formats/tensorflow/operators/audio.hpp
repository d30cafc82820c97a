#pragma once
// The front ends of TensorFlow's audio models: from a WAV file to a spectrogram and its cepstrum.

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <string_view>
#include <vector>

#include "lapwing/formats/tensorflow/op.hpp"
#include "lapwing/graph/compose/spectra.hpp"

namespace lapwing::detail::tensorflow {

/// A file of 16-bit PCM, which is all that DecodeWav takes.
struct Wave {
  explicit Wave(std::string_view file) {
    require(file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WAVE",
            "its input is not a WAV file; give one, or feed a tensor after this node");
    std::string_view format;
    for (file.remove_prefix(12); file.size() >= 8;) {
      const std::string_view chunk = file.substr(8, number<std::uint32_t>(file, 4));
      if (file.starts_with("fmt ")) format = chunk;
      if (file.starts_with("data")) samples = chunk;
      file.remove_prefix(smaller(file.size(), 8 + chunk.size() + chunk.size() % 2));
    }
    require(format.size() >= 16 && samples.data() != nullptr, "the WAV file is truncated or damaged");
    channels = number<std::uint16_t>(format, 2);
    rate = number<std::int32_t>(format, 4);
    require(number<std::uint16_t>(format, 0) == 1 && number<std::uint16_t>(format, 14) == 16 && channels > 0,
            "the WAV file must hold 16-bit PCM");
  }

  template <std::integral T>
  static T number(std::string_view bytes, Index offset) {
    T value = 0;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
  }

  Index length() const { return std::ssize(samples) / (2 * channels); }

  /// Silence follows the end, and further channels repeat the last.
  float sample(Index time, Index channel) const {
    if (time >= length()) return 0;
    return static_cast<float>(number<std::int16_t>(samples, 2 * (time * channels + smaller(channel, channels - 1)))) /
           32768;
  }

  std::string_view samples;
  Index channels = 0;
  std::int32_t rate = 0;
};

inline Results op_decode_wave(Builder& b, const Op& op) {
  require(b.shape(op[0]).count() == 1, "it takes one file, not the shape ", b.shape(op[0]));
  const Wave wave{*as<std::string_view>(b.data(op[0]))};
  const Index length = op.integer("desired_samples", -1);
  const Index channels = op.integer("desired_channels", -1);
  const Shape shape{length == -1 ? wave.length() : length, channels == -1 ? wave.channels : channels};
  const ValueId audio = b.constant({.shape = shape}, [&](std::byte* bytes) {
    for (Index at = 0; at < shape.count(); ++at) as<float>(bytes)[at] = wave.sample(at / shape[1], at % shape[1]);
  });
  return {audio, b.scalar(ElementType::int32, wave.rate)};
}

/// The first half of the transforms along the last axis, which is cut or padded to `length`. Parts are a new last axis.
inline ValueId real_spectrum(Builder& b, ValueId x, Index length) {
  require(length > 0 && length <= INT32_MAX / 4 && b.rank(x) > 0, "a transform cannot have the length ", length);
  const Shape shape = b.shape(x);
  Dims result = shape.with(shape.rank() - 1, length / 2 + 1);
  result.push_back(2);
  const ValueId rows =
      pad(b, reshape(b, x, {shape.pixels(), shape.channels(), 1}), {0, 0, 0}, {0, length - shape.channels(), 0});
  return reshape(b, spectrum_of(b, rows, length / 2 + 1), result);
}

inline Results op_real_fourier(Builder& b, const Op& op) {
  return as_complex(b, real_spectrum(b, op[0], b.integer(op[1])));
}
inline Results op_complex_part(Builder& b, const Op& op) {
  return pick(b, complex_parts(b, op[0]), -1, op.type() == "Real" ? 0 : 1);
}

inline Results op_complex_size(Builder& b, const Op& op) {
  return unary(b, Function::sqrt, squared_magnitude(b, complex_parts(b, op[0])));
}

/// From [sample][channel] to [channel][frame][bin], under a periodic Hann window.
inline Results op_spectrogram(Builder& b, const Op& op) {
  const Shape input = shape_of_rank(b, op[0], 2, "the audio");
  const Index window = op.integer("window_size");
  require(window > 1 && window <= INT32_MAX / 8, "a window cannot have the size ", window);
  const auto length = static_cast<Index>(std::bit_ceil(to_size(window)));
  if (input[0] < window) return zeros(b, {.shape = {input[1], 0, length / 2 + 1}});
  const ValueId angles =
      progression(b, ElementType::float64, window, 0, 2 * std::numbers::pi / static_cast<double>(window));
  const ValueId hann = to_reals(b, plus(b, times(b, unary(b, Function::cos, angles), -0.5), 0.5));
  const ValueId frames = frames_of(b, transpose(b, op[0], {1, 0}), window, op.integer("stride"));
  const ValueId power = squared_magnitude(b, real_spectrum(b, multiply(b, frames, hann), length));
  return op.flag("magnitude_squared") ? power : unary(b, Function::sqrt, power);
}

/// [bin][band]: triangles that are evenly spaced in mels. As in HTK, the bins nearest to `low` are left out.
inline ValueId mel_weights(Builder& b, Index bins, Index bands, double rate, double low, double high) {
  require(bins > 1 && bands > 0 && rate > 0 && low >= 0 && low < high, "the mel bands do not fit the spectrogram");
  const double hertz_per_bin = rate / 2 / static_cast<double>(bins - 1);
  const double origin = std::log1p(low / 700);
  const double spacing = (std::log1p(high / 700) - origin) / static_cast<double>(bands + 1);
  return b.constant({.shape = {bins, bands}}, [&](std::byte* bytes) {
    for (Index at = 0; at < bins * bands; ++at) {
      const Index row = at / bands;
      const auto bin = static_cast<double>(row);
      const double place = (std::log1p(bin * hertz_per_bin / 700) - origin) / spacing;
      const bool counts = bin >= std::floor(1.5 + low / hertz_per_bin) && bin <= high / hertz_per_bin;
      const double share = 1 - std::fabs(place - static_cast<double>(at % bands + 1));
      as<float>(bytes)[at] = counts && share > 0 ? static_cast<float>(share) : 0;
    }
  });
}

/// Of a spectrogram of squared magnitudes.
inline Results op_cepstrum(Builder& b, const Op& op) {
  const Shape input = shape_of_rank(b, op[0], 3, "the spectrogram");
  const Index bands = op.integer("filterbank_channel_count", 40);
  const Index terms = op.integer("dct_coefficient_count", 13);
  const ValueId weights =
      mel_weights(b, input[2], bands, b.real(op[1]), static_cast<double>(op.real("lower_frequency_limit", 20)),
                  static_cast<double>(op.real("upper_frequency_limit", 4000)));
  require(terms > 0 && terms <= bands, "it cannot give ", terms, " coefficients for ", bands, " bands");
  const ValueId energies = matrix_product(b, unary(b, Function::sqrt, op[0]), weights);
  const double step = std::numbers::pi / static_cast<double>(bands);
  const ValueId angles = multiply(b, along(b, progression(b, ElementType::float64, bands, step / 2, step), 0, 2),
                                  progression(b, ElementType::float64, terms));
  const ValueId cosines = times(b, unary(b, Function::cos, angles), std::sqrt(2 / static_cast<double>(bands)));
  return matrix_product(b, unary(b, Function::log, clamp(b, energies, {.low = 1e-12F})), to_reals(b, cosines));
}

inline constexpr Operator audio_operators[] = {
    {"AudioSpectrogram", 1, 1, "f32", op_spectrogram},
    {"ComplexAbs", 1, 1, "c64", op_complex_size},
    {"DecodeWav", 1, 1, "string", op_decode_wave},
    {"Imag", 1, 1, "c64", op_complex_part},
    {"Mfcc", 2, 2, "f32 i32", op_cepstrum},
    {"RFFT", 2, 2, "f32 i32", op_real_fourier},
    {"Real", 1, 1, "c64", op_complex_part},
};

}  // namespace lapwing::detail::tensorflow
