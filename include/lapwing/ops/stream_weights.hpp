#pragma once
// The weights of small typed layers that are called a sample at a time, for a backend's `Streams`: kernels that know
// their sizes at compile time.

#include <concepts>

#include "lapwing/backends/backend.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// A backend that a user has derived may have kernels of its own, which must not be passed over.
template <class B>
concept StreamingBackend = StaticBackend<B> && std::same_as<B, typename B::Builtin> && requires {
  typename B::Streams;
};

/// Beyond this, the call of a job no longer counts.
inline constexpr Index most_streamed_weights = 1 << 14;

/// Whether a layer with so many weights takes its steps on the backend's `Streams`.
template <class T, class B, Index Weights>
concept Streamed = std::same_as<T, float> && StreamingBackend<B> && Weights <= most_streamed_weights;

/// Transposes `count` rows of `depth` weights into rows of columns that lie `width` apart. A bias is rows of depth 1.
inline void put_columns(float* to, Index width, const float* rows, Index count, Index depth) {
  for (Index column = 0; column < count; ++column) {
    for (Index at = 0; at < depth; ++at) to[at * width + column] = rows[column * depth + at];
  }
}

}  // namespace lapwing::detail::inline LAPWING_ISA
