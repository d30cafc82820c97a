#pragma once
// How far one tensor is from another.

#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <string>

#include "lapwing/io/text.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {

struct Tolerance {
  Index levels = 0;  ///< By which an integer may differ.
  /// A float may differ by `absolute`, plus `relative` times the largest magnitude in the expected tensor. Rounding
  /// errors scale with the terms of a sum and not with its result, so an element near zero gets no tighter bound.
  double relative = 1e-4;
  double absolute = 0;
  /// Where quantisation stands between the two: the root mean square of the error, over that of the expected tensor.
  double noise = 0.1;
  bool only_noise = false;  ///< Judges every tensor so.
};

/// One element, on both sides.
struct Mismatch {
  Index item = 0;  ///< Of a sequence of inputs.
  Index offset = 0;
  std::string actual = {};
  std::string expected = {};
  double size = 0;
};

struct Difference {
  /// Both sides are integers of one meaning, and sizes count their least significant bit. Otherwise they are real.
  bool in_levels = false;
  Index elements = 0;
  Index unequal = 0;
  Index differing = 0;                 ///< By more than the tolerance for an element.
  std::optional<Mismatch> first = {};  ///< Of those that differ.
  std::optional<Mismatch> largest = {};
  double error_squares = 0;
  double signal_squares = 0;

  /// The error's root mean square over the expected tensor's.
  double noise() const { return error_squares == 0 ? 0 : std::sqrt(error_squares / signal_squares); }
};

namespace detail {

/// A file's integers have no quantisation of their own, and count as the tensor's.
inline bool share_levels(const TensorSpec& actual, const TensorSpec& expected) {
  const auto is_float = [](ElementType type) { return is_real(type) || type == ElementType::complex64; };
  if (is_float(actual.type) || is_float(expected.type)) return false;
  return !is_quantized(expected) || (actual.type == expected.type && actual.quantization == expected.quantization);
}

/// Two NaNs agree, and so do equal infinities.
inline double distance_between(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::fabs(actual - expected)
                                                          : std::numeric_limits<double>::infinity();
}

inline double largest_magnitude(AnyView tensor) {
  double largest = 0;
  for (Index offset = 0, count = tensor.spec().shape.count(); offset < count; ++offset) {
    if (const double value = real_value(tensor, offset); std::isfinite(value))
      largest = larger(largest, std::fabs(value));
  }
  return largest;
}

/// At least 1 for unequal elements: a double cannot tell all 64-bit integers apart, and strings have no distance.
inline double levels_between(AnyView actual, AnyView expected, Index offset) {
  const ElementType type = actual.spec().type;
  if (type == ElementType::string)
    return actual.strings().value()[to_size(offset)] == expected.strings().value()[to_size(offset)] ? 0 : 1;
  const double distance = std::fabs(stored_value(actual, offset) - stored_value(expected, offset));
  const bool is_wide = element_bytes(type) == 8 && type == expected.spec().type;
  return distance == 0 && is_wide &&
                 load_element<std::uint64_t>(actual, offset) != load_element<std::uint64_t>(expected, offset)
             ? 1
             : distance;
}

/// Adds one more item. Requires as many elements on both sides.
inline void accumulate(Difference& total, AnyView whole_actual, AnyView whole_expected, const Tolerance& tolerance,
                       Index item) {
  const bool in_levels = total.in_levels = share_levels(whole_actual.spec(), whole_expected.spec());
  const TensorSpec parts[] = {real_parts(whole_actual.spec()), real_parts(whole_expected.spec())};
  require(parts[0].shape.count() == parts[1].shape.count() &&
              (parts[0].type == ElementType::string) == (parts[1].type == ElementType::string),
          to_string(whole_actual.spec()), " cannot be compared with ", to_string(whole_expected.spec()));
  const AnyView actual{parts[0], whole_actual.bytes().data()};
  const AnyView expected{parts[1], whole_expected.bytes().data()};
  const bool are_strings = parts[0].type == ElementType::string;
  // Two sums that differ in a float's last bits can round to neighbouring halves.
  const bool are_halves = is_short_real(parts[0].type) && tolerance.relative > 0;
  const double relative = tolerance.relative + (are_halves ? std::ldexp(1.0, 1 - traits_of(parts[0].type).digits) : 0);
  const double allowed =
      in_levels ? static_cast<double>(tolerance.levels) : tolerance.absolute + relative * largest_magnitude(expected);
  const auto shown = [&](AnyView tensor, Index offset) {
    return in_levels || !is_quantized(tensor.spec()) ? value_text(tensor, offset)
                                                     : float_text(static_cast<float>(real_value(tensor, offset)));
  };
  const TensorQuantization& levels = parts[0].quantization;
  for (Index offset = 0, count = parts[0].shape.count(); offset < count; ++offset) {
    const double zero =
        in_levels && is_quantized(parts[0]) ? levels.zero_points[levels.scale_index(parts[0].shape, offset)] : 0;
    const double signal = are_strings ? 1
                          : in_levels ? stored_value(expected, offset) - zero
                                      : real_value(expected, offset);
    const double size =
        in_levels ? levels_between(actual, expected, offset) : distance_between(real_value(actual, offset), signal);
    if (std::isfinite(signal)) total.signal_squares += signal * signal;
    if (size == 0) continue;
    const auto mismatch = [&] { return Mismatch{item, offset, shown(actual, offset), shown(expected, offset), size}; };
    total.error_squares += size * size;
    ++total.unequal;
    if (size > allowed && total.differing++ == 0) total.first = mismatch();
    if (!total.largest || size > total.largest->size) total.largest = mismatch();
  }
  total.elements += parts[0].shape.count();
}

}  // namespace detail

/// Quantised tensors of another type or scale are compared as the real values that they stand for.
inline HostResult<Difference> difference(AnyView actual, AnyView expected, const Tolerance& tolerance = {}) {
  return detail::guarded([&] {
    Difference found;
    detail::accumulate(found, actual, expected, tolerance, 0);
    return found;
  });
}

}  // namespace lapwing
