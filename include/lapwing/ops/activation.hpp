#pragma once
// Activations as operators of their own. In 8 bits each is a table, built with the matched runtime's arithmetic.

#include <concepts>
#include <cstdint>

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
class Activate<T, B> : public detail::TableLayer<Activate<T, B>, B, T, T> {
 public:
  Activate(const detail::HeldBackend<B>& backend, const Activation& activation, Levels<T> input, Levels<T> output,
           Rounding rounding = Rounding::tflm)
      : Activate(backend, activation, Requantization{input.quantization, output.quantization, rounding}) {}
  Activate(const detail::HeldBackend<B>& backend, Clamp clamp, Levels<T> input, Levels<T> output)
      : Activate(backend, Activation{.clamp = clamp}, input, output) {}

 private:
  Activate(const detail::HeldBackend<B>& backend, const Activation& activation, const Requantization& scales)
      : Activate::TableLayer(backend, detail::activation_table<T>(activation, scales), scales) {}
};

template <Backend B>
class Activate<float, B> : public detail::BackendLayer<Activate<float, B>, B> {
 public:
  constexpr Activate(const detail::HeldBackend<B>& backend, const Activation& activation)
      : Activate::BackendLayer(backend), activation_(activation) {}
  constexpr Activate(const detail::HeldBackend<B>& backend, Clamp clamp)
      : Activate(backend, Activation{.clamp = clamp}) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, float>;

  Result<> apply(const detail::InputView<float>& x, const detail::OutputView<float>& y, Scratch /*scratch*/) const {
    detail::share_out(this->backend(), detail::pixel_workload(x.shape(), 8), {}, [&](const detail::Slice& slice) {
      this->backend().run(detail::ApplyActivation{
          detail::longest_runs(detail::pixels_of(x), detail::pixels_of(y), slice.units, x.shape().channels()),
          activation_});
    });
    return {};
  }

 private:
  Activation activation_;
};

template <Backend B, class Function>
Activate(const B&, const Function&) -> Activate<float, B>;

template <Backend B, class Function, Quantized T>
Activate(const B&, const Function&, Levels<T>, Levels<T>, Rounding = {}) -> Activate<T, B>;

}  // namespace lapwing
