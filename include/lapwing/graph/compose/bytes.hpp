#pragma once
// Between floats and levels, as graphs do that write their integer operators as float ones between two conversions.

#include <cstdint>
#include <vector>

#include "lapwing/graph/compose/arithmetic.hpp"

namespace lapwing::detail::compose {

inline constexpr ops::Convert fusible_conversion{.through_float = true, .ties_to_even = true, .is_fusible = true};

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

/// Of the distances from the zero point, along the middle axis of [outer][depth][inner].
inline ValueId level_sums(Builder& b, ValueId bytes, const Shape& grouped) {
  const TensorSpec spec = b.spec(bytes);
  const std::int64_t offset = -grouped[1] * spec.quantization.zero_points[0];
  if (!b.is_constant(bytes)) {
    const ValueId levels = cast(b, reshape(b, bytes, grouped), ElementType::int32);
    return plus(b, reduce(b, Arithmetic::add, levels, {1}, false), static_cast<double>(offset));
  }
  // Weights are too large to widen.
  const auto* levels = as<std::uint8_t>(b.contents(bytes));
  const int flip = spec.type == ElementType::int8 ? 128 : 0;
  const Index depth = grouped[1];
  const Index inner = grouped[2];
  std::vector<std::int64_t> sums(to_size(grouped[0] * inner), offset - flip * depth);
  for (std::int64_t *own = sums.data(), *end = own + sums.size(); own != end; own += inner) {
    for (Index row = 0; row < depth; ++row, levels += inner) {
      for (Index i = 0; i < inner; ++i) own[i] += levels[i] ^ flip;
    }
  }
  return b.constant(ElementType::int32, {grouped[0], grouped[2]}, sums);
}

}  // namespace lapwing::detail::compose
