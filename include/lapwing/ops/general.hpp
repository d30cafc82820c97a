#pragma once
// What the general operators share, which take elements of any type through the wide types, a chunk at a time.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/level_range.hpp"
#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/walk.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// A small core has little room on its stack.
inline constexpr Index wide_chunk = sizeof(Index) >= 8 ? 128 : 16;

/// For a plan whose units are its output's elements.
constexpr Work element_work(Index elements, Index cost_per_element) {
  return {.load = {.units = elements, .granule = wide_chunk, .cost = elements * cost_per_element}};
}

/// Calls `visit(first, count)` for each chunk of a range.
template <std::invocable<Index, Index> Visit>
void for_each_chunk(Range range, const Visit& visit) {
  for (Index first = range.begin; first < range.end; first += wide_chunk)
    visit(first, smaller(wide_chunk, range.end - first));
}

/// The case of an operator whose first input fits in `T`.
template <Wide T>
struct Through {
  using Value = T;

  static constexpr bool fits(const Specs& node) {
    const ElementType type = node.in().type;
    if constexpr (std::same_as<T, double>) return is_real(type);
    return is_number(type) && !is_real(type) && (type == ElementType::uint64) == std::same_as<T, std::uint64_t>;
  }
};

using WideTypes = TypeList<Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

/// For an activation of any width.
constexpr Result<> check_levels(const Spec& spec) {
  if (!is_integer(spec.type) || !spec.has_scale) return wrong_operand("a quantised input or output has no scale");
  if (spec.is_per_channel()) return unsupported_operand("activations with a scale per channel are unsupported");
  if (!is_valid_for<qi8>({spec.quantization.scale}))
    return wrong_operand("an activation's scale must be positive and finite");
  if (!LevelRange{spec.type}.holds(spec.quantization.zero_point))
    return wrong_operand("an activation's zero point is outside its type");
  return {};
}

constexpr Result<> check_all_levels(const Specs& node) {
  for (const Spec& input : node.inputs) {
    if (const Result<> checked = check_levels(input); !checked) return checked;
  }
  return check_levels(node.out());
}

/// From a distance from the zero point to a level: it applies an activation, and saturates.
struct LevelLimits {
  std::int64_t zero = 0;
  std::int64_t low = 0;
  std::int64_t high = 0;

  static constexpr LevelLimits of(ElementType type, const Quantization& levels, Clamp clamp = {}) {
    const std::int64_t zero = levels.zero_point;
    const auto limit = [&](float real) {
      return LevelRange{type}.saturate(zero + round_half_away(real / levels.scale));
    };
    return {zero, limit(clamp.low), larger(limit(clamp.low), limit(clamp.high))};
  }

  void fields(FieldVisitor auto& visit) const { visit(zero, low, high); }
  constexpr std::int64_t operator()(std::int64_t distance) const { return clamped(distance + zero, low, high); }
};

/// The low bits, as the runtimes' 32-bit arithmetic would leave them.
constexpr std::int32_t wrapped(std::int64_t value) { return static_cast<std::int32_t>(value); }

}  // namespace lapwing::detail::inline LAPWING_ISA
