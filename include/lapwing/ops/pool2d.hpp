#pragma once
// Maximum and average pooling.

#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/window.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

template <Numeric T>
struct PoolPlan {
  Pooling pooling = Pooling::maximum;
  SlidingWindow window = {};
  BatchPlacement placement = {};
  Index channels = 0;
  Clamp clamp = {};  ///< From `pool_clamp`.

  void fields(FieldVisitor auto& visit) const { visit(pooling, window, placement, channels, clamp); }
  constexpr Work work() const { return {.load = workload(), .pixels_per_unit = placement.output.width}; }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Pool<T>>(backend); }

  constexpr Workload workload() const {
    const Index taps = smaller(window.taps.area(), placement.input.area());
    return {.units = placement.output_rows(),
            .cost = 4 * placement.output_rows() * placement.output.width * channels * taps};
  }

  constexpr Range input_rows(Range rows) const {
    return placement.input_rows(rows, [&](Range own) { return rows_under(window, placement, own); });
  }

  constexpr Range reads(Range pixels) const {
    return pixels.empty() ? Range{} : placement.pixels_under(input_rows(placement.rows_among(pixels)));
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    run_on_images(*this, backend, tensors.in<T>(), tensors.out<T>(), slice.units);
  }

  template <Backend B>
  void run(const B& backend, const ImageRows<const T>& input, const ImageRows<T>& output, Range output_rows) const {
    placement.for_each_image(output_rows, [&](Index image, Range rows) {
      backend.run(Pool<T>{pooling, window, placement, channels, clamp, input.from_row(image * placement.input.height),
                          output.from_row(image * placement.output.height), rows});
    });
  }
};

/// An activation in the units that the kernel works in.
template <Numeric T>
constexpr Clamp pool_clamp(Clamp clamp, [[maybe_unused]] const Quantization& quantization) {
  if constexpr (Quantized<T>) {
    const OutputLevels levels = OutputLevels::of<T>(quantization, clamp);
    return {static_cast<float>(levels.low), static_cast<float>(levels.high)};
  } else {
    return clamp;
  }
}

constexpr Result<BatchPlacement> place_pool(const Shape& input, const SlidingWindow& window, const Padding& padding) {
  if (window.dilation != Extent2d{}) return wrong_shape("pooling has no dilation");
  if (larger(padding.top, padding.bottom) >= window.taps.height ||
      larger(padding.left, padding.right) >= window.taps.width) {
    return wrong_shape("a pooling window must be larger than its padding");
  }
  return place_window(input, window, padding);
}

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// Levels stay on their scale.
struct Pool2d {
  using Types = NumericTypes;
  static constexpr Traits traits{.name = "pool2d", .activations = 1, .slides_over_rows = true, .honours_strides = true};
  /// More levels than this could overflow their sum.
  static constexpr Index most_quantized_taps = 1 << 23;

  Pooling pooling = Pooling::maximum;
  SlidingWindow window = {};
  Padding padding = {};
  Clamp clamp = {};

  constexpr const char* name() const { return pooling == Pooling::maximum ? "max_pool2d" : "average_pool2d"; }

  constexpr void adjust(Traits& own) const {
    if (pooling == Pooling::maximum && clamp == Clamp{}) own.moves = input_set(0);
    own.sums = pooling == Pooling::average;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (const Result<> checked = check_window_size(window, padding); !checked) return checked.error();
    const Result<BatchPlacement> placement = place_pool(node.in().shape, window, padding);
    if (!placement) return placement.error();
    return placement->output_shape(node.in().shape.channels());
  }

  constexpr Result<> check(const Specs& node) const {
    if (node.in().type != ElementType::float32 && pooling == Pooling::average &&
        window.taps.area() > most_quantized_taps)
      return Error{ErrorKind::limit, "a quantised pooling window has at most 2^23 pixels"};
    return {};
  }

  template <Numeric T>
  constexpr PoolPlan<T> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    return {pooling, window, *place_pool(input, window, padding), input.channels(),
            pool_clamp<T>(clamp, node.out().quantization)};
  }
};

}  // namespace ops::inline LAPWING_ISA

template <class Derived, Pooling Kind, Backend B, Extent2d Size, WindowOptions Options>
class PoolLayer : public OperatorLayer<Derived, ops::Pool2d, B> {
 public:
  static constexpr ops::Pool2d fixed() { return {Kind, {Size, Options.stride, Options.dilation}, Options.padding}; }

  constexpr PoolLayer(const HeldBackend<B>& backend, WithSize<Size> /*size*/, WithOptions<Options> /*options*/,
                      Clamp clamp = {})
      : PoolLayer::OperatorLayer(backend, {Kind, fixed().window, Options.padding, clamp}) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  static constexpr Range input_rows(const Shape& input, Range rows) {
    return PoolLayer::template static_plan<float>(input).input_rows(rows);
  }
};

}  // namespace detail

/// `MaxPool2d pool{backend, size2d<2>, stride<2>}`. The output is quantised as the input is.
template <Backend B, Extent2d Size, WindowOptions Options>
struct MaxPool2d : detail::PoolLayer<MaxPool2d<B, Size, Options>, Pooling::maximum, B, Size, Options> {
  using MaxPool2d::PoolLayer::PoolLayer;
};

template <Backend B, Extent2d Size, WindowOptions Options>
MaxPool2d(const B&, WithSize<Size>, WithOptions<Options>, Clamp = {}) -> MaxPool2d<B, Size, Options>;

/// As `MaxPool2d`. Padding does not count towards an average.
template <Backend B, Extent2d Size, WindowOptions Options>
struct AveragePool2d : detail::PoolLayer<AveragePool2d<B, Size, Options>, Pooling::average, B, Size, Options> {
  using AveragePool2d::PoolLayer::PoolLayer;
};

template <Backend B, Extent2d Size, WindowOptions Options>
AveragePool2d(const B&, WithSize<Size>, WithOptions<Options>, Clamp = {}) -> AveragePool2d<B, Size, Options>;

}  // namespace lapwing
