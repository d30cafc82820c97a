#pragma once
// Opens the packed weights of release 0.1, which name no layout. It recovers their plain values by the rules in
// packed_0_1/, and packs those as this release does.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/formats/packed_0_1/columns.hpp"
#include "lapwing/formats/packed_0_1/filters.hpp"
#include "lapwing/ops/filter_layer.hpp"

namespace lapwing {
namespace detail::packed_0_1 {

/// A layer's values, as in `Column`.
struct PlainLayer {
  Header header = {};
  std::vector<double> weights;
  std::vector<double> bias;
  std::vector<double> scales;
};

/// Puts one filter's columns in their places. `strides` are those of the layer's weights.
inline void recover_part(const PackedPart& part, const ColumnReader& reader, const LayerShape& shape,
                         const WeightStrides& strides, PlainLayer& layer) {
  const Filter& filter = part.layout.filter;
  for (Index index = 0; index < filter.columns; ++index) {
    const Column column = reader.column(index);
    const Index output = part.first_output + index % part.outputs;
    const TapMap& rows = part.down[to_size(index / part.outputs) / part.across.size()];
    const TapMap& taps = part.across[to_size(index / part.outputs) % part.across.size()];
    for (Index at = 0; at < filter.depth(); ++at) {
      const Index y = rows[to_size(at / filter.channels / filter.taps.width)];
      const Index x = taps[to_size(at / filter.channels % filter.taps.width)];
      if (y < 0 || x < 0) continue;
      const Index tap = y * shape.taps.width + x;
      layer.weights[to_size(output * strides.output + tap * strides.tap + at % filter.channels * strides.input)] =
          column.weights[to_size(at)];
    }
    // A column with no weights could be given another bias and scale for the same level, so any other counts first.
    const bool has_weights = std::ranges::any_of(column.weights, [](double weight) { return weight != 0; });
    if (has_weights || layer.scales[to_size(output)] < 0) {
      layer.bias[to_size(output)] = column.bias;
      layer.scales[to_size(output)] = column.scale;
    }
  }
}

inline Result<PlainLayer> recover(std::span<const std::byte> bytes, std::string_view isa, const LayerShape& shape,
                                  const WeightStrides& strides, std::int32_t lowest_level) {
  const Core* core = std::ranges::find(cores, isa, &Core::isa);
  if (core == std::ranges::end(cores)) {
    return Error{
        ErrorKind::invalid,
        "release 0.1 packed for generic, sse2, sse4.1, avx2, avx512, avx512vnni, neon, neon-dot, dsp or helium"};
  }
  const std::vector<PackedPart> parts =
      shape.transposed ? transposed_parts(*core, shape) : convolution_parts(*core, shape);
  Index size = 0;
  for (const PackedPart& part : parts) size += part.layout.bytes();
  if (size != std::ssize(bytes)) {
    return Error{ErrorKind::invalid, "release 0.1 did not pack these bytes for that instruction set, shape and options",
                 size};
  }
  const std::size_t outputs = to_size(shape.groups * shape.group_outputs);
  PlainLayer layer{.weights = std::vector<double>(outputs * to_size(shape.taps.area() * shape.group_inputs)),
                   .bias = std::vector<double>(outputs),
                   .scales = std::vector<double>(outputs, -1)};
  const std::byte* next = bytes.data();
  for (const PackedPart& part : parts) {
    const ColumnReader reader{part.layout, next, lowest_level};
    layer.header = reader.header();
    recover_part(part, reader, shape, strides, layer);
    next += part.layout.bytes();
  }
  return layer;
}

/// The same values in the types that a plan packs from.
template <Numeric T>
class TypedValues {
 public:
  static Result<TypedValues> of(const PlainLayer& layer, [[maybe_unused]] const Requantization& requantization) {
    TypedValues typed;
    for (const double bias : layer.bias) typed.bias_.push_back(static_cast<Accumulator<T>>(bias));
    if constexpr (Quantized<T>) {
      if (const Result<> taken = typed.take_levels(layer, requantization); !taken) return taken.error();
    } else {
      for (const double weight : layer.weights) typed.weights_.push_back(static_cast<float>(weight));
      typed.values_.clamp = {layer.header.low, layer.header.high};
    }
    return typed;
  }

  FilterValues<T> values() const {
    FilterValues<T> all = values_;
    all.weights = weights_.data();
    all.bias = bias_.data();
    all.stated_scales = scales_.empty() ? nullptr : scales_.data();
    return all;
  }

 private:
  Result<> take_levels(const PlainLayer& layer, const Requantization& requantization) {
    const Header& header = layer.header;
    const Quantization& output = requantization.output;
    if (!is_valid_for<T>(requantization.input) || !is_valid_for<T>(output) ||
        header.input_zero_point != requantization.input.zero_point || header.output_zero_point != output.zero_point)
      return Error{ErrorKind::invalid, "these bytes were packed for another input or output quantisation"};

    const auto is_distance = [](double weight) { return std::fabs(weight) <= 255 && weight == std::trunc(weight); };
    const auto is_scale = [](double scale) { return scale >= 0 && scale <= 0x1p30; };
    const auto [least, greatest] = std::ranges::minmax(layer.weights);
    if (header.scales > Header::float64 || !std::ranges::all_of(layer.weights, is_distance) || greatest - least > 255 ||
        !std::ranges::all_of(layer.scales, is_scale))
      return Error{ErrorKind::invalid, "these bytes are damaged, or were packed for another instruction set"};

    // Only the distances matter. The middle level is the zero point that the kernels are quickest with.
    const std::int32_t zero_point = clamped(lowest_level<T> + 128, lowest_level<T> - static_cast<std::int32_t>(least),
                                            highest_level<T> - static_cast<std::int32_t>(greatest));
    for (const double weight : layer.weights)
      weights_.push_back(static_cast<T>(static_cast<std::int32_t>(weight) + zero_point));
    scales_ = layer.scales;
    constexpr Scaling scalings[] = {Scaling::fixed_point, Scaling::float32, Scaling::float64};
    values_ = {.weight_quantization = {1, zero_point},
               .requantization = requantization,
               .clamp = {dequantize(saturate<T>(header.lowest_output), output),
                         dequantize(saturate<T>(header.highest_output), output)},
               .stated_scaling = scalings[header.scales]};
    return {};
  }

  FilterValues<T> values_;
  std::vector<T> weights_;
  std::vector<Accumulator<T>> bias_;
  std::vector<double> scales_;
};

/// The layer as the release saw it. `Rule` is that of a typed layer.
template <Numeric T, FilterSpec Spec, class Rule>
LayerShape shape_of() {
  const FilterGeometry& geometry = Rule::geometry;
  const Extent2d tuned_for = Spec.options.tuned_for;
  LayerShape shape{.taps = geometry.window.taps,
                   .stride = geometry.window.stride,
                   .dilation = geometry.window.dilation,
                   .groups = geometry.groups,
                   .group_inputs = geometry.group_inputs(),
                   .group_outputs = geometry.group_outputs(),
                   .quantized = Quantized<T>,
                   .tuned_for = {24, 24}};
  if constexpr (requires { Rule::crop; }) {
    shape.transposed = true;
    shape.crop = {Rule::crop.top, Rule::crop.left};
    if (tuned_for.area() > 0) shape.tuned_for = tuned_for;
  } else if (Spec.rank == 2) {
    shape.tuned_for = {larger<Index>(1, tuned_for.height), 1};
  } else if (tuned_for.area() > 0) {
    shape.tuned_for = Rule::place({1, tuned_for.height, tuned_for.width, geometry.input_channels})->output;
  }
  return shape;
}

}  // namespace detail::packed_0_1

/// Gives the bytes that `Operator{backend, options, packed, requantization}` takes, from those that release 0.1 packed
/// for the same operator and options. `isa` is what the `isa()` of the backend that packed them gave, or "generic" for
/// `EigenBackend`. `backend` need not be that one, and need not run on this processor.
template <template <class, class, detail::FilterSpec> class Operator, Backend B, WindowOptions Options, Numeric T,
          Index... Extents>
Result<std::vector<std::byte>> upgrade_packed(const B& backend, WithOptions<Options> /*options*/,
                                              Packed<T, Extents...> old, std::string_view isa,
                                              const Requantization& requantization = {}) {
  namespace release = detail::packed_0_1;
  constexpr detail::FilterSpec spec = detail::spec_of<Packed<T, Extents...>>(Options);
  using Rule = typename Operator<T, B, spec>::Rule;
  const auto plan = Rule::plan_for(backend.target());
  const detail::PackedForm<T> form{plan};
  if (form.check(old.bytes, requantization))
    return Error{ErrorKind::invalid, "these bytes name their layout, and need no upgrade"};

  const Result<release::PlainLayer> plain =
      release::recover(old.bytes, isa, release::shape_of<T, spec, Rule>(), Rule::geometry.weight_strides(),
                       std::same_as<T, qi8> ? -128 : 0);
  if (!plain) return plain.error();
  const auto typed = release::TypedValues<T>::of(*plain, requantization);
  if (!typed) return typed.error();
  std::vector<std::byte> bytes(detail::to_size(form.size()));
  form.write(plan, typed->values(), bytes.data());
  return bytes;
}

}  // namespace lapwing
