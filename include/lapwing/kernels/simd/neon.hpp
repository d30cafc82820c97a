#pragma once
// What the vector kernels need and xsimd lacks, for 64-bit Arm. x86.hpp describes each function.

#include <arm_neon.h>

#include <cstdint>
#include <cstring>
#include <xsimd/xsimd.hpp>

#include "lapwing/core/isa.hpp"
#include "lapwing/kernels/target.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

using Floats = xsimd::batch<float, xsimd::neon64>;
using Ints = xsimd::batch<std::int32_t, xsimd::neon64>;

inline constexpr Index lanes = 4;
#if defined(__ARM_FEATURE_DOTPROD)
inline constexpr Target vector_unit{
    .family = Target::vector_family, .registers = 32, .dot = IntegerDot::signed_quads, .lanes = lanes};
#else
inline constexpr Target vector_unit{
    .family = Target::vector_family, .registers = 32, .dot = IntegerDot::pairs, .lanes = lanes};
#endif

[[gnu::always_inline]] inline Floats as_floats(Ints bits) { return vreinterpretq_f32_s32(bits); }
[[gnu::always_inline]] inline Ints as_ints(Floats bits) { return vreinterpretq_s32_f32(bits); }
[[gnu::always_inline]] inline Floats to_floats(Ints whole) { return vcvtq_f32_s32(whole); }
[[gnu::always_inline]] inline Ints truncated(Floats real) { return vcvtq_s32_f32(real); }
[[gnu::always_inline]] inline Ints to_nearest(Floats real) { return vcvtnq_s32_f32(real); }
[[gnu::always_inline]] inline Floats at_least(Floats value, Floats low) { return vmaxq_f32(low, value); }
[[gnu::always_inline]] inline Floats at_most(Floats value, Floats high) { return vminq_f32(high, value); }
[[gnu::always_inline]] inline Floats quotient(Floats a, Floats b) { return vdivq_f32(a, b); }
[[gnu::always_inline]] inline Floats square_root(Floats value) { return vsqrtq_f32(value); }

/// Each lane by its own count.
[[gnu::always_inline]] inline Ints shifted_left(Ints value, Ints by) { return vshlq_s32(value, by); }
[[gnu::always_inline]] inline Ints shifted_right(Ints value, Ints by) { return vshlq_s32(value, vnegq_s32(by)); }
[[gnu::always_inline]] inline Floats multiply_add(Floats a, Floats b, Floats sum) { return vfmaq_f32(sum, a, b); }

[[gnu::always_inline]] inline Floats unfused(Floats product) {
  asm("" : "+w"(product.data));
  return product;
}

[[gnu::always_inline]] inline float word_at(const void* from) {
  float word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

[[gnu::always_inline]] inline Floats load_first(const float* from, Index count) {
  return float32x4_t{count > 0 ? word_at(from) : 0.0F, count > 1 ? word_at(from + 1) : 0.0F,
                     count > 2 ? word_at(from + 2) : 0.0F, 0.0F};
}

[[gnu::always_inline]] inline void store_first(float* to, Floats value, Index count) {
  float32x2_t rest = vget_low_f32(value);
  if ((count & 2) != 0) {
    vst1_f32(to, rest);
    rest = vget_high_f32(value);
    to += 2;
  }
  if ((count & 1) != 0) vst1_lane_f32(to, rest, 0);
}

[[gnu::always_inline]] inline Ints widen_bytes(const std::uint8_t* from) {
  std::uint32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(word))))));
}

template <bool Signed>
[[gnu::always_inline]] inline Ints widen_pairs(const void* from) {
  const uint8x8_t bytes = vld1_u8(static_cast<const std::uint8_t*>(from));
  return Signed ? vreinterpretq_s32_s16(vmovl_s8(vreinterpret_s8_u8(bytes))) : vreinterpretq_s32_u16(vmovl_u8(bytes));
}

[[gnu::always_inline]] inline Ints widen_shorts(const void* from) {
  return vmovl_s16(vld1_s16(static_cast<const std::int16_t*>(from)));
}

[[gnu::always_inline]] inline int16x8_t as_shorts(Ints pairs) { return vreinterpretq_s16_s32(pairs); }
[[gnu::always_inline]] inline Ints subtract_pairs(Ints a, Ints b) {
  return vreinterpretq_s32_s16(vsubq_s16(as_shorts(a), as_shorts(b)));
}

[[gnu::always_inline]] inline Ints add_pair_products(Ints word, Ints weights, Ints sum) {
  const int32x4_t first = vmlal_laneq_s16(sum, vget_low_s16(as_shorts(weights)), as_shorts(word), 0);
  return vmlal_high_laneq_s16(first, as_shorts(weights), as_shorts(word), 1);
}

/// The first weight of every pair, then the second.
[[gnu::always_inline]] inline Ints for_pairs(Ints weights) {
  const uint8x16_t order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  return vreinterpretq_s32_u8(vqtbl1q_u8(vreinterpretq_u8_s32(weights), order));
}

#if defined(__ARM_FEATURE_DOTPROD)
[[gnu::always_inline]] inline Ints add_products(Ints input, Ints weights, Ints sum) {
  return vdotq_s32(sum, vreinterpretq_s8_s32(input), vreinterpretq_s8_s32(weights));
}

[[gnu::always_inline]] inline Ints add_word_products(Ints word, Ints weights, Ints sum) {
  return add_products(word, weights, sum);
}
[[gnu::always_inline]] inline Ints for_words(Ints weights) { return weights; }
#else
[[gnu::always_inline]] inline Ints add_products(Ints input, Ints weights, Ints sum) {
  const int32x4_t low = vmlal_s16(sum, vget_low_s16(as_shorts(input)), vget_low_s16(as_shorts(weights)));
  return vmlal_high_s16(low, as_shorts(input), as_shorts(weights));
}

[[gnu::always_inline]] inline Ints add_word_products(Ints word, Ints weights, Ints sum) {
  return add_pair_products(word, weights, sum);
}
[[gnu::always_inline]] inline Ints for_words(Ints weights) { return for_pairs(weights); }
#endif

[[gnu::always_inline]] inline Ints multiply_q31(Ints value, Ints factor) { return vqrdmulhq_s32(value, factor); }

using SixteenBytes = uint8x16_t;

class Narrowing {
 public:
  Narrowing(std::int32_t offset, std::int32_t low, std::int32_t high, std::int32_t flip)
      : offset_(vdupq_n_s16(static_cast<std::int16_t>(offset))),

        low_(vdupq_n_u8(static_cast<std::uint8_t>(low))),
        high_(vdupq_n_u8(static_cast<std::uint8_t>(high))),
        flip_(vdupq_n_u8(static_cast<std::uint8_t>(flip))) {}

  [[gnu::always_inline]] Ints operator()(Ints a, Ints b, Ints c, Ints d, bool halves = false) const {
    const uint8x16_t bytes = vqmovun_high_s16(vqmovun_s16(shorts(a, b, halves)), shorts(c, d, halves));
    return vreinterpretq_s32_u8(veorq_u8(vminq_u8(vmaxq_u8(bytes, low_), high_), flip_));
  }

  [[gnu::always_inline]] void in_pieces(Ints a, Ints b, Ints c, Ints d, bool halves, SixteenBytes (&pieces)[1]) const {
    pieces[0] = vreinterpretq_u8_s32((*this)(a, b, c, d, halves));
  }

 private:
  [[gnu::always_inline]] int16x8_t shorts(Ints a, Ints b, bool halves) const {
    const int16x8_t sum = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a), b), offset_);
    return halves ? vshrq_n_s16(sum, 1) : sum;
  }

  int16x8_t offset_;

  uint8x16_t low_;
  uint8x16_t high_;
  uint8x16_t flip_;
};

class ByteLookup {
 public:
  static constexpr bool is_vectorised = true;

  explicit ByteLookup(const std::uint8_t* table) { std::memcpy(quarters_, table, sizeof quarters_); }

  [[gnu::always_inline]] Ints operator()(Ints bytes) const {
    uint8x16_t index = vreinterpretq_u8_s32(bytes);
    uint8x16_t found = index;
#pragma GCC unroll 4
    for (const uint8x16x4_t& quarter : quarters_) {
      found = vqtbx4q_u8(found, quarter, index);
      index = vsubq_u8(index, vdupq_n_u8(64));
    }
    return vreinterpretq_s32_u8(found);
  }

 private:
  uint8x16x4_t quarters_[4];
};

template <std::invocable<Floats, Floats> Combine>
[[gnu::always_inline]] inline Floats fold_four(Floats a, Floats b, Floats c, Floats d, const Combine& combine) {
  const Floats ab = combine(vuzp1q_f32(a, b), vuzp2q_f32(a, b));
  const Floats cd = combine(vuzp1q_f32(c, d), vuzp2q_f32(c, d));
  return combine(vuzp1q_f32(ab, cd), vuzp2q_f32(ab, cd));
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
