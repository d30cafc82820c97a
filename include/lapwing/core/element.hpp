#pragma once
// Element types, as C++ types for typed code and as an enumeration for loaded models.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing {

/// A quantised byte, which stands for `scale * (byte - zero_point)`. These are distinct types so that a tensor of
/// plain bytes, or of the other signedness, cannot be passed by accident.
enum class qu8 : std::uint8_t {};
enum class qi8 : std::int8_t {};

template <class T>
concept Quantized = std::same_as<T, qu8> || std::same_as<T, qi8>;

/// What the arithmetic operators compute in.
template <class T>
concept Numeric = std::same_as<T, float> || Quantized<T>;

/// What a tensor can hold.
template <class T>
concept Element = Quantized<std::remove_const_t<T>> || std::is_arithmetic_v<T>;

/// What a sum of products of `T` is kept in, and so the type of a bias.
template <Numeric T>
using Accumulator = std::conditional_t<Quantized<T>, std::int32_t, float>;

template <Quantized T>
inline constexpr std::int32_t lowest_level = std::same_as<T, qu8> ? 0 : -128;

template <Quantized T>
inline constexpr std::int32_t highest_level = lowest_level<T> + 255;

/// The integer that a quantised element stores.
template <Quantized T>
constexpr std::int32_t level_of(T element) {
  return static_cast<std::int32_t>(element);
}

/// The element that stores `level`, or the nearest one that exists.
template <Quantized T>
constexpr T saturate(std::int32_t level) {
  return static_cast<T>(detail::clamped(level, lowest_level<T>, highest_level<T>));
}

/// How an element is stored. Whether an integer is quantised is told by the tensor's quantisation.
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
  string      ///< A `std::string_view`, whose characters someone else owns.
};

constexpr Index element_bytes(ElementType type) {
  constexpr std::uint8_t sizes[] = {4, 2, 8, 1, 1, 2, 2, 4, 4, 8, 8, 1, 8, 2 * sizeof(void*)};
  return sizes[static_cast<int>(type)];
}

constexpr const char* name_of(ElementType type) {
  constexpr const char* names[] = {"float32", "float16", "float64", "int8",   "uint8", "int16",     "uint16",
                                   "int32",   "uint32",  "int64",   "uint64", "bool",  "complex64", "string"};
  return names[static_cast<int>(type)];
}

template <Element T>
inline constexpr ElementType element_type_of = [] {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::same_as<Plain, bool>) {
    return ElementType::boolean;
  } else if constexpr (std::floating_point<Plain>) {
    return sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
  } else if constexpr (std::signed_integral<Plain> || std::same_as<Plain, qi8>) {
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
