#pragma once
// Noise, as speech and image generators ask for. Each execution of a node draws anew.

#include <bit>
#include <cstdint>
#include <string>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/noise.hpp"

namespace lapwing::detail::onnx {

/// Nodes that state the same seed draw the same numbers.
inline ValueId noise(Builder& b, const Op& op, const TensorSpec& spec, const Distribution& distribution) {
  const std::string name =
      op.states("seed") ? join("seed ", std::bit_cast<std::uint64_t>(op.real("seed", 0))) : join("node ", op.generator);
  return fresh_noise(b, spec, distribution, name, op.generator);
}

template <bool IsNormal>
Results op_random(Builder& b, const Op& op) {
  const TensorSpec like = op.has(0) ? b.spec(op[0]) : TensorSpec{.shape = stated_shape(b, op.integers("shape"))};
  const ElementType type = op.type("dtype", like.type);
  require(is_real(type), "it gives reals, not ", type);
  const double origin = op.real(IsNormal ? "mean" : "low", 0);
  const double width = IsNormal ? op.real("scale", 1) : op.real("high", 1) - origin;
  return noise(b, op, {type, like.shape}, {IsNormal, origin, width});
}

inline Results op_bernoulli(Builder& b, const Op& op) {
  const ValueId draws = noise(b, op, {.shape = b.shape(op[0])}, {});
  return cast(b, pairwise(b, Arithmetic::less, draws, to_reals(b, op[0])), op.type("dtype", b.type(op[0])));
}

inline constexpr Operator random_operators[] = {
    {"Bernoulli", 1, 1, "real", op_bernoulli, "dtype=TYPE seed"},
    {"RandomNormal", 0, 0, "", op_random<true>, "dtype=TYPE mean scale seed shape"},
    {"RandomNormalLike", 1, 1, "any", op_random<true>, "dtype=TYPE mean scale seed"},
    {"RandomUniform", 0, 0, "", op_random<false>, "dtype=TYPE high low seed shape"},
    {"RandomUniformLike", 1, 1, "any", op_random<false>, "dtype=TYPE high low seed"},
};

}  // namespace lapwing::detail::onnx
