#pragma once
// The numbers in a tensor whose element type is known only at run time.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "lapwing/graph/any_tensor.hpp"

namespace lapwing {
namespace detail {

template <Element T>
T load_element(AnyView tensor, Index offset) {
  T element;
  std::memcpy(&element, tensor.bytes().data() + offset * bytes_of<T>, sizeof element);
  return element;
}

/// The value of an IEEE binary16 number.
inline double half_value(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  const double magnitude = exponent == 0    ? std::ldexp(fraction, -24)
                           : exponent != 31 ? std::ldexp(fraction + 1024, exponent - 25)
                           : fraction == 0  ? std::numeric_limits<double>::infinity()
                                            : std::numeric_limits<double>::quiet_NaN();
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

inline bool is_floating(ElementType type) {
  return type == ElementType::float32 || type == ElementType::float16 || type == ElementType::float64;
}

}  // namespace detail

/// Whether the tensor's integers stand for other, real values.
inline bool is_quantized(const TensorSpec& spec) {
  return !spec.quantization.empty() && !detail::is_floating(spec.type);
}

/// The element at a flat offset, as it is stored.
inline double stored_value(AnyView tensor, Index offset) {
  using detail::load_element;
  switch (tensor.spec().type) {
    case ElementType::float32: return load_element<float>(tensor, offset);
    case ElementType::float16: return detail::half_value(load_element<std::uint16_t>(tensor, offset));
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
  std::size_t channel = 0;
  if (quantization.is_per_channel()) {
    const Index inner = spec.shape.count({quantization.axis + 1, spec.shape.rank()});
    channel = detail::to_size(offset / inner) % quantization.scales.size();
  }
  return double{quantization.scales[channel]} * (stored_value(tensor, offset) - quantization.zero_points[channel]);
}

inline AnyTensor copy_of(AnyView tensor) {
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
