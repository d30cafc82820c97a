#pragma once
// Operators that read an image between its pixels, and non-maximum suppression.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/formats/onnx/operators/convolutions.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/graph/compose/sampling.hpp"

namespace lapwing::detail::onnx {

inline Results op_grid_sample(Builder& b, const Op& op) {
  const Integers extents = spatial_extents(b, op[0]);
  const Shape grid = shape_of_rank(b, op[1], b.rank(op[0]), "the grid");
  require(grid.channels() == std::ssize(extents), "a grid of shape ", grid, " does not fit the input");
  const bool corners = op.flag("align_corners");
  // The grid runs from -1 to 1, and lists the last axis first.
  const ValueId sizes = plus(b, to_reals(b, b.list(extents)), corners ? -1 : 0);
  const ValueId doubled = multiply(b, plus(b, reverse(b, op[1], -1), 1), sizes);
  const std::string mode = op.text("mode", "linear");
  const std::string padding = op.text("padding_mode", "zeros");
  Sampling rule{.taps = mode == "nearest" ? 1 : mode.ends_with("cubic") ? 4 : 2, .extends = padding != "zeros"};
  if (padding == "reflection") rule.border = corners ? BorderRule::reflect : BorderRule::symmetric;
  const ValueId y =
      sample(b, channels_last(b, to_reals(b, op[0])), times(b, plus(b, doubled, corners ? 0 : -1), 0.5), rule);
  return cast(b, channels_first(b, y), b.type(op[0]));
}

inline Results op_affine_grid(Builder& b, const Op& op) {
  const Shape size = stated_shape(b, b.integers(op[1]));
  const Index axes = size.rank() - 2;
  require_shape(b, op[0], {size[0], axes, axes + 1}, "theta");
  const Shape image = shape_from({size.begin() + 2, size.end()});
  const ElementType type = b.type(op[0]);
  Values coordinates{broadcast_to(b, b.scalar(type, 1), image)};
  for (Index axis = 0; axis < axes; ++axis) {
    const bool corners = op.flag("align_corners");
    const double step = 2 / static_cast<double>(larger<Index>(1, image[axis] - (corners ? 1 : 0)));
    const ValueId line = progression(b, type, image[axis], corners ? -1 : step / 2 - 1, step);
    coordinates.insert(coordinates.begin(), broadcast_to(b, along(b, line, axis, axes), image));
  }
  const ValueId points = flatten(b, stack(b, coordinates, -1), axes);
  Integers grid = extents_of(image);
  grid.insert(grid.begin(), size[0]);
  grid.push_back(axes);
  return reshape(b, matrix_product(b, points, op[0], true), shape_from(grid));
}

/// Each tap's samples become channels, which a convolution of one tap then weighs.
inline Results op_deform_conv(Builder& b, const Op& op) {
  const Shape input = b.shape(op[0]);
  const Integers extents = spatial_extents(b, op[0]);
  const Shape taps = shape_from(spatial_extents(b, op[1]));
  const std::vector<AxisWindow> window = convolution_window(b, op, op[0], op[1]);
  const Index sets = op.integer("offset_group", 1);
  require(sets > 0 && input[1] % sets == 0, input[1], " channels cannot form ", sets, " offset groups");
  Integers output{input[0], b.shape(op[1])[0]};
  for (Index axis = 0; axis < taps.rank(); ++axis)
    output.push_back(PoolAxis{taps[axis], window[to_size(axis)]}.places(input[axis + 2]));
  const Shape result = stated_shape(b, output);
  const Shape pixels = shape_from({output.begin() + 2, output.end()});
  require_shape(b, op[2], result.with(1, sets * taps.count() * taps.rank()), "the offsets");

  Values bases;
  for (Index axis = 0; const AxisWindow& line : window) {
    const auto spaced = [&](const Shape& within, Index start, Index step) {
      const ValueId places =
          progression(b, ElementType::float32, within[axis], static_cast<double>(start), static_cast<double>(step));
      return flat(b, broadcast_to(b, along(b, places, axis, within.rank()), within));
    };
    bases.push_back(
        add(b, unsqueeze(b, spaced(taps, 0, line.dilation), {1}), spaced(pixels, -line.before, line.stride)));
    ++axis;
  }
  const ValueId offsets = reshape(b, op[2], {input[0] * sets, taps.count(), taps.rank(), pixels.count()});
  const ValueId places = move_axis(b, add(b, offsets, stack(b, bases, 1)), 2, 3);
  const ValueId images = reshape(b, op[0], input.with(0, input[0] * sets).with(1, input[1] / sets));
  ValueId samples = sample(b, channels_last(b, images), places, {});
  if (op.has(4)) samples = multiply(b, samples, reshape(b, op[4], b.shape(samples).with(3, 1)));
  const ValueId columns = reshape(b, channels_first(b, samples), {input[0], input[1] * taps.count(), pixels.count()});
  return reshape(b,
                 planar_convolution(b, columns, unsqueeze(b, flatten(b, op[1], 1), {2}), op.optional(3),
                                    std::vector<AxisWindow>(1)),
                 result);
}

inline Results op_roi_align(Builder& b, const Op& op) {
  const bool centres = op.text("coordinate_transformation_mode", op.opset < 16 ? "" : "half_pixel") == "half_pixel";
  const RegionPooling rule{.pooling = op.text("mode") == "max" ? Pooling::maximum : Pooling::average,
                           .bins = {op.integer("output_height", 1), op.integer("output_width", 1)},
                           .samples = op.integer("sampling_ratio", 0),
                           .least_size = centres ? -std::numeric_limits<float>::infinity() : 1};
  const ValueId boxes = plus(b, times(b, op[1], op.real("spatial_scale", 1)), centres ? -0.5 : 0);
  return channels_first(b, pool_regions(b, channels_last(b, op[0]), boxes, op[2], rule));
}

/// Gives the item, the class and the box of each survivor.
inline Results op_non_max_suppression(Builder& b, const Op& op) {
  const Shape scores = shape_of_rank(b, op[1], 3, "the scores");
  require_shape(b, op[0], {scores[0], scores[2], 4}, "the boxes");
  const auto real = [&](Index input, double fallback) {
    return static_cast<float>(op.has(input) ? b.real(op[input]) : fallback);
  };
  const Suppression rule{.most = op.has(2) ? clamped<Index>(b.integer(op[2]), 0, scores[2]) : 0,
                         .least_score = std::nextafter(real(4, -infinity), Clamp{}.high),
                         .most_overlap = real(3, 0),
                         .sorts_corners = true};
  ValueId boxes = op[0];
  if (op.flag("center_point_box")) {
    const ValueId centres = slice(b, boxes, 2, 0, 2);
    const ValueId halves = times(b, slice(b, boxes, 2, 2, 2), 0.5);
    boxes = concatenate(b, {subtract(b, centres, halves), add(b, centres, halves)}, 2);
  }
  if (scores.count() == 0 || rule.most == 0) return zeros(b, {ElementType::int64, {0, 3}});
  Values kept;
  Values counts;
  for (Index item = 0; item < scores[0]; ++item) {
    const Values found = suppress_overlaps(b, pick(b, boxes, 0, item), pick(b, op[1], 0, item), rule);
    kept.push_back(found[0]);
    counts.push_back(unsqueeze(b, found[2], {1}));
  }
  const ValueId is_used =
      pairwise(b, Arithmetic::less, progression(b, ElementType::int32, rule.most), stack(b, counts, 0));
  const ValueId places = nonzero(b, is_used);
  const ValueId survivors = cast(b, gather_nd(b, stack(b, kept, 0), places), ElementType::int64);
  return concatenate(b, {slice(b, places, 1, 0, 2), unsqueeze(b, survivors, {1})}, 1);
}

inline constexpr std::string_view grid_sample_attributes =
    "align_corners mode=nearest|linear|bilinear|cubic|bicubic padding_mode=zeros|border|reflection";

inline constexpr Operator sampling_operators[] = {
    {"AffineGrid", 2, 2, "real i64", op_affine_grid, "align_corners", Precision::widened},
    {"DeformConv", 3, 5, "T:real", op_deform_conv, "dilations group kernel_shape offset_group pads strides",
     Precision::single},
    {"GridSample", 2, 2, "any real", op_grid_sample, grid_sample_attributes, Precision::single},
    {"NonMaxSuppression", 2, 5, "f32 f32 i64 f32", op_non_max_suppression, "center_point_box", Precision::single},
    {"RoiAlign", 3, 3, "T:real T i64", op_roi_align,
     "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height output_width "
     "sampling_ratio spatial_scale",
     Precision::single},
};

}  // namespace lapwing::detail::onnx
