#pragma once
// Element types, as C++ types for typed code and as an enumeration for loaded models.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing {

/// A quantised integer, which stands for `scale * (level - zero_point)`. These are distinct types so that a tensor of
/// plain integers, or of the other signedness, cannot be passed by accident.
enum class qu8 : std::uint8_t {};
enum class qi8 : std::int8_t {};
enum class qi16 : std::int16_t {};

/// A quantised byte, as most quantised operators take.
template <class T>
concept Quantized = std::same_as<T, qu8> || std::same_as<T, qi8>;

/// A quantised integer of any width.
template <class T>
concept AnyQuantized = Quantized<T> || std::same_as<T, qi16>;

/// What the arithmetic operators compute in.
template <class T>
concept Numeric = std::same_as<T, float> || Quantized<T>;

/// What the input of a convolution or a matrix product can hold.
template <class T>
concept Multiplicand = Numeric<T> || std::same_as<T, qi16>;

/// What a tensor can hold.
template <class T>
concept Element = AnyQuantized<std::remove_const_t<T>> || std::is_arithmetic_v<T>;

/// What a sum of products of `T` is kept in, and so the type of a bias.
template <Multiplicand T>
using Accumulator =
    std::conditional_t<Quantized<T>, std::int32_t, std::conditional_t<AnyQuantized<T>, std::int64_t, float>>;

/// What an input of `T` is multiplied by.
template <Multiplicand T>
using WeightOf = std::conditional_t<std::same_as<T, qi16>, qi8, T>;

template <AnyQuantized T>
inline constexpr std::int32_t lowest_level = std::same_as<T, qu8> ? 0 : -(1 << (8 * sizeof(T) - 1));

template <AnyQuantized T>
inline constexpr std::int32_t highest_level = lowest_level<T> + (1 << (8 * sizeof(T))) - 1;

/// The integer that a quantised element stores.
template <AnyQuantized T>
constexpr std::int32_t level_of(T element) {
  return static_cast<std::int32_t>(element);
}

/// The element that stores `level`, or the nearest one that exists.
template <AnyQuantized T>
constexpr T saturate(std::int32_t level) {
  return static_cast<T>(detail::clamped(level, lowest_level<T>, highest_level<T>));
}

/// How an element is stored. Whether an integer is quantised is told by the tensor's quantisation. Exported
/// headers and logs hold these values, so a new type goes at the end, and their order means nothing.
enum class ElementType : std::uint8_t {
  float32,
  float16,
  float64,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  boolean,
  complex64,  ///< Two floats: the real part, then the imaginary.
  string,     ///< A `std::string_view`, whose characters someone else owns.
  bfloat16,   ///< The upper half of a float.
  int4,       ///< Two to a byte, the first in its low bits. Rows are not padded.
  uint4,
  // Floats of 8 bits, named for the bits of their exponent and their mantissa. "fn" has no infinity, and "uz" no -0.
  float8e4m3fn,
  float8e4m3fnuz,
  float8e5m2,
  float8e5m2fnuz,
};

enum class ElementKind : std::uint8_t { real, signed_integer, unsigned_integer, boolean, complex, string };

struct ElementTraits {
  const char* name;
  ElementType type;
  ElementKind kind;
  std::uint8_t bits;
  std::uint8_t digits = 0;  ///< Of a real number's significand, in binary.
};

/// Every element type, each at the place of its value.
inline constexpr ElementTraits element_types[] = {
    {"float32", ElementType::float32, ElementKind::real, 32, 24},
    {"float16", ElementType::float16, ElementKind::real, 16, 11},
    {"float64", ElementType::float64, ElementKind::real, 64, 53},
    {"int8", ElementType::int8, ElementKind::signed_integer, 8},
    {"uint8", ElementType::uint8, ElementKind::unsigned_integer, 8},
    {"int16", ElementType::int16, ElementKind::signed_integer, 16},
    {"uint16", ElementType::uint16, ElementKind::unsigned_integer, 16},
    {"int32", ElementType::int32, ElementKind::signed_integer, 32},
    {"uint32", ElementType::uint32, ElementKind::unsigned_integer, 32},
    {"int64", ElementType::int64, ElementKind::signed_integer, 64},
    {"uint64", ElementType::uint64, ElementKind::unsigned_integer, 64},
    {"bool", ElementType::boolean, ElementKind::boolean, 8},
    {"complex64", ElementType::complex64, ElementKind::complex, 64},
    {"string", ElementType::string, ElementKind::string, 16 * sizeof(void*)},
    {"bfloat16", ElementType::bfloat16, ElementKind::real, 16, 8},
    {"int4", ElementType::int4, ElementKind::signed_integer, 4},
    {"uint4", ElementType::uint4, ElementKind::unsigned_integer, 4},
    {"float8e4m3fn", ElementType::float8e4m3fn, ElementKind::real, 8, 4},
    {"float8e4m3fnuz", ElementType::float8e4m3fnuz, ElementKind::real, 8, 4},
    {"float8e5m2", ElementType::float8e5m2, ElementKind::real, 8, 3},
    {"float8e5m2fnuz", ElementType::float8e5m2fnuz, ElementKind::real, 8, 3},
};

constexpr const ElementTraits& traits_of(ElementType type) { return element_types[static_cast<int>(type)]; }
constexpr const char* name_of(ElementType type) { return traits_of(type).name; }
constexpr Index bits_of(ElementType type) { return traits_of(type).bits; }

/// The size of `count` elements in a row.
constexpr Index bytes_for(ElementType type, Index count) {
  const Index bits = bits_of(type);
  return bits < 8 ? detail::ceil_div(count, 8 / bits) : count * (bits / 8);
}

/// The size, and so the alignment, of an element on its own. For that of several, use `bytes_for`.
constexpr Index element_bytes(ElementType type) { return (bits_of(type) + 7) / 8; }

namespace detail {

constexpr bool is_real(ElementType type) { return traits_of(type).kind == ElementKind::real; }
constexpr bool is_signed_integer(ElementType type) { return traits_of(type).kind == ElementKind::signed_integer; }
constexpr bool is_unsigned_integer(ElementType type) { return traits_of(type).kind == ElementKind::unsigned_integer; }
constexpr bool is_integer(ElementType type) { return is_signed_integer(type) || is_unsigned_integer(type); }
constexpr bool is_byte(ElementType type) { return is_integer(type) && bits_of(type) == 8; }

/// A real, an integer or a boolean.
constexpr bool is_number(ElementType type) { return is_real(type) || is_integer(type) || type == ElementType::boolean; }

/// A real that is only stored, and is widened to float32 for arithmetic.
constexpr bool is_short_real(ElementType type) { return is_real(type) && bits_of(type) == 16; }

/// A real that is only stored, moved and converted.
constexpr bool is_byte_real(ElementType type) { return is_real(type) && bits_of(type) == 8; }

/// Whether several elements share a byte, so that one has no address.
constexpr bool is_sub_byte(ElementType type) { return bits_of(type) < 8; }

/// The narrowest type of whole bytes that holds every value of `type`.
constexpr ElementType addressable_type(ElementType type) {
  if (!is_sub_byte(type)) return type;
  return is_signed_integer(type) ? ElementType::int8 : ElementType::uint8;
}

}  // namespace detail

template <Element T>
inline constexpr ElementType element_type_of = [] {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::same_as<Plain, bool>) {
    return ElementType::boolean;
  } else if constexpr (std::floating_point<Plain>) {
    return sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
  } else if constexpr (std::signed_integral<Plain> || std::same_as<Plain, qi8> || std::same_as<Plain, qi16>) {
    return sizeof(T) == 1   ? ElementType::int8
           : sizeof(T) == 2 ? ElementType::int16
           : sizeof(T) == 4 ? ElementType::int32
                            : ElementType::int64;
  } else {
    return sizeof(T) == 1   ? ElementType::uint8
           : sizeof(T) == 2 ? ElementType::uint16
           : sizeof(T) == 4 ? ElementType::uint32
                            : ElementType::uint64;
  }
}();

}  // namespace lapwing
