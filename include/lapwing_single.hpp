// Lapwing in one file, for firmware: typed tensors and operators, the scalar and Cortex-M backends, and the runner.
// It needs C++20, and no heap, exceptions or RTTI. Use it instead of the lapwing/ headers, not beside them.
// Generated from those by cmake/single_header.cmake.
// SPDX-License-Identifier: Apache-2.0

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <limits>
#include <new>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// ==== lapwing/core/version.hpp ====
// Uses:
#ifndef lapwing_3231ddd7_lapwing_corelapwing_3231ddd7hpp
#define lapwing_3231ddd7_lapwing_corelapwing_3231ddd7hpp
namespace lapwing_3231ddd7 {
// The release that these headers belong to. CMake reads the three numbers from here.

#define LAPWING_VERSION_MAJOR 0
#define LAPWING_VERSION_MINOR 2
#define LAPWING_VERSION_PATCH 0

#define LAPWING_QUOTE_NUMBERS(major, minor, patch) #major "." #minor "." #patch
#define LAPWING_VERSION_TEXT(major, minor, patch) LAPWING_QUOTE_NUMBERS(major, minor, patch)

/// The three numbers as a string literal, joined by dots.
#define LAPWING_VERSION LAPWING_VERSION_TEXT(LAPWING_VERSION_MAJOR, LAPWING_VERSION_MINOR, LAPWING_VERSION_PATCH)
}
#endif

// ==== lapwing/core/arithmetic.hpp ====
// Uses:
#ifndef lapwing_3231ddd7_lapwing_core_arithmetic_hpp
#define lapwing_3231ddd7_lapwing_core_arithmetic_hpp
namespace lapwing_3231ddd7 {
// Counts, ranges and the small integer helpers that every layer uses.

namespace lapwing {

/// Every extent, stride and byte count. Signed, because windows start above and left of their image.
using Index = std::ptrdiff_t;

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  friend constexpr bool operator==(const Range&, const Range&) = default;
};

/// The alignment of every buffer that Lapwing allocates: a cache line, and the widest vector.
inline constexpr Index buffer_alignment = 64;

namespace detail {

// Not `min` and `max`: windows.h and Arduino.h define those as macros.
template <std::totally_ordered T>
constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <std::totally_ordered T>
constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

template <std::totally_ordered T>
constexpr T clamped(T value, T low, T high) {
  return smaller(larger(value, low), high);
}

/// Division towards minus infinity, for a positive divisor.
constexpr Index floor_div(Index value, Index divisor) {
  return value >= 0 ? value / divisor : -((divisor - 1 - value) / divisor);
}

/// Division towards plus infinity, for a positive divisor.
constexpr Index ceil_div(Index value, Index divisor) { return floor_div(value + divisor - 1, divisor); }

constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

constexpr Range intersection(Range a, Range b) {
  const Index begin = larger(a.begin, b.begin);
  return {begin, larger(begin, smaller(a.end, b.end))};
}

/// The least range that holds both.
constexpr Range hull(Range a, Range b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {smaller(a.begin, b.begin), larger(a.end, b.end)};
}

/// Part `part` of `count` indices cut into `parts` nearly equal runs, each starting at a multiple of `granule`.
constexpr Range share_of(Index count, Index part, Index parts, Index granule = 1) {
  const Index units = ceil_div(count, granule);
  return {smaller(count, units * part / parts * granule), smaller(count, units * (part + 1) / parts * granule)};
}

template <std::semiregular T>
inline constexpr Index bytes_of = static_cast<Index>(sizeof(T));

[[gnu::always_inline]] constexpr std::size_t to_size(Index count) { return static_cast<std::size_t>(count); }

/// Two's-complement addition. Accumulators wrap as the vector units do, so that all backends agree on any input.
constexpr std::int32_t wrapping_add(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
}

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/core/element.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_core_element_hpp
#define lapwing_3231ddd7_lapwing_core_element_hpp
namespace lapwing_3231ddd7 {
// Element types, as C++ types for typed code and as an enumeration for loaded models.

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
}
#endif

// ==== lapwing/core/short_float.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_core_short_float_hpp
#define lapwing_3231ddd7_lapwing_core_short_float_hpp
namespace lapwing_3231ddd7 {
// Floating-point numbers of 16 bits. They are only stored: arithmetic widens them first.

namespace lapwing::detail {

/// The exponent and the fraction of the number nearest to a double, whose bits are `wide`, in a narrower layout. Ties
/// go to even. The exponent has no upper limit.
constexpr std::uint64_t rounded_magnitude(std::uint64_t wide, int fraction_bits, int bias) {
  constexpr std::uint64_t one = std::uint64_t{1} << 52;
  const int exponent = static_cast<int>(wide >> 52 & 0x7FF) - 1023;
  // Below the normal numbers the step stays the same.
  const int kept_exponent = larger(exponent, 1 - bias);
  const int shift = 52 - fraction_bits + kept_exponent - exponent;
  if (shift > 53) return 0;
  const std::uint64_t significand = one | (wide & (one - 1));
  const std::uint64_t is_odd = significand >> shift & 1;
  const std::uint64_t steps = (significand + (std::uint64_t{1} << (shift - 1)) - 1 + is_odd) >> shift;
  // A significand that rounds up to 2 carries into the exponent.
  return (static_cast<std::uint64_t>(kept_exponent + bias - 1) << fraction_bits) + steps;
}

/// Of the bits of a double.
constexpr bool are_nan_bits(std::uint64_t wide) { return wide << 1 > std::uint64_t{0x7FF} << 53; }

/// Laid out as IEEE 754 numbers are: a sign, an exponent and a fraction.
template <int ExponentBits>
struct ShortFloat {
  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr std::uint32_t infinity = ((1U << ExponentBits) - 1) << fraction_bits;

  std::uint16_t bits = 0;

  ShortFloat() = default;

  /// The nearest, ties to even.
  constexpr explicit ShortFloat(double value) {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t magnitude = smaller<std::uint64_t>(rounded_magnitude(wide, fraction_bits, bias), infinity);
    const std::uint64_t quiet = are_nan_bits(wide) ? 1U << (fraction_bits - 1) : 0;
    bits = static_cast<std::uint16_t>(wide >> 63 << 15 | magnitude | quiet);
  }

  constexpr float value() const {
    if constexpr (ExponentBits == 8) {
      return std::bit_cast<float>(std::uint32_t{bits} << 16);
    } else {
      constexpr float least = std::bit_cast<float>(std::uint32_t{128 - bias - fraction_bits} << 23);
      const std::uint32_t sign = std::uint32_t{bits} >> 15 << 31;
      const std::uint32_t magnitude = bits & 0x7FFFU;
      if (magnitude >> fraction_bits == 0)
        return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * least));
      const std::uint32_t rebias = magnitude >= infinity ? 0xFF - (infinity >> fraction_bits) : 127 - bias;
      return std::bit_cast<float>(sign | ((magnitude << (23 - fraction_bits)) + (rebias << 23)));
    }
  }
};

/// IEEE binary16.
using Half = ShortFloat<5>;

/// The upper half of a float.
using BFloat16 = ShortFloat<8>;

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/core/byte_float.hpp ====
// Uses: lapwing/core/element.hpp lapwing/core/short_float.hpp
#ifndef lapwing_3231ddd7_lapwing_core_byte_float_hpp
#define lapwing_3231ddd7_lapwing_core_byte_float_hpp
namespace lapwing_3231ddd7 {
// Floating-point numbers of 8 bits. They are only stored, so one conversion serves all their layouts.

namespace lapwing::detail {

/// A sign, an exponent and a fraction. The layouts differ in how many codes they spend on what is no finite number.
class ByteFloat {
 public:
  /// Requires `is_byte_real(type)`.
  constexpr explicit ByteFloat(ElementType type)
      : fraction_bits_(traits_of(type).digits - 1),
        has_infinity_(type == ElementType::float8e5m2),
        has_one_zero_(type == ElementType::float8e4m3fnuz || type == ElementType::float8e5m2fnuz) {}

  constexpr float largest() const { return value(largest_code()); }

  constexpr float value(std::uint32_t code) const {
    const std::uint32_t magnitude = code & ~sign;
    const std::uint32_t wide_sign = (code & sign) << 24;
    if (has_infinity_ && magnitude == largest_code() + 1) return std::bit_cast<float>(wide_sign | 0x7F80'0000U);
    if (has_one_zero_ ? code == sign : magnitude > largest_code()) return std::bit_cast<float>(0x7FC0'0000U);
    // Below the normal numbers the step stays the same.
    const std::uint32_t exponent = larger<std::uint32_t>(1, magnitude >> fraction_bits_);
    const std::uint32_t steps = magnitude - ((exponent - 1) << fraction_bits_);
    const auto step_exponent = static_cast<std::uint32_t>(static_cast<int>(exponent) - bias() - fraction_bits_ + 127);
    return static_cast<float>(steps) * std::bit_cast<float>(wide_sign | step_exponent << 23);
  }

  /// The nearest, ties to even. What is too large becomes infinite, or NaN where there is no infinity.
  constexpr std::uint8_t code(double value) const {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const std::uint32_t own_sign = wide >> 63 != 0 ? sign : 0;
    const std::uint64_t magnitude = rounded_magnitude(wide, fraction_bits_, bias());
    if (magnitude <= largest_code())
      return static_cast<std::uint8_t>(has_one_zero_ && magnitude == 0 ? 0 : own_sign | magnitude);
    if (has_one_zero_) return sign;
    return static_cast<std::uint8_t>(own_sign | (has_infinity_ && !are_nan_bits(wide) ? largest_code() + 1 : 0x7F));
  }

 private:
  static constexpr std::uint32_t sign = 0x80;

  constexpr int bias() const { return (1 << (6 - fraction_bits_)) - (has_one_zero_ ? 0 : 1); }

  constexpr std::uint32_t largest_code() const {
    if (has_infinity_) return 0x7B;
    return has_one_zero_ ? 0x7F : 0x7E;
  }

  int fraction_bits_;
  bool has_infinity_;
  bool has_one_zero_;  ///< The code of the negative one is NaN.
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/core/image.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/element.hpp
#ifndef lapwing_3231ddd7_lapwing_core_image_hpp
#define lapwing_3231ddd7_lapwing_core_image_hpp
namespace lapwing_3231ddd7 {
// The plain views through which operators and kernels read and write.

namespace lapwing {

/// A pair of values, one per spatial axis.
struct Extent2d {
  Index height = 1;
  Index width = 1;

  constexpr Index area() const { return height * width; }
  friend constexpr bool operator==(const Extent2d&, const Extent2d&) = default;
};

/// Rows of one NHWC image; the operator's plan knows the extents. Only the rows that a call touches need exist, so a
/// small band buffer can stand in for a whole tensor.
template <Element T>
struct ImageRows {
  T* data = nullptr;  ///< The first pixel of `first_row`.
  Index row_stride = 0;
  Index pixel_stride = 0;
  Index first_row = 0;

  constexpr T* at(Index row, Index column = 0) const {
    return data + (row - first_row) * row_stride + column * pixel_stride;
  }

  /// The same pixels from a later channel on.
  constexpr ImageRows from_channel(Index channel) const {
    return {data == nullptr ? data : data + channel, row_stride, pixel_stride, first_row};
  }

  /// The same rows, numbered from `row`: one image of a batch.
  constexpr ImageRows from_row(Index row) const { return {data, row_stride, pixel_stride, first_row - row}; }

  constexpr ImageRows<const T> as_const() const { return {data, row_stride, pixel_stride, first_row}; }
};

/// Pixels of a tensor of any rank, numbered in memory order. As with `ImageRows`, only those touched need exist.
template <Element T>
struct Pixels {
  T* data = nullptr;  ///< The first channel of pixel `first`.
  Index stride = 0;
  Index first = 0;

  constexpr T* at(Index pixel) const { return data + (pixel - first) * stride; }

  /// As rows of `width` pixels. A batch is one tall image.
  constexpr ImageRows<T> rows_of(Index width) const {
    return {data, width * stride, stride, first == 0 ? 0 : first / width};
  }
};

}  // namespace lapwing
}
#endif

// ==== lapwing/core/isa.hpp ====
// Uses:
#ifndef lapwing_3231ddd7_lapwing_core_isa_hpp
#define lapwing_3231ddd7_lapwing_core_isa_hpp
namespace lapwing_3231ddd7 {
// The instruction sets that have vector kernels, and the one that the compiler's flags select.

// NOLINTBEGIN(*-macro-usage)

// Each is better than those before it. A line has its identifier, which is also its member of `CpuFeatures`, its name,
// the set that it extends, and the flags that it adds to that one's. cmake/LapwingIsa.cmake reads these lines too.
// clang-format off
#if defined(__x86_64__) || defined(__SSE2__)
#define lapwing_3231ddd7_ISA_LIST(SET) \
  SET(sse2, "sse2", sse2, "-march=x86-64") \
  SET(sse4_1, "sse4.1", sse2, "-msse4.1") \
  SET(avx2, "avx2", sse2, "-mavx2 -mfma") \
  SET(avxvnni, "avxvnni", avx2, "-mavxvnni") \
  SET(avx512, "avx512", avx2, "-mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl") \
  SET(avx512vnni, "avx512vnni", avx512, "-mavx512vnni")
#elif defined(__aarch64__)
#define lapwing_3231ddd7_ISA_LIST(SET) \
  SET(neon, "neon", neon, "-march=armv8-a") \
  SET(neon_dot, "neon-dot", neon, "-march=armv8.2-a+dotprod")
#endif
// clang-format on

// Kernels, packers and plans live in an inline namespace named lapwing_3231ddd7_ISA, so that the linker cannot hand an older
// processor the copy of a unit that was built for a newer one. lapwing_3231ddd7_VECTOR_BITS is undefined without vector kernels.
#if defined(__AVX512F__) && defined(__AVX512CD__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && \
    defined(__AVX512VL__)
#define lapwing_3231ddd7_VECTOR_BITS 512
#if defined(__AVX512VNNI__)
#define lapwing_3231ddd7_ISA avx512vnni
#else
#define lapwing_3231ddd7_ISA avx512
#endif
#elif defined(__AVX2__) && defined(__FMA__) && defined(__AVXVNNI__)
#define lapwing_3231ddd7_VECTOR_BITS 256
#define lapwing_3231ddd7_ISA avxvnni
#elif defined(__AVX2__) && defined(__FMA__)
#define lapwing_3231ddd7_VECTOR_BITS 256
#define lapwing_3231ddd7_ISA avx2
#elif defined(__SSE4_1__)
#define lapwing_3231ddd7_VECTOR_BITS 128
#define lapwing_3231ddd7_ISA sse4_1
#elif defined(__SSE2__)
#define lapwing_3231ddd7_VECTOR_BITS 128
#define lapwing_3231ddd7_ISA sse2
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#define lapwing_3231ddd7_VECTOR_BITS 128
#define lapwing_3231ddd7_ISA neon_dot
#elif defined(__aarch64__)
#define lapwing_3231ddd7_VECTOR_BITS 128
#define lapwing_3231ddd7_ISA neon
#else
#define lapwing_3231ddd7_ISA generic
#endif

/// For a member function of a type that such units pass to each other, and which therefore has one name.
#define lapwing_3231ddd7_ISA_TAG [[gnu::abi_tag(lapwing_3231ddd7_ISA_QUOTE(lapwing_3231ddd7_ISA))]]
#define lapwing_3231ddd7_ISA_QUOTE(macro) lapwing_3231ddd7_ISA_QUOTE_WORD(macro)
#define lapwing_3231ddd7_ISA_QUOTE_WORD(word) #word
// NOLINTEND(*-macro-usage)
}
#endif

// ==== lapwing/core/result.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/isa.hpp
#ifndef lapwing_3231ddd7_lapwing_core_result_hpp
#define lapwing_3231ddd7_lapwing_core_result_hpp
namespace lapwing_3231ddd7 {
// A value or the reason that there is none, without heap or exceptions.

namespace lapwing {

enum class ErrorKind : std::uint8_t {
  invalid,      ///< A damaged, inconsistent or mismatched input.
  unsupported,  ///< Valid, but it needs an operator, attribute or type that Lapwing lacks.
  limit,        ///< A stated limit, a buffer, the memory or the disk is too small.
};

/// The error of the bare-metal layers. Host layers return `Diagnostics` instead.
struct Error {
  ErrorKind kind = ErrorKind::invalid;
  const char* reason = "";
  Index required_bytes = 0;  ///< For a buffer that is too small: the size that would do.

  constexpr const char* message() const { return reason; }
};

template <class E>
concept ErrorType = std::semiregular<E> && requires(const E& error) {
  { error.message() } -> std::convertible_to<const char*>;
};

/// Thrown by `value()` on a result that holds an error. Without exceptions, `value()` traps.
template <ErrorType E>
class BadResult : public std::exception {
 public:
  explicit BadResult(E error) : error_(std::move(error)) {}
  const char* what() const noexcept override { return error_.message(); }
  const E& error() const { return error_; }

 private:
  E error_;
};

namespace detail {

template <ErrorType E>
lapwing_3231ddd7_ISA_TAG [[noreturn]] void raise([[maybe_unused]] const E& error) {
#if defined(__cpp_exceptions)
  throw BadResult<E>(error);
#else
  __builtin_trap();
#endif
}

/// False in the drop-in and in exported files, where a `throw` would bring the heap into firmware that has exceptions
/// on.
inline constexpr bool throws_on_misuse = false;

lapwing_3231ddd7_ISA_TAG [[noreturn, gnu::cold]] inline void refuse(const char* reason) {
  raise(Error{ErrorKind::invalid, reason});
}

/// For the arguments of functions that have no `Result` to return.
[[gnu::always_inline]] constexpr void expect(bool condition, const char* reason) {
  if (condition) return;
  if constexpr (throws_on_misuse) refuse(reason);
  __builtin_trap();
}

/// Whether `index` is one of 0 to `count - 1`, for a count that is not negative.
[[gnu::always_inline]] constexpr bool is_below(Index index, Index count) { return to_size(index) < to_size(count); }

/// Deliberately not `constexpr`: for static shapes, reaching this call is a compile error that quotes its reason.
inline Error wrong_shape(const char* reason) { return {ErrorKind::invalid, reason}; }

}  // namespace detail

template <class T = void, ErrorType E = Error>
class [[nodiscard]] Result {
 public:
  constexpr Result(T value) : value_(std::move(value)) {}  // NOLINT(*-explicit-*): `return value;` should work
  constexpr Result(E error) : error_(std::move(error)) {}  // NOLINT(*-explicit-*)

  constexpr explicit operator bool() const { return value_.has_value(); }
  /// Requires a failure.
  constexpr const E& error() const { return error_; }

  constexpr T& value() & { return check(), *value_; }
  constexpr const T& value() const& { return check(), *value_; }
  constexpr T value() && { return check(), std::move(*value_); }
  constexpr T& operator*() & { return value(); }
  constexpr const T& operator*() const& { return value(); }
  constexpr T operator*() && { return std::move(*this).value(); }
  constexpr T* operator->() { return &value(); }
  constexpr const T* operator->() const { return &value(); }

 private:
  constexpr void check() const {
    if (!value_) detail::raise(error_);
  }

  std::optional<T> value_;
  E error_;
};

template <ErrorType E>
class [[nodiscard]] Result<void, E> {
 public:
  constexpr Result() = default;
  constexpr Result(E error) : error_(std::move(error)) {}  // NOLINT(*-explicit-*)

  constexpr explicit operator bool() const { return !error_.has_value(); }
  /// Requires a failure.
  constexpr const E& error() const { return *error_; }
  constexpr void value() const {
    if (error_) detail::raise(*error_);
  }

 private:
  std::optional<E> error_;
};

}  // namespace lapwing
}
#endif

// ==== lapwing/core/rounding.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_core_rounding_hpp
#define lapwing_3231ddd7_lapwing_core_rounding_hpp
namespace lapwing_3231ddd7 {
// How an integer accumulator becomes a byte. Runtimes differ here, so the choice has a name.

namespace lapwing {

/// Whose integer results to reproduce, bit for bit. Each operator maps the choice to its own arithmetic.
enum class Rounding : std::uint8_t {
  tflm,    ///< TFLite Micro and CMSIS-NN.
  litert,  ///< LiteRT's reference kernels.
  fp32,    ///< XNNPACK and ONNX Runtime in convolutions and matrix products; elsewhere as `tflm`.
  stated,  ///< That of a model whose operators each state their own, as in TOSA; elsewhere as `tflm`.
};

constexpr const char* name_of(Rounding rounding) {
  constexpr const char* names[] = {"tflm", "litert", "fp32", "stated"};
  return names[static_cast<int>(rounding)];
}

namespace detail {

/// The arithmetic that scales the accumulator of a convolution or matrix product.
enum class Scaling : std::uint8_t {
  fixed_point,       ///< A rounded Q31 product, then a shift with ties away from zero: "double rounding".
  float32,           ///< A float product, ties to even.
  float64,           ///< A double product, ties away from zero.
  none,              ///< The int32 sums themselves are the result.
  rounded_once,      ///< The whole fixed-point product, then a shift with ties upwards: "single rounding".
  short_multiplier,  ///< The same for a sum of 48 bits, with the multiplier rounded to 16.
};

/// Rounds a product on its own, so that no `-ffp-contract` can fuse it with the addition that follows.
template <std::floating_point T>
T unfused(T product) {
  const volatile T stored = product;
  return stored;
}

/// Far outside every element type, yet safe to add a zero point to.
inline constexpr std::int32_t rounding_limit = 1 << 22;

/// The nearest integer, ties away from zero, within `rounding_limit`. NaN gives the lower limit.
template <std::floating_point T>
constexpr std::int32_t round_half_away(T value) {
  if (!(value > T{-rounding_limit})) return -rounding_limit;
  if (value > T{rounding_limit}) return rounding_limit;
  const auto whole = static_cast<std::int32_t>(value);
  // Comparing, not subtracting, leaves nothing for the compiler to fuse with the caller's product.
  return whole + (value >= static_cast<T>(whole) + T{0.5}) - (value <= static_cast<T>(whole) - T{0.5});
}

/// As `round_half_away`, but ties go to the even neighbour.
constexpr std::int32_t round_half_even(float value) {
  const std::int32_t away = round_half_away(value);
  const std::int32_t inward = away > 0 ? away - 1 : away + 1;
  const bool tie = value == static_cast<float>(away + inward) * 0.5F;
  return tie && away % 2 != 0 ? inward : away;
}

/// `a * b / 2^31`, ties upwards. Requires that not both are the lowest integer.
constexpr std::int32_t multiply_q31(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>((std::int64_t{a} * b + (std::int64_t{1} << 30)) >> 31);
}

/// `value / 2^shift` for a shift of 0 to 31, ties away from zero.
constexpr std::int32_t shift_right_rounding(std::int32_t value, std::int32_t shift) {
  if (shift == 0) return value;
  const std::int32_t halves = (value < 0 && value != INT32_MIN ? value - 1 : value) >> (shift - 1);
  return (halves >> 1) + (halves & 1);
}

/// A non-negative real factor as `mantissa * 2^(exponent - 31)`, with the mantissa in [2^30, 2^31) or zero.
struct FixedMultiplier {
  std::int32_t mantissa = 0;
  std::int32_t exponent = 0;

  /// Factors below 2^-32 become zero, and those of 2^31 and more saturate.
  static constexpr FixedMultiplier from(double factor) {
    const auto bits = std::bit_cast<std::uint64_t>(factor);
    constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
    auto exponent = static_cast<std::int32_t>((bits >> 52) & 0x7FF) - 1022;
    std::uint64_t mantissa = ((bits % hidden_bit + hidden_bit) + (1U << 21)) >> 22;
    if (mantissa >> 31 != 0) {
      mantissa /= 2;
      ++exponent;
    }
    if (exponent < -31) return {};
    if (exponent > 31) return {INT32_MAX, 31};
    return {static_cast<std::int32_t>(mantissa), exponent};
  }

  constexpr std::int32_t left_shift() const { return exponent > 0 ? exponent : 0; }
  constexpr std::int32_t right_shift() const { return exponent > 0 ? 0 : -exponent; }

  /// Scales with double rounding. A left shift that overflows wraps, as it does in the runtimes that this matches.
  constexpr std::int32_t operator()(std::int32_t value) const {
    return shift_right_rounding(multiply_q31(value << left_shift(), mantissa), right_shift());
  }

  /// Scales with single rounding, which is the same thing where nothing is shifted right.
  constexpr std::int32_t rounding_once(std::int32_t value) const {
    if (exponent >= 0) return (*this)(value);
    return static_cast<std::int32_t>(((std::int64_t{value} * mantissa >> (30 - exponent)) + 1) >> 1);
  }
};

/// The same factor in 16 bits, which leaves room in the product for a sum of 48.
struct ShortMultiplier {
  std::int32_t mantissa = 0;
  std::int32_t shift = 1;

  static constexpr ShortMultiplier from(FixedMultiplier exact) {
    return {smaller<std::int32_t>(((exact.mantissa >> 15) + 1) >> 1, INT16_MAX),
            larger<std::int32_t>(1, 15 - exact.exponent)};
  }

  /// Ties go upwards. A product that overflows wraps.
  [[gnu::always_inline]] constexpr std::int64_t operator()(std::int64_t value) const {
    const std::uint64_t product = static_cast<std::uint64_t>(value) * static_cast<std::uint32_t>(mantissa);
    const std::int64_t halves = static_cast<std::int64_t>(product) >> (shift - std::int64_t{1});
    return (halves >> 1) + (halves & 1);
  }
};

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/core/quantization.hpp ====
// Uses: lapwing/core/element.hpp lapwing/core/result.hpp lapwing/core/rounding.hpp
#ifndef lapwing_3231ddd7_lapwing_core_quantization_hpp
#define lapwing_3231ddd7_lapwing_core_quantization_hpp
namespace lapwing_3231ddd7 {
// The map between quantised levels and real values, and activations that clamp.

namespace lapwing {

/// `real = scale * (level - zero_point)`. Weights can have a scale for each output channel instead.
struct Quantization {
  float scale = 1.0F;
  std::int32_t zero_point = 0;
  /// Borrowed. A `Tensor` keeps a copy, and an operator copies what it needs when it is built.
  std::span<const float> channel_scales = {};

  static constexpr Quantization per_channel(std::span<const float> scales, std::int32_t zero_point = 0) {
    return {1.0F, zero_point, scales};
  }

  constexpr float scale_of(Index channel) const {
    if (channel_scales.empty()) return scale;
    detail::expect(detail::to_size(channel) < channel_scales.size(), "that channel has no scale");
    return channel_scales[detail::to_size(channel)];
  }

  /// Whether two activations' levels mean the same.
  friend constexpr bool operator==(const Quantization& a, const Quantization& b) {
    return a.scale == b.scale && a.zero_point == b.zero_point;
  }
};

/// Whether activations of type `T` can be quantised so: one positive finite scale, and zero among the levels.
template <AnyQuantized T>
constexpr bool is_valid_for(const Quantization& quantization) {
  return quantization.scale > 0 && quantization.scale < std::numeric_limits<float>::infinity() &&
         quantization.channel_scales.empty() && quantization.zero_point >= lowest_level<T> &&
         quantization.zero_point <= highest_level<T>;
}

/// The nearest level, ties away from zero.
template <AnyQuantized T>
constexpr T quantize(float real, const Quantization& quantization) {
  return saturate<T>(detail::round_half_away(real / quantization.scale) + quantization.zero_point);
}

template <AnyQuantized T>
constexpr float dequantize(T element, const Quantization& quantization) {
  return quantization.scale * static_cast<float>(level_of(element) - quantization.zero_point);
}

/// A quantisation together with its element type, for layers that have no weights to tell them the type.
template <Quantized T>
struct Levels {
  constexpr Levels(float scale, std::int32_t zero_point) : quantization{scale, zero_point} {}
  constexpr explicit Levels(const Quantization& of_tensor) : quantization(of_tensor) {}

  Quantization quantization;
};

/// How an operator's input and output are quantised, and whose rounding joins them.
struct Requantization {
  Quantization input = {};
  Quantization output = {};
  Rounding rounding = Rounding::tflm;
};

/// An activation that limits real values to an interval. Operators apply it as they store their results.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  constexpr float operator()(float value) const { return detail::clamped(value, low, high); }
  friend constexpr bool operator==(const Clamp&, const Clamp&) = default;
};

inline constexpr Clamp relu{.low = 0.0F};
inline constexpr Clamp relu6{.low = 0.0F, .high = 6.0F};

namespace detail {

/// The last step of a quantised operator: add the zero point and apply a `Clamp`, in levels.
struct OutputLevels {
  std::int32_t zero_point = 0;
  std::int32_t low = 0;
  std::int32_t high = 0;

  template <AnyQuantized T>
  static constexpr OutputLevels of(const Quantization& output, Clamp clamp = {}) {
    return {output.zero_point, level_of(quantize<T>(clamp.low, output)), level_of(quantize<T>(clamp.high, output))};
  }

  constexpr std::int32_t operator()(std::int32_t scaled) const {
    return clamped(scaled, low - zero_point, high - zero_point) + zero_point;
  }
};

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/core/shape.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/isa.hpp lapwing/core/result.hpp
#ifndef lapwing_3231ddd7_lapwing_core_shape_hpp
#define lapwing_3231ddd7_lapwing_core_shape_hpp
namespace lapwing_3231ddd7 {
// A tensor's extents, as a plain value that works at compile time and at run time alike.

namespace lapwing {

inline constexpr Index max_rank = 8;

/// Extents from the outermost axis inwards. Images are NHWC: batch, height, width, channels. An axis that the
/// shape lacks, and more than `max_rank` extents, are thrown as `BadResult<Error>`.
class Shape {
 public:
  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<Index> extents) {
    detail::expect(extents.size() <= max_rank, too_many_axes);
    for (const Index extent : extents) extents_[rank_++] = extent;
  }

  constexpr Index rank() const { return rank_; }
  lapwing_3231ddd7_ISA_TAG constexpr Index operator[](Index axis) const { return extents_[checked(axis)]; }
  lapwing_3231ddd7_ISA_TAG constexpr Index& operator[](Index axis) { return extents_[checked(axis)]; }
  /// For the loops of plans, whose axes were checked when they were made.
  constexpr Index unchecked(Index axis) const { return extents_[axis]; }
  constexpr Index& unchecked(Index axis) { return extents_[axis]; }
  constexpr const Index* begin() const { return extents_; }
  constexpr const Index* end() const { return extents_ + rank_; }
  constexpr void push_back(Index extent) {
    detail::expect(rank_ < max_rank, too_many_axes);
    extents_[rank_++] = extent;
  }

  /// The number of elements spanned by some axes.
  constexpr Index count(Range axes) const {
    detail::expect(axes.empty() || (axes.begin >= 0 && axes.end <= rank_), no_such_axis);
    return product_of(axes);
  }
  constexpr Index count() const { return product_of({0, rank_}); }

  /// The innermost extent. A scalar has one channel.
  constexpr Index channels() const { return rank_ == 0 ? 1 : extents_[rank_ - 1]; }
  /// How many runs of `channels()` elements there are.
  constexpr Index pixels() const { return product_of({0, rank_ - 1}); }

  constexpr Shape with(Index axis, Index extent) const {
    Shape changed = *this;
    changed[axis] = extent;
    return changed;
  }

  /// The same elements under `rank` axes, the new outer ones of extent 1.
  constexpr Shape extended_to(Index rank) const {
    detail::expect(rank <= max_rank, too_many_axes);
    Shape extended;
    while (extended.rank_ + rank_ < rank) extended.extents_[extended.rank_++] = 1;
    for (const Index extent : *this) extended.extents_[extended.rank_++] = extent;
    return extended;
  }

  friend constexpr bool operator==(const Shape&, const Shape&) = default;

 private:
  static constexpr const char* too_many_axes = "a shape has at most 8 extents";
  static constexpr const char* no_such_axis = "the shape has no such axis";

  [[gnu::always_inline]] constexpr Index checked(Index axis) const {
    detail::expect(detail::is_below(axis, rank_), no_such_axis);
    return axis;
  }

  constexpr Index product_of(Range axes) const {
    Index product = 1;
    for (Index axis = axes.begin; axis < axes.end; ++axis) product *= extents_[axis];
    return product;
  }

  Index extents_[max_rank] = {};
  Index rank_ = 0;
};

/// Stands in a tensor type's list of extents for a shape that is chosen at run time: `Tensor<float, any_shape>`.
inline constexpr Index any_shape = -1;

}  // namespace lapwing
}
#endif

// ==== lapwing/core/storage.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/isa.hpp
#ifndef lapwing_3231ddd7_lapwing_core_storage_hpp
#define lapwing_3231ddd7_lapwing_core_storage_hpp
namespace lapwing_3231ddd7 {
// Where the bytes of a tensor, of packed weights or of an arena live.

namespace lapwing {

/// Zeroed, aligned bytes inside the object that owns them: for small tensors, and for firmware.
template <Index Bytes>
class InlineStorage {
 public:
  constexpr explicit InlineStorage(Index /*bytes*/ = Bytes) {}
  constexpr std::byte* data() { return bytes_; }
  constexpr const std::byte* data() const { return bytes_; }
  static constexpr Index size() { return Bytes; }

 private:
  alignas(16) std::byte bytes_[detail::to_size(Bytes > 0 ? Bytes : 1)] = {};
};

/// Zeroed, aligned bytes on the heap. A program that never makes one links no allocator.
class HeapStorage {
 public:
  HeapStorage() = default;
  explicit HeapStorage(Index bytes) : HeapStorage(uninitialized(bytes)) {
    if (bytes > 0) std::memset(data_, 0, detail::to_size(bytes));
  }
  HeapStorage(const HeapStorage& other) : HeapStorage(uninitialized(other.size_)) {
    if (size_ > 0) std::memcpy(data_, other.data_, detail::to_size(size_));
  }
  HeapStorage(HeapStorage&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  HeapStorage& operator=(HeapStorage other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  lapwing_3231ddd7_ISA_TAG ~HeapStorage() { ::operator delete(data_, alignment); }

  static HeapStorage uninitialized(Index bytes) {
    HeapStorage storage;
    if (bytes > 0) storage.data_ = static_cast<std::byte*>(::operator new(detail::to_size(bytes), alignment));
    storage.size_ = bytes;
    return storage;
  }

  std::byte* data() { return data_; }
  const std::byte* data() const { return data_; }
  Index size() const { return size_; }

 private:
  static constexpr std::align_val_t alignment{buffer_alignment};

  std::byte* data_ = nullptr;
  Index size_ = 0;
};

template <class S>
concept Storage = std::constructible_from<S, Index> && requires(S storage) {
  { storage.data() } -> std::same_as<std::byte*>;
  { storage.size() } -> std::same_as<Index>;
};

namespace detail {

/// Untyped memory as elements. The caller answers for the alignment.
template <std::semiregular T>
T* as(void* bytes) {
  return static_cast<T*>(bytes);
}

template <std::semiregular T>
const T* as(const void* bytes) {
  return static_cast<const T*>(bytes);
}

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/core/tensor.hpp ====
// Uses: lapwing/core/element.hpp lapwing/core/quantization.hpp lapwing/core/shape.hpp lapwing/core/storage.hpp
#ifndef lapwing_3231ddd7_lapwing_core_tensor_hpp
#define lapwing_3231ddd7_lapwing_core_tensor_hpp
namespace lapwing_3231ddd7 {
// Typed tensors and views. The element type is always in the C++ type, and the shape usually is.
// An index outside a tensor is thrown as `BadResult<Error>`.

namespace lapwing {
namespace detail {

/// A shape that is part of a type, and takes no room.
template <Index... Extents>
struct ShapeHolder {
  static_assert(((Extents >= 0) && ...) && sizeof...(Extents) <= max_rank,
                "a tensor has up to 8 extents, none negative, or any_shape alone");
  static constexpr bool is_static = true;
  static constexpr Shape shape() { return {Extents...}; }
};

template <>
struct ShapeHolder<any_shape> {
  static constexpr bool is_static = false;
  constexpr const Shape& shape() const { return value; }
  Shape value;
};

inline constexpr const char* index_outside = "an index lies outside the tensor";

/// The offset of an element, given one index per axis.
template <std::integral... Indices>
constexpr Index offset_in(const Shape& shape, Index pixel_stride, Indices... indices) {
  expect(shape.rank() == sizeof...(Indices), "give one index per axis");
  const Shape at{static_cast<Index>(indices)...};
  Index pixel = 0;
  for (Index axis = 0; axis < at.rank(); ++axis) {
    expect(is_below(at[axis], shape[axis]), index_outside);
    if (axis + 1 < at.rank()) pixel = pixel * shape[axis] + at[axis];
  }
  return pixel * pixel_stride + (at.rank() > 0 ? at.channels() : 0);
}

/// The size of a dense tensor whose shape comes from the caller.
constexpr Index checked_bytes(const Shape& shape, Index element_bytes) {
  Index bytes = element_bytes;
  for (const Index extent : shape) {
    expect(extent >= 0 && !__builtin_mul_overflow(bytes, extent, &bytes),
           "a tensor's extents must not be negative, and its size must fit an Index");
  }
  return bytes;
}

/// The most scales that a tensor can need, as the weights of a layer: one for each output channel. Those lie along the
/// first axis, or the last of a depthwise window.
template <Element T>
constexpr Index most_scales(const Shape& shape) {
  if (!AnyQuantized<T> || shape.rank() < 2) return 1;
  const bool may_be_depthwise = shape.rank() == 4 && shape[0] == 1 && shape.pixels() > 1;
  return larger<Index>(1, may_be_depthwise ? shape.channels() : shape[0]);
}

template <Index Room>
class InlineQuantization {
 public:
  constexpr explicit InlineQuantization(const Quantization& quantization)
      : count_(quantization.channel_scales.size()), scale_(quantization.scale), zero_point_(quantization.zero_point) {
    expect(count_ <= to_size(Room),
           "an InlineTensor has room for the scales of its output channels; for more, use a view");
    for (std::size_t channel = 0; channel < count_; ++channel) scales_[channel] = quantization.channel_scales[channel];
  }
  constexpr Quantization get() const { return {scale_, zero_point_, {scales_, count_}}; }

 private:
  std::size_t count_;
  float scale_;
  std::int32_t zero_point_;
  float scales_[to_size(Room)] = {};
};

class HeapQuantization {
 public:
  explicit HeapQuantization(const Quantization& quantization)
      : scales_(HeapStorage::uninitialized(static_cast<Index>(quantization.channel_scales.size_bytes()))),
        scale_(quantization.scale),
        zero_point_(quantization.zero_point) {
    if (scales_.size() > 0) std::memcpy(scales_.data(), quantization.channel_scales.data(), to_size(scales_.size()));
  }
  Quantization get() const {
    return {scale_, zero_point_, {as<float>(scales_.data()), to_size(scales_.size()) / sizeof(float)}};
  }

 private:
  HeapStorage scales_;
  float scale_;
  std::int32_t zero_point_;
};

}  // namespace detail

/// Elements that someone else owns. A *pixel* is one run along the innermost axis; pixels can lie further apart than
/// their length, which is how several operators write into one concatenated tensor.
template <Element T, Index... Extents>
class TensorView : public detail::ShapeHolder<Extents...> {
  using Holder = detail::ShapeHolder<Extents...>;

 public:
  using Value = std::remove_const_t<T>;

  /// A pixel stride of 0 means that the pixels touch.
  constexpr explicit TensorView(T* data, Quantization quantization = {},
                                Index pixel_stride = 0) requires(Holder::is_static)
      : data_(data), quantization_(quantization), pixel_stride_(pixel_stride) {}

  constexpr TensorView(T* data, const Shape& shape, Quantization quantization = {},
                       Index pixel_stride = 0) requires(!Holder::is_static)
      : Holder{shape}, data_(data), quantization_(quantization), pixel_stride_(pixel_stride) {}

  /// Declared so that the compiler's message shows both types and shapes.
  template <Element Given, Index... GivenExtents>
  TensorView(const TensorView<Given, GivenExtents...>& of_another_type_or_shape) = delete;

  constexpr T* data() const { return data_; }
  constexpr Index size() const { return this->shape().count(); }
  constexpr const Quantization& quantization() const { return quantization_; }
  constexpr Index pixel_stride() const { return pixel_stride_ != 0 ? pixel_stride_ : this->shape().channels(); }
  constexpr bool is_dense() const { return pixel_stride() == this->shape().channels(); }
  constexpr TensorView view() const { return *this; }

  template <std::integral... Indices>
  constexpr T& operator()(Indices... indices) const {
    static_assert(!Holder::is_static || sizeof...(Indices) == sizeof...(Extents), "give one index per axis");
    return data_[detail::offset_in(this->shape(), pixel_stride(), indices...)];
  }

  /// Some channels of every pixel.
  constexpr TensorView<T, any_shape> channels(Range range) const {
    const Shape shape = this->shape();
    detail::expect(range.begin >= 0 && range.begin <= range.end && range.end <= shape.channels(),
                   "the channels lie outside the tensor");
    return {data_ + range.begin, shape.with(shape.rank() - 1, range.size()), quantization_, pixel_stride()};
  }

 private:
  T* data_;
  Quantization quantization_;
  Index pixel_stride_;
};

/// A dense tensor that owns its elements, all zero bytes at first, and its scales. Use it as `Tensor` or
/// `InlineTensor`.
template <Element T, Storage Bytes, Index... Extents>
class BasicTensor : public detail::ShapeHolder<Extents...> {
  using Holder = detail::ShapeHolder<Extents...>;

 public:
  using Value = T;

  lapwing_3231ddd7_ISA_TAG constexpr BasicTensor() requires(Holder::is_static) : BasicTensor(Quantization{}) {}
  lapwing_3231ddd7_ISA_TAG constexpr explicit BasicTensor(Quantization quantization) requires(Holder::is_static)
      : bytes_(size() * detail::bytes_of<T>), quantization_(quantization) {}
  lapwing_3231ddd7_ISA_TAG explicit BasicTensor(const Shape& shape, Quantization quantization = {}) requires(!Holder::is_static)
      : Holder{shape}, bytes_(detail::checked_bytes(shape, detail::bytes_of<T>)), quantization_(quantization) {}

  lapwing_3231ddd7_ISA_TAG BasicTensor(const BasicTensor&) = default;
  lapwing_3231ddd7_ISA_TAG BasicTensor(BasicTensor&&) noexcept = default;
  lapwing_3231ddd7_ISA_TAG BasicTensor& operator=(const BasicTensor&) = default;
  lapwing_3231ddd7_ISA_TAG BasicTensor& operator=(BasicTensor&&) noexcept = default;
  lapwing_3231ddd7_ISA_TAG ~BasicTensor() = default;

  /// Declared so that the compiler's message shows both types and shapes.
  template <Element Given, Storage GivenBytes, Index... GivenExtents>
  BasicTensor(const BasicTensor<Given, GivenBytes, GivenExtents...>& of_another_type_or_shape) = delete;

  lapwing_3231ddd7_ISA_TAG T* data() { return detail::as<T>(bytes_.data()); }
  lapwing_3231ddd7_ISA_TAG const T* data() const { return detail::as<T>(bytes_.data()); }
  lapwing_3231ddd7_ISA_TAG constexpr Index size() const { return this->shape().count(); }
  lapwing_3231ddd7_ISA_TAG constexpr Quantization quantization() const { return quantization_.get(); }

  lapwing_3231ddd7_ISA_TAG T* begin() { return data(); }
  lapwing_3231ddd7_ISA_TAG T* end() { return data() + size(); }
  lapwing_3231ddd7_ISA_TAG const T* begin() const { return data(); }
  lapwing_3231ddd7_ISA_TAG const T* end() const { return data() + size(); }
  lapwing_3231ddd7_ISA_TAG T& operator[](Index offset) { return data()[checked(offset)]; }
  lapwing_3231ddd7_ISA_TAG const T& operator[](Index offset) const { return data()[checked(offset)]; }

  template <std::integral... Indices>
  T& operator()(Indices... indices) {
    return view()(indices...);
  }
  template <std::integral... Indices>
  const T& operator()(Indices... indices) const {
    return view()(indices...);
  }

  TensorView<T, Extents...> view() { return view_of(data()); }
  TensorView<const T, Extents...> view() const { return view_of(data()); }

 private:
  constexpr Index checked(Index offset) const {
    const Index count = Holder::is_static ? size() : bytes_.size() / detail::bytes_of<T>;
    detail::expect(detail::is_below(offset, count), detail::index_outside);
    return offset;
  }

  template <Element U>
  TensorView<U, Extents...> view_of(U* elements) const {
    if constexpr (Holder::is_static) {
      return TensorView<U, Extents...>{elements, quantization()};
    } else {
      return {elements, this->shape(), quantization()};
    }
  }

  Bytes bytes_;
  std::conditional_t<std::same_as<Bytes, HeapStorage>, detail::HeapQuantization,
                     detail::InlineQuantization<detail::most_scales<T>({Extents...})>>
      quantization_;
};

/// On the heap: `Tensor<qu8, 1, 64, 128, 20>`, or `Tensor<float, any_shape>`.
template <Element T, Index... Extents>
using Tensor = BasicTensor<T, HeapStorage, Extents...>;

/// With its elements inside the object.
template <Element T, Index... Extents>
using InlineTensor = BasicTensor<T, InlineStorage<(detail::bytes_of<T> * ... * Extents)>, Extents...>;

/// A tensor or a view.
template <class X>
concept TensorLike = requires(X tensor) {
  typename std::remove_cvref_t<X>::Value;
  tensor.view().pixel_stride();
};

template <class X>
concept StaticTensor = TensorLike<X> && std::remove_cvref_t<X>::is_static;

template <TensorLike X>
using ValueOf = typename std::remove_cvref_t<X>::Value;

}  // namespace lapwing
}
#endif

// ==== lapwing/core/word.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_core_word_hpp
#define lapwing_3231ddd7_lapwing_core_word_hpp
namespace lapwing_3231ddd7 {
// Elements that are only moved, and so are known by their size alone.

namespace lapwing::detail {

template <std::semiregular T>
using Type = std::type_identity<T>;

/// Any element of this size, at any alignment.
template <Index Bytes>
struct [[gnu::may_alias]] Word {
  std::byte bytes[to_size(Bytes)];
};

/// Calls `visit(Type<Word<bytes>>{})`: operators that only move data are compiled once for each size.
template <std::invocable<Type<Word<1>>> Visit>
void with_word(Index bytes, const Visit& visit) {
  if (bytes <= 2) return bytes == 1 ? visit(Type<Word<1>>{}) : visit(Type<Word<2>>{});
  if (bytes == 4) return visit(Type<Word<4>>{});
  return bytes == 8 ? visit(Type<Word<8>>{}) : visit(Type<Word<16>>{});
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/firmware/bands.hpp ====
// Uses: lapwing/core/image.hpp lapwing/core/storage.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_bands_hpp
#define lapwing_3231ddd7_lapwing_firmware_bands_hpp
namespace lapwing_3231ddd7 {
// How exported models get by with less memory than their tensors: they compute a *band* of pixels at a time. An output
// can then overwrite the input that is no longer needed, and of a tensor between fused nodes only a window exists.

namespace lapwing::detail {

/// A whole, dense tensor.
template <Element T>
Pixels<const T> from(const void* memory, Index channels) {
  return {as<T>(memory), channels};
}

template <Element T>
Pixels<T> into(void* memory, Index channels) {
  return {as<T>(memory), channels};
}

/// For a loop over consecutive ranges of `count` pixels.
class Bands {
 public:
  static constexpr Bands forwards(Index count, Index band) { return {count, band, 0, band}; }
  static constexpr Bands backwards(Index count, Index band) { return {count, band, (count - 1) / band * band, -band}; }

  struct End {};
  constexpr Bands begin() const { return *this; }
  static constexpr End end() { return {}; }
  constexpr Range operator*() const { return {first_, smaller(count_, first_ + band_)}; }
  constexpr void operator++() { first_ += step_; }
  constexpr bool operator!=(End /*end*/) const { return first_ >= 0 && first_ < count_; }

 private:
  constexpr Bands(Index count, Index band, Index first, Index step)
      : count_(count), band_(band), first_(first), step_(step) {}

  Index count_;
  Index band_;
  Index first_;
  Index step_;
};

/// The pixels of `wanted` that a window lacks, where neither end of it lies before that of `held`.
constexpr Range missing_from(Range held, Range wanted) {
  return wanted.empty() ? Range{held.end, held.end} : Range{larger(held.end, wanted.begin), wanted.end};
}

/// `memmove` downwards. The C library of a small build would go byte by byte.
[[gnu::noinline]] inline void move_down(std::byte* to, const std::byte* from, Index bytes) {
  for (; bytes >= 16; bytes -= 16) {
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part, to += 4, from += 4) {
      std::uint32_t word = 0;
      __builtin_memcpy(&word, from, 4);
      asm("" : "+r"(word));  // Keeps the compiler from making that call after all.
      __builtin_memcpy(to, &word, 4);
    }
  }
  if (bytes > 0) std::memmove(to, from, to_size(bytes));
}

/// The part of a tensor that its one reader needs for its next band.
template <Element T>
class Window {
 public:
  Window(std::byte* memory, Index channels) : memory_(memory), channels_(channels) {}

  /// Keeps what it has of `wanted`, and returns the rest, for the writer to compute.
  Range slide_to(Range wanted) {
    const Range missing = missing_from(held_, wanted);
    if (wanted.empty()) return missing;
    const Index pixel_bytes = channels_ * bytes_of<T>;
    if (missing.begin > wanted.begin) {
      move_down(memory_, memory_ + (wanted.begin - held_.begin) * pixel_bytes,
                (missing.begin - wanted.begin) * pixel_bytes);
    }
    held_ = wanted;
    return missing;
  }

  Pixels<const T> in() const { return {as<T>(memory_), channels_, held_.begin}; }
  Pixels<T> out() const { return {as<T>(memory_), channels_, held_.begin}; }

 private:
  std::byte* memory_;
  Index channels_;
  Range held_ = {};
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/firmware/digest.hpp ====
// Uses: lapwing/core/element.hpp lapwing/core/storage.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_digest_hpp
#define lapwing_3231ddd7_lapwing_firmware_digest_hpp
namespace lapwing_3231ddd7 {
// The self-test's input, and the digests by which a board compares its tensors with the host's. Both run this code.

namespace lapwing::detail {

constexpr std::uint32_t next_random(std::uint32_t state) { return state * 1664525 + 1013904223; }

/// Floats lie in [0, 1) and quantised bytes and int16 take any level. Others are 0 or 1, to be valid as indices.
inline void fill_for_self_test(std::span<std::byte> bytes, ElementType type, bool quantized, std::uint32_t seed) {
  if (type == ElementType::float32) {
    for (float& element : std::span{as<float>(bytes.data()), bytes.size() / sizeof(float)})
      element = static_cast<float>((seed = next_random(seed)) >> 8) * 0x1p-24F;
    return;
  }
  quantized = quantized || type == ElementType::int16;
  const auto size = quantized ? 1 : to_size(element_bytes(type));
  for (std::size_t at = 0; at < bytes.size(); ++at)
    bytes[at] = static_cast<std::byte>(at % size != 0 ? 0 : (seed = next_random(seed)) >> (quantized ? 24 : 31));
}

/// FNV-1a. It reads the memory even where the compiler knows what should be there.
inline std::uint32_t checksum_of(const volatile void* data, Index bytes) {
  std::uint32_t hash = 2166136261;
  for (Index i = 0; i < bytes; ++i) hash = (hash ^ static_cast<const volatile std::uint8_t*>(data)[i]) * 16777619;
  return hash;
}

/// For tensors that depend on float arithmetic, which differs between processors in its last bits. Such errors mostly
/// cancel in a sum with random signs, while a wrong element shows in full.
template <Element T>
float projection_of(const T* elements, Index count, Index stride) {
  float sum = 0;
  std::uint32_t state = 1;
  for (Index i = 0; i < count; ++i) {
    state = next_random(state);
    // From 1/2 to 3/2. If all were 1, the sum would miss two elements that changed places.
    const auto factor = static_cast<std::int32_t>((state >> 16 & 0x7FFF) + 0x4000);
    const std::int32_t sign = static_cast<std::int32_t>(state) >> 31 | 1;
    sum += static_cast<float>(elements[i * stride]) * (static_cast<float>(sign * factor) * 0x1p-15F);
  }
  return sum;
}

/// Of an integer of 32 bits or more, only the lowest byte counts.
inline float projection_of(const std::byte* data, Index count, ElementType type) {
  if (type == ElementType::float32) return projection_of(as<float>(data), count, 1);
  if (type == ElementType::int8) return projection_of(as<std::int8_t>(data), count, 1);
  if (type == ElementType::int16) return projection_of(as<std::int16_t>(data), count, 1);
  return projection_of(as<std::uint8_t>(data), count, element_bytes(type));
}

/// What the host found in a tensor.
struct Digest {
  std::uint32_t checksum = 0;
  float projection = 0;
  float tolerance = 0;  ///< Of the projection. With 0, the checksum counts instead.

  /// False if the host's tensor was not finite, or the host could not compute it.
  constexpr bool is_known() const { return tolerance < 3e38F; }

  bool matches(const std::byte* data, Index count, ElementType type) const {
    if (tolerance == 0) return checksum_of(data, count * element_bytes(type)) == checksum;
    if (!is_known()) return true;
    const float error = projection_of(data, count, type) - projection;
    return error <= tolerance && -error <= tolerance;
  }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/attention/jobs.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/short_float.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_attention_jobs_hpp
#define lapwing_3231ddd7_lapwing_kernels_attention_jobs_hpp
namespace lapwing_3231ddd7 {
// The jobs of attention.
//
// Keys are taken a *chunk* at a time, with an online softmax: each query keeps its largest score so far and the sum of
// its weights, and its output is always the attention over the keys that it has met. Chunks start at fixed places, and
// a key that a query does not see changes nothing. So a query's bits do not depend on which others share its job.

namespace lapwing::detail {

/// The kernels read keys in *tiles* of [depth][tile_places].
inline constexpr Index tile_places = 64;
inline constexpr Index chunk_places = 4 * tile_places;

/// One query of one head.
struct AttendingRow {
  const float* query = nullptr;
  const float* mask = nullptr;  ///< Null, or what to add to its score for the key at place 0, and so on.
  float* output = nullptr;
  float* scores = nullptr;  ///< Null, or where to leave its scores, from place 0 on.
  Range seen = {};          ///< The places of the keys that it sees.
  float largest = -std::numeric_limits<float>::infinity();
  float sum = 0;  ///< Of `exp(score - largest)`.
  bool has_output = false;
};

/// One head's keys or values, as floats or halves.
struct HeadMatrix {
  const void* data = nullptr;
  bool is_in_tiles = false;  ///< It is part of a cache, and so whole tiles of it can be read.
  bool is_half = false;      ///< Only in a cache.
  Index features = 0;
  // In elements.
  Index feature_step = 0;
  Index place_step = 0;  ///< Within a tile.
  Index tile_step = 0;

  constexpr Index offset_of(Index place) const {
    return place / tile_places * tile_step + place % tile_places * place_step;
  }

  const void* address_of(Index place) const {
    return static_cast<const char*>(data) + offset_of(place) * (is_half ? bytes_of<Half> : bytes_of<float>);
  }
};

/// The memory into which a kernel may copy a chunk, as floats: the keys in tiles, and then the values in padded rows.
struct StagedChunk {
  static constexpr Index row_multiple = 16;

  Index places;  ///< At most `chunk_places`.
  Index depth;
  Index width;

  constexpr Index value_stride() const { return round_up(width, row_multiple); }
  constexpr Index values_offset() const { return round_up(places, tile_places) * depth; }
  constexpr Index floats() const { return values_offset() + places * value_stride(); }
};

/// Takes some keys of one chunk into the rows' outputs.
struct AttendToChunk {
  AttendingRow* rows;
  Index count;
  Range places;
  HeadMatrix keys;
  HeadMatrix values;
  /// A score is `factor * product`, or with a cap above 0 `cap * tanh(factor * product)`, plus the mask.
  float factor;
  float cap;
  Index mask_step;  ///< 1, or 0 to repeat one element.
  float* staging;
  /// Where the next job is likely to read, for prefetching.
  const void* next_keys = nullptr;
  const void* next_values = nullptr;

  constexpr Index first_place() const { return places.begin / chunk_places * chunk_places; }
  constexpr StagedChunk staged() const { return {places.end - first_place(), keys.features, values.features}; }
};

/// To the nearest, ties to even.
struct NarrowToHalves {
  const float* input;
  Half* output;
  Index length;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/blocks/encoding.hpp ====
// Uses: lapwing/core/element.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_blocks_encoding_hpp
#define lapwing_3231ddd7_lapwing_kernels_blocks_encoding_hpp
namespace lapwing_3231ddd7 {
// How a model's file stores a matrix of small weights: as floats of 16 or 32 bits, or as levels of a few bits in
// blocks. A weight is then `scale * (level - zero_point) + minimum`, and each block has these numbers of its own.
//
// The numbers are either tensors beside the levels, or lie with each block's levels in one record.

namespace lapwing::detail {

/// Some bits of each level of a record. The first `run` levels take the lowest bits of `run` bytes, and the next `run`
/// levels the bits above those. Once the bytes are full, the pattern repeats in the next ones.
struct BitField {
  Index offset = 0;  ///< In bytes, from the start of the record.
  Index bits = 0;    ///< 1, 2, 4 or 8; or 0 if there is no such field.
  Index run = 1;     ///< 1, or a power of two from 8 on.

  void fields(auto& visit) const { visit(offset, bits, run); }
};

/// Small integers that multiply a record's scale and minimum, for each part of its block.
enum class BlockFactors : std::uint8_t {
  none,
  signed_bytes,  ///< An int8 for the scale of each 16 weights.
  /// For each 32 of 256 weights, 6 bits for the scale and 6 for the minimum, which is subtracted. Of their 12 bytes,
  /// the first 8 hold the first four of each kind. The others have their low halves in the last 4 bytes, and their top
  /// bits in those that the first four leave.
  six_bit_pairs,
};

/// All that belongs to one block. The places are in bytes.
struct BlockRecord {
  Index bytes = 0;  ///< 0 if the weights are not in records.
  BitField low = {};
  BitField high = {};  ///< Any bits above the low ones.
  bool is_signed = false;
  Index scale = 0;     ///< The place of a float16.
  Index minimum = -1;  ///< The same, or negative if there is none.
  BlockFactors factors = BlockFactors::none;
  Index factors_offset = 0;

  void fields(auto& visit) const { visit(bytes, low, high, is_signed, scale, minimum, factors, factors_offset); }
};

/// The weights are [columns][depth]: a row of them gives one column of the product.
struct BlockEncoding {
  Index block = 0;  ///< So many weights along the depth share a scale. 0 stands for all.
  /// If not 0, the weights are uint8 whose bytes each hold several levels of this width, and a row may be padded.
  Index bits = 0;
  std::int32_t zero_point = 0;  ///< Unless a tensor gives them.
  bool transposed = false;      ///< The weights are [depth][columns], and the other tensors [blocks][columns].
  bool high_first = false;      ///< The first level of a byte is in its highest bits.
  BlockRecord record = {};

  static constexpr bool takes_block(Index size) { return size == 16 || (size >= 0 && size % 32 == 0); }
  void fields(auto& visit) const { visit(block, bits, zero_point, transposed, high_first, record); }
};

/// One of the tensors of a matrix.
struct BlockTensor {
  ElementType type = ElementType::float32;
  Index count = 0;  ///< 0 if it is absent.

  constexpr Index bytes() const { return bytes_for(type, count); }
  void fields(auto& visit) const { visit(type, count); }
};

/// All about a stored matrix but its contents.
struct BlockMatrix {
  Index columns = 0;
  Index depth = 0;
  BlockEncoding encoding = {};
  BlockTensor weights = {};
  BlockTensor scales = {};       ///< One, or one for each block.
  BlockTensor zero_points = {};  ///< The same. Integers among them are stored as the levels are.
  BlockTensor table = {};        ///< 16 floats, which the levels stand for before they are scaled.

  constexpr bool has_records() const { return encoding.record.bytes > 0; }
  constexpr bool is_signed() const {
    return has_records() ? encoding.record.is_signed : is_signed_integer(weights.type);
  }

  constexpr Index level_bits() const {
    if (has_records()) return encoding.record.low.bits + encoding.record.high.bits;
    return encoding.bits > 0 ? encoding.bits : bits_of(weights.type);
  }

  /// Along the depth.
  constexpr Index blocks() const { return encoding.block == 0 ? 1 : ceil_div(depth, encoding.block); }

  /// How many levels or numbers a tensor holds for each column, with any padding.
  constexpr Index row_length(const BlockTensor& tensor) const {
    return tensor.count / columns * (is_real(tensor.type) ? 1 : bits_of(tensor.type) / level_bits());
  }

  void fields(auto& visit) const { visit(columns, depth, encoding, weights, scales, zero_points, table); }
};

/// The contents of a `BlockMatrix`, at any addresses. Those of absent tensors are null.
struct BlockContents {
  const void* weights = nullptr;
  const void* scales = nullptr;
  const void* zero_points = nullptr;
  const void* table = nullptr;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/functions.hpp ====
// Uses: lapwing/core/isa.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_functions_hpp
#define lapwing_3231ddd7_lapwing_kernels_functions_hpp
namespace lapwing_3231ddd7 {
// The functions of one number and of two. The order of the enumerators means nothing: `facts_of` says what each takes.

namespace lapwing {

/// A function of two numbers. Integers wrap, and give 0 when divided by 0. On booleans the bit operators are the
/// logical ones. A `Combine` job only gets those that `facts_of` says have a kernel.
enum class Arithmetic : std::uint8_t {
  add,
  subtract,
  multiply,
  prelu,   ///< The first operand, times the second where the first is negative.
  divide,  ///< Integers: towards zero.
  minimum,
  maximum,
  squared_difference,
  floor_divide,
  rounding_divide,  ///< To the nearest integer, ties away from zero.
  remainder,        ///< With the dividend's sign.
  modulo,           ///< With the divisor's sign.
  power,
  atan2,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  shift_right_rounding,  ///< Ties upwards.
  shift_right_logical,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
};

namespace detail {

/// A function of one number. Users name it `Activation::Function`.
enum class Function : std::uint8_t {
  identity,
  leaky_relu,
  logistic,
  tanh,
  hard_swish,
  absolute,
  sqrt,
  rsqrt,
  exp,
  log,
  erf,
  gelu,
  gelu_tanh,
  swish,
  elu,
  softplus,
  expm1,
  log1p,
  floor,
  ceil,
  nearest,  ///< Ties to the even neighbour.
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  negate,
  sign,
  bit_not,
  leading_zeros,
};

enum class Domain : std::uint8_t { reals, integers, numbers };

struct ArithmeticFacts {
  const char* name = "";
  Domain domain = Domain::numbers;
  bool has_float_kernel = false;
  bool has_byte_kernel = false;  ///< For quantised bytes.
  bool jumps = false;            ///< Its real result is not continuous.
  bool compares = false;         ///< The result is a boolean.
};

lapwing_3231ddd7_ISA_TAG constexpr ArithmeticFacts facts_of(Arithmetic arithmetic) {
  using enum Arithmetic;
  switch (arithmetic) {
    case add: return {.name = "add", .has_float_kernel = true, .has_byte_kernel = true};
    case subtract: return {.name = "subtract", .has_float_kernel = true, .has_byte_kernel = true};
    case multiply: return {.name = "multiply", .has_float_kernel = true, .has_byte_kernel = true};
    case prelu: return {.name = "prelu", .has_float_kernel = true, .has_byte_kernel = true};
    case divide: return {.name = "divide", .has_float_kernel = true};
    case minimum: return {.name = "minimum", .has_float_kernel = true};
    case maximum: return {.name = "maximum", .has_float_kernel = true};
    case squared_difference: return {.name = "squared_difference", .has_float_kernel = true};
    case floor_divide: return {.name = "floor_divide", .jumps = true};
    case rounding_divide: return {"rounding_divide", Domain::integers};
    case remainder: return {.name = "remainder", .jumps = true};
    case modulo: return {.name = "modulo", .jumps = true};
    case power: return {"power"};
    case atan2: return {"atan2", Domain::reals};
    case bit_and: return {"and", Domain::integers};
    case bit_or: return {"or", Domain::integers};
    case bit_xor: return {"xor", Domain::integers};
    case shift_left: return {"shift_left", Domain::integers};
    case shift_right: return {"shift_right", Domain::integers};
    case shift_right_rounding: return {"shift_right_rounding", Domain::integers};
    case shift_right_logical: return {"shift_right_logical", Domain::integers};
    case equal: return {.name = "equal", .compares = true};
    case not_equal: return {.name = "not_equal", .compares = true};
    case less: return {.name = "less", .compares = true};
    case less_equal: return {.name = "less_equal", .compares = true};
    case greater: return {.name = "greater", .compares = true};
    case greater_equal: return {.name = "greater_equal", .compares = true};
  }
  return {};
}

/// Addition, subtraction or multiplication.
constexpr bool is_ring_operation(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::add || arithmetic == Arithmetic::subtract || arithmetic == Arithmetic::multiply;
}

/// The job that computes a function on floats.
enum class FunctionKernel : std::uint8_t { none, apply_activation, map_reals };

struct FunctionFacts {
  const char* name = "";
  FunctionKernel kernel = FunctionKernel::none;
  Domain domain = Domain::reals;
  bool jumps = false;  ///< It is not continuous.
};

lapwing_3231ddd7_ISA_TAG constexpr FunctionFacts facts_of(Function function) {
  using enum Function;
  using enum FunctionKernel;
  switch (function) {
    case identity: return {"clamp", apply_activation};
    case leaky_relu: return {"leaky_relu", apply_activation};
    case logistic: return {"logistic", apply_activation};
    case tanh: return {"tanh", apply_activation};
    case hard_swish: return {"hard_swish", apply_activation};
    case absolute: return {"abs", map_reals, Domain::numbers};
    case sqrt: return {"sqrt", map_reals};
    case rsqrt: return {"rsqrt", map_reals};
    case exp: return {"exp", map_reals};
    case log: return {"log", map_reals};
    case erf: return {"erf", map_reals};
    case gelu: return {"gelu", map_reals};
    case gelu_tanh: return {"gelu_tanh", map_reals};
    case swish: return {"swish", map_reals};
    case elu: return {"elu", map_reals};
    case softplus: return {"softplus"};
    case expm1: return {"expm1"};
    case log1p: return {"log1p"};
    case floor: return {.name = "floor", .jumps = true};
    case ceil: return {.name = "ceil", .jumps = true};
    case nearest: return {.name = "round", .jumps = true};
    case sin: return {"sin", map_reals};
    case cos: return {"cos", map_reals};
    case tan: return {"tan"};
    case asin: return {"asin"};
    case acos: return {"acos"};
    case atan: return {"atan"};
    case sinh: return {"sinh"};
    case cosh: return {"cosh"};
    case asinh: return {"asinh"};
    case acosh: return {"acosh"};
    case atanh: return {"atanh"};
    case negate: return {"negate", none, Domain::numbers};
    case sign: return {.name = "sign", .domain = Domain::numbers, .jumps = true};
    case bit_not: return {"not", none, Domain::integers};
    case leading_zeros: return {"leading_zeros", none, Domain::integers};
  }
  return {};
}

constexpr const char* name_of(Arithmetic arithmetic) { return facts_of(arithmetic).name; }
/// For a sum, a product, a minimum or a maximum.
constexpr const char* reduction_name(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::add) return "reduce_add";
  if (arithmetic == Arithmetic::multiply) return "reduce_multiply";
  return arithmetic == Arithmetic::minimum ? "reduce_minimum" : "reduce_maximum";
}

constexpr const char* name_of(Function function) { return facts_of(function).name; }

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/kernels/blocks/format.hpp ====
// Uses: lapwing/core/isa.hpp lapwing/core/quantization.hpp lapwing/kernels/blocks/encoding.hpp lapwing/kernels/functions.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_blocks_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_blocks_format_hpp
namespace lapwing_3231ddd7 {
// The one packed order of small weights, which serves one row, many rows and gathering, and the job that multiplies it.
//
// Columns lie in panels, with a lane of a vector for each. A panel of floats is four vectors wide, and is simply
// [depth][lane]. A panel of levels is one vector wide. It starts with its scales, shifts and factors, and then has the
// levels of each 32 weights as so many words, [word][lane], as a level has bits:
//
//   8 bits      word q is quad q: the levels 4q to 4q + 3, one in each byte
//   fewer       words 0 to 3 have quad q in their low nibbles, and quad q + 4 in the high ones
//   5 bits      in word 4, bit q of each byte tops quad q
//   6 bits      in word 4 + q / 4, pair q % 4 of each byte tops quad q

namespace lapwing::detail {

/// How many weights are unpacked together, and how many inputs are rounded with one scale.
inline constexpr Index block_length = 32;
inline constexpr Index table_entries = 16;

enum class BlockShift : std::uint8_t {
  none,
  minimum,     ///< `scale * (level - zero) + shift`
  zero_point,  ///< `scale * (level - zero - shift)`
};

struct BlockFormat {
  Index columns = 0;
  Index depth = 0;
  Index panel = 1;                        ///< In columns.
  Index strip = 1;                        ///< The most columns that a kernel works on together.
  ElementType type = ElementType::uint8;  ///< That of floats; uint8 for levels, which are never signed here.
  Index bits = 0;                         ///< Of a level: 4, 5, 6 or 8. 0 for floats.
  std::int32_t zero = 0;
  bool has_table = false;  ///< Before the first panel.

  Index blocks = 0;           ///< Of `block_length` weights.
  Index step = block_length;  ///< For so many weights, 16 or 32, the scale cannot change.
  Index group_steps = 1;      ///< So many steps share a stored scale and shift.
  bool has_factors = false;   ///< Each step has an int8 that multiplies the scale, and one for any shift.
  BlockShift shift = BlockShift::none;
  ElementType scale_type = ElementType::float32;  ///< Or float16.
  ElementType shift_type = ElementType::float32;  ///< Or float16, or int8.

  // In bytes. The first four are places in a panel, which starts with the scales.
  Index shifts = 0;
  Index scale_factors = 0;
  Index shift_factors = 0;
  Index levels = 0;
  Index first_panel = 0;
  Index panel_bytes = 0;
};

/// Below this, a block's greatest magnitude has no reciprocal to round with, and all its levels are 0.
inline constexpr float least_rounded = 0x1p-120F;

/// 32 inputs as `scale * level`, with what the kernels need of their sums.
struct RoundedBlock {
  std::int8_t levels[block_length];
  float scale;
  float sum;               ///< Of the rounded values.
  std::int32_t starts[2];  ///< For each step: what makes up for the weights' `zero`.
};

/// `output = clamp(function(input * weights + bias + addend) * multiplier)`, for some columns of some rows. A row's
/// result depends on nothing but that row.
struct MultiplyBlocks {
  const BlockFormat* format;
  const std::byte* packed;
  const float* input;  ///< [rows][depth]
  Index rows;
  Range columns;  ///< They start on a multiple of the format's `strip`.
  /// Each 32 inputs become levels from -127 to 127, ties to even. A row that is not finite is left as it is.
  bool rounds_input;
  const float* bias;  ///< Each of these three may be null.
  const float* addend;
  const float* multiplier;
  Function function;  ///< The identity, or one of `MapReals`.
  Clamp clamp;
  float* output;  ///< [rows][all columns], as are the addend and the multiplier.
  std::byte* scratch;
};

inline namespace lapwing_3231ddd7_ISA {

inline constexpr Index strip_vectors = 4;
/// How many weights of each column are widened to floats at a time.
inline constexpr Index widened_depth = 768;
/// Every height of tile divides it.
inline constexpr Index block_row_granule = 12;

/// Whole words, as an exported header holds them.
constexpr Index packed_bytes_of(const BlockFormat& format) {
  return round_up(format.first_panel + ceil_div(format.columns, format.panel) * format.panel_bytes, 4);
}

/// Whether the format has kernels for rounded inputs. The rare ones that have none keep their inputs as floats.
constexpr bool takes_rounded_input(const BlockFormat& format) {
  return format.bits > 0 && !format.has_table && (format.step == 16) == (format.bits == 6) &&
         (format.step == block_length || format.shift == BlockShift::none);
}

/// It spells the types of the input and of the weights.
constexpr const char* block_kernel_name(const BlockFormat& format, bool rounds_input) {
  switch (format.bits) {
    case 4: return rounds_input ? "i8_i4_blocks" : "f32_i4_blocks";
    case 5: return rounds_input ? "i8_i5_blocks" : "f32_i5_blocks";
    case 6: return rounds_input ? "i8_i6_blocks" : "f32_i6_blocks";
    case 8: return rounds_input ? "i8_i8_blocks" : "f32_i8_blocks";
    default: break;
  }
  if (format.type == ElementType::float32) return "f32_panels";
  return format.type == ElementType::float16 ? "f32_f16_panels" : "f32_bf16_panels";
}

/// Scratch starts with the rounded rows, if there are any.
constexpr Index rounded_bytes(const BlockFormat& format, Index rows) {
  return round_up(rows * format.blocks * static_cast<Index>(sizeof(RoundedBlock)), buffer_alignment);
}

/// The vector kernels also keep widened weights there, and align both.
constexpr Index scratch_bytes(const BlockFormat& format, Index rows, bool rounds_input) {
  const Index rounded = rounds_input ? rounded_bytes(format, rows) : 0;
  if (format.strip == 1) return rounded;
  // Two panels, with up to 16 vectors of levels and 4 of scales for each block; or a strip of weights and of sums.
  const Index words = rounds_input ? 2 * 20 * format.blocks * format.panel
                                   : (widened_depth + round_up(rows, block_row_granule)) * format.strip;
  return rounded + round_up(4 * words, buffer_alignment) + buffer_alignment;
}

/// Sets what the levels, scales and shifts of a matrix become.
constexpr void choose_levels(BlockFormat& format, const BlockMatrix& matrix) {
  const BlockEncoding& encoding = matrix.encoding;
  const std::int32_t middle = 1 << (matrix.level_bits() - 1);
  format.bits = larger<Index>(4, matrix.level_bits());
  format.has_table = matrix.table.count > 0;
  format.zero = matrix.is_signed() ? middle : 0;
  if (matrix.zero_points.count == 0) {
    format.zero += encoding.zero_point;
  } else {
    format.shift = BlockShift::zero_point;
    if (is_integer(matrix.zero_points.type)) {
      format.zero = middle;
      format.shift_type = ElementType::int8;
    }
  }
  if (matrix.has_records() || matrix.scales.type == ElementType::float16) format.scale_type = ElementType::float16;
  if (encoding.record.minimum >= 0) {
    format.shift = BlockShift::minimum;
    format.shift_type = ElementType::float16;
  }
  format.has_factors = encoding.record.factors != BlockFactors::none;
  if (encoding.block == 16 || encoding.record.factors == BlockFactors::signed_bytes) format.step = 16;
  format.group_steps = (encoding.block == 0 ? format.blocks * block_length : encoding.block) / format.step;
}

constexpr BlockFormat format_for(const BlockMatrix& matrix, Index lanes) {
  BlockFormat format{.columns = matrix.columns, .depth = matrix.depth, .panel = lanes};
  format.strip = lanes > 1 ? strip_vectors * lanes : 1;
  format.blocks = ceil_div(matrix.depth, block_length);
  if (is_real(matrix.weights.type)) {
    format.type = matrix.weights.type;
    format.panel = format.strip;
    format.panel_bytes = bytes_for(format.type, matrix.depth * format.panel);
    return format;
  }
  choose_levels(format, matrix);
  const Index steps = format.blocks * block_length / format.step;
  const Index groups = ceil_div(steps, format.group_steps);
  const Index factor_bytes = format.has_factors ? steps * lanes : 0;
  const bool has_shifts = format.shift != BlockShift::none;
  format.shifts = bytes_for(format.scale_type, groups * lanes);
  format.scale_factors = format.shifts + (has_shifts ? bytes_for(format.shift_type, groups * lanes) : 0);
  format.shift_factors = format.scale_factors + factor_bytes;
  format.levels = round_up(format.shift_factors + (has_shifts ? factor_bytes : 0), 4 * lanes);
  format.first_panel = format.has_table ? 4 * table_entries : 0;
  format.panel_bytes = format.levels + format.blocks * format.bits * 4 * lanes;
  return format;
}

}  // namespace lapwing_3231ddd7_ISA
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/target.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_target_hpp
#define lapwing_3231ddd7_lapwing_kernels_target_hpp
namespace lapwing_3231ddd7 {
// A plain description of a backend's kernels: all that planning and packing need to know.

namespace lapwing {
namespace detail {

struct ProductKernel;

}  // namespace detail

/// The instruction that multiplies quantised values and adds the products into 32-bit lanes.
enum class IntegerDot : std::uint8_t {
  pairs,           ///< Two int16 products a lane (`pmaddwd`, `smlal`). Byte forms that saturate are never used.
  unsigned_quads,  ///< Four products of an unsigned input and a signed weight (`vpdpbusd`).
  signed_quads,    ///< Four products of signed bytes (`sdot`).
};

struct Target {
  static constexpr std::uint8_t vector_family = 1;

  std::uint8_t family = 0;  ///< Tells the backends apart in the label of packed bytes, so a number is never used again.
  std::uint8_t registers = 0;
  IntegerDot dot = IntegerDot::pairs;
  std::uint8_t product_count = 0;
  Index lanes = 1;  ///< 32-bit values in a vector.
  /// The backend's list of product kernels. A filter that none of them takes runs on the scalar ones.
  const detail::ProductKernel* products = nullptr;

  /// Whether nearly every job has a vector kernel.
  constexpr bool is_vector() const { return family == vector_family; }

  friend constexpr bool operator==(const Target& a, const Target& b) {
    return a.family == b.family && a.registers == b.registers && a.dot == b.dot && a.lanes == b.lanes;
  }
};

}  // namespace lapwing
}
#endif

// ==== lapwing/kernels/filter.hpp ====
// Uses: lapwing/core/image.hpp lapwing/core/isa.hpp lapwing/core/quantization.hpp lapwing/core/rounding.hpp lapwing/core/storage.hpp lapwing/kernels/target.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_filter_hpp
#define lapwing_3231ddd7_lapwing_kernels_filter_hpp
namespace lapwing_3231ddd7 {
// The vocabulary of the two kernels that have weights.
//
// A *filter* slides a window of *taps* over an image. At each place it gives one value per *column*. In a dense
// filter a column sums over all taps and channels, so convolutions, matrix products and the phases of a transposed
// convolution are all one matrix product (GEMM): its M rows are the output pixels, its N columns the filter's, and its
// depth K the window. In a depthwise filter column c sums over the taps of channel c alone.
//
// Packed, a filter is a header, then tables of one 32-bit word per column, then the weights. It holds no pointer.

namespace lapwing::detail {

struct SlidingWindow {
  Extent2d taps = {};
  Extent2d stride = {};
  Extent2d dilation = {};

  /// The input pixels from the first tap to the last.
  constexpr Extent2d span() const {
    return {(taps.height - 1) * dilation.height + 1, (taps.width - 1) * dilation.width + 1};
  }
  friend constexpr bool operator==(const SlidingWindow&, const SlidingWindow&) = default;
};

/// Where a window slides. Output pixel (0, 0) has its first tap `top` rows above and `left` columns left of the input.
struct Placement {
  Extent2d input = {};
  Extent2d output = {};
  Index top = 0;
  Index left = 0;
};

/// What a product multiplies, and adds up in. `int8` stands for bytes of either sign, which differ by one flipped bit.
struct ProductTypes {
  ElementType input = ElementType::float32;
  ElementType weights = ElementType::float32;
  ElementType sums = ElementType::float32;
  std::uint8_t block = 0;  ///< Weights along the depth that share a scale; 0 if a whole column does.

  friend constexpr bool operator==(const ProductTypes&, const ProductTypes&) = default;
};

inline constexpr ProductTypes float_product{};
inline constexpr ProductTypes byte_product{ElementType::int8, ElementType::int8, ElementType::int32};
inline constexpr ProductTypes int16_product{ElementType::int16, ElementType::int8, ElementType::int64};

template <Multiplicand T>
inline constexpr ProductTypes product_types = Quantized<T>      ? byte_product
                                              : AnyQuantized<T> ? int16_product
                                                                : float_product;

/// What a product of `In` can store: elements of that type again, or for bytes their sums as they are.
template <class Out, class In>
concept ProductOutput = std::same_as<Out, In> ||(Quantized<In>&& std::same_as<Out, std::int32_t>);

/// For `FilterShape::output`.
template <Multiplicand In, ProductOutput<In> Out>
inline constexpr ElementType stored_type = std::same_as<Out, In> ? product_types<In>.input : product_types<In>.sums;

/// With more taps, a sum of byte products could pass 2^24, and the depthwise kernel's floats would round.
inline constexpr Index most_depthwise_taps = 256;

struct FilterShape {
  SlidingWindow window = {};
  Index channels = 1;  ///< That one column reads at each tap: 1 if depthwise.
  Index columns = 1;
  ProductTypes types = {};
  bool depthwise = false;
  bool has_slopes = false;           ///< Float only: negative results are scaled per column (PReLU).
  ElementType output = types.input;  ///< That, or `types.sums`.

  constexpr Index depth() const { return window.taps.area() * channels; }
  constexpr bool quantized() const { return types.sums != ElementType::float32; }
};

/// The order in which a kernel reads weights. Kernels of one format share packed bytes.
struct PackFormat {
  std::uint8_t kind = 0;  ///< Of one of the formats in product/formats.hpp.
  /// The last panel is as wide as the others. Tiles of other widths can then read them all.
  bool pads_panels = false;
  Index panel = 1;  ///< Columns whose weights are interleaved.
  Index group = 1;  ///< Input elements in one 32-bit word.
  Index weight_bytes = 1;
  Index patch = 1;  ///< Output rows, and columns, that Winograd computes together.
};

/// The kernels that run a packed filter, by their places in the target's list.
struct KernelChoice {
  static constexpr Index few_rows = 8;

  std::uint8_t main = 0;
  std::uint8_t last = 0;   ///< For the columns that fill no tile of `main`.
  std::uint8_t usual = 0;  ///< What runs the size that the filter was packed for.
  /// For each count of rows that fill no tile of `main`. It sums in the same order, and so gives the same bits.
  std::uint8_t leftover[few_rows] = {};
};

/// A format applied to a filter. It does not depend on the image, so packed weights outlive a change of shape.
struct FilterLayout : PackFormat {
  FilterShape shape = {};
  Target target = {};
  KernelChoice kernels = {};
  bool splits_columns = false;  ///< A job with some of the columns takes only their share of the time.
  Index alignment = 4;
  Index padded_columns = 1;  ///< The length of each table.
  Index weight_columns = 1;  ///< As packed.
  Index segments = 1;        ///< Runs of adjacent input elements in one row of taps.
  Index segment_length = 1;
  Index segment_words = 1;  ///< As packed, with padding.
  Index column_bytes = 1;
  Index batch = 1;  ///< Patches that Winograd transforms and multiplies together.

  static constexpr Index header_bytes = 32;

  /// Bias, then either the slopes or the two words of the scale. A bias of 64 bits takes the room of two.
  constexpr Index tables() const {
    if (shape.quantized()) return shape.types.sums == ElementType::int64 ? 4 : 3;
    return shape.has_slopes ? 2 : 1;
  }
  constexpr Index aligned(Index bytes) const { return (bytes + alignment - 1) & -alignment; }
  constexpr Index table_offset(Index table) const { return aligned(header_bytes) + table * padded_columns * 4; }
  constexpr Index weights_offset() const { return aligned(table_offset(tables())); }
  /// Rows of taps, as packed: a depthwise word holds one tap of several.
  constexpr Index tap_rows() const { return ceil_div(shape.window.taps.height, shape.depthwise ? group : 1); }
  /// Along each side of Winograd's transformed patch: 4 or 6.
  constexpr Index points() const { return patch + shape.window.taps.width - 1; }
  /// Winograd has one matrix per point of its transformed patch.
  constexpr Index matrices() const { return patch > 1 ? points() * points() : 1; }
  /// What a call usually reads.
  [[gnu::always_inline]] constexpr Index multiplied_bytes() const {
    return aligned(weights_offset() + matrices() * weight_columns * column_bytes);
  }
  /// After those, float Winograd keeps the weights in plain panels, for outputs that its transforms cannot give.
  [[gnu::always_inline]] constexpr bool keeps_plain_weights() const { return patch > 1 && !shape.quantized(); }
  [[gnu::always_inline]] constexpr Index packed_bytes() const {
    return multiplied_bytes() + (keeps_plain_weights() ? aligned(4 * padded_columns * shape.depth()) : 0);
  }
  /// The same where the type is known, in less of a board's flash.
  template <Multiplicand T>
  constexpr Index packed_bytes_of() const {
    return AnyQuantized<T> ? multiplied_bytes() : packed_bytes();
  }
};

/// The start of a packed filter.
struct FilterHeader {
  std::int32_t input_zero_point = 0;
  /// Of the weights as packed; 0 where packing has subtracted it.
  std::int32_t weight_zero_point = 0;
  OutputLevels output = {};
  Clamp clamp = {};
  Scaling scaling = Scaling::fixed_point;
  /// Every scale is below one half, which allows shorter code.
  bool shifts_right = false;
  /// The two words of each scale are a `SplitScale`, not a `FixedMultiplier`.
  bool splits_scales = false;
  /// Of a float transposed convolution: a weight is an infinity or NaN.
  bool has_non_finite_weights : 1 = false;
  /// Of a dense filter of bytes on AVX2: its weights are not pairs, as its layout says, but `Octets`.
  bool holds_octets : 1 = false;
  std::uint8_t unused : 6 = 0;  ///< Padding would make packed bytes differ from run to run.
};
static_assert(sizeof(FilterHeader) == FilterLayout::header_bytes);

/// Reads a packed filter.
struct PackedFilter {
  const FilterLayout* layout = nullptr;
  const std::byte* bytes = nullptr;

  const FilterHeader& header() const { return *as<FilterHeader>(bytes); }
  template <std::semiregular Word>
  const Word* table(Index index) const {
    return as<Word>(bytes + layout->table_offset(index));
  }
  const std::byte* weights() const { return bytes + layout->weights_offset(); }
  /// Of a dense float filter: the weights, untransformed.
  [[gnu::always_inline]] const float* plain_weights() const {
    return as<float>(layout->keeps_plain_weights() ? bytes + layout->multiplied_bytes() : weights());
  }
};

/// Computes some rows and columns of a dense filter's output. Taps outside the input read a real zero.
template <Multiplicand T, Element Out = T>
struct Convolve {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<Out> output;
  Range rows;
  Range columns;  ///< Begins on a panel.
  std::byte* scratch = nullptr;
  /// Float only: added to the first `residual_columns` columns, before the activation.
  ImageRows<const T> residual = {};
  Index residual_columns = 0;
};

/// Computes some rows of a depthwise filter's output.
template <Multiplicand T, Element Out = T>
struct ConvolveDepthwise {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<Out> output;
  Range rows;
  std::byte* scratch = nullptr;
};

inline namespace lapwing_3231ddd7_ISA {

/// The taps along one axis that fall inside the input, for a window that starts at `start`.
constexpr Range taps_inside(Index start, Index taps, Index dilation, Index input) {
  if (dilation == 1) return intersection({0, taps}, {-start, input - start});
  return intersection({0, taps}, {ceil_div(-start, dilation), ceil_div(input - start, dilation)});
}

/// The input rows under some output rows.
constexpr Range rows_under(const SlidingWindow& window, const Placement& placement, Range rows) {
  const Index begin = rows.begin * window.stride.height - placement.top;
  const Index end = begin + (rows.size() - 1) * window.stride.height + window.span().height;
  return intersection({smaller(begin, placement.input.height), end}, {0, placement.input.height});
}

/// The input rows that a filter reads for some output rows. Winograd reads for whole patches.
constexpr Range rows_read(const FilterLayout& layout, const Placement& placement, Range rows) {
  return rows_under(layout.shape.window, placement,
                    {rows.begin / layout.patch * layout.patch, round_up(rows.end, layout.patch)});
}

/// A `Scaling::float64` scale, from its two table words.
constexpr double double_from_words(std::int32_t low, std::int32_t high) {
  return std::bit_cast<double>(std::uint64_t{static_cast<std::uint32_t>(high)} << 32 | static_cast<std::uint32_t>(low));
}

}  // namespace lapwing_3231ddd7_ISA
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/real_jobs.hpp ====
// Uses: lapwing/core/quantization.hpp lapwing/kernels/functions.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_real_jobs_hpp
#define lapwing_3231ddd7_lapwing_kernels_real_jobs_hpp
namespace lapwing_3231ddd7 {
// Jobs on floats.

namespace lapwing::detail {

/// `count` runs of `length` elements, in and out.
template <Element In, Element Out>
struct Runs {
  const In* input;
  Out* output;
  Index count;
  Index length;
  Index input_stride;
  Index output_stride;
};

/// For the functions whose kernel is `map_reals`.
struct MapReals {
  Runs<float, float> runs;
  Function function;
};

/// Divides each run by its root mean square, after taking off its mean if `centres`. Then scales and shifts it.
struct Standardize {
  Runs<float, float> runs;
  float epsilon;  ///< Added to the mean square.
  bool centres;
  const float* scales;  ///< One for each element of a run, or null.
  const float* shifts;
};

/// Widens `range` until it holds a run.
struct FindRange {
  const float* input;
  Index length;
  Clamp* range;
};

/// From one pixel's sums of level products to real values:
/// `clamp((sum - zero_point * weight_sum) * scale * weight_scale + bias)`.
struct ScaleSums {
  const std::int32_t* sums;
  Index length;
  std::int32_t zero_point;
  float scale;
  const std::int32_t* weight_sums;
  const float* weight_scales;
  const float* bias;
  Clamp clamp;
  float* output;
};

/// A vector of `depth` elements times a matrix that is read as it lies, for products too thin to repay packing.
struct MultiplyVector {
  const float* vector;
  const float* matrix;
  Index depth;
  Index outputs;
  bool by_rows;  ///< The matrix is [outputs][depth], not [depth][outputs].
  float factor;
  float* output;
};

/// Where each gate's rows lie among an LSTM's weights. This order is that of PyTorch, Keras and TFLite.
struct LstmGates {
  Index input = 0;
  Index forget = 1;
  Index update = 2;
  Index output = 3;
};

/// One step of one sequence, from the two shares of the gates' sums, each [gate][unit].
struct UpdateLstm {
  Index units;
  LstmGates gates;
  Clamp cell_clip;
  const float* from_input;
  const float* from_hidden;
  float* cells;  ///< Read and written.
  float* hidden;
};

/// The same for a GRU, whose candidate comes last. This order is that of Keras and ONNX.
struct GruGates {
  Index update = 0;
  Index reset = 1;
};

struct UpdateGru {
  Index units;
  GruGates gates;
  bool resets_candidate;  ///< The reset gate has yet to scale the candidate's share from the hidden state.
  const float* from_input;
  float* from_hidden;  ///< It is used up.
  const float* last;
  float* hidden;  ///< It may be `last`.
};

/// Turns each element of a run's first half, with the one at its place in the second half, by that place's angle.
struct RotateHalves {
  Runs<float, float> runs;
  const float* cosines;
  const float* sines;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/jobs.hpp ====
// Uses: lapwing/core/element.hpp lapwing/core/image.hpp lapwing/core/quantization.hpp lapwing/kernels/attention/jobs.hpp lapwing/kernels/blocks/format.hpp lapwing/kernels/filter.hpp lapwing/kernels/real_jobs.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_jobs_hpp
#define lapwing_3231ddd7_lapwing_kernels_jobs_hpp
namespace lapwing_3231ddd7 {
// The kernels' interface. A *job* is a plain struct that describes one call; a backend runs it with `run(job)`.
// Jobs know no static shape and no executor, and touch nothing outside the elements that they name.

namespace lapwing {

enum class Pooling : std::uint8_t { maximum, average };

/// A function of one real value, followed by a clamp. The default is the identity.
struct Activation {
  using Function = detail::Function;

  Function function = Function::identity;
  float slope = 0;  ///< Of `leaky_relu`, below zero.
  Clamp clamp = {};
};

namespace detail {

/// Taps outside the input do not count, in averages either. Quantised averages round ties away from zero.
template <Numeric T>
struct Pool {
  Pooling pooling;
  SlidingWindow window;
  Placement placement;
  Index channels;
  Clamp clamp;  ///< In levels, if quantised.
  ImageRows<const T> input;
  ImageRows<T> output;
  Range rows;
};

/// For the identity, `leaky_relu`, `logistic`, `tanh` and `hard_swish`.
struct ApplyActivation {
  Runs<float, float> runs;
  Activation activation;
};

/// Any function of one byte. `table` is indexed by the byte's bits.
struct Lookup {
  Runs<std::uint8_t, std::uint8_t> runs;
  const std::uint8_t* table;
  /// The table only flips the top bit, as between int8 and uint8, or changes nothing: these are the bits. Else -1.
  int flipped_bits;
};

template <Quantized T>
struct QuantizeReals {
  Runs<float, T> runs;
  Quantization quantization;
  bool ties_to_even = false;  ///< Otherwise away from zero.
};

template <Quantized T>
struct DequantizeLevels {
  Runs<T, float> runs;
  Quantization quantization;
};

/// The integer form of an arithmetic operator.
struct ArithmeticScales {
  /// Addition lifts both operands by this many bits before it brings them to a common scale.
  static constexpr int headroom = 20;

  std::int32_t zero_points[2] = {};
  /// Add and subtract scale each operand. PReLU scales positive inputs by the first.
  FixedMultiplier operands[2] = {};
  FixedMultiplier result = {};
  OutputLevels output = {};
  /// Of add and subtract. Otherwise they round twice, and one operand's factor must be exactly one half.
  bool rounds_once = false;
  /// The scales of the operands and of the result. If there are any, the multipliers are not used: each element is
  /// dequantised, and the result quantised with ties to even. Not for PReLU.
  float reals[3] = {};

  [[gnu::always_inline]] constexpr bool is_in_floats() const { return reals[2] > 0; }

  constexpr std::int32_t scaled(FixedMultiplier factor, std::int32_t value) const {
    return rounds_once ? factor.rounding_once(value) : factor(value);
  }
};

template <Numeric T>
struct Combine {
  struct Operand {
    const T* data;
    Index stride;  ///< Between runs; 0 repeats one run.
    Index step;    ///< Within a run: 1, or 0 to repeat one element.
  };

  Arithmetic arithmetic;
  Operand a;
  Operand b;
  T* output;
  Index output_stride;
  Index count;
  Index length;
  Clamp clamp;                     ///< If float.
  const ArithmeticScales* scales;  ///< If quantised.
};

/// Softmax along each run.
template <Numeric T>
struct Normalize {
  Runs<T, T> runs;
  float beta;  ///< If float.
  /// If quantised: the exponential, in Q31, of each distance below the run's maximum.
  const std::int32_t* exponentials;
};

/// Adds `count` runs, or their levels, onto `sums`.
template <Numeric T>
struct Accumulate {
  const T* input;
  Index count;
  Index length;
  Index stride;
  Accumulator<T>* sums;
};

/// The place of each run's first largest element.
template <Numeric T>
struct FindLargest {
  Runs<T, std::int32_t> runs;
};

/// Two neighbours along one axis, and how far a sample lies from the first towards the second.
struct Blend {
  std::int32_t first;
  std::int32_t second;
  /// Within [-0.5, 1]. For int8 it is a whole number of 1024ths, and the arithmetic is in integers.
  float weight;
};

/// One row of a bilinear resize.
template <Numeric T>
struct Interpolate {
  const T* upper;
  const T* lower;
  float lower_weight;
  Index input_stride;
  const Blend* columns;
  Index width;
  Index channels;
  T* output;
  Index output_stride;
};

/// Multiplies and adds as fast as the kernels' instructions can, and touches no memory: the top of a roofline.
struct SpinProducts {
  bool integers;
  Index steps;
  Index* products;  ///< Receives how many were made.
};

template <class... Jobs>
struct JobList {};

template <Numeric... T>
using JobsIn =
    JobList<Convolve<T>..., ConvolveDepthwise<T>..., Convolve<qi16>, ConvolveDepthwise<qi16>,
            Convolve<qi8, std::int32_t>, Convolve<qu8, std::int32_t>, ConvolveDepthwise<qi8, std::int32_t>,
            ConvolveDepthwise<qu8, std::int32_t>, Pool<T>..., Combine<T>..., Normalize<T>..., Accumulate<T>...,
            FindLargest<T>..., Interpolate<T>..., ApplyActivation, Lookup, QuantizeReals<qi8>, QuantizeReals<qu8>,
            DequantizeLevels<qi8>, DequantizeLevels<qu8>, MapReals, Standardize, FindRange, ScaleSums, MultiplyVector,
            MultiplyBlocks, UpdateLstm, UpdateGru, RotateHalves, AttendToChunk, NarrowToHalves, SpinProducts>;

/// Every kernel. A kernel table has one entry for each.
using AllJobs = JobsIn<float, qi8, qu8>;

template <class Kernels, class Job>
concept HasKernel = requires(const Kernels& kernels, const Job& job) {
  kernels.run(job);
};

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/backends/backend.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/kernels/jobs.hpp lapwing/kernels/target.hpp
#ifndef lapwing_3231ddd7_lapwing_backends_backend_hpp
#define lapwing_3231ddd7_lapwing_backends_backend_hpp
namespace lapwing_3231ddd7 {
// What a backend is, and how an operator's work is shared out among its threads.
//
// A backend supplies kernels (`run(job)` for the jobs of kernels/jobs.hpp, and the `target()` that they are packed
// for) and an executor. To change one kernel, derive from a backend and overload `run`.

namespace lapwing {

template <class B>
concept Backend = detail::HasKernel<B, detail::Convolve<float>> && requires(const B& backend) {
  { backend.name() } -> std::convertible_to<const char*>;
  { backend.isa() } -> std::convertible_to<const char*>;
  { backend.target() } -> std::same_as<Target>;
  { backend.threads() } -> std::convertible_to<Index>;
};

/// A backend whose kernels are known at compile time, as typed operators need for their constant sizes.
template <class B>
concept StaticBackend = Backend<B> && requires {
  typename std::integral_constant<Index, B::target().lanes>;
};

/// A borrowed `void(Index task, Index worker)`. Calls that overlap in time have different workers.
class TaskFunction {
 public:
  template <std::invocable<Index, Index> Function>
  TaskFunction(const Function& function)  // NOLINT(*-explicit-*): a lambda is a task
      : function_(&function), call_([](const void* erased, Index task, Index worker) {
          (*static_cast<const Function*>(erased))(task, worker);
        }) {}

  void operator()(Index task, Index worker) const { call_(function_, task, worker); }

 private:
  const void* function_;
  void (*call_)(const void*, Index, Index);
};

/// Runs tasks 0 to `tasks - 1`, each once, on workers numbered below `workers`, and returns when all are done.
template <class E>
concept Executor = requires(const E& executor, Index tasks, Index workers, TaskFunction task) {
  { executor.threads() } -> std::convertible_to<Index>;
  executor.parallel_for(tasks, workers, task);
};

namespace detail {

/// Whether a copy of `B` is as good as the original. Layers and sessions keep a copy of such a backend. They refer to
/// any other, whose state its owner may want to look at, and so refuse a temporary.
template <class B>
inline constexpr bool is_handle = std::is_empty_v<B>;

/// How an operator's output can be cut up.
struct Workload {
  Index units = 1;          ///< Rows or pixels: what the operator takes a range of.
  Index granule = 1;        ///< Ranges that start on a multiple of this waste no work.
  Index cost = 0;           ///< In all, roughly in multiply-adds.
  Index scratch_bytes = 0;  ///< For each worker; a multiple of `buffer_alignment`.
  /// Above 1 where each thread should rather take a share of the columns, and so of the weights.
  Index column_parts = 1;
};

/// One call's share of a workload.
struct Slice {
  Range units = {};
  std::byte* scratch = nullptr;
  Index part = 0;
  Index parts = 1;
};

/// Less work than this, a microsecond or two, does not repay handing it to another thread.
inline constexpr Index least_cost_per_thread = 60'000;

/// Into how many parts a workload can be cut.
constexpr Index pieces_of(const Workload& work) {
  return work.column_parts > 1 ? work.column_parts : ceil_div(work.units, work.granule);
}

/// How many of `threads` the workload is worth.
constexpr Index workers_for(const Workload& work, Index threads) {
  return larger<Index>(1, smaller(smaller(threads, pieces_of(work)), work.cost / least_cost_per_thread));
}

/// Calls `body(slice)` until the workload is covered. With scratch for fewer workers than the backend has threads,
/// fewer are used.
template <Backend B, std::invocable<const Slice&> Body>
void share_out([[maybe_unused]] const B& backend, const Workload& work, std::span<std::byte> scratch,
               const Body& body) {
  if (work.units == 0) return;
  if constexpr (Executor<B>) {
    const bool by_columns = work.column_parts > 1;
    const Index pieces = pieces_of(work);
    Index workers = workers_for(work, backend.threads());
    if (work.scratch_bytes > 0) workers = smaller(workers, static_cast<Index>(scratch.size()) / work.scratch_bytes);
    if (workers > 1) {
      // Long jobs are cut finer, so that a thread that falls behind can be relieved.
      const Index rounds =
          by_columns ? 1
                     : clamped<Index>(smaller(work.cost / (64 * least_cost_per_thread), pieces / 8) / workers, 1, 4);
      const Index tasks = workers * rounds;
      backend.parallel_for(tasks, workers, [&](Index task, Index worker) {
        std::byte* own = scratch.data() + worker * work.scratch_bytes;
        body(by_columns ? Slice{{0, work.units}, own, task, tasks}
                        : Slice{share_of(work.units, task, tasks, work.granule), own});
      });
      return;
    }
  }
  body(Slice{{0, work.units}, scratch.data()});
}

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/runner/json_writer.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_runner_json_writer_hpp
#define lapwing_3231ddd7_lapwing_runner_json_writer_hpp
namespace lapwing_3231ddd7 {
// Strict JSON, written piece by piece with no buffer, heap or printf.

namespace lapwing {

/// Takes text in pieces, which are not null-terminated: `[](std::string_view text) { uart_write(...); }`.
template <class S>
concept TextSink = std::invocable<S&, std::string_view>;

namespace detail {

/// The length of the well-formed UTF-8 character at `text[at]`, or 0 (RFC 3629, section 4).
constexpr std::size_t utf8_length(std::string_view text, std::size_t at) {
  const auto lead = static_cast<std::uint8_t>(text[at]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
  if (length > text.size() - at) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (std::size_t offset = 1; offset < length; ++offset) {
    const auto byte = static_cast<std::uint8_t>(text[at + offset]);
    if (byte < low || byte > high) return 0;
    low = 0x80;
    high = 0xBF;
  }
  return length;
}

/// Places the commas and colons; the caller balances the brackets.
template <TextSink Sink>
class JsonWriter {
 public:
  explicit JsonWriter(Sink& sink) : sink_(sink) {}

  void open(std::string_view bracket) {
    separate();
    put(bracket);
    needs_comma_ = false;
  }

  void close(std::string_view bracket) {
    put(bracket);
    needs_comma_ = true;
  }

  JsonWriter& key(std::string_view name) {
    text(name);
    put(":");
    needs_comma_ = false;
    return *this;
  }

  /// A byte that is not part of a UTF-8 character becomes U+FFFD.
  void text(std::string_view value) {
    separate();
    put("\"");
    for (std::size_t at = 0; at < value.size();) {
      const std::size_t length = utf8_length(value, at);
      const auto byte = static_cast<std::uint8_t>(value[at]);
      if (length == 0) {
        put("\\ufffd");
      } else if (byte < 0x20 || byte == 0x7F) {
        const char escape[] = {'\\', 'u', '0', '0', "01234567"[byte >> 4], "0123456789abcdef"[byte & 15]};
        put({escape, sizeof escape});
      } else {
        if (byte == '"' || byte == '\\') put("\\");
        put({value.data() + at, length});
      }
      at += larger<std::size_t>(length, 1);
    }
    put("\"");
  }

  void boolean(bool value) {
    separate();
    put(value ? "true" : "false");
  }

  void integer(std::int64_t value) {
    separate();
    if (value < 0) put("-");
    const auto bits = static_cast<std::uint64_t>(value);
    digits(value < 0 ? 0 - bits : bits, 1);
  }

  /// To three decimals, and with none for a whole number. NaN and magnitudes of 10^16 and more become null.
  void decimal(double value) {
    separate();
    const double magnitude = value < 0 ? -value : value;
    if (!(magnitude < 1e16)) return put("null");
    auto whole = static_cast<std::uint64_t>(magnitude);
    const auto thousandths = (static_cast<std::uint32_t>((magnitude - static_cast<double>(whole)) * 2000) + 1) / 2;
    whole += thousandths / 1000;
    if (value < 0) put("-");
    digits(whole, 1);
    if (thousandths % 1000 == 0) return;
    put(".");
    digits(thousandths, 3);
  }

 private:
  void put(std::string_view piece) { sink_(piece); }

  void separate() {
    if (needs_comma_) put(",");
    needs_comma_ = true;
  }

  void digits(std::uint64_t value, std::size_t at_least) {
    char buffer[20];
    std::size_t count = 0;
    for (; value != 0 || count < at_least; value /= 10) buffer[sizeof buffer - ++count] = "0123456789"[value % 10];
    put({buffer + sizeof buffer - count, count});
  }

  Sink& sink_;
  bool needs_comma_ = false;
};

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/firmware/tensor_log.hpp ====
// Uses: lapwing/firmware/digest.hpp lapwing/runner/json_writer.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_tensor_log_hpp
#define lapwing_3231ddd7_lapwing_firmware_tensor_log_hpp
namespace lapwing_3231ddd7 {
// Tensors as lines of a serial log, which `lapwing verify --log` reads.

namespace lapwing {

/// Prints one line of JSON. `input` is the tensor's place among the model's inputs, if it is one; log those first.
template <TextSink Sink>
void log_tensor(Sink&& print, std::string_view name, std::span<const std::byte> bytes, Index input = -1) {
  detail::JsonWriter<std::remove_reference_t<Sink>> json{print};
  json.open("{");
  json.key("tensor").text(name);
  if (input >= 0) json.key("input").integer(input);
  json.key("checksum").integer(detail::checksum_of(bytes.data(), static_cast<Index>(bytes.size())));
  json.key("hex").open("\"");
  for (const std::byte each : bytes) {
    const auto value = static_cast<std::uint8_t>(each);
    const char digits[] = {"0123456789abcdef"[value >> 4], "0123456789abcdef"[value & 15]};
    print(std::string_view{digits, sizeof digits});
  }
  json.close("\"}\n");
}

}  // namespace lapwing
}
#endif

// ==== lapwing/runner/build_info.hpp ====
// Uses:
#ifndef lapwing_3231ddd7_lapwing_runner_build_info_hpp
#define lapwing_3231ddd7_lapwing_runner_build_info_hpp
namespace lapwing_3231ddd7 {
// What the compiler says of itself and its target, for reports.

namespace lapwing::detail {

#if defined(__clang__)
inline constexpr std::string_view compiler_name = "clang " __clang_version__;
#else
inline constexpr std::string_view compiler_name = "gcc " __VERSION__;
#endif

#if defined(__x86_64__)
inline constexpr std::string_view architecture_name = "x86-64";
#elif defined(__aarch64__)
inline constexpr std::string_view architecture_name = "aarch64";
#elif defined(__ARM_FEATURE_MVE)
inline constexpr std::string_view architecture_name = "armv8.1-m";
#elif defined(__ARM_ARCH_8M_MAIN__) || defined(__ARM_ARCH_8M_BASE__)
inline constexpr std::string_view architecture_name = "armv8-m";
#elif defined(__ARM_ARCH_7EM__)
inline constexpr std::string_view architecture_name = "armv7e-m";
#elif defined(__ARM_ARCH_7M__)
inline constexpr std::string_view architecture_name = "armv7-m";
#elif defined(__ARM_ARCH_6M__)
inline constexpr std::string_view architecture_name = "armv6-m";
#elif defined(__riscv)
inline constexpr std::string_view architecture_name = "risc-v";
#else
inline constexpr std::string_view architecture_name = "unknown";
#endif

// Not `inline`: each translation unit answers for its own flags.
#if defined(__OPTIMIZE__)
constexpr bool is_optimized_build = true;
#else
constexpr bool is_optimized_build = false;
#endif
constexpr std::string_view build_name = is_optimized_build ? "optimised" : "unoptimised";

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/runner/clock.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_runner_clock_hpp
#define lapwing_3231ddd7_lapwing_runner_clock_hpp
namespace lapwing_3231ddd7 {
// What the runner asks of a clock, and the clock that firmware makes from a tick counter.

namespace lapwing {

/// `now()` counts upwards and wraps at the width of its type, or after `bits()` bits where the clock has that member.
/// A wrap between two readings is harmless; a call longer than the counter's whole period cannot be timed.
template <class C>
concept TickClock = requires(C& clock) {
  { clock.now() } -> std::unsigned_integral;
  { clock.ticks_per_second() } -> std::convertible_to<std::uint64_t>;
};

/// A clock from a function that reads a counter: `TickCounter{[] { return TIM2->CNT; }, 84'000'000}`.
/// For a counter that runs downwards, return the complement of its value.
template <std::invocable Read>
class TickCounter {
 public:
  constexpr TickCounter(Read read, std::uint64_t ticks_per_second, int bits = 64)
      : read_(read), ticks_per_second_(ticks_per_second), bits_(bits) {}

  auto now() const { return read_(); }
  constexpr std::uint64_t ticks_per_second() const { return ticks_per_second_; }
  constexpr int bits() const { return bits_; }

 private:
  Read read_;
  std::uint64_t ticks_per_second_;
  int bits_;
};

namespace detail {

/// The ticks from one reading of `clock` to a later one.
template <TickClock Clock, std::unsigned_integral Reading>
constexpr std::uint64_t ticks_between(Clock& clock, Reading start, Reading end) {
  const std::uint64_t ticks = static_cast<Reading>(end - start);
  if constexpr (requires { clock.bits(); }) {
    if (clock.bits() < 64) return ticks & ((std::uint64_t{1} << clock.bits()) - 1);
  }
  return ticks;
}

template <TickClock Clock>
constexpr double to_nanoseconds(Clock& clock, std::uint64_t ticks) {
  return static_cast<double>(ticks) * (1e9 / static_cast<double>(clock.ticks_per_second()));
}

/// The shortest interval that `clock` tells apart, which is its resolution or the cost of reading it; 0 if it stands
/// still.
template <TickClock Clock>
std::uint64_t clock_step(Clock& clock) {
  // No reading takes under half a nanosecond, so this many span a tick of even a slow clock.
  const std::uint64_t patience = larger<std::uint64_t>(1U << 20, 2'000'000'000U / clock.ticks_per_second());
  std::uint64_t shortest = 0;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const auto start = clock.now();
    std::uint64_t step = 0;
    for (std::uint64_t reads = 0; step == 0 && reads < patience; ++reads)
      step = ticks_between(clock, start, clock.now());
    if (step == 0) return 0;
    shortest = attempt == 0 ? step : smaller(shortest, step);
  }
  return shortest;
}

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/runner/keep.hpp ====
// Uses:
#ifndef lapwing_3231ddd7_lapwing_runner_keep_hpp
#define lapwing_3231ddd7_lapwing_runner_keep_hpp
namespace lapwing_3231ddd7 {
// Barriers that stop the optimiser from removing or moving the work being timed.

namespace lapwing {

/// Makes the compiler assume that `value` is read here, and that anything reachable from it may change.
/// The runner does this to a callable and to what it returns; call it for results that go nowhere else.
template <class T>
requires std::is_object_v<T>
void keep(const T& value) { asm volatile("" : : "r"(&value) : "memory"); }

}  // namespace lapwing
}
#endif

// ==== lapwing/runner/report.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_runner_report_hpp
#define lapwing_3231ddd7_lapwing_runner_report_hpp
namespace lapwing_3231ddd7 {
// The result of a measurement: one plain struct, the same on a board and on a host.

namespace lapwing {

inline constexpr std::string_view report_schema = "lapwing.report/1";

struct ModelInfo {
  std::string_view name = {};
  std::string_view format = {};
  std::int64_t macs = 0;  ///< Multiply-accumulates in one run.
};

struct BackendInfo {
  std::string_view name = {};
  std::string_view isa = {};
  Index threads = 1;
  std::string_view rounding = {};
  std::string_view arithmetic = {};  ///< Of a loaded model.
};

struct MachineInfo {
  std::string_view cpu = {};
  std::string_view compiler = {};
  std::string_view build = {};  ///< "optimised" or "unoptimised".
};

/// Everything from `iterations` on describes the steady state, per call.
struct Timing {
  double load_ns = 0;     ///< Reading the model. The caller fills this in, with `Runner::time`.
  double prepare_ns = 0;  ///< Planning and packing, likewise.
  double first_ns = 0;
  std::int64_t warmup = 0;      ///< Calls between the first and the steady state.
  std::int64_t iterations = 0;  ///< Timed calls.
  std::int64_t batch = 1;       ///< Calls in one sample; above 1, the spread is that of batches' means.
  std::int64_t samples = 0;     ///< Samples behind the quantiles.
  double min_ns = 0;
  double median_ns = 0;
  double mean_ns = 0;
  double p90_ns = 0;
  double p99_ns = 0;
  double max_ns = 0;
  double stddev_ns = 0;
  double median_ci95_ns[2] = {};
  bool stable = false;
  double preprocess_ns = 0;  ///< From decoded pixels to the inputs of one call, timed apart by the caller; or 0.
};

struct MemoryInfo {
  std::int64_t weights_bytes = 0;
  std::int64_t packed_bytes = 0;  ///< Copies of the weights in the kernels' layouts.
  std::int64_t arena_bytes = 0;
};

struct NodeTiming {
  std::string_view name = {};
  std::string_view op = {};
  std::string_view kernel = {};
  std::int64_t macs = 0;
  double median_ns = 0;
};

/// Up to `capacity` borrowed messages. Past that, the last one says that there were more.
class Warnings {
 public:
  static constexpr Index capacity = 12;

  constexpr void add(std::string_view message) {
    if (size_ < capacity) {
      messages_[size_++] = message;
    } else {
      messages_[capacity - 1] = "more warnings were left out";
    }
  }

  constexpr Index size() const { return size_; }
  constexpr const std::string_view* begin() const { return messages_; }
  constexpr const std::string_view* end() const { return messages_ + size_; }

 private:
  std::string_view messages_[capacity] = {};
  Index size_ = 0;
};

/// It borrows its text and its nodes, so it needs no heap. `OwnedReport` in reports/ keeps them alive.
struct Report {
  ModelInfo model = {};
  BackendInfo backend = {};
  MachineInfo machine = {};
  Timing timing = {};
  MemoryInfo memory = {};
  std::span<const NodeTiming> nodes = {};
  Warnings warnings = {};
};

namespace detail {

template <class B>
concept NamedBackend = requires(const B& backend) {
  { backend.name() } -> std::convertible_to<const char*>;
  { backend.isa() } -> std::convertible_to<const char*>;
  { backend.threads() } -> std::convertible_to<Index>;
};

}  // namespace detail

/// For `report.backend = describe(backend, name_of(rounding))`.
template <detail::NamedBackend Backend>
constexpr BackendInfo describe(const Backend& backend, std::string_view rounding = {}) {
  return {backend.name(), backend.isa(), backend.threads(), rounding};
}

}  // namespace lapwing
}
#endif

// ==== lapwing/runner/listener.hpp ====
// Uses: lapwing/runner/report.hpp
#ifndef lapwing_3231ddd7_lapwing_runner_listener_hpp
#define lapwing_3231ddd7_lapwing_runner_listener_hpp
namespace lapwing_3231ddd7 {
// How a user's code follows a measurement: to feed a watchdog, flush caches, draw progress or stop early.

namespace lapwing {

enum class Phase : std::uint8_t { first, warmup, steady };

/// One timed stretch: a call, or a batch of calls too short for the clock.
struct Sample {
  Phase phase = Phase::steady;
  std::int64_t calls = 1;
  double ns_per_call = 0;
};

namespace detail {

template <class L>
concept PreparesSamples = requires(L& listener) {
  listener.before_sample(Phase{});
};

template <class L>
concept TakesSamples = requires(L& listener, const Sample& sample) {
  listener.after_sample(sample);
};

template <class L>
concept StopsRuns = requires(L& listener) {
  static_cast<bool>(listener.should_stop());
};

template <class L>
concept AmendsReports = requires(L& listener, Report& report) {
  listener.on_report(report);
};

}  // namespace detail

/// Has one or more of these members, all called outside the timed stretch:
///
///     void before_sample(Phase);
///     void after_sample(const Sample&);
///     bool should_stop();       // asked after each sample; what was measured is still reported
///     void on_report(Report&);  // last, to add names or warnings; a clock can have this one too
template <class L>
concept Listener =
    detail::PreparesSamples<L> || detail::TakesSamples<L> || detail::StopsRuns<L> || detail::AmendsReports<L>;

}  // namespace lapwing
}
#endif

// ==== lapwing/runner/statistics.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_runner_statistics_hpp
#define lapwing_3231ddd7_lapwing_runner_statistics_hpp
namespace lapwing_3231ddd7 {
// From durations to a summary, in fixed memory and with no assumption about their distribution.

namespace lapwing::detail {

/// Whether a median can be trusted, and if not, the first reason found.
enum class Stability : std::uint8_t {
  stable,
  few_samples,    ///< Under 6, the fewest that give a 95% interval.
  drifting,       ///< The medians of the first and the last third differ by more than 10%.
  two_peaks,      ///< The middle 80% fall into two groups, more than 10% apart.
  wide_interval,  ///< The median's interval is wider than 10% of it.
};

/// In the unit of the samples.
struct Statistics {
  Index samples = 0;  ///< How many lie behind the quantiles. The extremes, mean and deviation cover all.
  double lowest = 0;
  double median = 0;
  double mean = 0;
  double p90 = 0;
  double p99 = 0;
  double highest = 0;
  double deviation = 0;
  double median_low = 0;  ///< The median's 95% confidence interval.
  double median_high = 0;
  Stability stability = Stability::few_samples;
};

/// Newton's method, since `std::sqrt` would bring libm and `errno` into firmware.
constexpr double square_root(double value) {
  if (!(value > 0)) return 0;
  double root = larger(value, 1.0);
  while (true) {
    const double next = (root + value / root) / 2;
    if (!(next < root)) return root;
    root = next;
  }
}

/// Interpolates between the two nearest of some sorted samples. Requires at least one.
constexpr double quantile(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double above = sorted[smaller(below + 1, sorted.size() - 1)];
  return sorted[below] + (position - static_cast<double>(below)) * (above - sorted[below]);
}

/// Sorts some samples, and returns their median.
inline double median_of(std::span<double> samples) {
  std::sort(samples.begin(), samples.end());
  return quantile(samples, 0.5);
}

/// How many samples lie outside each end of the median's 95% interval. The number of samples below the true median is
/// binomial whatever their distribution; this is its normal approximation, rounded to the safe side.
constexpr Index outside_median_interval(Index samples) {
  const auto count = static_cast<double>(samples);
  return larger<Index>(0, static_cast<Index>((count + 1 - 1.96 * square_root(count)) / 2) - 1);
}

inline constexpr double stability_tolerance = 0.1;

/// Whether one nearly empty gap makes up most of the spread of the middle 80%.
constexpr bool has_two_peaks(std::span<const double> sorted) {
  const std::size_t tail = sorted.size() / 10 + 1;
  const std::size_t last = sorted.size() - 1 - tail;
  const std::size_t stragglers = sorted.size() / 20 + 1;
  double gap = 0;
  for (std::size_t at = tail; at + stragglers <= last; ++at) gap = larger(gap, sorted[at + stragglers] - sorted[at]);
  return gap > stability_tolerance * quantile(sorted, 0.5) && gap > (sorted[last] - sorted[tail]) / 2;
}

/// Gathers any number of samples in a buffer of at least 2 elements, which the caller owns.
///
/// When the buffer is full, one of each two neighbours is dropped, and from then on half as many are kept. Which one
/// stays is pseudo-random, so what remains spans the whole run evenly and cannot lock onto a periodic workload.
class SampleSet {
 public:
  explicit SampleSet(std::span<double> buffer) : buffer_(buffer.first(buffer.size() / 2 * 2)) {}

  void add(double sample) {
    lowest_ = count_ == 0 ? sample : smaller(lowest_, sample);
    highest_ = count_ == 0 ? sample : larger(highest_, sample);
    const std::uint64_t place = count_++ & (stride_ - 1);
    const double offset = sample - mean_;
    mean_ += offset / static_cast<double>(count_);
    squares_ += offset * (sample - mean_);

    if (place == 0) {
      if (kept_ == buffer_.size()) thin_out();
      chosen_ = random() & (stride_ - 1);
    }
    if (place == chosen_) buffer_[kept_++] = sample;
  }

  /// In the order in which they came, until `summarize`.
  std::span<const double> kept() const { return buffer_.first(kept_); }

  /// Whether the median's 95% interval lies within `precision` of it on both sides. Requires positive samples.
  bool is_precise(double precision) const {
    const auto count_below = [&](double limit) {
      Index below = 0;
      for (const double sample : kept()) below += sample < limit ? 1 : 0;
      return below;
    };
    // Bisection finds the median and leaves the order alone, which the check for drift needs.
    const auto count = static_cast<Index>(kept_);
    double low = lowest_;
    double high = highest_;
    for (int step = 0; step < 40 && high - low > low * precision / 32; ++step) {
      const double middle = (low + high) / 2;
      (2 * count_below(middle) > count ? high : low) = middle;
    }
    const Index outside = outside_median_interval(count);
    return count >= 6 && count_below(high * (1 - precision)) <= outside &&
           count - count_below(low * (1 + precision)) <= outside;
  }

  /// Sorts the buffer, so it comes last.
  Statistics summarize() {
    if (kept_ == 0) return {};
    const std::span<double> kept = buffer_.first(kept_);
    const std::size_t third = larger<std::size_t>(1, kept_ / 3);
    const double early = median_of(kept.first(third));
    const double late = median_of(kept.last(third));
    const double median = median_of(kept);
    const std::size_t outside = to_size(outside_median_interval(static_cast<Index>(kept_)));
    const double low = kept[outside];
    const double high = kept[kept_ - 1 - outside];

    const double tolerance = stability_tolerance * median;
    const Stability stability = kept_ < 6                                        ? Stability::few_samples
                                : larger(early - late, late - early) > tolerance ? Stability::drifting
                                : has_two_peaks(kept)                            ? Stability::two_peaks
                                : high - low > tolerance                         ? Stability::wide_interval
                                                                                 : Stability::stable;
    return {.samples = static_cast<Index>(kept_),
            .lowest = lowest_,
            .median = median,
            .mean = mean_,
            .p90 = quantile(kept, 0.9),
            .p99 = quantile(kept, 0.99),
            .highest = highest_,
            .deviation = count_ > 1 ? square_root(squares_ / static_cast<double>(count_ - 1)) : 0,
            .median_low = low,
            .median_high = high,
            .stability = stability};
  }

 private:
  void thin_out() {
    kept_ /= 2;
    for (std::size_t at = 0; at < kept_; ++at) buffer_[at] = buffer_[2 * at + random() % 2];
    stride_ *= 2;
  }

  std::uint32_t random() {
    state_ ^= state_ << 13;
    state_ ^= state_ >> 17;
    state_ ^= state_ << 5;
    return state_;
  }

  std::span<double> buffer_;
  std::size_t kept_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t stride_ = 1;  // One sample is kept of each run of this many.
  std::uint64_t chosen_ = 0;  // Its place in the current run.
  std::uint32_t state_ = 0x9E3779B9U;
  double lowest_ = 0;
  double highest_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // Welford's sum of squared distances from the mean.
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/runner/runner.hpp ====
// Uses: lapwing/core/result.hpp lapwing/runner/build_info.hpp lapwing/runner/clock.hpp lapwing/runner/keep.hpp lapwing/runner/listener.hpp lapwing/runner/report.hpp lapwing/runner/statistics.hpp
#ifndef lapwing_3231ddd7_lapwing_runner_runner_hpp
#define lapwing_3231ddd7_lapwing_runner_runner_hpp
namespace lapwing_3231ddd7 {
// Times any callable: one first call, a warm-up, then the steady state. On a host, include runner/host.hpp.

namespace lapwing {

struct RunOptions {
  /// Calls after the first that do not count. A run that is bound by time adds some, if it needs them to size batches.
  std::int64_t warmup = 5;
  /// Exactly this many timed calls. With 0, the bounds below and `precision` decide.
  std::int64_t iterations = 0;
  double min_seconds = 0.5;
  std::int64_t min_samples = 20;
  /// Gives up on `min_samples` and `precision` after this long.
  double max_seconds = 10;
  /// Calls between two readings of the clock. With 0, as many as span 100 of the clock's steps: mostly 1.
  std::int64_t batch = 0;
  /// Above 0, goes on until the median's 95% interval is within this share of it on both sides: 0.01 for 1%.
  double precision = 0;
};

namespace detail {

template <class R>
concept Fallible = requires(const R& result) {
  static_cast<bool>(result);
  result.error();
};

/// Makes one call that the optimiser can neither drop nor merge with the next. False if it returns a failed `Result`.
template <std::invocable Work>
[[gnu::always_inline]] inline bool call_once(Work& work) {
  if constexpr (std::is_object_v<Work>) keep(work);
  if constexpr (std::is_void_v<std::invoke_result_t<Work&>>) {
    work();
  } else {
    const auto& result = work();
    keep(result);
    if constexpr (Fallible<std::invoke_result_t<Work&>>) return static_cast<bool>(result);
  }
  return true;
}

constexpr std::string_view warning_for(Stability stability) {
  constexpr std::string_view warnings[] = {
      "", "unstable: under 6 samples are too few to judge the median",
      "unstable: the times drift by more than 10%; warm up for longer, or check for throttling",
      "unstable: the times fall into two groups; other work may be sharing the CPU",
      "unstable: the median is uncertain by more than 10%; run for longer"};
  return warnings[static_cast<int>(stability)];
}

constexpr void set_statistics(Report& report, const Statistics& steady) {
  Timing& timing = report.timing;
  timing.samples = steady.samples;
  timing.min_ns = steady.lowest;
  timing.median_ns = steady.median;
  timing.mean_ns = steady.mean;
  timing.p90_ns = steady.p90;
  timing.p99_ns = steady.p99;
  timing.max_ns = steady.highest;
  timing.stddev_ns = steady.deviation;
  timing.median_ci95_ns[0] = steady.median_low;
  timing.median_ci95_ns[1] = steady.median_high;
  timing.stable = steady.stability == Stability::stable;
  if (!timing.stable) report.warnings.add(warning_for(steady.stability));
}

}  // namespace detail

/// `Runner{options, clock, listeners...}` refers to a clock or listener that has a name, and owns a temporary one.
template <TickClock Clock, Listener... Listeners>
class Runner {
 public:
  /// How many samples `run(work)` keeps on the stack: 64 unless the clock has a member of this name.
  static constexpr Index inline_samples = [] {
    if constexpr (requires { std::remove_cvref_t<Clock>::inline_samples; }) {
      return std::remove_cvref_t<Clock>::inline_samples;
    } else {
      return Index{64};
    }
  }();

  explicit Runner(RunOptions options = {}, Clock clock = {}, Listeners... listeners)
      : options_(options), clock_(std::forward<Clock>(clock)), listeners_(std::forward<Listeners>(listeners)...) {}

  /// The nanoseconds that one call takes, for steps such as loading.
  template <std::invocable Work>
  double time(Work&& work) {
    const auto start = clock_.now();
    detail::call_once(work);
    return detail::to_nanoseconds(clock_, detail::ticks_between(clock_, start, clock_.now()));
  }

  /// Fails if the clock stands still, if the options make no sense, or if `work` returns a failed `Result`.
  template <std::invocable Work>
  Result<Report> run(Work&& work) {
    double samples[inline_samples];
    return run(work, samples);
  }

  /// With room for samples that the caller owns. When there are more, it keeps some from all over the run.
  template <std::invocable Work>
  Result<Report> run(Work&& work, std::span<double> buffer) {
    if (buffer.size() < 2) return Error{ErrorKind::limit, "the sample buffer is too small", 2 * sizeof(double)};
    if (clock_.ticks_per_second() == 0) return Error{ErrorKind::invalid, "the clock's rate is zero"};
    if (options_.warmup < 0 || options_.iterations < 0 || options_.batch < 0 || !(options_.min_seconds >= 0) ||
        !(options_.max_seconds >= 0) || !(options_.precision >= 0)) {
      return Error{ErrorKind::invalid, "a count or time in the options is negative"};
    }
    const std::uint64_t step = detail::clock_step(clock_);
    state_ = {.step_ns = detail::to_nanoseconds(clock_, detail::larger<std::uint64_t>(step, 1))};

    Report report{.machine = {detail::architecture_name, detail::compiler_name, detail::build_name}};
    report.timing.first_ns = measure(work, Phase::first, 1);
    if (step == 0 && report.timing.first_ns == 0) return stuck_clock;
    report.timing.warmup = warm_up(work);
    report.timing.batch = steady_batch();
    detail::SampleSet samples{buffer};
    if (state_.failure.reason == nullptr) report.timing.iterations = iterate(work, report.timing.batch, samples);
    if (state_.failure.reason != nullptr) return state_.failure;
    finish(report, samples.summarize());
    return report;
  }

 private:
  static constexpr Error stuck_clock{ErrorKind::invalid, "the clock does not move: is its counter enabled?"};
  static constexpr double steps_per_sample = 100;
  static constexpr double largest_batch = 1 << 24;

  struct State {
    double step_ns = 0;
    double fastest_ns = 0;  // Per call, so far. It sizes the batches.
    double elapsed_ns = 0;  // With the listeners' time.
    decltype(std::declval<Clock&>().now()) last_reading = 0;
    std::int64_t next_look = 0;  // The count of samples at which the precision is checked again.
    bool stopped = false;
    Error failure{.reason = nullptr};
  };

  bool is_exact() const { return options_.iterations > 0; }
  bool is_over() const { return state_.stopped || state_.failure.reason != nullptr; }

  /// The nanoseconds per call. Only the calls lie between the two readings.
  template <std::invocable Work>
  double measure(Work& work, Phase phase, std::int64_t calls) {
    for_each_listener([&]<Listener L>(L& listener) {
      if constexpr (detail::PreparesSamples<L>) listener.before_sample(phase);
    });
    bool succeeded = true;
    const auto start = clock_.now();
    for (std::int64_t left = calls; left > 0 && succeeded; --left) succeeded = detail::call_once(work);
    const auto end = clock_.now();

    if (!succeeded) state_.failure = {ErrorKind::invalid, "the timed call failed"};
    const double total_ns = detail::to_nanoseconds(clock_, detail::ticks_between(clock_, start, end));
    const double bound_ns = detail::larger(total_ns, state_.step_ns) / static_cast<double>(calls);
    state_.fastest_ns = phase == Phase::first ? bound_ns : detail::smaller(state_.fastest_ns, bound_ns);
    state_.elapsed_ns +=
        total_ns + detail::to_nanoseconds(clock_, detail::ticks_between(clock_, state_.last_reading, start));
    state_.last_reading = end;

    const Sample sample{phase, calls, total_ns / static_cast<double>(calls)};
    for_each_listener([&]<Listener L>(L& listener) {
      if constexpr (detail::TakesSamples<L>) listener.after_sample(sample);
      if constexpr (detail::StopsRuns<L>) state_.stopped = state_.stopped || listener.should_stop();
    });
    return sample.ns_per_call;
  }

  std::int64_t wanted_batch() const {
    if (options_.batch > 0) return options_.batch;
    const double calls = steps_per_sample * state_.step_ns / state_.fastest_ns;
    return calls <= 1 ? 1 : static_cast<std::int64_t>(detail::smaller(calls + 1, largest_batch));
  }

  /// An exact count is not spent on a few large batches.
  std::int64_t steady_batch() const {
    if (!is_exact() || options_.batch > 0) return wanted_batch();
    const std::int64_t most = options_.iterations / detail::larger<std::int64_t>(options_.min_samples, 1);
    return detail::clamped<std::int64_t>(most, 1, wanted_batch());
  }

  template <std::invocable Work>
  std::int64_t warm_up(Work& work) {
    std::int64_t done = 0;
    std::int64_t largest = 1;
    while (!is_over()) {
      const bool sizing = !is_exact() && options_.batch == 0 && wanted_batch() > 2 * largest;
      const std::int64_t calls = sizing ? wanted_batch() : detail::smaller(wanted_batch(), options_.warmup - done);
      if (calls <= 0) break;
      measure(work, Phase::warmup, calls);
      largest = detail::larger(largest, calls);
      done += calls;
    }
    return done;
  }

  /// Takes at least one sample, and returns the number of calls.
  template <std::invocable Work>
  std::int64_t iterate(Work& work, std::int64_t batch, detail::SampleSet& samples) {
    constexpr int suspicious_zeros = 256;
    state_.elapsed_ns = 0;
    state_.last_reading = clock_.now();
    std::int64_t done = 0;
    std::int64_t taken = 0;
    for (int zeros = 0;;) {
      const std::int64_t calls = is_exact() ? detail::smaller(batch, options_.iterations - done) : batch;
      const double sample = measure(work, Phase::steady, calls);
      samples.add(sample);
      done += calls;
      const bool is_last = is_over() || (is_exact() ? done == options_.iterations : is_long_enough(++taken, samples));
      zeros = sample == 0 ? zeros + 1 : 0;
      if (zeros == suspicious_zeros || (is_last && zeros > 0)) {
        if (detail::clock_step(clock_) == 0) state_.failure = stuck_clock;
        zeros = 0;
      }
      if (is_last || is_over()) return done;
    }
  }

  bool is_long_enough(std::int64_t taken, const detail::SampleSet& samples) {
    const double seconds = state_.elapsed_ns / 1e9;
    if (seconds < options_.min_seconds) return false;
    if (seconds >= options_.max_seconds) return true;
    if (taken < detail::larger(options_.min_samples, state_.next_look)) return false;
    // A look walks all samples, so looks grow rarer.
    state_.next_look = taken + taken / 4;
    return options_.precision == 0 || samples.is_precise(options_.precision);
  }

  void finish(Report& report, const detail::Statistics& steady) {
    detail::set_statistics(report, steady);
    Timing& timing = report.timing;
    const bool resolved = steady.median * static_cast<double>(timing.batch) >= 10 * state_.step_ns;
    timing.stable = timing.stable && resolved;

    if (!resolved) report.warnings.add("the samples are too short for the clock; ask for more iterations");
    const double reach = detail::larger(steady.median - steady.median_low, steady.median_high - steady.median);
    if (options_.precision > 0 && !is_exact() && !state_.stopped && reach > options_.precision * steady.median)
      report.warnings.add("the time ran out before the median was as precise as asked");
    if (state_.stopped) report.warnings.add("the run was stopped early");
    if (!detail::is_optimized_build) report.warnings.add("this build is not optimised");
    if constexpr (detail::AmendsReports<Clock>) clock_.on_report(report);
    for_each_listener([&]<Listener L>(L& listener) {
      if constexpr (detail::AmendsReports<L>) listener.on_report(report);
    });
  }

  void for_each_listener(const auto& visit) {
    std::apply([&](auto&... listeners) { (visit(listeners), ...); }, listeners_);
  }

  RunOptions options_;
  Clock clock_;
  std::tuple<Listeners...> listeners_;
  State state_;
};

template <TickClock Clock, Listener... Listeners>
Runner(RunOptions, Clock&&, Listeners&&...) -> Runner<Clock, Listeners...>;

}  // namespace lapwing
}
#endif

// ==== lapwing/runner/write_json.hpp ====
// Uses: lapwing/runner/json_writer.hpp lapwing/runner/report.hpp
#ifndef lapwing_3231ddd7_lapwing_runner_write_json_hpp
#define lapwing_3231ddd7_lapwing_runner_write_json_hpp
namespace lapwing_3231ddd7 {
// The report as a stream of JSON. This is the one place that spells the document out.

namespace lapwing {
namespace detail {

template <TextSink Sink>
void write_timing(JsonWriter<Sink>& json, const Timing& timing) {
  json.open("{");
  json.key("load_ns").decimal(timing.load_ns);
  json.key("prepare_ns").decimal(timing.prepare_ns);
  json.key("first_ns").decimal(timing.first_ns);
  json.key("warmup").integer(timing.warmup);
  json.key("iterations").integer(timing.iterations);
  json.key("batch").integer(timing.batch);
  json.key("samples").integer(timing.samples);
  json.key("min_ns").decimal(timing.min_ns);
  json.key("median_ns").decimal(timing.median_ns);
  json.key("mean_ns").decimal(timing.mean_ns);
  json.key("p90_ns").decimal(timing.p90_ns);
  json.key("p99_ns").decimal(timing.p99_ns);
  json.key("max_ns").decimal(timing.max_ns);
  json.key("stddev_ns").decimal(timing.stddev_ns);
  json.key("median_ci95_ns").open("[");
  for (const double bound : timing.median_ci95_ns) json.decimal(bound);
  json.close("]");
  json.key("stable").boolean(timing.stable);
  if (timing.preprocess_ns > 0) json.key("preprocess_ns").decimal(timing.preprocess_ns);
  json.close("}");
}

template <TextSink Sink>
void write_node(JsonWriter<Sink>& json, const NodeTiming& node) {
  json.open("{");
  json.key("name").text(node.name);
  json.key("op").text(node.op);
  json.key("kernel").text(node.kernel);
  json.key("macs").integer(node.macs);
  json.key("median_ns").decimal(node.median_ns);
  json.close("}");
}

}  // namespace detail

/// Writes one line with no line break, so that a serial log can carry it. `nodes` is left out when there are none.
template <TextSink Sink>
void write_json(Sink&& sink, const Report& report) {
  detail::JsonWriter<std::remove_reference_t<Sink>> json{sink};
  json.open("{");
  json.key("schema").text(report_schema);

  json.key("model").open("{");
  json.key("name").text(report.model.name);
  json.key("format").text(report.model.format);
  json.key("macs").integer(report.model.macs);
  json.close("}");

  json.key("backend").open("{");
  json.key("name").text(report.backend.name);
  json.key("isa").text(report.backend.isa);
  json.key("threads").integer(report.backend.threads);
  json.key("rounding").text(report.backend.rounding);
  if (!report.backend.arithmetic.empty()) json.key("arithmetic").text(report.backend.arithmetic);
  json.close("}");

  json.key("machine").open("{");
  json.key("cpu").text(report.machine.cpu);
  json.key("compiler").text(report.machine.compiler);
  if (!report.machine.build.empty()) json.key("build").text(report.machine.build);
  json.close("}");

  detail::write_timing(json.key("timing"), report.timing);

  json.key("memory").open("{");
  json.key("weights_bytes").integer(report.memory.weights_bytes);
  json.key("packed_bytes").integer(report.memory.packed_bytes);
  json.key("arena_bytes").integer(report.memory.arena_bytes);
  json.close("}");

  if (!report.nodes.empty()) {
    json.key("nodes").open("[");
    for (const NodeTiming& node : report.nodes) detail::write_node(json, node);
    json.close("]");
  }

  json.key("warnings").open("[");
  for (const std::string_view warning : report.warnings) json.text(warning);
  json.close("]");
  json.close("}");
}

}  // namespace lapwing
}
#endif

// ==== lapwing/firmware/network.hpp ====
// Uses: lapwing/backends/backend.hpp lapwing/core/tensor.hpp lapwing/firmware/digest.hpp lapwing/firmware/tensor_log.hpp lapwing/runner/runner.hpp lapwing/runner/write_json.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_network_hpp
#define lapwing_3231ddd7_lapwing_firmware_network_hpp
namespace lapwing_3231ddd7 {
// An exported model as its user sees it. `lapwing export` writes the `Model` that fills this in.

namespace lapwing {

/// What a self-test found.
struct SelfTest {
  enum class Fault : std::uint8_t { none, weights, output };

  Fault fault = Fault::none;
  Index node = -1;             ///< The first whose weights, or else whose output, differ from the host's.
  std::string_view name = {};  ///< That node's.

  /// Whether it passed.
  constexpr explicit operator bool() const { return fault == Fault::none; }
  constexpr const char* message() const {
    constexpr const char* messages[] = {"passed", "the weights are damaged", "the output differs from the host's"};
    return messages[static_cast<int>(fault)];
  }
};

/// How a run ended. Only a model with fixed inputs, loops or custom operators can fail.
struct RunStatus {
  const char* problem = nullptr;

  /// Whether it ran to its end.
  constexpr explicit operator bool() const { return problem == nullptr; }
  constexpr const char* message() const { return problem == nullptr ? "done" : problem; }
};

/// Called with the index of each node that has just run: to feed a watchdog, or to yield.
template <class F>
concept NodeCallback = std::invocable<F&, Index>;

namespace detail {

struct NoCallback {
  constexpr void operator()(Index /*node*/) const {}
};

/// An input or output in the arena.
template <Element T, Index... Extents>
struct ArenaTensor {
  Index offset = 0;
  Quantization quantization = {};

  TensorView<T, Extents...> in(std::byte* arena) const {
    return TensorView<T, Extents...>{as<T>(arena + offset), quantization};
  }
};

/// A node, or a fused group of them.
struct ExportedNode {
  NodeTiming description = {};
  Index output_offset = 0;
  Index output_count = 0;
  ElementType output_type = {};
  Digest expected = {};
  std::string_view output_name = {};
};

struct ExportedWeights {
  Index node = 0;
  std::string_view name = {};  ///< In a fused group, of the one node that they belong to.
  std::span<const std::uint32_t> words = {};
  std::uint32_t checksum = 0;
};

/// An input that shapes depend on, with the values that the model was exported for.
struct FixedInput {
  Index offset = 0;
  const void* values = nullptr;
  std::size_t bytes = 0;
  const char* problem = "";  ///< Of a run with other values.
};

template <class M>
concept ExportedModel = requires {
  { M::arena_bytes } -> std::convertible_to<Index>;
  { M::node_count } -> std::convertible_to<Index>;
  { M::target } -> std::convertible_to<Target>;
};

/// Counts a narrow clock's wraps, provided that it is read at least once in each of its periods.
template <TickClock Clock>
class WideClock {
 public:
  explicit WideClock(Clock& clock) : clock_(clock), last_(clock.now()) {}

  std::uint64_t now() {
    const auto reading = clock_.now();
    total_ += ticks_between(clock_, last_, reading);
    last_ = reading;
    return total_;
  }
  std::uint64_t ticks_per_second() const { return clock_.ticks_per_second(); }

 private:
  Clock& clock_;
  decltype(std::declval<Clock&>().now()) last_;
  std::uint64_t total_ = 0;
};

/// `Derived` has `arena()`.
template <class Derived, ExportedModel Model, StaticBackend B>
class NetworkBase {
  static_assert(B::target() == Model::target, "the weights were packed for another backend: export with its --target");

 public:
  static constexpr Index input_count = std::tuple_size_v<decltype(Model::inputs)>;
  static constexpr Index output_count = std::tuple_size_v<decltype(Model::outputs)>;
  static constexpr Index node_count = Model::node_count;
  static constexpr bool has_state = Model::state_offset >= 0;
  /// Room for each node's time, which a report borrows.
  using Profile = std::array<NodeTiming, to_size(node_count)>;
  static constexpr RunOptions default_options{.warmup = 1, .iterations = 10};

  /// A `TensorView` of the tensor's type and shape, with its quantisation.
  template <Index Which = 0>
  auto input() {
    return std::get<Which>(Model::inputs).in(memory());
  }
  template <Index Which = 0>
  auto output() {
    return std::get<Which>(Model::outputs).in(memory());
  }

  /// A run that fails stops there, and leaves its outputs unspecified.
  template <NodeCallback Callback = NoCallback>
  RunStatus run(Callback&& after_node = {}) {
    Model::prepare();
    if constexpr (has_state) {
      if (std::memcmp(memory() + Model::state_offset, &state_mark, sizeof state_mark) != 0) reset();
    }
    for (const FixedInput& input : Model::fixed_inputs) {
      if (std::memcmp(memory() + input.offset, input.values, input.bytes) != 0) return {input.problem};
    }
    for (Index node = 0; node < node_count; ++node) {
      if constexpr (Model::nodes_can_fail) {
        if (const char* problem = Model::run_node(Model::kernels_of(B{}), memory(), node)) return {problem};
      } else {
        Model::run_node(Model::kernels_of(B{}), memory(), node);
      }
      after_node(node);
    }
    return {};
  }

  /// Gives the inputs that shapes depend on the values that the model was exported for. Runs leave those as they are.
  void fill_fixed_inputs() {
    for (const FixedInput& input : Model::fixed_inputs) std::memcpy(memory() + input.offset, input.values, input.bytes);
  }

  /// Takes a streaming model back to before its first run. The first run in an arena does so itself.
  void reset() {
    if constexpr (has_state) {
      Model::reset(memory());
      std::memcpy(memory() + Model::state_offset, &state_mark, sizeof state_mark);
    }
  }

  /// What a node has written. It is valid in the callback that follows the node.
  std::span<std::byte> node_output(Index node) {
    expect(is_below(node, node_count), "the network has no such node");
    const ExportedNode& own = Model::nodes[to_size(node)];
    return {memory() + own.output_offset, to_size(own.output_count * element_bytes(own.output_type))};
  }

  /// Checks the weights, then runs on an input of its own, which replaces the caller's, and checks each node's output.
  /// It resets the state, as `measure` does.
  template <NodeCallback Callback = NoCallback>
  SelfTest self_test(Callback&& after_node = {}) {
    for (const ExportedWeights& weights : Model::weights) {
      if (checksum_of(weights.words.data(), static_cast<Index>(weights.words.size_bytes())) != weights.checksum)
        return {SelfTest::Fault::weights, weights.node, weights.name};
    }
    std::uint32_t seed = 0;
    std::apply([&](const auto&... inputs) { (fill_input(inputs.in(memory()), ++seed), ...); }, Model::inputs);
    SelfTest result;
    reset();
    fill_fixed_inputs();
    Index done = 0;
    const RunStatus status = run([&](Index node) {
      after_node(node);
      ++done;
      const ExportedNode& own = Model::nodes[to_size(node)];
      if (result && !own.expected.matches(memory() + own.output_offset, own.output_count, own.output_type))
        result = {SelfTest::Fault::output, node, own.description.name};
    });
    // A node may fail on this input only if it did on the host.
    if (const ExportedNode* failed = Model::nodes.data() + done; result && !status && failed->expected.is_known())
      result = {SelfTest::Fault::output, done, failed->description.name};
    reset();
    return result;
  }

  /// Runs on the inputs that it holds, and prints them and each node's output, for `lapwing verify --log`.
  template <TextSink Sink, NodeCallback Callback = NoCallback>
  RunStatus trace(Sink&& print, Callback&& after_node = {}) {
    Index port = 0;
    const auto log_input = [&](const auto& input) {
      log_tensor(print, "", std::as_bytes(std::span{input.data(), to_size(input.size())}), port++);
    };
    std::apply([&](const auto&... inputs) { (log_input(inputs.in(memory())), ...); }, Model::inputs);
    return run([&](Index node) {
      log_tensor(print, Model::nodes[to_size(node)].output_name, node_output(node));
      after_node(node);
    });
  }

  /// Times whole runs, and then each node in a pass of its own. The clock is read after every node, so that only a
  /// single node must be shorter than the counter's period. The callback counts towards the time of a whole run.
  template <TickClock Clock, NodeCallback Callback = NoCallback>
  Result<Report> measure(Clock&& clock, Profile& profile, const RunOptions& options = default_options,
                         Callback&& after_node = {}) {
    WideClock<std::remove_reference_t<Clock>> wide{clock};
    RunStatus status;
    Result<Report> report = Runner{options, wide}.run([&] {
      if (!status) return;
      status = run([&](Index node) {
        wide.now();
        after_node(node);
      });
    });
    if (!status) return Error{ErrorKind::invalid, status.problem};
    if (!report) return report;
    time_nodes(clock, profile, after_node);
    reset();
    report->model = Model::info;
    report->backend = describe(B{}, name_of(Model::rounding));
    report->memory = Model::memory;
    report->nodes = profile;
    if (std::string_view{B::isa()} == "portable")
      report->warnings.add("the compiler's flags do not allow the target's instructions, so plain loops ran instead");
    return report;
  }

  /// All of bringing a board up: prints a line on the self-test, then a line with the report as JSON, or with the
  /// reason that there is none. Returns whether both went well.
  template <TickClock Clock, TextSink Sink, NodeCallback Callback = NoCallback>
  bool check(Clock&& clock, Sink&& print, const RunOptions& options = default_options, Callback&& after_node = {}) {
    const auto say = [&](auto... parts) { (print(std::string_view{parts}), ...); };
    const SelfTest test = self_test(after_node);
    say("self-test: ", test.message());
    if (!test) say(" in node '", test.name, "'");
    say("\n");
    Profile profile;
    const Result<Report> report = measure(clock, profile, options, after_node);
    if (report) write_json(print, *report);
    if (!report) say("timing: ", report.error().message());
    say("\n");
    return test && report;
  }

 private:
  static constexpr std::uint32_t state_mark = 0x57A7E5E7;

  std::byte* memory() { return static_cast<Derived&>(*this).arena().data(); }

  template <Element T, Index... Extents>
  static void fill_input(const TensorView<T, Extents...>& input, std::uint32_t seed) {
    fill_for_self_test({as<std::byte>(input.data()), to_size(input.size()) * sizeof(T)}, element_type_of<T>,
                       Quantized<T>, seed);
  }

  /// The median of three passes.
  template <TickClock Clock, NodeCallback Callback>
  void time_nodes(Clock& clock, Profile& profile, Callback& after_node) {
    std::array<std::array<float, 3>, to_size(node_count)> times = {};
    for (std::size_t pass = 0; pass < 3; ++pass) {
      auto start = clock.now();
      run([&](Index node) {
        times[to_size(node)][pass] =
            static_cast<float>(to_nanoseconds(clock, ticks_between(clock, start, clock.now())));
        after_node(node);
        start = clock.now();
      });
    }
    for (Index node = 0; node < node_count; ++node) {
      const auto [a, b, c] = times[to_size(node)];
      profile[to_size(node)] = Model::nodes[to_size(node)].description;
      profile[to_size(node)].median_ns = static_cast<double>(clamped(c, smaller(a, b), larger(a, b)));
    }
  }
};

}  // namespace detail

/// A model with its arena inside. It is too large for most stacks: make it `static`.
template <detail::ExportedModel Model, StaticBackend B>
class Network : public detail::NetworkBase<Network<Model, B>, Model, B> {
 public:
  std::span<std::byte> arena() { return {arena_, detail::to_size(Model::arena_bytes)}; }

 private:
  alignas(Model::arena_alignment) std::byte arena_[detail::to_size(detail::larger<Index>(1, Model::arena_bytes))] = {};
};

/// A model in the caller's arena. Between runs the arena holds only inputs, outputs and state, so models without
/// state can take turns in one.
template <detail::ExportedModel Model, StaticBackend B>
class NetworkView : public detail::NetworkBase<NetworkView<Model, B>, Model, B> {
 public:
  /// Fails, with the size that would do, if the arena is too small or misaligned.
  static Result<NetworkView> in(std::span<std::byte> arena) {
    if (static_cast<Index>(arena.size()) < Model::arena_bytes)
      return Error{ErrorKind::limit, Model::arena_message, Model::arena_bytes};
    if (reinterpret_cast<std::uintptr_t>(arena.data()) % Model::arena_alignment != 0)
      return Error{ErrorKind::invalid, "the arena is not aligned to arena_alignment", Model::arena_bytes};
    return NetworkView{arena.data()};
  }

  std::span<std::byte> arena() { return {arena_, detail::to_size(Model::arena_bytes)}; }

 private:
  explicit NetworkView(std::byte* arena) : arena_(arena) {}

  std::byte* arena_;
};

}  // namespace lapwing
}
#endif

// ==== lapwing/firmware/mlperf_tiny.hpp ====
// Uses: lapwing/firmware/network.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_mlperf_tiny_hpp
#define lapwing_3231ddd7_lapwing_firmware_mlperf_tiny_hpp
namespace lapwing_3231ddd7 {
// The device's side of MLPerf Tiny's serial protocol, by which the benchmark's runner loads inputs and times runs.

namespace lapwing {

/// What the runner sends for a benchmark, and so what it gets back.
enum class MlperfTinyData : std::uint8_t {
  input_bytes,      ///< The input's own. The results are the first output.
  unsigned_pixels,  ///< Bytes, which an int8 input takes less 128.
  spectrogram,      ///< Floats. The result is the mean squared distance of the output from them.
};

/// For energy measurements: a function that makes a falling edge on the timestamp pin.
template <class F>
concept TimestampPin = std::invocable<F&>;

/// Give `receive` each character that the serial port gets. `Timer` is a clock, or a `TimestampPin`.
template <MlperfTinyData Data, class Net, class Timer, TextSink Sink>
requires(TickClock<Timer> || TimestampPin<Timer>) class MlperfTiny {
 public:
  /// The texts must outlive it.
  MlperfTiny(Net& network, Timer timer, Sink print, std::string_view benchmark, std::string_view vendor)
      : network_(network), timer_(std::move(timer)), print_(std::move(print)), benchmark_(benchmark), vendor_(vendor) {}

  /// Tells the runner that the device has booted.
  void start() {
    say("m-timestamp-mode-", TickClock<Timer> ? "performance" : "energy");
    timestamp();
    say("m-init-done");
    say("m-ready");
  }

  /// Carries out a command at its last character, and so can take as long as the runs that it asks for.
  void receive(char letter) {
    if (letter != '%') {
      const bool is_gap = letter == '\r' || letter == '\n' || letter == '\t';
      if (length_ < line_.size()) line_[length_] = is_gap ? ' ' : letter;
      if (length_ <= line_.size()) ++length_;
      return;
    }
    const std::size_t length = std::exchange(length_, 0);
    if (length > line_.size()) {
      say("e-[A command has at most 80 characters]");
    } else {
      rest_ = {line_.data(), length};
      obey(next_word());
    }
    say("m-ready");
  }

 private:
  using Input = decltype(std::declval<Net&>().input());
  using Level = std::remove_pointer_t<decltype(std::declval<Input>().data())>;

  static constexpr bool takes_floats = Data == MlperfTinyData::spectrogram;
  static constexpr std::size_t input_count = detail::to_size(Input::shape().count());
  static constexpr std::size_t capacity = input_count * (takes_floats ? sizeof(float) : sizeof(Level));
  static constexpr std::byte flipped_bits{Data == MlperfTinyData::unsigned_pixels && std::same_as<Level, qi8> ? 128
                                                                                                              : 0};

  void obey(std::string_view command) {
    if (command == "name") {
      say("m-name-dut-[", vendor_, "]");
    } else if (command == "profile") {
      say("m-profile-[ULPMark for tinyML Firmware V0.0.1]");
      say("m-model-[", benchmark_, "]");
    } else if (command == "timestamp") {
      timestamp();
    } else if (command == "db") {
      obey_buffer(next_word());
    } else if (command == "infer") {
      infer();
    } else if (command == "results") {
      print_results();
    } else if (command == "help") {
      say("name, profile, timestamp, db load N, db HEX, db print, infer [RUNS [WARMUPS]], results; each ends in %");
    } else if (!command.empty()) {
      say("e-[Unknown command: ", command, "]");
    }
  }

  void obey_buffer(std::string_view word) {
    if (word.empty()) return say("e-[Command 'db' requires a subcommand]");
    if (word == "print") return print_buffer();
    if (word != "load") return store(word);
    expected_ = loaded_ = 0;
    const std::optional<std::uint32_t> bytes = number(next_word());
    if (!bytes || *bytes == 0 || *bytes > capacity)
      return say("e-[Command 'db load' takes from 1 to ", capacity, " bytes]");
    expected_ = *bytes;
    say("m-[Expecting ", expected_, " bytes]");
  }

  /// A command with any fault stores nothing.
  void store(std::string_view digits) {
    if (digits.size() % 2 != 0) return say("e-[Insufficient number of hex digits]");
    for (const char digit : digits) {
      if (hex_value(digit) < 0) return say("e-[Invalid hex digit]");
    }
    if (loaded_ == expected_) return say("e-[No bytes are expected: send 'db load N' first]");
    for (std::size_t at = 0; at < digits.size() && loaded_ < expected_; at += 2)
      buffer()[loaded_++] =
          static_cast<std::byte>(hex_value(digits[at]) * 16 + hex_value(digits[at + 1])) ^ flipped_bits;
    if (loaded_ == expected_) say("m-load-done");
  }

  void print_buffer() {
    constexpr std::size_t per_line = 8;
    for (std::size_t at = 0; at < loaded_; ++at) {
      const auto byte = static_cast<unsigned>(buffer()[at] ^ flipped_bits);
      const char digits[] = {'-', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
      if (at % per_line == 0) put("m-buffer");
      put({digits, sizeof digits});
      if (at % per_line == per_line - 1 || at + 1 == loaded_) say();
    }
  }

  void infer() {
    const std::optional<std::uint32_t> runs = number(next_word(), 1);
    const std::optional<std::uint32_t> warmups = number(next_word(), 10);
    if (!runs || *runs == 0) return say("e-[Inference iterations must be >0]");
    if (!warmups) return say("e-[Inference warmup must be >=0]");
    if (loaded_ != capacity) return say("e-[Input db has ", loaded_, " bytes, expected ", capacity, "]");
    if constexpr (takes_floats) {
      const Input input = network_.input();
      for (std::size_t i = 0; i < input_count; ++i) input.data()[i] = level_for(floats_[i], input.quantization());
    }
    has_results_ = false;
    say("m-warmup-start-", *warmups);
    if (!run(*warmups)) return;
    say("m-warmup-done");
    say("m-infer-start-", *runs);
    timestamp();
    if (!run(*runs)) return;
    timestamp();
    say("m-infer-done");
    has_results_ = true;
    print_results();
  }

  bool run(std::uint32_t times) {
    RunStatus status;
    // The counter may wrap many times in all, but not within one node.
    for (; times > 0 && status; --times) status = network_.run([&](Index /*node*/) { count_ticks(); });
    if (!status) say("e-[", status.message(), "]");
    return static_cast<bool>(status);
  }

  void print_results() {
    if (!has_results_) return say("e-[There are no results: send 'infer' first]");
    const auto output = network_.output();
    const auto result = [&](std::size_t i) { return real_for(output.data()[i], output.quantization()); };
    put("m-results-[");
    if constexpr (takes_floats) {
      float sum = 0;
      for (std::size_t i = 0; i < input_count; ++i) sum += (result(i) - floats_[i]) * (result(i) - floats_[i]);
      put_decimal(sum / static_cast<float>(input_count));
    } else {
      for (std::size_t i = 0; i < detail::to_size(output.size()); ++i) {
        if (i > 0) put(",");
        put_decimal(result(i));
      }
    }
    say("]");
  }

  void timestamp() {
    if constexpr (TickClock<Timer>) {
      count_ticks();
      const std::uint64_t rate = timer_.ticks_per_second();
      say("m-lap-us-", ticks_ / rate * 1'000'000 + ticks_ % rate * 1'000'000 / rate);
    } else {
      timer_();
    }
  }

  void count_ticks() {
    if constexpr (TickClock<Timer>) {
      const auto now = timer_.now();
      ticks_ += detail::ticks_between(timer_, static_cast<decltype(now)>(last_reading_), now);
      last_reading_ = now;
    }
  }

  /// Bytes go straight into the model's input, which a run leaves as it is.
  std::byte* buffer() {
    return detail::as<std::byte>(takes_floats ? static_cast<void*>(floats_.data()) : network_.input().data());
  }

  static Level level_for(float real, [[maybe_unused]] const Quantization& levels) {
    if constexpr (Quantized<Level>) {
      return quantize<Level>(real, levels);
    } else {
      return real;
    }
  }

  template <Element T>
  static float real_for(T element, const Quantization& levels) {
    return levels.scale * (static_cast<float>(element) - static_cast<float>(levels.zero_point));
  }

  std::string_view next_word() {
    while (!rest_.empty() && rest_.front() == ' ') rest_.remove_prefix(1);
    const std::string_view word{rest_.data(), detail::smaller(rest_.find(' '), rest_.size())};
    rest_.remove_prefix(word.size());
    return word;
  }

  static std::optional<std::uint32_t> number(std::string_view word, std::optional<std::uint32_t> if_absent = {}) {
    if (word.empty()) return if_absent;
    std::uint64_t value = 0;
    for (const char digit : word) {
      if (digit < '0' || digit > '9') return {};
      value = value * 10 + static_cast<std::uint64_t>(digit - '0');
      if (value > UINT32_MAX) return {};
    }
    return static_cast<std::uint32_t>(value);
  }

  static int hex_value(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    const int lower = digit | ' ';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
  }

  void put(std::string_view text) { print_(text); }

  template <std::unsigned_integral Number>
  void put(Number number) {
    detail::JsonWriter<Sink>{print_}.integer(static_cast<std::int64_t>(number));
  }

  /// As `printf` has it with "%.3f".
  void put_decimal(float value) {
    if (value < 0) put("-");
    const double scaled = 1000 * static_cast<double>(value < 0 ? -value : value);
    if (!(scaled < 1e18)) return put(scaled > 0 ? "inf" : "nan");
    auto thousandths = static_cast<std::uint64_t>(scaled);
    const double rest = scaled - static_cast<double>(thousandths);
    if (rest > 0.5 || (rest == 0.5 && thousandths % 2 != 0)) ++thousandths;
    put(thousandths / 1000);
    put(".");
    for (const unsigned unit : {100U, 10U, 1U}) put(thousandths / unit % 10);
  }

  /// One line.
  void say(const auto&... parts) {
    (put(parts), ...);
    put("\r\n");
  }

  Net& network_;
  Timer timer_;
  Sink print_;
  std::string_view benchmark_;
  std::string_view vendor_;
  std::array<char, 80> line_ = {};
  std::size_t length_ = 0;
  std::string_view rest_;  ///< Of the command that is being carried out.
  std::array<float, takes_floats ? input_count : 0> floats_ = {};
  std::size_t expected_ = 0;
  std::size_t loaded_ = 0;
  bool has_results_ = false;
  std::uint64_t ticks_ = 0;
  std::uint64_t last_reading_ = 0;
};

}  // namespace lapwing
}
#endif

// ==== lapwing/firmware/nibbles.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_nibbles_hpp
#define lapwing_3231ddd7_lapwing_firmware_nibbles_hpp
namespace lapwing_3231ddd7 {
// Packed weights whose levels have 4 bits, as they lie in flash. A layer expands them into the arena before it runs.
//
// The code knows no format of weights. It is runs of words, each after a word that has its coding and its length.

namespace lapwing::detail {

/// One way in which a word of 8 nibbles stands for several words of signed levels.
struct NibbleCoding {
  Index words;
  std::uint32_t lanes;    ///< The lowest bit of each level in a word.
  std::uint32_t flipped;  ///< Bits that the format stores inverted.

  constexpr std::uint32_t word_of(std::uint32_t nibbles, Index index) const {
    const std::uint32_t levels = nibbles >> 4 * index & lanes * 15;
    const std::uint32_t sign_fill = (std::uint32_t{1} << (4 * words - 3)) - 2;
    return (levels | (levels & lanes * 8) * sign_fill) ^ flipped;
  }
};

/// Bytes; bytes of which every other is offset by 128; and int16. The coding after these copies its words.
inline constexpr NibbleCoding nibble_codings[] = {{2, 0x01010101, 0}, {2, 0x01010101, 0x00800080}, {4, 0x00010001, 0}};
inline constexpr std::uint32_t verbatim_coding = std::size(nibble_codings);

constexpr std::uint32_t nibble_run(std::uint32_t coding, Index words) {
  return static_cast<std::uint32_t>(words) << 2 | coding;
}

template <std::size_t Coding>
std::byte* expand_run(std::span<const std::uint32_t> run, std::byte* to) {
  constexpr NibbleCoding coding = nibble_codings[Coding];
  for (const std::uint32_t nibbles : run) {
#pragma GCC unroll 4
    for (Index index = 0; index < coding.words; ++index, to += 4) {
      const std::uint32_t word = coding.word_of(nibbles, index);
      __builtin_memcpy(to, &word, 4);
    }
  }
  return to;
}

[[gnu::noinline]] inline void expand_nibbles(std::span<const std::uint32_t> code, std::byte* to) {
  while (!code.empty()) {
    const std::span run = code.subspan(1, code[0] >> 2);
    switch (code[0] & 3) {
      case 0: to = expand_run<0>(run, to); break;
      case 1: to = expand_run<1>(run, to); break;
      case 2: to = expand_run<2>(run, to); break;
      default: std::memcpy(to, run.data(), run.size_bytes()); to += run.size_bytes();
    }
    code = code.subspan(1 + run.size());
  }
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/firmware/operator_call.hpp ====
// Uses: lapwing/core/quantization.hpp lapwing/core/shape.hpp lapwing/core/storage.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_operator_call_hpp
#define lapwing_3231ddd7_lapwing_firmware_operator_call_hpp
namespace lapwing_3231ddd7 {
// What an exported model gives the functions that its user supplies for custom operators.

namespace lapwing {

/// A dense tensor. An input is only to be read.
struct OperatorTensor {
  ElementType type = ElementType::float32;
  Shape shape = {};
  Quantization quantization = {};
  void* data = nullptr;

  /// Empty unless the elements are stored as `T`.
  template <Element T>
  std::span<T> elements() const {
    if (type != element_type_of<T>) return {};
    return {static_cast<T*>(data), detail::to_size(shape.count())};
  }
};

/// The operands of one node. Absent optional inputs are left out.
struct OperatorCall {
  std::span<const OperatorTensor> inputs;
  std::span<const OperatorTensor> outputs;
  std::span<const std::byte> options;  ///< As the model stores them.
};

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/traits.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_traits_hpp
#define lapwing_3231ddd7_lapwing_ops_traits_hpp
namespace lapwing_3231ddd7 {
// What passes, the planner and the exporter may assume of an operator without knowing which it is.

namespace lapwing::detail {

inline constexpr Index any_number = PTRDIFF_MAX;

/// How many operands an operator has. Inputs past the required ones may be absent.
struct Arity {
  Index required_inputs = 1;
  Index most_inputs = 1;
  Index outputs = 1;
};

/// Bit i stands for input i, and the last bit for all later inputs too.
using InputSet = std::uint32_t;

inline constexpr InputSet all_inputs = ~InputSet{0};

template <std::convertible_to<Index>... Inputs>
constexpr InputSet input_set(Inputs... inputs) {
  return (InputSet{0} | ... | (InputSet{1} << static_cast<Index>(inputs)));
}

constexpr bool includes(InputSet set, Index input) { return (set >> smaller<Index>(input, 31) & 1U) != 0; }

struct Traits {
  const char* name = "";  ///< In messages and profiles.
  Arity arity = {};

  // What its operands must be. The graph checks this before it asks the operator anything.

  /// So many first inputs, and the output, are floats, or else bytes of one type that have one valid scale each.
  Index activations = 0;
  /// Short vectors of int32 or int64, such as extents and axes, whose contents `infer` and `bind` read.
  InputSet lists = 0;
  InputSet constants = 0;  ///< Other inputs whose contents it reads before a run.
  /// Only `weights` reads them: once if all are constant, and otherwise at the start of each run.
  InputSet packed = 0;
  /// Packed constants that may be reals of 16 bits or integers of 4, if all that it packs is constant. It sees them as
  /// `widened_type` has them, which they become only while they are packed.
  InputSet widens = 0;
  InputSet state = 0;      ///< Variables, which a run updates where they lie.
  InputSet unaligned = 0;  ///< It only packs or copies them, so they may lie at any address.

  // What it does.

  /// Each output element comes from the inputs' elements at its place. The inputs are broadcast.
  bool is_elementwise = false;
  /// The output has the first input's shape, and each of its pixels comes from the same pixel of that input.
  bool is_pixelwise = false;
  bool keeps_shape = false;     ///< The output has the first input's shape, though it may be neither of those.
  bool pins_last_axis = false;  ///< It works along the last axis, and treats all others alike.
  bool reduces = false;         ///< It sums or chooses along some axes.
  /// The output's elements are copies of these inputs' elements, so the same operator works on their levels.
  InputSet moves = 0;
  bool is_view = false;           ///< The output has the first input's bytes, whatever the shapes are.
  bool works_in_place = false;    ///< The output may be any input of its shape and element size.
  bool multiplies = false;        ///< It is a sum of products of its first two inputs.
  bool slides_over_rows = false;  ///< Its units are the rows of a batch of images.
  /// It honours the pixel strides of all its operands, and not only of those that its plan's `Work` names.
  bool honours_strides = false;
  bool sums = false;   ///< Each result is some other sum of many of the first input's elements, which can cancel.
  bool jumps = false;  ///< The least change of a real input can change a result by much, as in rounding.

  // For the passes that rewrite a graph.

  /// It treats all axes alike, but for those that it names: in a member `axis` or `axes`, or in its `axis_lists`. Its
  /// other lists have as many entries for each axis. So its first input's axes may be stored in any order, as may those
  /// of an elementwise or pixelwise operator.
  bool takes_any_order = false;
  InputSet axis_lists = 0;
  // Of one that `moves`.
  bool picks = false;    ///< It takes only some of the elements.
  bool repeats = false;  ///< It takes each many times.
  bool pads = false;     ///< It adds elements of its own: real zeros, or the one that it has among its `constants`.
  bool ends_in_clamp = false;  ///< A float result goes through its member `clamp` last.
  /// It has the inputs of ops/filter_plan.hpp, and the members `geometry`, `clamp` and `stated_scaling`.
  bool is_filter = false;

  constexpr bool adds_up() const { return sums || multiplies; }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/plan.hpp ====
// Uses: lapwing/backends/backend.hpp lapwing/core/image.hpp lapwing/core/storage.hpp lapwing/ops/traits.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_plan_hpp
#define lapwing_3231ddd7_lapwing_ops_plan_hpp
namespace lapwing_3231ddd7 {
// What a plan is: an operator bound to one set of shapes, as a literal type that allocates nothing. Its members are
//
//   Work work() const                                 how it can be cut up, and what it costs
//   void run(backend, tensors, slice) const           computes one slice; slices may overlap in time
//   void fields(visit) const                          `visit(a, b, ...)`, where `Plan{a, b, ...}` is the plan again
//
// and optionally
//
//   KernelName kernel(backend) const                  for a profile; otherwise "copy" or "scalar"
//   Range reads(Range pixels) const                   the first input's pixels under some of the output's
//   Violation check(tensors) const                    looks at the values, once, before the slices
//
// In a plan of one unit, `run` may return a `Violation` too. A plan without `fields` cannot be exported.

namespace lapwing::detail {

/// Where a plan finds an operand.
struct Binding {
  std::byte* const* slot = nullptr;  ///< Holds the tensor's address. Null if only a band of it ever exists.
  Index offset = 0;                  ///< From that address, or else within the worker's band memory.
  Index pixel_bytes = 0;             ///< From one pixel to the next.
  Index first_pixel = 0;             ///< The one that lies at the slot's address.
};

/// The operands of one run. All is inlined, so that an exported model's constant addresses stay constants.
struct Tensors {
  const Binding* inputs = nullptr;
  const Binding* outputs = nullptr;  ///< They follow the inputs.
  std::byte* bands = nullptr;
  Index first_band_pixel = 0;

  /// With `std::uint8_t`, the bytes of a tensor of any type.
  template <Element T>
  [[gnu::always_inline]] Pixels<const T> in(Index index = 0) const {
    return pixels<const T>(inputs[index]);
  }

  template <Element T>
  [[gnu::always_inline]] Pixels<T> out(Index index = 0) const {
    return pixels<T>(outputs[index]);
  }

  /// A whole, dense operand: for a plan that is not pixelwise in it. Null if it is absent.
  template <std::semiregular T = std::byte>
  [[gnu::always_inline]] const T* input(Index index = 0) const {
    return state<T>(index);
  }

  template <std::semiregular T = std::byte>
  [[gnu::always_inline]] T* output(Index index = 0) const {
    return static_cast<T*>(static_cast<void*>(*outputs[index].slot + outputs[index].offset));
  }

  /// An input to write to.
  template <std::semiregular T = std::byte>
  [[gnu::always_inline]] T* state(Index index) const {
    if (index >= outputs - inputs || inputs[index].slot == nullptr) return nullptr;
    return static_cast<T*>(static_cast<void*>(*inputs[index].slot + inputs[index].offset));
  }

 private:
  template <Element T>
  [[gnu::always_inline]] Pixels<T> pixels(const Binding& binding) const {
    const bool is_whole = binding.slot != nullptr;
    void* data = (is_whole ? *binding.slot : bands) + binding.offset;
    return {static_cast<T*>(data), static_cast<Index>(to_size(binding.pixel_bytes) / sizeof(T)),
            is_whole ? binding.first_pixel : first_band_pixel};
  }
};

/// What a plan tells the planner.
struct Work {
  Workload load = {};
  /// Not 0 if unit u of the workload is the output's pixels from `u * pixels_per_unit`, and so can be chained.
  /// Such a plan must honour its output's pixel stride.
  Index pixels_per_unit = 0;
  /// To write some pixels, the plan reads just the same pixels of these inputs, and honours their strides.
  InputSet pixelwise_inputs = 0;
  /// The output has the first input's bytes, so the plan can be left out if they share their memory.
  bool is_view = false;
  /// Each output pixel is the inputs' pixels side by side. An input that is already in its place is left there.
  bool joins_channels = false;
  std::int64_t macs = 0;
};

/// For `Workload::cost`, which need not tell long jobs apart.
constexpr Index cost_of(std::int64_t multiply_adds) {
  return static_cast<Index>(smaller<std::int64_t>(multiply_adds, INT32_MAX));
}

/// For a plan whose units are pixels, each computed from the same pixel of the first input.
constexpr Work pixelwise_work(Index pixels, Index channels, Index cost_per_element) {
  return {.load = {.units = pixels,
                   .granule = ceil_div(buffer_alignment, larger<Index>(1, channels)),
                   .cost = pixels * channels * cost_per_element},
          .pixels_per_unit = 1,
          .pixelwise_inputs = input_set(0)};
}

/// How a profile names a kernel. Both strings outlive the plan.
struct KernelName {
  const char* provider = "";  ///< An instruction set, a backend, "scalar" or "copy".
  const char* method = nullptr;
};

template <class Job, Backend B>
KernelName kernel_for(const B& backend, const char* method = nullptr) {
  return {backend.template provider<Job>(), method};
}

/// A rule that the values of a run have broken. An exported model does not ask, and gets some result.
struct Violation {
  const char* rule = nullptr;              ///< Null if there is none.
  std::optional<std::int64_t> value = {};  ///< The one that broke it.
  bool is_unpredictable = false;           ///< The model's format allows such values, and defines no result for them.
  std::optional<Index> extent = {};        ///< Of the axis that the value, an index, has missed.

  constexpr explicit operator bool() const { return rule != nullptr; }
};

// Among a plan's fields can be numbers, enumerations, arrays, the small structs of core/ and kernels/, anything that
// has `fields` itself, a pointer to what `prepare` gave, the span of `Specs::notes`, and these.

/// Stands for a pointer to constant bytes. In a plan, that pointer must be a `const void*`.
struct Stored {
  const void* data = nullptr;
  Index bytes = 0;
};

/// Stands for the size that kernels were chosen for. Weights that were packed for another serve as well.
struct TunedFor {
  Extent2d size = {};
};

template <class V>
concept FieldVisitor = std::invocable<V&, Stored, Index>;

template <class P>
concept PlanType = std::is_trivially_copyable_v<P> && requires(const P& plan) {
  { plan.work() } -> std::same_as<Work>;
};

/// Runs one slice. Returns what that says of the values, if anything.
template <PlanType Plan, Backend B>
[[gnu::always_inline]] inline Violation run_slice(const Plan& plan, const B& backend, const Tensors& tensors,
                                                  const Slice& slice) {
  if constexpr (std::is_void_v<decltype(plan.run(backend, tensors, slice))>) {
    plan.run(backend, tensors, slice);
    return {};
  } else {
    return plan.run(backend, tensors, slice);
  }
}

/// An operand that lies at a known address, outside any graph. By default it is absent.
class DirectOperand {
 public:
  DirectOperand() = default;

  template <Element T>
  [[gnu::always_inline]] DirectOperand(const Pixels<T>& pixels)  // NOLINT(*-explicit-*): pixels are an operand
      : data_(static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(pixels.data)))),
        pixel_bytes_(pixels.stride * static_cast<Index>(sizeof(T))),
        first_pixel_(pixels.first) {}

  /// It refers to this object.
  [[gnu::always_inline]] Binding binding() const { return {&data_, 0, pixel_bytes_, first_pixel_}; }

 private:
  std::byte* data_ = nullptr;
  Index pixel_bytes_ = 0;
  Index first_pixel_ = 0;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/specs.hpp ====
// Uses: lapwing/core/quantization.hpp lapwing/core/shape.hpp lapwing/core/storage.hpp lapwing/kernels/target.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_specs_hpp
#define lapwing_3231ddd7_lapwing_ops_specs_hpp
namespace lapwing_3231ddd7 {
// What an operator sees of its operands before a run, whether they are typed tensors or the values of a graph.

namespace lapwing::detail {

/// One operand. It borrows all that it points to, which outlives the plans that are made from it.
struct Spec {
  ElementType type = ElementType::float32;
  Shape shape = {};
  Quantization quantization = {};
  bool has_scale = false;
  Index scale_axis = 0;   ///< If it has a scale for each channel.
  Index scale_block = 0;  ///< If not 0, it has a scale for each run of so many elements along that axis.
  std::span<const std::int32_t> zero_points = {};  ///< One for each scale; empty for a typed tensor.
  const void* constant = nullptr;                  ///< The elements, if they are known.
  const Index* listed = nullptr;                   ///< In place of `constant`, for a list that is read at compile time.
  Index pixel_stride = 0;                          ///< Of a typed view, in elements; 0 if its pixels touch.
  bool is_present = true;
  bool may_vary = false;  ///< It can be bound to other shapes later, so nothing should be tuned to this one.

  constexpr Index bytes() const { return bytes_for(type, shape.count()); }
  constexpr Index pixel_bytes() const { return shape.channels() * element_bytes(type); }
  constexpr bool is_per_channel() const { return !quantization.channel_scales.empty(); }
  constexpr bool holds(ElementType wanted, Index count) const { return type == wanted && shape.count() == count; }
};

/// The contents of a list of extents, axes or amounts.
class IntegerList {
 public:
  static constexpr Index longest = 2 * max_rank;

  /// Requires at most `longest` known integers.
  constexpr explicit IntegerList(const Spec& list) : size_(list.shape.count()) {
    for (Index i = 0; i < size_; ++i) {
      // Under UBSan, GCC cannot compare the address of a constant with null at compile time.
      if (list.constant == nullptr) {
        items_[i] = list.listed[i];
      } else if (list.type == ElementType::int32) {
        items_[i] = as<std::int32_t>(list.constant)[i];
      } else {
        items_[i] = static_cast<Index>(as<std::int64_t>(list.constant)[i]);
      }
    }
  }

  constexpr Index size() const { return size_; }
  constexpr Index operator[](Index index) const { return items_[index]; }
  constexpr const Index* begin() const { return items_; }
  constexpr const Index* end() const { return items_ + size_; }

  /// One for each axis.
  constexpr Result<Shape> as_shape() const {
    if (size_ > max_rank) return Error{ErrorKind::limit, "the rank exceeds the limit of 8"};
    Shape shape;
    for (const Index item : *this) shape.push_back(item);
    return shape;
  }

 private:
  Index items_[longest] = {};
  Index size_;
};

/// All operands of one use of an operator. `infer` sees no output's shape.
struct Specs {
  std::span<const Spec> inputs = {};
  std::span<const Spec> outputs = {};

  // For `prepare` and `bind`.
  Target target = {};
  Rounding rounding = Rounding::tflm;

  // For `bind`. A plan may point to both.
  const std::byte* packed = nullptr;  ///< What has been packed from `weights`.
  std::span<Index> notes = {};        ///< Room for one number about each input.

  constexpr Index input_count() const { return static_cast<Index>(inputs.size()); }
  constexpr Index output_count() const { return static_cast<Index>(outputs.size()); }
  constexpr bool has(Index index) const { return index < input_count() && in(index).is_present; }
  constexpr const Spec& in(Index index = 0) const { return inputs[to_size(index)]; }
  constexpr const Spec& out(Index index = 0) const { return outputs[to_size(index)]; }

  /// Null for an input that is absent or not constant.
  template <Element T>
  const T* constant(Index index) const {
    return has(index) ? as<T>(in(index).constant) : nullptr;
  }

  /// For an input among `Traits::lists`.
  constexpr IntegerList integers(Index index) const { return IntegerList{in(index)}; }
  constexpr Requantization requantization() const { return {in().quantization, out().quantization, rounding}; }
};

/// As `wrong_shape`, for any other operand that is not valid.
inline Error wrong_operand(const char* reason) { return {ErrorKind::invalid, reason}; }

/// For operands that are valid, but that Lapwing cannot take.
inline Error unsupported_operand(const char* reason) { return {ErrorKind::unsupported, reason}; }

/// Requires integers of up to 32 bits.
constexpr Result<> check_one_scale(const Spec& spec) {
  if (!spec.has_scale) return wrong_operand("a tensor of integers has no scale");
  if (spec.is_per_channel()) return unsupported_operand("activations with a scale per channel are unsupported");
  if (!is_valid_for<qi8>({spec.quantization.scale}))
    return wrong_operand("an activation's scale must be positive and finite");
  const std::int64_t half = std::int64_t{1} << (bits_of(spec.type) - 1);
  const std::int64_t middle = is_unsigned_integer(spec.type) && bits_of(spec.type) < 32 ? half : 0;
  if (spec.quantization.zero_point < middle - half || spec.quantization.zero_point >= middle + half)
    return wrong_operand("an activation's zero point is outside its type");
  return {};
}

constexpr Result<> check_all_inputs(const Specs& node, ElementType type) {
  for (const Spec& input : node.inputs) {
    if (input.is_present && input.type != type) return wrong_operand("all its inputs must have one type");
  }
  return {};
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/operator.hpp ====
// Uses: lapwing/ops/plan.hpp lapwing/ops/specs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_operator_hpp
#define lapwing_3231ddd7_lapwing_ops_operator_hpp
namespace lapwing_3231ddd7 {
// What an operator is: one struct of attributes in `ops::`, which typed layers, graphs and the exporter all use.
// ops/layer_norm.hpp is a short example, and ops/list.hpp names them all.
//
//   static constexpr Traits traits                     what others may assume of it
//   Plan bind(const Specs&) const                      its plan for these shapes; see ops/plan.hpp
//
// Its other members are optional. None allocates, and they are called in this order.
//
//   const char* name() const                           in place of the traits' name
//   void adjust(Traits&) const                         for traits that depend on attributes
//   using Types = TypeList<...>                        what it takes; `prepare` and `bind` may be templates on these
//   ElementType output_type(const Specs&[, output])    by default the first input's
//   Result<Shape> infer(const Specs&[, output])        by default the first input's, or the broadcast if elementwise
//   Result<> check(const Specs&)                       whatever else it asks of its operands
//   Prepared prepare(const Specs&)                     tables and layouts, which serve all shapes
//   Weights weights(const Specs&, const Prepared&)     what `prepared.pack(weights, bytes)` makes `packed_bytes()` of
//   bool suits(const Specs&, const Prepared&)          false if, after all, it must be prepared again
//
// With `prepare`, `bind` takes its result as a second argument, and the plan may point into that. `prepare` runs once,
// while `infer` and `bind` run for each new shape. Neither `prepare` nor `bind` is called if all outputs are empty.

namespace lapwing::detail {

template <class Op>
concept OperatorType = std::same_as<decltype(Op::traits), const Traits> && std::is_trivially_copyable_v<Op>;

/// The cases of an operator, of which the first that fits is taken. An element type fits if the first input has it.
/// Any other case says so itself, by `static constexpr bool fits([const Op&, ]const Specs&)`, and looks at no shape.
template <class... Cases>
struct TypeList {};

struct AnyType {
  static constexpr bool fits(const Specs& /*node*/) { return true; }
};

/// The first input and the output have these types.
template <Element In, Element Out>
struct FromTo {
  using Input = In;
  using Output = Out;

  static constexpr bool fits(const Specs& node) {
    return node.in().type == element_type_of<In> && node.out().type == element_type_of<Out>;
  }
};

using NumericTypes = TypeList<float, qi8, qu8>;

template <class Case, OperatorType Op>
constexpr bool case_fits([[maybe_unused]] const Op& op, const Specs& node) {
  if constexpr (Element<Case>) {
    return node.in().type == element_type_of<Case>;
  } else if constexpr (requires { Case::fits(op, node); }) {
    return Case::fits(op, node);
  } else {
    return Case::fits(node);
  }
}

template <OperatorType Op>
constexpr auto cases_of() {
  if constexpr (requires { typename Op::Types; }) {
    return typename Op::Types{};
  } else {
    return TypeList<AnyType>{};
  }
}

template <Index Position, class First, class... Rest>
constexpr auto case_at(TypeList<First, Rest...> /*cases*/) {
  if constexpr (Position == 0) {
    return std::type_identity<First>{};
  } else {
    return case_at<Position - 1>(TypeList<Rest...>{});
  }
}

template <OperatorType Op, Index Position>
using CaseOf = typename decltype(case_at<Position>(cases_of<Op>()))::type;

template <OperatorType Op>
constexpr Traits operator_traits(const Op& op) {
  Traits traits = Op::traits;
  if constexpr (requires { op.name(); }) traits.name = op.name();
  if constexpr (requires { op.adjust(traits); }) op.adjust(traits);
  return traits;
}

/// The shape that two broadcast to, as in NumPy.
lapwing_3231ddd7_ISA_TAG constexpr Result<Shape> broadcast(const Shape& a, const Shape& b) {
  Shape result = a.extended_to(b.rank());
  const Shape other = b.extended_to(a.rank());
  for (Index axis = 0; axis < result.rank(); ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    if (other[axis] != result[axis] && other[axis] != 1)
      return wrong_shape("the operands' extents must be equal or 1 along each axis");
  }
  return result;
}

lapwing_3231ddd7_ISA_TAG constexpr Result<Shape> broadcast_inputs(const Specs& node) {
  Result<Shape> shape = node.in().shape;
  for (Index input = 1; shape && input < node.input_count(); ++input) {
    if (node.has(input)) shape = broadcast(*shape, node.in(input).shape);
  }
  return shape;
}

// Each of these calls one member of an operator, or stands in for one that it lacks.

template <OperatorType Op>
constexpr ElementType output_type_of(const Op& op, const Specs& node, [[maybe_unused]] Index output) {
  if constexpr (requires { op.output_type(node, output); }) {
    return op.output_type(node, output);
  } else if constexpr (requires { op.output_type(node); }) {
    return op.output_type(node);
  } else {
    return node.in().type;
  }
}

template <OperatorType Op>
constexpr Result<Shape> output_shape_of(const Op& op, const Specs& node, [[maybe_unused]] Index output) {
  if constexpr (requires { op.infer(node, output); }) {
    return op.infer(node, output);
  } else if constexpr (requires { op.infer(node); }) {
    return op.infer(node);
  } else if constexpr (Op::traits.is_elementwise) {
    return broadcast_inputs(node);
  } else {
    return node.in().shape;
  }
}

template <OperatorType Op>
constexpr Result<> check_operands(const Op& op, const Specs& node) {
  if constexpr (requires { op.check(node); }) {
    return op.check(node);
  } else {
    return {};
  }
}

struct NothingPrepared {};

template <class Case, OperatorType Op>
constexpr auto prepare_case(const Op& op, const Specs& node) {
  if constexpr (requires { op.template prepare<Case>(node); }) {
    return op.template prepare<Case>(node);
  } else if constexpr (requires { op.prepare(node); }) {
    return op.prepare(node);
  } else {
    return NothingPrepared{};
  }
}

template <OperatorType Op, class Case>
using PreparedFor = decltype(prepare_case<Case>(std::declval<const Op&>(), Specs{}));

template <class Case, OperatorType Op, class Prepared>
constexpr PlanType auto bind_case(const Op& op, const Specs& node, [[maybe_unused]] const Prepared& prepared) {
  if constexpr (requires { op.template bind<Case>(node, prepared); }) {
    return op.template bind<Case>(node, prepared);
  } else if constexpr (requires { op.bind(node, prepared); }) {
    return op.bind(node, prepared);
  } else if constexpr (requires { op.template bind<Case>(node); }) {
    return op.template bind<Case>(node);
  } else {
    return op.bind(node);
  }
}

template <OperatorType Op, class Case>
using PlanFor = decltype(bind_case<Case>(std::declval<const Op&>(), Specs{}, std::declval<PreparedFor<Op, Case>>()));

template <class Op, class Case>
concept HasWeights = requires(const Op& op, const Specs& node, const PreparedFor<Op, Case>& prepared) {
  op.weights(node, prepared);
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/firmware/run_plan.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_firmware_run_plan_hpp
#define lapwing_3231ddd7_lapwing_firmware_run_plan_hpp
namespace lapwing_3231ddd7 {
// How an exported model spells its plans, and runs them.

namespace lapwing::detail {

/// The plan of one case of an operator, and what that case prepares.
template <OperatorType Op, Index Case = 0>
using PlanOf = PlanFor<Op, CaseOf<Op, Case>>;

template <OperatorType Op, Index Case = 0>
using PreparedOf = PreparedFor<Op, CaseOf<Op, Case>>;

/// An enumerator, by its number.
struct Choice {
  int number;

  template <class E>
  requires std::is_enum_v<E>
  constexpr operator E() const { return static_cast<E>(number); }  // NOLINT(*-explicit-*)
};

/// An array of words, as a pointer to the elements that it holds.
struct ElementsOf {
  const void* words;

  template <std::semiregular T>
  operator const T*() const {  // NOLINT(*-explicit-*)
    return as<T>(words);
  }
};

/// For a plan whose units are several pixels each.
constexpr Range units_among(Range pixels, Index pixels_per_unit) {
  return {pixels.begin / pixels_per_unit, pixels.end / pixels_per_unit};
}

/// Computes some units of `output`. A board does not ask whether its values break a rule.
template <PlanType Plan, Backend B, std::same_as<DirectOperand>... Inputs>
[[gnu::always_inline]] inline void run_direct(const Plan& plan, const B& backend, const Slice& slice,
                                              const DirectOperand& output, const Inputs&... inputs) {
  const Binding bindings[] = {inputs.binding()..., output.binding()};
  (void)run_slice(plan, backend, {bindings, bindings + sizeof...(Inputs)}, slice);
}

/// Each operand is its `Pixels`, or `absent`.
template <PlanType Plan, Backend B, Element Out, std::convertible_to<DirectOperand>... Inputs>
[[gnu::always_inline]] inline void run_plan(const Plan& plan, const B& backend, Range units, std::byte* scratch,
                                            const Pixels<Out>& output, const Inputs&... inputs) {
  if (!units.empty()) run_direct(plan, backend, {units, scratch}, output, DirectOperand{inputs}...);
}

/// For a plan with several outputs.
template <PlanType Plan, Backend B, std::size_t Outputs, std::convertible_to<DirectOperand>... Inputs>
void run_plan(const Plan& plan, const B& backend, Range units, std::byte* scratch,
              const DirectOperand (&outputs)[Outputs], const Inputs&... inputs) {
  constexpr std::size_t count = sizeof...(Inputs);
  const DirectOperand given[] = {DirectOperand{inputs}...};
  Binding bindings[count + Outputs];
  for (std::size_t index = 0; index < count + Outputs; ++index)
    bindings[index] = (index < count ? given[index] : outputs[index - count]).binding();
  (void)run_slice(plan, backend, {bindings, bindings + count}, {units, scratch});
}

inline constexpr DirectOperand absent;

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/product/kernel.hpp ====
// Uses: lapwing/kernels/filter.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_kernel_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_kernel_hpp
namespace lapwing_3231ddd7 {
// What a product kernel says of itself, and the lists that backends keep them in.
//
// A kernel is a struct with a `ProductKernel` named `kernel`, and a static `run` for each job that it takes. Its line
// in a list is all that it needs to be chosen, compiled, tested and timed. If it has a static `enter()`, that is called
// before `run`, on the same thread, to set up any state of the processor.

namespace lapwing::detail {
inline namespace lapwing_3231ddd7_ISA {

constexpr bool takes_any_shape(const FilterShape& /*shape*/) { return true; }

/// For a kernel that has no rival.
constexpr double same_cost(const FilterLayout& /*layout*/, Extent2d /*output*/, Range /*columns*/) { return 0; }

}  // namespace lapwing_3231ddd7_ISA

struct ProductKernel {
  char name[36] = {};  ///< Such as `f32_6x64_avx512`; `named` writes it.
  ProductTypes types = {};
  bool depthwise = false;
  Index rows = 1;  ///< Of its tile: the outputs that it computes together.
  Index columns = 1;
  PackFormat format = {};
  /// Any condition beyond the members above.
  bool (*takes)(const FilterShape& shape) = takes_any_shape;
  /// The estimated time for some columns of an output, in issue slots of a vector multiply-add.
  double (*cost)(const FilterLayout& layout, Extent2d output, Range columns) = same_cost;
};

/// Some places in a list of kernels.
struct KernelPlaces {
  std::uint64_t words[4] = {};

  static constexpr KernelPlaces all() {
    return {{~std::uint64_t{0}, ~std::uint64_t{0}, ~std::uint64_t{0}, ~std::uint64_t{0}}};
  }

  constexpr bool has(std::size_t place) const { return (words[place / 64] >> place % 64 & 1) != 0; }
  constexpr void add(std::size_t place) { words[place / 64] |= std::uint64_t{1} << place % 64; }
  constexpr void add(const KernelChoice& choice) {
    add(choice.main);
    add(choice.last);
    for (const std::uint8_t place : choice.leftover) add(place);
  }
};

inline namespace lapwing_3231ddd7_ISA {

/// Names a kernel by its types, its `variant` if it has one, its tile and its instruction set.
constexpr ProductKernel named(ProductKernel kernel, const char* variant, const char* isa) {
  Index length = 0;
  const auto add_text = [&](const char* text) {
    while (*text != 0) kernel.name[length++] = *text++;
  };
  const auto add_type = [&](ElementType type) {
    const char* full = name_of(type);
    for (Index at = 0; full[at] != 0; ++at) {
      const bool is_initial = at == 0 || (at == 1 && full[0] == 'b');
      if (is_initial || (full[at] >= '0' && full[at] <= '9')) kernel.name[length++] = full[at];
    }
    add_text("_");
  };
  const auto add_number = [&](Index number) {
    for (Index unit = 100; unit > 0; unit /= 10) {
      if (number >= unit) kernel.name[length++] = static_cast<char>('0' + number / unit % 10);
    }
  };
  add_type(kernel.types.input);
  if (kernel.types.weights != kernel.types.input) add_type(kernel.types.weights);
  add_text(variant);
  if (*variant != 0) add_text("_");
  add_number(kernel.rows);
  add_text("x");
  add_number(kernel.columns);
  add_text("_");
  add_text(isa);
  kernel.name[length] = 0;
  return kernel;
}

template <class K>
concept ListedKernel = std::same_as<decltype(K::kernel), const ProductKernel>;

/// For a kernel's `run`: a job's elements are among the kernel's types.
template <class T, ProductTypes Types>
concept MultipliedAs = Multiplicand<T> && product_types<T>
== Types;

template <ListedKernel... Kernels>
struct KernelList {
  static constexpr std::size_t size = sizeof...(Kernels);
  static_assert(size < 256, "a byte holds a place");

  template <class... More>
  KernelList<Kernels..., More...> operator+(KernelList<More...> more) const;
};

template <class... Lists>
using JoinedKernels = decltype((KernelList<>{} + ... + Lists{}));

template <bool Condition, class... Kernels>
using KernelsIf = std::conditional_t<Condition, KernelList<Kernels...>, KernelList<>>;

template <class Entry, std::size_t Size>
struct ListTable {
  Entry entries[Size];
};

/// `make(kernel's type, place)` for each kernel of a list. Both arguments are types, and so are constants.
template <class Entry, class... Kernels, class Make>
constexpr ListTable<Entry, sizeof...(Kernels)> table_for_list(KernelList<Kernels...> /*list*/, const Make& make) {
  return [&]<std::size_t... Places>(std::index_sequence<Places...>) {
    return ListTable<Entry, sizeof...(Kernels)>{
        {make(std::type_identity<Kernels>{}, std::integral_constant<std::size_t, Places>{})...}};
  }
  (std::index_sequence_for<Kernels...>{});
}

template <class... Kernels>
constexpr ListTable<ProductKernel, sizeof...(Kernels)> descriptors_in(KernelList<Kernels...> /*list*/) {
  return {{Kernels::kernel...}};
}

template <class List>
inline constexpr ListTable<ProductKernel, List::size> descriptors = descriptors_in(List{});

/// The same target with these kernels. Planning for it compiles none of them.
template <class List>
constexpr Target with_products(Target target) {
  target.product_count = List::size;
  target.products = descriptors<List>.entries;
  return target;
}

/// In place of `run`, a kernel that passes parts of its job on to others has `run_among`, and is told which there are.
template <class K, class Job, class Compiled>
concept RunsWithOthers = requires(const Job& job) {
  K::template run_among<Compiled>(job);
};

template <class K, class Job>
concept RunsAlone = requires(const Job& job) {
  K::run(job);
};

/// The code of those kernels of a list that are `Wanted`.
template <class Listed, KernelPlaces Wanted = KernelPlaces::all()>
class CompiledKernels {
  template <class Job, class... Kernels>
  static constexpr int count_in(KernelList<Kernels...> /*list*/) {
    return (0 + ... + (RunsAlone<Kernels, Job> || RunsWithOthers<Kernels, Job, CompiledKernels>));
  }

 public:
  using List = Listed;
  static constexpr KernelPlaces wanted = Wanted;

  template <class Job>
  static constexpr bool takes = count_in<Job>(List{}) > 0;

  /// Requires a filter that was packed for a target with this list.
  template <class Job>
  static void run(const Job& job) {
    if constexpr (count_in<Job>(List{}) == 1) {
      run_the_only_one(job, List{}, std::make_index_sequence<List::size>{});
    } else {
      static constexpr auto runners = table_for_list<Runner<Job>>(
          List{}, []<class K>(std::type_identity<K>, auto place) { return runner<K, Wanted.has(place.value), Job>(); });
      runners.entries[job.filter.layout->kernels.main](job);
    }
  }

 private:
  template <class Job>
  using Runner = void (*)(const Job&);

  template <class K, bool IsWanted, class Job>
  static constexpr Runner<Job> runner() {
    if constexpr (!IsWanted || !(RunsAlone<K, Job> || RunsWithOthers<K, Job, CompiledKernels>)) {
      return nullptr;
    } else if constexpr (RunsAlone<K, Job> || requires { K::enter(); }) {
      return run_one<K, IsWanted, Job>;
    } else {
      return K::template run_among<CompiledKernels>;
    }
  }

  template <class K, bool IsWanted, class Job>
  [[gnu::always_inline]] static void run_one([[maybe_unused]] const Job& job) {
    if constexpr (IsWanted && (RunsAlone<K, Job> || RunsWithOthers<K, Job, CompiledKernels>)) {
      if constexpr (requires { K::enter(); }) K::enter();
      if constexpr (RunsAlone<K, Job>) {
        K::run(job);
      } else {
        K::template run_among<CompiledKernels>(job);
      }
    }
  }

  /// A board needs no table.
  template <class Job, class... Kernels, std::size_t... Places>
  [[gnu::always_inline]] static void run_the_only_one(const Job& job, KernelList<Kernels...> /*list*/,
                                                      std::index_sequence<Places...> /*places*/) {
    (run_one<Kernels, Wanted.has(Places), Job>(job), ...);
  }
};

}  // namespace lapwing_3231ddd7_ISA
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/product/column.hpp ====
// Uses: lapwing/kernels/filter.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_column_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_column_hpp
namespace lapwing_3231ddd7 {
// What the packers read a filter's weights through.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Weights may lie in a file, at any address.
template <Numeric T>
T unaligned(const T* from) {
  T element;
  std::memcpy(&element, static_cast<const void*>(from), sizeof element);
  return element;
}

/// What one column of a filter is made from.
template <Multiplicand T>
struct FilterColumn {
  /// The weight of tap (y, x) and channel c is `weights[y * row_stride + x * tap_stride + c * channel_stride]`.
  const WeightOf<T>* weights = nullptr;
  Index row_stride = 0;
  Index tap_stride = 0;
  Index channel_stride = 1;
  /// Taps outside these ranges weigh zero, and `weights` is the first one inside.
  Range rows = {};
  Range taps = {};
  Accumulator<T> bias = 0;
  double scale = 1;  ///< Quantised: from accumulator to output level. Float: the slope, if there are slopes.
  float factor = 1;  ///< Of float weights.

  bool has_tap(Index y, Index x) const { return y >= rows.begin && y < rows.end && x >= taps.begin && x < taps.end; }
  const WeightOf<T>* tap_at(Index y, Index x) const {
    return weights + (y - rows.begin) * row_stride + (x - taps.begin) * tap_stride;
  }
};

/// A borrowed `FilterColumn<T>(Index column)`, so that a packer is compiled once for all operators.
template <Multiplicand T>
class ColumnSource {
 public:
  template <std::invocable<Index> Function>
  ColumnSource(const Function& function)  // NOLINT(*-explicit-*): a lambda is a source
      : function_(&function), call_([](const void* erased, Index column) -> FilterColumn<T> {
          return (*static_cast<const Function*>(erased))(column);
        }) {}

  FilterColumn<T> operator()(Index column) const { return call_(function_, column); }

 private:
  const void* function_;
  FilterColumn<T> (*call_)(const void*, Index);
};

/// A filter to be packed.
template <Multiplicand T>
struct Packing {
  const FilterLayout& layout;
  FilterHeader header;  ///< With the zero points as the tensors state them.
  ColumnSource<T> column_at;
  std::byte* packed;  ///< Has `layout.packed_bytes()` bytes.
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/split_scale.hpp ====
// Uses: lapwing/core/isa.hpp lapwing/core/rounding.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_split_scale_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_split_scale_hpp
namespace lapwing_3231ddd7 {
// A fixed-point multiplier as two floats. Where multiply-adds can round down, as on AVX2 and AVX-512, two of them give
// the integer arithmetic's result in a third of its instructions.
//
// With a right shift s, that result is floor(sum * (high + low) + 1/2 ± 2^(-1-s)), where the sign is the sum's. The
// product with `high` is a multiple of 2^-24. The rest stays below 1, so a float rounds it down to a multiple of 2^-24
// or of something finer, which cannot move the floor.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

struct SplitScale {
  float high = 0;  ///< The multiplier, cut to a multiple of 2^-24. Its leading bit is 2^(-1-s).
  float low = 0;

  static constexpr std::int64_t largest_exact_sum = (1 << 23) - (1 << 10);

  /// Whether it is below one half, and `low` has no more bits than a float.
  static constexpr bool can_hold(FixedMultiplier multiplier) {
    return multiplier.exponent < 0 && multiplier.exponent >= -17;
  }

  /// Whether greater sums saturate a byte anyway.
  static constexpr bool suits_any_sum(FixedMultiplier multiplier) { return multiplier.exponent >= -13; }

  /// Requires `can_hold`, or a multiplier of zero.
  static constexpr SplitScale from(FixedMultiplier multiplier) {
    const auto unit = std::bit_cast<float>((127 + multiplier.exponent - 31) << 23);
    const std::int32_t low_bits = multiplier.mantissa % (1 << (7 - multiplier.exponent));
    return {static_cast<float>(multiplier.mantissa - low_bits) * unit, static_cast<float>(low_bits) * unit};
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/packer.hpp ====
// Uses: lapwing/kernels/product/column.hpp lapwing/kernels/product/split_scale.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_packer_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_packer_hpp
namespace lapwing_3231ddd7 {
// What all formats share in packing: the header, the tables of each column's bias and scale, and the levels that
// weights are stored as. It is portable, so a host packs for any board.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Where a format departs from the usual.
struct PackRules {
  bool keeps_levels = false;     ///< Byte weights keep their own sign, and are not all made int8.
  bool words_by_column = false;  ///< A column's three words lie together, and not in three tables.
  /// The form in which a `Scaling::fixed_point` multiplier is stored.
  FixedMultiplier (*stored_form)(const Target&, FixedMultiplier) = [](const Target&, FixedMultiplier plain) {
    return plain;
  };
};

/// For a kernel that multiplies the input's unsigned bytes, and not their distances from its zero point. `weight_sum`
/// is that of the column's distances from theirs.
template <Quantized T>
std::int32_t bias_for_unsigned_inputs(const Packing<T>& packing, std::int32_t bias, std::int64_t weight_sum) {
  return static_cast<std::int32_t>(bias - weight_sum * (packing.header.input_zero_point - lowest_level<T>));
}

template <Numeric T>
class FilterPacker {
 public:
  using Weight = Accumulator<T>;

  explicit FilterPacker(const Packing<T>& packing, const PackRules& rules = {})
      : layout_(packing.layout),
        header_(packing.header),
        column_at_(packing.column_at),
        packed_(packing.packed),
        rules_(rules) {
    if (layout_.shape.output == ElementType::int32) header_.scaling = Scaling::none;
  }

  /// Zeroes all the bytes, and packs them. `put_weights(index, column)` puts a column's weights, and returns its bias.
  template <std::invocable<Index, const FilterColumn<T>&> PutWeights>
  void pack(const PutWeights& put_weights) {
    std::memset(packed_, 0, to_size(layout_.packed_bytes()));
    choose_scales();
    for (Index index = 0; index < layout_.shape.columns; ++index) {
      const FilterColumn<T> column = header_.splits_scales ? settled(column_at_(index)) : column_at_(index);
      put_words(index, put_weights(index, column), column.scale);
    }
    put_header();
  }

  /// Packs all that comes before float weights, for a format that writes those by itself.
  void pack_tables() {
    std::memset(packed_, 0, to_size(layout_.weights_offset()));
    choose_scales();
    for (Index index = 0; index < layout_.shape.columns; ++index) {
      const FilterColumn<T> column = column_at_(index);
      put_words(index, column.bias, column.scale);
    }
    put_header();
  }

  /// The stored weight that stands for zero.
  Weight zero() const { return static_cast<Weight>(header_.weight_zero_point - level_offset()); }

  Weight weight_at(const FilterColumn<T>& column, Index y, Index x, Index channel) const {
    if (!column.has_tap(y, x)) return zero();
    const T weight = unaligned(column.tap_at(y, x) + channel * column.channel_stride);
    if constexpr (Quantized<T>) {
      return level_of(weight) - level_offset();
    } else {
      return weight * column.factor;
    }
  }

  /// At a place along the whole depth: by tap, then by channel.
  Weight weight_at(const FilterColumn<T>& column, Index depth) const {
    const FilterShape& shape = layout_.shape;
    const Index tap = depth / shape.channels;
    return weight_at(column, tap / shape.window.taps.width, tap % shape.window.taps.width, depth % shape.channels);
  }

  void put_weight(Index index, Weight weight) {
    if (!Quantized<T> || layout_.weight_bytes == 4) {
      as<float>(weights())[index] = static_cast<float>(weight);
    } else if (layout_.weight_bytes == 2) {
      as<std::int16_t>(weights())[index] = static_cast<std::int16_t>(weight);
    } else {
      as<std::int8_t>(weights())[index] = static_cast<std::int8_t>(weight);
    }
  }

  std::byte* weights() const { return packed_ + layout_.weights_offset(); }

  /// Subtracted from each weight's level. Bytes cannot hold a level less its zero point, so their kernels correct.
  std::int32_t level_offset() const {
    if constexpr (Quantized<T>) {
      if (layout_.weight_bytes == 1) return rules_.keeps_levels ? 0 : lowest_level<T> + 128;
    }
    return header_.weight_zero_point;
  }

 private:
  bool has_multipliers() const {
    return header_.scaling == Scaling::fixed_point || header_.scaling == Scaling::rounded_once;
  }

  /// How far any input can move a quantised column's sum from its bias.
  std::int64_t reach(const FilterColumn<T>& column) const {
    std::int64_t total = 0;
    for (Index y = column.rows.begin; y < column.rows.end; ++y) {
      for (Index x = column.taps.begin; x < column.taps.end; ++x) {
        const T* weights = column.tap_at(y, x);
        for (Index channel = 0; channel < layout_.shape.channels; ++channel) {
          const std::int32_t weight = level_of(weights[channel * column.channel_stride]) - header_.weight_zero_point;
          total += larger(weight, -weight);
        }
      }
    }
    return 255 * total;
  }

  /// Converters give a dead channel a tiny scale and a huge bias. If no input can change its level, this takes away its
  /// weights, and gives that level a small sum instead.
  FilterColumn<T> settled(FilterColumn<T> column) const {
    if constexpr (Quantized<T>) {
      const FixedMultiplier multiplier = FixedMultiplier::from(column.scale);
      if (SplitScale::suits_any_sum(multiplier)) return column;
      const auto level_at = [&](std::int64_t sum) {
        const auto narrow = static_cast<std::int32_t>(sum);
        return header_.scaling == Scaling::fixed_point ? multiplier(narrow) : multiplier.rounding_once(narrow);
      };
      const std::int64_t moved = reach(column);
      const std::int64_t lowest = column.bias - moved;
      const std::int64_t highest = column.bias + moved;
      if (lowest < INT32_MIN || highest > INT32_MAX || level_at(lowest) != level_at(highest)) return column;
      column.rows = {};
      column.bias = 4 * level_at(lowest);
      column.scale = 0.25;
    }
    return column;
  }

  bool can_split(const FilterColumn<T>& column) const {
    const FixedMultiplier multiplier = FixedMultiplier::from(column.scale);
    if (multiplier.mantissa == 0) return true;
    if (!SplitScale::can_hold(multiplier)) return false;
    const auto bias = static_cast<std::int64_t>(column.bias);
    return SplitScale::suits_any_sum(multiplier) ||
           larger(bias, -bias) + reach(column) <= SplitScale::largest_exact_sum;
  }

  void choose_scales() {
    header_.shifts_right = true;
    if constexpr (Quantized<T>) {
      header_.splits_scales = layout_.target.lanes >= 8 && has_multipliers();
      for (Index column = 0; header_.splits_scales && column < layout_.shape.columns; ++column)
        header_.splits_scales = can_split(settled(column_at_(column)));
    }
  }

  void put_header() {
    FilterHeader stored = header_;
    stored.weight_zero_point -= level_offset();
    std::memcpy(packed_, &stored, sizeof stored);
  }

  template <std::semiregular Word>
  void put_word(Index table, Index column, Word word) {
    static_assert(sizeof word == 4);
    const Index index = rules_.words_by_column ? 3 * column + table : table * layout_.padded_columns + column;
    std::memcpy(packed_ + layout_.table_offset(0) + 4 * index, &word, sizeof word);
  }

  void put_words(Index column, Weight bias, double scale) {
    put_word(0, column, bias);
    if constexpr (Quantized<T>) {
      put_scale(column, scale);
    } else if (layout_.shape.has_slopes) {
      put_word(1, column, static_cast<float>(scale));
    }
  }

  void put_scale(Index column, double scale) {
    if (header_.scaling == Scaling::float32 || header_.scaling == Scaling::float64)
      header_.shifts_right = header_.shifts_right && scale < 0.5;
    if (header_.splits_scales) {
      const SplitScale split = SplitScale::from(FixedMultiplier::from(scale));
      put_word(1, column, split.high);
      put_word(2, column, split.low);
    } else if (has_multipliers()) {
      FixedMultiplier multiplier = FixedMultiplier::from(scale);
      if (multiplier.mantissa == 0) multiplier.exponent = -1;
      header_.shifts_right = header_.shifts_right && multiplier.exponent < 0;
      if (header_.scaling == Scaling::fixed_point) multiplier = rules_.stored_form(layout_.target, multiplier);
      put_word(1, column, multiplier.mantissa);
      put_word(2, column, multiplier.exponent);
    } else if (header_.scaling == Scaling::float32) {
      put_word(1, column, static_cast<float>(scale));
    } else {
      const auto bits = std::bit_cast<std::uint64_t>(scale);
      put_word(1, column, static_cast<std::uint32_t>(bits));
      put_word(2, column, static_cast<std::uint32_t>(bits >> 32));
    }
  }

  const FilterLayout& layout_;
  FilterHeader header_;
  ColumnSource<T> column_at_;
  std::byte* packed_;
  PackRules rules_;
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/simd/float_pack.hpp ====
// Uses: lapwing/kernels/product/packer.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_simd_float_pack_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_simd_float_pack_hpp
namespace lapwing_3231ddd7 {
// Packs float weights whose columns lie side by side in vectors, a whole panel at a time. That is most of the time that
// a large model takes to prepare, and in a product of two activations it is paid in every run.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Winograd's G, for the points 0, 1, -1 and, if there are six, 2 and -2; then infinity.
struct WinogradWeights {
  double rows[6][3] = {};
  Index matrix;  ///< Packed weights from one point of the transformed patch to the next.

  explicit WinogradWeights(const FilterLayout& layout)
      : matrix(layout.padded_columns * layout.segment_words * layout.group) {
    constexpr double at[] = {0, 1, -1, 2, -2};
    // Integer kernels apply these divisors after their products.
    constexpr double divisors[2][5] = {{1, 2, 2}, {4, -6, -6, 24, 24}};
    const Index points = layout.points();
    const Index taps = layout.shape.window.taps.width;
    for (Index i = 0; i + 1 < points; ++i) {
      rows[i][0] = layout.shape.quantized() ? 1 : 1 / divisors[points / 6][i];
      for (Index tap = 1; tap < taps; ++tap) rows[i][tap] = rows[i][tap - 1] * at[i];
    }
    rows[points - 1][taps - 1] = 1;
  }
};

class PanelPacker {
 public:
  static constexpr Index widest = 64;

  /// Not inlined, so that only those who call it need its stack.
  [[gnu::noinline]] static void pack(const Packing<float>& packing) {
    const FilterLayout& layout = packing.layout;
    std::byte* packed = packing.packed;
    FilterPacker<float>{packing}.pack_tables();
    // Panels are written whole, and a gap after the last is shorter than the alignment.
    for (const Index end : {layout.multiplied_bytes(), layout.packed_bytes()})
      std::memset(packed + end - layout.alignment, 0, to_size(layout.alignment));
    PanelPacker packer{layout};
    for (Index first = 0; first < layout.padded_columns; first += layout.panel) {
      packer.width_ = smaller(layout.panel, layout.padded_columns - first);
      for (Index i = 0; i < packer.width_; ++i)
        packer.columns_[i] = first + i < layout.shape.columns ? packing.column_at(first + i) : FilterColumn<float>{};
      auto* to = as<float>(packed + layout.weights_offset() + first * layout.column_bytes);
      if (layout.patch > 1) {
        packer.pack_winograd(to, as<float>(packed + layout.multiplied_bytes()) + first * layout.shape.depth());
      } else {
        packer.pack_plain(to);
      }
    }
  }

 private:
  /// Every target has a multiple of four lanes.
  using Four [[gnu::vector_size(16)]] = float;

  explicit PanelPacker(const FilterLayout& layout) : layout_(layout) {}

  /// One tap's weights for some channels, as [channel][column]. A column that lacks the tap has zeros.
  void gather(Index y, Index x, Range channels, float* to) const {
    for (Index first = 0; first < width_; first += 16) {
      const Index count = smaller<Index>(16, width_ - first);
      const float zero = 0;
      const float* from[16];
      Index steps[16];
      float factors[16];
      bool is_row = true;
      for (Index i = 0; i < count; ++i) {
        const FilterColumn<float>& column = columns_[first + i];
        steps[i] = column.has_tap(y, x) ? column.channel_stride : 0;
        from[i] = column.has_tap(y, x) ? column.tap_at(y, x) : &zero;
        factors[i] = column.factor;
        is_row = is_row && (i == 0 || (from[i] == from[i - 1] + 1 && steps[i] == steps[0]));
      }
      for (Index channel = channels.begin; channel < channels.end; ++channel) {
        const auto at = [&](Index i) { return unaligned(from[i] + channel * steps[i]); };
        for (Index i = 0; i < count; i += 4) {
          const Four four = is_row ? load(from[i] + channel * steps[0]) : Four{at(i), at(i + 1), at(i + 2), at(i + 3)};
          store(to + (channel - channels.begin) * width_ + first + i, four * load(factors + i));
        }
      }
    }
  }

  static Four load(const void* from) {
    Four four;
    std::memcpy(&four, from, sizeof four);
    return four;
  }

  static void store(float* to, Four four) { std::memcpy(to, &four, sizeof four); }

  void pack_plain(float* to) const {
    const Extent2d taps = layout_.shape.window.taps;
    const Index channels = layout_.shape.channels;
    for (Index tap = 0; tap < taps.area(); ++tap)
      gather(tap / taps.width, tap % taps.width, {0, channels}, to + tap * channels * width_);
  }

  /// G g G^T, for as many channels at a time as stay in the first cache. `plain` gets g itself.
  void pack_winograd(float* to, float* plain) const {
    constexpr Index most = 8 * widest;
    const WinogradWeights transform{layout_};
    const Index taps = layout_.shape.window.taps.width;
    const Index points = layout_.points();
    float weights[3][3][most] = {};
    float halfway[3][most];
    for (Index first = 0; first < layout_.shape.channels; first += most / width_) {
      const Range channels{first, smaller(layout_.shape.channels, first + most / width_)};
      const auto combine = [count = channels.size() * width_](const double(&factors)[3], const float(&from)[3][most],
                                                              float* sums) {
        const float f[] = {static_cast<float>(factors[0]), static_cast<float>(factors[1]),
                           static_cast<float>(factors[2])};
        for (Index i = 0; i < count; i += 4)
          store(sums + i, f[0] * load(from[0] + i) + f[1] * load(from[1] + i) + f[2] * load(from[2] + i));
      };
      for (Index tap = 0; tap < taps * taps; ++tap) {
        float* gathered = weights[tap % taps][tap / taps];
        gather(tap / taps, tap % taps, channels, gathered);
        std::memcpy(plain + (tap * layout_.shape.channels + first) * width_, gathered,
                    to_size(channels.size() * width_) * sizeof(float));
      }
      for (Index i = 0; i < points; ++i) {
        for (Index x = 0; x < 3; ++x) combine(transform.rows[i], weights[x], halfway[x]);
        for (Index j = 0; j < points; ++j)
          combine(transform.rows[j], halfway, to + (i * points + j) * transform.matrix + first * width_);
      }
    }
  }

  const FilterLayout& layout_;
  Index width_ = 0;
  FilterColumn<float> columns_[widest];
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/simd/octet_format.hpp ====
// Uses: lapwing/kernels/product/kernel.hpp lapwing/kernels/product/packer.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_simd_octet_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_simd_octet_format_hpp
namespace lapwing_3231ddd7 {
// Small quantised weights as *octets*: eight bytes along the depth, which AVX2 multiplies in five instructions where
// four pairs of int16 take eight.
//
// Those instructions sum each half of an octet in 16 bits. Whatever the input is, that is exact if the half's positive
// weights add up to at most 127, and its negative ones to at least -128. The few weights that would break this are
// taken out, into a sparse *remainder* that is multiplied by itself.
//
// Whether that pays depends on the weights, and a format is chosen without them. So octets are no format of their own:
// they take the room of a filter's pairs, and its header says which of the two it holds. They lie as byte quads do, in
// panels of one vector. Then come the start of each vector of columns in the remainder, the end of the last, and the
// remainder.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Whether a target multiplies octets.
constexpr bool has_octets(const Target& target) { return target.dot == IntegerDot::pairs && target.lanes == 8; }

/// One weight of the remainder.
struct SpareWeight {
  std::int16_t weight;  ///< Its distance from the zero point.
  std::uint16_t place;  ///< In its segment.
  std::uint8_t segment;
  std::uint8_t skipped_rows;  ///< The rows of taps before it, if a row has several segments.
  std::uint16_t lane;
};

struct Octets {
  static constexpr Index lanes = 8;

  /// What the kernels see in place of a layout of pairs.
  static constexpr FilterLayout layout_of(FilterLayout layout) {
    layout.pads_panels = false;
    layout.panel = lanes;
    layout.group = 4;
    layout.weight_bytes = 1;
    layout.segment_words = 2 * ceil_div(layout.segment_length, 8);
    layout.column_bytes = 4 * layout.segment_words * runs_of(layout);
    layout.weight_columns = layout.padded_columns;
    return layout;
  }

  /// From the first weight.
  static constexpr Index starts_offset(const FilterLayout& octets) {
    return octets.padded_columns * octets.column_bytes;
  }
  static constexpr Index remainder_offset(const FilterLayout& octets) {
    return starts_offset(octets) + 4 * (octets.padded_columns / lanes + 1);
  }

  /// The largest remainder of a vector of columns with which octets are quicker than these pairs. Negative if none is.
  static constexpr Index affordable_remainder(const FilterLayout& pairs) {
    if (!has_octets(pairs.target) || !pairs.shape.quantized()) return -1;
    if (pairs.segment_length > UINT16_MAX || runs_of(pairs) > UINT8_MAX) return -1;
    // In tenths of a cycle, as measured on a Zen 3. The tile is smaller, and so has more to do besides.
    const Index pair = pairs.weight_bytes == 1 ? 7 : 6;
    const Index saved = runs_of(pairs) * (pair * pairs.segment_words - 17 * ceil_div(pairs.segment_length, 8)) - 10;
    return floor_div(saved, 12);
  }

  /// Pairs that are packed as bytes get some more columns, as room for the padding and the remainder of octets.
  static constexpr void make_room(FilterLayout& pairs) {
    if (pairs.weight_bytes != 1 || affordable_remainder(pairs) < 0) return;
    const Index bytes = starts_offset(layout_of(pairs));
    pairs.weight_columns = ceil_div(bytes + bytes / 20, pairs.column_bytes);
  }

 private:
  static constexpr Index runs_of(const FilterLayout& layout) {
    return layout.shape.window.taps.height * layout.segments;
  }
};

template <Quantized T>
class OctetPacker {
 public:
  /// Returns false, and leaves any bytes behind, if octets would not pay or do not fit.
  static bool pack(const Packing<T>& packing) {
    const FilterLayout& pairs = packing.layout;
    Index affordable = Octets::affordable_remainder(pairs);
    if (affordable < 0) return false;
    // With one or two rows, finding a weight's input takes far longer than multiplying it.
    if (pairs.target.products[pairs.kernels.usual].rows <= 2) affordable /= 4;
    OctetPacker packer{packing};
    const Index free_bytes = pairs.weight_columns * pairs.column_bytes - Octets::remainder_offset(packer.layout_);
    packer.room_ = floor_div(free_bytes, bytes_of<SpareWeight>);
    const Index most = smaller(packer.room_, affordable * ceil_div(pairs.shape.columns, Octets::lanes));
    return packer.estimate_remainder() <= most && packer.write();
  }

 private:
  explicit OctetPacker(const Packing<T>& packing) : packing_(packing), layout_(Octets::layout_of(packing.layout)) {}

  /// From some of the columns, so that little time is lost on weights that stay pairs.
  Index estimate_remainder() const {
    const Index columns = layout_.shape.columns;
    const Index samples = smaller(columns, 16 + columns / 32);
    std::int64_t found = 0;
    for (Index sample = 0; sample < samples; ++sample) {
      split(
          packing_.column_at(sample * (columns - 1) / larger<Index>(1, samples - 1)), [](const std::int16_t*) {},
          [&](const SpareWeight&) { ++found; });
    }
    return static_cast<Index>(found * columns / samples);
  }

  bool write() const {
    Packing<T> marked = packing_;
    marked.header.holds_octets = true;
    FilterPacker<T> packer{marked};
    std::byte* const starts = packer.weights() + Octets::starts_offset(layout_);
    std::byte* const remainder = packer.weights() + Octets::remainder_offset(layout_);
    std::int32_t count = 0;
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      constexpr Index step = 4 * Octets::lanes;
      const Index lane = index % Octets::lanes;
      std::byte* to = packer.weights() + (index - lane) * layout_.column_bytes + 4 * lane;
      const auto put_octet = [&](const std::int16_t* weights) {
        std::int8_t bytes[8];
        for (Index i = 0; i < 8; ++i) bytes[i] = static_cast<std::int8_t>(weights[i]);
        std::memcpy(to, bytes, 4);
        std::memcpy(to + step, bytes + 4, 4);
        to += 2 * step;
      };
      const std::int64_t sum = split(column, put_octet, [&](SpareWeight spare) {
        spare.lane = static_cast<std::uint16_t>(lane);
        if (count++ < room_) std::memcpy(remainder + (count - 1) * bytes_of<SpareWeight>, &spare, sizeof spare);
      });
      std::memcpy(starts + 4 * (index / Octets::lanes + 1), &count, sizeof count);
      return bias_for_unsigned_inputs(packing_, column.bias, sum);
    });
    return count <= room_;
  }

  /// Passes on a column's octets and its remainder, each in order. Returns the sum of all its weights.
  template <std::invocable<const std::int16_t*> PutOctet, std::invocable<const SpareWeight&> PutSpare>
  std::int64_t split(const FilterColumn<T>& column, const PutOctet& put_octet, const PutSpare& put_spare) const {
    const Index segments = layout_.segments;
    const Index length = layout_.segment_length;
    std::int64_t sum = 0;
    for (Index run = 0; run < layout_.shape.window.taps.height * segments; ++run) {
      Place from{run / segments, run % segments, 0};
      for (Index first = 0; first < length; first += 8) {
        std::int16_t weights[8] = {};
        read(column, from, smaller<Index>(8, length - first), weights);
        std::int16_t total = 0;
        for (const std::int16_t weight : weights) total = static_cast<std::int16_t>(total + weight);
        sum += total;
        for (Index excess = find_excess(weights); excess >= 0; excess = find_excess(weights)) {
          put_spare(SpareWeight{.weight = weights[excess],
                                .place = static_cast<std::uint16_t>(first + excess),
                                .segment = static_cast<std::uint8_t>(run),
                                .skipped_rows = static_cast<std::uint8_t>(segments > 1 ? from.y : 0),
                                .lane = 0});
          weights[excess] = 0;
        }
        put_octet(weights);
      }
    }
    return sum;
  }

  struct Place {
    Index y;
    Index x;
    Index channel;
  };

  /// The next `count` weights of a row of taps, as distances from their zero point.
  [[gnu::always_inline]] void read(const FilterColumn<T>& column, Place& from, Index count,
                                   std::int16_t (&weights)[8]) const {
    const Index channels = layout_.shape.channels;
    const auto centred = [zero = packing_.header.weight_zero_point](T weight) {
      return static_cast<std::int16_t>(level_of(weight) - zero);
    };
    if (from.channel + 8 <= channels && column.channel_stride == 1 && column.has_tap(from.y, from.x)) {
      // The usual case, which compilers vectorise.
      const T* adjacent = column.tap_at(from.y, from.x) + from.channel;
      for (Index i = 0; i < 8; ++i) weights[i] = centred(adjacent[i]);
      from.channel += 8;
      return;
    }
    for (Index i = 0; i < count; ++i, ++from.channel) {
      if (from.channel == channels) from = {from.y, from.x + 1, 0};
      if (column.has_tap(from.y, from.x))
        weights[i] = centred(column.tap_at(from.y, from.x)[from.channel * column.channel_stride]);
    }
  }

  /// The place of the largest weight among some that could overflow 16 bits together, or -1.
  [[gnu::always_inline]] static Index find_excess(const std::int16_t (&weights)[8]) {
    std::int16_t positive[8];
    std::int16_t negative[8];
    for (Index i = 0; i < 8; ++i) {
      positive[i] = larger<std::int16_t>(weights[i], 0);
      negative[i] = smaller<std::int16_t>(weights[i], 0);
    }
    for (const Index half : {0, 2}) {
      const auto total = [&](const std::int16_t* of) { return of[half] + of[half + 1] + of[half + 4] + of[half + 5]; };
      const int sign = total(positive) > 127 ? 1 : total(negative) < -128 ? -1 : 0;
      if (sign == 0) continue;
      Index largest = half;
      for (const Index other : {half + 1, half + 4, half + 5}) {
        if (sign * weights[other] > sign * weights[largest]) largest = other;
      }
      return largest;
    }
    return -1;
  }

  const Packing<T>& packing_;
  FilterLayout layout_;
  Index room_ = 0;  ///< For weights of the remainder.
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/simd/panel_format.hpp ====
// Uses: lapwing/kernels/product/kernel.hpp lapwing/kernels/product/simd/float_pack.hpp lapwing/kernels/product/simd/octet_format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_simd_panel_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_simd_panel_format_hpp
namespace lapwing_3231ddd7 {
// The formats of dense filters on vectors: panels of columns, whose weights take turns along the depth.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// The vector kernels copy a band of input rows into scratch, with its padding and in the form that they multiply.
struct Staging {
  Index width = 0;  ///< Pixels in a staged row.
  Index pixel_bytes = 0;
  Index output_rows = 0;  ///< That one band gives.
  Index bytes = 0;
};

inline constexpr Index largest_band = 160 << 10;

/// For a band of about `budget` bytes, if that is tall enough to repay its overlap.
constexpr Staging staging_of(const SlidingWindow& window, Index pixel_bytes, Index budget, Extent2d output) {
  Staging staging{.width = larger<Index>(1, (output.width - 1) * window.stride.width + window.span().width),
                  .pixel_bytes = pixel_bytes};
  const Index row_bytes = larger<Index>(1, staging.width * staging.pixel_bytes);
  const Index overlap = larger<Index>(0, window.span().height - window.stride.height);
  const Index wanted =
      larger((budget / row_bytes - overlap) / window.stride.height, ceil_div(3 * overlap, window.stride.height));
  staging.output_rows = clamped<Index>(wanted, 1, larger<Index>(1, output.height));
  const Index rows = (staging.output_rows - 1) * window.stride.height + window.span().height;
  // The spare vector lets a row be written, and its last word read, whole.
  staging.bytes = round_up(larger<Index>(0, rows) * row_bytes, buffer_alignment) + buffer_alignment;
  return staging;
}

constexpr Staging staging_of(const FilterLayout& layout, Extent2d output) {
  // A band should stay in the first cache, but be tall enough to repay one pass over the weights.
  const Index budget = clamped<Index>(layout.packed_bytes(), 20 << 10, largest_band);
  return staging_of(layout.shape.window, layout.shape.channels * 4 / layout.group, budget, output);
}

/// Sizes the columns of a vector format, whose segments are known. A column has `runs` of those, each padded to a
/// multiple of `step_words`.
constexpr void lay_out_panels(FilterLayout& layout, Index runs, Index step_words = 1) {
  layout.alignment = buffer_alignment;
  layout.padded_columns = round_up(layout.shape.columns, layout.pads_panels ? layout.panel : layout.target.lanes);
  layout.weight_columns = layout.padded_columns;
  const Index inputs_in_word = layout.shape.depthwise ? 1 : layout.group;
  layout.segment_words = round_up(ceil_div(layout.segment_length, inputs_in_word), step_words);
  layout.column_bytes = runs * layout.segment_words * layout.group * layout.weight_bytes;
}

/// Puts one column's weights into its panel, one after another: `side_by_side` words, then the other columns' turn.
template <Numeric T>
class PanelCursor {
 public:
  PanelCursor(FilterPacker<T>& packer, const FilterLayout& layout, Index column, Index side_by_side = 1)
      : packer_(packer), chunk_(layout.group * side_by_side) {
    const Index start = column / layout.panel * layout.panel;
    at_ = start * layout.column_bytes / layout.weight_bytes + (column - start) * chunk_;
    step_ = smaller(layout.panel, layout.weight_columns - start) * chunk_;
  }

  Index place() const { return at_ + filled_; }

  void skip() {
    if (++filled_ < chunk_) return;
    filled_ = 0;
    at_ += step_;
  }

  void put(Accumulator<T> weight) {
    packer_.put_weight(place(), weight);
    if constexpr (Quantized<T>) sum_ += weight - packer_.zero();
    skip();
  }

  /// As `put`, for quantised weights that are packed as `Stored`. Storing one could change any member, so this works on
  /// copies.
  template <std::signed_integral Stored>
  void put_levels(const T* weights, Index stride, Index count) requires Quantized<T> {
    auto* const packed = as<Stored>(packer_.weights());
    const std::int32_t offset = packer_.level_offset();
    const Index chunk = chunk_;
    const Index step = step_;
    Index at = at_;
    Index filled = filled_;
    std::int64_t sum = 0;
    for (Index i = 0; i < count; ++i) {
      const std::int32_t weight = level_of(weights[i * stride]) - offset;
      packed[at + filled] = static_cast<Stored>(weight);
      sum += weight;
      if (++filled < chunk) continue;
      filled = 0;
      at += step;
    }
    at_ = at;
    filled_ = filled;
    sum_ += sum - std::int64_t{count} * packer_.zero();
  }

  /// All channels of one tap.
  void put_tap(const FilterLayout& layout, const FilterColumn<T>& column, Index y, Index x) {
    const Index channels = layout.shape.channels;
    if constexpr (Quantized<T>) {
      if (column.has_tap(y, x) && layout.weight_bytes == 1)
        return put_levels<std::int8_t>(column.tap_at(y, x), column.channel_stride, channels);
      if (column.has_tap(y, x)) return put_levels<std::int16_t>(column.tap_at(y, x), column.channel_stride, channels);
    }
    for (Index channel = 0; channel < channels; ++channel) put(packer_.weight_at(column, y, x, channel));
  }

  /// Quad instructions multiply the input's bytes, not its distance from the zero point, so the bias makes up for that.
  Accumulator<T> corrected([[maybe_unused]] const Packing<T>& packing, Accumulator<T> bias) const {
    if constexpr (Quantized<T>) {
      const std::int32_t lowest = packing.layout.target.dot == IntegerDot::signed_quads ? -128 : 0;
      if (packing.layout.group == 4)
        return static_cast<std::int32_t>(bias - sum_ * (packing.header.input_zero_point - lowest_level<T> + lowest));
    }
    return bias;
  }

 private:
  FilterPacker<T>& packer_;
  Index chunk_;
  Index at_ = 0;
  Index step_ = 0;
  Index filled_ = 0;
  std::int64_t sum_ = 0;  ///< Of the weights' distances from their zero point.
};

/// Lanes across columns: a step along the depth is one word of each column of a panel.
struct PanelFormat {
  static constexpr std::uint8_t kind = 3;  // And 4, in a label, with `pads_panels`.

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    lay_out_windows(layout, 1);
    layout.splits_columns = true;
    Octets::make_room(layout);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return staging_of(layout, placement.output).bytes;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    if (shape.depthwise) return 0;
    const Index pixel_bytes = shape.channels * (shape.quantized() ? 2 : 4);
    const Staging widest = staging_of(shape.window, pixel_bytes, largest_band, placement.output);
    // Narrower pixels may fill the budget more closely.
    const bool is_whole = widest.output_rows >= placement.output.height;
    return is_whole ? widest.bytes : larger(widest.bytes, largest_band + buffer_alignment);
  }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    if constexpr (std::same_as<T, float>) {
      PanelPacker::pack(packing);
    } else if (!OctetPacker<T>::pack(packing)) {
      pack_windows(packing, 1);
    }
  }

 protected:
  static constexpr void lay_out_windows(FilterLayout& layout, Index side_by_side) {
    const SlidingWindow& window = layout.shape.window;
    layout.segments = window.dilation.width == 1 ? 1 : window.taps.width;
    layout.segment_length = layout.shape.channels * window.taps.width / layout.segments;
    lay_out_panels(layout, window.taps.height * layout.segments, side_by_side);
  }

  template <Numeric T>
  static void pack_windows(const Packing<T>& packing, Index side_by_side) {
    const FilterLayout& layout = packing.layout;
    const Extent2d taps = layout.shape.window.taps;
    const Index padding = layout.segment_words * layout.group - layout.segment_length;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      PanelCursor<T> cursor{packer, layout, index, side_by_side};
      for (Index y = 0; y < taps.height; ++y) {
        for (Index x = 0; x < taps.width; ++x) {
          cursor.put_tap(layout, column, y, x);
          if (layout.segments == 1 && x + 1 < taps.width) continue;
          for (Index spare = 0; spare < padding; ++spare) cursor.put(packer.zero());
        }
      }
      return cursor.corrected(packing, column.bias);
    });
  }
};

/// Lanes along the depth: a step is a whole vector of each column of a panel.
struct DotFormat : PanelFormat {
  static constexpr std::uint8_t kind = 5;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    lay_out_windows(layout, layout.target.lanes);
    layout.weight_columns = layout.shape.columns;
    // The last panel's table words are read as a whole vector.
    layout.padded_columns += layout.target.lanes;
  }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    pack_windows(packing, packing.layout.target.lanes);
  }
};

/// How many words of one column of a dense filter lie together.
constexpr Index words_side_by_side(const FilterLayout& layout) {
  return layout.kind == DotFormat::kind ? layout.target.lanes : 1;
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/depthwise/simd/bytes_format.hpp ====
// Uses: lapwing/kernels/product/simd/panel_format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_depthwise_simd_bytes_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_depthwise_simd_bytes_format_hpp
namespace lapwing_3231ddd7 {
// Quantised depthwise weights, in panels of channels. A word is a float, or one tap of four rows.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Whether a quantised depthwise filter takes four rows of taps in one product.
constexpr bool stacks_rows(const Target& target) { return target.dot == IntegerDot::unsigned_quads; }

/// Quantised depthwise filters stage a block of their input, a word for each channel: some channels of some rows and
/// columns.
struct ChannelBlock {
  Extent2d output = {};
  Index channels = 0;
  Index bytes = 0;
};

/// Each output row has staged rows of its own, so blocks do not overlap downwards.
constexpr ChannelBlock stacked_block(const FilterLayout& layout, Extent2d output) {
  constexpr Index budget = 20 << 10;
  const SlidingWindow& window = layout.shape.window;
  const Index piece = 4 * layout.target.lanes;
  const auto channel_bytes = [&](Index width) {
    return 4 * layout.tap_rows() * ((width - 1) * window.stride.width + window.span().width);
  };
  // Whole pixels are staged as one run, so channels are split only in small images, whose tiles need several rows.
  ChannelBlock block{.channels = layout.shape.columns};
  if (block.channels > 3 * piece) {
    const Index rows = smaller(output.height, ceil_div(48, output.width));
    block.channels = clamped(budget / channel_bytes(output.width) / rows / piece * piece, piece, block.channels);
  }
  const Index fitting = (budget / block.channels / channel_bytes(1) * window.span().width) / window.stride.width;
  block.output.width =
      smaller(output.width, round_up(ceil_div(output.width, ceil_div(output.width, larger<Index>(16, fitting))), 8));
  const Index row_bytes = block.channels * channel_bytes(block.output.width);
  block.output.height = clamped<Index>(budget / row_bytes, 1, output.height);
  // The last piece is written whole.
  block.bytes = round_up(row_bytes * block.output.height + 4 * piece, buffer_alignment);
  return block;
}

constexpr ChannelBlock channel_block(const FilterLayout& layout, Extent2d output) {
  if (stacks_rows(layout.target)) return stacked_block(layout, output);
  constexpr Index budget = 24 << 10;
  const SlidingWindow& window = layout.shape.window;
  const Extent2d span = window.span();
  const auto width_under = [&](Index width) { return (width - 1) * window.stride.width + span.width; };
  const auto height_under = [&](Index height) { return (height - 1) * window.stride.height + span.height; };
  // Small images go whole, and larger ones in pieces that stay in the first cache and are large for their overlap.
  const Index fitting =
      budget / 4 / width_under(output.width) / height_under(output.height) / layout.panel * layout.panel;
  ChannelBlock block{.channels = smaller(layout.padded_columns, larger(fitting, 2 * layout.panel))};
  block.output.width =
      ceil_div(output.width, ceil_div(output.width, larger<Index>(24 / window.stride.width, 3 * span.width)));
  const Index row_bytes = 4 * block.channels * width_under(block.output.width);
  block.output.height =
      clamped<Index>((budget / row_bytes - span.height) / window.stride.height + 1,
                     smaller(output.height, 2 * span.height / window.stride.height + 1), output.height);
  block.bytes = round_up(row_bytes * height_under(block.output.height), buffer_alignment);
  return block;
}

struct ByteDepthwiseFormat {
  static constexpr std::uint8_t kind = 8;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    layout.segment_length = layout.shape.window.taps.width;
    lay_out_panels(layout, layout.tap_rows());
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return channel_block(layout, placement.output).bytes;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    Index most = 0;
    if (!shape.depthwise || !shape.quantized()) return most;
    for (const Index lanes : {4, 8, 16}) {
      for (const IntegerDot dot : {IntegerDot::pairs, IntegerDot::unsigned_quads}) {
        const Target target{.dot = dot, .lanes = lanes};
        FilterLayout layout{{.panel = 2 * lanes, .group = stacks_rows(target) ? 4 : 1}, shape, target};
        layout.padded_columns = round_up(shape.columns, lanes);
        most = larger(most, scratch_bytes(layout, placement));
      }
    }
    return most;
  }

  template <Quantized T>
  static void pack(const Packing<T>& packing) {
    const FilterLayout& layout = packing.layout;
    const Index width = layout.shape.window.taps.width;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      PanelCursor<T> cursor{packer, layout, index};
      for (Index word = 0; word < layout.tap_rows() * width; ++word) {
        for (Index row = 0; row < layout.group; ++row)
          cursor.put(packer.weight_at(column, word / width * layout.group + row, word % width, 0));
      }
      return cursor.corrected(packing, column.bias);
    });
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/depthwise/simd/floats_format.hpp ====
// Uses: lapwing/kernels/product/simd/panel_format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_depthwise_simd_floats_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_depthwise_simd_floats_format_hpp
namespace lapwing_3231ddd7 {
// Float depthwise weights, as [vector of channels][tap][lane].

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

struct FloatDepthwiseFormat {
  static constexpr std::uint8_t kind = 7;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    layout.segment_length = layout.shape.window.taps.width;
    lay_out_panels(layout, layout.tap_rows());
  }

  static constexpr Index scratch_bytes(const FilterLayout& /*layout*/, const Placement& /*placement*/) { return 0; }

  static constexpr Index most_scratch_bytes(const FilterShape& /*shape*/, const Placement& /*placement*/) { return 0; }

  static void pack(const Packing<float>& packing) {
    const FilterLayout& layout = packing.layout;
    const Extent2d taps = layout.shape.window.taps;
    const Index lanes = layout.target.lanes;
    // The last vector steps back to end on the last channel, so some columns are packed twice.
    const Index last_vector = layout.padded_columns - lanes;
    const Index last_start = larger<Index>(0, layout.shape.columns - lanes);
    FilterPacker<float> packer{packing};
    packer.pack([&](Index index, const FilterColumn<float>& column) {
      const auto put_taps = [&](Index first) {
        for (Index tap = 0; tap < taps.area(); ++tap)
          packer.put_weight(first + tap * lanes, packer.weight_at(column, tap / taps.width, tap % taps.width, 0));
      };
      if (index < last_vector) put_taps(index / lanes * lanes * taps.area() + index % lanes);
      if (index >= last_start) put_taps(last_vector * taps.area() + index - last_start);
      return column.bias;
    });
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/depthwise/simd/pairs_format.hpp ====
// Uses: lapwing/kernels/product/simd/panel_format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_depthwise_simd_pairs_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_depthwise_simd_pairs_format_hpp
namespace lapwing_3231ddd7 {
// Quantised depthwise weights as pairs of int16, for a tile that slides along a row. A word has one tap of two rows. A
// last row that is left over has two adjacent taps in a word: first for windows that start on such a pair of pixels,
// and then for those that start between two.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

struct PairDepthwiseFormat {
  static constexpr std::uint8_t kind = 12;
  static constexpr Index longest_tile = 8;

  static constexpr bool takes(const FilterShape& shape) {
    const SlidingWindow& window = shape.window;
    return (window.taps.width == 3 || window.taps.width == 5) &&
           (window.stride.width == 1 || (window.stride.width == 2 && window.dilation.width == 1));
  }

  static constexpr Index words_of(Extent2d taps) {
    return taps.height / 2 * taps.width + taps.height % 2 * (taps.width + 1);
  }

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    layout.segment_length = words_of(layout.shape.window.taps);
    lay_out_panels(layout, 1);
  }

  /// Unsigned bytes, with their padding.
  static constexpr Staging staging_for(const FilterShape& shape, Extent2d output) {
    return staging_of(shape.window, shape.columns, 20 << 10, output);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return most_scratch_bytes(layout.shape, placement);
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    if (!shape.depthwise || !shape.quantized() || !takes(shape)) return 0;
    // The last tile of a row may hang over its end.
    const Index overhang = longest_tile * shape.window.stride.width * shape.window.dilation.width * shape.columns;
    return staging_for(shape, placement.output).bytes + round_up(overhang, buffer_alignment);
  }

  template <Quantized T>
  static void pack(const Packing<T>& packing) {
    const Extent2d taps = packing.layout.shape.window.taps;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      PanelCursor<T> cursor{packer, packing.layout, index};
      std::int64_t sum = 0;
      for (Index tap = 0; tap < taps.area(); ++tap) sum += packer.weight_at(column, tap);
      for (Index y = 0; y + 1 < taps.height; y += 2) {
        for (Index i = 0; i < 2 * taps.width; ++i) cursor.put(packer.weight_at(column, y + i % 2, i / 2, 0));
      }
      for (Index start = 0; start < 2 && taps.height % 2 != 0; ++start) {
        for (Index x = 0; x <= taps.width; ++x) cursor.put(packer.weight_at(column, taps.height - 1, x - start, 0));
      }
      return bias_for_unsigned_inputs(packing, column.bias, sum);
    });
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/cortex_m_format.hpp ====
// Uses: lapwing/kernels/product/kernel.hpp lapwing/kernels/product/packer.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_cortex_m_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_cortex_m_format_hpp
namespace lapwing_3231ddd7 {
// How quantised filters are packed for Cortex-M cores, and the scratch that they need. Any host can work these out.
//
// Both kernels multiply levels as they are, so packing folds the input's zero point into the bias, and taps outside
// the input read that zero point. Weights stay bytes, since flash is scarce; the few depthwise ones are 16 bits wide.

namespace lapwing::detail::cortex_m::inline lapwing_3231ddd7_ISA {

inline constexpr Target dsp_target{.family = 2, .registers = 14, .lanes = 1};
inline constexpr Target helium_target{.family = 2, .registers = 8, .lanes = 4};

/// The pixels that share one pass over the weights.
inline constexpr Index tile_pixels = 4;
/// The columns whose sums are kept at a time. The assembly knows a row of them as 128 bytes.
inline constexpr Index chunk_columns = 32;

/// The parts of the kernels that a program can reach. An exported model knows, and leaves the others out of its flash.
struct Needs {
  bool depthwise = true;
  bool spare_channels = true;  ///< Of a depthwise filter, past its last whole panel.
  bool any_scaling = true;     ///< Other than a fixed-point scale below one half.
  bool weight_zero_points = true;
};

constexpr bool is_dsp(const Target& target) { return target.lanes == dsp_target.lanes; }

constexpr const char* isa_of(const Target& target) { return is_dsp(target) ? "dsp" : "helium"; }

/// Where the weight at `depth` of a column is.
constexpr Index weight_index(const FilterLayout& layout, Index column, Index depth) {
  const Index word = column / layout.panel * layout.segment_words + depth / layout.group;
  return (word * layout.panel + column % layout.panel) * layout.group + depth % layout.group;
}

/// Where a column's word of a table is, from the first table on. DSP cores load a column's three words at once.
constexpr Index word_index(const FilterLayout& layout, Index table, Index column) {
  return is_dsp(layout.target) ? column * 3 + table : table * layout.padded_columns + column;
}

/// A scale in the form that the target multiplies by. The DSP form has the mantissa doubled, for an instruction that
/// keeps the high word of a product, and the exponent negated.
constexpr FixedMultiplier stored_form(const Target& target, FixedMultiplier scale) {
  if (!is_dsp(target)) return scale;
  if (scale.mantissa == 0) scale = {1 << 30, -32};
  return {scale.mantissa << 1, -scale.exponent};
}

constexpr FixedMultiplier plain_form(const Target& target, FixedMultiplier stored) {
  if (!is_dsp(target)) return stored;
  return {static_cast<std::int32_t>(static_cast<std::uint32_t>(stored.mantissa) >> 1), -stored.exponent};
}

/// Whether each output pixel's patch is one input pixel, which can then be read where it lies.
constexpr bool reads_in_place(const FilterLayout& layout, const Placement& placement) {
  const SlidingWindow& window = layout.shape.window;
  return window.taps.area() == 1 && layout.segment_words == layout.segment_length && placement.top <= 0 &&
         placement.left <= 0 &&
         (placement.output.height - 1) * window.stride.height - placement.top < placement.input.height &&
         (placement.output.width - 1) * window.stride.width - placement.left < placement.input.width;
}

/// Scratch starts with the sums. These are offsets in it.
struct ScratchParts {
  Index staged = 0;  ///< Dense: a tile of patches, widened to 16 bits. Depthwise: the 32-bit address of each tap.
  Index copies = 0;  ///< Dense: gathered patches. Depthwise: a pixel of zero points.
  Index bytes = 0;
};

constexpr ScratchParts scratch_parts(const FilterLayout& layout, const Placement& placement) {
  const bool has_tiles = !layout.shape.depthwise && placement.output.area() >= tile_pixels;
  const Index depth = layout.segment_words * layout.group;
  const Index sums =
      ((has_tiles ? tile_pixels - 1 : 0) * chunk_columns + smaller(layout.shape.columns, chunk_columns)) * 4;
  if (layout.shape.depthwise) return {sums, sums + 4 * depth, sums + 4 * depth + layout.padded_columns};
  const bool widens = has_tiles && is_dsp(layout.target);
  const Index copies = sums + (widens ? tile_pixels * depth * 2 : 0);
  const Index patches = reads_in_place(layout, placement) ? 0 : has_tiles && !widens ? tile_pixels : 1;
  return {sums, copies, copies + patches * depth};
}

/// Weights as [column][depth], padded with zeros to whole steps of the inner loop.
struct DenseFormat {
  static constexpr std::uint8_t kind = 1;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    const Index depth = layout.shape.depth();
    const Index step = is_dsp(layout.target) ? 8 : 16;
    layout.padded_columns = layout.weight_columns = round_up(layout.shape.columns, layout.panel);
    layout.segment_length = depth;
    layout.segment_words = layout.shape.depthwise ? ceil_div(depth, layout.group) : round_up(depth, step);
    layout.column_bytes = layout.segment_words * layout.group * layout.weight_bytes;
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return scratch_parts(layout, placement).bytes;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& /*placement*/) {
    if (!shape.quantized()) return 0;
    // The sums, a tile of patches as bytes and widened, and a pixel of zero points.
    return tile_pixels * (4 * chunk_columns + 3 * round_up(shape.depth(), 16)) + round_up(shape.columns, 8);
  }

  template <Quantized T>
  static void pack(const Packing<T>& packing) {
    const FilterLayout& layout = packing.layout;
    FilterPacker<T> packer{
        packing, {.keeps_levels = true, .words_by_column = is_dsp(layout.target), .stored_form = stored_form}};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      std::int64_t sum = 0;
      for (Index depth = 0; depth < layout.shape.depth(); ++depth) {
        const std::int32_t weight = packer.weight_at(column, depth);
        packer.put_weight(weight_index(layout, index, depth), weight);
        sum += weight - packer.zero();
      }
      return static_cast<std::int32_t>(column.bias - sum * packing.header.input_zero_point);
    });
  }
};

/// Weights as [panel][group of taps][column][tap], where the DSP instructions take two taps at once.
struct DepthwiseFormat : DenseFormat {
  static constexpr std::uint8_t kind = 2;
};

}  // namespace lapwing::detail::cortex_m::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/int16_format.hpp ====
// Uses: lapwing/kernels/product/column.hpp lapwing/kernels/product/kernel.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_int16_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_int16_format_hpp
namespace lapwing_3231ddd7 {
// Int8 weights for int16 inputs, dense or depthwise: panels of columns, and in each the depth in groups.
//
// The tables are each column's 64-bit bias, and then the two words of its scale. The weights keep their levels. Where a
// group is a pair, the input is multiplied as it lies, and the bias takes off the share of its zero point.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// The epilogue of every kernel for int16.
class Int16Finish {
 public:
  explicit Int16Finish(const PackedFilter& filter)
      : bias_(filter.table<std::int64_t>(0)),
        first_(filter.table<std::int32_t>(2)),
        second_(filter.table<std::int32_t>(3)),
        output_(filter.header().output),
        scaling_(filter.header().scaling) {}

  /// Adds the bias to the sums of `Count` columns from `column` on, and gives their levels.
  template <Index Count>
  [[gnu::always_inline]] void scale(const std::int64_t* sums, Index column, qi16* levels) const {
    if (scaling_ == Scaling::short_multiplier) return scale_as<Scaling::short_multiplier, Count>(sums, column, levels);
    if (scaling_ == Scaling::fixed_point) return scale_as<Scaling::fixed_point, Count>(sums, column, levels);
    scale_as<Scaling::float64, Count>(sums, column, levels);
  }

 private:
  template <Scaling How>
  [[gnu::always_inline]] static std::int64_t scaled(std::int64_t sum, std::int32_t first, std::int32_t second) {
    if constexpr (How == Scaling::short_multiplier) {
      return ShortMultiplier{first, second}(sum);
    } else if constexpr (How == Scaling::fixed_point) {
      return FixedMultiplier{first, second}(static_cast<std::int32_t>(sum));
    } else {
      return round_half_away(static_cast<double>(sum) * double_from_words(first, second));
    }
  }

  template <Scaling How, Index Count>
  [[gnu::always_inline]] void scale_as(const std::int64_t* sums, Index column, qi16* __restrict levels) const {
    const std::int64_t zero = output_.zero_point;
    const std::int64_t low = output_.low;
    const std::int64_t high = output_.high;
    for (Index i = 0; i < Count; ++i) {
      const std::int64_t steps = scaled<How>(sums[i] + bias_[column + i], first_[column + i], second_[column + i]);
      levels[i] = static_cast<qi16>(clamped(steps + zero, low, high));
    }
  }

  const std::int64_t* bias_;
  const std::int32_t* first_;
  const std::int32_t* second_;
  OutputLevels output_;
  Scaling scaling_;
};

struct Int16Format {
  static constexpr std::uint8_t kind = 9;
  /// A kernel of pairs gathers at most so many windows at a time.
  static constexpr Index most_rows = 6;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    const FilterShape& shape = layout.shape;
    layout.alignment = layout.panel > 1 ? buffer_alignment : bytes_of<std::int64_t>;
    layout.splits_columns = !shape.depthwise;
    layout.padded_columns = layout.weight_columns = round_up(shape.columns, layout.panel);
    layout.segment_length = shape.depth();
    layout.segment_words = ceil_div(shape.depth(), layout.group);
    layout.column_bytes = layout.segment_words * layout.group;
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return layout.group == 2 ? most_scratch_bytes(layout.shape, placement) : 0;
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& /*placement*/) {
    return shape.types == int16_product ? round_up(most_rows * 4 * ceil_div(shape.depth(), 2), buffer_alignment) : 0;
  }

  static void pack(const Packing<qi16>& packing) {
    const FilterLayout& layout = packing.layout;
    std::memset(packing.packed, 0, to_size(layout.packed_bytes()));
    std::memcpy(packing.packed, &packing.header, sizeof packing.header);
    constexpr std::int64_t limit = std::int64_t{1} << 47;
    for (Index index = 0; index < layout.shape.columns; ++index) {
      const FilterColumn<qi16> column = packing.column_at(index);
      const std::int64_t weight_sum = put_weights(packing, index, column);
      const std::int64_t share = layout.group == 2 ? weight_sum * packing.header.input_zero_point : 0;
      as<std::int64_t>(packing.packed + layout.table_offset(0))[index] = clamped(column.bias, -limit, limit) - share;
      put_scale(packing, index, column.scale);
    }
    for (Index index = layout.shape.columns; index < layout.padded_columns; ++index) put_scale(packing, index, 0);
  }

 private:
  /// Returns their sum, less their zero point.
  static std::int64_t put_weights(const Packing<qi16>& packing, Index index, const FilterColumn<qi16>& column) {
    const FilterLayout& layout = packing.layout;
    const Extent2d taps = layout.shape.window.taps;
    const std::int32_t zero = packing.header.weight_zero_point;
    std::int8_t* weights = as<std::int8_t>(packing.packed + layout.weights_offset());
    const Index lane = index % layout.panel;
    const Index first = ((index - lane) * layout.segment_words + lane) * layout.group;
    std::int64_t sum = 0;
    for (Index tap = 0, depth = 0; tap < taps.area(); ++tap) {
      const bool is_there = column.has_tap(tap / taps.width, tap % taps.width);
      const qi8* source = is_there ? column.tap_at(tap / taps.width, tap % taps.width) : nullptr;
      for (Index channel = 0; channel < layout.shape.channels; ++channel, ++depth) {
        const std::int32_t level = is_there ? level_of(source[channel * column.channel_stride]) : zero;
        const Index within = depth & (layout.group - 1);
        weights[first + (depth - within) * layout.panel + within] = static_cast<std::int8_t>(level);
        sum += level - zero;
      }
    }
    return sum;
  }

  static void put_scale(const Packing<qi16>& packing, Index index, double scale) {
    const FixedMultiplier multiplier = FixedMultiplier::from(scale);
    std::int32_t first = multiplier.mantissa;
    std::int32_t second = multiplier.exponent;
    if (packing.header.scaling == Scaling::short_multiplier) {
      first = ShortMultiplier::from(multiplier).mantissa;
      second = ShortMultiplier::from(multiplier).shift;
    } else if (packing.header.scaling == Scaling::float64) {
      const auto bits = std::bit_cast<std::uint64_t>(scale);
      first = static_cast<std::int32_t>(bits);
      second = static_cast<std::int32_t>(bits >> 32);
    }
    as<std::int32_t>(packing.packed + packing.layout.table_offset(2))[index] = first;
    as<std::int32_t>(packing.packed + packing.layout.table_offset(3))[index] = second;
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/plain_format.hpp ====
// Uses: lapwing/kernels/product/kernel.hpp lapwing/kernels/product/packer.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_plain_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_plain_format_hpp
namespace lapwing_3231ddd7 {
// Weights as [column][tap][channel], or as [tap][column] if depthwise: what plain loops, and Eigen, read.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

struct PlainFormat {
  static constexpr std::uint8_t kind = 0;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& /*kernel*/) {
    const FilterShape& shape = layout.shape;
    layout.padded_columns = layout.weight_columns = shape.columns;
    layout.segment_length = layout.segment_words = shape.window.taps.width * shape.channels;
    layout.column_bytes = shape.depth() * layout.weight_bytes;
  }

  static constexpr Index scratch_bytes(const FilterLayout& /*layout*/, const Placement& /*placement*/) { return 0; }

  static constexpr Index most_scratch_bytes(const FilterShape& /*shape*/, const Placement& /*placement*/) { return 0; }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    const FilterShape& shape = packing.layout.shape;
    const Extent2d taps = shape.window.taps;
    FilterPacker<T> packer{packing};
    packer.pack([&](Index index, const FilterColumn<T>& column) {
      const Index step = shape.depthwise ? shape.columns : 1;
      Index at = shape.depthwise ? index : index * shape.depth();
      for (Index tap = 0; tap < taps.area(); ++tap) {
        for (Index channel = 0; channel < shape.channels; ++channel, at += step)
          packer.put_weight(at, packer.weight_at(column, tap / taps.width, tap % taps.width, channel));
      }
      return column.bias;
    });
  }
};

constexpr PackFormat plain_format(ProductTypes types) {
  return {.kind = PlainFormat::kind, .weight_bytes = types.weights == ElementType::float32 ? 4 : 1};
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/simd/winograd_format.hpp ====
// Uses: lapwing/kernels/product/simd/panel_format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_simd_winograd_format_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_simd_winograd_format_hpp
namespace lapwing_3231ddd7 {
// Winograd's weights: one matrix of panels for each point of the transformed patch.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Bytes from one of Winograd's matrices of `length` words a patch to the next. The odd cache line keeps them from
/// competing for the same sets.
constexpr Index winograd_stride(const FilterLayout& layout, Index length) {
  return round_up(layout.batch * round_up(length, layout.target.lanes) * 4, 128) + 64;
}

struct WinogradFormat {
  static constexpr std::uint8_t kind = 6;
  static constexpr Index fewest_patches = 12;
  static constexpr Index most_patches = 64;
  static constexpr Index largest_batch_bytes = 2 << 20;

  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& kernel) {
    layout.segment_length = layout.shape.channels;
    lay_out_panels(layout, 1);
    // A batch should stay near the core, but be large enough to repay one pass over the weights.
    const Index patch_bytes =
        layout.matrices() * (round_up(layout.segment_words, layout.target.lanes) + layout.padded_columns) * 4;
    // Bytes come in few channels too, whose products are so short that starting them would be half of the time.
    const Index least = layout.shape.quantized() ? 96 << 10 : 32 << 10;
    const Index budget = clamped<Index>(layout.multiplied_bytes(), least, largest_batch_bytes);
    layout.batch = round_up(clamped<Index>(budget / patch_bytes, fewest_patches, most_patches), kernel.rows);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& /*placement*/) {
    return layout.matrices() *
           (winograd_stride(layout, layout.segment_words) + winograd_stride(layout, layout.shape.columns));
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& /*placement*/) {
    if (shape.depthwise ||
        (shape.window != SlidingWindow{.taps = {3, 3}} && shape.window != SlidingWindow{.taps = {2, 2}}))
      return 0;
    // Six points a side, vectors of 16 lanes, and a batch that is rounded up to a tile of 8 rows.
    const Index patch_bytes = 36 * (round_up(shape.channels, 16) + round_up(shape.columns, 16)) * 4;
    const Index batch_bytes = clamped(largest_batch_bytes, fewest_patches * patch_bytes, most_patches * patch_bytes);
    return batch_bytes + 7 * patch_bytes + 36 * 2 * (128 + 64);
  }

  template <Numeric T>
  static void pack(const Packing<T>& packing) {
    if constexpr (std::same_as<T, float>) {
      PanelPacker::pack(packing);
    } else {
      FilterPacker<T> packer{packing};
      packer.pack([&](Index index, const FilterColumn<T>& column) {
        put_transformed(packer, packing.layout, index, column);
        return column.bias;
      });
    }
  }

 private:
  /// G g G^T, for quantised weights.
  template <Quantized T>
  static void put_transformed(FilterPacker<T>& packer, const FilterLayout& layout, Index index,
                              const FilterColumn<T>& column) {
    const WinogradWeights winograd{layout};
    const auto& [transform, matrix] = winograd;
    // Stating the bounds keeps g++ from warning of reads past the table.
    const Index points = smaller<Index>(6, layout.points());
    const Index taps = smaller<Index>(3, layout.shape.window.taps.width);
    PanelCursor<T> cursor{packer, layout, index};
    for (Index channel = 0; channel < layout.shape.channels; ++channel, cursor.skip()) {
      double weights[3][3] = {};
      for (Index y = 0; y < taps; ++y) {
        for (Index x = 0; x < taps; ++x) weights[y][x] = static_cast<double>(packer.weight_at(column, y, x, channel));
      }
      for (Index i = 0; i < points; ++i) {
        double row[3] = {};
        for (Index x = 0; x < 3; ++x)
          row[x] = transform[i][0] * weights[0][x] + transform[i][1] * weights[1][x] + transform[i][2] * weights[2][x];
        for (Index j = 0; j < points; ++j) {
          const double weight = transform[j][0] * row[0] + transform[j][1] * row[1] + transform[j][2] * row[2];
          packer.put_weight((i * points + j) * matrix + cursor.place(), static_cast<std::int32_t>(weight));
        }
      }
    }
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/formats.hpp ====
// Uses: lapwing/kernels/depthwise/simd/bytes_format.hpp lapwing/kernels/depthwise/simd/floats_format.hpp lapwing/kernels/depthwise/simd/pairs_format.hpp lapwing/kernels/product/cortex_m_format.hpp lapwing/kernels/product/int16_format.hpp lapwing/kernels/product/plain_format.hpp lapwing/kernels/product/simd/panel_format.hpp lapwing/kernels/product/simd/winograd_format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_formats_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_formats_hpp
namespace lapwing_3231ddd7 {
// The formats of packed weights. Each lies beside its kernels, and is portable.
//
// A format is a struct with a number of its own, `kind`, which stored bytes carry, and four static functions. `lay_out`
// works out a filter's sizes, and `pack` writes the bytes of each type that it can hold. `scratch_bytes` is what a call
// needs, and `most_scratch_bytes` the most that this can be on any target.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

template <class F>
concept WeightFormat = requires(FilterLayout& layout, const ProductKernel& kernel, const Placement& placement) {
  { F::kind } -> std::convertible_to<std::uint8_t>;
  F::lay_out(layout, kernel);
  { F::scratch_bytes(layout, placement) } -> std::same_as<Index>;
  { F::most_scratch_bytes(layout.shape, placement) } -> std::same_as<Index>;
};

template <WeightFormat... Listed>
struct WeightFormatList {
  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& kernel) {
    ((layout.kind == Listed::kind ? Listed::lay_out(layout, kernel) : void()), ...);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return (... + (layout.kind == Listed::kind ? Listed::scratch_bytes(layout, placement) : 0));
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    Index most = 0;
    ((most = larger(most, Listed::most_scratch_bytes(shape, placement))), ...);
    return round_up(most, buffer_alignment);
  }

  template <Multiplicand T>
  static void pack(const Packing<T>& packing) {
    (pack_if_in<Listed>(packing), ...);
  }

 private:
  template <WeightFormat F, Multiplicand T>
  static void pack_if_in([[maybe_unused]] const Packing<T>& packing) {
    if constexpr (requires { F::pack(packing); }) {
      if (packing.layout.kind == F::kind) F::pack(packing);
    }
  }
};

using WeightFormats = WeightFormatList<PlainFormat,                //
                                       cortex_m::DenseFormat,      //
                                       cortex_m::DepthwiseFormat,  //
                                       PanelFormat,                //
                                       DotFormat,                  //
                                       WinogradFormat,             //
                                       FloatDepthwiseFormat,       //
                                       ByteDepthwiseFormat,        //
                                       PairDepthwiseFormat,        //
                                       Int16Format>;

/// Holds no weights. It is at least as large as any of those above for a matrix, and needs as much scratch.
struct LargestFormat {
  static constexpr std::uint8_t kind = 255;

  static constexpr void lay_out(FilterLayout& layout) {
    constexpr Index widest = 64;
    layout.alignment = buffer_alignment;
    layout.weight_columns = round_up(layout.shape.columns, widest);
    layout.padded_columns = layout.weight_columns + widest;
    layout.column_bytes = round_up(layout.shape.channels, widest) * (layout.shape.quantized() ? 2 : 4);
  }
};

constexpr void lay_out(FilterLayout& layout, const ProductKernel& kernel) {
  if (layout.kind == LargestFormat::kind) return LargestFormat::lay_out(layout);
  WeightFormats::lay_out(layout, kernel);
}

/// Scratch for one call of the filter's kernels, whichever rows it computes.
constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
  if (layout.kind == LargestFormat::kind) return WeightFormats::most_scratch_bytes(layout.shape, placement);
  return WeightFormats::scratch_bytes(layout, placement);
}

template <Multiplicand T>
void pack_filter(const Packing<T>& packing) {
  WeightFormats::pack(packing);
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/any_target.hpp ====
// Uses: lapwing/kernels/product/formats.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_any_target_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_any_target_hpp
namespace lapwing_3231ddd7 {
// A target that stands for all. It runs nothing: a plan that is made for it tells how much memory is enough whichever
// kernels are chosen later. It has dense filters of one tap only.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

template <ProductTypes Types>
struct BoundingKernel {
  static constexpr bool takes(const FilterShape& shape) { return shape.window.taps.area() == 1; }
  static constexpr ProductKernel kernel{.types = Types, .format = {.kind = LargestFormat::kind}, .takes = takes};
};

inline constexpr Target any_target =
    with_products<KernelList<BoundingKernel<float_product>, BoundingKernel<byte_product>>>({});

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/axes.hpp ====
// Uses: lapwing/core/result.hpp lapwing/core/shape.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_axes_hpp
#define lapwing_3231ddd7_lapwing_ops_axes_hpp
namespace lapwing_3231ddd7 {
// Axes and extents as types, for the layers that take them.

namespace lapwing {

template <Index... Values>
struct WithAxes {};

/// Negative axes count from the end.
template <Index... Values>
inline constexpr WithAxes<Values...> axes{};

template <Index... Values>
struct WithExtents {};

template <Index... Values>
inline constexpr WithExtents<Values...> extents{};

namespace detail {

constexpr Result<Index> resolved_axis(Index axis, Index rank) {
  if (axis < -rank || axis >= rank) return wrong_shape("the input has no such axis");
  return axis < 0 ? axis + rank : axis;
}

/// Bit n stands for axis n.
using AxisSet = unsigned;

constexpr bool contains(AxisSet set, Index axis) { return (set >> axis & 1U) != 0; }

constexpr Result<AxisSet> axis_set(std::span<const Index> listed, Index rank) {
  AxisSet set = 0;
  for (const Index axis : listed) {
    const Result<Index> resolved = resolved_axis(axis, rank);
    if (!resolved) return resolved.error();
    set |= 1U << *resolved;
  }
  return set;
}

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/ops/layer.hpp ====
// Uses: lapwing/backends/backend.hpp lapwing/core/image.hpp lapwing/core/result.hpp lapwing/core/tensor.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_layer_hpp
#define lapwing_3231ddd7_lapwing_ops_layer_hpp
namespace lapwing_3231ddd7 {
// The typed front that all operators share: it checks types and shapes, at compile time where it can, and forwards
// views with run-time shapes to the operator's plan.

namespace lapwing {

/// Working memory for one call, aligned to at least 4 bytes. Its contents mean nothing between calls.
using Scratch = std::span<std::byte>;

namespace detail {

template <Element T>
using InputView = TensorView<const T, any_shape>;

template <Element T>
using OutputView = TensorView<T, any_shape>;

template <TensorLike X>
lapwing_3231ddd7_ISA_TAG InputView<ValueOf<X>> input_view(const X& tensor) {
  const auto view = tensor.view();
  return {view.data(), view.shape(), view.quantization(), view.pixel_stride()};
}

template <TensorLike Y>
lapwing_3231ddd7_ISA_TAG OutputView<ValueOf<Y>> output_view(Y& tensor) {
  const auto view = tensor.view();
  static_assert(!std::is_const_v<std::remove_pointer_t<decltype(view.data())>>, "the output must be writable");
  return {view.data(), view.shape(), view.quantization(), view.pixel_stride()};
}

template <Element T>
constexpr Pixels<T> pixels_of(const TensorView<T, any_shape>& view) {
  return {view.data(), view.pixel_stride()};
}

/// Requires rank 4.
template <Element T>
constexpr ImageRows<T> rows_of(const TensorView<T, any_shape>& view) {
  return pixels_of(view).rows_of(view.shape()[2]);
}

/// How a layer holds its backend: see `is_handle`.
template <Backend B>
class HeldBackend {
 public:
  constexpr HeldBackend(const B& backend) : backend_(&backend) {}  // NOLINT(*-explicit-*)
  HeldBackend(const B&& temporary_with_state) = delete;
  constexpr const B& operator*() const { return *backend_; }

 private:
  const B* backend_;
};

template <Backend B>
requires(is_handle<B> && !std::is_empty_v<B>) class HeldBackend<B> {
 public:
  HeldBackend(const B& backend) : backend_(backend) {}  // NOLINT(*-explicit-*)
  const B& operator*() const { return backend_; }

 private:
  B backend_;
};

template <Backend B>
requires std::is_empty_v<B>
class HeldBackend<B> {
 public:
  constexpr HeldBackend(const B& /*backend*/) {}  // NOLINT(*-explicit-*)
  constexpr B operator*() const { return {}; }
};

/// The shape that `Op` gives for inputs of static shapes.
template <class Op, StaticTensor... Xs>
struct DeducedShape {
  static constexpr Shape get() { return Op::output_shape(Xs::shape()...).value(); }

  /// Through this, Clang's messages show the extents as numbers.
  template <Element T, Index... Extents>
  static Tensor<T, Extents...> tensor_of();

  template <Element T, std::size_t... Axes>
  static auto tensor(std::index_sequence<Axes...>) -> decltype(tensor_of<T, get()[Axes]...>());
};

template <Element T, class Op, StaticTensor... Xs>
using DeducedTensor = decltype(DeducedShape<Op, Xs...>::template tensor<T>(
    std::make_index_sequence<to_size(DeducedShape<Op, Xs...>::get().rank())>{}));

template <class Op, class... Xs>
concept ShapesFit = requires {
  typename std::integral_constant<Index, Op::output_shape(Xs::shape()...).value().rank()>;
};

// The compiler's messages come from functions of their own, which are only named. A failure inside the function that
// decides would spoil its answer, and bring a page of further errors.

template <class Op, StaticTensor... Xs>
void report_input_shapes() {
  [[maybe_unused]] constexpr Result<Shape> shape = Op::output_shape(Xs::shape()...);
}

template <class Op, bool InputType, bool OutputType>
void report_call() {
  static_assert(InputType, "the input's element type is not one that this operator takes");
  static_assert(OutputType, "the output's element type is not the one that this operator gives");
}

template <StaticTensor Given, StaticTensor Expected>
void report_output_shape() {
  static_assert(std::same_as<Given, Expected>, "the output's shape is not the one that this operator gives");
}

/// Whether the types and static shapes of a call are right. If not, the compiler says why, once.
template <class Op, TensorLike X, TensorLike... More>
consteval bool inputs_fit() {
  if constexpr (!(Op::template accepts<ValueOf<X>> && (std::same_as<ValueOf<X>, ValueOf<More>> && ...))) {
    return (void)&report_call<Op, false, true>, false;
  } else if constexpr (StaticTensor<X> && (StaticTensor<More> && ...) && !ShapesFit<Op, X, More...>) {
    return (void)&report_input_shapes<Op, X, More...>, false;
  } else {
    return true;
  }
}

template <class Op, TensorLike Y, TensorLike X, TensorLike... More>
consteval bool call_fits() {
  if constexpr (!inputs_fit<Op, X, More...>()) {
    return false;
  } else if constexpr (!std::same_as<ValueOf<Y>, typename Op::template OutputOf<ValueOf<X>>>) {
    return (void)&report_call<Op, true, false>, false;
  } else if constexpr (StaticTensor<Y> && StaticTensor<X> && (StaticTensor<More> && ...)) {
    if constexpr (Y::shape() != DeducedShape<Op, X, More...>::get())
      return (void)&report_output_shape<Y, DeducedTensor<ValueOf<Y>, Op, X, More...>>, false;
  }
  return true;
}

/// A new tensor for `Op`'s output, its shape static if the inputs' are.
template <class Op, TensorLike X, TensorLike... More>
auto make_output(const Op& op, const X& x, const More&... more) {
  using Out = typename Op::template OutputOf<ValueOf<X>>;
  const Quantization quantization = op.template output_quantization<ValueOf<X>>(x.quantization());
  if constexpr (StaticTensor<X> && (StaticTensor<More> && ...)) {
    return DeducedTensor<Out, Op, X, More...>{quantization};
  } else {
    return Tensor<Out, any_shape>{Op::output_shape(x.shape(), more.shape()...).value(), quantization};
  }
}

/// The checks of a call that had to wait until run time.
template <class Op, TensorLike Y, TensorLike X, TensorLike... More>
Result<> check_call(const Op& op, const Y& y, const X& x, const More&... more) {
  if constexpr (!(StaticTensor<Y> && StaticTensor<X> && (StaticTensor<More> && ...))) {
    const Result<Shape> shape = Op::output_shape(x.shape(), more.shape()...);
    if (!shape) return shape.error();
    if (*shape != y.shape()) return wrong_shape("the output's shape is not the one that this operator gives");
  }
  if constexpr (Quantized<ValueOf<X>>) {
    if (!is_valid_for<ValueOf<X>>(x.quantization()) || !(is_valid_for<ValueOf<X>>(more.quantization()) && ...)) {
      return Error{ErrorKind::invalid, "an input needs one positive, finite scale and a zero point among its levels"};
    }
  }
  if constexpr (Quantized<ValueOf<Y>>) {
    if (!is_valid_for<ValueOf<Y>>(y.quantization()) ||
        y.quantization() != op.template output_quantization<ValueOf<X>>(x.quantization())) {
      return Error{ErrorKind::invalid, "the output is not quantised as the operator was told, or that is not valid"};
    }
  }
  return {};
}

/// For layers that prepare their arithmetic for one quantisation of the input.
template <Element T>
constexpr Result<> check_input(const InputView<T>& x, const Quantization& expected) {
  if (Quantized<T> && x.quantization() != expected) {
    return Error{ErrorKind::invalid, "the input is not quantised as the operator was told"};
  }
  return {};
}

}  // namespace detail

/// The base of every layer. `Derived` supplies `apply(x, y, scratch, further inputs...)`, and hides those of the
/// members below that do not describe it.
template <class Derived>
class Layer {
 public:
  /// The tensors that a call takes, or 0 for any number.
  static constexpr std::size_t input_count = 1;

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  using OutputOf = In;

  static constexpr Result<Shape> output_shape(const Shape& input) { return input; }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return input;
  }

  /// What a call needs to use `threads` threads. With the bytes for fewer, it uses fewer.
  template <Element In>
  static constexpr Index scratch_bytes(const Shape& /*input*/, Index /*threads*/) {
    return 0;
  }

  /// Writes `y`, which must not overlap an input, and allocates nothing.
  template <TensorLike Y, TensorLike X, TensorLike... More>
  Result<> into(Y&& y, Scratch scratch, const X& x, const More&... more) const {
    if constexpr (detail::call_fits<Derived, std::remove_cvref_t<Y>, X, More...>()) {
      if (const Result<> checked = detail::check_call(self(), y, x, more...); !checked) return checked;
      if (const Index needed = least_scratch(x, more...); static_cast<Index>(scratch.size()) < needed) {
        return Error{ErrorKind::limit, "the scratch memory is too small", needed};
      }
      return self().apply(detail::input_view(x), detail::output_view(y), scratch, detail::input_view(more)...);
    } else {
      return {};
    }
  }

  /// Writes `y`, with scratch memory from the heap if the operator needs any.
  template <TensorLike Y, TensorLike X, TensorLike... More>
  Result<> into(Y&& y, const X& x, const More&... more) const {
    if constexpr (!detail::call_fits<Derived, std::remove_cvref_t<Y>, X, More...>()) {
      return {};
    } else if constexpr (needs_no_scratch<X, More...>()) {
      return into(y, Scratch{}, x, more...);
    } else {
      if (const Result<> checked = detail::check_call(self(), y, x, more...); !checked) return checked;
      auto scratch = HeapStorage::uninitialized(
          Derived::template scratch_bytes<ValueOf<X>>(x.shape(), self().threads(), more.shape()...));
      return into(y, Scratch{scratch.data(), detail::to_size(scratch.size())}, x, more...);
    }
  }

  template <TensorLike X, TensorLike Y>
  Result<> operator()(const X& x, Y&& y, Scratch scratch) const {
    return into(y, scratch, x);
  }

  /// With the inputs alone, it returns a new tensor, and throws an error that only shows at run time as
  /// `BadResult<Error>`. With one more tensor, it writes that, and returns a `Result`.
  template <TensorLike... Tensors>
  auto operator()(Tensors&&... tensors) const {
    if constexpr (Derived::input_count == 0 || sizeof...(Tensors) == Derived::input_count) {
      return made_from(tensors...);
    } else {
      static_assert(sizeof...(Tensors) == Derived::input_count + 1,
                    "a call takes the inputs, and then perhaps the output");
      return into_last(std::tie(tensors...), std::make_index_sequence<sizeof...(Tensors) - 1>{});
    }
  }

 private:
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <TensorLike X, TensorLike... More>
  auto made_from(const X& x, const More&... more) const {
    if constexpr (detail::inputs_fit<Derived, X, More...>()) {
      auto y = detail::make_output(self(), x, more...);
      into(y, x, more...).value();
      return y;
    } else {
      return x;
    }
  }

  template <TensorLike... Tensors, std::size_t... Inputs>
  Result<> into_last(const std::tuple<Tensors&...>& tensors, std::index_sequence<Inputs...> /*inputs*/) const {
    return into(std::get<sizeof...(Inputs)>(tensors), std::get<Inputs>(tensors)...);
  }

  template <TensorLike X, TensorLike... More>
  static constexpr Index least_scratch([[maybe_unused]] const X& x, [[maybe_unused]] const More&... more) {
    if constexpr (StaticTensor<X> && (StaticTensor<More> && ...)) {
      constexpr Index bytes = Derived::template scratch_bytes<ValueOf<X>>(X::shape(), 1, More::shape()...);
      return bytes;
    } else {
      return Derived::template scratch_bytes<ValueOf<X>>(x.shape(), 1, more.shape()...);
    }
  }

  template <TensorLike X, TensorLike... More>
  static consteval bool needs_no_scratch() {
    if constexpr (StaticTensor<X> && (StaticTensor<More> && ...))
      return Derived::template scratch_bytes<ValueOf<X>>(X::shape(), 1, More::shape()...) == 0;
    return false;
  }
};

template <class L>
concept LayerLike = requires(const L& layer, const Shape& shape) {
  { L::output_shape(shape) } -> std::same_as<Result<Shape>>;
  { layer.threads() } -> std::convertible_to<Index>;
};

namespace detail {

/// A layer that computes on a backend.
template <class Derived, Backend B>
class BackendLayer : public Layer<Derived> {
 public:
  constexpr explicit BackendLayer(const HeldBackend<B>& backend) : backend_(backend) {}
  constexpr Index threads() const { return (*backend_).threads(); }

 protected:
  constexpr decltype(auto) backend() const { return *backend_; }

 private:
  [[no_unique_address]] HeldBackend<B> backend_;
};

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/ops/operator_layer.hpp ====
// Uses: lapwing/kernels/product/any_target.hpp lapwing/ops/axes.hpp lapwing/ops/layer.hpp lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_operator_layer_hpp
#define lapwing_3231ddd7_lapwing_ops_operator_layer_hpp
namespace lapwing_3231ddd7 {
// Makes any operator a typed layer.

namespace lapwing::detail {

template <Element T>
constexpr Spec spec_of(const TensorView<T, any_shape>& view) {
  return {.type = element_type_of<T>,
          .shape = view.shape(),
          .quantization = view.quantization(),
          .has_scale = AnyQuantized<std::remove_const_t<T>>,
          .pixel_stride = view.is_dense() ? 0 : view.pixel_stride()};
}

// A layer can hold some of its operator's inputs, which then follow those of a call. Each kind gives its `Spec` as far
// as its type tells, then the whole of it, and its elements.

/// A list of extents or axes.
template <Index... Values>
struct HeldList {
  static constexpr Index values[] = {Values..., 0};

  static constexpr Spec static_spec() {
    return {.type = ElementType::int64, .shape = {sizeof...(Values)}, .listed = values};
  }
  static constexpr Spec spec() { return static_spec(); }
  static DirectOperand operand() { return {}; }
};

/// Weights: a tensor, which the layer then owns, or a view.
template <StaticTensor X>
struct HeldWeights {
  X tensor;

  static constexpr Spec static_spec() { return {.type = element_type_of<ValueOf<X>>, .shape = X::shape()}; }
  Spec spec() const {
    Spec spec = spec_of(input_view(tensor));
    spec.constant = tensor.data();
    return spec;
  }
  DirectOperand operand() const { return pixels_of(input_view(tensor)); }
};

/// State, which each call updates. It starts as real zeros.
template <StaticTensor X>
struct HeldState {
  constexpr explicit HeldState(X initial) : tensor(std::move(initial)) { reset(); }

  static constexpr Spec static_spec() { return HeldWeights<X>::static_spec(); }
  Spec spec() const { return spec_of(input_view(tensor)); }
  DirectOperand operand() const { return pixels_of(output_view(tensor)); }

  void reset() {
    const auto zero = static_cast<ValueOf<X>>(tensor.quantization().zero_point);
    for (Index i = 0; i < tensor.size(); ++i) tensor.data()[i] = zero;
  }

  mutable X tensor;
};

template <class H>
concept HeldOperand = requires(const H& held) {
  { H::static_spec() } -> std::same_as<Spec>;
  { held.operand() } -> std::same_as<DirectOperand>;
};

/// The place among an operator's cases of the first that fits these types; past the last if none does.
template <OperatorType Op, class... Cases>
constexpr Index case_index(const Op& op, const Specs& node, TypeList<Cases...> /*cases*/) {
  Index index = 0;
  for (const bool fits : {case_fits<Cases>(op, node)...}) {
    if (fits) break;
    ++index;
  }
  return index;
}

/// The same for a layer whose inputs all have one type.
template <class L, Element In, Element Out>
constexpr Index layer_case() {
  const Spec input{.type = element_type_of<In>, .has_scale = Quantized<In>};
  const Spec inputs[] = {input, input, input};
  const Spec outputs[] = {{.type = element_type_of<Out>, .has_scale = Quantized<Out>}};
  return case_index(L::fixed(), {inputs, outputs}, cases_of<decltype(L::fixed())>());
}

template <class... Cases>
constexpr Index count_of(TypeList<Cases...> /*cases*/) {
  return sizeof...(Cases);
}

/// The typed layer of `Op`. A call gives `Derived::input_count` tensors, and the `Held` operands follow them. Besides
/// the members of `Layer`, `Derived` may hide `fixed` and `prepared`.
template <class Derived, OperatorType Op, Backend B, HeldOperand... Held>
class OperatorLayer : public BackendLayer<Derived, B> {
  static_assert(sizeof...(Held) < to_size(Op::traits.arity.most_inputs), "the operator does not have that many inputs");

 public:
  constexpr OperatorLayer(const HeldBackend<B>& backend, const Op& op, Held... held)
      : BackendLayer<Derived, B>(backend), op_(op), held_(std::move(held)...) {}

  /// Has those attributes that the output's shape, the scratch and the choice of a case depend on.
  static constexpr Op fixed() { return {}; }

  static constexpr bool uses_scratch = Op::traits.multiplies;

  template <Element In>
  static constexpr bool accepts = layer_case<Derived, In, In>() < count_of(cases_of<Op>());

  template <std::same_as<Shape>... Shapes>
  static constexpr Result<Shape> output_shape(const Shapes&... shapes) {
    constexpr Index count = sizeof...(Shapes) + sizeof...(Held);
    if (count < Op::traits.arity.required_inputs || count > Op::traits.arity.most_inputs)
      return wrong_shape("this operator takes another number of inputs");
    const Spec operands[] = {{.shape = shapes}..., Held::static_spec()...};
    return output_shape_of(Derived::fixed(), {.inputs = operands}, 0);
  }

  template <Element In, std::same_as<Shape>... More>
  static constexpr Index scratch_bytes([[maybe_unused]] const Shape& input, [[maybe_unused]] Index threads,
                                       [[maybe_unused]] const More&... more) {
    if constexpr (Derived::uses_scratch) {
      if (output_shape(input, more...)->count() == 0) return 0;
      return static_plan<In>(input, more...).work().load.scratch_bytes * (Executor<B> ? threads : 1);
    } else {
      return 0;
    }
  }

  /// Returns its state to real zeros.
  void reset() {
    std::apply([](Held&... held) { (reset_if_state(held), ...); }, held_);
  }

  template <Element In, Element Out, std::same_as<InputView<In>>... More>
  Result<> apply(const InputView<In>& x, const OutputView<Out>& y, Scratch scratch, const More&... more) const {
    return run_part(Everything{}, x, y, scratch, more...);
  }

  /// Writes only some rows of an image, on the calling thread, and reads only `input_rows(x.shape(), rows)` of `x`.
  template <TensorLike X, TensorLike Y>
  Result<> rows(Range rows, const X& x, Y&& y, Scratch scratch) const requires(Op::traits.slides_over_rows) {
    if constexpr (call_fits<Derived, std::remove_cvref_t<Y>, X>()) {
      if (const Result<> checked = check_call(self(), y, x); !checked) return checked;
      if (rows.begin < 0 || rows.end > y.shape().count({0, 2})) return wrong_shape("the rows lie outside the output");
      if (!rows.empty()) return run_part(rows, input_view(x), output_view(y), scratch);
    }
    return {};
  }

  /// What the operator prepares. A layer that is told enough when it is built does that then, and hides this.
  template <class Case>
  constexpr auto prepared(const Specs& node) const {
    return prepare_case<Case>(op_, node);
  }
  static constexpr const std::byte* packed_data() { return nullptr; }

  /// Checks that depend on what the layer was told.
  template <Element In>
  static constexpr Result<> check(const InputView<In>& /*x*/) {
    return {};
  }

 protected:
  constexpr const Op& attributes() const { return op_; }
  constexpr const std::tuple<Held...>& held() const { return held_; }

  /// The plan for dense inputs of these shapes, without quantisation or weights. Requires that they fit.
  template <Element In, std::same_as<Shape>... Shapes>
  static constexpr auto static_plan(const Shapes&... shapes) {
    using Out = typename Derived::template OutputOf<In>;
    using Case = CaseOf<Op, layer_case<Derived, In, Out>()>;
    const Spec operands[] = {{.type = element_type_of<In>, .shape = shapes}..., Held::static_spec()...};
    const Spec outputs[] = {{.type = element_type_of<Out>, .shape = *output_shape(shapes...)}};
    Specs node{operands, outputs};
    if constexpr (Op::traits.multiplies && StaticBackend<B>) {
      node.target = B::target();
    } else if constexpr (Op::traits.multiplies) {
      node.target = any_target;
    }
    return bind_case<Case>(Derived::fixed(), node, prepare_case<Case>(Derived::fixed(), node));
  }

 private:
  struct Everything {};

  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <HeldOperand H>
  static void reset_if_state([[maybe_unused]] H& held) {
    if constexpr (requires { held.reset(); }) held.reset();
  }

  /// `part` is a `Range` of units for the calling thread, or `Everything` for all threads.
  template <class Part, Element In, Element Out, class... More>
  Result<> run_part(Part part, const InputView<In>& x, const OutputView<Out>& y, Scratch scratch,
                    const More&... more) const {
    if (const Result<> checked = self().check(x); !checked) return checked;
    const auto with_held = [&](const Held&... held) {
      const Spec inputs[] = {spec_of(x), spec_of(more)..., held.spec()...};
      const DirectOperand operands[] = {pixels_of(x), pixels_of(more)..., held.operand()..., pixels_of(y)};
      return run_case<CaseOf<Op, layer_case<Derived, In, Out>()>>(part, inputs, spec_of(y), operands, scratch);
    };
    return std::apply(with_held, held_);
  }

  template <class Case, class Part, std::size_t Inputs>
  [[gnu::always_inline]] Result<> run_case([[maybe_unused]] Part part, const Spec (&inputs)[Inputs], const Spec& output,
                                           const DirectOperand (&operands)[Inputs + 1], Scratch scratch) const {
    Index notes[Inputs] = {};
    const Specs node{.inputs = inputs,
                     .outputs = {&output, 1},
                     .target = Op::traits.multiplies ? this->backend().target() : Target{},
                     .packed = self().packed_data(),
                     .notes = notes};
    if (!case_fits<Case>(op_, node)) return unsupported_operand("this layer does not compute what it was told to");
    if (const Result<> checked = check_operands(op_, node); !checked) return checked;
    if (output.shape.count() == 0) return {};
    const auto& prepared = self().template prepared<Case>(node);
    const auto plan = bind_case<Case>(op_, node, prepared);
    const Work work = plan.work();
    if (!Op::traits.honours_strides && !can_stride(work, node))
      return Error{ErrorKind::invalid, "this operator cannot take that tensor with a pixel stride"};
    if (static_cast<Index>(scratch.size()) < work.load.scratch_bytes)
      return Error{ErrorKind::limit, "the scratch memory is too small", work.load.scratch_bytes};

    Binding bindings[Inputs + 1];
    for (std::size_t index = 0; index <= Inputs; ++index) bindings[index] = operands[index].binding();
    const Tensors tensors{bindings, bindings + Inputs};
    if constexpr (requires { plan.check(tensors); }) {
      if (const Violation found = plan.check(tensors)) return Error{ErrorKind::invalid, found.rule};
    }
    const char* broken_rule = nullptr;
    const auto run = [&](const Slice& slice) {
      // Only a plan of one unit can return one, so no two threads write here.
      if (const Violation found = run_slice(plan, this->backend(), tensors, slice)) broken_rule = found.rule;
    };
    if constexpr (std::same_as<Part, Everything>) {
      share_out(this->backend(), work.load, scratch, run);
    } else {
      run({part, scratch.data()});
    }
    if (broken_rule != nullptr) return Error{ErrorKind::invalid, broken_rule};
    return {};
  }

  static constexpr bool can_stride(const Work& work, const Specs& node) {
    for (Index input = 0; input < node.input_count(); ++input) {
      if (node.in(input).pixel_stride != 0 && !includes(work.pixelwise_inputs, input)) return false;
    }
    return node.out().pixel_stride == 0 || work.pixels_per_unit > 0;
  }

  [[no_unique_address]] Op op_;
  [[no_unique_address]] std::tuple<Held...> held_;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/elementwise/scalar.hpp ====
// Uses: lapwing/kernels/jobs.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_elementwise_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_elementwise_scalar_hpp
namespace lapwing_3231ddd7 {
// Kernels that compute each element from the elements at the same place.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

template <Element In, Element Out, std::invocable<In> Function>
void transform(const Runs<In, Out>& runs, const Function& function) {
  for (Index run = 0; run < runs.count; ++run) {
    const In* input = runs.input + run * runs.input_stride;
    Out* output = runs.output + run * runs.output_stride;
    for (Index i = 0; i < runs.length; ++i) output[i] = function(input[i]);
  }
}

inline float logistic_of(float x) { return 1 / (1 + std::exp(-x)); }

inline float activate(const Activation& activation, float x) {
  switch (activation.function) {
    case Function::leaky_relu: x = x < 0 ? x * activation.slope : x; break;
    case Function::logistic: x = logistic_of(x); break;
    case Function::tanh: x = std::tanh(x); break;
    case Function::hard_swish: x = x * (relu6(x + 3) / 6); break;
    default: break;
  }
  return activation.clamp(x);
}

inline void run(const ApplyActivation& job) {
  transform(job.runs, [&](float x) { return activate(job.activation, x); });
}

inline void run(const Lookup& job) {
  transform(job.runs, [&](std::uint8_t byte) { return job.table[byte]; });
}

template <Quantized T>
void run(const QuantizeReals<T>& job) {
  transform(job.runs, [&](float real) {
    if (!job.ties_to_even) return quantize<T>(real, job.quantization);
    return saturate<T>(round_half_even(real / job.quantization.scale) + job.quantization.zero_point);
  });
}

template <Quantized T>
void run(const DequantizeLevels<T>& job) {
  transform(job.runs, [&](T element) { return dequantize(element, job.quantization); });
}

constexpr float combine(Arithmetic arithmetic, float a, float b) {
  switch (arithmetic) {
    case Arithmetic::add: return a + b;
    case Arithmetic::subtract: return a - b;
    case Arithmetic::multiply: return a * b;
    case Arithmetic::prelu: return a < 0 ? a * b : a;
    case Arithmetic::divide: return a / b;
    // A NaN in either operand is the result.
    case Arithmetic::minimum: return a < b || a != a ? a : b;
    case Arithmetic::maximum: return a > b || a != a ? a : b;
    default: return (a - b) * (a - b);
  }
}

/// `a` and `b` are distances from their zero points, and so is the result.
constexpr std::int32_t combine(Arithmetic arithmetic, const ArithmeticScales& scales, std::int32_t a, std::int32_t b) {
  if (arithmetic == Arithmetic::prelu && a >= 0) return scales.operands[0](a);
  if (arithmetic == Arithmetic::prelu || arithmetic == Arithmetic::multiply) return scales.result(a * b);
  const std::int32_t first = scales.scaled(scales.operands[0], a << ArithmeticScales::headroom);
  const std::int32_t second = scales.scaled(scales.operands[1], b << ArithmeticScales::headroom);
  return scales.scaled(scales.result, arithmetic == Arithmetic::add ? first + second : first - second);
}

inline std::int32_t combine_in_floats(Arithmetic arithmetic, const float (&scales)[3], std::int32_t a, std::int32_t b) {
  const float first = unfused(scales[0] * static_cast<float>(a));
  return round_half_even(combine(arithmetic, first, unfused(scales[1] * static_cast<float>(b))) / scales[2]);
}

template <Numeric T>
void run(const Combine<T>& job) {
  for (Index run = 0; run < job.count; ++run) {
    for (Index i = 0; i < job.length; ++i) {
      const T a = job.a.data[run * job.a.stride + i * job.a.step];
      const T b = job.b.data[run * job.b.stride + i * job.b.step];
      T& result = job.output[run * job.output_stride + i];
      if constexpr (Quantized<T>) {
        const ArithmeticScales& scales = *job.scales;
        const std::int32_t first = level_of(a) - scales.zero_points[0];
        const std::int32_t second = level_of(b) - scales.zero_points[1];
        result = static_cast<T>(scales.output(scales.is_in_floats()
                                                  ? combine_in_floats(job.arithmetic, scales.reals, first, second)
                                                  : combine(job.arithmetic, scales, first, second)));
      } else {
        result = job.clamp(combine(job.arithmetic, a, b));
      }
    }
  }
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/fixed_point.hpp ====
// Uses: lapwing/core/isa.hpp lapwing/core/rounding.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_fixed_point_hpp
#define lapwing_3231ddd7_lapwing_kernels_fixed_point_hpp
namespace lapwing_3231ddd7 {
// Transcendental functions in 32-bit fixed point. Integer softmax, logistic and tanh are defined by these very
// steps, so each rounding here is part of the result. Qm has m integer bits: Q0 spans [-1, 1), Q5 spans [-32, 32).

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

inline constexpr std::int32_t q0_one = INT32_MAX;

constexpr std::int32_t shift_left_saturating(std::int32_t value, int shift) {
  return static_cast<std::int32_t>(clamped<std::int64_t>(std::int64_t{value} << shift, INT32_MIN, INT32_MAX));
}

/// exp(x) in Q0, for x <= 0 with `integer_bits` integer bits, at most 5.
constexpr std::int32_t exp_of_negative(std::int32_t x, int integer_bits) {
  if (x == 0) return q0_one;
  // x is a fraction in [-1/4, 0) less a whole number of quarters.
  const std::int32_t quarter = std::int32_t{1} << (29 - integer_bits);
  const std::int32_t fraction = (x & (quarter - 1)) - quarter;
  const std::int32_t quarters = (fraction - x) / quarter;

  // Four terms of the series around -1/8.
  constexpr std::int32_t exp_minus_eighth = 1895147668;
  constexpr std::int32_t third = 715827883;
  const std::int32_t t = shift_left_saturating(fraction, integer_bits) + (1 << 28);
  const std::int32_t t2 = multiply_q31(t, t);
  const std::int32_t cubic_and_quartic =
      multiply_q31(shift_right_rounding(multiply_q31(t2, t2), 2) + multiply_q31(t2, t), third);
  std::int32_t result =
      exp_minus_eighth + multiply_q31(exp_minus_eighth, t + shift_right_rounding(cubic_and_quartic + t2, 1));

  // exp(-1/4), exp(-1/2), exp(-1) and so on, one for each bit of the quarters.
  constexpr std::int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
  for (int bit = 0; bit < integer_bits + 2; ++bit) {
    if ((quarters >> bit & 1) != 0) result = multiply_q31(result, factors[bit]);
  }
  return result;
}

/// 2 / (1 + x) in Q2, for x in [0, 1) in Q0, by three Newton steps.
constexpr std::int32_t two_over_one_plus(std::int32_t x) {
  const auto half_sum = static_cast<std::int32_t>((std::int64_t{x} + q0_one + 1) / 2);
  std::int32_t estimate = 1515870810 + multiply_q31(half_sum, -1010580540);  // 48/17 - 32/17 d
  for (int step = 0; step < 3; ++step) {
    const std::int32_t error = (1 << 29) - multiply_q31(half_sum, estimate);
    estimate += shift_left_saturating(multiply_q31(estimate, error), 2);
  }
  return estimate;
}

constexpr std::int32_t one_over_one_plus(std::int32_t x) { return shift_left_saturating(two_over_one_plus(x), 1); }

/// From Q4 to Q0.
constexpr std::int32_t logistic_q4(std::int32_t x) {
  if (x == 0) return 1 << 30;
  const std::int32_t upper = one_over_one_plus(exp_of_negative(x > 0 ? -x : x, 4));
  return x > 0 ? upper : q0_one - upper;
}

/// From Q4 to Q0.
constexpr std::int32_t tanh_q4(std::int32_t x) {
  if (x == 0) return 0;
  const std::int32_t upper =
      shift_left_saturating(two_over_one_plus(exp_of_negative(x > 0 ? -x : x, 5)) - (1 << 29), 2);
  return x > 0 ? upper : -upper;
}

/// The distance from zero at which an input, scaled by `multiplier` into Qm, leaves that format's range.
constexpr std::int64_t input_radius(int integer_bits, FixedMultiplier multiplier) {
  return (((std::int64_t{1} << integer_bits) - 1) << (31 - integer_bits)) >> multiplier.left_shift();
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/pixel_runs.hpp ====
// Uses: lapwing/ops/layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_pixel_runs_hpp
#define lapwing_3231ddd7_lapwing_ops_pixel_runs_hpp
namespace lapwing_3231ddd7 {
// How operators that are not spatial walk a range of pixels.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// For an operator that takes ranges of its output's pixels.
constexpr Workload pixel_workload(const Shape& output, Index cost_per_element) {
  return {.units = output.pixels(),
          .granule = ceil_div(buffer_alignment, larger<Index>(1, output.channels())),
          .cost = output.count() * cost_per_element};
}

/// Each pixel as a run.
template <Element In, Element Out>
constexpr Runs<In, Out> pixel_runs(const Pixels<const In>& input, const Pixels<Out>& output, Range pixels,
                                   Index channels) {
  return {input.at(pixels.begin), output.at(pixels.begin), pixels.size(), channels, input.stride, output.stride};
}

/// As few runs as the strides allow.
template <Element In, Element Out>
constexpr Runs<In, Out> longest_runs(const Pixels<const In>& input, const Pixels<Out>& output, Range pixels,
                                     Index channels) {
  if (input.stride != channels || output.stride != channels) return pixel_runs(input, output, pixels, channels);
  return {input.at(pixels.begin), output.at(pixels.begin), 1, pixels.size() * channels, 0, 0};
}

/// For operators that only move data, and so are compiled once for all element types.
template <Element T>
auto as_bytes(const Pixels<T>& pixels) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::uint8_t, std::uint8_t>;
  return Pixels<Byte>{reinterpret_cast<Byte*>(pixels.data), pixels.stride * static_cast<Index>(sizeof(T)),
                      pixels.first};
}

using InputBytes = Pixels<const std::uint8_t>;
using OutputBytes = Pixels<std::uint8_t>;

/// A call of `memcpy` would cost short runs several times their copying, so they go as two moves that may overlap.
template <Index Move>
void copy_short_runs(const Runs<std::uint8_t, std::uint8_t> runs) {
  if constexpr (Move > 1) {
    if (runs.length < Move) return copy_short_runs<Move / 2>(runs);
  }
  for (Index run = 0; run < runs.count; ++run) {
    const std::uint8_t* from = runs.input + run * runs.input_stride;
    std::uint8_t* to = runs.output + run * runs.output_stride;
    std::memcpy(to, from, Move);
    if (runs.length > Move) std::memcpy(to + runs.length - Move, from + runs.length - Move, Move);
  }
}

inline void copy_pixels(const InputBytes& from, const OutputBytes& to, Range pixels, Index pixel_bytes) {
  if (pixels.empty() || pixel_bytes == 0) return;
  const auto runs = longest_runs(from, to, pixels, pixel_bytes);
  if (runs.input == runs.output) return;
  // Two words at most on a small core, where longer moves are calls anyway.
  constexpr Index longest_move = sizeof(Index) >= 8 ? 32 : 4;
  if (runs.length <= 2 * longest_move) return copy_short_runs<longest_move>(runs);
  for (Index run = 0; run < runs.count; ++run) {
    std::memcpy(runs.output + run * runs.output_stride, runs.input + run * runs.input_stride, to_size(runs.length));
  }
}

/// Cuts a range of pixels into *lines*, which differ only along the second last axis, and calls `visit(at, line)` with
/// the indices of each line's first pixel. Requires a rank of 2 or more.
template <std::invocable<const Shape&, Range> Visit>
constexpr void for_each_line(const Shape& shape, Range pixels, const Visit& visit) {
  const Index line_axis = shape.rank() - 2;
  for (Index pixel = pixels.begin; pixel < pixels.end;) {
    Shape at = shape;
    for (Index axis = line_axis, rest = pixel; axis >= 0; rest /= shape.unchecked(axis--))
      at.unchecked(axis) = rest % shape.unchecked(axis);
    const Range line{pixel, smaller(pixels.end, pixel + shape.unchecked(line_axis) - at.unchecked(line_axis))};
    visit(at, line);
    pixel = line.end;
  }
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/byte_table.hpp ====
// Uses: lapwing/ops/pixel_runs.hpp lapwing/ops/plan.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_byte_table_hpp
#define lapwing_3231ddd7_lapwing_ops_byte_table_hpp
namespace lapwing_3231ddd7 {
// Any function from one quantised byte to another is a table of 256 results, worked out once.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// As in `Lookup`.
constexpr int flipped_bits_of(const std::uint8_t* table) {
  for (int byte = 0; byte < 256; ++byte) {
    if (table[byte] != (byte ^ table[0])) return -1;
  }
  return table[0];
}

struct LookupPlan {
  Index pixels;
  Index channels;
  const void* table;
  int flipped_bits;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, Stored{table, 256}, flipped_bits); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Lookup>(backend, "table"); }

  constexpr Work work() const {
    Work all = pixelwise_work(pixels, channels, flipped_bits < 0 ? 16 : 1);
    all.is_view = flipped_bits == 0;
    return all;
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(Lookup{longest_runs(tensors.in<std::uint8_t>(), tensors.out<std::uint8_t>(), slice.units, channels),
                       as<std::uint8_t>(table), flipped_bits});
  }
};

struct ByteTable {
  std::uint8_t results[256] = {};
  int flipped_bits = -1;  ///< As in `Lookup`.

  /// `function` maps a level of `In` to a level of `Out`, which is then saturated.
  template <Quantized In, Quantized Out, std::invocable<std::int32_t> Function>
  static constexpr ByteTable of(const Function& function) {
    ByteTable table;
    for (std::int32_t level = lowest_level<In>; level <= highest_level<In>; ++level) {
      table.results[level & 0xFF] = static_cast<std::uint8_t>(saturate<Out>(function(level)));
    }
    table.flipped_bits = flipped_bits_of(table.results);
    return table;
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/activation_table.hpp ====
// Uses: lapwing/kernels/elementwise/scalar.hpp lapwing/kernels/fixed_point.hpp lapwing/ops/byte_table.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_activation_table_hpp
#define lapwing_3231ddd7_lapwing_ops_activation_table_hpp
namespace lapwing_3231ddd7 {
// Activations on quantised bytes. Each is a table, built with the matched runtime's arithmetic.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

// Each function below maps a distance from the input's zero point to a distance from the output's.

inline std::int32_t leaky_relu_level(std::int32_t x, float slope, const Requantization& scales) {
  const double factor = static_cast<double>(scales.input.scale) * static_cast<double>(x >= 0 ? 1 : slope) /
                        static_cast<double>(scales.output.scale);
  const std::int32_t scaled = FixedMultiplier::from(factor < 0 ? -factor : factor)(x);
  return factor < 0 ? -scaled : scaled;
}

/// In 16-bit fixed point.
inline std::int32_t hard_swish_level(std::int32_t x, const Requantization& scales, bool as_tflm) {
  const auto times = [](std::int32_t value, FixedMultiplier by) {
    const auto mantissa =
        static_cast<std::int32_t>(smaller<std::int64_t>((std::int64_t{by.mantissa} + (1 << 15)) >> 16, INT16_MAX));
    return (value * mantissa + (1 << 14)) >> 15;
  };
  const auto lifted = [](std::int32_t value, std::int32_t shift) {
    return clamped<std::int32_t>(shift_left_saturating(value, static_cast<int>(shift)), INT16_MIN, INT16_MAX);
  };
  const float fine_scale = scales.input.scale / 128;
  // TFLite Micro divides in double, and LiteRT in float.
  const auto over = [&](float divisor) {
    return FixedMultiplier::from(as_tflm ? static_cast<double>(fine_scale) / static_cast<double>(divisor)
                                         : static_cast<double>(fine_scale / divisor));
  };
  const FixedMultiplier to_output = over(scales.output.scale);
  const FixedMultiplier to_gate = over(3.0F / 32768);
  const std::int32_t fine = x * 128;
  // x / 3, within [-1, 1].
  const std::int32_t third = to_gate.exponent > 0 ? lifted(times(lifted(fine, to_gate.exponent - 1), to_gate), 1)
                                                  : shift_right_rounding(times(fine, to_gate), to_gate.right_shift());
  const std::int32_t gated = ((third + (1 << 15)) >> 1) * times(fine, to_output) / (1 << 15);
  return shift_right_rounding(shift_left_saturating(gated, static_cast<int>(to_output.left_shift())),
                              to_output.right_shift());
}

/// In 32-bit fixed point, for outputs in steps of 1/256 (logistic) or 1/128 (tanh).
inline std::int32_t sigmoid_level(std::int32_t x, bool is_tanh, float input_scale) {
  const auto to_q4 = FixedMultiplier::from(static_cast<double>(input_scale) * (1 << 27));
  const std::int64_t radius = input_radius(4, to_q4);
  if (x <= -radius) return is_tanh ? -128 : 0;
  if (x >= radius) return is_tanh ? 128 : 256;
  return is_tanh ? shift_right_rounding(tanh_q4(to_q4(x)), 24) : shift_right_rounding(logistic_q4(to_q4(x)), 23);
}

template <Quantized T>
std::int32_t activation_level(std::int32_t x, const Activation& activation, const Requantization& scales) {
  if (activation.function == Function::identity) return leaky_relu_level(x, 1, scales);
  if (activation.function == Function::leaky_relu) return leaky_relu_level(x, activation.slope, scales);
  // TFLite Micro has no uint8 kernels.
  const bool as_tflm = std::same_as<T, qi8> && scales.rounding != Rounding::litert;
  if (activation.function == Function::hard_swish) return hard_swish_level(x, scales, as_tflm);
  const bool is_tanh = activation.function == Function::tanh;
  const Quantization usual_output = is_tanh ? Quantization{1.0F / 128, 0} : Quantization{1.0F / 256, -128};
  if (as_tflm && scales.output == usual_output) return sigmoid_level(x, is_tanh, scales.input.scale);
  const float real = scalar::activate({activation.function}, unfused(scales.input.scale * static_cast<float>(x)));
  return round_half_away(real * (1 / scales.output.scale));
}

template <Quantized T>
ByteTable activation_table(const Activation& activation, const Requantization& scales) {
  const OutputLevels output = OutputLevels::of<T>(scales.output, activation.clamp);
  return ByteTable::of<T, T>([&](std::int32_t level) {
    return output(activation_level<T>(level - scales.input.zero_point, activation, scales));
  });
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/level_range.hpp ====
// Uses: lapwing/core/element.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_level_range_hpp
#define lapwing_3231ddd7_lapwing_ops_level_range_hpp
namespace lapwing_3231ddd7 {
// The least and the greatest number of an integer type.

namespace lapwing::detail {

/// The levels of an integer type of at most 32 bits.
struct LevelRange {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;

  explicit constexpr LevelRange(ElementType type) {
    const std::int64_t count = std::int64_t{1} << smaller<Index>(32, bits_of(type));
    lowest = is_signed_integer(type) && bits_of(type) <= 32 ? -count / 2 : 0;
    highest = lowest + count - 1;
  }

  constexpr std::int64_t saturate(std::int64_t level) const { return clamped(level, lowest, highest); }
  constexpr bool holds(std::int64_t level) const { return level >= lowest && level <= highest; }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/walk.hpp ====
// Uses: lapwing/core/shape.hpp lapwing/ops/plan.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_walk_hpp
#define lapwing_3231ddd7_lapwing_ops_walk_hpp
namespace lapwing_3231ddd7 {
// Walks the elements of a shape in order, and follows them in operands that have strides of their own.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// The strides of a dense tensor that is broadcast to `rank` axes: 0 along those that it lacks.
constexpr Shape broadcast_strides(const Shape& own, Index rank) {
  const Shape shape = own.extended_to(rank);
  Shape strides = shape;
  for (Index axis = 0; axis < rank; ++axis) strides[axis] = shape[axis] == 1 ? 0 : shape.count({axis + 1, rank});
  return strides;
}

/// `order` has, for each axis of the result, the axis of `shape`.
constexpr Shape permuted(const Shape& shape, const Shape& order) {
  Shape moved;
  for (const Index axis : order) moved.push_back(shape[axis]);
  return moved;
}

class Walk {
 public:
  /// One for each operand.
  using Offsets = std::array<Index, 3>;

  struct Axis {
    Index extent = 1;
    Offsets strides = {};

    void fields(FieldVisitor auto& visit) const { visit(extent, strides); }
  };

  Walk() = default;

  /// From the outermost axis inwards.
  constexpr Walk(std::initializer_list<Axis> axes) {
    for (const Axis& axis : axes) axes_[rank_++] = axis;
  }

  /// For up to three dense operands that are broadcast to `output`.
  constexpr Walk(const Shape& output, const Shape& first, const Shape& second = {}, const Shape& third = {}) {
    const Shape strides[] = {broadcast_strides(first, output.rank()), broadcast_strides(second, output.rank()),
                             broadcast_strides(third, output.rank())};
    for (Index axis = 0; axis < output.rank(); ++axis)
      add({output[axis], {strides[0][axis], strides[1][axis], strides[2][axis]}});
  }

  void fields(FieldVisitor auto& visit) const {
    for (Index axis = 0; axis < rank_; ++axis) visit(axes_[axis]);
  }

  /// Adds an axis inside the others. Neighbours that run on in every operand become one.
  constexpr void add(const Axis& inner) {
    if (inner.extent == 1) return;
    bool runs_on = rank_ > 0;
    for (std::size_t i = 0; runs_on && i < inner.strides.size(); ++i)
      runs_on = innermost().strides[i] == inner.strides[i] * inner.extent;
    const Index outer = runs_on ? axes_[--rank_].extent : 1;
    axes_[rank_++] = {outer * inner.extent, inner.strides};
  }

  constexpr Index rank() const { return rank_; }
  constexpr const Axis& operator[](Index axis) const { return axes_[axis]; }
  constexpr Axis innermost() const { return rank_ == 0 ? Axis{} : axes_[rank_ - 1]; }

  /// Takes an axis out, for the caller to walk. With no axis left, it gives one of extent 1.
  constexpr Axis remove(Index axis) {
    if (rank_ == 0) return {};
    const Axis removed = axes_[axis];
    for (--rank_; axis < rank_; ++axis) axes_[axis] = axes_[axis + 1];
    return removed;
  }

  constexpr Index count() const {
    Index product = 1;
    for (Index axis = 0; axis < rank_; ++axis) product *= axes_[axis].extent;
    return product;
  }

  constexpr Offsets offsets_of(Index element) const {
    Offsets offsets = {};
    for (Index axis = rank_ - 1; axis >= 0 && element > 0; element /= axes_[axis--].extent) {
      const Index index = element % axes_[axis].extent;
      for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] += index * axes_[axis].strides[i];
    }
    return offsets;
  }

  /// Calls `visit(first, count, offsets)` for runs of at most `longest` elements along the innermost axis.
  template <std::invocable<Index, Index, const Offsets&> Visit>
  void for_each_run(Range elements, Index longest, const Visit& visit) const {
    const Index extent = innermost().extent;
    for (Index first = elements.begin; first < elements.end;) {
      const Index count = smaller(smaller(longest, elements.end - first), extent - first % extent);
      visit(first, count, offsets_of(first));
      first += count;
    }
  }

 private:
  Axis axes_[max_rank] = {};
  Index rank_ = 0;
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/wide.hpp ====
// Uses: lapwing/core/byte_float.hpp lapwing/core/element.hpp lapwing/core/short_float.hpp lapwing/core/storage.hpp lapwing/core/word.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_wide_hpp
#define lapwing_3231ddd7_lapwing_ops_wide_hpp
namespace lapwing_3231ddd7 {
// Elements of any type, read and written through a few wide types. A general operator is compiled for those alone.

namespace lapwing::detail {

/// A boolean as files store it: any byte but zero is true.
struct Truth {
  std::uint8_t byte = 0;

  Truth() = default;
  explicit Truth(double value) : byte(value != 0) {}
  bool value() const { return byte != 0; }
};

/// An element of an int4 or uint4 tensor.
inline std::int32_t nibble_at(const void* data, Index index, bool is_signed) {
  const std::int32_t nibble = as<std::uint8_t>(data)[index >> 1] >> (4 * (index & 1)) & 15;
  return is_signed ? (nibble ^ 8) - 8 : nibble;
}

/// Stores the low 4 bits of `value`, and keeps the other element of the byte.
inline void set_nibble(void* data, Index index, std::int32_t value) {
  std::uint8_t& pair = as<std::uint8_t>(data)[index >> 1];
  const Index shift = 4 * (index & 1);
  pair = static_cast<std::uint8_t>((pair & (0xF0 >> shift)) | (value & 15) << shift);
}

/// What any real, integer or boolean element fits in without loss.
template <class T>
concept Wide = std::same_as<T, double> || std::same_as<T, std::int64_t> || std::same_as<T, std::uint64_t>;

/// Calls `visit(Type<T>{})` with the type that is stored. Requires a number of whole bytes, but no real of one.
template <std::invocable<Type<float>> Visit>
void with_stored(ElementType type, const Visit& visit) {
  switch (type) {
    case ElementType::float32: return visit(Type<float>{});
    case ElementType::float16: return visit(Type<Half>{});
    case ElementType::bfloat16: return visit(Type<BFloat16>{});
    case ElementType::float64: return visit(Type<double>{});
    case ElementType::int8: return visit(Type<std::int8_t>{});
    case ElementType::uint8: return visit(Type<std::uint8_t>{});
    case ElementType::int16: return visit(Type<std::int16_t>{});
    case ElementType::uint16: return visit(Type<std::uint16_t>{});
    case ElementType::int32: return visit(Type<std::int32_t>{});
    case ElementType::uint32: return visit(Type<std::uint32_t>{});
    case ElementType::int64: return visit(Type<std::int64_t>{});
    case ElementType::uint64: return visit(Type<std::uint64_t>{});
    default: return visit(Type<Truth>{});
  }
}

/// Integers wrap. Reals become integers towards zero, and saturate; NaN becomes 0.
template <std::semiregular To, std::semiregular From>
To converted(From from) {
  if constexpr (std::is_class_v<From>) {
    return converted<To>(from.value());
  } else if constexpr (std::is_class_v<To>) {
    return To{static_cast<double>(from)};
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    constexpr To lowest = std::numeric_limits<To>::lowest();
    constexpr To highest = (std::numeric_limits<To>::max)();
    if (from >= static_cast<From>(highest)) return highest;
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
    return from > static_cast<From>(lowest) ? static_cast<To>(from) : from == from ? lowest : To{0};
  } else {
    return static_cast<To>(from);
  }
}

/// Some elements of a tensor of any type.
struct Elements {
  ElementType type;
  const void* data;
  Index first = 0;
  Index stride = 1;
};

template <Wide T>
[[gnu::noinline]] void load_wide(const Elements& from, Index count, T* to) {
  if (is_sub_byte(from.type)) {
    const bool is_signed = is_signed_integer(from.type);
    for (Index i = 0; i < count; ++i)
      to[i] = static_cast<T>(nibble_at(from.data, from.first + i * from.stride, is_signed));
    return;
  }
  if (is_byte_real(from.type)) {
    const ByteFloat layout{from.type};
    for (Index i = 0; i < count; ++i)
      to[i] = converted<T>(layout.value(as<std::uint8_t>(from.data)[from.first + i * from.stride]));
    return;
  }
  with_stored(from.type, [&]<std::semiregular Stored>(Type<Stored>) {
    const Stored* stored = as<Stored>(from.data) + from.first;
    for (Index i = 0; i < count; ++i) to[i] = converted<T>(stored[i * from.stride]);
  });
}

/// Elements of 4 bits that end inside a byte clear the rest of it, so whole tensors are written from first to last.
template <Wide T>
[[gnu::noinline]] void store_wide(const T* from, Index count, ElementType type, void* to, Index first = 0,
                                  Index stride = 1) {
  if (is_sub_byte(type)) {
    const std::int32_t lowest = is_signed_integer(type) ? -8 : 0;
    for (Index i = 0; i < count; ++i) {
      const Index place = first + i * stride;
      const auto level = converted<std::int32_t>(from[i]);
      if (place % 2 == 0) as<std::uint8_t>(to)[place / 2] = 0;
      set_nibble(to, place, std::integral<T> ? level : clamped(level, lowest, lowest + 15));
    }
    return;
  }
  if (is_byte_real(type)) {
    const ByteFloat layout{type};
    for (Index i = 0; i < count; ++i)
      as<std::uint8_t>(to)[first + i * stride] = layout.code(static_cast<double>(from[i]));
    return;
  }
  with_stored(type, [&]<std::semiregular Stored>(Type<Stored>) {
    for (Index i = 0; i < count; ++i) as<Stored>(to)[first + i * stride] = converted<Stored>(from[i]);
  });
}

/// One element.
template <Wide T>
T wide_at(ElementType type, const void* data, Index index) {
  T value{};
  load_wide({type, data, index}, 1, &value);
  return value;
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/general.hpp ====
// Uses: lapwing/ops/level_range.hpp lapwing/ops/operator.hpp lapwing/ops/walk.hpp lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_general_hpp
#define lapwing_3231ddd7_lapwing_ops_general_hpp
namespace lapwing_3231ddd7 {
// What the general operators share, which take elements of any type through the wide types, a chunk at a time.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// A small core has little room on its stack.
inline constexpr Index wide_chunk = sizeof(Index) >= 8 ? 128 : 16;

/// For a plan whose units are its output's elements.
constexpr Work element_work(Index elements, Index cost_per_element) {
  return {.load = {.units = elements, .granule = wide_chunk, .cost = elements * cost_per_element}};
}

/// Calls `visit(first, count)` for each chunk of a range.
template <std::invocable<Index, Index> Visit>
void for_each_chunk(Range range, const Visit& visit) {
  for (Index first = range.begin; first < range.end; first += wide_chunk)
    visit(first, smaller(wide_chunk, range.end - first));
}

/// The case of an operator whose first input fits in `T`.
template <Wide T>
struct Through {
  using Value = T;

  static constexpr bool fits(const Specs& node) {
    const ElementType type = node.in().type;
    if constexpr (std::same_as<T, double>) return is_real(type);
    return is_number(type) && !is_real(type) && (type == ElementType::uint64) == std::same_as<T, std::uint64_t>;
  }
};

using WideTypes = TypeList<Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

/// For an activation of any width.
constexpr Result<> check_levels(const Spec& spec) {
  if (!is_integer(spec.type) || !spec.has_scale) return wrong_operand("a quantised input or output has no scale");
  if (spec.is_per_channel()) return unsupported_operand("activations with a scale per channel are unsupported");
  if (!is_valid_for<qi8>({spec.quantization.scale}))
    return wrong_operand("an activation's scale must be positive and finite");
  if (!LevelRange{spec.type}.holds(spec.quantization.zero_point))
    return wrong_operand("an activation's zero point is outside its type");
  return {};
}

constexpr Result<> check_all_levels(const Specs& node) {
  for (const Spec& input : node.inputs) {
    if (const Result<> checked = check_levels(input); !checked) return checked;
  }
  return check_levels(node.out());
}

/// From a distance from the zero point to a level: it applies an activation, and saturates.
struct LevelLimits {
  std::int64_t zero = 0;
  std::int64_t low = 0;
  std::int64_t high = 0;

  static constexpr LevelLimits of(ElementType type, const Quantization& levels, Clamp clamp = {}) {
    const std::int64_t zero = levels.zero_point;
    const auto limit = [&](float real) {
      return LevelRange{type}.saturate(zero + round_half_away(real / levels.scale));
    };
    return {zero, limit(clamp.low), larger(limit(clamp.low), limit(clamp.high))};
  }

  void fields(FieldVisitor auto& visit) const { visit(zero, low, high); }
  constexpr std::int64_t operator()(std::int64_t distance) const { return clamped(distance + zero, low, high); }
};

/// The low bits, as the runtimes' 32-bit arithmetic would leave them.
constexpr std::int32_t wrapped(std::int64_t value) { return static_cast<std::int32_t>(value); }

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/long_sum.hpp ====
// Uses:
#ifndef lapwing_3231ddd7_lapwing_kernels_long_sum_hpp
#define lapwing_3231ddd7_lapwing_kernels_long_sum_hpp
namespace lapwing_3231ddd7 {
// Sums of many floats. One running float loses more of each term the larger it grows: after a million equal terms it
// is a percent off.

namespace lapwing::detail {

/// Kahan's summation: what rounding takes from one term is given back with the next, so the error does not grow with
/// their number. It needs no doubles, and gives a board the bits of its host.
class LongSum {
 public:
  constexpr void add(float term) {
    const float corrected = term - excess_;
    const float next = sum_ + corrected;
    // Past an infinity the difference means nothing, and would turn the sum into NaN.
    constexpr float infinity = std::numeric_limits<float>::infinity();
    excess_ = next > -infinity && next < infinity ? (next - sum_) - corrected : 0;
    sum_ = next;
  }
  constexpr float value() const { return sum_; }

 private:
  float sum_ = 0;
  float excess_ = 0;
};

/// What the scalar kernels add float products in. A microcontroller has no room for a long row of weights, and would
/// work out doubles in software.
#if __SIZEOF_POINTER__ >= 8 || defined(__unix__) || defined(_WIN32) || defined(__wasm__)
using ProductSum = double;
#else
using ProductSum = float;
#endif

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/reals/scalar.hpp ====
// Uses: lapwing/kernels/elementwise/scalar.hpp lapwing/kernels/long_sum.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_reals_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_reals_scalar_hpp
namespace lapwing_3231ddd7 {
// The jobs of real_jobs.hpp as plain loops.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

template <std::floating_point T>
T evaluate(Function function, T x) {
  using enum Function;
  constexpr T half{0.5};
  switch (function) {
    case absolute: return std::fabs(x);
    case sqrt: return std::sqrt(x);
    case rsqrt: return 1 / std::sqrt(x);
    case exp: return std::exp(x);
    case log: return std::log(x);
    case sin: return std::sin(x);
    case cos: return std::cos(x);
    case erf: return std::erf(x);
    case gelu: return half * x * std::erfc(x * static_cast<T>(-0.70710678118654752));
    case gelu_tanh:
      return half * x *
             (1 + std::tanh(static_cast<T>(0.79788456080286536) * (x + static_cast<T>(0.044715) * x * x * x)));
    case swish: return x / (1 + std::exp(-x));
    default: return x < 0 ? std::expm1(x) : x;
  }
}

inline void run(const MapReals& job) {
  transform(job.runs, [&](float x) { return evaluate(job.function, x); });
}

inline void run(const Standardize& job) {
  const auto& runs = job.runs;
  const auto length = static_cast<double>(runs.length);
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    double sum = 0;
    for (Index i = 0; i < runs.length && job.centres; ++i) sum += static_cast<double>(input[i]);
    const auto mean = static_cast<float>(sum / length);
    double squares = 0;
    for (Index i = 0; i < runs.length; ++i) squares += static_cast<double>((input[i] - mean) * (input[i] - mean));
    const float factor = 1 / std::sqrt(static_cast<float>(squares / length) + job.epsilon);
    for (Index i = 0; i < runs.length; ++i) {
      runs.output[run * runs.output_stride + i] =
          (input[i] - mean) * factor * (job.scales != nullptr ? job.scales[i] : 1) +
          (job.shifts != nullptr ? job.shifts[i] : 0);
    }
  }
}

inline void run(const FindRange& job) {
  for (Index i = 0; i < job.length; ++i)
    *job.range = {smaller(job.range->low, job.input[i]), larger(job.range->high, job.input[i])};
}

inline void run(const MultiplyVector& job) {
  for (Index output = 0; output < job.outputs; ++output) {
    ProductSum sum = 0;
    for (Index i = 0; i < job.depth; ++i) {
      const float weight = job.matrix[job.by_rows ? output * job.depth + i : i * job.outputs + output];
      sum += static_cast<ProductSum>(job.vector[i]) * static_cast<ProductSum>(weight);
    }
    job.output[output] = static_cast<float>(sum) * job.factor;
  }
}

inline void run(const ScaleSums& job) {
  for (Index i = 0; i < job.length; ++i) {
    const auto sum = static_cast<std::int32_t>(job.sums[i] - std::int64_t{job.zero_point} * job.weight_sums[i]);
    job.output[i] = job.clamp(static_cast<float>(sum) * (job.scale * job.weight_scales[i]) + job.bias[i]);
  }
}

inline void run(const UpdateLstm& job) {
  for (Index unit = 0; unit < job.units; ++unit) {
    const auto sum = [&](Index gate) {
      return job.from_input[gate * job.units + unit] + job.from_hidden[gate * job.units + unit];
    };
    const float fresh = logistic_of(sum(job.gates.input)) * std::tanh(sum(job.gates.update));
    job.cells[unit] = job.cell_clip(logistic_of(sum(job.gates.forget)) * job.cells[unit] + fresh);
    job.hidden[unit] = logistic_of(sum(job.gates.output)) * std::tanh(job.cells[unit]);
  }
}

inline void run(const UpdateGru& job) {
  for (Index unit = 0; unit < job.units; ++unit) {
    const auto gate = [&](Index which) {
      return logistic_of(job.from_input[which * job.units + unit] + job.from_hidden[which * job.units + unit]);
    };
    const Index at = 2 * job.units + unit;
    const float recalled = job.resets_candidate ? gate(job.gates.reset) * job.from_hidden[at] : job.from_hidden[at];
    const float candidate = std::tanh(recalled + job.from_input[at]);
    job.hidden[unit] = candidate + gate(job.gates.update) * (job.last[unit] - candidate);
  }
}

inline void run(const RotateHalves& job) {
  const Index pairs = job.runs.length / 2;
  for (Index run = 0; run < job.runs.count; ++run) {
    const float* input = job.runs.input + run * job.runs.input_stride;
    float* output = job.runs.output + run * job.runs.output_stride;
    for (Index i = 0; i < pairs; ++i) {
      const float x = input[i];
      const float y = input[pairs + i];
      output[i] = x * job.cosines[i] - y * job.sines[i];
      output[pairs + i] = x * job.sines[i] + y * job.cosines[i];
    }
  }
}

template <class T>
requires std::is_arithmetic_v<T> Index spin_products(Index steps) {
  constexpr int sums = 8;
  volatile T factor = 0;
  T totals[sums] = {};
  for (Index step = 0; step < steps; ++step) {
#pragma GCC unroll 8
    for (T& total : totals) total += factor * total;
  }
  for (const T total : totals) factor = total;
  return steps * sums;
}

inline void run(const SpinProducts& job) {
  *job.products = job.integers ? spin_products<std::uint32_t>(job.steps) : spin_products<float>(job.steps);
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/wide_functions.hpp ====
// Uses: lapwing/kernels/reals/scalar.hpp lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_wide_functions_hpp
#define lapwing_3231ddd7_lapwing_ops_wide_functions_hpp
namespace lapwing_3231ddd7 {
// Each function of kernels/functions.hpp on plain numbers, in the wide types.

namespace lapwing::detail {

inline double function_of(Function function, double x, double slope = 0) {
  switch (function) {
    case Function::identity: return x;
    case Function::leaky_relu: return x < 0 ? x * slope : x;
    case Function::hard_swish: return x * clamped(x + 3, 0.0, 6.0) / 6;
    case Function::logistic: return 1 / (1 + std::exp(-x));
    case Function::tanh: return std::tanh(x);
    case Function::softplus: return larger(x, 0.0) + std::log1p(std::exp(-std::fabs(x)));
    case Function::expm1: return std::expm1(x);
    case Function::log1p: return std::log1p(x);
    case Function::floor: return std::floor(x);
    case Function::ceil: return std::ceil(x);
    case Function::nearest: return std::nearbyint(x);
    case Function::tan: return std::tan(x);
    case Function::asin: return std::asin(x);
    case Function::acos: return std::acos(x);
    case Function::atan: return std::atan(x);
    case Function::sinh: return std::sinh(x);
    case Function::cosh: return std::cosh(x);
    case Function::asinh: return std::asinh(x);
    case Function::acosh: return std::acosh(x);
    case Function::atanh: return std::atanh(x);
    case Function::negate: return -x;
    case Function::sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    default: return scalar::evaluate(function, x);
  }
}

template <std::integral T>
T function_of(Function function, T x, ElementType type) {
  const auto bits = static_cast<std::uint64_t>(x);
  const bool negative = std::cmp_less(x, 0);
  if (function == Function::bit_not) return type == ElementType::boolean ? 1 - x : ~x;
  if (function == Function::leading_zeros)
    return static_cast<T>(negative ? 0 : std::countl_zero(bits) - 64 + 8 * element_bytes(type));
  if (function == Function::sign) return static_cast<T>(negative ? -1 : x == 0 ? 0 : 1);
  return static_cast<T>(negative || function == Function::negate ? 0 - bits : bits);
}

inline double rare_arithmetic(Arithmetic arithmetic, double a, double b) {
  if (arithmetic == Arithmetic::divide) return a / b;
  if (arithmetic == Arithmetic::floor_divide) return std::floor(a / b);
  if (arithmetic == Arithmetic::power) return std::pow(a, b);
  if (arithmetic == Arithmetic::atan2) return std::atan2(a, b);
  const double rest = std::fmod(a, b);
  if (arithmetic == Arithmetic::remainder) return rest;
  return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

template <std::integral T>
constexpr std::uint64_t magnitude_of(T value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return std::cmp_less(value, 0) ? 0 - bits : bits;
}

template <std::integral T>
T rare_arithmetic(Arithmetic arithmetic, T a, T b) {
  const auto bits = static_cast<std::uint64_t>(a);
  const auto count = static_cast<std::uint64_t>(b);
  const bool negative = std::cmp_less(a, 0);
  if (arithmetic == Arithmetic::bit_and) return a & b;
  if (arithmetic == Arithmetic::bit_or) return a | b;
  if (arithmetic == Arithmetic::bit_xor) return a ^ b;
  if (arithmetic == Arithmetic::shift_left) return static_cast<T>(count < 64 ? bits << count : 0);
  if (arithmetic == Arithmetic::shift_right) return count < 64 ? a >> count : static_cast<T>(negative ? -1 : 0);
  if (arithmetic == Arithmetic::power) {
    if (std::cmp_less(b, 0) && a != 1 && !std::cmp_equal(a, -1)) return 0;
    std::uint64_t product = 1;
    for (std::uint64_t factor = bits, left = count; left > 0; left >>= 1, factor *= factor)
      product *= (left & 1) != 0 ? factor : 1;
    return static_cast<T>(product);
  }
  const bool divides = arithmetic != Arithmetic::remainder && arithmetic != Arithmetic::modulo;
  if (b == 0) return 0;
  if (std::cmp_equal(b, -1)) return divides ? static_cast<T>(0 - bits) : 0;
  if (arithmetic == Arithmetic::rounding_divide) {
    const std::uint64_t rest = magnitude_of(a % b);
    if (rest < magnitude_of(b) - rest) return a / b;
    return negative == std::cmp_less(b, 0) ? a / b + 1 : a / b - 1;
  }
  const bool rounded_up = a % b != 0 && negative != std::cmp_less(b, 0);
  if (divides) return a / b - (arithmetic == Arithmetic::floor_divide && rounded_up ? 1 : 0);
  return a % b + (arithmetic == Arithmetic::modulo && rounded_up ? b : 0);
}

/// `a[i] = a[i] op b[i]`. A comparison gives 0 or 1.
template <Wide T>
[[gnu::noinline]] void apply_arithmetic(Arithmetic arithmetic, T* a, const T* b, Index count) {
  using Wrapping = std::conditional_t<std::integral<T>, std::uint64_t, double>;
  const auto each = [&](const auto& function) {
    for (Index i = 0; i < count; ++i) a[i] = static_cast<T>(function(a[i], b[i]));
  };
  const auto wrap = [](T value) { return static_cast<Wrapping>(value); };
  switch (arithmetic) {
    case Arithmetic::add: return each([&](T x, T y) { return wrap(x) + wrap(y); });
    case Arithmetic::subtract: return each([&](T x, T y) { return wrap(x) - wrap(y); });
    case Arithmetic::multiply: return each([&](T x, T y) { return wrap(x) * wrap(y); });
    case Arithmetic::prelu: return each([&](T x, T y) { return x > 0 ? wrap(x) : wrap(x) * wrap(x == 0 ? 1 : y); });
    // NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
    case Arithmetic::minimum: return each([](T x, T y) { return x < y || x != x ? x : y; });
    case Arithmetic::maximum: return each([](T x, T y) { return x > y || x != x ? x : y; });
    // NOLINTEND(misc-redundant-expression)
    case Arithmetic::squared_difference:
      return each([&](T x, T y) { return (wrap(x) - wrap(y)) * (wrap(x) - wrap(y)); });
    case Arithmetic::equal: return each([](T x, T y) { return x == y; });
    case Arithmetic::not_equal: return each([](T x, T y) { return x != y; });
    case Arithmetic::less: return each([](T x, T y) { return x < y; });
    case Arithmetic::less_equal: return each([](T x, T y) { return x <= y; });
    case Arithmetic::greater: return each([](T x, T y) { return x > y; });
    case Arithmetic::greater_equal: return each([](T x, T y) { return x >= y; });
    default: return each([&](T x, T y) { return rare_arithmetic(arithmetic, x, y); });
  }
}

/// What adding, multiplying, or taking the minimum or maximum of no elements gives.
template <Wide T>
T identity_of(Arithmetic arithmetic, ElementType type) {
  if (arithmetic == Arithmetic::add) return 0;
  if (arithmetic == Arithmetic::multiply) return 1;
  // Stored, an infinity saturates to the type's end.
  const double neutral = (arithmetic == Arithmetic::minimum ? 1 : -1) * std::numeric_limits<double>::infinity();
  if (type == ElementType::boolean) return neutral > 0 ? 1 : 0;
  alignas(8) std::byte stored[8];
  store_wide(&neutral, 1, type, stored);
  return wide_at<T>(type, stored, 0);
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/unary.hpp ====
// Uses: lapwing/ops/activation_table.hpp lapwing/ops/general.hpp lapwing/ops/wide_functions.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_unary_hpp
#define lapwing_3231ddd7_lapwing_ops_unary_hpp
namespace lapwing_3231ddd7 {
// The operator of one operand: every `Function`, on every type.

namespace lapwing::detail {
inline namespace lapwing_3231ddd7_ISA {

/// `Job` is made of runs of floats and a `Setting`.
template <class Job, std::semiregular Setting>
struct FloatMapPlan {
  Index pixels;
  Index channels;
  Setting setting;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, setting); }
  constexpr Work work() const { return pixelwise_work(pixels, channels, std::same_as<Job, MapReals> ? 12 : 8); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Job>(backend); }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(Job{longest_runs(tensors.in<float>(), tensors.out<float>(), slice.units, channels), setting});
  }
};

template <Wide T>
struct WideFunctionPlan {
  Index elements;
  ElementType type;
  Activation activation;

  void fields(FieldVisitor auto& visit) const { visit(elements, type, activation); }
  constexpr Work work() const { return element_work(elements, 40); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    for_each_chunk(slice.units, [&](Index first, Index count) {
      T values[wide_chunk];
      load_wide({type, tensors.input(), first}, count, values);
      for (Index i = 0; i < count; ++i) values[i] = result_of(values[i]);
      store_wide(values, count, type, tensors.output(), first);
    });
  }

 private:
  T result_of(T x) const {
    if constexpr (std::integral<T>) {
      return function_of(activation.function, x, type);
    } else {
      return clamped(function_of(activation.function, x, static_cast<double>(activation.slope)),
                     static_cast<double>(activation.clamp.low), static_cast<double>(activation.clamp.high));
    }
  }
};

/// The one clamp that does the work of two.
constexpr Clamp both_clamps(Clamp first, Clamp second) { return {second(first.low), second(first.high)}; }

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The functions that take integers take them as they are stored. The five of `ApplyActivation` take quantised bytes.
struct Unary {
  static constexpr Traits traits{.name = "unary", .is_elementwise = true, .works_in_place = true};

  Activation activation = {};

  static constexpr Unary clamping(Clamp clamp) { return {{.clamp = clamp}}; }

  /// Whether it is nothing but its clamp.
  constexpr bool only_clamps() const { return activation.function == Function::identity; }

  /// The job that would compute it on floats.
  constexpr FunctionKernel kernel() const {
    const FunctionKernel own = facts_of(activation.function).kernel;
    return own == FunctionKernel::map_reals && activation.clamp != Clamp{} ? FunctionKernel::none : own;
  }

  template <FunctionKernel Kernel>
  struct InKernel {
    static constexpr bool fits(const Unary& op, const Specs& node) {
      return node.in().type == ElementType::float32 && op.kernel() == Kernel;
    }
  };

  using Activating = InKernel<FunctionKernel::apply_activation>;
  using Mapping = InKernel<FunctionKernel::map_reals>;

  struct ByTable {
    static constexpr bool fits(const Unary& op, const Specs& node) {
      return is_byte(node.in().type) && op.kernel() == FunctionKernel::apply_activation;
    }
  };

  using Types = TypeList<Activating, Mapping, ByTable, Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

  constexpr const char* name() const { return name_of(activation.function); }
  constexpr void adjust(Traits& own) const { own.jumps = facts_of(activation.function).jumps; }

  constexpr Result<> check(const Specs& node) const {
    const ElementType type = node.in().type;
    if (ByTable::fits(*this, node)) return check_all_levels(node);
    if (!is_real(type) && (kernel() == FunctionKernel::apply_activation || activation.clamp != Clamp{}))
      return unsupported_operand("an activation is unsupported on this type");
    if (facts_of(activation.function).domain == (is_real(type) ? Domain::integers : Domain::reals))
      return wrong_operand("it cannot take elements of this type");
    return {};
  }

  template <std::same_as<ByTable> Case>
  ByteTable prepare(const Specs& node) const {
    if (node.in().type == ElementType::int8) return activation_table<qi8>(activation, node.requantization());
    return activation_table<qu8>(activation, node.requantization());
  }

  template <std::same_as<ByTable> Case>
  static constexpr LookupPlan bind(const Specs& node, const ByteTable& table) {
    return {node.in().shape.pixels(), node.in().shape.channels(), table.results, table.flipped_bits};
  }

  template <class Case>
  requires(!std::same_as<Case, ByTable>) constexpr auto bind(const Specs& node) const {
    const Shape& shape = node.in().shape;
    if constexpr (std::same_as<Case, Activating>) {
      return FloatMapPlan<ApplyActivation, Activation>{shape.pixels(), shape.channels(), activation};
    } else if constexpr (std::same_as<Case, Mapping>) {
      return FloatMapPlan<MapReals, Function>{shape.pixels(), shape.channels(), activation.function};
    } else {
      return WideFunctionPlan<typename Case::Value>{shape.count(), node.in().type, activation};
    }
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/activation.hpp ====
// Uses: lapwing/ops/operator_layer.hpp lapwing/ops/unary.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_activation_hpp
#define lapwing_3231ddd7_lapwing_ops_activation_hpp
namespace lapwing_3231ddd7 {
// Activations as operators of their own. In 8 bits each is a table, built with the matched runtime's arithmetic.

namespace lapwing {

inline constexpr Activation logistic{Activation::Function::logistic};
inline constexpr Activation hyperbolic_tangent{Activation::Function::tanh};
inline constexpr Activation hard_swish{Activation::Function::hard_swish};
constexpr Activation leaky_relu(float slope) { return {Activation::Function::leaky_relu, slope}; }

/// `Activate layer{backend, logistic}` for float, and `Activate layer{backend, relu6, Levels<qi8>{...},
/// Levels<qi8>{...}}` with the input's and output's levels.
template <Numeric T, Backend B>
class Activate;

template <Quantized T, Backend B>
class Activate<T, B> : public detail::OperatorLayer<Activate<T, B>, detail::ops::Unary, B> {
 public:
  Activate(const detail::HeldBackend<B>& backend, const Activation& activation, Levels<T> input, Levels<T> output,
           Rounding rounding = Rounding::tflm)
      : Activate::OperatorLayer(backend, {activation}),
        scales_{input.quantization, output.quantization, rounding},
        table_(detail::activation_table<T>(activation, scales_)) {}
  Activate(const detail::HeldBackend<B>& backend, Clamp clamp, Levels<T> input, Levels<T> output)
      : Activate(backend, Activation{.clamp = clamp}, input, output) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return scales_.output;
  }

  constexpr Result<> check(const detail::InputView<T>& x) const { return detail::check_input(x, scales_.input); }

  template <class Case>
  constexpr const detail::ByteTable& prepared(const detail::Specs& /*node*/) const {
    return table_;
  }

 private:
  Requantization scales_;
  detail::ByteTable table_;
};

template <Backend B>
class Activate<float, B> : public detail::OperatorLayer<Activate<float, B>, detail::ops::Unary, B> {
 public:
  constexpr Activate(const detail::HeldBackend<B>& backend, const Activation& activation)
      : Activate::OperatorLayer(backend, {activation}) {}
  constexpr Activate(const detail::HeldBackend<B>& backend, Clamp clamp)
      : Activate(backend, Activation{.clamp = clamp}) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, float>;
};

template <Backend B, class Function>
Activate(const B&, const Function&) -> Activate<float, B>;

template <Backend B, class Function, Quantized T>
Activate(const B&, const Function&, Levels<T>, Levels<T>, Rounding = {}) -> Activate<T, B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/arg_max.hpp ====
// Uses: lapwing/ops/axes.hpp lapwing/ops/operator_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_arg_max_hpp
#define lapwing_3231ddd7_lapwing_ops_arg_max_hpp
namespace lapwing_3231ddd7 {
// The place of the first largest element along an axis.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

constexpr Result<Shape> arg_max_shape(const Shape& input, Index axis) {
  const Result<Index> removed = resolved_axis(axis, input.rank());
  if (!removed) return removed.error();
  if (input[*removed] == 0) return wrong_shape("an empty axis has no largest element");
  Shape output;
  for (Index kept = 0; kept < input.rank(); ++kept) {
    if (kept != *removed) output.push_back(input[kept]);
  }
  return output;
}

template <Numeric T>
struct ArgMaxPlan {
  Shape input = {};
  Index axis = 0;        ///< Not negative.
  bool is_wide = false;  ///< The places are int64, not int32.

  void fields(FieldVisitor auto& visit) const { visit(input, axis, is_wide); }
  constexpr bool is_last_axis() const { return axis == input.rank() - 1; }

  /// It can end a chain, but its output's pixels are not its units, so nothing can follow it.
  constexpr Work work() const { return {.load = workload(), .pixelwise_inputs = is_last_axis() ? input_set(0) : 0}; }

  KernelName kernel(const Backend auto& backend) const {
    return is_last_axis() ? kernel_for<FindLargest<T>>(backend) : KernelName{"scalar"};
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    const Range elements = slice.units;
    if (is_wide) return run(backend, tensors.in<T>(), tensors.output<std::int64_t>() + elements.begin, elements);
    run(backend, tensors.in<T>(), tensors.output<std::int32_t>() + elements.begin, elements);
  }

  /// The units are output elements: for the last axis, input pixels.
  constexpr Workload workload() const {
    return {.units = input.count() / input[axis], .granule = chunk, .cost = 8 * input.count()};
  }

  /// `places` is for the first of `elements`.
  template <Backend B, std::integral Place>
  void run(const B& backend, const Pixels<const T>& x, Place* places, Range elements) const {
    for (Index first = elements.begin; first < elements.end; first += chunk) {
      const Index count = smaller(chunk, elements.end - first);
      std::int32_t found[chunk] = {};
      if (is_last_axis()) {
        backend.run(FindLargest<T>{{x.at(first), found, count, input.channels(), x.stride, 1}});
      } else {
        for (Index i = 0; i < count; ++i) found[i] = across_pixels(x, first + i);
      }
      for (Index i = 0; i < count; ++i) places[first - elements.begin + i] = found[i];
    }
  }

 private:
  static constexpr Index chunk = 32;

  std::int32_t across_pixels(const Pixels<const T>& x, Index element) const {
    const Index step = input.count({axis + 1, input.rank() - 1});
    const Index pixel = element / input.channels();
    const T* run = x.at(pixel / step * step * input[axis] + pixel % step) + element % input.channels();
    Index best = 0;
    for (Index i = 1; i < input[axis]; ++i) {
      if (run[i * step * x.stride] > run[best * step * x.stride]) best = i;
    }
    return static_cast<std::int32_t>(best);
  }
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The second input holds the axis. The output is int32, unless the model states int64.
struct ArgMax {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "arg_max",
                                 .arity = {2, 2},
                                 .lists = input_set(1),
                                 .reduces = true,
                                 .honours_strides = true,
                                 .takes_any_order = true,
                                 .axis_lists = input_set(1)};

  static constexpr ElementType output_type(const Specs& node) {
    return node.out().type == ElementType::int64 ? ElementType::int64 : ElementType::int32;
  }

  /// Requires operands that `infer` takes.
  static constexpr Index axis(const Specs& node) { return *resolved_axis(node.integers(1)[0], node.in().shape.rank()); }

  static constexpr Result<Shape> infer(const Specs& node) {
    if (node.in(1).shape.count() != 1) return wrong_shape("it takes one axis");
    return arg_max_shape(node.in().shape, node.integers(1)[0]);
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.out().pixel_stride != 0) return wrong_operand("the output of an arg-max cannot have a pixel stride");
    return {};
  }

  template <Numeric T>
  static constexpr ArgMaxPlan<T> bind(const Specs& node) {
    return {node.in().shape, axis(node), node.out().type == ElementType::int64};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

/// `ArgMax best{backend}` for the last axis, or `ArgMax best{backend, axes<1>}`. The output is int32, lacks that axis,
/// and has no pixel stride.
template <Backend B, Index Axis = -1>
class ArgMax : public detail::OperatorLayer<ArgMax<B, Axis>, detail::ops::ArgMax, B, detail::HeldList<Axis>> {
 public:
  constexpr explicit ArgMax(const detail::HeldBackend<B>& backend, WithAxes<Axis> /*axis*/ = {})
      : ArgMax::OperatorLayer(backend, {}, {}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;
  template <Element In>
  using OutputOf = std::int32_t;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return {};
  }
};

template <Backend B, Index Axis = -1>
ArgMax(const B&, WithAxes<Axis> = {}) -> ArgMax<B, Axis>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/binary_plans.hpp ====
// Uses: lapwing/ops/general.hpp lapwing/ops/wide_functions.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_binary_plans_hpp
#define lapwing_3231ddd7_lapwing_ops_binary_plans_hpp
namespace lapwing_3231ddd7 {
// Broadcasting arithmetic where there is no kernel: on plain numbers, on levels of any width, and on strings.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Two operands of one type, as they meet in each element of the output.
struct OperandPairs {
  Walk walk;
  ElementType from;
  ElementType to;

  static constexpr OperandPairs of(const Specs& node) {
    return {{node.out().shape, node.in(0).shape, node.in(1).shape}, node.in().type, node.out().type};
  }

  void fields(FieldVisitor auto& visit) const { visit(walk, from, to); }

  /// `combine(a, b, count)` leaves its results in `a`.
  template <Wide T, std::invocable<T*, const T*, Index> Combination>
  void run(const Tensors& tensors, Range elements, const Combination& combine) const {
    const Walk::Offsets steps = walk.innermost().strides;
    walk.for_each_run(elements, wide_chunk, [&](Index first, Index count, const Walk::Offsets& at) {
      T a[wide_chunk];
      T b[wide_chunk];
      load_wide({from, tensors.input(0), at[0], steps[0]}, count, a);
      load_wide({from, tensors.input(1), at[1], steps[1]}, count, b);
      combine(a, b, count);
      store_wide(a, count, to, tensors.output(), first);
    });
  }
};

template <Wide T>
struct WideArithmeticPlan {
  OperandPairs pairs;
  Arithmetic arithmetic;

  void fields(FieldVisitor auto& visit) const { visit(pairs, arithmetic); }
  constexpr Work work() const { return element_work(pairs.walk.count(), 16); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    pairs.run<T>(tensors, slice.units,
                 [&](T* a, const T* b, Index count) { apply_arithmetic(arithmetic, a, b, count); });
  }
};

/// In the fixed point of the microcontroller runtimes. What they lack is rounded once, from doubles.
struct LevelArithmeticPlan {
  OperandPairs pairs;
  Arithmetic arithmetic;
  ArithmeticScales scales;  ///< Its `output` is not used.
  std::int32_t headroom;    ///< Operands are lifted by so many bits before they are brought to a common scale.
  LevelLimits limits;

  static constexpr LevelArithmeticPlan of(const Specs& node, Arithmetic arithmetic, Clamp clamp) {
    const Quantization& a = node.in(0).quantization;
    const Quantization& b = node.in(1).quantization;
    const Quantization& output = node.out().quantization;
    const auto first = static_cast<double>(a.scale);
    const auto second = static_cast<double>(b.scale);
    const auto result = static_cast<double>(output.scale);
    const double common = 2 * larger(first, second);
    ArithmeticScales scales{.zero_points = {a.zero_point, b.zero_point},
                            .operands = {FixedMultiplier::from(first / common), FixedMultiplier::from(second / common)},
                            .reals = {a.scale, b.scale, output.scale}};
    std::int32_t headroom = 0;
    if (arithmetic == Arithmetic::multiply || arithmetic == Arithmetic::prelu) {
      scales.operands[0] = FixedMultiplier::from(first / result);
      scales.result = FixedMultiplier::from(first * second / result);
    } else if (arithmetic == Arithmetic::squared_difference) {
      headroom = is_byte(node.in().type) ? 7 : 0;
      scales.result = FixedMultiplier::from(common * common / (result * (1 << 2 * headroom)));
    } else {
      headroom = 15;
      scales.result = FixedMultiplier::from(common / (result * (1 << headroom)));
    }
    return {OperandPairs::of(node), arithmetic, scales, headroom, LevelLimits::of(node.out().type, output, clamp)};
  }

  void fields(FieldVisitor auto& visit) const { visit(pairs, arithmetic, scales, headroom, limits); }
  constexpr Work work() const { return element_work(pairs.walk.count(), 40); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    pairs.run<Level>(tensors, slice.units, [&](Level* a, const Level* b, Index count) { combine(a, b, count); });
  }

 private:
  using Level = std::int64_t;

  void combine(Level* a, const Level* b, Index count) const {
    const ArithmeticScales by = scales;
    const auto each = [&, finish = limits](const auto& distance) {
      for (Index i = 0; i < count; ++i) a[i] = finish(distance(a[i] - by.zero_points[0], b[i] - by.zero_points[1]));
    };
    const auto lifted = [&, bits = headroom](int side, Level x) {
      return Level{by.operands[side](wrapped(x) << bits)};
    };
    const auto product = [&](Level x, Level y) { return by.result(wrapped(Level{wrapped(x)} * wrapped(y))); };
    switch (arithmetic) {
      case Arithmetic::add:
        return each([&](Level x, Level y) { return by.result(wrapped(lifted(0, x) + lifted(1, y))); });
      case Arithmetic::subtract:
        return each([&](Level x, Level y) { return by.result(wrapped(lifted(0, x) - lifted(1, y))); });
      case Arithmetic::multiply: return each(product);
      case Arithmetic::prelu:
        return each([&](Level x, Level y) { return wrapped(x) >= 0 ? by.operands[0](wrapped(x)) : product(x, y); });
      case Arithmetic::squared_difference:
        return each([&](Level x, Level y) {
          const Level difference = lifted(0, x) - lifted(1, y);
          return product(difference, difference);
        });
      default: return each([&](Level x, Level y) { return through_reals(x, y); });
    }
  }

  std::int32_t through_reals(Level x, Level y) const {
    double result = static_cast<double>(scales.reals[0]) * static_cast<double>(x);
    const double other = static_cast<double>(scales.reals[1]) * static_cast<double>(y);
    apply_arithmetic(arithmetic, &result, &other, 1);
    return round_half_away(result / static_cast<double>(scales.reals[2]));
  }
};

/// Strings point into memory of the host, so this is never exported.
struct StringComparisonPlan {
  Walk walk;
  bool wants_equal;

  constexpr Work work() const { return element_work(walk.count(), 16); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    walk.for_each_run(slice.units, 1, [&](Index element, Index /*count*/, const Walk::Offsets& at) {
      const bool is_equal = tensors.input<std::string_view>(0)[at[0]] == tensors.input<std::string_view>(1)[at[1]];
      tensors.output<bool>()[element] = is_equal == wants_equal;
    });
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/exact.hpp ====
// Uses: lapwing/ops/layer.hpp lapwing/ops/level_range.hpp lapwing/ops/plan.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_exact_hpp
#define lapwing_3231ddd7_lapwing_ops_exact_hpp
namespace lapwing_3231ddd7 {
// Arithmetic on plain integers in which every rounding is stated, and which says when it has no result.
//
// These are the steps that a compiler lowers quantised operators to. Element types are run-time values, so that there
// is one copy of each loop.

namespace lapwing::detail {

/// Elements are widened this many at a time.
inline constexpr Index exact_chunk = 16;

/// Calls `visit` with a zero of the stored type: an integer of 8 or 16 bits, int32 or int64.
template <std::invocable<std::int8_t> Visit>
void with_integer(ElementType type, const Visit& visit) {
  switch (type) {
    case ElementType::int8: return visit(std::int8_t{});
    case ElementType::uint8: return visit(std::uint8_t{});
    case ElementType::int16: return visit(std::int16_t{});
    case ElementType::uint16: return visit(std::uint16_t{});
    case ElementType::int64: return visit(std::int64_t{});
    default: return visit(std::int32_t{});
  }
}

inline void load_integers(ElementType type, const void* data, Index first, Index step, Index count, std::int64_t* to) {
  with_integer(type, [=]<std::integral T>(T /*zero*/) {
    for (Index i = 0; i < count; ++i) to[i] = as<T>(data)[first + i * step];  // NOLINT(*-signed-char-*, cert-str34-c)
  });
}

inline void store_integers(const std::int64_t* from, Index count, ElementType type, void* data, Index first) {
  with_integer(type, [=]<std::integral T>(T /*zero*/) {
    for (Index i = 0; i < count; ++i) as<T>(data)[first + i] = static_cast<T>(from[i]);
  });
}

/// `value / 2^shift` for a shift of 0 to 63, ties upwards.
constexpr std::int64_t shift_right_half_up(std::int64_t value, std::int64_t shift) {
  return shift == 0 ? value : (value >> shift) + (value >> (shift - 1) & 1);
}

/// The factor `multiplier / 2^shift`, with a multiplier that is not negative and a shift of 2 to 62.
struct ScaleAndShift {
  std::int32_t multiplier = 0;
  std::int32_t shift = 2;

  /// `scaling` is `rounded_once`, `fixed_point` or `float32`.
  constexpr std::int64_t operator()(std::int64_t value, Scaling scaling) const {
    if (scaling == Scaling::float32) [[unlikely]] {
      // Dividing by a power of two is exact, and so is taking off an even number that is this near.
      const float product =
          static_cast<float>(value) * static_cast<float>(multiplier) / static_cast<float>(std::int64_t{1} << shift);
      const std::int64_t even = static_cast<std::int64_t>(product) & ~std::int64_t{1};
      return even + round_half_even(product - static_cast<float>(even));
    }
    const std::int64_t nudge = scaling == Scaling::fixed_point && shift > 31 ? (value < 0 ? -(1 << 30) : 1 << 30) : 0;
    return (((value * multiplier + nudge) >> (shift - 1)) + 1) >> 1;
  }

  /// Whether the result is within 2^30 whatever the multiplier.
  constexpr bool takes(std::int64_t value) const { return value >> (shift - 1) == (value < 0 ? -1 : 0); }
};

/// Takes off a zero point, scales, adds another and saturates. Element e has factor `e / run_length % factor_count`.
struct RescalePlan {
  ElementType from = ElementType::int32;
  ElementType to = ElementType::int8;
  std::int32_t input_zero = 0;
  std::int32_t output_zero = 0;
  Scaling scaling = Scaling::rounded_once;
  /// The multipliers have 31 bits, so each input must be one that its factor `takes`. Otherwise they have 15, and the
  /// inputs up to 48.
  bool bounds_input = true;
  Index factor_count = 1;
  Index run_length = 1;

  void fields(FieldVisitor auto& visit) const {
    visit(from, to, input_zero, output_zero, scaling, bounds_input, factor_count, run_length);
  }

  /// Returns false if there is no result: the input is out of bounds, or an int32 overflows before it is saturated.
  constexpr bool apply(ScaleAndShift factor, std::int64_t& value) const { return apply(factor, &value, 1); }

  /// Returns whether all these elements have a result.
  bool run(const ScaleAndShift* factors, const void* x, void* y, Range elements) const {
    bool has_result = true;
    Index factor = elements.begin / run_length % factor_count;
    Index within = elements.begin % run_length;
    for (Index first = elements.begin; first < elements.end; first += exact_chunk) {
      const Index count = smaller(exact_chunk, elements.end - first);
      std::int64_t values[exact_chunk];
      load_integers(from, x, first, 1, count, values);
      for (Index done = 0; done < count;) {
        const Index length = factor_count == 1 ? count : smaller(count - done, run_length - within);
        has_result &= apply(factors[factor], values + done, length);
        done += length;
        if ((within += length) < run_length) continue;
        within = 0;
        factor = factor + 1 < factor_count ? factor + 1 : 0;
      }
      store_integers(values, count, to, y, first);
    }
    return has_result;
  }

 private:
  constexpr bool apply(ScaleAndShift factor, std::int64_t* values, Index count) const {
    constexpr LevelRange word{ElementType::int32};
    const LevelRange levels{to};
    const std::int64_t half = std::int64_t{1} << (bounds_input ? factor.shift - 1 : 48);
    // The scaled values that fit an int32 both before and after the zero point is added.
    const std::int64_t lowest = word.lowest - smaller<std::int32_t>(0, output_zero);
    const std::int64_t highest = word.highest - larger<std::int32_t>(0, output_zero);
    for (Index i = 0; i < count; ++i) {
      const std::int64_t value = values[i] - input_zero;
      if (value < -half || value >= half) return false;
      const std::int64_t scaled = factor(value, scaling);
      if (scaled < lowest || scaled > highest) return false;
      values[i] = levels.saturate(scaled + output_zero);
    }
    return true;
  }
};

/// From int16 to int32 with 7 bits of fraction, between the 513 entries of a table. Returns false if a step that is
/// used does not fit an int16.
inline bool interpolate_table(const std::int16_t* table, const std::int16_t* x, std::int32_t* y, Range elements) {
  bool has_result = true;
  for (Index i = elements.begin; i < elements.end; ++i) {
    const std::int16_t* below = table + 256 + (x[i] >> 7);
    const std::int32_t slope = below[1] - below[0];
    has_result &= slope >= INT16_MIN && slope <= INT16_MAX;
    y[i] = below[0] * 128 + slope * (x[i] & 127);
  }
  return has_result;
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/exact_arithmetic.hpp ====
// Uses: lapwing/ops/exact.hpp lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_exact_arithmetic_hpp
#define lapwing_3231ddd7_lapwing_ops_exact_arithmetic_hpp
namespace lapwing_3231ddd7 {
// Arithmetic on small signed integers that says when it has no result.

namespace lapwing::detail {

constexpr Result<> check_small_integers(const Spec& spec) {
  if (is_signed_integer(spec.type) && bits_of(spec.type) <= 32) return {};
  return wrong_operand("it takes only int8, int16 and int32");
}

/// On signed integers of up to 32 bits: a sum, difference, product, quotient, minimum, maximum or shift. A shift has a
/// result from 0 to one less than the width. A product with no shift keeps its low bits; with one, it is shifted right,
/// ties upwards, and must fit.
struct ExactOperator {
  Arithmetic function = Arithmetic::add;
  ElementType from = ElementType::int32;
  ElementType to = ElementType::int32;
  std::int32_t shift = 0;  ///< Of a product: 0 to 63.

  void fields(FieldVisitor auto& visit) const { visit(function, from, to, shift); }

  /// What a run says when there is no result.
  constexpr Violation violation(bool has_result) const {
    if (has_result) return {};
    return {.rule = rule(), .is_unpredictable = true};
  }

  /// Not from `facts_of`, which would bring every name to a board.
  constexpr bool shifts() const {
    return function == Arithmetic::shift_left || function == Arithmetic::shift_right ||
           function == Arithmetic::shift_right_rounding || function == Arithmetic::shift_right_logical;
  }

  /// `a[i] = a[i] op b[i]`. Returns whether all have a result.
  bool apply(std::int64_t* a, const std::int64_t* b, Index count) const {
    const std::int64_t width = 8 * element_bytes(from);
    const bool wraps = shifts() || (function == Arithmetic::multiply && shift == 0);
    const LevelRange levels{to};
    bool has_result = true;
    // Sums are what large tensors go through.
    if (function == Arithmetic::add) {
      for (Index i = 0; i < count; ++i) has_result &= levels.holds(a[i] += b[i]);
      return has_result;
    }
    for (Index i = 0; i < count; ++i) {
      const bool is_defined = shifts() ? b[i] >= 0 && b[i] < width : function != Arithmetic::divide || b[i] != 0;
      a[i] = is_defined ? of(a[i], b[i], width) : 0;
      has_result &= is_defined && (wraps || levels.holds(a[i]));
    }
    return has_result;
  }

 private:
  constexpr const char* rule() const {
    const ElementType type = shifts() ? from : to;
    const auto by_width = [type](const char* of_8, const char* of_16, const char* of_32) {
      return type == ElementType::int8 ? of_8 : type == ElementType::int16 ? of_16 : of_32;
    };
    if (shifts())
      return by_width("a shift must be from 0 to 7", "a shift must be from 0 to 15", "a shift must be from 0 to 31");
    if (function == Arithmetic::divide) return "a divisor must not be 0, and each result must fit int32";
    return by_width("each result must fit int8", "each result must fit int16", "each result must fit int32");
  }

  constexpr std::int64_t of(std::int64_t a, std::int64_t b, std::int64_t width) const {
    const auto bits = static_cast<std::uint32_t>(a & ((std::int64_t{1} << width) - 1));
    switch (function) {
      case Arithmetic::subtract: return a - b;
      case Arithmetic::multiply: return shift_right_half_up(a * b, shift);
      // In 32 bits, which a small core divides in one instruction.
      case Arithmetic::divide: return b == -1 ? -a : static_cast<std::int32_t>(a) / static_cast<std::int32_t>(b);
      case Arithmetic::minimum: return smaller(a, b);
      case Arithmetic::maximum: return larger(a, b);
      case Arithmetic::shift_left: return bits << b;
      case Arithmetic::shift_right: return a >> b;
      case Arithmetic::shift_right_rounding: return shift_right_half_up(a, b);
      default: return bits >> b;
    }
  }
};

/// Element by element, on operands of the output's rank that are broadcast to it.
struct ExactPlan {
  ExactOperator op = {};
  Shape a = {};
  Shape b = {};
  Shape output = {};

  void fields(FieldVisitor auto& visit) const { visit(op, a, b, output); }
  /// One unit, since only such a plan may fail.
  constexpr Work work() const { return {.load = {.cost = 16 * output.count()}}; }

  [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                       const Slice& /*slice*/) const {
    return op.violation(compute(tensors.input(0), tensors.input(1), tensors.output()));
  }

 private:
  /// Returns whether all elements have a result.
  bool compute(const void* x, const void* y, void* result) const {
    const Range elements{0, output.count()};
    const auto is_uniform = [&](const Shape& shape) { return shape == output || shape.count() == 1; };
    const Index line = is_uniform(a) && is_uniform(b) ? output.count() : output.channels();
    bool has_result = true;
    for (Index first = elements.begin; first < elements.end;) {
      const Index count = smaller(smaller(exact_chunk, elements.end - first), line - first % line);
      std::int64_t left[exact_chunk];
      std::int64_t right[exact_chunk];
      load(a, x, first, count, left);
      load(b, y, first, count, right);
      has_result &= op.apply(left, right, count);
      store_integers(left, count, op.to, result, first);
      first += count;
    }
    return has_result;
  }

  void load(const Shape& shape, const void* data, Index first, Index count, std::int64_t* to) const {
    if (shape == output) return load_integers(op.from, data, first, 1, count, to);
    Index offset = 0;
    for (Index axis = shape.rank() - 1, stride = 1; axis >= 0;
         first /= output.unchecked(axis), stride *= shape.unchecked(axis--)) {
      if (shape.unchecked(axis) > 1) offset += first % output.unchecked(axis) * stride;
    }
    load_integers(op.from, data, offset, shape.channels() > 1 ? 1 : 0, count, to);
  }
};

/// Joins the `terms` elements along one axis in order. `inner` elements lie between two of them.
struct ExactFoldPlan {
  ExactOperator op = {};
  Index terms = 1;
  Index inner = 1;
  Index outputs = 1;

  void fields(FieldVisitor auto& visit) const { visit(op, terms, inner, outputs); }
  constexpr Work work() const { return {.load = {.cost = 16 * terms * outputs}}; }

  [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                       const Slice& /*slice*/) const {
    return op.violation(compute(tensors.input(), tensors.output()));
  }

 private:
  /// Returns whether all elements of the output, and the steps towards them, have a result.
  bool compute(const void* x, void* y) const {
    const Range elements{0, outputs};
    bool has_result = true;
    for (Index first = elements.begin; first < elements.end;) {
      // Along the last axis, neighbouring results are a whole line apart.
      const Index count =
          smaller(smaller(exact_chunk, elements.end - first), inner > 1 ? inner - first % inner : exact_chunk);
      const Index start = first / inner * inner * terms + first % inner;
      const Index step = inner > 1 ? 1 : terms;
      std::int64_t results[exact_chunk];
      std::int64_t next[exact_chunk];
      load_integers(op.from, x, start, step, count, results);
      for (Index term = 1; term < terms; ++term) {
        load_integers(op.from, x, start + term * inner, step, count, next);
        has_result &= op.apply(results, next, count);
      }
      store_integers(results, count, op.to, y, first);
      first += count;
    }
    return has_result;
  }
};

namespace ops {

/// Joins the elements along one axis in order, as `Binary` does with `IntegerRule::exact`. The axis stays, with an
/// extent of 1.
struct ExactFold {
  static constexpr Traits traits{.name = "reduce", .reduces = true};

  Arithmetic arithmetic = Arithmetic::add;  ///< Or `minimum` or `maximum`.
  Index axis = 0;                           ///< Not negative.

  constexpr const char* name() const { return reduction_name(arithmetic); }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    if (!is_below(axis, input.rank()) || input[axis] == 0) return wrong_shape("the input has nothing along that axis");
    return input.with(axis, 1);
  }

  static constexpr Result<> check(const Specs& node) { return check_small_integers(node.in()); }

  constexpr ExactFoldPlan bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    return {{arithmetic, node.in().type, node.in().type},
            input[axis],
            input.count({axis + 1, input.rank()}),
            node.out().shape.count()};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/binary.hpp ====
// Uses: lapwing/ops/binary_plans.hpp lapwing/ops/exact_arithmetic.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_binary_hpp
#define lapwing_3231ddd7_lapwing_ops_binary_hpp
namespace lapwing_3231ddd7 {
// The operator of two operands, which are broadcast: every function of `Arithmetic`, on every type.

namespace lapwing::detail {
inline namespace lapwing_3231ddd7_ISA {

template <Quantized T>
constexpr ArithmeticScales arithmetic_scales(Arithmetic arithmetic, const Quantization& a, const Quantization& b,
                                             const Quantization& output, Clamp clamp) {
  ArithmeticScales scales{.zero_points = {a.zero_point, b.zero_point}, .output = OutputLevels::of<T>(output, clamp)};
  const auto first = static_cast<double>(a.scale);
  const auto second = static_cast<double>(b.scale);
  const auto result = static_cast<double>(output.scale);
  if (arithmetic == Arithmetic::multiply || arithmetic == Arithmetic::prelu) {
    scales.operands[0] = FixedMultiplier::from(first / result);
    scales.result = FixedMultiplier::from(first * second / result);
  } else {
    const double common = 2 * larger(first, second);
    scales.operands[0] = FixedMultiplier::from(first / common);
    scales.operands[1] = FixedMultiplier::from(second / common);
    scales.result = FixedMultiplier::from(common / (result * (1 << ArithmeticScales::headroom)));
  }
  return scales;
}

template <Numeric T>
struct ArithmeticPlan {
  Arithmetic arithmetic = Arithmetic::add;
  Shape a = {};
  Shape b = {};
  Shape output = {};
  Clamp clamp = {};
  ArithmeticScales scales = {};

  void fields(FieldVisitor auto& visit) const { visit(arithmetic, a, b, output, clamp, scales); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Combine<T>>(backend); }

  constexpr Work work() const {
    Work all = pixelwise_work(output.pixels(), output.channels(), Quantized<T> ? 30 : 4);
    all.pixelwise_inputs =
        (a.pixels() == output.pixels() ? input_set(0) : 0) | (b.pixels() == output.pixels() ? input_set(1) : 0);
    return all;
  }

  template <Backend B>
  [[gnu::always_inline]] void run(const B& backend, const Tensors& tensors, const Slice& slice) const {
    run(backend, tensors.in<T>(0), tensors.in<T>(1), tensors.out<T>(), slice.units);
  }

  template <Backend B>
  void run(const B& backend, const Pixels<const T>& x, const Pixels<const T>& y, const Pixels<T>& result,
           Range pixels) const {
    const Index channels = output.channels();
    const auto combine = [&](const Operand& first, const Operand& second, Range line) {
      Combine<T> job{arithmetic, first, second, result.at(line.begin), result.stride, line.size(),
                     channels,   clamp, &scales};
      const auto runs_on = [&](const Operand& operand) { return operand.stride == operand.step * channels; };
      if (runs_on(first) && runs_on(second) && result.stride == channels) job.length *= std::exchange(job.count, 1);
      backend.run(job);
    };
    const auto uniform = [&](const Shape& shape) { return shape.pixels() == 1 || shape.pixels() == output.pixels(); };
    if (uniform(a) && uniform(b)) return combine(whole(a, x, pixels.begin), whole(b, y, pixels.begin), pixels);
    for_each_line(output, pixels,
                  [&](const Shape& at, Range line) { combine(along_line(a, x, at), along_line(b, y, at), line); });
  }

 private:
  using Operand = typename Combine<T>::Operand;

  constexpr Operand operand(const Shape& shape, const T* data, Index stride) const {
    return {data, stride, shape.channels() > 1 || (output.channels() == 1 && stride == 1) ? 1 : 0};
  }

  constexpr Operand whole(const Shape& shape, const Pixels<const T>& pixels, Index first) const {
    return shape.pixels() == 1 ? operand(shape, pixels.at(0), 0) : operand(shape, pixels.at(first), pixels.stride);
  }

  constexpr Operand along_line(const Shape& own, const Pixels<const T>& pixels, const Shape& at) const {
    const Shape shape = own.extended_to(output.rank());
    Index pixel = 0;
    for (Index axis = 0; axis + 1 < shape.rank(); ++axis)
      pixel = pixel * shape.unchecked(axis) + (shape.unchecked(axis) == 1 ? 0 : at.unchecked(axis));
    return operand(shape, pixels.at(pixel), shape.unchecked(shape.rank() - 2) == 1 ? 0 : pixels.stride);
  }
};

/// What the integers among a `Binary`'s operands are.
enum class IntegerRule : std::uint8_t {
  levels,    ///< They stand for real values, by their scales.
  wrapping,  ///< Plain numbers, whatever scales they have.
  exact,     ///< As for `ExactOperator`. The operands have one rank, and the output may be of a wider type.
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

struct Binary {
  static constexpr Traits traits{
      .name = "binary", .arity = {2, 2}, .is_elementwise = true, .honours_strides = true, .ends_in_clamp = true};

  Arithmetic arithmetic = Arithmetic::add;
  Clamp clamp = {};  ///< Of levels, and of floats where there is a kernel.
  /// Levels only: in place of what the tensors' scales would give. Operands wider than a byte are then not lifted.
  std::optional<ArithmeticScales> stated_scales = {};
  IntegerRule integers = IntegerRule::levels;
  std::int32_t shift = 0;  ///< Of an exact product.

  static constexpr Binary wrapping(Arithmetic arithmetic) {
    return {.arithmetic = arithmetic, .integers = IntegerRule::wrapping};
  }

  static constexpr Binary exact(Arithmetic arithmetic, std::int32_t shift = 0) {
    return {.arithmetic = arithmetic, .integers = IntegerRule::exact, .shift = shift};
  }

  constexpr bool reads_levels(ElementType type) const { return integers == IntegerRule::levels && is_integer(type); }

  /// Whether the backends' `Combine` computes it.
  constexpr bool has_kernel(ElementType type) const {
    if (type == ElementType::float32) return facts_of(arithmetic).has_float_kernel;
    return is_byte(type) && reads_levels(type) && facts_of(arithmetic).has_byte_kernel;
  }

  template <Numeric T>
  struct InKernel {
    using Value = T;
    static constexpr bool fits(const Binary& op, const Specs& node) {
      return node.in().type == element_type_of<T> && op.has_kernel(node.in().type);
    }
  };

  struct Exactly {
    static constexpr bool fits(const Binary& op, const Specs& /*node*/) { return op.integers == IntegerRule::exact; }
  };

  struct OnLevels {
    static constexpr bool fits(const Binary& op, const Specs& node) { return op.reads_levels(node.in().type); }
  };

  struct OnStrings {
    static constexpr bool fits(const Binary& op, const Specs& node) {
      const bool is_test = op.arithmetic == Arithmetic::equal || op.arithmetic == Arithmetic::not_equal;
      return is_test && node.in().type == ElementType::string;
    }
  };

  using Types = TypeList<InKernel<float>, InKernel<qi8>, InKernel<qu8>, Exactly, OnLevels, Through<double>,
                         Through<std::int64_t>, Through<std::uint64_t>, OnStrings>;

  constexpr const char* name() const { return name_of(arithmetic); }

  constexpr void adjust(Traits& own) const {
    own.works_in_place = integers != IntegerRule::exact;
    own.ends_in_clamp = facts_of(arithmetic).has_float_kernel;
    own.jumps = facts_of(arithmetic).jumps;
  }

  constexpr ElementType output_type(const Specs& node) const {
    if (integers == IntegerRule::exact) return node.out().type;
    return facts_of(arithmetic).compares ? ElementType::boolean : node.in().type;
  }

  constexpr Result<> check(const Specs& node) const {
    const ElementType type = node.in().type;
    if (node.in(1).type != type) return wrong_operand("the second operand must have the first one's type");
    const bool is_strided =
        node.in(0).pixel_stride != 0 || node.in(1).pixel_stride != 0 || node.out().pixel_stride != 0;
    if (is_strided && !has_kernel(type))
      return wrong_operand("it cannot take a tensor of this type with a pixel stride");
    if (integers == IntegerRule::exact) return check_exact(node);
    if (arithmetic == Arithmetic::shift_right_rounding || arithmetic == Arithmetic::shift_right_logical)
      return unsupported_operand("this shift is only computed exactly");
    const bool takes_reals = is_real(type) || reads_levels(type);
    if (facts_of(arithmetic).domain == (takes_reals ? Domain::integers : Domain::reals))
      return wrong_operand("it cannot take operands of this type");
    if (reads_levels(type)) return check_all_levels(node);
    if (clamp != Clamp{} && !has_kernel(type)) return unsupported_operand("an activation is unsupported on this type");
    return {};
  }

  /// For `has_kernel`.
  template <Numeric T>
  constexpr ArithmeticScales scales([[maybe_unused]] const Specs& node) const {
    if constexpr (Quantized<T>) {
      if (stated_scales) return *stated_scales;
      return arithmetic_scales<T>(arithmetic, node.in(0).quantization, node.in(1).quantization, node.out().quantization,
                                  clamp);
    } else {
      return {};
    }
  }

  template <class Case>
  constexpr auto bind(const Specs& node) const {
    return plan_for(Case{}, node);
  }

 private:
  constexpr Result<> check_exact(const Specs& node) const {
    if (const Result<> checked = check_small_integers(node.in()); !checked) return checked;
    if (node.in(0).shape.rank() != node.in(1).shape.rank()) return wrong_shape("its operands need the same rank");
    if (!is_below(shift, 64)) return wrong_operand("the shift must be from 0 to 63");
    return check_small_integers(node.out());
  }

  template <Numeric T>
  constexpr ArithmeticPlan<T> plan_for(InKernel<T> /*case*/, const Specs& node) const {
    return {arithmetic, node.in(0).shape, node.in(1).shape, node.out().shape, clamp, scales<T>(node)};
  }

  constexpr ExactPlan plan_for(Exactly /*case*/, const Specs& node) const {
    return {{arithmetic, node.in().type, node.out().type, shift}, node.in(0).shape, node.in(1).shape, node.out().shape};
  }

  constexpr LevelArithmeticPlan plan_for(OnLevels /*case*/, const Specs& node) const {
    LevelArithmeticPlan plan = LevelArithmeticPlan::of(node, arithmetic, clamp);
    if (stated_scales) {
      plan.scales = *stated_scales;
      plan.headroom = 0;
    }
    return plan;
  }

  template <Wide T>
  constexpr WideArithmeticPlan<T> plan_for(Through<T> /*case*/, const Specs& node) const {
    return {OperandPairs::of(node), arithmetic};
  }

  constexpr StringComparisonPlan plan_for(OnStrings /*case*/, const Specs& node) const {
    return {OperandPairs::of(node).walk, arithmetic == Arithmetic::equal};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/arithmetic.hpp ====
// Uses: lapwing/ops/binary.hpp lapwing/ops/operator_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_arithmetic_hpp
#define lapwing_3231ddd7_lapwing_ops_arithmetic_hpp
namespace lapwing_3231ddd7 {
// Broadcasting operators with two operands: add, subtract, multiply and PReLU.

namespace lapwing {
namespace detail::inline lapwing_3231ddd7_ISA {

/// The typed layer of all four. Its output may be an operand of the same shape.
template <Arithmetic Kind, Backend B>
class ArithmeticLayer : public OperatorLayer<ArithmeticLayer<Kind, B>, ops::Binary, B> {
 public:
  static constexpr std::size_t input_count = 2;
  static constexpr ops::Binary fixed() { return {Kind}; }

  constexpr explicit ArithmeticLayer(const HeldBackend<B>& backend, Clamp clamp = {})
      : ArithmeticLayer(backend, {}, clamp) {}
  constexpr ArithmeticLayer(const HeldBackend<B>& backend, const Quantization& output, Clamp clamp = {})
      : ArithmeticLayer::OperatorLayer(backend, {Kind, clamp}), output_(output) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

}  // namespace detail::inline lapwing_3231ddd7_ISA

/// `Add add{backend, [output quantisation,] relu}`, then `add(a, b)` or `add(a, b, y)`. Shapes broadcast as in NumPy.
template <Backend B>
struct Add : detail::ArithmeticLayer<Arithmetic::add, B> {
  using Add::ArithmeticLayer::ArithmeticLayer;
};

template <Backend B>
struct Subtract : detail::ArithmeticLayer<Arithmetic::subtract, B> {
  using Subtract::ArithmeticLayer::ArithmeticLayer;
};

template <Backend B>
struct Multiply : detail::ArithmeticLayer<Arithmetic::multiply, B> {
  using Multiply::ArithmeticLayer::ArithmeticLayer;
};

/// `prelu(x, slopes)`.
template <Backend B>
struct Prelu : detail::ArithmeticLayer<Arithmetic::prelu, B> {
  using Prelu::ArithmeticLayer::ArithmeticLayer;
};

template <Backend B, class... Rest>
Add(const B&, const Rest&...) -> Add<B>;
template <Backend B, class... Rest>
Subtract(const B&, const Rest&...) -> Subtract<B>;
template <Backend B, class... Rest>
Multiply(const B&, const Rest&...) -> Multiply<B>;
template <Backend B, class... Rest>
Prelu(const B&, const Rest&...) -> Prelu<B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/indices.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_indices_hpp
#define lapwing_3231ddd7_lapwing_ops_indices_hpp
namespace lapwing_3231ddd7 {
// Reads a tensor of indices. A negative index counts from the end. One that is out of range fails the run, and in an
// exported model stands for the nearest end.

namespace lapwing::detail {

constexpr Result<> check_index_type(const Spec& indices) {
  if (indices.type == ElementType::int32 || indices.type == ElementType::int64) return {};
  return wrong_operand("indices must be int32 or int64");
}

struct Indices {
  const void* data;
  ElementType type;

  std::int64_t stored(Index element) const {
    return type == ElementType::int64 ? as<std::int64_t>(data)[element] : as<std::int32_t>(data)[element];
  }

  /// Requires an axis that is not empty.
  Index place(Index element, Index extent) const {
    const std::int64_t index = stored(element);
    return static_cast<Index>(clamped<std::int64_t>(index < 0 ? index + extent : index, 0, extent - 1));
  }

  /// Of the elements from `first` on that lie `step` apart, up to `end`.
  Violation check(Index extent, Index first, Index end, Index step = 1) const {
    for (Index element = first; element < end; element += step) {
      const std::int64_t index = stored(element);
      if (index < -extent || index >= extent)
        return {.rule = "each index must lie within its axis", .value = index, .extent = extent};
    }
    return {};
  }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/cache.hpp ====
// Uses: lapwing/kernels/attention/jobs.hpp lapwing/ops/indices.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_cache_hpp
#define lapwing_3231ddd7_lapwing_ops_cache_hpp
namespace lapwing_3231ddd7 {
// A cache of keys and values: two variables of a fixed capacity, in the layout that attention's kernels read.
//
// The keys are [batch][heads][tiles][depth][tile_places], and the values [batch][heads][tiles][tile_places][width], as
// float32 or float16. Nothing touches a tile before it gets its first place.

namespace lapwing::detail {
inline namespace lapwing_3231ddd7_ISA {

inline constexpr Index cache_rank = 5;
inline constexpr Index cache_tile_axis = 2;

struct CacheLayout {
  Index batch = 1;
  Index heads = 1;
  Index depth = 1;  ///< Of a key.
  Index width = 1;  ///< Of a value.
  ElementType type = ElementType::float32;
  Index tiles = 1;

  /// Requires `cache_rank` axes of both.
  static constexpr CacheLayout of(const Shape& keys, const Shape& values, ElementType type) {
    return {keys[0], keys[1], keys[3], values[4], type, keys[cache_tile_axis]};
  }

  constexpr Index capacity() const { return tiles * tile_places; }
  constexpr Shape keys_shape() const { return {batch, heads, tiles, depth, tile_places}; }
  constexpr Shape values_shape() const { return {batch, heads, tiles, tile_places, width}; }
  /// Of one place, in all heads.
  constexpr Index place_bytes() const { return bytes_for(type, batch * heads * (depth + width)); }
};

constexpr Result<CacheLayout> cache_layout(const Spec& keys, const Spec& values) {
  if (keys.shape.rank() != cache_rank || values.shape.rank() != cache_rank)
    return wrong_shape("the keys and the values of a cache have 5 axes");
  const CacheLayout layout = CacheLayout::of(keys.shape, values.shape, keys.type);
  if (keys.shape != layout.keys_shape() || values.shape != layout.values_shape())
    return wrong_shape("the keys and the values are not those of one cache");
  if (values.type != keys.type || (keys.type != ElementType::float32 && keys.type != ElementType::float16))
    return wrong_operand("a cache holds float32 or float16");
  return layout;
}

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// Writes new keys and values, [batch][rows][heads][features], into a cache that holds `length` places. With `starts`,
/// each item's go to a place of its own, at or before that. The output is the number of places that each item then has.
struct AppendToCache {
  enum Input : Index { new_keys, new_values, keys, values, length, starts };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "append_to_cache", .arity = {5, 6}, .state = input_set(keys, values)};

  bool heads_first = false;  ///< The new ones are [batch][heads][rows][features].

  constexpr Index row_axis() const { return heads_first ? 2 : 1; }
  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int64; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<CacheLayout> cache = cache_layout(node.in(keys), node.in(values));
    if (!cache) return cache.error();
    const Shape& given = node.in(new_keys).shape;
    if (given.rank() != 4) return wrong_shape("the new keys need 4 axes");
    const Shape fitting =
        Shape{cache->batch, cache->heads, cache->heads, cache->depth}.with(row_axis(), given[row_axis()]);
    if (given != fitting || node.in(new_values).shape != fitting.with(3, cache->width))
      return wrong_shape("the new keys and values do not fit the cache");
    if (node.in(length).shape.count() != 1) return wrong_shape("the length must be one element");
    if (node.has(starts) && node.in(starts).shape.count() != cache->batch)
      return wrong_shape("there must be one start for each item of the batch");
    return Shape{cache->batch};
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(new_values).type != ElementType::float32) return wrong_operand("the new values must be float32");
    if (node.in(length).type != ElementType::int64) return wrong_operand("the length must be int64");
    return node.has(starts) ? check_index_type(node.in(starts)) : Result<>{};
  }

  /// The units are the heads of each item.
  struct Plan {
    CacheLayout cache;
    Index rows;
    bool heads_first;
    ElementType start_type;

    constexpr Work work() const {
      const Index heads = cache.batch * cache.heads;
      return {.load = {.units = heads, .cost = cost_of(std::int64_t{8} * heads * rows * (cache.depth + cache.width))}};
    }

    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    Violation check(const Tensors& tensors) const {
      const std::int64_t held = *tensors.input<std::int64_t>(length);
      if (held > cache.capacity() - rows) return {"the new keys must fit the cache"};
      for (Index item = 0; item < cache.batch; ++item) {
        const std::int64_t start = start_of(tensors, item);
        if (start < 0 || start > held) return {"new keys must start within the earlier ones, or right after", start};
      }
      return {};
    }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Index bytes = element_bytes(cache.type);
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const Index item = unit / cache.heads;
        const Index head = unit % cache.heads;
        const auto start = static_cast<Index>(start_of(tensors, item));
        if (head == 0) tensors.output<std::int64_t>()[item] = start + rows;
        for (Index row = 0; row < rows; ++row) {
          const Index source = heads_first ? unit * rows + row : (item * rows + row) * cache.heads + head;
          const Index place = unit * cache.capacity() + start + row;
          const Index lane = place % tile_places;
          std::byte* tile = tensors.state(keys) + (place - lane) * cache.depth * bytes;
          // The kernels multiply whole tiles, and stale bytes could be subnormal numbers, which are slow.
          if (lane == 0) std::memset(tile, 0, to_size(tile_places * cache.depth * bytes));
          store_key(backend, tensors.input<float>(new_keys) + source * cache.depth, tile + lane * bytes);
          store_value(backend, tensors.input<float>(new_values) + source * cache.width,
                      tensors.state(values) + place * cache.width * bytes);
        }
      }
    }

    std::int64_t start_of(const Tensors& tensors, Index item) const {
      const Indices own{tensors.input(starts), start_type};
      return own.data == nullptr ? *tensors.input<std::int64_t>(length) : own.stored(item);
    }

    void store_key(const Backend auto& backend, const float* key, std::byte* column) const {
      if (cache.type == ElementType::float32) {
        for (Index i = 0; i < cache.depth; ++i) as<float>(column)[i * tile_places] = key[i];
        return;
      }
      constexpr Index most = 64;
      Half halves[most];
      for (Index first = 0; first < cache.depth; first += most) {
        const Index count = smaller(most, cache.depth - first);
        backend.run(NarrowToHalves{key + first, halves, count});
        for (Index i = 0; i < count; ++i) as<Half>(column)[(first + i) * tile_places] = halves[i];
      }
    }

    void store_value(const Backend auto& backend, const float* value, std::byte* row) const {
      if (cache.type == ElementType::float16) return backend.run(NarrowToHalves{value, as<Half>(row), cache.width});
      std::memcpy(row, value, to_size(cache.width * bytes_of<float>));
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {.cache = *cache_layout(node.in(keys), node.in(values)),
            .rows = node.in(new_keys).shape[row_axis()],
            .heads_first = heads_first,
            .start_type = node.has(starts) ? node.in(starts).type : ElementType::int64};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/attention.hpp ====
// Uses: lapwing/ops/cache.hpp lapwing/ops/operator_layer.hpp lapwing/ops/walk.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_attention_hpp
#define lapwing_3231ddd7_lapwing_ops_attention_hpp
namespace lapwing_3231ddd7 {
// Scaled dot-product attention on floats: softmax(factor * Q K + mask) V.
//
// The scores never exist whole: see kernels/attention/jobs.hpp. A query's result has the same bits on any number of
// threads, with any other queries beside it, and whether or not its keys come from a float32 cache.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

enum AttentionInput : Index { queries_input, keys_input, values_input, mask_input, lengths_input, filled_input };

/// The keys that a query sees, counted from its own place among them. A negative reach has no limit.
struct AttentionWindow {
  Index back = -1;
  Index ahead = -1;  ///< 0 is causal.
  /// The last query is at the place of the last key, as when the earlier keys come from a cache. Otherwise the first
  /// query is at that of the first key.
  bool aligns_ends = false;

  void fields(FieldVisitor auto& visit) const { visit(back, ahead, aligns_ends); }
  constexpr bool hides_any() const { return back >= 0 || ahead >= 0; }

  constexpr Range seen_by(Index query, Index queries, Index keys) const {
    const Index own = aligns_ends ? query + keys - queries : query;
    return intersection({back < 0 ? 0 : own - back, ahead < 0 ? keys : own + ahead + 1}, {0, keys});
  }

  /// How many pairs of a query and a key that it sees there are.
  constexpr std::int64_t pairs(Index queries, Index keys) const {
    if (!hides_any()) return std::int64_t{queries} * keys;
    std::int64_t count = 0;
    for (Index query = 0; query < queries; ++query) count += seen_by(query, queries, keys).size();
    return count;
  }
};

/// How queries and keys become the shares of the values.
struct AttentionRule {
  float factor = 1;
  Index group = 1;  ///< So many neighbouring heads of the queries share one of the keys and the values.
  AttentionWindow window = {};
  float cap = 0;  ///< Above 0, a score becomes `cap * tanh(score / cap)` before the mask is added.
  /// A query whose mask is minus infinity for all the keys that it sees gives zeros, as one that sees none does.
  /// Otherwise it gives NaN, as softmax does.
  bool mask_may_hide_all = false;
  /// A query whose shares would be NaN, for whatever reason, gives zeros.
  bool zeroes_nan_shares = false;

  void fields(FieldVisitor auto& visit) const {
    visit(factor, group, window, cap, mask_may_hide_all, zeroes_nan_shares);
  }
  /// Whether it is only a scaled product and a softmax.
  constexpr bool is_plain() const {
    return group == 1 && !window.hides_any() && cap <= 0 && !mask_may_hide_all && !zeroes_nan_shares;
  }
};

/// The units are rows: for each item and each head of the keys, each query in each of the heads that share it.
struct AttentionPlan {
  /// The rows of a *band* meet each chunk of keys together. It is long enough to repay staging the chunk.
  static constexpr Index most_band_rows = 384;
  static constexpr Index strip_rows = 6;

  Shape output;  ///< [batch][queries][heads][width].
  Index depth;
  Index places;
  AttentionRule rule;
  std::array<Shape, 4> strides;  ///< Each input's, in elements, along batch, heads and its matrix.
  ElementType length_type;
  bool reads_cache;
  bool is_half;
  bool gives_shares;

  void fields(FieldVisitor auto& visit) const {
    visit(output, depth, places, rule, strides, length_type, reads_cache, is_half, gives_shares);
  }

  constexpr Index rows_per_head() const { return output[1] * rule.group; }
  constexpr Index band_rows() const { return smaller(rows_per_head(), most_band_rows); }
  constexpr Index staging_offset() const { return round_up(band_rows() * bytes_of<AttendingRow>, buffer_alignment); }

  constexpr Work work() const {
    const std::int64_t macs = rule.window.pairs(output[1], places) * output[0] * output[2] * (depth + output[3]);
    const StagedChunk staged{reads_cache ? chunk_places : smaller(places, chunk_places), depth, output[3]};
    Workload load{.units = output.pixels(),
                  .granule = strip_rows,
                  .cost = cost_of(macs),
                  .scratch_bytes = staging_offset() + round_up(staged.floats() * bytes_of<float>, buffer_alignment)};
    if (rows_per_head() <= 2 * strip_rows) {
      // So few rows wait for their keys, which only one thread should then read, unless the others would be idle.
      load.granule = load.units > rows_per_head() ? rows_per_head() : 1;
      load.cost = cost_of(4 * macs);
    }
    return {.load = load, .macs = macs};
  }

  static KernelName kernel(const Backend auto& backend) { return kernel_for<AttendToChunk>(backend); }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    for (Index first = slice.units.begin; first < slice.units.end;) {
      const Index head = first / rows_per_head();
      const Index left = smaller(slice.units.end, (head + 1) * rows_per_head()) - first;
      const Index count = smaller(left, round_up(ceil_div(left, ceil_div(left, most_band_rows)), strip_rows));
      const Index row = first % rows_per_head();
      attend(backend, tensors, head, {row, row + count}, slice.scratch);
      first += count;
    }
  }

  /// `shared` counts the heads of the keys in all items.
  void attend(const Backend auto& backend, const Tensors& tensors, Index shared, Range band, std::byte* scratch) const {
    const Index item = shared / (output[2] / rule.group);
    const Index head = shared % (output[2] / rule.group);
    AttendToChunk job{.rows = static_cast<AttendingRow*>(static_cast<void*>(scratch)),
                      .count = band.size(),
                      .places = {},
                      .keys = matrix_of(tensors, keys_input, item, head),
                      .values = matrix_of(tensors, values_input, item, head),
                      .factor = rule.cap > 0 ? rule.factor / rule.cap : rule.factor,
                      .cap = rule.cap,
                      .mask_step = tensors.input(mask_input) == nullptr ? 0 : strides[mask_input][3],
                      .staging = as<float>(scratch + staging_offset())};
    const Range seen = start_rows(tensors, item, head, band, job.rows);
    for (Index first = seen.begin / chunk_places * chunk_places; first < seen.end; first += chunk_places) {
      job.places = intersection(seen, {first, first + chunk_places});
      const bool is_last = job.places.end == seen.end;
      const Index next_head = is_last && (head + 1) * rule.group < output[2] ? head + 1 : head;
      const Index next_place = is_last ? seen.begin / tile_places * tile_places : job.places.end;
      job.next_keys = matrix_of(tensors, keys_input, item, next_head).address_of(next_place);
      job.next_values = matrix_of(tensors, values_input, item, next_head).address_of(next_place);
      backend.run(job);
    }
    for (AttendingRow* row = job.rows; row < job.rows + job.count; ++row) {
      if (rule.zeroes_nan_shares && !(row->sum > 0)) *row = {.output = row->output, .scores = row->scores};
      if (row->sum == 0)
        std::fill_n(row->output, output[3], row->seen.empty() ? 0 : std::numeric_limits<float>::quiet_NaN());
      if (gives_shares) to_shares(backend, *row);
    }
  }

  void to_shares(const Backend auto& backend, const AttendingRow& row) const {
    const Range seen = row.seen.empty() ? Range{} : row.seen;
    float* first = row.scores + seen.begin;
    if (!seen.empty()) backend.run(Normalize<float>{{first, first, 1, seen.size(), places, places}, 1, nullptr});
    std::fill(row.scores, first, 0.0F);
    std::fill(row.scores + seen.end, row.scores + places, 0.0F);
  }

  HeadMatrix matrix_of(const Tensors& tensors, AttentionInput input, Index item, Index head) const {
    const Shape& steps = strides[to_size(input)];
    const bool is_keys = input == keys_input;
    const Index features = is_keys ? depth : output[3];
    const Index place_step = steps[is_keys ? 3 : 2];
    return {.data = tensors.input(input) + (item * steps[0] + head * steps[1]) * (is_half ? 2 : 4),
            .is_in_tiles = reads_cache,
            .is_half = is_half,
            .features = features,
            .feature_step = steps[is_keys ? 2 : 3],
            .place_step = place_step,
            .tile_step = tile_places * (reads_cache ? features : place_step)};
  }

  /// Later keys are padding.
  Index length_of(const Tensors& tensors, Index item) const {
    std::int64_t length = places;
    if (const Indices own{tensors.input(lengths_input), length_type}; own.data != nullptr)
      length = clamped<std::int64_t>(own.stored(item), 0, length);
    if (reads_cache) length = clamped<std::int64_t>(tensors.input<std::int64_t>(filled_input)[item], 0, length);
    return static_cast<Index>(length);
  }

  /// Returns the keys that any of the rows sees.
  Range start_rows(const Tensors& tensors, Index item, Index shared_head, Range band, AttendingRow* rows) const {
    const Index length = length_of(tensors, item);
    const auto row_of = [&](AttentionInput input, Index head, Index query) {
      const Shape& steps = strides[to_size(input)];
      const float* data = tensors.input<float>(input);
      return data == nullptr ? nullptr : data + item * steps[0] + head * steps[1] + query * steps[2];
    };
    Range seen;
    Index query = band.begin / rule.group;
    Index member = band.begin % rule.group;
    for (Index index = 0; index < band.size(); ++index) {
      const Index head = shared_head * rule.group + member;
      AttendingRow& row = *new (rows + index) AttendingRow{
          .query = row_of(queries_input, head, query),
          .mask = row_of(mask_input, head, query),
          .output = tensors.output<float>() + ((item * output[1] + query) * output[2] + head) * output[3],
          .seen = rule.window.seen_by(query, output[1], length)};
      if (gives_shares)
        row.scores = tensors.output<float>(1) + ((item * output[2] + head) * output[1] + query) * places;
      if (rule.mask_may_hide_all && row.mask != nullptr && hides_all(row)) row.seen = {};
      seen = hull(seen, row.seen);
      if (++member < rule.group) continue;
      member = 0;
      ++query;
    }
    return seen.empty() ? Range{} : seen;
  }

  bool hides_all(const AttendingRow& row) const {
    for (Index place = row.seen.begin; place < row.seen.end; ++place) {
      if (row.mask[place * strides[mask_input][3]] != Clamp{}.low) return false;
    }
    return true;
  }
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The inputs are queries [batch][heads][rows][depth], keys [batch][heads][depth][places], values
/// [batch][heads][places][width], and an optional mask that broadcasts to the scores. The first two axes broadcast too.
/// Optional lengths say how many keys of each item count. The output is [batch][rows][heads][width].
///
/// The keys and the values may instead be a cache's, of ops/cache.hpp. The last input is then what `AppendToCache`
/// gave, and the mask need only reach as far.
struct Attention {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "attention", .arity = {3, 6}, .multiplies = true};

  /// Each of the first three inputs is transposed so before it is used. That of the queries keeps their last axis.
  std::array<Shape, 3> orders = {Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}};
  AttentionRule rule = {};
  bool gives_shares = false;  ///< A second output has what softmax gives, [batch][heads][rows][places].

  constexpr void adjust(Traits& own) const { own.arity.outputs = gives_shares ? 2 : 1; }

  /// Extents or strides of an input, in the order in which it is used.
  constexpr Shape as_used(Index input, const Shape& stored) const {
    return input == mask_input ? stored : permuted(stored, orders[to_size(input)]);
  }

  static constexpr bool reads_cache(const Specs& node) { return node.has(filled_input); }
  static constexpr CacheLayout cache_of(const Specs& node) {
    return CacheLayout::of(node.in(keys_input).shape, node.in(values_input).shape, node.in(keys_input).type);
  }

  constexpr Shape shape_of(const Specs& node, Index input) const {
    if (!reads_cache(node) || input == queries_input || input == mask_input)
      return as_used(input, node.in(input).shape.extended_to(4));
    const CacheLayout cache = cache_of(node);
    const Index masked = node.has(mask_input) ? node.in(mask_input).shape.channels() : 1;
    const Index places = masked > 1 ? masked : cache.capacity();
    if (input == keys_input) return {cache.batch, cache.heads, cache.depth, places};
    return {cache.batch, cache.heads, places, cache.width};
  }

  constexpr std::array<Shape, 4> strides_of(const Specs& node) const {
    std::array<Shape, 4> strides;
    for (Index input = 0; input <= mask_input; ++input) {
      if (!node.has(input)) continue;
      const Shape stored = broadcast_strides(node.in(input).shape, larger<Index>(4, node.in(input).shape.rank()));
      const bool is_cached = stored.rank() == cache_rank;
      strides[to_size(input)] =
          is_cached ? Shape{stored[0], stored[1], node.in(input).shape[4], 1} : as_used(input, stored);
    }
    return strides;
  }

  constexpr Result<Shape> infer(const Specs& node, Index output = 0) const {
    if (reads_cache(node)) {
      if (gives_shares) return unsupported_operand("attention over a cache does not give its shares");
      const Result<CacheLayout> cache = cache_layout(node.in(keys_input), node.in(values_input));
      if (!cache) return cache.error();
    }
    for (Index input = 0; input < node.input_count(); ++input) {
      const bool is_cached = reads_cache(node) && (input == keys_input || input == values_input);
      if (!is_cached && node.in(input).shape.rank() > 4)
        return wrong_shape("the operands of attention have at most 4 axes");
    }
    const Shape queries = shape_of(node, queries_input);
    const Shape keys = shape_of(node, keys_input);
    const Shape values = shape_of(node, values_input);
    if (queries[3] != keys[2]) return wrong_shape("the queries and the keys must have the same depth");
    if (keys[3] != values[2]) return wrong_shape("there must be as many values as keys");
    if (keys[2] == 0 || keys[3] == 0) return wrong_shape("the keys are empty");
    Result<Shape> scores = Shape{1, 1, queries[2], keys[3]};
    for (Index input = 0; scores && input <= mask_input; ++input) {
      if (!node.has(input)) continue;
      const Shape own = shape_of(node, input);
      const Index heads = input == queries_input ? own[1] : own[1] * rule.group;
      scores = broadcast(*scores, input == mask_input ? own : Shape{own[0], heads, 1, 1});
    }
    if (!scores) return scores;
    if ((*scores)[2] != queries[2] || (*scores)[3] != keys[3]) return wrong_shape("the mask is larger than the scores");
    for (const Index input : {lengths_input, filled_input}) {
      if (node.has(input) && node.in(input).shape.count() != (*scores)[0])
        return wrong_shape("there must be one length for each item of the batch");
    }
    if ((*scores)[1] % larger<Index>(1, rule.group) != 0) return wrong_shape("the heads do not divide into groups");
    if (output == 1) return scores;
    return Shape{(*scores)[0], queries[2], (*scores)[1], values[3]};
  }

  constexpr Result<> check(const Specs& node) const {
    if (rule.group < 1) return wrong_operand("a group needs at least one head");
    for (Index input = 0; input <= mask_input; ++input) {
      if (node.has(input) && node.in(input).shape.rank() != cache_rank && node.in(input).type != ElementType::float32)
        return wrong_operand("the queries, the keys, the values and the mask must be float32");
    }
    if (reads_cache(node) && node.in(filled_input).type != ElementType::int64)
      return wrong_operand("the lengths of a cache must be int64");
    return node.has(lengths_input) ? check_index_type(node.in(lengths_input)) : Result<>{};
  }

  constexpr AttentionPlan bind(const Specs& node) const {
    const Shape keys = shape_of(node, keys_input);
    return {.output = node.out().shape,
            .depth = keys[2],
            .places = reads_cache(node) ? smaller(keys[3], cache_of(node).capacity()) : keys[3],
            .rule = rule,
            .strides = strides_of(node),
            .length_type = node.has(lengths_input) ? node.in(lengths_input).type : ElementType::int32,
            .reads_cache = reads_cache(node),
            .is_half = node.in(keys_input).type == ElementType::float16,
            .gives_shares = gives_shares};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

using detail::AttentionWindow;

/// Each query sees the keys up to its own place, and the last sees all.
inline constexpr AttentionWindow causal{.ahead = 0, .aligns_ends = true};

/// `Attention attend{backend, factor, [causal]}`, then `attend(queries, keys, values, [mask])` or `attend.into(y,
/// ...)`. Queries, keys, values and the output are floats, [batch][rows][heads][width], and the mask is
/// [batch][heads][rows][places].
template <Backend B>
struct Attention : detail::OperatorLayer<Attention<B>, detail::ops::Attention, B> {
  static constexpr std::size_t input_count = 0;
  static constexpr detail::ops::Attention fixed() {
    return {{Shape{0, 2, 1, 3}, Shape{0, 2, 3, 1}, Shape{0, 2, 1, 3}}};
  }

  constexpr Attention(const detail::HeldBackend<B>& backend, float factor, AttentionWindow window = {})
      : Attention::OperatorLayer(backend, {fixed().orders, {.factor = factor, .window = window}}) {}
};

template <Backend B>
Attention(const B&, float, AttentionWindow = {}) -> Attention<B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/audio/framing.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_audio_framing_hpp
#define lapwing_3231ddd7_lapwing_ops_audio_framing_hpp
namespace lapwing_3231ddd7 {
// From a stream of samples to overlapping frames, and back.

namespace lapwing::detail::ops {

/// Gives a frame for each `step` samples along the last axis. A frame starts `history` samples before those. The
/// second output tells whether all of this run's frames are due.
struct Framer {
  enum Input : Index {
    samples_input,
    history_input,  ///< int16, for each row.
    counter_input,  ///< One int32, of frames.
  };

  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{
      .name = "framer", .arity = {3, 3, 2}, .state = input_set(history_input, counter_input)};

  Index size = 1;
  Index step = 1;
  Index history = 0;
  Index first_due = 0;         ///< The number of the first frame that is due.
  Index period = 1;            ///< From one that is due to the next.
  bool repeats_first = false;  ///< The first step stands for those before it. Otherwise they are zeros.

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == 0 ? ElementType::int16 : ElementType::boolean;
  }

  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    if (output == 1) return Shape{};
    const Shape& samples = node.in().shape;
    if (step < 1 || size < 1 || size > history + step) return wrong_operand("the frames do not fit their step");
    if (samples.rank() == 0 || samples.rank() == max_rank || samples.count() == 0 || samples.channels() % step != 0)
      return wrong_shape("the last axis must hold whole steps");
    Shape frames = samples.with(samples.rank() - 1, samples.channels() / step);
    frames.push_back(size);
    return frames;
  }

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(history_input).holds(ElementType::int16, node.in().shape.pixels() * history) ||
        !node.in(counter_input).holds(ElementType::int32, 1))
      return wrong_shape("the input does not fit the samples that are kept");
    if (first_due < 0 || period < 1 || first_due >= INT32_MAX - period) return wrong_operand("no frame is ever due");
    return {};
  }

  struct Plan {
    Index rows;
    Index length;
    Index size;
    Index step;
    Index history;
    Index first_due;
    Index period;
    bool repeats_first;

    void fields(FieldVisitor auto& visit) const {
      visit(rows, length, size, step, history, first_due, period, repeats_first);
    }
    constexpr Work work() const { return {.load = {.cost = rows * (length / step * size + history)}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      std::int32_t& counter = *tensors.state<std::int32_t>(counter_input);
      auto* frame = tensors.output<std::int16_t>();
      for (Index row = 0; row < rows; ++row) {
        const std::int16_t* fresh = tensors.input<std::int16_t>() + row * length;
        std::int16_t* kept = tensors.state<std::int16_t>(history_input) + row * history;
        if (repeats_first && counter == 0) {
          for (Index i = 0; i < history; ++i) kept[i] = fresh[i % step];
        }
        for (Index start = 0; start < length; start += step, frame += size) copy(kept, fresh, start, size, frame);
        copy(kept, fresh, length, history, kept);
      }
      *tensors.output<bool>(1) = count_frames(counter);
    }

   private:
    /// Out of the kept samples and the fresh ones, as if they were one row.
    void copy(const std::int16_t* kept, const std::int16_t* fresh, Index start, Index count, std::int16_t* to) const {
      const Index old = clamped<Index>(history - start, 0, count);
      if (old > 0) std::copy(kept + start, kept + start + old, to);
      if (old < count) std::copy_n(fresh + (start + old - history), count - old, to + old);
    }

    /// The counter never returns to 0, and never overflows.
    bool count_frames(std::int32_t& counter) const {
      bool are_due = true;
      for (Index start = 0; start < length; start += step) {
        are_due = are_due && (counter == first_due || counter == first_due + period);
        counter = static_cast<std::int32_t>(counter == first_due + period ? first_due + 1 : counter + 1);
      }
      return are_due;
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {.rows = node.in().shape.pixels(),
            .length = node.in().shape.channels(),
            .size = size,
            .step = step,
            .history = history,
            .first_due = first_due,
            .period = period,
            .repeats_first = repeats_first};
  }
};

/// Multiplies each frame by a window in fixed point, and saturates.
struct Taper {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "taper", .arity = {2, 2}, .keeps_shape = true};

  std::int32_t shift = 15;  ///< The window's fractional bits.

  constexpr Result<> check(const Specs& node) const {
    const Index size = node.in(1).shape.count();
    if (node.in(1).type != ElementType::int16) return wrong_operand("the window must be int16");
    if (size == 0 || node.in().shape.count() % size != 0) return wrong_shape("the input must hold whole windows");
    if (!is_below(shift, 32)) return wrong_operand("the shift must be from 0 to 31");
    return {};
  }

  /// The units are frames.
  struct Plan {
    Index frames;
    Index size;
    std::int32_t shift;

    void fields(FieldVisitor auto& visit) const { visit(frames, size, shift); }
    constexpr Work work() const { return {.load = {.units = frames, .cost = 8 * frames * size}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const auto* window = tensors.input<std::int16_t>(1);
      for (Index first = slice.units.begin * size; first < slice.units.end * size; first += size) {
        const std::int16_t* x = tensors.input<std::int16_t>() + first;
        std::int16_t* y = tensors.output<std::int16_t>() + first;
        for (Index i = 0; i < size; ++i)
          y[i] = static_cast<std::int16_t>(saturate<qi16>(std::int32_t{x[i]} * window[i] >> shift));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Index size = node.in(1).shape.count();
    return {node.in().shape.count() / size, size, shift};
  }
};

/// Adds up frames that start `step` samples apart, and gives the samples that no later frame reaches. The last two axes
/// are the frames and their samples. The second input is state: one frame for each row. Integers saturate.
struct OverlapAdd {
  using Types = TypeList<float, std::int16_t>;
  static constexpr Traits traits{.name = "overlap_add", .arity = {2, 2}, .state = input_set(1)};

  Index step = 1;

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& frames = node.in().shape;
    if (frames.rank() < 2) return wrong_shape("the input needs an axis of frames and one of samples");
    if (step < 1 || step > frames.channels()) return wrong_shape("the step must be from 1 to the size of a frame");
    Shape samples;
    for (Index axis = 0; axis + 2 < frames.rank(); ++axis) samples.push_back(frames[axis]);
    samples.push_back(frames[frames.rank() - 2] * step);
    return samples;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(1).holds(node.in().type, node.out().shape.pixels() * node.in().shape.channels())) return {};
    return wrong_shape("the input does not fit the samples that are kept");
  }

  /// The units are rows.
  template <Element T>
  struct Plan {
    Index rows;
    Index frames;
    Index size;
    Index step;

    void fields(FieldVisitor auto& visit) const { visit(rows, frames, size, step); }
    constexpr Work work() const { return {.load = {.units = rows, .cost = 8 * rows * frames * size}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index frame = slice.units.begin * frames; frame < slice.units.end * frames; ++frame) {
        const T* x = tensors.input<T>() + frame * size;
        T* y = tensors.output<T>() + frame * step;
        T* sums = tensors.state<T>(1) + frame / frames * size;
        for (Index i = 0; i < step; ++i) y[i] = added(sums[i], x[i]);
        for (Index i = step; i < size; ++i) sums[i - step] = added(sums[i], x[i]);
        std::fill_n(sums + (size - step), step, T{0});
      }
    }

    static T added(T a, T b) {
      if constexpr (std::integral<T>) {
        return static_cast<T>(saturate<qi16>(a + b));
      } else {
        return a + b;
      }
    }
  };

  template <Element T>
  constexpr Plan<T> bind(const Specs& node) const {
    return {node.out().shape.pixels(), node.out().shape.channels() / step, node.in().shape.channels(), step};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/audio/loudness.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_audio_loudness_hpp
#define lapwing_3231ddd7_lapwing_ops_audio_loudness_hpp
namespace lapwing_3231ddd7 {
// The integer steps that turn the magnitudes of frequency bands into features: less noise, a steady gain, a logarithm.

namespace lapwing::detail::ops {

/// Spectral subtraction. The second input is state, and the second output a copy of it: each band's noise, which is a
/// running average of its magnitude.
struct SubtractNoise {
  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "subtract_noise", .arity = {2, 2, 2}, .state = input_set(1)};

  /// Shares have `share_bits` fractional bits. Those in pairs are for the even and for the odd bands.
  struct Rule {
    std::uint32_t new_shares[2] = {};
    std::uint32_t old_shares[2] = {};
    std::uint32_t least_share = 0;  ///< Of a magnitude, that is left.
    std::int32_t share_bits = 0;
    std::int32_t noise_bits = 0;  ///< The fractional bits of the noise.
    bool caps_noise = false;      ///< The noise never exceeds the magnitude.

    void fields(FieldVisitor auto& visit) const {
      visit(new_shares, old_shares, least_share, share_bits, noise_bits, caps_noise);
    }
  };

  Rule rule = {};

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(1).holds(ElementType::uint32, node.in().shape.count()))
      return wrong_shape("the input needs one element for each band");
    if (!is_below(rule.share_bits, 64) || !is_below(rule.noise_bits, 32))
      return wrong_operand("a number of bits is out of range");
    return {};
  }

  struct Plan {
    Index bands;
    Rule rule;

    void fields(FieldVisitor auto& visit) const { visit(bands, rule); }
    constexpr Work work() const { return {.load = {.cost = 40 * bands}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto whole = [&](std::uint64_t shares) { return static_cast<std::uint32_t>(shares >> rule.share_bits); };
      for (Index band = 0; band < bands; ++band) {
        const std::uint32_t magnitude = tensors.input<std::uint32_t>()[band];
        const std::uint32_t lifted = magnitude << rule.noise_bits;
        std::uint32_t& noise = tensors.state<std::uint32_t>(1)[band];
        noise =
            whole(std::uint64_t{lifted} * rule.new_shares[band % 2] + std::uint64_t{noise} * rule.old_shares[band % 2]);
        const std::uint32_t taken = smaller(noise, lifted);
        if (rule.caps_noise) noise = taken;
        tensors.output<std::uint32_t>(0)[band] =
            larger((lifted - taken) >> rule.noise_bits, whole(std::uint64_t{magnitude} * rule.least_share));
        tensors.output<std::uint32_t>(1)[band] = noise;
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in().shape.count(), rule}; }
};

/// Per-channel amplitude normalisation (PCAN): each band times a gain that depends on its noise, with small results
/// shrunk further. They have 6 fractional bits.
struct NormalizeGain {
  enum Input : Index {
    magnitudes,
    noise,
    /// int16. After the gains for a noise of 0 and 1, each power of two has a parabola's 3 coefficients, and a gap.
    gains,
  };
  static constexpr Index gain_count = 125;

  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "normalize_gain", .arity = {3, 3}, .keeps_shape = true};

  std::int32_t shift = 0;  ///< It leaves a product with 12 fractional bits.

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(noise).holds(ElementType::uint32, node.in().shape.count()))
      return wrong_operand("the noise needs one uint32 for each band");
    if (node.in(gains).type != ElementType::int16 || node.in(gains).shape.count() < gain_count)
      return wrong_operand("the table of gains needs 125 int16");
    if (!is_below(shift, 64)) return wrong_operand("the shift must be from 0 to 63");
    return {};
  }

  /// The units are bands.
  struct Plan {
    Index bands;
    std::int32_t shift;

    void fields(FieldVisitor auto& visit) const { visit(bands, shift); }
    constexpr Work work() const { return {.load = {.units = bands, .cost = 40 * bands}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index band = slice.units.begin; band < slice.units.end; ++band) {
        const auto gain = static_cast<std::uint32_t>(
            gain_for(tensors.input<std::uint32_t>(noise)[band], tensors.input<std::int16_t>(gains)));
        const auto ratio =
            static_cast<std::uint32_t>(std::uint64_t{tensors.input<std::uint32_t>()[band]} * gain >> shift);
        // A quarter of the square below 2, and 1 less from there on.
        tensors.output<std::uint32_t>()[band] = ratio < 2 << 12 ? ratio * ratio >> 20 : (ratio >> 6) - (1 << 6);
      }
    }

    static std::int16_t gain_for(std::uint32_t level, const std::int16_t* table) {
      if (level <= 2) return table[level];
      const int zeros = std::countl_zero(level);
      const std::int16_t* parabola = table + 4 * (30 - zeros) + 2;
      const auto fraction = static_cast<std::int32_t>(level << zeros >> 21 & 1023);
      const std::int64_t slope = (parabola[2] * fraction >> 5) + parabola[1] * 32;
      return static_cast<std::int16_t>(parabola[0] + ((slope * fraction + (1 << 14)) >> 15));
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in().shape.count(), shift}; }
};

/// `scale * ln(x << shift)` as int16, and 0 for 0. The second input has 129 uint16: by how much, in units of 2^-16,
/// `log2(1 + i / 128)` exceeds `i / 128`.
struct ScaledLog {
  static constexpr Index correction_count = 129;

  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "scaled_log", .arity = {2, 2}, .keeps_shape = true};

  std::int32_t shift = 0;
  std::uint32_t scale = 1;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int16; }

  constexpr Result<> check(const Specs& node) const {
    if (!node.in(1).holds(ElementType::uint16, correction_count)) return wrong_operand("the table needs 129 uint16");
    if (!is_below(shift, 32)) return wrong_operand("the shift must be from 0 to 31");
    return {};
  }

  /// The units are elements.
  struct Plan {
    Index count;
    std::int32_t shift;
    std::uint32_t scale;

    void fields(FieldVisitor auto& visit) const { visit(count, shift, scale); }
    constexpr Work work() const { return {.load = {.units = count, .cost = 40 * count}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      constexpr std::uint64_t ln_of_2 = 45426;
      constexpr std::uint32_t half = 1 << 15;
      for (Index i = slice.units.begin; i < slice.units.end; ++i) {
        const std::uint32_t x = larger<std::uint32_t>(1, tensors.input<std::uint32_t>()[i] << shift);
        const auto ln =
            static_cast<std::uint32_t>((ln_of_2 * log2_of(x, tensors.input<std::uint16_t>(1)) + half) >> 16);
        tensors.output<std::int16_t>()[i] =
            static_cast<std::int16_t>(smaller<std::uint32_t>((scale * ln + half) >> 16, INT16_MAX));
      }
    }

    /// With 16 fractional bits. TFLite Micro moves a 128th as far towards the next correction as a line would.
    static std::uint32_t log2_of(std::uint32_t x, const std::uint16_t* corrections) {
      const int zeros = std::countl_zero(x);
      const auto fraction = static_cast<std::int32_t>(x << zeros >> 15 & 0xFFFF);
      const std::int32_t below = corrections[fraction / 512];
      const std::int32_t above = corrections[fraction / 512 + 1];
      return static_cast<std::uint32_t>(((31 - zeros) << 16) + fraction + below +
                                        ((above - below) * (fraction % 512) >> 16));
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in().shape.count(), shift, scale}; }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/audio/real_fft.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_audio_real_fft_hpp
#define lapwing_3231ddd7_lapwing_ops_audio_real_fft_hpp
namespace lapwing_3231ddd7 {
// The Fourier transform of real samples and its inverse, in place and in fixed point, as audio front ends compute them.
// Each stage divides by its radix first, so nothing overflows, and the order of the roundings is part of the result.

namespace lapwing::detail {

template <class T>
concept FftSample = std::same_as<T, float> || std::same_as<T, std::int16_t> || std::same_as<T, std::int32_t>;

/// A complex number. Integer parts are fractions of their type's range, whose sums wrap and whose products round.
template <FftSample T>
struct Phasor {
  using Product = std::conditional_t<std::same_as<T, std::int32_t>, std::int64_t,
                                     std::conditional_t<std::integral<T>, std::int32_t, float>>;

  T real;
  T imaginary;

  static Phasor at_angle(double angle) {
    if constexpr (std::integral<T>) {
      constexpr double one = (std::numeric_limits<T>::max)();
      return {static_cast<T>(std::floor(0.5 + unfused(one * std::cos(angle)))),
              static_cast<T>(std::floor(0.5 + unfused(one * std::sin(angle))))};
    } else {
      return {static_cast<T>(std::cos(angle)), static_cast<T>(std::sin(angle))};
    }
  }

  static constexpr T rounded(Product product) {
    if constexpr (std::integral<T>) {
      constexpr int bits = std::numeric_limits<T>::digits;
      return static_cast<T>((product + (Product{1} << (bits - 1))) >> bits);
    } else {
      return product;
    }
  }

  static constexpr T halved(Product sum) {
    if constexpr (std::integral<T>) {
      return static_cast<T>(static_cast<std::int32_t>(sum) >> 1);
    } else {
      return sum * 0.5F;
    }
  }

  constexpr Phasor operator+(Phasor other) const {
    return {static_cast<T>(Product{real} + other.real), static_cast<T>(Product{imaginary} + other.imaginary)};
  }
  constexpr Phasor operator-(Phasor other) const {
    return {static_cast<T>(Product{real} - other.real), static_cast<T>(Product{imaginary} - other.imaginary)};
  }
  constexpr Phasor operator*(T factor) const {
    return {rounded(Product{real} * factor), rounded(Product{imaginary} * factor)};
  }
  constexpr Phasor operator*(Phasor turn) const {
    return {rounded(Product{real} * turn.real - Product{imaginary} * turn.imaginary),
            rounded(Product{real} * turn.imaginary + Product{imaginary} * turn.real)};
  }

  constexpr Phasor conjugate() const { return {real, static_cast<T>(-Product{imaginary})}; }
  constexpr Phasor times_i() const { return {static_cast<T>(-Product{imaginary}), real}; }

  /// Floats need no room, and stay as they are.
  template <int Terms>
  constexpr Phasor with_room_for() const {
    if constexpr (std::integral<T>) {
      return *this * static_cast<T>((std::numeric_limits<T>::max)() / Terms);
    } else {
      return *this;
    }
  }
};

/// The radices of a transform's stages, from its last stage to its first.
struct FftStages {
  std::uint8_t radices[16] = {};
  Index count = 0;
  Index rest = 1;  ///< The factor that none of them takes.

  /// Requires 1 to 65,536 points.
  explicit constexpr FftStages(Index points) : rest(points) {
    for (const int radix : {4, 2, 3, 5}) {
      for (; rest % radix == 0; rest /= radix) radices[count++] = static_cast<std::uint8_t>(radix);
    }
  }
};

/// Two samples make one point of a complex transform. Packed are its roots of unity, then those that part the spectra
/// of even and odd samples, and then the place from which each point enters the first stage.
template <FftSample T>
struct RealFftTable {
  /// It is made from nothing but these.
  struct Source {
    void fields(FieldVisitor auto& /*visit*/) const {}
  };

  Index points;
  bool is_inverse;

  void fields(FieldVisitor auto& visit) const { visit(points, is_inverse); }
  constexpr Index places_offset() const { return (points + points / 2) * bytes_of<Phasor<T>>; }
  constexpr Index packed_bytes() const { return places_offset() + points * bytes_of<std::uint16_t>; }

  void pack(Source /*source*/, std::byte* packed) const {
    const double half_turn = is_inverse ? 3.141592653589793 : -3.141592653589793;
    const auto count = static_cast<double>(points);
    const FftStages stages{points};
    auto* roots = as<Phasor<T>>(packed);
    for (Index i = 0; i < points; ++i) {
      roots[i] = Phasor<T>::at_angle(2 * half_turn * static_cast<double>(i) / count);
      if (i < points / 2)
        roots[points + i] = Phasor<T>::at_angle(half_turn * (static_cast<double>(i + 1) / count + 0.5));
      Index place = 0;
      for (Index stage = 0, rest = i; stage < stages.count; rest /= stages.radices[stage++])
        place = place * stages.radices[stage] + rest % stages.radices[stage];
      as<std::uint16_t>(packed + places_offset())[i] = static_cast<std::uint16_t>(place);
    }
  }
};

/// The units are rows.
template <FftSample T>
class RealFftPlan {
 public:
  constexpr RealFftPlan(Index rows, Index input_length, RealFftTable<T> table, const void* packed)
      : rows_(rows), input_length_(input_length), table_(table), packed_(packed), stages_(table.points) {}

  void fields(FieldVisitor auto& visit) const {
    visit(rows_, input_length_, table_, Stored{packed_, table_.packed_bytes()});
  }

  constexpr Work work() const {
    return {.load = {.units = rows_, .cost = cost_of(std::int64_t{100} * rows_ * table_.points * stages_.count)}};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const Index output_points = table_.points + (table_.is_inverse ? 0 : 1);
    for (Index row = slice.units.begin; row < slice.units.end; ++row) {
      const T* input = tensors.input<T>() + row * input_length_;
      Point* points = tensors.output<Point>() + row * output_points;
      if (table_.is_inverse) {
        from_spectrum(as<Point>(input), points);
      } else {
        from_samples(input, points);
      }
    }
  }

 private:
  using Point = Phasor<T>;
  using Product = typename Point::Product;

  const Point* roots() const { return as<Point>(packed_); }
  Point parting_root(Index bin) const { return roots()[table_.points + bin - 1]; }
  const std::uint16_t* places() const { return as<std::uint16_t>(as<std::byte>(packed_) + table_.places_offset()); }

  void from_samples(const T* samples, Point* points) const {
    const Index count = table_.points;
    const auto sample = [&](Index index) { return index < input_length_ ? samples[index] : T{0}; };
    for (Index i = 0; i < count; ++i) points[places()[i]] = {sample(2 * i), sample(2 * i + 1)};
    transform(points);

    const Point ends = points[0].template with_room_for<2>();
    points[0] = {static_cast<T>(Product{ends.real} + ends.imaginary), 0};
    points[count] = {static_cast<T>(Product{ends.real} - ends.imaginary), 0};
    for (Index bin = 1; bin <= count / 2; ++bin) {
      const auto [even, odd] = parts_at(points, bin);
      points[bin] = {Point::halved(Product{even.real} + odd.real),
                     Point::halved(Product{even.imaginary} + odd.imaginary)};
      points[count - bin] = {Point::halved(Product{even.real} - odd.real),
                             Point::halved(Product{odd.imaginary} - even.imaginary)};
    }
  }

  void from_spectrum(const Point* bins, Point* points) const {
    const Index count = table_.points;
    const Point ends{static_cast<T>(Product{bins[0].real} + bins[count].real),
                     static_cast<T>(Product{bins[0].real} - bins[count].real)};
    points[0] = ends.template with_room_for<2>();
    for (Index bin = 1; bin <= count / 2; ++bin) {
      const auto [even, odd] = parts_at(bins, bin);
      points[places()[bin]] = even + odd;
      points[places()[count - bin]] = (even - odd).conjugate();
    }
    transform(points);
    if constexpr (std::floating_point<T>) {
      const auto length = static_cast<float>(2 * count);
      for (Index i = 0; i < count; ++i) points[i] = {points[i].real / length, points[i].imaginary / length};
    }
  }

  /// The shares of the even and of the odd samples in a bin.
  std::array<Point, 2> parts_at(const Point* bins, Index bin) const {
    const Point own = bins[bin].template with_room_for<2>();
    const Point mirror = bins[table_.points - bin].conjugate().template with_room_for<2>();
    return {own + mirror, (own - mirror) * parting_root(bin)};
  }

  void transform(Point* points) const {
    for (Index stage = stages_.count - 1, span = 1; stage >= 0; span *= stages_.radices[stage--]) {
      switch (stages_.radices[stage]) {
        case 2: run_stage<2>(points, span); break;
        case 3: run_stage<3>(points, span); break;
        case 4: run_stage<4>(points, span); break;
        default: run_stage<5>(points, span); break;
      }
    }
  }

  /// Joins each `Radix` transforms of `span` points into one.
  template <int Radix>
  void run_stage(Point* points, Index span) const {
    const Index count = table_.points;
    const Index stride = count / (Radix * span);
    for (Index bin = 0; bin < span; ++bin) {
      for (Index first = bin; first < count; first += Radix * span) {
        Point x[to_size(Radix)];
        x[0] = points[first].template with_room_for<Radix>();
#pragma GCC unroll 4
        for (Index i = 1; i < Radix; ++i)
          x[i] = points[first + i * span].template with_room_for<Radix>() * roots()[i * bin * stride];
        const std::array y = butterfly(x);
#pragma GCC unroll 5
        for (Index i = 0; i < Radix; ++i) points[first + i * span] = y[to_size(i)];
      }
    }
  }

  static std::array<Point, 2> butterfly(const Point (&x)[2]) { return {x[0] + x[1], x[0] - x[1]}; }

  std::array<Point, 3> butterfly(const Point (&x)[3]) const {
    const Point sum = x[1] + x[2];
    const Point centre = x[0] - Point{Point::halved(sum.real), Point::halved(sum.imaginary)};
    const Point side = ((x[1] - x[2]) * roots()[table_.points / 3].imaginary).times_i();
    return {x[0] + sum, centre + side, centre - side};
  }

  std::array<Point, 4> butterfly(const Point (&x)[4]) const {
    const Point even = x[0] + x[2];
    const Point odd = x[1] + x[3];
    const Point centre = x[0] - x[2];
    const Point side = (table_.is_inverse ? x[1] - x[3] : x[3] - x[1]).times_i();
    return {even + odd, centre + side, even - odd, centre - side};
  }

  std::array<Point, 5> butterfly(const Point (&x)[5]) const {
    const Point fifth = roots()[table_.points / 5];
    const Point two_fifths = roots()[table_.points / 5 * 2];
    const Point sums[] = {x[1] + x[4], x[2] + x[3]};
    const Point gaps[] = {x[1] - x[4], x[2] - x[3]};
    const Point outer = x[0] + sums[0] * fifth.real + sums[1] * two_fifths.real;
    const Point inner = x[0] + sums[0] * two_fifths.real + sums[1] * fifth.real;
    const Point outer_side = (gaps[0] * fifth.imaginary + gaps[1] * two_fifths.imaginary).times_i();
    const Point inner_side = (gaps[0] * two_fifths.imaginary - gaps[1] * fifth.imaginary).times_i();
    return {x[0] + (sums[0] + sums[1]), outer + outer_side, inner + inner_side, inner - inner_side, outer - outer_side};
  }

  Index rows_;
  Index input_length_;
  RealFftTable<T> table_;
  const void* packed_;
  FftStages stages_;
};

namespace ops {

/// Along the last axis: from at most `length` samples, which zeros fill up, to the real and imaginary parts of
/// `length / 2 + 1` bins, or back. Integer results are divided by the length both ways, and floats on the way back.
struct RealFft {
  using Types = TypeList<float, std::int16_t, std::int32_t>;
  static constexpr Traits traits{.name = "real_fft", .sums = true};

  Index length = 4;
  bool is_inverse = false;

  constexpr Result<Shape> infer(const Specs& node) const {
    if (length < 2 || length % 2 != 0) return wrong_operand("the length must be even and positive");
    if (length > 1 << 17 || FftStages{length / 2}.rest != 1)
      return unsupported_operand("lengths over 131072, or with other prime factors than 2, 3 and 5, are unsupported");
    const Shape& input = node.in().shape;
    if (input.rank() == 0 || (is_inverse ? input.channels() != length + 2 : input.channels() > length))
      return wrong_shape("the last axis does not fit the length of the transform");
    return input.with(input.rank() - 1, is_inverse ? length : length + 2);
  }

  template <FftSample T>
  constexpr RealFftTable<T> prepare(const Specs& /*node*/) const {
    return {length / 2, is_inverse};
  }

  template <FftSample T>
  static constexpr typename RealFftTable<T>::Source weights(const Specs& /*node*/, const RealFftTable<T>& /*table*/) {
    return {};
  }

  template <FftSample T>
  static constexpr RealFftPlan<T> bind(const Specs& node, const RealFftTable<T>& table) {
    return {node.in().shape.pixels(), node.in().shape.channels(), table, node.packed};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/audio/spectrum.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_audio_spectrum_hpp
#define lapwing_3231ddd7_lapwing_ops_audio_spectrum_hpp
namespace lapwing_3231ddd7 {
// The integer steps around a Fourier transform that lead from one frame to the magnitudes of its frequency bands.

namespace lapwing::detail::ops {

/// Shifts all samples left as far as they fit, so that a transform in fixed point loses less. The second output says
/// how far.
struct FillRange {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "fill_range", .arity = {1, 1, 2}, .jumps = true};

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == 0 ? ElementType::int16 : ElementType::int32;
  }
  static constexpr Result<Shape> infer(const Specs& node, Index output) {
    return output == 0 ? node.in().shape : Shape{};
  }

  struct Plan {
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(count); }
    constexpr Work work() const { return {.load = {.cost = 8 * count}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto* x = tensors.input<std::int16_t>();
      auto* y = tensors.output<std::int16_t>();
      // TFLite Micro keeps the peak in 16 bits, so a sample of -32768 wraps it, and the search starts again.
      std::int16_t peak = 0;
      for (Index i = 0; i < count; ++i) {
        if (x[i] > peak) {
          peak = x[i];
        } else if (-x[i] > peak) {
          peak = static_cast<std::int16_t>(-x[i]);
        }
      }
      const int shift = peak > 0 ? std::countl_zero(static_cast<std::uint16_t>(peak)) - 1 : 0;
      for (Index i = 0; i < count; ++i) y[i] = static_cast<std::int16_t>(x[i] << shift);
      *tensors.output<std::int32_t>(1) = shift;
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

/// From the real and imaginary parts of a spectrum to a vector of `size` squared magnitudes. Those outside `bins` are
/// 0.
struct Energy {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "energy"};

  Range bins = {};
  Index size = 0;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint32; }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (bins.begin < 0 || bins.begin > bins.end || bins.end > smaller(size, node.in().shape.count() / 2))
      return wrong_shape("the bins are not within the spectrum");
    return Shape{size};
  }

  struct Plan {
    Range bins;
    Index size;

    void fields(FieldVisitor auto& visit) const { visit(bins, size); }
    constexpr Work work() const { return {.load = {.cost = 8 * size}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto* parts = tensors.input<std::int16_t>();
      auto* energies = tensors.output<std::uint32_t>();
      const auto squared = [](std::int32_t part) { return static_cast<std::uint32_t>(part * part); };
      std::fill(energies, energies + bins.begin, 0);
      for (Index bin = bins.begin; bin < bins.end; ++bin)
        energies[bin] = squared(parts[2 * bin]) + squared(parts[2 * bin + 1]);
      std::fill(energies + bins.end, energies + size, 0);
    }
  };

  constexpr Plan bind(const Specs& /*node*/) const { return {bins, size}; }
};

/// Sums energies in bands that overlap by halves. A band rises over one run of bins, and falls over the next. All
/// inputs but the first are int16 constants.
struct FilterBank {
  enum Input : Index {
    energies,
    falling_weights,
    rising_weights,
    // One for each run, of which there is one more than there are bands.
    first_bins,
    first_weights,
    widths,
  };

  using Types = TypeList<std::uint32_t>;
  static constexpr Traits traits{.name = "filter_bank", .arity = {6, 6}, .sums = true};

  Index bands = 0;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint64; }

  constexpr Result<Shape> infer(const Specs& /*node*/) const {
    if (bands < 1) return wrong_operand("it needs at least one band");
    return Shape{bands};
  }

  Result<> check(const Specs& node) const {
    for (Index input = falling_weights; input <= widths; ++input) {
      if (node.in(input).type != ElementType::int16) return wrong_operand("its tables must be int16");
      if (input < first_bins) continue;
      if (node.in(input).constant == nullptr) return unsupported_operand("bands that are not constant are unsupported");
      if (node.in(input).shape.count() <= bands) return wrong_shape("its tables need an entry more than it has bands");
    }
    const Index weights = smaller(node.in(falling_weights).shape.count(), node.in(rising_weights).shape.count());
    for (Index run = 0; run <= bands; ++run) {
      const Index width = node.constant<std::int16_t>(widths)[run];
      const auto fits = [&](Input starts, Index count) {
        const Index first = node.constant<std::int16_t>(starts)[run];
        return width <= 0 || (first >= 0 && first + width <= count);
      };
      if (!fits(first_bins, node.in().shape.count())) return wrong_shape("a band is not within the spectrum");
      if (!fits(first_weights, weights)) return wrong_shape("a band is not within the weights");
    }
    return {};
  }

  struct Plan {
    Index bands;
    Index weights;

    void fields(FieldVisitor auto& visit) const { visit(bands, weights); }
    constexpr Work work() const { return {.load = {.cost = 16 * weights}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const auto table = [&](Input input) { return tensors.input<std::int16_t>(input); };
      std::uint64_t risen = 0;
      for (Index run = 0; run <= bands; ++run) {
        const Index first_bin = table(first_bins)[run];
        const Index first_weight = table(first_weights)[run];
        const Index width = table(widths)[run];
        std::uint64_t sum = std::exchange(risen, 0);
        for (Index i = 0; i < width; ++i) {
          const std::int64_t energy = tensors.input<std::uint32_t>()[first_bin + i];
          sum += static_cast<std::uint64_t>(energy * table(falling_weights)[first_weight + i]);
          risen += static_cast<std::uint64_t>(energy * table(rising_weights)[first_weight + i]);
        }
        if (run > 0) tensors.output<std::uint64_t>()[run - 1] = sum;
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {bands, node.in(falling_weights).shape.count()}; }
};

/// The nearest square root that fits in half the bits of its square, shifted right by the second input, one int32.
struct ShiftedRoot {
  using Types = TypeList<std::uint64_t>;
  static constexpr Traits traits{.name = "shifted_root", .arity = {2, 2}, .keeps_shape = true};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint32; }

  static constexpr Result<> check(const Specs& node) {
    if (!node.in(1).holds(ElementType::int32, 1)) return wrong_operand("the shift must be one int32");
    return {};
  }

  /// The units are elements.
  struct Plan {
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(count); }
    constexpr Work work() const { return {.load = {.units = count, .cost = 200 * count}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const std::int32_t shift = *tensors.input<std::int32_t>(1) & 31;
      for (Index i = slice.units.begin; i < slice.units.end; ++i) {
        const std::uint64_t square = tensors.input<std::uint64_t>()[i];
        const std::uint32_t root = square > UINT32_MAX ? root_of(square) : root_of(static_cast<std::uint32_t>(square));
        tensors.output<std::uint32_t>()[i] = root >> shift;
      }
    }

    /// Long division, two bits of the square at a time.
    template <std::unsigned_integral T>
    static std::uint32_t root_of(T rest) {
      constexpr T largest = ~T{0} >> 4 * sizeof(T);
      T root = 0;
      for (T bit = T{1} << (std::bit_width(rest | 1) - 1) / 2 * 2; bit != 0; bit >>= 2) {
        const bool fits = rest >= root + bit;
        if (fits) rest -= root + bit;
        root = root / 2 + (fits ? bit : 0);
      }
      return static_cast<std::uint32_t>(smaller<T>(root + (rest > root ? 1 : 0), largest));
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/kernels/blocks/pack.hpp ====
// Uses: lapwing/core/short_float.hpp lapwing/core/storage.hpp lapwing/kernels/blocks/format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_blocks_pack_hpp
#define lapwing_3231ddd7_lapwing_kernels_blocks_pack_hpp
namespace lapwing_3231ddd7 {
// Packs small weights straight from the bytes of their file. A language model has billions, so levels move eight at a
// time, as the bytes of one integer.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

template <std::semiregular T>
[[gnu::always_inline]] inline T unaligned_at(const void* data, Index index = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), as<std::byte>(data) + index * bytes_of<T>, sizeof value);
  return value;
}

template <std::semiregular T>
[[gnu::always_inline]] inline void store_unaligned(void* data, Index index, T value) {
  std::memcpy(as<std::byte>(data) + index * bytes_of<T>, &value, sizeof value);
}

/// Requires floats of 16 or 32 bits, or int8.
inline float stored_number(ElementType type, const void* data, Index index) {
  switch (type) {
    case ElementType::float32: return unaligned_at<float>(data, index);
    case ElementType::float16: return unaligned_at<Half>(data, index).value();
    case ElementType::bfloat16: return unaligned_at<BFloat16>(data, index).value();
    default: return unaligned_at<std::int8_t>(data, index);
  }
}

/// Eight levels, the first in the lowest byte.
using Octet = std::uint64_t;

constexpr Octet in_each_byte(Index byte) { return static_cast<Octet>(byte) * 0x0101010101010101U; }

/// Reads one `BitField` of 32 levels, from the level `first` of a record or a row on.
class FieldReader {
 public:
  FieldReader(const BitField& field, Index first) : bits_(field.bits), is_dense_(field.run == 1 && field.bits < 8) {
    const int run_bits = std::countr_zero(to_size(field.run));
    for (Index octet = 0; octet < 4; ++octet) {
      const Index level = first + 8 * octet;
      const Index bit = (level >> run_bits) * field.bits;
      offsets_[octet] = field.offset + (bit >> 3 << run_bits) + (level & (field.run - 1));
      shifts_[octet] = bit & 7;
    }
  }

  [[gnu::always_inline]] void read(const std::byte* record, Octet (&octets)[4]) const {
    if (!is_dense_) {
      const Octet mask = in_each_byte((1 << bits_) - 1);
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) octets[i] = unaligned_at<Octet>(record + offsets_[i]) >> shifts_[i] & mask;
    } else if (bits_ == 4) {
      read_dense<4, std::uint32_t>(record + offsets_[0], octets);
    } else if (bits_ == 2) {
      read_dense<2, std::uint16_t>(record + offsets_[0], octets);
    } else {
      read_dense<1, std::uint8_t>(record + offsets_[0], octets);
    }
  }

 private:
  /// Moves the upper half of the levels apart from the lower, then the halves of each half, and then theirs.
  template <int Bits, class Stored>
  [[gnu::always_inline]] static void read_dense(const std::byte* from, Octet (&octets)[4]) {
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      Octet levels = unaligned_at<Stored>(from, i);
      levels = (levels | levels << (32 - 4 * Bits)) & ((1U << 4 * Bits) - 1) * Octet{0x0000000100000001};
      levels = (levels | levels << (16 - 2 * Bits)) & ((1U << 2 * Bits) - 1) * Octet{0x0001000100010001};
      octets[i] = (levels | levels << (8 - Bits)) & in_each_byte((1 << Bits) - 1);
    }
  }

  Index bits_;
  bool is_dense_;  ///< Neighbours share a byte.
  Index offsets_[4] = {};
  Index shifts_[4] = {};
};

class BlockPacker {
 public:
  BlockPacker(const BlockMatrix& matrix, const BlockContents& contents, const BlockFormat& format)
      : matrix_(matrix), contents_(contents), format_(format) {}

  /// Requires columns that start on a panel.
  void pack(Range columns, std::byte* packed) const {
    if (format_.has_table && columns.begin == 0) std::memcpy(packed, contents_.table, to_size(format_.first_panel));
    if (!columns.empty() && columns.end == matrix_.columns) {
      const Index end = format_.first_panel + ceil_div(columns.end, format_.panel) * format_.panel_bytes;
      std::memset(packed + end, 0, to_size(packed_bytes_of(format_) - end));
    }
    for (Index first = columns.begin; first < columns.end; first += format_.panel) {
      std::byte* panel = packed + format_.first_panel + first / format_.panel * format_.panel_bytes;
      const Range own{first, smaller(first + format_.panel, columns.end)};
      std::memset(panel, 0, to_size(own.size() < format_.panel ? format_.panel_bytes : format_.levels));
      if (format_.type == ElementType::float32) {
        pack_floats<std::uint32_t>(own, panel);
      } else if (format_.bits == 0) {
        pack_floats<std::uint16_t>(own, panel);
      } else {
        for (Index column = own.begin; column < own.end; ++column) {
          if (matrix_.has_records()) {
            copy_record_numbers(column, column - first, panel);
          } else {
            copy_tensor_numbers(column, column - first, panel);
          }
        }
        pack_levels(own, panel + format_.levels);
      }
    }
  }

 private:
  template <class Bits>
  void pack_floats(Range columns, std::byte* panel) const {
    const Index lanes = format_.panel;
    const Index depth = matrix_.depth;
    const Index count = columns.size();
    const auto* weights = as<std::byte>(contents_.weights);
    if (matrix_.encoding.transposed) {
      for (Index k = 0; k < depth; ++k) {
        std::memcpy(panel + k * lanes * bytes_of<Bits>,
                    weights + (k * matrix_.columns + columns.begin) * bytes_of<Bits>, to_size(count) * sizeof(Bits));
      }
      return;
    }
    // A few columns at a time make one store, and what a run of the depth writes stays in the nearest cache.
    constexpr Index together = bytes_of<Octet> / bytes_of<Bits>;
    constexpr Index run = 128;
    const Index joined_lanes = count / together * together;
    for (Index first = 0; first < depth; first += run) {
      for (Index lane = 0; lane < joined_lanes; lane += together) {
        const std::byte* rows = weights + (columns.begin + lane) * depth * bytes_of<Bits>;
        for (Index k = first, end = smaller(depth, first + run); k < end; ++k) {
          Octet joined = 0;
#pragma GCC unroll 4
          for (Index i = 0; i < together; ++i)
            joined |= Octet{unaligned_at<Bits>(rows, i * depth + k)} << i * 64 / together;
          store_unaligned(panel + (k * lanes + lane) * bytes_of<Bits>, 0, joined);
        }
      }
    }
    for (Index lane = joined_lanes; lane < count; ++lane) {
      for (Index k = 0; k < depth; ++k)
        store_unaligned(panel, k * lanes + lane, unaligned_at<Bits>(weights, (columns.begin + lane) * depth + k));
    }
  }

  void copy_record_numbers(Index column, Index lane, std::byte* panel) const {
    const BlockRecord record = matrix_.encoding.record;
    const Index lanes = format_.panel;
    const Index blocks = matrix_.blocks();
    const std::byte* from = as<std::byte>(contents_.weights) + column * blocks * record.bytes;
    for (Index block = 0; block < blocks; ++block, from += record.bytes) {
      const Index place = block * lanes + lane;
      store_unaligned(panel, place, unaligned_at<std::uint16_t>(from + record.scale));
      if (record.minimum >= 0)
        store_unaligned(panel + format_.shifts, place, unaligned_at<std::uint16_t>(from + record.minimum));
      if (record.factors != BlockFactors::none)
        copy_factors(as<std::uint8_t>(from + record.factors_offset),
                     panel + block * format_.group_steps * lanes + lane);
    }
  }

  void copy_factors(const std::uint8_t* from, std::byte* to) const {
    const Index lanes = format_.panel;
    auto* of_scale = as<std::uint8_t>(to + format_.scale_factors);
    if (matrix_.encoding.record.factors == BlockFactors::signed_bytes) {
      for (Index step = 0, steps = format_.group_steps; step < steps; ++step) of_scale[step * lanes] = from[step];
      return;
    }
    auto* of_minimum = as<std::int8_t>(to + format_.shift_factors);
    for (Index step = 0; step < 4; ++step) {
      const int scale = from[step];
      const int minimum = from[step + 4];
      const int halves = from[step + 8];
      of_scale[step * lanes] = static_cast<std::uint8_t>(scale & 63);
      of_scale[(step + 4) * lanes] = static_cast<std::uint8_t>((halves & 15) | scale >> 6 << 4);
      of_minimum[step * lanes] = static_cast<std::int8_t>(-(minimum & 63));
      of_minimum[(step + 4) * lanes] = static_cast<std::int8_t>(-(halves >> 4 | minimum >> 6 << 4));
    }
  }

  /// Where a column's items lie in one of the tensors.
  struct Line {
    Index first;
    Index stride;

    Index operator[](Index item) const { return first + item * stride; }
  };

  Line line_of(const BlockTensor& tensor, Index column) const {
    if (tensor.count == 1 && matrix_.row_length(tensor) <= 1) return {0, 0};
    return matrix_.encoding.transposed ? Line{column, matrix_.columns} : Line{column * matrix_.row_length(tensor), 1};
  }

  /// Counted from the lowest of its type.
  std::uint32_t level_at(const void* data, Index index) const {
    const Index bits = matrix_.level_bits();
    const std::int64_t bit = std::int64_t{index} * bits;
    const auto shift = static_cast<Index>(matrix_.encoding.high_first ? 8 - bits - (bit & 7) : bit & 7);
    const std::uint32_t level = std::uint32_t{as<std::uint8_t>(data)[bit >> 3]} >> shift & ((1U << bits) - 1);
    return matrix_.is_signed() ? level ^ 1U << (bits - 1) : level;
  }

  void copy_tensor_numbers(Index column, Index lane, std::byte* panel) const {
    const Line scales = line_of(matrix_.scales, column);
    const Line zero_points = line_of(matrix_.zero_points, column);
    for (Index block = 0, blocks = matrix_.blocks(); block < blocks; ++block) {
      const Index place = block * format_.panel + lane;
      if (format_.scale_type == ElementType::float16) {
        store_unaligned(panel, place, unaligned_at<std::uint16_t>(contents_.scales, scales[block]));
      } else {
        store_unaligned(panel, place, stored_number(matrix_.scales.type, contents_.scales, scales[block]));
      }
      if (format_.shift == BlockShift::none) continue;
      if (format_.shift_type == ElementType::int8) {
        const auto level = static_cast<std::int32_t>(level_at(contents_.zero_points, zero_points[block]));
        store_unaligned(panel + format_.shifts, place, static_cast<std::int8_t>(level - format_.zero));
      } else {
        store_unaligned(panel + format_.shifts, place,
                        stored_number(matrix_.zero_points.type, contents_.zero_points, zero_points[block]));
      }
    }
  }

  void pack_levels(Range columns, std::byte* to) const {
    switch (format_.bits) {
      case 4: return pack_levels<4>(columns, to);
      case 5: return pack_levels<5>(columns, to);
      case 6: return pack_levels<6>(columns, to);
      default: return pack_levels<8>(columns, to);
    }
  }

  template <Index Bits>
  void pack_levels(Range columns, std::byte* to) const {
    const BlockEncoding& encoding = matrix_.encoding;
    const Index bits = matrix_.level_bits();
    const Index lanes = format_.panel;
    const bool in_records = matrix_.has_records();
    const bool has_whole_rows = !encoding.transposed && matrix_.weights.bytes() % matrix_.columns == 0 &&
                                (in_records || matrix_.row_length(matrix_.weights) * bits % 8 == 0);
    const Index whole_blocks = has_whole_rows ? matrix_.depth / block_length : 0;
    const Index row_bytes = matrix_.weights.bytes() / matrix_.columns;
    const Octet flip = matrix_.is_signed() ? in_each_byte(1 << (bits - 1)) : 0;
    const bool high_first = encoding.high_first;
    const std::byte* rows = as<std::byte>(contents_.weights) + columns.begin * row_bytes;
    Index first = 0;
    for (Index block = 0; block < whole_blocks; ++block, to += Bits * 4 * lanes) {
      const FieldReader low{in_records ? encoding.record.low : BitField{0, bits, 1}, first};
      const FieldReader high{encoding.record.high, first};
      for (Index lane = 0; lane < columns.size(); ++lane) {
        Octet octets[4];
        low.read(rows + lane * row_bytes, octets);
        if constexpr (Bits == 5 || Bits == 6) {
          Octet tops[4];
          high.read(rows + lane * row_bytes, tops);
#pragma GCC unroll 4
          for (Index i = 0; i < 4; ++i) octets[i] |= tops[i] << 4;
        }
#pragma GCC unroll 4
        for (Octet& octet : octets) octet = (Bits == 4 && high_first ? with_pairs_swapped(octet) : octet) ^ flip;
        store_levels<Bits>(octets, to + 4 * lane, lanes);
      }
      first += block_length;
      if (in_records && first == encoding.block) {
        rows += encoding.record.bytes;
        first = 0;
      }
    }
    for (Index block = whole_blocks; block < format_.blocks; ++block, to += Bits * 4 * lanes) {
      for (Index lane = 0; lane < columns.size(); ++lane) {
        Octet octets[4] = {};
        read_singly(columns.begin + lane, block * block_length, octets);
        store_levels<Bits>(octets, to + 4 * lane, lanes);
      }
    }
  }

  static Octet with_pairs_swapped(Octet levels) {
    constexpr Octet even = 0x00FF00FF00FF00FF;
    return (levels & even) << 8 | (levels >> 8 & even);
  }

  void read_singly(Index column, Index first, Octet (&octets)[4]) const {
    const Line line = line_of(matrix_.weights, column);
    for (Index i = 0; i < smaller(block_length, matrix_.depth - first); ++i)
      octets[i / 8] |= Octet{level_at(contents_.weights, line[first + i])} << i % 8 * 8;
  }

  template <Index Bits>
  [[gnu::always_inline]] static void store_levels(const Octet (&octets)[4], std::byte* to, Index lanes) {
    const auto store = [&](Index word, Octet bytes) {
      store_unaligned(to, word * lanes, static_cast<std::uint32_t>(bytes));
    };
#pragma GCC unroll 4
    for (Index i = 0; i < (Bits == 8 ? 4 : 2); ++i) {
      constexpr Octet low = in_each_byte(15);
      const Octet bytes = Bits == 8 ? octets[i] : (octets[i] & low) | (octets[(i + 2) % 4] & low) << 4;
      store(2 * i, bytes);
      store(2 * i + 1, bytes >> 32);
    }
    // The top bits of the even quads gather in the lower half, and those of the odd ones in the upper.
    const auto tops = [&](Index octet) { return octets[octet] >> 4 & in_each_byte(3); };
    if constexpr (Bits == 5) {
      const Octet all = tops(0) | tops(1) << 2 | tops(2) << 4 | tops(3) << 6;
      store(4, all | all >> 32 << 1);
    } else if constexpr (Bits == 6) {
      for (Index half = 0; half < 2; ++half) {
        const Octet all = tops(2 * half) | tops(2 * half + 1) << 4;
        store(4 + half, all | all >> 32 << 2);
      }
    }
  }

  BlockMatrix matrix_;
  BlockContents contents_;
  BlockFormat format_;
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/blocks/scalar.hpp ====
// Uses: lapwing/kernels/blocks/pack.hpp lapwing/kernels/reals/scalar.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_blocks_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_blocks_scalar_hpp
namespace lapwing_3231ddd7 {
// Small weights, read one column at a time: for the scalar product, and for gathering on every backend.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

class PackedColumn {
 public:
  struct Numbers {
    float scale;
    float zero_point;  ///< Beyond the format's `zero`.
    float minimum;
  };

  PackedColumn(const BlockFormat& format, const std::byte* packed, Index column)
      : format_(format),
        table_(packed),
        panel_(packed + format.first_panel + column / format.panel * format.panel_bytes),
        lane_(column % format.panel) {}

  /// Those of the step that has weight `first`.
  Numbers numbers_at(Index first) const {
    const Index step = first / format_.step;
    const auto number = [&](ElementType type, Index place, Index factors) {
      const float stored = stored_number(type, panel_ + place, step / format_.group_steps * format_.panel + lane_);
      if (!format_.has_factors) return stored;
      return stored * stored_number(ElementType::int8, panel_ + factors, step * format_.panel + lane_);
    };
    // Adding a negative zero changes no number, not even a zero's sign.
    Numbers numbers{number(format_.scale_type, 0, format_.scale_factors), 0, -0.0F};
    if (format_.shift == BlockShift::none) return numbers;
    (format_.shift == BlockShift::minimum ? numbers.minimum : numbers.zero_point) =
        number(format_.shift_type, format_.shifts, format_.shift_factors);
    return numbers;
  }

  /// As distances from the format's `zero`.
  void read_levels(Index block, std::int32_t (&levels)[block_length]) const {
    const auto word = [&](Index index) {
      return unaligned_at<std::uint32_t>(panel_ + format_.levels,
                                         (block * format_.bits + index) * format_.panel + lane_);
    };
    for (Index quad = 0; quad < 8; ++quad) {
      std::uint32_t bytes = format_.bits == 8 ? word(quad) : word(quad % 4) >> quad / 4 * 4 & 0x0F0F0F0FU;
      if (format_.bits == 5) bytes |= (word(4) >> quad & 0x01010101U) << 4;
      if (format_.bits == 6) bytes |= (word(4 + quad / 4) >> quad % 4 * 2 & 0x03030303U) << 4;
      for (Index i = 0; i < 4; ++i)
        levels[4 * quad + i] = static_cast<std::int32_t>(bytes >> 8 * i & 255) - format_.zero;
    }
  }

  /// Writes a block's weights, and returns how many it has.
  Index read_weights(Index block, float* weights) const {
    const Index first = block * block_length;
    const Index count = smaller(block_length, format_.depth - first);
    if (format_.bits == 0) {
      for (Index i = 0; i < count; ++i)
        weights[i] = stored_number(format_.type, panel_, (first + i) * format_.panel + lane_);
      return count;
    }
    std::int32_t levels[block_length];
    read_levels(block, levels);
    for (Index start = 0; start < count; start += format_.step) {
      const Numbers numbers = numbers_at(first + start);
      for (Index i = start; i < smaller(count, start + format_.step); ++i) {
        const float level = format_.has_table ? unaligned_at<float>(table_, levels[i]) : static_cast<float>(levels[i]);
        weights[i] = (level - numbers.zero_point) * numbers.scale + numbers.minimum;
      }
    }
    return count;
  }

 private:
  const BlockFormat& format_;
  const std::byte* table_;
  const std::byte* panel_;
  Index lane_;
};

/// Returns whether the row is finite. If not, its blocks mean nothing.
inline bool round_row(const float* row, Index depth, RoundedBlock* blocks) {
  for (Index first = 0; first < depth; first += block_length) {
    const Index count = smaller(block_length, depth - first);
    float greatest = 0;
    for (Index i = 0; i < count; ++i) {
      if (!std::isfinite(row[first + i])) return false;
      greatest = larger(greatest, std::fabs(row[first + i]));
    }
    const float inverse = greatest < least_rounded ? 0 : 127 / greatest;
    RoundedBlock& block = blocks[first / block_length] = {};
    block.scale = greatest / 127;
    for (Index i = 0; i < count; ++i) block.levels[i] = static_cast<std::int8_t>(std::lrint(row[first + i] * inverse));
  }
  return true;
}

inline float rounded_product(const BlockFormat& format, const PackedColumn& column, const RoundedBlock* inputs) {
  float total = 0;
  for (Index block = 0; block < format.blocks; ++block) {
    std::int32_t levels[block_length];
    column.read_levels(block, levels);
    for (Index start = 0; start < block_length; start += format.step) {
      std::int32_t products = 0;
      std::int32_t sum = 0;
      for (Index i = start; i < start + format.step; ++i) {
        products += levels[i] * inputs[block].levels[i];
        sum += inputs[block].levels[i];
      }
      const PackedColumn::Numbers numbers = column.numbers_at(block * block_length + start);
      const float centred = static_cast<float>(products) - numbers.zero_point * static_cast<float>(sum);
      total += inputs[block].scale * (numbers.scale * centred + numbers.minimum * static_cast<float>(sum));
    }
  }
  return total;
}

inline float unrounded_product(const BlockFormat& format, const PackedColumn& column, const float* inputs) {
  double total = 0;
  for (Index block = 0; block < format.blocks; ++block) {
    float weights[block_length];
    const Index count = column.read_weights(block, weights);
    float sum = 0;
    for (Index i = 0; i < count; ++i) sum += weights[i] * inputs[block * block_length + i];
    total += static_cast<double>(sum);
  }
  return static_cast<float>(total);
}

inline void run(const MultiplyBlocks& job) {
  const BlockFormat& format = *job.format;
  auto* rounded = as<RoundedBlock>(job.scratch);
  for (Index row = 0; row < job.rows; ++row) {
    const float* input = job.input + row * format.depth;
    const bool is_rounded = job.rounds_input && round_row(input, format.depth, rounded);
    for (Index index = job.columns.begin; index < job.columns.end; ++index) {
      const PackedColumn column{format, job.packed, index};
      const Index place = row * format.columns + index;
      float value = is_rounded ? rounded_product(format, column, rounded) : unrounded_product(format, column, input);
      if (job.bias != nullptr) value += job.bias[index];
      if (job.addend != nullptr) value += job.addend[place];
      if (job.function != Function::identity) value = evaluate(job.function, value);
      if (job.multiplier != nullptr) value *= job.multiplier[place];
      job.output[place] = job.clamp(value);
    }
  }
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/block_weights.hpp ====
// Uses: lapwing/kernels/blocks/pack.hpp lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_block_weights_hpp
#define lapwing_3231ddd7_lapwing_ops_block_weights_hpp
namespace lapwing_3231ddd7 {
// The operands that hold small weights, which a product and a gather take alike, and so pack only once.

namespace lapwing::detail {

/// Their places. All but the weights may be absent; `BlockMatrix` says what each holds.
namespace block_input {

inline constexpr Index weights = 1;
inline constexpr Index scales = 2;
inline constexpr Index zero_points = 3;
inline constexpr Index table = 4;
inline constexpr InputSet all = input_set(weights, scales, zero_points, table);

}  // namespace block_input

constexpr Result<Index> block_columns(const BlockEncoding& encoding, const Specs& node) {
  const Shape& shape = node.in(block_input::weights).shape;
  if (shape.rank() < 2 || (shape.rank() > 2 && encoding.bits == 0)) return wrong_shape("the weights must be a matrix");
  return shape[encoding.transposed ? 1 : 0];
}

/// Requires that `block_columns` succeeds.
constexpr BlockMatrix block_matrix(const BlockEncoding& encoding, const Specs& node, Index depth) {
  const auto tensor = [&](Index input) {
    return node.has(input) ? BlockTensor{node.in(input).type, node.in(input).shape.count()} : BlockTensor{};
  };
  return {.columns = *block_columns(encoding, node),
          .depth = depth,
          .encoding = encoding,
          .weights = tensor(block_input::weights),
          .scales = tensor(block_input::scales),
          .zero_points = tensor(block_input::zero_points),
          .table = tensor(block_input::table)};
}

constexpr bool is_single_or_short(ElementType type) { return type == ElementType::float32 || is_short_real(type); }

constexpr Result<> check_block_tensors(const BlockMatrix& matrix) {
  const BlockEncoding& encoding = matrix.encoding;
  const ElementType type = matrix.weights.type;
  if (!is_integer(type) || bits_of(type) > 8) return unsupported_operand("weights of this type are unsupported");
  if (encoding.bits != 0 && (type != ElementType::uint8 || encoding.transposed))
    return wrong_operand("levels that share a byte must be uint8, with a row for each column");
  const Index bits = matrix.level_bits();
  if ((bits != 2 && bits != 4 && bits != 8) || (encoding.high_first && bits != 4))
    return unsupported_operand("levels of this width are unsupported");
  const Index length = matrix.row_length(matrix.weights);
  if (encoding.bits == 0 ? length != matrix.depth : length < matrix.depth)
    return wrong_shape("the weights do not fit the depth");
  if (encoding.zero_point < -128 || encoding.zero_point > 255)
    return wrong_operand("the zero point is not among the levels");

  const BlockTensor& scales = matrix.scales;
  if (!is_single_or_short(scales.type) || (scales.count != 1 && scales.count != matrix.columns * matrix.blocks()))
    return wrong_operand("the weights need one real scale, or one for each block");
  const BlockTensor& zeros = matrix.zero_points;
  if (zeros.count > 0 && zeros.type != type && !is_single_or_short(zeros.type))
    return wrong_operand("the zero points must be reals, or have the type of the weights");
  if (zeros.count > 0 && !(zeros.count == 1 && matrix.row_length(zeros) <= 1) &&
      (zeros.count % matrix.columns != 0 || matrix.row_length(zeros) < matrix.blocks()))
    return wrong_operand("the weights need one zero point, or one for each block");

  const bool takes_table = bits == 4 && !matrix.is_signed() && zeros.count == 0 && encoding.zero_point == 0;
  if (matrix.table.count > 0 &&
      (!takes_table || matrix.table.type != ElementType::float32 || matrix.table.count != table_entries))
    return wrong_operand("a table must be 16 floats, for unsigned levels of 4 bits without a zero point");
  return {};
}

/// A record's layout is an importer's constant, and is trusted.
constexpr Result<> check_block_matrix(const BlockMatrix& matrix) {
  const BlockEncoding& encoding = matrix.encoding;
  if (matrix.columns == 0) return {};
  if (matrix.depth < 1) return wrong_shape("the depth must be at least 1");
  if (!BlockEncoding::takes_block(encoding.block))
    return unsupported_operand("blocks must have 16 weights, or a multiple of 32");
  if (!is_single_or_short(matrix.weights.type) && !matrix.has_records()) return check_block_tensors(matrix);

  if (matrix.scales.count + matrix.zero_points.count + matrix.table.count > 0)
    return wrong_operand("these weights take no scales, zero points or table");
  if (matrix.has_records() && (matrix.weights.type != ElementType::uint8 || encoding.transposed ||
                               encoding.block < block_length || matrix.depth % encoding.block != 0))
    return wrong_operand("records must be uint8, and cover the depth exactly");
  const Index length = matrix.has_records() ? matrix.blocks() * encoding.record.bytes : matrix.depth;
  if (matrix.weights.count / matrix.columns != length) return wrong_shape("the weights do not fit the depth");
  return {};
}

struct BlockWeights {
  const void* weights;
  const void* scales;
  const void* zero_points;
  const void* table;
  BlockMatrix matrix;

  static BlockWeights of(const Specs& node, const BlockMatrix& matrix) {
    const auto contents = [&](Index input) { return node.constant<std::uint8_t>(input); };
    return {contents(block_input::weights), contents(block_input::scales), contents(block_input::zero_points),
            contents(block_input::table), matrix};
  }

  void fields(FieldVisitor auto& visit) const {
    visit(Stored{weights, matrix.weights.bytes()}, Stored{scales, matrix.scales.bytes()},
          Stored{zero_points, matrix.zero_points.bytes()}, Stored{table, matrix.table.bytes()}, matrix);
  }
};

struct PreparedBlocks {
  constexpr PreparedBlocks(const Target& backend, const BlockMatrix& stored)
      : target(backend), matrix(stored), format(format_for(stored, backend.is_vector() ? backend.lanes : 1)) {}

  void fields(FieldVisitor auto& visit) const { visit(target, matrix); }
  constexpr Index packed_bytes() const { return packed_bytes_of(format); }
  /// It uses none of the list of product kernels.
  static constexpr void add_kernels(auto& /*places*/) {}

  void pack(const BlockWeights& from, std::byte* packed) const { pack_part(from, packed, 0, 1); }

  void pack_part(const BlockWeights& from, std::byte* packed, Index part, Index parts) const {
    // Any columns of transposed weights lie all over them, so there the first part is the whole.
    Range columns = share_of(matrix.columns, part, parts, format.panel);
    if (matrix.encoding.transposed) columns = {0, part == 0 ? matrix.columns : 0};
    BlockPacker{matrix, {from.weights, from.scales, from.zero_points, from.table}, format}.pack(columns, packed);
  }

  Target target;
  BlockMatrix matrix;
  BlockFormat format;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/block_product.hpp ====
// Uses: lapwing/kernels/blocks/scalar.hpp lapwing/ops/block_weights.hpp lapwing/ops/indices.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_block_product_hpp
#define lapwing_3231ddd7_lapwing_ops_block_product_hpp
namespace lapwing_3231ddd7 {
// A matrix product whose weights stay in their own width, and a gather of rows from the same packed copy.

namespace lapwing::detail::ops {

/// `clamp(function(input * weights + bias + addend) * multiplier)` along the last axis, on floats.
struct BlockProduct {
  static constexpr Index bias_input = 5;
  static constexpr Index addend_input = 6;      ///< Of the output's shape.
  static constexpr Index multiplier_input = 7;  ///< The same.

  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "block_product",
                                 .arity = {2, 8},
                                 .packed = block_input::all,
                                 .unaligned = block_input::all,
                                 .multiplies = true};

  BlockEncoding encoding = {};
  /// With levels, it may round each 32 inputs to 8 bits, and sum their products as integers.
  bool rounds_input = false;
  Clamp clamp = {};
  Function function = Function::identity;  ///< Or one whose kernel is `map_reals`.

  constexpr void adjust(Traits& own) const { own.jumps = rounds_input; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<Index> columns = block_columns(encoding, node);
    if (!columns) return columns.error();
    const Shape& input = node.in().shape;
    if (input.rank() == 0) return wrong_shape("the input needs an axis");
    return input.with(input.rank() - 1, *columns);
  }

  constexpr Result<> check(const Specs& node) const {
    const Shape& output = node.out().shape;
    for (const Index input : {bias_input, addend_input, multiplier_input}) {
      if (!node.has(input)) continue;
      if (node.in(input).type != ElementType::float32) return wrong_operand("a bias or a residual must be float32");
      if (node.in(input).shape.count() != (input == bias_input ? output.channels() : output.count()))
        return wrong_shape("a bias or a residual does not fit the output");
    }
    return check_block_matrix(block_matrix(encoding, node, node.in().shape.channels()));
  }

  constexpr PreparedBlocks prepare(const Specs& node) const {
    return {node.target, block_matrix(encoding, node, node.in().shape.channels())};
  }

  static BlockWeights weights(const Specs& node, const PreparedBlocks& prepared) {
    return BlockWeights::of(node, prepared.matrix);
  }

  /// The units are rows.
  struct Plan {
    const PreparedBlocks* prepared;
    const void* packed;
    Index rows;
    bool rounds_input;
    Function function;
    Clamp clamp;

    void fields(FieldVisitor auto& visit) const {
      visit(prepared, Stored{packed, prepared->packed_bytes()}, rows, rounds_input, function, clamp);
    }

    /// So many rows pass each widened panel: enough to repay the widening, and few enough to stay in a cache.
    constexpr Index band() const {
      if (prepared->format.panel == 1) return 1;
      return block_row_granule * clamped<Index>((Index{1} << 16) / prepared->format.depth, 4, 24);
    }

    constexpr Work work() const {
      const BlockFormat& format = prepared->format;
      const std::int64_t weights = std::int64_t{format.columns} * format.depth;
      // A thread that takes rows widens all the weights, and one that takes columns rounds all the rows.
      const bool shares_columns = 8 * rows < format.columns || rows < 8 * block_row_granule;
      return {.load = {.units = rows,
                       .granule = block_row_granule,
                       // Reading a weight takes as long as several products.
                       .cost = cost_of(weights * (rows + 3)),
                       .scratch_bytes = scratch_bytes(format, smaller(rows, band()), rounds_input),
                       .column_parts = shares_columns ? ceil_div(format.columns, format.strip) : 1},
              .macs = weights * rows};
    }

    KernelName kernel(const Backend auto& backend) const {
      return kernel_for<MultiplyBlocks>(backend, block_kernel_name(prepared->format, rounds_input));
    }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const BlockFormat& format = prepared->format;
      const Range columns = share_of(format.columns, slice.part, slice.parts, format.strip);
      const Index bands = ceil_div(slice.units.size(), band());
      for (Index index = 0; index < bands; ++index) {
        const Range own = share_of(slice.units.size(), index, bands, smaller(band(), block_row_granule));
        const Index first = slice.units.begin + own.begin;
        const auto rows_of = [&](Index input) {
          const auto* all = tensors.input<float>(input);
          return all == nullptr ? nullptr : all + first * format.columns;
        };
        backend.run(MultiplyBlocks{.format = &format,
                                   .packed = as<std::byte>(packed),
                                   .input = tensors.input<float>() + first * format.depth,
                                   .rows = own.size(),
                                   .columns = columns,
                                   .rounds_input = rounds_input,
                                   .bias = tensors.input<float>(bias_input),
                                   .addend = rows_of(addend_input),
                                   .multiplier = rows_of(multiplier_input),
                                   .function = function,
                                   .clamp = clamp,
                                   .output = tensors.output<float>() + first * format.columns,
                                   .scratch = slice.scratch});
      }
    }
  };

  constexpr Plan bind(const Specs& node, const PreparedBlocks& prepared) const {
    return {.prepared = &prepared,
            .packed = node.packed,
            .rows = node.out().shape.pixels(),
            .rounds_input = rounds_input && takes_rounded_input(prepared.format),
            .function = function,
            .clamp = clamp};
  }
};

/// Gives the row of weights, as floats, that each element of its first input names.
struct BlockGather {
  static constexpr Traits traits{
      .name = "block_gather", .arity = {2, 5}, .packed = block_input::all, .unaligned = block_input::all};

  BlockEncoding encoding = {};
  Index depth = 0;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::float32; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<Index> rows = block_columns(encoding, node);
    if (!rows) return rows.error();
    Shape output = node.in().shape;
    if (output.rank() == max_rank) return Error{ErrorKind::limit, "the rank exceeds the limit of 8"};
    if (*rows == 0 || depth < 1) return wrong_shape("the weights are empty");
    output.push_back(depth);
    return output;
  }

  constexpr Result<> check(const Specs& node) const {
    if (const Result<> checked = check_index_type(node.in()); !checked) return checked;
    return check_block_matrix(block_matrix(encoding, node, depth));
  }

  constexpr PreparedBlocks prepare(const Specs& node) const {
    return {node.target, block_matrix(encoding, node, depth)};
  }

  static BlockWeights weights(const Specs& node, const PreparedBlocks& prepared) {
    return BlockWeights::of(node, prepared.matrix);
  }

  /// The units are indices.
  struct Plan {
    const PreparedBlocks* prepared;
    const void* packed;
    Index count;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const {
      visit(prepared, Stored{packed, prepared->packed_bytes()}, count, index_type);
    }

    constexpr Work work() const {
      return {.load = {.units = count, .cost = cost_of(std::int64_t{count} * prepared->format.depth * 32)}};
    }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(), index_type}.check(prepared->format.columns, 0, count);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const BlockFormat& format = prepared->format;
      const Indices indices{tensors.input(), index_type};
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const scalar::PackedColumn row{format, as<std::byte>(packed), indices.place(unit, format.columns)};
        float* output = tensors.output<float>() + unit * format.depth;
        for (Index block = 0; block < format.blocks; ++block) output += row.read_weights(block, output);
      }
    }
  };

  static constexpr Plan bind(const Specs& node, const PreparedBlocks& prepared) {
    return {&prepared, node.packed, node.in().shape.count(), node.in().type};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/border.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_border_hpp
#define lapwing_3231ddd7_lapwing_ops_border_hpp
namespace lapwing_3231ddd7 {
// What lies beyond the ends of an axis, in terms of its own elements.

namespace lapwing::detail {

enum class BorderRule : std::uint8_t {
  reflect,    ///< c b | a b c | b a
  symmetric,  ///< b a | a b c | c b
  edge,       ///< a a | a b c | c c
  wrap,       ///< b c | a b c | a b
};

/// The place within an axis that stands for any other.
constexpr Index place_within(Index place, Index extent, BorderRule border) {
  if (border == BorderRule::edge || extent == 1) return clamped<Index>(place, 0, extent - 1);
  const Index period = border == BorderRule::wrap ? extent : 2 * extent - (border == BorderRule::reflect ? 2 : 0);
  const Index phase = place - floor_div(place, period) * period;
  return phase < extent ? phase : period - phase - (border == BorderRule::symmetric ? 1 : 0);
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/bounded.hpp ====
// Uses: lapwing/ops/general.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_bounded_hpp
#define lapwing_3231ddd7_lapwing_ops_bounded_hpp
namespace lapwing_3231ddd7 {
// A check of values, for formats that define no result outside some limits.

namespace lapwing::detail::ops {

/// Passes its first input on, if each element of its last is within limits.
struct Bounded {
  static constexpr Traits traits{.name = "check", .arity = {1, 2}, .keeps_shape = true};

  double lowest = 0;
  double highest = 0;
  const char* rule = "";     ///< It must outlive the operator.
  bool is_distinct = false;  ///< No two elements along the last axis may be equal either.

  static constexpr Result<> check(const Specs& node) {
    if (is_number(node.in(node.input_count() - 1).type)) return {};
    return unsupported_operand("only numbers have limits");
  }

  struct Plan {
    Index bytes;
    // An exported model does not check, and so keeps none of these.
    Index checked_input = 0;
    ElementType type = ElementType::float32;
    Index lines = 0;
    Index length = 0;
    double lowest = 0;
    double highest = 0;
    const char* rule = nullptr;
    bool is_distinct = false;

    void fields(FieldVisitor auto& visit) const { visit(bytes); }

    constexpr Work work() const {
      return {.load = {.cost = bytes + 16 * lines * length,
                       .scratch_bytes = round_up(length * bytes_of<double>, buffer_alignment)}};
    }

    Violation run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      std::memcpy(tensors.output(), tensors.input(), to_size(bytes));
      for (Index line = 0; line < lines; ++line) {
        auto* values = as<double>(slice.scratch);
        load_wide({type, tensors.input(checked_input), line * length}, length, values);
        if (!allows(values)) return {.rule = rule, .is_unpredictable = true};
      }
      return {};
    }

    bool allows(double* values) const {
      if (!std::all_of(values, values + length, [&](double value) { return value >= lowest && value <= highest; }))
        return false;
      if (!is_distinct) return true;
      std::sort(values, values + length);
      return std::adjacent_find(values, values + length) == values + length;
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Index last = node.input_count() - 1;
    return {.bytes = node.in().bytes(),
            .checked_input = last,
            .type = node.in(last).type,
            .lines = node.in(last).shape.pixels(),
            .length = node.in(last).shape.channels(),
            .lowest = lowest,
            .highest = highest,
            .rule = rule,
            .is_distinct = is_distinct};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/packed_label.hpp ====
// Uses: lapwing/core/result.hpp lapwing/kernels/filter.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_packed_label_hpp
#define lapwing_3231ddd7_lapwing_ops_packed_label_hpp
namespace lapwing_3231ddd7 {
// The last bytes of a typed layer's packed weights, which name their layout. They come last so that the weights keep
// their alignment.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// FNV-1a of some numbers.
class Fingerprint {
 public:
  constexpr void add(std::initializer_list<std::int64_t> numbers) {
    for (const std::int64_t number : numbers) {
      for (int shift = 0; shift < 32; shift += 8)
        hash_ = (hash_ ^ static_cast<std::uint8_t>(number >> shift)) * 16777619;
    }
  }

  /// All that decides where a filter's weights lie, besides the target.
  constexpr void add(const FilterLayout& layout) {
    const FilterShape& shape = layout.shape;
    add({shape.window.taps.height, shape.window.taps.width, shape.channels, shape.columns, shape.depthwise,
         shape.has_slopes, layout.kind + (layout.pads_panels ? 1 : 0), layout.panel, layout.padded_columns,
         layout.segments, layout.segment_words, layout.group, layout.weight_bytes, layout.patch});
  }

  constexpr std::uint32_t value() const { return hash_; }

 private:
  std::uint32_t hash_ = 2166136261;
};

struct PackedLabel {
  std::array<char, 3> mark = {'L', 'W', 'P'};
  /// Raise it when the bytes of an unchanged layout change their meaning. Release 0.1 wrote no label.
  std::uint8_t format = 2;
  std::array<std::uint8_t, 4> kernels = {};  ///< The fields of their `Target`.
  std::uint32_t layout = 0;
  std::uint32_t quantizations = 0;

  /// `plan` has `target()` and `describe(Fingerprint&)`.
  template <Numeric T, class Plan>
  static constexpr PackedLabel of(const Plan& plan) {
    const auto byte = [](auto field) { return static_cast<std::uint8_t>(field); };
    const Target target = plan.target();
    Fingerprint layout;
    layout.add({static_cast<int>(element_type_of<T>)});
    plan.describe(layout);
    // Floats are packed alike whatever instruction multiplies bytes.
    return {.kernels = {byte(target.family), byte(target.lanes), byte(target.registers),
                        byte(Quantized<T> ? target.dot : IntegerDot{})},
            .layout = layout.value()};
  }

  /// The same for a quantised layer between these tensors.
  constexpr PackedLabel with(const Requantization& scales) const {
    Fingerprint both;
    both.add({std::bit_cast<std::int32_t>(scales.input.scale), scales.input.zero_point,
              std::bit_cast<std::int32_t>(scales.output.scale), scales.output.zero_point});
    return {mark, format, kernels, layout, both.value()};
  }

  /// What ends these bytes. Its mark is another if that is no label.
  static constexpr PackedLabel ending(std::span<const std::byte> packed) {
    std::array<std::byte, sizeof(PackedLabel)> last = {};
    for (std::size_t i = 0; i < last.size() && packed.size() >= last.size(); ++i)
      last[i] = packed[packed.size() - last.size() + i];
    return std::bit_cast<PackedLabel>(last);
  }

  /// Why bytes with the label `found` are not for the layer that has this one; null if they are.
  constexpr const char* objection_to(const PackedLabel& found) const {
    if (found.mark != mark)
      return "these bytes name no layout: they are cut short, or are from release 0.1 and need upgrade_packed";
    if (found.format != format) return "these bytes were packed by another release";
    if (found.kernels != kernels) return "these bytes were packed for another backend or instruction set";
    if (found.layout != layout) return "these bytes were packed for another operator, type, shape or options";
    if (found.quantizations != quantizations) return "these bytes were packed for another input or output quantisation";
    return nullptr;
  }
};
static_assert(sizeof(PackedLabel) == 16);

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/spatial/taps.hpp ====
// Uses: lapwing/kernels/filter.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_spatial_taps_hpp
#define lapwing_3231ddd7_lapwing_kernels_spatial_taps_hpp
namespace lapwing_3231ddd7 {
// The walk over one window, in plain loops.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

/// Calls `visit(pixel, tap)` for each tap of output pixel (y, x) that falls inside the input.
template <Multiplicand T, std::invocable<const T*, Index> Visit>
void for_each_tap(const SlidingWindow& window, const Placement& placement, const ImageRows<const T>& input, Index y,
                  Index x, const Visit& visit) {
  const Index top = y * window.stride.height - placement.top;
  const Index left = x * window.stride.width - placement.left;
  const Range rows = taps_inside(top, window.taps.height, window.dilation.height, placement.input.height);
  const Range taps = taps_inside(left, window.taps.width, window.dilation.width, placement.input.width);
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index tap = taps.begin; tap < taps.end; ++tap) {
      visit(input.at(top + row * window.dilation.height, left + tap * window.dilation.width),
            row * window.taps.width + tap);
    }
  }
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/scalar.hpp ====
// Uses: lapwing/kernels/long_sum.hpp lapwing/kernels/product/plain_format.hpp lapwing/kernels/spatial/taps.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_scalar_hpp
namespace lapwing_3231ddd7 {
// Dense filters as plain loops: the definition that every faster kernel must match.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

/// Scales an accumulator by a column's two table words.
constexpr std::int32_t scale_accumulator(std::int32_t sum, Scaling scaling, std::int32_t first, std::int32_t second) {
  if (scaling == Scaling::fixed_point) return FixedMultiplier{first, second}(sum);
  if (scaling == Scaling::rounded_once) return FixedMultiplier{first, second}.rounding_once(sum);
  if (scaling == Scaling::float32) return round_half_even(static_cast<float>(sum) * std::bit_cast<float>(first));
  return round_half_away(sum * double_from_words(first, second));
}

template <Numeric T>
using RunningSum = std::conditional_t<Quantized<T>, std::int32_t, ProductSum>;

/// The sum of `count` products. Quantised weights are packed as int8, whatever their type was.
template <Numeric T>
RunningSum<T> add_products(RunningSum<T> sum, const FilterHeader& header, const T* input, const std::byte* weights,
                           Index first, Index count) {
  for (Index i = 0; i < count; ++i) {
    if constexpr (Quantized<T>) {
      const std::int32_t weight = as<std::int8_t>(weights)[first + i] - header.weight_zero_point;
      sum = wrapping_add(sum, (level_of(input[i]) - header.input_zero_point) * weight);
    } else {
      sum += static_cast<ProductSum>(input[i]) * static_cast<ProductSum>(as<float>(weights)[first + i]);
    }
  }
  return sum;
}

/// From a column's sum to its element of an output pixel.
template <Numeric T, ProductOutput<T> Out>
void finish(const PackedFilter& filter, Index column, Accumulator<T> sum, Out* pixel) {
  [[maybe_unused]] const FilterHeader& header = filter.header();
  if constexpr (!std::same_as<Out, T>) {
    pixel[column] = sum;
  } else if constexpr (Quantized<T>) {
    const std::int32_t scaled = scale_accumulator(sum, header.scaling, filter.table<std::int32_t>(1)[column],
                                                  filter.table<std::int32_t>(2)[column]);
    pixel[column] = static_cast<T>(header.output(scaled));
  } else {
    const float value = header.clamp(sum);
    pixel[column] = filter.layout->shape.has_slopes && value < 0 ? value * filter.table<float>(1)[column] : value;
  }
}

template <Numeric T, ProductOutput<T> Out>
void convolve(const Convolve<T, Out>& job) {
  const FilterShape& shape = job.filter.layout->shape;
  const FilterHeader& header = job.filter.header();
  const std::byte* weights = job.filter.weights();
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = job.columns.begin; column < job.columns.end; ++column) {
        auto sum = static_cast<RunningSum<T>>(job.filter.template table<Accumulator<T>>(0)[column]);
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const T* pixel, Index tap) {
          sum =
              add_products(sum, header, pixel, weights, column * shape.depth() + tap * shape.channels, shape.channels);
        });
        // Rounded before the residual is added, as it would be if the two were not fused.
        auto rounded = static_cast<Accumulator<T>>(sum);
        if constexpr (!Quantized<T>) {
          if (column < job.residual_columns) rounded += job.residual.at(y, x)[column];
        }
        finish<T>(job.filter, column, rounded, job.output.at(y, x));
      }
    }
  }
}

template <ProductTypes Types>
struct DenseKernel {
  static constexpr ProductKernel kernel = named({.types = Types, .format = plain_format(Types)}, "", "scalar");

  template <MultipliedAs<Types> T, ProductOutput<T> Out>
  static void run(const Convolve<T, Out>& job) {
    convolve(job);
  }
};

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/depthwise/scalar.hpp ====
// Uses: lapwing/kernels/product/scalar.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_depthwise_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_depthwise_scalar_hpp
namespace lapwing_3231ddd7 {
// Depthwise filters as plain loops: the definition that every faster kernel must match.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

template <Numeric T, ProductOutput<T> Out>
void convolve(const ConvolveDepthwise<T, Out>& job) {
  const FilterShape& shape = job.filter.layout->shape;
  const FilterHeader& header = job.filter.header();
  const std::byte* weights = job.filter.weights();
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = 0; column < shape.columns; ++column) {
        auto sum = static_cast<RunningSum<T>>(job.filter.template table<Accumulator<T>>(0)[column]);
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const T* pixel, Index tap) {
          sum = add_products(sum, header, pixel + column, weights, tap * shape.columns + column, 1);
        });
        finish<T>(job.filter, column, static_cast<Accumulator<T>>(sum), job.output.at(y, x));
      }
    }
  }
}

template <ProductTypes Types>
struct DepthwiseKernel {
  static constexpr ProductKernel kernel =
      named({.types = Types, .depthwise = true, .format = plain_format(Types)}, "depthwise", "scalar");

  template <MultipliedAs<Types> T, ProductOutput<T> Out>
  static void run(const ConvolveDepthwise<T, Out>& job) {
    convolve(job);
  }
};

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/scalar_int16.hpp ====
// Uses: lapwing/kernels/product/int16_format.hpp lapwing/kernels/spatial/taps.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_scalar_int16_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_scalar_int16_hpp
namespace lapwing_3231ddd7 {
// Int16 inputs times int8 weights as plain loops: the definition that every faster kernel must match.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

template <class Job>
concept Int16Job = std::same_as<Job, Convolve<qi16>> || std::same_as<Job, ConvolveDepthwise<qi16>>;

template <Int16Job Job>
void convolve_int16(const Job& job, Range columns) {
  const FilterShape& shape = job.filter.layout->shape;
  const std::int32_t input_zero = job.filter.header().input_zero_point;
  const std::int32_t weight_zero = job.filter.header().weight_zero_point;
  const Int16Finish finish{job.filter};
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = columns.begin; column < columns.end; ++column) {
        const std::int8_t* weights = as<std::int8_t>(job.filter.weights()) + column * shape.depth();
        std::int64_t sum = 0;
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const qi16* pixel, Index tap) {
          if (shape.depthwise) pixel += column;
          for (Index channel = 0; channel < shape.channels; ++channel) {
            const std::int32_t weight = weights[tap * shape.channels + channel] - weight_zero;
            const std::int32_t product = (level_of(pixel[channel]) - input_zero) * weight;
            sum += product;
          }
        });
        finish.scale<1>(&sum, column, job.output.at(y, x) + column);
      }
    }
  }
}

struct Int16Kernel {
  static constexpr ProductKernel kernel =
      named({.types = int16_product, .format = {.kind = Int16Format::kind}}, "", "scalar");

  template <MultipliedAs<int16_product> T>
  static void run(const Convolve<T>& job) {
    convolve_int16(job, job.columns);
  }
};

struct Int16DepthwiseKernel {
  static constexpr ProductKernel kernel =
      named({.types = int16_product, .depthwise = true, .format = {.kind = Int16Format::kind}}, "depthwise", "scalar");

  template <MultipliedAs<int16_product> T>
  static void run(const ConvolveDepthwise<T>& job) {
    convolve_int16(job, {0, job.filter.layout->shape.columns});
  }
};

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/list.hpp ====
// Uses: lapwing/kernels/depthwise/scalar.hpp lapwing/kernels/product/scalar.hpp lapwing/kernels/product/scalar_int16.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_list_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_list_hpp
namespace lapwing_3231ddd7 {
// The scalar product kernels, which every backend falls back on. simd/list.hpp has the vector ones, and
// backends/cortex_m.hpp those of microcontrollers, so that firmware includes no kernel that it cannot run.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

struct ProductKernels : KernelList<DenseKernel<float_product>,      //
                                   DenseKernel<byte_product>,       //
                                   DepthwiseKernel<float_product>,  //
                                   DepthwiseKernel<byte_product>,   //
                                   Int16Kernel,                     //
                                   Int16DepthwiseKernel> {};

template <class Job>
requires(CompiledKernels<ProductKernels>::takes<Job>) void run(const Job& job) {
  CompiledKernels<ProductKernels>::run(job);
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/product/choose.hpp ====
// Uses: lapwing/kernels/product/formats.hpp lapwing/kernels/product/list.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_choose_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_choose_hpp
namespace lapwing_3231ddd7 {
// Chooses from a target's list of kernels, by estimated cost. The format is chosen once, since weights are packed in
// it. With it comes a small table of the kernels that read it, in which each new shape looks its own up.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// For a plan that will run on outputs of any size.
inline constexpr Extent2d unknown_output{0, 0};

/// Stands for an image of unknown size.
inline constexpr Extent2d typical_output{24, 24};

constexpr bool takes(const ProductKernel& kernel, const FilterShape& shape) {
  return kernel.depthwise == shape.depthwise && kernel.types == shape.types && kernel.takes(shape);
}

/// Whether a kernel reads a layout's weights, in panels of its own width or of the layout's.
constexpr bool reads(const ProductKernel& kernel, const FilterLayout& layout) {
  const PackFormat& format = kernel.format;
  return format.kind == layout.kind && format.patch == layout.patch && format.group == layout.group &&
         format.weight_bytes == layout.weight_bytes &&
         (!format.pads_panels || (layout.pads_panels && format.panel == layout.panel)) && takes(kernel, layout.shape);
}

/// The columns that a kernel has to cover: whole vectors, unless its lanes run along the depth.
constexpr Index covered_columns(const FilterLayout& layout) {
  return smaller(layout.weight_columns, round_up(layout.shape.columns, layout.target.lanes));
}

/// Where the whole tiles of the main kernel end.
constexpr Index main_columns(const FilterLayout& layout) {
  const Index width = layout.target.products[layout.kernels.main].columns;
  return covered_columns(layout) / width * width;
}

/// The rows of an output that fill no tile of the main kernel, if they can be taken apart from the others.
constexpr Index leftover_rows(const FilterLayout& layout, Extent2d output) {
  const Index tile = layout.target.products[layout.kernels.main].rows;
  const bool is_one_run = output.height == 1 || output.width == 1;
  const Index rows = output.area() < tile ? output.area() : is_one_run ? output.area() % tile : 0;
  return rows < KernelChoice::few_rows ? rows : 0;
}

/// The place of the kernel that computes the first rows of an output of this size.
constexpr std::uint8_t place_for(const FilterLayout& layout, Extent2d output) {
  return layout.kernels.leftover[leftover_rows(layout, output) == output.area() ? output.area() : 0];
}

constexpr const ProductKernel& product_kernel(const FilterLayout& layout, Extent2d output) {
  return layout.target.products[place_for(layout, output)];
}

/// Gives all rows to one kernel, and its last columns to the narrowest like it that covers them.
constexpr void give_to(FilterLayout& layout, std::uint8_t place) {
  const ProductKernel* kernels = layout.target.products;
  KernelChoice& choice = layout.kernels;
  choice.main = choice.last = place;
  const Index whole = main_columns(layout);
  const Index rest = covered_columns(layout) - whole;
  const bool needs_another = rest > 0 && !kernels[place].format.pads_panels;
  for (std::uint8_t other = 0; needs_another && other < layout.target.product_count; ++other) {
    const ProductKernel& kernel = kernels[other];
    if (kernel.columns >= rest && kernel.columns < kernels[choice.last].columns && reads(kernel, layout))
      choice.last = other;
  }
  if (whole == 0) choice.main = choice.last;
  choice.usual = choice.main;
  for (std::uint8_t& leftover : choice.leftover) leftover = choice.main;
}

/// The layout in the format of the kernel at `place`, with that kernel for all rows.
constexpr FilterLayout layout_for(const Target& target, std::uint8_t place, const FilterShape& shape) {
  FilterLayout layout{target.products[place].format, shape, target};
  lay_out(layout, target.products[place]);
  give_to(layout, place);
  return layout;
}

/// Of the main and the last kernel alone.
constexpr double main_cost(const FilterLayout& layout, Extent2d output) {
  const ProductKernel* kernels = layout.target.products;
  const Index columns = layout.shape.columns;
  const Index whole = smaller(columns, main_columns(layout));
  return (whole > 0 ? kernels[layout.kernels.main].cost(layout, output, {0, whole}) : 0) +
         (whole < columns ? kernels[layout.kernels.last].cost(layout, output, {whole, columns}) : 0);
}

/// Estimated time for an output, in issue slots of a vector multiply-add. Only comparisons matter. The operator has
/// `filters` like this one.
constexpr double estimated_cost(const FilterLayout& layout, Extent2d output, Index filters) {
  const Index rows = leftover_rows(layout, output);
  const std::uint8_t short_kernel = layout.kernels.leftover[rows];
  const double products = short_kernel == layout.kernels.main ? main_cost(layout, output)
                                                              : main_cost(layout, {output.area() - rows, 1}) +
                                                                    layout.target.products[short_kernel].cost(
                                                                        layout, {rows, 1}, {0, layout.shape.columns});
  // Weights arrive from the last cache at about 8 bytes a slot, and from memory at 2.
  const auto bytes = static_cast<double>(layout.multiplied_bytes());
  return products + bytes / (bytes * static_cast<double>(filters) > 12e6 ? 2 : 8);
}

/// Where several heights of tile read a layout, makes the quickest for many rows its main kernel, and finds the
/// quickest for each count of rows that this leaves over.
constexpr FilterLayout with_all_heights(const FilterLayout& given) {
  if (!given.pads_panels) return given;
  const ProductKernel* kernels = given.target.products;
  FilterLayout layout = given;
  for (std::uint8_t place = 0; place < given.target.product_count; ++place) {
    if (given.panel % kernels[place].columns != 0 || !reads(kernels[place], given)) continue;
    FilterLayout other = given;
    give_to(other, place);
    if (main_cost(other, typical_output) < main_cost(layout, typical_output)) layout = other;
  }
  for (Index rows = 1; rows < smaller(kernels[layout.kernels.main].rows, KernelChoice::few_rows); ++rows) {
    double least = main_cost(layout, {rows, 1});
    for (std::uint8_t place = 0; place < given.target.product_count; ++place) {
      if (!kernels[place].format.pads_panels || !reads(kernels[place], given)) continue;
      if (const double cost = kernels[place].cost(layout, {rows, 1}, {0, given.shape.columns}); cost < least) {
        layout.kernels.leftover[rows] = place;
        least = cost;
      }
    }
  }
  return layout;
}

/// For a matrix that may meet any number of rows: the product of its costs, in which each counts by its ratio.
constexpr double cost_for_any_rows(const FilterLayout& layout, Index filters) {
  double product = 1;
  for (const Index rows : {1, 2, 7, 512}) product *= estimated_cost(layout, {rows, 1}, filters);
  return product;
}

/// `target` itself if a kernel of its takes the filter, and otherwise with the scalar kernels.
constexpr Target target_taking(const Target& target, const FilterShape& shape) {
  for (std::uint8_t place = 0; place < target.product_count; ++place) {
    if (takes(target.products[place], shape)) return target;
  }
  return with_products<scalar::ProductKernels>(target);
}

/// The quickest layout for outputs of about the given size, or for `unknown_output`. It is correct for any size.
constexpr FilterLayout choose_layout(const Target& backend, const FilterShape& shape, Extent2d output,
                                     Index filters = 1, bool may_use_patches = true) {
  const Target target = target_taking(backend, shape);
  const bool for_any_rows = output == unknown_output && shape.window.taps.area() == 1;
  if (output == unknown_output) output = typical_output;
  FilterLayout best = {};
  double least = -1;
  for (std::uint8_t place = 0; place < target.product_count; ++place) {
    const ProductKernel& kernel = target.products[place];
    // A tile that is narrower than its panels only serves a format that another kernel has won.
    if (kernel.columns < kernel.format.panel || (kernel.format.patch > 1 && !may_use_patches)) continue;
    if (!takes(kernel, shape)) continue;
    const FilterLayout own = layout_for(target, place, shape);
    if (!for_any_rows && least >= 0 && estimated_cost(own, output, filters) >= least) continue;
    // A short tile may lose its rows to a taller one, so what counts is the cost of the kernels that will run.
    const FilterLayout layout = with_all_heights(own);
    const double cost = for_any_rows ? cost_for_any_rows(layout, filters) : estimated_cost(layout, output, filters);
    if (least < 0 || cost < least) {
      best = layout;
      least = cost;
    }
  }
  best.kernels.usual = place_for(best, output);
  return best;
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/window.hpp ====
// Uses: lapwing/core/result.hpp lapwing/core/shape.hpp lapwing/kernels/filter.hpp lapwing/ops/layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_window_hpp
#define lapwing_3231ddd7_lapwing_ops_window_hpp
namespace lapwing_3231ddd7 {
// The options of operators that slide a window, and the geometry that follows from them.

namespace lapwing {

/// Zeros around a window's input. A transposed convolution crops its output by as much instead.
struct Padding {
  Index top = 0;
  Index left = 0;
  Index bottom = 0;
  Index right = 0;
  /// Ignores the four above, and pads so that the stride alone relates input and output, any odd pixel at the end.
  bool same = false;

  friend constexpr bool operator==(const Padding&, const Padding&) = default;
};

struct WindowOptions {
  Extent2d stride = {};
  Extent2d dilation = {};
  Padding padding = {};
  Index groups = 1;
  Extent2d adjustment = {0, 0};  ///< Rows and columns added at the end of a transposed convolution's output.
  Extent2d tuned_for = {0, 0};   ///< The input size to choose kernels for; zero if it is not known.
  bool inline_weights = false;
};

/// Window options as a type, so that output shapes are known at compile time. Join them with `|`.
template <WindowOptions Value>
struct WithOptions {};

// clang-format off
template <Index Height, Index Width = Height> inline constexpr WithOptions<WindowOptions{.stride = {Height, Width}}> stride{};
template <Index Height, Index Width = Height> inline constexpr WithOptions<WindowOptions{.dilation = {Height, Width}}> dilation{};
template <Index Top, Index Left = Top, Index Bottom = Top, Index Right = Left>
inline constexpr WithOptions<WindowOptions{.padding = {Top, Left, Bottom, Right}}> padding{};
inline constexpr WithOptions<WindowOptions{.padding = {.same = true}}> same_padding{};
template <Index Count> inline constexpr WithOptions<WindowOptions{.groups = Count}> groups{};
template <Index Height, Index Width = Height>
inline constexpr WithOptions<WindowOptions{.adjustment = {Height, Width}}> adjustment{};
/// Picks the kernels that are quickest for inputs of this size. Other sizes still work.
template <Index Height, Index Width = Height>
inline constexpr WithOptions<WindowOptions{.tuned_for = {Height, Width}}> tuned_for{};
/// Keeps the packed weights inside the layer, not on the heap.
inline constexpr WithOptions<WindowOptions{.inline_weights = true}> inline_weights{};
// clang-format on

/// A height and width as a type: the window of a pooling, or the output of a resize.
template <Extent2d Value>
struct WithSize {};

template <Index Height, Index Width = Height>
inline constexpr WithSize<Extent2d{Height, Width}> size2d{};

namespace detail {

constexpr WindowOptions merged(WindowOptions options, const WindowOptions& later) {
  const auto take = [&](auto WindowOptions::*field) {
    if (later.*field != WindowOptions{}.*field) options.*field = later.*field;
  };
  take(&WindowOptions::stride);
  take(&WindowOptions::dilation);
  take(&WindowOptions::padding);
  take(&WindowOptions::groups);
  take(&WindowOptions::adjustment);
  take(&WindowOptions::tuned_for);
  take(&WindowOptions::inline_weights);
  return options;
}

/// A window's placement on each image of a batch. Ranges of rows run on from one image into the next.
struct BatchPlacement : Placement {
  Index images = 1;

  constexpr Index output_rows() const { return images * output.height; }
  constexpr Shape output_shape(Index channels) const { return {images, output.height, output.width, channels}; }

  /// The output's rows that some of its pixels make up, and the pixels of some rows of the input.
  constexpr Range rows_among(Range pixels) const { return {pixels.begin / output.width, pixels.end / output.width}; }
  constexpr Range pixels_under(Range rows) const { return {rows.begin * input.width, rows.end * input.width}; }

  /// Calls `visit(image, rows)` for each image that the output rows touch.
  template <std::invocable<Index, Range> Visit>
  constexpr void for_each_image(Range rows, const Visit& visit) const {
    for (Index image = images == 1 ? 0 : rows.begin / output.height; image * output.height < rows.end; ++image) {
      const Index top = image * output.height;
      visit(image, intersection({rows.begin - top, rows.end - top}, {0, output.height}));
    }
  }

  /// The input rows that some output rows read, given that for one image.
  template <std::invocable<Range> Reads>
  constexpr Range input_rows(Range rows, const Reads& reads) const {
    Range all = {};
    for_each_image(rows, [&](Index image, Range own) {
      const Range read = reads(own);
      all = hull(all, {read.begin + image * input.height, read.end + image * input.height});
    });
    return all;
  }
};

inline namespace lapwing_3231ddd7_ISA {

constexpr Result<> check_window(const Shape& input, const SlidingWindow& window, const Padding& padding) {
  if (input.rank() != 4) return wrong_shape("the input must have 4 axes: batch, height, width, channels");
  const auto positive = [](Extent2d pair) { return pair.height > 0 && pair.width > 0; };
  if (!positive({input[1], input[2]}) || input[3] < 1) return wrong_shape("the input image is empty");
  if (!positive(window.taps) || !positive(window.stride) || !positive(window.dilation)) {
    return wrong_shape("window size, stride and dilation must be positive");
  }
  if (padding.top < 0 || padding.left < 0 || padding.bottom < 0 || padding.right < 0) {
    return wrong_shape("padding must not be negative");
  }
  return {};
}

/// Far above any real model, and low enough that sizes worked out from a window cannot overflow.
inline constexpr Index most_window_pixels = 1 << 15;

constexpr Result<> check_window_size(const SlidingWindow& window, const Padding& padding) {
  const auto is_within = [](Extent2d pair) { return larger(pair.height, pair.width) <= most_window_pixels; };
  if (is_within(window.taps) && is_within(window.stride) && is_within(window.dilation) && is_within(window.span()) &&
      is_within({padding.top, padding.left}) && is_within({padding.bottom, padding.right}))
    return {};
  return Error{ErrorKind::limit, "a window, stride or padding exceeds the limit of 32768 pixels"};
}

/// Explicit amounts for a window on an image.
constexpr Padding resolved(const Padding& padding, const SlidingWindow& window, Extent2d image) {
  if (!padding.same) return padding;
  const auto total = [](Index size, Index step, Index span) {
    return larger<Index>(0, (ceil_div(size, step) - 1) * step + span - size);
  };
  const Index rows = total(image.height, window.stride.height, window.span().height);
  const Index columns = total(image.width, window.stride.width, window.span().width);
  return {rows / 2, columns / 2, rows - rows / 2, columns - columns / 2};
}

constexpr Result<BatchPlacement> place_window(const Shape& input, const SlidingWindow& window, const Padding& padding) {
  if (const Result<> checked = check_window(input, window, padding); !checked) return checked.error();
  const Extent2d image{input[1], input[2]};
  const Padding pads = resolved(padding, window, image);
  const Extent2d room{image.height + pads.top + pads.bottom - window.span().height,
                      image.width + pads.left + pads.right - window.span().width};
  if (room.height < 0 || room.width < 0) return wrong_shape("the window is larger than the padded input");
  return BatchPlacement{
      {image, {room.height / window.stride.height + 1, room.width / window.stride.width + 1}, pads.top, pads.left},
      input[0]};
}

/// For a plan whose `run` takes rows of images.
template <class Plan, Backend B, Numeric T>
void run_on_images(const Plan& plan, const B& backend, const Pixels<const T>& x, const Pixels<T>& y,
                   const Range& rows) {
  plan.run(backend, x.rows_of(plan.placement.input.width), y.rows_of(plan.placement.output.width), rows);
}

}  // namespace lapwing_3231ddd7_ISA

}  // namespace detail

template <WindowOptions A, WindowOptions B>
constexpr WithOptions<detail::merged(A, B)> operator|(WithOptions<A> /*a*/, WithOptions<B> /*b*/) {
  return {};
}

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/weights.hpp ====
// Uses: lapwing/kernels/product/choose.hpp lapwing/ops/window.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_weights_hpp
#define lapwing_3231ddd7_lapwing_ops_weights_hpp
namespace lapwing_3231ddd7 {
// What the operators with weights share: their extents, the values that they pack, and the kernels that they compile.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// All that goes into a packed filter.
template <Multiplicand T>
struct FilterValues {
  const WeightOf<T>* weights = nullptr;
  const Accumulator<T>* bias = nullptr;  ///< Null for none.
  Quantization weight_quantization = {};
  Requantization requantization = {};
  Clamp clamp = {};
  const float* slopes = nullptr;
  /// The runtimes round a fully connected layer differently from a convolution.
  bool fully_connected = false;
  /// For int16: the bias, in place of `bias`, if it has 32 bits. The runtimes then add up in 32 bits too.
  const std::int32_t* narrow_bias = nullptr;
  /// Float only, or null: each output channel's weights are packed times its factor.
  const float* factors = nullptr;
  /// Quantised only, or null: each output channel's scale as it is stated, in place of the tensors' and the rounding's.
  const double* stated_scales = nullptr;
  Scaling stated_scaling = Scaling::fixed_point;

  constexpr Scaling scaling() const {
    if constexpr (std::same_as<T, qi16>) {
      if (requantization.rounding == Rounding::litert && fully_connected) return Scaling::float64;
      return narrow_bias != nullptr ? Scaling::fixed_point : Scaling::short_multiplier;
    }
    if (stated_scales != nullptr) return stated_scaling;
    if (requantization.rounding == Rounding::fp32) return Scaling::float32;
    return requantization.rounding == Rounding::litert && fully_connected ? Scaling::float64 : Scaling::fixed_point;
  }

  constexpr FilterHeader header() const {
    if constexpr (AnyQuantized<T>) {
      return {.input_zero_point = requantization.input.zero_point,
              .weight_zero_point = weight_quantization.zero_point,
              .output = OutputLevels::of<T>(requantization.output, clamp),
              .scaling = scaling()};
    } else {
      return {.clamp = clamp};
    }
  }

  /// From accumulator to output level. The precision that it is worked out in is part of the result.
  constexpr double scale_of(Index channel) const {
    if (stated_scales != nullptr) return stated_scales[channel];
    const float input = requantization.input.scale;
    const float weight = weight_quantization.scale_of(channel);
    const float output = requantization.output.scale;
    if (scaling() == Scaling::float32) return static_cast<double>(input * weight / output);
    return static_cast<double>(input) * static_cast<double>(weight) / static_cast<double>(output);
  }

  /// Fills in what a column takes from its output channel.
  constexpr FilterColumn<T> completed(FilterColumn<T> column, Index channel) const {
    if (bias != nullptr) column.bias = bias[channel];
    if constexpr (AnyQuantized<T>) {
      if (narrow_bias != nullptr) column.bias = narrow_bias[channel];
      column.scale = scale_of(channel);
    } else {
      if (slopes != nullptr) column.scale = static_cast<double>(slopes[channel]);
      if (factors != nullptr) column.factor = factors[channel];
    }
    return column;
  }

  constexpr Result<> check(Index output_channels) const {
    if constexpr (AnyQuantized<T>) {
      if (!is_valid_for<T>(requantization.input) || !is_valid_for<T>(requantization.output)) {
        return Error{ErrorKind::invalid,
                     "input and output need one positive, finite scale and a zero point among their levels"};
      }
      const auto scales = static_cast<Index>(weight_quantization.channel_scales.size());
      if (scales != 0 && scales != output_channels)
        return Error{ErrorKind::invalid, "the weights need one scale, or one per output channel"};
      if (weight_quantization.zero_point < lowest_level<WeightOf<T>> ||
          weight_quantization.zero_point > highest_level<WeightOf<T>>) {
        return Error{ErrorKind::invalid, "the weights' zero point is not among their levels"};
      }
      for (Index channel = 0; channel < larger<Index>(1, scales); ++channel) {
        if (!(scale_of(channel) >= 0 && scale_of(channel) < 0x1p30)) {
          return Error{ErrorKind::invalid, "a weight scale is negative or not finite, or far too large for the output"};
        }
      }
    }
    return {};
  }
};

/// The axes of a filter's weights, outermost first. Inputs are those of one group.
enum class WeightOrder : std::uint8_t { outputs_taps_inputs, taps_inputs_outputs, outputs_inputs_taps };

struct WeightStrides {
  Index output;
  Index tap;
  Index input;
};

/// The extents of an operator with weights, whatever image it is given.
struct FilterGeometry {
  SlidingWindow window = {};
  Index input_channels = 1;
  Index output_channels = 1;
  Index groups = 1;
  WeightOrder order = WeightOrder::outputs_taps_inputs;
  bool has_slopes = false;

  constexpr WeightStrides weight_strides() const {
    const Index taps = window.taps.area();
    if (order == WeightOrder::taps_inputs_outputs) return {1, group_inputs() * output_channels, output_channels};
    if (order == WeightOrder::outputs_inputs_taps) return {taps * group_inputs(), 1, taps};
    return {taps * group_inputs(), group_inputs(), 1};
  }
  constexpr Index group_inputs() const { return input_channels / groups; }
  constexpr Index group_outputs() const { return output_channels / groups; }
  friend constexpr bool operator==(const FilterGeometry&, const FilterGeometry&) = default;
};

/// For weights of shape [output channel][height][width][channel of the group].
constexpr Result<FilterGeometry> filter_geometry(const Shape& weights, const WindowOptions& options) {
  if (weights.rank() != 4 || weights.count() == 0)
    return wrong_shape("the weights must have 4 axes, none of them empty");
  if (options.groups < 1 || weights[0] % options.groups != 0)
    return wrong_shape("the groups must divide the output channels");
  return FilterGeometry{{{weights[1], weights[2]}, options.stride, options.dilation},
                        weights[3] * options.groups,
                        weights[0],
                        options.groups};
}

/// The product kernels of some plans. One that does not tell may use any.
template <class... Plans>
constexpr KernelPlaces kernels_used_by([[maybe_unused]] const Plans&... plans) {
  KernelPlaces used;
  if constexpr (requires { (plans.add_kernels(used), ...); }) {
    (plans.add_kernels(used), ...);
    return used;
  } else {
    return KernelPlaces::all();
  }
}

/// A backend's kernels without its executor, and without the product kernels that are not `Wanted` if it can leave them
/// out. A backend derived from such a one may have kernels of its own, and stays as it is.
template <KernelPlaces Wanted, Backend B>
constexpr decltype(auto) narrowed(const B& backend) {
  if constexpr (requires { backend.inner(); }) {
    return narrowed<Wanted>(backend.inner());
  } else if constexpr (requires { requires std::same_as<B, typename B::template Only<Wanted>::Whole>; }) {
    return typename B::template Only<Wanted>{};
  } else if constexpr (std::is_empty_v<B>) {
    return B{};
  } else {
    return backend;
  }
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/filter_layer.hpp ====
// Uses: lapwing/ops/packed_label.hpp lapwing/ops/weights.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_filter_layer_hpp
#define lapwing_3231ddd7_lapwing_ops_filter_layer_hpp
namespace lapwing_3231ddd7 {
// The typed layer around a plan with weights, and the packed bytes that it owns or borrows.

namespace lapwing {

/// The packed form of weights of this type and shape, with their bias, quantisation and activation. The bytes hold no
/// pointer, so they can be stored; they name their layout, and a layer that needs another refuses them. A layer built
/// from them borrows them, which is how weights stay in flash.
template <Numeric T, Index... Extents>
struct Packed {
  using Value = T;
  static constexpr bool is_static = true;
  static constexpr Shape shape() { return {Extents...}; }

  std::span<const std::byte> bytes;
};

namespace detail {

/// The compile-time half of a layer with weights.
struct FilterSpec {
  WindowOptions options = {};
  Index rank = 0;
  Index extents[4] = {};
  bool borrowed = false;

  constexpr Shape weights() const {
    Shape shape;
    for (Index axis = 0; axis < rank; ++axis) shape.push_back(extents[axis]);
    return shape;
  }
};

inline namespace lapwing_3231ddd7_ISA {

template <auto Rule>
void report_geometry() {
  [[maybe_unused]] constexpr Result<FilterGeometry> geometry = Rule();
}

/// What `Rule()` gives. If it refuses, the compiler says why, and a stand-in keeps further errors away.
template <FilterSpec Spec, auto Rule>
consteval FilterGeometry static_geometry() {
  if constexpr (requires { typename std::integral_constant<Index, Rule()->groups>; }) {
    return *Rule();
  } else {
    return (void)&report_geometry<Rule>, FilterGeometry{.output_channels = larger<Index>(1, Spec.extents[0])};
  }
}

template <class W>
concept WeightSource = Numeric<typename W::Value> && W::is_static &&(W::shape().rank() <= 4);

template <WeightSource W>
constexpr FilterSpec spec_of(const WindowOptions& options) {
  FilterSpec spec{.options = options, .rank = W::shape().rank(), .borrowed = !TensorLike<W>};
  for (Index axis = 0; axis < spec.rank; ++axis) spec.extents[axis] = W::shape()[axis];
  return spec;
}

/// The bytes of `Packed`: what a plan packs, then its label.
template <Numeric T>
class PackedForm {
 public:
  template <class Plan>
  constexpr explicit PackedForm(const Plan& plan)
      : size_(plan.packed_bytes() + bytes_of<PackedLabel>), label_(PackedLabel::of<T>(plan)) {}

  constexpr Index size() const { return size_; }

  template <class Plan>
  void write(const Plan& plan, const FilterValues<T>& values, std::byte* bytes) const {
    plan.pack(values, bytes);
    const PackedLabel label = label_for(values.requantization);
    std::memcpy(bytes + size_ - bytes_of<PackedLabel>, &label, sizeof label);
  }

  constexpr Result<> check(std::span<const std::byte> bytes, const Requantization& requantization) const {
    if (const char* objection = label_for(requantization).objection_to(PackedLabel::ending(bytes)))
      return Error{ErrorKind::invalid, objection, size_};
    if (static_cast<Index>(bytes.size()) != size_)
      return Error{ErrorKind::invalid, "these packed bytes are too many or too few", size_};
    if (!std::is_constant_evaluated() && reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 != 0)
      return Error{ErrorKind::invalid, "packed bytes must be aligned to 4", size_};
    return {};
  }

 private:
  constexpr PackedLabel label_for(const Requantization& requantization) const {
    return Quantized<T> ? label_.with(requantization) : label_;
  }

  Index size_;
  PackedLabel label_;
};

/// Holds a layer's packed weights in `Bytes`. The layer has `Channels` output channels.
template <Numeric T, Index Channels, class Bytes>
class PackedWeights {
 public:
  template <class Plan, TensorLike W, TensorLike Bias>
  PackedWeights(const PackedForm<T>& form, const Plan& plan, const W& weights, const Bias& bias, FilterValues<T> values)
      : bytes_(form.size()), requantization_(values.requantization) {
    static_assert(std::same_as<ValueOf<Bias>, Accumulator<T>>,
                  "a bias is float for float weights, and int32 for quantised ones");
    static_assert(StaticTensor<Bias> && Bias::shape() == Shape{Channels},
                  "the bias needs one element per output channel");
    if (!weights.view().is_dense()) raise(Error{ErrorKind::invalid, "weights cannot have a pixel stride"});
    values.weights = weights.data();
    values.bias = bias.data();
    values.weight_quantization = weights.quantization();
    values.check(Channels).value();
    form.write(plan, values, bytes_.data());
  }

  constexpr PackedWeights(const PackedForm<T>& form, std::span<const std::byte> bytes,
                          const Requantization& requantization)
      : bytes_(bytes), requantization_(requantization) {
    form.check(bytes, requantization).value();
  }

  constexpr std::span<const std::byte> bytes() const {
    return {bytes_.data(), static_cast<std::size_t>(bytes_.size())};
  }
  constexpr const Requantization& requantization() const { return requantization_; }

 private:
  Bytes bytes_;
  Requantization requantization_;
};

/// A layer's plan, where the backend's kernels are only known at run time. `Rule` has the layer's `geometry`,
/// `place(input shape)` and `plan_for(target)`.
template <Numeric T, class Rule, Backend B>
class LayerPlan {
  using Plan = decltype(Rule::plan_for(Target{}));

 public:
  explicit LayerPlan(const B& backend) : plan_(Rule::plan_for(backend.target())) {}

  Range input_rows(const Shape& input, Range rows) const { return plan_.input_rows(*Rule::place(input), rows); }
  const char* kernel() const { return plan_.kernel(); }
  Index packed_bytes() const { return form().size(); }

  /// Multiply-adds for one call, those on padding included.
  static constexpr std::int64_t macs(const Shape& input) { return scalar_plan.macs(*Rule::place(input)); }

 protected:
  /// What any kernels might need, so that an arena still has a constant size.
  static constexpr Index worker_scratch(const Shape& input) {
    return scalar_plan.most_scratch_bytes(*Rule::place(input));
  }

  static constexpr KernelPlaces used_kernels = KernelPlaces::all();
  static constexpr Index inline_bytes = 0;

  const Plan& plan() const { return plan_; }
  PackedForm<T> form() const { return PackedForm<T>{plan_}; }

 private:
  static constexpr Plan scalar_plan = Rule::plan_for(Target{});

  Plan plan_;
};

/// Where they are known at compile time, so is the plan.
template <Numeric T, class Rule, StaticBackend B>
class LayerPlan<T, Rule, B> {
  static constexpr auto plan_ = Rule::plan_for(B::target());
  static constexpr PackedForm<T> form_{plan_};

 public:
  constexpr explicit LayerPlan(const B& /*backend*/) {}

  static constexpr Range input_rows(const Shape& input, Range rows) {
    return plan_.input_rows(*Rule::place(input), rows);
  }
  static constexpr const char* kernel() { return plan_.kernel(); }
  static constexpr Index packed_bytes() { return form_.size(); }
  static constexpr std::int64_t macs(const Shape& input) { return plan_.macs(*Rule::place(input)); }

 protected:
  static constexpr Index worker_scratch(const Shape& input) {
    return plan_.workload(*Rule::place(input)).scratch_bytes;
  }

  static constexpr KernelPlaces used_kernels = kernels_used_by(plan_);
  static constexpr Index inline_bytes = form_.size();

  static constexpr const auto& plan() { return plan_; }
  static constexpr PackedForm<T> form() { return form_; }
};

/// The typed layer around a plan with weights.
template <class Derived, Numeric T, Backend B, FilterSpec Spec, class LayerRule>
class FilterLayer : public BackendLayer<Derived, B>, public LayerPlan<T, LayerRule, B> {
  using Base = BackendLayer<Derived, B>;
  using Planned = LayerPlan<T, LayerRule, B>;
  using Options = WithOptions<Spec.options>;
  using Owned = std::conditional_t<Spec.options.inline_weights, InlineStorage<Planned::inline_bytes>, HeapStorage>;

  static_assert(StaticBackend<B> || !Spec.options.inline_weights,
                "inline weights need a constant size, and so a backend whose kernels are known at compile time");

 public:
  using Rule = LayerRule;

  template <TensorLike W, TensorLike Bias>
  FilterLayer(const HeldBackend<B>& backend, Options /*options*/, const W& weights, const Bias& bias, Clamp clamp = {})
      : Base(backend), Planned(*backend), weights_(this->form(), this->plan(), weights, bias, {.clamp = clamp}) {
    static_assert(!Quantized<T>, "a quantised operator needs a Requantization after its bias");
  }

  /// Throws `BadResult<Error>` if a scale or zero point is not valid.
  template <TensorLike W, TensorLike Bias>
  FilterLayer(const HeldBackend<B>& backend, Options /*options*/, const W& weights, const Bias& bias,
              const Requantization& requantization, Clamp clamp = {})
      : Base(backend),
        Planned(*backend),
        weights_(this->form(), this->plan(), weights, bias,
                 {.requantization = requantization, .clamp = clamp, .fully_connected = Spec.rank == 2}) {}

  /// From bytes that were packed earlier, and the quantisations that they were packed for. Throws `BadResult<Error>` if
  /// they are for another layer.
  template <Index... Extents>
  constexpr FilterLayer(const HeldBackend<B>& backend, Options /*options*/, Packed<T, Extents...> packed,
                        const Requantization& requantization = {})
      : Base(backend), Planned(*backend), weights_(this->form(), packed.bytes, requantization) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<BatchPlacement> placement = Rule::place(input);
    if (!placement) return placement.error();
    return placement->output_shape(Rule::geometry.output_channels);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return weights_.requantization().output;
  }

  auto packed() const {
    return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
      return Packed<T, Spec.extents[Axes]...>{weights_.bytes()};
    }
    (std::make_index_sequence<to_size(Spec.rank)>{});
  }

  constexpr Result<> check(const InputView<T>& x) const { return check_input(x, weights_.requantization().input); }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    return Planned::worker_scratch(input) * (Executor<B> ? threads : 1);
  }

  Result<> apply(const InputView<T>& x, const OutputView<T>& y, Scratch scratch) const {
    if (const Result<> checked = self().check(x); !checked) return checked;
    const Workload work = this->plan().workload(*Rule::place(x.shape()));
    if constexpr (!StaticBackend<B>) {
      if (work.scratch_bytes > static_cast<Index>(scratch.size()))
        return Error{ErrorKind::limit, "the scratch memory is too small", work.scratch_bytes};
    }
    share_out(this->backend(), work, scratch, [&](const Slice& slice) { self().compute(x, y, slice); });
    return {};
  }

  /// Writes only some rows of `y`, on the calling thread, and reads only `input_rows(x.shape(), rows)` of `x`.
  template <TensorLike X, TensorLike Y>
  Result<> rows(Range rows, const X& x, Y&& y, Scratch scratch) const {
    if constexpr (call_fits<Derived, std::remove_cvref_t<Y>, X>()) {
      if (const Result<> checked = check_call(self(), y, x); !checked) return checked;
      if (const Result<> checked = self().check(input_view(x)); !checked) return checked;
      const Workload work = this->plan().workload(*Rule::place(x.shape()));
      if (rows.begin < 0 || rows.end > work.units) return wrong_shape("the rows lie outside the output");
      if (static_cast<Index>(scratch.size()) < work.scratch_bytes) {
        return Error{ErrorKind::limit, "the scratch memory is too small", work.scratch_bytes};
      }
      if (!rows.empty()) self().compute(input_view(x), output_view(y), Slice{rows, scratch.data()});
    }
    return {};
  }

  void compute(const InputView<T>& x, const OutputView<T>& y, const Slice& slice) const {
    run(x.shape(), rows_of(x), rows_of(y), slice);
  }

 protected:
  void run(const Shape& input, const ImageRows<const T>& x, const ImageRows<T>& y, const Slice& slice) const {
    this->plan().run(narrowed<Planned::used_kernels>(this->backend()), weights_.bytes().data(), *Rule::place(input), x,
                     y, slice);
  }

 private:
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  PackedWeights<T, Rule::geometry.output_channels, std::conditional_t<Spec.borrowed, std::span<const std::byte>, Owned>>
      weights_;
};

}  // namespace lapwing_3231ddd7_ISA
}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/ops/conv2d.hpp ====
// Uses: lapwing/ops/filter_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_conv2d_hpp
#define lapwing_3231ddd7_lapwing_ops_conv2d_hpp
namespace lapwing_3231ddd7 {
// Convolution: dense, grouped and depthwise.

namespace lapwing {
namespace detail::inline lapwing_3231ddd7_ISA {

/// A tensor that a float convolution adds to its first `channels` output channels, before its activation.
template <Multiplicand T>
struct Addend {
  ImageRows<const T> rows = {};
  Index channels = 0;
};

/// One dense filter per group, or one depthwise filter where each group is one channel in and out. With an
/// `Out` of int32, it stores the sums of bytes as they are.
template <Multiplicand T, ProductOutput<T> Out = T>
class ConvolutionPlan {
 public:
  /// The weights are packed in the format that suits `expected_output`, which may be `unknown_output`.
  constexpr ConvolutionPlan(const Target& target, const FilterGeometry& geometry, Extent2d expected_output)
      : geometry_(geometry), layout_(choose_layout(target, shape_of(geometry), expected_output)) {}

  /// In a layout for `shape_of(geometry)`.
  constexpr ConvolutionPlan(const FilterGeometry& geometry, const FilterLayout& layout)
      : geometry_(geometry), layout_(layout) {}

  static constexpr FilterShape shape_of(const FilterGeometry& geometry) {
    const bool depthwise = geometry.groups > 1 && geometry.group_inputs() == 1 && geometry.group_outputs() == 1 &&
                           geometry.window.taps.area() <= most_depthwise_taps;
    return {.window = geometry.window,
            .channels = geometry.group_inputs(),
            .columns = depthwise ? geometry.output_channels : geometry.group_outputs(),
            .types = product_types<T>,
            .depthwise = depthwise,
            .has_slopes = geometry.has_slopes,
            .output = stored_type<T, Out>};
  }

  constexpr const FilterGeometry& geometry() const { return geometry_; }
  constexpr const FilterLayout& layout() const { return layout_; }
  /// The name of the kernel for the expected output.
  constexpr const char* kernel() const { return layout_.target.products[layout_.kernels.usual].name; }
  constexpr const char* kernel(const BatchPlacement& placement) const {
    return product_kernel(layout_, placement.output).name;
  }
  constexpr void add_kernels(KernelPlaces& used) const { used.add(layout_.kernels); }
  constexpr Index packed_bytes() const { return filters() * layout_.packed_bytes(); }
  constexpr const Target& target() const { return layout_.target; }

  /// For the label of packed bytes.
  constexpr void describe(Fingerprint& fingerprint) const {
    fingerprint.add({filters()});
    fingerprint.add(layout_);
  }

  constexpr std::int64_t macs(const BatchPlacement& placement) const {
    return std::int64_t{placement.output_rows()} * placement.output.width * geometry_.output_channels *
           layout_.shape.depth();
  }

  constexpr Workload workload(const BatchPlacement& placement) const {
    // Depthwise taps and the weights of few pixels are bound by their loads, and take longer than their count says.
    const Index pixels = placement.output_rows() * placement.output.width;
    const Index weight = layout_.shape.depthwise ? 3 : layout_.pads_panels && pixels < 3 ? 4 - pixels : 1;
    Workload work{.units = placement.output_rows(),
                  .granule = layout_.patch,
                  .cost = static_cast<Index>(smaller<std::int64_t>(macs(placement) * weight, INT32_MAX)),
                  .scratch_bytes = scratch_bytes(layout_, placement)};
    if (layout_.splits_columns && filters() == 1 &&
        (work.units == 1 || 4 * pixels < smaller(layout_.shape.depth(), layout_.shape.columns))) {
      work.column_parts = ceil_div(layout_.shape.columns, layout_.panel);
    }
    return work;
  }

  /// On any target.
  constexpr Index most_scratch_bytes(const BatchPlacement& placement) const {
    return WeightFormats::most_scratch_bytes(layout_.shape, placement);
  }

  constexpr Range input_rows(const BatchPlacement& placement, Range rows) const {
    return placement.input_rows(rows, [&](Range own) { return rows_read(layout_, placement, own); });
  }

  constexpr Range columns_of(const Slice& slice) const {
    const Index all = layout_.shape.columns;
    return slice.parts == 1 ? Range{0, all} : share_of(all, slice.part, slice.parts, layout_.panel);
  }

  void pack(const FilterValues<T>& values, std::byte* packed) const {
    const Extent2d taps = geometry_.window.taps;
    const WeightStrides strides = geometry_.weight_strides();
    for (Index filter = 0; filter < filters(); ++filter) {
      const auto column_at = [&](Index column) {
        const Index channel = filter * layout_.shape.columns + column;
        return values.completed({values.weights + channel * strides.output,
                                 taps.width * strides.tap,
                                 strides.tap,
                                 strides.input,
                                 {0, taps.height},
                                 {0, taps.width}},
                                channel);
      };
      pack_filter<T>({layout_, values.header(), column_at, packed + filter * layout_.packed_bytes()});
    }
  }

  template <Backend B>
  void run(const B& backend, const std::byte* packed, const BatchPlacement& placement, const ImageRows<const T>& input,
           const ImageRows<Out>& output, const Slice& slice, const Addend<T>& addend = {}) const {
    const FilterShape& shape = layout_.shape;
    const Range columns = columns_of(slice);
    placement.for_each_image(slice.units, [&](Index image, Range rows) {
      const ImageRows<const T> x = input.from_row(image * placement.input.height);
      const ImageRows<Out> y = output.from_row(image * placement.output.height);
      if (shape.depthwise)
        return backend.run(ConvolveDepthwise<T, Out>{{&layout_, packed}, placement, x, y, rows, slice.scratch});
      for (Index group = 0; group < geometry_.groups; ++group) {
        const PackedFilter filter{&layout_, group == 0 ? packed : packed + group * layout_.packed_bytes_of<T>()};
        backend.run(Convolve<T, Out>{filter, placement, x.from_channel(group * shape.channels),
                                     y.from_channel(group * shape.columns), rows, columns, slice.scratch,
                                     addend.rows.from_row(image * placement.output.height), addend.channels});
      }
    });
  }

 private:
  constexpr Index filters() const { return layout_.shape.depthwise ? 1 : geometry_.groups; }

  FilterGeometry geometry_;
  FilterLayout layout_;
};

/// For weights of shape [1][height][width][output channel], where each group is one input channel.
constexpr Result<FilterGeometry> depthwise_geometry(const Shape& weights, const WindowOptions& options,
                                                    Index input_channels) {
  if (weights.rank() != 4 || weights[0] != 1 || weights.count() == 0) {
    return wrong_shape("depthwise weights must have the shape 1 x height x width x channels");
  }
  if (input_channels < 1 || weights[3] % input_channels != 0) {
    return wrong_shape("the input's channels must divide the weights' channels");
  }
  return FilterGeometry{{{weights[1], weights[2]}, options.stride, options.dilation},
                        input_channels,
                        weights[3],
                        input_channels,
                        WeightOrder::taps_inputs_outputs};
}

constexpr Result<BatchPlacement> place_convolution(const Shape& input, const FilterGeometry& geometry,
                                                   const Padding& padding) {
  if (input.rank() == 4 && input[3] != geometry.input_channels)
    return wrong_shape("the input's channels do not match the weights");
  return place_window(input, geometry.window, padding);
}

template <Numeric T, FilterSpec Spec, bool Depthwise>
struct ConvolutionRule {
  static constexpr WindowOptions options = Spec.options;
  static constexpr Result<FilterGeometry> rule() {
    if (!Depthwise) return filter_geometry(Spec.weights(), options);
    return depthwise_geometry(Spec.weights(), options, options.groups == 1 ? Spec.extents[3] : options.groups);
  }
  static constexpr FilterGeometry geometry = static_geometry<Spec, rule>();

  static constexpr Result<BatchPlacement> place(const Shape& input) {
    return place_convolution(input, geometry, options.padding);
  }

  static constexpr ConvolutionPlan<T> plan_for(const Target& target) {
    const Extent2d input = options.tuned_for;
    if (input.area() == 0) return {target, geometry, typical_output};
    return {target, geometry, place({1, input.height, input.width, geometry.input_channels})->output};
  }
};

}  // namespace detail::inline lapwing_3231ddd7_ISA

/// `Conv2d conv{backend, stride<2> | same_padding, weights, bias, [requantization,] relu}`, with weights of shape
/// [output channels][height][width][input channels / groups].
template <Numeric T, Backend B, detail::FilterSpec Spec>
struct Conv2d : detail::FilterLayer<Conv2d<T, B, Spec>, T, B, Spec, detail::ConvolutionRule<T, Spec, false>> {
  using Conv2d::FilterLayer::FilterLayer;
};

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
Conv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> Conv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

/// As `Conv2d`, with weights of shape [1][height][width][output channels]. For several outputs per input channel,
/// give the input's channels as `groups`.
template <Numeric T, Backend B, detail::FilterSpec Spec>
struct DepthwiseConv2d
    : detail::FilterLayer<DepthwiseConv2d<T, B, Spec>, T, B, Spec, detail::ConvolutionRule<T, Spec, true>> {
  using DepthwiseConv2d::FilterLayer::FilterLayer;
};

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
DepthwiseConv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> DepthwiseConv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/products.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/weights.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_products_hpp
#define lapwing_3231ddd7_lapwing_ops_products_hpp
namespace lapwing_3231ddd7 {
// What the operators that multiply ask of their operands: an input, the weights and an optional bias, then their own.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

inline constexpr Index weights_input = 1;
inline constexpr Index bias_input = 2;

/// As a case of an operator: bytes whose sums are stored as they are. Only the zero points then matter, and 0 is
/// assumed.
template <Quantized T>
using SumsOf = FromTo<T, std::int32_t>;

/// The type of both input and output, or else something that names the two.
template <class Case>
concept ProductCase = Multiplicand<Case> || ProductOutput<typename Case::Output, typename Case::Input>;

template <ProductCase Case>
struct SidesOf : Case {};

template <Multiplicand T>
struct SidesOf<T> : FromTo<T, T> {};

template <ProductCase Case>
using InputOf = typename SidesOf<Case>::Input;

template <ProductCase Case>
using OutputOf = typename SidesOf<Case>::Output;

/// The input's, unless a product of bytes is asked for its sums.
constexpr ElementType product_type(const Specs& node) {
  return is_byte(node.in().type) && node.out().type == ElementType::int32 ? ElementType::int32 : node.in().type;
}

template <AnyQuantized T>
constexpr Result<> check_activation_levels(const Spec& spec) {
  if (!spec.has_scale) return wrong_operand("a quantised input or output has no scale");
  if (spec.is_per_channel()) return unsupported_operand("activations with a scale per channel are unsupported");
  if (!is_valid_for<T>({spec.quantization.scale}))
    return wrong_operand("an activation's scale must be positive and finite");
  if (!is_valid_for<T>(spec.quantization)) return wrong_operand("an activation's zero point is outside its type");
  return {};
}

constexpr Result<> check_weight_levels(const Spec& weights, Index channel_axis) {
  if (!weights.has_scale) return wrong_operand("the weights have no scale");
  if (weights.is_per_channel() && weights.scale_axis != channel_axis)
    return wrong_operand("the weights' scales do not run along the output channels");
  for (const std::int32_t zero_point : weights.zero_points) {
    if (zero_point != weights.quantization.zero_point)
      return unsupported_operand("weights with different zero points are unsupported");
  }
  return {};
}

template <AnyQuantized T>
constexpr Result<> check_product_levels(const Specs& node, Index channel_axis) {
  const Spec& weights = node.in(weights_input);
  const bool is_scaled = node.out().type == node.in().type;
  const Spec& output = is_scaled ? node.out() : node.in();
  if (is_scaled) {
    if (const Result<> checked = check_activation_levels<T>(node.in()); !checked) return checked;
    if (const Result<> checked = check_activation_levels<T>(output); !checked) return checked;
  } else if (!weights.has_scale) {
    return {};
  }
  if (const Result<> checked = check_weight_levels(weights, channel_axis); !checked) return checked;
  const FilterValues<T> values{.weight_quantization = weights.quantization,
                               .requantization = {node.in().quantization, output.quantization}};
  return values.check(weights.shape[channel_axis]);
}

constexpr Result<> check_bias(const Specs& node, Index channel_axis) {
  if (!node.has(bias_input)) return {};
  const ElementType input = node.in().type;
  const ElementType bias = node.in(bias_input).type;
  const bool fits =
      is_real(input) ? bias == input : bias == ElementType::int32 || (bias == ElementType::int64 && !is_byte(input));
  if (!fits) return wrong_operand("the bias must be float32 for floats, int32 for bytes, and int32 or int64 for int16");
  if (node.in(bias_input).shape.count() != node.in(weights_input).shape[channel_axis])
    return wrong_operand("the bias needs one element for each output channel");
  return {};
}

/// Checks the weights' type and scales, and the bias. `channel_axis` is the weights' axis of output channels.
constexpr Result<> check_product(const Specs& node, Index channel_axis) {
  const ElementType type = node.in().type;
  const ElementType weights = node.in(weights_input).type;
  if (type == ElementType::int16) {
    if (weights != ElementType::int8)
      return unsupported_operand("int16 inputs with other weights than int8 are unsupported");
  } else if (weights != type) {
    return wrong_operand("the weights must have the input's type");
  }
  if (const Result<> checked = check_bias(node, channel_axis); !checked) return checked;
  if (type == ElementType::float32) return {};
  if (type == ElementType::int16) return check_product_levels<qi16>(node, channel_axis);
  return type == ElementType::int8 ? check_product_levels<qi8>(node, channel_axis)
                                   : check_product_levels<qu8>(node, channel_axis);
}

/// How the elements of a matrix lie in memory.
struct MatrixStrides {
  Index depth = 1;
  Index column = 1;
};

/// Packs the right side of a matrix product, where it is met during a run.
template <Numeric T>
void pack_matrix(const FilterLayout& layout, const FilterValues<T>& values, MatrixStrides strides, float factor,
                 std::byte* packed) {
  const auto column_at = [&](Index column) {
    return values.completed({.weights = values.weights + column * strides.column,
                             .channel_stride = strides.depth,
                             .rows = {0, 1},
                             .taps = {0, 1},
                             .factor = factor},
                            column);
  };
  pack_filter<T>({layout, values.header(), column_at, packed});
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/filter_plan.hpp ====
// Uses: lapwing/kernels/product/cortex_m_format.hpp lapwing/ops/conv2d.hpp lapwing/ops/products.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_filter_plan_hpp
#define lapwing_3231ddd7_lapwing_ops_filter_plan_hpp
namespace lapwing_3231ddd7 {
// What convolution, the fully connected layer and transposed convolution share as operators.

namespace lapwing::detail {

// The inputs that only passes add. All but the first are constants with one element for each output channel.

/// Of a float convolution: a tensor of the output's pixels, and of at most its channels, to add.
inline constexpr Index addend_input = 3;
inline constexpr Index slopes_input = 4;   ///< Of a float convolution: for a final PReLU.
inline constexpr Index factors_input = 5;  ///< Floats only: each output channel's weights count times its factor.
/// Bytes only: float64 scales from sum to level, whatever scales the tensors have and whatever the rounding is.
inline constexpr Index stated_scales_input = 6;

inline constexpr InputSet filter_weights =
    input_set(weights_input, bias_input, slopes_input, factors_input, stated_scales_input);

/// `FilterValues`, with the lengths of its arrays.
template <Multiplicand T>
struct FilterWeights : FilterValues<T> {
  Index count = 0;
  Index channels = 0;

  void fields(FieldVisitor auto& visit) const {
    const auto& [weights, bias, weight_quantization, requantization, clamp, slopes, fully_connected, narrow_bias,
                 factors, stated_scales, stated_scaling] = static_cast<const FilterValues<T>&>(*this);
    const Index words = channels * bytes_of<float>;
    visit(Stored{weights, count * bytes_of<WeightOf<T>>}, Stored{bias, channels * bytes_of<Accumulator<T>>},
          weight_quantization, requantization, clamp, Stored{slopes, words}, fully_connected,
          Stored{narrow_bias, words}, Stored{factors, words}, Stored{stated_scales, 2 * words}, stated_scaling);
  }
};

template <Multiplicand T>
FilterWeights<T> filter_weights_of(const Specs& node, Clamp clamp, Scaling stated_scaling) {
  const bool is_narrow =
      std::same_as<T, qi16> && node.has(bias_input) && node.in(bias_input).type == ElementType::int32;
  const FilterValues<T> values{.weights = node.constant<WeightOf<T>>(weights_input),
                               .bias = is_narrow ? nullptr : node.constant<Accumulator<T>>(bias_input),
                               .weight_quantization = node.in(weights_input).quantization,
                               .requantization = node.requantization(),
                               .clamp = clamp,
                               .slopes = node.constant<float>(slopes_input),
                               .narrow_bias = is_narrow ? node.constant<std::int32_t>(bias_input) : nullptr,
                               .factors = node.constant<float>(factors_input),
                               .stated_scales = node.constant<double>(stated_scales_input),
                               .stated_scaling = stated_scaling};
  return {values, node.in(weights_input).shape.count(), node.out().shape.channels()};
}

/// The parts of the Cortex-M kernels that these values need.
template <Element Out, Multiplicand T>
constexpr cortex_m::Needs needs_of(const FilterWeights<T>& values) {
  cortex_m::Needs needs{.depthwise = false, .spare_channels = false, .any_scaling = false, .weight_zero_points = false};
  if constexpr (Quantized<T>) {
    needs.weight_zero_points = values.header().weight_zero_point != 0;
    if (!std::same_as<Out, T>) return needs;
    needs.any_scaling = values.scaling() != Scaling::fixed_point;
    for (Index channel = 0; channel < values.channels; ++channel) {
      const FixedMultiplier scale = FixedMultiplier::from(values.scale_of(channel));
      needs.any_scaling = needs.any_scaling || (scale.mantissa != 0 && scale.exponent >= 0);
    }
  }
  return needs;
}

/// The size to choose kernels for.
constexpr Extent2d tuning_for(const Specs& node, Extent2d present) {
  return node.in().may_vary ? unknown_output : present;
}

/// The layout of a convolution's weights, with what it was chosen from.
template <Multiplicand T, ProductOutput<T> Out = T>
struct PreparedConvolution : ConvolutionPlan<T, Out> {
  using Input = T;
  using Output = Out;

  constexpr PreparedConvolution(const Target& target, const FilterGeometry& geometry, Extent2d expected_output)
      : ConvolutionPlan<T, Out>(target, geometry, expected_output), tuned_for(expected_output) {}

  void fields(FieldVisitor auto& visit) const { visit(this->target(), this->geometry(), TunedFor{tuned_for}); }
  constexpr bool is_depthwise() const { return this->layout().shape.depthwise; }

  constexpr cortex_m::Needs needs(const FilterWeights<T>& values) const {
    cortex_m::Needs all = needs_of<Out>(values);
    all.depthwise = Quantized<T> && is_depthwise();
    all.spare_channels = all.depthwise && this->layout().shape.columns % this->layout().panel != 0;
    return all;
  }

  Extent2d tuned_for;
};

/// A prepared filter on one batch of images. The units are rows of the output.
template <ProductCase Prepared>
struct FilterPlan {
  using T = typename Prepared::Input;
  using Out = typename Prepared::Output;

  const Prepared* filter;
  const void* packed;
  BatchPlacement placement;
  Index addend_channels = 0;
  bool is_pixelwise = false;  ///< Its rows are the input's pixels.

  void fields(FieldVisitor auto& visit) const {
    visit(filter, Stored{packed, filter->packed_bytes()}, placement, addend_channels, is_pixelwise);
  }

  constexpr Work work() const {
    return {.load = filter->workload(placement),
            .pixels_per_unit = placement.output.width,
            .pixelwise_inputs = (is_pixelwise ? input_set(0) : 0) | (addend_channels > 0 ? input_set(addend_input) : 0),
            .macs = filter->macs(placement)};
  }

  KernelName kernel(const Backend auto& backend) const {
    const char* method = filter->kernel(placement);
    return filter->is_depthwise() ? kernel_for<ConvolveDepthwise<T, Out>>(backend, method)
                                  : kernel_for<Convolve<T, Out>>(backend, method);
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    if constexpr (std::same_as<Prepared, PreparedConvolution<float>>) {
      if (addend_channels > 0) {
        const Addend<T> addend{tensors.in<T>(addend_input).rows_of(placement.output.width), addend_channels};
        return compute(backend, tensors.in<T>(), tensors.out<Out>(), slice, addend);
      }
    }
    compute(backend, tensors.in<T>(), tensors.out<Out>(), slice);
  }

  /// Not inlined, so that a board has one copy for all its layers. `addend` is one `Addend` or none.
  template <Backend B, class... Addends>
  [[gnu::noinline]] void compute(const B& backend, const Pixels<const T>& x, const Pixels<Out>& y, const Slice& slice,
                                 const Addends&... addend) const {
    const Pixels<const T> vectors{x.data, filter->geometry().input_channels, x.first};
    filter->run(backend, as<std::byte>(packed), placement, vectors.rows_of(placement.input.width),
                y.rows_of(placement.output.width), slice, addend...);
  }
};

/// One whose input is an image.
template <ProductCase Prepared>
struct SlidingFilterPlan : FilterPlan<Prepared> {
  void fields(FieldVisitor auto& visit) const { visit(static_cast<const FilterPlan<Prepared>&>(*this)); }

  [[gnu::noinline]] constexpr Range reads(Range pixels) const {
    if (pixels.empty()) return {};
    const BatchPlacement& placed = this->placement;
    return placed.pixels_under(this->filter->input_rows(placed, placed.rows_among(pixels)));
  }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/fully_connected.hpp ====
// Uses: lapwing/ops/conv2d.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_fully_connected_hpp
#define lapwing_3231ddd7_lapwing_ops_fully_connected_hpp
namespace lapwing_3231ddd7 {
// The fully connected layer: a 1x1 convolution over an image that is one vector wide.

namespace lapwing {
namespace detail::inline lapwing_3231ddd7_ISA {

/// For weights of shape [outputs][inputs].
constexpr Result<FilterGeometry> fully_connected_geometry(const Shape& weights) {
  if (weights.rank() != 2 || weights.count() == 0)
    return wrong_shape("the weights must have 2 axes, outputs and inputs, neither empty");
  return FilterGeometry{.input_channels = weights[1], .output_channels = weights[0]};
}

constexpr BatchPlacement place_vectors(Index vectors) { return {{{vectors, 1}, {vectors, 1}}}; }

template <Numeric T, FilterSpec Spec>
struct FullyConnectedRule {
  static constexpr Result<FilterGeometry> rule() { return fully_connected_geometry(Spec.weights()); }
  static constexpr FilterGeometry geometry = static_geometry<Spec, rule>();

  static constexpr ConvolutionPlan<T> plan_for(const Target& target) {
    return {target, geometry, {larger<Index>(1, Spec.options.tuned_for.height), 1}};
  }

  static constexpr Result<BatchPlacement> place(const Shape& input) {
    return place_vectors(input.count() / geometry.input_channels);
  }
};

}  // namespace detail::inline lapwing_3231ddd7_ISA

/// `FullyConnected dense{backend, weights, bias, [requantization,] relu}`, with weights of shape [outputs][inputs].
/// It maps the input's last axis if that has the weights' length, and otherwise all axes but the first, flattened.
/// Options go after the backend: `inline_weights`, or `tuned_for<N>` if a call has N vectors rather than one.
template <Numeric T, Backend B, detail::FilterSpec Spec>
class FullyConnected
    : public detail::FilterLayer<FullyConnected<T, B, Spec>, T, B, Spec, detail::FullyConnectedRule<T, Spec>> {
  using Base = typename FullyConnected::FilterLayer;
  static constexpr Index inputs = Base::Rule::geometry.input_channels;
  static constexpr Index outputs = Base::Rule::geometry.output_channels;

 public:
  using Base::Base;

  template <detail::WeightSource W, class... Rest>
  constexpr FullyConnected(const detail::HeldBackend<B>& backend, const W& weights, const Rest&... rest)
      : Base(backend, WithOptions<Spec.options>{}, weights, rest...) {}

  static constexpr Result<Shape> output_shape(const Shape& input) {
    if (input.rank() > 0 && input.channels() == inputs) return input.with(input.rank() - 1, outputs);
    if (input.rank() > 1 && input.count({1, input.rank()}) == inputs) return Shape{input[0], outputs};
    return detail::wrong_shape(
        "neither the input's last axis nor one item of its batch has the length of the weights' rows");
  }

  constexpr Result<> check(const detail::InputView<T>& x) const {
    if (x.shape().channels() != inputs && !x.is_dense())
      return Error{ErrorKind::invalid, "an input with a pixel stride cannot be flattened"};
    return Base::check(x);
  }

  void compute(const detail::InputView<T>& x, const detail::OutputView<T>& y, const detail::Slice& slice) const {
    const Pixels<const T> vectors{x.data(), x.shape().channels() == inputs ? x.pixel_stride() : inputs};
    this->run(x.shape(), vectors.rows_of(1), detail::pixels_of(y).rows_of(1), slice);
  }
};

template <Backend B, detail::WeightSource W, class... Rest>
FullyConnected(const B&, const W&, const Rest&...) -> FullyConnected<typename W::Value, B, detail::spec_of<W>({})>;

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
FullyConnected(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> FullyConnected<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/dynamic_range.hpp ====
// Uses: lapwing/ops/filter_plan.hpp lapwing/ops/fully_connected.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_dynamic_range_hpp
#define lapwing_3231ddd7_lapwing_ops_dynamic_range_hpp
namespace lapwing_3231ddd7 {
// Floats times int8 weights that stay bytes, for models that are quantised by dynamic range. Each vector of the input
// is quantised over its own range, multiplied by the kernels for bytes, and scaled back.

namespace lapwing::detail {

/// A case of the fully connected layer.
struct FloatsByBytes {
  static constexpr bool fits(const Specs& node) {
    return node.in().type == ElementType::float32 && node.has(weights_input) &&
           node.in(weights_input).type == ElementType::int8;
  }

  static constexpr Result<> check(const Specs& node, Index channel_axis) {
    const Spec& weights = node.in(weights_input);
    if (const Result<> checked = check_weight_levels(weights, channel_axis); !checked) return checked;
    const auto scales = static_cast<Index>(weights.quantization.channel_scales.size());
    if (scales != 0 && scales != weights.shape[channel_axis])
      return wrong_operand("the weights need one scale, or one per output");
    if (!is_valid_for<qi8>({1, weights.quantization.zero_point}))
      return wrong_operand("the weights' zero point is not among their levels");
    return check_bias(node, channel_axis);
  }
};

struct ByteWeights {
  const qi8* levels;
  const float* bias;  ///< Null for none.
  Quantization quantization;
  Index count;
  Index columns;

  static ByteWeights of(const Specs& node) {
    const Spec& weights = node.in(weights_input);
    return {node.constant<qi8>(weights_input), node.constant<float>(bias_input), weights.quantization,
            weights.shape.count(), node.out().shape.channels()};
  }

  void fields(FieldVisitor auto& visit) const {
    visit(Stored{levels, count}, Stored{bias, columns * bytes_of<float>}, quantization, count, columns);
  }
};

/// The packed bytes are those of the product, and then the tables, with a word for each column.
struct PreparedByteWeights {
  enum Table : Index { weight_sums, scales, bias, tables };

  PreparedConvolution<qi8, std::int32_t> product;

  void fields(FieldVisitor auto& visit) const { visit(product); }

  constexpr Index table_offset(Index table) const {
    return round_up(product.packed_bytes(), buffer_alignment) + table * 4 * product.geometry().output_channels;
  }
  constexpr Index packed_bytes() const { return table_offset(tables); }

  constexpr auto needs(const ByteWeights& weights) const {
    return product.needs({{.weight_quantization = {1, weights.quantization.zero_point}}});
  }

  void pack(const ByteWeights& weights, std::byte* packed) const {
    const std::int32_t zero = weights.quantization.zero_point;
    product.pack({.weights = weights.levels, .weight_quantization = {1, zero}}, packed);
    const FilterGeometry& geometry = product.geometry();
    const WeightStrides strides = geometry.weight_strides();
    for (Index column = 0; column < geometry.output_channels; ++column) {
      std::int64_t sum = 0;
      for (Index i = 0; i < geometry.input_channels; ++i)
        sum += level_of(weights.levels[column * strides.output + i * strides.input]) - zero;
      as<std::int32_t>(packed + table_offset(weight_sums))[column] = static_cast<std::int32_t>(sum);
      as<float>(packed + table_offset(scales))[column] = weights.quantization.scale_of(column);
      as<float>(packed + table_offset(bias))[column] = weights.bias != nullptr ? weights.bias[column] : 0;
    }
  }
};

/// The units are vectors.
class DynamicRangePlan {
 public:
  /// Vectors that are quantised, multiplied and scaled together, while they are in the cache.
  static constexpr Index band = 48;

  constexpr DynamicRangePlan(const PreparedByteWeights* filter, const void* packed, Index vectors, Clamp clamp)
      : filter_(filter),
        packed_(packed),
        vectors_(vectors),
        clamp_(clamp),
        placement_(place_vectors(smaller(vectors, band))),
        each_(filter->product.workload(placement_)) {}

  void fields(FieldVisitor auto& visit) const {
    visit(filter_, Stored{packed_, filter_->packed_bytes()}, vectors_, clamp_);
  }

  constexpr Work work() const {
    const FilterGeometry& geometry = filter_->product.geometry();
    const Index band_bytes = each_.units * (geometry.input_channels + 4 * geometry.output_channels);
    return {.load = {.units = vectors_,
                     .granule = 6,
                     .cost = cost_of(std::int64_t{each_.cost} * ceil_div(vectors_, band)),
                     .scratch_bytes = each_.scratch_bytes + round_up(band_bytes, buffer_alignment),
                     .column_parts = vectors_ <= band ? each_.column_parts : 1},
            .macs = filter_->product.macs(place_vectors(vectors_))};
  }

  KernelName kernel(const Backend auto& backend) const {
    return kernel_for<Convolve<qi8, std::int32_t>>(backend, filter_->product.kernel(placement_));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    multiply(backend, tensors.input<float>(), tensors.output<float>(), slice);
  }

  void multiply(const Backend auto& backend, const float* input, float* output, const Slice& slice) const {
    const Index depth = filter_->product.geometry().input_channels;
    const Index width = filter_->product.geometry().output_channels;
    const Range own = filter_->product.columns_of(slice);
    auto* sums = as<std::int32_t>(slice.scratch + each_.scratch_bytes);
    auto* bytes = as<qi8>(sums + each_.units * width);
    const std::byte* packed = as<std::byte>(packed_);
    const auto table = [&](Index index) { return packed + filter_->table_offset(index) + 4 * own.begin; };
    ScaleSums scale{.sums = sums,
                    .length = own.size(),
                    .zero_point = 0,
                    .scale = 1,
                    .weight_sums = as<std::int32_t>(table(PreparedByteWeights::weight_sums)),
                    .weight_scales = as<float>(table(PreparedByteWeights::scales)),
                    .bias = as<float>(table(PreparedByteWeights::bias)),
                    .clamp = clamp_,
                    .output = nullptr};
    for (Index first = slice.units.begin; first < slice.units.end; first += band) {
      const Index count = smaller(band, slice.units.end - first);
      Quantization levels[band];
      for (Index row = 0; row < count; ++row)
        levels[row] = quantize(backend, input + (first + row) * depth, depth, bytes + row * depth);
      filter_->product.run(backend, packed, placement_, {bytes, depth, depth}, {sums, width, width},
                           {{0, count}, slice.scratch, slice.part, slice.parts});
      for (Index row = 0; row < count; ++row) {
        scale.sums = sums + row * width + own.begin;
        scale.zero_point = levels[row].zero_point;
        scale.scale = levels[row].scale;
        scale.output = output + (first + row) * width + own.begin;
        backend.run(scale);
      }
    }
  }

 private:
  static Quantization quantize(const Backend auto& backend, const float* reals, Index count, qi8* bytes) {
    Clamp range{0, 0};
    backend.run(FindRange{reals, count, &range});
    const float scale = range.high > range.low ? (range.high - range.low) / 255 : 1;
    const Quantization levels{scale, clamped<std::int32_t>(round_half_away(-range.low / scale), 0, 255) - 128};
    backend.run(QuantizeReals<qi8>{{reals, bytes, 1, count, 0, 0}, levels});
    return levels;
  }

  const PreparedByteWeights* filter_;
  const void* packed_;
  Index vectors_;
  Clamp clamp_;
  BatchPlacement placement_;  ///< Of one band.
  Workload each_;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/recurrence.hpp ====
// Uses: lapwing/kernels/product/cortex_m_format.hpp lapwing/ops/fully_connected.hpp lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_recurrence_hpp
#define lapwing_3231ddd7_lapwing_ops_recurrence_hpp
namespace lapwing_3231ddd7 {
// What the recurrent operators share: their operands, the products with their weights, and the walk along a sequence.
//
// The sequence is [item][step][feature], or with fewer axes the steps, or one step, of one item. The output has the
// hidden state after each step. Weights are [gates * units][features], and a state is [item][unit].

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

namespace recurrent {

/// All but the first two may be absent. Without input weights, the sequence holds its products with them already, and
/// its bias. An absent state starts as zeros.
enum Input : Index { sequence, hidden_weights, input_weights, input_bias, hidden_bias, hidden, cells };

/// The last two are absent where the state is kept.
enum Output : Index { steps, last_hidden, last_cells };

inline constexpr InputSet packed_inputs = input_set(hidden_weights, input_weights, input_bias, hidden_bias);

}  // namespace recurrent

struct SequenceOptions {
  bool time_major = false;  ///< With 3 axes, the steps come before the items.
  bool backwards = false;
  /// The state's inputs are variables, which a run updates. Otherwise they are where it starts, and its end is output.
  bool keeps_state = false;

  void fields(FieldVisitor auto& visit) const { visit(time_major, backwards, keeps_state); }

  constexpr Index items_of(const Shape& sequence) const {
    return sequence.rank() < 3 ? 1 : sequence[time_major ? 1 : 0];
  }

  constexpr Index steps_of(const Shape& sequence) const {
    return sequence.rank() < 3 ? sequence.pixels() : sequence[time_major ? 0 : 1];
  }

  /// For a cell with so many tensors of state.
  constexpr void adjust(Traits& traits, Index states) const {
    if (!keeps_state) return;
    traits.arity.outputs = 1;
    for (Index part = 0; part < states; ++part) traits.state |= input_set(recurrent::hidden + part);
  }

  constexpr Result<Shape> infer(const Specs& node, Index output, Index gates, Index states) const {
    using namespace recurrent;
    const Shape& input = node.in(sequence).shape;
    const Index units = node.in(hidden_weights).shape.channels();
    const Index width = gates * units;
    const auto lacks_or_has = [&](Input index, const Shape& shape) {
      return !node.has(index) || node.in(index).shape == shape;
    };
    if (input.rank() < 1 || input.rank() > 3 || input.channels() == 0)
      return wrong_shape("the sequence needs 1 to 3 axes, and some features");
    if (units == 0 || node.in(hidden_weights).shape != Shape{width, units})
      return wrong_shape("the recurrent weights need a column for each unit, and a row for each unit of each gate");
    if (node.has(input_weights) ? !lacks_or_has(input_weights, {width, input.channels()}) : input.channels() != width)
      return wrong_shape("the input weights need a column for each feature, and a row for each unit of each gate");
    if (!lacks_or_has(input_bias, {width}) || !lacks_or_has(hidden_bias, {width}) ||
        (node.has(input_bias) && !node.has(input_weights)))
      return wrong_shape("a bias needs its weights, and an element for each unit of each gate");
    const Shape state{items_of(input), units};
    for (Index part = hidden; part < hidden + states; ++part) {
      if (node.has(part) ? node.in(part).shape.count() != state.count() : keeps_state)
        return wrong_shape("a state needs an element for each unit of each item");
    }
    return output == steps ? input.with(input.rank() - 1, units) : state;
  }
};

template <Numeric T>
struct RecurrentWeights {
  const T* input;
  const T* hidden;
  const Accumulator<T>* input_bias;
  const Accumulator<T>* hidden_bias;
  Index inputs;
  Index units;
  Index width;
  std::int32_t input_zero_point;
  std::int32_t hidden_zero_point;

  static RecurrentWeights of(const Specs& node) {
    const Shape& matrix = node.in(recurrent::hidden_weights).shape;
    return {.input = node.constant<T>(recurrent::input_weights),
            .hidden = node.constant<T>(recurrent::hidden_weights),
            .input_bias = node.constant<Accumulator<T>>(recurrent::input_bias),
            .hidden_bias = node.constant<Accumulator<T>>(recurrent::hidden_bias),
            .inputs = node.in().shape.channels(),
            .units = matrix[1],
            .width = matrix[0],
            .input_zero_point = node.in().quantization.zero_point,
            .hidden_zero_point = Quantized<T> ? node.in(recurrent::hidden).quantization.zero_point : 0};
  }

  void fields(FieldVisitor auto& visit) const {
    const Index bias_bytes = width * bytes_of<Accumulator<T>>;
    visit(Stored{input, width * inputs * bytes_of<T>}, Stored{hidden, width * units * bytes_of<T>},
          Stored{input_bias, bias_bytes}, Stored{hidden_bias, bias_bytes}, inputs, units, width, input_zero_point,
          hidden_zero_point);
  }
};

/// The products that give the gates' sums, for some items at a time.
template <Numeric T>
class RecurrentProducts {
 public:
  /// A GRU that resets its state before its candidate's product leaves that gate to `late`.
  enum Product : Index { from_input, from_hidden, late };

  /// With no `inputs`, the first product is absent, and with no `late_columns` the last.
  constexpr RecurrentProducts(const Target& target, Index inputs, Index units, Index width, Index late_columns,
                              TunedFor items)
      : tuned_(items),
        inputs_(inputs),
        late_columns_(late_columns),
        products_{product(target, inputs, width, items), product(target, units, width - late_columns, items),
                  product(target, units, late_columns, items)} {}

  static constexpr RecurrentProducts of(const Specs& node, const SequenceOptions& options, Index late_gates = 0) {
    const Shape& matrix = node.in(recurrent::hidden_weights).shape;
    const Index inputs = node.has(recurrent::input_weights) ? node.in().shape.channels() : 0;
    const Extent2d items{items_at_once(options.items_of(node.in().shape)), 1};
    const bool is_known = Quantized<T> || !node.in().may_vary;
    return {node.target, inputs, matrix[1], matrix[0], late_gates * matrix[1], {is_known ? items : unknown_output}};
  }

  /// Integers go one item at a time, which needs the least memory on a board.
  static constexpr Index items_at_once(Index items) { return Quantized<T> ? 1 : clamped<Index>(items, 1, 48); }

  void fields(FieldVisitor auto& visit) const {
    visit(products_[from_hidden].target(), inputs_, units(), width(), late_columns_, tuned_);
  }

  constexpr bool has(Product which) const {
    return which == from_hidden || (which == late ? late_columns_ : inputs_) > 0;
  }
  constexpr const ConvolutionPlan<T, Accumulator<T>>& operator[](Product which) const { return products_[which]; }
  constexpr Index units() const { return products_[from_hidden].geometry().input_channels; }
  constexpr Index width() const { return products_[from_hidden].geometry().output_channels + late_columns_; }
  constexpr Index features() const { return has(from_input) ? inputs_ : width(); }
  constexpr Index macs_per_step() const { return (inputs_ + units()) * width(); }
  constexpr Index packed_bytes() const { return offset_of(late) + bytes_of_product(late); }

  constexpr Index scratch_bytes(Index items) const {
    Index most = 0;
    for (const Product which : {from_input, from_hidden, late}) {
      if (has(which)) most = larger(most, products_[which].workload(place_vectors(items)).scratch_bytes);
    }
    return most;
  }

  constexpr void add_kernels(KernelPlaces& used) const {
    for (const Product which : {from_input, from_hidden, late}) {
      if (has(which)) products_[which].add_kernels(used);
    }
  }

  static constexpr cortex_m::Needs needs(const RecurrentWeights<T>& /*weights*/) {
    return {.depthwise = false, .spare_channels = false, .any_scaling = false, .weight_zero_points = false};
  }

  void pack(const RecurrentWeights<T>& weights, std::byte* packed) const {
    const auto pack_one = [&](Product which, const T* matrix, const Accumulator<T>* bias, std::int32_t zero_point) {
      const FilterValues<T> values{
          .weights = matrix, .bias = bias, .requantization = {{1, zero_point}}, .fully_connected = !Quantized<T>};
      products_[which].pack(values, packed + offset_of(which));
    };
    if (has(from_input)) pack_one(from_input, weights.input, weights.input_bias, weights.input_zero_point);
    pack_one(from_hidden, weights.hidden, weights.hidden_bias, weights.hidden_zero_point);
    if (!has(late)) return;
    const Index early = width() - late_columns_;
    pack_one(late, weights.hidden + early * units(),
             weights.hidden_bias == nullptr ? nullptr : weights.hidden_bias + early, weights.hidden_zero_point);
  }

  /// Some of `items` vectors, to rows of `width()` sums.
  void multiply(const Backend auto& backend, Product which, const void* packed, Index items,
                const Pixels<const T>& vectors, Accumulator<T>* sums, const Slice& some) const {
    const Pixels<Accumulator<T>> rows{sums, width()};
    products_[which].run(backend, as<std::byte>(packed) + offset_of(which), place_vectors(items), vectors.rows_of(1),
                         rows.rows_of(1), some);
  }

 private:
  static constexpr ConvolutionPlan<T, Accumulator<T>> product(const Target& target, Index depth, Index columns,
                                                              TunedFor items) {
    const FilterGeometry geometry{.input_channels = larger<Index>(1, depth),
                                  .output_channels = larger<Index>(1, columns)};
    return {target, geometry, items.size};
  }

  constexpr Index bytes_of_product(Product which) const {
    return has(which) ? round_up(products_[which].packed_bytes(), buffer_alignment) : 0;
  }

  constexpr Index offset_of(Product which) const { return offsets_[which]; }

  TunedFor tuned_;
  Index inputs_;
  Index late_columns_;
  ConvolutionPlan<T, Accumulator<T>> products_[3];
  Index offsets_[3] = {0, bytes_of_product(from_input), bytes_of_product(from_input) + bytes_of_product(from_hidden)};
};

/// One step of one item, once its gates' sums are known.
template <Numeric T>
struct CellStep {
  Index units;
  const Accumulator<T>* from_input;
  Accumulator<T>* from_hidden;
  T* hidden;
  void* cells;
};

/// A cell has `update(backend, step)`, and says how many bytes of `cells` it keeps for each unit.
template <class C>
concept RecurrentCell = Numeric<typename C::Value> && std::convertible_to<decltype(C::cell_bytes), Index>;

/// Such as `RecurrentProducts`.
template <class P>
concept RecurrentProductSet = requires(const P& products) {
  { products.has(P::from_input) } -> std::same_as<bool>;
};

/// The units are the items, each through all its steps.
template <RecurrentCell Cell, RecurrentProductSet Products = RecurrentProducts<typename Cell::Value>>
struct RecurrentPlan {
  using T = typename Cell::Value;
  using Sum = Accumulator<T>;

  const Products* products;
  const void* packed;
  Index items;
  Index steps;
  SequenceOptions options;
  Cell cell;

  static constexpr RecurrentPlan of(const Specs& node, const Products& products, const SequenceOptions& options,
                                    const Cell& cell) {
    const Shape& sequence = node.in().shape;
    return {&products, node.packed, options.items_of(sequence), options.steps_of(sequence), options, cell};
  }

  void fields(FieldVisitor auto& visit) const {
    visit(products, Stored{packed, products->packed_bytes()}, items, steps, options, cell);
  }

  constexpr Work work() const {
    const std::int64_t macs = std::int64_t{items} * steps * products->macs_per_step();
    return {.load = {.units = items,
                     .granule = Quantized<T> ? 1 : 4,
                     .cost = cost_of(macs),
                     .scratch_bytes = spare_offset() + products->scratch_bytes(band())},
            .macs = macs};
  }

  KernelName kernel(const Backend auto& backend) const {
    return kernel_for<Convolve<T>>(backend, (*products)[Products::from_hidden].kernel(place_vectors(band())));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    for (Index first = slice.units.begin; first < slice.units.end; first += band()) {
      const Range some{first, smaller(slice.units.end, first + band())};
      auto* hidden = as<T>(state_of(tensors, 0, some, bytes_of<T>));
      std::byte* cells = Cell::cell_bytes > 0 ? state_of(tensors, 1, some, Cell::cell_bytes) : nullptr;
      for (Index done = 0; done < steps; ++done)
        advance(backend, tensors, options.backwards ? steps - 1 - done : done, some, hidden, cells, slice.scratch);
    }
  }

 private:
  constexpr Index band() const { return Products::items_at_once(items); }

  // Scratch has the sums from the hidden state, those from the input, the reset state, and what the products need.
  constexpr Index rows_bytes(Index length) const { return round_up(band() * length * bytes_of<Sum>, buffer_alignment); }
  constexpr Index given_offset() const { return rows_bytes(products->width()); }
  constexpr Index reset_offset() const { return given_offset() * (products->has(Products::from_input) ? 2 : 1); }
  constexpr Index spare_offset() const {
    return reset_offset() + (products->has(Products::late) ? rows_bytes(products->units()) : 0);
  }

  /// Where the hidden state or the cells of some items are updated. It holds what they start as.
  std::byte* state_of(const Tensors& tensors, Index part, Range some, Index element_size) const {
    const Index offset = some.begin * products->units() * element_size;
    std::byte* given = tensors.state(recurrent::hidden + part);
    if (options.keeps_state) return given + offset;
    std::byte* own = tensors.output(recurrent::last_hidden + part) + offset;
    const Index bytes = some.size() * products->units() * element_size;
    if (given == nullptr) {
      std::fill_n(own, bytes, std::byte{0});
    } else {
      std::copy_n(given + offset, bytes, own);
    }
    return own;
  }

  void advance(const Backend auto& backend, const Tensors& tensors, Index step, Range some, T* hidden, std::byte* cells,
               std::byte* scratch) const {
    const Index units = products->units();
    const Index width = products->width();
    const Index row = options.time_major ? step * items + some.begin : some.begin * steps + step;
    const Index row_step = options.time_major ? 1 : steps;
    const Slice all{{0, some.size()}, scratch + spare_offset()};
    const auto multiply = [&](typename Products::Product which, const Pixels<const T>& vectors, Sum* results) {
      products->multiply(backend, which, packed, band(), vectors, results, all);
    };

    const Pixels<const T> inputs{tensors.input<T>() + row * products->features(), row_step * products->features()};
    Pixels<const Sum> given{as<Sum>(inputs.data), inputs.stride};
    if (products->has(Products::from_input)) {
      multiply(Products::from_input, inputs, as<Sum>(scratch + given_offset()));
      given = {as<Sum>(scratch + given_offset()), width};
    }
    Sum* sums = as<Sum>(scratch);
    multiply(Products::from_hidden, {hidden, units}, sums);
    const auto step_of = [&](Index item) -> CellStep<T> {
      return {units, given.at(item), sums + item * width, hidden + item * units,
              cells + item * units * Cell::cell_bytes};
    };
    if constexpr (requires { cell.reset(backend, step_of(0), hidden); }) {
      if (products->has(Products::late)) {
        T* reset = as<T>(scratch + reset_offset());
        for (Index item = 0; item < some.size(); ++item) cell.reset(backend, step_of(item), reset + item * units);
        multiply(Products::late, {reset, units}, sums + width - units);
      }
    }
    for (Index item = 0; item < some.size(); ++item) {
      cell.update(backend, step_of(item));
      std::copy_n(hidden + item * units, units, tensors.output<T>() + (row + item * row_step) * units);
    }
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/byte_recurrence.hpp ====
// Uses: lapwing/ops/dynamic_range.hpp lapwing/ops/recurrence.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_byte_recurrence_hpp
#define lapwing_3231ddd7_lapwing_ops_byte_recurrence_hpp
namespace lapwing_3231ddd7 {
// A recurrent layer on floats whose recurrent weights stay bytes. Each step quantises each item's hidden state over its
// own range.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// In the place of `RecurrentProducts`, for a sequence that holds its products with the input weights already.
struct ByteRecurrence {
  enum Product : Index { from_input, from_hidden, late };

  PreparedByteWeights filter;

  static constexpr Result<> check(const Specs& node) {
    using namespace recurrent;
    if (node.has(input_weights))
      return unsupported_operand("with int8 recurrent weights, floats take no input weights");
    for (const Input reals : {hidden_bias, hidden, cells}) {
      if (node.has(reals) && node.in(reals).type != ElementType::float32)
        return wrong_operand("the bias and the state must be float32");
    }
    return FloatsByBytes::check(node, 0);
  }

  static constexpr ByteRecurrence of(const Specs& node) {
    const Shape& matrix = node.in(recurrent::hidden_weights).shape;
    return {{{node.target, {.input_channels = matrix[1], .output_channels = matrix[0]}, unknown_output}}};
  }

  static ByteWeights weights_of(const Specs& node) {
    const Spec& matrix = node.in(recurrent::hidden_weights);
    return {node.constant<qi8>(recurrent::hidden_weights), node.constant<float>(recurrent::hidden_bias),
            matrix.quantization, matrix.shape.count(), matrix.shape[0]};
  }

  void fields(FieldVisitor auto& visit) const { visit(filter); }

  static constexpr Index items_at_once(Index items) { return clamped<Index>(items, 1, DynamicRangePlan::band); }
  static constexpr bool has(Product which) { return which == from_hidden; }
  constexpr const auto& operator[](Product /*which*/) const { return filter.product; }
  constexpr Index units() const { return filter.product.geometry().input_channels; }
  constexpr Index width() const { return filter.product.geometry().output_channels; }
  constexpr Index features() const { return width(); }
  constexpr Index macs_per_step() const { return units() * width(); }
  constexpr Index packed_bytes() const { return filter.packed_bytes(); }
  constexpr Index scratch_bytes(Index items) const { return plan(nullptr, items).work().load.scratch_bytes; }

  constexpr auto needs(const ByteWeights& weights) const { return filter.needs(weights); }

  void pack(const ByteWeights& weights, std::byte* packed) const { filter.pack(weights, packed); }

  void multiply(const Backend auto& backend, Product /*which*/, const void* packed, Index items,
                const Pixels<const float>& vectors, float* sums, const Slice& some) const {
    plan(as<std::byte>(packed), items).multiply(backend, vectors.data, sums, some);
  }

 private:
  constexpr DynamicRangePlan plan(const std::byte* packed, Index items) const { return {&filter, packed, items, {}}; }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/view.hpp ====
// Uses: lapwing/ops/plan.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_view_hpp
#define lapwing_3231ddd7_lapwing_ops_view_hpp
namespace lapwing_3231ddd7 {
// The plan of an output that has its input's bytes.

namespace lapwing::detail {

/// It runs only where the two cannot share their memory.
struct ViewPlan {
  Index bytes;
  bool is_view = true;

  void fields(FieldVisitor auto& visit) const { visit(bytes, is_view); }
  constexpr Work work() const { return {.is_view = is_view}; }
  static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

  [[gnu::always_inline]] void run(const Backend auto& /*backend*/, const Tensors& tensors,
                                  const Slice& /*slice*/) const {
    std::memmove(tensors.output(), tensors.input(), to_size(bytes));
  }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/cast.hpp ====
// Uses: lapwing/ops/general.hpp lapwing/ops/view.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_cast_hpp
#define lapwing_3231ddd7_lapwing_ops_cast_hpp
namespace lapwing_3231ddd7 {
// The same stored numbers as another type.

namespace lapwing::detail {

template <Wide T>
struct CastPlan {
  Index elements;
  ElementType from;
  ElementType to;

  void fields(FieldVisitor auto& visit) const { visit(elements, from, to); }
  constexpr Work work() const { return element_work(elements, 8); }
  static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    for_each_chunk(slice.units, [&](Index first, Index count) {
      T values[wide_chunk];
      load_wide({from, tensors.input(), first}, count, values);
      store_wide(values, count, to, tensors.output(), first);
    });
  }
};

namespace ops {

/// To the output's type, whatever scales there are. See `converted`.
struct Cast {
  static constexpr Traits traits{.name = "cast", .is_elementwise = true};

  bool is_implied = false;  ///< It rounds what was only computed in a wider type, so a reader may skip it.

  struct Unchanged {
    static constexpr bool fits(const Specs& node) { return node.in().type == node.out().type; }
  };

  using Types = TypeList<Unchanged, Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  static constexpr Result<> check(const Specs& node) {
    if (Unchanged::fits(node) || is_number(node.out().type)) return {};
    return unsupported_operand("a number can only become another number");
  }

  template <class Case>
  static constexpr auto bind(const Specs& node) {
    if constexpr (std::same_as<Case, Unchanged>) {
      return ViewPlan{node.in().bytes()};
    } else {
      return CastPlan<typename Case::Value>{node.in().shape.count(), node.in().type, node.out().type};
    }
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/attention/scalar.hpp ====
// Uses: lapwing/core/isa.hpp lapwing/core/storage.hpp lapwing/kernels/attention/jobs.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_attention_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_attention_scalar_hpp
namespace lapwing_3231ddd7 {
// Attention as plain loops. The inner ones have fixed lengths, so that a compiler can put them in vectors.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

inline float element_of(const HeadMatrix& matrix, Index offset) {
  return matrix.is_half ? as<Half>(matrix.data)[offset].value() : as<float>(matrix.data)[offset];
}

/// The tile that starts at `first`, with zeros from `end` on.
inline void stage_key_tile(const HeadMatrix& keys, Index first, Index end, float* tile) {
  for (Index place = 0; place < tile_places; ++place) {
    const Index offset = keys.offset_of(first + place);
    for (Index i = 0; i < keys.features; ++i)
      tile[i * tile_places + place] = first + place < end ? element_of(keys, offset + i * keys.feature_step) : 0;
  }
}

inline void stage_values(const AttendToChunk& job) {
  const StagedChunk staged = job.staged();
  for (Index place = job.places.begin; place < job.places.end; ++place) {
    float* row = job.staging + staged.values_offset() + (place - job.first_place()) * staged.value_stride();
    const Index offset = job.values.offset_of(place);
    for (Index i = 0; i < staged.value_stride(); ++i)
      row[i] = i < staged.width ? element_of(job.values, offset + i * job.values.feature_step) : 0;
  }
}

// In these three, `seen` and the scores count from the start of the chunk.

inline void score_keys(const AttendToChunk& job, const AttendingRow& row, Range seen, float* scores) {
  for (Index first = seen.begin / tile_places * tile_places; first < seen.end; first += tile_places) {
    const float* tile = job.staging + first * job.keys.features;
    float products[tile_places] = {};
    for (Index i = 0; i < job.keys.features; ++i) {
      for (Index place = 0; place < tile_places; ++place)
        products[place] += row.query[i] * tile[i * tile_places + place];
    }
    for (Index place = larger(first, seen.begin); place < smaller(first + tile_places, seen.end); ++place) {
      const float scaled = job.factor * products[place - first];
      scores[place] = job.cap > 0 ? job.cap * std::tanh(scaled) : scaled;
      if (row.mask != nullptr) scores[place] += row.mask[(job.first_place() + place) * job.mask_step];
      if (row.scores != nullptr) row.scores[job.first_place() + place] = scores[place];
    }
  }
}

/// Turns the scores into shares of the new output, and returns the share of the old one.
inline float share_scores(AttendingRow& row, Range seen, float* scores) {
  const float before = row.largest;
  for (Index place = seen.begin; place < seen.end; ++place) row.largest = larger(row.largest, scores[place]);
  const float base = row.largest == -std::numeric_limits<float>::infinity() ? 0 : row.largest;
  const float earlier = row.sum * std::exp(before - base);
  float added = 0;
  for (Index place = seen.begin; place < seen.end; ++place) {
    scores[place] = std::exp(scores[place] - base);
    added += scores[place];
  }
  row.sum = earlier + added;
  if (row.sum == 0) return 0;
  for (Index place = seen.begin; place < seen.end; ++place) scores[place] /= row.sum;
  return earlier / row.sum;
}

inline void mix_values(const AttendToChunk& job, AttendingRow& row, Range seen, const float* shares, float kept) {
  constexpr Index columns = StagedChunk::row_multiple;
  const StagedChunk staged = job.staged();
  for (Index first = 0; first < staged.width; first += columns) {
    float sums[columns] = {};
    for (Index place = seen.begin; place < seen.end; ++place) {
      const float* value = job.staging + staged.values_offset() + place * staged.value_stride() + first;
      for (Index i = 0; i < columns; ++i) sums[i] += shares[place] * value[i];
    }
    for (Index i = first; i < smaller(first + columns, staged.width); ++i)
      row.output[i] = (row.has_output ? kept * row.output[i] : 0) + sums[i - first];
  }
  row.has_output = true;
}

inline void run(const AttendToChunk& job) {
  const Index origin = job.first_place();
  for (Index first = job.places.begin / tile_places * tile_places; first < job.places.end; first += tile_places)
    stage_key_tile(job.keys, first, job.places.end, job.staging + (first - origin) * job.keys.features);
  stage_values(job);
  float scores[chunk_places];
  for (Index index = 0; index < job.count; ++index) {
    AttendingRow& row = job.rows[index];
    const Range places = intersection(row.seen, job.places);
    if (places.empty()) continue;
    const Range seen{places.begin - origin, places.end - origin};
    score_keys(job, row, seen, scores);
    mix_values(job, row, seen, scores, share_scores(row, seen, scores));
  }
}

inline void run(const NarrowToHalves& job) {
  for (Index i = 0; i < job.length; ++i) job.output[i] = Half{static_cast<double>(job.input[i])};
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/reduce/scalar.hpp ====
// Uses: lapwing/kernels/fixed_point.hpp lapwing/kernels/jobs.hpp lapwing/kernels/long_sum.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_reduce_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_reduce_scalar_hpp
namespace lapwing_3231ddd7 {
// Kernels that look along a whole run: sums, arg-max and softmax.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

template <Quantized T>
void run(const Accumulate<T>& job) {
  for (Index run = 0; run < job.count; ++run) {
    for (Index i = 0; i < job.length; ++i) job.sums[i] += level_of(job.input[run * job.stride + i]);
  }
}

inline void run(const Accumulate<float>& job) {
  constexpr Index chunk = 16;
  for (Index first = 0; first < job.length; first += chunk) {
    const Index length = smaller(chunk, job.length - first);
    LongSum sums[chunk];
    for (Index run = 0; run < job.count; ++run) {
      for (Index i = 0; i < length; ++i) sums[i].add(job.input[run * job.stride + first + i]);
    }
    for (Index i = 0; i < length; ++i) job.sums[first + i] += sums[i].value();
  }
}

template <Numeric T>
Index place_of_largest(const T* run, Index length) {
  Index best = 0;
  for (Index i = 1; i < length; ++i) {
    if (run[i] > run[best]) best = i;
  }
  return best;
}

template <Numeric T>
void run(const FindLargest<T>& job) {
  const auto& runs = job.runs;
  for (Index run = 0; run < runs.count; ++run) {
    runs.output[run * runs.output_stride] =
        static_cast<std::int32_t>(place_of_largest(runs.input + run * runs.input_stride, runs.length));
  }
}

/// Within 2 units in the last place. C libraries differ in theirs, and this gives a board the bits of its host.
inline float portable_exp(float x) {
  x = x < -104 ? -104 : x > 89 ? 89 : x;
  // Adding this rounds to a whole number, and leaves it in the low bits.
  constexpr float rounder = 0x1.8p23F;
  const float biased = unfused(unfused(x * 1.44269504F) + rounder);
  const float power = biased - rounder;
  // ln 2 in two parts, the first short enough for an exact product.
  const float rest = unfused(x - power * 0.693359375F) + unfused(power * 2.12194440e-4F);
  float series = 1.0F / 5040;
  for (const float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = unfused(series * rest) + coefficient;
  // In two factors, since the result may be subnormal or infinite.
  const std::uint32_t exponents = std::bit_cast<std::uint32_t>(biased) - std::bit_cast<std::uint32_t>(rounder) + 254;
  const auto two_to = [](std::uint32_t exponent) { return std::bit_cast<float>(exponent << 23); };
  return unfused(series * two_to(exponents / 2) * two_to(exponents - exponents / 2));
}

inline void normalize(const Normalize<float>& job, const float* input, float* output) {
  const Index length = job.runs.length;
  const float largest = input[place_of_largest(input, length)];
  LongSum sum;
  for (Index i = 0; i < length; ++i) {
    output[i] = portable_exp((input[i] - largest) * job.beta);
    sum.add(output[i]);
  }
  for (Index i = 0; i < length; ++i) output[i] /= sum.value();
}

template <Quantized T>
void normalize(const Normalize<T>& job, const T* input, T* output) {
  const Index length = job.runs.length;
  const std::int32_t largest = level_of(input[place_of_largest(input, length)]);
  constexpr int sum_integer_bits = 12;
  std::uint64_t sum = 0;
  for (Index i = 0; i < length; ++i) {
    sum += static_cast<std::uint32_t>(
        shift_right_rounding(job.exponentials[largest - level_of(input[i])], sum_integer_bits));
  }
  // The sum is 2^whole_bits * (1 + fraction).
  const int zeros = std::countl_zero(sum);
  const int whole_bits = sum_integer_bits + 32 - zeros;
  const std::int32_t reciprocal = one_over_one_plus(static_cast<std::int32_t>(sum << zeros >> 32 & INT32_MAX));
  const int shift = whole_bits + 31 - 8;
  for (Index i = 0; i < length; ++i) {
    const std::int32_t share = multiply_q31(reciprocal, job.exponentials[largest - level_of(input[i])]);
    output[i] = saturate<T>((shift > 31 ? 0 : shift_right_rounding(share, shift)) + lowest_level<T>);
  }
}

template <Numeric T>
void run(const Normalize<T>& job) {
  const auto& runs = job.runs;
  for (Index run = 0; run < runs.count; ++run) {
    normalize(job, runs.input + run * runs.input_stride, runs.output + run * runs.output_stride);
  }
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/kernels/spatial/scalar.hpp ====
// Uses: lapwing/kernels/jobs.hpp lapwing/kernels/long_sum.hpp lapwing/kernels/spatial/taps.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_spatial_scalar_hpp
#define lapwing_3231ddd7_lapwing_kernels_spatial_scalar_hpp
namespace lapwing_3231ddd7 {
// Spatial kernels without weights: pooling and bilinear resizing.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

/// Ties away from zero.
constexpr std::int32_t divide_rounding(std::int32_t value, std::int32_t divisor) {
  return (value > 0 ? value + divisor / 2 : value - divisor / 2) / divisor;
}

template <Quantized T>
T pool_one(const Pool<T>& job, Index y, Index x, Index channel) {
  const bool average = job.pooling == Pooling::average;
  std::int32_t result = 0;
  std::int32_t count = 0;
  for_each_tap(job.window, job.placement, job.input, y, x, [&](const T* pixel, Index /*tap*/) {
    const std::int32_t level = level_of(pixel[channel]);
    result = count++ == 0 ? level : average ? result + level : larger(result, level);
  });
  if (average && count > 0) result = divide_rounding(result, count);
  return static_cast<T>(
      clamped(result, static_cast<std::int32_t>(job.clamp.low), static_cast<std::int32_t>(job.clamp.high)));
}

inline float pool_one(const Pool<float>& job, Index y, Index x, Index channel) {
  const bool average = job.pooling == Pooling::average;
  LongSum sum;
  float largest = 0;
  Index count = 0;
  for_each_tap(job.window, job.placement, job.input, y, x, [&](const float* pixel, Index /*tap*/) {
    if (average) {
      sum.add(pixel[channel]);
    } else {
      largest = count == 0 ? pixel[channel] : larger(largest, pixel[channel]);
    }
    ++count;
  });
  return job.clamp(average ? sum.value() / static_cast<float>(count) : largest);
}

template <Numeric T>
void run(const Pool<T>& job) {
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index channel = 0; channel < job.channels; ++channel)
        job.output.at(y, x)[channel] = pool_one(job, y, x, channel);
    }
  }
}

/// Blends the upper left, lower left, upper right and lower right neighbours.
template <Numeric T>
T interpolate(const T (&corners)[4], float down, float right) {
  const float heights[] = {1 - down, down};
  const float widths[] = {1 - right, right};
  if constexpr (std::same_as<T, qi8>) {
    std::int32_t sum = 0;
    for (int i = 0; i < 4; ++i) {
      sum += level_of(corners[i]) * static_cast<std::int32_t>(heights[i % 2] * 1024) *
             static_cast<std::int32_t>(widths[i / 2] * 1024);
    }
    return saturate<T>(shift_right_rounding(sum, 20));
  } else {
    // uint8 is defined through floats, in this order and with every product rounded.
    float sum = 0;
    for (int i = 0; i < 4; ++i) sum += unfused(static_cast<float>(corners[i]) * heights[i % 2] * widths[i / 2]);
    if constexpr (Quantized<T>) {
      return saturate<T>(static_cast<std::int32_t>(sum + 0.5F));  // NOLINT(*-incorrect-roundings): as defined
    } else {
      return sum;
    }
  }
}

template <Numeric T>
void run(const Interpolate<T>& job) {
  for (Index x = 0; x < job.width; ++x) {
    const Blend blend = job.columns[x];
    for (Index channel = 0; channel < job.channels; ++channel) {
      const Index left = blend.first * job.input_stride + channel;
      const Index right = blend.second * job.input_stride + channel;
      const T corners[] = {job.upper[left], job.lower[left], job.upper[right], job.lower[right]};
      job.output[x * job.output_stride + channel] = interpolate(corners, job.lower_weight, blend.weight);
    }
  }
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/backends/scalar.hpp ====
// Uses: lapwing/backends/backend.hpp lapwing/kernels/attention/scalar.hpp lapwing/kernels/blocks/scalar.hpp lapwing/kernels/elementwise/scalar.hpp lapwing/kernels/product/list.hpp lapwing/kernels/reals/scalar.hpp lapwing/kernels/reduce/scalar.hpp lapwing/kernels/spatial/scalar.hpp
#ifndef lapwing_3231ddd7_lapwing_backends_scalar_hpp
#define lapwing_3231ddd7_lapwing_backends_scalar_hpp
namespace lapwing_3231ddd7 {
// The portable backend.

namespace lapwing {

/// Plain loops on the calling thread. It runs anywhere, and defines the results of every other backend.
struct Scalar {
  using Builtin = Scalar;

  static constexpr const char* name() { return "scalar"; }
  static constexpr const char* isa() { return "generic"; }
  static constexpr Target target() { return detail::with_products<detail::scalar::ProductKernels>({}); }
  static constexpr Index threads() { return 1; }

  /// Tells a profile which jobs run as plain loops.
  template <class Job>
  static constexpr bool is_scalar = true;

  template <class Job>
  requires requires(const Job& job) { detail::scalar::run(job); }
  lapwing_3231ddd7_ISA_TAG static void run(const Job& job) { detail::scalar::run(job); }
};

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/concatenate.hpp ====
// Uses: lapwing/backends/scalar.hpp lapwing/ops/operator_layer.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_concatenate_hpp
#define lapwing_3231ddd7_lapwing_ops_concatenate_hpp
namespace lapwing_3231ddd7 {
// Joins tensors along an axis.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

/// The output is some blocks, each of which has a run from every input in turn: of channels if they are joined along
/// the last axis, and otherwise of pixels. The units are the blocks.
struct ConcatenatePlan {
  std::span<const Index> runs;  ///< Each input's, in bytes or in pixels.
  Index blocks;
  Index block_pixels;
  Index pixel_bytes;
  bool joins_channels;

  void fields(FieldVisitor auto& visit) const { visit(runs, blocks, block_pixels, pixel_bytes, joins_channels); }

  constexpr Work work() const {
    return {.load = {.units = blocks, .cost = blocks * block_pixels * pixel_bytes},
            .pixels_per_unit = joins_channels ? 1 : 0,
            .pixelwise_inputs = joins_channels ? all_inputs : 0,
            .joins_channels = joins_channels};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const OutputBytes y = tensors.out<std::uint8_t>();
    Index start = 0;
    for (Index input = 0; const Index length : runs) {
      if (length > 0) copy_part(tensors.in<std::uint8_t>(input), y, start, length, slice.units);
      start += length;
      ++input;
    }
  }

 private:
  void copy_part(const InputBytes& x, const OutputBytes& y, Index start, Index length, Range some) const {
    if (joins_channels) return copy_pixels(x, {y.data + start, y.stride, y.first}, some, length);
    for (Index block = some.begin; block < some.end; ++block) {
      copy_pixels({x.at(block * length), x.stride}, {y.at(block * block_pixels + start), y.stride}, {0, length},
                  pixel_bytes);
    }
  }
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

struct Concatenate {
  static constexpr Traits traits{.name = "concatenate",
                                 .arity = {1, any_number},
                                 .moves = all_inputs,
                                 .honours_strides = true,
                                 .takes_any_order = true};

  Index axis = 0;

  constexpr Result<Shape> infer(const Specs& node) const {
    Shape output = node.in().shape;
    const Result<Index> joined = resolved_axis(axis, output.rank());
    if (!joined) return joined.error();
    for (const Spec& part : node.inputs.subspan(1)) {
      if (!part.is_present) return wrong_shape("one of its inputs is missing");
      if (part.shape.rank() != output.rank() || part.shape.with(*joined, 0) != output.with(*joined, 0))
        return wrong_shape("the parts must have the same extents along every axis but the one that joins them");
      output[*joined] += part.shape[*joined];
    }
    return output;
  }

  static constexpr Result<> check(const Specs& node) {
    if (const Result<> checked = check_all_inputs(node, node.out().type); !checked) return checked;
    for (const Spec& part : node.inputs) {
      if ((part.has_scale || node.out().has_scale) && part.quantization != node.out().quantization)
        return unsupported_operand("the parts of a concatenation must be quantised alike, and as the output is");
    }
    return {};
  }

  constexpr ConcatenatePlan bind(const Specs& node) const {
    const Spec& output = node.out();
    const Index joined = *resolved_axis(axis, output.shape.rank());
    const Range within_block{joined, output.shape.rank() - 1};
    const bool joins_channels = within_block.empty();
    for (Index input = 0; input < node.input_count(); ++input) {
      const Spec& part = node.in(input);
      node.notes[to_size(input)] = joins_channels ? part.pixel_bytes() : part.shape.count(within_block);
    }
    return {node.notes, output.shape.count({0, joined}), output.shape.count(within_block), output.pixel_bytes(),
            joins_channels};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

// It has no backend to put the instruction set into the names of its functions.
inline namespace lapwing_3231ddd7_ISA {

/// `Concatenate join{axes<3>}`, then `join(a, b, ...)` or `join.into(y, a, b, ...)`. All parts are quantised alike.
/// It copies; `Branches` joins channels without a copy.
template <Index Axis>
struct Concatenate : detail::OperatorLayer<Concatenate<Axis>, detail::ops::Concatenate, Scalar> {
  static constexpr std::size_t input_count = 0;
  static constexpr detail::ops::Concatenate fixed() { return {Axis}; }

  constexpr explicit Concatenate(WithAxes<Axis> /*axis*/) : Concatenate::OperatorLayer(Scalar{}, fixed()) {}
};

}  // namespace lapwing_3231ddd7_ISA
}  // namespace lapwing
}
#endif

// ==== lapwing/ops/compose.hpp ====
// Uses: lapwing/ops/concatenate.hpp lapwing/ops/layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_compose_hpp
#define lapwing_3231ddd7_lapwing_ops_compose_hpp
namespace lapwing_3231ddd7 {
// Layers made of layers. Each keeps its intermediate tensors in its scratch memory, so a whole network runs in one
// arena, whose size is a constant.

namespace lapwing {
namespace detail {

template <Element T>
constexpr Index tensor_bytes(const Shape& shape) {
  return round_up(shape.count() * bytes_of<T>, buffer_alignment);
}

/// Takes room for `layer`'s output from the front or the back of `scratch`.
template <LayerLike L, Element In>
auto take_output(const L& layer, const InputView<In>& x, Scratch& scratch, bool from_front = true) {
  using Out = typename L::template OutputOf<In>;
  const Shape shape = *L::output_shape(x.shape());
  const std::size_t bytes = to_size(tensor_bytes<Out>(shape));
  const std::size_t rest = (scratch.size() - bytes) / 16 * 16;
  Out* data = as<Out>(scratch.data() + (from_front ? 0 : rest));
  scratch = from_front ? scratch.subspan(bytes) : scratch.first(rest);
  return OutputView<Out>{data, shape, layer.template output_quantization<In>(x.quantization())};
}

template <class J>
concept Joiner = requires(const Shape& shape) {
  { J::output_shape(shape, shape) } -> std::same_as<Result<Shape>>;
};

}  // namespace detail

/// `Sequential net{conv, pool, dense}`. Intermediate tensors alternate between the two ends of the scratch memory, so
/// it needs room for the largest neighbouring pair, and for that layer's own scratch between them.
template <LayerLike... Layers>
class Sequential;

template <LayerLike... Layers>
Sequential(Layers...) -> Sequential<Layers...>;

template <LayerLike First, LayerLike... Rest>
class Sequential<First, Rest...> : public Layer<Sequential<First, Rest...>> {
  using Tail = Sequential<Rest...>;
  template <Element In>
  using Middle = typename First::template OutputOf<In>;

 public:
  constexpr explicit Sequential(First first, Rest... rest) : first_(std::move(first)), tail_(std::move(rest)...) {}

  template <Element In>
  static constexpr bool accepts = First::template accepts<In>&& Tail::template accepts<Middle<In>>;
  template <Element In>
  using OutputOf = typename Tail::template OutputOf<Middle<In>>;

  constexpr Index threads() const { return detail::larger<Index>(first_.threads(), tail_.threads()); }

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<Shape> middle = First::output_shape(input);
    return middle ? Tail::output_shape(*middle) : middle;
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return tail_.template output_quantization<Middle<In>>(first_.template output_quantization<In>(input));
  }

  /// `held` is the size of the input, if that lies in the scratch memory.
  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads, Index held = 0) {
    const Shape middle = *First::output_shape(input);
    const Index bytes = detail::tensor_bytes<Middle<In>>(middle);
    return detail::larger(held + bytes + First::template scratch_bytes<In>(input, threads),
                          Tail::template scratch_bytes<Middle<In>>(middle, threads, bytes));
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    return chain(x, y, scratch, scratch, true);
  }

 private:
  template <LayerLike...>
  friend class Sequential;

  /// `unused` is `whole` less the input.
  template <Element In>
  Result<> chain(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch whole,
                 Scratch unused, bool to_front) const {
    const auto middle = detail::take_output(first_, x, unused, to_front);
    if (const Result<> done = first_.apply(x, middle, unused); !done) return done;
    Scratch next = whole;
    detail::take_output(first_, x, next, to_front);
    return tail_.chain(detail::input_view(middle), y, whole, next, !to_front);
  }

  First first_;
  Tail tail_;
};

template <LayerLike Last>
class Sequential<Last> : public Layer<Sequential<Last>> {
 public:
  constexpr explicit Sequential(Last last) : last_(std::move(last)) {}

  template <Element In>
  static constexpr bool accepts = Last::template accepts<In>;
  template <Element In>
  using OutputOf = typename Last::template OutputOf<In>;

  constexpr Index threads() const { return last_.threads(); }
  static constexpr Result<Shape> output_shape(const Shape& input) { return Last::output_shape(input); }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return last_.template output_quantization<In>(input);
  }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads, Index held = 0) {
    return held + Last::template scratch_bytes<In>(input, threads);
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    return last_.apply(x, y, scratch);
  }

 private:
  template <LayerLike...>
  friend class Sequential;

  template <Element In>
  Result<> chain(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch /*whole*/,
                 Scratch unused, bool /*to_front*/) const {
    return apply(x, y, unused);
  }

  Last last_;
};

/// A branch that passes its input on.
class Identity : public Layer<Identity> {
 public:
  template <Element In>
  static constexpr bool accepts = true;

  static constexpr Index threads() { return 1; }

  template <Element T>
  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    detail::copy_pixels(detail::as_bytes(detail::pixels_of(x)), detail::as_bytes(detail::pixels_of(y)),
                        {0, x.shape().pixels()}, x.shape().channels() * detail::bytes_of<T>);
    return {};
  }
};

/// `Residual block{body, add}` is `add(body(x), x)`, and `Residual block{body, shortcut, add}` is
/// `add(body(x), shortcut(x))`. The body writes into the output, where the sum replaces it.
template <LayerLike Body, LayerLike Shortcut, detail::Joiner Join>
class Residual : public Layer<Residual<Body, Shortcut, Join>> {
  static constexpr bool direct = std::same_as<Shortcut, Identity>;

 public:
  constexpr Residual(Body body, Join join) : Residual(std::move(body), Shortcut{}, std::move(join)) {}
  constexpr Residual(Body body, Shortcut shortcut, Join join)
      : body_(std::move(body)), shortcut_(std::move(shortcut)), join_(std::move(join)) {}

  template <Element In>
  using OutputOf = typename Body::template OutputOf<In>;
  template <Element In>
  static constexpr bool accepts = Body::template accepts<In>&& Shortcut::template accepts<In>&&
      std::same_as<OutputOf<In>, typename Shortcut::template OutputOf<In>>;

  constexpr Index threads() const { return detail::larger<Index>(body_.threads(), shortcut_.threads()); }

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<Shape> body = Body::output_shape(input);
    const Result<Shape> shortcut = Shortcut::output_shape(input);
    if (!body || !shortcut) return body ? shortcut : body;
    const Result<Shape> joined = Join::output_shape(*body, *shortcut);
    if (joined && *joined != *body) return detail::wrong_shape("the shortcut must broadcast to the body's output");
    return joined;
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return join_.template output_quantization<OutputOf<In>>(input);
  }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    const Index shortcut = detail::tensor_bytes<OutputOf<In>>(*Shortcut::output_shape(input)) +
                           Shortcut::template scratch_bytes<In>(input, threads);
    return detail::larger(Body::template scratch_bytes<In>(input, threads), direct ? 0 : shortcut);
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    const detail::OutputView<OutputOf<In>> body{
        y.data(), y.shape(), body_.template output_quantization<In>(x.quantization()), y.pixel_stride()};
    if (const Result<> done = body_.apply(x, body, scratch); !done) return done;
    if constexpr (direct) {
      return join_(body, x, y);
    } else {
      const auto shortcut = detail::take_output(shortcut_, x, scratch);
      if (const Result<> done = shortcut_.apply(x, shortcut, scratch); !done) return done;
      return join_(body, shortcut, y);
    }
  }

 private:
  Body body_;
  Shortcut shortcut_;
  Join join_;
};

template <LayerLike Body, detail::Joiner Join>
Residual(Body, Join) -> Residual<Body, Identity, Join>;

/// `Branches block{a, b, ...}` gives each layer the input, and has them write their channels side by side. Their
/// outputs must be quantised alike.
template <LayerLike... Layers>
class Branches;

template <LayerLike... Layers>
requires(sizeof...(Layers) >= 2) Branches(Layers...)
->Branches<Layers...>;

template <LayerLike First, LayerLike... Rest>
class Branches<First, Rest...> : public Layer<Branches<First, Rest...>> {
  using Tail = std::conditional_t<sizeof...(Rest) == 1, Sequential<Rest...>, Branches<Rest...>>;

 public:
  constexpr explicit Branches(First first, Rest... rest) : first_(std::move(first)), tail_(std::move(rest)...) {}

  template <Element In>
  using OutputOf = typename First::template OutputOf<In>;
  template <Element In>
  static constexpr bool accepts = First::template accepts<In>&& Tail::template accepts<In>&&
      std::same_as<OutputOf<In>, typename Tail::template OutputOf<In>>;

  constexpr Index threads() const { return detail::larger<Index>(first_.threads(), tail_.threads()); }

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<Shape> first = First::output_shape(input);
    const Result<Shape> rest = Tail::output_shape(input);
    if (!first || !rest) return first ? rest : first;
    return Concatenate<-1>::output_shape(*first, *rest);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return first_.template output_quantization<In>(input);
  }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    return detail::larger(First::template scratch_bytes<In>(input, threads),
                          Tail::template scratch_bytes<In>(input, threads));
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    if (Quantized<OutputOf<In>> && tail_.template output_quantization<In>(x.quantization()) != y.quantization()) {
      return Error{ErrorKind::invalid, "the branches' outputs must be quantised alike"};
    }
    const Index split = First::output_shape(x.shape())->channels();
    if (const Result<> done = first_.apply(x, y.channels({0, split}), scratch); !done) return done;
    return tail_.apply(x, y.channels({split, y.shape().channels()}), scratch);
  }

 private:
  First first_;
  Tail tail_;
};

/// The working memory of layer `L` on inputs of type `X`, with which it can use `Threads` threads.
template <LayerLike L, StaticTensor X, Index Threads = 1>
inline constexpr Index arena_bytes = L::template scratch_bytes<ValueOf<X>>(X::shape(), Threads);

/// That memory as an object: `static Arena<decltype(net), decltype(x)> arena;`, then `net(x, y, arena)`.
template <LayerLike L, StaticTensor X, Index Threads = 1>
class Arena {
 public:
  static constexpr Index size() { return arena_bytes<L, X, Threads>; }
  constexpr operator Scratch() { return {storage_.data(), detail::to_size(size())}; }  // NOLINT(*-explicit-*)

 private:
  alignas(buffer_alignment) InlineStorage<arena_bytes<L, X, Threads>> storage_;
};

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/convert_any.hpp ====
// Uses: lapwing/ops/general.hpp lapwing/ops/operator.hpp lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_convert_any_hpp
#define lapwing_3231ddd7_lapwing_ops_convert_any_hpp
namespace lapwing_3231ddd7 {
// The conversions that no kernel has: between any reals and levels, with scales along an axis or in blocks.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Neighbouring elements that share a scale, or whose scales are neighbours too.
struct ScaleRun {
  Index length;
  Index first;
  Index step;
};

/// One side of a conversion.
struct ScaledTensor {
  ElementType type;
  Shape shape;
  Quantization quantization;
  Index scale_axis;
  Index scale_block;
  const void* zero_points;  ///< If it has several scales: an int32 for each.

  static constexpr ScaledTensor of(const Spec& spec) {
    return {.type = spec.type,
            .shape = spec.shape,
            .quantization = spec.quantization,
            .scale_axis = spec.scale_axis,
            .scale_block = spec.scale_block,
            .zero_points = spec.is_per_channel() ? spec.zero_points.data() : nullptr};
  }

  void fields(FieldVisitor auto& visit) const {
    const Stored stored{zero_points, std::ssize(quantization.channel_scales) * bytes_of<std::int32_t>};
    visit(type, shape, quantization, scale_axis, scale_block, stored);
  }

  constexpr bool is_per_channel() const { return !quantization.channel_scales.empty(); }

  /// The run that starts at an element.
  constexpr ScaleRun run_at(Index element) const {
    if (!is_per_channel()) return {shape.count(), 0, 0};
    const Index extent = shape[scale_axis];
    const Index inner = shape.count({scale_axis + 1, shape.rank()});
    const Index line = element / inner;
    const Index place = line % extent;
    const Index block = scale_block;
    if (block == 0) return inner > 1 ? ScaleRun{inner - element % inner, place, 0} : ScaleRun{extent - place, place, 1};
    const Index run = line / extent * ((extent - 1) / block + 1) + place / block;
    if (inner > 1) return {inner - element % inner, run * inner + element % inner, 1};
    return {smaller(extent - place, block - place % block), run, 0};
  }
};

/// Between tensors with one scale each, of which one has levels of 16 or 32 bits. The units are elements.
template <Element In, Element Out>
struct WideLevelsPlan {
  Index elements;
  Quantization from;
  Quantization to;
  FixedMultiplier multiplier;
  bool ties_to_even;

  static constexpr WideLevelsPlan of(const Specs& node, bool ties_to_even) {
    const Quantization& in = node.in().quantization;
    const Quantization& out = node.out().quantization;
    const auto multiplier = FixedMultiplier::from(static_cast<double>(in.scale) / static_cast<double>(out.scale));
    return {node.in().shape.count(), in, out, multiplier, ties_to_even};
  }

  void fields(FieldVisitor auto& visit) const { visit(elements, from, to, multiplier, ties_to_even); }
  constexpr Work work() const { return element_work(elements, 12); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const In* x = tensors.input<In>();
    Out* y = tensors.output<Out>();
    for (Index i = slice.units.begin; i < slice.units.end; ++i) y[i] = result_of(x[i]);
  }

 private:
  Out result_of(In x) const {
    if constexpr (std::same_as<Out, float>) {
      return dequantize(x, from);
    } else if constexpr (std::same_as<In, float>) {
      const float ratio = x / to.scale;
      if (std::isnan(ratio)) return {};
      return saturate<Out>((ties_to_even ? round_half_even(ratio) : round_half_away(ratio)) + to.zero_point);
    } else {
      const std::int64_t level = std::int64_t{multiplier(level_of(x) - from.zero_point)} + to.zero_point;
      return static_cast<Out>(LevelRange{element_type_of<Out>}.saturate(level));
    }
  }
};

/// The units are elements.
struct AnyConversionPlan {
  ScaledTensor from;
  ScaledTensor to;
  bool through_float;
  bool ties_to_even;

  void fields(FieldVisitor auto& visit) const { visit(from, to, through_float, ties_to_even); }
  constexpr Work work() const { return element_work(from.shape.count(), 24); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    for_each_chunk(slice.units, [&](Index first, Index count) {
      double values[wide_chunk];
      load_wide({from.type, tensors.input(), first}, count, values);
      convert(first, count, values);
      store_wide(values, count, to.type, tensors.output(), first);
    });
  }

 private:
  /// Calls `visit(i, scale, zero point)` for some elements from `first` on.
  template <std::invocable<Index, float, std::int32_t> Visit>
  static void with_levels(const ScaledTensor& side, Index first, Index count, const Visit& visit) {
    const Quantization& levels = side.quantization;
    const float* scales = side.is_per_channel() ? levels.channel_scales.data() : &levels.scale;
    const std::int32_t* zero_points = side.is_per_channel() ? as<std::int32_t>(side.zero_points) : &levels.zero_point;
    for (Index done = 0; done < count;) {
      const ScaleRun run = side.run_at(first + done);
      for (Index index = run.first, end = smaller(count, done + run.length); done < end; ++done, index += run.step)
        visit(done, scales[index], zero_points[index]);
    }
  }

  void convert(Index first, Index count, double* values) const {
    if (is_integer(from.type) && is_integer(to.type) && !through_float && !from.is_per_channel() &&
        !to.is_per_channel()) {
      const Quantization& in = from.quantization;
      const Quantization& out = to.quantization;
      const auto multiplier = FixedMultiplier::from(static_cast<double>(in.scale) / static_cast<double>(out.scale));
      for (Index i = 0; i < count; ++i)
        values[i] =
            static_cast<double>(multiplier(converted<std::int32_t>(values[i] - in.zero_point))) + out.zero_point;
      return;
    }
    if (is_integer(from.type)) {
      with_levels(from, first, count, [&](Index i, float scale, std::int32_t zero) {
        values[i] = static_cast<double>(scale * static_cast<float>(values[i] - zero));
      });
    }
    if (is_integer(to.type)) {
      with_levels(to, first, count, [&](Index i, float scale, std::int32_t zero) {
        const float ratio = static_cast<float>(values[i]) / scale;
        values[i] = static_cast<double>(ties_to_even ? std::nearbyint(ratio) : std::round(ratio)) + zero;
      });
    }
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/convert.hpp ====
// Uses: lapwing/ops/byte_table.hpp lapwing/ops/convert_any.hpp lapwing/ops/operator_layer.hpp lapwing/ops/view.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_convert_hpp
#define lapwing_3231ddd7_lapwing_ops_convert_hpp
namespace lapwing_3231ddd7 {
// Between float and quantised tensors, and from one quantisation to another.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

template <Quantized In, Quantized Out>
constexpr ByteTable requantization_table(const Quantization& from, const Quantization& to) {
  const auto multiplier = FixedMultiplier::from(static_cast<double>(from.scale) / static_cast<double>(to.scale));
  const OutputLevels output = OutputLevels::of<Out>(to);
  return ByteTable::of<In, Out>([&](std::int32_t level) { return output(multiplier(level - from.zero_point)); });
}

/// The same through floats, which is how a concatenation brings its inputs to one scale.
template <Quantized In, Quantized Out>
ByteTable float_requantization_table(const Quantization& from, const Quantization& to) {
  const float scale = from.scale * (1 / to.scale);
  const float offset = unfused(static_cast<float>(-from.zero_point) * scale);
  return ByteTable::of<In, Out>([&](std::int32_t level) {
    return round_half_away(unfused(static_cast<float>(level) * scale) + offset) + to.zero_point;
  });
}

template <Quantized T>
struct QuantizePlan {
  Index pixels;
  Index channels;
  Quantization levels;
  bool ties_to_even;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, levels, ties_to_even); }
  constexpr Work work() const { return pixelwise_work(pixels, channels, 12); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<QuantizeReals<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(QuantizeReals<T>{longest_runs(tensors.in<float>(), tensors.out<T>(), slice.units, channels), levels,
                                 ties_to_even});
  }
};

template <Quantized T>
struct DequantizePlan {
  Index pixels;
  Index channels;
  Quantization levels;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, levels); }
  constexpr Work work() const { return pixelwise_work(pixels, channels, 4); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<DequantizeLevels<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(
        DequantizeLevels<T>{longest_runs(tensors.in<T>(), tensors.out<float>(), slice.units, channels), levels});
  }
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The same real values in another type or quantisation; the operands' types tell which. Integers of up to 32 bits are
/// levels, with one scale, or with several along an axis or in blocks.
struct Convert {
  /// Floats, or bytes with one scale: what the kernels take.
  static constexpr bool is_common(const Spec& spec) {
    return spec.type == ElementType::float32 || (is_byte(spec.type) && !spec.is_per_channel());
  }

  struct Unchanged {
    static constexpr bool fits(const Specs& node) {
      return is_real(node.in().type) && node.in().type == node.out().type;
    }
  };
  template <Element In, Element Out>
  struct Wider : FromTo<In, Out> {
    using Plan = WideLevelsPlan<In, Out>;

    static constexpr bool fits(const Convert& op, const Specs& node) {
      return FromTo<In, Out>::fits(node) && !op.through_float && !node.in().is_per_channel() &&
             !node.out().is_per_channel();
    }
  };
  struct Uncommon {
    static constexpr bool fits(const Specs& node) { return !is_common(node.in()) || !is_common(node.out()); }
  };
  struct ByTable : AnyType {};

  using Types = TypeList<Unchanged, Wider<float, qi16>, Wider<qi16, float>, Wider<qi16, qi16>, Wider<qi16, qi8>,
                         Wider<qi8, qi16>, Wider<qi16, std::int32_t>, Uncommon, FromTo<float, qi8>, FromTo<float, qu8>,
                         FromTo<qi8, float>, FromTo<qu8, float>, ByTable>;
  static constexpr Traits traits{.name = "convert", .is_elementwise = true, .works_in_place = true};

  bool through_float = false;  ///< From one quantisation to another in floats, not in fixed point.
  bool ties_to_even = false;   ///< When floats are quantised. Otherwise ties go away from zero.
  /// The format means the float operators between two such conversions to run on the levels.
  bool is_fusible = false;

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  static constexpr Result<> check(const Specs& node) {
    if (const Result<> checked = check_side(node.in()); !checked) return checked;
    return check_side(node.out());
  }

  template <std::same_as<ByTable> Case>
  ByteTable prepare(const Specs& node) const {
    const bool gives_int8 = node.out().type == ElementType::int8;
    if (node.in().type == ElementType::int8) return gives_int8 ? table<qi8, qi8>(node) : table<qi8, qu8>(node);
    return gives_int8 ? table<qu8, qi8>(node) : table<qu8, qu8>(node);
  }

  static constexpr LookupPlan bind(const Specs& node, const ByteTable& table) {
    return {node.in().shape.pixels(), node.in().shape.channels(), table.results, table.flipped_bits};
  }

  template <class Case>
  constexpr auto bind(const Specs& node) const {
    const Shape& shape = node.in().shape;
    if constexpr (std::same_as<Case, Unchanged>) {
      return ViewPlan{node.in().bytes()};
    } else if constexpr (std::same_as<Case, Uncommon>) {
      return AnyConversionPlan{ScaledTensor::of(node.in()), ScaledTensor::of(node.out()), through_float, ties_to_even};
    } else if constexpr (requires { typename Case::Plan; }) {
      return Case::Plan::of(node, ties_to_even);
    } else if constexpr (Quantized<typename Case::Output>) {
      return QuantizePlan<typename Case::Output>{shape.pixels(), shape.channels(), node.out().quantization,
                                                 ties_to_even};
    } else {
      return DequantizePlan<typename Case::Input>{shape.pixels(), shape.channels(), node.in().quantization};
    }
  }

 private:
  static constexpr Result<> check_side(const Spec& spec) {
    if (is_real(spec.type)) return {};
    if (!is_integer(spec.type) || bits_of(spec.type) > 32)
      return unsupported_operand("converting is unsupported but between reals and integers of up to 32 bits");
    if (!spec.is_per_channel()) return check_one_scale(spec);
    const Index axis = spec.scale_axis;
    if (axis < 0 || axis >= spec.shape.rank() || spec.scale_block < 0)
      return wrong_operand("the scales have no such axis");
    const Index needed = spec.scale_block == 0
                             ? spec.shape[axis]
                             : spec.shape.with(axis, floor_div(spec.shape[axis] - 1, spec.scale_block) + 1).count();
    if (to_size(needed) != spec.quantization.channel_scales.size())
      return wrong_operand("the scales do not fit their axis");
    return {};
  }

  template <Quantized In, Quantized Out>
  ByteTable table(const Specs& node) const {
    const Quantization& from = node.in().quantization;
    const Quantization& to = node.out().quantization;
    return through_float ? float_requantization_table<In, Out>(from, to) : requantization_table<In, Out>(from, to);
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

/// `Quantize layer{backend, Levels<qi8>{scale, zero_point}}`: to the nearest level, ties away from zero.
template <Quantized T, Backend B>
class Quantize : public detail::OperatorLayer<Quantize<T, B>, detail::ops::Convert, B> {
 public:
  constexpr Quantize(const detail::HeldBackend<B>& backend, Levels<T> output)
      : Quantize::OperatorLayer(backend, {}), output_(output.quantization) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, float>;
  template <Element In>
  using OutputOf = T;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

template <Backend B>
class Dequantize : public detail::OperatorLayer<Dequantize<B>, detail::ops::Convert, B> {
 public:
  constexpr explicit Dequantize(const detail::HeldBackend<B>& backend) : Dequantize::OperatorLayer(backend, {}) {}

  template <Element In>
  static constexpr bool accepts = Quantized<In>;
  template <Element In>
  using OutputOf = float;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return {};
  }
};

/// `Requantize layer{backend, Levels<qu8>{...}, Levels<qi8>{...}}`, from the first to the second.
template <Quantized In, Quantized Out, Backend B>
class Requantize : public detail::OperatorLayer<Requantize<In, Out, B>, detail::ops::Convert, B> {
 public:
  constexpr Requantize(const detail::HeldBackend<B>& backend, Levels<In> from, Levels<Out> to)
      : Requantize::OperatorLayer(backend, {}),
        from_(from.quantization),
        to_(to.quantization),
        table_(detail::requantization_table<In, Out>(from_, to_)) {}

  template <Element T>
  static constexpr bool accepts = std::same_as<T, In>;
  template <Element T>
  using OutputOf = Out;

  template <Element T>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return to_;
  }

  constexpr Result<> check(const detail::InputView<In>& x) const { return detail::check_input(x, from_); }

  template <class Case>
  constexpr const detail::ByteTable& prepared(const detail::Specs& /*node*/) const {
    return table_;
  }

 private:
  Quantization from_;
  Quantization to_;
  detail::ByteTable table_;
};

template <Backend B, Quantized T>
Quantize(const B&, Levels<T>) -> Quantize<T, B>;
template <Backend B>
Dequantize(const B&) -> Dequantize<B>;
template <Backend B, Quantized In, Quantized Out>
Requantize(const B&, Levels<In>, Levels<Out>) -> Requantize<In, Out, B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/convolution.hpp ====
// Uses: lapwing/ops/dynamic_range.hpp lapwing/ops/filter_plan.hpp lapwing/ops/fully_connected.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_convolution_hpp
#define lapwing_3231ddd7_lapwing_ops_convolution_hpp
namespace lapwing_3231ddd7 {
// Convolution and the fully connected layer as operators. Input and weights are floats, or bytes of one
// type, or int16 and int8. On bytes, an int32 output holds the plain sums.

namespace lapwing::detail::ops {

/// The number of groups follows from the shapes of the input and the weights.
struct Convolution {
  using Types = TypeList<SumsOf<qi8>, SumsOf<qu8>, float, qi8, qu8, qi16>;
  static constexpr Traits traits{.name = "conv2d",
                                 .arity = {2, 3},
                                 .packed = filter_weights,
                                 .widens = input_set(weights_input),
                                 .unaligned = input_set(weights_input),
                                 .multiplies = true,
                                 .is_filter = true};

  WindowOptions options = {};
  bool depthwise = false;  ///< The weights are laid out as for `DepthwiseConv2d`.
  Clamp clamp = {};
  WeightOrder order = WeightOrder::outputs_taps_inputs;  ///< Of the weights' axes, unless it is depthwise.
  Scaling stated_scaling = Scaling::fixed_point;         ///< Of the stated scales, if it has that input.

  constexpr const char* name() const { return depthwise ? "depthwise_conv2d" : "conv2d"; }
  static constexpr ElementType output_type(const Specs& node) { return product_type(node); }

  constexpr Result<FilterGeometry> geometry(const Specs& node) const {
    Shape weights = node.in(weights_input).shape;
    if (order == WeightOrder::outputs_inputs_taps && weights.rank() == 4)
      weights = {weights[0], weights[2], weights[3], weights[1]};
    if (order == WeightOrder::taps_inputs_outputs && weights.rank() == 4)
      weights = {weights[3], weights[0], weights[1], weights[2]};
    const Index channels = node.in().shape.channels();
    WindowOptions grouped = options;
    if (!depthwise && weights.channels() > 0 && channels > 0 && channels % weights.channels() == 0)
      grouped.groups = channels / weights.channels();
    Result<FilterGeometry> filter =
        depthwise ? depthwise_geometry(weights, options, channels) : filter_geometry(weights, grouped);
    if (!filter) return filter;
    if (!depthwise) filter->order = order;
    filter->has_slopes = node.has(slopes_input);
    return filter;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<FilterGeometry> filter = geometry(node);
    if (!filter) return filter.error();
    if (const Result<> checked = check_window_size(filter->window, options.padding); !checked) return checked.error();
    const Result<BatchPlacement> placement = place_convolution(node.in().shape, *filter, options.padding);
    if (!placement) return placement.error();
    return placement->output_shape(filter->output_channels);
  }

  constexpr Result<> check(const Specs& node) const { return check_product(node, depthwise ? 3 : 0); }

  /// Then its pixels are vectors, as those of a fully connected layer are.
  constexpr bool is_pointwise(const Specs& node, const FilterGeometry& filter) const {
    return filter.window.taps == Extent2d{} && filter.window.stride == Extent2d{} &&
           node.in().shape.pixels() == node.out().shape.pixels();
  }

  /// Sequence models run along the height of an image that is one pixel wide, and the depthwise kernels along the
  /// width. Such an image lies in memory as its transpose does.
  static constexpr bool is_upright(const Specs& node, const FilterGeometry& filter) {
    constexpr Index shortest = 8;
    return filter.groups > 1 && filter.group_inputs() == 1 && filter.window.taps.width == 1 &&
           node.in().shape[2] == 1 && node.out().shape[2] == 1 &&
           (node.in().may_vary || node.out().shape[1] >= shortest);
  }

  /// The filter and its place, as the kernels get them.
  struct Arrangement {
    FilterGeometry filter;
    BatchPlacement placement;
    bool is_pixelwise = false;
  };

  constexpr Arrangement arrange(const Specs& node) const {
    FilterGeometry filter = *geometry(node);
    if (is_pointwise(node, filter)) return {filter, place_vectors(node.in().shape.pixels()), true};
    BatchPlacement placement = *place_convolution(node.in().shape, filter, options.padding);
    if (is_upright(node, filter)) {
      SlidingWindow& window = filter.window;
      for (Extent2d* pair : {&window.taps, &window.stride, &window.dilation, &placement.input, &placement.output})
        std::swap(pair->height, pair->width);
      std::swap(placement.top, placement.left);
    }
    return {filter, placement};
  }

  template <ProductCase Case>
  constexpr PreparedConvolution<InputOf<Case>, OutputOf<Case>> prepare(const Specs& node) const {
    const Arrangement arranged = arrange(node);
    return {node.target, arranged.filter, tuning_for(node, arranged.placement.output)};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  FilterWeights<T> weights(const Specs& node, const PreparedConvolution<T, Out>& /*filter*/) const {
    return filter_weights_of<T>(node, clamp, stated_scaling);
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr bool suits(const Specs& node, const PreparedConvolution<T, Out>& filter) const {
    return arrange(node).filter == filter.geometry();
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr SlidingFilterPlan<PreparedConvolution<T, Out>> bind(const Specs& node,
                                                                const PreparedConvolution<T, Out>& filter) const {
    const Arrangement arranged = arrange(node);
    return {{.filter = &filter,
             .packed = node.packed,
             .placement = arranged.placement,
             .addend_channels = node.has(addend_input) ? node.in(addend_input).shape.channels() : 0,
             .is_pixelwise = arranged.is_pixelwise}};
  }
};

/// Reads its input as vectors of the weights' length. Floats can have int8 weights too.
struct FullyConnected {
  using Types = TypeList<FloatsByBytes, SumsOf<qi8>, SumsOf<qu8>, float, qi8, qu8, qi16>;
  static constexpr Traits traits{.name = "fully_connected",
                                 .arity = {2, 3},
                                 .packed = filter_weights,
                                 .widens = input_set(weights_input),
                                 .unaligned = input_set(weights_input),
                                 .multiplies = true,
                                 .is_filter = true};

  bool keep_axes = false;  ///< Only the last axis changes. Otherwise the output is [vectors][outputs].
  Clamp clamp = {};
  bool transposed = false;                        ///< The weights are [inputs][outputs].
  Scaling stated_scaling = Scaling::fixed_point;  ///< As for `Convolution`.

  constexpr Index output_axis() const { return transposed ? 1 : 0; }
  static constexpr ElementType output_type(const Specs& node) { return product_type(node); }

  constexpr Result<FilterGeometry> geometry(const Specs& node) const {
    Result<FilterGeometry> filter = fully_connected_geometry(node.in(weights_input).shape);
    if (!filter) return filter;
    if (transposed) {
      std::swap(filter->input_channels, filter->output_channels);
      filter->order = WeightOrder::taps_inputs_outputs;
    }
    return filter;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<FilterGeometry> filter = geometry(node);
    if (!filter) return filter.error();
    const Shape& input = node.in().shape;
    if (keep_axes && input.rank() > 0 && input.channels() == filter->input_channels)
      return input.with(input.rank() - 1, filter->output_channels);
    if (!keep_axes && input.count() % filter->input_channels == 0)
      return Shape{input.count() / filter->input_channels, filter->output_channels};
    return wrong_shape("the input does not divide into vectors of the weights' length");
  }

  constexpr Result<> check(const Specs& node) const {
    return FloatsByBytes::fits(node) ? FloatsByBytes::check(node, output_axis()) : check_product(node, output_axis());
  }

  template <ProductCase Case>
  constexpr PreparedConvolution<InputOf<Case>, OutputOf<Case>> prepare(const Specs& node) const {
    return {node.target, *geometry(node), tuning_for(node, {node.out().shape.pixels(), 1})};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  FilterWeights<T> weights(const Specs& node, const PreparedConvolution<T, Out>& /*filter*/) const {
    FilterWeights<T> values = filter_weights_of<T>(node, clamp, stated_scaling);
    values.fully_connected = true;
    return values;
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr bool suits(const Specs& node, const PreparedConvolution<T, Out>& filter) const {
    return *geometry(node) == filter.geometry();
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr FilterPlan<PreparedConvolution<T, Out>> bind(const Specs& node,
                                                         const PreparedConvolution<T, Out>& filter) const {
    return {.filter = &filter,
            .packed = node.packed,
            .placement = place_vectors(node.out().shape.pixels()),
            .is_pixelwise = node.in().shape.channels() == filter.geometry().input_channels};
  }

  template <std::same_as<FloatsByBytes> Case>
  constexpr PreparedByteWeights prepare(const Specs& node) const {
    const Index vectors = smaller(node.out().shape.pixels(), DynamicRangePlan::band);
    return {{node.target, *geometry(node), tuning_for(node, {vectors, 1})}};
  }

  static ByteWeights weights(const Specs& node, const PreparedByteWeights& /*filter*/) { return ByteWeights::of(node); }

  constexpr bool suits(const Specs& node, const PreparedByteWeights& filter) const {
    return suits(node, filter.product);
  }

  constexpr DynamicRangePlan bind(const Specs& node, const PreparedByteWeights& filter) const {
    return {&filter, node.packed, node.out().shape.pixels(), clamp};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/copy.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/view.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_copy_hpp
#define lapwing_3231ddd7_lapwing_ops_copy_hpp
namespace lapwing_3231ddd7 {
// Operators that pass their input's bytes on.

namespace lapwing::detail::ops {

/// The output may be quantised otherwise; its levels stay. This is also how state is read.
struct Copy {
  static constexpr Traits traits{
      .name = "copy", .unaligned = input_set(0), .is_elementwise = true, .moves = input_set(0), .is_view = true};

  static constexpr ViewPlan bind(const Specs& node) { return {node.in().bytes()}; }
};

/// The same bytes as elements of another type, under `shape`.
struct Reinterpret {
  static constexpr Traits traits{.name = "reinterpret"};

  ElementType type = ElementType::uint8;
  Shape shape = {};

  constexpr ElementType output_type(const Specs& /*node*/) const { return type; }
  constexpr Result<Shape> infer(const Specs& /*node*/) const { return shape; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in().type == ElementType::string || node.out().type == ElementType::string)
      return wrong_operand("strings have no bytes of their own");
    if (node.out().bytes() != node.in().bytes())
      return wrong_operand("the input cannot be read as that type and shape, which have another size");
    return {};
  }

  /// Wider elements could need an alignment that the input lacks.
  constexpr ViewPlan bind(const Specs& node) const {
    return {node.in().bytes(), element_bytes(type) <= element_bytes(node.in().type)};
  }
};

/// Writes its second input into its first, which is state.
struct Assign {
  static constexpr Traits traits{.name = "assign", .arity = {2, 2, 0}, .state = input_set(0)};

  static constexpr Result<> check(const Specs& node) {
    if (node.in(1).type != node.in().type) return wrong_operand("the new value must have the variable's type");
    if (node.in(1).shape.count() != node.in().shape.count())
      return unsupported_operand("a variable cannot change its size");
    return {};
  }

  struct Plan {
    Index bytes;

    constexpr Work work() const { return {.load = {.units = bytes > 0 ? 1 : 0}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      std::memmove(tensors.state(0), tensors.input(1), to_size(bytes));
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().bytes()}; }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/cumulative_log_sum_exp.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_cumulative_log_sum_exp_hpp
#define lapwing_3231ddd7_lapwing_ops_cumulative_log_sum_exp_hpp
namespace lapwing_3231ddd7 {
// The logarithm of the running sum of exponentials.

namespace lapwing::detail::ops {

/// Along the last axis. Any real type is computed in doubles.
struct CumulativeLogSumExp {
  static constexpr Traits traits{.name = "cumulative_log_sum_exp", .pins_last_axis = true};

  static constexpr Result<> check(const Specs& node) {
    if (!is_real(node.in().type)) return wrong_operand("it takes real numbers");
    return {};
  }

  /// log(exp(x) + exp(y)), without overflow.
  static double log_add(double x, double y) {
    if (x == y) return x + std::log(2.0);
    return (x > y ? x : y) + std::log1p(std::exp(-std::fabs(x - y)));
  }

  struct Plan {
    ElementType type;
    Index rows;
    Index length;

    void fields(FieldVisitor auto& visit) const { visit(type, rows, length); }
    constexpr Work work() const {
      return {.load = {.units = rows, .cost = cost_of(std::int64_t{200} * rows * length)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index row = slice.units.begin; row < slice.units.end; ++row) {
        double total = 0;
        for (Index place = 0; place < length; ++place) {
          const double term = wide_at<double>(type, tensors.input(), row * length + place);
          total = place == 0 ? term : log_add(total, term);
          store_wide(&total, 1, type, tensors.output(), row * length + place);
        }
      }
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in().type, node.in().shape.pixels(), node.in().shape.channels()};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/kernels/product/redo.hpp ====
// Uses: lapwing/kernels/product/scalar.hpp lapwing/kernels/product/simd/panel_format.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_redo_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_redo_hpp
namespace lapwing_3231ddd7 {
// Works single outputs of a dense float filter out again, from the weights in whichever layout they are packed.
//
// The kernels take a missing weight or input as zero, and zero times an infinity is NaN. A transposed convolution has
// no such products in its formula, so it redoes the outputs that came out NaN without them.

namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA {

/// Reads one column of a dense float filter.
class ColumnWeights {
 public:
  ColumnWeights(const PackedFilter& filter, Index column) : layout_(*filter.layout) {
    const Index panel_start = column / layout_.panel * layout_.panel;
    chunk_ = words_side_by_side(layout_);
    const Index words = chunk_ > 1 ? layout_.column_bytes / 4 : layout_.shape.depth();
    width_ = smaller(layout_.panel, layout_.weight_columns - panel_start);
    first_ = filter.plain_weights() + panel_start * words + (column - panel_start) * chunk_;
  }

  float at(Index tap, Index channel) const {
    const Index depth = tap * layout_.shape.channels + channel;
    if (chunk_ == 1) return first_[depth * width_];
    const Index word = depth / layout_.segment_length * layout_.segment_words + depth % layout_.segment_length;
    return first_[word / chunk_ * chunk_ * width_ + word % chunk_];
  }

 private:
  const FilterLayout& layout_;
  const float* first_;
  Index chunk_;  ///< Weights of the column that lie side by side.
  Index width_;  ///< Of its panel.
};

/// Sums only the taps that lie inside the input, and among `rows` and `taps` of the window.
inline void redo_output(const Convolve<float>& job, Index y, Index x, Index column, Range rows, Range taps) {
  const FilterShape& shape = job.filter.layout->shape;
  const ColumnWeights weights{job.filter, column};
  auto sum = static_cast<ProductSum>(job.filter.table<float>(0)[column]);
  for_each_tap(shape.window, job.placement, job.input, y, x, [&](const float* pixel, Index tap) {
    const Index row = tap / shape.window.taps.width;
    const Index across = tap % shape.window.taps.width;
    if (row < rows.begin || row >= rows.end || across < taps.begin || across >= taps.end) return;
    for (Index channel = 0; channel < shape.channels && !std::isnan(sum); ++channel)
      sum += static_cast<ProductSum>(pixel[channel]) * static_cast<ProductSum>(weights.at(tap, channel));
  });
  finish<float>(job.filter, column, static_cast<float>(sum), job.output.at(y, x));
}

}  // namespace lapwing::detail::scalar::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/phases.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/isa.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_phases_hpp
#define lapwing_3231ddd7_lapwing_ops_phases_hpp
namespace lapwing_3231ddd7 {
// One axis of a transposed convolution, taken apart into ordinary convolutions.
//
// Cut the output into *cells* of `stride` pixels. The pixel at the same place in every cell, a *phase*, is reached by
// the same few taps of the filter, from inputs at the same distance from its cell. So each phase is a convolution at
// stride 1, with no multiplication by the zeros that a stride implies, and no scatter.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

struct StridePhase {
  Index taps = 0;         ///< None if the stride jumps over this phase.
  Index first_input = 0;  ///< That cell 0 reads.
  Index first_tap = 0;    ///< The filter's tap for that input. Later inputs take earlier taps.
};

/// Neighbouring phases that one window serves, so that one filter computes them as its columns.
struct PhaseRun {
  Range phases = {};
  Index taps = 1;
  Index first_input = 0;
  Index crop = 0;  ///< Output pixel = cell * stride + phase - crop.

  /// Which taps of the run's window one of its phases has.
  constexpr Range taps_of(const StridePhase& phase) const {
    return {phase.first_input - first_input, phase.first_input - first_input + phase.taps};
  }
};

enum class Folding : unsigned char {
  none,
  equal_windows,
  all,  ///< In cells of the uncropped output, where all phases end on the same input. Shorter ones get zero weights.
};

struct TransposedAxis {
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index crop = 0;

  /// Between a phase's taps, in the filter and in the input.
  constexpr Index tap_step() const { return stride / std::gcd(stride, dilation); }
  constexpr Index input_step() const { return dilation / std::gcd(stride, dilation); }

  constexpr StridePhase phase(Index place, Index already_cropped = 0) const {
    const Index uncropped = place + crop - already_cropped;
    const Index step = tap_step();
    for (Index tap = dilation == 1 ? uncropped % stride : 0; tap < smaller(taps, step); ++tap) {
      if ((uncropped - tap * dilation) % stride != 0) continue;
      const Index count = ceil_div(taps - tap, step);
      const Index last = tap + (count - 1) * step;
      return {count, (uncropped - last * dilation) / stride, last};
    }
    return {};
  }

  /// The run that starts at `place`. Folding requires a dilation of 1.
  constexpr PhaseRun run_from(Index place, Folding folding) const {
    if (folding == Folding::all) return {{0, stride}, ceil_div(taps, stride), 1 - ceil_div(taps, stride), crop};
    const StridePhase first = phase(place);
    Index end = place + 1;
    if (folding == Folding::equal_windows) {
      // Within an uncropped cell the number of taps changes once, where the filter's last, short group of taps ends.
      const Index within = (place + crop) % stride;
      end = smaller(stride, place - within + (within < taps % stride ? taps % stride : stride));
    }
    return {{place, end}, larger<Index>(1, first.taps), first.first_input};
  }

  /// The cells in which a run has a pixel among `pixels`.
  constexpr Range cells(const PhaseRun& run, Range pixels) const {
    return {ceil_div(pixels.begin + run.crop - (run.phases.end - 1), stride),
            ceil_div(pixels.end + run.crop - run.phases.begin, stride)};
  }
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/deconv2d.hpp ====
// Uses: lapwing/kernels/product/redo.hpp lapwing/ops/filter_layer.hpp lapwing/ops/phases.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_deconv2d_hpp
#define lapwing_3231ddd7_lapwing_ops_deconv2d_hpp
namespace lapwing_3231ddd7 {
// Transposed convolution, as one dense filter for each run of phases (see phases.hpp).

namespace lapwing {
namespace detail::inline lapwing_3231ddd7_ISA {

template <Multiplicand T, ProductOutput<T> Out = T>
class DeconvolutionPlan {
 public:
  /// `crop` is cut from the top and left of the full output.
  constexpr DeconvolutionPlan(const Target& target, const FilterGeometry& geometry, Extent2d crop,
                              Extent2d expected_input)
      : geometry_(geometry),
        down_{geometry.window.taps.height, geometry.window.stride.height, geometry.window.dilation.height, crop.height},
        across_{geometry.window.taps.width, geometry.window.stride.width, geometry.window.dilation.width, crop.width} {
    if (expected_input == unknown_output) expected_input = typical_output;
    const bool folds = target.is_vector() && may_fold();
    const double direct = choose_layouts(target, folds ? Folding::equal_windows : Folding::none, expected_input);
    // With few output channels, only all the phases together fill the lanes.
    if (folds && geometry.output_channels < 2 * target.lanes) {
      DeconvolutionPlan folded = *this;
      const Index copies =
          expected_input.area() * down_.stride * (4 + across_.stride * geometry.output_channels * bytes_of<Out> / 16);
      if (folded.choose_layouts(target, Folding::all, expected_input) + static_cast<double>(copies) < direct)
        *this = folded;
    }
  }

  constexpr const FilterGeometry& geometry() const { return geometry_; }
  constexpr Extent2d crop() const { return {down_.crop, across_.crop}; }
  constexpr const char* kernel() const { return layouts_[0].target.products[layouts_[0].kernels.usual].name; }
  constexpr const char* kernel(const BatchPlacement& placement) const {
    return product_kernel(layouts_[0], placement.input).name;
  }
  constexpr Index packed_bytes() const { return packed_bytes_; }
  constexpr const Target& target() const { return layouts_[0].target; }

  /// For the label of packed bytes.
  constexpr void describe(Fingerprint& fingerprint) const {
    for (const TransposedAxis& axis : {down_, across_})
      fingerprint.add({axis.taps, axis.stride, axis.dilation, axis.crop});
    fingerprint.add({geometry_.groups, static_cast<int>(folding_)});
    for (Index index = 0; index < layout_count_; ++index) fingerprint.add(layouts_[index]);
  }

  constexpr void add_kernels(KernelPlaces& used) const {
    for (Index index = 0; index < layout_count_; ++index) used.add(layouts_[index].kernels);
  }

  constexpr std::int64_t macs(const BatchPlacement& placement) const {
    return std::int64_t{placement.images} * placement.input.area() * geometry_.window.taps.area() *
           geometry_.group_inputs() * geometry_.output_channels;
  }

  constexpr Workload workload(const BatchPlacement& placement) const {
    Index scratch = 0;
    for_each_part([&](const Part& part) {
      const auto for_cells = [&](const Placement& cells) { return scratch_bytes(*part.layout, cells); };
      scratch = larger(scratch, part_scratch(part, placement, for_cells));
    });
    return {.units = placement.output_rows(),
            .granule = down_.stride * patch_,
            .cost = static_cast<Index>(smaller<std::int64_t>(macs(placement), INT32_MAX)),
            .scratch_bytes = scratch};
  }

  /// On any target, and so with any folding.
  constexpr Index most_scratch_bytes(const BatchPlacement& placement) const {
    Index most = 0;
    DeconvolutionPlan other = *this;
    for (const Folding folding : {Folding::none, Folding::equal_windows, Folding::all}) {
      if (folding != Folding::none && !may_fold()) break;
      other.folding_ = folding;
      other.for_each_run([&](const PhaseRun& down, const PhaseRun& across) {
        const FilterLayout layout{{}, shape_of(down, across)};
        const auto for_cells = [&](const Placement& cells) {
          return WeightFormats::most_scratch_bytes(layout.shape, cells);
        };
        most = larger(most, other.part_scratch({down, across, 0, &layout, 0}, placement, for_cells));
      });
    }
    return most;
  }

  constexpr Range input_rows(const BatchPlacement& placement, Range rows) const {
    return placement.input_rows(rows, [&](Range own) {
      Range read = {};
      for_each_part([&](const Part& part) {
        const Range cells = down_.cells(part.down, own);
        if (!cells.empty()) read = hull(read, rows_read(*part.layout, place(part, placement), cells));
      });
      return read;
    });
  }

  void pack(const FilterValues<T>& values, std::byte* packed) const {
    const Index inputs = geometry_.group_inputs();
    const Index outputs = geometry_.group_outputs();
    FilterHeader header = values.header();
    if constexpr (!AnyQuantized<T>) {
      for (Index i = 0; i < geometry_.output_channels * geometry_.window.taps.area() * inputs; ++i)
        header.has_non_finite_weights |= !std::isfinite(unaligned(values.weights + i));
    }
    for_each_part([&](const Part& part) {
      const auto column_at = [&](Index column) {
        const Index channel = part.group * outputs + column % outputs;
        const auto [y, x] = phases_of(part.down, part.across, column);
        return values.completed(
            {.weights = values.weights + ((channel * down_.taps + y.first_tap) * across_.taps + x.first_tap) * inputs,
             .row_stride = -down_.tap_step() * across_.taps * inputs,
             .tap_stride = -across_.tap_step() * inputs,
             .rows = part.down.taps_of(y),
             .taps = part.across.taps_of(x)},
            channel);
      };
      pack_filter<T>({*part.layout, header, column_at, packed + part.offset});
    });
  }

  template <Backend B>
  void run(const B& backend, const std::byte* packed, const BatchPlacement& placement, const ImageRows<const T>& input,
           const ImageRows<Out>& output, const Slice& slice) const {
    // The phases take turns on a band of rows while it is in the cache, but each turn has to repay its weights.
    const Index row_bytes =
        (placement.input.width * geometry_.input_channels + placement.output.width * geometry_.output_channels) *
        bytes_of<Out>;
    const Index band = round_up(ceil_div(larger<Index>(96 << 10, packed_bytes_), row_bytes), patch_) * down_.stride;
    placement.for_each_image(slice.units, [&](Index image, Range rows) {
      for (Index top = rows.begin; top < rows.end; top += band) {
        for_each_part([&](const Part& part) {
          const Range own{top, smaller(rows.end, top + band)};
          Convolve<T, Out> job{
              .filter = {part.layout, packed + part.offset},
              .placement = place(part, placement),
              .input =
                  input.from_row(image * placement.input.height).from_channel(part.group * geometry_.group_inputs()),
              .output =
                  output.from_row(image * placement.output.height).from_channel(part.group * geometry_.group_outputs()),
              .rows = down_.cells(part.down, own),
              .columns = {0, part.layout->shape.columns},
              .scratch = slice.scratch};
          if (job.rows.empty() || job.placement.output.width <= 0) return;
          const bool adjacent = part.across.phases.size() == 1 || output.pixel_stride == geometry_.output_channels;
          if (folding_ != Folding::all && adjacent) return write_directly(backend, part, job, placement.output.width);
          write_through_buffer(backend, part, job, own, placement.output.width);
        });
      }
    });
  }

 private:
  /// One filter: a run of phases along each axis, for one group.
  struct Part {
    PhaseRun down;
    PhaseRun across;
    Index group;
    const FilterLayout* layout;
    Index offset;  ///< In the packed bytes.
  };

  template <std::invocable<const PhaseRun&, const PhaseRun&> Visit>
  constexpr void for_each_run(const Visit& visit) const {
    for (Index y = 0; y < down_.stride;) {
      const PhaseRun down = down_.run_from(y, folding_ == Folding::all ? Folding::all : Folding::none);
      for (Index x = 0; x < across_.stride;) {
        const PhaseRun across = across_.run_from(x, folding_);
        visit(down, across);
        x = across.phases.end;
      }
      y = down.phases.end;
    }
  }

  template <std::invocable<const Part&> Visit>
  constexpr void for_each_part(const Visit& visit) const {
    Index offset = 0;
    for_each_run([&](const PhaseRun& down, const PhaseRun& across) {
      const FilterLayout& layout = layouts_[find_layout(down, across)];
      for (Index group = 0; group < geometry_.groups; ++group, offset += layout.packed_bytes_of<T>())
        visit(Part{down, across, group, &layout, offset});
    });
  }

  constexpr Index columns_of(const PhaseRun& down, const PhaseRun& across) const {
    return down.phases.size() * across.phases.size() * geometry_.group_outputs();
  }

  constexpr bool may_fold() const { return geometry_.groups == 1 && geometry_.window.dilation == Extent2d{}; }

  constexpr FilterShape shape_of(const PhaseRun& down, const PhaseRun& across) const {
    return {.window = {.taps = {down.taps, across.taps}, .dilation = {down_.input_step(), across_.input_step()}},
            .channels = geometry_.group_inputs(),
            .columns = columns_of(down, across),
            .types = product_types<T>,
            .has_slopes = geometry_.has_slopes,
            .output = stored_type<T, Out>};
  }

  /// `for_cells` gives what the part's kernel needs.
  template <std::invocable<const Placement&> ForCells>
  constexpr Index part_scratch(const Part& part, const Placement& whole, const ForCells& for_cells) const {
    const Placement cells = place(part, whole);
    Index needed = 0;
    // `write_directly` leaves a last, incomplete cell to a call of its own.
    for (const Index width : {cells.output.width, cells.output.width - 1, Index{1}})
      needed = larger(needed, for_cells({cells.input, {cells.output.height, width}, cells.top, cells.left}));
    return needed + buffer_bytes(part, cells);
  }

  struct PhasePair {
    StridePhase y;
    StridePhase x;
  };

  constexpr PhasePair phases_of(const PhaseRun& down, const PhaseRun& across, Index column) const {
    const Index phase = column / geometry_.group_outputs();
    return {down_.phase(down.phases.begin + phase / across.phases.size(), down.crop),
            across_.phase(across.phases.begin + phase % across.phases.size(), across.crop)};
  }

  /// Whether a filter's window has taps that some of its columns lack. The last column then lacks all of those.
  constexpr bool lacks_taps(const PhaseRun& down, const PhaseRun& across) const {
    const auto [y, x] = phases_of(down, across, columns_of(down, across) - 1);
    return y.taps < down.taps || x.taps < across.taps;
  }

  /// `layout_count_` if there is none yet.
  constexpr Index find_layout(const PhaseRun& down, const PhaseRun& across) const {
    Index index = 0;
    while (index < layout_count_ && (layouts_[index].shape.window.taps != Extent2d{down.taps, across.taps} ||
                                     layouts_[index].shape.columns != columns_of(down, across)))
      ++index;
    return index;
  }

  /// Returns the estimated cost.
  constexpr double choose_layouts(const Target& target, Folding folding, Extent2d cells) {
    folding_ = folding;
    layout_count_ = 0;
    packed_bytes_ = 0;
    patch_ = 1;
    lacks_taps_ = false;
    double costs[most_layouts] = {};
    double total = 0;
    for_each_run([&](const PhaseRun& down, const PhaseRun& across) {
      const Index index = find_layout(down, across);
      if (index == layout_count_) {
        const FilterShape shape = shape_of(down, across);
        const Index filters = geometry_.window.stride.area() * geometry_.output_channels / shape.columns;
        layouts_[layout_count_++] =
            choose_layout(target, shape, cells, filters, /*may_use_patches=*/folding != Folding::all);
        patch_ = std::lcm(patch_, layouts_[index].patch);
        // Each filter stages the input again.
        costs[index] = estimated_cost(layouts_[index], cells, filters) +
                       static_cast<double>(cells.area() * shape.channels * 2) / static_cast<double>(target.lanes);
      }
      packed_bytes_ += geometry_.groups * layouts_[index].packed_bytes();
      lacks_taps_ = lacks_taps_ || (!AnyQuantized<T> && lacks_taps(down, across));
      total += costs[index];
    });
    return total;
  }

  /// The part's filter on the input. Its output pixels are cells, from the first that shows in the output.
  constexpr Placement place(const Part& part, const Placement& whole) const {
    const Range columns = across_.cells(part.across, {0, whole.output.width});
    return {whole.input,
            {down_.cells(part.down, {0, whole.output.height}).end, columns.size()},
            -part.down.first_input,
            -part.across.first_input - columns.begin};
  }

  constexpr Index buffer_rows(const Part& part, const Placement& cells) const {
    return clamped<Index>(
        (16 << 10) / larger<Index>(1, cells.output.width * part.layout->shape.columns * bytes_of<Out>), 1,
        larger<Index>(1, cells.output.height));
  }

  constexpr Index buffer_bytes(const Part& part, const Placement& cells) const {
    if (folding_ != Folding::all && part.across.phases.size() == 1) return 0;
    return round_up(buffer_rows(part, cells) * cells.output.width * part.layout->shape.columns * bytes_of<Out>,
                    buffer_alignment);
  }

  template <Backend B>
  void convolve(const B& backend, [[maybe_unused]] const Part& part, const Convolve<T, Out>& job) const {
    backend.run(job);
    if constexpr (!AnyQuantized<T>) {
      if (job.filter.header().has_non_finite_weights || (lacks_taps_ && lacks_taps(part.down, part.across)))
        redo_nans(part, job);
    }
  }

  /// Takes back the NaNs that come of the zeros which stand for missing taps and inputs. With finite weights, a cell
  /// that has any such has one in its last column.
  void redo_nans(const Part& part, const Convolve<float>& job) const {
    const bool searches_all = job.filter.header().has_non_finite_weights;
    const Index width = job.placement.output.width;
    const Index stride = job.output.pixel_stride;
    for (Index y = job.rows.begin; y < job.rows.end; ++y) {
      // The sum of the last columns is NaN if any is.
      const float* last_columns = job.output.at(y) + job.columns.end - 1;
      float sums[2] = {last_columns[(width - 1) * stride], 0};
      for (Index x = 0; x + 1 < width; x += 2) {
        sums[0] += last_columns[x * stride];
        sums[1] += last_columns[(x + 1) * stride];
      }
      if (searches_all || std::isnan(sums[0] + sums[1])) redo_row(part, job, y);
    }
  }

  [[gnu::noinline]] void redo_row(const Part& part, const Convolve<float>& job, Index y) const {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = 0; column < job.columns.end; ++column) {
        if (!std::isnan(job.output.at(y, x)[column])) continue;
        const PhasePair own = phases_of(part.down, part.across, column);
        scalar::redo_output(job, y, x, column, part.down.taps_of(own.y), part.across.taps_of(own.x));
      }
    }
  }

  /// The filter's columns are adjacent pixels of one output row.
  template <Backend B>
  void write_directly(const B& backend, const Part& part, Convolve<T, Out> job, Index output_width) const {
    const ImageRows<Out> output = job.output;
    const Range phases = part.across.phases;
    job.output = {output.at(job.rows.begin * down_.stride + part.down.phases.begin, phases.begin),
                  output.row_stride * down_.stride, output.pixel_stride * across_.stride, job.rows.begin};
    const Index last = job.placement.output.width - 1;
    const Index last_phases = output_width - last * across_.stride - phases.begin;
    if (last_phases >= phases.size()) return convolve(backend, part, job);
    job.placement.output.width = last;
    if (last > 0) convolve(backend, part, job);
    job.placement.output.width = 1;
    job.placement.left -= last;
    job.output.data += last * job.output.pixel_stride;
    job.columns.end = last_phases * geometry_.group_outputs();
    convolve(backend, part, job);
  }

  /// Computes whole cells into scratch, then copies their pixels to their places among `rows`.
  template <Backend B>
  void write_through_buffer(const B& backend, const Part& part, Convolve<T, Out> job, Range rows,
                            Index output_width) const {
    const ImageRows<Out> output = job.output;
    const Range cells = job.rows;
    const Index band = buffer_rows(part, job.placement);
    job.output = {as<Out>(job.scratch), job.placement.output.width * job.columns.end, job.columns.end};
    job.scratch += buffer_bytes(part, job.placement);
    for (Index top = cells.begin; top < cells.end; top += band) {
      job.rows = {top, smaller(cells.end, top + band)};
      job.output.first_row = top;
      convolve(backend, part, job);
      for (Index cell = top; cell < job.rows.end; ++cell) {
        for (Index phase = 0; phase < part.down.phases.size(); ++phase) {
          const Index y = cell * down_.stride + part.down.phases.begin + phase - part.down.crop;
          const Out* from = job.output.at(cell) + phase * part.across.phases.size() * geometry_.output_channels;
          if (y >= rows.begin && y < rows.end)
            spread_row(part.across, from, job.columns.end, output.at(y), output.pixel_stride, output_width);
        }
      }
    }
  }

  /// Copies one row of phases from each cell to its pixels in `row`.
  void spread_row(const PhaseRun& run, const Out* cells, Index cell_stride, Out* row, Index pixel_stride,
                  Index width) const {
    const Index channels = geometry_.output_channels;
    const Range all = across_.cells(run, {0, width});
    const auto copy = [&](Range phases, Range some) {
      if (some.empty()) return;
      const Pixels<const Out> from{
          cells + (some.begin - all.begin) * cell_stride + (phases.begin - run.phases.begin) * channels, cell_stride};
      const Pixels<Out> to{row + (some.begin * across_.stride + phases.begin - run.crop) * pixel_stride,
                           across_.stride * pixel_stride};
      copy_pixels(as_bytes(from), as_bytes(to), {0, some.size()}, phases.size() * channels * bytes_of<Out>);
    };
    const auto showing = [&](Index phase) {
      return across_.cells({.phases = {phase, phase + 1}, .crop = run.crop}, {0, width});
    };
    // Where pixels touch, the cells that are not cropped go in one piece each.
    const Range whole = pixel_stride == channels ? intersection(showing(run.phases.begin), showing(run.phases.end - 1))
                                                 : Range{all.end, all.end};
    copy(run.phases, whole);
    for (Index phase = run.phases.begin; phase < run.phases.end && whole != all; ++phase) {
      copy({phase, phase + 1}, intersection(showing(phase), {all.begin, whole.begin}));
      copy({phase, phase + 1}, intersection(showing(phase), {whole.end, all.end}));
    }
  }

  /// An axis has at most three kinds of run.
  static constexpr Index most_layouts = 9;

  FilterGeometry geometry_;
  TransposedAxis down_;
  TransposedAxis across_;
  Folding folding_ = Folding::none;
  bool lacks_taps_ = false;  ///< Float only: in any of its filters.
  FilterLayout layouts_[most_layouts] = {};
  Index layout_count_ = 0;
  Index packed_bytes_ = 0;
  Index patch_ = 1;  ///< Rows of cells that are best computed together.
};

/// What `padding` crops from a transposed convolution's full output. `same` makes the output `stride` times the input.
constexpr Padding resolved_crop(const Padding& padding, const SlidingWindow& window) {
  if (!padding.same) return padding;
  const Extent2d total{window.span().height - window.stride.height, window.span().width - window.stride.width};
  const Index top = larger<Index>(0, total.height / 2);
  const Index left = larger<Index>(0, total.width / 2);
  return {top, left, total.height - top, total.width - left};
}

constexpr Result<BatchPlacement> place_deconvolution(const Shape& input, const FilterGeometry& geometry,
                                                     const WindowOptions& options) {
  const SlidingWindow& window = geometry.window;
  if (const Result<> checked = check_window(input, window, options.padding); !checked) return checked.error();
  if (input[3] != geometry.input_channels) return wrong_shape("the input's channels do not match the weights");
  const Padding crop = resolved_crop(options.padding, window);
  const Extent2d output{
      (input[1] - 1) * window.stride.height + window.span().height + options.adjustment.height - crop.top - crop.bottom,
      (input[2] - 1) * window.stride.width + window.span().width + options.adjustment.width - crop.left - crop.right};
  if (output.height < 1 || output.width < 1) return wrong_shape("the padding crops the whole output away");
  return BatchPlacement{{{input[1], input[2]}, output, crop.top, crop.left}, input[0]};
}

template <Numeric T, FilterSpec Spec>
struct DeconvolutionRule {
  static constexpr WindowOptions options = Spec.options;
  static constexpr Result<FilterGeometry> rule() { return filter_geometry(Spec.weights(), options); }
  static constexpr FilterGeometry geometry = static_geometry<Spec, rule>();
  static constexpr Padding crop = resolved_crop(options.padding, geometry.window);

  static constexpr DeconvolutionPlan<T> plan_for(const Target& target) {
    return {
        target, geometry, {crop.top, crop.left}, options.tuned_for.area() == 0 ? typical_output : options.tuned_for};
  }

  static constexpr Result<BatchPlacement> place(const Shape& input) {
    return place_deconvolution(input, geometry, options);
  }
};

}  // namespace detail::inline lapwing_3231ddd7_ISA

/// `Deconv2d up{backend, stride<2>, weights, bias, [requantization,] relu}`, with weights of shape
/// [output channels][height][width][input channels / groups]. Along each axis the output has
/// `(input - 1) * stride + (taps - 1) * dilation + 1 + adjustment - padding` pixels.
template <Numeric T, Backend B, detail::FilterSpec Spec>
struct Deconv2d : detail::FilterLayer<Deconv2d<T, B, Spec>, T, B, Spec, detail::DeconvolutionRule<T, Spec>> {
  using Deconv2d::FilterLayer::FilterLayer;
};

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
Deconv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> Deconv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/deconvolution.hpp ====
// Uses: lapwing/ops/deconv2d.hpp lapwing/ops/filter_plan.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_deconvolution_hpp
#define lapwing_3231ddd7_lapwing_ops_deconvolution_hpp
namespace lapwing_3231ddd7 {
// Transposed convolution as an operator.

namespace lapwing::detail {

/// The layout of a transposed convolution's weights, with what it was chosen from.
template <Multiplicand T, ProductOutput<T> Out = T>
struct PreparedDeconvolution : DeconvolutionPlan<T, Out> {
  using Input = T;
  using Output = Out;

  constexpr PreparedDeconvolution(const Target& target, const FilterGeometry& geometry, Extent2d crop,
                                  Extent2d expected_input)
      : DeconvolutionPlan<T, Out>(target, geometry, crop, expected_input), tuned_for(expected_input) {}

  void fields(FieldVisitor auto& visit) const {
    visit(this->target(), this->geometry(), this->crop(), TunedFor{tuned_for});
  }
  static constexpr bool is_depthwise() { return false; }
  static constexpr cortex_m::Needs needs(const FilterWeights<T>& values) { return needs_of<Out>(values); }

  Extent2d tuned_for;
};

namespace ops {

/// Its types are those of `Convolution`. On int8, an int32 output holds the plain sums.
struct Deconvolution {
  /// Optional. With it, the node is the transpose of the convolution, with these options, of a tensor of that shape.
  static constexpr Index output_shape_input = 3;
  /// Each phase is a filter of its own.
  static constexpr Index most_phases = 1 << 16;

  using Types = TypeList<SumsOf<qi8>, float, qi8, qu8, qi16>;
  static constexpr Traits traits{.name = "deconv2d",
                                 .arity = {2, 4},
                                 .lists = input_set(output_shape_input),
                                 .packed = filter_weights,
                                 .multiplies = true,
                                 .is_filter = true};

  WindowOptions options = {};
  Clamp clamp = {};
  Scaling stated_scaling = Scaling::fixed_point;  ///< As for `Convolution`.

  static constexpr ElementType output_type(const Specs& node) {
    return SumsOf<qi8>::fits(node) ? ElementType::int32 : node.in().type;
  }

  constexpr Result<FilterGeometry> geometry(const Specs& node) const {
    return filter_geometry(node.in(weights_input).shape, options);
  }

  constexpr Result<BatchPlacement> place(const Specs& node, const FilterGeometry& filter) const {
    Result<BatchPlacement> placement = place_deconvolution(node.in().shape, filter, options);
    if (!placement || !node.has(output_shape_input)) return placement;
    const IntegerList wanted = node.integers(output_shape_input);
    if (wanted.size() != 4 || wanted[1] < 1 || wanted[2] < 1 || wanted[3] != filter.output_channels)
      return wrong_shape("the output shape is not that of an image with the weights' output channels");
    placement->output = {wanted[1], wanted[2]};
    const Padding crop = resolved(options.padding, filter.window, placement->output);
    placement->top = crop.top;
    placement->left = crop.left;
    return placement;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<FilterGeometry> filter = geometry(node);
    if (!filter) return filter.error();
    if (const Result<> checked = check_window_size(filter->window, options.padding); !checked) return checked.error();
    if (options.stride.area() > most_phases)
      return Error{ErrorKind::limit, "the strides' product exceeds the limit of 65536"};
    const Result<BatchPlacement> placement = place(node, *filter);
    if (!placement) return placement.error();
    return placement->output_shape(filter->output_channels);
  }

  static constexpr Result<> check(const Specs& node) { return check_product(node, 0); }

  template <ProductCase Case>
  constexpr PreparedDeconvolution<InputOf<Case>, OutputOf<Case>> prepare(const Specs& node) const {
    const FilterGeometry filter = *geometry(node);
    const BatchPlacement placement = *place(node, filter);
    return {node.target, filter, {placement.top, placement.left}, tuning_for(node, placement.input)};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  FilterWeights<T> weights(const Specs& node, const PreparedDeconvolution<T, Out>& /*filter*/) const {
    return filter_weights_of<T>(node, clamp, stated_scaling);
  }

  /// The crop decides the phases, and can depend on a stated output shape.
  template <Multiplicand T, ProductOutput<T> Out>
  constexpr bool suits(const Specs& node, const PreparedDeconvolution<T, Out>& filter) const {
    if (*geometry(node) != filter.geometry()) return false;
    const BatchPlacement placement = *place(node, filter.geometry());
    return filter.crop() == Extent2d{placement.top, placement.left};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr SlidingFilterPlan<PreparedDeconvolution<T, Out>> bind(const Specs& node,
                                                                  const PreparedDeconvolution<T, Out>& filter) const {
    return {{.filter = &filter, .packed = node.packed, .placement = *place(node, filter.geometry())}};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/determinant.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_determinant_hpp
#define lapwing_3231ddd7_lapwing_ops_determinant_hpp
namespace lapwing_3231ddd7 {
// The determinants of a batch of square matrices.

namespace lapwing::detail::ops {

/// The last two axes are the matrices. Any real type is computed in doubles.
struct Determinant {
  static constexpr Traits traits{.name = "determinant"};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& input = node.in().shape;
    if (input.rank() < 2 || input[input.rank() - 2] != input.channels()) return wrong_shape("it needs square matrices");
    Shape batch;
    for (Index axis = 0; axis + 2 < input.rank(); ++axis) batch.push_back(input[axis]);
    return batch;
  }

  static constexpr Result<> check(const Specs& node) {
    if (!is_real(node.in().type)) return wrong_operand("it takes real numbers");
    return {};
  }

  struct Plan {
    ElementType type;
    Index matrices;
    Index size;

    void fields(FieldVisitor auto& visit) const { visit(type, matrices, size); }

    constexpr Work work() const {
      return {.load = {.units = matrices,
                       .cost = cost_of(std::int64_t{matrices} * size * size * size),
                       .scratch_bytes = round_up(size * size * bytes_of<double>, buffer_alignment)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index item = slice.units.begin; item < slice.units.end; ++item) {
        load_wide({type, tensors.input(), item * size * size}, size * size, as<double>(slice.scratch));
        const double result = eliminate(as<double>(slice.scratch));
        store_wide(&result, 1, type, tensors.output(), item);
      }
    }

    /// With partial pivoting. Returns the determinant, and destroys the matrix.
    double eliminate(double* matrix) const {
      const double* const end = matrix + size * size;
      double product = 1;
      for (Index step = 0; step < size && product != 0; ++step) {
        double* const pivot = matrix + step * size;
        double* best = pivot;
        for (double* row = pivot; row < end; row += size) {
          if (std::fabs(row[step]) > std::fabs(best[step])) best = row;
        }
        for (Index column = 0; best != pivot && column < size; ++column) std::swap(pivot[column], best[column]);
        product *= best == pivot ? pivot[step] : -pivot[step];
        for (double* row = pivot + size; row < end && product != 0; row += size) {
          const double factor = row[step] / pivot[step];
          for (Index column = step; column < size; ++column) row[column] -= factor * pivot[column];
        }
      }
      return product;
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in().type, node.out().shape.count(), node.in().shape.channels()};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/extend.hpp ====
// Uses: lapwing/ops/indices.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_extend_hpp
#define lapwing_3231ddd7_lapwing_ops_extend_hpp
namespace lapwing_3231ddd7 {
// Writes new keys or values after those of a past, which may be filled to another length for each item.

namespace lapwing::detail::ops {

/// The past and the fresh rows are [batch][head][place][feature], and there is one start for each item. The output has
/// the past's rows up to the start, then the fresh ones, then zeros.
struct Extend {
  enum Input : Index { past, fresh, starts };
  static constexpr Traits traits{.name = "extend", .arity = {3, 3}};

  bool grows = true;  ///< The output is longer than the past by the fresh rows. Otherwise it is as long.

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& old = node.in(past).shape;
    const Shape& added = node.in(fresh).shape;
    if (old.rank() != 4 || added.rank() != 4 || old.with(2, 0) != added.with(2, 0))
      return wrong_shape("the past and the new rows need 4 axes, and the same batch, heads and features");
    if (node.in(starts).shape.count() != old[0]) return wrong_shape("there must be one start for each item");
    if (!grows && added[2] > old[2]) return wrong_shape("the new rows do not fit in the past");
    return grows ? old.with(2, old[2] + added[2]) : old;
  }

  static constexpr Result<> check(const Specs& node) {
    if (!is_real(node.in(past).type) || node.in(fresh).type != node.in(past).type)
      return wrong_operand("the past and the new rows must have one real type");
    return check_index_type(node.in(starts));
  }

  /// The units are the heads of all items.
  struct Plan {
    Shape output;
    Index past_rows;
    Index fresh_rows;
    Index row_bytes;
    ElementType start_type;

    void fields(FieldVisitor auto& visit) const { visit(output, past_rows, fresh_rows, row_bytes, start_type); }
    constexpr Work work() const { return {.load = {.units = output[0] * output[1], .cost = output.count()}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    Violation check(const Tensors& tensors) const {
      for (Index item = 0; item < output[0]; ++item) {
        const std::int64_t start = Indices{tensors.input(starts), start_type}.stored(item);
        if (start < 0 || start > output[2] - fresh_rows)
          return {.rule = "the new rows must start within the past, and fit in the present", .value = start};
      }
      return {};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Index head_bytes = output[2] * row_bytes;
      const Index added = fresh_rows * row_bytes;
      for (Index head = slice.units.begin; head < slice.units.end; ++head) {
        const std::int64_t start = Indices{tensors.input(starts), start_type}.stored(head / output[1]);
        const Index kept = static_cast<Index>(clamped<std::int64_t>(start, 0, output[2] - fresh_rows)) * row_bytes;
        std::byte* to = tensors.output() + head * head_bytes;
        if (kept > 0) std::memcpy(to, tensors.input(past) + head * past_rows * row_bytes, to_size(kept));
        if (added > 0) std::memcpy(to + kept, tensors.input(fresh) + head * added, to_size(added));
        std::memset(to + kept + added, 0, to_size(head_bytes - kept - added));
      }
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {.output = node.out().shape,
            .past_rows = node.in(past).shape[2],
            .fresh_rows = node.in(fresh).shape[2],
            .row_bytes = node.out().pixel_bytes(),
            .start_type = node.in(starts).type};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/find_keys.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_find_keys_hpp
#define lapwing_3231ddd7_lapwing_ops_find_keys_hpp
namespace lapwing_3231ddd7 {
// Looks elements up in a sorted list of keys.

namespace lapwing::detail {

/// An element of any type of whole bytes as a key: a string's characters, or else its own bytes.
inline std::string_view key_at(ElementType type, const std::byte* elements, Index index) {
  if (type == ElementType::string) return as<std::string_view>(elements)[index];
  return {as<char>(elements) + index * element_bytes(type), to_size(element_bytes(type))};
}

namespace ops {

/// For each query, the int32 place of the first key that equals it, or -1. The keys ascend as `key_at` gives them.
struct FindKeys {
  enum Input : Index { queries, keys };
  static constexpr Traits traits{.name = "find_keys", .arity = {2, 2}};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int32; }
  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, node.in().type); }

  struct Plan {
    ElementType type;
    Index query_count;
    Index key_count;

    void fields(FieldVisitor auto& visit) const { visit(type, query_count, key_count); }
    constexpr Work work() const {
      return {.load = {.units = query_count, .cost = cost_of(std::int64_t{400} * query_count)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index index = slice.units.begin; index < slice.units.end; ++index) {
        const Index place = place_of(key_at(type, tensors.input(queries), index), tensors.input(keys));
        tensors.output<std::int32_t>()[index] = static_cast<std::int32_t>(place);
      }
    }

    Index place_of(std::string_view query, const std::byte* sorted) const {
      Range open{0, key_count};
      while (!open.empty()) {
        const Index middle = open.begin + open.size() / 2;
        if (key_at(type, sorted, middle) < query) {
          open.begin = middle + 1;
        } else {
          open.end = middle;
        }
      }
      return open.begin < key_count && key_at(type, sorted, open.begin) == query ? open.begin : -1;
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in().type, node.in(queries).shape.count(), node.in(keys).shape.count()};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/fourier.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_fourier_hpp
#define lapwing_3231ddd7_lapwing_ops_fourier_hpp
namespace lapwing_3231ddd7 {
// The Fourier transform. A complex number is a last axis of two floats.

namespace lapwing::detail {

/// For each place of a row: its bits in reverse, and its root of unity.
struct FourierTable {
  struct Place {
    std::int32_t reversed;
    float cosine;
    float sine;
  };

  /// The table is made from nothing but its length.
  struct Source {
    void fields(FieldVisitor auto& /*visit*/) const {}
  };

  Index length;

  void fields(FieldVisitor auto& visit) const { visit(length); }
  constexpr Index packed_bytes() const { return length * bytes_of<Place>; }

  void pack(Source /*source*/, std::byte* packed) const {
    constexpr double whole_turn = 6.283185307179586;
    for (Index i = 0, reversed = 0; i < length; ++i) {
      const double angle = -whole_turn * static_cast<double>(i) / static_cast<double>(length);
      as<Place>(packed)[i] = {static_cast<std::int32_t>(reversed), static_cast<float>(std::cos(angle)),
                              static_cast<float>(std::sin(angle))};
      for (Index bit = length / 2; bit > 0 && ((reversed ^= bit) & bit) == 0;) bit /= 2;
    }
  }
};

/// Radix 2, on several rows at a time so that each butterfly is a loop that compilers vectorise.
class FourierPlan {
 public:
  /// The length is a power of two. Real rows go two to a lane, as the parts of one complex row.
  constexpr FourierPlan(Index rows, Index length, bool is_real, const void* table)
      : rows_(rows), length_(length), is_real_(is_real), table_(table) {}

  void fields(FieldVisitor auto& visit) const {
    visit(rows_, length_, is_real_, Stored{table_, FourierTable{length_}.packed_bytes()});
  }

  constexpr Work work() const {
    return {.load = {.units = ceil_div(rows_, band()),
                     .cost = 100 * rows_ * length_,
                     .scratch_bytes = length_ * bytes_of<Point>}};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    Point* points = as<Point>(slice.scratch);
    for (Index first = slice.units.begin * band(); first < slice.units.end * band(); first += band()) {
      const Index count = smaller(band(), rows_ - first);
      load(tensors.input<float>() + first * length_ * (is_real_ ? 1 : 2), count, points);
      transform(points);
      store(points, count, tensors.output<float>() + first * bins() * 2);
    }
  }

 private:
  using Place = FourierTable::Place;
  static constexpr Index lanes = 8;

  struct Point {
    float parts[2][lanes];
  };

  constexpr Index bins() const { return is_real_ ? length_ / 2 + 1 : length_; }
  constexpr Index band() const { return is_real_ ? 2 * lanes : lanes; }
  std::span<const Place> places() const { return {as<Place>(table_), to_size(length_)}; }

  void load(const float* input, Index rows, Point* points) const {
    if (rows < band()) std::fill_n(points, length_, Point{});
    for (Index row = 0; row < rows; ++row) {
      for (const Place& place : places()) {
        points[place.reversed].parts[row / lanes][row % lanes] = *input++;
        if (!is_real_) points[place.reversed].parts[1][row] = *input++;
      }
    }
  }

  void transform(Point* points) const {
    for (Index half = 1, stride = length_ / 2; half < length_; half *= 2, stride /= 2) {
      for (Index start = 0; start < length_; start += 2 * half) {
        for (Index i = 0; i < half; ++i)
          butterfly(points[start + i], points[start + half + i], places()[to_size(i * stride)]);
      }
    }
  }

  static void butterfly(Point& __restrict even, Point& __restrict odd, Place turn) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const float real = odd.parts[0][lane] * turn.cosine - odd.parts[1][lane] * turn.sine;
      const float imaginary = odd.parts[0][lane] * turn.sine + odd.parts[1][lane] * turn.cosine;
      odd.parts[0][lane] = even.parts[0][lane] - real;
      odd.parts[1][lane] = even.parts[1][lane] - imaginary;
      even.parts[0][lane] += real;
      even.parts[1][lane] += imaginary;
    }
  }

  void store(const Point* points, Index rows, float* output) const {
    for (Index row = 0; row < rows; ++row) {
      const Index lane = row % lanes;
      const Index part = row / lanes;
      const float sign = part == 0 ? 0.5F : -0.5F;
      for (Index bin = 0; bin < bins(); ++bin) {
        const auto& own = points[bin].parts;
        const auto& mirror = points[(length_ - bin) & (length_ - 1)].parts;
        *output++ = is_real_ ? (own[part][lane] + mirror[part][lane]) * 0.5F : own[0][lane];
        *output++ = is_real_ ? (own[1 - part][lane] - mirror[1 - part][lane]) * sign : own[1][lane];
      }
    }
  }

  Index rows_;
  Index length_;
  bool is_real_;
  const void* table_;
};

namespace ops {

/// From [..., length] reals to [..., length / 2 + 1, 2], or from [..., length, 2] to the same shape.
struct Fourier {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "fourier"};

  bool is_real = true;

  constexpr Index length_of(const Shape& input) const { return input[input.rank() - (is_real ? 1 : 2)]; }

  constexpr Result<Shape> infer(const Specs& node) const {
    Shape shape = node.in().shape;
    const bool fits = is_real ? shape.rank() > 0 && shape.rank() < max_rank : shape.rank() > 1 && shape.channels() == 2;
    if (!fits) return wrong_shape("it cannot transform a tensor of this shape");
    if (!std::has_single_bit(to_size(length_of(shape)))) return unsupported_operand("the length is no power of two");
    if (!is_real) return shape;
    shape[shape.rank() - 1] = shape.channels() / 2 + 1;
    shape.push_back(2);
    return shape;
  }

  constexpr FourierTable prepare(const Specs& node) const { return {length_of(node.in().shape)}; }
  static constexpr FourierTable::Source weights(const Specs& /*node*/, const FourierTable& /*table*/) { return {}; }
  constexpr bool suits(const Specs& node, const FourierTable& table) const {
    return table.length == length_of(node.in().shape);
  }

  constexpr FourierPlan bind(const Specs& node, const FourierTable& table) const {
    return {node.in().shape.count() / table.length / (is_real ? 1 : 2), table.length, is_real, node.packed};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/gather.hpp ====
// Uses: lapwing/ops/indices.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_gather_hpp
#define lapwing_3231ddd7_lapwing_ops_gather_hpp
namespace lapwing_3231ddd7 {
// Reads at places that another tensor lists, as an embedding does.

namespace lapwing::detail::ops {

/// Replaces one axis of the first input by the axes of the second. The first `batch_axes` axes are common to both.
struct Gather {
  static constexpr Traits traits{.name = "gather",
                                 .arity = {2, 2},
                                 .unaligned = input_set(0),
                                 .moves = input_set(0),
                                 .takes_any_order = true,
                                 .picks = true};

  Index axis = 0;  ///< Not negative.
  Index batch_axes = 0;

  constexpr void adjust(Traits& own) const { own.takes_any_order = batch_axes == 0; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Shape& listed = node.in(1).shape;
    bool fits = is_below(axis, input.rank()) && is_below(batch_axes, smaller(axis, listed.rank()) + 1);
    for (Index own = 0; fits && own < batch_axes; ++own) fits = input[own] == listed[own];
    if (!fits) return wrong_shape("the indices and the batch axes do not fit the input's axis");
    if (input.rank() - 1 + listed.rank() - batch_axes > max_rank)
      return Error{ErrorKind::limit, "the rank exceeds the limit of 8"};
    Shape output;
    for (Index own = 0; own < axis; ++own) output.push_back(input[own]);
    for (Index own = batch_axes; own < listed.rank(); ++own) output.push_back(listed[own]);
    for (Index own = axis + 1; own < input.rank(); ++own) output.push_back(input[own]);
    if (input[axis] == 0 && output.count() > 0) return wrong_shape("no index lies within an empty axis");
    return output;
  }

  static constexpr Result<> check(const Specs& node) { return check_index_type(node.in(1)); }

  /// The input is [batch][line][extent][block] and the output [batch][line][count][block]. The units are its blocks.
  struct Plan {
    Index batch;
    Index lines;
    Index extent;
    Index count;
    Index block_bytes;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const { visit(batch, lines, extent, count, block_bytes, index_type); }

    constexpr Work work() const {
      const Index blocks = batch * lines * count;
      return {.load = {.units = blocks, .cost = blocks * (block_bytes + 8)}};
    }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(1), index_type}.check(extent, 0, batch * count);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Indices indices{tensors.input(1), index_type};
      for (Index unit = slice.units.begin; unit < slice.units.end;) {
        const Index line = unit / count;
        const Index to_index = (line / lines - line) * count;
        const std::byte* input = tensors.input() + line * extent * block_bytes;
        std::byte* output = tensors.output();
        for (const Index end = smaller(slice.units.end, (line + 1) * count); unit < end;) {
          const Index from = indices.place(to_index + unit, extent);
          // Neighbours go in one copy.
          Index length = 1;
          while (unit + length < end && indices.place(to_index + unit + length, extent) == from + length) ++length;
          std::memcpy(output + unit * block_bytes, input + from * block_bytes, to_size(length * block_bytes));
          unit += length;
        }
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Shape& listed = node.in(1).shape;
    return {.batch = input.count({0, batch_axes}),
            .lines = input.count({batch_axes, axis}),
            .extent = input[axis],
            .count = listed.count({batch_axes, listed.rank()}),
            .block_bytes = input.count({axis + 1, input.rank()}) * element_bytes(node.in().type),
            .index_type = node.in(1).type};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/recurrent_layer.hpp ====
// Uses: lapwing/core/word.hpp lapwing/ops/operator_layer.hpp lapwing/ops/recurrence.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_recurrent_layer_hpp
#define lapwing_3231ddd7_lapwing_ops_recurrent_layer_hpp
namespace lapwing_3231ddd7 {
// What the typed recurrent layers share. Each follows one sequence, and owns its packed weights, its state and its
// scratch memory, so a call allocates nothing.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// Weights that have been packed. Only their shape and each gate's scale are still needed.
template <Numeric T, Index Gates, Index Units, Index Columns>
struct HeldGates {
  template <StaticTensor W>
  explicit HeldGates(const W& weights) {
    static_assert(std::same_as<ValueOf<W>, T> && W::shape() == Shape{Gates * Units, Columns},
                  "both weights need one type, and a row for each unit of each gate");
    const Quantization levels = weights.quantization();
    expect(weights.view().is_dense() && levels.zero_point == 0, "the weights must be dense, with a zero point of 0");
    expect(levels.channel_scales.empty() || levels.channel_scales.size() == Gates * Units,
           "the weights need one scale, or one for each row");
    for (Index row = 0; row < Gates * Units; ++row) {
      if (row % Units == 0) scales[row / Units] = levels.scale_of(row);
      expect(levels.scale_of(row) == scales[row / Units], "all rows of a gate need the same scale");
    }
  }

  static constexpr Spec static_spec() { return {.type = element_type_of<T>, .shape = {Gates * Units, Columns}}; }

  Spec spec() const {
    Spec own = static_spec();
    own.has_scale = Quantized<T>;
    if constexpr (Quantized<T>) own.quantization.channel_scales = scales;
    return own;
  }

  static DirectOperand operand() { return {}; }

  float scales[Gates] = {};
};

/// An input that a run does not read.
struct HeldAbsent {
  static constexpr Spec static_spec() { return {.is_present = false}; }
  static constexpr Spec spec() { return static_spec(); }
  static DirectOperand operand() { return {}; }
};

/// The sizes of a recurrent layer, which its type carries.
struct RecurrentSizes {
  Index inputs = 1;
  Index units = 1;
  bool is_inline = false;  ///< Its memory lies inside it, not on the heap.
};

template <StaticTensor W, StaticTensor R>
constexpr RecurrentSizes recurrent_sizes(const WindowOptions& options = {}) {
  return {W::shape().channels(), R::shape().channels(), options.inline_weights};
}

template <class Derived, OperatorType Op, RecurrentCell Cell, Backend B, RecurrentSizes Sizes, class... States>
using RecurrentBase =
    OperatorLayer<Derived, Op, B, HeldGates<typename Cell::Value, Op::gate_count, Sizes.units, Sizes.units>,
                  HeldGates<typename Cell::Value, Op::gate_count, Sizes.units, Sizes.inputs>, HeldAbsent, HeldAbsent,
                  HeldState<States>...>;

template <class Derived, OperatorType Op, RecurrentCell Cell, Backend B, RecurrentSizes Sizes, StaticTensor... States>
class RecurrentLayer : public RecurrentBase<Derived, Op, Cell, B, Sizes, States...> {
  using Base = RecurrentBase<Derived, Op, Cell, B, Sizes, States...>;
  using T = typename Cell::Value;
  static constexpr Index units = Sizes.units;
  static constexpr Index width = Op::gate_count * units;

 public:
  static constexpr Op fixed() { return {.options = {.keeps_state = true}}; }

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return hidden().quantization();
  }

  /// The output of the last step, from which the next goes on. It can be set.
  auto& hidden() const { return std::get<4>(this->held()).tensor; }

  Result<> apply(const InputView<T>& x, const OutputView<T>& y, Scratch /*scratch*/) const {
    const Index packed = products_.packed_bytes();
    return Base::apply(x, y, {memory_.data() + packed, to_size(memory_.size() - packed)});
  }

  constexpr Result<> check(const InputView<T>& x) const { return check_input(x, input_levels_); }

  template <class Case>
  constexpr const RecurrentProducts<T>& prepared(const Specs& /*node*/) const {
    return products_;
  }

  const std::byte* packed_data() const { return memory_.data(); }

 protected:
  /// A bias may be null. So many last gates have a product of their own.
  template <StaticTensor W, StaticTensor R>
  RecurrentLayer(const HeldBackend<B>& backend, const Op& op, const W& input_weights, const R& hidden_weights,
                 const Accumulator<T>* input_bias, const Accumulator<T>* hidden_bias, Index late_gates,
                 const Quantization& input_levels, const States&... states)
      : Base(backend, op, HeldGates<T, Op::gate_count, units, units>{hidden_weights},
             HeldGates<T, Op::gate_count, units, Sizes.inputs>{input_weights}, {}, {}, HeldState<States>{states}...),
        input_levels_(input_levels),
        products_(products_for((*backend).target(), late_gates)),
        memory_(bytes_for(products_)) {
    products_.pack({.input = input_weights.data(),
                    .hidden = hidden_weights.data(),
                    .input_bias = input_bias,
                    .hidden_bias = hidden_bias,
                    .inputs = Sizes.inputs,
                    .units = units,
                    .width = width,
                    .input_zero_point = input_levels.zero_point,
                    .hidden_zero_point = hidden().quantization().zero_point},
                   memory_.data());
  }

  template <StaticTensor Bias>
  static const Accumulator<T>* elements_of(const Bias& bias) {
    static_assert(std::same_as<ValueOf<Bias>, Accumulator<T>> && Bias::shape() == Shape{width},
                  "a bias needs an element for each row of the weights: a float, or an int32 for quantised ones");
    return bias.data();
  }

 private:
  static constexpr RecurrentProducts<T> products_for(const Target& target, Index late_gates) {
    return {target, Sizes.inputs, units, width, late_gates * units, {{1, 1}}};
  }

  /// The packed weights, then the scratch.
  static constexpr Index bytes_for(const RecurrentProducts<T>& products) {
    return products.packed_bytes() + RecurrentPlan<Cell>{&products, nullptr, 1, 1, {}, {}}.work().load.scratch_bytes;
  }

  static constexpr auto make_storage() {
    if constexpr (Sizes.is_inline) {
      static_assert(StaticBackend<B>, "inline weights need a backend whose kernels are known at compile time");
      constexpr Index late_gates = Cell::cell_bytes == 0 ? 1 : 0;
      return Type<InlineStorage<larger(bytes_for(products_for(B::target(), 0)),
                                       bytes_for(products_for(B::target(), late_gates)))>>{};
    } else {
      return Type<HeapStorage>{};
    }
  }

  Quantization input_levels_;
  RecurrentProducts<T> products_;
  mutable typename decltype(make_storage())::type memory_;
};

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/gru.hpp ====
// Uses: lapwing/ops/recurrent_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_gru_hpp
#define lapwing_3231ddd7_lapwing_ops_gru_hpp
namespace lapwing_3231ddd7 {
// The gated recurrent unit, on floats.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

struct GruCell {
  using Value = float;
  static constexpr Index cell_bytes = 0;

  GruGates gates;
  bool resets_after;

  void fields(FieldVisitor auto& visit) const { visit(gates, resets_after); }

  /// Writes the hidden state times the reset gate.
  void reset(const Backend auto& backend, const CellStep<float>& step, float* result) const {
    const Index first = gates.reset * step.units;
    for (Index unit = 0; unit < step.units; ++unit)
      result[unit] = step.from_input[first + unit] + step.from_hidden[first + unit];
    backend.run(ApplyActivation{{result, result, 1, step.units, 0, 0}, {Function::logistic}});
    for (Index unit = 0; unit < step.units; ++unit) result[unit] *= step.hidden[unit];
  }

  void update(const Backend auto& backend, const CellStep<float>& step) const {
    backend.run(
        UpdateGru{step.units, gates, resets_after, step.from_input, step.from_hidden, step.hidden, step.hidden});
  }
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// ops/recurrence.hpp describes the operands.
struct Gru {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "gru", .arity = {2, 6, 2}, .packed = recurrent::packed_inputs};
  static constexpr Index gate_count = 3;
  static constexpr Index states = 1;

  SequenceOptions options = {};
  GruGates gates = {};
  /// The reset gate scales the candidate's finished sum, as in PyTorch. Otherwise it scales the state before that.
  bool resets_after = true;

  constexpr void adjust(Traits& own) const { options.adjust(own, states); }
  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    return options.infer(node, output, gate_count, states);
  }

  constexpr Result<> check(const Specs& node) const {
    if (!is_below(gates.update, 2) || gates.reset != 1 - gates.update)
      return wrong_operand("the update gate and the reset gate must have the first two places");
    return check_all_inputs(node, ElementType::float32);
  }

  constexpr RecurrentProducts<float> prepare(const Specs& node) const {
    return RecurrentProducts<float>::of(node, options, resets_after ? 0 : 1);
  }

  static RecurrentWeights<float> weights(const Specs& node, const RecurrentProducts<float>& /*products*/) {
    return RecurrentWeights<float>::of(node);
  }

  constexpr RecurrentPlan<GruCell> bind(const Specs& node, const RecurrentProducts<float>& products) const {
    return RecurrentPlan<GruCell>::of(node, products, options, {gates, resets_after});
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

using detail::GruGates;

struct GruOptions {
  GruGates gates = {};       ///< PyTorch has `{.update = 1, .reset = 0}`.
  bool resets_after = true;  ///< As in PyTorch and Keras. Otherwise the state is reset before its product.
};

/// `Gru gru{backend, [inline_weights,] input_weights, hidden_weights, input_bias, hidden_bias, [options]}`, on floats,
/// with weights of shapes [3 * units][inputs] and [3 * units][units]. It is called as an `Lstm` is.
template <Backend B, detail::RecurrentSizes Sizes>
class Gru : public detail::RecurrentLayer<Gru<B, Sizes>, detail::ops::Gru, detail::GruCell, B, Sizes,
                                          InlineTensor<float, Sizes.units>> {
 public:
  template <StaticTensor W, StaticTensor R, StaticTensor InputBias, StaticTensor HiddenBias>
  Gru(const detail::HeldBackend<B>& backend, const W& input_weights, const R& hidden_weights,
      const InputBias& input_bias, const HiddenBias& hidden_bias, const GruOptions& options = {})
      : Gru::RecurrentLayer(backend, {Gru::fixed().options, options.gates, options.resets_after}, input_weights,
                            hidden_weights, Gru::elements_of(input_bias), Gru::elements_of(hidden_bias),
                            options.resets_after ? 0 : 1, {}, {}) {}

  template <WindowOptions Options, class... Rest>
  Gru(const detail::HeldBackend<B>& backend, WithOptions<Options> /*storage*/, const Rest&... rest)
      : Gru(backend, rest...) {}
};

template <Backend B, StaticTensor W, StaticTensor R, class... Rest>
Gru(const B&, const W&, const R&, const Rest&...) -> Gru<B, detail::recurrent_sizes<W, R>()>;

template <Backend B, WindowOptions Options, StaticTensor W, StaticTensor R, class... Rest>
Gru(const B&, WithOptions<Options>, const W&, const R&, const Rest&...)
    -> Gru<B, detail::recurrent_sizes<W, R>(Options)>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/heatmap_peaks.hpp ====
// Uses: lapwing/kernels/long_sum.hpp lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_heatmap_peaks_hpp
#define lapwing_3231ddd7_lapwing_ops_heatmap_peaks_hpp
namespace lapwing_3231ddd7 {
// Keypoints from heatmaps: where each map peaks, to a fraction of a pixel, in the box that it covers.

namespace lapwing::detail::ops {

/// The maps are [box][keypoint][side][side], and a box's row starts with its left, top, right and bottom. For each box
/// the output has every keypoint's column, then every row, then every score, and then every probability.
struct HeatmapPeaks {
  enum Input : Index { heatmaps, boxes };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "heatmap_max_keypoint", .arity = {2, 2}};

  bool gives_probabilities = false;  ///< Otherwise they are 0.

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& maps = node.in(heatmaps).shape;
    const Shape& rows = node.in(boxes).shape;
    if (maps.rank() != 4 || maps[2] != maps[3] || maps[2] < 2 || rows.rank() != 2 || rows[0] != maps[0] || rows[1] < 4)
      return wrong_shape("it needs square heatmaps, and a box for each set of them");
    return Shape{maps[0], 4, maps[1]};
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  struct Peak {
    float column;
    float row;
    float height;
  };

  /// The top of the quadric through a pixel and its eight neighbours, which are mirrored at the edges.
  static Peak refined_peak(const float* map, Index side, Index pixel) {
    const Index row = pixel / side;
    const Index column = pixel % side;
    const auto mirrored = [&](Index place) { return place < 0 ? 1 : place == side ? side - 2 : place; };
    const auto at = [&](Index down, Index across) {
      return map[mirrored(row + down) * side + mirrored(column + across)];
    };
    const float slope_x = (at(0, 1) - at(0, -1)) / 2;
    const float slope_y = (at(1, 0) - at(-1, 0)) / 2;
    const float xx = at(0, -1) - 2 * at(0, 0) + at(0, 1);
    const float yy = at(-1, 0) - 2 * at(0, 0) + at(1, 0);
    const float xy = (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / 4;
    const float determinant = xx * yy - xy * xy;
    const bool is_flat = std::fabs(determinant) < 1e-4F;
    float x = is_flat ? 0 : (xy * slope_y - yy * slope_x) / determinant;
    float y = is_flat ? 0 : (xy * slope_x - xx * slope_y) / determinant;
    const float excess = larger(1.0F, larger(std::fabs(x), std::fabs(y)) / 1.5F);
    x /= excess;
    y /= excess;
    return {static_cast<float>(column) + x, static_cast<float>(row) + y,
            at(0, 0) + slope_x * x + slope_y * y + (xx * x * x + 2 * xy * x * y + yy * y * y) / 2};
  }

  struct Plan {
    Shape maps;
    Index box_length;
    bool gives_probabilities;

    void fields(FieldVisitor auto& visit) const { visit(maps, box_length, gives_probabilities); }

    constexpr Work work() const {
      return {.load = {.units = maps[0] * maps[1], .cost = cost_of(std::int64_t{20} * maps.count())}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) find_peak(tensors, unit);
    }

    void find_peak(const Tensors& tensors, Index unit) const {
      const Index keypoints = maps[1];
      const Index side = maps[2];
      const float* map = tensors.input<float>(heatmaps) + unit * side * side;
      Index best = 0;
      for (Index pixel = 1; pixel < side * side; ++pixel) {
        if (map[best] < map[pixel]) best = pixel;
      }
      LongSum sum;
      for (Index pixel = 0; gives_probabilities && pixel < side * side; ++pixel)
        sum.add(std::exp(map[pixel] - map[best]));

      const float* box = tensors.input<float>(boxes) + unit / keypoints * box_length;
      const auto in_box = [&](float place, Index axis) {
        return box[axis] + (place + 0.5F) * larger(box[axis + 2] - box[axis], 1.0F) / static_cast<float>(side);
      };
      const Peak peak = refined_peak(map, side, best);
      float* results = tensors.output<float>() + unit / keypoints * 4 * keypoints + unit % keypoints;
      results[0] = in_box(peak.column, 0);
      results[keypoints] = in_box(peak.row, 1);
      results[2 * keypoints] = peak.height;
      results[3 * keypoints] = gives_probabilities ? 1 / sum.value() : 0;
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in(heatmaps).shape, node.in(boxes).shape[1], gives_probabilities};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/kernels/sigmoid16.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/isa.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_sigmoid16_hpp
#define lapwing_3231ddd7_lapwing_kernels_sigmoid16_hpp
namespace lapwing_3231ddd7 {
// The logistic function and tanh with Q15 results, interpolated in one table as TFLite Micro and CMSIS-NN do.

namespace lapwing::detail::inline lapwing_3231ddd7_ISA {

/// `65536 * logistic(i / 24)`, rounded.
struct SigmoidSamples {
  std::uint16_t at[256] = {};

  constexpr SigmoidSamples() {
    // Those runtimes raise these samples by one, which centres the error of interpolating between them.
    constexpr std::uint64_t raised[] = {0xC0467BAEFA7BD110, 0x0011009020440005, 0x0000000000000080, 0x8000000000000000};
    constexpr double exp_of_step = 0.9591894571091382;
    double power = 1;
    for (int i = 0; i < 256; ++i, power *= exp_of_step)
      at[i] = static_cast<std::uint16_t>((static_cast<unsigned>(131072 / (1 + power)) + 1) / 2 +
                                         (raised[i / 64] >> i % 64 & 1));
  }

  /// Requires a place below `255 << bits`. The result has `bits` more bits than a sample.
  constexpr std::int32_t between(std::int32_t place, int bits) const {
    const std::int32_t low = at[place >> bits];
    return (low << bits) + (place & ((1 << bits) - 1)) * (at[(place >> bits) + 1] - low);
  }
};

inline constexpr SigmoidSamples sigmoid_samples;

/// Both functions take the real value times this.
inline constexpr std::int32_t sigmoid16_unit = 3 * 4096;

constexpr std::int32_t logistic16(std::int32_t x) {
  const std::int32_t size = x < 0 ? -x : x;
  const std::int32_t upper = size < 255 << 9 ? sigmoid_samples.between(size, 9) : 32767 << 10;
  return ((x < 0 ? (1 << 25) - 1 - upper : upper) + 512) >> 10;
}

constexpr std::int32_t tanh16(std::int32_t x) {
  const std::int32_t size = x < 0 ? -x : x;
  const std::int32_t upper = (size < 255 << 8 ? sigmoid_samples.between(size, 8) : 65535 << 8) - (1 << 23);
  return ((x < 0 ? -1 - upper : upper) + 128) >> 8;
}

}  // namespace lapwing::detail::inline lapwing_3231ddd7_ISA
}
#endif

// ==== lapwing/ops/pool2d.hpp ====
// Uses: lapwing/ops/operator_layer.hpp lapwing/ops/window.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_pool2d_hpp
#define lapwing_3231ddd7_lapwing_ops_pool2d_hpp
namespace lapwing_3231ddd7 {
// Maximum and average pooling.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

template <Numeric T>
struct PoolPlan {
  Pooling pooling = Pooling::maximum;
  SlidingWindow window = {};
  BatchPlacement placement = {};
  Index channels = 0;
  Clamp clamp = {};  ///< From `pool_clamp`.

  void fields(FieldVisitor auto& visit) const { visit(pooling, window, placement, channels, clamp); }
  constexpr Work work() const { return {.load = workload(), .pixels_per_unit = placement.output.width}; }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Pool<T>>(backend); }

  constexpr Workload workload() const {
    const Index taps = smaller(window.taps.area(), placement.input.area());
    return {.units = placement.output_rows(),
            .cost = 4 * placement.output_rows() * placement.output.width * channels * taps};
  }

  constexpr Range input_rows(Range rows) const {
    return placement.input_rows(rows, [&](Range own) { return rows_under(window, placement, own); });
  }

  constexpr Range reads(Range pixels) const {
    return pixels.empty() ? Range{} : placement.pixels_under(input_rows(placement.rows_among(pixels)));
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    run_on_images(*this, backend, tensors.in<T>(), tensors.out<T>(), slice.units);
  }

  template <Backend B>
  void run(const B& backend, const ImageRows<const T>& input, const ImageRows<T>& output, Range output_rows) const {
    placement.for_each_image(output_rows, [&](Index image, Range rows) {
      backend.run(Pool<T>{pooling, window, placement, channels, clamp, input.from_row(image * placement.input.height),
                          output.from_row(image * placement.output.height), rows});
    });
  }
};

/// An activation in the units that the kernel works in.
template <Numeric T>
constexpr Clamp pool_clamp(Clamp clamp, [[maybe_unused]] const Quantization& quantization) {
  if constexpr (Quantized<T>) {
    const OutputLevels levels = OutputLevels::of<T>(quantization, clamp);
    return {static_cast<float>(levels.low), static_cast<float>(levels.high)};
  } else {
    return clamp;
  }
}

constexpr Result<BatchPlacement> place_pool(const Shape& input, const SlidingWindow& window, const Padding& padding) {
  if (window.dilation != Extent2d{}) return wrong_shape("pooling has no dilation");
  if (larger(padding.top, padding.bottom) >= window.taps.height ||
      larger(padding.left, padding.right) >= window.taps.width) {
    return wrong_shape("a pooling window must be larger than its padding");
  }
  return place_window(input, window, padding);
}

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// Levels stay on their scale.
struct Pool2d {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "pool2d", .activations = 1, .slides_over_rows = true, .honours_strides = true};
  /// More levels than this could overflow their sum.
  static constexpr Index most_quantized_taps = 1 << 23;

  Pooling pooling = Pooling::maximum;
  SlidingWindow window = {};
  Padding padding = {};
  Clamp clamp = {};

  constexpr const char* name() const { return pooling == Pooling::maximum ? "max_pool2d" : "average_pool2d"; }

  constexpr void adjust(Traits& own) const {
    if (pooling == Pooling::maximum && clamp == Clamp{}) own.moves = input_set(0);
    own.sums = pooling == Pooling::average;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (const Result<> checked = check_window_size(window, padding); !checked) return checked.error();
    const Result<BatchPlacement> placement = place_pool(node.in().shape, window, padding);
    if (!placement) return placement.error();
    return placement->output_shape(node.in().shape.channels());
  }

  constexpr Result<> check(const Specs& node) const {
    if (node.in().type != ElementType::float32 && pooling == Pooling::average &&
        window.taps.area() > most_quantized_taps)
      return Error{ErrorKind::limit, "a quantised pooling window has at most 2^23 pixels"};
    return {};
  }

  template <Numeric T>
  constexpr PoolPlan<T> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    return {pooling, window, *place_pool(input, window, padding), input.channels(),
            pool_clamp<T>(clamp, node.out().quantization)};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA

template <class Derived, Pooling Kind, Backend B, Extent2d Size, WindowOptions Options>
class PoolLayer : public OperatorLayer<Derived, ops::Pool2d, B> {
 public:
  static constexpr ops::Pool2d fixed() { return {Kind, {Size, Options.stride, Options.dilation}, Options.padding}; }

  constexpr PoolLayer(const HeldBackend<B>& backend, WithSize<Size> /*size*/, WithOptions<Options> /*options*/,
                      Clamp clamp = {})
      : PoolLayer::OperatorLayer(backend, {Kind, fixed().window, Options.padding, clamp}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  static constexpr Range input_rows(const Shape& input, Range rows) {
    return PoolLayer::template static_plan<float>(input).input_rows(rows);
  }
};

}  // namespace detail

/// `MaxPool2d pool{backend, size2d<2>, stride<2>}`. The output is quantised as the input is.
template <Backend B, Extent2d Size, WindowOptions Options>
struct MaxPool2d : detail::PoolLayer<MaxPool2d<B, Size, Options>, Pooling::maximum, B, Size, Options> {
  using MaxPool2d::PoolLayer::PoolLayer;
};

template <Backend B, Extent2d Size, WindowOptions Options>
MaxPool2d(const B&, WithSize<Size>, WithOptions<Options>, Clamp = {}) -> MaxPool2d<B, Size, Options>;

/// As `MaxPool2d`. Padding does not count towards an average.
template <Backend B, Extent2d Size, WindowOptions Options>
struct AveragePool2d : detail::PoolLayer<AveragePool2d<B, Size, Options>, Pooling::average, B, Size, Options> {
  using AveragePool2d::PoolLayer::PoolLayer;
};

template <Backend B, Extent2d Size, WindowOptions Options>
AveragePool2d(const B&, WithSize<Size>, WithOptions<Options>, Clamp = {}) -> AveragePool2d<B, Size, Options>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/sampled_softmax.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_sampled_softmax_hpp
#define lapwing_3231ddd7_lapwing_ops_sampled_softmax_hpp
namespace lapwing_3231ddd7 {
// Softmax on int16, with its exponential and its reciprocal interpolated in tables, as microcontroller runtimes have
// it.

namespace lapwing::detail {

/// A function of int16 levels is known at so many even steps, from the lowest level to one past the highest.
inline constexpr Index int16_samples = 513;

/// The level saturates.
constexpr std::int32_t interpolate_samples(const std::int16_t* samples, std::int64_t level) {
  const auto place = static_cast<std::int32_t>(clamped<std::int64_t>(level + 32768, 0, 65535));
  const std::int32_t base = samples[place / 128];
  const auto slope = static_cast<std::int16_t>(samples[place / 128 + 1] - base);
  return static_cast<std::int16_t>(base + ((slope * (place % 128) + 64) >> 7));
}

namespace ops {

/// Along the last axis. The result is in steps of 2^-15.
struct SampledSoftmax {
  enum Input : Index {
    input,
    exponential,  ///< Samples of exp(x), from -10 to 0.
    reciprocal    ///< Samples of 1 / (1 + x), from 0 to 1.
  };
  using Types = TypeList<qi16>;
  static constexpr Traits traits{.name = "softmax", .arity = {3, 3}, .is_pixelwise = true, .pins_last_axis = true};

  FixedMultiplier to_place = {};  ///< From steps of the input to those of the exponential's argument.

  static constexpr Result<> check(const Specs& node) {
    if (node.in().shape.channels() > 65536) return unsupported_operand("a 16-bit softmax has at most 65536 classes");
    if (node.in(exponential).shape.count() != int16_samples || node.in(reciprocal).shape.count() != int16_samples)
      return wrong_shape("each table needs 513 samples");
    return check_all_inputs(node, ElementType::int16);
  }

  struct Plan {
    Index pixels;
    Index channels;
    FixedMultiplier to_place;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels, to_place); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 40); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel)
        normalize(tensors, tensors.in<std::int16_t>().at(pixel), tensors.out<std::int16_t>().at(pixel));
    }

    void normalize(const Tensors& tensors, const std::int16_t* x, std::int16_t* y) const {
      std::int32_t top = INT16_MIN;
      for (Index i = 0; i < channels; ++i) top = larger<std::int32_t>(top, x[i]);
      std::int64_t sum = 0;
      for (Index i = 0; i < channels; ++i) {
        const std::int64_t place = std::int64_t{to_place(x[i] - top)} + INT16_MAX;
        y[i] = static_cast<std::int16_t>(interpolate_samples(tensors.input<std::int16_t>(exponential), place));
        sum += y[i];
      }
      // The sum is 2^shift times a number from 1 to 2.
      const int shift = clamped(31 - std::countl_zero(static_cast<std::uint32_t>(sum)), 1, 30);
      const std::int64_t fraction = (((sum << (30 - shift)) + (1 << 13)) >> 14) - 3 * 32768;
      const std::int64_t factor = interpolate_samples(tensors.input<std::int16_t>(reciprocal), fraction);
      for (Index i = 0; i < channels; ++i) {
        const std::int64_t level = (y[i] * factor + (std::int64_t{1} << (shift - 1))) >> shift;
        y[i] = static_cast<std::int16_t>(clamped<std::int64_t>(level, INT16_MIN, INT16_MAX));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), to_place};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/int16.hpp ====
// Uses: lapwing/kernels/sigmoid16.hpp lapwing/ops/pool2d.hpp lapwing/ops/sampled_softmax.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_int16_hpp
#define lapwing_3231ddd7_lapwing_ops_int16_hpp
namespace lapwing_3231ddd7 {
// Activations and pooling on int16 levels, in the arithmetic of the microcontroller runtimes.

namespace lapwing::detail {

/// A function of one level. A host looks its results up, in a table that would fill the flash of a board.
struct Int16Formula {
  enum class Kind : std::uint8_t {
    two_lines,  ///< They meet at the zero point, as in a leaky ReLU.
    logistic,
    tanh,
    sampled,  ///< Interpolated between `int16_samples` samples.
  };

  Kind kind = Kind::two_lines;
  // Of two lines.
  std::int32_t input_zero = 0;
  FixedMultiplier slopes[2] = {};  ///< From the zero point on, and below it.
  bool falls_below = false;        ///< The second slope is negative.
  OutputLevels output = {};
  // Of a sigmoid: from a level to the argument of `logistic16` or `tanh16`.
  std::int32_t factor = 0;
  std::int32_t shift = 0;

  void fields(FieldVisitor auto& visit) const { visit(kind, input_zero, slopes, falls_below, output, factor, shift); }

  constexpr std::int32_t operator()(std::int32_t level, const std::int16_t* samples) const {
    if (kind == Kind::sampled) return interpolate_samples(samples, level);
    if (kind == Kind::two_lines) {
      const std::int32_t centred = level - input_zero;
      const std::int32_t scaled = slopes[centred < 0 ? 1 : 0](centred);
      return output(centred < 0 && falls_below ? -scaled : scaled);
    }
    const std::int32_t place = (level * factor + (shift > 0 ? 1 << (shift - 1) : 0)) >> shift;
    return level_of(saturate<qi16>(kind == Kind::tanh ? tanh16(place) : logistic16(place)));
  }
};

namespace ops {

/// Applies a formula to each level. The second input has its samples, if it takes any.
struct Int16Function {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{
      .name = "int16_function", .arity = {1, 2}, .is_pixelwise = true, .works_in_place = true};

  const char* function = "int16_function";  ///< What a profile calls it. It must outlive the operator.
  Int16Formula formula = {};

  constexpr const char* name() const { return function; }

  constexpr Result<> check(const Specs& node) const {
    if (formula.kind != Int16Formula::Kind::sampled) return {};
    if (node.has(1) && node.in(1).holds(ElementType::int16, int16_samples)) return {};
    return wrong_operand("it needs 513 samples of int16");
  }

  struct Plan {
    Index pixels;
    Index channels;
    Int16Formula formula;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels, formula); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 20); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const auto* samples = tensors.input<std::int16_t>(1);
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel) {
        const qi16* x = tensors.in<qi16>().at(pixel);
        qi16* y = tensors.out<qi16>().at(pixel);
        for (Index i = 0; i < channels; ++i) y[i] = static_cast<qi16>(formula(level_of(x[i]), samples));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), formula};
  }
};

/// As `Pool2d`. Levels stay on their scale, and an average rounds away from zero.
struct Int16Pool {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "pool2d"};

  Pool2d pool = {};

  constexpr const char* name() const { return pool.name(); }
  constexpr void adjust(Traits& own) const { own.sums = pool.pooling == Pooling::average; }
  constexpr Result<Shape> infer(const Specs& node) const { return pool.infer(node); }
  static constexpr Result<> check(const Specs& node) { return check_one_scale(node.out()); }

  /// The units are the output's pixels.
  struct Plan {
    Pooling pooling;
    SlidingWindow window;
    BatchPlacement placement;
    Index channels;
    OutputLevels levels;

    void fields(FieldVisitor auto& visit) const { visit(pooling, window, placement, channels, levels); }

    constexpr Work work() const {
      const Index pixels = placement.output_rows() * placement.output.width;
      const std::int64_t taps = smaller(window.taps.area(), placement.input.area());
      return {.load = {.units = pixels, .cost = cost_of(taps * pixels * channels)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Extent2d input = placement.input;
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel) {
        const Index row = pixel / placement.output.width;
        const Index top = row % placement.output.height * window.stride.height - placement.top;
        const Index left = pixel % placement.output.width * window.stride.width - placement.left;
        const Range down = intersection({top, top + window.taps.height}, {0, input.height});
        const Range across = intersection({left, left + window.taps.width}, {0, input.width});
        const Index corner = (row / placement.output.height * input.height + down.begin) * input.width + across.begin;
        const qi16* x = tensors.input<qi16>() + corner * channels;
        qi16* y = tensors.output<qi16>() + pixel * channels;
        for (Index channel = 0; channel < channels; ++channel)
          y[channel] =
              static_cast<qi16>(clamped(pooled(x + channel, {down.size(), across.size()}), levels.low, levels.high));
      }
    }

   private:
    std::int32_t pooled(const qi16* corner, Extent2d size) const {
      std::int32_t most = INT16_MIN;
      std::int64_t sum = 0;
      for (Index row = 0; row < size.height; ++row) {
        const qi16* line = corner + row * placement.input.width * channels;
        if (pooling == Pooling::maximum) {
          for (Index i = 0; i < size.width; ++i) most = larger(most, level_of(line[i * channels]));
        } else {
          for (Index i = 0; i < size.width; ++i) sum += level_of(line[i * channels]);
        }
      }
      if (pooling == Pooling::maximum) return most;
      const Index count = larger<Index>(1, size.area());
      return static_cast<std::int32_t>((sum > 0 ? sum + count / 2 : sum - count / 2) / count);
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {pool.pooling, pool.window, *place_pool(node.in().shape, pool.window, pool.padding),
            node.in().shape.channels(), OutputLevels::of<qi16>(node.out().quantization, pool.clamp)};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/layer_norm.hpp ====
// Uses: lapwing/ops/operator_layer.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_layer_norm_hpp
#define lapwing_3231ddd7_lapwing_ops_layer_norm_hpp
namespace lapwing_3231ddd7 {
// Layer normalisation, and its RMS form.

namespace lapwing {
namespace detail::ops::inline lapwing_3231ddd7_ISA {

/// Along the last axis. The scale and the shift are optional, and have one element for each channel.
struct LayerNorm {
  enum Input : Index { input, scale, shift };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "layer_norm", .arity = {1, 3}, .is_pixelwise = true, .pins_last_axis = true};

  float epsilon = 0;
  bool centres = true;  ///< False is the RMS form.

  constexpr const char* name() const { return centres ? "layer_norm" : "rms_norm"; }

  static constexpr Result<Shape> infer(const Specs& node) {
    for (const Input vector : {scale, shift}) {
      if (node.has(vector) && node.in(vector).shape.count() != node.in().shape.channels())
        return wrong_shape("a scale or shift needs one element for each of the input's channels");
    }
    return node.in().shape;
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  struct Plan {
    Index pixels;
    Index channels;
    float epsilon;
    bool centres;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels, epsilon, centres); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 12); }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<Standardize>(backend); }

    [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      backend.run(Standardize{pixel_runs(tensors.in<float>(), tensors.out<float>(), slice.units, channels), epsilon,
                              centres, tensors.input<float>(scale), tensors.input<float>(shift)});
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), epsilon, centres};
  }
};

}  // namespace detail::ops::inline lapwing_3231ddd7_ISA

/// `LayerNorm norm{backend, epsilon, [scale, [shift]]}`, on floats. It keeps the tensors or views that it is given.
template <Backend B, StaticTensor... Vectors>
struct LayerNorm
    : detail::OperatorLayer<LayerNorm<B, Vectors...>, detail::ops::LayerNorm, B, detail::HeldWeights<Vectors>...> {
  constexpr LayerNorm(const detail::HeldBackend<B>& backend, float epsilon, Vectors... vectors)
      : LayerNorm::OperatorLayer(backend, {epsilon}, {std::move(vectors)}...) {}
};

/// The same, without taking off the mean.
template <Backend B, StaticTensor... Vectors>
struct RmsNorm
    : detail::OperatorLayer<RmsNorm<B, Vectors...>, detail::ops::LayerNorm, B, detail::HeldWeights<Vectors>...> {
  constexpr RmsNorm(const detail::HeldBackend<B>& backend, float epsilon, Vectors... vectors)
      : RmsNorm::OperatorLayer(backend, {.epsilon = epsilon, .centres = false}, {std::move(vectors)}...) {}
};

template <Backend B, StaticTensor... Vectors>
LayerNorm(const B&, float, Vectors...) -> LayerNorm<B, Vectors...>;
template <Backend B, StaticTensor... Vectors>
RmsNorm(const B&, float, Vectors...) -> RmsNorm<B, Vectors...>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/levels.hpp ====
// Uses: lapwing/kernels/fixed_point.hpp lapwing/ops/general.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_levels_hpp
#define lapwing_3231ddd7_lapwing_ops_levels_hpp
namespace lapwing_3231ddd7 {
// Quantised operators that have no kernel, on levels of any width.

namespace lapwing::detail {

/// `1 / sqrt(value)`, by five Newton steps in Q3.
inline FixedMultiplier inverse_square_root(std::int32_t value) {
  if (value <= 1) return {INT32_MAX, 0};
  int shift = 11;
  for (; value >= 1 << 29; value /= 4) ++shift;
  const int pairs = (std::countl_zero(static_cast<std::uint32_t>(value)) - 1) / 2 - 1;
  shift -= pairs;
  const std::int32_t half_value = shift_right_rounding(value << 2 * pairs >> 1, 1);
  std::int32_t root = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const std::int32_t cube = shift_left_saturating(multiply_q31(multiply_q31(root, root), root), 6);
    root = shift_left_saturating(multiply_q31(3 << 27, root) - multiply_q31(half_value, cube), 3);
  }
  constexpr std::int32_t root_of_half = 1518500250;
  return {multiply_q31(root, root_of_half) << larger<int>(0, -shift), -larger(0, shift)};
}

/// `rule(row)` rewrites the levels along the last axis. Its results saturate.
template <std::invocable<std::span<std::int64_t>> Rule>
struct LevelRowsPlan {
  Index rows;
  Index length;
  ElementType from;
  ElementType to;
  Rule rule;

  static constexpr LevelRowsPlan of(const Specs& node, const Rule& rule) {
    return {node.in().shape.pixels(), node.in().shape.channels(), node.in().type, node.out().type, rule};
  }

  void fields(FieldVisitor auto& visit) const { visit(rows, length, from, to, rule); }

  constexpr Work work() const {
    return {.load = {.units = rows,
                     .cost = 40 * rows * length,
                     .scratch_bytes = round_up(length * bytes_of<std::int64_t>, buffer_alignment)}};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const std::span row{as<std::int64_t>(slice.scratch), to_size(length)};
    const LevelRange levels{to};
    for (Index first = slice.units.begin * length; first < slice.units.end * length; first += length) {
      load_wide({from, tensors.input(), first}, length, row.data());
      rule(row);
      for (std::int64_t& level : row) level = levels.saturate(level);
      store_wide(row.data(), length, to, tensors.output(), first);
    }
  }
};

namespace ops {

/// From plain integers to the output's levels: `multiplier * (sum - offset)`.
struct RequantizeSums {
  using Types = TypeList<Through<std::int64_t>>;
  static constexpr Traits traits{.name = "requantize", .is_elementwise = true};

  FixedMultiplier multiplier = FixedMultiplier::from(1);
  std::int64_t offset = 0;
  Clamp clamp = {};
  bool is_wide = false;  ///< The sums have 48 bits and the multiplier 16. Otherwise both have 32.

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }
  static constexpr Result<> check(const Specs& node) { return check_levels(node.out()); }

  struct Plan {
    Index elements;
    ElementType from;
    ElementType to;
    FixedMultiplier multiplier;
    std::int64_t offset;
    LevelLimits limits;
    bool is_wide;

    void fields(FieldVisitor auto& visit) const { visit(elements, from, to, multiplier, offset, limits, is_wide); }
    constexpr Work work() const { return element_work(elements, 30); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for_each_chunk(slice.units, [&](Index first, Index count) {
        std::int64_t values[wide_chunk];
        load_wide({from, tensors.input(), first}, count, values);
        const ShortMultiplier narrow = ShortMultiplier::from(multiplier);
        for (Index i = 0; i < count; ++i)
          values[i] = limits(is_wide ? narrow(values[i] - offset) : multiplier(wrapped(values[i] - offset)));
        store_wide(values, count, to, tensors.output(), first);
      });
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Spec& output = node.out();
    const LevelLimits limits = LevelLimits::of(output.type, output.quantization, clamp);
    return {output.shape.count(), node.in().type, output.type, multiplier, offset, limits, is_wide};
  }
};

/// Scales each row of bytes to a length of 1, in steps of 1/128.
struct NormalizeLevels {
  static constexpr Traits traits{.name = "l2_normalize", .is_pixelwise = true, .pins_last_axis = true};

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  static constexpr Result<> check(const Specs& node) {
    if (!is_integer(node.out().type)) return wrong_operand("the output must hold integers");
    return check_levels(node.in());
  }

  struct Rule {
    std::int32_t zero_point;
    bool is_signed;

    void fields(FieldVisitor auto& visit) const { visit(zero_point, is_signed); }

    void operator()(std::span<std::int64_t> row) const {
      std::int64_t squares = 0;
      for (std::int64_t& level : row) {
        level = wrapped(level - zero_point);
        squares += level * level;
      }
      const FixedMultiplier scale = inverse_square_root(wrapped(smaller<std::int64_t>(squares, INT32_MAX)));
      const FixedMultiplier in_steps{scale.mantissa, scale.exponent + 7};
      for (std::int64_t& level : row) level = is_signed ? in_steps(wrapped(level)) : scale(wrapped(128 * level)) + 128;
    }
  };

  static constexpr LevelRowsPlan<Rule> bind(const Specs& node) {
    return LevelRowsPlan<Rule>::of(node, {node.in().quantization.zero_point, node.out().type == ElementType::int8});
  }
};

/// Softmax, or its logarithm, along the last axis, between any two quantisations. It is rounded once, from doubles.
struct SoftmaxOfLevels {
  static constexpr Traits traits{.name = "softmax", .is_pixelwise = true, .pins_last_axis = true};

  float beta = 1;
  bool gives_logs = false;

  constexpr const char* name() const { return gives_logs ? "log_softmax" : "softmax"; }
  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }
  static constexpr Result<> check(const Specs& node) { return check_all_levels(node); }

  struct Rule {
    double input_step;
    double output_step;
    std::int32_t zero_point;
    bool gives_logs;

    void fields(FieldVisitor auto& visit) const { visit(input_step, output_step, zero_point, gives_logs); }

    void operator()(std::span<std::int64_t> row) const {
      std::int64_t top = row[0];
      for (const std::int64_t level : row) top = larger(top, level);
      double sum = 0;
      for (const std::int64_t level : row) sum += std::exp(input_step * static_cast<double>(level - top));
      const double log_of_sum = std::log(sum);
      for (std::int64_t& level : row) {
        const double logarithm = unfused(input_step * static_cast<double>(level - top)) - log_of_sum;
        level =
            std::int64_t{round_half_away((gives_logs ? logarithm : std::exp(logarithm)) / output_step)} + zero_point;
      }
    }
  };

  constexpr LevelRowsPlan<Rule> bind(const Specs& node) const {
    const Quantization& output = node.out().quantization;
    const double input_step = static_cast<double>(node.in().quantization.scale) * static_cast<double>(beta);
    return LevelRowsPlan<Rule>::of(node,
                                   {input_step, static_cast<double>(output.scale), output.zero_point, gives_logs});
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/lstm.hpp ====
// Uses: lapwing/kernels/sigmoid16.hpp lapwing/ops/byte_recurrence.hpp lapwing/ops/general.hpp lapwing/ops/recurrent_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_lstm_hpp
#define lapwing_3231ddd7_lapwing_ops_lstm_hpp
namespace lapwing_3231ddd7 {
// The long short-term memory: on floats, and on int8 with int16 cells in the arithmetic of TFLite Micro.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

struct FloatLstmCell {
  using Value = float;
  static constexpr Index cell_bytes = bytes_of<float>;

  LstmGates gates;
  Clamp cell_clip;

  void fields(FieldVisitor auto& visit) const { visit(gates, cell_clip); }

  void update(const Backend auto& backend, const CellStep<float>& step) const {
    backend.run(UpdateLstm{step.units, gates, cell_clip, step.from_input, step.from_hidden, as<float>(step.cells),
                           step.hidden});
  }
};

struct IntegerLstmCell {
  using Value = qi8;
  static constexpr Index cell_bytes = bytes_of<std::int16_t>;

  LstmGates gates = {};
  FixedMultiplier from_input[4] = {};  ///< From the sums at each place to Q12.
  FixedMultiplier from_hidden[4] = {};
  FixedMultiplier to_cell = {};  ///< From Q30.
  FixedMultiplier to_hidden = {};
  std::int32_t cell_exponent = -12;  ///< The cells' scale is 2 to this power, from -30 to 0.
  std::int32_t cell_low = INT16_MIN;
  std::int32_t cell_high = INT16_MAX;
  std::int32_t hidden_zero_point = 0;

  static std::int32_t exponent_of(const Spec& cells) {
    return static_cast<std::int32_t>(std::lround(std::log2(static_cast<double>(cells.quantization.scale))));
  }

  static IntegerLstmCell of(const Specs& node, const LstmGates& gates, float cell_clip) {
    const Quantization& state = node.in(recurrent::hidden).quantization;
    const auto cell_scale = static_cast<double>(node.in(recurrent::cells).quantization.scale);
    IntegerLstmCell cell{.gates = gates,
                         .to_cell = FixedMultiplier::from(0x1p-30 / cell_scale),
                         .to_hidden = FixedMultiplier::from(0x1p-30 / static_cast<double>(state.scale)),
                         .cell_exponent = exponent_of(node.in(recurrent::cells)),
                         .hidden_zero_point = state.zero_point};
    for (Index place = 0; place < 4; ++place) {
      const auto to_q12 = [&](recurrent::Input vector, recurrent::Input weights) {
        const Quantization& levels = node.in(weights).quantization;
        const float step =
            node.in(vector).quantization.scale * levels.scale_of(place * std::ssize(levels.channel_scales) / 4);
        return FixedMultiplier::from(static_cast<double>(step) * 4096);
      };
      cell.from_input[place] = to_q12(recurrent::sequence, recurrent::input_weights);
      cell.from_hidden[place] = to_q12(recurrent::hidden, recurrent::hidden_weights);
    }
    if (cell_clip > 0) {
      cell.cell_high = converted<std::int16_t>(static_cast<double>(cell_clip) / cell_scale);
      cell.cell_low = -cell.cell_high;
    }
    return cell;
  }

  void fields(FieldVisitor auto& visit) const {
    visit(gates, from_input, from_hidden, to_cell, to_hidden, cell_exponent, cell_low, cell_high, hidden_zero_point);
  }

  void update(const Backend auto& /*backend*/, const CellStep<qi8>& step) const { update(*this, step); }

 private:
  static constexpr std::int32_t within_int16(std::int32_t value) {
    return clamped<std::int32_t>(value, INT16_MIN, INT16_MAX);
  }

  /// On copies, which the stores of bytes cannot be thought to change.
  static void update(const IntegerLstmCell own, const CellStep<qi8> step) {
    auto* cells = as<std::int16_t>(step.cells);
    const std::int32_t up = larger<std::int32_t>(0, own.cell_exponent + 12);
    const std::int32_t down = larger<std::int32_t>(0, -12 - own.cell_exponent);
    for (Index unit = 0; unit < step.units; ++unit) {
      const auto gate = [&](Index place) {
        const Index at = place * step.units + unit;
        return 3 * within_int16(within_int16(own.from_input[place](step.from_input[at])) +
                                within_int16(own.from_hidden[place](step.from_hidden[at])));
      };
      const std::int32_t kept =
          within_int16(FixedMultiplier{1 << 30, -14}(logistic16(gate(own.gates.forget)) * cells[unit]));
      const std::int32_t fresh =
          within_int16(own.to_cell(logistic16(gate(own.gates.input)) * tanh16(gate(own.gates.update))));
      const std::int32_t cell = clamped(kept + fresh, own.cell_low, own.cell_high);
      cells[unit] = static_cast<std::int16_t>(cell);
      const std::int32_t squashed = tanh16((cell * (3 << up) + (1 << down) / 2) >> down);
      step.hidden[unit] = saturate<qi8>(within_int16(own.to_hidden(squashed * logistic16(gate(own.gates.output)))) +
                                        own.hidden_zero_point);
    }
  }
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// ops/recurrence.hpp describes the operands. On int8 the state is kept, and the weights have one scale for each gate,
/// which they may repeat for each of its rows. Floats without input weights can have int8 recurrent weights.
struct Lstm {
  using Types = TypeList<FloatsByBytes, float, qi8>;
  static constexpr Traits traits{.name = "lstm", .arity = {2, 7, 3}, .packed = recurrent::packed_inputs};
  static constexpr Index gate_count = 4;
  static constexpr Index states = 2;

  SequenceOptions options = {};
  LstmGates gates = {};
  float cell_clip = 0;  ///< The largest size of a cell, or 0 for no limit.

  constexpr void adjust(Traits& own) const { options.adjust(own, states); }
  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    return options.infer(node, output, gate_count, states);
  }

  constexpr Result<> check(const Specs& node) const {
    unsigned places = 0;
    for (const Index place : {gates.input, gates.forget, gates.update, gates.output})
      places |= is_below(place, gate_count) ? 1U << place : 0;
    if (places != 15) return wrong_operand("each gate needs a place of its own, from 0 to 3");
    if (FloatsByBytes::fits(node)) return ByteRecurrence::check(node);
    return node.in().type == ElementType::float32 ? check_all_inputs(node, ElementType::float32) : check_integers(node);
  }

  template <Numeric T>
  constexpr RecurrentProducts<T> prepare(const Specs& node) const {
    return RecurrentProducts<T>::of(node, options);
  }

  template <Numeric T>
  static RecurrentWeights<T> weights(const Specs& node, const RecurrentProducts<T>& /*products*/) {
    return RecurrentWeights<T>::of(node);
  }

  constexpr RecurrentPlan<FloatLstmCell> bind(const Specs& node, const RecurrentProducts<float>& products) const {
    return RecurrentPlan<FloatLstmCell>::of(node, products, options, float_cell());
  }

  template <std::same_as<FloatsByBytes> Case>
  constexpr ByteRecurrence prepare(const Specs& node) const {
    return ByteRecurrence::of(node);
  }

  static ByteWeights weights(const Specs& node, const ByteRecurrence& /*products*/) {
    return ByteRecurrence::weights_of(node);
  }

  constexpr RecurrentPlan<FloatLstmCell, ByteRecurrence> bind(const Specs& node, const ByteRecurrence& products) const {
    return RecurrentPlan<FloatLstmCell, ByteRecurrence>::of(node, products, options, float_cell());
  }

  RecurrentPlan<IntegerLstmCell> bind(const Specs& node, const RecurrentProducts<qi8>& products) const {
    return RecurrentPlan<IntegerLstmCell>::of(node, products, options, IntegerLstmCell::of(node, gates, cell_clip));
  }

 private:
  constexpr FloatLstmCell float_cell() const { return {gates, cell_clip > 0 ? Clamp{-cell_clip, cell_clip} : Clamp{}}; }

  Result<> check_integers(const Specs& node) const {
    using namespace recurrent;
    if (!options.keeps_state || !node.has(input_weights))
      return unsupported_operand("a quantised LSTM must keep its state, and have input weights");
    for (const Input weights : {input_weights, hidden_weights}) {
      const Spec& matrix = node.in(weights);
      if (matrix.type != ElementType::int8 || !matrix.has_scale)
        return wrong_operand("each gate's weights must be int8, with a scale");
      const Index scales = std::ssize(matrix.quantization.channel_scales);
      if (scales != 0 && scales != gate_count && scales != matrix.shape[0])
        return wrong_operand("each gate's weights need a scale");
    }
    for (const Input bias : {input_bias, hidden_bias}) {
      if (node.has(bias) && node.in(bias).type != ElementType::int32) return wrong_operand("the bias must be int32");
    }
    if (node.in(hidden).type != ElementType::int8 || node.in(cells).type != ElementType::int16)
      return wrong_operand("the hidden state must be int8, and the cell state int16");
    for (const Input levels : {sequence, hidden, cells}) {
      if (const Result<> checked = check_levels(node.in(levels)); !checked) return checked;
    }
    if (!is_below(-IntegerLstmCell::exponent_of(node.in(cells)), 31))
      return wrong_operand("the cell's scale is out of range");
    return {};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA

template <Numeric T>
using LstmCellOf = std::conditional_t<Quantized<T>, IntegerLstmCell, FloatLstmCell>;

template <Numeric T, Index Units>
using LstmCells = InlineTensor<std::conditional_t<Quantized<T>, qi16, float>, Units>;

}  // namespace detail

using detail::LstmGates;

struct LstmOptions {
  LstmGates gates = {};
  float cell_clip = 0;          ///< The largest size of a cell, or 0 for no limit.
  float cell_scale = 0x1p-12F;  ///< Of the int16 cells of a quantised layer: a power of two.
};

/// `Lstm lstm{backend, [inline_weights,] input_weights, hidden_weights, bias, [requantization,] [options]}`, with
/// weights of shapes [4 * units][inputs] and [4 * units][units]. A call takes one step, [inputs], or a block of them,
/// [steps][inputs], and gives the hidden state after each. The next call goes on from there.
template <Numeric T, Backend B, detail::RecurrentSizes Sizes>
class Lstm : public detail::RecurrentLayer<Lstm<T, B, Sizes>, detail::ops::Lstm, detail::LstmCellOf<T>, B, Sizes,
                                           InlineTensor<T, Sizes.units>, detail::LstmCells<T, Sizes.units>> {
 public:
  template <StaticTensor W, StaticTensor R, StaticTensor Bias>
  Lstm(const detail::HeldBackend<B>& backend, const W& input_weights, const R& hidden_weights, const Bias& bias,
       const Requantization& levels, const LstmOptions& options = {})
      : Lstm::RecurrentLayer(backend, {Lstm::fixed().options, options.gates, options.cell_clip}, input_weights,
                             hidden_weights, Lstm::elements_of(bias), nullptr, 0, levels.input,
                             InlineTensor<T, Sizes.units>{levels.output},
                             detail::LstmCells<T, Sizes.units>{Quantization{Quantized<T> ? options.cell_scale : 1}}) {}

  template <StaticTensor W, StaticTensor R, StaticTensor Bias>
  Lstm(const detail::HeldBackend<B>& backend, const W& input_weights, const R& hidden_weights, const Bias& bias,
       const LstmOptions& options = {})
      : Lstm(backend, input_weights, hidden_weights, bias, Requantization{}, options) {
    static_assert(!Quantized<T>, "a quantised layer must be told its input's and its output's quantisation");
  }

  template <WindowOptions Options, class... Rest>
  Lstm(const detail::HeldBackend<B>& backend, WithOptions<Options> /*storage*/, const Rest&... rest)
      : Lstm(backend, rest...) {}

  /// The other half of the state.
  auto& cells() const { return std::get<5>(this->held()).tensor; }
};

template <Backend B, StaticTensor W, StaticTensor R, class... Rest>
Lstm(const B&, const W&, const R&, const Rest&...) -> Lstm<ValueOf<W>, B, detail::recurrent_sizes<W, R>()>;

template <Backend B, WindowOptions Options, StaticTensor W, StaticTensor R, class... Rest>
Lstm(const B&, WithOptions<Options>, const W&, const R&, const Rest&...)
    -> Lstm<ValueOf<W>, B, detail::recurrent_sizes<W, R>(Options)>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/matmul.hpp ====
// Uses: lapwing/ops/fully_connected.hpp lapwing/ops/operator_layer.hpp lapwing/ops/products.hpp lapwing/ops/walk.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_matmul_hpp
#define lapwing_3231ddd7_lapwing_ops_matmul_hpp
namespace lapwing_3231ddd7 {
// The product of two batches of matrices, neither of which need be constant.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

/// The axes before the last two.
constexpr Shape batch_of(const Shape& matrices) {
  Shape batch;
  for (Index axis = 0; axis + 2 < matrices.rank(); ++axis) batch.push_back(matrices[axis]);
  return batch;
}

constexpr Index matrix_rows(const Shape& matrices) { return matrices[larger<Index>(0, matrices.rank() - 2)]; }

/// Whether a float product has so few rows, or columns, that packing would take longer than multiplying.
constexpr bool is_thin_product(Index rows, Index columns) { return rows <= 4 || columns == 1; }

struct MatrixSizes {
  Index rows = 1;
  Index depth = 1;
  Index columns = 1;

  void fields(FieldVisitor auto& visit) const { visit(rows, depth, columns); }
};

/// Each right side is packed into scratch as it is met, and the units are the matrices of the output. A thin product
/// reads both sides as they lie, and its units are vectors.
template <Numeric T, ProductOutput<T> Out = T>
class MatMulPlan {
 public:
  /// `batch` follows the two sides' matrices through the output's.
  constexpr MatMulPlan(const Target& target, const Walk& batch, MatrixSizes sizes, bool is_transposed, float factor,
                       const Quantization& right_levels, const Requantization& scales)
      : batch_(batch),
        sizes_(sizes),
        is_transposed_(is_transposed),
        factor_(factor),
        values_{.weight_quantization = right_levels, .requantization = scales},
        product_(target, {.input_channels = sizes.depth, .output_channels = sizes.columns}, {sizes.rows, 1}) {}

  void fields(FieldVisitor auto& visit) const {
    visit(product_.target(), batch_, sizes_, is_transposed_, factor_, values_.weight_quantization,
          values_.requantization);
  }

  constexpr void add_kernels(KernelPlaces& used) const { product_.add_kernels(used); }

  constexpr Work work() const {
    const std::int64_t macs = std::int64_t{batch_.count()} * sizes_.rows * sizes_.depth * sizes_.columns;
    if (is_thin()) return {.load = {.units = batch_.count() * vectors(), .cost = cost_of(4 * macs)}, .macs = macs};
    const Workload each = product_.workload(place_vectors(sizes_.rows));
    return {.load = {.units = batch_.count(),
                     .cost = cost_of(std::int64_t{each.cost} * batch_.count()),
                     .scratch_bytes = packed_bytes() + each.scratch_bytes},
            .macs = macs};
  }

  KernelName kernel(const Backend auto& backend) const {
    if (is_thin()) return kernel_for<MultiplyVector>(backend, "vectors");
    return kernel_for<Convolve<T, Out>>(backend, product_.kernel(place_vectors(sizes_.rows)));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    if constexpr (!Quantized<T>) {
      if (is_thin()) return multiply_vectors(backend, tensors, slice.units);
    }
    const auto [rows, depth, columns] = sizes_;
    const MatrixStrides strides = is_transposed_ ? MatrixStrides{1, depth} : MatrixStrides{columns, 1};
    const Pixels<Out> y = tensors.out<Out>();
    FilterValues<T> right = values_;
    for (Index item = slice.units.begin; item < slice.units.end; ++item) {
      const Walk::Offsets at = batch_.offsets_of(item);
      const T* weights = tensors.input<T>(1) + at[1] * depth * columns;
      if (std::exchange(right.weights, weights) != weights)
        pack_matrix(product_.layout(), right, strides, factor_, slice.scratch);
      product_.run(backend, slice.scratch, place_vectors(rows),
                   {tensors.input<T>() + at[0] * rows * depth, depth, depth}, {y.at(item * rows), y.stride, y.stride},
                   {{0, rows}, slice.scratch + packed_bytes()});
    }
  }

 private:
  constexpr bool is_thin() const { return !Quantized<T> && is_thin_product(sizes_.rows, sizes_.columns); }
  constexpr Index packed_bytes() const { return round_up(product_.packed_bytes(), buffer_alignment); }

  /// A single column is the vector, and the left side the matrix. Otherwise each row is a vector.
  constexpr bool swaps_sides() const { return sizes_.columns == 1; }
  constexpr Index vectors() const { return swaps_sides() ? 1 : sizes_.rows; }

  void multiply_vectors(const Backend auto& backend, const Tensors& tensors, Range units) const {
    const Index vector_side = swaps_sides() ? 1 : 0;
    const Index matrix_side = 1 - vector_side;
    const Index outputs = swaps_sides() ? sizes_.rows : sizes_.columns;
    for (Index unit = units.begin; unit < units.end; ++unit) {
      const Walk::Offsets at = batch_.offsets_of(unit / vectors());
      const Index vector = at[to_size(vector_side)] * vectors() + unit % vectors();
      backend.run(MultiplyVector{
          .vector = tensors.input<float>(vector_side) + vector * sizes_.depth,
          .matrix = tensors.input<float>(matrix_side) + at[to_size(matrix_side)] * outputs * sizes_.depth,
          .depth = sizes_.depth,
          .outputs = outputs,
          .by_rows = swaps_sides() || is_transposed_,
          .factor = factor_,
          .output = tensors.output<float>() + unit * outputs});
    }
  }

  Walk batch_;
  MatrixSizes sizes_;
  bool is_transposed_;
  float factor_;
  FilterValues<T> values_;  ///< All but the weights.
  ConvolutionPlan<T, Out> product_;
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// [..., rows, depth] times [..., depth, columns], with the axes before those broadcast. On bytes, an int32 output
/// holds the plain sums.
struct MatMul {
  using Types = TypeList<SumsOf<qi8>, SumsOf<qu8>, float, qi8, qu8>;
  static constexpr Traits traits{.name = "matmul", .arity = {2, 2}, .multiplies = true};

  bool is_transposed = false;  ///< The right side is [..., columns, depth].
  float factor = 1;            ///< Of a float product.

  static constexpr ElementType output_type(const Specs& node) { return product_type(node); }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& a = node.in(0).shape;
    const Shape& b = node.in(1).shape;
    if (a.rank() < 2 || b.rank() < 2 || a.channels() == 0 ||
        a.channels() != (is_transposed ? b.channels() : matrix_rows(b)))
      return wrong_shape("matrices of these shapes cannot be multiplied");
    Result<Shape> output = broadcast(batch_of(a), batch_of(b));
    if (!output) return output;
    output->push_back(matrix_rows(a));
    output->push_back(is_transposed ? matrix_rows(b) : b.channels());
    return output;
  }

  constexpr Result<> check(const Specs& node) const {
    return check_product(node, node.in(1).shape.rank() - (is_transposed ? 2 : 1));
  }

  template <ProductCase Case>
  constexpr MatMulPlan<InputOf<Case>, OutputOf<Case>> bind(const Specs& node) const {
    const Shape& output = node.out().shape;
    const Walk batch{batch_of(output), batch_of(node.in(0).shape), batch_of(node.in(1).shape)};
    const MatrixSizes sizes{matrix_rows(output), node.in().shape.channels(), output.channels()};
    return {node.target, batch, sizes, is_transposed, factor, node.in(1).quantization, node.requantization()};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

/// For a right side that is stored as [..., columns, depth].
struct Transposed {};
inline constexpr Transposed transposed{};

/// `MatMul product{backend, [transposed,] [output quantisation]}`, then `product(a, b)` or `product(a, b, y)`.
template <Backend B, bool IsTransposed = false>
class MatMul : public detail::OperatorLayer<MatMul<B, IsTransposed>, detail::ops::MatMul, B> {
 public:
  static constexpr std::size_t input_count = 2;
  static constexpr detail::ops::MatMul fixed() { return {IsTransposed}; }

  constexpr explicit MatMul(const detail::HeldBackend<B>& backend, const Quantization& output = {})
      : MatMul::OperatorLayer(backend, fixed()), output_(output) {}
  constexpr MatMul(const detail::HeldBackend<B>& backend, Transposed /*right*/,
                   const Quantization& output = {}) requires IsTransposed : MatMul(backend, output) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

template <Backend B>
MatMul(const B&, const Quantization& = {}) -> MatMul<B>;
template <Backend B>
MatMul(const B&, Transposed, const Quantization& = {}) -> MatMul<B, true>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/max_pool_regions.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_max_pool_regions_hpp
#define lapwing_3231ddd7_lapwing_ops_max_pool_regions_hpp
namespace lapwing_3231ddd7 {
// The largest pixel of each bin of a grid that is laid over a region of interest.

namespace lapwing::detail::ops {

/// The boxes are rows of left, top, right and bottom. Each is rounded to whole pixels, and includes its last. `owners`
/// holds the int32 number of each box's image. A bin that covers no pixel of any image gives 0.
struct MaxPoolRegions {
  enum Input : Index { images, boxes, owners };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "roi_pool", .arity = {3, 3}};

  Extent2d bins = {};

  constexpr Result<Shape> infer(const Specs& node) const {
    const Index count = node.in(owners).shape.count();
    if (node.in(images).shape.rank() != 4 || node.in(boxes).shape != Shape{count, 4})
      return wrong_shape("it needs images, and four sides and an image's number for each box");
    if (bins.height < 0 || bins.width < 0) return wrong_shape("the number of bins cannot be negative");
    return Shape{count, bins.height, bins.width, node.in(images).shape.channels()};
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(boxes).type != ElementType::float32 || node.in(owners).type != ElementType::int32)
      return wrong_operand("the boxes must be float32, and the numbers of their images int32");
    return {};
  }

  /// The pixels along one axis that a bin covers.
  static Range bin_pixels(float low, float high, Index bin, Index bin_count, Index extent) {
    const auto whole = [](float place) -> std::int64_t { return converted<std::int32_t>(place); };
    const auto inside = [&](std::int64_t place) { return static_cast<Index>(clamped<std::int64_t>(place, 0, extent)); };
    const std::int64_t start = whole(std::roundf(low));
    const std::int64_t pixels = larger<std::int64_t>(1, whole(std::roundf(high)) - start + 1);
    const float size = static_cast<float>(pixels) / static_cast<float>(bin_count);
    return {inside(start + whole(std::floor(static_cast<float>(bin) * size))),
            inside(start + whole(std::ceil(static_cast<float>(bin + 1) * size)))};
  }

  struct Plan {
    Shape input;
    Extent2d bins;
    Index box_count;

    void fields(FieldVisitor auto& visit) const { visit(input, bins, box_count); }

    constexpr Work work() const {
      const Index units = box_count * bins.area();
      return {.load = {.units = units, .cost = cost_of(std::int64_t{40} * units * input[3])}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index bin = slice.units.begin; bin < slice.units.end; ++bin) pool_bin(tensors, bin);
    }

    void pool_bin(const Tensors& tensors, Index bin) const {
      const float* box = tensors.input<float>(boxes) + bin / bins.area() * 4;
      const Index owner = tensors.input<std::int32_t>(owners)[bin / bins.area()];
      const Range rows = bin_pixels(box[1], box[3], bin / bins.width % bins.height, bins.height, input[1]);
      const Range columns = bin_pixels(box[0], box[2], bin % bins.width, bins.width, input[2]);
      const bool is_empty = rows.empty() || columns.empty() || owner < 0 || owner >= input[0];
      const Index channels = input[3];
      float* results = tensors.output<float>() + bin * channels;
      for (Index channel = 0; channel < channels; ++channel) results[channel] = is_empty ? 0 : Clamp{}.low;
      for (Index row = rows.begin; !is_empty && row < rows.end; ++row) {
        for (Index column = columns.begin; column < columns.end; ++column) {
          const float* pixel = tensors.input<float>() + ((owner * input[1] + row) * input[2] + column) * channels;
          for (Index channel = 0; channel < channels; ++channel)
            results[channel] = larger(results[channel], pixel[channel]);
        }
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in(images).shape, bins, node.out().shape[0]}; }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/mean.hpp ====
// Uses: lapwing/kernels/long_sum.hpp lapwing/ops/axes.hpp lapwing/ops/operator_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_mean_hpp
#define lapwing_3231ddd7_lapwing_ops_mean_hpp
namespace lapwing_3231ddd7 {
// The mean over any set of axes.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

constexpr Result<Shape> reduced_shape(const Shape& input, AxisSet reduced, bool keep_axes) {
  Shape output;
  Index terms = 1;
  for (Index axis = 0; axis < input.rank(); ++axis) {
    if (contains(reduced, axis)) terms *= input[axis];
    if (!contains(reduced, axis) || keep_axes) output.push_back(contains(reduced, axis) ? 1 : input[axis]);
  }
  if (terms == 0) return wrong_shape("there is no mean over an empty axis");
  return output;
}

/// The division goes into the multiplier, shifted as far as keeps its precision.
constexpr FixedMultiplier mean_multiplier(const Requantization& scales, Index divisor) {
  const auto terms = static_cast<std::uint64_t>(divisor);
  const auto ratio =
      FixedMultiplier::from(static_cast<double>(scales.input.scale) / static_cast<double>(scales.output.scale));
  const std::int32_t shift = smaller<std::int32_t>(63 - std::countl_zero(terms), 31 + ratio.exponent);
  return {static_cast<std::int32_t>((static_cast<std::uint64_t>(ratio.mantissa) << shift) / terms),
          ratio.exponent - shift};
}

template <Numeric T>
class MeanPlan {
 public:
  /// More levels than this could overflow their sum.
  static constexpr Index most_quantized_terms = 1 << 23;

  /// Some of the input's axes, innermost first.
  struct Axes {
    Index extents[max_rank] = {1};
    Index strides[max_rank] = {};
    Index rank = 0;

    void fields(FieldVisitor auto& visit) const { visit(extents, strides, rank); }

    constexpr void add(Index extent, Index stride) {
      if (rank > 0 && extents[rank - 1] * strides[rank - 1] == stride) {
        extents[rank - 1] *= extent;
      } else {
        extents[rank] = extent;
        strides[rank++] = stride;
      }
    }

    constexpr Index count() const {
      Index product = 1;
      for (Index axis = 0; axis < rank; ++axis) product *= extents[axis];
      return product;
    }

    constexpr Index offset(Index index) const {
      Index sum = 0;
      for (Index axis = 0; axis < rank; index /= extents[axis++]) sum += index % extents[axis] * strides[axis];
      return sum;
    }
  };

  /// From its fields.
  constexpr MeanPlan(bool divides, const Axes& kept, const Axes& reduced, FixedMultiplier multiplier, float real_scale,
                     std::int32_t zero_sum, OutputLevels output, Index output_channels)
      : divides_(divides),
        kept_(kept),
        reduced_(reduced),
        multiplier_(multiplier),
        real_scale_(real_scale),
        zero_sum_(zero_sum),
        output_(output),
        output_channels_(output_channels) {}

  /// With `scales_in_floats`, a sum of levels is scaled by a float and ties go to even. Otherwise it is in fixed point.
  constexpr MeanPlan(const Shape& input, Index pixel_stride, AxisSet reduced,
                     [[maybe_unused]] const Requantization& scales, bool divides = true,
                     [[maybe_unused]] bool scales_in_floats = false, Index output_channels = 1)
      : divides_(divides), output_channels_(output_channels) {
    // From the innermost axis outwards, joining neighbours that are treated alike and adjacent in memory.
    Index stride = 1;
    for (Index axis = input.rank() - 1; axis >= 0; --axis) {
      if (input[axis] != 1) (contains(reduced, axis) ? reduced_ : kept_).add(input[axis], stride);
      stride = axis == input.rank() - 1 ? pixel_stride : stride * input[axis];
    }
    if constexpr (Quantized<T>) {
      multiplier_ = mean_multiplier(scales, divides ? reduced_.count() : 1);
      if (scales_in_floats)
        real_scale_ = scales.input.scale / (scales.output.scale * static_cast<float>(divides ? terms() : 1));
      zero_sum_ = scales.input.zero_point * static_cast<std::int32_t>(reduced_.count());
      output_ = OutputLevels::of<T>(scales.output);
    }
  }

  void fields(FieldVisitor auto& visit) const {
    visit(divides_, kept_, reduced_, multiplier_, real_scale_, zero_sum_, output_, output_channels_);
  }
  constexpr Work work() const { return {.load = workload()}; }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Accumulate<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    run(backend, tensors.input<T>(), tensors.out<T>(), output_channels_, slice.units);
  }

  constexpr Index terms() const { return reduced_.count(); }
  constexpr float real_scale() const { return real_scale_; }
  constexpr FixedMultiplier multiplier() const { return multiplier_; }
  constexpr OutputLevels output_levels() const { return output_; }

  /// The units are output elements.
  constexpr Workload workload() const {
    return {.units = kept_.count(), .granule = chunk, .cost = 4 * kept_.count() * terms()};
  }

  template <Backend B>
  void run(const B& backend, const T* input, const Pixels<T>& output, Index output_channels, Range elements) const {
    const Index run_length = kept_.strides[0] == 1 ? kept_.extents[0] : 1;
    for (Index first = elements.begin; first < elements.end;) {
      const Index length = smaller(smaller(chunk, elements.end - first), run_length - first % run_length);
      Accumulator<T> sums[chunk] = {};
      add_all_terms(backend, input + kept_.offset(first), length, sums);
      Index pixel = first / output_channels;
      for (Index i = 0, channel = first % output_channels; i < length; ++i) {
        output.at(pixel)[channel] = mean_of(sums[i]);
        if (++channel == output_channels) channel = 0, ++pixel;
      }
      first += length;
    }
  }

 private:
  static constexpr Index chunk = 32;

  /// Each job takes the innermost of the reduced axes.
  template <Backend B>
  void add_terms(const B& backend, const T* input, Range some, Index length, Accumulator<T>* sums) const {
    for (Index term = some.begin; term < some.end; term += reduced_.extents[0])
      backend.run(Accumulate<T>{input + reduced_.offset(term), reduced_.extents[0], length, reduced_.strides[0], sums});
  }

  /// A job keeps its own sum precise. Where there are many jobs, their results are a long sum too.
  template <Backend B>
  void add_all_terms(const B& backend, const T* input, Index length, Accumulator<T>* sums) const {
    if constexpr (!Quantized<T>) {
      if (const Index block = 16 * reduced_.extents[0]; terms() > block) {
        LongSum totals[chunk];
        for (Index first = 0; first < terms(); first += block) {
          add_terms(backend, input, {first, smaller(terms(), first + block)}, length, sums);
          for (Index i = 0; i < length; ++i) totals[i].add(std::exchange(sums[i], 0.0F));
        }
        for (Index i = 0; i < length; ++i) sums[i] = totals[i].value();
        return;
      }
    }
    add_terms(backend, input, {0, terms()}, length, sums);
  }

  constexpr T mean_of(Accumulator<T> sum) const {
    if constexpr (Quantized<T>) {
      sum -= zero_sum_;
      return static_cast<T>(
          output_(real_scale_ > 0 ? round_half_even(static_cast<float>(sum) * real_scale_) : multiplier_(sum)));
    } else {
      return divides_ ? sum / static_cast<float>(terms()) : sum;
    }
  }

  bool divides_;  ///< Otherwise the result is the sum.
  Axes kept_;
  Axes reduced_;
  FixedMultiplier multiplier_;
  float real_scale_ = 0;
  std::int32_t zero_sum_ = 0;
  OutputLevels output_;
  Index output_channels_;
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The second input lists the axes.
struct Mean {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "mean",
                                 .arity = {2, 2},
                                 .activations = 1,
                                 .lists = input_set(1),
                                 .reduces = true,
                                 .honours_strides = true,
                                 .sums = true,
                                 .takes_any_order = true,
                                 .axis_lists = input_set(1)};

  bool keep_axes = false;
  bool divides = true;            ///< Otherwise it is the sum.
  bool scales_in_floats = false;  ///< As for `MeanPlan`.

  constexpr const char* name() const { return divides ? "mean" : "sum"; }

  static constexpr Result<AxisSet> reduced(const Specs& node) {
    const IntegerList listed = node.integers(1);
    return axis_set({listed.begin(), listed.end()}, node.in().shape.rank());
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<AxisSet> axes = reduced(node);
    if (!axes) return axes.error();
    return reduced_shape(node.in().shape, *axes, keep_axes);
  }

  static constexpr Result<> check(const Specs& node) {
    const Index least_outputs = ceil_div(node.in().shape.count(), MeanPlan<qi8>::most_quantized_terms);
    if (node.in().type != ElementType::float32 && least_outputs > node.out().shape.count())
      return Error{ErrorKind::limit, "a quantised mean has at most 2^23 terms"};
    return {};
  }

  template <Numeric T>
  constexpr MeanPlan<T> bind(const Specs& node) const {
    const Spec& input = node.in();
    const Index pixel_stride = input.pixel_stride != 0 ? input.pixel_stride : input.shape.channels();
    return MeanPlan<T>(input.shape, pixel_stride, *reduced(node), node.requantization(), divides, scales_in_floats,
                       node.out().shape.channels());
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA

}  // namespace detail

/// `Mean pool{backend, axes<1, 2>, [output quantisation]}`. The axes stay, with an extent of 1.
template <Backend B, Index... Axes>
class Mean : public detail::OperatorLayer<Mean<B, Axes...>, detail::ops::Mean, B, detail::HeldList<Axes...>> {
 public:
  static constexpr detail::ops::Mean fixed() { return {.keep_axes = true}; }

  constexpr Mean(const detail::HeldBackend<B>& backend, WithAxes<Axes...> /*axes*/, const Quantization& output = {})
      : Mean::OperatorLayer(backend, fixed(), {}), output_(output) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

template <Backend B, Index... Axes>
Mean(const B&, WithAxes<Axes...>, const Quantization& = {}) -> Mean<B, Axes...>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/noise.hpp ====
// Uses: lapwing/ops/general.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_noise_hpp
#define lapwing_3231ddd7_lapwing_ops_noise_hpp
namespace lapwing_3231ddd7 {
// Random tensors.
//
// An element is a hash of a key and its own place. So any thread can draw any part of a tensor, and the numbers are the
// same on every backend and with every standard library.

namespace lapwing::detail {

struct Distribution {
  bool is_normal = false;
  double origin = 0;  ///< The mean, or the lower end.
  double width = 1;   ///< The standard deviation, or the distance to the upper end.

  void fields(FieldVisitor auto& visit) const { visit(is_normal, origin, width); }
};

/// The number at a place of SplitMix64's sequence.
constexpr std::uint64_t split_mix(std::uint64_t key, std::uint64_t place) {
  std::uint64_t bits = key + (place + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// Writes a range of a tensor's elements.
inline void draw(const Distribution& distribution, std::uint64_t key, ElementType type, Range elements, std::byte* to) {
  // With more bits than the type has, a fraction could round up to 1.
  const int precision = traits_of(type).digits;
  const double unit = std::ldexp(1.0, -precision);
  const auto standard = [&](std::uint64_t bits) {
    if (!distribution.is_normal) return static_cast<double>(bits >> (64 - precision)) * unit;
    // Box and Muller's method.
    constexpr double whole_turn = 6.283185307179586;
    const double radius = std::sqrt(-2 * std::log((static_cast<double>(bits >> 32) + 0.5) * 0x1p-32));
    return radius * std::cos(whole_turn * 0x1p-32 * static_cast<double>(bits & UINT32_MAX));
  };
  for_each_chunk(elements, [&](Index first, Index count) {
    double values[wide_chunk];
    for (Index i = 0; i < count; ++i)
      values[i] = distribution.origin + distribution.width * standard(split_mix(key, to_size(first + i)));
    store_wide(values, count, type, to, first);
  });
}

namespace ops {

/// Its input is one int64, which counts the draws so far. The numbers depend on that and on the key.
struct Noise {
  using Types = TypeList<std::int64_t>;
  static constexpr Traits traits{.name = "random"};

  Distribution distribution = {};
  std::uint64_t key = 0;
  ElementType type = ElementType::float32;
  Shape shape = {};

  constexpr ElementType output_type(const Specs& /*node*/) const { return type; }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (node.in().shape.count() != 1) return wrong_shape("the count of draws must be one number");
    return shape;
  }

  constexpr Result<> check(const Specs& /*node*/) const {
    if (is_number(type)) return {};
    return unsupported_operand("only numbers can be drawn");
  }

  struct Plan {
    Distribution distribution;
    std::uint64_t key;
    ElementType type;
    Index elements;

    void fields(FieldVisitor auto& visit) const { visit(distribution, key, type, elements); }
    constexpr Work work() const { return element_work(elements, distribution.is_normal ? 400 : 40); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      draw(distribution, split_mix(key, *tensors.input<std::uint64_t>()), type, slice.units, tensors.output());
    }
  };

  constexpr Plan bind(const Specs& /*node*/) const { return {distribution, key, type, shape.count()}; }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/pad.hpp ====
// Uses: lapwing/ops/axes.hpp lapwing/ops/operator_layer.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_pad_hpp
#define lapwing_3231ddd7_lapwing_ops_pad_hpp
namespace lapwing_3231ddd7 {
// Surrounds a tensor with a constant.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

constexpr Result<Shape> padded_shape(const Shape& input, const Shape& before, const Shape& after) {
  if (before.rank() != input.rank() || after.rank() != input.rank())
    return wrong_shape("the padding needs two amounts for each axis of the input");
  Shape output = input;
  for (Index axis = 0; axis < input.rank(); ++axis) {
    if (before[axis] < 0 || after[axis] < 0) return wrong_shape("padding must not be negative");
    output[axis] += before[axis] + after[axis];
  }
  return output;
}

class PadPlan {
 public:
  /// Holds one element of any type.
  using Filler = std::array<std::uint8_t, 16>;

  constexpr PadPlan(const Shape& input, const Shape& before, const Shape& output, const Filler& filler,
                    Index element_bytes)
      : input_(input.extended_to(2)),
        before_(before.extended_to(2)),
        output_(output.extended_to(2)),
        element_bytes_(element_bytes),
        filler_(filler) {
    for (Index axis = 0; axis < 2 - input.rank(); ++axis) before_.unchecked(axis) = 0;
    for (Index i = 1; i < element_bytes; ++i)
      repeats_one_byte_ = repeats_one_byte_ && filler_[to_size(i)] == filler_[0];
  }

  static Filler filler_from(const void* element, Index bytes) {
    Filler filler = {};
    std::memcpy(filler.data(), element, to_size(bytes));
    return filler;
  }

  void fields(FieldVisitor auto& visit) const { visit(input_, before_, output_, filler_, element_bytes_); }
  constexpr Work work() const { return {.load = pixel_workload(output_, 2), .pixels_per_unit = 1}; }

  [[gnu::always_inline]] void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    run(tensors.in<std::uint8_t>(), tensors.out<std::uint8_t>(), slice.units);
  }

  void run(const InputBytes& x, const OutputBytes& y, Range pixels) const {
    const Index line_axis = output_.rank() - 2;
    for_each_line(output_, pixels, [&](const Shape& at, Range line) {
      Index input_line = 0;
      bool inside = input_.count() > 0;
      for (Index axis = 0; axis < line_axis; ++axis) {
        inside = inside && at.unchecked(axis) >= before_.unchecked(axis) &&
                 at.unchecked(axis) < before_.unchecked(axis) + input_.unchecked(axis);
        input_line = input_line * input_.unchecked(axis) + at.unchecked(axis) - before_.unchecked(axis);
      }
      const Index first = line.begin - at.unchecked(line_axis) + before_.unchecked(line_axis);
      const Range copied = intersection(line, {first, first + input_.unchecked(line_axis)});
      if (!inside || copied.empty()) return fill(y, line);
      if (input_.channels() == output_.channels()) {
        fill(y, {line.begin, copied.begin});
        fill(y, {copied.end, line.end});
      } else {
        fill(y, line);
      }
      copy_pixels({x.at(input_line * input_.unchecked(line_axis) + copied.begin - first), x.stride, copied.begin},
                  {y.data + before_.channels() * element_bytes_, y.stride, y.first}, copied,
                  input_.channels() * element_bytes_);
    });
  }

 private:
  void fill(const OutputBytes& y, Range pixels) const {
    const Index pixel_bytes = output_.channels() * element_bytes_;
    const Index joined = y.stride == pixel_bytes ? pixels.size() : 1;
    for (Index pixel = pixels.begin; pixel < pixels.end && pixel_bytes > 0; pixel += joined) {
      std::uint8_t* run = y.at(pixel);
      if (repeats_one_byte_) {
        std::memset(run, filler_[0], to_size(joined * pixel_bytes));
      } else {
        for (Index i = 0; i < joined * pixel_bytes; i += element_bytes_)
          std::memcpy(run + i, filler_.data(), to_size(element_bytes_));
      }
    }
  }

  Shape input_;
  Shape before_;
  Shape output_;
  Index element_bytes_;
  Filler filler_;
  bool repeats_one_byte_ = true;
};

struct PadAmounts {
  Shape before = {};
  Shape after = {};
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The second input has the amounts before and after each axis, in pairs. The third, if any, is the element to pad
/// with, in place of `value`.
struct Pad {
  static constexpr Index filler_input = 2;
  static constexpr Traits traits{.name = "pad",
                                 .arity = {2, 3},
                                 .lists = input_set(1),
                                 .constants = input_set(filler_input),
                                 .moves = input_set(0),
                                 .honours_strides = true,
                                 .takes_any_order = true,
                                 .pads = true};

  float value = 0;  ///< A real value. Only floats and quantised bytes can be padded with another than 0.

  static constexpr PadAmounts amounts(const Specs& node) {
    const IntegerList pairs = node.integers(1);
    PadAmounts split;
    for (Index i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? split.before : split.after).push_back(pairs[i]);
    return split;
  }

  static constexpr Result<Shape> infer(const Specs& node) {
    const PadAmounts split = amounts(node);
    return padded_shape(node.in().shape, split.before, split.after);
  }

  static constexpr Result<> check(const Specs& node) {
    if (!node.has(filler_input)) return {};
    if (node.in(filler_input).type != node.in().type || node.in(filler_input).shape.count() != 1)
      return wrong_operand("the value to pad with must be one element of the input's type");
    return {};
  }

  PadPlan::Filler filler(const Specs& node) const {
    const ElementType type = node.in().type;
    if (node.has(filler_input)) return PadPlan::filler_from(node.in(filler_input).constant, element_bytes(type));
    if (type == ElementType::float32) return PadPlan::filler_from(&value, sizeof value);
    const Quantization& levels = node.out().quantization;
    std::int64_t level = levels.zero_point;
    if (value != 0)
      level =
          type == ElementType::int8 ? level_of(quantize<qi8>(value, levels)) : level_of(quantize<qu8>(value, levels));
    // Little-endian, so its first bytes are that level in any integer type.
    return PadPlan::filler_from(&level, sizeof level);
  }

  PadPlan bind(const Specs& node) const {
    return {node.in().shape, amounts(node).before, node.out().shape, filler(node), element_bytes(node.in().type)};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA

/// The amounts in pairs. Lists of two lengths give an odd one, which `Pad` refuses.
template <Index... Before, Index... After>
constexpr auto paired(WithExtents<Before...> /*before*/, WithExtents<After...> /*after*/) {
  if constexpr (sizeof...(Before) != sizeof...(After)) {
    return HeldList<0>{};
  } else {
    return []<std::size_t... Places>(std::index_sequence<Places...>) {
      constexpr Index sides[2][sizeof...(Before) + 1] = {{Before...}, {After...}};
      return HeldList<sides[Places % 2][Places / 2]...>{};
    }
    (std::make_index_sequence<2 * sizeof...(Before)>{});
  }
}

}  // namespace detail

/// `Pad pad{backend, extents<0, 1, 1, 0>, extents<0, 1, 1, 0>, [real value]}`: the amounts before and after each axis.
template <Backend B, class Before, class After>
struct Pad
    : detail::OperatorLayer<Pad<B, Before, After>, detail::ops::Pad, B, decltype(detail::paired(Before{}, After{}))> {
  constexpr Pad(const detail::HeldBackend<B>& backend, Before /*before*/, After /*after*/, float value = 0)
      : Pad::OperatorLayer(backend, {value}, {}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;
};

template <Backend B, class Before, class After>
Pad(const B&, Before, After, float = 0) -> Pad<B, Before, After>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/real_sums.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_real_sums_hpp
#define lapwing_3231ddd7_lapwing_ops_real_sums_hpp
namespace lapwing_3231ddd7 {
// The two ends of a product of bytes whose scales only a run can tell, or whose result is not quantised.

namespace lapwing::detail::ops {

/// The scale and the zero point with which uint8 spans some floats, and zero too.
struct LevelsOfRange {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "range", .arity = {1, 1, 2}};

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == 0 ? ElementType::float32 : ElementType::uint8;
  }

  static constexpr Result<Shape> infer(const Specs& /*node*/) { return Shape{}; }

  struct Plan {
    Index elements;

    void fields(FieldVisitor auto& visit) const { visit(elements); }
    constexpr Work work() const { return {.load = {.cost = 2 * elements}}; }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<FindRange>(backend); }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& /*slice*/) const {
      Clamp range{0, 0};
      backend.run(FindRange{tensors.input<float>(), elements, &range});
      const float scale = range.high > range.low ? (range.high - range.low) / 255 : 1;
      *tensors.output<float>(0) = scale;
      *tensors.output<std::uint8_t>(1) =
          static_cast<std::uint8_t>(clamped<std::int32_t>(round_half_even(-range.low / scale), 0, 255));
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

/// Quantises floats to uint8, with a scale and a zero point that are inputs. Ties go to even levels.
struct QuantizeOverRange {
  enum Input : Index { reals, scale, zero_point };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "dynamic_quantize", .arity = {3, 3}, .is_pixelwise = true};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint8; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(scale).type != ElementType::float32 || node.in(zero_point).type != ElementType::uint8 ||
        node.in(scale).shape.count() != 1 || node.in(zero_point).shape.count() != 1)
      return wrong_operand("it needs one float32 scale and one uint8 zero point");
    return {};
  }

  struct Plan {
    Index elements;

    void fields(FieldVisitor auto& visit) const { visit(elements); }
    constexpr Work work() const {
      return {.load = {.units = elements, .granule = buffer_alignment, .cost = 8 * elements}};
    }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<QuantizeReals<qu8>>(backend); }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Index first = slice.units.begin;
      backend.run(QuantizeReals<qu8>{
          .runs = {tensors.input<float>() + first, tensors.output<qu8>() + first, 1, slice.units.size(), 0, 0},
          .quantization = {*tensors.input<float>(scale), *tensors.input<std::uint8_t>(zero_point)},
          .ties_to_even = true});
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

/// `(sums - zero_point * offsets) * (scale * scales) + bias`, from int32 to floats. The offsets, the scales and the
/// bias have one element for each channel. The other two are single numbers, and count as 1 if they are absent.
struct RealSums {
  enum Input : Index { sums, offsets, scales, bias, zero_point, scale };
  using Types = TypeList<std::int32_t>;
  static constexpr Traits traits{.name = "scale_sums", .arity = {4, 6}, .is_pixelwise = true, .pins_last_axis = true};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::float32; }

  static constexpr Result<Shape> infer(const Specs& node) {
    for (const Input vector : {offsets, scales, bias}) {
      if (node.in(vector).shape.count() != node.in().shape.channels())
        return wrong_shape("the offsets, the scales and the bias need one element for each channel");
    }
    return node.in().shape;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(offsets).type != ElementType::int32 || node.in(scales).type != ElementType::float32 ||
        node.in(bias).type != ElementType::float32)
      return wrong_operand("the offsets must be int32, and the scales and the bias float32");
    const auto is_absent_or_one = [&](Input input, ElementType type) {
      return !node.has(input) || (node.in(input).type == type && node.in(input).shape.count() == 1);
    };
    if (!is_absent_or_one(zero_point, ElementType::uint8) || !is_absent_or_one(scale, ElementType::float32))
      return wrong_operand("it takes one uint8 zero point and one float32 scale");
    return {};
  }

  struct Plan {
    Index pixels;
    Index channels;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 4); }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<ScaleSums>(backend); }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Pixels<const std::int32_t> x = tensors.in<std::int32_t>();
      const Pixels<float> y = tensors.out<float>();
      const auto* zero = tensors.input<std::uint8_t>(zero_point);
      const auto* factor = tensors.input<float>(scale);
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel) {
        backend.run(ScaleSums{.sums = x.at(pixel),
                              .length = channels,
                              .zero_point = zero != nullptr ? *zero : 1,
                              .scale = factor != nullptr ? *factor : 1,
                              .weight_sums = tensors.input<std::int32_t>(offsets),
                              .weight_scales = tensors.input<float>(scales),
                              .bias = tensors.input<float>(bias),
                              .clamp = {},
                              .output = y.at(pixel)});
      }
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.pixels(), node.in().shape.channels()}; }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/reduce.hpp ====
// Uses: lapwing/ops/general.hpp lapwing/ops/mean.hpp lapwing/ops/wide_functions.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_reduce_hpp
#define lapwing_3231ddd7_lapwing_ops_reduce_hpp
namespace lapwing_3231ddd7 {
// Joins plain numbers of any type along axes. Floats and quantised bytes have faster sums in mean.hpp.

namespace lapwing::detail::ops {

/// The reduced axes stay, with an extent of 1.
struct Reduce {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "reduce", .reduces = true, .takes_any_order = true};

  Arithmetic arithmetic = Arithmetic::add;  ///< Or `multiply`, `minimum` or `maximum`.
  AxisSet axes = 0;

  constexpr const char* name() const { return reduction_name(arithmetic); }
  constexpr void adjust(Traits& own) const { own.sums = arithmetic == Arithmetic::add; }

  constexpr Result<Shape> infer(const Specs& node) const {
    Shape output = node.in().shape;
    for (Index axis = 0; axis < output.rank(); ++axis) output[axis] = contains(axes, axis) ? 1 : output[axis];
    return output;
  }

  /// The units are the output's elements.
  template <Wide T>
  struct Plan {
    Walk kept;
    Walk reduced;
    ElementType type;
    Arithmetic arithmetic;

    void fields(FieldVisitor auto& visit) const { visit(kept, reduced, type, arithmetic); }
    constexpr Work work() const {
      return {.load = {.units = kept.count(), .cost = 8 * kept.count() * reduced.count()}};
    }

    /// A chunk runs along whichever of the two walks is nearer in memory.
    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Walk::Axis line = reduced.innermost();
      const bool along_terms = line.strides[0] == 1 && line.extent >= 16;
      const Index stride = along_terms ? 1 : kept.innermost().strides[0];
      const T identity = identity_of<T>(arithmetic, type);
      const auto join_terms = [&](Index first, Index count, const Walk::Offsets& at) {
        T results[wide_chunk];
        T terms[wide_chunk];
        Index width =
            along_terms ? static_cast<Index>(std::bit_ceil(to_size(smaller(wide_chunk, line.extent)))) : count;
        std::fill_n(results, width, identity);
        reduced.for_each_run({0, reduced.count()}, along_terms ? width : 1,
                             [&](Index /*term*/, Index length, const Walk::Offsets& from) {
                               load_wide({type, tensors.input(), at[0] + from[0], stride}, count * length, terms);
                               apply_arithmetic(arithmetic, results, terms, count * length);
                             });
        for (; width > count; width /= 2) apply_arithmetic(arithmetic, results, results + width / 2, width / 2);
        store_wide(results, count, type, tensors.output(), first);
      };
      kept.for_each_run(slice.units, along_terms ? 1 : wide_chunk, join_terms);
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    Walk kept;
    Walk reduced;
    for (Index axis = 0; axis < input.rank(); ++axis) {
      Walk& walk = contains(axes, axis) ? reduced : kept;
      walk.add({input[axis], {input.count({axis + 1, input.rank()})}});
    }
    return {kept, reduced, node.in().type, arithmetic};
  }
};

/// Each element is the sum, or the product, of those up to it along an axis.
struct Cumulate {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "cumulate", .keeps_shape = true, .takes_any_order = true};

  Arithmetic arithmetic = Arithmetic::add;  ///< Or `multiply`.
  Index axis = 0;                           ///< Not negative.
  bool exclusive = false;                   ///< The element itself is left out.
  bool backwards = false;

  constexpr const char* name() const {
    return arithmetic == Arithmetic::add ? "cumulative_add" : "cumulative_multiply";
  }

  constexpr void adjust(Traits& own) const { own.sums = arithmetic == Arithmetic::add; }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (!is_below(axis, node.in().shape.rank())) return wrong_shape("the input has no such axis");
    return node.in().shape;
  }

  /// The units are the lines along the axis.
  template <Wide T>
  struct Plan {
    Walk lines;
    Index length;
    Index step;
    ElementType type;
    Arithmetic arithmetic;
    bool exclusive;
    bool backwards;

    void fields(FieldVisitor auto& visit) const { visit(lines, length, step, type, arithmetic, exclusive, backwards); }
    constexpr Work work() const { return {.load = {.units = lines.count(), .cost = 16 * lines.count() * length}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Index stride = lines.innermost().strides[0];
      lines.for_each_run(slice.units, wide_chunk, [&](Index /*line*/, Index count, const Walk::Offsets& at) {
        T results[wide_chunk];
        T terms[wide_chunk];
        std::fill_n(results, count, identity_of<T>(arithmetic, type));
        for (Index done = 0; done < length; ++done) {
          const Index first = at[0] + (backwards ? length - 1 - done : done) * step;
          load_wide({type, tensors.input(), first, stride}, count, terms);
          if (exclusive) store_wide(results, count, type, tensors.output(), first, stride);
          apply_arithmetic(arithmetic, results, terms, count);
          if (!exclusive) store_wide(results, count, type, tensors.output(), first, stride);
        }
      });
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Index inner = input.count({axis + 1, input.rank()});
    Walk lines;
    lines.add({input.count({0, axis}), {input[axis] * inner}});
    lines.add({inner, {1}});
    return {lines, input[axis], inner, node.in().type, arithmetic, exclusive, backwards};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/rescale.hpp ====
// Uses: lapwing/ops/exact.hpp lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_rescale_hpp
#define lapwing_3231ddd7_lapwing_ops_rescale_hpp
namespace lapwing_3231ddd7 {
// Exact rescaling of plain integers, and interpolation in a table. Where there is no result, the run names the rule.

namespace lapwing::detail::ops {

/// The second input has the factors: an int32 multiplier and shift for each.
struct Rescale {
  static constexpr Traits traits{.name = "rescale", .arity = {2, 2}};

  /// Its types say how the elements are read and written, whatever signs the tensors' types have.
  RescalePlan plan = {};

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  constexpr Result<> check(const Specs& node) const {
    const bool has_sizes = element_bytes(node.in().type) == element_bytes(plan.from) &&
                           element_bytes(node.out().type) == element_bytes(plan.to);
    const bool has_factors = node.in(1).type == ElementType::int32 && node.in(1).shape == Shape{plan.factor_count, 2};
    if (!has_sizes || !has_factors || plan.factor_count < 1 || plan.run_length < 1)
      return wrong_operand("its factors and types do not fit its operands");
    return {};
  }

  struct Plan {
    RescalePlan steps;
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(steps, count); }
    constexpr Work work() const { return {.load = {.cost = 16 * count}}; }

    [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                         const Slice& /*slice*/) const {
      if (steps.run(tensors.input<ScaleAndShift>(1), tensors.input(), tensors.output(), {0, count})) return {};
      return {.rule = steps.bounds_input
                          ? "each value less its zero point must be from -2^(shift-1) to below 2^(shift-1)"
                          : "each scaled value must fit int32",
              .is_unpredictable = true};
    }
  };

  constexpr Plan bind(const Specs& node) const { return {plan, node.out().shape.count()}; }
};

/// The second input is the table. See `interpolate_table`.
struct InterpolatedTable {
  using Types = TypeList<std::int16_t>;
  static constexpr Traits traits{.name = "table", .arity = {2, 2}};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int32; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(1).type != ElementType::int16 || node.in(1).shape.count() != 513)
      return wrong_operand("the table needs 513 entries of int16");
    return {};
  }

  struct Plan {
    Index count;

    void fields(FieldVisitor auto& visit) const { visit(count); }
    constexpr Work work() const { return {.load = {.cost = 16 * count}}; }

    [[gnu::always_inline]] Violation run(const Backend auto& /*backend*/, const Tensors& tensors,
                                         const Slice& /*slice*/) const {
      const auto* table = tensors.input<std::int16_t>(1);
      if (interpolate_table(table, tensors.input<std::int16_t>(), tensors.output<std::int32_t>(), {0, count}))
        return {};
      return {.rule = "the step between two entries of the table must fit int16", .is_unpredictable = true};
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.out().shape.count()}; }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/reshape.hpp ====
// Uses: lapwing/backends/scalar.hpp lapwing/ops/operator_layer.hpp lapwing/ops/view.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_reshape_hpp
#define lapwing_3231ddd7_lapwing_ops_reshape_hpp
namespace lapwing_3231ddd7 {
// The same elements under another shape.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

/// `wanted` may have one extent of -1, which takes up the rest.
constexpr Result<Shape> reshaped(const Shape& input, Shape wanted) {
  Index free_axis = -1;
  Index fixed = 1;
  for (Index axis = 0; axis < wanted.rank(); ++axis) {
    if (wanted[axis] == -1 && free_axis < 0) {
      free_axis = axis;
    } else if (wanted[axis] < 0 || __builtin_mul_overflow(fixed, wanted[axis], &fixed)) {
      return wrong_shape("the new shape has a negative extent other than one -1, or overflows");
    }
  }
  if (free_axis >= 0) wanted[free_axis] = fixed == 0 ? 0 : input.count() / fixed;
  if (wanted.count() != input.count()) return wrong_shape("the new shape has another number of elements");
  return wanted;
}

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The second input is the new shape, in which one extent may be -1.
struct Reshape {
  static constexpr Traits traits{.name = "reshape",
                                 .arity = {2, 2},
                                 .lists = input_set(1),
                                 .unaligned = input_set(0),
                                 .moves = input_set(0),
                                 .is_view = true};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Result<Shape> wanted = node.integers(1).as_shape();
    return wanted ? reshaped(node.in().shape, *wanted) : wanted;
  }

  static constexpr ViewPlan bind(const Specs& node) { return {node.in().bytes()}; }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

// It has no backend to put the instruction set into the names of its functions.
inline namespace lapwing_3231ddd7_ISA {

/// `Reshape flatten{extents<1, -1>}`. It copies; a view of a dense tensor's data under another shape does not.
template <Index... Extents>
struct Reshape
    : detail::OperatorLayer<Reshape<Extents...>, detail::ops::Reshape, Scalar, detail::HeldList<Extents...>> {
  constexpr explicit Reshape(WithExtents<Extents...> /*extents*/) : Reshape::OperatorLayer(Scalar{}, {}, {}) {}

  /// Only views can have pixel strides here, so the operator's plan knows none.
  template <Element T>
  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    const Index from = x.is_dense() ? x.size() : x.shape().channels();
    const Index to = y.is_dense() ? y.size() : y.shape().channels();
    for (Index done = 0; done < x.size();) {
      const Index length = detail::smaller(from - done % from, to - done % to);
      std::memcpy(y.data() + done / to * y.pixel_stride() + done % to,
                  x.data() + done / from * x.pixel_stride() + done % from, detail::to_size(length) * sizeof(T));
      done += length;
    }
    return {};
  }
};

}  // namespace lapwing_3231ddd7_ISA
}  // namespace lapwing
}
#endif

// ==== lapwing/ops/resize.hpp ====
// Uses: lapwing/ops/operator_layer.hpp lapwing/ops/window.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_resize_hpp
#define lapwing_3231ddd7_lapwing_ops_resize_hpp
namespace lapwing_3231ddd7 {
// Bilinear and nearest-neighbour resizing.

namespace lapwing {

enum class Interpolation : std::uint8_t { bilinear, nearest };

/// How output pixels are laid over input pixels.
enum class Alignment : std::uint8_t {
  origin,      ///< The first pixels coincide.
  corners,     ///< The first pixels coincide, and so do the last.
  half_pixel,  ///< The images' outer edges coincide.
};

namespace detail {
inline namespace lapwing_3231ddd7_ISA {

/// One axis of a resize. The order of these operations is part of the integer results.
struct ResizeAxis {
  Index input = 1;
  Index output = 1;
  Alignment alignment = Alignment::origin;

  constexpr Index ends() const { return alignment == Alignment::corners && output > 1 ? 1 : 0; }
  constexpr float scale() const { return static_cast<float>(input - ends()) / static_cast<float>(output - ends()); }
  constexpr std::int32_t inside(Index index) const {
    return static_cast<std::int32_t>(clamped<Index>(index, 0, input - 1));
  }

  float position(Index index) const {
    return unfused((static_cast<float>(index) + (alignment == Alignment::half_pixel ? 0.5F : 0.0F)) * scale());
  }

  Index nearest(Index index) const {
    return inside(alignment == Alignment::corners ? round_half_away(position(index))
                                                  : static_cast<Index>(position(index)));
  }

  template <Numeric T>
  Blend blend(Index index) const {
    const bool centred = alignment == Alignment::half_pixel;
    if constexpr (std::same_as<T, qi8>) {
      const std::int64_t step = (std::int64_t{1024} * (input - ends()) + (output - ends()) / 2) / (output - ends());
      const std::int64_t at = index * step + (centred ? step / 2 - 512 : 0);
      const auto first = static_cast<Index>(at / 1024);
      return {inside(first), inside(first + (at % 1024 > 0 ? 1 : 0)), static_cast<float>(at % 1024) / 1024};
    } else {
      const float at = position(index) - (centred ? 0.5F : 0.0F);
      const auto first = static_cast<Index>(at);
      const float weight = at - static_cast<float>(first);
      return {inside(first), inside(first + (weight > 0 ? 1 : 0)), weight};
    }
  }
};

template <Numeric T>
struct ResizePlan {
  Interpolation interpolation = Interpolation::bilinear;
  Alignment alignment = Alignment::origin;
  BatchPlacement placement = {};
  Index channels = 0;

  void fields(FieldVisitor auto& visit) const { visit(interpolation, alignment, placement, channels); }
  constexpr Work work() const { return {.load = workload(), .pixels_per_unit = placement.output.width}; }

  KernelName kernel(const Backend auto& backend) const {
    return interpolation == Interpolation::bilinear ? kernel_for<Interpolate<T>>(backend) : KernelName{"copy"};
  }

  constexpr Workload workload() const {
    return {.units = placement.output_rows(), .cost = 8 * placement.output_rows() * placement.output.width * channels};
  }

  Range input_rows(Range rows) const {
    return placement.input_rows(rows, [&](Range own) -> Range {
      if (interpolation == Interpolation::nearest) return {down().nearest(own.begin), down().nearest(own.end - 1) + 1};
      return {down().template blend<T>(own.begin).first, down().template blend<T>(own.end - 1).second + 1};
    });
  }

  Range reads(Range pixels) const {
    return pixels.empty() ? Range{} : placement.pixels_under(input_rows(placement.rows_among(pixels)));
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    run_on_images(*this, backend, tensors.in<T>(), tensors.out<T>(), slice.units);
  }

  template <Backend B>
  void run(const B& backend, const ImageRows<const T>& input, const ImageRows<T>& output, Range output_rows) const {
    placement.for_each_image(output_rows, [&](Index image, Range rows) {
      // A strip of columns at a time, so that their sources are worked out once for all rows and fit on the stack.
      for (Index left = 0; left < placement.output.width; left += strip) {
        run_strip(backend, input.from_row(image * placement.input.height),
                  output.from_row(image * placement.output.height), rows,
                  {left, smaller(placement.output.width, left + strip)});
      }
    });
  }

 private:
  static constexpr Index strip = 32;

  constexpr ResizeAxis down() const { return {placement.input.height, placement.output.height, alignment}; }
  constexpr ResizeAxis across() const { return {placement.input.width, placement.output.width, alignment}; }

  template <Backend B>
  void run_strip(const B& backend, const ImageRows<const T>& input, const ImageRows<T>& output, Range rows,
                 Range columns) const {
    const bool nearest = interpolation == Interpolation::nearest;
    Blend sources[strip];
    for (Index x = 0; x < columns.size(); ++x) {
      sources[x] = nearest ? Blend{across().inside(across().nearest(columns.begin + x)), 0, 0}
                           : across().template blend<T>(columns.begin + x);
    }
    for (Index y = rows.begin; y < rows.end; ++y) {
      if (nearest) {
        const Index row = down().nearest(y);
        for (Index x = 0; x < columns.size(); ++x) {
          std::memcpy(output.at(y, columns.begin + x), input.at(row, sources[x].first), to_size(channels) * sizeof(T));
        }
      } else {
        const Blend row = down().template blend<T>(y);
        backend.run(Interpolate<T>{input.at(row.first), input.at(row.second), row.weight, input.pixel_stride, sources,
                                   columns.size(), channels, output.at(y, columns.begin), output.pixel_stride});
      }
    }
  }
};

constexpr Result<BatchPlacement> place_resize(const Shape& input, Extent2d output) {
  if (const Result<> checked = check_window(input, {}, {}); !checked) return checked.error();
  if (output.height < 1 || output.width < 1) return wrong_shape("the new size must be positive");
  return BatchPlacement{{{input[1], input[2]}, output}, input[0]};
}

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

/// The second input holds the new height and width. Levels stay on their scale.
struct Resize {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "resize",
                                 .arity = {2, 2},
                                 .activations = 1,
                                 .lists = input_set(1),
                                 .slides_over_rows = true,
                                 .honours_strides = true};

  Interpolation interpolation = Interpolation::bilinear;
  Alignment alignment = Alignment::origin;

  constexpr const char* name() const {
    return interpolation == Interpolation::bilinear ? "resize_bilinear" : "resize_nearest";
  }

  constexpr void adjust(Traits& own) const {
    if (interpolation == Interpolation::nearest) own.moves = input_set(0);
  }

  static constexpr Result<Shape> infer(const Specs& node) {
    const IntegerList size = node.integers(1);
    if (size.size() != 2) return wrong_shape("the new size needs 2 elements");
    const Result<BatchPlacement> placement = place_resize(node.in().shape, {size[0], size[1]});
    if (!placement) return placement.error();
    return placement->output_shape(node.in().shape.channels());
  }

  template <Numeric T>
  constexpr ResizePlan<T> bind(const Specs& node) const {
    const Shape& output = node.out().shape;
    return {interpolation, alignment, *place_resize(node.in().shape, {output[1], output[2]}), output.channels()};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

/// `Resize up{backend, size2d<64, 128>, Interpolation::bilinear, Alignment::half_pixel}`. The output is quantised as
/// the input is.
template <Backend B, Extent2d Size>
class Resize
    : public detail::OperatorLayer<Resize<B, Size>, detail::ops::Resize, B, detail::HeldList<Size.height, Size.width>> {
 public:
  constexpr Resize(const detail::HeldBackend<B>& backend, WithSize<Size> /*size*/,
                   Interpolation interpolation = Interpolation::bilinear, Alignment alignment = Alignment::half_pixel)
      : Resize::OperatorLayer(backend, {interpolation, alignment}, {}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  /// For elements of any type: int8 places its samples a little differently from the others.
  Range input_rows(const Shape& input, Range rows) const {
    return detail::hull(plan<float>(input).input_rows(rows), plan<qi8>(input).input_rows(rows));
  }

 private:
  template <Numeric T>
  constexpr detail::ResizePlan<T> plan(const Shape& input) const {
    return {this->attributes().interpolation, this->attributes().alignment, *detail::place_resize(input, Size),
            input[3]};
  }
};

template <Backend B, Extent2d Size>
Resize(const B&, WithSize<Size>, Interpolation = {}, Alignment = {}) -> Resize<B, Size>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/rotary.hpp ====
// Uses: lapwing/ops/indices.hpp lapwing/ops/operator_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_rotary_hpp
#define lapwing_3231ddd7_lapwing_ops_rotary_hpp
namespace lapwing_3231ddd7 {
// Rotary position embedding: pairs of each head's features are turned by angles that depend on the token's position.

namespace lapwing {
namespace detail::ops::inline lapwing_3231ddd7_ISA {

/// The input is [batch][head][token][feature], or [batch][token][heads * features]. The cosines and the sines are
/// [batch][token][pair], where the first two axes broadcast. With positions, [batch][token], they are tables of
/// [position][pair] instead.
struct Rotary {
  enum Input : Index { input, cosines, sines, positions };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "rotary", .arity = {3, 4}, .keeps_shape = true};

  Index heads = 1;           ///< Of an input with 3 axes.
  Index turned = 0;          ///< So many first features of a head are turned, or with 0 all. The others pass.
  bool interleaved = false;  ///< A pair is two neighbours. Otherwise it has one feature from each half.

  constexpr Index tokens_of(const Shape& x) const { return x[x.rank() - 2]; }
  constexpr Index features_of(const Shape& x) const { return x.rank() == 4 ? x[3] : x[2] / heads; }
  constexpr Index pairs_of(const Shape& x) const { return (turned > 0 ? turned : features_of(x)) / 2; }

  /// The batch and the tokens that there are angles for.
  static constexpr Shape angle_grid(const Specs& node) {
    if (node.has(positions)) return node.in(positions).shape.extended_to(2);
    return {node.in(cosines).shape[0], node.in(cosines).shape[1]};
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& x = node.in().shape;
    const Shape& angles = node.in(cosines).shape;
    if (x.rank() != 4 && (x.rank() != 3 || heads < 1 || x[2] % heads != 0))
      return wrong_shape("the input needs 4 axes, or 3 of which the last divides into its heads");
    if (angles.rank() != (node.has(positions) ? 2 : 3) || node.in(sines).shape != angles)
      return wrong_shape("the cosines and the sines need one shape, of 2 axes with positions and of 3 without");
    if (turned < 0 || turned > features_of(x) || pairs_of(x) > angles.channels())
      return wrong_shape("the angles do not fit the features that are to be turned");
    const Shape grid = angle_grid(node);
    if (grid.rank() != 2 || (grid[0] != x[0] && grid[0] != 1) || (grid[1] != tokens_of(x) && grid[1] != 1))
      return wrong_shape("the angles or the positions do not fit the batch and the tokens");
    return x;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(cosines).type != ElementType::float32 || node.in(sines).type != ElementType::float32)
      return wrong_operand("the cosines and the sines must be float32");
    return node.has(positions) ? check_index_type(node.in(positions)) : Result<>{};
  }

  /// The units are the tokens of all items.
  struct Plan {
    Index batch;
    Index heads;
    Index tokens;
    Index features;
    Index pairs;
    bool heads_first;
    bool interleaved;
    Extent2d grid;    ///< As `angle_grid`.
    Extent2d angles;  ///< The rows of the cosines, and their length.
    bool has_positions;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const {
      visit(batch, heads, tokens, features, pairs, heads_first, interleaved, grid, angles, has_positions, index_type);
    }

    constexpr Work work() const {
      return {.load = {.units = batch * tokens, .cost = 8 * batch * heads * tokens * features}};
    }

    KernelName kernel(const Backend auto& backend) const {
      return interleaved ? KernelName{"scalar"} : kernel_for<RotateHalves>(backend);
    }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(positions), index_type}.check(angles.height, 0, has_positions ? grid.area() : 0);
    }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Index head_stride = heads_first ? tokens * features : features;
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const Index item = unit / tokens;
        const Index token = unit % tokens;
        Index row = item % grid.height * grid.width + token % grid.width;
        if (has_positions) row = Indices{tensors.input(positions), index_type}.place(row, angles.height);
        const Index first = (heads_first ? item * heads * tokens + token : unit * heads) * features;
        const RotateHalves job{.runs = {tensors.input<float>() + first, tensors.output<float>() + first, heads,
                                        2 * pairs, head_stride, head_stride},
                               .cosines = tensors.input<float>(cosines) + row * angles.width,
                               .sines = tensors.input<float>(sines) + row * angles.width};
        if (interleaved) {
          rotate_neighbours(job);
        } else {
          backend.run(job);
        }
        for (Index head = 0, at = 2 * pairs; head < heads && 2 * pairs < features; ++head, at += head_stride)
          std::memcpy(job.runs.output + at, job.runs.input + at, to_size((features - 2 * pairs) * bytes_of<float>));
      }
    }

    void rotate_neighbours(const RotateHalves& job) const {
      for (Index head = 0; head < heads; ++head) {
        const float* x = job.runs.input + head * job.runs.input_stride;
        float* y = job.runs.output + head * job.runs.output_stride;
        for (Index i = 0; i < pairs; ++i) {
          const float real = x[2 * i];
          const float imaginary = x[2 * i + 1];
          y[2 * i] = real * job.cosines[i] - imaginary * job.sines[i];
          y[2 * i + 1] = real * job.sines[i] + imaginary * job.cosines[i];
        }
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& x = node.in().shape;
    const Shape grid = angle_grid(node);
    return {.batch = x[0],
            .heads = x.rank() == 4 ? x[1] : heads,
            .tokens = tokens_of(x),
            .features = features_of(x),
            .pairs = pairs_of(x),
            .heads_first = x.rank() == 4,
            .interleaved = interleaved,
            .grid = {grid[0], grid[1]},
            .angles = {node.in(cosines).shape.pixels(), node.in(cosines).shape.channels()},
            .has_positions = node.has(positions),
            .index_type = node.has(positions) ? node.in(positions).type : ElementType::int32};
  }
};

}  // namespace detail::ops::inline lapwing_3231ddd7_ISA

/// `Rotary turn{backend, [interleaved]}`, then `turn(x, cosines, sines)`, on floats. `x` is
/// [batch][head][token][feature], and the others [batch or 1][token][feature / 2].
template <Backend B>
struct Rotary : detail::OperatorLayer<Rotary<B>, detail::ops::Rotary, B> {
  static constexpr std::size_t input_count = 3;

  constexpr explicit Rotary(const detail::HeldBackend<B>& backend, bool interleaved = false)
      : Rotary::OperatorLayer(backend, {.interleaved = interleaved}) {}
};

template <Backend B>
Rotary(const B&, bool = false) -> Rotary<B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/sample.hpp ====
// Uses: lapwing/ops/border.hpp lapwing/ops/indices.hpp lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_sample_hpp
#define lapwing_3231ddd7_lapwing_ops_sample_hpp
namespace lapwing_3231ddd7 {
// Reads float images, with channels last, at places between their pixels that only a run can tell.

namespace lapwing::detail {

/// Keys's cubic convolution kernel.
inline double cubic_weight(double distance, double a = -0.75) {
  const double x = std::fabs(distance);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

/// The pixels along one axis that a sample is made of.
struct SampleTaps {
  struct Tap {
    Index pixel;
    float weight;
  };

  Tap all[4] = {};
  Index count = 0;

  const Tap* begin() const { return all; }
  const Tap* end() const { return all + count; }
};

struct Sampling {
  Index taps = 2;        ///< Along each axis: 1 for the nearest, 2 for linear and 4 for cubic.
  bool extends = false;  ///< By `border`. Otherwise there are zeros outside.
  BorderRule border = BorderRule::edge;

  void fields(FieldVisitor auto& visit) const { visit(taps, extends, border); }

  SampleTaps taps_at(float place, Index extent) const {
    place = place > -0x1p30F ? smaller(place, 0x1p30F) : -0x1p30F;
    const auto below = static_cast<Index>(taps == 1 ? std::nearbyint(place) : std::floor(place));
    SampleTaps found;
    for (Index pixel = below - (taps - 1) / 2; pixel <= below + taps / 2; ++pixel) {
      const float distance = std::fabs(place - static_cast<float>(pixel));
      const float weight = taps == 1   ? 1
                           : taps == 2 ? 1 - distance
                                       : static_cast<float>(cubic_weight(static_cast<double>(distance)));
      const bool is_inside = pixel >= 0 && pixel < extent;
      if (is_inside || extends)
        found.all[found.count++] = {is_inside ? pixel : place_within(pixel, extent, border), weight};
    }
    return found;
  }
};

/// Adds a weighted pixel for each way to take one tap from every axis.
inline void add_taps(std::span<const SampleTaps> axes, const Index* strides, const float* image, float weight,
                     std::span<float> sums) {
  for (const auto& [pixel, share] : axes[0]) {
    const float* source = image + pixel * strides[0];
    if (axes.size() > 1) {
      add_taps(axes.subspan(1), strides + 1, source, weight * share, sums);
    } else {
      for (float& sum : sums) sum += weight * share * *source++;
    }
  }
}

/// Each bin of a box is the average of linear samples on a grid, or the largest of their weighted pixels.
struct RegionPooling {
  Pooling pooling = Pooling::average;
  Extent2d bins = {};
  Index samples = 0;     ///< Along each axis of a bin. With 0 there is about one for each pixel.
  float least_size = 1;  ///< Of a box.

  void fields(FieldVisitor auto& visit) const { visit(pooling, bins, samples, least_size); }

  /// The samples of one bin along one axis.
  struct Line {
    float start;
    float size;
    Index count;
    Index extent;

    /// A sample more than a pixel outside is zero, and a nearer one is the edge's.
    SampleTaps taps(Index index) const {
      const float place = start + (static_cast<float>(index) + 0.5F) * size / static_cast<float>(count);
      if (!(place >= -1 && place <= static_cast<float>(extent))) return {{}, 1};
      return Sampling{.extends = true}.taps_at(clamped(place, 0.0F, static_cast<float>(extent - 1)), extent);
    }
  };

  Line line(float low, float high, Index bin, Index parts, Index extent) const {
    const float size = larger(high - low, least_size) / static_cast<float>(parts);
    // The limit is reached only by a bin that is much larger than the image.
    const Index count = samples > 0 ? samples : clamped<Index>(converted<Index>(std::ceil(size)), 0, 2 * extent);
    return {low + static_cast<float>(bin) * size, size, count, extent};
  }

  void pool(const float* image, const Line& down, const Line& across, std::span<float> results) const {
    const Index strides[] = {across.extent * std::ssize(results), std::ssize(results)};
    const Index count = down.count * across.count;
    std::fill(results.begin(), results.end(), pooling == Pooling::maximum && count > 0 ? Clamp{}.low : 0);
    for (Index index = 0; index < count; ++index) {
      const SampleTaps taps[] = {down.taps(index / across.count), across.taps(index % across.count)};
      if (pooling == Pooling::average) {
        add_taps(taps, strides, image, 1 / static_cast<float>(count), results);
        continue;
      }
      for (const SampleTaps::Tap& row : taps[0]) {
        for (const SampleTaps::Tap& column : taps[1]) {
          const float* source = image + row.pixel * strides[0] + column.pixel * strides[1];
          for (float& result : results) result = larger(result, row.weight * column.weight * *source++);
        }
      }
    }
  }
};

namespace ops {

/// The second input is [image][any axes][a coordinate for each axis of the image]. The output has channels for those.
struct Sample {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "sample", .arity = {2, 2}};

  Sampling rule = {};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& images = node.in(0).shape;
    const Shape& grid = node.in(1).shape;
    const Index axes = images.rank() - 2;
    if (axes < 1 || grid.rank() < 2 || grid[0] != images[0] || grid.channels() != axes ||
        images.count({1, axes + 1}) == 0)
      return wrong_shape("the places do not fit the images");
    return grid.with(grid.rank() - 1, images.channels());
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  /// The units are the places.
  struct Plan {
    Sampling rule;
    Shape images;
    Index places_in_image;

    void fields(FieldVisitor auto& visit) const { visit(rule, images, places_in_image); }

    constexpr Work work() const {
      const Index places = images[0] * places_in_image;
      return {.load = {.units = places, .cost = places * (400 + 8 * images.channels())}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Index axes = images.rank() - 2;
      Index strides[max_rank] = {};
      for (Index axis = 0; axis <= axes; ++axis) strides[axis] = images.count({axis + 1, images.rank()});
      SampleTaps taps[max_rank];
      for (Index place = slice.units.begin; place < slice.units.end; ++place) {
        for (Index axis = 0; axis < axes; ++axis)
          taps[axis] = rule.taps_at(tensors.input<float>(1)[place * axes + axis], images[axis + 1]);
        const std::span sums{tensors.output<float>() + place * images.channels(), to_size(images.channels())};
        std::fill(sums.begin(), sums.end(), 0.0F);
        const float* image = tensors.input<float>() + place / places_in_image * strides[0];
        add_taps({taps, to_size(axes)}, strides + 1, image, 1, sums);
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& grid = node.in(1).shape;
    return {rule, node.in().shape, grid.count({1, grid.rank() - 1})};
  }
};

/// A box is left, top, right, bottom, and has the number of its image. The output is [box][row][column][channel].
struct PoolRegions {
  enum Input : Index { images, boxes, owners };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "pool_regions", .arity = {3, 3}};

  RegionPooling rule = {};

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in(images).shape;
    const Index count = node.in(owners).shape.count();
    if (input.rank() != 4 || input.count() == 0 || node.in(boxes).shape != Shape{count, 4})
      return wrong_shape("the boxes do not fit their indices and the images");
    return Shape{count, rule.bins.height, rule.bins.width, input[3]};
  }

  constexpr Result<> check(const Specs& node) const {
    if (node.in(boxes).type != ElementType::float32) return wrong_operand("the boxes must be float32");
    if (rule.samples > 256) return wrong_operand("a bin has at most 256 samples along an axis");
    return check_index_type(node.in(owners));
  }

  /// The units are the bins of all boxes.
  struct Plan {
    RegionPooling rule;
    Shape input;
    Index regions;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const { visit(rule, input, regions, index_type); }

    constexpr Work work() const {
      const Index bins = regions * rule.bins.area();
      return {.load = {.units = bins, .cost = 40 * bins * input[3]}};
    }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(owners), index_type}.check(input[0], 0, regions);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Extent2d bins = rule.bins;
      for (Index bin = slice.units.begin; bin < slice.units.end; ++bin) {
        const Index region = bin / bins.area();
        const Index image = Indices{tensors.input(owners), index_type}.place(region, input[0]);
        const float* box = tensors.input<float>(boxes) + 4 * region;
        rule.pool(tensors.input<float>(images) + image * input.count({1, 4}),
                  rule.line(box[1], box[3], bin / bins.width % bins.height, bins.height, input[1]),
                  rule.line(box[0], box[2], bin % bins.width, bins.width, input[2]),
                  {tensors.output<float>() + bin * input[3], to_size(input[3])});
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {rule, node.in(images).shape, node.out().shape[0], node.in(owners).type};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/scatter.hpp ====
// Uses: lapwing/ops/general.hpp lapwing/ops/indices.hpp lapwing/ops/wide_functions.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_scatter_hpp
#define lapwing_3231ddd7_lapwing_ops_scatter_hpp
namespace lapwing_3231ddd7 {
// Writes at places that another tensor lists, and works such places out from coordinates.

namespace lapwing::detail::ops {

/// Turns indices into a tensor of shape `within` into int64 offsets in its memory.
struct Locate {
  static constexpr Traits traits{.name = "locate"};

  Shape within = {};
  /// Without it, the last axis of the input holds whole coordinates. With it, each element is a place along this axis,
  /// and its own position gives the other coordinates.
  std::optional<Index> axis = {};
  Index batch_axes = 0;  ///< For whole coordinates: the first axes are given by position.

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int64; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& listed = node.in().shape;
    bool fits = axis ? listed.rank() == within.rank() && is_below(*axis, within.rank())
                     : is_below(batch_axes, listed.rank()) && batch_axes + listed.channels() == within.rank();
    for (Index other = 0; fits && other < (axis ? listed.rank() : batch_axes); ++other)
      fits = other == axis || listed[other] <= within[other];
    if (!fits) return wrong_shape("the indices do not fit the tensor that they point into");
    if (axis) return listed;
    Shape output;
    for (Index own = 0; own + 1 < listed.rank(); ++own) output.push_back(listed[own]);
    return output;
  }

  static constexpr Result<> check(const Specs& node) { return check_index_type(node.in()); }

  struct Plan {
    Walk positions;  ///< The part of each offset that its position gives.
    Shape within;
    Range indexed;  ///< The axes that the indices give.
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const { visit(positions, within, indexed, index_type); }
    constexpr Work work() const { return element_work(positions.count(), 30); }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    Violation check(const Tensors& tensors) const {
      const Indices indices{tensors.input(), index_type};
      const Index depth = indexed.size();
      Violation found;
      for (Index part = 0; part < depth && !found; ++part)
        found = indices.check(within[indexed.begin + part], part, positions.count() * depth, depth);
      return found;
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Indices indices{tensors.input(), index_type};
      const Shape strides = broadcast_strides(within, within.rank());
      for (Index element = slice.units.begin; element < slice.units.end; ++element) {
        Index offset = positions.offsets_of(element)[0];
        for (Index along = indexed.begin, read = element * indexed.size(); along < indexed.end; ++along, ++read)
          offset += indices.place(read, within.unchecked(along)) * strides.unchecked(along);
        tensors.output<std::int64_t>()[element] = offset;
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& output = node.out().shape;
    const Shape strides = broadcast_strides(within, within.rank());
    Walk positions;
    for (Index own = 0; own < output.rank(); ++own) {
      const bool is_positional = axis ? own != *axis : own < batch_axes;
      positions.add({output[own], {is_positional ? strides[own] : 0}});
    }
    return {positions, within, axis ? Range{*axis, *axis + 1} : Range{batch_axes, within.rank()}, node.in().type};
  }
};

/// The first input, a matrix, with the rows that the second lists replaced in turn by those of the third.
struct Scatter {
  static constexpr Traits traits{.name = "scatter", .arity = {3, 3}};

  std::optional<Arithmetic> arithmetic = {};  ///< Joins the old row and the new one.

  struct Replacing {
    using Value = std::byte;
    static constexpr bool fits(const Scatter& op, const Specs& /*node*/) { return !op.arithmetic; }
  };

  using Types = TypeList<Replacing, Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& input = node.in().shape;
    if (input.rank() != 2 || node.in(2).shape.count() != node.in(1).shape.count() * input[1])
      return wrong_shape("the updates do not fit the places and the input");
    return input;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(2).type != node.in().type) return wrong_operand("the updates must have the input's type");
    return check_index_type(node.in(1));
  }

  /// Rows are joined in the wide type `T`, or else replaced.
  template <std::semiregular T>
  struct Plan {
    Index rows;
    Index columns;
    Index updates;
    ElementType type;
    ElementType index_type;
    Arithmetic arithmetic;

    void fields(FieldVisitor auto& visit) const { visit(rows, columns, updates, type, index_type, arithmetic); }
    constexpr Index row_bytes() const { return columns * element_bytes(type); }
    constexpr Work work() const { return {.load = {.cost = (rows + 8 * updates) * row_bytes()}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }
    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(1), index_type}.check(rows, 0, updates);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      const Indices indices{tensors.input(1), index_type};
      const Index size = row_bytes();
      std::memcpy(tensors.output(), tensors.input(), to_size(rows * size));
      for (Index row = 0; row < updates; ++row)
        update(tensors.output() + indices.place(row, rows) * size, tensors.input(2) + row * size);
    }

    void update(std::byte* row, const std::byte* given) const {
      if constexpr (Wide<T>) {
        for_each_chunk({0, columns}, [&](Index first, Index count) {
          T a[wide_chunk];
          T b[wide_chunk];
          load_wide({type, row, first}, count, a);
          load_wide({type, given, first}, count, b);
          apply_arithmetic(arithmetic, a, b, count);
          store_wide(a, count, type, row, first);
        });
      } else {
        std::memcpy(row, given, to_size(row_bytes()));
      }
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    return {.rows = node.in().shape[0],
            .columns = node.in().shape[1],
            .updates = node.in(1).shape.count(),
            .type = node.in().type,
            .index_type = node.in(1).type,
            .arithmetic = arithmetic.value_or(Arithmetic::add)};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/select.hpp ====
// Uses: lapwing/ops/general.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_select_hpp
#define lapwing_3231ddd7_lapwing_ops_select_hpp
namespace lapwing_3231ddd7 {
// Chooses each element from one of two tensors.

namespace lapwing::detail::ops {

/// The condition holds booleans. All three inputs are broadcast.
struct Select {
  enum Input : Index { condition, if_true, if_false };
  static constexpr Traits traits{.name = "select", .arity = {3, 3}, .is_elementwise = true};

  static constexpr ElementType output_type(const Specs& node) { return node.in(if_true).type; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(condition).type != ElementType::boolean) return wrong_operand("the condition must be bool");
    if (node.in(if_false).type != node.in(if_true).type) return wrong_operand("both choices must have one type");
    return {};
  }

  struct Plan {
    Walk walk;
    Index element_size;

    void fields(FieldVisitor auto& visit) const { visit(walk, element_size); }
    constexpr Work work() const { return element_work(walk.count(), 8); }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      with_word(element_size, [&]<std::semiregular Word>(Type<Word>) { choose<Word>(tensors, slice.units); });
    }

    template <std::semiregular Word>
    void choose(const Tensors& tensors, Range elements) const {
      const Walk::Offsets steps = walk.innermost().strides;
      walk.for_each_run(elements, PTRDIFF_MAX, [&](Index first, Index count, const Walk::Offsets& at) {
        const std::uint8_t* conditions = tensors.input<std::uint8_t>(condition) + at[condition];
        const Word* yes = tensors.input<Word>(if_true) + at[if_true];
        const Word* no = tensors.input<Word>(if_false) + at[if_false];
        Word* output = tensors.output<Word>() + first;
        for (Index i = 0; i < count; ++i)
          output[i] = *(conditions[i * steps[condition]] != 0 ? yes + i * steps[if_true] : no + i * steps[if_false]);
      });
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {{node.out().shape, node.in(condition).shape, node.in(if_true).shape, node.in(if_false).shape},
            element_bytes(node.out().type)};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/softmax.hpp ====
// Uses: lapwing/kernels/fixed_point.hpp lapwing/ops/operator_layer.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_softmax_hpp
#define lapwing_3231ddd7_lapwing_ops_softmax_hpp
namespace lapwing_3231ddd7 {
// Softmax along the last axis.

namespace lapwing {
namespace detail {
inline namespace lapwing_3231ddd7_ISA {

/// Probabilities always come in steps of 1/256 from the lowest level.
template <Quantized T>
inline constexpr Quantization probability_levels{1.0F / 256, lowest_level<T>};

/// The exponential, in Q31, of each distance below a row's largest level.
struct Exponentials {
  constexpr Exponentials(float beta, const Quantization& input) {
    const auto to_q5 = FixedMultiplier::from(
        smaller(static_cast<double>(beta) * static_cast<double>(input.scale) * (1 << 26), double{INT32_MAX}));
    for (std::int32_t below = 0; below < 256 && below <= input_radius(5, to_q5); ++below)
      values[below] = exp_of_negative(to_q5(-below), 5);
  }

  std::int32_t values[256] = {};
};

template <Numeric T>
struct SoftmaxPlan {
  Index pixels;
  Index channels;
  float beta;
  const void* exponentials = nullptr;

  void fields(FieldVisitor auto& visit) const {
    visit(pixels, channels, beta, Stored{exponentials, sizeof(Exponentials)});
  }
  constexpr Work work() const { return pixelwise_work(pixels, channels, 40); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Normalize<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(Normalize<T>{pixel_runs(tensors.in<T>(), tensors.out<T>(), slice.units, channels), beta,
                             as<std::int32_t>(exponentials)});
  }
};

}  // namespace lapwing_3231ddd7_ISA

namespace ops::inline lapwing_3231ddd7_ISA {

struct Softmax {
  using Types = NumericTypes;
  static constexpr Traits traits{
      .name = "softmax", .activations = 1, .is_pixelwise = true, .pins_last_axis = true, .works_in_place = true};

  float beta = 1;  ///< Multiplies the input.

  constexpr Result<> check(const Specs& node) const {
    const bool is_float = node.in().type == ElementType::float32;
    if (!(beta > Clamp{}.low && beta < Clamp{}.high) || (beta < 0 && !is_float))
      return wrong_operand("beta must be finite, and for quantised inputs not negative");
    if (is_float) return {};
    // Converters have written 1/255 too, and the runtimes ignore it.
    const Quantization& output = node.out().quantization;
    const bool has_usual_scale = output.scale * 256 > 0.99F && output.scale * 256 < 1.01F;
    if (!has_usual_scale || output.zero_point != (node.in().type == ElementType::int8 ? -128 : 0))
      return unsupported_operand("quantised probabilities must have a scale of 1/256, and zero at the lowest level");
    return {};
  }

  template <Quantized T>
  constexpr Exponentials prepare(const Specs& node) const {
    return {beta, node.in().quantization};
  }

  template <Quantized T>
  constexpr SoftmaxPlan<T> bind(const Specs& node, const Exponentials& exponentials) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), beta, exponentials.values};
  }

  constexpr SoftmaxPlan<float> bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), beta};
  }
};

}  // namespace ops::inline lapwing_3231ddd7_ISA
}  // namespace detail

/// `Softmax layer{backend}` for float, and `Softmax layer{backend, Levels<qi8>{...}}` with the input's levels.
/// Quantised probabilities have a scale of 1/256, and zero at the lowest level.
template <Numeric T, Backend B>
class Softmax : public detail::OperatorLayer<Softmax<T, B>, detail::ops::Softmax, B> {
 public:
  constexpr explicit Softmax(const detail::HeldBackend<B>& backend, float beta = 1) requires std::same_as<T, float>
      : Softmax::OperatorLayer(backend, {beta}) {}

  template <std::same_as<T> U>
  constexpr Softmax(const detail::HeldBackend<B>& backend, Levels<U> input, float beta = 1)
      : Softmax::OperatorLayer(backend, {beta}), input_(input.quantization), exponentials_(beta, input_) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    if constexpr (Quantized<T>) return detail::probability_levels<T>;
    return input;
  }

  constexpr Result<> check(const detail::InputView<T>& x) const { return detail::check_input(x, input_); }

  template <class Case>
  constexpr const auto& prepared(const detail::Specs& /*node*/) const {
    return exponentials_;
  }

 private:
  Quantization input_ = {};
  [[no_unique_address]] detail::PreparedFor<detail::ops::Softmax, T> exponentials_;
};

template <Backend B>
Softmax(const B&, float = 1) -> Softmax<float, B>;

template <Backend B, Quantized T>
Softmax(const B&, Levels<T>, float = 1) -> Softmax<T, B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/strided_copy.hpp ====
// Uses: lapwing/core/word.hpp lapwing/ops/pixel_runs.hpp lapwing/ops/walk.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_strided_copy_hpp
#define lapwing_3231ddd7_lapwing_ops_strided_copy_hpp
namespace lapwing_3231ddd7 {
// Copies a tensor along other strides, which transposes, slices, reverses or broadcasts it.

namespace lapwing::detail {

/// Where the output's elements are in the input, counted in elements.
struct Strides {
  Shape steps;  ///< One for each axis of the output.
  Index first = 0;
};

/// Fills a dense output from elements that lie `strides` apart. The units are bands of rows of planes.
class StridedCopy {
 public:
  /// From its fields.
  constexpr StridedCopy(Index start, Index block, Index bytes, bool is_identity, const Walk& planes,
                        const Walk::Axis& rows, const Walk::Axis& columns)
      : start_(start),
        block_(block),
        bytes_(bytes),
        is_identity_(is_identity),
        planes_(planes),
        rows_(rows),
        columns_(columns),
        band_(is_narrow() ? 256 : 16) {}

  static constexpr StridedCopy of(const Shape& output, const Strides& strides, Index element_bytes, Index input_bytes) {
    Walk planes;
    for (Index axis = 0; axis < output.rank(); ++axis) {
      planes.add({output[axis],
                  {strides.steps[axis] * element_bytes, output.count({axis + 1, output.rank()}) * element_bytes}});
    }
    Index block = element_bytes;
    if (planes.innermost().strides[0] == block) block *= planes.remove(planes.rank() - 1).extent;
    const Walk::Axis columns = planes.remove(planes.rank() - 1);
    // Rows run along the input's memory where any axis does, so that a band reads whole cache lines.
    Index row_axis = planes.rank() - 1;
    for (Index axis = 0; axis < planes.rank(); ++axis) row_axis = planes[axis].strides[0] == block ? axis : row_axis;
    const Walk::Axis rows = planes.remove(row_axis);
    const Index bytes = output.count() * element_bytes;
    return {strides.first * element_bytes,
            block,
            bytes,
            block == input_bytes && bytes == input_bytes,
            planes,
            rows,
            columns};
  }

  void fields(FieldVisitor auto& visit) const { visit(start_, block_, bytes_, is_identity_, planes_, rows_, columns_); }

  constexpr Work work() const {
    return {.load = {.units = planes_.count() * bands(), .cost = bytes_ + 4 * bytes_ / block_},
            .is_view = is_identity_};
  }

  [[gnu::always_inline]] void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    run(tensors.input(), tensors.output(), slice.units);
  }

  [[gnu::noinline]] void run(const std::byte* input, std::byte* output, Range units) const {
    for (Index unit = units.begin; unit < units.end; ++unit) {
      const Walk::Offsets plane = planes_.offsets_of(unit / bands());
      const Index row = unit % bands() * band_;
      copy_band(input + start_ + plane[0] + row * rows_.strides[0], output + plane[1] + row * rows_.strides[1],
                smaller(band_, rows_.extent - row));
    }
  }

 private:
  constexpr Index bands() const { return ceil_div(rows_.extent, band_); }
  /// As when the planes of a picture are interleaved.
  constexpr bool is_narrow() const { return columns_.extent < 8; }

  void copy_band(const std::byte* from, std::byte* to, Index rows) const {
    if (block_ <= 16 && std::has_single_bit(to_size(block_)))
      return with_word(block_, [&]<std::semiregular Word>(Type<Word>) { copy_words<Word>(from, to, rows); });
    for (Index row = 0; row < rows; ++row, from += rows_.strides[0], to += rows_.strides[1]) {
      copy_pixels({as<std::uint8_t>(from), columns_.strides[0]}, {as<std::uint8_t>(to), block_}, {0, columns_.extent},
                  block_);
    }
  }

  /// In tiles, so that neither side leaves a cache line before it has used all of it.
  template <std::semiregular Word>
  void copy_words(const std::byte* from, std::byte* to, Index rows) const {
    const Walk::Axis down = rows_;
    const Walk::Axis across = columns_;
    if (is_narrow()) {
      for (Index column = 0; column < across.extent; ++column, from += across.strides[0], to += sizeof(Word)) {
#pragma GCC unroll 8
        for (Index row = 0; row < rows; ++row)
          *as<Word>(to + row * down.strides[1]) = *as<Word>(from + row * down.strides[0]);
      }
      return;
    }
    const Index tile = down.strides[0] == block_ ? 8 : across.extent;
    for (Index left = 0; left < across.extent; left += tile) {
      const Index width = smaller(tile, across.extent - left);
      for (Index row = 0; row < rows; ++row) {
        const std::byte* source = from + row * down.strides[0] + left * across.strides[0];
        Word* target = as<Word>(to + row * down.strides[1]) + left;
#pragma GCC unroll 8
        for (Index column = 0; column < width; ++column)
          target[column] = *as<Word>(source + column * across.strides[0]);
      }
    }
  }

  Index start_;
  Index block_;  ///< The bytes that are adjacent in both tensors.
  Index bytes_;
  bool is_identity_;
  Walk planes_;
  Walk::Axis rows_;
  Walk::Axis columns_;
  Index band_;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/strided.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/strided_copy.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_strided_hpp
#define lapwing_3231ddd7_lapwing_ops_strided_hpp
namespace lapwing_3231ddd7 {
// Operators that copy their input along other strides: transposing, slicing, reversing and broadcasting.

namespace lapwing::detail {

constexpr StridedCopy strided_copy_of(const Specs& node, const Strides& strides) {
  return StridedCopy::of(node.out().shape, strides, element_bytes(node.in().type), node.in().bytes());
}

namespace ops {

struct Transpose {
  static constexpr Traits traits{.name = "transpose", .moves = input_set(0)};

  Shape order = {};  ///< For each axis of the output, the input's.

  constexpr Shape applied_to(const Shape& shape) const { return permuted(shape, order); }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    unsigned seen = 0;
    for (const Index axis : order) seen |= axis >= 0 && axis < input.rank() ? 1U << axis : 0;
    if (order.rank() != input.rank() || seen + 1 != 1U << input.rank())
      return wrong_shape("the order does not name each axis of the input once");
    return applied_to(input);
  }

  constexpr Strides strides(const Specs& node) const {
    return {applied_to(broadcast_strides(node.in().shape, order.rank()))};
  }
  constexpr StridedCopy bind(const Specs& node) const { return strided_copy_of(node, strides(node)); }
};

/// Along each axis, `extents` elements from `starts` on, `steps` apart.
struct StridedSlice {
  enum Input : Index { input, starts, steps, extents };
  static constexpr Traits traits{.name = "slice",
                                 .arity = {4, 4},
                                 .lists = input_set(starts, steps, extents),
                                 .moves = input_set(input),
                                 .takes_any_order = true,
                                 .picks = true};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& whole = node.in().shape;
    const IntegerList first = node.integers(starts);
    const IntegerList step = node.integers(steps);
    const IntegerList count = node.integers(extents);
    if (first.size() != whole.rank() || step.size() != whole.rank() || count.size() != whole.rank())
      return wrong_shape("a slice needs a start, a step and an extent for each axis of the input");
    for (Index axis = 0; axis < whole.rank(); ++axis) {
      const auto inside = [&](std::int64_t place) { return place >= 0 && place < whole[axis]; };
      const std::int64_t last = first[axis] + (std::int64_t{count[axis]} - 1) * step[axis];
      const bool moves_on = count[axis] == 1 || step[axis] != 0;
      if (count[axis] != 0 && !(count[axis] > 0 && moves_on && inside(first[axis]) && inside(last)))
        return wrong_shape("the slice's elements do not lie within the input");
    }
    return count.as_shape();
  }

  static constexpr Strides strides(const Specs& node) {
    const IntegerList first = node.integers(starts);
    const IntegerList step = node.integers(steps);
    Strides found{broadcast_strides(node.in().shape, first.size())};
    for (Index axis = 0; axis < first.size(); ++axis) {
      found.first += first[axis] * found.steps[axis];
      if (node.out().shape[axis] > 1) found.steps[axis] *= step[axis];
    }
    return found;
  }

  static constexpr StridedCopy bind(const Specs& node) { return strided_copy_of(node, strides(node)); }
};

/// The second input is the output's shape.
struct Broadcast {
  static constexpr Traits traits{.name = "broadcast",
                                 .arity = {2, 2},
                                 .lists = input_set(1),
                                 .moves = input_set(0),
                                 .takes_any_order = true,
                                 .repeats = true};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Result<Shape> wanted = node.integers(1).as_shape();
    if (!wanted) return wanted;
    const Result<Shape> joint = broadcast(node.in().shape, *wanted);
    if (joint && *joint != *wanted) return wrong_shape("the input cannot be broadcast to that shape");
    return joint;
  }

  static constexpr Strides strides(const Specs& node) {
    return {broadcast_strides(node.in().shape, node.out().shape.rank())};
  }
  static constexpr StridedCopy bind(const Specs& node) { return strided_copy_of(node, strides(node)); }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/suppression.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_suppression_hpp
#define lapwing_3231ddd7_lapwing_ops_suppression_hpp
namespace lapwing_3231ddd7 {
// Non-maximum suppression.

namespace lapwing::detail {

struct Suppression {
  Index most = 0;              ///< Boxes to keep from each list.
  float least_score = 0;       ///< A box with this score is a candidate.
  float most_overlap = 1;      ///< Intersection over union. A box with this much survives.
  float sigma = 0;             ///< Above 0, a survivor's score decays with each overlap.
  bool sorts_corners = false;  ///< Otherwise a box whose corners are the wrong way round is empty.
  Index candidates = 0;        ///< Above 0, only so many of the best are looked at.

  void fields(FieldVisitor auto& visit) const {
    visit(most, least_score, most_overlap, sigma, sorts_corners, candidates);
  }

  struct Candidate {
    float score;
    std::int32_t box;
    Index compared;  ///< How many of the kept boxes it has met.

    bool operator<(const Candidate& other) const {
      return score < other.score || (score == other.score && box > other.box);
    }
  };

  float overlap(const float* a, const float* b) const {
    float areas[] = {1, 1};
    float shared = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const auto ends = [&](const float* box) {
        return sorts_corners && box[axis] > box[axis + 2] ? Clamp{box[axis + 2], box[axis]}
                                                          : Clamp{box[axis], box[axis + 2]};
      };
      const Clamp first = ends(a);
      const Clamp second = ends(b);
      areas[0] *= first.high - first.low;
      areas[1] *= second.high - second.low;
      shared *= larger(0.0F, smaller(first.high, second.high) - larger(first.low, second.low));
    }
    return areas[0] > 0 && areas[1] > 0 ? shared / (areas[0] + areas[1] - shared) : 0;
  }

  /// Returns how many it kept. `heap` has room for every box.
  Index select(const float* boxes, std::span<const float> scores, Candidate* heap, std::int32_t* kept,
               float* kept_scores) const {
    Candidate* end = heap;
    for (std::int32_t box = 0; const float score : scores) {
      if (score >= least_score) *end++ = {score, box, 0};
      ++box;
    }
    std::make_heap(heap, end);
    Index count = 0;
    const Candidate* const floor = candidates > 0 && end - heap > candidates ? end - candidates : heap;
    while (count < most && end != floor) {
      std::pop_heap(heap, end--);
      const float before = end->score;
      bool survives = true;
      for (Index other = count - 1; survives && other >= end->compared; --other) {
        const float share = overlap(boxes + 4 * Index{end->box}, boxes + 4 * Index{kept[other]});
        if (sigma > 0) end->score *= std::exp(-0.5F / sigma * share * share);
        survives = share <= most_overlap && end->score >= least_score;
      }
      end->compared = count;
      if (survives && end->score == before) {
        kept[count] = end->box;
        kept_scores[count++] = before;
      } else if (survives) {
        std::push_heap(heap, ++end);
      }
    }
    return count;
  }
};

namespace ops {

/// Boxes are [box][two corners], and scores [list][box]. For each list it gives the boxes that are kept, best first, as
/// int32 [list][most]; their scores; and how many there are. The other places hold zeros.
struct SuppressOverlaps {
  enum Input : Index { boxes, scores };
  enum Output : Index { kept, kept_scores, counts };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "non_max_suppression", .arity = {2, 2, 3}, .jumps = true};

  Suppression rule = {};

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == kept_scores ? ElementType::float32 : ElementType::int32;
  }

  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    const Shape& lists = node.in(scores).shape;
    if (lists.rank() != 2 || node.in(boxes).shape != Shape{lists[1], 4})
      return wrong_shape("the boxes do not fit the scores");
    if (rule.most < 0) return wrong_operand("the number of boxes to keep cannot be negative");
    return output == counts ? Shape{lists[0]} : Shape{lists[0], rule.most};
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  /// The units are the lists.
  struct Plan {
    Suppression rule;
    Index lists;
    Index length;

    void fields(FieldVisitor auto& visit) const { visit(rule, lists, length); }

    constexpr Work work() const {
      return {.load = {.units = lists,
                       .cost = 40 * lists * length,
                       .scratch_bytes = round_up(length * bytes_of<Suppression::Candidate>, buffer_alignment)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index list = slice.units.begin; list < slice.units.end; ++list) {
        std::int32_t* best = tensors.output<std::int32_t>(kept) + list * rule.most;
        float* best_scores = tensors.output<float>(kept_scores) + list * rule.most;
        std::fill_n(best, rule.most, 0);
        std::fill_n(best_scores, rule.most, 0.0F);
        const std::span own{tensors.input<float>(scores) + list * length, to_size(length)};
        const Index count =
            rule.select(tensors.input<float>(boxes), own, as<Suppression::Candidate>(slice.scratch), best, best_scores);
        tensors.output<std::int32_t>(counts)[list] = static_cast<std::int32_t>(count);
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {rule, node.in(scores).shape[0], node.in(scores).shape[1]}; }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/tabulate.hpp ====
// Uses: lapwing/ops/byte_table.hpp lapwing/ops/general.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_tabulate_hpp
#define lapwing_3231ddd7_lapwing_ops_tabulate_hpp
namespace lapwing_3231ddd7 {
// Any function of an integer of 8 or 16 bits, as a table of its results.

namespace lapwing::detail {

struct WideLookupPlan {
  Index elements;
  Index input_bytes;
  Index output_bytes;
  const void* table;

  void fields(FieldVisitor auto& visit) const {
    visit(elements, input_bytes, output_bytes, Stored{table, output_bytes << (8 * input_bytes)});
  }

  constexpr Work work() const { return element_work(elements, 8); }
  static KernelName kernel(const Backend auto& /*backend*/) { return {"table"}; }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    with_word(output_bytes, [&]<std::semiregular Word>(Type<Word>) {
      if (input_bytes == 1) return look_up(tensors.input<std::uint8_t>(), tensors.output<Word>(), slice.units);
      look_up(tensors.input<std::uint16_t>(), tensors.output<Word>(), slice.units);
    });
  }

 private:
  template <std::unsigned_integral Bits, std::semiregular Word>
  void look_up(const Bits* input, Word* output, Range some) const {
    const Word* results = as<Word>(table);
    for (Index i = some.begin; i < some.end; ++i) output[i] = results[input[i]];
  }
};

namespace ops {

/// The second input is the table: a constant of the output's type, which the first input's bits index.
struct Tabulate {
  static constexpr Traits traits{
      .name = "table", .arity = {2, 2}, .constants = input_set(1), .is_pixelwise = true, .works_in_place = true};

  const char* function = "table";  ///< What a profile calls it. It must outlive the operator.

  struct OfBytes {
    static constexpr bool fits(const Specs& node) { return is_byte(node.in().type) && is_byte(node.in(1).type); }
  };

  using Types = TypeList<OfBytes, AnyType>;

  constexpr const char* name() const { return function; }
  static constexpr ElementType output_type(const Specs& node) { return node.in(1).type; }

  static constexpr Result<> check(const Specs& node) {
    const ElementType type = node.in().type;
    if (!is_integer(type) || bits_of(type) > 16) return unsupported_operand("it takes integers of 8 or 16 bits");
    if (node.in(1).shape.count() != Index{1} << bits_of(type))
      return wrong_shape("the table needs an entry for each level");
    return {};
  }

  template <class Case>
  static auto bind(const Specs& node) {
    const Shape& shape = node.in().shape;
    const void* table = node.in(1).constant;
    if constexpr (std::same_as<Case, OfBytes>) {
      return LookupPlan{shape.pixels(), shape.channels(), table, flipped_bits_of(as<std::uint8_t>(table))};
    } else {
      return WideLookupPlan{shape.count(), element_bytes(node.in().type), element_bytes(node.out().type), table};
    }
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/time_filter.hpp ====
// Uses: lapwing/ops/operator.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_time_filter_hpp
#define lapwing_3231ddd7_lapwing_ops_time_filter_hpp
namespace lapwing_3231ddd7 {
// The second half of an SVDF layer: a short memory of each filter's responses, weighed over time.

namespace lapwing::detail::ops {

/// From [batch][filters] responses to [batch][filters / rank] sums. They are floats, or else int32 sums that become
/// levels of the memory's type, and at last int8.
struct TimeFilter {
  enum Input : Index {
    responses,
    weights,  ///< [filters][steps], of the memory's type.
    memory,   ///< State: [batch][filters][steps], the oldest first.
    bias,     ///< Optional, of the responses' type.
  };

  template <Element T>
  struct Remembering {
    using Value = T;
    static constexpr bool fits(const Specs& node) { return node.in(memory).type == element_type_of<T>; }
  };

  using Types = TypeList<Remembering<float>, Remembering<qi8>, Remembering<qi16>>;
  static constexpr Traits traits{.name = "time_filter", .arity = {3, 4}, .state = input_set(memory), .sums = true};

  Index rank = 1;
  Clamp clamp = {};  ///< Of floats.
  FixedMultiplier to_memory = {};
  FixedMultiplier to_output = {};

  static constexpr ElementType output_type(const Specs& node) {
    return is_real(node.in().type) ? ElementType::float32 : ElementType::int8;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Shape& taps = node.in(weights).shape;
    if (input.rank() != 2 || taps.rank() != 2 || taps[0] != input[1] || taps[1] == 0 || rank < 1 || taps[0] % rank != 0)
      return wrong_shape("the time weights do not fit the filters and their rank");
    return Shape{input[0], taps[0] / rank};
  }

  static constexpr Result<> check(const Specs& node) {
    const ElementType type = node.in(memory).type;
    const ElementType sums = is_real(type) ? type : ElementType::int32;
    if (node.in().type != sums || node.in(weights).type != type)
      return wrong_operand("the responses and the time weights do not fit the type of the state");
    if (node.in(memory).shape.count() != node.in().shape[0] * node.in(weights).shape.count())
      return wrong_shape("the state needs an element for each item and time weight");
    if (node.has(bias) && !node.in(bias).holds(sums, node.out().shape.channels()))
      return wrong_operand("the bias needs one sum for each output");
    return is_real(type) ? Result<>{} : check_one_scale(node.out());
  }

  /// The units are outputs.
  template <Element T>
  struct Plan {
    using Sum = std::conditional_t<std::same_as<T, float>, float, std::int32_t>;

    Index batch;
    Index outputs;
    Index rank;
    Index steps;
    Clamp clamp;
    FixedMultiplier to_memory;
    FixedMultiplier to_output;
    std::int32_t weight_zero;
    std::int32_t memory_zero;
    OutputLevels levels;
    bool wraps;  ///< TFLite Micro saturates a response before it adds the zero point.

    void fields(FieldVisitor auto& visit) const {
      visit(batch, outputs, rank, steps, clamp, to_memory, to_output, weight_zero, memory_zero, levels, wraps);
    }

    constexpr Work work() const {
      const std::int64_t macs = std::int64_t{batch} * outputs * rank * steps;
      return {.load = {.units = batch * outputs, .cost = cost_of(8 * macs)}, .macs = macs};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Sum* shifts = tensors.input<Sum>(bias);
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const Index output = unit % outputs;
        Sum sum = shifts != nullptr ? shifts[output] : 0;
        for (Index part = 0; part < rank; ++part) {
          const Index filter = unit * rank + part;
          sum = advance(sum, remembered(tensors.input<Sum>()[filter]), tensors.state<T>(memory) + filter * steps,
                        tensors.input<T>(weights) + (output * rank + part) * steps);
        }
        if constexpr (std::same_as<T, float>) {
          tensors.output<float>()[unit] = clamp(sum);
        } else {
          tensors.output<qi8>()[unit] = static_cast<qi8>(levels(to_output(sum)));
        }
      }
    }

   private:
    T remembered(Sum response) const {
      if constexpr (std::same_as<T, float>) {
        return response;
      } else {
        const std::int32_t distance = clamped(to_memory(response), -rounding_limit, rounding_limit);
        if (!wraps) return saturate<T>(distance + memory_zero);
        return static_cast<T>(static_cast<std::underlying_type_t<T>>(level_of(saturate<T>(distance)) + memory_zero));
      }
    }

    /// Moves one filter's memory on, and adds its products to `sum`.
    Sum advance(Sum sum, T newest, T* __restrict kept, const T* __restrict taps) const {
      const Index last = steps - 1;
      for (Index step = 0; step < last; ++step) {
        kept[step] = kept[step + 1];
        sum = with_product(sum, kept[step], taps[step]);
      }
      kept[last] = newest;
      return with_product(sum, newest, taps[last]);
    }

    Sum with_product(Sum sum, T value, T weight) const {
      if constexpr (std::same_as<T, float>) {
        return sum + value * weight;
      } else {
        const auto centred = static_cast<std::uint32_t>(level_of(value) - memory_zero);
        const auto factor = static_cast<std::uint32_t>(level_of(weight) - weight_zero);
        return wrapping_add(sum, static_cast<std::int32_t>(centred * factor));
      }
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    return {.batch = node.out().shape[0],
            .outputs = node.out().shape[1],
            .rank = rank,
            .steps = node.in(weights).shape[1],
            .clamp = clamp,
            .to_memory = to_memory,
            .to_output = to_output,
            .weight_zero = node.in(weights).quantization.zero_point,
            .memory_zero = node.in(memory).quantization.zero_point,
            .levels = OutputLevels::of<qi8>(node.out().quantization),
            .wraps = node.rounding == Rounding::tflm};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/top_places.hpp ====
// Uses: lapwing/ops/general.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_top_places_hpp
#define lapwing_3231ddd7_lapwing_ops_top_places_hpp
namespace lapwing_3231ddd7 {
// Where the largest or smallest elements are.

namespace lapwing::detail {

/// One element of a line that is being sorted.
struct RankedPlace {
  std::uint64_t key;
  std::int64_t place;

  constexpr bool operator<(const RankedPlace& other) const {
    return key < other.key || (key == other.key && place < other.place);
  }
};

/// Rises with the value, and is greatest for NaN.
template <Wide T>
constexpr std::uint64_t sort_key(T value) {
  constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if constexpr (std::integral<T>) {
    return std::signed_integral<T> ? bits ^ top_bit : bits;
  } else {
    if (value != value) return UINT64_MAX;  // NOLINT(misc-redundant-expression): only NaN differs from itself.
    return value < 0 ? ~bits : bits | top_bit;
  }
}

namespace ops {

/// The int64 places of the `count` largest, or smallest, elements along an axis, in order. Of equals, the first wins.
/// NaN counts as larger than any number.
struct TopPlaces {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "top_k", .takes_any_order = true};

  Index axis = 0;  ///< Not negative.
  Index count = 1;
  bool largest = true;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int64; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    if (!is_below(axis, input.rank()) || !is_below(count, input[axis] + 1))
      return wrong_shape("the axis does not have that many elements");
    return input.with(axis, count);
  }

  /// The units are the lines along the axis, whose elements lie `inner` apart.
  template <Wide T>
  struct Plan {
    Index lines;
    Index length;
    Index inner;
    Index count;
    ElementType type;
    bool largest;

    void fields(FieldVisitor auto& visit) const { visit(lines, length, inner, count, type, largest); }

    constexpr Work work() const {
      return {.load = {.units = lines,
                       .cost = 30 * lines * length,
                       .scratch_bytes = round_up(length * bytes_of<RankedPlace>, buffer_alignment)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      auto* entries = as<RankedPlace>(slice.scratch);
      for (Index line = slice.units.begin; line < slice.units.end; ++line) {
        const Index within = line % inner;
        const Index start = (line - within) * length + within;
        for_each_chunk({0, length}, [&](Index first, Index some) {
          T values[wide_chunk];
          load_wide({type, tensors.input(), start + first * inner, inner}, some, values);
          for (Index i = 0; i < some; ++i)
            entries[first + i] = {largest ? ~sort_key(values[i]) : sort_key(values[i]), first + i};
        });
        std::partial_sort(entries, entries + count, entries + length);
        std::int64_t* places = tensors.output<std::int64_t>() + (line - within) * count + within;
        for (Index rank = 0; rank < count; ++rank) places[rank * inner] = entries[rank].place;
      }
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Index inner = input.count({axis + 1, input.rank()});
    return {input.count() / input[axis], input[axis], inner, count, node.in().type, largest};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/triangle.hpp ====
// Uses: lapwing/ops/operator_layer.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_triangle_hpp
#define lapwing_3231ddd7_lapwing_ops_triangle_hpp
namespace lapwing_3231ddd7 {
// The upper or lower triangle of each matrix, as in a causal mask.

namespace lapwing {
namespace detail::ops::inline lapwing_3231ddd7_ISA {

/// The last two axes are the matrices. What lies outside the triangle becomes real zeros.
struct Triangle {
  /// Optional: one int64, in place of `diagonal`.
  static constexpr Index diagonal_input = 1;
  static constexpr Traits traits{.name = "triangle", .arity = {1, 2}, .keeps_shape = true};

  bool is_upper = true;
  Index diagonal = 0;  ///< The last that is kept. 0 is the main one, and those above it count upwards.

  static constexpr Result<Shape> infer(const Specs& node) {
    if (node.in().shape.rank() < 2) return wrong_shape("a matrix needs 2 axes");
    return node.in().shape;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in().quantization.zero_point != 0 && !is_byte(node.in().type))
      return unsupported_operand("a zero point is unsupported on this type");
    if (!node.has(diagonal_input)) return {};
    if (node.in(diagonal_input).type != ElementType::int64 || node.in(diagonal_input).shape.count() != 1)
      return wrong_operand("the diagonal must be one int64");
    return {};
  }

  /// The units are the rows of all matrices.
  struct Plan {
    Index matrices;
    Extent2d size;
    Index element_bytes;
    std::int32_t zero;
    bool is_upper;
    Index diagonal;

    void fields(FieldVisitor auto& visit) const { visit(matrices, size, element_bytes, zero, is_upper, diagonal); }
    constexpr Work work() const { return {.load = {.units = matrices * size.height, .cost = matrices * size.area()}}; }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const auto* given = tensors.input<std::int64_t>(diagonal_input);
      const auto shift = static_cast<Index>(clamped<std::int64_t>(given ? *given : diagonal, -size.height, size.width));
      const Index row_bytes = size.width * element_bytes;
      for (Index row = slice.units.begin; row < slice.units.end; ++row) {
        const Index border = clamped<Index>(row % size.height + shift + (is_upper ? 0 : 1), 0, size.width);
        const Range kept = is_upper ? Range{border, size.width} : Range{0, border};
        const Index first = row * row_bytes + kept.begin * element_bytes;
        std::memset(tensors.output() + row * row_bytes, zero, to_size(row_bytes));
        std::memcpy(tensors.output() + first, tensors.input() + first, to_size(kept.size() * element_bytes));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& shape = node.in().shape;
    const Index row_axis = shape.rank() - 2;
    return {.matrices = shape.count({0, row_axis}),
            .size = {shape[row_axis], shape.channels()},
            .element_bytes = element_bytes(node.in().type),
            .zero = node.in().quantization.zero_point,
            .is_upper = is_upper,
            .diagonal = diagonal};
  }
};

}  // namespace detail::ops::inline lapwing_3231ddd7_ISA

enum class TriangleSide : std::uint8_t { lower, upper };

/// `Triangle mask{backend, TriangleSide::lower, [diagonal]}`.
template <Backend B>
struct Triangle : detail::OperatorLayer<Triangle<B>, detail::ops::Triangle, B> {
  constexpr Triangle(const detail::HeldBackend<B>& backend, TriangleSide kept, Index diagonal = 0)
      : Triangle::OperatorLayer(backend, {kept == TriangleSide::upper, diagonal}) {}
};

template <Backend B>
Triangle(const B&, TriangleSide, Index = 0) -> Triangle<B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/update_slice.hpp ====
// Uses: lapwing/ops/operator.hpp lapwing/ops/walk.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_update_slice_hpp
#define lapwing_3231ddd7_lapwing_ops_update_slice_hpp
namespace lapwing_3231ddd7 {
// A copy of a tensor with one block replaced, at a place that may change from run to run, as a cache's does.

namespace lapwing::detail::ops {

/// The starts are int64, one for each axis, and are moved back as far as the update needs.
struct UpdateSlice {
  enum Input : Index { whole, update, starts };
  static constexpr Traits traits{.name = "update_slice", .arity = {3, 3}};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& outer = node.in(whole).shape;
    const Shape& inner = node.in(update).shape;
    bool fits = inner.rank() == outer.rank() && node.in(starts).shape.count() == outer.rank();
    for (Index axis = 0; fits && axis < outer.rank(); ++axis) fits = inner[axis] <= outer[axis];
    if (!fits) return wrong_shape("the update, with a start for each axis, does not fit the tensor");
    return outer;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(update).type != node.in(whole).type) return wrong_operand("the update must have the tensor's type");
    if (node.in(starts).type != ElementType::int64) return wrong_operand("the starts must be int64");
    return {};
  }

  struct Plan {
    Shape outer;
    Shape inner;
    Index size;  ///< Of an element.

    void fields(FieldVisitor auto& visit) const { visit(outer, inner, size); }
    constexpr Work work() const { return {.load = {.units = 1, .cost = outer.count()}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
      std::byte* corner = tensors.output();
      std::memcpy(corner, tensors.input(whole), to_size(outer.count() * size));
      const Shape strides = broadcast_strides(outer, outer.rank());
      Walk walk;
      for (Index axis = 0; axis < outer.rank(); ++axis) {
        const auto start =
            clamped<std::int64_t>(tensors.input<std::int64_t>(starts)[axis], 0, outer[axis] - inner[axis]);
        corner += static_cast<Index>(start) * strides[axis] * size;
        walk.add({inner[axis], {strides[axis]}});
      }
      const Index longest = walk.innermost().strides[0] == 1 ? PTRDIFF_MAX : 1;
      walk.for_each_run({0, inner.count()}, longest, [&](Index first, Index count, const Walk::Offsets& at) {
        std::memcpy(corner + at[0] * size, tensors.input(update) + first * size, to_size(count * size));
      });
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in(whole).shape, node.in(update).shape, element_bytes(node.in().type)};
  }
};

}  // namespace lapwing::detail::ops
}
#endif

// ==== lapwing/ops/window_fold.hpp ====
// Uses: lapwing/ops/general.hpp lapwing/ops/wide_functions.hpp lapwing/ops/window.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_window_fold_hpp
#define lapwing_3231ddd7_lapwing_ops_window_fold_hpp
namespace lapwing_3231ddd7 {
// Convolution and pooling as a plain loop through a wide type, for the element types that have no kernel.

namespace lapwing::detail {

/// Output place o has tap t on input place `(o * stride + t * dilation - before) / spacing`, if that is a whole one.
struct FoldAxis {
  Index output = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;
  Index spacing = 1;

  void fields(FieldVisitor auto& visit) const { visit(output, taps, stride, dilation, before, spacing); }

  /// Or -1.
  constexpr Index source(Index place, Index tap, Index input) const {
    const Index at = place * stride + tap * dilation - before;
    return at >= 0 && at % spacing == 0 && at / spacing < input ? at / spacing : -1;
  }

  constexpr Range taps_inside(Index place, Index input) const {
    return detail::taps_inside(place * stride - before, taps, dilation, (input - 1) * spacing + 1);
  }

  /// Whether a pooling kernel can slide along it. That needs a pixel of the input in every window.
  constexpr bool is_plain(Index input) const {
    constexpr Index longest = 1 << 15;
    return dilation == 1 && spacing == 1 && larger(taps, stride) <= longest && !taps_inside(0, input).empty() &&
           !taps_inside(output - 1, input).empty();
  }
};

/// The units are rows of the output.
template <Wide T>
struct WindowFoldPlan {
  std::array<FoldAxis, 3> axes;
  Arithmetic arithmetic;
  bool skips_nan;
  ElementType type;
  Shape input;
  Shape weights;  ///< Of rank 6, or 0 for none.
  Shape output;

  void fields(FieldVisitor auto& visit) const { visit(axes, arithmetic, skips_nan, type, input, weights, output); }

  constexpr Work work() const {
    const Index terms =
        has_weights() ? weights.count({2, 6}) : smaller(axes[1].taps, input[2]) * smaller(axes[2].taps, input[3]);
    return {.load = {.units = output.count({0, 3}),
                     .cost = cost_of(std::int64_t{8} * output.count() * smaller<Index>(terms, 1 << 20)),
                     .scratch_bytes = round_up(2 * output.channels() * bytes_of<T>, buffer_alignment)}};
  }

  KernelName kernel(const Backend auto& backend) const {
    return may_pool() ? kernel_for<Pool<float>>(backend) : KernelName{"scalar"};
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    if constexpr (std::floating_point<T>) {
      if (may_pool() && !has_nan(tensors.input<float>(), slice.units)) return pool(backend, tensors, slice.units);
    }
    const Index channels = output.channels();
    T* results = as<T>(slice.scratch);
    const T start = skips_nan ? std::numeric_limits<T>::quiet_NaN() : identity_of<T>(arithmetic, type);
    const auto take_tap = [&](Index source, Index tap) {
      if (has_weights()) return add_products(tensors, source, tap, results);
      join_pixel(tensors, source, results);
    };
    for (Index pixel = slice.units.begin * output[3]; pixel < slice.units.end * output[3]; ++pixel) {
      const Index item = pixel / output.count({1, 4});
      std::fill_n(results, channels, start);
      for_each_tap(0, pixel, item, has_weights() && weights[0] > 1 ? item * channels : 0, take_tap);
      store_wide(results, channels, type, tensors.output(), pixel * channels);
    }
  }

 private:
  constexpr bool has_weights() const { return weights.rank() > 0; }

  /// The pooling kernel finds a maximum of floats, where there is no NaN.
  constexpr bool may_pool() const {
    return type == ElementType::float32 && arithmetic == Arithmetic::maximum && input[1] * axes[0].output == 1 &&
           axes[0].is_plain(input[1]) && axes[1].is_plain(input[2]) && axes[2].is_plain(input[3]);
  }

  constexpr SlidingWindow window() const { return {{axes[1].taps, axes[2].taps}, {axes[1].stride, axes[2].stride}}; }

  constexpr BatchPlacement placement() const {
    return {{{input[2], input[3]}, {output[2], output[3]}, axes[1].before, axes[2].before}, input[0]};
  }

  bool has_nan(const float* images, Range output_rows) const {
    const Range rows = placement().input_rows(output_rows, [&](Range own) {
      const FoldAxis& down = axes[1];
      return intersection(
          {own.begin * down.stride - down.before, (own.end - 1) * down.stride - down.before + down.taps},
          {0, input[2]});
    });
    const Index row = input.count({3, 5});
    int found = 0;
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
    for (Index i = rows.begin * row; i < rows.end * row; ++i) found |= images[i] != images[i] ? 1 : 0;
    return found != 0;
  }

  void pool(const Backend auto& backend, const Tensors& tensors, Range output_rows) const {
    const BatchPlacement at = placement();
    at.for_each_image(output_rows, [&](Index image, Range rows) {
      backend.run(Pool<float>{.pooling = Pooling::maximum,
                              .window = window(),
                              .placement = at,
                              .channels = input[4],
                              .clamp = {},
                              .input = tensors.in<float>().rows_of(input[3]).from_row(image * input[2]),
                              .output = tensors.out<float>().rows_of(output[3]).from_row(image * output[2]),
                              .rows = rows});
    });
  }

  /// Calls `visit(input pixel, tap)`. Each axis refines the two numbers that those before it gave.
  template <std::invocable<Index, Index> Visit>
  void for_each_tap(Index axis, Index pixel, Index source, Index tap, const Visit& visit) const {
    if (axis == 3) return visit(source, tap);
    const FoldAxis& along = axes[to_size(axis)];
    const Index place = pixel / output.count({axis + 2, 4}) % along.output;
    const Range taps = along.taps_inside(place, input[axis + 1]);
    for (Index own = taps.begin; own < taps.end; ++own) {
      if (const Index at = along.source(place, own, input[axis + 1]); at >= 0)
        for_each_tap(axis + 1, pixel, source * input[axis + 1] + at, has_weights() ? tap * along.taps + own : 0, visit);
    }
  }

  void add_products(const Tensors& tensors, Index source, Index tap, T* sums) const {
    using Wrapping = std::conditional_t<std::integral<T>, std::uint64_t, double>;
    const Index depth = weights[5];
    const Index group_outputs = weights[1] / (input[4] / depth);
    const Index column_stride = weights.count({2, 6});
    const Wrapping* x = tensors.input<Wrapping>() + source * input[4];
    const Wrapping* w = tensors.input<Wrapping>(1) + tap * depth;
    for (Index first = 0; first < weights[1]; first += group_outputs, x += depth) {
      for (Index column = first; column < first + group_outputs; ++column, w += column_stride) {
        auto sum = static_cast<Wrapping>(sums[column]);
        for (Index i = 0; i < depth; ++i) sum += x[i] * w[i];
        sums[column] = static_cast<T>(sum);
      }
    }
  }

  void join_pixel(const Tensors& tensors, Index source, T* results) const {
    const Index channels = output.channels();
    T* terms = results + channels;
    load_wide({type, tensors.input(), source * channels}, channels, terms);
    if (!skips_nan) return apply_arithmetic(arithmetic, results, terms, channels);
    for (Index i = 0; i < channels; ++i)
      results[i] = std::isnan(static_cast<double>(results[i])) || terms[i] > results[i] ? terms[i] : results[i];
  }
};

namespace ops {

/// Over the three middle axes of [batch][depth][height][width][channels]. Taps outside the input do not count.
///
/// A second input has weights, [outputs][taps...][inputs of the group], or one such set for each item of the batch.
/// Both inputs are then float64 or both int64, and the result is the sum of their products.
struct WindowFold {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "window", .arity = {1, 2}};

  std::array<FoldAxis, 3> axes = {};
  Arithmetic arithmetic = Arithmetic::add;  ///< Or, without weights, `maximum`.
  bool skips_nan = false;  ///< A maximum of reals is NaN only if all its terms are. Otherwise one is enough.

  constexpr const char* name() const { return arithmetic == Arithmetic::add ? "window_add" : "window_maximum"; }
  constexpr void adjust(Traits& own) const { own.sums = arithmetic == Arithmetic::add; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    if (input.rank() != 5 || input.count() == 0) return wrong_shape("the input needs 5 axes, none empty");
    const Shape output{input[0], axes[0].output, axes[1].output, axes[2].output, input[4]};
    if (!node.has(1)) return output;
    const Shape weights = node.in(1).shape.extended_to(6);
    const bool fits = weights.rank() == 6 && weights.count() > 0 && (weights[0] == 1 || weights[0] == input[0]) &&
                      weights[2] == axes[0].taps && weights[3] == axes[1].taps && weights[4] == axes[2].taps &&
                      input[4] % weights[5] == 0 && weights[1] % (input[4] / weights[5]) == 0;
    if (!fits) return wrong_shape("the weights do not fit the input and the window");
    return output.with(4, weights[1]);
  }

  static constexpr Result<> check(const Specs& node) {
    if (!node.has(1)) return {};
    return check_all_inputs(node, is_real(node.in().type) ? ElementType::float64 : ElementType::int64);
  }

  template <class Case>
  constexpr WindowFoldPlan<typename Case::Value> bind(const Specs& node) const {
    const Shape weights = node.has(1) ? node.in(1).shape.extended_to(6) : Shape{};
    return {axes, arithmetic, skips_nan, node.in().type, node.in().shape, weights, node.out().shape};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/list.hpp ====
// Uses: lapwing/ops/arg_max.hpp lapwing/ops/attention.hpp lapwing/ops/audio/framing.hpp lapwing/ops/audio/loudness.hpp lapwing/ops/audio/real_fft.hpp lapwing/ops/audio/spectrum.hpp lapwing/ops/binary.hpp lapwing/ops/block_product.hpp lapwing/ops/bounded.hpp lapwing/ops/cache.hpp lapwing/ops/cast.hpp lapwing/ops/concatenate.hpp lapwing/ops/convert.hpp lapwing/ops/convolution.hpp lapwing/ops/copy.hpp lapwing/ops/cumulative_log_sum_exp.hpp lapwing/ops/deconvolution.hpp lapwing/ops/determinant.hpp lapwing/ops/exact_arithmetic.hpp lapwing/ops/extend.hpp lapwing/ops/find_keys.hpp lapwing/ops/fourier.hpp lapwing/ops/gather.hpp lapwing/ops/gru.hpp lapwing/ops/heatmap_peaks.hpp lapwing/ops/int16.hpp lapwing/ops/layer_norm.hpp lapwing/ops/levels.hpp lapwing/ops/lstm.hpp lapwing/ops/matmul.hpp lapwing/ops/max_pool_regions.hpp lapwing/ops/mean.hpp lapwing/ops/noise.hpp lapwing/ops/pad.hpp lapwing/ops/pool2d.hpp lapwing/ops/real_sums.hpp lapwing/ops/reduce.hpp lapwing/ops/rescale.hpp lapwing/ops/reshape.hpp lapwing/ops/resize.hpp lapwing/ops/rotary.hpp lapwing/ops/sample.hpp lapwing/ops/sampled_softmax.hpp lapwing/ops/scatter.hpp lapwing/ops/select.hpp lapwing/ops/softmax.hpp lapwing/ops/strided.hpp lapwing/ops/suppression.hpp lapwing/ops/tabulate.hpp lapwing/ops/time_filter.hpp lapwing/ops/top_places.hpp lapwing/ops/triangle.hpp lapwing/ops/unary.hpp lapwing/ops/update_slice.hpp lapwing/ops/window_fold.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_list_hpp
#define lapwing_3231ddd7_lapwing_ops_list_hpp
namespace lapwing_3231ddd7 {
// Every operator. A graph can hold these, the exporter prints them, and the tests and the manual walk them.

namespace lapwing::detail {

// clang-format off
using AllOperators = TypeList<
    ops::AppendToCache,
    ops::ArgMax,
    ops::Assign,
    ops::Attention,
    ops::Binary,
    ops::BlockGather,
    ops::BlockProduct,
    ops::Bounded,
    ops::Broadcast,
    ops::Cast,
    ops::Concatenate,
    ops::Convert,
    ops::Convolution,
    ops::Copy,
    ops::Cumulate,
    ops::CumulativeLogSumExp,
    ops::Deconvolution,
    ops::Determinant,
    ops::Energy,
    ops::ExactFold,
    ops::Extend,
    ops::FillRange,
    ops::FilterBank,
    ops::FindKeys,
    ops::Fourier,
    ops::Framer,
    ops::FullyConnected,
    ops::Gather,
    ops::Gru,
    ops::HeatmapPeaks,
    ops::Int16Function,
    ops::Int16Pool,
    ops::InterpolatedTable,
    ops::LayerNorm,
    ops::LevelsOfRange,
    ops::Locate,
    ops::Lstm,
    ops::MatMul,
    ops::MaxPoolRegions,
    ops::Mean,
    ops::Noise,
    ops::NormalizeGain,
    ops::NormalizeLevels,
    ops::OverlapAdd,
    ops::Pad,
    ops::Pool2d,
    ops::PoolRegions,
    ops::QuantizeOverRange,
    ops::RealFft,
    ops::RealSums,
    ops::Reduce,
    ops::Reinterpret,
    ops::RequantizeSums,
    ops::Rescale,
    ops::Reshape,
    ops::Resize,
    ops::Rotary,
    ops::Sample,
    ops::SampledSoftmax,
    ops::ScaledLog,
    ops::Scatter,
    ops::Select,
    ops::ShiftedRoot,
    ops::Softmax,
    ops::SoftmaxOfLevels,
    ops::StridedSlice,
    ops::SubtractNoise,
    ops::SuppressOverlaps,
    ops::Tabulate,
    ops::Taper,
    ops::TimeFilter,
    ops::TopPlaces,
    ops::Transpose,
    ops::Triangle,
    ops::Unary,
    ops::UpdateSlice,
    ops::WindowFold>;
// clang-format on

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/widen.hpp ====
// Uses: lapwing/ops/wide.hpp
#ifndef lapwing_3231ddd7_lapwing_ops_widen_hpp
#define lapwing_3231ddd7_lapwing_ops_widen_hpp
namespace lapwing_3231ddd7 {
// The types that are only stored, and what kernels take in their place.

namespace lapwing::detail {

constexpr bool is_only_stored(ElementType type) { return is_short_real(type) || is_sub_byte(type); }

/// What a type that is only stored is computed in. Any other is itself.
constexpr ElementType widened_type(ElementType type) {
  return is_short_real(type) ? ElementType::float32 : addressable_type(type);
}

/// From a type that is only stored to its `widened_type`.
inline void widen_stored(ElementType type, const void* from, Index count, void* to) {
  if (type == ElementType::float16) {
    for (Index i = 0; i < count; ++i) as<float>(to)[i] = as<Half>(from)[i].value();
  } else if (type == ElementType::bfloat16) {
    for (Index i = 0; i < count; ++i) as<float>(to)[i] = as<BFloat16>(from)[i].value();
  } else {
    const bool is_signed = is_signed_integer(type);
    for (Index i = 0; i < count; ++i) as<std::int8_t>(to)[i] = static_cast<std::int8_t>(nibble_at(from, i, is_signed));
  }
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/runner/cortex_m_clocks.hpp ====
// Uses:
#ifndef lapwing_3231ddd7_lapwing_runner_cortex_m_clocks_hpp
#define lapwing_3231ddd7_lapwing_runner_cortex_m_clocks_hpp
namespace lapwing_3231ddd7 {
// The two counters that Cortex-M cores have built in, as clocks for the runner. Both need privileged mode.

namespace lapwing {
namespace detail {

inline volatile std::uint32_t& core_register(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);
}

}  // namespace detail

/// The 32-bit cycle counter of the debug unit, which it switches on. The Cortex-M0+ and emulators lack it; the runner
/// then reports a clock that does not move.
class DwtClock {
 public:
  explicit DwtClock(std::uint32_t core_hertz) : core_hertz_(core_hertz) {
    const auto set_bit = [](std::uintptr_t address, int bit) {
      detail::core_register(address) = detail::core_register(address) | 1U << bit;
    };
    set_bit(0xE000EDFC, 24);                         // DEMCR.TRCENA
    detail::core_register(0xE0001FB0) = 0xC5ACCE55;  // The Cortex-M7 locks the unit until it is given this key.
    set_bit(0xE0001000, 0);                          // DWT_CTRL.CYCCNTENA
  }

  static std::uint32_t now() { return detail::core_register(0xE0001004); }
  std::uint64_t ticks_per_second() const { return core_hertz_; }

 private:
  std::uint32_t core_hertz_;
};

/// The 24-bit system timer, running freely at the core's rate. It takes the timer over until it is destroyed, so the
/// tick of an RTOS or a vendor's library stops meanwhile.
class SysTickClock {
 public:
  explicit SysTickClock(std::uint32_t core_hertz)
      : core_hertz_(core_hertz), control_(detail::core_register(control)), reload_(detail::core_register(reload)) {
    constexpr std::uint32_t enabled_at_core_rate = 5;
    restart(0xFFFFFF, enabled_at_core_rate);
  }
  SysTickClock(const SysTickClock&) = delete;
  SysTickClock& operator=(const SysTickClock&) = delete;
  ~SysTickClock() { restart(reload_, control_); }

  static std::uint32_t now() { return ~detail::core_register(current); }
  static constexpr int bits() { return 24; }
  std::uint64_t ticks_per_second() const { return core_hertz_; }

 private:
  static constexpr std::uintptr_t control = 0xE000E010;
  static constexpr std::uintptr_t reload = 0xE000E014;
  static constexpr std::uintptr_t current = 0xE000E018;

  static void restart(std::uint32_t period, std::uint32_t mode) {
    detail::core_register(control) = 0;
    detail::core_register(reload) = period;
    detail::core_register(current) = 0;
    detail::core_register(control) = mode;
  }

  std::uint32_t core_hertz_;
  std::uint32_t control_;
  std::uint32_t reload_;
};

}  // namespace lapwing
}
#endif

// ==== lapwing/kernels/cortex_m/portable.hpp ====
// Uses: lapwing/kernels/jobs.hpp lapwing/kernels/product/cortex_m_format.hpp lapwing/kernels/product/scalar.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_cortex_m_portable_hpp
#define lapwing_3231ddd7_lapwing_kernels_cortex_m_portable_hpp
namespace lapwing_3231ddd7 {
// What a Cortex-M core supplies to the kernels, as plain loops over the same packed bytes. They are the definition of
// the assembly, take the cases that it leaves, and let a model that was exported for a board run on a laptop.

namespace lapwing::detail::cortex_m {

/// How a filter's sums become levels, read from its header once for a whole job.
struct Finishing {
  explicit Finishing(const PackedFilter& filter)
      : words(as<std::int32_t>(filter.bytes + FilterLayout::header_bytes)),
        table_length(filter.layout->padded_columns),
        output(filter.header().output),
        layout(filter.layout),
        scaling(filter.header().scaling),
        is_short(scaling == Scaling::fixed_point && filter.header().shifts_right) {}

  const std::int32_t* words;
  Index table_length;
  OutputLevels output;
  const FilterLayout* layout;
  Scaling scaling;
  bool is_short;  ///< The assembly's arithmetic applies.
};

/// A quantised addition in which every scale shifts right. An operand enters as `level * lift + offset`.
struct Addition {
  struct Operand {
    std::int32_t lift;
    std::int32_t offset;
    FixedMultiplier scale;
  };

  Operand a;
  Operand b;
  FixedMultiplier result;
  OutputLevels output;
};

template <Target PackedFor>
struct Portable {
  static constexpr Target target = PackedFor;
  static constexpr const char* isa = "portable";
  static constexpr Needs needs = {};
  /// Whether there are `finish_short`, `multiply_tile`, `sum_taps`, `add`, `keep_larger` and `accumulate` too.
  static constexpr bool is_native = false;

  static void copy(void* to, const void* from, Index bytes) { std::memcpy(to, from, to_size(bytes)); }
  static void fill(void* to, std::int32_t level, Index bytes) { std::memset(to, level & 0xFF, to_size(bytes)); }

  /// One patch times four columns that lie `stride` apart.
  template <Quantized T>
  static void multiply_four(const T* patch, const T* weights, Index stride, std::int32_t* sums, Index depth) {
    for (Index column = 0; column < 4; ++column, weights += stride) {
      std::int32_t sum = 0;
      for (Index i = 0; i < depth; ++i) sum = wrapping_add(sum, level_of(patch[i]) * level_of(weights[i]));
      sums[column] = sum;
    }
  }

  /// Adds the bias to the sums of `count` columns from `first` on, scales them and stores their levels.
  template <Quantized T>
  [[gnu::noinline]] static void finish(const Finishing& finishing, const std::int32_t* sums, Index first, Index count,
                                       T* output) {
    for (Index i = 0; i < count; ++i) {
      const auto word = [&](Index table) { return finishing.words[word_index(*finishing.layout, table, first + i)]; };
      FixedMultiplier scale{word(1), word(2)};
      if (finishing.scaling == Scaling::fixed_point) scale = plain_form(target, scale);
      output[i] = static_cast<T>(finishing.output(scalar::scale_accumulator(
          wrapping_add(sums[i], word(0)), finishing.scaling, scale.mantissa, scale.exponent)));
    }
  }
};

template <class C>
concept Core = std::derived_from<C, Portable<C::target>>;

template <Core C, Needs Needed>
struct Trimmed : C {
  static constexpr Needs needs = Needed;
};

template <Core C, Quantized T>
[[gnu::always_inline]] inline void finish(const Finishing& finishing, const std::int32_t* sums, Index first,
                                          Index count, T* output) {
  if constexpr (C::is_native) {
    if (!C::needs.any_scaling || finishing.is_short) return C::finish_short(finishing, sums, first, count, output);
  }
  if constexpr (!C::is_native || C::needs.any_scaling) C::finish(finishing, sums, first, count, output);
}

[[gnu::noinline]] inline void store_sums(const Finishing& finishing, const std::int32_t* sums, Range columns,
                                         std::int32_t* pixel) {
  for (Index column = columns.begin; column < columns.end; ++column)
    pixel[column] = wrapping_add(*sums++, finishing.words[word_index(*finishing.layout, 0, column)]);
}

/// The epilogue of `count` columns from `first` on. `pixel` is at column 0.
template <Core C, Element Out>
[[gnu::always_inline]] inline void store(const Finishing& finishing, const std::int32_t* sums, Index first, Index count,
                                         Out* pixel) {
  if constexpr (std::same_as<Out, std::int32_t>) {
    store_sums(finishing, sums, {first, first + count}, pixel);
  } else {
    finish<C>(finishing, sums, first, count, pixel + first);
  }
}

}  // namespace lapwing::detail::cortex_m
}
#endif

// ==== lapwing/kernels/cortex_m/dsp.hpp ====
// Uses: lapwing/kernels/cortex_m/portable.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_cortex_m_dsp_hpp
#define lapwing_3231ddd7_lapwing_kernels_cortex_m_dsp_hpp
namespace lapwing_3231ddd7 {
// The inner loops for the DSP extension (Cortex-M4, M7, M33), whose `smlad` adds two products of 16-bit values.
//
// The loops that need every register are whole functions in assembly, so that they build at any optimisation level.
// Each is an assembler macro of `s` or `u`, for signed or unsigned levels.

namespace lapwing::detail::cortex_m {

#if defined(__ARM_FEATURE_DSP) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

struct Dsp : Portable<dsp_target> {
  static constexpr const char* isa = "dsp";
  static constexpr bool is_native = true;

  /// The C library of a small build copies byte by byte. Requires at least one byte.
  [[gnu::always_inline]] static void copy(void* to, const void* from, Index bytes) {
    std::uint32_t word = 0;
    asm volatile(R"(
        subs %[bytes], #8
        bmi 2f
    1:  ldr %[word], [%[from]], #4
        str %[word], [%[to]], #4
        ldr %[word], [%[from]], #4
        str %[word], [%[to]], #4
        subs %[bytes], #8
        bpl 1b
    2:  adds %[bytes], #8
        beq 4f
    3:  ldrb %[word], [%[from]], #1
        strb %[word], [%[to]], #1
        subs %[bytes], #1
        bne 3b
    4:)"
                 : [to] "+r"(to), [from] "+r"(from), [bytes] "+r"(bytes), [word] "=&r"(word)
                 :
                 : "cc", "memory");
  }

  /// Widens a patch into its place in a tile. Each four levels become two words, the even ones and the odd ones, as
  /// the weights will; the words of the tile's pixels alternate.
  template <Quantized T>
  [[gnu::always_inline]] static void widen(const T* patch, Index depth, std::int32_t* tile) {
    std::uint32_t even = 0;
    std::uint32_t odd = 0;
    asm volatile(R"(
      .macro body s
    1:.rept 2
        ldr %[odd], [%[patch]], #4
        \s\()xtb16 %[even], %[odd]
        \s\()xtb16 %[odd], %[odd], ror #8
        str %[odd], [%[tile], #16]
        str %[even], [%[tile]], #32
      .endr
        subs %[depth], #8
        bne 1b
      .endm
      .if %c[is_signed]; body s; .else; body u; .endif; .purgem body)"
                 : [patch] "+r"(patch), [depth] "+r"(depth), [tile] "+r"(tile), [even] "=&r"(even), [odd] "=&r"(odd)
                 : [is_signed] "i"(std::same_as<T, qi8>)
                 : "cc", "memory");
  }

  /// Four widened patches times some columns, into four rows of sums.
  template <Quantized T>
  [[gnu::naked]] static void multiply_tile(const void* /*tile: r0*/, const T* /*weights: r1*/, Index /*depth: r2*/,
                                           std::int32_t* /*sums: r3*/, Index /*columns*/) {
    asm volatile(R"(
      .macro body s
        push {r0, r3-r11, lr}
        ldr r4, [sp, #44]
        mla r4, r4, r2, r1
        str r4, [sp, #4]            @ the end of the weights
        add r2, r0, r2, lsl #3      @ the end of the tile
        mov lr, r3
    1:  movs r3, #0                 @ r3 to r6: a sum for each pixel
        movs r4, #0
        movs r5, #0
        movs r6, #0
    2:.rept 2
        ldr r12, [r1], #4
        \s\()xtb16 r11, r12
        \s\()xtb16 r12, r12, ror #8
      .irp pair, r11, r12
        ldmia r0!, {r7-r10}
        smlad r3, r7, \pair, r3
        smlad r4, r8, \pair, r4
        smlad r5, r9, \pair, r5
        smlad r6, r10, \pair, r6
      .endr
      .endr
        cmp r0, r2
        bne 2b
        str r4, [lr, #128]
        str r5, [lr, #256]
        str r6, [lr, #384]
        str r3, [lr], #4
        ldrd r0, r7, [sp]
        cmp r1, r7
        bne 1b
        pop {r0, r3-r11, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body)" ::"i"(std::same_as<T, qi8>));
  }

  /// One patch times four columns that lie `stride` apart.
  template <Quantized T>
  [[gnu::naked]] static void multiply_four(const T* /*patch: r0*/, const T* /*weights: r1*/, Index /*stride: r2*/,
                                           std::int32_t* /*sums: r3*/, Index /*depth*/) {
    asm volatile(R"(
      .macro column s, sum
        \s\()xtb16 r11, r10
        \s\()xtb16 r10, r10, ror #8
        smlad \sum, r8, r11, \sum
        smlad \sum, r9, r10, \sum
      .endm
      .macro body s
        push {r4-r11, lr}
        ldr lr, [sp, #36]
        add r12, r2, r2, lsl #1
        movs r4, #0                 @ r4 to r7: a sum for each column
        movs r5, #0
        movs r6, #0
        movs r7, #0
    1:.rept 2
        ldr r9, [r0], #4
        \s\()xtb16 r8, r9
        \s\()xtb16 r9, r9, ror #8
        ldr r10, [r1, r2]
        column \s, r5
        ldr r10, [r1, r2, lsl #1]
        column \s, r6
        ldr r10, [r1, r12]
        column \s, r7
        ldr r10, [r1], #4
        column \s, r4
      .endr
        subs lr, lr, #8
        bne 1b
        stmia r3, {r4-r7}
        pop {r4-r11, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body; .purgem column)" ::"i"(std::same_as<T, qi8>));
  }

  /// The sums of whole panels of a depthwise filter's channels, given the pixel under each tap.
  template <Quantized T>
  [[gnu::naked]] static void sum_taps(const T* const* /*taps: r0*/, Index /*pairs of taps: r1*/,
                                      const std::int16_t* /*weights: r2*/, Index /*first channel: r3*/, Index /*end*/,
                                      std::int32_t* /*sums*/) {
    asm volatile(R"(
      .macro body s
        push {r0, r4-r11, lr}
        add r1, r0, r1, lsl #3      @ the end of the taps
        ldr lr, [sp, #44]
    1:  movs r4, #0                 @ r4 to r7: a sum for each channel
        movs r5, #0
        movs r6, #0
        movs r7, #0
    2:  ldrd r8, r9, [r0], #8
        ldr r8, [r8, r3]
        ldr r9, [r9, r3]
        pkhbt r10, r8, r9, lsl #16  @ channels 0 and 1 of both taps
        pkhtb r8, r9, r8, asr #16   @ channels 2 and 3
        ldrd r11, r12, [r2], #8
        \s\()xtb16 r9, r10
        \s\()xtb16 r10, r10, ror #8
        smlad r4, r9, r11, r4
        smlad r5, r10, r12, r5
        ldrd r11, r12, [r2], #8
        \s\()xtb16 r9, r8
        \s\()xtb16 r8, r8, ror #8
        smlad r6, r9, r11, r6
        smlad r7, r8, r12, r7
        cmp r0, r1
        bne 2b
        stmia lr!, {r4-r7}
        ldr r0, [sp]
        ldr r8, [sp, #40]
        adds r3, #4
        cmp r3, r8
        bne 1b
        pop {r0, r4-r11, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body)" ::"i"(std::same_as<T, qi8>));
  }

  template <Quantized T>
  [[gnu::always_inline]] static void finish_short(const Finishing& finishing, const std::int32_t* sums, Index first,
                                                  Index count, T* output) {
    const OutputLevels& levels = finishing.output;
    scale_and_store(sums, finishing.words + 3 * first, output, count, levels.zero_point);
    // Converters fit the levels to the activation, so saturating is nearly always all the clamping there is.
    if (levels.high - levels.low != 255) clamp(output, count, levels);
  }

  template <Quantized T>
  static void add(const Addition& addition, const T* a, const T* b, T* output, Index count) {
    const Addition own = addition;
    for (Index i = 0; i < count; ++i) {
      const std::int32_t first = scaled(level_of(a[i]) * own.a.lift + own.a.offset, own.a.scale, 0);
      const std::int32_t sum = scaled(level_of(b[i]) * own.b.lift + own.b.offset, own.b.scale, first);
      output[i] = saturate<T>(scaled(sum, own.result, own.output.zero_point));
    }
    if (own.output.high - own.output.low != 255) clamp(output, count, addition.output);
  }

  /// Raises each of `largest` to the level at the same place in `levels`.
  template <Quantized T>
  static void keep_larger(T* largest, const T* levels, Index count) {
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      std::uint32_t kept = 0;
      std::uint32_t other = 0;
      std::uint32_t difference = 0;
      __builtin_memcpy(&kept, largest + i, 4);
      __builtin_memcpy(&other, levels + i, 4);
      asm(".if %c3; ssub8 %1, %0, %2; .else; usub8 %1, %0, %2; .endif; sel %0, %0, %2"
          : "+r"(kept), "=&r"(difference)
          : "r"(other), "i"(std::same_as<T, qi8>)
          : "cc");
      __builtin_memcpy(largest + i, &kept, 4);
    }
    for (; i < count; ++i) largest[i] = larger(largest[i], levels[i]);
  }

  /// Adds levels onto sums.
  template <Quantized T>
  static void accumulate(std::int32_t* sums, const T* levels, Index count) {
    for (Index i = 0; i < count; ++i) sums[i] += level_of(levels[i]);
  }

 private:
  /// `offset + value * scale`, rounded twice, for a scale in its stored form. The doubled mantissa has wrapped to a
  /// negative word, which adding `value` to the product's high word makes up for. The shift leaves its half in the
  /// carry.
  [[gnu::always_inline]] static std::int32_t scaled(std::int32_t value, FixedMultiplier scale, std::int32_t offset) {
    asm(R"(
        smmlar %0, %0, %1, %0
        add %0, %0, %0, asr #31
        asrs %0, %0, %2
        adc %0, %0, %3)"
        : "+&r"(value)
        : "r"(scale.mantissa), "r"(scale.exponent), "r"(offset)
        : "cc");
    return value;
  }

  /// `scaled`, for each sum with its column's bias and scale.
  template <Quantized T>
  [[gnu::naked]] static void scale_and_store(const std::int32_t* /*sums: r0*/, const std::int32_t* /*words: r1*/,
                                             T* /*output: r2*/, Index /*count: r3*/, std::int32_t /*zero point*/) {
    asm volatile(R"(
      .macro one_level
        ldr r4, [r0], #4
        ldmia r1!, {r5, r6, r12}
        add r4, r5
        smmlar r4, r4, r6, r4
        add r4, r4, r4, asr #31
        asrs r4, r4, r12
        adc r4, r4, lr
        .if %c0; ssat r4, #8, r4; .else; usat r4, #8, r4; .endif
        strb r4, [r2], #1
      .endm
        push {r4-r6, lr}
        ldr lr, [sp, #16]
        adds r3, #1
        lsrs r3, r3, #1
        bcc 2f                      @ an odd count starts half way
    1:  one_level
    2:  one_level
        subs r3, #1
        bne 1b
        pop {r4-r6, pc}
      .purgem one_level)" ::"i"(std::same_as<T, qi8>));
  }

  template <Quantized T>
  [[gnu::noinline]] static void clamp(T* levels, Index count, const OutputLevels& limits) {
    const std::int32_t low = limits.low;
    const std::int32_t high = limits.high;
    for (Index i = 0; i < count; ++i) levels[i] = static_cast<T>(clamped(level_of(levels[i]), low, high));
  }
};

#else

using Dsp = Portable<dsp_target>;

#endif

}  // namespace lapwing::detail::cortex_m
}
#endif

// ==== lapwing/kernels/cortex_m/helium.hpp ====
// Uses: lapwing/kernels/cortex_m/portable.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_cortex_m_helium_hpp
#define lapwing_3231ddd7_lapwing_kernels_cortex_m_helium_hpp
namespace lapwing_3231ddd7 {
// The inner loops for Helium (Cortex-M55, M85), whose `vmladava` adds sixteen byte products onto a register.
//
// They are assembly because GCC does not turn intrinsics into the hardware's loops, which switch off the lanes past
// the end of a buffer. As in dsp.hpp, `s` or `u` tells signed from unsigned levels.

namespace lapwing::detail::cortex_m {

#if defined(__ARM_FEATURE_MVE)

// The assembly loads these by their offsets.
static_assert(offsetof(Finishing, table_length) == 4 && offsetof(Finishing, output) == 8);
static_assert(offsetof(Addition, result) == 32 && offsetof(Addition, output.low) == 44);

struct Helium : Portable<helium_target> {
  static constexpr const char* isa = "helium";
  static constexpr bool is_native = true;

  /// Requires at least one byte, as `fill` does.
  [[gnu::always_inline]] static void copy(void* to, const void* from, Index bytes) {
    asm volatile(R"(
        dlstp.8 lr, %[bytes]
    1:  vldrb.u8 q0, [%[from]], #16
        vstrb.8 q0, [%[to]], #16
        letp lr, 1b)"
                 : [to] "+r"(to), [from] "+r"(from)
                 : [bytes] "r"(bytes)
                 : "lr", "q0", "memory");
  }

  [[gnu::always_inline]] static void fill(void* to, std::int32_t level, Index bytes) {
    asm volatile(R"(
        vdup.8 q0, %[level]
        dlstp.8 lr, %[bytes]
    1:  vstrb.8 q0, [%[to]], #16
        letp lr, 1b)"
                 : [to] "+&r"(to)
                 : [level] "r"(level), [bytes] "r"(bytes)
                 : "lr", "q0", "memory");
  }

  /// Four patches, given by their addresses, times some columns, into four rows of sums.
  template <Quantized T>
  [[gnu::naked]] static void multiply_tile(const void* /*addresses: r0*/, const T* /*weights: r1*/, Index /*depth: r2*/,
                                           std::int32_t* /*sums: r3*/, Index /*columns*/) {
    asm volatile(R"(
      .macro step multiply
        vldrb.u8 q0, [r1], #16
        vldrb.u8 q1, [r5], #16
        \multiply r4, q0, q1
        vldrb.u8 q2, [r7], #16
        \multiply r6, q0, q2
        vldrb.u8 q1, [r9], #16
        \multiply r8, q0, q1
        vldrb.u8 q2, [r11], #16
        \multiply r10, q0, q2
      .endm
      .macro body s
        push {r4-r11, lr}
        ldr r12, [sp, #36]
        lsrs r2, r2, #4
        subs r2, #1
    1:  ldm r0, {r5, r7, r9, r11}
        step vmladav.\s\()8
        wls lr, r2, 3f
    2:  step vmladava.\s\()8
        le lr, 2b
    3:  str r6, [r3, #128]
        str r8, [r3, #256]
        str r10, [r3, #384]
        str r4, [r3], #4
        subs r12, r12, #1
        bne 1b
        pop {r4-r11, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body; .purgem step)" ::"i"(std::same_as<T, qi8>));
  }

  /// One patch times four columns that lie `stride` apart.
  template <Quantized T>
  [[gnu::naked]] static void multiply_four(const T* /*patch: r0*/, const T* /*weights: r1*/, Index /*stride: r2*/,
                                           std::int32_t* /*sums: r3*/, Index /*depth*/) {
    asm volatile(R"(
      .macro column s, sum, weights
        vldrb.u8 q1, [\weights], #16
        vmladava.\s\()8 \sum, q0, q1
      .endm
      .macro body s
        push {r4-r10, lr}
        ldr lr, [sp, #32]
        adds r5, r1, r2
        adds r7, r5, r2
        add r9, r7, r2
        movs r4, #0
        movs r6, #0
        mov r8, r4
        mov r10, r4
        dlstp.8 lr, lr
    1:  vldrb.u8 q0, [r0], #16
        column \s, r4, r1
        column \s, r6, r5
        column \s, r8, r7
        column \s, r10, r9
        letp lr, 1b
        stm r3, {r4, r6, r8, r10}
        pop {r4-r10, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body; .purgem column)" ::"i"(std::same_as<T, qi8>));
  }

  /// The sums of whole panels of a depthwise filter's channels, given the pixel under each tap.
  template <Quantized T>
  [[gnu::naked]] static void sum_taps(const T* const* /*taps: r0*/, Index /*taps: r1*/,
                                      const std::int16_t* /*weights: r2*/, Index /*first channel: r3*/, Index /*end*/,
                                      std::int32_t* /*sums*/) {
    asm volatile(R"(
      .macro body s
        push {r4-r7, lr}
        vpush {d8-d9}
        ldrd r6, r7, [sp, #36]
    1:  mov r4, r0
        vmov.i32 q0, #0             @ the sums of the even channels
        vmov.i32 q1, #0             @ and of the odd ones
        dls lr, r1
    2:  ldr r5, [r4], #4
        vldrh.u16 q3, [r2], #16
        add r5, r3
        vldrb.\s\()16 q2, [r5]
        vmullb.s16 q4, q2, q3
        vadd.i32 q0, q0, q4
        vmullt.s16 q4, q2, q3
        vadd.i32 q1, q1, q4
        le lr, 2b
        vst20.32 {q0, q1}, [r7]
        vst21.32 {q0, q1}, [r7]!
        adds r3, #8
        cmp r3, r6
        bne 1b
        vpop {d8-d9}
        pop {r4-r7, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body)" ::"i"(std::same_as<T, qi8>));
  }

  /// The shift rounds ties upwards, so negative values first step down by one.
  template <Quantized T>
  [[gnu::naked]] static void finish_short(const Finishing& /*r0*/, const std::int32_t* /*sums: r1*/,
                                          Index /*first: r2*/, Index /*count: r3*/, T* /*output*/) {
    asm volatile(R"(
        push {r4-r6, lr}
        ldm r0, {r0, r4, r5, r6, r12}
        vdup.32 q2, r6              @ the lowest level
        vdup.32 q3, r12             @ the highest
        add r0, r0, r2, lsl #2      @ the biases
        add r2, r0, r4, lsl #2      @ the mantissas
        add r4, r2, r4, lsl #2      @ the exponents
        ldr r6, [sp, #16]
        dlstp.32 lr, r3
    1:  vldrw.u32 q0, [r1], #16
        vldrw.u32 q1, [r0], #16
        vadd.i32 q0, q0, q1
        vldrw.u32 q1, [r2], #16
        vqrdmulh.s32 q0, q0, q1
        vshr.s32 q1, q0, #31
        vadd.i32 q0, q0, q1
        vldrw.u32 q1, [r4], #16
        vrshl.s32 q0, q0, q1
        vadd.i32 q0, q0, r5
        vmax.s32 q0, q0, q2
        vmin.s32 q0, q0, q3
        vstrb.32 q0, [r6], #4
        letp lr, 1b
        pop {r4-r6, pc})");
  }

  template <Quantized T>
  [[gnu::naked]] static void add(const Addition& /*r0*/, const T* /*a: r1*/, const T* /*b: r2*/, T* /*output: r3*/,
                                 Index /*count*/) {
    asm volatile(R"(
      .macro scale lanes, mantissa, exponent
        vqrdmulh.s32 \lanes, \lanes, \mantissa
        vshr.s32 q2, \lanes, #31
        vadd.i32 \lanes, \lanes, q2
        vrshl.s32 \lanes, \exponent
      .endm
      .macro body s
        push {r4-r11, lr}
        vpush {d8-d13}
        ldrd r4, r5, [r0, #44]
        vdup.32 q3, r4              @ the lowest level
        vdup.32 q4, r5              @ the highest
        ldmia r0!, {r4-r7}          @ the first operand's lift, offset and scale
        vdup.32 q5, r5
        ldmia r0!, {r8-r11}         @ the second's
        vdup.32 q6, r9
        ldm r0, {r5, r9, r12}       @ the sum's scale and zero point
        ldr r0, [sp, #84]
        dlstp.32 lr, r0
    1:  vldrb.\s\()32 q0, [r1], #4
        vmul.i32 q0, q0, r4
        vadd.i32 q0, q0, q5
        scale q0, r6, r7
        vldrb.\s\()32 q1, [r2], #4
        vmul.i32 q1, q1, r8
        vadd.i32 q1, q1, q6
        scale q1, r10, r11
        vadd.i32 q0, q0, q1
        scale q0, r5, r9
        vadd.i32 q0, q0, r12
        vmax.s32 q0, q0, q3
        vmin.s32 q0, q0, q4
        vstrb.32 q0, [r3], #4
        letp lr, 1b
        vpop {d8-d13}
        pop {r4-r11, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body; .purgem scale)" ::"i"(std::same_as<T, qi8>));
  }

  /// Raises each of `largest` to the level at the same place in `levels`.
  template <Quantized T>
  static void keep_larger(T* largest, const T* levels, Index count) {
    asm volatile(R"(
        dlstp.8 lr, %[count]
    1:  vldrb.u8 q0, [%[largest]]
        vldrb.u8 q1, [%[levels]], #16
        .if %c[is_signed]; vmax.s8 q0, q0, q1; .else; vmax.u8 q0, q0, q1; .endif
        vstrb.8 q0, [%[largest]], #16
        letp lr, 1b)"
                 : [largest] "+r"(largest), [levels] "+r"(levels)
                 : [count] "r"(count), [is_signed] "i"(std::same_as<T, qi8>)
                 : "lr", "q0", "q1", "memory");
  }

  /// Adds levels onto sums.
  template <Quantized T>
  static void accumulate(std::int32_t* sums, const T* levels, Index count) {
    asm volatile(R"(
        dlstp.32 lr, %[count]
    1:  vldrw.u32 q0, [%[sums]]
        .if %c[is_signed]; vldrb.s32 q1, [%[levels]], #4; .else; vldrb.u32 q1, [%[levels]], #4; .endif
        vadd.i32 q0, q0, q1
        vstrw.32 q0, [%[sums]], #16
        letp lr, 1b)"
                 : [sums] "+r"(sums), [levels] "+l"(levels)
                 : [count] "r"(count), [is_signed] "i"(std::same_as<T, qi8>)
                 : "lr", "q0", "q1", "memory");
  }
};

#else

using Helium = Portable<helium_target>;

#endif

}  // namespace lapwing::detail::cortex_m
}
#endif

// ==== lapwing/kernels/cortex_m/weightless.hpp ====
// Uses: lapwing/kernels/cortex_m/portable.hpp lapwing/kernels/elementwise/scalar.hpp lapwing/kernels/spatial/scalar.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_cortex_m_weightless_hpp
#define lapwing_3231ddd7_lapwing_kernels_cortex_m_weightless_hpp
namespace lapwing_3231ddd7 {
// Quantised addition, pooling and summing on Cortex-M.

namespace lapwing::detail::cortex_m {

template <Core C, Quantized T>
void run(const Combine<T>& job) {
  const ArithmeticScales& scales = *job.scales;
  bool shifts_right = scales.result.exponent < 0 && !scales.rounds_once;
  const auto operand = [&](int side) {
    FixedMultiplier scale = scales.operands[side];
    std::int32_t lift = 1 << ArithmeticScales::headroom;
    // The larger operand is exactly halved, which is to quarter its double.
    if (scale.exponent == 0 && scale.mantissa == 1 << 30) lift *= 2, scale.exponent = -1;
    shifts_right = shifts_right && scale.exponent < 0;
    return Addition::Operand{lift, -scales.zero_points[side] * lift, stored_form(C::target, scale)};
  };
  const Addition addition{operand(0), operand(1), stored_form(C::target, scales.result), scales.output};
  if (job.arithmetic != Arithmetic::add || job.a.step != 1 || job.b.step != 1 || job.length == 0 || !shifts_right)
    return scalar::run(job);
  for (Index run = 0; run < job.count; ++run) {
    C::add(addition, job.a.data + run * job.a.stride, job.b.data + run * job.b.stride,
           job.output + run * job.output_stride, job.length);
  }
}

template <Core C, Quantized T>
void pool_pixel(const Pool<T>& job, Index y, Index x, OutputLevels limits) {
  const auto for_each_tap = [&](const auto& visit) {
    scalar::for_each_tap(job.window, job.placement, job.input, y, x, visit);
  };
  const auto store = [&](Index channel, std::int32_t level) {
    job.output.at(y, x)[channel] = static_cast<T>(clamped(level, limits.low, limits.high));
  };
  if (job.pooling == Pooling::maximum) {
    T* output = job.output.at(y, x);
    C::fill(output, limits.low, job.channels);
    for_each_tap([&](const T* pixel, Index /*tap*/) { C::keep_larger(output, pixel, job.channels); });
    if (limits.high == highest_level<T>) return;
    for (Index channel = 0; channel < job.channels; ++channel) store(channel, level_of(output[channel]));
    return;
  }
  for (Index first = 0; first < job.channels; first += chunk_columns) {
    const Index count = smaller(chunk_columns, job.channels - first);
    std::int32_t sums[chunk_columns] = {};
    std::int32_t taps = 0;
    for_each_tap([&](const T* pixel, Index /*tap*/) { C::accumulate(sums, pixel + first, count), ++taps; });
    for (Index i = 0; i < count; ++i) store(first + i, scalar::divide_rounding(sums[i], taps));
  }
}

/// Every window must hold a pixel of the input, as the pooling operator makes sure.
template <Core C, Quantized T>
void run(const Pool<T>& job) {
  const OutputLevels limits{0, static_cast<std::int32_t>(job.clamp.low), static_cast<std::int32_t>(job.clamp.high)};
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) pool_pixel<C>(job, y, x, limits);
  }
}

template <Core C, Quantized T>
void run(const Accumulate<T>& job) {
  for (Index run = 0; run < job.count && job.length > 0; ++run)
    C::accumulate(job.sums, job.input + run * job.stride, job.length);
}

}  // namespace lapwing::detail::cortex_m
}
#endif

// ==== lapwing/kernels/depthwise/cortex_m.hpp ====
// Uses: lapwing/kernels/cortex_m/portable.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_depthwise_cortex_m_hpp
#define lapwing_3231ddd7_lapwing_kernels_depthwise_cortex_m_hpp
namespace lapwing_3231ddd7 {
// The depthwise filter on Cortex-M: a list of the pixels under a window, then a panel of channels at a time.

namespace lapwing::detail::cortex_m {

template <Core C, Quantized T, ProductOutput<T> Out>
class DepthwiseFilter {
 public:
  explicit DepthwiseFilter(const ConvolveDepthwise<T, Out>& job)
      : job_(job), layout_(*job.filter.layout), weights_(as<std::int16_t>(job.filter.weights())) {}

  void run() const {
    const Index channels = layout_.shape.columns;
    Index done = 0;
    if constexpr (C::is_native) {
      done = channels - channels % layout_.panel;
      if (done > 0) run_panels(done);
    }
    if constexpr (!C::is_native || C::needs.spare_channels) {
      if (done < channels) run_singly({done, channels});
    }
  }

 private:
  void run_panels(Index channels) const {
    const SlidingWindow& window = layout_.shape.window;
    const Placement& placement = job_.placement;
    const ScratchParts parts = scratch_parts(layout_, placement);
    const Finishing finishing{job_.filter};
    std::int32_t* sums = as<std::int32_t>(job_.scratch);
    const T** taps = as<const T*>(job_.scratch + parts.staged);
    T* padding = as<T>(job_.scratch + parts.copies);
    C::fill(padding, job_.filter.header().input_zero_point, layout_.padded_columns);
    const Index groups = layout_.segment_words;
    const Index padded_taps = groups * layout_.group;
    taps[padded_taps - 1] = padding;

    const Index step = window.stride.width * job_.input.pixel_stride;
    const Index last_left = placement.input.width - window.span().width;
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      const Index top = y * window.stride.height - placement.top;
      const Range rows = taps_inside(top, window.taps.height, window.dilation.height, placement.input.height);
      const Range moving{rows.begin * window.taps.width, rows.end * window.taps.width};
      Index left = -placement.left;
      for (Index x = 0; x < placement.output.width; ++x, left += window.stride.width) {
        if (x > 0 && left >= window.stride.width && left <= last_left) {
          for (Index tap = moving.begin; tap < moving.end; ++tap) taps[tap] += step;
        } else {
          list_taps(top, left, rows, padding, taps);
        }
        Out* output = job_.output.at(y, x);
        for (Index first = 0; first < channels; first += chunk_columns) {
          const Index end = smaller(channels, first + chunk_columns);
          C::sum_taps(taps, groups, weights_ + first * padded_taps, first, end, sums);
          store<C>(finishing, sums, first, end - first, output);
        }
      }
    }
  }

  [[gnu::noinline]] void list_taps(Index top, Index left, Range rows, const T* padding, const T** taps) const {
    const SlidingWindow window = layout_.shape.window;
    const auto width = to_size(job_.placement.input.width);
    const Index pixel_stride = job_.input.pixel_stride;
    for (Index row = 0; row < window.taps.height; ++row) {
      const bool inside = row >= rows.begin && row < rows.end;
      const T* line = inside ? job_.input.at(top + row * window.dilation.height) : nullptr;
      for (Index tap = 0, x = left; tap < window.taps.width; ++tap, x += window.dilation.width)
        *taps++ = inside && to_size(x) < width ? line + x * pixel_stride : padding;
    }
  }

  /// The channels that fill no panel.
  [[gnu::noinline]] void run_singly(Range channels) const {
    const Finishing finishing{job_.filter};
    const std::int32_t zero_point = job_.filter.header().input_zero_point;
    for (Index channel = channels.begin; channel < channels.end; ++channel) {
      const auto weight = [&](Index tap) { return weights_[weight_index(layout_, channel, tap)]; };
      // The sum of a window that lies wholly in the padding.
      std::int32_t empty = 0;
      for (Index tap = 0; tap < layout_.segment_length; ++tap) empty += zero_point * weight(tap);
      for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
        for (Index x = 0; x < job_.placement.output.width; ++x) {
          std::int32_t sum = empty;
          scalar::for_each_tap(layout_.shape.window, job_.placement, job_.input, y, x, [&](const T* pixel, Index tap) {
            sum += (level_of(pixel[channel]) - zero_point) * weight(tap);
          });
          store<C>(finishing, &sum, channel, 1, job_.output.at(y, x));
        }
      }
    }
  }

  const ConvolveDepthwise<T, Out>& job_;
  const FilterLayout& layout_;
  const std::int16_t* weights_;
};

template <Core C>
struct DepthwiseKernel {
  static constexpr Index panel = is_dsp(C::target) ? 4 : 8;
  static constexpr ProductKernel kernel = named({.types = byte_product,
                                                 .depthwise = true,
                                                 .columns = panel,
                                                 .format = {.kind = DepthwiseFormat::kind,
                                                            .panel = panel,
                                                            .group = is_dsp(C::target) ? 2 : 1,
                                                            .weight_bytes = 2}},
                                                "depthwise", isa_of(C::target));

  template <Quantized T, ProductOutput<T> Out>
  [[gnu::always_inline]] static void run([[maybe_unused]] const ConvolveDepthwise<T, Out>& job) {
    if constexpr (C::needs.depthwise) DepthwiseFilter<C, T, Out>{job}.run();
  }
};

}  // namespace lapwing::detail::cortex_m
}
#endif

// ==== lapwing/kernels/product/cortex_m.hpp ====
// Uses: lapwing/kernels/cortex_m/portable.hpp
#ifndef lapwing_3231ddd7_lapwing_kernels_product_cortex_m_hpp
#define lapwing_3231ddd7_lapwing_kernels_product_cortex_m_hpp
namespace lapwing_3231ddd7 {
// The dense filter on Cortex-M. The input under a pixel's window, its *patch*, is gathered into one run; a tile of
// patches is multiplied by a chunk of columns into 32-bit sums; and the sums are scaled into levels.

namespace lapwing::detail::cortex_m {

template <Core C, Quantized T, ProductOutput<T> Out>
class DenseFilter {
 public:
  explicit DenseFilter(const Convolve<T, Out>& job)
      : job_(job),
        layout_(*job.filter.layout),
        finishing_(job.filter),
        parts_(scratch_parts(layout_, job.placement)),
        weights_(as<T>(job.filter.weights())),
        depth_(layout_.segment_words),
        in_place_(reads_in_place(layout_, job.placement)),
        y_(job.rows.begin) {}

  void run() {
    Index pixels = job_.rows.size() * job_.placement.output.width;
    if constexpr (C::is_native) {
      for (; pixels >= tile_pixels; pixels -= tile_pixels) compute<tile_pixels>();
    }
    for (; pixels > 0; --pixels) compute<1>();
  }

 private:
  static constexpr bool widens = is_dsp(C::target);

  /// Computes the next `Count` pixels.
  template <Index Count>
  void compute() {
    const T* patches[to_size(Count)];
    Out* outputs[to_size(Count)];
    std::int32_t corrections[to_size(Count)];
    // Not zero in uint8 models only.
    const std::int32_t weight_zero_point = C::needs.weight_zero_points ? job_.filter.header().weight_zero_point : 0;
    for (Index slot = 0; slot < Count; ++slot) {
      patches[slot] = patch(as<T>(job_.scratch + parts_.copies) + (widens ? 0 : slot * depth_));
      outputs[slot] = job_.output.at(y_, x_);
      if constexpr (Count > 1 && widens)
        C::widen(patches[slot], depth_, as<std::int32_t>(job_.scratch + parts_.staged) + slot);
      if (weight_zero_point != 0) corrections[slot] = correction(patches[slot], weight_zero_point);
      if (++x_ == job_.placement.output.width) x_ = 0, ++y_;
    }
    std::int32_t* sums = as<std::int32_t>(job_.scratch);
    for (Index first = job_.columns.begin; first < job_.columns.end; first += chunk_columns) {
      const Index columns = smaller(chunk_columns, job_.columns.end - first);
      const T* weights = weights_ + first * depth_;
      if constexpr (Count == 1) {
        multiply_one(patches[0], weights, sums, columns);
      } else if constexpr (widens) {
        C::multiply_tile(job_.scratch + parts_.staged, weights, depth_, sums, columns);
      } else {
        C::multiply_tile(patches, weights, depth_, sums, columns);
      }
      if (weight_zero_point != 0) correct(sums, columns, corrections, Count);
      for (Index slot = 0; slot < Count; ++slot)
        store<C>(finishing_, sums + slot * chunk_columns, first, columns, outputs[slot]);
    }
  }

  void multiply_one(const T* patch, const T* weights, std::int32_t* sums, Index columns) const {
    Index column = 0;
    for (; column + 4 <= columns; column += 4)
      C::multiply_four(patch, weights + column * depth_, depth_, sums + column, depth_);
    for (; column < columns; ++column) {
      std::int32_t same[4];
      C::multiply_four(patch, weights + column * depth_, 0, same, depth_);
      sums[column] = same[0];
    }
  }

  /// The next pixel's patch, in the input or gathered into `buffer`.
  [[gnu::always_inline]] const T* patch(T* buffer) const {
    const Extent2d stride = layout_.shape.window.stride;
    const Index top = y_ * stride.height - job_.placement.top;
    const Index left = x_ * stride.width - job_.placement.left;
    if (in_place_) return job_.input.at(top, left);
    gather(top, left, buffer);
    return buffer;
  }

  [[gnu::noinline]] void gather(Index top, Index left, T* buffer) const {
    const SlidingWindow& window = layout_.shape.window;
    const Extent2d image = job_.placement.input;
    const Index channels = layout_.shape.channels;
    const Index tap_stride = window.dilation.width * job_.input.pixel_stride;
    const Index row_stride = window.dilation.height * job_.input.row_stride;
    const Index row_length = window.taps.width * channels;
    Range rows{0, window.taps.height};
    Range taps{0, window.taps.width};
    if (top < 0 || left < 0 || top + window.span().height > image.height || left + window.span().width > image.width) {
      C::fill(buffer, job_.filter.header().input_zero_point, layout_.segment_length);
      rows = taps_inside(top, window.taps.height, window.dilation.height, image.height);
      taps = taps_inside(left, window.taps.width, window.dilation.width, image.width);
      if (rows.empty() || taps.empty()) return;
      buffer += rows.begin * row_length + taps.begin * channels;
      top += rows.begin * window.dilation.height;
      left += taps.begin * window.dilation.width;
    }
    const T* corner = job_.input.at(top, left);
    if (tap_stride == channels) {
      const Index length = taps.size() * channels;
      for (Index row = 0; row < rows.size(); ++row)
        C::copy(buffer + row * row_length, corner + row * row_stride, length);
      return;
    }
    for (Index row = 0; row < rows.size(); ++row) {
      for (Index tap = 0; tap < taps.size(); ++tap)
        C::copy(buffer + row * row_length + tap * channels, corner + row * row_stride + tap * tap_stride, channels);
    }
  }

  /// What the weights' zero point takes from each of a pixel's sums.
  [[gnu::noinline]] std::int32_t correction(const T* patch, std::int32_t weight_zero_point) const {
    std::int32_t sum = 0;
    for (Index i = 0; i < layout_.segment_length; ++i) sum = wrapping_add(sum, level_of(patch[i]));
    return static_cast<std::int32_t>(std::int64_t{sum} * -weight_zero_point);
  }

  [[gnu::noinline]] static void correct(std::int32_t* sums, Index columns, const std::int32_t* corrections,
                                        Index pixels) {
    for (Index slot = 0; slot < pixels; ++slot) {
      const std::int32_t amount = corrections[slot];
      std::int32_t* row = sums + slot * chunk_columns;
      for (Index column = 0; column < columns; ++column) row[column] = wrapping_add(row[column], amount);
    }
  }

  const Convolve<T, Out>& job_;
  const FilterLayout& layout_;
  Finishing finishing_;
  ScratchParts parts_;
  const T* weights_;
  Index depth_;
  bool in_place_;
  Index y_;
  Index x_ = 0;
};

template <Core C>
struct DenseKernel {
  static constexpr ProductKernel kernel = named(
      {.types = byte_product, .rows = tile_pixels, .columns = chunk_columns, .format = {.kind = DenseFormat::kind}}, "",
      isa_of(C::target));

  template <Quantized T, ProductOutput<T> Out>
  [[gnu::always_inline]] static void run(const Convolve<T, Out>& job) {
    DenseFilter<C, T, Out>{job}.run();
  }
};

}  // namespace lapwing::detail::cortex_m
}
#endif

// ==== lapwing/backends/cortex_m.hpp ====
// Uses: lapwing/backends/scalar.hpp lapwing/kernels/cortex_m/dsp.hpp lapwing/kernels/cortex_m/helium.hpp lapwing/kernels/cortex_m/weightless.hpp lapwing/kernels/depthwise/cortex_m.hpp lapwing/kernels/product/cortex_m.hpp
#ifndef lapwing_3231ddd7_lapwing_backends_cortex_m_hpp
#define lapwing_3231ddd7_lapwing_backends_cortex_m_hpp
namespace lapwing_3231ddd7 {
// The backends for Arm's microcontrollers.

namespace lapwing {
namespace detail::cortex_m {

template <class Job>
inline constexpr bool has_kernel = false;

template <template <Numeric> class Job, Quantized T>
inline constexpr bool has_kernel<Job<T>> =
    std::same_as<Job<T>, Combine<T>> || std::same_as<Job<T>, Pool<T>> || std::same_as<Job<T>, Accumulate<T>>;

template <Core C>
using ProductKernels = KernelList<DenseKernel<C>, DepthwiseKernel<C>>;

/// Kernels are not inlined, so that a model has one copy of each however many nodes call it.
template <Core C>
struct Kernels : Scalar {
  using Builtin = Kernels;
  using Products = CompiledKernels<ProductKernels<C>>;

  static constexpr const char* name() { return "cortex-m"; }
  /// "portable" where the compiler's flags do not allow the instructions, and plain loops stand in.
  static constexpr const char* isa() { return C::isa; }
  static constexpr Target target() { return with_products<ProductKernels<Portable<C::target>>>(C::target); }

  template <class Job>
  static constexpr bool is_scalar = !has_kernel<Job> && !Products::template takes<Job>;

  template <class Job>
  requires HasKernel<Scalar, Job>
  [[gnu::noinline]] static void run(const Job& job) {
    if constexpr (Products::template takes<Job>) {
      Products::run(job);
    } else if constexpr (C::is_native && has_kernel<Job>) {
      cortex_m::run<C>(job);
    } else {
      Scalar::run(job);
    }
  }
};

/// The backend with only what is `Needed`. One that a user has derived stays as it is.
template <Needs Needed, Backend B>
constexpr B trimmed(const B& backend) {
  return backend;
}

template <Needs Needed, Core C>
constexpr Kernels<Trimmed<C, Needed>> trimmed(const Kernels<C>& /*backend*/) {
  return {};
}

}  // namespace detail::cortex_m

/// For the Cortex-M4, M7 and M33. Like `CortexMHelium`, it compiles anywhere and gives the same bytes there.
using CortexMDsp = detail::cortex_m::Kernels<detail::cortex_m::Dsp>;
/// For the Cortex-M55 and M85.
using CortexMHelium = detail::cortex_m::Kernels<detail::cortex_m::Helium>;

/// The quickest of the two that the compiler's flags allow, or else `Scalar`.
using CortexM = std::conditional_t<detail::cortex_m::Helium::is_native, CortexMHelium,
                                   std::conditional_t<detail::cortex_m::Dsp::is_native, CortexMDsp, Scalar>>;

}  // namespace lapwing
}
#endif

// ==== lapwing ====
namespace lapwing {
using namespace ::lapwing_3231ddd7::lapwing;
}
