#pragma once
// What the nodes with weights share. Their operands are the input, the weights and an optional bias, then their own.

#include <algorithm>
#include <concepts>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "lapwing/graph/operands.hpp"
#include "lapwing/host/large_storage.hpp"
#include "lapwing/host/mapped_file.hpp"
#include "lapwing/ops/conv2d.hpp"
#include "lapwing/ops/products.hpp"

namespace lapwing::detail::nodes {

using detail::bias_input;
using detail::weights_input;

/// Far above any real model, and low enough that sizes worked out from a window cannot overflow.
inline constexpr Index most_window_pixels = 1 << 15;

inline void check_window_size(const SlidingWindow& window, const Padding& padding) {
  for (const Index extent :
       {window.span().height, window.span().width, window.stride.height, window.stride.width, window.dilation.height,
        window.dilation.width, padding.top, padding.left, padding.bottom, padding.right}) {
    if (extent > most_window_pixels)
      fail(ErrorKind::limit, "a window, stride or padding of ", extent, " pixels exceeds the limit of ",
           most_window_pixels);
  }
}

/// Whether a node on bytes gives its int32 sums as they are. Only the zero points then matter, and 0 is assumed.
inline bool gives_sums(const Operands& node) {
  return node.out().type == ElementType::int32 && element_bytes(node.in().type) == 1;
}

inline Target filter_target(const Preparation& node) { return node.target(); }

template <Numeric T>
const AnyBackend& filter_kernels(const Call& call, const ConvolutionPlan<T>& /*plan*/) {
  return call.backend;
}

/// For bytes. If there are any scales, they take each output channel's sum to its level, whatever scales the tensors
/// have and whatever rounding the session has.
struct StatedScales {
  std::vector<double> scales = {};
  Scaling scaling = Scaling::fixed_point;

  /// The result borrows the scales.
  template <Numeric T>
  FilterValues<T> added_to(FilterValues<T> values) const {
    values.stated_scales = scales.empty() ? nullptr : scales.data();
    values.stated_scaling = scaling;
    return values;
  }
};

/// Checks the types of input, weights and output, before their shapes are looked at.
inline void check_filter_types(const Operands& operands) {
  gives_sums(operands) ? Operands::with_quantized(operands.in(), [](auto /*type*/) {}) : operands.require_numeric();
  operands.require_type(operands.in(weights_input), operands.in().type, "the weights");
}

/// Checks the bias and the weights' scales. `channel_axis` is the weights' axis of output channels.
inline void check_filter_values(const Operands& operands, Index channel_axis) {
  const TensorSpec& weights = operands.in(weights_input);
  const Index channels = weights.shape[channel_axis];
  const bool quantized = weights.type != ElementType::float32;
  if (operands.has(bias_input)) {
    const TensorSpec& bias = operands.in(bias_input);
    operands.require_type(bias, quantized ? ElementType::int32 : ElementType::float32, "the bias");
    require(bias.shape.count() == channels, "the bias has ", bias.shape.count(), " elements for ", channels,
            " output channels");
  }
  if (!quantized) return;
  const TensorQuantization& scales = weights.quantization;
  if (gives_sums(operands) && scales.empty()) return;
  require(!scales.empty(), "the weights have no scale");
  require(!scales.is_per_channel() || scales.axis == channel_axis, "the weights' scales run along axis ", scales.axis,
          ", not along the output channels");
  require_support(std::ranges::count(scales.zero_points, scales.zero_points[0]) == std::ssize(scales.zero_points),
                  "weights with different zero points are unsupported");
  Operands::with_quantized(weights, [&]<Quantized T>(Type<T>) {
    FilterValues<T>{.weight_quantization = scales.view(),
                    .requantization = {operands.in().quantization.view(), gives_sums(operands)
                                                                              ? operands.in().quantization.view()
                                                                              : operands.out().quantization.view()}}
        .check(channels)
        .value();
  });
}

inline const float* factors_or_null(const std::vector<float>& factors) {
  return factors.empty() ? nullptr : factors.data();
}

inline op::Window window_of(const SlidingWindow& window, const BatchPlacement& placement) {
  return {window, placement, placement.images};
}

template <Numeric T>
op::Convolution describe_filter(const Preparation& node, const FilterGeometry& geometry,
                                const BatchPlacement& placement, FilterValues<T> values) {
  const WeightStrides strides = geometry.weight_strides();
  op::Convolution conv{.window = window_of(geometry.window, placement),
                       .input_channels = geometry.input_channels,
                       .output_channels = geometry.output_channels,
                       .groups = geometry.groups,
                       .weight_strides = {strides.output, strides.tap, strides.input}};
  if constexpr (Quantized<T>) {
    values.weight_quantization = node.in(weights_input).quantization.view();
    values.requantization = node.requantization();
    values.gives_sums = gives_sums(node);
    const FilterHeader header = values.header();
    conv.scaling = header.scaling;
    conv.input_zero_point = header.input_zero_point;
    conv.weight_zero_point = header.weight_zero_point;
    conv.output = header.output;
    for (Index channel = 0; channel < geometry.output_channels; ++channel)
      conv.scales.push_back(values.scale_of(channel));
  } else {
    conv.clamp = values.clamp;
    if (values.factors != nullptr) conv.factors.assign(values.factors, values.factors + geometry.output_channels);
  }
  return conv;
}

/// A plan with its packed weights.
template <class Plan>
struct PreparedFilter {
  Plan plan;
  Target target;
  std::shared_ptr<const std::byte> weights;
  std::vector<double> recipe;  ///< All else that went into the packed bytes.
  HeapStorage packed = {};
};

template <Numeric T>
std::vector<double> recipe_of(const FilterValues<T>& values, Index channels) {
  const FilterHeader header = values.header();
  std::vector<double> recipe;
  for (const std::int32_t part : {header.input_zero_point, header.weight_zero_point, header.output.zero_point,
                                  header.output.low, header.output.high, static_cast<std::int32_t>(header.scaling)})
    recipe.push_back(part);
  recipe.insert(recipe.end(), {static_cast<double>(header.clamp.low), static_cast<double>(header.clamp.high)});
  for (Index channel = 0; channel < channels; ++channel) {
    const FilterColumn<T> column = values.completed({}, channel);
    recipe.insert(recipe.end(), {static_cast<double>(column.bias), column.scale, static_cast<double>(column.factor)});
  }
  return recipe;
}

/// Returns what has been packed from the same values for a plan that `fits`, and otherwise packs for `make_plan()`.
/// Weights that are not constant are packed by the step, at the start of each run.
template <Numeric T, std::invocable MakePlan, class Plan = std::invoke_result_t<MakePlan>,
          std::predicate<const Plan&> Fits>
std::shared_ptr<const PreparedFilter<Plan>> prepare_filter(Preparation& node, const FilterGeometry& geometry,
                                                           FilterValues<T> values, const MakePlan& make_plan,
                                                           const Fits& fits, Step& step, bool packs_bias = true) {
  using Filter = PreparedFilter<Plan>;
  const bool has_bias = packs_bias && node.has(bias_input);
  values.weights = node.constant<T>(weights_input);
  values.bias = has_bias ? node.constant<Accumulator<T>>(bias_input) : nullptr;
  values.weight_quantization = node.in(weights_input).quantization.view();
  values.requantization = node.requantization();
  const auto make = [&](std::vector<double> recipe) {
    auto made = std::make_shared<Filter>(
        Filter{make_plan(), node.target(), node.shared_constant(weights_input), std::move(recipe)});
    node.budget().charge(made->plan.packed_bytes());
    made->packed = large_storage(made->plan.packed_bytes());
    return made;
  };

  std::shared_ptr<const Filter> filter;
  if (values.weights != nullptr && (values.bias != nullptr || !has_bias)) {
    const std::vector<double> recipe = recipe_of(values, geometry.output_channels);
    filter = node.packed_weights().find<Filter>(
        values.weights,
        [&](const Filter& known) {
          return known.target == node.target() && known.plan.geometry() == geometry && known.recipe == recipe &&
                 fits(known.plan);
        },
        [&] {
          const std::shared_ptr<Filter> made = make(recipe);
          made->plan.pack(values, made->packed.data());
          release_pages(made->weights, node.in(weights_input).bytes());
          return made;
        });
  } else {
    const std::shared_ptr<Filter> own = make({});
    step.begin = [own, values](const Call& call) mutable {
      values.weights = call.input<T>(weights_input);
      values.bias = call.input<Accumulator<T>>(bias_input);
      own->plan.pack(values, own->packed.data());
    };
    filter = own;
  }
  step.packed = filter.get();
  step.packed_bytes = filter->plan.packed_bytes();
  return filter;
}

}  // namespace lapwing::detail::nodes
