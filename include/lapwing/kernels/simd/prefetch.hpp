#pragma once
// Asks for memory ahead of its use. No address here need exist.

#include <cstdint>

#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr Index cache_line = 64;

/// `Level` is 3 for the nearest cache, and 2 for the next.
template <int Level>
[[gnu::always_inline]] inline void prefetch(const Byte* from, Index ahead) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(from) + to_size(ahead);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, Level);  // NOLINT(*-int-to-ptr)
}

/// For bytes that a stream will reach soon.
template <Index Bytes>
[[gnu::always_inline]] inline void fetch_ahead(const Byte* from, Index distance = 8192) {
#pragma GCC unroll 16
  for (Index line = 0; line < Bytes; line += cache_line) prefetch<3>(from, distance + line);
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
