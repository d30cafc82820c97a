#pragma once
// Matrix products that are no plain fully connected layer: of two batches, and of floats with quantised weights.

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "lapwing/graph/nodes/convolution.hpp"
#include "lapwing/ops/arithmetic.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing::detail::nodes {

/// [..., rows, depth] times [..., depth, columns], with the axes before those broadcast. Each right side is packed as
/// it is met. An int32 output holds the plain sums.
struct BatchProduct {
  static constexpr Arity arity{2, 2};

  bool transposed = false;  ///< The right side is [..., columns, depth].
  float factor = 1;         ///< Of a float product.

  static const char* name() { return "matmul"; }

  static Shape batch_of(const Shape& shape) { return shape_from({shape.begin(), shape.end() - 2}); }
  static Index rows_of(const Shape& shape) { return shape[larger<Index>(0, shape.rank() - 2)]; }

  void infer(Operands& node) const {
    check_filter_types(node);
    const Shape& a = node.in(0).shape;
    const Shape& b = node.in(1).shape;
    require(
        a.rank() >= 2 && b.rank() >= 2 && a.channels() == (transposed ? b.channels() : rows_of(b)) && a.channels() > 0,
        "matrices of shapes ", a, " and ", b, " cannot be multiplied");
    check_filter_values(node, b.rank() - (transposed ? 2 : 1));
    node.out().shape = node.checked(broadcast(batch_of(a), batch_of(b)));
    node.out().shape.push_back(rows_of(a));
    node.out().shape.push_back(transposed ? rows_of(b) : b.channels());
  }

  /// Whether a float product has so few rows, or columns, that packing would take longer than multiplying.
  static bool is_thin(Index rows, Index columns) { return rows <= 4 || columns == 1; }

  /// A single column is the vector, and the left side the matrix. Otherwise each row is a vector.
  Step thin_step(const Preparation& node) const {
    const Shape& output = node.out().shape;
    const Index depth = node.in().shape.channels();
    const bool swaps = output.channels() == 1;
    const Index vectors = swaps ? 1 : rows_of(output);
    const Index outputs = swaps ? rows_of(output) : output.channels();
    const Walk batch{batch_of(output), batch_of(node.in(swaps ? 1 : 0).shape), batch_of(node.in(swaps ? 0 : 1).shape)};
    return {.work = {.units = batch.count() * vectors, .cost = 4 * output.count() * depth},
            .run =
                [=, self = *this](const Call& call) {
                  for (Index unit = call.slice.units.begin; unit < call.slice.units.end; ++unit) {
                    const Walk::Offsets at = batch.offsets_of(unit / vectors);
                    call.backend.run(
                        MultiplyVector{call.input<float>(swaps ? 1 : 0) + (at[0] * vectors + unit % vectors) * depth,
                                       call.input<float>(swaps ? 0 : 1) + at[1] * outputs * depth, depth, outputs,
                                       swaps || self.transposed, self.factor, call.output<float>() + unit * outputs});
                  }
                },
            .kernel = node.kernel<MultiplyVector>("vectors"),
            .macs = std::int64_t{output.count()} * depth};
  }

  Step prepare(Preparation& node) const {
    if (node.in().type == ElementType::float32 && is_thin(rows_of(node.out().shape), node.out().shape.channels()))
      return thin_step(node);
    return Operands::with_numeric(node.in(), [&]<Numeric T>(Type<T>) {
      const Shape& output = node.out().shape;
      const FilterGeometry geometry{
          .input_channels = node.in().shape.channels(),
          .output_channels = output.channels(),
          .order = transposed ? WeightOrder::outputs_taps_inputs : WeightOrder::taps_inputs_outputs,
          .gives_sums = gives_sums(node)};
      const BatchPlacement placement = place_vectors(rows_of(output));
      const ConvolutionPlan<T> plan{filter_target(node), geometry, placement.output};
      const Walk batch{batch_of(output), batch_of(node.in(0).shape), batch_of(node.in(1).shape)};
      const Index packed_bytes = round_up(plan.packed_bytes(), buffer_alignment);
      const auto factors = std::make_shared<const std::vector<float>>(to_size(output.channels()), factor);
      const auto levels = std::make_shared<const TensorQuantization>(node.in(1).quantization);
      const FilterValues<T> values{.weight_quantization = levels->view(),
                                   .requantization = node.requantization(),
                                   .gives_sums = geometry.gives_sums,
                                   .factors = factors->data()};
      const Workload each = plan.workload(placement);
      return Step{.work = {.units = batch.count(),
                           .cost = each.cost * batch.count(),
                           .scratch_bytes = packed_bytes + each.scratch_bytes},
                  .run =
                      [=, keeps = std::pair{factors, levels}](const Call& call) {
                        const Index depth = geometry.input_channels;
                        const Pixels<T> y = call.out<T>();
                        FilterValues<T> right = values;
                        for (Index item = call.slice.units.begin; item < call.slice.units.end; ++item) {
                          const Walk::Offsets at = batch.offsets_of(item);
                          const T* weights = call.input<T>(1) + at[1] * depth * geometry.output_channels;
                          if (std::exchange(right.weights, weights) != weights) plan.pack(right, call.slice.scratch);
                          plan.run(filter_kernels(call, plan), call.slice.scratch, placement,
                                   {call.input<T>() + at[0] * each.units * depth, depth, depth},
                                   {y.at(item * each.units), y.stride, y.stride},
                                   {{0, each.units}, call.slice.scratch + packed_bytes});
                        }
                      },
                  .kernel = node.kernel<Convolve<T>>(plan.kernel()),
                  .macs = plan.macs(placement) * batch.count()};
    });
  }
};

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
    node.give(ElementType::float32, layer.output_shape(node));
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
    FilterGeometry geometry = layer.geometry(node);
    geometry.gives_sums = true;
    const Index vectors = node.out().shape.pixels();
    const BatchPlacement placement = place_vectors(smaller(vectors, band));
    const Target target = filter_target(node);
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
        plan.run(filter_kernels(call, plan), filter->packed.data(), place_vectors(work.units), {bytes, depth, depth},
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
