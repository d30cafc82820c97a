#pragma once
// Loads, stores and roundings that the vector kernels share.
//
// One kernel serves both kinds of quantised byte. It works on `byte ^ flip`, with a flip of 128 for int8 and 0 for
// uint8, which is the level plus the flip: always 0 to 255.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lapwing/core/isa.hpp"
#include "lapwing/core/quantization.hpp"

#if defined(__aarch64__)
#include "lapwing/kernels/simd/neon.hpp"
#else
#include "lapwing/kernels/simd/x86.hpp"
#endif

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

struct IsaNames {
#define LAPWING_ISA_NAME(id, name, base, flags) static constexpr const char* id = name;
  LAPWING_ISA_LIST(LAPWING_ISA_NAME)
#undef LAPWING_ISA_NAME
};

inline constexpr const char* isa_name = IsaNames::LAPWING_ISA;
inline constexpr Index vector_bytes = 4 * lanes;

using Byte = std::uint8_t;

template <class V>
concept Vector = std::same_as<V, Floats> || std::same_as<V, Ints>;

template <Quantized T>
inline constexpr std::int32_t flip_of = -lowest_level<T>;

template <Element T>
[[gnu::always_inline]] inline auto* bytes_at(T* elements) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Byte, Byte>*>(elements);
}

template <Vector V = Floats>
[[gnu::always_inline]] inline V load_all(const void* from) {
  typename V::register_type value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <Vector V>
[[gnu::always_inline]] inline void store_all(void* to, V value) {
  std::memcpy(to, &value.data, sizeof value.data);
}

/// The 32 bits at `from`, in every lane. With AVX2 on Zen, only the broadcast of an integer leaves the multipliers
/// free.
[[gnu::always_inline]] inline Floats repeat(const void* from) {
  if constexpr (lanes == 8) {
    std::int32_t word = 0;
    std::memcpy(&word, from, sizeof word);
    const Ints words(word);
    return load_all(&words);
  } else {
    return Floats(word_at(from));
  }
}

[[gnu::always_inline]] inline Ints repeated_byte(std::int32_t byte) {
  return Ints(static_cast<std::int32_t>(static_cast<std::uint32_t>(byte & 255) * 0x01010101U));
}

/// Up to `lanes` floats.
[[gnu::always_inline]] inline Floats load_some(const float* from, Index count) {
  return count >= lanes ? load_all(from) : load_first(from, count);
}

[[gnu::always_inline]] inline void store_some(float* to, Floats value, Index count) {
  count >= lanes ? store_all(to, value) : store_first(to, value, count);
}

/// Copies fewer than `Limit` bytes, a power of two, as two moves that may overlap.
template <Index Limit>
[[gnu::always_inline]] inline void copy_few(Byte* to, const Byte* from, Index count) {
  constexpr Index half = Limit / 2;
  if (count >= half) {
    std::memcpy(to, from, half);
    if constexpr (half > 1) std::memcpy(to + count - half, from + count - half, half);
  } else if constexpr (half > 1) {
    copy_few<half>(to, from, count);
  }
}

/// Up to `lanes` bytes, one to a lane.
[[gnu::always_inline]] inline Ints widen_some(const Byte* from, Index count) {
  if (count >= lanes) return widen_bytes(from);
  Byte few[lanes] = {};
  copy_few<lanes>(few, from, count);
  return widen_bytes(few);
}

/// Up to a vector of bytes.
[[gnu::always_inline]] inline void store_bytes(Byte* to, Ints bytes, Index count) {
  if (count >= vector_bytes) return store_all(to, bytes);
  Byte all[vector_bytes];
  store_all(all, bytes);
  copy_few<vector_bytes>(to, all, count);
}

/// Stores `Count` of the bytes, from a constant multiple of that on, straight from their register.
template <Index Count>
[[gnu::always_inline]] inline void store_piece(Byte* to, SixteenBytes bytes, Index from) {
  if constexpr (Count == 16) {
    std::memcpy(to, &bytes, 16);
  } else {
    // As floats, which x86 stores without a detour through another register.
    using Part = std::conditional_t<Count == 8, double, float>;
    using Parts [[gnu::vector_size(16)]] = Part;
    const Part part = reinterpret_cast<Parts>(bytes)[from / Count];
    std::memcpy(to, &part, Count);
  }
}

/// Gives the flipped bytes' distances from a zero point as floats. A byte in the low bits of 2^23 is already a float.
class Centring {
 public:
  Centring(std::int32_t zero_point, std::int32_t flip)
      : bits_(0x4B000000 | flip), zero_(static_cast<float>((1 << 23) + zero_point + flip)) {}
  [[gnu::always_inline]] Floats operator()(Ints widened) const { return as_floats(widened ^ bits_) - zero_; }

 private:
  Ints bits_;
  Floats zero_;
};

/// From distances from the zero point to output bytes; with `halves`, from twice the distances, rounded down.
inline Narrowing narrowing_to(const OutputLevels& output, std::int32_t flip, bool halves = false) {
  const std::int32_t zero = output.zero_point + flip;
  return {halves ? 2 * zero + 1 : zero, output.low + flip, output.high + flip, flip};
}

/// The low words of the products. Without SSE4.1, xsimd multiplies signed lanes in plain C++, where overflow is
/// undefined.
[[gnu::always_inline]] inline Ints wrapping_product(Ints a, Ints b) {
  using Words [[gnu::vector_size(vector_bytes)]] = std::uint32_t;
  return reinterpret_cast<Ints::register_type>(reinterpret_cast<Words>(a.data) * reinterpret_cast<Words>(b.data));
}

/// `FixedMultiplier` in each lane, for any exponents.
class Multipliers {
 public:
  [[gnu::always_inline]] Multipliers(Ints mantissas, Ints exponents)
      : mantissas_(mantissas),
        left_((xsimd::max)(exponents, Ints(0))),
        rounds_((exponents >> 31) & Ints(1)),
        right_(left_ - exponents - rounds_) {}
  explicit Multipliers(FixedMultiplier all) : Multipliers(Ints(all.mantissa), Ints(all.exponent)) {}

  [[gnu::always_inline]] Ints operator()(Ints value) const {
    const Ints product = multiply_q31(shifted_left(value, left_), mantissas_);
    const Ints halves = shifted_right(product - ((product >> 31) & rounds_), right_);
    return shifted_right(halves, rounds_) + (halves & rounds_);
  }

  [[gnu::always_inline]] Ints rounding_once(Ints value) const {
    // Bit 30 of the whole product is what `multiply_q31` rounded up by.
    const Ints product =
        multiply_q31(shifted_left(value, left_), mantissas_) - ((wrapping_product(value, mantissas_) >> 30) & rounds_);
    const Ints halves = shifted_right(product, right_);
    return shifted_right(halves, rounds_) + (halves & rounds_);
  }

 private:
  Ints mantissas_;
  Ints left_;
  Ints rounds_;  ///< 1 where there is a right shift, whose last step rounds.
  Ints right_;
};

template <Vector V>
[[gnu::always_inline]] inline V sum_four(V a, V b, V c, V d) {
  if constexpr (std::same_as<V, Floats>) {
    return fold_four(a, b, c, d, [](Floats x, Floats y) { return x + y; });
  } else {
    return as_ints(fold_four(as_floats(a), as_floats(b), as_floats(c), as_floats(d),
                             [](Floats x, Floats y) { return as_floats(as_ints(x) + as_ints(y)); }));
  }
}

template <Vector V>
[[gnu::always_inline]] inline typename V::value_type first_lane(V vector) {
  typename V::value_type lane{};
  std::memcpy(&lane, &vector.data, sizeof lane);
  return lane;
}

template <Vector V>
[[gnu::always_inline]] inline auto sum_lanes(V vector) {
  return first_lane(sum_four(vector, vector, vector, vector));
}

/// Hides a pointer's origin. Otherwise the compiler works out every address that comes from it ahead of the loop, and
/// spills them all.
template <Element T>
[[gnu::always_inline]] inline void keep_in_register(T*& pointer) {
  asm volatile("" : "+r"(pointer));
}

/// The address need not exist.
[[gnu::always_inline]] inline void prefetch_for_writing(const Byte* from, Index ahead) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + to_size(ahead)),
                     1);  // NOLINT(*-int-to-ptr)
}

/// Where the vector at `index` starts in a run of `length`: the last one steps back so that it is whole, if it can.
[[gnu::always_inline]] inline Index stepped_back(Index index, Index length) {
  return index + lanes <= length ? index : length >= lanes ? length - lanes : 0;
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd
