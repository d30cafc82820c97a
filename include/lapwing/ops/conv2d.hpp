#pragma once
// Convolution: dense, grouped and depthwise.

#include <cstddef>
#include <cstdint>

#include "lapwing/ops/filter_layer.hpp"

namespace lapwing {
namespace detail::inline LAPWING_ISA {

/// A tensor that a float convolution adds to its first `channels` output channels, before its activation.
template <Multiplicand T>
struct Addend {
  ImageRows<const T> rows = {};
  Index channels = 0;
};

/// One dense filter per group, or one depthwise filter where each group is one channel in and out. With an
/// `Out` of int32, it stores the sums of bytes as they are.
template <Multiplicand T, ProductOutput<T> Out = T>
class ConvolutionPlan {
 public:
  /// The weights are packed in the format that suits `expected_output`, which may be `unknown_output`.
  constexpr ConvolutionPlan(const Target& target, const FilterGeometry& geometry, Extent2d expected_output)
      : geometry_(geometry), layout_(choose_layout(target, shape_of(geometry), expected_output)) {}

  /// In a layout for `shape_of(geometry)`.
  constexpr ConvolutionPlan(const FilterGeometry& geometry, const FilterLayout& layout)
      : geometry_(geometry), layout_(layout) {}

  static constexpr FilterShape shape_of(const FilterGeometry& geometry) {
    const bool depthwise = geometry.groups > 1 && geometry.group_inputs() == 1 && geometry.group_outputs() == 1 &&
                           geometry.window.taps.area() <= most_depthwise_taps;
    return {.window = geometry.window,
            .channels = geometry.group_inputs(),
            .columns = depthwise ? geometry.output_channels : geometry.group_outputs(),
            .types = product_types<T>,
            .depthwise = depthwise,
            .has_slopes = geometry.has_slopes,
            .output = stored_type<T, Out>};
  }

  constexpr const FilterGeometry& geometry() const { return geometry_; }
  constexpr const FilterLayout& layout() const { return layout_; }
  /// The name of the kernel for the expected output.
  constexpr const char* kernel() const { return layout_.target.products[layout_.kernels.usual].name; }
  constexpr const char* kernel(const BatchPlacement& placement) const {
    return product_kernel(layout_, placement.output).name;
  }
  constexpr void add_kernels(KernelPlaces& used) const { used.add(layout_.kernels); }
  constexpr Index packed_bytes() const { return filters() * layout_.packed_bytes(); }
  constexpr const Target& target() const { return layout_.target; }

  /// For the label of packed bytes.
  constexpr void describe(Fingerprint& fingerprint) const {
    fingerprint.add({filters()});
    fingerprint.add(layout_);
  }

  constexpr std::int64_t macs(const BatchPlacement& placement) const {
    return std::int64_t{placement.output_rows()} * placement.output.width * geometry_.output_channels *
           layout_.shape.depth();
  }

  constexpr Workload workload(const BatchPlacement& placement) const {
    // Depthwise taps and the weights of few pixels are bound by their loads, and take longer than their count says.
    const Index pixels = placement.output_rows() * placement.output.width;
    const Index weight = layout_.shape.depthwise ? 3 : layout_.pads_panels && pixels < 3 ? 4 - pixels : 1;
    Workload work{.units = placement.output_rows(),
                  .granule = layout_.patch,
                  .cost = static_cast<Index>(smaller<std::int64_t>(macs(placement) * weight, INT32_MAX)),
                  .scratch_bytes = scratch_bytes(layout_, placement)};
    if (layout_.splits_columns && filters() == 1 &&
        (work.units == 1 || 4 * pixels < smaller(layout_.shape.depth(), layout_.shape.columns))) {
      work.column_parts = ceil_div(layout_.shape.columns, layout_.panel);
    }
    return work;
  }

  /// On any target.
  constexpr Index most_scratch_bytes(const BatchPlacement& placement) const {
    return WeightFormats::most_scratch_bytes(layout_.shape, placement);
  }

  constexpr Range input_rows(const BatchPlacement& placement, Range rows) const {
    return placement.input_rows(rows, [&](Range own) { return rows_read(layout_, placement, own); });
  }

  constexpr Range columns_of(const Slice& slice) const {
    const Index all = layout_.shape.columns;
    return slice.parts == 1 ? Range{0, all} : share_of(all, slice.part, slice.parts, layout_.panel);
  }

  void pack(const FilterValues<T>& values, std::byte* packed) const {
    const Extent2d taps = geometry_.window.taps;
    const WeightStrides strides = geometry_.weight_strides();
    for (Index filter = 0; filter < filters(); ++filter) {
      const auto column_at = [&](Index column) {
        const Index channel = filter * layout_.shape.columns + column;
        return values.completed({values.weights + channel * strides.output,
                                 taps.width * strides.tap,
                                 strides.tap,
                                 strides.input,
                                 {0, taps.height},
                                 {0, taps.width}},
                                channel);
      };
      pack_filter<T>({layout_, values.header(), column_at, packed + filter * layout_.packed_bytes()});
    }
  }

  template <Backend B>
  void run(const B& backend, const std::byte* packed, const BatchPlacement& placement, const ImageRows<const T>& input,
           const ImageRows<Out>& output, const Slice& slice, const Addend<T>& addend = {}) const {
    const FilterShape& shape = layout_.shape;
    const Range columns = columns_of(slice);
    placement.for_each_image(slice.units, [&](Index image, Range rows) {
      const ImageRows<const T> x = input.from_row(image * placement.input.height);
      const ImageRows<Out> y = output.from_row(image * placement.output.height);
      if (shape.depthwise)
        return backend.run(ConvolveDepthwise<T, Out>{{&layout_, packed}, placement, x, y, rows, slice.scratch});
      for (Index group = 0; group < geometry_.groups; ++group) {
        const PackedFilter filter{&layout_, group == 0 ? packed : packed + group * layout_.packed_bytes_of<T>()};
        backend.run(Convolve<T, Out>{filter, placement, x.from_channel(group * shape.channels),
                                     y.from_channel(group * shape.columns), rows, columns, slice.scratch,
                                     addend.rows.from_row(image * placement.output.height), addend.channels});
      }
    });
  }

  /// The same for all columns of one image and one filter, in less of a board's flash and stack.
  template <Backend B>
  [[gnu::always_inline]] void run_single(const B& backend, const std::byte* packed, const Placement& placement,
                                         const ImageRows<const T>& x, const ImageRows<Out>& y, const Slice& slice,
                                         const Addend<T>& addend = {}) const {
    const PackedFilter filter{&layout_, packed};
    if (B::needs.depthwise && layout_.shape.depthwise)
      return backend.run(ConvolveDepthwise<T, Out>{filter, placement, x, y, slice.units, slice.scratch});
    backend.run(Convolve<T, Out>{
        filter, placement, x, y, slice.units, {0, layout_.shape.columns}, slice.scratch, addend.rows, addend.channels});
  }

 private:
  constexpr Index filters() const { return layout_.shape.depthwise ? 1 : geometry_.groups; }

  FilterGeometry geometry_;
  FilterLayout layout_;
};

/// For weights of shape [1][height][width][output channel], where each group is one input channel.
constexpr Result<FilterGeometry> depthwise_geometry(const Shape& weights, const WindowOptions& options,
                                                    Index input_channels) {
  if (weights.rank() != 4 || weights[0] != 1 || weights.count() == 0) {
    return wrong_shape("depthwise weights must have the shape 1 x height x width x channels");
  }
  if (input_channels < 1 || weights[3] % input_channels != 0) {
    return wrong_shape("the input's channels must divide the weights' channels");
  }
  return FilterGeometry{{{weights[1], weights[2]}, options.stride, options.dilation},
                        input_channels,
                        weights[3],
                        input_channels,
                        WeightOrder::taps_inputs_outputs};
}

constexpr Result<BatchPlacement> place_convolution(const Shape& input, const FilterGeometry& geometry,
                                                   const Padding& padding) {
  if (input.rank() == 4 && input[3] != geometry.input_channels)
    return wrong_shape("the input's channels do not match the weights");
  return place_window(input, geometry.window, padding);
}

template <Numeric T, FilterSpec Spec, bool Depthwise>
struct ConvolutionRule {
  static constexpr WindowOptions options = Spec.options;
  static constexpr Result<FilterGeometry> rule() {
    if (!Depthwise) return filter_geometry(Spec.weights(), options);
    return depthwise_geometry(Spec.weights(), options, options.groups == 1 ? Spec.extents[3] : options.groups);
  }
  static constexpr FilterGeometry geometry = static_geometry<Spec, rule>();

  static constexpr Result<BatchPlacement> place(const Shape& input) {
    return place_convolution(input, geometry, options.padding);
  }

  static constexpr ConvolutionPlan<T> plan_for(const Target& target) {
    const Extent2d input = options.tuned_for;
    if (input.area() == 0) return {target, geometry, typical_output};
    return {target, geometry, place({1, input.height, input.width, geometry.input_channels})->output};
  }
};

}  // namespace detail::inline LAPWING_ISA

/// `Conv2d conv{backend, stride<2> | same_padding, weights, bias, [requantization,] relu}`, with weights of shape
/// [output channels][height][width][input channels / groups].
template <Numeric T, Backend B, detail::FilterSpec Spec>
struct Conv2d : detail::FilterLayer<Conv2d<T, B, Spec>, T, B, Spec, detail::ConvolutionRule<T, Spec, false>> {
  using Conv2d::FilterLayer::FilterLayer;
};

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
Conv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> Conv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

/// As `Conv2d`, with weights of shape [1][height][width][output channels]. For several outputs per input channel,
/// give the input's channels as `groups`.
template <Numeric T, Backend B, detail::FilterSpec Spec>
struct DepthwiseConv2d
    : detail::FilterLayer<DepthwiseConv2d<T, B, Spec>, T, B, Spec, detail::ConvolutionRule<T, Spec, true>> {
  using DepthwiseConv2d::FilterLayer::FilterLayer;
};

template <Backend B, WindowOptions Options, detail::WeightSource W, class... Rest>
DepthwiseConv2d(const B&, WithOptions<Options>, const W&, const Rest&...)
    -> DepthwiseConv2d<typename W::Value, B, detail::spec_of<W>(Options)>;

}  // namespace lapwing
