#pragma once
// Scaled dot-product attention on floats: softmax(factor * Q K + mask) V.
//
// A head's scores exist only for a band of rows at a time, in the cache, and the operands are read where they lie.

#include <array>

#include "lapwing/graph/nodes/convolution.hpp"
#include "lapwing/graph/nodes/strided.hpp"

namespace lapwing::detail::nodes {

/// The inputs are queries [batch][heads][rows][depth], keys [batch][heads][depth][places], values
/// [batch][heads][places][width], and an optional mask that broadcasts to the scores. The first two axes broadcast too.
/// The output is [batch][rows][heads][width].
struct Attention {
  static constexpr Arity arity{3, 4};
  static constexpr Index mask_input = 3;

  /// Each of the first three inputs is transposed so before it is used. That of the queries keeps their last axis.
  std::array<Transpose, 3> orders = {};
  float factor = 1;

  static const char* name() { return "attention"; }

  Shape shape_of(const Operands& node, Index input) const {
    const Shape shape = node.in(input).shape.extended_to(4);
    require(shape.rank() == 4, "its operands have at most 4 axes, not the shape ", shape);
    return input == mask_input ? shape : orders[to_size(input)].applied_to(shape);
  }

  void infer(Operands& node) const {
    const Shape queries = shape_of(node, 0);
    const Shape keys = shape_of(node, 1);
    const Shape values = shape_of(node, 2);
    require(queries[3] == keys[2] && keys[3] == values[2], "queries of shape ", queries, ", keys of ", keys,
            " and values of ", values, " do not fit");
    Shape scores{1, 1, queries[2], keys[3]};
    for (Index input = 0; input < node.input_count(); ++input) {
      if (!node.has(input)) continue;
      node.require_type(node.in(input), ElementType::float32, "each input");
      const Shape own = shape_of(node, input);
      scores = node.checked(broadcast(scores, input == mask_input ? own : Shape{own[0], own[1], 1, 1}));
    }
    node.give(ElementType::float32, {scores[0], queries[2], scores[1], values[3]});
  }

  std::array<Shape, 4> strides_of(const Operands& node) const {
    std::array<Shape, 4> all;
    for (Index input = 0; input < node.input_count(); ++input) {
      if (!node.has(input)) continue;
      const Shape strides = broadcast_strides(node.in(input).shape, 4);
      all[to_size(input)] = input == mask_input ? strides : orders[to_size(input)].applied_to(strides);
    }
    return all;
  }

  Operator describe(const Preparation& node) const {
    const Shape keys = shape_of(node, 1);
    return op::Attention{.depth = keys[2], .places = keys[3], .factor = factor, .strides = strides_of(node)};
  }

  Step prepare(Preparation& node) const {
    const Shape output = node.out().shape;
    const Shape keys = shape_of(node, 1);
    const Index rows = ceil_div(output[1], ceil_div(output[1], most_band_rows * 6) * 6) * 6;
    const auto plan = [&](Index depth, Index columns) {
      return ConvolutionPlan<float>{
          node.target(), {.input_channels = depth, .output_channels = columns}, {smaller(rows, output[1]), 1}};
    };
    const Heads heads{plan(keys[2], keys[3]), plan(keys[3], output[3]), output, rows, factor, strides_of(node)};
    const std::int64_t macs = std::int64_t{output.pixels()} * keys[3] * (keys[2] + output[3]);
    return {.work = {.units = output[0] * output[2],
                     .cost = static_cast<Index>(smaller<std::int64_t>(macs, INT32_MAX)),
                     .scratch_bytes = heads.scratch_bytes()},
            .run = heads,
            .kernel = node.kernel<Convolve<float>>(heads.scoring.kernel()),
            .macs = macs};
  }

 private:
  /// In sixes, which the commonest tile has.
  static constexpr Index most_band_rows = 4;

  struct Heads {
    ConvolutionPlan<float> scoring;
    ConvolutionPlan<float> mixing;
    Shape output;
    Index band_rows;
    float factor;
    std::array<Shape, 4> strides = {};

    Index places() const { return scoring.geometry().output_channels; }

    // Scratch has the packed keys, the packed values, a band of scores, and what the products need.
    Index values_offset() const { return round_up(scoring.packed_bytes(), buffer_alignment); }
    Index scores_offset() const { return values_offset() + round_up(mixing.packed_bytes(), buffer_alignment); }
    Index spare_offset() const { return scores_offset() + round_up(4 * band_rows * places(), buffer_alignment); }
    Index scratch_bytes() const {
      const BatchPlacement band = place_vectors(band_rows);
      return spare_offset() + larger(scoring.workload(band).scratch_bytes, mixing.workload(band).scratch_bytes);
    }

    static void pack(const ConvolutionPlan<float>& plan, const float* matrix, const Shape& steps, float scale,
                     std::byte* packed) {
      FilterPacker<float>{plan.layout(), {}, packed}.pack([&](Index column) {
        return FilterColumn<float>{.weights = matrix + column * steps[3],
                                   .channel_stride = steps[2],
                                   .rows = {0, 1},
                                   .taps = {0, 1},
                                   .factor = scale};
      });
    }

    void operator()(const Call& call) const {
      for (Index unit = call.slice.units.begin; unit < call.slice.units.end; ++unit)
        attend(call, unit / output[2], unit % output[2]);
    }

    void attend(const Call& call, Index item, Index head) const {
      const auto matrix = [&](Index input) {
        return call.input<float>(input) + item * strides[to_size(input)][0] + head * strides[to_size(input)][1];
      };
      std::byte* scratch = call.slice.scratch;
      pack(scoring, matrix(1), strides[1], factor, scratch);
      pack(mixing, matrix(2), strides[2], 1, scratch + values_offset());
      auto* scores = as<float>(scratch + scores_offset());
      const Index length = places();
      const Index query_stride = larger(strides[0][2], scoring.geometry().input_channels);
      const Index output_stride = output[2] * output[3];
      float* mixed = call.output<float>() + item * output[1] * output_stride + head * output[3];
      const BatchPlacement band = place_vectors(band_rows);
      for (Index first = 0; first < output[1]; first += band_rows) {
        const Index count = smaller(band_rows, output[1] - first);
        const detail::Slice rows{{0, count}, scratch + spare_offset()};
        scoring.run(call.backend, scratch, band, {matrix(0) + first * query_stride, query_stride, query_stride},
                    {scores, length, length}, rows);
        if (call.input(mask_input) != nullptr) {
          const Shape& steps = strides[mask_input];
          const Combine<float>::Operand mask{matrix(mask_input) + first * steps[2], steps[2], steps[3]};
          call.backend.run(
              Combine<float>{Arithmetic::add, {scores, length, 1}, mask, scores, length, count, length, {}, nullptr});
        }
        call.backend.run(Normalize<float>{{scores, scores, count, length, length, length}, 1, nullptr});
        mixing.run(call.backend, scratch + values_offset(), band, {scores, length, length},
                   {mixed + first * output_stride, output_stride, output_stride}, rows);
      }
    }
  };
};

}  // namespace lapwing::detail::nodes
