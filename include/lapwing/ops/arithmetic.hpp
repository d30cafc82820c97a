#pragma once
// Broadcasting operators with two operands: add, subtract, multiply and PReLU.

#include <cstddef>

#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/operator_layer.hpp"

namespace lapwing {
namespace detail::inline LAPWING_ISA {

/// The typed layer of all four. Its output may be an operand of the same shape.
template <Arithmetic Kind, Backend B>
class ArithmeticLayer : public OperatorLayer<ArithmeticLayer<Kind, B>, ops::Binary, B> {
 public:
  static constexpr std::size_t input_count = 2;
  static constexpr ops::Binary fixed() { return {Kind}; }

  constexpr explicit ArithmeticLayer(const HeldBackend<B>& backend, Clamp clamp = {})
      : ArithmeticLayer(backend, {}, clamp) {}
  constexpr ArithmeticLayer(const HeldBackend<B>& backend, const Quantization& output, Clamp clamp = {})
      : ArithmeticLayer::OperatorLayer(backend, {Kind, clamp}), output_(output) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

}  // namespace detail::inline LAPWING_ISA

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
