// "builtin:int8", exported by Lapwing for host with tflm rounding. It needs C++20 and xsimd.
//
//   input<0>()  int8[1x8x8x1]  "image"
//   output<0>()  int8[1x10]  "scores"
//   arena: 1344 bytes and scratch; weights: 3656 bytes; a run keeps its inputs
//
//   static stored::Network<> network;
//   network.check(clock, print);  // The self-test and the times, once.
//   network.input().data()[0] = ...;
//   network.run();
//   ... = network.output().data()[0];
//
// The model follows the parts of Lapwing that it uses (Apache-2.0): search for "==== The model".

#ifndef LAPWING_MODEL_stored_1475927289
#define LAPWING_MODEL_stored_1475927289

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

// ==== lapwing/core/arithmetic.hpp ====
// Uses:
#ifndef lapwing_f5af36a0_lapwing_core_arithmetic_hpp
#define lapwing_f5af36a0_lapwing_core_arithmetic_hpp
namespace lapwing_f5af36a0 {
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

constexpr std::size_t to_size(Index count) { return static_cast<std::size_t>(count); }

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
#ifndef lapwing_f5af36a0_lapwing_core_element_hpp
#define lapwing_f5af36a0_lapwing_core_element_hpp
namespace lapwing_f5af36a0 {
// Element types, as C++ types for typed code and as an enumeration for loaded models.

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
}
#endif

// ==== lapwing/core/image.hpp ====
// Uses: lapwing/core/arithmetic.hpp lapwing/core/element.hpp
#ifndef lapwing_f5af36a0_lapwing_core_image_hpp
#define lapwing_f5af36a0_lapwing_core_image_hpp
namespace lapwing_f5af36a0 {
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

// ==== lapwing/core/rounding.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_f5af36a0_lapwing_core_rounding_hpp
#define lapwing_f5af36a0_lapwing_core_rounding_hpp
namespace lapwing_f5af36a0 {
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
  fixed_point,   ///< A rounded Q31 product, then a shift with ties away from zero: "double rounding".
  float32,       ///< A float product, ties to even.
  float64,       ///< A double product, ties away from zero.
  none,          ///< The int32 sums themselves are the result.
  rounded_once,  ///< The whole fixed-point product, then a shift with ties upwards: "single rounding".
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

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/core/quantization.hpp ====
// Uses: lapwing/core/element.hpp lapwing/core/rounding.hpp
#ifndef lapwing_f5af36a0_lapwing_core_quantization_hpp
#define lapwing_f5af36a0_lapwing_core_quantization_hpp
namespace lapwing_f5af36a0 {
// The map between quantised levels and real values, and activations that clamp.

namespace lapwing {

/// `real = scale * (level - zero_point)`. Weights can have a scale for each output channel instead.
struct Quantization {
  float scale = 1.0F;
  std::int32_t zero_point = 0;
  /// Borrowed. An operator copies what it needs when it is built.
  std::span<const float> channel_scales = {};

  static constexpr Quantization per_channel(std::span<const float> scales, std::int32_t zero_point = 0) {
    return {1.0F, zero_point, scales};
  }

  constexpr float scale_of(Index channel) const {
    return channel_scales.empty() ? scale : channel_scales[detail::to_size(channel)];
  }

  /// Whether two activations' levels mean the same.
  friend constexpr bool operator==(const Quantization& a, const Quantization& b) {
    return a.scale == b.scale && a.zero_point == b.zero_point;
  }
};

/// Whether activations of type `T` can be quantised so: one positive finite scale, and zero among the levels.
template <Quantized T>
constexpr bool is_valid_for(const Quantization& quantization) {
  return quantization.scale > 0 && quantization.scale < std::numeric_limits<float>::infinity() &&
         quantization.channel_scales.empty() && quantization.zero_point >= lowest_level<T> &&
         quantization.zero_point <= highest_level<T>;
}

/// The nearest level, ties away from zero.
template <Quantized T>
constexpr T quantize(float real, const Quantization& quantization) {
  return saturate<T>(detail::round_half_away(real / quantization.scale) + quantization.zero_point);
}

template <Quantized T>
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

  template <Quantized T>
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

// ==== lapwing/core/result.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_f5af36a0_lapwing_core_result_hpp
#define lapwing_f5af36a0_lapwing_core_result_hpp
namespace lapwing_f5af36a0 {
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
[[noreturn]] void raise([[maybe_unused]] const E& error) {
#if defined(__cpp_exceptions)
  throw BadResult<E>(error);
#else
  __builtin_trap();
#endif
}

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
class Result<void, E> {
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

// ==== lapwing/core/shape.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_f5af36a0_lapwing_core_shape_hpp
#define lapwing_f5af36a0_lapwing_core_shape_hpp
namespace lapwing_f5af36a0 {
// A tensor's extents, as a plain value that works at compile time and at run time alike.

namespace lapwing {

inline constexpr Index max_rank = 8;

/// Extents from the outermost axis inwards. Images are NHWC: batch, height, width, channels.
class Shape {
 public:
  constexpr Shape() = default;
  /// At most `max_rank` extents.
  constexpr Shape(std::initializer_list<Index> extents) {
    for (const Index extent : extents) push_back(extent);
  }

  constexpr Index rank() const { return rank_; }
  constexpr Index operator[](Index axis) const { return extents_[axis]; }
  constexpr Index& operator[](Index axis) { return extents_[axis]; }
  constexpr const Index* begin() const { return extents_; }
  constexpr const Index* end() const { return extents_ + rank_; }
  /// Requires `rank() < max_rank`.
  constexpr void push_back(Index extent) { extents_[rank_++] = extent; }

  /// The number of elements spanned by some axes.
  constexpr Index count(Range axes) const {
    Index product = 1;
    for (Index axis = axes.begin; axis < axes.end; ++axis) product *= extents_[axis];
    return product;
  }
  constexpr Index count() const { return count({0, rank_}); }

  /// The innermost extent. A scalar has one channel.
  constexpr Index channels() const { return rank_ == 0 ? 1 : extents_[rank_ - 1]; }
  /// How many runs of `channels()` elements there are.
  constexpr Index pixels() const { return count({0, rank_ - 1}); }

  constexpr Shape with(Index axis, Index extent) const {
    Shape changed = *this;
    changed[axis] = extent;
    return changed;
  }

  /// The same elements under `rank` axes, the new outer ones of extent 1.
  constexpr Shape extended_to(Index rank) const {
    Shape extended;
    while (extended.rank_ + rank_ < rank) extended.push_back(1);
    for (const Index extent : *this) extended.push_back(extent);
    return extended;
  }

  friend constexpr bool operator==(const Shape&, const Shape&) = default;

 private:
  Index extents_[max_rank] = {};
  Index rank_ = 0;
};

/// Stands in a tensor type's list of extents for a shape that is chosen at run time: `Tensor<float, any_shape>`.
inline constexpr Index any_shape = -1;

}  // namespace lapwing
}
#endif

// ==== lapwing/core/storage.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_f5af36a0_lapwing_core_storage_hpp
#define lapwing_f5af36a0_lapwing_core_storage_hpp
namespace lapwing_f5af36a0 {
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
  ~HeapStorage() { ::operator delete(data_, alignment); }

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
#ifndef lapwing_f5af36a0_lapwing_core_tensor_hpp
#define lapwing_f5af36a0_lapwing_core_tensor_hpp
namespace lapwing_f5af36a0 {
// Typed tensors and views. The element type is always in the C++ type, and the shape usually is.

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

/// The offset of an element, given one index per axis.
template <std::integral... Indices>
constexpr Index offset_in(const Shape& shape, Index pixel_stride, Indices... indices) {
  const Shape at{static_cast<Index>(indices)...};
  Index pixel = 0;
  for (Index axis = 0; axis + 1 < at.rank(); ++axis) pixel = pixel * shape[axis] + at[axis];
  return pixel * pixel_stride + (at.rank() > 0 ? at.channels() : 0);
}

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
    return {data_ + range.begin, shape.with(shape.rank() - 1, range.size()), quantization_, pixel_stride()};
  }

 private:
  T* data_;
  Quantization quantization_;
  Index pixel_stride_;
};

/// A dense tensor that owns its elements, all zero bytes at first. Use it as `Tensor` or `InlineTensor`.
template <Element T, Storage Bytes, Index... Extents>
class BasicTensor : public detail::ShapeHolder<Extents...> {
  using Holder = detail::ShapeHolder<Extents...>;

 public:
  using Value = T;

  constexpr BasicTensor() requires(Holder::is_static) : BasicTensor(Quantization{}) {}
  constexpr explicit BasicTensor(Quantization quantization) requires(Holder::is_static)
      : bytes_(size() * detail::bytes_of<T>), quantization_(quantization) {}
  explicit BasicTensor(const Shape& shape, Quantization quantization = {}) requires(!Holder::is_static)
      : Holder{shape}, bytes_(size() * detail::bytes_of<T>), quantization_(quantization) {}

  T* data() { return detail::as<T>(bytes_.data()); }
  const T* data() const { return detail::as<T>(bytes_.data()); }
  constexpr Index size() const { return this->shape().count(); }
  constexpr const Quantization& quantization() const { return quantization_; }

  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  T& operator[](Index offset) { return data()[offset]; }
  const T& operator[](Index offset) const { return data()[offset]; }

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
  template <Element U>
  TensorView<U, Extents...> view_of(U* elements) const {
    if constexpr (Holder::is_static) {
      return TensorView<U, Extents...>{elements, quantization_};
    } else {
      return {elements, this->shape(), quantization_};
    }
  }

  Bytes bytes_;
  Quantization quantization_;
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

// ==== lapwing/firmware/bands.hpp ====
// Uses: lapwing/core/image.hpp lapwing/core/storage.hpp
#ifndef lapwing_f5af36a0_lapwing_firmware_bands_hpp
#define lapwing_f5af36a0_lapwing_firmware_bands_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_firmware_digest_hpp
#define lapwing_f5af36a0_lapwing_firmware_digest_hpp
namespace lapwing_f5af36a0 {
// The self-test's input, and the digests by which a board compares its tensors with the host's. Both run this code.

namespace lapwing::detail {

constexpr std::uint32_t next_random(std::uint32_t state) { return state * 1664525 + 1013904223; }

/// Floats lie in [0, 1) and quantised elements take any level. Others are 0 or 1, to be valid as indices.
inline void fill_for_self_test(std::span<std::byte> bytes, ElementType type, bool quantized, std::uint32_t seed) {
  if (type == ElementType::float32) {
    for (float& element : std::span{as<float>(bytes.data()), bytes.size() / sizeof(float)})
      element = static_cast<float>((seed = next_random(seed)) >> 8) * 0x1p-24F;
    return;
  }
  const auto size = to_size(element_bytes(type));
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

/// Of a wide integer, only the lowest byte counts.
inline float projection_of(const std::byte* data, Index count, ElementType type) {
  if (type == ElementType::float32) return projection_of(as<float>(data), count, 1);
  if (type == ElementType::int8) return projection_of(as<std::int8_t>(data), count, 1);
  return projection_of(as<std::uint8_t>(data), count, element_bytes(type));
}

/// What the host found in a tensor.
struct Digest {
  std::uint32_t checksum = 0;
  float projection = 0;
  float tolerance = 0;  ///< Of the projection. With 0, the checksum counts instead.

  bool matches(const std::byte* data, Index count, ElementType type) const {
    if (tolerance == 0) return checksum_of(data, count * element_bytes(type)) == checksum;
    const float error = projection_of(data, count, type) - projection;
    // The host's tensor was not finite either, so there is nothing to compare.
    if (tolerance > 3e38F) return true;
    return error <= tolerance && -error <= tolerance;
  }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/target.hpp ====
// Uses: lapwing/core/arithmetic.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_target_hpp
#define lapwing_f5af36a0_lapwing_kernels_target_hpp
namespace lapwing_f5af36a0 {
// A plain description of a set of kernels: all that planning and packing need to know, for any core on any host.

namespace lapwing {

enum class KernelFamily : std::uint8_t { scalar, simd, cortex_m };

/// The instruction that multiplies quantised values and adds the products into 32-bit lanes.
enum class IntegerDot : std::uint8_t {
  pairs,           ///< Two int16 products a lane (`pmaddwd`, `smlal`). Byte forms that saturate are never used.
  unsigned_quads,  ///< Four products of an unsigned input and a signed weight (`vpdpbusd`).
  signed_quads,    ///< Four products of signed bytes (`sdot`).
};

struct Target {
  KernelFamily family = KernelFamily::scalar;
  Index lanes = 1;  ///< 32-bit values in a vector.
  Index registers = 0;
  IntegerDot dot = IntegerDot::pairs;

  friend constexpr bool operator==(const Target&, const Target&) = default;
};

}  // namespace lapwing
}
#endif

// ==== lapwing/kernels/filter.hpp ====
// Uses: lapwing/core/image.hpp lapwing/core/quantization.hpp lapwing/core/rounding.hpp lapwing/core/storage.hpp lapwing/kernels/target.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_filter_hpp
#define lapwing_f5af36a0_lapwing_kernels_filter_hpp
namespace lapwing_f5af36a0 {
// The vocabulary of the two kernels that have weights.
//
// A *filter* slides a window of *taps* over an image. At each place it gives one value per *column*. In a dense
// filter a column sums over all taps and channels, so convolutions, matrix products and the phases of a transposed
// convolution are all one kernel. In a depthwise filter column c sums over the taps of channel c alone.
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

struct FilterShape {
  SlidingWindow window = {};
  Index channels = 1;  ///< That one column reads at each tap: 1 if depthwise.
  Index columns = 1;
  bool depthwise = false;
  bool quantized = false;
  bool has_slopes = false;  ///< Float only: negative results are scaled per column (PReLU).

  constexpr Index depth() const { return window.taps.area() * channels; }
};

enum class FilterMethod : std::uint8_t {
  plain,      ///< Weights as [column][tap][channel], or [tap][column] if depthwise.
  patches,    ///< Cortex-M: each window's input gathered into one run. See cortex_m/layout.hpp.
  taps,       ///< Cortex-M depthwise.
  tiles,      ///< Lanes across columns, several pixels at a time.
  stream,     ///< Lanes across columns, one pixel at a time, weights kept as small as they came.
  dots,       ///< Lanes along the depth, for too few columns to fill a vector.
  winograd,   ///< 3x3 or 2x2 at stride 1, as `tiles` over transformed patches.
  depthwise,  ///< Float depthwise: lanes across channels, sliding along a row.
  channels,   ///< Quantised depthwise, laid out as `tiles`. The weights become floats, whose sums stay exact.
};

/// How a filter is packed and run. It does not depend on the image, so packed weights outlive a change of shape.
struct FilterLayout {
  FilterShape shape = {};
  FilterMethod method = FilterMethod::plain;
  Target target = {};
  Index panel = 1;           ///< Columns whose weights are interleaved. The last panel may have fewer.
  Index padded_columns = 1;  ///< The length of each table.
  Index segments = 1;        ///< Runs of adjacent input elements in one row of taps.
  Index segment_length = 1;
  Index group = 1;          ///< Input elements in one 32-bit word.
  Index segment_words = 1;  ///< As packed, with padding.
  Index weight_bytes = 1;
  Index patch = 1;  ///< Output rows, and columns, that Winograd computes together.
  Index batch = 1;  ///< Patches that it transforms and multiplies together.

  static constexpr Index header_bytes = 32;

  constexpr bool is_for_cortex_m() const { return method == FilterMethod::patches || method == FilterMethod::taps; }
  /// Bias, then either the slopes or the two words of the scale.
  constexpr Index tables() const { return shape.quantized ? 3 : shape.has_slopes ? 2 : 1; }
  constexpr Index alignment() const { return target.family == KernelFamily::simd ? buffer_alignment : 4; }
  constexpr Index table_offset(Index table) const {
    return round_up(header_bytes, alignment()) + table * padded_columns * 4;
  }
  constexpr Index weights_offset() const { return round_up(table_offset(tables()), alignment()); }
  constexpr Index column_bytes() const {
    const bool is_one_run = method == FilterMethod::winograd || is_for_cortex_m();
    const Index runs = is_one_run ? 1 : shape.window.taps.height * segments;
    return runs * segment_words * group * weight_bytes;
  }
  constexpr Index weight_columns() const { return method == FilterMethod::dots ? shape.columns : padded_columns; }
  /// Along each side of Winograd's transformed patch: 4 or 6.
  constexpr Index points() const { return patch + shape.window.taps.width - 1; }
  /// Winograd has one matrix per point of its transformed patch.
  constexpr Index matrices() const { return method == FilterMethod::winograd ? points() * points() : 1; }
  constexpr Index packed_bytes() const {
    return round_up(weights_offset() + matrices() * weight_columns() * column_bytes(), alignment());
  }
};

/// The input rows that a filter reads for some output rows. Winograd reads for whole patches.
constexpr Range rows_read(const FilterLayout& layout, const Placement& placement, Range rows) {
  return rows_under(layout.shape.window, placement,
                    {rows.begin / layout.patch * layout.patch, round_up(rows.end, layout.patch)});
}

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
  std::uint8_t unused[2] = {};
};
static_assert(sizeof(FilterHeader) == FilterLayout::header_bytes);

/// A `Scaling::float64` scale, from its two table words.
constexpr double double_from_words(std::int32_t low, std::int32_t high) {
  return std::bit_cast<double>(std::uint64_t{static_cast<std::uint32_t>(high)} << 32 | static_cast<std::uint32_t>(low));
}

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
};

/// Computes some rows and columns of a dense filter's output. Taps outside the input read a real zero.
/// With `Scaling::none` the output's elements are int32, here and in the depthwise job, and its strides count bytes.
template <Numeric T>
struct Convolve {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<T> output;
  Range rows;
  Range columns;  ///< Begins on a panel.
  std::byte* scratch = nullptr;
  /// Float only: added to the first `residual_columns` columns, before the activation.
  ImageRows<const T> residual = {};
  Index residual_columns = 0;
};

/// Computes some rows of a depthwise filter's output.
template <Numeric T>
struct ConvolveDepthwise {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<T> output;
  Range rows;
  std::byte* scratch = nullptr;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/real_jobs.hpp ====
// Uses: lapwing/core/quantization.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_real_jobs_hpp
#define lapwing_f5af36a0_lapwing_kernels_real_jobs_hpp
namespace lapwing_f5af36a0 {
// Jobs on floats that only loaded models ask for.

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

enum class RealFunction : std::uint8_t { absolute, sqrt, rsqrt, exp, log, erf, gelu, gelu_tanh, swish, elu };

struct MapReals {
  Runs<float, float> runs;
  RealFunction function;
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

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/jobs.hpp ====
// Uses: lapwing/core/element.hpp lapwing/core/image.hpp lapwing/core/quantization.hpp lapwing/kernels/filter.hpp lapwing/kernels/real_jobs.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_jobs_hpp
#define lapwing_f5af36a0_lapwing_kernels_jobs_hpp
namespace lapwing_f5af36a0 {
// The kernels' interface. A *job* is a plain struct that describes one call; a backend runs it with `run(job)`.
// Jobs know no static shape and no executor, and touch nothing outside the elements that they name.

namespace lapwing {

enum class Pooling : std::uint8_t { maximum, average };

/// `prelu` scales the first operand by the second where the first is negative. Those after it are for floats only.
enum class Arithmetic : std::uint8_t { add, subtract, multiply, prelu, divide, minimum, maximum, squared_difference };

/// A function of one real value, followed by a clamp. The default is the identity.
struct Activation {
  enum class Function : std::uint8_t { identity, leaky_relu, logistic, tanh, hard_swish };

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
using JobsIn = JobList<Convolve<T>..., ConvolveDepthwise<T>..., Pool<T>..., Combine<T>..., Normalize<T>...,
                       Accumulate<T>..., FindLargest<T>..., Interpolate<T>..., ApplyActivation, Lookup,
                       QuantizeReals<qi8>, QuantizeReals<qu8>, DequantizeLevels<qi8>, DequantizeLevels<qu8>, MapReals,
                       Standardize, FindRange, ScaleSums, MultiplyVector, SpinProducts>;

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
#ifndef lapwing_f5af36a0_lapwing_backends_backend_hpp
#define lapwing_f5af36a0_lapwing_backends_backend_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_json_writer_hpp
#define lapwing_f5af36a0_lapwing_runner_json_writer_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_firmware_tensor_log_hpp
#define lapwing_f5af36a0_lapwing_firmware_tensor_log_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_build_info_hpp
#define lapwing_f5af36a0_lapwing_runner_build_info_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_clock_hpp
#define lapwing_f5af36a0_lapwing_runner_clock_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_keep_hpp
#define lapwing_f5af36a0_lapwing_runner_keep_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_report_hpp
#define lapwing_f5af36a0_lapwing_runner_report_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_listener_hpp
#define lapwing_f5af36a0_lapwing_runner_listener_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_statistics_hpp
#define lapwing_f5af36a0_lapwing_runner_statistics_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_runner_hpp
#define lapwing_f5af36a0_lapwing_runner_runner_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_runner_write_json_hpp
#define lapwing_f5af36a0_lapwing_runner_write_json_hpp
namespace lapwing_f5af36a0 {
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
#ifndef lapwing_f5af36a0_lapwing_firmware_network_hpp
#define lapwing_f5af36a0_lapwing_firmware_network_hpp
namespace lapwing_f5af36a0 {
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

  template <NodeCallback Callback = NoCallback>
  void run(Callback&& after_node = {}) {
    Model::prepare();
    if constexpr (has_state) {
      if (std::memcmp(memory() + Model::state_offset, &state_mark, sizeof state_mark) != 0) reset();
    }
    for (Index node = 0; node < node_count; ++node) {
      Model::run_node(Model::kernels_of(B{}), memory(), node);
      after_node(node);
    }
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
    run([&](Index node) {
      after_node(node);
      const ExportedNode& own = Model::nodes[to_size(node)];
      if (result && !own.expected.matches(memory() + own.output_offset, own.output_count, own.output_type))
        result = {SelfTest::Fault::output, node, own.description.name};
    });
    reset();
    return result;
  }

  /// Runs on the inputs that it holds, and prints them and each node's output, for `lapwing verify --log`.
  template <TextSink Sink, NodeCallback Callback = NoCallback>
  void trace(Sink&& print, Callback&& after_node = {}) {
    Index port = 0;
    const auto log_input = [&](const auto& input) {
      log_tensor(print, "", std::as_bytes(std::span{input.data(), to_size(input.size())}), port++);
    };
    std::apply([&](const auto&... inputs) { (log_input(inputs.in(memory())), ...); }, Model::inputs);
    run([&](Index node) {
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
    Result<Report> report = Runner{options, wide}.run([&] {
      run([&](Index node) {
        wide.now();
        after_node(node);
      });
    });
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
    std::array<std::array<float, 3>, to_size(node_count)> times;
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

// ==== lapwing/ops/layer.hpp ====
// Uses: lapwing/backends/backend.hpp lapwing/core/image.hpp lapwing/core/result.hpp lapwing/core/tensor.hpp
#ifndef lapwing_f5af36a0_lapwing_ops_layer_hpp
#define lapwing_f5af36a0_lapwing_ops_layer_hpp
namespace lapwing_f5af36a0 {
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
InputView<ValueOf<X>> input_view(const X& tensor) {
  const auto view = tensor.view();
  return {view.data(), view.shape(), view.quantization(), view.pixel_stride()};
}

template <TensorLike Y>
OutputView<ValueOf<Y>> output_view(Y& tensor) {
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

/// A backend without state is held for nothing; any other is referred to, and must outlive the layer.
template <Backend B>
class BackendRef {
 public:
  constexpr BackendRef(const B& backend) : backend_(&backend) {}  // NOLINT(*-explicit-*)
  constexpr const B& operator*() const { return *backend_; }

 private:
  const B* backend_;
};

template <Backend B>
requires std::is_empty_v<B>
class BackendRef<B> {
 public:
  constexpr BackendRef(const B& /*backend*/) {}  // NOLINT(*-explicit-*)
  constexpr B operator*() const { return {}; }
};

/// The shape that `Op` gives for inputs of static shapes.
template <class Op, StaticTensor... Xs>
struct DeducedShape {
  static constexpr Shape get() { return Op::output_shape(Xs::shape()...).value(); }

  template <Element T, std::size_t... Axes>
  static auto tensor(std::index_sequence<Axes...>) -> Tensor<T, get()[Axes]...>;
};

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

template <class Op, bool InputType, bool OutputType, bool OutputShape>
void report_call() {
  static_assert(InputType, "the input's element type is not one that this operator takes");
  static_assert(OutputType, "the output's element type is not the one that this operator gives");
  static_assert(OutputShape, "the output's shape is not the one that this operator gives");
}

/// Whether the types and static shapes of a call are right. If not, the compiler says why, once.
template <class Op, TensorLike X, TensorLike... More>
consteval bool inputs_fit() {
  if constexpr (!(Op::template accepts<ValueOf<X>> && (std::same_as<ValueOf<X>, ValueOf<More>> && ...))) {
    return (void)&report_call<Op, false, true, true>, false;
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
    return (void)&report_call<Op, true, false, true>, false;
  } else if constexpr (StaticTensor<Y> && StaticTensor<X> && (StaticTensor<More> && ...)) {
    if constexpr (Y::shape() != DeducedShape<Op, X, More...>::get())
      return (void)&report_call<Op, true, true, false>, false;
  }
  return true;
}

/// A new tensor for `Op`'s output, its shape static if the inputs' are.
template <class Op, TensorLike X, TensorLike... More>
auto make_output(const Op& op, const X& x, const More&... more) {
  using Out = typename Op::template OutputOf<ValueOf<X>>;
  const Quantization quantization = op.template output_quantization<ValueOf<X>>(x.quantization());
  if constexpr (StaticTensor<X> && (StaticTensor<More> && ...)) {
    using Deduced = DeducedShape<Op, X, More...>;
    return decltype(Deduced::template tensor<Out>(std::make_index_sequence<to_size(Deduced::get().rank())>{})){
        quantization};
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

/// The base of every operator with one input. `Derived` supplies `apply(x, y, scratch)`, and hides those of the
/// members below that do not describe it.
template <class Derived>
class Layer {
 public:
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

  /// Writes `y`, which must not overlap `x`, and allocates nothing.
  template <TensorLike X, TensorLike Y>
  Result<> operator()(const X& x, Y&& y, Scratch scratch) const {
    if constexpr (detail::call_fits<Derived, std::remove_cvref_t<Y>, X>()) {
      if (const Result<> checked = detail::check_call(self(), y, x); !checked) return checked;
      if (const Index needed = least_scratch(x); static_cast<Index>(scratch.size()) < needed) {
        return Error{ErrorKind::limit, "the scratch memory is too small", needed};
      }
      return self().apply(detail::input_view(x), detail::output_view(y), scratch);
    } else {
      return {};
    }
  }

  /// Writes `y`, with scratch memory from the heap if the operator needs any.
  template <TensorLike X, TensorLike Y>
  Result<> operator()(const X& x, Y&& y) const {
    if constexpr (!detail::call_fits<Derived, std::remove_cvref_t<Y>, X>()) {
      return {};
    } else if constexpr (needs_no_scratch<X>()) {
      return (*this)(x, y, {});
    } else {
      if (const Result<> checked = detail::check_call(self(), y, x); !checked) return checked;
      auto scratch =
          HeapStorage::uninitialized(Derived::template scratch_bytes<ValueOf<X>>(x.shape(), self().threads()));
      return (*this)(x, y, {scratch.data(), detail::to_size(scratch.size())});
    }
  }

  /// Returns a new tensor. An error that only shows at run time is thrown as `BadResult<Error>`.
  template <TensorLike X>
  auto operator()(const X& x) const {
    if constexpr (detail::inputs_fit<Derived, X>()) {
      auto y = detail::make_output(self(), x);
      (*this)(x, y).value();
      return y;
    } else {
      return x;
    }
  }

 private:
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <TensorLike X>
  static constexpr Index least_scratch([[maybe_unused]] const X& x) {
    if constexpr (StaticTensor<X>) {
      constexpr Index bytes = Derived::template scratch_bytes<ValueOf<X>>(X::shape(), 1);
      return bytes;
    } else {
      return Derived::template scratch_bytes<ValueOf<X>>(x.shape(), 1);
    }
  }

  template <TensorLike X>
  static consteval bool needs_no_scratch() {
    if constexpr (StaticTensor<X>) return Derived::template scratch_bytes<ValueOf<X>>(X::shape(), 1) == 0;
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
  constexpr explicit BackendLayer(const B& backend) : backend_(backend) {}
  constexpr Index threads() const { return (*backend_).threads(); }

 protected:
  constexpr decltype(auto) backend() const { return *backend_; }

 private:
  [[no_unique_address]] BackendRef<B> backend_;
};

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/ops/window.hpp ====
// Uses: lapwing/core/result.hpp lapwing/core/shape.hpp lapwing/kernels/filter.hpp lapwing/ops/layer.hpp
#ifndef lapwing_f5af36a0_lapwing_ops_window_hpp
#define lapwing_f5af36a0_lapwing_ops_window_hpp
namespace lapwing_f5af36a0 {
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

/// A layer that computes by ranges of output rows. `Derived` supplies `workload<T>(input shape)`, `input_rows(input
/// shape, rows)` and `compute(x, y, slice)`.
template <class Derived, Backend B>
class SpatialLayer : public BackendLayer<Derived, B> {
 public:
  using BackendLayer<Derived, B>::BackendLayer;

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    return Derived::template workload<In>(input).scratch_bytes * (Executor<B> ? threads : 1);
  }

  template <Numeric T>
  Result<> apply(const InputView<T>& x, const OutputView<T>& y, Scratch scratch) const {
    if (const Result<> checked = self().check(x); !checked) return checked;
    share_out(this->backend(), Derived::template workload<T>(x.shape()), scratch,
              [&](const Slice& slice) { self().compute(x, y, slice); });
    return {};
  }

  /// Writes only some rows of `y`, on the calling thread, and reads only `input_rows(x.shape(), rows)` of `x`.
  template <TensorLike X, TensorLike Y>
  Result<> rows(Range rows, const X& x, Y&& y, Scratch scratch) const {
    if constexpr (call_fits<Derived, std::remove_cvref_t<Y>, X>()) {
      if (const Result<> checked = check_call(self(), y, x); !checked) return checked;
      if (const Result<> checked = self().check(input_view(x)); !checked) return checked;
      const Workload work = Derived::template workload<ValueOf<X>>(x.shape());
      if (rows.begin < 0 || rows.end > work.units) return wrong_shape("the rows lie outside the output");
      if (static_cast<Index>(scratch.size()) < work.scratch_bytes) {
        return Error{ErrorKind::limit, "the scratch memory is too small", work.scratch_bytes};
      }
      if (!rows.empty()) self().compute(input_view(x), output_view(y), Slice{rows, scratch.data()});
    }
    return {};
  }

  template <Numeric T>
  static constexpr Result<> check(const InputView<T>& /*x*/) {
    return {};
  }

 private:
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }
};

}  // namespace detail

template <WindowOptions A, WindowOptions B>
constexpr WithOptions<detail::merged(A, B)> operator|(WithOptions<A> /*a*/, WithOptions<B> /*b*/) {
  return {};
}

}  // namespace lapwing
}
#endif

// ==== lapwing/firmware/steps.hpp ====
// Uses: lapwing/ops/window.hpp
#ifndef lapwing_f5af36a0_lapwing_firmware_steps_hpp
#define lapwing_f5af36a0_lapwing_firmware_steps_hpp
namespace lapwing_f5af36a0 {
// The spatial operators' plans as an exported model holds them: constants that compute ranges of whole output rows,
// counted in pixels as all other operators' ranges are.

namespace lapwing::detail {

constexpr Range rows_among(Range pixels, Index width) { return {pixels.begin / width, pixels.end / width}; }
constexpr Range pixels_among(Range rows, Index width) { return {rows.begin * width, rows.end * width}; }

/// A convolution, fully connected layer or transposed convolution, with its packed weights.
template <Numeric T, template <class> class Plan>
struct FilterStep {
  Plan<T> plan;
  BatchPlacement placement;
  const void* packed;

  constexpr Index scratch_bytes() const { return plan.workload(placement).scratch_bytes; }

  [[gnu::noinline]] constexpr Range reads(Range pixels) const {
    if (pixels.empty()) return {};
    return pixels_among(plan.input_rows(placement, rows_among(pixels, placement.output.width)), placement.input.width);
  }

  /// `addend` is one `Addend` or none.
  template <Backend B, class... Addends>
  [[gnu::noinline]] void run(const B& backend, const Pixels<const T>& x, const Pixels<T>& y, const Range& pixels,
                             std::byte* scratch, const Addends&... addend) const {
    if (pixels.empty()) return;
    const Pixels<const T> vectors{x.data, plan.geometry().input_channels, x.first};
    plan.run(backend, as<std::byte>(packed), placement, vectors.rows_of(placement.input.width),
             y.rows_of(placement.output.width), {rows_among(pixels, placement.output.width), scratch}, addend...);
  }
};

/// A pooling or a resize.
template <Numeric T, template <class> class Plan>
struct ImageStep {
  Plan<T> plan;

  Range reads(Range pixels) const {
    if (pixels.empty()) return {};
    return pixels_among(plan.input_rows(rows_among(pixels, plan.placement.output.width)), plan.placement.input.width);
  }

  template <Backend B>
  [[gnu::noinline]] void run(const B& backend, const Pixels<const T>& x, const Pixels<T>& y,
                             const Range& pixels) const {
    if (pixels.empty()) return;
    const BatchPlacement& placement = plan.placement;
    plan.run(backend, x.rows_of(placement.input.width), y.rows_of(placement.output.width),
             rows_among(pixels, placement.output.width));
  }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/fixed_point.hpp ====
// Uses: lapwing/core/rounding.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_fixed_point_hpp
#define lapwing_f5af36a0_lapwing_kernels_fixed_point_hpp
namespace lapwing_f5af36a0 {
// Transcendental functions in 32-bit fixed point. Integer softmax, logistic and tanh are defined by these very
// steps, so each rounding here is part of the result. Qm has m integer bits: Q0 spans [-1, 1), Q5 spans [-32, 32).

namespace lapwing::detail {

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

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/scalar/elementwise.hpp ====
// Uses: lapwing/kernels/jobs.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_scalar_elementwise_hpp
#define lapwing_f5af36a0_lapwing_kernels_scalar_elementwise_hpp
namespace lapwing_f5af36a0 {
// Kernels that compute each element from the elements at the same place.

namespace lapwing::detail::scalar {

template <Element In, Element Out, std::invocable<In> Function>
void transform(const Runs<In, Out>& runs, const Function& function) {
  for (Index run = 0; run < runs.count; ++run) {
    const In* input = runs.input + run * runs.input_stride;
    Out* output = runs.output + run * runs.output_stride;
    for (Index i = 0; i < runs.length; ++i) output[i] = function(input[i]);
  }
}

inline float activate(const Activation& activation, float x) {
  using Function = Activation::Function;
  switch (activation.function) {
    case Function::identity: break;
    case Function::leaky_relu: x = x < 0 ? x * activation.slope : x; break;
    case Function::logistic: x = 1 / (1 + std::exp(-x)); break;
    case Function::tanh: x = std::tanh(x); break;
    case Function::hard_swish: x = x * relu6(x + 3) / 6; break;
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
    case Arithmetic::squared_difference: break;
  }
  return (a - b) * (a - b);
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

}  // namespace lapwing::detail::scalar
}
#endif

// ==== lapwing/ops/pixel_runs.hpp ====
// Uses: lapwing/ops/layer.hpp
#ifndef lapwing_f5af36a0_lapwing_ops_pixel_runs_hpp
#define lapwing_f5af36a0_lapwing_ops_pixel_runs_hpp
namespace lapwing_f5af36a0 {
// How operators that are not spatial walk a range of pixels.

namespace lapwing::detail {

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
    for (Index axis = line_axis, rest = pixel; axis >= 0; rest /= shape[axis--]) at[axis] = rest % shape[axis];
    const Range line{pixel, smaller(pixels.end, pixel + shape[line_axis] - at[line_axis])};
    visit(at, line);
    pixel = line.end;
  }
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/cortex_m/layout.hpp ====
// Uses: lapwing/kernels/filter.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_cortex_m_layout_hpp
#define lapwing_f5af36a0_lapwing_kernels_cortex_m_layout_hpp
namespace lapwing_f5af36a0 {
// How quantised filters are packed for Cortex-M cores, and the scratch that they need. Any host can work these out.
//
// Both kernels multiply levels as they are, so packing folds the input's zero point into the bias, and taps outside
// the input read that zero point. Weights stay bytes, since flash is scarce; the few depthwise ones are 16 bits wide.

namespace lapwing::detail::cortex_m {

inline constexpr Target dsp_target{.family = KernelFamily::cortex_m, .lanes = 1, .registers = 14};
inline constexpr Target helium_target{.family = KernelFamily::cortex_m, .lanes = 4, .registers = 8};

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

/// Dense weights are [column][depth], padded with zeros to whole steps of the inner loop. Depthwise weights are
/// [panel][group of taps][column][tap], where the DSP instructions take two taps at once.
constexpr FilterLayout layout_of(const Target& target, const FilterShape& shape) {
  FilterLayout layout{.shape = shape, .method = FilterMethod::patches, .target = target};
  if (shape.depthwise) {
    layout.method = FilterMethod::taps;
    layout.panel = is_dsp(target) ? 4 : 8;
    layout.group = is_dsp(target) ? 2 : 1;
    layout.weight_bytes = 2;
  }
  layout.padded_columns = round_up(shape.columns, layout.panel);
  layout.segment_length = shape.depth();
  layout.segment_words =
      shape.depthwise ? ceil_div(shape.depth(), layout.group) : round_up(shape.depth(), is_dsp(target) ? 8 : 16);
  return layout;
}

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

}  // namespace lapwing::detail::cortex_m
}
#endif

// ==== lapwing/kernels/filter_column.hpp ====
// Uses: lapwing/kernels/filter.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_filter_column_hpp
#define lapwing_f5af36a0_lapwing_kernels_filter_column_hpp
namespace lapwing_f5af36a0 {
// What the packers read a filter's weights through.

namespace lapwing::detail {

/// Weights may lie in a file, at any address.
template <Numeric T>
T unaligned(const T* from) {
  T element;
  std::memcpy(&element, static_cast<const void*>(from), sizeof element);
  return element;
}

/// What one column of a filter is made from.
template <Numeric T>
struct FilterColumn {
  /// The weight of tap (y, x) and channel c is `weights[y * row_stride + x * tap_stride + c * channel_stride]`.
  const T* weights = nullptr;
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
  const T* tap_at(Index y, Index x) const {
    return weights + (y - rows.begin) * row_stride + (x - taps.begin) * tap_stride;
  }
};

template <class F, class T>
concept ColumnSource = std::is_invocable_r_v < FilterColumn<T>,
const F&, Index > ;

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
      rows[i][0] = layout.shape.quantized ? 1 : 1 / divisors[points / 6][i];
      for (Index tap = 1; tap < taps; ++tap) rows[i][tap] = rows[i][tap - 1] * at[i];
    }
    rows[points - 1][taps - 1] = 1;
  }
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/panel_pack.hpp ====
// Uses: lapwing/kernels/filter_column.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_panel_pack_hpp
#define lapwing_f5af36a0_lapwing_kernels_panel_pack_hpp
namespace lapwing_f5af36a0 {
// Packs float weights whose columns lie side by side in vectors, a whole panel at a time. That is most of the time that
// a large model takes to prepare, and in a product of two activations it is paid in every run.

namespace lapwing::detail {

class PanelPacker {
 public:
  static constexpr Index widest = 64;

  static constexpr bool takes(const FilterLayout& layout) {
    using enum FilterMethod;
    return !layout.shape.quantized && (layout.method == tiles || layout.method == stream || layout.method == winograd);
  }

  /// Not inlined, so that only those who call it need its stack.
  template <ColumnSource<float> Source>
  [[gnu::noinline]] static void pack(const FilterLayout& layout, const Source& column_at, std::byte* packed) {
    PanelPacker packer{layout};
    for (Index first = 0; first < layout.padded_columns; first += layout.panel) {
      packer.width_ = smaller(layout.panel, layout.padded_columns - first);
      for (Index i = 0; i < packer.width_; ++i)
        packer.columns_[i] = first + i < layout.shape.columns ? column_at(first + i) : FilterColumn<float>{};
      auto* to = as<float>(packed + layout.weights_offset() + first * layout.column_bytes());
      layout.method == FilterMethod::winograd ? packer.pack_winograd(to) : packer.pack_plain(to);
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

  /// G g G^T, for as many channels at a time as stay in the first cache.
  void pack_winograd(float* to) const {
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
      for (Index tap = 0; tap < taps * taps; ++tap)
        gather(tap / taps, tap % taps, channels, weights[tap % taps][tap / taps]);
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

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/filter_pack.hpp ====
// Uses: lapwing/kernels/cortex_m/layout.hpp lapwing/kernels/panel_pack.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_filter_pack_hpp
#define lapwing_f5af36a0_lapwing_kernels_filter_pack_hpp
namespace lapwing_f5af36a0 {
// Writes a filter in the layout that its kernel reads. Portable: any host packs for any target.

namespace lapwing::detail {

template <Numeric T>
class FilterPacker {
 public:
  /// `header` has the zero points as the tensors state them. `packed` has `layout.packed_bytes()` bytes.
  FilterPacker(const FilterLayout& layout, const FilterHeader& header, std::byte* packed)
      : layout_(layout), header_(header), packed_(packed) {}

  template <ColumnSource<T> Source>
  void pack(const Source& column_at) {
    // Panels are written whole, and the gap after the last is shorter than the alignment.
    const bool by_panels = PanelPacker::takes(layout_);
    std::memset(packed_, 0, to_size(by_panels ? layout_.weights_offset() : layout_.packed_bytes()));
    if constexpr (!Quantized<T>) {
      if (by_panels) {
        std::memset(packed_ + layout_.packed_bytes() - layout_.alignment(), 0, to_size(layout_.alignment()));
        PanelPacker::pack(layout_, column_at, packed_);
      }
    }
    header_.shifts_right = true;
    for (Index column = 0; column < layout_.shape.columns; ++column) pack_column(column, column_at(column));
    FilterHeader stored = header_;
    stored.weight_zero_point -= level_offset();
    std::memcpy(packed_, &stored, sizeof stored);
  }

 private:
  using Weight = Accumulator<T>;

  /// Subtracted from each weight's level. Bytes cannot hold a level less its zero point, so their kernels correct.
  std::int32_t level_offset() const {
    if constexpr (Quantized<T>) {
      if (layout_.weight_bytes == 1) return layout_.is_for_cortex_m() ? 0 : lowest_level<T> + 128;
    }
    return header_.weight_zero_point;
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

  void put_weight(Index index, Weight weight) {
    std::byte* weights = packed_ + layout_.weights_offset();
    if (!Quantized<T> || layout_.weight_bytes == 4) {
      as<float>(weights)[index] = static_cast<float>(weight);
    } else if (layout_.weight_bytes == 2) {
      as<std::int16_t>(weights)[index] = static_cast<std::int16_t>(weight);
    } else {
      as<std::int8_t>(weights)[index] = static_cast<std::int8_t>(weight);
    }
  }

  template <std::semiregular Word>
  void put_word(Index table, Index column, Word word) {
    static_assert(sizeof word == 4);
    const Index offset = layout_.is_for_cortex_m()
                             ? layout_.table_offset(0) + 4 * cortex_m::word_index(layout_, table, column)
                             : layout_.table_offset(table) + 4 * column;
    std::memcpy(packed_ + offset, &word, sizeof word);
  }

  void pack_column(Index index, const FilterColumn<T>& column) {
    Weight bias = column.bias;
    if (layout_.is_for_cortex_m()) {
      if constexpr (Quantized<T>) bias = pack_for_cortex_m(index, column);
    } else if (PanelPacker::takes(layout_)) {
      // Only its table words are left.
    } else if (layout_.shape.depthwise && layout_.method != FilterMethod::channels) {
      pack_depthwise(index, column);
    } else if (layout_.method == FilterMethod::winograd) {
      if constexpr (Quantized<T>) pack_winograd(index, column);
    } else if (const std::int64_t sum = pack_dense(index, column); layout_.group == 4) {
      // Quad instructions multiply the input's bytes, not its distance from the zero point.
      if constexpr (Quantized<T>) {
        const std::int32_t lowest = layout_.target.dot == IntegerDot::signed_quads ? -128 : 0;
        bias = static_cast<std::int32_t>(bias - sum * (header_.input_zero_point - lowest_level<T> + lowest));
      }
    }
    put_word(0, index, bias);
    if constexpr (Quantized<T>) {
      pack_scale(index, column.scale);
    } else if (layout_.shape.has_slopes) {
      put_word(1, index, static_cast<float>(column.scale));
    }
  }

  void pack_scale(Index column, double scale) {
    if (header_.scaling == Scaling::float32) header_.shifts_right = header_.shifts_right && scale < 0.5;
    if (header_.scaling == Scaling::fixed_point || header_.scaling == Scaling::rounded_once) {
      FixedMultiplier multiplier = FixedMultiplier::from(scale);
      if (multiplier.mantissa == 0) multiplier.exponent = -1;
      header_.shifts_right = header_.shifts_right && multiplier.exponent < 0;
      if (layout_.is_for_cortex_m() && header_.scaling == Scaling::fixed_point)
        multiplier = cortex_m::stored_form(layout_.target, multiplier);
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

  /// Returns the bias, less what the input's zero point adds to each sum.
  std::int32_t pack_for_cortex_m(Index index, const FilterColumn<T>& column) {
    const FilterShape& shape = layout_.shape;
    std::int64_t sum = 0;
    for (Index depth = 0; depth < shape.depth(); ++depth) {
      const Index tap = depth / shape.channels;
      const Weight weight =
          weight_at(column, tap / shape.window.taps.width, tap % shape.window.taps.width, depth % shape.channels);
      put_weight(cortex_m::weight_index(layout_, index, depth), weight);
      sum += weight - zero();
    }
    return static_cast<std::int32_t>(column.bias - sum * header_.input_zero_point);
  }

  /// Where a column's weights go within its panel: `chunk` of them side by side, then on by `step`.
  struct Interleave {
    Index first = 0;
    Index chunk = 1;
    Index step = 1;
  };

  Interleave interleave_of(Index column) const {
    const bool dots = layout_.method == FilterMethod::dots;
    const Index start = column / layout_.panel * layout_.panel;
    const Index width = smaller(layout_.panel, layout_.weight_columns() - start);
    const Index chunk = layout_.group * (dots ? layout_.target.lanes : 1);
    return {start * layout_.column_bytes() / layout_.weight_bytes + (column - start) * chunk, chunk, width * chunk};
  }

  /// Returns the sum of the quantised weights' distances from their zero point.
  std::int64_t pack_dense(Index index, const FilterColumn<T>& column) {
    const Interleave interleave = interleave_of(index);
    Index at = interleave.first;
    Index filled = 0;
    std::int64_t sum = 0;
    const auto put = [&](Weight weight) {
      put_weight(at + filled, weight);
      if constexpr (Quantized<T>) sum += weight - zero();
      if (++filled < interleave.chunk) return;
      filled = 0;
      at += interleave.step;
    };
    const Extent2d taps = layout_.shape.window.taps;
    const Index padding = layout_.segment_words * layout_.group - layout_.segment_length;
    for (Index y = 0; y < taps.height; ++y) {
      for (Index x = 0; x < taps.width; ++x) {
        for (Index channel = 0; channel < layout_.shape.channels; ++channel) put(weight_at(column, y, x, channel));
        if (layout_.segments == 1 && x + 1 < taps.width) continue;
        for (Index spare = 0; spare < padding; ++spare) put(zero());
      }
    }
    return sum;
  }

  void pack_depthwise(Index index, const FilterColumn<T>& column) {
    const Extent2d taps = layout_.shape.window.taps;
    const auto put_taps = [&](Index first, Index step) {
      for (Index tap = 0; tap < taps.area(); ++tap)
        put_weight(first + tap * step, weight_at(column, tap / taps.width, tap % taps.width, 0));
    };
    const Index columns = layout_.shape.columns;
    if (layout_.method == FilterMethod::plain) return put_taps(index, columns);
    // The last vector steps back to end on the last channel, so some columns are packed twice.
    const Index lanes = layout_.target.lanes;
    const Index last_vector = layout_.padded_columns - lanes;
    const Index last_start = larger<Index>(0, columns - lanes);
    if (index < last_vector) put_taps(index / lanes * lanes * taps.area() + index % lanes, lanes);
    if (index >= last_start) put_taps(last_vector * taps.area() + index - last_start, lanes);
  }

  /// G g G^T, for quantised weights.
  void pack_winograd(Index index, const FilterColumn<T>& column) {
    const WinogradWeights winograd{layout_};
    const auto& [transform, matrix] = winograd;
    // Stating the bounds keeps g++ from warning of reads past the table.
    const Index points = smaller<Index>(6, layout_.points());
    const Index taps = smaller<Index>(3, layout_.shape.window.taps.width);
    const Interleave interleave = interleave_of(index);
    for (Index channel = 0; channel < layout_.shape.channels; ++channel) {
      const Index place = interleave.first + channel / layout_.group * interleave.step + channel % layout_.group;
      double weights[3][3] = {};
      for (Index y = 0; y < taps; ++y) {
        for (Index x = 0; x < taps; ++x) weights[y][x] = static_cast<double>(weight_at(column, y, x, channel));
      }
      for (Index i = 0; i < points; ++i) {
        double row[3] = {};
        for (Index x = 0; x < 3; ++x)
          row[x] = transform[i][0] * weights[0][x] + transform[i][1] * weights[1][x] + transform[i][2] * weights[2][x];
        for (Index j = 0; j < points; ++j) {
          const double weight = transform[j][0] * row[0] + transform[j][1] * row[1] + transform[j][2] * row[2];
          put_weight((i * points + j) * matrix + place, static_cast<Weight>(weight));
        }
      }
    }
  }

  const FilterLayout& layout_;
  FilterHeader header_;
  std::byte* packed_;
};

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/kernels/filter_plan.hpp ====
// Uses: lapwing/kernels/cortex_m/layout.hpp lapwing/kernels/filter.hpp lapwing/kernels/target.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_filter_plan_hpp
#define lapwing_f5af36a0_lapwing_kernels_filter_plan_hpp
namespace lapwing_f5af36a0 {
// Chooses a filter's method and tile by estimated cost, and sizes its scratch memory. All of it is `constexpr`.

namespace lapwing::detail {

/// A register tile: `pixels` rows of accumulators, each of `width` vectors (or columns, for `dots`).
struct Tile {
  FilterMethod method = FilterMethod::tiles;
  Index pixels = 0;
  Index width = 0;
};

struct TileList {
  Tile tiles[12] = {};
  Index count = 0;

  constexpr void add(Tile tile) { tiles[count++] = tile; }
  constexpr const Tile* begin() const { return tiles; }
  constexpr const Tile* end() const { return tiles + count; }

  constexpr Index pixels_of(FilterMethod method, Index width) const {
    for (const Tile& tile : *this) {
      if (tile.method == method && tile.width == width) return tile.pixels;
    }
    return 0;
  }
};

inline constexpr Index stream_vectors = 4;
inline constexpr Index dot_columns = 4;

/// Every tile that a target has. The planner picks from this list, the kernels are instantiated from it, and the
/// tests walk it.
constexpr TileList tiles_of(const Target& target, bool quantized) {
  TileList list;
  // A product of int16 pairs needs a register of its own before it is added.
  const Index spare = quantized && target.dot == IntegerDot::pairs ? 2 : 1;
  for (Index vectors = 1; vectors <= (target.registers >= 32 ? 4 : 3); ++vectors) {
    // More than 8 rows would run out of pointer registers.
    list.add({FilterMethod::tiles, smaller<Index>(8, (target.registers - vectors - spare) / vectors), vectors});
  }
  list.add({FilterMethod::stream, 1, stream_vectors});
  for (Index columns = 1; columns <= dot_columns; ++columns) {
    list.add({FilterMethod::dots, columns == 1 ? 8 : 12 / columns, columns});
  }
  if (quantized) {
    list.add({FilterMethod::channels, 8, 1});
    list.add({FilterMethod::channels, target.registers >= 32 ? 8 : 6, 2});
  }
  return list;
}

constexpr FilterLayout plain_layout(const Target& target, const FilterShape& shape) {
  return {.shape = shape,
          .target = target,
          .padded_columns = shape.columns,
          .segment_length = shape.window.taps.width * shape.channels,
          .segment_words = shape.window.taps.width * shape.channels,
          .weight_bytes = shape.quantized ? 1 : 4};
}

/// The layout for a vector method. `width` is its tile's, and `patch` is Winograd's.
constexpr FilterLayout vector_layout(const Target& target, const FilterShape& shape, FilterMethod method,
                                     Index width = 1, Index patch = 1) {
  FilterLayout layout{.shape = shape, .method = method, .target = target, .weight_bytes = 4, .patch = patch};
  layout.panel = method == FilterMethod::dots ? width : width * target.lanes;
  layout.padded_columns = round_up(shape.columns, method == FilterMethod::stream ? layout.panel : target.lanes);
  const bool adjacent_taps = shape.window.dilation.width == 1 || shape.depthwise;
  layout.segments = adjacent_taps ? 1 : shape.window.taps.width;
  layout.segment_length = shape.channels * (adjacent_taps && patch == 1 ? shape.window.taps.width : 1);
  if (shape.quantized && !shape.depthwise) {
    layout.group = target.dot == IntegerDot::pairs ? 2 : 4;
    layout.weight_bytes = method == FilterMethod::stream ? 1 : 4 / layout.group;
  }
  layout.segment_words =
      round_up(ceil_div(layout.segment_length, layout.group), method == FilterMethod::dots ? target.lanes : 1);
  if (method == FilterMethod::dots) {
    // The last panel's table words are read as a whole vector.
    layout.padded_columns += target.lanes;
  } else if (method == FilterMethod::winograd) {
    // A batch should stay near the core, but be large enough to repay one pass over the weights.
    const Index patch_bytes =
        layout.matrices() * (round_up(layout.segment_words, target.lanes) + layout.padded_columns) * 4;
    const Index budget = clamped<Index>(layout.packed_bytes(), 32 << 10, 2 << 20);
    layout.batch = round_up(clamped<Index>(budget / patch_bytes, 12, 64),
                            tiles_of(target, shape.quantized).pixels_of(FilterMethod::tiles, width));
  }
  return layout;
}

/// Estimated time for `pixels` output pixels, in issue slots of a vector multiply-add. Only comparisons matter.
/// The operator has `filters` like this one.
constexpr double estimated_cost(const FilterLayout& layout, Extent2d output, Index filters) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  if (layout.target.family != KernelFamily::simd)
    return real(output.area()) * real(layout.shape.columns * layout.shape.depth());
  const Index lanes = layout.target.lanes;
  const bool dots = layout.method == FilterMethod::dots;
  const bool winograd = layout.method == FilterMethod::winograd;
  const Index pixels = ceil_div(output.height, layout.patch) * ceil_div(output.width, layout.patch);
  const Index runs = winograd ? 1 : layout.shape.window.taps.height * layout.segments;
  const Index steps = runs * layout.segment_words / (dots ? lanes : 1);
  const TileList tiles = tiles_of(layout.target, layout.shape.quantized);

  const auto panel_cost = [&](Index width) {
    const Index rows = tiles.pixels_of(winograd ? FilterMethod::tiles : layout.method, width);
    if (rows == 0) return 0.0;
    // A step is bound by its products, its loads, or the latency of a float addition.
    const Index step = larger(larger(rows * width, rows + width + 1), Index{layout.shape.quantized ? 0 : 8});
    const Index finish = dots ? rows * (layout.shape.quantized ? 24 : 14) : rows * width * 3;
    return real(ceil_div(pixels, rows)) *
           (real(steps) * (real(step) + 0.1 * real(rows) + 0.4 * real(width)) + real(runs * 4 + finish + 36));
  };
  const Index units = dots ? layout.shape.columns : layout.padded_columns / lanes;
  const Index width = dots ? layout.panel : layout.panel / lanes;
  double cost = real(layout.matrices()) * (real(units / width) * panel_cost(width) + panel_cost(units % width));
  if (winograd) {
    const Index vectors = ceil_div(layout.segment_words, lanes) + units;
    const bool leaves_cache = layout.batch * vectors * layout.matrices() * lanes * 4 > 384 << 10;
    cost +=
        real(pixels) * real(vectors * layout.matrices()) * ((layout.points() == 4 ? 10 : 12) + (leaves_cache ? 8 : 0));
    cost += real(ceil_div(pixels, layout.batch) * layout.matrices()) * 200;
  }
  // Weights arrive from the last cache at about 8 bytes a slot, and from memory at 2.
  return cost + real(layout.packed_bytes()) / (real(layout.packed_bytes()) * real(filters) > 12e6 ? 2 : 8);
}

constexpr bool fits_winograd(const Target& target, const FilterShape& shape, Index points) {
  // Two taps save too little to repay transforming many columns.
  const bool has_window = shape.window == SlidingWindow{.taps = {3, 3}} ||
                          (shape.window == SlidingWindow{.taps = {2, 2}} && shape.columns <= 4 * shape.channels);
  if (!shape.quantized) return has_window && shape.channels >= target.lanes;
  // The transforms leave the sum times 4, or times 64, which must fit 32 bits whatever the bytes are.
  const bool sum_fits = std::int64_t{shape.depth()} * 255 * 255 * (points == 4 ? 4 : 64) <= INT32_MAX;
  return has_window && target.dot == IntegerDot::pairs && shape.channels >= 2 * target.lanes && sum_fits;
}

/// Stands for an output whose size is not known when the weights are packed.
inline constexpr Extent2d typical_output{24, 24};

/// The quickest layout for outputs of about the given size. It is correct for any size.
constexpr FilterLayout choose_layout(const Target& target, const FilterShape& shape, Extent2d output, Index filters = 1,
                                     bool may_use_patches = true) {
  if (target.family == KernelFamily::cortex_m && shape.quantized) return cortex_m::layout_of(target, shape);
  if (target.family != KernelFamily::simd) return plain_layout(target, shape);
  if (shape.depthwise)
    return shape.quantized ? vector_layout(target, shape, FilterMethod::channels, 2)
                           : vector_layout(target, shape, FilterMethod::depthwise);
  FilterLayout best = vector_layout(target, shape, FilterMethod::tiles);
  double least = estimated_cost(best, output, filters);
  const auto consider = [&](const FilterLayout& layout) {
    if (const double cost = estimated_cost(layout, output, filters); cost < least) {
      best = layout;
      least = cost;
    }
  };
  // Splitting a few short sums across lanes saves only nanoseconds, and in order they round as other runtimes' do.
  const bool sums_in_order = !shape.quantized && output.area() == 1 && shape.depth() <= 2 * target.lanes;
  for (const Tile& tile : tiles_of(target, shape.quantized)) {
    if (sums_in_order && tile.method == FilterMethod::dots) continue;
    if (tile.method != FilterMethod::channels) consider(vector_layout(target, shape, tile.method, tile.width));
    if (may_use_patches && tile.method == FilterMethod::tiles) {
      for (const Index points : {4, 6}) {
        if (fits_winograd(target, shape, points))
          consider(
              vector_layout(target, shape, FilterMethod::winograd, tile.width, points + 1 - shape.window.taps.width));
      }
    }
  }
  return best;
}

/// The vector kernels copy a band of input rows into scratch, with its padding and in the form that they multiply.
struct Staging {
  Index width = 0;  ///< Pixels in a staged row.
  Index pixel_bytes = 0;
  Index output_rows = 0;  ///< That one band gives.
  Index bytes = 0;
};

/// Always inlined, so that units built for different instruction sets do not share its code.
[[gnu::always_inline]] constexpr Staging staging_of(const FilterLayout& layout, Extent2d output) {
  const SlidingWindow& window = layout.shape.window;
  Staging staging{.width = larger<Index>(1, (output.width - 1) * window.stride.width + window.span().width),
                  .pixel_bytes = layout.shape.channels * 4 / layout.group};
  // A band should stay in the first cache, but be tall enough to repay its overlap and one pass over the weights.
  const Index budget = clamped<Index>(layout.packed_bytes(), 20 << 10, 160 << 10);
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

/// Quantised depthwise filters stage a block of their input as floats: some channels of some rows and columns.
struct ChannelBlock {
  Extent2d output = {};
  Index channels = 0;
  Index bytes = 0;
};

[[gnu::always_inline]] constexpr ChannelBlock channel_block(const FilterLayout& layout, Extent2d output) {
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

/// Bytes from one of Winograd's matrices of `length` words a patch to the next. The odd cache line keeps them from
/// competing for the same sets.
constexpr Index winograd_stride(const FilterLayout& layout, Index length) {
  return round_up(layout.batch * round_up(length, layout.target.lanes) * 4, 128) + 64;
}

/// Scratch for one call of the filter's kernel, whichever rows it computes.
constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
  const FilterShape& shape = layout.shape;
  switch (layout.method) {
    case FilterMethod::plain: return 0;
    case FilterMethod::patches:
    case FilterMethod::taps: return cortex_m::scratch_parts(layout, placement).bytes;
    case FilterMethod::winograd:
      return layout.matrices() *
             (winograd_stride(layout, layout.segment_words) + winograd_stride(layout, shape.columns));
    case FilterMethod::depthwise: return 0;
    case FilterMethod::channels: return channel_block(layout, placement.output).bytes;
    default: return staging_of(layout, placement.output).bytes;
  }
}

/// The windows that the float depthwise kernel slides along a row. Any other takes one load per tap.
struct Slide {
  Index taps = 0;
  Index stride = 0;
};

/// 3 and 5 taps, each at strides 1 and 2.
[[gnu::always_inline]] constexpr Slide slide_at(Index index) { return {index < 2 ? 3 : 5, index % 2 + 1}; }
inline constexpr Index no_slide = 4;

/// An index for `slide_at`, or `no_slide`.
[[gnu::always_inline]] constexpr Index slide_of(const FilterLayout& layout) {
  const SlidingWindow& window = layout.shape.window;
  if (layout.shape.columns < layout.target.lanes || (window.dilation.width > 1 && window.stride.width > 1))
    return no_slide;
  Index index = 0;
  while (index < no_slide &&
         (slide_at(index).taps != window.taps.width || slide_at(index).stride != window.stride.width))
    ++index;
  return index;
}

/// Some of a target's tiles and Winograd patches. A typed layer knows which it needs, and compiles no others.
struct KernelSubset {
  std::uint64_t bits = ~std::uint64_t{0};

  static constexpr std::uint64_t flag(FilterMethod method, Index size) {
    return std::uint64_t{1} << (static_cast<int>(method) * 6 + size);
  }

  static constexpr KernelSubset of(const FilterLayout& layout) {
    const bool winograd = layout.method == FilterMethod::winograd;
    const FilterMethod method = winograd ? FilterMethod::tiles : layout.method;
    const Index unit = method == FilterMethod::dots ? 1 : layout.target.lanes;
    if (layout.target.family != KernelFamily::simd) return {};
    if (layout.method == FilterMethod::depthwise) return {flag(layout.method, slide_of(layout))};
    return {(layout.weight_columns() >= layout.panel ? flag(method, layout.panel / unit) : 0) |
            flag(method, layout.weight_columns() % layout.panel / unit) |
            (winograd                 ? flag(layout.method, layout.patch)
             : layout.shape.depthwise ? 0
                                      : flag(FilterMethod::plain, 0))};
  }

  static_assert(static_cast<int>(FilterMethod::channels) < 10, "six bits for each method");

  /// `size` is a tile's width, a patch's, or the index of a slide. `plain`, with 0, stands for the staging of a
  /// dense filter's input.
  constexpr bool has(FilterMethod method, Index size) const { return (bits & flag(method, size)) != 0; }
  constexpr bool has_any(FilterMethod method) const { return (bits & (flag(method, 6) - flag(method, 0))) != 0; }
};

/// The kernel's name in a profile.
constexpr const char* name_of(const FilterLayout& layout) {
  constexpr const char* names[] = {"plain", "patches",  "taps",      "tiles",   "stream",
                                   "dots",  "winograd", "depthwise", "channels"};
  return names[static_cast<int>(layout.method)];
}

}  // namespace lapwing::detail
}
#endif

// ==== lapwing/ops/weights.hpp ====
// Uses: lapwing/kernels/filter_pack.hpp lapwing/kernels/filter_plan.hpp lapwing/ops/window.hpp
#ifndef lapwing_f5af36a0_lapwing_ops_weights_hpp
#define lapwing_f5af36a0_lapwing_ops_weights_hpp
namespace lapwing_f5af36a0 {
// What the operators with weights share: the values that they pack, and the typed layer that owns the result.

namespace lapwing {

/// The packed form of weights of this type and shape, with their bias, quantisation and activation. The bytes hold no
/// pointer, so they can be stored; they suit the backend and options that made them. A layer built from them borrows
/// them, which is how weights stay in flash.
template <Numeric T, Index... Extents>
struct Packed {
  using Value = T;
  static constexpr bool is_static = true;
  static constexpr Shape shape() { return {Extents...}; }

  std::span<const std::byte> bytes;
};

namespace detail {

/// All that goes into a packed filter.
template <Numeric T>
struct FilterValues {
  const T* weights = nullptr;
  const Accumulator<T>* bias = nullptr;  ///< Null for none.
  Quantization weight_quantization = {};
  Requantization requantization = {};
  Clamp clamp = {};
  const float* slopes = nullptr;
  /// The runtimes round a fully connected layer differently from a convolution.
  bool fully_connected = false;
  bool gives_sums = false;
  /// Float only, or null: each output channel's weights are packed times its factor.
  const float* factors = nullptr;
  /// Quantised only, or null: each output channel's scale as it is stated, in place of the tensors' and the rounding's.
  const double* stated_scales = nullptr;
  Scaling stated_scaling = Scaling::fixed_point;

  constexpr Scaling scaling() const {
    if (gives_sums) return Scaling::none;
    if (stated_scales != nullptr) return stated_scaling;
    if (requantization.rounding == Rounding::fp32) return Scaling::float32;
    return requantization.rounding == Rounding::litert && fully_connected ? Scaling::float64 : Scaling::fixed_point;
  }

  constexpr FilterHeader header() const {
    if constexpr (Quantized<T>) {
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
    if constexpr (Quantized<T>) {
      column.scale = scale_of(channel);
    } else {
      if (slopes != nullptr) column.scale = static_cast<double>(slopes[channel]);
      if (factors != nullptr) column.factor = factors[channel];
    }
    return column;
  }

  constexpr Result<> check(Index output_channels) const {
    if constexpr (Quantized<T>) {
      if (!is_valid_for<T>(requantization.input) || !is_valid_for<T>(requantization.output)) {
        return Error{ErrorKind::invalid,
                     "input and output need one positive, finite scale and a zero point among their levels"};
      }
      const auto scales = static_cast<Index>(weight_quantization.channel_scales.size());
      if (scales != 0 && scales != output_channels)
        return Error{ErrorKind::invalid, "the weights need one scale, or one per output channel"};
      if (weight_quantization.zero_point < lowest_level<T> || weight_quantization.zero_point > highest_level<T>) {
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
  bool gives_sums = false;  ///< For `Scaling::none`.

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

/// Holds a layer's packed weights. `Plan::value` is the operator's plan.
template <Numeric T, FilterSpec Spec, class Plan>
class PackedWeights {
  static constexpr Index size = Plan::value.packed_bytes();
  using Bytes = std::conditional_t<Spec.borrowed, std::span<const std::byte>,
                                   std::conditional_t<Spec.options.inline_weights, InlineStorage<size>, HeapStorage>>;

 public:
  template <TensorLike W, TensorLike Bias>
  PackedWeights(const W& weights, const Bias& bias, FilterValues<T> values)
      : bytes_(size), requantization_(values.requantization) {
    constexpr Index channels = Plan::value.geometry().output_channels;
    static_assert(std::same_as<ValueOf<Bias>, Accumulator<T>>,
                  "a bias is float for float weights, and int32 for quantised ones");
    static_assert(StaticTensor<Bias> && Bias::shape() == Shape{channels},
                  "the bias needs one element per output channel");
    if (!weights.view().is_dense()) raise(Error{ErrorKind::invalid, "weights cannot have a pixel stride"});
    values.weights = weights.data();
    values.bias = bias.data();
    values.weight_quantization = weights.quantization();
    values.check(channels).value();
    Plan::value.pack(values, bytes_.data());
  }

  constexpr PackedWeights(std::span<const std::byte> bytes, const Requantization& requantization)
      : bytes_(bytes), requantization_(requantization) {
    if (static_cast<Index>(bytes.size()) != size) {
      raise(Error{ErrorKind::invalid, "these bytes were packed for another backend, shape or options", size});
    }
  }

  constexpr const std::byte* data() const { return bytes_.data(); }
  constexpr const Requantization& requantization() const { return requantization_; }

  auto packed() const {
    return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
      return Packed<T, Spec.extents[Axes]...>{{data(), to_size(size)}};
    }
    (std::make_index_sequence<to_size(Spec.rank)>{});
  }

 private:
  Bytes bytes_;
  Requantization requantization_;
};

/// A backend's kernels without its executor, and without those outside `Subset` if it can leave them out. A backend
/// derived from such a one may have kernels of its own, and stays as it is.
template <KernelSubset Subset, Backend B>
constexpr decltype(auto) narrowed(const B& backend) {
  if constexpr (requires { backend.inner(); }) {
    return narrowed<Subset>(backend.inner());
  } else if constexpr (requires { requires std::same_as<B, typename B::template Only<Subset>::Whole>; }) {
    return typename B::template Only<Subset>{};
  } else if constexpr (std::is_empty_v<B>) {
    return B{};
  } else {
    return backend;
  }
}

/// The typed layer around a plan with weights. `Plan` has the plan as `value`, and `place(input shape)`.
template <class Derived, Numeric T, StaticBackend B, FilterSpec Spec, class Plan>
class FilterLayer : public SpatialLayer<Derived, B> {
  using Base = SpatialLayer<Derived, B>;
  using Options = WithOptions<Spec.options>;

 public:
  template <TensorLike W, TensorLike Bias>
  FilterLayer(const B& backend, Options /*options*/, const W& weights, const Bias& bias, Clamp clamp = {})
      : Base(backend), weights_(weights, bias, {.clamp = clamp}) {
    static_assert(!Quantized<T>, "a quantised operator needs a Requantization after its bias");
  }

  /// Throws `BadResult<Error>` if a scale or zero point is not valid.
  template <TensorLike W, TensorLike Bias>
  FilterLayer(const B& backend, Options /*options*/, const W& weights, const Bias& bias,
              const Requantization& requantization, Clamp clamp = {})
      : Base(backend),
        weights_(weights, bias, {.requantization = requantization, .clamp = clamp, .fully_connected = Spec.rank == 2}) {
  }

  /// From bytes that were packed earlier, and the quantisations that they were packed for.
  template <Index... Extents>
  constexpr FilterLayer(const B& backend, Options /*options*/, Packed<T, Extents...> packed,
                        const Requantization& requantization = {})
      : Base(backend), weights_(packed.bytes, requantization) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<BatchPlacement> placement = Plan::place(input);
    if (!placement) return placement.error();
    return placement->output_shape(Plan::value.geometry().output_channels);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return weights_.requantization().output;
  }

  static constexpr Range input_rows(const Shape& input, Range rows) {
    return Plan::value.input_rows(*Plan::place(input), rows);
  }
  /// Multiply-adds for one call, those on padding included.
  static constexpr std::int64_t macs(const Shape& input) { return Plan::value.macs(*Plan::place(input)); }
  static constexpr const char* kernel() { return Plan::value.kernel(); }
  static constexpr Index packed_bytes() { return Plan::value.packed_bytes(); }
  auto packed() const { return weights_.packed(); }

  template <Element In>
  static constexpr Workload workload(const Shape& input) {
    return Plan::value.workload(*Plan::place(input));
  }

  constexpr Result<> check(const InputView<T>& x) const { return check_input(x, weights_.requantization().input); }

  void compute(const InputView<T>& x, const OutputView<T>& y, const Slice& slice) const {
    Plan::value.run(kernels(), weights_.data(), *Plan::place(x.shape()), rows_of(x), rows_of(y), slice);
  }

 protected:
  constexpr const std::byte* packed_data() const { return weights_.data(); }
  constexpr decltype(auto) kernels() const { return narrowed<Plan::value.kernel_subset()>(this->backend()); }

 private:
  PackedWeights<T, Spec, Plan> weights_;
};

}  // namespace detail
}  // namespace lapwing
}
#endif

// ==== lapwing/ops/conv2d.hpp ====
// Uses: lapwing/ops/weights.hpp
#ifndef lapwing_f5af36a0_lapwing_ops_conv2d_hpp
#define lapwing_f5af36a0_lapwing_ops_conv2d_hpp
namespace lapwing_f5af36a0 {
// Convolution: dense, grouped and depthwise.

namespace lapwing {
namespace detail {

/// A tensor that a float convolution adds to its first `channels` output channels, before its activation.
template <Numeric T>
struct Addend {
  ImageRows<const T> rows = {};
  Index channels = 0;
};

/// One dense filter per group, or one depthwise filter where each group is one channel in and out.
template <Numeric T>
class ConvolutionPlan {
 public:
  constexpr ConvolutionPlan(const Target& target, const FilterGeometry& geometry, Extent2d expected_output)
      : geometry_(geometry),
        layout_(choose_layout(target, shape_of(geometry), expected_output, 1, !geometry.gives_sums)) {}

  constexpr const FilterGeometry& geometry() const { return geometry_; }
  constexpr const FilterLayout& layout() const { return layout_; }
  constexpr const char* kernel() const { return name_of(layout_); }
  constexpr KernelSubset kernel_subset() const { return KernelSubset::of(layout_); }
  constexpr Index packed_bytes() const { return filters() * layout_.packed_bytes(); }
  constexpr bool takes_addend() const { return !Quantized<T> && geometry_.groups == 1; }

  constexpr std::int64_t macs(const BatchPlacement& placement) const {
    return std::int64_t{placement.output_rows()} * placement.output.width * geometry_.output_channels *
           layout_.shape.depth();
  }

  constexpr Workload workload(const BatchPlacement& placement) const {
    // Streamed weights and depthwise taps are bound by their loads, and take longer than their count says.
    const Index weight = layout_.method == FilterMethod::stream || layout_.shape.depthwise ? 3 : 1;
    Workload work{.units = placement.output_rows(),
                  .granule = layout_.patch,
                  .cost = static_cast<Index>(smaller<std::int64_t>(macs(placement) * weight, INT32_MAX)),
                  .scratch_bytes = scratch_bytes(layout_, placement)};
    const bool splits = layout_.method == FilterMethod::tiles || layout_.method == FilterMethod::stream;
    const Index pixels = placement.output_rows() * placement.output.width;
    if (splits && filters() == 1 &&
        (work.units == 1 || 4 * pixels < smaller(layout_.shape.depth(), layout_.shape.columns))) {
      work.column_parts = ceil_div(layout_.shape.columns, layout_.panel);
    }
    return work;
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
      FilterPacker<T>{layout_, values.header(), packed + filter * layout_.packed_bytes()}.pack([&](Index column) {
        const Index channel = filter * layout_.shape.columns + column;
        return values.completed({values.weights + channel * strides.output,
                                 taps.width * strides.tap,
                                 strides.tap,
                                 strides.input,
                                 {0, taps.height},
                                 {0, taps.width}},
                                channel);
      });
    }
  }

  template <Backend B>
  void run(const B& backend, const std::byte* packed, const BatchPlacement& placement, const ImageRows<const T>& input,
           const ImageRows<T>& output, const Slice& slice, const Addend<T>& addend = {}) const {
    const FilterShape& shape = layout_.shape;
    const Range columns = columns_of(slice);
    placement.for_each_image(slice.units, [&](Index image, Range rows) {
      const ImageRows<const T> x = input.from_row(image * placement.input.height);
      const ImageRows<T> y = output.from_row(image * placement.output.height);
      if (shape.depthwise)
        return backend.run(ConvolveDepthwise<T>{{&layout_, packed}, placement, x, y, rows, slice.scratch});
      for (Index group = 0; group < geometry_.groups; ++group) {
        const PackedFilter filter{&layout_, group == 0 ? packed : packed + group * layout_.packed_bytes()};
        backend.run(Convolve<T>{filter, placement, x.from_channel(group * shape.channels),
                                y.from_channel(group * shape.columns * (geometry_.gives_sums ? 4 : 1)), rows, columns,
                                slice.scratch, addend.rows.from_row(image * placement.output.height), addend.channels});
      }
    });
  }

 private:
  /// With more taps, a sum of byte products could pass 2^24, and the depthwise kernel's floats would round.
  static constexpr Index most_depthwise_taps = 256;

  static constexpr FilterShape shape_of(const FilterGeometry& geometry) {
    const bool depthwise = geometry.groups > 1 && geometry.group_inputs() == 1 && geometry.group_outputs() == 1 &&
                           geometry.window.taps.area() <= most_depthwise_taps;
    return {geometry.window,
            geometry.group_inputs(),
            depthwise ? geometry.output_channels : geometry.group_outputs(),
            depthwise,
            Quantized<T>,
            geometry.has_slopes};
  }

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

template <Numeric T, StaticBackend B, FilterSpec Spec, bool Depthwise>
struct StaticConvolution {
  static constexpr WindowOptions options = Spec.options;
  static constexpr Result<FilterGeometry> rule() {
    if (!Depthwise) return filter_geometry(Spec.weights(), options);
    return depthwise_geometry(Spec.weights(), options, options.groups == 1 ? Spec.extents[3] : options.groups);
  }
  static constexpr FilterGeometry geometry = static_geometry<Spec, rule>();

  static constexpr Result<BatchPlacement> place(const Shape& input) {
    return place_convolution(input, geometry, options.padding);
  }

  static constexpr ConvolutionPlan<T> value{
      B::target(), geometry,
      options.tuned_for.area() == 0
          ? typical_output
          : place({1, options.tuned_for.height, options.tuned_for.width, geometry.input_channels})->output};
};

}  // namespace detail

/// `Conv2d conv{backend, stride<2> | same_padding, weights, bias, [requantization,] relu}`, with weights of shape
/// [output channels][height][width][input channels / groups].
template <Numeric T, StaticBackend B, detail::FilterSpec Spec>
struct Conv2d : detail::FilterLayer<Conv2d<T, B, Spec>, T, B, Spec, detail::StaticConvolution<T, B, Spec, false>> {
  using Conv2d::FilterLayer::FilterLayer;
};

template <StaticBackend B, WindowOptions Options, detail::WeightSource W, class... Rest>
Conv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> Conv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

/// As `Conv2d`, with weights of shape [1][height][width][output channels]. For several outputs per input channel,
/// give the input's channels as `groups`.
template <Numeric T, StaticBackend B, detail::FilterSpec Spec>
struct DepthwiseConv2d
    : detail::FilterLayer<DepthwiseConv2d<T, B, Spec>, T, B, Spec, detail::StaticConvolution<T, B, Spec, true>> {
  using DepthwiseConv2d::FilterLayer::FilterLayer;
};

template <StaticBackend B, WindowOptions Options, detail::WeightSource W, class... Rest>
DepthwiseConv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> DepthwiseConv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
}
#endif

// ==== lapwing/ops/pool2d.hpp ====
// Uses: lapwing/ops/window.hpp
#ifndef lapwing_f5af36a0_lapwing_ops_pool2d_hpp
#define lapwing_f5af36a0_lapwing_ops_pool2d_hpp
namespace lapwing_f5af36a0 {
// Maximum and average pooling.

namespace lapwing {
namespace detail {

template <Numeric T>
struct PoolPlan {
  Pooling pooling = Pooling::maximum;
  SlidingWindow window = {};
  BatchPlacement placement = {};
  Index channels = 0;
  Clamp clamp = {};  ///< From `pool_clamp`.

  constexpr Workload workload() const {
    const Index taps = smaller(window.taps.area(), placement.input.area());
    return {.units = placement.output_rows(),
            .cost = 4 * placement.output_rows() * placement.output.width * channels * taps};
  }

  constexpr Range input_rows(Range rows) const {
    return placement.input_rows(rows, [&](Range own) { return rows_under(window, placement, own); });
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

template <class Derived, Pooling Kind, Backend B, Extent2d Size, WindowOptions Options>
class PoolLayer : public SpatialLayer<Derived, B> {
  static constexpr SlidingWindow window{Size, Options.stride, Options.dilation};

 public:
  constexpr PoolLayer(const B& backend, WithSize<Size> /*size*/, WithOptions<Options> /*options*/, Clamp clamp = {})
      : SpatialLayer<Derived, B>(backend), clamp_(clamp) {}

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<BatchPlacement> placement = place_pool(input, window, Options.padding);
    if (!placement) return placement.error();
    return placement->output_shape(input[3]);
  }

  static constexpr Range input_rows(const Shape& input, Range rows) { return plan<float>(input).input_rows(rows); }

  template <Numeric T>
  static constexpr Workload workload(const Shape& input) {
    return plan<T>(input).workload();
  }

  template <Numeric T>
  void compute(const InputView<T>& x, const OutputView<T>& y, const Slice& slice) const {
    plan<T>(x.shape(), pool_clamp<T>(clamp_, x.quantization()))
        .run(this->backend(), rows_of(x), rows_of(y), slice.units);
  }

 private:
  template <Numeric T>
  static constexpr PoolPlan<T> plan(const Shape& input, Clamp clamp = {}) {
    return {Kind, window, *place_pool(input, window, Options.padding), input[3], clamp};
  }

  Clamp clamp_;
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

// ==== lapwing/ops/softmax.hpp ====
// Uses: lapwing/kernels/fixed_point.hpp lapwing/ops/pixel_runs.hpp
#ifndef lapwing_f5af36a0_lapwing_ops_softmax_hpp
#define lapwing_f5af36a0_lapwing_ops_softmax_hpp
namespace lapwing_f5af36a0 {
// Softmax along the last axis.

namespace lapwing {
namespace detail {

/// Probabilities always come in steps of 1/256 from the lowest level.
template <Quantized T>
inline constexpr Quantization probability_levels{1.0F / 256, lowest_level<T>};

template <Numeric T>
class SoftmaxPlan {
 public:
  /// `beta` multiplies the input. For quantised inputs it must not be negative.
  constexpr SoftmaxPlan(float beta, [[maybe_unused]] const Quantization& input) : beta_(beta) {
    if constexpr (Quantized<T>) {
      const auto to_q5 = FixedMultiplier::from(
          smaller(static_cast<double>(beta) * static_cast<double>(input.scale) * (1 << 26), double{INT32_MAX}));
      for (std::int32_t below = 0; below < 256 && below <= input_radius(5, to_q5); ++below) {
        exponentials_[below] = exp_of_negative(to_q5(-below), 5);
      }
    }
  }

  template <Backend B>
  void run(const B& backend, const Pixels<const T>& input, const Pixels<T>& output, Range pixels,
           Index channels) const {
    if (channels > 0) backend.run(Normalize<T>{pixel_runs(input, output, pixels, channels), beta_, exponentials_});
  }

 private:
  float beta_;
  std::int32_t exponentials_[Quantized<T> ? 256 : 1] = {};
};

}  // namespace detail

/// `Softmax layer{backend}` for float, and `Softmax layer{backend, Levels<qi8>{...}}` with the input's levels.
/// Quantised probabilities have a scale of 1/256, and zero at the lowest level.
template <Numeric T, Backend B>
class Softmax : public detail::BackendLayer<Softmax<T, B>, B> {
 public:
  constexpr explicit Softmax(const B& backend, float beta = 1) requires std::same_as<T, float>
      : Softmax::BackendLayer(backend), plan_(beta, {}) {}

  template <std::same_as<T> U>
  constexpr Softmax(const B& backend, Levels<U> input, float beta = 1)
      : Softmax::BackendLayer(backend), input_(input.quantization), plan_(beta, input_) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    if constexpr (Quantized<T>) return detail::probability_levels<T>;
    return input;
  }

  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    if (const Result<> checked = detail::check_input(x, input_); !checked) return checked;
    detail::share_out(this->backend(), detail::pixel_workload(x.shape(), 40), {}, [&](const detail::Slice& slice) {
      plan_.run(this->backend(), detail::pixels_of(x), detail::pixels_of(y), slice.units, x.shape().channels());
    });
    return {};
  }

 private:
  Quantization input_ = {};
  detail::SoftmaxPlan<T> plan_;
};

template <Backend B>
Softmax(const B&, float = 1) -> Softmax<float, B>;

template <Backend B, Quantized T>
Softmax(const B&, Levels<T>, float = 1) -> Softmax<T, B>;

}  // namespace lapwing
}
#endif

// ==== lapwing/runner/cortex_m_clocks.hpp ====
// Uses:
#ifndef lapwing_f5af36a0_lapwing_runner_cortex_m_clocks_hpp
#define lapwing_f5af36a0_lapwing_runner_cortex_m_clocks_hpp
namespace lapwing_f5af36a0 {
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

// ==== lapwing/kernels/scalar/convolve.hpp ====
// Uses: lapwing/kernels/filter.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_scalar_convolve_hpp
#define lapwing_f5af36a0_lapwing_kernels_scalar_convolve_hpp
namespace lapwing_f5af36a0 {
// Filters as plain loops: the definition that every faster kernel must match.

namespace lapwing::detail::scalar {

/// Scales an accumulator by a column's two table words.
constexpr std::int32_t scale_accumulator(std::int32_t sum, Scaling scaling, std::int32_t first, std::int32_t second) {
  if (scaling == Scaling::fixed_point) return FixedMultiplier{first, second}(sum);
  if (scaling == Scaling::rounded_once) return FixedMultiplier{first, second}.rounding_once(sum);
  if (scaling == Scaling::float32) return round_half_even(static_cast<float>(sum) * std::bit_cast<float>(first));
  return round_half_away(sum * double_from_words(first, second));
}

/// The sum of `count` products. Quantised weights are packed as int8, whatever their type was.
template <Numeric T>
Accumulator<T> add_products(Accumulator<T> sum, const FilterHeader& header, const T* input, const std::byte* weights,
                            Index first, Index count) {
  for (Index i = 0; i < count; ++i) {
    if constexpr (Quantized<T>) {
      const std::int32_t weight = as<std::int8_t>(weights)[first + i] - header.weight_zero_point;
      sum = wrapping_add(sum, (level_of(input[i]) - header.input_zero_point) * weight);
    } else {
      sum += input[i] * as<float>(weights)[first + i];
    }
  }
  return sum;
}

/// From a column's sum to its element of an output pixel.
template <Numeric T>
void finish(const PackedFilter& filter, Index column, Accumulator<T> sum, T* pixel) {
  const FilterHeader& header = filter.header();
  if constexpr (Quantized<T>) {
    if (header.scaling == Scaling::none) return (void)(as<std::int32_t>(pixel)[column] = sum);
    const std::int32_t scaled = scale_accumulator(sum, header.scaling, filter.table<std::int32_t>(1)[column],
                                                  filter.table<std::int32_t>(2)[column]);
    pixel[column] = static_cast<T>(header.output(scaled));
  } else {
    const float value = header.clamp(sum);
    pixel[column] = filter.layout->shape.has_slopes && value < 0 ? value * filter.table<float>(1)[column] : value;
  }
}

/// Calls `visit(pixel, tap)` for each tap of output pixel (y, x) that falls inside the input.
template <Numeric T, std::invocable<const T*, Index> Visit>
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

template <Numeric T>
void run(const Convolve<T>& job) {
  const FilterShape& shape = job.filter.layout->shape;
  const FilterHeader& header = job.filter.header();
  const std::byte* weights = job.filter.weights();
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = job.columns.begin; column < job.columns.end; ++column) {
        Accumulator<T> sum = job.filter.template table<Accumulator<T>>(0)[column];
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const T* pixel, Index tap) {
          sum =
              add_products(sum, header, pixel, weights, column * shape.depth() + tap * shape.channels, shape.channels);
        });
        if constexpr (!Quantized<T>) {
          if (column < job.residual_columns) sum += job.residual.at(y, x)[column];
        }
        finish<T>(job.filter, column, sum, job.output.at(y, x));
      }
    }
  }
}

template <Numeric T>
void run(const ConvolveDepthwise<T>& job) {
  const FilterShape& shape = job.filter.layout->shape;
  const FilterHeader& header = job.filter.header();
  const std::byte* weights = job.filter.weights();
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    for (Index x = 0; x < job.placement.output.width; ++x) {
      for (Index column = 0; column < shape.columns; ++column) {
        Accumulator<T> sum = job.filter.template table<Accumulator<T>>(0)[column];
        for_each_tap(shape.window, job.placement, job.input, y, x, [&](const T* pixel, Index tap) {
          sum = add_products(sum, header, pixel + column, weights, tap * shape.columns + column, 1);
        });
        finish<T>(job.filter, column, sum, job.output.at(y, x));
      }
    }
  }
}

}  // namespace lapwing::detail::scalar
}
#endif

// ==== lapwing/kernels/scalar/reals.hpp ====
// Uses: lapwing/kernels/scalar/elementwise.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_scalar_reals_hpp
#define lapwing_f5af36a0_lapwing_kernels_scalar_reals_hpp
namespace lapwing_f5af36a0 {
// The jobs of real_jobs.hpp as plain loops.

namespace lapwing::detail::scalar {

template <std::floating_point T>
T evaluate(RealFunction function, T x) {
  using enum RealFunction;
  constexpr T half{0.5};
  switch (function) {
    case absolute: return std::fabs(x);
    case sqrt: return std::sqrt(x);
    case rsqrt: return 1 / std::sqrt(x);
    case exp: return std::exp(x);
    case log: return std::log(x);
    case erf: return std::erf(x);
    case gelu: return half * x * std::erfc(x * static_cast<T>(-0.70710678118654752));
    case gelu_tanh:
      return half * x *
             (1 + std::tanh(static_cast<T>(0.79788456080286536) * (x + static_cast<T>(0.044715) * x * x * x)));
    case swish: return x / (1 + std::exp(-x));
    case elu: break;
  }
  return x < 0 ? std::expm1(x) : x;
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
    float sum = 0;
    for (Index i = 0; i < job.depth; ++i)
      sum += job.vector[i] * job.matrix[job.by_rows ? output * job.depth + i : i * job.outputs + output];
    job.output[output] = sum * job.factor;
  }
}

inline void run(const ScaleSums& job) {
  for (Index i = 0; i < job.length; ++i) {
    const auto sum = static_cast<std::int32_t>(job.sums[i] - std::int64_t{job.zero_point} * job.weight_sums[i]);
    job.output[i] = job.clamp(static_cast<float>(sum) * (job.scale * job.weight_scales[i]) + job.bias[i]);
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

}  // namespace lapwing::detail::scalar
}
#endif

// ==== lapwing/kernels/scalar/reduce.hpp ====
// Uses: lapwing/kernels/fixed_point.hpp lapwing/kernels/jobs.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_scalar_reduce_hpp
#define lapwing_f5af36a0_lapwing_kernels_scalar_reduce_hpp
namespace lapwing_f5af36a0 {
// Kernels that look along a whole run: sums, arg-max and softmax.

namespace lapwing::detail::scalar {

template <Numeric T>
void run(const Accumulate<T>& job) {
  for (Index run = 0; run < job.count; ++run) {
    for (Index i = 0; i < job.length; ++i) job.sums[i] += static_cast<Accumulator<T>>(job.input[run * job.stride + i]);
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

inline void normalize(const Normalize<float>& job, const float* input, float* output) {
  const Index length = job.runs.length;
  const float largest = input[place_of_largest(input, length)];
  float sum = 0;
  for (Index i = 0; i < length; ++i) sum += output[i] = std::exp((input[i] - largest) * job.beta);
  for (Index i = 0; i < length; ++i) output[i] /= sum;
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

}  // namespace lapwing::detail::scalar
}
#endif

// ==== lapwing/kernels/scalar/spatial.hpp ====
// Uses: lapwing/kernels/jobs.hpp lapwing/kernels/scalar/convolve.hpp
#ifndef lapwing_f5af36a0_lapwing_kernels_scalar_spatial_hpp
#define lapwing_f5af36a0_lapwing_kernels_scalar_spatial_hpp
namespace lapwing_f5af36a0 {
// Spatial kernels without weights: pooling and bilinear resizing.

namespace lapwing::detail::scalar {

/// Ties away from zero.
constexpr std::int32_t divide_rounding(std::int32_t value, std::int32_t divisor) {
  return (value > 0 ? value + divisor / 2 : value - divisor / 2) / divisor;
}

template <Numeric T>
T pool_one(const Pool<T>& job, Index y, Index x, Index channel) {
  using Value = Accumulator<T>;
  const bool average = job.pooling == Pooling::average;
  Value result = 0;
  std::int32_t count = 0;
  for_each_tap(job.window, job.placement, job.input, y, x, [&](const T* pixel, Index /*tap*/) {
    const auto value = static_cast<Value>(pixel[channel]);
    result = count++ == 0 ? value : average ? result + value : larger(result, value);
  });
  if constexpr (Quantized<T>) {
    if (average && count > 0) result = divide_rounding(result, count);
    return static_cast<T>(clamped(result, static_cast<Value>(job.clamp.low), static_cast<Value>(job.clamp.high)));
  } else {
    return job.clamp(average ? result / static_cast<float>(count) : result);
  }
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

}  // namespace lapwing::detail::scalar
}
#endif

// ==== lapwing/backends/scalar.hpp ====
// Uses: lapwing/backends/backend.hpp lapwing/kernels/scalar/convolve.hpp lapwing/kernels/scalar/elementwise.hpp lapwing/kernels/scalar/reals.hpp lapwing/kernels/scalar/reduce.hpp lapwing/kernels/scalar/spatial.hpp
#ifndef lapwing_f5af36a0_lapwing_backends_scalar_hpp
#define lapwing_f5af36a0_lapwing_backends_scalar_hpp
namespace lapwing_f5af36a0 {
// The portable backend.

namespace lapwing {

/// Plain loops on the calling thread. It runs anywhere, and defines the results of every other backend.
struct Scalar {
  static constexpr const char* name() { return "scalar"; }
  static constexpr const char* isa() { return "generic"; }
  static constexpr Target target() { return {}; }
  static constexpr Index threads() { return 1; }

  /// Tells a profile which jobs run as plain loops.
  template <class Job>
  static constexpr bool is_scalar = true;

  template <class Job>
  requires requires(const Job& job) { detail::scalar::run(job); }
  static void run(const Job& job) { detail::scalar::run(job); }
};

}  // namespace lapwing
}
#endif

// ==== lapwing/backends/simd.hpp ====
// Uses: lapwing/backends/scalar.hpp lapwing/kernels/filter_plan.hpp lapwing/kernels/filter.hpp lapwing/core/quantization.hpp lapwing/kernels/target.hpp lapwing/kernels/jobs.hpp
#ifndef lapwing_f5af36a0_lapwing_backends_simd_hpp
#define lapwing_f5af36a0_lapwing_backends_simd_hpp
namespace lapwing_f5af36a0 {
// The vector backend, for the instruction set of the compiler's flags. For a choice at run time, see runtime_isa.hpp.

// Names the instruction set of the compiler's flags. All vector code lives in an inline namespace of that name, so
// translation units built with different flags never share a symbol. Undefined where there are no vector kernels.

// NOLINTBEGIN(*-macro-usage)
#if defined(__AVX512F__) && defined(__AVX512CD__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && \
    defined(__AVX512VL__)
#define lapwing_f5af36a0_VECTOR_BITS 512
#if defined(__AVX512VNNI__)
#define lapwing_f5af36a0_ISA avx512vnni
#define lapwing_f5af36a0_ISA_NAME "avx512vnni"
#else
#define lapwing_f5af36a0_ISA avx512
#define lapwing_f5af36a0_ISA_NAME "avx512"
#endif
#elif defined(__AVX2__) && defined(__FMA__)
#define lapwing_f5af36a0_VECTOR_BITS 256
#define lapwing_f5af36a0_ISA avx2
#define lapwing_f5af36a0_ISA_NAME "avx2"
#elif defined(__SSE4_1__)
#define lapwing_f5af36a0_VECTOR_BITS 128
#define lapwing_f5af36a0_ISA sse4_1
#define lapwing_f5af36a0_ISA_NAME "sse4.1"
#elif defined(__SSE2__)
#define lapwing_f5af36a0_VECTOR_BITS 128
#define lapwing_f5af36a0_ISA sse2
#define lapwing_f5af36a0_ISA_NAME "sse2"
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#define lapwing_f5af36a0_VECTOR_BITS 128
#define lapwing_f5af36a0_ISA neon_dot
#define lapwing_f5af36a0_ISA_NAME "neon-dot"
#elif defined(__aarch64__)
#define lapwing_f5af36a0_VECTOR_BITS 128
#define lapwing_f5af36a0_ISA neon
#define lapwing_f5af36a0_ISA_NAME "neon"
#endif
// NOLINTEND(*-macro-usage)

#ifdef lapwing_f5af36a0_ISA
// The jobs that have a vector kernel. The others, integer softmax and float arg-max, run as `Scalar` runs them.

// Dense filters. Bands of input rows are staged in scratch memory with their padding, and in the form that the
// multiply-add takes, so that the product never meets a border. Floats away from the border are read where they lie.

// Runs a product: one kernel for each tile of the target's list, and the passes that cover all columns with them.

// The innermost loops: the sums of one tile of pixels and one panel of columns, in registers. Each serves all element
// types, which differ only in their multiply-add.

// The matrix product behind every filter, and the walk over its pixels.
//
// Its left side is never built. Each row is a window of the input, read where it lies as a few runs of 32-bit words:
// a float, two int16 or four bytes.

// The end of every filter kernel: from a tile of sums in registers to output elements.
//
// A tile that hangs over the end of its pixels repeats the last one. Rows are stored from the last to the first,
// so the right one is stored last, and no store needs a branch.

// Loads, stores and roundings that the vector kernels share.
//
// One kernel serves both kinds of quantised byte. It works on `byte ^ flip`, with a flip of 128 for int8 and 0 for
// uint8, which is the level plus the flip: always 0 to 255.

#if defined(__aarch64__)
// What the vector kernels need and xsimd lacks, for 64-bit Arm. x86.hpp describes each function.

}
#include <arm_neon.h>
namespace lapwing_f5af36a0 {

}
#include <xsimd/xsimd.hpp>
namespace lapwing_f5af36a0 {

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

using Floats = xsimd::batch<float, xsimd::neon64>;
using Ints = xsimd::batch<std::int32_t, xsimd::neon64>;

inline constexpr Index lanes = 4;
#if defined(__ARM_FEATURE_DOTPROD)
inline constexpr Target target{KernelFamily::simd, lanes, 32, IntegerDot::signed_quads};
#else
inline constexpr Target target{KernelFamily::simd, lanes, 32, IntegerDot::pairs};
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

[[gnu::always_inline]] inline int16x8_t as_shorts(Ints pairs) { return vreinterpretq_s16_s32(pairs); }
[[gnu::always_inline]] inline Ints subtract_pairs(Ints a, Ints b) {
  return vreinterpretq_s32_s16(vsubq_s16(as_shorts(a), as_shorts(b)));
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
  const int32x4_t first = vmlal_laneq_s16(sum, vget_low_s16(as_shorts(weights)), as_shorts(word), 0);
  return vmlal_high_laneq_s16(first, as_shorts(weights), as_shorts(word), 1);
}

/// The first weight of every pair, then the second.
[[gnu::always_inline]] inline Ints for_words(Ints weights) {
  const uint8x16_t order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  return vreinterpretq_s32_u8(vqtbl1q_u8(vreinterpretq_u8_s32(weights), order));
}
#endif

[[gnu::always_inline]] inline Ints multiply_q31(Ints value, Ints factor) { return vqrdmulhq_s32(value, factor); }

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

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
#else
// What the vector kernels need and xsimd lacks, for SSE, AVX2 and AVX-512. neon.hpp has the same functions.

// g++ 12 takes the deliberately undefined operands inside its own AVX-512 intrinsics for mistakes.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
}
#include <immintrin.h>
namespace lapwing_f5af36a0 {
#pragma GCC diagnostic pop

}
#include <xsimd/xsimd.hpp>
namespace lapwing_f5af36a0 {

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

// NOLINTBEGIN(*-macro-usage): an intrinsic at this unit's width
#if lapwing_f5af36a0_VECTOR_BITS == 512
#define lapwing_f5af36a0_MM(name) _mm512_##name
using Arch = xsimd::avx512bw;
#elif lapwing_f5af36a0_VECTOR_BITS == 256
#define lapwing_f5af36a0_MM(name) _mm256_##name
using Arch = xsimd::fma3<xsimd::avx2>;
#elif defined(__SSE4_1__)
#define lapwing_f5af36a0_MM(name) _mm_##name
using Arch = xsimd::sse4_1;
#else
#define lapwing_f5af36a0_MM(name) _mm_##name
using Arch = xsimd::sse2;
#endif
// NOLINTEND(*-macro-usage)

using Floats = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;

inline constexpr Index lanes = lapwing_f5af36a0_VECTOR_BITS / 32;
#if lapwing_f5af36a0_VECTOR_BITS == 512 && defined(__AVX512VNNI__)
inline constexpr Target target{KernelFamily::simd, lanes, 32, IntegerDot::unsigned_quads};
#else
inline constexpr Target target{KernelFamily::simd, lanes, lanes == 16 ? 32 : 16, IntegerDot::pairs};
#endif

[[gnu::always_inline]] inline Floats as_floats(Ints bits) { return reinterpret_cast<Floats::register_type>(bits.data); }
[[gnu::always_inline]] inline Ints as_ints(Floats bits) { return reinterpret_cast<Ints::register_type>(bits.data); }
[[gnu::always_inline]] inline Floats to_floats(Ints whole) { return lapwing_f5af36a0_MM(cvtepi32_ps)(whole); }
[[gnu::always_inline]] inline Ints truncated(Floats real) { return lapwing_f5af36a0_MM(cvttps_epi32)(real); }
/// Ties to even. Whatever does not fit gives the lowest integer.
[[gnu::always_inline]] inline Ints to_nearest(Floats real) { return lapwing_f5af36a0_MM(cvtps_epi32)(real); }

/// A NaN in `value` stays.
[[gnu::always_inline]] inline Floats at_least(Floats value, Floats low) { return lapwing_f5af36a0_MM(max_ps)(low, value); }
[[gnu::always_inline]] inline Floats at_most(Floats value, Floats high) { return lapwing_f5af36a0_MM(min_ps)(high, value); }

/// Keeps a product from being fused with the addition that follows.
[[gnu::always_inline]] inline Floats unfused(Floats product) {
  asm("" : "+v"(product.data));
  return product;
}

/// Correctly rounded. On Arm, xsimd's `/` multiplies by an estimate of the reciprocal.
[[gnu::always_inline]] inline Floats quotient(Floats a, Floats b) { return a / b; }
[[gnu::always_inline]] inline Floats square_root(Floats value) { return lapwing_f5af36a0_MM(sqrt_ps)(value); }

[[gnu::always_inline]] inline Floats multiply_add(Floats a, Floats b, Floats sum) {
#if lapwing_f5af36a0_VECTOR_BITS > 128
  return lapwing_f5af36a0_MM(fmadd_ps)(a, b, sum);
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
#if lapwing_f5af36a0_VECTOR_BITS == 512
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from);
#elif lapwing_f5af36a0_VECTOR_BITS == 256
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
#if lapwing_f5af36a0_VECTOR_BITS == 512
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), value);
#else
  // In pieces, since a masked store takes some cores a dozen cycles.
#if lapwing_f5af36a0_VECTOR_BITS == 256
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
#if lapwing_f5af36a0_VECTOR_BITS == 512
  return _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#elif lapwing_f5af36a0_VECTOR_BITS == 256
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

/// Two bytes into each lane, as int16.
template <bool Signed>
[[gnu::always_inline]] inline Ints widen_pairs(const void* from) {
#if lapwing_f5af36a0_VECTOR_BITS == 512
  const __m256i bytes = _mm256_loadu_si256(static_cast<const __m256i*>(from));
#elif lapwing_f5af36a0_VECTOR_BITS == 256
  const __m128i bytes = _mm_loadu_si128(static_cast<const __m128i*>(from));
#else
  const __m128i bytes = _mm_loadl_epi64(static_cast<const __m128i*>(from));
#endif
#if defined(__SSE4_1__)
  return Signed ? lapwing_f5af36a0_MM(cvtepi8_epi16)(bytes) : lapwing_f5af36a0_MM(cvtepu8_epi16)(bytes);
#else
  return Signed ? _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8) : _mm_unpacklo_epi8(bytes, _mm_setzero_si128());
#endif
}

[[gnu::always_inline]] inline Ints subtract_pairs(Ints a, Ints b) { return lapwing_f5af36a0_MM(sub_epi16)(a, b); }

/// Adds the products of `input` and `weights`, in the target's `IntegerDot` form, to some lane each.
[[gnu::always_inline]] inline Ints add_products(Ints input, Ints weights, Ints sum) {
#if lapwing_f5af36a0_VECTOR_BITS == 512 && defined(__AVX512VNNI__)
  return _mm512_dpbusd_epi32(sum, input, weights);
#else
  // As two intrinsics, g++ computes all of a tile's products before it adds any, and spills the sums.
  Ints::register_type products;
#if lapwing_f5af36a0_VECTOR_BITS > 128
  asm("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
      : "+v"(sum.data), "=&v"(products)
      : "v"(input.data), "v"(weights.data));
#else
  products = _mm_madd_epi16(input, weights);
  asm volatile("" : "+x"(products));
  sum += Ints(products);
  asm volatile("" : "+x"(sum.data));
#endif
  return sum;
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
    const Ints exact = lapwing_f5af36a0_MM(mul_epi32)(a, b);
#else
    const Ints exact = _mm_sub_epi64(_mm_mul_epu32(a, b), _mm_slli_epi64((a >> 31) & b, 32));
#endif
#if lapwing_f5af36a0_VECTOR_BITS == 512
    return _mm512_add_epi64(exact, _mm512_set1_epi64(1 << 30));
#else
    return lapwing_f5af36a0_MM(add_epi64)(exact, lapwing_f5af36a0_MM(set1_epi64x)(1 << 30));
#endif
  };
  const Ints even = lapwing_f5af36a0_MM(srli_epi64)(product(value, factor), 31);
  const Ints odd = product(lapwing_f5af36a0_MM(srli_epi64)(value, 32), lapwing_f5af36a0_MM(srli_epi64)(factor, 32));
  const Ints doubled = lapwing_f5af36a0_MM(add_epi64)(odd, odd);
#if lapwing_f5af36a0_VECTOR_BITS == 512
  return _mm512_mask_blend_epi32(0xAAAA, even, doubled);
#elif lapwing_f5af36a0_VECTOR_BITS == 256
  return _mm256_blend_epi32(even, doubled, 0xAA);
#else
  const Ints odd_lanes = _mm_setr_epi32(0, -1, 0, -1);
  return (doubled & odd_lanes) | (even & ~odd_lanes);
#endif
}

/// Turns integers into bytes: `clamp((value + offset) >> halves, low, high) ^ flip`, with `low` and `high` unsigned.
class Narrowing {
 public:
  Narrowing(std::int32_t offset, std::int32_t low, std::int32_t high, std::int32_t flip)
      : offset_(lapwing_f5af36a0_MM(set1_epi16)(static_cast<std::int16_t>(offset))),
        low_(lapwing_f5af36a0_MM(set1_epi8)(static_cast<char>(low))),
        high_(lapwing_f5af36a0_MM(set1_epi8)(static_cast<char>(high))),
        flip_(lapwing_f5af36a0_MM(set1_epi8)(static_cast<char>(flip))) {}

  /// The bytes of four vectors, in order.
  [[gnu::always_inline]] Ints operator()(Ints a, Ints b, Ints c, Ints d, bool halves = false) const {
    Ints bytes = lapwing_f5af36a0_MM(packus_epi16)(shorts(a, b, halves), shorts(c, d, halves));
    // Packing works within each 128 bits.
#if lapwing_f5af36a0_VECTOR_BITS == 512
    bytes = _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
#elif lapwing_f5af36a0_VECTOR_BITS == 256
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#endif
    return Ints(lapwing_f5af36a0_MM(min_epu8)(lapwing_f5af36a0_MM(max_epu8)(bytes, low_), high_)) ^ flip_;
  }

 private:
  [[gnu::always_inline]] Ints shorts(Ints a, Ints b, bool halves) const {
    const Ints sum = lapwing_f5af36a0_MM(adds_epi16)(lapwing_f5af36a0_MM(packs_epi32)(a, b), offset_);
    return !halves ? sum : Ints(lapwing_f5af36a0_MM(srai_epi16)(sum, 1));
  }

  Ints offset_;
  Ints low_;
  Ints high_;
  Ints flip_;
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
    Ints indices[] = {bytes, bytes ^ Ints(lapwing_f5af36a0_MM(set1_epi8)(-128))};
    Ints found(0);
#pragma GCC unroll 16
    for (int step = 0; step < 16; ++step) {
      Ints& index = indices[step % 2];
      found ^= Ints(lapwing_f5af36a0_MM(shuffle_epi8)(rows_[step % 2 * 8 + step / 2], index));
      index = lapwing_f5af36a0_MM(subs_epi8)(index, lapwing_f5af36a0_MM(set1_epi8)(16));
    }
    return found;
  }

 private:
  static Ints repeated(const std::uint8_t* table, int row) {
    const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table) + row);
#if lapwing_f5af36a0_VECTOR_BITS == 512
    return _mm512_broadcast_i32x4(entries);
#elif lapwing_f5af36a0_VECTOR_BITS == 256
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

/// Folds each of four vectors with `combine`, into the first four lanes of the result.
template <std::invocable<Floats, Floats> Combine>
[[gnu::always_inline]] inline Floats fold_four(Floats a, Floats b, Floats c, Floats d, const Combine& combine) {
  const Floats ab = combine(lapwing_f5af36a0_MM(unpacklo_ps)(a, b), lapwing_f5af36a0_MM(unpackhi_ps)(a, b));
  const Floats cd = combine(lapwing_f5af36a0_MM(unpacklo_ps)(c, d), lapwing_f5af36a0_MM(unpackhi_ps)(c, d));
  Floats all = combine(lapwing_f5af36a0_MM(shuffle_ps)(ab, cd, 0x44), lapwing_f5af36a0_MM(shuffle_ps)(ab, cd, 0xEE));
#if lapwing_f5af36a0_VECTOR_BITS == 512
  all = combine(all, _mm512_shuffle_f32x4(all, all, 0x4E));
  all = combine(all, _mm512_shuffle_f32x4(all, all, 0xB1));
#elif lapwing_f5af36a0_VECTOR_BITS == 256
  all = combine(all, _mm256_permute2f128_ps(all, all, 1));
#endif
  return all;
}

#undef lapwing_f5af36a0_MM

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
#endif

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

inline constexpr const char* isa_name = lapwing_f5af36a0_ISA_NAME;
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

/// The 32 bits at `from`, in every lane.
[[gnu::always_inline]] inline Floats repeat(const void* from) { return Floats(word_at(from)); }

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
    const Ints product = multiply_q31(value << left_, mantissas_);
    const Ints halves = (product - ((product >> 31) & rounds_)) >> right_;
    return (halves >> rounds_) + (halves & rounds_);
  }

  [[gnu::always_inline]] Ints rounding_once(Ints value) const {
    // Bit 30 of the whole product is what `multiply_q31` rounded up by.
    const Ints product =
        multiply_q31(value << left_, mantissas_) - ((wrapping_product(value, mantissas_) >> 30) & rounds_);
    const Ints halves = product >> right_;
    return (halves >> rounds_) + (halves & rounds_);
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

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// The pixels of a tile, as column 0 of the first and the distance in bytes of each from there.
template <Element T>
struct TilePixels {
  T* first = nullptr;
  const Index* offsets = nullptr;

  [[gnu::always_inline]] T* operator[](Index row) const { return first + offsets[row]; }

  [[gnu::always_inline]] TilePixels from(Index byte) const {
    TilePixels moved{first + byte, offsets};
    keep_in_register(moved.first);
    keep_in_register(moved.offsets);
    return moved;
  }
};

/// Where the rows of a tile go, and what is added to them.
struct Destinations {
  TilePixels<Byte> output = {};
  TilePixels<const Byte> residual = {};
};

class FloatFinish {
 public:
  using Sums = Floats;

  FloatFinish(const PackedFilter& filter, Index residual_columns)
      : bias_(filter.table<float>(0)),
        slopes_(filter.layout->shape.has_slopes ? filter.table<float>(1) : nullptr),
        residual_columns_(residual_columns),
        clamp_(filter.header().clamp),
        has_low_(clamp_.low > Clamp{}.low),
        has_high_(clamp_.high < Clamp{}.high) {}

  [[gnu::always_inline]] Floats start(Index column) const { return load_all(bias_ + column); }

  /// Stores `count` columns from `column` on.
  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void operator()(Floats (&sums)[Rows][Vectors], const Destinations& to, Index column,
                                         Index count) const {
    if (column < residual_columns_) add_residual(sums, to, column);
    activate(sums, column);
    store_tile(sums, to, column, count);
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void activate(Floats (&sums)[Rows][Vectors], Index column) const {
    if (has_low_) apply(sums, [low = Floats(clamp_.low)](Floats sum, Index) { return at_least(sum, low); });
    if (has_high_) apply(sums, [high = Floats(clamp_.high)](Floats sum, Index) { return at_most(sum, high); });
    if (slopes_ != nullptr) {
      apply(sums, [slopes = slopes_ + column](Floats sum, Index vector) {
        return xsimd::select(sum < Floats(0.0F), sum * load_all(slopes + vector * lanes), sum);
      });
    }
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] static void store_tile(const Floats (&sums)[Rows][Vectors], const Destinations& to,
                                                Index column, Index count) {
    const auto pixels = to.output.from(4 * column);
    if (count >= Vectors * lanes) {
#pragma GCC unroll 8
      for (Index row = Rows - 1; row >= 0; --row) {
        auto* output = as<float>(pixels[row]);
#pragma GCC unroll 4
        for (Index vector = 0; vector < Vectors; ++vector) store_all(output + vector * lanes, sums[row][vector]);
      }
      return;
    }
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      const Index rest = count - vector * lanes;
      if (rest <= 0) break;
      const auto store_rows = [&](Index some) __attribute__((always_inline)) {
#pragma GCC unroll 8
        for (Index row = Rows - 1; row >= 0; --row)
          store_some(as<float>(pixels[row]) + vector * lanes, sums[row][vector], some);
      };
      // The commonest counts get code without branches.
      if (rest >= lanes) {
        store_rows(lanes);
      } else if (rest == 4 && lanes == 8) {
        store_rows(4);
      } else {
        store_rows(rest);
      }
    }
  }

 private:
  template <Index Rows, Index Vectors, std::invocable<Floats, Index> Function>
  [[gnu::always_inline]] static void apply(Floats (&sums)[Rows][Vectors], const Function& function) {
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Vectors; ++i) sums[i % Rows][i / Rows] = function(sums[i % Rows][i / Rows], i / Rows);
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void add_residual(Floats (&sums)[Rows][Vectors], const Destinations& to, Index column) const {
    const auto pixels = to.residual.from(4 * column);
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      const Index count = residual_columns_ - column - vector * lanes;
      if (count >= lanes) {
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row) sums[row][vector] += load_all(as<float>(pixels[row]) + vector * lanes);
      } else if (count > 0) {
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row)
          sums[row][vector] += load_first(as<float>(pixels[row]) + vector * lanes, count);
      }
    }
  }

  const float* bias_ = nullptr;
  const float* slopes_ = nullptr;
  Index residual_columns_ = 0;
  Clamp clamp_ = {};
  bool has_low_ = false;
  bool has_high_ = false;
};

/// Stores sums as they are, in whole vectors.
template <Vector V>
struct SumFinish {
  using Sums = V;

  [[gnu::always_inline]] static V start(Index /*column*/) { return V(0); }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void operator()(V (&sums)[Rows][Vectors], const Destinations& to, Index column,
                                         Index /*count*/) const {
    const auto pixels = to.output.from(4 * column);
#pragma GCC unroll 32
    for (Index i = Rows * Vectors - 1; i >= 0; --i)
      store_all(pixels[i / Vectors] + i % Vectors * vector_bytes, sums[i / Vectors][i % Vectors]);
  }
};

class ByteFinish {
 public:
  using Sums = Ints;

  ByteFinish(const PackedFilter& filter, std::int32_t flip)
      : bias_(filter.table<std::int32_t>(0)),
        first_(filter.table<std::int32_t>(1)),
        second_(filter.table<std::int32_t>(2)),
        mode_(mode_of(filter.header())),
        narrow_(narrowing_to(filter.header().output, flip, mode_ == Mode::halves || mode_ == Mode::positive_halves)) {}

  [[gnu::always_inline]] Ints start(Index column) const { return load_all<Ints>(bias_ + column); }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void operator()(Ints (&sums)[Rows][Vectors], const Destinations& to, Index column,
                                         Index count) const {
    constexpr Index all = Rows * Vectors;
    alignas(vector_bytes) Byte bytes[(all + 3) / 4 * vector_bytes];
    const auto scale_all = [&](bool halves, const auto& scale) __attribute__((always_inline)) {
      const auto scaled = [&](Index i) __attribute__((always_inline)) {
        return i < all ? scale(sums[i / Vectors][i % Vectors], column + i % Vectors * lanes) : Ints(0);
      };
#pragma GCC unroll 8
      for (Index i = 0; i < all; i += 4)
        store_all(bytes + i * lanes, narrow_(scaled(i), scaled(i + 1), scaled(i + 2), scaled(i + 3), halves));
    };
    if (mode_ == Mode::float32) {
      scale_all(false, [&](Ints sum, Index at) { return to_nearest(to_floats(sum) * load_all(first_ + at)); });
    } else if (mode_ == Mode::positive_halves) {
      scale_all(true, [&](Ints sum, Index at) {
        return multiply_q31(sum, load_all<Ints>(first_ + at)) >> shifts_to_halves(at);
      });
    } else if (mode_ == Mode::halves) {
      scale_all(true, [&](Ints sum, Index at) {
        const Ints product = multiply_q31(sum, load_all<Ints>(first_ + at));
        return (product + (product >> 31)) >> shifts_to_halves(at);
      });
    } else {
      Ints spilled[all];
#pragma GCC unroll 32
      for (Index i = 0; i < all; ++i) spilled[i] = sums[i / Vectors][i % Vectors];
      if (mode_ == Mode::sums) return store_sums(spilled, Rows, Vectors, to.output.from(4 * column), count);
      scale_slowly(spilled, all, Vectors, column, bytes);
    }

    constexpr Index width = Vectors * lanes;
    const auto pixels = to.output.from(column);
    if (count >= width) {
      // No piece straddles two of the vectors just stored, which would stall the load.
      constexpr Index piece = Vectors == 3 ? lanes : width;
      const Byte* scaled_bytes = bytes;
#pragma GCC unroll 32
      for (Index at = Rows * width - piece; at >= 0; at -= piece) {
        std::memcpy(pixels[at / width] + at % width, scaled_bytes + at, piece);
        if constexpr (Vectors == 3) keep_in_register(scaled_bytes);
      }
    } else {
      for (Index row = Rows - 1; row >= 0; --row)
        copy_few<static_cast<Index>(std::bit_ceil(to_size(width)))>(pixels[row], bytes + row * width, count);
    }
  }

 private:
  /// A right shift that rounds is a shift by one bit less, giving *halves*, and a last step that narrowing does on
  /// twice as many lanes. Ties below zero only matter if the activation lets such results through.
  enum class Mode : std::uint8_t { float32, positive_halves, halves, any_float32, any_shift, once, float64, sums };

  static Mode mode_of(const FilterHeader& header) {
    if (header.scaling == Scaling::none) return Mode::sums;
    if (header.scaling == Scaling::float64) return Mode::float64;
    if (header.scaling == Scaling::rounded_once) return Mode::once;
    if (header.scaling == Scaling::float32) return header.shifts_right ? Mode::float32 : Mode::any_float32;
    if (!header.shifts_right) return Mode::any_shift;
    return header.output.low >= header.output.zero_point ? Mode::positive_halves : Mode::halves;
  }

  [[gnu::always_inline]] Ints shifts_to_halves(Index column) const {
    const Ints shifts = ~load_all<Ints>(second_ + column);
    // Lanes past the last column hold -1. SSE shifts lane by lane in plain code, where that is undefined.
    return lanes == 4 ? shifts & Ints(31) : shifts;
  }

  [[gnu::noinline]] static void store_sums(const Ints* sums, Index rows, Index vectors, TilePixels<Byte> pixels,
                                           Index count) {
    for (Index row = rows - 1; row >= 0; --row) {
      for (Index vector = 0; vector < vectors && vector * lanes < count; ++vector)
        store_some(as<float>(pixels[row]) + vector * lanes, as_floats(sums[row * vectors + vector]),
                   count - vector * lanes);
    }
  }

  /// The rare modes, kept out of every tile's code.
  [[gnu::noinline]] void scale_slowly(Ints* sums, Index all, Index vectors, Index column, Byte* bytes) const {
    for (Index vector = 0; vector < vectors; ++vector) {
      const Index at = column + vector * lanes;
      if (mode_ == Mode::any_shift) {
        const Multipliers multipliers{load_all<Ints>(first_ + at), load_all<Ints>(second_ + at)};
        for (Index i = vector; i < all; i += vectors) sums[i] = multipliers(sums[i]);
      } else if (mode_ == Mode::once) {
        const Multipliers multipliers{load_all<Ints>(first_ + at), load_all<Ints>(second_ + at)};
        for (Index i = vector; i < all; i += vectors) sums[i] = multipliers.rounding_once(sums[i]);
      } else if (mode_ == Mode::any_float32) {
        for (Index i = vector; i < all; i += vectors)
          sums[i] = to_nearest(at_most(to_floats(sums[i]) * load_all(first_ + at), Floats(rounding_limit)));
      } else {
        for (Index i = vector; i < all; i += vectors) sums[i] = scale_in_doubles(sums[i], at);
      }
    }
    const auto sum = [&](Index i) { return sums[i < all ? i : 0]; };
    for (Index i = 0; i < all; i += 4)
      store_all(bytes + i * lanes, narrow_(sums[i], sum(i + 1), sum(i + 2), sum(i + 3)));
  }

  Ints scale_in_doubles(Ints sums, Index column) const {
    std::int32_t values[lanes];
    store_all(values, sums);
    for (Index lane = 0; lane < lanes; ++lane)
      values[lane] = round_half_away(values[lane] * double_from_words(first_[column + lane], second_[column + lane]));
    return load_all<Ints>(values);
  }

  const std::int32_t* bias_;
  const std::int32_t* first_;
  const std::int32_t* second_;
  Mode mode_;
  Narrowing narrow_;
};

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// Pixels in rows. Strides are in bytes.
template <Element T>
struct Grid {
  T* data = nullptr;
  Index pixel_stride = 0;
  Index row_stride = 0;
};

struct Product {
  const FilterLayout* layout;
  const Byte* weights;
  Grid<const Byte> input;  ///< The first tap of each output pixel.
  Grid<Byte> output;
  Grid<const Byte> residual = {};
  Index width;
  Index height;
  Range columns;
  Index run_bytes;     ///< Of one segment, as packed.
  Index segments = 1;  ///< In a window.
  Index segment_stride = 0;
  /// Above 1, every so many segments a row of taps ends, and the next starts `row_skip` further on.
  Index segments_in_row = 1;
  Index row_skip = 0;
  /// Where weights are bytes: what has to be taken off each of them, by way of the sum of the window.
  std::int32_t weight_zero_point = 0;
};

/// The same pixels in as few rows as their strides allow.
[[gnu::always_inline]] inline void join_rows(Product& product) {
  const auto runs_on = [&](const auto& grid) { return grid.row_stride == product.width * grid.pixel_stride; };
  if (product.width == 1) {
    product.input.pixel_stride = product.input.row_stride;
    product.output.pixel_stride = product.output.row_stride;
    product.residual.pixel_stride = product.residual.row_stride;
  }
  if (runs_on(product.input) && runs_on(product.output) && runs_on(product.residual))
    product.width *= std::exchange(product.height, 1);
}

/// The pixels of one tile after another. Most tiles lie within a row, and share one set of offsets.
template <Index Rows>
class TileWalk {
 public:
  explicit TileWalk(const Product& product)
      : product_(product),
        row_{product.input, product.output, product.residual},
        next_(row_),
        rows_left_(product.height),
        left_in_row_(product.width) {
    for (Index row = 0; row < Rows; ++row) {
      straight_.input[row] = row * product.input.pixel_stride;
      straight_.output[row] = row * product.output.pixel_stride;
      straight_.residual[row] = row * product.residual.pixel_stride;
    }
  }

  bool done() const { return rows_left_ == 0; }

  [[gnu::always_inline]] void next(TilePixels<const Byte>& inputs, Destinations& to) {
    const Offsets* offsets = &straight_;
    inputs.first = next_.input.data;
    to.output.first = next_.output.data;
    to.residual.first = next_.residual.data;
    if (left_in_row_ >= Rows) {
      advance(Rows);
    } else {
      bend();
      offsets = &bent_;
    }
    inputs.offsets = offsets->input;
    to.output.offsets = offsets->output;
    to.residual.offsets = offsets->residual;
  }

 private:
  struct Offsets {
    Index input[Rows];
    Index output[Rows];
    Index residual[Rows];
  };

  struct Place {
    Grid<const Byte> input;
    Grid<Byte> output;
    Grid<const Byte> residual;
  };

  [[gnu::always_inline]] void advance(Index pixels) {
    if (left_in_row_ -= pixels; left_in_row_ > 0) {
      next_.input.data += pixels * next_.input.pixel_stride;
      next_.output.data += pixels * next_.output.pixel_stride;
      next_.residual.data += pixels * next_.residual.pixel_stride;
    } else if (--rows_left_ > 0) {
      left_in_row_ = product_.width;
      next_.input.data = row_.input.data += row_.input.row_stride;
      next_.output.data = row_.output.data += row_.output.row_stride;
      next_.residual.data = row_.residual.data += row_.residual.row_stride;
    }
  }

  /// A tile that runs on into later rows, or past the last pixel.
  [[gnu::noinline]] void bend() {
    const Place first = next_;
    for (Index row = 0; row < Rows; ++row) {
      bent_.input[row] = next_.input.data - first.input.data;
      bent_.output[row] = next_.output.data - first.output.data;
      bent_.residual[row] = next_.residual.data - first.residual.data;
      if (!done()) advance(1);
    }
  }

  const Product& product_;
  Place row_;
  Place next_;
  Index rows_left_;
  Index left_in_row_;
  Offsets straight_;
  Offsets bent_;
};

/// Calls `visit(run)` with the start of each run of words in a window.
template <std::invocable<const Byte*> Visit>
[[gnu::always_inline]] inline void for_each_segment(const Product& product, const Byte* window, const Visit& visit) {
  for (Index left = product.segments;;) {
    visit(window);
    if (--left == 0) return;
    window += product.segment_stride;
    if (product.segments_in_row > 1 && left % product.segments_in_row == 0) window += product.row_skip;
  }
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

[[gnu::always_inline]] inline Floats add_products(Floats input, Floats weights, Floats sum) {
  return multiply_add(input, weights, sum);
}

/// What a window adds to every column's sum because byte weights keep their zero point.
[[gnu::noinline]] inline std::int32_t window_correction(const Product& product, const Byte* window) {
  const FilterLayout& layout = *product.layout;
  const Index words = (layout.segment_length + layout.group - 1) / layout.group;
  const Ints ones(target.dot == IntegerDot::pairs ? 0x00010001 : 0x01010101);
  Ints sum(0);
  for_each_segment(product, window, [&](const Byte* run) {
    for (Index word = 0; word < words; word += lanes)
      sum = add_products(as_ints(load_some(as<float>(run) + word, words - word)), ones, sum);
  });
  return static_cast<std::int32_t>(std::int64_t{sum_lanes(sum)} * -product.weight_zero_point);
}

/// Asks for the weights that come next, a little in each step. Otherwise the first tile would wait for them to arrive
/// from memory, which would then lie idle during all the others.
struct Lookahead {
  std::uintptr_t next = 0;
  std::uintptr_t step = 0;

  [[gnu::always_inline]] void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);  // NOLINT(*-int-to-ptr)
    next += step;
  }
};

/// Lanes across columns: each input word is repeated, and meets `Vectors` vectors of weights.
template <bool ByteWeights, Vector V, Index Rows, Index Vectors>
[[gnu::always_inline]] inline void sum_tile(const Product& product, const Byte* window, const Index (&offsets)[Rows],
                                            const Byte*& weights, Lookahead& ahead, V (&sums)[Rows][Vectors]) {
  constexpr bool widens = ByteWeights && std::same_as<V, Ints> && target.dot == IntegerDot::pairs;
  constexpr Index step = widens ? vector_bytes / 2 : vector_bytes;

  for_each_segment(
      product, window, [&](const Byte* run) __attribute__((always_inline)) {
        const Byte* end = run + product.run_bytes;
        do {
          V loaded[Vectors];
#pragma GCC unroll 4
          for (Index vector = 0; vector < Vectors; ++vector) {
            if constexpr (std::same_as<V, Floats>) {
              loaded[vector] = load_all(weights + vector * step);
            } else {
              loaded[vector] = for_words(widens ? widen_pairs<true>(weights + vector * step)
                                                : load_all<Ints>(weights + vector * step));
            }
          }
#pragma GCC unroll 8
          for (Index row = 0; row < Rows; ++row) {
            const Floats word = repeat(run + offsets[row]);
#pragma GCC unroll 4
            for (Index vector = 0; vector < Vectors; ++vector) {
              if constexpr (std::same_as<V, Floats>) {
                sums[row][vector] = multiply_add(word, loaded[vector], sums[row][vector]);
              } else {
                sums[row][vector] = add_word_products(as_ints(word), loaded[vector], sums[row][vector]);
              }
            }
          }
          if constexpr (std::same_as<V, Floats> && Rows > 1 && Vectors > 1) ahead.advance();
          weights += Vectors * step;
          run += 4;
          keep_in_register(run);
        } while (run != end);
      });
}

/// Lanes along the depth: each of `Columns` sums is gathered from a whole vector at the end.
template <Index Columns, Vector V, Index Rows>
[[gnu::always_inline]] inline void sum_dots(const Product& product, const Byte* window, const Index (&offsets)[Rows],
                                            const Byte*& weights, V (&sums)[Rows][1]) {
  const FilterLayout& layout = *product.layout;
  constexpr Index group = std::same_as<V, Floats> ? 1 : target.dot == IntegerDot::pairs ? 2 : 4;
  const Index words = (layout.segment_length + group - 1) / group;
  V dots[Rows][Columns];
#pragma GCC unroll 16
  for (Index i = 0; i < Rows * Columns; ++i) dots[i / Columns][i % Columns] = V(0);
  const auto step = [&](const auto& load_input) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (Index row = 0; row < Rows; ++row) {
      const Floats loaded = load_input(offsets[row]);
#pragma GCC unroll 4
      for (Index column = 0; column < Columns; ++column) {
        dots[row][column] =
            add_products(load_all<V>(&loaded), load_all<V>(weights + column * vector_bytes), dots[row][column]);
      }
    }
    weights += Columns * vector_bytes;
  };
  for_each_segment(
      product, window, [&](const Byte* run) __attribute__((always_inline)) {
        for (const Byte* end = run + words / lanes * vector_bytes; run != end; run += vector_bytes) {
          keep_in_register(run);
          step([&](Index offset) { return load_all(run + offset); });
        }
        if (words % lanes != 0) step([&](Index offset) { return load_first(as<float>(run + offset), words % lanes); });
      });
#pragma GCC unroll 8
  for (Index row = 0; row < Rows; ++row) {
    sums[row][0] += sum_four(dots[row][0], dots[row][1 % Columns], dots[row][2 % Columns], dots[row][3 % Columns]);
  }
}

/// Lanes across channels, each with taps of its own: the depthwise product, of whole numbers in floats.
template <Index Rows, Index Vectors>
[[gnu::always_inline]] inline void sum_channels(const Product& product, const Byte* window,
                                                const Index (&offsets)[Rows], const Byte*& weights,
                                                Floats (&sums)[Rows][Vectors]) {
  const Index tap_step = product.segment_stride - Vectors * vector_bytes;
#pragma GCC unroll 16
  for (Index i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = Floats(0.0F);
  const Byte* last = weights + product.segments * Vectors * vector_bytes;
  do {
    const Byte* end = weights + product.segments_in_row * Vectors * vector_bytes;
    do {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector, weights += vector_bytes, window += vector_bytes) {
        keep_in_register(window);
        const Floats weight = load_all(weights);
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row)
          sums[row][vector] = multiply_add(load_all(window + offsets[row]), weight, sums[row][vector]);
      }
      window += tap_step;
    } while (weights != end);
    window += product.row_skip;
  } while (weights != last);
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

template <class F>
concept StoresSums = std::same_as<F, SumFinish<typename F::Sums>>;

template <class F>
concept Finish = StoresSums<F> || std::same_as<F, FloatFinish> || std::same_as<F, ByteFinish>;

/// All pixels, for columns whose panels all have the width of `Shape`.
template <Finish F, Tile Shape>
[[gnu::noinline]] void multiply_panels(const Product& product, const F& finish, Range columns) {
  constexpr bool dots = Shape.method == FilterMethod::dots;
  constexpr bool channels = Shape.method == FilterMethod::channels;
  constexpr Index rows = Shape.pixels;
  constexpr Index vectors = dots ? 1 : Shape.width;
  constexpr Index panel = dots ? Shape.width : Shape.width * lanes;
  constexpr bool byte_weights = std::same_as<F, ByteFinish> && !channels &&
                                (Shape.method == FilterMethod::stream || target.dot != IntegerDot::pairs);
  const Byte* const first_weights = product.weights + columns.begin * product.layout->column_bytes();

  constexpr bool prefetches = std::same_as<F, FloatFinish> && Shape.method == FilterMethod::tiles;
  const Index output_stride = product.output.pixel_stride;
  const bool may_miss = output_stride >= 64 && product.width * product.height * output_stride >= 16 << 10;
  const Index lead = may_miss ? 3 * rows * output_stride : 0;

  // By the last tile, as many bytes have been asked for as this pass reads.
  const Index tiles = ceil_div(product.width * product.height, rows);
  Lookahead next_weights{
      reinterpret_cast<std::uintptr_t>(first_weights) + to_size(columns.size() * product.layout->column_bytes()),
      to_size(ceil_div(4 * panel, larger<Index>(1, tiles)))};

  for (TileWalk<rows> walk{product}; !walk.done();) {
    TilePixels<const Byte> inputs;
    Destinations to;
    walk.next(inputs, to);
    [[maybe_unused]] std::int32_t corrections[rows] = {};
    if (byte_weights && product.weight_zero_point != 0) {
#pragma GCC unroll 8
      for (Index row = 0; row < rows; ++row) corrections[row] = window_correction(product, inputs[row]);
    }
    const Byte* weights = first_weights;
    for (Index column = columns.begin; column < columns.end; column += panel) {
      inputs = inputs.from(0);
      Index offsets[rows] = {};
#pragma GCC unroll 8
      for (Index row = 1; row < rows; ++row) offsets[row] = inputs.offsets[row];
      // Stores that miss the cache hold up all that follow, so their lines are asked for a few tiles ahead.
      if (prefetches && lead != 0) {
        constexpr Index lines = ceil_div(4 * panel, 64);
        const auto ahead = to.output.from(4 * column);
#pragma GCC unroll 32
        for (Index i = 0; i < rows * lines; ++i) prefetch_for_writing(ahead[i / lines], lead + i % lines * 64);
      }
      typename F::Sums sums[rows][vectors];
      [[maybe_unused]] Floats whole_sums[rows][vectors];
      if constexpr (channels)
        sum_channels(product, inputs.first + 4 * (column - product.columns.begin), offsets, weights, whole_sums);
#pragma GCC unroll 4
      for (Index vector = 0; vector < vectors; ++vector) {
        const typename F::Sums bias = finish.start(column + vector * lanes);
#pragma GCC unroll 8
        for (Index row = 0; row < rows; ++row) sums[row][vector] = bias;
      }
      if constexpr (dots) {
        sum_dots<Shape.width>(product, inputs.first, offsets, weights, sums);
      } else if constexpr (channels) {
#pragma GCC unroll 16
        for (Index i = 0; i < rows * vectors; ++i)
          sums[i / vectors][i % vectors] += truncated(whole_sums[i / vectors][i % vectors]);
      } else {
        sum_tile<byte_weights>(product, inputs.first, offsets, weights, next_weights, sums);
      }
      if constexpr (byte_weights) {
        if (product.weight_zero_point != 0) {
#pragma GCC unroll 32
          for (Index i = 0; i < rows * vectors; ++i) sums[i / vectors][i % vectors] += Ints(corrections[i / vectors]);
        }
      }
      finish(sums, to, column, smaller(panel, columns.end - column));
    }
  }
}

template <Finish F>
using PanelKernel = void (*)(const Product&, const F&, Range);

/// Null if `Subset` has no such tile.
template <Finish F, KernelSubset Subset, Index First = 0>
[[gnu::always_inline]] inline PanelKernel<F> panel_kernel(FilterMethod method, Index width) {
  constexpr TileList list = tiles_of(target, std::same_as<typename F::Sums, Ints>);
  if constexpr (First == list.count) {
    return nullptr;
  } else {
    constexpr Tile tile = list.tiles[First];
    if constexpr (Subset.has(tile.method, tile.width) && (tile.method == FilterMethod::tiles || !StoresSums<F>)) {
      if (tile.method == method && tile.width == width) return multiply_panels<F, tile>;
    }
    return panel_kernel<F, Subset, First + 1>(method, width);
  }
}

template <KernelSubset Subset>
struct Among {};

/// Runs a product as passes over its pixels, one for each block of columns.
template <Finish F>
class Passes {
 public:
  template <KernelSubset Subset>
  Passes(const FilterLayout& layout, Among<Subset> /*kernels*/)
      : whole_panels_end_(layout.weight_columns() / layout.panel * layout.panel), block_(whole_panels_end_) {
    const FilterMethod method = layout.method == FilterMethod::winograd ? FilterMethod::tiles : layout.method;
    const auto width = [&](Index columns) { return method == FilterMethod::dots ? columns : columns / lanes; };
    whole_ = panel_kernel<F, Subset>(method, width(layout.panel));
    rest_ = panel_kernel<F, Subset>(method, width(layout.weight_columns() - whole_panels_end_));
    // Every tile of pixels passes over a block of weights, which should therefore stay in the second cache.
    constexpr Index budget = 192 << 10;
    if (block_ * layout.column_bytes() > budget)
      block_ = larger<Index>(1, budget / (layout.panel * layout.column_bytes())) * layout.panel;
  }

  void operator()(const Product& product, const F& finish) const {
    const Index end = smaller(product.columns.end, whole_panels_end_);
    for (Index column = product.columns.begin; column < end; column += block_)
      whole_(product, finish, {column, smaller(end, column + block_)});
    if (product.columns.end > whole_panels_end_) rest_(product, finish, {whole_panels_end_, product.columns.end});
  }

 private:
  Index whole_panels_end_;
  Index block_;
  PanelKernel<F> whole_;
  PanelKernel<F> rest_;
};

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// Rows from `row` on.
template <Element T>
auto grid_of(const ImageRows<T>& image, Index row) {
  constexpr auto bytes = static_cast<Index>(sizeof(T));
  using Bytes = std::remove_pointer_t<decltype(bytes_at(image.data))>;
  return image.data == nullptr
             ? Grid<Bytes>{}
             : Grid<Bytes>{bytes_at(image.at(row)), image.pixel_stride * bytes, image.row_stride * bytes};
}

/// The same rows, as bytes of either signedness.
template <Element T>
auto untyped(const ImageRows<T>& image) {
  using Bytes = std::conditional_t<std::is_const_v<T>, const qu8, qu8>;
  return ImageRows<Bytes>{reinterpret_cast<Bytes*>(image.data), image.row_stride, image.pixel_stride, image.first_row};
}

// A stager writes elements, or real zeros, in staged form. It may write up to a vector more.

struct FloatStager {
  static constexpr Index element_bytes = 4;

  [[gnu::always_inline]] static void copy(Byte* to, const float* from, Index count) {
    Index done = 0;
    for (; done + 2 * lanes <= count; done += 2 * lanes) {
      store_all(to + 4 * done, load_all(from + done));
      store_all(to + 4 * done + vector_bytes, load_all(from + done + lanes));
    }
    for (; done < count; done += lanes) store_all(to + 4 * done, load_some(from + done, count - done));
  }

  static Ints zeros() { return Ints(0); }
};

class ByteStager {
  static constexpr bool pairs = target.dot == IntegerDot::pairs;

 public:
  static constexpr Index element_bytes = pairs ? 2 : 1;

  ByteStager(std::int32_t zero_point, std::int32_t flip)
      : flip_(repeated(target.dot == IntegerDot::signed_quads ? flip ^ 128 : flip)),
        zero_(repeated(pairs ? zero_point + flip : zero_point & 255)) {}

  [[gnu::always_inline]] void copy(Byte* to, const qu8* elements, Index count) const {
    constexpr Index step = vector_bytes / element_bytes;
    const Byte* from = bytes_at(elements);
    if (count < step) {
      Byte few[step] = {};
      copy_few<step>(few, from, count);
      return store_all(to, convert(few));
    }
    for (Index done = 0; done + step < count; done += step) store_all(to + done * element_bytes, convert(from + done));
    store_all(to + (count - step) * element_bytes, convert(from + count - step));
  }

  [[gnu::always_inline]] Ints convert(const Byte* from) const {
    return pairs ? subtract_pairs(widen_pairs<false>(from) ^ flip_, zero_) : load_all<Ints>(from) ^ flip_;
  }

  Ints zeros() const { return pairs ? Ints(0) : zero_ ^ flip_; }

 private:
  static Ints repeated(std::int32_t byte) {
    return Ints(static_cast<std::int32_t>(static_cast<std::uint32_t>(byte) * (pairs ? 0x00010001U : 0x01010101U)));
  }

  Ints flip_;
  Ints zero_;
};

template <class S>
concept Stager = std::same_as<S, FloatStager> || std::same_as<S, ByteStager>;

/// Stages input rows `rows`, which may lie outside the image, `width` pixels wide.
template <Numeric T, Stager S>
void stage_rows(const Convolve<T>& job, Range rows, Index width, const S stager) {
  const Index channels = job.filter.layout->shape.channels;
  const Index pixel_bytes = channels * S::element_bytes;
  const Placement& placement = job.placement;
  const Range columns = intersection({-placement.left, width - placement.left}, {0, placement.input.width});
  const bool dense = job.input.pixel_stride == channels;
  Byte* to = as<Byte>(job.scratch);
  const auto pad = [&, zeros = stager.zeros()](Index bytes) {
    for (Index done = 0; done < bytes; done += vector_bytes) store_all(to + done, zeros);
    to += bytes;
  };
  const auto copy = [&](const T* from, Index pixels) {
    stager.copy(to, from, pixels * channels);
    to += pixels * pixel_bytes;
  };
  const bool rows_run_on = dense && columns.size() == width && job.input.row_stride == width * channels;
  for (Index y = rows.begin; y < rows.end; ++y) {
    if (y < 0 || y >= placement.input.height || columns.empty()) {
      pad(width * pixel_bytes);
    } else if (rows_run_on) {
      const Index last = smaller(rows.end, placement.input.height) - 1;
      copy(job.input.at(y, columns.begin), (last - y + 1) * width);
      y = last;
    } else {
      pad((columns.begin + placement.left) * pixel_bytes);
      const Index run = dense ? columns.size() : 1;
      for (Index x = columns.begin; x < columns.end; x += run) copy(job.input.at(y, x), run);
      pad((width - placement.left - columns.end) * pixel_bytes);
    }
  }
  // The last window's last word may reach past its pixel.
  pad(4);
}

/// Multiplies output rows `rows`. `source` is at the first tap of their first pixel.
template <Numeric T, Finish F>
void multiply_rows(const Convolve<T>& job, Range rows, const Grid<const Byte>& source, const F& finish,
                   const Passes<F>& passes) {
  const FilterLayout& layout = *job.filter.layout;
  const SlidingWindow& window = layout.shape.window;
  const Index row_stride = source.row_stride * window.dilation.height;
  const Index tap_stride = source.pixel_stride * window.dilation.width;
  Product product{
      .layout = &layout,
      .weights = as<Byte>(job.filter.weights()),
      .input = {source.data, source.pixel_stride * window.stride.width, source.row_stride * window.stride.height},
      .output = grid_of(job.output, rows.begin),
      .residual = grid_of(job.residual, rows.begin),
      .width = job.placement.output.width,
      .height = rows.size(),
      .columns = job.columns,
      .run_bytes = 4 * layout.segment_words,
      .segments = window.taps.height * layout.segments,
      .segment_stride = layout.segments > 1 ? tap_stride : row_stride,
      .segments_in_row = layout.segments,
      .row_skip = row_stride - layout.segments * tap_stride,
      .weight_zero_point = job.filter.header().weight_zero_point};
  join_rows(product);
  passes(product, finish);
}

template <Numeric T, Stager S, Finish F>
void convolve_in_bands(const Convolve<T>& job, const Staging& staging, const S& stager, const F& finish,
                       const Passes<F>& passes) {
  if (job.rows.empty()) return;
  const SlidingWindow& window = job.filter.layout->shape.window;
  const Index height = ceil_div(job.rows.size(), ceil_div(job.rows.size(), staging.output_rows));
  for (Index y = job.rows.begin; y < job.rows.end; y += height) {
    const Range rows{y, smaller(job.rows.end, y + height)};
    const Index top = y * window.stride.height - job.placement.top;
    stage_rows(job, {top, top + (rows.size() - 1) * window.stride.height + window.span().height}, staging.width,
               stager);
    multiply_rows(job, rows, {as<Byte>(job.scratch), staging.pixel_bytes, staging.width * staging.pixel_bytes}, finish,
                  passes);
  }
}

/// The outputs along one axis whose windows lie wholly inside the input.
[[gnu::always_inline]] inline Range unpadded(Index input, Index before, Index span, Index stride, Range outputs) {
  return intersection(outputs, {ceil_div(before, stride), floor_div(input + before - span, stride) + 1});
}

/// Some of a job's pixels, as a job.
[[gnu::always_inline]] inline Convolve<float> part_of(Convolve<float> job, Range rows, Range pixels) {
  job.rows = rows;
  job.placement.left -= pixels.begin * job.filter.layout->shape.window.stride.width;
  job.placement.output.width = pixels.size();
  job.output.data += pixels.begin * job.output.pixel_stride;
  job.residual.data += pixels.begin * job.residual.pixel_stride;
  return job;
}

inline void convolve_floats(const Convolve<float>& job, const Passes<FloatFinish>& passes) {
  const FilterLayout& layout = *job.filter.layout;
  const SlidingWindow& window = layout.shape.window;
  const Placement& placement = job.placement;
  const Extent2d span = window.span();
  const FloatFinish finish{job.filter, job.residual_columns};
  const Staging whole = staging_of(layout, placement.output);
  const Range all{0, placement.output.width};
  const Range rows = unpadded(placement.input.height, placement.top, span.height, window.stride.height, job.rows);
  const Range pixels = unpadded(placement.input.width, placement.left, span.width, window.stride.width, all);
  const bool taps_adjacent =
      job.input.pixel_stride == layout.shape.channels || layout.segment_length == layout.shape.channels;
  // In a small image the border is most of the work, and cutting it off would leave tiles half empty.
  const bool is_small = (pixels != all || rows != job.rows) && pixels.size() < 40;
  if (!taps_adjacent || is_small || rows.empty() || pixels.empty())
    return convolve_in_bands(job, whole, FloatStager{}, finish, passes);

  const Convolve<float> inner = part_of(job, rows, pixels);
  for (Index y = rows.begin; y < rows.end; y += whole.output_rows) {
    Grid<const Byte> source = grid_of(job.input, y * window.stride.height - placement.top);
    source.data -= inner.placement.left * source.pixel_stride;
    multiply_rows(inner, {y, smaller(rows.end, y + whole.output_rows)}, source, finish, passes);
  }
  for (const Range edge : {Range{job.rows.begin, rows.begin}, Range{rows.end, job.rows.end}}) {
    convolve_in_bands(part_of(job, edge, all), whole, FloatStager{}, finish, passes);
  }
  for (const Range side : {Range{0, pixels.begin}, Range{pixels.end, all.end}}) {
    if (side.empty()) continue;
    Staging strip = whole;
    strip.width = (side.size() - 1) * window.stride.width + span.width;
    strip.output_rows *= whole.width / strip.width;
    if (span.height < window.stride.height) strip.output_rows = whole.output_rows;
    convolve_in_bands(part_of(job, rows, side), strip, FloatStager{}, finish, passes);
  }
}

inline void convolve_bytes(const Convolve<qu8>& job, std::int32_t flip, const Passes<ByteFinish>& passes) {
  convolve_in_bands(job, staging_of(*job.filter.layout, job.placement.output),
                    ByteStager{job.filter.header().input_zero_point, flip}, ByteFinish{job.filter, flip}, passes);
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// Float depthwise filters, with lanes across channels.
//
// A tile is a run of output pixels in one row. Each input pixel under it is loaded once per row of taps, and goes into
// every sum that it belongs to. Pixels outside the image are skipped, so nothing is copied.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// One output row. Strides and offsets are in floats.
struct DepthwiseRow {
  const float* input;  ///< The first row of taps that lies inside the image.
  Index row_step;
  Index tap_rows;
  Index input_width;
  Index input_stride;
  Index left;

  const float* weights;  ///< Of the first vector, at that row of taps.
  Index vector_weights;
  Index taps;
  Index stride;
  Index dilation;

  Index channels;
  float* output;
  Index output_width;
  Index output_stride;
};

/// `Taps` and `Stride` across; each input pixel is loaded once.
template <Index Taps, Index Stride>
struct SlidingTaps {
  template <Index Pixels>
  [[gnu::always_inline]] static void add_rows(const DepthwiseRow& row, Index x, Index channel, const float* weights,
                                              Floats (&sums)[Pixels][1]) {
    constexpr Index span = (Pixels - 1) * Stride + Taps;
    const Index first = x * Stride - row.left;
    const Index step = row.input_stride;
    const Range inside = taps_inside(first, span, 1, row.input_width);
    if (inside.empty()) return;
    const auto add = [&](const auto& is_inside) __attribute__((always_inline)) {
      Index offset = 0;
      for (Index left = row.tap_rows; left > 0; --left, weights += Taps * lanes) {
        Floats loaded[Taps];
#pragma GCC unroll 8
        for (Index tap = 0; tap < Taps; ++tap) loaded[tap] = load_all(weights + tap * lanes);
        const float* input = row.input + offset + (first + inside.begin) * step + channel;
#pragma GCC unroll 32
        for (Index column = 0; column < span; ++column) {
          if (!is_inside(column)) continue;
          Floats value = load_all(input);

          keep_in_register(input);
          // Keeps the compiler from loading it again for each tap.
          value = unfused(value);
          input += step;
#pragma GCC unroll 8
          for (Index tap = 0; tap < Taps; ++tap) {
            const Index pixel = (column - tap) / Stride;
            if (column >= tap && (column - tap) % Stride == 0 && pixel < Pixels)
              sums[pixel][0] = multiply_add(value, loaded[tap], sums[pixel][0]);
          }
        }
        offset += row.row_step;
      }
    };
    if (inside.size() == span) {
      add([](Index) { return true; });
    } else {
      add([mask = (1U << inside.end) - (1U << inside.begin)](Index column) { return (mask >> column & 1U) != 0; });
    }
  }
};

/// Any window, and fewer channels than lanes.
struct AnyTaps {
  template <Index Pixels>
  [[gnu::always_inline]] static void add_rows(const DepthwiseRow& row, Index x, Index channel, const float* weights,
                                              Floats (&sums)[Pixels][1]) {
    const Index first = x * row.stride - row.left;
    const Index step = row.stride * row.input_stride;
    // For these taps, every pixel of the tile reads a whole vector inside the image.
    const Index room = row.channels < lanes ? 0 : row.input_width - (Pixels - 1) * row.stride;
    Index offset = 0;
    for (Index left = row.tap_rows; left > 0; --left) {
      for (Index tap = 0; tap < row.taps; ++tap, weights += lanes) {
        const Floats weight = load_all(weights);
        if (const Index column = first + tap * row.dilation; column >= 0 && column < room) {
          const float* input = row.input + offset + column * row.input_stride + channel;
#pragma GCC unroll 8
          for (Index pixel = 0; pixel < Pixels; ++pixel)
            sums[pixel][0] = multiply_add(load_all(input + pixel * step), weight, sums[pixel][0]);
          continue;
        }
#pragma GCC unroll 8
        for (Index pixel = 0; pixel < Pixels; ++pixel) {
          const Index column = (x + pixel) * row.stride - row.left + tap * row.dilation;
          if (to_size(column) >= to_size(row.input_width)) continue;
          sums[pixel][0] =
              multiply_add(load_some(row.input + offset + column * row.input_stride + channel, row.channels), weight,
                           sums[pixel][0]);
        }
      }
      offset += row.row_step;
    }
  }
};

template <class Taps>
concept RowAdder = requires(const DepthwiseRow& row, const float* weights, Floats (&sums)[4][1]) {
  Taps::add_rows(row, 0, 0, weights, sums);
};

template <RowAdder Taps, Index Pixels>
[[gnu::noinline]] void depthwise_tiles(const DepthwiseRow& given, const FloatFinish& given_finish, Range pixels) {
  // Copies, which no store to the output can alias.
  const DepthwiseRow row = given;
  const FloatFinish finish = given_finish;
  Index offsets[Pixels] = {};
  for (Index x = pixels.begin; x < pixels.end; x += Pixels) {
    if (x == pixels.begin || x + Pixels > pixels.end) {
      for (Index pixel = 0; pixel < Pixels; ++pixel)
        offsets[pixel] = 4 * smaller(pixel, pixels.end - 1 - x) * row.output_stride;
    }
    const Destinations to{{bytes_at(row.output + x * row.output_stride), offsets}};
    const float* weights = row.weights;
    for (Index index = 0; index < row.channels; index += lanes, weights += row.vector_weights) {
      const Index channel = stepped_back(index, row.channels);
      Floats sums[Pixels][1];
      const Floats bias = finish.start(channel);
#pragma GCC unroll 8
      for (Index pixel = 0; pixel < Pixels; ++pixel) sums[pixel][0] = bias;
      Taps::add_rows(row, x, channel, weights, sums);
      finish.activate(sums, channel);
      FloatFinish::store_tile(sums, to, channel, std::same_as<Taps, AnyTaps> ? row.channels : lanes);
    }
  }
}

template <Index Choice>
void slide_across(const DepthwiseRow& row, const FloatFinish& finish) {
  if constexpr (Choice == no_slide) {
    depthwise_tiles<AnyTaps, 8>(row, finish, {0, row.output_width});
  } else {
    using Taps = SlidingTaps<slide_at(Choice).taps, slide_at(Choice).stride>;
    const Index rest = row.output_width % 8;
    const Index split = rest <= 4 ? row.output_width - rest : row.output_width;
    if (split > 0) depthwise_tiles<Taps, 8>(row, finish, {0, split});
    if (split < row.output_width) depthwise_tiles<Taps, 4>(row, finish, {split, row.output_width});
  }
}

using RowKernel = void (*)(const DepthwiseRow&, const FloatFinish&);

template <KernelSubset Subset, Index First = 0>
RowKernel row_kernel(Index slide) {
  if constexpr (Subset.has(FilterMethod::depthwise, First)) {
    if (slide == First) return slide_across<First>;
  }
  if constexpr (First < no_slide) return row_kernel<Subset, First + 1>(slide);
  return nullptr;
}

inline void depthwise_row(const DepthwiseRow& row, const FloatFinish& finish, RowKernel kernel) {
  if (row.dilation == 1 || row.stride > 1) return kernel(row, finish);
  // Every `dilation`-th output is an undilated filter over every `dilation`-th input.
  for (Index phase = 0; phase < smaller(row.dilation, row.output_width); ++phase) {
    DepthwiseRow part = row;
    part.left = -floor_div(phase - row.left, row.dilation);
    const Index first = phase - row.left + part.left * row.dilation;
    if (first < row.input_width) part.input += first * row.input_stride;
    part.input_width = larger<Index>(0, ceil_div(row.input_width - first, row.dilation));
    part.input_stride *= row.dilation;
    part.dilation = 1;
    part.output += phase * row.output_stride;
    part.output_width = ceil_div(row.output_width - phase, row.dilation);
    part.output_stride *= row.dilation;
    kernel(part, finish);
  }
}

inline void depthwise_floats(const ConvolveDepthwise<float>& job, RowKernel kernel) {
  const FilterShape& shape = job.filter.layout->shape;
  const SlidingWindow& window = shape.window;
  const FloatFinish finish{job.filter, 0};
  const auto* weights = as<float>(job.filter.weights());
  for (Index y = job.rows.begin; y < job.rows.end; ++y) {
    const Index top = y * window.stride.height - job.placement.top;
    const Range inside = taps_inside(top, window.taps.height, window.dilation.height, job.placement.input.height);
    depthwise_row({.input = inside.empty() ? job.input.data : job.input.at(top + inside.begin * window.dilation.height),
                   .row_step = job.input.row_stride * window.dilation.height,
                   .tap_rows = inside.size(),
                   .input_width = inside.empty() ? 0 : job.placement.input.width,
                   .input_stride = job.input.pixel_stride,
                   .left = job.placement.left,
                   .weights = weights + (inside.empty() ? 0 : inside.begin * window.taps.width * lanes),
                   .vector_weights = window.taps.area() * lanes,
                   .taps = window.taps.width,
                   .stride = window.stride.width,
                   .dilation = window.dilation.width,
                   .channels = shape.columns,
                   .output = job.output.at(y),
                   .output_width = job.placement.output.width,
                   .output_stride = job.output.pixel_stride},
                  finish, kernel);
  }
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// Quantised depthwise filters. A block of the input is staged with its padding as distances from the zero point, in
// floats: their sums are whole numbers below 2^24, and so are exact, at one instruction a tap.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

class ByteDepthwise {
 public:
  ByteDepthwise(const ConvolveDepthwise<qu8>& job, std::int32_t flip, const Passes<ByteFinish>& passes)
      : job_(job),
        layout_(*job.filter.layout),
        centre_(job.filter.header().input_zero_point, flip),
        finish_(job.filter, flip),
        passes_(passes) {}

  void run() const {
    const ChannelBlock block = channel_block(layout_, job_.placement.output);
    const Index width = job_.placement.output.width;
    const Index height = ceil_div(job_.rows.size(), ceil_div(job_.rows.size(), block.output.height));
    for (Index y = job_.rows.begin; y < job_.rows.end; y += height) {
      for (Index x = 0; x < width; x += block.output.width) {
        for (Index channel = 0; channel < layout_.shape.columns; channel += block.channels) {
          run_block({y, smaller(job_.rows.end, y + height)}, {x, smaller(width, x + block.output.width)},
                    {channel, smaller(layout_.shape.columns, channel + block.channels)});
        }
      }
    }
  }

 private:
  void run_block(Range rows, Range pixels, Range channels) const {
    const SlidingWindow& window = layout_.shape.window;
    const Index top = rows.begin * window.stride.height - job_.placement.top;
    const Index left = pixels.begin * window.stride.width - job_.placement.left;
    const Range across{left, left + (pixels.size() - 1) * window.stride.width + window.span().width};
    const Index pixel_bytes = 4 * round_up(channels.size(), lanes);
    const Index row_bytes = across.size() * pixel_bytes;
    stage({top, top + (rows.size() - 1) * window.stride.height + window.span().height}, across, channels, pixel_bytes);
    Grid<Byte> output = grid_of(job_.output, rows.begin);
    output.data += pixels.begin * output.pixel_stride;
    passes_(
        Product{
            .layout = &layout_,
            .weights = as<Byte>(job_.filter.weights()),
            .input = {as<Byte>(job_.scratch), pixel_bytes * window.stride.width, row_bytes * window.stride.height},
            .output = output,
            .width = pixels.size(),
            .height = rows.size(),
            .columns = channels,
            .run_bytes = 0,
            .segments = window.taps.area(),
            .segment_stride = pixel_bytes * window.dilation.width,
            .segments_in_row = window.taps.width,
            .row_skip = row_bytes * window.dilation.height - pixel_bytes * window.dilation.width * window.taps.width},
        finish_);
  }

  void stage(Range rows, Range across, Range channels, Index pixel_bytes) const {
    const Range inside = intersection(across, {0, job_.placement.input.width});
    Byte* to = as<Byte>(job_.scratch);
    const auto pad = [&](Index pixels) {
      // An opaque zero, or this becomes a call of memset for a few vectors.
      for (const Byte* end = to + pixels * pixel_bytes; to != end; to += vector_bytes)
        store_all(to, unfused(Floats(0.0F)));
    };
    for (Index y = rows.begin; y < rows.end; ++y) {
      if (y < 0 || y >= job_.placement.input.height || inside.empty()) {
        pad(across.size());
        continue;
      }
      pad(inside.begin - across.begin);
      convert(to, bytes_at(job_.input.at(y, inside.begin)) + channels.begin, inside.size(), channels.size());
      to += inside.size() * pixel_bytes;
      pad(across.end - inside.end);
    }
  }

  [[gnu::always_inline]] void convert(Byte* to, const Byte* from, Index pixels, Index channels) const {
    const Centring centre = centre_;
    const Index stride = job_.input.pixel_stride;
    const Index pixel_bytes = 4 * round_up(channels, lanes);
    const auto strip = [&]<Index Vectors>(std::integral_constant<Index, Vectors>, Index first, Index count,
                                          Index from_step, Index to_step) {
      const Byte* source = from + first;
      for (Byte *next = to + 4 * first, *end = next + count * to_step; next != end;
           next += to_step, source += from_step) {
#pragma GCC unroll 4
        for (Index i = 0; i < Vectors; ++i) store_all(next + i * vector_bytes, centre(widen_bytes(source + i * lanes)));
      }
    };
    constexpr std::integral_constant<Index, 4> four;
    constexpr std::integral_constant<Index, 1> one;
    if (channels == stride && channels % lanes == 0) {
      // Whole pixels that touch are one run.
      const Index vectors = pixels * channels / lanes;
      strip(four, 0, vectors / 4, 4 * lanes, 4 * vector_bytes);
      return strip(one, vectors / 4 * 4 * lanes, vectors % 4, lanes, vector_bytes);
    }
    Index done = 0;
    for (; done + 4 * lanes <= channels; done += 4 * lanes) strip(four, done, pixels, stride, pixel_bytes);
    for (; done + lanes <= channels; done += lanes) strip(one, done, pixels, stride, pixel_bytes);
    for (Index pixel = 0; done < channels && pixel < pixels; ++pixel) {
      store_all(to + pixel * pixel_bytes + 4 * done, centre(widen_some(from + pixel * stride + done, channels - done)));
    }
  }

  const ConvolveDepthwise<qu8>& job_;
  const FilterLayout& layout_;
  Centring centre_;
  ByteFinish finish_;
  Passes<ByteFinish> passes_;
};

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// Kernels that compute each element from the elements at the same place. Output and input may be the same memory.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// Calls `visit(at, count)` for each `Step` elements of a run. All but the last have a constant count.
template <Index Step, std::invocable<Index, Index> Visit>
[[gnu::always_inline]] inline void for_each_step(Index length, const Visit& visit) {
  Index at = 0;
  for (; at + Step <= length; at += Step) visit(at, Step);
  if (at < length) visit(at, length - at);
}

/// Writes a run of bytes from `levels(at, count)`, which gives one vector of distances from the zero point.
template <std::invocable<Index, Index> Levels>
[[gnu::always_inline]] inline void write_bytes(Byte* output, Index length, const Narrowing& narrow,
                                               const Levels& levels) {
  Index at = 0;
  for (; at + vector_bytes <= length; at += vector_bytes) {
    Ints parts[4];
#pragma GCC unroll 4
    for (Index part = 0; part < 4; ++part) parts[part] = levels(at + part * lanes, lanes);
    store_all(output + at, narrow(parts[0], parts[1], parts[2], parts[3]));
  }
  for (; at < length; at += lanes) {
    const Ints part = levels(at, length - at);
    store_bytes(output + at, narrow(part, part, part, part), smaller(lanes, length - at));
  }
}

template <std::invocable<Floats> Function>
void transform(const Runs<float, float> runs, Clamp clamp, const Function& function) {
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    float* output = runs.output + run * runs.output_stride;
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          store_some(output + at,
                     at_most(at_least(function(load_some(input + at, count)), Floats(clamp.low)), Floats(clamp.high)),
                     count);
        });
  }
}

/// Within 3 units in the last place for x <= 0, and 0 below the normal floats.
[[gnu::always_inline]] inline Floats exp_of_negative(Floats x) {
  const Floats lowest(-87.0F);
  // Adding this rounds to a whole number, and leaves it in the low bits with the bias of an exponent.
  const Floats rounder(0x1.8p23F + 127);
  const Floats biased = unfused(multiply_add(x, Floats(1.44269504F), rounder));
  const Floats power = biased - rounder;
  // ln 2 in two parts, the first short enough for an exact product.
  const Floats rest = multiply_add(power, Floats(2.12194440e-4F), multiply_add(power, Floats(-0.693359375F), x));
  // The polynomial with the least relative error for |rest| <= ln(2) / 2.
  Floats series(0.00829030623F);
#pragma GCC unroll 8
  for (const float coefficient : {0.041897976F, 0.166676366F, 0.499991492F, 0.999999707F, 1.0F})
    series = multiply_add(series, rest, Floats(coefficient));
  return xsimd::select(x < lowest, Floats(0.0F), series * as_floats(as_ints(biased) << 23));
}

[[gnu::always_inline]] inline Floats logistic_of(Floats x) {
  const Floats decay = exp_of_negative(x | Floats(-0.0F));
  return quotient(xsimd::select(x < Floats(0.0F), decay, Floats(1.0F)), Floats(1.0F) + decay);
}

[[gnu::always_inline]] inline Floats tanh_of(Floats x) {
  const Floats size = (xsimd::abs)(x);
  const Floats decay = exp_of_negative(Floats(-2.0F) * size);
  const Floats outer = quotient(Floats(1.0F) - decay, Floats(1.0F) + decay) | (x & Floats(-0.0F));
  // Near zero that difference cancels, and the series is short.
  Floats series(62.0F / 2835);
#pragma GCC unroll 4
  for (const float coefficient : {-17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F})
    series = multiply_add(series, x * x, Floats(coefficient));
  return xsimd::select(size < Floats(0.25F), x * series, outer);
}

inline void activate(const ApplyActivation& job) {
  using Function = Activation::Function;
  const Clamp clamp = job.activation.clamp;
  const Floats slope(job.activation.slope);
  switch (job.activation.function) {
    case Function::identity: return transform(job.runs, clamp, [](Floats x) { return x; });
    case Function::leaky_relu:
      return transform(job.runs, clamp, [&](Floats x) { return xsimd::select(x < Floats(0.0F), x * slope, x); });
    case Function::logistic:
      return transform(
          job.runs, clamp, [](Floats x) __attribute__((always_inline)) { return logistic_of(x); });
    case Function::tanh:
      return transform(
          job.runs, clamp, [](Floats x) __attribute__((always_inline)) { return tanh_of(x); });
    case Function::hard_swish:
      return transform(job.runs, clamp, [](Floats x) {
        return x * at_most(at_least(x + Floats(3.0F), Floats(0.0F)), Floats(6.0F)) * Floats(1.0F / 6);
      });
  }
}

inline void look_up(const Lookup job) {
  const auto& runs = job.runs;
  const ByteLookup table{job.table};
  const Ints flips(static_cast<std::int32_t>(static_cast<std::uint32_t>(job.flipped_bits) * 0x01010101U));
  for (Index run = 0; run < runs.count; ++run) {
    const Byte* input = runs.input + run * runs.input_stride;
    Byte* output = runs.output + run * runs.output_stride;
    Index at = 0;
    if (job.flipped_bits >= 0) {
      for (; at + vector_bytes <= runs.length; at += vector_bytes)
        store_all(output + at, load_all<Ints>(input + at) ^ flips);
    } else if constexpr (ByteLookup::is_vectorised) {
      for (; at + vector_bytes <= runs.length; at += vector_bytes)
        store_all(output + at, table(load_all<Ints>(input + at)));
    }
#pragma GCC unroll 4
    for (; at < runs.length; ++at) output[at] = job.table[input[at]];
  }
}

/// NaN gives the lower limit.
[[gnu::always_inline]] inline Floats within_rounding_limit(Floats x) {
  const Floats limit(rounding_limit);
  return xsimd::select(x > -limit, at_most(x, limit), -limit);
}

template <Quantized T>
void quantize_reals(const QuantizeReals<T> job) {
  const auto& runs = job.runs;
  const Narrowing narrow = narrowing_to({job.quantization.zero_point, lowest_level<T>, highest_level<T>}, flip_of<T>);
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    write_bytes(
        bytes_at(runs.output + run * runs.output_stride), runs.length,
        narrow, [&](Index at, Index count) __attribute__((always_inline)) {
          const Floats bounded =
              within_rounding_limit(quotient(load_some(input + at, count), Floats(job.quantization.scale)));
          if (job.ties_to_even) return to_nearest(bounded);
          // The float just below one half: adding a half itself would carry that very float up to 1.
          return truncated(bounded + (Floats(0x1.fffffep-2F) | (bounded & Floats(-0.0F))));
        });
  }
}

template <Quantized T>
void dequantize_levels(const DequantizeLevels<T> job) {
  const auto& runs = job.runs;
  const Centring centre{job.quantization.zero_point, flip_of<T>};
  for (Index run = 0; run < runs.count; ++run) {
    const Byte* input = bytes_at(runs.input + run * runs.input_stride);
    float* output = runs.output + run * runs.output_stride;
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          store_some(output + at, centre(widen_some(input + at, count)) * Floats(job.quantization.scale), count);
        });
  }
}

template <std::invocable<Floats, Floats> Function>
void combine_floats(const Combine<float> job, const Function& function) {
  for (Index run = 0; run < job.count; ++run) {
    const float* a = job.a.data + run * job.a.stride;
    const float* b = job.b.data + run * job.b.stride;
    float* output = job.output + run * job.output_stride;
    for_each_step<lanes>(
        job.length, [&](Index at, Index count) __attribute__((always_inline)) {
          const Floats result = function(job.a.step == 0 ? repeat(a) : load_some(a + at, count),
                                         job.b.step == 0 ? repeat(b) : load_some(b + at, count));
          store_some(output + at, at_most(at_least(result, Floats(job.clamp.low)), Floats(job.clamp.high)), count);
        });
  }
}

inline void combine_floats(const Combine<float>& job) {
  switch (job.arithmetic) {
    case Arithmetic::add: return combine_floats(job, [](Floats a, Floats b) { return a + b; });
    case Arithmetic::subtract: return combine_floats(job, [](Floats a, Floats b) { return a - b; });
    case Arithmetic::multiply: return combine_floats(job, [](Floats a, Floats b) { return a * b; });
    case Arithmetic::prelu:
      return combine_floats(job, [](Floats a, Floats b) { return xsimd::select(a < Floats(0.0F), a * b, a); });
    case Arithmetic::divide: return combine_floats(job, [](Floats a, Floats b) { return quotient(a, b); });
    // NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
    case Arithmetic::minimum:
      return combine_floats(job, [](Floats a, Floats b) { return xsimd::select(b == b, at_most(a, b), b); });
    case Arithmetic::maximum:
      return combine_floats(job, [](Floats a, Floats b) { return xsimd::select(b == b, at_least(a, b), b); });
    // NOLINTEND(misc-redundant-expression)
    case Arithmetic::squared_difference:
      return combine_floats(job, [](Floats a, Floats b) { return (a - b) * (a - b); });
  }
}

/// `function` maps the operands' distances from their zero points to the result's.
template <std::invocable<Ints, Ints> Function>
void combine_bytes(const Combine<qu8> job, std::int32_t flip, const Function function) {
  const Narrowing narrow = narrowing_to(job.scales->output, flip);
  const Ints zeros[] = {Ints(job.scales->zero_points[0] + flip), Ints(job.scales->zero_points[1] + flip)};
  for (Index run = 0; run < job.count; ++run) {
    const Byte* a = bytes_at(job.a.data + run * job.a.stride);
    const Byte* b = bytes_at(job.b.data + run * job.b.stride);
    write_bytes(
        bytes_at(job.output + run * job.output_stride), job.length,
        narrow, [&](Index at, Index count) __attribute__((always_inline)) {
          const Ints first = job.a.step == 0 ? Ints(*a) : widen_some(a + at, count);
          const Ints second = job.b.step == 0 ? Ints(*b) : widen_some(b + at, count);
          return function((first ^ Ints(flip)) - zeros[0], (second ^ Ints(flip)) - zeros[1]);
        });
  }
}

inline void combine_bytes_in_floats(const Combine<qu8>& job, std::int32_t flip) {
  const float* scales = job.scales->reals;
  const Floats first(scales[0]);
  const Floats second(job.arithmetic == Arithmetic::subtract ? -scales[1] : scales[1]);
  const Floats result(scales[2]);
  combine_bytes(job, flip, [=, multiplies = job.arithmetic == Arithmetic::multiply](Ints a, Ints b) {
    const Floats x = unfused(to_floats(a) * first);
    const Floats y = unfused(to_floats(b) * second);
    return to_nearest(within_rounding_limit(quotient(multiplies ? x * y : x + y, result)));
  });
}

inline void combine_bytes(const Combine<qu8>& job, std::int32_t flip) {
  const ArithmeticScales& scales = *job.scales;
  if (scales.is_in_floats()) return combine_bytes_in_floats(job, flip);
  const Multipliers first{scales.operands[0]};
  const Multipliers result{scales.result};
  if (job.arithmetic == Arithmetic::multiply)
    return combine_bytes(job, flip, [=](Ints a, Ints b) { return result(a * b); });
  if (job.arithmetic == Arithmetic::prelu) {
    return combine_bytes(job, flip,
                         [=](Ints a, Ints b) { return xsimd::select(a < Ints(0), result(a * b), first(a)); });
  }
  // The operand with the larger scale is scaled by exactly one half, which is a shift.
  const auto is_half = [](FixedMultiplier factor) { return factor.mantissa == 1 << 30 && factor.exponent == 0; };
  const bool halves_first = is_half(scales.operands[0]);
  const Multipliers other{scales.operands[halves_first ? 1 : 0]};
  const Ints negate(job.arithmetic == Arithmetic::subtract ? -1 : 0);
  constexpr int headroom = ArithmeticScales::headroom;
  if (scales.rounds_once) {
    combine_bytes(job, flip, [=, second = Multipliers{scales.operands[1]}](Ints a, Ints b) {
      return result.rounding_once(first.rounding_once(a << headroom) + (second.rounding_once(b << headroom) ^ negate) -
                                  negate);
    });
  } else if (halves_first) {
    combine_bytes(job, flip, [=](Ints a, Ints b) {
      return result((a << (headroom - 1)) + (other(b << headroom) ^ negate) - negate);
    });
  } else {
    combine_bytes(job, flip, [=](Ints a, Ints b) {
      return result(other(a << headroom) + ((b << (headroom - 1)) ^ negate) - negate);
    });
  }
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// The fastest that a core can multiply and add, for a roofline.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// The kernels' own multiply-add, on enough sums to hide its latency, with no loads. Returns the products made.
template <Vector V>
Index spin_products(Index steps, Index products_per_lane) {
  constexpr int sums = 12;
  const auto opaque = [](V value) __attribute__((always_inline)) {
    if constexpr (std::same_as<V, Floats>) {
      return unfused(value);
    } else {
      return as_ints(unfused(as_floats(value)));
    }
  };
  V factor(0);
  V totals[sums];
#pragma GCC unroll 12
  for (V& total : totals) total = factor;
  for (Index step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (V& total : totals) {
      factor = opaque(factor);
      total = add_products(factor, factor, total);
    }
  }
#pragma GCC unroll 12
  for (const V& total : totals) factor = factor + total;
  [[maybe_unused]] const volatile auto result = sum_lanes(factor);
  return steps * sums * lanes * products_per_lane;
}

inline void spin_products(const SpinProducts& job) {
  *job.products = job.integers ? spin_products<Ints>(job.steps, target.dot == IntegerDot::pairs ? 2 : 4)
                               : spin_products<Floats>(job.steps, 1);
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// The jobs of real_jobs.hpp on vectors.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// 1 - erf(|x|), within 2e-7: formula 7.1.26 of Abramowitz and Stegun.
[[gnu::always_inline]] inline Floats error_tail(Floats x) {
  const Floats t = quotient(Floats(1.0F), multiply_add((xsimd::abs)(x), Floats(0.3275911F), Floats(1.0F)));
  Floats series(1.061405429F);
#pragma GCC unroll 4
  for (const float coefficient : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    series = multiply_add(series, t, Floats(coefficient));
  return series * t * exp_of_negative(-(x * x));
}

[[gnu::always_inline]] inline Floats erf_of(Floats x) {
  // Near zero the difference cancels, and the series is short.
  Floats series(-0.0268661706F);
#pragma GCC unroll 4
  for (const float coefficient : {0.112837917F, -0.376126389F, 1.12837917F})
    series = multiply_add(series, x * x, Floats(coefficient));
  return xsimd::select((xsimd::abs)(x) < Floats(0.25F), x * series,
                       (Floats(1.0F) - error_tail(x)) | (x & Floats(-0.0F)));
}

[[gnu::always_inline]] inline Floats gelu_of(Floats x) {
  const Floats tail = Floats(0.5F) * error_tail(x * Floats(0.707106781F));
  return x * xsimd::select(x < Floats(0.0F), tail, Floats(1.0F) - tail);
}

/// Flattened, so that no function of xsimd is left for two instruction sets to share.
[[gnu::flatten]] inline void map_reals(const MapReals& job) {
  const auto map = [&](const auto& function) { transform(job.runs, Clamp{}, function); };
  const Floats one(1.0F);
  switch (job.function) {
    case RealFunction::absolute: return map([](Floats x) { return (xsimd::abs)(x); });
    case RealFunction::sqrt: return map([](Floats x) { return square_root(x); });
    case RealFunction::rsqrt: return map([&](Floats x) { return quotient(one, square_root(x)); });
    case RealFunction::exp: return map([](Floats x) { return xsimd::exp(x); });
    case RealFunction::log: return map([](Floats x) { return xsimd::log(x); });
    case RealFunction::erf: return map([](Floats x) { return erf_of(x); });
    case RealFunction::gelu: return map([](Floats x) { return gelu_of(x); });
    case RealFunction::gelu_tanh:
      return map([](Floats x) {
        return x * logistic_of(x * multiply_add(x * x, Floats(0.0713548163F), Floats(1.59576912F)));
      });
    case RealFunction::swish: return map([](Floats x) { return x * logistic_of(x); });
    case RealFunction::elu:
      return map(
          [&](Floats x) { return xsimd::select(x < Floats(0.0F), exp_of_negative(x | Floats(-0.0F)) - one, x); });
  }
}

inline void standardize(const Standardize job) {
  const auto& runs = job.runs;
  const auto length = static_cast<float>(runs.length);
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    float* output = runs.output + run * runs.output_stride;
    const auto average = [&](const float* values, const auto& term) __attribute__((always_inline)) {
      Floats sums[2] = {Floats(0.0F), Floats(0.0F)};
      for_each_step<2 * lanes>(
          runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
            sums[0] += term(load_some(values + at, count));
            if (count > lanes) sums[1] += term(load_some(values + at + lanes, count - lanes));
          });
      return sum_lanes(sums[0] + sums[1]) / length;
    };
    const Floats mean(job.centres ? average(input, [](Floats x) { return x; }) : 0.0F);
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          store_some(output + at, load_some(input + at, count) - mean, count);
        });
    const Floats square(average(output, [](Floats x) { return x * x; }) + job.epsilon);
    const Floats factor = quotient(Floats(1.0F), square_root(square));
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          Floats value = load_some(output + at, count) * factor;
          if (job.scales != nullptr) value *= load_some(job.scales + at, count);
          if (job.shifts != nullptr) value += load_some(job.shifts + at, count);
          store_some(output + at, value, count);
        });
  }
}

inline void find_range(const FindRange job) {
  Floats low(job.range->low);
  Floats high(job.range->high);
  const auto take = [&](Floats values) __attribute__((always_inline)) {
    low = at_most(values, low);
    high = at_least(values, high);
  };
  if (job.length < lanes) {
    for (Index at = 0; at < job.length; ++at) take(repeat(job.input + at));
  } else {
    for (Index at = 0; at < job.length; at += lanes) take(load_all(job.input + stepped_back(at, job.length)));
  }
  *job.range = {first_lane(fold_four(low, low, low, low, [](Floats a, Floats b) { return at_most(a, b); })),
                first_lane(fold_four(high, high, high, high, [](Floats a, Floats b) { return at_least(a, b); }))};
}

/// Four rows at a time. Past the last row it repeats that one.
inline void multiply_rows(const MultiplyVector job) {
  for (Index first = 0; first < job.outputs; first += 4) {
    const Index count = smaller<Index>(4, job.outputs - first);
    const float* rows[4];
    Floats sums[4];
#pragma GCC unroll 4
    for (Index row = 0; row < 4; ++row) {
      rows[row] = job.matrix + (first + smaller(row, count - 1)) * job.depth;
      sums[row] = Floats(0.0F);
    }
    for_each_step<lanes>(
        job.depth, [&](Index at, Index length) __attribute__((always_inline)) {
          const Floats values = load_some(job.vector + at, length);
#pragma GCC unroll 4
          for (Index row = 0; row < 4; ++row)
            sums[row] = multiply_add(values, load_some(rows[row] + at, length), sums[row]);
        });
    store_some(job.output + first, sum_four(sums[0], sums[1], sums[2], sums[3]) * Floats(job.factor), count);
  }
}

inline void multiply_columns(const MultiplyVector job) {
  const auto strip = [&]<Index Vectors>(Index first, Index length) __attribute__((always_inline)) {
    Floats sums[Vectors];
#pragma GCC unroll 8
    for (Index vector = 0; vector < Vectors; ++vector) sums[vector] = Floats(0.0F);
    for (Index i = 0; i < job.depth; ++i) {
      const float* row = job.matrix + i * job.outputs + first;
#pragma GCC unroll 8
      for (Index vector = 0; vector < Vectors; ++vector)
        sums[vector] = multiply_add(repeat(job.vector + i), load_some(row + vector * lanes, length), sums[vector]);
    }
#pragma GCC unroll 8
    for (Index vector = 0; vector < Vectors; ++vector)
      store_some(job.output + first + vector * lanes, sums[vector] * Floats(job.factor), length);
  };
  Index first = 0;
  for (; first + 8 * lanes <= job.outputs; first += 8 * lanes) strip.operator()<8>(first, lanes);
  for (; first < job.outputs; first += lanes) strip.operator()<1>(first, job.outputs - first);
}

inline void scale_sums(const ScaleSums job) {
  for_each_step<lanes>(
      job.length, [&](Index at, Index count) __attribute__((always_inline)) {
        const auto words = [&](const void* from) __attribute__((always_inline)) {
          return load_some(static_cast<const float*>(from) + at, count);
        };
        const Ints sums =
            as_ints(words(job.sums)) - wrapping_product(Ints(job.zero_point), as_ints(words(job.weight_sums)));
        const Floats reals =
            multiply_add(to_floats(sums), Floats(job.scale) * words(job.weight_scales), words(job.bias));
        store_some(job.output + at, at_most(at_least(reals, Floats(job.clamp.low)), Floats(job.clamp.high)), count);
      });
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// Kernels that look along a whole run: sums, arg-max and softmax.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// Up to `lanes` elements as what they are summed in; zero in the other lanes.
template <Numeric T>
[[gnu::always_inline]] inline auto load_values(const T* from, Index count) {
  if constexpr (std::same_as<T, qi8>) {
    return widen_some(bytes_at(from), count) << 24 >> 24;
  } else if constexpr (std::same_as<T, qu8>) {
    return widen_some(bytes_at(from), count);
  } else {
    return load_some(from, count);
  }
}

template <Numeric T>
using ValuesOf = std::conditional_t<Quantized<T>, Ints, Floats>;

template <Numeric T>
void accumulate(const Accumulate<T> job) {
  using Values = ValuesOf<T>;
  if (job.length == 1 && job.stride == 1) {
    Values sum(0);
    for_each_step<lanes>(job.count, [&](Index at, Index count) { sum += load_values(job.input + at, count); });
    job.sums[0] += sum_lanes(sum);
    return;
  }
  for_each_step<lanes>(job.length, [&](Index at, Index count) {
    // Two sums hide some of an addition's latency.
    Values even(0);
    Values odd(0);
    const T* input = job.input + at;
    for (Index run = 0; run + 1 < job.count; run += 2) {
      even += load_values(input + run * job.stride, count);
      odd += load_values(input + (run + 1) * job.stride, count);
    }
    if (job.count % 2 != 0) even += load_values(input + (job.count - 1) * job.stride, count);
    Accumulator<T> sums[lanes];
    store_all(sums, even + odd);
    for (Index lane = 0; lane < count; ++lane) job.sums[at + lane] += sums[lane];
  });
}

/// The largest of the keys `byte, then reversed place` is the first largest byte, and says where it is.
inline void find_largest_bytes(const Runs<qu8, std::int32_t> runs, std::int32_t flip) {
  constexpr int place_bits = 23;
  constexpr std::int32_t last_place = (1 << place_bits) - 1;
  if (runs.length < lanes || runs.length > last_place) {
    for (Index run = 0; run < runs.count; ++run) {
      const Byte* input = bytes_at(runs.input + run * runs.input_stride);
      Index best = 0;
      for (Index i = 1; i < runs.length; ++i) best = (input[i] ^ flip) > (input[best] ^ flip) ? i : best;
      runs.output[run * runs.output_stride] = static_cast<std::int32_t>(best);
    }
    return;
  }
  std::int32_t places[lanes];
  for (std::int32_t lane = 0; lane < lanes; ++lane) places[lane] = (flip << place_bits | last_place) - lane;
  const Ints first_places = load_all<Ints>(places);
  for (Index run = 0; run < runs.count; run += 4) {
    Ints best[4] = {Ints(0), Ints(0), Ints(0), Ints(0)};
    for (Index index = 0; index < runs.length; index += lanes) {
      const Index at = stepped_back(index, runs.length);
      const Ints low_bits = first_places - Ints(static_cast<std::int32_t>(at));
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) {
        const Byte* input = bytes_at(runs.input + smaller(run + i, runs.count - 1) * runs.input_stride);
        best[i] = (xsimd::max)(best[i], (widen_bytes(input + at) << place_bits) ^ low_bits);
      }
    }
    const Floats keys = fold_four(as_floats(best[0]), as_floats(best[1]), as_floats(best[2]), as_floats(best[3]),
                                  [](Floats a, Floats b) { return as_floats((xsimd::max)(as_ints(a), as_ints(b))); });
    store_all(places, ~as_ints(keys) & Ints(last_place));
    for (Index i = 0; i < smaller<Index>(4, runs.count - run); ++i)
      runs.output[(run + i) * runs.output_stride] = places[i];
  }
}

inline void normalize(const Normalize<float> job) {
  const auto& runs = job.runs;
  float lane_numbers[lanes];
  for (Index lane = 0; lane < lanes; ++lane) lane_numbers[lane] = static_cast<float>(lane);
  const auto first = [numbers = load_all(lane_numbers)](Index count, Floats values, Floats otherwise) {
    return count >= lanes ? values : xsimd::select(numbers < Floats(static_cast<float>(count)), values, otherwise);
  };
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    float* output = runs.output + run * runs.output_stride;
    Floats largest = repeat(input);
    for_each_step<lanes>(runs.length, [&](Index at, Index count) {
      largest = at_least(largest, first(count, load_some(input + at, count), largest));
    });
    largest = Floats(
        first_lane(fold_four(largest, largest, largest, largest, [](Floats a, Floats b) { return at_least(a, b); })));
    Floats sum(0.0F);
    for_each_step<lanes>(runs.length, [&](Index at, Index count) {
      const Floats share = exp_of_negative((load_some(input + at, count) - largest) * Floats(job.beta));
      sum += first(count, share, Floats(0.0F));
      store_some(output + at, share, count);
    });
    const Floats reciprocal(1 / sum_lanes(sum));
    for_each_step<lanes>(runs.length, [&](Index at, Index count) {
      store_some(output + at, load_some(output + at, count) * reciprocal, count);
    });
  }
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// Spatial kernels without weights: pooling and bilinear resizing, with lanes across channels.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// The taps of one window that lie inside the image.
template <Numeric T>
struct PoolWindow {
  const T* first;
  Index rows;
  Index columns;
  Index row_stride;
  Index pixel_stride;

  template <Index Vectors, std::invocable<ValuesOf<T>, ValuesOf<T>> Fold>
  [[gnu::always_inline]] void fold(ValuesOf<T> (&results)[Vectors], Index channel, Index count,
                                   const Fold& with) const {
    const T* row = first + channel;
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) results[vector] = load_values(row + vector * lanes, count);
    for (Index y = 0, x = 1; y < rows; ++y, x = 0) {
      for (; x < columns; ++x) {
#pragma GCC unroll 4
        for (Index vector = 0; vector < Vectors; ++vector) {
          results[vector] =
              with(results[vector], load_values(row + y * row_stride + x * pixel_stride + vector * lanes, count));
        }
      }
    }
  }
};

/// Ties away from zero.
[[gnu::always_inline]] inline Ints divide_rounding(Ints sums, std::int32_t divisor) {
  const Ints signs = sums >> 31;
  const Ints pushed = sums + ((Ints(divisor / 2) ^ signs) - signs);
  // While the sums are exact as floats, the float quotient is never rounded across a whole number.
  if (divisor < 1 << 15) return truncated(quotient(to_floats(pushed), Floats(static_cast<float>(divisor))));
  std::int32_t values[lanes];
  store_all(values, pushed);
  for (std::int32_t& value : values) value /= divisor;
  return load_all<Ints>(values);
}

template <Numeric T>
class Pooler {
 public:
  explicit Pooler(const Pool<T>& job) : job_(job) {}

  void run() const {
    const SlidingWindow& window = job_.window;
    const Placement& placement = job_.placement;
    const Index channels = job_.channels;
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      const Range rows = rows_under(window, placement, {y, y + 1});
      for (Index x = 0; x < placement.output.width; ++x) {
        const Index left = x * window.stride.width - placement.left;
        const Range columns = intersection({left, left + window.taps.width}, {0, placement.input.width});
        const PoolWindow<T> taps{job_.input.at(rows.begin, columns.begin), rows.size(), columns.size(),
                                 job_.input.row_stride, job_.input.pixel_stride};
        T* output = job_.output.at(y, x);
        Index channel = 0;
        for (; channel + 4 * lanes <= channels; channel += 4 * lanes) pool<4>(taps, output, channel, lanes);
        for (; channel < channels; channel += lanes)
          pool<1>(taps, output, stepped_back(channel, channels), smaller(lanes, channels));
      }
    }
  }

 private:
  using Values = ValuesOf<T>;

  template <Index Vectors>
  [[gnu::always_inline]] void pool(const PoolWindow<T>& taps, T* output, Index channel, Index count) const {
    Values results[Vectors];
    if (job_.pooling == Pooling::maximum) {
      taps.fold(results, channel, count, [](Values a, Values b) { return (xsimd::max)(a, b); });
    } else {
      taps.fold(results, channel, count, [](Values a, Values b) { return a + b; });
#pragma GCC unroll 4
      for (Values& sum : results) {
        if constexpr (Quantized<T>) {
          sum = divide_rounding(sum, static_cast<std::int32_t>(taps.rows * taps.columns));
        } else {
          sum = quotient(sum, Floats(static_cast<float>(taps.rows * taps.columns)));
        }
      }
    }
    const Clamp clamp = job_.clamp;
    if constexpr (Quantized<T>) {
      const Narrowing narrow =
          narrowing_to({0, static_cast<std::int32_t>(clamp.low), static_cast<std::int32_t>(clamp.high)}, flip_of<T>);
      store_bytes(bytes_at(output + channel),
                  narrow(results[0], results[1 % Vectors], results[2 % Vectors], results[3 % Vectors]),
                  Vectors * count);
    } else {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        store_some(output + channel + vector * lanes,
                   at_most(at_least(results[vector], Floats(clamp.low)), Floats(clamp.high)), count);
      }
    }
  }

  const Pool<T> job_;
};

inline void interpolate(const Interpolate<float> job) {
  const float down = job.lower_weight;
  for (Index x = 0; x < job.width; ++x) {
    const Blend blend = job.columns[x];
    const Index left = blend.first * job.input_stride;
    const Index right = blend.second * job.input_stride;
    const Floats weights[] = {Floats((1 - down) * (1 - blend.weight)), Floats(down * (1 - blend.weight)),
                              Floats((1 - down) * blend.weight), Floats(down * blend.weight)};
    for_each_step<lanes>(
        job.channels, [&](Index at, Index count) __attribute__((always_inline)) {
          Floats sum = load_some(job.upper + left + at, count) * weights[0];
          sum = multiply_add(load_some(job.lower + left + at, count), weights[1], sum);
          sum = multiply_add(load_some(job.upper + right + at, count), weights[2], sum);
          store_some(job.output + x * job.output_stride + at,
                     multiply_add(load_some(job.lower + right + at, count), weights[3], sum), count);
        });
  }
}

/// The four neighbours of a sample, already weighted by their row. When enlarging, many samples share them.
template <Quantized T>
class Neighbours {
 public:
  [[gnu::always_inline]] void fetch(const Interpolate<T>& job, Blend blend, Index channel, Index count) {
    if (blend.first == first_ && blend.second == second_) return;
    first_ = blend.first;
    second_ = blend.second;
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      const Ints levels = load_values(
          (i % 2 == 0 ? job.upper : job.lower) + (i < 2 ? first_ : second_) * job.input_stride + channel, count);
      corners_[i] = to_floats(levels) * Floats(i % 2 == 0 ? 1 - job.lower_weight : job.lower_weight);
    }
  }

  /// As the scalar kernel defines it.
  [[gnu::always_inline]] Ints blend(float weight) const {
    const Floats right(weight);
    const Floats left = Floats(1.0F) - right;
    if constexpr (std::same_as<T, qi8>) {
      // Levels times 1024ths are exact in floats, but the products of two weights are not.
      const auto in_1024ths = [](Floats value) { return truncated(value * Floats(1024.0F)); };
      const Ints sum = in_1024ths(corners_[0] + corners_[1]) * in_1024ths(left) +
                       in_1024ths(corners_[2] + corners_[3]) * in_1024ths(right);
      return (sum + (sum >> 31) + Ints(1 << 19)) >> 20;
    } else {
      return truncated(unfused(corners_[0] * left) + unfused(corners_[1] * left) + unfused(corners_[2] * right) +
                       unfused(corners_[3] * right) + Floats(0.5F));
    }
  }

 private:
  std::int32_t first_ = -1;
  std::int32_t second_ = -1;
  Floats corners_[4] = {};
};

template <Quantized T>
void interpolate(const Interpolate<T> job) {
  const Narrowing narrow = narrowing_to({0, lowest_level<T>, highest_level<T>}, flip_of<T>);
  const Index count = smaller(lanes, job.channels);
  for (Index index = 0; index < job.channels; index += lanes) {
    const Index channel = stepped_back(index, job.channels);
    Neighbours<T> neighbours;
    for (Index x = 0; x < job.width; x += 4) {
      Ints samples[4];
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) {
        const Blend blend = job.columns[smaller(x + i, job.width - 1)];
        neighbours.fetch(job, blend, channel, count);
        samples[i] = neighbours.blend(blend.weight);
      }
      Byte bytes[vector_bytes];
      store_all(bytes, narrow(samples[0], samples[1], samples[2], samples[3]));
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) {
        Byte* output = bytes_at(job.output + smaller(x + i, job.width - 1) * job.output_stride + channel);
        count == lanes ? (void)std::memcpy(output, bytes + i * lanes, lanes)
                       : copy_few<lanes>(output, bytes + i * lanes, count);
      }
    }
  }
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd
// 3x3 and 2x2 filters at stride 1, by Winograd's minimal filtering. The latter are the phases of the commonest
// transposed convolutions.
//
// A patch of 4x4 outputs of a 3x3 filter, say, comes from 36 products per pair of channels, not 144. Input patches are
// transformed, each point of the transform is a matrix product of its own, and the results are transformed back.
// Patches are fixed to the image, so results do not depend on how its rows are shared out.
//
// Quantised filters stay exact. Their transforms have whole coefficients and fit int16; the products wrap in 32 bits;
// and the result is a multiple of the true sum, which the planner has made sure can be divided out.

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

/// `sum + Factor * value`. For integers the factor is a power of two, or the negative of one.
template <int Factor, std::copyable V>
[[gnu::always_inline]] inline V plus_times(V sum, V value) {
  if constexpr (std::same_as<V, Floats>) {
    return multiply_add(Floats(Factor), value, sum);
  } else {
    constexpr int shift = std::countr_zero(static_cast<unsigned>(Factor));
    return Factor > 0 ? sum + (value << shift) : sum - (value << shift);
  }
}

struct FloatPatches {
  using Value = float;
  using Inputs = Floats;
  using Sums = Floats;

  [[gnu::always_inline]] static Floats read(const float* from) { return load_all(from); }

  FloatFinish finish;
};

struct BytePatches {
  using Value = qu8;
  using Inputs = xsimd::batch<std::int16_t, Ints::arch_type>;
  using Sums = Ints;

  [[gnu::always_inline]] Inputs read(const qu8* from) const {
    return std::bit_cast<Inputs::register_type>(stager.convert(bytes_at(from)).data);
  }

  ByteStager stager;
  ByteFinish finish;
};

template <class P>
concept Patches = std::same_as<P, FloatPatches> || std::same_as<P, BytePatches>;

/// Patches of 2 and 4 are for three taps, and those of 3 and 5 for two.
template <Patches P, Index Patch>
class Winograd {
  using Value = typename P::Value;
  using Inputs = typename P::Inputs;
  using Sums = typename P::Sums;
  using Products = SumFinish<Sums>;

 public:
  Winograd(const Convolve<Value>& job, const P& patches)
      : job_(job),
        layout_(*job.filter.layout),
        patches_(patches),
        across_(ceil_div(job.placement.output.width, Patch)),
        input_bytes_(4 * round_up(layout_.segment_words, lanes)),
        sum_bytes_(4 * layout_.padded_columns),
        input_stride_(winograd_stride(layout_, layout_.segment_words)),
        sum_stride_(winograd_stride(layout_, layout_.shape.columns)),
        inputs_(as<Byte>(job.scratch)),
        sums_(inputs_ + points * points * input_stride_) {}

  void run(const Passes<Products>& passes) const {
    const Index batch = layout_.batch;
    const Products as_they_are;
    const Index end = ceil_div(job_.rows.end, Patch) * across_;
    const Index matrix_bytes = layout_.padded_columns * layout_.column_bytes();
    const Byte* weights = as<Byte>(job_.filter.weights());
    for (Index first = job_.rows.begin / Patch * across_; first < end; first += batch) {
      const Index count = smaller(batch, end - first);
      for (Index i = 0; i < count; ++i) transform_input(first + i, inputs_ + i * input_bytes_);
      Product product{.layout = &layout_,
                      .weights = weights,
                      .input = {inputs_, input_bytes_},
                      .output = {sums_, sum_bytes_},
                      .width = count,
                      .height = 1,
                      .columns = {0, layout_.padded_columns},
                      .run_bytes = 4 * layout_.segment_words};
      for (Index point = 0; point < points * points; ++point) {
        passes(product, as_they_are);
        product.weights += matrix_bytes;
        product.input.data += input_stride_;
        product.output.data += sum_stride_;
      }
      for (Index i = 0; i < count; ++i) transform_output(first + i, sums_ + i * sum_bytes_);
    }
  }

 private:
  static constexpr Index points = Patch <= 3 ? 4 : 6;
  static constexpr auto input_lanes = static_cast<Index>(Inputs::size);
  static constexpr Index output_bytes = bytes_of<Value>;

  /// B^T d, in place.
  [[gnu::always_inline]] static void forward(Inputs (&d)[points]) {
    if constexpr (points == 4) {
      const Inputs results[] = {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
#pragma GCC unroll 6
      for (Index i = 0; i < points; ++i) d[i] = results[i];
    } else {
      const Inputs even = plus_times<-4>(d[4], d[2]);
      const Inputs odd = plus_times<-4>(d[3], d[1]);
      const Inputs far_even = d[4] - d[2];
      const Inputs far_odd = d[3] - d[1];
      d[0] = plus_times<4>(far_even, d[0] - d[2]);
      d[5] = plus_times<-4>(d[5] - d[3], far_odd);
      d[1] = even + odd;
      d[2] = even - odd;
      d[3] = plus_times<2>(far_even, far_odd);
      d[4] = plus_times<-2>(far_even, far_odd);
    }
  }

  /// A^T m, into the first `Patch` places. Integer weights lack the fractions of G, so those come in here, times 2 for
  /// four points and times 24 for six.
  [[gnu::always_inline]] static void backward(Sums (&m)[points]) {
    constexpr bool whole = Quantized<Value>;
    const Sums sum = m[1] + m[2];
    const Sums difference = m[1] - m[2];
    if constexpr (points == 4) {
      m[0] = whole ? plus_times<2>(sum, m[0]) : sum + m[0];
      m[1] = difference;
      m[2] = sum;
      m[Patch - 1] = whole ? plus_times<2>(m[Patch - 1], m[3]) : m[Patch - 1] + m[3];
    } else {
      const Sums far_sum = m[3] + m[4];
      const Sums far_difference = m[3] - m[4];
      const Sums near_sum = whole ? plus_times<-4>(Sums(0), sum) : sum;
      const Sums near_difference = whole ? plus_times<-4>(Sums(0), difference) : difference;
      m[0] = whole ? plus_times<2>(near_sum + far_sum, plus_times<2>(m[0], m[0])) : near_sum + far_sum + m[0];
      m[1] = plus_times<2>(near_difference, far_difference);
      m[2] = plus_times<4>(near_sum, far_sum);
      m[3] = plus_times<8>(near_difference, far_difference);
      m[4] = plus_times<16>(near_sum, far_sum);
      m[Patch - 1] = whole ? plus_times<8>(m[Patch - 1], plus_times<2>(m[5], m[5])) : m[Patch - 1] + m[5];
    }
  }

  /// Divides the factors of `backward` out. 576 is 64 times 9, and 9 has an inverse modulo 2^32.
  [[gnu::always_inline]] static Sums true_sum(Sums sum) {
    if constexpr (Quantized<Value>) {
      // Unsigned, since the product is meant to wrap.
      using Words = xsimd::batch<std::uint32_t, Ints::arch_type>;
      const Words ninth = Words(std::bit_cast<Words::register_type>(sum.data)) * Words(0x38E38E39U);
      return points == 4 ? sum >> 2 : Ints(std::bit_cast<Ints::register_type>(ninth.data)) >> 6;
    } else {
      return sum;
    }
  }

  void transform_input(Index patch, Byte* to) const {
    const Index top = patch / across_ * Patch - job_.placement.top;
    const Index left = patch % across_ * Patch - job_.placement.left;
    const Range rows = taps_inside(top, points, 1, job_.placement.input.height);
    const Range columns = taps_inside(left, points, 1, job_.placement.input.width);
    if (rows.size() == points && columns.size() == points) {
      transform_input(job_.input.at(top, left), to, [](Index, Index) { return true; });
    } else if (rows.empty() || columns.empty()) {
      for (Index point = 0; point < points * points; ++point)
        std::memset(to + point * input_stride_, 0, to_size(input_bytes_));
    } else {
      const unsigned inside_rows = (1U << rows.end) - (1U << rows.begin);
      const unsigned inside_columns = (1U << columns.end) - (1U << columns.begin);
      transform_input(
          job_.input.at(top + rows.begin, left + columns.begin), to,
          [=](Index y, Index x) { return (inside_rows >> y & inside_columns >> x & 1U) != 0; },
          -rows.begin * job_.input.row_stride - columns.begin * job_.input.pixel_stride);
    }
  }

  /// The patch's corner is `corner` elements from `from`, and may lie outside the image.
  template <std::predicate<Index, Index> Inside>
  [[gnu::always_inline]] void transform_input(const Value* from, Byte* to, const Inside& inside,
                                              Index corner = 0) const {
    const Index channels = layout_.shape.channels;
    const Index row_stride = job_.input.row_stride;
    const Index pixel_stride = job_.input.pixel_stride;
    const Index point_stride = input_stride_;
    const P patches = patches_;
    for (Index index = 0; index < channels; index += input_lanes) {
      const Index channel = smaller(index, channels - input_lanes);
      Inputs halfway[points][points];
      for (Index y = 0; y < points; ++y) {
        Inputs line[points];
#pragma GCC unroll 6
        for (Index x = 0; x < points; ++x)
          line[x] =
              inside(y, x) ? patches.read(from + (corner + channel + y * row_stride + x * pixel_stride)) : Inputs(0);
        forward(line);
#pragma GCC unroll 6
        for (Index x = 0; x < points; ++x) halfway[x][y] = line[x];
      }
      for (Index x = 0; x < points; ++x) {
        Inputs line[points];
#pragma GCC unroll 6
        for (Index y = 0; y < points; ++y) line[y] = halfway[x][y];
        forward(line);
#pragma GCC unroll 6
        for (Index y = 0; y < points; ++y)
          store_all(to + (y * points + x) * point_stride + channel * (vector_bytes / input_lanes),
                    Floats(std::bit_cast<Floats::register_type>(line[y].data)));
      }
    }
  }

  void transform_output(Index patch, const Byte* from) const {
    const Index top = patch / across_ * Patch;
    const Index left = patch % across_ * Patch;
    const Range rows = intersection({0, Patch}, {job_.rows.begin - top, job_.rows.end - top});
    Index output_offsets[Patch];
    Index residual_offsets[Patch];
    for (Index x = 0; x < Patch; ++x) {
      const Index inside = smaller(x, job_.placement.output.width - 1 - left);
      output_offsets[x] = output_bytes * inside * job_.output.pixel_stride;
      residual_offsets[x] = output_bytes * inside * job_.residual.pixel_stride;
    }
    const Index point_stride = sum_stride_;
    for (Index column = 0; column < job_.columns.end; column += lanes) {
      Sums halfway[Patch][points];
      for (Index x = 0; x < points; ++x) {
        Sums line[points];
#pragma GCC unroll 6
        for (Index y = 0; y < points; ++y)
          line[y] = load_all<Sums>(from + (y * points + x) * point_stride + 4 * column);
        backward(line);
#pragma GCC unroll 6
        for (Index y = 0; y < Patch; ++y) halfway[y][x] = line[y];
      }
      const Sums bias = patches_.finish.start(column);
      for (Index y = rows.begin; y < rows.end; ++y) {
        Sums line[points];
#pragma GCC unroll 6
        for (Index x = 0; x < points; ++x) line[x] = halfway[y][x];
        backward(line);
        Sums sums[Patch][1];
#pragma GCC unroll 6
        for (Index x = 0; x < Patch; ++x) sums[x][0] = true_sum(line[x]) + bias;
        const Destinations to{{bytes_at(job_.output.at(top + y, left)), output_offsets},
                              {bytes_at(job_.residual.at(top + y, left)), residual_offsets}};
        patches_.finish(sums, to, column, job_.columns.end - column);
      }
    }
  }

  const Convolve<Value>& job_;
  const FilterLayout& layout_;
  const P& patches_;
  Index across_;  ///< Patches in a row.
  Index input_bytes_;
  Index sum_bytes_;
  Index input_stride_;
  Index sum_stride_;
  Byte* inputs_;
  Byte* sums_;
};

template <KernelSubset Subset, Index Patch = 2, Patches P>
void run_winograd(const Convolve<typename P::Value>& job, const P& patches) {
  if constexpr (Subset.has(FilterMethod::winograd, Patch)) {
    if (job.filter.layout->patch == Patch)
      return Winograd<P, Patch>{job, patches}.run({*job.filter.layout, Among<Subset>{}});
  }
  if constexpr (Patch < 5) run_winograd<Subset, Patch + 1>(job, patches);
}

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd

namespace lapwing::detail::simd {
inline namespace lapwing_f5af36a0_ISA {

template <KernelSubset Subset = KernelSubset{}>
struct Kernels {
  static constexpr Among<Subset> among{};

  static void run(const Convolve<float>& job) {
    const FilterLayout& layout = *job.filter.layout;
    if (layout.method == FilterMethod::winograd)
      return run_winograd<Subset>(job, FloatPatches{{job.filter, job.residual_columns}});
    if constexpr (Subset.has(FilterMethod::plain, 0)) convolve_floats(job, {layout, among});
  }

  template <Quantized T>
  static void run(const Convolve<T>& typed) {
    const FilterLayout& layout = *typed.filter.layout;
    const Convolve<qu8> job{typed.filter, typed.placement, untyped(typed.input), untyped(typed.output),
                            typed.rows,   typed.columns,   typed.scratch};
    if constexpr (target.dot == IntegerDot::pairs) {
      if (layout.method == FilterMethod::winograd)
        return run_winograd<Subset>(
            job, BytePatches{{job.filter.header().input_zero_point, flip_of<T>}, {job.filter, flip_of<T>}});
    }
    if constexpr (Subset.has(FilterMethod::plain, 0)) convolve_bytes(job, flip_of<T>, {layout, among});
  }

  static void run([[maybe_unused]] const ConvolveDepthwise<float>& job) {
    if constexpr (Subset.has_any(FilterMethod::depthwise))
      depthwise_floats(job, row_kernel<Subset>(slide_of(*job.filter.layout)));
  }

  template <Quantized T>
  static void run([[maybe_unused]] const ConvolveDepthwise<T>& job) {
    if constexpr (Subset.has_any(FilterMethod::channels))
      ByteDepthwise{{job.filter, job.placement, untyped(job.input), untyped(job.output), job.rows, job.scratch},
                    flip_of<T>,
                    {*job.filter.layout, among}}
          .run();
  }

  static void run(const Combine<float>& job) { combine_floats(job); }

  template <Quantized T>
  static void run(const Combine<T>& job) {
    const auto operand = [](const auto& typed) {
      return Combine<qu8>::Operand{reinterpret_cast<const qu8*>(typed.data), typed.stride, typed.step};
    };
    combine_bytes({job.arithmetic, operand(job.a), operand(job.b), reinterpret_cast<qu8*>(job.output),
                   job.output_stride, job.count, job.length, job.clamp, job.scales},
                  flip_of<T>);
  }

  template <Quantized T>
  static void run(const FindLargest<T>& job) {
    const auto& runs = job.runs;
    find_largest_bytes({reinterpret_cast<const qu8*>(runs.input), runs.output, runs.count, runs.length,
                        runs.input_stride, runs.output_stride},
                       flip_of<T>);
  }

  template <Numeric T>
  static void run(const Pool<T>& job) {
    Pooler<T>{job}.run();
  }

  template <Numeric T>
  static void run(const Interpolate<T>& job) {
    interpolate(job);
  }

  template <Numeric T>
  static void run(const Accumulate<T>& job) {
    accumulate(job);
  }

  template <Quantized T>
  static void run(const QuantizeReals<T>& job) {
    quantize_reals(job);
  }

  template <Quantized T>
  static void run(const DequantizeLevels<T>& job) {
    dequantize_levels(job);
  }

  static void run(const ApplyActivation& job) { activate(job); }
  static void run(const MapReals& job) { map_reals(job); }
  static void run(const Standardize& job) { standardize(job); }
  static void run(const FindRange& job) { find_range(job); }
  static void run(const MultiplyVector& job) { job.by_rows ? multiply_rows(job) : multiply_columns(job); }
  static void run(const ScaleSums& job) { scale_sums(job); }
  static void run(const SpinProducts& job) { spin_products(job); }
  static void run(const Lookup& job) { look_up(job); }
  static void run(const Normalize<float>& job) { normalize(job); }
};

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing::detail::simd

namespace lapwing {
inline namespace lapwing_f5af36a0_ISA {

/// Register-tiled kernels on packed weights, on the calling thread.
struct Simd {
  static constexpr const char* name() { return "simd"; }
  static constexpr const char* isa() { return detail::simd::isa_name; }
  static constexpr Target target() { return detail::simd::target; }
  static constexpr Index threads() { return 1; }

  template <class Job>
  static constexpr bool is_scalar = !detail::HasKernel<detail::simd::Kernels<>, Job>;

  template <class Job>
  requires detail::HasKernel<Scalar, Job>
  static void run(const Job& job) {
    if constexpr (detail::HasKernel<detail::simd::Kernels<>, Job>) {
      detail::simd::Kernels<>::run(job);
    } else {
      Scalar::run(job);
    }
  }

  /// For a layer that knows its tiles.
  template <detail::KernelSubset Subset>
  struct Only;
};

template <detail::KernelSubset Subset>
struct Simd::Only : Simd {
  using Whole = Simd;

  template <class Job>
  requires detail::HasKernel<detail::simd::Kernels<Subset>, Job>
  static void run(const Job& job) { detail::simd::Kernels<Subset>::run(job); }
};

}  // namespace lapwing_f5af36a0_ISA
}  // namespace lapwing
#else
namespace lapwing {

/// This processor has no vector kernels.
using Simd = Scalar;

}  // namespace lapwing
#endif
}
#endif

// ==== The model ====
namespace lapwing_f5af36a0::lapwing::detail::exported_stored {

inline constexpr Target target = Simd::target();

// ---- Weights ----

alignas(8) inline const std::uint32_t node_0_weights[] = {
    0x33d0e9dd,0x7f09c450,0xdc177f15,0xec07414c,0xf8e00a8e,0x7f2f363f,0x69020033,0x457fcdf9,0xb3b141d1,0x020120ef,
    0x11380c7f,0xe4be71f4,0x4c28e6b4,0x7f6f487f,0x0099ed47,0x57e0a1c7,0xf25463ce,0x7fd6efd6,0x5a74c9d1,0x81235f7a,
    0x81e31ad6,0xce4b6037,0xc967d519,0x347f45f2,0x4a1c278e,0x187f0330,0x02ff4fe5,0x49f0a03f,0xeea3feeb,0x8f81b67f,
    0x0e2fef5a,0xd006434d,0x36dd7157,0x19e181cb,0x6d7f1845,0xe4e71e5e,
};

alignas(8) inline const std::uint32_t node_0_bias[] = {
    0xffffef4a,0x0000164d,0x000007e5,0x00000e34,0x000001ea,0xfffffd43,0x000014dc,0x0000012e,0x00001faf,0x00000173,
    0x00000030,0xfffff6f3,0x00000571,0x0000189d,0x00002fba,0xffffeb06,
};

alignas(8) inline const std::uint32_t node_0_scales[] = {
    0x3c266772,0x3bf0d55e,0x3bf928bc,0x3be7619e,0x3c3c8897,0x3bc0ab61,0x3bc7cc7c,0x3bdfb0bb,0x3b26cd71,0x3c03568f,
    0x3c01261d,0x3c346795,0x3bd5dc4e,0x3c032524,0x3bf55e2d,0x3bd42cdb,
};

alignas(8) inline const std::uint32_t node_1_weights[] = {
    0x24f8faad,0xfbe5b87f,0xbf1c4c24,0x7f105e42,0xdc03bbe3,0x7f7fa9a0,0x2f7f7fbf,0x18047f7f,0x2f263681,0x370cfc10,
    0x28336681,0x3cd43826,0x2b678119,0xc23e48f2,0x01cef2ce,0x0106041a,0xdc221a0c,0x1e7818d0,0x655c69ef,0x14161baf,
    0x7fcb4b26,0xe2397ff8,0xd6f27bba,0x0be6cf11,0xd07fd06b,0x496e5d29,0x0fe2db94,0xfb7bd3cd,0xff69c701,0x25516a7a,
    0x7fadb800,0xf07f08c3,0x6c560f22,0x8b4e5930,0x0b2e17db,0xb2094371,
};

alignas(8) inline const std::uint32_t node_1_bias[] = {
    0x000011be,0x0000079a,0xffffff83,0x0000029e,0xfffffe9a,0x00000091,0xffffffeb,0x0000073a,0xfffffb10,0xffffff70,
    0x000003df,0xfffff279,0x000002e8,0x000002d1,0x0000031d,0xfffff886,
};

alignas(8) inline const std::uint32_t node_1_scales[] = {
    0x3bde2282,0x3c12313d,0x3b8677dd,0x3bdb1713,0x3bf40af9,0x3bd94c93,0x3c0b8837,0x3bec4335,0x3b27f3d8,0x3bdda284,
    0x3bbf9e5e,0x3bfa931a,0x3be5279f,0x3bcbd62e,0x3c210b4c,0x3bf681c9,
};

alignas(8) inline const std::uint32_t node_2_weights[] = {
    0xe2a42fd0,0xe70069c6,0xbb06f628,0x204e816e,0x271be881,0xbfffdc0a,0x12162509,0xdeca5a2a,0x25fe4ffc,0xe4c6314e,
    0x0fd3810a,0xa3f12840,0x31e2b581,0x5faf015d,0xd7e05e0a,0xb9e80c7c,0x1ef431c3,0x9d811d1d,0x041d1bec,0xfcf332f6,
    0xbdfb0db9,0xe07ff8f8,0x24e738b1,0x37d96d88,0x322cd5bf,0xeeda3aeb,0xf1115404,0x0c1b81ad,0x521cc981,0xb7dddb7e,
    0x31590dd6,0x2186aaa4,0x55d17f02,0x0f04d9df,0x89233bd4,0xfdf6dce5,0x3b1d2519,0x48ea3141,0x9de58113,0x15db04f7,
    0x1f21c224,0x2a05b8e3,0x1fdc2904,0x8112168f,0xd3f67f1c,0x03a22cf2,0x2fd0080e,0xeac72512,0x3ccf2a0c,0xd3640c91,
    0xca497fbb,0x5ed7fdd0,0x2f1c7f91,0x16bd26ff,0x3b1ae0f5,0x1234df1e,0x06d1fdd2,0x24ede2f3,0xa4baec3e,0xedc4a981,
    0x22226381,0xd3b6fdff,0x7feceadd,0x2bb70d39,0x2e27819e,0xf04ca5de,0x171c200e,0x4332a8ff,0xd0110cd5,0x1cd4103b,
    0x612c6ae9,0x3c81b3cc,0xcf02c65d,0x32207f21,0xd016fe02,0x0aa7d30c,0x35226303,0x15813ff3,0x06aaf82e,0x83ffac1c,
    0xd62ccc20,0x0e06e40d,0xde3b81fc,0xe72bda08,0x94134781,0x4b2b9109,0x142bf117,0xfc43c5c1,0x2236cbe3,0xcc812917,
    0xf62420f3,0xdae72120,0xeef77c20,0x59132bee,0x4582f52d,0xbefa8131,0xc32e29de,0xd40b3081,0x59baecd8,0x0b2a0d4a,
    0xbd4cc57f,0x14e4d90c,0xff199edf,0xc628ded8,0xb4c5e206,0xb3ff30ce,0xe0ea28f2,0x81a2f910,0xe305db47,0x5be5787f,
    0x0590ae1b,0xdea3e13f,0x81109ad1,0x63e1d82a,0xb525fd05,0xd10b10f9,0xecbda5df,0x4a2b1b31,0xd4425d3f,0x2f816b28,
    0x96f8f6c4,0x2a0df850,0x358101fd,0x07f71bc2,0x25218419,0xff2df26b,0xd27f001d,0xe7c90bcb,
};

alignas(8) inline const std::uint32_t node_2_bias[] = {
    0x0000023f,0xfffffdd1,0x000000de,0x00000387,0x0000002e,0xfffff888,0x0000005a,0xffffff45,0x000001ce,0xfffffdfe,
    0xfffffff0,0x00000066,0xfffffce5,0xffffffc2,0xfffffdc0,0xfffffc63,0xfffff9e0,0xfffffc2a,0xffffff6f,0xfffffdc1,
    0x00000016,0x0000007c,0x0000008b,0xfffffe3f,0xffffff07,0xffffffc2,0xfffff9f5,0xfffffdb7,0x000004dc,0xfffffd2f,
    0xfffffe57,0xfffffd55,
};

alignas(8) inline const std::uint32_t node_2_scales[] = {
    0x3b8a9cc8,0x3be5f064,0x3bf898a2,0x3bd87b74,0x3c01e9d8,0x3b9c1d9c,0x3c222f3b,0x3ba4543a,0x3bd8612f,0x3bfc8cb5,
    0x3c058eee,0x3c1041e0,0x3bbaccc8,0x3c0b8962,0x3b58395a,0x3bfd9fc9,0x3bc986b1,0x3b903f35,0x3bd94ce7,0x3bd9aefe,
    0x3c4afcb4,0x3bfa1972,0x3c114223,0x3bf134ef,0x3bc2d619,0x3bf1331b,0x3b22b77d,0x3ba8f247,0x3be29054,0x3bbe4a5c,
    0x3c09874a,0x3ba51453,
};

alignas(8) inline const std::uint32_t node_4_weights[] = {
    0x08f402da,0xddd918db,0xf203103e,0x0205f9e1,0x180516ef,0x0bf7edfc,0x0003f327,0xd80be11a,0xf10dfcfa,0xf45e07e1,
    0xece3f843,0xc6f9ee18,0xd3e0d0ee,0xd7f4f61d,0xc4f719a7,0x18d5fcf7,0xfe25fe19,0x12faf4df,0x1801f307,0x0004f408,
    0x00f707fa,0x13eb3ec7,0x2e01e2f1,0xe82408f5,0xee1b09fd,0xefd4fe03,0xbc1b1ef5,0x02030801,0x14ffddfc,0x22f834ca,
    0xfff6cd1f,0xec03f110,0x1721f4df,0x1016e737,0xeaef0016,0xf7f91ffd,0x0f10f20f,0xf228ecee,0x0bfc09df,0xe9c006f2,
    0xb9f201e9,0x102cf907,0x170708f2,0x1f06fccf,0x08cb1706,0xf0f6e2e4,0xeffbc402,0xd200b7fc,0xe2e5e707,0x202ef3fa,
    0xcbe8fdfc,0x10fb0109,0xe307f3f4,0xdd0e2527,0xe1fb01c3,0xdde6e237,0xe5100213,0xede80712,0x1f9d3220,0x0e030f09,
    0x490b06e4,0x0c0bb5c6,0x1d0be5cb,0xdc1a03b8,0xdfe0eae1,0xf8c306b3,0xe82a27cc,0xe1f2caf8,0xea42f509,0xd9cc06df,
    0x02fef0f1,0x0ce91405,0xf1f0e0f6,0xee08fafd,0xf6efd519,0x09021be0,0x00ad02f2,0x03ea1fe4,0xd6faf003,0xe11df508,
    0xe344fe31,0xfbb30c10,0x1af43bf6,0x11f31d12,0x20f7f813,0x062bebf6,0xf7fafd2e,0x08c3eb05,0x201910dd,0xeef4ec0c,
    0x172a3621,0xeff8ef1a,0xfb1fee0e,0x1808ac11,0x3a09100d,0xf1150eab,0xecf6f9fc,0xd2b213e1,0xae33fe09,0xc8fcca18,
    0x06f1ea05,0xecdc0153,0xdf06fbed,0x23cd2cdf,0x1cd211fd,0x138116f8,0x0ebe0313,0x1501f6e3,0xc7180aee,0x25f5fcea,
    0xf402f523,0x18121fd8,0x2a0e10d6,0xeb2cf2ec,0x00f4e9c3,0xf001ffed,0xecf301d6,0x05e5c8d9,0x10fd09f9,0xe0f921f2,
    0x10061a0c,0x1215010d,0xd908ac03,0x000617f3,0xc0fa150d,0xec1e011d,0x050b2500,0x1dfe0329,0x04fff1fb,0xf9b6d912,
    0x21d31cb7,0x11fa0acb,0x070110e2,0x2b11d5dd,0x0500f41b,0x1520eddb,0x351dd5f3,0xf4ebeeeb,0x1d214c12,0xf3f6efce,
    0x0b29f1f6,0x080708fe,0x27141d1b,0xf412dbfa,0xdb26ec02,0x061b0302,0xfb21061e,0xdd03f112,0xfee2e230,0xe6d9f88a,
    0xf0f5e3de,0x24ff1eea,0xe2fb03f3,0xe6b31fea,0xd10ae8f3,0x11f6e7ed,0x1bce04f9,0xebd52a05,0xc4fee708,0xe306e129,
    0x01fd0fee,0xf31b0b1b,0x1fe3fd14,0x0d00f627,0x0401121a,0xf7050f02,0xfdf9f7fd,0xda11271a,0xc0d2fdfe,0xfdf222c6,
    0xc44ab1b8,0xe50fb025,0xf2da1d08,0x09cfde1b,0xe8043db3,0xdec82c14,0x09f10402,0x12dd1613,0xfe1719d6,0xed07fcea,
    0x0d281bf8,0x0a11e1c2,0x160109ef,0x1e01ff13,0x05d70c12,0x08f407ef,0xcecfe4f0,0x120405e8,0xfbedf706,0xef07f6ec,
    0xd205bbff,0xf41308ba,0xfe1bf92e,0x0bcdfe10,0x06eaf209,0x01f916d8,0x27fe0cda,0x1f03e9eb,0x170712f5,0xed09cf10,
    0xd5eefcf0,0xecb6f6ee,0xf8012ef5,0xd101bee6,0xed33d2f3,0xf5e0e2e5,0x0d090daf,0x04e6fbda,0xfadb19fd,0xf7d906d4,
    0xe6f9f1df,0x1dfef50d,0xd1cd0402,0xccee332e,0xfa01e72a,0xd22d1104,0x0909f6d7,0x0e46ef02,0x19ecdf0a,0x01f20710,
    0xccee020b,0xe71b0fec,0xfb04e0fe,0x100b0436,0x12d012fa,0xe90a0ce8,0xc216e2fd,0xe501e103,0x0821ded5,0x1bbbdd08,
    0x17f81f02,0xe7e91efe,0xd6f910f2,0xf8ee1202,0x171900e3,0x0e002d12,0x42de0f0e,0xfa003cf0,0x1901f406,0x063014d3,
    0xf7071911,0x25bffcf0,0x0fec2c0a,0x150f08e8,0xaafef7f9,0xece5cff6,0xe305031a,0x1edfe626,0x01d0e50b,0xdecc27e4,
    0x1810170e,0xf0fac510,0xf0fe062c,0xfbbc11e8,0x9c02f322,0x01cfe7f8,0xf1f70a2b,0x2227fee8,0x0dd405c2,0xfafa02d7,
    0xd21104f5,0xc3f803db,0xf90bdff8,0x0123de09,0x2315fcf9,0xfcd2f5f3,0xd2ebe902,0x0efb071d,0xfc1709f3,0x1100e108,
    0xf704e910,0x29df1719,0xefc9d2fc,0xddeee8fa,0xf108d02f,0x08f918fa,0x23c10af1,0x2f0a082b,0xe0f70325,0xf110e7ed,
    0x14f3fdd3,0x2510db08,0x102be4ee,0xfd0505ea,0xbff40ef2,0x010bbf32,0xfefd29de,0x28e41619,0xe7070015,0xe6e701f7,
    0x2011c82c,0x08fb0f1f,0xe5c0fe09,0xfc1c1fe5,0xeafff00c,0x030dedfb,0x28111b32,0x0e1dfb28,0xe9c6d7f2,0x09080d0b,
    0xe2f0f52b,0xf822ff05,0x1207c306,0x160af20c,0x1ee216cf,0xe700011a,0x0bffd7c7,0xdffec9eb,0x0d16fcfd,0xef14dbd9,
    0xfcf7fbda,0x07e213e5,0xdefddc17,0x000efbf4,0xf4eeecfd,0xe6f5f0fb,0xfb13f8fe,0xf4fa19ef,0xea040ae7,0x0501e3fa,
};

alignas(8) inline const std::uint32_t node_4_bias[] = {
    0x0000005b,0xffffff88,0xfffffee6,0x00000107,0xffffff0d,0xffffffdf,0xffffff79,0xffffffe6,0x00000138,0x00000074,
};

// ---- Nodes ----

// conv2d "conv": int8[1x8x8x1] to int8[1x8x8x16]
inline constexpr ConvolutionPlan<qi8> node_0_plan{
    target, {.window = {.taps = {3, 3}}, .input_channels = 1, .output_channels = 16}, {8, 8}};
alignas(buffer_alignment) inline std::byte node_0_packed[node_0_plan.packed_bytes()];
inline constexpr FilterStep<qi8, ConvolutionPlan> node_0{
    node_0_plan, {{.input = {8, 8}, .output = {8, 8}, .top = 1, .left = 1}, 1}, node_0_packed};

// depthwise_conv2d "depthwise": int8[1x8x8x16] to int8[1x4x4x16]
inline constexpr ConvolutionPlan<qi8> node_1_plan{
    target, {.window = {.taps = {3, 3}, .stride = {2, 2}}, .input_channels = 16, .output_channels = 16, .groups = 16, .order = WeightOrder{1}}, {4, 4}};
alignas(buffer_alignment) inline std::byte node_1_packed[node_1_plan.packed_bytes()];
inline constexpr FilterStep<qi8, ConvolutionPlan> node_1{
    node_1_plan, {{.input = {8, 8}, .output = {4, 4}, .top = 0, .left = 0}, 1}, node_1_packed};

// conv2d "pointwise": int8[1x4x4x16] to int8[1x4x4x32]
inline constexpr ConvolutionPlan<qi8> node_2_plan{
    target, {.window = {.taps = {1, 1}}, .input_channels = 16, .output_channels = 32}, {16, 1}};
alignas(buffer_alignment) inline std::byte node_2_packed[node_2_plan.packed_bytes()];
inline constexpr FilterStep<qi8, ConvolutionPlan> node_2{
    node_2_plan, {{.input = {16, 1}, .output = {16, 1}, .top = 0, .left = 0}, 1}, node_2_packed};

// max_pool2d "pool": int8[1x4x4x32] to int8[1x2x2x32]
inline constexpr ImageStep<qi8, PoolPlan> node_3{
    {Pooling::maximum, {.taps = {2, 2}, .stride = {2, 2}}, {{.input = {4, 4}, .output = {2, 2}, .top = 0, .left = 0}, 1}, 32, {-128.0F, 127.0F}}};

// fully_connected "dense": int8[1x2x2x32] to int8[1x10]
inline constexpr ConvolutionPlan<qi8> node_4_plan{
    target, {.window = {.taps = {1, 1}}, .input_channels = 128, .output_channels = 10}, {1, 1}};
alignas(buffer_alignment) inline std::byte node_4_packed[node_4_plan.packed_bytes()];
inline constexpr FilterStep<qi8, ConvolutionPlan> node_4{
    node_4_plan, {{.input = {1, 1}, .output = {1, 1}, .top = 0, .left = 0}, 1}, node_4_packed};

// softmax "scores": int8[1x10] to int8[1x10]
inline constexpr SoftmaxPlan<qi8> node_5{1.0F, {0.16071811F, 19}};

struct Model {
  static constexpr Target target = Simd::target();
  static constexpr Index tensor_bytes = 1344;
  static constexpr Index arena_bytes = tensor_bytes + (std::max<Index>)({Index{0}, node_0.scratch_bytes(), node_1.scratch_bytes(), node_2.scratch_bytes(), node_4.scratch_bytes()});
  static constexpr const char* arena_message = "the arena needs arena_bytes bytes";
  static constexpr std::size_t arena_alignment = 64;
  static constexpr std::tuple<ArenaTensor<qi8, 1, 8, 8, 1>> inputs{
      ArenaTensor<qi8, 1, 8, 8, 1>{1280, {0.003921569F, -128}}};
  static constexpr std::tuple<ArenaTensor<qi8, 1, 10>> outputs{
      ArenaTensor<qi8, 1, 10>{64, {0.00390625F, -128}}};
  static constexpr Index node_count = 6;

  static void prepare() {
    [[maybe_unused]] static const bool packed = [] {
      node_0_plan.pack({.weights = as<qi8>(node_0_weights), .bias = as<std::int32_t>(node_0_bias), .weight_quantization = Quantization::per_channel({as<float>(node_0_scales), 16}, 0), .requantization = {{0.003921569F, -128}, {0.014871562F, -128}, Rounding::tflm}, .clamp = relu, .slopes = nullptr, .fully_connected = false}, node_0_packed);
      node_1_plan.pack({.weights = as<qi8>(node_1_weights), .bias = as<std::int32_t>(node_1_bias), .weight_quantization = Quantization::per_channel({as<float>(node_1_scales), 16}, 0), .requantization = {{0.014871562F, -128}, {0.029065214F, -128}, Rounding::tflm}, .clamp = relu, .slopes = nullptr, .fully_connected = false}, node_1_packed);
      node_2_plan.pack({.weights = as<qi8>(node_2_weights), .bias = as<std::int32_t>(node_2_bias), .weight_quantization = Quantization::per_channel({as<float>(node_2_scales), 32}, 0), .requantization = {{0.029065214F, -128}, {0.035157233F, -128}, Rounding::tflm}, .clamp = relu, .slopes = nullptr, .fully_connected = false}, node_2_packed);
      node_4_plan.pack({.weights = as<qi8>(node_4_weights), .bias = as<std::int32_t>(node_4_bias), .weight_quantization = {0.008979761F, 0}, .requantization = {{0.035157233F, -128}, {0.16071811F, 19}, Rounding::tflm}, .clamp = {}, .slopes = nullptr, .fully_connected = true}, node_4_packed);
      return true;
    }();
  }

  static constexpr Index state_offset = -1;
  static void reset([[maybe_unused]] std::byte* arena) {}

  template <Backend B>
  static constexpr auto kernels_of(const B& backend) {
    return backend;
  }

  template <Backend B>
  [[gnu::noinline]] static void run_node([[maybe_unused]] const B& backend, [[maybe_unused]] std::byte* arena, Index node) {
    switch (node) {
      case 0: {  // conv2d
        node_0.run(backend, from<qi8>(arena + 1280, 1), into<qi8>(arena + 0, 16), {0, 64}, arena + tensor_bytes);
        break;
      }
      case 1: {  // depthwise_conv2d
        node_1.run(backend, from<qi8>(arena + 0, 16), into<qi8>(arena + 1024, 16), {0, 16}, arena + tensor_bytes);
        break;
      }
      case 2: {  // conv2d
        node_2.run(backend, from<qi8>(arena + 1024, 16), into<qi8>(arena + 0, 32), {0, 16}, arena + tensor_bytes);
        break;
      }
      case 3: {  // max_pool2d
        node_3.run(backend, from<qi8>(arena + 0, 32), into<qi8>(arena + 512, 32), {0, 4});
        break;
      }
      case 4: {  // fully_connected
        node_4.run(backend, from<qi8>(arena + 512, 32), into<qi8>(arena + 0, 10), {0, 1}, arena + tensor_bytes);
        break;
      }
      case 5: {  // softmax
        node_5.run(backend, from<qi8>(arena + 0, 10), into<qi8>(arena + 64, 10), {0, 1}, 10);
        break;
      }
      default: break;
    }
  }

  // For the self-test and the report. A program that calls neither has none of this.
  static constexpr ModelInfo info{"builtin:int8", "tflite", 20992};
  static constexpr Rounding rounding = Rounding::tflm;
  static constexpr MemoryInfo memory{3656, 0 + sizeof node_0_packed + sizeof node_1_packed + sizeof node_2_packed + sizeof node_4_packed, arena_bytes};
  static constexpr std::array<ExportedNode, 6> nodes{{
      {{"conv", "conv2d", "simd", 9216},
       0, 1024, ElementType::int8, {.checksum = 90584117U}, "conv"},
      {{"depthwise", "depthwise_conv2d", "simd", 2304},
       1024, 256, ElementType::int8, {.checksum = 3922204230U}, "depthwise"},
      {{"pointwise", "conv2d", "simd", 8192},
       0, 512, ElementType::int8, {.checksum = 972072968U}, "pointwise"},
      {{"pool", "max_pool2d", "simd", 0},
       512, 128, ElementType::int8, {.checksum = 354396007U}, "pool"},
      {{"dense", "fully_connected", "simd", 1280},
       0, 10, ElementType::int8, {.checksum = 2032895211U}, "dense"},
      {{"scores", "softmax", "simd", 0},
       64, 10, ElementType::int8, {.checksum = 2781403613U}, "scores"},
  }};
  static constexpr std::array<ExportedWeights, 11> weights{{
      {0, "conv", node_0_weights, 456656062U},
      {0, "conv", node_0_bias, 4173901503U},
      {0, "conv", node_0_scales, 2806761216U},
      {1, "depthwise", node_1_weights, 943273408U},
      {1, "depthwise", node_1_bias, 3711436497U},
      {1, "depthwise", node_1_scales, 1007364003U},
      {2, "pointwise", node_2_weights, 3800273788U},
      {2, "pointwise", node_2_bias, 1162216932U},
      {2, "pointwise", node_2_scales, 1696452020U},
      {4, "dense", node_4_weights, 776362280U},
      {4, "dense", node_4_bias, 261102353U},
  }};
};

}  // namespace lapwing_f5af36a0::lapwing::detail::exported_stored

namespace stored {

/// The release that this model was exported with.
namespace lapwing = ::lapwing_f5af36a0::lapwing;
using Model = ::lapwing_f5af36a0::lapwing::detail::exported_stored::Model;

inline constexpr std::size_t arena_bytes = Model::arena_bytes;
inline constexpr std::size_t arena_alignment = Model::arena_alignment;

/// With its own arena.
template <lapwing::StaticBackend B = lapwing::Simd>
using Network = lapwing::Network<Model, B>;
/// In the caller's: `NetworkView<>::in(arena)`.
template <lapwing::StaticBackend B = lapwing::Simd>
using NetworkView = lapwing::NetworkView<Model, B>;

}  // namespace stored

#endif
