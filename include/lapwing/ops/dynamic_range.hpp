#pragma once
// Floats times int8 weights that stay bytes, for models that are quantised by dynamic range. Each vector of the input
// is quantised over its own range, multiplied by the kernels for bytes, and scaled back.

#include <cstdint>

#include "lapwing/ops/filter_plan.hpp"
#include "lapwing/ops/fully_connected.hpp"

namespace lapwing::detail {

/// A case of the fully connected layer.
struct FloatsByBytes {
  static constexpr bool fits(const Specs& node) {
    return node.in().type == ElementType::float32 && node.has(weights_input) &&
           node.in(weights_input).type == ElementType::int8;
  }

  static constexpr Result<> check(const Specs& node, Index channel_axis) {
    const Spec& weights = node.in(weights_input);
    if (const Result<> checked = check_weight_levels(weights, channel_axis); !checked) return checked;
    const auto scales = static_cast<Index>(weights.quantization.channel_scales.size());
    if (scales != 0 && scales != weights.shape[channel_axis])
      return wrong_operand("the weights need one scale, or one per output");
    if (!is_valid_for<qi8>({1, weights.quantization.zero_point}))
      return wrong_operand("the weights' zero point is not among their levels");
    return check_bias(node, channel_axis);
  }
};

struct ByteWeights {
  const qi8* levels;
  const float* bias;  ///< Null for none.
  Quantization quantization;
  Index count;
  Index columns;

  static ByteWeights of(const Specs& node) {
    const Spec& weights = node.in(weights_input);
    return {node.constant<qi8>(weights_input), node.constant<float>(bias_input), weights.quantization,
            weights.shape.count(), node.out().shape.channels()};
  }

  void fields(FieldVisitor auto& visit) const {
    visit(Stored{levels, count}, Stored{bias, columns * bytes_of<float>}, quantization, count, columns);
  }
};

/// The packed bytes are those of the product, and then the tables, with a word for each column.
struct PreparedByteWeights {
  enum Table : Index { weight_sums, scales, bias, tables };

  PreparedConvolution<qi8, std::int32_t> product;

  void fields(FieldVisitor auto& visit) const { visit(product); }

  constexpr Index table_offset(Index table) const {
    return round_up(product.packed_bytes(), buffer_alignment) + table * 4 * product.geometry().output_channels;
  }
  constexpr Index packed_bytes() const { return table_offset(tables); }

  constexpr auto needs(const ByteWeights& weights) const {
    return product.needs({{.weight_quantization = {1, weights.quantization.zero_point}}});
  }

  void pack(const ByteWeights& weights, std::byte* packed) const {
    const std::int32_t zero = weights.quantization.zero_point;
    product.pack({.weights = weights.levels, .weight_quantization = {1, zero}}, packed);
    const FilterGeometry& geometry = product.geometry();
    const WeightStrides strides = geometry.weight_strides();
    for (Index column = 0; column < geometry.output_channels; ++column) {
      std::int64_t sum = 0;
      for (Index i = 0; i < geometry.input_channels; ++i)
        sum += level_of(weights.levels[column * strides.output + i * strides.input]) - zero;
      as<std::int32_t>(packed + table_offset(weight_sums))[column] = static_cast<std::int32_t>(sum);
      as<float>(packed + table_offset(scales))[column] = weights.quantization.scale_of(column);
      as<float>(packed + table_offset(bias))[column] = weights.bias != nullptr ? weights.bias[column] : 0;
    }
  }
};

/// The units are vectors.
class DynamicRangePlan {
 public:
  /// Vectors that are quantised, multiplied and scaled together, while they are in the cache.
  static constexpr Index band = 48;

  constexpr DynamicRangePlan(const PreparedByteWeights* filter, const void* packed, Index vectors, Clamp clamp)
      : filter_(filter),
        packed_(packed),
        vectors_(vectors),
        clamp_(clamp),
        placement_(place_vectors(smaller(vectors, band))),
        each_(filter->product.workload(placement_)) {}

  void fields(FieldVisitor auto& visit) const {
    visit(filter_, Stored{packed_, filter_->packed_bytes()}, vectors_, clamp_);
  }

  constexpr Work work() const {
    const FilterGeometry& geometry = filter_->product.geometry();
    const Index band_bytes = each_.units * (geometry.input_channels + 4 * geometry.output_channels);
    return {.load = {.units = vectors_,
                     .granule = 6,
                     .cost = cost_of(std::int64_t{each_.cost} * ceil_div(vectors_, band)),
                     .scratch_bytes = each_.scratch_bytes + round_up(band_bytes, buffer_alignment),
                     .column_parts = vectors_ <= band ? each_.column_parts : 1},
            .macs = filter_->product.macs(place_vectors(vectors_))};
  }

  KernelName kernel(const Backend auto& backend) const {
    return kernel_for<Convolve<qi8, std::int32_t>>(backend, filter_->product.kernel(placement_));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    multiply(backend, tensors.input<float>(), tensors.output<float>(), slice);
  }

  void multiply(const Backend auto& backend, const float* input, float* output, const Slice& slice) const {
    const Index depth = filter_->product.geometry().input_channels;
    const Index width = filter_->product.geometry().output_channels;
    const Range own = filter_->product.columns_of(slice);
    auto* sums = as<std::int32_t>(slice.scratch + each_.scratch_bytes);
    auto* bytes = as<qi8>(sums + each_.units * width);
    const std::byte* packed = as<std::byte>(packed_);
    const auto table = [&](Index index) { return packed + filter_->table_offset(index) + 4 * own.begin; };
    ScaleSums scale{.sums = sums,
                    .length = own.size(),
                    .zero_point = 0,
                    .scale = 1,
                    .weight_sums = as<std::int32_t>(table(PreparedByteWeights::weight_sums)),
                    .weight_scales = as<float>(table(PreparedByteWeights::scales)),
                    .bias = as<float>(table(PreparedByteWeights::bias)),
                    .clamp = clamp_,
                    .output = nullptr};
    for (Index first = slice.units.begin; first < slice.units.end; first += band) {
      const Index count = smaller(band, slice.units.end - first);
      Quantization levels[band];
      for (Index row = 0; row < count; ++row)
        levels[row] = quantize(backend, input + (first + row) * depth, depth, bytes + row * depth);
      filter_->product.run(backend, packed, placement_, {bytes, depth, depth}, {sums, width, width},
                           {{0, count}, slice.scratch, slice.part, slice.parts});
      for (Index row = 0; row < count; ++row) {
        scale.sums = sums + row * width + own.begin;
        scale.zero_point = levels[row].zero_point;
        scale.scale = levels[row].scale;
        scale.output = output + (first + row) * width + own.begin;
        backend.run(scale);
      }
    }
  }

 private:
  static Quantization quantize(const Backend auto& backend, const float* reals, Index count, qi8* bytes) {
    Clamp range{0, 0};
    backend.run(FindRange{reals, count, &range});
    const float scale = range.high > range.low ? (range.high - range.low) / 255 : 1;
    const Quantization levels{scale, clamped<std::int32_t>(round_half_away(-range.low / scale), 0, 255) - 128};
    backend.run(QuantizeReals<qi8>{{reals, bytes, 1, count, 0, 0}, levels});
    return levels;
  }

  const PreparedByteWeights* filter_;
  const void* packed_;
  Index vectors_;
  Clamp clamp_;
  BatchPlacement placement_;  ///< Of one band.
  Workload each_;
};

}  // namespace lapwing::detail
