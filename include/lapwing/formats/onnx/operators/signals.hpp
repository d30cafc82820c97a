#pragma once
// Fourier transforms, their windows, and the mel scale. A complex number is a last axis of two.

#include <cmath>
#include <numbers>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/spectra.hpp"

namespace lapwing::detail::onnx {

inline Index parts_of(const Builder& b, ValueId signal) {
  const Shape shape = b.shape(signal);
  require(shape.rank() >= 2 && (shape.channels() == 1 || shape.channels() == 2), "a signal of shape ", shape,
          " is neither real nor complex");
  return shape.channels();
}

inline Results op_dft(Builder& b, const Op& op) {
  const Index parts = parts_of(b, op[0]);
  const Index axis = b.axis(op[0], op.has(2) ? b.integer(op[2]) : op.integer("axis", op.opset < 20 ? 1 : -2));
  const bool inverse = op.flag("inverse");
  const bool onesided = op.flag("onesided");
  require(axis < b.rank(op[0]) - 1, "the last axis holds the parts of a number, and cannot be transformed");
  const ValueId moved = move_axis(b, op[0], axis, -2);
  const Shape shape = b.shape(moved);
  const Index given = shape[shape.rank() - 2];
  const Index length = op.has(1) ? b.integer(op[1]) : inverse && onesided ? 2 * (given - 1) : given;
  require(length > 0 && length <= INT32_MAX / 4, "a transform cannot have the length ", length);
  const Index half = length / 2 + 1;
  ValueId x = reshape(b, moved, {shape.count({0, shape.rank() - 2}), given, parts});
  x = pad(b, x, {0, 0, 0}, {0, (inverse && onesided ? half : length) - given, inverse ? 2 - parts : 0});
  if (inverse) {
    // The inverse is the transform of the conjugate, conjugated. The half that is left out is a conjugate already.
    x = concatenate(b, {conjugate(b, x), slice(b, x, 1, length - half, onesided ? length - half : 0, -1)}, 1);
    x = times(b, spectrum_of(b, x, length), 1 / static_cast<double>(length));
    x = onesided ? slice(b, x, 2, 0, 1) : conjugate(b, x);
  } else {
    x = spectrum_of(b, x, onesided ? half : length);
  }
  const Shape found = b.shape(x);
  return move_axis(b, reshape(b, x, shape.with(shape.rank() - 2, found[1]).with(shape.rank() - 1, found[2])), -2, axis);
}

inline Results op_stft(Builder& b, const Op& op) {
  const ValueId signal = b.rank(op[0]) == 2 ? unsqueeze(b, op[0], {2}) : op[0];
  const Shape shape = shape_of_rank(b, signal, 3, "the signal");
  const Index step = b.integer(op[1]);
  const Index length = op.has(3) ? b.integer(op[3]) : op.has(2) ? b.shape(op[2]).count() : shape[1];
  ValueId x = frames_of(b, signal, length, step);
  const Index frames = b.shape(x)[1];
  if (op.has(2)) x = multiply(b, x, reshape(b, op[2], {length, 1}));
  const Index bins = op.flag("onesided", true) ? length / 2 + 1 : length;
  x = spectrum_of(b, reshape(b, x, {shape[0] * frames, length, parts_of(b, signal)}), bins);
  return reshape(b, x, {shape[0], frames, bins, 2});
}

/// `constant - first * cos(t) + second * cos(2t)` over one period.
inline ValueId cosine_window(Builder& b, const Op& op, double constant, double first, double second = 0) {
  const Index size = b.integer(op[0]);
  const double step = 2 * std::numbers::pi / static_cast<double>(op.flag("periodic", true) ? size : size - 1);
  const auto wave = [&](double turns, double weight) {
    return times(b, unary(b, Function::cos, progression(b, ElementType::float64, size, 0, turns * step)), weight);
  };
  return cast(b, plus(b, subtract(b, wave(2, second), wave(1, first)), constant),
              op.type("output_datatype", ElementType::float32));
}

inline Results op_hann(Builder& b, const Op& op) { return cosine_window(b, op, 0.5, 0.5); }
inline Results op_blackman(Builder& b, const Op& op) { return cosine_window(b, op, 0.42, 0.5, 0.08); }

inline Results op_hamming(Builder& b, const Op& op) {
  const bool is_early = op.opset < 29;
  return cosine_window(b, op, op.real("alpha", is_early ? 25.0 / 46 : 0.54),
                       op.real("beta", is_early ? 21.0 / 46 : 0.46));
}

/// Triangles whose corners are on whole bins, evenly spaced in mels.
inline Results op_mel_weights(Builder& b, const Op& op) {
  const Index length = b.integer(op[1]);
  const Shape shape = stated_shape(b, {length / 2 + 1, b.integer(op[0])});
  const double low = std::log1p(b.real(op[3]) / 700);
  const double step = (std::log1p(b.real(op[4]) / 700) - low) / static_cast<double>(shape[1] + 2);
  const double bins_per_hertz = static_cast<double>(length + 1) / b.real(op[2]);
  const auto corner = [&](Index index) {
    return std::floor(700 * std::expm1(low + step * static_cast<double>(index)) * bins_per_hertz);
  };
  const ValueId weights = b.constant({.shape = shape}, [&](std::byte* bytes) {
    for (Index band = 0; band < shape[1]; ++band) {
      const double peak = corner(band + 1);
      const double ends[] = {corner(band), corner(band + 2)};
      for (Index bin = 0; bin < shape[0]; ++bin) {
        const auto at = static_cast<double>(bin);
        const double share = at == peak ? 1 : 1 - std::fabs(at - peak) / std::fabs(ends[at < peak ? 0 : 1] - peak);
        as<float>(bytes)[bin * shape[1] + band] = static_cast<float>(larger(0.0, share));
      }
    }
  });
  return cast(b, weights, op.type("output_datatype", ElementType::float32));
}

inline constexpr Operator signal_operators[] = {
    {"BlackmanWindow", 1, 1, "index", op_blackman, "output_datatype=TYPE periodic"},
    {"DFT", 1, 3, "real index i64", op_dft, "axis inverse onesided", Precision::single},
    {"HammingWindow", 1, 1, "index", op_hamming, "alpha beta output_datatype=TYPE periodic"},
    {"HannWindow", 1, 1, "index", op_hann, "output_datatype=TYPE periodic"},
    {"MelWeightMatrix", 5, 5, "T:index*3 U:real", op_mel_weights, "output_datatype=TYPE"},
    {"STFT", 2, 4, "T:real U:index T U", op_stft, "onesided", Precision::single},
};

}  // namespace lapwing::detail::onnx
