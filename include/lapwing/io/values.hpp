#pragma once
// The numbers in a tensor whose element type is known only at run time.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>

#include "lapwing/graph/elements.hpp"

namespace lapwing {
namespace detail {

inline std::byte* element_at(AnyView tensor, Index offset, Index size) {
  expect(is_below(offset, tensor.spec().bytes() / size), index_outside);
  return tensor.bytes().data() + offset * size;
}

template <Element T>
T load_element(AnyView tensor, Index offset) {
  T element;
  std::memcpy(&element, element_at(tensor, offset, bytes_of<T>), sizeof element);
  return element;
}

/// Stores the low bytes of `bits`: an integer in two's complement, or a float's bit pattern.
inline void store_bits(AnyView tensor, Index offset, std::uint64_t bits) {
  if (is_sub_byte(tensor.spec().type)) {
    expect(is_below(offset, tensor.spec().shape.count()), index_outside);
    return set_nibble(tensor.bytes().data(), offset, static_cast<std::int32_t>(bits & 15));
  }
  const Index size = element_bytes(tensor.spec().type);
  const Index low_end = std::endian::native == std::endian::little ? 0 : 8 - size;
  std::memcpy(element_at(tensor, offset, size), as<std::byte>(&bits) + low_end, to_size(size));
}

/// What an integer type or bool can hold.
struct IntegerRange {
  std::int64_t lowest;
  std::uint64_t highest;
};

inline IntegerRange range_of(ElementType type) {
  if (type == ElementType::boolean) return {0, 1};
  const std::uint64_t ones = ~std::uint64_t{0} >> (64 - bits_of(type));
  if (is_signed_integer(type)) return {-static_cast<std::int64_t>(ones / 2) - 1, ones / 2};
  return {0, ones};
}

/// The type in which a tensor's bits are meant, where a signed one stands in for an unsigned one.
inline TensorSpec meant_spec(TensorSpec spec, bool holds_unsigned) {
  if (holds_unsigned && spec.type == ElementType::int8) spec.type = ElementType::uint8;
  if (holds_unsigned && spec.type == ElementType::int16) spec.type = ElementType::uint16;
  return spec;
}

/// The shortest text that reads back as the same number.
template <std::floating_point T>
std::string float_text(T value) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, value).ptr};
}

/// The same bytes as real numbers: a complex tensor as a row of floats, and any other as it is.
inline TensorSpec real_parts(const TensorSpec& spec) {
  return spec.type == ElementType::complex64 ? TensorSpec{ElementType::float32, {2 * spec.shape.count()}} : spec;
}

}  // namespace detail

/// Whether the tensor's integers stand for other, real values.
inline bool is_quantized(const TensorSpec& spec) { return detail::has_scale(spec); }

/// The element at a flat offset, as it is stored.
inline double stored_value(AnyView tensor, Index offset) {
  using detail::load_element;
  switch (tensor.spec().type) {
    case ElementType::float32: return load_element<float>(tensor, offset);
    case ElementType::float16: return std::bit_cast<detail::Half>(load_element<std::uint16_t>(tensor, offset)).value();
    case ElementType::bfloat16:
      return std::bit_cast<detail::BFloat16>(load_element<std::uint16_t>(tensor, offset)).value();
    case ElementType::float8e4m3fn:
    case ElementType::float8e4m3fnuz:
    case ElementType::float8e5m2:
    case ElementType::float8e5m2fnuz:
    case ElementType::int4:
    case ElementType::uint4:
      detail::expect(detail::is_below(offset, tensor.spec().shape.count()), detail::index_outside);
      return detail::wide_at<double>(tensor.spec().type, tensor.bytes().data(), offset);
    case ElementType::float64: return load_element<double>(tensor, offset);
    case ElementType::int8: return load_element<std::int8_t>(tensor, offset);
    case ElementType::int16: return load_element<std::int16_t>(tensor, offset);
    case ElementType::uint16: return load_element<std::uint16_t>(tensor, offset);
    case ElementType::int32: return load_element<std::int32_t>(tensor, offset);
    case ElementType::uint32: return load_element<std::uint32_t>(tensor, offset);
    case ElementType::int64: return static_cast<double>(load_element<std::int64_t>(tensor, offset));
    case ElementType::uint64: return static_cast<double>(load_element<std::uint64_t>(tensor, offset));
    case ElementType::uint8:
    case ElementType::boolean: break;
    case ElementType::complex64:
    case ElementType::string: detail::fail(ErrorKind::invalid, tensor.spec().type, " elements are not real numbers");
  }
  return load_element<std::uint8_t>(tensor, offset);
}

/// What the element at a flat offset stands for: dequantised, if the tensor is quantised.
inline double real_value(AnyView tensor, Index offset) {
  const TensorSpec& spec = tensor.spec();
  if (!is_quantized(spec)) return stored_value(tensor, offset);
  const TensorQuantization& quantization = spec.quantization;
  const std::size_t channel = quantization.scale_index(spec.shape, offset);
  return double{quantization.scales[channel]} * (stored_value(tensor, offset) - quantization.zero_points[channel]);
}

/// Stores the nearest value that the element type has. False if `value` lies outside an integer type, or is NaN.
inline bool set_stored_value(AnyView tensor, Index offset, double value) {
  const ElementType type = tensor.spec().type;
  detail::require(detail::is_number(type), type, " elements are not real numbers");
  if (detail::is_real(type)) {
    alignas(double) std::byte element[sizeof(double)];
    const Index size = element_bytes(type);
    detail::store_wide(&value, 1, type, element);
    std::memcpy(detail::element_at(tensor, offset, size), element, detail::to_size(size));
    return true;
  }
  const auto [lowest, highest] = detail::range_of(type);
  const double whole = std::isnan(value) ? 0 : std::round(value);
  const bool too_low = whole < static_cast<double>(lowest);
  const bool too_high = whole >= static_cast<double>(highest) + 1;
  detail::store_bits(tensor, offset,
                     too_high    ? highest
                     : too_low   ? static_cast<std::uint64_t>(lowest)
                     : whole < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(whole))
                                 : static_cast<std::uint64_t>(whole));
  return !too_low && !too_high && !std::isnan(value);
}

/// Stores a real value: quantised, ties away from zero, if the tensor is. False if it saturates.
inline bool set_real_value(AnyView tensor, Index offset, double value) {
  const TensorSpec& spec = tensor.spec();
  if (!is_quantized(spec)) return set_stored_value(tensor, offset, value);
  const std::size_t channel = spec.quantization.scale_index(spec.shape, offset);
  const double steps =
      std::isnan(value) ? 0 : std::round(static_cast<float>(value) / spec.quantization.scales[channel]);
  return set_stored_value(tensor, offset, steps + spec.quantization.zero_points[channel]) && !std::isnan(value);
}

/// A copy that owns everything, the characters of strings too.
inline AnyTensor copy_of(AnyView tensor) {
  if (const auto strings = tensor.strings()) return {tensor.spec().shape, {strings->begin(), strings->end()}};
  AnyTensor copy{tensor.spec()};
  std::ranges::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

/// A quantised tensor's real values as float32, or a copy of any other tensor.
inline AnyTensor dequantized(AnyView tensor) {
  if (!is_quantized(tensor.spec())) return copy_of(tensor);
  AnyTensor result{{ElementType::float32, tensor.spec().shape}};
  Index offset = 0;
  for (float& value : result.view().elements<float>().value()) value = static_cast<float>(real_value(tensor, offset++));
  return result;
}

}  // namespace lapwing
