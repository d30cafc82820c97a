#pragma once
// Fourier transforms, their windows, and the mel scale. A complex number is a last axis of two.

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::onnx {

/// Of -2 pi i `steps` / `period`.
inline void append_turn(std::vector<double>& parts, Index steps, Index period) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(steps % period) / static_cast<double>(period);
  parts.insert(parts.end(), {std::cos(angle), std::sin(angle)});
}

inline ValueId conjugate(Builder& b, ValueId x) {
  return multiply(b, x, b.constant(ElementType::float32, {2}, std::vector{1.0, -1.0}));
}

inline ValueId complex_product(Builder& b, ValueId x, ValueId y) {
  const ValueId turned = reverse(b, conjugate(b, x), -1);
  return add(b, multiply(b, x, slice(b, y, -1, 0, 1)), multiply(b, turned, slice(b, y, -1, 1, 1)));
}

/// Bluestein's: a transform of any length as a convolution with a chirp, which is done at a power of two.
inline ValueId chirp_transform(Builder& b, ValueId x) {
  const Index length = b.shape(x)[1];
  const auto padded = static_cast<Index>(std::bit_ceil(to_size(2 * length)));
  stated_shape(b, {padded, 2}, ElementType::float64);
  std::vector<double> turns;
  for (Index place = 0; place < length; ++place) append_turn(turns, place * place, 2 * length);
  const ValueId chirp = b.constant(ElementType::float32, {length, 2}, turns);
  const ValueId start = pad(b, conjugate(b, chirp), {0, 0}, {padded - 2 * length + 1, 0});
  const ValueId filter = fourier(b, concatenate(b, {start, slice(b, start, 0, length - 1, length - 1, -1)}, 0), false);
  const ValueId spectrum = fourier(b, pad(b, complex_product(b, x, chirp), {0, 0, 0}, {0, padded - length, 0}), false);
  const ValueId back = fourier(b, conjugate(b, complex_product(b, spectrum, filter)), false);
  return complex_product(b, conjugate(b, slice(b, back, 1, 0, length)),
                         times(b, chirp, 1 / static_cast<double>(padded)));
}

/// The first bins of the transforms of [row][sample][1 or 2 parts].
inline ValueId spectrum_of(Builder& b, ValueId x, Index bins) {
  // Up to here a product with the transform's matrix is the quicker way.
  constexpr Index longest_matrix = 1024;
  const Shape shape = b.shape(x);
  const Index length = shape[1];
  const bool is_fast = std::has_single_bit(to_size(length));
  if (is_fast && shape[2] == 1 && bins == length / 2 + 1) return fourier(b, squeeze(b, x, {2}), true);
  if (is_fast || length > longest_matrix) {
    x = pad(b, x, {0, 0, 0}, {0, 0, 2 - shape[2]});
    return slice(b, is_fast ? fourier(b, x, false) : chirp_transform(b, x), 1, 0, bins);
  }
  std::vector<double> matrix;
  for (Index row = 0; row < length * shape[2]; ++row) {
    // An imaginary part starts three quarters of a turn further on.
    for (Index bin = 0; bin < bins; ++bin)
      append_turn(matrix, 4 * (row / shape[2]) * bin + 3 * length * (row % shape[2]), 4 * length);
  }
  const ValueId weights = b.constant(ElementType::float32, {length * shape[2], 2 * bins}, matrix);
  return reshape(b, matrix_product(b, flatten(b, x, 1), weights), {shape[0], bins, 2});
}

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
  require(step > 0 && length > 0 && length <= shape[1], "frames of ", length, " samples, ", step, " apart, do not fit ",
          shape);
  const Index frames = (shape[1] - length) / step + 1;
  const ValueId starts = along(b, progression(b, ElementType::int32, frames, 0, static_cast<double>(step)), 0, 2);
  ValueId x = gather(b, signal, add(b, starts, progression(b, ElementType::int32, length)), 1);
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
