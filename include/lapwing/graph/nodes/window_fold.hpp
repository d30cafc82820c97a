#pragma once
// Convolution and pooling as a plain loop through a wide type, for the element types that have no kernel.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>

#include "lapwing/graph/nodes/fold_axes.hpp"
#include "lapwing/graph/nodes/spatial.hpp"

namespace lapwing::detail::nodes {

/// Output place o has tap t on input place `(o * stride + t * dilation - before) / spacing`, if that is a whole one.
struct FoldAxis {
  Index output = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;
  Index spacing = 1;

  /// Or -1.
  constexpr Index source(Index place, Index tap, Index input) const {
    const Index at = place * stride + tap * dilation - before;
    return at >= 0 && at % spacing == 0 && at / spacing < input ? at / spacing : -1;
  }

  constexpr Range taps_inside(Index place, Index input) const {
    return detail::taps_inside(place * stride - before, taps, dilation, (input - 1) * spacing + 1);
  }
};

/// The work of a `WindowFold`. Its units are rows of the output.
struct FoldLoop {
  std::array<FoldAxis, 3> axes;
  Arithmetic arithmetic;
  bool skips_nan;
  ElementType type;
  Shape input;
  Shape weights;  ///< Of rank 6, or 0 for none.
  Shape output;

  template <Wide T>
  void run(const Call& call) const {
    const Index channels = output.channels();
    T* results = as<T>(call.slice.scratch);
    const T start = skips_nan ? std::numeric_limits<T>::quiet_NaN() : identity_of<T>(arithmetic, type);
    for (Index pixel = call.slice.units.begin * output[3]; pixel < call.slice.units.end * output[3]; ++pixel) {
      const Index item = pixel / output.count({1, 4});
      std::fill_n(results, channels, start);
      for_each_tap(0, pixel, item, weights.rank() > 0 && weights[0] > 1 ? item * channels : 0,
                   [&](Index source, Index tap) {
                     weights.rank() > 0 ? add_products(call, source, tap, results) : join_pixel(call, source, results);
                   });
      store_wide(results, channels, type, call.output(), pixel * channels);
    }
  }

 private:
  /// Calls `visit(input pixel, tap)`. Each axis refines the two numbers that those before it gave.
  template <std::invocable<Index, Index> Visit>
  void for_each_tap(Index axis, Index pixel, Index source, Index tap, const Visit& visit) const {
    if (axis == 3) return visit(source, tap);
    const FoldAxis& along = axes[to_size(axis)];
    const Index place = pixel / output.count({axis + 2, 4}) % along.output;
    const Range taps = along.taps_inside(place, input[axis + 1]);
    for (Index own = taps.begin; own < taps.end; ++own) {
      if (const Index at = along.source(place, own, input[axis + 1]); at >= 0)
        for_each_tap(axis + 1, pixel, source * input[axis + 1] + at, weights.rank() > 0 ? tap * along.taps + own : 0,
                     visit);
    }
  }

  template <Wide T>
  void add_products(const Call& call, Index source, Index tap, T* sums) const {
    using Wrapping = std::conditional_t<std::integral<T>, std::uint64_t, double>;
    const Index depth = weights[5];
    const Index group_outputs = weights[1] / (input[4] / depth);
    const Index column_stride = weights.count({2, 6});
    const Wrapping* x = call.input<Wrapping>() + source * input[4];
    const Wrapping* w = call.input<Wrapping>(1) + tap * depth;
    for (Index first = 0; first < weights[1]; first += group_outputs, x += depth) {
      for (Index column = first; column < first + group_outputs; ++column, w += column_stride) {
        auto sum = static_cast<Wrapping>(sums[column]);
        for (Index i = 0; i < depth; ++i) sum += x[i] * w[i];
        sums[column] = static_cast<T>(sum);
      }
    }
  }

  template <Wide T>
  void join_pixel(const Call& call, Index source, T* results) const {
    const Index channels = output.channels();
    T* terms = results + channels;
    load_wide({type, call.input(), source * channels}, channels, terms);
    if (!skips_nan) return apply_arithmetic(arithmetic, results, terms, channels);
    for (Index i = 0; i < channels; ++i)
      results[i] = std::isnan(static_cast<double>(results[i])) || terms[i] > results[i] ? terms[i] : results[i];
  }
};

/// Over the three middle axes of [batch][depth][height][width][channels]. Taps outside the input do not count.
///
/// A second input has weights, [outputs][taps...][inputs of the group], or one such set for each item of the batch.
/// Both inputs are then float64 or both int64, and the result is the sum of their products.
struct WindowFold {
  static constexpr Arity arity{1, 2};

  std::array<FoldAxis, 3> axes = {};
  Arithmetic arithmetic = Arithmetic::add;  ///< Or, without weights, `maximum`.
  bool skips_nan = false;  ///< A maximum of reals is NaN only if all its terms are. Otherwise one is enough.

  std::string name() const { return join("window_", name_of(arithmetic)); }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    require_number(node.in().type);
    require(input.rank() == 5 && input.count() > 0, "it cannot take an input of shape ", input);
    Index channels = input[4];
    if (node.has(1)) {
      const Shape weights = node.in(1).shape.extended_to(6);
      node.require_type(node.in(1), is_real(node.in().type) ? ElementType::float64 : ElementType::int64, "the weights");
      node.require_type(node.in(), node.in(1).type, "the input");
      require(weights.rank() == 6 && weights.count() > 0 && (weights[0] == 1 || weights[0] == input[0]) &&
                  weights[2] == axes[0].taps && weights[3] == axes[1].taps && weights[4] == axes[2].taps &&
                  input[4] % weights[5] == 0 && weights[1] % (input[4] / weights[5]) == 0,
              "weights of shape ", weights, " do not fit an input of shape ", input);
      channels = weights[1];
    }
    node.give(node.in().type, {input[0], axes[0].output, axes[1].output, axes[2].output, channels});
  }

  Step prepare(Preparation& node) const {
    const Shape& output = node.out().shape;
    const FoldLoop loop{axes,           arithmetic,      skips_nan,
                        node.in().type, node.in().shape, node.has(1) ? node.in(1).shape.extended_to(6) : Shape{},
                        output};
    const Index terms = node.has(1) ? loop.weights.count({2, 6})
                                    : smaller(axes[1].taps, loop.input[2]) * smaller(axes[2].taps, loop.input[3]);
    return {.work = {.units = output.count({0, 3}),
                     .cost = 8 * output.count() * smaller<Index>(terms, 1 << 20),
                     .scratch_bytes = round_up(2 * output.channels() * bytes_of<double>, buffer_alignment)},
            .run =
                [loop, pool = pool_kernel(node)](const Call& call) {
                  if (pool && pool(call)) return;
                  is_real(loop.type) ? loop.run<double>(call) : loop.run<std::int64_t>(call);
                },
            .kernel = pool_kernel(node) ? node.kernel<Pool<float>>() : "scalar"};
  }

 private:
  /// The pooling kernel finds a maximum of floats where there is no NaN and no empty window. The function returns
  /// whether it did.
  std::function<bool(const Call&)> pool_kernel(const Preparation& node) const {
    const Shape& input = node.in().shape;
    const auto is_plain = [&](Index index) {
      const FoldAxis& axis = axes[to_size(index)];
      const auto touches_input = [&](Index place) { return !axis.taps_inside(place, input[index + 1]).empty(); };
      return axis.dilation == 1 && axis.spacing == 1 && larger(axis.taps, axis.stride) <= most_window_pixels &&
             touches_input(0) && touches_input(axis.output - 1);
    };
    if (node.in().type != ElementType::float32 || arithmetic != Arithmetic::maximum || input[1] * axes[0].output != 1 ||
        !is_plain(0) || !is_plain(1) || !is_plain(2))
      return {};
    const PoolPlan<float> plan{
        Pooling::maximum,
        {{axes[1].taps, axes[2].taps}, {axes[1].stride, axes[2].stride}},
        {{{input[2], input[3]}, {axes[1].output, axes[2].output}, axes[1].before, axes[2].before}, input[0]},
        input[4]};
    return [plan, row = input.count({3, 5})](const Call& call) {
      const Range rows = plan.input_rows(call.slice.units);
      int any_nan = 0;
      for (const float value : std::span{call.input<float>() + rows.begin * row, to_size(rows.size() * row)})
        any_nan |= value != value ? 1 : 0;
      if (any_nan != 0) return false;
      plan.run(call.backend, call.in<float>().rows_of(plan.placement.input.width),
               call.out<float>().rows_of(plan.placement.output.width), call.slice.units);
      return true;
    };
  }
};

}  // namespace lapwing::detail::nodes
