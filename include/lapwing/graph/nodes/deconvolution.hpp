#pragma once
// Transposed convolution.

#include <vector>

#include "lapwing/graph/nodes/filter.hpp"
#include "lapwing/ops/deconv2d.hpp"

namespace lapwing::detail::nodes {

struct Deconvolution {
  static constexpr Arity arity{2, 4};
  /// Optional. With it, the node is the transpose of the convolution, with these options, of a tensor of that shape.
  static constexpr Index output_shape_input = 3;
  /// Each phase is a filter of its own.
  static constexpr Index most_phases = 1 << 16;

  WindowOptions options = {};
  Clamp clamp = {};
  std::vector<float> factors = {};  ///< As for `Convolution`.

  static const char* name() { return "deconv2d"; }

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
    node.require_numeric();
    check_filter_types(node);
    const FilterGeometry filter = node.checked(filter_geometry(node.in(weights_input).shape, options));
    check_window_size(filter.window, options.padding);
    if (options.stride.area() > most_phases)
      fail(ErrorKind::limit, "the strides' product exceeds the limit of ", most_phases);
    check_filter_values(node, 0);
    node.out().shape = place(node, filter).output_shape(filter.output_channels);
  }

  Step prepare(Preparation& node) const {
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const FilterGeometry geometry = *filter_geometry(node.in(weights_input).shape, options);
      const BatchPlacement placement = place(node, geometry);
      const Extent2d crop{placement.top, placement.left};
      Step step;
      const auto filter = prepare_filter<T>(
          node, geometry, {.clamp = clamp, .factors = factors_or_null(factors)},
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
};

}  // namespace lapwing::detail::nodes
