#pragma once
// What only the kernels for AVX2 use. Other instruction sets declare these functions, so that code under
// `if constexpr` can name them.

#include <cstdint>
#include <cstring>

#include "lapwing/kernels/simd/avx512.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr bool is_avx2 = LAPWING_VECTOR_BITS == 256;

/// Adds to each lane the products of two words of unsigned bytes with two of signed weights. Bytes 0 and 1 of both
/// words are first summed in 16 bits, as are bytes 2 and 3, and the caller must know that those sums fit.
template <Vector V>
V add_octet_products(V first, V second, V first_weights, V second_weights, V sum);

/// Lane i has unsigned byte i of `low` and of `high`, as a pair of int16.
template <Vector V>
V pair_bytes(const Byte* low, const Byte* high);

#if LAPWING_VECTOR_BITS == 256

/// While it lives, this thread's float arithmetic rounds down, if `wanted`. AVX2 cannot say so in an instruction.
class RoundingDown {
 public:
  [[gnu::always_inline]] explicit RoundingDown(bool wanted) : wanted_(wanted), before_(wanted ? _mm_getcsr() : 0) {
    if (wanted_) set((before_ & ~unsigned{_MM_ROUND_MASK}) | _MM_ROUND_DOWN);
  }
  RoundingDown(const RoundingDown&) = delete;
  RoundingDown& operator=(const RoundingDown&) = delete;
  [[gnu::always_inline]] ~RoundingDown() {
    if (wanted_) set(before_);
  }

 private:
  /// Arithmetic stays between its loads and its stores, and those cannot pass this.
  [[gnu::always_inline]] static void set(unsigned control) { asm volatile("vldmxcsr %0" : : "m"(control) : "memory"); }

  bool wanted_;
  unsigned before_;
};

/// Requires a `RoundingDown`.
template <Vector V>
[[gnu::always_inline]] inline Ints scale_split(V sum, V high, V low, V nudge) {
  return _mm256_cvtps_epi32(multiply_add(sum, high, multiply_add(sum, low, nudge)));
}

template <Vector V>
[[gnu::always_inline]] inline V choose_by_sign(Ints sign, V not_negative, V negative) {
  return _mm256_blendv_ps(not_negative, negative, as_floats(sign));
}

template <Vector V>
[[gnu::always_inline]] inline V add_octet_products(V first, V second, V first_weights, V second_weights, V sum) {
  static constexpr __m256i ones{0x0001'0001'0001'0001, 0x0001'0001'0001'0001, 0x0001'0001'0001'0001,
                                0x0001'0001'0001'0001};
  // As intrinsics, g++ computes all of a tile's products before it adds any, and spills the sums.
  __m256i shorts;
  __m256i more;
  asm("vpmaddubsw {%5, %3, %1|%1, %3, %5}\n\tvpmaddubsw {%6, %4, %2|%2, %4, %6}\n\tvpaddw {%2, %1, %1|%1, %1, %2}\n\t"
      "vpmaddwd {%7, %1, %1|%1, %1, %7}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
      : "+x"(sum.data), "=&x"(shorts), "=&x"(more)
      : "x"(first.data), "x"(second.data), "x"(first_weights.data), "x"(second_weights.data), "m"(ones));
  return sum;
}

template <Vector V>
[[gnu::always_inline]] inline V pair_bytes(const Byte* low, const Byte* high) {
  const auto repeat_eight = [](const Byte* from) __attribute__((always_inline)) {
    std::int64_t eight = 0;
    std::memcpy(&eight, from, sizeof eight);
    return _mm256_set1_epi64x(eight);
  };
  const __m256i order = _mm256_setr_epi8(0, -1, 8, -1, 1, -1, 9, -1, 2, -1, 10, -1, 3, -1, 11, -1,  //
                                         4, -1, 12, -1, 5, -1, 13, -1, 6, -1, 14, -1, 7, -1, 15, -1);
  return _mm256_shuffle_epi8(_mm256_blend_epi32(repeat_eight(low), repeat_eight(high), 0xCC), order);
}

#else

struct RoundingDown {
  explicit RoundingDown(bool /*wanted*/) {}
};

#endif

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
