#pragma once
// Layer normalisation, and its RMS form.

#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail::ops::inline LAPWING_ISA {

/// Along the last axis. The scale and the shift are optional, and have one element for each channel.
struct LayerNorm {
  enum Input : Index { input, scale, shift };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "layer_norm", .arity = {1, 3}, .is_pixelwise = true, .pins_last_axis = true};

  float epsilon = 0;
  bool centres = true;  ///< False is the RMS form.

  constexpr const char* name() const { return centres ? "layer_norm" : "rms_norm"; }

  static constexpr Result<Shape> infer(const Specs& node) {
    for (const Input vector : {scale, shift}) {
      if (node.has(vector) && node.in(vector).shape.count() != node.in().shape.channels())
        return wrong_shape("a scale or shift needs one element for each of the input's channels");
    }
    return node.in().shape;
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  struct Plan {
    Index pixels;
    Index channels;
    float epsilon;
    bool centres;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels, epsilon, centres); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 12); }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<Standardize>(backend); }

    [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      backend.run(Standardize{pixel_runs(tensors.in<float>(), tensors.out<float>(), slice.units, channels), epsilon,
                              centres, tensors.input<float>(scale), tensors.input<float>(shift)});
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {node.in().shape.pixels(), node.in().shape.channels(), epsilon, centres};
  }
};

}  // namespace detail::ops::inline LAPWING_ISA

/// `LayerNorm norm{backend, epsilon, [scale, [shift]]}`, on floats. It keeps the tensors or views that it is given.
template <Backend B, StaticTensor... Vectors>
struct LayerNorm
    : detail::OperatorLayer<LayerNorm<B, Vectors...>, detail::ops::LayerNorm, B, detail::HeldWeights<Vectors>...> {
  constexpr LayerNorm(const detail::HeldBackend<B>& backend, float epsilon, Vectors... vectors)
      : LayerNorm::OperatorLayer(backend, {epsilon}, {std::move(vectors)}...) {}
};

/// The same, without taking off the mean.
template <Backend B, StaticTensor... Vectors>
struct RmsNorm
    : detail::OperatorLayer<RmsNorm<B, Vectors...>, detail::ops::LayerNorm, B, detail::HeldWeights<Vectors>...> {
  constexpr RmsNorm(const detail::HeldBackend<B>& backend, float epsilon, Vectors... vectors)
      : RmsNorm::OperatorLayer(backend, {.epsilon = epsilon, .centres = false}, {std::move(vectors)}...) {}
};

template <Backend B, StaticTensor... Vectors>
LayerNorm(const B&, float, Vectors...) -> LayerNorm<B, Vectors...>;
template <Backend B, StaticTensor... Vectors>
RmsNorm(const B&, float, Vectors...) -> RmsNorm<B, Vectors...>;

}  // namespace lapwing
