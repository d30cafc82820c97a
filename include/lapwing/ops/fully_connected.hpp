#pragma once
// The fully connected layer: a 1x1 convolution over an image that is one vector wide.

#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/stream_weights.hpp"

namespace lapwing {
namespace detail::inline LAPWING_ISA {

/// For weights of shape [outputs][inputs].
constexpr Result<FilterGeometry> fully_connected_geometry(const Shape& weights) {
  if (weights.rank() != 2 || weights.count() == 0)
    return wrong_shape("the weights must have 2 axes, outputs and inputs, neither empty");
  return FilterGeometry{.input_channels = weights[1], .output_channels = weights[0]};
}

constexpr BatchPlacement place_vectors(Index vectors) { return {{{vectors, 1}, {vectors, 1}}}; }

template <Numeric T, FilterSpec Spec>
struct FullyConnectedRule {
  static constexpr Result<FilterGeometry> rule() { return fully_connected_geometry(Spec.weights()); }
  static constexpr FilterGeometry geometry = static_geometry<Spec, rule>();

  static constexpr ConvolutionPlan<T> plan_for(const Target& target) {
    return {target, geometry, {larger<Index>(1, Spec.options.tuned_for.height), 1}};
  }

  static constexpr Result<BatchPlacement> place(const Shape& input) {
    return place_vectors(input.count() / geometry.input_channels);
  }
};

}  // namespace detail::inline LAPWING_ISA

/// `FullyConnected dense{backend, weights, bias, [requantization,] relu}`, with weights of shape [outputs][inputs].
/// It maps the input's last axis if that has the weights' length, and otherwise all axes but the first, flattened.
/// Options go after the backend: `inline_weights`, or `tuned_for<N>` if a call has N vectors rather than one.
template <Numeric T, Backend B, detail::FilterSpec Spec>
class FullyConnected
    : public detail::FilterLayer<FullyConnected<T, B, Spec>, T, B, Spec, detail::FullyConnectedRule<T, Spec>> {
  using Base = typename FullyConnected::FilterLayer;
  static constexpr Index inputs = Base::Rule::geometry.input_channels;
  static constexpr Index outputs = Base::Rule::geometry.output_channels;

  /// Whether it is a head of a few outputs, as ends a model that is called a sample at a time.
  static constexpr bool is_streamed() {
    if constexpr (detail::Streamed<T, B, inputs * outputs>) {
      constexpr detail::FilterLayout layout = Base::Rule::plan_for(B::target()).layout();
      return layout.kind == detail::DotFormat::kind && layout.panel == outputs;
    }
    return false;
  }

 public:
  using Base::Base;

  template <detail::WeightSource W, class... Rest>
  constexpr FullyConnected(const detail::HeldBackend<B>& backend, const W& weights, const Rest&... rest)
      : Base(backend, WithOptions<Spec.options>{}, weights, rest...) {}

  static constexpr Result<Shape> output_shape(const Shape& input) {
    if (input.rank() > 0 && input.channels() == inputs) return input.with(input.rank() - 1, outputs);
    if (input.rank() > 1 && input.count({1, input.rank()}) == inputs) return Shape{input[0], outputs};
    return detail::wrong_shape(
        "neither the input's last axis nor one item of its batch has the length of the weights' rows");
  }

  constexpr Result<> check(const detail::InputView<T>& x) const {
    if (x.shape().channels() != inputs && !x.is_dense())
      return Error{ErrorKind::invalid, "an input with a pixel stride cannot be flattened"};
    return Base::check(x);
  }

  template <StaticTensor X, StaticTensor Y>
  Result<> apply_static(const X& x, Y& y) const
      requires(is_streamed() && X::shape().count() == inputs && X::shape().pixels() == 1) {
    constexpr detail::FilterLayout layout = Base::plan().layout();
    const std::byte* packed = this->packed_data();
    B::Streams::template dots<inputs, outputs>(detail::as<float>(packed + layout.table_offset(0)),
                                               detail::as<float>(packed + layout.weights_offset()),
                                               detail::as<detail::FilterHeader>(packed)->clamp, x.data(), y.data());
    return {};
  }

  void compute(const detail::InputView<T>& x, const detail::OutputView<T>& y, const detail::Slice& slice) const {
    const Pixels<const T> vectors{x.data(), x.shape().channels() == inputs ? x.pixel_stride() : inputs};
    this->run(x.shape(), vectors.rows_of(1), detail::pixels_of(y).rows_of(1), slice);
  }
};

template <Backend B, detail::WeightSource W, class... Rest>
FullyConnected(const B&, const W&, const Rest&...) -> FullyConnected<typename W::Value, B, detail::spec_of<W>({})>;

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
FullyConnected(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> FullyConnected<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
