#pragma once
// Transposed convolution as an operator.

#include <cstdint>

#include "lapwing/ops/deconv2d.hpp"
#include "lapwing/ops/filter_plan.hpp"

namespace lapwing::detail {

/// The layout of a transposed convolution's weights, with what it was chosen from.
template <Numeric T>
struct PreparedDeconvolution : DeconvolutionPlan<T> {
  constexpr PreparedDeconvolution(const Target& target, const FilterGeometry& geometry, Extent2d crop,
                                  Extent2d expected_input)
      : DeconvolutionPlan<T>(target, geometry, crop, expected_input), tuned_for(expected_input) {}

  void fields(FieldVisitor auto& visit) const {
    visit(this->target(), this->geometry(), this->crop(), TunedFor{tuned_for});
  }
  static constexpr bool is_depthwise() { return false; }
  static constexpr cortex_m::Needs needs(const FilterWeights<T>& values) { return needs_of(values); }

  Extent2d tuned_for;
};

/// The int32 sums of a transposed convolution of int8, which the kernels give only once they are scaled. The units are
/// rows of the output.
struct DeconvolutionSumsPlan {
  FilterGeometry filter;
  BatchPlacement placement;
  std::int32_t input_zero;
  std::int32_t weight_zero;

  void fields(FieldVisitor auto& visit) const { visit(filter, placement, input_zero, weight_zero); }

  constexpr Work work() const {
    const std::int64_t macs = std::int64_t{placement.images} * placement.input.area() * filter.window.taps.area() *
                              filter.group_inputs() * filter.output_channels;
    return {.load = {.units = placement.output_rows(), .cost = cost_of(4 * macs)}, .macs = macs};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const Index width = placement.output.width;
    const auto* bias = tensors.input<std::int32_t>(bias_input);
    for (Index pixel = slice.units.begin * width; pixel < slice.units.end * width; ++pixel) {
      std::uint32_t* sums = tensors.output<std::uint32_t>() + pixel * filter.output_channels;
      for (Index column = 0; column < filter.output_channels; ++column)
        sums[column] = bias == nullptr ? 0 : static_cast<std::uint32_t>(bias[column]);
      for (Index tap = 0; tap < filter.window.taps.area(); ++tap) add_tap(tensors, pixel, tap, sums);
    }
  }

 private:
  void add_tap(const Tensors& tensors, Index pixel, Index tap, std::uint32_t* sums) const {
    const auto [taps, stride, dilation] = filter.window;
    const Extent2d input = placement.input;
    const Extent2d output = placement.output;
    const Index y = pixel / output.width % output.height + placement.top - tap / taps.width * dilation.height;
    const Index x = pixel % output.width + placement.left - tap % taps.width * dilation.width;
    if (y < 0 || x < 0 || y % stride.height != 0 || x % stride.width != 0 || y / stride.height >= input.height ||
        x / stride.width >= input.width)
      return;
    const Index source = (pixel / output.area() * input.height + y / stride.height) * input.width + x / stride.width;
    const Index depth = filter.group_inputs();
    for (Index column = 0; column < filter.output_channels; ++column) {
      const std::int8_t* levels =
          tensors.input<std::int8_t>() + source * filter.input_channels + column / filter.group_outputs() * depth;
      const std::int8_t* weights = tensors.input<std::int8_t>(weights_input) + (column * taps.area() + tap) * depth;
      std::uint32_t sum = sums[column];
      for (Index i = 0; i < depth; ++i)
        sum += static_cast<std::uint32_t>((levels[i] - input_zero) * (weights[i] - weight_zero));
      sums[column] = sum;
    }
  }
};

namespace ops {

/// On int8, an int32 output holds the plain sums.
struct Deconvolution {
  /// Optional. With it, the node is the transpose of the convolution, with these options, of a tensor of that shape.
  static constexpr Index output_shape_input = 3;
  /// Each phase is a filter of its own.
  static constexpr Index most_phases = 1 << 16;

  using Sums = FromTo<qi8, std::int32_t>;
  using Types = TypeList<Sums, float, qi8, qu8>;
  static constexpr Traits traits{.name = "deconv2d",
                                 .arity = {2, 4},
                                 .lists = input_set(output_shape_input),
                                 .packed = filter_weights,
                                 .multiplies = true,
                                 .is_filter = true};

  WindowOptions options = {};
  Clamp clamp = {};
  Scaling stated_scaling = Scaling::fixed_point;  ///< As for `Convolution`.

  static constexpr ElementType output_type(const Specs& node) {
    return Sums::fits(node) ? ElementType::int32 : node.in().type;
  }

  constexpr Result<FilterGeometry> geometry(const Specs& node) const {
    return filter_geometry(node.in(weights_input).shape, options);
  }

  constexpr Result<BatchPlacement> place(const Specs& node, const FilterGeometry& filter) const {
    Result<BatchPlacement> placement = place_deconvolution(node.in().shape, filter, options);
    if (!placement || !node.has(output_shape_input)) return placement;
    const IntegerList wanted = node.integers(output_shape_input);
    if (wanted.size() != 4 || wanted[1] < 1 || wanted[2] < 1 || wanted[3] != filter.output_channels)
      return wrong_shape("the output shape is not that of an image with the weights' output channels");
    placement->output = {wanted[1], wanted[2]};
    const Padding crop = resolved(options.padding, filter.window, placement->output);
    placement->top = crop.top;
    placement->left = crop.left;
    return placement;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<FilterGeometry> filter = geometry(node);
    if (!filter) return filter.error();
    if (const Result<> checked = check_window_size(filter->window, options.padding); !checked) return checked.error();
    if (options.stride.area() > most_phases)
      return Error{ErrorKind::limit, "the strides' product exceeds the limit of 65536"};
    const Result<BatchPlacement> placement = place(node, *filter);
    if (!placement) return placement.error();
    return placement->output_shape(filter->output_channels);
  }

  static constexpr Result<> check(const Specs& node) { return check_product(node, 0); }

  template <Numeric T>
  constexpr PreparedDeconvolution<T> prepare(const Specs& node) const {
    const FilterGeometry filter = *geometry(node);
    const BatchPlacement placement = *place(node, filter);
    return {node.target, filter, {placement.top, placement.left}, tuning_for(node, placement.input)};
  }

  template <Numeric T>
  FilterWeights<T> weights(const Specs& node, const PreparedDeconvolution<T>& /*filter*/) const {
    return filter_weights_of<T>(node, clamp, stated_scaling);
  }

  /// The crop decides the phases, and can depend on a stated output shape.
  template <Numeric T>
  constexpr bool suits(const Specs& node, const PreparedDeconvolution<T>& filter) const {
    if (*geometry(node) != filter.geometry()) return false;
    const BatchPlacement placement = *place(node, filter.geometry());
    return filter.crop() == Extent2d{placement.top, placement.left};
  }

  template <Numeric T>
  constexpr SlidingFilterPlan<T, PreparedDeconvolution> bind(const Specs& node,
                                                             const PreparedDeconvolution<T>& filter) const {
    return {{.filter = &filter, .packed = node.packed, .placement = *place(node, filter.geometry())}};
  }

  constexpr DeconvolutionSumsPlan bind(const Specs& node) const {
    const FilterGeometry filter = *geometry(node);
    return {filter, *place(node, filter), node.in().quantization.zero_point,
            node.in(weights_input).quantization.zero_point};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
