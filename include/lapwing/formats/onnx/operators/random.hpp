#pragma once
// Noise, as speech and image generators ask for. It is drawn when the model is planned, so runs can be repeated and
// compared, and no run pays for it.

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

#include "lapwing/formats/onnx/op.hpp"

namespace lapwing::detail::onnx {

/// The library's distributions differ between compilers, and its engines do not.
inline ValueId noise(Builder& b, const Op& op, const TensorSpec& spec, bool is_normal) {
  require_number(spec.type);
  std::mt19937_64 bits{op.states("seed") ? std::bit_cast<std::uint64_t>(op.real("seed", 0)) : op.serial};
  const auto uniform = [&] { return static_cast<double>(bits() >> 40) * 0x1p-24; };
  const double origin = op.real(is_normal ? "mean" : "low", 0);
  const double width = is_normal ? op.real("scale", 1) : op.real("high", 1) - origin;
  return b.constant(spec, [&](std::byte* bytes) {
    for (Index element = 0; element < spec.shape.count(); ++element) {
      double value = uniform();
      if (is_normal) value = std::sqrt(-2 * std::log1p(-value)) * std::cos(2 * std::numbers::pi * uniform());
      value = origin + width * value;
      store_wide(&value, 1, spec.type, bytes, element);
    }
  });
}

template <bool IsNormal>
Results op_random(Builder& b, const Op& op) {
  const TensorSpec like = op.has(0) ? b.spec(op[0]) : TensorSpec{.shape = stated_shape(b, op.integers("shape"))};
  return noise(b, op, {op.type("dtype", like.type), like.shape}, IsNormal);
}

inline Results op_bernoulli(Builder& b, const Op& op) {
  const ValueId draws = noise(b, op, {.shape = b.shape(op[0])}, false);
  return cast(b, pairwise(b, Pairing::less, draws, to_reals(b, op[0])), op.type("dtype", b.type(op[0])));
}

inline constexpr Operator random_operators[] = {
    {"Bernoulli", 1, 1, op_bernoulli, "dtype=TYPE seed"},
    {"RandomNormal", 0, 0, op_random<true>, "dtype=TYPE mean scale seed shape"},
    {"RandomNormalLike", 1, 1, op_random<true>, "dtype=TYPE mean scale seed"},
    {"RandomUniform", 0, 0, op_random<false>, "dtype=TYPE high low seed shape"},
    {"RandomUniformLike", 1, 1, op_random<false>, "dtype=TYPE high low seed"},
};

}  // namespace lapwing::detail::onnx
