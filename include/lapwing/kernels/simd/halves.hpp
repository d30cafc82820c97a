#pragma once
// Vectors of float16, which are widened as they are loaded and narrowed as they are stored.

#include <cstring>

#include "lapwing/core/short_float.hpp"
#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

// Every processor that has AVX2 has F16C, but a user's flags need not name it. So its instructions are spelled out.

/// `lanes` halves at any address.
[[gnu::always_inline]] inline Floats widen_halves(const void* from) {
#if defined(__aarch64__)
  return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(static_cast<const Byte*>(from))));
#elif LAPWING_VECTOR_BITS == 512
  return _mm512_maskz_cvtph_ps(0xFFFF, _mm256_loadu_si256(static_cast<const __m256i*>(from)));
#elif LAPWING_VECTOR_BITS == 256
  __m256 wide;
  asm("vcvtph2ps {%1, %0|%0, %1}" : "=x"(wide) : "m"(*static_cast<const __m128i_u*>(from)));
  return wide;
#else
  const Ints bits = _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(static_cast<const __m128i*>(from)));
  const Ints magnitude = (bits & Ints(0x7FFF0000)) >> 3;
  const Ints rebias((127 - 15) << 23);
  const Ints normal = magnitude + rebias + (Ints(_mm_cmpgt_epi32(magnitude, Ints((31 << 23) - 1))) & rebias);
  // Through an integer, since subnormal floats are slow, and may be flushed to zero.
  const Ints subnormal = as_ints(to_floats(magnitude) * Floats(0x1p-37F));
  const Ints is_normal = _mm_cmpgt_epi32(magnitude, Ints((1 << 23) - 1));
  return as_floats((normal & is_normal) | Ints(_mm_andnot_si128(is_normal, subnormal)) | (bits & Ints(INT32_MIN)));
#endif
}

/// To the nearest, ties to even.
[[gnu::always_inline]] inline void store_halves(void* to, Floats value) {
#if defined(__aarch64__)
  const float16x4_t halves = vcvt_f16_f32(value);
#elif LAPWING_VECTOR_BITS == 512
  const __m256i halves = _mm512_maskz_cvtps_ph(0xFFFF, value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif LAPWING_VECTOR_BITS == 256
  __m128i halves;
  asm("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=x"(halves) : "x"(value.data));
#else
  Half halves[lanes];
  for (Index lane = 0; lane < lanes; ++lane) halves[lane] = Half{static_cast<double>(value.data[lane])};
#endif
  std::memcpy(to, &halves, sizeof halves);
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
