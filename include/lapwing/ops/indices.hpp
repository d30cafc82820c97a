#pragma once
// Reads a tensor of indices. A negative index counts from the end. One that is out of range fails the run, and in an
// exported model stands for the nearest end.

#include <cstdint>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

constexpr Result<> check_index_type(const Spec& indices) {
  if (indices.type == ElementType::int32 || indices.type == ElementType::int64) return {};
  return wrong_operand("indices must be int32 or int64");
}

struct Indices {
  const void* data;
  ElementType type;

  std::int64_t stored(Index element) const {
    return type == ElementType::int64 ? as<std::int64_t>(data)[element] : as<std::int32_t>(data)[element];
  }

  /// Requires an axis that is not empty.
  Index place(Index element, Index extent) const {
    const std::int64_t index = stored(element);
    return static_cast<Index>(clamped<std::int64_t>(index < 0 ? index + extent : index, 0, extent - 1));
  }

  /// Of the elements from `first` on that lie `step` apart, up to `end`.
  Violation check(Index extent, Index first, Index end, Index step = 1) const {
    for (Index element = first; element < end; element += step) {
      const std::int64_t index = stored(element);
      if (index < -extent || index >= extent)
        return {.rule = "each index must lie within its axis", .value = index, .extent = extent};
    }
    return {};
  }
};

}  // namespace lapwing::detail
