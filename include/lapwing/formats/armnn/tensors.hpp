#pragma once
// The descriptions of tensors, and the contents of constant ones.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/graph/constants.hpp"

namespace lapwing::detail::armnn {

struct InfoField {
  static constexpr int extents = 0, type = 1, scale = 2, zero_point = 3, scales = 4, scale_axis = 5, dimensionality = 6,
                       known_extents = 7;
};

struct ConstantField {
  static constexpr int info = 0, data_width = 1, data = 2;
};

/// By their numbers in the file. Each of 8 or 16 bits but Float16 and Boolean is quantised.
inline constexpr ElementType data_types[] = {ElementType::float16, ElementType::float32, ElementType::uint8,
                                             ElementType::int32,   ElementType::boolean, ElementType::int16,
                                             ElementType::uint8,   ElementType::int16,   ElementType::int8,
                                             ElementType::int8,    ElementType::int64};

/// Integers of 32 bits have a scale only as a bias, and so only if they are constant.
inline TensorQuantization read_quantization(const FlatTable& info, const TensorSpec& spec, bool is_constant) {
  std::vector<float> scales = info.vector<float>(InfoField::scales);
  const bool is_per_channel = !scales.empty();
  if (!is_per_channel) scales.push_back(info.scalar<float>(InfoField::scale, 1));
  const bool is_bias = spec.type == ElementType::int32 && is_constant && scales[0] != 0;
  if (!is_bias && (!is_integer(spec.type) || element_bytes(spec.type) > 2)) return {};
  const std::int32_t zero_point = is_per_channel || is_bias ? 0 : info.scalar<std::int32_t>(InfoField::zero_point);
  require(zero_point >= INT16_MIN && zero_point <= UINT16_MAX, "the zero point ", zero_point, " is out of range");
  TensorQuantization levels{scales, std::vector<std::int32_t>(scales.size(), zero_point)};
  if (levels.is_per_channel() && spec.shape.rank() > 1) levels.axis = info.scalar<std::int32_t>(InfoField::scale_axis);
  return levels;
}

/// An extent that the file leaves open is 1, and free.
inline Value read_info(const FlatTable& info, bool is_constant, const Limits& limits) {
  enum Dimensionality : std::uint32_t { unknown, stated, scalar };
  require(info.exists(), "a tensor has no description");
  const auto type = info.scalar<std::uint8_t>(InfoField::type);
  require_support(type < std::size(data_types), "the data type ", type, " is unsupported");
  const auto dimensionality = info.scalar<std::uint32_t>(InfoField::dimensionality, stated);
  Value value{.spec = {data_types[type]}, .free_axes = dimensionality == unknown ? any_axes : 0};
  if (dimensionality == stated) {
    Shape& shape = value.spec.shape = shape_from(info.vector<std::int32_t, Index>(InfoField::extents));
    const std::span<const std::byte> is_known = info.bytes(InfoField::known_extents);
    for (Index axis = 0; axis < smaller(shape.rank(), std::ssize(is_known)); ++axis) {
      if (is_known[to_size(axis)] != std::byte{0}) continue;
      shape[axis] = 1;
      value.free_axes |= 1U << axis;
    }
  }
  check_size(value.spec, limits);
  value.spec.quantization = read_quantization(info, value.spec, is_constant);
  return value;
}

/// Gives a value the elements of a ConstTensor: where they lie, if they are aligned.
inline void read_contents(const FlatTable& tensor, Value& value, const std::shared_ptr<const void>& owner,
                          Budget& budget) {
  const auto width = tensor.scalar<std::uint8_t>(ConstantField::data_width);
  require(width >= 1 && width <= 4, "a constant has no data");
  const std::span<const std::byte> data = tensor.table(ConstantField::data).bytes(0, std::size_t{1} << (width - 1));
  require(std::ssize(data) == value.spec.bytes(), "a constant of ", to_string(value.spec), " needs ",
          value.spec.bytes(), " bytes, and it has ", data.size());
  if (!data.empty() && is_aligned(data.data(), element_bytes(value.spec.type))) {
    value.constant = {owner, data.data()};
    return;
  }
  budget.charge(value.spec.bytes());
  value.constant = copy_as_constant(data.data(), value.spec.bytes());
}

}  // namespace lapwing::detail::armnn
