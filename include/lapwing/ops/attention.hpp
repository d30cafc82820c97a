#pragma once
// Scaled dot-product attention on floats: softmax(factor * Q K + mask) V.
//
// A head's scores exist only for a band of rows at a time, in the cache, and the operands are read where they lie.

#include <array>
#include <cstdint>

#include "lapwing/ops/fully_connected.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/products.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing {
namespace detail {

enum AttentionInput : Index { queries_input, keys_input, values_input, mask_input };

/// The units are the heads of each item of the batch.
class AttentionPlan {
 public:
  /// `output` is [batch][rows][heads][width]. `strides` has each input's, in elements, along batch, heads and its
  /// matrix.
  constexpr AttentionPlan(const Target& target, const Shape& output, Index depth, Index places, float factor,
                          const std::array<Shape, 4>& strides)
      : output_(output),
        band_rows_(ceil_div(output[1], ceil_div(output[1], most_band_rows) * tile_rows) * tile_rows),
        factor_(factor),
        strides_(strides),
        scoring_(product(target, depth, places)),
        mixing_(product(target, places, output[3])) {}

  void fields(FieldVisitor auto& visit) const {
    visit(scoring_.target(), output_, depth(), places(), factor_, strides_);
  }

  constexpr Work work() const {
    const std::int64_t macs = std::int64_t{output_.pixels()} * places() * (depth() + output_[3]);
    const BatchPlacement band = place_vectors(band_rows_);
    const Index spare = larger(scoring_.workload(band).scratch_bytes, mixing_.workload(band).scratch_bytes);
    return {.load = {.units = output_[0] * output_[2], .cost = cost_of(macs), .scratch_bytes = spare_offset() + spare},
            .macs = macs};
  }

  KernelName kernel(const Backend auto& backend) const {
    return kernel_for<Convolve<float>>(backend, scoring_.kernel(place_vectors(smaller(band_rows_, output_[1]))));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    for (Index unit = slice.units.begin; unit < slice.units.end; ++unit)
      attend(backend, tensors, slice.scratch, unit / output_[2], unit % output_[2]);
  }

 private:
  /// Of the commonest tile.
  static constexpr Index tile_rows = 6;
  static constexpr Index most_band_rows = 4 * tile_rows;

  constexpr ConvolutionPlan<float> product(const Target& target, Index depth, Index columns) const {
    return {target, {.input_channels = depth, .output_channels = columns}, {smaller(band_rows_, output_[1]), 1}};
  }

  constexpr Index depth() const { return scoring_.geometry().input_channels; }
  constexpr Index places() const { return scoring_.geometry().output_channels; }

  // Scratch has the packed keys, the packed values, a band of scores, and what the products need.
  constexpr Index values_offset() const { return round_up(scoring_.packed_bytes(), buffer_alignment); }
  constexpr Index scores_offset() const { return values_offset() + round_up(mixing_.packed_bytes(), buffer_alignment); }
  constexpr Index spare_offset() const {
    return scores_offset() + round_up(band_rows_ * places() * bytes_of<float>, buffer_alignment);
  }

  constexpr const Shape& strides(AttentionInput input) const { return strides_[to_size(input)]; }

  void attend(const Backend auto& backend, const Tensors& tensors, std::byte* scratch, Index item, Index head) const {
    const auto matrix = [&](AttentionInput input) {
      return tensors.input<float>(input) + item * strides(input)[0] + head * strides(input)[1];
    };
    const auto pack = [&](const ConvolutionPlan<float>& plan, AttentionInput input, float factor, std::byte* packed) {
      pack_matrix<float>(plan.layout(), {.weights = matrix(input)}, {strides(input)[2], strides(input)[3]}, factor,
                         packed);
    };
    pack(scoring_, keys_input, factor_, scratch);
    pack(mixing_, values_input, 1, scratch + values_offset());

    auto* scores = as<float>(scratch + scores_offset());
    const Index length = places();
    const Index query_stride = larger(strides(queries_input)[2], depth());
    const Index output_stride = output_[2] * output_[3];
    float* mixed = tensors.output<float>() + item * output_[1] * output_stride + head * output_[3];
    const BatchPlacement band = place_vectors(band_rows_);
    for (Index first = 0; first < output_[1]; first += band_rows_) {
      const Index count = smaller(band_rows_, output_[1] - first);
      const Slice rows{{0, count}, scratch + spare_offset()};
      scoring_.run(backend, scratch, band, {matrix(queries_input) + first * query_stride, query_stride, query_stride},
                   {scores, length, length}, rows);
      if (tensors.input(mask_input) != nullptr) {
        const Shape& steps = strides(mask_input);
        backend.run(Combine<float>{.arithmetic = Arithmetic::add,
                                   .a = {scores, length, 1},
                                   .b = {matrix(mask_input) + first * steps[2], steps[2], steps[3]},
                                   .output = scores,
                                   .output_stride = length,
                                   .count = count,
                                   .length = length,
                                   .clamp = {},
                                   .scales = nullptr});
      }
      backend.run(Normalize<float>{{scores, scores, count, length, length, length}, 1, nullptr});
      mixing_.run(backend, scratch + values_offset(), band, {scores, length, length},
                  {mixed + first * output_stride, output_stride, output_stride}, rows);
    }
  }

  Shape output_;
  Index band_rows_;
  float factor_;
  std::array<Shape, 4> strides_;
  ConvolutionPlan<float> scoring_;
  ConvolutionPlan<float> mixing_;
};

namespace ops {

/// The inputs are queries [batch][heads][rows][depth], keys [batch][heads][depth][places], values
/// [batch][heads][places][width], and an optional mask that broadcasts to the scores. The first two axes broadcast too.
/// The output is [batch][rows][heads][width].
struct Attention {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "attention", .arity = {3, 4}, .multiplies = true};

  /// Each of the first three inputs is transposed so before it is used. That of the queries keeps their last axis.
  std::array<Shape, 3> orders = {Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}};
  float factor = 1;

  /// Extents or strides of an input, in the order in which it is used.
  constexpr Shape as_used(Index input, const Shape& stored) const {
    return input == mask_input ? stored : permuted(stored, orders[to_size(input)]);
  }

  constexpr Shape shape_of(const Specs& node, Index input) const {
    return as_used(input, node.in(input).shape.extended_to(4));
  }

  constexpr std::array<Shape, 4> strides_of(const Specs& node) const {
    std::array<Shape, 4> strides;
    for (Index input = 0; input < node.input_count(); ++input) {
      if (node.has(input)) strides[to_size(input)] = as_used(input, broadcast_strides(node.in(input).shape, 4));
    }
    return strides;
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    for (const Spec& input : node.inputs) {
      if (input.shape.rank() > 4) return wrong_shape("the operands of attention have at most 4 axes");
    }
    const Shape queries = shape_of(node, queries_input);
    const Shape keys = shape_of(node, keys_input);
    const Shape values = shape_of(node, values_input);
    if (queries[3] != keys[2]) return wrong_shape("the queries and the keys must have the same depth");
    if (keys[3] != values[2]) return wrong_shape("there must be as many values as keys");
    if (keys[2] == 0 || keys[3] == 0) return wrong_shape("the keys are empty");
    Result<Shape> scores = Shape{1, 1, queries[2], keys[3]};
    for (Index input = 0; scores && input < node.input_count(); ++input) {
      if (!node.has(input)) continue;
      const Shape own = shape_of(node, input);
      scores = broadcast(*scores, input == mask_input ? own : Shape{own[0], own[1], 1, 1});
    }
    if (!scores) return scores;
    if ((*scores)[2] != queries[2] || (*scores)[3] != keys[3]) return wrong_shape("the mask is larger than the scores");
    return Shape{(*scores)[0], queries[2], (*scores)[1], values[3]};
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  constexpr AttentionPlan bind(const Specs& node) const {
    const Shape keys = shape_of(node, keys_input);
    return {node.target, node.out().shape, keys[2], keys[3], factor, strides_of(node)};
  }
};

}  // namespace ops
}  // namespace detail

/// `Attention attend{backend, factor}`, then `attend(queries, keys, values, [mask])` or `attend.into(y, ...)`. Queries,
/// keys, values and the output are floats, [batch][rows][heads][width], and the mask is [batch][heads][rows][places].
template <StaticBackend B>
struct Attention : detail::OperatorLayer<Attention<B>, detail::ops::Attention, B> {
  static constexpr std::size_t input_count = 0;
  static constexpr detail::ops::Attention fixed() {
    return {{Shape{0, 2, 1, 3}, Shape{0, 2, 3, 1}, Shape{0, 2, 1, 3}}};
  }

  constexpr Attention(const detail::HeldBackend<B>& backend, float factor)
      : Attention::OperatorLayer(backend, {fixed().orders, factor}) {}
};

template <StaticBackend B>
Attention(const B&, float) -> Attention<B>;

}  // namespace lapwing
