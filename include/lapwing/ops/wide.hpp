#pragma once
// Elements of any type, read and written through a few wide types. A general operator is compiled for those alone.

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "lapwing/core/byte_float.hpp"
#include "lapwing/core/element.hpp"
#include "lapwing/core/short_float.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/core/word.hpp"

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
