#pragma once
// The self-test's input, and the digests by which a board compares its tensors with the host's. Both run this code.

#include <cstddef>
#include <cstdint>
#include <span>

#include "lapwing/core/element.hpp"
#include "lapwing/core/storage.hpp"

namespace lapwing::detail {

constexpr std::uint32_t next_random(std::uint32_t state) { return state * 1664525 + 1013904223; }

/// Floats lie in [0, 1) and quantised bytes and int16 take any level. Others are 0 or 1, to be valid as indices.
inline void fill_for_self_test(std::span<std::byte> bytes, ElementType type, bool quantized, std::uint32_t seed) {
  if (type == ElementType::float32) {
    for (float& element : std::span{as<float>(bytes.data()), bytes.size() / sizeof(float)})
      element = static_cast<float>((seed = next_random(seed)) >> 8) * 0x1p-24F;
    return;
  }
  quantized = quantized || type == ElementType::int16;
  const auto size = quantized ? 1 : to_size(element_bytes(type));
  for (std::size_t at = 0; at < bytes.size(); ++at)
    bytes[at] = static_cast<std::byte>(at % size != 0 ? 0 : (seed = next_random(seed)) >> (quantized ? 24 : 31));
}

/// FNV-1a. It reads the memory even where the compiler knows what should be there.
inline std::uint32_t checksum_of(const volatile void* data, Index bytes) {
  std::uint32_t hash = 2166136261;
  for (Index i = 0; i < bytes; ++i) hash = (hash ^ static_cast<const volatile std::uint8_t*>(data)[i]) * 16777619;
  return hash;
}

/// For tensors that depend on float arithmetic, which differs between processors in its last bits. Such errors mostly
/// cancel in a sum with random signs, while a wrong element shows in full.
template <Element T>
float projection_of(const T* elements, Index count, Index stride) {
  float sum = 0;
  std::uint32_t state = 1;
  for (Index i = 0; i < count; ++i) {
    state = next_random(state);
    // From 1/2 to 3/2. If all were 1, the sum would miss two elements that changed places.
    const auto factor = static_cast<std::int32_t>((state >> 16 & 0x7FFF) + 0x4000);
    const std::int32_t sign = static_cast<std::int32_t>(state) >> 31 | 1;
    sum += static_cast<float>(elements[i * stride]) * (static_cast<float>(sign * factor) * 0x1p-15F);
  }
  return sum;
}

/// Of an integer of 32 bits or more, only the lowest byte counts.
inline float projection_of(const std::byte* data, Index count, ElementType type) {
  if (type == ElementType::float32) return projection_of(as<float>(data), count, 1);
  if (type == ElementType::int8) return projection_of(as<std::int8_t>(data), count, 1);
  if (type == ElementType::int16) return projection_of(as<std::int16_t>(data), count, 1);
  return projection_of(as<std::uint8_t>(data), count, element_bytes(type));
}

/// What the host found in a tensor.
struct Digest {
  std::uint32_t checksum = 0;
  float projection = 0;
  float tolerance = 0;  ///< Of the projection. With 0, the checksum counts instead.

  /// False if the host's tensor was not finite, or the host could not compute it.
  constexpr bool is_known() const { return tolerance < 3e38F; }

  bool matches(const std::byte* data, Index count, ElementType type) const {
    if (tolerance == 0) return checksum_of(data, count * element_bytes(type)) == checksum;
    if (!is_known()) return true;
    const float error = projection_of(data, count, type) - projection;
    return error <= tolerance && -error <= tolerance;
  }
};

}  // namespace lapwing::detail
