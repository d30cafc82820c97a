#pragma once
// Between floats and levels, as graphs do that write their integer operators as float ones between two conversions.

#include <cstdint>
#include <vector>

#include "lapwing/graph/compose/arithmetic.hpp"

namespace lapwing::detail::compose {

inline constexpr nodes::Convert fusible_conversion{.through_float = true, .ties_to_even = true, .is_fusible = true};

/// From a level of one kind of byte to the level of the same rank in another.
constexpr std::int32_t level_shift(ElementType from, ElementType to) {
  return static_cast<std::int32_t>(LevelRange{to}.lowest - LevelRange{from}.lowest);
}

/// The same real values in another kind of byte.
inline Format format_as(Format format, ElementType type) {
  std::vector<std::int32_t> zero_points = format.quantization.zero_points.to_vector();
  for (std::int32_t& zero_point : zero_points) zero_point += level_shift(format.type, type);
  format.quantization.zero_points = std::move(zero_points);
  return {type, format.quantization};
}

/// The kernels take operands of one kind.
inline ValueId bytes_as(Builder& b, ValueId x, ElementType type) {
  const ElementType own = b.type(x);
  const auto shifted = [&](std::int32_t level) { return level + level_shift(own, type); };
  return own == type ? x : tabulate(b, "convert", x, format_as(b.element_spec(x), type), shifted);
}

}  // namespace lapwing::detail::compose
