#pragma once
// The product of floats with quantised weights, for models that are quantised by dynamic range.

#include <cstdint>
#include <memory>
#include <vector>

#include "lapwing/graph/nodes/filter.hpp"

namespace lapwing::detail::nodes {

/// A fully connected layer from floats to floats whose constant int8 weights stay bytes. Each vector of the input is
/// quantised over its own range.
struct HybridProduct {
  static constexpr Arity arity{2, 3};

  FullyConnected layer = {};

  static const char* name() { return "fully_connected"; }

  void infer(Operands& node) const {
    node.require_type(node.in(), ElementType::float32, "the input");
    const TensorSpec& weights = node.in(weights_input);
    node.require_type(weights, ElementType::int8, "the weights");
    node.give(ElementType::float32, node.checked(layer.infer(specs_of(node))));
    const Index outputs = node.out().shape.channels();
    const TensorQuantization& levels = weights.quantization;
    require(levels.is_per_channel() ? levels.axis == layer.output_axis() && std::ssize(levels.scales) == outputs
                                    : !levels.empty(),
            "the weights need one scale, or one per output");
    node.contents(weights_input);
    if (!node.has(bias_input)) return;
    node.require_type(node.in(bias_input), ElementType::float32, "the bias");
    require(node.in(bias_input).shape.count() == outputs, "the bias has ", node.in(bias_input).shape.count(),
            " elements for ", outputs, " outputs");
  }

  Step prepare(Preparation& node) const {
    FilterGeometry geometry = *layer.geometry(specs_of(node));
    geometry.gives_sums = true;
    const Index vectors = node.out().shape.pixels();
    const BatchPlacement placement = place_vectors(smaller(vectors, band));
    const Target target = node.target();
    Step step;
    const auto filter = prepare_filter<qi8>(
        node, geometry, {.gives_sums = true},
        [&] {
          return ConvolutionPlan<qi8>{target, geometry, placement.output};
        },
        [](const ConvolutionPlan<qi8>& /*plan*/) { return true; }, step, false);
    const Workload work = filter->plan.workload(placement);
    step.work = {.units = vectors,
                 .granule = 6,
                 .cost = work.cost * ceil_div(vectors, band),
                 .scratch_bytes =
                     work.scratch_bytes +
                     round_up(work.units * (geometry.input_channels + 4 * geometry.output_channels), buffer_alignment),
                 .column_parts = vectors <= band ? work.column_parts : 1};
    step.macs = filter->plan.macs(place_vectors(vectors));
    step.kernel = node.kernel<Convolve<qi8>>(join(filter->plan.kernel(), " hybrid").c_str());
    step.run = [run = std::make_shared<const Run>(Run{filter, columns_of(node, geometry), layer.clamp, work})](
                   const Call& call) { (*run)(call); };
    return step;
  }

 private:
  /// Vectors that are quantised, multiplied and scaled together, while they are in the cache.
  static constexpr Index band = 48;

  struct Columns {
    std::vector<std::int32_t> weight_sums;
    std::vector<float> scales;
    std::vector<float> no_bias;
  };

  static Columns columns_of(const Preparation& node, const FilterGeometry& geometry) {
    const Quantization levels = node.in(weights_input).quantization.view();
    const WeightStrides strides = geometry.weight_strides();
    const std::size_t count = to_size(geometry.output_channels);
    Columns columns{std::vector<std::int32_t>(count), std::vector<float>(count), std::vector<float>(count)};
    for (Index column = 0; column < geometry.output_channels; ++column) {
      const std::int8_t* weights = node.constant<std::int8_t>(weights_input) + column * strides.output;
      std::int64_t sum = 0;
      for (Index i = 0; i < geometry.input_channels; ++i) sum += weights[i * strides.input] - levels.zero_point;
      columns.weight_sums[to_size(column)] = static_cast<std::int32_t>(sum);
      columns.scales[to_size(column)] = levels.scale_of(column);
    }
    return columns;
  }

  struct Run {
    std::shared_ptr<const PreparedFilter<ConvolutionPlan<qi8>>> filter;
    Columns columns;
    Clamp clamp;
    Workload work;

    void operator()(const Call& call) const {
      const ConvolutionPlan<qi8>& plan = filter->plan;
      const Index depth = plan.geometry().input_channels;
      const Index width = plan.geometry().output_channels;
      const Range own = plan.columns_of(call.slice);
      auto* sums = as<std::int32_t>(call.slice.scratch + work.scratch_bytes);
      auto* bytes = as<qi8>(sums + work.units * width);
      const float* bias = call.input<float>(bias_input);
      for (Index first = call.slice.units.begin; first < call.slice.units.end; first += band) {
        const Index count = smaller(band, call.slice.units.end - first);
        Quantization levels[band];
        for (Index row = 0; row < count; ++row)
          levels[row] = quantize(call.backend, call.input<float>() + (first + row) * depth, depth, bytes + row * depth);
        plan.run(call.backend, filter->packed.data(), place_vectors(work.units), {bytes, depth, depth},
                 {as<qi8>(sums), 4 * width, 4 * width},
                 {{0, count}, call.slice.scratch, call.slice.part, call.slice.parts});
        for (Index row = 0; row < count; ++row) {
          call.backend.run(ScaleSums{sums + row * width + own.begin, own.size(), levels[row].zero_point,
                                     levels[row].scale, columns.weight_sums.data() + own.begin,
                                     columns.scales.data() + own.begin,
                                     (bias != nullptr ? bias : columns.no_bias.data()) + own.begin, clamp,
                                     call.output<float>() + (first + row) * width + own.begin});
        }
      }
    }

    static Quantization quantize(const AnyBackend& backend, const float* reals, Index count, qi8* bytes) {
      Clamp range{0, 0};
      backend.run(FindRange{reals, count, &range});
      const float scale = range.high > range.low ? (range.high - range.low) / 255 : 1;
      const Quantization levels{scale, clamped(round_half_away(-range.low / scale), 0, 255) - 128};
      backend.run(QuantizeReals<qi8>{{reals, bytes, 1, count, 0, 0}, levels});
      return levels;
    }
  };
};

}  // namespace lapwing::detail::nodes
