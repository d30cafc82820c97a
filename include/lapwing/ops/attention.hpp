#pragma once
// Scaled dot-product attention on floats: softmax(factor * Q K + mask) V.
//
// The scores never exist whole: see kernels/attention/jobs.hpp. A query's result has the same bits on any number of
// threads, with any other queries beside it, and whether or not its keys come from a float32 cache.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <new>

#include "lapwing/ops/cache.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

enum AttentionInput : Index { queries_input, keys_input, values_input, mask_input, lengths_input, filled_input };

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

  /// How many pairs of a query and a key that it sees there are.
  constexpr std::int64_t pairs(Index queries, Index keys) const {
    if (!hides_any()) return std::int64_t{queries} * keys;
    std::int64_t count = 0;
    for (Index query = 0; query < queries; ++query) count += seen_by(query, queries, keys).size();
    return count;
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
  /// A query whose shares would be NaN, for whatever reason, gives zeros.
  bool zeroes_nan_shares = false;

  void fields(FieldVisitor auto& visit) const {
    visit(factor, group, window, cap, mask_may_hide_all, zeroes_nan_shares);
  }
  /// Whether it is only a scaled product and a softmax.
  constexpr bool is_plain() const {
    return group == 1 && !window.hides_any() && cap <= 0 && !mask_may_hide_all && !zeroes_nan_shares;
  }
};

/// The units are rows: for each item and each head of the keys, each query in each of the heads that share it.
struct AttentionPlan {
  /// The rows of a *band* meet each chunk of keys together. It is long enough to repay staging the chunk.
  static constexpr Index most_band_rows = 384;
  static constexpr Index strip_rows = 6;

  Shape output;  ///< [batch][queries][heads][width].
  Index depth;
  Index places;
  AttentionRule rule;
  std::array<Shape, 4> strides;  ///< Each input's, in elements, along batch, heads and its matrix.
  ElementType length_type;
  bool reads_cache;
  bool is_half;
  bool gives_shares;

  void fields(FieldVisitor auto& visit) const {
    visit(output, depth, places, rule, strides, length_type, reads_cache, is_half, gives_shares);
  }

  constexpr Index rows_per_head() const { return output[1] * rule.group; }
  constexpr Index band_rows() const { return smaller(rows_per_head(), most_band_rows); }
  // Scratch has a band's rows; for shares, the largest score of each after each chunk; and a staged chunk.
  constexpr Index history_offset() const { return round_up(band_rows() * bytes_of<AttendingRow>, buffer_alignment); }
  constexpr Index staging_offset() const {
    const Index history = gives_shares ? band_rows() * ceil_div(places, chunk_places) : 0;
    return history_offset() + round_up(history * bytes_of<float>, buffer_alignment);
  }

  constexpr Work work() const {
    const std::int64_t macs = rule.window.pairs(output[1], places) * output[0] * output[2] * (depth + output[3]);
    const StagedChunk staged{reads_cache ? chunk_places : smaller(places, chunk_places), depth, output[3]};
    Workload load{.units = output.pixels(),
                  .granule = strip_rows,
                  .cost = cost_of(macs),
                  .scratch_bytes = staging_offset() + round_up(staged.floats() * bytes_of<float>, buffer_alignment)};
    if (rows_per_head() <= 2 * strip_rows) {
      // So few rows wait for their keys, which only one thread should then read, unless the others would be idle.
      load.granule = load.units > rows_per_head() ? rows_per_head() : 1;
      load.cost = cost_of(4 * macs);
    }
    return {.load = load, .macs = macs};
  }

  static KernelName kernel(const Backend auto& backend) { return kernel_for<AttendToChunk>(backend); }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    for (Index first = slice.units.begin; first < slice.units.end;) {
      const Index head = first / rows_per_head();
      const Index left = smaller(slice.units.end, (head + 1) * rows_per_head()) - first;
      const Index count = smaller(left, round_up(ceil_div(left, ceil_div(left, most_band_rows)), strip_rows));
      const Index row = first % rows_per_head();
      attend(backend, tensors, head, {row, row + count}, slice.scratch);
      first += count;
    }
  }

  /// `shared` counts the heads of the keys in all items.
  void attend(const Backend auto& backend, const Tensors& tensors, Index shared, Range band, std::byte* scratch) const {
    const Index item = shared / (output[2] / rule.group);
    const Index head = shared % (output[2] / rule.group);
    AttendToChunk job{.rows = static_cast<AttendingRow*>(static_cast<void*>(scratch)),
                      .count = band.size(),
                      .places = {},
                      .keys = matrix_of(tensors, keys_input, item, head),
                      .values = matrix_of(tensors, values_input, item, head),
                      .factor = rule.cap > 0 ? rule.factor / rule.cap : rule.factor,
                      .cap = rule.cap,
                      .mask_step = tensors.input(mask_input) == nullptr ? 0 : strides[mask_input][3],
                      .staging = as<float>(scratch + staging_offset())};
    const Range seen = start_rows(tensors, item, head, band, job.rows);
    float* history = as<float>(scratch + history_offset());
    for (Index first = seen.begin / chunk_places * chunk_places; first < seen.end; first += chunk_places) {
      job.places = intersection(seen, {first, first + chunk_places});
      const bool is_last = job.places.end == seen.end;
      const Index next_head = is_last && (head + 1) * rule.group < output[2] ? head + 1 : head;
      const Index next_place = is_last ? seen.begin / tile_places * tile_places : job.places.end;
      job.next_keys = matrix_of(tensors, keys_input, item, next_head).address_of(next_place);
      backend.run(job);
      for (Index row = 0; gives_shares && row < job.count; ++row)
        history[first / chunk_places * job.count + row] = job.rows[row].largest;
    }
    for (AttendingRow* row = job.rows; row < job.rows + job.count; ++row) {
      if (rule.zeroes_nan_shares && !(row->sum > 0)) *row = {.output = row->output, .weights = row->weights};
      if (row->sum == 0)
        std::fill_n(row->output, output[3], row->seen.empty() ? 0 : std::numeric_limits<float>::quiet_NaN());
      if (gives_shares) to_shares(backend, *row, history + (row - job.rows), job.count);
    }
  }

  /// Each chunk's weights are relative to the largest score up to that chunk, which `history` has, `stride` apart.
  void to_shares(const Backend auto& backend, const AttendingRow& row, const float* history, Index stride) const {
    const Range seen = row.seen.empty() ? Range{} : row.seen;
    for (Index chunk = seen.begin / chunk_places; chunk * chunk_places < seen.end; ++chunk) {
      const Range own = intersection(seen, {chunk * chunk_places, (chunk + 1) * chunk_places});
      const float factor = std::exp(history[chunk * stride] - row.largest) / row.sum;
      float* weights = row.weights + own.begin;
      backend.run(
          Combine<float>{Arithmetic::multiply, {weights, 0, 1}, {&factor, 0, 0}, weights, 0, 1, own.size(), {}, {}});
    }
    std::fill(row.weights, row.weights + seen.begin, 0.0F);
    std::fill(row.weights + seen.end, row.weights + places, 0.0F);
  }

  HeadMatrix matrix_of(const Tensors& tensors, AttentionInput input, Index item, Index head) const {
    const Shape& steps = strides[to_size(input)];
    const bool is_keys = input == keys_input;
    const Index features = is_keys ? depth : output[3];
    const Index place_step = steps[is_keys ? 3 : 2];
    return {.data = tensors.input(input) + (item * steps[0] + head * steps[1]) * (is_half ? 2 : 4),
            .is_in_tiles = reads_cache,
            .is_half = is_half,
            .features = features,
            .feature_step = steps[is_keys ? 2 : 3],
            .place_step = place_step,
            .tile_step = tile_places * (reads_cache ? features : place_step)};
  }

  /// Later keys are padding.
  Index length_of(const Tensors& tensors, Index item) const {
    std::int64_t length = places;
    if (const Indices own{tensors.input(lengths_input), length_type}; own.data != nullptr)
      length = clamped<std::int64_t>(own.stored(item), 0, length);
    if (reads_cache) length = clamped<std::int64_t>(tensors.input<std::int64_t>(filled_input)[item], 0, length);
    return static_cast<Index>(length);
  }

  /// Returns the keys that any of the rows sees.
  Range start_rows(const Tensors& tensors, Index item, Index shared_head, Range band, AttendingRow* rows) const {
    const Index length = length_of(tensors, item);
    const auto row_of = [&](AttentionInput input, Index head, Index query) {
      const Shape& steps = strides[to_size(input)];
      const float* data = tensors.input<float>(input);
      return data == nullptr ? nullptr : data + item * steps[0] + head * steps[1] + query * steps[2];
    };
    Range seen;
    Index query = band.begin / rule.group;
    Index member = band.begin % rule.group;
    for (Index index = 0; index < band.size(); ++index) {
      const Index head = shared_head * rule.group + member;
      AttendingRow& row = *new (rows + index) AttendingRow{
          .query = row_of(queries_input, head, query),
          .mask = row_of(mask_input, head, query),
          .output = tensors.output<float>() + ((item * output[1] + query) * output[2] + head) * output[3],
          .seen = rule.window.seen_by(query, output[1], length)};
      if (gives_shares)
        row.weights = tensors.output<float>(1) + ((item * output[2] + head) * output[1] + query) * places;
      if (rule.mask_may_hide_all && row.mask != nullptr && hides_all(row)) row.seen = {};
      seen = hull(seen, row.seen);
      if (++member < rule.group) continue;
      member = 0;
      ++query;
    }
    return seen.empty() ? Range{} : seen;
  }

  bool hides_all(const AttendingRow& row) const {
    for (Index place = row.seen.begin; place < row.seen.end; ++place) {
      if (row.mask[place * strides[mask_input][3]] != Clamp{}.low) return false;
    }
    return true;
  }
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The inputs are queries [batch][heads][rows][depth], keys [batch][heads][depth][places], values
/// [batch][heads][places][width], and an optional mask that broadcasts to the scores. The first two axes broadcast too.
/// Optional lengths say how many keys of each item count. The output is [batch][rows][heads][width].
///
/// The keys and the values may instead be a cache's, of ops/cache.hpp. The last input is then what `AppendToCache`
/// gave, and the mask need only reach as far.
struct Attention {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "attention", .arity = {3, 6}, .multiplies = true};

  /// Each of the first three inputs is transposed so before it is used. That of the queries keeps their last axis.
  std::array<Shape, 3> orders = {Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}, Shape{0, 1, 2, 3}};
  AttentionRule rule = {};
  bool gives_shares = false;  ///< A second output has what softmax gives, [batch][heads][rows][places].

  constexpr void adjust(Traits& own) const { own.arity.outputs = gives_shares ? 2 : 1; }

  /// Extents or strides of an input, in the order in which it is used.
  constexpr Shape as_used(Index input, const Shape& stored) const {
    return input == mask_input ? stored : permuted(stored, orders[to_size(input)]);
  }

  static constexpr bool reads_cache(const Specs& node) { return node.has(filled_input); }
  static constexpr CacheLayout cache_of(const Specs& node) {
    return CacheLayout::of(node.in(keys_input).shape, node.in(values_input).shape, node.in(keys_input).type);
  }

  constexpr Shape shape_of(const Specs& node, Index input) const {
    if (!reads_cache(node) || input == queries_input || input == mask_input)
      return as_used(input, node.in(input).shape.extended_to(4));
    const CacheLayout cache = cache_of(node);
    const Index masked = node.has(mask_input) ? node.in(mask_input).shape.channels() : 1;
    const Index places = masked > 1 ? masked : cache.capacity();
    if (input == keys_input) return {cache.batch, cache.heads, cache.depth, places};
    return {cache.batch, cache.heads, places, cache.width};
  }

  constexpr std::array<Shape, 4> strides_of(const Specs& node) const {
    std::array<Shape, 4> strides;
    for (Index input = 0; input <= mask_input; ++input) {
      if (!node.has(input)) continue;
      const Shape stored = broadcast_strides(node.in(input).shape, larger<Index>(4, node.in(input).shape.rank()));
      const bool is_cached = stored.rank() == cache_rank;
      strides[to_size(input)] =
          is_cached ? Shape{stored[0], stored[1], node.in(input).shape[4], 1} : as_used(input, stored);
    }
    return strides;
  }

  constexpr Result<Shape> infer(const Specs& node, Index output = 0) const {
    if (reads_cache(node)) {
      if (gives_shares) return unsupported_operand("attention over a cache does not give its shares");
      const Result<CacheLayout> cache = cache_layout(node.in(keys_input), node.in(values_input));
      if (!cache) return cache.error();
    }
    for (Index input = 0; input < node.input_count(); ++input) {
      const bool is_cached = reads_cache(node) && (input == keys_input || input == values_input);
      if (!is_cached && node.in(input).shape.rank() > 4)
        return wrong_shape("the operands of attention have at most 4 axes");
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
    for (const Index input : {lengths_input, filled_input}) {
      if (node.has(input) && node.in(input).shape.count() != (*scores)[0])
        return wrong_shape("there must be one length for each item of the batch");
    }
    if ((*scores)[1] % larger<Index>(1, rule.group) != 0) return wrong_shape("the heads do not divide into groups");
    if (output == 1) return scores;
    return Shape{(*scores)[0], queries[2], (*scores)[1], values[3]};
  }

  constexpr Result<> check(const Specs& node) const {
    if (rule.group < 1) return wrong_operand("a group needs at least one head");
    for (Index input = 0; input <= mask_input; ++input) {
      if (node.has(input) && node.in(input).shape.rank() != cache_rank && node.in(input).type != ElementType::float32)
        return wrong_operand("the queries, the keys, the values and the mask must be float32");
    }
    if (reads_cache(node) && node.in(filled_input).type != ElementType::int64)
      return wrong_operand("the lengths of a cache must be int64");
    return node.has(lengths_input) ? check_index_type(node.in(lengths_input)) : Result<>{};
  }

  constexpr AttentionPlan bind(const Specs& node) const {
    const Shape keys = shape_of(node, keys_input);
    return {.output = node.out().shape,
            .depth = keys[2],
            .places = reads_cache(node) ? smaller(keys[3], cache_of(node).capacity()) : keys[3],
            .rule = rule,
            .strides = strides_of(node),
            .length_type = node.has(lengths_input) ? node.in(lengths_input).type : ElementType::int32,
            .reads_cache = reads_cache(node),
            .is_half = node.in(keys_input).type == ElementType::float16,
            .gives_shares = gives_shares};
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
