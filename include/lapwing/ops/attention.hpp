#pragma once
// Scaled dot-product attention on floats: softmax(factor * Q K + mask) V.
//
// A head's scores exist only for a band of rows at a time, in the cache, and the operands are read where they lie.

#include <algorithm>
#include <array>
#include <cstdint>

#include "lapwing/ops/fully_connected.hpp"
#include "lapwing/ops/indices.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/products.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

enum AttentionInput : Index { queries_input, keys_input, values_input, mask_input, lengths_input };

/// The keys that a query sees, counted from its own place among them. A negative reach has no limit.
struct AttentionWindow {
  Index back = -1;
  Index ahead = -1;  ///< 0 is causal.
  /// The last query is at the place of the last key, as when the earlier keys come from a cache. Otherwise the first
  /// query is at that of the first key.
  bool aligns_ends = false;

  void fields(FieldVisitor auto& visit) const { visit(back, ahead, aligns_ends); }
  constexpr bool hides_any() const { return back >= 0 || ahead >= 0; }

  constexpr Range seen_by(Index query, Index queries, Index keys) const {
    const Index own = aligns_ends ? query + keys - queries : query;
    return intersection({back < 0 ? 0 : own - back, ahead < 0 ? keys : own + ahead + 1}, {0, keys});
  }
};

/// How queries and keys become the shares of the values.
struct AttentionRule {
  float factor = 1;
  Index group = 1;  ///< So many neighbouring heads of the queries share one of the keys and the values.
  AttentionWindow window = {};
  float cap = 0;  ///< Above 0, a score becomes `cap * tanh(score / cap)` before the mask is added.
  /// A query whose mask is minus infinity for all the keys that it sees gives zeros, as one that sees none does.
  /// Otherwise it gives NaN, as softmax does.
  bool mask_may_hide_all = false;

  void fields(FieldVisitor auto& visit) const { visit(factor, group, window, cap, mask_may_hide_all); }
  /// Whether it is only a scaled product and a softmax.
  constexpr bool is_plain() const { return group == 1 && !window.hides_any() && cap <= 0 && !mask_may_hide_all; }
};

/// The units are the heads of each item of the batch.
class AttentionPlan {
 public:
  /// `output` is [batch][rows][heads][width]. `strides` has each input's, in elements, along batch, heads and its
  /// matrix.
  constexpr AttentionPlan(const Target& target, const Shape& output, Index depth, Index places,
                          const AttentionRule& rule, const std::array<Shape, 4>& strides, ElementType length_type)
      : output_(output),
        band_rows_(ceil_div(output[1], ceil_div(output[1], most_band_rows) * tile_rows) * tile_rows),
        rule_(rule),
        strides_(strides),
        length_type_(length_type),
        scoring_(product(target, depth, places)),
        mixing_(product(target, places, output[3])) {}

  void fields(FieldVisitor auto& visit) const {
    visit(scoring_.target(), output_, depth(), places(), rule_, strides_, length_type_);
  }

  constexpr void add_kernels(KernelPlaces& used) const {
    scoring_.add_kernels(used);
    mixing_.add_kernels(used);
  }

  constexpr Work work() const {
    const std::int64_t macs = std::int64_t{output_.pixels()} * places() * (depth() + output_[3]);
    const Index heads = output_[0] * output_[2];
    if (is_thin()) {
      const Index row_bytes = round_up(places() * bytes_of<float>, buffer_alignment);
      return {.load = {.units = heads, .cost = cost_of(4 * macs), .scratch_bytes = row_bytes}, .macs = macs};
    }
    const BatchPlacement band = place_vectors(band_rows_);
    const Index spare = larger(scoring_.workload(band).scratch_bytes, mixing_.workload(band).scratch_bytes);
    return {.load = {.units = heads, .cost = cost_of(macs), .scratch_bytes = spare_offset() + spare}, .macs = macs};
  }

  KernelName kernel(const Backend auto& backend) const {
    if (is_thin()) return kernel_for<MultiplyVector>(backend, "vectors");
    return kernel_for<Convolve<float>>(backend, scoring_.kernel(place_vectors(smaller(band_rows_, output_[1]))));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    Head packed;
    for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
      const Head head = head_of(tensors, unit / output_[2], unit % output_[2]);
      if (is_thin()) {
        attend_by_rows(backend, head, as<float>(slice.scratch));
        continue;
      }
      if (head.keys != packed.keys) pack(scoring_, head.keys, keys_input, score_factor(), slice.scratch);
      if (head.values != packed.values) pack(mixing_, head.values, values_input, 1, slice.scratch + values_offset());
      packed = head;
      attend_by_bands(backend, head, slice.scratch);
    }
  }

 private:
  /// Of the commonest tile.
  static constexpr Index tile_rows = 6;
  static constexpr Index most_band_rows = 4 * tile_rows;

  struct Head {
    const float* queries = nullptr;
    const float* keys = nullptr;
    const float* values = nullptr;
    const float* mask = nullptr;
    float* output = nullptr;
    Index length = 0;  ///< Later keys are padding.
  };

  constexpr ConvolutionPlan<float> product(const Target& target, Index depth, Index columns) const {
    return {target, {.input_channels = depth, .output_channels = columns}, {smaller(band_rows_, output_[1]), 1}};
  }

  constexpr Index depth() const { return scoring_.geometry().input_channels; }
  constexpr Index places() const { return scoring_.geometry().output_channels; }
  constexpr Index query_stride() const { return larger(strides(queries_input)[2], depth()); }
  constexpr Index output_stride() const { return output_[2] * output_[3]; }
  constexpr float score_factor() const { return rule_.cap > 0 ? rule_.factor / rule_.cap : rule_.factor; }
  constexpr const Shape& strides(AttentionInput input) const { return strides_[to_size(input)]; }

  /// For so few queries, as in decoding, that packing would take longer than multiplying. Each key and each value must
  /// then follow the one before it.
  constexpr bool is_thin() const {
    return output_[1] <= 4 && strides(keys_input)[2] == 1 && strides(keys_input)[3] == depth() &&
           strides(values_input)[2] == output_[3] && strides(values_input)[3] == 1;
  }

  // Scratch has the packed keys, the packed values, a band of scores, and what the products need.
  constexpr Index values_offset() const { return round_up(scoring_.packed_bytes(), buffer_alignment); }
  constexpr Index scores_offset() const { return values_offset() + round_up(mixing_.packed_bytes(), buffer_alignment); }
  constexpr Index spare_offset() const {
    return scores_offset() + round_up(band_rows_ * places() * bytes_of<float>, buffer_alignment);
  }

  Head head_of(const Tensors& tensors, Index item, Index head) const {
    const auto matrix = [&](AttentionInput input, Index own) {
      return tensors.input<float>(input) + item * strides(input)[0] + own * strides(input)[1];
    };
    const Indices lengths{tensors.input(lengths_input), length_type_};
    const std::int64_t length = lengths.data == nullptr ? places() : lengths.stored(item);
    return {.queries = matrix(queries_input, head),
            .keys = matrix(keys_input, head / rule_.group),
            .values = matrix(values_input, head / rule_.group),
            .mask = tensors.input(mask_input) == nullptr ? nullptr : matrix(mask_input, head),
            .output = tensors.output<float>() + item * output_[1] * output_stride() + head * output_[3],
            .length = static_cast<Index>(clamped<std::int64_t>(length, 0, places()))};
  }

  void pack(const ConvolutionPlan<float>& plan, const float* matrix, AttentionInput input, float factor,
            std::byte* packed) const {
    pack_matrix<float>(plan.layout(), {.weights = matrix}, {strides(input)[2], strides(input)[3]}, factor, packed);
  }

  Range keys_seen(const Head& head, Index row) const {
    const Range seen = rule_.window.seen_by(row, output_[1], head.length);
    if (!rule_.mask_may_hide_all || head.mask == nullptr) return seen.empty() ? Range{} : seen;
    const Shape& steps = strides(mask_input);
    for (Index place = seen.begin; place < seen.end; ++place) {
      if (head.mask[row * steps[2] + place * steps[3]] != Clamp{}.low) return seen;
    }
    return {};
  }

  /// Turns the scores that some rows have for some keys into shares. `scores` starts at the first of those rows.
  void to_shares(const Backend auto& backend, const Head& head, Range rows, Range seen, float* scores) const {
    float* first = scores + seen.begin;
    const Runs<float, float> runs{first, first, rows.size(), seen.size(), places(), places()};
    const auto combine_with = [&](Arithmetic arithmetic, const Combine<float>::Operand& other) {
      backend.run(Combine<float>{.arithmetic = arithmetic,
                                 .a = {first, places(), 1},
                                 .b = other,
                                 .output = first,
                                 .output_stride = places(),
                                 .count = runs.count,
                                 .length = runs.length,
                                 .clamp = {},
                                 .scales = nullptr});
    };
    if (rule_.cap > 0) {
      backend.run(ApplyActivation{runs, {Function::tanh}});
      combine_with(Arithmetic::multiply, {&rule_.cap, 0, 0});
    }
    if (head.mask != nullptr) {
      const Shape& steps = strides(mask_input);
      combine_with(Arithmetic::add, {head.mask + rows.begin * steps[2] + seen.begin * steps[3], steps[2], steps[3]});
    }
    backend.run(Normalize<float>{runs, 1, nullptr});
  }

  void attend_by_rows(const Backend auto& backend, const Head& head, float* scores) const {
    const Index width = output_[3];
    for (Index row = 0; row < output_[1]; ++row) {
      float* mixed = head.output + row * output_stride();
      const Range seen = keys_seen(head, row);
      if (seen.empty()) {
        std::fill_n(mixed, width, 0.0F);
        continue;
      }
      backend.run(MultiplyVector{.vector = head.queries + row * query_stride(),
                                 .matrix = head.keys + seen.begin * depth(),
                                 .depth = depth(),
                                 .outputs = seen.size(),
                                 .by_rows = true,
                                 .factor = score_factor(),
                                 .output = scores + seen.begin});
      to_shares(backend, head, {row, row + 1}, seen, scores);
      backend.run(MultiplyVector{.vector = scores + seen.begin,
                                 .matrix = head.values + seen.begin * width,
                                 .depth = seen.size(),
                                 .outputs = width,
                                 .by_rows = false,
                                 .factor = 1,
                                 .output = mixed});
    }
  }

  void attend_by_bands(const Backend auto& backend, const Head& head, std::byte* scratch) const {
    auto* scores = as<float>(scratch + scores_offset());
    const Index length = places();
    const bool sees_all = !rule_.window.hides_any() && !rule_.mask_may_hide_all && head.length == length;
    const BatchPlacement band = place_vectors(band_rows_);
    for (Index first = 0; first < output_[1]; first += band_rows_) {
      const Index count = smaller(band_rows_, output_[1] - first);
      const Slice rows{{0, count}, scratch + spare_offset()};
      scoring_.run(backend, scratch, band, {head.queries + first * query_stride(), query_stride(), query_stride()},
                   {scores, length, length}, rows);
      if (sees_all) to_shares(backend, head, {first, first + count}, {0, length}, scores);
      for (Index row = first; !sees_all && row < first + count; ++row) {
        float* own = scores + (row - first) * length;
        const Range seen = keys_seen(head, row);
        if (!seen.empty()) to_shares(backend, head, {row, row + 1}, seen, own);
        std::fill(own, own + seen.begin, 0.0F);
        std::fill(own + seen.end, own + length, 0.0F);
      }
      mixing_.run(backend, scratch + values_offset(), band, {scores, length, length},
                  {head.output + first * output_stride(), output_stride(), output_stride()}, rows);
    }
  }

  Shape output_;
  Index band_rows_;
  AttentionRule rule_;
  std::array<Shape, 4> strides_;
  ElementType length_type_;
  ConvolutionPlan<float> scoring_;
  ConvolutionPlan<float> mixing_;
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The inputs are queries [batch][heads][rows][depth], keys [batch][heads][depth][places], values
/// [batch][heads][places][width], and an optional mask that broadcasts to the scores. The first two axes broadcast too.
/// Optional lengths say how many keys of each item count. The output is [batch][rows][heads][width].
struct Attention {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "attention", .arity = {3, 5}, .multiplies = true};

  /// Each of the first three inputs is transposed so before it is used. That of the queries keeps their last axis.
  std::array<Shape, 3> orders = {Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}};
  AttentionRule rule = {};

  /// Extents or strides of an input, in the order in which it is used.
  constexpr Shape as_used(Index input, const Shape& stored) const {
    return input == mask_input ? stored : permuted(stored, orders[to_size(input)]);
  }

  constexpr Shape shape_of(const Specs& node, Index input) const {
    return as_used(input, node.in(input).shape.extended_to(4));
  }

  constexpr std::array<Shape, 4> strides_of(const Specs& node) const {
    std::array<Shape, 4> strides;
    for (Index input = 0; input <= mask_input; ++input) {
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
    for (Index input = 0; scores && input <= mask_input; ++input) {
      if (!node.has(input)) continue;
      const Shape own = shape_of(node, input);
      const Index heads = input == queries_input ? own[1] : own[1] * rule.group;
      scores = broadcast(*scores, input == mask_input ? own : Shape{own[0], heads, 1, 1});
    }
    if (!scores) return scores;
    if ((*scores)[2] != queries[2] || (*scores)[3] != keys[3]) return wrong_shape("the mask is larger than the scores");
    if (node.has(lengths_input) && node.in(lengths_input).shape.count() != (*scores)[0])
      return wrong_shape("there must be one length for each item of the batch");
    return Shape{(*scores)[0], queries[2], (*scores)[1], values[3]};
  }

  constexpr Result<> check(const Specs& node) const {
    if (rule.group < 1) return wrong_operand("a group needs at least one head");
    for (Index input = 0; input <= mask_input; ++input) {
      if (node.has(input) && node.in(input).type != ElementType::float32)
        return wrong_operand("the queries, the keys, the values and the mask must be float32");
    }
    return node.has(lengths_input) ? check_index_type(node.in(lengths_input)) : Result<>{};
  }

  constexpr AttentionPlan bind(const Specs& node) const {
    const Shape keys = shape_of(node, keys_input);
    const ElementType length_type = node.has(lengths_input) ? node.in(lengths_input).type : ElementType::int32;
    return {node.target, node.out().shape, keys[2], keys[3], rule, strides_of(node), length_type};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

using detail::AttentionWindow;

/// Each query sees the keys up to its own place, and the last sees all.
inline constexpr AttentionWindow causal{.ahead = 0, .aligns_ends = true};

/// `Attention attend{backend, factor, [causal]}`, then `attend(queries, keys, values, [mask])` or `attend.into(y,
/// ...)`. Queries, keys, values and the output are floats, [batch][rows][heads][width], and the mask is
/// [batch][heads][rows][places].
template <Backend B>
struct Attention : detail::OperatorLayer<Attention<B>, detail::ops::Attention, B> {
  static constexpr std::size_t input_count = 0;
  static constexpr detail::ops::Attention fixed() {
    return {{Shape{0, 2, 1, 3}, Shape{0, 2, 3, 1}, Shape{0, 2, 1, 3}}};
  }

  constexpr Attention(const detail::HeldBackend<B>& backend, float factor, AttentionWindow window = {})
      : Attention::OperatorLayer(backend, {fixed().orders, {.factor = factor, .window = window}}) {}
};

template <Backend B>
Attention(const B&, float, AttentionWindow = {}) -> Attention<B>;

}  // namespace lapwing
