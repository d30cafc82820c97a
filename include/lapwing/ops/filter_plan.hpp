#pragma once
// What convolution, the fully connected layer and transposed convolution share as operators.

#include <cstddef>
#include <type_traits>

#include "lapwing/kernels/product/mcu_format.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/products.hpp"

namespace lapwing::detail {

// The inputs that only passes add. All but the first are constants with one element for each output channel.

/// Of a float convolution: a tensor of the output's pixels, and of at most its channels, to add.
inline constexpr Index addend_input = 3;
inline constexpr Index slopes_input = 4;   ///< Of a float convolution: for a final PReLU.
inline constexpr Index factors_input = 5;  ///< Floats only: each output channel's weights count times its factor.
/// Bytes only: float64 scales from sum to level, whatever scales the tensors have and whatever the rounding is.
inline constexpr Index stated_scales_input = 6;

inline constexpr InputSet filter_weights =
    input_set(weights_input, bias_input, slopes_input, factors_input, stated_scales_input);

/// `FilterValues`, with the lengths of its arrays.
template <Multiplicand T>
struct FilterWeights : FilterValues<T> {
  Index count = 0;
  Index channels = 0;

  void fields(FieldVisitor auto& visit) const {
    const auto& [weights, bias, weight_quantization, requantization, clamp, slopes, fully_connected, narrow_bias,
                 factors, stated_scales, stated_scaling] = static_cast<const FilterValues<T>&>(*this);
    const Index words = channels * bytes_of<float>;
    visit(Stored{weights, count * bytes_of<WeightOf<T>>}, Stored{bias, channels * bytes_of<Accumulator<T>>},
          weight_quantization, requantization, clamp, Stored{slopes, words}, fully_connected,
          Stored{narrow_bias, words}, Stored{factors, words}, Stored{stated_scales, 2 * words}, stated_scaling);
  }
};

template <Multiplicand T>
FilterWeights<T> filter_weights_of(const Specs& node, Clamp clamp, Scaling stated_scaling) {
  const bool is_narrow =
      std::same_as<T, qi16> && node.has(bias_input) && node.in(bias_input).type == ElementType::int32;
  const FilterValues<T> values{.weights = node.constant<WeightOf<T>>(weights_input),
                               .bias = is_narrow ? nullptr : node.constant<Accumulator<T>>(bias_input),
                               .weight_quantization = node.in(weights_input).quantization,
                               .requantization = node.requantization(),
                               .clamp = clamp,
                               .slopes = node.constant<float>(slopes_input),
                               .narrow_bias = is_narrow ? node.constant<std::int32_t>(bias_input) : nullptr,
                               .factors = node.constant<float>(factors_input),
                               .stated_scales = node.constant<double>(stated_scales_input),
                               .stated_scaling = stated_scaling};
  return {values, node.in(weights_input).shape.count(), node.out().shape.channels()};
}

/// The parts of the microcontrollers' kernels that these values need.
template <Element Out, Multiplicand T>
constexpr mcu::Needs needs_of(const FilterWeights<T>& values) {
  mcu::Needs needs{.depthwise = false, .spare_channels = false, .any_scaling = false};
  needs.weight_zero_points = values.header().weight_zero_point != 0;
  if constexpr (Quantized<T>) {
    if (!std::same_as<Out, T>) return needs;
    needs.any_scaling = values.scaling() != Scaling::fixed_point;
    for (Index channel = 0; channel < values.channels; ++channel) {
      const FixedMultiplier scale = FixedMultiplier::from(values.scale_of(channel));
      needs.any_scaling = needs.any_scaling || (scale.mantissa != 0 && scale.exponent >= 0);
    }
  }
  return needs;
}

/// The size to choose kernels for.
constexpr Extent2d tuning_for(const Specs& node, Extent2d present) {
  return node.in().may_vary ? unknown_output : present;
}

/// The layout of a convolution's weights, with what it was chosen from.
template <Multiplicand T, ProductOutput<T> Out = T>
struct PreparedConvolution : ConvolutionPlan<T, Out> {
  using Input = T;
  using Output = Out;

  constexpr PreparedConvolution(const Target& target, const FilterGeometry& geometry, Extent2d expected_output)
      : ConvolutionPlan<T, Out>(geometry, layout_of(target, geometry, expected_output)), tuned_for(expected_output) {}

  void fields(FieldVisitor auto& visit) const { visit(this->target(), this->geometry(), TunedFor{tuned_for}); }
  constexpr bool is_depthwise() const { return this->layout().shape.depthwise; }

  constexpr mcu::Needs needs(const FilterWeights<T>& values) const {
    mcu::Needs all = needs_of<Out>(values);
    all.depthwise = is_depthwise();
    all.spare_channels = all.depthwise && this->layout().shape.columns % this->layout().panel != 0;
    return all;
  }

  Extent2d tuned_for;

 private:
  static constexpr FilterLayout layout_of(const Target& target, const FilterGeometry& geometry, Extent2d output) {
    FilterLayout layout = choose_layout(target, ConvolutionPlan<T, Out>::shape_of(geometry), output);
    // A board's plans are constants, and have no more use for the list of kernels, which would stay in its flash.
    if (std::is_constant_evaluated() && target.family == mcu::generic_target.family) layout.target.products = nullptr;
    return layout;
  }
};

/// A prepared filter on one batch of images. The units are rows of the output.
template <ProductCase Prepared>
struct FilterPlan {
  using T = typename Prepared::Input;
  using Out = typename Prepared::Output;
  static constexpr bool is_convolution = std::same_as<Prepared, PreparedConvolution<T, Out>>;

  const Prepared* filter;
  const void* packed;
  BatchPlacement placement;
  Index addend_channels = 0;
  bool is_pixelwise = false;  ///< Its rows are the input's pixels.

  void fields(FieldVisitor auto& visit) const {
    visit(filter, Stored{packed, filter->packed_bytes()}, placement, addend_channels, is_pixelwise);
  }

  constexpr Work work() const {
    return {.load = filter->workload(placement),
            .pixels_per_unit = placement.output.width,
            .pixelwise_inputs = (is_pixelwise ? input_set(0) : 0) | (addend_channels > 0 ? input_set(addend_input) : 0),
            .macs = filter->macs(placement)};
  }

  /// Of what its filter may need on a microcontroller, the parts that this placement reaches.
  constexpr mcu::Needs without_unused(mcu::Needs needs) const requires is_convolution {
    const FilterLayout& layout = filter->layout();
    needs.tiles = placement.output.area() > 1;
    needs.windows = !layout.shape.depthwise && !mcu::takes_vectors(layout, placement);
    needs.batches = placement.images > 1 || (!layout.shape.depthwise && filter->geometry().groups > 1);
    return needs;
  }

  KernelName kernel(const Backend auto& backend) const {
    const char* method = filter->kernel(placement);
    return filter->is_depthwise() ? kernel_for<ConvolveDepthwise<T, Out>>(backend, method)
                                  : kernel_for<Convolve<T, Out>>(backend, method);
  }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    if constexpr (std::same_as<Prepared, PreparedConvolution<float>>) {
      if (addend_channels > 0) {
        const Addend<T> addend{tensors.in<T>(addend_input).rows_of(placement.output.width), addend_channels};
        return compute(backend, tensors.in<T>(), tensors.out<Out>(), slice, addend);
      }
    }
    compute(backend, tensors.in<T>(), tensors.out<Out>(), slice);
  }

  /// Not inlined, so that a board has one copy for all its layers. `addend` is one `Addend` or none.
  template <Backend B, class... Addends>
  [[gnu::noinline]] void compute(const B& backend, const Pixels<const T>& x, const Pixels<Out>& y, const Slice& slice,
                                 const Addends&... addend) const {
    const Pixels<const T> vectors{x.data, filter->geometry().input_channels, x.first};
    if constexpr (is_convolution && requires { requires !B::needs.batches; }) {
      filter->run_single(backend, as<std::byte>(packed), placement, vectors.rows_of(placement.input.width),
                         y.rows_of(placement.output.width), slice, addend...);
    } else {
      filter->run(backend, as<std::byte>(packed), placement, vectors.rows_of(placement.input.width),
                  y.rows_of(placement.output.width), slice, addend...);
    }
  }
};

/// One whose input is an image.
template <ProductCase Prepared>
struct SlidingFilterPlan : FilterPlan<Prepared> {
  void fields(FieldVisitor auto& visit) const { visit(static_cast<const FilterPlan<Prepared>&>(*this)); }

  [[gnu::noinline]] constexpr Range reads(Range pixels) const {
    if (pixels.empty()) return {};
    const BatchPlacement& placed = this->placement;
    return placed.pixels_under(this->filter->input_rows(placed, placed.rows_among(pixels)));
  }
};

}  // namespace lapwing::detail
