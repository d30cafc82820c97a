#pragma once
// Softmax along the last axis.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "lapwing/kernels/fixed_point.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

/// Probabilities always come in steps of 1/256 from the lowest level.
template <Quantized T>
inline constexpr Quantization probability_levels{1.0F / 256, lowest_level<T>};

/// The exponential, in Q31, of each distance below a row's largest level.
struct Exponentials {
  constexpr Exponentials(float beta, const Quantization& input) {
    const auto to_q5 = FixedMultiplier::from(
        smaller(static_cast<double>(beta) * static_cast<double>(input.scale) * (1 << 26), double{INT32_MAX}));
    for (std::int32_t below = 0; below < 256 && below <= input_radius(5, to_q5); ++below)
      values[below] = exp_of_negative(to_q5(-below), 5);
  }

  std::int32_t values[256] = {};
};

template <Numeric T>
struct SoftmaxPlan {
  Index pixels;
  Index channels;
  float beta;
  const void* exponentials = nullptr;

  void fields(FieldVisitor auto& visit) const {
    visit(pixels, channels, beta, Stored{exponentials, sizeof(Exponentials)});
  }
  constexpr Work work() const { return pixelwise_work(pixels, channels, 40); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Normalize<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(Normalize<T>{pixel_runs(tensors.in<T>(), tensors.out<T>(), slice.units, channels), beta,
                             as<std::int32_t>(exponentials)});
  }
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

struct Softmax {
  using Types = NumericTypes;
  static constexpr Traits traits{
      .name = "softmax", .activations = 1, .is_pixelwise = true, .pins_last_axis = true, .works_in_place = true};

  float beta = 1;  ///< Multiplies the input.

  constexpr Result<> check(const Specs& node) const {
    const bool is_float = node.in().type == ElementType::float32;
    if (!(beta > Clamp{}.low && beta < Clamp{}.high) || (beta < 0 && !is_float))
      return wrong_operand("beta must be finite, and for quantised inputs not negative");
    if (is_float) return {};
    // Converters have written 1/255 too, and the runtimes ignore it.
    const Quantization& output = node.out().quantization;
    const bool has_usual_scale = output.scale * 256 > 0.99F && output.scale * 256 < 1.01F;
    if (!has_usual_scale || output.zero_point != (node.in().type == ElementType::int8 ? -128 : 0))
      return unsupported_operand("quantised probabilities must have a scale of 1/256, and zero at the lowest level");
    return {};
  }

  template <Quantized T>
  constexpr Exponentials prepare(const Specs& node) const {
    return {beta, node.in().quantization};
  }

  template <Quantized T>
  constexpr SoftmaxPlan<T> bind(const Specs& node, const Exponentials& exponentials) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), beta, exponentials.values};
  }

  constexpr SoftmaxPlan<float> bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), beta};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

/// `Softmax layer{backend}` for float, and `Softmax layer{backend, Levels<qi8>{...}}` with the input's levels.
/// Quantised probabilities have a scale of 1/256, and zero at the lowest level.
template <Numeric T, Backend B>
class Softmax : public detail::OperatorLayer<Softmax<T, B>, detail::ops::Softmax, B> {
 public:
  constexpr explicit Softmax(const detail::HeldBackend<B>& backend, float beta = 1) requires std::same_as<T, float>
      : Softmax::OperatorLayer(backend, {beta}) {}

  template <std::same_as<T> U>
  constexpr Softmax(const detail::HeldBackend<B>& backend, Levels<U> input, float beta = 1)
      : Softmax::OperatorLayer(backend, {beta}), input_(input.quantization), exponentials_(beta, input_) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    if constexpr (Quantized<T>) return detail::probability_levels<T>;
    return input;
  }

  constexpr Result<> check(const detail::InputView<T>& x) const { return detail::check_input(x, input_); }

  template <class Case>
  constexpr const auto& prepared(const detail::Specs& /*node*/) const {
    return exponentials_;
  }

 private:
  Quantization input_ = {};
  [[no_unique_address]] detail::PreparedFor<detail::ops::Softmax, T> exponentials_;
};

template <Backend B>
Softmax(const B&, float = 1) -> Softmax<float, B>;

template <Backend B, Quantized T>
Softmax(const B&, Levels<T>, float = 1) -> Softmax<T, B>;

}  // namespace lapwing
