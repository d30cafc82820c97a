#pragma once
// Activations as operators of their own. In 8 bits each is a table, built with the matched runtime's arithmetic.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/unary.hpp"

namespace lapwing {

inline constexpr Activation logistic{Activation::Function::logistic};
inline constexpr Activation hyperbolic_tangent{Activation::Function::tanh};
inline constexpr Activation hard_swish{Activation::Function::hard_swish};
constexpr Activation leaky_relu(float slope) { return {Activation::Function::leaky_relu, slope}; }

/// `Activate layer{backend, logistic}` for float, and `Activate layer{backend, relu6, Levels<qi8>{...},
/// Levels<qi8>{...}}` with the input's and output's levels.
template <Numeric T, Backend B>
class Activate;

template <Quantized T, Backend B>
class Activate<T, B> : public detail::OperatorLayer<Activate<T, B>, detail::ops::Unary, B> {
 public:
  Activate(const detail::HeldBackend<B>& backend, const Activation& activation, Levels<T> input, Levels<T> output,
           Rounding rounding = Rounding::tflm)
      : Activate::OperatorLayer(backend, {activation}),
        scales_{input.quantization, output.quantization, rounding},
        table_(detail::activation_table<T>(activation, scales_)) {}
  Activate(const detail::HeldBackend<B>& backend, Clamp clamp, Levels<T> input, Levels<T> output)
      : Activate(backend, Activation{.clamp = clamp}, input, output) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return scales_.output;
  }

  constexpr Result<> check(const detail::InputView<T>& x) const { return detail::check_input(x, scales_.input); }

  template <class Case>
  constexpr const detail::ByteTable& prepared(const detail::Specs& /*node*/) const {
    return table_;
  }

 private:
  Requantization scales_;
  detail::ByteTable table_;
};

template <Backend B>
class Activate<float, B> : public detail::OperatorLayer<Activate<float, B>, detail::ops::Unary, B> {
 public:
  constexpr Activate(const detail::HeldBackend<B>& backend, const Activation& activation)
      : Activate::OperatorLayer(backend, {activation}) {}
  constexpr Activate(const detail::HeldBackend<B>& backend, Clamp clamp)
      : Activate(backend, Activation{.clamp = clamp}) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, float>;
};

template <Backend B, class Function>
Activate(const B&, const Function&) -> Activate<float, B>;

template <Backend B, class Function, Quantized T>
Activate(const B&, const Function&, Levels<T>, Levels<T>, Rounding = {}) -> Activate<T, B>;

}  // namespace lapwing
