#pragma once
// Counts, ranges and the small integer helpers that every layer uses.

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lapwing/core/version.hpp"

namespace lapwing {

/// Every extent, stride and byte count. Signed, because windows start above and left of their image.
using Index = std::ptrdiff_t;

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  friend constexpr bool operator==(const Range&, const Range&) = default;
};

/// The alignment of every buffer that Lapwing allocates: a cache line, and the widest vector.
inline constexpr Index buffer_alignment = 64;

namespace detail {

// Not `min` and `max`: windows.h and Arduino.h define those as macros.
template <std::totally_ordered T>
constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <std::totally_ordered T>
constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

template <std::totally_ordered T>
constexpr T clamped(T value, T low, T high) {
  return smaller(larger(value, low), high);
}

/// Division towards minus infinity, for a positive divisor.
constexpr Index floor_div(Index value, Index divisor) {
  return value >= 0 ? value / divisor : -((divisor - 1 - value) / divisor);
}

/// Division towards plus infinity, for a positive divisor.
constexpr Index ceil_div(Index value, Index divisor) { return floor_div(value + divisor - 1, divisor); }

constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

constexpr Range intersection(Range a, Range b) {
  const Index begin = larger(a.begin, b.begin);
  return {begin, larger(begin, smaller(a.end, b.end))};
}

/// The least range that holds both.
constexpr Range hull(Range a, Range b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {smaller(a.begin, b.begin), larger(a.end, b.end)};
}

/// Part `part` of `count` indices cut into `parts` nearly equal runs, each starting at a multiple of `granule`.
constexpr Range share_of(Index count, Index part, Index parts, Index granule = 1) {
  const Index units = ceil_div(count, granule);
  return {smaller(count, units * part / parts * granule), smaller(count, units * (part + 1) / parts * granule)};
}

template <std::semiregular T>
inline constexpr Index bytes_of = static_cast<Index>(sizeof(T));

[[gnu::always_inline]] constexpr std::size_t to_size(Index count) { return static_cast<std::size_t>(count); }

/// Two's-complement addition. Accumulators wrap as the vector units do, so that all backends agree on any input.
constexpr std::int32_t wrapping_add(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
}

}  // namespace detail
}  // namespace lapwing
