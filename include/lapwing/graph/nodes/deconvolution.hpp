#pragma once
// Transposed convolution.

#include <cstdint>
#include <utility>
#include <vector>

#include "lapwing/graph/nodes/filter.hpp"
#include "lapwing/ops/deconv2d.hpp"

namespace lapwing::detail::nodes {

/// The int32 sums of a transposed convolution of int8, which the kernels give only once they are scaled.
struct DeconvolutionSums {
  FilterGeometry filter;
  BatchPlacement placement;
  std::int32_t input_zero;
  std::int32_t weight_zero;

  /// The units are rows of the output.
  void operator()(const Call& call) const {
    const Index width = placement.output.width;
    const auto* bias = call.input<std::int32_t>(bias_input);
    for (Index pixel = call.slice.units.begin * width; pixel < call.slice.units.end * width; ++pixel) {
      std::uint32_t* sums = call.output<std::uint32_t>() + pixel * filter.output_channels;
      for (Index column = 0; column < filter.output_channels; ++column)
        sums[column] = bias == nullptr ? 0 : static_cast<std::uint32_t>(bias[column]);
      for (Index tap = 0; tap < filter.window.taps.area(); ++tap) add_tap(call, pixel, tap, sums);
    }
  }

 private:
  void add_tap(const Call& call, Index pixel, Index tap, std::uint32_t* sums) const {
    const auto [taps, stride, dilation] = filter.window;
    const auto [input, output] = std::pair{placement.input, placement.output};
    const Index y = pixel / output.width % output.height + placement.top - tap / taps.width * dilation.height;
    const Index x = pixel % output.width + placement.left - tap % taps.width * dilation.width;
    if (y < 0 || x < 0 || y % stride.height != 0 || x % stride.width != 0 || y / stride.height >= input.height ||
        x / stride.width >= input.width)
      return;
    const Index source = (pixel / output.area() * input.height + y / stride.height) * input.width + x / stride.width;
    const Index depth = filter.group_inputs();
    for (Index column = 0; column < filter.output_channels; ++column) {
      const std::int8_t* levels =
          call.input<std::int8_t>() + source * filter.input_channels + column / filter.group_outputs() * depth;
      const std::int8_t* weights = call.input<std::int8_t>(weights_input) + (column * taps.area() + tap) * depth;
      std::uint32_t sum = sums[column];
      for (Index i = 0; i < depth; ++i)
        sum += static_cast<std::uint32_t>((levels[i] - input_zero) * (weights[i] - weight_zero));
      sums[column] = sum;
    }
  }
};

/// On int8, an int32 output holds the plain sums.
struct Deconvolution {
  static constexpr Arity arity{2, 4};
  /// Optional. With it, the node is the transpose of the convolution, with these options, of a tensor of that shape.
  static constexpr Index output_shape_input = 3;
  /// Each phase is a filter of its own.
  static constexpr Index most_phases = 1 << 16;

  WindowOptions options = {};
  Clamp clamp = {};
  std::vector<float> factors = {};  ///< As for `Convolution`.
  StatedScales stated = {};

  static const char* name() { return "deconv2d"; }

  FilterGeometry geometry(const Operands& node) const {
    return node.checked(filter_geometry(node.in(weights_input).shape, options));
  }

  BatchPlacement place(const Operands& node, const FilterGeometry& filter) const {
    BatchPlacement placement = node.checked(place_deconvolution(node.in().shape, filter, options));
    if (!node.has(output_shape_input)) return placement;
    const Shape wanted = shape_from(node.integers(output_shape_input, "the output shape"));
    require(wanted.rank() == 4 && wanted[1] > 0 && wanted[2] > 0 && wanted[3] == filter.output_channels,
            "the output shape ", wanted, " is not that of an image with ", filter.output_channels, " channels");
    placement.output = {wanted[1], wanted[2]};
    const Padding crop = resolved(options.padding, filter.window, placement.output);
    placement.top = crop.top;
    placement.left = crop.left;
    return placement;
  }

  void infer(Operands& node) const {
    if (node.in().type != ElementType::int8) node.require_numeric();
    check_filter_types(node);
    const FilterGeometry filter = geometry(node);
    check_window_size(filter.window, options.padding);
    if (options.stride.area() > most_phases)
      fail(ErrorKind::limit, "the strides' product exceeds the limit of ", most_phases);
    check_filter_values(node, 0);
    node.out().shape = place(node, filter).output_shape(filter.output_channels);
  }

  Step sums_step(const Preparation& node) const {
    const DeconvolutionSums sums{geometry(node), place(node, geometry(node)), node.in().quantization.view().zero_point,
                                 node.in(weights_input).quantization.view().zero_point};
    const Index macs = node.in().shape.pixels() * node.in(weights_input).shape.count();
    return {.work = {.units = sums.placement.output_rows(), .cost = 4 * macs},
            .run = sums,
            .kernel = "scalar",
            .macs = macs};
  }

  Step prepare(Preparation& node) const {
    if (gives_sums(node)) return sums_step(node);
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const FilterGeometry geometry = this->geometry(node);
      const BatchPlacement placement = place(node, geometry);
      const Extent2d crop{placement.top, placement.left};
      Step step;
      const auto filter = prepare_filter<T>(
          node, geometry, values<T>(),
          [&] {
            return DeconvolutionPlan<T>{node.target(), geometry, crop, placement.input};
          },
          [&](const DeconvolutionPlan<T>& plan) { return plan.crop() == crop; }, step);
      step.work = filter->plan.workload(placement);
      step.macs = filter->plan.macs(placement);
      step.kernel = node.kernel<Convolve<T>>(filter->plan.kernel());
      step.pixels_per_unit = placement.output.width;
      step.run = [filter, placement](const Call& call) {
        filter->plan.run(call.backend, filter->packed.data(), placement, call.in<T>().rows_of(placement.input.width),
                         call.out<T>().rows_of(placement.output.width), call.slice);
      };
      return step;
    });
  }

  Operator describe(const Preparation& node) const {
    const FilterGeometry filter = geometry(node);
    op::Convolution conv = Operands::with_numeric(
        node.in(), [&]<Numeric T>(Type<T>) { return describe_filter(node, filter, place(node, filter), values<T>()); });
    conv.is_transposed = true;
    return conv;
  }

  template <Numeric T>
  FilterValues<T> values() const {
    return stated.added_to<T>({.clamp = clamp, .factors = factors_or_null(factors)});
  }
};

}  // namespace lapwing::detail::nodes
