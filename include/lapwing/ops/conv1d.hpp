#pragma once
// The causal convolution along time: a typed layer that remembers the inputs that its next outputs need.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "lapwing/core/copy.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/stream_weights.hpp"

namespace lapwing {
namespace detail::inline LAPWING_ISA {

/// The sizes of a `Conv1d`, from its weights of shape [outputs][taps][inputs of a group].
template <FilterSpec Spec>
struct CausalSizes {
  static_assert(Spec.rank == 3, "the weights must have 3 axes: output channels, taps and input channels");
  static_assert(Spec.options.stride == Extent2d{} && Spec.options.padding == Padding{},
                "a causal convolution gives one output for each input, and so takes no stride or padding");

  static constexpr Index outputs = Spec.extents[0];
  static constexpr Index taps = Spec.extents[1];
  static constexpr Index inputs = Spec.extents[2] * Spec.options.groups;
  static constexpr Index weights = outputs * taps * Spec.extents[2];
  static constexpr Index dilation = Spec.options.dilation.width;
  /// The steps before its own that an output reads.
  static constexpr Index history = (taps - 1) * dilation;
  /// The steps that fit after those, before the history has to move back. On average it moves one for each.
  static constexpr Index room = larger<Index>(history, 16);

  template <Index Bytes>
  using Storage = std::conditional_t<Spec.options.inline_weights, InlineStorage<Bytes>, HeapStorage>;
};

/// Computes steps as a `Conv2d` on one row.
template <Numeric T, Backend B, FilterSpec Spec>
class CausalFilter {
  using Sizes = CausalSizes<Spec>;
  using Weights = TensorView<const T, Sizes::outputs, 1, Sizes::taps, Spec.extents[2]>;
  static constexpr WindowOptions options{.dilation = {1, Sizes::dilation},
                                         .groups = Spec.options.groups,
                                         .tuned_for = {1, Sizes::history + 16},
                                         .inline_weights = Spec.options.inline_weights};
  using Convolution = Conv2d<T, B, spec_of<Weights>(options)>;
  static constexpr Index scratch_bytes =
      Convolution::template scratch_bytes<T>({1, 1, Sizes::history + Sizes::room, Sizes::inputs}, 1);

 public:
  template <TensorLike W, TensorLike Bias>
  CausalFilter(const HeldBackend<B>& backend, const W& weights, const Bias& bias, const Requantization& levels,
               Clamp clamp)
      : convolution_(backend, {}, Weights{weights.data(), weights.quantization()}, bias, levels, clamp) {}

  /// `x` is at the first tap of the first step.
  Result<> run(const T* x, const Quantization& levels, const OutputView<T>& y, Range steps) const {
    return convolution_.apply(
        {x, {1, 1, Sizes::history + steps.size(), Sizes::inputs}, levels},
        {y.data() + steps.begin * y.pixel_stride(), {1, 1, steps.size(), Sizes::outputs}, {}, y.pixel_stride()},
        {scratch_.data(), to_size(scratch_bytes)});
  }

 private:
  Convolution convolution_;
  mutable typename Sizes::template Storage<scratch_bytes> scratch_{scratch_bytes};
};

/// The same on a backend's `Streams`.
template <StreamingBackend B, FilterSpec Spec>
class StreamedFilter {
  using Sizes = CausalSizes<Spec>;
  static constexpr Index width = round_up(Sizes::outputs, B::target().lanes);
  static constexpr Index depth = Sizes::taps * Sizes::inputs;
  static constexpr Index bytes = (1 + depth) * width * bytes_of<float>;

 public:
  template <TensorLike W, StaticTensor Bias>
  StreamedFilter(const HeldBackend<B>& /*backend*/, const W& weights, const Bias& bias,
                 const Requantization& /*levels*/, Clamp clamp)
      : clamp_(clamp) {
    static_assert(std::same_as<ValueOf<Bias>, float> && Bias::shape() == Shape{Sizes::outputs},
                  "the bias needs one float per output channel");
    put_columns(as<float>(packed_.data()), width, bias.data(), Sizes::outputs, 1);
    put_columns(as<float>(packed_.data()) + width, width, weights.data(), Sizes::outputs, depth);
  }

  template <TensorLike Y>
  [[gnu::always_inline]] Result<> run(const float* x, const Quantization& /*levels*/, const Y& y, Range steps) const {
    for (Index step = steps.begin; step < steps.end; ++step, x += Sizes::inputs) {
      B::Streams::template filter<Sizes::taps, Sizes::inputs, Sizes::outputs>(
          as<float>(packed_.data()), clamp_, x, Sizes::dilation * Sizes::inputs, y.data() + step * y.pixel_stride());
    }
    return {};
  }

 private:
  Clamp clamp_;
  typename Sizes::template Storage<bytes> packed_{bytes};
};

}  // namespace detail::inline LAPWING_ISA

/// `Conv1d conv{backend, dilation<4>, weights, bias, [requantization,] relu}`, with weights of shape
/// [output channels][taps][input channels / groups], of which the last tap is the newest input. A call takes one step,
/// [inputs], or a block of them, [steps][inputs]. The next call goes on from there, and before the first all is zero.
template <Numeric T, Backend B, detail::FilterSpec Spec>
class Conv1d : public detail::BackendLayer<Conv1d<T, B, Spec>, B> {
  using Sizes = detail::CausalSizes<Spec>;
  static constexpr bool is_streamed = detail::Streamed<T, B, Sizes::weights> && Spec.options.groups == 1;
  static constexpr Index past_bytes = (Sizes::history + Sizes::room) * Sizes::inputs * detail::bytes_of<T>;

 public:
  template <TensorLike W, TensorLike Bias>
  Conv1d(const detail::HeldBackend<B>& backend, WithOptions<Spec.options> /*options*/, const W& weights,
         const Bias& bias, const Requantization& levels, Clamp clamp = {})
      : Conv1d::BackendLayer(backend), levels_(levels), filter_(backend, dense(weights), bias, levels, clamp) {
    reset();
  }

  template <TensorLike W, TensorLike Bias>
  Conv1d(const detail::HeldBackend<B>& backend, WithOptions<Spec.options> options, const W& weights, const Bias& bias,
         Clamp clamp = {})
      : Conv1d(backend, options, weights, bias, Requantization{}, clamp) {
    static_assert(!Quantized<T>, "a quantised operator needs a Requantization after its bias");
  }

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  static constexpr Result<Shape> output_shape(const Shape& input) {
    if (input.rank() < 1 || input.rank() > 2 || input.channels() != Sizes::inputs)
      return detail::wrong_shape("the input must be one step, or a block of steps, with the weights' channels");
    return input.with(input.rank() - 1, Sizes::outputs);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return levels_.output;
  }

  /// Forgets all inputs so far.
  void reset() {
    std::fill_n(past(), Sizes::history * Sizes::inputs, static_cast<T>(Quantized<T> ? levels_.input.zero_point : 0));
    first_ = 0;
  }

  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    if (const Result<> checked = detail::check_input(x, levels_.input); !checked) return checked;
    return advance(x, y, x.shape().pixels());
  }

  template <StaticTensor X, StaticTensor Y>
  Result<> apply_static(const X& x, Y& y) const requires is_streamed {
    constexpr Index steps = X::shape().pixels();
    return advance(x.view(), y.view(), steps);
  }

 private:
  template <TensorLike W>
  static const W& dense(const W& weights) {
    detail::expect(weights.view().is_dense(), "weights cannot have a pixel stride");
    return weights;
  }

  static constexpr auto filter_type() {
    if constexpr (is_streamed) {
      return std::type_identity<detail::StreamedFilter<B, Spec>>{};
    } else {
      return std::type_identity<detail::CausalFilter<T, B, Spec>>{};
    }
  }

  T* past() const { return detail::as<T>(past_.data()); }

  template <TensorLike X, TensorLike Y>
  [[gnu::always_inline]] Result<> advance(const X& x, const Y& y, Index steps) const {
    constexpr Index inputs = Sizes::inputs;
    for (Index done = 0; done < steps;) {
      if (first_ == Sizes::room) {
        detail::copy_forwards(past(), past() + first_ * inputs, Sizes::history * inputs * detail::bytes_of<T>);
        first_ = 0;
      }
      const Index count = steps == 1 ? 1 : detail::smaller(steps - done, Sizes::room - first_);
      T* oldest = past() + first_ * inputs;
      for (Index step = 0; step < count; ++step)
        std::memcpy(oldest + (Sizes::history + step) * inputs, x.data() + (done + step) * x.pixel_stride(),
                    inputs * sizeof(T));
      if (const Result<> ran = filter_.run(oldest, levels_.input, y, {done, done + count}); !ran) return ran;
      first_ += count;
      done += count;
    }
    return {};
  }

  Requantization levels_;
  typename decltype(filter_type())::type filter_;
  mutable typename Sizes::template Storage<past_bytes> past_{past_bytes};
  mutable Index first_ = 0;  ///< The step of `past_` at which the history starts.
};

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
Conv1d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> Conv1d<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
