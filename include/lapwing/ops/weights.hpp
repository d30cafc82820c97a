#pragma once
// What the operators with weights share: their extents, the values that they pack, and the kernels that they compile.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "lapwing/kernels/product/choose.hpp"
#include "lapwing/ops/window.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// All that goes into a packed filter.
template <Multiplicand T>
struct FilterValues {
  const WeightOf<T>* weights = nullptr;
  const Accumulator<T>* bias = nullptr;  ///< Null for none.
  Quantization weight_quantization = {};
  Requantization requantization = {};
  Clamp clamp = {};
  const float* slopes = nullptr;
  /// The runtimes round a fully connected layer differently from a convolution.
  bool fully_connected = false;
  /// For int16: the bias, in place of `bias`, if it has 32 bits. The runtimes then add up in 32 bits too.
  const std::int32_t* narrow_bias = nullptr;
  /// Float only, or null: each output channel's weights are packed times its factor.
  const float* factors = nullptr;
  /// Quantised only, or null: each output channel's scale as it is stated, in place of the tensors' and the rounding's.
  const double* stated_scales = nullptr;
  Scaling stated_scaling = Scaling::fixed_point;

  constexpr Scaling scaling() const {
    if constexpr (std::same_as<T, qi16>) {
      if (requantization.rounding == Rounding::litert && fully_connected) return Scaling::float64;
      return narrow_bias != nullptr ? Scaling::fixed_point : Scaling::short_multiplier;
    }
    if (stated_scales != nullptr) return stated_scaling;
    if (requantization.rounding == Rounding::fp32) return Scaling::float32;
    return requantization.rounding == Rounding::litert && fully_connected ? Scaling::float64 : Scaling::fixed_point;
  }

  constexpr FilterHeader header() const {
    if constexpr (AnyQuantized<T>) {
      return {.input_zero_point = requantization.input.zero_point,
              .weight_zero_point = weight_quantization.zero_point,
              .output = OutputLevels::of<T>(requantization.output, clamp),
              .scaling = scaling()};
    } else {
      return {.clamp = clamp};
    }
  }

  /// From accumulator to output level. The precision that it is worked out in is part of the result.
  constexpr double scale_of(Index channel) const {
    if (stated_scales != nullptr) return stated_scales[channel];
    const float input = requantization.input.scale;
    const float weight = weight_quantization.scale_of(channel);
    const float output = requantization.output.scale;
    if (scaling() == Scaling::float32) return static_cast<double>(input * weight / output);
    return static_cast<double>(input) * static_cast<double>(weight) / static_cast<double>(output);
  }

  /// Fills in what a column takes from its output channel.
  constexpr FilterColumn<T> completed(FilterColumn<T> column, Index channel) const {
    if (bias != nullptr) column.bias = bias[channel];
    if constexpr (AnyQuantized<T>) {
      if (narrow_bias != nullptr) column.bias = narrow_bias[channel];
      column.scale = scale_of(channel);
    } else {
      if (slopes != nullptr) column.scale = static_cast<double>(slopes[channel]);
      if (factors != nullptr) column.factor = factors[channel];
    }
    return column;
  }

  constexpr Result<> check(Index output_channels) const {
    if constexpr (AnyQuantized<T>) {
      if (!is_valid_for<T>(requantization.input) || !is_valid_for<T>(requantization.output)) {
        return Error{ErrorKind::invalid,
                     "input and output need one positive, finite scale and a zero point among their levels"};
      }
      const auto scales = static_cast<Index>(weight_quantization.channel_scales.size());
      if (scales != 0 && scales != output_channels)
        return Error{ErrorKind::invalid, "the weights need one scale, or one per output channel"};
      if (weight_quantization.zero_point < lowest_level<WeightOf<T>> ||
          weight_quantization.zero_point > highest_level<WeightOf<T>>) {
        return Error{ErrorKind::invalid, "the weights' zero point is not among their levels"};
      }
      for (Index channel = 0; channel < larger<Index>(1, scales); ++channel) {
        if (!(scale_of(channel) >= 0 && scale_of(channel) < 0x1p30)) {
          return Error{ErrorKind::invalid, "a weight scale is negative or not finite, or far too large for the output"};
        }
      }
    }
    return {};
  }
};

/// The axes of a filter's weights, outermost first. Inputs are those of one group.
enum class WeightOrder : std::uint8_t { outputs_taps_inputs, taps_inputs_outputs, outputs_inputs_taps };

struct WeightStrides {
  Index output;
  Index tap;
  Index input;
};

/// The extents of an operator with weights, whatever image it is given.
struct FilterGeometry {
  SlidingWindow window = {};
  Index input_channels = 1;
  Index output_channels = 1;
  Index groups = 1;
  WeightOrder order = WeightOrder::outputs_taps_inputs;
  bool has_slopes = false;

  constexpr WeightStrides weight_strides() const {
    const Index taps = window.taps.area();
    if (order == WeightOrder::taps_inputs_outputs) return {1, group_inputs() * output_channels, output_channels};
    if (order == WeightOrder::outputs_inputs_taps) return {taps * group_inputs(), 1, taps};
    return {taps * group_inputs(), group_inputs(), 1};
  }
  constexpr Index group_inputs() const { return input_channels / groups; }
  constexpr Index group_outputs() const { return output_channels / groups; }
  friend constexpr bool operator==(const FilterGeometry&, const FilterGeometry&) = default;
};

/// For weights of shape [output channel][height][width][channel of the group].
constexpr Result<FilterGeometry> filter_geometry(const Shape& weights, const WindowOptions& options) {
  if (weights.rank() != 4 || weights.count() == 0)
    return wrong_shape("the weights must have 4 axes, none of them empty");
  if (options.groups < 1 || weights[0] % options.groups != 0)
    return wrong_shape("the groups must divide the output channels");
  return FilterGeometry{{{weights[1], weights[2]}, options.stride, options.dilation},
                        weights[3] * options.groups,
                        weights[0],
                        options.groups};
}

/// The product kernels of some plans. One that does not tell may use any.
template <class... Plans>
constexpr KernelPlaces kernels_used_by([[maybe_unused]] const Plans&... plans) {
  KernelPlaces used;
  if constexpr (requires { (plans.add_kernels(used), ...); }) {
    (plans.add_kernels(used), ...);
    return used;
  } else {
    return KernelPlaces::all();
  }
}

/// A backend's kernels without its executor, and without the product kernels that are not `Wanted` if it can leave them
/// out. A backend derived from such a one may have kernels of its own, and stays as it is.
template <KernelPlaces Wanted, Backend B>
constexpr decltype(auto) narrowed(const B& backend) {
  if constexpr (requires { backend.inner(); }) {
    return narrowed<Wanted>(backend.inner());
  } else if constexpr (requires { requires std::same_as<B, typename B::template Only<Wanted>::Whole>; }) {
    return typename B::template Only<Wanted>{};
  } else if constexpr (std::is_empty_v<B>) {
    return B{};
  } else {
    return backend;
  }
}

}  // namespace lapwing::detail::inline LAPWING_ISA
