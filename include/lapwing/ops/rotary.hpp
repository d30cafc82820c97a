#pragma once
// Rotary position embedding: pairs of each head's features are turned by angles that depend on the token's position.

#include <cstring>

#include "lapwing/ops/indices.hpp"
#include "lapwing/ops/operator_layer.hpp"

namespace lapwing {
namespace detail::ops::inline LAPWING_ISA {

/// The input is [batch][head][token][feature], or [batch][token][heads * features]. The cosines and the sines are
/// [batch][token][pair], where the first two axes broadcast. With positions, [batch][token], they are tables of
/// [position][pair] instead.
struct Rotary {
  enum Input : Index { input, cosines, sines, positions };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "rotary", .arity = {3, 4}, .keeps_shape = true};

  Index heads = 1;           ///< Of an input with 3 axes.
  Index turned = 0;          ///< So many first features of a head are turned, or with 0 all. The others pass.
  bool interleaved = false;  ///< A pair is two neighbours. Otherwise it has one feature from each half.

  constexpr Index tokens_of(const Shape& x) const { return x[x.rank() - 2]; }
  constexpr Index features_of(const Shape& x) const { return x.rank() == 4 ? x[3] : x[2] / heads; }
  constexpr Index pairs_of(const Shape& x) const { return (turned > 0 ? turned : features_of(x)) / 2; }

  /// The batch and the tokens that there are angles for.
  static constexpr Shape angle_grid(const Specs& node) {
    if (node.has(positions)) return node.in(positions).shape.extended_to(2);
    return {node.in(cosines).shape[0], node.in(cosines).shape[1]};
  }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& x = node.in().shape;
    const Shape& angles = node.in(cosines).shape;
    if (x.rank() != 4 && (x.rank() != 3 || heads < 1 || x[2] % heads != 0))
      return wrong_shape("the input needs 4 axes, or 3 of which the last divides into its heads");
    if (angles.rank() != (node.has(positions) ? 2 : 3) || node.in(sines).shape != angles)
      return wrong_shape("the cosines and the sines need one shape, of 2 axes with positions and of 3 without");
    if (turned < 0 || turned > features_of(x) || pairs_of(x) > angles.channels())
      return wrong_shape("the angles do not fit the features that are to be turned");
    const Shape grid = angle_grid(node);
    if (grid.rank() != 2 || (grid[0] != x[0] && grid[0] != 1) || (grid[1] != tokens_of(x) && grid[1] != 1))
      return wrong_shape("the angles or the positions do not fit the batch and the tokens");
    return x;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(cosines).type != ElementType::float32 || node.in(sines).type != ElementType::float32)
      return wrong_operand("the cosines and the sines must be float32");
    return node.has(positions) ? check_index_type(node.in(positions)) : Result<>{};
  }

  /// The units are the tokens of all items.
  struct Plan {
    Index batch;
    Index heads;
    Index tokens;
    Index features;
    Index pairs;
    bool heads_first;
    bool interleaved;
    Extent2d grid;    ///< As `angle_grid`.
    Extent2d angles;  ///< The rows of the cosines, and their length.
    bool has_positions;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const {
      visit(batch, heads, tokens, features, pairs, heads_first, interleaved, grid, angles, has_positions, index_type);
    }

    constexpr Work work() const {
      return {.load = {.units = batch * tokens, .cost = 8 * batch * heads * tokens * features}};
    }

    static KernelName kernel(const Backend auto& backend) { return kernel_for<RotatePairs>(backend); }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(positions), index_type}.check(angles.height, 0, has_positions ? grid.area() : 0);
    }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Index head_stride = heads_first ? tokens * features : features;
      for (Index unit = slice.units.begin; unit < slice.units.end; ++unit) {
        const Index item = unit / tokens;
        const Index token = unit % tokens;
        Index row = item % grid.height * grid.width + token % grid.width;
        if (has_positions) row = Indices{tensors.input(positions), index_type}.place(row, angles.height);
        const Index first = (heads_first ? item * heads * tokens + token : unit * heads) * features;
        const RotatePairs job{.runs = {tensors.input<float>() + first, tensors.output<float>() + first, heads,
                                       2 * pairs, head_stride, head_stride},
                              .cosines = tensors.input<float>(cosines) + row * angles.width,
                              .sines = tensors.input<float>(sines) + row * angles.width,
                              .interleaved = interleaved};
        backend.run(job);
        for (Index head = 0, at = 2 * pairs; head < heads && 2 * pairs < features; ++head, at += head_stride)
          std::memcpy(job.runs.output + at, job.runs.input + at, to_size((features - 2 * pairs) * bytes_of<float>));
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& x = node.in().shape;
    const Shape grid = angle_grid(node);
    return {.batch = x[0],
            .heads = x.rank() == 4 ? x[1] : heads,
            .tokens = tokens_of(x),
            .features = features_of(x),
            .pairs = pairs_of(x),
            .heads_first = x.rank() == 4,
            .interleaved = interleaved,
            .grid = {grid[0], grid[1]},
            .angles = {node.in(cosines).shape.pixels(), node.in(cosines).shape.channels()},
            .has_positions = node.has(positions),
            .index_type = node.has(positions) ? node.in(positions).type : ElementType::int32};
  }
};

}  // namespace detail::ops::inline LAPWING_ISA

/// `Rotary turn{backend, [interleaved]}`, then `turn(x, cosines, sines)`, on floats. `x` is
/// [batch][head][token][feature], and the others [batch or 1][token][feature / 2].
template <Backend B>
struct Rotary : detail::OperatorLayer<Rotary<B>, detail::ops::Rotary, B> {
  static constexpr std::size_t input_count = 3;

  constexpr explicit Rotary(const detail::HeldBackend<B>& backend, bool interleaved = false)
      : Rotary::OperatorLayer(backend, {.interleaved = interleaved}) {}
};

template <Backend B>
Rotary(const B&, bool = false) -> Rotary<B>;

}  // namespace lapwing
