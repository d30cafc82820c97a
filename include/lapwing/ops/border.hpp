#pragma once
// What lies beyond the ends of an axis, in terms of its own elements.

#include <cstdint>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

enum class BorderRule : std::uint8_t {
  reflect,    ///< c b | a b c | b a
  symmetric,  ///< b a | a b c | c b
  edge,       ///< a a | a b c | c c
  wrap,       ///< b c | a b c | a b
};

/// The place within an axis that stands for any other.
constexpr Index place_within(Index place, Index extent, BorderRule border) {
  if (border == BorderRule::edge || extent == 1) return clamped<Index>(place, 0, extent - 1);
  const Index period = border == BorderRule::wrap ? extent : 2 * extent - (border == BorderRule::reflect ? 2 : 0);
  const Index phase = place - floor_div(place, period) * period;
  return phase < extent ? phase : period - phase - (border == BorderRule::symmetric ? 1 : 0);
}

}  // namespace lapwing::detail
