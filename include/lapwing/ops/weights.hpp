#pragma once
// What the operators with weights share: the values that they pack, and the typed layer that owns the result.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "lapwing/kernels/product/choose.hpp"
#include "lapwing/ops/packed_label.hpp"
#include "lapwing/ops/window.hpp"

namespace lapwing {

/// The packed form of weights of this type and shape, with their bias, quantisation and activation. The bytes hold no
/// pointer, so they can be stored; they name their layout, and a layer that needs another refuses them. A layer built
/// from them borrows them, which is how weights stay in flash.
template <Numeric T, Index... Extents>
struct Packed {
  using Value = T;
  static constexpr bool is_static = true;
  static constexpr Shape shape() { return {Extents...}; }

  std::span<const std::byte> bytes;
};

namespace detail {

/// All that goes into a packed filter.
template <Numeric T>
struct FilterValues {
  const T* weights = nullptr;
  const Accumulator<T>* bias = nullptr;  ///< Null for none.
  Quantization weight_quantization = {};
  Requantization requantization = {};
  Clamp clamp = {};
  const float* slopes = nullptr;
  /// The runtimes round a fully connected layer differently from a convolution.
  bool fully_connected = false;
  bool gives_sums = false;
  /// Float only, or null: each output channel's weights are packed times its factor.
  const float* factors = nullptr;
  /// Quantised only, or null: each output channel's scale as it is stated, in place of the tensors' and the rounding's.
  const double* stated_scales = nullptr;
  Scaling stated_scaling = Scaling::fixed_point;

  constexpr Scaling scaling() const {
    if (gives_sums) return Scaling::none;
    if (stated_scales != nullptr) return stated_scaling;
    if (requantization.rounding == Rounding::fp32) return Scaling::float32;
    return requantization.rounding == Rounding::litert && fully_connected ? Scaling::float64 : Scaling::fixed_point;
  }

  constexpr FilterHeader header() const {
    if constexpr (Quantized<T>) {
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
    if constexpr (Quantized<T>) {
      column.scale = scale_of(channel);
    } else {
      if (slopes != nullptr) column.scale = static_cast<double>(slopes[channel]);
      if (factors != nullptr) column.factor = factors[channel];
    }
    return column;
  }

  constexpr Result<> check(Index output_channels) const {
    if constexpr (Quantized<T>) {
      if (!is_valid_for<T>(requantization.input) || !is_valid_for<T>(requantization.output)) {
        return Error{ErrorKind::invalid,
                     "input and output need one positive, finite scale and a zero point among their levels"};
      }
      const auto scales = static_cast<Index>(weight_quantization.channel_scales.size());
      if (scales != 0 && scales != output_channels)
        return Error{ErrorKind::invalid, "the weights need one scale, or one per output channel"};
      if (weight_quantization.zero_point < lowest_level<T> || weight_quantization.zero_point > highest_level<T>) {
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
  bool gives_sums = false;  ///< For `Scaling::none`.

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

/// The compile-time half of a layer with weights.
struct FilterSpec {
  WindowOptions options = {};
  Index rank = 0;
  Index extents[4] = {};
  bool borrowed = false;

  constexpr Shape weights() const {
    Shape shape;
    for (Index axis = 0; axis < rank; ++axis) shape.push_back(extents[axis]);
    return shape;
  }
};

template <auto Rule>
void report_geometry() {
  [[maybe_unused]] constexpr Result<FilterGeometry> geometry = Rule();
}

/// What `Rule()` gives. If it refuses, the compiler says why, and a stand-in keeps further errors away.
template <FilterSpec Spec, auto Rule>
consteval FilterGeometry static_geometry() {
  if constexpr (requires { typename std::integral_constant<Index, Rule()->groups>; }) {
    return *Rule();
  } else {
    return (void)&report_geometry<Rule>, FilterGeometry{.output_channels = larger<Index>(1, Spec.extents[0])};
  }
}

template <class W>
concept WeightSource = Numeric<typename W::Value> && W::is_static &&(W::shape().rank() <= 4);

template <WeightSource W>
constexpr FilterSpec spec_of(const WindowOptions& options) {
  FilterSpec spec{.options = options, .rank = W::shape().rank(), .borrowed = !TensorLike<W>};
  for (Index axis = 0; axis < spec.rank; ++axis) spec.extents[axis] = W::shape()[axis];
  return spec;
}

/// The bytes of `Packed`: what a plan packs, then its label. `Plan::value` is the operator's plan.
template <Numeric T, class Plan>
struct PackedForm {
  static constexpr Index size = Plan::value.packed_bytes() + bytes_of<PackedLabel>;

  static constexpr PackedLabel label_for(const Requantization& requantization) {
    constexpr PackedLabel label = PackedLabel::of<T>(Plan::value);
    return Quantized<T> ? label.with(requantization) : label;
  }

  static void write(const FilterValues<T>& values, std::byte* bytes) {
    Plan::value.pack(values, bytes);
    const PackedLabel label = label_for(values.requantization);
    std::memcpy(bytes + size - bytes_of<PackedLabel>, &label, sizeof label);
  }

  static constexpr Result<> check(std::span<const std::byte> bytes, const Requantization& requantization) {
    if (const char* objection = label_for(requantization).objection_to(PackedLabel::ending(bytes)))
      return Error{ErrorKind::invalid, objection, size};
    if (static_cast<Index>(bytes.size()) != size)
      return Error{ErrorKind::invalid, "these packed bytes are too many or too few", size};
    if (!std::is_constant_evaluated() && reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 != 0)
      return Error{ErrorKind::invalid, "packed bytes must be aligned to 4", size};
    return {};
  }
};

/// Holds a layer's packed weights.
template <Numeric T, FilterSpec Spec, class Plan>
class PackedWeights {
  using Form = PackedForm<T, Plan>;
  static constexpr Index size = Form::size;
  using Bytes = std::conditional_t<Spec.borrowed, std::span<const std::byte>,
                                   std::conditional_t<Spec.options.inline_weights, InlineStorage<size>, HeapStorage>>;

 public:
  template <TensorLike W, TensorLike Bias>
  PackedWeights(const W& weights, const Bias& bias, FilterValues<T> values)
      : bytes_(size), requantization_(values.requantization) {
    constexpr Index channels = Plan::value.geometry().output_channels;
    static_assert(std::same_as<ValueOf<Bias>, Accumulator<T>>,
                  "a bias is float for float weights, and int32 for quantised ones");
    static_assert(StaticTensor<Bias> && Bias::shape() == Shape{channels},
                  "the bias needs one element per output channel");
    if (!weights.view().is_dense()) raise(Error{ErrorKind::invalid, "weights cannot have a pixel stride"});
    values.weights = weights.data();
    values.bias = bias.data();
    values.weight_quantization = weights.quantization();
    values.check(channels).value();
    Form::write(values, bytes_.data());
  }

  constexpr PackedWeights(std::span<const std::byte> bytes, const Requantization& requantization)
      : bytes_(bytes), requantization_(requantization) {
    Form::check(bytes, requantization).value();
  }

  constexpr const std::byte* data() const { return bytes_.data(); }
  constexpr const Requantization& requantization() const { return requantization_; }

  auto packed() const {
    return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
      return Packed<T, Spec.extents[Axes]...>{{data(), to_size(size)}};
    }
    (std::make_index_sequence<to_size(Spec.rank)>{});
  }

 private:
  Bytes bytes_;
  Requantization requantization_;
};

template <class... Plans>
constexpr KernelPlaces kernels_used_by(const Plans&... plans) {
  KernelPlaces used;
  (plans.add_kernels(used), ...);
  return used;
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

/// The typed layer around a plan with weights. `Plan` has the plan as `value`, and `place(input shape)`.
template <class Derived, Numeric T, StaticBackend B, FilterSpec Spec, class Plan>
class FilterLayer : public SpatialLayer<Derived, B> {
  using Base = SpatialLayer<Derived, B>;
  using Options = WithOptions<Spec.options>;

 public:
  using StaticPlan = Plan;

  template <TensorLike W, TensorLike Bias>
  FilterLayer(const HeldBackend<B>& backend, Options /*options*/, const W& weights, const Bias& bias, Clamp clamp = {})
      : Base(backend), weights_(weights, bias, {.clamp = clamp}) {
    static_assert(!Quantized<T>, "a quantised operator needs a Requantization after its bias");
  }

  /// Throws `BadResult<Error>` if a scale or zero point is not valid.
  template <TensorLike W, TensorLike Bias>
  FilterLayer(const HeldBackend<B>& backend, Options /*options*/, const W& weights, const Bias& bias,
              const Requantization& requantization, Clamp clamp = {})
      : Base(backend),
        weights_(weights, bias, {.requantization = requantization, .clamp = clamp, .fully_connected = Spec.rank == 2}) {
  }

  /// From bytes that were packed earlier, and the quantisations that they were packed for. Throws `BadResult<Error>` if
  /// they are for another layer.
  template <Index... Extents>
  constexpr FilterLayer(const HeldBackend<B>& backend, Options /*options*/, Packed<T, Extents...> packed,
                        const Requantization& requantization = {})
      : Base(backend), weights_(packed.bytes, requantization) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<BatchPlacement> placement = Plan::place(input);
    if (!placement) return placement.error();
    return placement->output_shape(Plan::value.geometry().output_channels);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return weights_.requantization().output;
  }

  static constexpr Range input_rows(const Shape& input, Range rows) {
    return Plan::value.input_rows(*Plan::place(input), rows);
  }
  /// Multiply-adds for one call, those on padding included.
  static constexpr std::int64_t macs(const Shape& input) { return Plan::value.macs(*Plan::place(input)); }
  static constexpr const char* kernel() { return Plan::value.kernel(); }
  static constexpr Index packed_bytes() { return PackedForm<T, Plan>::size; }
  auto packed() const { return weights_.packed(); }

  template <Element In>
  static constexpr Workload workload(const Shape& input) {
    return Plan::value.workload(*Plan::place(input));
  }

  constexpr Result<> check(const InputView<T>& x) const { return check_input(x, weights_.requantization().input); }

  void compute(const InputView<T>& x, const OutputView<T>& y, const Slice& slice) const {
    Plan::value.run(kernels(), weights_.data(), *Plan::place(x.shape()), rows_of(x), rows_of(y), slice);
  }

 protected:
  constexpr const std::byte* packed_data() const { return weights_.data(); }
  constexpr decltype(auto) kernels() const { return narrowed<kernels_used_by(Plan::value)>(this->backend()); }

 private:
  PackedWeights<T, Spec, Plan> weights_;
};

}  // namespace detail
}  // namespace lapwing
