#pragma once
// Convolution and the fully connected layer.

#include "lapwing/graph/nodes/filter.hpp"
#include "lapwing/ops/fully_connected.hpp"

namespace lapwing::detail::nodes {

/// Operands that only fusion adds, to a float convolution: a tensor of the output's pixels and of at most its channels
/// to add, and one constant slope per channel for a final PReLU.
inline constexpr Index addend_input = 3;
inline constexpr Index slopes_input = 4;

/// With `pointwise`, the placement is that of `place_vectors`, and the pixels of input and output are its vectors.
template <Numeric T>
Step convolution_step(Preparation& node, FilterGeometry geometry, const BatchPlacement& placement, bool pointwise,
                      FilterValues<T> values) {
  geometry.gives_sums = values.gives_sums = gives_sums(node);
  Step step;
  const auto filter = prepare_filter<T>(
      node, geometry, values,
      [&] {
        return ConvolutionPlan<T>{filter_target(node), geometry, placement.output};
      },
      [](const ConvolutionPlan<T>& /*plan*/) { return true; }, step);
  const ConvolutionPlan<T>& plan = filter->plan;
  const Index addend_channels = node.has(addend_input) ? node.in(addend_input).shape.channels() : 0;
  step.work = plan.workload(placement);
  step.macs = plan.macs(placement);
  step.kernel = plan.layout().shape.depthwise ? node.kernel<ConvolveDepthwise<T>>(plan.kernel())
                                              : node.kernel<Convolve<T>>(plan.kernel());
  step.pixels_per_unit = placement.output.width;
  step.pixelwise_inputs =
      (pointwise && node.in().shape.channels() == geometry.input_channels ? 1U : 0U) | 1U << addend_input;
  step.run = [filter, placement, addend_channels](const Call& call) {
    Pixels<const T> input = call.in<T>();
    input.stride = filter->plan.geometry().input_channels;
    Addend<T> addend;
    if (addend_channels > 0) addend = {call.in<T>(addend_input).rows_of(placement.output.width), addend_channels};
    filter->plan.run(filter_kernels(call, filter->plan), filter->packed.data(), placement,
                     input.rows_of(placement.input.width), call.out<T>().rows_of(placement.output.width), call.slice,
                     addend);
  };
  return step;
}

/// The number of groups follows from the shapes of the input and the weights. On bytes, an int32 output holds the
/// plain sums, here and in the fully connected layer.
struct Convolution {
  static constexpr Arity arity{2, 3};

  WindowOptions options = {};
  bool depthwise = false;  ///< The weights are laid out as for `DepthwiseConv2d`.
  Clamp clamp = {};
  bool planar = false;  ///< The weights are [output][input of the group][height][width].
  /// Float only. If there are any, each output channel's weights count times its factor.
  std::vector<float> factors = {};
  StatedScales stated = {};

  const char* name() const { return depthwise ? "depthwise_conv2d" : "conv2d"; }

  FilterGeometry geometry(const Operands& node) const {
    Shape weights = node.in(weights_input).shape;
    if (planar && weights.rank() == 4) weights = {weights[0], weights[2], weights[3], weights[1]};
    const Index channels = node.in().shape.channels();
    if (depthwise) return node.checked(depthwise_geometry(weights, options, channels));
    WindowOptions grouped = options;
    if (weights.channels() > 0 && channels > 0 && channels % weights.channels() == 0)
      grouped.groups = channels / weights.channels();
    FilterGeometry filter = node.checked(filter_geometry(weights, grouped));
    if (planar) filter.order = WeightOrder::outputs_inputs_taps;
    return filter;
  }

  void infer(Operands& node) const {
    check_filter_types(node);
    const FilterGeometry filter = geometry(node);
    check_window_size(filter.window, options.padding);
    check_filter_values(node, depthwise ? 3 : 0);
    require(factors.empty() || std::ssize(factors) == filter.output_channels, factors.size(), " factors do not fit ",
            filter.output_channels, " output channels");
    node.out().shape =
        node.checked(place_convolution(node.in().shape, filter, options.padding)).output_shape(filter.output_channels);
  }

  Step prepare(Preparation& node) const {
    FilterGeometry filter = geometry(node);
    filter.has_slopes = node.has(slopes_input);
    BatchPlacement placement = *place_convolution(node.in().shape, filter, options.padding);
    const bool pointwise =
        filter.window.taps == Extent2d{} && filter.window.stride == Extent2d{} && placement.input == placement.output;
    if (pointwise) placement = place_vectors(node.in().shape.pixels());
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      return convolution_step<T>(node, filter, placement, pointwise, values<T>(node));
    });
  }

  Operator describe(const Preparation& node) const {
    const FilterGeometry filter = geometry(node);
    const BatchPlacement placement = *place_convolution(node.in().shape, filter, options.padding);
    return Operands::with_numeric(
        node.in(), [&]<Numeric T>(Type<T>) { return describe_filter(node, filter, placement, values<T>(node)); });
  }

  template <Numeric T>
  FilterValues<T> values(const Operands& node) const {
    return stated.added_to<T>(
        {.clamp = clamp, .slopes = node.constant<float>(slopes_input), .factors = factors_or_null(factors)});
  }
};

/// Reads its input as vectors of the weights' length.
struct FullyConnected {
  static constexpr Arity arity{2, 3};

  bool keep_axes = false;  ///< Only the last axis changes. Otherwise the output is [vectors][outputs].
  Clamp clamp = {};
  bool transposed = false;          ///< The weights are [inputs][outputs].
  std::vector<float> factors = {};  ///< As for `Convolution`.
  StatedScales stated = {};

  static const char* name() { return "fully_connected"; }
  Index output_axis() const { return transposed ? 1 : 0; }

  FilterGeometry geometry(const Operands& node) const {
    FilterGeometry filter = node.checked(fully_connected_geometry(node.in(weights_input).shape));
    if (!transposed) return filter;
    return {.input_channels = filter.output_channels,
            .output_channels = filter.input_channels,
            .order = WeightOrder::taps_inputs_outputs};
  }

  Shape output_shape(const Operands& node) const {
    const FilterGeometry filter = geometry(node);
    const Shape& input = node.in().shape;
    require(keep_axes ? input.rank() > 0 && input.channels() == filter.input_channels
                      : input.count() % filter.input_channels == 0,
            "an input of shape ", input, " does not divide into vectors of ", filter.input_channels);
    return keep_axes ? input.with(input.rank() - 1, filter.output_channels)
                     : Shape{input.count() / filter.input_channels, filter.output_channels};
  }

  void infer(Operands& node) const {
    check_filter_types(node);
    node.out().shape = output_shape(node);
    check_filter_values(node, output_axis());
  }

  Step prepare(Preparation& node) const {
    const FilterGeometry filter = geometry(node);
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      return convolution_step<T>(node, filter, place_vectors(node.out().shape.pixels()), true, values<T>());
    });
  }

  Operator describe(const Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      return describe_filter(node, geometry(node), place_vectors(node.out().shape.pixels()), values<T>());
    });
  }

  template <Numeric T>
  FilterValues<T> values() const {
    return stated.added_to<T>({.clamp = clamp, .fully_connected = true, .factors = factors_or_null(factors)});
  }
};

}  // namespace lapwing::detail::nodes
