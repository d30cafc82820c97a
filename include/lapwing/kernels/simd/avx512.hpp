#pragma once
// What only AVX-512 has. Other instruction sets declare these functions, so that code under `if constexpr` can name
// them.

#include <cstdint>

#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr bool is_avx512 = LAPWING_VECTOR_BITS == 512;

/// The multiply-add of a tile on the lower half of the lanes alone, which takes some cores half the time.
template <Vector V>
V add_half_products(V word, V weights, V sum);

template <Vector V>
V repeat_in_half(std::int32_t word);

/// For floats in half a vector of columns, each of which has two neighbouring lanes and takes two inputs a step.
template <Vector V>
struct LanePairs;

/// The floor of `sum * (high + low) + nudge`, which is exact as `SplitScale` explains. AVX2 has it too.
template <Vector V>
Ints scale_split(V sum, V high, V low, V nudge);

template <Vector V>
V choose_by_sign(Ints sign, V not_negative, V negative);

/// Up to a vector of bytes; zero in the rest.
template <Vector V>
V load_bytes(const Byte* from, Index count);

/// Stores the first `count` bytes, or all, of one of `Parts` equal parts of a vector.
template <Index Parts>
void store_part(Byte* to, Ints bytes, Index part, Index count);

#if LAPWING_VECTOR_BITS == 512

template <Vector V>
[[gnu::always_inline]] inline V add_half_products(V word, V weights, V sum) {
  if constexpr (std::same_as<V, Floats>) {
    asm("vfmadd231ps {%t2, %t1, %t0|%t0, %t1, %t2}" : "+v"(sum.data) : "v"(word.data), "v"(weights.data));
  } else if constexpr (vector_unit.dot == IntegerDot::unsigned_quads) {
    asm("vpdpbusd {%t2, %t1, %t0|%t0, %t1, %t2}" : "+v"(sum.data) : "v"(word.data), "v"(weights.data));
  } else {
    sum = add_word_products(word, weights, sum);
  }
  return sum;
}

template <Vector V>
[[gnu::always_inline]] inline V repeat_in_half(std::int32_t word) {
  return _mm512_castsi256_si512(_mm256_set1_epi32(word));
}

template <Vector V>
struct LanePairs {
  /// The lower halves of two vectors, taken in turns.
  [[gnu::always_inline]] static V zip(V even, V odd) {
    return _mm512_permutex2var_ps(even, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), odd);
  }

  /// The two floats at `from`, in every pair.
  [[gnu::always_inline]] static V repeat(const Byte* from) {
    std::int64_t pair = 0;
    std::memcpy(&pair, from, sizeof pair);
    return _mm512_castsi512_ps(_mm512_set1_epi64(pair));
  }

  /// Leaves the odd lanes alone, since an infinite input times a zero weight would spoil them.
  [[gnu::always_inline]] static V add_to_even(V word, V weights, V sum) {
    return _mm512_mask3_fmadd_ps(word, weights, sum, 0x5555);
  }

  /// The sum of each pair, in the lower half.
  [[gnu::always_inline]] static V fold(V pairs) {
    const V both = pairs + V(_mm512_movehdup_ps(pairs));
    return _mm512_permutexvar_ps(_mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 0, 2, 4, 6, 8, 10, 12, 14), both);
  }
};

template <Vector V>
[[gnu::always_inline]] inline Ints scale_split(V sum, V high, V low, V nudge) {
  constexpr int down = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
  const __m512 rest = _mm512_fmadd_round_ps(sum, low, nudge, down);
  return _mm512_cvt_roundps_epi32(_mm512_fmadd_round_ps(sum, high, rest, down), down);
}

template <Vector V>
[[gnu::always_inline]] inline V choose_by_sign(Ints sign, V not_negative, V negative) {
  return _mm512_mask_blend_ps(_mm512_movepi32_mask(sign), not_negative, negative);
}

[[gnu::always_inline]] inline std::uint64_t first_bits(Index count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

template <Vector V>
[[gnu::always_inline]] inline V load_bytes(const Byte* from, Index count) {
  return _mm512_maskz_loadu_epi8(first_bits(count), from);
}

template <Index Parts>
[[gnu::always_inline]] inline void store_part(Byte* to, Ints bytes, Index part, Index count) {
  const std::uint64_t mask = first_bits(count);
  if constexpr (Parts == 1) {
    _mm512_mask_storeu_epi8(to, mask, bytes);
  } else if constexpr (Parts == 2) {
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask),
                            part == 0 ? _mm512_castsi512_si256(bytes) : _mm512_extracti64x4_epi64(bytes, 1));
  } else {
    _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask),
                         part == 0   ? _mm512_castsi512_si128(bytes)
                         : part == 1 ? _mm512_extracti32x4_epi32(bytes, 1)
                         : part == 2 ? _mm512_extracti32x4_epi32(bytes, 2)
                                     : _mm512_extracti32x4_epi32(bytes, 3));
  }
}

#endif

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
