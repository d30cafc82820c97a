#pragma once
// Broadcasting operators with two operands: add, subtract, multiply and PReLU.

#include <concepts>

#include "lapwing/ops/binary.hpp"

namespace lapwing {
namespace detail {

/// The typed layer of all four.
template <Arithmetic Kind, Backend B>
class ArithmeticLayer {
 public:
  constexpr explicit ArithmeticLayer(const HeldBackend<B>& backend, Clamp clamp = {})
      : backend_(backend), clamp_(clamp) {}
  constexpr ArithmeticLayer(const HeldBackend<B>& backend, const Quantization& output, Clamp clamp = {})
      : backend_(backend), output_(output), clamp_(clamp) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;
  template <Element In>
  using OutputOf = In;

  static constexpr Result<Shape> output_shape(const Shape& a, const Shape& b) { return broadcast(a, b); }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

  /// `y` may be an operand of the same shape.
  template <TensorLike A, TensorLike C, TensorLike Y>
  Result<> operator()(const A& a, const C& b, Y&& y) const {
    if constexpr (call_fits<ArithmeticLayer, std::remove_cvref_t<Y>, A, C>()) {
      if (const Result<> checked = check_call(*this, y, a, b); !checked) return checked;
      apply(input_view(a), input_view(b), output_view(y));
    }
    return {};
  }

  template <TensorLike A, TensorLike C>
  auto operator()(const A& a, const C& b) const {
    if constexpr (inputs_fit<ArithmeticLayer, A, C>()) {
      auto y = make_output(*this, a, b);
      (*this)(a, b, y).value();
      return y;
    } else {
      return a;
    }
  }

 private:
  template <Numeric T>
  void apply(const InputView<T>& a, const InputView<T>& b, const OutputView<T>& y) const {
    ArithmeticPlan<T> plan{Kind, a.shape(), b.shape(), y.shape(), clamp_};
    if constexpr (Quantized<T>)
      plan.scales = arithmetic_scales<T>(Kind, a.quantization(), b.quantization(), output_, clamp_);
    share_out(*backend_, plan.work().load, {},
              [&](const Slice& slice) { plan.run(*backend_, pixels_of(a), pixels_of(b), pixels_of(y), slice.units); });
  }

  [[no_unique_address]] HeldBackend<B> backend_;
  Quantization output_ = {};
  Clamp clamp_;
};

}  // namespace detail

/// `Add add{backend, [output quantisation,] relu}`, then `add(a, b)` or `add(a, b, y)`. Shapes broadcast as in NumPy.
template <Backend B>
struct Add : detail::ArithmeticLayer<Arithmetic::add, B> {
  using Add::ArithmeticLayer::ArithmeticLayer;
};

template <Backend B>
struct Subtract : detail::ArithmeticLayer<Arithmetic::subtract, B> {
  using Subtract::ArithmeticLayer::ArithmeticLayer;
};

template <Backend B>
struct Multiply : detail::ArithmeticLayer<Arithmetic::multiply, B> {
  using Multiply::ArithmeticLayer::ArithmeticLayer;
};

/// `prelu(x, slopes)`.
template <Backend B>
struct Prelu : detail::ArithmeticLayer<Arithmetic::prelu, B> {
  using Prelu::ArithmeticLayer::ArithmeticLayer;
};

template <Backend B, class... Rest>
Add(const B&, const Rest&...) -> Add<B>;
template <Backend B, class... Rest>
Subtract(const B&, const Rest&...) -> Subtract<B>;
template <Backend B, class... Rest>
Multiply(const B&, const Rest&...) -> Multiply<B>;
template <Backend B, class... Rest>
Prelu(const B&, const Rest&...) -> Prelu<B>;

}  // namespace lapwing
