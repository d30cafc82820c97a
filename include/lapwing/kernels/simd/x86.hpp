#pragma once
// What the vector kernels need and xsimd lacks, for SSE, AVX2 and AVX-512. neon.hpp has the same functions.

// g++ 12 takes the deliberately undefined operands inside its own AVX-512 intrinsics for mistakes.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstdint>
#include <cstring>
#include <xsimd/xsimd.hpp>

#include "lapwing/core/isa.hpp"
#include "lapwing/kernels/target.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

// NOLINTBEGIN(*-macro-usage): an intrinsic at this unit's width
#if LAPWING_VECTOR_BITS == 512
#define LAPWING_MM(name) _mm512_##name
using Arch = xsimd::avx512bw;
#elif LAPWING_VECTOR_BITS == 256
#define LAPWING_MM(name) _mm256_##name
using Arch = xsimd::fma3<xsimd::avx2>;
#elif defined(__SSE4_1__)
#define LAPWING_MM(name) _mm_##name
using Arch = xsimd::sse4_1;
#else
#define LAPWING_MM(name) _mm_##name
using Arch = xsimd::sse2;
#endif
// NOLINTEND(*-macro-usage)

using Floats = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;

inline constexpr Index lanes = LAPWING_VECTOR_BITS / 32;
#if (LAPWING_VECTOR_BITS == 512 && defined(__AVX512VNNI__)) || (LAPWING_VECTOR_BITS == 256 && defined(__AVXVNNI__))
inline constexpr Target vector_unit{.family = Target::vector_family,
                                    .registers = lanes == 16 ? 32 : 16,
                                    .dot = IntegerDot::unsigned_quads,
                                    .lanes = lanes};
#else
inline constexpr Target vector_unit{
    .family = Target::vector_family, .registers = lanes == 16 ? 32 : 16, .dot = IntegerDot::pairs, .lanes = lanes};
#endif

[[gnu::always_inline]] inline Floats as_floats(Ints bits) { return reinterpret_cast<Floats::register_type>(bits.data); }
[[gnu::always_inline]] inline Ints as_ints(Floats bits) { return reinterpret_cast<Ints::register_type>(bits.data); }
[[gnu::always_inline]] inline Floats to_floats(Ints whole) { return LAPWING_MM(cvtepi32_ps)(whole); }
[[gnu::always_inline]] inline Ints truncated(Floats real) { return LAPWING_MM(cvttps_epi32)(real); }
/// Ties to even. Whatever does not fit gives the lowest integer.
[[gnu::always_inline]] inline Ints to_nearest(Floats real) { return LAPWING_MM(cvtps_epi32)(real); }

/// A NaN in `value` stays.
[[gnu::always_inline]] inline Floats at_least(Floats value, Floats low) { return LAPWING_MM(max_ps)(low, value); }
[[gnu::always_inline]] inline Floats at_most(Floats value, Floats high) { return LAPWING_MM(min_ps)(high, value); }

/// Each lane by its own count. xsimd 8 does this one lane at a time on AVX-512.
#if LAPWING_VECTOR_BITS > 128
[[gnu::always_inline]] inline Ints shifted_left(Ints value, Ints by) { return LAPWING_MM(sllv_epi32)(value, by); }
[[gnu::always_inline]] inline Ints shifted_right(Ints value, Ints by) { return LAPWING_MM(srav_epi32)(value, by); }
#else
[[gnu::always_inline]] inline Ints shifted_left(Ints value, Ints by) { return value << by; }
// SSE shifts in plain code, where the -1 in the lanes past a filter's last column would be undefined.
[[gnu::always_inline]] inline Ints shifted_right(Ints value, Ints by) { return value >> (by & Ints(31)); }
#endif

/// Keeps a product from being fused with the addition that follows.
[[gnu::always_inline]] inline Floats unfused(Floats product) {
  asm("" : "+v"(product.data));
  return product;
}

/// Correctly rounded. On Arm, xsimd's `/` multiplies by an estimate of the reciprocal.
[[gnu::always_inline]] inline Floats quotient(Floats a, Floats b) { return a / b; }
[[gnu::always_inline]] inline Floats square_root(Floats value) { return LAPWING_MM(sqrt_ps)(value); }

[[gnu::always_inline]] inline Floats multiply_add(Floats a, Floats b, Floats sum) {
#if LAPWING_VECTOR_BITS > 128
  return LAPWING_MM(fmadd_ps)(a, b, sum);
#else
  return unfused(a * b) + sum;
#endif
}

/// The 32 bits at any address: words of staged bytes are not aligned.
[[gnu::always_inline]] inline float word_at(const void* from) {
  float word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

/// The first `count` lanes, fewer than all; zero in the others.
[[gnu::always_inline]] inline Floats load_first(const float* from, Index count) {
#if LAPWING_VECTOR_BITS == 512
  // A masked access is split at a cache line even by the lanes that it leaves out.
  if (__builtin_constant_p(count) != 0 && count == 8) return _mm512_zextps256_ps512(_mm256_loadu_ps(from));
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from);
#elif LAPWING_VECTOR_BITS == 256
  // Not `vmaskmov`, whose masked lanes fault under some emulators.
  const auto first_of_four = [](const float* at, Index few) {
    const __m128 pair = (few & 2) != 0 ? _mm_castsi128_ps(_mm_loadu_si64(at)) : _mm_setzero_ps();
    if ((few & 1) == 0) return pair;
    return (few & 2) != 0 ? _mm_movelh_ps(pair, _mm_set_ss(word_at(at + 2))) : _mm_set_ss(word_at(at));
  };
  if (count < 4) return _mm256_zextps128_ps256(first_of_four(from, count));
  return _mm256_set_m128(first_of_four(from + 4, count), _mm_loadu_ps(from));
#else
  return _mm_setr_ps(count > 0 ? word_at(from) : 0, count > 1 ? word_at(from + 1) : 0,
                     count > 2 ? word_at(from + 2) : 0, 0);
#endif
}

[[gnu::always_inline]] inline void store_first(float* to, Floats value, Index count) {
#if LAPWING_VECTOR_BITS == 512
  if (__builtin_constant_p(count) != 0 && count == 8) return _mm256_storeu_ps(to, _mm512_castps512_ps256(value));
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), value);
#else
  // In pieces, since a masked store takes some cores a dozen cycles.
#if LAPWING_VECTOR_BITS == 256
  __m128 rest = _mm256_castps256_ps128(value);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(value, 1);
    to += 4;
  }
#else
  __m128 rest = value;
#endif
  if ((count & 2) != 0) {
    std::memcpy(to, &rest, 8);
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(to, rest);
#endif
}

/// One unsigned byte into each lane.
[[gnu::always_inline]] inline Ints widen_bytes(const std::uint8_t* from) {
#if LAPWING_VECTOR_BITS == 512
  return _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#elif LAPWING_VECTOR_BITS == 256
  return _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from)));
#else
  std::int32_t word = 0;
  std::memcpy(&word, from, sizeof word);
#if defined(__SSE4_1__)
  return _mm_cvtepu8_epi32(_mm_cvtsi32_si128(word));
#else
  return _mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(word), _mm_setzero_si128()), _mm_setzero_si128());
#endif
#endif
}

/// An int16 into each lane.
[[gnu::always_inline]] inline Ints widen_shorts(const void* from) {
#if LAPWING_VECTOR_BITS == 512
  return _mm512_maskz_cvtepi16_epi32(0xFFFF, _mm256_loadu_si256(static_cast<const __m256i*>(from)));
#elif LAPWING_VECTOR_BITS == 256
  return _mm256_cvtepi16_epi32(_mm_loadu_si128(static_cast<const __m128i*>(from)));
#else
  const __m128i shorts = _mm_loadu_si64(from);
  return _mm_srai_epi32(_mm_unpacklo_epi16(shorts, shorts), 16);
#endif
}

/// Two bytes into each lane, as int16.
template <bool Signed>
[[gnu::always_inline]] inline Ints widen_pairs(const void* from) {
#if LAPWING_VECTOR_BITS == 512
  const __m256i bytes = _mm256_loadu_si256(static_cast<const __m256i*>(from));
#elif LAPWING_VECTOR_BITS == 256
  const __m128i bytes = _mm_loadu_si128(static_cast<const __m128i*>(from));
#else
  const __m128i bytes = _mm_loadl_epi64(static_cast<const __m128i*>(from));
#endif
#if defined(__SSE4_1__)
  return Signed ? LAPWING_MM(cvtepi8_epi16)(bytes) : LAPWING_MM(cvtepu8_epi16)(bytes);
#else
  return Signed ? _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8) : _mm_unpacklo_epi8(bytes, _mm_setzero_si128());
#endif
}

[[gnu::always_inline]] inline Ints subtract_pairs(Ints a, Ints b) { return LAPWING_MM(sub_epi16)(a, b); }

/// Adds to each lane the two products of its pair of int16 in `word`, whose lanes are all equal, and in `weights`,
/// which come through `for_pairs`.
[[gnu::always_inline]] inline Ints add_pair_products(Ints word, Ints weights, Ints sum) {
#if LAPWING_VECTOR_BITS == 512 && defined(__AVX512VNNI__)
  // With the intrinsic, g++ keeps two copies of every sum, and spills them.
  asm("vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+v"(sum.data) : "v"(word.data), "v"(weights.data));
  return sum;
#elif LAPWING_VECTOR_BITS == 256 && defined(__AVXVNNI__)
  // Without the prefix, the assembler would take AVX-512's encoding.
  asm("%{vex%} vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+x"(sum.data) : "x"(word.data), "x"(weights.data));
  return sum;
#else
  // As two intrinsics, g++ computes all of a tile's products before it adds any, and spills the sums.
  Ints::register_type products;
#if LAPWING_VECTOR_BITS > 128
  asm("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
      : "+v"(sum.data), "=&v"(products)
      : "v"(word.data), "v"(weights.data));
#else
  products = _mm_madd_epi16(word, weights);
  asm volatile("" : "+x"(products));
  sum += Ints(products);
  asm volatile("" : "+x"(sum.data));
#endif
  return sum;
#endif
}
[[gnu::always_inline]] inline Ints for_pairs(Ints weights) { return weights; }

/// Adds the products of `input` and `weights`, in the target's `IntegerDot` form, to some lane each.
[[gnu::always_inline]] inline Ints add_products(Ints input, Ints weights, Ints sum) {
#if LAPWING_VECTOR_BITS == 512 && defined(__AVX512VNNI__)
  asm("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sum.data) : "v"(input.data), "v"(weights.data));
  return sum;
#elif LAPWING_VECTOR_BITS == 256 && defined(__AVXVNNI__)
  asm("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(sum.data) : "x"(input.data), "x"(weights.data));
  return sum;
#else
  return add_pair_products(input, weights, sum);
#endif
}

/// The same where all lanes of `word` are equal, each to its own lane. The weights come through `for_words`.
[[gnu::always_inline]] inline Ints add_word_products(Ints word, Ints weights, Ints sum) {
  return add_products(word, weights, sum);
}
[[gnu::always_inline]] inline Ints for_words(Ints weights) { return weights; }

/// `detail::multiply_q31` in each lane, for `factor` not negative.
[[gnu::always_inline]] inline Ints multiply_q31(Ints value, Ints factor) {
  const auto product = [](Ints a, Ints b) -> Ints {
#if defined(__SSE4_1__)
    const Ints exact = LAPWING_MM(mul_epi32)(a, b);
#else
    const Ints exact = _mm_sub_epi64(_mm_mul_epu32(a, b), _mm_slli_epi64((a >> 31) & b, 32));
#endif
#if LAPWING_VECTOR_BITS == 512
    return _mm512_add_epi64(exact, _mm512_set1_epi64(1 << 30));
#else
    return LAPWING_MM(add_epi64)(exact, LAPWING_MM(set1_epi64x)(1 << 30));
#endif
  };
  const Ints even = LAPWING_MM(srli_epi64)(product(value, factor), 31);
  const Ints odd = product(LAPWING_MM(srli_epi64)(value, 32), LAPWING_MM(srli_epi64)(factor, 32));
  const Ints doubled = LAPWING_MM(add_epi64)(odd, odd);
#if LAPWING_VECTOR_BITS == 512
  return _mm512_mask_blend_epi32(0xAAAA, even, doubled);
#elif LAPWING_VECTOR_BITS == 256
  return _mm256_blend_epi32(even, doubled, 0xAA);
#else
  const Ints odd_lanes = _mm_setr_epi32(0, -1, 0, -1);
  return (doubled & odd_lanes) | (even & ~odd_lanes);
#endif
}

using SixteenBytes [[gnu::vector_size(16)]] = std::uint8_t;

/// Turns integers into bytes: `clamp((value + offset) >> halves, low, high) ^ flip`, with `low` and `high` unsigned.
class Narrowing {
 public:
  Narrowing(std::int32_t offset, std::int32_t low, std::int32_t high, std::int32_t flip)
      : offset_(LAPWING_MM(set1_epi16)(static_cast<std::int16_t>(offset))),
        low_(LAPWING_MM(set1_epi8)(static_cast<char>(low))),
        high_(LAPWING_MM(set1_epi8)(static_cast<char>(high))),
        flip_(LAPWING_MM(set1_epi8)(static_cast<char>(flip))),
        is_limited_(low > 0 || high < 255) {}

  /// The bytes of four vectors, in order.
  [[gnu::always_inline]] Ints operator()(Ints a, Ints b, Ints c, Ints d, bool halves = false) const {
    Ints bytes = LAPWING_MM(packus_epi16)(shorts(a, b, halves), shorts(c, d, halves));
    // Packing works within each 128 bits.
#if LAPWING_VECTOR_BITS == 512
    bytes = _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
#elif LAPWING_VECTOR_BITS == 256
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#endif
    return limited(bytes) ^ flip_;
  }

  /// The same, for pieces that are stored apart. They are ready sooner than the whole vector would be.
  [[gnu::always_inline]] void in_pieces(Ints a, Ints b, Ints c, Ints d, bool halves,
                                        SixteenBytes (&pieces)[lanes / 4]) const {
#if LAPWING_VECTOR_BITS == 256
    const Ints bytes = limited(_mm256_packus_epi16(shorts(a, b, halves), shorts(c, d, halves))) ^ flip_;
    const __m128i low = _mm256_castsi256_si128(bytes);
    const __m128i high = _mm256_extracti128_si256(bytes, 1);
    pieces[0] = reinterpret_cast<SixteenBytes>(_mm_unpacklo_epi32(low, high));
    pieces[1] = reinterpret_cast<SixteenBytes>(_mm_unpackhi_epi32(low, high));
#else
    const Ints bytes = (*this)(a, b, c, d, halves);
    std::memcpy(pieces, &bytes.data, sizeof pieces);
#endif
  }

 private:
  [[gnu::always_inline]] Ints limited(Ints bytes) const {
    if (!is_limited_) return bytes;
    return LAPWING_MM(min_epu8)(LAPWING_MM(max_epu8)(bytes, low_), high_);
  }

  [[gnu::always_inline]] Ints shorts(Ints a, Ints b, bool halves) const {
    const Ints sum = LAPWING_MM(adds_epi16)(LAPWING_MM(packs_epi32)(a, b), offset_);
    return !halves ? sum : Ints(LAPWING_MM(srai_epi16)(sum, 1));
  }

  Ints offset_;
  Ints low_;
  Ints high_;
  Ints flip_;
  bool is_limited_;  ///< To less than a byte holds.
};

/// Replaces each byte with its entry in a table of 256.
class ByteLookup {
 public:
#if defined(__SSE4_1__)
  static constexpr bool is_vectorised = true;

  explicit ByteLookup(const std::uint8_t* table) {
    for (int row = 0; row < 16; ++row)
      rows_[row] = row % 8 == 0 ? repeated(table, row) : repeated(table, row) ^ repeated(table, row - 1);
  }

  /// A shuffle reads a row of 16 entries, and gives zero for a negative index. So counting a byte down by 16 picks up
  /// each row up to its own, and rows are stored as their difference from the one before.
  [[gnu::always_inline]] Ints operator()(Ints bytes) const {
    Ints indices[] = {bytes, bytes ^ Ints(LAPWING_MM(set1_epi8)(-128))};
    Ints found(0);
#pragma GCC unroll 16
    for (int step = 0; step < 16; ++step) {
      Ints& index = indices[step % 2];
      found ^= Ints(LAPWING_MM(shuffle_epi8)(rows_[step % 2 * 8 + step / 2], index));
      index = LAPWING_MM(subs_epi8)(index, LAPWING_MM(set1_epi8)(16));
    }
    return found;
  }

 private:
  static Ints repeated(const std::uint8_t* table, int row) {
    const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table) + row);
#if LAPWING_VECTOR_BITS == 512
    return _mm512_broadcast_i32x4(entries);
#elif LAPWING_VECTOR_BITS == 256
    return _mm256_broadcastsi128_si256(entries);
#else
    return entries;
#endif
  }

  Ints rows_[16];
#else
  static constexpr bool is_vectorised = false;

  explicit ByteLookup(const std::uint8_t* /*table*/) {}
  Ints operator()(Ints bytes) const;
#endif
};

#if LAPWING_VECTOR_BITS > 128
/// Afterwards word i of the four vectors, taken as one run, has byte i of each.
[[gnu::always_inline]] inline void interleave_bytes(Ints (&rows)[4]) {
  // Unpacking works within each 128 bits.
#pragma GCC unroll 4
  for (Ints& row : rows) {
#if LAPWING_VECTOR_BITS == 512
    row = _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), row);
#else
    row = _mm256_permutevar8x32_epi32(row, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
#endif
  }
  const Ints low[] = {LAPWING_MM(unpacklo_epi8)(rows[0], rows[1]), LAPWING_MM(unpacklo_epi8)(rows[2], rows[3])};
  const Ints high[] = {LAPWING_MM(unpackhi_epi8)(rows[0], rows[1]), LAPWING_MM(unpackhi_epi8)(rows[2], rows[3])};
  rows[0] = LAPWING_MM(unpacklo_epi16)(low[0], low[1]);
  rows[1] = LAPWING_MM(unpackhi_epi16)(low[0], low[1]);
  rows[2] = LAPWING_MM(unpacklo_epi16)(high[0], high[1]);
  rows[3] = LAPWING_MM(unpackhi_epi16)(high[0], high[1]);
}
#endif

/// Folds each of four vectors with `combine`, into the first four lanes of the result.
template <std::invocable<Floats, Floats> Combine>
[[gnu::always_inline]] inline Floats fold_four(Floats a, Floats b, Floats c, Floats d, const Combine& combine) {
  const Floats ab = combine(LAPWING_MM(unpacklo_ps)(a, b), LAPWING_MM(unpackhi_ps)(a, b));
  const Floats cd = combine(LAPWING_MM(unpacklo_ps)(c, d), LAPWING_MM(unpackhi_ps)(c, d));
  Floats all = combine(LAPWING_MM(shuffle_ps)(ab, cd, 0x44), LAPWING_MM(shuffle_ps)(ab, cd, 0xEE));
#if LAPWING_VECTOR_BITS == 512
  all = combine(all, _mm512_shuffle_f32x4(all, all, 0x4E));
  all = combine(all, _mm512_shuffle_f32x4(all, all, 0xB1));
#elif LAPWING_VECTOR_BITS == 256
  all = combine(all, _mm256_permute2f128_ps(all, all, 1));
#endif
  return all;
}

#undef LAPWING_MM

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
