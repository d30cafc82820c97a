#pragma once
// Convolution and pooling as a plain loop through a wide type, for the element types that have no kernel.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <limits>

#include "lapwing/ops/general.hpp"
#include "lapwing/ops/wide_functions.hpp"
#include "lapwing/ops/window.hpp"

namespace lapwing::detail {

/// Output place o has tap t on input place `(o * stride + t * dilation - before) / spacing`, if that is a whole one.
struct FoldAxis {
  Index output = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;
  Index spacing = 1;

  void fields(FieldVisitor auto& visit) const { visit(output, taps, stride, dilation, before, spacing); }

  /// Or -1.
  constexpr Index source(Index place, Index tap, Index input) const {
    const Index at = place * stride + tap * dilation - before;
    return at >= 0 && at % spacing == 0 && at / spacing < input ? at / spacing : -1;
  }

  constexpr Range taps_inside(Index place, Index input) const {
    return detail::taps_inside(place * stride - before, taps, dilation, (input - 1) * spacing + 1);
  }

  /// Whether a pooling kernel can slide along it. That needs a pixel of the input in every window.
  constexpr bool is_plain(Index input) const {
    constexpr Index longest = 1 << 15;
    return dilation == 1 && spacing == 1 && larger(taps, stride) <= longest && !taps_inside(0, input).empty() &&
           !taps_inside(output - 1, input).empty();
  }
};

/// The units are rows of the output.
template <Wide T>
struct WindowFoldPlan {
  std::array<FoldAxis, 3> axes;
  Arithmetic arithmetic;
  bool skips_nan;
  ElementType type;
  Shape input;
  Shape weights;  ///< Of rank 6, or 0 for none.
  Shape output;

  void fields(FieldVisitor auto& visit) const { visit(axes, arithmetic, skips_nan, type, input, weights, output); }

  constexpr Work work() const {
    const Index terms =
        has_weights() ? weights.count({2, 6}) : smaller(axes[1].taps, input[2]) * smaller(axes[2].taps, input[3]);
    return {.load = {.units = output.count({0, 3}),
                     .cost = cost_of(std::int64_t{8} * output.count() * smaller<Index>(terms, 1 << 20)),
                     .scratch_bytes = round_up(2 * output.channels() * bytes_of<T>, buffer_alignment)}};
  }

  KernelName kernel(const Backend auto& backend) const {
    return may_pool() ? kernel_for<Pool<float>>(backend) : KernelName{"scalar"};
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    if constexpr (std::floating_point<T>) {
      if (may_pool() && !has_nan(tensors.input<float>(), slice.units)) return pool(backend, tensors, slice.units);
    }
    const Index channels = output.channels();
    T* results = as<T>(slice.scratch);
    const T start = skips_nan ? std::numeric_limits<T>::quiet_NaN() : identity_of<T>(arithmetic, type);
    const auto take_tap = [&](Index source, Index tap) {
      if (has_weights()) return add_products(tensors, source, tap, results);
      join_pixel(tensors, source, results);
    };
    for (Index pixel = slice.units.begin * output[3]; pixel < slice.units.end * output[3]; ++pixel) {
      const Index item = pixel / output.count({1, 4});
      std::fill_n(results, channels, start);
      for_each_tap(0, pixel, item, has_weights() && weights[0] > 1 ? item * channels : 0, take_tap);
      store_wide(results, channels, type, tensors.output(), pixel * channels);
    }
  }

 private:
  constexpr bool has_weights() const { return weights.rank() > 0; }

  /// The pooling kernel finds a maximum of floats, where there is no NaN.
  constexpr bool may_pool() const {
    return type == ElementType::float32 && arithmetic == Arithmetic::maximum && input[1] * axes[0].output == 1 &&
           axes[0].is_plain(input[1]) && axes[1].is_plain(input[2]) && axes[2].is_plain(input[3]);
  }

  constexpr SlidingWindow window() const { return {{axes[1].taps, axes[2].taps}, {axes[1].stride, axes[2].stride}}; }

  constexpr BatchPlacement placement() const {
    return {{{input[2], input[3]}, {output[2], output[3]}, axes[1].before, axes[2].before}, input[0]};
  }

  bool has_nan(const float* images, Range output_rows) const {
    const Range rows = placement().input_rows(output_rows, [&](Range own) {
      const FoldAxis& down = axes[1];
      return intersection(
          {own.begin * down.stride - down.before, (own.end - 1) * down.stride - down.before + down.taps},
          {0, input[2]});
    });
    const Index row = input.count({3, 5});
    int found = 0;
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
    for (Index i = rows.begin * row; i < rows.end * row; ++i) found |= images[i] != images[i] ? 1 : 0;
    return found != 0;
  }

  void pool(const Backend auto& backend, const Tensors& tensors, Range output_rows) const {
    const BatchPlacement at = placement();
    at.for_each_image(output_rows, [&](Index image, Range rows) {
      backend.run(Pool<float>{.pooling = Pooling::maximum,
                              .window = window(),
                              .placement = at,
                              .channels = input[4],
                              .clamp = {},
                              .input = tensors.in<float>().rows_of(input[3]).from_row(image * input[2]),
                              .output = tensors.out<float>().rows_of(output[3]).from_row(image * output[2]),
                              .rows = rows});
    });
  }

  /// Calls `visit(input pixel, tap)`. Each axis refines the two numbers that those before it gave.
  template <std::invocable<Index, Index> Visit>
  void for_each_tap(Index axis, Index pixel, Index source, Index tap, const Visit& visit) const {
    if (axis == 3) return visit(source, tap);
    const FoldAxis& along = axes[to_size(axis)];
    const Index place = pixel / output.count({axis + 2, 4}) % along.output;
    const Range taps = along.taps_inside(place, input[axis + 1]);
    for (Index own = taps.begin; own < taps.end; ++own) {
      if (const Index at = along.source(place, own, input[axis + 1]); at >= 0)
        for_each_tap(axis + 1, pixel, source * input[axis + 1] + at, has_weights() ? tap * along.taps + own : 0, visit);
    }
  }

  void add_products(const Tensors& tensors, Index source, Index tap, T* sums) const {
    using Wrapping = std::conditional_t<std::integral<T>, std::uint64_t, double>;
    const Index depth = weights[5];
    const Index group_outputs = weights[1] / (input[4] / depth);
    const Index column_stride = weights.count({2, 6});
    const Wrapping* x = tensors.input<Wrapping>() + source * input[4];
    const Wrapping* w = tensors.input<Wrapping>(1) + tap * depth;
    for (Index first = 0; first < weights[1]; first += group_outputs, x += depth) {
      for (Index column = first; column < first + group_outputs; ++column, w += column_stride) {
        auto sum = static_cast<Wrapping>(sums[column]);
        for (Index i = 0; i < depth; ++i) sum += x[i] * w[i];
        sums[column] = static_cast<T>(sum);
      }
    }
  }

  void join_pixel(const Tensors& tensors, Index source, T* results) const {
    const Index channels = output.channels();
    T* terms = results + channels;
    load_wide({type, tensors.input(), source * channels}, channels, terms);
    if (!skips_nan) return apply_arithmetic(arithmetic, results, terms, channels);
    for (Index i = 0; i < channels; ++i)
      results[i] = std::isnan(static_cast<double>(results[i])) || terms[i] > results[i] ? terms[i] : results[i];
  }
};

namespace ops {

/// Over the three middle axes of [batch][depth][height][width][channels]. Taps outside the input do not count.
///
/// A second input has weights, [outputs][taps...][inputs of the group], or one such set for each item of the batch.
/// Both inputs are then float64 or both int64, and the result is the sum of their products.
struct WindowFold {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "window", .arity = {1, 2}};

  std::array<FoldAxis, 3> axes = {};
  Arithmetic arithmetic = Arithmetic::add;  ///< Or, without weights, `maximum`.
  bool skips_nan = false;  ///< A maximum of reals is NaN only if all its terms are. Otherwise one is enough.

  constexpr const char* name() const { return arithmetic == Arithmetic::add ? "window_add" : "window_maximum"; }
  constexpr void adjust(Traits& own) const { own.sums = arithmetic == Arithmetic::add; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    if (input.rank() != 5 || input.count() == 0) return wrong_shape("the input needs 5 axes, none empty");
    const Shape output{input[0], axes[0].output, axes[1].output, axes[2].output, input[4]};
    if (!node.has(1)) return output;
    const Shape weights = node.in(1).shape.extended_to(6);
    const bool fits = weights.rank() == 6 && weights.count() > 0 && (weights[0] == 1 || weights[0] == input[0]) &&
                      weights[2] == axes[0].taps && weights[3] == axes[1].taps && weights[4] == axes[2].taps &&
                      input[4] % weights[5] == 0 && weights[1] % (input[4] / weights[5]) == 0;
    if (!fits) return wrong_shape("the weights do not fit the input and the window");
    return output.with(4, weights[1]);
  }

  static constexpr Result<> check(const Specs& node) {
    if (!node.has(1)) return {};
    return check_all_inputs(node, is_real(node.in().type) ? ElementType::float64 : ElementType::int64);
  }

  template <class Case>
  constexpr WindowFoldPlan<typename Case::Value> bind(const Specs& node) const {
    const Shape weights = node.has(1) ? node.in(1).shape.extended_to(6) : Shape{};
    return {axes, arithmetic, skips_nan, node.in().type, node.in().shape, weights, node.out().shape};
  }
};

}  // namespace ops
}  // namespace lapwing::detail
