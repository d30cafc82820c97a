#pragma once
// The types that are only stored, and what kernels take in their place.

#include <cstdint>

#include "lapwing/ops/wide.hpp"

namespace lapwing::detail {

constexpr bool is_only_stored(ElementType type) { return is_short_real(type) || is_sub_byte(type); }

/// What a type that is only stored is computed in. Any other is itself.
constexpr ElementType widened_type(ElementType type) {
  return is_short_real(type) ? ElementType::float32 : addressable_type(type);
}

/// From a type that is only stored to its `widened_type`.
inline void widen_stored(ElementType type, const void* from, Index count, void* to) {
  if (type == ElementType::float16) {
    for (Index i = 0; i < count; ++i) as<float>(to)[i] = as<Half>(from)[i].value();
  } else if (type == ElementType::bfloat16) {
    for (Index i = 0; i < count; ++i) as<float>(to)[i] = as<BFloat16>(from)[i].value();
  } else {
    const bool is_signed = is_signed_integer(type);
    for (Index i = 0; i < count; ++i) as<std::int8_t>(to)[i] = static_cast<std::int8_t>(nibble_at(from, i, is_signed));
  }
}

}  // namespace lapwing::detail
