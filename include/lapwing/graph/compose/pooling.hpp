#pragma once
// Pooling over 1 to 3 axes with channels last, for composites to call.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/ops/pool2d.hpp"
#include "lapwing/ops/window_fold.hpp"

namespace lapwing::detail::compose {

struct PoolAxis {
  Index taps = 1;
  AxisWindow window = {};

  Index span() const { return (taps - 1) * window.dilation + 1; }
  Index places(Index extent) const {
    return floor_div(extent + window.before + window.after - span(), window.stride) + 1;
  }

  /// Pads the end so that a last window, which starts within the input but does not fit, counts too.
  void round_up(Index extent) {
    const Index last = places(extent);
    const Index beyond = last * window.stride + span() - (extent + window.before + window.after);
    if (beyond < window.stride && last * window.stride < extent + window.before) window.after += beyond;
  }

  /// As Caffe and Arm NN count windows: rounded up or down, and perhaps less a last one that starts past the input.
  Index places_rounded(Index extent, bool rounds_up, bool drops_outside) const {
    const Index count = places(rounds_up ? extent + window.stride - 1 : extent);
    return drops_outside && (count - 1) * window.stride >= extent + window.before ? count - 1 : count;
  }

  /// Pads the end by no more than so many windows need.
  void pad_for(Index count, Index extent) {
    window.after = larger<Index>(0, (count - 1) * window.stride + span() - extent - window.before);
  }

  /// Those of one window that lie within the input.
  Range taps_inside(Index place, Index extent) const {
    return detail::taps_inside(place * window.stride - window.before, taps, window.dilation, extent);
  }
};

inline void check_pool(const Shape& input, std::span<const PoolAxis> axes) {
  require(input.rank() == std::ssize(axes) + 2, "a window of ", axes.size(), " axes does not fit the shape ", input);
  require_support(!axes.empty() && axes.size() <= 3, "pooling over ", axes.size(), " axes is unsupported");
  for (Index axis = 1; const PoolAxis& along : axes)
    require(along.places(input[axis++]) > 0, "the window is larger than its padded input");
}

/// Whether the pooling kernels can do it.
inline bool is_plain_pool(const TensorSpec& input, std::span<const PoolAxis> axes) {
  const auto is_plain = [](const PoolAxis& along) {
    return along.window.dilation == 1 && larger(along.window.before, along.window.after) < along.taps;
  };
  const bool has_kernel = input.type == ElementType::float32 || (element_bytes(input.type) == 1 && has_scale(input));
  return has_kernel && axes.size() <= 2 && std::ranges::all_of(axes, is_plain);
}

/// The sum or the maximum of the stored numbers in each window, for any type and any window.
inline ValueId fold_windows(Builder& b, Arithmetic arithmetic, ValueId x, std::span<const PoolAxis> axes) {
  const Shape input = b.shape(x);
  check_pool(input, axes);
  const Integers added = axes.size() == 1 ? Integers{1, 2} : axes.size() == 2 ? Integers{1} : Integers{};
  ops::WindowFold fold{.arithmetic = arithmetic};
  for (Index axis = 1; const PoolAxis& along : axes) {
    const AxisWindow& window = along.window;
    fold.axes[added.size() + to_size(axis - 1)] = {along.places(input[axis]), along.taps, window.stride,
                                                   window.dilation, window.before};
    ++axis;
  }
  return drop_axes(b, b.add(fold, {unsqueeze(b, x, added)}), added);
}

/// Padding does not count. Quantised levels stay on their scale.
inline ValueId pool(Builder& b, Pooling pooling, ValueId x, std::span<const PoolAxis> axes) {
  const TensorSpec input = b.spec(x);
  check_pool(input.shape, axes);
  if (is_plain_pool(input, axes)) {
    const bool is_line = axes.size() == 1;
    const PoolAxis down = is_line ? PoolAxis{} : axes[0];
    const WindowOptions options = window_of(down.window, axes.back().window);
    const ops::Pool2d layer{pooling, {{down.taps, axes.back().taps}, options.stride}, options.padding};
    return is_line ? squeeze(b, b.add(layer, {unsqueeze(b, x, {1})}), {1}) : b.add(layer, {x});
  }
  if (pooling == Pooling::maximum) return relabel(b, fold_windows(b, Arithmetic::maximum, x, axes), input.quantization);
  if (has_scale(input)) return convert(b, pool(b, pooling, to_reals(b, x), axes), input);
  const ValueId ones = broadcast_to(b, b.scalar(input.type, 1), input.shape.with(0, 1).with(input.shape.rank() - 1, 1));
  // A window that lies wholly in the padding gives 0.
  const ValueId counts = with_number(b, Arithmetic::maximum, fold_windows(b, Arithmetic::add, ones, axes), 1);
  return divide(b, fold_windows(b, Arithmetic::add, x, axes), counts);
}

/// Moves padding from the window into the image: all of it, or only what is negative.
inline ValueId take_padding(Builder& b, ValueId x, std::vector<PoolAxis>& window, bool all) {
  Integers before(to_size(b.rank(x)));
  Integers after = before;
  for (std::size_t axis = 1; PoolAxis & along : window) {
    if (all || along.window.before < 0) before[axis] = std::exchange(along.window.before, 0);
    if (all) after[axis] = std::exchange(along.window.after, 0);
    ++axis;
  }
  return pad(b, x, before, after);
}

/// With so many windows along each axis, of which the last may overhang the padding. With `counts_padding`, an average
/// takes the padding as zeros, but never what lies beyond it.
inline ValueId pool_to(Builder& b, Pooling pooling, ValueId x, std::vector<PoolAxis> axes, const Integers& counts,
                       bool counts_padding) {
  if (counts_padding && pooling == Pooling::average) x = take_padding(b, x, axes, true);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    require(counts[axis] > 0, "the window is larger than its padded input");
    axes[axis].pad_for(counts[axis], b.shape(x)[static_cast<Index>(axis) + 1]);
  }
  x = pool(b, pooling, x, axes);
  for (Index axis = 1; const Index count : counts) x = slice(b, x, axis++, 0, count);
  return x;
}

/// The offset in the image of each tap of each window. A tap outside the image repeats its nearest neighbour.
inline ValueId window_places(Builder& b, const std::vector<PoolAxis>& axes, const Integers& extents) {
  ValueId places = zeros(b, {ElementType::int64, {1, 1}});
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const PoolAxis& along = axes[axis];
    const Shape own = stated_shape(b, {along.places(extents[axis]), 1, along.taps}, ElementType::int64);
    Integers line;
    for (Index place = 0; place < own[0]; ++place) {
      const Range inside = along.taps_inside(place, extents[axis]);
      require(!inside.empty(), "a window lies wholly in the padding");
      for (Index tap = 0; tap < along.taps; ++tap)
        line.push_back(place * along.window.stride - along.window.before +
                       clamped(tap, inside.begin, inside.end - 1) * along.window.dilation);
    }
    const Shape outer = b.shape(places);
    const ValueId starts = with_number(b, Arithmetic::multiply, places, static_cast<double>(extents[axis]));
    places = add(b, reshape(b, starts, {outer[0], 1, outer[1], 1}), reshape(b, b.list(line), own));
    places = reshape(b, places, {outer[0] * own[0], outer[1] * along.taps});
  }
  return places;
}

/// Channels are first here. It gives the offset of each window's maximum within its image, as [image of each
/// channel][window].
inline ValueId maximum_places(Builder& b, ValueId x, const std::vector<PoolAxis>& axes) {
  const Shape input = b.shape(x);
  const ValueId places = window_places(b, axes, {input.begin() + 2, input.end()});
  const Shape table = b.shape(places);
  const ValueId taps = arg_extreme(b, gather(b, flatten(b, x, 2), places, 1), 2, true, ElementType::int64);
  const ValueId rows = progression(b, ElementType::int64, table[0], 0, static_cast<double>(table[1]));
  return gather(b, flat(b, places), add(b, taps, rows), 0);
}

/// The p-norm of each window.
inline ValueId norm_pool(Builder& b, ValueId x, std::vector<PoolAxis> axes, double power) {
  check_pool(b.shape(x), axes);
  const ValueId terms = with_number(b, Arithmetic::power, unary(b, Function::absolute, x), power);
  const ValueId padded = take_padding(b, terms, axes, true);
  double taps = 1;
  for (const PoolAxis& along : axes) taps *= static_cast<double>(along.taps);
  return with_number(b, Arithmetic::power, times(b, pool(b, Pooling::average, padded, axes), taps), 1 / power);
}

}  // namespace lapwing::detail::compose
