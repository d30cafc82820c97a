#pragma once
// Convolution and the fully connected layer as operators. Input and weights are floats, or bytes of one
// type, or int16 and int8. On bytes, an int32 output holds the plain sums.

#include "lapwing/ops/dynamic_range.hpp"
#include "lapwing/ops/filter_plan.hpp"
#include "lapwing/ops/fully_connected.hpp"

namespace lapwing::detail::ops {

/// The number of groups follows from the shapes of the input and the weights.
struct Convolution {
  using Types = TypeList<SumsOf<qi8>, SumsOf<qu8>, float, qi8, qu8, qi16>;
  static constexpr Traits traits{.name = "conv2d",
                                 .arity = {2, 3},
                                 .packed = filter_weights,
                                 .widens = input_set(weights_input),
                                 .unaligned = input_set(weights_input),
                                 .multiplies = true,
                                 .is_filter = true};

  WindowOptions options = {};
  bool depthwise = false;  ///< The weights are laid out as for `DepthwiseConv2d`.
  Clamp clamp = {};
  WeightOrder order = WeightOrder::outputs_taps_inputs;  ///< Of the weights' axes, unless it is depthwise.
  Scaling stated_scaling = Scaling::fixed_point;         ///< Of the stated scales, if it has that input.

  constexpr const char* name() const { return depthwise ? "depthwise_conv2d" : "conv2d"; }
  static constexpr ElementType output_type(const Specs& node) { return product_type(node); }

  constexpr Result<FilterGeometry> geometry(const Specs& node) const {
    Shape weights = node.in(weights_input).shape;
    if (order == WeightOrder::outputs_inputs_taps && weights.rank() == 4)
      weights = {weights[0], weights[2], weights[3], weights[1]};
    if (order == WeightOrder::taps_inputs_outputs && weights.rank() == 4)
      weights = {weights[3], weights[0], weights[1], weights[2]};
    const Index channels = node.in().shape.channels();
    WindowOptions grouped = options;
    if (!depthwise && weights.channels() > 0 && channels > 0 && channels % weights.channels() == 0)
      grouped.groups = channels / weights.channels();
    Result<FilterGeometry> filter =
        depthwise ? depthwise_geometry(weights, options, channels) : filter_geometry(weights, grouped);
    if (!filter) return filter;
    if (!depthwise) filter->order = order;
    filter->has_slopes = node.has(slopes_input);
    return filter;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<FilterGeometry> filter = geometry(node);
    if (!filter) return filter.error();
    if (const Result<> checked = check_window_size(filter->window, options.padding); !checked) return checked.error();
    const Result<BatchPlacement> placement = place_convolution(node.in().shape, *filter, options.padding);
    if (!placement) return placement.error();
    return placement->output_shape(filter->output_channels);
  }

  constexpr Result<> check(const Specs& node) const { return check_product(node, depthwise ? 3 : 0); }

  /// Then its pixels are vectors, as those of a fully connected layer are.
  constexpr bool is_pointwise(const Specs& node, const FilterGeometry& filter) const {
    return filter.window.taps == Extent2d{} && filter.window.stride == Extent2d{} &&
           node.in().shape.pixels() == node.out().shape.pixels();
  }

  /// Sequence models run along the height of an image that is one pixel wide, and the depthwise kernels along the
  /// width. Such an image lies in memory as its transpose does.
  static constexpr bool is_upright(const Specs& node, const FilterGeometry& filter) {
    constexpr Index shortest = 8;
    return filter.groups > 1 && filter.group_inputs() == 1 && filter.window.taps.width == 1 &&
           node.in().shape[2] == 1 && node.out().shape[2] == 1 &&
           (node.in().may_vary || node.out().shape[1] >= shortest);
  }

  /// The filter and its place, as the kernels get them.
  struct Arrangement {
    FilterGeometry filter;
    BatchPlacement placement;
    bool is_pixelwise = false;
  };

  constexpr Arrangement arrange(const Specs& node) const {
    FilterGeometry filter = *geometry(node);
    if (is_pointwise(node, filter)) return {filter, place_vectors(node.in().shape.pixels()), true};
    BatchPlacement placement = *place_convolution(node.in().shape, filter, options.padding);
    if (is_upright(node, filter)) {
      SlidingWindow& window = filter.window;
      for (Extent2d* pair : {&window.taps, &window.stride, &window.dilation, &placement.input, &placement.output})
        std::swap(pair->height, pair->width);
      std::swap(placement.top, placement.left);
    }
    return {filter, placement};
  }

  template <ProductCase Case>
  constexpr PreparedConvolution<InputOf<Case>, OutputOf<Case>> prepare(const Specs& node) const {
    const Arrangement arranged = arrange(node);
    return {node.target, arranged.filter, tuning_for(node, arranged.placement.output)};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  FilterWeights<T> weights(const Specs& node, const PreparedConvolution<T, Out>& /*filter*/) const {
    return filter_weights_of<T>(node, clamp, stated_scaling);
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr bool suits(const Specs& node, const PreparedConvolution<T, Out>& filter) const {
    return arrange(node).filter == filter.geometry();
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr SlidingFilterPlan<PreparedConvolution<T, Out>> bind(const Specs& node,
                                                                const PreparedConvolution<T, Out>& filter) const {
    const Arrangement arranged = arrange(node);
    return {{.filter = &filter,
             .packed = node.packed,
             .placement = arranged.placement,
             .addend_channels = node.has(addend_input) ? node.in(addend_input).shape.channels() : 0,
             .is_pixelwise = arranged.is_pixelwise}};
  }
};

/// Reads its input as vectors of the weights' length. Floats can have int8 weights too.
struct FullyConnected {
  using Types = TypeList<FloatsByBytes, SumsOf<qi8>, SumsOf<qu8>, float, qi8, qu8, qi16>;
  static constexpr Traits traits{.name = "fully_connected",
                                 .arity = {2, 3},
                                 .packed = filter_weights,
                                 .widens = input_set(weights_input),
                                 .unaligned = input_set(weights_input),
                                 .multiplies = true,
                                 .is_filter = true};

  bool keep_axes = false;  ///< Only the last axis changes. Otherwise the output is [vectors][outputs].
  Clamp clamp = {};
  bool transposed = false;                        ///< The weights are [inputs][outputs].
  Scaling stated_scaling = Scaling::fixed_point;  ///< As for `Convolution`.

  constexpr Index output_axis() const { return transposed ? 1 : 0; }
  static constexpr ElementType output_type(const Specs& node) { return product_type(node); }

  constexpr Result<FilterGeometry> geometry(const Specs& node) const {
    Result<FilterGeometry> filter = fully_connected_geometry(node.in(weights_input).shape);
    if (!filter) return filter;
    if (transposed) {
      std::swap(filter->input_channels, filter->output_channels);
      filter->order = WeightOrder::taps_inputs_outputs;
    }
    return filter;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Result<FilterGeometry> filter = geometry(node);
    if (!filter) return filter.error();
    const Shape& input = node.in().shape;
    if (keep_axes && input.rank() > 0 && input.channels() == filter->input_channels)
      return input.with(input.rank() - 1, filter->output_channels);
    if (!keep_axes && input.count() % filter->input_channels == 0)
      return Shape{input.count() / filter->input_channels, filter->output_channels};
    return wrong_shape("the input does not divide into vectors of the weights' length");
  }

  constexpr Result<> check(const Specs& node) const {
    return FloatsByBytes::fits(node) ? FloatsByBytes::check(node, output_axis()) : check_product(node, output_axis());
  }

  template <ProductCase Case>
  constexpr PreparedConvolution<InputOf<Case>, OutputOf<Case>> prepare(const Specs& node) const {
    return {node.target, *geometry(node), tuning_for(node, {node.out().shape.pixels(), 1})};
  }

  template <Multiplicand T, ProductOutput<T> Out>
  FilterWeights<T> weights(const Specs& node, const PreparedConvolution<T, Out>& /*filter*/) const {
    FilterWeights<T> values = filter_weights_of<T>(node, clamp, stated_scaling);
    values.fully_connected = true;
    return values;
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr bool suits(const Specs& node, const PreparedConvolution<T, Out>& filter) const {
    return *geometry(node) == filter.geometry();
  }

  template <Multiplicand T, ProductOutput<T> Out>
  constexpr FilterPlan<PreparedConvolution<T, Out>> bind(const Specs& node,
                                                         const PreparedConvolution<T, Out>& filter) const {
    return {.filter = &filter,
            .packed = node.packed,
            .placement = place_vectors(node.out().shape.pixels()),
            .is_pixelwise = node.in().shape.channels() == filter.geometry().input_channels};
  }

  template <std::same_as<FloatsByBytes> Case>
  constexpr PreparedByteWeights prepare(const Specs& node) const {
    const Index vectors = smaller(node.out().shape.pixels(), DynamicRangePlan::band);
    return {{node.target, *geometry(node), tuning_for(node, {vectors, 1})}};
  }

  static ByteWeights weights(const Specs& node, const PreparedByteWeights& /*filter*/) { return ByteWeights::of(node); }

  constexpr bool suits(const Specs& node, const PreparedByteWeights& filter) const {
    return suits(node, filter.product);
  }

  constexpr DynamicRangePlan bind(const Specs& node, const PreparedByteWeights& filter) const {
    return {&filter, node.packed, node.out().shape.pixels(), clamp};
  }
};

}  // namespace lapwing::detail::ops
