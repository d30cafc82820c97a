#pragma once
// What the general operators of a graph share, which take elements of any type through the wide types.

#include <concepts>
#include <cstdint>
#include <cstring>

#include "lapwing/backends/backend.hpp"
#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/ops/general.hpp"

namespace lapwing::detail {

/// Whether its integers stand for real values.
inline bool has_scale(const TensorSpec& spec) { return is_integer(spec.type) && !spec.quantization.empty(); }

inline void require_number(ElementType type) {
  require_support(is_number(type), type, " tensors are unsupported in this operator");
}

/// Calls `visit(Type<T>{})` with the wide type of `type`.
template <std::invocable<Type<double>> Visit>
auto with_wide(ElementType type, const Visit& visit) {
  require_number(type);
  if (is_real(type)) return visit(Type<double>{});
  return type == ElementType::uint64 ? visit(Type<std::uint64_t>{}) : visit(Type<std::int64_t>{});
}

/// With the level that stands for zero, if the tensor is quantised.
inline void fill_with_zero(const TensorSpec& spec, std::byte* data) {
  // Little-endian, so its first bytes are the zero point in any integer type.
  const std::int64_t zero[2] = {has_scale(spec) ? spec.quantization.view().zero_point : 0, 0};
  if (is_sub_byte(spec.type)) {
    std::memset(data, static_cast<int>(zero[0] & 15) * 0x11, to_size(spec.bytes()));
    return;
  }
  for (Index at = 0, bytes = spec.bytes(); at < bytes; at += element_bytes(spec.type))
    std::memcpy(data + at, zero, to_size(element_bytes(spec.type)));
}

}  // namespace lapwing::detail
