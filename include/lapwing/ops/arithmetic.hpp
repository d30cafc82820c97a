#pragma once
// Broadcasting operators with two operands: add, subtract, multiply and PReLU.

#include <concepts>

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail {

template <Quantized T>
constexpr ArithmeticScales arithmetic_scales(Arithmetic arithmetic, const Quantization& a, const Quantization& b,
                                             const Quantization& output, Clamp clamp) {
  ArithmeticScales scales{.zero_points = {a.zero_point, b.zero_point}, .output = OutputLevels::of<T>(output, clamp)};
  const auto first = static_cast<double>(a.scale);
  const auto second = static_cast<double>(b.scale);
  const auto result = static_cast<double>(output.scale);
  if (arithmetic == Arithmetic::multiply || arithmetic == Arithmetic::prelu) {
    scales.operands[0] = FixedMultiplier::from(first / result);
    scales.result = FixedMultiplier::from(first * second / result);
  } else {
    const double common = 2 * larger(first, second);
    scales.operands[0] = FixedMultiplier::from(first / common);
    scales.operands[1] = FixedMultiplier::from(second / common);
    scales.result = FixedMultiplier::from(common / (result * (1 << ArithmeticScales::headroom)));
  }
  return scales;
}

template <Numeric T>
struct ArithmeticPlan {
  Arithmetic arithmetic = Arithmetic::add;
  Shape a = {};
  Shape b = {};
  Shape output = {};
  Clamp clamp = {};
  ArithmeticScales scales = {};

  constexpr Workload workload() const { return pixel_workload(output, Quantized<T> ? 30 : 4); }

  template <Backend B>
  void run(const B& backend, const Pixels<const T>& x, const Pixels<const T>& y, const Pixels<T>& result,
           Range pixels) const {
    const Index channels = output.channels();
    const auto combine = [&](const Operand& first, const Operand& second, Range line) {
      Combine<T> job{arithmetic, first, second, result.at(line.begin), result.stride, line.size(),
                     channels,   clamp, &scales};
      const auto runs_on = [&](const Operand& operand) { return operand.stride == operand.step * channels; };
      if (runs_on(first) && runs_on(second) && result.stride == channels) job.length *= std::exchange(job.count, 1);
      backend.run(job);
    };
    const auto uniform = [&](const Shape& shape) { return shape.pixels() == 1 || shape.pixels() == output.pixels(); };
    if (uniform(a) && uniform(b)) return combine(whole(a, x, pixels.begin), whole(b, y, pixels.begin), pixels);
    for_each_line(output, pixels,
                  [&](const Shape& at, Range line) { combine(along_line(a, x, at), along_line(b, y, at), line); });
  }

 private:
  using Operand = typename Combine<T>::Operand;

  constexpr Operand operand(const Shape& shape, const T* data, Index stride) const {
    return {data, stride, shape.channels() > 1 || (output.channels() == 1 && stride == 1) ? 1 : 0};
  }

  constexpr Operand whole(const Shape& shape, const Pixels<const T>& pixels, Index first) const {
    return shape.pixels() == 1 ? operand(shape, pixels.at(0), 0) : operand(shape, pixels.at(first), pixels.stride);
  }

  constexpr Operand along_line(const Shape& own, const Pixels<const T>& pixels, const Shape& at) const {
    const Shape shape = own.extended_to(output.rank());
    Index pixel = 0;
    for (Index axis = 0; axis + 1 < shape.rank(); ++axis)
      pixel = pixel * shape.unchecked(axis) + (shape.unchecked(axis) == 1 ? 0 : at.unchecked(axis));
    return operand(shape, pixels.at(pixel), shape.unchecked(shape.rank() - 2) == 1 ? 0 : pixels.stride);
  }
};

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
    share_out(*backend_, plan.workload(), {},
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
