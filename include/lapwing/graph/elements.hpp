#pragma once
// Elements of any type, read and written through a few wide types. A general operator is compiled for those alone.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "lapwing/backends/backend.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/core/word.hpp"
#include "lapwing/graph/any_tensor.hpp"

namespace lapwing::detail {

/// An IEEE binary16 number.
struct Half {
  std::uint16_t bits = 0;

  Half() = default;
  /// The nearest, ties to even.
  explicit Half(double value) {
    const double size = std::fabs(value);
    int exponent = 0;
    std::frexp(size, &exponent);
    // Below the normal numbers the step stays the same.
    exponent = size < 0x1p-14 ? -13 : exponent;
    const int magnitude =
        size < 65520   ? ((exponent + 13) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 11 - exponent)))
        : size == size ? 0x7C00
                       : 0x7E00;
    bits = static_cast<std::uint16_t>(magnitude | (std::signbit(value) ? 0x8000 : 0));
  }

  float value() const {
    const std::uint32_t sign = std::uint32_t{bits} >> 15 << 31;
    const std::uint32_t exponent = std::uint32_t{bits} >> 10 & 0x1F;
    const std::uint32_t fraction = bits & 0x3FFU;
    if (exponent == 0)
      return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(fraction) * 0x1p-24F));
    return std::bit_cast<float>(sign | (exponent == 0x1F ? 0xFF : exponent + 112) << 23 | fraction << 13);
  }
};

/// A boolean as files store it: any byte but zero is true.
struct Truth {
  std::uint8_t byte = 0;

  Truth() = default;
  explicit Truth(double value) : byte(value != 0) {}
  bool value() const { return byte != 0; }
};

constexpr bool is_real(ElementType type) {
  return type == ElementType::float32 || type == ElementType::float16 || type == ElementType::float64;
}

constexpr bool is_integer(ElementType type) { return type >= ElementType::int8 && type <= ElementType::uint64; }

/// Whether its integers stand for real values.
inline bool has_scale(const TensorSpec& spec) { return is_integer(spec.type) && !spec.quantization.empty(); }

/// What any real, integer or boolean element fits in without loss.
template <class T>
concept Wide = std::same_as<T, double> || std::same_as<T, std::int64_t> || std::same_as<T, std::uint64_t>;

inline void require_number(ElementType type) {
  require_support(type <= ElementType::boolean, type, " tensors are unsupported in this operator");
}

/// Calls `visit(Type<T>{})` with the wide type of `type`.
template <std::invocable<Type<double>> Visit>
auto with_wide(ElementType type, const Visit& visit) {
  require_number(type);
  if (is_real(type)) return visit(Type<double>{});
  return type == ElementType::uint64 ? visit(Type<std::uint64_t>{}) : visit(Type<std::int64_t>{});
}

/// Calls `visit(Type<T>{})` with the type that is stored. Requires a number or a boolean.
template <std::invocable<Type<float>> Visit>
void with_stored(ElementType type, const Visit& visit) {
  switch (type) {
    case ElementType::float32: return visit(Type<float>{});
    case ElementType::float16: return visit(Type<Half>{});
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
  with_stored(from.type, [&]<std::semiregular Stored>(Type<Stored>) {
    const Stored* stored = as<Stored>(from.data) + from.first;
    for (Index i = 0; i < count; ++i) to[i] = converted<T>(stored[i * from.stride]);
  });
}

template <Wide T>
[[gnu::noinline]] void store_wide(const T* from, Index count, ElementType type, void* to, Index first = 0,
                                  Index stride = 1) {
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

/// With the level that stands for zero, if the tensor is quantised.
inline void fill_with_zero(const TensorSpec& spec, std::byte* data) {
  // Little-endian, so its first bytes are the zero point in any integer type.
  const std::int64_t zero[2] = {has_scale(spec) ? spec.quantization.view().zero_point : 0, 0};
  for (Index at = 0, bytes = spec.bytes(); at < bytes; at += element_bytes(spec.type))
    std::memcpy(data + at, zero, to_size(element_bytes(spec.type)));
}

/// General operators take this many elements at a time through their wide type.
inline constexpr Index wide_chunk = 128;

/// For a node whose units are its output's elements.
constexpr Workload element_workload(const Shape& output, Index cost_per_element) {
  return {.units = output.count(), .granule = wide_chunk, .cost = output.count() * cost_per_element};
}

/// Calls `visit(first, count)` for each chunk of a range.
template <std::invocable<Index, Index> Visit>
void for_each_chunk(Range range, const Visit& visit) {
  for (Index first = range.begin; first < range.end; first += wide_chunk)
    visit(first, smaller(wide_chunk, range.end - first));
}

}  // namespace lapwing::detail
