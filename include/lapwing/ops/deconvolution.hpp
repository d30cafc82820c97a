#pragma once
// Transposed convolution as an operator.

#include <cstdint>

#include "lapwing/ops/deconv2d.hpp"
#include "lapwing/ops/filter_plan.hpp"

namespace lapwing::detail {

/// The layout of a transposed convolution's weights, with what it was chosen from.
template <Multiplicand T, ProductOutput<T> Out = T>
struct PreparedDeconvolution : DeconvolutionPlan<T, Out> {
  using Input = T;
  using Output = Out;

  constexpr PreparedDeconvolution(const Target& target, const FilterGeometry& geometry, Extent2d crop,
                                  Extent2d expected_input)
      : DeconvolutionPlan<T, Out>(target, geometry, crop, expected_input), tuned_for(expected_input) {}

  void fields(FieldVisitor auto& visit) const {
    visit(this->target(), this->geometry(), this->crop(), TunedFor{tuned_for});
  }
  static constexpr bool is_depthwise() { return false; }
  static constexpr mcu::Needs needs(const FilterWeights<T>& values) { return needs_of<Out>(values); }

  Extent2d tuned_for;
};

namespace ops {

/// Its types are those of `Convolution`. On int8, an int32 output holds the plain sums.
struct Deconvolution {
  /// Optional. With it, the node is the transpose of the convolution, with these options, of a tensor of that shape.
  static constexpr Index output_shape_input = 3;
  /// Each phase is a filter of its own.
  static constexpr Index most_phases = 1 << 16;

  using Types = TypeList<SumsOf<qi8>, float, qi8, qu8, qi16>;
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
    return SumsOf<qi8>::fits(node) ? ElementType::int32 : node.in().type;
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

  template <ProductCase Case>
  constexpr PreparedDeconvolution<InputOf<Case>, OutputOf<Case>> prepare(const Specs& node) const {
    const FilterGeometry filter = *geometry(node);
    const BatchPlacement placement = *place(node, filter);
    return {node.target, filter, {placement.top, placement.left}, tuning_for(node, placement.input)};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  FilterWeights<T> weights(const Specs& node, const PreparedDeconvolution<T, Out>& /*filter*/) const {
    return filter_weights_of<T>(node, clamp, stated_scaling);
  }

  /// The crop decides the phases, and can depend on a stated output shape.
  template <Multiplicand T, ProductOutput<T> Out>
  constexpr bool suits(const Specs& node, const PreparedDeconvolution<T, Out>& filter) const {
    if (*geometry(node) != filter.geometry()) return false;
    const BatchPlacement placement = *place(node, filter.geometry());
    return filter.crop() == Extent2d{placement.top, placement.left};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr SlidingFilterPlan<PreparedDeconvolution<T, Out>> bind(const Specs& node,
                                                                  const PreparedDeconvolution<T, Out>& filter) const {
    return {{.filter = &filter, .packed = node.packed, .placement = *place(node, filter.geometry())}};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
