#pragma once
// Fourier transforms of any length, for composites to call. A complex number is a last axis of two floats.

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/products.hpp"

namespace lapwing::detail::compose {

/// From complex64.
inline ValueId complex_parts(Builder& b, ValueId x) {
  require_support(b.type(x) == ElementType::complex64, "it takes only complex64");
  Integers extents = extents_of(b.shape(x));
  extents.push_back(2);
  return b.add(ops::Reinterpret{ElementType::float32, shape_from(extents)}, {x});
}

/// To complex64.
inline ValueId as_complex(Builder& b, ValueId parts) {
  const Shape shape = b.shape(parts);
  return b.add(ops::Reinterpret{ElementType::complex64, shape_from({shape.begin(), shape.end() - 1})}, {parts});
}

inline ValueId squared_magnitude(Builder& b, ValueId parts) {
  const ValueId squares = multiply(b, parts, parts);
  return add(b, pick(b, squares, -1, 0), pick(b, squares, -1, 1));
}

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

/// From [signal][sample]... to [signal][frame][sample]..., with as many frames as fit.
inline ValueId frames_of(Builder& b, ValueId signals, Index length, Index step) {
  const Shape shape = b.shape(signals);
  require(step > 0 && length > 0 && length <= shape[1], "frames of ", length, " samples, ", step, " apart, do not fit ",
          shape);
  const Index frames = (shape[1] - length) / step + 1;
  const ValueId starts = along(b, progression(b, ElementType::int32, frames, 0, static_cast<double>(step)), 0, 2);
  return gather(b, signals, add(b, starts, progression(b, ElementType::int32, length)), 1);
}

}  // namespace lapwing::detail::compose
