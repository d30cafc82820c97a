#pragma once
// The least and the greatest number of an integer type.

#include <cstdint>

#include "lapwing/core/element.hpp"

namespace lapwing::detail {

/// The levels of an integer type of at most 32 bits.
struct LevelRange {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;

  explicit constexpr LevelRange(ElementType type) {
    const std::int64_t count = std::int64_t{1} << smaller<Index>(32, bits_of(type));
    lowest = is_signed_integer(type) && bits_of(type) <= 32 ? -count / 2 : 0;
    highest = lowest + count - 1;
  }

  constexpr std::int64_t saturate(std::int64_t level) const { return clamped(level, lowest, highest); }
  constexpr bool holds(std::int64_t level) const { return level >= lowest && level <= highest; }
};

}  // namespace lapwing::detail
