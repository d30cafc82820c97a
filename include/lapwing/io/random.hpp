#pragma once
// Seeded inputs, for timing a model without data.

#include <cmath>
#include <cstdint>
#include <random>
#include <string_view>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {

/// Stored values: levels, for a quantised tensor. Integers can reach `high`.
struct ValueRange {
  double low = 0;
  double high = 1;
};

namespace detail {

/// In [0, 1), from 64 random bits. The standard's distributions differ between libraries; this does not.
inline double random_fraction(std::uint64_t random, int digits) {
  return std::ldexp(static_cast<double>(random >> (64 - digits)), -digits);
}

/// A few words, whose characters last as long as the program.
inline std::string_view random_words(std::uint64_t random) {
  constexpr std::string_view words =
      " a lapwing flies low over the wet field and calls twice before it lands near the old gate where good grass "
      "grows all year but few people ever walk this way in bad weather ";
  constexpr std::size_t longest = 64;
  const std::size_t start = words.rfind(' ', random % (words.size() - longest)) + 1;
  return words.substr(start, words.rfind(' ', start + longest / 4 + (random >> 32) % (longest * 3 / 4)) - start);
}

inline void fill_random_floats(AnyView tensor, std::uint64_t seed, ValueRange range) {
  const TensorSpec parts = real_parts(tensor.spec());
  const AnyView reals{parts, tensor.bytes().data()};
  const ElementType type = reals.spec().type;
  const int digits = traits_of(type).digits;
  std::mt19937_64 generator{seed};
  for (Index offset = 0, count = reals.spec().shape.count(); offset < count; ++offset) {
    set_stored_value(reals, offset,
                     range.low + unfused((range.high - range.low) * random_fraction(generator(), digits)));
  }
}

}  // namespace detail

/// Floats lie in [0, 1), and quantised elements take any level. Other integers are 0 or 1, to be valid as indices.
/// Strings are a few words. A seed gives the same values on every machine.
inline void fill_random(AnyView tensor, std::uint64_t seed) {
  const TensorSpec& spec = tensor.spec();
  if (detail::is_real(spec.type) || spec.type == ElementType::complex64)
    return detail::fill_random_floats(tensor, seed, {});
  std::mt19937_64 generator{seed};
  if (const auto strings = tensor.strings()) {
    for (std::string_view& text : *strings) text = detail::random_words(generator());
    return;
  }
  const bool any_level = is_quantized(spec) && element_bytes(spec.type) <= 2;
  for (Index offset = 0, count = spec.shape.count(); offset < count; ++offset) {
    detail::store_bits(tensor, offset, any_level ? generator() : generator() % 2);
  }
}

/// Evenly spread over `range`, which the element type must be able to hold.
inline HostResult<> fill_random(AnyView tensor, std::uint64_t seed, ValueRange range) {
  return detail::guarded([&] {
    const ElementType type = tensor.spec().type;
    detail::require(type != ElementType::string, "strings have no range");
    detail::require(range.low <= range.high && std::isfinite(range.high - range.low),
                    "a range goes from a lower number to a higher one");
    if (detail::is_real(type) || type == ElementType::complex64) return detail::fill_random_floats(tensor, seed, range);

    const auto [lowest, highest] = detail::range_of(type);
    const double first = std::ceil(range.low);
    const double last = std::floor(range.high);
    detail::require(first <= last, "the range has no whole number for ", type);
    detail::require(first >= static_cast<double>(lowest) && last <= static_cast<double>(highest),
                    "the range is not within ", type, "'s ", lowest, " to ", highest);
    std::mt19937_64 generator{seed};
    for (Index offset = 0, count = tensor.spec().shape.count(); offset < count; ++offset) {
      const double step = std::floor((last - first + 1) * detail::random_fraction(generator(), 53));
      set_stored_value(tensor, offset, detail::smaller(first + step, last));
    }
  });
}

}  // namespace lapwing
