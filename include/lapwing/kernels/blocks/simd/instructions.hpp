#pragma once
// What the kernels for small weights need of each instruction set, beyond what all kernels share.

#include <cstdint>

#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

// NOLINTBEGIN(*-macro-usage): an intrinsic at this unit's width
#if LAPWING_VECTOR_BITS == 512
#define LAPWING_MM(name) _mm512_##name
#elif LAPWING_VECTOR_BITS == 256
#define LAPWING_MM(name) _mm256_##name
#else
#define LAPWING_MM(name) _mm_##name
#endif
// NOLINTEND(*-macro-usage)

/// Whether `add_products` multiplies bytes. Otherwise their products are first summed as int16.
inline constexpr bool has_byte_dot = vector_unit.dot != IntegerDot::pairs;

/// Adds to each int16 of `sums` the two products of its bytes: `levels` below 128, and signed `inputs`.
[[gnu::always_inline]] inline Ints add_short_products(Ints levels, Ints inputs, Ints sums) {
#if defined(__aarch64__)
  const int8x16_t left = vreinterpretq_s8_s32(levels);
  const int8x16_t right = vreinterpretq_s8_s32(inputs);
  const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(left), vget_low_s8(right)), vmull_high_s8(left, right));
  return vreinterpretq_s32_s16(vaddq_s16(as_shorts(sums), pairs));
#elif defined(__SSE4_1__)
  sums = LAPWING_MM(add_epi16)(sums, LAPWING_MM(maddubs_epi16)(levels, inputs));
  // Otherwise g++ computes all of a tile's products before it adds any, and spills the sums.
  asm volatile("" : "+v"(sums.data));
  return sums;
#else
  const __m128i even = _mm_mullo_epi16(levels & Ints(0x00FF00FF), _mm_srai_epi16(_mm_slli_epi16(inputs, 8), 8));
  const __m128i odd = _mm_mullo_epi16(_mm_srli_epi16(levels, 8), _mm_srai_epi16(inputs, 8));
  return _mm_add_epi16(sums, _mm_add_epi16(even, odd));
#endif
}

/// The sum of each lane's two int16, times `factor`.
[[gnu::always_inline]] inline Ints fold_shorts(Ints sums, std::int16_t factor) {
#if defined(__aarch64__)
  return vmulq_n_s32(vpaddlq_s16(as_shorts(sums)), factor);
#else
  return LAPWING_MM(madd_epi16)(sums, LAPWING_MM(set1_epi16)(factor));
#endif
}

/// One of the four bytes of each lane, unsigned.
[[gnu::always_inline]] inline Ints byte_of(Ints quads, int index) {
#if defined(__SSE4_1__)
  // A selector with its top bit set gives zero.
  static constexpr std::int32_t firsts[] = {0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12};
  return LAPWING_MM(shuffle_epi8)(quads, load_all<Ints>(firsts) | Ints(index - 256));
#else
  return (quads >> 8 * index) & Ints(255);
#endif
}

/// The entry of a table of 16 floats that the low 4 bits of each lane name.
[[gnu::always_inline]] inline Floats entries_of(const float* table, Ints places) {
#if LAPWING_VECTOR_BITS == 512
  return _mm512_maskz_permutexvar_ps(0xFFFF, places, load_all(table));
#elif LAPWING_VECTOR_BITS == 256
  return _mm256_blendv_ps(_mm256_permutevar8x32_ps(load_all(table), places),
                          _mm256_permutevar8x32_ps(load_all(table + 8), places), as_floats(places << 28));
#else
  std::int32_t each[lanes];
  store_all(each, places & Ints(15));
  const float entries[] = {table[each[0]], table[each[1]], table[each[2]], table[each[3]]};
  return load_all(entries);
#endif
}

#undef LAPWING_MM

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
