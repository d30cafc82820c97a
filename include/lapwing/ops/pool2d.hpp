#pragma once
// Maximum and average pooling.

#include "lapwing/ops/window.hpp"

namespace lapwing {
namespace detail {

template <Numeric T>
struct PoolPlan {
  Pooling pooling = Pooling::maximum;
  SlidingWindow window = {};
  BatchPlacement placement = {};
  Index channels = 0;
  Clamp clamp = {};  ///< From `pool_clamp`.

  constexpr Workload workload() const {
    const Index taps = smaller(window.taps.area(), placement.input.area());
    return {.units = placement.output_rows(),
            .cost = 4 * placement.output_rows() * placement.output.width * channels * taps};
  }

  constexpr Range input_rows(Range rows) const {
    return placement.input_rows(rows, [&](Range own) { return rows_under(window, placement, own); });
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

template <class Derived, Pooling Kind, Backend B, Extent2d Size, WindowOptions Options>
class PoolLayer : public SpatialLayer<Derived, B> {
  static constexpr SlidingWindow window{Size, Options.stride, Options.dilation};

 public:
  constexpr PoolLayer(const HeldBackend<B>& backend, WithSize<Size> /*size*/, WithOptions<Options> /*options*/,
                      Clamp clamp = {})
      : SpatialLayer<Derived, B>(backend), clamp_(clamp) {}

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<BatchPlacement> placement = place_pool(input, window, Options.padding);
    if (!placement) return placement.error();
    return placement->output_shape(input[3]);
  }

  static constexpr Range input_rows(const Shape& input, Range rows) { return plan<float>(input).input_rows(rows); }

  template <Numeric T>
  static constexpr Workload workload(const Shape& input) {
    return plan<T>(input).workload();
  }

  template <Numeric T>
  void compute(const InputView<T>& x, const OutputView<T>& y, const Slice& slice) const {
    static_assert(!Quantized<T> || Kind == Pooling::maximum || Size.area() <= 1 << 23,
                  "a quantised average has at most 2^23 pixels, since more could overflow their sum");
    plan<T>(x.shape(), pool_clamp<T>(clamp_, x.quantization()))
        .run(this->backend(), rows_of(x), rows_of(y), slice.units);
  }

 private:
  template <Numeric T>
  static constexpr PoolPlan<T> plan(const Shape& input, Clamp clamp = {}) {
    return {Kind, window, *place_pool(input, window, Options.padding), input[3], clamp};
  }

  Clamp clamp_;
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
