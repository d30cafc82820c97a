#pragma once
// Noise, as speech and image generators ask for. It is drawn when the model is planned, so runs can be repeated and
// compared, and no run pays for it.

#include <string>

#include "lapwing/formats/onnx/op.hpp"
#include "lapwing/graph/compose/noise.hpp"

namespace lapwing::detail::onnx {

inline std::string seed_of(const Op& op) { return op.states("seed") ? join(op.real("seed", 0)) : join(op.serial); }

template <bool IsNormal>
Results op_random(Builder& b, const Op& op) {
  const TensorSpec like = op.has(0) ? b.spec(op[0]) : TensorSpec{.shape = stated_shape(b, op.integers("shape"))};
  const double origin = op.real(IsNormal ? "mean" : "low", 0);
  const double width = IsNormal ? op.real("scale", 1) : op.real("high", 1) - origin;
  return noise(b, {op.type("dtype", like.type), like.shape}, {IsNormal, origin, width}, seed_of(op));
}

inline Results op_bernoulli(Builder& b, const Op& op) {
  const ValueId draws = noise(b, {.shape = b.shape(op[0])}, {}, seed_of(op));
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
